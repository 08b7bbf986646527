"""A complete job through an installed sflink, to catch a missing import or resource.

The default test run does not collect this file. Name the program, from a wheel or a stand-alone build:

    SFLINK_TEST_PROGRAM=dist/sflink/sflink xvfb-run -a python -m pytest tests/packaging/check_program.py
"""

import csv
import gzip
import io
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pymarc
import pytest

from sflink_gui.exporters.registry import EXPORT_FORMATS
from sflink_gui.linking.registry import LINK_METHODS
from tests.support import document_builders, list_files
from tests.support.loopback_server import LoopbackServer
from tests.support.mock_services import MOCK_PAIRS, SERVICE_HANDLERS

PROGRAM = Path(os.environ["SFLINK_TEST_PROGRAM"]).resolve(strict=True)
ROWS = [("Acronym", "Full name"), *MOCK_PAIRS.items()]


@pytest.fixture(autouse=True)
def isolated_working_directory(tmp_path, monkeypatch):
    directory = tmp_path / "Bibliothèque de prêt"
    directory.mkdir()
    monkeypatch.chdir(directory)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    if sys.platform == "win32":  # Windows searches PATH for a library that the program lacks
        monkeypatch.setenv("PATH", str(Path(os.environ["SYSTEMROOT"], "system32")))
        monkeypatch.delenv("WINEPATH", raising=False)


def run_sflink(*arguments):
    process = subprocess.run([PROGRAM, *arguments], capture_output=True, timeout=120)
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout.decode()


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def get_evidence(short_form):
    return json.loads(run_sflink("evidence", "p.sflink", short_form, MOCK_PAIRS[short_form], "--json"))


def write_text_list():
    return list_files.write_list_file(Path(), "\n".join(";".join(row) for row in ROWS).encode("cp1252"))


def write_xlsx_list():
    return list_files.write_workbook(Path("list.xlsx"), List=ROWS)


def write_ods_list():
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>"
    row = f"<table:table-row>{cell}{cell}</table:table-row>"
    return list_files.write_ods(
        Path("list.ods"), "".join(row.format(*entry) for entry in ROWS).replace("&", "&amp;")
    )


def write_xls_list():
    return list_files.convert_with_libreoffice([write_xlsx_list()], "xls", Path.cwd())[0]


def write_yaml_list():
    return list_files.write_list_file(
        Path(),
        "".join(f"{short_form}: {long_form}\n" for short_form, long_form in MOCK_PAIRS.items()),
        "list.yaml",
    )


def write_latex_list():
    lines = (
        rf"\newacronym{{key{n}}}{{{short_form}}}{{{long_form}}}"
        for n, (short_form, long_form) in enumerate(MOCK_PAIRS.items())
    )
    return list_files.write_list_file(Path(), "\n".join(lines).replace("&", r"\&"), "list.tex")


def write_skos_list():
    concept = '<urn:x:{}> a skos:Concept; skos:altLabel "{}"; skos:prefLabel "{}" .\n'
    concepts = "".join(concept.format(n, *pair) for n, pair in enumerate(MOCK_PAIRS.items()))
    prefix = "@prefix skos: <http://www.w3.org/2004/02/skos/core#> .\n"
    return list_files.write_list_file(Path(), prefix + concepts, "list.ttl")


@pytest.fixture
def project():
    run_sflink("import", "p.sflink", write_text_list(), "--unpaired")


@pytest.mark.parametrize(
    "write_list",
    [
        write_text_list,
        write_xlsx_list,
        write_ods_list,
        write_xls_list,
        write_yaml_list,
        write_latex_list,
        write_skos_list,
    ],
)
def test_import_reads_every_list_format(write_list):
    run_sflink("import", "p.sflink", write_list())
    assert {row["text"] for row in parse_csv(run_sflink("forms", "p.sflink"))} == {
        *MOCK_PAIRS,
        *MOCK_PAIRS.values(),
    }


def test_program_reads_every_document_format_and_writes_every_export(project):
    def build_definition(short_form):
        return f"We use the {MOCK_PAIRS[short_form]} ({short_form}) daily."

    files = {
        "ILL.pdf": document_builders.build_pdf([build_definition("ILL")]),
        "OPAC.docx": document_builders.build_docx(
            f"<w:p><w:r><w:t>{build_definition('OPAC')}</w:t></w:r></w:p>"
        ),
        "DOI.html": f"<p>{build_definition('DOI')}</p>",
        "LCSH.md": build_definition("LCSH"),
        "ÖNB.txt": build_definition("ÖNB").encode("cp1252"),
        "ISSN.jsonl.gz": gzip.compress(
            json.dumps({"title": "Notes", "text": build_definition("ISSN")}).encode()
        ),
        "OR.mrc": document_builders.build_marc_record(MOCK_PAIRS["OR"], "OR").as_marc(),
        "R&D.xml": pymarc.record_to_xml(
            document_builders.build_marc_record(MOCK_PAIRS["R&D"], "R&D"), namespace=True
        ),
    }
    run_sflink(
        "index",
        "p.sflink",
        *(list_files.write_list_file(Path(), content, name) for name, content in files.items()),
    )
    run_sflink("link", "p.sflink")
    top_candidates = [row for row in parse_csv(run_sflink("candidates", "p.sflink")) if row["rank"] == "1"]
    assert {
        row["short_form"]: row["long_form"] for row in top_candidates if int(row["count_forward"])
    } == MOCK_PAIRS

    run_sflink("decide", "p.sflink", "OPAC", MOCK_PAIRS["OPAC"], "accept")
    for name, format_info in EXPORT_FORMATS.items():
        run_sflink("export", "p.sflink", f"out-{name}{format_info.suffix}", "--format", name)
        if name not in ("xlsx", "docx") and not format_info.is_sheet:
            assert MOCK_PAIRS["OPAC"] in Path(f"out-{name}{format_info.suffix}").read_text("utf-8")
    run_sflink("import", "back.sflink", "out-xlsx.xlsx")
    assert MOCK_PAIRS["OPAC"] in run_sflink("forms", "back.sflink")


def test_link_runs_every_method_through_service(project):
    server = LoopbackServer(SERVICE_HANDLERS["wikipedia"])
    try:
        run_sflink("source", "add", "p.sflink", "wikipedia", "--url", server.url, "--set", "rate=1000")
        for method in sorted(LINK_METHODS.keys() - {"ihf"}):  # which needs results from many hosts
            assert json.loads(run_sflink("link", "p.sflink", "--method", method, "--json"))["failed"] == 0
        run_sflink("link", "p.sflink")
    finally:
        server.stop()
    assert any("(ÖNB)" in hit["snippet"] for hit in get_evidence("ÖNB"))


def test_program_bundles_dictionaries():
    rows = "Acronym,Full name\nRMO,Records Managment Office\nМГУ,Московский университет\nIT,Italy"
    run_sflink("import", "p.sflink", list_files.write_list_file(Path(), rows))
    problems = subprocess.run([PROGRAM, "check", "p.sflink"], capture_output=True, timeout=120)
    assert "Management" in problems.stdout.decode(), problems.stderr.decode()
    for pair in ("IT", "Italy"), ("МГУ", "Московский университет"):
        run_sflink("decide", "p.sflink", *pair, "accept")
    run_sflink("export", "p.sflink", "synonyms.txt", "--format", "solr")
    synonyms = Path("synonyms.txt").read_text("utf-8").lower()
    assert ("мгу" in synonyms, "italy" in synonyms) == (True, False)  # "it" is an ordinary word


def test_program_mines_themes_and_attributes(project):
    assert json.loads(run_sflink("themes", "p.sflink", "--min-support", "1", "--json"))
    searches = [
        f"{attribute} {name}" for name in ("opac", "doi", "issn") for attribute in ("history of", "cost of")
    ]
    log = list_files.write_list_file(Path(), "\n".join(searches), "log.txt")
    names = Path("names.txt")
    names.write_text("opac\ndoi\nissn\n")
    ranked = json.loads(run_sflink("attributes", log, "--instances", names, "--seed", "history", "--json"))
    assert "cost" in [entry["attribute"] for entry in ranked]


def run_x11_tool(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.strip()


def wait_until(condition, app):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert app.poll() is None, "the app has exited"
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return value


@pytest.mark.skipif(sys.platform != "linux", reason="drives X11; check_installer.py drives Windows")
def test_window_opens_sample_with_icon_and_records_decision(isolated_home_directory, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    app = subprocess.Popen([PROGRAM, "--sample"])
    try:
        window = wait_until(
            lambda: run_x11_tool("xdotool", "search", "--onlyvisible", "--name", "^Sample.*sflink$"), app
        )
        icon = run_x11_tool("xprop", "-id", window, "-notype", "32c", "_NET_WM_ICON")
        assert str(0xFF1F5FA8) in icon.split(", ")  # the icon's blue

        run_x11_tool("xdotool", "windowfocus", "--sync", window, "sleep", "1", "key", "a")
        [decision] = wait_until(
            lambda: parse_csv(run_sflink("history", isolated_home_directory / "data/Sample.sflink")), app
        )
        assert decision["status"] == "accepted"

        # Each tab is imported when it is first displayed.
        run_x11_tool("xdotool", "key", "--delay", "1000", "ctrl+2", "ctrl+3", "ctrl+4", "ctrl+5", "ctrl+q")
        assert app.wait(60) == 0
    finally:
        app.kill()
        app.wait()
    assert [log.read_text("utf-8") for log in isolated_home_directory.glob("logs/*.log")] == []
