"""Storage and queries for the versions of a sheet.

Each version is stored as a separate sheet, whose rows refer to the rows from which they originate.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import NamedTuple

from sflink_gui.domain.lists import Sheet, TableOptions
from sflink_gui.domain.records import FormKind
from sflink_gui.domain.reimport import ImportSettings
from sflink_gui.domain.review import QueueFlags
from sflink_gui.storage.database import JSON_VALUES_SQL, Database, to_json
from sflink_gui.storage.forms import EDITED_ROWS_SQL, ID_COLUMNS_BY_FORM_KIND, TABLES_BY_FORM_KIND
from sflink_gui.storage.sheets import SheetRepository, serialize_cells
from sflink_gui.storage.undo_log import UndoLog, UndoStep

_ROW_TEXTS_SQL = """SELECT coalesce(s.text, ''), coalesce(m.text, '') FROM rows
    LEFT JOIN short_forms s ON s.id = short_id LEFT JOIN meanings m ON m.id = meaning_id
    WHERE rows.live AND coalesce(short_id, meaning_id)"""
_IS_NOT_IMPORT_STEP_SQL = "edits.step_id NOT IN (SELECT step_id FROM edits WHERE field = 'sheets.live')"


class RowLineage(NamedTuple):
    """The properties of a row that carry over from one version of its sheet to the next."""

    first_row_id: int  # the id of the row in the first version that had it
    step_id: int  # the undo step that first added it
    is_withdrawn: bool = False


class SheetVersionRow(NamedTuple):
    """A row of a new sheet version, before it is stored."""

    row_number: int
    short_form_id: int | None
    meaning_id: int | None
    is_pair: bool
    original_cells: Sequence[str]  # empty for a row that is not in the file
    cells: Sequence[str]
    lineage: RowLineage | None = None
    is_deleted: bool = False


class AuditInfo(NamedTuple):
    """The curator, time and label of the undo step that made a change."""

    curator: str
    timestamp: str
    step_label: str


class RowRenameHistory(NamedTuple):
    """The current forms of a row, and every text that each of them has had."""

    short_form: str
    long_form: str
    short_form_history: set[str]
    long_form_history: set[str]


class SheetVersionRepository:
    """Storage of new sheet versions, and the queries for comparing versions and reporting changes."""

    def __init__(self, db: Database, undo_log: UndoLog, sheets: SheetRepository) -> None:
        self._db = db
        self._undo_log = undo_log
        self._sheets = sheets

    def add_version(
        self, step: UndoStep, sheet: Sheet, import_settings: ImportSettings, rows: Iterable[SheetVersionRow]
    ) -> None:
        """Insert `sheet` and its `rows` as part of `step`.

        Rows marked `is_deleted` are inserted and deactivated.
        """
        sheet_id = self._sheets.add_sheet(step, sheet, to_json(asdict(import_settings)))
        new_lineage = None, step.id, 0  # a NULL `first_id` means that the row is its own origin
        table_rows: list[tuple[object, ...]] = []
        deleted_indexes = []
        for index, row in enumerate(rows):
            if row.is_deleted:
                deleted_indexes.append(index)
            table_rows.append(
                (
                    sheet_id,
                    row.row_number,
                    row.short_form_id,
                    row.meaning_id,
                    row.is_pair,
                    serialize_cells(row.original_cells),
                    None if row.cells == row.original_cells else serialize_cells(row.cells),
                    *(row.lineage or new_lineage),
                )
            )
        columns = (
            "sheet_id, position, short_id, meaning_id, is_pair, cells, edited, first_id, step_id, withdrawn"
        )
        row_ids = self._undo_log.insert_rows(step, "rows", columns, table_rows)
        self._undo_log.update_field(step, "rows.live", [row_ids[index] for index in deleted_indexes], 1, 0)

    def deactivate_sheets(self, step: UndoStep, sheet_ids: Sequence[int]) -> None:
        """Deactivate the sheets and all their rows as part of `step`."""
        query = f"SELECT id FROM rows WHERE live AND sheet_id IN {JSON_VALUES_SQL} ORDER BY id"
        self._undo_log.update_field(step, "rows.live", self._db.fetch_column(query, to_json(sheet_ids)), 1, 0)
        self._undo_log.update_field(step, "sheets.live", sheet_ids, 1, 0)

    def remove_unused_forms(self, step: UndoStep, kind: FormKind, form_ids: Collection[int]) -> None:
        """Deactivate those `form_ids` with no row, no proposal, and no current decision but a rejection."""
        table = TABLES_BY_FORM_KIND[kind]
        column = ID_COLUMNS_BY_FORM_KIND[kind]
        unused_ids = self._db.fetch_column(
            f"""SELECT id FROM {table} f WHERE live AND id IN {JSON_VALUES_SQL}
            AND NOT EXISTS (SELECT 1 FROM rows WHERE {column} = f.id AND live)
            AND id NOT IN (SELECT {column} FROM proposals WHERE live AND NOT is_removed)
            AND NOT EXISTS (SELECT 1 FROM verdicts WHERE {column} = f.id
                AND status NOT IN ('rejected', 'undecided'))""",
            to_json([*form_ids]),
        )
        self._undo_log.update_field(step, f"{table}.live", unused_ids, 1, 0)

    def get_import_settings(self) -> dict[int, ImportSettings]:
        """Return the import settings of the active sheets, by id. Sheets from format 1 have none."""
        settings_by_sheet_id = {}
        for sheet_id, settings_json in self._db.fetch_rows(
            "SELECT id, reading FROM sheets WHERE live AND reading != ''"
        ):
            fields = json.loads(settings_json)
            options = {name: TableOptions(**fields[name]) for name in ("chosen", "used")}
            settings_by_sheet_id[sheet_id] = ImportSettings(**fields | options)
        return settings_by_sheet_id

    def get_row_lineages(self, sheet_ids: Sequence[int]) -> dict[int, RowLineage]:
        """Return the lineage of every row of `sheet_ids`, active or not, by row id."""
        rows = self._db.fetch_rows(
            f"SELECT id, coalesce(first_id, id), step_id, withdrawn FROM rows"
            f" WHERE sheet_id IN {JSON_VALUES_SQL}",
            to_json(sheet_ids),
        )
        return {row_id: RowLineage._make(lineage) for row_id, *lineage in rows}

    def get_form_texts(self, kind: FormKind) -> dict[int | None, str]:
        """Return the text of every form of `kind`, active or not, by id."""
        return dict(self._db.fetch_rows(f"SELECT id, text FROM {TABLES_BY_FORM_KIND[kind]}"))

    def get_meaning_uuids(self) -> dict[int | None, str]:
        """Return the UUID of every meaning, active or not, by id."""
        return dict(self._db.fetch_rows("SELECT id, uuid FROM meanings"))

    def get_text_pairs_for_short_forms(self, short_form_ids: Collection[int]) -> list[tuple[str, str]]:
        """Return (short form, long form) of active rows with one of `short_form_ids` or only a long form."""
        return self._db.fetch_rows(
            f"{_ROW_TEXTS_SQL} AND (short_id IN {JSON_VALUES_SQL} OR short_id IS NULL)",
            to_json([*short_form_ids]),
        )

    def get_text_pairs_in_sheets(self, sheet_ids: Sequence[int]) -> list[tuple[str, str]]:
        """Return (short form, long form) of the active rows of `sheet_ids` that have a form.

        A missing form is "".
        """
        return self._db.fetch_rows(f"{_ROW_TEXTS_SQL} AND sheet_id IN {JSON_VALUES_SQL}", to_json(sheet_ids))

    def get_decided_pairs(self) -> set[tuple[int | None, int | None]]:
        """Return (short form id, meaning id) of the current decisions, except rejections and UNDECIDED.

        A version that removes a rejected row agrees with the curator, so it needs no review.
        """
        query = "SELECT short_id, meaning_id FROM verdicts WHERE status NOT IN ('rejected', 'undecided')"
        return set(self._db.fetch_rows(query))

    def get_form_ids_in_other_sheets(
        self, sheet_ids: Sequence[int]
    ) -> list[tuple[int | None, int | None, bool]]:
        """Return the distinct (short form id, meaning id, is pair) of the rows outside `sheet_ids`.

        Inactive and withdrawn rows are excluded.
        """
        query = f"""SELECT DISTINCT short_id, meaning_id, is_pair FROM rows
            WHERE live AND NOT withdrawn AND sheet_id NOT IN {JSON_VALUES_SQL}"""
        return self._db.fetch_rows(query, to_json(sheet_ids))

    def get_manually_added_forms(self, kind: FormKind) -> list[tuple[int, str, AuditInfo]]:
        """Return (id, text, audit info) of the active forms that a curator added without a row.

        Forms that an import, a decision or a proposal added are excluded.
        """
        table = TABLES_BY_FORM_KIND[kind]
        rows = self._db.fetch_rows(
            f"""SELECT t.id, text, curator, time, label, max(steps.id) FROM {EDITED_ROWS_SQL.format(table)}
            WHERE field = '{table}.live' AND new AND t.live AND {_IS_NOT_IMPORT_STEP_SQL}
            AND NOT EXISTS (SELECT 1 FROM rows WHERE {ID_COLUMNS_BY_FORM_KIND[kind]} = t.id)
            AND NOT EXISTS (SELECT 1 FROM decisions WHERE step_id = steps.id)
            AND steps.id NOT IN (SELECT step_id FROM proposals)
            GROUP BY t.id"""
        )
        return [
            (form_id, text, AuditInfo(curator, timestamp, label))
            for form_id, text, curator, timestamp, label, _ in rows
        ]

    def get_row_audit_info(self, column: str) -> dict[int, AuditInfo]:
        """Return the latest non-import step that set `column` of the `rows` table, by each row's first id."""
        rows = self._db.fetch_rows(
            f"""SELECT coalesce(first_id, t.id), curator, time, label FROM {EDITED_ROWS_SQL.format("rows")}
            WHERE field = ? AND {_IS_NOT_IMPORT_STEP_SQL} ORDER BY edits.id""",
            f"rows.{column}",
        )
        return {first_row_id: AuditInfo._make(audit_fields) for first_row_id, *audit_fields in rows}

    def get_cell_audit_info(self) -> dict[tuple[int, str], AuditInfo]:
        """Return the latest step that corrected each cell, by (the row's first id, column header)."""
        rows = self._db.fetch_rows(
            """SELECT coalesce(first_id, rows.id), header, steps.curator, steps.time, label FROM corrections c
            JOIN rows ON rows.id = row_id JOIN steps ON steps.id = c.step_id WHERE c.live ORDER BY c.id"""
        )
        return {
            (first_row_id, header): AuditInfo._make(audit_fields)
            for first_row_id, header, *audit_fields in rows
        }

    def get_unsure_or_unmatched_pairs(self) -> set[tuple[int, int | None]]:
        """Return (short form id, meaning id) of the queue items that are UNSURE or NO_MATCH."""
        flags = QueueFlags.UNSURE | QueueFlags.NO_MATCH
        query = f"SELECT short_id, meaning_id FROM queue WHERE state & {flags:d}"
        return set(self._db.fetch_rows(query))

    def iter_rename_histories(self) -> Iterator[RowRenameHistory]:
        """Yield the text history of each active row whose forms were renamed, merged, replaced or deleted."""
        former_texts = {kind: defaultdict[int | None, set[str]](set) for kind in FormKind}
        former_form_ids = {kind: defaultdict[int, set[int | None]](set) for kind in FormKind}
        for kind, table in TABLES_BY_FORM_KIND.items():
            query = f"SELECT t.id, old FROM {EDITED_ROWS_SQL.format(table)} WHERE field = '{table}.text'"
            for form_id, text in self._db.fetch_rows(query):
                former_texts[kind][form_id].add(text)
            for first_row_id, form_id, text in self._db.fetch_rows(
                f"""SELECT coalesce(first_id, t.id), f.id, f.text FROM {EDITED_ROWS_SQL.format("rows")}
                CROSS JOIN {table} f ON f.id = old WHERE field = 'rows.{ID_COLUMNS_BY_FORM_KIND[kind]}'"""
            ):
                former_form_ids[kind][first_row_id].add(form_id)
                former_texts[kind][form_id].add(text)
        if not any(former_texts.values()):
            return

        def collect_texts(kind: FormKind, first_row_id: int, form_id: int | None, text: str) -> set[str]:
            """Return `text`, and the former texts of the row's current and former forms of `kind`."""
            form_ids = {form_id, *former_form_ids[kind].get(first_row_id, ())}
            return {text}.union(*(former_texts[kind].get(former_id, ()) for former_id in form_ids))

        for first_row_id, short_form_id, meaning_id, short_form, long_form in self._db.fetch_rows(
            f"""SELECT coalesce(first_id, rows.id), s.id, m.id, coalesce(s.text, ''), coalesce(m.text, '')
            FROM rows LEFT JOIN short_forms s ON s.id = short_id LEFT JOIN meanings m ON m.id = meaning_id
            WHERE rows.live
            AND (s.id IN {JSON_VALUES_SQL} OR m.id IN {JSON_VALUES_SQL}
                OR coalesce(first_id, rows.id) IN {JSON_VALUES_SQL})""",
            *(to_json([*former_texts[kind]]) for kind in FormKind),
            to_json([*former_form_ids[FormKind.SHORT], *former_form_ids[FormKind.LONG]]),
        ):
            short_form_history = collect_texts(FormKind.SHORT, first_row_id, short_form_id, short_form)
            yield RowRenameHistory(
                short_form,
                long_form,
                short_form_history,
                collect_texts(FormKind.LONG, first_row_id, meaning_id, long_form),
            )
