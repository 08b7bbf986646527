"""Lays out and paints the card of one suggestion."""

from typing import NamedTuple

from PySide6.QtCore import (
    QPointF,
    QRect,
    QSize,
    Qt,
)
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QPainter,
    QTextCharFormat,
    QTextLayout,
    QTextOption,
)

from sflink_gui.domain.candidates import SearchDirection
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.review import QueueFlags, Suggestion
from sflink_gui.ui.review import labels
from sflink_gui.ui.review.painting import (
    ALIGN_LEFT,
    ALIGN_RIGHT,
    draw_elided_text,
    draw_rounded_rect,
    draw_state_icon,
    get_state_color,
    scale_font,
)
from sflink_gui.ui.widgets import theme
from sflink_gui.ui.widgets.text_formatting import truncate_end

HORIZONTAL_PADDING_PX = 12
VERTICAL_PADDING_PX = 8
ELEMENT_SPACING_PX = 4
CARD_SPACING_PX = 7
CARD_CORNER_RADIUS_PX = 8
CONFIDENCE_BAR_HEIGHT_PX = 4
MIN_TEXT_WIDTH_PX = 40
MAX_LONG_FORM_LENGTH = 400

_ICON_STATE_BY_STATUS = {
    DecisionStatus.ACCEPTED: QueueFlags.ACCEPTED,
    DecisionStatus.REJECTED: QueueFlags.REJECTED,
    DecisionStatus.UNSURE: QueueFlags.UNSURE,
}


def count_utf16_units(text: str) -> int:
    """Return the length of `text` in UTF-16 code units, which Qt uses where Python uses code points."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class _Chip(NamedTuple):
    """A reason label and its position in the card."""

    rect: QRect
    reason: labels.ReasonLabel


class SuggestionCard:
    """One suggestion laid out for a given width: its long form, confidence, reasons, decision and note."""

    def __init__(self, number: int, short_form: str, suggestion: Suggestion, font: QFont, width: int) -> None:
        """Lay out the card in `width` pixels. `number` is its position in the list, from 1."""
        self._number_text = str(number)
        self._suggestion = suggestion
        # Unlikely suggestions are de-emphasized, to direct attention to the few plausible ones.
        self._is_deemphasized = labels.is_low_confidence(suggestion) and not (
            suggestion.is_in_list or suggestion.definition_count or suggestion.decision
        )
        # The first card is never shortened, because it is the one that a shortcut would decide.
        self._is_shortened = self._is_deemphasized and number > 1
        self._heading_font = font if self._is_deemphasized else scale_font(font, 1.1, QFont.Weight.DemiBold)
        self._bar_fraction = None if self._is_deemphasized else suggestion.confidence
        self._small_font = scale_font(font, 0.9)
        metrics = QFontMetrics(self._heading_font)
        small_line_height = QFontMetrics(self._small_font).height()
        content_width = width - 2 * HORIZONTAL_PADDING_PX

        self._heading_rect = QRect(
            HORIZONTAL_PADDING_PX, VERTICAL_PADDING_PX, content_width, metrics.height()
        )
        indent = metrics.horizontalAdvance(self._number_text) + 9
        self._long_form_position = QPointF(HORIZONTAL_PADDING_PX + indent, VERTICAL_PADDING_PX)
        self.long_form_layout = self._layout_long_form(
            content_width - indent - metrics.horizontalAdvance("  99%")
        )
        top = VERTICAL_PADDING_PX + round(self.long_form_layout.boundingRect().height()) + ELEMENT_SPACING_PX

        self._bar_rect = QRect(HORIZONTAL_PADDING_PX, top, content_width, CONFIDENCE_BAR_HEIGHT_PX)
        if self._bar_fraction is not None:
            top += CONFIDENCE_BAR_HEIGHT_PX + ELEMENT_SPACING_PX + 2

        hit_count_labels = labels.format_hit_counts(short_form, suggestion.hit_counts)
        self._direction_by_label = {label: direction for direction, label in hit_count_labels.items()}
        self._chips = self._layout_chips(labels.build_reason_labels(short_form, suggestion), top)
        top = self._chips[-1].rect.bottom() + 1

        self._decision_rect = QRect(
            HORIZONTAL_PADDING_PX, top + ELEMENT_SPACING_PX, content_width, small_line_height
        )
        if suggestion.status in _ICON_STATE_BY_STATUS:
            top += ELEMENT_SPACING_PX + small_line_height
        self._note_rect = QRect(
            HORIZONTAL_PADDING_PX, top + ELEMENT_SPACING_PX, content_width, small_line_height
        )
        if suggestion.decision and suggestion.decision.note:
            top += ELEMENT_SPACING_PX + small_line_height
        self.size = QSize(width, top + VERTICAL_PADDING_PX + CARD_SPACING_PX)

    def get_hit_count_rects(self) -> dict[SearchDirection, QRect]:
        """Return the rectangle of each direction's hit count chip, in the card's coordinates."""
        return {
            self._direction_by_label[reason.text]: rect
            for rect, reason in self._chips
            if reason.text in self._direction_by_label
        }

    def paint(
        self,
        painter: QPainter,
        is_selected: bool,
        has_focus: bool,
        highlighted_direction: SearchDirection | None,
    ) -> None:
        """Paint the card at the origin. If `is_selected`, highlight the chip of `highlighted_direction`."""
        colors = theme.get_colors()
        card_rect = QRect(0, 0, self.size.width(), self.size.height() - CARD_SPACING_PX)
        if is_selected:
            border_color = colors.accent if has_focus else colors.outline
            draw_rounded_rect(painter, card_rect, CARD_CORNER_RADIUS_PX, colors.panel, border_color, 2)
        else:
            draw_rounded_rect(painter, card_rect, CARD_CORNER_RADIUS_PX, colors.window, colors.divider)
        self._paint_heading(painter, colors)
        self._paint_confidence_bar(painter, colors)
        self._paint_chips(painter, colors, is_selected, highlighted_direction)
        self._paint_decision(painter, colors)

    def _paint_heading(self, painter: QPainter, colors: theme.ColorScheme) -> None:
        """Paint the card's number, confidence percentage and long form."""
        font = self._heading_font
        confidence_text = labels.format_confidence(self._suggestion.confidence)
        draw_elided_text(painter, self._heading_rect, self._number_text, font, colors.muted, ALIGN_LEFT)
        draw_elided_text(painter, self._heading_rect, confidence_text, font, colors.text, ALIGN_RIGHT)
        is_rejected = self._suggestion.status is DecisionStatus.REJECTED
        painter.setPen(QColor(colors.muted if is_rejected else colors.text))
        self.long_form_layout.draw(painter, self._long_form_position)

    def _paint_confidence_bar(self, painter: QPainter, colors: theme.ColorScheme) -> None:
        """Paint a bar filled in proportion to the confidence, unless that is unknown or de-emphasized."""
        if self._bar_fraction is None:
            return
        radius = CONFIDENCE_BAR_HEIGHT_PX / 2
        filled_size = QSize(round(self._bar_rect.width() * self._bar_fraction), CONFIDENCE_BAR_HEIGHT_PX)
        draw_rounded_rect(painter, self._bar_rect, radius, colors.divider)
        draw_rounded_rect(painter, QRect(self._bar_rect.topLeft(), filled_size), radius, colors.accent)

    def _paint_chips(
        self,
        painter: QPainter,
        colors: theme.ColorScheme,
        is_selected: bool,
        highlighted_direction: SearchDirection | None,
    ) -> None:
        """Paint the reason chips, with warnings emphasized and hit counts styled as links."""
        for rect, reason in self._chips:
            is_emphasized = reason.is_warning and (is_selected or not self._is_deemphasized)
            fill_color = colors.short_form_highlight if is_emphasized else colors.chip
            direction = self._direction_by_label.get(reason.text)
            if direction is None:
                text_color = colors.text
            elif is_selected and direction is highlighted_direction:
                fill_color = colors.accent
                text_color = colors.on_accent
            else:  # a hit count is clickable, so it has the color of a link
                text_color = colors.accent
            draw_rounded_rect(painter, rect, rect.height() / 2, fill_color)
            text_rect = rect.adjusted(ELEMENT_SPACING_PX, 0, -ELEMENT_SPACING_PX, 0)
            draw_elided_text(
                painter, text_rect, reason.text, self._small_font, text_color, Qt.AlignmentFlag.AlignCenter
            )

    def _paint_decision(self, painter: QPainter, colors: theme.ColorScheme) -> None:
        """Paint the icon and summary of the suggestion's decision, and its note, where these exist."""
        decision = self._suggestion.decision
        if not decision:
            return
        if state := _ICON_STATE_BY_STATUS.get(decision.status):
            icon_size = self._decision_rect.height()
            icon_rect = QRect(self._decision_rect.topLeft(), QSize(icon_size, icon_size))
            draw_state_icon(painter, icon_rect, state, self._small_font)
            text_rect = self._decision_rect.adjusted(icon_size + ELEMENT_SPACING_PX, 0, 0, 0)
            summary = labels.format_decision_summary(decision)
            draw_elided_text(painter, text_rect, summary, self._small_font, get_state_color(state))
        if decision.note:
            draw_elided_text(painter, self._note_rect, f"“{decision.note}”", self._small_font, colors.muted)

    def _layout_long_form(self, width: int) -> QTextLayout:
        """Return the long form wrapped to `width`, aligned letters underlined, and struck out if rejected."""
        max_length = MAX_LONG_FORM_LENGTH // 3 if self._is_shortened else MAX_LONG_FORM_LENGTH
        text = truncate_end(self._suggestion.long_form, max_length)
        font = QFont(self._heading_font)
        font.setStrikeOut(self._suggestion.status is DecisionStatus.REJECTED)
        layout = QTextLayout(text, font)
        option = QTextOption(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignAbsolute)
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTextDirection(Qt.LayoutDirection.LayoutDirectionAuto)
        layout.setTextOption(option)
        aligned_format = QTextCharFormat()
        aligned_format.setForeground(QColor(theme.get_colors().accent))
        aligned_format.setFontUnderline(True)
        format_ranges = []
        for start, end in self._suggestion.alignment.letter_spans:
            format_range = QTextLayout.FormatRange()
            format_range.start = count_utf16_units(text[:start])
            format_range.length = count_utf16_units(text[start:end])
            format_range.format = aligned_format
            format_ranges.append(format_range)
        layout.setFormats(format_ranges)
        layout.setCacheEnabled(True)
        layout.beginLayout()
        top = 0.0
        while (line := layout.createLine()).isValid():
            line.setLineWidth(max(width, MIN_TEXT_WIDTH_PX))
            line.setPosition(QPointF(0, top))
            top += line.height()
        layout.endLayout()
        return layout

    def _layout_chips(self, reasons: list[labels.ReasonLabel], top: int) -> list[_Chip]:
        """Return a chip for each of `reasons`, in wrapped rows that start at the y coordinate `top`."""
        metrics = QFontMetrics(self._small_font)
        available_width = self._heading_rect.width()
        height = metrics.height() + 2
        chips = []
        left = 0
        for reason in reasons:
            width = min(metrics.horizontalAdvance(reason.text) + 4 * ELEMENT_SPACING_PX, available_width)
            if left and left + width > available_width:
                left = 0
                top += height + ELEMENT_SPACING_PX
            chips.append(_Chip(QRect(HORIZONTAL_PADDING_PX + left, top, width, height), reason))
            left += width + ELEMENT_SPACING_PX
        return chips
