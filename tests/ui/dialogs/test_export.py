"""Tests of the Export dialog: formats, statuses, options, previews and overwrite protection."""

import csv

import pytest

from sflink_gui.domain.records import DecisionStatus
from sflink_gui.ui.dialogs.export import ExportDialog
from sflink_gui.ui.dialogs.import_dialog import ImportDialog
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets import file_dialogs
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.export import EXPORT_FORMATS
from sflink_gui.workflows.overwrite_protection import register_imported_file
from sflink_gui.workflows.project import Project
from tests.support.csv_sheets import HEADER_ROW, ILL_ROW, OPAC_ROW, read_csv_rows, write_csv_rows
from tests.support.dialog_driver import (
    assert_accessible_layout,
    get_table_cells,
    record_signal,
    select_export_format,
)
from tests.support.review_scenarios import (
    RAPID_RESERVE_PAIR,
    READING_ROOM_PAIR,
    READY_REFERENCE_PAIR,
    open_linked_list,
)

LINK_FORMAT_NAMES = [name for name, export_format in EXPORT_FORMATS.items() if not export_format.is_sheet]


@pytest.fixture
def decided_session(session):
    """A session with two accepted links and one "no match" decision."""
    record_decision(session.project, "ALA", "American Library Association", DecisionStatus.ACCEPTED)
    record_decision(session.project, "ILL", "interlibrary loan", DecisionStatus.ACCEPTED)
    record_decision(session.project, "ZZQ", "", DecisionStatus.NO_MATCH)
    return session


def open_export_dialog(dialog_driver, session):
    return dialog_driver.show_widget(ExportDialog(session, dialog_driver.parent_window))


def read_exported_short_forms(path):
    return [row["short_form"] for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())]


@pytest.mark.parametrize("format_name", LINK_FORMAT_NAMES)
def test_export_dialog_previews_and_writes_format_from_read_only_project(
    dialog_driver, decided_session, tmp_path, format_name
):
    session = ProjectSession(Project.open(decided_session.project.path, read_only=True))
    status_messages = record_signal(session.status_message)
    dialog = open_export_dialog(dialog_driver, session)
    select_export_format(dialog_driver, dialog, format_name)
    assert_accessible_layout(dialog)
    if dialog.preview_text_box.isVisible():
        preview_text = dialog.preview_text_box.toPlainText()
    else:
        preview_text = str(get_table_cells(dialog.preview_table))
    assert "American Library Association" in preview_text
    dialog_driver.expect_file_dialog(tmp_path / "out")
    dialog_driver.click_button(dialog.export_button)
    session.close()
    path = tmp_path / f"out{EXPORT_FORMATS[format_name].suffix}"
    assert path.stat().st_size
    expected_count = "1 decision" if format_name == "solr" else "2 decisions"
    assert status_messages == [(f"Exported {expected_count} to {path}",)]


def test_export_dialog_limits_statuses_to_those_of_format(dialog_driver, decided_session, tmp_path):
    dialog = open_export_dialog(dialog_driver, decided_session)
    dialog_driver.click_button(dialog.status_check_boxes[DecisionStatus.NO_MATCH])
    assert select_export_format(dialog_driver, dialog, "skos").export_button.text() == "Export 2 decisions…"
    assert not dialog.status_check_boxes[DecisionStatus.NO_MATCH].isVisible()
    dialog_driver.expect_file_dialog(tmp_path / "out.csv")
    dialog_driver.click_button(select_export_format(dialog_driver, dialog, "csv").export_button)
    assert read_exported_short_forms(tmp_path / "out.csv") == ["ALA", "ILL", "ZZQ"]


def test_export_dialog_validates_applies_and_saves_options(dialog_driver, decided_session, tmp_path):
    dialog = open_export_dialog(dialog_driver, decided_session)
    select_export_format(dialog_driver, dialog, "marcxml")
    assert not dialog.options_form.language_field.isVisible()
    dialog_driver.set_text(dialog.options_form.base_uri_field, "not an address")
    assert "must be a full address" in dialog_driver.wait_until_idle(dialog).task.error_label.text()
    assert not dialog.export_button.isEnabled()
    dialog_driver.set_text(dialog.options_form.base_uri_field, "https://example.org/a/")
    dialog_driver.select_option(dialog.options_form.heading_combo_box, "Organisations")
    dialog_driver.expect_file_dialog(tmp_path / "out.xml")
    dialog_driver.click_button(dialog_driver.wait_until_idle(dialog).export_button)
    assert 'tag="110"' in (tmp_path / "out.xml").read_text(encoding="utf-8")
    new_dialog = open_export_dialog(dialog_driver, decided_session)
    assert 'tag="110"' in new_dialog.preview_text_box.toPlainText()
    assert "https://example.org/a/" in new_dialog.preview_text_box.toPlainText()


def test_export_dialog_limits_export_to_given_pairs(dialog_driver, decided_session, tmp_path):
    _, ill_link = decided_session.project.export_queries.get_links([DecisionStatus.ACCEPTED])
    pairs = {(ill_link.short_form_id, ill_link.meaning_uuid)}
    dialog = dialog_driver.show_widget(
        ExportDialog(decided_session, dialog_driver.parent_window, pairs, "Theme: loan")
    )
    assert dialog.status_check_boxes[DecisionStatus.ACCEPTED].text() == "Accepted (1)"
    dialog_driver.expect_file_dialog(tmp_path / "out.csv")
    dialog_driver.click_button(dialog.export_button)
    assert read_exported_short_forms(tmp_path / "out.csv") == ["ILL"]


def test_export_dialog_stays_open_when_path_is_rejected(dialog_driver, decided_session, tmp_path):
    dialog = open_export_dialog(dialog_driver, decided_session)
    dialog_driver.expect_file_dialog(tmp_path / "other.sflink")
    dialog_driver.click_button(dialog.export_button)
    assert dialog.error_label.isVisible()
    assert "a name for a project" in dialog.error_label.text()


def test_export_dialog_shows_hint_without_decisions(dialog_driver, session):
    dialog = open_export_dialog(dialog_driver, session)
    assert dialog.empty_state.isVisible()
    assert "Accept some links" in dialog.empty_state.hint_label.text()
    assert not dialog.export_button.isEnabled()


def test_export_dialog_lists_excluded_synonyms_and_can_retain_them(dialog_driver, decided_session):
    dialog = open_export_dialog(dialog_driver, decided_session)
    select_export_format(dialog_driver, dialog, "solr")
    [[short_form, _, reason]] = get_table_cells(dialog.excluded_table)
    assert short_form == "ILL"
    assert "ordinary" in reason
    assert dialog.excluded_table.isVisible()
    assert dialog.export_button.text() == "Export 1 decision…"
    dialog_driver.set_text(dialog.options_form.retained_short_forms_field, "AI; ILL")
    assert "ILL, interlibrary loan" in dialog_driver.wait_until_idle(dialog).preview_text_box.toPlainText()
    assert not dialog.excluded_table.isVisible()


def test_export_dialog_does_not_save_passages_option(dialog_driver, decided_session, tmp_path):
    dialog = open_export_dialog(dialog_driver, decided_session)
    dialog_driver.click_button(dialog.options_form.include_passages_check_box)
    assert dialog_driver.wait_until_idle(dialog).build_request().options.with_passages
    dialog_driver.expect_file_dialog(tmp_path / "out.csv")
    dialog_driver.click_button(dialog.export_button)
    new_dialog = open_export_dialog(dialog_driver, decided_session)
    assert not new_dialog.build_request().options.with_passages


@pytest.mark.parametrize(("button_text", "is_preserved"), [("Cancel", True), ("Replace", False)])
def test_export_dialog_confirms_overwriting_imported_file(
    dialog_driver, decided_session, tmp_path, monkeypatch, button_text, is_preserved
):
    path = tmp_path / "terms.csv"
    path.write_text("mine")
    register_imported_file(decided_session.project, path)
    monkeypatch.setattr(file_dialogs, "choose_output_file", lambda *_: path)
    dialog = open_export_dialog(dialog_driver, decided_session)
    dialog_driver.expect_message_box(button_text)
    dialog_driver.click_button(dialog.export_button)
    assert (path.read_bytes() == b"mine") == is_preserved


def test_export_dialog_round_trips_imported_sheet(dialog_driver, empty_session, tmp_path):
    list_path = write_csv_rows([HEADER_ROW, ILL_ROW, OPAC_ROW], tmp_path / "list.csv")
    import_dialog = dialog_driver.show_widget(
        ImportDialog(list_path, empty_session, dialog_driver.parent_window)
    )
    dialog_driver.click_button(import_dialog.import_button)
    dialog = open_export_dialog(dialog_driver, empty_session)
    select_export_format(dialog_driver, dialog, "changes")
    assert "just as it was imported" in dialog.empty_state.hint_label.text()
    select_export_format(dialog_driver, dialog, "list")
    assert_accessible_layout(dialog)
    assert get_table_cells(dialog.preview_table) == [ILL_ROW, OPAC_ROW]
    assert dialog.export_button.text() == "Export 2 rows…"
    assert not dialog.warnings_label.isVisible()
    dialog_driver.expect_file_dialog(tmp_path / "out")
    dialog_driver.click_button(dialog.export_button)
    assert read_csv_rows(tmp_path / "out.csv") == [HEADER_ROW, ILL_ROW, OPAC_ROW]


def test_export_dialog_counts_undecided_rows(empty_window_driver, tmp_path):
    rows = [READING_ROOM_PAIR, RAPID_RESERVE_PAIR, READY_REFERENCE_PAIR]
    driver = open_linked_list(empty_window_driver, tmp_path, rows)
    for expected_warning in ("2 rows are undecided, and left out.", "1 row is undecided, and left out."):
        driver.press_keys("A", "Ctrl+E")
        dialog = driver.wait_for_dialog(ExportDialog)
        driver.wait_until(dialog.warnings_label.isVisible)
        assert dialog.warnings_label.text() == expected_warning
        dialog.reject()
        driver.activate_window()
