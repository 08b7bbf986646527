"""Tests for the History tab and dialog in the main window."""

from sflink_gui.ui.history_tab import HistoryDialog, HistoryView
from tests.support.review_scenarios import ALA_PAIR


def test_history_shows_evidence_snapshot_and_navigates_to_pair(window_driver, qtmodeltester):
    window_driver.press_keys("A", "A", "Ctrl+Z", "Ctrl+5")
    history = window_driver.workspace.findChild(HistoryView)
    window_driver.wait_until(history.model.rowCount)
    qtmodeltester.check(history.model)
    assert [history.model.index(row, 3).data() for row in range(2)] == ["Undone: Accepted", "Accepted"]
    window_driver.type_text("american")
    window_driver.wait_until(lambda: history.model.rowCount() == 1)
    assert "Staff rely on American Library Association (ALA)" in history.evidence_pane.toPlainText()
    window_driver.click_button(history.revisit_button)
    assert window_driver.review_tab.isVisible()
    assert window_driver.current_pair == ALA_PAIR
    window_driver.press_keys("H")
    view = window_driver.wait_for_dialog(HistoryDialog).history_view
    window_driver.wait_until(lambda: view.model.rowCount() == 1)
