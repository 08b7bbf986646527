"""The model, delegate and view that list the long forms suggested for one short form."""

from collections.abc import Sequence
from dataclasses import replace
from typing import override

from PySide6.QtCore import (
    QAbstractListModel,
    QEvent,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    QPoint,
    QRect,
    QSize,
    Qt,
    Signal,
    Slot,
)
from PySide6.QtGui import (
    QAccessible,
    QAccessibleAnnouncementEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QResizeEvent,
)
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QListView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from sflink_gui.domain.candidates import SearchDirection
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.review import ReviewDetail, Suggestion
from sflink_gui.ui.review import labels
from sflink_gui.ui.review.painting import (
    draw_elided_text,
)
from sflink_gui.ui.review.suggestion_card import HORIZONTAL_PADDING_PX, VERTICAL_PADDING_PX, SuggestionCard
from sflink_gui.ui.widgets import theme
from sflink_gui.ui.widgets.tables import ROOT_INDEX, ModelIndex
from sflink_gui.ui.widgets.text_formatting import format_plural

COLLAPSE_CONFIDENCE_THRESHOLD = 0.01

_DIRECTION_STEP_BY_KEY: dict[int, int] = {Qt.Key.Key_Right: 1, Qt.Key.Key_Left: -1}


def _must_stay_visible(suggestion: Suggestion) -> bool:
    """Return whether `suggestion` has hits, a failed search, a list row, a decision or a queue item.

    Such a suggestion is never collapsed, whatever its confidence. After a failed search, the absence of
    evidence proves nothing.
    """
    return bool(
        any(suggestion.hit_counts.values())
        or suggestion.has_failed_search
        or suggestion.is_in_list
        or suggestion.decision
        or suggestion.queue_item_id
    )


def _is_collapsible(suggestion: Suggestion) -> bool:
    """Return whether `suggestion` is below COLLAPSE_CONFIDENCE_THRESHOLD and need not stay visible."""
    confidence = suggestion.confidence
    return (
        confidence is not None
        and confidence < COLLAPSE_CONFIDENCE_THRESHOLD
        and not _must_stay_visible(suggestion)
    )


class SuggestionModel(QAbstractListModel):
    """A row for each suggestion and, while any is collapsed, a final expander row that represents those."""

    def __init__(self, parent: QObject) -> None:
        """Create a model with no short form, suggestions or collapsed rows."""
        super().__init__(parent)
        self.short_form = ""
        self.suggestions: Sequence[Suggestion] = ()
        self.collapsed_indexes: list[int] = []  # indexes in `suggestions`
        self._was_collapsed: dict[str, bool] = {}  # by meaning key

    def set_suggestions(self, short_form: str, suggestions: Sequence[Suggestion]) -> None:
        """Reset the model to `suggestions`, and collapse the unlikely ones.

        The first row is never collapsed, nor is a suggestion that is visible since `reset_collapse_state`.
        """
        self.beginResetModel()
        self.short_form = short_form
        self.suggestions = suggestions
        self.collapsed_indexes = [
            row for row, suggestion in enumerate(suggestions) if row > 0 and self._should_collapse(suggestion)
        ]
        self._was_collapsed = {
            suggestion.meaning_key: row in self.collapsed_indexes
            for row, suggestion in enumerate(suggestions)
        }
        self.endResetModel()

    def reset_collapse_state(self) -> None:
        """Discard the record of which suggestions were visible, so `set_suggestions` may collapse any."""
        self._was_collapsed = {}

    def expand_suggestions(self) -> None:
        """Mark every suggestion as expanded, and remove the expander row, which must exist."""
        self.beginRemoveRows(ROOT_INDEX, len(self.suggestions), len(self.suggestions))
        self.collapsed_indexes = []
        self._was_collapsed = dict.fromkeys(self._was_collapsed, False)
        self.endRemoveRows()

    def is_expander_row(self, index: ModelIndex) -> bool:
        """Return whether `index` is the row after the last suggestion, which represents those collapsed."""
        return index.row() == len(self.suggestions)

    def _should_collapse(self, suggestion: Suggestion) -> bool:
        """Return whether to collapse `suggestion`. One that was visible before is never collapsed."""
        was_collapsed = self._was_collapsed.get(suggestion.meaning_key)
        if suggestion.confidence is None:  # a run may have dropped it, which is no reason to expand it
            return bool(was_collapsed) and not _must_stay_visible(suggestion)
        return was_collapsed is not False and _is_collapsible(suggestion)

    @override
    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        """Return the suggestion count, plus one for the expander row if any is collapsed."""
        return 0 if parent.isValid() else len(self.suggestions) + bool(self.collapsed_indexes)

    @override
    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        """Return a suggestion's long form or accessible text by `role`, or the expander row's text."""
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            return None
        if self.is_expander_row(index):
            return self._format_expander_text()
        if role == Qt.ItemDataRole.DisplayRole:
            return self.suggestions[index.row()].long_form
        return self._format_accessible_text(index.row())

    def _format_expander_text(self) -> str:
        """Return the text of the expander row, which states how many suggestions are collapsed."""
        singular = self.tr("1 more under 1%, without evidence")
        plural = self.tr("{n} more under 1%, without evidence")
        return format_plural(len(self.collapsed_indexes), singular, plural)

    def _format_accessible_text(self, row: int) -> str:
        """Return the pair, confidence, status and reasons of the suggestion in `row`, for a screen reader.

        The last visible suggestion also announces any collapsed ones.
        """
        suggestion = self.suggestions[row]
        parts = [
            f"{self.short_form}: {suggestion.long_form}",
            labels.format_confidence(suggestion.confidence),
        ]
        if suggestion.status is not DecisionStatus.UNDECIDED:
            parts.append(labels.format_status(suggestion.status))
        parts += [reason.text for reason in labels.build_reason_labels(self.short_form, suggestion)]
        if self.collapsed_indexes:
            visible_rows = set(range(len(self.suggestions))).difference(self.collapsed_indexes)
            if row == max(visible_rows):
                parts.append(self.tr("then {fold}").format(fold=self._format_expander_text()))
        return ", ".join(filter(None, parts))


class SuggestionDelegate(QStyledItemDelegate):
    """A delegate that paints each suggestion as a cached SuggestionCard, and the expander row as a link."""

    def __init__(self, model: SuggestionModel, view: QListView) -> None:
        """Create an empty card cache that is cleared before each reset of `model`."""
        super().__init__(view)
        self._model = model
        self._view = view
        self.highlighted_direction: SearchDirection | None = None
        self._card_cache: dict[tuple[int, int], SuggestionCard] = {}
        model.modelAboutToBeReset.connect(self.clear_card_cache)

    def clear_card_cache(self) -> None:
        """Discard the cached cards, so that they are laid out again when next needed."""
        self._card_cache = {}

    @override
    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        """Return the suggestion card's size, or one padded full-width line for the expander row."""
        if self._model.is_expander_row(index):
            return QSize(
                self._view.viewport().width(), self._view.fontMetrics().height() + VERTICAL_PADDING_PX
            )
        return self.get_card(index.row()).size

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        """Paint the row's card with its selection and focus state, or the expander row's link."""
        painter.save()
        if self._model.is_expander_row(index):
            rect = option.rect.adjusted(HORIZONTAL_PADDING_PX, 0, 0, 0)
            draw_elided_text(painter, rect, f"+ {index.data()}", self._view.font(), theme.get_colors().accent)
        else:
            painter.translate(option.rect.topLeft())
            is_selected = QStyle.StateFlag.State_Selected in option.state
            has_focus = QStyle.StateFlag.State_HasFocus in option.state
            self.get_card(index.row()).paint(painter, is_selected, has_focus, self.highlighted_direction)
        painter.restore()

    def get_card(self, row: int) -> SuggestionCard:
        """Return the card for `row` for the viewport's width, laying it out if not cached."""
        width = self._view.viewport().width()
        if (row, width) not in self._card_cache:
            model = self._model
            card = SuggestionCard(row + 1, model.short_form, model.suggestions[row], self._view.font(), width)
            self._card_cache[row, width] = card
        return self._card_cache[row, width]


class SuggestionListView(QListView):
    """The list of suggestion cards.

    Selecting a collapsed suggestion by any means expands them all, so a shortcut never decides a hidden pair.
    """

    direction_filter_requested = Signal(object)  # a SearchDirection, or None for all the pair's passages

    def __init__(self) -> None:
        """Create the list with its own model and delegate, hiding collapsed rows after each reset."""
        super().__init__()
        self.suggestion_model = SuggestionModel(self)
        self._delegate = SuggestionDelegate(self.suggestion_model, self)
        self.setAccessibleName(self.tr("Suggested long forms"))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(24)
        self.setItemDelegate(self._delegate)
        self.setModel(self.suggestion_model)
        self.setMouseTracking(True)
        self.suggestion_model.modelReset.connect(self._hide_collapsed_rows)

    def get_selected_suggestion(self) -> Suggestion | None:
        """Return the suggestion in the current row, or None if there is none."""
        row = self.currentIndex().row()
        return (
            self.suggestion_model.suggestions[row]
            if 0 <= row < len(self.suggestion_model.suggestions)
            else None
        )

    def select_row(self, row: int) -> None:
        """Make `row` the current row. Do nothing if it is past the last suggestion."""
        if row < len(self.suggestion_model.suggestions):
            self.setCurrentIndex(self.suggestion_model.index(row))

    def reset_collapsed_suggestions(self, detail: ReviewDetail) -> ReviewDetail:
        """Reset the collapse state, and return a copy of `detail` with its collapsible suggestions last.

        Call this before an item is first displayed, so that the numbers of the visible cards have no gaps.
        """
        self.suggestion_model.reset_collapse_state()
        return replace(detail, suggestions=sorted(detail.suggestions, key=_is_collapsible))

    def expand_suggestions(self) -> None:
        """Show all collapsed suggestions, and remove the expander row."""
        for row in self.suggestion_model.collapsed_indexes:
            self.setRowHidden(row, False)
        if self.suggestion_model.collapsed_indexes:
            self.suggestion_model.expand_suggestions()

    @Slot(object)
    def highlight_direction(self, direction: SearchDirection | None) -> None:
        """Highlight the hit count chip of `direction` on the selected card, or no chip if it is None."""
        self._delegate.highlighted_direction = direction
        self.viewport().update()

    def get_hit_count_rects(self, index: ModelIndex) -> dict[SearchDirection, QRect]:
        """Return the viewport rectangle of each hit count chip on the card at `index`, if it is a card."""
        if not index.isValid() or self.suggestion_model.is_expander_row(index):
            return {}
        card_origin = self.visualRect(index).topLeft()
        rects = self._delegate.get_card(index.row()).get_hit_count_rects()
        return {direction: rect.translated(card_origin) for direction, rect in rects.items()}

    @override
    def currentChanged(self, current: ModelIndex, previous: ModelIndex) -> None:
        """Expand the suggestions if a collapsed one, or the expander row, becomes current."""
        if self.suggestion_model.is_expander_row(current):  # a screen reader can make it current
            self.select_row(self.suggestion_model.collapsed_indexes[0])
            return
        if current.row() in self.suggestion_model.collapsed_indexes:
            self.expand_suggestions()
        super().currentChanged(current, previous)

    @override
    def moveCursor(
        self, action: QAbstractItemView.CursorAction, modifiers: Qt.KeyboardModifier
    ) -> QModelIndex:
        """Instead of moving to the expander row, expand the suggestions and move to the first of them."""
        index = super().moveCursor(action, modifiers)
        if self.suggestion_model.is_expander_row(index):
            index = self.suggestion_model.index(self.suggestion_model.collapsed_indexes[0])
            self.expand_suggestions()
        return index

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """On Left or Right, cycle the evidence filter through the selected suggestion's search directions."""
        step = _DIRECTION_STEP_BY_KEY.get(event.key())
        suggestion = self.get_selected_suggestion()
        if not (step and suggestion):
            super().keyPressEvent(event)
            return
        label_by_direction: dict[SearchDirection | None, str] = {None: self.tr("All passages")}
        label_by_direction.update(
            labels.format_hit_counts(self.suggestion_model.short_form, suggestion.hit_counts).items()
        )
        directions = list(label_by_direction)
        current_direction = self._delegate.highlighted_direction
        current_index = directions.index(current_direction) if current_direction in directions else 0
        direction = directions[(current_index + step) % len(directions)]
        self.direction_filter_requested.emit(direction)
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, label_by_direction[direction]))

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Expand on a click on the expander row. On a hit count chip, also toggle its direction filter."""
        point = event.position().toPoint()
        if self.suggestion_model.is_expander_row(self.indexAt(point)):
            self.expand_suggestions()
            return
        direction = self._find_direction_under_point(point)  # first, because selecting a card may scroll it
        super().mousePressEvent(event)
        if direction and event.button() is Qt.MouseButton.LeftButton:
            is_active = direction is self._delegate.highlighted_direction
            self.direction_filter_requested.emit(None if is_active else direction)

    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Do nothing: a second click on the expander row must not select the card that replaced it."""

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Update the cursor shape. The base class is not called, so that a drag cannot select a card."""
        point = event.position().toPoint()
        is_link = self.suggestion_model.is_expander_row(
            self.indexAt(point)
        ) or self._find_direction_under_point(point)
        self.viewport().setCursor(
            Qt.CursorShape.PointingHandCursor if is_link else Qt.CursorShape.ArrowCursor
        )

    def _find_direction_under_point(self, point: QPoint) -> SearchDirection | None:
        """Return the direction of the hit count chip under the viewport position `point`, or None."""
        rects = self.get_hit_count_rects(self.indexAt(point))
        return next((direction for direction, rect in rects.items() if rect.contains(point)), None)

    @Slot()
    def _hide_collapsed_rows(self) -> None:
        """Hide the row of every collapsed suggestion."""
        for row in self.suggestion_model.collapsed_indexes:
            self.setRowHidden(row, True)

    @override
    def selectionCommand(
        self, index: ModelIndex, event: QEvent | None = None
    ) -> QItemSelectionModel.SelectionFlag:
        """Ignore modifier keys, so that the highlighted card is always the one that a shortcut decides."""
        flag = QItemSelectionModel.SelectionFlag
        return flag.ClearAndSelect if index.isValid() else flag.NoUpdate

    @override
    def keyboardSearch(self, search: str) -> None:
        """Do nothing: letters are review shortcuts, and an unbound letter must not select another card."""

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        """Keep the selected card visible when the view shrinks, as it does for a longer hint."""
        super().resizeEvent(event)
        self.scrollTo(self.currentIndex())

    @override
    def changeEvent(self, event: QEvent) -> None:
        """Clear the card cache and schedule a new layout after a font or palette change."""
        super().changeEvent(event)
        if event.type() in (QEvent.Type.FontChange, QEvent.Type.PaletteChange):
            self._delegate.clear_card_cache()
            self.scheduleDelayedItemsLayout()
