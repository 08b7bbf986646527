"""How accepted pairs are written in snippets, as in "long form (NASDAQ: SF)"."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from sflink_gui.domain.attributes import ContextTemplate, LinkPattern
from sflink_gui.domain.candidates import Hit
from sflink_gui.text.spans import Span

MAX_INFIX_CHARACTERS = 40
MAX_INFIX_TOKENS = 5

_TOKEN_PATTERN = re.compile(r"\w+|\S")
_NUMBER_PATTERN = re.compile(r"\d+")
# Outside the two forms only punctuation recurs. The words there belong to the sentence.
_PREFIX_PATTERN = re.compile(r"([(\[\"“«（]?)\s?$")
_POSTFIX_PATTERN = re.compile(r"[\s'’\d]{0,6}([)\]\"”»）])|")


def induce_link_patterns(hits_by_accepted_pair: Iterable[Iterable[Hit]]) -> list[LinkPattern]:
    """Return the templates in which the accepted pairs are written, most frequent first.

    Each pair has the same total weight, however many hits it has.
    """
    weights: dict[ContextTemplate, float] = defaultdict(float)
    pair_counts: Counter[ContextTemplate] = Counter()
    examples: dict[ContextTemplate, str] = {}
    for hits in hits_by_accepted_pair:
        occurrences = list(iter_templates(hits))
        pair_counts.update({template for template, _ in occurrences})
        for template, example in occurrences:
            weights[template] += 1 / len(occurrences)
            examples.setdefault(template, example)
    total_weight = sum(weights.values())
    patterns = [
        LinkPattern(template, weight / total_weight, pair_counts[template], examples[template])
        for template, weight in weights.items()
    ]
    return sorted(patterns, key=lambda pattern: (-pattern.weight_fraction, pattern.template))


def iter_templates(hits: Iterable[Hit]) -> Iterator[tuple[ContextTemplate, str]]:
    """Yield (template, example text) wherever a pair's two forms are adjacent in `hits`.

    A result that several searches returned counts once.
    """
    mentions_by_text: dict[str, set[tuple[Span, bool]]] = defaultdict(set)  # the flag marks a long form
    for hit in hits:
        mentions = mentions_by_text[hit.result.text]
        mentions.update((span, False) for span in hit.short_form_spans)
        mentions.update((span, True) for span in hit.long_form_spans)
    for text, mentions in mentions_by_text.items():
        for (first_span, is_first_long), (second_span, is_second_long) in pairwise(sorted(mentions)):
            if is_first_long == is_second_long:
                continue
            if occurrence := _extract_template(text, first_span, second_span, is_first_long):
                yield occurrence


def _extract_template(
    text: str, first_span: Span, second_span: Span, is_long_form_first: bool
) -> tuple[ContextTemplate, str] | None:
    """Return the template around the two spans and its source text, or None if they are too far apart."""
    first_start, first_end = first_span
    second_start, second_end = second_span
    if not 0 <= second_start - first_end <= MAX_INFIX_CHARACTERS:
        return None
    infix = _normalize_width(text[first_end:second_start]).casefold()
    infix_tokens = _TOKEN_PATTERN.findall(_NUMBER_PATTERN.sub("0", infix))
    if len(infix_tokens) > MAX_INFIX_TOKENS:
        return None
    prefix = _PREFIX_PATTERN.search(text, max(first_start - 2, 0), first_start)
    postfix = _POSTFIX_PATTERN.match(text, second_end)
    assert prefix and postfix  # both patterns can match the empty string
    template = ContextTemplate(
        _normalize_width(prefix[1]),
        " ".join(infix_tokens),
        _normalize_width(postfix[1] or ""),
        is_long_form_first,
    )
    return template, " ".join(text[prefix.start() : postfix.end()].split())


def _normalize_width(text: str) -> str:
    """Return `text` in NFKC, so that full-width punctuation equals its ASCII form."""
    return unicodedata.normalize("NFKC", text)
