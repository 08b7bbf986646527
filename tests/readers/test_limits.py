"""Rejection of input that exceeds a size limit, without exhausting memory."""

import gzip
import json
import struct
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter

from sflink_gui.domain.errors import UserError
from sflink_gui.readers import limits
from sflink_gui.readers.formats import docx as docx_reader
from sflink_gui.readers.formats import json_lines
from tests.support.document_builders import build_docx
from tests.support.list_files import (
    SAMPLE_PAIRS,
    read_table_file,
    rewrite_zip_member,
    write_list_file,
    write_ods,
    write_workbook,
)
from tests.support.reader_samples import build_latex_acronyms, build_rdf_xml

MEMORY_LIMITED_READ_SCRIPT = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.lists import TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.readers.table_reader import read_table
try:
    print(len(read_table(Path(sys.argv[1]), TableOptions(), Progress()).rows), "rows read")
except UserError as error:
    print(ascii(str(error)))
"""
SHEET_MEMBER = "xl/worksheets/sheet1.xml"


def write_sample_workbook(directory):
    """Write SAMPLE_PAIRS to an XLSX file, and return its path."""
    return write_workbook(directory / "list.xlsx", List=SAMPLE_PAIRS)


def write_workbook_with_extra_rows(directory, xml):
    """Write the sample workbook with the raw `xml` appended to its rows."""
    return rewrite_zip_member(
        write_sample_workbook(directory),
        SHEET_MEMBER,
        lambda sheet_xml: sheet_xml.replace(b"</sheetData>", xml + b"</sheetData>"),
    )


def write_oversized_file(directory):
    """Write a sparse file that is one byte over MAX_FILE_BYTES."""
    path = directory / "list.csv"
    with path.open("wb") as stream:
        stream.truncate(limits.MAX_FILE_BYTES + 1)
    return path


def write_workbook_with_outlying_cell(directory, cell="CA1048576"):
    """Write a workbook in which only A1 and `cell` are filled."""
    with xlsxwriter.Workbook(directory / "list.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "ALA")
        sheet.write(cell, "stray")
    return directory / "list.xlsx"


SHARED_STRINGS_MEMBER = "xl/sharedStrings.xml"


def write_zip_bomb(directory):
    """Write a small workbook whose shared strings decompress to 30 MB."""
    return rewrite_zip_member(
        write_sample_workbook(directory), SHARED_STRINGS_MEMBER, lambda xml: xml + b" " * 30_000_000
    )


def write_zip_bomb_with_false_size(directory):
    """Write a zip bomb that declares a size of 900 bytes for its large member."""
    path = write_zip_bomb(directory)
    with zipfile.ZipFile(path) as archive:
        size = archive.getinfo(SHARED_STRINGS_MEMBER).file_size
    return write_list_file(
        directory, path.read_bytes().replace(struct.pack("<I", size), struct.pack("<I", 900)), path.name
    )


def write_workbook_with_repeated_string(directory):
    """Write a workbook that uses one shared string of 30,000 characters in about 100,000 cells."""
    rows = b"".join(
        b'<row r="%d"><c r="A%d" t="s"><v>0</v></c></row>' % (row_number, row_number)
        for row_number in range(9, 100_000)
    )
    return rewrite_zip_member(
        write_workbook_with_extra_rows(directory, rows),
        SHARED_STRINGS_MEMBER,
        lambda xml: xml.replace(b"ALA", b"A" * 30_000),
    )


def write_workbook_with_false_string_count(directory):
    """Write the sample workbook with a declared count of four billion shared strings."""
    false_count = b'uniqueCount="4000000000"'
    return rewrite_zip_member(
        write_sample_workbook(directory),
        SHARED_STRINGS_MEMBER,
        lambda xml: xml.replace(b'uniqueCount="10"', false_count),
    )


def build_ods_row(text="x", row_count=1, column_count=1):
    """Return the XML of an ODS row with one cell, repeated over this many rows and columns."""
    start_tag = f'<table:table-cell table:number-columns-repeated="{column_count}">'
    cell = f"{start_tag}<text:p>{text}</text:p></table:table-cell>"
    return f'<table:table-row table:number-rows-repeated="{row_count}">{cell}</table:table-row>'


ODS_OUTLYING_ROW = (
    '<table:table-row table:number-rows-repeated="1048574"/><table:table-row>'
    '<table:table-cell table:number-columns-repeated="78"/>'
    "<table:table-cell><text:p>stray</text:p></table:table-cell></table:table-row>"
)


LIMIT_CASES = {
    "file size": (write_oversized_file, "300 MB"),
    "rows": (lambda directory: write_list_file(directory, "AB\n" * 2_000_001), "2,000,000 rows"),
    "columns": (lambda directory: write_list_file(directory, ("AB," * 1_001 + "\n") * 3), "1,000 columns"),
    "cells": (
        lambda directory: write_list_file(directory, ("A," * 99 + "A\n") * 200_001),
        "20,000,000 cells",
    ),
    "cell length": (
        lambda directory: write_list_file(directory, "sf,lf\nAB," + "x" * 32_768),
        "32,767 characters",
    ),
    "quoted cell length": (
        lambda directory: write_list_file(directory, f'sf,lf\nAB,"{"x" * 200_000}"'),
        "32,767 characters",
    ),
    "line length": (lambda directory: write_list_file(directory, "," * 5_000_000), "2 MB"),
    "stray cell": (write_workbook_with_outlying_cell, "CA1048576"),
    "stray cell within the limit on cells": (
        lambda directory: write_workbook_with_outlying_cell(directory, "S1048576"),
        "S1048576",
    ),
    "stray cell straight below": (
        lambda directory: write_workbook_with_outlying_cell(directory, "A1048576"),
        "2 rows read",
    ),
    "stray cell with no address": (
        lambda directory: write_workbook_with_extra_rows(
            directory, b'<row r="1048576">' + b"<c/>" * 78 + b"<c><v>1</v></c></row>"
        ),
        "stray cells",
    ),
    "zip bomb": (write_zip_bomb, "would unpack to 30 MB"),
    "zip bomb that understates its size": (write_zip_bomb_with_false_size, "damaged"),
    "one text in many cells": (write_workbook_with_repeated_string, "300,000,000 characters"),
    "overstated texts": (write_workbook_with_false_string_count, "5 rows read"),
    "ods stray cell": (
        lambda directory: write_ods(directory / "a.ods", build_ods_row() + ODS_OUTLYING_ROW),
        "CA1048576",
    ),
    "ods repeats": (
        lambda directory: write_ods(directory / "a.ods", build_ods_row(row_count=10**6, column_count=900)),
        "AHP1000000",
    ),
    "ods repeated text": (
        lambda directory: write_ods(directory / "a.ods", build_ods_row("x" * 9_000, 10**6)),
        "300,000,000",
    ),
    "ods spaces": (
        lambda directory: write_ods(directory / "a.ods", build_ods_row('<text:s text:c="9999999999"/>')),
        "32,767",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
@pytest.mark.parametrize("case", LIMIT_CASES)
def test_read_table_names_limit_within_2_gb_of_memory(tmp_path, case):
    write_file, expected = LIMIT_CASES[case]
    result = subprocess.run(
        [sys.executable, "-c", MEMORY_LIMITED_READ_SCRIPT, write_file(tmp_path)],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert expected in result.stdout


@pytest.mark.parametrize("preceding_row_count", [0, 1, 20_000])
def test_read_table_enforces_line_limit_for_any_offset(tmp_path, preceding_row_count):
    preceding_text = "AB,Alpha Beta Centre\n" * preceding_row_count
    line = ("x" * 19_999 + ",") * 100
    assert read_table_file(write_list_file(tmp_path, f"{preceding_text}{line}\nAB,C"), separator=",").rows
    for following_text in "", "\nAB,C":
        with pytest.raises(limits.LimitExceededError, match="2 MB"):
            read_table_file(write_list_file(tmp_path, f"{preceding_text}{line}x{following_text}"))


NESTED_YAML_ALIASES = "a0: &a0 {}\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)
)
NESTED_XML_ENTITIES = '<!ENTITY e0 "loan">' + "".join(
    f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(6)
)


UNBOUNDED_MARKUP = {
    "aliases.yaml": (NESTED_YAML_ALIASES, "aliases repeat"),
    "entities.rdf": (build_rdf_xml(NESTED_XML_ENTITIES, "&e6;"), "entities"),
    "deep.tex": (build_latex_acronyms() + "{" * 3000, "nested too deep"),
    "commands.tex": ("\\def\\a{" + "word " * 39 + "}\n" + "\\a" * 10_000, "commands repeat"),
}


@pytest.mark.parametrize("name", UNBOUNDED_MARKUP)
def test_read_table_rejects_unbounded_expansion_and_nesting(tmp_path, name):
    text, expected_message = UNBOUNDED_MARKUP[name]
    with pytest.raises(UserError, match=expected_message):
        read_table_file(write_list_file(tmp_path, text, name))


def test_read_document_enforces_decompression_and_line_limits(read_sections_and_error, monkeypatch):
    monkeypatch.setattr(docx_reader, "MAX_UNCOMPRESSED_MEGABYTES", 1)
    monkeypatch.setattr(json_lines, "RATIO_CHECK_THRESHOLD_BYTES", 1000)
    monkeypatch.setattr(json_lines, "MAX_LINE_LENGTH", 1000)
    assert "unpacks" in read_sections_and_error("a.docx", build_docx("<w:p/>" * 200_000))[1]
    assert "unpacks" in read_sections_and_error("a.jsonl.gz", gzip.compress(b'{"text": "a"}\n' * 200_000))[1]
    assert "longer than" in read_sections_and_error("a.jsonl", json.dumps({"text": "a" * 2000}))[1]
