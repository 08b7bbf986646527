"""Long forms as arrays of words and letters, with each word's role and frequency within the list."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sflink_gui.domain.progress import Progress
from sflink_gui.linking.alignment.compounds import CompoundSplitter
from sflink_gui.linking.arrays import (
    Array,
    ArrayPickleMixin,
    append_sentinel,
    compute_offsets,
    encode_characters,
    expand_ranges,
)
from sflink_gui.text.entity_names import LEGAL_FORMS
from sflink_gui.text.stop_words import FUNCTION_WORDS
from sflink_gui.text.transliteration import (
    MAX_LATIN_CHARACTER,
    UNSPACED_SCRIPT_RANGE,
    UNSPACED_WORD_PATTERN,
    strip_accents,
    to_phonetic_letters,
    transliterate_letter,
)
from sflink_gui.text.word_lists import SUBSTITUTE_CHARACTER_BY_WORD, WORD_PREFIXES, X_PREFIXES

MAX_LONG_FORM_LETTERS = 250  # a position has to fit in eight bits
MAX_LONG_FORM_WORDS = 30
MIN_COMMON_WORD_RATIO = 0.04
MIN_FREQUENT_WORD_RATIO = 0.004
MIN_FREQUENT_WORD_COUNT = 3
STEM_LENGTH = 5

_WORD_PATTERN = re.compile(
    rf"[A-Z]*[a-z]+(?=[A-Z][a-z])|[a-z]+(?=[A-Z])|[^\W\d_{UNSPACED_SCRIPT_RANGE}]+|\d+|[&+#]|{UNSPACED_WORD_PATTERN}"
)
_LEADING_QUALIFIER_PATTERN = re.compile(r"(?:\([^)]*\)|\[[^\]]*\])(?=\s+\w)")
_CLAUSE_END_PATTERN = re.compile(r"[,;:()\[\]]| [-–—=/] |\w\w\w\. ")
_QUALIFIER_PATTERN = re.compile(r"\([^)]*\)?|\[[^\]]*\]?|(?::| [-–—=/;] ).*")
_ONSET_PATTERN = re.compile(r"[^aeiouy](?=[aeiouy])|[bcdfgkpt](?=[hlr][aeiouy])|s(?=[ckpt][aeiouyr])")


class WordRole(IntEnum):
    """A word's role in its long form, which determines how likely a short form is to omit it."""

    RARE = 0
    FREQUENT = 1
    COMMON = 2
    COMPOUND_PART = 3  # a part of a compound other than the first
    JOINED = 4  # to the previous word, by a hyphen or in camel case
    QUALIFIER = 5  # in brackets or a subtitle
    FUNCTION = 6


class LetterPosition(IntEnum):
    """The kind of position that a letter has in its word."""

    START = 0
    COMPOUND_PART = 1  # it starts a part of a compound
    ONSET = 2  # it starts a syllable
    CONSONANT = 3
    VOWEL = 4
    LAST = 5


class WordCase(IntEnum):
    """A word's letter case, relative to the other words of its form."""

    DEFAULT = 0
    UPPERCASE = 1
    LOWERCASE = 2  # in a form whose later words have an uppercase letter


class LongFormWord(NamedTuple):
    """One word of a long form."""

    text: str  # unaccented and lowercase
    start: int  # its offset in the form
    role: WordRole  # never COMMON or FREQUENT, which depend on the list


def tokenize_long_form(form: str) -> list[LongFormWord]:
    """Return the words of `form` with their roles, up to MAX_LONG_FORM_WORDS and MAX_LONG_FORM_LETTERS."""
    text = strip_accents(form)
    qualifier_spans = [match.span() for match in _QUALIFIER_PATTERN.finditer(text, 1)]
    if leading_qualifier := _LEADING_QUALIFIER_PATTERN.match(text):
        qualifier_spans.append(leading_qualifier.span())
    words: list[LongFormWord] = []
    remaining_letter_count = MAX_LONG_FORM_LETTERS
    previous_end = -2
    for match in _WORD_PATTERN.finditer(text):
        start, end = match.span()
        original = match[0][:remaining_letter_count]
        word = original.lower()
        # A single uppercase letter is a label and not a function word: Hepatitis A.
        is_label = len(word) == 1 and original != word and words and text[end : end + 1] not in ("'", "’")
        if word in FUNCTION_WORDS and not is_label:
            role = WordRole.FUNCTION
        elif qualifier_spans and any(
            span_start <= start < span_end for span_start, span_end in qualifier_spans
        ):
            role = WordRole.QUALIFIER
        elif (start == previous_end and word < UNSPACED_SCRIPT_RANGE) or (
            start == previous_end + 1 and text[previous_end] == "-"
        ):
            role = WordRole.JOINED
        else:
            role = WordRole.RARE
        words.append(LongFormWord(word, start, role))
        remaining_letter_count -= len(word)
        previous_end = end
        if not remaining_letter_count or len(words) == MAX_LONG_FORM_WORDS:
            break
    return words


class LongFormTable(ArrayPickleMixin):
    """Long forms as arrays indexed by form, by word or by letter.

    The words and letters of all forms are concatenated; `first_word_index` and `first_letter_index` give
    each form's offsets. Each array by letter ends with a sentinel for padding. `word_id` indexes
    `vocabulary`.
    """

    def __init__(self, forms: Sequence[str], progress: Progress) -> None:
        """Tokenize `forms`, split compounds, and build the role, IDF, case, clause and letter arrays."""
        self.forms = forms
        self.document_frequencies: Counter[str] = Counter()  # the number of forms that contain each word
        id_by_word: dict[str, int] = {}
        word_ids = []
        roles = []
        word_counts = []
        clause_numbers = []
        cases = []
        for form in forms:
            progress.raise_if_cancelled()
            words = tokenize_long_form(form)
            word_counts.append(len(words))
            word_ids += [id_by_word.setdefault(word.text, len(id_by_word)) for word in words]
            roles += [word.role for word in words]
            self.document_frequencies.update({word.text for word in words})
            cases += _classify_word_cases(form, words)
            clause_ends = [match.end() for match in _CLAUSE_END_PATTERN.finditer(form)]
            clause_numbers += (
                [bisect(clause_ends, word.start) for word in words] if clause_ends else [0] * len(words)
            )
        self.vocabulary = list(id_by_word)
        self.word_count = np.array(word_counts, np.int64)
        self.word_id = np.array(word_ids, np.int64)
        self.word_role = self._refine_roles_by_frequency(np.array(roles, np.uint8))
        unsplit_word_index = self._split_compounds(id_by_word, progress)
        self.first_word_index = compute_offsets(self.word_count)
        self.word_idf = np.log(
            (len(forms) + 20) / np.bincount(self.word_id)[self.word_id].clip(max=len(forms))
        )
        self.word_case = np.array(cases, np.uint8)[unsplit_word_index] * ~self.is_compound_part
        self.previous_content_word_index = self._find_previous_content_words()
        self.clause_bitmask = self._compute_clause_bitmasks(
            np.array(clause_numbers, np.int64)[unsplit_word_index]
        )
        self._build_letter_arrays(progress)

    def get_words(self, long_index: int) -> list[tuple[str, int]]:
        """Return the text and WordRole value of each word of one form, with compounds split."""
        start = self.first_word_index[long_index]
        word_slice = slice(start, start + self.word_count[long_index])
        texts = [self.vocabulary[word_id] for word_id in self.word_id[word_slice].tolist()]
        return list(zip(texts, self.word_role[word_slice].tolist(), strict=True))

    def get_word_role(self, word: str) -> WordRole:
        """Return COMMON, FREQUENT or RARE by how many forms contain `word`. A legal form is always COMMON."""
        form_count = self.document_frequencies[word]
        min_common_count = max(MIN_COMMON_WORD_RATIO * len(self.forms), MIN_FREQUENT_WORD_COUNT + 1)
        if word in LEGAL_FORMS or form_count >= min_common_count:
            return WordRole.COMMON
        min_frequent_count = max(MIN_FREQUENT_WORD_RATIO * len(self.forms), MIN_FREQUENT_WORD_COUNT)
        return WordRole.FREQUENT if form_count >= min_frequent_count else WordRole.RARE

    def _refine_roles_by_frequency(self, roles: Array) -> Array:
        """Return `roles` with each RARE replaced by the role that the word's frequency in the list gives."""
        role_by_word_id = np.array([self.get_word_role(word) for word in self.vocabulary], np.uint8)
        return np.where(roles == WordRole.RARE, role_by_word_id[self.word_id], roles)

    def _split_compounds(self, id_by_word: dict[str, int], progress: Progress) -> Array:
        """Replace each compound by its parts in the word arrays, and return each word's index before that.

        New parts are added to `id_by_word`. A compound is not split if its form would then exceed
        MAX_LONG_FORM_WORDS.
        """
        splitter = CompoundSplitter(self.document_frequencies)
        part_ids = []
        part_counts = []
        for word in self.vocabulary:
            progress.raise_if_cancelled()
            parts = splitter.split_word(word)
            part_ids += [id_by_word.setdefault(part, len(id_by_word)) for part in parts]
            part_counts.append(len(parts))
        self.vocabulary = list(id_by_word)
        part_count_by_id = np.array(part_counts, np.int64)
        first_part = compute_offsets(part_count_by_id)[self.word_id]
        part_count = part_count_by_id[self.word_id]
        long_index, _ = expand_ranges(self.word_count, self.word_count)
        # The number of words that splitting adds to a form, up to and including each word.
        added_count = np.cumsum(part_count - 1)
        added_count -= (added_count - part_count + 1)[compute_offsets(self.word_count)[long_index]]
        part_count[added_count + self.word_count[long_index] > MAX_LONG_FORM_WORDS] = 1
        unsplit_index, part_index = expand_ranges(first_part, part_count)
        self.word_id = np.where(
            part_count[unsplit_index] > 1,
            np.array(part_ids, np.int64)[part_index],
            self.word_id[unsplit_index],
        )
        self.is_compound_part = part_index > first_part[unsplit_index]
        self.word_role = self.word_role[unsplit_index]
        self.word_role[self.is_compound_part & (self.word_role < WordRole.QUALIFIER)] = WordRole.COMPOUND_PART
        self.word_count = np.bincount(long_index[unsplit_index], minlength=len(self.forms))
        return unsplit_index

    def _find_previous_content_words(self) -> Array:
        """Return for each word the position in its form of the nearest earlier non-function word, or -1."""
        content_index = np.where(self.word_role == WordRole.FUNCTION, -1, np.arange(len(self.word_role)))
        previous_index = np.maximum.accumulate(np.append(-1, content_index))[:-1]
        positions: Array = np.maximum(previous_index - np.repeat(self.first_word_index, self.word_count), -1)
        return positions.astype(np.int8)

    def _compute_clause_bitmasks(self, clause_numbers: Array) -> Array:
        """Return for each word a bitmask of the positions of the words in its clause.

        `clause_numbers` gives each word's clause within its form. Commas and brackets separate clauses.
        """
        long_index, position = expand_ranges(np.zeros_like(self.word_count), self.word_count)
        is_clause_start = (np.diff(long_index, prepend=-1) != 0) | (np.diff(clause_numbers, prepend=-1) != 0)
        clause_id = np.cumsum(is_clause_start)
        bitmasks: Array = np.bincount(clause_id, 1 << position).astype(np.uint32)[clause_id]
        return bitmasks

    def _build_letter_arrays(self, progress: Progress) -> None:
        """Set the arrays by letter, and the offset and length in letters of each word and form."""
        # Each value is computed once for the vocabulary's letters, and then gathered for every occurrence.
        stems = {word[:STEM_LENGTH] for word in self.vocabulary if len(word) >= STEM_LENGTH - 1}
        position_bytes = bytearray()
        for word in self.vocabulary:
            progress.raise_if_cancelled()
            position_bytes += self._classify_letter_positions(word, stems)
        positions = np.frombuffer(position_bytes, np.uint8)
        length_by_id = np.array([len(word) for word in self.vocabulary], np.int64)
        self.word_length = length_by_id[self.word_id]
        self.word_start = compute_offsets(self.word_length)
        word_bounds = append_sentinel(self.word_start, int(self.word_length.sum()))
        self.word_index_by_letter = append_sentinel(
            np.repeat(np.arange(len(self.word_id), dtype=np.int32), self.word_length), -1
        )
        source_index = np.repeat(
            (compute_offsets(length_by_id)[self.word_id] - self.word_start).astype(np.int32), self.word_length
        )
        source_index = append_sentinel(source_index + np.arange(len(source_index), dtype=np.int32), -1)
        substitutes = "".join(map(_compute_substitute_letters, self.vocabulary))
        self.letter_code = append_sentinel(encode_characters("".join(self.vocabulary)), 0)[source_index]
        self.substitute_code = append_sentinel(encode_characters(substitutes), 0)[source_index]
        self.letter_position = append_sentinel(positions, LetterPosition.CONSONANT)[source_index]
        self.log_choice_count = append_sentinel(_compute_log_choice_counts(positions, length_by_id), 0)[
            source_index
        ]
        self.first_letter_index = word_bounds[self.first_word_index]
        self.letter_count = word_bounds[self.first_word_index + self.word_count] - self.first_letter_index

    def _classify_letter_positions(self, word: str, stems: set[str]) -> bytearray:
        """Return the LetterPosition of each letter of `word`. `stems` are the vocabulary's word prefixes."""
        if word >= UNSPACED_SCRIPT_RANGE:  # each character is a syllable
            positions = bytearray([LetterPosition.ONSET]) * len(word)
        else:
            positions = bytearray(
                LetterPosition.VOWEL if letter in "aeiou" else LetterPosition.CONSONANT for letter in word
            )
        for onset in _ONSET_PATTERN.finditer(word):
            positions[onset.start()] = LetterPosition.ONSET
        for offset in range(2, len(word) - 2):
            head = word[:offset]
            tail = word[offset:]
            if len(tail) > 3:
                is_head_a_part = offset > 3 and (head[-1] == "o" or head in self.document_frequencies)
                if is_head_a_part or head in WORD_PREFIXES or (offset > 2 and tail[:STEM_LENGTH] in stems):
                    positions[offset] = LetterPosition.COMPOUND_PART
            elif offset > 3 and head in self.document_frequencies and tail in self.document_frequencies:
                positions[offset] = LetterPosition.COMPOUND_PART
        positions[-1] = LetterPosition.LAST
        positions[0] = LetterPosition.START
        return positions


def _classify_word_cases(form: str, words: list[LongFormWord]) -> list[WordCase]:
    """Return each word's case by its first two letters; all DEFAULT in an uppercase or sentence-case form."""
    if form[1:].islower() or form.isupper():
        return [WordCase.DEFAULT] * len(words)
    prefixes = [form[word.start : word.start + 2] for word in words]
    return [
        WordCase.LOWERCASE
        if prefix.islower()
        else WordCase.UPPERCASE
        if prefix.isupper()
        else WordCase.DEFAULT
        for prefix in prefixes
    ]


def _compute_log_choice_counts(letter_positions: Array, word_lengths: Array) -> Array:
    """Return for each letter the log of the number of letters in its word with the same LetterPosition.

    The count is weighted relative to the letter itself, with earlier letters counting for more.
    """
    word_index, offset = expand_ranges(np.zeros_like(word_lengths), word_lengths)
    group = word_index * len(LetterPosition) + letter_positions
    weight = 1 / (offset + 3)
    log_counts: Array = np.log(np.bincount(group, weight)[group] / weight)
    return log_counts.astype(np.float32)


def _compute_substitute_letters(word: str) -> str:
    """Return for each letter of `word` another that may represent it in a short form, or a space."""
    if word[0] > MAX_LATIN_CHARACTER:
        return to_phonetic_letters("".join(map(transliterate_letter, word)))
    initial = SUBSTITUTE_CHARACTER_BY_WORD.get(word) or ("x" if word.startswith(X_PREFIXES) else " ")
    return initial.ljust(len(word))
