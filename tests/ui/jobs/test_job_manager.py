"""Tests for running jobs in threads and delivering their outcomes."""

import threading
import weakref

from PySide6.QtWidgets import QApplication, QWidget
from shiboken6 import delete

from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.runtime.app_directories import get_log_path
from sflink_gui.ui.widgets.messages import UnexpectedErrorDialog
from tests.support.job_work import create_failing_work, sleep_until_cancelled


def test_start_job_runs_work_in_worker_thread_and_callback_in_gui_thread(qtbot, job_manager):
    thread_ids = []
    job_manager.start_job(
        lambda _: threading.get_ident(),
        lambda worker_id: thread_ids.extend([worker_id, threading.get_ident()]),
    )
    qtbot.waitUntil(lambda: bool(thread_ids))
    worker_id, callback_id = thread_ids
    assert worker_id != callback_id == threading.get_ident()


def test_start_job_shows_user_error_as_plain_text(job_manager, parent_widget, read_message_box):
    job_manager.start_job(create_failing_work(UserError("<b>No</b> such file.")), owner=parent_widget)
    assert read_message_box() == "<b>No</b> such file."


def test_start_job_logs_unexpected_error_and_offers_copy(qtbot, job_manager, parent_widget):
    job_manager.start_job(create_failing_work(KeyError("oops")), owner=parent_widget)
    qtbot.waitUntil(lambda: parent_widget.findChild(UnexpectedErrorDialog) is not None)
    parent_widget.findChild(UnexpectedErrorDialog).copy_button.click()
    assert "KeyError: 'oops'" in QApplication.clipboard().text()
    assert "KeyError: 'oops'" in get_log_path().read_text(encoding="utf-8")


def test_start_job_cancels_without_callback_when_owner_is_destroyed(qtbot, job_manager):
    received = []
    owner = QWidget()
    job = job_manager.start_job(
        sleep_until_cancelled, on_cancel=lambda: received.append("cancelled"), owner=owner
    )
    delete(owner)
    qtbot.waitUntil(lambda: not job_manager._running_jobs)
    assert isinstance(job.error, CancelledError)
    assert not received


def test_close_waits_for_jobs_and_calls_no_callback(qtbot, job_manager):
    received = []
    job = job_manager.start_job(sleep_until_cancelled, on_cancel=lambda: received.append("cancelled"))
    job_manager.close()
    assert isinstance(job.error, CancelledError)
    qtbot.waitUntil(lambda: not job.is_running)
    assert not received


def test_cancelled_job_releases_its_data_immediately(qtbot, job_manager):
    weak_references = []

    def allocate_and_sleep(progress):
        data = {"a long list"}
        weak_references.append(weakref.ref(data))
        progress.sleep_unless_cancelled(60)

    job = job_manager.start_job(allocate_and_sleep)
    with qtbot.waitSignal(job.job_ended):
        job.cancel()
    assert weak_references[0]() is None
