"""Tests for the List tab in the main window."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from sflink_gui.domain.records import ListChange
from sflink_gui.domain.review import QueueFlags
from sflink_gui.ui.dialogs.form_merge import FormMergeDialog
from sflink_gui.ui.history_tab import HistoryView
from sflink_gui.ui.list.dialogs import AddRowDialog, FindReplaceDialog
from tests.support.dialog_driver import assert_accessible_layout, get_table_cells
from tests.support.review_scenarios import (
    HOMONYM_NAME,
    HOMONYM_TITLES,
    ROWS_WITH_ISSUES,
    create_project_with_issues,
    open_homonym_list,
    wait_for_validation,
)
from tests.support.window_driver import is_list_tab_up_to_date


@pytest.fixture
def driver(empty_window_driver, tmp_path):
    """A driver whose open list is ROWS_WITH_ISSUES, after validation."""
    return wait_for_validation(empty_window_driver.open_project(create_project_with_issues(tmp_path)))


@pytest.fixture
def list_tab(driver):
    """The List tab of `driver`, current and loaded."""
    driver.press_keys("Ctrl+6")
    driver.wait_until(lambda: is_list_tab_up_to_date(driver.workspace.list_tab))
    return driver.workspace.list_tab


def read_displayed_rows(driver, first_column=1):
    """Wait until the List tab is loaded, and return its cells from `first_column`; column 0 is the status."""
    list_tab = driver.workspace.list_tab
    QApplication.processEvents()
    driver.wait_until(lambda: is_list_tab_up_to_date(list_tab))
    return [
        [list_tab.model.index(row, column).data() for column in range(first_column, 4)]
        for row in range(list_tab.model.rowCount())
    ]


def test_list_tab_shows_sorts_and_filters_rows_with_status(driver, list_tab, qtmodeltester):
    assert [list_tab.model.headerData(column, Qt.Orientation.Horizontal) for column in range(4)] == [
        "Status",
        "Short",
        "Long",
        "Unit",
    ]
    assert read_displayed_rows(driver) == ROWS_WITH_ISSUES
    assert [row[0] for row in read_displayed_rows(driver, 0)][1:4] == ["To do", "Misspelt", "Near-duplicate"]
    qtmodeltester.check(list_tab.model)
    list_tab.view.horizontalHeader().sectionClicked.emit(1)
    assert read_displayed_rows(driver) == sorted(ROWS_WITH_ISSUES)
    driver.press_keys("Ctrl+F")
    driver.type_text("archives")
    assert read_displayed_rows(driver) == ROWS_WITH_ISSUES[:1]
    list_tab.filter_field.clear()
    driver.click_button(list_tab.state_chips.chips[QueueFlags.MISSPELT])
    list_tab.view.setFocus()
    driver.press_keys("F")
    assert read_displayed_rows(driver, 0) == [["To do", "RMO", "Records Management Office", ""]]


def test_list_tab_keeps_issue_actions_when_review_tab_refreshes(driver):
    driver.press_keys("W", "Ctrl+6")
    read_displayed_rows(driver)
    driver.press_keys("W", "Down", "I")
    driver.wait_until(driver.review_tab.detail_pane.issue_bar.isHidden)
    assert driver.workspace.list_tab.issue_bar.issues
    assert driver.workspace.list_tab.issue_bar.fix_button.isEnabled()


def test_list_tab_edits_cell_of_pair_under_review_without_run(driver):
    driver.press_keys("F2")
    list_tab = driver.workspace.list_tab
    driver.wait_until(lambda: list_tab.view.currentIndex().data() == ROWS_WITH_ISSUES[1][1])
    driver.press_keys("Return")
    driver.type_text("Digital Object Identifiers")  # its F and I must be typed, not trigger shortcuts
    driver.press_keys("Return")
    assert read_displayed_rows(driver)[1][1] == "Digital Object Identifiers"
    wait_for_validation(driver)
    assert len(driver.project.runs.get_runs()) == 1
    driver.press_keys("Ctrl+5")
    history = driver.window.findChild(HistoryView)
    driver.wait_until(history.model.rowCount)
    [history_row] = get_table_cells(history.table)
    assert history_row[1:4] == ["DOI", "Digital Object Identifier → Digital Object Identifiers", "Corrected"]
    driver.press_keys("Ctrl+6", "Ctrl+Z")
    assert read_displayed_rows(driver) == ROWS_WITH_ISSUES


def test_list_tab_adds_pastes_and_deletes_rows_in_single_undo_steps(driver, list_tab):
    driver.click_button(list_tab.add_button)
    dialog = driver.wait_for_dialog(AddRowDialog)
    assert_accessible_layout(dialog)
    driver.press_keys("Return")
    assert "every cell is empty" in dialog.error_label.text()
    driver.type_text("ILL")
    driver.press_keys("Return")
    driver.activate_window()
    assert read_displayed_rows(driver)[:2] == [ROWS_WITH_ISSUES[0], ["ILL", "", ""]]
    QApplication.clipboard().setText("RR\tReading Room\nWWW\tWorld Wide Web\n")
    driver.press_keys("Ctrl+V")
    assert [row[0] for row in read_displayed_rows(driver)[:4]] == ["TEI", "ILL", "RR", "WWW"]
    driver.press_keys("Ctrl+C", "Del")
    assert QApplication.clipboard().text() == "Reading Room"
    assert [row[0] for row in read_displayed_rows(driver)[:3]] == ["TEI", "ILL", "WWW"]
    driver.press_keys(*["Ctrl+Z"] * 3)
    assert read_displayed_rows(driver) == ROWS_WITH_ISSUES


def test_find_and_replace_previews_changes(driver, list_tab):
    driver.press_keys("Ctrl+R")
    dialog = driver.wait_for_dialog(FindReplaceDialog)
    assert_accessible_layout(dialog)
    driver.type_text("online")
    dialog.replacement_field.setText("On-line")
    driver.wait_until(dialog.replace_button.isEnabled)
    assert get_table_cells(dialog.table)[0] == ["5", ROWS_WITH_ISSUES[3][1], "On-line Public Access Catalog"]
    driver.click_button(dialog.replace_button)
    assert [row[1][:7] for row in read_displayed_rows(driver)[3:5]] == ["On-line"] * 2


def test_list_tab_disables_editing_in_read_only_project(empty_window_driver, tmp_path):
    path = create_project_with_issues(tmp_path)
    path.chmod(0o444)
    empty_window_driver.open_project(path).press_keys("Ctrl+6")
    list_tab = empty_window_driver.workspace.list_tab
    assert read_displayed_rows(empty_window_driver) == ROWS_WITH_ISSUES
    empty_window_driver.press_keys("Return", "Del")
    assert not list_tab.view.is_editing
    assert not any(
        button.isEnabled() for button in (list_tab.add_button, list_tab.delete_button, list_tab.merge_button)
    )


def test_list_tab_distinguishes_homonyms_when_editing_and_merging(empty_window_driver, tmp_path):
    driver = open_homonym_list(empty_window_driver, tmp_path)
    driver.press_keys("J", "F2")
    list_tab = driver.workspace.list_tab
    driver.wait_until(lambda: list_tab.view.currentIndex().row() == 1)
    driver.press_keys("F2")
    driver.type_text("State Library")
    driver.press_keys("Return")
    driver.wait_until(lambda: list_tab.view.currentIndex().data() == "State Library")
    driver.press_keys("Ctrl+1")
    assert driver.queue_pairs[:2] == [("NL", HOMONYM_NAME), ("NL", "State Library")]
    driver.press_keys("Ctrl+Z", "Ctrl+6", "Ctrl+A")
    driver.click_button(list_tab.merge_button)
    merge_dialog = driver.wait_for_dialog(FormMergeDialog)
    assert [
        merge_dialog.keep_first_radio_button.text(),
        merge_dialog.keep_second_radio_button.text(),
    ] == HOMONYM_TITLES


def test_list_tab_edits_forms_that_are_on_no_sheet(empty_window_driver, tmp_path):
    driver = wait_for_validation(empty_window_driver.open_project(create_project_with_issues(tmp_path)))
    driver.press_keys("Ctrl+6")
    tab = driver.workspace.list_tab
    project = driver.project

    def read_cells():
        QApplication.processEvents()
        driver.wait_until(lambda: is_list_tab_up_to_date(tab))
        return [list(tab.model.get_row(index).cells) for index in range(tab.model.rowCount())]

    with project.begin_step("Add forms", ListChange.MANUAL) as step:
        project.forms.add_short_forms(step, ["ZZA", "ZZB"])
        project.forms.get_or_create_meaning_ids(step, ["Zed one"])
    driver.workspace.session.publish_change(step.change_event)
    tab.navigate_to_pair("ZZB", "")
    assert read_cells() == [["ZZA", ""], ["ZZB", ""], ["", "Zed one"]]
    assert tab.view.currentIndex().row() == 1

    tab.model.setData(tab.model.index(1, 1), "ZZQ")
    assert read_cells() == [["ZZA", ""], ["ZZQ", ""], ["", "Zed one"]]
    tab.model.setData(tab.model.index(2, 2), "Zed two")
    assert read_cells() == [["ZZA", ""], ["ZZQ", ""], ["", "Zed two"]]
    tab.view.select_cell(0)
    tab.delete_button.click()
    assert read_cells() == [["ZZQ", ""], ["", "Zed two"]]
