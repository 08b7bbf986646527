"""Tests of approximate long forms next to a short form."""

import pytest

from tests.support.default_linker import get_candidate, link_forms
from tests.support.fake_searchers import InMemorySearcher
from tests.support.library_list import LIBRARY_LONG_FORMS, LIBRARY_SHORT_FORMS


@pytest.mark.parametrize(
    ("text", "long_form"),
    [
        ("the Universidad Autónoma de Madrid (UAM)", "Autonomous University of Madrid"),
        ("a total knee arthroplasty (UAM)", "total knee arthoplasty"),
    ],
)
def test_fuzzy_mention_counts_as_variant_hit(text, long_form):
    [hit] = get_candidate(
        link_forms([*LIBRARY_SHORT_FORMS, "UAM"], [*LIBRARY_LONG_FORMS, long_form], InMemorySearcher([text])),
        "UAM",
        long_form,
    ).hits
    assert text.endswith(f" {hit.variant} (UAM)")
    assert hit.result.text[slice(*hit.long_form_spans[0])] == hit.variant
