"""The words next to a short form: reading them outwards to the end of the clause, and classifying them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from sflink_gui.extraction.definition_patterns import PatternMatch
from sflink_gui.extraction.letter_alignment import normalize_word
from sflink_gui.text.stop_words import FUNCTION_WORDS

MAX_LONG_FORM_LENGTH = 150

# These values are part of feature names, which are the keys of definition-weights.json. "small" is a function
# word, and "sentence" is one of _SENTENCE_WORDS.
type WordKind = Literal["capital", "lower", "digit", "article", "small", "sentence"]
type BoundaryKind = WordKind | Literal["joined", "comma", "slash", "link", "break", "line", "end"]

MINOR_WORD_KINDS = ("article", "small", "sentence")


def _parse_word_set(text: str) -> frozenset[str]:
    """Return the distinct whitespace-separated words of `text`."""
    return frozenset(text.split())


_ARTICLES = _parse_word_set("""
    the a an this these its their our le la les l un une el los las una den det en et der die das
""")
# Words that are common in the sentence around a long form, and rare inside one.
_SENTENCE_WORDS = _parse_word_set("""
    is are was were be been being has have had that which who whose we they it this these those their our
    its than such both either whether when while where not can could may will would should also called
    termed named known using including namely but if however versus vs between among after during through
    est sont ont que qui ce cette ces nous leur sa son ses ete selon comme appele appelee es fue han ha se
    su sus este esta como segun mediante llamado llamada denominado denominada er har blev bliver som kan
    skal vi denne dette disse ifolge kaldet ist sind wird werden wurde hat dass
""")
# Like a number or a letter, these are never split from the word that they are joined to: 2,4-dinitrophenyl.
_PREFIXES = _parse_word_set("""
    non anti pre post sub semi multi cis trans alpha beta gamma delta all
""")
_ABBREVIATED_WORDS = frozenset(["univ", "inst", "natl", "dept", "assoc", "corp"])

# A word that is hyphenated at a line break is one word, but "short- and long-term" is not such a word.
_CONJUNCTIONS = ("and", "or", "to", "og", "eller", "und", "oder", "et", "ou", "en")
LINE_BREAK_HYPHEN_REGEX = rf"(?<=[^\W\d]{{2}})-\s+(?!(?:{'|'.join(_CONJUNCTIONS)})\s)(?=[a-zà-ÿа-я])"
_LETTERS = r"[^\W_]++(?:[\u0300-\u036f]++[^\W_]*+)*+"
# Group 1 is a word, and group 2 the gap after it.
WORD_PATTERN = re.compile(rf"({_LETTERS}(?:{LINE_BREAK_HYPHEN_REGEX}{_LETTERS}|['’]s\b)*+)([\W_]*+)")
# The same for reversed text, so that a long form is read outwards and no further than necessary.
_NO_CONJUNCTION = "".join(rf"(?<!\b{word[::-1]})" for word in _CONJUNCTIONS)
_REVERSED_WORD_PATTERN = re.compile(
    rf"((?:s['’])?[\u0300-\u036f]*+{_LETTERS}"
    rf"(?:(?=\s++-[^\W\d]{{2}})(?<=[a-zà-ÿа-я]){_NO_CONJUNCTION}\s++-{_LETTERS})*+)"
    r"((?:[^\w\u0300-\u036f]|_)*+)"
)
_CLAUSE_BREAK_PATTERN = re.compile(r"[;!|\t=•<>{}。]|[:?]\s|\n\s*\n|\s[–—*]+\s|[)\]]\.\s")
_FULL_STOP_PATTERN = re.compile(r"\.\S*\s")
_NEXT_ENTRY_PATTERN = re.compile(
    r"\s(?:[A-Z]{2,5} [A-Z\d]{1,2}|[^\s=]{1,15}(?: \([^()]{1,5}\))?)\s*="
    r"|\s[A-Z][^\s:]{0,9}[A-Z\d]s?(?::| [-–—] )"
)
_NEXT_ROW_PATTERN = re.compile(r"\n[^\n\t]{2,15}\t")
_JOINER_PATTERN = re.compile(r"[-‐‑–,.:()\[\]'’′&+]+")
_BOUNDARY_KINDS_BY_MARK: dict[str, BoundaryKind] = {",": "comma", "/": "slash", "&": "link"}


class ClassifiedWord(NamedTuple):
    """A word of a text, with the properties that long form features use."""

    text: str
    initial: str
    is_prefix: bool
    kind: WordKind


class FollowingWords(NamedTuple):
    """The words that follow a short form's delimiter."""

    words: list[ClassifiedWord]
    ends_and_gaps: list[tuple[int, str]]  # for each word, its end offset and the text up to the next word
    is_complete: bool  # whether they run to the end of the clause or entry


def iter_preceding_words(window: str, *, is_truncated: bool) -> Iterator[tuple[ClassifiedWord, str, int]]:
    """Yield (word, gap before it, start offset) from the end of `window` back to the start of its clause.

    With `is_truncated`, a word at the very start of `window` may be incomplete, and is omitted.
    """
    window_length = len(window)
    gap_after = " "
    for match in _REVERSED_WORD_PATTERN.finditer(window[::-1]):
        word = _classify_word(match[1][::-1])
        gap_before = match[2][::-1]
        if (is_truncated and not gap_before) or (gap_after != " " and _is_clause_end(word, gap_after)):
            return
        yield word, gap_before, window_length - match.end(1)
        gap_after = gap_before


def read_following_words(text: str, pattern_match: PatternMatch, max_word_count: int) -> FollowingWords:
    """Return the words from the match's long form boundary to the end of that clause or glossary entry.

    Reading stops early after more than `max_word_count` words, or MAX_LONG_FORM_LENGTH characters.
    """
    start = pattern_match.long_form_boundary
    limit = start + MAX_LONG_FORM_LENGTH
    next_entry = (
        _NEXT_ENTRY_PATTERN.search(text, start, limit) if pattern_match.pattern.has_open_end else None
    )
    next_entry = next_entry or _NEXT_ROW_PATTERN.search(text, start, limit)
    words: list[ClassifiedWord] = []
    ends_and_gaps: list[tuple[int, str]] = []
    for match in WORD_PATTERN.finditer(text, start, next_entry.start() if next_entry else limit):
        word = _classify_word(match[1])
        end = match.end(1)
        gap = match[2]
        words.append(word)
        is_in_brackets = gap != " " and text.count("(", start, end) > text.count(")", start, end)
        ends_and_gaps.append((end + 1, gap[1:]) if is_in_brackets and gap.startswith(")") else (end, gap))
        if gap != " " and (_is_clause_end(word, gap) or gap.count(")") > is_in_brackets):
            return FollowingWords(words, ends_and_gaps, is_complete=True)
        if len(words) > max_word_count:
            return FollowingWords(words, ends_and_gaps, is_complete=False)
    return FollowingWords(words, ends_and_gaps, is_complete=bool(next_entry) or limit >= len(text))


@lru_cache(maxsize=16384)
def _is_clause_end(word: ClassifiedWord, gap: str) -> bool:
    """Return whether `gap`, the text after `word`, ends a clause. An abbreviation's full stop does not."""
    if _CLAUSE_BREAK_PATTERN.search(gap):
        return True
    is_abbreviated = word.kind != "digit" and (len(word.text) < 4 or word.text.lower() in _ABBREVIATED_WORDS)
    return not is_abbreviated and bool(_FULL_STOP_PATTERN.search(gap))


@lru_cache(maxsize=100_000)
def _classify_word(text: str) -> ClassifiedWord:
    """Return the word `text` with its initial, its kind, and whether it can be a prefix of the next word."""
    normalized = normalize_word(text)
    kind: WordKind
    if text[0].isdigit():
        kind = "digit"
    elif text.isupper() and (len(text) < 3 or normalized not in FUNCTION_WORDS):
        kind = "capital"
    elif normalized in _ARTICLES:
        kind = "article"
    elif normalized in _SENTENCE_WORDS:
        kind = "sentence"
    elif normalized in FUNCTION_WORDS:
        kind = "small"
    else:
        kind = "capital" if text[0].isupper() else "lower"
    is_prefix = len(normalized) < 3 or kind == "digit" or normalized in _PREFIXES
    return ClassifiedWord(text, normalized[:1], is_prefix, kind)


def classify_boundary(gap: str, neighbor: ClassifiedWord, next_neighbor: ClassifiedWord) -> BoundaryKind:
    """Return what is just outside a long form: the punctuation in `gap`, or else the kind of `neighbor`.

    `next_neighbor` is the word beyond `neighbor`, or `neighbor` itself if there is none.
    """
    is_elision = gap in ("'", "’") and (neighbor.kind in MINOR_WORD_KINDS or neighbor.text in ("L", "D"))
    if is_elision and neighbor.kind == "capital":
        return "article"
    if neighbor is next_neighbor and neighbor.text in ("A", "O") and gap == " ":  # it starts the sentence
        return "article"
    if gap != " " and not is_elision and (gap_kind := _classify_gap(gap, neighbor)):
        return gap_kind
    if neighbor.kind in ("small", "article") and next_neighbor.kind == "capital" and neighbor.text.islower():
        return "link"  # as in the middle of "Bank of England"
    return neighbor.kind


def _classify_gap(gap: str, neighbor: ClassifiedWord) -> BoundaryKind | None:
    """Return the boundary that the punctuation or line break in `gap` makes, or None for a plain space."""
    if gap in ("' ", "’ ") and neighbor.kind == "capital" and neighbor.text.endswith("s"):  # a possessive
        return None
    if _JOINER_PATTERN.fullmatch(gap):
        return "joined"
    if mark := gap.strip():
        return _BOUNDARY_KINDS_BY_MARK.get(mark, "break")
    return "line" if "\n" in gap and neighbor.kind != "small" else None
