"""Text folding, and the mapping of offsets in folded text back to the source text.

Folding reduces a text to its words: it preserves letter case, and removes accents and punctuation. Forms and
the texts that are searched for them are folded identically, so that matching is a substring search.
"""

import re
import unicodedata
from bisect import bisect_right
from functools import cache, lru_cache

from sflink_gui.text.spans import Span

# Sequences that need more than replacing punctuation with spaces. The single leading character class lets the
# regex engine skip all other characters quickly.
_SPECIAL_SEQUENCE_PATTERN = re.compile(
    r"""[&+\#.12\x80-\U0010ffff]
    (?: (?<=[^\x00-\x7f]) [^\x00-\x7f]*
      | (?<=[&+\#])
      | (?<=\b[^\W\d_]\.) (?: (?=[^\W\d_]\.) | (?<=\.[^\W\d_]\.) (?=[^\W\d_]\b) )  # the inner dots of G.P.O.
      | (?<=[^\W\d_][12]) (?=(?:(?<=1)9|(?<=2)0)\d\d\b)                            # the year of ICSE2019
    )""",
    re.VERBOSE,
)
_ASCII_REPLACEMENTS = {"&": " and ", "+": " + ", "#": " # ", ".": "", "1": " 1", "2": " 2"}
_PUNCTUATION_TO_SPACE = bytes(
    code_point if code_point > 127 or chr(code_point).isalnum() or chr(code_point) in "+#" else ord(" ")
    for code_point in range(256)
)
_REPEATED_SPACE_PATTERN = re.compile("  +")
_ACCENT_PATTERN = re.compile("[\u0300-\u036f]+")
_GREEK_WORD_PATTERN = re.compile("[\u0370-\u03ff\u1f00-\u1fff]{2}")
_GREEK_LETTER_NAME_PATTERN = re.compile(r"GREEK (?:SMALL|CAPITAL) LETTER (\w+)")
# Scripts that have no spaces between words, or attach particles to them. Each character becomes a word.
_UNSPACED_SCRIPT_NAMES = (
    "CJK",
    "HIRAGANA",
    "KATAKANA",
    "IDEOGRAPHIC",
    "HANGUL",
    "THAI",
    "LAO",
    "KHMER",
    "MYANMAR",
)
# Letters that Unicode does not decompose, and marks that are invisible or only resemble letters.
_CHARACTER_REPLACEMENTS = {
    **dict(zip("øØłŁđĐðÐħĦı", "oOlLdDdDhHi", strict=True)),
    "æ": "ae",
    "Æ": "AE",
    "œ": "oe",
    "Œ": "OE",
    "ß": "ss",
    "þ": "th",
    "Þ": "TH",
    **dict.fromkeys("\u00ad\u200c\u200d\u2060\ufeff", ""),
    **dict.fromkeys("ʼʻ¹²³⁰⁴⁵⁶⁷⁸⁹", " "),
    **{variant: _ASCII_REPLACEMENTS[symbol] for variant, symbol in zip("＆＋⁺＃♯", "&++##", strict=True)},
}


def fold_text(text: str) -> str:
    """Return the words of `text` without accents or punctuation, separated by single spaces.

    Letter case, + and # are preserved. "&" becomes "and", and an isolated Greek letter becomes its name.
    """
    return " ".join(_replace_punctuation(text).split())


class FoldedText:
    """A text and its folded form. `folded_text` also has one leading and one trailing space."""

    __slots__ = ("_space_offset_map", "_spaced_text", "_special_offset_map", "folded_text", "text")

    def __init__(self, text: str) -> None:
        """Fold `text` by replacing punctuation with spaces, padding it and collapsing space runs."""
        self.text = text
        self._spaced_text = f" {_replace_punctuation(text)} "
        self.folded_text = _REPEATED_SPACE_PATTERN.sub(" ", self._spaced_text)
        self._space_offset_map: _OffsetMap | None = None
        self._special_offset_map = _IDENTITY_OFFSET_MAP

    def get_source_span(self, start: int, end: int) -> Span:
        """Return the span of `text` that corresponds to `folded_text[start:end]`."""
        if self._space_offset_map is None:
            self._space_offset_map = _build_space_offset_map(self._spaced_text)
            self._special_offset_map = _build_special_offset_map(self.text)
        breakpoints, shifts = self._space_offset_map
        first = start + shifts[bisect_right(breakpoints, start)]
        last = end - 1 + shifts[bisect_right(breakpoints, end - 1)]
        breakpoints, shifts = self._special_offset_map
        first += shifts[bisect_right(breakpoints, first)]
        last += shifts[bisect_right(breakpoints, last)] + 1
        while "\u0300" <= self.text[last : last + 1] <= "\u036f":
            last += 1
        return first, last


# (breakpoints, shifts): to invert one folding stage, add shifts[n + 1] to offsets from breakpoints[n] on.
type _OffsetMap = tuple[list[int], list[int]]
_IDENTITY_OFFSET_MAP: _OffsetMap = ([], [0])


def _build_space_offset_map(spaced_text: str) -> _OffsetMap:
    """Return the map from offsets in the folded text to offsets before repeated spaces were collapsed."""
    shift = -1  # compensates for the leading space
    breakpoints = []
    shifts = [shift]
    for match in _REPEATED_SPACE_PATTERN.finditer(spaced_text):
        start, end = match.span()
        breakpoints.append(start - shift)
        shift += end - start - 1
        shifts.append(shift)
    return breakpoints, shifts


def _build_special_offset_map(text: str) -> _OffsetMap:
    """Return the map from offsets after special sequences were replaced to offsets in `text`."""
    shift = 0
    breakpoints = []
    shifts = [shift]
    for match in _SPECIAL_SEQUENCE_PATTERN.finditer(text):
        for offset, replacement in enumerate(_fold_sequence_characters(match[0]), match.start()):
            if not replacement:
                breakpoints.append(offset - shift)
                shift += 1
                shifts.append(shift)
            for _ in replacement[1:]:
                shift -= 1
                breakpoints.append(offset - shift)
                shifts.append(shift)
    return breakpoints, shifts


def _replace_punctuation(text: str) -> str:
    """Return `text` with special sequences folded and each punctuation mark replaced by a space."""
    replaced_text = _SPECIAL_SEQUENCE_PATTERN.sub(lambda match: _fold_sequence(match[0]), text)
    return replaced_text.encode().translate(_PUNCTUATION_TO_SPACE).decode()


@lru_cache(maxsize=4096)
def _fold_sequence(sequence: str) -> str:
    """Return the replacement for a match of _SPECIAL_SEQUENCE_PATTERN."""
    return "".join(_fold_sequence_characters(sequence))


@lru_cache(maxsize=4096)
def _fold_sequence_characters(sequence: str) -> tuple[str, ...]:
    """Return the replacement for each character of a match of _SPECIAL_SEQUENCE_PATTERN."""
    if sequence.isascii():
        return (_ASCII_REPLACEMENTS[sequence],)
    is_greek_text = _GREEK_WORD_PATTERN.search(_ACCENT_PATTERN.sub("", sequence))
    return tuple(map(_fold_character if is_greek_text else _fold_character_or_greek_symbol, sequence))


@cache
def _fold_character_or_greek_symbol(character: str) -> str:
    """Fold `character`, replacing a Greek letter with its name between spaces.

    An isolated Greek letter is a symbol, which other texts spell out: TNF-α, TNF-alpha.
    """
    folded = _fold_character(character)
    greek_match = (
        _GREEK_LETTER_NAME_PATTERN.fullmatch(unicodedata.name(folded, "")) if len(folded) == 1 else None
    )
    return f" {greek_match[1].lower().replace('lamda', 'lambda')} " if greek_match else folded


@cache
def _fold_character(character: str) -> str:
    """Return `character` without accents, or a space if it is not a letter, mark or digit.

    A character of a script without word spacing is returned between spaces.
    """
    if character in _CHARACTER_REPLACEMENTS:
        return _CHARACTER_REPLACEMENTS[character]
    if unicodedata.category(character)[0] not in "LMN":
        return " "
    composed = unicodedata.normalize("NFKC", character)
    if unicodedata.name(composed[0], "").startswith(_UNSPACED_SCRIPT_NAMES):
        return f" {composed} "
    decomposed = _ACCENT_PATTERN.sub("", unicodedata.normalize("NFKD", character))
    return "".join(
        _CHARACTER_REPLACEMENTS.get(
            component, component if unicodedata.category(component)[0] in "LMN" else " "
        )
        for component in decomposed
    )
