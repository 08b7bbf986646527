"""Tests for the Undo and Redo actions."""

import pytest

from sflink_gui.domain.records import DecisionStatus
from sflink_gui.ui.shell.actions import ActionId
from tests.support.review_scenarios import ALA_PAIR, create_project_with_issues, wait_for_validation


def test_undo_and_redo_name_step_and_select_its_pair(window_driver):
    window_driver.press_keys("A", "J", "J")
    assert window_driver.window.action_registry[ActionId.UNDO].text() == "&Undo Accept ALA"
    window_driver.press_keys("Ctrl+Z")
    assert (window_driver.get_decided_pairs(), window_driver.current_pair) == ([], ALA_PAIR)
    window_driver.press_keys("J", "Ctrl+Shift+Z")
    assert (window_driver.get_decided_pairs(), window_driver.current_pair) == ([ALA_PAIR], ALA_PAIR)
    assert (
        window_driver.review_tab.detail_pane.suggestion_list.get_selected_suggestion().status
        is DecisionStatus.ACCEPTED
    )


@pytest.fixture
def spelling_fix_driver(empty_window_driver, tmp_path):
    """A driver whose queue is filtered to issues, after the misspelling of RMO was fixed and validated."""
    driver = wait_for_validation(empty_window_driver.open_project(create_project_with_issues(tmp_path)))
    driver.press_keys("W", "J", "J", "F")
    assert wait_for_validation(driver).current_pair[0] == "ZQ"
    return driver


def test_undo_of_spelling_fix_selects_its_item_and_retains_filter(spelling_fix_driver):
    spelling_fix_driver.press_keys("Ctrl+Z")
    wait_for_validation(spelling_fix_driver)
    assert spelling_fix_driver.current_pair == ("RMO", "Records Managment Office")
    assert spelling_fix_driver.queue_short_forms == ["OPAC", "OPAC", "RMO", "ZQ"]
    issue_bar = spelling_fix_driver.review_tab.detail_pane.issue_bar
    spelling_fix_driver.wait_until(lambda: "Managment" in issue_bar.description_label.text())


def test_undo_of_list_edit_does_not_leave_list_tab(spelling_fix_driver):
    spelling_fix_driver.press_keys("Ctrl+6", "Ctrl+Z")
    assert spelling_fix_driver.workspace.list_tab.isVisible()
