"""Per-user preferences, stored on this computer and never in a project file."""

from pathlib import Path

from PySide6.QtCore import QSettings

from sflink_gui.runtime.app_directories import get_settings_directory
from sflink_gui.runtime.files import replace_surrogates

MAX_RECENT_PROJECTS = 10


def get_preference[T](name: str, default: T) -> T:
    """Return the preference `name` as the type of `default`, or `default` if it is unset.

    The supported types are str, int, float, bool, list (of str) and QByteArray. Qt coerces a malformed value,
    so a non-numeric string is read as 0 for an int `default`.
    """
    settings = _open_settings()
    if isinstance(default, str | int | float | list):
        value = settings.value(name, default, type(default))
    else:
        value = settings.value(name)
    return value if isinstance(value, type(default)) else default


def set_preference(name: str, value: object) -> None:
    """Store `value` as the preference `name`."""
    _open_settings().setValue(name, value)


def delete_preference(name: str) -> None:
    """Delete the preference `name` and all under it: "keys" also deletes "keys/accept"."""
    _open_settings().remove(name)


def get_recent_projects() -> list[Path]:
    """Return the paths of recently opened projects, newest first.

    The files are not checked: they may be deleted, or on a disconnected drive.
    """
    return [Path(path) for path in get_preference("recent", list[str]())]


def add_recent_project(path: Path) -> None:
    """Put `path` first in the recent projects, unless it is not valid UTF-8."""
    # Qt drops bytes that are not UTF-8, so the stored path would name another file.
    if replace_surrogates(str(path)) == str(path):
        other_paths = [recent_path for recent_path in get_recent_projects() if recent_path != path]
        _save_recent_projects([path, *other_paths])


def remove_recent_project(path: Path) -> None:
    """Remove `path` from the recent projects. The file is not deleted."""
    _save_recent_projects([recent_path for recent_path in get_recent_projects() if recent_path != path])


def _save_recent_projects(paths: list[Path]) -> None:
    """Store the first MAX_RECENT_PROJECTS of `paths` as the recent projects."""
    set_preference("recent", [str(path) for path in paths[:MAX_RECENT_PROJECTS]])


def _open_settings() -> QSettings:
    """Return a QSettings for window.ini in the user's settings directory."""
    return QSettings(str(get_settings_directory() / "window.ini"), QSettings.Format.IniFormat)
