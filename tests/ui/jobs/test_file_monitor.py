"""Tests for detecting another program's changes to the project file."""

from sflink_gui.domain.records import DecisionStatus
from sflink_gui.workflows import decisions
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_edits
from tests.support.review_scenarios import replace_ranking
from tests.support.ui_projects import EXPECTED_QUEUE_SHORT_FORMS, LIBRARY_PAIRS


def test_file_monitor_displays_external_decisions_forms_and_ranking(window_driver, library_project_path):
    with Project.open(library_project_path) as external_project:
        decisions.record_decision(external_project, *LIBRARY_PAIRS[0], DecisionStatus.ACCEPTED)
        form_edits.add_short_forms(external_project, ["AAA"])
        replace_ranking(external_project, "DOI", ["interlibrary loan"])
    window_driver.wait_until(
        lambda: (
            window_driver.review_tab.detail_pane.suggestion_list.get_selected_suggestion().status
            is DecisionStatus.ACCEPTED
        )
    )
    assert (window_driver.current_pair, window_driver.queue_short_forms) == (
        LIBRARY_PAIRS[0],
        [*EXPECTED_QUEUE_SHORT_FORMS, "AAA"],
    )
    window_driver.press_keys("J")
    assert window_driver.current_pair == ("DOI", "interlibrary loan")
    assert not window_driver.workspace.session.is_linking
