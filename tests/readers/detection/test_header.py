"""Detection of the header row."""

import pytest

from tests.support.list_files import SAMPLE_PAIRS, get_parsed_pairs, parse_list_file, write_list_file
from tests.support.reader_samples import GLOSSARY_PAIRS, build_pasted_table, format_csv


def test_detect_header_retains_forms_that_are_header_keywords(tmp_path):
    assert len(parse_list_file(write_list_file(tmp_path, "short_form\nAAA\nABBR\nCODE\n")).parsed_rows) == 3
    assert len(parse_list_file(write_list_file(tmp_path, "SF\nABBR\nLF\nALA\n")).parsed_rows) == 4
    assert (
        len(
            parse_list_file(
                write_list_file(tmp_path, "long_form\nAbstract\nDefinition\nPrint on Demand\n")
            ).parsed_rows
        )
        == 3
    )
    assert len(parse_list_file(write_list_file(tmp_path, "SF,Short Form\nLF,Line Feed\n")).parsed_rows) == 2


def test_detect_header_warns_of_inferred_header(tmp_path):
    parsed_list = parse_list_file(write_list_file(tmp_path, format_csv([("FOO", "BAR BAZ"), *SAMPLE_PAIRS])))
    assert parsed_list.warnings == ["Row 1 (“FOO” and “BAR BAZ”) was taken for the header."]


def test_detect_header_ignores_keyword_below_data_rows():
    rows = [("ZQ1", "reading room"), ("ZQ2", "map room"), ("qx", "Title"), ("ZQ4", "stacks")]
    assert build_pasted_table(*rows).rows == rows


@pytest.mark.parametrize(
    "first_pair", [("%", "percent"), ("lb", "pound"), ("No.", "Number"), ("e.g.", "for example")]
)
@pytest.mark.parametrize("separator", [",", " = "])
def test_detect_header_treats_unaligned_first_pair_as_data(tmp_path, first_pair, separator):
    text = "\n".join(map(separator.join, [first_pair, *GLOSSARY_PAIRS]))
    assert get_parsed_pairs(parse_list_file(write_list_file(tmp_path, text))) == [first_pair, *GLOSSARY_PAIRS]
