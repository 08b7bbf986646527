"""Types for the review screen: queue items, their flags and filters, suggestions and evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntFlag, StrEnum
from typing import NamedTuple

from sflink_gui.domain.candidates import AlignmentExplanation, CandidateFlags, Hit, SearchDirection
from sflink_gui.domain.records import Decision, DecisionStatus, Identifier
from sflink_gui.domain.references import ProviderPrecisions, ReferenceSupport
from sflink_gui.domain.search import Query, SearchResult

CONFIDENCE_BAND_COUNT = 10


class QueueFlags(IntFlag):
    """The state of a queue item, which has exactly one of the first five flags.

    The values are stored in the project.
    """

    TO_DO = 1
    ACCEPTED = 2
    UNSURE = 4
    NO_MATCH = 8
    REJECTED = 512
    SEARCH_FAILED = 16
    CLOSE_CALL = 32
    MISMATCHED = 64  # its forms probably do not belong together
    DISPUTED = 256  # the evidence defines its short form differently
    HIGH_CONFIDENCE = 128  # "Accept sure links" would accept it at the default threshold
    OUTDATED = 1024  # its confidence comes from an outdated run
    IN_LIST = 2048  # its pair is on a row of the list
    MISSPELT = 4096
    REPEATED = 8192
    NEAR_DUPLICATE = 16384
    INCOMPLETE = 32768
    WITHDRAWN = 65536  # a new version of its sheet removed or changed its row


# Each of these flags excludes a queue item from bulk acceptance until it is fixed or dismissed.
ISSUE_FLAGS = (
    QueueFlags.DISPUTED
    | QueueFlags.MISMATCHED
    | QueueFlags.MISSPELT
    | QueueFlags.REPEATED
    | QueueFlags.NEAR_DUPLICATE
    | QueueFlags.INCOMPLETE
    | QueueFlags.WITHDRAWN
)


class QueueOrder(StrEnum):
    """The sort key of the queue."""

    SHORT_FORM = "short"
    LONG_FORM = "long"
    STATE = "state"
    CONFIDENCE = "confidence"
    SEARCH_COUNT = "demand"
    USAGE_COUNT = "uses"  # in the documents
    SHEET_POSITION = "sheet"  # as imported
    EXPLICIT = "given"  # the order of QueueFilter.item_ids


@dataclass(frozen=True, slots=True)
class QueueFilter:
    """The conditions and order of a query on the queue. The defaults select every item."""

    text: str = ""
    flags: QueueFlags | None = None  # matches items that have any of these flags
    confidence_band: int | None = None  # 0-based; band 0 is below 10%
    item_ids: Sequence[int] | None = None  # restricts the result to these items, such as a theme's
    order: QueueOrder = QueueOrder.SHORT_FORM
    is_descending: bool = False


class QueueItem(NamedTuple):
    """An item of the review queue: a pair to decide, or a short form with its best suggestion."""

    id: int
    short_form_id: int
    short_form: str
    long_form: str  # empty if there is nothing to suggest
    meaning_uuid: str  # empty for a name that exists only in a run's output
    confidence: float | None
    flags: QueueFlags
    search_count: int  # the number of searches for the short form in the search log
    sibling_count: int  # the number of other queue items of the short form
    is_confirmed: bool = False  # at least one search result mentions both forms

    @property
    def meaning_key(self) -> str:
        """The meaning's key within its short form: its UUID, or else its case-folded name."""
        return self.meaning_uuid or self.long_form.casefold()


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A candidate, an imported pair or a decided pair, with all the details that are displayed for it."""

    long_form: str
    meaning_uuid: str  # empty for a name that exists only in a run's output
    identifiers: tuple[Identifier, ...]
    score: float
    confidence: float | None
    hit_counts: Mapping[SearchDirection, int]
    definition_count: int
    variants: tuple[str, ...]
    alignment: AlignmentExplanation
    is_in_list: bool  # "In your list"
    is_new: bool
    flags: CandidateFlags
    competitor_short_form: str
    other_accepted_short_forms: tuple[str, ...]  # accepted for the same meaning
    decision: Decision | None
    agreements: tuple[Decision, ...]  # colleagues' decisions that equal `decision`
    has_failed_search: bool
    queue_item_id: int | None  # if the pair has its own queue item
    document_count: int | None = None  # the number of defining documents, for a proposal
    reference_support: ReferenceSupport | None = None
    provider_precisions: ProviderPrecisions | None = None  # of the supporting providers

    @property
    def meaning_key(self) -> str:
        """The meaning's key within its short form: its UUID, or else its case-folded name."""
        return self.meaning_uuid or self.long_form.casefold()

    @property
    def status(self) -> DecisionStatus:
        """The status of the pair's decision, or UNDECIDED if it has none."""
        return self.decision.status if self.decision else DecisionStatus.UNDECIDED


@dataclass(frozen=True, slots=True)
class SheetRow:
    """The row of the user's spreadsheet that contains a queue item's pair or short form."""

    file_name: str
    row_number: int
    extra_cells: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class ReviewDetail:
    """The data that the middle pane displays for one queue item."""

    queue_item: QueueItem
    suggestions: Sequence[Suggestion]
    sheet_rows: Sequence[SheetRow]
    short_form_decision: Decision | None  # on the short form only
    no_match_probability: float | None = None  # set only if "no match" is likely


@dataclass(frozen=True, slots=True)
class EvidenceGroup:
    """The results of one search, divided into hits for one pair and other results."""

    direction: SearchDirection
    query: Query
    hits: Sequence[Hit]  # definitions first
    other_results: Sequence[SearchResult]  # the results that do not support the pair
    error_message: str  # why the search failed, for all sources or for one


@dataclass(frozen=True, slots=True)
class ReviewEvidence:
    """The evidence for one pair. If `groups` is empty, neither form has been searched for."""

    groups: Sequence[EvidenceGroup]
    is_decision_snapshot: bool = False  # from the time of the decision, not from the latest run
    had_failed_search: bool = False  # at the time of the decision
    origin_file_name: str = ""  # the colleague's file that the decision came from

    @property
    def hits(self) -> list[Hit]:
        """The hits of all groups, in order."""
        return [hit for group in self.groups for hit in group.hits]
