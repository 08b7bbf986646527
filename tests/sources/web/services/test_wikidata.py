"""The Wikidata source, against a mock server and recorded responses."""

from functools import partial

from sflink_gui.domain.errors import SearchFailedError
from sflink_gui.sources.web.factory import create_service, open_service
from tests.support.authority_queries import (
    find_by_name,
    find_by_short_form,
    format_identifiers,
    load_recorded_response,
)
from tests.support.loopback_server import MockResponse
from tests.support.mock_authorities import (
    MockAuthorityRecord,
    handle_wikidata_request,
)


def test_lookup_fails_if_entity_request_fails(start_mock_service, no_backoff):
    source, _ = start_mock_service(
        "wikidata",
        lambda request: (
            handle_wikidata_request(request) if "search" in request.params else MockResponse("", 500)
        ),
    )
    assert isinstance(find_by_short_form(source, "RLA"), SearchFailedError)


def test_lookup_expands_acronym_label_and_skips_deprecated_statements(start_mock_service):
    things = [
        MockAuthorityRecord(
            "RUNESCO", "", variant="Ruritanian Union for Education, Science and Culture Organizing"
        )
    ]
    source, server = start_mock_service(
        "wikidata", partial(handle_wikidata_request, authorities=things), contact="me@example.org"
    )
    [record] = find_by_short_form(source, "RUNESCO")
    assert (record.name, format_identifiers(record)) == (
        things[0].variant,
        ["wikidata:Q900", "gnd:9000000-1"],
    )
    assert all("me@example.org" in request.headers["User-Agent"] for request in server.requests)
    assert all("maxlag" not in request.params for request in server.requests)


def test_name_lookup_excludes_scholarly_articles(start_mock_service):
    things = [MockAuthorityRecord("Interlibrary loans", "", kind) for kind in ("article", "topic")]
    source, _ = start_mock_service("wikidata", partial(handle_wikidata_request, authorities=things))
    assert [format_identifiers(record)[0] for record in find_by_name(source, "Interlibrary loans")] == [
        "wikidata:Q901"
    ]


def test_policy_is_shared_with_wikipedia():
    policy = open_service(create_service("wikidata", "", {})).policy
    assert policy == open_service(create_service("wikipedia", "", {})).policy
    assert policy.min_interval_seconds == 6


def test_lookup_parses_recorded_search_response(start_mock_service, shared_directory):
    # Only the search was recorded. The entities are synthesized from its hits.
    search_response = load_recorded_response(shared_directory, "authorities/wikidata-wbsearchentities-abc")
    entities = {
        hit["id"]: {
            "id": hit["id"],
            "labels": {"en": {"language": "en", "value": hit["label"]}},
            "claims": [],
        }
        for hit in search_response["search"]
    }
    source, server = start_mock_service(
        "wikidata", lambda request: search_response if "search" in request.params else {"entities": entities}
    )
    records = find_by_short_form(source, "ABC")
    assert [record.name for record in records] == [
        hit["label"] for hit in search_response["search"] if hit["match"]["type"] == "alias"
    ]
    assert format_identifiers(records[0]) == ["wikidata:Q169889"]
    empty_response = load_recorded_response(shared_directory, "authorities/wikidata-wbsearchentities-empty")
    server.handler = lambda request: empty_response
    server.requests = []
    assert find_by_short_form(source, "ABC") == []
    assert len(server.requests) == 1
