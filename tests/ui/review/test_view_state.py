"""Tests for restoring the curator's position in a project."""

from tests.support.ui_projects import EXPECTED_QUEUE_SHORT_FORMS


def test_view_state_restores_order_and_current_item_on_reopen(window_driver, library_project_path):
    window_driver.review_tab.queue_pane.filter_bar.update_filter(is_descending=True)
    window_driver.press_keys("J", "J")
    window_driver.press_keys("Ctrl+W")
    assert window_driver.window.welcome_screen.isVisible()
    window_driver.open_project(library_project_path)
    assert window_driver.queue_short_forms == EXPECTED_QUEUE_SHORT_FORMS[::-1]
    assert window_driver.current_pair[0] == "RDF"
