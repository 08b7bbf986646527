"""Tests of text folding and of the mapping back to source offsets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sflink_gui.text.normalization import FoldedText, fold_text

EDGE_CASE_TEXT = st.text(alphabet="abAB12 09.,-&+#\n\u0301\u00adİßαβéﬁ国한😀’", max_size=30) | st.text(
    max_size=30
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Österreichische  Nationalbibliothek", "Osterreichische Nationalbibliothek"),
        ("O\u0308NB", "ONB"),
        ("Ørsted, Æbeltoft & Straße", "Orsted AEbeltoft and Strasse"),
        ("the G.P.O. and the U.S.A", "the GPO and the USA"),
        ("F.N and AAPL.O", "F N and AAPL O"),
        ("J. Am. Chem. Soc.", "J Am Chem Soc"),
        ("NF-κB", "NF kappa B"),
        ("Αθήνα", "Αθηνα"),
        ("ICSE2019, ICSE'19, CD20", "ICSE 2019 ICSE 19 CD20"),
        ("l’ONU", "l ONU"),
        ("inter\u00adlibrary ﬁles", "interlibrary files"),
        ("ＮＤＬは図書館", "NDL は 図 書 館"),
        ("WHO¹ Java™ CO₂", "WHO Java CO2"),
        ("C++", "C + +"),
        ("\ud83d", ""),
    ],
)
def test_fold_text_reduces_text_to_words(text, expected):
    assert fold_text(text) == expected


@given(EDGE_CASE_TEXT)
def test_get_source_span_locates_every_folded_word(text):
    folded = FoldedText(text)
    assert folded.folded_text.split() == fold_text(text).split()
    assert len(folded.folded_text.lower()) == len(folded.folded_text)
    start = 1
    for word in folded.folded_text.split():
        source_start, source_end = folded.get_source_span(start, start + len(word))
        assert 0 <= source_start < source_end <= len(text)
        if text[source_start:source_end].isascii():
            assert text[source_start:source_end].replace(".", "").replace("&", "and") == word
        start += len(word) + 1


@given(EDGE_CASE_TEXT)
def test_get_source_span_is_correct_after_any_prefix(prefix):
    folded = FoldedText(f"{prefix} ; OPAC")
    start = folded.folded_text.rindex("OPAC")
    assert folded.get_source_span(start, start + 4) == (len(prefix) + 3, len(prefix) + 7)
