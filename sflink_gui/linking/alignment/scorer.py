"""Alignment of a whole list: selecting the candidate pairs, and computing their alignment features."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sflink_gui.domain.progress import Progress
from sflink_gui.linking.alignment.abbreviation_model import (
    PAIR_BATCH_SIZE,
    AlignmentStats,
    ListModel,
    compute_log_list_size,
    fit_abbreviation_model,
)
from sflink_gui.linking.alignment.aligner import PRIOR_ORIGIN_RATES, PRIOR_WORD_USE_RATES, Aligner
from sflink_gui.linking.alignment.blocking import BlockingIndex
from sflink_gui.linking.alignment.lexicon import FormVocabularies
from sflink_gui.linking.alignment.long_form_table import LongFormTable
from sflink_gui.linking.alignment.measurements import measure_alignments
from sflink_gui.linking.alignment.short_form_table import ShortFormTable
from sflink_gui.linking.arrays import (
    Array,
    compute_membership_mask,
    compute_offsets,
    expand_ranges,
    iter_slices,
    rank_within_groups,
    sort_unique,
)
from sflink_gui.runtime import workers

PROGRESS_STAGE = "Comparing spellings"
NEAR_BEST_SCORE_MARGIN = 4.5  # a pair within this of its short form's best score is a near-best candidate
# The sample on which the aligner's rates are fitted: its approximate number of interpretations, how many
# consecutive ones are taken at a time, and the number of candidates for each.
SAMPLE_SIZE = 2000
SAMPLE_SLICE_SIZE = 100
SAMPLE_CANDIDATE_DEPTH = 4
# Below these counts, starting worker processes would cost more time than it saves.
MIN_FORMS_FOR_WORKERS = 20_000
MIN_PAIRS_FOR_WORKERS = 200_000
SHORT_FORM_BATCH_SIZE = 2500
MAX_BATCH_COUNT = 40  # each batch has an overhead that is proportional to the whole list


class _ScoredPairs(NamedTuple):
    """Pairs and their scores, as parallel arrays."""

    short_index: Array
    name_index: Array
    scores: Array


class AlignmentScorer:
    """The candidate pairs of a list, in the order in which they were added, with their alignments.

    A long form's names are itself and its variants. It is aligned under each name, and gets the features
    of the one that scores best. `long_form_table` has all the names.
    """

    def __init__(
        self,
        short_forms: Sequence[str],
        long_forms: Sequence[str],
        variants: Mapping[str, int],
        progress: Progress,
    ) -> None:
        """Select the initial pairs by blocking. `variants` maps each variant to its long form's index."""
        progress.report_stage(PROGRESS_STAGE)
        self._progress = progress
        self._long_form_count = len(long_forms)
        self.long_form_table = LongFormTable([*long_forms, *variants], progress)
        long_index_by_name = np.array([*range(len(long_forms)), *variants.values()], np.int64)
        self._names_by_long_form = np.argsort(long_index_by_name, kind="stable")
        self._name_counts = np.bincount(long_index_by_name)
        self._aligner = Aligner(ShortFormTable(short_forms, progress), self.long_form_table)
        self._vocabularies = FormVocabularies(self._aligner.short_form_table, self.long_form_table)
        self.short_index = self.long_index = np.empty(0, np.int64)
        self.frozen_pair_count = 0  # the number of leading pairs whose features are final
        self._list_model: ListModel
        self._measurements = measure_alignments(self._aligner, (self.short_index, self.long_index), progress)
        blocking_index = BlockingIndex(self._aligner.short_form_table, self.long_form_table, progress)
        self._fit_aligner_rates(blocking_index)
        short_index, name_index = self._select_initial_pairs(blocking_index)
        min_candidate_count = blocking_index.limits.top_by_alignment_count
        del blocking_index
        self.add_pairs(short_index, long_index_by_name[name_index])
        self._pad_candidates(min_candidate_count)

    def add_pairs(self, short_index: Array, long_index: Array) -> None:
        """Append and align those of the given pairs that are not candidates yet."""
        new_keys = sort_unique(self._compute_pair_keys(short_index, long_index))
        new_keys = new_keys[
            ~compute_membership_mask(new_keys, self._compute_pair_keys(self.short_index, self.long_index))
        ]
        if not len(new_keys):
            return
        short_index, long_index = np.divmod(new_keys, self._long_form_count)
        self.short_index = np.append(self.short_index, short_index)
        self.long_index = np.append(self.long_index, long_index)
        pair, name_offset = expand_ranges(
            compute_offsets(self._name_counts)[long_index], self._name_counts[long_index]
        )
        batches = [
            (short_index[pair[batch]], self._names_by_long_form[name_offset[batch]])
            for batch in iter_slices(len(pair), PAIR_BATCH_SIZE)
        ]
        is_inline = len(pair) < MIN_PAIRS_FOR_WORKERS or workers.get_worker_count() == 1
        new_measurements = workers.map_in_workers(
            partial(measure_alignments, self._aligner), batches, self._progress, inline=is_inline
        )
        self._measurements = self._measurements.concatenate_batches(new_measurements, len(pair))

    def freeze_pairs(self, is_retained: Array) -> None:
        """Keep only the pairs with `is_retained`, mark their features final, and free all measurements.

        `fit_model` must not be called afterwards. Dropped pairs may be added again.
        """
        self.short_index = self.short_index[is_retained]
        self.long_index = self.long_index[is_retained]
        self._measurements = self._measurements.select_rows(np.empty(0, np.int64))
        self.frozen_pair_count = len(self.short_index)

    def find_row_indices(self, short_index: Array, long_index: Array) -> Array:
        """Return the row of each given pair among the candidates. Every pair must have been added."""
        pair_keys = self._compute_pair_keys(self.short_index, self.long_index)
        order = np.argsort(pair_keys, kind="stable")
        rows: Array = order[
            np.searchsorted(pair_keys, self._compute_pair_keys(short_index, long_index), sorter=order)
        ]
        return rows

    def fit_model(self, prior_logits: Array, list_size: int) -> None:
        """Fit the ListModel to the current pairs. `prior_logits` are their log odds apart from alignment."""
        prior_logits = np.repeat(prior_logits, self._name_counts[self.long_index])
        self._list_model = ListModel(
            self.long_form_table,
            self._vocabularies,
            self._measurements,
            prior_logits,
            list_size,
            self._progress,
        )

    def fill_features(
        self, features: Array, log_odds: Array, feature_functions: Sequence[Callable[[AlignmentStats], Array]]
    ) -> None:
        """Write each unfrozen pair's row of `features` and its `log_odds`, from its best-scoring name."""
        start = self.frozen_pair_count
        rows = np.repeat(np.arange(start, len(self.long_index)), self._name_counts[self.long_index[start:]])
        log_odds[start:] = -np.inf
        for batch in iter_slices(len(rows), PAIR_BATCH_SIZE):
            self._progress.raise_if_cancelled()
            stats = AlignmentStats(self._list_model, self._measurements.select_rows(batch))
            batch_rows = rows[batch]
            values = np.stack(
                [function(stats) for function in feature_functions], axis=1, dtype=features.dtype
            )
            is_best = rank_within_groups(batch_rows - batch_rows[0], stats.log_odds) == 0
            is_best &= stats.log_odds > log_odds[batch_rows]
            features[batch_rows[is_best]] = values[is_best]
            log_odds[batch_rows[is_best]] = stats.log_odds[is_best]

    def _compute_pair_keys(self, short_index: Array, long_index: Array) -> Array:
        """Return one integer for each pair, which identifies it and sorts by short and then long index."""
        keys: Array = short_index * self._long_form_count + long_index
        return keys

    def _select_initial_pairs(self, blocking_index: BlockingIndex) -> Array:
        """Return the verbatim matches and each form's best pairs, as two rows: short index and name index."""
        short_form_count = len(self._aligner.short_form_table.forms)
        is_inline = (
            short_form_count + len(self.long_form_table.forms) < MIN_FORMS_FOR_WORKERS
            or workers.get_worker_count() == 1
        )
        batch_size = max(SHORT_FORM_BATCH_SIZE, short_form_count // MAX_BATCH_COUNT)
        verbatim_matches = self._vocabularies.verbatim_matches
        selections = [np.stack([verbatim_matches.short_index, verbatim_matches.long_index])]
        best_by_alignment = best_by_keys = _ScoredPairs(self.short_index, self.long_index, np.empty(0))
        results = workers.map_in_workers(
            partial(_select_batch_pairs, self._aligner, blocking_index),
            iter_slices(short_form_count, batch_size),
            self._progress,
            inline=is_inline,
        )
        for batch_index, (pairs, batch_by_alignment, batch_by_keys) in enumerate(results):
            self._progress.report_stage(PROGRESS_STAGE, batch_index * batch_size, short_form_count)
            selections.append(pairs)
            best_by_alignment = _select_top_per_name(
                blocking_index.limits.competitor_count, best_by_alignment, batch_by_alignment
            )
            best_by_keys = _select_top_per_name(1, batch_by_keys, best_by_keys)
        for best_pairs in best_by_alignment, best_by_keys:
            selections.append(np.stack([best_pairs.short_index, best_pairs.name_index]))
        return np.concatenate(selections, axis=1)

    def _fit_aligner_rates(self, blocking_index: BlockingIndex) -> None:
        """Fit an abbreviation model to a sample of the list, and set the aligner's rates from it."""
        short_table = self._aligner.short_form_table
        short_index_by_interpretation = np.repeat(
            np.arange(len(short_table.forms)), short_table.interpretation_count
        )
        interpretation_count = len(short_index_by_interpretation)
        stride = interpretation_count // SAMPLE_SIZE + 1
        candidate_batches = [np.empty((3, 0), np.int64)]
        for batch in [*iter_slices(interpretation_count, SAMPLE_SLICE_SIZE)][::stride]:
            candidates, _ = blocking_index.find_candidate_pairs(
                range(batch.start, batch.stop), self._progress
            )
            candidate_batches.append(candidates)
        interpretation_index, name_index, rank = np.concatenate(candidate_batches, axis=1)
        is_sampled = rank < SAMPLE_CANDIDATE_DEPTH
        short_index = short_index_by_interpretation[interpretation_index[is_sampled]]
        log_list_size = compute_log_list_size(max(len(short_table.forms), self._long_form_count))
        measurements = measure_alignments(
            self._aligner, (short_index, name_index[is_sampled]), self._progress
        )
        model, _, _ = fit_abbreviation_model(
            self.long_form_table, measurements, np.zeros(len(short_index)), log_list_size, self._progress
        )
        # The sample's best pairs are its most regular, so its rates are averaged with the priors.
        origin_rates = (model.origin_rates + PRIOR_ORIGIN_RATES) / 2
        word_use_rates = (model.word_use_rates + PRIOR_WORD_USE_RATES) / 2
        self._aligner.set_rates(origin_rates, model.jump_rate, word_use_rates, model.word_logits)

    def _pad_candidates(self, min_count: int) -> None:
        """Pair the first `min_count` long forms with every short form that has fewer candidates than that.

        A short form that resembles few long forms then still has a full set to choose from.
        """
        counts = np.bincount(self.short_index, minlength=len(self._aligner.short_form_table.forms))
        short_index = np.flatnonzero(counts < min_count)
        long_index = np.arange(min(min_count, self._long_form_count))
        self.add_pairs(np.repeat(short_index, len(long_index)), np.tile(long_index, len(short_index)))


def _select_batch_pairs(
    aligner: Aligner, blocking_index: BlockingIndex, batch: slice, progress: Progress
) -> tuple[Array, _ScoredPairs, _ScoredPairs]:
    """Return the best pairs of the short forms in `batch`, and each name's best by alignment and by keys.

    The first result has two rows: short index and name index.
    """
    limits = blocking_index.limits
    interpretation_counts = aligner.short_form_table.interpretation_count
    short_index_by_interpretation = np.repeat(np.arange(len(interpretation_counts)), interpretation_counts)
    start = aligner.short_form_table.first_interpretation_index[batch.start]
    interpretations = range(start, start + interpretation_counts[batch].sum())
    candidates, best_matches = blocking_index.find_candidate_pairs(interpretations, progress)
    interpretation_index, name_index, key_rank = candidates
    short_index = short_index_by_interpretation[interpretation_index]

    is_top_by_keys = key_rank < limits.top_by_keys_count * (
        1 + 2 * blocking_index.is_compound[interpretation_index]
    )
    # Where there are few candidates, scoring them in order to select some would cost more than it saves.
    has_few_candidates = np.bincount(interpretation_index)[interpretation_index] <= limits.max_near_best_count
    needs_score = ~(is_top_by_keys | has_few_candidates)
    unscored_pairs = short_index[~needs_score], name_index[~needs_score]

    short_index = short_index[needs_score]
    name_index = name_index[needs_score]
    scores = np.empty(len(name_index))
    for pair_indices, batch_scores in aligner.iter_scores(interpretation_index[needs_score], name_index):
        progress.raise_if_cancelled()
        scores[pair_indices] = batch_scores
    rank = rank_within_groups(short_index, scores)
    best_scores = np.full(len(interpretation_counts), -np.inf)
    np.maximum.at(best_scores, short_index, scores)
    is_near_best = (rank < limits.max_near_best_count) & (
        scores > best_scores[short_index] - NEAR_BEST_SCORE_MARGIN
    )
    is_selected = (rank < limits.top_by_alignment_count) | is_near_best

    match_interpretations, match_names, match_strengths = best_matches
    return (
        np.concatenate([unscored_pairs, (short_index[is_selected], name_index[is_selected])], axis=1),
        _select_top_per_name(limits.competitor_count, _ScoredPairs(short_index, name_index, scores)),
        _ScoredPairs(short_index_by_interpretation[match_interpretations], match_names, match_strengths),
    )


def _select_top_per_name(count: int, *batches: _ScoredPairs) -> _ScoredPairs:
    """Return each name's `count` highest-scoring pairs from `batches`. Earlier pairs win ties."""
    short_index, name_index, scores = map(np.concatenate, zip(*batches, strict=True))
    is_top = rank_within_groups(name_index, scores) < count
    return _ScoredPairs(short_index[is_top], name_index[is_top], scores[is_top])
