"""Tests for the commands that record, count and merge decisions."""

import json

import pytest
from click.testing import CliRunner

from sflink_gui.cli.main import sflink
from sflink_gui.domain.records import FormKind
from sflink_gui.workflows.sheets import form_edits
from tests.support.cli_runner import invoke_project_command, parse_csv_output
from tests.support.projects import (
    ILL_LONG_FORM,
    import_rows,
    link_project,
)

INVALID_UTF8_NAME = "Jos\udce9"  # the Latin-1 bytes of "José", as Python decodes them


def test_merge_reports_and_resolves_conflicts_with_copy(run_cli, cli_project):
    assert [row["short_form"] for row in parse_csv_output(run_cli("discover", "p.sflink").out)] == ["EAD"]
    run_cli("copy", "p.sflink", "q.sflink")
    run_cli("decide", "p.sflink", "ILL", ILL_LONG_FORM, "accept")
    run_cli("decide", "q.sflink", "ILL", "", "no-match")
    assert [row["whose"] for row in parse_csv_output(run_cli("merge", "p.sflink", "q.sflink").out)] == [
        "mine",
        "theirs",
    ]
    run_cli("merge", "p.sflink", "q.sflink", "--take-theirs", "ILL")
    assert "Wrote 1 mapping" in run_cli("export", "p.sflink", "out.xlsx", "--status", "no-match").err


def test_status_accept_sure_and_export_count_queue_items(empty_project, tmp_path):
    import_rows(
        empty_project, [("RR", "Reading Room"), ("RR", "Rapid Reserve"), ("RR", "Zoo Quarterly"), ("XX", "")]
    )
    link_project(empty_project)
    assert json.loads(invoke_project_command(empty_project, "status", "--json").stdout)["to_do"] == 4
    assert (
        "Accepted 2 links" in invoke_project_command(empty_project, "accept-sure", "--threshold", "97").stderr
    )
    invoke_project_command(empty_project, "decide", "XX", "", "no-match")
    counts = json.loads(invoke_project_command(empty_project, "status", "--json").stdout)
    assert [counts[name] for name in ("to_do", "accepted", "rejected", "unsure", "no_match")] == [
        1,
        2,
        0,
        0,
        1,
    ]
    assert (
        "1 row is undecided" in invoke_project_command(empty_project, "export", tmp_path / "out.csv").stderr
    )


def test_unmatched_lists_items_and_settle_records_no_match(empty_project):
    import_rows(
        empty_project, [("RR", ""), ("ZZQX", ""), ("KJW", ""), ("", "Reading Room"), ("XQ", "Oral History")]
    )
    link_project(empty_project)
    header, *rows = invoke_project_command(
        empty_project, "unmatched", "--threshold", "70"
    ).stdout.splitlines()
    assert header == "short_form,nothing_fits,nearest_long_form"
    assert sorted(row.split(",")[0] for row in rows) == ["KJW", "ZZQX"]
    assert json.loads(invoke_project_command(empty_project, "status", "--json").stdout)["no_match"] == 0
    assert (
        "No match for 2 short forms"
        in invoke_project_command(empty_project, "unmatched", "--threshold", "70", "--settle").stderr
    )
    assert json.loads(invoke_project_command(empty_project, "status", "--json").stdout)["no_match"] == 2


def test_unmatched_fails_until_imported_long_forms_are_ranked(empty_project):
    import_rows(empty_project, [("KJW", ""), ("", "Reading Room")])
    link_project(empty_project)
    import_rows(empty_project, [("", "King James Works")])
    result = CliRunner().invoke(sflink, ["unmatched", str(empty_project.path), "--settle"])
    assert result.exit_code and "Find links first" in f"{result.output}{result.exception}"


@pytest.mark.parametrize("edit_type", ["corrected", "restored"])
def test_unmatched_fails_until_edited_long_form_is_ranked(empty_project, edit_type):
    import_rows(empty_project, [("KJW", ""), ("", "Reading Room"), ("", "King James Works")])
    form_edits.delete_forms(empty_project, [empty_project.forms.find_form(FormKind.LONG, "King James Works")])
    link_project(empty_project)
    assert "KJW" in invoke_project_command(empty_project, "unmatched", "--threshold", "60").stdout
    if edit_type == "corrected":
        form_edits.correct_form(
            empty_project, empty_project.forms.find_form(FormKind.LONG, "Reading Room"), "Kent Job Website"
        )
    else:
        empty_project.undo_log.undo_step()
    result = CliRunner().invoke(sflink, ["unmatched", str(empty_project.path), "--settle"])
    assert result.exit_code and "Find links first" in f"{result.output}{result.exception}"


def test_non_utf8_login_name_is_recorded_with_replacement_character(run_cli, cli_project, monkeypatch):
    monkeypatch.setattr("getpass.getuser", lambda: INVALID_UTF8_NAME)
    run_cli("decide", "p.sflink", "ILL", ILL_LONG_FORM, "accept")
    assert parse_csv_output(run_cli("history", "p.sflink").out)[0]["curator"] == "Jos\ufffd"


def test_decide_rejects_new_form_above_length_limit(run_cli, cli_project):
    assert (
        "2,000 characters"
        in run_cli("decide", "p.sflink", "ILL", "x" * 2001, "accept", "--new", status=1).err
    )
    run_cli("decide", "p.sflink", "ILL", "x" * 2000, "accept", "--new")
