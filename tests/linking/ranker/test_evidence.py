"""Tests of which search results confirm a pair, and which dispute it."""

from collections import Counter

import pytest

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, CandidateFlags, SearchDirection
from tests.support.default_linker import get_candidate, link_forms
from tests.support.fake_searchers import InMemorySearcher, make_search_result, make_search_results
from tests.support.imported_pairs import link_imported_pairs
from tests.support.library_list import LIBRARY_LONG_FORMS, LIBRARY_SHORT_FORMS, LIBRARY_TEXTS


def test_display_hits_span_both_forms_and_list_definitions_first():
    hits = link_forms(LIBRARY_SHORT_FORMS, LIBRARY_LONG_FORMS, InMemorySearcher(LIBRARY_TEXTS))["ILL"][0].hits
    assert Counter(hit.direction for hit in hits) == {SearchDirection.FORWARD: 2, SearchDirection.BACKWARD: 2}
    assert [hit.is_definition for hit in hits] == [True, True, False, False]
    highlighted_texts = {
        hit.result.text[slice(*span)] for hit in hits for span in hit.short_form_spans + hit.long_form_spans
    }
    assert highlighted_texts == {"ILL", "interlibrary loan"}


def test_evidence_does_not_count_suffix_of_longer_name_as_definition():
    searcher = InMemorySearcher([f"In {year}: urinary tract symptoms (UTS)." for year in range(2001, 2004)])
    best, second = link_forms([*LIBRARY_SHORT_FORMS, "UTS"], [*LIBRARY_LONG_FORMS, "symptoms"], searcher)[
        "UTS"
    ][:2]
    assert (best.long_form, best.is_new) == ("urinary tract symptoms", True)
    assert not any(hit.is_definition for hit in second.hits)


def test_evidence_proposes_name_with_extra_word_as_new():
    name = "Symposium on Principles of Distributed Computing"
    ranking = link_forms(
        ["PODC"], ["Symposium on Distributed Computing"], InMemorySearcher([f"{name} (PODC)"])
    )
    assert get_candidate(ranking, "PODC", name).is_new


@pytest.mark.parametrize("document_count", [1, 5])
@pytest.mark.parametrize(
    ("short_form", "imported_name", "defined_name"),
    [
        ("WHO", "World Heritage Organization", "World Health Organization"),
        ("WHO", "Welsh Health Organization", "World Health Organization"),
        ("WHO", "World Health Observatory", "World Health Organization"),
        ("WHO", "World Animal Health Organization", "World Health Organization"),
        ("IRS", "International Revenue Service", "Internal Revenue Service"),
        ("UTI", "upper tract infection", "urinary tract infection"),
        ("CAS", "Chinese Academy of Sciences", "Chinese Academy of Social Sciences"),
        ("ALA", "American Library Association", "American Law Library Association"),
        ("ACRL", "Association of College Libraries", "Association of College and Research Libraries"),
        ("ASM", "American Society for Microbiology Press", "American Society for Microbiology"),
        ("T2D", "Type 1 Diabetes", "Type 2 Diabetes"),
        ("HBV", "Hepatitis A Virus", "Hepatitis B Virus"),
        ("NTA", "National Sports Authority", "National Transports Authority"),
        ("NPI", "National Police Institute", "National Policy Institute"),
        ("PSO", "Patent Safety Office", "Patient Safety Office"),
        ("MFU", "Macro Finance Unit", "Micro Finance Unit"),
        ("OLS", "Offline Learning Service", "Online Learning Service"),
        ("CNP", "Centre national des poisons", "Centre national des poissons"),
        ("ECCV", "Asian Conference on Computer Vision", "European Conference on Computer Vision"),
        (
            "DPRIS",
            "Defense Personnel Records Image Retrieval System",
            "Defense Personnel Records Information",
        ),
        ("DKFZ", "German Career Research Center", "German Cancer Research Center"),
    ],
)
def test_evidence_disputes_name_with_different_content_word(
    short_form, imported_name, defined_name, document_count
):
    best, imported = link_imported_pairs(
        [(short_form, imported_name)],
        make_search_results(f"the {defined_name} ({short_form}) was named", document_count),
    )[short_form]
    assert (best.long_form, best.is_new, best.confidence > 0.5) == (defined_name, True, True)
    assert (imported.long_form, imported.flags, imported.hits) == (
        imported_name,
        CandidateFlags.MISMATCHED | CandidateFlags.DISPUTED,
        (),
    )


@pytest.mark.parametrize(
    ("short_form", "imported_name", "defined_name"),
    [
        ("WHO", "World Health Organisation", "World Health Organization"),
        ("WHO", "World Helth Organization", "World Health Organization"),
        ("ILL", "inter-library loans", "interlibrary loan"),
        ("UAM", "Autonomous University of Madrid", "Universidad Autónoma de Madrid"),
        ("VIC", "Veteran Identification Card", "Veteran ID Card"),
        ("USGS", "United States Geological Survey", "US Geological Survey"),
        ("T2D", "Type II Diabetes", "Type 2 Diabetes"),
        ("OLS", "On-line Learning Service", "Online Learning Service"),
        ("MCH", "mean cell haemoglobin level", "mean cell hemoglobin level"),
        ("TDRL", "Temporary Disability Retired List", "Temporary Disability Retirement List"),
        (
            "SoCG",
            "International Symposium on Computational Geometry",
            "Annual Workshop on Computational Geometry",
        ),
        ("EP", "IEEE Conference on Evolutionary Programming", "Evolutionary Programming"),
        ("CMC", "Christian Medical College, Vellore", "Christian Medical College"),
    ],
)
def test_evidence_confirms_pair_by_equivalent_surface_form(short_form, imported_name, defined_name):
    best = link_imported_pairs(
        [(short_form, imported_name)], make_search_results(f"the {defined_name} ({short_form}) was named")
    )[short_form][0]
    assert (best.long_form, best.flags, best.confidence >= AUTO_ACCEPT_THRESHOLD) == (
        imported_name,
        CandidateFlags.NONE,
        True,
    )
    assert best.hits


@pytest.mark.parametrize("sentence", ["the {} (BnF) met", "the {} (BNF) met", "BNF: {}", "{} - BNF"])
def test_evidence_disputes_pair_in_any_definition_layout(sentence):
    defined_name = "Bibliothèque nationale de France"
    best, imported = link_imported_pairs(
        [("BNF", "Bibliothèque nationale de Finlande")], make_search_results(sentence.format(defined_name))
    )["BNF"]
    assert (best.long_form, imported.flags, imported.hits) == (
        defined_name,
        CandidateFlags.MISMATCHED | CandidateFlags.DISPUTED,
        (),
    )


@pytest.mark.parametrize("abbreviated_name", ["Wireless LAN", "secure WLAN"])
def test_evidence_abbreviated_name_does_not_cancel_dispute(abbreviated_name):
    texts = make_search_results("a Wireless Local Area Network (WLAN)") + make_search_results(
        f"a {abbreviated_name} (WLAN)", 2
    )
    pair = "WLAN", "Wireless Local Area Notification"
    assert CandidateFlags.DISPUTED in get_candidate(link_imported_pairs([pair], texts), *pair).flags


@pytest.mark.parametrize(
    ("short_form", "imported_name", "sentence", "defined_name"),
    [
        ("RDS", "Relational Database Service", "\nRDS: Research Data Store\nis open", "Research Data Store"),
        (
            "NLS",
            "National Lending Service",
            "the National Library of Scotland, or NLS, opened",
            "National Library of Scotland",
        ),
        (
            "PLA",
            "Public Library Association",
            "the Private Library Association (hereafter PLA) met",
            "Private Library Association",
        ),
    ],
)
def test_evidence_disputes_pair_by_any_definition_pattern(short_form, imported_name, sentence, defined_name):
    best, imported = link_imported_pairs([(short_form, imported_name)], make_search_results(sentence, 2))[
        short_form
    ]
    assert (best.long_form, best.is_new) == (defined_name, True)
    assert (imported.long_form, CandidateFlags.DISPUTED in imported.flags) == (imported_name, True)


def test_evidence_counts_new_surface_form_for_in_list_long_form():
    texts = make_search_results("the Inter-Library Lending Centres (ILLC) met")
    [candidate] = link_forms(["ILLC"], ["Interlibrary Lending Center"], InMemorySearcher(texts))["ILLC"]
    assert candidate.hits[0].is_definition
    assert candidate.confidence >= AUTO_ACCEPT_THRESHOLD


def test_evidence_ignores_long_form_on_line_above_bullet():
    imported_pairs = [("AL", "Annual Leave"), ("AO", "Agent Orange")]
    ranking = link_imported_pairs(
        imported_pairs,
        make_search_results("diseases related to Agent Orange\n- AL Amyloidosis: a rare illness"),
    )
    assert (ranking["AL"][0].long_form, ranking["AL"][0].flags) == ("Annual Leave", CandidateFlags.NONE)
    assert not any(hit.is_definition for candidate in ranking["AL"] for hit in candidate.hits)


def test_display_hits_include_inflected_name_in_both_directions():
    short_form = "РГБ"
    long_form = "Российская государственная библиотека"
    searcher = InMemorySearcher([])
    searcher.find_results = lambda query: (
        make_search_result("Фонды Российской государственной библиотеки (РГБ) открыты."),
    )
    hits = get_candidate(link_forms([short_form], [long_form], searcher), short_form, long_form).hits
    assert {hit.direction for hit in hits} >= {SearchDirection.FORWARD, SearchDirection.BACKWARD}
    assert hits[0].is_definition
