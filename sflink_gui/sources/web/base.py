"""The base class of web services, so that each subclass need only build requests and parse responses."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from textwrap import shorten
from typing import Any, ClassVar

from sflink_gui.domain.errors import SearchFailedError, SourceStoppedError
from sflink_gui.domain.iterables import iter_round_robin
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import (
    PHRASE_OVERHEAD_CHARACTERS,
    PartialResults,
    Phrase,
    Query,
    SearchLimits,
    SearchResult,
    ServiceConfig,
    ServiceKind,
    ServiceSetting,
)
from sflink_gui.sources.web import threads
from sflink_gui.sources.web.authentication import Credential
from sflink_gui.sources.web.client import CallPolicy, ServiceClient
from sflink_gui.sources.web.errors import RetryableError
from sflink_gui.sources.web.messages import USER_AGENT, HttpRequest, HttpResponse
from sflink_gui.sources.web.query_syntax import join_quoted, strip_query_syntax
from sflink_gui.sources.web.snippets import sort_by_phrase_match, to_single_line
from sflink_gui.sources.web.url_policy import get_origin

type SearchOutcome = list[SearchResult] | SearchFailedError

TOPIC_SETTING = ServiceSetting(
    "topic", "Topic words", hint="Optional, such as “library”. Only results with all these words are used"
)
LANGUAGE_SETTING = ServiceSetting("language", "Language", hint="Optional. A code such as en, fr or da")
_SETTINGS_EXCLUDED_FROM_CACHE_KEY = {"rate", "timeout", "contact", "client_id"}  # they do not affect results
_MAX_ERROR_MESSAGE_CHARACTERS = 500
_CONNECTION_TEST_ATTEMPTS = 2
# Services ignore case, so a search for WHO requests extra results and ranks those with "who" last.
_SHORT_FORM_OVERFETCH_FACTOR = 3


def build_request_settings(rate: str, timeout: str = "30") -> tuple[ServiceSetting, ...]:
    """Return the "rate" (calls per second) and "timeout" (seconds) settings, with these defaults."""
    return (
        ServiceSetting(
            "rate", "Calls a second", rate, "At most. 0.5 is one call in two seconds", is_advanced=True
        ),
        ServiceSetting("timeout", "Seconds to wait for a reply", timeout, is_advanced=True),
    )


class WebSource(ABC):
    """A `SearchSource` for one service. It uses neither the network nor the keyring until it is searched."""

    KIND: ClassVar[ServiceKind]
    LIMITS: ClassVar[SearchLimits]  # before the topic words' characters are deducted
    MAY_BE_SELF_HOSTED: ClassVar[bool] = False  # its results may link to the user's private network
    CACHE_VERSION: ClassVar[int] = 0  # increment it when results that a release cached may be wrong
    batch_size = 1

    def __init__(
        self, service: ServiceConfig, find_key: Callable[[], str], is_connection_test: bool = False
    ) -> None:
        """Parse the topic words; `find_key` runs on first use; `is_connection_test` limits retries."""
        self.service = service
        self.url = service.url
        self.settings = service.settings
        self.topic_words = [
            word
            for word in strip_query_syntax(self.settings.get("topic", "")).split()
            if _is_searchable(word)
        ]
        self.credential = Credential()
        self._find_key = find_key
        self._is_connection_test = is_connection_test
        self._is_initialized = False

    @classmethod
    def resolve_endpoint(cls, url: str, settings: dict[str, str], user_settings: Mapping[str, str]) -> str:
        """Return the API endpoint for a `url` that the user entered.

        An override may validate and modify `settings`, which includes defaults. `user_settings` has only the
        values that the user gave.
        """
        return url

    @property
    def name(self) -> str:
        """The service's name, as displayed to the user."""
        return self.KIND.title

    @property
    def cache_key(self) -> str:
        """The kind, URL, result-affecting settings and CACHE_VERSION, as JSON."""
        settings = {
            name: value
            for name, value in self.settings.items()
            if name not in _SETTINGS_EXCLUDED_FROM_CACHE_KEY
        }
        version = [self.CACHE_VERSION] if self.CACHE_VERSION else []
        return json.dumps([self.KIND.kind, self.url, settings, *version], sort_keys=True)

    @property
    def policy(self) -> CallPolicy:
        """The rate limit and timeout for the service's origin, from its settings."""
        return CallPolicy(
            rate_limit_key=get_origin(self.url),
            min_interval_seconds=1 / float(self.settings["rate"]),
            timeout_seconds=float(self.settings["timeout"]),
        )

    @property
    def limits(self) -> SearchLimits:
        """LIMITS, less the characters of the topic words, and with the rate limit added to a call's time."""
        interval_per_query = self.policy.min_interval_seconds / self.batch_size
        return replace(
            self.LIMITS,
            max_characters=self.LIMITS.max_characters - _count_query_characters(self.topic_words),
            seconds_per_call=self.LIMITS.seconds_per_call + interval_per_query,
        )

    @property
    def settings_warning(self) -> str:
        """A sentence on how the settings restrict the service, or "" if they do not."""
        return ""

    @property
    def user_agent(self) -> str:
        """The User-Agent header for requests to the service's origin."""
        return USER_AGENT

    @cached_property
    def client(self) -> ServiceClient:
        """The HTTP client for the service. For a connection test, it makes fewer attempts."""
        if self._is_connection_test:
            return ServiceClient(self, replace(self.policy, max_attempts=_CONNECTION_TEST_ATTEMPTS))
        return ServiceClient(self, self.policy)

    def search_batch(self, queries: Sequence[Query], progress: Progress) -> list[SearchOutcome]:
        """Return the results or the SearchFailedError of each query, in order.

        A query with nothing searchable gets no results, and is not sent. Raise SourceStoppedError if no
        further search can succeed.
        """
        with self._redact_errors():
            try:
                self._ensure_initialized(progress)
            except SearchFailedError as error:
                return [self._redact_failure(error) for _ in queries]
            normalized_queries = [self._normalize_query(query) for query in queries]
            outcomes = iter(
                self.fetch_batch([query for query in normalized_queries if query.phrases], progress)
            )
            return [
                self._finalize_outcome(query, next(outcomes) if normalized.phrases else [])
                for query, normalized in zip(queries, normalized_queries, strict=True)
            ]

    def check_connection(self, progress: Progress) -> str:
        """Run a test search, and return its summary with any settings warning. Raise UserError on failure."""
        with self._redact_errors():
            self._ensure_initialized(progress)
            return f"{self.run_test_search(progress)} {self.settings_warning}".strip()

    def close(self) -> None:
        """Close the client's connections."""
        self.client.close()

    # Hooks for subclasses.

    @abstractmethod
    def build_request(self, query: Query) -> HttpRequest:
        """Return the HTTP request for `query`, without credentials. It is called again for each attempt."""

    @abstractmethod
    def parse_results(self, data: Any, query: Query) -> list[SearchResult]:
        """Return the results in a response's JSON. Must raise unless `data` is a well-formed success."""

    def sign_request(self, request: HttpRequest) -> HttpRequest:
        """Return `request` with the user's credentials added. By default there are none."""
        return request

    def check_response(self, response: HttpResponse) -> None:
        """Raise for an error response that is specific to the service. By default, do nothing."""
        return

    def prepare_search(self, progress: Progress) -> None:
        """Perform one-time checks before the first search. By default, do nothing."""
        return

    def run_test_search(self, progress: Progress) -> str:
        """Search for "library", and return a sentence saying that the service works. Raise if it fails."""
        (outcome,) = self.fetch_batch([Query((Phrase("library"),))], progress)
        if isinstance(outcome, SearchFailedError):
            raise outcome
        return f"{self.name} works: a trial search for “library” found {'results' if outcome else 'nothing'}."

    def can_send_query(self, query: Query) -> bool:
        """Return whether `query` fits the phrase and character limits of a single request."""
        texts = [phrase.text for phrase in query.phrases]
        limits = self.limits
        is_within_phrase_limit = query.should_match_all or len(texts) <= limits.max_phrases
        return is_within_phrase_limit and _count_query_characters(texts) <= limits.max_characters

    def fetch_batch(self, queries: Sequence[Query], progress: Progress) -> list[SearchOutcome]:
        """Send the normalized `queries` one by one, and return the results or SearchFailedError of each."""
        outcomes: list[SearchOutcome] = []
        for query in queries:
            try:
                outcomes.append(self.fetch_results(query, progress))
            except SearchFailedError as error:
                outcomes.append(error)
        return outcomes

    def fetch_results(self, query: Query, progress: Progress) -> list[SearchResult]:
        """Send `query` and return its results. An oversized OR query is split, and its results interleaved.

        Raise SearchFailedError if the query is too long and cannot be split, or if a request fails.
        """
        if self.can_send_query(query):
            return self.client.fetch_json(
                lambda: self.build_request(query), lambda data: self.parse_results(data, query), progress
            )
        if query.should_match_all or len(query.phrases) == 1:
            raise SearchFailedError(f"This search is too long for {self.name}.")
        result_lists = [self.fetch_results(subquery, progress) for subquery in self._split_query(query)]
        merged = list(dict.fromkeys(iter_round_robin(result_lists)))
        is_partial = any(isinstance(results, PartialResults) for results in result_lists)
        return PartialResults(merged) if is_partial else merged

    # Helpers for subclasses.

    def build_boolean_query(self, query: Query, field_prefix: str = "") -> str:
        """Format `query` and the topic words for a service that supports AND, OR and parentheses."""
        operator = " AND " if query.should_match_all else " OR "
        text = join_quoted((phrase.text for phrase in query.phrases), operator, field_prefix)
        if not self.topic_words:
            return text
        return f"({text}) AND {join_quoted(self.topic_words, ' AND ', field_prefix)}"

    def build_web_query(self, query: Query) -> str:
        """Format `query` and the topic words for a service where a space means AND."""
        operator = " " if query.should_match_all else " OR "
        text = join_quoted((phrase.text for phrase in query.phrases), operator)
        return f"{text} {join_quoted(self.topic_words, ' ')}".strip()

    def build_result(self, title: Any, snippet: Any, url: Any) -> SearchResult:
        """Build a result from raw JSON values, with the key redacted. A non-HTTP(S) `url` becomes ""."""
        url = to_single_line(url[0] if isinstance(url, list) and url else url)
        redact = self.credential.redact_evidence
        return SearchResult(
            redact(to_single_line(title)),
            redact(to_single_line(snippet)),
            redact(url) if get_origin(url) else "",
            self.name,
        )

    def _ensure_initialized(self, progress: Progress) -> None:
        """Load the credential and run `prepare_search`, unless both have already succeeded."""
        if not self._is_initialized:
            # In a thread, since a keyring may block until the user unlocks it.
            key = threads.wait_for_result(threads.start_daemon_task(self._find_key), progress)
            self.credential = Credential(key, self.settings.get("user", ""))
            self.prepare_search(progress)
            self._is_initialized = True

    def _normalize_query(self, query: Query) -> Query:
        """Return `query` without query syntax or unsearchable phrases, and with the limit to request.

        The result has no phrases if the query cannot match anything.
        """
        phrases = [phrase._replace(text=strip_query_syntax(phrase.text)) for phrase in query.phrases]
        searchable_phrases = tuple(phrase for phrase in phrases if _is_searchable(phrase.text))
        if query.should_match_all and len(searchable_phrases) < len(phrases):
            searchable_phrases = ()
        factor = _SHORT_FORM_OVERFETCH_FACTOR if any(phrase.is_short_form for phrase in phrases) else 1
        limit = min(query.limit * factor, self.limits.max_results)
        return Query(searchable_phrases, limit, query.should_match_all)

    def _split_query(self, query: Query) -> list[Query]:
        """Split an OR query into subqueries that each fill one request, since requests may have a quota."""
        subqueries: list[Query] = []
        for phrase in query.phrases:
            if subqueries:
                extended = query._replace(phrases=(*subqueries[-1].phrases, phrase))
                if self.can_send_query(extended):
                    subqueries[-1] = extended
                    continue
            subqueries.append(query._replace(phrases=(phrase,)))
        return subqueries

    def _finalize_outcome(self, query: Query, outcome: SearchOutcome) -> SearchOutcome:
        """Redact a failure, or truncate results to `query.limit`, preferring those that contain a phrase."""
        if isinstance(outcome, SearchFailedError):
            return self._redact_failure(outcome)
        if len(outcome) > query.limit:  # in place, so that PartialResults retain their type
            outcome[:] = sort_by_phrase_match(outcome, query)[: query.limit]
        return outcome

    def _redact_failure(self, error: SearchFailedError) -> SearchFailedError:
        """Return a new error with the message of `error`, redacted and truncated, and without its causes."""
        return SearchFailedError(self._format_error_message(error))

    def _format_error_message(self, error: Exception) -> str:
        """Return the message of `error` on one line, truncated and with the key redacted."""
        # Messages quote the server, which may echo the key, and at any length.
        message = to_single_line(self.credential.redact_message(str(error)))
        return shorten(message, _MAX_ERROR_MESSAGE_CHARACTERS, placeholder=" …")

    @contextmanager
    def _redact_errors(self) -> Iterator[None]:
        """Re-raise a SearchFailedError or SourceStoppedError with the key redacted and its causes removed."""
        try:
            yield
        except (SearchFailedError, SourceStoppedError) as error:
            error.args = (self._format_error_message(error),)
            error.__cause__ = None
            error.__context__ = None
            raise


def _is_searchable(text: str) -> bool:
    """Return whether `text` contains a letter or digit."""
    return any(character.isalnum() for character in text)


def _count_query_characters(texts: Sequence[str]) -> int:
    """Return the total length of `texts` in a query, including each one's quotation marks and operator."""
    return sum(len(text) + PHRASE_OVERHEAD_CHARACTERS for text in texts)


def require_result_list(value: Any, total_count: int | None = None) -> list[Any]:
    """Return `value`, a response's list of results, so that a malformed response never means "no results".

    Raise TypeError if it is not a list, and RetryableError if it is empty although `total_count` is positive.
    """
    if not isinstance(value, list):
        raise TypeError(f"expected a list of results, not {type(value).__name__}")
    if total_count and not value:
        raise RetryableError("counted results but sent none")
    return value
