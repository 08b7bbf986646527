"""Tests of filtering, sorting and counting queue items."""

import pytest

from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.review import QueueFilter, QueueFlags, QueueOrder
from sflink_gui.workflows.decisions import record_decision
from tests.support.projects import get_queue_item_id, import_rows


def query_short_forms(project, **filter_fields):
    """Return the short form of each item that matches QueueFilter(**filter_fields), in order."""
    item_ids = project.queue.query_item_ids(QueueFilter(**filter_fields))
    items = project.queue.get_items(item_ids)
    return [items[item_id].short_form for item_id in item_ids]


@pytest.fixture
def project(empty_project):
    import_rows(
        empty_project,
        [("ÖNB", "Österreichische Nationalbibliothek"), ("abc", "50% off"), ("ZB", "a_b library")],
    )
    return empty_project


@pytest.mark.parametrize(
    ("text", "expected"),
    [("onb", ["ÖNB"]), ("NATIONAL öster", ["ÖNB"]), ("%", ["abc"]), ("_", ["ZB"]), ("'", []), ("\\", [])],
)
def test_text_filter_is_literal_and_ignores_case_and_accents(project, text, expected):
    assert query_short_forms(project, text=text) == expected


def test_query_item_ids_applies_sort_order(project):
    assert query_short_forms(project) == ["abc", "ÖNB", "ZB"]
    assert query_short_forms(project, order=QueueOrder.LONG_FORM, is_descending=True) == ["ÖNB", "ZB", "abc"]
    assert query_short_forms(project, order=QueueOrder.SHEET_POSITION) == ["ÖNB", "abc", "ZB"]
    selected_ids = [get_queue_item_id(project, "ZB"), get_queue_item_id(project, "abc")]
    assert query_short_forms(project, order=QueueOrder.EXPLICIT, item_ids=selected_ids) == ["ZB", "abc"]


def test_flags_counts_and_next_pending_item_reflect_decisions(project):
    record_decision(project, "abc", "50% off", DecisionStatus.ACCEPTED)
    record_decision(project, "abc", "second meaning", DecisionStatus.ACCEPTED)
    record_decision(project, "ÖNB", "", DecisionStatus.UNSURE)
    counts = project.queue.count_items_by_flag()
    flags = None, QueueFlags.TO_DO, QueueFlags.ACCEPTED, QueueFlags.UNSURE
    assert [counts[flag] for flag in flags] == [4, 1, 2, 1]
    assert query_short_forms(project, flags=QueueFlags.ACCEPTED | QueueFlags.UNSURE) == ["abc", "abc", "ÖNB"]
    assert query_short_forms(project, text="second") == ["abc"]
    item_ids = project.queue.query_item_ids(QueueFilter())
    assert project.queue.find_next_pending_item_id(item_ids) == get_queue_item_id(project, "ZB")


def test_confidence_histogram_matches_band_filter(ranked_project):
    histogram = ranked_project.queue.get_confidence_histogram()
    assert sum(histogram) > 0
    assert histogram == [len(query_short_forms(ranked_project, confidence_band=band)) for band in range(10)]
