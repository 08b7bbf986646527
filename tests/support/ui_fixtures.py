"""Fixtures for tests that use Qt."""

import gc

import pytest
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication, QMessageBox

from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets import theme
from sflink_gui.workflows.project import Project
from tests.support.ui_projects import create_library_project


def pytest_collection_modifyitems(items):
    """Make every test ignore a warning from Qt's offscreen platform."""
    for item in items:
        # The offscreen platform logs this for every dialog.
        item.add_marker(pytest.mark.qt_log_ignore("This plugin does not support", extend=True))


@pytest.fixture(scope="session")
def qapp(qapp, tmp_path_factory):
    """pytest-qt's application object, with the theme installed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SFLINK_HOME", str(tmp_path_factory.mktemp("home")))
        theme.install_theme()
    return qapp


@pytest.fixture
def main_thread_gc(qapp):
    """Collect garbage only in the main thread, as the app does: elsewhere it would destroy widgets."""
    gc.disable()
    yield
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(1)
    gc.enable()


@pytest.fixture
def empty_session(tmp_path):
    """A session on an empty project."""
    session = ProjectSession(Project.create(tmp_path / "Empty.sflink"))
    yield session
    session.close()


@pytest.fixture
def library_project_path(tmp_path):
    """The path of a small linked project with documents."""
    return create_library_project(tmp_path)


@pytest.fixture
def session(library_project_path):
    """A session on that linked project."""
    session = ProjectSession(Project.open(library_project_path))
    yield session
    session.close()


@pytest.fixture
def expect_dialog():
    """A function of (dialog class, action) that calls `action` on the next one, even inside `exec`."""
    timers = []

    def expect_dialog_class(dialog_class, action):
        def poll_dialogs():
            for widget in QApplication.topLevelWidgets():
                if isinstance(widget, dialog_class) and widget.isVisible():
                    timer.stop()
                    try:
                        action(widget)
                    except BaseException:
                        widget.reject()
                        raise
                    return

        timer = QTimer(interval=5)
        timer.timeout.connect(poll_dialogs)
        timer.start()
        timers.append(timer)

    yield expect_dialog_class
    pending_timers = [timer for timer in timers if timer.isActive()]
    for timer in pending_timers:
        timer.stop()
    assert not pending_timers, "an expected dialog never appeared"


@pytest.fixture
def read_message_box(qtbot):
    """A function that waits for a message box, closes it and returns its text."""

    def find_message_boxes():
        return [
            widget
            for widget in QApplication.topLevelWidgets()
            if isinstance(widget, QMessageBox) and widget.isVisible()
        ]

    def read_text():
        qtbot.waitUntil(lambda: bool(find_message_boxes()), timeout=20_000)
        box = find_message_boxes()[0]
        text = box.text()
        box.accept()
        return text

    return read_text
