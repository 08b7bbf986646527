"""The main window, which displays the welcome screen or one open project. It only assembles components."""

__lazy_modules__ = ["sflink_gui.ui.dialogs.shortcuts", "sflink_gui.ui.shell.welcome_screen"]

from pathlib import Path
from typing import TYPE_CHECKING, override

from PySide6.QtCore import QByteArray, QMargins, QSignalBlocker, QSize, Qt, QTimer, QUrl, Slot
from PySide6.QtGui import QCloseEvent, QDesktopServices, QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QMainWindow, QStackedWidget
from shiboken6 import delete

from sflink_gui import __version__
from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.runtime.app_directories import get_log_path
from sflink_gui.ui import preferences
from sflink_gui.ui.dialogs.shortcuts import ShortcutsDialog
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.shell.actions import (
    ActionHandlers,
    ActionId,
    ActionRegistry,
    KeyRepeatFilter,
    ShortcutPriorityFilter,
)
from sflink_gui.ui.shell.backup_controller import choose_backup_file
from sflink_gui.ui.shell.menus import build_action_defaults, populate_menu_bar
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.shell.welcome_screen import WelcomeScreen
from sflink_gui.ui.shell.workspace import Workspace
from sflink_gui.ui.widgets import theme
from sflink_gui.ui.widgets.file_dialogs import get_dropped_paths
from sflink_gui.ui.widgets.messages import report_user_errors, show_information
from sflink_gui.workflows.project import PROJECT_SUFFIX, Project

if TYPE_CHECKING:
    from sflink_gui.workflows.glossary import DiscoveryResult

FILE_NOTICE_TOPIC = "file"
DEFAULT_WINDOW_SIZE_PX = QSize(1400, 820)
WINDOW_FRAME_MARGINS = QMargins(8, 40, 8, 8)  # allows for the system's title bar and borders


class MainWindow(QMainWindow):
    """The top-level window, which owns the actions and opens, reopens and closes projects."""

    def __init__(self) -> None:
        """Create the actions and menus, and restore the saved geometry or use a default size."""
        super().__init__()
        self.workspace: Workspace | None = None
        self._welcome_screen: WelcomeScreen | None = None
        self._page_stack = QStackedWidget()
        self.setCentralWidget(self._page_stack)
        self.setAcceptDrops(True)
        self.action_registry = ActionRegistry(self, build_action_defaults())
        self._key_repeat_filter = KeyRepeatFilter(self)
        self._shortcut_priority_filter = ShortcutPriorityFilter(self.action_registry)
        self.action_registry.reset_handlers(self._build_window_handlers())
        populate_menu_bar(self.menuBar(), self.action_registry, self.open_project)
        self.setWindowTitle("sflink")
        if not self.restoreGeometry(preferences.get_preference("geometry", QByteArray())):
            available_size = self.screen().availableSize().shrunkBy(WINDOW_FRAME_MARGINS)
            self.resize(DEFAULT_WINDOW_SIZE_PX.boundedTo(available_size))

    @property
    def welcome_screen(self) -> WelcomeScreen:
        """The welcome screen, created on first use, so that opening a project directly never builds it."""
        if self._welcome_screen is None:
            self._welcome_screen = WelcomeScreen()
            self._welcome_screen.open_requested.connect(self.open_project)
            self._welcome_screen.project_started.connect(self._open_new_project)
            self._welcome_screen.glossary_created.connect(self._open_glossary)
            self._page_stack.addWidget(self._welcome_screen)
        return self._welcome_screen

    def open_file(self, path: Path) -> None:
        """Open the project at `path`, or start a new project if `path` is a list file or a directory."""
        if path.is_dir():
            self.welcome_screen.start_from_documents([path])
        elif _is_list_file(path):
            self.welcome_screen.start_from_file(path)
        else:
            self.open_project(path)

    @Slot(object)
    def open_project(self, path: Path) -> None:
        """Open the project file at `path` in place of the current project, displaying any UserError.

        The current project stays open if `path` cannot be opened, or if the user declines to close it.
        """
        with report_user_errors(self):
            project = run_modal_job(self, self.tr("Opening the project"), lambda _: Project.open(path))
            if not self._close_project():
                project.close()
                return
            self._show_project(ProjectSession(project))
        if self.workspace is None:
            self.show_welcome_screen()

    @Slot()
    def _reopen_if_idle(self) -> None:
        """Reopen a replaced project file, unless a dialog, popup, text field or modal job is active.

        Letters typed while the workspace is replaced would trigger shortcuts. Skipping is safe, because the
        file monitor repeats its signal at every poll.
        """
        is_in_use = (
            QApplication.activeModalWidget()
            or QApplication.activePopupWidget()
            or isinstance(QApplication.focusWidget(), QLineEdit)
            or self.thread().loopLevel() > 1
        )
        if not is_in_use:
            self._reopen_replaced_project()

    def _reopen_replaced_project(self) -> None:
        """If another copy has replaced the open project's file, open that copy and move unsaved notes to it.

        Show an alert instead if the copy cannot be opened, or if the user declines to close the project.
        """
        workspace = self.workspace
        if workspace is None or not workspace.session.project.is_file_replaced():
            return
        path = workspace.session.project.path
        try:
            with QSignalBlocker(workspace.file_monitor):
                project = run_modal_job(self, self.tr("Reopening the project"), lambda _: Project.open(path))
        except (UserError, CancelledError) as error:  # for example, the new copy is still being written
            template = self.tr("This project’s file was replaced, so nothing can be saved for now. {reason}")
            text = template.format(reason=error)
            if text != workspace.file_alert_bar.message_label.text():
                backup_action = (self.action_registry.get_title(ActionId.OPEN_BACKUP), self._open_backup)
                workspace.file_alert_bar.show_notice(FILE_NOTICE_TOPIC, text, backup_action)
            return
        workspace.save_notes_to_project(project)
        if not self._close_project():
            project.close()
            workspace.file_monitor.blockSignals(True)
            text = self.tr("This project’s file was replaced, so nothing can be saved until it is reopened.")
            reopen_action = (
                self.tr("Reopen"),
                lambda: QTimer.singleShot(0, self, self._reopen_replaced_project),
            )
            workspace.file_alert_bar.show_notice(FILE_NOTICE_TOPIC, text, reopen_action)
            return
        session = ProjectSession(project)
        self._show_project(session)
        session.status_message.emit(self.tr("Another copy took this file’s place, so it was reopened."))

    def _open_backup(self) -> None:
        """Prompt for a backup file, and open it as the project."""
        project_path = self.workspace.session.project.path if self.workspace else None
        if backup_path := choose_backup_file(self, project_path):
            # Deferred, because the caller may be a notice's button, which closing the project deletes.
            QTimer.singleShot(0, self, lambda: self.open_project(backup_path))

    @Slot(object, str)
    def _open_new_project(self, path: Path, import_summary: str) -> None:
        """Open the newly created project at `path`, and show `import_summary` in the status bar."""
        self.open_project(path)
        if self.workspace:
            self.workspace.session.status_message.emit(import_summary)

    @Slot(object, object)
    def _open_glossary(self, path: Path, discovery: DiscoveryResult) -> None:
        """Open the project created from documents at `path`, and pass `discovery` to its Documents tab."""
        self.open_project(path)
        workspace = self.workspace
        if workspace and workspace.session.project.path == path.resolve():
            show_documents_tab = self.action_registry[ActionId.SHOW_DOCUMENTS_TAB].trigger
            workspace.documents_tab.show_initial_discovery(
                discovery, workspace.notice_bar, show_documents_tab
            )

    def show_welcome_screen(self) -> None:
        """Close any open project and display the welcome screen, unless the user declines to close."""
        if self._close_project():
            self._page_stack.setCurrentWidget(self.welcome_screen)
            self.welcome_screen.setFocus()

    @override
    def showEvent(self, event: QShowEvent) -> None:
        """Install the key event filters on the native window handle. The last one installed runs first."""
        self.windowHandle().installEventFilter(self._shortcut_priority_filter)
        self.windowHandle().installEventFilter(self._key_repeat_filter)

    @override
    def closeEvent(self, event: QCloseEvent) -> None:
        """Save the geometry and close the project, unless the user declines to lose a note."""
        preferences.set_preference("geometry", self.saveGeometry())
        event.setAccepted(self._close_project())

    @override
    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """Accept the drag only if it contains local paths."""
        event.setAccepted(bool(get_dropped_paths(event.mimeData())))

    @override
    def dropEvent(self, event: QDropEvent) -> None:
        """Schedule opening the dropped paths or adding them to the project, after the drop returns."""
        if paths := get_dropped_paths(event.mimeData()):
            # Deferred, because the file manager is blocked until this handler returns.
            QTimer.singleShot(0, self, lambda: self._open_dropped_paths(paths))

    def _open_dropped_paths(self, paths: list[Path]) -> None:
        """Add a dropped list file or document directories to the open project, or else open the first path.

        The first path decides which. Nothing is added to a read-only project, or during a link run.
        """
        workspace = self.workspace
        first_path = paths[0]
        if (
            not workspace
            or workspace.session.project.is_read_only
            or not (first_path.is_dir() or _is_list_file(first_path))
        ):
            self.open_file(first_path)
        elif workspace.session.is_linking:
            show_information(
                self, self.tr("Links are being found. Drop it again once that has finished, or stop it.")
            )
        elif first_path.is_dir():
            self.action_registry[ActionId.SHOW_DOCUMENTS_TAB].trigger()
            workspace.documents_tab.scan_documents([path for path in paths if path.is_dir()])
        else:
            workspace.project_actions.open_import_dialog(first_path)

    def _show_project(self, session: ProjectSession) -> None:
        """Build and display the workspace of `session`, add it to the recent projects, and rank it if needed.

        If building the workspace raises an exception, `session` is closed.
        """
        try:
            self.workspace = Workspace(session, self.action_registry)
        except BaseException:
            session.close()
            self.action_registry.reset_handlers(self._build_window_handlers())
            raise
        self.action_registry.bind_handlers({ActionId.CLOSE_PROJECT: self.show_welcome_screen})
        self.workspace.file_monitor.file_replaced.connect(
            self._reopen_if_idle, Qt.ConnectionType.QueuedConnection
        )
        self._page_stack.addWidget(self.workspace)
        self._page_stack.setCurrentWidget(self.workspace)
        path = session.project.path
        title_template = self.tr("{name} (read-only)") if session.project.is_read_only else "{name}"
        self.setWindowTitle(f"{title_template.format(name=path.stem)} – sflink")
        self.setWindowFilePath(str(path))
        preferences.add_recent_project(path)
        self.workspace.review_tab.setFocus()
        self.workspace.link_controller.rank_if_needed()

    def _close_project(self) -> bool:
        """Close any open project and return True, or return False if the user declines to lose a note."""
        if self.workspace is None:
            return True
        if not self.workspace.review_tab.prepare_to_close():
            return False
        workspace = self.workspace
        self.workspace = None
        workspace.session.close()
        delete(workspace)  # immediately, so that none of its timers reads the closed file
        self.action_registry.reset_handlers(self._build_window_handlers())
        self.setWindowTitle("sflink")
        self.setWindowFilePath("")
        return True

    def _build_window_handlers(self) -> ActionHandlers:
        """Return the handlers of the actions that are available whether or not a project is open."""
        return {
            ActionId.NEW_FROM_FILE: lambda: self.welcome_screen.start_from_file(),
            ActionId.NEW_FROM_CLIPBOARD: lambda: self.welcome_screen.start_from_clipboard(),
            ActionId.NEW_FROM_DOCUMENTS: lambda: self.welcome_screen.start_from_documents(),
            ActionId.OPEN_PROJECT: lambda: self.welcome_screen.choose_project(),
            ActionId.OPEN_SAMPLE: lambda: self.welcome_screen.open_sample(),
            ActionId.OPEN_BACKUP: self._open_backup,
            ActionId.QUIT: self.close,
            ActionId.ZOOM_IN: lambda: theme.adjust_zoom(1),
            ActionId.ZOOM_OUT: lambda: theme.adjust_zoom(-1),
            ActionId.ZOOM_RESET: lambda: theme.adjust_zoom(0),
            ActionId.SHOW_SHORTCUTS: self._show_shortcuts_dialog,
            ActionId.OPEN_LOG_DIRECTORY: self._open_log_directory,
            ActionId.SHOW_ABOUT: self._show_about_box,
        }

    def _show_shortcuts_dialog(self) -> None:
        """Open the dialog that lists and edits the keyboard shortcuts."""
        ShortcutsDialog(self.action_registry, self).open()

    def _open_log_directory(self) -> None:
        """Open the log's directory in the file manager, or display its path if that fails."""
        log_directory = get_log_path().parent
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(log_directory)):
            text = self.tr("No program on this computer could open the log’s folder. It is:\n\n{path}")
            show_information(self, text.format(path=log_directory))

    def _show_about_box(self) -> None:
        """Show a message box with the version, the purpose and the Qt license notice."""
        text = self.tr(
            "sflink {version}\n\n"
            "Link short forms to long forms, see the evidence, and export what you approve."
            "\n\nThe window is made with Qt for Python, which is used under the LGPL, version 3."
        )
        show_information(self, text.format(version=__version__))


def _is_list_file(path: Path) -> bool:
    """Return whether the suffix of `path` is that of an importable list."""
    # Checked first, so that opening a project does not wait for the readers to be imported.
    if path.suffix.lower() == PROJECT_SUFFIX:
        return False
    from sflink_gui.workflows.sheets.importer import IMPORTABLE_SUFFIXES

    return path.suffix.lower() in IMPORTABLE_SUFFIXES
