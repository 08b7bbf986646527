"""Functions for the worker pool's tests. Run as a program, this is a parent process for a test to kill."""

import itertools
import os
import re
import sys
import time

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.runtime import workers


class UnpickleCounter:
    """Counts how often an instance is unpickled in this process."""

    unpickle_count = 0

    def __reduce__(self):
        return _count_unpickling, ()


def _count_unpickling():
    UnpickleCounter.unpickle_count += 1
    return UnpickleCounter()


def describe_worker(_shared, number, _progress):
    """Return `number`, the process id, the unpickle count, and whether Qt has been imported."""
    time.sleep(0.02 * (number % 3))
    return number, os.getpid(), UnpickleCounter.unpickle_count, "PySide6" in sys.modules


def simulate_behavior(behavior, progress):
    """Yield the process id, and then crash, hang, sleep, raise, flood or finish, as `behavior` says."""
    yield os.getpid()
    match behavior:
        case "crash":
            os.abort()
        case "hang":
            re.match("(a+)+$", "a" * 99 + "b")  # holds the GIL
        case "sleep":
            progress.report_stage("Sleeping", 1, 2)
            time.sleep(600)
        case "refuse":
            raise UserError("No.")
        case "bug":
            raise KeyError("oops")
        case "flood":
            for number in itertools.count():
                yield number, time.monotonic(), bytes(1_000_000)
    yield behavior


if __name__ == "__main__":
    with workers.stream_from_workers(simulate_behavior, ["sleep"], Progress()) as tasks:
        for pid in next(tasks):
            print(pid, flush=True)
