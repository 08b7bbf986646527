"""Tests for recovering decisions after an older copy has overwritten the project."""

from contextlib import ExitStack

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.workflows import backups, decisions, recovery, undo
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.evidence import get_decision_evidence
from sflink_gui.workflows.project import Project, get_project_backup_directory
from sflink_gui.workflows.sheets import form_edits
from tests.support import projects
from tests.support.file_overwrites import overwrite_by_rename
from tests.support.projects import get_effective_decisions, get_statuses_by_pair

LOAN_PAIR = ("ILL", "interlibrary loan")
CATALOG_PAIR = ("OPAC", "online public access catalog")
RULES_PAIR = ("RDA", "Resource Description and Access")
ALLIANCE_PAIR = ("RDA", "Research Data Alliance")


def save_older_copy(project, name="older"):
    """Save a copy of `project` in its directory, and return the copy's path."""
    path = project.path.with_stem(name)
    project.save_copy(path, Progress())
    return path


def get_decision_hits(project, pair):
    """Return the hits stored with the current decision on `pair`."""
    [current] = [
        current
        for current in project.decisions.get_current_decisions()
        if (current.decision.short_form, current.decision.long_form) == pair
    ]
    return get_decision_evidence(project, current.id).hits


def recover_decisions(project):
    """Recover the decisions that the project lacks, and return their count."""
    _, decision_count = recovery.recover_decisions(project, Progress())
    return decision_count


@pytest.fixture
def overwrite_and_reopen():
    """A function that closes a project, replaces its file with another, and reopens it."""
    with ExitStack() as stack:

        def reopen(project, older_path):
            project.close()
            overwrite_by_rename(older_path, project.path)
            return stack.enter_context(Project.open(project.path))

        yield reopen


def test_recover_decisions_restores_decisions_and_evidence_in_single_step(
    project_with_lists, overwrite_and_reopen
):
    older_path = save_older_copy(project_with_lists)
    projects.index_texts(project_with_lists)
    projects.link_project(project_with_lists)
    projects.import_rows(project_with_lists, [("RR", "Rapid Reserve")])
    project_with_lists.curator = "Cataloguing"
    record_decision(project_with_lists, *LOAN_PAIR, DecisionStatus.ACCEPTED, "seen at the desk")
    record_decision(project_with_lists, "RR", "Rapid Reserve", DecisionStatus.ACCEPTED)
    record_decision(project_with_lists, "ZZQ", "", DecisionStatus.NO_MATCH)
    expected_decisions = get_effective_decisions(project_with_lists)
    expected_hits = get_decision_hits(project_with_lists, LOAN_PAIR)
    project = overwrite_and_reopen(project_with_lists, older_path)
    assert recovery.count_recoverable_decisions(project) == recover_decisions(project) == 3
    assert get_effective_decisions(project) == expected_decisions
    assert get_decision_hits(project, LOAN_PAIR) == expected_hits != []
    assert recovery.count_recoverable_decisions(project) == 0

    project = overwrite_and_reopen(project, older_path)
    assert recover_decisions(project) == 3
    undo.undo_last_step(project)
    assert not get_effective_decisions(project)
    assert not project.forms.find_form(FormKind.SHORT, "RR")
    assert recovery.count_recoverable_decisions(project) == 0


def test_recover_decisions_skips_undone_and_cleared_decisions(project_with_lists, overwrite_and_reopen):
    older_path = save_older_copy(project_with_lists)
    record_decision(project_with_lists, *LOAN_PAIR, DecisionStatus.ACCEPTED)
    form_edits.correct_form(
        project_with_lists, project_with_lists.forms.find_form(FormKind.SHORT, "ILL"), "I.L.L."
    )
    record_decision(project_with_lists, "I.L.L.", LOAN_PAIR[1], DecisionStatus.UNDECIDED)
    record_decision(project_with_lists, *CATALOG_PAIR, DecisionStatus.ACCEPTED)
    undo.undo_last_step(project_with_lists)
    undo.redo_last_step(project_with_lists)
    record_decision(project_with_lists, *CATALOG_PAIR, DecisionStatus.REJECTED)
    record_decision(project_with_lists, *RULES_PAIR, DecisionStatus.ACCEPTED)
    undo.undo_last_step(project_with_lists)
    undo.undo_last_step(project_with_lists)
    project = overwrite_and_reopen(project_with_lists, older_path)
    assert recover_decisions(project) == 1
    assert get_statuses_by_pair(project) == {CATALOG_PAIR: DecisionStatus.ACCEPTED}


def test_recovered_change_overrides_decision_in_older_copy(project_with_lists, overwrite_and_reopen):
    for pair in (LOAN_PAIR, CATALOG_PAIR, RULES_PAIR):
        record_decision(project_with_lists, *pair, DecisionStatus.ACCEPTED)
    older_path = save_older_copy(project_with_lists)
    record_decision(project_with_lists, *LOAN_PAIR, DecisionStatus.UNDECIDED)
    record_decision(project_with_lists, "OPAC", "", DecisionStatus.NO_MATCH)
    decisions.set_note(project_with_lists, *RULES_PAIR, "since 2013")
    expected_decisions = get_effective_decisions(project_with_lists)
    project = overwrite_and_reopen(project_with_lists, older_path)
    recover_decisions(project)
    assert get_effective_decisions(project) == expected_decisions


def test_newer_decision_in_file_overrides_journal(project_with_lists, overwrite_and_reopen):
    older_path = save_older_copy(project_with_lists)
    for pair in (LOAN_PAIR, CATALOG_PAIR, RULES_PAIR, ("DOI", "Digital Object Identifier")):
        record_decision(project_with_lists, *pair, DecisionStatus.ACCEPTED)
    with Project.open(older_path) as remote_project:
        record_decision(remote_project, *LOAN_PAIR, DecisionStatus.REJECTED)
        record_decision(remote_project, "DOI", "", DecisionStatus.NO_MATCH)
        record_decision(remote_project, *ALLIANCE_PAIR, DecisionStatus.ACCEPTED)
        decisions.set_note(remote_project, *CATALOG_PAIR, "only a note")
        newer_statuses = get_statuses_by_pair(remote_project)
    project = overwrite_and_reopen(project_with_lists, older_path)
    assert recover_decisions(project) == 1
    assert get_statuses_by_pair(project) == newer_statuses | {CATALOG_PAIR: DecisionStatus.ACCEPTED}
    assert "only a note" in {decision.note for decision in get_effective_decisions(project)}


def test_decline_recovery_is_permanent_but_later_loss_is_recoverable(
    project_with_lists, overwrite_and_reopen
):
    older_path = save_older_copy(project_with_lists)
    record_decision(project_with_lists, *LOAN_PAIR, DecisionStatus.ACCEPTED)
    project = overwrite_and_reopen(project_with_lists, older_path)
    recovery.decline_recovery(project)
    record_decision(project, *RULES_PAIR, DecisionStatus.ACCEPTED)
    project = overwrite_and_reopen(project, older_path)
    recover_decisions(project)
    assert set(get_statuses_by_pair(project)) == {RULES_PAIR}


def test_copy_backup_and_other_project_have_no_recoverable_decisions(
    project_with_lists, overwrite_and_reopen, tmp_path
):
    older_path = save_older_copy(project_with_lists)
    backup_path = backups.create_backup_if_due(project_with_lists, Progress())
    record_decision(project_with_lists, *LOAN_PAIR, DecisionStatus.ACCEPTED)
    for path in (older_path, backup_path):
        with Project.open(path) as project:
            assert recovery.count_recoverable_decisions(project) == 0
    Project.create(tmp_path / "another.sflink").close()
    assert (
        recovery.count_recoverable_decisions(
            overwrite_and_reopen(project_with_lists, tmp_path / "another.sflink")
        )
        == 0
    )


def test_corrupt_journal_is_recreated(project_with_lists, overwrite_and_reopen):
    record_decision(project_with_lists, *LOAN_PAIR, DecisionStatus.ACCEPTED)
    older_path = save_older_copy(project_with_lists)
    [journal_path] = get_project_backup_directory(project_with_lists.path).glob("*.journal")
    journal_path.write_bytes(b"scrambled" * 1000)
    assert recovery.count_recoverable_decisions(project_with_lists) == 0
    record_decision(project_with_lists, *RULES_PAIR, DecisionStatus.ACCEPTED)
    assert recover_decisions(overwrite_and_reopen(project_with_lists, older_path)) == 1
