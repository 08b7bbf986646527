"""Validates the list in the background, and summarizes the issues in a notice."""

from collections.abc import Callable
from typing import NamedTuple, override

from PySide6.QtCore import Slot

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent
from sflink_gui.domain.review import ISSUE_FLAGS
from sflink_gui.domain.validation_issues import ISSUE_NAMES
from sflink_gui.ui.jobs.debounced_job import DebouncedJob
from sflink_gui.ui.jobs.link_controller import LinkController
from sflink_gui.ui.jobs.queue_counter import QueueStateCounts
from sflink_gui.ui.review.labels import get_state_labels
from sflink_gui.ui.shell.actions import ActionId, ActionRegistry
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.messages import NoticeBar
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows import review, validation

NOTICE_TOPIC = "check"
VALIDATION_DELAY_MS = 300
LARGE_QUEUE_VALIDATION_DELAY_MS = 3000
LARGE_QUEUE_ITEM_COUNT = 20_000


class ValidationOutcome(NamedTuple):
    """The result of one validation run."""

    has_changed: bool  # whether the stored issues changed
    counts: QueueStateCounts
    unqueued_row_count: int  # rows that have an issue but no queue item


class ValidationJob(DebouncedJob[ValidationOutcome]):
    """A job that validates the list when the project opens, and after each list edit or link run."""

    def __init__(
        self,
        session: ProjectSession,
        action_registry: ActionRegistry,
        link_controller: LinkController,
        notice_bar: NoticeBar,
    ) -> None:
        """Schedule the first validation, and connect to project changes and link run signals."""
        super().__init__(session.job_manager, link_controller, retry_delay_ms=VALIDATION_DELAY_MS)
        self._session = session
        self._action_registry = action_registry
        self._notice_bar = notice_bar
        self._should_show_notice = True  # only after the project is opened or linked
        self._edit_delay_ms = VALIDATION_DELAY_MS
        self.flagged_item_count = 0
        self._unqueued_row_count = 0  # as of the latest validation
        self.schedule_run(VALIDATION_DELAY_MS)
        session.project_changed.connect(self._on_project_changed)
        link_controller.run_started.connect(self.cancel_current_run)
        link_controller.run_ended.connect(self._on_link_run_ended)

    @Slot(object)
    def on_counts_updated(self, counts: QueueStateCounts) -> None:
        """Update `flagged_item_count` and any visible notice, and adapt the delay to the queue's size."""
        is_large_queue = counts[None] > LARGE_QUEUE_ITEM_COUNT
        self._edit_delay_ms = LARGE_QUEUE_VALIDATION_DELAY_MS if is_large_queue else VALIDATION_DELAY_MS
        if self.flagged_item_count != counts[ISSUE_FLAGS] and self._notice_bar.isVisible():
            self._update_notice(counts, self._unqueued_row_count)
        self.flagged_item_count = counts[ISSUE_FLAGS]

    @Slot(object)
    def _on_project_changed(self, change: ChangeEvent) -> None:
        """Cancel any validation in progress and schedule another, if `change` edits the list."""
        if change.changes_list:
            self.cancel_current_run()
            self.reschedule_run(self._edit_delay_ms)

    @Slot()
    def _on_link_run_ended(self) -> None:
        """Schedule an immediate validation whose issues will be shown in a notice."""
        self._should_show_notice = True
        self.reschedule_run(0)

    @override
    def _should_skip_run(self) -> bool:
        """Return True while a link run is in progress."""
        return self._session.is_linking

    @override
    def _create_work(self) -> Callable[[Progress], ValidationOutcome]:
        """Return a function that validates the list and counts flagged items and unqueued rows."""
        project = self._session.project
        return lambda progress: ValidationOutcome(
            has_changed=validation.validate_list(project, progress),
            counts=review.count_queue_items_by_flag(project),
            unqueued_row_count=validation.count_flagged_rows_outside_queue(project),
        )

    @override
    def _on_result(self, result: ValidationOutcome) -> None:
        """Store the flagged count, emit `ranking_changed` on a change, and update a due notice."""
        have_counts_changed = (
            self.flagged_item_count != result.counts[ISSUE_FLAGS]
            or self._unqueued_row_count != result.unqueued_row_count
        )
        self.flagged_item_count = result.counts[ISSUE_FLAGS]
        self._unqueued_row_count = result.unqueued_row_count
        if result.has_changed:
            self._session.ranking_changed.emit()
        if self._should_show_notice or (have_counts_changed and self._notice_bar.isVisible()):
            self._should_show_notice = False
            self._update_notice(result.counts, result.unqueued_row_count)

    def _update_notice(self, counts: QueueStateCounts, unqueued_row_count: int) -> None:
        """Show the number of rows with each kind of issue in the notice bar, or hide it if there are none.

        `unqueued_row_count` is the number of rows that have an issue but no queue item to display it.
        """
        row_count = counts[ISSUE_FLAGS] + unqueued_row_count
        if not row_count:
            self._notice_bar.hide()
            return
        state_labels = get_state_labels()
        parts = [f"{state_labels[kind].lower()} {counts[kind]:,}" for kind in ISSUE_NAMES if counts[kind]]
        if unqueued_row_count:
            template = (
                self.tr("and {n:,} that only the List tab shows") if parts else self.tr("see the List tab")
            )
            parts.append(template.format(n=unqueued_row_count))
        singular = self.tr("1 row needs attention: {kinds}.")
        plural = self.tr("{n} rows need attention: {kinds}.")
        text = format_plural(row_count, singular, plural).format(kinds=", ".join(parts))
        show_issues = self._action_registry[ActionId.SHOW_ISSUES].trigger
        self._notice_bar.show_notice(NOTICE_TOPIC, text, (self.tr("Work through them"), show_issues))
