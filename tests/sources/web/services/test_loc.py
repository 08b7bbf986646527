"""The Library of Congress source."""

import pytest

from sflink_gui.domain.records import MeaningType
from sflink_gui.sources.web.factory import create_service
from tests.support.authority_queries import find_by_name, format_identifiers, load_recorded_response


@pytest.mark.parametrize(
    ("url", "files"), [("", "both"), ("https://id.loc.gov/authorities/subjects/suggest2", "subjects")]
)
def test_files_setting_is_derived_from_url(url, files):
    service = create_service("loc", url, {})
    assert (service.url, service.settings["files"]) == ("https://id.loc.gov/authorities", files)


def test_lookup_parses_recorded_response(start_mock_service, shared_directory):
    response = load_recorded_response(shared_directory, "authorities/loc-suggest2-keyword")
    source, _ = start_mock_service("loc", lambda request: response)
    [record] = find_by_name(source, "Trotnow, Helmut")
    assert (format_identifiers(record), record.metadata.type) == (["lc:n80069484"], MeaningType.PERSON)
    assert record.metadata.heading.startswith("10010")
    assert record.summary.startswith("His Karl")
