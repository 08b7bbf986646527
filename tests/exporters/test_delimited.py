"""The CSV formats, checked with independent parsers."""

import csv

from sflink_gui.exporters.delimited import escape_formula_rows, write_csv_file
from sflink_gui.readers.sflink_exports import escape_formula
from tests.support.export_builders import SAMPLE_PROJECT_ID, build_export, make_link, write_export_file
from tests.support.export_samples import SAMPLE_EXPORT, SAMPLE_FORMS, SAMPLE_SNIPPET
from tests.support.list_files import SAMPLE_PAIRS, convert_with_libreoffice, read_workbook_rows


def read_csv_rows(path, encoding="utf-8", **dialect):
    with path.open(encoding=encoding, newline="") as stream:
        return list(csv.reader(stream, strict=True, **dialect))


def test_excel_csv_has_bom_and_escapes_formulas(tmp_path):
    path = write_export_file(tmp_path, "csv", SAMPLE_EXPORT)
    assert path.read_bytes().startswith(
        b"\xef\xbb\xbfshort_form,long_form,status,curator,time,note,confidence,"
    )
    header, first_row = read_csv_rows(path, "utf-8-sig")[:2]
    assert dict(zip(header, first_row, strict=True)) == {
        "short_form": "'=SUM",
        "long_form": "'+sum, total",
        "status": "accepted",
        "curator": "cataloguer",
        "time": "2027-01-02T08:30:00Z",
        "note": "'@desk",
        "confidence": "0.900",
        "count_forward": "3",
        "count_backward": "2",
        "count_probe": "0",
        "snippet": "'-1;=2",
        "url": "",
        "manner": "single",
        "meaning_id": f"urn:uuid:{SAMPLE_PROJECT_ID}#meaning-2",
        "Shelf": "'\tx",
        "snippet_source": "",
        "failed_searches": "0",
        "identifier": "",
    }


def test_plain_csv_has_no_bom_or_formula_escaping(tmp_path):
    header, *rows = read_csv_rows(write_export_file(tmp_path, "csv-plain", SAMPLE_EXPORT))
    assert header[0] == "short_form"
    assert [row[:2] for row in rows] == SAMPLE_FORMS
    assert rows[1][header.index("snippet")] == SAMPLE_SNIPPET.replace("\ud83d", "?")


def test_libreoffice_evaluates_no_formula_in_csv_or_xlsx(tmp_path):
    export = build_export(
        [make_link("=1+1", "=2+2"), make_link(*SAMPLE_PAIRS[3]), make_link("SEPT2", "septin 2")]
    )
    paths = [write_export_file(tmp_path, format_name, export) for format_name in ("csv", "xlsx")]
    csv_rows, xlsx_rows = (
        read_workbook_rows(*convert_with_libreoffice([path], "xlsx", tmp_path / "opened")) for path in paths
    )
    assert [row[:2] for row in csv_rows[1:3]] == [["'=1+1", "'=2+2"], list(SAMPLE_PAIRS[3])]
    assert [row[:2] for row in xlsx_rows[1:]] == [[link.short_form, link.long_form] for link in export.links]


def test_write_csv_file_escapes_formulas_but_not_numbers(tmp_path):
    write_csv_file(tmp_path / "themes.csv", ["term", "score"], iter([["=A, b", -1.5], ["é", None]]))
    rows = read_csv_rows(tmp_path / "themes.csv")
    assert rows == [["\ufeffterm", "score"], ["'=A, b", "-1.5"], ["é", ""]]


def test_excel_csv_quotes_cell_with_semicolon(tmp_path):
    path = write_export_file(tmp_path, "csv", build_export([make_link("A", "a;=1+1")]))
    assert b'"a;=1+1"' in path.read_bytes()


def test_escape_formula_rows_matches_escape_formula():
    rows = [["A", chr(code_point) + suffix] for code_point in range(0x10000) for suffix in ("1", "=1")]
    assert list(escape_formula_rows(rows)) == [list(map(escape_formula, row)) for row in rows]
