"""Learning which segments of short forms abbreviate which words: V for Verordnung, Pa. for Pennsylvania."""

import re
from collections.abc import Sequence

import numpy as np

from sflink_gui.linking.alignment.long_form_table import LongFormTable, WordRole
from sflink_gui.linking.alignment.short_form_table import ShortFormTable
from sflink_gui.linking.arrays import (
    Array,
    compute_membership_mask,
    compute_offsets,
    expand_ranges,
    rank_within_groups,
    sort_unique,
)

STEM_LENGTH = 6  # a word is identified by this many letters at its start and, for compounds, at its end
MIN_SUPPORT_PAIRS = 3
MAX_TRAINING_PAIRS = 10_000
MAX_LEXICON_ENTRIES = 512
PAIR_PSEUDOCOUNT = 2.0
MIN_LIFT = 1.5
MAX_VERBATIM_MATCHES = 2

_MAX_HASHED_SEGMENT_LETTERS = 8
_VERBATIM_TOKEN_PATTERN = re.compile(r"[\w&-]+")


class _FormTerms:
    """The distinct term ids of each form, as a sparse incidence matrix."""

    def __init__(self, form_index: Array, term_id: Array, form_count: int) -> None:
        """`form_index` and `term_id` are parallel arrays of occurrences, which may repeat."""
        self.form_count = form_count
        self.term_count = int(term_id.max(initial=0)) + 1
        keys = sort_unique(form_index.astype(np.int64) * self.term_count + term_id)
        form_index, term_id = np.divmod(keys, self.term_count)
        self._form_index = form_index.astype(np.int32)
        self._term_id = term_id.astype(np.int32)
        self._lengths = np.bincount(self._form_index, minlength=form_count)
        self._starts = compute_offsets(self._lengths)

    def get_terms(self, form_indices: Array) -> tuple[Array, Array]:
        """Return (index into `form_indices`, term id) for every term of each given form."""
        query_index, entry_index = expand_ranges(self._starts[form_indices], self._lengths[form_indices])
        return query_index, self._term_id[entry_index]

    def find_forms(self, term_ids: Array) -> tuple[Array, Array]:
        """Return (form index, index into `term_ids`) for every form that contains each given term."""
        counts = np.bincount(term_ids, minlength=self.term_count)
        entry_index, sorted_index = expand_ranges(
            compute_offsets(counts)[self._term_id], counts[self._term_id]
        )
        return self._form_index[entry_index], np.argsort(term_ids, kind="stable")[sorted_index]


class VerbatimMatches:
    """The pairs whose long form contains the short form verbatim: SLAC National Accelerator Laboratory."""

    def __init__(self, short_forms: Sequence[str], long_forms: Sequence[str]) -> None:
        """Find acronyms in long forms, dropping unbracketed matches of overly frequent acronyms."""
        index_by_acronym = {
            form: index for index, form in enumerate(short_forms) if form[1:] != form[1:].lower()
        }
        matches = [
            (index_by_acronym[acronym], long_index, f"({acronym})" in long_form)
            for long_index, long_form in enumerate(long_forms)
            for acronym in sorted(index_by_acronym.keys() & _VERBATIM_TOKEN_PATTERN.findall(long_form))
        ]
        short_index, long_index, is_bracketed = np.array(matches, np.int64).reshape(-1, 3).T
        # A short form that occurs in many long forms is a sponsor or a parent organization.
        is_retained = (np.bincount(short_index)[short_index] <= MAX_VERBATIM_MATCHES) | (is_bracketed == 1)
        self.short_index = short_index[is_retained]
        self.long_index = long_index[is_retained]
        self._long_form_count = len(long_forms)
        self._pair_keys = self.short_index * len(long_forms) + self.long_index

    def build_pair_mask(self, short_index: Array, long_index: Array) -> Array:
        """Return whether each given pair is a verbatim match."""
        return compute_membership_mask(short_index * self._long_form_count + long_index, self._pair_keys)


class FormVocabularies:
    """The segments of each short form, the word stems of each long form, and their verbatim matches."""

    def __init__(self, short_table: ShortFormTable, long_table: LongFormTable) -> None:
        """Index the short forms' segments and the long forms' stems, and find verbatim matches."""
        self.verbatim_matches = VerbatimMatches(short_table.forms, long_table.forms)
        self.short_form_segments = _index_segments(short_table)
        self.long_form_stems = _index_stems(long_table)


def _index_segments(table: ShortFormTable) -> _FormTerms:
    """Return each short form's terms: its segments as written, and its last letter if that is uppercase."""
    interpretation_index = table.first_interpretation_index
    short_index, letter_index = expand_ranges(
        table.first_letter_index[interpretation_index], table.letter_count[interpretation_index]
    )
    starts = np.flatnonzero(table.is_segment_start[letter_index])
    segment_index, position = expand_ranges(np.zeros_like(starts), np.diff(starts, append=len(letter_index)))
    hashed_codes = table.letter_code[letter_index] * (position < _MAX_HASHED_SEGMENT_LETTERS)
    segment_hashes = np.bincount(
        segment_index, hashed_codes * 37.0 ** np.minimum(position, _MAX_HASHED_SEGMENT_LETTERS)
    )
    # The last uppercase letter often indicates the kind of entity.
    last_letters = np.flatnonzero((np.diff(short_index, append=-1) != 0) & table.is_uppercase[letter_index])
    term_hashes = np.append(segment_hashes, -1.0 * table.letter_code[letter_index[last_letters]])
    _, term_ids = np.unique(term_hashes, return_inverse=True)
    return _FormTerms(np.append(short_index[starts], short_index[last_letters]), term_ids, len(table.forms))


def _index_stems(table: LongFormTable) -> _FormTerms:
    """Return each long form's terms: the first and the last STEM_LENGTH letters of each non-function word."""
    id_by_stem: dict[str, int] = {}
    stem_ids = [
        [id_by_stem.setdefault(stem, len(id_by_stem)) for stem in (word[:STEM_LENGTH], word[-STEM_LENGTH:])]
        for word in table.vocabulary
    ]
    is_content = table.word_role != WordRole.FUNCTION
    long_index = np.repeat(np.arange(len(table.forms)), table.word_count)[is_content]
    term_ids = np.array(stem_ids, np.int64).reshape(-1, 2)[table.word_id[is_content]]
    return _FormTerms(np.repeat(long_index, 2), term_ids.ravel(), len(table.forms))


class AbbreviationLexicon:
    """The (segment, word) entries that co-occur unusually often in a list's probably correct pairs."""

    def __init__(self, vocabularies: FormVocabularies, short_index: Array, long_index: Array) -> None:
        """Learn the entries from the pairs (`short_index`, `long_index`), at most one for each segment."""
        self.verbatim_matches = vocabularies.verbatim_matches
        segments = vocabularies.short_form_segments
        words = vocabularies.long_form_stems
        stride = len(short_index) // MAX_TRAINING_PAIRS + 1
        short_index = short_index[::stride]
        long_index = long_index[::stride]
        pair, segment_id = segments.get_terms(short_index)
        segment_counts = np.bincount(segment_id)
        word_counts = np.bincount(words.get_terms(long_index)[1])
        occurrence, word_id = words.get_terms(long_index[pair])
        keys, joint_counts = np.unique(
            segment_id[occurrence].astype(np.int64) * words.term_count + word_id, return_counts=True
        )
        segment_id, word_id = np.divmod(keys, words.term_count)
        # 1 is subtracted from each count, so that a pair is not evidence for itself.
        rate_given_word = (joint_counts - 1) / (word_counts[word_id] - 1 + PAIR_PSEUDOCOUNT)
        rate_given_segment = (joint_counts - 1) / (segment_counts[segment_id] - 1 + PAIR_PSEUDOCOUNT)
        lift = rate_given_word * len(short_index) / segment_counts[segment_id]
        is_supported = (joint_counts >= MIN_SUPPORT_PAIRS) & (lift > MIN_LIFT)
        scores = (joint_counts - 1) * np.log(np.maximum(lift, 1)) * is_supported
        selected = np.flatnonzero((scores > 0) & (rank_within_groups(segment_id, scores) == 0))
        selected = selected[np.argsort(-scores[selected], kind="stable")[:MAX_LEXICON_ENTRIES]]

        # By entry.
        self._gain = np.log(lift[selected]) * np.maximum(rate_given_word, rate_given_segment)[selected]
        self._missing_word_penalty = -np.log1p(-rate_given_segment[selected])
        self._missing_segment_penalty = -np.log1p(-rate_given_word[selected])
        # By form.
        self._short_form_entries = _FormTerms(*segments.find_forms(segment_id[selected]), segments.form_count)
        form_index, entry = words.find_forms(word_id[selected])
        self._long_form_entry_bits = np.zeros((words.form_count, MAX_LEXICON_ENTRIES // 8), np.uint8)
        np.bitwise_or.at(
            self._long_form_entry_bits, (form_index, entry >> 3), (1 << (entry & 7)).astype(np.uint8)
        )
        self._max_word_penalty = np.bincount(
            form_index, self._missing_segment_penalty[entry], words.form_count
        )

    def score_pairs(self, short_index: Array, long_index: Array) -> tuple[Array, Array, Array]:
        """Return by pair (gain from matched entries, penalty for unmatched segments, for unmatched words)."""
        pair, entry = self._short_form_entries.get_terms(short_index)
        has_word = (self._long_form_entry_bits[long_index[pair], entry >> 3] >> (entry & 7)) & 1
        pair_count = len(short_index)
        gain = np.bincount(pair, self._gain[entry] * has_word, pair_count)
        segment_penalty = np.bincount(pair, self._missing_word_penalty[entry] * (1 - has_word), pair_count)
        avoided_penalty = np.bincount(pair, self._missing_segment_penalty[entry] * has_word, pair_count)
        return gain, segment_penalty, np.maximum(self._max_word_penalty[long_index] - avoided_penalty, 0)
