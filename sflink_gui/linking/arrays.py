"""The numpy operations that alignment and ranking share."""

from collections.abc import Iterator
from typing import Any, override

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

# A sequence of letters is hashed as the sum of each letter's code times the multiplier for its position.
POSITION_HASH_MULTIPLIERS = np.random.default_rng(0).integers(1 << 62, size=256, dtype=np.uint64) * 2 + 1


class ArrayPickleMixin:
    """A mixin that pickles only attributes that are arrays, tuples or other instances of this mixin.

    This limits what is sent to a worker process.
    """

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the array, tuple and mixin attributes, and bypass `__init__` on unpickling."""
        state = {name: value for name, value in vars(self).items() if isinstance(value, _PICKLED_TYPES)}
        return object.__new__, (type(self),), state


_PICKLED_TYPES = np.ndarray, tuple, ArrayPickleMixin


def append_sentinel(values: Array, sentinel: int) -> Array:
    """Return `values` with `sentinel` appended, so that the padding index -1 selects it."""
    return np.concatenate((values, np.array([sentinel], values.dtype)))


def compute_offsets(lengths: Array) -> Array:
    """Return the start offset of each of consecutive ranges with these `lengths` (exclusive prefix sums)."""
    offsets: Array = np.cumsum(lengths, dtype=np.int64) - lengths
    return offsets


def expand_ranges(starts: Array, lengths: Array) -> tuple[Array, Array]:
    """Return (range_index, element_index) for each element of the ranges [start, start + length)."""
    range_index = np.repeat(np.arange(len(lengths)), lengths)
    return range_index, np.arange(len(range_index)) + (starts - compute_offsets(lengths))[range_index]


def argsort_within_groups(groups: Array, scores: Array) -> tuple[Array, Array]:
    """Return the stable sort order by group and then by descending score, and the ranks in that order.

    `ranks[i]` is the 0-based rank of element `order[i]` within its group. Scores are compared as float32.
    """
    # Flipping the magnitude bits of negative floats makes their bit patterns sort as integers.
    bits = (-scores).astype(np.float32).view(np.int32)
    order = _argsort_int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))
    order = order[_argsort_int32(groups[order])]
    return order, np.arange(len(order)) - compute_offsets(np.bincount(groups))[groups[order]]


def _argsort_int32(keys: Array) -> Array:
    """Return the stable sort order of `keys`, which must fit in 32 bits."""
    # Sorting integers that hold their index in the low bits is much faster than `argsort`.
    order: Array = np.sort((keys.astype(np.int64) << 32) | np.arange(len(keys))) & 0xFFFFFFFF
    return order


def rank_within_groups(groups: Array, scores: Array) -> Array:
    """Return each element's rank within its group, from 0 for the highest score. Ties keep their order."""
    order, sorted_ranks = argsort_within_groups(groups, scores)
    ranks = np.empty_like(sorted_ranks)
    ranks[order] = sorted_ranks
    return ranks


def sort_unique(values: Array) -> Array:
    """Return the distinct integers of `values` in ascending order."""
    # `np.unique` would hash, which holds the GIL; sorting releases it.
    sorted_values = np.sort(values)
    unique_values: Array = sorted_values[np.diff(sorted_values, prepend=sorted_values[:1] - 1) != 0]
    return unique_values


def compute_membership_mask(values: Array, members: Array) -> Array:
    """Return whether each of `values` occurs in `members`."""
    # `np.isin` would hash, which holds the GIL; sorting releases it.
    if not len(members):
        return np.zeros(len(values), bool)
    sorted_members = np.sort(members)
    is_member: Array = sorted_members[np.searchsorted(sorted_members[:-1], values)] == values
    return is_member


def iter_slices(count: int, batch_size: int) -> Iterator[slice]:
    """Yield consecutive slices of at most `batch_size` elements that together cover `range(count)`."""
    return (slice(start, min(start + batch_size, count)) for start in range(0, count, batch_size))


def to_probabilities(logits: Array) -> Array:
    """Return the logistic sigmoid of `logits`."""
    probabilities: Array = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return probabilities


def to_logits(probabilities: Array) -> Array:
    """Return the log odds of `probabilities`, which are first raised to at least 1e-30."""
    clamped = np.maximum(probabilities.astype(float), 1e-30)
    logits: Array = np.log(clamped / (1 - clamped))
    return logits


def encode_characters(text: str) -> Array:
    """Return a 16-bit code for each character of `text`.

    The rare code points above 0xFFFF share the codes of the surrogates, which no text uses.
    """
    code_points = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    return np.where(code_points > 0xFFFF, 0xD800 + code_points % 0x800, code_points).astype(np.uint16)
