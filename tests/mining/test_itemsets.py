"""Mining maximal frequent itemsets."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sflink_gui.domain.errors import CancelledError
from sflink_gui.domain.progress import Progress
from sflink_gui.mining.itemsets import find_maximal_itemsets

ITEMS = frozenset("abcdefg")
sparse_rows = st.frozensets(st.sampled_from(sorted(ITEMS)))
tables = st.lists(sparse_rows | sparse_rows.map(ITEMS.difference), max_size=14)
WORDS = frozenset(f"w{n}" for n in range(40))
LEAVE_ONE_OUT_ROWS = [WORDS - {word} for word in sorted(WORDS)]


def count_support(itemset, rows):
    return sum(itemset <= row for row in rows)


def find_by_brute_force(rows, min_support):
    all_itemsets = (frozenset(c) for size in range(1, len(ITEMS) + 1) for c in combinations(ITEMS, size))
    frequent = [itemset for itemset in all_itemsets if count_support(itemset, rows) >= min_support]
    return sorted((a for a in frequent if not any(a < b for b in frequent)), key=sorted)


@settings(max_examples=400)
@given(tables, st.integers(1, 5))
def test_find_maximal_itemsets_matches_brute_force(rows, min_support):
    result = find_maximal_itemsets(rows, min_support, Progress())
    assert result.itemsets == find_by_brute_force(rows, min_support)
    assert result.is_complete


@given(tables, st.integers(1, 5))
def test_find_maximal_itemsets_covers_frequent_terms_at_zero_work_limit(rows, min_support):
    result = find_maximal_itemsets(rows, min_support, Progress(), work_limit=0)
    expected = find_by_brute_force(rows, min_support)
    assert set(result.itemsets) <= set(expected)
    assert set().union(*result.itemsets) == set().union(*expected)
    assert not result.is_complete or result.itemsets == expected


def test_find_maximal_itemsets_merges_near_identical_rows():
    result = find_maximal_itemsets([WORDS | {str(n)} for n in range(300)], 2, Progress())
    assert (result.itemsets, result.is_complete) == ([WORDS], True)


def test_find_maximal_itemsets_is_exhaustive_within_work_limit():
    result = find_maximal_itemsets(LEAVE_ONE_OUT_ROWS, 2, Progress())
    assert set(result.itemsets) == {WORDS - set(pair) for pair in combinations(WORDS, 2)}


def test_find_maximal_itemsets_truncates_only_exponential_branches():
    rows = [*LEAVE_ONE_OUT_ROWS, *[frozenset({"public", "library"})] * 50]
    result = find_maximal_itemsets(rows, 20, Progress())
    assert not result.is_complete
    assert frozenset({"public", "library"}) in result.itemsets
    assert len(result.itemsets) < 100
    assert all(count_support(itemset, rows) >= 20 for itemset in result.itemsets)


def test_find_maximal_itemsets_can_be_cancelled():
    progress = Progress(lambda report: progress.request_cancellation())
    with pytest.raises(CancelledError):
        find_maximal_itemsets(LEAVE_ONE_OUT_ROWS, 20, progress)
