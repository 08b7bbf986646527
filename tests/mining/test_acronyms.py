"""Finding acronyms in a search log."""

from collections import Counter

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.mining.acronyms import find_acronyms_in_queries


def find_short_forms(queries, document_texts=()):
    return [
        acronym.short_form
        for acronym in find_acronyms_in_queries(Counter(queries), document_texts, Progress())
    ]


@pytest.mark.parametrize(
    ("queries", "expected"),
    [
        (["irs forms", "i.r.s. refund"], ["IRS"]),
        (["ntsb report", "ntsb"], ["NTSB"]),
        (["DoD budget"], ["DoD"]),
        (["UNESCO"], ["UNESCO"]),
        (["отчёт РАН"], ["РАН"]),
        (["WHO reports", "WHO data", "who wrote emma"], ["WHO"]),
        (
            ["nato", "nato map", *(f"north atlantic treaty organization {letter}" for letter in "ab")],
            ["NATO"],
        ),
        (["WHO reports", "who wrote emma", "who is he"], []),
        (["TAX FORMS", "CAR"], []),
        (["teh library"], []),
        (["henry viii", "henry VIII wives", "www example com", "www example org", "1040 form", "1040"], []),
        (["pokemon cards", "pokemon"], []),
    ],
)
def test_find_acronyms_classifies_words_by_case_and_shape(queries, expected):
    assert find_short_forms(queries) == expected


def test_find_acronyms_uses_casing_in_documents():
    document_texts = ["UNESCO met in Lagos.", "A grant from UNESCO for Lagos."]
    assert (find_short_forms(["unesco lagos"]), find_short_forms(["unesco lagos"], document_texts)) == (
        [],
        ["UNESCO"],
    )


def test_find_acronyms_counts_each_search_once_and_lists_top_queries():
    counts = {"irs irs": 1, "irs forms": 5, "irs refund": 3, "irs jobs": 2, "fbi": 4}
    assert find_acronyms_in_queries(counts, (), Progress()) == [
        ("IRS", 11, ("irs forms", "irs refund", "irs jobs")),
        ("FBI", 4, ("fbi",)),
    ]
