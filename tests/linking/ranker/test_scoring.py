"""Tests of mismatch flags, and of the limits on confidence from alignment alone."""

import pytest

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, CandidateFlags
from tests.support.default_linker import get_candidate, link_forms
from tests.support.synthetic_lists import load_synthetic_pairs


def test_scoring_flags_mismatched_imported_pairs():
    correct_pairs = {*load_synthetic_pairs("french")[:20]}
    swapped_pairs = {
        ("ISSN", "International Standard Book Number"),
        ("ISBN", "International Standard Serial Number"),
    }
    imported_pairs = correct_pairs | swapped_pairs | {("ILL", "reading room")}
    short_forms, long_forms = zip(*imported_pairs, strict=True)
    ranking = link_forms(short_forms, long_forms, imported_pairs=imported_pairs)
    assert {
        pair for pair in imported_pairs if get_candidate(ranking, *pair).flags
    } == imported_pairs - correct_pairs
    assert (
        get_candidate(ranking, "ISSN", "International Standard Book Number").competitor_short_form == "ISBN"
    )
    assert ranking["ISSN"][0].competitor_short_form == ""


@pytest.mark.parametrize("other_pair_count", range(4))
def test_scoring_flags_misaligned_imported_pair_in_smallest_lists(other_pair_count):
    pairs = {("QTP", "Library of Congress"), *load_synthetic_pairs("french")[:other_pair_count]}
    short_forms, long_forms = (sorted({*forms}) for forms in zip(*pairs, strict=True))
    assert (
        CandidateFlags.MISMATCHED
        in get_candidate(
            link_forms(short_forms, long_forms, imported_pairs=pairs), "QTP", "Library of Congress"
        ).flags
    )


def test_scoring_gives_high_confidence_in_small_list_only_to_exact_initials():
    ranking = link_forms(["NATO", "WHO"], ["National Audit Office", "World Health Organization"])
    assert ranking["NATO"][0].confidence < AUTO_ACCEPT_THRESHOLD < ranking["WHO"][0].confidence
