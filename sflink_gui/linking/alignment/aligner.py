"""Aligning each letter of a short form with its most likely origin in a long form, for many pairs at once.

The matrices here have a row for each letter and a column for each pair, and are padded with -1.
"""

from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sflink_gui.linking.alignment.long_form_table import (
    MAX_LONG_FORM_WORDS,
    LetterPosition,
    LongFormTable,
    WordRole,
)
from sflink_gui.linking.alignment.short_form_table import LetterShape, ShortFormTable
from sflink_gui.linking.arrays import Array, ArrayPickleMixin, append_sentinel, iter_slices

CELL_BATCH_SIZE = 120_000  # pairs times letters of the long form; more would exceed the CPU cache


class LetterOrigin(IntEnum):
    """Where a short form's letter comes from. The first six values equal those of LetterPosition."""

    INITIAL = 0
    COMPOUND_PART = 1
    ONSET = 2
    CONSONANT = 3
    VOWEL = 4
    LAST = 5
    ADJACENT = 6  # directly after the previous letter's origin
    UNANCHORED = 7  # inside a word whose initial is not used
    REORDERED = 8  # an initial, out of order
    MISSING = 9
    COMPOUND_TAIL = 10  # the start of a later part of a compound whose initial is not used


INNER_ORIGINS = [
    LetterOrigin.COMPOUND_PART,
    LetterOrigin.ONSET,
    LetterOrigin.CONSONANT,
    LetterOrigin.VOWEL,
    LetterOrigin.LAST,
]

# The prior rate of each LetterOrigin (columns) for each LetterShape (rows).
PRIOR_ORIGIN_RATES = np.array(
    [
        [0.930, 0.001, 0.001, 0.001, 0.001, 0.001, 0.001, 0.006, 0.020, 0.038, 0.010],
        [0.880, 0.030, 0.008, 0.002, 0.002, 0.001, 0.020, 0.007, 0.020, 0.030, 0.010],
        [0.740, 0.050, 0.030, 0.012, 0.005, 0.010, 0.085, 0.005, 0.025, 0.038, 0.004],
        [0.030, 0.015, 0.025, 0.015, 0.005, 0.015, 0.870, 0.002, 0.003, 0.020, 0.001],
        [0.300, 0.060, 0.070, 0.040, 0.010, 0.040, 0.420, 0.005, 0.005, 0.050, 0.002],
        [0.100, 0.002, 0.005, 0.002, 0.002, 0.001, 0.300, 0.002, 0.002, 0.584, 0.001],
        [0.550, 0.150, 0.020, 0.010, 0.005, 0.005, 0.020, 0.020, 0.100, 0.060, 0.060],
    ]
)
# By LetterOrigin. An origin that allows several letters gives each of them a lower probability.
LOG_CHOICE_COUNTS = np.log([1, 1.3, 2.5, 2.5, 3, 1, 1, 12, 2, 1, 3])
# The prior rate at which a word contributes at least one letter, by WordRole.
PRIOR_WORD_USE_RATES = np.array([0.9, 0.85, 0.6, 0.5, 0.7, 0.3, 0.12])
PRIOR_SURPRISAL = 2.8
# No short form could use all of a very long name, so the score for skipped words is scaled by the factor
# beyond the threshold.
SKIP_SCORE_THRESHOLD = -10.0
EXCESS_SKIP_FACTOR = 0.2
MIN_REORDERED_USE_LOGIT = 0.4  # the minimum log odds of using a word whose initial is taken out of order
PRIOR_JUMP_RATE = 0.06  # the rate at which a segment's origin precedes that of the previous segment

# Scores are fixed-point integers whose low _POSITION_BITS hold a position in the long form, so one
# maximum gives both the best score and where it was reached.
_POSITION_BITS = 8
_POSITION_MASK = (1 << _POSITION_BITS) - 1
_SCORE_SCALE = 16 << _POSITION_BITS
_IMPOSSIBLE_SCORE = -(1 << 23)
_WORD_OFFSET = 1 << 25  # added once per word, so that a running maximum restarts at each word

_CAN_REORDER_BY_SHAPE = np.isin(
    np.arange(len(LetterShape)),
    [LetterShape.FIRST, LetterShape.TOKEN_START, LetterShape.UPPERCASE, LetterShape.SEGMENT_START],
)
_LETTER_BUCKET_COUNT = 64  # while scoring, only a list's most frequent letters can be reordered initials
_WIDTH_BAND_LETTERS = 8  # long forms are batched in bands of lengths this wide
_MIN_ROW_SIZE_FOR_LOOP = 256


class AlignmentBatch(NamedTuple):
    """The best alignments of a batch of pairs. All fields but the first two are letter-by-pair matrices."""

    pair_indices: Array  # into the arrays that were passed to `iter_alignments`
    scores: Array  # approximate log likelihoods
    short_letter_indices: Array  # in the ShortFormTable, or -1 past the end of the form
    long_letter_indices: Array  # the origin's index in the LongFormTable, or -1 if there is none
    origins: Array  # LetterOrigin values
    is_backward_jump: Array  # whether the origin precedes that of the previous letter


class Aligner(ArrayPickleMixin):
    """A dynamic-programming aligner of the interpretations in one table with the long forms in another."""

    def __init__(self, short_table: ShortFormTable, long_table: LongFormTable) -> None:
        """Precompute the per-letter and per-word lookup arrays, and start with the prior rates."""
        self.short_form_table = short_table
        self.long_form_table = long_table
        long_index_by_word = np.repeat(np.arange(len(long_table.forms)), long_table.word_count)
        word_numbers = (
            np.arange(len(long_index_by_word)) - long_table.first_word_index[long_index_by_word] + 1
        )
        self._word_number_by_letter = append_sentinel(word_numbers.astype(np.uint8), 0)[
            long_table.word_index_by_letter
        ]
        initial_codes = long_table.letter_code[long_table.word_start]
        self._initial_code = append_sentinel(
            np.where(long_table.word_role == WordRole.FUNCTION, 0, initial_codes), 0
        )
        # The gain from each letter's actual choice count over the prior one, without the position bits.
        self._choice_gain = np.zeros(len(long_table.letter_code), np.int16)
        for batch in iter_slices(len(long_table.letter_code) - 1, CELL_BATCH_SIZE):
            gains = LOG_CHOICE_COUNTS[long_table.letter_position[batch]] - long_table.log_choice_count[batch]
            self._choice_gain[batch] = _to_fixed_point(gains) >> _POSITION_BITS
        self._short_letter_code = append_sentinel(short_table.letter_code, 1)
        self._short_phonetic_code = append_sentinel(short_table.phonetic_code, 1)
        self._short_letter_shape = append_sentinel(short_table.letter_shape, 0)
        is_in_compound_part = append_sentinel(long_table.is_compound_part, 0)[long_table.word_index_by_letter]
        self._is_part_start = is_in_compound_part & (long_table.letter_position == LetterPosition.START)
        self._count_reorderable_initials(long_index_by_word)
        self.set_rates(
            PRIOR_ORIGIN_RATES, PRIOR_JUMP_RATE, PRIOR_WORD_USE_RATES, np.zeros(len(long_index_by_word))
        )

    def _count_reorderable_initials(self, long_index_by_word: Array) -> None:
        """Store how many words of each long form start with each letter, and how many a short form needs."""
        short_table = self.short_form_table
        long_table = self.long_form_table
        can_reorder = _CAN_REORDER_BY_SHAPE[short_table.letter_shape]
        code_counts = np.bincount(short_table.letter_code[can_reorder], minlength=1 << 16)
        frequent_codes = np.argsort(-code_counts, kind="stable")[: _LETTER_BUCKET_COUNT - 1]
        bucket_by_code = np.zeros(len(code_counts), np.int16)  # bucket 0 has all other letters
        bucket_by_code[frequent_codes] = np.arange(1, _LETTER_BUCKET_COUNT)
        self._letter_bucket = append_sentinel(bucket_by_code[short_table.letter_code], 0)

        initial_keys = long_index_by_word * _LETTER_BUCKET_COUNT + bucket_by_code[self._initial_code[:-1]]
        self._available_initial_count = np.zeros(len(long_table.forms) * _LETTER_BUCKET_COUNT, np.uint8)
        np.add.at(self._available_initial_count, initial_keys[long_table.word_role != WordRole.FUNCTION], 1)

        can_reorder &= self._letter_bucket[:-1] > 0
        letter_keys = (
            short_table.interpretation_index_by_letter * _LETTER_BUCKET_COUNT + self._letter_bucket[:-1]
        )
        _, group = np.unique(letter_keys[can_reorder], return_inverse=True)
        self._required_initial_count = np.full(len(self._letter_bucket), MAX_LONG_FORM_WORDS + 1, np.uint8)
        self._required_initial_count[:-1][can_reorder] = np.bincount(group)[group]

    def set_rates(
        self, origin_rates: Array, jump_rate: float, word_use_rates: Array, word_logits: Array
    ) -> None:
        """Score all later alignments with these rates, which have the shapes of the PRIOR_ constants.

        `word_logits` is added to the log odds of using each word, beyond the rate for its WordRole.
        """
        short_table = self.short_form_table
        long_table = self.long_form_table
        role_logits = np.log(word_use_rates / (1 - word_use_rates))
        use_logits = role_logits[long_table.word_role] + word_logits
        self._word_use_gain = _to_fixed_point(use_logits)
        long_index_by_word = np.repeat(np.arange(len(long_table.forms)), long_table.word_count)
        skip_scores = np.bincount(long_index_by_word, -np.logaddexp(0, use_logits), len(long_table.forms))
        self._skip_all_score = np.maximum(
            skip_scores, SKIP_SCORE_THRESHOLD + (skip_scores - SKIP_SCORE_THRESHOLD) * EXCESS_SKIP_FACTOR
        )
        gains = (
            np.log(origin_rates)
            - LOG_CHOICE_COUNTS
            + PRIOR_SURPRISAL * (np.arange(len(LetterOrigin)) != LetterOrigin.MISSING)
        )
        gains[:, LetterOrigin.REORDERED] += max(role_logits[WordRole.COMMON], MIN_REORDERED_USE_LOGIT)
        self._origin_gains = _to_fixed_point(gains)
        self._reordered_gain = append_sentinel(
            self._origin_gains[short_table.letter_shape, LetterOrigin.REORDERED], 0
        )
        self._missing_gain = append_sentinel(
            self._origin_gains[short_table.letter_shape, LetterOrigin.MISSING], 0
        )
        jump_gain = _to_fixed_point(np.log([jump_rate]))
        self._jump_gain = append_sentinel(
            np.where(short_table.can_jump_backward, jump_gain, np.int32(_IMPOSSIBLE_SCORE)), _IMPOSSIBLE_SCORE
        )

    def iter_scores(self, interpretation_index: Array, long_index: Array) -> Iterator[tuple[Array, Array]]:
        """Yield batches of (indices into the given pairs, scores of those pairs' best alignments)."""
        for pair_indices in self._iter_batches(interpretation_index, long_index):
            scores, _ = self._run_viterbi(interpretation_index[pair_indices], long_index[pair_indices], None)
            yield pair_indices, scores

    def iter_alignments(self, interpretation_index: Array, long_index: Array) -> Iterator[AlignmentBatch]:
        """Yield the best alignment of each given pair, in batches that may change the pairs' order."""
        for pair_indices in self._iter_batches(interpretation_index, long_index):
            yield self._align_batch(
                pair_indices, interpretation_index[pair_indices], long_index[pair_indices]
            )

    def _iter_batches(self, interpretation_index: Array, long_index: Array) -> Iterator[Array]:
        """Yield arrays of indices of pairs with similar lengths, to minimize padding."""
        short_lengths = self.short_form_table.letter_count[interpretation_index]
        long_lengths = self.long_form_table.letter_count[long_index]
        if len(long_index) * (long_lengths.max(initial=0) + 1) <= CELL_BATCH_SIZE:
            if len(long_index):
                yield np.arange(len(long_index))
            return
        bands = (long_lengths // _WIDTH_BAND_LETTERS).astype(np.uint8)
        for band in np.flatnonzero(np.bincount(bands)).tolist():
            members = np.flatnonzero(bands == band)
            members = members[np.argsort(short_lengths[members].astype(np.uint8), kind="stable")]
            for batch in iter_slices(len(members), CELL_BATCH_SIZE // (_WIDTH_BAND_LETTERS * (band + 1))):
                yield members[batch]

    def _run_viterbi(
        self, interpretation_index: Array, long_index: Array, backpointers: list[Array] | None
    ) -> tuple[Array, Array]:
        """Return each pair's best alignment score, and the last long-form position (from 1) that it uses.

        If `backpointers` is a list, a position-by-pair matrix is appended for each short-form letter. It has
        the previously used position wherever matching that letter was best, and -1 elsewhere.
        """
        long_table = self.long_form_table
        short_letters = self._build_short_letter_matrix(interpretation_index)
        long_letters = _build_index_matrix(
            long_table.first_letter_index[long_index],
            long_table.letter_count[long_index],
            leading_row_count=1,
        )
        letter_code = long_table.letter_code[long_letters]
        substitute_code = long_table.substitute_code[long_letters]
        word_offset = self._word_number_by_letter[long_letters] * np.int32(_WORD_OFFSET)
        pair_count = len(long_index)
        origin_gains = self._origin_gains.ravel()
        # best[j] is the best score so far of the alignments whose last used position is j.
        best = np.full(long_letters.shape, _IMPOSSIBLE_SCORE, np.int32)
        best[0] = 0
        # The running maximum of `best`: [:, 0] over the whole form, and [:, 1] within the current word.
        running_max = np.empty((len(long_letters), 2, pair_count), np.int32)
        unmatched_gains = self._compute_unmatched_gains(short_letters, long_index)
        for letters, unmatched_gain in zip(short_letters, unmatched_gains, strict=True):
            cells = np.flatnonzero(
                (letter_code == self._short_letter_code[letters])
                | (substitute_code == self._short_phonetic_code[letters])
            )
            running_max[:, 0] = best
            np.add(best, word_offset, out=running_max[:, 1])
            _accumulate_maximum(running_max)
            position, pair = np.divmod(cells, pair_count)
            previous_cells = (position - 1) * (2 * pair_count) + pair
            jump_score = (running_max[-1, 0] + self._jump_gain[letters])[pair]
            any_word_score = np.maximum(running_max.ravel()[previous_cells], jump_score)
            same_word_score = np.maximum(
                running_max.ravel()[previous_cells + pair_count] - word_offset.ravel()[cells],
                _IMPOSSIBLE_SCORE,
            )
            long_letter = long_letters.ravel()[cells]
            letter_position = long_table.letter_position[long_letter]
            gain_row = self._short_letter_shape[letters][pair].astype(np.intp) * len(LetterOrigin)
            choice_gain = self._choice_gain[long_letter] * np.int32(1 << _POSITION_BITS)
            same_word_score += origin_gains[gain_row + letter_position] + choice_gain
            use_gain = self._word_use_gain[long_table.word_index_by_letter[long_letter]]
            is_part = letter_position == LetterPosition.COMPOUND_PART
            new_word_origin = np.where(is_part, LetterOrigin.COMPOUND_TAIL, LetterOrigin.UNANCHORED)
            new_word_gain = origin_gains[gain_row + new_word_origin] + use_gain * is_part
            adjacent_score = best.ravel()[cells - pair_count] + origin_gains[gain_row + LetterOrigin.ADJACENT]
            inner_score = np.maximum(
                np.maximum(same_word_score, any_word_score + new_word_gain), adjacent_score
            )
            part_start_score = np.where(self._is_part_start[long_letter], adjacent_score, _IMPOSSIBLE_SCORE)
            initial_score = np.maximum(any_word_score + origin_gains[gain_row], part_start_score) + use_gain
            # Every letter's unmatched gain is added at the end, so a match subtracts it here.
            score = (
                np.where(letter_position == LetterPosition.START, initial_score, inner_score)
                - unmatched_gain[pair]
            )
            previous_position = score & _POSITION_MASK
            score = score - previous_position + position
            is_better = score > best.ravel()[cells]
            cells = cells[is_better]
            best.ravel()[cells] = score[is_better]
            if backpointers is not None:
                backpointers.append(np.full(long_letters.shape, -1, np.int16))
                backpointers[-1].ravel()[cells] = previous_position[is_better]
        final_score = best.max(axis=0)
        last_position = final_score & _POSITION_MASK
        scores = (final_score - last_position + unmatched_gains.sum(axis=0)) / _SCORE_SCALE
        return scores + self._skip_all_score[long_index], last_position

    def _build_short_letter_matrix(self, interpretation_index: Array) -> Array:
        """Return the letter indices of the given interpretations, one interpretation per column."""
        table = self.short_form_table
        return _build_index_matrix(
            table.first_letter_index[interpretation_index], table.letter_count[interpretation_index]
        )

    def _compute_unmatched_gains(self, short_letters: Array, long_index: Array) -> Array:
        """Return each letter's gain if unaligned: REORDERED if enough words start with it, or MISSING."""
        available_count = self._available_initial_count[
            long_index * _LETTER_BUCKET_COUNT + self._letter_bucket[short_letters]
        ]
        return np.where(
            available_count >= self._required_initial_count[short_letters],
            self._reordered_gain[short_letters],
            self._missing_gain[short_letters],
        )

    def _align_batch(
        self, pair_indices: Array, interpretation_index: Array, long_index: Array
    ) -> AlignmentBatch:
        """Return the best alignment of each pair, by tracing back and classifying every letter's origin."""
        long_table = self.long_form_table
        backpointers: list[Array] = []
        scores, position = self._run_viterbi(interpretation_index, long_index, backpointers)
        short_letters = self._build_short_letter_matrix(interpretation_index)
        long_letters = np.full(short_letters.shape, -1)
        previous_letters = np.full(short_letters.shape, -1)
        columns = np.arange(len(pair_indices))
        offset = long_table.first_letter_index[long_index] - 1
        for row in reversed(range(len(backpointers))):
            previous_position = backpointers[row][position, columns]
            long_letters[row] = np.where(previous_position >= 0, offset + position, -1)
            previous_letters[row] = np.where(previous_position > 0, offset + previous_position, -1)
            position = np.where(previous_position >= 0, previous_position, position)

        origins = long_table.letter_position[long_letters]
        is_inner = origins != LetterOrigin.INITIAL
        is_adjacent = long_letters == previous_letters + 1
        origins[is_inner & is_adjacent] = LetterOrigin.ADJACENT
        is_jump = (long_letters >= 0) & (long_letters <= previous_letters)
        is_other_word = (
            long_table.word_index_by_letter[long_letters] != long_table.word_index_by_letter[previous_letters]
        )
        is_unanchored = is_inner & (is_jump | is_other_word)
        origins[is_unanchored] = np.where(
            long_table.letter_position[long_letters[is_unanchored]] == LetterPosition.COMPOUND_PART,
            LetterOrigin.COMPOUND_TAIL,
            LetterOrigin.UNANCHORED,
        )
        is_lowercase = np.isin(
            self._short_letter_shape[short_letters],
            [LetterShape.LOWERCASE, LetterShape.ALL_LOWERCASE, LetterShape.QUALIFIER],
        )
        origins[self._is_part_start[long_letters] & is_lowercase & is_adjacent] = LetterOrigin.ADJACENT
        _clear_repeated_matches(long_letters, np.flatnonzero(is_jump.any(axis=0)))
        origins[long_letters < 0] = LetterOrigin.MISSING
        is_jump &= long_letters >= 0
        self._assign_reordered_initials(short_letters, long_index, long_letters, origins)
        return AlignmentBatch(pair_indices, scores, short_letters, long_letters, origins, is_jump)

    def _assign_reordered_initials(
        self, short_letters: Array, long_index: Array, long_letters: Array, origins: Array
    ) -> None:
        """Match missing letters to the initials of unused words, updating `long_letters` and `origins`.

        Missing letters that continue such a word are then matched as ADJACENT.
        """
        long_table = self.long_form_table
        words = _build_index_matrix(
            long_table.first_word_index[long_index], long_table.word_count[long_index]
        )
        unused_initials = self._initial_code[words]
        matched_row, pair = np.nonzero(long_letters >= 0)
        used_word_index = long_table.word_index_by_letter[long_letters[matched_row, pair]]
        unused_initials[used_word_index - long_table.first_word_index[long_index[pair]], pair] = 0
        is_in_reordered_word = np.zeros(len(long_index), bool)
        for row, letters in enumerate(short_letters if len(words) else ()):
            code = self._short_letter_code[letters]
            is_missing = long_letters[row] < 0
            next_letter = long_letters[row - 1] + 1
            is_adjacent = is_in_reordered_word & is_missing & (long_table.letter_code[next_letter] == code)
            is_adjacent &= long_table.letter_position[next_letter] != LetterPosition.START
            long_letters[row, is_adjacent] = next_letter[is_adjacent]
            origins[row, is_adjacent] = LetterOrigin.ADJACENT
            can_reorder = is_missing & ~is_adjacent & _CAN_REORDER_BY_SHAPE[self._short_letter_shape[letters]]
            is_match = (unused_initials == code) & can_reorder
            reordered_pairs = np.flatnonzero(is_match.any(axis=0))
            word_row = is_match[:, reordered_pairs].argmax(axis=0)
            unused_initials[word_row, reordered_pairs] = 0
            long_letters[row, reordered_pairs] = long_table.word_start[words[word_row, reordered_pairs]]
            origins[row, reordered_pairs] = LetterOrigin.REORDERED
            is_in_reordered_word = is_adjacent
            is_in_reordered_word[reordered_pairs] = True


def _to_fixed_point(scores: Array) -> Array:
    """Return `scores` times _SCORE_SCALE as int32, rounded so that the position bits are zero."""
    fixed_point: Array = np.rint(scores * (_SCORE_SCALE >> _POSITION_BITS)).astype(np.int32) << _POSITION_BITS
    return fixed_point


def _clear_repeated_matches(long_letters: Array, columns: Array) -> None:
    """In the given `columns` of `long_letters`, set every value that repeats an earlier row's to -1.

    After a backward jump, a letter of the long form may have been matched twice.
    """
    subset = long_letters[:, columns]
    for row in range(1, len(subset) if len(columns) else 0):
        subset[row, (subset[:row] == subset[row]).any(axis=0)] = -1
    long_letters[:, columns] = subset


def _build_index_matrix(starts: Array, lengths: Array, leading_row_count: int = 0) -> Array:
    """Return a matrix with a column for each range [start, start + length), padded with -1.

    `leading_row_count` rows of padding come first.
    """
    offsets = np.arange(-leading_row_count, lengths.max(initial=0))[:, None]
    return np.where((offsets >= 0) & (offsets < lengths), starts + offsets, -1)


def _accumulate_maximum(rows: Array) -> None:
    """Replace `rows` in place by its cumulative maximum along the first axis."""
    if rows[0].size < _MIN_ROW_SIZE_FOR_LOOP:
        np.maximum.accumulate(rows, out=rows)
        return
    # Many times faster on wide arrays, since each iteration is one vector operation.
    for previous_row, row in pairwise(rows):
        np.maximum(previous_row, row, out=row)
