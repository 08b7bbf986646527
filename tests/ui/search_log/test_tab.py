"""Tests of the Search log tab: importing, replacing and clearing a log."""

import threading

from PySide6.QtWidgets import QMessageBox

from sflink_gui.ui.search_log.tab import LogColumnsDialog
from sflink_gui.workflows import search_log
from tests.support.tab_driver import (
    find_unnamed_controls,
    get_visible_cells,
    wait_for_jobs,
)


def test_search_log_tab_shows_hint_without_log(tab):
    assert tab.empty_state.isVisible()
    assert not tab.attributes_page.form.isVisible()
    assert "Choose Import log" in tab.attributes_page.empty_state.hint_label.text()
    assert not tab.attributes_page.form.find_button.isEnabled()
    assert find_unnamed_controls(tab) == []


def test_import_log_prompts_for_ambiguous_columns(qtbot, tab, choose_file, expect_dialog):
    def select_count_column(dialog):
        assert dialog.query_combo_box.currentText() == "Column 2 (fz tickets, …)"
        dialog.count_combo_box.setCurrentIndex(1)
        dialog.accept()

    expect_dialog(LogColumnsDialog, select_count_column)
    choose_file(tab.import_button, ["7;fz tickets", "2;apl"])
    qtbot.waitUntil(lambda: get_visible_cells(tab.search_counts_page.table) == [["FZ", "7"], ["APL", "2"]])


def test_import_log_retains_previous_log_after_failure_or_cancel(
    qtbot, tab, mining_session, find_attributes, choose_file, read_message_box, monkeypatch
):
    choose_file(tab.import_button, [], "empty.txt")
    assert read_message_box() == "There are no searches in empty.txt."
    started = threading.Event()

    def block_until_cancelled(*arguments):
        started.set()
        progress = arguments[-1]
        progress.sleep_unless_cancelled(60)

    monkeypatch.setattr(search_log, "read_query_log", block_until_cancelled)
    tab.import_button.click()
    qtbot.waitUntil(lambda: started.is_set() and tab.progress_indicator.isVisible())
    tab.progress_indicator.cancel_button.click()
    wait_for_jobs(qtbot, mining_session)
    assert tab.status_label.text().startswith("searches.txt: 17 searches")
    assert "address" in find_attributes("parking")


def test_clear_log_empties_tables_and_deletes_totals(
    qtbot, tab, mining_session, find_attributes, expect_dialog
):
    def confirm_clear(message_box):
        next(button for button in message_box.buttons() if button.text() == "Forget log").click()

    find_attributes("parking")
    expect_dialog(QMessageBox, confirm_clear)
    tab.clear_log_button.click()
    wait_for_jobs(qtbot, mining_session)
    assert get_visible_cells(tab.attributes_page.table) == []
    assert get_visible_cells(tab.search_counts_page.table) == []
    assert get_visible_cells(tab.attributes_page.occurrences_pane.query_table) == []
    assert get_visible_cells(tab.top_queries_page.table) == []
    assert search_log.get_log_totals(mining_session.project) is None
