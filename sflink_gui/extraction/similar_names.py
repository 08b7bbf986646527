"""Finding a definition whose long form resembles a long form in the list."""

import re

from sflink_gui.extraction.definitions import is_definition
from sflink_gui.text.entity_names import EDITION_WORDS
from sflink_gui.text.name_comparison import (
    BRACKETED_QUALIFIER_PATTERN,
    NAME_TOKEN_PATTERN,
    NAME_WINDOW_CHARACTERS,
    expand_name_span,
    match_content_tokens,
)
from sflink_gui.text.spans import Span

_CLAUSE_PATTERN = re.compile(r"(?:[^;:!?|•()\[\]\n.]|(?<!\w{7})\.|\n(?!\n))*")


def find_similar_defined_name(long_form: str, text: str, short_span: Span) -> Span | None:
    """Return the span of the name that defines `short_span`, or None if it does not resemble `long_form`.

    The name must have at least half of the content words of `long_form`, and at least two if it has two.
    """
    window_size = len(long_form) + NAME_WINDOW_CHARACTERS
    long_form = BRACKETED_QUALIFIER_PATTERN.sub("", long_form)
    short_form = text[slice(*short_span)]
    for start, end in _find_defining_clauses(text, short_span, window_size):
        # Tokens are matched from the short form outwards, so that the nearer of two similar words is taken.
        is_before = end <= short_span[0]
        list_tokens, text_tokens, missing, extra = match_content_tokens(
            long_form, text[start:end], from_end=is_before
        )
        nearby_count = len(list_tokens) + 2
        nearby_tokens = text_tokens[-nearby_count:] if is_before else text_tokens[:nearby_count]
        shared_tokens = [token for token in nearby_tokens if token not in extra]
        required_count = sum(token not in missing or token.text not in EDITION_WORDS for token in list_tokens)
        if not shared_tokens or len(list_tokens) - len(missing) < max(
            required_count / 2, min(required_count, 2)
        ):
            continue
        shared_span = (
            (start + shared_tokens[0].start, end) if is_before else (start, start + shared_tokens[-1].end)
        )
        name_span = expand_name_span(long_form, text, shared_span)
        # A short form matches its own long form's initials, but "classic CAH" does not expand them.
        if short_form in long_form or short_form not in text[slice(*name_span)]:
            return name_span
    return None


def _find_defining_clauses(text: str, short_span: Span, window_size: int) -> list[Span]:
    """Return the clauses, of up to `window_size` characters, that may define the short form."""
    short_start, short_end = short_span
    clauses = []
    tokens_before = NAME_TOKEN_PATTERN.finditer(
        text, max(short_start - NAME_WINDOW_CHARACTERS, 0), short_start
    )
    for end in [token.end() for token in tokens_before][-3:]:
        if is_definition(text, short_span, (end - 1, end)):
            matches = _CLAUSE_PATTERN.finditer(text, max(end - window_size, 0), end)
            clauses.append((max(match.start() for match in matches if match[0]), end))
    if token_after := NAME_TOKEN_PATTERN.search(text, short_end, short_end + NAME_WINDOW_CHARACTERS):
        start = token_after.start()
        clause = next(_CLAUSE_PATTERN.finditer(text, start, start + window_size)).span()
        if is_definition(text, short_span, clause):
            clauses.append(clause)
    return clauses
