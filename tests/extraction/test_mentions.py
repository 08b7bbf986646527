"""Tests of finding mentions of forms, and of collecting them as hits."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sflink_gui.domain.candidates import SearchDirection
from sflink_gui.domain.phrase_matching import contains_phrase
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Phrase, Query, SearchResponse
from sflink_gui.extraction.mentions import HitCollector, MentionFinder
from sflink_gui.text.normalization import FoldedText
from tests.support.fake_searchers import make_search_result
from tests.support.mention_cases import LONG_FORM_MENTION_CASES, SHORT_FORM_MENTION_CASES

TEXT_STRATEGY = st.lists(st.sampled_from([*"ABs.-/&+ ", "AB", "ö", "α", "国"]), min_size=1, max_size=8).map(
    "".join
)
ILL_PHRASE = Phrase("ILL", is_short_form=True)
DOI_PHRASE = Phrase("DOI", is_short_form=True)
LOAN_PAIR = ("ILL", "interlibrary loan")


def get_mention_texts(spans_by_form, text):
    """Return the text at each span of each form."""
    return {form: [text[start:end] for start, end in spans] for form, spans in spans_by_form.items()}


def collect_hits(
    *responses, long_forms=("interlibrary loan", "digital object identifier"), variants=None, **options
):
    """Return the hits by pair in `responses`, for the short forms ILL and DOI."""
    collector = HitCollector(["ILL", "DOI"], long_forms, Progress(), variants)
    collector.add_responses(responses, **options)
    return collector.hits


def make_response(phrases, *texts, should_match_all=False):
    """Return a response to a query for `phrases`, with a result for each of `texts`."""
    return SearchResponse(
        Query(tuple(phrases), should_match_all=should_match_all), tuple(map(make_search_result, texts))
    )


@pytest.mark.parametrize(("form", "text", "expected_mention"), SHORT_FORM_MENTION_CASES)
def test_finder_finds_short_form_mentions(form, text, expected_mention):
    spans_by_form = MentionFinder([form], []).find_mentions(text).short_form_spans
    assert get_mention_texts(spans_by_form, text) == ({form: [expected_mention]} if expected_mention else {})


@pytest.mark.parametrize(("form", "text", "expected_mention"), LONG_FORM_MENTION_CASES)
def test_finder_finds_long_form_mentions(form, text, expected_mention):
    spans_by_form = MentionFinder([], [form]).find_mentions(text).long_form_spans
    assert get_mention_texts(spans_by_form, text) == ({form: [expected_mention]} if expected_mention else {})


def test_finder_skips_short_form_inside_longer_short_form():
    finder = MentionFinder(["OAI", "OAI-PMH", "IL"], [])
    assert list(finder.find_mentions("OAI-PMH and ILL").short_form_spans) == ["OAI-PMH"]
    assert finder.find_mentions("OAI-PMH is by the OAI").short_form_spans["OAI"] == ((18, 21),)


def test_finder_marks_long_form_inside_longer_form_as_nested():
    mentions = MentionFinder([], ["access memory", "random access memory"]).find_mentions(
        "random access memory"
    )
    assert mentions.long_form_spans == {"access memory": ((7, 20),), "random access memory": ((0, 20),)}
    assert mentions.nested_long_spans == {(7, 20)}


def test_finder_requires_exact_surface_form_inside_longer_name():
    finder = MentionFinder([], ["American Libraries", "American Library Association"])
    assert list(finder.find_mentions("the American Library Association").long_form_spans) == [
        "American Library Association"
    ]


def test_finder_assigns_surface_form_to_form_that_equals_it():
    mentions = MentionFinder(["OPAC", "OPACs"], ["data bank", "data banks"]).find_mentions(
        "data banks and OPACs"
    )
    assert (list(mentions.short_form_spans), list(mentions.long_form_spans)) == (["OPACs"], ["data banks"])


def test_finder_accepts_title_case_acronym_in_brackets():
    assert (
        "UNESCO"
        in MentionFinder(["UNESCO"], []).find_mentions("la science et la culture (Unesco)").short_form_spans
    )


def test_finder_does_not_match_across_title_and_snippet():
    assert (
        not MentionFinder([], ["digital library"])
        .find_mentions("Going digital\nLibrary news", 13)
        .long_form_spans
    )


@given(TEXT_STRATEGY, TEXT_STRATEGY, TEXT_STRATEGY)
def test_finder_agrees_with_contains_phrase(prefix, form, suffix):
    text = prefix + form + suffix
    mentions = MentionFinder([form], [form]).find_mentions(text)
    assert bool(mentions.short_form_spans) == contains_phrase(
        FoldedText(text), Phrase(form, is_short_form=True)
    )
    assert bool(mentions.long_form_spans) == contains_phrase(FoldedText(text), Phrase(form))


@pytest.mark.parametrize(
    ("separator", "is_match_expected"), [(" ", True), ("\n", True), ("\n\n", False), ("\t", False)]
)
def test_finder_does_not_match_across_paragraphs_or_cells(separator, is_match_expected):
    assert (
        bool(MentionFinder([], ["reading room"]).find_mentions(f"reading{separator}room").long_form_spans)
        == is_match_expected
    )


def test_collector_records_spans_of_both_forms():
    (hit,) = collect_hits(make_response([ILL_PHRASE], "An interlibrary loan (ILL) has a DOI."))[LOAN_PAIR]
    assert [
        hit.result.text[slice(*spans[0])] for spans in (hit.short_form_spans, hit.long_form_spans)
    ] == list(LOAN_PAIR)
    assert (hit.direction, hit.is_definition, hit.variant) == (SearchDirection.FORWARD, True, "")


def test_collector_accepts_result_without_queried_form():
    (hit,) = collect_hits(make_response([ILL_PHRASE], "about interlibrary loan"))[LOAN_PAIR]
    assert hit.short_form_spans == ()


def test_collector_credits_only_phrases_present_in_result():
    assert list(
        collect_hits(
            make_response([ILL_PHRASE, DOI_PHRASE], "ILL means interlibrary loan", "interlibrary loan")
        )
    ) == [LOAN_PAIR]


def test_collector_counts_result_once_per_direction():
    text = "interlibrary loan, ILL, interlibrary loan, ILL"
    hits = collect_hits(
        make_response([ILL_PHRASE], text, text),
        make_response([ILL_PHRASE, DOI_PHRASE], text),
        make_response([Phrase("interlibrary loan")], text),
        make_response([Phrase("loan")], text),
        make_response([ILL_PHRASE, Phrase("interlibrary loan")], text, should_match_all=True),
    )
    assert [hit.direction for hit in hits[LOAN_PAIR]] == list(SearchDirection)


def test_collector_requires_both_forms_for_probe_equal_to_long_form():
    hits = collect_hits(
        make_response([Phrase("interlibrary loan")], "ILL", "ILL, interlibrary loan"), as_probes=True
    )
    assert [hit.direction for hit in hits[LOAN_PAIR]] == [SearchDirection.PROBE]


def test_collector_reports_variant_only_if_long_form_is_absent():
    hits = collect_hits(
        make_response([Phrase("Illumen")], "Illumen (ILL) rose", "Illumen Holdings (ILL) fell"),
        long_forms=["Illumen Holdings"],
        variants={"Illumen": "Illumen Holdings"},
    )
    hit_summaries = [(hit.variant, hit.is_definition) for hit in hits["ILL", "Illumen Holdings"]]
    assert hit_summaries == [("Illumen", True), ("", True)]


def test_collector_does_not_mark_suffix_of_longer_long_form_as_definition():
    hits = collect_hits(
        make_response([ILL_PHRASE], "interlibrary loan (ILL)"), long_forms=["interlibrary loan", "loan"]
    )
    assert [hits["ILL", long_form][0].is_definition for long_form in ("interlibrary loan", "loan")] == [
        True,
        False,
    ]


def test_collector_ignores_short_form_only_inside_longer_short_form():
    collector = HitCollector(["OAI", "OAI-PMH"], ["Open Archives Initiative"], Progress())
    collector.add_responses(
        [make_response([Phrase("OAI", is_short_form=True)], "The Open Archives Initiative keeps OAI-PMH.")]
    )
    assert not collector.hits
