"""Daemon threads for calls that may hang, and a cancellable wait for their results."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from sflink_gui.domain.progress import Progress

THREAD_NAME = "sflink-web"
POLL_INTERVAL_SECONDS = 0.05


def start_daemon_task[T](task: Callable[[], T]) -> Future[T]:
    """Run `task` in a new daemon thread, which unlike an executor's does not block the program's exit."""
    future: Future[T] = Future()

    def run_task() -> None:
        """Call `task`, and store its result or its exception in `future`."""
        try:
            future.set_result(task())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run_task, name=THREAD_NAME, daemon=True).start()
    return future


def wait_for_result[T](future: Future[T], progress: Progress, timeout_seconds: float = float("inf")) -> T:
    """Return the result of `future`, or raise CancelledError or TimeoutError and leave its thread running."""
    deadline = time.monotonic() + timeout_seconds
    while not wait([future], POLL_INTERVAL_SECONDS).done:
        progress.raise_if_cancelled()
        if time.monotonic() > deadline:
            raise TimeoutError
    return future.result()
