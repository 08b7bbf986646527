"""Aligning the letters of a short form with a sequence of words, by dynamic programming.

Words are added from right to left, so one pass scores every sequence that ends with the same word.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from sflink_gui.text.normalization import fold_text
from sflink_gui.text.stop_words import FUNCTION_WORDS


class AlignmentCosts(NamedTuple):
    """How often an alignment departs from plain initials, for each kind of departure."""

    adjacent_letter_count: int  # letters taken directly after the previous one: the e of WebDB
    inner_letter_count: int  # letters taken later in a word
    inner_start_count: int  # words that supply a letter, but not their first
    missing_letter_count: int
    missing_digit_count: int
    skipped_word_count: int
    skipped_function_word_count: int
    trailing_word_count: int  # words after the last letter
    inversion_count: int


# For each offset into the letters, the packed cost of the best alignment of the letters from there on.
type SuffixCosts = tuple[int, ...]
# A range of the letters (start, end) that one word can supply, and the packed cost of that.
type _Transition = tuple[int, int, int]

# A packed cost is one integer, which is fast to add and compare: the total penalty in the high bits, above a
# count for each field of AlignmentCosts.
_COUNT_BITS = 6
_PENALTIES = AlignmentCosts(
    adjacent_letter_count=1,
    inner_letter_count=3,
    inner_start_count=7,
    missing_letter_count=10,
    missing_digit_count=4,
    skipped_word_count=5,
    skipped_function_word_count=1,
    trailing_word_count=6,
    inversion_count=5,
)
(
    _ADJACENT_LETTER_COST,
    _INNER_LETTER_COST,
    _INNER_START_COST,
    _MISSING_LETTER_COST,
    _MISSING_DIGIT_COST,
    _SKIPPED_WORD_COST,
    _SKIPPED_FUNCTION_WORD_COST,
    _TRAILING_WORD_COST,
    PACKED_INVERSION_COST,
) = (
    penalty << _COUNT_BITS * len(_PENALTIES) | 1 << _COUNT_BITS * field_index
    for field_index, penalty in enumerate(_PENALTIES)
)
_SPELLED_OUT_PREFIXES = {
    "1": ("one", "first", "mono"),
    "2": ("two", "second", "ii", "to", "di"),
    "3": ("three", "third", "iii", "tri"),
    "4": ("four", "iv", "for", "tetra"),
    "5": ("five", "fifth"),
    "6": ("six",),
    "7": ("seven",),
    "8": ("eight",),
    "9": ("nine",),
    "x": ("ex", "cross", "trans"),
}
MIN_COMPOUND_LENGTH = 7  # a shorter word supplies no letter unless it supplies its first
_DOUBLED_INITIALS_PATTERN = re.compile(r"([A-Z])\1\. ?([A-Z])\2\b\.?")  # a Spanish plural: EE. UU.
_HYPHEN_AND_SPACE_PATTERN = re.compile(r"-\s+(.)")


@lru_cache(maxsize=16384)
def extract_letters(short_form: str) -> str:
    """Return the lowercase letters and digits of `short_form` that a long form must supply: "rd" for R&D."""
    letters = "".join(filter(str.isalnum, fold_text(short_form.replace("&", "")))).lower()
    return letters[::2] if _DOUBLED_INITIALS_PATTERN.fullmatch(short_form) else letters


@lru_cache(maxsize=100_000)
def normalize_word(word: str) -> str:
    """Return `word` in lower case, without accents, spaces, or punctuation other than + and #."""
    return word.lower() if word.isascii() and word.isalpha() else fold_text(word).lower().replace(" ", "")


@lru_cache(maxsize=16384)
def compute_initial_costs(letters: str) -> SuffixCosts:
    """Return the cost of aligning each suffix of `letters` with no words, so that every letter is missing."""
    costs = [_MISSING_DIGIT_COST if letter.isdigit() else _MISSING_LETTER_COST for letter in letters]
    return tuple(sum(costs[offset:]) for offset in range(len(letters) + 1))


@lru_cache(maxsize=100_000)
def prepend_word(letters: str, word: str, suffix_costs: SuffixCosts) -> tuple[SuffixCosts, bool]:
    """Return `suffix_costs` after adding `word` in front, and whether the full alignment uses that word."""
    skip_cost, transitions = _compute_transitions(letters, word)
    new_costs = [cost + skip_cost for cost in suffix_costs]
    new_costs[-1] = suffix_costs[-1] + _TRAILING_WORD_COST
    if transitions:
        for start, end, cost in transitions:
            total = suffix_costs[end] + cost
            if total < new_costs[start]:
                new_costs[start] = total
        # The letters before those that the word supplies may be missing.
        missing_costs = compute_initial_costs(letters)
        last_start = transitions[-1][0]
        for offset in range(last_start - 1, -1, -1):
            total = new_costs[offset + 1] + missing_costs[offset] - missing_costs[offset + 1]
            if total < new_costs[offset]:
                new_costs[offset] = total
    return tuple(new_costs), new_costs[0] != suffix_costs[0] + skip_cost


@lru_cache(maxsize=16384)
def unpack_costs(packed_cost: int) -> AlignmentCosts:
    """Return the counts that are packed into the bits of `packed_cost`."""
    mask = (1 << _COUNT_BITS) - 1
    return AlignmentCosts(*(packed_cost >> _COUNT_BITS * index & mask for index in range(len(_PENALTIES))))


def is_first_letter_match(letters: str, word: str) -> bool:
    """Return whether `word` starts with the first of `letters`, or spells it out ("three" for 3)."""
    normalized = normalize_word(word)
    letter = letters[0]
    return normalized[:1] == letter or normalized.startswith(_SPELLED_OUT_PREFIXES.get(letter, ()))


def _compute_transitions(letters: str, word: str) -> tuple[int, tuple[_Transition, ...]]:
    """Return the cost of skipping `word`, and each range of `letters` that it can supply, with its cost."""
    text, part_starts = _split_word_parts(word)
    transitions: list[_Transition] = []
    may_be_compound = part_starts or len(text) >= MIN_COMPOUND_LENGTH
    for start, letter in enumerate(letters):
        offset = text.find(letter)
        if offset and letter in _SPELLED_OUT_PREFIXES and text.startswith(_SPELLED_OUT_PREFIXES[letter]):
            offset = 0
        if offset < 0 or (offset and not may_be_compound and letter != "x"):  # index, box
            continue
        cost = 0
        if offset:
            part_start = next((index for index in part_starts if text[index] == letter), 0)
            cost = _INNER_LETTER_COST if part_start else _INNER_START_COST
            offset = part_start or offset
        _add_transitions(transitions, letters, start, text, part_starts, offset, cost)
    is_minor_word = text in FUNCTION_WORDS or text.isdigit()
    return _SKIPPED_FUNCTION_WORD_COST if is_minor_word else _SKIPPED_WORD_COST, tuple(transitions)


def _add_transitions(
    transitions: list[_Transition],
    letters: str,
    start: int,
    word: str,
    part_starts: tuple[int, ...],
    offset: int,
    cost: int,
) -> None:
    """Append a transition for `letters[start]`, and one for each further letter that `word` has in order.

    The first letter is matched at `offset` in `word`, for `cost`.
    """
    transitions.append((start, start + 1, cost))
    for end, letter in enumerate(letters[start + 1 :], start + 2):
        next_offset = word.find(letter, offset + 1)
        if next_offset >= 0:
            is_part_initial = part_starts and any(
                index > offset and word[index] == letter for index in part_starts
            )
            if not is_part_initial:
                cost += _ADJACENT_LETTER_COST if next_offset == offset + 1 else _INNER_LETTER_COST
            offset = next_offset
        elif letter.isdigit():
            cost += _MISSING_DIGIT_COST
        else:
            break
        transitions.append((start, end, cost))


@lru_cache(maxsize=100_000)
def _split_word_parts(word: str) -> tuple[str, tuple[int, ...]]:
    """Return `word` normalized, and the offsets of its inner capitals and digits: SentiWordNet, H2O."""
    if word.isascii() and word.isalpha() and word[1:].islower():
        return word.lower(), ()
    cased = fold_text(_HYPHEN_AND_SPACE_PATTERN.sub(lambda match: match[1].upper(), word)).replace(" ", "")
    text = cased.lower()
    if len(text) != len(cased) or (cased.isupper() and len(cased) > 5):
        return text, ()
    return text, tuple(offset for offset in range(1, len(text)) if not cased[offset].islower())
