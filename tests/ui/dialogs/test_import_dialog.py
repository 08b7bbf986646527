"""Tests of the Import dialog: reading options, importing into a project, and creating a project."""

import pytest
import xlsxwriter
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea

from sflink_gui.domain.records import FormKind
from sflink_gui.ui import preferences
from sflink_gui.ui.dialogs.import_dialog import ImportDialog
from sflink_gui.ui.widgets import theme
from sflink_gui.workflows.project import Project
from tests.support.dialog_driver import (
    assert_accessible_layout,
    drop_files,
    get_sorted_forms,
    get_table_cells,
    record_signal,
)
from tests.support.ui_projects import write_library_documents

PAIRS_CSV = "Acronym;Full name\nÖNB;Österreichische Nationalbibliothek\nILL;interlibrary loan\n"


@pytest.fixture
def open_dialog(dialog_driver, tmp_path, empty_session):
    """A function that writes `text` to list.csv, and opens the dialog on that file."""

    def open_dialog(text, session=empty_session, encoding="utf-8"):
        path = tmp_path / "list.csv"
        path.write_text(text, encoding=encoding)
        return dialog_driver.show_widget(ImportDialog(path, session, dialog_driver.parent_window))

    return open_dialog


def test_import_dialog_previews_and_imports_valid_list(dialog_driver, open_dialog, empty_session):
    changes = record_signal(empty_session.project_changed)
    status_messages = record_signal(empty_session.status_message)
    dialog = open_dialog(PAIRS_CSV + "ILL;interlibrary loan\n")
    [pane] = dialog.import_panes
    assert_accessible_layout(dialog)
    assert get_table_cells(pane.preview_table)[0] == ["ÖNB", "Österreichische Nationalbibliothek"]
    assert pane.table_options_form.separator_combo_box.currentText() == "Semicolons"
    assert pane.table_options_form.header_row_spin_box.value() == 1
    assert pane.column_mapping_form.long_form_combo_box.currentText() == "Full name"
    assert pane.summary_label.text().startswith("Found 2 short forms and 2 long forms.")
    dialog_driver.click_button(dialog.import_button)
    assert not dialog.isVisible()
    assert get_sorted_forms(empty_session.project) == ["ILL", "ÖNB"]
    assert changes[0][0].label == "Import list.csv"
    assert status_messages == [("Added 2 short forms and 2 long forms. Merged row 4, listed already.",)]


def test_import_dialog_previews_skipped_rows_and_warnings(dialog_driver, open_dialog, empty_session):
    status_messages = record_signal(empty_session.status_message)
    dialog = open_dialog("Our list\n\n" + PAIRS_CSV + "2-Sep;Septin 2\nILL;interlibrary loan\n")
    for expected_text in "Skipped row 1", "Warning: Cell A6":
        assert expected_text in dialog.import_panes[0].warnings_text_box.toPlainText()
    dialog_driver.click_button(dialog.import_button)
    assert not dialog.isVisible()
    assert status_messages[0][0].endswith("Merged row 7, listed already. Skipped row 1.")


def test_import_dialog_applies_every_overridden_option(dialog_driver, open_dialog, empty_session):
    dialog = open_dialog(PAIRS_CSV, encoding="cp850")
    [pane] = dialog.import_panes
    options_form = pane.table_options_form
    mapping_form = pane.column_mapping_form
    dialog_driver.select_option(options_form.encoding_combo_box, "Unicode (UTF-8)")
    dialog_driver.wait_until_idle(dialog)
    assert "cannot be read as utf-8" in pane.task.error_label.text()
    assert not dialog.import_button.isEnabled()

    dialog_driver.select_option(options_form.encoding_combo_box, "Western (DOS)")
    dialog_driver.select_option(options_form.separator_combo_box, "Nothing")
    dialog_driver.wait_until_idle(pane)
    assert get_table_cells(pane.preview_table)[-1] == ["ILL;interlibrary loan"]

    dialog_driver.select_option(options_form.separator_combo_box, "Semicolons")
    dialog_driver.wait_until_idle(pane)
    dialog_driver.select_option(mapping_form.short_form_combo_box, "Full name")
    dialog_driver.wait_until_idle(pane)
    assert mapping_form.long_form_combo_box.currentText() == "Acronym"

    dialog_driver.select_option(mapping_form.pairing_combo_box, "Two separate lists")
    options_form.header_row_spin_box.setValue(0)
    dialog_driver.click_button(dialog_driver.wait_until_idle(dialog).import_button)
    assert get_sorted_forms(empty_session.project, FormKind.LONG) == ["Acronym", "ILL", "ÖNB"]
    assert not empty_session.project.sheets.get_imported_pairs()


def test_import_dialog_accepts_manual_columns_when_detection_fails(dialog_driver, open_dialog, empty_session):
    dialog = open_dialog("One\tTwo\tThree\n1\t20\t300\n2\t30\t400\n3\t40\t500\n")
    [pane] = dialog.import_panes
    assert "Choose them yourself" in pane.task.error_label.text()
    assert get_table_cells(pane.preview_table)[-1] == ["3", "40", "500"]
    dialog_driver.select_option(
        pane.column_mapping_form.short_form_combo_box, pane.read_result.table.headers[1]
    )
    dialog_driver.click_button(dialog_driver.wait_until_idle(dialog).import_button)
    assert "40" in get_sorted_forms(empty_session.project)


def test_import_dialog_imports_selected_worksheet(dialog_driver, tmp_path, empty_session):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        for sheet_name, pair in (
            ("Loans", ["ILL", "interlibrary loan"]),
            ("Data", ["DOI", "Digital Object Identifier"]),
        ):
            worksheet = workbook.add_worksheet(sheet_name)
            worksheet.write_row(0, 0, ["Acronym", "Full name"])
            worksheet.write_row(1, 0, pair)
    dialog = dialog_driver.show_widget(ImportDialog(path, empty_session, dialog_driver.parent_window))
    assert not dialog.import_panes[0].table_options_form.separator_combo_box.isVisible()
    dialog_driver.select_option(dialog.import_panes[0].table_options_form.sheet_combo_box, "Data")
    dialog_driver.click_button(dialog_driver.wait_until_idle(dialog).import_button)
    assert get_sorted_forms(empty_session.project) == ["DOI"]


def test_import_dialog_creates_project_from_two_files_with_custom_path(dialog_driver, open_dialog, tmp_path):
    dialog = open_dialog("Acronym\nILL\nDOI\n", session=None)
    created_projects = record_signal(dialog.project_created)
    assert "no long forms" in dialog.missing_forms_label.text()
    (tmp_path / "wrong.csv").write_bytes(b"%PDF-1.7")
    dialog_driver.expect_file_dialog(tmp_path / "wrong.csv")
    dialog_driver.click_button(dialog.other_file_button)
    assert "is a PDF" in dialog_driver.wait_until_idle(dialog).import_panes[1].task.error_label.text()
    dialog_driver.click_button(dialog.remove_button)
    (tmp_path / "names.csv").write_text("Full name\ninterlibrary loan\n", encoding="utf-8")
    drop_files(dialog, tmp_path / "names.csv")
    assert not dialog_driver.wait_until_idle(dialog).missing_forms_label.isVisible()
    dialog_driver.expect_file_dialog(tmp_path / "Mine")
    dialog_driver.click_button(dialog.new_project_form.path_button)
    dialog_driver.click_button(dialog.import_button)
    project_path, _ = created_projects[0]
    assert project_path == tmp_path / "Mine.sflink"
    with Project.open(project_path) as project:
        assert get_sorted_forms(project) == ["DOI", "ILL"]
        assert get_sorted_forms(project, FormKind.LONG) == ["interlibrary loan"]


def test_import_dialog_creates_no_project_until_textless_documents_are_removed(
    dialog_driver, open_dialog, tmp_path
):
    dialog = open_dialog(PAIRS_CSV, session=None)
    path = dialog.new_project_form.project_path
    (tmp_path / "scan.pdf").write_text("not a PDF", encoding="utf-8")
    dialog_driver.expect_file_dialog(tmp_path / "scan.pdf")
    dialog_driver.click_button(dialog.new_project_form.add_files_button)
    dialog_driver.click_button(dialog.import_button)
    assert "No text could be read" in dialog.error_label.text()
    assert not list(path.parent.iterdir())
    dialog_driver.click_button(dialog.new_project_form.clear_button)
    dialog_driver.click_button(dialog.import_button)
    assert path.exists()


def test_import_dialog_reports_unreadable_document_and_creates_project(dialog_driver, open_dialog, tmp_path):
    dialog = open_dialog(PAIRS_CSV, session=None)
    created_projects = record_signal(dialog.project_created)
    (write_library_documents(tmp_path) / "scan.pdf").write_text("not a PDF", encoding="utf-8")
    drop_files(dialog, tmp_path / "documents")
    dialog_driver.click_button(dialog.import_button)
    assert "scan.pdf" in dialog.unreadable_text_box.toPlainText()
    dialog_driver.press_key(Qt.Key.Key_Return)
    assert created_projects[0][0].exists()


def test_import_dialog_enter_on_cancel_button_imports_nothing(dialog_driver, open_dialog, empty_session):
    dialog = open_dialog(PAIRS_CSV)
    dialog.close_button.setFocus()
    dialog_driver.press_key(Qt.Key.Key_Return)
    assert not dialog.isVisible()
    assert not get_sorted_forms(empty_session.project)


def test_import_dialog_scrolls_body_and_fits_screen_with_large_zoom(open_dialog):
    preferences.set_preference("zoom", 200)
    theme.apply_theme()
    try:
        dialog = open_dialog("Our list\n" + PAIRS_CSV, session=None)
        assert dialog.height() <= dialog.screen().availableSize().height()
        assert dialog.findChild(QScrollArea).isAncestorOf(dialog.import_panes[0])
        assert dialog.import_button.hasFocus()
    finally:
        theme.adjust_zoom(0)


def test_import_dialog_offers_worksheets_when_first_read_fails(dialog_driver, tmp_path, empty_session):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        workbook.add_worksheet("One")
        workbook.add_worksheet("Two")
    dialog = dialog_driver.show_widget(ImportDialog(path, empty_session, dialog_driver.parent_window))
    [pane] = dialog.import_panes
    assert "There is nothing in" in pane.task.error_label.text()
    dialog_driver.select_option(pane.table_options_form.sheet_combo_box, "Two")
    assert "Two" in dialog_driver.wait_until_idle(pane).task.error_label.text()
    assert pane.table_options_form.sheet_combo_box.currentText() == "Two"


def test_import_dialog_shows_error_instead_of_preview_for_empty_file(open_dialog):
    [pane] = open_dialog("").import_panes
    assert "nothing in" in pane.task.error_label.text()
    assert not pane.preview_table.isVisible()
