"""Multi-search requests of the OpenSearch source. The responses are synthetic."""

import json

from sflink_gui.domain.progress import Progress
from tests.support import mock_services
from tests.support.source_queries import make_query


def test_fetch_batch_retries_only_transiently_failed_queries(start_mock_service, no_backoff):
    def handle_request(request):
        data = mock_services.handle_opensearch_request(request)
        responses = data["responses"]
        if len(responses) == 4:
            responses[1] = {"status": 429, "error": {"reason": "queue full"}}
            responses[2] = {"status": 400, "error": {"root_cause": [{"reason": "too many clauses"}]}}
            responses[3]["timed_out"] = True
        return data

    source, server = start_mock_service("opensearch", handle_request)
    queries = [make_query(form) for form in ("ILL", "DOI", "OPAC", "ISSN")]
    ill_results, doi_results, opac_error, issn_results = source.search_batch(queries, Progress())
    assert len(ill_results) == len(doi_results) == len(issn_results) == 2
    assert "too many clauses" in str(opac_error)
    # Two NDJSON lines per search: the field check, the four queries, and the two retries.
    line_counts = [
        len([json.loads(line) for line in request.body.splitlines()]) for request in server.requests
    ]
    assert line_counts == [2, 8, 4]
