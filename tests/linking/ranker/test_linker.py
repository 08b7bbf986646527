"""Tests of the default linker, from a task to its rankings."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, Labels, LinkTask
from sflink_gui.domain.errors import CancelledError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import SearchResponse
from sflink_gui.linking.metrics import evaluate_ranking
from sflink_gui.linking.ranker import linker
from sflink_gui.linking.ranker.linker import link_by_alignment, link_combined
from tests.support.default_linker import DEFAULT_WEIGHTS, get_candidate, link_forms, to_scored_long_forms
from tests.support.fake_searchers import InMemorySearcher, make_search_results
from tests.support.library_list import (
    LIBRARY_LONG_FORMS,
    LIBRARY_SHORT_FORMS,
    LIBRARY_TEXTS,
    MULTI_PHRASE_LIMITS,
)
from tests.support.synthetic_lists import load_synthetic_dataset

FORM_STRATEGY = st.text("AB ab.-(é&3国", min_size=1, max_size=12).map(str.strip).filter(bool)


class FailingSearcher(InMemorySearcher):
    """A searcher whose every search fails."""

    def run_queries(self, queries):
        return [
            SearchResponse(response.query, (), "It timed out.") for response in super().run_queries(queries)
        ]


def test_link_combined_yields_alignment_ranking_before_searching():
    task = LinkTask(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, weights=DEFAULT_WEIGHTS)
    searcher = InMemorySearcher(LIBRARY_TEXTS)
    first_ranking = next(link_combined(task, searcher, Progress()))
    assert [first_ranking] == list(link_by_alignment(task, searcher, Progress()))
    assert first_ranking == link_forms(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS)
    assert searcher.received_queries == []
    assert first_ranking["OPAC"][0].confidence >= AUTO_ACCEPT_THRESHOLD
    assert first_ranking["ZZQ"][0].confidence < 0.05


def test_link_combined_yields_ranking_after_every_slow_round(monkeypatch):
    monkeypatch.setattr(linker, "MIN_RANKING_INTERVAL_SECONDS", 0)
    rankings = list(
        link_combined(
            LinkTask(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, weights=DEFAULT_WEIGHTS),
            InMemorySearcher(LIBRARY_TEXTS),
            Progress(),
        )
    )
    assert len(rankings) > 3
    assert rankings[-1] == link_forms(
        LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, InMemorySearcher(LIBRARY_TEXTS)
    )


def test_link_combined_final_only_yields_only_last_ranking():
    task = LinkTask(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, weights=DEFAULT_WEIGHTS)
    rankings = list(linker.link_combined_final_only(task, InMemorySearcher(LIBRARY_TEXTS), Progress()))
    assert rankings == [link_forms(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, InMemorySearcher(LIBRARY_TEXTS))]


def test_link_combined_resolves_ambiguous_alignment_by_evidence():
    assert link_forms(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS)["RDA"][0].confidence < AUTO_ACCEPT_THRESHOLD
    ranking = link_forms(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, InMemorySearcher(LIBRARY_TEXTS))
    best, second = ranking["RDA"][:2]
    assert best.long_form == "Resource Description and Access"
    assert best.confidence >= AUTO_ACCEPT_THRESHOLD > second.confidence
    assert (ranking["KB"][0].long_form, ranking["KB"][0].confidence > 0.8) == ("Royal Library", True)


def test_link_combined_ranks_definition_above_cooccurrence():
    cooccurrences = [f"RDA staff met {number} times at the Remote Data Archive." for number in range(2)]
    ranking = link_forms(
        LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, InMemorySearcher([*cooccurrences, LIBRARY_TEXTS[2]])
    )
    assert ranking["RDA"][0].long_form == "Resource Description and Access"


def test_link_combined_keeps_alignment_confidence_without_successful_searches():
    alignment_ranking = link_forms(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS)
    assert (
        link_forms(
            LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, FailingSearcher(LIBRARY_TEXTS, MULTI_PHRASE_LIMITS)
        )
        == alignment_ranking
    )
    assert (
        link_forms(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, InMemorySearcher(LIBRARY_TEXTS), budget=0)
        == alignment_ranking
    )


def test_link_combined_retains_ten_candidates_and_all_labeled_pairs():
    short_forms, long_forms, _ = load_synthetic_dataset("spanish")
    unlikely_pairs = [("ZZQ", long_form) for long_form in long_forms[-3:]] + [("ZZQ", "a name from outside")]
    labels = Labels(
        accepted_pairs={unlikely_pairs[1], unlikely_pairs[3]},
        rejected_pairs={unlikely_pairs[2], ("gone", long_forms[0])},
    )
    ranking = link_forms(
        [*short_forms, "ZZQ", "?"], long_forms, imported_pairs={unlikely_pairs[0]}, labels=labels
    )
    assert min(map(len, ranking.values())) >= 10
    assert [get_candidate(ranking, *pair).is_new for pair in unlikely_pairs] == [False, False, False, True]
    assert {candidate.long_form for candidate in ranking["ZZQ"][:2]} == {
        unlikely_pairs[1][1],
        unlikely_pairs[3][1],
    }
    assert ranking["ZZQ"][-1].long_form == unlikely_pairs[2][1]
    assert ranking["?"][0].confidence < 0.05


def test_link_combined_is_independent_of_list_order():
    short_forms, long_forms, _ = load_synthetic_dataset("french")
    original_ranking = link_forms(short_forms, long_forms)
    random.Random(0).shuffle(short_forms)
    assert link_forms(short_forms, long_forms[::-1]) == original_ranking


@settings(max_examples=25)
@given(
    st.lists(FORM_STRATEGY, max_size=5, unique=True),
    st.lists(FORM_STRATEGY, max_size=5, unique_by=str.casefold),
)
def test_link_combined_sorts_any_list_by_confidence(short_forms, long_forms):
    texts = [
        f"{long_form} ({short_form})" for short_form, long_form in zip(short_forms, long_forms, strict=False)
    ]
    ranking = link_forms(short_forms, long_forms, InMemorySearcher(texts, MULTI_PHRASE_LIMITS))
    assert {
        short_form: len(candidates) for short_form, candidates in to_scored_long_forms(ranking).items()
    } == dict.fromkeys(short_forms, len(long_forms))
    for candidates in ranking.values():
        confidences = [candidate.confidence for candidate in candidates]
        assert confidences == sorted(confidences, reverse=True)
        assert all(0 <= confidence <= 1 for confidence in confidences)


def test_link_combined_stops_when_cancelled():
    progress = Progress()
    rankings = link_combined(
        LinkTask(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, weights=DEFAULT_WEIGHTS),
        InMemorySearcher(LIBRARY_TEXTS),
        progress,
    )
    next(rankings)
    progress.request_cancellation()
    with pytest.raises(CancelledError):
        next(rankings)


@pytest.mark.parametrize("long_forms", [[], LIBRARY_LONG_FORMS])
@pytest.mark.parametrize(
    "rejected_long_form", ["Encoded Archival Description", "encoded archival description"]
)
def test_link_combined_keeps_rejected_discovery_with_its_short_form(long_forms, rejected_long_form):
    searcher = InMemorySearcher(make_search_results("the Encoded Archival Description (EAD) changed"))
    ranking = link_forms(
        ["EAD", "EnAD"], long_forms, searcher, labels=Labels(rejected_pairs={("EAD", rejected_long_form)})
    )
    assert [candidate for candidates in ranking.values() for candidate in candidates if candidate.is_new] == [
        ranking["EAD"][-1]
    ]
    assert (ranking["EAD"][-1].long_form, len(ranking["EAD"][-1].hits)) == (rejected_long_form, 5)


def test_link_combined_accepted_discovery_leaves_other_short_forms_unchanged():
    name = "Encoded Archival Description"
    texts = [f"the {name} (EAD)", f"the {name} (EncAD)", "an interlibrary loan (ILL)"]
    searcher = InMemorySearcher([result for text in texts for result in make_search_results(text)])
    options = {"has_no_long_forms": True, "labels": Labels({("EAD", name)})}
    ranking = link_forms(["EAD", "EncAD", "ILL", "ED"], [name], searcher, **options)
    is_high_confidence = {
        short_form: [candidate.confidence >= AUTO_ACCEPT_THRESHOLD for candidate in candidates]
        for short_form, candidates in ranking.items()
    }
    assert is_high_confidence == {"EAD": [True], "EncAD": [True], "ILL": [True], "ED": []}


@pytest.mark.parametrize(
    ("name", "min_top1"), [("tickers", 0.75), ("french", 0.97), ("spanish", 0.97), ("danish", 0.94)]
)
def test_link_combined_meets_accuracy_floor_without_evidence(name, min_top1):
    """These kinds of list are missing from the benchmark sets. The bundled weights were trained on them."""
    short_forms, long_forms, gold = load_synthetic_dataset(name)
    metrics = evaluate_ranking(to_scored_long_forms(link_forms(short_forms, long_forms)), gold)
    assert metrics.top1 >= min_top1
    assert metrics.sure_precision >= 0.95
