"""The user's application directories and log file.

The SFLINK_HOME environment variable relocates them all.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import PlatformDirs

from sflink_gui.domain.errors import UserError
from sflink_gui.runtime.files import create_temporary_path

_PLATFORM_DIRECTORIES = PlatformDirs("sflink", appauthor=False)


def get_settings_directory() -> Path:
    """Return the directory for the user's settings, creating it if possible."""
    return _resolve_directory("settings", _PLATFORM_DIRECTORIES.user_config_path)


def get_data_directory() -> Path:
    """Return the directory for persistent application data, creating it if possible."""
    return _resolve_directory("data", _PLATFORM_DIRECTORIES.user_data_path)


def get_backups_directory() -> Path:
    """Return the resolved path of the directory for automatic backups, which may not exist yet."""
    return get_data_directory().resolve() / "Backups"


def get_projects_directory() -> Path:
    """Return the fallback directory for projects, for a user who has no documents directory.

    It is separate from the directories that may be deleted, and is created if possible.
    """
    return _resolve_directory("Projects", _PLATFORM_DIRECTORIES.user_data_path / "Projects")


def get_cache_directory() -> Path:
    """Return the directory for cached data, creating it if possible."""
    return _resolve_directory("cache", _PLATFORM_DIRECTORIES.user_cache_path)


def get_log_path() -> Path:
    """Return the path of the log of unexpected errors, creating its directory if possible."""
    return _resolve_directory("logs", _PLATFORM_DIRECTORIES.user_log_path) / "sflink.log"


@contextmanager
def ensure_app_directory(directory: Path) -> Iterator[Path]:
    """Create and yield `directory`, converting an OSError here or in the block to a UserError.

    `directory` is an application directory or a subdirectory of one.
    """
    try:
        directory.mkdir(parents=True, exist_ok=True)
        yield directory
    except OSError as error:
        raise UserError(
            f"sflink cannot save its own files in “{directory}” ({error.strerror or error}). "
            "Make that folder writable, or set SFLINK_HOME to one that is."
        ) from error


def check_directory_writable(directory: Path) -> None:
    """Create `directory` if necessary, and raise UserError unless a file can be created in it."""
    with ensure_app_directory(directory):
        probe_path = create_temporary_path(directory)
        probe_path.touch()
        probe_path.unlink()


def _resolve_directory(name: str, default_directory: Path) -> Path:
    """Return the subdirectory `name` of SFLINK_HOME if that is set, or else `default_directory`.

    The directory is created if possible. A failure is ignored, because read-only work does not need it.
    """
    home = os.environ.get("SFLINK_HOME")
    directory = Path(home).resolve() / name if home else default_directory
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
    return directory
