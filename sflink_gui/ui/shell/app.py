"""Starts the Qt application and opens its main window."""

import os
import signal
import sys
from pathlib import Path
from types import TracebackType
from typing import override

from PySide6.QtCore import QEvent, QLibraryInfo, QLocale, QTimer, QTranslator, Signal
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from sflink_gui import __version__
from sflink_gui.domain.errors import UserError
from sflink_gui.runtime.app_directories import check_directory_writable, get_settings_directory
from sflink_gui.runtime.bundled_data import get_resource_path
from sflink_gui.ui.jobs.gc_scheduler import GarbageCollectionScheduler
from sflink_gui.ui.shell.main_window import MainWindow
from sflink_gui.ui.widgets import theme
from sflink_gui.ui.widgets.messages import report_user_errors, show_error

# With Python's default of 5 ms, each of a repaint's many calls into Python waits that long for a busy job to
# release the GIL. Windows cannot wait for less than a millisecond, and would busy-wait instead.
THREAD_SWITCH_INTERVAL_SECONDS = 0.001 if sys.platform == "win32" else 0.0001

IDLE_POLL_INTERVAL_MS = 100


class Application(QApplication):
    """A QApplication that reports the operating system's requests to open a file."""

    file_opened = Signal(object)  # the Path

    @override
    def event(self, event: QEvent) -> bool:
        """Handle QFileOpenEvent, which macOS sends for a double-clicked file instead of an argument."""
        if isinstance(event, QFileOpenEvent):
            self._emit_file_opened_when_idle(Path(event.file()))
        return super().event(event)

    def _emit_file_opened_when_idle(self, path: Path) -> None:
        """Poll until no modal dialog or nested event loop is active, then emit `file_opened` for `path`."""

        def emit_or_retry() -> None:
            """Emit `file_opened` if the application is idle, or else poll again."""
            if self.activeModalWidget() or self.thread().loopLevel() != 1:
                self._emit_file_opened_when_idle(path)
            else:
                self.file_opened.emit(path)

        QTimer.singleShot(IDLE_POLL_INTERVAL_MS, self, emit_or_retry)


def run_application(path: Path | None, sample: bool) -> int:
    """Open the main window, run the event loop until the application quits, and return the exit code.

    `path` and `sample` are as for `open_main_window`.
    """
    app = start_application()
    window = open_main_window(path, sample)
    app.file_opened.connect(window.open_file)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # exiting is safe at any time, because decisions are on disk
    return app.exec()


def start_application() -> Application:
    """Create and return the Application, with its theme, translations, GC scheduler and exception hook.

    Raises UserError on Linux if there is no display.
    """
    _require_display()
    sys.setswitchinterval(THREAD_SWITCH_INTERVAL_SECONDS)
    app = Application(sys.argv[:1])
    app.setApplicationName("sflink")
    app.setApplicationVersion(__version__)
    app.setDesktopFileName("sflink")
    app.setWindowIcon(QIcon(str(get_resource_path("icon.svg"))))
    GarbageCollectionScheduler(app)
    install_translations(app, QLocale(), get_resource_path("translations"))
    theme.install_theme()
    sys.excepthook = _show_uncaught_exception
    return app


def open_main_window(path: Path | None, sample: bool) -> MainWindow:
    """Show and return a new main window that opens `path`: a project, a list file or a document directory.

    If `path` is None, show the welcome screen, and then open the sample project if `sample` is True.
    """
    window = MainWindow()
    window.show()
    if path is not None:
        window.open_file(path)
    else:
        window.show_welcome_screen()
        if sample:
            window.welcome_screen.open_sample()
    with report_user_errors(window):  # otherwise preferences would be lost silently
        check_directory_writable(get_settings_directory())
    return window


def install_translations(app: QApplication, locale: QLocale, directory: Path) -> None:
    """Install sflink's translation for `locale` from `directory` and, only if that exists, Qt's too.

    Qt's translation alone would leave dialogs half in English.
    """
    qt_directory = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    for catalog_name, catalog_directory in (("sflink", str(directory)), ("qtbase", qt_directory)):
        translator = QTranslator(app)
        if not translator.load(locale, catalog_name, "_", catalog_directory):
            return
        app.installTranslator(translator)


def _require_display() -> None:
    """Raise UserError on Linux if no environment variable names a display or a Qt platform."""
    has_display = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    if sys.platform == "linux" and not has_display:
        raise UserError(
            "There is no display to open the window on. Start sflink from a desktop, "
            "or see “sflink --help” for the commands that need none."
        )


def _show_uncaught_exception(
    _error_type: type[BaseException], error: BaseException, _traceback: TracebackType | None
) -> None:
    """Display `error` in a dialog over the active window. This is the application's `sys.excepthook`."""
    show_error(QApplication.activeWindow(), error)
