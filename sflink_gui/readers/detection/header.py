"""Detection of a grid's data rows, which lie below its titles and header and above any closing notes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high

from sflink_gui.domain.records import FormKind
from sflink_gui.readers.detection.cell_classifiers import (
    compute_match_ratio,
    contains_form_pair,
    has_same_initial,
    is_abbreviated,
    is_acronym_like,
    is_name_like,
)
from sflink_gui.readers.detection.header_keywords import (
    HeaderMatch,
    contains_short_form_keyword,
    has_both_form_headers,
    is_form_header,
    is_header_text,
    match_header,
)
from sflink_gui.readers.grid import Grid, GridRow, pad_row

MAX_HEADER_SEARCH_ROWS = 30
MAX_HEADER_SEARCH_COLUMNS = 30
HEADER_SAMPLE_ROW_COUNT = 100
MAX_NON_DATA_ROWS = 5  # titles above a list that has no recognized header, or notes below any list

# A comment, a total, a row count, a source or an export date.
_NOTE_ROW_PATTERN = re.compile(
    r"# |((grand |sub)?total[set]?|totaal|summe|(ins)?gesamt|i alt)\b[\s:]*\d"
    r"|\(?\d+ (rows|records|entries)\b|(source|notes?)\s*: "
    r"|(last updated|exported|generated|printed)\b.*\d{4}",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class HeaderLocation:
    """The positions of the header and the first data row, as indexes into `Grid.rows`."""

    header_index: int | None  # None if there is no header
    first_data_index: int
    is_inferred: bool = False  # the header has no known keyword, and was detected from the rows below it


def detect_header(grid: Grid) -> HeaderLocation:
    """Return the location of the header and first data row of a non-empty `grid`, skipping any titles."""
    rows = [pad_row(row, grid.column_count) for row in grid.rows[:HEADER_SAMPLE_ROW_COUNT]]
    header_index = _find_multi_column_header(rows)
    if header_index is None:
        header_index = _find_single_column_header(rows, grid.row_numbers)
    if header_index is not None:
        return HeaderLocation(header_index, header_index + 1)

    index = 0
    while index < min(MAX_NON_DATA_ROWS, len(rows) - 1) and _is_title_row(rows, grid.row_numbers, index):
        index += 1
    row = rows[index]
    cells = _get_filled_cells(row)
    # A row such as "No.", "Number" is a pair, although both cells are header keywords.
    is_abbreviation_pair = len(cells) == 2 and cells[0].endswith(".") and has_same_initial(*cells)
    if is_abbreviation_pair:
        return HeaderLocation(None, index)
    if len(cells) > 1 and all(map(is_header_text, cells)) and not contains_form_pair(row):
        return HeaderLocation(index, index + 1)
    if _is_header_by_contrast(row, rows[index + 1 :]):
        return HeaderLocation(index, index + 1, is_inferred=True)
    return HeaderLocation(None, index)


def find_data_end_index(grid: Grid, first_data_index: int) -> int:
    """Return the index after the last data row of `grid`, which excludes closing notes such as a total."""
    end_index = len(grid.rows)
    while end_index > max(first_data_index + 1, len(grid.rows) - MAX_NON_DATA_ROWS):
        cells = _get_filled_cells(grid.rows[end_index - 1])
        text_before_numbers = " ".join(sorted(cells, key=is_name_like, reverse=True))
        if sum(map(is_name_like, cells)) != 1 or not _NOTE_ROW_PATTERN.match(text_before_numbers):
            break
        end_index -= 1
    return end_index


def _get_filled_cells(row: GridRow) -> list[str]:
    """Return the non-blank cells of `row`, stripped."""
    return [cell.strip() for cell in row if cell.strip()]


def _compute_median_cell_count(rows: Sequence[GridRow]) -> int:
    """Return the median number of non-blank cells in a row."""
    return median_high(len(_get_filled_cells(row)) for row in rows)


def _find_multi_column_header(rows: Sequence[GridRow]) -> int | None:
    """Return the index of the first row with several cells and a form header; None if data comes first."""
    for index, row in enumerate(rows[:MAX_HEADER_SEARCH_ROWS]):
        cells = _get_filled_cells(row)
        is_data_row = contains_form_pair(row) and any(map(is_acronym_like, cells))
        if has_both_form_headers(cells) and not (is_data_row and index):
            return index
        if is_data_row:
            return None
        if (
            len(cells) > 1
            and any(map(is_form_header, cells))
            and not contains_form_pair(row)
            and not _is_acronym_pair(cells)
        ):
            if any(len(_get_filled_cells(row_above)) >= len(cells) for row_above in rows[:index]):
                return None
            rows_below = rows[index + 1 : index + MAX_NON_DATA_ROWS]
            if not any(has_both_form_headers(_get_filled_cells(row_below)) for row_below in rows_below):
                return index
    return None


def _find_single_column_header(rows: Sequence[GridRow], row_numbers: Sequence[int]) -> int | None:
    """Return the index of the header of a single-column list, or None.

    Above several columns, a single cell such as "Acronyms" is a title and not a header.
    """
    header_index = None
    for index, row in enumerate(rows[: MAX_NON_DATA_ROWS + 1]):
        cell = _get_filled_cells(row)[0]
        # Below the first row, "ABBR" or "Journal" may be a form of the list, so more evidence is needed.
        is_strong_header = not is_acronym_like(cell) and any(
            match_header(cell, kind) is HeaderMatch.STRONG for kind in FormKind
        )
        if is_form_header(cell) and (not index or is_strong_header or _is_group_start(row_numbers, index)):
            header_index = index
        elif is_acronym_like(cell):
            break
    if header_index is None:
        return None
    if len(_get_filled_cells(rows[header_index])) > 1 or _compute_median_cell_count(rows[header_index:]) > 1:
        return None
    return header_index


def _is_group_start(row_numbers: Sequence[int], index: int) -> bool:
    """Return whether the row at `index` has a blank row above it and a filled row directly below it."""
    row_number = row_numbers[index]
    return row_number - 1 != row_numbers[index - 1] and row_number + 1 in row_numbers[index : index + 2]


def _is_acronym_pair(cells: Sequence[str]) -> bool:
    """Return whether there are two cells, one an acronym that is not a header keyword, as in "NM", "Name"."""
    return len(cells) == 2 and any(is_acronym_like(cell) and not is_header_text(cell) for cell in cells)


def _is_title_row(rows: Sequence[GridRow], row_numbers: Sequence[int], index: int) -> bool:
    """Return whether the row at `index` is a comment or a one-cell title, judged by the rows below."""
    cells = _get_filled_cells(rows[index])
    text = cells[0]
    if text.startswith("# "):
        return True
    if len(cells) > 1 or is_acronym_like(text):
        return False
    if contains_short_form_keyword(text) or _NOTE_ROW_PATTERN.match(text):
        return True
    rows_below = rows[index + 1 :]
    column_index = next(column_index for column_index, cell in enumerate(rows[index]) if cell.strip())
    cells_below = [row[column_index] for row in rows_below if row[column_index].strip()]
    if not cells_below or (
        len(text.split()) > 1 and compute_match_ratio(is_acronym_like, cells_below) >= 0.6
    ):
        return not is_abbreviated(text)
    if _compute_median_cell_count(rows_below) == 1:
        return False
    has_blank_row_below = row_numbers[index + 1] > row_numbers[index] + 1
    return has_blank_row_below or any(
        _is_header_by_contrast(rows_below[offset], rows_below[offset + 1 :])
        for offset in range(min(2, len(rows_below)))
    )


def _is_unaligned_pair(cells: Sequence[str]) -> bool:
    """Return whether two cells are a pair whose letters need not align, such as "%" and "percent".

    A symbol with its name, or any text with a phrase of five or more words, is too unusual to be a header.
    """
    short_form = min(cells, key=len)
    long_form = max(cells, key=len)
    if len(cells) != 2 or is_header_text(short_form) or is_header_text(long_form) or short_form == "#":
        return False
    is_symbol = not short_form.replace(" ", "").isalpha() or (
        len(short_form) <= 3 and not short_form.istitle()
    )
    return (is_symbol and len(short_form) <= 6 and not long_form.isupper()) or len(long_form.split()) > 4


def _is_header_by_contrast(row: GridRow, rows_below: Sequence[GridRow]) -> bool:
    """Return whether `row` is not a pair, and differs from `rows_below` enough to be their header.

    It must have plain words above a column of acronyms or numbers, or short labels above rows of pairs.
    """
    cells = _get_filled_cells(row)
    if len(cells) < 2 or not rows_below or contains_form_pair(row) or _is_unaligned_pair(cells):
        return False
    if any(cell.strip() and cell == cell_below for cell, cell_below in zip(row, rows_below[0], strict=True)):
        return False
    if _has_word_above_codes(row, rows_below):
        return True
    if all(map(str.isupper, cells)):
        has_distinct_style = (
            compute_match_ratio(lambda row_below: "".join(row_below).isupper(), rows_below) < 0.1
        )
    else:
        has_distinct_style = not any(is_acronym_like(cell) or "." in cell for cell in cells)
    return (
        has_distinct_style
        and all(len(cell.split()) <= 2 for cell in cells)
        and compute_match_ratio(contains_form_pair, rows_below) >= 0.75
    )


def _has_word_above_codes(row: GridRow, rows_below: Sequence[GridRow]) -> bool:
    """Return whether a cell of `row` is ordinary text above mostly acronyms, or above only numbers."""
    for column_index, cell in enumerate(row[:MAX_HEADER_SEARCH_COLUMNS]):
        if not is_name_like(cell) or is_acronym_like(cell):
            continue
        cells_below = [row_below[column_index] for row_below in rows_below if row_below[column_index].strip()]
        if compute_match_ratio(is_acronym_like, cells_below) >= 0.7:
            return True
        if len(cells_below) > 1 and not any(map(is_name_like, cells_below)):
            return True
    return False
