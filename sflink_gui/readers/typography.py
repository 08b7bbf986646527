"""Normalization of typographic artifacts: footnote marks, ligatures, hyphenation and Symbol font codes."""

import re
from functools import cache

from sflink_gui.runtime.bundled_data import load_english_words

MAX_WORD_LENGTH = 40

_FOOTNOTE_MARK_PATTERN = re.compile(r"\[\w{1,3}\]|\(\d{1,3}\)|[*†‡§]{1,3}|\d{1,3}\)?(?:[,–-] ?\d{1,3})*")
# Text that a footnote mark can follow. After a unit, variable or number, it is an exponent: km², R², 10³.
_FOOTNOTE_ANCHOR_PATTERN = re.compile(r"(?:[^\W\d_]{3}|[A-Z]{2}|[.,;:!?)\]”’\"»]|\b(?:19|20)\d\d)\Z")
_LONG_WORD_END_PATTERN = re.compile(r"[^\W\d_]{5}\Z")
_SUPERSCRIPT_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_SUPERSCRIPT_NUMBER_PATTERN = re.compile(
    rf"[{_SUPERSCRIPT_DIGITS}][{_SUPERSCRIPT_DIGITS}]*+(?:,[{_SUPERSCRIPT_DIGITS}]++)*+(?![⁺⁻\w])"
)

# The characters of Adobe's Symbol font, keyed by the Windows-1252 character that has the same code.
_SYMBOL_FONT_CHARACTERS = dict(
    zip(
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ£³´¸¹»¥¢²¬®«·ÒÓÔâãä¾",
        "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ≤≥×÷≠≈∞′″←→↔•®©™®©™—",
        strict=True,
    )
)
_PRIVATE_USE_OFFSET = 0xF000  # Word adds this to the code of every character in a symbol font.

_LIGATURES = dict(zip("ﬀﬁﬂﬃﬄﬅﬆ", ("ff", "fi", "fl", "ffi", "ffl", "st", "st"), strict=True))
# A ligature, a symbol font character, or a soft hyphen with any line break that follows it.
_SPECIAL_CHARACTER_PATTERN = re.compile("[ﬀ-ﬆ\uf020-\uf0ff\xad](?:(?<=\xad)\n)?")

# A hyphen and a line break. The groups are the word part after them, and any hyphen after that.
_LINE_END_HYPHEN_PATTERN = re.compile(r"[-‐](?<=\w.)[ \r]*\n *(?=(\w+)(-?))")
_LAST_WORD_PART_PATTERN = re.compile(r"(-?)(\w+)\Z")
_CONJUNCTIONS = {"and", "or", "to", "og", "eller", "und", "oder", "bzw", "et", "ou", "en", "och", "y"}
_ENGLISH_STOP_WORD_PATTERN = re.compile(r"\b(?:the|and|of|this|with|are)\b")
_WORD_PATTERN = re.compile(r"\w+(?:-\w+)*")


def is_footnote_mark(preceding_text: str, superscript: str) -> bool:
    """Return whether `superscript` after `preceding_text` is a footnote mark, not an exponent or a suffix."""
    if superscript in ("a", "b", "c", "i", "ii", "iii", "iv"):
        return bool(_LONG_WORD_END_PATTERN.search(preceding_text[-5:]))
    if not _FOOTNOTE_MARK_PATTERN.fullmatch(superscript):
        return False
    return superscript.startswith("[") or bool(_FOOTNOTE_ANCHOR_PATTERN.search(preceding_text[-6:]))


def decode_symbol_font(text: str) -> str:
    """Convert text in the Symbol font to Unicode: "a" and its private-use code U+F061 both become "α"."""
    characters = (
        chr(ord(character) - _PRIVATE_USE_OFFSET) if "\uf020" <= character <= "\uf0ff" else character
        for character in text
    )
    return "".join([_SYMBOL_FONT_CHARACTERS.get(character, character) for character in characters])


def normalize_typography(text: str) -> str:
    """Remove footnote marks and soft hyphens, decode ligatures and symbols, and rejoin hyphenated words."""
    if not text.isascii():
        text = _SPECIAL_CHARACTER_PATTERN.sub(_replace_special_character, text)
        text = _SUPERSCRIPT_NUMBER_PATTERN.sub(_replace_superscript_number, text)
    return _rejoin_hyphenated_words(text) if _LINE_END_HYPHEN_PATTERN.search(text) else text


def _replace_superscript_number(match: re.Match[str]) -> str:
    """Return "" if the matched superscript digits are a footnote mark, and otherwise the digits."""
    preceding_text = match.string[max(match.start() - 6, 0) : match.start()]
    return "" if _FOOTNOTE_ANCHOR_PATTERN.search(preceding_text) else match[0]


def _replace_special_character(match: re.Match[str]) -> str:
    """Return the plain text for a matched soft hyphen, ligature or symbol font character.

    A symbol that starts a line and is followed by whitespace is a bullet.
    """
    if match[0][0] == "\xad":
        return ""
    text = match.string
    start, end = match.span()
    is_bullet = text[start - 1 : start] in ("", "\n") and text[end : end + 1].isspace()
    return _LIGATURES.get(match[0]) or ("•" if is_bullet else decode_symbol_font(match[0]))


def _rejoin_hyphenated_words(text: str) -> str:
    """Join each word that is hyphenated across a line break, retaining the hyphen of a compound."""
    text_words = set(_WORD_PATTERN.findall(text.lower()))
    is_english = bool(_ENGLISH_STOP_WORD_PATTERN.search(text))

    def replace_line_break(match: re.Match[str]) -> str:
        """Return "", "-" or the unchanged text for one matched hyphen and line break."""
        preceding_text = text[max(match.start() - MAX_WORD_LENGTH, 0) : match.start()]
        first_match = _LAST_WORD_PART_PATTERN.search(preceding_text)
        if not first_match:
            return match[0]
        hyphen_before, first_part = first_match.groups()
        second_part, hyphen_after = match.groups()
        if (
            second_part in _CONJUNCTIONS
            and not hyphen_after
            and not _is_known_word(first_part + second_part, text_words)
        ):
            return match[0]  # a suspended hyphen, as in "short- and long-term"
        is_in_compound = bool(hyphen_before or hyphen_after)
        return (
            "-"
            if _should_retain_hyphen(first_part, second_part, is_in_compound, text_words, is_english)
            else ""
        )

    return _LINE_END_HYPHEN_PATTERN.sub(replace_line_break, text)


def _is_known_word(word: str, text_words: set[str]) -> bool:
    """Return whether `word`, in lower case, is in `text_words` or in the English dictionary."""
    return word.lower() in text_words or word.lower() in _get_english_words()


def _should_retain_hyphen(
    first_part: str, second_part: str, is_in_compound: bool, text_words: set[str], is_english: bool
) -> bool:
    """Return whether a line-end hyphen between two word parts belongs to the word's spelling.

    `is_in_compound` means that another hyphen adjoins the parts. `text_words` are all words of the text.
    """
    if f"{first_part}-{second_part}".lower() in text_words or not (first_part[-1] + second_part[0]).isalpha():
        return True
    if first_part[-1].isupper() != second_part[0].isupper():  # DNA-binding, Anglo-American
        return True
    if _is_known_word(first_part + second_part, text_words):
        return False
    are_both_words = is_english and all(
        len(part) > 2 and part in _get_english_words() for part in (first_part.lower(), second_part.lower())
    )
    return are_both_words or is_in_compound or (second_part.isupper() and len(first_part) <= 4)


@cache
def _get_english_words() -> frozenset[str]:
    """Return the words of the bundled English dictionary, which is loaded on first use."""
    return frozenset(load_english_words())
