"""Candidate pairs as arrays, and the binary record from which a stored candidate is ranked again."""

import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from typing import NamedTuple, Self

import numpy as np

from sflink_gui.domain.candidates import Candidate, Pair
from sflink_gui.domain.progress import Progress
from sflink_gui.linking.arrays import Array, compute_membership_mask, iter_slices
from sflink_gui.linking.ranker.features import PAIR_FEATURE_NAMES

ROW_BATCH_SIZE = 20_000

# The layout of `Candidate.features`. Its bytes are stored in projects, so the order must not change.
_RECORD_DTYPE = np.dtype(
    [
        ("layout", "<u4"),
        ("prior", "<f2"),
        ("features", "<f2", len(PAIR_FEATURE_NAMES)),
        ("dispute_penalty", "<f2"),
        ("definition_probability", "<f2"),
        ("discount", "<f2"),
        ("imported_bonus", "<f2"),
    ]
)
# The fields of PairTable that a record holds, in the order of the class.
_STORED_FIELDS = (
    "features",
    "prior",
    "dispute_penalty",
    "definition_probability",
    "discount",
    "imported_bonus",
)
_LAYOUT_CHECKSUM = zlib.crc32(" ".join(PAIR_FEATURE_NAMES).encode())


@dataclass(frozen=True)
class PairTable:
    """The inputs for scoring, with a row for each candidate pair.

    Forms are indexed in sorted order, so the order of the list does not affect the result.
    """

    short_forms: Sequence[str]
    long_forms: Sequence[str]
    short_index: Array
    long_index: Array
    features: Array  # as float16; all zero for a discovered long form, which has only its prior
    prior: Array  # log odds that are added to the pair network's output
    dispute_penalty: Array  # the fraction of its probability that a pair loses to other definitions
    definition_probability: Array  # a lower bound on its probability, from the documents that define it
    discount: Array  # the log odds subtracted at the end because few of the list's forms have a match
    imported_bonus: Array  # the log odds added for as long as the pair is an imported one

    @property
    def is_discovered(self) -> Array:
        """Whether each row's long form comes from a definition and not from the list, so has no features."""
        is_discovered: Array = self.get_feature_column("constant") == 0
        return is_discovered

    @classmethod
    def from_indices(
        cls, short_forms: Sequence[str], long_forms: Sequence[str], short_index: Array, long_index: Array
    ) -> Self:
        """Return a table of the given pairs whose features and other values are all zero."""
        features = np.zeros((len(short_index), len(PAIR_FEATURE_NAMES)), np.float16)
        other_columns = np.zeros((len(_STORED_FIELDS) - 1, len(short_index)), np.float16)
        return cls(short_forms, long_forms, short_index, long_index, features, *other_columns)

    def get_feature_column(self, feature_name: str) -> Array:
        """Return a view of the named feature's value in every row."""
        return self.features[:, PAIR_FEATURE_NAMES.index(feature_name)]

    def build_pair_mask(self, pairs: Collection[Pair]) -> Array:
        """Return whether each row is one of `pairs`, ignoring the letter case of long forms."""
        if not pairs:
            return np.zeros(len(self.short_index), bool)
        short_indices = self._index_by_short_form
        long_indices = self._index_by_casefolded_long_form
        casefolded_pairs = ((short_form, long_form.casefold()) for short_form, long_form in pairs)
        pair_keys = [
            short_indices[short_form] * len(self.long_forms) + long_indices[long_form]
            for short_form, long_form in casefolded_pairs
            if short_form in short_indices and long_form in long_indices
        ]
        return compute_membership_mask(
            self.short_index * len(self.long_forms) + self.long_index, np.array(pair_keys, np.int64)
        )

    def build_long_form_mask(self, long_forms: Collection[str]) -> Array:
        """Return whether each of the table's long forms is one of `long_forms`, ignoring letter case."""
        mask = np.zeros(len(self.long_forms), bool)
        if long_forms:
            indices = self._index_by_casefolded_long_form
            mask[[indices[key] for key in map(str.casefold, long_forms) if key in indices]] = True
        return mask

    def iter_pairs(self) -> Iterator[Pair]:
        """Yield each row's (short form, long form)."""
        for batch in iter_slices(len(self.short_index), ROW_BATCH_SIZE):
            for short_index, long_index in zip(
                self.short_index[batch].tolist(), self.long_index[batch].tolist(), strict=True
            ):
                yield self.short_forms[short_index], self.long_forms[long_index]

    def compute_sort_order(self) -> Array:
        """Return the row indices sorted by short index and then by long index."""
        return np.argsort(self.short_index * len(self.long_forms) + self.long_index)

    def merge_table(self, other: PairTable) -> PairTable:
        """Return the rows of this table and of `other`, which has the same short forms, in sorted order."""
        if not len(other.short_index):
            return self.select_rows(self.compute_sort_order())
        tables = self, other
        long_forms = sort_unique_forms([*self.long_forms, *other.long_forms])
        short_index = np.concatenate([table.short_index for table in tables])
        long_index = np.concatenate(
            [remap_indices(table.long_index, table.long_forms, long_forms) for table in tables]
        )
        columns = (np.concatenate([getattr(table, name) for table in tables]) for name in _STORED_FIELDS)
        merged = PairTable(self.short_forms, long_forms, short_index, long_index, *columns)
        return merged.select_rows(merged.compute_sort_order())

    def select_rows(self, rows: Array) -> Self:
        """Return a table with copies of `rows`, and the same lists of forms."""
        columns = {name: getattr(self, name)[rows] for name in ("short_index", "long_index", *_STORED_FIELDS)}
        return replace(self, **columns)

    def to_records(self) -> Array:
        """Return each row's binary record for `Candidate.features`. `tolist` converts them to bytes."""
        records = np.empty(len(self.short_index), _RECORD_DTYPE)
        records["layout"] = _LAYOUT_CHECKSUM
        for name in _STORED_FIELDS:
            records[name] = getattr(self, name)
        return records.view(f"V{_RECORD_DTYPE.itemsize}")

    @cached_property
    def _index_by_short_form(self) -> dict[str, int]:
        """Return a mapping from each short form to its index in `short_forms`."""
        return build_form_index(self.short_forms)

    @cached_property
    def _index_by_casefolded_long_form(self) -> dict[str, int]:
        """Map each casefolded long form to its index in `long_forms`, the last one if repeated."""
        return build_form_index([long_form.casefold() for long_form in self.long_forms])


class RankedScores(NamedTuple):
    """The values displayed for each row of a PairTable."""

    rank: Array  # among the rows of one short form, the lowest comes first
    score: Array
    confidence: Array
    flags: Array  # CandidateFlags values
    competitor_short_index: Array  # a short form that matches the long form better, or -1


def sort_unique_forms(forms: Iterable[str]) -> list[str]:
    """Return the distinct `forms` in code point order."""
    return sorted(dict.fromkeys(forms))


def build_form_index(forms: Sequence[str]) -> dict[str, int]:
    """Return a mapping from each of `forms` to its index, which is the last one for a repeated form."""
    return {form: index for index, form in enumerate(forms)}


def remap_indices(indices: Array, old_forms: Iterable[str], new_forms: Sequence[str]) -> Array:
    """Convert `indices` into `old_forms` to the indices of the same forms in `new_forms`."""
    new_index_by_form = build_form_index(new_forms)
    new_indices: Array = np.array([new_index_by_form[form] for form in old_forms], np.int64)[indices]
    return new_indices


def decode_candidates(
    candidates: Iterable[Candidate], progress: Progress
) -> tuple[PairTable, RankedScores, set[str]] | None:
    """Return stored candidates as (sorted table, their stored scores, long forms that are not in the list).

    The `rank` of each row is its index in `candidates`. Returns None if any candidate's record is from
    another linker or from a release with other features.
    """
    short_ids: dict[str, int] = {}
    long_ids: dict[str, int] = {}
    new_long_forms: set[str] = set()
    long_form_by_casefold: dict[str, str] = {}  # homonyms may differ in case, and are one form to a linker
    record_bytes = bytearray()
    integer_batches = [np.empty((0, 4), np.int64)]
    float_batches = [np.empty((0, 2))]
    for batch in batched(candidates, ROW_BATCH_SIZE, strict=False):
        progress.raise_if_cancelled()
        if {len(candidate.features) for candidate in batch} != {_RECORD_DTYPE.itemsize}:
            return None
        record_bytes += b"".join([candidate.features for candidate in batch])
        long_forms = [
            long_form_by_casefold.setdefault(candidate.long_form.casefold(), candidate.long_form)
            for candidate in batch
        ]
        integer_rows = [
            (
                short_ids.setdefault(candidate.short_form, len(short_ids)),
                long_ids.setdefault(long_form, len(long_ids)),
                candidate.flags,
                short_ids.setdefault(candidate.competitor_short_form, len(short_ids))
                if candidate.competitor_short_form
                else -1,
            )
            for candidate, long_form in zip(batch, long_forms, strict=True)
        ]
        integer_batches.append(np.array(integer_rows, np.int64))
        float_batches.append(np.array([(candidate.score, candidate.confidence or 0) for candidate in batch]))
        new_long_forms.update(
            form for candidate, form in zip(batch, long_forms, strict=True) if candidate.is_new
        )
    records = np.frombuffer(record_bytes, _RECORD_DTYPE)
    if (records["layout"] != _LAYOUT_CHECKSUM).any():
        return None

    short_index, long_index, flags, competitor_index = np.concatenate(integer_batches).T
    scores, confidences = np.concatenate(float_batches).T
    short_forms = sort_unique_forms(short_ids)
    long_forms = sort_unique_forms(long_ids)
    short_index = remap_indices(short_index, short_ids, short_forms)
    long_index = remap_indices(long_index, long_ids, long_forms)
    has_competitor = competitor_index >= 0
    competitor_index[has_competitor] = remap_indices(competitor_index[has_competitor], short_ids, short_forms)
    table = PairTable(
        short_forms, long_forms, short_index, long_index, *(records[name] for name in _STORED_FIELDS)
    )
    order = table.compute_sort_order()
    ranked_scores = RankedScores(
        order, scores[order], confidences[order], flags[order], competitor_index[order]
    )
    return table.select_rows(order), ranked_scores, new_long_forms
