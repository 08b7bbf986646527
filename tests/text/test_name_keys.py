"""Tests of the key that groups the surface forms of one meaning."""

import pytest

from sflink_gui.text.name_keys import compute_meaning_key


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("academic research libraries", "Academic Research Library"),
        ("machine-readable cataloguing", "machine readable cataloguing"),
        ("inter-library loans", "interlibrary loan"),
        ("World Health Organisation", "the World Health Organization"),
        ("Data Centres", "data center"),
        ("Crohn's disease", "Crohn disease"),
        ("decision processes", "decision process"),
        ("Research & Development", "research and development"),
        ("organisations non gouvernementales", "organisation non gouvernementale"),
        ("organizaciones no gubernamentales", "organización no gubernamental"),
        ("Sundhedsstyrelsens", "Sundhedsstyrelse"),
        ("Deutschen Nationalbibliothek", "Deutsche Nationalbibliothek"),
        ("Российской государственной библиотеки", "Российская государственная библиотека"),
    ],
)
def test_meaning_key_is_equal_for_surface_forms_of_same_name(left, right):
    assert compute_meaning_key(left) == compute_meaning_key(right)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("World Health Organization", "World Heritage Organization"),
        ("Internal Audit", "International Audit"),
        ("hepatitis A virus", "hepatitis virus"),
        ("type I diabetes", "type II diabetes"),
        ("Resolution 11", "Resolution 1"),
        ("C++", "C#"),
    ],
)
def test_meaning_key_differs_for_different_names(left, right):
    assert compute_meaning_key(left) != compute_meaning_key(right)
