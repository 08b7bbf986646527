"""Counting of the queries in a tabular search log, with detection of its header and columns."""

import re
from collections import Counter
from collections.abc import Sequence

from sflink_gui.domain.attributes import AmbiguousColumnsError, LogColumns
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_list, format_quoted
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.lists import ParsedTable, TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.readers.detection.cell_classifiers import compute_match_ratio, is_name_like, tokenize_cell
from sflink_gui.readers.detection.columns import find_column_index
from sflink_gui.readers.detection.header import (
    HEADER_SAMPLE_ROW_COUNT,
    MAX_HEADER_SEARCH_ROWS,
    MAX_NON_DATA_ROWS,
    find_data_end_index,
)
from sflink_gui.readers.detection.separator import CellRows
from sflink_gui.readers.grid import Grid, GridRow, pad_row

# The header patterns match a header's words concatenated, in lower case and without accents.
_QUERY_HEADER_PATTERN = re.compile(
    r"(search|user)?(query|queries|terms?|keywords?)(text|string)?|search(string|phrase|text)?|q"
    r"|requetes?|termes?derecherche|recherche|consultas?|busqueda|terminos?debusqueda"
    r"|such(begriffe?|anfragen?)|zoekterm(en)?|s[oø]e?ge?ord|sokord"
)
_COUNT_HEADER_PATTERN = re.compile(
    r"(search|query)?(counts?|frequency)|(total|unique|numberof|noof|num)*(searches|queries)|timessearched"
    r"|freq|n|times|total|occurrences|volume|nombre(derecherches)?|frequence|frecuencia|busquedas|veces"
    r"|anzahl|haufigkeit|aantal|antal"
)
# Numeric columns that are not search counts. In a catalogue's log, "Hits" is the number of results.
_NON_COUNT_HEADER_PATTERN = re.compile(
    r".*(id|results?|hits|found|rank|year|date|time|stamp|session|user|page|position)|no|row"
)
_INTEGER_PATTERN = re.compile(r"(\d{1,12}|\d{1,3}(?:[,.'’\s]\d{3}){1,3})(?:[.,]00?)?")
_SCIENTIFIC_NOTATION_PATTERN = re.compile(r"\d[.,]\d{1,15}[eE]\+0?\d")


def is_query_header(cell: str) -> bool:
    """Return whether `cell` is a known header for a column of queries, such as "Search terms"."""
    return _is_header_match(_QUERY_HEADER_PATTERN, cell)


def parse_count(cell: str) -> int | None:
    """Return the non-negative integer in `cell`, in any locale's notation, or None if it holds none.

    A count has no fraction, so "1,234" and "1.234" are both 1234.
    """
    if _SCIENTIFIC_NOTATION_PATTERN.fullmatch(cell.strip()):
        return round(float(cell.replace(",", ".")))
    match = _INTEGER_PATTERN.fullmatch(cell.strip())
    return int(re.sub(r"\D", "", match[1])) if match else None


def contains_count(cells: Sequence[str]) -> bool:
    """Return whether any of `cells` parses as a count."""
    return any(parse_count(cell) is not None for cell in cells)


def count_queries(grid: Grid, columns: LogColumns, progress: Progress) -> Counter[str]:
    """Return the total number of searches for each query in `grid`. A row with no count is one search.

    A column that `columns` does not specify is detected. Raises AmbiguousColumnsError if that fails, and
    UserError for a count that is not a number.
    """
    counts: Counter[str] = Counter()
    if not grid.rows:
        return counts
    first_rows = [pad_row(row, grid.column_count) for row in grid.rows[:HEADER_SAMPLE_ROW_COUNT]]
    header_index = _find_header_index(first_rows, columns)
    first_data_index = 0 if header_index is None else header_index + 1
    header_cells = ("",) * grid.column_count if header_index is None else first_rows[header_index]
    headers = tuple(cell.strip() or f"Column {number}" for number, cell in enumerate(header_cells, 1))
    sample = ParsedTable(grid.name, (), TableOptions(), headers, first_rows[first_data_index:], ())
    if columns.query_column:
        query_index = find_column_index(sample, columns.query_column)
    else:
        query_index = _detect_query_column(sample)
    count_index = _resolve_count_column(sample, query_index, columns, has_header=header_index is not None)

    data_indexes = range(first_data_index, find_data_end_index(grid, first_data_index))
    for row_indexes in iter_batches_with_progress(data_indexes, f"Reading {grid.name}", progress):
        for row_index in row_indexes:
            row = pad_row(grid.rows[row_index], grid.column_count)
            query = row[query_index].strip()
            if not query or row == header_cells:  # Concatenated reports repeat the header.
                continue
            count_text = "" if count_index is None else row[count_index].strip()
            search_count = parse_count(count_text) if count_text else 1
            if search_count is None:
                raise UserError(
                    f"Row {grid.row_numbers[row_index]:,} of {grid.name} has {format_quoted(count_text)} as "
                    "its number of searches. Correct that row, or choose other columns."
                )
            if search_count:
                counts[query] += search_count
    return counts


def _is_header_match(pattern: re.Pattern[str], cell: str) -> bool:
    """Return whether `pattern` matches the normalized words of `cell`, concatenated."""
    return bool(pattern.fullmatch("".join(tokenize_cell(cell))))


def _count_filled_cells(row: Sequence[str]) -> int:
    """Return the number of non-blank cells in `row`."""
    return sum(bool(cell.strip()) for cell in row)


def _find_header_index(rows: Sequence[GridRow], columns: LogColumns) -> int | None:
    """Return the index of the log's header among its first `rows`, or None if it has none.

    A row with a known query header is preferred. Otherwise the first row with enough cells is the header if
    it has text above a numeric column, or if `columns` specifies the query column by name.
    """
    min_cell_count = min(2, max(map(_count_filled_cells, rows)))
    search_row_count = MAX_HEADER_SEARCH_ROWS if min_cell_count > 1 else MAX_NON_DATA_ROWS
    for index, row in enumerate(rows[:search_row_count]):
        has_enough_cells = _count_filled_cells(row) >= min_cell_count
        if has_enough_cells and any(map(is_query_header, row)) and not contains_count(row):
            return index
    first_index = next(index for index, row in enumerate(rows) if _count_filled_cells(row) >= min_cell_count)
    rows_below = rows[first_index + 1 :]
    has_text_above_numbers = any(
        is_name_like(cell) and _is_numeric_column(rows_below, column_index)
        for column_index, cell in enumerate(rows[first_index])
    )
    is_column_named = columns.query_column and not columns.query_column.isdecimal()
    return first_index if has_text_above_numbers or is_column_named else None


def _get_filled_cells(rows: CellRows, column_index: int) -> list[str]:
    """Return the non-blank cells of one column."""
    return [row[column_index] for row in rows if row[column_index].strip()]


def _is_numeric_column(rows: CellRows, column_index: int) -> bool:
    """Return whether more than 60% of the non-blank cells of a column parse as counts."""
    cells = _get_filled_cells(rows, column_index)
    return compute_match_ratio(lambda cell: parse_count(cell) is not None, cells) > 0.6


def _detect_query_column(sample: ParsedTable) -> int:
    """Return the index of the only column with a query header or text, or raise AmbiguousColumnsError."""
    text_indexes = [
        index
        for index in range(len(sample.headers))
        if compute_match_ratio(is_name_like, _get_filled_cells(sample.rows, index)) > 0.5
    ]
    named_indexes = [index for index, header in enumerate(sample.headers) if is_query_header(header)]
    named_text_indexes = [index for index in named_indexes if index in text_indexes]
    for indexes in (named_indexes, named_text_indexes, text_indexes):
        if len(indexes) == 1:
            return indexes[0]
    raise _build_ambiguous_columns_error(sample, "the searches", next(iter(named_indexes + text_indexes), 0))


def _resolve_count_column(
    sample: ParsedTable, query_index: int, columns: LogColumns, *, has_header: bool
) -> int | None:
    """Return the index of the column of search counts, as specified or else detected; None if there is none.

    Raises AmbiguousColumnsError if a numeric column may or may not hold the counts.
    """
    if columns.count_column is not None:
        return find_column_index(sample, columns.count_column) if columns.count_column else None
    other_headers = {index: header for index, header in enumerate(sample.headers) if index != query_index}
    for index, header in other_headers.items():
        if _is_header_match(_COUNT_HEADER_PATTERN, header):
            return index
    numeric_indexes = [
        index
        for index, header in other_headers.items()
        if _is_numeric_column(sample.rows, index) and not _is_header_match(_NON_COUNT_HEADER_PATTERN, header)
    ]
    if not numeric_indexes:
        return None
    # With no header, numbers after the queries are counts. Before them, they may be row or session numbers.
    if not has_header and numeric_indexes == [query_index + 1] and _count_filled_cells(sample.rows[-1]) == 2:
        return numeric_indexes[0]
    raise _build_ambiguous_columns_error(
        sample, "the number of times that each search was made, if any does", query_index
    )


def _build_ambiguous_columns_error(
    sample: ParsedTable, content_description: str, likely_query_index: int
) -> AmbiguousColumnsError:
    """Return the error that lists the columns of `sample`, when the one with this content is undetermined."""
    column_names = format_list(
        [f"{number} {format_quoted(header)}" for number, header in enumerate(sample.headers, 1)]
    )
    return AmbiguousColumnsError(
        f"It is not clear which column of {sample.file_name} holds {content_description}. "
        f"Its columns are {column_names}.",
        sample.headers,
        sample.rows[0] if sample.rows else [""] * len(sample.headers),
        likely_query_index,
    )
