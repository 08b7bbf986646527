"""The base class of the application's dialogs."""

from collections.abc import Callable
from typing import override

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from sflink_gui.ui.widgets import theme
from sflink_gui.ui.widgets.controls import create_button
from sflink_gui.ui.widgets.layouts import (
    DEFAULT_SPACING_PX,
    create_container,
    create_hbox,
    create_scroll_area,
    create_vbox,
)
from sflink_gui.ui.widgets.messages import ErrorLabel

MAX_SCREEN_FRACTION = 0.92


class BaseDialog(QDialog):
    """A dialog with a body, an error label and a row of buttons.

    It is deleted when closed, which cancels the jobs that it owns. `width` and `height` are in pixels at
    100% zoom, and are limited to MAX_SCREEN_FRACTION of the screen.
    """

    def __init__(self, parent: QWidget | None, width: int, height: int) -> None:
        """Build a delete-on-close dialog of `width` by `height`, zoomed and capped to the screen."""
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.body_layout = create_vbox()
        self.error_label = ErrorLabel()
        self.close_button = create_button(self.tr("Cancel"), self.reject)
        self.button_box = QDialogButtonBox()
        self.button_box.addButton(self.close_button, QDialogButtonBox.ButtonRole.RejectRole)
        self.footer_layout = QHBoxLayout()
        self._root_layout = QVBoxLayout(self)
        self._root_layout.setContentsMargins(18, 16, 18, 14)
        self._root_layout.setSpacing(DEFAULT_SPACING_PX)
        self._body_widget: QWidget = create_container(self.body_layout)
        self._root_layout.addWidget(self._body_widget, 1)
        self._root_layout.addWidget(self.error_label)
        self._root_layout.addLayout(create_hbox(self.footer_layout, None, self.button_box))
        self._max_size = self.screen().availableSize() * MAX_SCREEN_FRACTION
        zoomed_size = QSize(width, height) * (theme.get_zoom_percent() / 100)
        self.resize(zoomed_size.boundedTo(self._max_size))

    def add_default_button(self, text: str, on_click: Callable[[], object]) -> QPushButton:
        """Add and return the primary button, which Enter activates."""
        button = create_button(text, on_click, "primary")
        self.button_box.addButton(button, QDialogButtonBox.ButtonRole.AcceptRole)
        button.setDefault(True)
        return button

    @override
    def setVisible(self, visible: bool) -> None:
        """Show or hide the dialog, first making its body scrollable if it would not fit on the screen.

        This keeps the buttons on screen with large text on a small display.
        """
        min_size = self.minimumSizeHint()
        is_too_large = min_size.boundedTo(self._max_size) != min_size
        if visible and is_too_large and not isinstance(self._body_widget, QScrollArea):
            focused_widget = self.focusWidget()
            self._body_widget = create_scroll_area(create_vbox(self._body_widget))
            self._root_layout.insertWidget(0, self._body_widget, 1)
            self.resize(self._max_size)
            if focused_widget is not None:
                focused_widget.setFocus()
        super().setVisible(visible)

    @override
    def done(self, result: int) -> None:
        """Close the dialog and activate its parent window.

        If a progress dialog has just closed too, a window manager can leave no window with the focus.
        """
        parent = self.parentWidget()
        super().done(result)
        if parent is not None:
            parent.activateWindow()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Make Enter click the focused button, if there is one, instead of the default button."""
        focused_widget = self.focusWidget()
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and isinstance(focused_widget, QPushButton):
            focused_widget.click()
        else:
            super().keyPressEvent(event)
