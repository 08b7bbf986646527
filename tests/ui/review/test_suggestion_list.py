"""Tests for collapsing and expanding unlikely suggestions."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from sflink_gui.domain.candidates import SearchDirection
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.workflows import review
from sflink_gui.workflows.decisions import record_decision

ALA_LONG_FORM = "American Library Association"
FIRST_UNLIKELY = "Research Data Alliance"
SECOND_UNLIKELY = "Text Encoding Initiative"


@pytest.fixture
def add_suggestions(window_driver, monkeypatch):
    """A function that adds suggestions after each item's own pair. Two unlikely ones are already added.

    It takes field overrides by long form. Without overrides, a suggestion has no evidence and is collapsible.
    """
    build_original_detail = review.build_review_detail
    overrides_by_long_form = {}

    def build_patched_detail(project, item_id):
        detail = build_original_detail(project, item_id)
        item_suggestion = next(
            suggestion
            for suggestion in detail.suggestions
            if suggestion.meaning_key == detail.queue_item.meaning_key
        )
        template = replace(
            item_suggestion,
            meaning_uuid="",
            confidence=0.001,
            hit_counts={},
            definition_count=0,
            is_in_list=False,
            queue_item_id=None,
            decision=None,
        )
        added_suggestions = [
            replace(template, long_form=long_form, **overrides)
            for long_form, overrides in overrides_by_long_form.items()
        ]
        return replace(detail, suggestions=[item_suggestion, *added_suggestions])

    def add_and_display(new_overrides, should_reload=True):
        overrides_by_long_form.update(new_overrides)
        if should_reload:
            window_driver.press_keys("F5")
        else:
            window_driver.workspace.session.ranking_changed.emit()
            window_driver.review_tab.detail_pane.refresh_if_stale()

    monkeypatch.setattr(review, "build_review_detail", build_patched_detail)
    add_and_display({FIRST_UNLIKELY: {}, SECOND_UNLIKELY: {}})
    return add_and_display


def get_visible_rows(driver):
    """Return the display text of each row of the suggestion list that is not hidden."""
    view = driver.review_tab.detail_pane.suggestion_list
    return [
        view.suggestion_model.index(row).data()
        for row in range(view.suggestion_model.rowCount())
        if not view.isRowHidden(row)
    ]


def test_suggestion_list_collapses_only_unlikely_suggestions_without_evidence(
    window_driver, add_suggestions, qtmodeltester
):
    record_decision(window_driver.project, "DOI", SECOND_UNLIKELY, DecisionStatus.REJECTED)
    [rejected] = window_driver.project.decisions.get_current_decisions()
    visible_suggestions = {
        "likelier": {"confidence": 0.01},
        "unweighed": {"confidence": None},
        "seen together": {"hit_counts": {SearchDirection.PROBE: 1}},
        "listed": {"is_in_list": True},
        "decided": {"decision": rejected.decision},
        "not searched": {"has_failed_search": True},
    }
    add_suggestions(visible_suggestions)
    assert get_visible_rows(window_driver) == [
        ALA_LONG_FORM,
        *visible_suggestions,
        "2 more under 1%, without evidence",
    ]
    qtmodeltester.check(window_driver.review_tab.detail_pane.suggestion_list.suggestion_model)
    window_driver.press_keys("2")
    assert window_driver.current_pair == ("ALA", "likelier")


@pytest.mark.parametrize(
    ("key", "long_form"), [("3", SECOND_UNLIKELY), ("Down", FIRST_UNLIKELY), ("End", FIRST_UNLIKELY)]
)
def test_suggestion_list_expands_when_key_selects_collapsed_suggestion(
    window_driver, add_suggestions, key, long_form
):
    window_driver.press_keys(key)
    assert get_visible_rows(window_driver) == [ALA_LONG_FORM, FIRST_UNLIKELY, SECOND_UNLIKELY]
    assert [
        index.data() for index in window_driver.review_tab.detail_pane.suggestion_list.selectedIndexes()
    ] == [long_form]
    window_driver.press_keys("A")
    assert window_driver.get_decided_pairs() == [("ALA", long_form)]


def test_expander_click_expands_current_item_without_changing_selection(window_driver, add_suggestions):
    view = window_driver.review_tab.detail_pane.suggestion_list
    expander_position = view.visualRect(view.suggestion_model.index(3)).center()
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=expander_position)
    assert (get_visible_rows(window_driver), window_driver.current_pair) == (
        [ALA_LONG_FORM, FIRST_UNLIKELY, SECOND_UNLIKELY],
        ("ALA", ALA_LONG_FORM),
    )
    window_driver.press_keys("J")
    assert get_visible_rows(window_driver)[1:] == ["2 more under 1%, without evidence"]


def test_expander_is_announced_to_screen_reader_and_expands_when_current(window_driver, add_suggestions):
    view = window_driver.review_tab.detail_pane.suggestion_list
    assert "then 2 more under 1%" in view.currentIndex().data(Qt.ItemDataRole.AccessibleTextRole)
    view.setCurrentIndex(view.suggestion_model.index(3))
    assert (get_visible_rows(window_driver), window_driver.current_pair) == (
        [ALA_LONG_FORM, FIRST_UNLIKELY, SECOND_UNLIKELY],
        ("ALA", FIRST_UNLIKELY),
    )


def test_suggestion_list_refresh_expands_new_evidence_and_collapses_nothing(window_driver, add_suggestions):
    add_suggestions({SECOND_UNLIKELY: {"hit_counts": {SearchDirection.FORWARD: 1}}}, should_reload=False)
    assert get_visible_rows(window_driver) == [
        ALA_LONG_FORM,
        SECOND_UNLIKELY,
        "1 more under 1%, without evidence",
    ]
    window_driver.press_keys("3")
    add_suggestions({SECOND_UNLIKELY: {}}, should_reload=False)
    assert (get_visible_rows(window_driver), window_driver.current_pair[1]) == (
        [ALA_LONG_FORM, SECOND_UNLIKELY, "1 more under 1%, without evidence"],
        SECOND_UNLIKELY,
    )
