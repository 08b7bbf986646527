"""The decision table as an Excel workbook whose forms are text cells."""

__lazy_modules__ = ["xlsxwriter", "xlsxwriter.exceptions"]

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.exports import ExportData
from sflink_gui.domain.progress import Progress
from sflink_gui.exporters.delimited import iter_decision_rows, write_delimited_rows
from sflink_gui.exporters.output import replace_unencodable_characters
from sflink_gui.readers.limits import MAX_CELL_LENGTH

MAX_EXCEL_ROWS = 1_048_576

_NUMERIC_HEADERS = {"confidence", "count_forward", "count_backward", "count_probe", "failed_searches"}
_COLUMN_WIDTHS_BY_HEADER = {
    "short_form": 16,
    "long_form": 50,
    "time": 22,
    "note": 30,
    "snippet": 60,
    "url": 30,
}
_DEFAULT_COLUMN_WIDTH = 15  # in characters
_CREATION_DATE = datetime(2000, 1, 1)  # constant, so that the same mappings give the same bytes


@contextmanager
def create_workbook(stream: BinaryIO, row_count: int) -> Iterator[Any]:
    """Yield an XlsxWriter workbook, which is written to `stream` on exit.

    Raise UserError if `row_count` exceeds MAX_EXCEL_ROWS.
    """
    if row_count > MAX_EXCEL_ROWS:
        raise UserError(f"An Excel sheet holds {MAX_EXCEL_ROWS:,} rows, too few for this export. Export CSV.")
    try:
        # The rows are buffered in a dedicated directory, so that a failure leaves none of them on disk.
        with (
            TemporaryDirectory(ignore_cleanup_errors=True) as directory,
            Workbook(stream, {"constant_memory": True, "tmpdir": directory, "use_zip64": True}) as workbook,
        ):
            workbook.set_properties({"created": _CREATION_DATE})
            yield workbook
    except FileCreateError as error:
        raise error.args[0] from None  # the wrapped OSError, which `open_atomic_output` reports


def write_xlsx(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write the decision table as a workbook, with counts and confidence as numbers and the rest as text."""
    with create_workbook(stream, len(export.links) + 1) as workbook:
        _add_mappings_worksheet(workbook, export, progress)


def write_text_cell(worksheet: Any, row_index: int, column_index: int, text: str, cell_format: Any) -> None:
    """Write `text` as a string cell, never as a formula or number. Raise UserError if it is too long."""
    text = replace_unencodable_characters(text)
    if worksheet.write_string(row_index, column_index, text, cell_format):  # nonzero if `text` was truncated
        raise UserError(f"A cell is longer than Excel's {MAX_CELL_LENGTH:,} characters. Export CSV.")


def _add_mappings_worksheet(workbook: Any, export: ExportData, progress: Progress) -> None:
    """Add the worksheet "Mappings" to `workbook`, with a frozen header row and one row per link."""
    worksheet = workbook.add_worksheet("Mappings")
    worksheet.freeze_panes(1, 0)
    # Excel's Text format stops SEPT2 from becoming a date when its cell is edited.
    text_format = workbook.add_format({"num_format": "@"})
    header_format = workbook.add_format({"num_format": "@", "bold": True})
    rows = iter_decision_rows(export, progress, will_escape_formulas=False)
    headers = next(rows)
    for column_index, header in enumerate(headers):
        width = _COLUMN_WIDTHS_BY_HEADER.get(header, _DEFAULT_COLUMN_WIDTH)
        column_format = None if header in _NUMERIC_HEADERS else text_format
        worksheet.set_column(column_index, column_index, width, column_format)
        write_text_cell(worksheet, 0, column_index, header, header_format)
    for row_index, cells in enumerate(rows, 1):
        for column_index, cell in enumerate(cells):
            if cell and headers[column_index] in _NUMERIC_HEADERS:
                worksheet.write_number(row_index, column_index, float(cell))
            elif cell:
                write_text_cell(worksheet, row_index, column_index, cell, text_format)


def write_xlsx_preview(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write the workbook's cells as tab-separated text, for a preview."""
    write_delimited_rows(stream, iter_decision_rows(export, progress, will_escape_formulas=False), "\t")
