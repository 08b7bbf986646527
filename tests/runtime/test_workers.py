"""The worker process pool."""

import itertools
import multiprocessing
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.runtime import workers
from tests.support.worker_tasks import UnpickleCounter, describe_worker, simulate_behavior


@pytest.fixture(autouse=True)
def two_workers(monkeypatch):
    """Use two workers, and check that the test leaves no child process."""
    monkeypatch.setattr(workers, "get_worker_count", lambda: 2)
    yield
    assert not multiprocessing.active_children()


def test_map_in_workers_preserves_order_and_sends_function_once():
    results = list(workers.map_in_workers(partial(describe_worker, UnpickleCounter()), range(20), Progress()))
    numbers, pids, unpickle_counts, has_qt = zip(*results, strict=True)
    assert list(numbers) == list(range(20))
    assert len(set(pids) - {os.getpid()}) == 2
    assert set(unpickle_counts) == {1}
    assert not any(has_qt)


def test_map_in_workers_inline_starts_no_process():
    results = workers.map_in_workers(partial(describe_worker, None), range(2), Progress(), inline=True)
    assert [result[:2] for result in results] == [(0, os.getpid()), (1, os.getpid())]


def test_stream_from_workers_isolates_task_failures():
    outcomes = []
    behaviors = ["crash", "one", "hang", "refuse", "bug", "two"]
    with workers.stream_from_workers(simulate_behavior, behaviors, Progress(), timeout=1) as tasks:
        for task in tasks:
            assert next(task) != os.getpid()
            try:
                outcomes += task
            except (UserError, RuntimeError) as error:
                outcomes.append(error)
    crash, first_result, hang, refusal, bug, second_result = outcomes
    assert (crash.is_timeout, first_result, hang.is_timeout, second_result) == (False, "one", True, "two")
    assert (type(refusal), str(refusal)) == (UserError, "No.")
    assert "KeyError: 'oops'" in str(bug)


def test_stream_from_workers_relays_progress_and_cancels():
    reports = []
    progress = Progress(lambda report: (reports.append(report), progress.request_cancellation()))
    with (
        pytest.raises(CancelledError),
        workers.stream_from_workers(simulate_behavior, ["sleep"] * 3, progress) as tasks,
    ):
        list(next(tasks))
    assert [(report.stage, report.completed_count, report.total_count) for report in reports] == [
        ("Sleeping", 1, 2)
    ]


def test_stream_from_workers_applies_backpressure(monkeypatch):
    monkeypatch.setattr(workers, "MAX_BUFFERED_BYTES", 3_000_000)
    with workers.stream_from_workers(
        simulate_behavior, itertools.repeat("flood"), Progress(), timeout=0.5
    ) as tasks:
        task = next(tasks)
        next(task)
        time.sleep(1)  # longer than the timeout, which does not count waiting
        resume_time = time.monotonic()
        is_buffered = [yield_time < resume_time for _, yield_time, _ in itertools.islice(task, 30)]
    assert len(is_buffered) == 30
    assert sum(is_buffered) < 10


def test_worker_exits_when_parent_is_killed():
    command = [sys.executable, "-m", "tests.support.worker_tasks"]
    root = Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        # The worker shares the parent's output, which ends only when both have exited.
        assert parent.communicate(timeout=30)[0] == b""
