"""Decoding and parsing of delimited text: CSV, TSV, and lists with one form on each line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import filterfalse, islice
from typing import NamedTuple

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_quoted, format_row_numbers
from sflink_gui.domain.iterables import PROGRESS_BATCH_SIZE
from sflink_gui.domain.progress import Progress
from sflink_gui.readers import limits
from sflink_gui.readers.detection.cell_classifiers import compute_match_ratio
from sflink_gui.readers.detection.header import MAX_HEADER_SEARCH_COLUMNS, MAX_HEADER_SEARCH_ROWS
from sflink_gui.readers.detection.header_keywords import has_both_form_headers
from sflink_gui.readers.detection.separator import MAX_SAMPLE_LINE_LENGTH, detect_separator
from sflink_gui.readers.grid import Grid
from sflink_gui.runtime.encoding_detection import detect_encoding

SAMPLE_LINE_COUNT = 200

_UNUSED_DELIMITER = "\udfff"  # Decoded text never contains an unpaired surrogate.
_SEPARATOR_DECLARATION_PATTERN = re.compile(r'"?sep=(.)"?[\s,;]*', re.IGNORECASE)
_FENCE_OR_RULE_PATTERN = re.compile(r"```\w*\s*|[ |:+]*[-=]{3}[-= |:+]*[\r\n]*")


class DecodedText(NamedTuple):
    """The lines of a text file, with their line endings, and the encoding that was used."""

    lines: list[str]
    encoding: str
    warnings: list[str]


def detect_file_encoding(file_name: str, data: bytes) -> str:
    """Return the name of the text encoding of `data`. Raises UserError if it is binary."""
    encoding = detect_encoding(data)
    if encoding is None:
        raise UserError(f"{file_name} is not a spreadsheet or a text file. Save the list as XLSX or CSV.")
    return encoding


def decode_text_lines(file_name: str, data: bytes, encoding: str | None, progress: Progress) -> DecodedText:
    """Decode `data` into lines. If `encoding` is None it is detected, with a warning if it is a legacy one.

    Raises UserError if `data` cannot be decoded, or has too many or too long lines.
    """
    limits.check_table_size(file_name, max(data.count(b"\n"), data.count(b"\r")), 1)
    may_be_json_or_html = data.lstrip(b"\xef\xbb\xbf \r\n").startswith((b"{", b"[", b"<"))
    if not may_be_json_or_html:  # Those formats need no line breaks.
        _check_line_lengths(file_name, data)
    used_encoding = encoding or detect_file_encoding(file_name, data)
    lines = _decode_lines(file_name, data, used_encoding, progress)
    warnings = []
    if not encoding and not used_encoding.startswith("utf") and not data.isascii():
        # A few accented letters can be valid in several legacy encodings, so detection may be wrong.
        example = next(filterfalse(str.isascii, lines), "").strip()
        warnings.append(
            f"{file_name} is not in Unicode, and was read as {used_encoding}. "
            f"If {format_quoted(example)} looks wrong, choose another encoding."
        )
    return DecodedText(lines, used_encoding, warnings)


def parse_delimited_grid(
    file_name: str, text: DecodedText, separator: str | None, progress: Progress
) -> tuple[Grid, str]:
    """Return the cells of `text`, and the separator that was used. "" means one cell on each line.

    If `separator` is None, it is taken from a "sep=" line or detected. Markdown fences and rules at the start
    and end of `text.lines` are blanked in place.
    """
    lines = text.lines
    _clear_markdown_lines(lines)
    declaration = _SEPARATOR_DECLARATION_PATTERN.fullmatch(lines[0]) if lines else None
    if declaration:
        lines = lines[1:]
    sample = list(islice(filter(str.strip, lines), SAMPLE_LINE_COUNT))
    if separator is None:
        separator = declaration[1] if declaration else detect_separator(sample)
    if separator in ('"', "\r", "\n"):
        raise UserError(f"A quotation mark or a line break cannot be the separator of {file_name}.")
    _check_cell_lengths(file_name, lines, separator)
    return _build_grid(file_name, lines, sample, separator, progress), separator


def _check_line_lengths(file_name: str, data: bytes) -> None:
    """Raise LimitExceededError if any line of `data` is longer than MAX_LINE_BYTES."""
    max_bytes = limits.MAX_LINE_BYTES
    start = 0
    while len(data) - start > max_bytes:
        start = 1 + max(data.rfind(newline, start, start + max_bytes + 1) for newline in (b"\n", b"\r"))
        if not start:
            raise limits.LimitExceededError(
                f"{file_name} has a line longer than the limit of "
                f"{max_bytes // limits.BYTES_PER_MEGABYTE} MB. "
                "A list has one row on each line."
            )


def _decode_lines(file_name: str, data: bytes, encoding: str, progress: Progress) -> list[str]:
    """Return the lines of `data` with their endings, without a byte order mark or an end-of-file character.

    Raises UserError if `encoding` is unknown or `data` is invalid in it.
    """
    lines: list[str] = []
    try:
        stream = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
        while batch := stream.readlines(limits.BYTES_PER_MEGABYTE):
            progress.report_stage(f"Opening {file_name}")
            lines += batch
    except LookupError:
        raise UserError(f"“{encoding}” is not an encoding. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError:
        raise UserError(
            f"{file_name} cannot be read as {encoding}. Choose another encoding, or save it again as UTF-8."
        ) from None
    if lines:
        lines[0] = lines[0].lstrip("\ufeff")
        lines[-1] = lines[-1].rstrip("\x1a")  # the end-of-file character of old Windows programs
    return lines


def _check_cell_lengths(file_name: str, lines: list[str], separator: str) -> None:
    """Raise LimitExceededError if a line has a cell over MAX_CELL_LENGTH, before any rows are parsed.

    Grid checks this too, but possibly only after a million valid rows.
    """
    if len(separator) > 1 or max(map(len, lines), default=0) <= limits.MAX_CELL_LENGTH:
        return
    for line_number, line in enumerate(lines, 1):
        if len(line) > limits.MAX_CELL_LENGTH:
            try:
                cells = next(csv.reader([line], delimiter=separator or _UNUSED_DELIMITER))
            except csv.Error:  # The cell exceeds the csv module's field size limit, which is higher.
                cells = [line]
            if max(map(len, cells)) > limits.MAX_CELL_LENGTH:
                raise limits.build_cell_too_long_error(file_name, line_number)


def _clear_markdown_lines(lines: list[str]) -> None:
    """Blank, in place, the code fences and header rule of a table that was copied from a chat or a wiki."""
    indexes = range(len(lines))
    for index in (*indexes[:3], *indexes[-2:]):
        if _FENCE_OR_RULE_PATTERN.fullmatch(lines[index]):
            lines[index] = "\n"


def _build_grid(
    file_name: str, lines: list[str], sample: list[str], separator: str, progress: Progress
) -> Grid:
    """Split `lines` at `separator` into a Grid, repairing unquoted commas. `sample` is its first lines.

    A separator of several characters splits a line only once.
    """
    spaced_separator = separator + " "
    is_spaced = (
        compute_match_ratio(lambda line: spaced_separator in line, sample) > 0.5
        and compute_match_ratio(lambda line: line.count(spaced_separator) == line.count(separator), sample)
        > 0.8
    )
    repairer = UnquotedCommaRepairer(sample, is_spaced) if separator == "," else None
    if len(separator) == 1:
        row_iterator = _iter_csv_rows(file_name, lines, separator, is_spaced)
    elif separator:
        row_iterator = (line.strip().split(separator, 1) for line in lines)
    else:
        row_iterator = _iter_csv_rows(file_name, lines, _UNUSED_DELIMITER, is_spaced=False)
    grid = Grid(file_name)
    row_count = 0
    while rows := list(islice(row_iterator, PROGRESS_BATCH_SIZE if row_count else SAMPLE_LINE_COUNT)):
        progress.report_stage(f"Reading {file_name}", row_count, len(lines))
        if repairer:
            repairer.rejoin_cells(rows, row_count + 1)
        grid.append_rows(row_count + 1, rows)
        if not row_count and len(grid.rows) == SAMPLE_LINE_COUNT:
            # Extrapolate from the first batch, to fail before millions of cells have been parsed.
            limits.check_table_size(file_name, len(lines), grid.column_count)
        row_count += len(rows)
    if repairer:
        grid.warnings += repairer.format_warnings()
    return grid


def _iter_csv_rows(
    file_name: str, lines: Sequence[str], separator: str, is_spaced: bool
) -> Iterator[list[str]]:
    """Yield `lines` parsed as strict CSV. A line that fails is split with its quotes as literal text.

    With `is_spaced`, the spaces after each separator are skipped.
    """
    start_index = 0
    while start_index < len(lines):
        remaining_lines = map(lines.__getitem__, range(start_index, len(lines)))
        reader = csv.reader(remaining_lines, delimiter=separator, strict=True, skipinitialspace=is_spaced)
        parsed_line_count = 0
        try:
            for row in reader:
                parsed_line_count = reader.line_num
                yield row
            return
        except csv.Error:
            failed_index = start_index + parsed_line_count
            yield _split_malformed_line(
                file_name, failed_index + 1, lines[failed_index].rstrip("\r\n"), separator
            )
            start_index = failed_index + 1


def _split_malformed_line(file_name: str, line_number: int, line: str, separator: str) -> list[str]:
    """Split a line that is not valid CSV, unquoting only the cells that are entirely enclosed in quotes.

    Raises UserError if the line has an odd number of quotation marks.
    """
    if separator == _UNUSED_DELIMITER:
        return [line]
    if line.count('"') % 2:
        raise UserError(
            f"Line {line_number:,} of {file_name} opens a quotation mark that is never closed, "
            f"or holds a cell past the limit of {limits.MAX_CELL_LENGTH:,} characters. "
            "Correct that line and import the file again."
        )
    escaped = re.escape(separator)
    cells = re.findall(rf'(?: *+"((?:[^"]|"")*+)" *|([^{escaped}]*)){escaped}', line + separator)
    return [quoted.replace('""', '"') or unquoted for quoted, unquoted in cells]


class UnquotedCommaRepairer:
    """A repairer of CSV rows in which an unquoted comma splits a cell, as in `CSCO,Cisco Systems, Inc.`.

    The expected row width comes from `sample`. `is_spaced` means that the separating commas are also followed
    by a space, so the surplus cells are assumed to belong to the column with the most text.
    """

    def __init__(self, sample: Sequence[str], is_spaced: bool) -> None:
        """Infer the column count and widest column; `is_spaced` means a space follows each delimiter."""
        rows = [
            next(csv.reader([line[:MAX_SAMPLE_LINE_LENGTH]], skipinitialspace=is_spaced)) for line in sample
        ]
        header = next(
            (
                row
                for row in rows[:MAX_HEADER_SEARCH_ROWS]
                if has_both_form_headers(row[:MAX_HEADER_SEARCH_COLUMNS])
            ),
            None,
        )
        width_counts = Counter(len(row) if is_spaced else len(_join_spaced_cells(row)) for row in rows)
        self._expected_width = (
            len(header) if header else max(width_counts, key=width_counts.__getitem__, default=0)
        )
        regular_rows = [row for row in rows if len(row) == self._expected_width]
        text_lengths = [sum(map(len, column)) for column in zip(*regular_rows, strict=True)]
        self._widest_column_index = text_lengths.index(max(text_lengths)) if text_lengths else 0
        self._is_spaced = is_spaced
        self._has_header = header is not None
        self._repaired_row_numbers: list[int] = []
        self._overlong_row_numbers: list[int] = []

    def rejoin_cells(self, rows: list[list[str]], first_row_number: int) -> None:
        """Repair the over-wide and the entirely quoted `rows` in place, and record them for the warnings."""
        width = self._expected_width
        if width < 2 or set(map(len, rows)) == {width}:
            return
        for index, row in enumerate(rows):
            if len(row) == 1 and '"' in row[0]:
                rows[index] = self._parse_quoted_row(row)
            if len(row) <= width:
                continue
            repaired_row = self._join_surplus_cells(row) if self._is_spaced else _join_spaced_cells(row)
            if width <= len(repaired_row) < len(row):
                row = repaired_row
                rows[index] = row
                self._repaired_row_numbers.append(first_row_number + index)
            if self._has_header and len(row) > width and row[width - 1] and row[width]:
                self._overlong_row_numbers.append(first_row_number + index)

    def format_warnings(self) -> list[str]:
        """Return a warning for the repaired rows, and one for those still wider than the header, if any."""
        warnings = []
        if self._repaired_row_numbers:
            warnings.append(
                "Unquoted commas were read as part of the text in "
                f"{format_row_numbers(self._repaired_row_numbers)}."
            )
        if self._overlong_row_numbers:
            warnings.append(
                f"There are more cells than headers in {format_row_numbers(self._overlong_row_numbers)}. "
                "If a comma there is part of a form, put the form in quotation marks."
            )
        return warnings

    def _parse_quoted_row(self, row: list[str]) -> list[str]:
        """Return the single cell of `row` parsed as CSV if that gives the expected width, or else `row`.

        Where Excel expects semicolons, it loads an entire line as one cell and saves it in quotes.
        """
        with suppress(csv.Error):
            cells = next(csv.reader(row, strict=True))
            if len(cells) == self._expected_width:
                return cells
        return row

    def _join_surplus_cells(self, row: list[str]) -> list[str]:
        """Return `row` with its surplus cells joined into the widest column; unchanged if any is empty."""
        start = self._widest_column_index
        end = start + len(row) - self._expected_width + 1
        return [*row[:start], ", ".join(row[start:end]), *row[end:]] if all(row[start:end]) else row


def _join_spaced_cells(row: Sequence[str]) -> list[str]:
    """Return `row` with each cell that starts with a space rejoined, by a comma, to the cell before it."""
    groups: list[list[str]] = []
    for cell in row:
        if cell.startswith(" ") and cell.strip() and groups and groups[-1][0]:
            groups[-1].append(cell)
        else:
            groups.append([cell])
    return [",".join(group) for group in groups]
