"""Inducing the templates in which accepted pairs are written."""

import re

import pytest

from sflink_gui.domain.candidates import Hit, SearchDirection
from sflink_gui.domain.search import Phrase, Query, SearchResult
from sflink_gui.mining.link_patterns import induce_link_patterns


def make_hit(snippet, short_form="BW", long_form="Brill Works"):
    result = SearchResult("News", snippet, "", "Test")
    short_spans, long_spans = (
        tuple(match.span() for match in re.finditer(form, result.text)) for form in (short_form, long_form)
    )
    return Hit(SearchDirection.FORWARD, Query((Phrase(short_form),)), result, short_spans, long_spans)


@pytest.mark.parametrize(
    ("snippet", "expected"),
    [
        ("Shares of Brill Works (NASDAQ: BW) rose", ["lf ( nasdaq : sf )"]),
        ("the BW [Brill Works] site", ["sf [ lf ]"]),
        ("😀 BW stands for Brill Works.", ["sf stands for lf"]),
        ("Brill Works（BW）は", ["lf ( sf )"]),
        ("at Brill Works (BW 2019) we", ["lf ( sf )"]),
        ("a firm (Brill Works, BW) that", ["( lf , sf )"]),
        ("Brill Works had a good year, and so did its old rival BW", []),
        ("BW alone", []),
    ],
)
def test_induce_link_patterns_extracts_template(snippet, expected):
    patterns = induce_link_patterns([[make_hit(snippet)]])
    assert [pattern.template.format_text("lf", "sf") for pattern in patterns] == expected


def test_induce_link_patterns_weights_pairs_equally_and_deduplicates_results():
    distinct_hits = [make_hit(f"Item {n}: BW or Brill Works") for n in range(9)]
    repeated_hits = [make_hit("So Brill Works (BW) said")] * 2 + [make_hit("BW or Brill Works")]
    patterns = induce_link_patterns([distinct_hits, repeated_hits, []])
    assert [(pattern.weight_fraction, pattern.pair_count, pattern.example) for pattern in patterns] == [
        (pytest.approx(0.75), 2, "BW or Brill Works"),
        (pytest.approx(0.25), 1, "Brill Works (BW)"),
    ]
