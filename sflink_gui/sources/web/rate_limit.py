"""Per-host rate limiting, shared by all threads of the process."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from sflink_gui.domain.progress import Progress
from sflink_gui.sources.web.errors import HostUnreachableError
from sflink_gui.sources.web.threads import POLL_INTERVAL_SECONDS


class RateLimiter:
    """A limiter that admits one request to a host at a time, with a minimum interval between requests."""

    def __init__(self) -> None:
        """Start with no previous request and no deferral, so that the first request does not wait."""
        self._lock = threading.Lock()
        # Both are in time.monotonic() seconds.
        self._last_request_end = float("-inf")
        self._deferred_until = float("-inf")
        self._deferral_cause = ""

    def defer_requests(self, seconds: float, cause: str = "") -> None:
        """Block requests for `seconds` from now, unless a longer deferral applies. Waiters report `cause`."""
        deferred_until = time.monotonic() + seconds
        if deferred_until > self._deferred_until:
            self._deferred_until = deferred_until
            self._deferral_cause = cause

    @contextmanager
    def acquire_slot(self, min_interval_seconds: float, progress: Progress) -> Iterator[None]:
        """Wait, cancellably, until a request may be sent, and exclude other requests during the block.

        The interval runs from the end of the last request, so that network delay cannot shorten it.
        """
        while not self._lock.acquire(timeout=POLL_INTERVAL_SECONDS):
            self._wait_for_deferral(progress)
        try:
            self._wait_for_deferral(progress)
            while (remaining_seconds := self._last_request_end + min_interval_seconds - time.monotonic()) > 0:
                progress.sleep_unless_cancelled(remaining_seconds)
            self._wait_for_deferral(progress)  # a deferral may have begun during the interval
            has_reached_host = True
            try:
                yield
            except HostUnreachableError:
                has_reached_host = False
                raise
            finally:
                if has_reached_host:
                    self._last_request_end = time.monotonic()
        finally:
            self._lock.release()

    def _wait_for_deferral(self, progress: Progress) -> None:
        """Sleep until any deferral has ended, reporting its cause. Raise CancelledError if cancelled."""
        progress.raise_if_cancelled()
        while (remaining_seconds := self._deferred_until - time.monotonic()) > 0:
            progress.sleep_unless_cancelled(remaining_seconds, self._deferral_cause)


@cache
def get_rate_limiter(rate_limit_key: str) -> RateLimiter:
    """Return the process-wide limiter for `rate_limit_key`, so that a run and the Test button share it."""
    return RateLimiter()
