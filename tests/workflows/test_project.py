"""Tests for detecting that an open project's file was replaced, as by a sync program."""

import shutil

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.workflows import recovery, undo
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.project import Project
from tests.support.file_overwrites import parametrize_overwrite_methods
from tests.support.projects import get_statuses_by_pair

LOAN_PAIR = ("ILL", "interlibrary loan")
CATALOG_PAIR = ("OPAC", "online public access catalog")
RULES_PAIR = ("RDA", "Resource Description and Access")


def save_older_copy(project, name="older"):
    """Save a copy of `project` in its directory, and return the copy's path."""
    path = project.path.with_stem(name)
    project.save_copy(path, Progress())
    return path


@parametrize_overwrite_methods
def test_write_fails_after_project_file_is_replaced(project_with_lists, overwrite):
    # Each copy has had one more commit, so SQLite's change counter cannot distinguish them.
    other_path = shutil.copy(project_with_lists.path, project_with_lists.path.with_stem("other"))
    with Project.open(other_path) as remote_project:
        record_decision(remote_project, *CATALOG_PAIR, DecisionStatus.ACCEPTED)
    record_decision(project_with_lists, *LOAN_PAIR, DecisionStatus.ACCEPTED)
    overwrite(other_path, project_with_lists.path)
    with pytest.raises(UserError, match="was replaced"):
        record_decision(project_with_lists, *RULES_PAIR, DecisionStatus.ACCEPTED)
    assert project_with_lists.path.read_bytes() == other_path.read_bytes()


@parametrize_overwrite_methods
def test_write_fails_when_project_file_is_replaced_during_transaction(project_with_lists, overwrite):
    older_path = save_older_copy(project_with_lists)
    record_decision(project_with_lists, *LOAN_PAIR, DecisionStatus.ACCEPTED)
    with pytest.raises(UserError, match="was replaced"), project_with_lists.db.begin_write():
        record_decision(project_with_lists, *RULES_PAIR, DecisionStatus.ACCEPTED)
        overwrite(older_path, project_with_lists.path)
    assert project_with_lists.path.read_bytes() == older_path.read_bytes()


def test_write_by_another_connection_is_not_a_replacement(project_with_lists):
    with Project.open(project_with_lists.path) as other_project:
        record_decision(other_project, *LOAN_PAIR, DecisionStatus.ACCEPTED)
        assert not project_with_lists.is_file_replaced()
        undo.undo_last_step(other_project)
        record_decision(other_project, *RULES_PAIR, DecisionStatus.ACCEPTED)
    project_with_lists.path.touch()
    record_decision(project_with_lists, *CATALOG_PAIR, DecisionStatus.ACCEPTED)
    assert set(get_statuses_by_pair(project_with_lists)) == {RULES_PAIR, CATALOG_PAIR}
    assert recovery.count_recoverable_decisions(project_with_lists) == 0
