"""Mentions of short forms in search results, and an index of their definitions outside the list."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from sflink_gui.domain.candidates import Hit, SearchDirection
from sflink_gui.domain.search import Query, SearchResult
from sflink_gui.extraction.definitions import (
    PASSAGE_CACHE_SIZE,
    Definition,
    find_definitions,
    join_wrapped_lines,
)
from sflink_gui.text.name_keys import compute_meaning_key, compute_short_form_key
from sflink_gui.text.spans import Span

IMPLIED_DEFINITION_FACTOR = 0.5  # scales the confidence of a definition that another only implies

_SERIAL_NUMBER_PATTERN = re.compile(r"[ –-]?(\d{1,2}|[IVX]{1,4})")
_SLASH_SEPARATED_PART_PATTERN = re.compile(r"[^/\s](?:[^/]*[^/\s])?")

find_definitions_cached = lru_cache(maxsize=PASSAGE_CACHE_SIZE)(find_definitions)


class ShortFormMention(NamedTuple):
    """One occurrence of a short form of the list in a search result."""

    short_form: str
    span: Span
    result: SearchResult
    query: Query
    direction: SearchDirection

    @property
    def definition(self) -> Definition | None:
        """The short form's definition here, or the one implied by that of a longer short form, or None."""
        start, _ = self.span
        text = self.result.text
        for definition in find_definitions_cached(text, start):
            if definition.short_span[0] <= start < definition.short_span[1]:
                if definition.short_span == self.span or _normalize_short_form(
                    definition.short_form
                ) == _normalize_short_form(self.short_form):
                    return definition
                return _infer_definition(definition, text, self.span)
        return None

    @property
    def long_form_span(self) -> Span | None:
        """The span of the long form in `definition`, or None if there is no definition."""
        definition = self.definition
        return definition.long_span if definition else None

    def to_hit(self, long_span: Span, *, is_definition: bool, is_variant: bool = False) -> Hit:
        """Return a hit for this mention and `long_span`, whose text is the variant if `is_variant`."""
        variant = " ".join(self.result.text[slice(*long_span)].split()) if is_variant else ""
        return Hit(
            self.direction, self.query, self.result, (self.span,), (long_span,), is_definition, variant
        )


def _infer_definition(definition: Definition, text: str, part_span: Span) -> Definition | None:
    """Return the definition implied for the part of a defined short form at `part_span`, or None.

    That of OCO-2 implies one for OCO, and that of OLI/TIRS implies one for TIRS.
    """
    start, end = definition.long_span
    long_form = text[start:end]
    prefix = text[definition.short_span[0] : part_span[0]]
    suffix = text[part_span[1] : definition.short_span[1]]
    if not prefix and (serial_match := _SERIAL_NUMBER_PATTERN.fullmatch(suffix)):
        if number_match := re.search(
            rf"(?:,? (?i:version|number|phase))?[\s–-]*\b{serial_match[1]}\b", long_form
        ):
            if number_match.end() < len(long_form) or not number_match.start():
                return None
            end = start + number_match.start()
    elif (
        prefix[-1:] in "/"
        and suffix[:1] in "/"
        and 0 < long_form.count("/") == definition.short_form.count("/")
    ):
        parts = [*_SLASH_SEPARATED_PART_PATTERN.finditer(long_form)][prefix.count("/") :]
        if not parts:
            return None
        end = start + parts[0].end()
        start += parts[0].start()
    else:
        return None
    short_form = text[slice(*part_span)]
    confidence = IMPLIED_DEFINITION_FACTOR * definition.confidence
    return Definition(
        short_form, join_wrapped_lines(text[start:end], short_form), part_span, (start, end), confidence
    )


def _normalize_short_form(short_form: str) -> str:
    """Return the short form's key in lowercase, without a plural "s"."""
    return compute_short_form_key(short_form).removesuffix("s").lower()


@dataclass(slots=True)
class DefinedLongForm:
    """The definitions that give one short form one meaning."""

    surface_form_counts: Counter[str] = field(default_factory=Counter)
    hits: list[Hit] = field(default_factory=list)
    confidences: list[float] = field(default_factory=list)  # of each hit's definition


class DefinedLongFormIndex:
    """The long forms outside the list that results define for each short form."""

    def __init__(self) -> None:
        """Start with empty maps of definition spans and of defined long forms by short form."""
        self.spans: dict[tuple[str, SearchResult], Span] = {}  # of the long form, by short form and result
        self.by_short_form: dict[str, dict[str, DefinedLongForm]] = defaultdict(dict)  # then by meaning key

    def add_definition(
        self, mention: ShortFormMention, long_span: Span, long_form: str, confidence: float
    ) -> None:
        """Record that `mention` is defined as `long_form`, grouped with others of the same meaning key."""
        self.spans[mention.short_form, mention.result] = long_span
        meaning = self.by_short_form[mention.short_form].setdefault(
            compute_meaning_key(long_form), DefinedLongForm()
        )
        meaning.surface_form_counts[long_form] += 1
        meaning.hits.append(mention.to_hit(long_span, is_definition=True))
        meaning.confidences.append(confidence)

    def count_definitions(self, short_form: str) -> int:
        """Return the number of results that define `short_form` as a long form outside the list."""
        return sum(len(meaning.hits) for meaning in self.by_short_form.get(short_form, {}).values())
