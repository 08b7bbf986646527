"""Displays a job's progress. A short job displays nothing, so that no widget flashes."""

from collections.abc import Callable
from typing import override

from PySide6.QtCore import QEventLoop, QTimer, Slot
from PySide6.QtWidgets import QDialog, QHBoxLayout, QProgressBar, QVBoxLayout, QWidget

from sflink_gui.domain.formatting import format_duration
from sflink_gui.domain.progress import Progress, ProgressReport
from sflink_gui.ui.jobs.job_manager import Job
from sflink_gui.ui.widgets.controls import ElidedLabel, create_button
from sflink_gui.ui.widgets.text_formatting import format_tooltip

SHOW_DELAY_MS = 500
PROGRESS_BAR_MAXIMUM = 1000
MAX_DISPLAYED_TOTAL = 250_000  # a larger total counts bytes or pairs, so a percentage is more informative


class ProgressIndicator(QWidget):
    """A stage label, a progress bar and a Cancel button, hidden until a job has run for `show_delay_ms`."""

    def __init__(self, parent: QWidget | None = None, show_delay_ms: int = SHOW_DELAY_MS) -> None:
        """Build the hidden controls and a timer that shows them `show_delay_ms` into a job."""
        super().__init__(parent)
        self._job: Job | None = None
        self._title = ""
        self.stage_label = ElidedLabel(role="muted")
        self.progress_bar = QProgressBar(textVisible=False)
        self.progress_bar.setFixedWidth(160)
        self.progress_bar.setAccessibleName(self.tr("Progress"))
        self.cancel_button = create_button(self.tr("Cancel"), self.cancel_job, role="link")
        self._show_timer = QTimer(self, singleShot=True, interval=show_delay_ms)
        self._show_timer.timeout.connect(self.show)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.stage_label, 1)
        layout.addWidget(self.progress_bar)
        layout.addWidget(self.cancel_button)
        self.hide()

    def track_job(self, job: Job, title: str = "") -> None:
        """Display the progress of `job` instead of any other, with `title` until it reports a stage."""
        if self._job is not None:
            self._job.progress_reported.disconnect(self._show_report)
            self._job.job_ended.disconnect(self._on_job_ended)
        self._job = job
        self._title = title
        self.cancel_button.setEnabled(True)
        self._show_report(job.latest_report or ProgressReport(title))
        job.progress_reported.connect(self._show_report)
        job.job_ended.connect(self._on_job_ended)
        self._show_timer.start()

    def cancel_job(self) -> None:
        """Request cancellation of the tracked job, if any, and display "Stopping…" until it ends."""
        if self._job is not None:
            self._job.cancel()
            self.cancel_button.setEnabled(False)
            self.stage_label.setText(self.tr("Stopping…"))

    @Slot(object)
    def _show_report(self, report: ProgressReport) -> None:
        """Update the label and the bar from `report`, unless the job is being cancelled."""
        if not self.cancel_button.isEnabled():
            return
        text = self._format_report(report)
        self.stage_label.setText(text)
        self.stage_label.setToolTip(format_tooltip(text))
        self.progress_bar.setVisible(report.wait_status is None)  # the wait message needs the bar's width
        self.progress_bar.setMaximum(PROGRESS_BAR_MAXIMUM if report.total_count else 0)
        value = PROGRESS_BAR_MAXIMUM * report.completed_count // max(report.total_count, 1)
        self.progress_bar.setValue(min(value, PROGRESS_BAR_MAXIMUM))

    def _format_report(self, report: ProgressReport) -> str:
        """Return the label text for `report`: any retry wait, the stage, the count and the remaining time."""
        text = report.stage or self._title
        if report.total_count > MAX_DISPLAYED_TOTAL:
            text = self.tr("{stage}: {share:.0%}").format(
                stage=text, share=report.completed_count / report.total_count
            )
        elif report.total_count:
            text = self.tr("{stage}: {done:,} of {total:,}").format(
                stage=text, done=report.completed_count, total=report.total_count
            )
        if report.remaining_seconds is not None:
            text = self.tr("{stage}, about {time} left").format(
                stage=text, time=format_duration(report.remaining_seconds)
            )
        if report.wait_status:  # the wait comes first, because a narrow window elides the end of the text
            text = self.tr("{cause}. Trying again in {time}. {stage}").format(
                cause=report.wait_status.cause,
                time=format_duration(report.wait_status.remaining_seconds),
                stage=text,
            )
        return text

    @Slot()
    def _on_job_ended(self) -> None:
        """Stop tracking the job and hide the indicator."""
        self._job = None
        self._show_timer.stop()
        self.hide()


class ProgressDialog(QDialog):
    """A dialog that displays one job's progress, and closes when the job ends."""

    def __init__(self, parent: QWidget | None, title: str, job: Job) -> None:
        """Display the progress of `job` without delay, and accept the dialog when the job ends."""
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(38 * self.fontMetrics().height())
        self.progress_indicator = ProgressIndicator(show_delay_ms=0)
        self.progress_indicator.track_job(job, title)
        QVBoxLayout(self).addWidget(self.progress_indicator)
        job.job_ended.connect(self.accept)

    @override
    def reject(self) -> None:
        """Cancel the job on Escape. The dialog stays open until the job has stopped."""
        self.progress_indicator.cancel_job()


def run_modal_job[T](parent: QWidget | None, title: str, work: Callable[[Progress], T]) -> T:
    """Run `work` in a thread and return its result, or raise its exception.

    Meanwhile the GUI repaints but accepts no input. After SHOW_DELAY_MS a progress dialog appears, whose
    Cancel button makes this function raise CancelledError.
    """
    job = Job(work)
    loop = QEventLoop()
    job.job_ended.connect(loop.quit)
    QTimer.singleShot(SHOW_DELAY_MS, loop, loop.quit)
    loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
    if job.is_running:
        dialog = ProgressDialog(parent, title, job)
        dialog.exec()
        dialog.deleteLater()
    if job.is_running:  # the application is quitting
        job.cancel()
        job.wait()
    if job.error is not None:
        raise job.error
    result: T = job.result
    return result
