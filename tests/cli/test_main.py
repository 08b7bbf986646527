"""Tests for the entry point: the full workflow, error handling, argument encoding and help."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sflink_gui.cli.main import main, sflink
from sflink_gui.runtime.app_directories import get_log_path
from sflink_gui.workflows import linking
from tests.support.cli_runner import parse_csv_output
from tests.support.list_files import SAMPLE_PAIRS, write_list_file, write_workbook
from tests.support.projects import ILL_LONG_FORM, LONG_FORMS, SHORT_FORMS

INVALID_UTF8_NAME = "Jos\udce9"  # the Latin-1 bytes of "José", as Python decodes them
WIKIPEDIA_ARGUMENTS = ["wikipedia", "--url", "http://127.0.0.1:9/api.php"]
requires_byte_file_names = pytest.mark.skipif(sys.platform != "linux", reason="file names must be Unicode")


def make_unwritable(directory):
    """Replace `directory` with a file, so that even root cannot write in it."""
    shutil.rmtree(directory, ignore_errors=True)
    directory.write_text("")


def test_commands_cover_workflow_from_import_to_export(run_cli, cli_project):
    assert [
        row["text"] for row in parse_csv_output(run_cli("forms", "p.sflink").out)
    ] == SHORT_FORMS + LONG_FORMS[::-1]
    assert json.loads(run_cli("link", "p.sflink", "--method", "count", "--json").out)["calls"] == 15
    top_candidate = parse_csv_output(run_cli("candidates", "p.sflink").out)[0]
    assert list(top_candidate.values())[:9] == [
        "ILL",
        ILL_LONG_FORM,
        "1",
        "4",
        "",
        "2",
        "2",
        "0",
        "undecided",
    ]
    hits = json.loads(run_cli("evidence", "p.sflink", "ILL", ILL_LONG_FORM, "--json").out)
    assert [hit["direction"] for hit in hits] == ["forward", "forward", "backward", "backward"]
    assert {"query", "title", "snippet", "url", "source"} <= hits[0].keys()

    run_cli("decide", "p.sflink", "ILL", ILL_LONG_FORM, "accept", "--note", "seen", "--curator", "desk")
    run_cli("decide", "p.sflink", "DOI", "reading room", "accept")
    assert "Undone: Accept DOI" in run_cli("undo", "p.sflink").err
    run_cli("export", "p.sflink", "out.csv")
    [row] = parse_csv_output(Path("out.csv").read_text(encoding="utf-8-sig"))
    assert [row[name] for name in ("short_form", "long_form", "curator", "note")] == [
        "ILL",
        ILL_LONG_FORM,
        "desk",
        "seen",
    ]
    run_cli("redo", "p.sflink")
    assert [row["undone"] for row in parse_csv_output(run_cli("history", "p.sflink").out)] == ["no", "no"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["forms", "missing.sflink"], "no project file"),
        (["forms", "list.csv"], "not an sflink project"),
        (["import", "new.sflink", "missing.csv"], "missing.csv"),
        (["import", "new.sflink", "list.csv", "--short", "Sigle"], "no column “Sigle”"),
        (["index", "p.sflink", "missing"], "no file or folder"),
        (["link", "p.sflink", "--method", "magic"], "no method “magic”"),
        (["decide", "p.sflink", "ILL", "interlibary loan", "accept"], "not one of this project's long forms"),
        (["source", "add", "p.sflink", "bing"], "no service called “bing”"),
        (["source", "add", "p.sflink", "ror", "--set", "rate"], "NAME=VALUE"),
        (["source", "test", "p.sflink"], "no search service"),
        (["export", "p.sflink", "out", "--format", "pdf"], "no export format “pdf”"),
        (["redo", "p.sflink"], "nothing to redo"),
    ],
)
def test_user_error_names_cause_and_changes_no_file(run_cli, cli_project, arguments, expected_message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    output = run_cli(*arguments, status=1)
    assert expected_message in output.err
    assert not output.out
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_unexpected_error_is_logged_without_printing_traceback(run_cli, cli_project, monkeypatch):
    monkeypatch.setattr(linking, "run_linker", lambda *_: 1 / 0)
    output = run_cli("link", "p.sflink", status=70)
    assert str(get_log_path()) in output.err
    assert "Traceback" not in output.err
    assert "ZeroDivisionError" in get_log_path().read_text()


def test_output_is_utf8_regardless_of_console_encoding(run_cli):
    Path("list.csv").write_text("Acronym\nÖNB\n国会\n", encoding="utf-8")
    run_cli("import", "p.sflink", "list.csv")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output(
        [sys.executable, "-m", "sflink_gui", "forms", "p.sflink"], env=environment
    )
    assert output == "kind,text\nshort,ÖNB\nshort,国会\n".encode()


@pytest.mark.skipif(sys.version_info < (3, 15), reason="Python 3.14 ignores __lazy_modules__")
def test_help_imports_no_slow_module():
    output = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sflink_gui", "--help"], capture_output=True, text=True
    )
    assert "Usage: sflink" in output.stdout
    assert not [name for name in ("PySide6", "numpy", "requests", "sqlite") if name in output.stderr]


def test_manual_documents_every_command_and_option():
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
    source_commands = {
        f"source {name}": command for name, command in sflink.commands["source"].commands.items()
    }
    for name, command in (sflink.commands | source_commands).items():
        assert f"sflink {name}" in manual
        assert not [
            option
            for parameter in command.params
            for option in parameter.opts
            if option[0] == "-" and option not in manual
        ]


@pytest.mark.parametrize(
    ("directory", "arguments"),
    [
        ("cache", ["index", "p.sflink"]),
        ("cache", ["link", "p.sflink"]),
        ("cache", ["discover", "p.sflink"]),
        ("settings", ["index", "p.sflink", "texts.jsonl"]),
        ("settings", ["source", "add", "p.sflink", *WIKIPEDIA_ARGUMENTS]),
        ("", ["index", "p.sflink", "texts.jsonl"]),
    ],
)
def test_unwritable_app_directory_is_named_in_error(
    run_cli, cli_project, isolated_home_directory, directory, arguments
):
    make_unwritable(isolated_home_directory / directory)
    assert (
        f"cannot save its own files in “{isolated_home_directory / directory}"
        in run_cli(*arguments, status=1).err
    )
    assert len(parse_csv_output(run_cli("source", "list", "p.sflink").out)) == 1


def test_commands_that_need_no_home_succeed_when_it_is_unwritable(
    run_cli, cli_project, isolated_home_directory
):
    run_cli("source", "add", "p.sflink", *WIKIPEDIA_ARGUMENTS)
    make_unwritable(isolated_home_directory)
    run_cli("source", "remove", "p.sflink", "wikipedia")
    run_cli("link", "p.sflink", "--method", "spelling")
    run_cli("decide", "p.sflink", "ILL", ILL_LONG_FORM, "accept")
    assert "1 mapping" in run_cli("export", "p.sflink", "out.csv").err


def test_unexpected_error_is_printed_when_log_is_unwritable(
    run_cli, cli_project, isolated_home_directory, monkeypatch
):
    make_unwritable(isolated_home_directory)
    monkeypatch.setattr(linking, "run_linker", lambda *_: 1 / 0)
    assert "Traceback" in run_cli("link", "p.sflink", "--method", "spelling", status=70).err


@pytest.mark.parametrize(
    "arguments",
    [
        ["decide", "p.sflink", "ILL", ILL_LONG_FORM, "accept", "--note", INVALID_UTF8_NAME],
        ["decide", "p.sflink", "ILL", ILL_LONG_FORM, "accept", "--curator", INVALID_UTF8_NAME],
        ["decide", "p.sflink", "ILL", INVALID_UTF8_NAME, "accept", "--new"],
        ["source", "add", "p.sflink", *WIKIPEDIA_ARGUMENTS, "--set", f"contact={INVALID_UTF8_NAME}"],
    ],
)
def test_non_utf8_text_argument_is_rejected(run_cli, cli_project, arguments):
    assert "Jos\ufffd” has characters that are not UTF-8" in run_cli(*arguments, status=1).err
    assert not parse_csv_output(run_cli("history", "p.sflink").out)


@requires_byte_file_names
def test_commands_accept_non_utf8_project_path(run_cli, cli_project):
    project_path = shutil.copy("p.sflink", f"{INVALID_UTF8_NAME}.sflink")
    run_cli("link", project_path)
    run_cli("decide", project_path, "ILL", ILL_LONG_FORM, "accept")
    for format_name in "csv", "xlsx", "solr", "skos", "marcxml", "sssom":
        run_cli("export", project_path, f"{INVALID_UTF8_NAME}.{format_name}", "--format", format_name)
    assert "1 new" in run_cli("merge", "p.sflink", project_path).err


def run_sflink(*arguments):
    """Run the command line in this process, and return its exit code."""
    with pytest.raises(SystemExit) as exit_info:
        main([str(argument) for argument in arguments])
    return exit_info.value.code or 0


@pytest.fixture
def project_path(tmp_path):
    """The path of a project that was imported from first.xlsx, and has one accepted pair."""
    path = tmp_path / "terms.sflink"
    assert (
        run_sflink(
            "import", path, write_workbook(tmp_path / "first.xlsx", List=[("Acronym", "Name"), *SAMPLE_PAIRS])
        )
        == 0
    )
    assert run_sflink("decide", path, *SAMPLE_PAIRS[3], "accept") == 0
    return path


def test_import_merges_reordered_list_with_extra_row_and_column(project_path, tmp_path, capsys):
    rows = [("Name", "Desk", "Acronym"), ("interlibrary loan", "loans", "ILL")]
    rows += [(long_form, "main", short_form) for short_form, long_form in reversed(SAMPLE_PAIRS)]
    extended_list_path = write_list_file(tmp_path, "\r\n".join(map(";".join, rows)).encode("utf-16"))
    assert run_sflink("import", project_path, extended_list_path) == 0
    capsys.readouterr()
    run_sflink("forms", project_path)
    assert len(capsys.readouterr().out.splitlines()) == 1 + 2 * (len(SAMPLE_PAIRS) + 1)
    run_sflink("export", project_path, tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["short_form"], row["long_form"], row["Desk"]) == (*SAMPLE_PAIRS[3], "main")


def test_import_of_invalid_file_leaves_project_unchanged(project_path, tmp_path, capsys):
    original_bytes = project_path.read_bytes()
    truncated = (tmp_path / "first.xlsx").read_bytes()[:2_000]
    for content, expected_message in ((truncated, "damaged"), (b"%PDF-1.7\n", "is a PDF")):
        assert run_sflink("import", project_path, write_list_file(tmp_path, content)) != 0
        assert expected_message in capsys.readouterr().err
    assert project_path.read_bytes() == original_bytes
