"""General web search, through the user's SearXNG instance."""

import re
from collections.abc import Mapping
from typing import Any, override

from sflink_gui.domain.errors import SourceStoppedError
from sflink_gui.domain.search import PartialResults, Query, SearchLimits, SearchResult, ServiceKind
from sflink_gui.sources.web.base import (
    LANGUAGE_SETTING,
    TOPIC_SETTING,
    WebSource,
    build_request_settings,
    require_result_list,
)
from sflink_gui.sources.web.errors import RetryableError
from sflink_gui.sources.web.messages import HttpRequest, HttpResponse, extract_error_message
from sflink_gui.sources.web.snippets import to_single_line

# SearXNG parses a word that starts with one of these characters as a command, even inside quotation marks.
_COMMAND_PREFIX_PATTERN = re.compile(r'(?<![^\s"])[!:<]+')


class SearXngSource(WebSource):
    """The JSON search API of a SearXNG instance."""

    KIND = ServiceKind(
        "searxng",
        "SearXNG",
        purpose_text="The whole web at no charge, if your institution runs this search portal.",
        limits_text="One search in three seconds. Its operator must allow programs, which "
        "public ones seldom do.",
        default_url="",
        settings=(TOPIC_SETTING, LANGUAGE_SETTING, *build_request_settings("0.33")),
    )
    # One phrase per request, since not every upstream engine supports OR.
    LIMITS = SearchLimits(max_results=10, max_phrases=1, max_characters=200, seconds_per_call=1.5)
    CACHE_VERSION = 1

    @classmethod
    @override
    def resolve_endpoint(cls, url: str, settings: dict[str, str], user_settings: Mapping[str, str]) -> str:
        """Return `url` with /search appended unless it already ends with it, ignoring the settings."""
        return url.removesuffix("/search") + "/search"

    @override
    def build_request(self, query: Query) -> HttpRequest:
        """Build a general JSON search in the configured language, without SearXNG command prefixes."""
        text = _COMMAND_PREFIX_PATTERN.sub("", self.build_web_query(query))
        language = self.settings["language"] or "all"
        return HttpRequest(
            self.url, {"q": text, "format": "json", "categories": "general", "language": language}
        )

    @override
    def check_response(self, response: HttpResponse) -> None:
        """Raise SourceStoppedError if the instance disables JSON output, or its limiter blocks programs."""
        if response.status == 403:
            raise SourceStoppedError(
                "This SearXNG does not answer programs. Ask its operator to add json to search.formats "
                "in settings.yml."
            )
        # The limiter sends no Retry-After, and blocks a program at any rate. A reverse proxy may send one.
        if response.status == 429 and response.retry_after_seconds is None:
            raise SourceStoppedError(
                "This SearXNG's limiter turns programs away. Ask its operator to add this computer's "
                "IP address to pass_ip in limiter.toml."
            )

    @override
    def parse_results(self, data: Any, query: Query) -> list[SearchResult]:
        """Return the results, as PartialResults if an upstream engine failed and they are below the limit."""
        if "error" in data:
            raise RetryableError(f"could not finish the search ({extract_error_message(data)})")
        pages = require_result_list(data["results"])
        unresponsive_engines = data.get("unresponsive_engines")
        if unresponsive_engines and not pages:
            engine_names = to_single_line([engine[0] for engine in unresponsive_engines])
            raise RetryableError(f"got no answer from its search engines ({engine_names})")
        results = [
            self.build_result(page.get("title"), page.get("content"), page.get("url")) for page in pages
        ]
        # Some engine is nearly always unresponsive, which is harmless if the others reach the limit.
        return PartialResults(results) if unresponsive_engines and len(results) < query.limit else results
