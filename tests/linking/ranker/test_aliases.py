"""Tests of variants, companies' core names, and names without their qualifier."""

import random

import pytest

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, CandidateFlags
from sflink_gui.linking.metrics import evaluate_ranking
from tests.support.default_linker import get_candidate, link_forms, to_scored_long_forms
from tests.support.fake_searchers import InMemorySearcher, make_search_results
from tests.support.imported_pairs import link_imported_pairs
from tests.support.library_list import LIBRARY_LONG_FORMS, LIBRARY_SHORT_FORMS
from tests.support.synthetic_lists import load_synthetic_dataset, load_synthetic_pairs

NEWS_TEMPLATES = [
    "Shares of {name} (NASDAQ:{ticker}) rose on Monday, while {other} fell.",
    "{name}'s ({ticker}) outlook beat forecasts. Analysts also like {other}.",
    "{name} {ticker}, +1.2% said it would cut costs and take on {other}.",
    "{other} named a chief executive who had worked at {name}.",
    "Top movers: {ticker}, {others}.",
]


def shorten_company_name(company):
    """Return `company` as news reports name it, without "The" and legal suffixes."""
    words = company.removeprefix("The ").replace(",", "").split()
    suffixes = {
        "Inc.",
        "Inc",
        "Corporation",
        "Company",
        "Co.",
        "Incorporated",
        "plc",
        "&",
        "and",
        "Systems",
        "Group",
    }
    while words[-1] in suffixes:
        words.pop()
    return " ".join(words)


def test_variant_is_searched_for_and_counts_as_long_form():
    variant = "Kongelige Bibliotek"
    texts = make_search_results("Kongelige Bibliotek (KB) opened")
    variants = {variant: "Royal Library"}
    searcher = InMemorySearcher(texts)
    assert (
        link_forms(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, variants=variants)["KB"][0].long_form
        == "Royal Library"
    )
    candidates = link_forms(
        LIBRARY_SHORT_FORMS,
        LIBRARY_LONG_FORMS,
        searcher,
        variants=variants,
        imported_pairs={("KB", "Royal Library")},
    )["KB"]
    assert (
        candidates[0].long_form,
        candidates[0].flags,
        candidates[0].confidence >= AUTO_ACCEPT_THRESHOLD,
    ) == (
        "Royal Library",
        0,
        True,
    )
    assert {(hit.variant, hit.is_definition) for hit in candidates[0].hits} == {(variant, True)}
    assert variant in {query.label for query in searcher.received_queries} - {
        candidate.long_form for candidate in candidates
    }


@pytest.mark.parametrize("other_pairs", [[], [("DVA", "Department of Veterans Affairs")]])
def test_bracketed_qualifier_does_not_reduce_evidence(other_pairs):
    pair = "VA", "Department of Veterans Affairs (never use DVA)"
    texts = make_search_results("the Department of Veterans Affairs (VA) paid", 2)
    texts += make_search_results("VA staff went to the Department of Veterans Affairs", 3)
    best = link_imported_pairs([pair, *other_pairs], texts)["VA"][0]
    assert (best.long_form, best.flags, best.confidence >= AUTO_ACCEPT_THRESHOLD) == (
        pair[1],
        CandidateFlags.NONE,
        True,
    )
    assert len({hit.result for hit in best.hits}) == 5


def test_company_core_names_link_tickers_in_news():
    rng = random.Random(1)
    pairs = load_synthetic_pairs("tickers")
    news = [
        rng.choice(NEWS_TEMPLATES).format(
            ticker=ticker,
            name=shorten_company_name(company),
            other=shorten_company_name(rng.choice(pairs)[1]),
            others=", ".join(ticker for ticker, _ in rng.sample(pairs, 3)),
        )
        for ticker, company in pairs * 2
    ]
    short_forms, long_forms, gold = load_synthetic_dataset("tickers")
    metrics = evaluate_ranking(
        to_scored_long_forms(link_forms(short_forms, long_forms, InMemorySearcher(news))), gold
    )
    assert metrics.top1 >= 0.93
    assert metrics.sure_precision >= 0.98
    assert metrics.sure_coverage >= 0.65


def test_company_core_name_is_reported_as_variant():
    long_forms = [
        "Cisco Systems, Inc.",
        "Campbell Soup Company",
        "Southwest Airlines Co.",
        "Target Corporation",
    ]
    news = ["Cisco (CSCO) rose.", "Southwest's (NYSE: LUV) fares fell.", "LUV missed its target."]
    ranking = link_forms(["CSCO", "LUV"], long_forms, InMemorySearcher(news))
    for short_form, long_form, variant in (
        ("CSCO", long_forms[0], "Cisco"),
        ("LUV", long_forms[2], "Southwest"),
    ):
        best = ranking[short_form][0]
        assert (best.long_form, best.hits[0].variant, best.hits[0].is_definition) == (
            long_form,
            variant,
            True,
        )
        assert best.confidence > 0.8
    assert get_candidate(ranking, "LUV", "Target Corporation").hits == ()
