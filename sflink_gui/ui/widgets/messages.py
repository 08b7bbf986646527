"""Error dialogs, message boxes, confirmations and inline notices."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from PySide6.QtCore import QCoreApplication, Qt
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent, QAccessibleEvent
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.runtime.error_log import log_unexpected_error
from sflink_gui.ui.widgets.controls import create_button, create_label, create_text_box

translate = QCoreApplication.translate

type NoticeAction = tuple[str, Callable[[], object]]  # a link's text and its callback


class UnexpectedErrorDialog(QDialog):
    """A dialog that reports a bug in sflink, with `details` that the user can copy."""

    def __init__(self, parent: QWidget | None, details: str) -> None:
        """Display `details` in a text box, with a button that copies them to the clipboard."""
        super().__init__(parent)
        self.setWindowTitle(self.tr("Unexpected error"))
        self.resize(640, 400)
        self.details_text_box = create_text_box(self.tr("Details"))
        self.details_text_box.setPlainText(details)
        self.copy_button = create_button(
            self.tr("Copy details"), lambda: QApplication.clipboard().setText(details)
        )
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.addButton(self.copy_button, QDialogButtonBox.ButtonRole.ActionRole)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(create_label(self.tr("sflink met an error of its own"), "heading"))
        hint = self.tr(
            "Every decision shown as made is saved. If you report the error, please include these details, "
            "which are also in the log file (Help menu)."
        )
        layout.addWidget(create_label(hint))
        layout.addWidget(self.details_text_box)
        layout.addWidget(buttons)


def show_error(parent: QWidget | None, error: BaseException) -> None:
    """Show a UserError in a message box, ignore a CancelledError, and log and show any other as a bug.

    The call does not block, unless `parent` is None.
    """
    if isinstance(error, UserError):
        _open_dialog(_create_message_box(parent, QMessageBox.Icon.Warning, str(error)))
    elif not isinstance(error, CancelledError):
        details = log_unexpected_error(error)
        # An error in a paint event recurs with every repaint, so show one dialog at a time.
        is_dialog_open = any(
            isinstance(widget, UnexpectedErrorDialog) and widget.isVisible()
            for widget in QApplication.topLevelWidgets()
        )
        if not is_dialog_open:
            _open_dialog(UnexpectedErrorDialog(parent, details))


def show_unexpected_error(error: BaseException) -> None:
    """Show `error` over the active window as `show_error` does, but ignore a UserError.

    This is for background work that the user did not request. If the project file is unavailable, the
    user's next action reports that.
    """
    if not isinstance(error, UserError):
        show_error(QApplication.activeWindow(), error)


@contextmanager
def report_user_errors(parent: QWidget | None) -> Iterator[None]:
    """Show a UserError from the block in a message box, and suppress a CancelledError.

    Any other exception is a bug, and propagates to the exception hook.
    """
    try:
        yield
    except (UserError, CancelledError) as error:
        show_error(parent, error)


def show_information(parent: QWidget | None, text: str) -> None:
    """Show `text` in an information box. The call does not block, unless `parent` is None."""
    _open_dialog(_create_message_box(parent, QMessageBox.Icon.Information, text))


def confirm_action(parent: QWidget | None, question: str, confirm_button_text: str) -> bool:
    """Show `question` modally, and return whether the user confirmed. Enter and Escape both cancel."""
    message_box = _create_message_box(parent, QMessageBox.Icon.Question, question)
    confirm_button = message_box.addButton(confirm_button_text, QMessageBox.ButtonRole.AcceptRole)
    cancel_button = message_box.addButton(translate("messages", "Cancel"), QMessageBox.ButtonRole.RejectRole)
    message_box.setDefaultButton(cancel_button)
    message_box.exec()
    message_box.deleteLater()
    return message_box.clickedButton() is confirm_button


def _create_message_box(parent: QWidget | None, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    """Return a message box, not yet open, that displays `text` as plain text."""
    message_box = QMessageBox(icon, "sflink", text, parent=parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    return message_box


def _open_dialog(dialog: QDialog) -> None:
    """Open `dialog` and delete it on close. Block until then only if it has no parent."""
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if dialog.parent() is None:
        dialog.exec()  # without a parent, it would be garbage collected on return
    else:
        dialog.open()


class NoticeBar(QFrame):
    """A bar above the panes that displays one notice at a time, with links to related actions."""

    def __init__(self) -> None:
        """Build a hidden bar with an empty message label and no action buttons."""
        super().__init__()
        self.setObjectName("notices")
        self.message_label = create_label()
        self.message_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.action_buttons: list[QPushButton] = []
        self._topic = ""
        self._layout = QHBoxLayout(self)
        self._layout.setContentsMargins(14, 4, 10, 4)
        self._layout.addWidget(self.message_label, 1)
        self.hide()

    def show_notice(self, topic: str, text: str, *actions: NoticeAction) -> None:
        """Replace the current notice with `text`, a link for each of `actions`, and a Dismiss link.

        `topic` identifies the notice to `hide_notice`. The text is also announced to screen readers.
        """
        for button in self.action_buttons:
            button.hide()
            button.deleteLater()
        self._topic = topic
        self.message_label.setText(text)
        self.action_buttons = [
            create_button(title, partial(self._run_action, callback), "link") for title, callback in actions
        ]
        self.action_buttons.append(create_button(self.tr("Dismiss"), self.hide, "link"))
        for button in self.action_buttons:
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self._layout.addWidget(button)
        self.show()
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, text))

    def hide_notice(self, topic: str) -> None:
        """Hide the bar if its current notice has `topic`."""
        if topic == self._topic:
            self.hide()

    def _run_action(self, callback: Callable[[], object]) -> None:
        """Hide the bar, and then call `callback`."""
        self.hide()
        callback()


class ErrorLabel(QLabel):
    """An inline error message, which is hidden while it is empty."""

    def __init__(self) -> None:
        """Create a hidden, word-wrapped plain text label that is selectable with the mouse."""
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setProperty("role", "error")
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(1)  # otherwise a long path would widen the window
        self.hide()

    def set_message(self, text: str) -> None:
        """Display `text` and alert screen readers, or hide the label if `text` is empty."""
        self.setText(text)
        self.setVisible(bool(text))
        if text:
            QAccessible.updateAccessibility(QAccessibleEvent(self, QAccessible.Event.Alert))

    @contextmanager
    def catch_user_errors(self) -> Iterator[None]:
        """Clear the label, then catch a UserError or CancelledError from the block and display its message.

        A CancelledError has no message, so the label stays hidden.
        """
        self.set_message("")
        try:
            yield
        except (UserError, CancelledError) as error:
            self.set_message(str(error))
