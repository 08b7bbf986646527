"""Tests for the notice that summarizes the validation issues."""

import pytest

from sflink_gui.domain.records import FormKind
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_edits
from tests.support.projects import import_unpaired_lists, link_project

UNQUEUED_ISSUE_NOTICE = "1 row needs attention: see the List tab."


@pytest.fixture
def driver_with_unqueued_issue(empty_window_driver, tmp_path):
    """A driver for a project with one issue in the queue and one that only the List tab shows."""
    path = tmp_path / "Issues.sflink"
    with Project.create(path) as project:
        import_unpaired_lists(project, ["ALA"], ["American Libary Association", "Reading Departmnet"])
        link_project(project, "spelling")
    driver = empty_window_driver.open_project(path)
    wait_for_validation(driver)
    assert driver.workspace.issue_notice_bar.message_label.text() == (
        "2 rows need attention: misspelt 1, and 1 that only the List tab shows."
    )
    return driver


def wait_for_validation(driver):
    """Wait until no validation run is scheduled or in flight."""
    driver.wait_until(lambda: driver.workspace.validation_job.is_idle)


def test_notice_retains_unqueued_rows_when_queue_issue_is_dismissed(driver_with_unqueued_issue):
    driver = driver_with_unqueued_issue
    notice_bar = driver.workspace.issue_notice_bar
    driver.click_button(driver.review_tab.detail_pane.issue_bar.dismiss_button)
    driver.wait_until(lambda: driver.workspace.validation_job.flagged_item_count == 0)
    wait_for_validation(driver)
    assert (notice_bar.isVisible(), notice_bar.message_label.text()) == (True, UNQUEUED_ISSUE_NOTICE)


def test_notice_omits_unqueued_row_after_its_correction(driver_with_unqueued_issue):
    driver = driver_with_unqueued_issue
    form = driver.project.forms.find_form(FormKind.LONG, "Reading Departmnet")
    change = form_edits.correct_or_merge_form(driver.project, form, "Reading Department")
    driver.workspace.session.publish_change(change)
    wait_for_validation(driver)
    assert driver.workspace.issue_notice_bar.message_label.text() == "1 row needs attention: misspelt 1."
