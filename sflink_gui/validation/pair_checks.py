"""Heuristic checks of pairs that do not require a linking run."""

import re
from collections import Counter

from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from sflink_gui.domain.candidates import Pair
from sflink_gui.text.cleaning import normalize_for_search
from sflink_gui.validation.duplicates import WORD_PATTERN

MIN_CORRECTION_SIMILARITY = 70  # out of 100; a less similar form is not a correction
_SEPARATOR_PATTERN = re.compile(r"[^\w+#]+")


def is_unrelated_pair(old_pair: Pair, new_pair: Pair) -> bool:
    """Return whether neither form of `new_pair` resembles either form of `old_pair`, so it is no correction.

    Return False if any of the four forms is empty.
    """
    if not all((*old_pair, *new_pair)):
        return False
    old_keys = [normalize_short_form(normalize_for_search(form)) for form in old_pair]
    new_keys = [normalize_short_form(normalize_for_search(form)) for form in new_pair]
    return not any(
        fuzz.ratio(old_key, new_key) >= MIN_CORRECTION_SIMILARITY
        for old_key in old_keys
        for new_key in new_keys
    )


def normalize_short_form(short_form: str) -> str:
    """Return `short_form` case-folded, without spaces or punctuation other than + and #.

    C&P equals C & P, but C differs from C#. A form that has only punctuation is returned unchanged.
    """
    return _SEPARATOR_PATTERN.sub("", short_form.casefold()) or short_form


def is_plausible_abbreviation(short_form: str, long_form: str) -> bool:
    """Return whether the letters of `short_form` could come from `long_form`.

    They must be a subsequence that starts with an initial, or at least half of them must be initials. This
    heuristic applies until a run has scored the pair.
    """
    letters = "".join(filter(str.isalpha, normalize_for_search(short_form)))
    text = normalize_for_search(long_form)
    if not letters or letters.isascii() != any(letter.isascii() for letter in text if letter.isalpha()):
        return True  # letters of different scripts cannot be compared
    initials = [word[0] for word in WORD_PATTERN.findall(text)]
    is_subsequence = letters[0] in initials and LCSseq.similarity(letters, text) == len(letters)
    return is_subsequence or 2 * (Counter(letters) & Counter(initials)).total() >= len(letters)
