"""An institution's OpenSearch or Elasticsearch cluster."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, override
from urllib.parse import quote

from sflink_gui.domain.errors import SearchFailedError, UserError
from sflink_gui.domain.iterables import iter_batches
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Query, SearchLimits, SearchResult, ServiceKind, ServiceSetting
from sflink_gui.sources.web.base import SearchOutcome, build_request_settings, require_result_list
from sflink_gui.sources.web.client import raise_for_status
from sflink_gui.sources.web.errors import RetryableError
from sflink_gui.sources.web.messages import HttpRequest, extract_error_message
from sflink_gui.sources.web.services.cluster import (
    FIELD_SETTINGS,
    FRAGMENT_CHARACTERS,
    MAX_FRAGMENTS,
    ClusterSource,
    get_phrase_variants,
)
from sflink_gui.sources.web.url_policy import get_origin

_MAX_RESULTS_PER_CALL = 1500  # limits a response to 1-2 MB


class OpenSearchSource(ClusterSource):
    """The _msearch API of an index, which runs many searches per request."""

    KIND = ServiceKind(
        "opensearch",
        "OpenSearch or Elasticsearch",
        purpose_text="Your institution's own search cluster, for collections too large for this computer.",
        limits_text="Ask who runs it for the address, such as https://server:9200/books, "
        "and the field names.",
        default_url="",
        settings=(
            *FIELD_SETTINGS,
            ServiceSetting("index", "Index", hint="Only if the address does not name it", is_advanced=True),
            *build_request_settings("10", timeout="60"),
        ),
        key_label="Password or API key (optional)",
    )
    LIMITS = SearchLimits(max_results=200, max_phrases=20, max_characters=4000, seconds_per_call=0.01)
    batch_size = 50

    @classmethod
    @override
    def resolve_endpoint(cls, url: str, settings: dict[str, str], user_settings: Mapping[str, str]) -> str:
        """Return the _msearch URL of the index named by the "index" setting, or else by `url`."""
        base_url = re.sub(r"/_m?search$", "", super().resolve_endpoint(url, settings, user_settings))
        has_path = base_url != get_origin(base_url)
        if index_name := settings["index"]:
            server_url = base_url.rpartition("/")[0] if has_path else base_url
            base_url = f"{server_url}/{quote(index_name, safe=',*')}"
        elif not has_path:
            raise UserError(f"The address must end with the name of an index, as in {base_url}/books.")
        return f"{base_url}/_msearch"

    @property
    @override
    def name(self) -> str:
        """Return the fixed display name "OpenSearch", whatever the server or index."""
        return "OpenSearch"

    @override
    def fetch_batch(self, queries: Sequence[Query], progress: Progress) -> list[SearchOutcome]:
        """Send `queries` in multi-search requests, retrying only those that failed transiently."""
        outcomes: dict[Query, SearchOutcome] = {}
        max_limit = max((query.limit for query in queries), default=1)
        for batch in iter_batches(queries, max(_MAX_RESULTS_PER_CALL // max_limit, 1)):
            pending_queries = list(dict.fromkeys(batch))
            try:
                self.client.fetch_json(
                    partial(self._build_batch_request, pending_queries),
                    partial(self._collect_outcomes, pending_queries, outcomes),
                    progress,
                )
            except SearchFailedError as error:
                outcomes |= dict.fromkeys(pending_queries, error)
        return [outcomes[query] for query in queries]

    @override
    def build_request(self, query: Query) -> HttpRequest:
        """Build an _msearch request whose batch contains only `query`."""
        return self._build_batch_request([query])

    @override
    def sign_request(self, request: HttpRequest) -> HttpRequest:
        """Return `request` with the credential's Authorization header added, using ApiKey for a key."""
        return replace(
            request, headers={**request.headers, **self.credential.build_authorization_header("ApiKey")}
        )

    @override
    def parse_results(self, data: Any, query: Query) -> list[SearchResult]:
        """Convert each hit of one search response to a result, from its `_source` and highlights."""
        hits = self._extract_hits(data)
        return [self.parse_document(hit.get("_source", {}), hit.get("highlight", {})) for hit in hits]

    @override
    def sample_documents(
        self, required_field: str, fields: Sequence[str], limit: int, progress: Progress
    ) -> list[Any]:
        """Fetch the `_source`, filtered to `fields`, of up to `limit` documents with `required_field`."""
        body = {
            "size": limit,
            "_source": _build_source_filter(fields),
            "query": {"exists": {"field": required_field}},
        }
        request = self._build_msearch_request([body])
        return self.client.fetch_json(
            lambda: request,
            lambda data: [hit.get("_source", {}) for hit in self._extract_hits(data["responses"][0])],
            progress,
        )

    def _build_batch_request(self, queries: Sequence[Query]) -> HttpRequest:
        """Return one multi-search request for all `queries`."""
        return self._build_msearch_request([self._build_search_body(query) for query in queries])

    def _build_msearch_request(self, bodies: Sequence[Mapping[str, Any]]) -> HttpRequest:
        """Return a POST request with the search `bodies` as NDJSON."""
        # A constant `preference` breaks ties the same way in every request, whichever replica is idle.
        lines = "".join(f'{{"preference":"sflink"}}\n{json.dumps(body)}\n' for body in bodies)
        return HttpRequest(self.url, {}, {"Content-Type": "application/x-ndjson"}, lines.encode())

    def _build_search_body(self, query: Query) -> dict[str, Any]:
        """Return the query DSL that matches the phrases of `query` or their variants, with highlighting."""
        match_options = {"type": "phrase", "fields": self.searched_fields}
        clauses = []
        for phrase in query.phrases:
            matches = [
                {"multi_match": {"query": text, **match_options}} for text in get_phrase_variants(phrase)
            ]
            clauses.append({"dis_max": {"queries": matches}})
        highlight_options = {
            "fragment_size": FRAGMENT_CHARACTERS,
            "number_of_fragments": MAX_FRAGMENTS,
            "no_match_size": FRAGMENT_CHARACTERS,
        }
        return {
            "size": query.limit,
            "track_total_hits": False,
            "_source": _build_source_filter(self.display_fields),
            "query": {"bool": {"must" if query.should_match_all else "should": clauses}},
            "highlight": {"encoder": "html", "fields": dict.fromkeys(self.text_fields, highlight_options)},
        }

    def _collect_outcomes(
        self, pending_queries: list[Query], outcomes: dict[Query, SearchOutcome], data: Any
    ) -> None:
        """Move each query that the response `data` completes from `pending_queries` to `outcomes`.

        If any failed transiently, raise its RetryableError, so that only the pending queries are sent again.
        """
        transient_error: RetryableError | None = None
        for query, response in list(
            zip(pending_queries, require_result_list(data["responses"]), strict=True)
        ):
            try:
                outcomes[query] = self.parse_results(response, query)
            except SearchFailedError as error:
                outcomes[query] = error
            except RetryableError as error:
                transient_error = error
                continue
            pending_queries.remove(query)
        if transient_error:
            raise transient_error

    def _extract_hits(self, response: Any) -> list[Any]:
        """Return the hits in one search's response. Raise if it is an error, timed out or missed a shard."""
        if "error" in response:
            raise_for_status(self.name, response.get("status", 500), extract_error_message(response))
        shards = response.get("_shards", {})
        # An unavailable shard may be counted as neither successful nor failed.
        is_incomplete = shards.get("failed") or shards.get("successful", 0) < shards.get("total", 0)
        if response.get("timed_out") or is_incomplete:
            raise RetryableError("searched only part of its documents")
        return require_result_list(response["hits"]["hits"])


def _build_source_filter(fields: Sequence[str]) -> list[str] | bool:
    """Return the `_source` parameter that retrieves `fields` and their parents, or False for no fields."""
    # A subfield such as title.english is stored under its parent's name.
    return sorted({name for field in fields for name in (field, field.rpartition(".")[0]) if name}) or False
