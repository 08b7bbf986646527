"""Tests for the display text of the Review tab."""

from sflink_gui.ui.review.labels import format_confidence


def test_format_confidence_rounds_down_and_never_shows_0_or_100():
    assert [format_confidence(confidence) for confidence in (1.0, 0.95, 0.9499, 0.29, 0.0, None)] == [
        "99%",
        "95%",
        "94%",
        "29%",
        "<1%",
        "",
    ]
