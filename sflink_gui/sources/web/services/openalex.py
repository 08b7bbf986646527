"""OpenAlex: titles and abstracts in every field of scholarship."""

from dataclasses import replace
from typing import Any, override
from urllib.parse import quote_plus

from sflink_gui.domain.errors import SourceStoppedError
from sflink_gui.domain.search import Query, SearchLimits, SearchResult, ServiceKind
from sflink_gui.sources.web.base import TOPIC_SETTING, WebSource, build_request_settings, require_result_list
from sflink_gui.sources.web.errors import RetryableError
from sflink_gui.sources.web.messages import HttpRequest, HttpResponse
from sflink_gui.sources.web.snippets import extract_snippet, strip_markup

_MAX_ENCODED_QUERY_CHARACTERS = 3800  # the limit for the full URL is about 4 kB
_LONG_PHRASE_CHARACTERS = 80
_MAX_LONG_PHRASES = 3  # more cause HTTP 400
# `search.exact` would also match in the full text, which the response does not include.
_SEARCH_PARAMETER = "search.title_and_abstract.exact"


class OpenAlexSource(WebSource):
    """The works API of OpenAlex."""

    KIND = ServiceKind(
        "openalex",
        "OpenAlex",
        purpose_text="Scholarly terms of every field, conferences and journals, from titles and abstracts.",
        limits_text="100 searches a day with no account, and 1,000 a day with a free key from openalex.org.",
        default_url="https://api.openalex.org/works",
        settings=(TOPIC_SETTING, *build_request_settings("1")),
        key_label="API key (optional)",
    )
    LIMITS = SearchLimits(max_results=100, max_phrases=20, max_characters=1450, seconds_per_call=0.7)
    CACHE_VERSION = 1

    @override
    def can_send_query(self, query: Query) -> bool:
        """Return whether `query` passes the base check and the long-phrase and encoded length limits."""
        long_phrase_count = sum(len(phrase.text) > _LONG_PHRASE_CHARACTERS for phrase in query.phrases)
        return (
            super().can_send_query(query)
            and long_phrase_count <= _MAX_LONG_PHRASES
            and len(quote_plus(self.build_boolean_query(query))) <= _MAX_ENCODED_QUERY_CHARACTERS
        )

    @override
    def build_request(self, query: Query) -> HttpRequest:
        """Build a Boolean search for the id, DOI, title and abstract of up to `query.limit` works."""
        fields = "id,doi,display_name,abstract_inverted_index"
        return HttpRequest(
            self.url,
            {_SEARCH_PARAMETER: self.build_boolean_query(query), "per_page": query.limit, "select": fields},
        )

    @override
    def sign_request(self, request: HttpRequest) -> HttpRequest:
        """Return `request` with its headers replaced by the credential's Bearer authorization."""
        return replace(request, headers=self.credential.build_authorization_header("Bearer"))

    @override
    def check_response(self, response: HttpResponse) -> None:
        """Raise SourceStoppedError if the daily quota is exhausted."""
        if response.status == 429 and b"dailyRemainingUsd" in response.body:
            hint = "" if self.credential.key else " A free key from openalex.org gives ten times as many."
            raise SourceStoppedError(f"Today's OpenAlex searches are used up, until midnight UTC.{hint}")

    @override
    def parse_results(self, data: Any, query: Query) -> list[SearchResult]:
        """Return each work's title, abstract snippet and DOI or id; raise RetryableError on timeout."""
        meta = data.get("meta", {})
        if meta.get("timed_out"):
            raise RetryableError("ran out of time before it had searched everything")
        return [
            self.build_result(
                strip_markup(work.get("display_name")),
                extract_snippet(
                    _reconstruct_abstract(work.get("abstract_inverted_index") or {}), query.phrases
                ),
                work.get("doi") or work["id"],
            )
            for work in require_result_list(data["results"], meta.get("count"))
        ]


def _reconstruct_abstract(positions_by_word: dict[str, list[int]]) -> str:
    """Return an abstract's plain text, given its inverted index."""
    positioned_words = sorted(
        (position, word) for word, positions in positions_by_word.items() for position in positions
    )
    return strip_markup(" ".join(word for _, word in positioned_words))
