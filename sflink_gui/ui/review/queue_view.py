"""The model, header, delegate and view of the review queue.

Each row is a single model item, painted in columns under a header that is separate from the view. A screen
reader therefore reads a row as one sentence, and Qt never queries 100,000 rows to paint the header.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import override

from PySide6.QtCore import QAbstractListModel, QEvent, QObject, QRect, Qt, QTimer
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QStandardItemModel
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from sflink_gui.domain.review import QueueFlags, QueueItem, QueueOrder
from sflink_gui.ui.review import labels
from sflink_gui.ui.review.painting import (
    ALIGN_RIGHT,
    draw_elided_text,
    draw_rounded_rect,
    draw_state_icon,
    scale_font,
)
from sflink_gui.ui.widgets import theme
from sflink_gui.ui.widgets.tables import PAGE_SIZE, ROOT_INDEX, LazyRowCache, ModelIndex
from sflink_gui.ui.widgets.text_formatting import format_tooltip, truncate_end

CELL_PADDING_PX = 6
MAX_SHORT_FORM_WIDTH_PX = 160
SHORT_FORM_WIDTH_PERCENTILE = 99
MAX_TOOLTIP_LENGTH = 600

_DESCRIPTION_ROLES = (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole)


class QueueColumn(IntEnum):
    """The section index of each column in the queue's header."""

    STATE = 0
    SHORT_FORM = 1
    LONG_FORM = 2
    CONFIDENCE = 3
    SEARCH_COUNT = 4


ORDER_BY_COLUMN = {
    QueueColumn.STATE: QueueOrder.STATE,
    QueueColumn.SHORT_FORM: QueueOrder.SHORT_FORM,
    QueueColumn.LONG_FORM: QueueOrder.LONG_FORM,
    QueueColumn.CONFIDENCE: QueueOrder.CONFIDENCE,
    QueueColumn.SEARCH_COUNT: QueueOrder.SEARCH_COUNT,
}
_COLUMN_BY_ORDER = {order: column for column, order in ORDER_BY_COLUMN.items()}
_NO_SORT_COLUMN = -1


class QueueModel(QAbstractListModel):
    """A list of queue item ids, whose items are read a page at a time when they are first needed."""

    def __init__(
        self, read_items: Callable[[Sequence[int]], Mapping[int, QueueItem]], parent: QObject
    ) -> None:
        """Create an empty model that loads pages of items on demand by passing ids to `read_items`."""
        super().__init__(parent)
        self._read_items = read_items
        self.item_cache = LazyRowCache([], read_items)
        self.is_linking = False

    @property
    def item_ids(self) -> list[int]:
        """The ids of the listed queue items, in row order."""
        return self.item_cache.row_ids

    def set_item_ids(self, item_ids: list[int]) -> None:
        """Reset the model to list `item_ids`, with an empty cache."""
        self.beginResetModel()
        self.item_cache = LazyRowCache(item_ids, self._read_items)
        self.endResetModel()

    def invalidate_items(self) -> None:
        """Clear the cached items and emit `dataChanged`, so that the same rows are read again."""
        self.item_cache.cached_rows.clear()
        if self.item_ids:
            self.dataChanged.emit(self.index(0), self.index(len(self.item_ids) - 1))

    @override
    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        """Return the number of queue item ids, loaded or not, or 0 for a valid `parent`."""
        return 0 if parent.isValid() else len(self.item_cache.row_ids)

    @override
    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        """Return the item's description for the display, accessible text and tooltip roles."""
        if role in _DESCRIPTION_ROLES and (item := self.item_cache[index.row()]):
            return labels.format_item_description(item)
        if role == Qt.ItemDataRole.ToolTipRole and (item := self.item_cache[index.row()]):
            return format_tooltip(truncate_end(labels.format_item_description(item), MAX_TOOLTIP_LENGTH))
        return None


class QueueHeader(QHeaderView):
    """The clickable column header above the queue, which also defines the column positions for painting."""

    def __init__(self) -> None:
        """Create clickable column titles with a sort indicator and a stretched long form column."""
        super().__init__(Qt.Orientation.Horizontal)
        title_model = QStandardItemModel(0, len(QueueColumn), self)
        title_model.setHorizontalHeaderLabels(
            ["", self.tr("Short"), self.tr("Long form"), self.tr("Sure"), self.tr("Searches")]
        )
        for role in (Qt.ItemDataRole.ToolTipRole, Qt.ItemDataRole.AccessibleTextRole):
            title_model.setHeaderData(QueueColumn.STATE, Qt.Orientation.Horizontal, self.tr("State"), role)
        self.setModel(title_model)
        self.setAccessibleName(self.tr("Columns"))
        self.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.setSectionsClickable(True)
        self.setSortIndicatorShown(True)
        self.setMinimumSectionSize(16)
        self.setSectionResizeMode(QueueColumn.LONG_FORM, QHeaderView.ResizeMode.Stretch)
        self.resize_columns([])

    def resize_columns(self, short_forms: Sequence[str]) -> None:
        """Size the header and its columns for the current font.

        The short form column fits SHORT_FORM_WIDTH_PERCENTILE percent of `short_forms`, up to a maximum
        width.
        """
        metrics = QFontMetrics(scale_font(self.font(), weight=QFont.Weight.DemiBold))
        line_height = metrics.height()
        text_widths = sorted(metrics.horizontalAdvance(short_form) for short_form in short_forms) or [0]
        content_width = (
            text_widths[len(text_widths) * SHORT_FORM_WIDTH_PERCENTILE // 100] + 2 * CELL_PADDING_PX
        )
        self.setFixedHeight(line_height + 10)
        self.resizeSection(QueueColumn.STATE, line_height + 8)
        short_form_width = max(content_width, self.sectionSizeHint(QueueColumn.SHORT_FORM))
        self.resizeSection(
            QueueColumn.SHORT_FORM, min(short_form_width, 7 * line_height, MAX_SHORT_FORM_WIDTH_PX)
        )
        # The view's scroll bar covers part of the confidence column.
        scroll_bar_width = self.style().pixelMetric(QStyle.PixelMetric.PM_ScrollBarExtent)
        confidence_width = metrics.horizontalAdvance(labels.format_confidence(1)) + 2 * CELL_PADDING_PX
        self.resizeSection(QueueColumn.CONFIDENCE, max(3 * line_height, confidence_width + scroll_bar_width))
        self.resizeSection(QueueColumn.SEARCH_COUNT, 4 * line_height + 2 * CELL_PADDING_PX)

    def show_sort_order(self, order: QueueOrder, is_descending: bool) -> None:
        """Show the sort indicator on the column of `order`, or on no column if it has none.

        The search count column is visible only while the queue is sorted by it.
        """
        self.setSectionHidden(QueueColumn.SEARCH_COUNT, order is not QueueOrder.SEARCH_COUNT)
        direction = Qt.SortOrder.DescendingOrder if is_descending else Qt.SortOrder.AscendingOrder
        self.setSortIndicator(_COLUMN_BY_ORDER.get(order, _NO_SORT_COLUMN), direction)


class QueueDelegate(QStyledItemDelegate):
    """A delegate that paints one queue item as a row of cells aligned with the header's columns."""

    def __init__(self, model: QueueModel, header: QueueHeader, parent: QObject) -> None:
        """Store the `model` that supplies the items and the `header` that positions the cells."""
        super().__init__(parent)
        self._model = model
        self._header = header

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        """Paint a row's selection, state icon, forms, confidence and, if shown, search count."""
        item = self._model.item_cache[index.row()]
        if item is None:
            return
        colors = theme.get_colors()
        row_rect = option.rect
        font = option.font
        style_state = option.state

        def get_cell_rect(column: QueueColumn) -> QRect:
            """Return the part of this row that lies under `column`, without its horizontal padding."""
            left = self._header.sectionPosition(column)
            right = min(left + self._header.sectionSize(column), row_rect.right())
            return QRect(
                left + CELL_PADDING_PX, row_rect.top(), right - left - 2 * CELL_PADDING_PX, row_rect.height()
            )

        painter.save()
        has_focus = QStyle.StateFlag.State_HasFocus in style_state
        is_selected = QStyle.StateFlag.State_Selected in style_state
        if is_selected or has_focus:
            fill_color = colors.selected if is_selected else colors.window
            border_color = colors.accent if has_focus else ""
            draw_rounded_rect(painter, row_rect.adjusted(0, 1, 0, -1), 6, fill_color, border_color, 2)
        draw_state_icon(painter, get_cell_rect(QueueColumn.STATE), labels.get_primary_state(item.flags), font)

        bold_font = scale_font(font, 1, QFont.Weight.DemiBold)
        draw_elided_text(
            painter, get_cell_rect(QueueColumn.SHORT_FORM), item.short_form, bold_font, colors.text
        )

        long_form_rect = get_cell_rect(QueueColumn.LONG_FORM).adjusted(0, 0, 2 * CELL_PADDING_PX, 0)
        long_form_text = labels.format_item_long_form(item, self._model.is_linking)
        long_form_color = colors.text if QueueFlags.ACCEPTED in item.flags else colors.muted
        draw_elided_text(painter, long_form_rect, long_form_text, font, long_form_color)

        confidence_rect = get_cell_rect(QueueColumn.CONFIDENCE)
        confidence_text = labels.format_confidence(item.confidence)
        draw_elided_text(painter, confidence_rect, confidence_text, font, colors.muted, ALIGN_RIGHT)

        if not self._header.isSectionHidden(QueueColumn.SEARCH_COUNT):
            count_rect = get_cell_rect(QueueColumn.SEARCH_COUNT)
            draw_elided_text(painter, count_rect, f"{item.search_count:,}", font, colors.muted, ALIGN_RIGHT)
        painter.restore()


class QueueView(QTableView):
    """A single-column table of queue items with fixed row heights, painted by a QueueDelegate."""

    def __init__(self, model: QueueModel, header: QueueHeader) -> None:
        """Create a multi-select view of `model` whose cells align with the external `header`."""
        super().__init__(showGrid=False)
        self.setObjectName("queue")
        self.setTabKeyNavigation(False)
        self._model = model
        self._header = header
        self.setAccessibleName(self.tr("Lines to review"))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.horizontalHeader().hide()
        self.horizontalHeader().setStretchLastSection(True)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setItemDelegate(QueueDelegate(model, header, self))
        self.setModel(model)
        header.sectionResized.connect(self._repaint_rows)

    def resize_to_contents(self) -> None:
        """Set the row height for the current font, and size the columns for the first page of items."""
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        self._header.resize_columns([item.short_form for item in self._model.item_cache[:PAGE_SIZE] if item])

    @override
    def changeEvent(self, event: QEvent) -> None:
        """Schedule `resize_to_contents` for the next event loop iteration after a font change."""
        super().changeEvent(event)
        if event.type() is QEvent.Type.FontChange:
            # Deferred until the header has also received the new font.
            QTimer.singleShot(0, self, self.resize_to_contents)

    @override
    def keyboardSearch(self, search: str) -> None:
        """Do nothing: letters are review shortcuts, and an unbound letter must not select another item."""

    def _repaint_rows(self) -> None:
        """Schedule a repaint of the visible rows."""
        self.viewport().update()
