"""OpenDocument spreadsheets (ODS), parsed as a stream.

calamine is not used, because it reports no merged cells for ODS, and because it expands every repeated cell
of every sheet on opening, which turns a file of a few kilobytes into gigabytes.
"""

import html
import re
from xml.parsers import expat
from zipfile import ZipFile

from sflink_gui.domain.iterables import PROGRESS_BATCH_SIZE
from sflink_gui.domain.progress import Progress
from sflink_gui.readers import limits
from sflink_gui.readers.grid import DATE_CELL_LABEL, ERROR_CELL_LABEL, Grid
from sflink_gui.readers.zip_archives import iter_member_chunks

CONTENT_MEMBER = "content.xml"

_CHUNK_OVERLAP_BYTES = 2_000  # so that a tag on a chunk boundary is still matched
_CELL_TAGS = ("table:table-cell", "table:covered-table-cell")
_IGNORED_TAGS = ("office:annotation", "draw:frame", "draw:custom-shape", "table:shapes")
_WHITESPACE_BY_TAG = {"text:s": " ", "text:tab": "\t", "text:line-break": "\n"}
_SHEET_TAG_PATTERN = re.compile(rb"<table:table\s[^<>]*>")
_HIDDEN_STYLE_PATTERN = re.compile(
    rb'style:name="([^"]*)"[^<>]*>\s*<style:table-properties[^<>]*table:display="false"'
)
_ATTRIBUTE_PATTERN = re.compile(rb'([\w:-]+)="([^"]*)"')


class OdsParser:
    """A parser of ODS workbooks. Construction scans the content for sheet names and checks the row count."""

    def __init__(self, file_name: str, archive: ZipFile, progress: Progress) -> None:
        """Scan the content XML for all and hidden sheet names, enforcing the row count limit."""
        self._archive = archive
        self._progress = progress
        styles_by_sheet: dict[str, bytes | None] = {}
        hidden_styles: set[bytes] = set()
        overlap = b""
        row_count = 0
        for chunk in iter_member_chunks(archive, CONTENT_MEMBER):
            row_count += chunk.count(b"</table:table-row>")
            limits.check_table_size(file_name, row_count, 1)
            xml = overlap + chunk
            overlap = chunk[-_CHUNK_OVERLAP_BYTES:]
            if not styles_by_sheet:  # The styles precede the first sheet.
                hidden_styles.update(_HIDDEN_STYLE_PATTERN.findall(xml))
            for tag in _SHEET_TAG_PATTERN.findall(xml):
                attributes = dict(_ATTRIBUTE_PATTERN.findall(tag))
                sheet_name = html.unescape(attributes[b"table:name"].decode())
                styles_by_sheet[sheet_name] = attributes.get(b"table:style-name")
        self.sheet_names = list(styles_by_sheet)
        self.hidden_sheet_names = {name for name, style in styles_by_sheet.items() if style in hidden_styles}

    def read_sheet(self, sheet_name: str, grid: Grid) -> None:
        """Append the cells of the named sheet to `grid`, and stop parsing at the end of that sheet."""
        handler = _SheetHandler(sheet_name, grid)
        total_bytes = self._archive.getinfo(CONTENT_MEMBER).file_size
        parsed_bytes = 0
        for chunk in iter_member_chunks(self._archive, CONTENT_MEMBER):
            self._progress.report_stage(f"Reading {grid.name}", parsed_bytes, total_bytes)
            handler.parser.Parse(chunk)
            parsed_bytes += len(chunk)
            if handler.is_finished:
                return
        handler.parser.Parse(b"", True)


class _SheetHandler:
    """An expat parser with the handlers that append one sheet's rows to a Grid."""

    def __init__(self, sheet_name: str, grid: Grid) -> None:
        """Create an expat parser that skips to the sheet `sheet_name` and appends its rows to `grid`."""
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._handle_start_before_sheet
        self.is_finished = False
        self._sheet_name = sheet_name
        self._grid = grid
        self._ignored_depth = 0
        self._max_column_index = 0
        self._pending_rows: list[list[str]] = []  # consecutive rows before the current one, not yet in `grid`
        self._merged_ranges: list[tuple[int, int, range]] = []  # first and last row number, and columns
        # The current row.
        self._row: list[str] = []
        self._row_number = 1
        self._row_repeat_count = 1
        # The current cell.
        self._column_index = 0
        self._cell_attributes: dict[str, str] = {}
        self._cell_fragments: list[str] = []
        self._cell_length = 0

    def _handle_start_before_sheet(self, tag: str, attributes: dict[str, str]) -> None:
        """Install the row and cell handlers if this start tag opens the requested sheet."""
        if tag == "table:table" and attributes.get("table:name") == self._sheet_name:
            self.parser.StartElementHandler = self._handle_start
            self.parser.EndElementHandler = self._handle_end

    def _handle_start(self, tag: str, attributes: dict[str, str]) -> None:
        """Start a row, cell or paragraph, or append whitespace. Comments and drawings are ignored."""
        if tag in _IGNORED_TAGS:
            self._ignored_depth += 1
        elif self._ignored_depth:
            return
        elif tag == "text:p":
            self.parser.CharacterDataHandler = self._append_cell_text
            if self._cell_fragments:
                self._append_cell_text("\n")
        elif tag in _CELL_TAGS:
            self._cell_attributes = attributes
            self._cell_fragments = []
            self._cell_length = 0
        elif tag == "table:table-row":
            self._row = []
            self._column_index = 0
            self._row_repeat_count = int(attributes.get("table:number-rows-repeated", 1))
        elif tag in _WHITESPACE_BY_TAG:
            repeat_count = min(int(attributes.get("text:c", 1)), limits.MAX_CELL_LENGTH + 1)
            self._append_cell_text(_WHITESPACE_BY_TAG[tag] * repeat_count)

    def _append_cell_text(self, text: str) -> None:
        """Append `text` to the current cell. Raises LimitExceededError above MAX_CELL_LENGTH."""
        self._cell_length += len(text)
        if self._cell_length > limits.MAX_CELL_LENGTH:
            raise limits.build_cell_too_long_error(self._grid.name, self._row_number)
        self._cell_fragments.append(text)

    def _handle_end(self, tag: str) -> None:
        """Finish a paragraph, cell or row. At the sheet's end, fill merged cells and set `is_finished`."""
        if self._ignored_depth:
            self._ignored_depth -= tag in _IGNORED_TAGS
        elif tag == "text:p":
            self.parser.CharacterDataHandler = None
        elif tag in _CELL_TAGS:
            repeat_count = int(self._cell_attributes.get("table:number-columns-repeated", 1))
            if self._cell_fragments or "office:value-type" in self._cell_attributes:
                self._append_cell(repeat_count)
            self._column_index += repeat_count
        elif tag == "table:table-row":
            self._end_row()
        elif tag == "table:table":
            self._flush_rows()
            for merged_range in self._merged_ranges:
                self._grid.fill_merged_range(*merged_range)
            self.parser.StartElementHandler = None
            self.parser.EndElementHandler = None
            self.is_finished = True

    def _append_cell(self, repeat_count: int) -> None:
        """Append the current cell to the row `repeat_count` times, and record a date, an error or a merge.

        The limits are checked before the repeats are expanded.
        """
        grid = self._grid
        attributes = self._cell_attributes
        row_numbers = range(self._row_number, self._row_number + self._row_repeat_count)
        column_indexes = range(self._column_index, self._column_index + repeat_count)
        self._max_column_index = max(self._max_column_index, column_indexes.stop - 1)
        limits.check_sheet_extent(grid.name, row_numbers.stop - 1, self._max_column_index)
        text = (
            "".join(self._cell_fragments)
            or attributes.get("office:string-value")
            or attributes.get("office:value", "")
        )
        expanded_length = len(text) * repeat_count * self._row_repeat_count
        limits.check_character_count(grid.name, grid.character_count + expanded_length)
        value_type = attributes.get("calcext:value-type") or attributes.get("office:value-type")
        if value_type == "boolean":
            text = attributes.get("office:boolean-value", text).upper()
        elif value_type in ("date", "time", "error"):
            label = ERROR_CELL_LABEL if value_type == "error" else DATE_CELL_LABEL
            for row_number in row_numbers:
                for column_index in column_indexes:
                    grid.non_text_cells[row_number, column_index] = label
        self._row += [""] * (self._column_index - len(self._row)) + [text] * repeat_count
        if "table:number-rows-spanned" in attributes or "table:number-columns-spanned" in attributes:
            row_span = int(attributes.get("table:number-rows-spanned", 1))
            column_span = int(attributes.get("table:number-columns-spanned", 1))
            column_range = range(self._column_index, self._column_index + column_span)
            self._merged_ranges.append((self._row_number, self._row_number + row_span - 1, column_range))

    def _end_row(self) -> None:
        """Buffer the current row with its repeats, and flush at an empty row or a full buffer."""
        if self._row:
            self._pending_rows += [self._row] * self._row_repeat_count
        else:
            self._flush_rows()
        self._row_number += self._row_repeat_count
        if len(self._pending_rows) * (self._max_column_index + 1) >= PROGRESS_BATCH_SIZE:
            self._flush_rows()

    def _flush_rows(self) -> None:
        """Append the buffered rows to the grid, and clear the buffer."""
        self._grid.append_rows(self._row_number - len(self._pending_rows), self._pending_rows)
        self._pending_rows = []
