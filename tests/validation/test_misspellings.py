"""Tests of finding and correcting misspellings in long forms."""

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.validation.misspellings import correct_misspellings, find_misspellings


def correct_long_forms(long_forms, passages=()):
    """Return the corrected text of each of `long_forms` that has a misspelling."""
    misspellings_by_form = find_misspellings(long_forms, passages, Progress())
    return [
        correct_misspellings(long_form, misspellings)
        for long_form, misspellings in misspellings_by_form.items()
    ]


@pytest.mark.parametrize(
    ("misspelled", "expected"),
    [
        ("Records Managment Office", "Records Management Office"),
        ("interlibrary looan requests", "interlibrary loan requests"),
        ("NATIONAL LIBRARRY BOARD", "NATIONAL LIBRARY BOARD"),
        ("Biblothèque nationale de France", "Bibliothèque nationale de France"),
    ],
)
def test_misspelling_is_corrected_in_original_case_and_language(misspelled, expected):
    assert correct_long_forms([misspelled, "short loan"]) == [expected]


@pytest.mark.parametrize(
    "long_form",
    [
        "Centre for Organisational Behaviour",
        "Telehealth Services",
        "Dept. of Educ. and Skills",
        "OpenAIRE and VistA gateway",
        "see www.libary.example",
        "Gesetz für die Verkehrsträger und Zahlungsdienste",
        "国立国会図書館",
    ],
)
def test_unusual_words_are_not_reported_as_misspellings(long_form):
    assert not correct_long_forms([long_form])


def test_misspelling_check_uses_vocabulary_of_documents():
    long_forms = ["phosphatidylinostol kinase", "Feith Document Database"]
    passages = ["phosphatidylinositol, Feith " * 2]
    assert correct_long_forms(long_forms, passages) == ["phosphatidylinositol kinase"]
