"""Tests for the progress indicator and modal jobs."""

import pytest

from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.sources.web.factory import check_service
from sflink_gui.ui.jobs.job_manager import Job
from sflink_gui.ui.jobs.progress import ProgressDialog, ProgressIndicator, run_modal_job
from tests.support.job_work import create_failing_work, sleep_until_cancelled
from tests.support.loopback_server import MockResponse


def test_progress_indicator_appears_after_delay_and_cancels_without_error(qtbot, job_manager, parent_widget):
    received = []
    indicator = ProgressIndicator(parent_widget)
    indicator.track_job(
        job_manager.start_job(
            sleep_until_cancelled, received.append, received.append, lambda: received.append("cancelled")
        )
    )
    assert indicator.isHidden()
    qtbot.waitUntil(indicator.isVisible)
    assert indicator.stage_label.text() == "Counting: 1 of 4"
    indicator.cancel_button.click()
    qtbot.waitUntil(indicator.isHidden)
    assert received == ["cancelled"]


def test_run_modal_job_returns_result_or_raises(parent_widget, expect_dialog):
    assert run_modal_job(parent_widget, "Adding", lambda _: 2 + 2) == 4
    with pytest.raises(UserError):
        run_modal_job(parent_widget, "Adding", create_failing_work(UserError("No.")))
    expect_dialog(ProgressDialog, ProgressDialog.reject)
    with pytest.raises(CancelledError):
        run_modal_job(parent_widget, "Counting", sleep_until_cancelled)


def test_progress_indicator_displays_retry_after_wait(qtbot, start_mock_service):
    source, _ = start_mock_service("ror", lambda request: MockResponse("", 429, {"Retry-After": 240}))
    indicator = ProgressIndicator()
    job = Job(lambda progress: check_service(source.service, progress))
    qtbot.addWidget(indicator)
    indicator.track_job(job, "Trying ROR")
    try:
        qtbot.waitUntil(lambda: "wait" in indicator.stage_label.text())
        assert indicator.stage_label.text() == "ROR asked us to wait. Trying again in 4 minutes. Trying ROR"
    finally:
        with qtbot.waitSignal(job.job_ended):
            indicator.cancel_job()
