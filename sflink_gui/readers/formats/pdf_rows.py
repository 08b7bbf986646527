"""Reconstruction of a list's rows from the positions of the text on a PDF page, where y increases upwards."""

from collections.abc import Iterator
from dataclasses import dataclass

from sflink_gui.readers.blocks import Block, BlockType
from sflink_gui.readers.detection.cell_classifiers import has_letters_in_order, has_same_initial
from sflink_gui.readers.detection.line_splits import BULLET_PATTERN
from sflink_gui.readers.formats.pdf_lines import CELL_PATTERN, PdfLine
from sflink_gui.readers.typography import normalize_typography

MAX_SHORT_FORM_CELL_LENGTH = 15  # a longer text that is the only cell of its row is not a short form
MAX_ROWS_PER_PAGE = 150


@dataclass(slots=True)
class _Cell:
    """A table cell: one or more lines with the same left edge."""

    lines: list[str]
    left: float
    first_baseline: float
    last_baseline: float

    @property
    def may_be_short_form(self) -> bool:
        """Whether the first line has at most MAX_SHORT_FORM_CELL_LENGTH characters."""
        return len(self.lines[0]) <= MAX_SHORT_FORM_CELL_LENGTH

    def append_cell(self, lower_cell: _Cell) -> None:
        """Append the lines of `lower_cell`, which continues this cell."""
        self.lines += lower_cell.lines
        self.last_baseline = lower_cell.last_baseline


@dataclass(slots=True)
class _TableRow:
    """A table row."""

    cells: list[_Cell]  # from left to right
    line_height: float  # of its first cell


def iter_row_blocks(lines: list[PdfLine], page_number: int) -> Iterator[Block]:
    """Yield a tab-separated block for each row on a page, with the wrapped lines of each cell joined.

    A row close below the previous one is a CONTINUATION_LINE, and starts with a space if it is indented.
    """
    previous_row = None
    left_margin = 0.0
    for row in _group_into_rows(lines):
        first_cell = row.cells[0]
        is_continuation = False
        if previous_row:
            gap = min(cell.last_baseline for cell in previous_row.cells) - first_cell.first_baseline
            is_continuation = 0 < gap < 1.6 * row.line_height
        is_indented = is_continuation and first_cell.left > left_margin + row.line_height / 2
        block_type = BlockType.CONTINUATION_LINE if is_continuation else BlockType.PARAGRAPH
        for cells in _split_row_by_meaning(row):
            text = "\t".join(
                " ".join(normalize_typography("\n".join(cell_lines)).split()) for cell_lines in cells
            )
            if text:
                yield Block(block_type, (f" {text}" if is_indented else text,), page_number=page_number)
        previous_row = row
        if not is_indented:
            left_margin = first_cell.left


def _group_into_rows(lines: list[PdfLine]) -> list[_TableRow]:
    """Split `lines` at their tabs, and group the resulting fragments into cells and rows by position."""
    rows: list[_TableRow] = []
    previous_cell = None
    for line in lines:
        for box, text in zip(line.cell_starts, CELL_PATTERN.findall(line.text), strict=False):
            cell = _Cell([text.strip()], box.left, box.baseline, box.baseline)
            if (
                len(rows) > 1
                and rows[-1].cells[0] is previous_cell
                and _is_wrapped_short_form(rows[-2], rows[-1], cell, line.height)
            ):
                lower_row = rows.pop()
                rows[-1].cells[0].append_cell(lower_row.cells[0])
            if not (rows and _try_add_to_row(rows, cell, line.height)):
                rows.append(_TableRow([cell], line.height))
            previous_cell = cell
    return rows


def _is_wrapped_short_form(
    upper_row: _TableRow, lower_row: _TableRow, next_cell: _Cell, line_height: float
) -> bool:
    """Return whether two single-cell rows are one short form that wraps in a narrow column.

    The evidence is that `next_cell`, to their right, starts above the lower row.
    """
    upper = upper_row.cells[0]
    lower = lower_row.cells[0]
    tolerance = line_height / 3
    return (
        len(upper_row.cells) == len(lower_row.cells) == 1
        and upper.may_be_short_form
        and lower.may_be_short_form
        and abs(upper.left - lower.left) < line_height / 4
        and 0 < upper.last_baseline - lower.first_baseline < 1.2 * line_height
        and next_cell.left > upper.left + line_height
        and lower.first_baseline + tolerance < next_cell.first_baseline < upper.first_baseline + tolerance
    )


def _try_add_to_row(rows: list[_TableRow], cell: _Cell, line_height: float) -> bool:
    """Add `cell` to an existing row, as a wrapped line or a new cell. Return False if it belongs to none."""
    cells = rows[-1].cells
    for upper in _get_extendable_cells(cells):
        is_left_aligned = abs(upper.left - cell.left) < line_height / 4
        if is_left_aligned and 0 < upper.last_baseline - cell.first_baseline < 1.5 * line_height:
            upper.append_cell(cell)
            return True
    # If the page was drawn one column at a time, the cell belongs to an earlier row.
    for row in rows[-MAX_ROWS_PER_PAGE:]:
        first_cell = row.cells[0]
        if (
            len(row.cells) == 1
            and first_cell.may_be_short_form
            and abs(first_cell.first_baseline - cell.first_baseline) < line_height / 3
            and first_cell.left < cell.left - line_height
        ):
            row.cells.append(cell)
            return True
    # A short form may be centred vertically on a long form of several lines, which then starts above it.
    max_rise = 2.5 * line_height if len(cells) > 1 or cells[0].may_be_short_form else line_height / 2
    max_baseline = max(row_cell.first_baseline for row_cell in cells) + max_rise
    min_baseline = min(row_cell.last_baseline for row_cell in cells) - line_height / 2
    if cell.left > cells[-1].left + line_height / 2 and min_baseline < cell.first_baseline < max_baseline:
        cells.append(cell)
        return True
    return False


def _get_extendable_cells(cells: list[_Cell]) -> list[_Cell]:
    """Return the cells of a row that a wrapped line may continue: those after its bullet and short form.

    A row's only cell is extendable if it ends with a hyphen.
    """
    first_lines = cells[0].lines
    if len(cells) == 1:
        return cells if first_lines[-1].endswith("-") else []
    has_bullet = len(first_lines[0]) == 1 or BULLET_PATTERN.fullmatch(f"{first_lines[0]} ")
    return cells[2:] if has_bullet else cells[1:]


def _split_row_by_meaning(row: _TableRow) -> list[list[list[str]]]:
    """Return `row` as a list of rows, in which each cell is a list of lines.

    A two-cell row gives one row for each line of its second cell, if all of them align with the first cell.
    """
    cells = [cell.lines for cell in row.cells]
    if len(cells) == 2 and len(cells[1]) > 1:
        short_form_lines, long_form_lines = cells
        short_form = short_form_lines[0]
        if all(
            has_letters_in_order(short_form, line) and has_same_initial(short_form, line)
            for line in long_form_lines
        ):
            return [[short_form_lines, [line]] for line in long_form_lines]
    return [cells]
