"""Conversion of a Grid to a ParsedTable, by separating its header, titles and notes from its data rows."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_list, format_quoted
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.lists import ParsedTable, SkippedRow, TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.readers.detection.header import HeaderLocation, detect_header, find_data_end_index
from sflink_gui.readers.grid import Grid, GridRow, pad_row
from sflink_gui.readers.sflink_exports import VERBATIM_MARKER_HEADER, find_export_columns, unescape_formula
from sflink_gui.text.cleaning import clean_text


def build_table_from_grid(
    file_name: str, grid: Grid, options: TableOptions, progress: Progress, has_explicit_header: bool = False
) -> ParsedTable:
    """Return the data rows of `grid` as a table, with its titles and closing notes as skipped rows.

    With `has_explicit_header`, the first row is the header and all others are data. The formula escaping of
    an sflink export is removed. Raises UserError if `grid` is empty.
    """
    if not grid.rows:
        raise UserError(f"There is nothing in {grid.name}.")
    location = HeaderLocation(0, 1) if has_explicit_header else _locate_header(grid, options.header_row)
    start_index = location.first_data_index
    header_cells = () if location.header_index is None else grid.rows[location.header_index]
    headers = _build_unique_headers(pad_row(header_cells, grid.column_count))
    export_columns = find_export_columns(headers)
    is_escaped = bool(export_columns) and VERBATIM_MARKER_HEADER not in export_columns
    if export_columns or has_explicit_header:
        end_index = len(grid.rows)
    else:
        end_index = find_data_end_index(grid, start_index)

    rows: list[GridRow] = []
    for batch in iter_batches_with_progress(
        grid.rows[start_index:end_index], f"Reading {file_name}", progress
    ):
        if min(map(len, batch)) != grid.column_count:
            batch = [pad_row(row, grid.column_count) for row in batch]
        rows += _unescape_rows(batch) if is_escaped else batch
    if location.is_inferred:
        quoted_headers = format_list([format_quoted(cell.strip()) for cell in header_cells if cell.strip()])
        grid.warnings.append(
            f"Row {grid.row_numbers[start_index - 1]} ({quoted_headers}) was taken for the header."
        )
    non_data_indexes = (*range(start_index), *range(end_index, len(grid.rows)))
    return ParsedTable(
        file_name=file_name,
        sheet_names=(),
        options=replace(options, header_row=options.header_row or _get_header_row_number(grid, location)),
        headers=tuple(map(unescape_formula, headers)) if is_escaped else headers,
        rows=rows,
        row_numbers=grid.row_numbers[start_index:end_index],
        skipped_rows=_build_skipped_rows(grid, location, end_index),
        warnings=grid.warnings,
        non_text_cells=grid.non_text_cells,
        merged_column_ranges=grid.merged_column_ranges,
        non_data_rows={grid.row_numbers[index]: grid.rows[index] for index in non_data_indexes},
    )


def _build_skipped_rows(grid: Grid, location: HeaderLocation, end_index: int) -> list[SkippedRow]:
    """Return a SkippedRow for each title above the header or data, and each note from `end_index` on."""
    title_count = location.first_data_index if location.header_index is None else location.header_index
    titles = [
        SkippedRow(row_number, "It stands above the list, like a title.")
        for row_number in grid.row_numbers[:title_count]
    ]
    notes = [
        SkippedRow(row_number, "It is a note below the list.") for row_number in grid.row_numbers[end_index:]
    ]
    return titles + notes


def _get_header_row_number(grid: Grid, location: HeaderLocation) -> int:
    """Return the 1-based row number of the header, or 0 if there is none."""
    return 0 if location.header_index is None else grid.row_numbers[location.header_index]


def _locate_header(grid: Grid, header_row: int | None) -> HeaderLocation:
    """Return the location of the header: at row number `header_row`, none for 0, or detected for None.

    Raises UserError if `header_row` is outside the grid.
    """
    detected = detect_header(grid)
    if header_row is None:
        return detected
    if header_row == _get_header_row_number(grid, detected):
        # Reading a file again with the options of its table must give the same rows.
        return replace(detected, is_inferred=False)
    if not 0 <= header_row <= grid.row_numbers[-1]:
        raise UserError(
            f"Row {header_row} cannot be the header: {grid.name} ends at row {grid.row_numbers[-1]}."
        )
    first_data_index = bisect_right(grid.row_numbers, header_row)
    has_header_cells = first_data_index and grid.row_numbers[first_data_index - 1] == header_row
    return HeaderLocation(first_data_index - 1 if has_header_cells else None, first_data_index)


def _build_unique_headers(cells: GridRow) -> tuple[str, ...]:
    """Return cleaned headers, with "Column N" for a blank cell and " (N)" appended to a duplicate.

    N is the 1-based column number. Duplicates are compared without case.
    """
    headers_by_key: dict[str, str] = {}
    for column_number, cell in enumerate(cells, 1):
        header = clean_text(cell) or f"Column {column_number}"
        while header.casefold() in headers_by_key:
            header += f" ({column_number})"
        headers_by_key[header.casefold()] = header
    return tuple(headers_by_key.values())


def _unescape_rows(rows: Sequence[GridRow]) -> list[GridRow]:
    """Return `rows` with `unescape_formula` applied to every cell."""
    # One substring search finds out quickly whether any cell of a row starts with an apostrophe.
    return [tuple(map(unescape_formula, row)) if "\0'" in "\0" + "\0".join(row) else row for row in rows]
