"""The model and view of a sheet's rows: a status column, then the user's own columns with editable cells."""

from collections.abc import Callable, Mapping, Sequence
from typing import override

from PySide6.QtCore import QAbstractTableModel, QEvent, QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QColor, QFont, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QLineEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from sflink_gui.domain.lists import ColumnRole, Sheet
from sflink_gui.domain.review import ISSUE_FLAGS, QueueFlags
from sflink_gui.ui.review.labels import format_row_status, get_primary_state
from sflink_gui.ui.review.painting import get_state_color
from sflink_gui.ui.widgets.tables import (
    DISPLAY_ROLE,
    HORIZONTAL,
    MAX_TOOLTIP_LENGTH,
    ROOT_INDEX,
    TOOLTIP_ROLE,
    LazyRowCache,
    ModelIndex,
    collect_selected_items,
)
from sflink_gui.ui.widgets.text_formatting import format_tooltip, truncate_end
from sflink_gui.workflows.sheets.row_query import UNASSIGNED_SHEET, DisplayRow, RowReference

# The status comes first, so that it is visible however many columns follow. A sheet's column with index `i`
# is therefore the model's column `i + 1`.
STATUS_COLUMN = 0
SIZING_SAMPLE_ROWS = 60
MAX_WIDTH_CHARS_BY_ROLE = {ColumnRole.LONG_FORM: 64}
DEFAULT_MAX_WIDTH_CHARS = 36
STATUS_WIDTH_CHARS = 30
MIN_WIDTH_CHARS = 12
CELL_PADDING_CHARS = 4
ROW_HEIGHT_IN_LINES = 1.65
HEADER_PADDING_PX = 20  # the style sheet's padding plus Qt's own margins

_EDIT_ROLE = Qt.ItemDataRole.EditRole
_FONT_ROLE = Qt.ItemDataRole.FontRole
_FOREGROUND_ROLE = Qt.ItemDataRole.ForegroundRole
_SUPPORTED_ROLES = {
    role.value for role in (DISPLAY_ROLE, TOOLTIP_ROLE, _EDIT_ROLE, _FONT_ROLE, _FOREGROUND_ROLE)
}
_READ_ONLY_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE_FLAGS = _READ_ONLY_FLAGS | Qt.ItemFlag.ItemIsEditable


class SheetTableModel(QAbstractTableModel):
    """A table of a sheet's rows, which it loads on demand with `load_rows`."""

    cell_edited = Signal(object, int, str)  # a RowReference, the index of a sheet column, and the new text

    def __init__(
        self,
        load_rows: Callable[[Sequence[RowReference]], Mapping[RowReference, DisplayRow]],
        is_editable: bool,
    ) -> None:
        """Create a model with no sheet, which fetches pages of rows on demand with `load_rows`."""
        super().__init__()
        self._load_rows = load_rows
        self._is_editable = is_editable
        self.sheet: Sheet = UNASSIGNED_SHEET
        self.row_references: list[RowReference] = []
        self.row_cache: LazyRowCache[DisplayRow] = LazyRowCache([], self._load_page)  # keyed by row index

    def set_sheet(self, sheet: Sheet, row_references: list[RowReference]) -> None:
        """Reset the model to the columns of `sheet` and the rows `row_references`, in that order."""
        self.beginResetModel()
        self.sheet = sheet
        self.row_references = row_references
        self.row_cache = LazyRowCache(list(range(len(row_references))), self._load_page)
        self.endResetModel()

    def get_row(self, row_index: int) -> DisplayRow | None:
        """Return the row at `row_index`, or None if that is out of range or the row cannot be loaded."""
        return self.row_cache[row_index] if 0 <= row_index < len(self.row_cache) else None

    def get_cell_text(self, index: ModelIndex) -> str:
        """Return the full text of the cell at `index`, or "" for the status column or a missing cell."""
        row = self.get_row(index.row())
        return row.cells[index.column() - 1] if row and 0 < index.column() <= len(row.cells) else ""

    @override
    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        """Return the number of row references, loaded or not, or 0 for a valid `parent`."""
        return 0 if parent.isValid() else len(self.row_references)

    @override
    def columnCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        """Return the sheet's column count plus one for the status, or 0 for a valid `parent`."""
        return 0 if parent.isValid() else len(self.sheet.columns) + 1

    @override
    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        """Return editable flags only for a valid non-status cell of an editable model."""
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        return _EDITABLE_FLAGS if self._is_editable and index.column() != STATUS_COLUMN else _READ_ONLY_FLAGS

    @override
    def data(self, index: ModelIndex, role: int = DISPLAY_ROLE) -> object:
        """Return the cell's data for `role`. An edited cell is italic, and its tooltip has the original."""
        if role not in _SUPPORTED_ROLES or (row := self.get_row(index.row())) is None:
            return None
        if index.column() == STATUS_COLUMN:
            return _get_status_data(row.flags, role)
        text = self.get_cell_text(index)
        column_index = index.column() - 1
        original_text = row.original_cells[column_index] if column_index < len(row.original_cells) else text
        is_edited = original_text != text
        if role == _FONT_ROLE and is_edited:
            font = QFont()
            font.setItalic(True)
            return font
        if role == TOOLTIP_ROLE:
            import_note = self.tr("Imported as: {text}").format(text=original_text) if is_edited else ""
            lines = [truncate_end(line, MAX_TOOLTIP_LENGTH) for line in (text, import_note) if line]
            return format_tooltip("\n".join(lines))
        if role == DISPLAY_ROLE:
            return " ".join(text[:MAX_TOOLTIP_LENGTH].split())
        return text if role == _EDIT_ROLE else None

    @override
    def setData(self, index: ModelIndex, value: object, role: int = _EDIT_ROLE) -> bool:
        """Emit `cell_edited` if `value` differs from the cell's text. The model itself stores nothing."""
        if role != _EDIT_ROLE:
            return False
        row = self.get_row(index.row())
        if row is None or value == self.get_cell_text(index):
            return False
        self.cell_edited.emit(row.reference, index.column() - 1, str(value))
        return True

    @override
    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE) -> object:
        """Return a column's header, or a row's number in the file ("new" if added, None if withdrawn)."""
        if role != DISPLAY_ROLE:
            return None
        if orientation is HORIZONTAL:
            headers = [self.tr("Status"), *(column.header for column in self.sheet.columns)]
            return headers[section] if 0 <= section < len(headers) else None
        row = self.get_row(section)
        if row is None or QueueFlags.WITHDRAWN in row.flags:
            return None
        return row.position or self.tr("new")

    def _load_page(self, row_indexes: Sequence[int]) -> dict[int, DisplayRow]:
        """Load the rows at `row_indexes` and return them by index, omitting those that have been deleted."""
        references = {row_index: self.row_references[row_index] for row_index in row_indexes}
        rows = self._load_rows(list(references.values()))
        return {
            row_index: rows[reference] for row_index, reference in references.items() if reference in rows
        }


def _get_status_data(flags: QueueFlags, role: int) -> object:
    """Return the status column's text or color, according to `role`, for a row with `flags`, or None."""
    if role == _FOREGROUND_ROLE and flags:
        return QColor(get_state_color(get_primary_state(flags & ISSUE_FLAGS or flags)))
    return format_row_status(flags) if role == DISPLAY_ROLE else None


class _CellEditorDelegate(QStyledItemDelegate):
    """A line editor whose input survives a refresh, and which leaves a merely opened cell unchanged."""

    @override
    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: ModelIndex) -> QWidget:
        """Return a line edit with the cell's edit text, and its column header as accessible name."""
        editor = QLineEdit(str(index.data(_EDIT_ROLE)), parent)
        editor.setAccessibleName(str(index.model().headerData(index.column(), HORIZONTAL)))
        editor.setStyleSheet("padding: 0 2px; border-radius: 0")
        return editor

    @override
    def setEditorData(self, editor: QWidget, index: ModelIndex) -> None:
        """Do nothing, so that a refresh does not overwrite the input. `createEditor` sets the text."""


class _SelectionFreeHeader(QHeaderView):
    """A header that ignores the selection, since QHeaderView queries every row to test a column for it."""

    def __init__(self, orientation: Qt.Orientation, parent: QWidget) -> None:
        """Create a header with clickable sections and no selection highlighting."""
        super().__init__(orientation, parent)
        self.setHighlightSections(False)
        self.setSectionsClickable(True)

    @override
    def setSelectionModel(self, selection_model: QItemSelectionModel) -> None:
        """Install a separate, empty selection model instead of the view's `selection_model`."""
        super().setSelectionModel(QItemSelectionModel(selection_model.model(), self))


class SheetTableView(QTableView):
    """The List tab's table. It emits a signal for the Delete, Copy and Paste keys."""

    delete_requested = Signal()
    copy_requested = Signal()
    paste_requested = Signal()

    def __init__(self, table_model: SheetTableModel) -> None:
        """Configure the headers and double-click cell editing for a view of `table_model`."""
        super().__init__(wordWrap=False, cornerButtonEnabled=False)
        self.table_model = table_model
        self.setHorizontalHeader(_SelectionFreeHeader(HORIZONTAL, self))
        self.setModel(table_model)
        self.setItemDelegate(_CellEditorDelegate(self))
        self.setAccessibleName(self.tr("Rows of the list"))
        self.setProperty("role", "table")
        self.setTabKeyNavigation(False)
        self.setAlternatingRowColors(True)
        self.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        row_header = self.verticalHeader()
        row_header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        row_header.setHighlightSections(False)
        row_header.setResizeContentsPrecision(0)
        row_header.setDefaultAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        column_header = self.horizontalHeader()
        column_header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        column_header.setStretchLastSection(True)

    @property
    def is_editing(self) -> bool:
        """Whether a cell editor is open."""
        return self.state() is QAbstractItemView.State.EditingState

    def get_current_row(self) -> DisplayRow | None:
        """Return the row of the current cell, or None if there is none."""
        return self.table_model.get_row(self.currentIndex().row())

    def get_selected_row_references(self) -> list[RowReference]:
        """Return the references of the rows that have a selected cell, in display order."""
        return collect_selected_items(self, self.table_model.row_references)

    def get_selected_column_indexes(self) -> list[int]:
        """Return the sorted indexes of the sheet's columns that have a selected cell, without the status."""
        ranges = self.selectionModel().selection().toList()
        model_columns = {column for span in ranges for column in range(span.left(), span.right() + 1)}
        return sorted(column - 1 for column in model_columns if column != STATUS_COLUMN)

    def select_cell(self, row_index: int, model_column: int | None = None) -> None:
        """Select and scroll to a cell, clamped to the table. By default, the current data column is kept."""
        row_count = self.table_model.rowCount()
        if not row_count:
            return
        if model_column is None:
            model_column = max(self.currentIndex().column(), 1)
        index = self.table_model.index(
            min(max(row_index, 0), row_count - 1), min(model_column, self.table_model.columnCount() - 1)
        )
        self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self.scrollTo(index)

    def invalidate_rows(self) -> None:
        """Clear the row cache and repaint, so that the visible rows are loaded again."""
        self.table_model.row_cache.cached_rows.clear()
        self.viewport().update()

    def resize_to_contents(self) -> None:
        """Size the rows from the font, and the columns from their first SIZING_SAMPLE_ROWS cells."""
        metrics = self.fontMetrics()
        character_width = metrics.averageCharWidth()
        self.verticalHeader().setDefaultSectionSize(round(metrics.height() * ROW_HEIGHT_IN_LINES))
        self.verticalHeader().setFixedWidth(
            metrics.horizontalAdvance(f"{self.table_model.rowCount()}0") + HEADER_PADDING_PX
        )
        self.setColumnWidth(STATUS_COLUMN, character_width * STATUS_WIDTH_CHARS)
        sample_rows = [row.cells for row in self.table_model.row_cache[:SIZING_SAMPLE_ROWS] if row]
        for index, column in enumerate(self.table_model.sheet.columns):
            cell_lengths = (len(cells[index]) for cells in sample_rows if index < len(cells))
            content_length = max(len(column.header), *cell_lengths, MIN_WIDTH_CHARS)
            max_length = MAX_WIDTH_CHARS_BY_ROLE.get(column.role, DEFAULT_MAX_WIDTH_CHARS)
            width_chars = min(content_length, max_length) + CELL_PADDING_CHARS
            self.setColumnWidth(index + 1, character_width * width_chars)

    def edit_current_cell(self) -> None:
        """Open an editor on the current cell, unless it is read-only or an editor is already open."""
        if not self.is_editing and self.currentIndex().flags() & Qt.ItemFlag.ItemIsEditable:
            self.edit(self.currentIndex())

    @override
    def changeEvent(self, event: QEvent) -> None:
        """Resize the rows and columns when the font changes."""
        super().changeEvent(event)
        if event.type() is QEvent.Type.FontChange:
            self.resize_to_contents()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Edit the current cell on Enter, and emit the signals for Delete, Copy and Paste."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.edit_current_cell()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            if not event.isAutoRepeat():
                self.delete_requested.emit()
        elif event.matches(QKeySequence.StandardKey.Copy):
            self.copy_requested.emit()
        elif event.matches(QKeySequence.StandardKey.Paste):
            self.paste_requested.emit()
        else:
            super().keyPressEvent(event)

    @override
    def keyboardSearch(self, search: str) -> None:
        """Do nothing. Qt's type-ahead search would load every row, and the filter field replaces it."""
