"""Read-only queries for the List tab: a sheet's current rows, sorted and filtered.

Forms that are in no row ("unassigned" forms) are displayed as one more sheet, with one row per form. A
displayed row is therefore identified by a RowReference: the id of a stored row, or a FormReference.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.lists import ColumnRole, Sheet, SheetColumn
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, Form, FormKind
from sflink_gui.domain.review import ISSUE_FLAGS, QueueFlags
from sflink_gui.text.cleaning import clean_text, normalize_for_search
from sflink_gui.workflows.project import Project

UNASSIGNED_SHEET_ID = 0
UNASSIGNED_SHEET = Sheet(
    "", (SheetColumn("Short form", ColumnRole.SHORT_FORM), SheetColumn("Long form", ColumnRole.LONG_FORM))
)
STATUS_SORT_COLUMN = -1
READ_LIST_STAGE = "Reading the list"

_CELL_SEPARATOR = "\x1f"


@dataclass(frozen=True, slots=True)
class FormReference:
    """The identity of an unassigned form's displayed row. Unlike a Form, it stays equal after a rename."""

    kind: FormKind
    form_id: int


type RowReference = int | FormReference  # an int is the id of a stored row
type _SortKeys = dict[RowReference, str] | dict[RowReference, float]


class DisplayRow(NamedTuple):
    """A stored row or an unassigned form, as the List tab displays it."""

    reference: RowReference
    position: int | None  # the row number in the user's file; None if the file does not have the row
    cells: Sequence[str]
    original_cells: Sequence[str]  # as imported
    flags: QueueFlags
    short_form_id: int | None
    meaning_id: int | None


class RowFilter(NamedTuple):
    """The filter and sort order of a sheet's displayed rows."""

    text: str = ""  # A row must contain every word of this.
    flags: QueueFlags | None = None  # A row must have any of these flags.
    sort_column: int | None = (
        None  # to sort by: a column index, STATUS_SORT_COLUMN, or None for the sheet's order
    )
    is_descending: bool = False


@dataclass(frozen=True, slots=True)
class SheetIndex:
    """An in-memory index of a sheet's rows, since SQL cannot sort or filter cells while ignoring accents."""

    sheet_id: int
    search_texts: dict[RowReference, str]  # in sheet order: each row's joined cells, without case or accents
    row_flags: dict[RowReference, int]  # QueueFlags values
    edited_row_ids: frozenset[int] = frozenset()
    _sort_keys_by_column: dict[int, _SortKeys] = field(default_factory=dict)

    def count_rows_by_flag(self) -> dict[QueueFlags | None, int]:
        """Return how many rows have each flag, and any of ISSUE_FLAGS. The key None holds the total."""
        counts_by_value = Counter(self.row_flags.values())
        counts: dict[QueueFlags | None, int] = {None: len(self.search_texts)}
        for flag in (*QueueFlags, ISSUE_FLAGS):
            counts[flag] = sum(count for value, count in counts_by_value.items() if value & flag.value)
        return counts

    def query_row_references(self, row_filter: RowFilter) -> list[RowReference]:
        """Return the references of the rows that match `row_filter`, in its sort order."""
        search_texts = self.search_texts
        row_flags = self.row_flags
        references = list(search_texts)
        if row_filter.flags is not None:
            mask = row_filter.flags.value
            references = [reference for reference in references if row_flags[reference] & mask]
        for word in normalize_for_search(clean_text(row_filter.text)).split():
            references = [reference for reference in references if word in search_texts[reference]]
        return self._sort_rows(references, row_filter.sort_column, row_filter.is_descending)

    def _sort_rows(
        self, references: list[RowReference], column: int | None, is_descending: bool
    ) -> list[RowReference]:
        """Return `references`, which are in sheet order, sorted by `column`. Empty cells always come last.

        In ascending order of status, the rows that have an issue come first.
        """
        if column is None:
            return references[::-1] if is_descending else references
        if column == STATUS_SORT_COLUMN:
            row_flags = self.row_flags
            ranks = {value: (not value & ISSUE_FLAGS.value, value) for value in set(row_flags.values())}
            return sorted(
                references, key=lambda reference: ranks[row_flags[reference]], reverse=is_descending
            )
        sort_keys = self._get_sort_keys(column)
        sorted_references = [reference for reference in references if reference in sort_keys]
        sorted_references.sort(key=sort_keys.__getitem__, reverse=is_descending)
        if len(sorted_references) < len(references):
            sorted_references += [reference for reference in references if reference not in sort_keys]
        return sorted_references

    def _get_sort_keys(self, column_index: int) -> _SortKeys:
        """Return the cached sort key of each row's non-empty cell: floats if all are numeric, else texts."""
        if column_index not in self._sort_keys_by_column:
            cells = {
                reference: cell
                for reference, text in self.search_texts.items()
                if (cell := text.split(_CELL_SEPARATOR, column_index + 1)[column_index].strip())
            }
            try:
                self._sort_keys_by_column[column_index] = {
                    reference: float(cell) for reference, cell in cells.items()
                }
            except ValueError:
                self._sort_keys_by_column[column_index] = cells
        return self._sort_keys_by_column[column_index]


def get_display_sheets(project: Project) -> dict[int, Sheet]:
    """Return the sheets by id, newest first, then UNASSIGNED_SHEET if it has rows or there is no other."""
    sheets = dict(reversed(project.sheets.get_sheets().items()))
    if not sheets or _get_unassigned_form_references(project):
        sheets[UNASSIGNED_SHEET_ID] = UNASSIGNED_SHEET
    return sheets


def build_sheet_index(
    project: Project, sheet_id: int, progress: Progress, previous_index: SheetIndex | None = None
) -> SheetIndex:
    """Return an index of the sheet's data rows. With its `previous_index`, unedited cells are not reread."""
    if sheet_id == UNASSIGNED_SHEET_ID:
        return _build_unassigned_sheet_index(project, progress)
    row_ids = project.sheets.get_data_row_ids(sheet_id)
    edited_row_ids = frozenset(project.sheets.get_edited_row_ids(sheet_id))
    search_texts: dict[RowReference, str] = {}
    stale_row_ids = edited_row_ids
    if previous_index and previous_index.sheet_id == sheet_id:
        search_texts.update(previous_index.search_texts)
        stale_row_ids |= previous_index.edited_row_ids  # An edit may have been undone since.
    column_count = len(project.sheets.get_sheets().get(sheet_id, UNASSIGNED_SHEET).columns)
    row_flags: dict[RowReference, int] = {}
    for batch in iter_batches_with_progress(row_ids, READ_LIST_STAGE, progress):
        unread_ids = [row_id for row_id in batch if row_id in stale_row_ids or row_id not in search_texts]
        for row_id, row in project.sheets.get_rows_by_ids(unread_ids).items():
            search_texts[row_id] = _build_search_text(row.cells, column_count)
        row_flags.update(project.queue.get_row_flags(batch).items())
    ordered_texts: dict[RowReference, str] = {
        row_id: search_texts[row_id] for row_id in row_ids if row_id in search_texts and row_id in row_flags
    }
    return SheetIndex(sheet_id, ordered_texts, row_flags, edited_row_ids)


def get_display_rows(project: Project, references: Sequence[RowReference]) -> dict[RowReference, DisplayRow]:
    """Return the displayed row for each of `references`, omitting those that are no longer in the list."""
    row_ids = extract_row_ids(references)
    with project.db.begin_read():
        row_flags = project.queue.get_row_flags(row_ids)
        display_rows = _load_unassigned_rows(project, references)
        for row in project.sheets.get_rows_by_ids(row_ids).values():
            display_rows[row.id] = DisplayRow(
                row.id,
                row.row_number if row.original_cells else None,
                row.cells,
                row.original_cells,
                QueueFlags(row_flags[row.id]),
                row.short_form_id,
                row.meaning_id,
            )
        return display_rows


def find_row_location(
    project: Project, short_form: str, meaning_uuid: str
) -> tuple[int, RowReference] | None:
    """Return (sheet id, row) of the pair's first row, or else of the short form's. None if it is unknown."""
    form = project.forms.find_form(FormKind.SHORT, short_form)
    if form is None:
        return None
    rows = project.sheets.get_rows([form.id])
    if not rows:
        return UNASSIGNED_SHEET_ID, FormReference(form.kind, form.id)
    meaning = project.forms.get_meanings_by_uuids([meaning_uuid]).get(meaning_uuid)
    row = next((row for row in rows if row.is_pair and meaning and row.meaning_id == meaning.id), rows[0])
    return row.sheet_id, row.id


def get_row_form(project: Project, row: DisplayRow, kind: FormKind) -> Form | None:
    """Return the row's active short form or long form, according to `kind`, or None if it has none."""
    form_id = row.short_form_id if kind is FormKind.SHORT else row.meaning_id
    return project.forms.get_form(kind, form_id or 0)


def get_row_meanings(project: Project, row: DisplayRow) -> list[Form]:
    """Return the row's meaning or, if it has none, the meanings that are accepted for its short form."""
    meaning_ids = [row.meaning_id]
    if row.short_form_id and not row.meaning_id:
        records = project.decisions.get_current_for_short_forms([row.short_form_id])
        meaning_ids = [
            record.meaning_id for record in records if record.decision.status is DecisionStatus.ACCEPTED
        ]
    forms = (project.forms.get_form(FormKind.LONG, meaning_id) for meaning_id in meaning_ids if meaning_id)
    return list(filter(None, forms))


def get_row_meaning_uuid(project: Project, row: DisplayRow) -> str:
    """Return the uuid of the row's meaning, or "" if it has none."""
    return project.forms.get_meaning(row.meaning_id).uuid if row.meaning_id else ""


def get_referenced_form(project: Project, reference: RowReference) -> Form | None:
    """Return the form that a FormReference identifies, or None for a deleted form or a stored row's id."""
    if isinstance(reference, FormReference):
        return project.forms.get_form(reference.kind, reference.form_id)
    return None


def extract_row_ids(references: Iterable[RowReference]) -> list[int]:
    """Return those of `references` that are ids of stored rows, in order."""
    return [reference for reference in references if isinstance(reference, int)]


def _build_search_text(cells: Sequence[str], column_count: int) -> str:
    """Return `cells` joined by _CELL_SEPARATOR and padded to `column_count`, without case or accents."""
    return normalize_for_search(_CELL_SEPARATOR.join(cells)) + _CELL_SEPARATOR * (column_count - len(cells))


def _build_unassigned_sheet_index(project: Project, progress: Progress) -> SheetIndex:
    """Return an index with one row, which has no flags, for each form that is in no stored row."""
    references = _get_unassigned_form_references(project)
    search_texts: dict[RowReference, str] = {}
    for batch in iter_batches_with_progress(references, READ_LIST_STAGE, progress):
        for reference, row in _load_unassigned_rows(project, batch).items():
            search_texts[reference] = _build_search_text(row.cells, len(UNASSIGNED_SHEET.columns))
    return SheetIndex(UNASSIGNED_SHEET_ID, search_texts, dict.fromkeys(search_texts, 0))


def _get_unassigned_form_references(project: Project) -> list[FormReference]:
    """Return a reference to each active form that is in no row, short forms first."""
    return [
        FormReference(kind, form.id)
        for kind in FormKind
        for form in project.sheets.get_unassigned_forms(kind)
    ]


def _load_unassigned_rows(
    project: Project, references: Iterable[RowReference]
) -> dict[RowReference, DisplayRow]:
    """Return a row of UNASSIGNED_SHEET for each FormReference in `references` whose form is still active."""
    rows = {}
    for reference in references:
        if form := get_referenced_form(project, reference):
            is_short_form = form.kind is FormKind.SHORT
            rows[reference] = DisplayRow(
                reference,
                position=None,
                cells=(form.text, "") if is_short_form else ("", form.text),
                original_cells=(),
                flags=QueueFlags(0),
                short_form_id=form.id if is_short_form else None,
                meaning_id=None if is_short_form else form.id,
            )
    return rows
