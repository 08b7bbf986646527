"""Tests of the sentences and highlights that explain an alignment."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sflink_gui.domain.candidates import AlignmentExplanation
from sflink_gui.linking.alignment.explanation import explain_alignments
from tests.support.alignment_cases import MARKED_LONG_FORMS, strip_marks


@pytest.mark.parametrize("short_form", MARKED_LONG_FORMS)
def test_explain_alignments_highlights_aligned_letters(short_form):
    long_form = marked = strip_marks(MARKED_LONG_FORMS[short_form])
    [explanation] = explain_alignments(short_form, [long_form])
    for start, end in reversed(explanation.letter_spans):
        marked = f"{marked[:start]}[{marked[start:end]}]{marked[end:]}"
    assert marked == MARKED_LONG_FORMS[short_form]


@pytest.mark.parametrize(
    ("short_form", "long_form", "expected_reason"),
    [
        ("LC", "Library of Congress", "The initials match."),
        ("UAB", "Autonomous University of Barcelona", "The initials match in another order."),
        ("Libr. Q.", "Library Quarterly", "The beginnings of the words match."),
        ("ILL", "interlibrary loan", "The letters match, some from inside words."),
        ("LCC", "Library of Congress Classification Outline", "The initials match. “Outline” is left out."),
        ("ALAX", "American Library Association", "The initials match, but nothing stands for “X”."),
        ("ZZQ", "reading room", "The letters do not line up."),
        ("?", "!", "The letters do not line up."),
    ],
)
def test_explain_alignments_describes_match_in_sentence(short_form, long_form, expected_reason):
    assert explain_alignments(short_form, [long_form])[0].reason == expected_reason


@given(st.text(max_size=80), st.lists(st.text(max_size=200), max_size=4))
def test_explain_alignments_returns_spans_within_any_text(short_form, long_forms):
    for long_form, explanation in zip(long_forms, explain_alignments(short_form, long_forms), strict=True):
        assert all(0 <= start < end <= len(long_form) for start, end in explanation.letter_spans)


def test_explain_alignments_truncates_very_long_forms():
    long_form = " ".join(["Library", "Quarterly", *["word"] * 500])
    assert explain_alignments("LQ", [long_form])[0].letter_spans == ((0, 1), (8, 9))
    assert explain_alignments("A" * 500, ["a" * 900])[0].letter_spans == ((0, 64),)


def test_explain_alignments_does_not_describe_unspaced_characters_as_words():
    [explanation] = explain_alignments("民博", ["国立民族学博物館"])
    assert explanation == AlignmentExplanation(((2, 3), (5, 6)), "The characters match.")
