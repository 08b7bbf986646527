"""Opening web pages and documents. A URL is untrusted: it can come from any project file or service."""

__lazy_modules__ = ["sflink_gui.workflows.documents"]

import os
from pathlib import Path

from PySide6.QtCore import QCoreApplication, QUrl
from PySide6.QtGui import QDesktopServices

from sflink_gui.domain.errors import UserError
from sflink_gui.ui.widgets.text_formatting import truncate_end
from sflink_gui.workflows.documents import get_approved_document_paths, get_document_suffixes
from sflink_gui.workflows.project import Project

translate = QCoreApplication.translate

MAX_DISPLAYED_URL_LENGTH = 300


def open_source_url(project: Project, url: str) -> None:
    """Open a web page or a local document in the system's default application.

    Raises UserError if `url` is neither, is unsafe to open, or no application can open it.
    """
    parsed_url = QUrl(url)
    if parsed_url.isLocalFile():
        path = _resolve_safe_document_path(project, Path(parsed_url.toLocalFile()))
        _open_in_default_application(QUrl.fromLocalFile(path), url)
    else:
        open_web_page(url)


def open_web_page(url: str) -> None:
    """Open `url` in the browser. Raises UserError if it is not HTTP(S) with a host, or cannot be opened."""
    parsed_url = QUrl(url)
    if parsed_url.scheme() not in ("http", "https") or not parsed_url.host():
        message = translate("urls", "“{address}” is not a web page or a document, so it was not opened.")
        raise UserError(message.format(address=truncate_end(url, MAX_DISPLAYED_URL_LENGTH)))
    _open_in_default_application(parsed_url, url)


def format_url(url: str) -> str:
    """Return the native path for a file URL, and any other `url` unchanged."""
    parsed_url = QUrl(url)
    return str(Path(parsed_url.toLocalFile())) if parsed_url.isLocalFile() else url


def _open_in_default_application(url: QUrl, original_url: str) -> None:
    """Pass `url` to the desktop to open. On failure, raise a UserError that names `original_url`."""
    if not QDesktopServices.openUrl(url):
        message = translate("urls", "No program on this computer could open “{address}”.")
        displayed_url = truncate_end(format_url(original_url), MAX_DISPLAYED_URL_LENGTH)
        raise UserError(message.format(address=displayed_url))


def _resolve_safe_document_path(project: Project, path: Path) -> Path:
    """Return `path` with symbolic links resolved, or raise UserError if it is not safe to open.

    It must be an existing file with a document suffix. Unless it is under one of the project's approved
    document paths, it must also be local and not executable.
    """

    def build_error(message: str) -> UserError:
        """Return a UserError with the truncated path substituted for "{path}" in `message`."""
        return UserError(message.format(path=truncate_end(str(path), MAX_DISPLAYED_URL_LENGTH)))

    is_approved = ".." not in path.parts and any(
        path.is_relative_to(approved_path) for approved_path in get_approved_document_paths(project)
    )
    # Check this before touching the path: on Windows, any access to a share sends it the user's credentials.
    is_remote = len(path.drive) != len("C:") if os.name == "nt" else path.as_posix().startswith("//")
    if is_remote and not is_approved:
        raise build_error(
            translate("urls", "“{path}” is on another computer, and is not among your documents.")
        )
    if not path.is_file():
        raise build_error(translate("urls", "“{path}” is not on this computer, or has been moved."))
    resolved_path = path.resolve()
    # Some file systems mark every file as executable, so the bit is ignored under approved paths.
    is_executable = os.name == "posix" and not is_approved and os.access(resolved_path, os.X_OK)
    if is_executable or not resolved_path.name.lower().endswith(tuple(get_document_suffixes())):
        raise build_error(translate("urls", "“{path}” could be a program, so it was not opened."))
    return resolved_path
