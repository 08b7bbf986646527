"""The acronyms that patrons search for, whether or not the list has them."""

__lazy_modules__ = ["spellchecker"]

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set
from functools import cache
from itertools import chain
from typing import NamedTuple

from spellchecker import SpellChecker

from sflink_gui.domain.progress import Progress
from sflink_gui.text.normalization import fold_text
from sflink_gui.text.stop_words import QUERY_STOP_WORDS, STOP_WORDS

MAX_ACRONYM_LENGTH = 8
MAX_EXAMPLE_QUERIES = 3
MIN_HEURISTIC_SEARCH_COUNT = 2  # an unknown word that is searched for once is usually a typo
MIN_DOCUMENT_OCCURRENCES = 2
MIN_EXPANSION_QUERY_COUNT = 2
MAX_UNCONDITIONAL_ACRONYM_LENGTH = 3  # up to this length, any word in no dictionary is an acronym
MAX_SHAPE_HEURISTIC_LENGTH = 5

# Roman numerals, parts of URLs, and the ends of contractions.
_NON_ACRONYM_PATTERN = re.compile(r"i{2,3}|iv|vi{1,3}|ix|xi{1,3}|x{2,}|www|https?|com|org|net|gov|edu|ll|ve")


class SearchedAcronym(NamedTuple):
    """An acronym in a search log. It quotes the log, so it is never saved."""

    short_form: str
    search_count: int
    example_queries: tuple[str, ...]  # the most frequent queries that contain it


def find_acronyms_in_queries(
    query_counts: Mapping[str, int], document_texts: Iterable[str], progress: Progress
) -> list[SearchedAcronym]:
    """Return the words in the queries that are probably acronyms, most searched first.

    Patrons seldom type capitals, so a word's case in `document_texts` and its shape are evidence too.
    """
    queries_by_word, query_casing = _index_queries(query_counts, progress)
    document_casing = _CasingCounter()
    for text in document_texts:
        progress.raise_if_cancelled()
        document_casing.add_words(fold_text(text).split(), 1)
    unknown_words = queries_by_word.keys() - _load_dictionary()
    expanded_words = _find_expanded_words(query_counts, unknown_words, progress)

    def find_short_form(word: str, search_count: int) -> str:
        """Return the lowercase `word` written as an acronym, or "" if it is not one."""
        if word not in unknown_words:
            # A dictionary word is an acronym only if most searches for it use capitals.
            return query_casing.find_acronym_casing(word, min_count=search_count // 2 + 1)
        observed = query_casing.find_acronym_casing(word, 1) or document_casing.find_acronym_casing(
            word, MIN_DOCUMENT_OCCURRENCES
        )
        if observed:
            return observed
        is_plausible = word in expanded_words or _has_acronym_shape(word)
        if (is_plausible and search_count >= MIN_HEURISTIC_SEARCH_COUNT) or word.upper() in query_counts:
            return word.upper()
        return ""

    acronyms = []
    for word, queries in queries_by_word.items():
        progress.raise_if_cancelled()
        search_count = sum(map(query_counts.__getitem__, queries))
        if not _NON_ACRONYM_PATTERN.fullmatch(word) and (short_form := find_short_form(word, search_count)):
            queries.sort(key=lambda query: (-query_counts[query], len(query), query))
            acronyms.append(SearchedAcronym(short_form, search_count, tuple(queries[:MAX_EXAMPLE_QUERIES])))
    return sorted(acronyms, key=lambda acronym: (-acronym.search_count, acronym.short_form))


class _CasingCounter:
    """Counts how often each word is written in each combination of upper and lower case."""

    def __init__(self) -> None:
        """Start with an empty map from each word to the counts of its casings."""
        self._counts_by_word: dict[str, Counter[str]] = defaultdict(Counter)

    def add_words(self, words: Iterable[str], count: int) -> None:
        """Add `count` occurrences of each of `words` that could be an acronym."""
        for word in filter(_could_be_acronym, words):
            self._counts_by_word[word.lower()][word] += count

    def find_acronym_casing(self, word: str, min_count: int) -> str:
        """Return the top casing of `word` if it is like NASA or DoD and has `min_count` uses, or else ""."""
        for casing, count in self._counts_by_word.get(word, Counter()).most_common(1):
            if count >= min_count and sum(map(str.isupper, casing)) >= max(2, len(casing) / 2):
                return casing
        return ""


def _index_queries(
    query_counts: Mapping[str, int], progress: Progress
) -> tuple[dict[str, list[str]], _CasingCounter]:
    """Return the queries that contain each possible acronym, and how patrons capitalize those words."""
    queries_by_word: dict[str, list[str]] = defaultdict(list)
    casing = _CasingCounter()
    for index, query in enumerate(query_counts):
        if not index % 1000:
            progress.report_stage("Looking for acronyms", index, len(query_counts))
        words = fold_text(query).split()
        for word in set(map(str.lower, filter(_could_be_acronym, words))):
            queries_by_word[word].append(query)
        if not query.islower() and not query.isupper():  # capitals are informative only in mixed case
            casing.add_words(words, query_counts[query])
    return queries_by_word, casing


def _could_be_acronym(word: str) -> bool:
    """Return whether `word` starts with a letter and has 2 to MAX_ACRONYM_LENGTH characters."""
    return 2 <= len(word) <= MAX_ACRONYM_LENGTH and word[0].isalpha()


def _has_acronym_shape(word: str) -> bool:
    """Return whether `word` is very short, or is short and has no vowel or a non-English letter trigram."""
    if not (word.isascii() and word.isalpha()) or len(word) > MAX_SHAPE_HEURISTIC_LENGTH:
        return False
    has_no_vowel = set(word).isdisjoint("aeiouy")
    is_unpronounceable = has_no_vowel or not _load_dictionary_trigrams().issuperset(_extract_trigrams(word))
    return len(word) <= MAX_UNCONDITIONAL_ACRONYM_LENGTH or is_unpronounceable


def _extract_trigrams(word: str) -> set[str]:
    """Return the character trigrams of `word`, padded with one space at each end."""
    return {f" {word} "[start : start + 3] for start in range(len(word))}


@cache
def _load_dictionary_trigrams() -> frozenset[str]:
    """Return every character trigram of the English dictionary's words and query stop words."""
    return frozenset(chain.from_iterable(map(_extract_trigrams, _load_dictionary())))


def _find_expanded_words(queries: Iterable[str], words: Set[str], progress: Progress) -> set[str]:
    """Return those of `words` that are the initials of a phrase with which several `queries` begin."""
    phrase_counts: Counter[tuple[str, ...]] = Counter()
    for query in queries:
        progress.raise_if_cancelled()
        content_words = [word for word in query.lower().split() if word not in STOP_WORDS][
            :MAX_ACRONYM_LENGTH
        ]
        initials = "".join([word[0] for word in content_words])
        for length in range(MAX_UNCONDITIONAL_ACRONYM_LENGTH + 1, len(content_words) + 1):
            if initials[:length] in words and QUERY_STOP_WORDS.isdisjoint(content_words[:length]):
                phrase_counts[tuple(content_words[:length])] += 1
    return {
        "".join(word[0] for word in phrase)
        for phrase, count in phrase_counts.items()
        if count >= MIN_EXPANSION_QUERY_COUNT
    }


@cache
def _load_dictionary() -> frozenset[str]:
    """Return the English dictionary's words, with the stop words of queries."""
    return QUERY_STOP_WORDS | frozenset(SpellChecker("en"))
