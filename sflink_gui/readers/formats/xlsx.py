"""Excel workbooks (XLSX), parsed by calamine. It is native code, so use this only in a worker process."""

import datetime
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from sflink_gui.domain.progress import Progress
from sflink_gui.readers import limits
from sflink_gui.readers.grid import (
    DATE_CELL_LABEL,
    ERROR_CELL_LABEL,
    Grid,
    format_cell_number,
    get_zero_padding_width,
)

CELLS_PER_BATCH = 10_000

_FILLED_CELL_PATTERN = re.compile(rb"""r\s*=\s*["']([A-Za-z]+)(\d+)["'][^<>]*+(?<!/)>(?!</)""")
_UNCALCULATED_FORMULA_PATTERN = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_DIMENSION_PATTERN = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_STYLED_NUMBER_CELL_PATTERN = re.compile(rb'<c r="([A-Z]+)(\d+)" s="(\d+)"(?: t="n")?>')


class XlsxParser:
    """A parser of XLSX workbooks."""

    def __init__(self, archive: ZipFile, data: bytes, progress: Progress) -> None:
        """Open `data` with calamine and list its worksheets; `archive` is the same file as a ZIP."""
        self._progress = progress
        self._inspector = _XmlInspector(archive)
        self._workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in self._workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.sheet_names = [sheet.name for sheet in sheets]
        self.hidden_sheet_names = {
            sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible
        }

    def read_sheet(self, sheet_name: str, grid: Grid) -> None:
        """Append the cells of the named sheet to `grid`, as text, and fill its merged cells."""
        padding_widths = self._inspector.inspect_sheet(sheet_name, grid)
        sheet = self._workbook.get_sheet_by_name(sheet_name, load_merged_cells=True)
        if sheet.start is None or sheet.end is None:
            return
        _, first_column_index = sheet.start
        last_row_index, last_column_index = sheet.end
        limits.check_sheet_extent(grid.name, last_row_index + 1, last_column_index)
        rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
        leading_cells = [""] * first_column_index  # calamine omits the empty columns on the left
        row_count = 0
        while batch := list(islice(rows, CELLS_PER_BATCH // sheet.width + 1)):
            self._progress.report_stage(f"Reading {grid.name}", row_count, last_row_index + 1)
            for row_number, row in enumerate(batch, row_count + 1):
                if row.count("") == len(row):
                    continue
                row[:0] = leading_cells
                for column_index, value in enumerate(row):
                    if type(value) is not str:
                        position = (row_number, column_index)
                        row[column_index] = _format_cell(
                            value, grid, position, padding_widths.get(position, 0)
                        )
            grid.append_rows(row_count + 1, batch)
            row_count += len(batch)
        for (top_index, left_index), (bottom_index, right_index) in sheet.merged_cell_ranges:
            grid.fill_merged_range(top_index + 1, bottom_index + 1, range(left_index, right_index + 1))


def _format_cell(value: object, grid: Grid, position: tuple[int, int], padding_width: int) -> str:
    """Return a cell value as text, and record a date or an error in `grid.non_text_cells` at `position`."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float):
        return format_cell_number(value, padding_width)
    if isinstance(value, CellError):
        grid.non_text_cells[position] = ERROR_CELL_LABEL
        return value.value
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        grid.non_text_cells[position] = DATE_CELL_LABEL
    return str(value)


class _XmlInspector:
    """A reader of what calamine does not expose: zero padding, uncalculated formulas and a sheet's extent."""

    def __init__(self, archive: ZipFile) -> None:
        """Map each sheet name to its XML part, and each zero-padded cell style to its width."""
        self._archive = archive
        self._members_by_lowercase_name = {name.lower(): name for name in archive.namelist()}
        targets_by_id = {
            relationship.get("Id"): relationship.get("Target", "")
            for relationship in self._parse_part("xl/_rels/workbook.xml.rels")
        }
        self._parts_by_sheet = {}
        for sheet in self._parse_part("xl/workbook.xml").iterfind("{*}sheets/{*}sheet"):
            relationship_id = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            target = targets_by_id.get(relationship_id, "").lower().removeprefix("/").removeprefix("xl/")
            self._parts_by_sheet[sheet.get("name")] = f"xl/{target}"
        styles = self._parse_part("xl/styles.xml")
        widths_by_format = {
            number_format.get("numFmtId"): get_zero_padding_width(number_format.get("formatCode", ""))
            for number_format in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        self._padding_widths_by_style = {
            b"%d" % style_index: widths_by_format[style.get("numFmtId")]
            for style_index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
            if widths_by_format.get(style.get("numFmtId"))
        }

    def inspect_sheet(self, sheet_name: str, grid: Grid) -> dict[tuple[int, int], int]:
        """Return the width of each zero-padded number in a sheet, by row number and column index.

        Adds a warning to `grid` for an uncalculated formula. Raises LimitExceededError past a size limit.
        """
        xml = self._archive.read(self._members_by_lowercase_name[self._parts_by_sheet[sheet_name]])
        _check_sheet_size(grid.name, xml)
        if b"</f>" in xml and (match := _UNCALCULATED_FORMULA_PATTERN.search(xml)):
            grid.warnings.append(
                f"Cell {match[1].decode()}, and maybe others, has a formula that was never "
                "calculated, and reads as empty. Open the workbook in a spreadsheet program and save it."
            )
        widths_by_style = self._padding_widths_by_style
        if not widths_by_style:
            return {}
        cells = (match.groups() for match in _STYLED_NUMBER_CELL_PATTERN.finditer(xml))
        return {
            (int(row_digits), _parse_column_letters(column_letters)): widths_by_style[style]
            for column_letters, row_digits, style in cells
            if style in widths_by_style
        }

    def _parse_part(self, part_name: str) -> ElementTree.Element:
        """Return the root of the XML part with this lower-case name, or an empty one if it is missing."""
        member_name = self._members_by_lowercase_name.get(part_name)
        return ElementTree.fromstring(self._archive.read(member_name) if member_name else "<none/>")


def _check_sheet_size(source_name: str, xml: bytes) -> None:
    """Raise LimitExceededError if the filled cells in a sheet's `xml` span too large or too sparse a range.

    calamine allocates that entire range, so this must be checked before it loads the sheet.
    """
    # The declared dimension includes empty cells, so it is only an upper bound.
    dimension = _DIMENSION_PATTERN.search(xml, 0, 5_000)
    if dimension and int(dimension[2]) * (_parse_column_letters(dimension[1]) + 1) <= limits.MAX_SPARSE_CELLS:
        return
    last_row_number = 0
    column_names = set()
    filled_cell_count = 0
    for match in _FILLED_CELL_PATTERN.finditer(xml):
        filled_cell_count += 1
        last_row_number = max(last_row_number, int(match[2]))
        column_names.add(match[1])
    last_column_index = max(map(_parse_column_letters, column_names), default=0)
    limits.check_sheet_extent(source_name, last_row_number, last_column_index)
    limits.check_sheet_density(source_name, last_row_number, last_column_index, filled_cell_count)


def _parse_column_letters(letters: bytes) -> int:
    """Return the 0-based index of a column name: 0 for b"A", 26 for b"AA"."""
    column_number = 0
    for letter in letters[:8].upper():
        column_number = column_number * 26 + letter - ord("A") + 1
    return column_number - 1
