"""Reading of an XLSX, XLS or ODS workbook in a worker process, and selection of the sheet with the list."""

__lazy_modules__ = ["sflink_gui.readers.formats.xlsx"]

import io
from collections.abc import Generator, Iterator
from dataclasses import replace
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple, Protocol
from zipfile import ZipFile

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_list, format_quoted
from sflink_gui.domain.iterables import PROGRESS_BATCH_SIZE, iter_batches
from sflink_gui.domain.progress import Progress
from sflink_gui.readers.detection.cell_classifiers import (
    compute_match_ratio,
    contains_form_pair,
    is_acronym_like,
)
from sflink_gui.readers.detection.header import (
    HEADER_SAMPLE_ROW_COUNT,
    MAX_HEADER_SEARCH_COLUMNS,
    MAX_HEADER_SEARCH_ROWS,
)
from sflink_gui.readers.detection.header_keywords import has_both_form_headers, is_form_header
from sflink_gui.readers.formats.ods import OdsParser
from sflink_gui.readers.formats.xlsx import XlsxParser
from sflink_gui.readers.grid import Grid, format_sheet_name
from sflink_gui.readers.limits import MAX_TEXT_CHARACTERS, OUTLYING_CELLS_HINT, LimitExceededError
from sflink_gui.readers.zip_archives import (
    COMPOUND_FILE_MAGIC_BYTES,
    ZIP_MAGIC_BYTES,
    build_password_protected_error,
    check_uncompressed_size,
    iter_member_chunks,
)

MAX_SCANNED_SHEETS = 12


class _SheetContent(IntEnum):
    """What a worksheet appears to hold. A higher value is preferred."""

    OTHER = 0
    SINGLE_LIST = 1
    PAIRS = 2


class _SheetCandidate(NamedTuple):
    """A worksheet that has been read and classified."""

    content: _SheetContent
    sheet_name: str
    grid: Grid


class _WorkbookParser(Protocol):
    """The interface of the XLSX, XLS and ODS parsers."""

    sheet_names: list[str]
    hidden_sheet_names: set[str]

    def read_sheet(self, sheet_name: str, grid: Grid) -> None:
        """Append the cells of the named worksheet to `grid`."""


class WorkbookReader:
    """A handle on a workbook that is open in a worker process. Call `close` to stop the worker.

    A worker is used because calamine may abort the process and cannot be interrupted.
    """

    def __init__(self, messages: Generator[Any]) -> None:
        """Read the sheet names, which are the first of the worker's `messages`."""
        self.sheet_names: tuple[str, ...] = next(messages)
        self.close = messages.close
        self._messages = messages

    def read_selected_sheet(self) -> tuple[str, Grid]:
        """Return the name and cells of the sheet that `open_workbook` selected. Call this only once."""
        sheet_name, grid = next(self._messages)
        for rows in self._messages:
            grid.rows += rows
        return sheet_name, grid


def is_workbook(data: bytes) -> bool:
    """Return whether `data` starts like a zip archive or a compound file, the containers of workbooks."""
    return data.startswith((ZIP_MAGIC_BYTES, COMPOUND_FILE_MAGIC_BYTES))


def open_workbook(
    file_name: str, data: bytes, progress: Progress, sheet_name: str | None = None
) -> WorkbookReader:
    """Open the workbook `data` in a worker, and select `sheet_name` or else the sheet with the list."""
    from sflink_gui.runtime import workers

    def receive_messages() -> Generator[Any]:
        """Start the worker and yield its messages. A crash is raised as UserError."""
        progress.report_stage(f"Opening {file_name}")
        iter_messages = partial(_iter_workbook_messages, file_name, sheet_name)
        try:
            with workers.stream_from_workers(iter_messages, [data], progress) as tasks:
                yield from next(tasks)
        except workers.WorkerCrashError, MemoryError:
            raise UserError(
                f"There is not enough memory to read {file_name}. It may be damaged, or hold more than "
                f"{MAX_TEXT_CHARACTERS:,} characters. {OUTLYING_CELLS_HINT}"
            ) from None

    return WorkbookReader(receive_messages())


def _iter_workbook_messages(
    file_name: str, requested_sheet_name: str | None, data: bytes, progress: Progress
) -> Iterator[Any]:
    """Yield the sheet names, then the selected sheet's (name, grid without rows), then batches of its rows.

    The rows are batched because unpickling them all at once would block the GUI thread.
    """
    try:
        parser = _create_parser(file_name, data, progress)
        yield tuple(parser.sheet_names)
        if requested_sheet_name is None:
            sheet_name, grid = _read_best_sheet(file_name, parser)
        else:
            sheet_name = _resolve_sheet_name(file_name, parser.sheet_names, requested_sheet_name)
            grid = _read_sheet(file_name, parser, sheet_name)
    except UserError, MemoryError:
        raise
    except BaseException as error:  # The parsers raise many types, and a Rust panic is not an Exception.
        raise UserError(
            f"{file_name} is damaged or incomplete. Fetch it again, or repair it in a spreadsheet program."
        ) from error
    yield sheet_name, replace(grid, rows=[])
    yield from iter_batches(grid.rows, PROGRESS_BATCH_SIZE)


def _create_parser(file_name: str, data: bytes, progress: Progress) -> _WorkbookParser:
    """Return the XLS, XLSX or ODS parser for `data`. Raises UserError for an encrypted or other archive."""
    # These modules load xlrd and calamine, which only the worker process needs.
    from sflink_gui.readers.formats.xls import XlsParser

    if data.startswith(COMPOUND_FILE_MAGIC_BYTES):
        return XlsParser(file_name, data, progress)
    archive = ZipFile(io.BytesIO(data))
    check_uncompressed_size(file_name, archive, len(data))
    member_names = {member_name.lower() for member_name in archive.namelist()}
    if "xl/workbook.xml" in member_names:
        return XlsxParser(archive, data, progress)
    if "mimetype" in member_names and b"spreadsheet" in next(iter_member_chunks(archive, "mimetype")):
        manifest_name = "META-INF/manifest.xml"
        has_manifest = manifest_name.lower() in member_names
        if has_manifest and b"encryption-data" in next(iter_member_chunks(archive, manifest_name)):
            raise build_password_protected_error(file_name)
        return OdsParser(file_name, archive, progress)
    raise UserError(
        f"{file_name} is a zip archive or another kind of document, not an XLSX or ODS workbook. "
        "Save the list as XLSX or CSV."
    )


def _read_best_sheet(file_name: str, parser: _WorkbookParser) -> tuple[str, Grid]:
    """Return the name and cells of the first visible sheet of pairs, or else of the longest list.

    A warning in the grid names the other sheets. If a sheet exceeds a limit and none holds pairs, that
    LimitExceededError is raised.
    """
    visible_names = [name for name in parser.sheet_names if name not in parser.hidden_sheet_names]
    visible_names = visible_names or parser.sheet_names
    non_empty_names = list(visible_names)
    best: _SheetCandidate | None = None
    limit_error: LimitExceededError | None = None
    for sheet_name in visible_names[:MAX_SCANNED_SHEETS]:
        try:
            grid = _read_sheet(file_name, parser, sheet_name)
        except LimitExceededError as error:
            limit_error = limit_error or error
            continue
        if not grid.rows:
            non_empty_names.remove(sheet_name)
            continue
        content = _classify_sheet(grid)
        if best is None or (content, len(grid.rows)) > (best.content, len(best.grid.rows)):
            best = _SheetCandidate(content, sheet_name, grid)
        if content is _SheetContent.PAIRS:
            break
    if best is None or (limit_error and best.content is not _SheetContent.PAIRS):
        raise limit_error or UserError(f"There is nothing in {file_name}.")
    if unread_names := [format_quoted(name) for name in non_empty_names if name != best.sheet_name]:
        best.grid.warnings.append(
            f"Only the sheet {format_quoted(best.sheet_name)} was read, not {format_list(unread_names)}."
        )
    return best.sheet_name, best.grid


def _resolve_sheet_name(file_name: str, sheet_names: list[str], requested_name: str) -> str:
    """Return the sheet name that equals `requested_name`, exactly or else ignoring case and outer spaces.

    Raises UserError if there is none.
    """
    matches = [name for name in sheet_names if name.strip().casefold() == requested_name.strip().casefold()]
    if not matches:
        quoted_names = format_list(list(map(format_quoted, sheet_names)))
        raise UserError(f"{file_name} has no sheet {format_quoted(requested_name)}. It has {quoted_names}.")
    return requested_name if requested_name in matches else matches[0]


def _read_sheet(file_name: str, parser: _WorkbookParser, sheet_name: str) -> Grid:
    """Return the cells of the named worksheet in a new Grid."""
    grid = Grid(format_sheet_name(file_name, sheet_name, len(parser.sheet_names)))
    parser.read_sheet(sheet_name, grid)
    return grid


def _classify_sheet(grid: Grid) -> _SheetContent:
    """Return whether the first rows of `grid` look like pairs, a single list of forms, or neither."""
    if len(grid.rows) < 2:
        return _SheetContent.OTHER
    sample = [row[:MAX_HEADER_SEARCH_COLUMNS] for row in grid.rows[:HEADER_SAMPLE_ROW_COUNT]]
    possible_headers = sample[:-1][:MAX_HEADER_SEARCH_ROWS]  # The last row cannot be a header.
    if (
        any(map(has_both_form_headers, possible_headers))
        or compute_match_ratio(contains_form_pair, sample) > 0.5
    ):
        return _SheetContent.PAIRS
    is_list = (
        any(map(is_form_header, sample[0]))
        or compute_match_ratio(lambda row: any(map(is_acronym_like, row)), sample) > 0.5
    )
    return _SheetContent.SINGLE_LIST if is_list else _SheetContent.OTHER
