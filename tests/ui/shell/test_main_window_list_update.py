"""An end-to-end test of a real list: validation, repair, bulk accept, update to a new version, and export."""

from collections import Counter

import pytest

from sflink_gui.domain.review import ISSUE_FLAGS, QueueFlags
from sflink_gui.domain.validation_issues import FixType
from sflink_gui.text.cleaning import clean_text
from sflink_gui.ui.dialogs.export import ExportDialog
from sflink_gui.ui.dialogs.import_dialog import ImportDialog
from sflink_gui.ui.review.bulk_dialogs import BulkAcceptDialog
from sflink_gui.ui.widgets import file_dialogs
from sflink_gui.workflows import review
from tests.support.csv_sheets import VERSIONED_LIST_DIRECTORY, read_csv_rows
from tests.support.projects import get_statuses_by_pair
from tests.support.review_scenarios import wait_for_validation
from tests.support.window_driver import is_list_tab_up_to_date

pytestmark = pytest.mark.skipif(
    not VERSIONED_LIST_DIRECTORY.is_dir(), reason="needs the shared data beside the checkout"
)


def wait_for_background_jobs(driver):
    """Activate the window, and wait until linking and validation have finished."""
    driver.activate_window()
    driver.wait_for_run()
    wait_for_validation(driver)


def resolve_all_issues(driver):
    """Resolve every queue item's issues, and return how many of each kind there were.

    Issues that need typed input or a spelling correction are dismissed; the others are fixed.
    """
    issue_bar = driver.review_tab.detail_pane.issue_bar
    counts_by_kind = Counter()
    while review.count_queue_items_by_flag(driver.project)[ISSUE_FLAGS]:
        driver.press_keys("W", "F5")
        assert issue_bar.issues
        while issue_bar.issues:
            issue = issue_bar.issues[0]
            counts_by_kind[issue.kind] += 1
            assert counts_by_kind.total() < 300
            should_dismiss = issue.fix_type in (FixType.MANUAL_INPUT, FixType.RENAME_LONG_FORM)
            driver.press_keys("I" if should_dismiss else "F")
            driver.activate_window()  # a slow save opens a progress dialog, which takes the focus
        wait_for_background_jobs(driver)
    return counts_by_kind


def accept_in_bulk(driver):
    """Accept all high-confidence items through the bulk accept dialog."""
    driver.press_keys("Ctrl+Shift+A")
    driver.click_button(driver.wait_for_dialog(BulkAcceptDialog).accept_button)
    wait_for_background_jobs(driver)


def export_format(driver, monkeypatch, format_name, output_path):
    """Export the project as `format_name` through the dialog, and return `output_path`."""
    monkeypatch.setattr(file_dialogs, "choose_output_file", lambda *_, **__: output_path)
    driver.press_keys("Ctrl+E")
    dialog = driver.wait_for_dialog(ExportDialog)
    format_names = [format_info.name for format_info in dialog.format_table.table_model.items]
    dialog.format_table.select_row(format_names.index(format_name))
    driver.wait_until(lambda: not dialog.task.is_busy)
    driver.click_button(dialog.export_button)
    driver.wait_until(
        lambda: not any(child.isVisible() for child in driver.window.findChildren(ExportDialog))
    )
    driver.activate_window()
    return output_path


def read_version_pairs(file_name):
    """Return the cleaned (short form, long form) of each row in one version of the list."""
    rows = read_csv_rows(VERSIONED_LIST_DIRECTORY / file_name)
    return {(clean_text(short_form), clean_text(long_form)) for short_form, long_form, *_ in rows}


def apply_change_report(header, rows, report_path):
    """Apply the change report to `rows`, and return the resulting original rows and the added rows."""
    rows_by_number = dict(enumerate(rows, 2))
    added_rows = []
    _, *changes = read_csv_rows(report_path)
    for _, row_number, change_type, short_form, long_form, column, old_value, new_value, *_ in changes:
        if change_type == "corrected":
            assert rows_by_number[int(row_number)][header.index(column)] == old_value
            rows_by_number[int(row_number)][header.index(column)] = new_value
        elif change_type == "deleted":
            del rows_by_number[int(row_number)]
        else:
            assert change_type == "added"
            added_rows.append([short_form, long_form, "", ""])
    return list(rows_by_number.values()), added_rows


def test_list_update_accounts_for_every_row_in_exports(empty_window_driver, tmp_path, monkeypatch):
    driver = empty_window_driver

    # Import the earlier version, resolve its issues, correct one cell, and accept in bulk.
    driver.window.open_file(VERSIONED_LIST_DIRECTORY / "earlier.csv")
    dialog = driver.wait_for_dialog(ImportDialog)
    dialog.new_project_form.project_path = tmp_path / "Kept.sflink"
    dialog.add_dropped_paths([VERSIONED_LIST_DIRECTORY.parent / "us-veterans" / "corpus.jsonl.gz"])
    driver.click_button(dialog.import_button)
    driver.wait_until(lambda: driver.workspace)
    wait_for_background_jobs(driver)
    expected_kinds = {
        QueueFlags.MISSPELT,
        QueueFlags.NEAR_DUPLICATE,
        QueueFlags.DISPUTED,
        QueueFlags.MISMATCHED,
    }
    assert expected_kinds <= set(resolve_all_issues(driver))
    driver.press_keys("Ctrl+6", "Ctrl+F")
    driver.type_text("Extensive Markup")
    list_tab = driver.workspace.list_tab
    driver.wait_until(lambda: is_list_tab_up_to_date(list_tab) and list_tab.model.rowCount() == 1)
    corrected_long_form = "Extensible Markup Language XML Query Language"
    list_tab.model.setData(list_tab.model.index(0, 2), corrected_long_form)
    driver.press_keys("Ctrl+1")
    accept_in_bulk(driver)

    # Update to the later version. A removed row is flagged as withdrawn only if it has a decision.
    removed_pairs = read_version_pairs("earlier.csv") - read_version_pairs("later.csv")
    withdrawn_pairs = removed_pairs & get_statuses_by_pair(driver.project).keys()
    monkeypatch.setattr(file_dialogs, "choose_file", lambda *_: VERSIONED_LIST_DIRECTORY / "later.csv")
    driver.press_keys("Ctrl+I")
    dialog = driver.wait_for_dialog(ImportDialog)
    driver.click_button(dialog.import_button)
    driver.wait_until(lambda: dialog.reimport_preview.isVisible())
    driver.click_button(dialog.import_button)
    driver.wait_until(lambda: review.count_queue_items_by_flag(driver.project)[QueueFlags.WITHDRAWN])
    wait_for_background_jobs(driver)
    assert resolve_all_issues(driver)[QueueFlags.WITHDRAWN] == len(withdrawn_pairs)
    accept_in_bulk(driver)

    # The exported list must equal the later version with the change report applied.
    header, *rows = read_csv_rows(VERSIONED_LIST_DIRECTORY / "later.csv")
    report_path = export_format(driver, monkeypatch, "changes", tmp_path / "changes.csv")
    expected_rows, added_rows = apply_change_report(header, rows, report_path)
    exported_rows = read_csv_rows(export_format(driver, monkeypatch, "list", tmp_path / "list.csv"))
    assert [row for row in exported_rows if row not in added_rows] == [header, *expected_rows]
    assert len(exported_rows) == 1 + len(expected_rows) + len(added_rows)
    assert corrected_long_form in [row[1] for row in exported_rows]
    counts = review.count_queue_items_by_flag(driver.project)
    assert counts[QueueFlags.ACCEPTED] + counts[QueueFlags.TO_DO] == len(exported_rows) - 1
    glossary_path = export_format(driver, monkeypatch, "glossary", tmp_path / "glossary.html")
    assert glossary_path.read_text(encoding="utf-8").count("<dd") == counts[QueueFlags.ACCEPTED]
