"""Tests of a web service's page in the Evidence sources dialog."""

import threading

from sflink_gui.workflows import consent, services
from tests.support import mock_services
from tests.support.dialog_driver import assert_accessible_layout
from tests.support.loopback_server import NEVER_RESPOND, MockResponse
from tests.support.sources_dialog import select_source_page


def set_service_url(dialog_driver, page, url):
    """Enter `url` on `page`, first expanding the advanced section if the field is in it."""
    if not page.form.url_field.isVisible():
        dialog_driver.click_button(page.form.advanced_section.toggle_button)
    dialog_driver.set_text(page.form.url_field, url)


def test_service_page_consent_names_host_derived_from_settings(dialog_driver, open_sources_dialog):
    page = select_source_page(open_sources_dialog(), "Wikipedia")
    assert "your short and long forms will be sent to en.wikipedia.org" in page.consent_label.text()
    dialog_driver.set_text(page.form.setting_fields["language"], "da")
    assert "sent to da.wikipedia.org" in page.consent_label.text()
    assert not page.form.setting_fields["rate"].isVisible()


def test_service_page_tests_enables_changes_url_and_disables(
    dialog_driver, open_sources_dialog, empty_session, start_server
):
    project = empty_session.project
    server = start_server(mock_services.handle_europepmc_request)
    dialog = open_sources_dialog()
    page = select_source_page(dialog, "Europe PMC")
    set_service_url(dialog_driver, page, server.url)
    assert_accessible_layout(dialog)
    dialog_driver.click_button(page.test_button)
    assert dialog_driver.wait_until_idle(page).test_result_label.text().startswith("✓")
    assert not project.settings.get_services()
    dialog_driver.click_button(page.enable_button)
    assert [service.url for service in project.settings.get_services()] == [server.url]
    assert not consent.find_unapproved_sources(project)
    assert len(server.requests) == 1
    assert not page.enable_button.isVisible()
    set_service_url(dialog_driver, page, "http://localhost:9/search")
    assert "will be sent to localhost:9" in page.consent_label.text()
    dialog_driver.click_button(page.enable_button)
    assert [service.url for service in project.settings.get_services()] == ["http://localhost:9/search"]
    dialog_driver.click_button(page.disable_button)
    assert not project.settings.get_services()


def test_service_page_test_reports_failure_and_can_be_cancelled(
    dialog_driver, open_sources_dialog, start_server
):
    page = select_source_page(open_sources_dialog(), "SearXNG")
    dialog_driver.click_button(page.test_button)
    assert "needs the address" in page.task.error_label.text()
    set_service_url(dialog_driver, page, start_server(lambda _: MockResponse(status=404)).url)
    dialog_driver.click_button(page.test_button)
    assert "404" in dialog_driver.wait_until_idle(page).task.error_label.text()
    set_service_url(dialog_driver, page, start_server(lambda _: NEVER_RESPOND).url)
    dialog_driver.click_button(page.test_button)
    dialog_driver.wait_until(page.task.progress_indicator.isVisible)
    dialog_driver.click_button(page.task.progress_indicator.cancel_button)
    assert not dialog_driver.wait_until_idle(page).task.error_label.text()


def test_service_page_stores_key_in_keyring_from_worker_thread(
    dialog_driver, open_sources_dialog, empty_session, start_server, memory_keyring, monkeypatch
):
    thread_ids = []
    original_store_key = services.store_key

    def store_key_and_record_thread(*arguments):
        thread_ids.append(threading.get_ident())
        return original_store_key(*arguments)

    monkeypatch.setattr(services, "store_key", store_key_and_record_thread)
    page = select_source_page(open_sources_dialog(), "SerpApi")
    set_service_url(dialog_driver, page, start_server(mock_services.handle_serpapi_request).url)
    dialog_driver.click_button(page.enable_button)
    assert "needs a key" in page.task.error_label.text()
    dialog_driver.set_text(page.form.api_key_field, "open-sesame")
    dialog_driver.click_button(page.enable_button)
    assert list(memory_keyring.values()) == ["open-sesame"]
    assert thread_ids != [threading.get_ident()]
    assert b"open-sesame" not in empty_session.project.path.read_bytes()
    dialog_driver.wait_until(page.form.delete_key_button.isVisible)
    dialog_driver.click_button(page.form.delete_key_button)
    assert not memory_keyring


def test_service_page_test_sends_entered_key_without_storing_it(
    dialog_driver, open_sources_dialog, start_server, memory_keyring
):
    server = start_server(mock_services.handle_serpapi_request)
    page = select_source_page(open_sources_dialog(), "SerpApi")
    set_service_url(dialog_driver, page, server.url)
    dialog_driver.set_text(page.form.api_key_field, "first-key")
    dialog_driver.click_button(page.test_button)
    dialog_driver.wait_until_idle(page)
    assert "first-key" in str(server.requests[-1])
    assert not memory_keyring
    dialog_driver.click_button(page.enable_button)
    dialog_driver.set_text(page.form.api_key_field, "second-key")
    dialog_driver.click_button(page.test_button)
    dialog_driver.wait_until_idle(page)
    assert "second-key" in str(server.requests[-1])
    assert list(memory_keyring.values()) == ["first-key"]
