"""Atomic output files and text encoding, shared by all export formats."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, BinaryIO

from sflink_gui.domain.errors import UserError
from sflink_gui.runtime.files import SQLITE_MAGIC_BYTES, replace_atomically

_XML_ILLEGAL_CHARACTER_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class ProtectedFileError(UserError):
    """A refusal to overwrite a user's file. The user may confirm, and the caller then retries."""

    def __init__(self, reason: str) -> None:
        """Build a message from the sentence `reason` and advice to choose another file name."""
        super().__init__(f"{reason} It was left as it is. Choose another name.")
        self.reason = reason


@contextmanager
def open_atomic_output(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream to a temporary file, which is synced and renamed to `path` if the block succeeds.

    Symbolic links are followed, and an existing file's permissions are preserved. Raise UserError if `path`
    must not be overwritten, and in place of any OSError.
    """
    target = Path(os.path.realpath(path))
    try:
        _validate_target(target)
        with replace_atomically(target) as temporary_path, temporary_path.open("xb") as stream:
            if target.exists():
                with suppress(OSError):  # Some network drives have no permissions to copy.
                    shutil.copymode(target, temporary_path)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        hint = " If it is open in another program, close it." if isinstance(error, PermissionError) else ""
        raise UserError(f"{path.name} was not written: {error.strerror or error}.{hint}") from error


def _validate_target(target: Path) -> None:
    """Raise UserError unless `target` is new in an existing directory, or a writable non-SQLite file."""
    if not target.parent.is_dir():
        raise UserError(f"There is no folder {target.parent}.")
    if not target.exists():
        return
    if not target.is_file():
        raise UserError(f"{target} is a folder or a device. Give the name of a file.")
    if not os.access(target, os.W_OK):
        raise UserError(f"{target.name} is read-only. Choose another name.")
    with target.open("rb") as stream:
        if stream.read(len(SQLITE_MAGIC_BYTES)) == SQLITE_MAGIC_BYTES:
            raise UserError(
                f"{target.name} is a project or a database, and was left as it is. Choose another name."
            )


def write_utf8(stream: IO[bytes], text: str) -> None:
    """Write `text` as UTF-8, with "?" for each unpaired surrogate."""
    stream.write(text.encode(errors="replace"))


def replace_unencodable_characters(text: str) -> str:
    """Return `text` with "?" for each unpaired surrogate, which a snippet from the web can contain."""
    return text.encode(errors="replace").decode()


def sanitize_xml_text(text: str) -> str:
    """Return `text` with a space for each character that XML forbids, and "?" for an unpaired surrogate."""
    if text.isprintable():
        return text
    return _XML_ILLEGAL_CHARACTER_PATTERN.sub(" ", replace_unencodable_characters(text))
