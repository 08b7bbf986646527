"""Queries and results, the protocols of search sources, and the types that configure them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, Protocol

from sflink_gui.domain.errors import SearchFailedError
from sflink_gui.domain.formatting import format_count, format_list
from sflink_gui.domain.progress import Progress

DEFAULT_RESULT_LIMIT = 10


class Phrase(NamedTuple):
    """A literal sequence of words to search for."""

    text: str
    is_short_form: bool = False  # if True, matching is case-sensitive where the source supports that


class QueryPurpose(Enum):
    """What a query's results are. Queries that differ in purpose never share a cached response."""

    SEARCH = auto()  # snippets, which linkers read as evidence
    RECORD_LOOKUP = auto()  # an authority's records, serialized as snippets


class Query(NamedTuple):
    """One search, for texts that contain any of `phrases` or, with `should_match_all`, all of them."""

    phrases: tuple[Phrase, ...]
    limit: int = DEFAULT_RESULT_LIMIT
    should_match_all: bool = False
    purpose: QueryPurpose = QueryPurpose.SEARCH

    @property
    def phrase_groups(self) -> list[tuple[Phrase, ...]]:
        """The query as alternatives: a text matches if it contains every phrase of at least one group."""
        return [self.phrases] if self.should_match_all else [(phrase,) for phrase in self.phrases]

    @property
    def label(self) -> str:
        """The phrases joined with AND or OR, for display."""
        return (" AND " if self.should_match_all else " OR ").join(phrase.text for phrase in self.phrases)


class SearchResult(NamedTuple):
    """One result of a search, as plain text without markup. `sflink evidence` publishes the field names."""

    title: str
    snippet: str
    url: str  # http, https or file; empty when there is nothing to open
    source: str  # the display name: "Wikipedia", "Your documents"
    place: str = ""  # the location in local documents: "policy.pdf, page 3"

    @property
    def text(self) -> str:
        """The title and snippet on separate lines. Linkers read this text, and spans index it."""
        return f"{self.title}\n{self.snippet}"


class PartialResults(list[SearchResult]):
    """Results that are incomplete because of a transient error. They are used, but never cached."""


@dataclass(frozen=True, slots=True)
class SearchLimits:
    """The maximum size of one query to a source, and its cost."""

    max_results: int = DEFAULT_RESULT_LIMIT
    max_phrases: int = 1
    max_characters: int = 200  # of all phrases, plus PHRASE_OVERHEAD_CHARACTERS for each
    seconds_per_call: float = 0.0
    max_calls_per_search: int = 1  # `seconds_per_call` covers all these requests


PHRASE_OVERHEAD_CHARACTERS = len('"" OR ')


class SearchSource(Protocol):
    """A searchable service or index. It limits its own request rate, but does not cache or count requests."""

    @property
    def name(self) -> str:
        """The source's display name."""

    @property
    def cache_key(self) -> str:
        """A key that changes whenever the same query could return different results.

        It contains no secret.
        """

    @property
    def limits(self) -> SearchLimits:
        """The limits on one query to this source."""

    @property
    def batch_size(self) -> int:
        """The preferred number of queries for one call of `search_batch`."""

    def search_batch(
        self, queries: Sequence[Query], progress: Progress
    ) -> list[list[SearchResult] | SearchFailedError]:
        """Return the results or the error of each query, in order.

        Raises SourceStoppedError or CancelledError.
        """

    def close(self) -> None:
        """Release the source's connections and files."""


class SearchResponse(NamedTuple):
    """The merged results of all sources for a query. If `error_message` is set, results may be missing."""

    query: Query
    results: tuple[SearchResult, ...]
    error_message: str = ""


class Searcher(Protocol):
    """A linker's interface to all of a project's sources, with caching, merging and progress reporting."""

    @property
    def limits(self) -> SearchLimits:
        """The limits on one query to these sources."""

    def run_queries(self, queries: Sequence[Query]) -> list[SearchResponse]:
        """Return one response for each query, in order. Raises CancelledError."""


# Configuration of search services.


@dataclass(frozen=True, slots=True)
class ServiceSetting:
    """The description of one configurable setting of a search service."""

    name: str  # as in `--set name=value`
    label: str
    default: str = ""
    hint: str = ""
    is_advanced: bool = False


@dataclass(frozen=True, slots=True)
class ServiceKind:
    """The non-technical description of a search service, which the sources dialog displays."""

    kind: str
    title: str
    purpose_text: str
    limits_text: str
    default_url: str  # empty if the user must provide one
    settings: tuple[ServiceSetting, ...]
    key_label: str = ""  # empty if the service takes no key or password
    is_key_required: bool = False


@dataclass(frozen=True, slots=True)
class ServiceConfig:
    """The configuration of an enabled service. It is stored in the project, so it never contains a secret."""

    kind: str
    url: str
    settings: Mapping[str, str] = field(default_factory=dict)


# Types passed between the document readers and the local index.


@dataclass(frozen=True, slots=True)
class DocumentSection:
    """A page, a record or a part of a long file, as plain text. The index splits it into passages."""

    title: str
    text: str
    url: str
    location: str  # "policy.pdf, page 3"


@dataclass(frozen=True, slots=True)
class UnreadableFile:
    """A document that could not be read, and the reason to display."""

    path: Path
    reason: str


@dataclass(frozen=True, slots=True)
class IndexReport:
    """The outcome of updating the local index."""

    file_count: int  # currently in the index
    passage_count: int
    updated_file_count: int  # new or changed since the previous update
    removed_file_count: int
    unreadable_files: Sequence[UnreadableFile]
    # The number of files in the directories that are not documents, by suffix: {".jpg": 12}.
    skipped_counts_by_suffix: Mapping[str, int] = field(default_factory=dict)

    @property
    def skipped_files_message(self) -> str:
        """A sentence that counts the skipped files by suffix, or "" if none was skipped."""
        suffix_counts = sorted(self.skipped_counts_by_suffix.items(), key=lambda item: (-item[1], item[0]))
        breakdown = format_list(
            [f"{count:,} {suffix or 'with no extension'}" for suffix, count in suffix_counts]
        )
        total = format_count(sum(self.skipped_counts_by_suffix.values()), "other file")
        return f"Passed over {total}: {breakdown}." if suffix_counts else ""
