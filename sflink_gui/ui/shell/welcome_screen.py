"""The welcome screen, which offers every way to create or open a project."""

__lazy_modules__ = ["sflink_gui.workflows.documents", "sflink_gui.workflows.glossary"]

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, override

from PySide6.QtCore import QPoint, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QIcon,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QPen,
    QShortcut,
    QShowEvent,
)
from PySide6.QtWidgets import QApplication, QLabel, QPushButton, QWidget

from sflink_gui.runtime.bundled_data import get_resource_path
from sflink_gui.runtime.files import replace_surrogates
from sflink_gui.ui import preferences
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.widgets import file_dialogs, theme
from sflink_gui.ui.widgets.controls import ElidedLabel, create_button, create_label
from sflink_gui.ui.widgets.layouts import create_container, create_hbox, create_scroll_area, create_vbox
from sflink_gui.ui.widgets.messages import report_user_errors, show_information
from sflink_gui.ui.widgets.text_formatting import escape_mnemonics, format_tooltip, truncate_middle
from sflink_gui.workflows.documents import get_document_suffixes
from sflink_gui.workflows.glossary import create_project_from_documents
from sflink_gui.workflows.project import PROJECT_SUFFIX

if TYPE_CHECKING:
    from sflink_gui.ui.dialogs.import_dialog import ImportDialog

ICON_SIZE_PX = 56
MAX_DISPLAYED_RECENT_PROJECTS = 6
MAX_PROJECT_NAME_LENGTH = 44
MAX_PAGE_WIDTH_LINE_HEIGHTS = 44


class DropZone(QWidget):
    """A dashed frame that becomes solid while it is the target of a drag."""

    def __init__(self) -> None:
        """Create the frame in its unhighlighted state."""
        super().__init__()
        self._is_highlighted = False

    def set_highlighted(self, is_highlighted: bool) -> None:
        """Set whether the zone is painted as the target of a drag, and repaint it."""
        self._is_highlighted = is_highlighted
        self.update()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint a rounded panel with a solid accent border if highlighted, or else a dashed one."""
        colors = theme.get_colors()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._is_highlighted:
                painter.setPen(QPen(QColor(colors.accent), 2))
            else:
                painter.setPen(QPen(QColor(colors.outline), 1, Qt.PenStyle.DashLine))
            painter.setBrush(QColor(colors.selected if self._is_highlighted else colors.panel))
            painter.drawRoundedRect(self.rect().adjusted(1, 1, -1, -1), 10, 10)


class RecentProjectRow(QWidget):
    """A recent project's name and directory, with buttons to open it and to remove it from the list.

    The file is not accessed until it is opened, because its drive may be slow or disconnected.
    """

    def __init__(self, path: Path, on_open: Callable[[], object], on_remove: Callable[[], object]) -> None:
        """Build the row for `path`, with a name link for `on_open` and a button for `on_remove`."""
        super().__init__()
        name = escape_mnemonics(truncate_middle(path.stem, MAX_PROJECT_NAME_LENGTH))
        self.open_button = create_button(name, on_open, "link")
        self.open_button.setToolTip(format_tooltip(str(path)))
        self.open_button.setAccessibleName(self.tr("Open {name}").format(name=path.stem))
        self.open_button.setAccessibleDescription(str(path.parent))
        self.remove_button = create_button("×", on_remove, "link")
        remove_description = self.tr("Take {name} off this list. The file stays.").format(name=path.stem)
        self.remove_button.setAccessibleName(remove_description)
        self.remove_button.setToolTip(format_tooltip(remove_description))
        layout = create_hbox(self.open_button, ElidedLabel(str(path.parent), "muted"), self.remove_button)
        layout.setStretch(1, 1)
        self.setLayout(layout)


class WelcomeScreen(QWidget):
    """The page that is displayed while no project is open."""

    open_requested = Signal(object)  # a project's path
    project_started = Signal(object, str)  # the path of a newly imported project, and the import summary
    glossary_created = Signal(object, object)  # the path of a new glossary project, and its DiscoveryResult

    def __init__(self, parent: QWidget | None = None) -> None:
        """Build the drop zones, start buttons, paste shortcut and an empty recent projects list."""
        super().__init__(parent)
        self.setAcceptDrops(True)
        self.file_button = create_button(self.tr("Choose a list…"), self.start_from_file, "primary")
        self.paste_button = create_button(self.tr("Paste copied cells"), self.start_from_clipboard)
        self.directory_button = create_button(
            self.tr("Choose a folder…"), self.start_from_documents, "primary"
        )
        self.sample_button = create_button(self.tr("Try the sample"), self.open_sample)
        self.open_button = create_button(self.tr("Open a project…"), self.choose_project)
        self.recent_project_rows: list[RecentProjectRow] = []
        self._list_zone = self._create_drop_zone(
            self.tr("Start from your list"),
            self.tr(
                "Drop it here: a spreadsheet, or a Word, PDF, web or text file.\n"
                "It can hold pairs, two separate lists, or just the acronyms."
            ),
            self.file_button,
            self.paste_button,
        )
        self._documents_zone = self._create_drop_zone(
            self.tr("Start from documents"),
            self.tr(
                "No list? Drop a folder of PDF, Word, web or text files here.\n"
                "sflink finds the acronyms in them, and sends nothing anywhere."
            ),
            self.directory_button,
        )
        self._recent_heading = create_label(self.tr("Recent projects"), "heading")
        self._recent_layout = create_vbox()
        self._recent_layout.setSpacing(0)
        sample_description = self.tr("About 60 library acronyms, ready to review. It works offline.")
        page_layout = create_vbox(
            self._create_header(),
            self._list_zone,
            self._documents_zone,
            self._create_described_button(self.sample_button, sample_description),
            self._create_described_button(
                self.open_button, self.tr("Go on where you or a colleague left off.")
            ),
            self._recent_heading,
            self._recent_layout,
        )
        page_layout.setSpacing(14)
        page_layout.setContentsMargins(16, 16, 16, 16)
        self._page = create_container(page_layout)
        centering_layout = create_hbox(None, self._page, None)
        centering_layout.setStretchFactor(self._page, 100)
        self.setLayout(create_vbox(create_scroll_area(create_vbox(None, centering_layout, None))))
        self.setFocusProxy(self.file_button)
        for button in self.findChildren(QPushButton):
            button.setAutoDefault(True)  # so that Enter presses it
        paste_shortcut = QShortcut(QKeySequence.StandardKey.Paste, self, self.start_from_clipboard)
        paste_shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)

    def start_from_file(self, path: Path | None = None) -> None:
        """Start a project from the list file at `path`, prompting for a file if `path` is None."""
        if path := path or file_dialogs.choose_list_file(self.window()):
            self._open_paths([path])

    def start_from_documents(self, paths: Sequence[Path] = ()) -> None:
        """Create a glossary project from the documents at `paths`, and emit `glossary_created`.

        If `paths` is empty, prompt for a directory.
        """
        from sflink_gui.workflows.sheets.importer import suggest_project_path

        paths = paths or file_dialogs.choose_document_directory(self.window())
        if not paths:
            return
        first_path = paths[0].resolve()
        if first_path.is_dir():
            name = first_path.name
        elif len(paths) > 1:
            name = first_path.parent.name
        else:
            name = first_path.stem
        with report_user_errors(self.window()):
            project_path = suggest_project_path(
                self.tr("{name} glossary").format(name=replace_surrogates(name))
            )
            work = partial(create_project_from_documents, project_path, paths)
            discovery = run_modal_job(self.window(), self.tr("Reading documents"), work)
            self.glossary_created.emit(project_path, discovery)

    def start_from_clipboard(self) -> None:
        """Start from the files or else the text on the clipboard, or show a message if it has neither."""
        mime_data = QApplication.clipboard().mimeData()
        if mime_data and (paths := file_dialogs.get_dropped_paths(mime_data)):
            self._open_paths(paths)
        elif (text := QApplication.clipboard().text()).strip():
            self._open_import_dialog(text)
        else:
            message = self.tr(
                "There is nothing to paste. Select the cells in your spreadsheet and copy them."
            )
            show_information(self.window(), message)

    def choose_project(self) -> None:
        """Prompt for a project file, and emit `open_requested` with its path."""
        title = self.tr("Open a project")
        file_type = self.tr("sflink projects")
        if path := file_dialogs.choose_file(self.window(), title, file_type, [PROJECT_SUFFIX]):
            self.open_requested.emit(path)

    def open_sample(self) -> None:
        """Create the sample project in a modal job, and emit `open_requested` with its path."""
        from sflink_gui.workflows.sample import create_sample_project

        with report_user_errors(self.window()):
            self.open_requested.emit(
                run_modal_job(self.window(), self.tr("Making the sample"), create_sample_project)
            )

    def refresh_recent_projects(self) -> None:
        """Rebuild the rows of recent projects from the user's preferences."""
        for row in self.recent_project_rows:
            row.hide()
            row.deleteLater()
        self.recent_project_rows = [
            self._add_recent_project_row(path)
            for path in preferences.get_recent_projects()[:MAX_DISPLAYED_RECENT_PROJECTS]
        ]
        self._recent_heading.setVisible(bool(self.recent_project_rows))

    @override
    def showEvent(self, event: QShowEvent) -> None:
        """Refresh the recent projects, and size the page and its buttons for the current font."""
        self.refresh_recent_projects()
        self._page.setMaximumWidth(self.fontMetrics().height() * MAX_PAGE_WIDTH_LINE_HEIGHTS)
        button_width = max(button.sizeHint().width() for button in (self.sample_button, self.open_button))
        for button in self.sample_button, self.open_button:
            button.setMinimumWidth(button_width)

    @override
    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """Accept a drag that contains local paths, and highlight its target drop zone."""
        event.setAccepted(bool(file_dialogs.get_dropped_paths(event.mimeData())))
        self.dragMoveEvent(event)

    @override
    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        """Highlight the drop zone that would receive the dragged paths at the cursor position."""
        paths = file_dialogs.get_dropped_paths(event.mimeData())
        self._highlight_zone(self._find_target_zone(paths, event.position().toPoint()) if paths else None)

    @override
    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        """Clear the drop zone highlight."""
        self._highlight_zone(None)

    @override
    def dropEvent(self, event: QDropEvent) -> None:
        """Clear the highlight, and schedule opening or starting a project from the dropped paths."""
        self._highlight_zone(None)
        paths = file_dialogs.get_dropped_paths(event.mimeData())
        drop_position = event.position().toPoint()
        # Deferred, because the file manager is blocked until this handler returns.
        QTimer.singleShot(0, self, lambda: self._open_paths(paths, drop_position))

    def _highlight_zone(self, target_zone: DropZone | None) -> None:
        """Highlight `target_zone` and no other drop zone. None clears the highlight."""
        for zone in self._list_zone, self._documents_zone:
            zone.set_highlighted(zone is target_zone)

    def _find_target_zone(self, paths: Sequence[Path], drop_position: QPoint | None) -> DropZone:
        """Return the drop zone that handles `paths`: that of documents, or that of lists.

        Directories are documents wherever they are dropped. A file may be either, so files are documents only
        if all have a document suffix and `drop_position` is in the documents zone.
        """
        files = [path for path in paths if not path.is_dir()]
        zone = self._documents_zone
        is_over_zone = drop_position is not None and zone.rect().contains(zone.mapFrom(self, drop_position))
        are_documents = all(path.name.lower().endswith(tuple(get_document_suffixes())) for path in files)
        return zone if not files or (is_over_zone and are_documents) else self._list_zone

    def _open_paths(self, paths: list[Path], drop_position: QPoint | None = None) -> None:
        """Open the project among `paths` if there is one, or else start a project from them.

        They are read as documents or imported as a list, as `_find_target_zone` decides.
        """
        from sflink_gui.workflows.sheets.importer import LIST_SUFFIXES

        # A project sorts first, then a file that can only be a list. A text file may be a list or a document.
        priorities = {**dict.fromkeys(LIST_SUFFIXES, 1), PROJECT_SUFFIX: 0, ".txt": 2}
        first_path, *other_paths = sorted(
            paths, key=lambda path: (path.is_dir(), priorities.get(path.suffix.lower(), 3))
        )
        if first_path.suffix.lower() == PROJECT_SUFFIX:
            self.open_requested.emit(first_path)
        elif self._find_target_zone(paths, drop_position) is self._documents_zone:
            self.start_from_documents(paths)
        else:
            self._open_import_dialog(first_path).add_dropped_paths(other_paths)

    def _open_import_dialog(self, source: Path | str) -> ImportDialog:
        """Open and return the dialog that creates a project from `source`, a file's path or pasted text."""
        from sflink_gui.ui.dialogs.import_dialog import ImportDialog

        dialog = ImportDialog(source, None, self.window())
        dialog.project_created.connect(self.project_started)
        dialog.open()
        return dialog

    def _add_recent_project_row(self, path: Path) -> RecentProjectRow:
        """Create a row for the recent project at `path`, append it to the layout, and return it."""

        def remove_project() -> None:
            """Remove `path` from the recent projects, and rebuild the rows."""
            preferences.remove_recent_project(path)
            self.open_button.setFocus()
            self.refresh_recent_projects()

        row = RecentProjectRow(path, lambda: self.open_requested.emit(path), remove_project)
        row.open_button.setAutoDefault(True)
        self._recent_layout.addWidget(row)
        return row

    def _create_header(self) -> QWidget:
        """Return the page's header: the application's icon, name and purpose."""
        icon = QLabel()
        icon.setPixmap(QIcon(str(get_resource_path("icon.svg"))).pixmap(ICON_SIZE_PX))
        purpose = self.tr("Link acronyms to their full names, see the evidence, and export what you approve.")
        text_layout = create_vbox(create_label("sflink", "title"), create_label(purpose, "muted"))
        text_layout.setSpacing(0)
        header_layout = create_hbox(icon, text_layout)
        header_layout.setStretch(1, 1)
        return create_container(header_layout)

    def _create_drop_zone(self, heading: str, hint: str, *buttons: QPushButton) -> DropZone:
        """Return a DropZone that contains `heading`, `hint` and a row of `buttons`, all centered."""
        labels = create_label(heading, "heading"), create_label(hint, "muted")
        for label in labels:
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout = create_vbox(*labels, create_hbox(None, *buttons, None))
        layout.setContentsMargins(24, 14, 24, 16)
        zone = DropZone()
        zone.setLayout(layout)
        return zone

    def _create_described_button(self, button: QPushButton, description: str) -> QWidget:
        """Return a row of `button` and `description`, which also becomes its accessible description."""
        button.setAccessibleDescription(description)
        layout = create_hbox(button, create_label(description, "muted"))
        layout.setStretch(1, 1)
        return create_container(layout)
