"""Tests for backups, and for the offer to recover missing decisions."""

from PySide6.QtWidgets import QFileDialog, QMessageBox

from sflink_gui.ui.shell.actions import ActionId
from sflink_gui.workflows import backups, recovery
from tests.support.file_overwrites import overwrite_by_rename
from tests.support.review_scenarios import wait_for_file_alert


def test_recovery_is_offered_on_open_and_can_be_declined(
    older_copy, window_driver, library_project_path, expect_dialog
):
    window_driver.press_keys("A", "Ctrl+W")
    overwrite_by_rename(older_copy, library_project_path)
    window_driver.open_project(library_project_path)
    expect_dialog(
        QMessageBox,
        lambda box: next(button for button in box.buttons() if button.text() == "Leave out").click(),
    )
    window_driver.click_button(wait_for_file_alert(window_driver, "lacks 1 decision")[1])
    assert not window_driver.get_decided_pairs()
    assert recovery.count_recoverable_decisions(window_driver.project) == 0


def test_backup_is_created_and_opens_read_only_from_menu(window_driver, library_project_path, monkeypatch):
    window_driver.press_keys("A")
    window_driver.workspace.backup_controller.start_backup_if_due()
    window_driver.wait_until(lambda: backups.list_backups(library_project_path))
    [backup] = backups.list_backups(library_project_path)
    window_driver.press_keys("A")
    selection_by_directory = {str(backup.parent): (str(backup), "")}
    monkeypatch.setattr(
        QFileDialog, "getOpenFileName", lambda *arguments: selection_by_directory[arguments[2]]
    )
    window_driver.window.action_registry[ActionId.OPEN_BACKUP].trigger()
    window_driver.wait_until(lambda: window_driver.project.path == backup)
    assert len(window_driver.get_decided_pairs()) == 1
    assert "read-only" in window_driver.notice_text
