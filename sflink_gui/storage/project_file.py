"""Creation, validation and copying of project files."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, count
from pathlib import Path

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.runtime.files import create_temporary_path, replace_atomically
from sflink_gui.storage.database import (
    Database,
    create_database_error,
    open_connection,
    translate_database_errors,
)
from sflink_gui.storage.migrations.runner import apply_migrations
from sflink_gui.storage.migrations.v1 import APPLICATION_ID
from sflink_gui.storage.schema import MIGRATIONS

# A full check of a larger file would block the window. Corruption in it is reported when it is read.
MAX_FULL_CHECK_BYTES = 20_000_000
COPY_PAGES_PER_STEP = 2000


@contextmanager
def create_project_file(path: Path) -> Iterator[Path]:
    """Yield a temporary project file with the current schema, and move it to `path` if the block succeeds.

    Raises UserError if `path` exists or cannot be written.
    """
    if path.exists():
        raise UserError(f"“{path.name}” exists already. Choose another name.")
    with _write_atomically(path) as temporary_path:
        apply_migrations(temporary_path)
        yield temporary_path


def is_read_only(path: Path) -> bool:
    """Return whether the file at `path`, or its directory, is not writable."""
    # SQLite creates its rollback journal next to the file, so the directory must be writable too.
    return not (
        path.stat().st_mode & 0o222 and os.access(path, os.W_OK) and is_directory_writable(path.parent)
    )


def is_directory_writable(directory: Path) -> bool:
    """Return whether a file can be created in `directory`. A full disk counts as writable.

    This creates a temporary file, because on Windows `os.access` ignores the permissions of a share.
    """
    probe_path = create_temporary_path(directory)
    try:
        probe_path.touch(exist_ok=False)
    except OSError as error:
        return error.errno == errno.ENOSPC  # the first save will report a full disk accurately
    with suppress(OSError):
        probe_path.unlink()
    return True


def validate_project_file(db: Database) -> int:
    """Return the file's format version, without writing to it.

    Raises UserError if the file is not a project, is from a newer release, or is corrupt.
    """
    if db.fetch_value("PRAGMA application_id") != APPLICATION_ID:
        raise create_database_error(db.path, sqlite3.SQLITE_NOTADB)
    version: int = db.fetch_value("PRAGMA user_version")
    if version > len(MIGRATIONS):
        raise UserError(f"“{db.path.name}” was saved by a newer release of sflink. Update sflink to open it.")
    scope = "1" if db.path.stat().st_size < MAX_FULL_CHECK_BYTES else "steps"
    if db.fetch_value(f"PRAGMA quick_check({scope})") != "ok":
        raise create_database_error(db.path, sqlite3.SQLITE_CORRUPT)
    return version


def find_unused_path(preferred_path: Path) -> Path:
    """Return `preferred_path` if it does not exist, or else the first unused of "name 2", "name 3", etc."""
    numbered_paths = (preferred_path.with_stem(f"{preferred_path.stem} {number}") for number in count(2))
    return next(path for path in chain([preferred_path], numbered_paths) if not path.exists())


def create_migration_backup(db: Database, version: int) -> None:
    """Copy the project to "name (backup of format N)" in its directory, without overwriting a file."""
    copy_project_file(
        db, find_unused_path(db.path.with_stem(f"{db.path.stem} (backup of format {version})")), Progress()
    )


def copy_project_file(db: Database, target_path: Path, progress: Progress) -> None:
    """Atomically write a complete, consistent copy of the open project to `target_path`."""

    def report_progress(_status: int, remaining_pages: int, total_pages: int) -> None:
        """Report the number of pages that SQLite's backup has copied."""
        progress.report_stage("Saving a copy", total_pages - remaining_pages, total_pages)

    with (
        _write_atomically(target_path) as temporary_path,
        db.begin_read() as connection,
        translate_database_errors(target_path),
        closing(open_connection(temporary_path, "rwc")) as target_connection,
    ):
        # Without cache spilling, the complete copy is buffered in memory.
        target_connection.execute("PRAGMA cache_spill = ON")
        connection.backup(target_connection, pages=COPY_PAGES_PER_STEP, progress=report_progress)


@contextmanager
def _write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` on success, and convert file system errors to UserError."""
    if not path.parent.is_dir():
        raise UserError(f"“{path.name}” cannot be saved, because there is no folder “{path.parent}”.")
    if not is_directory_writable(path.parent):
        raise UserError(f"“{path.name}” cannot be saved, because “{path.parent}” is read-only.")
    try:
        with replace_atomically(path) as temporary_path:
            yield temporary_path
    except OSError as error:
        raise UserError(f"“{path.name}” could not be saved: {error.strerror}.") from error
