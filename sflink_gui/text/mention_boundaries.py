"""Checks of the punctuation in and around a match in folded text, which folding removes."""

import re

from sflink_gui.text.normalization import fold_text
from sflink_gui.text.spans import Span

_EDGE_SYMBOLS_PATTERN = re.compile(r"([.*@$]?)\b.*?([*!]*)", re.DOTALL)
_ATTACHED_PREFIX_PATTERN = re.compile(r"(?<=[A-Z]&)|(?<=\b[A-Z]/)[A-Z]\b|(?<=\w['’])[A-Za-z]\b")
_ATTACHED_SUFFIX_PATTERN = re.compile(r"\+\+|#(?!\w)|&[A-Z]|(?<=\b[A-Z])(?:/[A-Z]\b|\+(?!\w))")
_PUNCTUATION_PATTERN = re.compile(r"[^\w\s\u0300-\u036f]")
_JOINING_CHARACTERS = frozenset("-‐‑–./'’&\u00ad")
_SENTENCE_BREAK_PATTERN = re.compile(r"[.!?;](?<=[^\W\d]{5}.)\s+[A-Z]|[|•…\t]|\.\.\.|\n\n")


def confirm_short_form_mention(form: str, text: str, span: Span) -> Span | None:
    """Return `span` extended over the leading and trailing symbols of `form`, or None if it is no mention.

    A match is rejected if it is part of a longer token (C in C++, AT in AT&T), or if its punctuation is
    incompatible with that of `form`.
    """
    start, end = span
    if _ATTACHED_SUFFIX_PATTERN.match(text, end) or _ATTACHED_PREFIX_PATTERN.match(text, start):
        return None
    mention = text[start:end]
    if mention == form:
        return span
    if not _has_compatible_punctuation(form, mention):
        return None
    if edge_match := _EDGE_SYMBOLS_PATTERN.fullmatch(form):
        prefix, suffix = edge_match.groups()
        if not (text.endswith(prefix, 0, start) and text.startswith(suffix, end)):
            return None
        start -= len(prefix)
        end += len(suffix)
    has_final_period = "." in mention and text.startswith(".", end)
    return start, end + has_final_period


def _has_compatible_punctuation(form: str, mention: str) -> bool:
    """Return whether `mention` has only the punctuation of `form` and joining characters, or is not ASCII.

    Single characters separated by spaces never match a form that has no space.
    """
    mention_marks = set(_PUNCTUATION_PATTERN.findall(mention))
    form_marks = set(_PUNCTUATION_PATTERN.findall(form))
    if " " in mention and " " not in form and max(map(len, fold_text(mention).split())) == 1:
        return False  # "I O" is not I/O, and "C + +" is not C++
    return mention_marks <= form_marks | _JOINING_CHARACTERS or not mention.isascii()


def confirm_long_form_mention(form: str, text: str, span: Span) -> Span | None:
    """Return `span`, or None if it crosses a sentence break and `form` contains none.

    The span is extended over a closing parenthesis if it contains the opening one.
    """
    start, end = span
    if _SENTENCE_BREAK_PATTERN.search(text, start, end) and not _SENTENCE_BREAK_PATTERN.search(form):
        return None
    if text.startswith(")", end) and text.count("(", start, end) > text.count(")", start, end):
        return start, end + 1
    return span
