"""Tests for the `import` and `meaning` commands."""

import json
import shutil
import sys

import pytest

from tests.support.cli_runner import invoke_project_command, parse_csv_output
from tests.support.projects import (
    import_rows,
)

INVALID_UTF8_NAME = "Jos\udce9"  # the Latin-1 bytes of "José", as Python decodes them
requires_byte_file_names = pytest.mark.skipif(sys.platform != "linux", reason="file names must be Unicode")


def test_import_with_single_named_column_ignores_other_columns(run_cli, cli_project):
    run_cli("import", "q.sflink", "list.csv", "--long", "2")
    assert {row["kind"] for row in parse_csv_output(run_cli("forms", "q.sflink").out)} == {"long"}


def test_meaning_saves_and_prints_metadata(empty_project):
    import_rows(empty_project, [("KB", "Det Kongelige Bibliotek")])
    invoke_project_command(
        empty_project, "meaning", "det kongelige bibliotek", "--type", "body", "--variant", "Royal Library"
    )
    identifier_arguments = "--identifier", "https://ror.org/0aaaaaa11", "--identifier", "Shelf:A 12"
    assert json.loads(
        invoke_project_command(
            empty_project, "meaning", "Royal Library", "--language", "da", *identifier_arguments
        ).stdout
    ) == {
        "name": "Det Kongelige Bibliotek",
        "type": "body",
        "language": "da",
        "variants": ["Royal Library"],
        "identifiers": ["ror:0aaaaaa11", "shelf:A 12"],
    }


@requires_byte_file_names
def test_import_accepts_non_utf8_file_name(run_cli, cli_project):
    run_cli("import", "p.sflink", shutil.copy("list.csv", f"{INVALID_UTF8_NAME}.csv"))
    assert "Import Jos\ufffd.csv" in run_cli("undo", "p.sflink").err
