"""JSON Lines documents: one object on each line, with `text` and optionally `title` and `url`."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, BinaryIO, cast

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.search import DocumentSection
from sflink_gui.readers.text_streams import open_text_stream

MAX_LINE_LENGTH = 20_000_000
MAX_LINES_WITHOUT_TEXT = 100_000  # consecutive lines
MAX_COMPRESSION_RATIO = 200
RATIO_CHECK_THRESHOLD_BYTES = 20_000_000


def read_gzip_json_lines_sections(file: BinaryIO, path: Path) -> Iterator[DocumentSection]:
    """Yield a section for each record of a gzipped JSON Lines file.

    Raises UserError if the file is corrupt or exceeds MAX_COMPRESSION_RATIO.
    """
    try:
        with gzip.GzipFile(fileobj=file) as decompressed:
            for section in read_json_lines_sections(cast(IO[bytes], decompressed), path):
                if decompressed.tell() > max(
                    RATIO_CHECK_THRESHOLD_BYTES, MAX_COMPRESSION_RATIO * file.tell()
                ):
                    raise UserError(f"It unpacks to more than {MAX_COMPRESSION_RATIO} times its size.")
                yield section
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError("It is damaged, cut short, or not compressed with gzip.") from error


def read_json_lines_sections(file: IO[bytes], path: Path) -> Iterator[DocumentSection]:
    """Yield a section for each record that has a text or a title. A URL that is not HTTP becomes the file's.

    Invalid lines are skipped, and reported in one UserError after the last section.
    """
    file_name = path.name
    file_url = path.as_uri()
    invalid_line_count = 0
    first_invalid_line_number = 0
    last_text_line_number = 0
    with open_text_stream(file) as stream:
        for line_number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_LENGTH + 1), ""), 1):
            if len(line) > MAX_LINE_LENGTH:
                raise UserError(f"Line {line_number:,} is longer than {MAX_LINE_LENGTH:,} characters.")
            if line_number - last_text_line_number > MAX_LINES_WITHOUT_TEXT:
                raise UserError(
                    f"The {MAX_LINES_WITHOUT_TEXT:,} lines "
                    f"from line {last_text_line_number + 1:,} hold no text."
                )
            if fields := _parse_record(line):
                title, text, url = fields
                if title or text:
                    last_text_line_number = line_number
                    url = url if url.lower().startswith(("http://", "https://")) else file_url
                    location = f"{file_name}, line {line_number}"
                    yield DocumentSection(title if text else "", text or title, url, location)
            elif not line.isspace():
                first_invalid_line_number = first_invalid_line_number or line_number
                invalid_line_count += 1
    if invalid_line_count:
        suffix = f", nor are {invalid_line_count - 1:,} more" if invalid_line_count > 1 else ""
        raise UserError(
            f'Line {first_invalid_line_number:,} is not a JSON object with a "text" or "title"{suffix}.'
        )


def _parse_record(line: str) -> list[str] | None:
    """Return [title, text, url], or None unless `line` is a JSON object with a text or title key."""
    try:
        record = json.loads(line, strict=False)
    except ValueError, RecursionError:
        return None
    if not isinstance(record, dict):
        return None
    record = {key.lower(): value for key, value in record.items()}
    if "text" not in record and "title" not in record:
        return None
    return [_to_text(record.get(key)) for key in ("title", "text", "url")]


def _to_text(value: object) -> str:
    """Return a JSON string or number as text, and a list of them joined by newlines. Anything else is ""."""
    items = value if isinstance(value, list) else [value]
    return "\n".join([str(item) for item in items if isinstance(item, str | int | float)]).strip()
