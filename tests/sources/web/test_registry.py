"""Tables that cover the registered services: their error formats, query syntax and recorded responses."""

import pytest

from sflink_gui.domain.errors import SearchFailedError, SourceStoppedError
from sflink_gui.domain.progress import Progress
from tests.support.authority_queries import load_recorded_response
from tests.support.loopback_server import MockResponse, make_sequence_handler
from tests.support.mock_services import SERVICE_HANDLERS
from tests.support.source_queries import make_query, search_source


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("wikipedia", {"query": {"searchinfo": {"totalhits": 3}, "search": []}}),
        ("europepmc", {"hitCount": 3, "resultList": {"result": []}}),
        ("openalex", {"meta": {"count": 3}, "results": []}),
        ("openalex", {"meta": {"count": 0, "timed_out": True}, "results": []}),
        ("openalex", {"meta": {"count": 1, "timed_out": True}, "results": [{"id": "https://a.test/1"}]}),
        ("ror", {"number_of_results": 3, "items": []}),
        ("serpapi", {"search_metadata": {"status": "Success"}}),
        ("serpapi", {"search_metadata": {"status": "Success"}, "organic_results": []}),
        ("solr", {"response": {"numFound": 3, "docs": []}}),
        ("solr", {"responseHeader": {"partialResults": True}, "response": {"numFound": 0, "docs": []}}),
        ("opensearch", {"responses": [{"_shards": {"total": 2, "successful": 1}, "hits": {"hits": []}}]}),
    ],
)
def test_partial_or_inconsistent_response_fails_search(start_mock_service, no_backoff, kind, body):
    source, server = start_mock_service(kind, SERVICE_HANDLERS[kind])
    assert search_source(source, "ILL")
    server.handler = make_sequence_handler(body)
    assert isinstance(search_source(source, "DOI"), SearchFailedError)


@pytest.mark.parametrize(
    ("kind", "response", "message"),
    [
        ("wikipedia", {"error": {"code": "readapidenied", "info": "Log in."}}, "does not let visitors"),
        ("openalex", MockResponse({"dailyRemainingUsd": 0}, 429, {"Retry-After": 20}), "until midnight UTC"),
        (
            "serpapi",
            MockResponse({"error": "Your account has run out of searches."}, 429),
            "no searches left",
        ),
        ("searxng", MockResponse("Forbidden", 403), "search.formats"),
    ],
)
def test_exhausted_quota_or_denied_access_stops_source(start_mock_service, kind, response, message):
    source, server = start_mock_service(kind, make_sequence_handler(response))
    with pytest.raises(SourceStoppedError, match=message):
        search_source(source, "ILL")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("europepmc", {"errCode": 404, "errMsg": "the cause"}),
        ("ror", {"errors": ["the cause"]}),
        ("serpapi", {"search_metadata": {"status": "Error"}, "error": "the cause"}),
        ("searxng", {"results": [], "unresponsive_engines": [["the cause", "CAPTCHA"]]}),
    ],
)
def test_error_in_200_response_fails_search_with_server_message(start_mock_service, no_backoff, kind, body):
    source, _ = start_mock_service(kind, make_sequence_handler(body))
    outcome = search_source(source, "ILL")
    assert isinstance(outcome, SearchFailedError)
    assert "the cause" in str(outcome)


@pytest.mark.parametrize(
    ("kind", "parameter", "phrase", "expected"),
    [("searxng", "q", "!!g :fr a <3 b!", '"g fr a 3 b!"'), ("ror", "query", "R&D (UK)", r'"R\&D \(UK\)"')],
)
def test_service_specific_query_syntax_is_escaped(start_mock_service, kind, parameter, phrase, expected):
    source, server = start_mock_service(kind, SERVICE_HANDLERS[kind])
    search_source(source, phrase)
    assert server.requests[0].params[parameter] == expected


# The remaining tests replay responses that the real services once sent.
RECORDED_SETTINGS = {
    "solr": {"title_field": "title_t", "text_field": "body_t", "url_field": "url_s"},
    "opensearch": {"text_field": "body"},
}
# Synthetic responses to the check that the text field exists.
FIELD_CHECK_RESPONSES = {
    "solr": [{"response": {"docs": [{"body_t": "x"}]}}],
    "opensearch": [{"responses": [{"hits": {"hits": [{"_source": {"body": "x"}}]}}]}],
}


@pytest.fixture
def open_replay_source(shared_directory, start_mock_service):
    """A function that opens a source whose server sends the recorded response "<kind>/<case>"."""

    def open_source(name, status=200):
        kind = name.split("/")[0]
        body = load_recorded_response(shared_directory, name)
        if kind == "opensearch" and "responses" not in body:
            body = {"responses": [body]}
        handler = make_sequence_handler(*FIELD_CHECK_RESPONSES.get(kind, []), MockResponse(body, status))
        source, _ = start_mock_service(kind, handler, **RECORDED_SETTINGS.get(kind, {}))
        return source

    return open_source


@pytest.mark.parametrize(
    ("name", "phrase", "url_part"),
    [
        ("wikipedia/normal", "programming language", "/wiki/Python_(programming_language)"),
        ("europepmc/normal", "<1 year", "https://europepmc.org/article/MED/"),
        ("europepmc/normal", "H2S", "https://europepmc.org/article/MED/"),
        ("openalex/normal", "ChemCrow", "https://doi.org/"),
        ("openalex/normal_2026", "the", "https://"),
        ("ror/normal", "Partnership (BHP)", "https://ror.org/"),
        ("serpapi/normal", "Unix", "https://"),
        ("solr/normal", "imaging (MRI) at R&D sites <3", "https://example.org/"),
        ("solr/or_phrases", "tomography", "https://example.org/"),
        ("opensearch/normal", "imaging (MRI) at R&D sites <3", "https://example.org/"),
        ("opensearch/or_phrases", "tomography", "https://example.org/"),
    ],
)
def test_recorded_response_gives_plain_text_results(open_replay_source, name, phrase, url_part):
    results = search_source(open_replay_source(name), phrase)
    assert any(phrase in result.snippet for result in results)
    assert url_part in results[0].url
    assert all(result.title and result.url and "</" not in result.text for result in results)


@pytest.mark.parametrize("kind", ["wikipedia", "europepmc", "ror", "solr", "opensearch"])
def test_recorded_empty_response_gives_no_results(open_replay_source, kind):
    assert search_source(open_replay_source(f"{kind}/empty"), "anything") == []


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("wikipedia/error_http200", 200),
        ("ror/error_404", 200),
        ("solr/error_syntax", 400),
        ("opensearch/error_window", 200),
    ],
)
def test_recorded_query_error_fails_search(open_replay_source, name, status):
    outcome = search_source(open_replay_source(name, status), "anything")
    assert isinstance(outcome, SearchFailedError) and "refused this search" in str(outcome)


@pytest.mark.parametrize(
    ("name", "status", "query_count", "message"),
    [
        ("solr/error_undefined_field", 400, 1, "nofield"),
        ("opensearch/error_no_index", 200, 1, "no such index"),
        ("opensearch/msearch_mixed", 200, 3, "no such index"),
    ],
)
def test_recorded_configuration_error_stops_source(open_replay_source, name, status, query_count, message):
    with pytest.raises(SourceStoppedError, match=message):
        open_replay_source(name, status).search_batch(
            [make_query(f"word {number}") for number in range(query_count)], Progress()
        )
