"""The ROR source, against mock servers and a recorded response."""

from tests.support import mock_services
from tests.support.authority_queries import (
    ASSOCIATION_NAME,
    find_by_short_form,
    format_identifiers,
    load_recorded_response,
)
from tests.support.mock_authorities import (
    handle_ror_authority_request,
)
from tests.support.source_queries import search_source


def test_lookup_includes_inactive_but_not_withdrawn_records(start_mock_service):
    def handle_request(request):
        response = handle_ror_authority_request(request)
        for item, status in zip(response["items"], ("inactive", "withdrawn"), strict=True):
            item["status"] = status
        return response

    assert [
        record.name for record in find_by_short_form(start_mock_service("ror", handle_request)[0], "RLA")
    ] == [ASSOCIATION_NAME]


def test_lookup_parses_recorded_response(start_mock_service, shared_directory):
    response = load_recorded_response(shared_directory, "ror/normal")
    source, _ = start_mock_service("ror", lambda request: response)
    [record] = find_by_short_form(source, "BHP")
    assert (format_identifiers(record), record.metadata.language) == (["ror:04rkbns44"], "en")
    assert "Botswana" in record.summary


def test_and_search_matches_acronym_and_name_in_same_record(start_mock_service):
    source, server = start_mock_service("ror", mock_services.handle_ror_request)
    (result,) = search_source(source, "R&D", "research: and development", should_match_all=True)
    assert result.snippet == "research and development (R&D)"
    assert server.requests[0].params == {
        "query.advanced": r'names.value:"R\&D" AND names.value:"research\: and development"',
        "all_status": "true",
    }
