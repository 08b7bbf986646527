"""Periodic backups of a project, which protect it from being overwritten by an older copy."""

import time
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import date
from pathlib import Path

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.runtime.app_directories import ensure_app_directory
from sflink_gui.runtime.files import replace_surrogates
from sflink_gui.storage.backups import get_last_step_key, write_backup
from sflink_gui.storage.database import Database
from sflink_gui.storage.project_file import find_unused_path
from sflink_gui.workflows.project import (
    MAX_BACKUP_STEM_LENGTH,
    PROJECT_SUFFIX,
    Project,
    get_project_backup_directory,
)

BACKUP_INTERVAL_SECONDS = 600
MAX_RECENT_BACKUPS = 3
MAX_DAILY_BACKUPS = 3


def list_backups(project_path: Path, backup_tag: str = "") -> list[Path]:
    """Return the backups of the project at `project_path`, newest first.

    With an empty `backup_tag`, the result includes those of every project that has had this path.
    """
    with suppress(OSError):
        paths = get_project_backup_directory(project_path).glob(f"*({backup_tag}*{PROJECT_SUFFIX}")
        return sorted(paths, key=_get_modification_time, reverse=True)
    return []


def create_backup_if_due(project: Project, progress: Progress) -> Path | None:
    """Write a backup, delete the expired ones, and return the new path. Return None if no backup is due.

    A backup is due when the latest one is at least BACKUP_INTERVAL_SECONDS old and the project's last undo
    step differs from that backup's. A read-only project, or one whose file was replaced, is never backed up.
    """
    if project.is_read_only or project.is_file_replaced():
        return None
    with ensure_app_directory(get_project_backup_directory(project.path)) as directory:
        previous_backups = list_backups(project.path, project.backup_tag)
        backed_up_step_key = None
        if previous_backups:
            if 0 <= time.time() - _get_modification_time(previous_backups[0]) < BACKUP_INTERVAL_SECONDS:
                return None
            with suppress(UserError), closing(Database(previous_backups[0], read_only=True)) as db:
                backed_up_step_key = get_last_step_key(db)
        if get_last_step_key(project.db) in (backed_up_step_key, None):
            return None
        stem = replace_surrogates(project.path.stem)[:MAX_BACKUP_STEM_LENGTH]
        file_name = f"{stem} {time.strftime('%Y-%m-%d %H.%M')} ({project.backup_tag}){PROJECT_SUFFIX}"
        backup_path = find_unused_path(directory / file_name)
        write_backup(project.path, backup_path, progress)
        _delete_expired_backups(directory, previous_backups)
        return backup_path


def _delete_expired_backups(directory: Path, previous_backups: Sequence[Path]) -> None:
    """Delete the `previous_backups` that are past the retention limits, and abandoned temporary files.

    `previous_backups` is newest first, and excludes the new backup, which counts towards MAX_RECENT_BACKUPS.
    The last backup of each of MAX_DAILY_BACKUPS earlier days is retained too.
    """
    last_backup_by_day = {
        date.fromtimestamp(_get_modification_time(path)): path for path in reversed(previous_backups)
    }
    last_backup_by_day.pop(date.today(), None)
    recent_backups = previous_backups[: MAX_RECENT_BACKUPS - 1]
    daily_backups = list(last_backup_by_day.values())[-MAX_DAILY_BACKUPS:]
    abandoned_files = [
        path
        for path in directory.glob(".*.part*")
        if time.time() - _get_modification_time(path) > BACKUP_INTERVAL_SECONDS
    ]
    for path in {*previous_backups, *abandoned_files} - {*recent_backups, *daily_backups}:
        path.unlink(missing_ok=True)


def _get_modification_time(path: Path) -> float:
    """Return the file's modification time, in seconds since the epoch."""
    return path.stat().st_mtime
