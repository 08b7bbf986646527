"""Layout factories and container widgets."""

from typing import override

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from sflink_gui.ui.widgets.controls import create_button, create_label

DEFAULT_SPACING_PX = 10

_RELAYOUT_EVENT_TYPES = {QEvent.Type.Resize, QEvent.Type.LayoutRequest, QEvent.Type.Show}


def create_hbox(*children: QWidget | QLayout | None) -> QHBoxLayout:
    """Return a horizontal layout of `children` without margins. A child of None is a stretch."""
    layout = QHBoxLayout()
    _populate_box(layout, children)
    return layout


def create_vbox(*children: QWidget | QLayout | None) -> QVBoxLayout:
    """Return a vertical layout of `children` without margins. A child of None is a stretch."""
    layout = QVBoxLayout()
    _populate_box(layout, children)
    return layout


def _populate_box(layout: QHBoxLayout | QVBoxLayout, children: tuple[QWidget | QLayout | None, ...]) -> None:
    """Give `layout` zero margins and the default spacing, and append `children`, with a stretch for None."""
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(DEFAULT_SPACING_PX)
    for child in children:
        if child is None:
            layout.addStretch(1)
        elif isinstance(child, QLayout):
            layout.addLayout(child)
        else:
            layout.addWidget(child)


def create_container(layout: QLayout) -> QWidget:
    """Return a plain widget that holds `layout`, so that its contents can be hidden or stacked together."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def create_scroll_area(layout: QLayout) -> QScrollArea:
    """Return a frameless scroll area that holds `layout` and does not take the focus itself."""
    layout.setContentsMargins(0, 0, 6, 0)
    scroll_area = QScrollArea(widgetResizable=True)
    scroll_area.setFrameShape(QFrame.Shape.NoFrame)
    scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroll_area.setWidget(create_container(layout))
    return scroll_area


def create_captioned_field(caption: str, field: QWidget) -> QWidget:
    """Return a widget with `caption` above `field`. The caption also becomes the field's accessible name."""
    field.setAccessibleName(caption)
    layout = create_vbox(create_label(caption, "muted", should_wrap=False), field)
    layout.setSpacing(2)
    return create_container(layout)


class CollapsibleSection(QWidget):
    """A titled section for rarely used settings, which is collapsed until its title is clicked."""

    def __init__(self, title: str, content: QLayout) -> None:
        """Place `content`, initially hidden, below a toggle button labeled `title`."""
        super().__init__()
        self._title = title
        self._content = create_container(content)
        self.toggle_button = create_button("", role="link")
        self.toggle_button.setCheckable(True)
        self.toggle_button.setAccessibleName(title)
        self.toggle_button.toggled.connect(self._set_expanded)
        self.setLayout(create_vbox(create_hbox(self.toggle_button, None), self._content))
        self._set_expanded(False)

    def _set_expanded(self, is_expanded: bool) -> None:
        """Show or hide the content, and update the arrow before the title."""
        self.toggle_button.setText(f"{'▾' if is_expanded else '▸'} {self._title}")
        self._content.setVisible(is_expanded)


class FieldGridLayout(QGridLayout):
    """A grid of captioned fields. It replaces QFormLayout, which miscalculates wrapped hints' height."""

    def __init__(self) -> None:
        """Create an empty grid without margins, whose field column takes the extra width."""
        super().__init__()
        self.setContentsMargins(0, 0, 0, 0)
        self.setHorizontalSpacing(DEFAULT_SPACING_PX)
        self.setVerticalSpacing(5)
        self.setColumnStretch(1, 1)

    def add_field(self, caption: str, field: QWidget, hint: str = "") -> QWidget:
        """Append a row with `caption` and `field`, and `hint` below the field. Return the caption's label."""
        field.setAccessibleName(caption)
        field.setAccessibleDescription(hint)
        row = self.rowCount()
        caption_label = create_label(caption, should_wrap=False)
        self.addWidget(caption_label, row, 0)
        self.addWidget(field, row, 1)
        if hint:
            hint_label = create_label(hint, "muted")
            self.addWidget(hint_label, row + 1, 1)
            hint_label.setContentsMargins(0, 0, 0, 3)
        return caption_label


class FlowContainer(QWidget):
    """A container that lays out its widgets from left to right, and wraps them onto further rows."""

    def __init__(self, *widgets: QWidget, spacing_px: int = 6) -> None:
        """Reparent `widgets` to this container, to be laid out `spacing_px` apart."""
        super().__init__()
        self._widgets = widgets
        self._spacing_px = spacing_px
        for widget in widgets:
            widget.setParent(self)

    @override
    def event(self, event: QEvent) -> bool:
        """Rearrange the widgets on a resize, show or layout request, then call the base handler."""
        if event.type() in _RELAYOUT_EVENT_TYPES:
            self.arrange_widgets()
        return super().event(event)

    def arrange_widgets(self) -> None:
        """Position the visible widgets in rows that fit the current width, and fix the height to match."""
        left = 0
        top = 0
        bottom = 0
        for widget in self._widgets:
            if widget.isVisibleTo(self):
                size = widget.sizeHint()
                if left and left + size.width() > self.width():
                    left = 0
                    top = bottom + self._spacing_px
                widget.setGeometry(left, top, size.width(), size.height())
                left += size.width() + self._spacing_px
                bottom = max(bottom, top + size.height())
        self.setFixedHeight(bottom)
