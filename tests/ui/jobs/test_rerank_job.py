"""Tests for reranking in the background."""

import pytest

from sflink_gui.ui.jobs import rerank_job
from sflink_gui.workflows import ranking


@pytest.mark.parametrize("large_queue_threshold", [5, 5000])
def test_rerank_job_runs_after_decision_and_keeps_displayed_ranking(
    window_driver, monkeypatch, large_queue_threshold
):
    monkeypatch.setattr(rerank_job, "LARGE_QUEUE_ITEM_COUNT", large_queue_threshold)
    monkeypatch.setattr(rerank_job, "LARGE_QUEUE_RERANK_DELAY_MS", 50)
    window_driver.wait_until(window_driver.workspace.status_bar.reviewed_count_label.text)
    initial_ranked_step = window_driver.project.settings.get_value(ranking.LAST_RANKED_STEP_SETTING)
    window_driver.press_keys("R")
    displayed_detail = window_driver.review_tab.detail_pane.detail
    window_driver.wait_until(
        lambda: (
            window_driver.project.settings.get_value(ranking.LAST_RANKED_STEP_SETTING) != initial_ranked_step
        )
    )
    window_driver.press_keys("F5")
    assert window_driver.review_tab.detail_pane.detail.suggestions == displayed_detail.suggestions
