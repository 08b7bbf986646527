"""Misspelling detection.

A misspelling is a word that is rare in the list and its evidence, is in no dictionary, and is one edit from a
known word.
"""

__lazy_modules__ = ["spellchecker"]

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, pairwise
from math import log
from string import ascii_lowercase
from typing import NamedTuple

from spellchecker import SpellChecker

from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import normalize_all_for_search
from sflink_gui.runtime.bundled_data import load_english_words
from sflink_gui.text.cleaning import normalize_for_search
from sflink_gui.text.stop_words import FUNCTION_WORDS, LANGUAGES_BY_FUNCTION_WORD
from sflink_gui.text.word_lists import WORD_PREFIXES

MIN_WORD_LENGTH = 4
MAX_WORD_LENGTH = 40
MIN_DICTIONARY_ONLY_WORD_LENGTH = 6  # most shorter strings are one edit from some word
MIN_UNCERTAIN_LANGUAGE_WORD_LENGTH = 9
COMPOUNDING_LANGUAGES = ("de", "nl")  # their compound words are too many for a dictionary
MAX_TYPO_OCCURRENCES = 3  # a more frequent word is assumed to be intentional
# A correction counts as much more frequent than the suspect word from this ratio on.
MIN_CORRECTION_FREQUENCY_RATIO = 10
# A language's dictionary is loaded if its function words occur in more than this fraction of the long forms.
MIN_LANGUAGE_RATIO = 0.005
MAX_ALPHABET_SIZE = 40
PROGRESS_STAGE = "Checking the spelling"

_WORD_PATTERN = re.compile(r"[^\W\d_]+")
# Excludes parts of a URL, an email address, a code or "doesn't", and abbreviations with inner periods.
_STANDALONE_WORD_PATTERN = re.compile(r"(?<![\w@\\])(?<!\w\.)[^\W\d_]+(?![\w@]|\.\S|['’]t\b|://)")
# Suffixes that vary with case, number or gender, or between related languages.
_INFLECTION_PATTERN = re.compile(r"(?<=\w{4})[aeiouy]*[lmnrs]?$")


class Misspelling(NamedTuple):
    """A misspelt word as it appears in a long form, and its correction with the same capitalization."""

    word: str
    correction: str


class _Dictionary(NamedTuple):
    """The word frequencies of one language."""

    language: str
    counts: dict[str, int]  # frequencies by lowercase, unaccented word
    accented_spellings: dict[str, str]  # by unaccented word


def find_misspellings(
    long_forms: Sequence[str], passages: Iterable[str], progress: Progress
) -> dict[str, list[Misspelling]]:
    """Return the misspellings of each long form that has any. `passages` supply further word counts.

    Each long form is checked against the dictionary of its language or, without one, against the list only.
    """
    vocabulary = _Vocabulary(long_forms, passages, progress)
    misspellings_by_long_form = {}
    for batch in iter_batches_with_progress(long_forms, PROGRESS_STAGE, progress):
        for long_form in batch:
            if misspellings := list(vocabulary.iter_misspellings(long_form)):
                misspellings_by_long_form[long_form] = misspellings
    return misspellings_by_long_form


def correct_misspellings(long_form: str, misspellings: Iterable[tuple[str, str]]) -> str:
    """Return `long_form` with each (word, correction) of `misspellings` applied to complete words."""
    corrections = dict(misspellings)
    return _WORD_PATTERN.sub(lambda match: corrections.get(match[0], match[0]), long_form)


class _SuspectWord(NamedTuple):
    """A possibly misspelt word, and its context in one long form."""

    text: str
    previous_word: str  # empty at the start of the long form
    next_word: str  # empty at the end of the long form
    dictionaries: Sequence[_Dictionary]  # of the long form's probable languages
    is_language_certain: bool
    is_english: bool
    is_plausible: bool  # it is derived from a known word, or is in the dictionary of another language


class _Vocabulary:
    """The word and bigram counts of a list and its evidence, and the dictionaries of its languages."""

    def __init__(self, long_forms: Sequence[str], passages: Iterable[str], progress: Progress) -> None:
        """Count words and bigrams, load dictionaries, and collect the list's rare unknown words."""
        self._words_by_long_form: dict[str, list[str]] = {}
        for batch in iter_batches_with_progress(long_forms, "Reading the list", progress):
            self._words_by_long_form.update(
                zip(batch, map(_WORD_PATTERN.findall, normalize_all_for_search(batch)), strict=True)
            )
        word_lists = self._words_by_long_form.values()
        self._word_counts = Counter(chain.from_iterable(map(set, word_lists)))
        self._bigram_counts = Counter(chain.from_iterable(map(pairwise, word_lists)))
        self._dictionaries = []
        for language in self._detect_languages(len(long_forms)):
            progress.raise_if_cancelled()
            self._dictionaries.append(_load_dictionary(language))
        passage_counts = Counter[str]()
        for passage in passages:
            progress.raise_if_cancelled()
            passage_counts.update(_WORD_PATTERN.findall(passage.lower()))
        non_ascii_form_counts = Counter(
            _WORD_PATTERN.findall(
                "\n".join(long_form for long_form in long_forms if not long_form.isascii()).lower()
            )
        )
        self._evidence_counts = Counter[str]()
        self._accented_spellings: dict[str, str] = {}
        for word, _ in (passage_counts + non_ascii_form_counts).most_common():
            key = normalize_for_search(word)
            self._evidence_counts[key] += passage_counts[word]
            self._accented_spellings.setdefault(key, word)
        self._word_counts += self._evidence_counts
        letter_counts = Counter("".join(word for word in self._word_counts if not word.isascii()))
        self._non_ascii_alphabet = "".join(
            letter for letter, _ in letter_counts.most_common(MAX_ALPHABET_SIZE)
        )
        self._known_edits_by_word: dict[str, set[str]] = {}
        self._unknown_words = {
            word
            for word in set(chain.from_iterable(word_lists))
            if MIN_WORD_LENGTH <= len(word) <= MAX_WORD_LENGTH
            and self._word_counts[word] <= MAX_TYPO_OCCURRENCES
            and word != word.upper()  # excludes caseless scripts, which may have no word spacing
            and word not in self._dictionaries[0].counts
        }

    def _detect_languages(self, long_form_count: int) -> list[str]:
        """Return "en", followed by each language whose function words are frequent in the list."""
        function_word_counts = Counter[str]()
        for word, languages in LANGUAGES_BY_FUNCTION_WORD.items():
            function_word_counts.update(dict.fromkeys(languages, self._word_counts[word] * (len(word) > 1)))
        threshold = MIN_LANGUAGE_RATIO * long_form_count
        return ["en", *(language for language, count in function_word_counts.items() if count > threshold)]

    def iter_misspellings(self, long_form: str) -> Iterator[Misspelling]:
        """Yield the misspellings in `long_form`, skipping codes and abbreviations."""
        words = self._words_by_long_form[long_form]
        if self._unknown_words.isdisjoint(words):
            return
        for source_word in dict.fromkeys(_STANDALONE_WORD_PATTERN.findall(long_form)):
            word = normalize_for_search(source_word)
            is_code = not (source_word[1:].islower() or (long_form.isupper() and len(words) > 1))
            is_abbreviated = f"{source_word}. " in long_form
            is_suspect = word in self._unknown_words and word in words and not (is_code or is_abbreviated)
            if is_suspect and (correction := self._find_correction(word, words)):
                yield Misspelling(source_word, _copy_capitalization(source_word, correction))

    def _find_correction(self, word: str, words: Sequence[str]) -> str:
        """Return the best correction, with accents, of `word` among `words`, or "" if it may be correct."""
        context_words = [other_word for other_word in words if other_word != word]
        dictionaries, is_language_certain = self._select_dictionaries(context_words)
        if self._is_valid_word(word, dictionaries):
            return ""
        index = words.index(word)
        suspect = _SuspectWord(
            text=word,
            previous_word=words[index - 1] if index else "",
            next_word=words[index + 1] if index + 1 < len(words) else "",
            dictionaries=dictionaries,
            is_language_certain=is_language_certain,
            is_english=is_language_certain and len(context_words) > 1 and dictionaries[0].language == "en",
            is_plausible=self._is_derived(word)
            or any(word in dictionary.counts for dictionary in self._dictionaries),
        )
        scores = {
            correction: score
            for correction in self._find_known_edits(word)
            if (score := self._score_correction(suspect, correction)) is not None
        }
        if not scores:
            return ""
        best_correction = max(sorted(scores), key=scores.__getitem__)
        spellings = (
            dictionary.accented_spellings.get(best_correction, best_correction)
            for dictionary in dictionaries
            if best_correction in dictionary.counts
        )
        return self._accented_spellings.get(best_correction) or next(spellings, best_correction)

    def _is_valid_word(self, word: str, dictionaries: Sequence[_Dictionary]) -> bool:
        """Return whether `word` is in one of `dictionaries`, or is a compound in one of their languages.

        If `dictionaries` is empty, `word` is looked up in all loaded dictionaries.
        """
        if any(word in dictionary.counts for dictionary in dictionaries or self._dictionaries):
            return True
        return any(
            self._is_compound(word, dictionary)
            for dictionary in dictionaries
            if dictionary.language in COMPOUNDING_LANGUAGES
        )

    def _score_correction(self, suspect: _SuspectWord, correction: str) -> float | None:
        """Return a score from the frequencies of `correction`, or None if it is an unlikely correction."""
        word = suspect.text
        if correction + "s" == word and not correction.endswith("s"):  # `word` is its plural
            return None
        bigram_count = (
            self._bigram_counts[suspect.previous_word, correction]
            + self._bigram_counts[correction, suspect.next_word]
        )
        frequency = max(
            (dictionary.counts.get(correction, 0) for dictionary in suspect.dictionaries), default=0
        )
        if not self._is_likely_correction(suspect, correction, bigram_count, frequency):
            return None
        return 3 * log(1 + bigram_count) + 2 * log(1 + self._word_counts[correction]) + log(1 + frequency) / 2

    def _is_likely_correction(
        self, suspect: _SuspectWord, correction: str, bigram_count: int, frequency: int
    ) -> bool:
        """Return whether there is enough evidence to propose `correction` for `suspect`.

        `bigram_count` is how often the list has `correction` next to the suspect's neighbouring words, and
        `frequency` is its dictionary frequency.
        """
        word = suspect.text
        word_count = self._word_counts[word]
        correction_count = self._word_counts[correction]
        is_much_more_frequent = correction_count >= MIN_CORRECTION_FREQUENCY_RATIO * word_count
        if word_count > 1 and not is_much_more_frequent and self._evidence_counts[word]:
            return False
        if not suspect.is_english and _INFLECTION_PATTERN.sub("", word) == _INFLECTION_PATTERN.sub(
            "", correction
        ):
            return bool(bigram_count) and is_much_more_frequent and not suspect.is_plausible
        if suspect.is_plausible:
            return bool(bigram_count) and correction_count > word_count
        if frequency and suspect.is_language_certain:
            return correction_count > 0 or (word_count == 1 and len(word) >= MIN_DICTIONARY_ONLY_WORD_LENGTH)
        is_attested = (
            correction_count > word_count
            or self._evidence_counts[correction]
            or (frequency and correction_count)
        )
        if is_attested and len(word) > MIN_WORD_LENGTH:
            return True
        return frequency > 0 and len(word) >= MIN_UNCERTAIN_LANGUAGE_WORD_LENGTH

    def _select_dictionaries(self, words: Sequence[str]) -> tuple[list[_Dictionary], bool]:
        """Return the dictionaries that contain the most of `words`, and whether they contain all of them.

        A dictionary must contain at least half. Short words other than function words are ignored.
        """
        words = [word for word in words if len(word) >= MIN_WORD_LENGTH or word in FUNCTION_WORDS]
        known_counts = [sum(word in dictionary.counts for word in words) for dictionary in self._dictionaries]
        min_count = max(*known_counts, len(words) / 2)
        best_dictionaries = [
            dictionary
            for dictionary, count in zip(self._dictionaries, known_counts, strict=True)
            if count >= min_count
        ]
        return best_dictionaries, min_count == len(words)

    def _is_compound(self, word: str, dictionary: _Dictionary) -> bool:
        """Return whether `word` is a concatenation of known words, with an optional linking "s"."""

        def is_known_word(part: str) -> bool:
            """Return whether `part` is in `dictionary`, or is frequent in the list and its evidence."""
            return part in dictionary.counts or self._word_counts[part] > MAX_TYPO_OCCURRENCES

        return any(
            (is_known_word(word[:index]) or is_known_word(word[:index].removesuffix("s")))
            and (is_known_word(word[index:]) or self._is_compound(word[index:], dictionary))
            for index in range(MIN_WORD_LENGTH, len(word) - MIN_WORD_LENGTH + 1)
        )

    def _find_known_edits(self, word: str) -> set[str]:
        """Return the words of the list, the evidence and the dictionaries that are one edit from `word`."""
        if word in self._known_edits_by_word:
            return self._known_edits_by_word[word]
        letters = ascii_lowercase if word.isascii() else self._non_ascii_alphabet
        splits = [(word[:index], word[index:]) for index in range(len(word) + 1)]
        edits = {prefix + suffix[1:] for prefix, suffix in splits}
        edits.update([prefix + suffix[1::-1] + suffix[2:] for prefix, suffix in splits])
        for prefix, suffix in splits:
            shortened_suffix = suffix[1:]
            edits.update(
                [f"{prefix}{letter}{tail}" for letter in letters for tail in (suffix, shortened_suffix)]
            )
        edits.discard(word)
        attested_edits = self._word_counts.keys() & edits
        self._known_edits_by_word[word] = attested_edits.union(
            *(dictionary.counts.keys() & edits for dictionary in self._dictionaries)
        )
        return self._known_edits_by_word[word]

    def _is_derived(self, word: str) -> bool:
        """Return whether `word` is a known word plus a prefix (telehealth) or a plural s (informaticists)."""
        english_words = self._dictionaries[0].counts
        if any(
            word[:index] in WORD_PREFIXES and word[index:] in english_words
            for index in range(3, len(word) - MIN_WORD_LENGTH)
        ):
            return True
        stem = word.removesuffix("s")
        return (
            stem != word
            and not stem.endswith("s")
            and (stem in english_words or self._evidence_counts[stem] > 0)
        )


def _copy_capitalization(template: str, word: str) -> str:
    """Return the lowercase `word` in upper case or capitalized, if `template` is."""
    return word.upper() if template.isupper() else word.capitalize() if template[0].isupper() else word


@cache
def _load_dictionary(language: str) -> _Dictionary:
    """Load the word frequencies for the language code `language`, adding unaccented spellings."""
    frequencies: dict[str, int] = SpellChecker(language).word_frequency.dictionary
    accented_words = [word for word in frequencies if not word.isascii()]
    spellings = {
        key: word
        for key, word in zip(normalize_all_for_search(accented_words), accented_words, strict=True)
        if key not in frequencies
    }
    counts = {**frequencies, **{key: frequencies[word] for key, word in spellings.items()}}
    if language == "en":  # SpellChecker lacks British spellings and many names.
        counts = dict.fromkeys(load_english_words(), 1) | counts
    return _Dictionary(language, counts, spellings)
