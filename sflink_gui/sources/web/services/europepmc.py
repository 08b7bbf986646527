"""Europe PMC: titles and abstracts in the life sciences."""

from dataclasses import replace
from typing import Any, override
from urllib.parse import quote

from sflink_gui.domain.errors import SearchFailedError
from sflink_gui.domain.search import Query, SearchLimits, SearchResult, ServiceKind
from sflink_gui.sources.web.base import TOPIC_SETTING, WebSource, build_request_settings, require_result_list
from sflink_gui.sources.web.errors import RetryableError
from sflink_gui.sources.web.messages import HttpRequest
from sflink_gui.sources.web.snippets import extract_snippet, strip_markup

# Without this prefix a match may be in the full text, which the response does not include.
_FIELD_PREFIX = "TITLE_ABS:"
_MAX_QUERY_CHARACTERS = 1499


class EuropePmcSource(WebSource):
    """The search API of Europe PMC."""

    KIND = ServiceKind(
        "europepmc",
        "Europe PMC",
        purpose_text="Medicine and the life sciences, from the titles and abstracts of articles. "
        "Free, with no account.",
        limits_text="About one search a second. Mostly in English.",
        default_url="https://www.ebi.ac.uk/europepmc/webservices/rest/search",
        settings=(TOPIC_SETTING, *build_request_settings("1")),
    )
    # The service allows 1,000 results, but each is up to 10 kB. Field prefixes count towards its query limit.
    LIMITS = SearchLimits(max_results=200, max_phrases=20, max_characters=1250, seconds_per_call=1.0)

    @property
    @override
    def limits(self) -> SearchLimits:
        """The limits, less the characters of each topic word's field prefix."""
        limits = super().limits
        prefix_characters = len(self.topic_words) * (len(_FIELD_PREFIX) + 1)
        return replace(limits, max_characters=limits.max_characters - prefix_characters)

    @override
    def can_send_query(self, query: Query) -> bool:
        """Return whether `query` passes the base check and fits in _MAX_QUERY_CHARACTERS."""
        return (
            super().can_send_query(query)
            and len(self.build_boolean_query(query, _FIELD_PREFIX)) <= _MAX_QUERY_CHARACTERS
        )

    @override
    def build_request(self, query: Query) -> HttpRequest:
        """Build a Boolean search for the first `query.limit` articles, as JSON with abstracts."""
        return HttpRequest(
            self.url,
            {
                "query": self.build_boolean_query(query, _FIELD_PREFIX),
                "format": "json",
                "resultType": "core",
                "pageSize": query.limit,
                "cursorMark": "*",
            },
        )

    @override
    def parse_results(self, data: Any, query: Query) -> list[SearchResult]:
        """Return each article's title, abstract snippet and URL; raise if `data` has an error code."""
        if "errCode" in data:
            if int(data["errCode"]) >= 500:
                raise RetryableError(f"is not working at the moment ({data.get('errMsg')})")
            raise SearchFailedError(f"{self.name} refused this search ({data.get('errMsg')}).")
        articles = require_result_list(data["resultList"]["result"], data["hitCount"])
        return [
            self.build_result(
                strip_markup(article.get("title")),
                extract_snippet(strip_markup(article.get("abstractText")), query.phrases),
                f"https://europepmc.org/article/{quote(article['source'])}/{quote(article['id'])}",
            )
            for article in articles
        ]
