"""Writing and reading small list files: CSV, XLSX and ODS."""

import io
import shutil
import subprocess
import zipfile

import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from sflink_gui.domain.lists import TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.readers.detection.columns import detect_form_columns
from sflink_gui.readers.list_parser import parse_list
from sflink_gui.readers.table_reader import read_table

SAMPLE_PAIRS = [
    ("ALA", "American Library Association"),
    ("BnF", "Bibliothèque nationale de France"),
    ("OCLC", "Online Computer Library Center, Inc."),
    ("ÖNB", "Österreichische Nationalbibliothek"),
    ("OPAC", "online public access catalog"),
]


def read_table_file(path, **options):
    """Return the table in the file at `path`. `options` are fields of TableOptions."""
    return read_table(path, TableOptions(**options), Progress())


def parse_list_file(path, columns=None, **options):
    """Return the list in the file at `path`, from `columns` or the detected ones."""
    table = read_table_file(path, **options)
    return parse_list(table, columns or detect_form_columns(table), Progress())


def get_parsed_pairs(parsed_list):
    """Return (short form, long form) for each row. An unpaired row gives one tuple for each form."""
    return [
        pair
        for _, short_form, long_form, is_pair in parsed_list.parsed_rows
        for pair in (
            [(short_form, long_form)]
            if is_pair or not (short_form and long_form)
            else [(short_form, ""), ("", long_form)]
        )
    ]


def write_list_file(directory, content, name="list.csv"):
    """Write the text or bytes `content` to a file in `directory`, and return its path."""
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_workbook(path, **sheets):
    """Write an XLSX file and return its path. Each keyword is a sheet's name, with its rows."""
    options = {"strings_to_formulas": False, "strings_to_urls": False, "default_date_format": "d-mmm"}
    with xlsxwriter.Workbook(path, options) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return path


def rewrite_zip_member(path, member, transform):
    """Replace the bytes of `member` in the zip file at `path` with `transform(bytes)`."""
    data = io.BytesIO(path.read_bytes())
    with zipfile.ZipFile(data) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, transform(source.read(name)) if name == member else source.read(name))
    return path


def write_ods(path, rows_xml):
    """Write an ODS file with one sheet, whose rows are `rows_xml`, and return its path."""
    prefixes = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"'
        for prefix in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr(
            "content.xml",
            f"<office:document-content {prefixes}><office:body><office:spreadsheet>"
            f'<table:table table:name="List">{rows_xml}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def convert_with_libreoffice(paths, target_format, output_directory):
    """Convert `paths` with LibreOffice and return the new paths. Skip the test if it is not installed."""
    program = shutil.which("soffice") or pytest.skip("LibreOffice is not installed")
    profile = f"-env:UserInstallation={(output_directory.parent / 'libreoffice').as_uri()}"
    # Without its import dialog, LibreOffice has to be told that a CSV file is UTF-8.
    arguments = ["--infilter=CSV:44,34,76"] if paths[0].suffix == ".csv" else []
    command = [
        program,
        profile,
        "--headless",
        *arguments,
        "--convert-to",
        target_format,
        "--outdir",
        output_directory,
        *paths,
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=180)
    return [output_directory / f"{path.stem}.{target_format.partition(':')[0]}" for path in paths]


def get_extra_cells(parsed_list):
    """Return the first row's cells outside the form columns, by header."""
    cells = parsed_list.cells_by_row[parsed_list.parsed_rows[0].row_number]
    return {column.header: cells[index] for index, column in parsed_list.sheet.extra_columns}


def read_workbook_rows(path):
    """Return the rows of the first sheet of the workbook at `path`."""
    with CalamineWorkbook.from_path(path) as workbook:
        return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
