"""The base class of background work that is triggered by a timer and never overlaps with itself."""

import time
from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer, Slot

from sflink_gui.domain.progress import Progress
from sflink_gui.ui.jobs.job_manager import Job, JobManager
from sflink_gui.ui.widgets.messages import show_unexpected_error


class DebouncedJob[T](QObject):
    """Recurring background work that runs after a delay, with at most one run in flight.

    Requests made during the delay are coalesced into one run. A run that is due while the previous one is in
    flight is postponed, not dropped. Subclasses implement `_create_work` and `_on_result`.

    The user did not request this work, so a UserError is not displayed; any other exception is.
    """

    def __init__(
        self,
        job_manager: JobManager,
        parent: QObject,
        *,
        retry_delay_ms: int | None = None,
        cooldown_ratio: float = 0,
    ) -> None:
        """Create an idle job.

        A postponed run is retried after `retry_delay_ms`, or if that is None after the delay last scheduled.
        After each run, the next is postponed for `cooldown_ratio` times that run's duration.
        """
        super().__init__(parent)
        self._job_manager = job_manager
        self._retry_delay_ms = retry_delay_ms
        self._cooldown_ratio = cooldown_ratio
        self._job: Job | None = None
        self._start_time = 0.0
        self._cooldown_end_time = 0.0
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.start_or_postpone)

    @property
    def is_idle(self) -> bool:
        """Whether no run is scheduled or in flight."""
        return self._job is None and not self._timer.isActive()

    def schedule_run(self, delay_ms: int) -> None:
        """Schedule a run in `delay_ms`, unless one is already scheduled."""
        if not self._timer.isActive():
            self._timer.start(delay_ms)

    def reschedule_run(self, delay_ms: int) -> None:
        """Schedule a run in `delay_ms`, replacing any run that is already scheduled."""
        self._timer.start(delay_ms)

    @Slot()
    def cancel_current_run(self) -> None:
        """Request cancellation of the run in flight, if any. A scheduled run stays scheduled."""
        if self._job is not None:
            self._job.cancel()

    @Slot()
    def start_or_postpone(self) -> None:
        """Start a run now, or postpone it if the previous run is in flight or cooling down.

        Do neither if `_should_skip_run` returns True.
        """
        if self._should_skip_run():
            return
        if self._job is not None or time.monotonic() < self._cooldown_end_time:
            self.reschedule_run(
                self._timer.interval() if self._retry_delay_ms is None else self._retry_delay_ms
            )
            return
        self._start_time = time.monotonic()
        self._job = self._job_manager.start_job(
            self._create_work(), self._on_result, show_unexpected_error, owner=self
        )
        self._job.job_ended.connect(self._finish_run)

    def _should_skip_run(self) -> bool:
        """Return whether to drop a run that is due. By default no run is dropped."""
        return False

    def _create_work(self) -> Callable[[Progress], T]:
        """Return the function to call in the job's thread. This method is called in the GUI thread."""
        raise NotImplementedError

    def _on_result(self, result: T) -> None:
        """Handle the result of a successful run, in the GUI thread."""
        raise NotImplementedError

    def _on_run_ended(self) -> None:
        """React to the end of a run, whether it succeeded, failed or was cancelled. By default do nothing."""

    @Slot()
    def _finish_run(self) -> None:
        """Mark the run as no longer in flight, start the cooldown, and call `_on_run_ended`."""
        self._job = None
        end_time = time.monotonic()
        self._cooldown_end_time = end_time + self._cooldown_ratio * (end_time - self._start_time)
        self._on_run_ended()
