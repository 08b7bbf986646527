"""The client's rate limits, retries and redirects, tested through a service."""

import gzip
import itertools
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sflink_gui.domain.errors import CancelledError, SearchFailedError, SourceStoppedError
from sflink_gui.domain.progress import Progress
from sflink_gui.sources.web import client
from tests.support.loopback_server import NEVER_RESPOND, MockResponse, make_sequence_handler
from tests.support.mock_services import SERVICE_HANDLERS
from tests.support.source_queries import FAKE_API_KEY, make_query, search_source

EMPTY_RESPONSE = {"results": []}


def capture_first_wait(source):
    """Start a search, cancel it on its first progress report, and return that report's wait status."""
    wait_statuses = []

    def record_and_cancel(report):
        wait_statuses.append(report.wait_status)
        progress.request_cancellation()

    progress = Progress(record_and_cancel)
    with pytest.raises(CancelledError):
        search_source(source, "a", progress=progress)
    return wait_statuses[0]


def test_sources_on_same_host_share_rate_limit(start_server, open_web_source):
    server = start_server(make_sequence_handler(EMPTY_RESPONSE))
    sources = [open_web_source(kind, server.url, rate="40") for kind in ("openalex", "searxng")]
    with ThreadPoolExecutor() as executor:
        outcomes = list(
            executor.map(lambda source: source.search_batch([make_query("a")] * 4, Progress()), sources)
        )
    assert outcomes == [[[]] * 4] * 2
    assert min(server.request_intervals_seconds) >= 1 / 40


def test_client_obeys_retry_after_and_increases_backoff(start_mock_service):
    throttled = MockResponse("", 429, {"Retry-After": 1})
    server_error = MockResponse("", 500)
    source, server = start_mock_service(
        "openalex", make_sequence_handler(throttled, server_error, server_error, EMPTY_RESPONSE)
    )
    assert search_source(source, "a") == []
    for interval, min_interval in zip(server.request_intervals_seconds, (1, 0.2, 0.4), strict=True):
        assert interval >= min_interval


@pytest.mark.parametrize(
    ("retry_after_seconds", "message"), [(3600, "in 60 minutes"), (0, "fewer calls a second")]
)
def test_long_or_persistent_throttling_stops_source(
    start_mock_service, no_backoff, retry_after_seconds, message
):
    source, _ = start_mock_service(
        "openalex", make_sequence_handler(MockResponse("", 429, {"Retry-After": retry_after_seconds}))
    )
    with pytest.raises(SourceStoppedError, match=message):
        search_source(source, "a")


@pytest.mark.parametrize(
    "response",
    [NEVER_RESPOND, MockResponse("", 429, {"Retry-After": 250}), EMPTY_RESPONSE],
    ids=["no_response", "retry_after", "rate_limit"],
)
def test_cancel_interrupts_every_wait(start_mock_service, response):
    progress = Progress()

    def handle_request(request):
        threading.Timer(0.1, progress.request_cancellation).start()
        return response

    source, server = start_mock_service("openalex", handle_request, rate="0.004", timeout="250")
    with ThreadPoolExecutor() as executor, pytest.raises(CancelledError):
        executor.submit(source.search_batch, [make_query("a"), make_query("b")], progress).result(timeout=20)
    assert len(server.requests) == 1


def test_wait_is_reported_with_cause_and_duration_to_later_jobs_too(start_mock_service):
    source, server = start_mock_service(
        "openalex", make_sequence_handler(MockResponse("", 429, {"Retry-After": 240}))
    )
    for _ in range(2):
        wait_status = capture_first_wait(source)
        assert wait_status.cause == "OpenAlex asked us to wait"
        assert 200 < wait_status.remaining_seconds <= 240
    assert len(server.requests) == 1


@pytest.mark.parametrize(("status", "cause"), [(429, "asked us to slow down"), (500, "gave no full answer")])
def test_backoff_is_reported_without_server_message(start_mock_service, status, cause):
    source, _ = start_mock_service(
        "openalex", make_sequence_handler(MockResponse({"error": FAKE_API_KEY}, status)), rate="0.05"
    )
    assert capture_first_wait(source).cause == f"OpenAlex {cause}"


@pytest.mark.parametrize(
    "build_response",
    [
        lambda: itertools.repeat(b" " * 65536),
        lambda: MockResponse(gzip.compress(b" " * 3_000_000), headers={"Content-Encoding": "gzip"}),
    ],
)
def test_oversized_response_fails_search(start_mock_service, monkeypatch, build_response):
    monkeypatch.setattr(client, "MAX_RESPONSE_BYTES", 1_000_000)
    source, _ = start_mock_service("openalex", make_sequence_handler(build_response()))
    assert "more than 1 MB" in str(search_source(source, "a"))


def test_intermittent_failures_do_not_stop_source(start_mock_service, no_backoff):
    source, _ = start_mock_service(
        "openalex", lambda request: MockResponse("", 500) if "bad" in request.target else EMPTY_RESPONSE
    )
    outcomes = source.search_batch(
        [make_query(word) for word in ["bad", "bad", "bad", "good"] * 8], Progress()
    )
    assert [isinstance(outcome, SearchFailedError) for outcome in outcomes] == [True, True, True, False] * 8


def test_consecutive_failures_stop_source(start_mock_service, no_backoff):
    source, server = start_mock_service("openalex", make_sequence_handler(MockResponse("", 500)))
    with pytest.raises(SourceStoppedError, match="every search fails"):
        source.search_batch([make_query("a")] * 5000, Progress())
    assert len(server.requests) < 100


def test_unreachable_host_stops_source_on_first_search(open_web_source, no_backoff):
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        with pytest.raises(SourceStoppedError, match="could not be reached"):
            search_source(
                open_web_source("openalex", f"http://127.0.0.1:{unused_socket.getsockname()[1]}"), "a"
            )
    with pytest.raises(SourceStoppedError, match="was not found"):
        search_source(open_web_source("openalex", "https://nowhere.invalid"), "a")


def test_client_retries_through_outage_after_successful_request(
    start_server, open_web_source, fake_dns, monkeypatch
):
    server = start_server(
        make_sequence_handler(MockResponse(EMPTY_RESPONSE, headers={"Connection": "close"}))
    )
    source = open_web_source("openalex", server.url.replace("127.0.0.1", "localhost"))
    assert search_source(source, "a") == []
    ip_addresses = fake_dns.pop("localhost")

    def compute_backoff(base_seconds, failure_count):
        if failure_count == 6:
            fake_dns["localhost"] = ip_addresses
        return 0

    monkeypatch.setattr(client, "_compute_backoff_seconds", compute_backoff)
    assert search_source(source, "b") == []


def test_client_follows_same_origin_redirect_but_stops_on_loop(start_mock_service):
    source, server = start_mock_service(
        "openalex", make_sequence_handler(MockResponse("", 301, {"Location": "/new?x=1"}), EMPTY_RESPONSE)
    )
    assert search_source(source, "a") == []
    assert (server.requests[1].path, server.requests[1].params) == ("/new", server.requests[0].params)
    server.handler = make_sequence_handler(MockResponse("", 302, {"Location": "/again"}))
    with pytest.raises(SourceStoppedError, match="circle"):
        search_source(source, "a")


@pytest.mark.parametrize("kind", ["serpapi", "openalex", "solr"])
def test_client_refuses_cross_origin_redirect(start_server, start_mock_service, kind):
    other_server = start_server(SERVICE_HANDLERS[kind])
    source, _ = start_mock_service(
        kind, lambda request: MockResponse("", 307, {"Location": other_server.url + request.target})
    )
    with pytest.raises(SourceStoppedError, match="another site"):
        search_source(source, "ILL")
    assert not other_server.requests
