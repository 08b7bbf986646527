"""Tests for the pane that displays one queue item."""

from sflink_gui.domain.review import QueueFlags
from sflink_gui.ui.dialogs.import_dialog import ImportDialog
from sflink_gui.ui.shell.actions import ActionId
from tests.support.review_scenarios import (
    RAPID_RESERVE_PAIR,
    READING_ROOM_PAIR,
    READY_REFERENCE_PAIR,
    replace_ranking,
)
from tests.support.ui_projects import LIBRARY_PAIRS


def test_detail_pane_keeps_order_after_new_ranking_until_refreshed(window_driver):
    window_driver.window.action_registry[ActionId.SORT_BY_CONFIDENCE].trigger()
    window_driver.find_short_form("ALA")
    queue = window_driver.queue_short_forms
    suggestions = window_driver.suggested_long_forms
    replace_ranking(window_driver.project, "ALA", ["interlibrary loan", LIBRARY_PAIRS[0][1]])
    window_driver.workspace.session.ranking_changed.emit()
    window_driver.wait_until(window_driver.review_tab.detail_pane.refresh_button.isVisible)
    assert (window_driver.current_pair, window_driver.queue_short_forms) == (LIBRARY_PAIRS[0], queue)
    assert window_driver.suggested_long_forms[: len(suggestions)] == suggestions
    assert "puts “interlibrary loan” first" in window_driver.review_tab.detail_pane.hint_label.text()
    window_driver.press_keys("F5")
    assert window_driver.current_pair == ("ALA", "interlibrary loan")


def test_detail_pane_counts_siblings_of_meaning_imported_later(open_list):
    driver = open_list([READING_ROOM_PAIR, RAPID_RESERVE_PAIR])
    driver.press_keys("A", "R")
    driver.workspace.project_actions.open_import_dialog(
        "Short\tLong\n"
        + "\n".join(map("\t".join, [READING_ROOM_PAIR, RAPID_RESERVE_PAIR, READY_REFERENCE_PAIR]))
    )
    driver.click_button(driver.wait_for_dialog(ImportDialog).import_button)
    driver.wait_until(
        lambda: driver.review_tab.queue_pane.filter_bar.chips[QueueFlags.TO_DO].text() == "To do 1"
    )
    driver.activate_window()
    driver.press_keys("L")
    assert (driver.queue_pairs, driver.current_pair) == (
        [READING_ROOM_PAIR, RAPID_RESERVE_PAIR, READY_REFERENCE_PAIR],
        READY_REFERENCE_PAIR,
    )
    assert driver.review_tab.detail_pane.hint_label.text().endswith(
        "on their own lines: 1 accepted, 1 rejected."
    )
