"""Tests for the report of changes made to an imported list."""

import pytest

from sflink_gui.domain.exports import ExportOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.reimport import ImportSettings
from sflink_gui.domain.review import QueueFlags
from sflink_gui.workflows import validation
from sflink_gui.workflows.sheets import reimport, row_edits
from sflink_gui.workflows.sheets.export import SheetExporter
from tests.support.projects import (
    build_parsed_list,
    import_rows,
    index_texts,
    link_project,
)

ILL_CELLS = ["ILL", "Interlibrary Loan"]
DOI_CELLS = ["DOI", "Digital Object Identifier"]


def get_latest_sheet_row_ids(project):
    """Return the ids of the data rows of the most recently imported sheet."""
    return project.sheets.get_data_row_ids(max(project.sheets.get_sheets()))


def get_issues_of_kind(project, kind):
    """Validate the list, and return its issues of `kind`."""
    return [
        reported.issue
        for reported in validation.build_issue_report(project, Progress())
        if reported.issue.kind is kind
    ]


def get_changes(project, *columns):
    """Return the cells of `columns` for each data row of the change report."""
    header, *rows = SheetExporter(project, ExportOptions(), Progress()).build_change_report().rows
    return [tuple(row[header.index(column)] for column in columns) for row in rows]


def reimport_rows(project, rows, headers):
    """Import `rows` as a new version of the project's only sheet."""
    [stored_sheet] = reimport.get_stored_sheets(project)
    plan = reimport.plan_reimport(
        project, stored_sheet, build_parsed_list(rows, headers), ImportSettings(), Progress()
    )
    reimport.apply_reimport(project, plan, Progress())


def test_change_report_names_curator_of_every_cell_after_reimport(empty_project):
    rows = [[*ILL_CELLS, "Loans"]]
    import_rows(empty_project, rows, ["Desk"])
    for curator, column, text in ("serials", 1, "Interlibrary Lending"), ("desk", 2, "Post"):
        empty_project.curator = curator
        row_edits.edit_cell(empty_project, get_latest_sheet_row_ids(empty_project)[0], column, text)
    assert get_changes(empty_project, "column", "curator") == [("Long", "serials"), ("Desk", "desk")]
    reimport_rows(empty_project, rows, ["Desk"])
    assert get_changes(empty_project, "column", "curator") == [("Long", "serials"), ("Desk", "desk")]


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_reason"),
    [
        ("Interlibary Loan", "Interlibrary Loan", "Spelling: “Interlibary” is now “Interlibrary”."),
        ("Inter-library Loan", "Interlibrary Loan", "Punctuation or accents."),
        ("interlibrary loan", "Interlibrary Loan", "Spaces or capitals."),
        ("Interlibrary Lending", "Interlibrary Loan", "Reworded by hand."),
        ("Loan Form 1040", "Loan Form 1041", "Reworded by hand."),
    ],
)
def test_change_report_explains_edit_by_its_difference(empty_project, old_text, new_text, expected_reason):
    import_rows(empty_project, [["ILL", old_text]])
    row_edits.edit_cell(empty_project, get_latest_sheet_row_ids(empty_project)[0], 1, new_text)
    assert get_changes(empty_project, "why") == [(expected_reason,)]


def test_change_report_explains_fix_by_its_issue(empty_project):
    rows = [
        ["RDA", "Research Data Association", ""],
        [*ILL_CELLS, "Loans"],
        ["ILL", "Interlibrary Loans", "Post"],
    ]
    import_rows(empty_project, [*rows, [*DOI_CELLS[::-1], ""]], ["Desk"])
    validation.fix_issue(empty_project, get_issues_of_kind(empty_project, QueueFlags.NEAR_DUPLICATE)[0])
    validation.fix_issue(empty_project, *get_issues_of_kind(empty_project, QueueFlags.MISMATCHED))
    index_texts(empty_project, ["The Research Data Alliance (RDA) meets twice a year."])
    link_project(empty_project)
    validation.fix_issue(empty_project, *get_issues_of_kind(empty_project, QueueFlags.DISPUTED))
    row_edits.edit_cell(empty_project, get_latest_sheet_row_ids(empty_project)[0], 2, "Data")
    assert get_changes(empty_project, "row", "column", "why") == [
        ("2", "Long", "The documents define the short form so."),
        ("2", "Desk", "Filled in."),
        ("3", "Desk", "Two rows were nearly the same."),
        ("4", "", "Two rows were nearly the same."),
        ("5", "Short", "The two forms did not fit as they stood."),
        ("5", "Long", "The two forms did not fit as they stood."),
    ]
