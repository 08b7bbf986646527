"""Tests for the controls that filter and sort the review queue."""

from sflink_gui.domain.review import QueueFilter, QueueOrder


def test_clear_filter_restores_order_after_explicit_order(window_driver):
    filter_bar = window_driver.review_tab.queue_pane.filter_bar
    filter_bar.update_filter(order=QueueOrder.CONFIDENCE, is_descending=True)
    expected_filter = filter_bar.queue_filter
    window_driver.workspace.session.queue_requested.emit(
        QueueFilter(item_ids=[1], order=QueueOrder.EXPLICIT), "A spot check"
    )
    filter_bar.clear_filter()
    assert filter_bar.queue_filter == expected_filter
