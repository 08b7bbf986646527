"""Conversion of free-form lines to rows."""

import pytest

from tests.support.list_files import get_parsed_pairs, parse_list_file, write_list_file


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_add_line_entries_imports_or_skips_every_line(tmp_path, name):
    text = "Our terms\n\n- ILL: interlibrary loan\n- ask the desk\n"
    text += "- OA: open access\n- IR\n- BL: British Library"
    parsed_list = parse_list_file(write_list_file(tmp_path, text, name))
    assert [(row.row_number, row.short_form) for row in parsed_list.parsed_rows] == [
        (3, "ILL"),
        (5, "OA"),
        (6, "IR"),
        (7, "BL"),
    ]
    assert [row.row_number for row in parsed_list.skipped_rows] == [1, 4]
    assert "ask the desk" in parsed_list.skipped_rows[1].reason


def test_build_table_from_lines_does_not_split_list_of_names(tmp_path):
    names = ["IEEE Transactions on Computers", "ACM Computing Surveys", "Nature (London)", "Physics: Fluids"]
    for name, bullet in ("a.txt", ""), ("b.txt", "• "), ("a.md", "- "):
        parsed_list = parse_list_file(
            write_list_file(tmp_path, "\n".join(bullet + long_form for long_form in names), name)
        )
        assert get_parsed_pairs(parsed_list) == [("", long_form) for long_form in names]


@pytest.mark.parametrize(
    "text",
    [
        "Ofcom: Office of Communications\nRadar: radio detection and ranging",
        "ibid: in the same place\nviz: namely\ncf: compare\nca: circa\nvol: volume",
        "Germany: DE\nDenmark: DK\nFrance: FR",
    ],
)
def test_is_minutes_or_settings_allows_forms_before_colon(tmp_path, text):
    assert len(parse_list_file(write_list_file(tmp_path, text, "list.txt")).parsed_rows) == len(
        text.splitlines()
    )
