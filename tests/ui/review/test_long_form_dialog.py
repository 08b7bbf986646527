"""Tests for entering a long form that was not suggested."""

from PySide6.QtCore import Qt

from sflink_gui.domain.records import FormKind
from sflink_gui.domain.review import QueueFlags
from sflink_gui.ui.review.long_form_dialog import LongFormDialog
from tests.support import projects
from tests.support.review_scenarios import HOMONYM_NAME, HOMONYM_TITLES


def test_long_form_dialog_accepts_existing_long_form(window_driver):
    window_driver.press_keys("O")
    window_driver.wait_for_dialog(LongFormDialog)
    window_driver.type_text("encoding text")
    window_driver.press_keys("Return")
    window_driver.activate_window()
    assert window_driver.get_decided_pairs() == [("ALA", "Text Encoding Initiative")]
    window_driver.find_short_form("TEI")
    assert (
        "Already accepted for ALA"
        in window_driver.review_tab.detail_pane.suggestion_list.currentIndex().data(Qt.AccessibleTextRole)
    )


def test_long_form_dialog_creates_new_long_form(window_driver):
    window_driver.press_keys("O")
    window_driver.wait_for_dialog(LongFormDialog)
    window_driver.type_text("Library Association")
    window_driver.press_keys("Down", "Return")
    assert window_driver.get_decided_pairs() == [("ALA", "Library Association")]
    assert window_driver.project.forms.find_form(FormKind.LONG, "Library Association")


def test_long_form_dialog_searches_for_text_selected_in_evidence(window_driver):
    window_driver.press_keys("E")
    assert window_driver.review_tab.evidence_pane.find("iscussed by the Aud")
    window_driver.click_button(window_driver.review_tab.use_selection_button)
    window_driver.click_button(window_driver.wait_for_dialog(LongFormDialog).search_button)
    window_driver.activate_window()
    assert window_driver.current_pair == ("ALA", "discussed by the Audit")
    assert "1 result names both forms" in window_driver.evidence_text
    assert not window_driver.get_decided_pairs()
    window_driver.press_keys("A")
    assert window_driver.get_decided_pairs() == [("ALA", "discussed by the Audit")]


def test_long_form_dialog_lists_both_homonyms(homonym_driver):
    driver = homonym_driver
    driver.find_short_form("ZZQ")
    driver.press_keys("O")
    completion_list = driver.wait_for_dialog(LongFormDialog).completion_list
    driver.type_text(HOMONYM_NAME.lower())
    assert [completion_list.item(row).text() for row in range(completion_list.count())] == HOMONYM_TITLES
    driver.press_keys("Down", "Return")
    _, second_homonym_item, decided_item = projects.get_queue_items(driver.project)
    assert (decided_item.meaning_uuid, QueueFlags.ACCEPTED in decided_item.flags) == (
        second_homonym_item.meaning_uuid,
        True,
    )
