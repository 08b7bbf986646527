"""Tests for fixing and dismissing validation issues."""

from sflink_gui.domain.review import QueueFlags
from sflink_gui.ui.dialogs.text_input import TextInputDialog
from tests.support.review_scenarios import RAPID_RESERVE_PAIR, READING_ROOM_PAIR, WWW_PAIR, get_queue_flags


def test_issue_bar_fixes_or_dismisses_issue_with_single_key(driver_with_issues):
    issue_notice_bar = driver_with_issues.workspace.issue_notice_bar
    issue_bar = driver_with_issues.review_tab.detail_pane.issue_bar
    assert (
        issue_notice_bar.message_label.text()
        == "4 rows need attention: incomplete 1, misspelt 1, near-duplicate 2."
    )
    driver_with_issues.click_button(issue_notice_bar.action_buttons[0])
    assert driver_with_issues.queue_short_forms == ["OPAC", "OPAC", "RMO", "ZQ"]
    assert issue_bar.dismiss_button.text() == "These are different"
    driver_with_issues.press_keys("I")
    assert issue_bar.description_label.text() == "“Managment” may be a slip for “Management”."
    driver_with_issues.press_keys("F")
    assert driver_with_issues.current_pair[0] == "ZQ"
    driver_with_issues.press_keys("F")
    driver_with_issues.wait_for_dialog(TextInputDialog)
    driver_with_issues.type_text("Zine Quarterly")
    driver_with_issues.press_keys("Return")
    assert "Nothing more" in driver_with_issues.notice_text
    driver_with_issues.click_button(driver_with_issues.review_tab.queue_pane.filter_bar.chips[None])
    assert not driver_with_issues.notice_text
    assert [row.cells[1] for row in driver_with_issues.project.sheets.get_rows()][2::3] == [
        "Records Management Office",
        "Zine Quarterly",
    ]


def test_issue_bar_quotes_definition_that_disputes_pair(open_list):
    texts = [f"Ask at the Ready Reference (RR) desk on floor {floor}." for floor in range(3)]
    driver = open_list([READING_ROOM_PAIR, RAPID_RESERVE_PAIR, WWW_PAIR], texts=texts)
    assert (driver.current_pair, QueueFlags.DISPUTED in get_queue_flags(driver)[0]) == (
        READING_ROOM_PAIR,
        True,
    )
    detail_pane = driver.review_tab.detail_pane
    assert detail_pane.issue_bar.description_label.text().startswith(
        "Your documents define RR as “Ready Reference”"
    )
    assert "other meaning" in detail_pane.hint_label.text()
