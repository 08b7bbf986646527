"""Excel's older binary workbooks (XLS), parsed by xlrd in a worker process.

calamine is not used, because it loses leading zeros, and allocates the range of every sheet on opening.
"""

import io
from contextlib import suppress

import xlrd

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.readers.grid import (
    DATE_CELL_LABEL,
    ERROR_CELL_LABEL,
    Grid,
    format_cell_number,
    get_zero_padding_width,
)
from sflink_gui.readers.zip_archives import build_password_protected_error

# An encrypted XLSX is a compound file, like XLS, that contains a stream with this name.
_ENCRYPTED_XLSX_STREAM_NAME = "EncryptedPackage".encode("utf-16-le")


class XlsParser:
    """A parser of XLS workbooks. Construction raises UserError for an encrypted or invalid file."""

    def __init__(self, file_name: str, data: bytes, progress: Progress) -> None:
        """Open `data` with xlrd and list its sheets; raise UserError if it is encrypted or invalid."""
        self._progress = progress
        try:
            self._workbook = xlrd.open_workbook(
                file_contents=data,
                logfile=io.StringIO(),
                formatting_info=True,  # for merged cells and leading zeros
                on_demand=True,
                ragged_rows=True,
            )
        except Exception as error:
            if _ENCRYPTED_XLSX_STREAM_NAME in data or "encrypted" in str(error):
                raise build_password_protected_error(file_name) from error
            if isinstance(error, xlrd.biffh.XLRDError):
                raise UserError(f"{file_name} is damaged, or is not a workbook. Save it as XLSX.") from error
            raise
        self.sheet_names: list[str] = self._workbook.sheet_names()
        # The public `Sheet.visibility` is available only after the sheet has been loaded.
        hidden_flags = self._workbook._sheet_visibility  # type: ignore[attr-defined]
        self.hidden_sheet_names = {
            name for name, is_hidden in zip(self.sheet_names, hidden_flags, strict=False) if is_hidden
        }

    def read_sheet(self, sheet_name: str, grid: Grid) -> None:
        """Append the cells of the named sheet to `grid`, as text, and fill its merged cells."""
        sheet = self._workbook.sheet_by_name(sheet_name)
        for row_index in filter(sheet.row_len, range(sheet.nrows)):
            self._progress.report_stage(f"Reading {grid.name}", row_index, sheet.nrows)
            row = [
                self._format_cell(cell, grid, (row_index + 1, column_index))
                for column_index, cell in enumerate(sheet.row(row_index))
            ]
            grid.append_rows(row_index + 1, [row])
        for row_start, row_stop, column_start, column_stop in sheet.merged_cells:
            grid.fill_merged_range(row_start + 1, row_stop, range(column_start, column_stop))
        self._workbook.unload_sheet(sheet_name)

    def _format_cell(self, cell: xlrd.sheet.Cell, grid: Grid, position: tuple[int, int]) -> str:
        """Return `cell` as text, and record a date or an error in `grid.non_text_cells` at `position`."""
        if cell.ctype == xlrd.XL_CELL_NUMBER:
            style = self._workbook.xf_list[cell.xf_index or 0]
            number_format = self._workbook.format_map.get(style.format_key)
            padding_width = get_zero_padding_width(number_format.format_str or "") if number_format else 0
            return format_cell_number(float(cell.value), padding_width)
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return "TRUE" if cell.value else "FALSE"
        if cell.ctype == xlrd.XL_CELL_ERROR:
            grid.non_text_cells[position] = ERROR_CELL_LABEL
            return str(xlrd.error_text_from_code.get(int(cell.value), "#N/A"))
        if cell.ctype == xlrd.XL_CELL_DATE:
            grid.non_text_cells[position] = DATE_CELL_LABEL
            with suppress(OverflowError):
                timestamp = xlrd.xldate_as_datetime(float(cell.value), self._workbook.datemode)
                return str(timestamp).removesuffix(" 00:00:00")
        return str(cell.value)
