"""Tests for correcting, merging, deleting and describing forms."""

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind, Identifier, MeaningMetadata, MeaningType
from sflink_gui.domain.review import QueueFilter
from sflink_gui.workflows import decision_merge, undo
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.sheets import form_edits, form_query, row_edits
from tests.support.project_views import export_mappings
from tests.support.projects import (
    get_review_detail,
    get_statuses_by_pair,
    import_rows,
    import_unpaired_lists,
    index_texts,
    link_project,
    snapshot_project,
)

OVERLONG_FORM = "x" * 5000
# Every operation other than import that can add a form to a project.
OVERLONG_FORM_OPERATIONS = {
    "accept": lambda project: record_decision(project, "ILL", OVERLONG_FORM, DecisionStatus.ACCEPTED),
    "reject": lambda project: record_decision(project, "ILL", OVERLONG_FORM, DecisionStatus.REJECTED),
    "add": lambda project: row_edits.add_rows(project, 0, None, [("AB", OVERLONG_FORM)]),
    "add several": lambda project: form_edits.add_short_forms(project, ["AB", OVERLONG_FORM]),
    "correct": lambda project: form_edits.correct_form(
        project, project.forms.find_form(FormKind.SHORT, "ILL"), OVERLONG_FORM
    ),
    "a colleague's long form": lambda project: plan_merge_of_pair(project, "ILL", OVERLONG_FORM),
    "a colleague's short form": lambda project: plan_merge_of_pair(project, OVERLONG_FORM, "reading room"),
}
LOAN = "interlibrary loan"
EAD = "Encoded Archival Description"


def plan_merge_of_pair(project, short_form, long_form):
    """Plan a merge with a colleague's export in which the given pair is accepted."""
    path = project.path.with_name("theirs.csv")
    path.write_text(f"short_form,long_form,status,curator\n{short_form},{long_form},accepted,serials\n")
    decision_merge.plan_merge(project, path, Progress())


def find_long_form(project, text):
    """Return the project's long form whose text is `text`."""
    return project.forms.find_form(FormKind.LONG, text)


@pytest.mark.parametrize("operation_name", OVERLONG_FORM_OPERATIONS)
def test_form_above_length_limit_is_rejected_by_every_operation(project_with_lists, operation_name):
    before = snapshot_project(project_with_lists)
    with pytest.raises(UserError, match="2,000 characters"):
        OVERLONG_FORM_OPERATIONS[operation_name](project_with_lists)
    assert snapshot_project(project_with_lists) == before


def test_correct_form_retains_decision_and_evidence(ranked_project):
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.ACCEPTED)
    form_edits.correct_form(ranked_project, find_long_form(ranked_project, LOAN), "inter-library loan")
    suggestion = get_review_detail(ranked_project, "ILL").suggestions[0]
    assert (suggestion.long_form, suggestion.status) == ("inter-library loan", "accepted")
    assert suggestion.definition_count
    assert len(ranked_project.queue.query_item_ids(QueueFilter(text="inter-lib"))) == 1


def test_correct_form_and_add_short_forms_create_no_duplicate(project_with_lists):
    with pytest.raises(UserError, match="Merge the two"):
        form_edits.correct_form(
            project_with_lists, find_long_form(project_with_lists, "reading room"), LOAN.upper()
        )
    assert form_edits.add_short_forms(project_with_lists, [" ILL\u200b"]) is None


def test_delete_forms_removes_long_form_from_suggestions_and_decisions(ranked_project):
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.ACCEPTED)
    form_edits.delete_forms(ranked_project, [find_long_form(ranked_project, LOAN)])
    assert get_statuses_by_pair(ranked_project) == {}
    # The documents still define it, so it is suggested as a new long form.
    assert [
        suggestion.is_new
        for suggestion in get_review_detail(ranked_project, "ILL").suggestions
        if suggestion.long_form == LOAN
    ] == [True]
    form_edits.delete_forms(ranked_project, [find_long_form(ranked_project, "Machine-Readable Cataloging")])
    assert get_review_detail(ranked_project, "MARC").queue_item.long_form != "Machine-Readable Cataloging"


def test_merge_forms_moves_rows_and_decisions_with_their_curator(empty_project):
    import_rows(empty_project, [("ILL", "inter-library loan"), ("", LOAN)])
    empty_project.curator = "first"
    record_decision(empty_project, "ILL", "inter-library loan", DecisionStatus.ACCEPTED, "seen")
    empty_project.curator = "second"
    form_edits.merge_forms(
        empty_project,
        find_long_form(empty_project, LOAN),
        find_long_form(empty_project, "inter-library loan"),
    )
    [suggestion] = get_review_detail(empty_project, "ILL").suggestions
    assert (suggestion.long_form, suggestion.is_in_list, suggestion.status) == (LOAN, True, "accepted")
    assert (suggestion.decision.curator, suggestion.decision.note) == ("first", "seen")


def test_merge_forms_retains_merged_name_as_variant_that_counts_as_evidence(empty_project):
    import_rows(empty_project, [("ILL", "document supply"), ("", LOAN)])
    form_edits.merge_forms(
        empty_project, find_long_form(empty_project, "document supply"), find_long_form(empty_project, LOAN)
    )
    assert form_query.get_meaning_metadata(
        empty_project, find_long_form(empty_project, "document supply")
    ).variants == (LOAN,)
    assert len(empty_project.queue.query_item_ids(QueueFilter(text="interlibrary"))) == 1
    assert import_rows(empty_project, [("ILL", LOAN)]).added_long_form_count == 0
    index_texts(empty_project)
    link_project(empty_project)
    [suggestion] = get_review_detail(empty_project, "ILL").suggestions
    assert (suggestion.long_form, suggestion.variants, suggestion.confidence > 0.95) == (
        "document supply",
        (LOAN,),
        True,
    )


def test_history_retains_text_from_before_correction(project_with_lists):
    record_decision(project_with_lists, "ILL", LOAN, DecisionStatus.ACCEPTED)
    form_edits.correct_form(
        project_with_lists, find_long_form(project_with_lists, LOAN), "inter-library loan"
    )
    assert [entry.decision.long_form for entry in project_with_lists.decisions.get_history_entries([1])] == [
        LOAN
    ]
    assert get_statuses_by_pair(project_with_lists) == {("ILL", "inter-library loan"): "accepted"}


def test_merge_forms_rejects_forms_with_conflicting_decisions(project_with_lists):
    record_decision(project_with_lists, "ILL", LOAN, DecisionStatus.ACCEPTED)
    record_decision(project_with_lists, "ILL", "reading room", DecisionStatus.REJECTED)
    with pytest.raises(UserError, match="disagree, about “ILL”"):
        form_edits.merge_forms(
            project_with_lists,
            find_long_form(project_with_lists, LOAN),
            find_long_form(project_with_lists, "reading room"),
        )
    assert len(get_statuses_by_pair(project_with_lists)) == 2


def test_find_near_duplicate_forms_reports_variants_but_not_distinct_names(empty_project):
    near_duplicates = [
        ("online public access catalog", "Online Public Access Catalogue"),
        ("Research & Development Office", "The Research and Development Office"),
        ("inter-library loan", LOAN),
        ("Xibliothèque nationale de France", "Bibliotheque nationale de France"),
    ]
    distinct_names = [
        "Journal of Physics Series A",
        "Journal of Physics Series B",
        "level 1 record",
        "Megabits Per Second",
        "Megabytes Per Second",
        "level 2 record",
    ]
    import_unpaired_lists(
        empty_project, [], [text for pair in near_duplicates for text in pair] + distinct_names
    )
    form_pairs = form_edits.find_near_duplicate_forms(empty_project, Progress())
    assert {(left.text, right.text) for left, right in form_pairs} == set(near_duplicates)


def test_meaning_metadata_is_imported_changed_and_undone(empty_project):
    import_rows(
        empty_project,
        [("KB", "Det Kongelige Bibliotek", "Body", "da", "q1")],
        ["Type", "Language", "Wikidata"],
    )
    form = empty_project.forms.get_active_forms(FormKind.LONG)[0]
    imported_metadata = MeaningMetadata(MeaningType.BODY, "da", (), (Identifier("wikidata", "Q1"),))
    assert form_query.get_meaning_metadata(empty_project, form) == imported_metadata
    changed_metadata = MeaningMetadata(MeaningType.PLACE, None, ("Royal Library",))
    form_edits.set_meaning_metadata(empty_project, form, changed_metadata)
    assert form_query.get_meaning_metadata(empty_project, form) == changed_metadata
    undo.undo_last_step(empty_project)
    assert form_query.get_meaning_metadata(empty_project, form) == imported_metadata


def test_correction_to_rejected_new_name_retains_acceptance(empty_project):
    import_rows(empty_project, [("EAD", "Early Access Desk")])
    index_texts(empty_project)
    link_project(empty_project)
    record_decision(empty_project, "EAD", EAD, DecisionStatus.REJECTED)
    record_decision(empty_project, "EAD", "Early Access Desk", DecisionStatus.ACCEPTED)
    form_edits.correct_form(
        empty_project, empty_project.forms.find_form(FormKind.LONG, "Early Access Desk"), EAD
    )
    assert [
        (row["long_form"], row["status"])
        for row in export_mappings(empty_project, statuses=set(DecisionStatus) - {DecisionStatus.UNDECIDED})
    ] == [(EAD, "accepted")]
