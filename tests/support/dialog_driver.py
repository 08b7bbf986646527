"""Driving dialogs as a user does."""

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QAbstractItemModelTester, QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMessageBox,
    QWidget,
)

from sflink_gui.domain.records import FormKind
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.widgets.tables import ListTableView
from sflink_gui.workflows.export import EXPORT_FORMATS

TIMEOUT_MS = 60_000


class DialogDriver:
    """Shows dialogs, sends them input and waits for their background tasks."""

    def __init__(self, qtbot, expect_dialog):
        self.parent_window = QWidget()
        self._qtbot = qtbot
        self._expect_dialog = expect_dialog
        self._last_clicked_window = self.parent_window
        self.parent_window.show()

    def show_widget(self, widget):
        """Show and activate `widget`, attach the model tester to its tables, and return it when idle."""
        for table in widget.findChildren(ListTableView):
            QAbstractItemModelTester(
                table.table_model, QAbstractItemModelTester.FailureReportingMode.Warning, table
            )
        widget.show()
        widget.activateWindow()
        self.wait_until(widget.isActiveWindow)
        return self.wait_until_idle(widget)

    def wait_for_dialog(self, dialog_class):
        """Return the next visible dialog of `dialog_class`, once it is active and idle."""

        def find_visible_dialogs():
            return [
                widget
                for widget in QApplication.topLevelWidgets()
                if isinstance(widget, dialog_class) and widget.isVisible()
            ]

        self.wait_until(lambda: bool(find_visible_dialogs()))
        return self.show_widget(find_visible_dialogs()[0])

    def wait_until_idle(self, widget):
        """Return `widget` once none of its background tasks is running."""
        self.wait_until(lambda: not any(task.is_busy for task in widget.findChildren(TaskWidget)))
        return widget

    def wait_until(self, condition):
        """Process events until `condition()` is true, or fail after TIMEOUT_MS."""
        self._qtbot.waitUntil(condition, timeout=TIMEOUT_MS)

    def click_button(self, button):
        """Click `button`, which must be visible and enabled."""
        assert button.isVisible()
        assert button.isEnabled()
        self._last_clicked_window = button.window()
        QTest.mouseClick(button, Qt.MouseButton.LeftButton, pos=QPoint(8, button.height() // 2))

    def press_key(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        """Send `key` to the widget that has the focus."""
        if QApplication.focusWidget() is None:  # no window manager restores it after a progress dialog
            self._last_clicked_window.activateWindow()
            self.wait_until(lambda: QApplication.focusWidget() is not None)
        QTest.keyClick(QApplication.focusWidget(), key, modifier)

    def set_text(self, field, text):
        """Replace the text of the visible line edit `field`."""
        assert field.isVisible()
        field.selectAll()
        field.insert(text)

    def select_option(self, combo_box, text):
        """Activate the item of `combo_box` that starts with `text`."""
        assert combo_box.isVisible()
        index = combo_box.findText(text, Qt.MatchFlag.MatchStartsWith)
        combo_box.setCurrentIndex(index)
        assert index >= 0
        combo_box.activated.emit(index)

    def expect_file_dialog(self, path):
        """Select `path` in the next file dialog."""

        def select_path(dialog):
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()

        self._expect_dialog(QFileDialog, select_path)

    def expect_message_box(self, button_text):
        """Click the button that starts with `button_text` in the next message box."""

        def click_button(message_box):
            next(button for button in message_box.buttons() if button.text().startswith(button_text)).click()

        self._expect_dialog(QMessageBox, click_button)


def drop_files(widget, *paths):
    """Drag `paths` onto `widget` and drop them. The widget must accept the drag."""
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    event_arguments = (
        Qt.DropAction.CopyAction,
        data,
        Qt.MouseButton.LeftButton,
        Qt.KeyboardModifier.NoModifier,
    )
    enter_event = QDragEnterEvent(QPointF(5, 5), *event_arguments)
    QApplication.sendEvent(widget, enter_event)
    assert enter_event.isAccepted()
    QApplication.sendEvent(widget, QDropEvent(QPointF(5, 5), *event_arguments))


def get_table_cells(table):
    """Return the displayed text of every cell of `table`, by row."""
    model = table.model()
    return [
        [model.index(row, column).data() for column in range(model.columnCount())]
        for row in range(model.rowCount())
    ]


def get_sorted_forms(project, kind=FormKind.SHORT):
    """Return the sorted texts of the project's active forms of `kind`."""
    return sorted(project.forms.get_active_texts(kind))


def record_signal(signal):
    """Return a list that receives the arguments of each emission of `signal`."""
    calls = []
    signal.connect(lambda *arguments: calls.append(arguments))
    return calls


def assert_accessible_layout(widget):
    """Assert that `widget` fits a small screen, has plain-text labels, and names each focusable child."""
    assert widget.minimumSizeHint().width() <= 1280
    assert widget.minimumSizeHint().height() <= 660
    for child in widget.findChildren(QLabel):
        assert child.textFormat() is Qt.TextFormat.PlainText or not child.text()
    for child in widget.findChildren(QWidget):
        is_subcontrol = isinstance(child.parent(), QComboBox | QAbstractSpinBox) or child.focusProxy()
        if child.isVisible() and child.focusPolicy() & Qt.FocusPolicy.TabFocus and not is_subcontrol:
            assert child.accessibleName() or (isinstance(child, QAbstractButton) and child.text()), child


def select_export_format(driver, dialog, name):
    """Select the export format `name` in `dialog`, and return the dialog once it is idle."""
    dialog.format_table.select_row(list(EXPORT_FORMATS).index(name))
    return driver.wait_until_idle(dialog)
