"""Tests of the default linker's choice of queries."""

import pytest

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, LinkTask
from sflink_gui.domain.search import PHRASE_OVERHEAD_CHARACTERS, SearchLimits
from sflink_gui.linking.ranker.query_planner import estimate_combined_query_count
from tests.support.default_linker import link_forms
from tests.support.fake_searchers import InMemorySearcher
from tests.support.library_list import (
    LIBRARY_LONG_FORMS,
    LIBRARY_SHORT_FORMS,
    LIBRARY_TEXTS,
    MULTI_PHRASE_LIMITS,
)
from tests.support.synthetic_lists import load_synthetic_pairs


def test_planner_spends_budget_on_uncertain_forms():
    searcher = InMemorySearcher(LIBRARY_TEXTS)
    assert (
        link_forms(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, searcher, budget=2)["RDA"][0].confidence
        >= AUTO_ACCEPT_THRESHOLD
    )
    assert not {"OPAC", "DOI", "ISSN"} & {query.label for query in searcher.received_queries}


@pytest.mark.parametrize("limits", [SearchLimits(), SearchLimits(max_results=4), MULTI_PHRASE_LIMITS])
@pytest.mark.parametrize("budget", [None, 1, 12, 60])
def test_planner_respects_estimate_and_source_limits(limits, budget):
    pairs = load_synthetic_pairs("danish")[:30]
    short_forms = [short_form for short_form, _ in pairs]
    long_forms = [long_form for _, long_form in pairs[10:]]
    texts = [
        f"{form}, nummer {number}" for form in (short_forms[0], "DBU", long_forms[0]) for number in range(12)
    ]
    searcher = InMemorySearcher(texts, limits)
    link_forms(short_forms, long_forms, searcher, budget=budget)
    estimated_count = estimate_combined_query_count(LinkTask(short_forms, long_forms, budget=budget), limits)
    assert (
        0
        < len(searcher.received_queries)
        == len({*searcher.received_queries})
        <= estimated_count
        <= (budget or estimated_count)
    )
    for query in searcher.received_queries:
        assert query.limit <= limits.max_results
        assert len(query.phrases) <= limits.max_phrases
        assert (
            sum(len(phrase.text) + PHRASE_OVERHEAD_CHARACTERS for phrase in query.phrases)
            <= limits.max_characters
        )


def test_planner_merges_forms_into_few_calls_if_source_allows():
    searcher = InMemorySearcher(LIBRARY_TEXTS, MULTI_PHRASE_LIMITS)
    ranking = link_forms(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, searcher, budget=4)
    assert ranking["KB"][0].long_form == "Royal Library"
    assert len({phrase for query in searcher.received_queries for phrase in query.phrases}) > 12
