"""Tests of the Overview tab's charts and their links to the queue."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.review import QueueFilter, QueueFlags
from sflink_gui.domain.runs import LinkOptions
from sflink_gui.ui.overview_tab import ChartCard, OverviewTab
from sflink_gui.workflows.decisions import record_decision
from tests.support.dialog_driver import assert_accessible_layout, record_signal


@pytest.fixture
def tab(dialog_driver, session):
    return dialog_driver.show_widget(OverviewTab(session, dialog_driver.parent_window))


def get_bar_labels(card):
    return [button.accessibleName() for button in card.chart.bar_buttons]


def test_overview_bar_requests_exactly_the_counted_queue_items(dialog_driver, session, tab):
    requests = record_signal(session.queue_requested)
    assert_accessible_layout(tab)
    assert not tab.grab().isNull()
    assert get_bar_labels(tab.evidence_card) == ["Your documents: 9", "None found: 1"]
    for card in tab.findChildren(ChartCard):
        assert any(button.bar.value for button in card.chart.bar_buttons)
        for button in card.chart.bar_buttons:
            dialog_driver.click_button(button)
            queue_filter, title = requests.pop()
            assert len(session.project.queue.query_item_ids(queue_filter)) == button.bar.value
            assert button.bar.name in title


def test_overview_charts_support_keyboard_navigation(dialog_driver, session, tab):
    requests = record_signal(session.queue_requested)
    tab.progress_card.chart.bar_buttons[0].setFocus()
    for key in Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_Tab, Qt.Key.Key_Left, Qt.Key.Key_Space:
        dialog_driver.press_key(key)
    assert requests == [
        (QueueFilter(flags=QueueFlags.ACCEPTED), "Accepted"),
        (QueueFilter(confidence_band=9), "Confidence 90% to 100%"),
    ]
    for card in tab.evidence_card, tab.searches_card:
        dialog_driver.press_key(Qt.Key.Key_Tab)
        assert QApplication.focusWidget() is card.chart.bar_buttons[0]


def test_overview_tab_refreshes_after_decision_only_while_visible(dialog_driver, session, tab):
    session.publish_change(record_decision(session.project, "ZZQ", "", DecisionStatus.NO_MATCH))
    dialog_driver.wait_until_idle(tab)
    assert "No match: 1" in get_bar_labels(tab.progress_card)
    tab.hide()
    session.publish_change(
        record_decision(session.project, "ILL", "interlibrary loan", DecisionStatus.ACCEPTED)
    )
    assert not session.job_manager._running_jobs
    dialog_driver.show_widget(tab)
    assert tab.progress_card.caption_label.text().startswith("2 of 10 reviewed (20%).")


def test_overview_tab_shows_empty_state_for_empty_project(dialog_driver, empty_session):
    tab = dialog_driver.show_widget(OverviewTab(empty_session, dialog_driver.parent_window))
    assert tab.empty_state.isVisible()


def test_searches_caption_totals_new_searches_including_stopped_runs(dialog_driver, session):
    runs = session.project.runs
    initial_call_count = sum(run.call_count for run in runs.get_runs())
    for is_finished, search_count, call_count in (False, 60, 52), (True, 138, 1):
        run = replace(runs.start_run(LinkOptions()), is_finished=is_finished, duration_seconds=1.0)
        runs.update_run(replace(run, search_count=search_count, call_count=call_count))
    tab = dialog_driver.show_widget(OverviewTab(session, dialog_driver.parent_window))
    assert tab.searches_card.caption_label.text() == (
        f"The latest run used 138 searches (1 new). New searches in all runs: {initial_call_count + 53}."
    )
