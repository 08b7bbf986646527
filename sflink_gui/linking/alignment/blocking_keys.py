"""Vectorized generation of the hashed keys that a short form and its long form are likely to share.

The `kind` strings are hashed into the keys, which determine the order of ties: changing one changes rankings.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from zlib import crc32

import numpy as np

from sflink_gui.linking.alignment.long_form_table import LetterPosition, LongFormTable, WordRole
from sflink_gui.linking.alignment.short_form_table import LetterShape, ShortFormTable
from sflink_gui.linking.arrays import POSITION_HASH_MULTIPLIERS, Array, compute_offsets, expand_ranges
from sflink_gui.text.entity_names import MAX_TICKER_INITIALS
from sflink_gui.text.transliteration import MAX_LATIN_CHARACTER, UNSPACED_SCRIPT_RANGE

KEY_BITS = 39
PREFIX_LENGTHS = (2, 3, 4, 6)
MAX_KEY_WORDS = 8
MAX_ACRONYM_LENGTH = 8
TRUNCATION_LENGTH_THRESHOLD = 5
MAX_KEY_LETTERS_PER_WORD = 12
MAX_KEY_CONSONANTS = 5

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_IS_VOWEL_OR_PADDING = np.isin(np.arange(1 << 16), [0, *b"aeiou"])  # by letter code

type KeyBatches = Iterator[tuple[Array, Array]]  # parallel arrays of form indices and keys


def is_weak_key(keys: Array) -> Array:
    """Return whether each key is of the "picked" kind, made of letters selected from within a word.

    Such keys are many and correlated, so each is less informative than its rarity suggests.
    """
    is_weak: Array = keys & 1 == 1
    return is_weak


def _hash_keys(kind: str, *components: Array) -> Array:
    """Return KEY_BITS-bit hashes of `kind` and the parallel `components`. The low bit marks a weak key."""
    hashes: Array = np.array([crc32(kind.encode())], np.uint64)
    for component in components:
        hashes = (hashes ^ (hashes >> 29) ^ component.astype(np.uint64, copy=False)) * _HASH_MULTIPLIER
    return (hashes >> (65 - KEY_BITS) << 1).astype(np.int64) | (kind == "picked")


class _Words:
    """Words as ranges [start, start + length) of `letter_code`, sorted by the index of their form."""

    def __init__(self, letter_code: Array, form_index: Array, start: Array, length: Array) -> None:
        """Store the ranges, and derive each word's initial, position, and first and last flags."""
        self.letter_code = letter_code
        self.form_index = form_index
        self.start = start
        self.length = length
        self.initial = letter_code[start]
        self.is_first = np.diff(form_index, prepend=-1) != 0
        self.is_last = np.roll(self.is_first, -1)
        self._first_word_index = np.maximum.accumulate(np.arange(len(form_index)) * self.is_first)
        self.position = np.arange(len(form_index)) - self._first_word_index  # within the form

    @cached_property
    def leading_letters(self) -> Array:
        """Each word's first MAX_KEY_LETTERS_PER_WORD letter codes, a column per word, padded with 0."""
        offsets = np.arange(MAX_KEY_LETTERS_PER_WORD)[:, None]
        codes: Array = self.letter_code.take(self.start + offsets, mode="clip") * (offsets < self.length)
        return codes

    def select(self, mask: Array) -> _Words:
        """Return the words for which `mask` is true, with their positions recomputed."""
        return _Words(self.letter_code, self.form_index[mask], self.start[mask], self.length[mask])

    def split_into_letters(self) -> _Words:
        """Return a one-letter word for each letter of these words."""
        word_index, start = expand_ranges(self.start, self.length)
        return _Words(self.letter_code, self.form_index[word_index], start, np.ones_like(start))

    def merge_adjacent(self, is_group_start: Array) -> _Words:
        """Return these words with each one for which `is_group_start` is false joined to the previous one."""
        starts = np.flatnonzero(is_group_start)
        lengths = np.add.reduceat(self.length, starts) if len(starts) else starts
        return _Words(self.letter_code, self.form_index[starts], self.start[starts], lengths)

    def replace_codes(self, letter_code: Array) -> _Words:
        """Return the same ranges over another array of letter codes."""
        return _Words(letter_code, self.form_index, self.start, self.length)

    def hash_prefixes(self, length: int) -> Array:
        """Return a hash of the first `length` letters of each word."""
        hashes: Array = (self.leading_letters[:length] * POSITION_HASH_MULTIPLIERS[:length, None]).sum(axis=0)
        return hashes

    def sum_preceding(self, values: Array) -> Array:
        """Return for each word the sum of `values` over the earlier words of its form."""
        prefix_sums = np.cumsum(values) - values
        sums: Array = prefix_sums - prefix_sums[self._first_word_index]
        return sums

    def find_with_successor(self, distance: int) -> Array:
        """Return the indices of the words that have another word `distance` positions later in their form."""
        return np.flatnonzero(self.position[distance:] >= distance)


def _iter_prefix_keys(words: _Words, lengths: tuple[int, ...] = PREFIX_LENGTHS) -> KeyBatches:
    """Yield a key for each word's prefix of each of `lengths`, where the word is long enough."""
    for length in lengths:
        is_long_enough = words.length >= length
        yield (
            words.form_index[is_long_enough],
            _hash_keys("prefix", words.hash_prefixes(length)[is_long_enough]),
        )


def _iter_outline_keys(words: _Words, kind: str, is_end: Array) -> KeyBatches:
    """Yield for each word with `is_end` a key of its first three letters and the initials before it.

    The last word is the one that most often distinguishes names.
    """
    initials_hash = words.sum_preceding(words.initial * POSITION_HASH_MULTIPLIERS[words.position])
    yield words.form_index[is_end], _hash_keys(kind, initials_hash[is_end], words.hash_prefixes(3)[is_end])


def _iter_first_word_keys(words: _Words) -> KeyBatches:
    """Yield a key for the first word of each form."""
    first_word_hashes = words.hash_prefixes(MAX_KEY_LETTERS_PER_WORD)[words.is_first]
    yield words.form_index[words.is_first], _hash_keys("first word", first_word_hashes)


def _iter_truncation_keys(words: _Words) -> KeyBatches:
    """Yield keys for truncated words: the prefixes of two nearby words, and each form's outline."""
    initials = words.hash_prefixes(1)
    trigrams = words.hash_prefixes(3)
    for distance, left, right in (
        (1, trigrams, trigrams),
        (1, initials, trigrams),
        (1, trigrams, initials),
        (2, trigrams, trigrams),
    ):
        indices = words.find_with_successor(distance)
        yield words.form_index[indices], _hash_keys("clipped", left[indices], right[indices + distance])
    yield from _iter_outline_keys(words, "outline", words.is_last)


def _iter_full_initials_keys(words: _Words, kind_suffix: str = "") -> KeyBatches:
    """Yield two keys for all the initials of each form: one order-dependent and one order-independent."""
    for kind, values in (
        ("in order", words.initial * POSITION_HASH_MULTIPLIERS[words.position]),
        ("any order", _hash_keys("letter", words.initial)),
    ):
        totals = (words.sum_preceding(values) + values)[words.is_last]
        yield words.form_index[words.is_last], _hash_keys(kind + kind_suffix, totals)


def _iter_initials_keys(words: _Words, kind_suffix: str = "") -> KeyBatches:
    """Yield keys for each form's full initials, its first initial, and nearby pairs and triples of them."""
    yield from _iter_full_initials_keys(words, kind_suffix)
    yield words.form_index[words.is_first], _hash_keys("first" + kind_suffix, words.initial[words.is_first])
    words = words.select(words.position < MAX_KEY_WORDS)
    for offsets in (0, 1), (0, 2), (0, 1, 2):
        indices = words.find_with_successor(offsets[-1])
        initials = (words.initial[indices + offset] for offset in offsets)
        yield words.form_index[indices], _hash_keys("initials" + kind_suffix, *initials)


def _iter_letter_pair_keys(words: _Words, offsets: range) -> KeyBatches:
    """Yield a weak key for each word's initial together with its letter at each of `offsets`."""
    for offset in offsets:
        has_letter = words.length > offset
        keys = _hash_keys("picked", words.initial[has_letter], words.leading_letters[offset, has_letter])
        yield words.form_index[has_letter], keys


def _iter_letter_triple_keys(form_index: Array, letters: Array, window_size: int) -> KeyBatches:
    """Yield a weak key for the first letter of each column with any two of the next `window_size` letters."""
    for second, third in combinations(letters[1 : window_size + 1], 2):
        has_third = third > 0
        keys = _hash_keys("picked", letters[0, has_third], second[has_third], third[has_third])
        yield form_index[has_third], keys


def _iter_contraction_keys(form_index: Array, letters: Array) -> KeyBatches:
    """Yield weak keys for each column's first letter with two of its later consonants: MSFT, Rptr."""
    is_retained = ~_IS_VOWEL_OR_PADDING[letters]
    is_retained[0] = True
    row, column = np.nonzero(is_retained)
    consonants = np.zeros_like(letters)
    consonants[is_retained.cumsum(axis=0)[row, column] - 1, column] = letters[row, column]
    return _iter_letter_triple_keys(form_index, consonants, MAX_KEY_CONSONANTS)


def _iter_ticker_keys(words: _Words) -> KeyBatches:
    """Yield contraction keys for each form's first word followed by the initials of its next few words."""
    letters = words.leading_letters.copy()
    letters[-MAX_TICKER_INITIALS:] = 0
    for distance in range(1, MAX_TICKER_INITIALS + 1):
        indices = words.find_with_successor(distance)
        letters[distance - MAX_TICKER_INITIALS - 1, indices] = words.initial[indices + distance]
    first_words = np.flatnonzero(words.is_first)
    return _iter_contraction_keys(words.form_index[first_words], letters[:, first_words])


def _iter_inner_prefix_keys(long_table: LongFormTable, words: _Words) -> KeyBatches:
    """Yield prefix keys from inside words: at each possible compound part, and each unspaced character."""
    word_index, letter_index = expand_ranges(words.start + 1, words.length - 1)
    is_part_start = (long_table.letter_position[letter_index] == LetterPosition.COMPOUND_PART) | (
        long_table.letter_code[letter_index] >= ord(UNSPACED_SCRIPT_RANGE[0])
    )
    word_index = word_index[is_part_start]
    letter_index = letter_index[is_part_start]
    lengths = (words.start + words.length)[word_index] - letter_index
    suffixes = _Words(long_table.letter_code, words.form_index[word_index], letter_index, lengths)
    return _iter_prefix_keys(suffixes, (1, *PREFIX_LENGTHS))


def iter_long_form_keys(long_table: LongFormTable, batch: slice) -> KeyBatches:
    """Yield the blocking keys of the long forms in `batch`, with their indices. Keys may repeat."""
    form_offset, word_index = expand_ranges(long_table.first_word_index[batch], long_table.word_count[batch])
    role = long_table.word_role[word_index]
    all_words = _Words(
        long_table.letter_code,
        form_offset + batch.start,
        long_table.word_start[word_index],
        long_table.word_length[word_index],
    )

    # Forms with compounds, with each part as a word.
    is_later_part = long_table.is_compound_part[word_index]
    split_words = all_words.select(
        (role != WordRole.FUNCTION) & np.isin(form_offset, form_offset[is_later_part])
    )
    yield from _iter_prefix_keys(all_words.select(is_later_part), (1, *PREFIX_LENGTHS))
    yield from _iter_initials_keys(split_words)
    yield from _iter_truncation_keys(split_words)

    # From here on, a compound is one word.
    all_words = all_words.merge_adjacent(~is_later_part)
    form_offset = form_offset[~is_later_part]
    role = role[~is_later_part]
    is_content = role != WordRole.FUNCTION
    is_main = role <= WordRole.JOINED
    is_distinctive = is_main & (role != WordRole.COMMON)
    is_distinctive |= is_content & (np.bincount(form_offset, is_distinctive)[form_offset] == 0)
    content_words = all_words.select(is_content)
    main_words = all_words.select(is_main)
    distinctive_words = all_words.select(is_distinctive)
    yield from _iter_prefix_keys(content_words, (1, *PREFIX_LENGTHS))
    yield from _iter_truncation_keys(content_words)
    yield from _iter_first_word_keys(content_words)
    yield from _iter_outline_keys(content_words, "opening", content_words.position < MAX_KEY_WORDS)
    yield from _iter_outline_keys(main_words, "outline", main_words.is_last)
    for words in all_words, content_words, main_words, distinctive_words:
        yield from _iter_initials_keys(words)
    non_latin_words = content_words.select(content_words.initial > ord(MAX_LATIN_CHARACTER))
    yield from _iter_initials_keys(non_latin_words.replace_codes(long_table.substitute_code), " by sound")

    # Forms with joined words, with "bio-science" as one word.
    joined_words = content_words.merge_adjacent(
        (role[is_content] != WordRole.JOINED) | content_words.is_first
    )
    joined_words = joined_words.select(
        np.isin(joined_words.form_index, all_words.form_index[role == WordRole.JOINED])
    )
    yield from _iter_prefix_keys(joined_words)
    yield from _iter_truncation_keys(joined_words)

    yield from _iter_inner_prefix_keys(long_table, content_words)
    leading_words = distinctive_words.select(distinctive_words.position < 3)
    yield from _iter_letter_pair_keys(leading_words, range(1, MAX_KEY_LETTERS_PER_WORD))
    yield from _iter_contraction_keys(content_words.form_index, content_words.leading_letters)
    yield from _iter_ticker_keys(distinctive_words)


class ShortFormKeyGenerator:
    """A generator of the blocking keys of short-form interpretations, which also classifies each of them."""

    def __init__(self, short_table: ShortFormTable) -> None:
        """Set each interpretation's `is_acronym` and `is_compound` from its main letters."""
        self._table = short_table
        self._is_main = (short_table.letter_shape != LetterShape.QUALIFIER) & (
            short_table.letter_code != ord("&")
        )
        self._is_main_uppercase = short_table.is_uppercase & self._is_main

        def count_main_letters(mask: Array) -> Array:
            """Return for each interpretation the number of its main letters for which `mask` is true."""
            interpretation_index = short_table.interpretation_index_by_letter[mask & self._is_main]
            return np.bincount(interpretation_index, minlength=len(short_table.letter_count))

        token_count = count_main_letters(short_table.is_token_start)
        letter_count = count_main_letters(self._is_main)
        uppercase_count = count_main_letters(short_table.is_uppercase)
        # Unlike an acronym's, the keys of truncated words are distinctive enough to be reliable.
        is_truncation = (
            (letter_count > 2 * uppercase_count)
            & (letter_count > TRUNCATION_LENGTH_THRESHOLD)
            & (uppercase_count > 0)
        )
        max_letter_count = MAX_ACRONYM_LENGTH * (1 + (uppercase_count == letter_count))
        self.is_acronym = (token_count == 1) | ((letter_count <= max_letter_count) & ~is_truncation)
        self.is_compound = count_main_letters(short_table.letter_shape == LetterShape.SEGMENT_START) > 0

    def iter_keys(self, batch: slice) -> KeyBatches:
        """Yield the blocking keys of the interpretations in `batch`, with their indices. Keys may repeat."""
        table = self._table
        _, letter_index = expand_ranges(table.first_letter_index[batch], table.letter_count[batch])

        def split_into_words(is_word_start: Array) -> _Words:
            """Return the batch's letters as words that begin wherever `is_word_start` is true."""
            offsets = np.flatnonzero(is_word_start[letter_index])
            starts = letter_index[offsets]
            lengths = np.diff(offsets, append=len(letter_index))
            return _Words(table.letter_code, table.interpretation_index_by_letter[starts], starts, lengths)

        tokens = split_into_words(table.is_token_start)
        main_tokens = tokens.select(self._is_main[tokens.start])
        # Each uppercase letter may begin a word: NZ Psychol, JPhil.
        segments = split_into_words(table.is_token_start | self._is_main_uppercase)
        segments = segments.select(self._is_main[segments.start])
        yield from _iter_prefix_keys(tokens)
        yield from _iter_prefix_keys(segments)
        for words in main_tokens, segments:
            yield from _iter_truncation_keys(words)
            yield from _iter_outline_keys(words, "opening", words.is_last)
        yield from _iter_first_word_keys(main_tokens)
        multiple_segments = segments.select(~(segments.is_first & segments.is_last))
        yield from _iter_full_initials_keys(multiple_segments)
        forms_with_split_tokens = segments.form_index[~table.is_token_start[segments.start]]
        yield from _iter_initials_keys(
            multiple_segments.select(np.isin(multiple_segments.form_index, forms_with_split_tokens))
        )
        yield from _iter_prefix_keys(
            segments.select((self.is_acronym | self.is_compound)[segments.form_index]), (1,)
        )
        inner_letters = segments.leading_letters[1:4]
        has_vowel = (_IS_VOWEL_OR_PADDING[inner_letters] & (inner_letters > 0)).any(axis=0)
        contractions = segments.select((segments.length > 1) & ~has_vowel)
        yield from _iter_letter_triple_keys(contractions.form_index, contractions.leading_letters, 3)
        yield from _iter_letter_pair_keys(contractions, range(1, 2))
        yield from self._iter_acronym_keys(main_tokens.select(self.is_acronym[main_tokens.form_index]))

    def _iter_acronym_keys(self, tokens: _Words) -> KeyBatches:
        """Yield keys that treat each letter of `tokens` as an initial, or as a letter from within a word."""
        letters = tokens.split_into_letters()
        yield from _iter_initials_keys(letters)
        yield from _iter_initials_keys(letters.replace_codes(self._table.phonetic_code), " by sound")
        leading = letters.select(letters.position < MAX_ACRONYM_LENGTH)
        for distance in range(1, MAX_ACRONYM_LENGTH):
            indices = leading.find_with_successor(distance)
            keys = _hash_keys("picked", leading.initial[indices], leading.initial[indices + distance])
            yield leading.form_index[indices], keys
        suffix_lengths = np.bincount(letters.form_index)[letters.form_index] - letters.position
        suffixes = _Words(
            letters.initial, letters.form_index, compute_offsets(letters.length), suffix_lengths
        )
        yield from _iter_letter_triple_keys(
            suffixes.form_index[suffixes.is_first], suffixes.leading_letters[:, suffixes.is_first], 4
        )
        yield from _iter_prefix_keys(suffixes, (3,))
        yield from _iter_prefix_keys(suffixes.select(suffixes.initial >= ord(UNSPACED_SCRIPT_RANGE[0])), (2,))
