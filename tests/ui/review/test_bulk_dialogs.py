"""Tests for the dialogs that preview a bulk decision."""

from PySide6.QtCore import Qt

from sflink_gui.ui.review.bulk_dialogs import BulkAcceptDialog, BulkNoMatchDialog
from tests.support.review_scenarios import LONG_TITLE


def build_queue_items(driver, item_count, **changes):
    """Return `item_count` copies of the displayed queue item, with distinct ids and `changes` applied."""
    return [
        driver.review_tab.detail_pane.detail.queue_item._replace(id=item_id, **changes)
        for item_id in range(item_count)
    ]


def test_bulk_dialogs_wrap_long_forms_in_visible_rows_including_last(window_driver):
    items = build_queue_items(window_driver, 200, long_form=LONG_TITLE, confidence=0.99)
    for dialog in (
        BulkAcceptDialog(items, False, window_driver.window),
        BulkNoMatchDialog(dict.fromkeys(items, 0.95), window_driver.window),
    ):
        dialog.show()
        table = dialog.table
        default_height = table.verticalHeader().defaultSectionSize()
        window_driver.wait_until(lambda table=table, height=default_height: table.rowHeight(0) > height)
        assert table.rowHeight(100) == default_height
        table.scrollToBottom()
        window_driver.wait_until(lambda table=table, height=default_height: table.rowHeight(199) > height)
        assert table.rowViewportPosition(199) + table.rowHeight(199) <= table.viewport().height()
        dialog.reject()


def test_bulk_no_match_dialog_shows_max_probability_or_expected_errors(window_driver):
    dialog = BulkNoMatchDialog(
        dict.fromkeys(build_queue_items(window_driver, 10), 0.72), window_driver.window
    )
    assert "The surest is at 72%" in dialog.error_estimate_label.text()
    dialog.threshold_spin_box.setValue(70)
    assert "about 3 of" in dialog.error_estimate_label.text()
    for row in range(5):
        dialog.model.setData(
            dialog.model.index(row, 0), Qt.CheckState.Unchecked, Qt.ItemDataRole.CheckStateRole
        )
    assert "about 1 of" in dialog.error_estimate_label.text()
    assert "No undecided line" in BulkNoMatchDialog({}, window_driver.window).error_estimate_label.text()
