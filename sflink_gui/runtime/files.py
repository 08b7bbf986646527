"""File operations shared by all layers: atomic replacement, and handling of Windows paths and locks."""

__lazy_modules__ = ["ctypes"]

import ctypes
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from sflink_gui.domain.errors import UserError

if sys.platform == "win32":
    import msvcrt

# Windows limits a file path to 260 characters and a directory path to 248, and SQLite appends "-journal".
MIN_EXTENDED_PATH_LENGTH = 240
RETRY_DELAYS_SECONDS = (0.01, 0.03, 0.1, 0.2, 0.4, 0.8)  # between attempts to access a locked file

# File signatures.
SQLITE_MAGIC_BYTES = b"SQLite format 3\0"
GZIP_MAGIC_BYTES = b"\x1f\x8b"
PDF_MAGIC_BYTES = b"%PDF-"


def replace_surrogates(name: str) -> str:
    """Return `name` with U+FFFD for each surrogate, which stands for a byte that was not valid UTF-8."""
    return re.sub(r"[\ud800-\udfff]", "\ufffd", name)


def create_invalid_unicode_error(name: str) -> UserError:
    """Return the UserError for a file name or argument `name` that is not valid UTF-8."""
    return UserError(
        f"“{replace_surrogates(name)}” has characters that are not UTF-8. "
        "If it is a file or folder, rename it. If you typed it, set your terminal to UTF-8."
    )


def to_extended_length_path(path: str | Path) -> str:
    """Return `path` as a string, with the extended-length prefix if it is a long path on Windows.

    Such a path works even if long path support is disabled in the system.
    """
    if sys.platform == "win32":
        absolute_path = os.path.abspath(path)  # noqa: PTH100 (Path.resolve would follow links)
        utf16_length = len(absolute_path.encode("utf-16-le", "surrogatepass")) // 2
        if utf16_length >= MIN_EXTENDED_PATH_LENGTH and absolute_path[2] not in "?.":
            return (
                rf"\\?\UNC{absolute_path[1:]}" if absolute_path.startswith("\\") else rf"\\?\{absolute_path}"
            )
    return str(path)


def retry_on_permission_error[Result](operation: Callable[[], Result]) -> Result:
    """Call `operation`, retrying on PermissionError after each delay in RETRY_DELAYS_SECONDS.

    Windows denies access to a file that is open, and virus scanners briefly open each new file.
    """
    for delay_seconds in RETRY_DELAYS_SECONDS:
        with suppress(PermissionError):
            return operation()
        time.sleep(delay_seconds)
    return operation()


def open_with_shared_delete(path: Path) -> BinaryIO:
    """Open `path` for binary reading, allowing it to be deleted or replaced while it is open.

    On Windows, the built-in `open` does not allow that.
    """
    if sys.platform == "win32":
        generic_read = ctypes.c_uint32(0x80000000)
        share_all = 7  # FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE
        open_existing = 3
        create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
        create_file.restype = ctypes.c_ssize_t
        handle = create_file(
            to_extended_length_path(path), generic_read, share_all, None, open_existing, 0, None
        )
        if handle == -1:
            raise ctypes.WinError(ctypes.get_last_error())
        return os.fdopen(msvcrt.open_osfhandle(handle, os.O_RDONLY), "rb")
    return path.open("rb")


def create_temporary_path(directory: Path) -> Path:
    """Return a unique path for a temporary file in `directory`, without creating the file."""
    return Path(to_extended_length_path(directory / f".sflink-{uuid4().hex}.part"))


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, and move that file to `path` if the block succeeds.

    If the block raises, the temporary file is deleted and `path` is unchanged.
    """
    temporary_path = create_temporary_path(path.parent)
    path = Path(to_extended_length_path(path))
    try:
        yield temporary_path
        try:
            retry_on_permission_error(lambda: temporary_path.replace(path))
        except PermissionError:
            if not path.is_file():
                raise
            _replace_open_file(path, temporary_path)
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _replace_open_file(path: Path, temporary_path: Path) -> None:
    """Replace the open file `path` with `temporary_path`, by first renaming `path`.

    Windows cannot replace an open file, but can rename one if its readers allow that. Excel and SQLite do
    not.
    """
    displaced_path = path.rename(create_temporary_path(path.parent))
    try:
        temporary_path.rename(path)
    except OSError:
        displaced_path.rename(path)
        raise
    with suppress(OSError):
        displaced_path.unlink()
