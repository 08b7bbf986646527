"""The features that score a sequence of words as the long form of a short form.

Each feature is a string that is looked up in definition-weights.json, or in `definitions.MANUAL_WEIGHTS`. A
feature in neither has weight 0, so changing a string silently removes its weight.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from sflink_gui.extraction.letter_alignment import (
    PACKED_INVERSION_COST,
    compute_initial_costs,
    extract_letters,
    is_first_letter_match,
    normalize_word,
    prepend_word,
    unpack_costs,
)
from sflink_gui.extraction.words import MINOR_WORD_KINDS, ClassifiedWord, WordKind

MAX_INVERTED_WORDS = 5

MISSING_FORM_NUMBER_FEATURE = "lacks the number of a form"
INITIALS_SUBSET_FEATURE = "all initials among others"
PARENT_ORGANIZATION_FEATURE = "ends in its parent body"
STRAY_MARK_FEATURE = "ends in a stray mark"
_REORDERED_INITIALS_FEATURE = "initials in another order"

_REPEAT_COUNT_PATTERN = re.compile(r"([a-z])([2-4])(?!\d)")  # W3C
# In "discharge papers (P45)", the words describe the form and do not expand its number.
_FORM_NUMBER_PATTERN = re.compile(r"[A-Z]{1,2}-?\d{2,}")
_QUOTES = frozenset('"“”„«»‘')
_BRACKETS = (("(", ")"), ("[", "]"), ("（", "）"))

# The packed cost of an alignment, and whether it uses the first word.
type WordAlignment = tuple[int, bool]


class AlignedWords(NamedTuple):
    """The words of a possible long form, and their alignment with the short form."""

    words: list[ClassifiedWord]
    first_word: ClassifiedWord  # the first that is not a prefix
    alignment: WordAlignment


def align_words(letters: str, words: list[ClassifiedWord]) -> WordAlignment:
    """Return the cost of the best alignment of `letters` with `words`, and whether it uses the first word."""
    suffix_costs = compute_initial_costs(letters)
    is_first_word_used = False
    for word in reversed(words):
        suffix_costs, is_first_word_used = prepend_word(letters, word.text, suffix_costs)
    return suffix_costs[0], is_first_word_used


def align_inverted_words(letters: str, words: list[ClassifiedWord]) -> int | None:
    """Return the packed cost of aligning `words` with the first moved to the end, or the last to the start.

    Return None unless such an alignment uses every word and letter, as for V(T) and L1CAM.
    """
    if not 1 < len(words) <= min(len(letters), MAX_INVERTED_WORDS):
        return None
    for rotated_words in (words[1:] + words[:1], words[-1:] + words[:-1]):
        if rotated_words[0].initial == letters[0]:
            packed_cost, _ = align_words(letters, rotated_words)
            costs = unpack_costs(packed_cost)
            if not (
                costs.missing_letter_count
                or costs.skipped_word_count
                or costs.trailing_word_count
                or costs.inner_start_count
            ):
                return packed_cost + PACKED_INVERSION_COST
    return None


def compute_features(
    long_form: str, short_form: str, aligned: AlignedWords, boundary_feature: str
) -> list[str]:
    """Return the features of `long_form` as the expansion of `short_form`, or [] if it cannot be that."""
    words, first_word, _ = aligned
    letters = extract_letters(short_form)
    if len(long_form) <= len(short_form) + 1 or _is_repetition(short_form, words, first_word):
        return []
    kinds = [word.kind for word in words]
    case_style = "lower" if "capital" not in kinds else "title" if "lower" not in kinds else "mixed"
    features = _compute_letter_features(letters, aligned, case_style)
    if not features:
        return []
    features.append(boundary_feature)
    features += _compute_word_kind_features(words, kinds)
    features += _compute_text_features(long_form, short_form, words)
    features += _compute_case_features(long_form, short_form, aligned, case_style)
    if not long_form.replace(" ", "").replace("-", "").isalnum():
        if _has_unbalanced_brackets(long_form):
            return []
        features += _compute_punctuation_features(long_form)
    return features


def _is_repetition(short_form: str, words: list[ClassifiedWord], first_word: ClassifiedWord) -> bool:
    """Return whether `short_form` only repeats `first_word`, as in "target word (TARGET)".

    If it differs in case and the initials of `words` spell it too, it is an acronym after all.
    """
    if first_word.text == short_form:
        return True
    letters = extract_letters(short_form)
    if not short_form.isalpha() or normalize_word(first_word.text) != letters:
        return False
    return sum(word.initial in letters for word in words) < len(letters)


def _has_unbalanced_brackets(text: str) -> bool:
    """Return whether any bracket type has unequal counts, or closes before it first opens."""
    return any(
        text.count(opening) != text.count(closing) or text.find(opening) > text.find(closing)
        for opening, closing in _BRACKETS
    )


def _compute_letter_features(letters: str, aligned: AlignedWords, case_style: str) -> list[str]:
    """Return the features of how the words supply `letters`, or [] for lowercase words that lack most."""
    words, first_word, _ = aligned
    letters, (packed_cost, is_first_word_used) = _improve_alignment(letters, words, aligned.alignment)
    costs = unpack_costs(packed_cost)
    if case_style == "lower" and 2 * costs.missing_letter_count > len(letters):
        return []
    is_title = case_style == "title"
    features: list[str] = []
    if costs.missing_letter_count or costs.inner_start_count:
        features = _compute_unordered_features(letters, words)
        if features == [_REORDERED_INITIALS_FEATURE]:
            cost_features = _compute_cost_features(0, len(letters), is_title)
            return [f"{_REORDERED_INITIALS_FEATURE}, {case_style}", *cost_features]
        if is_title and _has_all_initials(letters, words, first_word):
            features.append(INITIALS_SUBSET_FEATURE)
        if len(words) == 1:
            features.append("part of one word")
    elif not is_first_word_used:
        # Some words begin a long form without supplying a letter, as "International Conference on" does.
        features += ["spare first word", f"spare {normalize_word(first_word.text)}"]
    if is_first_letter_match(letters, first_word.text):
        first_word_role = "first letter"
    else:
        first_word_role = "other letter" if is_first_word_used else "no letter"
    cost_features = _compute_cost_features(packed_cost, len(letters), is_title)
    return [*features, f"{first_word_role}, {case_style}", *cost_features]


def _improve_alignment(
    letters: str, words: list[ClassifiedWord], alignment: WordAlignment
) -> tuple[str, WordAlignment]:
    """Return the letters and alignment to score, after trying inversion and repeat counts (W3C as WWWC)."""
    packed_cost, _ = alignment
    costs = unpack_costs(packed_cost)
    if costs.missing_letter_count and (inverted_cost := align_inverted_words(letters, words)):
        return letters, (inverted_cost, True)
    if costs.missing_digit_count:
        expanded_letters = _REPEAT_COUNT_PATTERN.sub(lambda match: match[1] * int(match[2]), letters)
        if expanded_letters != letters:
            expanded_alignment = align_words(expanded_letters, words)
            if expanded_alignment[0] < packed_cost:
                return expanded_letters, expanded_alignment
    return letters, alignment


@lru_cache(maxsize=16384)
def _compute_cost_features(packed_cost: int, letter_count: int, is_title: bool) -> tuple[str, ...]:
    """Return the features for the counts in `packed_cost`. A feature repeats once for each occurrence."""
    costs = unpack_costs(packed_cost)
    style = "title" if is_title else "text"
    matched_count = letter_count - costs.missing_letter_count - costs.missing_digit_count
    non_initial_count = costs.adjacent_letter_count + costs.inner_letter_count + costs.inner_start_count
    features = [
        *["inverted"] * costs.inversion_count,
        *["next letter"] * min(costs.adjacent_letter_count, 3),
        *["inner letter"] * costs.inner_letter_count,
        *["inner start"] * costs.inner_start_count,
        *[f"missing letter in {style}"] * min(costs.missing_letter_count, 3),
        *["missing digit"] * min(costs.missing_digit_count, 2),
        *[f"skipped word in {style}"] * costs.skipped_word_count,
        *[f"skipped small word in {style}"] * costs.skipped_function_word_count,
        *[f"trailing word in {style}"] * costs.trailing_word_count,
        *["initial"] * min(matched_count - non_initial_count, 5),
    ]
    if costs.skipped_word_count:
        features.append(f"some skipped in {style}")
    if costs.missing_letter_count:
        features.append("some missing")
        features.append("most missing" if 2 * costs.missing_letter_count >= letter_count else "few missing")
    else:
        features.append(f"all of {min(letter_count, 5)} letters")
    return tuple(features)


def _compute_unordered_features(letters: str, words: list[ClassifiedWord]) -> list[str]:
    """Return the features of how the initials of `words` match `letters` in any order.

    A translated or inverted name retains its acronym: Technical University of Denmark (DTU).
    """
    initials = [word.initial for word in words if word.kind in ("capital", "lower", "digit")]
    unmatched_letters = list(letters)
    for initial in initials:
        if initial in unmatched_letters:
            unmatched_letters.remove(initial)
    unused_initial_count = len(initials) - len(letters) + len(unmatched_letters)
    if not unmatched_letters and not unused_initial_count:
        return [_REORDERED_INITIALS_FEATURE if len(letters) > 2 else "two initials, turned"]
    features = ["a word for each letter"] if len(initials) == len(letters) > 2 else []
    if not unused_initial_count and len(initials) > 1:
        inner_letters = "".join(normalize_word(word.text)[1:] for word in words)
        has_all_letters = all(letter in inner_letters for letter in unmatched_letters)
        features.append("every word and letter" if has_all_letters else "every word")
    return features


def _has_all_initials(letters: str, words: list[ClassifiedWord], first_word: ClassifiedWord) -> bool:
    """Return whether the capitalized words supply all `letters` in any order, with one or two words unused.

    Acronyms of up to four letters never qualify, since they would match by coincidence.
    """
    initials = [word.initial for word in words if word.kind == "capital"]
    is_eligible = 4 < len(letters) < len(initials) <= len(letters) + 2 and first_word.initial in letters
    return is_eligible and all(letters.count(letter) <= initials.count(letter) for letter in letters)


def _compute_word_kind_features(words: list[ClassifiedWord], kinds: list[WordKind]) -> list[str]:
    """Return the features for articles, sentence words and a final function word among `words`."""
    features = ["holds a sentence word"] if "sentence" in kinds else []
    if "article" in kinds[1:]:
        previous_word = words[kinds.index("article", 1) - 1]
        is_prepositional_phrase = previous_word.kind == "small" and previous_word.text != "and"
        features.append("holds an article" if is_prepositional_phrase else "joins phrases")
    if kinds[-1] in MINOR_WORD_KINDS and words[-1].text != "s":
        features.append("ends in a small word")
    return features


def _compute_text_features(long_form: str, short_form: str, words: list[ClassifiedWord]) -> list[str]:
    """Return the features for a long form that ends in a hyphen, contains `short_form` or is an acronym."""
    features = [STRAY_MARK_FEATURE] if long_form[-1] == "-" else []
    if len(short_form) > 1 and (
        short_form in long_form or (len(short_form) > 3 and f" {short_form.lower()} " in f" {long_form} ")
    ):
        features.append("holds the short form")
    if " " not in long_form:
        lowercase_count = sum(map(str.islower, long_form))
        is_code = len(long_form) < len(short_form) + 6 and 3 * lowercase_count < 2 * len(long_form)
        features.append("is an acronym" if is_code else "one word")
    elif long_form.isupper() and all(len(word.text) < 5 for word in words):
        features.append("is an acronym")
    return features


def _compute_case_features(
    long_form: str, short_form: str, aligned: AlignedWords, case_style: str
) -> list[str]:
    """Return the features that depend on how the words of `long_form` are capitalized."""
    words, first_word, _ = aligned
    features = []
    if case_style == "mixed" and first_word.kind == "lower" and words[-1].kind == "capital":
        features.append("runs into a title")
    is_first_word_acronym = (
        first_word.kind == "capital" and first_word.text.isupper() and len(first_word.text) > 1
    )
    if is_first_word_acronym and not long_form.isupper():
        features.append("opens with an acronym")
    if case_style == "title" and _has_parent_organization_suffix(extract_letters(short_form), words):
        features.append(PARENT_ORGANIZATION_FEATURE)
    if (
        case_style == "lower"
        and _FORM_NUMBER_PATTERN.fullmatch(short_form)
        and not any(map(str.isdigit, long_form))
    ):
        features.append(MISSING_FORM_NUMBER_FEATURE)
    return features


def _has_parent_organization_suffix(letters: str, words: list[ClassifiedWord]) -> bool:
    """Return whether the first capitalized words spell `letters`, and "of" and more words follow them.

    An example is Food and Agriculture Organization of the United Nations (FAO).
    """
    if not 2 < len(letters) < len(words) - 1:
        return False
    capital_indices = [index for index, word in enumerate(words[:-2]) if word.kind == "capital"][
        : len(letters)
    ]
    initials = "".join(words[index].initial for index in capital_indices)
    return initials == letters and capital_indices[0] == 0 and words[capital_indices[-1] + 1].text == "of"


def _compute_punctuation_features(long_form: str) -> list[str]:
    """Return one feature for each comma, bracket and stop in `long_form`, and one for any quotation marks."""
    features = ["holds a comma"] * long_form.count(", ")
    features += ["holds a bracket"] * sum(map(long_form.count, (" (", " [")))
    features += ["holds a stop"] * sum(map(long_form.count, (". ", " - ", "%", "), ")))
    if _QUOTES.intersection(long_form):
        features.append("holds a quotation mark")
    return features
