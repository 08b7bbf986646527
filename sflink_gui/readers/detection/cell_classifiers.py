"""Cheap heuristics on cell text, used to distinguish columns. Linking has more exact comparisons."""

import re
from collections.abc import Callable, Iterable, Sequence

from sflink_gui.text.cleaning import normalize_for_search

_WORD_PATTERN = re.compile(r"[^\W_]+")
# A LaTeX command with an argument, or a formula that contains a command.
LATEX_MARKUP_PATTERN = re.compile(r"\\[A-Za-z]+\{[^{}]*\}|\$[^$\\\0]{0,20}\\[A-Za-z]+[^$\0]{0,20}\$")
_NON_NAME_PATTERN = re.compile(
    r"[\d\W_]*|\d{4}-\d\d-\d\dT[\d:.+Z-]+|(https?://|www\.)\S+|[\w.+-]+@\w\S*\.\w+"
)
_COMPANY_SUFFIX_PATTERN = re.compile(
    r",? (Inc|Ltd|LLC|Corp|Co|plc|GmbH|AG|S\.?A|N\.?V)\.?\s*$", re.IGNORECASE
)
_LEADING_ARTICLE_PATTERN = re.compile(r"^(?:the|an?|l[ae]s?|el|der|die|das) |^l['’]", re.IGNORECASE)
_MAX_EXAMINED_CHARACTERS = 200  # of a cell


def tokenize_cell(text: str) -> list[str]:
    """Return the words in the first 200 characters of `text`, in lower case and without accents."""
    return _WORD_PATTERN.findall(normalize_for_search(text[:_MAX_EXAMINED_CHARACTERS]))


def is_name_like(text: str) -> bool:
    """Return whether `text` has letters, and is not a timestamp, a URL or an email address."""
    return not _NON_NAME_PATTERN.fullmatch(text[:_MAX_EXAMINED_CHARACTERS].strip())


def is_acronym_like(text: str) -> bool:
    """Return whether `text` is short and mostly upper case, as ALA, DoS, MARC 21 and C++ are.

    For a single word with no comma, two upper-case letters suffice.
    """
    words = text.split()
    upper_count = sum(map(str.isupper, text[:_MAX_EXAMINED_CHARACTERS]))
    lower_count = sum(map(str.islower, text[:_MAX_EXAMINED_CHARACTERS]))
    if len(words) == 1:
        return len(words[0]) <= 15 and (upper_count > lower_count or (upper_count >= 2 and "," not in text))
    return len(text) <= 12 and upper_count > lower_count


def is_abbreviated(text: str) -> bool:
    """Return whether `text` looks like an acronym or truncated words, such as "dept." or "J Am Chem Soc".

    A company name that ends in a legal form, such as "IBM, Inc.", does not.
    """
    if _COMPANY_SUFFIX_PATTERN.search(text[-10:]):
        return False
    if is_acronym_like(text):
        return True
    words = list(filter(_WORD_PATTERN.search, text[:_MAX_EXAMINED_CHARACTERS].split()))
    if len(words) <= 1:
        return text.rstrip().endswith(".") or (text.isascii() and len(text.strip()) <= 4)
    if 2 * sum(word.endswith(".") for word in words) > len(words):
        return True
    return not any(map(str.islower, words)) and text.isascii() and sum(map(len, words)) < 5 * len(words)


def is_regular_case_word(text: str) -> bool:
    """Return whether `text` is one alphabetic word that is lower case after its first letter.

    Such a word (radar, Unesco, Notes) could equally be a short form, a long form or a header.
    """
    word = text.strip()
    return word.isalpha() and word[1:].islower()


def has_letters_in_order(short_form: str, long_form: str) -> bool:
    """Return whether the letters of `short_form` are a subsequence of the longer `long_form`.

    The first letter must start a word. Case and accents are ignored.
    """
    letters = "".join(filter(str.isalpha, "".join(tokenize_cell(short_form))))
    long_text = " " + " ".join(tokenize_cell(long_form))
    start = long_text.find(" " + letters[:1])
    if not letters or start < 0 or len(short_form.strip()) >= len(long_form.strip()):
        return False
    remaining_characters = iter(long_text[start:])
    return all(letter in remaining_characters for letter in letters)


def has_same_initial(short_form: str, long_form: str) -> bool:
    """Return whether both forms have the same initial, ignoring case, with or without a leading article."""
    texts = (short_form, _LEADING_ARTICLE_PATTERN.sub("", long_form), long_form)
    short_initial, *long_initials = ["".join(tokenize_cell(text[:20]))[:1] for text in texts]
    return short_initial in long_initials


def contains_form_pair(row: Sequence[str]) -> bool:
    """Return whether one of the first six non-blank cells of `row` has its letters in order in another."""
    cells = [cell for cell in row if cell.strip()][:6]
    return any(
        has_letters_in_order(short_form, long_form)
        for short_form in cells
        for long_form in cells
        if len(short_form) < len(long_form)
    )


def compute_match_ratio[T](predicate: Callable[[T], object], items: Iterable[T]) -> float:
    """Return the fraction of `items` that satisfy `predicate`, or 0 if there are none."""
    results = [bool(predicate(item)) for item in items]
    return sum(results) / len(results) if results else 0.0
