"""Ranking a run's stored candidates again, after new decisions or after one more search."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace

import numpy as np

from sflink_gui.domain.candidates import (
    MIN_COMPETITOR_LOG_ODDS,
    MIN_CONFIDENCE_CHANGE,
    Candidate,
    Hit,
    Labels,
    LinkTask,
    ModelWeights,
    Pair,
    Ranking,
)
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import SearchResponse
from sflink_gui.linking.arrays import (
    Array,
    compute_membership_mask,
    rank_within_groups,
    sort_unique,
    to_logits,
)
from sflink_gui.linking.ranker.definition_stats import build_discovered_table
from sflink_gui.linking.ranker.features import decode_list_sizes
from sflink_gui.linking.ranker.linker import CombinedLinker
from sflink_gui.linking.ranker.pair_table import PairTable, decode_candidates
from sflink_gui.linking.ranker.scoring import MISMATCH_THRESHOLD, ArrayRanking, rank_scored_pairs, score_pairs

MAX_CONTESTED_PROBABILITY = 0.9  # the limit for a pair whose long form may belong to another short form


def rerank_candidates(
    candidates: Iterable[Candidate],
    imported_pairs: Set[Pair],
    labels: Labels,
    weights: ModelWeights,
    progress: Progress,
    contested_long_forms: Set[str] | None = None,
) -> Ranking:
    """Score stored `candidates` again, and return those of the short forms that change noticeably.

    Each short form's candidates must be given best first. The returned ones have no hits. If `candidates` are
    only a part of the list, `contested_long_forms` are those whose competing pairs are all included.
    The result is empty unless the candidates are from this release's `combined` or `spelling` method.
    """
    if not (decoded := decode_candidates(candidates, progress)):
        return {}
    table, old, new_long_forms = decoded
    scores = score_pairs(table, imported_pairs, labels, weights)
    if contested_long_forms is None:
        new = rank_scored_pairs(table, scores)
    else:
        # A very low score may be due to a competitor that is not in `candidates`, so it is not recomputed.
        is_contested = table.build_long_form_mask(contested_long_forms)[table.long_index]
        rows = np.flatnonzero(is_contested | (old.score > MIN_COMPETITOR_LOG_ODDS))
        logits = old.score.copy()
        logits[rows] = score_pairs(table.select_rows(rows), imported_pairs, labels, weights).logits
        new = rank_scored_pairs(table, scores._replace(logits=logits))
        has_absent_competitor = (
            ~is_contested
            & (old.competitor_short_index >= 0)
            & ~compute_membership_mask(old.competitor_short_index, table.short_index)
        )
        new.competitor_short_index[has_absent_competitor] = old.competitor_short_index[has_absent_competitor]
    is_changed = (new.rank != rank_within_groups(table.short_index, -old.rank)) | (new.flags != old.flags)
    is_changed |= new.competitor_short_index != old.competitor_short_index
    is_changed |= abs(new.confidence - old.confidence).round(4) >= MIN_CONFIDENCE_CHANGE
    return ArrayRanking(table, new, {}, new_long_forms, sort_unique(table.short_index[is_changed]))


def rescore_pair(
    task: LinkTask,
    candidates: Sequence[Candidate],
    long_form: str,
    responses: Sequence[SearchResponse],
    progress: Progress,
) -> list[Candidate]:
    """Return one short form's stored `candidates`, ranked with `long_form` scored anew from `responses`.

    `task` has only that short form. `responses` are all those for the two forms. Only that pair has hits.
    The result is empty unless the candidates are from this release's `combined` or `spelling` method.
    """
    decoded = decode_candidates(
        [replace(candidate, competitor_short_form="") for candidate in candidates], progress
    )
    if not decoded:
        return []
    [short_form] = task.short_forms
    old_table, stored_scores, _ = decoded
    long_form_by_casefold = {form.casefold(): form for form in (*old_table.long_forms, *task.long_forms)}
    long_form = long_form_by_casefold.get(long_form.casefold(), long_form)
    pair = short_form, long_form
    is_pair = old_table.build_pair_mask([pair])
    old_table = replace(old_table, short_forms=[short_form])
    pair_row, hits = _rebuild_pair_row(task, old_table, is_pair, pair, responses, progress)
    table = old_table.select_rows(np.flatnonzero(~is_pair)).merge_table(pair_row)

    # The rest of the list is not available, so its effect on each stored score is assumed to be unchanged.
    old_scores = score_pairs(old_table, task.imported_pairs, task.labels, task.weights)
    scores = score_pairs(table, task.imported_pairs, task.labels, task.weights)
    offsets = dict(
        zip(old_table.iter_pairs(), (stored_scores.score - old_scores.logits).tolist(), strict=True)
    )
    logits = scores.logits + [offsets.get(row_pair, 0) for row_pair in table.iter_pairs()]
    max_logits = np.where(table.dispute_penalty > 0, scores.logits, np.inf)
    competitors = {candidate.long_form: candidate.competitor_short_form for candidate in candidates}
    if competitors.get(long_form) != "" and pair not in task.imported_pairs and long_form in task.long_forms:
        contested_limit = to_logits(np.array(MAX_CONTESTED_PROBABILITY))
        max_logits = np.minimum(max_logits, np.where(table.build_pair_mask([pair]), contested_limit, np.inf))
    logits = np.maximum(np.minimum(logits, max_logits), to_logits(table.definition_probability))
    ranked_scores = rank_scored_pairs(table, scores._replace(logits=logits))
    ranking = ArrayRanking(table, ranked_scores, {pair: hits}, {*table.long_forms} - {*task.long_forms})
    return [
        candidate
        if candidate.long_form == long_form and (candidate.confidence or 0) >= MISMATCH_THRESHOLD
        else replace(candidate, competitor_short_form=competitors.get(candidate.long_form, ""))
        for candidate in ranking[short_form]
    ]


def _rebuild_pair_row(
    task: LinkTask,
    old_table: PairTable,
    is_pair: Array,
    pair: Pair,
    responses: Sequence[SearchResponse],
    progress: Progress,
) -> tuple[PairTable, tuple[Hit, ...]]:
    """Return a one-row table for `pair` with its evidence from `responses`, and the pair's hits.

    The list size, discount, prior and alignment features come from `old_table`, where `is_pair` marks the
    pair's row, if it has one. A long form that is not in `task` gets the row of a discovered pair.
    """
    short_form, long_form = pair
    has_features = ~old_table.is_discovered
    list_size = (
        max(round(decode_list_sizes(old_table.features[has_features])[0]), 1) if has_features.any() else 0
    )
    linker = CombinedLinker(replace(task, long_forms=[*task.long_forms, long_form]), progress, list_size)
    is_stored_row = is_pair & has_features
    row, discovered_pair = linker.score_pair(
        pair, responses, next(iter(old_table.features[is_stored_row]), None)
    )
    row.discount[:] = old_table.discount.max()
    if is_stored_row.any():
        row.prior[:] = old_table.prior[is_stored_row][0]
    if long_form not in task.long_forms:
        row = build_discovered_table([short_form], [discovered_pair])
    return row, discovered_pair.hits
