"""Conversion of response fields to plain text, and selection of the parts that match a query."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from sflink_gui.domain.phrase_matching import contains_phrase
from sflink_gui.domain.search import Phrase, Query, SearchResult
from sflink_gui.text.normalization import FoldedText

FRAGMENT_SEPARATOR = " … "
_CONTEXT_CHARACTERS = 200
_MAX_MATCHES_PER_PHRASE = 3
# Only known tags match, since abstracts also contain a literal "<", as in "<1 year".
_INLINE_TAG_PATTERN = re.compile(
    r"</?(?:em|i|b|u|sub|sup|strong|italic|bold|sc|scp|mark|span)(?: [\w-]+=[^<>]*)?>", re.I
)
_BLOCK_TAG_PATTERN = re.compile(r"</?(?:h[1-6]|p|br|div|li|ul|ol|title|sec)(?: [\w-]+=[^<>]*)? ?/?>", re.I)
_UNSTORABLE_CHARACTER_PATTERN = re.compile("[\x00\ud800-\udfff]")


def to_single_line(value: Any) -> str:
    """Return a JSON value as one line of storable text. Null gives "", and list items are joined by "; "."""
    if isinstance(value, list):
        return "; ".join(filter(None, map(to_single_line, value)))
    return "" if value is None else " ".join(_UNSTORABLE_CHARACTER_PATTERN.sub(" ", str(value)).split())


def strip_markup(markup: str | None) -> str:
    """Return `markup` on one line, with common HTML tags removed and entities decoded. None gives ""."""
    without_tags = _INLINE_TAG_PATTERN.sub("", _BLOCK_TAG_PATTERN.sub(" ", markup or ""))
    return to_single_line(html.unescape(without_tags))


def is_query_match(text: str, query: Query) -> bool:
    """Return whether `text` contains any phrase of `query` or, with `should_match_all`, every phrase."""
    folded = FoldedText(text)
    matches = (contains_phrase(folded, phrase) for phrase in query.phrases)
    return all(matches) if query.should_match_all else any(matches)


def sort_by_phrase_match(results: Sequence[SearchResult], query: Query) -> list[SearchResult]:
    """Return `results` with those that match `query` first.

    Matches are taken round robin among the query's phrases, so that a frequent phrase displaces no rare one.
    """
    counts_by_group = Counter[tuple[Phrase, ...]]()
    ranks = []
    for result in results:
        folded = FoldedText(result.text)
        matched_groups = [
            group for group in query.phrase_groups if all(contains_phrase(folded, phrase) for phrase in group)
        ]
        ranks.append(min((counts_by_group[group] for group in matched_groups), default=len(results)))
        counts_by_group.update(matched_groups)
    return [results[index] for index in sorted(range(len(results)), key=ranks.__getitem__)]


def _compile_phrase_pattern(phrase: Phrase) -> re.Pattern[str]:
    """Return a regex for the words of `phrase`, allowing punctuation between them and a plural "s".

    This approximates a search engine's matching, except that a short form is case-sensitive.
    """
    words = r"\W*".join(map(re.escape, re.findall(r"\w+", phrase.text)))
    return re.compile(rf"(?<![A-Za-z0-9]){words}s?(?![A-Za-z0-9])", 0 if phrase.is_short_form else re.I)


def extract_snippet(text: str, phrases: Sequence[Phrase]) -> str:
    """Return the fragments of `text` around each phrase's first matches, or its start if none matches."""
    spans = [
        match.span()
        for phrase in phrases
        for match in [*_compile_phrase_pattern(phrase).finditer(text)][:_MAX_MATCHES_PER_PHRASE]
    ]
    fragments: list[tuple[int, int]] = []
    for match_start, match_end in sorted(spans) or [(0, _CONTEXT_CHARACTERS)]:
        start = text.rfind(" ", 0, max(match_start - _CONTEXT_CHARACTERS, 0)) + 1
        space_offset = text.find(" ", match_end + _CONTEXT_CHARACTERS)
        end = space_offset if space_offset >= 0 else len(text)
        if fragments and start <= fragments[-1][1] + 1:  # it overlaps or adjoins the previous fragment
            start, previous_end = fragments.pop()
            end = max(end, previous_end)
        fragments.append((start, end))
    return FRAGMENT_SEPARATOR.join(text[start:end] for start, end in fragments)
