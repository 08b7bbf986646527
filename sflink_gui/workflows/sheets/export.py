"""Export of the user's list in its original layout, with the curator's edits and decisions applied."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import NamedTuple

from sflink_gui.domain.exports import ExportedLink, ExportOptions, ExportTable
from sflink_gui.domain.formatting import format_count, format_list, format_quoted
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.lists import ColumnRole, Sheet, SheetColumn
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.domain.reimport import ChangedCell, ImportSettings
from sflink_gui.readers.sflink_exports import escape_formula, find_export_columns
from sflink_gui.storage.sheet_versions import AuditInfo
from sflink_gui.storage.sheets import StoredRow
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets.change_report import (
    ChangeReport,
    build_decision_audit_info,
    format_acceptance_reason,
)
from sflink_gui.workflows.sheets.column_mapping import (
    STATUS_HEADER,
    append_missing_columns,
    build_row_mapper,
    map_column_indexes,
)
from sflink_gui.workflows.sheets.lookup import (
    StoredSheet,
    create_version_repository,
    get_stored_sheets,
    load_sheet_rows,
    require_stored_sheet,
)

COLLECT_ROWS_STAGE = "Gathering the list"

_SHORT_FORM_COLUMN = SheetColumn("Short form", ColumnRole.SHORT_FORM)
_LONG_FORM_COLUMN = SheetColumn("Long form", ColumnRole.LONG_FORM)
_MATCHES_COLUMN = SheetColumn("Stands for", ColumnRole.SHORT_FORM_ATTRIBUTE)
_DEFAULT_SHEET = StoredSheet("", (), Sheet("", (_SHORT_FORM_COLUMN, _LONG_FORM_COLUMN)), None)
_SUPPORTED_SEPARATORS = (",", ";", "\t", "|")


@dataclass(slots=True)
class _OutputRow:
    """One row of the exported list."""

    cells: list[str] | None  # None if the row is omitted
    status: str = ""  # empty for a title, header, note or blank row
    inserted_rows: list[_OutputRow] = field(default_factory=list)  # new rows that follow this one


class _LoadedSheet(NamedTuple):
    """A stored sheet, with the result of `load_sheet_rows` for it."""

    stored_sheet: StoredSheet
    sheet: Sheet
    rows: Sequence[StoredRow]
    deleted_row_ids: Collection[int]


class SheetExporter:
    """Builds the user's list, and its change report, from the project's current state.

    Several sheets are joined into one table. The one with the most rows is the main sheet, which determines
    the layout. The constructor reads the project and computes all rows.
    """

    def __init__(self, project: Project, options: ExportOptions, progress: Progress) -> None:
        """Load the sheets, row lineages and links in one read transaction, and build the output rows."""
        self._options = options
        self._progress = progress
        versions = create_version_repository(project)
        progress.report_stage(COLLECT_ROWS_STAGE)
        with project.db.begin_read():
            self._sheets = _load_sheets(project, options.sheet)
            self._lineages = versions.get_row_lineages(
                [sheet_id for loaded in self._sheets for sheet_id in loaded.stored_sheet.sheet_ids]
            )
            self._unsure_or_unmatched_pairs = versions.get_unsure_or_unmatched_pairs()
            self._meaning_uuids = versions.get_meaning_uuids()
            links, accepted_links = _load_links(project)
            imported_id_pairs = {
                (short_form_id, meaning_id)
                for short_form_id, meaning_id, is_pair in versions.get_form_ids_in_other_sheets(())
                if is_pair
            }
            self._manually_added_forms = {
                kind: [] if options.sheet else versions.get_manually_added_forms(kind) for kind in FormKind
            }
            self._report = ChangeReport(versions, self._lineages, imported_id_pairs)
        self._links_by_pair = {(link.short_form_id, link.meaning_uuid): link for link in links}
        self._main_sheet = self._sheets[0].stored_sheet
        self._columns = _join_columns(self._sheets)
        imported_pairs = {
            (short_form_id, self._meaning_uuids.get(meaning_id))
            for short_form_id, meaning_id in imported_id_pairs
        }
        # By short form id, the accepted links whose pair is in no row.
        self._new_links = defaultdict[int, list[ExportedLink]](list)
        for link in accepted_links:
            if (link.short_form_id, link.meaning_uuid) not in imported_pairs:
                self._new_links[link.short_form_id].append(link)
        self._column_indexes: dict[SheetColumn, int] = {}
        self._verbatim_cells: set[str] = set()
        # In the next three, the string beside each row is the name of its sheet.
        self._last_row_by_short_form_id: dict[int, tuple[str, _OutputRow]] = {}
        self._unpaired_row_by_meaning_uuid: dict[str, tuple[str, _OutputRow]] = {}  # without a short form
        self._newly_paired_rows: list[tuple[str, _OutputRow, ExportedLink]] = []
        self.withdrawn_row_count = 0
        self._output_rows = self._build_output_rows()

    def build_list_table(self) -> ExportTable:
        """Return the list as a table, with the main sheet's header row, separator and encoding."""
        output_rows = [
            output_row
            for parent_row in self._output_rows
            for output_row in (parent_row, *parent_row.inserted_rows)
            if output_row.cells is not None
        ]
        sheet = self._main_sheet.sheet
        settings = self._main_sheet.import_settings or ImportSettings()
        headers = [column.header for column in self._columns]
        if self._options.with_status and STATUS_HEADER not in headers:
            headers.append(STATUS_HEADER)
        header_row_number = sheet.header_row_number
        # Format 1 stored no header row.
        if self._main_sheet.import_settings is None and not header_row_number:
            output_rows.insert(0, _OutputRow(headers))
            header_row_number = 1
        table_rows = []
        for row_number, output_row in enumerate(output_rows, 1):
            cells = output_row.cells or []
            if row_number == header_row_number:
                cells += [""] * (len(sheet.columns) - len(cells))
                cells += headers[len(cells) :]
            elif output_row.status:
                cells += [""] * (len(headers) - len(cells))
                # Even without `with_status`, because a status column from an earlier export would be stale.
                if STATUS_HEADER in headers:
                    cells[headers.index(STATUS_HEADER)] = output_row.status
            table_rows.append(cells)
        separator = settings.used.separator
        return ExportTable(
            name=self._main_sheet.stem,
            rows=table_rows,
            header_row_number=header_row_number,
            data_row_count=sum(bool(output_row.status) for output_row in output_rows),
            separator=separator if separator in _SUPPORTED_SEPARATORS else ",",
            encoding=(settings.used.encoding or "") if settings.is_file else "",
            verbatim_cells=frozenset(self._verbatim_cells),
        )

    def build_change_report(self) -> ExportTable:
        """Return a table of the differences between the exported list and the user's latest file."""
        return self._report.build_table()

    def format_warnings(self) -> list[str]:
        """Return one warning that names the sheets if several are joined, and otherwise none."""
        if len(self._sheets) < 2:
            return []
        names = format_list([format_quoted(loaded.stored_sheet.name) for loaded in self._sheets])
        return [f"It joins {format_count(len(self._sheets), 'sheet')}: {names}."]

    def _build_output_rows(self) -> list[_OutputRow]:
        """Return the main sheet's rows, other sheets' data rows, new rows, and the main sheet's footer."""
        main_sheet, *other_sheets = self._sheets
        output_rows = list(self._iter_sheet_rows(main_sheet))
        footer_start = max(
            (row_number for row_number, row in enumerate(output_rows, 1) if row.status),
            default=len(output_rows),
        )
        footer_rows = output_rows[footer_start:]
        del output_rows[footer_start:]
        for loaded in other_sheets:
            earlier_cells = {_strip_trailing_empty_cells(row.cells) for row in output_rows if row.cells}
            for row in self._iter_sheet_rows(loaded):
                if row.status:
                    if row.cells and _strip_trailing_empty_cells(row.cells) in earlier_cells:
                        row.cells = None  # An earlier sheet has an identical row.
                    output_rows.append(row)
        output_rows += self._insert_new_links()
        self._merge_unpaired_rows()
        return [*output_rows, *self._iter_manually_added_rows(), *footer_rows]

    def _insert_new_links(self) -> list[_OutputRow]:
        """Insert a row for each accepted pair that has none, below its short form's last row.

        Return the new rows of short forms that have no row. Those are omitted if one sheet is exported.
        """
        remaining_rows = []
        for short_form_id, links in self._new_links.items():
            if short_form_id in self._last_row_by_short_form_id:
                sheet_name, last_row = self._last_row_by_short_form_id[short_form_id]
                last_row.inserted_rows += [self._add_link_row(sheet_name, link) for link in links]
            elif not self._options.sheet:
                remaining_rows += [self._add_link_row("", link) for link in links]
        return remaining_rows

    def _merge_unpaired_rows(self) -> None:
        """Merge each row that has only a long form into the other sheets' rows that accepted it, and omit it.

        Two rows are not merged if they have different values in one column, since a cell would be lost.
        """
        merged_rows = []
        for sheet_name, paired_row, link in self._newly_paired_rows:
            if link.meaning_uuid not in self._unpaired_row_by_meaning_uuid:
                continue
            unpaired_sheet_name, unpaired_row = self._unpaired_row_by_meaning_uuid[link.meaning_uuid]
            if unpaired_sheet_name != sheet_name and paired_row.cells and unpaired_row.cells:
                cell_pairs = list(zip_longest(paired_row.cells, unpaired_row.cells, fillvalue=""))
                if all(left == right or not (left and right) for left, right in cell_pairs):
                    paired_row.cells = [left or right for left, right in cell_pairs]
                    merged_rows.append(unpaired_row)
        for merged_row in merged_rows:
            merged_row.cells = None

    def _iter_sheet_rows(self, loaded: _LoadedSheet) -> Iterator[_OutputRow]:
        """Yield an output row for each row of `loaded`, including blank rows, and record their changes."""
        self._collect_verbatim_cells(loaded)
        sheet_name = loaded.stored_sheet.name
        map_row = build_row_mapper(loaded.sheet.columns, self._columns)
        previous_row_number = 0
        for row in chain.from_iterable(
            iter_batches_with_progress(loaded.rows, COLLECT_ROWS_STAGE, self._progress)
        ):
            # Format 1 stored no titles, so a gap in its row numbers is not a blank row.
            if loaded.stored_sheet.import_settings:
                yield from (_OutputRow([]) for _ in range(previous_row_number + 1, row.row_number))
            previous_row_number = row.row_number
            is_deleted = row.id in loaded.deleted_row_ids
            if not (row.short_form_id or row.meaning_id or is_deleted) and row.cells == row.original_cells:
                yield _OutputRow(list(row.cells))
                continue
            output_row = self._convert_data_row(sheet_name, map_row(row), is_deleted)
            if row.short_form_id:
                self._last_row_by_short_form_id[row.short_form_id] = sheet_name, output_row
            elif row.meaning_id and output_row.cells:
                meaning_uuid = self._meaning_uuids[row.meaning_id]
                self._unpaired_row_by_meaning_uuid.setdefault(meaning_uuid, (sheet_name, output_row))
            yield output_row

    def _collect_verbatim_cells(self, loaded: _LoadedSheet) -> None:
        """Record the formula-like cells to write unescaped: those from a text file other than an export."""
        settings = loaded.stored_sheet.import_settings
        if (
            settings
            and settings.is_file
            and settings.used.encoding
            and not find_export_columns([column.header for column in loaded.stored_sheet.sheet.columns])
        ):
            self._verbatim_cells.update(
                cell
                for row in loaded.rows
                for cell in row.original_cells
                if cell and escape_formula(cell) != cell
            )

    def _convert_data_row(self, sheet_name: str, row: StoredRow, is_deleted: bool) -> _OutputRow:
        """Return the output row for `row`, with its decision applied, and record its changes in the report.

        A deleted, emptied, rejected or withdrawn row is omitted. A "no match" row loses its long form.
        """
        link = self._find_row_link(row)
        status = link.status if link else DecisionStatus.UNDECIDED
        if is_deleted or not any(row.cells) or status is DecisionStatus.REJECTED:
            if row.original_cells and link and status is DecisionStatus.REJECTED and not is_deleted:
                audit_info = build_decision_audit_info(link, "Not what this short form stands for.")
                self._report.record_row_change(sheet_name, self._columns, row, "rejected", audit_info)
            elif row.original_cells:
                self._report.record_deletion(sheet_name, self._columns, row, is_deleted)
            return _OutputRow(None, status)
        if self._lineages[row.id].is_withdrawn:
            self.withdrawn_row_count += 1
            reason = "A new version dropped or reworded it. It waits to be kept or dropped."
            audit_info = (
                AuditInfo(link.curator, link.timestamp, reason) if link else AuditInfo("", "", reason)
            )
            self._report.record_row_change(sheet_name, self._columns, row, "withdrawn", audit_info)
            return _OutputRow(None, status)
        self._report.record_edits(sheet_name, self._columns, row, link)
        cells = list(row.cells)
        if not (row.is_pair and row.meaning_id):
            return self._complete_row(sheet_name, row) or _OutputRow(cells, status)
        if link and status is DecisionStatus.NO_MATCH:
            long_index = self._ensure_column(_LONG_FORM_COLUMN)
            audit_info = build_decision_audit_info(link, "No long form was judged to fit.")
            changed_cell = ChangedCell(self._columns[long_index].header, cells[long_index], "")
            self._report.record_row_change(
                sheet_name, self._columns, row, "no-match", audit_info, changed_cell
            )
            cells[long_index] = ""
        return _OutputRow(cells, status)

    def _complete_row(self, sheet_name: str, row: StoredRow) -> _OutputRow | None:
        """Return `row` with its short form's first unexported accepted meaning, or None if there is none.

        If the sheet holds two independent lists, the row gets all those meanings, in an additional column.
        The links that are used are removed from `_new_links`.
        """
        pending_links = self._new_links.get(row.short_form_id or 0)
        if not pending_links:
            return None
        links = pending_links[:1] if row.is_pair else pending_links[:]
        del pending_links[: len(links)]
        column_index = self._ensure_column(_LONG_FORM_COLUMN if row.is_pair else _MATCHES_COLUMN)
        for link in links:
            audit_info = build_decision_audit_info(link, format_acceptance_reason(link))
            changed_cell = ChangedCell(self._columns[column_index].header, "", link.long_form)
            self._report.record_row_change(
                sheet_name, self._columns, row, "completed", audit_info, changed_cell
            )
        cells = [*row.cells, *[""] * (column_index + 1 - len(row.cells))]
        cells[column_index] = "; ".join(link.long_form for link in links)
        output_row = _OutputRow(cells, DecisionStatus.ACCEPTED)
        if row.is_pair:
            self._newly_paired_rows.append((sheet_name, output_row, links[0]))
        return output_row

    def _find_row_link(self, row: StoredRow) -> ExportedLink | None:
        """Return the decision that applies to `row`, or None.

        A decision on the short form itself applies to a pair only if the pair's queue item has that status.
        """
        if row.short_form_id is None:
            return None
        short_form_link = self._links_by_pair.get((row.short_form_id, ""))
        if not (row.is_pair and row.meaning_id):
            return short_form_link
        if pair_link := self._links_by_pair.get((row.short_form_id, self._meaning_uuids[row.meaning_id])):
            return pair_link
        is_covered = (row.short_form_id, row.meaning_id) in self._unsure_or_unmatched_pairs
        return short_form_link if is_covered else None

    def _ensure_column(self, column: SheetColumn) -> int:
        """Return the index of the output column that matches `column`, appending it if there is none."""
        if column not in self._column_indexes:
            self._columns = append_missing_columns(self._columns, [column])
            self._column_indexes[column] = map_column_indexes(self._columns, [column])[0] or 0
        return self._column_indexes[column]

    def _build_new_row(self, short_form: str, long_form: str, status: DecisionStatus) -> _OutputRow:
        """Return an output row that has only these forms, appending any form column that it needs."""
        texts_by_index = {
            self._ensure_column(column): text
            for column, text in ((_SHORT_FORM_COLUMN, short_form), (_LONG_FORM_COLUMN, long_form))
            if text
        }
        return _OutputRow([texts_by_index.get(index, "") for index in range(len(self._columns))], status)

    def _add_link_row(self, sheet_name: str, link: ExportedLink) -> _OutputRow:
        """Return a new output row for the accepted `link`, and record it in the report as added."""
        audit_info = build_decision_audit_info(link, format_acceptance_reason(link))
        self._report.record_added_forms(sheet_name, link.short_form, link.long_form, audit_info)
        output_row = self._build_new_row(link.short_form, link.long_form, link.status)
        self._newly_paired_rows.append((sheet_name, output_row, link))
        return output_row

    def _iter_manually_added_rows(self) -> Iterator[_OutputRow]:
        """Yield and report a row for each form that was added without a row and is in no accepted pair."""

        def add_row(
            short_form: str, long_form: str, audit_info: AuditInfo, status: DecisionStatus
        ) -> _OutputRow:
            """Record the forms in the report as added, and return their output row."""
            audit_info = audit_info._replace(step_label="Added without a row of the file.")
            self._report.record_added_forms("", short_form, long_form, audit_info)
            return self._build_new_row(short_form, long_form, status)

        for form_id, text, audit_info in self._manually_added_forms[FormKind.SHORT]:
            if form_id not in self._new_links:
                link = self._links_by_pair.get((form_id, ""))
                yield add_row(text, "", audit_info, link.status if link else DecisionStatus.UNDECIDED)
        accepted_uuids = {
            link.meaning_uuid
            for link in self._links_by_pair.values()
            if link.status is DecisionStatus.ACCEPTED
        }
        for form_id, text, audit_info in self._manually_added_forms[FormKind.LONG]:
            if self._meaning_uuids[form_id] not in accepted_uuids:
                yield add_row("", text, audit_info, DecisionStatus.UNDECIDED)


def _load_sheets(project: Project, sheet_name: str) -> list[_LoadedSheet]:
    """Return the sheet `sheet_name`, or all if it is empty, largest first. With none, return an empty one."""
    stored_sheets = [require_stored_sheet(project, sheet_name)] if sheet_name else get_stored_sheets(project)
    if not stored_sheets:
        return [_LoadedSheet(_DEFAULT_SHEET, _DEFAULT_SHEET.sheet, [], set())]
    loaded_sheets = [
        _LoadedSheet(stored_sheet, *load_sheet_rows(project, stored_sheet)) for stored_sheet in stored_sheets
    ]
    return sorted(loaded_sheets, key=lambda loaded: -len(loaded.rows))


def _load_links(project: Project) -> tuple[list[ExportedLink], list[ExportedLink]]:
    """Return all decided links, and the accepted links that are not pending review after a reimport."""
    queries = project.export_queries
    links = queries.get_links(
        set(DecisionStatus) - {DecisionStatus.UNDECIDED},
        should_include_columns=False,
        should_include_pending=True,
    )
    if queries.count_links_pending_review([DecisionStatus.ACCEPTED]):
        return links, queries.get_links([DecisionStatus.ACCEPTED], should_include_columns=False)
    return links, [link for link in links if link.status is DecisionStatus.ACCEPTED]


def _join_columns(loaded_sheets: Sequence[_LoadedSheet]) -> tuple[SheetColumn, ...]:
    """Return the first sheet's columns, followed by the other sheets' additional columns that have a role."""
    columns = loaded_sheets[0].sheet.columns
    for loaded in loaded_sheets[1:]:
        used_columns = [column for column in loaded.sheet.columns if column.role is not ColumnRole.NONE]
        columns = append_missing_columns(columns, used_columns)
    return columns


def _strip_trailing_empty_cells(cells: Sequence[str]) -> tuple[str, ...]:
    """Return `cells` up to and including the last non-empty one."""
    return tuple(cells[: max((count for count, cell in enumerate(cells, 1) if cell), default=0)])
