"""Tests for the formatting of text that widgets display."""

import pytest

from sflink_gui.ui.widgets.text_formatting import truncate_middle


@pytest.mark.parametrize(
    ("max_length", "expected_text"),
    [(1, "…"), (2, "…h"), (5, "ab…gh"), (6, "ab…fgh"), (7, "abc…fgh"), (8, "abcdefgh")],
)
def test_truncate_middle_returns_at_most_max_length_characters(max_length, expected_text):
    assert truncate_middle("abcdefgh", max_length) == expected_text
