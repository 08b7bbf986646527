"""Removal of markup from a line."""

import pytest

from sflink_gui.readers.detection.line_splits import strip_line_markup


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("R&amp;D &ndash; Research &#38; Development<br>", "R&D – Research & Development"),
        ("DOI - Digital Object Identifier[^1]", "DOI - Digital Object Identifier"),
        ("ILL - Interlibrary loan [2]", "ILL - Interlibrary loan"),
        ("; ILL : Interlibrary loan", "ILL : Interlibrary loan"),
        ("R&D; P&C, CB, cucurbit[7]uril", "R&D; P&C, CB, cucurbit[7]uril"),
    ],
)
def test_strip_line_markup_removes_only_markup(line, expected):
    assert strip_line_markup(line) == expected
