"""Tests of ranking stored candidates again, after decisions or one more search."""

from dataclasses import replace

import pytest

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, Candidate, Labels, LinkTask
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Phrase, Query
from sflink_gui.linking.ranker.reranking import rerank_candidates, rescore_pair
from tests.support.default_linker import DEFAULT_WEIGHTS, get_candidate, link_forms
from tests.support.fake_searchers import InMemorySearcher, make_search_results
from tests.support.synthetic_lists import load_synthetic_dataset

SHORT_FORMS = ["CAT", "CT", "DOI"]
LONG_FORMS = ["Computer Aided Translation", "Central Access Tool", "Digital Object Identifier"]


def strip_hits(ranking):
    """Return a copy of `ranking` whose candidates have no hits, as they are stored."""
    return {
        short_form: [replace(candidate, hits=()) for candidate in candidates]
        for short_form, candidates in ranking.items()
    }


def apply_labels(ranking, imported_pairs=frozenset(), **label_fields):
    """Return `ranking` updated by reranking with Labels built from `label_fields`."""
    stored_candidates = [candidate for candidates in strip_hits(ranking).values() for candidate in candidates]
    return {
        **ranking,
        **rerank_candidates(
            iter(stored_candidates), imported_pairs, Labels(**label_fields), DEFAULT_WEIGHTS, Progress()
        ),
    }


def rescore_after_search(candidates, long_form, texts, is_in_list=True):
    """Return `candidates` after searching `texts` for their short form together with `long_form`."""
    short_form = candidates[0].short_form
    responses = InMemorySearcher(texts).run_queries(
        [Query((Phrase(short_form, is_short_form=True), Phrase(long_form)), should_match_all=True)]
    )
    long_forms = list(
        {candidate.long_form for candidate in candidates} | ({long_form} if is_in_list else set())
    )
    return rescore_pair(
        LinkTask([short_form], long_forms, weights=DEFAULT_WEIGHTS),
        candidates,
        long_form,
        responses,
        Progress(),
    )


@pytest.mark.parametrize("has_labels", [False, True])
def test_rerank_reproduces_ranking_without_new_decisions(has_labels):
    short_forms, long_forms, gold = load_synthetic_dataset("french")
    pairs = sorted(gold)
    label_fields = (
        {"accepted_pairs": {*pairs[:5]}, "rejected_pairs": {pairs[6]}, "unmatched_short_forms": {pairs[7][0]}}
        if has_labels
        else {}
    )
    texts = [f"{long_form} ({short_form})" for short_form, long_form in pairs[::9]] + [
        f"une chose rare ({short_forms[0]})",
        "bande verte (BD)",
    ]
    imported_pairs = {pairs[10], (pairs[11][0], pairs[12][1])}
    texts.append("le Zèbre Zélé Quantique (ZZQ)")
    ranking = link_forms(
        [*short_forms, "ZZQ"],
        long_forms,
        InMemorySearcher(texts),
        imported_pairs=imported_pairs,
        labels=Labels(**label_fields),
    )
    assert ranking["ZZQ"][0].is_new
    stored_candidates = [candidate for candidates in ranking.values() for candidate in candidates]
    assert (
        rerank_candidates(
            stored_candidates, imported_pairs, Labels(**label_fields), DEFAULT_WEIGHTS, Progress()
        )
        == {}
    )
    restored_ranking = rerank_candidates(
        stored_candidates[::-1], imported_pairs, Labels(**label_fields), DEFAULT_WEIGHTS, Progress()
    )
    assert restored_ranking == strip_hits(ranking)
    assert len(ranking["ZZQ"][0].features) <= 125


def test_rerank_lowers_competitors_of_accepted_pair():
    ranking = link_forms(["CAT", "CATr"], LONG_FORMS)
    reranked = apply_labels(ranking, accepted_pairs={("CAT", LONG_FORMS[0])})
    assert (
        get_candidate(reranked, "CATr", LONG_FORMS[0]).confidence
        < get_candidate(ranking, "CATr", LONG_FORMS[0]).confidence / 2
    )
    assert get_candidate(reranked, "CATr", LONG_FORMS[0]).competitor_short_form == "CAT"


@pytest.mark.parametrize(
    "label_fields", [{"rejected_pairs": {("CAT", LONG_FORMS[1])}}, {"unmatched_short_forms": {"CAT"}}]
)
def test_rerank_raises_competitor_of_rejected_pair(label_fields):
    ranking = link_forms(SHORT_FORMS, LONG_FORMS)
    reranked = apply_labels(ranking, **label_fields)
    assert (
        get_candidate(reranked, "CT", LONG_FORMS[1]).confidence
        > get_candidate(ranking, "CT", LONG_FORMS[1]).confidence
    )


@pytest.mark.parametrize("name", ["french", "danish", "tickers"])
@pytest.mark.parametrize("is_ascending", [False, True])
def test_rerank_with_correct_decisions_never_lowers_accuracy_of_other_rows(name, is_ascending):
    short_forms, long_forms, gold = load_synthetic_dataset(name)
    ranking = link_forms(short_forms, long_forms)
    confidences = {
        (candidate.short_form, candidate.long_form): candidate.confidence
        for candidates in ranking.values()
        for candidate in candidates
    }
    pairs = sorted(sorted(gold & confidences.keys()), key=confidences.get, reverse=not is_ascending)
    for decision_count in (5, 20, 40):
        reranked = apply_labels(ranking, accepted_pairs={*pairs[:decision_count]})
        undecided_short_forms = {short_form for short_form, _ in gold} - {
            short_form for short_form, _ in pairs[:decision_count]
        }
        correct_counts = [
            sum(
                (short_form, version[short_form][0].long_form) in gold for short_form in undecided_short_forms
            )
            for version in (ranking, reranked)
        ]
        assert correct_counts == sorted(correct_counts)


def test_rerank_changes_only_competing_pairs():
    ranking = link_forms(["DOI", "OPAC"], ["Digital Object Identifier", "online public access catalog"])
    reranked = apply_labels(ranking, rejected_pairs={("DOI", "Digital Object Identifier")})
    assert reranked["OPAC"][0].confidence == pytest.approx(ranking["OPAC"][0].confidence, abs=0.001)


def test_rerank_ignores_candidates_of_other_linker_or_release():
    [first, *others] = link_forms(SHORT_FORMS, LONG_FORMS)["CAT"]
    other_layout = replace(first, features=bytes(len(first.features)))
    for candidates in [], [Candidate("A", "a b", 1)], [other_layout, *others]:
        assert rerank_candidates(candidates, set(), Labels(), DEFAULT_WEIGHTS, Progress()) == {}


def test_rerank_returns_only_changed_short_forms():
    stored_candidates = [
        candidate for candidates in link_forms(SHORT_FORMS, LONG_FORMS).values() for candidate in candidates
    ]
    assert [
        *rerank_candidates(
            stored_candidates,
            set(),
            Labels(rejected_pairs={("DOI", stored_candidates[-2].long_form)}),
            DEFAULT_WEIGHTS,
            Progress(),
        )
    ] == ["DOI"]


@pytest.mark.parametrize("candidate_index", [-1, None])
def test_rescore_pair_ranks_pair_first_below_auto_accept_if_competitors_are_unknown(candidate_index):
    short_forms, long_forms, _ = load_synthetic_dataset("french")
    candidates = link_forms([*short_forms, "ZZQ"], long_forms)["ZZQ"]
    long_form = (
        candidates[candidate_index].long_form
        if candidate_index
        else next(form for form in long_forms if all(form != candidate.long_form for candidate in candidates))
    )
    texts = make_search_results(f"{long_form} (ZZQ)", 2)
    first, *others = rescore_after_search(candidates, long_form, texts)
    assert (first.long_form, len(first.hits), 0.5 < first.confidence < AUTO_ACCEPT_THRESHOLD) == (
        long_form,
        2,
        True,
    )
    assert {(candidate.features, candidate.hits) for candidate in others} <= {
        (candidate.features, ()) for candidate in candidates
    }


def test_rescore_pair_without_results_preserves_confidences_and_competitors():
    candidates = link_forms(SHORT_FORMS, LONG_FORMS)["CT"]
    for before, after in zip(
        candidates, rescore_after_search(candidates, candidates[0].long_form, []), strict=True
    ):
        assert (after.long_form, after.competitor_short_form) == (
            before.long_form,
            before.competitor_short_form,
        )
        assert after.confidence == pytest.approx(before.confidence, abs=0.001)


def test_rescore_pair_treats_out_of_list_long_form_as_discovery():
    candidates = link_forms(SHORT_FORMS, LONG_FORMS)["CT"]
    first = rescore_after_search(
        candidates, "computed tomography", make_search_results("computed tomography (CT)"), is_in_list=False
    )[0]
    assert (first.long_form, first.is_new, 0.8 < first.confidence < AUTO_ACCEPT_THRESHOLD) == (
        "computed tomography",
        True,
        True,
    )
    assert rescore_after_search([Candidate("CT", LONG_FORMS[0], 1)], LONG_FORMS[0], []) == []


def test_rerank_drops_imported_bonus_once_pair_is_not_imported():
    form_lists = ["RM", "OA"], ["reading room", "open access"]
    pair = "RM", "reading room"
    stored_candidates = [
        candidate
        for candidates in link_forms(*form_lists, imported_pairs={pair}).values()
        for candidate in candidates
    ]
    reranked = get_candidate(
        rerank_candidates(stored_candidates, set(), Labels(), DEFAULT_WEIGHTS, Progress()), *pair
    )
    assert reranked.confidence == pytest.approx(
        get_candidate(link_forms(*form_lists), *pair).confidence, abs=0.1
    )


def test_rerank_treats_homonyms_in_different_case_as_same_long_form():
    name = "Northeastern University"
    imported_pairs = {("NU", name), ("NEU", name), ("ZQ", name)}
    ranking = link_forms(["NU", "NEU", "ZQ"], [name], imported_pairs=imported_pairs)
    stored_candidates = [
        replace(candidates[0], long_form=name.upper() if short_form == "NEU" else name)
        for short_form, candidates in ranking.items()
    ]
    assert not rerank_candidates(stored_candidates, imported_pairs, Labels(), DEFAULT_WEIGHTS, Progress())


def test_rerank_lowers_pair_whose_long_form_is_accepted_without_candidate():
    pair = "AMC", "American Maritime Cases"
    ranking = link_forms(["AMC", "Wis."], [pair[1], "Wisconsin Reports"])
    stored_candidates = [candidates[0] for candidates in ranking.values()]
    reranked = rerank_candidates(
        stored_candidates, set(), Labels(accepted_pairs={("Wis.", pair[1])}), DEFAULT_WEIGHTS, Progress()
    )
    assert (
        get_candidate(reranked, *pair).confidence
        < AUTO_ACCEPT_THRESHOLD
        < get_candidate(ranking, *pair).confidence
    )
