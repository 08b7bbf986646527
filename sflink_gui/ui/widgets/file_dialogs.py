"""File and directory selection, through dialogs or by drag and drop."""

__lazy_modules__ = ["sflink_gui.workflows.documents"]

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QCoreApplication, QMimeData, QStandardPaths
from PySide6.QtWidgets import (
    QFileDialog,
    QWidget,
)

from sflink_gui.ui import preferences
from sflink_gui.workflows.documents import get_document_suffixes

translate = QCoreApplication.translate

_LAST_DIRECTORY_KEY = "last_folder"


def choose_file(parent: QWidget, title: str, file_type_name: str, suffixes: Iterable[str]) -> Path | None:
    """Prompt for an existing file, filtered by `suffixes`, and return its path, or None if cancelled."""
    name_filter = _build_name_filter(file_type_name, suffixes)
    file_name, _ = QFileDialog.getOpenFileName(parent, title, _get_last_directory(), name_filter)
    paths = _record_selection([file_name])
    return paths[0] if paths else None


def choose_list_file(parent: QWidget, title: str = "") -> Path | None:
    """Prompt for a list in any importable format, and return its path, or None if cancelled."""
    from sflink_gui.workflows.sheets.importer import IMPORTABLE_SUFFIXES

    title = title or translate("file_dialogs", "Choose a list")
    return choose_file(parent, title, translate("file_dialogs", "Lists"), IMPORTABLE_SUFFIXES)


def choose_document_files(parent: QWidget) -> list[Path]:
    """Prompt for one or more documents, and return their paths, or an empty list if cancelled."""
    name_filter = _build_name_filter(translate("file_dialogs", "Documents"), get_document_suffixes())
    title = translate("file_dialogs", "Add documents")
    file_names, _ = QFileDialog.getOpenFileNames(parent, title, _get_last_directory(), name_filter)
    return _record_selection(file_names)


def choose_document_directory(parent: QWidget) -> list[Path]:
    """Prompt for a directory of documents, and return it as a one-item list, or [] if cancelled."""
    title = translate("file_dialogs", "Add a folder of documents")
    return _record_selection([QFileDialog.getExistingDirectory(parent, title, _get_last_directory())])


def choose_output_file(
    parent: QWidget, title: str, file_type_name: str, default_path: Path, should_confirm_overwrite: bool
) -> Path | None:
    """Prompt for a path to save to, starting at `default_path`, and return it, or None if cancelled.

    A name typed without a suffix gets that of `default_path`, before the overwrite confirmation.
    """
    name_filter = _build_name_filter(file_type_name, [default_path.suffix])
    dialog = QFileDialog(parent, title, str(default_path.parent), name_filter)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite, not should_confirm_overwrite)
    dialog.setDefaultSuffix(default_path.suffix)
    dialog.selectFile(default_path.name)
    selected_path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return selected_path


def get_dropped_paths(mime_data: QMimeData) -> list[Path]:
    """Return the local paths among the URLs of a drag and drop operation."""
    return [Path(url.toLocalFile()) for url in mime_data.urls() if url.isLocalFile()]


def _build_name_filter(file_type_name: str, suffixes: Iterable[str]) -> str:
    """Return a QFileDialog filter string with one entry for `suffixes` and one for all files."""
    patterns = " ".join(f"*{suffix}" for suffix in suffixes)
    return f"{file_type_name} ({patterns});;{translate('file_dialogs', 'All files')} (*)"


def _get_last_directory() -> str:
    """Return the directory of the previous selection, or else the user's Documents directory."""
    documents_directory = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return preferences.get_preference(_LAST_DIRECTORY_KEY, documents_directory)


def _record_selection(file_names: Iterable[str]) -> list[Path]:
    """Return the non-empty `file_names` as paths, and save the first one's parent as the last directory."""
    paths = [Path(file_name) for file_name in file_names if file_name]
    if paths:
        preferences.set_preference(_LAST_DIRECTORY_KEY, str(paths[0].parent))
    return paths
