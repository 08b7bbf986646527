"""Tests for filtering, sorting and updating the review queue."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from sflink_gui.domain.records import FormKind, MeaningMetadata
from sflink_gui.domain.review import QueueFilter, QueueFlags, QueueOrder
from sflink_gui.ui.review.queue_view import QueueColumn
from sflink_gui.ui.shell.actions import ActionId
from sflink_gui.workflows.sheets import form_edits, form_query
from tests.support.projects import get_queue_item_id
from tests.support.review_scenarios import ILL_PAIR, RAPID_RESERVE_PAIR, READING_ROOM_PAIR, WWW_PAIR
from tests.support.ui_projects import EXPECTED_QUEUE_SHORT_FORMS, LIBRARY_PAIRS


def test_queue_pane_filters_while_typing(window_driver):
    window_driver.press_keys("Ctrl+F")
    window_driver.type_text("resource fr")
    assert window_driver.queue_short_forms == ["RDF"]
    assert not window_driver.project.decisions.get_current_decisions()
    window_driver.wait_until(
        lambda: window_driver.review_tab.queue_pane.filter_bar.chips[None].text() == "All 1"
    )
    window_driver.type_text("%")
    assert window_driver.review_tab.detail_pane.empty_state.heading_label.text() == "No line fits this filter"
    window_driver.press_keys("Esc")
    assert window_driver.queue_short_forms == EXPECTED_QUEUE_SHORT_FORMS


@pytest.mark.parametrize(
    ("search_text", "expected_pair"),
    [("reading", READING_ROOM_PAIR), ("rapid", RAPID_RESERVE_PAIR), ("short loan", RAPID_RESERVE_PAIR)],
)
def test_queue_pane_filter_matches_any_meaning_or_variant(open_list, search_text, expected_pair):
    driver = open_list([ILL_PAIR, READING_ROOM_PAIR, RAPID_RESERVE_PAIR])
    form = form_query.find_form(driver.project, FormKind.LONG, RAPID_RESERVE_PAIR[1])
    form_edits.set_meaning_metadata(
        driver.project, form, MeaningMetadata(variants=("Short Loan Collection",))
    )
    driver.press_keys("Ctrl+F")
    driver.type_text(search_text)
    assert (driver.queue_pairs, driver.current_pair) == ([expected_pair], expected_pair)


def test_queue_pane_updates_counts_and_keeps_decided_item_until_refreshed(window_driver):
    chips = window_driver.review_tab.queue_pane.filter_bar.chips
    window_driver.press_keys("A", "U")
    window_driver.wait_until(
        lambda: (
            [chips[state].text() for state in (QueueFlags.TO_DO, QueueFlags.UNSURE)]
            == ["To do 8", "Unsure 1"]
        )
    )
    window_driver.click_button(chips[QueueFlags.TO_DO])
    window_driver.press_keys("A")
    assert window_driver.queue_short_forms == EXPECTED_QUEUE_SHORT_FORMS[2:]
    window_driver.press_keys("F5")
    assert window_driver.queue_short_forms == EXPECTED_QUEUE_SHORT_FORMS[3:]
    window_driver.press_keys("Ctrl+Z", "Ctrl+Z")
    assert window_driver.current_pair == LIBRARY_PAIRS[1]


def test_queue_pane_sorts_by_header_menu_and_action(window_driver):
    header = window_driver.review_tab.queue_pane.header
    click_position = QPoint(header.sectionPosition(QueueColumn.SHORT_FORM) + 15, 5)
    QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=click_position)
    assert window_driver.queue_short_forms == EXPECTED_QUEUE_SHORT_FORMS[::-1]
    window_driver.review_tab.queue_pane.filter_bar.sort_actions[QueueOrder.SHEET_POSITION, False].trigger()
    assert window_driver.queue_short_forms == EXPECTED_QUEUE_SHORT_FORMS
    window_driver.window.action_registry[ActionId.SORT_BY_CONFIDENCE].trigger()
    assert window_driver.queue_short_forms[0] == window_driver.current_pair[0] == "ZZQ"


@pytest.mark.parametrize(
    ("column", "expected_order"),
    [
        (QueueColumn.STATE, QueueOrder.STATE),
        (QueueColumn.SHORT_FORM, QueueOrder.SHORT_FORM),
        (QueueColumn.LONG_FORM, QueueOrder.LONG_FORM),
        (QueueColumn.CONFIDENCE, QueueOrder.CONFIDENCE),
        (QueueColumn.SEARCH_COUNT, QueueOrder.SEARCH_COUNT),
    ],
)
def test_queue_pane_maps_header_column_to_sort_order(window_driver, column, expected_order):
    queue_pane = window_driver.review_tab.queue_pane
    queue_pane.filter_bar.update_filter(order=QueueOrder.SHEET_POSITION)
    assert queue_pane.header.sortIndicatorSection() == -1
    queue_pane.header.sectionClicked.emit(column)
    assert queue_pane.filter_bar.queue_filter.order is expected_order
    assert queue_pane.header.sortIndicatorSection() == column


def test_queue_pane_applies_filter_requested_by_other_tab(window_driver):
    item_ids = {
        short_form: get_queue_item_id(window_driver.project, short_form)
        for short_form in EXPECTED_QUEUE_SHORT_FORMS
    }
    window_driver.press_keys("Ctrl+5")
    queue_filter = QueueFilter(item_ids=[item_ids["TEI"], item_ids["DOI"]], order=QueueOrder.EXPLICIT)
    window_driver.workspace.session.queue_requested.emit(queue_filter, "Theme: text")
    assert window_driver.queue_short_forms == ["TEI", "DOI"]
    assert window_driver.review_tab.queue_pane.filter_bar.scope_label.isVisible()
    window_driver.press_keys("A", "A")
    window_driver.click_notice_action("Go on with the rest")
    assert window_driver.queue_short_forms == [
        short_form for short_form in EXPECTED_QUEUE_SHORT_FORMS if short_form not in ("TEI", "DOI")
    ]


def test_queue_pane_inserts_second_meaning_after_first_and_keeps_selection(open_list):
    driver = open_list([ILL_PAIR, READING_ROOM_PAIR, ("RRS", RAPID_RESERVE_PAIR[1]), WWW_PAIR])
    driver.find_short_form("RR")
    initial_pairs = driver.queue_pairs
    current_item_id = driver.review_tab.queue_pane.get_current_item_id()
    driver.press_keys("Shift+A", str(driver.suggested_long_forms.index(RAPID_RESERVE_PAIR[1]) + 1), "Shift+A")
    assert driver.queue_pairs == [*initial_pairs[:2], RAPID_RESERVE_PAIR, *initial_pairs[2:]]
    assert (driver.review_tab.queue_pane.get_current_item_id(), driver.current_pair) == (
        current_item_id,
        RAPID_RESERVE_PAIR,
    )
    driver.press_keys("Ctrl+Z")
    assert (driver.queue_pairs, driver.review_tab.queue_pane.get_current_item_id()) == (
        initial_pairs,
        current_item_id,
    )
