"""Keys and tests that group the spelling variants of a short form or a name."""

import re
from functools import lru_cache

from sflink_gui.text.normalization import fold_text
from sflink_gui.text.stop_words import FUNCTION_WORDS

# Suffixes for number, case and the definite article. The language of a name is rarely known, so one pattern
# covers all languages. It skips short words, which may be half of a compound: inter-library.
_INFLECTION_PATTERN = re.compile(
    r"(?<=\w{4})(?:(?<=\w{5})[ey]|i?es|is|erne|ene|e[mnrt](?<=\w{6}))s?$|(?<=\w{3})s$"
    r"|(?<=[а-я]{3})(?:[ое]го|[ое]му|[аяыи]ми|[аеиоуыэюя]{1,2}[мхв]?|ь)$"
)
_OPTIONAL_LETTER_PATTERN = re.compile(r"[ao](?=e)|(?<=\wo)u(?=r)|(?<=[^\W\d])(?<=(.))\1(?<!ii)|(?<=og)ue")
_SUFFIX_REPLACEMENTS = (
    (r"tre(?=s?$)", "ter"),
    (r"(?<=\w{3})aux$", "al"),
    (r"(?<=\w\w)ies$", "y"),
    (r"(?<=\w{3})es$", "e"),
)


MIN_TYPO_WORD_LENGTH = 8  # shorter words that differ by one letter are often distinct words


@lru_cache(maxsize=100_000)
def compute_short_form_key(short_form: str) -> str:
    """Return `short_form` folded and without spaces, so that IL-6 equals IL6 and U.N. equals UN."""
    return fold_text(short_form).replace(" ", "")


def is_typo_or_truncation(name: str, common_name: str, short_form: str) -> bool:
    """Return whether `name` is `common_name` with a typo in one word, or with its last words missing.

    A truncation counts only if it removes the word that supplies the last letter of `short_form`.
    """
    words = _split_words(name)
    common_words = _split_words(common_name)
    if len(words) == len(common_words):
        differing_pairs = [
            (left, right)
            for left, right in zip(words, common_words, strict=True)
            if _stem_word(left) != _stem_word(right)
        ]
        return len(differing_pairs) == 1 and _is_typo(*sorted(differing_pairs[0], key=len))
    missing_words = [word for word in common_words[len(words) :] if word not in FUNCTION_WORDS]
    return (
        common_words[: len(words)] == words
        and bool(missing_words)
        and missing_words[-1][0] == short_form[-1].lower() != words[-1][0]
    )


@lru_cache(maxsize=10_000)
def _split_words(name: str) -> list[str]:
    """Return the folded, lowercase words of `name`."""
    return fold_text(name).lower().split()


def _is_typo(shorter: str, longer: str) -> bool:
    """Return whether `shorter` is `longer` with a letter deleted, two transposed, or the suffix "al" removed.

    `longer` must have MIN_TYPO_WORD_LENGTH letters, and the first letters must be equal. A substitution does
    not count: microglobulin is not macroglobulin.
    """
    if len(longer) < MIN_TYPO_WORD_LENGTH or shorter[0] != longer[0] or not longer.isalpha():
        return False
    index = next((index for index, letter in enumerate(shorter) if letter != longer[index]), len(shorter))
    transposed = longer[:index] + longer[index : index + 2][::-1] + longer[index + 2 :]
    return shorter in (longer[:index] + longer[index + 1 :], transposed, longer.removesuffix("al"))


@lru_cache(maxsize=50_000)
def compute_meaning_key(name: str) -> str:
    """Return a key that ignores case, accents, hyphens, function words, inflection and British spelling.

    The key is for comparison only, and is not suitable for display.
    """
    words = fold_text(name).split()
    last_index = len(words) - 1
    # A single capital letter is not a function word: vitamin A.
    content_words = [
        word
        for index, word in enumerate(words)
        if word.lower() not in FUNCTION_WORDS
        or word == "+"
        or (word != "s" and (index == last_index or (len(word) == 1 and word.isupper() and index)))
    ]
    return "".join(_stem_word(word.lower()) for word in content_words or words)


@lru_cache(maxsize=50_000)
def _stem_word(word: str) -> str:
    """Return the lowercase `word` without inflectional suffixes, doubled letters or British spelling."""
    for pattern, replacement in _SUFFIX_REPLACEMENTS:
        word = re.sub(pattern, replacement, word)
    # Strip twice, because a suffix may follow what looks like another: center, centers; styrelse, styrelsens.
    return _OPTIONAL_LETTER_PATTERN.sub(
        "", _INFLECTION_PATTERN.sub("", _INFLECTION_PATTERN.sub("", word)).replace("z", "s")
    )
