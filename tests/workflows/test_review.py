"""Tests for which queue items and suggestions a curator reviews, and the history search."""

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import (
    DecisionStatus,
)
from sflink_gui.domain.review import QueueFilter, QueueFlags
from sflink_gui.workflows import review, undo
from sflink_gui.workflows.decisions import record_bulk_decision, record_decision
from sflink_gui.workflows.ranking import iter_ranked_pairs
from tests.support.project_views import export_mappings, get_undecided_long_forms
from tests.support.projects import (
    get_queue_items,
    get_review_detail,
    get_statuses_by_pair,
    import_rows,
    import_unpaired_lists,
    index_texts,
    link_project,
)

RULES = "Resource Description and Access"
ALLIANCE = "Research Data Alliance"
ROOM_PAIR = ("RR", "Reading Room")
RESERVE_PAIR = ("RR", "Rapid Reserve")
EAD = "Encoded Archival Description"


def build_definition_texts(*definitions):
    """Return five distinct passages for each of `definitions`."""
    return [
        f"In {year}, the {definition} was in use." for definition in definitions for year in range(2001, 2006)
    ]


def test_high_confidence_items_exclude_ambiguous_and_decided_items(project_with_lists):
    link_project(project_with_lists, "spelling")
    record_decision(project_with_lists, "DOI", "", DecisionStatus.NO_MATCH)
    short_forms = {
        item.short_form
        for item in project_with_lists.queue.get_items(
            project_with_lists.queue.get_high_confidence_item_ids(0.5)
        ).values()
    }
    assert {"ILL", "OPAC"} <= short_forms
    assert not short_forms & {"RDA", "DOI", "ZZQ"}
    assert get_review_detail(project_with_lists, "RDA").queue_item.flags & QueueFlags.CLOSE_CALL


def test_every_high_confidence_pair_has_separate_queue_item(ranked_project):
    assert {
        item.long_form
        for item in get_queue_items(ranked_project, "RDA")
        if QueueFlags.HIGH_CONFIDENCE in item.flags
    } == {RULES, ALLIANCE}
    record_decision(ranked_project, "RDA", ALLIANCE, DecisionStatus.REJECTED)
    assert {item.long_form: item.flags for item in get_queue_items(ranked_project, "RDA")} == {
        RULES: QueueFlags.TO_DO | QueueFlags.HIGH_CONFIDENCE,
        ALLIANCE: QueueFlags.REJECTED,
    }


@pytest.mark.parametrize(
    ("search_text", "expected_curators"),
    [
        *((search_text, ["José"]) for search_text in ("José", "jose", "JOSÉ", "Jose\u0301")),
        *((search_text, ["Øystein"]) for search_text in ("Øystein", "øystein", "oystein", "OYST")),
        ("ИРИНА", ["Ирина"]),
        ("%", []),
    ],
)
def test_history_search_for_curator_ignores_case_and_accents(
    project_with_lists, search_text, expected_curators
):
    for short_form, curator in ("ILL", "José"), ("DOI", "Øystein"), ("RDA", "Ирина"):
        project_with_lists.curator = curator
        record_decision(project_with_lists, short_form, "", DecisionStatus.NO_MATCH)
    entries = project_with_lists.decisions.get_history_entries(
        project_with_lists.decisions.query_history_ids(text=search_text)
    )
    assert [entry.decision.curator for entry in entries] == expected_curators


def test_every_imported_meaning_is_undecided_until_decided(empty_project):
    import_rows(empty_project, [ROOM_PAIR, RESERVE_PAIR])
    record_decision(empty_project, *ROOM_PAIR, DecisionStatus.ACCEPTED)
    assert (get_undecided_long_forms(empty_project), empty_project.queue.count_undecided_rows()) == (
        ["Rapid Reserve"],
        1,
    )
    assert [suggestion.long_form for suggestion in get_review_detail(empty_project, "RR").suggestions] == [
        "Reading Room",
        "Rapid Reserve",
    ]
    record_bulk_decision(empty_project, get_queue_items(empty_project), DecisionStatus.ACCEPTED)
    assert (len(export_mappings(empty_project)), empty_project.queue.count_undecided_rows()) == (2, 0)


@pytest.mark.parametrize(
    ("long_form", "status"), [("Reading Room", DecisionStatus.ACCEPTED), ("", DecisionStatus.NO_MATCH)]
)
def test_meaning_imported_after_decision_is_undecided(empty_project, long_form, status):
    import_rows(empty_project, [ROOM_PAIR])
    record_decision(empty_project, "RR", long_form, status)
    assert get_undecided_long_forms(empty_project) == []
    import_rows(empty_project, [ROOM_PAIR, ("RR", "Rare Records")], name="later.csv")
    assert get_undecided_long_forms(empty_project) == ["Rare Records"]


def test_mismatch_flag_is_set_only_on_item_of_mismatched_meaning(empty_project):
    import_rows(empty_project, [ROOM_PAIR, ("RR", "Zoo Quarterly"), ("ZQ", "Zoo Quarterly")])
    link_project(empty_project)
    valid_item, mismatched_item = get_queue_items(empty_project, "RR")
    assert (QueueFlags.MISMATCHED in valid_item.flags, QueueFlags.MISMATCHED in mismatched_item.flags) == (
        False,
        True,
    )
    record_bulk_decision(empty_project, [mismatched_item], DecisionStatus.NO_MATCH)
    assert get_statuses_by_pair(empty_project) == {("RR", "Zoo Quarterly"): "rejected"}


def test_queue_filter_matches_any_meaning_of_short_form(empty_project):
    import_rows(empty_project, [ROOM_PAIR, RESERVE_PAIR])
    assert empty_project.queue.query_item_ids(QueueFilter(text="rapid")) == [
        get_queue_items(empty_project)[1].id
    ]


def test_discovered_name_is_not_a_meaning_until_decided_and_survives_undo(empty_project):
    import_unpaired_lists(empty_project, ["EAD", "EA"], [])
    index_texts(empty_project)
    link_project(empty_project)
    assert empty_project.db.fetch_value("SELECT count(*) FROM meanings") == 0
    before = [(item.short_form, item.long_form) for item in get_queue_items(empty_project)]
    record_decision(empty_project, "EAD", EAD, DecisionStatus.ACCEPTED)
    link_project(empty_project)
    undo.undo_last_step(empty_project)
    assert [(item.short_form, item.long_form) for item in get_queue_items(empty_project)] == before
    [suggestion] = get_review_detail(empty_project, "EAD").suggestions
    assert (suggestion.long_form, suggestion.is_new, suggestion.definition_count > 0) == (EAD, True, True)


def test_rejected_discovered_name_is_not_suggested_for_other_short_forms(empty_project):
    import_unpaired_lists(empty_project, ["EAD", "EnAD"], ["reading room"])
    index_texts(empty_project)
    link_project(empty_project)
    record_decision(empty_project, "EAD", EAD, DecisionStatus.REJECTED)
    link_project(empty_project)
    assert [
        (pair.short_form, pair.status) for pair in iter_ranked_pairs(empty_project) if pair.long_form == EAD
    ] == [("EAD", "rejected")]


def test_accepting_one_discovered_name_retains_confidence_of_others(empty_project):
    import_unpaired_lists(empty_project, ["EAD", "RDS"], [])
    index_texts(empty_project, build_definition_texts(f"{EAD} (EAD)", "Research Data Store (RDS)"))
    link_project(empty_project)
    record_decision(empty_project, "EAD", EAD, DecisionStatus.ACCEPTED)
    link_project(empty_project)
    assert [
        item.long_form for item in review.find_high_confidence_items(empty_project, 0.95, Progress())
    ] == ["Research Data Store"]


def test_likely_meaning_replaces_rejected_pair_in_queue(empty_project):
    import_rows(empty_project, [("EAD", "Early Access Desk")])
    index_texts(empty_project)
    link_project(empty_project)
    record_decision(empty_project, "EAD", "Early Access Desk", DecisionStatus.REJECTED)
    assert get_undecided_long_forms(empty_project) == [EAD]
