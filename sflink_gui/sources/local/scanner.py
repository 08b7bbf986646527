"""Discovery of the documents under the files and directories that a user selected."""

import os
import stat
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import UnreadableFile
from sflink_gui.readers.registry import has_document_suffix
from sflink_gui.runtime.files import to_extended_length_path

_HIDDEN_NAME_PREFIXES = (".", "~$")  # "~$" marks Word's lock files


class FileSignature(NamedTuple):
    """The attributes by which a change to a file is detected."""

    size_bytes: int
    mtime_ns: int


@dataclass(slots=True)
class DirectoryScan:
    """The result of `scan_paths`."""

    file_signatures: dict[str, FileSignature] = field(default_factory=dict)  # of the documents, by path
    inaccessible_paths: list[UnreadableFile] = field(default_factory=list)
    unsupported_paths: set[str] = field(default_factory=set)  # files that have no document suffix

    def find_removed_paths(self, paths: Collection[str]) -> list[str]:
        """Return the `paths` that the scan did not find.

        Those under an inaccessible path, such as an unplugged drive, do not count as removed.
        """
        unverifiable_paths = set(filter_paths_under(paths, [file.path for file in self.inaccessible_paths]))
        return [path for path in paths if path not in self.file_signatures and path not in unverifiable_paths]


def filter_paths_under(paths: Iterable[str], roots: Iterable[Path]) -> list[str]:
    """Return the `paths` that equal, or are descendants of, any of `roots`."""
    prefixes = tuple(f"{str(root).rstrip(os.sep)}{os.sep}" for root in roots)
    return [path for path in paths if (path + os.sep).startswith(prefixes)]


def scan_paths(roots: Sequence[Path], progress: Progress) -> DirectoryScan:
    """Recursively list the documents under `roots`, recording inaccessible paths instead of raising.

    A root that is a file is included whatever its suffix.
    """
    scan = DirectoryScan()
    pending_paths = sorted({str(root.resolve()) for root in roots})
    while pending_paths:
        path = pending_paths.pop()
        progress.report_stage("Looking for documents", len(scan.file_signatures))
        try:
            status = os.stat(to_extended_length_path(path))  # noqa: PTH116 (a Path costs more than the call)
            if stat.S_ISDIR(status.st_mode):
                pending_paths += _iter_children(path, scan.unsupported_paths)
            elif stat.S_ISREG(status.st_mode):
                scan.file_signatures[path] = FileSignature(status.st_size, status.st_mtime_ns)
            else:
                scan.inaccessible_paths.append(UnreadableFile(Path(path), "It is not a file or a folder."))
        except OSError as error:
            scan.inaccessible_paths.append(UnreadableFile(Path(path), format_os_error(error)))
    return scan


def _iter_children(directory: str, unsupported_paths: set[str]) -> Iterator[str]:
    """Yield the visible subdirectories and documents in `directory`; add other files to the given set."""
    with os.scandir(to_extended_length_path(directory)) as entries:
        for entry in entries:
            if entry.name.startswith(_HIDDEN_NAME_PREFIXES) or _is_hidden_or_junction(entry):
                continue
            path = os.path.join(directory, entry.name)  # noqa: PTH118
            # Symbolic links to directories are not followed, since they can form a cycle.
            if entry.is_dir(follow_symlinks=False) or (has_document_suffix(entry.name) and entry.is_file()):
                yield path
            elif entry.is_file():
                unsupported_paths.add(path)


def _is_hidden_or_junction(entry: os.DirEntry[str]) -> bool:
    """Return whether `entry` is a Windows junction (a directory link) or has Windows' hidden attribute.

    A drive's recycle bin has that attribute. On other systems the result is always False.
    """
    if sys.platform == "win32":
        status = entry.stat(follow_symlinks=False)
        is_junction = status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
        return is_junction or bool(status.st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN)
    return False


def format_os_error(error: OSError) -> str:
    """Return a message for the user on why a file could not be read. It is displayed beside the path."""
    if isinstance(error, FileNotFoundError):
        return "It was not found. It may have been moved, or be on a drive that is not connected."
    if isinstance(error, PermissionError):
        return "You are not allowed to read it, or another program holds it."
    return f"It could not be read: {error.strerror or error}."
