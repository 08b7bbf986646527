"""Tests for deciding one pair at a time, including second meanings and homonyms."""

from PySide6.QtCore import Qt

from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.review import QueueFlags
from sflink_gui.ui.shell.actions import ActionId
from tests.support import projects
from tests.support.review_scenarios import (
    ALA_PAIR,
    DOI_PAIR,
    EAD_PAIR,
    FIRST_ROR_ID,
    HOMONYM_NAME,
    HOMONYM_TITLES,
    ILL_PAIR,
    RAPID_RESERVE_PAIR,
    READING_ROOM_PAIR,
    SECOND_ROR_ID,
    WWW_PAIR,
    collect_pairs,
    get_queue_flags,
)
from tests.support.ui_projects import LIBRARY_PAIRS


def test_accept_records_pair_and_advances(window_driver):
    assert window_driver.current_pair == ALA_PAIR
    window_driver.press_keys("A", "A")
    assert window_driver.get_decided_pairs() == [ALA_PAIR, DOI_PAIR]
    assert window_driver.current_pair == EAD_PAIR
    assert window_driver.workspace.status_bar.message_label.text() == "Saved: Accept DOI"
    window_driver.wait_until(
        lambda: window_driver.workspace.status_bar.reviewed_count_label.text() == "2 of 10 reviewed"
    )


def test_decision_buttons_record_decisions_and_keep_shortcuts_working(window_driver):
    window_driver.click_button(window_driver.review_tab.detail_pane.action_buttons[ActionId.MARK_UNSURE])
    window_driver.click_button(window_driver.review_tab.detail_pane.action_buttons[ActionId.MARK_NO_MATCH])
    window_driver.press_keys("A")
    assert window_driver.get_decided_pairs(DecisionStatus.UNSURE) == [ALA_PAIR]
    assert window_driver.get_decided_pairs(DecisionStatus.NO_MATCH) == [("DOI", "")]
    assert window_driver.get_decided_pairs() == [EAD_PAIR]


def test_reject_selects_next_suggestion_without_reordering(window_driver):
    initial_long_forms = window_driver.suggested_long_forms
    window_driver.press_keys("R")
    assert window_driver.get_decided_pairs(DecisionStatus.REJECTED) == [ALA_PAIR]
    assert window_driver.current_pair == ("ALA", initial_long_forms[1])
    assert window_driver.suggested_long_forms == initial_long_forms
    window_driver.press_keys("1", "C")
    assert not window_driver.get_decided_pairs(DecisionStatus.REJECTED)


def test_accept_and_stay_allows_second_meaning(window_driver):
    window_driver.find_short_form("RDA")
    window_driver.press_keys("Shift+A", "Down", "A")
    assert set(window_driver.get_decided_pairs()) == {pair for pair in LIBRARY_PAIRS if pair[0] == "RDA"}
    assert window_driver.current_pair[0] == "RDF"

    def is_item_description_updated():
        description = window_driver.review_tab.queue_pane.model.index(5).data()
        return "RDA, " in description and "2 meanings" in description

    window_driver.wait_until(is_item_description_updated)


def test_decide_selection_displays_no_decision_when_save_fails(
    other_connection, window_driver, read_message_box
):
    other_connection.execute("BEGIN IMMEDIATE")
    window_driver.press_keys("A")
    assert "in use by another program" in read_message_box()
    assert window_driver.current_pair == ALA_PAIR
    assert (
        window_driver.review_tab.detail_pane.suggestion_list.get_selected_suggestion().status
        is DecisionStatus.UNDECIDED
    )
    assert window_driver.workspace.status_bar.message_label.text() == "That decision was not saved."


def test_last_decision_shows_completion_notice_until_undone(window_driver):
    window_driver.press_keys(*"AAAAAAAAAN")
    assert window_driver.notice_text == "Every line is reviewed."
    window_driver.press_keys("Ctrl+Z")
    assert not window_driver.notice_text


def test_accept_leaves_other_meaning_undecided(open_list, export_records):
    driver = open_list([READING_ROOM_PAIR, RAPID_RESERVE_PAIR])
    detail_pane = driver.review_tab.detail_pane
    assert (driver.queue_pairs, detail_pane.selected_pair_label.text()) == (
        [READING_ROOM_PAIR, RAPID_RESERVE_PAIR],
        "RR: Reading Room",
    )
    assert detail_pane.hint_label.text() == "RR has 1 other meaning, on its own line: to do."
    driver.press_keys("A")
    assert (driver.get_decided_pairs(), driver.current_pair, driver.notice_text) == (
        [READING_ROOM_PAIR],
        RAPID_RESERVE_PAIR,
        "",
    )
    assert detail_pane.selected_pair_label.text() == "RR: Rapid Reserve"
    assert detail_pane.hint_label.text() == "RR has 1 other meaning, on its own line: accepted."
    driver.press_keys("A")
    assert driver.notice_text == "Every line is reviewed."
    assert collect_pairs(export_records()) == {READING_ROOM_PAIR, RAPID_RESERVE_PAIR}


def test_reject_on_mismatched_second_meaning_rejects_only_that_pair(open_list):
    mismatched_pair = ("RR", "Digital Object Identifier")
    driver = open_list([ILL_PAIR, READING_ROOM_PAIR, mismatched_pair, WWW_PAIR])
    chip = driver.review_tab.queue_pane.filter_bar.chips[QueueFlags.MISMATCHED]
    driver.wait_until(chip.isVisible)
    driver.click_button(chip)
    assert (driver.queue_pairs, driver.current_pair, driver.suggested_long_forms[0]) == (
        [mismatched_pair],
        mismatched_pair,
        READING_ROOM_PAIR[1],
    )
    driver.press_keys("R")
    assert driver.get_decided_pairs(DecisionStatus.REJECTED) == [mismatched_pair]
    assert QueueFlags.TO_DO in projects.get_queue_items(driver.project, "RR")[0].flags


def test_no_match_on_item_with_siblings_rejects_only_its_pair(open_list):
    driver = open_list([READING_ROOM_PAIR, RAPID_RESERVE_PAIR])
    driver.press_keys(str(driver.suggested_long_forms.index(RAPID_RESERVE_PAIR[1]) + 1), "N")
    assert (
        driver.get_decided_pairs(DecisionStatus.REJECTED),
        driver.get_decided_pairs(DecisionStatus.NO_MATCH),
    ) == ([READING_ROOM_PAIR], [])
    assert driver.current_pair == RAPID_RESERVE_PAIR
    assert QueueFlags.TO_DO in get_queue_flags(driver)[1]


def test_decide_selection_distinguishes_homonyms(homonym_driver, export_records):
    driver = homonym_driver
    detail_pane = homonym_driver.review_tab.detail_pane
    assert detail_pane.selected_pair_label.text() == f"NL: {HOMONYM_TITLES[0]}"
    driver.press_keys("R")
    assert detail_pane.selected_pair_label.text() == f"NL: {HOMONYM_TITLES[1]}"
    assert SECOND_ROR_ID in detail_pane.suggestion_list.currentIndex().data(
        Qt.ItemDataRole.AccessibleTextRole
    )
    driver.press_keys("A", "N")
    assert [row["ROR"] for row in export_records()] == [SECOND_ROR_ID]


def test_search_pair_keeps_selected_homonym(open_list):
    driver = open_list(
        [("NL", HOMONYM_NAME, FIRST_ROR_ID), ("NL", HOMONYM_NAME, SECOND_ROR_ID)],
        ["ROR"],
        [f"The {HOMONYM_NAME} (NL) is shut."],
    )
    driver.press_keys("J", "S")
    assert "both forms" in driver.workspace.status_bar.message_label.text()
    assert driver.review_tab.detail_pane.selected_pair_label.text() == f"NL: {HOMONYM_TITLES[1]}"


def test_search_pair_updates_displayed_confidence(open_list):
    driver = open_list([("BL", ""), WWW_PAIR, ("", "Bodleian Library"), ("", "British Library")])
    texts = [f"The British Library (BL) holds {collection}." for collection in ("maps", "stamps")]
    projects.index_texts(driver.project, texts)
    driver.press_keys(str(driver.suggested_long_forms.index("British Library") + 1))
    suggestion_list = driver.review_tab.detail_pane.suggestion_list
    initial_confidence = suggestion_list.get_selected_suggestion().confidence
    driver.press_keys("S")
    suggestion = suggestion_list.get_selected_suggestion()
    assert (suggestion.long_form, suggestion.definition_count) == ("British Library", 2)
    assert suggestion.confidence > max(initial_confidence, 0.9)
    [item] = [
        item for item in driver.review_tab.queue_pane.model.item_cache if item.long_form == "British Library"
    ]
    assert item.confidence == suggestion.confidence
