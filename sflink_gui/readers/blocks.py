"""Blocks: the headings, paragraphs, list items and table rows that a format's parser yields.

`table_from_blocks` converts them to a list, and `sections` to a document's text.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from sflink_gui.readers.typography import is_footnote_mark

MAX_LINES_PER_CELL = 12  # a row with a longer cell is page layout, not data
MAX_COLUMN_SPAN = 100


class BlockType(Enum):
    """The structural role of a block."""

    TITLE = auto()  # the document's title
    HEADING = auto()
    PARAGRAPH = auto()  # the first line of a paragraph
    CONTINUATION_LINE = auto()  # a later line of a paragraph or a list item
    LIST_ITEM = auto()
    TABLE_ROW = auto()
    HEADER_ROW = auto()  # a table's first row, if the format itself marks it as the header
    PAIR = auto()  # cells that the format itself marks as a short form, a long form and an optional note
    NON_CONTENT = auto()  # a running head, a page number or a comment
    STRIKETHROUGH = auto()  # a line or a row of a list in which all text is struck out


NON_BODY_BLOCK_TYPES = (BlockType.TITLE, BlockType.HEADING, BlockType.NON_CONTENT, BlockType.HEADER_ROW)


class Block(NamedTuple):
    """One line or table row of a document. A number is 0 where it does not apply."""

    block_type: BlockType
    cells: tuple[str, ...]  # a single cell, except in a row or a pair
    line_number: int = 0  # in the file, for formats whose lines the user can see
    table_number: int = 0  # shared by the rows of one table
    page_number: int = 0

    @property
    def text(self) -> str:
        """The text of a line, or a row's non-empty cells with whitespace collapsed, joined by tabs."""
        if len(self.cells) == 1 and self.block_type is not BlockType.TABLE_ROW:
            return self.cells[0]
        return "\t".join([" ".join(cell.split()) for cell in self.cells if cell])


type _Cell = list[Block]


@dataclass(slots=True)
class _OpenTable:
    """The state of a table whose end has not been parsed yet."""

    number: int
    current_row: list[_Cell] = field(default_factory=list)
    previous_row: list[_Cell] = field(default_factory=list)
    remaining_row_spans: dict[int, int] = field(default_factory=dict)  # further rows covered, by column index

    def fill_row_spans(self) -> None:
        """Append the cells of `previous_row` that span down into the next columns of `current_row`."""
        column_index = len(self.current_row)
        while self.remaining_row_spans.get(column_index) and column_index < len(self.previous_row):
            self.remaining_row_spans[column_index] -= 1
            self.current_row.append(self.previous_row[column_index])
            column_index += 1


class BlockBuilder:
    """A collector of blocks, for a parser that traverses a tree of paragraphs and tables."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._output_stack = [self.blocks]  # followed by the open cells; new blocks go to the last item
        self._open_tables: list[_OpenTable] = []
        self._table_count = 0
        # The current block.
        self._fragments: list[str] = []
        self._superscript_fragments: list[str] = []
        self._strikethrough_fragments: list[str] = []
        self._block_type = BlockType.PARAGRAPH
        self._line_number = 0

    def append_text(self, text: str, is_superscript: bool = False) -> None:
        """Append `text` to the current block. A run of superscript is dropped if it is a footnote mark."""
        if is_superscript:
            self._superscript_fragments.append(text)
            return
        if self._superscript_fragments:
            superscript = "".join(self._superscript_fragments)
            self._superscript_fragments = []
            if not is_footnote_mark("".join(self._fragments[-8:]), superscript.strip()):
                self._fragments.append(superscript)
            elif superscript[-1].isspace() or text[:1].isalnum():
                self._fragments.append(" ")
        self._fragments.append(text)

    def append_strikethrough_text(self, text: str) -> None:
        """Buffer struck-out text. It is dropped, unless it is the entire line (a STRIKETHROUGH block)."""
        self._strikethrough_fragments.append(text)

    def begin_block(self, block_type: BlockType = BlockType.PARAGRAPH, line_number: int = 0) -> None:
        """Emit the current block and start one of `block_type`.

        A paragraph at the start of an empty block inherits its type, so that a list item stays a list item.
        """
        had_text = self._flush_block()
        if (
            had_text
            or block_type is not BlockType.PARAGRAPH
            or self._block_type is BlockType.CONTINUATION_LINE
        ):
            self._block_type = block_type
        self._line_number = line_number or self._line_number

    def end_block(self) -> None:
        """Emit the current block, and reset the block type and line number."""
        self._flush_block()
        self._block_type = BlockType.PARAGRAPH
        self._line_number = 0

    def break_line(self) -> None:
        """Emit the current line and start a continuation line, or a new paragraph after an empty line."""
        if self._flush_block():
            self._block_type = BlockType.CONTINUATION_LINE
        elif self._block_type is BlockType.CONTINUATION_LINE:
            self._block_type = BlockType.PARAGRAPH
        if self._line_number:
            self._line_number += 1

    def _flush_block(self) -> bool:
        """Emit the buffered text as a block, and return whether any of it was not blank or struck out."""
        if not (self._fragments or self._superscript_fragments or self._strikethrough_fragments):
            return False
        self.append_text("")  # This processes a trailing superscript.
        cells = (" ".join(cell.split()) for cell in "".join(self._fragments).split("\t"))
        text = "\t".join(filter(None, cells))
        strikethrough_text = "".join(self._strikethrough_fragments).strip()
        self._fragments.clear()
        self._strikethrough_fragments.clear()
        output = self._output_stack[-1]
        if text:
            output.append(Block(self._block_type, (text,), self._line_number))
        elif strikethrough_text:
            output.append(Block(BlockType.STRIKETHROUGH, (strikethrough_text,), self._line_number))
        return bool(text)

    def begin_table(self) -> None:
        """End the current block and open a table, which may be nested in a cell."""
        self.end_block()
        self._table_count += 1
        self._open_tables.append(_OpenTable(self._table_count))

    def end_table(self) -> None:
        """End the current block and close the innermost table, if one is open."""
        self.end_block()
        del self._open_tables[-1:]

    def begin_cell(self) -> None:
        """End the current block and open a cell, which collects blocks until `end_cell` or `pop_cell`."""
        self.end_block()
        self._output_stack.append([])

    def pop_cell(self) -> list[Block]:
        """Close the innermost cell and return its blocks, without adding it to a row."""
        self.end_block()
        return self._output_stack.pop()

    def append_blocks(self, blocks: list[Block]) -> None:
        """End the current block, and append `blocks` to the innermost open cell or else to the output."""
        self.end_block()
        self._output_stack[-1] += blocks

    def end_cell(
        self, column_span: int = 1, row_span: int = 1, is_merged_with_previous_row: bool = False
    ) -> None:
        """Close the innermost cell and add it to the current row. Outside a table, emit its blocks.

        A cell is repeated in the further rows that it spans, and is empty in the further columns.
        """
        cell = self.pop_cell()
        if not self._open_tables:
            self.append_blocks(cell)
            return
        table = self._open_tables[-1]
        table.fill_row_spans()
        column_index = len(table.current_row)
        if row_span > 1:
            table.remaining_row_spans[column_index] = row_span - 1
        if is_merged_with_previous_row and column_index < len(table.previous_row):
            cell = table.previous_row[column_index]
        table.current_row.append(cell)
        table.current_row += [[]] * (min(column_span, MAX_COLUMN_SPAN) - 1)

    def end_row(self, line_number: int = 0) -> None:
        """Emit the current row of the innermost table, if one is open, and start the next row."""
        if self._open_tables:
            table = self._open_tables[-1]
            table.fill_row_spans()
            self._output_stack[-1] += _build_row_blocks(table.current_row, line_number, table.number)
            table.previous_row = table.current_row
            table.current_row = []


def _build_row_blocks(cells: list[_Cell], line_number: int, table_number: int) -> list[Block]:
    """Return the blocks for one table row: normally a single TABLE_ROW, without struck-out lines.

    The exceptions are an entirely struck-out row (one STRIKETHROUGH), a row whose cells hold parallel lists
    (a TABLE_ROW for each line), and a row that is only page layout (the blocks of its cells).
    """
    blocks = [block for cell in cells for block in cell]
    if not blocks:
        return []
    if all(block.block_type is BlockType.STRIKETHROUGH for block in blocks):
        return [Block(BlockType.STRIKETHROUGH, tuple(block.text for block in blocks), line_number)]
    cell_lines = [
        [block.text for block in cell if block.block_type is not BlockType.STRIKETHROUGH] for cell in cells
    ]
    if any(block.block_type is BlockType.TABLE_ROW for block in blocks):  # a nested table
        return blocks
    rows = _split_cell_lines(cell_lines)
    return [Block(BlockType.TABLE_ROW, row, line_number, table_number) for row in rows] or blocks


def _split_cell_lines(cell_lines: list[list[str]]) -> list[tuple[str, ...]]:
    """Return the data rows in one table row, given the lines of each cell; [] if it is only page layout.

    If several cells all have the same number of lines, above 2, each line is a row. Otherwise there is one.
    """
    line_counts = [len(lines) for lines in cell_lines if lines]
    if len(line_counts) > 1 and min(line_counts) == max(line_counts) > 2:
        return [
            tuple(lines[index] if lines else "" for lines in cell_lines) for index in range(line_counts[0])
        ]
    if max(line_counts) > MAX_LINES_PER_CELL or (len(cell_lines) == 1 and line_counts[0] > 1):
        return []
    return [tuple("\n".join(lines) for lines in cell_lines)]
