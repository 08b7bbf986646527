"""Tests for the column widths of the review queue."""

from sflink_gui.ui.review.queue_view import CELL_PADDING_PX, QueueColumn


def test_queue_header_fits_confidence_in_small_font(window_driver):
    """The default font on Windows is small."""
    header = window_driver.review_tab.queue_pane.header
    font = header.font()
    font.setPointSize(6)
    header.setFont(font)
    header.resize_columns([])
    scroll_bar_width = window_driver.review_tab.queue_pane.view.verticalScrollBar().width()
    available_width = header.sectionSize(QueueColumn.CONFIDENCE) - 2 * CELL_PADDING_PX - scroll_bar_width
    assert available_width >= header.fontMetrics().horizontalAdvance("99%")
