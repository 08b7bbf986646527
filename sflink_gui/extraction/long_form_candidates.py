"""The spans of text that could be the long form in one pattern match, with their features."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from sflink_gui.extraction.definition_patterns import PatternMatch
from sflink_gui.extraction.letter_alignment import (
    compute_initial_costs,
    extract_letters,
    is_first_letter_match,
    prepend_word,
    unpack_costs,
)
from sflink_gui.extraction.long_form_features import (
    STRAY_MARK_FEATURE,
    AlignedWords,
    align_inverted_words,
    align_words,
    compute_features,
)
from sflink_gui.extraction.words import (
    MAX_LONG_FORM_LENGTH,
    MINOR_WORD_KINDS,
    WORD_PATTERN,
    BoundaryKind,
    ClassifiedWord,
    FollowingWords,
    classify_boundary,
    iter_preceding_words,
    read_following_words,
)
from sflink_gui.text.spans import Span

# What may come between the last word of a long form and its delimiter.
_LONG_FORM_SUFFIXES = frozenset(("", ".", ")", "]", "+", "+)", "-", "-)", ".)"))


class LongFormSpan(NamedTuple):
    """A possible long form in a text, and its features."""

    span: Span
    features: tuple[str, ...]


def iter_long_form_spans(text: str, match: PatternMatch, short_form: str) -> Iterator[LongFormSpan]:
    """Yield the spans of `text` that could be the long form of `short_form` in `match`, shortest first."""
    iter_spans = _iter_following_spans if match.pattern.is_short_form_first else _iter_preceding_spans
    return iter_spans(text, match, short_form)


def _compute_max_word_count(letters: str) -> int:
    """Return the word limit for the long form of `letters`: two per letter, plus eight."""
    return 2 * len(letters) + 8


def _iter_preceding_spans(text: str, match: PatternMatch, short_form: str) -> Iterator[LongFormSpan]:
    """Yield the possible long forms that end at the delimiter of `match`."""
    window_start = max(match.long_form_boundary - MAX_LONG_FORM_LENGTH, 0)
    window = text[window_start : match.long_form_boundary].rstrip(" \n\t\r\u00a0\u3000\"”’'»*_®™,")
    line_start = window.rfind("\n") + 1 if match.pattern.is_glossary_entry else 0
    window_start += line_start
    window = window[line_start:]
    preceding_words = iter_preceding_words(window, is_truncated=window_start > 0 and not line_start)
    last_entry = next(preceding_words, None)
    if last_entry is None:
        return
    last_word, _, last_word_start = last_entry
    suffix = window[last_word_start + len(last_word.text) :]
    if suffix not in _LONG_FORM_SUFFIXES or _is_unrelated_word(window, short_form):
        return
    end = window_start + len(window)
    if window.endswith(("'s", "’s")):
        end -= 2
    elif suffix == "." and len(last_word.text) > 4:  # after a shorter word, it marks an abbreviation
        end -= 1
    for offset, aligned, boundary in _iter_alignments(
        extract_letters(short_form), last_entry, preceding_words
    ):
        start = window_start + offset
        if match.pattern.is_valid_start(text, start):
            boundary_feature = f"{boundary} before {aligned.first_word.kind}"
            if features := compute_features(text[start:end], short_form, aligned, boundary_feature):
                yield LongFormSpan((start, end), tuple(features))


def _iter_alignments(
    letters: str,
    last_entry: tuple[ClassifiedWord, str, int],
    preceding_words: Iterator[tuple[ClassifiedWord, str, int]],
) -> Iterator[tuple[int, AlignedWords, BoundaryKind]]:
    """Extend a long form leftwards from `last_entry`, and yield (start, words, boundary) where it may begin.

    The entries are those of `iter_preceding_words`. The list of words is reused by the next iteration.
    """
    word, gap, start = last_entry
    words: list[ClassifiedWord] = []
    suffix_costs = compute_initial_costs(letters)
    unused_word_count = 0
    pending: AlignedWords | None = None  # a long form that begins here, or at a prefix that is joined to it
    next_neighbor = next(preceding_words, None)
    for _ in range(_compute_max_word_count(letters)):
        words.insert(0, word)
        suffix_costs, is_used = prepend_word(letters, word.text, suffix_costs)
        neighbor = next_neighbor
        next_neighbor = next(preceding_words, None)
        boundary = (
            classify_boundary(gap, neighbor[0], (next_neighbor or neighbor)[0]) if neighbor else "break"
        )
        is_joined = boundary == "joined"
        is_capitalized = word.kind == "capital"
        if (
            not is_used
            and word.initial in letters
            and (inverted_cost := align_inverted_words(letters, words))
        ):
            pending = AlignedWords(words, word, (inverted_cost, True))
        elif is_used or (is_capitalized and not is_joined and not pending):
            pending = AlignedWords(words, word, (suffix_costs[0], is_used))
        if not (is_joined and neighbor and neighbor[0].is_prefix):
            if pending:
                yield start, pending, boundary
            pending = None
            unused_word_count = 0 if is_used or is_capitalized else unused_word_count + 1
            if not is_joined and _should_stop_extending(suffix_costs[0], word, boundary, unused_word_count):
                return
        if not neighbor:
            return
        word, gap, start = neighbor


def _is_unrelated_word(window: str, short_form: str) -> bool:
    """Return whether `short_form` looks like an ordinary word, and no word near it has the same initial."""
    if not (short_form.isalpha() and short_form[1:].islower()):
        return False
    initial_pattern = _compile_initial_pattern(extract_letters(short_form)[0])
    return not initial_pattern.search(window, max(len(window) - 10 * len(short_form) - 15, 0))


@lru_cache(maxsize=256)
def _compile_initial_pattern(letter: str) -> re.Pattern[str]:
    """Return a pattern for `letter` at the start of a word, or for any non-ASCII character."""
    return re.compile(rf"(?i:{re.escape(letter)}(?<!\w.))|[^\x00-\x7f]")


def _should_stop_extending(
    packed_cost: int, word: ClassifiedWord, boundary: BoundaryKind, unused_word_count: int
) -> bool:
    """Return whether adding words before `word` could only make a worse long form.

    `unused_word_count` counts the consecutive uncapitalized words that supplied no letter.
    """
    costs = unpack_costs(packed_cost)
    if costs.missing_letter_count or costs.inner_start_count:
        return unused_word_count > 3 or (unused_word_count > 1 and word.kind == "sentence")
    if word.kind == "capital" and boundary in ("capital", "link", "comma", "line"):
        return False
    return unused_word_count > 1 or not (
        costs.inner_letter_count
        or costs.adjacent_letter_count
        or costs.missing_digit_count
        or word.kind in MINOR_WORD_KINDS
    )


def _iter_following_spans(text: str, match: PatternMatch, short_form: str) -> Iterator[LongFormSpan]:
    """Yield the possible long forms that start after the delimiter of `match`."""
    letters = extract_letters(short_form)
    start = match.long_form_boundary
    pattern = match.pattern
    if _is_unrelated_prose(text, match, short_form):
        return
    following = read_following_words(text, match, _compute_max_word_count(letters))
    for word_count, (end, _) in enumerate(following.ends_and_gaps, 1):
        last_word = following.words[word_count - 1]
        if last_word.kind in MINOR_WORD_KINDS or not pattern.suffix_pattern.match(text, end):
            continue
        boundary = _classify_end_boundary(following, word_count, has_open_end=pattern.has_open_end)
        if boundary == "joined":
            continue
        words = following.words[:word_count]
        aligned = AlignedWords(words, words[0], align_words(letters, words))
        features = compute_features(
            text[start:end], short_form, aligned, f"{boundary} after {last_word.kind}"
        )
        if not features:
            continue
        if pattern.delimiters == "=":
            features.append(f"{boundary} closes an equation")
        has_trailing_word = unpack_costs(aligned.alignment[0]).trailing_word_count
        if has_trailing_word and len(last_word.text) < 3 and last_word.kind != "capital":
            features.append(STRAY_MARK_FEATURE)  # such as a footnote mark
        yield LongFormSpan((start, end), tuple(features))


def _is_unrelated_prose(text: str, match: PatternMatch, short_form: str) -> bool:
    """Return whether prose usually follows this kind of match, and its first word has the wrong initial."""
    start = match.long_form_boundary
    log_odds = match.pattern.log_odds
    if not (log_odds < -2 or (log_odds < 0 and text[start].islower() and not short_form.isupper())):
        return False
    first_word = WORD_PATTERN.match(text, start)
    return not (first_word and is_first_letter_match(extract_letters(short_form), first_word[1]))


def _classify_end_boundary(following: FollowingWords, word_count: int, *, has_open_end: bool) -> BoundaryKind:
    """Return the kind of boundary after the first `word_count` of the following words."""
    words = following.words
    _, gap = following.ends_and_gaps[word_count - 1]
    if word_count == len(words):
        return "end" if following.is_complete else "lower"
    if "\n" in gap and not has_open_end:
        return "end"
    return classify_boundary(gap, words[word_count], words[min(word_count + 1, len(words) - 1)])
