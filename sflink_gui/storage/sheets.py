"""Storage of the user's sheets: their original and edited cells, and the forms of each row."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from json.encoder import encode_basestring
from typing import NamedTuple

from sflink_gui.domain.candidates import Pair
from sflink_gui.domain.lists import ColumnRole, Sheet, SheetColumn
from sflink_gui.domain.records import Form, FormKind
from sflink_gui.domain.review import SheetRow
from sflink_gui.domain.themes import ThemeText
from sflink_gui.storage.database import JSON_VALUES_SQL, Database, to_json
from sflink_gui.storage.forms import ID_COLUMNS_BY_FORM_KIND, TABLES_BY_FORM_KIND
from sflink_gui.storage.undo_log import UndoLog, UndoStep

type IdPair = tuple[int, int | None]  # (short form id, meaning id or None)
# The (short form id, meaning id) that a cell describes: a short form, a meaning or a pair.
type CellSubject = tuple[int | None, int | None]


def serialize_cells(cells: Sequence[str]) -> str:
    """Return `cells` as a JSON array. Encoding each cell avoids the encoder's high overhead per call."""
    return f"[{','.join(map(encode_basestring, cells))}]"


class StoredRow(NamedTuple):
    """An imported or added row of a sheet, with the ids of its forms."""

    id: int
    sheet_id: int
    row_number: int
    short_form_id: int | None
    meaning_id: int | None
    is_pair: bool
    cells: Sequence[str]  # current, with corrections, merges and edits applied
    original_cells: Sequence[str]  # as imported; empty for a row that the curator added

    def get_cell_subject(self, role: ColumnRole, has_removed_meaning: bool = False) -> CellSubject:
        """Return the (short form id, meaning id) that a cell with `role` describes.

        Either or both may be None.
        """
        if self.short_form_id is None or self.meaning_id is None:
            # A row whose meaning was deleted still describes that meaning, not the short form's other ones.
            if has_removed_meaning and role is not ColumnRole.SHORT_FORM_ATTRIBUTE:
                return None, None
            return self.short_form_id, self.meaning_id
        if role is ColumnRole.ROW_ATTRIBUTE:
            return (self.short_form_id, self.meaning_id) if self.is_pair else (None, None)
        if role is ColumnRole.SHORT_FORM_ATTRIBUTE:
            return self.short_form_id, None
        return None, self.meaning_id


class CorrectionRecord(NamedTuple):
    """A text edit to log in the history."""

    short_form_id: int | None
    row_id: int | None
    header: str  # empty for a complete row
    old_text: str
    new_text: str


class SheetRepository:
    """Access to the `sheets`, `rows` and `corrections` tables."""

    def __init__(self, db: Database, undo_log: UndoLog) -> None:
        self._db = db
        self._undo_log = undo_log

    def get_sheets(self) -> dict[int, Sheet]:
        """Return the active sheets by id, oldest first."""
        query = "SELECT id, name, columns, header_row FROM sheets WHERE live ORDER BY id"
        sheets = {}
        for sheet_id, name, columns_json, header_row_number in self._db.fetch_rows(query):
            columns = tuple(
                SheetColumn(header, ColumnRole(role), scheme)
                for header, role, scheme in json.loads(columns_json)
            )
            sheets[sheet_id] = Sheet(name, columns, header_row_number)
        return sheets

    def get_extra_headers(self) -> list[str]:
        """Return the headers of the attribute columns of all sheets, deduplicated regardless of case."""
        first_header_by_key: dict[str, str] = {}
        for sheet in self.get_sheets().values():
            for _, column in sheet.extra_columns:
                first_header_by_key.setdefault(column.header.casefold(), column.header)
        return list(first_header_by_key.values())

    def add_sheet(self, step: UndoStep, sheet: Sheet, import_settings_json: str | None = None) -> int:
        """Insert `sheet` without rows as part of `step`, and return its id."""
        row = sheet.name, to_json(sheet.columns), sheet.header_row_number, import_settings_json
        return self._undo_log.insert_rows(step, "sheets", "name, columns, header_row, reading", [row])[0]

    def reassign_rows(self, step: UndoStep, form: Form, target_form_id: int | None) -> None:
        """Point the active rows of `form` to `target_form_id`, or to no form if that is None.

        Cells are unchanged.
        """
        column = ID_COLUMNS_BY_FORM_KIND[form.kind]
        row_ids = self._db.fetch_column(f"SELECT id FROM rows WHERE {column} = ? AND live", form.id)
        self._undo_log.update_field(step, f"rows.{column}", row_ids, form.id, target_form_id)

    def update_cells(self, step: UndoStep, cells_by_row_id: Mapping[int, Sequence[str]]) -> None:
        """Set the current cells of each row in `cells_by_row_id`. The original cells are preserved."""
        query = f"SELECT id, cells, edited FROM rows WHERE id IN {JSON_VALUES_SQL}"
        for row_id, original_json, edited_json in self._db.fetch_rows(query, to_json([*cells_by_row_id])):
            cells_json = serialize_cells(cells_by_row_id[row_id])
            self._undo_log.update_field(
                step,
                "rows.edited",
                [row_id],
                edited_json,
                None if cells_json == original_json else cells_json,
            )

    def update_form_cells(self, step: UndoStep, form: Form, text: str) -> None:
        """Write `text` to the cell of `form` in each of its rows, and log the corrections in the history."""
        sheets = self.get_sheets()
        role = ColumnRole(form.kind)
        is_short_form = form.kind is FormKind.SHORT
        rows = self.get_rows([form.id]) if is_short_form else self.get_rows((), [form.id])
        cells_by_row_id = {}
        corrections = []
        for row in rows:
            [(index, header)] = [
                (column_index, column.header)
                for column_index, column in enumerate(sheets[row.sheet_id].columns)
                if column.role is role
            ]
            if row.cells[index] != text:
                cells_by_row_id[row.id] = [*row.cells[:index], text, *row.cells[index + 1 :]]
                corrections.append(
                    CorrectionRecord(row.short_form_id, row.id, header, row.cells[index], text)
                )
        if not rows and form.text != text:
            header = "Short form" if is_short_form else "Long form"
            corrections.append(
                CorrectionRecord(form.id if is_short_form else None, None, header, form.text, text)
            )
        self.update_cells(step, cells_by_row_id)
        self.log_corrections(step, corrections)

    def log_corrections(self, step: UndoStep, corrections: Sequence[CorrectionRecord]) -> None:
        """Add `corrections` to the history as part of `step`."""
        columns = "step_id, short_id, row_id, header, old, new"
        self._undo_log.insert_rows(
            step, "corrections", columns, [(step.id, *correction) for correction in corrections]
        )

    def add_blank_rows(
        self, step: UndoStep, sheet_id: int, preceding_row_id: int | None, row_count: int, column_count: int
    ) -> range:
        """Insert `row_count` empty rows after `preceding_row_id`, and return their ids.

        If that is None, they follow the sheet's last row that has a form.
        """
        last_row_query = "SELECT max(position) FROM rows WHERE sheet_id = ? AND (short_id OR meaning_id)"
        position = (
            self._db.fetch_value("SELECT position FROM rows WHERE id = ?", preceding_row_id)
            or self._db.fetch_value(last_row_query, sheet_id)
            or self.get_sheets()[sheet_id].header_row_number + 1
        )
        row = sheet_id, step.id, position, False, "[]", serialize_cells([""] * column_count)
        return self._undo_log.insert_rows(
            step, "rows", "sheet_id, step_id, position, is_pair, cells, edited", [row] * row_count
        )

    def delete_rows(self, step: UndoStep, row_ids: Sequence[int]) -> None:
        """Deactivate `row_ids` as part of `step`. Their forms are unchanged."""
        self._undo_log.update_field(step, "rows.live", row_ids, 1, 0)

    def restore_withdrawn_rows(self, step: UndoStep, row_ids: Sequence[int]) -> None:
        """Clear the `withdrawn` flag of `row_ids` as part of `step`."""
        query = f"SELECT id FROM rows WHERE withdrawn AND id IN {JSON_VALUES_SQL}"
        self._undo_log.update_field(
            step, "rows.withdrawn", self._db.fetch_column(query, to_json(row_ids)), 1, 0
        )

    def find_replacement_row(self, withdrawn_row: StoredRow) -> StoredRow | None:
        """Return the row that replaced `withdrawn_row`, or None.

        That row is new in this version of the sheet, has the same row number, and shares one of its forms.
        """
        rows = self._query_rows(
            """live AND sheet_id = ? AND position = ? AND (short_id = ? OR meaning_id = ?)
            AND first_id IS NULL AND cells != '[]' """,
            withdrawn_row.sheet_id,
            withdrawn_row.row_number,
            withdrawn_row.short_form_id,
            withdrawn_row.meaning_id,
        )
        return next(iter(rows), None)

    def is_paired(self, sheet_id: int) -> bool:
        """Return whether the sheet's imported rows are pairs, instead of two independent lists."""
        imported_condition = "sheet_id = ? AND cells != '[]' AND (short_id OR meaning_id)"
        return bool(
            self._db.fetch_value(
                f"SELECT coalesce(max(is_pair), 1) FROM rows WHERE {imported_condition}", sheet_id
            )
        )

    def get_data_row_ids(self, sheet_id: int) -> list[int]:
        """Return the ids of a sheet's active rows that have a form or are below the header, in order."""
        return self._db.fetch_column(
            """SELECT id FROM rows WHERE live AND sheet_id = ?1
            AND (short_id OR meaning_id OR position > (SELECT header_row FROM sheets WHERE id = ?1))
            ORDER BY position, id""",
            sheet_id,
        )

    def get_edited_row_ids(self, sheet_id: int) -> list[int]:
        """Return the ids of a sheet's active rows whose cells differ from the imported ones."""
        return self._db.fetch_column(
            "SELECT id FROM rows WHERE edited IS NOT NULL AND live AND sheet_id = ?", sheet_id
        )

    def get_rows_by_ids(self, row_ids: Sequence[int]) -> dict[int, StoredRow]:
        """Return the active rows among `row_ids`, by id."""
        return {
            row.id: row for row in self._query_rows(f"live AND id IN {JSON_VALUES_SQL}", to_json([*row_ids]))
        }

    def get_unassigned_forms(self, kind: FormKind, form_ids: Collection[int] | None = None) -> list[Form]:
        """Return the active forms of `kind` that are on no active row, among `form_ids` (all if None)."""
        table = TABLES_BY_FORM_KIND[kind]
        column = ID_COLUMNS_BY_FORM_KIND[kind]
        id_condition = "" if form_ids is None else f"AND id IN {JSON_VALUES_SQL}"
        parameters = () if form_ids is None else (to_json([*form_ids]),)
        rows = self._db.fetch_rows(
            f"""SELECT id, text FROM {table} f WHERE live {id_condition}
            AND NOT EXISTS (SELECT 1 FROM rows WHERE {column} = f.id AND live) ORDER BY id""",
            *parameters,
        )
        return [Form(form_id, kind, text) for form_id, text in rows]

    def get_row_form_ids(self) -> set[tuple[int | None, int | None]]:
        """Return the distinct (short form id, meaning id) of all active rows. A missing form is None."""
        return set(self._db.fetch_rows("SELECT short_id, meaning_id FROM rows WHERE live"))

    def get_imported_id_pairs(self, short_form_ids: Iterable[int]) -> set[IdPair]:
        """Return (short form id, meaning id) of the pairs that active rows have for `short_form_ids`."""
        query = f"""SELECT short_id, meaning_id FROM rows
            WHERE short_id IN {JSON_VALUES_SQL} AND meaning_id AND is_pair AND live"""
        return set(self._db.fetch_rows(query, to_json([*short_form_ids])))

    def get_imported_pairs(self) -> set[Pair]:
        """Return (short form, long form) of all pairs on active rows."""
        return set(
            self._db.fetch_rows(
                """SELECT s.text, m.text FROM rows JOIN short_forms s ON s.id = short_id
                JOIN meanings m ON m.id = meaning_id WHERE rows.live AND is_pair"""
            )
        )

    def has_long_forms(self) -> bool:
        """Return whether any active row has a long form."""
        return bool(self._db.fetch_value("SELECT 1 FROM rows WHERE meaning_id IS NOT NULL AND live LIMIT 1"))

    def get_rows(
        self, short_form_ids: Collection[int] | None = None, meaning_ids: Collection[int] = ()
    ) -> list[StoredRow]:
        """Return the active rows with one of `short_form_ids` or `meaning_ids`, in import order.

        If `short_form_ids` is None, return all active rows.
        """
        condition = (
            "1"
            if short_form_ids is None
            else f"(short_id IN {JSON_VALUES_SQL} OR meaning_id IN {JSON_VALUES_SQL})"
        )
        parameters = (
            () if short_form_ids is None else (to_json(sorted(short_form_ids)), to_json(sorted(meaning_ids)))
        )
        return self._query_rows(f"live AND {condition} ORDER BY id", *parameters)

    def get_sheet_rows(self, sheet_id: int) -> list[StoredRow]:
        """Return a sheet's active rows in sheet order, including its titles, header and notes."""
        return self._query_rows("live AND sheet_id = ? ORDER BY position, id", sheet_id)

    def get_deleted_rows(self, sheet_id: int) -> list[StoredRow]:
        """Return a sheet's deleted rows, with their last cells. Rows added by an undone step are excluded."""
        is_applied_sql = "step_id IN (SELECT id FROM steps WHERE state = 'done')"
        return self._query_rows(
            f"NOT live AND sheet_id = ? AND {is_applied_sql} ORDER BY position, id", sheet_id
        )

    def _query_rows(self, condition: str, *parameters: object) -> list[StoredRow]:
        """Return the rows that match the SQL `condition`, with their cells parsed."""
        columns = "id, sheet_id, position, short_id, meaning_id, is_pair, edited, cells"
        rows = self._db.fetch_rows(f"SELECT {columns} FROM rows WHERE {condition}", *parameters)
        # Parse the `cells` of all rows as one JSON array, which is faster than one call for each row.
        original_cell_rows = json.loads(f"[{','.join([row[-1] for row in rows])}]")
        return [
            StoredRow._make(
                (*fields, json.loads(edited_json) if edited_json else original_cells, original_cells)
            )
            for (*fields, edited_json, _), original_cells in zip(rows, original_cell_rows, strict=True)
        ]

    def get_source_rows_for_pair(self, pair: IdPair) -> list[SheetRow]:
        """Return the rows that contain `pair` or, if there are none, its short form without a pair.

        Only rows of the latest sheet that has such a row are returned.
        """
        short_form_id, meaning_id = pair
        sheets = self.get_sheets()
        rows = self.get_rows([short_form_id])
        pair_rows = [row for row in rows if row.is_pair and row.meaning_id == meaning_id]
        rows = pair_rows or [row for row in rows if not (row.is_pair and row.meaning_id)]
        return [
            SheetRow(
                sheets[row.sheet_id].name,
                row.row_number,
                {
                    column.header: cell
                    for index, column in sheets[row.sheet_id].extra_columns
                    if (cell := row.cells[index].strip())
                    and (row.is_pair or row.get_cell_subject(column.role)[0])
                },
            )
            for row in rows
            if row.sheet_id == rows[-1].sheet_id
        ]

    def get_column_texts(self, header: str) -> list[ThemeText]:
        """Return the non-empty cells of the attribute column `header`, with the forms that each describes.

        For the same forms, the cells of a later sheet replace those of an earlier one.
        """
        return [
            ThemeText(cell, *subject)
            for subject, cells in self._group_cells(self.get_rows())[header.casefold()].items()
            for cell in cells
            if any(subject)
        ]

    def find_swapped_pairs(self, pairs: Iterable[IdPair] = ()) -> set[IdPair]:
        """Return those of `pairs` and the accepted pairs whose forms appear to be swapped between rows.

        Such a pair is not imported, its short form has an imported pair that is not accepted, and its meaning
        has only such pairs. It is then unknown which form the other cells of those rows describe.
        """
        accepted_pairs = set(
            self._db.fetch_rows("SELECT short_id, meaning_id FROM verdicts WHERE status = 'accepted'")
        )
        imported_pairs = set(
            self._db.fetch_rows("SELECT short_id, meaning_id FROM rows WHERE live AND is_pair AND short_id")
        )
        displaced_short_form_ids = {short_form_id for short_form_id, _ in imported_pairs - accepted_pairs}
        displaced_meaning_ids = {meaning_id for _, meaning_id in imported_pairs if meaning_id} - {
            meaning_id for _, meaning_id in imported_pairs & accepted_pairs
        }
        return {
            (short_form_id, meaning_id)
            for short_form_id, meaning_id in {*pairs, *accepted_pairs} - imported_pairs
            if short_form_id in displaced_short_form_ids and meaning_id in displaced_meaning_ids
        }

    def get_extra_cells(self, pairs: Sequence[IdPair]) -> list[list[str]]:
        """Return, for each of `pairs`, one cell for each header of `get_extra_headers`.

        No cell comes from a row that describes another meaning.
        """
        headers = [header.casefold() for header in self.get_extra_headers()]
        if not headers:
            return [[]] * len(pairs)
        rows = self.get_rows(
            {short_form_id for short_form_id, _ in pairs},
            {meaning_id for _, meaning_id in pairs if meaning_id},
        )
        cells_by_pair = self._get_cells_of_unique_rows(rows, headers)
        if remaining_pairs := [pair for pair in pairs if pair not in cells_by_pair]:
            short_form_ids = {short_form_id for short_form_id, _ in remaining_pairs}
            meaning_ids = {meaning_id for _, meaning_id in remaining_pairs}
            rows = [
                row for row in rows if row.short_form_id in short_form_ids or row.meaning_id in meaning_ids
            ]
            cells_by_pair.update(
                zip(remaining_pairs, self._iter_merged_cells(remaining_pairs, rows, headers), strict=True)
            )
        return [cells_by_pair[pair] for pair in pairs]

    def _get_cells_of_unique_rows(
        self, rows: Sequence[StoredRow], headers: Sequence[str]
    ) -> dict[IdPair, list[str]]:
        """Return the cells under `headers` for each pair whose two forms occur in only one of `rows`.

        This is the fast path of `get_extra_cells`, and covers most pairs.
        """
        column_indexes_by_sheet_id = {}
        for sheet_id, sheet in self.get_sheets().items():
            index_by_header = {column.header.casefold(): index for index, column in sheet.extra_columns}
            if len(index_by_header) == len(sheet.extra_columns):
                column_indexes_by_sheet_id[sheet_id] = [index_by_header.get(header) for header in headers]
        short_form_counts = Counter([row.short_form_id for row in rows])
        meaning_counts = Counter([row.meaning_id for row in rows])
        return {
            (short_form_id, meaning_id): [
                "" if index is None else cells[index].strip()
                for index in column_indexes_by_sheet_id[sheet_id]
            ]
            for _, sheet_id, _, short_form_id, meaning_id, is_pair, cells, _ in rows
            if is_pair and short_form_id and meaning_id and sheet_id in column_indexes_by_sheet_id
            if short_form_counts[short_form_id] == meaning_counts[meaning_id] == 1
        }

    def _iter_merged_cells(
        self, pairs: Sequence[IdPair], rows: Sequence[StoredRow], headers: Sequence[str]
    ) -> Iterator[list[str]]:
        """Yield one cell per header for each pair: its values, or else those of its forms, joined by "; "."""
        cells_by_header = self._group_cells(rows)
        imported_pairs = defaultdict[int, set[CellSubject]](set)
        for row in rows:
            if row.short_form_id and row.is_pair:
                imported_pairs[row.short_form_id].add((row.short_form_id, row.meaning_id))
        swapped_pairs = self.find_swapped_pairs(pairs) if imported_pairs else ()
        columns = [cells_by_header[header] for header in headers]
        for pair in pairs:
            short_form_id, meaning_id = pair
            subjects = (
                [(short_form_id, None), (None, meaning_id)]
                if meaning_id
                else sorted(imported_pairs[short_form_id], key=str)
            )
            if pair in swapped_pairs:
                subjects.pop()
            merged_cells = []
            for column in columns:
                values = column.get(pair) or [
                    cell for subject in subjects for cell in column.get(subject, ())
                ]
                merged_cells.append(values[0] if len(values) == 1 else "; ".join(dict.fromkeys(values)))
            yield merged_cells

    def _group_cells(self, rows: Iterable[StoredRow]) -> defaultdict[str, dict[CellSubject, list[str]]]:
        """Return the non-empty attribute cells of `rows`, by case-folded header and then by subject.

        For each header and subject, only the cells of the latest sheet that has any are included.
        """
        sheets = self.get_sheets()
        cells = defaultdict[str, dict[CellSubject, list[str]]](dict)
        columns_by_sheet_id = {
            sheet_id: [
                (index, column.header.casefold(), column.role) for index, column in sheet.extra_columns
            ]
            for sheet_id, sheet in sheets.items()
        }
        # The id of the sheet that supplied those cells.
        source_sheet_ids = defaultdict[str, dict[CellSubject, int]](dict)
        for row in rows:
            has_removed_meaning = row.meaning_id is None and any(
                cell.strip() and column.role is ColumnRole.LONG_FORM
                for cell, column in zip(row.original_cells, sheets[row.sheet_id].columns, strict=False)
            )
            for index, header, role in columns_by_sheet_id[row.sheet_id]:
                if cell := row.cells[index].strip():
                    subject = row.get_cell_subject(role, has_removed_meaning)
                    if source_sheet_ids[header].get(subject) == row.sheet_id:
                        cells[header][subject].append(cell)
                    else:
                        source_sheet_ids[header][subject] = row.sheet_id
                        cells[header][subject] = [cell]
        return cells
