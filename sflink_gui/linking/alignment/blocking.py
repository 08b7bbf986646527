"""Blocking: selecting by shared keys the long forms to align with each short form, instead of trying all."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sflink_gui.domain.progress import Progress
from sflink_gui.linking.alignment.blocking_keys import (
    KEY_BITS,
    MAX_ACRONYM_LENGTH,
    KeyBatches,
    ShortFormKeyGenerator,
    is_weak_key,
    iter_long_form_keys,
)
from sflink_gui.linking.alignment.long_form_table import LongFormTable
from sflink_gui.linking.alignment.short_form_table import ShortFormTable
from sflink_gui.linking.arrays import (
    Array,
    ArrayPickleMixin,
    argsort_within_groups,
    compute_offsets,
    expand_ranges,
    iter_slices,
    sort_unique,
)

# The number of postings that one short form may read is its share of the budget, within these bounds.
MIN_POSTINGS_PER_SHORT_FORM = 600
MAX_POSTINGS_PER_SHORT_FORM = 4000
TOTAL_POSTING_BUDGET = 6_000_000
# Candidates times letters. A short form of few letters has weak keys but is cheap to align, so it gets more.
ALIGNMENT_LETTER_BUDGET = 450
MIN_COMPOUND_CANDIDATES = 80
LARGE_LIST_SHORT_FORM_COUNT = 20_000
WEAK_KEY_WEIGHT = 0.5
MIN_RATIO_TO_BEST_WEIGHT = 0.7
MIN_MATCH_WEIGHT_RATIO = 0.5  # of the total weight of a short form's keys
FORM_BATCH_SIZE = 2000
POSTING_BATCH_SIZE = 150_000

# A packed key is an int64 with the key in its high bits and the index of its form in the low _FORM_BITS.
_FORM_BITS = 63 - KEY_BITS
_FORM_MASK = (1 << _FORM_BITS) - 1
_RANGE_BITS = 20  # enough to index the posting ranges of one batch
_RANGE_MASK = (1 << _RANGE_BITS) - 1
_FILTER_SHIFT = KEY_BITS - 24  # the key filter has a flag for each value of a key's high 24 bits


class BlockingLimits(NamedTuple):
    """The limits on the long forms that are aligned (first two), and on the pairs then retained."""

    max_multiword_candidates: int  # for a short form that consists of words
    max_candidates_with_match: int  # once a long form shares most of the keys; near-best ones are extra
    top_by_keys_count: int  # those that share the most keys with the short form, however they align
    top_by_alignment_count: int  # those that align best
    max_near_best_count: int  # the limit including those that align nearly as well as the best
    competitor_count: int  # for each long form, the short forms that align best


DEFAULT_BLOCKING_LIMITS = BlockingLimits(
    max_multiword_candidates=26,
    max_candidates_with_match=ALIGNMENT_LETTER_BUDGET,
    top_by_keys_count=4,
    top_by_alignment_count=10,
    max_near_best_count=20,
    competitor_count=3,
)
# In a large list, the candidates beyond these limits score far below the best.
LARGE_LIST_BLOCKING_LIMITS = BlockingLimits(
    max_multiword_candidates=12,
    max_candidates_with_match=12,
    top_by_keys_count=2,
    top_by_alignment_count=3,
    max_near_best_count=6,
    competitor_count=1,
)


class BlockingIndex(ArrayPickleMixin):
    """An inverted index of the long forms, by the keys of the short forms' interpretations."""

    def __init__(self, short_table: ShortFormTable, long_table: LongFormTable, progress: Progress) -> None:
        """Index the long forms by key, and set each interpretation's postings and candidate limits."""
        key_generator = ShortFormKeyGenerator(short_table)
        interpretation_count = len(short_table.letter_count)
        long_form_count = len(long_table.forms)
        query_batches = [*_iter_packed_keys(key_generator.iter_keys, interpretation_count, progress)]
        key_filter = np.zeros(1 << KEY_BITS - _FILTER_SHIFT, bool)
        for packed_keys in query_batches:
            key_filter[packed_keys >> _FORM_BITS + _FILTER_SHIFT] = True
        posting_batches = _iter_packed_keys(
            lambda batch: iter_long_form_keys(long_table, batch), long_form_count, progress, key_filter
        )
        posting_keys = np.concatenate([np.empty(0, np.int64), *posting_batches])
        posting_keys.sort()
        self._posting_long_index = (posting_keys & _FORM_MASK).astype(np.int32)
        posting_keys >>= _FORM_BITS

        max_postings = np.clip(
            TOTAL_POSTING_BUDGET // max(interpretation_count, 1),
            MIN_POSTINGS_PER_SHORT_FORM,
            MAX_POSTINGS_PER_SHORT_FORM,
        )
        range_batches = [
            _select_posting_ranges(packed_keys, posting_keys, long_form_count, max_postings)
            for packed_keys in query_batches or [posting_keys[:0]]
        ]
        interpretation_index, self._range_starts, self._range_lengths, self._range_weights = map(
            np.concatenate, zip(*range_batches, strict=True)
        )
        # By interpretation.
        self._range_bounds = np.searchsorted(interpretation_index, np.arange(interpretation_count + 1))
        self._total_weights = np.bincount(interpretation_index, self._range_weights, interpretation_count)
        posting_counts = np.bincount(interpretation_index, self._range_lengths, interpretation_count)
        self._cumulative_posting_counts = np.append(0, np.cumsum(posting_counts))

        is_large_list = len(short_table.forms) >= LARGE_LIST_SHORT_FORM_COUNT
        self.limits = LARGE_LIST_BLOCKING_LIMITS if is_large_list else DEFAULT_BLOCKING_LIMITS
        self.is_compound = key_generator.is_compound
        is_multiword = ~key_generator.is_acronym & ~self.is_compound
        affordable_counts = ALIGNMENT_LETTER_BUDGET // np.clip(
            short_table.letter_count, 3, MAX_ACRONYM_LENGTH
        )
        self._max_candidate_counts = np.where(
            is_multiword,
            self.limits.max_multiword_candidates,
            np.maximum(affordable_counts, MIN_COMPOUND_CANDIDATES * self.is_compound),
        )
        # The number of long forms that each interpretation gets, however far below its best they score.
        self._min_candidate_counts = np.where(
            is_multiword, self.limits.top_by_alignment_count, self._max_candidate_counts
        )
        self._length_penalties = np.log1p(long_table.letter_count)

    def find_candidate_pairs(
        self, interpretations: range, progress: Progress
    ) -> tuple[Array, tuple[Array, Array, Array]]:
        """Return the candidate pairs of `interpretations`, and each long form's best match among them.

        The first result has three rows: interpretation index, long index, and the long form's rank by the
        weight of shared keys. The second is (interpretation indices, long indices, match strengths).
        """
        best_strengths = np.zeros(len(self._length_penalties))
        best_interpretations = np.zeros(len(self._length_penalties), np.int64)
        candidate_batches = [np.empty((3, 0), np.int64)]
        for batch_start, offset, long_index, weights in self._iter_shared_weights(interpretations):
            progress.raise_if_cancelled()
            interpretation_index = offset + batch_start
            strengths = weights**2 / self._total_weights[interpretation_index]
            np.maximum.at(best_strengths, long_index, strengths)
            is_best = strengths == best_strengths[long_index]
            best_interpretations[long_index[is_best]] = interpretation_index[is_best]

            weights -= self._length_penalties[long_index]
            order, rank = argsort_within_groups(offset, weights)
            is_within_limit = rank < self._max_candidate_counts[interpretation_index[order]]
            best_weights = weights[order[np.flatnonzero(is_within_limit) - rank[is_within_limit]]]
            order = order[is_within_limit]
            rank = rank[is_within_limit]
            interpretation_index = interpretation_index[order]
            # The keys of a form with many letters are distinctive enough to be reliable.
            has_match = best_weights > MIN_MATCH_WEIGHT_RATIO * self._total_weights[interpretation_index]
            is_guaranteed = (rank < self._min_candidate_counts[interpretation_index]) & (
                (rank < self.limits.max_candidates_with_match) | ~has_match
            )
            is_selected = is_guaranteed | (weights[order] > MIN_RATIO_TO_BEST_WEIGHT * best_weights)
            candidate_batches.append(
                np.stack([interpretation_index, long_index[order], rank])[:, is_selected]
            )
        long_index = np.flatnonzero(best_strengths)
        best_matches = best_interpretations[long_index], long_index, best_strengths[long_index]
        return np.concatenate(candidate_batches, axis=1), best_matches

    def _iter_shared_weights(self, interpretations: range) -> Iterator[tuple[int, Array, Array, Array]]:
        """Yield in batches the pairs that share keys, with the total weight of those keys.

        A batch is (its first interpretation, each pair's offset from that, long indices, weights).
        """
        cumulative_counts = self._cumulative_posting_counts
        start = interpretations.start
        while start < interpretations.stop:
            stop = int(np.searchsorted(cumulative_counts, cumulative_counts[start] + POSTING_BATCH_SIZE))
            stop = min(stop, interpretations.stop)
            ranges = slice(self._range_bounds[start], self._range_bounds[stop])
            offset = np.repeat(np.arange(stop - start), np.diff(self._range_bounds[start : stop + 1]))
            range_index, posting_index = expand_ranges(
                self._range_starts[ranges], self._range_lengths[ranges]
            )
            # Sorting integers that hold their range index in the low bits is much faster than `argsort`.
            packed = np.sort(
                ((offset << _FORM_BITS + _RANGE_BITS) | np.arange(len(offset)))[range_index]
                | (self._posting_long_index[posting_index].astype(np.int64) << _RANGE_BITS)
            )
            pair_keys = packed >> _RANGE_BITS
            pair_starts = np.flatnonzero(np.diff(pair_keys, prepend=-1))
            if len(pair_starts):
                weights = np.add.reduceat(
                    self._range_weights[ranges][packed & _RANGE_MASK], pair_starts, dtype=float
                )
                pair_keys = pair_keys[pair_starts]
                yield start, pair_keys >> _FORM_BITS, pair_keys & _FORM_MASK, weights
            start = stop


def _iter_packed_keys(
    iter_keys: Callable[[slice], KeyBatches],
    form_count: int,
    progress: Progress,
    key_filter: Array | None = None,
) -> Iterator[Array]:
    """Yield for each batch of forms its sorted, distinct keys, each with its form's index in the low bits.

    With `key_filter`, a key is omitted unless the flag for its high bits is set.
    """
    for batch in iter_slices(form_count, FORM_BATCH_SIZE):
        progress.raise_if_cancelled()
        form_index, keys = map(np.concatenate, zip(*iter_keys(batch), strict=True))
        packed_keys = (keys << _FORM_BITS) | form_index
        yield sort_unique(
            packed_keys if key_filter is None else packed_keys[key_filter[keys >> _FILTER_SHIFT]]
        )


def _select_posting_ranges(
    packed_query_keys: Array, posting_keys: Array, long_form_count: int, max_postings: int
) -> tuple[Array, Array, Array, Array]:
    """Return (interpretation index, start, length, weight) for each range of `posting_keys` to read.

    Each interpretation reads its rarest keys first, up to `max_postings` postings in total.
    """
    interpretation_index = packed_query_keys & _FORM_MASK
    keys = packed_query_keys >> _FORM_BITS
    starts = np.searchsorted(posting_keys, keys)
    lengths = np.searchsorted(posting_keys, keys, "right") - starts
    nonempty = np.flatnonzero(lengths)
    order, rank = argsort_within_groups(interpretation_index[nonempty], -lengths[nonempty])
    rows = nonempty[order]
    lengths = lengths[rows]
    weights = np.log1p(long_form_count / lengths) * np.where(is_weak_key(keys[rows]), WEAK_KEY_WEIGHT, 1)
    offsets = compute_offsets(lengths)
    lengths = np.minimum(max_postings - offsets + offsets[np.arange(len(offsets)) - rank], lengths)
    is_read = lengths > 0
    rows = rows[is_read]
    return (
        interpretation_index[rows].astype(np.int32),
        starts[rows].astype(np.int32),
        lengths[is_read].astype(np.int32),
        weights[is_read].astype(np.float32),
    )
