"""Tests of importing a new version of a stored sheet through the Import dialog."""

import pytest

from sflink_gui.domain.records import DecisionStatus
from sflink_gui.ui.dialogs.export import ExportDialog
from sflink_gui.ui.dialogs.import_dialog import ImportDialog
from sflink_gui.workflows import undo
from sflink_gui.workflows.decisions import record_decision
from tests.support.csv_sheets import HEADER_ROW, ILL_ROW, OPAC_ROW, RDA_ROW, write_csv_rows
from tests.support.dialog_driver import (
    assert_accessible_layout,
    get_table_cells,
    record_signal,
)

DOI_ROW = ["DOI", "<i>Digital</i> Object Identifier", ""]
EAD_ROW = ["EAD", "Encoded Archival Description", ""]


@pytest.fixture
def open_dialog(dialog_driver, empty_session, tmp_path):
    """A function that writes `rows` to a CSV file, and opens the Import dialog on it."""

    def open_dialog(rows, file_name="list.csv"):
        path = write_csv_rows([HEADER_ROW, *rows], tmp_path / file_name)
        return dialog_driver.show_widget(ImportDialog(path, empty_session, dialog_driver.parent_window))

    return open_dialog


@pytest.mark.parametrize("file_name", ["list.csv", "later.csv"])
def test_reimport_previews_differences_before_saving(dialog_driver, open_dialog, empty_session, file_name):
    dialog_driver.click_button(open_dialog([ILL_ROW, OPAC_ROW, RDA_ROW, EAD_ROW]).import_button)
    project = empty_session.project
    status_messages = record_signal(empty_session.status_message)
    record_decision(project, *RDA_ROW[:2], DecisionStatus.ACCEPTED)
    dialog = open_dialog([ILL_ROW, [*OPAC_ROW[:2], "Systems"], DOI_ROW, EAD_ROW], file_name)
    assert dialog.import_panes[0].target_sheet_combo_box.currentText() == "A new version of list.csv"
    dialog_driver.click_button(dialog.import_button)
    assert_accessible_layout(dialog)
    assert get_table_cells(dialog.reimport_preview.table) == [
        ["Withdrawn", "4", *RDA_ROW[:2], "Has a decision"],
        ["Changed", "3", *OPAC_ROW[:2], "Desk: Systems"],
        ["Added", "4", *DOI_ROW[:2], ""],
    ]
    assert undo.get_undo_redo_labels(project)[0] == "Accept RDA"
    dialog_driver.click_button(dialog.import_button)
    assert undo.get_undo_redo_labels(project)[0] == "Update list.csv"
    assert status_messages[-1][0].startswith(
        "Updated list.csv: 1 added, 1 changed and 1 withdrawn. 1 dropped"
    )
    export_dialog = dialog_driver.show_widget(ExportDialog(empty_session, dialog_driver.parent_window))
    assert "1 decision withdrawn" in export_dialog.warnings_label.text()
    assert not export_dialog.export_button.isEnabled()


def test_reimport_back_button_allows_import_as_separate_sheet(dialog_driver, open_dialog, empty_session):
    dialog_driver.click_button(open_dialog([ILL_ROW, OPAC_ROW]).import_button)
    dialog = open_dialog([RDA_ROW, EAD_ROW])
    dialog_driver.click_button(dialog.import_button)
    dialog_driver.click_button(dialog.back_button)
    dialog_driver.select_option(dialog.import_panes[0].target_sheet_combo_box, "A separate list")
    dialog_driver.click_button(dialog_driver.wait_until_idle(dialog).import_button)
    assert len(empty_session.project.sheets.get_sheets()) == 2


def test_reimport_restores_previous_column_mapping(dialog_driver, open_dialog):
    rows = [[*row[:2], f"Room {index}"] for index, row in enumerate([ILL_ROW, OPAC_ROW, RDA_ROW])]
    first_dialog = open_dialog(rows)
    dialog_driver.select_option(first_dialog.import_panes[0].column_mapping_form.long_form_combo_box, "Desk")
    dialog_driver.click_button(dialog_driver.wait_until_idle(first_dialog).import_button)
    second_dialog = open_dialog(rows)
    assert second_dialog.import_panes[0].column_mapping_form.long_form_combo_box.currentText() == "Desk"
