"""Google's results, through SerpApi."""

import re
from dataclasses import replace
from typing import Any, override

from sflink_gui.domain.errors import SearchFailedError, SourceStoppedError
from sflink_gui.domain.search import Query, SearchLimits, SearchResult, ServiceKind, ServiceSetting
from sflink_gui.sources.web.base import (
    LANGUAGE_SETTING,
    TOPIC_SETTING,
    WebSource,
    build_request_settings,
    require_result_list,
)
from sflink_gui.sources.web.errors import RetryableError
from sflink_gui.sources.web.messages import HttpRequest, HttpResponse, extract_error_message

_QUOTA_EXHAUSTED_PATTERN = re.compile("out of searches|no searches left|exhausted", re.I)


class SerpApiSource(WebSource):
    """The Google engine of SerpApi."""

    KIND = ServiceKind(
        "serpapi",
        "SerpApi",
        purpose_text="The whole web, through Google: companies, products, local bodies and new names.",
        limits_text="Needs a key from serpapi.com. The free plan has 250 searches a "
        "month; more are paid for.",
        default_url="https://serpapi.com/search",
        settings=(
            TOPIC_SETTING,
            LANGUAGE_SETTING,
            ServiceSetting("country", "Country", hint="Optional. A code such as us, fr or dk"),
            *build_request_settings("1", timeout="60"),
        ),
        key_label="API key",
        is_key_required=True,
    )
    LIMITS = SearchLimits(max_results=10, max_phrases=2, max_characters=200, seconds_per_call=3.0)
    CACHE_VERSION = 1

    @override
    def build_request(self, query: Query) -> HttpRequest:
        """Build a Google search with the configured language and country, and autocorrection off."""
        locale = {"hl": self.settings["language"], "gl": self.settings["country"]}
        params: dict[str, str | int] = {"engine": "google", "q": self.build_web_query(query), "nfpr": 1}
        return HttpRequest(self.url, params | {name: code.lower() for name, code in locale.items() if code})

    @override
    def sign_request(self, request: HttpRequest) -> HttpRequest:
        """Return `request` with the credential's key added as the `api_key` query parameter."""
        return replace(request, params={**request.params, "api_key": self.credential.key})

    @override
    def check_response(self, response: HttpResponse) -> None:
        """Raise SourceStoppedError if the account's quota is exhausted."""
        # The hourly limit has the same status, but is transient.
        if response.status == 429 and _QUOTA_EXHAUSTED_PATTERN.search(response.error_message):
            raise SourceStoppedError(
                "Your SerpApi account has no searches left. Add to its plan, or wait for it to renew."
            )

    @override
    def parse_results(self, data: Any, query: Query) -> list[SearchResult]:
        """Return the organic results; raise if the search failed or is empty without an explanation."""
        # A search with no results also has an `error`, so only the status indicates a failure.
        if data.get("search_metadata", {}).get("status") != "Success":
            raise RetryableError(
                f"could not finish the search ({extract_error_message(data) or 'no reason given'})"
            )
        pages = data.get("organic_results") or []
        if not (pages or data.get("error")):
            # Not retried, since SerpApi would repeat this response for an hour.
            raise SearchFailedError(f"{self.name} sent no results, and did not say that there are none.")
        return [
            self.build_result(page.get("title"), page.get("snippet"), page.get("link"))
            for page in require_result_list(pages)
        ]
