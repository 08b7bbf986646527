"""How keys are sent, and their redaction from everything that a search produces."""

import logging
import traceback
from base64 import b64encode

import pytest

from sflink_gui.domain.errors import SourceStoppedError
from tests.support.loopback_server import DROP_CONNECTION, MockResponse, make_sequence_handler
from tests.support.mock_services import SERVICE_HANDLERS
from tests.support.source_queries import FAKE_API_KEY, search_source


@pytest.mark.parametrize(
    ("kind", "settings", "expected_header"),
    [
        ("openalex", {}, f"Bearer {FAKE_API_KEY}"),
        ("opensearch", {}, f"ApiKey {FAKE_API_KEY}"),
        ("solr", {"user": "åse"}, f"Basic {b64encode(f'åse:{FAKE_API_KEY}'.encode()).decode()}"),
        ("searxng", {}, None),
    ],
)
def test_authorization_header_matches_service_and_ignores_netrc(
    start_mock_service, monkeypatch, tmp_path, kind, settings, expected_header
):
    (tmp_path / "netrc").write_text("default login other password other\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    source, server = start_mock_service(kind, SERVICE_HANDLERS[kind], **settings)
    search_source(source, "ILL")
    assert {request.headers["Authorization"] for request in server.requests} == {expected_header}


@pytest.mark.parametrize("kind", ["serpapi", "openalex"])
@pytest.mark.parametrize(
    "handler",
    [
        make_sequence_handler(DROP_CONNECTION),
        make_sequence_handler(MockResponse("", 500, {"Broken header\r\nline": "x"})),
        lambda request: MockResponse({"error": f"Bad key {FAKE_API_KEY} in {request}"}, 401),
        lambda request: MockResponse({"error": f"Bad key {FAKE_API_KEY} in {request}"}, 400),
        lambda request: {
            "search_metadata": {"status": "Success"},
            "organic_results": [
                {"title": FAKE_API_KEY, "snippet": str(request), "link": f"http://a.test{request.target}"}
            ],
            "results": [{"display_name": str(request), "id": "x"}],
        },
    ],
)
def test_key_is_redacted_from_results_errors_and_logs(start_mock_service, no_backoff, caplog, kind, handler):
    caplog.set_level(logging.DEBUG)
    source, server = start_mock_service(kind, handler)
    try:
        outcome = search_source(source, "ILL")
    except SourceStoppedError as error:
        outcome = error
    outcome_text = (
        "".join(traceback.format_exception(outcome)) if isinstance(outcome, Exception) else repr(outcome)
    )
    assert FAKE_API_KEY[-10:] in str(server.requests[0])
    assert FAKE_API_KEY[-10:] not in outcome_text + caplog.text + source.cache_key + repr(vars(source))
