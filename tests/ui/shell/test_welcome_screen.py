"""Tests of the welcome screen: creating and opening a project, and journeys to a first decision by mouse.

The click counts include the clicks in the file dialog.
"""

import csv

import pytest
from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QFileDialog, QTreeView

from sflink_gui.domain.records import FormKind
from sflink_gui.ui import preferences
from sflink_gui.ui.dialogs.export import ExportDialog
from sflink_gui.ui.dialogs.import_dialog import ImportDialog
from sflink_gui.ui.shell.actions import ActionId
from sflink_gui.ui.shell.welcome_screen import WelcomeScreen
from sflink_gui.ui.widgets import file_dialogs
from sflink_gui.workflows.project import Project
from tests.support.dialog_driver import assert_accessible_layout, drop_files, get_sorted_forms, record_signal
from tests.support.ui_projects import LIBRARY_PAIRS, write_library_documents, write_library_list


@pytest.fixture
def expect_file_selection(empty_window_driver, expect_dialog, tmp_path, monkeypatch):
    """A function that makes the next file dialog click a given name, and then Open.

    The dialog must start in the user's Documents directory, which is patched to `tmp_path`.
    """
    standard_directories = {QStandardPaths.StandardLocation.DocumentsLocation: str(tmp_path)}
    monkeypatch.setattr(QStandardPaths, "writableLocation", standard_directories.get)

    def select_name(name, file_dialog):
        file_dialog.setViewMode(QFileDialog.ViewMode.Detail)
        view = file_dialog.findChild(QTreeView)

        def find_matching_indexes():
            first_index = view.model().index(0, 0, view.rootIndex())
            return view.model().match(first_index, Qt.ItemDataRole.DisplayRole, name)

        empty_window_driver.wait_until(find_matching_indexes)
        empty_window_driver.click_button(
            view.viewport(), view.visualRect(find_matching_indexes()[0]).center()
        )
        button_box = file_dialog.findChild(QDialogButtonBox)
        empty_window_driver.click_button(button_box.button(QDialogButtonBox.StandardButton.Open))

    empty_window_driver.window.show_welcome_screen()
    return lambda name: expect_dialog(QFileDialog, lambda file_dialog: select_name(name, file_dialog))


def test_first_decision_from_documents_takes_four_clicks(
    empty_window_driver, expect_file_selection, tmp_path
):
    expect_file_selection(write_library_documents(tmp_path).name)
    empty_window_driver.click_button(empty_window_driver.window.welcome_screen.directory_button)
    empty_window_driver.click_button(
        empty_window_driver.review_tab.detail_pane.action_buttons[ActionId.ACCEPT]
    )
    empty_window_driver.wait_until(empty_window_driver.get_decided_pairs)
    assert empty_window_driver.click_count == 4


@pytest.mark.parametrize("title", ["", "Acronyms of the library\n\n"])
def test_first_decision_from_spreadsheet_takes_five_clicks(
    empty_window_driver, expect_file_selection, tmp_path, title
):
    rows = "".join(f"{short_form},{long_form}\n" for short_form, long_form in LIBRARY_PAIRS)
    (tmp_path / "list.csv").write_text(f"{title}Acronym,Full name\n{rows}", encoding="utf-8")
    expect_file_selection("list.csv")
    empty_window_driver.click_button(empty_window_driver.window.welcome_screen.file_button)
    empty_window_driver.click_button(empty_window_driver.wait_for_dialog(ImportDialog).import_button)
    empty_window_driver.click_button(
        empty_window_driver.review_tab.detail_pane.action_buttons[ActionId.ACCEPT]
    )
    assert (empty_window_driver.get_decided_pairs(), empty_window_driver.click_count) == (
        LIBRARY_PAIRS[:1],
        5,
    )


def test_spreadsheet_is_imported_reviewed_and_exported(empty_window_driver, tmp_path, monkeypatch):
    export_path = tmp_path / "approved.csv"
    monkeypatch.setattr(file_dialogs, "choose_file", lambda *_: write_library_list(tmp_path))
    monkeypatch.setattr(
        file_dialogs, "choose_document_directory", lambda *_: [write_library_documents(tmp_path)]
    )
    monkeypatch.setattr(file_dialogs, "choose_output_file", lambda *_, **__: export_path)
    empty_window_driver.window.show_welcome_screen()
    empty_window_driver.click_button(empty_window_driver.window.welcome_screen.file_button)
    dialog = empty_window_driver.wait_for_dialog(ImportDialog)
    dialog.new_project_form.project_path = tmp_path / "Mine.sflink"
    empty_window_driver.click_button(dialog.new_project_form.add_directory_button)
    empty_window_driver.click_button(dialog.import_button)
    empty_window_driver.wait_until(lambda: empty_window_driver.workspace)
    empty_window_driver.activate_window()
    empty_window_driver.wait_for_run()
    assert empty_window_driver.current_pair == LIBRARY_PAIRS[0]
    assert "Staff rely on American Library Association (ALA)" in empty_window_driver.evidence_text
    empty_window_driver.click_button(
        empty_window_driver.review_tab.detail_pane.action_buttons[ActionId.ACCEPT]
    )
    assert empty_window_driver.get_decided_pairs() == LIBRARY_PAIRS[:1]

    empty_window_driver.press_keys("A", "A", "A", "A", "A", "A", "A", "A", "N")
    empty_window_driver.click_notice_action("Export")
    empty_window_driver.click_button(empty_window_driver.wait_for_dialog(ExportDialog).export_button)
    empty_window_driver.wait_until(export_path.exists)
    with export_path.open(encoding="utf-8-sig", newline="") as file:
        assert {(row["short_form"], row["long_form"]) for row in csv.DictReader(file)} == set(LIBRARY_PAIRS)


@pytest.fixture
def screen(dialog_driver):
    return dialog_driver.show_widget(WelcomeScreen(dialog_driver.parent_window))


def test_welcome_screen_creates_project_from_dropped_list_and_directory(dialog_driver, screen, tmp_path):
    started_projects = record_signal(screen.project_started)
    drop_files(screen, write_library_documents(tmp_path), write_library_list(tmp_path))
    dialog_driver.wait_for_dialog(ImportDialog)
    dialog_driver.press_key(Qt.Key.Key_Return)
    [(path, summary)] = started_projects
    assert path.name == "acronyms.sflink"
    assert summary == "Added 9 short forms and 9 long forms."
    with Project.open(path) as project:
        assert project.settings.get_document_paths() == [tmp_path / "documents"]


def test_welcome_screen_creates_project_from_pasted_cells(dialog_driver, screen):
    started_projects = record_signal(screen.project_started)
    QApplication.clipboard().setText("ILL\tinterlibrary loan\nNDL\t国立国会図書館\n")
    dialog_driver.click_button(screen.paste_button)
    dialog_driver.click_button(dialog_driver.wait_for_dialog(ImportDialog).import_button)
    with Project.open(started_projects[0][0]) as project:
        assert get_sorted_forms(project, FormKind.LONG) == ["interlibrary loan", "国立国会図書館"]


def test_welcome_screen_shows_hint_for_empty_clipboard(dialog_driver, screen, read_message_box):
    QApplication.clipboard().setText(" ")
    dialog_driver.click_button(screen.paste_button)
    assert "copy them" in read_message_box()


def test_welcome_screen_opens_selected_or_dropped_project(dialog_driver, screen, library_project_path):
    open_requests = record_signal(screen.open_requested)
    dialog_driver.expect_file_dialog(library_project_path)
    dialog_driver.click_button(screen.open_button)
    drop_files(screen, library_project_path)
    dialog_driver.wait_until(lambda: open_requests == [(library_project_path,)] * 2)


def test_welcome_screen_opens_and_removes_recent_projects(dialog_driver, screen, tmp_path):
    older_path = tmp_path / "Older.sflink"
    newer_path = tmp_path / "R&D.sflink"
    preferences.add_recent_project(older_path)
    preferences.add_recent_project(newer_path)
    screen.refresh_recent_projects()
    dialog_driver.wait_until(screen.recent_project_rows[0].isVisible)
    assert_accessible_layout(screen)
    open_requests = record_signal(screen.open_requested)
    assert screen.recent_project_rows[0].open_button.text() == "R&&D"
    dialog_driver.click_button(screen.recent_project_rows[0].remove_button)
    dialog_driver.wait_until(screen.recent_project_rows[0].isVisible)
    screen.recent_project_rows[0].open_button.setFocus()
    dialog_driver.press_key(Qt.Key.Key_Return)
    assert open_requests == [(older_path,)]
    assert preferences.get_recent_projects() == [older_path]


def test_welcome_screen_opens_sample_with_finished_run(dialog_driver, screen):
    open_requests = record_signal(screen.open_requested)
    dialog_driver.click_button(screen.sample_button)
    with Project.open(open_requests[0][0]) as project:
        assert project.runs.get_latest_run().is_finished
