"""Maintains the number of queue items in each state."""

from collections.abc import Callable
from typing import override

from PySide6.QtCore import QObject, Signal, Slot

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.review import QueueFilter, QueueFlags
from sflink_gui.ui.jobs.debounced_job import DebouncedJob
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.workflows import review

type QueueStateCounts = dict[QueueFlags | None, int]  # the key None holds the total

RECOUNT_DELAY_MS = 30


class QueueCounter(DebouncedJob[QueueStateCounts]):
    """A job that recounts the queue items by flag whenever the project or its ranking changes.

    It runs in the background, because counting a long list takes the entire time budget of a key press.
    """

    counts_updated = Signal(object)  # the QueueStateCounts

    def __init__(
        self, session: ProjectSession, parent: QObject, get_filter: Callable[[], QueueFilter] = QueueFilter
    ) -> None:
        """Schedule the first count. `get_filter` is called before each count, to select the items."""
        super().__init__(session.job_manager, parent)
        self._session = session
        self._get_filter = get_filter
        session.project_changed.connect(self.schedule_recount)
        session.ranking_changed.connect(self.schedule_recount)
        self.schedule_recount()

    @Slot()
    def schedule_recount(self) -> None:
        """Schedule a count in RECOUNT_DELAY_MS, unless one is already scheduled."""
        self.schedule_run(RECOUNT_DELAY_MS)

    @override
    def _create_work(self) -> Callable[[Progress], QueueStateCounts]:
        """Return a function that counts by flag the queue items that match the current filter."""
        project = self._session.project
        queue_filter = self._get_filter()
        return lambda _: review.count_queue_items_by_flag(project, queue_filter)

    @override
    def _on_result(self, result: QueueStateCounts) -> None:
        """Emit `counts_updated` with the counts in `result`."""
        self.counts_updated.emit(result)
