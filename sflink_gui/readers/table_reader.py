"""Reading of a file or pasted text, in any list format of the registry, into a ParsedTable."""

import io
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.iterables import PROGRESS_BATCH_SIZE, iter_batches
from sflink_gui.domain.lists import ParsedTable, TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.readers import limits
from sflink_gui.readers.blocks import Block, BlockType
from sflink_gui.readers.detection.cell_classifiers import compute_match_ratio, is_abbreviated
from sflink_gui.readers.detection.line_splits import (
    BULLET_PATTERN,
    SeparatorType,
    parse_pair_cell,
    strip_line_markup,
)
from sflink_gui.readers.detection.separator import COLUMN_SEPARATORS, has_delimited_header
from sflink_gui.readers.formats.delimited import (
    SAMPLE_LINE_COUNT,
    DecodedText,
    decode_text_lines,
    parse_delimited_grid,
)
from sflink_gui.readers.formats.html import decode_html, is_html_document
from sflink_gui.readers.formats.plain_text import iter_line_blocks
from sflink_gui.readers.grid import Grid, GridRow
from sflink_gui.readers.registry import (
    DETECTION_PREFIX_LENGTH,
    FORMATS_BY_NAME,
    HTML_FORMAT_NAME,
    MARKDOWN_FORMAT_NAME,
    FileFormat,
    detect_binary_format,
    detect_text_format,
    find_format_by_suffix,
)
from sflink_gui.readers.table_builder import build_table_from_authority_records
from sflink_gui.readers.table_from_blocks import build_no_list_error, build_table_from_blocks
from sflink_gui.readers.table_from_grid import build_table_from_grid
from sflink_gui.readers.table_from_lines import (
    build_table_from_lines,
    is_minutes_or_settings,
    is_prose_document,
)
from sflink_gui.readers.workbooks import is_workbook, open_workbook
from sflink_gui.runtime.files import GZIP_MAGIC_BYTES, SQLITE_MAGIC_BYTES, replace_surrogates

PASTED_TEXT_NAME = "the pasted text"

MAX_MARKUP_MEGABYTES = 40  # for text formats, which are parsed in memory
WORKER_IDLE_TIMEOUT_SECONDS = 120
MAX_INLINE_BYTES = 50_000  # parsing this much takes less time than starting a worker

_UNSUPPORTED_FORMATS_BY_MAGIC_BYTES = {
    SQLITE_MAGIC_BYTES: "a project or a database",
    GZIP_MAGIC_BYTES: "compressed",
    b"{\\rtf": "rich text (RTF)",
}
_SAVE_AS_HINT = "Save the list as XLSX, CSV or DOCX."

# Several entries on one line: "ILL, interlibrary loan; OA, open access".
_MULTIPLE_ENTRIES_PATTERN = re.compile(r"\S+, [^;\t]+; \S+, ")
_CODE_FENCE_PATTERN = re.compile(r"^```\w*\s*?$", re.MULTILINE)
# A line of an unsupported format: XML, BibTeX, a wiki table or source code.
_UNSUPPORTED_SYNTAX_PATTERN = re.compile(
    r"""^\s*(?:</?[A-Za-z?!][^<>]*>\s*(?:$|<)|<(\w+)[ >].*</\1>|@\w+[{ ]|\{\||\|[-}=]|\\\w+[{\[])"""
    r"""|^=\d{3}  |^\s*(?:<\w+:[^>]*> |skos:)"""
    r"""|^\s*["'][^"']*["']\s*[:=]|^[\w .-]+=\s*["'{\[]|(?:\{|^\s*\})\W{0,2}$"""
    r"""|^#!/|^#include\b|^\[[a-z_.]+\]$|^(?:from [\w.]+ )?import [a-z][\w.]*;?$|^\s*(?:def|for|if) .*\):$"""
    r"""|\w\(\)|^\s+(?:return\b|[a-z][\w.]*\(.*\);?$)|^\s*(?:\w+ )?\w+ ?= ?(?:\d+|[/$]\S+);?$"""
)


def read_table(path: Path, options: TableOptions, progress: Progress) -> ParsedTable:
    """Read the list at `path` into a table, detecting its format and each option that is None.

    The content takes precedence over the suffix, which is often wrong. Raises UserError if the file is
    unreadable, exceeds a limit or holds no list.
    """
    table = _parse_file(replace_surrogates(path.name), read_file_bytes(path), options, progress)
    return replace(table, path=path)


def read_pasted_table(text: str, options: TableOptions, progress: Progress) -> ParsedTable:
    """Read pasted `text` into a table, as `read_table` would read a UTF-8 file with no suffix."""
    limits.check_file_size(PASTED_TEXT_NAME, len(text))
    data = text.encode(errors="replace")
    return _parse_file(PASTED_TEXT_NAME, data, replace(options, encoding="utf-8"), progress)


def read_file_bytes(path: Path) -> bytes:
    """Return the content of `path`. Raises UserError if it is not a readable file within MAX_FILE_BYTES."""
    try:
        if path.is_dir():
            raise UserError(f"{path.name} is a folder. Choose a spreadsheet inside it.")
        byte_count = path.stat().st_size
        limits.check_file_size(path.name, byte_count)
        with path.open("rb") as stream:
            data = stream.read(byte_count or limits.MAX_FILE_BYTES + 1)  # A pipe has a size of 0.
    except FileNotFoundError:
        raise UserError(f"There is no file {path}.") from None
    except OSError as error:
        raise UserError(f"{path.name} cannot be read: {error.strerror}.") from error
    limits.check_file_size(path.name, len(data))
    return data


def _parse_file(file_name: str, data: bytes, options: TableOptions, progress: Progress) -> ParsedTable:
    """Parse `data` into a table as a workbook, a binary format, a web page or text, whichever it is."""
    for magic_bytes, description in _UNSUPPORTED_FORMATS_BY_MAGIC_BYTES.items():
        if data.startswith(magic_bytes):
            raise UserError(f"{file_name} is {description}, not a list. {_SAVE_AS_HINT}")
    file_format = detect_binary_format(data)
    if not file_format and is_workbook(data):
        return _parse_workbook(file_name, data, options, progress)
    if options.sheet:
        raise UserError(f"{file_name} is not a workbook, and has no sheets to choose from.")
    if file_format:
        return _parse_in_worker(file_name, file_format, data, options, progress)
    is_html = is_html_document(data[:DETECTION_PREFIX_LENGTH].decode(errors="ignore"))
    if is_html and not options.encoding and options.separator is None:
        html_format = FORMATS_BY_NAME[HTML_FORMAT_NAME]
        return _parse_in_worker(file_name, html_format, decode_html(data), options, progress)
    text = decode_text_lines(file_name, data, options.encoding, progress)
    table = _parse_text(file_name, text, options, progress)
    options = replace(table.options, encoding=text.encoding)
    return replace(table, options=options, warnings=[*table.warnings, *text.warnings])


def _parse_workbook(file_name: str, data: bytes, options: TableOptions, progress: Progress) -> ParsedTable:
    """Parse the worksheet `options.sheet` into a table; if that is None, the likeliest to hold the list."""
    with closing(open_workbook(file_name, data, progress, options.sheet)) as workbook:
        sheet_name, grid = workbook.read_selected_sheet()
    options = replace(options, sheet=sheet_name, encoding=None)
    return replace(_parse_grid(file_name, grid, options, progress), sheet_names=workbook.sheet_names)


# Text.


def _parse_text(file_name: str, text: DecodedText, options: TableOptions, progress: Progress) -> ParsedTable:
    """Parse decoded text into a table as markup, delimited cells or free-form lines.

    If `options.separator` is set, the text is split at it, whatever format it resembles.
    """
    if options.separator is not None:
        grid, separator = parse_delimited_grid(file_name, text, options.separator, progress)
        return _set_separator_option(_parse_grid(file_name, grid, options, progress), separator)
    prefix = "".join(text.lines[: 2 * SAMPLE_LINE_COUNT])[:DETECTION_PREFIX_LENGTH].replace("\r\n", "\n")
    if file_format := detect_text_format(file_name, _CODE_FENCE_PATTERN.sub("", prefix)):
        return _parse_markup(file_name, file_format, text, options, progress)
    return _parse_plain_text(file_name, text, options, progress)


def _parse_markup(
    file_name: str, file_format: FileFormat, text: DecodedText, options: TableOptions, progress: Progress
) -> ParsedTable:
    """Parse `text` into a table with the parser of `file_format`, after normalizing its line endings."""
    _check_markup_size(file_name, file_format, sum(map(len, text.lines)))
    markup = "".join(text.lines).replace("\r\n", "\n").replace("\r", "\n")
    # Text copied from a chat is wrapped in a code fence. In a Markdown file, fences are part of the syntax.
    if find_format_by_suffix(file_name) is not FORMATS_BY_NAME[MARKDOWN_FORMAT_NAME]:
        markup = _CODE_FENCE_PATTERN.sub("", markup)
    return _parse_in_worker(file_name, file_format, markup, options, progress)


def _parse_plain_text(
    file_name: str, text: DecodedText, options: TableOptions, progress: Progress
) -> ParsedTable:
    """Parse text with an unknown separator into a table, as delimited cells or as free-form lines.

    Raises UserError if it is unsupported markup, source code, prose, minutes or settings.
    """
    sample = list(islice(filter(str.strip, text.lines), SAMPLE_LINE_COUNT))
    syntax_ratio = compute_match_ratio(
        _UNSUPPORTED_SYNTAX_PATTERN.search, (line[:500].rstrip() for line in sample)
    )
    if syntax_ratio >= 0.3 and not has_delimited_header(sample):
        raise UserError(f"{file_name} holds XML, program code or other markup, and no list. {_SAVE_AS_HINT}")
    is_free_form = compute_match_ratio(_is_free_form_line, sample) >= 0.5 and not has_delimited_header(sample)
    if is_free_form and (table := _parse_free_form_lines(file_name, text, options, progress)):
        return table

    grid, separator = parse_delimited_grid(file_name, text, None, progress)
    if separator not in COLUMN_SEPARATORS:
        if table := _parse_free_form_lines(file_name, text, options, progress):
            return table
        sample_blocks = list(iter_line_blocks(sample))
        if is_minutes_or_settings(sample_blocks) or (not separator and is_prose_document(sample_blocks)):
            raise build_no_list_error(file_name)
        if not separator and compute_match_ratio(BULLET_PATTERN.match, sample) >= 0.8:
            grid.rows = [(strip_line_markup(row[0]) or row[0],) for row in grid.rows]
            return _set_separator_option(_parse_grid(file_name, grid, options, progress), None)
    return _set_separator_option(_parse_grid(file_name, grid, options, progress), separator)


def _set_separator_option(table: ParsedTable, separator: str | None) -> ParsedTable:
    """Return `table` with `separator` in its options, or with None if LineParser split its rows."""
    return replace(table, options=replace(table.options, separator=None if table.form_columns else separator))


def _is_free_form_line(line: str) -> bool:
    """Return whether `line` has a bullet or several entries, so that its tab or comma is not a separator."""
    if line.count("\t") >= 2 or '\t"' in line:
        return False
    return bool(BULLET_PATTERN.match(line) or _MULTIPLE_ENTRIES_PATTERN.match(line))


def _parse_free_form_lines(
    file_name: str, text: DecodedText, options: TableOptions, progress: Progress
) -> ParsedTable | None:
    """Split the lines below `options.header_row` into a table of pairs. Return None if they hold no list."""
    header_row = options.header_row or 0
    lines = [line for line in iter_line_blocks(text.lines) if line.line_number > header_row]
    table = build_table_from_lines(file_name, lines, progress)
    return table and replace(table, options=options)


# Grids.


def _parse_grid(file_name: str, grid: Grid, options: TableOptions, progress: Progress) -> ParsedTable:
    """Build a table from `grid`, splitting the cells that hold both forms.

    Such cells occur in a single-column list, and in isolated rows of a two-column list.
    """
    if options.separator is None and grid.rows:
        sample = grid.rows[:: len(grid.rows) // SAMPLE_LINE_COUNT + 1]
        if all(len(_get_content_cells(row)) <= 1 for row in sample):
            header_row = options.header_row or 0
            numbered_cells = zip(grid.row_numbers, map(_get_content_cells, grid.rows), strict=True)
            lines = [
                Block(BlockType.LIST_ITEM, ("\t".join(cells),), row_number)
                for row_number, cells in numbered_cells
                if row_number > header_row and cells
            ]
            if table := build_table_from_lines(file_name, lines, progress):
                return replace(table, options=options, warnings=[*grid.warnings, *table.warnings])
    if grid.column_count == 2 and options.separator != "":
        _split_single_cell_rows(grid)
    return build_table_from_grid(file_name, grid, options, progress)


def _get_content_cells(row: GridRow) -> list[str]:
    """Return the stripped, non-empty cells of `row`, without bullet cells or a leading item number."""
    cells = [cell for cell in map(str.strip, row) if cell and not BULLET_PATTERN.fullmatch(f"{cell} ")]
    return cells[1:] if cells[1:] and cells[0].isdecimal() else cells


def _split_single_cell_rows(grid: Grid) -> None:
    """In a grid that is mostly pairs, split each row that has both forms in its first cell into two cells."""
    sample = grid.rows[:SAMPLE_LINE_COUNT]
    pairs = [row for row in sample if len(row) == 2 and all(row)]
    if len(pairs) < 0.7 * len(sample):
        return
    is_short_form_first = compute_match_ratio(lambda row: len(row[0]) < len(row[1]), pairs) > 0.5
    for index, row in enumerate(grid.rows):
        is_single_cell = len(row) == 1 or (is_short_form_first and not row[1] and not is_abbreviated(row[0]))
        split = parse_pair_cell(row[0]) if is_single_cell else None
        if split is None:
            continue
        if is_short_form_first:
            grid.rows[index] = (split.short_form, split.long_form)
        elif split.style.separator_type is SeparatorType.STRONG:
            grid.rows[index] = (split.long_form, split.short_form)


# Formats that have a list parser.


def _check_markup_size(file_name: str, file_format: FileFormat, character_count: int) -> None:
    """Raise LimitExceededError if `character_count` exceeds MAX_MARKUP_MEGABYTES."""
    if character_count > MAX_MARKUP_MEGABYTES * limits.BYTES_PER_MEGABYTE:
        raise limits.LimitExceededError(
            f"{file_name} is larger than the limit of {MAX_MARKUP_MEGABYTES} MB for {file_format.name}. "
            "Split it into parts."
        )


def _parse_in_worker(
    file_name: str, file_format: FileFormat, content: bytes | str, options: TableOptions, progress: Progress
) -> ParsedTable:
    """Parse `content` into a table in a worker process, which can be cancelled and isolates a crash.

    Content up to MAX_INLINE_BYTES is parsed in this process, unless `file_format.may_crash`. A worker crash,
    a MemoryError or a parser's UserError is raised as a UserError that names the file.
    """
    from sflink_gui.runtime import workers

    if isinstance(content, str):
        _check_markup_size(file_name, file_format, len(content))
    progress.report_stage(f"Opening {file_name}")
    # The format is passed by name, since its lambdas cannot be pickled.
    iter_messages = partial(_iter_table_messages, file_name, file_format.name, options.header_row)
    is_inline = len(content) <= MAX_INLINE_BYTES and not file_format.may_crash
    rows = []
    metadata_by_row = {}
    try:
        with workers.stream_from_workers(
            iter_messages, [content], progress, inline=is_inline, timeout=WORKER_IDLE_TIMEOUT_SECONDS
        ) as tasks:
            messages = next(tasks)
            table: ParsedTable = next(messages)
            for row_batch, metadata_batch in messages:
                rows += row_batch
                metadata_by_row.update(metadata_batch)
    except workers.WorkerCrashError, MemoryError:
        raise UserError(
            f"{file_name} is {file_format.name}, and could not be read. It may be damaged, or too large."
        ) from None
    except UserError as error:
        if file_name in str(error):
            raise
        raise UserError(f"{file_name} is {file_format.name}, and could not be read. {error}") from error
    header_row = table.options.header_row if options.header_row is None else options.header_row
    return replace(
        table, rows=rows, metadata_by_row=metadata_by_row, options=TableOptions(header_row=header_row)
    )


def _iter_table_messages(
    file_name: str, format_name: str, header_row: int | None, content: Any, progress: Progress
) -> Iterator[Any]:
    """Parse `content`, and yield the table without its rows, then batches of (rows, metadata_by_row).

    The rows are batched because unpickling them all at once would block the GUI thread.
    """
    file_format = FORMATS_BY_NAME[format_name]
    if file_format.read_records:
        records = file_format.read_records(io.BytesIO(content))
        table = build_table_from_authority_records(file_name, records, progress)
    elif file_format.parse_text:
        blocks = file_format.parse_text(content, progress)
        table = build_table_from_blocks(file_name, blocks, header_row, progress)
    else:
        assert file_format.parse_bytes
        table = build_table_from_blocks(file_name, file_format.parse_bytes(content), header_row, progress)
    yield replace(table, rows=[], metadata_by_row={})
    row_batches = iter_batches(table.rows, PROGRESS_BATCH_SIZE)
    row_number_batches = iter_batches(table.row_numbers, PROGRESS_BATCH_SIZE)
    metadata = table.metadata_by_row
    for rows, row_numbers in zip(row_batches, row_number_batches, strict=True):
        yield rows, {row_number: metadata[row_number] for row_number in row_numbers if metadata}
