"""Decoding of a binary file whose text encoding is unknown."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TextIO

from sflink_gui.domain.errors import UserError
from sflink_gui.runtime.encoding_detection import detect_encoding

_ENCODING_SAMPLE_BYTES = 20_000_000


@contextmanager
def open_text_stream(file: IO[bytes]) -> Iterator[TextIO]:
    """Yield a text stream over the seekable `file`, in its detected encoding, and leave `file` open.

    Undecodable bytes become U+FFFD. Raises UserError if the content is binary.
    """
    sample = file.read(_ENCODING_SAMPLE_BYTES)
    # An ASCII sample does not identify the encoding of the rest, so use the first one that is not ASCII.
    while sample.isascii() and (next_sample := file.read(_ENCODING_SAMPLE_BYTES)):
        sample = next_sample
    encoding = detect_encoding(sample)
    if encoding is None:
        raise UserError("It is not text, whatever its name says.")
    file.seek(0)
    stream = io.TextIOWrapper(file, encoding, errors="replace")
    try:
        yield stream
    finally:
        stream.detach()
