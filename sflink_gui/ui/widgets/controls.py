"""Basic labels, buttons and inputs. None of them interprets its text as markup."""

from collections.abc import Callable, Iterable
from typing import override

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QLabel,
    QPlainTextEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

# Overrides a field's font-dependent minimum width, so that larger text does not widen the window.
MIN_FIELD_WIDTH_PX = 140


def create_label(text: str = "", role: str = "", should_wrap: bool = True) -> QLabel:
    """Return a plain-text label, styled by `role`: "title", "heading", "muted", "error", "banner" or ""."""
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=should_wrap)
    label.setProperty("role", role)
    return label


def create_button(text: str, on_click: Callable[[], object] | None = None, role: str = "") -> QPushButton:
    """Return a button that calls `on_click` without arguments, styled by `role`.

    The roles are "primary", "link", "chip" and "". The button does not become a dialog's default on focus.
    """
    button = QPushButton(text, autoDefault=False)
    button.setProperty("role", role)
    if on_click:
        button.clicked.connect(lambda: on_click())
    return button


def create_text_box(accessible_name: str, line_count: int = 0) -> QPlainTextEdit:
    """Return a read-only text box, with a fixed height of `line_count` lines unless that is 0."""
    text_box = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
    text_box.setAccessibleName(accessible_name)
    if line_count:
        text_box.setFixedHeight(text_box.fontMetrics().lineSpacing() * line_count + 14)
    return text_box


class ElidedLabel(QLabel):
    """A single-line label that elides its text instead of widening the window."""

    def __init__(self, text: str = "", role: str = "") -> None:
        """Create a plain text label whose `role` property selects its style sheet rule."""
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)

    @override
    def minimumSizeHint(self) -> QSize:
        """Return zero width and one line's height, so that the text imposes no minimum width."""
        return QSize(0, self.fontMetrics().height())

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        """Draw the text, elided on the right to fit the contents rectangle."""
        text_rect: QRect = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, text_rect.width())
        with QPainter(self) as painter:
            painter.drawText(text_rect, self.alignment() | Qt.AlignmentFlag.AlignAbsolute, text)


class EmptyStateWidget(QWidget):
    """A placeholder for a view without content: a centered heading, a hint on the next step, and buttons."""

    def __init__(self, heading: str = "", hint: str = "", *buttons: QPushButton) -> None:
        """Stack `heading`, `hint` and `buttons` in a centered column, slightly above the middle."""
        super().__init__()
        self.heading_label = create_label(heading, "heading")
        self.hint_label = create_label(hint, "muted")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(32, 16, 32, 16)
        layout.setSpacing(10)
        layout.addStretch(2)
        for label in (self.heading_label, self.hint_label):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            layout.addWidget(label)
        for button in buttons:
            layout.addWidget(button, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch(3)

    def set_message(self, heading: str, hint: str) -> None:
        """Replace the heading and the hint below it."""
        self.heading_label.setText(heading)
        self.hint_label.setText(hint)


class ValueComboBox(QComboBox):
    """A combo box of (value, text) items, with a minimum width of `min_width_chars` whatever its items."""

    def __init__(self, items: Iterable[tuple[object, str]] = (), min_width_chars: int = 10) -> None:
        """Add the (value, text) `items`, and size the box by `min_width_chars`, not by its items."""
        super().__init__(minimumContentsLength=min_width_chars)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.set_items(items)

    def set_items(self, items: Iterable[tuple[object, str]]) -> None:
        """Replace all items with the (value, text) pairs in `items`."""
        self.clear()
        for value, text in items:
            self.addItem(text, value)

    def select_value(self, value: object) -> None:
        """Select the item that has `value`, first appending such an item if there is none."""
        values = [self.itemData(index) for index in range(self.count())]
        if value not in values:
            self.addItem(f"“{value}”", value)
        self.setCurrentIndex([*values, value].index(value))
