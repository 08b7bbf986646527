"""Tests of the import preview for sources that are not simple spreadsheets."""

from sflink_gui.ui.dialogs.import_dialog import ImportDialog
from tests.support.dialog_driver import get_table_cells
from tests.support.document_builders import build_docx, build_docx_paragraph, build_docx_table
from tests.support.list_files import write_list_file


def test_import_preview_shows_docx_table_without_text_options(dialog_driver, tmp_path, empty_session):
    rows = [["ILL", "interlibrary loan"], ["OA", "open access"]]
    path = write_list_file(
        tmp_path, build_docx(build_docx_paragraph("Ask the desk") + build_docx_table(rows)), "terms.docx"
    )
    dialog = dialog_driver.show_widget(ImportDialog(path, empty_session, dialog_driver.parent_window))
    [pane] = dialog.import_panes
    assert get_table_cells(pane.preview_table) == rows
    assert "Skipped row 1: “Ask the desk”" in pane.warnings_text_box.toPlainText()
    assert not pane.table_options_form.separator_combo_box.isVisible()
    assert not pane.table_options_form.encoding_combo_box.isVisible()
    assert dialog.import_button.isEnabled()


def test_import_preview_labels_form_columns_of_every_block(dialog_driver, tmp_path, empty_session):
    path = write_list_file(
        tmp_path, "Acronym,Meaning,Acronym,Meaning\nILL,interlibrary loan,OA,open access\n"
    )
    dialog = dialog_driver.show_widget(ImportDialog(path, empty_session, dialog_driver.parent_window))
    [pane] = dialog.import_panes
    header_view = pane.preview_table.horizontalHeader()
    headers = [header_view.model().headerData(index, header_view.orientation()) for index in range(4)]
    assert [header.split("\n")[1] for header in headers] == ["Short forms", "Long forms"] * 2
