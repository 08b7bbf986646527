"""Tests for DebouncedJob, with real threads and timers."""

import threading
import time
from typing import override

from sflink_gui.domain.errors import UserError
from sflink_gui.ui.jobs.debounced_job import DebouncedJob
from tests.support.job_work import create_failing_work, sleep_until_cancelled
from tests.support.window_driver import TIMEOUT_MS

NEVER_MS = 10 * TIMEOUT_MS  # a delay that no test waits for


class RecordingJob(DebouncedJob):
    """A DebouncedJob that runs `work`, and counts its runs and records their results."""

    def __init__(self, job_manager, work, **options):
        super().__init__(job_manager, job_manager, **options)
        self.work = work
        self.should_skip = False
        self.started_count = 0
        self.ended_count = 0
        self.results = []

    @override
    def _should_skip_run(self):
        return self.should_skip

    @override
    def _create_work(self):
        self.started_count += 1
        return self.work

    @override
    def _on_result(self, result):
        self.results.append(result)

    @override
    def _on_run_ended(self):
        self.ended_count += 1


def wait_until_idle(qtbot, job):
    """Process events until `job` has no run scheduled or in flight."""
    qtbot.waitUntil(lambda: job.is_idle, timeout=TIMEOUT_MS)


def test_schedule_run_coalesces_requests_into_single_run_in_worker_thread(qtbot, job_manager):
    job = RecordingJob(job_manager, lambda _: threading.get_ident())
    assert job.is_idle
    job.schedule_run(1)
    job.schedule_run(1)
    job.schedule_run(NEVER_MS)
    assert not job.is_idle
    wait_until_idle(qtbot, job)
    [thread_id] = job.results
    assert thread_id != threading.get_ident()


def test_reschedule_run_replaces_scheduled_delay(qtbot, job_manager):
    job = RecordingJob(job_manager, lambda _: "done")
    job.schedule_run(1)
    job.reschedule_run(NEVER_MS)
    qtbot.wait(50)
    assert job.started_count == 0
    job.reschedule_run(0)
    wait_until_idle(qtbot, job)
    assert job.results == ["done"]


def test_run_due_during_previous_run_is_postponed_until_that_ends(qtbot, job_manager):
    release_event = threading.Event()
    job = RecordingJob(job_manager, lambda _: release_event.wait(60))
    job.start_or_postpone()
    job.schedule_run(1)
    qtbot.wait(50)
    started_count_while_blocked = job.started_count
    release_event.set()
    wait_until_idle(qtbot, job)
    assert started_count_while_blocked == 1
    assert job.results == [True, True]


def test_postponed_run_uses_retry_delay_instead_of_scheduled_delay(qtbot, job_manager):
    job = RecordingJob(job_manager, lambda _: "done", retry_delay_ms=1)
    job.schedule_run(NEVER_MS)
    job.start_or_postpone()
    job.start_or_postpone()
    wait_until_idle(qtbot, job)
    assert job.results == ["done", "done"]


def test_cooldown_postpones_next_run_in_proportion_to_duration(qtbot, job_manager):
    def sleep_and_measure(_):
        start_time = time.monotonic()
        time.sleep(0.05)
        return start_time, time.monotonic()

    job = RecordingJob(job_manager, sleep_and_measure, cooldown_ratio=3)
    job.start_or_postpone()
    job.schedule_run(1)
    wait_until_idle(qtbot, job)
    (first_start, first_end), (second_start, _) = job.results
    assert second_start - first_end >= 3 * (first_end - first_start)


def test_cancel_current_run_delivers_no_result_and_keeps_scheduled_run(qtbot, job_manager):
    job = RecordingJob(job_manager, sleep_until_cancelled)
    job.start_or_postpone()
    job.work = lambda _: "second"
    job.schedule_run(1)
    job.cancel_current_run()
    wait_until_idle(qtbot, job)
    assert (job.results, job.ended_count) == (["second"], 2)


def test_skipped_run_is_dropped(qtbot, job_manager):
    job = RecordingJob(job_manager, lambda _: "done")
    job.should_skip = True
    job.schedule_run(1)
    wait_until_idle(qtbot, job)
    assert job.started_count == 0


def test_user_error_ends_run_without_result(qtbot, job_manager):
    job = RecordingJob(job_manager, create_failing_work(UserError("The file is locked.")))
    job.start_or_postpone()
    wait_until_idle(qtbot, job)
    assert (job.results, job.ended_count) == ([], 1)
