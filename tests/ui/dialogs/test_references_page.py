"""Tests of the reference lists page of the Evidence sources dialog."""

import pytest
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QInputDialog

from sflink_gui.ui.dialogs import references_page
from sflink_gui.workflows import references
from tests.support.dialog_driver import assert_accessible_layout, drop_files, get_table_cells


@pytest.fixture
def dialog(open_sources_dialog):
    """The Evidence sources dialog, with the references page selected."""
    dialog = open_sources_dialog()
    dialog.source_table.select_row(1)
    return dialog


@pytest.fixture
def page(dialog):
    return dialog.references_page


def write_reference(path):
    path.write_text("Acronym,Full name\nALA,American Library Association\n")
    return path


def test_references_page_adds_disables_enables_and_removes_reference(
    dialog_driver, dialog, page, empty_session, tmp_path, monkeypatch
):
    path = write_reference(tmp_path / "ours.csv")
    dialog_driver.expect_file_dialog(path)
    dialog_driver.click_button(page.add_button)
    dialog_driver.wait_until_idle(dialog)
    assert_accessible_layout(dialog)
    assert get_table_cells(page.table) == [["ours.csv", str(tmp_path), "1", "✓ On"]]
    assert page.summary_label.text() == "“ours.csv” has 1 entry."
    dialog_driver.click_button(page.disable_button)
    assert get_table_cells(dialog.source_table)[1] == ["Reference lists", "1 to choose"]
    dialog_driver.click_button(page.enable_button)
    assert references.has_references(empty_session.project)
    monkeypatch.setattr(references_page, "confirm_action", lambda *_: True)
    dialog_driver.click_button(page.remove_button)
    assert not references.list_references(empty_session.project)
    assert path.exists()


def test_references_page_opens_public_list_url(dialog_driver, page, monkeypatch):
    opened_urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened_urls.append(url.toString()) or True)
    dialog_driver.click_button(page.download_buttons[0])
    assert opened_urls == [references.PUBLIC_REFERENCE_LISTS[0].url]


def test_references_page_remove_targets_and_names_last_added_reference(
    dialog_driver, page, tmp_path, monkeypatch
):
    for file_name in "kept.csv", "mistake.csv":
        drop_files(page, write_reference(tmp_path / file_name))
        dialog_driver.wait_until_idle(page)
    questions = []
    monkeypatch.setattr(
        references_page, "confirm_action", lambda _, question, __: questions.append(question) or True
    )
    dialog_driver.click_button(page.remove_button)
    assert questions[0].startswith("Remove “mistake.csv”?")
    assert [row[0] for row in get_table_cells(page.table)] == ["kept.csv"]


def test_references_page_adds_valid_file_dropped_with_invalid_file(dialog_driver, page, tmp_path):
    invalid_path = tmp_path / "bare.csv"
    invalid_path.write_text("Acronym\nALA\nEAD\n")
    drop_files(page, invalid_path, write_reference(tmp_path / "good.csv"))
    dialog_driver.wait_until_idle(page)
    assert "bare.csv has no long forms" in page.task.error_label.text()
    assert page.summary_label.text() == "“good.csv” has 1 entry."


def test_references_page_renames_reference(dialog_driver, page, tmp_path, expect_dialog):
    def enter_name(input_dialog):
        input_dialog.setTextValue("Our glossary")
        input_dialog.accept()

    drop_files(page, write_reference(tmp_path / "export.csv"))
    dialog_driver.wait_until_idle(page)
    expect_dialog(QInputDialog, enter_name)
    dialog_driver.click_button(page.rename_button)
    dialog_driver.wait_until_idle(page)
    assert get_table_cells(page.table) == [["Our glossary", str(tmp_path), "1", "✓ On"]]
