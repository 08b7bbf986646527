"""A sheet in its own layout, as delimited text or XLSX according to the file's suffix."""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import BinaryIO

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.exports import ExportData, ExportTable
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.progress import Progress
from sflink_gui.exporters.delimited import write_delimited_rows
from sflink_gui.exporters.meanings import EXPORT_PROGRESS_STAGE
from sflink_gui.exporters.xlsx import create_workbook, write_text_cell
from sflink_gui.readers.sflink_exports import escape_formula

MAX_PREVIEW_ROWS = 30
WIDTH_SAMPLE_ROW_COUNT = 500
MIN_COLUMN_WIDTH_CHARACTERS = 10
MAX_COLUMN_WIDTH_CHARACTERS = 60
MAX_WORKSHEET_NAME_LENGTH = 31

# These suffixes denote other formats, so a file that has one must not be given CSV content.
_UNSUPPORTED_SUFFIXES = (
    ".xls",
    ".xlsm",
    ".ods",
    ".doc",
    ".docx",
    ".odt",
    ".pdf",
    ".html",
    ".htm",
    ".json",
    ".md",
)
_ILLEGAL_WORKSHEET_CHARACTER_PATTERN = re.compile(r"[\[\]:*?/\\\x00-\x1f]")


def write_sheet(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write `export.table` as a workbook if `export.suffix` is .xlsx, and otherwise as delimited text.

    Raise UserError for a suffix that denotes another format, such as .pdf.
    """
    if export.suffix in _UNSUPPORTED_SUFFIXES:
        raise UserError(
            f"This is written as CSV or XLSX. End its name in .csv or .xlsx, not {export.suffix}."
        )
    if export.suffix == ".xlsx":
        _write_workbook(export.table, stream, progress)
    else:
        _write_delimited_text(export.table, export.suffix, stream, progress)


def write_sheet_preview(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write the first MAX_PREVIEW_ROWS rows of `export.table` as tab-separated text."""
    write_delimited_rows(stream, export.table.rows[:MAX_PREVIEW_ROWS], "\t")


def _iter_rows(table: ExportTable, progress: Progress) -> Iterator[Sequence[str]]:
    """Iterate over the table's rows, reporting progress."""
    return chain.from_iterable(iter_batches_with_progress(table.rows, EXPORT_PROGRESS_STAGE, progress))


def _write_delimited_text(table: ExportTable, suffix: str, stream: BinaryIO, progress: Progress) -> None:
    """Write `table` as UTF-8 text with its original separator, unless `suffix` implies another.

    Formulas are escaped, except those that the imported file contained verbatim.
    """
    separator = table.separator
    if suffix in (".tsv", ".tab"):
        separator = "\t"
    elif suffix == ".csv" and separator == "\t":
        separator = ","
    # Excel needs the BOM, but a program that read the imported file without one may not expect it.
    is_ascii = table.encoding == "ascii" and all("".join(row).isascii() for row in table.rows)
    if table.encoding != "utf-8" and not is_ascii:
        stream.write(codecs.BOM_UTF8)
    rows = (
        [cell if cell in table.verbatim_cells else escape_formula(cell) for cell in row]
        for row in _iter_rows(table, progress)
    )
    other_separators = ",;\t".replace(separator, "")
    write_delimited_rows(stream, rows, separator, "\r\n", force_quote_characters=other_separators)


def _write_workbook(table: ExportTable, stream: BinaryIO, progress: Progress) -> None:
    """Write `table` as one XLSX worksheet of text cells, with a bold, frozen header and fitted columns."""
    with create_workbook(stream, len(table.rows)) as workbook:
        name = _ILLEGAL_WORKSHEET_CHARACTER_PATTERN.sub(" ", table.name)[:MAX_WORKSHEET_NAME_LENGTH]
        worksheet = workbook.add_worksheet(name.strip("' ") or None)
        text_format = workbook.add_format({"num_format": "@"})
        header_format = workbook.add_format({"num_format": "@", "bold": True})
        for column_index, width in enumerate(_compute_column_widths(table)):
            worksheet.set_column(column_index, column_index, width, text_format)
        if table.header_row_number:
            worksheet.freeze_panes(table.header_row_number, 0)
        for row_index, row in enumerate(_iter_rows(table, progress)):
            cell_format = header_format if row_index + 1 == table.header_row_number else text_format
            for column_index, cell in enumerate(row):
                if cell:
                    write_text_cell(worksheet, row_index, column_index, cell, cell_format)


def _compute_column_widths(table: ExportTable) -> list[int]:
    """Return each column's width in characters: its longest cell in a sample of rows, padded and clamped."""
    sample_rows = table.rows[max(table.header_row_number - 1, 0) :][:WIDTH_SAMPLE_ROW_COUNT]
    widths = []
    for column_index in range(max(map(len, sample_rows), default=0)):
        width = max(len(row[column_index]) for row in sample_rows if column_index < len(row)) + 2
        widths.append(min(max(width, MIN_COLUMN_WIDTH_CHARACTERS), MAX_COLUMN_WIDTH_CHARACTERS))
    return widths
