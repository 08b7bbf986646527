"""Extraction of forms, extra cells and warnings from a table."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.lists import FormColumns, TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.readers.detection.columns import detect_form_columns
from sflink_gui.readers.list_parser import parse_list
from sflink_gui.readers.table_reader import read_pasted_table
from tests.support.list_files import (
    SAMPLE_PAIRS,
    get_extra_cells,
    get_parsed_pairs,
    parse_list_file,
    read_table_file,
    write_list_file,
    write_workbook,
)
from tests.support.reader_samples import GLOSSARY_PAIRS, SAMPLE_CSV, build_pasted_table, format_csv


@pytest.mark.parametrize("header", ["Acronym,Full name,Note\n", "Acronym,Full name\n", ""])
def test_parse_list_does_not_shift_note_into_empty_cell(tmp_path, header):
    parsed_list = parse_list_file(
        write_list_file(tmp_path, header + "ILL,,check this\n" + format_csv(SAMPLE_PAIRS))
    )
    assert parsed_list.cells_by_row[parsed_list.parsed_rows[0].row_number] == ("ILL", "", "check this")
    first_row = parsed_list.parsed_rows[0]
    assert (first_row.short_form, first_row.long_form) == ("ILL", "")
    assert get_parsed_pairs(parsed_list)[1:] == SAMPLE_PAIRS


def test_parse_list_preserves_case_and_symbols(tmp_path):
    short_forms = ["DOS", "DoS", "C", "C++", "C#"]
    assert [
        row.short_form
        for row in parse_list_file(write_list_file(tmp_path, "\n".join(short_forms))).parsed_rows
    ] == short_forms


def test_parse_list_uses_spreadsheet_row_numbers(tmp_path):
    text = (
        'A title here\n\nAcronym,Full name,Note\nALA,A Library Association,"two\nlines"\n\n,,stray\nILL,,\n'
    )
    parsed_list = parse_list_file(write_list_file(tmp_path, text))
    assert [row.row_number for row in parsed_list.parsed_rows] == [4, 7]
    assert [skipped_row.row_number for skipped_row in parsed_list.skipped_rows] == [1, 6]


@pytest.mark.parametrize(
    ("row", "expected_warning"),
    [
        ("2-Sep,septin 2", "Cell A7 (“2-Sep”) looks like a date"),
        ("XYZ,#N/A", "Cell B7 (“#N/A”) looks like a spreadsheet's error"),
        ("BN,BibliothÃ¨que nationale", "Cell B7 (“BibliothÃ¨que nationale”) looks garbled"),
        ('CD,"compact disc\ncollection development"', "has several lines"),
        ("CSCO,Cisco Systems, Inc.", "Unquoted commas were read as part of the text in row 7"),
        ("CSCO,Cisco Systems,Inc.", "more cells than headers in row 7"),
        ("X," + "x" * 2_001, "Cell B7 was left out"),
    ],
    ids=range(7),
)
def test_parse_list_warns_of_suspect_cells(tmp_path, row, expected_warning):
    (actual_warning,) = parse_list_file(write_list_file(tmp_path, SAMPLE_CSV + row)).warnings
    assert expected_warning in actual_warning


def test_parse_list_preserves_apostrophes_outside_sflink_exports(tmp_path):
    table = read_table_file(write_list_file(tmp_path, "short_form,long_form\n'=A,'-ism\n"))
    assert get_parsed_pairs(parse_list(table, FormColumns(0, 1), Progress())) == [("'=A", "'-ism")]


def test_parse_list_gives_extra_columns_unique_headers():
    table = build_pasted_table(
        ("Acronym", "Full name", "Note", "note", "", ""), (*SAMPLE_PAIRS[0], "a ", "b", "", "c")
    )
    parsed_list = parse_list(table, FormColumns(0, 1), Progress())
    assert get_extra_cells(parsed_list) == {"Note": "a ", "note (4)": "b", "Column 6": "c"}


@pytest.mark.parametrize(
    "columns", [FormColumns(None, None), FormColumns(0, 0), FormColumns(0, 9), FormColumns(2, None)]
)
def test_parse_list_rejects_columns_without_forms(columns):
    with pytest.raises(UserError, match=r"Choose a column|same column|no forms under “Note”"):
        parse_list(build_pasted_table(("Acronym", "Full name", "Note"), *SAMPLE_PAIRS), columns, Progress())


@given(st.lists(st.sampled_from([*',;|\t" \r\n\0-#=', "\n", "ALA", "Name", "sf", "a b", "7", "é", ": "])))
def test_parse_list_returns_forms_or_user_error_for_any_text(fragments):
    try:
        table = read_pasted_table("".join(fragments), TableOptions(), Progress())
        parsed_list = parse_list(table, detect_form_columns(table), Progress())
    except UserError as error:
        assert str(error).endswith(".")
    else:
        assert all(len(row) == len(table.headers) for row in table.rows)
        assert all(row.short_form or row.long_form for row in parsed_list.parsed_rows)


def test_parse_list_renders_latex_in_cells(tmp_path):
    rows = [
        (f"\\textsc{{{short_form}}}", short_form, "&", long_form)
        for short_form, long_form in [*GLOSSARY_PAIRS, ("$\\dagger$", "died")]
    ]
    assert get_parsed_pairs(parse_list_file(write_workbook(tmp_path / "a.xlsx", A=rows))) == [
        *GLOSSARY_PAIRS,
        ("†", "died"),
    ]
