"""Tests for the workspace: its tabs, the curator's name and read-only projects."""

import getpass

import pytest
from PySide6.QtWidgets import QApplication, QInputDialog

from sflink_gui.storage import project_file
from sflink_gui.ui.widgets import theme
from sflink_gui.workflows.project import Project
from tests.support.ui_projects import LIBRARY_PAIRS


def test_workspace_builds_tabs_on_first_use(window_driver):
    for key in "23456":
        window_driver.press_keys(f"Ctrl+{key}")
    assert window_driver.workspace.page_stack.count() == 6


def test_curator_name_is_saved_and_recorded_with_decisions(
    window_driver, library_project_path, expect_dialog
):
    assert window_driver.project.curator == getpass.getuser()
    expect_dialog(QInputDialog, lambda dialog: (dialog.setTextValue("Night desk"), dialog.accept()))
    window_driver.click_button(window_driver.workspace.status_bar.curator_button)
    window_driver.open_project(library_project_path).press_keys("A")
    assert window_driver.project.decisions.get_current_decisions()[0].decision.curator == "Night desk"


def test_read_only_project_can_be_viewed_and_copied(
    empty_window_driver, library_project_path, monkeypatch, tmp_path
):
    monkeypatch.setattr(project_file, "is_read_only", lambda path: path == library_project_path)
    monkeypatch.setattr(
        "sflink_gui.ui.shell.project_actions.choose_output_file", lambda *_, **__: tmp_path / "Copy.sflink"
    )
    original_bytes = library_project_path.read_bytes()
    empty_window_driver.open_project(library_project_path).press_keys("A", "J")
    assert empty_window_driver.current_pair == LIBRARY_PAIRS[1]
    assert "read-only" in empty_window_driver.window.windowTitle()
    empty_window_driver.click_notice_action("Save a copy")
    assert library_project_path.read_bytes() == original_bytes
    empty_window_driver.open_project(tmp_path / "Copy.sflink").press_keys("A")
    assert len(empty_window_driver.get_decided_pairs()) == 1


def test_workspace_records_decisions_without_writable_home_directory(unwritable_home, window_driver):
    window_driver.press_keys("A")
    assert len(window_driver.get_decided_pairs()) == 1


def test_save_notes_to_project_restores_session_project_after_exception(window_driver, monkeypatch, tmp_path):
    def raise_runtime_error():
        raise RuntimeError("unexpected failure")

    workspace = window_driver.workspace
    original_project = workspace.session.project
    with Project.create(tmp_path / "Replacement.sflink") as project, monkeypatch.context() as patch:
        patch.setattr(workspace.review_tab.detail_pane.note_field, "save_all_notes", raise_runtime_error)
        with pytest.raises(RuntimeError, match="unexpected failure"):
            workspace.save_notes_to_project(project)
    assert workspace.session.project is original_project


@pytest.mark.parametrize("zoom_step_count", [2, 4])
def test_larger_text_does_not_widen_window(window_driver, request, zoom_step_count):
    request.addfinalizer(lambda: theme.adjust_zoom(0))
    window_driver.window.resize(1200, 700)
    for index in range(window_driver.workspace.tab_bar.count()):
        window_driver.workspace.tab_bar.setCurrentIndex(index)
    theme.adjust_zoom(zoom_step_count)
    # Each pass propagates the layout requests up by at least one level of the widget tree.
    for _ in range(20):
        QApplication.sendPostedEvents()
    assert window_driver.window.width() == 1200
