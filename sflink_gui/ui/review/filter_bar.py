"""The controls that filter and sort the review queue."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QCoreApplication, Qt, QTimer, Signal, Slot
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QButtonGroup, QFrame, QHBoxLayout, QLineEdit, QMenu, QVBoxLayout, QWidget

from sflink_gui.domain.review import ISSUE_FLAGS, QueueFilter, QueueFlags, QueueOrder
from sflink_gui.ui.jobs.queue_counter import QueueStateCounts
from sflink_gui.ui.review.labels import get_state_labels
from sflink_gui.ui.shell.actions import ActionButton
from sflink_gui.ui.widgets.controls import ElidedLabel, create_button
from sflink_gui.ui.widgets.layouts import FlowContainer
from sflink_gui.ui.widgets.text_formatting import format_tooltip

_ALWAYS_VISIBLE_STATES = (None, QueueFlags.TO_DO, QueueFlags.ACCEPTED, QueueFlags.UNSURE, QueueFlags.NO_MATCH)
_RANKING_DEPENDENT_ORDERS = (
    QueueOrder.LONG_FORM,
    QueueOrder.STATE,
    QueueOrder.CONFIDENCE,
    QueueOrder.SEARCH_COUNT,
)


class StateFilterChips(FlowContainer):
    """A row of exclusive filter buttons, one for each state and one for all, each with its count.

    The chip of an uncommon state is visible only while its count is not zero or it is selected.
    """

    def __init__(self, on_selected: Callable[[QueueFlags | None], object]) -> None:
        """Build exclusive chips that call `on_selected` with their flags, or with None for All."""
        labels: dict[QueueFlags | None, str] = {
            None: QCoreApplication.translate("StateChips", "All"),
            ISSUE_FLAGS: QCoreApplication.translate("StateChips", "Needs attention"),
        }
        labels.update(get_state_labels().items())
        chips = {
            state: create_button(label, partial(on_selected, state), "chip")
            for state, label in labels.items()
        }
        super().__init__(*chips.values(), spacing_px=4)
        self._labels = labels
        self.chips = chips
        group = QButtonGroup(self)
        for state, chip in chips.items():
            chip.setCheckable(True)
            chip.setVisible(state in _ALWAYS_VISIBLE_STATES)
            chip.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            group.addButton(chip)

    def select_state(self, state: QueueFlags | None) -> None:
        """Check and show the chip of `state`, or "All" if it has none, without calling `on_selected`."""
        chip = self.chips.get(state, self.chips[None])
        chip.setChecked(True)
        chip.show()

    def show_counts(self, counts: QueueStateCounts) -> None:
        """Display each state's count on its chip, and hide unchecked uncommon states with a count of 0."""
        for state, chip in self.chips.items():
            chip.setText(f"{self._labels[state]} {counts[state]:,}")
            chip.setVisible(state in _ALWAYS_VISIBLE_STATES or bool(counts[state]) or chip.isChecked())
        self.arrange_widgets()


class QueueFilterBar(QWidget):
    """The search field, state chips, sort menu and scope banner that edit the queue's QueueFilter."""

    filter_changed = Signal(object)  # the previous QueueFilter
    search_submitted = Signal()  # Enter was pressed in the search field

    def __init__(self, refresh_action: QAction) -> None:
        """Build the controls for a default filter, with a button that triggers `refresh_action`."""
        super().__init__()
        self.queue_filter = QueueFilter()
        self._last_sortable_filter = self.queue_filter  # the latest filter whose order was not EXPLICIT
        self.search_field = QLineEdit(
            placeholderText=self.tr("Filter short and long forms"), clearButtonEnabled=True
        )
        self.search_field.setAccessibleName(self.search_field.placeholderText())
        # Coalesces the key presses that are queued while a long list is being filtered.
        self._search_timer = QTimer(self, singleShot=True, interval=0)
        self._search_timer.timeout.connect(self._apply_search_text)
        self.search_field.textChanged.connect(lambda: self._search_timer.start())
        self.search_field.returnPressed.connect(self._submit_search)
        self.refresh_button = ActionButton(refresh_action, self.tr("Refresh"), "link")
        self.refresh_button.setAccessibleDescription(self.tr("Filter and sort by the latest ranking"))
        self.sort_button = create_button(self.tr("Sort"), role="link")
        self.sort_actions: dict[tuple[QueueOrder, bool], QAction] = {}  # by (order, is_descending)
        self.sort_button.setMenu(self._build_sort_menu())

        self._state_chips = StateFilterChips(lambda state: self.update_filter(flags=state))
        self.chips = self._state_chips.chips

        self.scope_label = ElidedLabel()
        self.show_all_button = create_button(self.tr("Show all"), self.clear_filter, "link")
        for button in (self.sort_button, self.show_all_button):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._scope_banner = QFrame()
        self._scope_banner.setProperty("role", "banner")
        scope_layout = QHBoxLayout(self._scope_banner)
        scope_layout.setContentsMargins(0, 0, 0, 0)
        scope_layout.addWidget(self.scope_label, 1)
        scope_layout.addWidget(self.show_all_button)
        search_layout = QHBoxLayout()
        search_layout.addWidget(self.search_field, 1)
        search_layout.addWidget(self.refresh_button)
        search_layout.addWidget(self.sort_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 12, 4)
        layout.addLayout(search_layout)
        layout.addWidget(self._state_chips)
        layout.addWidget(self._scope_banner)

    def set_filter(self, queue_filter: QueueFilter, scope_text: str = "") -> None:
        """Store `queue_filter` and display it in the controls, without emitting `filter_changed`.

        `scope_text` describes any part of the filter that the controls cannot display, such as `item_ids`.
        """
        self.queue_filter = queue_filter
        if queue_filter.order is not QueueOrder.EXPLICIT:
            self._last_sortable_filter = queue_filter
        if self.search_field.text() != queue_filter.text:
            self.search_field.setText(queue_filter.text)
        self._state_chips.select_state(queue_filter.flags)
        for sort_key, action in self.sort_actions.items():
            action.setChecked(sort_key == (queue_filter.order, queue_filter.is_descending))
        is_scoped = (
            queue_filter.item_ids is not None
            or queue_filter.confidence_band is not None
            or queue_filter.flags not in self.chips
        )
        self.scope_label.setText(scope_text)
        self.scope_label.setToolTip(format_tooltip(scope_text))
        self._scope_banner.setVisible(is_scoped)

    def update_filter(self, **fields: Any) -> None:
        """Replace the given `fields` of the current QueueFilter, and emit `filter_changed`."""
        previous_filter = self.queue_filter
        self.set_filter(replace(previous_filter, **fields), self.scope_label.text())
        self.filter_changed.emit(previous_filter)

    def update_refresh_button(self) -> None:
        """Show the Refresh button only if a new ranking can affect the current filter's items or order."""
        self.refresh_button.setVisible(
            self.queue_filter.order in _RANKING_DEPENDENT_ORDERS
            or self.queue_filter.confidence_band is not None
            or self.queue_filter.flags not in _ALWAYS_VISIBLE_STATES
        )

    @property
    def persistent_filter(self) -> QueueFilter:
        """The current filter, with a temporary EXPLICIT order (as in a spot check) replaced by the user's."""
        return replace(
            self.queue_filter,
            order=self._last_sortable_filter.order,
            is_descending=self._last_sortable_filter.is_descending,
        )

    def clear_filter(self) -> None:
        """Remove every filter condition, restore the user's last sort order, and emit `filter_changed`."""
        sortable_filter = self._last_sortable_filter
        self.update_filter(
            text="",
            flags=None,
            confidence_band=None,
            item_ids=None,
            order=sortable_filter.order,
            is_descending=sortable_filter.is_descending,
        )

    @Slot(object)
    def show_counts(self, counts: QueueStateCounts) -> None:
        """Display `counts` on the state chips."""
        self._state_chips.show_counts(counts)

    def _build_sort_menu(self) -> QMenu:
        """Return the menu of sort orders, and add its actions to `sort_actions`."""
        menu = QMenu(self)
        group = QActionGroup(menu, exclusionPolicy=QActionGroup.ExclusionPolicy.ExclusiveOptional)
        for order, is_descending, title in (
            (QueueOrder.SHORT_FORM, False, self.tr("By &short form")),
            (QueueOrder.LONG_FORM, False, self.tr("By &long form")),
            (QueueOrder.STATE, False, self.tr("By s&tate")),
            (QueueOrder.CONFIDENCE, False, self.tr("Least s&ure first")),
            (QueueOrder.CONFIDENCE, True, self.tr("Su&rest first")),
            (QueueOrder.SEARCH_COUNT, True, self.tr("Most searched for by &patrons first")),
            (QueueOrder.USAGE_COUNT, True, self.tr("Most used in the &documents first")),
            (QueueOrder.SHEET_POSITION, False, self.tr("As in the spreads&heet")),
        ):
            action = menu.addAction(
                title, partial(self.update_filter, order=order, is_descending=is_descending)
            )
            action.setCheckable(True)
            self.sort_actions[order, is_descending] = group.addAction(action)
        return menu

    @Slot()
    def _apply_search_text(self) -> None:
        """Copy the search field's text to the filter, if it differs."""
        if self.search_field.text() != self.queue_filter.text:
            self.update_filter(text=self.search_field.text())

    @Slot()
    def _submit_search(self) -> None:
        """Apply the search text immediately, and emit `search_submitted`."""
        self._apply_search_text()
        self.search_submitted.emit()
