"""Tests of the Evidence sources dialog: approving sources, adding pages and confirming before closing."""

from PySide6.QtCore import Qt

from sflink_gui.domain.search import ServiceConfig
from sflink_gui.ui import preferences
from sflink_gui.workflows import services
from tests.support import mock_services
from tests.support.dialog_driver import get_table_cells, record_signal
from tests.support.sources_dialog import select_source_page
from tests.support.ui_projects import write_library_documents


def test_sources_dialog_blocks_find_links_until_unapproved_sources_are_resolved(
    dialog_driver, open_sources_dialog, empty_session, start_server, tmp_path
):
    project = empty_session.project
    server = start_server(mock_services.handle_wikipedia_request)
    project.settings.add_document_paths([write_library_documents(tmp_path)])
    project.settings.save_service(
        services.create_service("wikipedia", server.url, {"contact": "them@example.org"})
    )
    project.settings.save_service(ServiceConfig("future", "http://localhost:9"))
    preferences.set_preference("contact", "me@example.org")
    dialog = open_sources_dialog()
    find_links_requests = record_signal(dialog.find_links_requested)
    assert sum("Off: choose" in status for _, status in get_table_cells(dialog.source_table)) == 3
    dialog_driver.click_button(dialog.find_links_button)
    assert "turn on or remove" in dialog.error_label.text()
    dialog_driver.click_button(dialog.documents_page.enable_button)
    dialog_driver.wait_until_idle(dialog)
    dialog_driver.click_button(select_source_page(dialog, "Wikipedia (en)").enable_button)
    dialog_driver.click_button(select_source_page(dialog, "future").disable_button)
    assert [service.settings["contact"] for service in project.settings.get_services()] == ["me@example.org"]
    dialog_driver.click_button(dialog.find_links_button)
    assert find_links_requests
    assert not server.requests


def test_sources_dialog_adds_second_language_and_confirms_discarding_edits(
    dialog_driver, open_sources_dialog, empty_session
):
    dialog = open_sources_dialog()
    dialog_driver.click_button(select_source_page(dialog, "Wikipedia").enable_button)
    dialog_driver.click_button(dialog.pages[2].add_service_button)
    dialog_driver.set_text(dialog.pages[3].form.setting_fields["language"], "fr")
    dialog_driver.expect_message_box("Cancel")
    dialog_driver.press_key(Qt.Key.Key_Escape)
    dialog_driver.click_button(dialog.pages[3].enable_button)
    assert get_table_cells(dialog.source_table)[2:4] == [
        ["Wikipedia (en)", "✓ On"],
        ["Wikipedia (fr)", "✓ On"],
    ]
    assert len(empty_session.project.settings.get_services()) == 2
