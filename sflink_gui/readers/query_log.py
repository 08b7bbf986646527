"""Reading of search logs: one query on each line, or a table of queries with optional counts."""

import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from sflink_gui.domain.attributes import LogColumns, QueryLog
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.lists import TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.readers import limits
from sflink_gui.readers.detection.cell_classifiers import compute_match_ratio
from sflink_gui.readers.detection.header import MAX_HEADER_SEARCH_ROWS, MAX_NON_DATA_ROWS
from sflink_gui.readers.detection.separator import CellRows, detect_separator
from sflink_gui.readers.formats.delimited import (
    SAMPLE_LINE_COUNT,
    decode_text_lines,
    detect_file_encoding,
    parse_delimited_grid,
)
from sflink_gui.readers.query_counts import contains_count, count_queries, is_query_header
from sflink_gui.readers.registry import SPREADSHEET_SUFFIXES
from sflink_gui.readers.table_reader import read_file_bytes, read_table
from sflink_gui.readers.workbooks import is_workbook, open_workbook
from sflink_gui.runtime.files import GZIP_MAGIC_BYTES, PDF_MAGIC_BYTES, SQLITE_MAGIC_BYTES, replace_surrogates

QUERY_LOG_SUFFIXES = (*SPREADSHEET_SUFFIXES, ".log", ".gz")
MAX_LOG_LINES = 10_000_000

_BATCH_CHARACTERS = 200_000
_ACCESS_LOG_LINE_PATTERN = re.compile(r'"(GET|POST) /\S* HTTP/')


def read_query_log(path: Path, columns: LogColumns, progress: Progress) -> QueryLog:
    """Return the number of searches for each query in a text file or workbook, which may be gzipped.

    Raises UserError if the file is not a search log or has no searches, and AmbiguousColumnsError if a column
    that `columns` does not specify cannot be detected.
    """
    file_name = replace_surrogates(path.name)
    data = _decompress_if_gzip(file_name, read_file_bytes(path), progress)
    if data.startswith((PDF_MAGIC_BYTES, SQLITE_MAGIC_BYTES)):
        raise UserError(
            f"{file_name} is a PDF or a database, not a search log. Save the log as text, CSV or XLSX."
        )
    if is_workbook(data):
        with closing(open_workbook(file_name, data, progress)) as workbook:
            _, grid = workbook.read_selected_sheet()
            counts = count_queries(grid, columns, progress)
    else:
        counts = _count_text_queries(file_name, data, columns, progress)
    if not counts:
        raise UserError(f"There are no searches in {file_name}.")
    return QueryLog(file_name, counts)


def read_instances(path: Path, progress: Progress) -> list[str]:
    """Return the instances of a class: a text file's non-blank lines, or each row's first filled cell."""
    rows = read_table(path, TableOptions(separator="", header_row=0), progress).rows
    return [next(filter(str.strip, row)) for row in rows]


def _decompress_if_gzip(file_name: str, data: bytes, progress: Progress) -> bytes:
    """Return `data`, decompressed if it is gzip. Raises UserError if it is corrupt or over MAX_FILE_BYTES."""
    if not data.startswith(GZIP_MAGIC_BYTES):
        return data
    output = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            while chunk := stream.read(limits.BYTES_PER_MEGABYTE):
                progress.report_stage(f"Unpacking {file_name}")
                output.write(chunk)
                limits.check_file_size(f"Unpacked, {file_name}", output.tell())
    except OSError, EOFError, zlib.error:
        raise UserError(f"{file_name} is damaged or cut short, and cannot be unpacked.") from None
    return output.getvalue()


def _count_text_queries(file_name: str, data: bytes, columns: LogColumns, progress: Progress) -> Counter[str]:
    """Return the number of searches for each query in a log that is delimited or has one query a line."""
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_LOG_LINES:
        raise limits.LimitExceededError(
            f"{file_name} has more than the limit of {MAX_LOG_LINES:,} lines. Use a shorter period."
        )
    encoding = detect_file_encoding(file_name, data)
    lines = chain.from_iterable(_iter_line_batches(file_name, data, encoding, progress))
    first_lines = list(islice(lines, SAMPLE_LINE_COUNT))
    if compute_match_ratio(_ACCESS_LOG_LINE_PATTERN.search, first_lines) > 0.5:
        raise UserError(f"{file_name} is a web server's log. Export the searches alone, one on each line.")
    if separator := detect_separator(first_lines, _has_query_header, _compute_count_row_ratio):
        text = decode_text_lines(file_name, data, encoding, progress)
        grid, _ = parse_delimited_grid(file_name, text, separator, progress)
        return count_queries(grid, columns, progress)
    # The lines are not parsed as CSV, because patrons' queries contain unbalanced quotation marks.
    header_index = next(
        (index for index, line in enumerate(first_lines[:MAX_NON_DATA_ROWS]) if is_query_header(line)), -1
    )
    return Counter(chain(first_lines[header_index + 1 :], lines))


def _iter_line_batches(
    file_name: str, data: bytes, encoding: str, progress: Progress
) -> Iterator[Iterator[str]]:
    """Yield the stripped, non-blank lines of `data` in batches. Raises LimitExceededError for a long line."""
    byte_stream = io.BytesIO(data)
    # Logs are concatenated from many days and programs, so one undecodable query must not fail the file.
    text_stream = io.TextIOWrapper(byte_stream, encoding, errors="replace")
    while lines := text_stream.readlines(_BATCH_CHARACTERS):
        progress.report_stage(f"Reading {file_name}", byte_stream.tell(), len(data))
        if max(map(len, lines)) > limits.MAX_CELL_LENGTH:
            raise limits.LimitExceededError(
                f"{file_name} has a line longer than the limit of {limits.MAX_CELL_LENGTH:,} characters. "
                "A log has one search on each line."
            )
        yield filter(None, map(str.strip, lines))


def _has_query_header(rows: CellRows) -> bool:
    """Return whether an early row has a query header, and it and most rows below have several cells."""
    return any(
        len(row) > 1
        and any(map(is_query_header, row))
        and compute_match_ratio(lambda cells: len(cells) > 1, rows[index:]) > 0.5
        for index, row in enumerate(rows[:MAX_HEADER_SEARCH_ROWS])
    )


def _compute_count_row_ratio(rows: CellRows) -> float:
    """Return the fraction of `rows` that have a count after the first cell, or 0 if it is below 0.7.

    The threshold prevents a few queries such as "Orwell, 1984" from making the comma a separator.
    """
    ratio = compute_match_ratio(lambda row: contains_count(row[1:]), rows)
    return ratio if ratio >= 0.7 else 0.0
