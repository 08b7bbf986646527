"""Delimited text as users save it: separators, quoting, titles and encodings."""

import csv
import unicodedata
from dataclasses import replace

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.lists import TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.readers.table_reader import read_table
from tests.support.list_files import (
    SAMPLE_PAIRS,
    get_parsed_pairs,
    parse_list_file,
    read_table_file,
    write_list_file,
)
from tests.support.reader_samples import SAMPLE_CSV, SAMPLE_HEADER, format_csv


def format_unquoted_pairs(separator):
    """Return SAMPLE_PAIRS with `separator` between the forms, and no quoting."""
    return "".join(f"{short_form}{separator}{long_form}\n" for short_form, long_form in SAMPLE_PAIRS)


CSV_VARIANTS = {
    "clean": SAMPLE_CSV,
    "semicolons": format_csv([SAMPLE_HEADER, *SAMPLE_PAIRS], delimiter=";"),
    "tabs": format_csv([SAMPLE_HEADER, *SAMPLE_PAIRS], delimiter="\t"),
    "bars": format_csv([SAMPLE_HEADER, *SAMPLE_PAIRS], delimiter="|"),
    "sep line": "sep=;\n" + format_csv([SAMPLE_HEADER, *SAMPLE_PAIRS], delimiter=";"),
    "crlf": SAMPLE_CSV.replace("\n", "\r\n"),
    "cr": SAMPLE_CSV.replace("\n", "\r"),
    "doubled returns": SAMPLE_CSV.replace("\n", "\r\r\n"),
    "all quoted": format_csv([SAMPLE_HEADER, *SAMPLE_PAIRS], quoting=csv.QUOTE_ALL),
    "title": "Our list, spring 2026\n\n" + SAMPLE_CSV,
    "title that is a header's name": "Acronyms,\n" + SAMPLE_CSV,
    "title of two cells": "Exported on,2026-03-01\n" + SAMPLE_CSV,
    "title and no header": "Branch library terms\n\n" + format_csv(SAMPLE_PAIRS),
    "title and unknown header": "Branch library terms\n"
    + format_csv([("Kort", "Hosszú alak"), *SAMPLE_PAIRS]),
    "closing notes": SAMPLE_CSV + "\nTotal,5\nSource: the staff handbook\n",
    "empty rows": "\n,\n" + SAMPLE_CSV.replace("\n", "\n , \n\n"),
    "empty columns": format_csv([("", *row, *[""] * 2_000) for row in [SAMPLE_HEADER, *SAMPLE_PAIRS]]),
    "header repeated": format_csv([SAMPLE_HEADER, *SAMPLE_PAIRS[:2], SAMPLE_HEADER, *SAMPLE_PAIRS[2:]]),
    "no header": format_csv(SAMPLE_PAIRS),
    "no header, semicolons": format_unquoted_pairs(";"),
    "long form first": format_csv([row[::-1] for row in [SAMPLE_HEADER, *SAMPLE_PAIRS]]),
    "long form first, no header": format_csv([row[::-1] for row in SAMPLE_PAIRS]),
    "numbered rows, no header": format_csv([(number, *pair) for number, pair in enumerate(SAMPLE_PAIRS, 1)]),
    "unquoted commas": "Acronym,Full name\n" + format_unquoted_pairs(","),
    "space after commas": format_unquoted_pairs(", "),
    "space before quotes": "".join(
        f'{short_form}, "{long_form}"\n' for short_form, long_form in SAMPLE_PAIRS
    ),
    "glossary": format_unquoted_pairs(" – "),
    "glossary with colons": format_unquoted_pairs(": "),
    "aligned with spaces": "".join(f"{short_form:8}{long_form}\n" for short_form, long_form in SAMPLE_PAIRS),
    "markdown": "```\n| Acronym | Meaning |\n|---|---|\n"
    + "".join(f"| {short_form} | {long_form} |\n" for short_form, long_form in SAMPLE_PAIRS)
    + "```\n",
    "odd spaces": format_csv(
        [
            SAMPLE_HEADER,
            *[
                (f" {short_form}\xa0", long_form.replace(" ", "\xa0") + " ")
                for short_form, long_form in SAMPLE_PAIRS
            ],
        ]
    ),
    "decomposed accents": unicodedata.normalize("NFD", SAMPLE_CSV),
    "end-of-file mark": SAMPLE_CSV + "\x1a",
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_parse_list_gives_same_pairs_for_every_csv_variant(tmp_path, variant):
    assert get_parsed_pairs(parse_list_file(write_list_file(tmp_path, CSV_VARIANTS[variant]))) == SAMPLE_PAIRS


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_read_table_is_reproducible_from_detected_options(tmp_path, variant):
    path = write_list_file(tmp_path, CSV_VARIANTS[variant])
    table = read_table_file(path)
    assert replace(read_table(path, table.options, Progress()), warnings=[]) == replace(table, warnings=[])


def test_parse_list_does_not_convert_value_like_forms(tmp_path):
    short_forms = ["NA", "NULL", "None", "N/A", "TRUE", "1E5", "007", "SEPT2"]
    for header in ("short_form\n", ""):
        parsed_list = parse_list_file(write_list_file(tmp_path, header + "\n".join(short_forms)))
        assert get_parsed_pairs(parsed_list) == [(short_form, "") for short_form in short_forms]
        assert not parsed_list.warnings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
def test_read_table_detects_encoding_from_late_non_ascii_row(tmp_path, encoding):
    rows = [
        SAMPLE_HEADER,
        *((f"SN{number}", f"Serial number {number}") for number in range(5_000)),
        SAMPLE_PAIRS[3],
    ]
    table = read_table_file(write_list_file(tmp_path, format_csv(rows).encode(encoding)))
    assert table.headers == SAMPLE_HEADER
    assert table.rows[-1] == SAMPLE_PAIRS[3]


def test_parse_delimited_grid_preserves_literal_quotes(tmp_path):
    text = 'Acronym\tFull name\nOA\t"Open" access\nLP\t12" record\nIR\t"a ""green"" archive"\n'
    long_forms = [row.long_form for row in parse_list_file(write_list_file(tmp_path, text)).parsed_rows]
    assert long_forms == ['"Open" access', '12" record', 'a "green" archive']


def test_parse_delimited_grid_rejects_unclosed_quote(tmp_path):
    with pytest.raises(UserError, match=r"Line 2 .* never closed"):
        read_table_file(
            write_list_file(tmp_path, 'Acronym,Full name\nOA,"open access\n' + format_csv(SAMPLE_PAIRS))
        )


def test_decode_text_lines_warns_of_legacy_encoding_with_example(tmp_path):
    (expected_warning,) = read_table_file(write_list_file(tmp_path, SAMPLE_CSV.encode("cp1252"))).warnings
    assert "read as cp1252. If “BnF,Bibliothèque nationale de France” looks wrong" in expected_warning


def test_read_table_reports_detected_options_and_accepts_overrides(tmp_path):
    path = write_list_file(tmp_path, ("Our own list\n" + CSV_VARIANTS["semicolons"]).encode("cp1252"))
    assert read_table_file(path).options == TableOptions(encoding="cp1252", separator=";", header_row=2)
    assert read_table_file(path, header_row=3).headers == SAMPLE_PAIRS[0]
    assert len(read_table_file(path, header_row=0).rows) == 7
    assert read_table_file(path, separator="", header_row=2).rows[0] == (";".join(SAMPLE_PAIRS[0]),)
    assert read_table_file(path, encoding="cp1251").rows[3][0] == "ЦNB"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "utf-8"}, "cannot be read as utf-8"),
        ({"encoding": "klingon"}, "not an encoding"),
        ({"encoding": "zip"}, "not an encoding"),
        ({"header_row": 99}, "ends at row 6"),
        ({"separator": '"'}, "cannot be the separator"),
        ({"sheet": "Second"}, "has no sheets"),
    ],
)
def test_read_table_rejects_invalid_options(tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        read_table_file(write_list_file(tmp_path, SAMPLE_CSV.encode("cp1252")), **options)


def test_read_table_reads_text_with_workbook_suffix(tmp_path):
    assert (
        get_parsed_pairs(parse_list_file(write_list_file(tmp_path, CSV_VARIANTS["tabs"], "report.xls")))
        == SAMPLE_PAIRS
    )


@pytest.mark.parametrize("name", ["Bose–Einstein condensate", "Epstein–Barr virus", "Children’s Library"])
def test_detect_file_encoding_prefers_cp1252_for_single_punctuation_character(tmp_path, name):
    rows = f"ILL,Interlibrary Loan\r\nOA,Open Access\r\nX,{name}\r\n"
    assert read_table_file(write_list_file(tmp_path, rows.encode("cp1252"))).rows[-1][1] == name


@pytest.mark.parametrize("rows", ["µg,microgram\r\nµl,microlitre", "A,B’s", "DYK,“Did you know”"])
def test_detect_file_encoding_preserves_symbols_in_short_cp1252_file(tmp_path, rows):
    table = read_table_file(write_list_file(tmp_path, rows.encode("cp1252")), separator=",", header_row=0)
    assert "\r\n".join(map(",".join, table.rows)) == rows
