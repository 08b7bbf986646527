"""Tests of the baseline methods of Tan, Elmacioglu, Kan and Lee (2008)."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sflink_gui.domain.candidates import LinkTask, SearchDirection
from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import SearchLimits
from sflink_gui.linking.baselines import find_preceding_long_form
from sflink_gui.linking.registry import LINK_METHODS
from tests.support.fake_searchers import InMemorySearcher, make_search_result

COUNTING_METHODS = ["count", "count-forward", "count-backward", "probing", "adaptive", "schwartz-hearst"]
BASELINE_METHODS = [*COUNTING_METHODS, "ihf", "sahami-heilman"]
JOINT_CONFERENCE = "Joint Conference on Digital Libraries"
EUROPEAN_CONFERENCE = "European Conference on Digital Libraries"
TASK = LinkTask(
    ["JCDL", "ECDL", "ILL", "ZZZ"],
    [JOINT_CONFERENCE, EUROPEAN_CONFERENCE, "Digital Libraries", "interlibrary loan"],
)
RESULTS = [
    make_search_result(f"The {JOINT_CONFERENCE} (JCDL) meets in June.", url="https://joint.example/1"),
    make_search_result(f"JCDL follows the {EUROPEAN_CONFERENCE}.", url="https://joint.example/2"),
    make_search_result(f"{EUROPEAN_CONFERENCE} (ECDL)", url="https://europe.example/"),
    make_search_result("Ask for an interlibrary loan (ILL).", url="https://loans.example/"),
]
SHORT_FORMS = ["AA", "BB", "CC"]
LONG_FORMS = ["red fox", "fox den", "old red fox"]
TEXT_STRATEGY = st.lists(
    st.sampled_from([*SHORT_FORMS, *LONG_FORMS, "aa", "red", "den", "AAA"]), max_size=5
).map(" ".join)


def run_method(method, task=TASK, searcher=None):
    """Return the final ranking of the method named `method`, which by default searches RESULTS."""
    *_, ranking = LINK_METHODS[method].link(task, searcher or InMemorySearcher(RESULTS), Progress())
    return ranking


def get_scores(candidates):
    """Return each candidate's (long form, score)."""
    return [(candidate.long_form, candidate.score) for candidate in candidates]


def test_count_forward_scores_results_that_contain_long_form():
    results = [
        make_search_result("A founder of the HGP looks back.", title="Human Genome Project"),
        make_search_result(
            "The Human Genome Project (HGP) raced a company; the HGP shared its data.", title="A race"
        ),
        make_search_result("Most of the maps came from the HGP.", title="Sequencing the human genome"),
    ]
    ranking = run_method(
        "count-forward", LinkTask(["HGP"], ["Human Genome Project"]), InMemorySearcher(results)
    )
    assert get_scores(ranking["HGP"]) == [("Human Genome Project", 2)]


@given(st.lists(TEXT_STRATEGY, max_size=30, unique=True))
def test_count_methods_match_naive_implementation(texts):
    def count_results(query_form, other_form):
        results = [text for text in texts if f" {query_form} " in f" {text} "][:10]
        return sum(f" {other_form} " in f" {text} " for text in results)

    for method, forward_weight, backward_weight in [
        ("count-forward", 1, 0),
        ("count-backward", 0, 1),
        ("count", 1, 1),
    ]:
        ranking = run_method(method, LinkTask(SHORT_FORMS, LONG_FORMS), InMemorySearcher(texts))
        for short_form in SHORT_FORMS:
            expected = {
                long_form: forward_weight * count_results(short_form, long_form)
                + backward_weight * count_results(long_form, short_form)
                for long_form in LONG_FORMS
            }
            ranked_scores = sorted(expected.items(), key=lambda item: (-item[1], item[0]))
            assert get_scores(ranking[short_form]) == [
                (long_form, score) for long_form, score in ranked_scores if score
            ]
            assert all(candidate.score == len(candidate.hits) for candidate in ranking[short_form])


@pytest.mark.parametrize("method", COUNTING_METHODS)
def test_counting_method_score_equals_hit_count(method):
    candidates = [candidate for candidates in run_method(method).values() for candidate in candidates]
    assert candidates
    assert all(candidate.score == len(candidate.hits) for candidate in candidates)


@pytest.mark.parametrize("method", BASELINE_METHODS)
@pytest.mark.parametrize("budget", [None, 0, 5, 7, 100])
def test_baseline_respects_query_estimate_and_retains_imported_pairs(method, budget):
    task = replace(TASK, budget=budget, imported_pairs={("ZZZ", JOINT_CONFERENCE)})
    searcher = InMemorySearcher(RESULTS)
    ranking = run_method(method, task, searcher)
    estimated_count = LINK_METHODS[method].estimate_query_count(task, searcher.limits)
    assert (
        len(searcher.received_queries) <= estimated_count <= (estimated_count if budget is None else budget)
    )
    assert list(ranking) == TASK.short_forms
    assert get_scores(ranking["ZZZ"]) == [(JOINT_CONFERENCE, 0)]


@pytest.mark.parametrize("method", BASELINE_METHODS)
def test_baseline_is_independent_of_list_order(method):
    ranking = run_method(method)
    reversed_ranking = run_method(method, LinkTask(TASK.short_forms[::-1], TASK.long_forms[::-1]))
    assert all(
        get_scores(ranking[short_form]) == get_scores(reversed_ranking[short_form])
        for short_form in TASK.short_forms
    )


@pytest.mark.parametrize("method", BASELINE_METHODS)
def test_baseline_requires_source_and_stops_when_cancelled(method):
    progress = Progress()
    with pytest.raises(UserError, match="somewhere to search"):
        list(LINK_METHODS[method].link(TASK, None, progress))
    progress.request_cancellation()
    with pytest.raises(CancelledError):
        list(LINK_METHODS[method].link(TASK, InMemorySearcher(RESULTS), progress))


def test_rank_by_score_truncates_candidates_but_retains_imported_pair():
    long_forms = [f"name {number}" for number in range(10, 50)]
    task = LinkTask(["AB"], long_forms, imported_pairs={("AB", "name 49")})
    candidates = run_method("count-forward", task, InMemorySearcher([f"AB, {', '.join(long_forms)}"]))["AB"]
    assert [candidate.long_form for candidate in candidates] == [*long_forms[:20], "name 49"]


def test_count_forward_yields_intermediate_rankings_for_slow_source():
    task = LinkTask([f"A{number}" for number in range(50)], ["loan"])
    searcher = InMemorySearcher(["A0 loan", "A49 loan"], SearchLimits(seconds_per_call=1))
    rankings = LINK_METHODS["count-forward"].link(task, searcher, Progress())
    assert [sum(map(len, ranking.values())) for ranking in rankings] == [1, 2]


def test_probing_searches_only_phrases_shared_by_three_forms():
    searcher = InMemorySearcher(RESULTS)
    ranking = run_method("probing", searcher=searcher)
    assert [query.label for query in searcher.received_queries] == ["digital libraries"]
    assert dict(get_scores(ranking["ECDL"])) == {EUROPEAN_CONFERENCE: 1, "Digital Libraries": 1}
    assert ranking["ILL"] == []


def test_adaptive_counts_only_short_forms_that_probing_missed():
    searcher = InMemorySearcher(RESULTS)
    ranking = run_method("adaptive", searcher=searcher)
    assert {query.label for query in searcher.received_queries} & set(TASK.short_forms) == {"ILL", "ZZZ"}
    assert {hit.direction for candidate in ranking["JCDL"] for hit in candidate.hits} == {
        SearchDirection.PROBE
    }
    assert get_scores(ranking["ILL"]) == [("interlibrary loan", 2)]


def test_adaptive_stops_if_probing_resolves_all_short_forms():
    searcher = InMemorySearcher(RESULTS)
    run_method("adaptive", replace(TASK, short_forms=["JCDL"]), searcher)
    assert len(searcher.received_queries) == 1


def test_schwartz_hearst_counts_definition_once():
    assert get_scores(run_method("schwartz-hearst")["JCDL"]) == [(JOINT_CONFERENCE, 1)]


@pytest.mark.parametrize(
    ("text", "expected_long_form"),
    [
        ("a heat shock transcription factor (HSF)", "heat shock transcription factor"),
        ("the Arts and Sciences Library (ASL)", "and Sciences Library"),
        ("Extensible Markup Language (XML)", None),
        ("World Wide Web Consortium (W3C)", None),
        ("a very long way from any bracket (AB)", "any bracket"),
        ("(AB)", None),
    ],
)
def test_find_preceding_long_form_reproduces_published_algorithm(text, expected_long_form):
    span = find_preceding_long_form(text, (text.index("(") + 1, len(text) - 1))
    assert (span and text[slice(*span)]) == expected_long_form


def test_ihf_gives_rare_host_more_weight():
    results = [
        make_search_result("AB", url="https://rare.example/"),
        make_search_result("rare name", url="https://rare.example/"),
        *(
            make_search_result(text, url="https://common.example/")
            for text in ("AB", "common name", "other name")
        ),
    ]
    task = LinkTask(["AB"], ["rare name", "common name", "other name"])
    rare_weight = math.log2(4 / 3) + 1
    first, second, _ = run_method("ihf", task, InMemorySearcher(results))["AB"]
    assert (first.long_form, second.long_form) == ("rare name", "common name")
    assert first.score == pytest.approx(rare_weight / math.hypot(rare_weight, 1), abs=1e-6)


@pytest.mark.parametrize("url", ["https://one.example/page", "file:///documents/policy.pdf"])
def test_ihf_rejects_results_from_single_host(url):
    with pytest.raises(UserError, match="one host"):
        run_method("ihf", searcher=InMemorySearcher([result._replace(url=url) for result in RESULTS]))


def test_sahami_heilman_links_forms_without_cooccurrence():
    texts = ["ILL: borrow books from afar", "interlibrary loan: borrow books", "ill health: see a doctor"]
    task = LinkTask(["ILL"], ["ill health", "interlibrary loan"])
    best = run_method("sahami-heilman", task, InMemorySearcher(texts))["ILL"][0]
    assert (best.long_form, best.hits) == ("interlibrary loan", ())
    assert 0 < best.score < 1
