"""The SearXNG source. The responses are synthetic."""

import pytest

from sflink_gui.domain.errors import SourceStoppedError
from sflink_gui.domain.search import PartialResults
from sflink_gui.sources.web.pages import FullPageSource
from tests.support import mock_services
from tests.support.loopback_server import make_sequence_handler
from tests.support.source_queries import search_source


def test_limiter_stops_source_with_configuration_hint(start_mock_service):
    source, server = start_mock_service("searxng", mock_services.handle_searxng_request_with_limiter)
    with pytest.raises(SourceStoppedError, match="pass_ip") as error_info:
        search_source(source, "ILL")
    assert len(server.requests) == 1 and "fewer calls" not in str(error_info.value)


@pytest.mark.parametrize("wrap_source", [lambda source: source, FullPageSource])
@pytest.mark.parametrize("phrases", [["ILL"], ["ILL", "DOI"]])
@pytest.mark.parametrize(("page_count", "is_partial"), [(2, True), (12, False)])
def test_results_below_limit_are_partial_if_engine_is_unresponsive(
    start_mock_service, wrap_source, phrases, page_count, is_partial
):
    results = [{"title": f"ILL {number}"} for number in range(page_count)]
    source, _ = start_mock_service(
        "searxng", make_sequence_handler({"results": results, "unresponsive_engines": [["a", "timeout"]]})
    )
    outcome = search_source(wrap_source(source), *phrases)
    assert (len(outcome), isinstance(outcome, PartialResults)) == (min(page_count, 10), is_partial)
