"""Runs work in background threads, and delivers its progress and results in the GUI thread."""

import threading
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal, Slot
from PySide6.QtWidgets import QApplication, QWidget
from shiboken6 import isValid

from sflink_gui.domain.errors import CancelledError
from sflink_gui.domain.progress import Progress, ProgressReport
from sflink_gui.ui.widgets.messages import show_error

JOB_THREAD_NAME = "job"


def is_any_job_running() -> bool:
    """Return whether any job's thread is alive in this process."""
    return any(thread.name == JOB_THREAD_NAME for thread in threading.enumerate())


class Job(QObject):
    """One call of `work(progress)` in a new thread, started on construction.

    Its public signals are emitted in the GUI thread.
    """

    progress_reported = Signal(object)  # a ProgressReport
    job_ended = Signal()  # after success, failure or cancellation

    # Emitted in the job's thread, and queued to the GUI thread.
    _report_sent = Signal(object)
    _end_sent = Signal()

    def __init__(self, work: Callable[[Progress], Any]) -> None:
        """Start `work(progress)` in a new thread, with queued signals for its progress and end."""
        super().__init__()
        self.result: Any = None
        self.error: BaseException | None = None  # a CancelledError if the job was cancelled
        self.is_running = True
        self.latest_report: ProgressReport | None = None
        self._progress = Progress(self._report_sent.emit)
        self._report_sent.connect(self._publish_report, Qt.ConnectionType.QueuedConnection)
        self._end_sent.connect(self._publish_end, Qt.ConnectionType.QueuedConnection)
        self._thread = threading.Thread(target=self._run_work, args=(work,), name=JOB_THREAD_NAME)
        self._thread.start()

    def cancel(self) -> None:
        """Request cancellation and return at once. The work stops when it next checks its Progress."""
        self._progress.request_cancellation()

    def wait(self) -> None:
        """Block until the job's thread has exited."""
        self._thread.join()

    def _run_work(self, work: Callable[[Progress], Any]) -> None:
        """Call `work` in the job's thread, store its result or exception, and notify the GUI thread."""
        try:
            self.result = work(self._progress)
        except CancelledError:
            # A new instance: the traceback would retain all the job's data until the next garbage collection.
            self.error = CancelledError()
        except BaseException as error:  # a panic in a Rust library does not derive from Exception
            self.error = error
        self._end_sent.emit()

    @Slot(object)
    def _publish_report(self, report: ProgressReport) -> None:
        """Store `report` as `latest_report` and emit `progress_reported`."""
        self.latest_report = report
        self.progress_reported.emit(report)

    @Slot()
    def _publish_end(self) -> None:
        """Join the thread, clear `is_running` and emit `job_ended`."""
        self.wait()
        self.is_running = False
        self.job_ended.emit()


class JobManager(QObject):
    """The running jobs of one project, which must all end before the project closes."""

    def __init__(self, parent: QObject | None = None) -> None:
        """Create a manager with no running jobs."""
        super().__init__(parent)
        # Maps each job to the function that delivers its outcome.
        self._running_jobs: dict[Job, Callable[[], None]] = {}

    def start_job[T](
        self,
        work: Callable[[Progress], T],
        on_result: Callable[[T], object] | None = None,
        on_error: Callable[[BaseException], object] | None = None,
        on_cancel: Callable[[], object] | None = None,
        owner: QObject | None = None,
    ) -> Job:
        """Start `work` in a new thread and return its Job.

        At most one callback is called, in the GUI thread. Without `on_error`, an error is shown in a dialog.
        If `owner` is destroyed first, the job is cancelled and no callback is called.
        """
        job = Job(work)

        def deliver_outcome() -> None:
            """Call the callback that matches how `job` ended, unless `owner` has been destroyed."""
            if owner is not None and not isValid(owner):
                return
            if job.error is None:
                if on_result:
                    on_result(job.result)
            elif isinstance(job.error, CancelledError):
                if on_cancel:
                    on_cancel()
            elif on_error:
                on_error(job.error)
            else:
                show_error(owner if isinstance(owner, QWidget) else QApplication.activeWindow(), job.error)

        self._running_jobs[job] = deliver_outcome
        job.job_ended.connect(self._deliver_outcomes)
        if owner is not None:
            owner.destroyed.connect(job.cancel)
        return job

    def close(self) -> None:
        """Cancel every job and wait for its thread. No callback is called after this."""
        jobs = self._running_jobs
        self._running_jobs = {}
        for job in jobs:
            job.cancel()
        for job in jobs:
            job.wait()

    @Slot()
    def _deliver_outcomes(self) -> None:
        """Remove every job that has ended, and call its result, error or cancellation callback."""
        for job in [job for job in self._running_jobs if not job.is_running]:
            if deliver_outcome := self._running_jobs.pop(job, None):
                deliver_outcome()
