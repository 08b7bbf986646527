"""Tests for the widget that runs one job at a time."""

import threading

from sflink_gui.ui.jobs.task_widget import TaskWidget


def test_task_widget_waits_for_replaced_job_and_delivers_only_newest_result(
    qtbot, job_manager, parent_widget
):
    task = TaskWidget(job_manager, parent_widget)
    release_event = threading.Event()
    completed_jobs = []
    results = []
    task.start_job(lambda _: (release_event.wait(60), completed_jobs.append("old")), results.append)
    task.start_job(lambda _: completed_jobs.append("passed over"), results.append)
    task.start_job(lambda _: completed_jobs.append("new") or "new", results.append)
    release_event.set()
    qtbot.waitUntil(lambda: not task.is_busy)
    assert (completed_jobs, results) == (["old", "new"], ["new"])
