"""Tests for selecting the relevant part of a result's text."""

import re

from hypothesis import given
from hypothesis import strategies as st

from sflink_gui.ui.review.excerpts import build_excerpt


@given(st.lists(st.sampled_from(["word " * 60, "語" * 300, " ", "SHORT", "long form"]), max_size=30))
def test_build_excerpt_is_bounded_and_contains_both_forms(parts):
    text = "".join(parts)
    short_form_spans = [match.span() for match in re.finditer("SHORT", text)]
    long_form_spans = [match.span() for match in re.finditer("long form", text)]
    segments = build_excerpt(text, short_form_spans, long_form_spans)
    assert sum(len(segment.text) for segment in segments) < 600
    assert (("SHORT", True, False) in segments) == bool(short_form_spans)
    assert (("long form", False, True) in segments) == bool(long_form_spans)
