"""Download of result pages to replace their snippets, subject to each site's robots.txt and rate limit."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from sflink_gui.domain.errors import SearchFailedError, SourceStoppedError
from sflink_gui.domain.iterables import iter_batches
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import (
    DEFAULT_RESULT_LIMIT,
    PartialResults,
    Query,
    SearchLimits,
    SearchResult,
    SearchSource,
)
from sflink_gui.readers.formats.html import decode_html, extract_html_text
from sflink_gui.runtime import workers
from sflink_gui.sources.web import threads
from sflink_gui.sources.web.base import SearchOutcome, WebSource
from sflink_gui.sources.web.client import CallPolicy, HttpClient, follow_redirects, is_retryable_status
from sflink_gui.sources.web.errors import (
    BlockedAddressError,
    RetriesExhaustedError,
    RetryableError,
    TooManyRedirectsError,
)
from sflink_gui.sources.web.messages import USER_AGENT, HttpRequest, HttpResponse
from sflink_gui.sources.web.robots import RobotsPolicy
from sflink_gui.sources.web.snippets import is_query_match, to_single_line
from sflink_gui.sources.web.url_policy import NetworkScope, get_hostname, get_origin, is_private_host

MAX_ROBOTS_BYTES = 512_000
MAX_PAGE_BYTES = 2_000_000
MAX_PAGE_CHARACTERS = 50_000
PAGE_TIMEOUT_SECONDS = 15.0
MIN_PAGE_INTERVAL_SECONDS = 1.0

_MAX_ATTEMPTS = 2
_MAX_WAIT_SECONDS = 10.0  # a site that requires a longer wait is skipped, and its snippets are used
_MAX_CONSECUTIVE_FAILURES = 2
_THROTTLE_COOLDOWN_SECONDS = 5.0
_PAGE_CACHE_SIZE = 1000
_MAX_CONCURRENT_ORIGINS = 10
_ESTIMATED_DOWNLOAD_SECONDS = 5.0  # for the pages of one search; not measured
_CACHE_VERSION = 1  # increment it when pages that a release cached may have been misread
_HTML_MEDIA_TYPES = ("text/html", "application/xhtml+xml")
_MAX_INLINE_TAGS = 5000  # this few cannot be nested deeply enough to hang the parser
_CONTROL_CHARACTER_PATTERN = re.compile("[\0-\b\x0e-\x1f]")


class PageDownloader:
    """A downloader of untrusted pages' text, shared by the threads of one job."""

    def __init__(
        self,
        network_scope: NetworkScope,
        get_policy: Callable[[str], CallPolicy],
        get_user_agent: Callable[[str], str],
        progress: Progress,
    ) -> None:
        """Create `fetch_text` with an LRU cache; `get_policy` and `get_user_agent` each take a URL."""
        self.progress = progress
        self._network_scope = network_scope
        self._get_policy = get_policy
        self._get_user_agent = get_user_agent
        self._robots_by_origin: dict[str, RobotsPolicy] = {}
        self._clients_by_origin: dict[str, HttpClient] = {}
        self.fetch_text = lru_cache(_PAGE_CACHE_SIZE)(self._fetch_text_uncached)

    def _fetch_text_uncached(self, url: str) -> str:
        """Return up to MAX_PAGE_CHARACTERS of the page's text, or "" if it is permanently unavailable.

        Raise RetryableError for a transient failure.
        """
        response = _fetch_final_response(url, self._fetch_if_allowed)
        if not response or response.status != 200:
            return ""
        return _extract_page_text(response, self.progress)[:MAX_PAGE_CHARACTERS]

    def _fetch_if_allowed(self, url: str) -> HttpResponse | None:
        """Fetch `url` at the site's crawl delay, or return None if it is disallowed or the delay too long."""
        robots = self._load_robots_policy(get_origin(url))
        if not robots.can_fetch(url) or robots.crawl_delay_seconds > _MAX_WAIT_SECONDS:
            return None
        client = self._get_client(get_origin(url))
        client.policy = replace(
            client.policy,
            min_interval_seconds=max(client.policy.min_interval_seconds, robots.crawl_delay_seconds),
        )
        return self._fetch_response(url, MAX_PAGE_BYTES)

    def _load_robots_policy(self, origin: str) -> RobotsPolicy:
        """Return the robots.txt policy of `origin`, downloading it on first use."""
        if origin not in self._robots_by_origin:
            response = _fetch_final_response(
                f"{origin}/robots.txt", lambda url: self._fetch_response(url, MAX_ROBOTS_BYTES)
            )
            self._robots_by_origin[origin] = RobotsPolicy.from_response(response)
        return self._robots_by_origin[origin]

    def _get_client(self, origin: str) -> HttpClient:
        """Return the client for `origin`, creating it with the page timeout and retry limits if needed."""
        policy = replace(
            self._get_policy(origin),
            timeout_seconds=PAGE_TIMEOUT_SECONDS,
            max_attempts=_MAX_ATTEMPTS,
            max_wait_seconds=_MAX_WAIT_SECONDS,
            throttle_cooldown_seconds=_THROTTLE_COOLDOWN_SECONDS,
        )
        client = HttpClient(get_hostname(origin), policy, self._network_scope)
        return self._clients_by_origin.setdefault(origin, client)

    def _fetch_response(self, url: str, max_bytes: int) -> HttpResponse:
        """GET `url` with retries, ignoring robots.txt. Raise RedirectError for a redirect.

        Raise RetryableError if that fails, or at once if the origin has failed repeatedly.
        """
        client = self._get_client(get_origin(url))
        headers = {"User-Agent": self._get_user_agent(url), "Accept": "text/html, text/plain"}
        if client.consecutive_failure_count < _MAX_CONSECUTIVE_FAILURES:
            try:
                response = client.fetch_with_retries(
                    lambda: HttpRequest(url, {}, headers), _reject_retryable_status, max_bytes, self.progress
                )
            except SourceStoppedError:  # a certificate error, which affects only this site and may be fixed
                pass
            except RetriesExhaustedError:
                client.consecutive_failure_count += 1
            else:
                client.consecutive_failure_count = 0
                return response
        raise RetryableError("cannot be reached just now")


def _fetch_final_response(url: str, fetch: Callable[[str], HttpResponse | None]) -> HttpResponse | None:
    """Return `fetch(url)` after redirects, or None for a loop, a non-HTTP URL or a blocked address."""
    try:
        return follow_redirects(url, lambda target_url: fetch(target_url) if get_origin(target_url) else None)
    except BlockedAddressError, TooManyRedirectsError:
        return None


def _reject_retryable_status(response: HttpResponse) -> HttpResponse:
    """Return `response`, or raise RetryableError if its status indicates a transient failure."""
    if is_retryable_status(response.status):
        raise RetryableError("is busy")
    return response


def _extract_page_text(response: HttpResponse, progress: Progress) -> str:
    """Return the text of an HTML or plain-text response, or "" for other content or if the parser fails."""
    content_type = response.headers.get("content-type", "text/html")
    media_type = content_type.partition(";")[0].strip().lower()
    text = (
        decode_html(response.body, content_type) if media_type in (*_HTML_MEDIA_TYPES, "text/plain") else ""
    )
    if len(_CONTROL_CHARACTER_PATTERN.findall(text)) > len(text) / 20:  # binary, whatever its media type
        return ""
    if media_type not in _HTML_MEDIA_TYPES:
        return text
    is_inline = text.count("<") <= _MAX_INLINE_TAGS
    try:
        (text,) = workers.map_in_workers(
            _extract_visible_text, [text], progress, inline=is_inline, timeout=PAGE_TIMEOUT_SECONDS
        )
    except workers.WorkerCrashError:
        return ""
    return text


def _extract_visible_text(markup: str, _progress: Progress) -> str:
    """Return the visible text of the HTML `markup`. This is a task for `workers.map_in_workers`."""
    return extract_html_text(markup).text


class FullPageSource:
    """A `SearchSource` wrapper that replaces each snippet with its page's text, if that is available."""

    batch_size = 1

    def __init__(self, source: SearchSource) -> None:
        """Wrap `source`, deferring the creation of the page downloader until it is needed."""
        self._source = source
        self._web_source = source if isinstance(source, WebSource) else None
        self._downloader: PageDownloader | None = None

    @property
    def name(self) -> str:
        """The wrapped source's name."""
        return self._source.name

    @property
    def cache_key(self) -> str:
        """The wrapped source's key with a suffix, so that pages and snippets are cached separately."""
        return f"{self._source.cache_key} pages {_CACHE_VERSION}"

    @property
    def limits(self) -> SearchLimits:
        """The wrapped source's limits, with fewer results and with the download time added."""
        limits = self._source.limits
        # A wiki's pages share the rate limit of its searches.
        interval_seconds = 0.0
        if self._web_source and self._web_source.MAY_BE_SELF_HOSTED:
            interval_seconds = self._web_source.policy.min_interval_seconds
        download_seconds = max(_ESTIMATED_DOWNLOAD_SECONDS, interval_seconds * DEFAULT_RESULT_LIMIT)
        return replace(
            limits,
            max_results=min(limits.max_results, DEFAULT_RESULT_LIMIT),  # each result is a download
            seconds_per_call=limits.seconds_per_call + download_seconds,
        )

    def search_batch(self, queries: Sequence[Query], progress: Progress) -> list[SearchOutcome]:
        """Run `queries` on the wrapped source, and replace the snippets with the text of the linked pages."""
        limited_queries = [
            query._replace(limit=min(query.limit, self.limits.max_results)) for query in queries
        ]
        outcomes = self._source.search_batch(limited_queries, progress)
        urls = {
            result.url
            for outcome in outcomes
            if not isinstance(outcome, SearchFailedError)
            for result in outcome
        }
        texts_by_url = self._download_pages(urls, progress)
        return [
            outcome
            if isinstance(outcome, SearchFailedError)
            else _replace_snippets(outcome, texts_by_url, query)
            for query, outcome in zip(queries, outcomes, strict=True)
        ]

    def close(self) -> None:
        """Close the wrapped source."""
        self._source.close()

    def _download_pages(self, urls: set[str], progress: Progress) -> dict[str, str | None]:
        """Return the text of each HTTP(S) page by URL, with None for a transient failure.

        Origins are fetched concurrently, and the pages of one origin in sequence.
        """
        if self._downloader is None or self._downloader.progress is not progress:
            self._downloader = PageDownloader(
                self._resolve_network_scope(progress), self._get_policy, self._get_user_agent, progress
            )
        fetch_text = self._downloader.fetch_text
        urls_by_origin: dict[str, list[str]] = {}
        for url in sorted(filter(get_origin, urls)):
            urls_by_origin.setdefault(get_origin(url), []).append(url)

        def fetch_origin_pages(origin_urls: list[str]) -> dict[str, str | None]:
            """Return the text of each of `origin_urls`, with None for a transient failure."""
            texts: dict[str, str | None] = dict.fromkeys(origin_urls)
            for url in origin_urls:
                with suppress(RetryableError):
                    texts[url] = fetch_text(url)
            return texts

        texts_by_url: dict[str, str | None] = {}
        for batch in iter_batches(list(urls_by_origin.values()), _MAX_CONCURRENT_ORIGINS):
            futures = [
                threads.start_daemon_task(partial(fetch_origin_pages, origin_urls)) for origin_urls in batch
            ]
            for future in futures:
                texts_by_url |= threads.wait_for_result(future, progress)
        return texts_by_url

    def _resolve_network_scope(self, progress: Progress) -> NetworkScope:
        """Return PRIVATE_NETWORK if the source is a cluster or wiki on a private host, else PUBLIC."""
        if self._web_source is None or not self._web_source.MAY_BE_SELF_HOSTED:
            return NetworkScope.PUBLIC
        host = get_hostname(self._web_source.url)
        is_private = threads.wait_for_result(
            threads.start_daemon_task(lambda: is_private_host(host)), progress
        )
        return NetworkScope.PRIVATE_NETWORK if is_private else NetworkScope.PUBLIC

    def _get_policy(self, url: str) -> CallPolicy:
        """Return the service's call policy if `url` is on its origin, and otherwise the default for pages."""
        if self._web_source and get_origin(url) == get_origin(self._web_source.url):
            return self._web_source.policy
        return CallPolicy(get_origin(url), MIN_PAGE_INTERVAL_SECONDS)

    def _get_user_agent(self, url: str) -> str:
        """Return the User-Agent for `url`. Only the service's origin receives the user's contact address."""
        if self._web_source and get_origin(url) == get_origin(self._web_source.url):
            return self._web_source.user_agent
        return USER_AGENT


def _replace_snippets(
    results: list[SearchResult], texts_by_url: Mapping[str, str | None], query: Query
) -> SearchOutcome:
    """Return `results` with page texts as snippets, as PartialResults if any download failed transiently."""
    page_texts = [texts_by_url.get(result.url, "") for result in results]
    full_results = [
        _replace_snippet(result, text or "", query) for result, text in zip(results, page_texts, strict=True)
    ]
    is_partial = None in page_texts or isinstance(results, PartialResults)
    return PartialResults(full_results) if is_partial else full_results


def _replace_snippet(result: SearchResult, page_text: str, query: Query) -> SearchResult:
    """Return `result` with `page_text` as its snippet, or appended to it if it does not match `query`."""
    page_text = "\n".join(filter(None, map(to_single_line, page_text.splitlines())))
    if not page_text:
        return result
    # A login form or a truncated page must not remove the match that the search found.
    snippet = page_text if is_query_match(page_text, query) else f"{result.snippet}\n{page_text}"
    return result._replace(snippet=snippet)
