"""The input and output types of linkers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import IntFlag, StrEnum
from math import log, prod
from typing import NamedTuple

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.references import ReferenceSupport
from sflink_gui.domain.search import Query, Searcher, SearchResult
from sflink_gui.text.spans import Span

AUTO_ACCEPT_THRESHOLD = 0.95
MIN_CONFIDENCE_CHANGE = 0.002  # a smaller change of a confidence is negligible
MIN_COMPETITOR_LOG_ODDS = -9.0  # a candidate with lower log odds does not affect the others
# The default minimum no-match probability for marking queue items as unmatched in bulk.
DEFAULT_NO_MATCH_THRESHOLD = 0.9

type Pair = tuple[str, str]  # short form, long form
type ModelWeights = Mapping[str, Mapping[str, float]]  # by model, then by feature


def compute_log_odds(confidence: float) -> float:
    """Return the smoothed log odds of `confidence`, rounded to 3 decimals, for use as a candidate's score."""
    return round(log((confidence + 1e-6) / (1 - confidence + 1e-6)), 3)


class SearchDirection(StrEnum):
    """The form of a pair that a query searched for."""

    FORWARD = "forward"  # the query contained the short form
    BACKWARD = "backward"  # the query contained the long form
    PROBE = "probe"  # any other query


class CandidateFlags(IntFlag):
    """A linker's objections to a pair. The values are stored in the project."""

    NONE = 0
    MISMATCHED = 1  # the pair was imported, but is more likely incorrect than correct
    DISPUTED = 2  # the evidence defines the short form differently


# Indexing this list is faster than calling CandidateFlags(value).
CANDIDATE_FLAGS_BY_VALUE = [CandidateFlags(value) for value in range(2 ** len(CandidateFlags))]


@dataclass(frozen=True, slots=True)
class Hit:
    """A search result that supports a pair.

    The spans index `result.text`. The form that was searched for may have no spans.
    """

    direction: SearchDirection
    query: Query
    result: SearchResult
    short_form_spans: tuple[Span, ...]
    long_form_spans: tuple[Span, ...]
    is_definition: bool = False
    variant: str = ""  # the name that matched, if it was not the complete long form


@dataclass(frozen=True, slots=True)
class Candidate:
    """A long form that a linker suggests for a short form, with its score and evidence."""

    short_form: str
    long_form: str
    score: float
    confidence: float | None = None  # probability that the pair is correct, if the method gives one
    hits: tuple[Hit, ...] = ()
    is_new: bool = False  # defined in the evidence, but not in the list
    flags: CandidateFlags = CandidateFlags.NONE
    competitor_short_form: str = ""  # another short form that matches this long form better
    features: bytes = b""  # linker-specific data for reranking without searching
    # The reference and authority records that give this meaning.
    reference_support: ReferenceSupport | None = None


type Ranking = Mapping[str, Sequence[Candidate]]  # by short form, best first


@dataclass(frozen=True, slots=True)
class Labels:
    """The curators' decisions so far, as labels for a linker."""

    accepted_pairs: Set[Pair] = frozenset()
    rejected_pairs: Set[Pair] = frozenset()
    unmatched_short_forms: Set[str] = frozenset()


@dataclass(frozen=True, slots=True)
class LinkTask:
    """The input of a linker: the forms to link, what is known about them, and the search budget."""

    short_forms: Sequence[str]
    long_forms: Sequence[str]
    imported_pairs: Set[Pair] = frozenset()  # pairs that share a row of the list
    variants: Mapping[str, str] = field(default_factory=dict)  # the long form of each variant name
    has_no_long_forms: bool = False  # if True, discovered long forms may have high confidence
    labels: Labels = field(default_factory=Labels)
    weights: ModelWeights = field(default_factory=dict)
    budget: int | None = None  # the maximum number of queries, cached or not
    # The free sources, if other sources have a cost. Its queries do not count against `budget`.
    unbudgeted_searcher: Searcher | None = None


# A linker yields successively better rankings of the complete list. The last one is its result.
type Linker = Callable[[LinkTask, Searcher | None, Progress], Iterator[Ranking]]


@dataclass(frozen=True, slots=True)
class AlignmentExplanation:
    """The alignment of a short form's characters with a long form, for display."""

    letter_spans: tuple[Span, ...]  # in the long form
    reason: str  # a sentence: "The initials match."


def compute_no_match_probability(confidences: Iterable[float]) -> float:
    """Return the probability that a short form has no match, given the confidences of all its candidates.

    A correct long form may not resemble its short form, so the odds that all candidates are incorrect are
    shrunk. The constants are calibrated with `tests.benchmarks.accuracy`.
    """
    all_incorrect_probability = min(prod(1 - confidence for confidence in confidences), 0.999)
    odds: float = 0.55 * (all_incorrect_probability / (1 - all_incorrect_probability)) ** 0.6
    return odds / (1 + odds)


class StoredCandidate(NamedTuple):
    """A saved candidate, resolved against the current list, which may have changed since the run."""

    id: int
    short_form_id: int
    meaning_id: int | None
    meaning_uuid: str
    long_form: str
    is_in_list: bool
    score: float
    confidence: float | None
    flags: int
    competitor_short_form: str
    hit_counts_json: str | None
    is_outdated: bool
    proposal_step_id: int | None = None  # the undo step that added it, if it is a proposal
    document_count: int | None = None  # the number of documents that define a proposal
