"""Tests for recovery and backups on the command line."""

import subprocess
import sys

from sflink_gui.domain.progress import Progress
from tests.support.file_overwrites import overwrite_by_rename

LOAN_PAIR = ("ILL", "interlibrary loan")


def save_older_copy(project, name="older"):
    """Save a copy of `project` in its directory, and return the copy's path."""
    path = project.path.with_stem(name)
    project.save_copy(path, Progress())
    return path


def run_sflink(*arguments):
    """Run sflink in a subprocess, which must succeed, and return the completed process."""
    command = [sys.executable, "-m", "sflink_gui", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True)


def test_commands_warn_and_recover_after_process_exits_uncleanly(project_with_lists):
    older_path = save_older_copy(project_with_lists)
    path = project_with_lists.path
    project_with_lists.close()
    script = f"""if True:
        import os, pathlib, sys
        from sflink_gui.domain.records import DecisionStatus
        from sflink_gui.workflows.decisions import record_decision
        from sflink_gui.workflows.project import Project
        record_decision(Project.open(pathlib.Path(sys.argv[1])), *{LOAN_PAIR}, DecisionStatus.ACCEPTED)
        os._exit(0)"""
    subprocess.run([sys.executable, "-c", script, path], check=True)
    overwrite_by_rename(older_path, path)
    assert "lacks 1 decision" in run_sflink("status", path).stderr
    assert run_sflink("recover", path).stderr == "Brought back 1 decision.\n"
    history = run_sflink("history", path)
    assert (LOAN_PAIR[1] in history.stdout, history.stderr) == (True, "")
    overwrite_by_rename(older_path, path)
    assert run_sflink("recover", path, "--decline").stderr == "Left out 1 decision.\n"
    assert run_sflink("status", path).stderr == ""
    path.write_text("damaged")
    [backup_path] = run_sflink("backups", path).stdout.splitlines()
    assert "lines,7" in run_sflink("status", backup_path).stdout


def test_commands_succeed_when_backup_directory_is_unwritable(project_with_lists, tmp_path, monkeypatch):
    (tmp_path / "a file").write_text("")
    monkeypatch.setenv("SFLINK_HOME", str(tmp_path / "a file"))
    assert (
        run_sflink("decide", project_with_lists.path, *LOAN_PAIR, "accept").stderr == "Saved: Accept ILL.\n"
    )
    assert run_sflink("undo", project_with_lists.path).stderr == "Undone: Accept ILL.\n"
