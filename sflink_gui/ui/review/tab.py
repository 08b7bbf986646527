"""The Review tab, which assembles the queue, detail and evidence panes and keeps them on the same pair."""

__lazy_modules__ = ["sflink_gui.ui.history_tab"]

from functools import partial
from typing import override

from PySide6.QtCore import QByteArray, Qt, QTimer, Slot
from PySide6.QtGui import QFocusEvent, QHideEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QSplitter, QVBoxLayout, QWidget

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.domain.review import QueueFilter, QueueFlags, QueueOrder
from sflink_gui.ui import preferences
from sflink_gui.ui.history_tab import HistoryDialog
from sflink_gui.ui.jobs.queue_counter import QueueStateCounts
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.review.decision_controller import DecisionController
from sflink_gui.ui.review.detail_pane import ReviewDetailPane
from sflink_gui.ui.review.evidence_page import EvidenceViewData
from sflink_gui.ui.review.evidence_pane import EvidencePane
from sflink_gui.ui.review.long_form_dialog import LongFormDialog
from sflink_gui.ui.review.queue_pane import QueuePane
from sflink_gui.ui.review.view_state import ReviewViewState, load_view_state, save_view_state
from sflink_gui.ui.shell.actions import ActionButton, ActionHandlers, ActionId, ActionRegistry
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.messages import NoticeBar, confirm_action, show_unexpected_error
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows import review
from sflink_gui.workflows.evidence import get_pair_evidence
from sflink_gui.workflows.sheets import form_query

DEFAULT_PANE_WIDTHS_PX = (370, 430, 480)
MIN_PANE_WIDTH_PX = 220
SAVE_VIEW_STATE_DELAY_MS = 2000
NUMBERED_SUGGESTION_COUNT = 9  # the keys 1 to 9 select a suggestion
SPLITTER_PREFERENCE_KEY = "review/panes"
OTHER_TAB_BLOCK_REASON = "other tab"
NO_PAIR_BLOCK_REASON = "no pair"

_ACTIONS_REQUIRING_ITEM = (ActionId.MARK_UNSURE, ActionId.MARK_NO_MATCH, ActionId.CLEAR_DECISION)
_ACTIONS_REQUIRING_SUGGESTION = (ActionId.ACCEPT, ActionId.ACCEPT_AND_STAY, ActionId.REJECT)
_ACTIONS_REQUIRING_SINGLE_ITEM = (
    ActionId.ENTER_LONG_FORM,
    ActionId.SEARCH_PAIR,
    ActionId.EDIT_NOTE,
    ActionId.SHOW_PAIR_HISTORY,
)


class ReviewTab(QWidget):
    """The tab in which the curator decides queue items, and the handler of the review actions."""

    def __init__(
        self, session: ProjectSession, action_registry: ActionRegistry, notice_bar: NoticeBar
    ) -> None:
        """Build the queue, detail and evidence panes, bind actions and restore the view state."""
        super().__init__()
        self._session = session
        self._project = session.project
        self._action_registry = action_registry
        self.queue_pane = QueuePane(session, action_registry[ActionId.REFRESH_RANKING])
        self.detail_pane = ReviewDetailPane(session, action_registry)
        self.evidence_pane = EvidencePane(session.project)
        self.evidence_pane.selection_actions = [action_registry[ActionId.ENTER_LONG_FORM]]
        self.use_selection_button = ActionButton(
            action_registry[ActionId.ENTER_LONG_FORM],
            self.tr("Use the selected words as the long form…"),
            "link",
            should_show_shortcut=True,
        )
        self._decision_controller = DecisionController(
            session, action_registry, notice_bar, self.queue_pane, self.detail_pane
        )
        self._selection_count_task = TaskWidget(session.job_manager, self)
        self._build_layout()
        self._bind_actions()
        self._save_state_timer = QTimer(self, singleShot=True, interval=SAVE_VIEW_STATE_DELAY_MS)
        self._save_state_timer.timeout.connect(self._save_view_state)
        self.queue_pane.selection_changed.connect(self._on_queue_selection_changed)
        self.detail_pane.selection_updated.connect(self._on_pair_selected)
        self.detail_pane.suggestion_list.direction_filter_requested.connect(
            self.evidence_pane.set_direction_filter
        )
        self.evidence_pane.direction_filter_applied.connect(
            self.detail_pane.suggestion_list.highlight_direction
        )
        self.evidence_pane.selectionChanged.connect(self._update_use_selection_button)
        for submit_signal in (
            self.queue_pane.filter_bar.search_submitted,
            self.detail_pane.note_field.returnPressed,
        ):
            submit_signal.connect(self.detail_pane.focus_content)
        session.project_changed.connect(self._refresh_selection_summary)
        self._restore_view_state(load_view_state(self._project))

    def navigate_to_pair(self, short_form_id: int, meaning_uuid: str) -> None:
        """Select the queue item of this short form and meaning, and its suggestion, if the item exists."""
        if item := review.find_queue_item(self._project, short_form_id, meaning_uuid):
            self.queue_pane.navigate_to_item(item.id)
            if self.detail_pane.get_displayed_item_id() == item.id:
                self.detail_pane.show_item(item.id)
                self.detail_pane.select_suggestion(meaning_uuid)

    def prepare_to_close(self) -> bool:
        """Save the view state, pane sizes and unsaved notes, and return whether the project may close.

        Return False if a note cannot be saved and the user declines to discard it.
        """
        self._save_view_state()
        preferences.set_preference(SPLITTER_PREFERENCE_KEY, self._splitter.saveState())
        try:
            self.detail_pane.note_field.save_all_notes()
        except UserError as error:
            question = self.tr("A note could not be saved. {reason}").format(reason=error)
            return confirm_action(self.window(), question, self.tr("Close and lose the note"))
        return True

    @override
    def focusInEvent(self, event: QFocusEvent) -> None:
        """Forward the focus to the detail pane's suggestion list or empty state."""
        self.detail_pane.focus_content()

    @override
    def showEvent(self, event: QShowEvent) -> None:
        """Unblock this tab's actions, and scroll to the current item."""
        self._action_registry.set_blocked_actions(OTHER_TAB_BLOCK_REASON, ())
        QTimer.singleShot(0, self, self.queue_pane.scroll_to_current_item)  # after the panes are laid out

    @override
    def hideEvent(self, event: QHideEvent) -> None:
        """Block this tab's actions, unless the window system hid it, as when the window is minimized."""
        if not event.spontaneous():
            self._action_registry.set_blocked_actions(OTHER_TAB_BLOCK_REASON, self._tab_action_ids)

    def _build_layout(self) -> None:
        """Put the three panes in a splitter, with their saved widths or else the default widths."""
        evidence_container = QWidget()
        evidence_layout = QVBoxLayout(evidence_container)
        evidence_layout.setContentsMargins(2, 2, 0, 2)
        evidence_layout.addWidget(self.evidence_pane, 1)
        evidence_layout.addWidget(self.use_selection_button, alignment=Qt.AlignmentFlag.AlignHCenter)
        self.use_selection_button.hide()
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        for index, pane in enumerate((self.queue_pane, self.detail_pane, evidence_container)):
            pane.setMinimumWidth(MIN_PANE_WIDTH_PX)
            self._splitter.addWidget(pane)
            self._splitter.setStretchFactor(index, 1)
        if not self._splitter.restoreState(preferences.get_preference(SPLITTER_PREFERENCE_KEY, QByteArray())):
            self._splitter.setSizes(DEFAULT_PANE_WIDTHS_PX)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._splitter)

    def _bind_actions(self) -> None:
        """Bind the handlers of the review actions, and create the shortcuts for the digit keys and Escape."""
        queue_pane = self.queue_pane
        tab_handlers: ActionHandlers = {
            **self._decision_controller.build_action_handlers(),
            ActionId.ENTER_LONG_FORM: self._open_long_form_dialog,
            ActionId.EDIT_NOTE: self._focus_note,
            ActionId.SHOW_PAIR_HISTORY: self._show_history,
            ActionId.NEXT_ITEM: partial(queue_pane.move_selection, 1),
            ActionId.PREVIOUS_ITEM: partial(queue_pane.move_selection, -1),
            ActionId.NEXT_UNDECIDED_ITEM: queue_pane.select_next_item_in_state,
            ActionId.EXTEND_SELECTION_DOWN: partial(queue_pane.extend_selection, 1),
            ActionId.EXTEND_SELECTION_UP: partial(queue_pane.extend_selection, -1),
            ActionId.SHOW_SORT_MENU: queue_pane.filter_bar.sort_button.showMenu,
            ActionId.SORT_BY_CONFIDENCE: partial(
                queue_pane.filter_bar.update_filter, order=QueueOrder.CONFIDENCE, is_descending=False
            ),
            ActionId.REFRESH_RANKING: self._show_latest_ranking,
            ActionId.TOGGLE_EVIDENCE_SECTIONS: self.evidence_pane.toggle_all_sections,
        }
        self._tab_action_ids = list(tab_handlers)
        self._action_registry.bind_handlers(tab_handlers)
        # These stay enabled while another tab is current.
        self._action_registry.bind_handlers(
            {
                ActionId.BULK_ACCEPT: self._decision_controller.start_bulk_accept,
                ActionId.BULK_NO_MATCH: self._decision_controller.start_bulk_no_match,
                ActionId.SPOT_CHECK: self._decision_controller.bulk_controller.start_spot_check,
            }
        )
        for row in range(NUMBERED_SUGGESTION_COUNT):
            QShortcut(QKeySequence(str(row + 1)), self, partial(self._select_suggestion_row, row))
        QShortcut(QKeySequence(Qt.Key.Key_Escape), self, self._on_escape_pressed)

    def _restore_view_state(self, view_state: ReviewViewState) -> None:
        """Apply the saved filter and current item, clearing a filter that now matches nothing."""
        self.queue_pane.apply_filter(view_state.queue_filter, initial_item_id=view_state.queue_item_id)
        detail = self.detail_pane.detail
        if not self.queue_pane.model.item_ids:
            self.queue_pane.filter_bar.clear_filter()
        elif view_state.was_undecided and detail and QueueFlags.TO_DO not in detail.queue_item.flags:
            # The item was decided after the state was saved, perhaps just before a crash.
            self.queue_pane.select_next_item_in_state()

    @Slot()
    def _save_view_state(self) -> None:
        """Save the queue's filter and current item in the user's preferences."""
        detail = self.detail_pane.detail
        is_undecided = detail is not None and QueueFlags.TO_DO in detail.queue_item.flags
        save_view_state(
            self._project,
            ReviewViewState(
                self.queue_pane.filter_bar.persistent_filter,
                self.queue_pane.get_current_item_id(),
                is_undecided,
            ),
        )

    @Slot()
    def _on_queue_selection_changed(self) -> None:
        """Display the selected item, a summary of several, or a placeholder; schedule a view state save."""
        self._selection_count_task.discard_job()
        item_ids = self.queue_pane.get_selected_item_ids()
        if len(item_ids) > 1:
            self._show_selection_summary(item_ids)
        elif not item_ids:
            self.detail_pane.show_placeholder("", *self._format_empty_message())
        elif item_ids[0] != self.detail_pane.get_displayed_item_id():
            self.detail_pane.show_item(item_ids[0])
        if not self._save_state_timer.isActive():
            self._save_state_timer.start()

    @Slot()
    def _refresh_selection_summary(self) -> None:
        """Recount the selected undecided items, if the summary of a multiple selection is displayed."""
        if self.detail_pane.detail is None:
            item_ids = self.queue_pane.get_selected_item_ids()
            if len(item_ids) > 1:
                self._show_selection_summary(item_ids)

    def _show_selection_summary(self, item_ids: list[int]) -> None:
        """Display the number of `item_ids` in the detail pane, and count the undecided ones in a job."""
        title = self.tr("{n:,} selected").format(n=len(item_ids))
        hint = self.tr(
            "A decision now applies to the pair that each of these lines shows, and is recorded as made "
            "in bulk. Lines already decided are left alone, unless you clear them."
        )

        def show_counts(counts: QueueStateCounts) -> None:
            """Display how many of the selected items are undecided."""
            singular = self.tr("1 of them is undecided")
            plural = self.tr("{n} of them are undecided")
            heading = format_plural(counts[QueueFlags.TO_DO], singular, plural)
            self.detail_pane.show_placeholder(title, heading, hint)

        self.detail_pane.show_placeholder(title, "…", hint)
        selection_filter = QueueFilter(item_ids=item_ids)
        self._selection_count_task.start_job(
            lambda _: review.count_queue_items_by_flag(self._project, selection_filter),
            show_counts,
            on_failure=show_unexpected_error,
        )

    def _format_empty_message(self) -> tuple[str, str]:
        """Return the heading and hint that explain why no item is displayed: no selection, match or list."""
        if self.queue_pane.model.item_ids:
            return self.tr("Nothing is selected"), self.tr("Choose a line on the left.")
        if form_query.count_forms(self._project, FormKind.SHORT):
            return self.tr("No line fits this filter"), self.tr("Press Esc to show them all.")
        hint = self.tr("Choose “Import list”, or drop a spreadsheet here.")
        return self.tr("There are no short forms yet"), hint

    @Slot()
    def _on_pair_selected(self) -> None:
        """Display the selected pair's evidence, and block the actions that do not apply to the selection."""
        blocked_ids: tuple[ActionId, ...]
        if self.detail_pane.detail is None:
            self.evidence_pane.show_evidence(None)
            blocked_ids = _ACTIONS_REQUIRING_SINGLE_ITEM
            if len(self.queue_pane.get_selected_item_ids()) <= 1:
                blocked_ids += _ACTIONS_REQUIRING_ITEM + _ACTIONS_REQUIRING_SUGGESTION
        else:
            suggestion = self.detail_pane.suggestion_list.get_selected_suggestion()
            pair = self.detail_pane.get_selected_pair()
            view_data = EvidenceViewData(
                pair.short_form,
                pair.long_form,
                get_pair_evidence(self._project, *pair),
                explanation=suggestion.alignment.reason if suggestion else "",
                reference_support=suggestion.reference_support if suggestion else None,
                provider_precisions=suggestion.provider_precisions if suggestion else None,
            )
            self.evidence_pane.show_evidence(view_data)
            blocked_ids = () if suggestion else (*_ACTIONS_REQUIRING_SUGGESTION, ActionId.SEARCH_PAIR)
        self._action_registry.set_blocked_actions(NO_PAIR_BLOCK_REASON, blocked_ids)

    @Slot()
    def _update_use_selection_button(self) -> None:
        """Show the button that uses the selected evidence text as a long form, only if there is any."""
        self.use_selection_button.setVisible(bool(self.evidence_pane.get_selected_words()))

    def _focus_note(self) -> None:
        """Give the focus to the note field, with the cursor at the end of its text."""
        self.detail_pane.note_field.setFocus()
        self.detail_pane.note_field.end(False)

    def _on_escape_pressed(self) -> None:
        """Clear the focused search field, or else a multiple selection, or else the filter; focus the list.

        The filter is cleared only if it matches nothing, or if it has text and the suggestions have the
        focus.
        """
        filter_bar = self.queue_pane.filter_bar
        if filter_bar.search_field.hasFocus() and self.queue_pane.model.item_ids:
            filter_bar.search_field.clear()
        elif len(self.queue_pane.get_selected_item_ids()) > 1:
            self.queue_pane.move_selection(0)
        elif not self.queue_pane.model.item_ids or (
            self.detail_pane.has_content_focus() and filter_bar.queue_filter.text
        ):
            filter_bar.clear_filter()
        self.detail_pane.focus_content()

    def _select_suggestion_row(self, row: int) -> None:
        """Select the suggestion in the zero-based `row`, and give the focus to the suggestion list."""
        self.detail_pane.suggestion_list.select_row(row)
        self.detail_pane.focus_content()

    def _show_latest_ranking(self) -> None:
        """Reload the queue and the displayed item in the latest ranking, keeping the current item."""
        self.queue_pane.reload_items(self.queue_pane.get_current_item_id())
        if item_id := self.detail_pane.get_displayed_item_id():
            self.detail_pane.show_item(item_id)

    def _open_long_form_dialog(self) -> None:
        """Open the dialog for entering another long form for the displayed short form.

        It starts with the text selected in the evidence, or else with the selected suggestion if that is new.
        """
        detail = self.detail_pane.detail
        if detail is None:
            return
        can_search = self._action_registry[ActionId.FIND_LINKS].isEnabled()
        suggestion = self.detail_pane.suggestion_list.get_selected_suggestion()
        initial_text = self.evidence_pane.get_selected_words()
        if not initial_text and suggestion and suggestion.is_new:
            initial_text = suggestion.long_form  # a name found in the evidence often needs a small correction
        dialog = LongFormDialog(self._project, detail.queue_item.short_form, initial_text, can_search, self)
        dialog.accept_requested.connect(
            partial(self._decision_controller.decide_selection, DecisionStatus.ACCEPTED, False)
        )
        dialog.search_requested.connect(self._decision_controller.search_pair)
        dialog.open()

    def _show_history(self) -> None:
        """Save the current note, and open the decision history of the displayed short form."""
        if detail := self.detail_pane.detail:
            self.detail_pane.note_field.save_note()
            HistoryDialog(self._session, detail.queue_item, self).open()
