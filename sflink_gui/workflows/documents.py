"""Management of a project's documents, and of their search index in the cache directory."""

import os
import shutil
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import IndexReport
from sflink_gui.runtime.app_directories import ensure_app_directory, get_cache_directory
from sflink_gui.workflows import consent
from sflink_gui.workflows.project import Project

if TYPE_CHECKING:
    from sflink_gui.sources.local.index import LocalIndex

# A file in each index directory. Its content is the project's path, and its mtime is the index's last use.
_OWNER_FILE_NAME = "project"
ORPHANED_INDEX_TTL_SECONDS = 30 * 24 * 3600
_MAX_REPORTED_UNREADABLE_FILES = 3


def get_document_suffixes() -> list[str]:
    """Return the sorted file suffixes of the document formats that can be indexed."""
    from sflink_gui.readers.registry import DOCUMENT_SUFFIXES

    return sorted(DOCUMENT_SUFFIXES)


def open_document_index(project: Project) -> LocalIndex:
    """Return the project's index without updating it, creating its directory if necessary.

    This also records the use of the index, and deletes other indexes that have long been orphaned.
    """
    from sflink_gui.sources.local.index import LocalIndex

    directory = _find_index_directory(project)
    with ensure_app_directory(directory):
        if _read_owner_path(directory) != project.path:
            (directory / _OWNER_FILE_NAME).write_bytes(os.fsencode(project.path))
        (directory / _OWNER_FILE_NAME).touch()
    _delete_orphaned_indexes(directory.parent)
    return LocalIndex(directory)


def update_document_index(index: LocalIndex, paths: Sequence[Path], progress: Progress) -> IndexReport:
    """Make `index` match `paths`, which must not be empty.

    Raise UserError if it then has no passages, since its searches would be mistaken for a lack of evidence.
    """
    report = index.update(paths, progress)
    if not report.passage_count:
        raise UserError(
            f"No text could be read from your documents in “{paths[0]}”. "
            "Connect their drive, or remove them under Evidence sources."
        )
    return report


def get_approved_document_paths(project: Project) -> list[Path]:
    """Return the project's document paths that the user has approved on this computer."""
    return [
        path for path in project.settings.get_document_paths() if consent.is_source_approved(project, path)
    ]


def add_documents(project: Project, paths: Sequence[Path], progress: Progress) -> IndexReport:
    """Add and approve the files or directories `paths`, which may be none, and update the entire index.

    A path of the project that no longer exists is removed if all of its files now exist elsewhere. Raise
    UserError if one of `paths` does not exist, or if there are `paths` and the index has no text.
    """
    paths = [path.resolve() for path in paths]
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no file or folder at “{path}”.")
    approved_paths = get_approved_document_paths(project)
    with closing(open_document_index(project)) as index:
        report = index.update(list(dict.fromkeys([*approved_paths, *paths])), progress, retry_paths=paths)
    if paths and not report.passage_count:
        raise UserError(f"No text could be read from “{paths[0].name}”.{_explain_empty_index(report)}")
    unreadable_paths = {file.path for file in report.unreadable_files}
    moved_paths = [
        path
        for path in approved_paths
        if path.resolve() not in unreadable_paths and not os.access(path, os.F_OK)
    ]
    if paths or moved_paths:
        with project.db.begin_write():
            for path in moved_paths:
                project.settings.remove_document_path(path)
                consent.withdraw_approval(project, path)
            project.settings.add_document_paths(paths)
            for path in paths:
                consent.approve_source(project, path)
    return report


def remove_documents(project: Project, path: Path, progress: Progress) -> IndexReport:
    """Remove `path` from the project, and update the index. The files and any saved snippets remain."""
    project.settings.remove_document_path(path)
    consent.withdraw_approval(project, path)
    return add_documents(project, [], progress)


def _explain_empty_index(report: IndexReport) -> str:
    """Return the first unreadable files' reasons, or else the supported suffixes, after a leading space."""
    if unreadable_files := report.unreadable_files[:_MAX_REPORTED_UNREADABLE_FILES]:
        return "".join(f" {file.path.name}: {file.reason}" for file in unreadable_files)
    return f" These kinds of file can be read: {', '.join(get_document_suffixes())}."


def _find_index_directory(project: Project) -> Path:
    """Return the index directory of this project file, else an orphaned one with its id, else a new path.

    So each copy of a project has a separate index, and a moved or renamed project retains its index.
    """
    indexes_directory = get_cache_directory() / "indexes"
    # Hashed, because the id comes from the project file and could be any text.
    name_prefix = sha256(project.id.encode()).hexdigest()[:32]
    with ensure_app_directory(indexes_directory):
        directories = sorted(indexes_directory.glob(f"{name_prefix}*"))
        owner_paths = {directory: _read_owner_path(directory) for directory in directories}
    owned = (directory for directory, path in owner_paths.items() if path == project.path)
    orphaned = (
        directory for directory, path in owner_paths.items() if not (path and os.access(path, os.F_OK))
    )
    return next(chain(owned, orphaned), indexes_directory / f"{name_prefix}-{uuid4().hex[:8]}")


def _delete_orphaned_indexes(indexes_directory: Path) -> None:
    """Delete each index whose project file is missing, and that is unused for ORPHANED_INDEX_TTL_SECONDS.

    An index contains the documents' text, so it must not outlive its project. The delay lets a project that
    was moved reclaim its index.
    """
    for owner_file in indexes_directory.glob(f"*/{_OWNER_FILE_NAME}"):
        with suppress(OSError):
            if time.time() - owner_file.stat().st_mtime > ORPHANED_INDEX_TTL_SECONDS:
                owner_path = _read_owner_path(owner_file.parent)
                if owner_path and not os.access(owner_path, os.F_OK):
                    shutil.rmtree(owner_file.parent)


def _read_owner_path(index_directory: Path) -> Path | None:
    """Return the path of the project that last used an index, or None if its owner file is unreadable."""
    try:
        return Path(os.fsdecode((index_directory / _OWNER_FILE_NAME).read_bytes()))
    except OSError:
        return None
