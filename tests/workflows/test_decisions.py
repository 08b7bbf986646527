"""Tests for recording single and bulk decisions and notes."""

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.records import DecisionMode, DecisionStatus, FormKind
from sflink_gui.domain.review import QueueFlags
from sflink_gui.workflows.decisions import record_bulk_decision, record_decision, set_note
from tests.support.projects import (
    get_queue_items,
    get_review_detail,
    get_short_form_id,
    get_statuses_by_pair,
    import_rows,
    link_project,
)

OVERLONG_FORM = "x" * 5000
LOAN = "interlibrary loan"
RULES = "Resource Description and Access"
ALLIANCE = "Research Data Alliance"


def test_stored_form_above_length_limit_can_be_rejected(empty_project):
    import_rows(empty_project, [("ILL", "")])
    with empty_project.begin_step("Add") as step:
        empty_project.forms.add_meanings(step, [OVERLONG_FORM])
    record_decision(empty_project, "ILL", OVERLONG_FORM, DecisionStatus.REJECTED)
    assert get_statuses_by_pair(empty_project) == {("ILL", OVERLONG_FORM): DecisionStatus.REJECTED}


def test_record_decision_stores_curator_timestamp_and_note(ranked_project):
    ranked_project.curator = "cataloguing"
    change = record_decision(
        ranked_project, "ILL", "Interlibrary  Loan", DecisionStatus.ACCEPTED, "as on the form"
    )
    [entry] = ranked_project.decisions.get_history_entries(ranked_project.decisions.query_history_ids())
    assert (change.label, change.short_form_ids) == ("Accept ILL", [get_short_form_id(ranked_project, "ILL")])
    assert (entry.decision.long_form, change.meaning_uuid) == (
        LOAN,
        get_review_detail(ranked_project, "ILL").queue_item.meaning_uuid,
    )
    assert (entry.decision.curator, entry.decision.note) == ("cataloguing", "as on the form")
    assert entry.decision.timestamp.endswith("Z")
    assert get_review_detail(ranked_project, "ILL").queue_item.flags is QueueFlags.ACCEPTED


def test_short_and_long_forms_can_have_several_accepted_pairs(ranked_project):
    for short_form, long_form in ("RDA", RULES), ("RDA", ALLIANCE), ("MARC", RULES):
        record_decision(ranked_project, short_form, long_form, DecisionStatus.ACCEPTED)
    detail = get_review_detail(ranked_project, "RDA")
    assert [item.flags for item in get_queue_items(ranked_project, "RDA")] == [QueueFlags.ACCEPTED] * 2
    assert {suggestion.long_form: suggestion.other_accepted_short_forms for suggestion in detail.suggestions}[
        RULES
    ] == ("MARC",)


def test_rejection_moves_only_queue_item_to_next_suggestion(project_with_lists):
    link_project(project_with_lists, "spelling")
    before = get_review_detail(project_with_lists, "RDA")
    record_decision(project_with_lists, "RDA", before.queue_item.long_form, DecisionStatus.REJECTED)
    [item] = get_queue_items(project_with_lists, "RDA")
    assert (item.id, item.long_form) == (before.queue_item.id, before.suggestions[1].long_form)
    assert item.flags & QueueFlags.TO_DO


def test_no_match_and_acceptance_are_mutually_exclusive(ranked_project):
    record_decision(ranked_project, "RDA", ALLIANCE, DecisionStatus.REJECTED)
    record_decision(ranked_project, "RDA", RULES, DecisionStatus.ACCEPTED)
    record_decision(ranked_project, "RDA", "", DecisionStatus.NO_MATCH)
    assert get_statuses_by_pair(ranked_project) == {("RDA", ALLIANCE): "rejected", ("RDA", ""): "no-match"}
    record_decision(ranked_project, "RDA", RULES, DecisionStatus.ACCEPTED)
    assert get_statuses_by_pair(ranked_project) == {("RDA", ALLIANCE): "rejected", ("RDA", RULES): "accepted"}


def test_repeated_decision_adds_no_step_and_retains_redo(ranked_project):
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.ACCEPTED)
    record_decision(ranked_project, "RDA", RULES, DecisionStatus.ACCEPTED)
    ranked_project.undo_log.undo_step()
    assert record_decision(ranked_project, "ILL", LOAN, DecisionStatus.ACCEPTED) is None
    assert (ranked_project.undo_log.get_undo_label(), ranked_project.undo_log.get_redo_label()) == (
        "Accept ILL",
        "Accept RDA",
    )


def test_set_note_retains_status_and_curator_and_note_survives_new_status(ranked_project):
    ranked_project.curator = "first"
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.ACCEPTED)
    ranked_project.curator = "second"
    set_note(ranked_project, "ILL", LOAN, "check the spelling")
    decision = get_review_detail(ranked_project, "ILL").suggestions[0].decision
    assert (decision.status, decision.curator, decision.note) == ("accepted", "first", "check the spelling")
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.UNSURE)
    assert get_review_detail(ranked_project, "ILL").suggestions[0].decision.note == "check the spelling"


def test_accepting_new_long_form_adds_it_until_undone(ranked_project):
    record_decision(ranked_project, "ZZQ", "Zoology Zone Quarterly", DecisionStatus.ACCEPTED)
    assert ranked_project.forms.find_form(FormKind.LONG, "zoology zone quarterly")
    ranked_project.undo_log.undo_step()
    assert not ranked_project.forms.find_form(FormKind.LONG, "Zoology Zone Quarterly")
    assert "Zoology Zone Quarterly" not in [
        suggestion.long_form for suggestion in get_review_detail(ranked_project, "ZZQ").suggestions
    ]


def test_bulk_accept_skips_decided_items_and_is_single_undo_step(ranked_project):
    selected_items = [
        item for item in get_queue_items(ranked_project) if item.short_form in ("ILL", "OPAC", "DOI")
    ]
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.UNSURE)
    change = record_bulk_decision(ranked_project, selected_items, DecisionStatus.ACCEPTED)
    assert change.label == "Accept 2 links"
    assert get_statuses_by_pair(ranked_project)["ILL", LOAN] == "unsure"
    assert set(ranked_project.queue.sample_spot_check_item_ids(10)) == {
        item.id for item in selected_items if item.short_form != "ILL"
    }
    ranked_project.undo_log.undo_step()
    assert get_statuses_by_pair(ranked_project) == {("ILL", LOAN): "unsure"}


def test_confirming_bulk_decision_removes_it_from_spot_check(ranked_project):
    record_bulk_decision(
        ranked_project, [get_review_detail(ranked_project, "ILL").queue_item], DecisionStatus.ACCEPTED
    )
    assert get_review_detail(ranked_project, "ILL").suggestions[0].decision.decision_mode is DecisionMode.BULK
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.ACCEPTED)
    assert ranked_project.queue.sample_spot_check_item_ids(10) == []


def test_run_does_not_change_decisions(ranked_project):
    record_decision(ranked_project, "ZZQ", "reading room", DecisionStatus.ACCEPTED, "odd, but so")
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.REJECTED)
    before = ranked_project.decisions.get_current_decisions()
    for method in ("count", "spelling", "combined"):
        link_project(ranked_project, method)
        assert ranked_project.decisions.get_current_decisions() == before
        assert "reading room" in [
            suggestion.long_form for suggestion in get_review_detail(ranked_project, "ZZQ").suggestions
        ]
    assert ranked_project.undo_log.get_undo_label() == "Reject ILL"


@pytest.mark.parametrize(
    ("short_form", "long_form", "status", "expected_message"),
    [
        ("ill", LOAN, DecisionStatus.ACCEPTED, "not one of this project's short forms"),
        ("ILL", " ", DecisionStatus.ACCEPTED, "Choose a long form"),
        ("ILL", LOAN, DecisionStatus.NO_MATCH, "short form alone"),
    ],
)
def test_invalid_decision_raises_and_changes_nothing(
    project_with_lists, short_form, long_form, status, expected_message
):
    with pytest.raises(UserError, match=expected_message):
        record_decision(project_with_lists, short_form, long_form, status)
    assert project_with_lists.undo_log.get_undo_label() == "Import list.csv"
