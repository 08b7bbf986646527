"""Running a linker over the project's list, and saving its rankings."""

__lazy_modules__ = ["sflink_gui.text.name_keys"]

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace

from sflink_gui.domain.candidates import Candidate, LinkTask, Ranking
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_count
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import FormKind
from sflink_gui.domain.references import ReferenceProvider
from sflink_gui.domain.runs import DEFAULT_METHOD, LinkOptions, LinkRun
from sflink_gui.domain.search import Phrase, SearchResponse, SearchSource
from sflink_gui.linking.registry import LINK_METHODS, PLANNED_PROBING_METHOD, LinkMethod
from sflink_gui.text.name_keys import compute_meaning_key
from sflink_gui.workflows import references
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.ranking import (
    LAST_RANKED_MEANING_SETTING,
    LAST_RANKED_STEP_SETTING,
    RUN_START_STEP_SETTING,
    SHORT_FORM_BATCH_SIZE,
    get_ranked_step_marker,
    require_rankable,
)
from sflink_gui.workflows.reference_lookup import ReferenceSuggester
from sflink_gui.workflows.searcher import ProjectSearcher, SourceSet, combine_search_limits, open_sources
from sflink_gui.workflows.weights import load_weights

# LINK_METHODS and LinkMethod are re-exported, since ui and cli may not import `sflink_gui.linking`.
__all__ = ["LINK_METHODS", "LinkMethod", "SearchCostEstimate", "estimate_search_cost", "run_linker"]


# An intermediate ranking is saved only after the run has worked this many times as long as the last save.
MIN_WORK_TO_SAVE_TIME_RATIO = 4
MAX_REPORTED_FAILURES = 5
_PROBING_METHOD_NAMES = ("probing", "adaptive", PLANNED_PROBING_METHOD.name)


@dataclass(frozen=True, slots=True)
class SearchCostEstimate:
    """An upper bound on a run's use of web services. Cached searches reduce the actual cost."""

    call_count: int
    duration_seconds: float
    service_names: tuple[str, ...]


def require_method(name: str) -> LinkMethod:
    """Return the link method called `name`. Raises UserError if there is none."""
    if name not in LINK_METHODS:
        raise UserError(f"There is no method “{name}”. Choose from: {', '.join(LINK_METHODS)}.")
    return LINK_METHODS[name]


class LinkPipeline:
    """One link method, set up with the project's current list, decisions and sources."""

    def __init__(self, project: Project, options: LinkOptions, sources: SourceSet) -> None:
        """Raise UserError if the list is empty or too large, or the method needs a source and has none."""
        self._project = project
        self._run_id = 0
        self._should_mark_forms = False
        self.method = require_method(options.method)
        require_rankable(project)
        self.short_form_ids = {form.text: form.id for form in project.forms.get_active_forms(FormKind.SHORT)}
        # A linker sees only text, so homonyms are one long form to it, under the first one's letter case.
        self.meaning_ids: dict[str, list[int]] = {}
        long_form_by_casefold: dict[str, str] = {}
        for form in project.forms.get_active_forms(FormKind.LONG):
            long_form = long_form_by_casefold.setdefault(form.text.casefold(), form.text)
            self.meaning_ids.setdefault(long_form, []).append(form.id)
        if not self.short_form_ids:
            raise UserError(f"“{project.path.name}” has no short forms yet. Import a list first.")
        if self.method.is_source_required and not sources.all_sources:
            raise UserError(
                f"“{self.method.title}” needs evidence. Add documents or turn on a service first."
            )

        calls_per_query = max(
            sum(source.limits.max_calls_per_search for source in sources.budgeted_sources), 1
        )
        query_budget = None if options.budget is None else options.budget // calls_per_query
        short_form_count = len(self.short_form_ids)
        self.max_authority_lookups = (
            short_form_count if query_budget is None else min(short_form_count, query_budget)
        )
        # The default method treats an authority's records as reference entries; the others, as snippets.
        is_default_method = self.method.name == DEFAULT_METHOD
        self.authorities = [
            source
            for source in sources.services
            if is_default_method and isinstance(source, ReferenceProvider)
        ]
        search_services = [source for source in sources.services if source not in self.authorities]
        self._sources = replace(sources, services=search_services)
        self.suggester = None
        if self.authorities or (is_default_method and references.has_references(project)):
            self.suggester = ReferenceSuggester(project, self.authorities, sources.local)
        # If all services are authorities, the budget is theirs, and the searcher has only the documents.
        self.is_searcher_unbudgeted = bool(self.authorities and not search_services)
        self.task = self._build_task(
            long_form_by_casefold, None if self.is_searcher_unbudgeted else query_budget
        )

    def _build_task(self, long_form_by_casefold: Mapping[str, str], query_budget: int | None) -> LinkTask:
        """Return the linker's input, with every long form in the letter case of `long_form_by_casefold`."""
        project = self._project
        return LinkTask(
            short_forms=list(self.short_form_ids),
            long_forms=list(self.meaning_ids),
            imported_pairs={
                (short_form, long_form_by_casefold[long_form.casefold()])
                for short_form, long_form in project.sheets.get_imported_pairs()
            },
            variants={
                variant: long_form_by_casefold[long_form.casefold()]
                for variant, long_form in project.forms.get_preferred_names_by_variant().items()
            },
            has_no_long_forms=not project.sheets.has_long_forms(),
            labels=project.decisions.get_labels(),
            weights=load_weights(project),
            budget=query_budget,
        )

    def count_planned_queries(self) -> int:
        """Return the maximum number of queries that the method will send, or 0 if there are no sources."""
        sources = self._sources.all_sources
        return self.method.estimate_query_count(self.task, combine_search_limits(sources)) if sources else 0

    def estimate_cost(self) -> tuple[int, float]:
        """Return the maximum number of calls to services and authorities, and their duration in seconds."""
        query_count = self.count_planned_queries() if self._sources.services else 0
        workloads: list[tuple[int, SearchSource]] = [
            (self.max_authority_lookups, authority) for authority in self.authorities
        ]
        workloads += [(query_count, service) for service in self._sources.services]
        call_count = sum(count * source.limits.max_calls_per_search for count, source in workloads)
        duration_seconds = sum(count * source.limits.seconds_per_call for count, source in workloads)
        return call_count, duration_seconds

    def create_searcher(
        self, run_id: int, progress: Progress, should_mark_forms: bool = True
    ) -> ProjectSearcher | None:
        """Return a searcher that saves its responses under `run_id`, or None if there are no sources.

        With `should_mark_forms`, the project records which forms each search was for. That flag and
        `run_id` also apply to the authority lookups of `iter_rankings`.
        """
        self._run_id = run_id
        self._should_mark_forms = should_mark_forms
        if not self._sources.all_sources:
            return None
        get_searched_forms = self._get_searched_forms if should_mark_forms else lambda _: ()
        searcher = ProjectSearcher(
            self._project.searches, self._sources, run_id, get_searched_forms, progress
        )
        searcher.planned_query_count = self.count_planned_queries()
        return searcher

    def _get_searched_forms(self, response: SearchResponse) -> list[Phrase]:
        """Return the list's forms under which `response` is recorded.

        A search for both forms of a pair is recorded only if it failed, under the first form. A failed
        probe might have found any pair, so it is recorded under the empty phrase.
        """
        query = response.query
        forms = [
            phrase
            for phrase in query.phrases
            if phrase.text in (self.short_form_ids if phrase.is_short_form else self.meaning_ids)
        ]
        if query.should_match_all:
            return forms[:1] if response.error_message else []
        if not forms and response.error_message and self.method.name in _PROBING_METHOD_NAMES:
            return [Phrase("")]
        return forms

    def iter_rankings(
        self, searcher: ProjectSearcher | None, progress: Progress, should_yield_intermediate: bool = False
    ) -> Iterator[Ranking]:
        """Run the method and yield its rankings, merged with the meanings from any references.

        Without `should_yield_intermediate`, the method may omit all but the last ranking.
        """
        linker = (
            self.method.link if should_yield_intermediate else self.method.link_final_only or self.method.link
        )
        task = replace(self.task, unbudgeted_searcher=searcher.create_local_searcher() if searcher else None)
        rankings = linker(task, searcher, progress)
        if self.suggester is None:
            return rankings
        return self.suggester.iter_merged_rankings(
            task,
            rankings,
            self.max_authority_lookups,
            searcher,
            self._run_id,
            self._should_mark_forms,
            progress,
        )


def open_method_sources(
    project: Project, options: LinkOptions, progress: Progress | None
) -> AbstractContextManager[SourceSet]:
    """Return a context manager for the project's sources, or for none if `options.method` uses none."""
    if not require_method(options.method).can_use_sources:
        return nullcontext(SourceSet())
    return open_sources(project, options.should_fetch_pages, progress)


def estimate_search_cost(project: Project, options: LinkOptions) -> SearchCostEstimate:
    """Return an upper bound on the web service calls of a run with `options`, without contacting any."""
    with open_method_sources(project, options, None) as sources:
        if not sources.services:
            return SearchCostEstimate(0, 0.0, ())
        call_count, duration_seconds = LinkPipeline(project, options, sources).estimate_cost()
        return SearchCostEstimate(
            call_count, duration_seconds, tuple(source.name for source in sources.services)
        )


def run_linker(
    project: Project, options: LinkOptions, progress: Progress, on_ranking: Callable[[], None] | None = None
) -> LinkRun:
    """Rank the project's list, save the candidates, and return the record of the run.

    Searches are cached as they complete, so a run that is cancelled or repeated resumes. With `on_ranking`,
    intermediate rankings are saved too, and it is called in this thread after each.
    """
    start_time = time.monotonic()
    start_step_id = str(project.undo_log.get_latest_step_id())
    with open_method_sources(project, options, progress) as sources:
        pipeline = LinkPipeline(project, options, sources)
        ranked_step_marker = get_ranked_step_marker(project, start_step_id)
        if not (pipeline.meaning_ids or sources.all_sources or pipeline.suggester):
            raise UserError(
                "There are no long forms to suggest. Import some, or add evidence to find them in."
            )
        run = project.runs.start_run(options)
        searcher = pipeline.create_searcher(run.id, progress)
        try:
            rankings = pipeline.iter_rankings(
                searcher, progress, should_yield_intermediate=on_ranking is not None
            )
            _save_rankings(project, pipeline, run.id, searcher, rankings, progress, on_ranking)
            max_meaning_id = max(map(max, pipeline.meaning_ids.values()), default=0)
            project.settings.set_value(LAST_RANKED_STEP_SETTING, ranked_step_marker)
            project.settings.set_value(RUN_START_STEP_SETTING, start_step_id)
            project.settings.set_value(LAST_RANKED_MEANING_SETTING, str(max_meaning_id))
            run = replace(run, is_finished=True)
        finally:
            project.searches.clear_key_caches()
            run = _add_search_statistics(run, pipeline, searcher, sources)
            run = replace(run, duration_seconds=time.monotonic() - start_time)
            with suppress(UserError):  # a failure to save the statistics must not mask the run's outcome
                project.runs.update_run(run)
    return run


def _save_rankings(
    project: Project,
    pipeline: LinkPipeline,
    run_id: int,
    searcher: ProjectSearcher | None,
    rankings: Iterator[Ranking],
    progress: Progress,
    on_ranking: Callable[[], None] | None,
) -> None:
    """Consume `rankings`, save the last, and delete obsolete rows unless a search failed.

    With `on_ranking`, intermediate rankings are also saved, at a throttled rate and only for the short
    forms that have not been searched for before.
    """

    def save_ranking(
        ranking: Ranking, short_form_ids: Mapping[str, int], old_hit_counts: Mapping[int, int]
    ) -> None:
        """Replace the candidates of `short_form_ids`, except where `old_hit_counts` exceeds the new count."""
        response_ids = searcher.response_ids if searcher else {}
        short_forms = list(short_form_ids)

        def write_batch(start: int) -> None:
            """Save the SHORT_FORM_BATCH_SIZE short forms from `start`, and refresh their queue items."""
            progress.report_stage("Saving suggestions", start, len(short_forms))
            batch = short_forms[start : start + SHORT_FORM_BATCH_SIZE]
            candidates_by_id = {short_form_ids[form]: ranking.get(form, ()) for form in batch}
            replacements = {
                form_id: candidates
                for form_id, candidates in candidates_by_id.items()
                if form_id not in old_hit_counts or _count_hits(candidates) >= old_hit_counts[form_id]
            }
            project.runs.require_latest_run(run_id)
            project.candidates.replace_candidates(run_id, replacements, pipeline.meaning_ids, response_ids)
            project.proposals.sync_candidates(replacements, compute_meaning_key)
            project.queue.refresh_items(candidates_by_id)

        project.db.write_in_batches(range(0, len(short_forms), SHORT_FORM_BATCH_SIZE), write_batch)

    searched_ids = project.candidates.get_searched_short_form_ids()
    unsearched_ids = {
        short_form: form_id
        for short_form, form_id in pipeline.short_form_ids.items()
        if form_id not in searched_ids
    }
    ranking: Ranking = {}
    next_save_time = 0.0
    for ranking in rankings:
        if not (on_ranking and (searcher or pipeline.authorities) and unsearched_ids):
            continue
        save_start_time = time.monotonic()
        if save_start_time >= next_save_time:
            save_ranking(ranking, unsearched_ids, {})
            save_seconds = time.monotonic() - save_start_time
            next_save_time = save_start_time + (1 + MIN_WORK_TO_SAVE_TIME_RATIO) * save_seconds
            on_ranking()
    project.runs.require_latest_run(run_id)
    project.searches.delete_phrase_index_of_other_runs(run_id)
    project.candidates.save_provider_precisions(
        pipeline.suggester.provider_precisions if pipeline.suggester else {}
    )
    # Old results stay until new ones replace them, so a run with failed searches removes no evidence.
    if searcher and searcher.failure_counts:
        save_ranking(ranking, pipeline.short_form_ids, project.candidates.count_hits_by_short_form())
    else:
        save_ranking(ranking, pipeline.short_form_ids, {})
        project.candidates.delete_for_inactive_short_forms()
        project.searches.prune_unreferenced_rows(run_id, progress)


def _count_hits(candidates: Sequence[Candidate]) -> int:
    """Return the total number of hits of `candidates`."""
    return sum(len(candidate.hits) for candidate in candidates)


def _add_search_statistics(
    run: LinkRun, pipeline: LinkPipeline, searcher: ProjectSearcher | None, sources: SourceSet
) -> LinkRun:
    """Return a copy of `run` with its counts of searches, calls and failures, and its warnings."""
    suggester = pipeline.suggester
    searchers = [searcher] if searcher and not pipeline.is_searcher_unbudgeted else []
    searchers += suggester.searchers if suggester else []
    failure_counts = sum((searcher.failure_counts for searcher in searchers), Counter[str]())
    warnings = [
        f"{format_count(count, 'search', 'searches')} failed: {reason}"
        for reason, count in failure_counts.most_common(MAX_REPORTED_FAILURES)
    ]
    if stale_count := sum(searcher.stale_fallback_count for searcher in searchers):
        warnings.append(
            f"The earlier results of {format_count(stale_count, 'search', 'searches')} were kept."
        )
    return replace(
        run,
        search_count=sum(searcher.search_count for searcher in searchers),
        call_count=sum(searcher.call_count for searcher in searchers),
        failed_search_count=failure_counts.total(),
        warnings=[*warnings, *sources.warnings, *(suggester.warnings if suggester else ())],
    )


def expire_web_results(project: Project) -> None:
    """Mark cached web searches stale, so the next run repeats them. Old results stay until replaced."""
    project.searches.mark_web_searches_stale()
