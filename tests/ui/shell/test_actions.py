"""Tests for the actions and their keyboard shortcuts."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from sflink_gui.ui.dialogs.export import ExportDialog
from sflink_gui.ui.shell.actions import ActionId
from tests.support.review_scenarios import ALA_PAIR, DOI_PAIR


def test_key_repeat_does_not_repeat_decision(window_driver):
    window = window_driver.window.windowHandle()

    def send_key_event(event_type, timestamp):
        event = QKeyEvent(event_type, Qt.Key.Key_A, Qt.KeyboardModifier.NoModifier, "a")
        event.setTimestamp(timestamp)
        event.ignore()
        QApplication.sendEvent(window, event)
        return event.isAccepted()

    window_driver.press_keys("A")
    send_key_event(QEvent.Type.KeyRelease, 500)
    assert send_key_event(QEvent.Type.ShortcutOverride, 500)
    assert not send_key_event(QEvent.Type.ShortcutOverride, 580)
    assert not any(
        window_driver.window.action_registry[action_id].autoRepeat()
        for action_id in (ActionId.ACCEPT, ActionId.MARK_NO_MATCH, ActionId.UNDO)
    )
    assert window_driver.get_decided_pairs() == [ALA_PAIR]
    assert window_driver.current_pair == DOI_PAIR


class X11EndOfLineFilter(QObject):
    """An event filter that makes a field claim Ctrl+E on every platform, as QLineEdit does under X11."""

    def eventFilter(self, watched, event):
        if event.type() is QEvent.Type.ShortcutOverride and event.key() == Qt.Key.Key_E:
            event.accept()
            return True
        return False


def press_window_keys(driver, *keys):
    """Send each key sequence through the native window, as the window system does."""
    for key in keys:
        QTest.keySequence(driver.window.windowHandle(), QKeySequence(key))
        QApplication.processEvents()


def test_ctrl_shortcut_takes_precedence_over_text_field(window_driver):
    search_field = window_driver.review_tab.queue_pane.filter_bar.search_field
    search_field.installEventFilter(X11EndOfLineFilter(search_field))
    press_window_keys(window_driver, "Ctrl+F", "Ctrl+E")
    assert window_driver.window.findChild(ExportDialog)


def test_text_field_retains_letters_and_standard_editing_keys(window_driver):
    search_field = window_driver.review_tab.queue_pane.filter_bar.search_field
    press_window_keys(window_driver, "A", "Ctrl+F", "A")
    assert search_field.text() == "a"
    press_window_keys(window_driver, "Ctrl+Z")
    assert (search_field.text(), window_driver.get_decided_pairs()) == ("", [ALA_PAIR])
