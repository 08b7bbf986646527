"""Tests for the Review tab's keyboard navigation, accessibility and layout."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QSplitter

from sflink_gui.ui.review.bulk_dialogs import BulkAcceptDialog
from sflink_gui.workflows.project import Project
from tests.support.review_scenarios import ALA_PAIR, EAD_PAIR


def test_navigation_keys_select_suggestions_and_items(window_driver):
    window_driver.press_keys("2")
    assert window_driver.current_pair == ("ALA", window_driver.suggested_long_forms[1])
    assert window_driver.suggested_long_forms[1] in window_driver.evidence_text
    window_driver.press_keys("Up", "X")
    assert window_driver.current_pair == ALA_PAIR
    window_driver.press_keys("J", "A", "K", "K", "L")
    assert window_driver.current_pair == EAD_PAIR


def test_review_actions_are_blocked_in_other_tabs(window_driver):
    window_driver.press_keys("Ctrl+2", "A", "N")
    assert not window_driver.project.decisions.get_current_decisions()
    window_driver.press_keys("Ctrl+1", "A")
    assert window_driver.get_decided_pairs() == [ALA_PAIR]


def test_tab_key_focuses_every_control_and_all_have_accessible_names(window_driver):
    focused_widgets = set()
    for _ in range(80):
        window_driver.press_keys("Tab")
        focused_widgets.add(QApplication.focusWidget())
    review_tab = window_driver.review_tab
    assert {
        review_tab.queue_pane.view,
        review_tab.detail_pane.suggestion_list,
        review_tab.detail_pane.note_field,
        review_tab.evidence_pane,
        window_driver.workspace.tab_bar,
    } <= focused_widgets
    for widget in focused_widgets:
        assert widget.accessibleName() or (isinstance(widget, QAbstractButton) and widget.text()), widget
    accessible_text = review_tab.queue_pane.model.index(0).data(Qt.ItemDataRole.AccessibleTextRole)
    assert accessible_text == "ALA, American Library Association, 99%, To do"


def test_review_tab_restores_pane_widths(window_driver, library_project_path):
    window_driver.review_tab.findChild(QSplitter).setSizes([300, 600, 380])
    width = window_driver.review_tab.detail_pane.width()
    window_driver.open_project(library_project_path)
    window_driver.wait_until(lambda: window_driver.review_tab.detail_pane.width() == width)


def test_review_tab_shows_import_hint_for_empty_project(empty_window_driver, tmp_path):
    Project.create(tmp_path / "Empty.sflink").close()
    empty_window_driver.open_project(tmp_path / "Empty.sflink").press_keys(
        "A", "N", "J", "L", "O", "F5", "Shift+J", "Esc"
    )
    assert "Import list" in empty_window_driver.review_tab.detail_pane.empty_state.hint_label.text()


def test_review_models_pass_model_tester(window_driver, qtmodeltester):
    qtmodeltester.check(window_driver.review_tab.queue_pane.model)
    qtmodeltester.check(window_driver.review_tab.detail_pane.suggestion_list.suggestion_model)
    window_driver.press_keys("Ctrl+Shift+A")
    qtmodeltester.check(window_driver.wait_for_dialog(BulkAcceptDialog).model)
