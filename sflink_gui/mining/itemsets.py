"""Maximal frequent itemsets, by depth-first search with a bound on its work.

Near-identical texts can have exponentially many maximal sets: forty names that each lack one of forty words
have 10^11 at a support of 20. So the search under each term has a work budget, and a term that exceeds
it yields a single set. Every set is still maximal, and the other terms are unaffected.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.themes import TermSet

# Work is counted in terms read, so that the result does not depend on the machine.
DEFAULT_WORK_LIMIT = 20_000_000
WORK_PER_STEP = 100
MIN_PASSES = 4

type TermIdSet = frozenset[int]  # ids ascend with frequency, so the rarest term is 0


@dataclass(frozen=True, slots=True)
class MaximalItemsets:
    """The maximal frequent itemsets of some texts."""

    itemsets: list[TermSet]
    is_complete: bool  # false if the work limit caused some to be omitted


def find_maximal_itemsets(
    texts: Sequence[TermSet], min_support: int, progress: Progress, work_limit: int = DEFAULT_WORK_LIMIT
) -> MaximalItemsets:
    """Return the sets of terms that occur in `min_support` of `texts`, and have no such superset."""
    counts = Counter(chain.from_iterable(texts))
    frequent_terms = _select_frequent(counts, min_support)
    frequent_terms.sort(key=lambda term: (counts[term], term))
    rows_by_term_id = _index_rows(texts, frequent_terms, progress)
    pass_costs = list(map(_compute_pass_cost, rows_by_term_id))
    pass_count = max(MIN_PASSES, work_limit / max(sum(pass_costs), 1))
    itemsets: set[TermIdSet] = set()
    reserve_budget = float(work_limit)
    is_complete = True
    for term_id, rows in enumerate(rows_by_term_id):
        progress.report_stage("Finding themes", term_id, len(frequent_terms))
        # Most terms need a fraction of their budget. A later term may use what they left.
        borrowed_budget = reserve_budget / 2
        search = _ItemsetSearch(min_support, pass_count * pass_costs[term_id] + borrowed_budget, progress)
        try:
            search.explore_branch(rows, term_id)
            itemsets.update(search.itemsets)
        except _BudgetExceededError:
            itemsets.add(_find_greedy_maximal_set(rows, min_support, progress))
            is_complete = False
        reserve_budget += max(search.remaining_budget, 0) - borrowed_budget
    term_sets = [frozenset(frequent_terms[term_id] for term_id in itemset) for itemset in itemsets]
    return MaximalItemsets(sorted(term_sets, key=sorted), is_complete)


def _select_frequent[Term](counts: Counter[Term], min_support: int) -> list[Term]:
    """Return the terms whose count is at least `min_support`."""
    return [term for term, count in counts.items() if count >= min_support]


def _compute_pass_cost(rows: list[TermIdSet]) -> int:
    """Return the work of reading `rows` once."""
    return sum(map(len, rows)) + WORK_PER_STEP


def _index_rows(
    texts: Iterable[TermSet], frequent_terms: Sequence[str], progress: Progress
) -> list[list[TermIdSet]]:
    """Return, for each of `frequent_terms`, the texts that contain it, as sets of indices into that list."""
    ids_by_term = {term: term_id for term_id, term in enumerate(frequent_terms)}
    rows_by_term_id: list[list[TermIdSet]] = [[] for _ in frequent_terms]
    for text in texts:
        progress.raise_if_cancelled()
        row = frozenset([ids_by_term[term] for term in text if term in ids_by_term])
        for term_id in row:
            rows_by_term_id[term_id].append(row)
    return rows_by_term_id


class _BudgetExceededError(Exception):
    """A search has used its work budget."""


class _ItemsetSearch:
    """A depth-first search that collects maximal itemsets within a work budget."""

    def __init__(self, min_support: int, budget: float, progress: Progress) -> None:
        self.remaining_budget = budget
        self.itemsets: list[TermIdSet] = []
        self._min_support = min_support
        self._progress = progress

    def explore_branch(
        self, rows: list[TermIdSet], term_id: int, prefix: TermIdSet = frozenset()
    ) -> TermIdSet:
        """Collect the maximal sets that extend `prefix` by `term_id` and higher ids. All `rows` contain both.

        Return a frequent set from this branch, with which the caller may prune other branches.
        """
        counts = self._count_terms(rows)
        closure = frozenset([other_id for other_id, count in counts.items() if count == len(rows)])
        if min(closure - prefix) < term_id:
            return closure  # the same rows were explored under that lower id
        frequent_ids = frozenset(_select_frequent(counts, self._min_support))
        extension_ids = frozenset([other_id for other_id in frequent_ids - closure if other_id > term_id])
        rows_with_all = list(filter(extension_ids.issubset, rows))
        if len(rows_with_all) >= self._min_support:
            # One set spans this branch, which is typical among near-identical names.
            itemset = closure | extension_ids
            if extension_ids:
                frequent_ids = frozenset(
                    _select_frequent(self._count_terms(rows_with_all), self._min_support)
                )
            if itemset == frequent_ids:
                self.itemsets.append(itemset)
            return itemset
        rows_by_term_id = defaultdict(list)
        for row in rows:
            for extension_id in row & extension_ids:
                rows_by_term_id[extension_id].append(row)
        for extension_id in sorted(extension_ids):
            if extension_ids <= self.explore_branch(rows_by_term_id[extension_id], extension_id, closure):
                break
            extension_ids -= {extension_id}
        return closure

    def _count_terms(self, rows: list[TermIdSet]) -> Counter[int]:
        """Return each term's count in `rows` and charge the budget, or raise _BudgetExceededError."""
        self._progress.raise_if_cancelled()
        self.remaining_budget -= _compute_pass_cost(rows)
        if self.remaining_budget < 0:
            raise _BudgetExceededError
        return Counter(chain.from_iterable(rows))


def _find_greedy_maximal_set(rows: list[TermIdSet], min_support: int, progress: Progress) -> TermIdSet:
    """Return one maximal set, by adding terms from the most frequent while `min_support` rows remain."""
    counts = Counter(chain.from_iterable(rows))
    itemset = []
    for term_id in sorted(_select_frequent(counts, min_support), key=lambda key: (-counts[key], key)):
        progress.raise_if_cancelled()
        remaining_rows = [row for row in rows if term_id in row]
        if len(remaining_rows) >= min_support:
            rows = remaining_rows
            itemset.append(term_id)
    return frozenset(itemset)
