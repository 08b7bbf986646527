"""Records a decision on many queue items in one undo step, and starts spot checks of such decisions."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Slot
from PySide6.QtWidgets import QWidget

from sflink_gui.domain.iterables import iter_batches
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent, DecisionStatus
from sflink_gui.domain.review import ISSUE_FLAGS, QueueFilter, QueueFlags, QueueItem, QueueOrder
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.review.bulk_dialogs import (
    MIN_THRESHOLD_PERCENT,
    BulkAcceptDialog,
    BulkDecisionDialog,
    BulkNoMatchDialog,
)
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.messages import NoticeBar, confirm_action, report_user_errors, show_information
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows import consent, review, undo, validation
from sflink_gui.workflows.decisions import is_eligible_for_bulk_decision, record_bulk_decision
from sflink_gui.workflows.undo import run_cancellable_edit

NOTICE_TOPIC = "bulk"
READ_BATCH_SIZE = 2000
SPOT_CHECK_SAMPLE_SIZE = 20
MAX_ITEMS_WITHOUT_CONFIRMATION = 20  # about as many as are visible at once


class _SelectionCounts(NamedTuple):
    """How a bulk decision would affect the selected queue items."""

    eligible_count: int  # would receive the decision
    decided_count: int  # are already decided
    flagged_count: int  # are undecided and have a validation issue


class BulkDecisionController(QObject):
    """The controller that previews, confirms and records bulk decisions."""

    def __init__(self, session: ProjectSession, notice_bar: NoticeBar, parent: QWidget) -> None:
        """Watch project changes, to hide the spot check notice once its bulk accept is undone."""
        super().__init__(parent)
        self._session = session
        self._project = session.project
        self._notice_bar = notice_bar
        self._window = parent
        self._bulk_accept_step_id = 0  # the undo step for which a spot check was offered, or 0
        session.project_changed.connect(self._hide_notice_if_undone)

    def open_bulk_accept_dialog(self, on_decided: Callable[[], object]) -> None:
        """Open a dialog that accepts high-confidence items. `on_decided` is called if any is recorded."""
        with report_user_errors(self._window):
            find_items = partial(
                review.find_high_confidence_items, self._project, MIN_THRESHOLD_PERCENT / 100
            )
            items = run_modal_job(self._window, self.tr("Gathering sure links"), find_items)
            dialog = BulkAcceptDialog(items, bool(consent.get_services(self._project)), self._window)
            self._open_dialog(dialog, DecisionStatus.ACCEPTED, on_decided)

    def open_bulk_no_match_dialog(self, on_decided: Callable[[], object]) -> None:
        """Open the bulk "no match" dialog. `on_decided` is called if any decision is recorded."""
        with report_user_errors(self._window):
            find_items = partial(
                review.find_likely_unmatched_items, self._project, MIN_THRESHOLD_PERCENT / 100
            )
            probabilities = run_modal_job(
                self._window, self.tr("Gathering lines that nothing fits"), find_items
            )
            self._open_dialog(
                BulkNoMatchDialog(probabilities, self._window), DecisionStatus.NO_MATCH, on_decided
            )

    def _open_dialog(
        self, dialog: BulkDecisionDialog, status: DecisionStatus, on_decided: Callable[[], object]
    ) -> None:
        """Open `dialog`, record `status` for the items confirmed in it, and call `on_decided` on a change.

        The items are not read again, so the pairs that are decided are the pairs that were displayed.
        """

        def record_confirmed_items(items: Sequence[QueueItem]) -> None:
            """Record `status` for `items`, and call `on_decided` if anything changed."""
            with report_user_errors(self._window):
                if self._record_decisions(lambda _: items, status):
                    on_decided()

        dialog.items_confirmed.connect(record_confirmed_items)
        dialog.open()

    def decide_selected_items(
        self, item_ids: Sequence[int], displayed_items: Mapping[int, QueueItem], status: DecisionStatus
    ) -> bool:
        """Record `status` for `item_ids` as a bulk decision, and return whether anything changed.

        Items in `displayed_items` are decided as they were displayed; the others are read from the project.
        More than MAX_ITEMS_WITHOUT_CONFIRMATION items need the user's confirmation.
        """

        def read_items(progress: Progress) -> list[QueueItem]:
            """Return the items of `item_ids` in order, omitting any that are neither displayed nor stored."""
            items = dict(displayed_items)
            unread_ids = [item_id for item_id in item_ids if item_id not in displayed_items]
            for batch in iter_batches(unread_ids, READ_BATCH_SIZE):
                progress.raise_if_cancelled()
                items |= review.get_queue_items(self._project, batch)
            return [items[item_id] for item_id in item_ids if item_id in items]

        with report_user_errors(self._window):
            if len(item_ids) <= MAX_ITEMS_WITHOUT_CONFIRMATION or self._confirm_decision(item_ids, status):
                return self._record_decisions(read_items, status)
        return False

    def start_spot_check(self) -> None:
        """Sample links that were accepted in bulk, in a job, and then filter the queue to that sample."""
        self._session.job_manager.start_job(
            lambda _: review.sample_spot_check_item_ids(self._project, SPOT_CHECK_SAMPLE_SIZE),
            self._show_spot_check,
            owner=self,
        )

    def _show_spot_check(self, item_ids: list[int]) -> None:
        """Filter the queue to `item_ids`, in that order, or show a message if `item_ids` is empty."""
        if not item_ids:
            show_information(
                self._window, self.tr("No link that was accepted in bulk is waiting to be checked.")
            )
            return
        self._notice_bar.hide_notice(NOTICE_TOPIC)
        scope_label = self.tr("Spot check: {n} picked at random").format(n=len(item_ids))
        self._session.queue_requested.emit(
            QueueFilter(item_ids=item_ids, order=QueueOrder.EXPLICIT), scope_label
        )
        self._session.status_message.emit(
            self.tr("Accept confirms a link as your own decision. Reject takes it back.")
        )

    def _confirm_decision(self, item_ids: Sequence[int], status: DecisionStatus) -> bool:
        """Prompt with the number of `item_ids` that `status` would change, and return whether to proceed.

        If no item is eligible, return True without prompting. Clearing (UNDECIDED) always prompts.
        """
        if status is DecisionStatus.UNDECIDED:
            question = self.tr("Clear every decision on {n:,} lines?").format(n=len(item_ids))
            return confirm_action(self._window, question, self.tr("Clear"))
        work = partial(self._count_selection, item_ids, status)
        counts = run_modal_job(self._window, self.tr("Counting the lines"), work)
        question, button_text = {
            DecisionStatus.ACCEPTED: (self.tr("Accept the pairs on {lines}?"), self.tr("Accept")),
            DecisionStatus.REJECTED: (self.tr("Reject the pairs on {lines}?"), self.tr("Reject")),
            DecisionStatus.UNSURE: (self.tr("Mark {lines} as unsure?"), self.tr("Mark as unsure")),
            DecisionStatus.NO_MATCH: (self.tr("Record no match for {lines}?"), self.tr("No match")),
        }[status]
        count_text = format_plural(counts.eligible_count, self.tr("1 line"), self.tr("{n} lines"))
        sentences = [question.format(lines=count_text)]
        if counts.decided_count:
            singular = self.tr("1 other is already decided, and is left alone.")
            plural = self.tr("{n} others are already decided, and are left alone.")
            sentences.append(format_plural(counts.decided_count, singular, plural))
        if counts.flagged_count and status is DecisionStatus.ACCEPTED:
            singular = self.tr("1 needs attention, and is left out.")
            plural = self.tr("{n} need attention, and are left out.")
            sentences.append(format_plural(counts.flagged_count, singular, plural))
        return not counts.eligible_count or confirm_action(self._window, " ".join(sentences), button_text)

    def _count_selection(
        self, item_ids: Sequence[int], status: DecisionStatus, progress: Progress
    ) -> _SelectionCounts:
        """Count the `item_ids` that are eligible for `status`, already decided, or undecided with an issue.

        For ACCEPTED the list is validated first, so that the issue flags are current.
        """
        if status is DecisionStatus.ACCEPTED:
            validation.validate_list(self._project, progress)
        eligible_count = 0
        undecided_count = 0
        flagged_count = 0
        for batch in iter_batches(item_ids, READ_BATCH_SIZE):
            progress.raise_if_cancelled()
            for item in review.get_queue_items(self._project, batch).values():
                eligible_count += is_eligible_for_bulk_decision(item.long_form, item.flags, status)
                if QueueFlags.TO_DO in item.flags:
                    undecided_count += 1
                    flagged_count += bool(item.flags & ISSUE_FLAGS)
        return _SelectionCounts(eligible_count, len(item_ids) - undecided_count, flagged_count)

    def _record_decisions(
        self, read_items: Callable[[Progress], Sequence[QueueItem]], status: DecisionStatus
    ) -> bool:
        """Record `status` for the items that `read_items` returns, and return whether anything changed.

        Both run in a modal job. A bulk accept skips items with a validation issue, and offers a spot check.
        """

        def save_decisions(progress: Progress) -> tuple[ChangeEvent | None, int]:
            """Record the decisions, and return the change and the number of items skipped for an issue."""
            items = read_items(progress)
            skipped_count = 0
            if status is DecisionStatus.ACCEPTED:
                validation.validate_list(self._project, progress)
                undecided_filter = QueueFilter(flags=QueueFlags.TO_DO, item_ids=[item.id for item in items])
                skipped_count = review.count_queue_items_by_flag(self._project, undecided_filter)[ISSUE_FLAGS]
            edit = partial(record_bulk_decision, self._project, items, status)
            return run_cancellable_edit(self._project, edit, progress), skipped_count

        change, skipped_count = run_modal_job(self._window, self.tr("Saving decisions"), save_decisions)
        singular = self.tr("1 line needs attention, and was left out.")
        plural = self.tr("{n} lines need attention, and were left out.")
        skipped_text = f" {format_plural(skipped_count, singular, plural)}" if skipped_count else ""
        if change is None:
            self._session.status_message.emit(self.tr("Nothing was changed.") + skipped_text)
            return False
        self._session.publish_change(change)
        if status is DecisionStatus.ACCEPTED:
            self._offer_spot_check(change.decision_count, skipped_text)
        return True

    def _offer_spot_check(self, accepted_count: int, skipped_text: str) -> None:
        """Show a notice of `accepted_count` and `skipped_text`, with a button that starts a spot check."""
        singular = self.tr("1 link was accepted in bulk.")
        plural = self.tr("{n} links were accepted in bulk.")
        text = format_plural(accepted_count, singular, plural) + skipped_text
        button_text = self.tr("Spot-check {n} of them").format(n=min(accepted_count, SPOT_CHECK_SAMPLE_SIZE))
        self._bulk_accept_step_id = undo.get_latest_step_id(self._project)
        self._notice_bar.show_notice(NOTICE_TOPIC, text, (button_text, self.start_spot_check))

    @Slot()
    def _hide_notice_if_undone(self) -> None:
        """Hide the spot check notice if the bulk accept that it refers to has been undone."""
        if self._bulk_accept_step_id and undo.get_latest_step_id(self._project) < self._bulk_accept_step_id:
            self._bulk_accept_step_id = 0
            self._notice_bar.hide_notice(NOTICE_TOPIC)
