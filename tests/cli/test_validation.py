"""Tests for the `check` and `correct` commands."""

import csv

import pytest

from sflink_gui.domain.errors import UserError
from tests.support.cli_runner import invoke_project_command
from tests.support.projects import import_rows, index_texts, link_project

ROWS = [
    ("DOI", "Digital Object Identifier"),
    ("RMO", "Records Managment Office"),
    ("TEI", "Text Encoding Initiative"),
    ("TEI", "Text Encoding Initiative"),
    ("RR", "Reading Room"),
    ("", "World Wide Web"),
]


def parse_stdout_rows(result):
    """Return the CSV rows that a command printed, including the header."""
    return list(csv.reader(result.stdout.splitlines()))


def test_check_reports_issues_and_correct_resolves_them(empty_project):
    import_rows(empty_project, ROWS)
    index_texts(empty_project)
    link_project(empty_project)
    stderr = invoke_project_command(empty_project, "accept-sure", "--confirmed-only").stderr
    assert "Accepted 1 link.\nConfirmed by your documents: 1. Only the letters fit: 1, left out." in stderr
    assert parse_stdout_rows(invoke_project_command(empty_project, "check")) == [
        ["sheet", "row", "short_form", "long_form", "problem", "suggestion"],
        ["list.csv", "3", *ROWS[1], "misspelt", "Records Management Office"],
        ["list.csv", "5", *ROWS[3], "repeated", ROWS[3][1]],
        ["list.csv", "7", *ROWS[5], "incomplete", ""],
    ]
    invoke_project_command(
        empty_project, "correct", ROWS[1][1].lower(), "Records Management Office", "--curator", "serials"
    )
    invoke_project_command(empty_project, "correct", "RR", "R.R.", "--short")
    assert [row[4] for row in parse_stdout_rows(invoke_project_command(empty_project, "check"))[1:]] == [
        "repeated",
        "incomplete",
    ]
    _, _, long_form_correction, short_form_correction = parse_stdout_rows(
        invoke_project_command(empty_project, "history")
    )
    assert long_form_correction[:4] == ["RMO", "Records Management Office", "corrected", "serials"]
    assert short_form_correction[5] == "Short was: RR"
    with pytest.raises(UserError, match="not one of"):
        invoke_project_command(empty_project, "correct", "No Such Name", "Anything")


def test_check_validates_unlinked_list_by_spelling(empty_project):
    import_rows(empty_project, [ROWS[0], ("RR", "Zoo Quality")])
    result = invoke_project_command(empty_project, "check")
    assert parse_stdout_rows(result)[1:] == [["list.csv", "3", "RR", "Zoo Quality", "mismatched", ""]]
    assert "has not been linked" in result.stderr
