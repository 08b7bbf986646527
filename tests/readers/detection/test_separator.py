"""Detection of the column separator."""

import pytest

from tests.support.list_files import get_parsed_pairs, parse_list_file, read_table_file, write_list_file


@pytest.mark.parametrize("header", ["", "Company\n", "long_form\n", "Our suppliers\n\nName\n"])
def test_detect_separator_ignores_commas_in_company_names(tmp_path, header):
    names = ["Cisco Systems, Inc.", "Tesla, Inc.", "Ex Libris, Ltd.", "Elsevier", "Lulu Press, LLC"]
    assert get_parsed_pairs(parse_list_file(write_list_file(tmp_path, header + "\n".join(names)))) == [
        ("", name) for name in names
    ]


def test_detect_separator_ignores_commas_between_digits(tmp_path):
    names = ["2,4-dichlorophenoxyacetic acid", "1,3-butadiene", "2,4,6-trinitrotoluene"]
    assert get_parsed_pairs(parse_list_file(write_list_file(tmp_path, "\n".join(names)))) == [
        ("", name) for name in names
    ]


def test_detect_separator_splits_numbers_by_semicolon(tmp_path):
    assert read_table_file(write_list_file(tmp_path, "One;Two;Three\n1;20;300\n3;40;500\n")).headers == (
        "One",
        "Two",
        "Three",
    )
