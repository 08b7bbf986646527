"""Tests of discovered meanings, and of the disputes that definitions raise."""

import pytest

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, CandidateFlags
from tests.support.default_linker import get_candidate, link_forms
from tests.support.fake_searchers import InMemorySearcher, make_search_result, make_search_results
from tests.support.imported_pairs import link_imported_pairs
from tests.support.library_list import LIBRARY_LONG_FORMS, LIBRARY_SHORT_FORMS


def test_discovery_supplies_long_forms_for_list_without_any():
    texts = [f"In {year} the Encoded Archival Description (EAD) changed." for year in range(2001, 2005)]
    texts += ["ILL (interlibrary loan)", "an Interlibrary Loan (ILL)", "the Institut Laue-Langevin (ILL)"]
    ranking = link_forms(["EAD", "ILL", "ZZQ"], [], InMemorySearcher(texts))
    assert [(candidate.long_form, len(candidate.hits)) for candidate in ranking["ILL"]] == [
        ("interlibrary loan", 2),
        ("Institut Laue-Langevin", 1),
    ]
    assert all(
        candidate.is_new and candidate.confidence < AUTO_ACCEPT_THRESHOLD for candidate in ranking["ILL"]
    )
    assert ranking["EAD"][0].confidence >= AUTO_ACCEPT_THRESHOLD
    assert ranking["ZZQ"] == []


def test_discovery_counts_repeated_definition_in_same_document_once():
    pages = [
        make_search_result(f"Page {page}: Encoded Archival Description (EAD).", url="file:///a.pdf")
        for page in range(8)
    ]
    assert link_forms(["EAD"], [], InMemorySearcher(pages))["EAD"][0].confidence < AUTO_ACCEPT_THRESHOLD


def test_discovery_ranks_below_in_list_meaning_and_does_not_duplicate_it():
    texts = ["the Institut Laue-Langevin (ILL)", "Interlibrary Loans (ILLs)", "ILL (inter-library loan)"]
    candidates = link_forms(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, InMemorySearcher(texts))["ILL"]
    assert candidates[0].long_form == "interlibrary loan"
    assert [candidate.long_form for candidate in candidates if candidate.is_new] == ["Institut Laue-Langevin"]


def test_dispute_applies_to_pair_that_is_not_imported():
    texts = make_search_results("the World Health Organization (WHO) met")
    candidate = get_candidate(
        link_forms(["WHO"], ["World Heritage Organization"], InMemorySearcher(texts)),
        "WHO",
        "World Heritage Organization",
    )
    assert (candidate.confidence < AUTO_ACCEPT_THRESHOLD, candidate.flags, candidate.hits) == (
        True,
        CandidateFlags.DISPUTED,
        (),
    )


@pytest.mark.parametrize("other_pairs", [[], [("ResDS", "Research Data Store")]])
def test_dispute_makes_defined_meaning_likely_despite_imported_pair(other_pairs):
    ranking = link_imported_pairs(
        [("RDS", "Rural Delivery Service"), *other_pairs],
        make_search_results("our Research Data Store (RDS) grew"),
    )
    imported = get_candidate(ranking, "RDS", "Rural Delivery Service")
    assert get_candidate(ranking, "RDS", "Research Data Store").confidence > 0.8
    assert (0.5 <= imported.confidence < AUTO_ACCEPT_THRESHOLD, imported.flags) == (
        True,
        CandidateFlags.DISPUTED,
    )


@pytest.mark.parametrize("second_meaning", ["Rapid Reserve Desk", "Reading Room Door"])
@pytest.mark.parametrize("surface_form", ["Reading Room Desk", "Readng Room Desk"])
def test_dispute_does_not_arise_between_imported_pairs(second_meaning, surface_form):
    ranking = link_imported_pairs(
        [("RRD", "Reading Room Desk"), ("RRD", second_meaning)],
        make_search_results(f"the {surface_form} (RRD) opened"),
    )
    assert [
        (candidate.flags, candidate.confidence >= AUTO_ACCEPT_THRESHOLD) for candidate in ranking["RRD"]
    ] == [(CandidateFlags.NONE, True)] * 2


def test_discovery_counts_copies_of_sentence_as_single_document():
    sentence = "the Research Data Store (RDS) opened"
    copies = [
        make_search_result(f"Page {number}. Then {sentence}{'.!'[number % 2]}", url=f"file:///{number}")
        for number in range(9)
    ]
    [from_copies], [from_distinct_sentences] = (
        link_forms(["RDS"], [], InMemorySearcher(texts))["RDS"]
        for texts in (copies, make_search_results(sentence))
    )
    assert from_copies.confidence < AUTO_ACCEPT_THRESHOLD <= from_distinct_sentences.confidence
