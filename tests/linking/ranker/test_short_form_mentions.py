"""Tests of the definitions that a longer short form implies."""

import pytest

from tests.support.default_linker import link_forms
from tests.support.fake_searchers import InMemorySearcher, make_search_results


@pytest.mark.parametrize(
    ("short_form", "sentence", "expected_long_forms"),
    [
        ("OCO", "the Orbiting Carbon Observatory-2 (OCO-2) flew", ["Orbiting Carbon Observatory"]),
        (
            "SMS",
            "the Synchronous Meteorological Satellite (SMS-1) flew",
            ["Synchronous Meteorological Satellite"],
        ),
        (
            "TIRS",
            "the Operational Land Imager/Thermal Infrared Sensor (OLI/TIRS) flew",
            ["Thermal Infrared Sensor"],
        ),
        ("MER", "the Modern Era Reanalysis, version 2 (MER-2) ran", ["Modern Era Reanalysis"]),
        ("GCOM", "the Global Change Observation Mission - Water (GCOM-W) flew", []),
    ],
)
def test_definition_is_inferred_only_for_series_and_slash_separated_parts(
    short_form, sentence, expected_long_forms
):
    assert [
        candidate.long_form
        for candidate in link_forms([short_form], [], InMemorySearcher(make_search_results(sentence)))[
            short_form
        ]
    ] == expected_long_forms
