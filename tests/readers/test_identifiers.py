"""Parsing of identifiers in the notations of users and spreadsheets."""

import pytest

from sflink_gui.exporters.authority_uris import build_authority_uri
from sflink_gui.readers.identifiers import detect_identifier_scheme, parse_identifier_uri, parse_identifiers


@pytest.mark.parametrize(
    ("scheme", "cell", "expected_values"),
    [
        ("viaf", "https://viaf.org/viaf/1234/#Doe,_Jo,_1952-2001", ["1234"]),
        ("viaf", "https://viaf.org/viaf/12/,https://viaf.org/en/viaf/34", ["12", "34"]),
        ("viaf", "1234.0", ["1234"]),
        ("viaf", "12,34; 56", ["12", "34", "56"]),
        ("viaf", "12 https://d-nb.info/gnd/118540238", ["12"]),
        ("lc", "n 79-21164", ["n79021164"]),
        ("lc", "no2001-123", ["no2001000123"]),
        ("lc", "http://id.loc.gov/rwo/agents/n79021164", ["n79021164"]),
        ("isni", "0000-0001-2103-268x", ["000000012103268X"]),
        ("gnd", "7-3; (DE-588)2031351-2; 11854023x", ["7-3", "2031351-2", "11854023X"]),
    ],
)
def test_parse_identifiers_canonicalizes_every_notation(scheme, cell, expected_values):
    identifiers = parse_identifiers(scheme, cell)
    assert [identifier.value for identifier in identifiers] == expected_values
    assert [
        parse_identifier_uri(str(build_authority_uri(identifier))) for identifier in identifiers
    ] == identifiers


@pytest.mark.parametrize("scheme", ["viaf", "gnd"])
@pytest.mark.parametrize("cell", ["1.23457E+20", "1,23457E+20", "1e+21", "2019-03-04", "14/11/2019"])
def test_parse_identifiers_does_not_resolve_rounded_number_or_date(scheme, cell):
    [identifier] = parse_identifiers(scheme, cell)
    assert identifier.value == cell and build_authority_uri(identifier) is None
    assert detect_identifier_scheme(f"{scheme} checked", [cell]) == ""
