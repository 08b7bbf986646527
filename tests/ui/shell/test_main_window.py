"""Tests for opening files in the main window, and for reopening a file that a sync program replaces."""

import shutil
import sys

import pytest
from PySide6.QtGui import QDesktopServices

from sflink_gui.runtime.app_directories import get_log_path
from sflink_gui.ui import preferences
from sflink_gui.ui.dialogs.import_dialog import ImportDialog
from sflink_gui.ui.shell.actions import ActionId
from tests.support.dialog_driver import drop_files
from tests.support.file_overwrites import (
    overwrite_by_rename,
    parametrize_overwrite_methods,
    requires_rename_over_open_file,
)
from tests.support.projects import get_effective_decisions
from tests.support.review_scenarios import wait_for_background_writes, wait_for_file_alert
from tests.support.ui_projects import LIBRARY_PAIRS, write_library_list


def test_open_file_keeps_current_project_when_file_is_invalid(window_driver, tmp_path, read_message_box):
    (tmp_path / "notes.sflink").write_text("Not a project at all.")
    window_driver.window.open_file(tmp_path / "notes.sflink")
    assert "is not an sflink project" in read_message_box()
    assert window_driver.current_pair == LIBRARY_PAIRS[0]


def test_open_file_starts_project_from_spreadsheet(empty_window_driver, tmp_path):
    empty_window_driver.window.open_file(write_library_list(tmp_path))
    assert empty_window_driver.wait_for_dialog(ImportDialog).new_project_form


@pytest.mark.skipif(sys.platform != "linux", reason="file names must be Unicode")
def test_open_project_handles_path_and_user_name_that_are_not_utf8(
    empty_window_driver, library_project_path, monkeypatch
):
    monkeypatch.setattr("getpass.getuser", lambda: "Jos\udce9")
    path = shutil.copy(library_project_path, library_project_path.with_stem("Jos\udce9"))
    empty_window_driver.open_project(path).press_keys("A")
    assert len(empty_window_driver.get_decided_pairs()) == 1
    assert not preferences.get_recent_projects()


def test_dropped_markdown_list_is_imported_into_open_project(window_driver, tmp_path):
    path = tmp_path / "more.md"
    path.write_text("| Acronym | Name |\n| - | - |\n| NDL | National Diet Library |\n", encoding="utf-8")
    drop_files(window_driver.window, path)
    window_driver.click_button(window_driver.wait_for_dialog(ImportDialog).import_button)
    window_driver.wait_until(lambda: "NDL" in window_driver.queue_short_forms)


def test_dropped_directories_are_all_added_unless_linking(window_driver, tmp_path, read_message_box):
    directories = [tmp_path / "one", tmp_path / "two"]
    for directory in directories:
        directory.mkdir()
        (directory / "memo.txt").write_text("Ask the National Diet Library (NDL).", encoding="utf-8")
    window_driver.workspace.session.is_linking = True
    drop_files(window_driver.window, *directories)
    assert "Links are being found" in read_message_box()
    window_driver.workspace.session.is_linking = False
    drop_files(window_driver.window, *directories)
    window_driver.wait_until(
        lambda: set(directories) <= set(window_driver.project.settings.get_document_paths())
    )


@parametrize_overwrite_methods
def test_replaced_file_is_reopened_and_decisions_are_recovered(
    older_copy, window_driver, overwrite, read_message_box
):
    window_driver.press_keys("A", "A")
    expected_decisions = get_effective_decisions(window_driver.project)
    path = window_driver.project.path
    wait_for_background_writes(window_driver)  # a write during the copy would corrupt the file
    overwrite(older_copy, path)
    window_driver.press_keys("A")
    assert "this change was not saved" in read_message_box()
    window_driver.activate_window()
    window_driver.click_button(wait_for_file_alert(window_driver, "lacks 2 decisions")[0])
    assert get_effective_decisions(window_driver.project) == expected_decisions
    window_driver.press_keys("A")
    assert len(window_driver.get_decided_pairs()) == 3
    window_driver.press_keys("Ctrl+Z", "Ctrl+Z")
    assert not window_driver.get_decided_pairs()


def test_replaced_file_is_reopened_only_when_fully_written(older_copy, window_driver, library_project_path):
    window_driver.press_keys("A")
    library_project_path.write_bytes(older_copy.read_bytes()[:5000])
    wait_for_file_alert(window_driver, "nothing can be saved for now")
    shutil.copyfile(older_copy, library_project_path)
    wait_for_file_alert(window_driver, "lacks 1 decision")


@requires_rename_over_open_file
def test_replaced_file_receives_unsaved_note(
    older_copy, window_driver, library_project_path, read_message_box
):
    previous_workspace = window_driver.workspace
    window_driver.press_keys("T")
    window_driver.type_text("ask the desk")
    overwrite_by_rename(older_copy, library_project_path)
    window_driver.press_keys("Return")
    assert "not saved" in read_message_box()
    window_driver.activate_window()
    window_driver.wait_until(lambda: window_driver.workspace is not previous_workspace)
    assert [current.decision.note for current in window_driver.project.decisions.get_current_decisions()] == [
        "ask the desk"
    ]


def test_log_directory_path_is_displayed_without_file_manager(
    empty_window_driver, monkeypatch, read_message_box
):
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda _: False)
    empty_window_driver.window.action_registry[ActionId.OPEN_LOG_DIRECTORY].trigger()
    assert str(get_log_path().parent) in read_message_box()
