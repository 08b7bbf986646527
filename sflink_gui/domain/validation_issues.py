"""The issues that validation reports for rows and queue items, and their fixes."""

from enum import StrEnum, auto
from typing import NamedTuple

from sflink_gui.domain.review import QueueFlags

# The command-line name of each issue, most urgent first.
ISSUE_NAMES = {
    QueueFlags.WITHDRAWN: "withdrawn",
    QueueFlags.INCOMPLETE: "incomplete",
    QueueFlags.REPEATED: "repeated",
    QueueFlags.MISSPELT: "misspelt",
    QueueFlags.NEAR_DUPLICATE: "near-duplicate",
    QueueFlags.DISPUTED: "documents-disagree",
    QueueFlags.MISMATCHED: "mismatched",
}


class RowFinding(NamedTuple):
    """A stored issue with a row's text. It expires when the row or its duplicate is edited or deleted."""

    row_id: int
    issue_flag: int  # a QueueFlags value
    short_form: str
    long_form: str
    dismissal_key: str  # the text that identifies it in a dismissal
    word: str = ""  # the misspelt word, or the duplicate row's long form
    correction: str = ""  # of the misspelt word
    duplicate_row_id: int | None = None  # the id of the row that this row duplicates


class FixType(StrEnum):
    """The edit that resolves a validation issue."""

    RENAME_LONG_FORM = "correct"  # replace the long form with the suggestion everywhere
    EDIT_ROW_LONG_FORM = "reword"  # replace the long form with the suggestion in this row
    ADD_MEANING = auto()  # add the suggestion as another meaning
    SWAP_FORMS = "swap"  # exchange the short form and the long form
    MERGE_ROWS = "merge"  # merge the row and its duplicate, with the suggestion as long form
    # Use the suggestion as the long form of the row and of its duplicate, whose short form differs.
    UNIFY_LONG_FORMS = "align"
    DELETE_ROW = "delete"
    MANUAL_INPUT = "type"  # there is no suggestion, so the curator enters the text


class DuplicateRow(NamedTuple):
    """The other row of a duplicate or near-duplicate issue."""

    row_id: int
    row_number: int
    short_form: str
    long_form: str
    is_merge_target: bool  # this row remains if the two are merged


class ValidationIssue(NamedTuple):
    """An issue with a row or a queue item, and its suggested fix."""

    kind: QueueFlags
    short_form_id: int | None
    short_form: str
    long_form: str
    row_id: int | None  # None for an accepted pair that is on no sheet
    fix_type: FixType
    suggested_text: str = ""
    dismissal_keys: tuple[str, ...] = ()  # the text that identifies it in a dismissal
    word_corrections: tuple[tuple[str, str], ...] = ()  # (misspelt word, correction)
    duplicate_row: DuplicateRow | None = None
    meaning_uuid: str = ""  # of the queue item's meaning


class CorrectionHistoryEntry(NamedTuple):
    """An edit of the list's text, as the history displays it."""

    id: int  # negative, to distinguish it from a decision's id
    short_form_id: int | None
    short_form: str
    header: str  # of the column; empty for a complete row
    old_text: str  # empty for an addition
    new_text: str  # empty for a deletion
    logged_by: str
    logged_timestamp: str
    is_undone: bool


class ValidationRow(NamedTuple):
    """The fields of a row that validation reads."""

    id: int
    sheet_id: int
    short_form: str
    long_form: str
    is_pair: bool
    meaning_id: int | None
    is_scored: bool  # a run has scored the pair with its current text
