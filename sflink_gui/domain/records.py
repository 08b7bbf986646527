"""The curator's data: short forms, meanings, and decisions about pairs of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import IntEnum, StrEnum
from typing import NamedTuple, override

from sflink_gui.domain.iterables import iter_batches
from sflink_gui.text.cleaning import normalize_for_search


class FormKind(StrEnum):
    """Whether a form is a short form or a long form."""

    SHORT = "short"
    LONG = "long"


# Cleaned forms with equal keys are the same form. Only short forms are case-sensitive: DOS, DoS.
KEY_FUNCTIONS_BY_FORM_KIND: Mapping[FormKind, Callable[[str], str]] = {
    FormKind.SHORT: str,
    FormKind.LONG: str.casefold,
}


def normalize_all_for_search(forms: Sequence[str]) -> list[str]:
    """Return `normalize_for_search` of each cleaned form, several times faster than separate calls."""
    return [
        form
        for batch in iter_batches(forms, 2000)
        for form in normalize_for_search("\n".join(batch)).split("\n")
    ]


@dataclass(frozen=True, slots=True)
class Form:
    """A short form, or a meaning represented by its preferred name."""

    id: int
    kind: FormKind
    text: str


class MeaningType(StrEnum):
    """The type of entity that a meaning denotes."""

    BODY = "body"
    MEETING = "meeting"
    TITLE = "title"
    PLACE = "place"
    TOPIC = "topic"
    PERSON = "person"


LOCAL_IDENTIFIER_SCHEME = "local"  # for a file's internal ids, which are not comparable across files


class Identifier(NamedTuple):
    """An identifier of a meaning. Its string form is "scheme:value"."""

    scheme: str  # such as "ror" or "issn"
    value: str

    @override
    def __str__(self) -> str:
        """Return the scheme and the value, joined by a colon."""
        return f"{self.scheme}:{self.value}"


@dataclass(frozen=True, slots=True)
class MeaningMetadata:
    """The properties of a meaning other than its preferred name.

    The field names and their order are stored and published.
    """

    type: MeaningType | None = None
    language: str | None = None  # the language tag of the preferred name
    variants: tuple[str, ...] = ()
    identifiers: tuple[Identifier, ...] = ()
    heading: str | None = None  # the MARC coding of its names, from `pack_headings`

    @property
    def without_local_identifiers(self) -> MeaningMetadata:
        """A copy without local identifiers, for comparison with metadata from another file."""
        return replace(
            self,
            identifiers=tuple(
                identifier for identifier in self.identifiers if identifier.scheme != LOCAL_IDENTIFIER_SCHEME
            ),
        )

    def has_conflicting_identifiers(self, other: MeaningMetadata) -> bool:
        """Return whether both have identifiers in some scheme, but no equal identifier in that scheme."""
        schemes = {identifier.scheme for identifier in self.identifiers}
        shared_schemes = schemes & {identifier.scheme for identifier in other.identifiers}
        shared_identifiers = {*self.identifiers} & {*other.identifiers}
        return bool(shared_schemes - {identifier.scheme for identifier in shared_identifiers})

    def merge_metadata(self, other: MeaningMetadata) -> MeaningMetadata:
        """Return the union of this metadata and `other`.

        For single-valued fields, this one takes precedence.
        """
        return MeaningMetadata(
            self.type or other.type,
            self.language or other.language,
            tuple(dict.fromkeys(self.variants + other.variants)),
            tuple(dict.fromkeys(self.identifiers + other.identifiers)),
            self.heading or other.heading,
        )


class DecisionStatus(StrEnum):
    """The outcome of a decision. The values are stored and exported."""

    ACCEPTED = "accepted"
    REJECTED = "rejected"
    UNSURE = "unsure"
    NO_MATCH = "no-match"  # applies to a short form without a long form
    UNDECIDED = "undecided"


class DecisionMode(StrEnum):
    """Whether a decision was made individually or in a bulk operation."""

    SINGLE = "single"
    BULK = "bulk"


@dataclass(frozen=True, slots=True)
class Decision:
    """A curator's decision on a pair, or on a short form only."""

    short_form: str
    long_form: str  # empty for a decision on the short form only
    status: DecisionStatus
    curator: str = ""
    timestamp: str = ""  # ISO 8601 in UTC: 2027-01-02T08:30:00Z
    note: str = ""
    decision_mode: DecisionMode = DecisionMode.SINGLE
    # Distinguishes homonyms. Empty if unknown.
    meaning_uuid: str = field(default="", compare=False)
    # The meaning's identifiers, if the decision comes from another file.
    identifiers: tuple[Identifier, ...] = field(default=(), compare=False)

    @property
    def meaning_key(self) -> str:
        """The meaning's key among one short form's decisions: its UUID, or else its case-folded name."""
        return self.meaning_uuid or self.long_form.casefold()

    def has_conflict_with(self, other: Decision) -> bool:
        """Return whether this decision and `other`, on the same short form, cannot both be current.

        They conflict if they give one meaning different statuses, or if only one is on the short form only
        and neither is a rejection. UNDECIDED conflicts with nothing.
        """
        if DecisionStatus.UNDECIDED in (self.status, other.status):
            return False
        if self.meaning_key == other.meaning_key:
            return self.status is not other.status
        if self.long_form and other.long_form:
            return False
        return DecisionStatus.REJECTED not in (self.status, other.status)


class ListChange(IntEnum):
    """How an undo step changes the list. The values are stored in `steps.edits_list`."""

    NONE = 0  # it only records decisions or dismissals
    IMPORTED = 1  # from a file, the documents or an authority, so the list may need to be linked again
    MANUAL = 2  # the curator typed it, which is no reason to link the complete list again


@dataclass(frozen=True, slots=True)
class ChangeEvent:
    """A summary of an undo step that was just applied, undone or redone, from which views refresh."""

    label: str  # "Accept RDA", to follow "Undo"
    short_form_ids: Sequence[int]  # those whose decisions changed; views select the first
    meaning_uuid: str = ""  # of the meaning that views select
    changes_list: bool = False  # forms were added, removed or edited, so any queue item may differ
    decision_count: int = 0
    # The short form id and meaning uuid of the first row of a manual list edit that was undone or redone.
    edited_pair: tuple[int, str] | None = None


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    """A logged decision with the details of its undo step, as the history displays it."""

    id: int
    short_form_id: int
    decision: Decision  # with the forms as they were when it was made
    step_label: str
    logged_by: str  # differs from the curator for a merged decision, or if only the note changed
    logged_timestamp: str
    is_undone: bool
    is_agreement: bool  # a colleague's decision that equals the current one


def get_utc_timestamp() -> str:
    """Return the current UTC time in ISO 8601 format, to the second: 2027-01-02T08:30:00Z."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
