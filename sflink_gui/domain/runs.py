"""The options, statistics and output rows of a linking run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sflink_gui.domain.records import DecisionStatus

DEFAULT_METHOD = "combined"


@dataclass(frozen=True, slots=True)
class LinkOptions:
    """The user's options for a linking run."""

    method: str = DEFAULT_METHOD
    budget: int | None = None  # maximum service calls or, without services, document searches
    should_fetch_pages: bool = False


@dataclass(frozen=True, slots=True)
class LinkRun:
    """The options and statistics of one linking run."""

    id: int
    options: LinkOptions
    start_timestamp: str
    is_finished: bool = False
    search_count: int = 0  # searches that count against a budget, cached or not
    call_count: int = 0  # requests that were sent
    failed_search_count: int = 0
    duration_seconds: float = 0.0
    warnings: Sequence[str] = ()  # sentences about failed searches and inaccessible documents
    is_outdated: bool = False  # made by a release whose high confidences are unreliable


def mask_failed_counts(hit_counts: Sequence[int], failure_counts: Sequence[int]) -> list[int | None]:
    """Return a pair's hit counts by direction, with None instead of 0 where a search failed."""
    return [
        count or (None if failure_count else 0)
        for count, failure_count in zip(hit_counts, failure_counts, strict=True)
    ]


class RankedPair(NamedTuple):
    """A row of the output of `sflink candidates`. The field names are its CSV header."""

    short_form: str
    long_form: str
    rank: int
    score: float
    confidence: float | None
    # None if a search failed and the others had no hits.
    count_forward: int | None
    count_backward: int | None
    count_probe: int | None
    status: DecisionStatus
    failed_searches: int
    origin: str  # "list", "documents", or the names of references and services
    identifier: str


class SearchFailureCounts(dict[tuple[str, bool], int]):
    """The number of failed searches in the latest run, by (form text, is short form)."""

    def get_pair_counts(self, short_form: str, long_form: str) -> tuple[int, int, int]:
        """Return the numbers of failed (forward, backward, probe) searches that affect a pair.

        A probe names no form, so its failure affects every pair.
        """
        if not self:
            return 0, 0, 0
        backward_count = self.get((long_form, False), 0) if long_form else 0
        return self.get((short_form, True), 0), backward_count, self.get(("", False), 0)
