"""Parsing of HTTP response headers."""

import pytest

from sflink_gui.sources.web.messages import HttpResponse


@pytest.mark.parametrize(
    ("header", "expected_seconds"),
    [("7", 7), ("Fri, 01 Jan 2027 10:00:30 GMT", 30), ("Fri, 01 Jan 2027 09:00:00 GMT", 0), ("soon", None)],
)
def test_retry_after_accepts_seconds_or_date_by_server_clock(header, expected_seconds):
    response = HttpResponse(429, {"retry-after": header, "date": "Fri, 01 Jan 2027 10:00:00 GMT"}, b"")
    assert response.retry_after_seconds == expected_seconds
