"""Reading of lists in every format, and rejection of files that hold none. The samples are model-written."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.domain.lists import TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.exporters.registry import EXPORT_FORMATS
from sflink_gui.readers import table_reader
from sflink_gui.readers.detection.columns import detect_form_columns
from sflink_gui.readers.list_parser import parse_list
from sflink_gui.readers.table_reader import read_pasted_table, read_table
from tests.support.document_builders import build_docx, build_docx_paragraph, build_docx_table, build_pdf
from tests.support.export_builders import build_export, make_link, write_export_file
from tests.support.list_files import (
    SAMPLE_PAIRS,
    get_parsed_pairs,
    parse_list_file,
    read_table_file,
    write_list_file,
)
from tests.support.reader_samples import GLOSSARY_HEADER, GLOSSARY_PAIRS, SAMPLE_CSV, format_csv

PROSE = "The library opened in the spring of that year. Readers came from far and wide to see it."


def format_pairs(template, separator="\n"):
    """Format `template` with each of GLOSSARY_PAIRS and its 1-based number `n`, and join the results."""
    return separator.join(
        template.format(short_form, long_form, n=n)
        for n, (short_form, long_form) in enumerate(GLOSSARY_PAIRS, 1)
    )


def build_pdf_columns(*column_positions):
    """Return PDF text items that draw GLOSSARY_PAIRS in columns, each given as (index in the pair, x)."""
    return [
        (x, 700 - 14 * row_index, 12, pair[column_index])
        for row_index, pair in enumerate(GLOSSARY_PAIRS)
        for column_index, x in column_positions
    ]


LISTS_BY_FILE_NAME = {
    "bullets.txt": format_pairs("•\t{} – {}"),
    "numbers.txt": "Glossary\n\n" + format_pairs("{n}. {}: {}."),
    "bold.txt": format_pairs("- **{}:** {}"),
    "leaders.txt": format_pairs("{} . . . . . . {}"),
    "uneven.txt": "ALA=American Library Association\nDKFZ -German Cancer Research Center\n"
    "ILL: interlibrary loan\nNO (nitric oxide)\nOPAC online public access catalog",
    "brackets.txt": format_pairs("{1} ({0})"),
    "long first.txt": format_pairs("{1} = {0}"),
    "spaces.txt": format_pairs("{} {}"),
    "letters.txt": format_pairs("{0[0]}\n{0} {1}"),
    "next line.txt": format_pairs("{}\n{}"),
    "next line, long first.txt": format_pairs("{1}\n{0}", "\n\n"),
    "explained.txt": format_pairs("{} - {}") + " - a way to look for books",
    "wrapped.txt": format_pairs("{:8}{}").replace("public ", "public\n        "),
    "wiki.txt": format_pairs("* '''{}''' – [[Page|{}]]"),
    "one column.csv": "Term\n" + format_pairs('"{1} ({0})"'),
    "bullets in a column.csv": format_pairs("•;{} – {}"),
    "numbers in a column.csv": format_pairs("{n},{1} ({0})"),
    "fenced.yml": "```yaml\n" + format_pairs("{}: {}") + "\n```",
    "stray row.tsv": format_pairs("{}\t{}").replace("ILL\t", "ILL - "),
    "dividers.csv": "Acronym,Meaning\n" + format_pairs("{0[0]},\n{0},{1}") + "\nZ,",
    "table.md": "---\ntitle: Terms\n---\n# Terms\n\n| Acronym | Meaning |\n|-|-|\n"
    + format_pairs("| `{}` | [{}](x) |"),
    "tables.md": format_pairs("## {0[0]}\n\n| Acronym | Meaning |\n|-|-|\n| {0} | {1} |", "\n\n"),
    "items.md": format_pairs("- **{}** {}[^1]"),
    "headings.md": "# Glossary\n\n" + format_pairs("## {}\n\n{}", "\n\n"),
    "abbreviations.md": format_pairs("*[{}]: {}"),
    "html.md": "<table>\n" + format_pairs("    <tr><td>{}</td><td>{}</td></tr>") + "\n</table>",
    "table.html": f"<p>{PROSE}<table>" + format_pairs("<tr><td>{}<td>{}<sup>{n}</sup>") + "</table>",
    "web page.xls": "<html><table><tr><td><table>"
    + format_pairs("<tr><td>{}<td>{}")
    + "</table><td>Menu</table>",
    "descriptions.html": "<nav>FAQ</nav><dl>" + format_pairs("<dt><abbr title='{1}'>{0}</abbr><dd>{1}"),
    "table.docx": build_docx(
        build_docx_paragraph(PROSE) * 9 + build_docx_table([GLOSSARY_HEADER, *GLOSSARY_PAIRS])
    ),
    "lines.docx": build_docx(
        format_pairs("<w:p><w:r><w:t>{}</w:t><w:tab/><w:t>{}</w:t></w:r></w:p>")
        + build_docx_paragraph(PROSE) * 9
    ),
    "one row.docx": build_docx(
        f"<w:tbl><w:tr><w:tc>{format_pairs(build_docx_paragraph('{0}'))}</w:tc><w:tc>{format_pairs(build_docx_paragraph('{1}'))}</w:tc></w:tr></w:tbl>"
    ),
    "lines.pdf": build_pdf([PROSE] * 8, ["Abbreviations", *format_pairs("{} {}").splitlines()]),
    "columns.pdf": build_pdf(build_pdf_columns((0, 50), (1, 150))),
    "a column at a time.pdf": build_pdf(build_pdf_columns((0, 50)) + build_pdf_columns((1, 150))),
    "wrapped.pdf": build_pdf(
        [
            (x, 700 - 40 * row_index - 14 * line_index, 12, text)
            for row_index, (short_form, long_form) in enumerate(GLOSSARY_PAIRS)
            for x, line_index, text in [
                (50, 0, short_form),
                *zip((150, 150), (0, 1), long_form.rsplit(" ", 1), strict=True),
            ]
        ]
    ),
    "map.json": json.dumps({"title": "Terms", "acronyms": dict(GLOSSARY_PAIRS)}),
    "records.json": json.dumps(
        [
            {"shortForm": short_form, "longForm": long_form, "tags": ["a"]}
            for short_form, long_form in GLOSSARY_PAIRS
        ]
    ),
    "meanings.json": json.dumps(
        [{"abbr": short_form, "meanings": [{"name": long_form}]} for short_form, long_form in GLOSSARY_PAIRS]
    ),
    "rows.json": json.dumps(GLOSSARY_PAIRS),
    "lines.jsonl": format_pairs('{{"a": "{}", "b": "{}"}}'),
    "records.yml": format_pairs("- acronym: {}\n  meaning: {}"),
    "keyed.yaml": format_pairs("{}:\n  name: {}\n  added: 2020"),
    "maps.yaml": "acronyms:\n" + format_pairs("  - {}: {}"),
    "glossaries.tex": "% \\newacronym{x}{X}{not this}\n"
    + format_pairs("\\newacronym[sort=a]{{k{n}}}{{{}}}\n  {{{}}}"),
    "acronym.tex": "\\begin{acronym}[OPAC]\n"
    + format_pairs("\\acro{{k{n}}}[{}]{{\\emph{{{}}}}}")
    + "\\end{acronym}",
    "acro.tex": format_pairs("\\DeclareAcronym{{k{n}}}{{short = {}, long = {{{}}}}}"),
    "items.tex": "\\begin{description}\n" + format_pairs("\\item[{}] {}") + "\n\\end{description}",
    "tabular.tex": "\\begin{tabular}{ll}\n"
    + format_pairs("\\textbf{{{}}} & {} \\\\ \\hline")
    + "\\end{tabular}",
    "concepts.ttl": "@prefix s: <http://www.w3.org/2004/02/skos/core#> .\n"
    + format_pairs('<urn:x:{n}> s:altLabel "{}"; s:prefLabel "{}" .'),
    "records.mrk": format_pairs("=LDR  00000nz  a2200000n  4500\n=150  \\\\$a{1}\n=450  \\\\$a{0}\n"),
}


@pytest.mark.parametrize("name", LISTS_BY_FILE_NAME)
def test_read_table_gives_same_pairs_for_every_format(tmp_path, name):
    path = write_list_file(tmp_path, LISTS_BY_FILE_NAME[name], name)
    table = read_table_file(path)
    assert get_parsed_pairs(parse_list(table, detect_form_columns(table), Progress())) == GLOSSARY_PAIRS
    reread_table = read_table(path, table.options, Progress())
    assert replace(reread_table, warnings=[]) == replace(table, warnings=[])


@pytest.mark.parametrize("name", ["bullets.txt", "table.md", "map.json", "records.yml", "acro.tex"])
def test_read_table_accepts_pasted_text_and_utf16_with_crlf(tmp_path, name):
    table = read_pasted_table(LISTS_BY_FILE_NAME[name], TableOptions(), Progress())
    assert get_parsed_pairs(parse_list(table, detect_form_columns(table), Progress())) == GLOSSARY_PAIRS
    assert (
        get_parsed_pairs(
            parse_list_file(
                write_list_file(
                    tmp_path, LISTS_BY_FILE_NAME[name].replace("\n", "\r\n").encode("utf-16"), name
                )
            )
        )
        == GLOSSARY_PAIRS
    )


def test_read_table_retains_notes_and_extra_fields(tmp_path):
    parsed_list = parse_list_file(write_list_file(tmp_path, LISTS_BY_FILE_NAME["explained.txt"], "a.txt"))
    assert parsed_list.cells_by_row[5] == (*GLOSSARY_PAIRS[4], "a way to look for books")
    assert read_table_file(write_list_file(tmp_path, LISTS_BY_FILE_NAME["keyed.yaml"], "a.yaml")).rows[0] == (
        *GLOSSARY_PAIRS[0],
        "2020",
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"DOI": "digital object identifier", "DOI": "Department of the Interior"}'),
        ("a.yml", "DOI: [digital object identifier, Department of the Interior]"),
        (
            "a.html",
            "<table><tr><td rowspan=2>DOI<td>digital object identifier<tr><td>Department of the Interior",
        ),
        ("b.html", "<table><tr><td>DOI<td>digital object identifier<br>Department of the Interior"),
        ("a.txt", "DOI, digital object identifier; DOI, Department of the Interior"),
    ],
)
def test_read_table_retains_second_meaning(tmp_path, name, content):
    long_forms = ["digital object identifier", "Department of the Interior"]
    assert get_parsed_pairs(parse_list_file(write_list_file(tmp_path, content, name))) == [
        ("DOI", long_form) for long_form in long_forms
    ]


def test_read_table_uses_explicit_separator(tmp_path):
    table = read_table_file(write_list_file(tmp_path, LISTS_BY_FILE_NAME["brackets.txt"]), separator="")
    assert table.rows[0] == ("American Library Association (ALA)",)


NON_LISTS_BY_FILE_NAME = {
    "report.txt": (f"{PROSE}\nIt lends by interlibrary loan (ILL)\n{PROSE}\n{PROSE}", "add it as a document"),
    "report.docx": (build_docx(build_docx_paragraph(PROSE) * 3), "add it as a document"),
    "report.pdf": (build_pdf([PROSE] * 5), "add it as a document"),
    "scan.pdf": (build_pdf([], []), "scanned"),
    "package.json": ('{"name": "thing", "version": "1.0", "scripts": {"test": "run"}}', "No list"),
    "cut.json": ('[{"acronym": "ILL",\n]', "damaged at line 2"),
    "deep.json": ('{"a":' * 200_000, "too deep"),
    "cut.yml": ("a: [\nb", "damaged at line"),
    "loop.yml": ("&a [*a]", "too deep"),
    "cut.ttl": ("@prefix s: <urn:s> .\n<a> s:b", "damaged"),
    "other.ttl": ("@prefix s: <urn:s> .\n<a> s:b 1 .", "no SKOS concepts"),
    "books.mrk": ("=LDR  00000nam a2200000   4500\n=245  10$aA book\n", "no authority records"),
    "other.xml": ("<list>\n<e><s>ILL</s><l>loan</l></e>\n</list>", "markup"),
    "sources.bib": ("@book{a,\n  title = {A},\n}", "markup"),
    "table.wiki": ('{| class="wikitable"\n|-\n| ILL || interlibrary loan\n|}', "markup"),
    "minutes.txt": (
        "Staff meeting\nPresent: AL, BR\nAL: We need shelves\nBR: Money is short\nAOB: none",
        "No list",
    ),
    "minutes.md": ("# Minutes\n- Apologies: Di Fox\n- Budget approved\n- Shelves ordered", "No list"),
    "memo.txt": ("From: Ann Lee\nSubject: new shelves\nDate: 4 March\nILL: costs are rising", "No list"),
    "settings.txt": ("host: localhost\nport: 5432\nuser: admin", "No list"),
    "variables.yml": ("env:\n  DB_HOST: localhost\n  DB_USER: admin\n  TZ: Europe/Paris", "No list"),
    "site.yml": ("name: Our library\nlanguage: en\nurl: https://example.org", "No list"),
    "script.txt": ("import os\n\ndef main():\n    print(os.name)\n    return 0", "program code"),
    "shell.txt": ("#!/bin/sh\nDIR=/tmp/x\nOUT=result.txt\ncd $DIR", "program code"),
    "list.rtf": (r"{\rtf1 ILL}", "rich text"),
}


@pytest.mark.parametrize("name", NON_LISTS_BY_FILE_NAME)
def test_read_table_rejects_non_list_and_names_file(tmp_path, name):
    content, expected_message = NON_LISTS_BY_FILE_NAME[name]
    with pytest.raises(UserError, match=expected_message) as error_info:
        parse_list_file(write_list_file(tmp_path, content, name))
    assert name in str(error_info.value)


def test_read_table_supports_cancellation_and_size_limit_for_markup(tmp_path, monkeypatch):
    path = write_list_file(tmp_path, "\n".join([LISTS_BY_FILE_NAME["items.md"]] * 2_000), "a.md")
    progress = Progress(
        lambda report: report.stage == "Finding the forms" and progress.request_cancellation()
    )
    with pytest.raises(CancelledError):
        read_table(path, TableOptions(), progress)
    monkeypatch.setattr(table_reader, "MAX_MARKUP_MEGABYTES", 0)
    with pytest.raises(UserError, match="limit of 0 MB for Markdown"):
        read_table_file(path)


MARKUP_FRAGMENTS = [
    *"{}[]()<>|\\#*-:,;=&%$\"'\t\n",
    "\n\n",
    " ",
    "ILL",
    "interlibrary loan",
    "\\acro",
    "<tr><td>",
    "<dd>",
]


@settings(max_examples=300, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(["a.txt", "a.md", "a.json", "a.tex", "a.html"]),
    st.lists(st.sampled_from(MARKUP_FRAGMENTS)),
)
def test_read_table_returns_forms_or_user_error_for_any_markup(tmp_path, name, fragments):
    try:
        parsed_list = parse_list_file(write_list_file(tmp_path, "".join(fragments), name))
    except UserError as error:
        assert str(error).endswith(".")
    else:
        assert len({row.row_number for row in parsed_list.parsed_rows}) == len(parsed_list.parsed_rows) > 0


EXPORTED_PAIRS = [
    ("ALA", "American Library Association"),
    ("A.L.A.", "American Library Association"),
    ("OCLC", "Online Computer Library Center, Inc."),
    ("J. Doc.", "Journal of Documentation"),
    ("Kripo", "Criminal Investigation Department"),
    ("ÖNB", "Österreichische Nationalbibliothek (Wien)"),
]


@pytest.mark.parametrize("format_name", sorted(EXPORT_FORMATS.keys() - {"list", "changes"}))
def test_read_table_round_trips_sflink_exports(tmp_path, format_name):
    path = write_export_file(tmp_path, format_name, build_export(make_link(*pair) for pair in EXPORTED_PAIRS))
    parsed_list = parse_list_file(path)
    assert sorted(get_parsed_pairs(parsed_list)) == sorted(EXPORTED_PAIRS)
    assert not any(metadata.identifiers for metadata in parsed_list.metadata_by_row.values())


REAL_LISTS_DIRECTORY = Path(__file__).parents[3] / "shared" / "data" / "real-lists"


REAL_LIST_PAIR_COUNTS = {
    "abbr.pdf": 35,
    "afrs.md": 26,
    "dxw.yml": 99,
    "eda.json": 357,
    "eda.tex": 357,
    "eda.yaml": 357,
    "jabref-ieee_strings.csv": 276,
    "langsci.ods": 86,
    "liberty.csv": 302,
    "nasa.md": 38,
}


@pytest.mark.skipif(not REAL_LISTS_DIRECTORY.is_dir(), reason="the real lists are not beside the project")
@pytest.mark.parametrize("name", REAL_LIST_PAIR_COUNTS)
def test_read_table_gives_expected_pair_count_for_real_lists(name):
    pairs = set(get_parsed_pairs(parse_list_file(REAL_LISTS_DIRECTORY / name)))
    assert len(pairs) == REAL_LIST_PAIR_COUNTS[name] and all(map(all, pairs))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"%PDF-1.7\n1 0 obj\n", "is a PDF"),
        (b"SQLite format 3\0" + bytes(100), "is a project or a database"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a spreadsheet or a text file"),
        (b"<!DOCTYPE html>\n<table><tr><td>ALA</td></tr></table>", "No list .* in list.csv"),
        (b"", "nothing in list.csv"),
        (b" \n,,\n", "nothing in list.csv"),
        (b"Acronym,Full name\n", "no rows below the header"),
    ],
    ids=range(7),
)
def test_read_table_rejects_binary_or_empty_file(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        parse_list_file(write_list_file(tmp_path, content))


def test_read_table_rejects_missing_file_and_directory(tmp_path):
    with pytest.raises(UserError, match="There is no file"):
        read_table_file(tmp_path / "gone.csv")
    with pytest.raises(UserError, match="is a folder"):
        read_table_file(tmp_path)


@pytest.mark.parametrize("rows", [SAMPLE_PAIRS, SAMPLE_PAIRS[:1]])
def test_read_pasted_table_reads_tab_separated_cells(rows):
    table = read_pasted_table(
        format_csv(rows, delimiter="\t", lineterminator="\r\n"), TableOptions(), Progress()
    )
    assert get_parsed_pairs(parse_list(table, detect_form_columns(table), Progress())) == rows


def test_read_table_can_be_cancelled(tmp_path):
    progress = Progress(lambda report: progress.request_cancellation())
    with pytest.raises(CancelledError):
        read_table(write_list_file(tmp_path, SAMPLE_CSV), TableOptions(), progress)
