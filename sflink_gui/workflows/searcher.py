"""The searcher over a project's sources, which caches, merges and counts their results."""

__lazy_modules__ = ["sflink_gui.sources.web.factory", "sflink_gui.sources.web.pages"]

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple
from urllib.parse import unquote

from sflink_gui.domain.errors import SourceStoppedError, UserError
from sflink_gui.domain.iterables import iter_batches
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.references import ReferenceProvider
from sflink_gui.domain.search import Phrase, Query, SearchLimits, SearchResponse, SearchResult, SearchSource
from sflink_gui.runtime import workers
from sflink_gui.sources.web.factory import open_service
from sflink_gui.sources.web.pages import FullPageSource
from sflink_gui.storage.evidence import SearchRepository
from sflink_gui.workflows import consent
from sflink_gui.workflows.documents import open_document_index, update_document_index
from sflink_gui.workflows.project import Project

WEB_QUERY_BATCH_SIZE = 100
# Searching documents is faster than saving the results, which is cheaper in bulk.
LOCAL_QUERY_BATCH_SIZE = 10_000
MIN_QUERIES_FOR_WORKERS = 8_000
WORKER_QUERY_BATCH_SIZE = 4_000

type _ResultsOrError = Sequence[SearchResult] | UserError


class _SourceOutcome(NamedTuple):
    """One source's results, or its error, for one query."""

    results: Sequence[SearchResult]
    error_message: str = ""


@dataclass(frozen=True, slots=True)
class SourceSet:
    """The open sources of a project: its document index and its web services."""

    local: SearchSource | None = None
    services: Sequence[SearchSource] = ()
    warnings: Sequence[str] = ()

    @property
    def all_sources(self) -> list[SearchSource]:
        """The document index, if any, followed by the services."""
        return [*filter(None, [self.local]), *self.services]

    @property
    def budgeted_sources(self) -> Sequence[SearchSource]:
        """The sources whose searches count against the budget: the services, or without any the index."""
        return self.services or self.all_sources


@contextmanager
def open_sources(
    project: Project, should_fetch_pages: bool, progress: Progress | None
) -> Iterator[SourceSet]:
    """Yield the project's sources without contacting any service, and close them on exit.

    Given `progress`, the document index is updated first. Raises UserError if the user has not approved
    a source.
    """
    consent.require_approved_sources(
        project, [*project.settings.get_document_paths(), *project.settings.get_services()]
    )
    with ExitStack() as stack:
        index = None
        warnings = []
        if paths := project.settings.get_document_paths():
            index = stack.enter_context(closing(open_document_index(project)))
            if progress:
                report = update_document_index(index, paths, progress)
                warnings = [
                    f"{file.path}: {file.reason}" for file in report.unreadable_files if file.path in paths
                ]
        services = [
            stack.enter_context(closing(service)) for service in _open_services(project, should_fetch_pages)
        ]
        yield SourceSet(index, services, warnings)


def _open_services(project: Project, should_fetch_pages: bool) -> Iterator[SearchSource]:
    """Yield a source for each of the project's services, wrapped to fetch full pages if requested."""
    for service in project.settings.get_services():
        source = open_service(service)
        # An authority's record is already complete.
        is_authority = isinstance(source, ReferenceProvider)
        yield FullPageSource(source) if should_fetch_pages and not is_authority else source


def combine_search_limits(sources: Sequence[SearchSource]) -> SearchLimits:
    """Return the limits of a query sent to all `sources`: the strictest sizes, and the sum of the times."""
    all_limits = [source.limits for source in sources]
    return SearchLimits(
        max_results=min(limits.max_results for limits in all_limits),
        max_phrases=min(limits.max_phrases for limits in all_limits),
        max_characters=min(limits.max_characters for limits in all_limits),
        seconds_per_call=sum(limits.seconds_per_call for limits in all_limits),
    )


class ProjectSearcher:
    """A Searcher that sends each query to all sources, and caches and records the results in the project."""

    def __init__(
        self,
        searches: SearchRepository,
        sources: SourceSet,
        run_id: int,
        get_searched_forms: Callable[[SearchResponse], Iterable[Phrase]],
        progress: Progress,
    ) -> None:
        """`get_searched_forms` returns the forms under which a response is recorded."""
        self.limits = combine_search_limits(sources.all_sources)
        self.planned_query_count = 0  # for the progress display
        self.response_ids: dict[Query, int] = {}
        self.search_count = 0  # in calls to budgeted sources, including those that the cache saved
        self.call_count = 0  # the calls actually made to budgeted sources
        self.failure_counts = Counter[str]()  # by error message
        self.stale_fallback_count = 0  # failed searches for which earlier results were used
        self._repository = searches
        self._sources = sources
        self._run_id = run_id
        self._get_searched_forms = get_searched_forms
        self._progress = progress
        self._responses: dict[Query, SearchResponse] = {}
        self._stop_errors: dict[str, SourceStoppedError] = {}  # by the source's cache key
        self._expected_search_count = 0
        self._prefetched: Iterator[tuple[Query, _ResultsOrError]] = iter(())
        self._canonical_results: dict[tuple[str, str], SearchResult] = {}  # by title and snippet

    def create_local_searcher(self) -> ProjectSearcher | None:
        """Return a searcher of the documents only, or None unless there are both documents and services.

        It is meant to be queried first. It shares `response_ids`, so a later response from all sources
        supersedes its response to the same query. Its hits require that the later response
        contains the same local results, so it also shares `_canonical_results`.
        """
        if not (self._sources.local and self._sources.services):
            return None
        searcher = ProjectSearcher(
            self._repository,
            SourceSet(self._sources.local),
            self._run_id,
            self._get_searched_forms,
            self._progress,
        )
        searcher.response_ids = self.response_ids
        searcher._canonical_results = self._canonical_results
        return searcher

    def run_queries(self, queries: Sequence[Query]) -> list[SearchResponse]:
        """Return the merged response to each query, searching and saving only those not run before."""
        new_queries = [query for query in dict.fromkeys(queries) if query not in self._responses]
        expected_query_count = max(self.planned_query_count, len(self._responses) + len(new_queries))
        self._expected_search_count = expected_query_count * sum(
            source.limits.max_calls_per_search for source in self._sources.budgeted_sources
        )
        batch_size = WEB_QUERY_BATCH_SIZE if self._sources.services else LOCAL_QUERY_BATCH_SIZE
        if len(new_queries) > LOCAL_QUERY_BATCH_SIZE and not self._sources.services:
            # Saving in the order of the database's keys touches fewer pages.
            new_queries.sort(key=lambda query: query.phrases[0].text)
        with self._prefetch_in_workers(new_queries):
            for batch in iter_batches(new_queries, batch_size):
                outcomes_by_source = [
                    self._query_source(source, batch) for source in self._sources.all_sources
                ]
                responses = [
                    self._merge_outcomes(query, [outcomes[query] for outcomes in outcomes_by_source])
                    for query in batch
                ]
                response_ids = self._repository.save_responses(
                    self._run_id, responses, self._get_searched_forms
                )
                self.response_ids.update(zip(batch, response_ids, strict=True))
                self._responses.update(zip(batch, responses, strict=True))
        return [self._responses[query] for query in queries]

    @contextmanager
    def _prefetch_in_workers(self, queries: Sequence[Query]) -> Iterator[None]:
        """Run the uncached `queries` in worker processes while the body saves earlier results.

        Does nothing unless the documents are the only source, there are several workers, and there are at
        least MIN_QUERIES_FOR_WORKERS queries.
        """
        index = self._sources.local
        should_use_workers = len(queries) >= MIN_QUERIES_FOR_WORKERS and workers.get_worker_count() > 1
        if not index or self._sources.services or not should_use_workers:
            yield
            return
        uncached_queries = self._repository.filter_uncached_queries(index.cache_key, queries)
        batches = iter_batches(uncached_queries, WORKER_QUERY_BATCH_SIZE)
        with closing(
            workers.map_in_workers(partial(_search_in_worker, index), batches, self._progress)
        ) as result_batches:
            self._prefetched = zip(uncached_queries, chain.from_iterable(result_batches), strict=True)
            try:
                yield
            finally:
                self._prefetched = iter(())

    def _query_source(self, source: SearchSource, queries: Sequence[Query]) -> dict[Query, _SourceOutcome]:
        """Return each query's outcome from the cache or else from `source`, and update cache and counters."""
        self._progress.raise_if_cancelled()
        cache_key = source.cache_key
        is_local = source is self._sources.local
        calls_per_query = source.limits.max_calls_per_search * (source in self._sources.budgeted_sources)
        outcomes = {
            query: _SourceOutcome(results)
            for query, results in self._repository.get_cached_results(cache_key, queries).items()
        }
        self.search_count += calls_per_query * len(outcomes)
        if outcomes and is_local:
            self._repository.mark_queries_used(cache_key, outcomes, self._run_id)
        uncached_queries = [query for query in queries if query not in outcomes]
        error_messages: dict[Query, str] = {}
        save_batch_size = LOCAL_QUERY_BATCH_SIZE if is_local else source.batch_size
        for save_batch in iter_batches(uncached_queries, save_batch_size):
            replies: dict[Query, _ResultsOrError] = {}
            for batch in iter_batches(save_batch, source.batch_size):
                # Cached searches take no time, so they are excluded from the estimate of the time left.
                total_call_count = self.call_count + self._expected_search_count - self.search_count
                self._progress.report_stage("Searching", self.call_count, total_call_count)
                replies.update(zip(batch, self._send_queries(source, batch), strict=True))
                self.search_count += calls_per_query * len(batch)
            new_results = {
                query: reply for query, reply in replies.items() if not isinstance(reply, UserError)
            }
            if new_results:
                self._repository.cache_results(cache_key, new_results, is_local, self._run_id)
            outcomes |= {query: _SourceOutcome(results) for query, results in new_results.items()}
            error_messages |= {
                query: str(reply) for query, reply in replies.items() if isinstance(reply, UserError)
            }
        self.failure_counts.update(error_messages.values())
        return outcomes | self._get_fallback_outcomes(source, error_messages) if error_messages else outcomes

    def _get_fallback_outcomes(
        self, source: SearchSource, error_messages: Mapping[Query, str]
    ) -> dict[Query, _SourceOutcome]:
        """Return for each failed query its stale cached results, if any, or else its error message."""
        stale_results = self._repository.get_cached_results(
            source.cache_key, list(error_messages), should_include_stale=True
        )
        self.stale_fallback_count += len(stale_results)
        return {
            query: _SourceOutcome(stale_results[query])
            if query in stale_results
            else _SourceOutcome((), message)
            for query, message in error_messages.items()
        }

    def _send_queries(self, source: SearchSource, queries: Sequence[Query]) -> Sequence[_ResultsOrError]:
        """Return the results or error of each query from `source`, and count the calls.

        Once a source has raised SourceStoppedError, it is not contacted again and every query returns that
        error, so the run continues with the results that it has.
        """
        cache_key = source.cache_key
        if cache_key not in self._stop_errors:
            if source in self._sources.budgeted_sources:
                self.call_count += len(queries) * source.limits.max_calls_per_search
            try:
                return self._fetch_results(source, queries)
            except SourceStoppedError as error:
                self._stop_errors[cache_key] = error
        return [self._stop_errors[cache_key]] * len(queries)

    def _fetch_results(self, source: SearchSource, queries: Sequence[Query]) -> Sequence[_ResultsOrError]:
        """Return the workers' prefetched results if they cover all `queries`, or else search `source`."""
        # Prefetched results are in query order. Those that another thread has cached meanwhile are skipped.
        lookups = [
            next((reply for prefetched_query, reply in self._prefetched if prefetched_query == query), None)
            for query in queries
        ]
        replies = [reply for reply in lookups if reply is not None]
        return replies if len(replies) == len(queries) else source.search_batch(queries, self._progress)

    def _merge_outcomes(self, query: Query, outcomes: Sequence[_SourceOutcome]) -> SearchResponse:
        """Return one response with the deduplicated results and the error messages of all sources.

        A page that an earlier source returned is omitted, though one source may return several of its
        passages. Copies of a passage, such as a mirror's, are one result throughout the run.
        """
        results: list[SearchResult] = []
        for outcome in outcomes:
            if seen_urls := {_normalize_url(result.url) for result in results if result.url}:
                results += [
                    result for result in outcome.results if _normalize_url(result.url) not in seen_urls
                ]
            else:
                results += outcome.results
        canonical_results = (
            self._canonical_results.setdefault((result.title, result.snippet), result) for result in results
        )
        error_message = " ".join(outcome.error_message for outcome in outcomes if outcome.error_message)
        return SearchResponse(query, tuple(dict.fromkeys(canonical_results)), error_message)


def _search_in_worker(
    source: SearchSource, queries: Sequence[Query], progress: Progress
) -> Sequence[_ResultsOrError]:
    """Return `source.search_batch(queries, progress)`, as a function that can be sent to a worker."""
    return source.search_batch(queries, progress)


def _normalize_url(url: str) -> str:
    """Return `url` unquoted, with a lowercase host, and without scheme, "www.", final slash or fragment."""
    host_and_path = unquote(url).partition("#")[0].partition("://")[2]
    host, _, path = host_and_path.partition("/")
    return f"{host.lower().removeprefix('www.')}/{path.rstrip('/')}"
