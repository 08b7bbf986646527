"""An institution's Solr server."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, override
from urllib.parse import quote, urlencode

from sflink_gui.domain.errors import SourceStoppedError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Query, SearchLimits, SearchResult, ServiceKind, ServiceSetting
from sflink_gui.sources.web.base import build_request_settings, require_result_list
from sflink_gui.sources.web.errors import RetryableError
from sflink_gui.sources.web.messages import HttpRequest, HttpResponse
from sflink_gui.sources.web.query_syntax import join_quoted
from sflink_gui.sources.web.services.cluster import (
    FIELD_SETTINGS,
    FRAGMENT_CHARACTERS,
    MAX_FRAGMENTS,
    ClusterSource,
    get_phrase_variants,
)
from sflink_gui.sources.web.url_policy import get_origin


class SolrSource(ClusterSource):
    """The /select handler of a Solr core or collection."""

    KIND = ServiceKind(
        "solr",
        "Solr",
        purpose_text="Your institution's own catalogue or repository, when it is too "
        "large for this computer.",
        limits_text="Ask who runs it for the address, such as "
        "http://server:8983/solr/books, and the field names.",
        default_url="",
        settings=(
            *FIELD_SETTINGS,
            ServiceSetting(
                "core", "Core or collection", hint="Only if the address does not name it", is_advanced=True
            ),
            ServiceSetting("id_field", "Unique key field", "id", is_advanced=True),
            *build_request_settings("100"),
        ),
        key_label="Password or token (optional)",
    )
    LIMITS = SearchLimits(max_results=200, max_phrases=20, max_characters=4000, seconds_per_call=0.02)

    @classmethod
    @override
    def resolve_endpoint(cls, url: str, settings: dict[str, str], user_settings: Mapping[str, str]) -> str:
        """Return the /select URL of the core that the "core" setting names or, failing that, `url` does."""
        settings["id_field"] = settings["id_field"] or "id"
        base_url = super().resolve_endpoint(url, settings, user_settings).removesuffix("/select")
        if base_url == get_origin(base_url):
            base_url = f"{base_url}/solr"
        has_core = not base_url.endswith("/solr")
        if core := settings["core"]:
            server_url = base_url.rpartition("/")[0] if has_core else base_url
            base_url = f"{server_url}/{quote(core, safe='')}"
        elif not has_core:
            raise UserError(
                f"The address must end with the name of a core or collection, as in {base_url}/books."
            )
        return f"{base_url}/select"

    @override
    def build_request(self, query: Query) -> HttpRequest:
        """Build a highlighted eDisMax search for all or any of the phrases, each in any variant."""
        operator = "+" if query.should_match_all else ""
        clauses = [
            f"{operator}({join_quoted(get_phrase_variants(phrase), ' OR ')})" for phrase in query.phrases
        ]
        return self._build_select_request(
            {
                "defType": "edismax",
                "q": " ".join(clauses),
                "qf": " ".join(self.searched_fields),
                # Override the server's defaults, which could turn OR into AND, or allow phrase slop.
                "mm": 1,
                "q.op": "OR",
                "qs": 0,
                "fl": ",".join([self.settings["id_field"], *self.display_fields]),
                "rows": query.limit,
                "hl": "true",
                "hl.method": "unified",
                "hl.fl": ",".join(self.text_fields),
                "hl.snippets": MAX_FRAGMENTS,
                # A target that is rounded to whole sentences, whereas OpenSearch's size is a maximum.
                "hl.fragsize": FRAGMENT_CHARACTERS // 2,
                "hl.fragsizeIsMinimum": "false",
                "hl.maxAnalyzedChars": 1_000_000,
                "hl.defaultSummary": "true",
                "hl.encoder": "html",
                "hl.tag.pre": "<em>",
                "hl.tag.post": "</em>",
            }
        )

    @override
    def sign_request(self, request: HttpRequest) -> HttpRequest:
        """Return `request` with the credential's Authorization header added, using Bearer for a key."""
        return replace(
            request, headers={**request.headers, **self.credential.build_authorization_header("Bearer")}
        )

    @override
    def check_response(self, response: HttpResponse) -> None:
        """Raise SourceStoppedError if Solr reports an unknown field."""
        if response.status == 400 and re.search("undefined field|not a valid field", response.error_message):
            raise SourceStoppedError(
                f"Solr does not know one of the fields ({response.error_message}). Check the field names."
            )

    @override
    def parse_results(self, data: Any, query: Query) -> list[SearchResult]:
        """Return the results. Raise SourceStoppedError if "id_field" does not key the highlights."""
        documents = self._extract_documents(data)
        id_field = self.settings["id_field"]
        if any(
            id_field not in document or str(document[id_field]) not in data["highlighting"]
            for document in documents
        ):
            raise SourceStoppedError(
                f"“{id_field}” is not the unique key of this Solr. Correct that setting (id_field)."
            )
        return [
            self.parse_document(document, data["highlighting"][str(document[id_field])])
            for document in documents
        ]

    @override
    def sample_documents(
        self, required_field: str, fields: Sequence[str], limit: int, progress: Progress
    ) -> list[Any]:
        """Fetch the id and `fields` of up to `limit` documents that have `required_field`."""
        field_list = ",".join([self.settings["id_field"], *fields])
        request = self._build_select_request(
            {"defType": "lucene", "q": f"{required_field}:*", "fl": field_list, "rows": limit}
        )
        return self.client.fetch_json(lambda: request, self._extract_documents, progress)

    def _build_select_request(self, params: Mapping[str, str | int]) -> HttpRequest:
        """Return a form-encoded POST of `params` to /select, which asks for JSON."""
        # Without expandMacros=false, Solr would expand ${...} inside a phrase.
        body = urlencode({**params, "wt": "json", "expandMacros": "false"}).encode()
        return HttpRequest(
            self.url, {}, {"Content-Type": "application/x-www-form-urlencoded; charset=UTF-8"}, body
        )

    def _extract_documents(self, data: Any) -> list[Any]:
        """Return the documents in a response. Raise RetryableError if Solr marked them as partial."""
        if data.get("responseHeader", {}).get("partialResults"):
            raise RetryableError("searched only part of its documents")
        return require_result_list(data["response"]["docs"], data["response"].get("numFound"))
