"""Tests for the dialog that edits keyboard shortcuts."""

from sflink_gui.ui import preferences
from sflink_gui.ui.dialogs.shortcuts import ShortcutsDialog
from sflink_gui.ui.shell.actions import ActionId
from tests.support.ui_projects import LIBRARY_PAIRS


def test_shortcuts_dialog_reassigns_and_restores_shortcut(window_driver):
    window_driver.press_keys("F1")
    dialog = window_driver.wait_for_dialog(ShortcutsDialog)
    window_driver.press_keys("Return", "1")
    window_driver.wait_until(lambda: "needed for moving about" in dialog.status_label.text())
    window_driver.press_keys("Return", "R")
    window_driver.wait_until(lambda: "“Reject”, which now has none" in dialog.status_label.text())
    dialog.reject()
    window_driver.activate_window()
    window_driver.press_keys("A", "R")
    assert window_driver.get_decided_pairs() == LIBRARY_PAIRS[:1]
    assert preferences.get_preference("keys/accept", "") == "R"
    window_driver.press_keys("F1")
    window_driver.click_button(window_driver.wait_for_dialog(ShortcutsDialog).restore_button)
    assert (
        window_driver.window.action_registry.format_shortcut(ActionId.ACCEPT),
        window_driver.window.action_registry.format_shortcut(ActionId.REJECT),
    ) == ("A", "R")
