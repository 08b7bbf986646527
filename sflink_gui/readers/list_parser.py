"""Extraction of the forms from a table's selected columns, with warnings and skipped rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from operator import itemgetter

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_list, format_quoted
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.lists import (
    ColumnRole,
    FormColumns,
    ParsedList,
    ParsedRow,
    ParsedTable,
    Sheet,
    SheetColumn,
    SkippedRow,
)
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.readers.cell_references import format_cell_reference, format_column_letters
from sflink_gui.readers.detection.cell_classifiers import LATEX_MARKUP_PATTERN
from sflink_gui.readers.detection.columns import ColumnGroups, detect_column_groups
from sflink_gui.readers.detection.row_filters import (
    build_possible_header_warnings,
    remove_divider_rows,
    remove_heading_rows,
)
from sflink_gui.readers.formats.latex import render_latex_text
from sflink_gui.readers.grid import DAY_AND_MONTH_PATTERN, pad_row
from sflink_gui.readers.identifiers import detect_identifier_scheme, extract_meaning_metadata
from sflink_gui.readers.limits import MAX_FORM_LENGTH
from sflink_gui.readers.sflink_exports import find_export_columns, unescape_reserved_header
from sflink_gui.text.cleaning import clean_text

MAX_CELL_WARNINGS = 20

# Signs that another program corrupted a cell, keyed by warning text. The patterns match NUL-delimited cells.
# Such a cell is still imported, because it may be intended.
_CORRUPTION_PATTERNS = {
    "looks like a date that a spreadsheet made from a form such as SEPT2": re.compile(
        rf"\0(?=\d)(?:{DAY_AND_MONTH_PATTERN.pattern}|\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d{{4}})\0"
    ),
    "looks like a spreadsheet's error": re.compile(r"\0#(?:N/A|NAME\?|REF!|VALUE!)\0"),
    "looks garbled, as when a file is saved in two encodings": re.compile(
        "[ÃÂâ\ufffd](?:(?<=[ÃÂ])[\x80-¿–œŸ‰„]|(?<=â)€|(?<=\ufffd))"
    ),
    "has several lines, which count as one form": re.compile(r"\n(?<!\0\n)\s*+[^\0]"),
}


def parse_list(table: ParsedTable, columns: FormColumns, progress: Progress) -> ParsedList:
    """Return the cleaned forms in `columns` of `table`, with column roles, skipped rows and warnings.

    Side-by-side column groups are read as one list, and dividers and headings are skipped. Raises UserError
    if `columns` is invalid or holds no forms.
    """
    form_indexes = [index for index in (columns.short_index, columns.long_index) if index is not None]
    if not form_indexes or not all(0 <= index < len(table.headers) for index in form_indexes):
        raise UserError("Choose a column of short forms, a column of long forms, or both.")
    if columns.short_index == columns.long_index:
        header = format_quoted(table.headers[form_indexes[0]])
        raise UserError(f"The short forms and the long forms cannot be the same column, {header}.")
    groups = detect_column_groups(table, columns)
    if len(groups.offsets) > 1:
        parsed_list = parse_list(_concatenate_column_groups(table, groups), columns, progress)
        return replace(parsed_list, extra_block_offsets=groups.offsets[1:])

    collector = _RowCollector(table, columns, form_indexes)
    for row_indexes in iter_batches_with_progress(range(len(table.rows)), "Collecting the forms", progress):
        collector.add_rows(slice(row_indexes[0], row_indexes[-1] + 1))
    cell_warnings = collector.cell_cleaner.get_warnings()
    if not collector.parsed_rows:
        headers = format_list([format_quoted(table.headers[index]) for index in form_indexes])
        message = f"There are no forms under {headers} in {table.file_name}."
        raise UserError(" ".join([message, *cell_warnings[:1]]))
    is_header_known = table.options.header_row or table.form_columns
    header_warnings = [] if is_header_known else build_possible_header_warnings(collector.parsed_rows)
    sheet = Sheet(table.file_name, _build_sheet_columns(table, columns), table.options.header_row or 0)
    cells_by_row = dict(zip(table.row_numbers, table.rows, strict=True))
    parsed_list = ParsedList(
        sheet=sheet,
        cells_by_row={**table.non_data_rows, **cells_by_row},
        parsed_rows=collector.parsed_rows,
        metadata_by_row=table.metadata_by_row or extract_meaning_metadata(sheet, cells_by_row, progress),
        skipped_rows=sorted([*table.skipped_rows, *collector.skipped_rows], key=lambda row: row.row_number),
        warnings=[*table.warnings, *cell_warnings, *header_warnings],
        path=table.path,
    )
    if collector.export_columns or table.metadata_by_row:
        return parsed_list  # An sflink export or an authority file has no dividers or headings.
    parsed_list = remove_divider_rows(parsed_list)
    return remove_heading_rows(parsed_list, columns) if columns.is_paired else parsed_list


class _CellCleaner:
    """A converter of cells to forms, which collects a warning for each invalid or suspect cell."""

    def __init__(self, table: ParsedTable, form_indexes: Sequence[int]) -> None:
        """Find the rows with non-text cells in the `form_indexes` columns, and detect an export."""
        self._non_text_cells = table.non_text_cells
        self._non_text_row_numbers = {
            row_number for row_number, column_index in table.non_text_cells if column_index in form_indexes
        }
        self._is_export = bool(find_export_columns(table.headers))
        self._warnings: list[str] = []
        self._omitted_warning_count = 0

    def clean_cells(self, cells: Sequence[str], row_numbers: Sequence[int], column_index: int) -> list[str]:
        """Return the form in each of a batch of one column's cells, or "" where a cell cannot be a form.

        LaTeX markup is rendered, except in an sflink export.
        """
        forms = list(map(clean_text, cells))
        # Each check tests the entire batch first, which is much faster than testing every cell.
        if max(map(len, forms)) > MAX_FORM_LENGTH or not self._non_text_row_numbers.isdisjoint(row_numbers):
            forms = [
                self._validate_form(form, row_number, column_index)
                for form, row_number in zip(forms, row_numbers, strict=True)
            ]
        batch_text = "\0".join(["", *cells, ""])
        if "\\" in batch_text and not self._is_export:
            forms = [
                self._render_latex(form, row_number, column_index)
                for form, row_number in zip(forms, row_numbers, strict=True)
            ]
        for problem, pattern in _CORRUPTION_PATTERNS.items():
            if pattern.search(batch_text):
                for cell, form, row_number in zip(cells, forms, row_numbers, strict=True):
                    if form and pattern.search(f"\0{cell}\0"):
                        message = f"({format_quoted(form)}) {problem}. It was imported."
                        self._add_warning(row_number, column_index, message)
        return forms

    def get_warnings(self) -> list[str]:
        """Return the first MAX_CELL_WARNINGS warnings, followed by one that counts any others."""
        if not self._omitted_warning_count:
            return list(self._warnings)
        return [*self._warnings, f"The same goes for {self._omitted_warning_count:,} more cells."]

    def _render_latex(self, form: str, row_number: int, column_index: int) -> str:
        """Return `form` with its LaTeX rendered and add a warning, unless it has none or renders as ""."""
        if not LATEX_MARKUP_PATTERN.search(form):
            return form
        rendered = clean_text(render_latex_text(form))
        if not rendered:
            return form
        message = f"({format_quoted(form)}) holds LaTeX, and was read as {format_quoted(rendered)}."
        self._add_warning(row_number, column_index, message)
        return rendered

    def _validate_form(self, form: str, row_number: int, column_index: int) -> str:
        """Return `form`, or add a warning and return "" if it is too long or is a date or error cell."""
        if len(form) > MAX_FORM_LENGTH:
            message = f"was left out: a form has at most {MAX_FORM_LENGTH:,} characters."
        elif label := self._non_text_cells.get((row_number, column_index)):
            hint = "If it was meant as a form, format the cell as text and type it again."
            message = f"holds {label} ({form}), and was left out. {hint}"
        else:
            return form
        self._add_warning(row_number, column_index, message)
        return ""

    def _add_warning(self, row_number: int, column_index: int, message: str) -> None:
        """Store `message` prefixed with the cell's reference, or only count it after MAX_CELL_WARNINGS."""
        if len(self._warnings) < MAX_CELL_WARNINGS:
            self._warnings.append(f"Cell {format_cell_reference(row_number, column_index)} {message}")
        else:
            self._omitted_warning_count += 1


class _RowCollector:
    """An accumulator of a table's parsed rows and skipped rows."""

    def __init__(self, table: ParsedTable, columns: FormColumns, form_indexes: list[int]) -> None:
        """Find the table's export columns, and the heading rows merged across both form columns."""
        self._table = table
        self._columns = columns
        self.export_columns = find_export_columns(table.headers)
        self.parsed_rows: list[ParsedRow] = []
        self.skipped_rows: list[SkippedRow] = []
        self.cell_cleaner = _CellCleaner(table, form_indexes)
        self._form_headers = tuple(
            "" if index is None else table.headers[index]
            for index in (columns.short_index, columns.long_index)
        )
        self._merged_heading_row_numbers = {
            row_number
            for row_number, column_range in table.merged_column_ranges.items()
            if len(form_indexes) == 2 and all(index in column_range for index in form_indexes)
        }

    def add_rows(self, row_slice: slice) -> None:
        """Parse a slice of the table's rows, and append each to `parsed_rows` or to `skipped_rows`."""
        rows = self._table.rows[row_slice]
        row_numbers = self._table.row_numbers[row_slice]
        short_forms = self._extract_forms(rows, row_numbers, self._columns.short_index)
        long_forms = self._extract_forms(rows, row_numbers, self._columns.long_index)
        pair_flags: Iterable[bool] = repeat(self._columns.is_paired, len(rows))
        if self.export_columns and self._columns.is_paired:
            # A pair that was exported as rejected must not be imported as a pair of the list.
            status_index = self.export_columns["status"]
            pair_flags = [row[status_index].strip().lower() != DecisionStatus.REJECTED for row in rows]
        parsed_rows = map(ParsedRow._make, zip(row_numbers, short_forms, long_forms, pair_flags, strict=True))
        self.parsed_rows += self._filter_rows(parsed_rows)

    def _extract_forms(
        self, rows: Sequence[Sequence[str]], row_numbers: Sequence[int], column_index: int | None
    ) -> list[str]:
        """Return the cleaned form in one column of each of `rows`; all "" if `column_index` is None."""
        if column_index is None:
            return [""] * len(rows)
        cells = list(map(itemgetter(column_index), rows))
        return self.cell_cleaner.clean_cells(cells, row_numbers, column_index)

    def _filter_rows(self, rows: Iterator[ParsedRow]) -> Iterator[ParsedRow]:
        """Yield the data rows. Record as skipped each empty row, repeated header and merged heading."""
        may_repeat_header = self._table.options.header_row and not self.export_columns
        form_headers = self._form_headers if may_repeat_header else None
        for row in rows:
            forms = (row.short_form, row.long_form)
            if forms == ("", ""):
                reason = "It has no form in the chosen columns."
            elif forms == form_headers:
                reason = "It repeats the header."
            elif row.row_number in self._merged_heading_row_numbers:
                reason = "It is a heading merged across both columns."
            else:
                yield row
                continue
            self.skipped_rows.append(SkippedRow(row.row_number, reason))


def _concatenate_column_groups(table: ParsedTable, groups: ColumnGroups) -> ParsedTable:
    """Return `table` with each further column group moved below the first, and a warning for each.

    The row numbers of the group at index n are increased by n times the table's last row number.
    """
    column_range = groups.column_range
    row_numbers: list[int] = []
    rows: list[Sequence[str]] = []
    warnings = list(table.warnings)
    non_text_cells: dict[tuple[int, int], str] = {}
    first_row_number = table.row_numbers[0]
    last_row_number = max([table.row_numbers[-1], *table.non_data_rows])
    for group_index, column_offset in enumerate(groups.offsets):
        row_offset = group_index * last_row_number
        start_index = column_range.start + column_offset
        for row_number, row in zip(table.row_numbers, table.rows, strict=True):
            cells = tuple(row[start_index : column_range.stop + column_offset])
            if any(map(str.strip, cells)):
                row_numbers.append(row_number + row_offset)
                rows.append(pad_row(("",) * column_range.start + cells, column_range.stop))
        non_text_cells |= {
            (row_number + row_offset, column_index - column_offset): label
            for (row_number, column_index), label in table.non_text_cells.items()
            if column_index - column_offset in column_range
        }
        if group_index:
            warnings.append(
                f"The list goes on in column {format_column_letters(start_index)}. "
                f"Row {first_row_number} there counts as row {first_row_number + row_offset}, and so on."
            )
    return replace(
        table,
        headers=table.headers[: column_range.stop],
        rows=rows,
        row_numbers=row_numbers,
        non_text_cells=non_text_cells,
        warnings=warnings,
        non_data_rows={
            row_number: row[: column_range.stop] for row_number, row in table.non_data_rows.items()
        },
    )


def _build_sheet_columns(table: ParsedTable, columns: FormColumns) -> tuple[SheetColumn, ...]:
    """Return the header, role and identifier scheme of every column of `table`."""
    export_indexes = find_export_columns(table.headers).values()
    sheet_columns = []
    for index, header in enumerate(table.headers):
        filled_cells = filter(str.strip, map(itemgetter(index), table.rows))
        if index == columns.short_index:
            sheet_columns.append(SheetColumn(header, ColumnRole.SHORT_FORM))
        elif index == columns.long_index:
            sheet_columns.append(SheetColumn(header, ColumnRole.LONG_FORM))
        elif index in export_indexes or (header == f"Column {index + 1}" and not any(filled_cells)):
            sheet_columns.append(SheetColumn(header, ColumnRole.NONE))
        else:
            scheme = detect_identifier_scheme(header, (row[index] for row in table.rows))
            role = _infer_attribute_role(index, columns, has_identifiers=bool(scheme))
            name = unescape_reserved_header(header) if export_indexes else header
            sheet_columns.append(
                SheetColumn(name, role, scheme if role is ColumnRole.MEANING_ATTRIBUTE else "")
            )
    return tuple(sheet_columns)


def _infer_attribute_role(column_index: int, columns: FormColumns, *, has_identifiers: bool) -> ColumnRole:
    """Return whether an extra column describes the row, the short form or the meaning.

    In a list of pairs it describes the row, unless it has identifiers. If the form columns are unpaired, it
    describes the right one when it is to the right of both, and otherwise the left one.
    """
    if columns.is_paired:
        return ColumnRole.MEANING_ATTRIBUTE if has_identifiers else ColumnRole.ROW_ATTRIBUTE
    right_index = max(columns.short_index or 0, columns.long_index or 0)
    describes_short_form = (column_index > right_index) == (columns.short_index == right_index)
    return ColumnRole.SHORT_FORM_ATTRIBUTE if describes_short_form else ColumnRole.MEANING_ATTRIBUTE
