"""The query limits of the OpenAlex source."""

import pytest

from tests.support import mock_services
from tests.support.source_queries import search_source


@pytest.mark.parametrize(("length", "request_count"), [(80, 1), (81, 3)])
def test_search_sends_max_three_long_phrases_per_request(start_mock_service, length, request_count):
    source, server = start_mock_service("openalex", mock_services.handle_openalex_request)
    results = search_source(source, *[letter * length for letter in "abcdefg"], "ILL")
    assert (len(results), len(server.requests)) == (2, request_count)
