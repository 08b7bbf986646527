"""Tests of the dialog that merges a colleague's decisions."""

import pytest
from PySide6.QtCore import Qt

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.ui.dialogs.decision_merge import DecisionMergeDialog, choose_merge_file
from sflink_gui.workflows.decision_merge import ConflictResolution
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.project import Project
from tests.support.dialog_driver import assert_accessible_layout, get_table_cells, record_signal


@pytest.fixture
def remote_path(session, tmp_path):
    """The path of a colleague's copy, with a new decision on DOI and conflicts on ILL and RDA."""
    path = tmp_path / "Theirs.sflink"
    session.project.save_copy(path, Progress())
    with Project.open(path) as project:
        project.curator = "cataloguer"
        record_decision(project, "DOI", "Digital Object Identifier", DecisionStatus.ACCEPTED)
        record_decision(project, "ILL", "interlibrary loan", DecisionStatus.REJECTED, "<b>Not</b> here")
        record_decision(project, "RDA", "Research Data Alliance", DecisionStatus.ACCEPTED)
    session.project.curator = "me"
    record_decision(session.project, "ILL", "interlibrary loan", DecisionStatus.ACCEPTED)
    record_decision(session.project, "RDA", "Resource Description and Access", DecisionStatus.ACCEPTED)
    return path


def get_current_decisions(project):
    links = project.export_queries.get_links([DecisionStatus.ACCEPTED, DecisionStatus.REJECTED])
    return [(link.short_form, link.status, link.curator) for link in links]


def test_merge_dialog_resolves_conflicts_as_local_by_default(dialog_driver, session, remote_path):
    dialog_driver.expect_file_dialog(remote_path)
    changes = record_signal(session.project_changed)
    selected_path = choose_merge_file(dialog_driver.parent_window)
    dialog = dialog_driver.show_widget(
        DecisionMergeDialog(session, selected_path, dialog_driver.parent_window)
    )
    assert_accessible_layout(dialog)
    assert dialog.summary_label.text().startswith("1 decision is new to you.")
    assert get_table_cells(dialog.table)[0] == [
        "ILL",
        "Accepted: interlibrary loan",
        "Rejected: interlibrary loan",
        "Mine",
    ]
    assert "cataloguer" in dialog.remote_text_box.toPlainText()
    assert "<b>Not</b> here" in dialog.remote_text_box.toPlainText()
    dialog_driver.click_button(dialog.merge_button)
    assert changes
    assert get_current_decisions(session.project) == [
        ("DOI", "accepted", "cataloguer"),
        ("ILL", "accepted", "me"),
        ("RDA", "accepted", "me"),
    ]


def test_merge_dialog_advances_to_next_conflict_after_resolution(dialog_driver, session, remote_path):
    dialog = dialog_driver.show_widget(DecisionMergeDialog(session, remote_path, dialog_driver.parent_window))
    assert not dialog.resolution_buttons[ConflictResolution.BOTH].isEnabled()
    dialog_driver.click_button(dialog.resolution_buttons[ConflictResolution.REMOTE])
    dialog_driver.click_button(dialog.resolution_buttons[ConflictResolution.BOTH])
    assert [row[3] for row in get_table_cells(dialog.table)] == ["Theirs", "Both meanings"]
    dialog_driver.click_button(dialog.merge_button)
    assert get_current_decisions(session.project)[1:] == [
        ("ILL", "rejected", "cataloguer"),
        ("RDA", "accepted", "cataloguer"),
        ("RDA", "accepted", "me"),
    ]


def test_merge_dialog_resolves_all_selected_conflicts(dialog_driver, session, remote_path):
    dialog = dialog_driver.show_widget(DecisionMergeDialog(session, remote_path, dialog_driver.parent_window))
    dialog_driver.press_key(Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    dialog_driver.click_button(dialog.resolution_buttons[ConflictResolution.REMOTE])
    dialog_driver.click_button(dialog.merge_button)
    assert {curator for *_, curator in get_current_decisions(session.project)} == {"cataloguer"}


def test_merge_dialog_rejects_file_without_decisions(dialog_driver, session, tmp_path):
    dialog = dialog_driver.show_widget(
        DecisionMergeDialog(session, tmp_path / "acronyms.csv", dialog_driver.parent_window)
    )
    assert "acronyms.csv" in dialog.task.error_label.text()
    assert not dialog.merge_button.isEnabled()
