"""The contact address, rate limits and API errors of MediaWiki services. The responses are synthetic."""

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.sources.web.factory import check_service, create_service, get_settings_warning, open_service
from sflink_gui.sources.web.services import mediawiki
from tests.support.loopback_server import MockResponse, make_sequence_handler
from tests.support.source_queries import search_source

EMPTY_RESPONSE = {"query": {"search": []}}


def test_user_agent_includes_encoded_contact(start_mock_service):
    source, server = start_mock_service(
        "wikipedia", make_sequence_handler(EMPTY_RESPONSE), contact="åse@example.org\r\nX: y"
    )
    search_source(source, "ILL")
    assert server.requests[0].headers["User-Agent"].endswith(" (%C3%A5se@example.org X: y)")


def test_policy_is_slower_without_contact_and_shared_across_languages():
    anonymous_policy = open_service(create_service("wikipedia", "", {})).policy
    contact_service = create_service("wikipedia", "", {"contact": "a@example.org", "language": "fr"})
    contact_policy = open_service(contact_service).policy
    assert anonymous_policy.min_interval_seconds == 6
    assert contact_policy.min_interval_seconds == 1
    assert anonymous_policy.rate_limit_key == contact_policy.rate_limit_key


@pytest.mark.parametrize(
    ("contact", "interval_seconds"),
    [
        ("åse@example.org", 1),
        ("Jo Doe, jo@library.example.org", 1),
        ("https://example.org/~jo", 1),
        ("user:Jo Doe", 1),
        ("[[User:Jo (library)]]", 1),
        ("wikipedia:en; User:Jo", 1),
        ("Jo Doe", 6),
        ("www.example.org", 6),
        ("jo@localhost", 6),
        ("jo at example.org", 6),
        ("é" * 90 + " jo@example.org", 6),
    ],
)
def test_policy_is_faster_only_for_recognized_contact(contact, interval_seconds):
    service = create_service("wikipedia", "", {"contact": contact})
    assert open_service(service).policy.min_interval_seconds == interval_seconds
    assert ("ten searches a minute" in get_settings_warning(service)) == (interval_seconds > 1)


@pytest.mark.parametrize(("contact", "is_slow"), [("Jo Doe", True), ("User:Jo", False)])
def test_check_service_warns_about_unrecognized_contact(start_mock_service, monkeypatch, contact, is_slow):
    monkeypatch.setattr(mediawiki, "is_wikimedia_url", lambda url: True)
    source, server = start_mock_service("wikipedia", make_sequence_handler(EMPTY_RESPONSE), contact=contact)
    assert ("ten searches a minute" in check_service(source.service, Progress())) == is_slow
    assert server.requests[0].headers["User-Agent"].endswith("(Jo Doe)" if is_slow else "([[User:Jo]])")


@pytest.mark.parametrize(
    ("response", "wait_seconds"),
    [
        (MockResponse({"error": {"code": "maxlag", "info": "Lagged"}}, headers={"Retry-After": 1}), 5),
        (MockResponse("", 429), 5),
        (MockResponse("", 429, {"Retry-After": 39}), 39),
        ({"error": {"code": "cirrussearch-backend-error", "info": "Oops"}}, 0),
        ({"warnings": {"search": {"*": "The search timed out."}}, **EMPTY_RESPONSE}, 0),
    ],
)
def test_search_retries_transient_error_after_cooldown(
    start_mock_service, no_backoff, response, wait_seconds
):
    source, server = start_mock_service("wikipedia", make_sequence_handler(response, EMPTY_RESPONSE))
    assert search_source(source, "ILL") == []
    assert (len(server.requests), max(no_backoff)) == (2, wait_seconds)
