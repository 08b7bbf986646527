"""Worker processes for the pure, CPU-bound functions of a job. A worker never opens the project.

A function is called as `function(item, progress)`. It must be defined at the top level of a module that does
not import Qt. It is sent to each worker once, so bind large arguments with `functools.partial`. Bound arrays
are placed in read-only memory that all workers share. Its progress reports are forwarded to the job's
`Progress`. Starting workers takes 0.1 s or more, so a small job that needs no isolation passes `inline=True`.

`concurrent.futures` is not used because it cannot stop a running task, and one crash fails all its tasks.
"""

import ctypes
import faulthandler
import gc
import multiprocessing
import os
import pickle
import signal
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import accumulate
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress, ProgressReport

MAX_WORKERS = 32
# Limits on how far later tasks run ahead of the task whose results are being read.
MAX_BUFFERED_TASKS = 256
MAX_BUFFERED_BYTES = 64_000_000
_CANCEL_POLL_INTERVAL_SECONDS = 0.05
_END_OF_TASK = b""  # sent after a task's last message
_TIMEOUT_EXIT_CODE = 1  # set by faulthandler


class WorkerCrashError(UserError):
    """A task crashed its worker or, if `is_timeout`, exceeded its timeout. Other tasks are unaffected."""

    def __init__(self, is_timeout: bool) -> None:
        """Build the user's message for a timeout if `is_timeout`, and otherwise for a crash."""
        self.is_timeout = is_timeout
        super().__init__(
            "Part of the work took too long, and was stopped."
            if is_timeout
            else "Part of the work stopped unexpectedly. The computer may have run out of memory."
        )


def get_worker_count() -> int:
    """Return the number of CPUs that this process may use, up to MAX_WORKERS."""
    return min(os.process_cpu_count() or 1, MAX_WORKERS)


def map_in_workers[Item, Value](
    function: Callable[[Item, Progress], Value],
    items: Iterable[Item],
    progress: Progress,
    *,
    inline: bool = False,
    timeout: float | None = None,
) -> Generator[Value]:
    """Yield `function(item, progress)` for each item, in order, computed in worker processes.

    The first error is raised and stops all workers. `inline` and `timeout` are as in `stream_from_workers`.
    """
    with stream_from_workers(
        partial(_yield_result, function), items, progress, inline=inline, timeout=timeout
    ) as tasks:
        for task in tasks:
            yield from task


def _yield_result[Item, Value](
    function: Callable[[Item, Progress], Value], item: Item, progress: Progress
) -> Iterator[Value]:
    """Yield the result of `function(item, progress)` as a generator's only value, unless cancelled."""
    progress.raise_if_cancelled()
    yield function(item, progress)


@contextmanager
def stream_from_workers[Item, Value](
    function: Callable[[Item, Progress], Iterator[Value]],
    items: Iterable[Item],
    progress: Progress,
    *,
    inline: bool = False,
    timeout: float | None = None,
) -> Iterator[Iterator[Iterator[Value]]]:
    """Run the generator `function` on each item in worker processes, and yield one iterator per item.

    The iterators are in item order. Each yields its task's values and then raises its error, which does not
    affect other tasks. A task that neither yields nor reports progress for `timeout` seconds fails with
    WorkerCrashError. With `inline`, tasks run in the calling thread, without a timeout.
    """
    if inline:
        yield (function(item, progress) for item in items)
    else:
        with closing(_Pool(_SharedPayload.from_function(function), iter(items), progress, timeout)) as pool:
            yield pool.iter_tasks()


_MessageQueue = deque[bytes | WorkerCrashError]  # the unread messages of one task
_ALIGNMENT_BYTES = 64  # numpy is slow on unaligned arrays


class _SharedPayload(NamedTuple):
    """A pickled function whose arrays are in shared memory, so that more workers need no more copies."""

    pickled: bytes
    memory: ctypes.Array[ctypes.c_ubyte] | None
    buffer_slices: list[slice]  # the location of each array in `memory`

    @classmethod
    def from_function(cls, function: object) -> _SharedPayload:
        """Pickle `function`, and copy its out-of-band buffers to shared memory."""
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(function, protocol=5, buffer_callback=buffers.append)
        views = [buffer.raw() for buffer in buffers]
        if not views:
            return cls(pickled, None, [])
        padded_sizes = [(len(view) // _ALIGNMENT_BYTES + 1) * _ALIGNMENT_BYTES for view in views]
        *starts, size = accumulate(padded_sizes, initial=0)
        memory = multiprocessing.RawArray(ctypes.c_ubyte, size)
        buffer_slices = [slice(start, start + len(view)) for start, view in zip(starts, views, strict=True)]
        for buffer_slice, view in zip(buffer_slices, views, strict=True):
            memoryview(memory).cast("B")[buffer_slice] = view
        return cls(pickled, memory, buffer_slices)

    def load_function(self) -> Any:
        """Unpickle the function. Its arrays are read-only views of the shared memory."""
        view = memoryview(self.memory or b"").cast("B").toreadonly()
        return pickle.loads(self.pickled, buffers=[view[buffer_slice] for buffer_slice in self.buffer_slices])


class _Worker:
    """The parent's handle for one worker process, which starts on construction."""

    def __init__(self, payload: _SharedPayload, timeout: float | None) -> None:
        """Spawn a daemon process with a pipe; `timeout` is the seconds that a task may be inactive."""
        context = multiprocessing.get_context("spawn")  # forking a multithreaded process is unsafe
        self.pipe, child_pipe = context.Pipe()
        # Shared memory can be passed only at process start. The pickled function is sent later, so that
        # starting never blocks.
        arguments = child_pipe, payload._replace(pickled=b""), timeout, gc.get_threshold()
        self.process = context.Process(target=_run_worker, args=arguments, daemon=True)
        with child_pipe:
            self.process.start()
        self.is_ready = False
        self.inbox: _MessageQueue | None = None  # of its current task; None while idle

    def send(self, message: bytes) -> None:
        """Send `message` to the worker, ignoring a broken pipe."""
        with suppress(OSError):  # A dead worker is detected when its pipe is read.
            self.pipe.send_bytes(message)

    def stop(self) -> int | None:
        """Kill the process, close its pipe, and return its exit code."""
        self.process.kill()
        self.process.join()
        self.pipe.close()
        return self.process.exitcode


class _Pool:
    """A pool that starts workers on demand and returns the results of their tasks in item order."""

    def __init__(
        self, payload: _SharedPayload, items: Iterator[Any], progress: Progress, timeout: float | None
    ) -> None:
        """Prepare to pickle `items` lazily for the function in `payload`, starting no worker yet."""
        self._payload = payload
        self._progress = progress
        self._timeout = timeout
        self._pickled_items = map(pickle.dumps, items)
        self._workers: list[_Worker] = []
        self._inboxes = deque[_MessageQueue]()  # of the started tasks; the first is being read
        self._pending_items_by_worker: dict[_Worker, bytes] = {}  # for workers that are still starting
        self._buffered_bytes = 0
        self._max_workers = get_worker_count()

    def close(self) -> None:
        """Kill all workers."""
        while self._workers:
            self._workers.pop().stop()

    def iter_tasks(self) -> Iterator[Iterator[Any]]:
        """Yield an iterator over the values of each task, in item order."""
        self._dispatch_items()
        while self._inboxes:
            messages = self._iter_messages(self._inboxes[0])
            yield self._iter_values(messages)
            deque(messages, maxlen=0)  # discards the messages that the caller did not read
            self._inboxes.popleft()
            self._dispatch_items()

    def _iter_values(self, messages: Iterator[object]) -> Iterator[Any]:
        """Yield the values among `messages`, forwarding progress reports and raising exceptions."""
        for message in messages:
            if isinstance(message, ProgressReport):
                self._progress.report_stage(message.stage, message.completed_count, message.total_count)
            elif isinstance(message, Exception):
                raise message
            else:
                yield message

    def _iter_messages(self, inbox: _MessageQueue) -> Iterator[object]:
        """Yield the unpickled messages of `inbox` as they arrive, until its task ends."""
        while True:
            self._poll_workers(0)
            while not inbox:
                self._poll_workers(_CANCEL_POLL_INTERVAL_SECONDS)
            message = inbox.popleft()
            if isinstance(message, WorkerCrashError):
                yield message
            elif message == _END_OF_TASK:
                return
            else:
                self._buffered_bytes -= len(message)
                yield pickle.loads(message)

    def _find_idle_worker(self) -> _Worker | None:
        """Return a worker that has no task, or None if all are busy."""
        return next((worker for worker in self._workers if worker.inbox is None), None)

    def _dispatch_items(self) -> None:
        """Send items to idle or new workers, until items, workers or MAX_BUFFERED_TASKS are exhausted."""
        while len(self._inboxes) < MAX_BUFFERED_TASKS:
            worker = self._find_idle_worker()
            if not worker and len(self._workers) >= self._max_workers:
                return
            item = next(self._pickled_items, None)
            if not item:
                return
            if worker:
                worker.send(item)
            else:
                worker = _Worker(self._payload, self._timeout)
                self._workers.append(worker)
                self._pending_items_by_worker[worker] = item
            worker.inbox = _MessageQueue()
            self._inboxes.append(worker.inbox)

    def _poll_workers(self, timeout_seconds: float) -> None:
        """Wait up to `timeout_seconds` for messages, buffer them, and dispatch further items."""
        self._progress.raise_if_cancelled()
        current_inbox = self._inboxes[0]
        has_capacity = self._buffered_bytes < MAX_BUFFERED_BYTES
        # A worker that is not polled blocks when its pipe is full, which limits the buffered bytes.
        polled_workers = [
            worker
            for worker in self._workers
            if has_capacity or (worker.inbox is current_inbox and not current_inbox)
        ]
        ready_pipes = wait([worker.pipe for worker in polled_workers], timeout_seconds)
        for worker in polled_workers:
            if worker.pipe in ready_pipes:
                self._receive_message(worker)
        self._dispatch_items()

    def _receive_message(self, worker: _Worker) -> None:
        """Read one message from `worker` into its inbox or, if it has just started, send it its first task.

        If the worker has died, remove it and fail its task with WorkerCrashError.
        """
        try:
            message = worker.pipe.recv_bytes()
        except EOFError, OSError:
            self._workers.remove(worker)
            worker.process.join(1)
            exit_code = worker.stop()
            if not worker.is_ready:
                raise RuntimeError(f"A worker process could not start (exit code {exit_code}).") from None
            if worker.inbox is not None:
                worker.inbox += [
                    WorkerCrashError(is_timeout=bool(self._timeout) and exit_code == _TIMEOUT_EXIT_CODE),
                    _END_OF_TASK,
                ]
            return
        if not worker.is_ready:
            worker.is_ready = True
            worker.send(self._payload.pickled)
            worker.send(self._pending_items_by_worker.pop(worker))
        elif worker.inbox is not None:
            worker.inbox.append(message)
            self._buffered_bytes += len(message)
            if message == _END_OF_TASK:
                worker.inbox = None


# The following functions run in the worker process.


def _run_worker(
    pipe: Connection, payload: _SharedPayload, timeout: float | None, gc_threshold: tuple[int, int, int]
) -> None:
    """Run the worker's main loop: receive an item, then send its values, progress reports and any error."""
    # Workers receive Ctrl+C too, but the parent handles it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(*gc_threshold)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # A parser's output on stderr is meaningless to the user.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)

    def restart_watchdog() -> None:
        """Schedule this process to exit after `timeout` seconds, if a timeout is set."""
        # faulthandler's timer does not need the GIL, so it stops even a parser that never returns to Python.
        if timeout:
            faulthandler.dump_traceback_later(timeout, exit=True, file=2)

    def send_message(value: object) -> None:
        """Send `value` to the parent, with the timeout suspended while the pipe blocks."""
        faulthandler.cancel_dump_traceback_later()
        pipe.send_bytes(pickle.dumps(value))
        restart_watchdog()

    pipe.send_bytes(_END_OF_TASK)  # signals that the worker has started
    payload = payload._replace(pickled=pipe.recv_bytes())
    function = None
    while True:
        item = pipe.recv_bytes()
        try:
            function = function or payload.load_function()
            restart_watchdog()
            for value in function(pickle.loads(item), Progress(send_message)):
                send_message(value)
        except (UserError, OSError, MemoryError) as error:
            send_message(error)
        except BaseException:
            send_message(RuntimeError(f"In a worker process:\n{traceback.format_exc()}"))
        faulthandler.cancel_dump_traceback_later()
        pipe.send_bytes(_END_OF_TASK)


def _exit_with_parent() -> None:
    """Block until the parent process ends, then exit this process immediately."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
