"""Tests of the Find links dialog: the cost estimate, the budget and the advanced options."""

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.runs import LinkOptions
from sflink_gui.ui.dialogs.find_links import FindLinksDialog
from sflink_gui.ui.dialogs.sources import SourcesDialog
from sflink_gui.workflows import linking, services
from sflink_gui.workflows.sheets import form_edits
from tests.support import mock_services
from tests.support.dialog_driver import assert_accessible_layout, record_signal


@pytest.fixture
def open_dialog(dialog_driver, session):
    """A function that opens the dialog on `session`."""
    return lambda: dialog_driver.show_widget(FindLinksDialog(session, dialog_driver.parent_window))


def enable_mock_service(session, server, kind="europepmc", rate="1000"):
    services.enable_service(session.project, services.create_service(kind, server.url, {"rate": rate}))
    return server


def test_find_links_dialog_reports_local_run_without_services(dialog_driver, session, open_dialog):
    run_requests = record_signal(session.link_run_requested)
    dialog = open_dialog()
    assert dialog.cost_label.text() == "Nothing will leave this computer"
    assert not dialog.method_combo_box.isVisible()
    dialog_driver.click_button(dialog.find_links_button)
    assert run_requests == [(LinkOptions(),)]


def test_find_links_dialog_budget_limits_run_to_displayed_count(
    dialog_driver, session, open_dialog, start_server
):
    servers = [
        enable_mock_service(session, start_server(mock_services.handle_europepmc_request)) for _ in range(2)
    ]
    run_requests = record_signal(session.link_run_requested)
    dialog = open_dialog()
    assert_accessible_layout(dialog)
    assert dialog.build_options().budget is None
    dialog.budget_slider.setValue(7)
    assert dialog.cost_label.text().startswith("Up to 6 searches will be sent to Europe PMC, taking about")
    dialog_driver.click_button(dialog.find_links_button)
    [(options,)] = run_requests
    assert not any(server.requests for server in servers)
    assert linking.estimate_search_cost(session.project, options).call_count == 6
    linking.run_linker(session.project, options, Progress())
    assert sum(len(server.requests) for server in servers) <= 6


@pytest.mark.parametrize(
    ("kind", "rate", "min_budget", "max_budget"),
    [("europepmc", "1", 500, 510), ("europepmc", "0.1", 150, 180), ("serpapi", "1000", 100, 100)],
)
def test_find_links_dialog_sets_default_budget_for_long_or_paid_run(
    session, open_dialog, start_server, kind, rate, min_budget, max_budget
):
    form_edits.add_short_forms(session.project, [f"A{number}" for number in range(2000)])
    enable_mock_service(session, start_server(mock_services.handle_europepmc_request), kind, rate)
    assert min_budget <= open_dialog().build_options().budget <= max_budget


def test_find_links_dialog_applies_advanced_options(dialog_driver, session, open_dialog, start_server):
    server = enable_mock_service(session, start_server(mock_services.handle_europepmc_request))
    linking.run_linker(session.project, LinkOptions("count"), Progress())
    run_requests = record_signal(session.link_run_requested)
    dialog = open_dialog()
    first_run_request_count = len(server.requests)
    dialog_driver.click_button(dialog.advanced_section.toggle_button)
    dialog_driver.select_option(dialog.method_combo_box, "Count both ways")
    dialog_driver.click_button(dialog.fetch_pages_check_box)
    dialog_driver.click_button(dialog.bypass_cache_check_box)
    dialog_driver.click_button(dialog_driver.wait_until_idle(dialog).find_links_button)
    assert run_requests == [(LinkOptions("count", None, should_fetch_pages=True),)]
    linking.run_linker(session.project, LinkOptions("count"), Progress())
    assert len(server.requests) == 2 * first_run_request_count


def test_find_links_dialog_requires_approval_of_unapproved_service(
    dialog_driver, session, open_dialog, start_server
):
    session.project.settings.save_service(services.create_service("europepmc", start_server(None).url, {}))
    dialog = open_dialog()
    assert "not turned on" in dialog.task.error_label.text()
    assert not dialog.find_links_button.isEnabled()
    dialog_driver.click_button(dialog.sources_button)
    sources_dialog = dialog_driver.wait_for_dialog(SourcesDialog)
    dialog_driver.click_button(sources_dialog.source_table.selected_item.enable_button)
    dialog_driver.click_button(sources_dialog.close_button)
    assert "Europe PMC" in dialog_driver.wait_until_idle(dialog).cost_label.text()
    assert dialog.find_links_button.isEnabled()
