"""Read-only, plain-text table models and views over sequences of any length."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, override

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QPushButton,
    QStackedWidget,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from sflink_gui.domain.errors import UserError
from sflink_gui.ui.widgets.controls import EmptyStateWidget
from sflink_gui.ui.widgets.text_formatting import format_tooltip
from sflink_gui.ui.widgets.theme import get_colors

type ModelIndex = QModelIndex | QPersistentModelIndex

PAGE_SIZE = 64
ROOT_INDEX = QModelIndex()
DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole
TOOLTIP_ROLE = Qt.ItemDataRole.ToolTipRole
HORIZONTAL = Qt.Orientation.Horizontal
SIZING_SAMPLE_SIZE = 40  # the number of rows, and of columns, that are measured to size the columns
MAX_TOOLTIP_LENGTH = 600

_ALIGNMENT_ROLE = Qt.ItemDataRole.TextAlignmentRole
_ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignAbsolute | Qt.AlignmentFlag.AlignVCenter
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_CELL_PADDING_PX = 6
_MAX_AUTO_COLUMN_WIDTH_CHARS = 48


class LazyRowCache[RowT](Sequence[RowT | None]):
    """A sequence of the rows with `row_ids`, loaded PAGE_SIZE at a time on first access and then cached.

    An element is None if its row was deleted or `load_rows` raised UserError (the project file is
    unavailable), because a paint event cannot report an error.
    """

    def __init__(self, row_ids: list[int], load_rows: Callable[[Sequence[int]], Mapping[int, RowT]]) -> None:
        self.row_ids = row_ids
        self.cached_rows: dict[int, RowT | None] = {}
        self._load_rows = load_rows

    @override
    def __len__(self) -> int:
        """Return the number of row ids, without loading any row."""
        return len(self.row_ids)

    @override
    def __getitem__(self, index: Any) -> Any:
        """Return a row or a slice of rows, loading uncached pages; a row that fails to load is None."""
        if isinstance(index, slice):
            return [self[row_index] for row_index in range(len(self))[index]]
        if self.row_ids[index] not in self.cached_rows:
            page_start = index - index % PAGE_SIZE
            page_ids = self.row_ids[page_start : page_start + PAGE_SIZE]
            try:
                rows_by_id = self._load_rows(page_ids)
            except UserError:
                rows_by_id = {}
            for row_id in page_ids:
                self.cached_rows.setdefault(row_id, rows_by_id.get(row_id))
        return self.cached_rows[self.row_ids[index]]


@dataclass(frozen=True)
class TableColumnSpec[T]:
    """The header, content and width of one column of a flat table (see `ListTableView.create_flat_table`)."""

    header: str
    format_cell: Callable[[T], str]
    width_digits: int = 0  # a fixed width, in digits; 0 to share the remaining width
    # If set, cells have a bar. Returns the bar's length, and the filled part of it, both from 0 to 1.
    compute_bar_fractions: Callable[[T], tuple[float, float]] | None = None
    is_left_aligned: bool = False  # overrides the right alignment of a fixed-width column

    @property
    def alignment(self) -> Qt.AlignmentFlag:
        """The text alignment: right for a fixed width without a bar or `is_left_aligned`, otherwise left."""
        is_right_aligned = self.width_digits and not (self.compute_bar_fractions or self.is_left_aligned)
        return _ALIGN_RIGHT if is_right_aligned else _ALIGN_LEFT


class ListTableModel[T](QAbstractTableModel):
    """A table model with one row for each item. `format_row` returns an item's text for every column."""

    def __init__(self, headers: Sequence[str], format_row: Callable[[T], Sequence[str]]) -> None:
        """Create an empty model in which `format_row` returns an item's text for each of `headers`."""
        super().__init__()
        self.items: Sequence[T] = ()
        self.headers = headers
        self.columns: Sequence[TableColumnSpec[T]] = ()  # empty unless the table is flat
        self._row_formatter = format_row

    def set_items(self, items: Sequence[T], headers: Sequence[str] | None = None) -> None:
        """Reset the model to `items`. If `headers` is None, the current headers stay."""
        self.beginResetModel()
        self.items = items
        self.headers = self.headers if headers is None else headers
        self.endResetModel()

    def notify_data_changed(self) -> None:
        """Emit `dataChanged` for every cell, so that views repaint without losing their selection."""
        if self.items:
            self.dataChanged.emit(self.index(0, 0), self.index(len(self.items) - 1, len(self.headers) - 1))

    @override
    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        """Return the number of items, or 0 for a valid `parent`."""
        return 0 if parent.isValid() else len(self.items)

    @override
    def columnCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        """Return the number of headers, or 0 for a valid `parent`."""
        return 0 if parent.isValid() else len(self.headers)

    @override
    def data(self, index: ModelIndex, role: int = DISPLAY_ROLE) -> object:
        """Return the cell's formatted text or its truncated tooltip, or None for any other `role`."""
        if role not in (DISPLAY_ROLE, TOOLTIP_ROLE) or not index.isValid():
            return None
        text = self._row_formatter(self.items[index.row()])[index.column()]
        return text if role == DISPLAY_ROLE else format_tooltip(text[:MAX_TOOLTIP_LENGTH])

    @override
    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE) -> object:
        """Return a column's title or, in a flat table, its alignment; otherwise return None."""
        if role == DISPLAY_ROLE and orientation is HORIZONTAL and 0 <= section < len(self.headers):
            return self.headers[section]
        if role == _ALIGNMENT_ROLE and orientation is HORIZONTAL and self.columns:
            return self.columns[section].alignment
        return None


def collect_selected_items[T](view: QAbstractItemView, items: Sequence[T]) -> list[T]:
    """Return the elements of `items` whose rows are selected in `view`, in row order.

    This reads the selection's ranges, because requesting each index from Qt takes seconds in a long list.
    """
    row_ranges = sorted((span.top(), span.bottom()) for span in view.selectionModel().selection().toList())
    selected_items: list[T] = []
    next_row = 0  # ranges can overlap
    for top, bottom in row_ranges:
        selected_items += items[max(top, next_row) : bottom + 1]
        next_row = max(next_row, bottom + 1)
    return selected_items


class ListTableView[T](QTableView):
    """A view of a `ListTableModel` with row selection. The `stretch_columns` share the remaining width."""

    selection_changed = Signal()  # also emitted when the selection is cleared
    row_activated = Signal()  # by Enter or a double click

    def __init__(
        self,
        accessible_name: str,
        model: ListTableModel[T],
        stretch_columns: Sequence[int] = (0,),
        is_multi_select: bool = False,
    ) -> None:
        """Configure row selection and column sizing for `model`, hiding a single column's header."""
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.setAlternatingRowColors(True)
        self.table_model = model
        self._stretch_columns = stretch_columns
        self.setModel(model)
        self.setAccessibleName(accessible_name)
        self.setProperty("role", "" if model.columns else "table")
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        modes = QAbstractItemView.SelectionMode
        self.setSelectionMode(modes.ExtendedSelection if is_multi_select else modes.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        header.setSectionsClickable(False)
        header.setResizeContentsPrecision(SIZING_SAMPLE_SIZE)
        header.setVisible(len(model.headers) != 1)
        self.selectionModel().selectionChanged.connect(self.selection_changed)
        self.doubleClicked.connect(self.row_activated)
        self.resize_columns()

    @classmethod
    def create_flat_table(cls, accessible_name: str, columns: Sequence[TableColumnSpec[T]]) -> Self:
        """Return a table of `columns` to fill a tab: without frame or stripes, and with optional bars."""
        headers = [column.header for column in columns]
        model = ListTableModel[T](headers, lambda item: [column.format_cell(item) for column in columns])
        model.columns = columns
        stretch_columns = [index for index, column in enumerate(columns) if not column.width_digits]
        table = cls(accessible_name, model, stretch_columns=stretch_columns)
        table.setFrameShape(cls.Shape.NoFrame)
        table.setAlternatingRowColors(False)
        table.setItemDelegate(_FlatCellDelegate(model, table))
        return table

    @property
    def selected_item(self) -> T | None:
        """The item of the first selected row, or None if no row is selected."""
        return next(iter(self.get_selected_items()), None)

    def set_items(
        self, items: Sequence[T], headers: Sequence[str] | None = None, selected_row: int | None = None
    ) -> None:
        """Replace the rows, resize the columns, select `selected_row` if given, and emit `selection_changed`.

        If `headers` is None, the current headers stay.
        """
        self.scrollToTop()
        self.table_model.set_items(items, headers)
        self.resize_columns()
        if selected_row is not None and items:
            self.select_row(selected_row)
        else:
            self.selection_changed.emit()

    def get_selected_items(self) -> list[T]:
        """Return the items of the selected rows, in row order."""
        return collect_selected_items(self, self.table_model.items)

    def select_row(self, row: int) -> None:
        """Select and scroll to `row`, clamped to the valid range. Do nothing if the table is empty."""
        if self.table_model.items:
            clamped_row = min(max(row, 0), len(self.table_model.items) - 1)
            index = self.table_model.index(clamped_row, 0)
            flags = self.selectionModel().SelectionFlag
            self.selectionModel().setCurrentIndex(index, flags.ClearAndSelect | flags.Rows)
            self.scrollTo(index)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Emit `row_activated` for Enter, and then handle the key as usual."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.row_activated.emit()
        super().keyPressEvent(event)

    @override
    def changeEvent(self, event: QEvent) -> None:
        """Resize the columns after a font change."""
        super().changeEvent(event)
        if event.type() is QEvent.Type.FontChange:
            self.resize_columns()

    def resize_columns(self) -> None:
        """Recompute the row height and the column widths from the font, the column specs and the contents."""
        metrics = self.fontMetrics()
        columns = self.table_model.columns
        self.verticalHeader().setDefaultSectionSize(round(metrics.height() * (1.7 if columns else 1.65)))
        for index, header in enumerate(self.table_model.headers[:SIZING_SAMPLE_SIZE]):
            if index in self._stretch_columns:
                self.horizontalHeader().setSectionResizeMode(index, QHeaderView.ResizeMode.Stretch)
            elif columns:
                text_width = max(map(metrics.horizontalAdvance, ("0" * columns[index].width_digits, header)))
                self.setColumnWidth(index, text_width + 3 * _CELL_PADDING_PX)
            else:
                self.resizeColumnToContents(index)
                max_width = metrics.averageCharWidth() * _MAX_AUTO_COLUMN_WIDTH_CHARS
                self.setColumnWidth(index, min(self.columnWidth(index) + 12, max_width))


class TableWithPlaceholder(QStackedWidget):
    """A table that is replaced by an `EmptyStateWidget` with `buttons` while it has no rows."""

    def __init__(self, table: ListTableView[Any], *buttons: QPushButton) -> None:
        """Stack `table`, displayed first, with a blank placeholder that contains `buttons`."""
        super().__init__()
        self._table = table
        self.empty_state = EmptyStateWidget("", "", *buttons)
        self.addWidget(table)
        self.addWidget(self.empty_state)

    def update_placeholder(self, heading: str, hint: str) -> None:
        """Set the placeholder's text, and display the table if it has rows, or else the placeholder.

        Call this after every change to the table's items.
        """
        self.empty_state.set_message(heading, hint)
        self.setCurrentWidget(self._table if self._table.table_model.items else self.empty_state)


class _FlatCellDelegate(QStyledItemDelegate):
    """The delegate of a flat table, which paints the selection, focus lines, bar and text of a cell."""

    def __init__(self, model: ListTableModel[Any], table: QTableView) -> None:
        """Store the `model` that supplies columns and items, and the `table` to check for focus."""
        super().__init__(table)
        self._model = model
        self._table = table

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        """Paint the cell's selection, current row focus lines, optional bar and elided text."""
        column = self._model.columns[index.column()]
        item = self._model.items[index.row()]
        colors = get_colors()
        cell_rect = QRectF(option.rect)
        metrics = option.fontMetrics
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(cell_rect, QColor(colors.selected))
        if self._table.hasFocus() and self._table.currentIndex().row() == index.row():
            for y in (cell_rect.top(), cell_rect.bottom() - 1):
                painter.fillRect(QRectF(cell_rect.left(), y, cell_rect.width(), 1), QColor(colors.accent))
        text_rect = cell_rect.adjusted(_CELL_PADDING_PX, 0, -_CELL_PADDING_PX, 0)
        text = " ".join(column.format_cell(item).split())
        if column.compute_bar_fractions:
            number_width = metrics.horizontalAdvance("00,000 ")
            length_fraction, filled_fraction = column.compute_bar_fractions(item)
            bar_rect = text_rect.adjusted(0, text_rect.height() / 4, 0, -text_rect.height() / 4)
            bar_rect.setWidth(max((text_rect.width() - number_width) * length_fraction, 2))
            filled_rect = bar_rect.adjusted(0, 0, -bar_rect.width() * (1 - filled_fraction), 0)
            painter.fillRect(bar_rect, QColor(colors.long_form_highlight))
            painter.fillRect(filled_rect, QColor(colors.accent))
            painter.setPen(QColor(colors.accent))
            painter.drawRect(bar_rect)
            text_rect.setLeft(bar_rect.right() + _CELL_PADDING_PX)
        painter.setPen(QColor(colors.text))
        painter.setFont(option.font)
        elided_text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, round(text_rect.width()) + 1)
        painter.drawText(text_rect, column.alignment, elided_text)
        painter.restore()
