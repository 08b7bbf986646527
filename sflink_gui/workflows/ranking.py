"""Access to the stored ranking, and incremental updates of it that need no full linker run."""

import json
from collections import ChainMap, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf

from sflink_gui.domain.candidates import (
    MIN_COMPETITOR_LOG_ODDS,
    MIN_CONFIDENCE_CHANGE,
    Candidate,
    Labels,
    LinkTask,
    Pair,
    Ranking,
    StoredCandidate,
)
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.iterables import iter_batches
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind, MeaningMetadata
from sflink_gui.domain.references import ReferenceSupport
from sflink_gui.domain.review import QueueFlags, QueueItem
from sflink_gui.domain.runs import LinkRun, RankedPair, SearchFailureCounts, mask_failed_counts
from sflink_gui.domain.search import Phrase, Query
from sflink_gui.text.cleaning import clean_text
from sflink_gui.workflows.decisions import get_current_decisions_by_short_form, require_form
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.weights import load_weights

SHORT_FORM_BATCH_SIZE = 75  # per transaction. Saving a decision may have to wait for one batch.

# Keys of project settings.
LAST_RANKED_STEP_SETTING = "ranked_after"  # the last undo step that the ranking reflects; empty if uncertain
LAST_RANKED_MEANING_SETTING = "last_ranked_meaning"  # the id of the newest meaning in the latest run
RUN_START_STEP_SETTING = "run_after"  # the latest undo step when that run started

# Limits on reranking a subset of the list.
MAX_COMPETITOR_DEPTH = 3
MIN_LIST_TO_SUBSET_RATIO = 10  # A subset above a tenth of the list saves too little over a full rerank.
MAX_RERANK_SUBSET_SIZE = 2000  # in short forms. A subset is saved in one transaction.

MAX_RANKABLE_FORMS = 500_000  # of each kind
# The number of short and long forms together that two CPU cores rank in well under a minute.
MAX_QUICK_RUN_FORMS = 80_000
MAX_QUICK_RUN_FORMS_WITH_DOCUMENTS = 30_000


def require_rankable(project: Project) -> None:
    """Raise UserError if the project has more than MAX_RANKABLE_FORMS short forms or long forms."""
    for kind in FormKind:
        form_count = project.forms.count_forms(kind)
        if form_count > MAX_RANKABLE_FORMS:
            raise UserError(
                f"The list has {form_count:,} {kind} forms. At most {MAX_RANKABLE_FORMS:,} can be ranked, "
                "since more would take too much memory. Divide the list among several projects."
            )


def is_quick_to_rank(project: Project) -> bool:
    """Return whether the list is small enough to rank within a minute, with documents but no web services."""
    has_documents = bool(project.settings.get_document_paths())
    max_form_count = MAX_QUICK_RUN_FORMS_WITH_DOCUMENTS if has_documents else MAX_QUICK_RUN_FORMS
    return sum(map(project.forms.count_forms, FormKind)) <= max_form_count


def get_latest_run(project: Project) -> LinkRun | None:
    """Return the latest linker run, finished or not, or None if there has been none."""
    return project.runs.get_latest_run()


def iter_ranked_pairs(project: Project) -> Iterator[RankedPair]:
    """Yield every stored candidate of each active short form in rank order, with its decision and origin."""
    failure_counts = project.searches.get_failure_counts()
    imported_meaning_ids = {meaning_id for _, meaning_id in project.sheets.get_row_form_ids() if meaning_id}
    for short_forms_by_id in _iter_short_form_batches(project):
        yield from _iter_batch_ranked_pairs(project, short_forms_by_id, failure_counts, imported_meaning_ids)


def get_ranked_step_marker(project: Project, step_marker: str) -> str:
    """Return `step_marker` if it is still the latest undo step's id, and otherwise "".

    The caller reads the marker, then the decisions, and stores this result as LAST_RANKED_STEP_SETTING. The
    decisions may include a step made in between, and undoing that would make the ranking seem current.
    """
    return step_marker if step_marker == str(project.undo_log.get_latest_step_id()) else ""


def rerank_project(
    project: Project, progress: Progress, get_pinned_short_form_id: Callable[[], int | None] = lambda: None
) -> list[int]:
    """Rerank the undecided short forms using the current decisions, and return the ids of those updated.

    The pinned short form is not updated. No searches are made. Nothing is done if the project is read-only,
    the latest run is missing or unfinished, or the ranking already reflects the latest undo step.
    """
    run = project.runs.get_latest_run()
    step_marker = str(project.undo_log.get_latest_step_id())
    if (
        project.is_read_only
        or not run
        or not run.is_finished
        or project.settings.get_value(LAST_RANKED_STEP_SETTING) == step_marker
    ):
        return []
    # A decision on a reference's suggestion affects all of its suggestions, not only the competing ones.
    if not project.candidates.has_reference_support():
        nearby_ids = _rerank_nearby(project, run.id, progress, get_pinned_short_form_id)
        if nearby_ids is not None:
            return nearby_ids
    from sflink_gui.linking.ranker import reranking

    def iter_stored_candidates() -> Iterator[Candidate]:
        """Yield the stored candidates of all active short forms, checking for cancellation per batch."""
        for short_forms_by_id in _iter_short_form_batches(project):
            progress.raise_if_cancelled()
            yield from project.candidates.iter_for_reranking(short_forms_by_id)

    imported_pairs = project.sheets.get_imported_pairs()
    labels = project.decisions.get_labels()
    step_marker = get_ranked_step_marker(project, step_marker)
    ranking = reranking.rerank_candidates(
        iter_stored_candidates(), imported_pairs, labels, load_weights(project), progress
    )
    ranking = _rescore_with_references(project, ranking, labels, progress)
    updated_ids: list[int] = []
    for batch in iter_batches(list(ranking), SHORT_FORM_BATCH_SIZE):
        progress.raise_if_cancelled()
        with project.db.begin_write():
            project.runs.require_latest_run(run.id)
            project.settings.set_value(LAST_RANKED_STEP_SETTING, "")
            candidates_by_id = _select_undecided_rankings(project, ranking, batch)
            if candidates_by_id.pop(get_pinned_short_form_id() or 0, None):
                step_marker = ""
            _save_rankings(project, candidates_by_id)
        updated_ids += candidates_by_id
    project.settings.set_value(LAST_RANKED_STEP_SETTING, step_marker)
    return updated_ids


def search_pair(project: Project, short_form: str, long_form: str, progress: Progress) -> int:
    """Search for both forms in one query, store the evidence, rescore the pair, and return its hit count.

    Raise UserError if the project has no source to search, or if the search fails without any hit.
    """
    from sflink_gui.extraction.mentions import HitCollector
    from sflink_gui.linking.ranker.reranking import rescore_pair
    from sflink_gui.workflows.searcher import ProjectSearcher, open_sources

    form = require_form(project, FormKind.SHORT, short_form)
    long_form = clean_text(long_form)
    candidates = list(project.candidates.iter_for_reranking({form.id: form.text}))
    # Use the spelling of the list, or else that of a stored candidate.
    active_long_form = project.forms.find_form(FormKind.LONG, long_form)
    if active_long_form:
        long_form = active_long_form.text
    else:
        names = (candidate.long_form for candidate in candidates)
        long_form = next((name for name in names if name.casefold() == long_form.casefold()), long_form)

    phrases = Phrase(form.text, is_short_form=True), Phrase(long_form)
    with open_sources(project, should_fetch_pages=False, progress=progress) as sources:
        if not sources.all_sources:
            raise UserError("There is nowhere to search yet. Add documents or turn on a service first.")
        searcher = ProjectSearcher(
            project.searches, sources, project.runs.get_latest_run_id(), lambda _: (), progress
        )
        [pair_response] = searcher.run_queries([Query(phrases, should_match_all=True)])
    collector = HitCollector([form.text], [long_form], progress)
    collector.add_responses([pair_response])
    hits = tuple(collector.hits.get((form.text, long_form), ()))
    if pair_response.error_message and not hits:
        raise UserError(pair_response.error_message)

    responses = [
        response for phrase in phrases for response in project.searches.get_responses_for_phrase(phrase)
    ]
    responses.append(pair_response)
    unscored_pair = Candidate(form.text, long_form, 0)
    task_candidates = [*candidates, unscored_pair] if active_long_form else candidates
    task = _build_link_task(project, form.text, task_candidates)
    rescored = rescore_pair(task, candidates, long_form, responses, progress) if candidates else []
    pair = next((candidate for candidate in rescored if candidate.long_form == long_form), unscored_pair)
    with project.db.begin_write():
        project.candidates.add_evidence(form.id, replace(pair, hits=hits), searcher.response_ids)
        _save_rankings(project, {form.id: rescored})
    if rescored and project.candidates.get_supported_short_form_ids([form.id]):
        ranking = _rescore_with_references(project, {form.text: rescored}, task.labels, progress)
        with project.db.begin_write():
            _save_rankings(project, {form.id: ranking[form.text]})
    return len(hits)


def _iter_short_form_batches(project: Project) -> Iterator[dict[int, str]]:
    """Yield the active short forms as {id: text}, SHORT_FORM_BATCH_SIZE at a time."""
    for batch in iter_batches(project.forms.get_active_forms(FormKind.SHORT), SHORT_FORM_BATCH_SIZE):
        yield {form.id: form.text for form in batch}


def _iter_batch_ranked_pairs(
    project: Project,
    short_forms_by_id: Mapping[int, str],
    failure_counts: SearchFailureCounts,
    imported_meaning_ids: Collection[int],
) -> Iterator[RankedPair]:
    """Yield a RankedPair for each stored candidate of `short_forms_by_id`, read in one transaction."""
    with project.db.begin_read():
        candidates_by_short_form = project.candidates.get_by_short_form_ids(short_forms_by_id)
        current_decisions = get_current_decisions_by_short_form(project, short_forms_by_id)
        all_candidates = [
            candidate for candidates in candidates_by_short_form.values() for candidate in candidates
        ]
        support_by_id = project.candidates.get_reference_support(candidate.id for candidate in all_candidates)
        renamed_ids = {
            candidate_id for _, candidate_id in project.queue.iter_renamed_candidate_ids(short_forms_by_id)
        }
        definition_sources = project.candidates.get_definition_sources(
            candidate.id for candidate in all_candidates if candidate.hit_counts_json
        )
        metadata_by_id = project.forms.get_metadata(
            {candidate.meaning_id for candidate in all_candidates if candidate.meaning_id}
        )
    for short_form_id, candidates in candidates_by_short_form.items():
        short_form = short_forms_by_id[short_form_id]
        for rank, candidate in enumerate(candidates, 1):
            meaning_id = candidate.meaning_id or 0
            record = current_decisions[short_form_id].get(meaning_id)
            support = support_by_id.get(candidate.id)
            pair_failure_counts = failure_counts.get_pair_counts(short_form, candidate.long_form)
            hit_counts = json.loads(candidate.hit_counts_json) if candidate.hit_counts_json else (0, 0, 0)
            forward_count, backward_count, probe_count = mask_failed_counts(hit_counts, pair_failure_counts)
            yield RankedPair(
                short_form=short_form,
                long_form=candidate.long_form,
                rank=rank,
                score=candidate.score,
                confidence=None if candidate.id in renamed_ids else candidate.confidence,
                count_forward=forward_count,
                count_backward=backward_count,
                count_probe=probe_count,
                status=record.decision.status if record else DecisionStatus.UNDECIDED,
                failed_searches=sum(pair_failure_counts),
                origin=_format_origin(candidate, support, definition_sources, imported_meaning_ids),
                identifier=_format_identifiers(metadata_by_id.get(meaning_id), support),
            )


def _format_origin(
    candidate: StoredCandidate,
    support: ReferenceSupport | None,
    definition_sources: Mapping[int, str],
    imported_meaning_ids: Collection[int],
) -> str:
    """Return where the candidate's long form came from: "list", "documents", or source or provider names."""
    if candidate.meaning_id in imported_meaning_ids:
        return "list"
    if candidate.id in definition_sources:
        return definition_sources[candidate.id] or "documents"
    if support:
        return "; ".join(support.provider_names)
    return "documents" if candidate.proposal_step_id or not candidate.is_in_list else "list"


def _format_identifiers(metadata: MeaningMetadata | None, support: ReferenceSupport | None) -> str:
    """Return the identifiers of `metadata` or, if it has none, those of `support`, separated by spaces."""
    if support and not (metadata and metadata.identifiers):
        metadata = support.metadata
    return " ".join(map(str, metadata.identifiers)) if metadata else ""


def _rerank_nearby(
    project: Project, run_id: int, progress: Progress, get_pinned_short_form_id: Callable[[], int | None]
) -> list[int] | None:
    """Rerank only the short forms changed since the last ranking and their competitors. Return updated ids.

    Short forms compete if they share a long form, which is followed to MAX_COMPETITOR_DEPTH. Return None if
    the full list must be reranked, because the subset is too large or the last ranked step is unknown.
    """
    from sflink_gui.linking.ranker import reranking

    with project.db.begin_read():
        ranked_step_marker = project.settings.get_value(LAST_RANKED_STEP_SETTING)
        if not ranked_step_marker:
            return None
        latest_step_marker = str(project.undo_log.get_latest_step_id())
        max_subset_size = min(
            project.forms.count_forms(FormKind.SHORT) // MIN_LIST_TO_SUBSET_RATIO, MAX_RERANK_SUBSET_SIZE
        )
        changed_ids = project.undo_log.get_short_form_ids_changed_since(int(ranked_step_marker))
        if len(changed_ids) > max_subset_size:
            return None
        contested_long_forms = project.candidates.get_related_long_forms(changed_ids, -inf)
        subset = project.candidates.get_related_short_forms(contested_long_forms, changed_ids)
        inner_subset = subset
        for _ in range(MAX_COMPETITOR_DEPTH - 1):
            if len(subset) <= max_subset_size:
                contested_long_forms |= project.candidates.get_related_long_forms(
                    subset, MIN_COMPETITOR_LOG_ODDS
                )
                inner_subset = subset
                subset = project.candidates.get_related_short_forms(contested_long_forms, subset)
        if len(subset) > max_subset_size:
            return None
        stored_candidates = list(project.candidates.iter_for_reranking(subset))
        imported_pairs = _extract_imported_pairs(project.queue.get_items_for_short_forms(subset))
        labels = project.decisions.get_labels(subset)
    contested_names = set(contested_long_forms.values())
    ranking = reranking.rerank_candidates(
        stored_candidates, imported_pairs, labels, load_weights(project), progress, contested_names
    )
    with project.db.begin_write():
        project.runs.require_latest_run(run_id)
        # The short forms at the maximum depth were loaded only as competitors of `inner_subset`.
        short_forms = [short_form for short_form in inner_subset.values() if short_form in ranking]
        candidates_by_id = _select_undecided_rankings(project, ranking, short_forms)
        # LAST_RANKED_STEP_SETTING cannot record a partial update, so either all are saved or none is.
        if (
            get_pinned_short_form_id() in candidates_by_id
            or project.settings.get_value(LAST_RANKED_STEP_SETTING) != ranked_step_marker
        ):
            return []
        _save_rankings(project, candidates_by_id)
        project.settings.set_value(LAST_RANKED_STEP_SETTING, latest_step_marker)
    return list(candidates_by_id)


def _rescore_with_references(
    project: Project, ranking: Ranking, labels: Labels, progress: Progress
) -> Ranking:
    """Return the linker's `ranking`, overlaid with the changes from rescoring the stored reference support.

    The providers' new precision estimates are saved. Without reference support, `ranking` is returned as is.
    """
    from sflink_gui.linking import reference_ranking

    if not project.candidates.has_reference_support():
        return ranking
    stored_ranking = defaultdict[str, list[Candidate]](list)
    for short_forms_by_id in _iter_short_form_batches(project):
        progress.raise_if_cancelled()
        for candidate in project.candidates.iter_with_reference_support(short_forms_by_id):
            stored_ranking[candidate.short_form].append(candidate)
    base_ranking = {
        short_form: list(_iter_updated_candidates(candidates, ranking.get(short_form, ())))
        for short_form, candidates in stored_ranking.items()
    }
    rescored_ranking, precisions = reference_ranking.rank_with_references(base_ranking, labels, progress)
    project.candidates.save_provider_precisions(precisions)
    changes = {
        short_form: candidates
        for short_form, candidates in rescored_ranking.items()
        if short_form in ranking or _is_ranking_changed(candidates, stored_ranking[short_form])
    }
    return ChainMap(changes, ranking)  # type: ignore[arg-type]


def _iter_updated_candidates(
    stored_candidates: Iterable[Candidate], reranked_candidates: Iterable[Candidate]
) -> Iterator[Candidate]:
    """Yield each stored candidate, or the reranked one of that name with the stored reference support."""
    reranked_by_name = {candidate.long_form.casefold(): candidate for candidate in reranked_candidates}
    for stored in stored_candidates:
        reranked = reranked_by_name.get(stored.long_form.casefold())
        if reranked and stored.reference_support:
            support = stored.reference_support._replace(base_confidence=reranked.confidence or 0)
            reranked = replace(reranked, reference_support=support)
        yield reranked or stored


def _is_ranking_changed(new_candidates: Sequence[Candidate], old_candidates: Sequence[Candidate]) -> bool:
    """Return whether the order differs, or any confidence differs by at least MIN_CONFIDENCE_CHANGE."""
    return any(
        new.long_form != old.long_form
        or abs((new.confidence or 0) - (old.confidence or 0)) >= MIN_CONFIDENCE_CHANGE
        for new, old in zip(new_candidates, old_candidates, strict=True)
    )


def _select_undecided_rankings(
    project: Project, ranking: Ranking, short_forms: Iterable[str]
) -> dict[int, Sequence[Candidate]]:
    """Return, by short form id, the candidates in `ranking` of the `short_forms` that have a TO_DO item."""
    short_form_ids = project.forms.get_short_form_ids(short_forms).values()
    return {
        queue_item.short_form_id: ranking[queue_item.short_form]
        for queue_item in project.queue.get_items_for_short_forms(short_form_ids)
        if QueueFlags.TO_DO in queue_item.flags
    }


def _save_rankings(project: Project, candidates_by_id: Mapping[int, Sequence[Candidate]]) -> None:
    """Store new scores for the candidates of each short form id, and refresh those forms' queue items."""
    project.candidates.update_ranking(candidates_by_id)
    project.queue.refresh_items(candidates_by_id)


def _extract_imported_pairs(queue_items: Iterable[QueueItem]) -> set[Pair]:
    """Return (short_form, long_form) for each of `queue_items` whose pair is in a row of the list."""
    return {(item.short_form, item.long_form) for item in queue_items if QueueFlags.IN_LIST in item.flags}


def _build_link_task(project: Project, short_form: str, candidates: Sequence[Candidate]) -> LinkTask:
    """Return a task that links just `short_form` against those of `candidates` that are in the list."""
    long_forms = list(dict.fromkeys(candidate.long_form for candidate in candidates if not candidate.is_new))
    short_form_ids = project.forms.get_short_form_ids([short_form]).values()
    return LinkTask(
        short_forms=[short_form],
        long_forms=long_forms,
        imported_pairs=_extract_imported_pairs(project.queue.get_items_for_short_forms(short_form_ids)),
        variants={
            variant: long_form
            for variant, long_form in project.forms.get_preferred_names_by_variant().items()
            if long_form in long_forms
        },
        has_no_long_forms=not project.sheets.has_long_forms(),
        labels=project.decisions.get_labels(),
        weights=load_weights(project),
    )
