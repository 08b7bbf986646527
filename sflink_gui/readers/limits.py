"""Size limits on imported files, and the checks that enforce them.

In each check, `source_name` is the file or worksheet as the error message names it.
"""

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_quoted
from sflink_gui.readers.cell_references import format_cell_reference

BYTES_PER_MEGABYTE = 1_000_000
MAX_FILE_BYTES = 300 * BYTES_PER_MEGABYTE
MAX_UNCOMPRESSED_BYTES = 1_000 * BYTES_PER_MEGABYTE
MAX_TEXT_CHARACTERS = MAX_FILE_BYTES  # a small workbook can repeat one shared string in millions of cells
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 20_000_000  # rows times columns
MAX_SPARSE_CELLS = 3_000_000  # rows times columns, if less than 1% of the cells are non-empty
MAX_CELL_LENGTH = 32_767  # the same as Excel's limit
MAX_LINE_BYTES = 2 * BYTES_PER_MEGABYTE
# Aliases and macros may expand a text to this multiple of its length, plus the allowance.
MAX_EXPANSION_RATIO = 10
EXPANSION_ALLOWANCE_CHARACTERS = 1_000_000
MAX_FORM_LENGTH = 2_000

OUTLYING_CELLS_HINT = "Delete any stray cells far from the list, or copy the list into a new workbook."


class LimitExceededError(UserError):
    """An input that is larger than a documented limit."""


def check_expansion_ratio(construct_name: str, source_length: int, expanded_length: int) -> None:
    """Raise UserError if `expanded_length` exceeds MAX_EXPANSION_RATIO * `source_length` plus the allowance.

    `construct_name` is the plural noun for what expands the text, such as "aliases".
    """
    if expanded_length > MAX_EXPANSION_RATIO * source_length + EXPANSION_ALLOWANCE_CHARACTERS:
        raise UserError(f"Its {construct_name} repeat its text more than {MAX_EXPANSION_RATIO} times over.")


def check_file_size(source_name: str, byte_count: int) -> None:
    """Raise LimitExceededError if `byte_count` exceeds MAX_FILE_BYTES."""
    if byte_count > MAX_FILE_BYTES:
        raise LimitExceededError(
            f"{source_name} is larger than the limit of {MAX_FILE_BYTES // BYTES_PER_MEGABYTE} MB. "
            "Split it into parts."
        )


def check_table_size(source_name: str, row_count: int, column_count: int) -> None:
    """Raise LimitExceededError if a table of this size exceeds MAX_ROWS, MAX_COLUMNS or MAX_CELLS."""
    if row_count > MAX_ROWS:
        problem = f"more than the limit of {MAX_ROWS:,} rows"
    elif column_count > MAX_COLUMNS:
        problem = f"more than the limit of {MAX_COLUMNS:,} columns"
    elif row_count * column_count > MAX_CELLS:
        problem = f"more than the limit of {MAX_CELLS:,} cells"
    else:
        return
    raise LimitExceededError(f"{source_name} has {problem}. Split it, or delete what you do not need.")


def check_character_count(source_name: str, character_count: int) -> None:
    """Raise LimitExceededError if `character_count` exceeds MAX_TEXT_CHARACTERS."""
    if character_count > MAX_TEXT_CHARACTERS:
        raise LimitExceededError(
            f"{source_name} holds more than the limit of {MAX_TEXT_CHARACTERS:,} characters. "
            "Split it into parts."
        )


def check_sheet_extent(source_name: str, last_row_number: int, last_column_index: int) -> None:
    """Raise LimitExceededError if the range from A1 to this cell exceeds the row, column or cell limit.

    Empty cells count, so a single outlying cell can exceed a limit.
    """
    column_count = last_column_index + 1
    if last_row_number > MAX_ROWS or column_count > MAX_COLUMNS or last_row_number * column_count > MAX_CELLS:
        last_cell = format_cell_reference(last_row_number, last_column_index)
        raise LimitExceededError(
            f"{source_name} reaches as far as cell {last_cell}, past the limit of {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. " + OUTLYING_CELLS_HINT
        )


def check_sheet_density(
    source_name: str, last_row_number: int, last_column_index: int, filled_cell_count: int
) -> None:
    """Raise LimitExceededError if the range from A1 exceeds MAX_SPARSE_CELLS and is less than 1% filled.

    This protects a parser whose cost grows with the extent of a sheet, and not with its content.
    """
    if last_row_number * (last_column_index + 1) > max(MAX_SPARSE_CELLS, 100 * filled_cell_count):
        last_cell = format_cell_reference(last_row_number, last_column_index)
        raise LimitExceededError(
            f"{source_name} is nearly empty, but reaches as far as cell {last_cell}. {OUTLYING_CELLS_HINT}"
        )


def check_form_length(text: str) -> None:
    """Raise LimitExceededError if `text` is longer than MAX_FORM_LENGTH characters."""
    if len(text) > MAX_FORM_LENGTH:
        raise LimitExceededError(
            f"{format_quoted(text)} is longer than the limit of {MAX_FORM_LENGTH:,} characters for a form."
        )


def build_cell_too_long_error(source_name: str, row_number: int) -> LimitExceededError:
    """Return the error for a row that has a cell longer than MAX_CELL_LENGTH."""
    return LimitExceededError(
        f"Row {row_number:,} of {source_name} has a cell longer than the limit of {MAX_CELL_LENGTH:,} "
        "characters. Shorten it, or look for a quotation mark that is never closed."
    )
