"""Detection of long forms that may be two spellings of one name."""

import re
from collections.abc import Callable, Sequence

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from sflink_gui.domain.progress import Progress
from sflink_gui.text.cleaning import normalize_for_search

MIN_DUPLICATE_SIMILARITY = 90
MIN_TYPO_WORD_LENGTH = 5
COMPARISON_WINDOW_SIZE = 4

WORD_PATTERN = re.compile(r"[\w+#]+")
_QUALIFIER_PATTERN = re.compile(r"\(.*?\)")
_IGNORED_WORDS = frozenset({"the", "and", "of", "for"})

# Wherever a typo is, the two names are close together in at least one of these sort orders.
_SORT_KEY_FUNCTIONS: tuple[Callable[[str], str], ...] = (str, lambda name: name[::-1])


def find_near_duplicates(long_forms: Sequence[str], progress: Progress) -> list[tuple[str, str]]:
    """Return the pairs of `long_forms` that differ only in formatting or by typos, most similar first.

    Only neighbours in sorted order are compared, so the number of comparisons is linear in the list's size.
    """
    words = [_split_words(long_form) for long_form in long_forms]
    names = ["".join(name_words) for name_words in words]
    name_count = len(names)
    similarities: dict[tuple[int, int], float] = {}
    for pass_index, key_function in enumerate(_SORT_KEY_FUNCTIONS):
        sort_keys = [key_function(name) for name in names]
        indexes = sorted(range(name_count), key=sort_keys.__getitem__)
        for rank, left in enumerate(indexes):
            progress.report_stage(
                "Comparing long forms", pass_index * name_count + rank, len(_SORT_KEY_FUNCTIONS) * name_count
            )
            for right in indexes[rank + 1 : rank + 1 + COMPARISON_WINDOW_SIZE]:
                ratio = fuzz.ratio(names[left], names[right], score_cutoff=MIN_DUPLICATE_SIMILARITY)
                if (
                    ratio
                    and names[left]
                    and (ratio == 100 or _has_only_typo_differences(words[left], words[right]))
                ):
                    similarities[min(left, right), max(left, right)] = ratio
    index_pairs = sorted(similarities, key=lambda pair: (-similarities[pair], pair))
    return [(long_forms[left], long_forms[right]) for left, right in index_pairs]


def is_near_duplicate(left: str, right: str) -> bool:
    """Return whether two long forms of one short form differ only by typos, plurals or a qualifier.

    If both have a parenthesized qualifier, it is compared too, because it may be what distinguishes them.
    """
    if not (_QUALIFIER_PATTERN.search(left) and _QUALIFIER_PATTERN.search(right)):
        left = _QUALIFIER_PATTERN.sub("", left)
        right = _QUALIFIER_PATTERN.sub("", right)
    left_words = [word.removesuffix("s") or word for word in _split_words(left)]
    right_words = [word.removesuffix("s") or word for word in _split_words(right)]
    return bool(left_words) and (
        "".join(left_words) == "".join(right_words) or _has_only_typo_differences(left_words, right_words)
    )


def _split_words(long_form: str) -> list[str]:
    """Return the lowercase, unaccented words of `long_form`, without _IGNORED_WORDS."""
    return [
        word for word in WORD_PATTERN.findall(normalize_for_search(long_form)) if word not in _IGNORED_WORDS
    ]


def _has_only_typo_differences(left: Sequence[str], right: Sequence[str]) -> bool:
    """Return whether two word sequences have equal length, and each pair of words is equal or a typo.

    True for catalog and catalogue. False for Series A and Series B, or type 1 and type 2.
    """
    return len(left) == len(right) and all(
        left_word == right_word or _is_typo(left_word, right_word)
        for left_word, right_word in zip(left, right, strict=True)
    )


def _is_typo(left: str, right: str) -> bool:
    """Return whether two words of at least MIN_TYPO_WORD_LENGTH letters differ by one edit or a short suffix.

    The suffix has at most two letters. Megabits and megabytes differ by more.
    """
    shorter, longer = sorted((left, right), key=len)
    if len(shorter) < MIN_TYPO_WORD_LENGTH or not (left + right).isalpha():
        return False
    return OSA.distance(left, right) <= (2 if longer.startswith(shorter) else 1)
