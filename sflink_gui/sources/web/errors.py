"""Exceptions that are internal to the web package."""


class RetryableError(Exception):
    """A transient failure. The message is a predicate for the service's name: "did not answer in time"."""

    def __init__(self, reason: str, retry_after_seconds: float = 0.0) -> None:
        """Use `reason` as the message; `retry_after_seconds` is the requested delay before a retry."""
        super().__init__(reason)
        self.retry_after_seconds = retry_after_seconds


class HostUnreachableError(RetryableError):
    """No connection could be established."""


class RateLimitError(RetryableError):
    """The service is throttling requests."""


class RetriesExhaustedError(Exception):
    """Every attempt failed with a RetryableError. `errors` lists them in order."""

    def __init__(self, errors: list[RetryableError]) -> None:
        self.errors = errors


class RedirectError(Exception):
    """An HTTP redirect to `url`, which `follow_redirects` catches."""

    def __init__(self, url: str) -> None:
        self.url = url


class TooManyRedirectsError(Exception):
    """A chain of redirects exceeded MAX_REDIRECTS."""


class BlockedAddressError(Exception):
    """The host has an IP address outside the request's NetworkScope."""
