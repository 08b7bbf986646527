"""Summaries of alignments: which words contributed letters, from which origins, and what is unmatched."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from sflink_gui.domain.progress import Progress
from sflink_gui.linking.alignment.aligner import (
    INNER_ORIGINS,
    LOG_CHOICE_COUNTS,
    Aligner,
    AlignmentBatch,
    LetterOrigin,
)
from sflink_gui.linking.alignment.short_form_table import LetterShape, TokenEnding
from sflink_gui.linking.arrays import Array, expand_ranges, rank_within_groups

# Events are counted in rows of mutually exclusive outcomes: a row for each LetterShape, one for letters
# that follow a missing letter, one for each TokenEnding but NONE, and one for whether segments are in order.
AFTER_MISSING_EVENT_ROW = len(LetterShape)
ORDER_EVENT_ROW = len(LetterShape) + len(TokenEnding)
EVENT_ROW_COUNT = ORDER_EVENT_ROW + 1
MAX_REMAINING_LETTERS = 3
ALTERNATIVE_INTERPRETATION_PENALTY = 2.5  # the cost of any interpretation but the short form as written


class AlignmentMeasurements(NamedTuple):
    """The summary of each pair's best alignment, as parallel arrays with an element for each pair."""

    short_index: Array
    long_index: Array
    is_partial: Array  # whether the interpretation is only a part of the short form
    event_counts: Array  # by event row, then by LetterOrigin or by the number of a word's remaining letters
    matched_surprisal: Array  # the total for the matched letters
    log_choice_count: Array  # the log of the number of equally plausible choices of letters
    missing_surprisal: Array  # the total for the unmatched letters outside qualifiers
    used_word_bitmask: Array  # a bit for each word of the long form that contributed a letter
    abbreviated_word_bitmask: Array  # likewise, for words that contributed three letters or more
    complete_word_bitmask: Array  # likewise, for words that contributed all their letters

    def concatenate_batches(
        self, batches: Iterable[AlignmentMeasurements], added_count: int
    ) -> AlignmentMeasurements:
        """Return these rows followed by those of `batches`, which must total `added_count` rows.

        The result is allocated first, so that each batch can be freed as soon as it is copied.
        """
        row_count = len(self.short_index) + added_count
        result = AlignmentMeasurements(
            *(np.empty((row_count, *column.shape[1:]), column.dtype) for column in self)
        )
        start = 0
        for batch in chain([self], batches):
            for column, values in zip(result, batch, strict=True):
                column[start : start + len(values)] = values
            start += len(batch.short_index)
        return result

    def select_rows(self, rows: Array | slice) -> AlignmentMeasurements:
        """Return the measurements of the pairs at `rows`."""
        return AlignmentMeasurements(*(column[rows] for column in self))


def select_best_interpretations(aligner: Aligner, short_index: Array, long_index: Array) -> Array:
    """Return for each pair the index of the short form's interpretation that aligns best."""
    short_table = aligner.short_form_table
    best_index: Array = short_table.first_interpretation_index[short_index]
    ambiguous_pairs = np.flatnonzero(short_table.interpretation_count[short_index] > 1)
    group, interpretation_index = expand_ranges(
        best_index[ambiguous_pairs], short_table.interpretation_count[short_index[ambiguous_pairs]]
    )
    scores = np.empty(len(group))
    for batch, batch_scores in aligner.iter_scores(interpretation_index, long_index[ambiguous_pairs][group]):
        scores[batch] = batch_scores
    is_alternative = interpretation_index != best_index[ambiguous_pairs][group]
    ranks = rank_within_groups(group, scores - ALTERNATIVE_INTERPRETATION_PENALTY * is_alternative)
    best_index[ambiguous_pairs] = interpretation_index[ranks == 0]
    return best_index


def measure_alignments(
    aligner: Aligner, pairs: tuple[Array, Array], progress: Progress
) -> AlignmentMeasurements:
    """Align `pairs`, given as (short indices, long indices), and return their measurements in that order."""
    short_index, long_index = pairs
    short_table = aligner.short_form_table
    pair_count = len(short_index)
    interpretation_index = select_best_interpretations(aligner, short_index, long_index)
    measurements = AlignmentMeasurements(
        short_index,
        long_index,
        short_table.is_partial[interpretation_index],
        np.zeros((pair_count, EVENT_ROW_COUNT, len(LetterOrigin)), np.uint8),
        *np.zeros((3, pair_count), np.float32),
        *np.zeros((3, pair_count), np.uint32),
    )
    for batch in aligner.iter_alignments(interpretation_index, long_index):
        progress.raise_if_cancelled()
        rows = batch.pair_indices
        measurements.event_counts[rows] = _count_events(aligner, batch)
        is_matched = batch.long_letter_indices >= 0
        surprisal = short_table.surprisal[batch.short_letter_indices] * (batch.short_letter_indices >= 0)
        measurements.matched_surprisal[rows] = (surprisal * is_matched).sum(axis=0)
        is_main = short_table.letter_shape[batch.short_letter_indices] != LetterShape.QUALIFIER
        measurements.missing_surprisal[rows] = (surprisal * (is_main & ~is_matched)).sum(axis=0)
        is_inner = np.isin(batch.origins, INNER_ORIGINS)
        log_choice_counts = LOG_CHOICE_COUNTS[batch.origins]
        log_choice_counts[is_inner] = aligner.long_form_table.log_choice_count[
            batch.long_letter_indices[is_inner]
        ]
        measurements.log_choice_count[rows] = log_choice_counts.sum(axis=0)
        used, abbreviated, complete = _compute_word_bitmasks(aligner, batch, long_index[rows])
        measurements.used_word_bitmask[rows] = used
        measurements.abbreviated_word_bitmask[rows] = abbreviated
        measurements.complete_word_bitmask[rows] = complete
    return measurements


def _count_events(aligner: Aligner, batch: AlignmentBatch) -> Array:
    """Return the counts of letter origins, token endings and jumps, by pair, event row and outcome."""
    short_table = aligner.short_form_table
    long_table = aligner.long_form_table
    position, pair = np.nonzero(batch.short_letter_indices >= 0)
    short_letter = batch.short_letter_indices[position, pair]
    long_letter = batch.long_letter_indices[position, pair]
    first_row = pair * EVENT_ROW_COUNT

    event_row = short_table.letter_shape[short_letter].astype(np.intp)
    is_missing = long_letter < 0
    is_after_missing = (position > 0) & (batch.long_letter_indices[position - 1, pair] < 0)
    is_qualifier = event_row == LetterShape.QUALIFIER
    # Once a qualifier's first letter is missing, its other missing letters have no further cost. The same
    # holds for a missing lowercase letter after two missing letters.
    continues_qualifier = is_qualifier & (short_table.letter_shape[short_letter - 1] == LetterShape.QUALIFIER)
    continues_lowercase = (event_row == LetterShape.LOWERCASE) & (
        batch.long_letter_indices[np.maximum(position - 2, 0), pair] < 0
    )
    is_counted = ~(is_missing & is_after_missing & (continues_qualifier | continues_lowercase))
    event_row[is_after_missing & ~is_qualifier] = AFTER_MISSING_EVENT_ROW
    origin_cells = (first_row + event_row) * len(LetterOrigin) + batch.origins[position, pair]

    token_ends = np.flatnonzero((short_table.token_ending[short_letter] != TokenEnding.NONE) & ~is_missing)
    word_index = long_table.word_index_by_letter[long_letter[token_ends]]
    word_last_letter = long_table.word_start[word_index] + long_table.word_length[word_index] - 1
    remaining_count = np.minimum(word_last_letter - long_letter[token_ends], MAX_REMAINING_LETTERS)
    ending_row = (
        first_row[token_ends] + AFTER_MISSING_EVENT_ROW + short_table.token_ending[short_letter[token_ends]]
    )
    ending_cells = ending_row * len(LetterOrigin) + remaining_count

    order_cells = (first_row + ORDER_EVENT_ROW) * len(LetterOrigin) + batch.is_backward_jump[position, pair]
    can_jump = short_table.can_jump_backward[short_letter] & ~is_missing

    cells = np.concatenate([origin_cells[is_counted], ending_cells, order_cells[can_jump]])
    counts = np.bincount(cells, minlength=len(batch.pair_indices) * EVENT_ROW_COUNT * len(LetterOrigin))
    return counts.reshape(-1, EVENT_ROW_COUNT, len(LetterOrigin))


def _compute_word_bitmasks(aligner: Aligner, batch: AlignmentBatch, long_index: Array) -> list[Array]:
    """Return three bitmasks by pair: of words with any, three or more, and all of their letters matched.

    UNANCHORED letters do not count.
    """
    long_table = aligner.long_form_table
    position, pair = np.nonzero((batch.long_letter_indices >= 0) & (batch.origins != LetterOrigin.UNANCHORED))
    word_index = long_table.word_index_by_letter[batch.long_letter_indices[position, pair]]
    pair_count = len(long_index)
    max_word_count = int(long_table.word_count[long_index].max())
    cells = (word_index - long_table.first_word_index[long_index[pair]]) * pair_count + pair
    matched_counts = np.bincount(cells, minlength=max_word_count * pair_count)
    is_complete = np.zeros(len(matched_counts), bool)
    is_complete[cells] = matched_counts[cells] == long_table.word_length[word_index]
    bits = 1 << np.arange(max_word_count)
    masks = matched_counts > 0, matched_counts > 2, is_complete
    return [bits @ mask.reshape(max_word_count, pair_count) for mask in masks]
