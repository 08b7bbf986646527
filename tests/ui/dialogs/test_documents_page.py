"""Tests of the documents page of the Evidence sources dialog."""

from sflink_gui.workflows import documents
from tests.support.dialog_driver import assert_accessible_layout, drop_files, get_table_cells, record_signal
from tests.support.ui_projects import write_library_documents


def test_documents_page_adds_reports_and_removes_directory(
    dialog_driver, open_sources_dialog, empty_session, tmp_path
):
    dialog = open_sources_dialog()
    page = dialog.documents_page
    source_changes = record_signal(empty_session.sources_changed)
    directory = write_library_documents(tmp_path)
    (directory / "scan.pdf").write_text("not a PDF", encoding="utf-8")
    dialog_driver.expect_file_dialog(directory)
    dialog_driver.click_button(page.add_directory_button)
    dialog_driver.wait_until_idle(dialog)
    assert_accessible_layout(dialog)
    assert get_table_cells(dialog.source_table)[:2] == [
        ["Your documents", "✓ On"],
        ["Reference lists", "None yet"],
    ]
    assert page.summary_label.text() == "19 files are ready to search. 1 could not be read."
    assert get_table_cells(page.unreadable_table) == [["scan.pdf", "It is damaged, or not a PDF file."]]
    assert documents.get_approved_document_paths(empty_session.project) == [directory]
    dialog_driver.click_button(page.remove_button)
    assert not get_table_cells(dialog_driver.wait_until_idle(page).table)
    dialog_driver.click_button(dialog.close_button)
    assert not source_changes, "sources_changed must not be emitted if the sources equal the initial ones"
    assert not empty_session.project.settings.get_document_paths()


def test_documents_page_cancels_indexing(
    dialog_driver, open_sources_dialog, empty_session, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "sflink_gui.sources.local.index.scan_paths", lambda _, progress: progress.sleep_unless_cancelled(60)
    )
    dialog = open_sources_dialog()
    drop_files(dialog.documents_page, write_library_documents(tmp_path))
    assert not dialog.find_links_button.isEnabled()
    dialog_driver.expect_message_box("Cancel")
    dialog_driver.click_button(dialog.close_button)
    dialog_driver.wait_until(dialog.documents_page.task.progress_indicator.isVisible)
    dialog_driver.click_button(dialog.documents_page.task.progress_indicator.cancel_button)
    assert dialog_driver.wait_until_idle(dialog).documents_page.summary_label.text() == "Reading was stopped."
    assert not empty_session.project.settings.get_document_paths()
