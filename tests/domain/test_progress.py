"""Tests of progress reports, time estimates and cancellation."""

import threading

import pytest

from sflink_gui.domain.errors import CancelledError
from sflink_gui.domain.progress import Progress, ProgressReport, WaitStatus


def test_report_stage_estimates_remaining_time_from_rate():
    reports = []
    clock_readings = iter([0.0, 0.01, 5.0])
    progress = Progress(reports.append, clock=lambda: next(clock_readings))
    for completed_count in (0, 1, 10):
        progress.report_stage("Searching", completed_count, 30)
    assert reports == [ProgressReport("Searching", 0, 30), ProgressReport("Searching", 10, 30, 10.0)]


def test_sleep_with_cause_reports_countdown_then_clears_it(monkeypatch):
    monkeypatch.setattr("sflink_gui.domain.progress.COUNTDOWN_SECONDS", 0.01)
    reports = []
    clock_readings = iter([0.0, 0.0, 25.0, 40.0])
    progress = Progress(reports.append, clock=lambda: next(clock_readings))
    progress.report_stage("Searching", 0, 6)
    progress.sleep_unless_cancelled(0.02)
    progress.sleep_unless_cancelled(0.001, "Too short to read")
    progress.sleep_unless_cancelled(40, "Asked to wait")
    expected_statuses = [None, WaitStatus("Asked to wait", 40), WaitStatus("Asked to wait", 15), None]
    assert reports == [ProgressReport("Searching", 0, 6, wait_status=status) for status in expected_statuses]


def test_cancellation_interrupts_sleep_and_next_report():
    progress = Progress()
    threading.Timer(0.01, progress.request_cancellation).start()
    with pytest.raises(CancelledError):
        progress.sleep_unless_cancelled(600)
    with pytest.raises(CancelledError):
        progress.report_stage("Searching")


def test_report_stage_gives_no_estimate_after_slow_start():
    now = [0.0]
    reports = []
    progress = Progress(reports.append, lambda: now[0])
    for seconds, completed_count in (0, 0), (10, 1), (11, 1000):
        now[0] = seconds
        progress.report_stage("Searching", completed_count, 2000)
    assert [report.remaining_seconds for report in reports] == [None, None, 11]
