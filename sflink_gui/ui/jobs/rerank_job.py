"""Reranks the undecided queue items in the background after decisions."""

from collections.abc import Callable
from typing import override

from PySide6.QtCore import Slot

from sflink_gui.domain.progress import Progress
from sflink_gui.ui.jobs.debounced_job import DebouncedJob
from sflink_gui.ui.jobs.link_controller import LinkController
from sflink_gui.ui.jobs.queue_counter import QueueStateCounts
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.workflows import ranking

RERANK_DELAY_MS = 1500
COOLDOWN_TO_RUNTIME_RATIO = 4
# Reranking a longer queue would delay key presses, so it waits for a pause and the next change cancels it.
LARGE_QUEUE_ITEM_COUNT = 5000
LARGE_QUEUE_RERANK_DELAY_MS = 10_000


class RerankJob(DebouncedJob[list[int]]):
    """A job that reranks the project after each change or link run, and never during a link run."""

    def __init__(
        self,
        session: ProjectSession,
        link_controller: LinkController,
        get_displayed_short_form_id: Callable[[], int | None],
    ) -> None:
        """Create an idle job. The displayed short form keeps its ranking.

        `get_displayed_short_form_id` is called in the job's thread.
        """
        super().__init__(session.job_manager, link_controller, cooldown_ratio=COOLDOWN_TO_RUNTIME_RATIO)
        self._session = session
        self._get_displayed_short_form_id = get_displayed_short_form_id
        self._is_large_queue = False
        session.project_changed.connect(self._schedule_rerank)
        link_controller.run_ended.connect(self._schedule_rerank)
        link_controller.run_started.connect(self.cancel_current_run)

    @Slot(object)
    def on_counts_updated(self, counts: QueueStateCounts) -> None:
        """Record whether the queue has more than LARGE_QUEUE_ITEM_COUNT items."""
        self._is_large_queue = counts[None] > LARGE_QUEUE_ITEM_COUNT

    @Slot()
    def _schedule_rerank(self) -> None:
        """Schedule a rerank. For a large queue, also cancel the current one and restart the delay."""
        if self._is_large_queue:
            self.cancel_current_run()
            self.reschedule_run(LARGE_QUEUE_RERANK_DELAY_MS)
        else:
            # The delay is not restarted, or rapid decisions would postpone the rerank indefinitely.
            self.schedule_run(RERANK_DELAY_MS)

    @override
    def _should_skip_run(self) -> bool:
        """Return True while a link run is in progress."""
        return self._session.is_linking

    @override
    def _create_work(self) -> Callable[[Progress], list[int]]:
        """Return a function that calls `rerank_project` with the displayed short form id's getter."""
        return lambda progress: ranking.rerank_project(
            self._session.project, progress, self._get_displayed_short_form_id
        )

    @override
    def _on_result(self, result: list[int]) -> None:
        """Emit `ranking_changed` unless `result`, the reranked short form ids, is empty."""
        if result:
            self._session.ranking_changed.emit()
