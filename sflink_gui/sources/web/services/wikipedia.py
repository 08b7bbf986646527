"""Wikipedia in any language, and any other MediaWiki, with or without CirrusSearch."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, override
from urllib.parse import quote

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.search import (
    Query,
    SearchLimits,
    SearchResult,
    ServiceConfig,
    ServiceKind,
    ServiceSetting,
)
from sflink_gui.sources.web.base import TOPIC_SETTING, build_request_settings, require_result_list
from sflink_gui.sources.web.errors import RetryableError
from sflink_gui.sources.web.messages import HttpRequest
from sflink_gui.sources.web.services.mediawiki import CONTACT_SETTING, MediaWikiSource, is_wikimedia_url
from sflink_gui.sources.web.snippets import FRAGMENT_SEPARATOR, extract_snippet, strip_markup
from sflink_gui.sources.web.url_policy import get_hostname, get_origin

_WIKIPEDIA_HOST_PATTERN = re.compile(r"([a-z-]+)(?:\.m)?\.wikipedia\.org")
_WIKITEXT_MARKUP_PATTERN = re.compile(r"'{2,5}|\[\[(?:[^\[\]|]*\|)?|\]\]")  # bold, italics and links
_ASCII_WORDS_PATTERN = re.compile(r"[A-Za-z0-9 ]+")
_MAX_PAGE_TEXTS = 50  # MediaWiki's limit for one response


class WikipediaSource(MediaWikiSource):
    """The full-text search of a MediaWiki site."""

    KIND = ServiceKind(
        "wikipedia",
        "Wikipedia",
        purpose_text="Well-known acronyms of every field, in any language. Free, with no account. "
        "It can also search your institution's own MediaWiki.",
        limits_text="About one search a second if you give a contact address, and ten a minute if you "
        "do not. Snippets are short.",
        default_url="https://en.wikipedia.org/w/api.php",
        settings=(
            CONTACT_SETTING,
            ServiceSetting(
                "language", "Language", "en", "The start of that Wikipedia's address: en, fr, de, da"
            ),
            TOPIC_SETTING,
            *build_request_settings("1"),
        ),
    )
    LIMITS = SearchLimits(max_results=500, max_phrases=10, max_characters=300, seconds_per_call=0.3)
    MAY_BE_SELF_HOSTED = True

    def __init__(
        self, service: ServiceConfig, find_key: Callable[[], str], is_connection_test: bool = False
    ) -> None:
        """Assume CirrusSearch for a Wikimedia URL; other wikis are detected from the first response."""
        super().__init__(service, find_key, is_connection_test)
        # For a wiki outside Wikimedia, the site info in the first response updates these three.
        self._has_site_info = is_wikimedia_url(self.url)
        self._has_cirrus_search = self._has_site_info
        self._article_path = "/wiki/$1"

    @classmethod
    @override
    def resolve_endpoint(cls, url: str, settings: dict[str, str], user_settings: Mapping[str, str]) -> str:
        """Return the URL of api.php for any page of a wiki. On Wikipedia, "language" selects the edition."""
        if host_match := _WIKIPEDIA_HOST_PATTERN.fullmatch(get_hostname(url)):
            language = (user_settings.get("language") or host_match[1].replace("www", "en")).lower()
            if not re.fullmatch(r"simple|[a-z]{2,3}(-[a-z]+)*", language):
                raise UserError(f"“{language}” is not a language code. Use a code such as en, fr or da.")
            settings["language"] = language
            return f"https://{language}.wikipedia.org/w/api.php"
        if url.endswith("/api.php"):
            return url
        if "/index.php" in url:
            return url.partition("/index.php")[0] + "/api.php"
        if article_match := re.fullmatch(r"(.+?)/wiki/.+", url):
            return f"{article_match[1]}/w/api.php"
        return f"{url}/w/api.php" if url == get_origin(url) and is_wikimedia_url(url) else f"{url}/api.php"

    @property
    @override
    def name(self) -> str:
        """Return "Wikipedia", plus any non-English language code, or "Wiki at <host>" for other sites."""
        host_match = _WIKIPEDIA_HOST_PATTERN.fullmatch(get_hostname(self.url))
        if host_match is None:
            return f"Wiki at {get_hostname(self.url)}"
        language = host_match[1]
        return "Wikipedia" if language == "en" else f"Wikipedia ({language})"

    @property
    @override
    def limits(self) -> SearchLimits:
        """The limits, with one phrase per request unless the wiki can evaluate an OR query."""
        # Only CirrusSearch supports OR. It has no grouping, so topic words cannot restrict a chain of ORs.
        if self._has_cirrus_search and not self.topic_words:
            return super().limits
        return replace(super().limits, max_phrases=1)

    @override
    def build_request(self, query: Query) -> HttpRequest:
        """Build a full-text article search that also requests site info and page text where needed."""
        params: dict[str, str | int] = {
            "action": "query",
            "list": "search",
            "format": "json",
            "srsearch": self.build_web_query(query),
            "srwhat": "text",  # a wiki without CirrusSearch would otherwise search only titles
            "srnamespace": 0,
            "srlimit": query.limit,
            "srprop": "snippet|redirecttitle",
            "srinfo": "totalhits",
            "maxlag": 5,
        }
        if not self._has_site_info:
            params |= {"meta": "siteinfo", "siprop": "general|extensions"}
        is_ascii_words = all(_ASCII_WORDS_PATTERN.fullmatch(phrase.text) for phrase in query.phrases)
        if not (self._has_cirrus_search or is_ascii_words):
            # The built-in search may give no snippet for ÉNS, so the request also fetches the pages' text.
            params["srlimit"] = min(query.limit, _MAX_PAGE_TEXTS)
            params |= {f"g{name}": params[name] for name in ("srsearch", "srwhat", "srnamespace", "srlimit")}
            params |= {"generator": "search", "prop": "revisions", "rvprop": "content", "rvslots": "main"}
        return HttpRequest(self.url, params, {"User-Agent": self.user_agent})

    @override
    def parse_results(self, data: Any, query: Query) -> list[SearchResult]:
        """Return the search hits as results, and store the wiki's site info if the response includes it."""
        self.raise_for_api_error(data)
        if re.search(r"timed.out|partial results", str(data.get("warnings", "")), re.I):
            raise RetryableError("ran out of time before it had searched everything")
        payload = data["query"]
        if "extensions" in payload:
            self._has_cirrus_search = any(
                extension.get("name") == "CirrusSearch" for extension in payload["extensions"]
            )
            self._article_path = payload["general"]["articlepath"]
            self._has_site_info = True
        wikitexts_by_title = {
            page["title"]: revision["slots"]["main"].get("*")
            for page in dict(payload.get("pages", {})).values()
            for revision in page.get("revisions", [])
        }
        hits = require_result_list(payload["search"], payload.get("searchinfo", {}).get("totalhits"))
        return [self._parse_hit(hit, wikitexts_by_title.get(hit["title"]), query) for hit in hits]

    def _parse_hit(self, hit: Any, wikitext: str | None, query: Query) -> SearchResult:
        """Convert a search hit to a result. If it has no snippet, extract one from the page's `wikitext`."""
        snippet = self._to_plain_text(hit.get("snippet"))
        if not snippet:
            snippet = extract_snippet(self._to_plain_text(wikitext), query.phrases)
        if redirect_title := hit.get("redirecttitle"):
            snippet += f"{FRAGMENT_SEPARATOR}Redirected from {redirect_title}"
        encoded_title = quote(hit["title"].replace(" ", "_"), safe="/:(),")
        url = get_origin(self.url) + self._article_path.replace("$1", encoded_title)
        return self.build_result(hit["title"], snippet, url)

    def _to_plain_text(self, markup: str | None) -> str:
        """Strip HTML from `markup` and, without CirrusSearch, wikitext emphasis and link syntax too."""
        text = strip_markup(markup)
        return text if self._has_cirrus_search else _WIKITEXT_MARKUP_PATTERN.sub("", text)
