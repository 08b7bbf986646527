"""Behaviour that all authority sources share, against mock servers on loopback."""

import pytest

from sflink_gui.domain.errors import SearchFailedError, SourceStoppedError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import MeaningType
from sflink_gui.sources.web.factory import check_service
from tests.support.authority_queries import (
    ASSOCIATION_IDENTIFIERS,
    ASSOCIATION_NAME,
    find_by_name,
    find_by_short_form,
    format_identifiers,
)
from tests.support.loopback_server import MockResponse
from tests.support.mock_authorities import (
    AUTHORITY_HANDLERS,
)
from tests.support.mock_services import inject_failures
from tests.support.source_queries import search_source

all_authorities = pytest.mark.parametrize("kind", AUTHORITY_HANDLERS)


@all_authorities
def test_short_form_lookup_returns_exact_matches_but_not_prefix_matches(start_mock_service, kind):
    source, server = start_mock_service(kind, AUTHORITY_HANDLERS[kind])
    records_by_name = {record.name: record for record in find_by_short_form(source, "RLA")}
    assert records_by_name.keys() == {ASSOCIATION_NAME, "Ruritanian Lace Alliance"}
    record = records_by_name[ASSOCIATION_NAME]
    assert record.short_forms == ("RLA",)
    assert record.provider_name == source.name
    assert format_identifiers(record)[0] == ASSOCIATION_IDENTIFIERS[kind]
    assert record.metadata.type is MeaningType.BODY
    assert "in Strelsau" in record.summary
    assert record.metadata.variants == ("Library Association of Ruritania",)
    assert record.url.startswith("http")
    assert len(server.requests) == source.limits.max_calls_per_search
    assert find_by_short_form(source, "QQQ") == []


@pytest.mark.parametrize("kind", ["wikidata", "loc", "gnd"])
def test_lookup_returns_meeting_and_topic_types(start_mock_service, kind):
    source, _ = start_mock_service(kind, AUTHORITY_HANDLERS[kind])
    assert [find_by_short_form(source, short_form)[0].metadata.type for short_form in ("ZCI", "ILL")] == [
        "meeting",
        "topic",
    ]


@all_authorities
def test_name_lookup_returns_record_and_search_returns_definitions(start_mock_service, kind):
    source, _ = start_mock_service(kind, AUTHORITY_HANDLERS[kind])
    assert find_by_name(source, "library association of ruritania")[0].name == ASSOCIATION_NAME
    assert any(f"{ASSOCIATION_NAME} (RLA)" in result.snippet for result in search_source(source, "RLA"))
    assert "works" in check_service(source.service, Progress())


@pytest.mark.parametrize("kind", ["wikidata", "loc", "gnd"])
def test_search_matches_any_or_all_phrases(start_mock_service, kind):
    source, _ = start_mock_service(kind, AUTHORITY_HANDLERS[kind])
    assert [
        result.title for result in search_source(source, "RLA", ASSOCIATION_NAME, should_match_all=True)
    ] == [ASSOCIATION_NAME]
    assert search_source(source, "ZCI", ASSOCIATION_NAME, should_match_all=True) == []
    assert len(search_source(source, "ZCI", "ILL")) == 2


@all_authorities
def test_lookup_neutralizes_query_syntax_and_skips_unsearchable_forms(start_mock_service, kind):
    source, server = start_mock_service(kind, AUTHORITY_HANDLERS[kind])
    assert find_by_short_form(source, '"*"') == find_by_name(source, "x" * 600) == server.requests == []
    assert find_by_short_form(source, 'x" OR "RLA\\') == []


@all_authorities
def test_lookup_survives_transient_failures_within_rate_limit(start_mock_service, no_backoff, kind):
    source, server = start_mock_service(kind, AUTHORITY_HANDLERS[kind], rate="200")
    short_forms = ["RLA", "ZCI", "ILL", "OOL", "QQQ"] * 2
    expected_records = source.find_records_by_short_forms(short_forms, Progress())
    server.handler = inject_failures(AUTHORITY_HANDLERS[kind])
    assert source.find_records_by_short_forms(short_forms, Progress()) == expected_records
    assert min(server.request_intervals_seconds) >= 1 / 200


@all_authorities
@pytest.mark.parametrize("body", [{}, [], "<html>Sign in</html>", {"error": "no"}, {"count": 9, "hits": []}])
def test_lookup_fails_on_malformed_response(start_mock_service, no_backoff, kind, body):
    assert isinstance(
        find_by_short_form(start_mock_service(kind, lambda request: body)[0], "RLA"), SearchFailedError
    )


@all_authorities
def test_lookup_stops_source_on_404(start_mock_service, kind):
    with pytest.raises(SourceStoppedError, match="Check the address"):
        find_by_short_form(start_mock_service(kind, lambda request: MockResponse("", 404))[0], "RLA")
