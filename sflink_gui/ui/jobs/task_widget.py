"""A widget that runs background work, and displays its progress and errors inline."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.ui.jobs.job_manager import Job, JobManager
from sflink_gui.ui.jobs.progress import ProgressIndicator
from sflink_gui.ui.widgets.messages import ErrorLabel, show_error


class TaskWidget(QWidget):
    """A widget that runs one job at a time.

    A new job cancels the previous one and waits for it to end, so the older job never saves last.

    In a layout, the widget displays the job's progress and UserError. With an `owner` it stays hidden, and
    errors are shown in a message box.
    """

    busy_changed = Signal()
    job_cancelled = Signal()

    def __init__(self, job_manager: JobManager, owner: QWidget | None = None) -> None:
        """Build the progress indicator and error label, which stay hidden if `owner` is given."""
        super().__init__(owner)
        self._job_manager = job_manager
        self._owner = owner
        self._job: Job | None = None
        self._start_pending_job: Callable[[], None] | None = None
        self.is_busy = False
        self.progress_indicator = ProgressIndicator()
        self.error_label = ErrorLabel()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.progress_indicator)
        layout.addWidget(self.error_label)
        if owner:
            self.hide()

    def start_job[T](
        self,
        work: Callable[[Progress], T],
        on_result: Callable[[T], object],
        title: str = "",
        on_failure: Callable[[BaseException], object] | None = None,
    ) -> None:
        """Discard any current job, run `work` once that has ended, and pass its result to `on_result`.

        `on_failure` replaces the default error display. It also receives CancelledError if the user cancels.
        """

        def start_now() -> None:
            """Start `work` and display its progress."""
            self._start_pending_job = None
            self._job = self._job_manager.start_job(
                work, on_job_ended, on_job_ended, on_job_ended, owner=self
            )
            self.progress_indicator.track_job(self._job, title)

        def on_job_ended(_: object = None) -> None:
            """Start the pending job if there is one, or else deliver the outcome unless it was discarded."""
            job = self._job
            self._job = None
            if self._start_pending_job:
                self._start_pending_job()
            elif job and self.is_busy:
                self.is_busy = False
                if job.error is None:
                    on_result(job.result)
                else:
                    (on_failure or self._report_failure)(job.error)
                self.busy_changed.emit()

        self.discard_job()
        self.is_busy = True
        self._start_pending_job = start_now
        if self._job is None:
            start_now()
        self.busy_changed.emit()

    def discard_job(self) -> None:
        """Cancel the current and pending jobs without calling their callbacks, and clear the error label."""
        self.is_busy = False
        self._start_pending_job = None
        if self._job is not None:
            self._job.cancel()
        self.error_label.set_message("")

    def _report_failure(self, error: BaseException) -> None:
        """Emit `job_cancelled` for a CancelledError, or else display `error`.

        A UserError is displayed inline unless the widget has an owner. Any other error opens a dialog.
        """
        if isinstance(error, CancelledError):
            self.job_cancelled.emit()
        elif isinstance(error, UserError) and not self._owner:
            self.error_label.set_message(str(error))
        else:
            show_error(self._owner or self, error)
