"""Tests for the content and rotation of backups."""

import os
import shutil
import time

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.workflows import backups, undo
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.evidence import get_decision_evidence
from sflink_gui.workflows.project import Project
from tests.support import projects
from tests.support.projects import get_effective_decisions

LOAN_PAIR = ("ILL", "interlibrary loan")
RULES_PAIR = ("RDA", "Resource Description and Access")


def get_decision_hits(project, pair):
    """Return the hits stored with the current decision on `pair`."""
    [current] = [
        current
        for current in project.decisions.get_current_decisions()
        if (current.decision.short_form, current.decision.long_form) == pair
    ]
    return get_decision_evidence(project, current.id).hits


def test_backup_contains_list_decisions_and_evidence_but_no_run(ranked_project, tmp_path):
    record_decision(ranked_project, *LOAN_PAIR, DecisionStatus.ACCEPTED, "a note")
    with Project.open(backups.create_backup_if_due(ranked_project, Progress())) as backup:
        assert backup.is_read_only
        assert get_effective_decisions(backup) == get_effective_decisions(ranked_project)
        assert backup.sheets.get_rows() == ranked_project.sheets.get_rows()
        assert get_decision_hits(backup, LOAN_PAIR) == get_decision_hits(ranked_project, LOAN_PAIR) != []
        assert projects.get_queue_items(backup, "ILL")
        assert backup.runs.get_latest_run() is None
        schema_query = "SELECT name, sql FROM sqlite_master ORDER BY name"
        assert backup.db.fetch_rows(schema_query) == ranked_project.db.fetch_rows(schema_query)
        assert not backup.db.fetch_rows("PRAGMA foreign_key_check")
    with Project.open(shutil.copy(backup.path, tmp_path / "restored.sflink")) as restored:
        projects.link_project(restored, "spelling")
        assert undo.undo_last_step(restored).label == "Accept ILL"


def test_backup_rotation_retains_recent_and_daily_backups(project_with_lists):
    def backdate_backups(seconds):
        """Move the modification time of every backup back by `seconds`."""
        for path in backups.list_backups(project_with_lists.path):
            modified_time = path.stat().st_mtime - seconds
            os.utime(path, (modified_time, modified_time))

    for index in range(12):
        record_decision(project_with_lists, "ILL", f"meaning {index}", DecisionStatus.ACCEPTED)
        assert backups.create_backup_if_due(project_with_lists, Progress())
        backdate_backups(86_400 if index < 6 else backups.BACKUP_INTERVAL_SECONDS)
    assert not backups.create_backup_if_due(project_with_lists, Progress()), "nothing has changed"
    backup_paths = backups.list_backups(project_with_lists.path)
    assert len(backup_paths) <= backups.MAX_RECENT_BACKUPS + backups.MAX_DAILY_BACKUPS
    assert time.time() - backup_paths[-1].stat().st_mtime > 86_400
    record_decision(project_with_lists, *LOAN_PAIR, DecisionStatus.ACCEPTED)
    assert backups.create_backup_if_due(project_with_lists, Progress())
    record_decision(project_with_lists, *RULES_PAIR, DecisionStatus.ACCEPTED)
    assert not backups.create_backup_if_due(project_with_lists, Progress()), "the latest backup is recent"
