"""The GND source."""

from sflink_gui.domain.records import MeaningType
from tests.support.authority_queries import find_by_short_form, format_identifiers, load_recorded_response


def test_lookup_parses_recorded_record(start_mock_service, shared_directory):
    # Only the record was recorded, and not the result list that contains it.
    member = load_recorded_response(shared_directory, "authorities/lobid-gnd-corporate-body")
    source, _ = start_mock_service("gnd", lambda request: {"member": [member]})
    [record] = find_by_short_form(source, "BSB")
    assert (record.name, record.metadata.type) == ("Bayerische Staatsbibliothek", MeaningType.BODY)
    schemes = [identifier.scheme for identifier in record.metadata.identifiers]
    assert schemes == ["gnd", "lc", "isni", "viaf", "wikidata"]
    assert format_identifiers(record)[:2] == ["gnd:2031351-2", "lc:n50064518"]
    assert "München" in record.summary
    assert "Bavarian State Library" in record.metadata.variants
