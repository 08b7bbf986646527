"""Counting the searches for each short form."""

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.mining.search_counts import count_short_form_searches


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("opac login opac", ["OPAC"]),
        ("oai-pmh harvesting", ["OAI-PMH"]),
        ("g.p.o. catalog", ["GPO"]),
        ("onb katalog", ["ÖNB"]),
        ("c++ primer", ["C++"]),
        ("vitamin c", []),
        ("who wrote it", []),
        ("WHO WROTE IT", []),
        ("WHO reports", ["WHO"]),
        ("who", ["WHO"]),
        ("opacity", []),
        ("used car prices", []),
        ("CAR membership", ["CAR"]),
        ("pdf ebooks", ["pdf"]),
    ],
)
def test_count_short_form_searches_ignores_common_words(query, expected):
    short_forms = ["OPAC", "OAI", "OAI-PMH", "GPO", "ÖNB", "C", "C++", "WHO", "IT", "CAR", "pdf", "?"]
    document_texts = [
        "A car, a van (or car) and the CAR car.",
        "See opac.example.org for the pdf, pdf or pdf.",
    ]
    assert count_short_form_searches({query: 3}, short_forms, document_texts, Progress()) == dict.fromkeys(
        expected, 3
    )
