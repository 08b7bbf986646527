"""Tests of calibrating scores to a list."""

from tests.support.default_linker import get_candidate, link_forms
from tests.support.synthetic_lists import load_synthetic_pairs


def test_calibration_discounts_list_with_low_overlap():
    pairs = load_synthetic_pairs("french") + load_synthetic_pairs("spanish")
    short_forms, long_forms = (sorted({*forms}) for forms in zip(*pairs, strict=True))

    def rank_probe_pair(short_forms, long_forms):
        return get_candidate(
            link_forms([*short_forms, "QZ"], [*long_forms, "Quiet Zone of the Library"]),
            "QZ",
            "Quiet Zone of the Library",
        )

    unrelated_long_forms = sorted({long_form for _, long_form in load_synthetic_pairs("danish")})
    assert (
        rank_probe_pair(short_forms, unrelated_long_forms).score
        < rank_probe_pair(short_forms, long_forms).score - 1
    )
