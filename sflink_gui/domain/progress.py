"""Progress reporting and cancellation for long jobs."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from sflink_gui.domain.errors import CancelledError

MIN_REPORT_INTERVAL_SECONDS = 0.1
MIN_SECONDS_FOR_ESTIMATE = 1.0
# A slow start is a poor predictor, so an estimate also requires this fraction of the work, or this many
# items.
MIN_FRACTION_FOR_ESTIMATE = 0.02
MIN_ITEMS_FOR_ESTIMATE = 20
COUNTDOWN_SECONDS = 1.0  # the interval between reports of a wait; a shorter wait is not reported


@dataclass(frozen=True, slots=True)
class WaitStatus:
    """The reason why a job is waiting, and the time until it continues."""

    cause: str  # "Wikipedia asked us to wait"
    remaining_seconds: float


@dataclass(frozen=True, slots=True)
class ProgressReport:
    """The state of a job's current stage, as passed to a progress listener."""

    stage: str
    completed_count: int = 0
    total_count: int = 0  # 0 when unknown
    remaining_seconds: float | None = None
    wait_status: WaitStatus | None = None  # set while the stage is waiting


class Progress:
    """A job's progress reporter and cancellation flag. Any thread may request cancellation.

    The job calls `report_stage` or `raise_if_cancelled` several times a second.
    """

    def __init__(
        self,
        listener: Callable[[ProgressReport], None] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """Start with no stage; `listener` receives the reports, and `clock` returns seconds."""
        self._listener = listener
        self._clock = clock
        self._cancel_event = threading.Event()
        self._stage = ""
        self._completed_count = self._initial_completed_count = self._total_count = 0
        self._stage_start_time = self._last_report_time = 0.0

    @property
    def is_cancelled(self) -> bool:
        """Whether cancellation has been requested."""
        return self._cancel_event.is_set()

    def request_cancellation(self) -> None:
        """Set the cancellation flag, so that the job raises CancelledError at its next check."""
        self._cancel_event.set()

    def raise_if_cancelled(self) -> None:
        """Raise CancelledError if cancellation has been requested."""
        if self._cancel_event.is_set():
            raise CancelledError

    def sleep_unless_cancelled(self, seconds: float, cause: str = "") -> None:
        """Sleep for `seconds`, raising CancelledError as soon as cancellation is requested.

        If `cause` is given and the wait exceeds COUNTDOWN_SECONDS, report a countdown to the listener.
        """
        if not (cause and self._listener and seconds > COUNTDOWN_SECONDS):
            self._sleep(seconds)
            return
        self.raise_if_cancelled()
        report = ProgressReport(self._stage, self._completed_count, self._total_count)
        deadline = self._clock() + seconds
        while seconds > 0:
            self._listener(replace(report, wait_status=WaitStatus(cause, seconds)))
            self._sleep(min(seconds, COUNTDOWN_SECONDS))
            seconds = deadline - self._clock()
        self._listener(report)

    def report_stage(self, stage: str, completed_count: int = 0, total_count: int = 0) -> None:
        """Report the progress of `stage` to the listener, and raise CancelledError if cancelled.

        Reports are at least MIN_REPORT_INTERVAL_SECONDS apart, except at the start and end of a stage. A
        `total_count` of 0 means unknown.
        """
        self.raise_if_cancelled()
        if self._listener is None:
            return
        now = self._clock()
        is_new_stage = stage != self._stage or completed_count < self._completed_count
        self._completed_count = completed_count
        self._total_count = total_count
        if is_new_stage:
            self._stage = stage
            self._stage_start_time = now
            self._initial_completed_count = completed_count
        elif now - self._last_report_time < MIN_REPORT_INTERVAL_SECONDS and completed_count != total_count:
            return
        self._last_report_time = now
        self._listener(
            ProgressReport(
                stage, completed_count, total_count, self._estimate_remaining_seconds(now, total_count)
            )
        )

    def _sleep(self, seconds: float) -> None:
        """Sleep for `seconds`, raising CancelledError as soon as cancellation is requested."""
        if self._cancel_event.wait(seconds):
            raise CancelledError

    def _estimate_remaining_seconds(self, now: float, total_count: int) -> float | None:
        """Extrapolate the stage's remaining time from its rate, or return None with too little data."""
        elapsed_seconds = now - self._stage_start_time
        processed_count = self._completed_count - self._initial_completed_count
        is_early = processed_count < min(MIN_FRACTION_FOR_ESTIMATE * total_count, MIN_ITEMS_FOR_ESTIMATE)
        if not total_count or is_early or elapsed_seconds < MIN_SECONDS_FOR_ESTIMATE:
            return None
        return elapsed_seconds / processed_count * max(total_count - self._completed_count, 0)
