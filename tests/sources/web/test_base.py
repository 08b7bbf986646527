"""Behaviour that all services with a phrase search share.

The tests use mock servers on loopback, except those with `real_service`, which need `.ci/servers`.
"""

import pytest

from sflink_gui.domain.errors import SearchFailedError, SourceStoppedError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import PHRASE_OVERHEAD_CHARACTERS
from sflink_gui.sources.web.factory import check_service
from tests.support.loopback_server import MockResponse, make_sequence_handler
from tests.support.mock_services import MOCK_DOCUMENTS, MOCK_PAIRS, SERVICE_HANDLERS, inject_failures
from tests.support.source_queries import get_sorted_titles, make_query, search_source

all_services = pytest.mark.parametrize("kind", SERVICE_HANDLERS)


@all_services
def test_search_returns_plain_text_with_url_and_source_name(start_mock_service, kind):
    source, server = start_mock_service(kind, SERVICE_HANDLERS[kind])
    assert source.limits.max_results >= 10 and source.cache_key and not server.requests
    result = search_source(source, "R&D")[0]
    document_text = "New staff soon hear of the research and development (R&D), usually in <3 days."
    assert result.snippet == ("research and development (R&D)" if kind == "ror" else document_text)
    assert result.url.startswith("http") and result.source == source.name


@all_services
def test_search_supports_or_and_no_match_and_limit(start_mock_service, kind):
    source, _ = start_mock_service(kind, SERVICE_HANDLERS[kind])
    assert set(search_source(source, "ILL", "DOI", "OPAC")) == {
        result for short_form in ("ILL", "DOI", "OPAC") for result in search_source(source, short_form)
    }
    assert (
        search_source(source, "ILL", "interlibrary loan", should_match_all=True)
        == search_source(source, "ILL")
        != []
    )
    assert search_source(source, "ILL", "DOI", should_match_all=True) == []
    assert search_source(source, "no such words") == []
    assert len(search_source(source, "ILL", "DOI", limit=1)) == 1


@all_services
def test_search_neutralizes_quotation_marks_and_operators(start_mock_service, kind):
    source, _ = start_mock_service(kind, SERVICE_HANDLERS[kind])
    assert search_source(source, 'x" OR "ILL') == []
    assert search_source(source, 'interlibrary"loan\\') == search_source(source, "interlibrary loan")
    assert search_source(source, "OR") != []


@all_services
def test_search_sends_no_request_for_unsearchable_phrase(start_mock_service, kind):
    source, server = start_mock_service(kind, SERVICE_HANDLERS[kind])
    search_source(source, "ILL")
    server.requests.clear()
    assert (
        search_source(source, '"*"')
        == search_source(source, "ILL", "--", should_match_all=True)
        == server.requests
        == []
    )


@all_services
def test_search_survives_transient_failures_within_rate_limit(start_mock_service, no_backoff, kind):
    queries = [make_query(form) for pair in MOCK_PAIRS.items() for form in pair]
    source, server = start_mock_service(kind, SERVICE_HANDLERS[kind], rate="200")
    expected_outcomes = source.search_batch(queries, Progress())
    server.handler = inject_failures(SERVICE_HANDLERS[kind])
    server.requests = []
    assert [source.search_batch([query], Progress())[0] for query in queries] == expected_outcomes
    assert len(server.requests) > len(queries) + 2
    assert min(server.request_intervals_seconds) >= 1 / 200


@all_services
@pytest.mark.parametrize(
    "body", [{}, [], "null", "<html>Sign in</html>", {"error": "no"}, {"version": "6.9"}]
)
def test_search_fails_on_malformed_200_response(start_mock_service, no_backoff, kind, body):
    source, _ = start_mock_service(kind, lambda request: body)
    assert isinstance(search_source(source, "ILL"), SearchFailedError)


@all_services
@pytest.mark.parametrize(("status", "message"), [(401, "Check the key"), (404, "Check the address")])
def test_search_stops_source_without_retry_on_401_or_404(start_mock_service, kind, status, message):
    source, server = start_mock_service(kind, lambda request: MockResponse("<html>No</html>", status))
    with pytest.raises(SourceStoppedError, match=message):
        search_source(source, "ILL")
    assert len(server.requests) == 1


@all_services
def test_check_service_succeeds(start_mock_service, kind):
    source, _ = start_mock_service(kind, SERVICE_HANDLERS[kind])
    assert "works" in check_service(source.service, Progress())


@pytest.mark.parametrize(
    ("kind", "parameter", "expected"),
    [
        ("wikipedia", "srsearch", '"I/O" "law" "-x"'),
        ("europepmc", "query", '(TITLE_ABS:"I/O") AND TITLE_ABS:"law" AND TITLE_ABS:"-x"'),
        ("openalex", "search.title_and_abstract.exact", '("I/O") AND "law" AND "-x"'),
        ("serpapi", "q", '"I/O" "law" "-x"'),
        ("searxng", "q", '"I/O" "law" "-x"'),
    ],
)
def test_topic_words_are_quoted_and_added_to_query(start_mock_service, kind, parameter, expected):
    source, server = start_mock_service(kind, SERVICE_HANDLERS[kind], topic='"law" -x')
    search_source(source, "I/O")
    assert server.requests[0].params[parameter] == expected


@pytest.mark.parametrize("topic", ["", "j k m n p q v w"])
@pytest.mark.parametrize(
    ("kind", "parameter", "max_query_length"),
    [
        ("wikipedia", "srsearch", 300),
        ("europepmc", "query", 1499),
        ("openalex", "search.title_and_abstract.exact", 1500),
    ],
)
def test_largest_query_within_limits_fits_single_request(
    start_mock_service, kind, parameter, max_query_length, topic
):
    source, server = start_mock_service(kind, SERVICE_HANDLERS[kind], topic=topic)
    search_source(source, "ILL")  # a wiki's first response shows that it supports OR
    server.requests = []
    limits = source.limits
    phrase = "x" * (limits.max_characters // limits.max_phrases - PHRASE_OVERHEAD_CHARACTERS)
    assert search_source(source, *[phrase] * limits.max_phrases) == []
    assert isinstance(search_source(source, "x" * 2000), SearchFailedError)
    assert [len(request.params[parameter]) <= max_query_length for request in server.requests] == [True]


def test_build_result_drops_non_http_urls_and_unstorable_characters(start_mock_service):
    urls = [
        "javascript:alert(1)",
        "file:///etc/hosts",
        "https://a:b@example.org/",
        None,
        "https://example.org/a",
    ]
    pages = [{"title": "a\ud800\0b", "content": "<b>x</b>", "url": url} for url in urls]
    source, _ = start_mock_service("searxng", make_sequence_handler({"results": pages}))
    results = search_source(source, "x")
    assert [result.url for result in results] == ["", "", "", "", "https://example.org/a"]
    assert results[0].text == "a b\n<b>x</b>"


def test_real_server_matches_phrase_in_order_and_returns_plain_text(real_service, open_web_source):
    source = open_web_source(real_service.kind, real_service.url, **real_service.settings)
    results = search_source(source, "interlibrary loan")
    assert get_sorted_titles(results) == ["Staff note 0a", "Staff note 0b"]
    assert MOCK_DOCUMENTS[0]["text"] in {result.snippet for result in results}
    assert all(result.url.startswith("http") for result in results)
    assert search_source(source, "loan interlibrary") == []


def test_real_server_matches_any_or_all_phrases(real_service, open_web_source):
    source = open_web_source(real_service.kind, real_service.url, **real_service.settings)
    assert get_sorted_titles(search_source(source, "ILL", "DOI")) == [
        f"Staff note {label}" for label in ("0a", "0b", "2a", "2b")
    ]
    assert get_sorted_titles(search_source(source, "ILL", "front desk", should_match_all=True)) == [
        "Staff note 0b"
    ]


def test_real_server_searches_special_characters_literally(real_service, open_web_source):
    source = open_web_source(real_service.kind, real_service.url, **real_service.settings)
    for form, note in {"OR": 7, "R&D": 5, "ÖNB": 6}.items():
        assert f"Staff note {note}a" in get_sorted_titles(search_source(source, form))
    for form in ["I/O", "U.S.", 'a"b', "${x}", "{!lucene}x", "title:x", "-zz", "zz~ \\", "国立国会図書館"]:
        assert search_source(source, form) == [], form


def test_real_server_passes_check_service(real_service):
    assert "works" in check_service(real_service, Progress())
