"""The decision table as CSV, for Excel and for programs, and the CSV writer that other formats share."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from sflink_gui.domain.exports import ExportData
from sflink_gui.domain.iterables import PROGRESS_BATCH_SIZE, iter_batches_with_progress
from sflink_gui.domain.progress import Progress
from sflink_gui.exporters.meanings import EXPORT_PROGRESS_STAGE, build_meaning_uri_prefix
from sflink_gui.exporters.output import open_atomic_output, write_utf8
from sflink_gui.readers.sflink_exports import (
    LEADING_EXPORT_HEADERS,
    TRAILING_EXPORT_HEADERS,
    VERBATIM_MARKER_HEADER,
    escape_formula,
    escape_reserved_header,
    format_identifiers_cell,
    unescape_formula,
)

# Matches the start of any cell that `escape_formula` may change, in a string where a NUL precedes each cell.
_FORMULA_START_PATTERN = re.compile(r"\0['=+\-@\t\r]")


def iter_decision_rows(
    export: ExportData, progress: Progress, *, will_escape_formulas: bool
) -> Iterator[list[str]]:
    """Yield the header row of the decision table, and then one row per link, for CSV and XLSX.

    `will_escape_formulas` states that the caller will apply `escape_formula` to the cells. If it will not,
    and a cell already looks escaped, an empty marker column tells the importer to read the cells verbatim.
    """
    needs_marker = not will_escape_formulas and _has_cell_resembling_escaped_formula(export, progress)
    marker_headers = [VERBATIM_MARKER_HEADER] if needs_marker else []
    yield [
        *LEADING_EXPORT_HEADERS,
        *map(escape_reserved_header, export.extra_headers),
        *TRAILING_EXPORT_HEADERS,
        *marker_headers,
    ]
    uri_prefix = build_meaning_uri_prefix(export)
    marker_cells = [""] * len(marker_headers)
    format_optional_count = cache(lambda count: "" if count is None else str(count))
    batches = iter_batches_with_progress(export.links, EXPORT_PROGRESS_STAGE, progress)
    for link in chain.from_iterable(batches):
        identifiers = link.metadata.identifiers
        yield [
            link.short_form,
            link.long_form,
            link.status,
            link.curator,
            link.timestamp,
            link.note,
            "" if link.confidence is None else f"{link.confidence:.3f}",
            format_optional_count(link.forward_hit_count),
            format_optional_count(link.backward_hit_count),
            format_optional_count(link.probe_hit_count),
            link.snippet,
            link.url,
            link.decision_mode,
            f"{uri_prefix}{link.meaning_uuid}" if link.long_form else "",
            *link.extra_cells,
            link.source,
            format_optional_count(link.failed_search_count),
            format_identifiers_cell(identifiers) if identifiers else "",
            *marker_cells,
        ]


def _has_cell_resembling_escaped_formula(export: ExportData, progress: Progress) -> bool:
    """Return whether `unescape_formula` would alter an extra header or a cell that the importer reads."""
    links = chain.from_iterable(iter_batches_with_progress(export.links, "Checking the text", progress))
    rows = ((link.short_form, link.long_form, link.curator, link.note, *link.extra_cells) for link in links)
    rows_with_apostrophe = (row for row in chain([export.extra_headers], rows) if "'" in "".join(row))
    return any(unescape_formula(cell) != cell for row in rows_with_apostrophe for cell in row)


def write_excel_csv(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write the decision table as CSV for Excel: UTF-8 with a BOM, CRLF, and formulas escaped."""
    rows = iter_decision_rows(export, progress, will_escape_formulas=True)
    _write_excel_rows(stream, escape_formula_rows(rows))


def write_plain_csv(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write the decision table as UTF-8 CSV with LF line endings, no BOM and no formula escaping."""
    write_delimited_rows(stream, iter_decision_rows(export, progress, will_escape_formulas=False))


def write_csv_file(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Atomically write an arbitrary table to `path` as CSV for Excel, escaping formulas in text cells."""
    with open_atomic_output(path) as stream:
        _write_excel_rows(stream, ([*map(_format_excel_cell, row)] for row in chain([header], rows)))


def escape_formula_rows(rows: Iterable[Sequence[str]]) -> Iterator[Sequence[str]]:
    """Yield `rows` with every cell escaped that a spreadsheet program would evaluate as a formula."""
    for row in rows:
        yield [*map(escape_formula, row)] if _FORMULA_START_PATTERN.search("\0" + "\0".join(row)) else row


def _write_excel_rows(stream: BinaryIO, rows: Iterable[Sequence[str]]) -> None:
    """Write a UTF-8 BOM, and then `rows` as CSV with CRLF. The caller must have escaped formulas."""
    stream.write(codecs.BOM_UTF8)
    # In locales where Excel splits at semicolons, unquoted text after one could start a cell with a formula.
    write_delimited_rows(stream, rows, line_terminator="\r\n", force_quote_characters=";\t")


def _format_excel_cell(cell: object) -> str:
    """Convert `cell` to text, with "" for None. Only strings are formula-escaped, so -1 stays a number."""
    if cell is None:
        return ""
    return escape_formula(cell) if isinstance(cell, str) else str(cell)


def write_delimited_rows(
    stream: BinaryIO,
    rows: Iterable[Sequence[str]],
    separator: str = ",",
    line_terminator: str = "\n",
    force_quote_characters: str = "\r",
) -> None:
    """Write `rows` to `stream` as UTF-8 delimited text, with CSV quoting.

    A row that contains any of `force_quote_characters` has all of its cells quoted. The default keeps
    parsers from reading a carriage return in a cell as the end of the row.
    """
    rows = iter(rows)
    while batch := list(islice(rows, PROGRESS_BATCH_SIZE)):
        buffer = io.StringIO()
        minimal_writer = csv.writer(buffer, delimiter=separator, lineterminator=line_terminator)
        quote_all_writer = csv.writer(
            buffer, delimiter=separator, lineterminator=line_terminator, quoting=csv.QUOTE_ALL
        )
        for row in batch:
            text = "".join(row)
            if any(map(text.__contains__, force_quote_characters)):
                quote_all_writer.writerow(row)
            elif not text or separator in text or '"' in text or "\n" in text or "\r" in text:
                minimal_writer.writerow(row)
            else:  # the same output as `minimal_writer` gives, several times as fast
                buffer.write(separator.join(row) + line_terminator)
        write_utf8(stream, buffer.getvalue())
