"""Tests of the dialog that links accepted names to authority records."""

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind, MeaningMetadata
from sflink_gui.ui.dialogs.reconciliation import ReconciliationDialog
from sflink_gui.ui.dialogs.sources import SourcesDialog
from sflink_gui.workflows import references, services
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.sheets import form_query
from tests.support.dialog_driver import assert_accessible_layout, get_table_cells
from tests.support.loopback_server import NEVER_RESPOND, MockResponse
from tests.support.mock_authorities import AUTHORITY_HANDLERS
from tests.support.projects import import_rows

PAIRS = {"OOL": "Office of Loans", "QQQ": "Quiet Quarters", "ZCI": "Zenda Congress on Indexing"}


@pytest.fixture
def project(empty_session):
    import_rows(empty_session.project, list(PAIRS.items()))
    for pair in PAIRS.items():
        record_decision(empty_session.project, *pair, DecisionStatus.ACCEPTED)
    return empty_session.project


@pytest.fixture
def server(project, start_server):
    server = start_server(AUTHORITY_HANDLERS["gnd"])
    services.enable_service(project, services.create_service("gnd", server.url, {"rate": "500"}))
    return server


@pytest.fixture
def dialog(dialog_driver, empty_session, server):
    return dialog_driver.show_widget(ReconciliationDialog(empty_session, dialog_driver.parent_window))


def get_metadata(project, short_form):
    form = project.forms.find_form(FormKind.LONG, PAIRS[short_form])
    return form_query.get_meaning_metadata(project, form)


def get_record_column(dialog):
    return [record_text for _, record_text in get_table_cells(dialog.name_table)]


def test_reconciliation_dialog_looks_up_on_request_and_confirms_by_key(
    dialog_driver, project, server, dialog
):
    assert_accessible_layout(dialog)
    assert "Up to 3 searches will be sent to GND" in dialog.cost_label.text()
    assert not server.requests
    dialog_driver.click_button(dialog.lookup_button)
    dialog_driver.wait_until_idle(dialog)
    assert get_record_column(dialog) == ["1 likely", "1 likely", "None found"]
    assert not dialog.lookup_button.isVisible()

    dialog_driver.press_key(Qt.Key.Key_A)
    auto_repeat_event = QKeyEvent(
        QEvent.Type.KeyPress, Qt.Key.Key_A, Qt.KeyboardModifier.NoModifier, "a", autorep=True
    )
    QApplication.sendEvent(dialog.record_table, auto_repeat_event)
    assert get_metadata(project, "OOL").type == "body"
    assert get_metadata(project, "ZCI") == MeaningMetadata()
    dialog_driver.press_key(Qt.Key.Key_1)
    assert get_record_column(dialog)[:2] == ["✓ gnd:9000005-1", "✓ gnd:9000003-1"]

    dialog_driver.press_key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    dialog_driver.wait_until(lambda: get_metadata(project, "ZCI") == MeaningMetadata())
    dialog_driver.wait_until(lambda: dialog.heading_label.text().startswith("Zenda"))
    dialog_driver.press_key(Qt.Key.Key_N)
    assert dialog.heading_label.text().startswith("Quiet")
    assert get_metadata(project, "ZCI") == MeaningMetadata()


def test_reconciliation_dialog_distinguishes_failed_lookup_from_no_result(dialog_driver, server, dialog):
    server.handler = lambda request: (
        MockResponse("", 400) if "Quiet" in request.target else AUTHORITY_HANDLERS["gnd"](request)
    )
    dialog_driver.click_button(dialog.lookup_button)
    dialog_driver.wait_until_idle(dialog)
    assert get_table_cells(dialog.name_table)[-1] == ["Quiet Quarters", "Look-up failed"]
    assert "1 look-up failed" in dialog.warnings_label.text()
    assert "Up to 1 search" in dialog.cost_label.text()


def test_reconciliation_dialog_cancel_shows_partial_results(dialog_driver, server, dialog):
    server.handler = lambda request: (
        NEVER_RESPOND if "Quiet" in request.target else AUTHORITY_HANDLERS["gnd"](request)
    )
    dialog_driver.click_button(dialog.lookup_button)
    dialog_driver.wait_until(lambda: len(server.requests) == 2)
    dialog.task.progress_indicator.cancel_job()
    dialog_driver.wait_until(dialog.lookup_button.isVisible)
    assert get_table_cells(dialog.name_table)[0] == ["Office of Loans", "1 likely"]


def test_reconciliation_dialog_confirms_on_enter_in_name_table_and_reports_end(
    dialog_driver, project, dialog
):
    dialog_driver.click_button(dialog.lookup_button)
    dialog_driver.wait_until_idle(dialog).name_table.setFocus()
    dialog_driver.press_key(Qt.Key.Key_Return)
    assert get_metadata(project, "OOL").type == "body"
    assert dialog.confirmed_count_label.text() == "1 of 2 confirmed and saved."
    dialog_driver.press_key(Qt.Key.Key_N)
    assert dialog.confirmed_count_label.text().endswith("no further names with a likely record.")


def test_reconciliation_dialog_opens_references_page_without_find_links(dialog_driver, dialog):
    dialog_driver.click_button(dialog.sources_button)
    sources_dialog = dialog_driver.wait_for_dialog(SourcesDialog)
    assert sources_dialog.references_page.isVisible()
    assert not sources_dialog.find_links_button.isVisible()


def test_reconciliation_dialog_explains_empty_result(dialog_driver, empty_session, tmp_path):
    project = empty_session.project
    import_rows(project, list(PAIRS.items()))
    path = tmp_path / "plain.csv"
    path.write_text("Acronym,Full name\nOOL,Office of Loans\n")
    references.add_reference(project, path, Progress())
    dialog = dialog_driver.show_widget(ReconciliationDialog(empty_session, dialog_driver.parent_window))
    assert dialog.summary_label.text().startswith("No name is accepted yet")
    record_decision(project, "OOL", PAIRS["OOL"], DecisionStatus.ACCEPTED)
    dialog.include_identified_check_box.toggle()
    dialog_driver.wait_until_idle(dialog)
    assert "Only an entry with an identifier is a record" in dialog.summary_label.text()
