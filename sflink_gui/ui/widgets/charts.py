"""Bar and scatter charts that are accessible to the keyboard and to screen readers."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import override

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QBoxLayout, QSizePolicy, QWidget

from sflink_gui.ui.widgets import theme
from sflink_gui.ui.widgets.text_formatting import format_tooltip

PADDING_PX = 6
MIN_BAR_LENGTH_PX = 2  # keeps a small value visible beside a very large one
TICK_INTERVAL_COUNT = 5  # on the y axis; the x axis has at most this many
ARROW_KEY_OFFSETS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Up: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Down: 1}

_ALIGN_CENTER = Qt.AlignmentFlag.AlignCenter
_ALIGN_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignAbsolute
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


@dataclass(frozen=True, slots=True)
class ChartBar:
    """The data of one bar of a `BarChart`."""

    name: str
    value: int
    color_name: str = "accent"  # a field of theme.ColorScheme
    tick_label: str = ""  # drawn under a vertical bar instead of `name`


class BarButton(QAbstractButton):
    """One bar with its labels, implemented as a button so that it can be focused and clicked."""

    focus_move_requested = Signal(int)  # the offset of the bar to focus: -1 or 1
    focus_received = Signal()

    def __init__(self, is_vertical: bool) -> None:
        """Create an unlabeled zero-value bar, which also expands vertically if `is_vertical`."""
        super().__init__()
        self._is_vertical = is_vertical
        self.bar = ChartBar("", 0)
        self._max_value = 1
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        vertical_policy = QSizePolicy.Policy.Expanding if is_vertical else QSizePolicy.Policy.Fixed
        self.setSizePolicy(QSizePolicy.Policy.Expanding, vertical_policy)

    def show_bar(self, bar: ChartBar, max_value: int) -> None:
        """Display `bar`, scaled so that a value of `max_value` would have the full length."""
        self.bar = bar
        self._max_value = max(max_value, 1)
        self.setAccessibleName(f"{bar.name}: {bar.value:,}")
        self.setAccessibleDescription(self.tr("Shows these lines on the Review tab"))
        self.setToolTip(format_tooltip(self.accessibleName()))
        self.updateGeometry()
        self.update()

    @override
    def sizeHint(self) -> QSize:
        """Return a size in line heights, except that a vertical bar's width fits its labels."""
        metrics = self.fontMetrics()
        line_height = metrics.height()
        if not self._is_vertical:
            return QSize(line_height * 12, round(line_height * 1.6))
        label_width = max(map(metrics.horizontalAdvance, (self.bar.tick_label, f"{self._max_value:,}")))
        return QSize(label_width + 2, line_height * 8)

    @override
    def minimumSizeHint(self) -> QSize:
        """Return `sizeHint`, so that a layout never shrinks the bar below its preferred size."""
        return self.sizeHint()

    @override
    def focusInEvent(self, event: QFocusEvent) -> None:
        """Emit `focus_received` after the default focus handling."""
        super().focusInEvent(event)
        self.focus_received.emit()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Emit `focus_move_requested` for an arrow key, and click the bar for Enter."""
        if event.key() in ARROW_KEY_OFFSETS:
            self.focus_move_requested.emit(ARROW_KEY_OFFSETS[Qt.Key(event.key())])
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the hover or focus background, the labels and the bar, muted if its value is zero."""
        colors = theme.get_colors()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.hasFocus() or self.underMouse():
                painter.setPen(QPen(QColor(colors.accent), 2) if self.hasFocus() else Qt.PenStyle.NoPen)
                painter.setBrush(QColor(colors.selected))
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 5, 5)
            painter.setPen(QColor(colors.text if self.bar.value else colors.muted))
            if self._is_vertical:
                bar_rect = self._draw_vertical_bar_labels(painter)
            else:
                bar_rect = self._draw_horizontal_bar_labels(painter)
            bar_color = getattr(colors, self.bar.color_name) if self.bar.value else colors.divider
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(bar_color))
            painter.drawRoundedRect(bar_rect, 2, 2)

    def _compute_bar_length(self, full_length: float) -> float:
        """Return the bar's length in pixels: its share of `full_length`, and at least MIN_BAR_LENGTH_PX."""
        return max(full_length * self.bar.value / self._max_value, MIN_BAR_LENGTH_PX)

    def _draw_horizontal_bar_labels(self, painter: QPainter) -> QRectF:
        """Draw the name left of the bar and the value right of it, and return the bar's rectangle."""
        metrics = self.fontMetrics()
        height = self.height()
        name_width = min(metrics.averageCharWidth() * 27, self.width() // 2)
        name = metrics.elidedText(self.bar.name, Qt.TextElideMode.ElideRight, name_width - 2 * PADDING_PX)
        painter.drawText(QRectF(PADDING_PX, 0, name_width - PADDING_PX, height), _ALIGN_LEFT, name)
        value_width = metrics.horizontalAdvance(f"{self._max_value:,}") + 3 * PADDING_PX
        bar_length = self._compute_bar_length(self.width() - name_width - value_width)
        bar_rect = QRectF(name_width, height * 0.22, bar_length, height * 0.56)
        value_rect = QRectF(bar_rect.right() + PADDING_PX, 0, value_width, height)
        painter.drawText(value_rect, _ALIGN_LEFT, f"{self.bar.value:,}")
        return bar_rect

    def _draw_vertical_bar_labels(self, painter: QPainter) -> QRectF:
        """Draw the tick label below the bar and the value above it, and return the bar's rectangle."""
        label_height = self.fontMetrics().height() + 4
        width = self.width()
        bar_bottom = self.height() - label_height - 2
        bar_length = self._compute_bar_length(bar_bottom - label_height - 2)
        bar_top = bar_bottom - bar_length
        painter.drawText(QRectF(0, bar_bottom, width, label_height), _ALIGN_CENTER, self.bar.tick_label)
        value_rect = QRectF(0, bar_top - label_height, width, label_height)
        painter.drawText(value_rect, _ALIGN_CENTER, f"{self.bar.value:,}")
        return QRectF(PADDING_PX, bar_top, width - 2 * PADDING_PX, bar_length)


class BarChart(QWidget):
    """A bar chart that is a single tab stop, in which the arrow keys move the focus between the bars."""

    bar_clicked = Signal(int)  # the bar's index

    def __init__(self, accessible_name: str, is_vertical: bool = False) -> None:
        """Create an empty chart of side-by-side vertical bars if `is_vertical`, else of bar rows."""
        super().__init__()
        self.setAccessibleName(accessible_name)
        self._is_vertical = is_vertical
        self.bar_buttons: list[BarButton] = []
        self._tab_stop_index = 0
        direction = QBoxLayout.Direction.LeftToRight if is_vertical else QBoxLayout.Direction.TopToBottom
        self._layout = QBoxLayout(direction, self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(0)
        if not is_vertical:
            self._layout.addStretch(1)

    def show_bars(self, bars: Sequence[ChartBar]) -> None:
        """Display `bars`, reusing the existing buttons so that a refresh does not lose the focus."""
        while len(self.bar_buttons) < len(bars):
            self._add_bar_button()
        while len(self.bar_buttons) > len(bars):
            unused_button = self.bar_buttons.pop()
            unused_button.hide()
            unused_button.deleteLater()
        max_value = max((bar.value for bar in bars), default=0)
        for button, bar in zip(self.bar_buttons, bars, strict=True):
            button.show_bar(bar, max_value)
        self._set_tab_stop(min(self._tab_stop_index, max(len(bars) - 1, 0)))

    def _add_bar_button(self) -> None:
        """Append an empty `BarButton` to the chart, and connect its click and focus signals."""
        index = len(self.bar_buttons)
        button = BarButton(self._is_vertical)
        button.clicked.connect(lambda: self.bar_clicked.emit(index))
        button.focus_received.connect(lambda: self._set_tab_stop(index))
        button.focus_move_requested.connect(
            lambda offset: self.bar_buttons[(index + offset) % len(self.bar_buttons)].setFocus()
        )
        self._layout.insertWidget(index, button)
        self.bar_buttons.append(button)

    def _set_tab_stop(self, bar_index: int) -> None:
        """Make the bar at `bar_index` the only one that the Tab key can focus."""
        self._tab_stop_index = bar_index
        for index, button in enumerate(self.bar_buttons):
            policy = Qt.FocusPolicy.StrongFocus if index == bar_index else Qt.FocusPolicy.ClickFocus
            button.setFocusPolicy(policy)


@dataclass(frozen=True, slots=True)
class ScatterPoint:
    """The data of one point of a `ScatterChart`."""

    number: int  # identifies the point, and is drawn on its badge
    name: str
    count: int  # the x coordinate
    fraction: float  # the y coordinate, from 0 to 1
    is_connected: bool = False  # a polyline joins the points that have this flag


def compute_tick_step(max_count: int) -> int:
    """Return the smallest tick step that covers `max_count` in TICK_INTERVAL_COUNT intervals.

    The step is 1, 2 or 5 times a power of ten, and at least 1.
    """
    min_step = max(max_count / TICK_INTERVAL_COUNT, 1)
    power_of_ten: int = 10 ** floor(log10(min_step))
    return next(power_of_ten * factor for factor in (1, 2, 5, 10) if power_of_ten * factor >= min_step)


class ScatterChart(QWidget):
    """A plot of percentages against counts, whose points are numbered badges that can be selected."""

    point_selected = Signal(int)  # the point's `number`

    def __init__(self, accessible_name: str, x_axis_title: str, y_axis_title: str) -> None:
        """Create a focusable chart with the given axis titles and no points."""
        super().__init__()
        self.setAccessibleName(accessible_name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._x_axis_title = x_axis_title
        self._y_axis_title = y_axis_title
        self.points: list[ScatterPoint] = []
        self._highlighted_number = 0

    def show_points(self, points: Sequence[ScatterPoint]) -> None:
        """Replace the plotted points, keeping the same number highlighted."""
        self.points = sorted(points, key=lambda point: (point.count, point.number))
        self.highlight_point(self._highlighted_number)

    def highlight_point(self, number: int) -> None:
        """Highlight the point with `number`, and describe it (or else all points) to screen readers."""
        self._highlighted_number = number
        described_points = [point for point in self.points if point.number == number] or self.points
        descriptions = (
            f"{point.name}. {self._y_axis_title}: {point.fraction:.1%}. "
            f"{self._x_axis_title}: {point.count:,}."
            for point in described_points
        )
        self.setAccessibleDescription(" ".join(descriptions))
        self.update()

    def map_to_pixel(self, count: float, fraction: float) -> QPointF:
        """Return the widget coordinates of the data point with x = `count` and y = `fraction`."""
        plot_rect = self._compute_plot_rect()
        x = plot_rect.left() + plot_rect.width() * count / self._compute_x_ticks()[-1]
        y = plot_rect.bottom() - plot_rect.height() * fraction
        return QPointF(x, y)

    def compute_badge_positions(self) -> dict[int, QPointF]:
        """Return the center of each point's badge in widget coordinates, by point number.

        A badge is on its point, or shifted horizontally until it overlaps no other badge.
        """
        badge_width = self.fontMetrics().height() * 1.4
        positions: dict[int, QPointF] = {}
        for point in sorted(self.points, key=lambda point: not point.is_connected):
            position = self.map_to_pixel(point.count, point.fraction)
            shift = QPointF(-badge_width if position.x() > self.width() / 2 else badge_width, 0)
            while any(QLineF(position, occupied).length() < badge_width for occupied in positions.values()):
                position += shift
            positions[point.number] = position
        return positions

    @override
    def minimumSizeHint(self) -> QSize:
        """Return a size of 18 by 11 line heights of the current font."""
        return QSize(18, 11) * self.fontMetrics().height()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Emit `point_selected` for the previous or next point on an arrow key, wrapping at the ends."""
        numbers = [point.number for point in self.points]
        if event.key() in ARROW_KEY_OFFSETS and numbers:
            index = 0
            if self._highlighted_number in numbers:
                index = numbers.index(self._highlighted_number) + ARROW_KEY_OFFSETS[Qt.Key(event.key())]
            self.point_selected.emit(numbers[index % len(numbers)])
        else:
            super().keyPressEvent(event)

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Emit `point_selected` for the badge that is nearest to the click."""
        if positions := self.compute_badge_positions():
            nearest_number = min(
                positions, key=lambda number: QLineF(positions[number], event.position()).length()
            )
            self.point_selected.emit(nearest_number)

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the axes, connecting line, focus border and each point's leader line and badge."""
        colors = theme.get_colors()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._draw_axes(painter)
            painter.setPen(QPen(QColor(colors.accent), 2))
            painter.drawPolyline(
                [
                    self.map_to_pixel(point.count, point.fraction)
                    for point in self.points
                    if point.is_connected
                ]
            )
            if self.hasFocus():
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 5, 5)
            badge_positions = self.compute_badge_positions()
            painter.setPen(QColor(colors.muted))
            for point in self.points:
                painter.drawLine(
                    badge_positions[point.number], self.map_to_pixel(point.count, point.fraction)
                )
            for point in self.points:
                self._draw_badge(painter, point, badge_positions[point.number])

    def _compute_plot_rect(self) -> QRectF:
        """Return the data area: the widget's rectangle without the margins for the axis labels."""
        line_height = self.fontMetrics().height()
        return QRectF(self.rect()).adjusted(
            line_height * 3.8, line_height * 2.2, -line_height * 1.6, -line_height * 3
        )

    def _compute_x_ticks(self) -> range:
        """Return the tick values of the x axis, from 0 to the first that covers every point's count."""
        max_count = max([1, *(point.count for point in self.points)])
        step = compute_tick_step(max_count)
        return range(0, ceil(max_count / step) * step + 1, step)

    def _draw_axes(self, painter: QPainter) -> None:
        """Draw the horizontal grid lines, and the tick labels and titles of both axes."""
        colors = theme.get_colors()
        plot_rect = self._compute_plot_rect()
        line_height = self.fontMetrics().height()
        for tick_index in range(TICK_INTERVAL_COUNT + 1):
            fraction = tick_index / TICK_INTERVAL_COUNT
            start = self.map_to_pixel(0, fraction)
            painter.setPen(QColor(colors.divider if tick_index else colors.outline))
            painter.drawLine(start, QPointF(plot_rect.right(), start.y()))
            painter.setPen(QColor(colors.muted))
            label_rect = QRectF(0, start.y() - line_height, plot_rect.left() - line_height, 2 * line_height)
            painter.drawText(label_rect, _ALIGN_RIGHT, f"{fraction:.0%}")
        for count in self._compute_x_ticks():
            label_left = self.map_to_pixel(count, 0).x() - 3 * line_height
            label_rect = QRectF(
                label_left, plot_rect.bottom() + line_height * 0.5, 6 * line_height, line_height
            )
            painter.drawText(label_rect, _ALIGN_CENTER, f"{count:,}")
        title_top = plot_rect.bottom() + line_height * 1.6
        title_rect = QRectF(plot_rect.left(), title_top, plot_rect.width(), line_height * 1.2)
        painter.drawText(title_rect, _ALIGN_CENTER, self._x_axis_title)
        painter.drawText(QPointF(line_height * 0.5, line_height * 1.1), self._y_axis_title)

    def _draw_badge(self, painter: QPainter, point: ScatterPoint, center: QPointF) -> None:
        """Draw `point.number` in a circle at `center`, larger and filled if the point is highlighted."""
        colors = theme.get_colors()
        is_highlighted = point.number == self._highlighted_number
        radius = self.fontMetrics().height() * (0.75 if is_highlighted else 0.6)
        painter.setPen(QPen(QColor(colors.accent if point.is_connected else colors.muted), 1.5))
        painter.setBrush(QColor(colors.accent if is_highlighted else colors.window))
        painter.drawEllipse(center, radius, radius)
        painter.setPen(QColor(colors.on_accent if is_highlighted else colors.text))
        text_rect = QRectF(center.x() - 2 * radius, center.y() - radius, 4 * radius, 2 * radius)
        painter.drawText(text_rect, _ALIGN_CENTER, str(point.number))
