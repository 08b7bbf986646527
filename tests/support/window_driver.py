"""Driving the main window as a curator does: by keys and clicks."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from sflink_gui.domain.records import DecisionStatus
from sflink_gui.ui.shell.main_window import MainWindow

TIMEOUT_MS = 60_000


class WindowDriver:
    """Shows a main window, sends it input and reads what it displays."""

    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.click_count = 0
        self.window = MainWindow()
        self.window.resize(1280, 720)
        self.window.show()
        self.activate_window()

    @property
    def workspace(self):
        """The widgets of the open project."""
        return self.window.workspace

    @property
    def review_tab(self):
        """The Review tab."""
        return self.workspace.review_tab

    @property
    def project(self):
        """The open project."""
        return self.workspace.session.project

    @property
    def current_pair(self):
        """The displayed short form and its selected long form."""
        return self.review_tab.detail_pane.title_label.text(), self.review_tab.detail_pane.selected_long_form

    @property
    def suggested_long_forms(self):
        """The long forms that are suggested for the displayed short form."""
        return [
            suggestion.long_form
            for suggestion in self.review_tab.detail_pane.suggestion_list.suggestion_model.suggestions
        ]

    @property
    def queue_short_forms(self):
        """The short form of each queue item."""
        return [item.short_form for item in self.review_tab.queue_pane.model.item_cache]

    @property
    def queue_pairs(self):
        """The short form and long form of each queue item."""
        return [(item.short_form, item.long_form) for item in self.review_tab.queue_pane.model.item_cache]

    @property
    def evidence_text(self):
        """The plain text of the evidence pane."""
        return self.review_tab.evidence_pane.toPlainText()

    @property
    def notice_text(self):
        """The text of the notice bar, or "" if it is hidden."""
        notices = self.workspace.notice_bar
        return notices.message_label.text() if notices.isVisible() else ""

    def get_decided_pairs(self, status=DecisionStatus.ACCEPTED):
        """Return the pairs whose current decision has `status`."""
        decisions = (current.decision for current in self.project.decisions.get_current_decisions())
        return [
            (decision.short_form, decision.long_form) for decision in decisions if decision.status is status
        ]

    def open_project(self, path):
        """Open the project at `path` in the window, and return this driver."""
        self.window.open_project(path)
        self.activate_window()
        return self

    def activate_window(self):
        """Activate the main window. There is no window manager to do so when a dialog closes."""
        self.window.activateWindow()
        self.wait_until(lambda: QApplication.activeWindow() is self.window)

    def press_keys(self, *keys):
        """Send each key sequence, such as "Ctrl+F", to the widget that has the focus."""
        for key in keys:
            QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(key))
            QApplication.processEvents()

    def type_text(self, text):
        """Type `text` into the widget that has the focus."""
        QTest.keyClicks(QApplication.focusWidget(), text)
        QApplication.processEvents()

    def click_button(self, button, position=None):
        """Wait until `button` is enabled, and click it at `position` or its center."""
        self.wait_until(lambda: button.isVisible() and button.isEnabled())
        self.click_count += 1
        QTest.mouseClick(button, Qt.MouseButton.LeftButton, pos=position or button.rect().center())
        QApplication.processEvents()

    def click_notice_action(self, text):
        """Click the notice bar's button whose label contains `text`."""
        self.click_button(
            next(button for button in self.workspace.notice_bar.action_buttons if text in button.text())
        )

    def find_short_form(self, short_form):
        """Select `short_form` in the queue through the search field."""
        self.press_keys("Ctrl+F")
        self.type_text(short_form)
        self.press_keys("Return", "Esc")
        assert self.current_pair[0] == short_form

    def wait_for_dialog(self, dialog_class):
        """Return the only visible dialog of `dialog_class`, once it is active."""

        def find_visible_dialogs():
            return [child for child in self.window.findChildren(dialog_class) if child.isVisible()]

        self.wait_until(find_visible_dialogs)
        [dialog] = find_visible_dialogs()
        dialog.activateWindow()
        self.wait_until(dialog.isActiveWindow)
        return dialog

    def wait_until(self, condition):
        """Process events until `condition()` is true, or fail after TIMEOUT_MS."""
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=TIMEOUT_MS)

    def wait_for_run(self):
        """Process events until the linker has finished."""
        self.wait_until(lambda: not self.workspace.session.is_linking)
        QApplication.processEvents()


def is_list_tab_up_to_date(list_tab):
    """Return whether the List tab has loaded the current rows."""
    return not (list_tab._is_stale or list_tab.task.is_busy)
