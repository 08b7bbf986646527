"""The handlers of the review actions. A decision is displayed only after it has been written to disk."""

from functools import partial

from PySide6.QtCore import QObject, Slot

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.review import ISSUE_FLAGS, QueueFilter, QueueFlags, QueueItem, QueueOrder, ReviewDetail
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.review.bulk_controller import BulkDecisionController
from sflink_gui.ui.review.detail_pane import ReviewDetailPane
from sflink_gui.ui.review.queue_pane import QueuePane
from sflink_gui.ui.shell.actions import ActionHandlers, ActionId, ActionRegistry
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.messages import NoticeAction, NoticeBar, report_user_errors, show_error
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows import decisions, ranking, review

NOTICE_TOPIC = "finished"


class DecisionController(QObject):
    """The controller that records decisions on the selected queue items, and then advances the queue."""

    def __init__(
        self,
        session: ProjectSession,
        action_registry: ActionRegistry,
        notice_bar: NoticeBar,
        queue_pane: QueuePane,
        detail_pane: ReviewDetailPane,
    ) -> None:
        """Create the bulk controller and connect to project, queue view and issue signals."""
        super().__init__(detail_pane)
        self._session = session
        self._project = session.project
        self._action_registry = action_registry
        self._notice_bar = notice_bar
        self._queue_pane = queue_pane
        self._detail_pane = detail_pane
        self.bulk_controller = BulkDecisionController(session, notice_bar, detail_pane)
        session.project_changed.connect(self._hide_notice)
        queue_pane.view_changed.connect(self._hide_notice)
        detail_pane.issue_bar.issue_resolved.connect(self._on_issue_resolved)

    def build_action_handlers(self) -> ActionHandlers:
        """Return the handlers of the actions that decide, clear or search for the selected pair."""
        return {
            ActionId.ACCEPT: partial(self.decide_selection, DecisionStatus.ACCEPTED),
            ActionId.ACCEPT_AND_STAY: partial(
                self.decide_selection, DecisionStatus.ACCEPTED, should_stay=True
            ),
            ActionId.REJECT: partial(self.decide_selection, DecisionStatus.REJECTED),
            ActionId.MARK_UNSURE: partial(self.decide_selection, DecisionStatus.UNSURE),
            ActionId.MARK_NO_MATCH: partial(self.decide_selection, DecisionStatus.NO_MATCH),
            ActionId.CLEAR_DECISION: partial(
                self.decide_selection, DecisionStatus.UNDECIDED, should_stay=True
            ),
            ActionId.SEARCH_PAIR: self._search_selected_pair,
        }

    def decide_selection(
        self, status: DecisionStatus, should_stay: bool = False, long_form: str = "", meaning_uuid: str = ""
    ) -> None:
        """Record `status` for the selected suggestion, and advance the queue unless `should_stay`.

        If `long_form` is given, it and `meaning_uuid` are decided instead of the suggestion. If several queue
        items are selected, all are decided in bulk.
        """
        detail = self._detail_pane.detail
        if detail is not None:
            self._decide_displayed_item(detail, status, should_stay, long_form, meaning_uuid)
            return
        item_ids = self._queue_pane.get_selected_item_ids()
        displayed_items = self._queue_pane.get_cached_items()
        has_changed = self.bulk_controller.decide_selected_items(item_ids, displayed_items, status)
        if has_changed and not should_stay:
            self._advance_queue(was_undecided=True)

    def _decide_displayed_item(
        self,
        detail: ReviewDetail,
        status: DecisionStatus,
        should_stay: bool,
        long_form: str,
        meaning_uuid: str,
    ) -> None:
        """Save one decision on the item in `detail`, with any unsaved note, and then update the panes.

        The parameters are those of `decide_selection`. If saving fails, the error is displayed and nothing
        moves.
        """
        detail_pane = self._detail_pane
        item = detail.queue_item
        # If the short form has several queue items, NO_MATCH rejects only this item's pair.
        if decisions.resolve_status_for_queue_item(item, status) is not status:
            detail_pane.select_suggestion(item.meaning_key)
            status = DecisionStatus.REJECTED
        applies_to_short_form = status is DecisionStatus.NO_MATCH or (
            status is DecisionStatus.UNDECIDED
            and detail.short_form_decision
            and detail.short_form_decision.status is not DecisionStatus.UNDECIDED
        )
        note = detail_pane.note_field.get_unsaved_text()
        if status is DecisionStatus.NO_MATCH:
            note = detail_pane.note_field.text() or note  # the visible note is saved with the decision
        if not (long_form or applies_to_short_form):
            _, long_form, meaning_uuid = detail_pane.get_selected_pair()
        save_decision = partial(
            decisions.record_decision,
            self._project,
            item.short_form,
            long_form,
            status,
            note and note.strip(),
            meaning_uuid,
        )
        try:
            # In a job, so that the window repaints while a run or another program holds the write lock.
            change = run_modal_job(
                detail_pane.window(), self.tr("Saving the decision"), lambda _: save_decision()
            )
        except UserError as error:
            self._session.status_message.emit(self.tr("That decision was not saved."))
            show_error(detail_pane.window(), error)
            return
        detail_pane.note_field.mark_saved()
        with review.open_read_snapshot(self._project):  # otherwise each read could wait for a run's commit
            self._session.publish_change(change)
            if not should_stay and not self._select_remaining_suggestion(item):
                self._advance_queue(was_undecided=QueueFlags.TO_DO in item.flags)
            detail_pane.refresh_if_stale()
            self._queue_pane.load_visible_items()
        detail_pane.focus_content()

    def _select_remaining_suggestion(self, previous_item: QueueItem) -> bool:
        """If the item is still undecided, select its next suggestion to decide and return True.

        `previous_item` is the item as it was before the decision.
        """
        item = review.get_queue_items(self._project, [previous_item.id]).get(previous_item.id)
        if item is None or QueueFlags.TO_DO not in item.flags:
            return False
        self._detail_pane.refresh_if_stale()
        has_fixed_pair = QueueFlags.IN_LIST in item.flags or item.sibling_count
        if has_fixed_pair and item.meaning_key == previous_item.meaning_key:
            self._detail_pane.select_suggestion(item.meaning_key)
            self._session.status_message.emit(self.tr("Saved. This line's own pair is still to decide."))
        else:
            self._detail_pane.select_next_undecided_suggestion()
        return True

    def start_bulk_accept(self) -> None:
        """Save the current note, and open the bulk accept dialog."""
        self._detail_pane.note_field.save_note()
        self.bulk_controller.open_bulk_accept_dialog(self._advance_if_decided)

    def start_bulk_no_match(self) -> None:
        """Save the current note, and open the bulk "no match" dialog."""
        self._detail_pane.note_field.save_note()
        self.bulk_controller.open_bulk_no_match_dialog(self._advance_if_decided)

    def _advance_if_decided(self) -> None:
        """Select the next undecided queue item if the displayed item is now decided."""
        self._detail_pane.refresh_if_stale()
        if (detail := self._detail_pane.detail) and QueueFlags.TO_DO not in detail.queue_item.flags:
            self._queue_pane.select_next_item_in_state()

    def search_pair(self, long_form: str, meaning_uuid: str) -> None:
        """Search for the displayed short form with `long_form`, select that pair, and report the hits."""
        detail = self._detail_pane.detail
        if detail is None:
            return
        work = partial(ranking.search_pair, self._project, detail.queue_item.short_form, long_form)
        with report_user_errors(self._detail_pane.window()):
            hit_count = run_modal_job(self._detail_pane.window(), self.tr("Searching for this pair"), work)
            self._session.ranking_changed.emit()
            self._detail_pane.refresh_if_stale()
            self._detail_pane.select_suggestion(long_form)
            self._detail_pane.select_suggestion(meaning_uuid)  # distinguishes homonyms
            if hit_count:
                singular = self.tr("1 result names both forms.")
                plural = self.tr("{n} results name both forms.")
                message = format_plural(hit_count, singular, plural)
            else:
                message = self.tr("Searched for both forms together, and found nothing.")
            self._session.status_message.emit(message)

    def _search_selected_pair(self) -> None:
        """Call `search_pair` for the suggestion that is selected in the detail pane."""
        pair = self._detail_pane.get_selected_pair()
        self.search_pair(pair.long_form, pair.meaning_uuid)

    def _is_filtered_to_issues(self) -> bool:
        """Return whether the queue's filter selects any validation issue flag."""
        return bool((self._queue_pane.filter_bar.queue_filter.flags or QueueFlags(0)) & ISSUE_FLAGS)

    @Slot()
    def _on_issue_resolved(self) -> None:
        """Advance to the next item with an issue, if the queue is filtered to issues and this has no more."""
        self._detail_pane.refresh_if_stale()
        if self._is_filtered_to_issues() and not self._detail_pane.issue_bar.issues:
            self._advance_to_next_issue()
        self._detail_pane.focus_content()

    def _advance_to_next_issue(self) -> None:
        """Select the next queue item with a validation issue, or show a notice that this view has none."""
        if not self._queue_pane.select_next_item_in_state(ISSUE_FLAGS):
            self._notice_bar.show_notice(
                NOTICE_TOPIC,
                self.tr("Nothing more in this view needs attention."),
                self._action_registry.build_notice_action(ActionId.BULK_ACCEPT),
                (self.tr("Go on with the rest"), partial(self._request_queue_filter, QueueFlags.TO_DO)),
            )

    def _advance_queue(self, was_undecided: bool) -> None:
        """Select the next queue item to review after a decision, or show a notice at the end of the view.

        `was_undecided` is the state of the item before the decision. Among decided items, as in a spot check,
        the next item is the one in the row below.
        """
        if self._is_filtered_to_issues():
            self._advance_to_next_issue()
            return
        queue_pane = self._queue_pane
        can_move_down = not was_undecided or queue_pane.filter_bar.queue_filter.order is QueueOrder.EXPLICIT
        if queue_pane.select_next_item_in_state() or (can_move_down and queue_pane.move_selection(1)):
            return
        self._show_end_of_view_notice()

    def _show_end_of_view_notice(self) -> None:
        """Show how many items outside this view are undecided or, if none is, offer to export."""
        counts = review.count_queue_items_by_flag(self._project)
        actions: list[NoticeAction] = []
        if undecided_count := counts[QueueFlags.TO_DO]:
            singular = self.tr("That is the end of this view. 1 other line is still to do.")
            plural = self.tr("That is the end of this view. {n} other lines are still to do.")
            text = format_plural(undecided_count, singular, plural)
            show_undecided = partial(self._request_queue_filter, QueueFlags.TO_DO)
            actions.append((self.tr("Go on with the rest"), show_undecided))
        else:
            text = self.tr("Every line is reviewed.")
            if counts[QueueFlags.UNSURE]:
                show_unsure = partial(self._request_queue_filter, QueueFlags.UNSURE)
                actions.append((self.tr("Look again at the unsure"), show_unsure))
            actions.append(self._action_registry.build_notice_action(ActionId.EXPORT))
        self._notice_bar.show_notice(NOTICE_TOPIC, text, *actions)

    def _request_queue_filter(self, flags: QueueFlags) -> None:
        """Request that the queue display only the items with any of `flags`."""
        self._session.queue_requested.emit(QueueFilter(flags=flags), "")

    @Slot()
    def _hide_notice(self) -> None:
        """Hide this controller's end-of-view notice, if it is displayed."""
        self._notice_bar.hide_notice(NOTICE_TOPIC)
