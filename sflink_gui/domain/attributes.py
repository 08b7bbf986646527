"""Types for search logs, the attributes mined from them, and the patterns that link forms in snippets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sflink_gui.domain.errors import UserError

# A phrase that was searched with fewer instances than this may identify one person.
MIN_SHAREABLE_INSTANCE_COUNT = 3


class SimilarityMeasure(StrEnum):
    """The measure that compares a phrase's context vector with that of the seed attributes."""

    JENSEN_SHANNON = "jensen-shannon"
    COSINE = "cosine"
    JACCARD = "jaccard"


@dataclass(frozen=True, slots=True)
class LogColumns:
    """The columns of a search log, each as a header or a 1-based number. None means auto-detect."""

    query_column: str | None = None
    count_column: str | None = None  # empty if each row is one search


class AmbiguousColumnsError(UserError):
    """The columns of a search log could not be detected, so the user must select them."""

    def __init__(
        self, message: str, headers: Sequence[str], example_cells: Sequence[str], likely_query_index: int
    ) -> None:
        """Store the headers, example cells and likely query column for the user to choose from."""
        super().__init__(message)
        self.headers = headers
        self.example_cells = example_cells
        self.likely_query_index = likely_query_index


@dataclass(frozen=True, slots=True)
class QueryLog:
    """The queries of a search log and their counts. They are private, so are never saved."""

    name: str
    counts_by_query: Mapping[str, int]  # by the query's original text


@dataclass(frozen=True, slots=True)
class LogTotals:
    """The name and size of a search log, which the project stores."""

    name: str
    search_count: int
    distinct_query_count: int


class ContextTemplate(NamedTuple):
    """The text around a name (an instance, or a long form) and a phrase (an attribute, or a short form)."""

    prefix: str
    infix: str
    postfix: str
    is_name_first: bool

    def format_text(self, name: str, phrase: str) -> str:
        """Return the template filled in with `name` and `phrase`, with its parts separated by spaces."""
        first, second = (name, phrase) if self.is_name_first else (phrase, name)
        return " ".join(filter(None, (self.prefix, first, self.infix, second, self.postfix)))


class AttributeOccurrence(NamedTuple):
    """A query that contains an attribute and an instance."""

    template: ContextTemplate
    instance: str
    query: str  # the original text
    search_count: int


@dataclass(frozen=True, slots=True)
class Attribute:
    """A phrase that users search for together with instances of a class, and its score and counts."""

    text: str
    score: float
    instance_count: int
    search_count: int
    is_seed: bool
    occurrences: Sequence[AttributeOccurrence] = ()  # contain queries, so are never saved

    @property
    def is_shareable(self) -> bool:
        """Whether the attribute is a seed, or is common enough to be saved without a privacy risk."""
        return self.is_seed or self.instance_count >= MIN_SHAREABLE_INSTANCE_COUNT


@dataclass(frozen=True, slots=True)
class AttributeRanking:
    """The attributes of a class, ranked by similarity to the seed attributes."""

    attributes: Sequence[Attribute]  # best first, including the seeds
    seeds: Sequence[str]
    measure: SimilarityMeasure
    missing_seeds: Sequence[str] = ()  # those that occur in no query with an instance
    class_name: str = ""  # as selected by the user


@dataclass(frozen=True, slots=True)
class LinkPattern:
    """A context in which snippets join a long form to its short form, with its weight and an example."""

    template: ContextTemplate
    weight_fraction: float  # of the reference vector
    pair_count: int
    example: str
