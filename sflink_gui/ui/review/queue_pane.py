"""The left pane: the review queue. It is filtered and sorted only on request, or after a list edit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import override

from PySide6.QtCore import QItemSelection, QItemSelectionModel, Signal, Slot
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from sflink_gui.domain.records import ChangeEvent, FormKind
from sflink_gui.domain.review import QueueFilter, QueueFlags, QueueItem, QueueOrder
from sflink_gui.ui.jobs.queue_counter import QueueCounter
from sflink_gui.ui.review.filter_bar import QueueFilterBar
from sflink_gui.ui.review.queue_view import ORDER_BY_COLUMN, QueueColumn, QueueHeader, QueueModel, QueueView
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.tables import collect_selected_items
from sflink_gui.workflows import review
from sflink_gui.workflows.sheets import form_query

SCROLL_MARGIN_ROWS = 5  # rows that stay visible above and below the current row
LOOKAHEAD_ITEM_COUNT = 200
# Reloading this many items would delay an edit in the List tab, so it is deferred until the pane is visible.
MIN_ITEMS_FOR_DEFERRED_RELOAD = 5000

_SELECT = QItemSelectionModel.SelectionFlag


class QueuePane(QWidget):
    """The filter bar, header and list of queue items, with the operations that move the selection."""

    view_changed = Signal()  # another filter or order was requested
    selection_changed = Signal()  # the current item or the set of selected items changed

    def __init__(self, session: ProjectSession, refresh_action: QAction) -> None:
        """Build the filter bar, header, empty queue view and counter, and connect their signals."""
        super().__init__()
        self._session = session
        self._project = session.project
        self._is_populating = False
        self._is_refresh_deferred = False  # because several items are selected
        self._is_stale = False  # the list was edited since the last reload
        self._anchor_row = 0  # the fixed end of a selection that is extended by keyboard
        # These describe the unfiltered queue at the last reload or sync, to detect added and removed items.
        self._total_item_count = 0
        self._max_item_id = 0
        self.filter_bar = QueueFilterBar(refresh_action)
        self.model = QueueModel(partial(review.get_queue_items, self._project), self)
        self.header = QueueHeader()
        self.view = QueueView(self.model, self.header)
        self._queue_counter = QueueCounter(
            session, self, lambda: replace(self.filter_bar.queue_filter, flags=None)
        )
        header_layout = QHBoxLayout()
        header_layout.setContentsMargins(0, 0, 12, 2)
        header_layout.addWidget(self.header)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 12, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.filter_bar)
        layout.addLayout(header_layout)
        layout.addWidget(self.view, 1)

        self._queue_counter.counts_updated.connect(self.filter_bar.show_counts)
        self.filter_bar.filter_changed.connect(self._on_filter_changed)
        self.header.sectionClicked.connect(self._sort_by_column)
        self.view.selectionModel().selectionChanged.connect(self._on_selection_changed)
        session.project_changed.connect(self._on_project_changed)
        session.ranking_changed.connect(self._on_ranking_changed)

    def get_selected_item_ids(self) -> list[int]:
        """Return the ids of the selected queue items."""
        return collect_selected_items(self.view, self.model.item_ids)

    def get_current_item_id(self) -> int | None:
        """Return the id of the queue item in the current row, or None if there is no current row."""
        row = self.view.currentIndex().row()
        return self.model.item_ids[row] if row >= 0 else None

    def get_cached_items(self) -> dict[int, QueueItem]:
        """Return the cached items by id, as they were painted, which may differ from the latest ranking."""
        return {item_id: item for item_id, item in self.model.item_cache.cached_rows.items() if item}

    def focus_filter(self) -> None:
        """Give the focus to the search field, and select its text."""
        self.filter_bar.search_field.setFocus()
        self.filter_bar.search_field.selectAll()

    def apply_filter(
        self, queue_filter: QueueFilter, scope_text: str = "", initial_item_id: int | None = None
    ) -> None:
        """Reload the queue with `queue_filter`, and select `initial_item_id` if the filter includes it.

        `scope_text` describes any part of the filter that the filter bar's controls cannot display.
        """
        self.view_changed.emit()
        self.filter_bar.set_filter(queue_filter, scope_text)
        self.reload_items(initial_item_id)
        self.view.resize_to_contents()

    def reload_items(self, preferred_item_id: int | None = None) -> None:
        """Filter and sort the queue again.

        Then select `preferred_item_id` if it is listed, or else the first undecided item, or else the first
        row.
        """
        self._is_stale = False
        self._total_item_count, self._max_item_id = review.get_queue_extent(self._project)
        self._set_item_ids(review.query_queue_item_ids(self._project, self.filter_bar.queue_filter))
        if not self.model.item_ids:
            self.selection_changed.emit()
        elif not self._select_item(preferred_item_id):
            first_undecided_id = self._find_first_item_in_state(QueueFlags.TO_DO, self.model.item_ids)
            if not self._select_item(first_undecided_id):
                self._select_row(0)

    def navigate_to_item(self, item_id: int) -> None:
        """Select the item `item_id`, reloading the queue or clearing the filter if it is not listed."""
        if self._is_stale or not self._select_item(item_id):
            self.reload_items(item_id)
        if self.get_current_item_id() != item_id:
            self.filter_bar.clear_filter()
            self._select_item(item_id)

    def move_selection(self, row_offset: int) -> bool:
        """Select only the row `row_offset` rows from the current one. Return False if it does not exist."""
        row = self.view.currentIndex().row() + row_offset
        if not 0 <= row < len(self.model.item_ids):
            return False
        self._select_row(row)
        return True

    def extend_selection(self, row_offset: int) -> None:
        """Move the current row by `row_offset`, and select the range from the anchor row to it."""
        current_row = self.view.currentIndex().row()
        if 0 <= current_row + row_offset < len(self.model.item_ids):
            selection_model = self.view.selectionModel()
            end_index = self.model.index(current_row + row_offset, 0)
            if len(self.get_selected_item_ids()) <= 1:
                self._anchor_row = current_row
            selection_model.setCurrentIndex(end_index, _SELECT.NoUpdate)
            selection = QItemSelection(self.model.index(self._anchor_row, 0), end_index)
            selection_model.select(selection, _SELECT.ClearAndSelect)

    def select_next_item_in_state(self, state: QueueFlags = QueueFlags.TO_DO) -> bool:
        """Select the next item with any flag of `state`, wrapping around. Return False if there is none."""
        next_row = self.view.currentIndex().row() + 1
        item_ids = self.model.item_ids
        return self._select_item(
            self._find_first_item_in_state(state, item_ids[next_row:] + item_ids[:next_row])
        )

    def load_visible_items(self) -> None:
        """Read the visible rows into the cache now, so that painting does not have to read them."""
        first_row = max(self.view.rowAt(0), 0)
        row_count = self.view.height() // self.view.verticalHeader().defaultSectionSize() + 1
        self.model.item_cache[first_row : first_row + row_count]  # indexing fills the cache

    def scroll_to_current_item(self) -> None:
        """Scroll so that the current row is visible, with SCROLL_MARGIN_ROWS on each side where they fit."""
        current_row = self.view.currentIndex().row()
        top_row = max(current_row - SCROLL_MARGIN_ROWS, 0)
        bottom_row = min(current_row + SCROLL_MARGIN_ROWS, len(self.model.item_ids) - 1)
        for row in (top_row, bottom_row, current_row):
            self.view.scrollTo(self.model.index(row, 0))

    def _find_first_item_in_state(self, state: QueueFlags, item_ids: list[int]) -> int | None:
        """Return the first of `item_ids` whose item has any flag of `state`, or None."""
        # It is usually near the start. If not, listing all items in `state` is faster than testing each id.
        nearby_id = review.find_next_pending_item_id(self._project, item_ids[:LOOKAHEAD_ITEM_COUNT], state)
        if nearby_id or len(item_ids) <= LOOKAHEAD_ITEM_COUNT:
            return nearby_id
        state_filter = QueueFilter(flags=state, order=QueueOrder.SHEET_POSITION)
        matching_ids = set(review.query_queue_item_ids(self._project, state_filter))
        return next(filter(matching_ids.__contains__, item_ids), None)

    def _set_item_ids(self, item_ids: list[int]) -> None:
        """Replace the listed items without emitting `selection_changed`, and update the header and counts."""
        self._is_populating = True
        self._anchor_row = 0
        self.view.scrollToTop()  # otherwise Qt iterates back through every removed row
        self.model.set_item_ids(item_ids)
        self._is_populating = False
        queue_filter = self.filter_bar.queue_filter
        self.header.show_sort_order(queue_filter.order, queue_filter.is_descending)
        self.filter_bar.refresh_button.hide()
        self._queue_counter.schedule_recount()

    def _select_item(self, item_id: int | None) -> bool:
        """Select the row of `item_id` and return True, or return False if it is None or not listed."""
        if item_id is None or item_id not in self.model.item_ids:
            return False
        self._select_row(self.model.item_ids.index(item_id))
        return True

    def _select_row(self, row: int) -> None:
        """Make `row` the current and only selected row, and scroll to it."""
        self.view.selectionModel().setCurrentIndex(self.model.index(row, 0), _SELECT.ClearAndSelect)
        self.scroll_to_current_item()

    @Slot()
    def _on_selection_changed(self) -> None:
        """Apply any deferred refresh and emit `selection_changed`, unless the model is being populated."""
        if not self._is_populating:
            if self._is_refresh_deferred:
                self._refresh_unless_multiselecting()
            self.selection_changed.emit()

    @Slot(int)
    def _sort_by_column(self, column: int) -> None:
        """Sort ascending by `column`, or reverse the direction if the queue is already sorted by it."""
        order = ORDER_BY_COLUMN[QueueColumn(column)]
        queue_filter = self.filter_bar.queue_filter
        is_descending = order is queue_filter.order and not queue_filter.is_descending
        self.filter_bar.update_filter(order=order, is_descending=is_descending)

    @Slot(object)
    def _on_filter_changed(self, previous_filter: QueueFilter) -> None:
        """Reload the queue for the filter bar's new filter, and choose the item to select.

        New search text selects the short form that equals it. The current item stays selected only if the
        order is unchanged and no state is filtered.
        """
        self.view_changed.emit()
        queue_filter = self.filter_bar.queue_filter
        if (queue_filter.order, queue_filter.is_descending) != (
            previous_filter.order,
            previous_filter.is_descending,
        ):
            self.reload_items()
        elif queue_filter.text and queue_filter.text != previous_filter.text:
            self.reload_items(self._find_item_for_short_form(queue_filter.text))
        else:
            self.reload_items(self.get_current_item_id() if queue_filter.flags is None else None)

    def _find_item_for_short_form(self, text: str) -> int | None:
        """Return the id of the first queue item of the short form `text`, or else `text.upper()`, or None."""
        forms = (
            form_query.find_form(self._project, FormKind.SHORT, variant) for variant in (text, text.upper())
        )
        short_form_ids = [form.id for form in forms if form]
        items = review.get_queue_items_for_short_forms(self._project, short_form_ids[:1])
        return next((item.id for item in items), None)

    @Slot(object)
    def _on_project_changed(self, change: ChangeEvent) -> None:
        """Reload the queue after a list edit in this window. After any other change, refresh it in place."""
        if not change.changes_list:
            self._sync_item_ids()
            self.model.invalidate_items()
        elif change.label:
            self._is_stale = True
            if self.isVisible() or self._total_item_count < MIN_ITEMS_FOR_DEFERRED_RELOAD:
                self._reload_if_stale()
            if change.edited_pair and self.isVisible():
                self._select_edited_pair(*change.edited_pair)
        else:
            self._on_ranking_changed()

    def _select_edited_pair(self, short_form_id: int, meaning_uuid: str) -> None:
        """Select the pair's item, if any, inserting it if only the filter's `flags` exclude it.

        An item whose fix was undone regains its issue flag only at the next validation.
        """
        item = review.find_queue_item(self._project, short_form_id, meaning_uuid)
        if item is None:
            return
        if item.id not in self.model.item_ids:
            listed_ids = {item.id, *self.model.item_ids}
            all_states_filter = replace(self.filter_bar.queue_filter, flags=None)
            ordered_ids = review.query_queue_item_ids(self._project, all_states_filter)
            self._set_item_ids([item_id for item_id in ordered_ids if item_id in listed_ids])
        self.navigate_to_item(item.id)

    @override
    def showEvent(self, event: QShowEvent) -> None:
        """Reload the queue if the list has been edited since the last reload."""
        self._reload_if_stale()

    def _reload_if_stale(self) -> None:
        """Reload the queue if the list was edited. Select the current item, or the next if it was removed."""
        if not self._is_stale:
            return
        current_row = max(self.view.currentIndex().row(), 0)
        following_ids = self.model.item_ids[current_row : current_row + LOOKAHEAD_ITEM_COUNT]
        following_filter = replace(self.filter_bar.queue_filter, item_ids=following_ids)
        remaining_ids = set(review.query_queue_item_ids(self._project, following_filter))
        self.reload_items(next((item_id for item_id in following_ids if item_id in remaining_ids), None))
        self.view.resize_to_contents()

    def _sync_item_ids(self) -> None:
        """Insert the items added to the stored queue and drop those removed, without reordering the rest.

        The current item stays listed even if it was removed, and the scroll position is preserved.
        """
        previous_count = self._total_item_count
        previous_max_id = self._max_item_id
        self._total_item_count, self._max_item_id = review.get_queue_extent(self._project)
        if (previous_count, previous_max_id) == (self._total_item_count, self._max_item_id):
            return
        item_ids = self.model.item_ids
        current_id = self.get_current_item_id()
        added_items = review.get_queue_items(self._project, range(previous_max_id + 1, self._max_item_id + 1))
        if previous_count + len(added_items) != self._total_item_count:  # some items were removed
            stored_ids = review.query_queue_item_ids(
                self._project, QueueFilter(order=QueueOrder.SHEET_POSITION)
            )
            retained_ids = {current_id, *stored_ids}
            item_ids = [item_id for item_id in item_ids if item_id in retained_ids]
        item_ids = self._merge_added_items(item_ids, added_items)
        if item_ids != self.model.item_ids:
            self._is_populating = True
            scroll_position = self.view.verticalScrollBar().value()
            self.model.set_item_ids(item_ids)
            self._select_item(current_id)
            self.view.verticalScrollBar().setValue(scroll_position)
            self._is_populating = False

    def _merge_added_items(self, item_ids: list[int], added_items: Mapping[int, QueueItem]) -> list[int]:
        """Return `item_ids` with the ids of those `added_items` that pass the current filter inserted.

        Each goes after the listed items of its short form. If there are none it goes at the end, or is
        omitted if the filter has explicit `item_ids`.
        """
        queue_filter = self.filter_bar.queue_filter
        existing_ids = set(item_ids)
        short_form_ids = {item.short_form_id for item in added_items.values()}
        siblings = review.get_queue_items_for_short_forms(self._project, short_form_ids)
        anchor_id_by_short_form = {
            item.short_form_id: item.id for item in siblings if item.id in existing_ids
        }
        added_filter = replace(queue_filter, item_ids=list(added_items.keys() - existing_ids))
        ids_after_anchor: dict[int | None, list[int]] = {}  # the key None holds the ids to append
        for added_id in review.query_queue_item_ids(self._project, added_filter):
            anchor_id = anchor_id_by_short_form.get(added_items[added_id].short_form_id)
            if anchor_id or queue_filter.item_ids is None:
                ids_after_anchor.setdefault(anchor_id, []).append(added_id)
        merged_ids = [
            merged_id for item_id in item_ids for merged_id in (item_id, *ids_after_anchor.get(item_id, ()))
        ]
        return merged_ids + ids_after_anchor.get(None, [])

    @Slot()
    def _on_ranking_changed(self) -> None:
        """Refresh the items in place and offer Refresh if it could reorder them, or reload an empty queue."""
        self.model.is_linking = self._session.is_linking
        if not self.model.item_ids:
            self.reload_items()
        else:
            self.filter_bar.update_refresh_button()
            self._refresh_unless_multiselecting()

    def _refresh_unless_multiselecting(self) -> None:
        """Sync the listed ids and invalidate the cached items, or defer both while several are selected.

        A shortcut decides the pairs that the selected rows display, so those must not change.
        """
        self._is_refresh_deferred = len(self.get_selected_item_ids()) > 1
        if not self._is_refresh_deferred:
            self._sync_item_ids()
            self.model.invalidate_items()
