"""Types for the acronyms that a collection of documents uses and defines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sflink_gui.domain.search import SearchResult
from sflink_gui.text.spans import Span


class DefinitionExample(NamedTuple):
    """A passage that defines an acronym. The spans index its snippet."""

    passage: SearchResult
    short_form_span: Span
    long_form_span: Span


@dataclass(frozen=True, slots=True)
class GlossaryEntry:
    """One meaning of an acronym. Duplicates of a sentence count once in its counts."""

    short_form: str
    long_form: str  # its most frequent surface form
    other_surface_forms: tuple[str, ...]
    definition_count: int
    document_count: int
    confidence: float  # the probability that the pair is correct
    examples: tuple[DefinitionExample, ...]
    usage_count: int  # of the short form, in any meaning


@dataclass(frozen=True, slots=True)
class UndefinedAcronym:
    """An acronym that the documents use but never define."""

    short_form: str
    usage_count: int
    document_count: int
    examples: tuple[SearchResult, ...]


class Glossary(NamedTuple):
    """The acronyms of a collection, most used first. The entries of one acronym are adjacent."""

    entries: Sequence[GlossaryEntry]
    undefined_acronyms: Sequence[UndefinedAcronym]
