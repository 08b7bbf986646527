"""The HTTP client for every service and page: rate limits, retries, and the rules for giving up.

urllib3's Retry is unsuitable: Cancel cannot interrupt its waits, and it misses errors under HTTP 200.
"""

__lazy_modules__ = ["sflink_gui.sources.web.transport"]

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Protocol

from sflink_gui.domain.errors import SearchFailedError, SourceStoppedError
from sflink_gui.domain.formatting import format_duration
from sflink_gui.domain.progress import Progress
from sflink_gui.sources.web.errors import (
    HostUnreachableError,
    RateLimitError,
    RedirectError,
    RetriesExhaustedError,
    RetryableError,
    TooManyRedirectsError,
)
from sflink_gui.sources.web.messages import HttpRequest, HttpResponse
from sflink_gui.sources.web.rate_limit import get_rate_limiter
from sflink_gui.sources.web.transport import HttpTransport
from sflink_gui.sources.web.url_policy import NetworkScope, get_origin, resolve_redirect_url

MAX_RESPONSE_BYTES = 32_000_000
MAX_REDIRECTS = 5
_MIN_BACKOFF_SECONDS = 0.1
_MAX_BACKOFF_SECONDS = 30.0
_MAX_BACKOFF_MULTIPLIER = 16
_RECONNECT_BACKOFF_SECONDS = 0.5
_SLOW_RESPONSE_SECONDS = 1
_RETRY_DEADLINE_SECONDS = 100.0  # for all attempts at one request, excluding waits that the server requests
_REDUCED_MAX_ATTEMPTS = 2
_FAILURES_BEFORE_REDUCED_ATTEMPTS = 2
# Consecutive failed searches stop a source once they reach this count, or have taken this long.
_MAX_CONSECUTIVE_FAILURES = 20
_MAX_FAILURE_SECONDS = 180.0
# What a parser raises for a response that has an unexpected structure.
_MALFORMED_RESPONSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True, slots=True)
class CallPolicy:
    """The rate limit, timeout and retry limits for one host."""

    rate_limit_key: str  # clients with the same key share a rate limiter
    min_interval_seconds: float  # from the end of one request to the start of the next
    timeout_seconds: float = 30.0
    max_attempts: int = 10
    max_wait_seconds: float = 300.0  # after a longer Retry-After, requests fail unsent until it has elapsed
    throttle_cooldown_seconds: float = 0.0  # the wait after HTTP 429 or 503 without a Retry-After
    slow_response_cooldown_seconds: float = 0.0  # the wait after a request slower than _SLOW_RESPONSE_SECONDS


def follow_redirects[T](url: str, fetch: Callable[[str], T]) -> T:
    """Return `fetch(url)`, calling it again with the new URL whenever it raises RedirectError.

    `fetch` must validate each URL before requesting it. Raise TooManyRedirectsError after MAX_REDIRECTS.
    """
    for _ in range(MAX_REDIRECTS + 1):
        try:
            return fetch(url)
        except RedirectError as redirect:
            url = redirect.url
    raise TooManyRedirectsError


class HttpClient:
    """A client for one host, which obeys its rate limit and retries transient failures."""

    def __init__(
        self, name: str, policy: CallPolicy, network_scope: NetworkScope = NetworkScope.UNRESTRICTED
    ) -> None:
        """Use the shared rate limiter of `policy`; `network_scope` restricts reachable addresses."""
        self.name = name
        self.policy = policy
        self.consecutive_failure_count = 0  # maintained by the caller, which defines what a failure is
        self._network_scope = network_scope
        self._rate_limiter = get_rate_limiter(policy.rate_limit_key)
        self._has_received_response = False
        self._suspended_until = float("-inf")  # in time.monotonic() seconds

    @cached_property
    def _transport(self) -> HttpTransport:
        """The transport, which is created on first use and again after `close`."""
        return HttpTransport(self._network_scope)

    def fetch_with_retries[T](
        self,
        build_request: Callable[[], HttpRequest],
        parse_response: Callable[[HttpResponse], T],
        max_bytes: int,
        progress: Progress,
    ) -> T:
        """Send a request and return the parsed response, retrying with backoff after a RetryableError.

        Raise RedirectError for a redirect, and RetriesExhaustedError when the attempts or the time run out.
        Other errors of the transport and of `parse_response` propagate. `build_request` is called for each
        attempt, so that a retry can omit the queries that have completed.
        """
        suspended_seconds = self._suspended_until - time.monotonic()
        if suspended_seconds > 0:
            raise RetriesExhaustedError([RateLimitError("takes no more searches for now", suspended_seconds)])
        deadline = time.monotonic() + _RETRY_DEADLINE_SECONDS
        errors: list[RetryableError] = []
        while True:
            try:
                return self._fetch_once(build_request(), parse_response, max_bytes, progress)
            except RetryableError as error:
                errors.append(error)
            last_error = errors[-1]
            if last_error.retry_after_seconds > self.policy.max_wait_seconds:
                self._suspended_until = time.monotonic() + last_error.retry_after_seconds
                raise RetriesExhaustedError(errors)
            self._apply_retry_after(last_error.retry_after_seconds)
            deadline += last_error.retry_after_seconds
            if len(errors) >= self._get_max_attempts(last_error) or time.monotonic() > deadline:
                raise RetriesExhaustedError(errors)
            self._apply_backoff(last_error, len(errors))

    def close(self) -> None:
        """Close any open connections. The client remains usable."""
        if transport := vars(self).pop("_transport", None):
            transport.close()

    def _get_max_attempts(self, last_error: RetryableError) -> int:
        """Return the policy's attempt limit, or fewer if the host was never reached or keeps failing."""
        is_never_reached = isinstance(last_error, HostUnreachableError) and not self._has_received_response
        if is_never_reached or self.consecutive_failure_count >= _FAILURES_BEFORE_REDUCED_ATTEMPTS:
            return _REDUCED_MAX_ATTEMPTS
        return self.policy.max_attempts

    def _fetch_once[T](
        self,
        request: HttpRequest,
        parse_response: Callable[[HttpResponse], T],
        max_bytes: int,
        progress: Progress,
    ) -> T:
        """Send `request` and parse the response, or raise RedirectError.

        A RetryableError from `parse_response` is re-raised with at least the wait that the response requests.
        """
        response = self._send_rate_limited(request, max_bytes, progress)
        self._has_received_response = True
        if response.redirect_location:
            raise RedirectError(resolve_redirect_url(request.url, response.redirect_location))
        try:
            return parse_response(response)
        except RetryableError as error:
            error.retry_after_seconds = max(
                error.retry_after_seconds, self._get_retry_after_seconds(response)
            )
            raise

    def _send_rate_limited(self, request: HttpRequest, max_bytes: int, progress: Progress) -> HttpResponse:
        """Send `request` when the rate limiter allows. A slow or throttled response defers later ones."""
        with self._rate_limiter.acquire_slot(self.policy.min_interval_seconds, progress):
            transport = self._transport
            start_time = time.monotonic()
            try:
                response = transport.send_request(request, progress, self.policy.timeout_seconds, max_bytes)
            finally:
                if time.monotonic() - start_time > _SLOW_RESPONSE_SECONDS:
                    self._rate_limiter.defer_requests(self.policy.slow_response_cooldown_seconds)
                # Without connection reuse, the IP address is validated for every request.
                if self._network_scope is not NetworkScope.UNRESTRICTED:
                    self.close()
            if is_retryable_status(response.status):  # inside the slot, so that no other thread sends first
                self._apply_retry_after(self._get_retry_after_seconds(response))
            return response

    def _get_retry_after_seconds(self, response: HttpResponse) -> float:
        """Return the response's Retry-After, else the policy's cooldown for HTTP 429 and 503, else 0."""
        if response.retry_after_seconds is not None:
            return response.retry_after_seconds
        return self.policy.throttle_cooldown_seconds if response.status in (429, 503) else 0.0

    def _apply_retry_after(self, seconds: float) -> None:
        """Defer all requests to the host by `seconds`, unless that exceeds `policy.max_wait_seconds`."""
        if seconds <= self.policy.max_wait_seconds:
            self._rate_limiter.defer_requests(seconds, f"{self.name} asked us to wait")

    def _apply_backoff(self, error: RetryableError, failure_count: int) -> None:
        """Defer requests to the host by the exponential backoff, if that exceeds the wait in `error`."""
        is_unreachable = isinstance(error, HostUnreachableError)
        base_seconds = _RECONNECT_BACKOFF_SECONDS if is_unreachable else self.policy.min_interval_seconds
        backoff_seconds = _compute_backoff_seconds(base_seconds, failure_count)
        if backoff_seconds > error.retry_after_seconds:
            # The message of `error` is not used, since it may contain a key.
            cause = "asked us to slow down" if isinstance(error, RateLimitError) else "gave no full answer"
            self._rate_limiter.defer_requests(backoff_seconds, f"{self.name} {cause}")


class ServiceHooks(Protocol):
    """The service-specific behaviour that a ServiceClient needs."""

    @property
    def name(self) -> str:
        """The service's name, for messages."""

    def sign_request(self, request: HttpRequest) -> HttpRequest:
        """Return `request` with the user's credentials added."""

    def check_response(self, response: HttpResponse) -> None:
        """Raise if `response` is an error in a form that is specific to the service."""


class ServiceClient(HttpClient):
    """A JSON client that classifies each failure as failing one search or as stopping the source."""

    def __init__(self, hooks: ServiceHooks, policy: CallPolicy) -> None:
        """Create a client that is named after `hooks`, which supplies service-specific behavior."""
        super().__init__(hooks.name, policy)
        self._hooks = hooks
        self._consecutive_failure_seconds = 0.0

    def fetch_json[T](
        self, build_request: Callable[[], HttpRequest], parse_json: Callable[[Any], T], progress: Progress
    ) -> T:
        """Send a signed request, with retries, and return `parse_json` of the response's JSON.

        Raise SearchFailedError if this search failed, and SourceStoppedError if later ones would fail too.
        """
        start_time = time.monotonic()
        try:
            result = self._fetch_following_redirects(build_request, parse_json, progress)
        except SearchFailedError as error:
            self.consecutive_failure_count += 1
            self._consecutive_failure_seconds += time.monotonic() - start_time
            if (
                self.consecutive_failure_count >= _MAX_CONSECUTIVE_FAILURES
                or self._consecutive_failure_seconds > _MAX_FAILURE_SECONDS
            ):
                raise SourceStoppedError(f"Searching stopped, because every search fails. {error}") from None
            raise
        self.consecutive_failure_count = 0
        self._consecutive_failure_seconds = 0.0
        return result

    def _fetch_following_redirects[T](
        self, build_request: Callable[[], HttpRequest], parse_json: Callable[[Any], T], progress: Progress
    ) -> T:
        """Fetch and parse JSON, following redirects only within the origin or from its HTTP to its HTTPS.

        Any other redirect raises SourceStoppedError. Exhausted retries raise an error for the user.
        """
        url = build_request().url
        origin = get_origin(url)

        def fetch(target_url: str) -> T:
            """Fetch and parse `target_url` with retries; raise SourceStoppedError if it is another site."""
            # Neither the key nor the user's forms may be sent to a host that the user did not name.
            nonlocal origin
            if get_origin(target_url) not in (origin, origin.replace("http:", "https:", 1)):
                raise SourceStoppedError(
                    f"{self.name} points to another site ({get_origin(target_url) or 'not on the web'}). "
                    "If the service has moved there, change its address."
                )
            origin = get_origin(target_url)
            endpoint = target_url.partition("?")[0]  # the request supplies the query string again
            return self.fetch_with_retries(
                lambda: self._hooks.sign_request(replace(build_request(), url=endpoint)),
                partial(self._parse_response, parse_json),
                MAX_RESPONSE_BYTES,
                progress,
            )

        try:
            return follow_redirects(url, fetch)
        except TooManyRedirectsError:
            raise SourceStoppedError(f"{self.name} redirects in a circle. Check its address.") from None
        except RetriesExhaustedError as error:
            raise self._build_user_error(error.errors) from None

    def _parse_response[T](self, parse_json: Callable[[Any], T], response: HttpResponse) -> T:
        """Check the status and size of `response`, and parse its body. Malformed JSON is a RetryableError."""
        self._hooks.check_response(response)
        raise_for_status(self.name, response.status, "" if response.status == 200 else response.error_message)
        if response.is_truncated:
            raise SearchFailedError(f"{self.name} sent more than {MAX_RESPONSE_BYTES // 10**6} MB at once.")
        try:
            return parse_json(json.loads(response.body))
        except _MALFORMED_RESPONSE_ERRORS:
            raise RetryableError("sent something other than search results; check its address") from None

    def _build_user_error(self, errors: list[RetryableError]) -> SearchFailedError | SourceStoppedError:
        """Return the error to report once a request's retries are exhausted.

        A long Retry-After, an unreachable host or constant throttling stops the source. Anything else fails
        only this search.
        """
        last_error = errors[-1]
        if last_error.retry_after_seconds > self.policy.max_wait_seconds:
            return SourceStoppedError(
                f"{self.name} {last_error}. Try again in {format_duration(last_error.retry_after_seconds)}."
            )
        if isinstance(last_error, HostUnreachableError):
            return SourceStoppedError(f"{self.name} {last_error}.")
        if all(isinstance(error, RateLimitError) for error in errors):
            return SourceStoppedError(
                f"{self.name} {last_error}. Try again later, or with fewer calls a second."
            )
        return SearchFailedError(f"{self.name} {last_error}.")


def is_retryable_status(status: int) -> bool:
    """Return whether an HTTP status indicates a transient failure: 408, 429, or 500 and above."""
    return status in (408, 429) or status >= 500


def raise_for_status(service_name: str, status: int, server_message: str) -> None:
    """Raise unless `status` is 200.

    An authentication or URL error raises SourceStoppedError, another permanent 4xx status SearchFailedError,
    and anything else RetryableError.
    """
    if status == 200:
        return
    detail = f"HTTP {status}: {server_message.rstrip('.')}" if server_message else f"HTTP {status}"
    if status == 429:
        raise RateLimitError(f"takes no more searches for now ({detail})")
    if status == 407:
        raise SourceStoppedError(
            f"This computer's proxy wants a user name and password to reach {service_name}."
        )
    if status in (401, 402, 403):
        raise SourceStoppedError(
            f"{service_name} refused access ({detail}). Check the key or password, if it takes one."
        )
    if status in (404, 405, 410):
        raise SourceStoppedError(
            f"{service_name} has no search at that address ({detail}). Check the address."
        )
    if status >= 400 and not is_retryable_status(status):
        raise SearchFailedError(f"{service_name} refused this search ({detail}).")
    raise RetryableError(f"is not working at the moment ({detail})")


def _compute_backoff_seconds(base_seconds: float, failure_count: int) -> float:
    """Return `base_seconds`, doubled for each failure after the first, within the backoff limits."""
    multiplier = min(1 << (failure_count - 1), _MAX_BACKOFF_MULTIPLIER)
    return min(max(base_seconds, _MIN_BACKOFF_SECONDS) * multiplier, _MAX_BACKOFF_SECONDS)
