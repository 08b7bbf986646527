"""The rules that derive a short form's queue items and their flags. `storage` persists the result."""

__lazy_modules__ = ["rapidfuzz"]

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rapidfuzz import fuzz

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, CandidateFlags, StoredCandidate
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.review import ISSUE_FLAGS, QueueFlags
from sflink_gui.domain.runs import SearchFailureCounts
from sflink_gui.text.cleaning import normalize_for_search

# A runner-up makes a close call if it is plausible and has this fraction of the best score or confidence.
MIN_CLOSE_CALL_RATIO = 0.8
MIN_PLAUSIBLE_CONFIDENCE = 0.3
MIN_LIKELY_CONFIDENCE = 0.5
# Out of 100; a corrected form this similar counts as the one that a run scored.
MIN_TYPO_SIMILARITY = 90

# The flags as ints, because IntFlag arithmetic is slow.
_TO_DO = QueueFlags.TO_DO.value
_UNSURE = QueueFlags.UNSURE.value
_IN_LIST = QueueFlags.IN_LIST.value
_REJECTED = QueueFlags.REJECTED.value
BULK_EXCLUSION_MASK = (
    QueueFlags.CLOSE_CALL | QueueFlags.SEARCH_FAILED | QueueFlags.OUTDATED | ISSUE_FLAGS
).value
_ACCEPTED = QueueFlags.ACCEPTED.value
_DISPUTED = QueueFlags.DISPUTED.value
_MISMATCHED = QueueFlags.MISMATCHED.value
CONFIRMED_BIT = 1 << 30  # stored with a queue item's flags, and read as `QueueItem.is_confirmed`
_ACTIVE_STATUS_MASK = _TO_DO | _UNSURE | _ACCEPTED
# A dispute that was visible when its pair was accepted. It is dismissed while that decision is current.
OVERRULED_DISPUTE_FLAGS = QueueFlags.DISPUTED | QueueFlags.ACCEPTED
_FLAGS_BY_STATUS = {
    DecisionStatus.ACCEPTED.value: QueueFlags.ACCEPTED.value,
    DecisionStatus.REJECTED.value: QueueFlags.REJECTED.value,
    DecisionStatus.UNSURE.value: _UNSURE,
    DecisionStatus.NO_MATCH.value: QueueFlags.NO_MATCH.value,
}
_CANDIDATE_MISMATCHED = CandidateFlags.MISMATCHED.value
_CANDIDATE_DISPUTED = CandidateFlags.DISPUTED.value


class ImportedPair(NamedTuple):
    """A long form that the list pairs with a short form."""

    long_form: str
    first_row_id: int  # the first row that contains the pair


class CurrentDecision(NamedTuple):
    """The fields of a current decision that the queue rules read."""

    long_form: str
    status: str
    # For a decision on the short form only, a JSON list of the long forms that it covers.
    covered_long_forms_json: str | None
    confidence: float | None


class QueueRow(NamedTuple):
    """A derived queue item before it is stored.

    `flags` is a QueueFlags value, possibly with CONFIRMED_BIT.
    """

    meaning_id: int | None
    long_form: str
    position: int
    confidence: float | None
    flags: int
    # Plausible candidates that have no queue item. A text filter for them matches this item.
    competitors: Sequence[str] = ()


@dataclass(slots=True)
class ShortFormContext:
    """All the inputs from which one short form's queue items are derived.

    The dicts are keyed by meaning id.
    """

    text: str
    position: int = 0
    imported_pairs: dict[int, ImportedPair] = field(default_factory=dict)
    # The key None is for the decision on the short form only.
    current_decisions: dict[int | None, CurrentDecision] = field(default_factory=dict)
    candidates: Sequence[StoredCandidate] = ()
    defined_candidate_ids: Collection[int] = ()  # candidates that the evidence defines
    renamed_candidate_ids: Collection[int] = ()  # candidates whose score a later rename invalidated
    # The issues of its rows. The key None is for unpaired rows.
    issue_flags: dict[int | None, int] = field(default_factory=dict)
    dismissals: Collection[tuple[int, str]] = ()  # (issue flag, dismissal key)


def derive_queue_rows(context: ShortFormContext, failures: SearchFailureCounts) -> list[QueueRow]:
    """Return the queue rows of one short form, with their flags. There is always at least one.

    Each pair that is imported, proposed, accepted, unsure or high-confidence has a row. Without such a pair,
    there is one row for the best candidate. Candidates below MIN_PLAUSIBLE_CONFIDENCE matter only for that
    row, so callers may omit them otherwise.
    """
    rows, remaining_candidates = _build_rows(context)
    competitors = [
        candidate.long_form
        for candidate in remaining_candidates
        if (candidate.confidence or 0) >= MIN_PLAUSIBLE_CONFIDENCE
    ]
    if competitors:
        rows[0] = rows[0]._replace(competitors=competitors)
    if unpaired_flags := context.issue_flags.get(None):
        _add_unpaired_issue_flags(rows, unpaired_flags)
    candidates_by_key = {
        (candidate.meaning_id, candidate.long_form): candidate for candidate in context.candidates
    }
    rows = [
        _add_issue_flags(context, row, candidates_by_key.get((row.meaning_id, row.long_form))) for row in rows
    ]
    return [
        _add_review_flags(row, any(failures.get_pair_counts(context.text, row.long_form))) for row in rows
    ]


def _build_rows(context: ShortFormContext) -> tuple[list[QueueRow], list[StoredCandidate]]:
    """Return the short form's rows without issue flags, and its remaining candidates, best first.

    The remaining candidates are undecided and have no pair row. The best of them may be the suggestion of
    the short form's row.
    """
    candidates_by_meaning_id = {
        candidate.meaning_id: candidate for candidate in context.candidates if candidate.meaning_id
    }
    rows = list(_iter_pair_rows(context, candidates_by_meaning_id))
    paired_meaning_ids = {row.meaning_id for row in rows}
    has_short_form_decision = None in context.current_decisions
    remaining_candidates = []
    for candidate in context.candidates:
        meaning_id = candidate.meaning_id
        if meaning_id and (meaning_id in paired_meaning_ids or meaning_id in context.current_decisions):
            continue
        if (candidate.confidence or 0) >= AUTO_ACCEPT_THRESHOLD and not has_short_form_decision:
            rows.append(
                QueueRow(
                    meaning_id,
                    candidate.long_form,
                    context.position,
                    candidate.confidence,
                    _add_outdated_flag(candidate),
                )
            )
        else:
            remaining_candidates.append(candidate)
    if not rows:
        return [_build_short_form_row(context, remaining_candidates)], remaining_candidates
    if (
        remaining_candidates
        and not has_short_form_decision
        and _can_replace_rejected_pairs(remaining_candidates[0], rows)
    ):
        rows.append(_build_short_form_row(context, remaining_candidates))
    # A rejected high-confidence pair retains its row. If the short form has no other row (the early return
    # above), its only row shows the next suggestion instead.
    for meaning_id, decision in context.current_decisions.items():
        if (
            meaning_id
            and meaning_id not in paired_meaning_ids
            and (decision.confidence or 0) >= AUTO_ACCEPT_THRESHOLD
        ):
            flags = _FLAGS_BY_STATUS[decision.status]
            rows.append(
                QueueRow(meaning_id, decision.long_form, context.position, decision.confidence, flags)
            )
    return rows, remaining_candidates


def _can_replace_rejected_pairs(candidate: StoredCandidate, rows: Sequence[QueueRow]) -> bool:
    """Return whether all `rows` are rejected and `candidate` has at least MIN_LIKELY_CONFIDENCE."""
    return all(row.flags & _REJECTED for row in rows) and (candidate.confidence or 0) >= MIN_LIKELY_CONFIDENCE


def _add_unpaired_issue_flags(rows: list[QueueRow], issue_flags: int) -> None:
    """Add the issues of unpaired sheet rows, in place, to the first row not in the list, or else the first.

    An accepted, rejected or unmatched row that is not in the list receives only WITHDRAWN, because its
    decision supplies what the sheet row lacks.
    """
    index = next((index for index, row in enumerate(rows) if not row.flags & _IN_LIST), 0)
    row = rows[index]
    if not row.flags & (_IN_LIST | _TO_DO | _UNSURE):
        issue_flags &= QueueFlags.WITHDRAWN.value
    rows[index] = row._replace(flags=row.flags | issue_flags)


def flag_misspelling(row: QueueRow) -> QueueRow:
    """Return `row` with MISSPELT set and HIGH_CONFIDENCE cleared.

    The row is returned unchanged if it is rejected, has no match, or shows only an implausible suggestion.
    """
    is_implausible_suggestion = (
        row.flags & (_TO_DO | _IN_LIST) == _TO_DO and (row.confidence or 0) < MIN_PLAUSIBLE_CONFIDENCE
    )
    if is_implausible_suggestion or not row.flags & _ACTIVE_STATUS_MASK:
        return row
    return row._replace(flags=row.flags & ~QueueFlags.HIGH_CONFIDENCE.value | QueueFlags.MISSPELT.value)


def is_similar_text(left: str, right: str, min_similarity: float = MIN_TYPO_SIMILARITY) -> bool:
    """Return whether two texts have at least `min_similarity` out of 100, ignoring case and accents."""
    return _compute_similarity(left, right) >= min_similarity


def _compute_similarity(left: str, right: str) -> float:
    """Return the edit similarity of two texts from 0 to 100, ignoring case and accents."""
    return fuzz.ratio(normalize_for_search(left), normalize_for_search(right))


def find_competing_definitions(context: ShortFormContext, long_form: str) -> list[str]:
    """Return the other long forms that the evidence defines for the short form, most like `long_form` first.

    Those that are imported or decided are excluded, as are near spellings of an imported definition.
    """
    imported_definitions = [
        candidate.long_form
        for candidate in context.candidates
        if candidate.id in context.defined_candidate_ids and candidate.meaning_id in context.imported_pairs
    ]
    competitors = [
        candidate.long_form
        for candidate in context.candidates
        if candidate.id in context.defined_candidate_ids and candidate.long_form != long_form
        if candidate.meaning_id not in context.imported_pairs
        and (candidate.meaning_id or 0) not in context.current_decisions
        if not any(is_similar_text(candidate.long_form, definition) for definition in imported_definitions)
    ]
    return sorted(competitors, key=lambda competitor: -_compute_similarity(competitor, long_form))


def build_pair_key(short_form: str, long_form: str) -> str:
    """Return the stored key under which an issue with this pair is dismissed."""
    return f"{short_form}\t{long_form}"


def build_dispute_key(long_form: str, competitor: str) -> str:
    """Return the key under which a dispute between `long_form` and `competitor` is dismissed."""
    return f"{long_form}\t{competitor}".casefold()


def _add_issue_flags(context: ShortFormContext, row: QueueRow, candidate: StoredCandidate | None) -> QueueRow:
    """Return `row` with its validation issues, the run's objections to `candidate`, and CONFIRMED_BIT.

    A rejected or unmatched row receives only WITHDRAWN. The confidence is cleared if the candidate was
    renamed after the run.
    """
    flags = row.flags
    confidence = row.confidence
    issue_flags = context.issue_flags.get(row.meaning_id, 0) if flags & _IN_LIST else 0
    if candidate and candidate.id in context.renamed_candidate_ids:
        candidate = None
        confidence = None
    if not (flags & _ACTIVE_STATUS_MASK and row.long_form):
        return row._replace(confidence=confidence, flags=flags | issue_flags & QueueFlags.WITHDRAWN.value)
    flags |= issue_flags | (CONFIRMED_BIT if candidate and candidate.hit_counts_json else 0)
    candidate_flags = candidate.flags if candidate else 0
    if flags & _ACCEPTED:
        flags &= ~_MISMATCHED
    elif (
        candidate_flags & _CANDIDATE_MISMATCHED
        and (_MISMATCHED, build_pair_key(context.text, row.long_form)) not in context.dismissals
    ):
        flags |= _MISMATCHED
    if (candidate_flags & _CANDIDATE_DISPUTED or context.defined_candidate_ids) and _is_disputed(
        context, row, candidate
    ):
        flags |= _DISPUTED
    return QueueRow(row.meaning_id, row.long_form, row.position, confidence, flags, row.competitors)


def _is_disputed(context: ShortFormContext, row: QueueRow, candidate: StoredCandidate | None) -> bool:
    """Return whether the evidence defines the short form differently from `row`, and that is not dismissed.

    `candidate` is the run's candidate for the row's pair, if there is one.
    """
    if candidate and candidate.flags & _CANDIDATE_DISPUTED:
        competitors = (
            find_competing_definitions(context, row.long_form)
            if any(candidate_id != candidate.id for candidate_id in context.defined_candidate_ids)
            else [""]
        )
    else:
        # A run disputes only imported pairs. This branch covers other accepted pairs, and pairs edited since
        # the run.
        if row.flags & _IN_LIST:
            is_unscored = not candidate
        else:
            is_unscored = bool(row.flags & _ACCEPTED) and not (candidate and candidate.hit_counts_json)
        if not is_unscored:
            return False
        is_resolved = any(
            other_candidate.id in context.defined_candidate_ids
            and (
                other_candidate.meaning_id in context.imported_pairs
                or _is_accepted(context, other_candidate.meaning_id)
            )
            for other_candidate in context.candidates
        )
        competitors = [] if is_resolved else find_competing_definitions(context, row.long_form)
    dismissal_flags = (_DISPUTED, OVERRULED_DISPUTE_FLAGS.value) if row.flags & _ACCEPTED else (_DISPUTED,)
    return any(
        all(
            (flag, build_dispute_key(row.long_form, competitor)) not in context.dismissals
            for flag in dismissal_flags
        )
        for competitor in competitors
    )


def _is_accepted(context: ShortFormContext, meaning_id: int | None) -> bool:
    """Return whether the short form's current decision on `meaning_id` is ACCEPTED."""
    return (
        meaning_id in context.current_decisions
        and context.current_decisions[meaning_id].status == DecisionStatus.ACCEPTED
    )


def _iter_pair_rows(
    context: ShortFormContext, candidates_by_meaning_id: Mapping[int, StoredCandidate]
) -> Iterator[QueueRow]:
    """Yield a row for each imported pair, each proposal, and each other decided pair that is not rejected."""
    short_form_decision = context.current_decisions.get(None)
    covered_long_forms = (
        json.loads(short_form_decision.covered_long_forms_json or "[]") if short_form_decision else ()
    )
    for meaning_id, pair in context.imported_pairs.items():
        candidate = candidates_by_meaning_id.get(meaning_id)
        decision = context.current_decisions.get(meaning_id)
        # A decision on the short form only does not cover rows that were added after it.
        decision = decision or (short_form_decision if pair.long_form in covered_long_forms else None)
        flags = _IN_LIST | _get_status_flags(decision, candidate)
        yield QueueRow(
            meaning_id, pair.long_form, pair.first_row_id, candidate and candidate.confidence, flags
        )
    seen_meaning_ids = set(context.imported_pairs)
    for meaning_id, candidate in candidates_by_meaning_id.items():
        if candidate.proposal_step_id and meaning_id not in seen_meaning_ids:
            seen_meaning_ids.add(meaning_id)
            decision = short_form_decision if candidate.long_form in covered_long_forms else None
            flags = _get_status_flags(context.current_decisions.get(meaning_id) or decision, candidate)
            yield QueueRow(meaning_id, candidate.long_form, context.position, candidate.confidence, flags)
    for decided_meaning_id, decision in context.current_decisions.items():
        if (
            decided_meaning_id
            and decided_meaning_id not in seen_meaning_ids
            and decision.status != DecisionStatus.REJECTED
        ):
            candidate = candidates_by_meaning_id.get(decided_meaning_id)
            confidence = candidate.confidence if candidate else None
            yield QueueRow(
                decided_meaning_id,
                decision.long_form,
                context.position,
                confidence,
                _get_status_flags(decision, candidate),
            )


def _build_short_form_row(context: ShortFormContext, candidates: Sequence[StoredCandidate]) -> QueueRow:
    """Return the row that suggests the first of `candidates`, flagged CLOSE_CALL if another is close to it.

    The row has no suggestion if `candidates` is empty or the short form is marked as having no match.
    """
    short_form_decision = context.current_decisions.get(None)
    if not candidates or (short_form_decision and short_form_decision.status == DecisionStatus.NO_MATCH):
        return QueueRow(None, "", context.position, None, _get_status_flags(short_form_decision, None))
    best_candidate, *other_candidates = candidates
    best_value = best_candidate.score if best_candidate.confidence is None else best_candidate.confidence
    is_close_call = any(
        candidate.score > 0 and candidate.score >= MIN_CLOSE_CALL_RATIO * best_value
        if candidate.confidence is None
        else candidate.confidence >= max(MIN_PLAUSIBLE_CONFIDENCE, MIN_CLOSE_CALL_RATIO * best_value)
        for candidate in other_candidates
    )
    flags = (
        _get_status_flags(short_form_decision, best_candidate) | QueueFlags.CLOSE_CALL.value * is_close_call
    )
    return QueueRow(
        best_candidate.meaning_id,
        best_candidate.long_form,
        context.position,
        best_candidate.confidence,
        flags,
    )


def _get_status_flags(decision: CurrentDecision | None, candidate: StoredCandidate | None) -> int:
    """Return the status flag of `decision`, or TO_DO, plus OUTDATED for an open, outdated candidate."""
    flags = _FLAGS_BY_STATUS[decision.status] if decision else _TO_DO
    return _add_outdated_flag(candidate, flags) if candidate and flags in (_TO_DO, _UNSURE) else flags


def _add_outdated_flag(candidate: StoredCandidate, flags: int = _TO_DO) -> int:
    """Return `flags`, plus OUTDATED if `candidate` comes from an outdated run."""
    return flags | (QueueFlags.OUTDATED.value if candidate.is_outdated else 0)


def _add_review_flags(row: QueueRow, has_failed_search: bool) -> QueueRow:
    """Return `row` with SEARCH_FAILED if it is open and a search failed, or else perhaps HIGH_CONFIDENCE."""
    if has_failed_search and row.flags & (_TO_DO | _UNSURE):
        return row._replace(flags=row.flags | QueueFlags.SEARCH_FAILED.value)
    if (
        row.flags & (_TO_DO | BULK_EXCLUSION_MASK) == _TO_DO
        and (row.confidence or 0) >= AUTO_ACCEPT_THRESHOLD
    ):
        return row._replace(flags=row.flags | QueueFlags.HIGH_CONFIDENCE.value)
    return row
