"""The single-phrase queries of the baseline methods, sent in rounds and within the task's budget."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from sflink_gui.domain.candidates import LinkTask
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.search import Phrase, Query, Searcher, SearchResponse

FIRST_ROUND_SECONDS = 20
MIN_ROUND_QUERIES = 20


def build_forward_queries(short_forms: Iterable[str]) -> list[Query]:
    """Return one query for each short form."""
    return [Query((Phrase(short_form, is_short_form=True),)) for short_form in short_forms]


def build_backward_queries(long_forms: Iterable[str]) -> list[Query]:
    """Return one query for each long form."""
    return [Query((Phrase(long_form),)) for long_form in long_forms]


def build_two_way_queries(short_forms: Iterable[str], long_forms: Iterable[str]) -> list[Query]:
    """Return one query for each form, alternating long and short so that a small budget covers both."""
    query_pairs = zip_longest(build_backward_queries(long_forms), build_forward_queries(short_forms))
    return [query for query in chain.from_iterable(query_pairs) if query]


def clamp_to_budget(task: LinkTask, query_count: int) -> int:
    """Return `query_count` limited to `task.budget`, if any. A negative budget counts as 0."""
    return query_count if task.budget is None else max(min(query_count, task.budget), 0)


def search_in_rounds(searcher: Searcher | None, queries: Sequence[Query]) -> Iterator[list[SearchResponse]]:
    """Run `queries` in one or more rounds, and yield the responses of each round.

    The first round takes about FIRST_ROUND_SECONDS and each later one is twice the size of the last, so
    a slow source shows results early at little cost. Raises UserError if `searcher` is None.
    """
    if searcher is None:
        raise UserError("This method needs somewhere to search. Add documents or turn on a service.")
    seconds_per_call = searcher.limits.seconds_per_call
    affordable_count = int(FIRST_ROUND_SECONDS / seconds_per_call) if seconds_per_call else len(queries)
    round_size = max(affordable_count, MIN_ROUND_QUERIES)
    yield searcher.run_queries(queries[:round_size])
    start = round_size
    while start < len(queries):
        round_size *= 2
        yield searcher.run_queries(queries[start : start + round_size])
        start += round_size
