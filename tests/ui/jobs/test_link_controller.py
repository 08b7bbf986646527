"""Tests for starting, cancelling and retrying link runs from the window."""

import shutil
import threading

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.review import QueueFlags
from sflink_gui.domain.runs import LinkOptions
from sflink_gui.ui.dialogs.find_links import FindLinksDialog
from sflink_gui.ui.dialogs.sources import SourcesDialog
from sflink_gui.ui.shell.actions import ActionId
from sflink_gui.workflows import documents, ranking, references, services
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_edits
from tests.support import projects, released_projects
from tests.support.loopback_server import NEVER_RESPOND, LoopbackServer, MockResponse
from tests.support.review_scenarios import ILL_PAIR, get_queue_flags
from tests.support.ui_projects import LIBRARY_PAIRS, create_library_project

EMPTY_RESPONSE = {"results": []}


@pytest.fixture
def search_server(library_project_path):
    """A loopback SearXNG server that finds nothing, enabled as a service of the library project."""
    server = LoopbackServer(lambda request: EMPTY_RESPONSE)
    with Project.open(library_project_path) as project:
        services.enable_service(project, services.create_service("searxng", server.url, {"rate": "1000"}))
    yield server
    server.stop()


def test_list_without_sources_is_ranked_by_spelling_on_open(empty_window_driver, tmp_path):
    with Project.open(create_library_project(tmp_path, should_link=False)) as project:
        documents.remove_documents(project, tmp_path / "documents", Progress())
    empty_window_driver.open_project(project.path).wait_for_run()
    assert empty_window_driver.current_pair == LIBRARY_PAIRS[0]
    assert "Not searched yet" in empty_window_driver.evidence_text
    assert "Ranked by spelling alone" in empty_window_driver.notice_text


def test_find_links_starts_local_run_without_dialog(window_driver):
    window_driver.press_keys("Ctrl+L")
    assert not window_driver.window.action_registry[ActionId.IMPORT_FILE].isEnabled()
    window_driver.wait_for_run()
    assert [run.is_finished for run in window_driver.project.runs.get_runs()] == [True, True]
    assert window_driver.window.action_registry[ActionId.IMPORT_FILE].isEnabled()


def test_added_short_form_starts_run(window_driver):
    window_driver.workspace.session.publish_change(
        form_edits.add_short_forms(window_driver.project, ["TEXEI"])
    )
    window_driver.wait_until(lambda: len(window_driver.project.runs.get_runs()) == 2)
    window_driver.wait_for_run()
    window_driver.find_short_form("TEXEI")
    assert window_driver.current_pair[1] == "Text Encoding Initiative"


def test_web_run_needs_approval_allows_review_and_resumes_after_cancel(search_server, window_driver):
    search_server.handler = lambda request: NEVER_RESPOND
    window_driver.press_keys("Ctrl+L")
    dialog = window_driver.wait_for_dialog(FindLinksDialog)
    assert not search_server.requests
    window_driver.click_button(dialog.find_links_button)
    window_driver.activate_window()
    window_driver.wait_until(lambda: search_server.requests)
    window_driver.press_keys("A")
    assert window_driver.get_decided_pairs() == LIBRARY_PAIRS[:1]
    window_driver.click_button(window_driver.workspace.status_bar.progress_indicator.cancel_button)
    window_driver.wait_for_run()
    search_server.handler = lambda request: EMPTY_RESPONSE
    window_driver.click_notice_action("Go on")
    window_driver.wait_for_run()
    assert window_driver.project.runs.get_latest_run().is_finished


def test_closing_project_during_run_joins_thread_and_does_not_resume(
    search_server, window_driver, library_project_path
):
    search_server.handler = lambda request: NEVER_RESPOND
    window_driver.workspace.session.link_run_requested.emit(LinkOptions())
    window_driver.wait_until(lambda: search_server.requests)
    job = window_driver.workspace.link_controller._link_job
    window_driver.press_keys("Ctrl+W")
    assert job._thread not in threading.enumerate()
    request_count = len(search_server.requests)
    window_driver.open_project(library_project_path)
    assert "did not finish" in window_driver.notice_text
    assert len(search_server.requests) == request_count


def test_retry_sends_only_failed_searches(search_server, window_driver):
    search_server.handler = lambda request: (
        MockResponse("No", 400) if request.params["q"] == '"ZZQ"' else EMPTY_RESPONSE
    )
    window_driver.workspace.session.link_run_requested.emit(LinkOptions("count"))
    window_driver.wait_for_run()
    assert "1 search failed" in window_driver.notice_text
    window_driver.click_button(window_driver.review_tab.queue_pane.filter_bar.chips[QueueFlags.SEARCH_FAILED])
    assert window_driver.queue_short_forms == ["ZZQ"]
    assert "Search failed" in window_driver.evidence_text
    search_server.handler = lambda request: EMPTY_RESPONSE
    search_server.requests = []
    window_driver.click_notice_action("Retry")
    window_driver.wait_for_run()
    assert [request.params["q"] for request in search_server.requests] == ['"ZZQ"']
    assert "nothing found" in window_driver.evidence_text
    assert "failed" not in window_driver.evidence_text + window_driver.notice_text


def test_large_list_is_ranked_only_on_request(empty_window_driver, tmp_path, monkeypatch):
    monkeypatch.setattr(ranking, "MAX_QUICK_RUN_FORMS_WITH_DOCUMENTS", 3)
    empty_window_driver.open_project(create_library_project(tmp_path, should_link=False))
    assert "may take some minutes" in empty_window_driver.notice_text
    assert (
        empty_window_driver.workspace.session.is_linking,
        ranking.get_latest_run(empty_window_driver.project),
    ) == (False, None)
    empty_window_driver.press_keys("Ctrl+L")
    empty_window_driver.wait_for_run()
    assert empty_window_driver.current_pair == LIBRARY_PAIRS[0]


def test_no_long_forms_notice_opens_references_page(empty_window_driver, empty_project, tmp_path):
    reference_path = tmp_path / "ours.csv"
    reference_path.write_text("Acronym,Full name\nILL,interlibrary loan\n", encoding="utf-8")
    references.add_reference(empty_project, reference_path, Progress())
    with Project.create(tmp_path / "Bare.sflink") as project:
        form_edits.add_short_forms(project, ["ILL"])
    assert "Turn on a reference" in empty_window_driver.open_project(project.path).notice_text
    empty_window_driver.click_notice_action("Evidence sources")
    dialog = empty_window_driver.wait_for_dialog(SourcesDialog)
    empty_window_driver.click_button(dialog.references_page.enable_button)
    empty_window_driver.click_button(dialog.close_button)
    assert empty_window_driver.notice_text == "The evidence sources have changed."


def test_format_1_project_with_service_keeps_decisions_and_offers_run(empty_window_driver, tmp_path):
    driver = empty_window_driver.open_project(
        shutil.copy(
            released_projects.RELEASED_PROJECTS_DIRECTORY / "format-1.sflink", tmp_path / "Old.sflink"
        )
    )
    assert set(driver.get_decided_pairs()) == {ILL_PAIR, ("OPAC", "online public access catalog")}
    assert {short_form for short_form, _ in driver.queue_pairs} == {*projects.SHORT_FORMS, "ÖNB"}
    assert driver.suggested_long_forms
    # It has a web service, which is never queried without the curator's approval.
    assert (driver.notice_text, driver.workspace.session.is_linking) == (
        "Find links to bring the suggestions up to date.",
        False,
    )


def test_format_1_project_without_services_is_ranked_on_open(empty_window_driver, tmp_path):
    path = shutil.copy(
        released_projects.RELEASED_PROJECTS_DIRECTORY / "format-1.sflink", tmp_path / "Old.sflink"
    )
    with Project.open(path) as project:
        services.disable_service(project, *project.settings.get_services())
    driver = empty_window_driver.open_project(path)
    driver.wait_for_run()
    assert not any(QueueFlags.OUTDATED in flags for flags in get_queue_flags(driver))
    assert [run.is_outdated for run in driver.project.runs.get_runs()] == [True, False]
    assert ILL_PAIR in driver.get_decided_pairs()
