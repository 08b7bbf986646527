"""Tests for typing and saving the note on a pair."""

from PySide6.QtWidgets import QMessageBox

from sflink_gui.ui.shell.actions import ActionId
from tests.support.review_scenarios import ALA_PAIR, DOI_PAIR


def get_notes_by_pair(driver):
    """Return the non-empty note of each current decision, by (short form, long form)."""
    decisions = (current.decision for current in driver.project.decisions.get_current_decisions())
    return {
        (decision.short_form, decision.long_form): decision.note for decision in decisions if decision.note
    }


def test_note_field_takes_shortcut_letters_as_text_and_saves_with_decision(window_driver):
    window_driver.press_keys("T")
    window_driver.type_text("ran 2 checks")
    assert not window_driver.project.decisions.get_current_decisions()
    window_driver.click_button(window_driver.review_tab.detail_pane.action_buttons[ActionId.ACCEPT])
    assert get_notes_by_pair(window_driver) == {ALA_PAIR: "ran 2 checks"}
    assert window_driver.review_tab.detail_pane.note_field.text() == ""
    window_driver.press_keys("Ctrl+Z")
    assert not window_driver.project.decisions.get_current_decisions()


def test_note_field_saves_on_navigation_and_on_close(window_driver, library_project_path):
    window_driver.press_keys("T")
    window_driver.type_text("first")
    window_driver.review_tab.queue_pane.move_selection(1)
    window_driver.type_text("second")
    window_driver.press_keys("Ctrl+W")
    window_driver.open_project(library_project_path)
    assert get_notes_by_pair(window_driver) == {ALA_PAIR: "first", DOI_PAIR: "second"}
    assert window_driver.review_tab.detail_pane.note_field.text() == "second"


def test_note_field_retains_text_when_save_fails(
    other_connection, window_driver, read_message_box, expect_dialog
):
    window_driver.press_keys("T")
    window_driver.type_text("precious")
    other_connection.execute("BEGIN IMMEDIATE")
    window_driver.press_keys("Return")
    assert "in use" in read_message_box()
    window_driver.activate_window()
    window_driver.press_keys("J", "K")
    assert window_driver.review_tab.detail_pane.note_field.text() == "precious"
    expect_dialog(QMessageBox, lambda box: box.defaultButton().click())
    assert not window_driver.window.close()
    other_connection.rollback()
    assert window_driver.review_tab.prepare_to_close()
    assert get_notes_by_pair(window_driver) == {ALA_PAIR: "precious"}
