"""Round trips of sflink's decision tables, which are read back as forms and as decisions."""

import csv
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.records import Decision, DecisionMode, DecisionStatus
from sflink_gui.readers.sflink_exports import find_export_columns, parse_exported_decisions
from sflink_gui.text.cleaning import clean_text
from tests.support.export_builders import build_export, make_link, write_export_file
from tests.support.list_files import (
    SAMPLE_PAIRS,
    convert_with_libreoffice,
    get_extra_cells,
    get_parsed_pairs,
    parse_list_file,
    read_table_file,
    write_list_file,
)

SEMICOLONS_IN_CP1252 = "csv:Text - txt - csv (StarCalc):59,34,1"
TABLE_FORMATS = ["csv", "csv-plain", "xlsx"]
SPECIAL_FRAGMENTS = [
    *"'=+-@\",;|\t\n\r<&#\\ ",
    "_x000D_",
    "_x005F_",
    "NA",
    "007",
    "1E5",
    "TRUE",
    "é",
    "図",
    "😀",
    "Total 3",
]
TEXTS = st.one_of(st.text(max_size=12), st.lists(st.sampled_from(SPECIAL_FRAGMENTS), max_size=5).map("".join))
FORMS = TEXTS.map(clean_text).filter(lambda form: form and clean_text(form) == form)

LINKS = [
    make_link(
        "=SUM",
        "-ise endings",
        curator="@desk",
        note="- ask first;\n=then decide",
        decision_mode=DecisionMode.BULK,
    ),
    make_link("ÖNB", SAMPLE_PAIRS[3][1], timestamp="2026-12-31T23:59:59Z"),
    make_link("OCLC", SAMPLE_PAIRS[2][1], status=DecisionStatus.UNSURE),
    make_link("ALA", "alanine", status=DecisionStatus.REJECTED),
    make_link("NA", "", status=DecisionStatus.NO_MATCH, confidence=None),
]


def to_decisions(links):
    return [
        Decision(
            link.short_form,
            link.long_form,
            link.status,
            link.curator,
            link.timestamp,
            link.note,
            link.decision_mode,
        )
        for link in links
    ]


def read_decisions(path):
    return list(parse_exported_decisions(read_table_file(path)).values())


@pytest.mark.parametrize("format_name", TABLE_FORMATS)
@given(rows=st.lists(st.tuples(FORMS, FORMS, TEXTS), min_size=1, max_size=6))
@example(rows=[(form, "x", "") for form in ["NA", "NULL", "None", "N/A", "TRUE", "1E5", "007", "SEPT2"]])
@example(rows=[("'=A", "''+b", "'-c"), ("=A", "'tis", "\r"), ("short_form", "long_form", " ")])
def test_round_trip_preserves_arbitrary_forms_and_notes(tmp_path, format_name, rows):
    links = [make_link(short_form, long_form, note=note) for short_form, long_form, note in rows]
    path = write_export_file(tmp_path, format_name, build_export(links))
    assert get_parsed_pairs(parse_list_file(path)) == [row[:2] for row in rows]
    assert read_decisions(path) == to_decisions(links)


@pytest.mark.parametrize("format_name", TABLE_FORMATS)
def test_round_trip_restores_only_user_columns_as_extras(tmp_path, format_name):
    headers = ("Note", "status", "=Shelf")
    cells = ("mine", "in print", "-3")
    export = build_export([make_link(*SAMPLE_PAIRS[0], extra_cells=cells)], headers)
    parsed_list = parse_list_file(write_export_file(tmp_path, format_name, export))
    assert get_extra_cells(parsed_list) == dict(zip(headers, cells, strict=True))


def test_round_trip_imports_rejected_pair_as_unpaired_forms(tmp_path):
    parsed_list = parse_list_file(write_export_file(tmp_path, "csv", build_export(LINKS)))
    assert get_parsed_pairs(parsed_list)[3:] == [("ALA", ""), ("", "alanine"), ("NA", "")]


@pytest.mark.parametrize("format_name", TABLE_FORMATS)
def test_round_trip_preserves_curator_timestamp_note_and_mode(tmp_path, format_name):
    path = write_export_file(tmp_path, format_name, build_export(LINKS))
    assert read_decisions(path) == to_decisions(LINKS)


@pytest.mark.parametrize(
    ("format_name", "target_format"),
    [("csv", "xlsx"), ("csv", SEMICOLONS_IN_CP1252), ("xlsx", SEMICOLONS_IN_CP1252)],
)
def test_round_trip_preserves_decisions_through_libreoffice(tmp_path, format_name, target_format):
    exported_path = write_export_file(tmp_path, format_name, build_export(LINKS))
    (converted_path,) = convert_with_libreoffice([exported_path], target_format, tmp_path / "saved")
    assert read_decisions(converted_path) == to_decisions(LINKS)


def test_round_trip_preserves_decisions_when_excel_saved_lines_as_single_cells(tmp_path):
    exported_path = write_export_file(tmp_path, "csv", build_export(LINKS[1:]))
    lines = exported_path.read_text(encoding="utf-8-sig").splitlines()
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=";").writerows(zip(lines))
    assert read_decisions(write_list_file(tmp_path, buffer.getvalue())) == to_decisions(LINKS[1:])


def test_parse_exported_decisions_accepts_reordered_columns_and_typed_statuses(tmp_path):
    text = (
        "Status;Long form;Short form;Curator;Time\n"
        "Accept;alanine;ALA;desk;2027-01-02 09:30+01:00\n;a la carte;ALA;;\nNo match;;XYZ;;\n"
    )
    assert read_decisions(write_list_file(tmp_path, text)) == [
        Decision("ALA", "alanine", DecisionStatus.ACCEPTED, "desk", "2027-01-02T08:30:00Z"),
        Decision("XYZ", "", DecisionStatus.NO_MATCH),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("ALA,alanine,maybe,,", "Row 2 .* status “maybe”"),
        ("ALA,,accepted,,", "no long form"),
        (",alanine,accepted,,", "no short form"),
        ("ALA,alanine,no-match,,", "has a long form"),
        ("ALA,alanine,accepted,,01/02/2027", "time “01/02/2027”"),
        ("2-Sep,septin 2,accepted,,", "Cell A2 .* date"),
    ],
)
def test_parse_exported_decisions_reports_invalid_row(tmp_path, row, message):
    path = write_list_file(tmp_path, "short_form,long_form,status,curator,time\n" + row)
    with pytest.raises(UserError, match=message):
        read_decisions(path)


def test_parse_exported_decisions_rejects_ordinary_list(tmp_path):
    path = write_list_file(tmp_path, "short_form,long_form\nALA,alanine\n")
    with pytest.raises(UserError, match="not a CSV or XLSX export"):
        read_decisions(path)


def test_find_export_columns_ignores_user_identifier_column_in_older_export():
    headers = ["short_form", "long_form", "status", "curator", "Identifier", "failed_searches"]
    assert "identifier" not in find_export_columns(headers)
