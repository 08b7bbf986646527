"""Tests for editing, adding, deleting and replacing text in sheet rows."""

from contextlib import suppress
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.domain.review import QueueFlags
from sflink_gui.domain.validation_issues import CorrectionHistoryEntry, FixType
from sflink_gui.text.cleaning import clean_text
from sflink_gui.workflows import review, undo, validation
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_edits, form_query, row_edits, row_query
from sflink_gui.workflows.sheets.row_edits import ReplaceOptions
from tests.support.projects import (
    get_queue_items,
    get_statuses_by_pair,
    import_rows,
    link_project,
    snapshot_project,
    snapshot_record,
)
from tests.support.sample_sheet import ROWS, SHEET_ID, get_row_ids

row_indices = st.integers(0, 7)
short_forms = st.sampled_from(["DOI", "RDA", "IL", "NEW", ""])
long_forms = st.sampled_from(
    [*(row[1] for row in ROWS), "Interlibrary Laon", "Research Data Alliances", "Other", ""]
)
operations = st.one_of(
    st.tuples(
        st.just("edit"), row_indices, st.tuples(st.just(0), short_forms) | st.tuples(st.just(1), long_forms)
    ),
    st.tuples(st.just("add"), row_indices, st.tuples(short_forms, long_forms, st.just("x"))),
    st.tuples(
        st.just("decide"), row_indices, st.sampled_from([DecisionStatus.ACCEPTED, DecisionStatus.REJECTED])
    ),
    st.tuples(
        st.just("replace"), row_indices, st.sampled_from([("Data", "Date"), ("RDA", "DOI"), ("L", "")])
    ),
    st.tuples(st.sampled_from(["delete", "fix", "keep"]), row_indices, st.none()),
)
ILL_CELLS = ["ILL", "Interlibrary Loan"]


def get_table(project):
    """Return the cells of the sheet's rows, in order."""
    return [row.cells for row in project.sheets.get_sheet_rows(SHEET_ID)]


def get_unrejected_pairs(project):
    """Return the (short form, long form) of each queue item that is not rejected."""
    return [
        (item.short_form, item.long_form)
        for item in get_queue_items(project)
        if QueueFlags.REJECTED not in item.flags
    ]


def apply_operation(project, name, index, argument):
    """Apply one element of `operations`. `index` selects the row or issue, modulo their number."""
    row_id = get_row_ids(project)[index % len(get_row_ids(project))]
    if name == "edit":
        row_edits.edit_cell(project, row_id, *argument)
    elif name == "add":
        row_edits.add_rows(project, SHEET_ID, row_id, [argument])
    elif name == "delete" and len(get_row_ids(project)) > 1:
        row_edits.delete_rows(project, [row_id])
    elif name == "replace":
        replacements = row_edits.find_replacements(
            project, get_row_ids(project), ReplaceOptions(*argument), Progress()
        )
        row_edits.apply_replacements(project, replacements, argument[0])
    elif name == "decide":
        record_decision(project, *project.sheets.get_rows_by_ids([row_id])[row_id].cells[:2], argument)
    elif issues := [
        reported.issue
        for reported in validation.build_issue_report(project, Progress())
        if reported.issue.fix_type is not FixType.MANUAL_INPUT
    ]:
        issue = issues[index % len(issues)]
        if name == "fix":
            validation.fix_issue(project, issue)
        else:
            validation.dismiss_issues(project, [issue])


def get_latest_sheet_row_ids(project):
    """Return the ids of the data rows of the most recently imported sheet."""
    return project.sheets.get_data_row_ids(max(project.sheets.get_sheets()))


def test_edit_cell_retains_decision_and_original_text_in_history(linked_project):
    record_decision(linked_project, *ROWS[0][:2], DecisionStatus.ACCEPTED)
    row_edits.edit_cell(linked_project, get_row_ids(linked_project)[0], 1, "Digital Object Identifiers")
    assert get_table(linked_project) == [["DOI", "Digital Object Identifiers", "10"], *ROWS[1:]]
    assert linked_project.sheets.get_rows()[0].original_cells == ROWS[0]
    assert get_statuses_by_pair(linked_project) == {
        ("DOI", "Digital Object Identifiers"): DecisionStatus.ACCEPTED
    }
    correction, decision = review.get_history_entries(
        linked_project, review.query_history_ids(linked_project)
    )
    assert (correction.short_form, correction.header, correction.old_text, correction.new_text) == (
        "DOI",
        "Long",
        ROWS[0][1],
        "Digital Object Identifiers",
    )
    assert decision.decision.long_form == ROWS[0][1]
    undo.undo_last_step(linked_project)
    [correction] = review.get_history_entries(
        linked_project, review.query_history_ids(linked_project, text="identifiers")
    )
    assert isinstance(correction, CorrectionHistoryEntry)
    assert correction.is_undone


def test_edit_cell_changes_only_its_row_when_form_is_shared(linked_project):
    record_decision(linked_project, *ROWS[4][:2], DecisionStatus.ACCEPTED)
    row_edits.edit_cell(linked_project, get_row_ids(linked_project)[2], 1, "Information Literacy")
    row_edits.edit_cell(linked_project, get_row_ids(linked_project)[4], 0, "RD-A")
    assert {("ILL", ROWS[1][1]), ("IL", "Information Literacy"), ("RDA", ROWS[5][1])} < set(
        get_unrejected_pairs(linked_project)
    )
    assert [
        pair for pair, status in get_statuses_by_pair(linked_project).items() if status == "accepted"
    ] == [("RD-A", ROWS[4][1])]


@pytest.mark.parametrize("column_order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("row_index", [0, 1, 4])
def test_replacing_both_forms_of_row_does_not_transfer_decision(linked_project, row_index, column_order):
    record_decision(linked_project, *ROWS[row_index][:2], DecisionStatus.ACCEPTED)
    for column in column_order:
        row_edits.edit_cell(
            linked_project,
            get_row_ids(linked_project)[row_index],
            column,
            ("TEI", "Text Encoding Initiative")[column],
        )
    assert DecisionStatus.ACCEPTED not in get_statuses_by_pair(linked_project).values()
    [item] = [
        item
        for item in get_queue_items(linked_project, "TEI")
        if item.long_form == "Text Encoding Initiative"
    ]
    assert QueueFlags.TO_DO in item.flags


def test_decision_survives_corrections_of_both_forms(linked_project):
    record_decision(linked_project, *ROWS[0][:2], DecisionStatus.ACCEPTED)
    for column, text in enumerate(["D.O.I.", "Persistent identifier"]):
        row_edits.edit_cell(linked_project, get_row_ids(linked_project)[0], column, text)
    assert get_statuses_by_pair(linked_project)["D.O.I.", "Persistent identifier"] is DecisionStatus.ACCEPTED


def test_edit_cell_invalidates_confidence(linked_project):
    def has_high_confidence():
        return "DOI" in {
            item.short_form for item in review.find_high_confidence_items(linked_project, 0.5, Progress())
        }

    row_edits.edit_cell(linked_project, get_row_ids(linked_project)[0], 1, "Department of Irrigation")
    assert not has_high_confidence()
    undo.undo_last_step(linked_project)
    assert has_high_confidence()


def test_edit_cell_reopens_rejected_row(linked_project):
    record_decision(linked_project, *ROWS[3][:2], DecisionStatus.REJECTED)
    row_edits.edit_cell(linked_project, get_row_ids(linked_project)[3], 1, "Österreichische Nationalbank")
    assert QueueFlags.TO_DO in get_queue_items(linked_project, "ÖNB")[0].flags


def test_delete_rows_does_not_leave_pair_as_suggestion(linked_project):
    row_edits.delete_rows(linked_project, [get_row_ids(linked_project)[0], get_row_ids(linked_project)[5]])
    assert get_table(linked_project) == ROWS[1:5]
    assert not {tuple(ROWS[0][:2]), tuple(ROWS[5][:2])} & set(get_unrejected_pairs(linked_project))
    assert [row.cells for row in linked_project.sheets.get_deleted_rows(SHEET_ID)] == [ROWS[0], ROWS[5]]


def test_add_rows_inserts_pasted_rows_below_selected_row(linked_project):
    sheet = linked_project.sheets.get_sheets()[SHEET_ID]
    pasted_rows = row_edits.parse_pasted_rows(
        sheet, 'Short\tLong\r\nTEI\t"Text\nEncoding Initiative"\r\n\t\r\nQ\t5" disk\r\n'
    )
    change, _ = row_edits.add_rows(linked_project, SHEET_ID, get_row_ids(linked_project)[0], pasted_rows)
    assert change.label == "Add 2 rows"
    assert get_table(linked_project) == [
        ROWS[0],
        ["TEI", "Text\nEncoding Initiative", ""],
        ["Q", '5" disk', ""],
        *ROWS[1:],
    ]
    assert ("TEI", "Text Encoding Initiative") in get_unrejected_pairs(linked_project)
    with pytest.raises(UserError, match="4 columns"):
        row_edits.parse_pasted_rows(sheet, "a\tb\tc\td")


def test_add_rows_creates_sheet_when_project_has_none(empty_project):
    row_edits.add_rows(empty_project, row_query.UNASSIGNED_SHEET_ID, None, [ROWS[0][:2]])
    assert QueueFlags.IN_LIST in get_queue_items(empty_project, "DOI")[0].flags


def test_replace_is_literal_and_single_undo_step(linked_project):
    replacements = row_edits.find_replacements(
        linked_project,
        get_row_ids(linked_project),
        ReplaceOptions("LOAN", r"L\1.", 1, should_match_full_words=True),
        Progress(),
    )
    row_edits.apply_replacements(linked_project, replacements, "LOAN")
    assert [row[1] for row in get_table(linked_project)[1:3]] == [
        r"Interlibrary L\1.",
        r" interlibrary  L\1.",
    ]
    undo.undo_last_step(linked_project)
    assert get_table(linked_project) == ROWS
    assert not row_edits.find_replacements(
        linked_project,
        get_row_ids(linked_project),
        ReplaceOptions("LOAN", "", is_case_sensitive=True),
        Progress(),
    )


def test_edit_cell_updates_identifier(empty_project):
    import_rows(empty_project, [("NL", "National Library", "https://ror.org/0aaaaaa11")], ["ROR"])
    row_edits.edit_cell(empty_project, get_row_ids(empty_project)[0], 2, "https://ror.org/0bbbbbb22")
    metadata = form_query.get_meaning_metadata(
        empty_project, empty_project.forms.find_form(FormKind.LONG, "National Library")
    )
    assert [*map(str, metadata.identifiers)] == ["ror:0bbbbbb22"]


def test_correction_to_existing_name_adds_no_variant(linked_project):
    form_edits.correct_or_merge_form(
        linked_project,
        form_query.require_form_by_exact_name(linked_project, FormKind.LONG, ROWS[4][1]),
        ROWS[5][1],
    )
    assert (get_table(linked_project)[4], linked_project.forms.get_preferred_names_by_variant()) == (
        ROWS[5],
        {},
    )


@settings(max_examples=25)
@given(st.lists(operations, min_size=2, max_size=8))
def test_forms_and_queue_match_cells_after_random_operations(linked_project, tmp_path, sequence):
    copy_path = tmp_path / f"{uuid4()}.sflink"
    linked_project.save_copy(copy_path, Progress())
    with Project.open(copy_path) as project:
        initial_snapshot = snapshot_record(project)[:4]
        first_step_id = project.undo_log.get_latest_step_id()
        for operation in sequence:
            with suppress(UserError):
                apply_operation(project, *operation)
            queue_pairs = {
                (item.short_form, item.long_form.casefold())
                for item in get_queue_items(project)
                if QueueFlags.IN_LIST in item.flags
            }
            cell_pairs = [
                (clean_text(short_form), clean_text(long_form).casefold())
                for short_form, long_form, _ in get_table(project)
            ]
            assert queue_pairs == {pair for pair in cell_pairs if all(pair)}
            incremental_snapshot = snapshot_project(project)
            project.queue.refresh_items(range(project.db.get_next_id("short_forms")))
            assert snapshot_project(project) == incremental_snapshot
        while project.undo_log.get_latest_step_id() != first_step_id:
            undo.undo_last_step(project)
        assert (snapshot_record(project)[:4], get_statuses_by_pair(project)) == (initial_snapshot, {})


def test_edit_cell_retains_acceptance_when_text_is_changed_and_restored(empty_project):
    import_rows(empty_project, [ILL_CELLS, ["IL", ILL_CELLS[1]]])
    link_project(empty_project)
    record_decision(empty_project, *ILL_CELLS, DecisionStatus.ACCEPTED)
    for text in "Illinois Library League", ILL_CELLS[1]:
        row_edits.edit_cell(empty_project, get_latest_sheet_row_ids(empty_project)[0], 1, text)
        assert get_statuses_by_pair(empty_project).get(("ILL", text)) is DecisionStatus.ACCEPTED
