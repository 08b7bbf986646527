"""Drawing functions for queue rows and suggestion cards. State icons differ in shape as well as in color."""

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPen

from sflink_gui.domain.review import ISSUE_FLAGS, QueueFlags
from sflink_gui.ui.review.labels import is_right_to_left
from sflink_gui.ui.widgets import theme

ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignAbsolute

ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignAbsolute

_SINGLE_LINE = Qt.TextFlag.TextSingleLine
_RIGHT_TO_LEFT = _SINGLE_LINE | Qt.TextFlag.TextForceRightToLeft

# Coordinates run from -1 to 1. The icons are drawn, because not every system's font has such glyphs.
_ICON_POLYLINES: dict[QueueFlags, list[list[tuple[float, float]]]] = {
    QueueFlags.ACCEPTED: [[(-1, 0.1), (-0.3, 0.8), (1, -0.8)]],
    QueueFlags.NO_MATCH: [[(-0.9, 0), (0.9, 0)]],
    QueueFlags.REJECTED: [[(-0.8, -0.8), (0.8, 0.8)], [(-0.8, 0.8), (0.8, -0.8)]],
    **{issue_flag: [[(0, -1), (1.1, 0.9), (-1.1, 0.9), (0, -1)]] for issue_flag in ISSUE_FLAGS},
    QueueFlags.DISPUTED: [[(-1, -0.4), (1, -0.4)], [(-1, 0.4), (1, 0.4)], [(-0.5, 1), (0.5, -1)]],
    QueueFlags.CLOSE_CALL: [
        [(-1, y + 0.15), (-0.4, y - 0.2), (0.4, y + 0.2), (1, y - 0.15)] for y in (-0.45, 0.45)
    ],
}

_ICON_CHARACTERS = {QueueFlags.UNSURE: "?", QueueFlags.SEARCH_FAILED: "!"}


def scale_font(font: QFont, scale: float = 1.0, weight: QFont.Weight = QFont.Weight.Normal) -> QFont:
    """Return a copy of `font` with its point size multiplied by `scale`, and its weight set to `weight`."""
    scaled_font = QFont(font)
    scaled_font.setPointSizeF(font.pointSizeF() * scale)
    scaled_font.setWeight(weight)
    return scaled_font


def draw_elided_text(
    painter: QPainter,
    rect: QRect,
    text: str,
    font: QFont,
    color: str,
    alignment: Qt.AlignmentFlag = ALIGN_LEFT,
) -> None:
    """Draw `text` on one line in its own direction, elided at the end to fit the width of `rect`."""
    painter.setFont(font)
    painter.setPen(QColor(color))
    elided_text = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, rect.width())
    painter.drawText(
        rect, alignment | (_RIGHT_TO_LEFT if is_right_to_left(text) else _SINGLE_LINE), elided_text
    )


def draw_rounded_rect(
    painter: QPainter,
    rect: QRect,
    radius: float,
    fill_color: str,
    border_color: str = "",
    border_width: int = 1,
) -> None:
    """Fill `rect` with rounded corners, and draw a border inside it unless `border_color` is empty."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(border_color), border_width) if border_color else QPen(Qt.PenStyle.NoPen))
    painter.setBrush(QColor(fill_color))
    inset = border_width / 2 if border_color else 0
    painter.drawRoundedRect(QRectF(rect).adjusted(inset, inset, -inset, -inset), radius, radius)


def get_state_color(state: QueueFlags) -> str:
    """Return the theme's color for the single flag `state`: muted, success, error, or else warning."""
    colors = theme.get_colors()
    return {
        QueueFlags.TO_DO: colors.muted,
        QueueFlags.ACCEPTED: colors.success,
        QueueFlags.REJECTED: colors.error,
        QueueFlags.NO_MATCH: colors.error,
        QueueFlags.SEARCH_FAILED: colors.error,
    }.get(state, colors.warning)


def draw_state_icon(painter: QPainter, rect: QRect, state: QueueFlags, font: QFont) -> None:
    """Draw the icon of the single flag `state` in its color, centered in `rect` and sized for `font`."""
    color = get_state_color(state)
    if state in _ICON_CHARACTERS:
        bold_font = scale_font(font, 1.1, QFont.Weight.Bold)
        draw_elided_text(
            painter, rect, _ICON_CHARACTERS[state], bold_font, color, Qt.AlignmentFlag.AlignCenter
        )
        return
    center = QRectF(rect).center()
    radius = QFontMetrics(font).height() * 0.25
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    pen = QPen(QColor(color), radius / (3.5 if state is QueueFlags.TO_DO else 2.6))
    pen.setCapStyle(Qt.PenCapStyle.RoundCap)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    painter.setPen(pen)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if state is QueueFlags.TO_DO:
        painter.drawEllipse(center, radius, radius)
    for polyline in _ICON_POLYLINES.get(state, ()):
        painter.drawPolyline([center + QPointF(x, y) * radius for x, y in polyline])
