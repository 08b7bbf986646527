"""Tests for finding, fixing and dismissing validation issues, which block a bulk accept."""

import pytest

from sflink_gui.domain.exports import ExportOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, ListChange
from sflink_gui.domain.review import ISSUE_FLAGS, QueueFlags
from sflink_gui.domain.validation_issues import ISSUE_NAMES, FixType
from sflink_gui.workflows import review, undo, validation
from sflink_gui.workflows.decisions import record_bulk_decision, record_decision
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets.export import SheetExporter
from tests.support.projects import (
    get_queue_items,
    get_statuses_by_pair,
    import_rows,
    import_unpaired_lists,
    index_texts,
    link_project,
    snapshot_record,
)

VALID_ROWS = [
    ("DOI", "Digital Object Identifier", ""),
    ("ISSN", "International Standard Serial Number", ""),
    ("TEI", "Text Encoding Initiative", ""),
    ("ALA", "American Library Association", ""),
]
TEXTS = [
    "Cite the Digital Object Identifier (DOI) where there is one.",
    "Finding aids use Encoded Archival Description (EAD).",
]
RMO = ("RMO", "Records Management Office", "")
OPAC = ("OPAC", "Online Public Access Catalog", "")
EAD = "EAD", "Encoded Archival Description", ""
# Each case is (rows with the issue, the issue's name, the rows after the fix).
CASES = {
    "typo": ([("RMO", "Records Managment Office", "")], "misspelt", [RMO]),
    "repeat": ([(*RMO[:2], "Archives"), (*RMO[:2], "Law")], "repeated", [(*RMO[:2], "Archives; Law")]),
    "near duplicate": (
        [OPAC, ("OPAC", "Online Public Access Catalogs", "Desk")],
        "near-duplicate",
        [(*OPAC[:2], "Desk")],
    ),
    "variant": (
        [RMO, ("R.M.O.", "Records Management Offices", "")],
        "near-duplicate",
        [RMO, ("R.M.O.", *RMO[1:])],
    ),
    "blank": ([RMO, ("RMO", "", "")], "incomplete", [RMO]),
    "undefined": ([("EAD", "", "")], "incomplete", [EAD]),
    "near miss": ([("EAD", "Encoded Archival Directory", "")], "documents-disagree", [EAD]),
    "other meaning": (
        [("EAD", "Early Access Desk", "")],
        "documents-disagree",
        [("EAD", "Early Access Desk", ""), EAD],
    ),
    "swapped": ([("Records Management Office", "RMO", "")], "mismatched", [RMO]),
}
ILL_CELLS = ["ILL", "Interlibrary Loan"]


@pytest.fixture
def build_project(empty_project):
    """A function that returns a linked project with VALID_ROWS and the given rows."""

    def import_and_link(rows):
        import_rows(empty_project, [*VALID_ROWS, *rows], ["Unit"])
        index_texts(empty_project, TEXTS)
        link_project(empty_project)
        return empty_project

    return import_and_link


def get_issues(project):
    """Validate the list, and return its issues."""
    return [reported.issue for reported in validation.build_issue_report(project, Progress())]


def get_issue_names(project):
    """Validate the list, and return the published name of each issue."""
    return [ISSUE_NAMES[issue.kind] for issue in get_issues(project)]


def get_table(project):
    """Return the cells of the sheet's rows that follow VALID_ROWS."""
    [sheet_id] = project.sheets.get_sheets()
    return [tuple(row.cells) for row in project.sheets.get_sheet_rows(sheet_id)][len(VALID_ROWS) :]


def get_high_confidence_short_forms(project):
    """Return the short forms that a bulk accept with a threshold of 0.5 would accept."""
    return {item.short_form for item in review.find_high_confidence_items(project, 0.5, Progress())}


def get_latest_sheet_row_ids(project):
    """Return the ids of the data rows of the most recently imported sheet."""
    return project.sheets.get_data_row_ids(max(project.sheets.get_sheets()))


def get_latest_sheet_cells(project):
    """Return the cells of the data rows of the most recently imported sheet."""
    return [
        list(row.cells) for row in project.sheets.get_rows_by_ids(get_latest_sheet_row_ids(project)).values()
    ]


def get_issues_of_kind(project, kind):
    """Validate the list, and return its issues of `kind`."""
    return [
        reported.issue
        for reported in validation.build_issue_report(project, Progress())
        if reported.issue.kind is kind
    ]


@pytest.mark.parametrize("case", CASES)
def test_issue_blocks_bulk_accept_and_is_fixed_in_single_step(build_project, case):
    rows, issue_name, fixed_rows = CASES[case]
    project = build_project(rows)
    assert get_high_confidence_short_forms(project) == {
        row[0] for row in VALID_ROWS
    }  # validation runs implicitly
    record_bulk_decision(project, get_queue_items(project), DecisionStatus.ACCEPTED)
    assert {short_form for short_form, _ in get_statuses_by_pair(project)} == {row[0] for row in VALID_ROWS}
    first_issue = get_issues(project)[0]
    before = snapshot_record(project)
    assert ISSUE_NAMES[first_issue.kind] == issue_name
    [item, *_] = [
        item for item in get_queue_items(project, first_issue.short_form) if first_issue.kind in item.flags
    ]
    assert validation.get_queue_item_issues(project, item)[0].fix_type is first_issue.fix_type
    validation.fix_issue(project, first_issue)
    assert get_table(project) == fixed_rows
    assert not any(item.flags & ISSUE_FLAGS for item in get_queue_items(project))
    assert not get_issues(project)
    undo.undo_last_step(project)
    assert (get_table(project), snapshot_record(project)[:4]) == (rows, before[:4])
    assert get_issues(project)[0] == first_issue


@pytest.mark.parametrize("case", CASES)
def test_dismissal_persists_across_runs_and_can_be_undone(build_project, case):
    project = build_project(CASES[case][0])
    issues = get_issues(project)
    validation.dismiss_issues(project, issues)
    assert not any(item.flags & ISSUE_FLAGS for item in get_queue_items(project))
    link_project(project)
    assert not get_issues(project)
    undo.undo_last_step(project)
    assert get_issues(project) == issues


def test_fixed_typo_has_high_confidence_without_another_run(build_project):
    project = build_project(CASES["typo"][0])
    validation.fix_issue(project, get_issues(project)[0])
    assert "RMO" in get_high_confidence_short_forms(project)


@pytest.mark.parametrize("row", [("RMO", "TBD", ""), ("RMO", "?", ""), ("RMO", "RMO", ""), ("", RMO[1], "")])
def test_incomplete_row_is_fixed_by_manual_input(build_project, row):
    project = build_project([row])
    issue = get_issues(project)[0]
    assert (issue.kind, issue.fix_type) == (QueueFlags.INCOMPLETE, FixType.MANUAL_INPUT)
    validation.fix_issue(project, issue._replace(suggested_text=RMO[1] if row[0] else RMO[0]))
    assert (get_table(project), get_issues(project)) == ([RMO], [])


def test_unpaired_lists_are_checked_for_typos_but_not_completeness(empty_project):
    import_unpaired_lists(
        empty_project, ["RMO", "DOI"], ["Records Managment Office", "Digital Object Identifier"]
    )
    link_project(empty_project)
    assert (get_issue_names(empty_project), get_high_confidence_short_forms(empty_project)) == (
        ["misspelt"],
        {"DOI"},
    )
    validation.fix_issue(
        empty_project,
        validation.get_queue_item_issues(empty_project, get_queue_items(empty_project, "RMO")[0])[0],
    )
    assert get_high_confidence_short_forms(empty_project) == {"DOI", "RMO"}


def test_acronym_variants_are_not_duplicates(build_project):
    assert not get_issues(build_project([RMO, ("R.M.O.", *RMO[1:])]))


def test_rejecting_one_near_duplicate_resolves_both_issues(build_project):
    project = build_project(CASES["near duplicate"][0])
    assert len(get_issues(project)) == 2
    record_decision(project, *OPAC[:2], DecisionStatus.REJECTED)
    assert not get_issues(project)
    assert not any(item.flags & ISSUE_FLAGS for item in get_queue_items(project))


@pytest.mark.parametrize("rows", [[RMO], [("RMO", "", ""), ("", RMO[1], "")]], ids=["listed", "linked"])
def test_changed_documents_dispute_accepted_pair(build_project, rows):
    project = build_project(rows)
    record_decision(project, *RMO[:2], DecisionStatus.ACCEPTED)
    assert "documents-disagree" not in get_issue_names(project)
    index_texts(project, [*TEXTS, "Write to the Regional Medical Officer (RMO) first."])
    link_project(project)
    [issue] = [issue for issue in get_issues(project) if issue.kind is QueueFlags.DISPUTED]
    assert (issue.long_form, issue.suggested_text) == (RMO[1], "Regional Medical Officer")
    assert QueueFlags.ACCEPTED | QueueFlags.DISPUTED in get_queue_items(project, "RMO")[0].flags
    record_decision(project, *RMO[:2], DecisionStatus.ACCEPTED)  # again, with the dispute displayed
    assert "documents-disagree" not in get_issue_names(project)
    index_texts(project, [*TEXTS, "Ask the Risk Mitigation Officer (RMO)."])
    link_project(project)
    assert "documents-disagree" in get_issue_names(project)


@pytest.mark.parametrize(
    ("resolve_issue", "expected_rows"),
    [(validation.fix_issue, []), (lambda project, issue: validation.dismiss_issues(project, [issue]), [RMO])],
)
def test_withdrawn_row_is_deleted_by_fix_or_retained_by_dismissal(
    build_project, resolve_issue, expected_rows
):
    project = build_project([RMO])
    record_decision(project, *RMO[:2], DecisionStatus.ACCEPTED)
    with project.begin_step("Update", ListChange.IMPORTED) as step:
        project.undo_log.update_field(step, "rows.withdrawn", [project.sheets.get_rows()[-1].id], 0, 1)
    assert QueueFlags.WITHDRAWN | QueueFlags.ACCEPTED in get_queue_items(project, "RMO")[0].flags
    assert get_issue_names(project) == ["withdrawn"]
    resolve_issue(project, get_issues(project)[0])
    assert (get_table(project), get_issues(project), len(get_statuses_by_pair(project))) == (
        expected_rows,
        [],
        len(expected_rows),
    )


def test_high_confidence_items_report_confirmation_by_documents(build_project):
    items = review.find_high_confidence_items(build_project([]), 0.95, Progress())
    assert [item.short_form for item in items if item.is_confirmed] == ["DOI"]


def test_read_only_project_is_validated(build_project):
    path = build_project(CASES["typo"][0]).path
    with Project.open(path, read_only=True) as project:
        assert get_issue_names(project) == ["misspelt"]


def test_meaning_from_documents_is_added_once_and_reported_with_evidence(empty_project):
    import_rows(empty_project, [*VALID_ROWS, ("REAP", "Research Enhancement Award Program", "")], ["Unit"])
    long_forms = "Reserve Education Assistance Program", "Reserve Educational Assistance Program"
    index_texts(empty_project, [f"Apply to the {long_form} (REAP) in writing." for long_form in long_forms])
    link_project(empty_project)
    [issue] = get_issues(empty_project)
    validation.fix_issue(empty_project, issue)
    assert get_issues(empty_project) == []
    [_, change] = SheetExporter(empty_project, ExportOptions(), Progress()).build_change_report().rows
    assert (change[2], change[-1].endswith("as evidence.")) == ("added", True)


def test_issue_of_unpaired_long_form_is_counted_outside_queue_until_it_has_an_item(empty_project):
    import_unpaired_lists(empty_project, ["ALA"], ["American Libary Association", "Reading Departmnet"])
    validation.validate_list(empty_project, Progress())
    assert validation.count_flagged_rows_outside_queue(empty_project) == 2
    link_project(empty_project, "spelling")
    validation.validate_list(empty_project, Progress())
    assert validation.count_flagged_rows_outside_queue(empty_project) == 1


@pytest.mark.parametrize(
    ("first_cell", "second_cell", "expected_cell"),
    [
        ("Security", "IT", "Security; IT"),
        ("12", "1", "12; 1"),
        ("Not in use", "In use", "Not in use; In use"),
        ("Loans; IT", "it", "Loans; IT"),
        ("Loans", "Loans; IT", "Loans; IT"),
        ("", "Loans;IT", "Loans;IT"),
    ],
)
def test_merging_duplicate_rows_retains_cell_that_is_substring_of_other(
    empty_project, first_cell, second_cell, expected_cell
):
    import_rows(empty_project, [[*ILL_CELLS, first_cell], [*ILL_CELLS, second_cell]], ["Desk"])
    validation.fix_issue(empty_project, *get_issues_of_kind(empty_project, QueueFlags.REPEATED))
    assert get_latest_sheet_cells(empty_project) == [[*ILL_CELLS, expected_cell]]


def test_placeholder_is_incomplete_even_if_it_has_initial_of_short_form(empty_project):
    placeholder_rows = [["TEI", "TBD"], ["NASA", "N/A"], ["URL", "unknown"]]
    import_rows(empty_project, [ILL_CELLS, *placeholder_rows, ["UNK", "Unknown"], ["N.A.", "n/a"]])
    assert [issue.short_form for issue in get_issues_of_kind(empty_project, QueueFlags.INCOMPLETE)] == [
        short_form for short_form, _ in placeholder_rows
    ]
