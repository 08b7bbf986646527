"""HTTP requests and responses, independent of any HTTP library."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from sflink_gui import __version__

USER_AGENT_TOKEN = "sflink"
USER_AGENT = f"{USER_AGENT_TOKEN}/{__version__}"
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
# The JSON keys under which services put an error's text, in order of preference.
_ERROR_MESSAGE_KEYS = ("message", "root_cause", "reason", "msg", "info", "errMsg", "errors", "error")


@dataclass(frozen=True, slots=True, repr=False)  # no repr, since it may contain a key
class HttpRequest:
    """A GET request or, if it has a body, a POST."""

    url: str
    params: Mapping[str, str | int] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None


@dataclass(frozen=True, slots=True, repr=False)
class HttpResponse:
    """An HTTP response with its body read."""

    status: int
    headers: Mapping[str, str]  # by lowercase name
    body: bytes
    is_truncated: bool = False  # the body exceeded the request's `max_bytes`

    @property
    def redirect_location(self) -> str:
        """The Location header of a redirect, or "" for any other response."""
        return self.headers.get("location", "") if self.status in _REDIRECT_STATUSES else ""

    @property
    def retry_after_seconds(self) -> float | None:
        """The Retry-After header, a number or a date, as seconds to wait. None if it is absent or invalid."""
        text = self.headers.get("retry-after", "").strip()
        if text.replace(".", "", 1).isdecimal():
            return float(text)
        try:
            # Prefer the server's clock, since the local one may be wrong.
            now = _parse_http_date(self.headers["date"]) if "date" in self.headers else datetime.now(UTC)
            return max((_parse_http_date(text) - now).total_seconds(), 0.0)
        except ValueError, OverflowError:
            return None

    @property
    def error_message(self) -> str:
        """The server's description of an error, or "" unless the body is JSON that contains one."""
        try:
            return extract_error_message(json.loads(self.body))
        except ValueError, RecursionError:
            return ""


def extract_error_message(data: Any) -> str:
    """Return the first error text in parsed JSON, searching recursively under _ERROR_MESSAGE_KEYS, or ""."""
    if isinstance(data, list) and data:
        return extract_error_message(data[0])
    if isinstance(data, dict):
        messages = (extract_error_message(data.get(key)) for key in _ERROR_MESSAGE_KEYS)
        return next(filter(None, messages), "")
    return data if isinstance(data, str) else ""


def _parse_http_date(text: str) -> datetime:
    """Parse an HTTP date, assuming UTC if it has no time zone."""
    parsed = parsedate_to_datetime(text)
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
