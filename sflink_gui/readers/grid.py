"""Grid, the raw cells of one sheet as every spreadsheet parser returns them, and cell formatting."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress

from sflink_gui.domain.formatting import format_quoted
from sflink_gui.readers.limits import (
    MAX_CELL_LENGTH,
    build_cell_too_long_error,
    check_character_count,
    check_table_size,
)

# Excel converts forms such as SEPT2 and MARCH1 to dates, and writes them to CSV like this.
DAY_AND_MONTH_PATTERN = re.compile(r"\d\d?-(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)")

# The values of Grid.non_text_cells. They appear in messages.
DATE_CELL_LABEL = "a date or time"
ERROR_CELL_LABEL = "an error"

type GridRow = tuple[str, ...]


@dataclass(slots=True)
class Grid:
    """The non-blank rows of one sheet, before header detection."""

    name: str  # the file or worksheet, as messages name it
    rows: list[GridRow] = field(default_factory=list)  # not padded to `column_count`
    row_numbers: list[int] = field(default_factory=list)  # 1-based, parallel to `rows`
    column_count: int = 0  # up to the last non-blank column
    character_count: int = 0
    non_text_cells: dict[tuple[int, int], str] = field(default_factory=dict)  # by row number and column index
    merged_column_ranges: dict[int, range] = field(default_factory=dict)  # by row number
    warnings: list[str] = field(default_factory=list)

    def append_rows(self, first_row_number: int, rows: Sequence[Sequence[str]]) -> None:
        """Append consecutive rows, omitting the blank ones. Raises LimitExceededError past a size limit."""
        text_lengths = [len("".join(row).strip()) for row in rows]
        if not any(text_lengths):
            return
        if max(text_lengths) > MAX_CELL_LENGTH:
            for row_number, row in enumerate(rows, first_row_number):
                if max(map(len, row), default=0) > MAX_CELL_LENGTH:
                    raise build_cell_too_long_error(self.name, row_number)
        self.add_character_count(sum(text_lengths))
        filled_rows = list(compress(rows, text_lengths))
        if max(map(len, filled_rows)) > self.column_count:
            self._update_column_count(filled_rows)
            filled_rows = [row[: self.column_count] for row in filled_rows]
        self.rows.extend(map(tuple, filled_rows))
        self.row_numbers.extend(compress(range(first_row_number, first_row_number + len(rows)), text_lengths))
        check_table_size(self.name, len(self.rows), self.column_count)

    def add_character_count(self, increment: int) -> None:
        """Increase `character_count`, and raise LimitExceededError if it exceeds MAX_TEXT_CHARACTERS."""
        self.character_count += increment
        check_character_count(self.name, self.character_count)

    def _update_column_count(self, rows: Iterable[Sequence[str]]) -> None:
        """Increase `column_count` to include the last non-blank cell of each of `rows`."""
        for row in rows:
            if "".join(row[self.column_count :]).strip():
                self.column_count = next(end for end in range(len(row), 0, -1) if row[end - 1].strip())

    def fill_merged_range(self, first_row_number: int, last_row_number: int, column_range: range) -> None:
        """Copy the text of a merged cell down its first column, into the non-blank rows that it covers.

        A merge across several columns is also recorded in `merged_column_ranges`.
        """
        first_index = bisect_left(self.row_numbers, first_row_number)
        column_index = column_range.start
        has_first_row = self.row_numbers[first_index : first_index + 1] == [first_row_number]
        if not has_first_row or column_index >= len(self.rows[first_index]):
            return
        if len(column_range) > 1:
            self.merged_column_ranges.setdefault(first_row_number, column_range)
        text = self.rows[first_index][column_index]
        for index in range(first_index + 1, bisect_right(self.row_numbers, last_row_number)):
            row = pad_row(self.rows[index], column_index + 1)
            if row[column_index] == text:
                break  # Merges overlap only in a corrupt file. Stopping here keeps the total work linear.
            self.add_character_count(len(text))
            self.rows[index] = (*row[:column_index], text, *row[column_index + 1 :])
            if label := self.non_text_cells.get((first_row_number, column_index)):
                self.non_text_cells[self.row_numbers[index], column_index] = label


def format_sheet_name(file_name: str, sheet_name: str, sheet_count: int) -> str:
    """Return `file_name` for a message, followed by `sheet_name` if the workbook has several sheets."""
    return f"{file_name} (sheet {format_quoted(sheet_name)})" if sheet_count > 1 else file_name


def pad_row(row: GridRow, width: int) -> GridRow:
    """Return `row` extended with empty cells to at least `width` cells."""
    return row + ("",) * (width - len(row))


def format_cell_number(number: float, padding_width: int = 0) -> str:
    """Return `number` as a spreadsheet displays it: "911" for 911.0, and "007" for 7 padded to width 3."""
    return format(number, ".15g") if number % 1 else format(number, f"0{padding_width}.0f")


def get_zero_padding_width(number_format: str) -> int:
    """Return the length of a number format that is all zeros, such as 3 for "000", and 0 for any other."""
    return len(number_format) if set(number_format) == {"0"} else 0
