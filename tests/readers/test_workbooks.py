"""XLSX workbooks, and the same workbooks as LibreOffice saves them in XLSX, XLS and ODS."""

import datetime
import random
import re
import zipfile

import pytest
import xlsxwriter

from sflink_gui.domain.errors import UserError
from tests.support.list_files import (
    SAMPLE_PAIRS,
    convert_with_libreoffice,
    get_parsed_pairs,
    parse_list_file,
    read_table_file,
    rewrite_zip_member,
    write_list_file,
    write_ods,
    write_workbook,
)
from tests.support.reader_samples import DANISH_PAIRS, SAMPLE_HEADER

MEANINGS = ["compact disc", "collection development", "corps diplomatique"]


@pytest.fixture(scope="module")
def source_workbooks(tmp_path_factory):
    """The paths of three XLSX files: typed values, a formatted layout, and outlying cells."""
    directory = tmp_path_factory.mktemp("workbooks") / "originals"
    directory.mkdir()
    values = [(911, "emergency number"), (True, "truth"), ("007", "agent"), (802.11, "wireless  LAN")]
    write_workbook(
        directory / "values.xlsx", List=[SAMPLE_HEADER, *values, (datetime.date(2026, 9, 2), "septin 2")]
    )
    with xlsxwriter.Workbook(directory / "laid-out.xlsx") as workbook:
        workbook.add_worksheet("Read me").write_column(
            "A1", ["Kept by the cataloguing team.", "Do not sort."]
        )
        hidden_sheet = workbook.add_worksheet("Old")
        for index, row in enumerate([SAMPLE_HEADER, *SAMPLE_PAIRS * 9]):
            hidden_sheet.write_row(index, 0, row)
        hidden_sheet.hide()
        sheet = workbook.add_worksheet("R&D list")
        sheet.merge_range("B2:C2", "Terms in use")
        sheet.write_row("B4", SAMPLE_HEADER)
        sheet.merge_range("B5:B7", "CD")
        sheet.write_column("C5", MEANINGS)
        sheet.write_comment("C5", "A comment is not part of the cell.")
        sheet.merge_range("B8:C8", "Other terms")
        sheet.write_row("B10", ["ILL"])
        sheet.write_formula("C10", "=NA()", None, "#N/A")
        sheet.write_formula("B11", "=1800+76", None, 1876)
        sheet.write_rich_string(
            "C11", "American ", workbook.add_format({"bold": True}), "Library", " Association"
        )
        sheet.write_blank("CA60000", None, workbook.add_format({"bg_color": "yellow"}))
    with xlsxwriter.Workbook(directory / "stray.xlsx") as workbook:
        for _ in range(5):
            sheet = workbook.add_worksheet()
            sheet.write_row("A1", SAMPLE_PAIRS[0])
            sheet.write("IV65536", "stray")
    return sorted(directory.iterdir())


@pytest.fixture(scope="module", params=["as written", "xlsx", "xls", "ods"])
def workbook_paths(request, source_workbooks):
    """The source workbooks by file stem, as written and as LibreOffice saves them in each format."""
    if request.param == "as written":
        return {path.stem: path for path in source_workbooks}
    directory = source_workbooks[0].parent.with_name(request.param)
    return {path.stem: path for path in convert_with_libreoffice(source_workbooks, request.param, directory)}


def test_workbook_numbers_and_booleans_match_displayed_text(workbook_paths):
    parsed_list = parse_list_file(workbook_paths["values"])
    assert [row.short_form for row in parsed_list.parsed_rows[:4]] == ["911", "TRUE", "007", "802.11"]
    assert parsed_list.parsed_rows[3].long_form == "wireless LAN"


@pytest.mark.parametrize("file_type", ["xlsx", "xls", "ods"])
def test_workbook_number_retains_zero_padding(tmp_path, file_type):
    path = tmp_path / "zeros.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column("B2", ["Code", 7, 1234], workbook.add_format({"num_format": "000"}))
        sheet.write("B5", 8)
    if file_type != "xlsx":
        (path,) = convert_with_libreoffice([path], file_type, tmp_path / "saved")
    assert [row[1] for row in read_table_file(path).rows] == ["007", "1234", "8"]


def test_workbook_date_cell_is_skipped_with_warning(workbook_paths):
    parsed_list = parse_list_file(workbook_paths["values"])
    assert get_parsed_pairs(parsed_list)[4] == ("", "septin 2")
    (warning,) = parsed_list.warnings
    assert warning.startswith("Cell A6 holds a date")


def test_open_workbook_selects_list_sheet_and_names_others(workbook_paths):
    table = read_table_file(workbook_paths["laid-out"])
    assert table.sheet_names == ("Read me", "Old", "R&D list")
    assert (table.options.sheet, table.options.header_row) == ("R&D list", 4)
    assert table.warnings == ["Only the sheet “R&D list” was read, not “Read me”."]


def test_open_workbook_skips_cover_sheet_ending_in_header_keywords(tmp_path):
    path = write_workbook(
        tmp_path / "a.xlsx", Cover=[("Kept by", "the desk"), ("Term", "Definition")], List=DANISH_PAIRS
    )
    assert get_parsed_pairs(parse_list_file(path)) == DANISH_PAIRS


def test_workbook_merged_cells_formulas_and_errors_are_parsed(workbook_paths):
    parsed_list = parse_list_file(workbook_paths["laid-out"])
    assert get_parsed_pairs(parsed_list) == [
        *(("CD", long_form) for long_form in MEANINGS),
        ("ILL", ""),
        ("1876", SAMPLE_PAIRS[0][1]),
    ]
    assert [row.row_number for row in parsed_list.parsed_rows] == [5, 6, 7, 10, 11]
    assert [skipped_row.row_number for skipped_row in parsed_list.skipped_rows] == [2, 8]
    assert parsed_list.warnings[1].startswith("Cell C10 holds an error")
    assert parsed_list.sheet.extra_columns == []


def test_open_workbook_selects_sheet_by_name(workbook_paths):
    assert get_parsed_pairs(parse_list_file(workbook_paths["laid-out"], sheet="old")) == SAMPLE_PAIRS * 9
    with pytest.raises(UserError, match=r"no sheet “New”\. It has “Read me”, “Old” and “R&D list”"):
        read_table_file(workbook_paths["laid-out"], sheet="New")


def test_workbook_outlying_cells_are_read_or_rejected_by_reference(workbook_paths):
    if workbook_paths["stray"].suffix == ".xlsx":
        with pytest.raises(UserError, match="IV65536"):
            read_table_file(workbook_paths["stray"])
    else:
        assert read_table_file(workbook_paths["stray"]).row_numbers == [1, 65_536]


def test_open_workbook_rejects_truncated_file(workbook_paths, tmp_path):
    data = workbook_paths["laid-out"].read_bytes()
    with pytest.raises(UserError, match="damaged"):
        read_table_file(write_list_file(tmp_path, data[: len(data) // 2], "list.xlsx"))


def test_open_workbook_returns_table_or_user_error_for_corrupt_bytes(workbook_paths, tmp_path):
    rng = random.Random(1)
    error_count = 0
    for _ in range(12):
        data = bytearray(workbook_paths["values"].read_bytes())
        for _ in range(20):
            data[rng.randrange(8, len(data))] = rng.randrange(256)
        try:
            read_table_file(write_list_file(tmp_path, bytes(data)))
        except UserError:
            error_count += 1
    assert error_count


SHEET_MEMBER = "xl/worksheets/sheet1.xml"


def test_workbook_cells_without_references_are_read(tmp_path):
    path = write_workbook(tmp_path / "list.xlsx", List=[SAMPLE_HEADER, *SAMPLE_PAIRS])
    rewrite_zip_member(path, SHEET_MEMBER, lambda xml: re.sub(rb' r="\w+"', b"", xml))
    assert get_parsed_pairs(parse_list_file(path)) == SAMPLE_PAIRS


def test_workbook_uncalculated_formula_gives_warning(tmp_path):
    path = write_workbook(
        tmp_path / "list.xlsx", List=[SAMPLE_HEADER, *SAMPLE_PAIRS, (1, "interlibrary loan")]
    )
    rewrite_zip_member(
        path, SHEET_MEMBER, lambda xml: xml.replace(b'"A7"><v>1</v>', b'"A7"><f>UPPER("ill")</f><v />')
    )
    (warning,) = parse_list_file(path).warnings
    assert warning.startswith("Cell A7, and maybe others, has a formula")


def test_open_workbook_rejects_encrypted_file(tmp_path):
    path = write_ods(tmp_path / "list.ods", "")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("META-INF/manifest.xml", "<manifest:encryption-data/>")
    # Excel wraps a protected workbook in a compound file, as a stream of this name.
    compound_file = (
        b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(1_016) + "EncryptedPackage".encode("utf-16-le")
    )
    for encrypted_path in (path, write_list_file(tmp_path, compound_file, "list.xlsx")):
        with pytest.raises(UserError, match="protected by a password"):
            read_table_file(encrypted_path)


def test_open_workbook_rejects_other_archive_and_empty_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "letter.xlsx", "w") as archive:
        archive.writestr("ppt/presentation.xml", "<presentation/>")
    with pytest.raises(UserError, match="not an XLSX or ODS workbook"):
        read_table_file(tmp_path / "letter.xlsx")
    with pytest.raises(UserError, match="nothing in empty"):
        read_table_file(write_workbook(tmp_path / "empty.xlsx", List=[]))
