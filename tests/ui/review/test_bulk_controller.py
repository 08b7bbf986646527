"""Tests for deciding a selection, or all items above a threshold, in one step."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from sflink_gui.domain.records import DecisionMode, DecisionStatus
from sflink_gui.text.cleaning import clean_text
from sflink_gui.ui.dialogs.import_dialog import ImportDialog
from sflink_gui.ui.review import bulk_controller
from sflink_gui.ui.review.bulk_dialogs import BulkAcceptDialog, BulkNoMatchDialog
from sflink_gui.ui.shell.actions import ActionId
from tests.benchmarks.datasets import DATA_DIRECTORY
from tests.support.review_scenarios import (
    ILL_PAIR,
    RAPID_RESERVE_PAIR,
    READING_ROOM_PAIR,
    READY_REFERENCE_PAIR,
    ROWS_WITH_ISSUES,
    WWW_PAIR,
    collect_pairs,
    read_csv_records,
    replace_ranking,
)
from tests.support.ui_projects import EXPECTED_QUEUE_SHORT_FORMS, LIBRARY_PAIRS


def test_decide_selected_items_is_single_undo_step_and_skips_decided_items(window_driver):
    window_driver.press_keys("J", "N", "K", "K", "Shift+J", "Shift+J")
    assert window_driver.review_tab.detail_pane.title_label.text() == "3 selected"
    window_driver.wait_until(
        lambda: (
            window_driver.review_tab.detail_pane.empty_state.heading_label.text() == "2 of them are undecided"
        )
    )
    window_driver.press_keys("A")
    assert window_driver.get_decided_pairs() == [LIBRARY_PAIRS[0], LIBRARY_PAIRS[2]]
    assert window_driver.current_pair == LIBRARY_PAIRS[3]
    window_driver.press_keys("Ctrl+Z")
    assert not window_driver.get_decided_pairs()
    assert window_driver.get_decided_pairs(DecisionStatus.NO_MATCH) == [("DOI", "")]


def test_decide_selected_items_accepts_pair_of_every_item(open_list):
    driver = open_list([ILL_PAIR, READING_ROOM_PAIR, RAPID_RESERVE_PAIR, READY_REFERENCE_PAIR])
    driver.review_tab.queue_pane.view.selectAll()
    driver.press_keys("A")
    assert sorted(driver.get_decided_pairs()) == sorted(
        [ILL_PAIR, READING_ROOM_PAIR, RAPID_RESERVE_PAIR, READY_REFERENCE_PAIR]
    )


def test_decide_selected_items_uses_displayed_pairs_after_new_ranking(window_driver):
    window_driver.press_keys("Shift+J")
    assert window_driver.queue_short_forms == EXPECTED_QUEUE_SHORT_FORMS
    replace_ranking(window_driver.project, "DOI", ["interlibrary loan"])
    window_driver.workspace.session.ranking_changed.emit()
    window_driver.press_keys("A")
    assert window_driver.get_decided_pairs() == LIBRARY_PAIRS[:2]


def test_decide_selected_items_requires_confirmation_for_large_selection(
    window_driver, monkeypatch, expect_dialog
):
    monkeypatch.setattr(bulk_controller, "MAX_ITEMS_WITHOUT_CONFIRMATION", 5)
    window_driver.review_tab.queue_pane.view.selectAll()
    expect_dialog(QMessageBox, lambda box: box.defaultButton().click())
    window_driver.press_keys("A")
    assert not window_driver.get_decided_pairs()


def test_decide_selected_items_confirmation_counts_eligible_and_skipped_items(
    driver_with_issues, monkeypatch, expect_dialog
):
    monkeypatch.setattr(bulk_controller, "MAX_ITEMS_WITHOUT_CONFIRMATION", 2)
    driver_with_issues.find_short_form("DOI")
    driver_with_issues.press_keys("A")
    driver_with_issues.review_tab.queue_pane.filter_bar.clear_filter()
    driver_with_issues.review_tab.queue_pane.view.selectAll()
    prompts = []
    expect_dialog(QMessageBox, lambda box: (prompts.append(box.text()), box.defaultButton().click()))
    driver_with_issues.press_keys("A")
    assert prompts == [
        "Accept the pairs on 1 line? 1 other is already decided, and is left alone. "
        "4 need attention, and are left out."
    ]


def test_bulk_accept_accepts_pair_of_every_item(open_list):
    driver = open_list([ILL_PAIR, READING_ROOM_PAIR, RAPID_RESERVE_PAIR, WWW_PAIR])
    driver.press_keys("Ctrl+Shift+A")
    driver.click_button(driver.wait_for_dialog(BulkAcceptDialog).accept_button)
    assert sorted(driver.get_decided_pairs()) == sorted(
        [ILL_PAIR, READING_ROOM_PAIR, RAPID_RESERVE_PAIR, WWW_PAIR]
    )


def test_bulk_accept_filters_by_evidence_and_skips_items_with_issues(driver_with_issues):
    driver_with_issues.press_keys("Ctrl+Shift+A")
    dialog = driver_with_issues.wait_for_dialog(BulkAcceptDialog)
    assert [check_box.text() for check_box in dialog.evidence_check_boxes.values()] == [
        "Confirmed by your documents: 1",
        "Only the letters fit: 1",
    ]
    dialog.evidence_check_boxes[False].click()
    driver_with_issues.click_button(dialog.accept_button)
    assert driver_with_issues.get_decided_pairs() == [("DOI", ROWS_WITH_ISSUES[1][1])]
    driver_with_issues.activate_window()
    driver_with_issues.review_tab.queue_pane.view.selectAll()
    driver_with_issues.press_keys("A")
    assert [short_form for short_form, _ in driver_with_issues.get_decided_pairs()] == ["DOI", "TEI"]
    assert "4 lines need attention" in driver_with_issues.notice_text


def test_bulk_accept_previews_accepts_and_offers_spot_check(window_driver):
    window_driver.press_keys("N", "Ctrl+Shift+A")
    dialog = window_driver.wait_for_dialog(BulkAcceptDialog)
    default_item_count = len(dialog.model.items)
    dialog.threshold_spin_box.setValue(50)
    assert len(dialog.model.items) >= default_item_count >= 4
    unchecked_pair, *checked_pairs = [(item.short_form, item.long_form) for item in dialog.model.items]
    assert sorted([unchecked_pair, *checked_pairs]) == sorted(LIBRARY_PAIRS[1:])
    dialog.model.setData(dialog.model.index(0, 0), Qt.CheckState.Unchecked, Qt.ItemDataRole.CheckStateRole)
    assert dialog.accept_button.text() == f"Accept {len(checked_pairs)} links"
    assert not window_driver.get_decided_pairs()
    window_driver.click_button(dialog.accept_button)
    window_driver.activate_window()
    assert window_driver.get_decided_pairs() == checked_pairs
    assert (
        window_driver.window.action_registry[ActionId.UNDO].text()
        == f"&Undo Accept {len(checked_pairs)} links"
    )

    def get_decision_modes():
        return {
            current.decision.decision_mode
            for current in window_driver.project.decisions.get_current_decisions()
            if current.meaning_id
        }

    assert get_decision_modes() == {DecisionMode.BULK}
    window_driver.click_notice_action("Spot-check")
    window_driver.wait_until(window_driver.review_tab.queue_pane.filter_bar.scope_label.isVisible)
    assert sorted(window_driver.queue_short_forms) == sorted(short_form for short_form, _ in checked_pairs)
    window_driver.press_keys(*"A" * len(checked_pairs))
    assert get_decision_modes() == {DecisionMode.SINGLE}


def test_bulk_no_match_previews_and_records_single_undo_step(window_driver):
    window_driver.window.action_registry[ActionId.BULK_NO_MATCH].trigger()
    dialog = window_driver.wait_for_dialog(BulkNoMatchDialog)
    dialog.threshold_spin_box.setValue(50)
    displayed_short_forms = [item.short_form for item in dialog.model.items]
    assert displayed_short_forms
    window_driver.click_button(dialog.accept_button)
    window_driver.activate_window()
    assert sorted(window_driver.project.decisions.get_labels().unmatched_short_forms) == sorted(
        displayed_short_forms
    )
    window_driver.press_keys("Ctrl+Z")
    assert not window_driver.project.decisions.get_labels().unmatched_short_forms


@pytest.mark.skipif(
    not (DATA_DIRECTORY / "kept-list").is_dir(), reason="needs the shared data beside the checkout"
)
def test_accepting_all_of_real_list_exports_every_pair(
    empty_window_driver, tmp_path, export_records, expect_dialog
):
    driver = empty_window_driver
    list_path = DATA_DIRECTORY / "kept-list" / "later.csv"
    driver.window.open_file(list_path)
    dialog = driver.wait_for_dialog(ImportDialog)
    dialog.new_project_form.project_path = tmp_path / "Kept.sflink"
    dialog.add_dropped_paths([DATA_DIRECTORY / "us-veterans" / "corpus.jsonl.gz"])
    driver.click_button(dialog.import_button)
    driver.wait_until(lambda: driver.workspace)
    driver.activate_window()
    driver.wait_for_run()
    assert driver.project.runs.get_latest_run().search_count
    queue_pane = driver.review_tab.queue_pane
    queue_pane.view.selectAll()
    expect_dialog(
        QMessageBox, lambda box: next(button for button in box.buttons() if button.text() == "Accept").click()
    )
    driver.press_keys("A")
    driver.activate_window()
    # A bulk accept skips the items that have an issue, so those are accepted one at a time.
    driver.press_keys("W")
    for item_id in queue_pane.model.item_ids:
        queue_pane.navigate_to_item(item_id)
        driver.press_keys("A")
    imported_pairs = {
        (clean_text(record["Title"]), clean_text(record["Meaning"]).casefold())
        for record in read_csv_records(list_path)
    }
    exported_pairs = {
        (short_form, long_form.casefold()) for short_form, long_form in collect_pairs(export_records())
    }
    assert len(imported_pairs) > 5000
    assert imported_pairs - exported_pairs == set()
