"""Queries for the review screens: the queue, one item's suggestions, the overview and the history."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sflink_gui.domain.candidates import (
    AlignmentExplanation,
    CandidateFlags,
    StoredCandidate,
    compute_no_match_probability,
)
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.queue_rules import MIN_LIKELY_CONFIDENCE, ShortFormContext
from sflink_gui.domain.records import DecisionStatus, HistoryEntry, MeaningMetadata
from sflink_gui.domain.review import QueueFilter, QueueFlags, QueueItem, ReviewDetail, Suggestion
from sflink_gui.domain.runs import LinkRun
from sflink_gui.domain.validation_issues import CorrectionHistoryEntry
from sflink_gui.storage.decisions import DecisionRecord
from sflink_gui.storage.evidence import StoredHit, count_hits_by_direction, deserialize_hits
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.ranking import LAST_RANKED_MEANING_SETTING, RUN_START_STEP_SETTING
from sflink_gui.workflows.validation import validate_list

MIN_DISPLAYED_CONFIDENCE = 0.01

type _DecisionsByMeaning = Mapping[int | None, DecisionRecord]  # None is the key of the short form itself


@dataclass(frozen=True, slots=True)
class ProjectOverview:
    """Statistics on the progress of the review. The item ids are those of queue items."""

    counts_by_flag: dict[QueueFlags | None, int]
    confidence_histogram: list[int]
    runs: list[LinkRun]
    item_ids_by_source: dict[str, list[int]]
    item_ids_without_evidence: list[int]
    item_ids_by_search_count: list[list[int]]  # for short forms searched for 0 times, once, and more often


@contextmanager
def open_read_snapshot(project: Project) -> Iterator[None]:
    """Hold a read transaction for the block, which must not write.

    Any wait for a background job's commit happens on entry, and no job commits until the block ends.
    """
    with project.db.begin_read():
        project.undo_log.get_latest_step_id()  # SQLite acquires its lock at the first read.
        yield


def query_queue_item_ids(project: Project, queue_filter: QueueFilter) -> list[int]:
    """Return the ids of the queue items that match `queue_filter`, in its sort order."""
    return project.queue.query_item_ids(queue_filter)


def get_queue_items(project: Project, item_ids: Sequence[int]) -> dict[int, QueueItem]:
    """Return the queue items with `item_ids`, by id. Ids that are no longer in the queue are omitted."""
    return project.queue.get_items(item_ids)


def get_queue_items_for_short_forms(project: Project, short_form_ids: Iterable[int]) -> list[QueueItem]:
    """Return all queue items of the short forms with `short_form_ids`."""
    return project.queue.get_items_for_short_forms(short_form_ids)


def find_queue_item(project: Project, short_form_id: int, meaning_uuid: str = "") -> QueueItem | None:
    """Return the pair's queue item, or else the short form's first, or None if the short form has none."""
    queue_items = project.queue.get_items_for_short_forms([short_form_id])
    first_item = queue_items[0] if queue_items else None
    return next((item for item in queue_items if item.meaning_uuid == meaning_uuid), first_item)


def get_queue_extent(project: Project) -> tuple[int, int]:
    """Return the number of queue items and the highest item id. A new item gets a higher id."""
    return project.queue.get_count_and_max_id()


def count_queue_items_by_flag(
    project: Project, queue_filter: QueueFilter | None = None
) -> dict[QueueFlags | None, int]:
    """Return how many queue items matching `queue_filter` have each flag. The key None holds the total."""
    return project.queue.count_items_by_flag(queue_filter)


def find_next_pending_item_id(
    project: Project, item_ids: Sequence[int], flags: QueueFlags = QueueFlags.TO_DO
) -> int | None:
    """Return the first of `item_ids` whose queue item has any of `flags`, or None."""
    return project.queue.find_next_pending_item_id(item_ids, flags)


def find_high_confidence_items(project: Project, threshold: float, progress: Progress) -> list[QueueItem]:
    """Return the queue items that a bulk accept at `threshold` would include, by ascending confidence.

    The list is validated first if it has changed. Raise UserError if the ranking is from an older release.
    """
    if project.queue.count_items_by_flag()[QueueFlags.OUTDATED]:
        raise UserError(
            "An older sflink made this ranking, and may be sure of wrong links. Find links again."
        )
    validate_list(project, progress)
    item_ids = project.queue.get_high_confidence_item_ids(threshold)
    queue_items: list[QueueItem] = []
    for batch in iter_batches_with_progress(item_ids, "Gathering sure links", progress):
        queue_items += project.queue.get_items(batch).values()
    return sorted(queue_items, key=lambda item: item.confidence or 0)


def find_likely_unmatched_items(
    project: Project, threshold: float, progress: Progress
) -> dict[QueueItem, float]:
    """Return the no-match probability of each undecided item for which it reaches `threshold`, lowest first.

    Raise UserError unless the latest run has ranked every current long form.
    """
    if not _is_list_fully_ranked(project):
        raise UserError("Some long forms have not been compared with the short forms yet. Find links first.")
    item_ids = project.queue.get_low_confidence_item_ids()
    probabilities: dict[QueueItem, float] = {}
    for batch in iter_batches_with_progress(item_ids, "Gathering lines that nothing fits", progress):
        probabilities |= _compute_no_match_probabilities(project, project.queue.get_items(batch).values())
    likely_items = [item for item, probability in probabilities.items() if probability >= threshold]
    likely_items.sort(key=lambda item: (probabilities[item], item.short_form))
    return {item: probabilities[item] for item in likely_items}


def sample_spot_check_item_ids(project: Project, sample_size: int) -> list[int]:
    """Return up to `sample_size` random ids of queue items accepted in bulk and not confirmed since."""
    return project.queue.sample_spot_check_item_ids(sample_size)


def build_project_overview(project: Project, progress: Progress) -> ProjectOverview:
    """Return the project's queue counts, confidence histogram, runs and evidence coverage."""
    item_ids_by_source = project.queue.get_item_ids_by_source()
    search_counts = project.queue.count_searches_by_item()
    progress.raise_if_cancelled()
    ids_with_evidence = set[int]().union(*item_ids_by_source.values())
    item_ids_by_search_count: list[list[int]] = [[], [], []]
    for item_id, search_count in search_counts.items():
        item_ids_by_search_count[min(search_count, 2)].append(item_id)
    return ProjectOverview(
        counts_by_flag=project.queue.count_items_by_flag(),
        confidence_histogram=project.queue.get_confidence_histogram(),
        runs=project.runs.get_runs(),
        item_ids_by_source=item_ids_by_source,
        item_ids_without_evidence=[item_id for item_id in search_counts if item_id not in ids_with_evidence],
        item_ids_by_search_count=item_ids_by_search_count,
    )


def query_history_ids(project: Project, short_form_id: int | None = None, text: str = "") -> list[int]:
    """Return the ids of the history's decisions and corrections, newest first. A correction's is negative.

    If given, `short_form_id` restricts them to one short form, and `text` to those whose forms or curator
    contain it.
    """
    return project.decisions.query_history_ids(short_form_id, text)


def get_history_entries(
    project: Project, entry_ids: Sequence[int]
) -> list[HistoryEntry | CorrectionHistoryEntry]:
    """Return the decisions and corrections with `entry_ids`, in that order. Unknown ids are omitted."""
    entries: list[HistoryEntry | CorrectionHistoryEntry] = [
        *project.decisions.get_history_entries(entry_ids),
        *project.decisions.get_correction_entries(entry_ids),
    ]
    entries_by_id = {entry.id: entry for entry in entries}
    return [entries_by_id[entry_id] for entry_id in entry_ids if entry_id in entries_by_id]


def build_review_detail(project: Project, item_id: int) -> ReviewDetail | None:
    """Return the suggestions, source rows and decision of a queue item, or None if it has left the queue."""
    with project.db.begin_read():
        queue_item = project.queue.get_items([item_id]).get(item_id)
        if queue_item is None:
            return None
        decisions_by_meaning = {
            record.meaning_id: record
            for record in project.decisions.get_current_for_short_forms([queue_item.short_form_id])
        }
        suggestions = [
            suggestion
            for suggestion in _build_suggestions(project, queue_item, decisions_by_meaning)
            if suggestion.meaning_key == queue_item.meaning_key or _should_display_suggestion(suggestion)
        ]
        meaning = project.forms.get_meanings_by_uuids([queue_item.meaning_uuid]).get(queue_item.meaning_uuid)
        sheet_rows = project.sheets.get_source_rows_for_pair(
            (queue_item.short_form_id, meaning.id if meaning else None)
        )
        # A decision on the short form itself is displayed if it covers this item, or holds only a note.
        short_form_decision = None
        if (record := decisions_by_meaning.get(None)) and (
            queue_item.flags & (QueueFlags.NO_MATCH | QueueFlags.UNSURE)
            or record.decision.status is DecisionStatus.UNDECIDED
        ):
            short_form_decision = record.decision
        no_match_probability = _compute_no_match_probabilities(project, [queue_item]).get(queue_item)
        if not (no_match_probability and _is_list_fully_ranked(project)):
            no_match_probability = None
        return ReviewDetail(queue_item, suggestions, sheet_rows, short_form_decision, no_match_probability)


def _is_list_fully_ranked(project: Project) -> bool:
    """Return whether the latest run finished, and no long form has been added or edited since it started."""
    run = project.runs.get_latest_run()
    last_meaning_id = project.settings.get_value(LAST_RANKED_MEANING_SETTING)
    start_step_id = project.settings.get_value(RUN_START_STEP_SETTING)
    if not (run and run.is_finished and last_meaning_id and start_step_id):
        return False
    return not (
        project.queue.has_meanings_after(int(last_meaning_id))
        or project.undo_log.has_long_form_changes_since(int(start_step_id))
    )


def _compute_no_match_probabilities(
    project: Project, queue_items: Iterable[QueueItem]
) -> dict[QueueItem, float]:
    """Return each item's probability of having no match, where that is at least MIN_LIKELY_CONFIDENCE.

    An item is considered only if it is undecided, is its short form's only item, and is neither in the list,
    proposed nor flagged. Candidates that already have a decision do not count.
    """
    eligible_items = [
        item
        for item in queue_items
        if item.flags & ~QueueFlags.CLOSE_CALL == QueueFlags.TO_DO and not item.sibling_count
    ]
    contexts = project.queue.load_short_form_contexts([item.short_form_id for item in eligible_items])
    probabilities = {}
    for item in eligible_items:
        context = contexts[item.short_form_id]
        if item.confidence is None or any(candidate.proposal_step_id for candidate in context.candidates):
            continue
        probability = compute_no_match_probability(
            candidate.confidence or 0
            for candidate in context.candidates
            if not (candidate.meaning_id and candidate.meaning_id in context.current_decisions)
        )
        if probability >= MIN_LIKELY_CONFIDENCE:
            probabilities[item] = probability
    return probabilities


def _build_suggestions(
    project: Project, queue_item: QueueItem, decisions_by_meaning: _DecisionsByMeaning
) -> list[Suggestion]:
    """Return a Suggestion for each ranked, imported, decided or annotated meaning of an item's short form."""
    from sflink_gui.linking.alignment.explanation import explain_alignments

    short_form = queue_item.short_form
    short_form_id = queue_item.short_form_id
    context = project.queue.load_short_form_contexts([short_form_id])[short_form_id]
    imported_ids = {meaning_id for _, meaning_id in project.sheets.get_imported_id_pairs([short_form_id])}
    candidates = _collect_candidates(project, short_form_id, context, imported_ids, decisions_by_meaning)
    if not candidates:
        return []
    meaning_ids = [candidate.meaning_id for candidate in candidates if candidate.meaning_id]
    metadata_by_id = project.forms.get_metadata(meaning_ids)
    failure_counts = project.searches.get_failure_counts()
    agreements = project.decisions.get_agreements(short_form_id)
    accepted_short_forms = project.decisions.get_accepted_short_forms(meaning_ids)
    items_by_key = {
        item.meaning_key: item for item in project.queue.get_items_for_short_forms([short_form_id])
    }
    support_by_id = project.candidates.get_reference_support(candidate.id for candidate in candidates)
    provider_precisions = project.candidates.get_provider_precisions() if support_by_id else None
    alignments = explain_alignments(short_form, [candidate.long_form for candidate in candidates])
    hit_lists = _load_candidate_hits(project, candidates, decisions_by_meaning)

    def build_suggestion(
        candidate: StoredCandidate, alignment: AlignmentExplanation, hits: Sequence[StoredHit]
    ) -> Suggestion:
        """Return `candidate` with its evidence, metadata, decision and queue item, for display."""
        record = decisions_by_meaning.get(candidate.meaning_id) if candidate.meaning_id else None
        pair_item = items_by_key.get(candidate.meaning_uuid or candidate.long_form.casefold())
        return Suggestion(
            long_form=candidate.long_form,
            meaning_uuid=candidate.meaning_uuid,
            identifiers=metadata_by_id.get(candidate.meaning_id or 0, MeaningMetadata()).identifiers,
            score=candidate.score,
            confidence=candidate.confidence,
            hit_counts=count_hits_by_direction(hits),
            definition_count=sum(hit.is_definition for hit in hits),
            variants=tuple(dict.fromkeys(hit.variant for hit in hits if hit.variant)),
            alignment=alignment,
            is_in_list=candidate.meaning_id in imported_ids,
            is_new=not candidate.is_in_list,
            flags=_to_candidate_flags(pair_item.flags) if pair_item else CandidateFlags(candidate.flags),
            competitor_short_form=candidate.competitor_short_form,
            other_accepted_short_forms=tuple(
                text for text in accepted_short_forms.get(candidate.meaning_id, ()) if text != short_form
            ),
            decision=record.decision if record else None,
            agreements=tuple(agreements.get(candidate.meaning_id, ())) if record else (),
            has_failed_search=any(failure_counts.get_pair_counts(short_form, candidate.long_form)),
            queue_item_id=pair_item.id if pair_item else None,
            document_count=candidate.document_count,
            reference_support=support_by_id.get(candidate.id),
            provider_precisions=provider_precisions,
        )

    return list(map(build_suggestion, candidates, alignments, hit_lists, strict=True))


def _collect_candidates(
    project: Project,
    short_form_id: int,
    context: ShortFormContext,
    imported_meaning_ids: set[int | None],
    decisions_by_meaning: _DecisionsByMeaning,
) -> list[StoredCandidate]:
    """Return the run's candidates, then unscored ones for other imported, decided or annotated meanings.

    A candidate that was renamed after the run is returned without its confidence and flags.
    """
    candidates = [
        candidate._replace(confidence=None, flags=0, competitor_short_form="")
        if candidate.id in context.renamed_candidate_ids
        else candidate
        for candidate in context.candidates
    ]
    decided_ids = {
        meaning_id
        for meaning_id, record in decisions_by_meaning.items()
        if record.decision.status is not DecisionStatus.UNDECIDED
    }
    annotated_ids = {
        meaning_id for meaning_id, record in decisions_by_meaning.items() if record.decision.note
    }
    ranked_ids = {candidate.meaning_id for candidate in candidates}
    for meaning_id in sorted(filter(None, (imported_meaning_ids | decided_ids | annotated_ids) - ranked_ids)):
        meaning = project.forms.get_meaning(meaning_id)
        if meaning.is_active or meaning_id in decided_ids:
            candidates.append(
                StoredCandidate(
                    id=0,
                    short_form_id=short_form_id,
                    meaning_id=meaning.id,
                    meaning_uuid=meaning.uuid,
                    long_form=meaning.text,
                    is_in_list=meaning.is_active,
                    score=0,
                    confidence=None,
                    flags=0,
                    competitor_short_form="",
                    hit_counts_json=None,
                    is_outdated=False,
                )
            )
    return candidates


def _load_candidate_hits(
    project: Project, candidates: Sequence[StoredCandidate], decisions_by_meaning: _DecisionsByMeaning
) -> list[Sequence[StoredHit]]:
    """Return each candidate's hits: those of the latest run, or else those saved with its decision."""
    hits_json_by_id = project.candidates.get_hits_json(candidate.id for candidate in candidates)
    snapshots = project.decisions.get_evidence_snapshots(
        [record.id or 0 for record in decisions_by_meaning.values()]
    )
    hit_lists: list[Sequence[StoredHit]] = []
    for candidate in candidates:
        hits_json = hits_json_by_id.get(candidate.id)
        record = decisions_by_meaning.get(candidate.meaning_id) if candidate.meaning_id else None
        if not hits_json and record:
            hits_json = snapshots[record.id or 0].hits_json
        hit_lists.append(deserialize_hits(hits_json))
    return hit_lists


def _to_candidate_flags(queue_flags: QueueFlags) -> CandidateFlags:
    """Return the MISMATCHED and DISPUTED flags of a queue item, which exclude any that were dismissed."""
    return CandidateFlags(
        CandidateFlags.MISMATCHED * (QueueFlags.MISMATCHED in queue_flags)
        | CandidateFlags.DISPUTED * (QueueFlags.DISPUTED in queue_flags)
    )


def _should_display_suggestion(suggestion: Suggestion) -> bool:
    """Return False only if `suggestion` is below MIN_DISPLAYED_CONFIDENCE and has no support of any kind.

    A ranking has ten candidates, and the last of them may have no aligned letters and no evidence.
    """
    if suggestion.confidence is None or suggestion.confidence >= MIN_DISPLAYED_CONFIDENCE:
        return True
    return bool(
        suggestion.alignment.letter_spans
        or any(suggestion.hit_counts.values())
        or suggestion.is_in_list
        or suggestion.decision
        or suggestion.reference_support
    )
