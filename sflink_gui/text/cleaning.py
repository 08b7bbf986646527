"""Normalization of forms for storage, and for sorting and filtering."""

import re
import unicodedata

# Pasted text contains these characters, which would create a second form that looks like the first.
# Zero-width joiners are not matched, because Persian and Indic spelling require them.
_INVISIBLE_CHARACTER_PATTERN = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ud800-\udfff\ufeff]"
)
# Includes Hebrew and Arabic vowel marks.
_ACCENT_PATTERN = re.compile(r"[\u0300-\u036f\u05b0-\u05bd\u064b-\u0655]")

# Letters that Unicode normalization does not decompose.
_ASCII_BY_SPECIAL_LETTER = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"}
_SPECIAL_LETTER_PATTERN = re.compile(f"[{''.join(_ASCII_BY_SPECIAL_LETTER)}]")


def clean_text(text: str) -> str:
    """Return `text` as forms are stored: NFC, no invisible characters, single spaces between words."""
    if not text.isprintable():
        text = _INVISIBLE_CHARACTER_PATTERN.sub("", text)
    return " ".join(unicodedata.normalize("NFC", text).split())


def normalize_for_search(text: str) -> str:
    """Return `text` case-folded and without accents, for sorting and filtering.

    Project files store the result, so a change to this function requires a migration.
    """
    if text.isascii():
        return text.lower()
    unaccented = _ACCENT_PATTERN.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return (
        unaccented
        if unaccented.isascii()
        else _SPECIAL_LETTER_PATTERN.sub(lambda match: _ASCII_BY_SPECIAL_LETTER[match[0]], unaccented)
    )
