"""Accent removal and transliteration of single letters, for aligning short forms with long forms."""

__lazy_modules__ = ["anyascii"]

import re
import unicodedata
from functools import cache

from anyascii import anyascii

from sflink_gui.text.normalization import fold_text


class _UnaccentedLetterTable(dict[int, str]):
    """A lazily filled `str.translate` table. Each character maps to exactly one, so offsets are preserved."""

    def __missing__(self, code_point: int) -> str:
        """Cache and return the unaccented character in the same case, or "ª" for a combining mark."""
        character = chr(code_point)
        letter = character if character.isascii() else fold_text(character)[:1] or character
        if _UNSPACED_CHARACTER_PATTERN.match(character):  # its marks change the syllable, and are not accents
            letter = character
        letter = letter.upper()[0] if character.isupper() else letter.lower()[0]
        # Combining marks, as in Indic scripts, are mapped to a letter so that they do not split a word.
        self[code_point] = "ª" if unicodedata.category(character).startswith("M") else letter
        return self[code_point]


_UNACCENTED_LETTER_TABLE = _UnaccentedLetterTable()

MAX_LATIN_CHARACTER = "\u02ff"
# Scripts without word spacing. A sequence of katakana is one word, and so is each other character.
UNSPACED_SCRIPT_RANGE = "\u2e80-\ud7af"
KATAKANA_RANGE = "\u30a1-\u30fa\u30fc"
_UNSPACED_CHARACTER_PATTERN = re.compile(f"[{UNSPACED_SCRIPT_RANGE}]")
UNSPACED_WORD_PATTERN = rf"[{KATAKANA_RANGE}]+|(?=\w)[{UNSPACED_SCRIPT_RANGE}]"

# Latin letters that other scripts do not distinguish, or that are transliterated interchangeably.
_PHONETIC_LETTER_TABLE = str.maketrans("cqlvwj", "kkrbbz")


def to_phonetic_letters(text: str) -> str:
    """Return `text` with similar-sounding lowercase Latin letters merged: c and q become k, l becomes r."""
    return text.translate(_PHONETIC_LETTER_TABLE)


@cache
def transliterate_letter(letter: str) -> str:
    """Return the first letter of the Latin transliteration of `letter` in lower case, or else `letter`."""
    latin = anyascii(letter)[:1].lower()
    return latin if latin.isalpha() else letter


def strip_accents(text: str) -> str:
    """Return `text` without accents, preserving its length, letter case and punctuation.

    A Greek letter becomes the first letter of its name.
    """
    return text if text.isascii() else text.translate(_UNACCENTED_LETTER_TABLE)
