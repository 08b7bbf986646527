"""Tests for matching and merging locally edited rows with a new version of their sheet."""

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.reimport import ImportSettings
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.sheets import reimport, row_edits
from tests.support.projects import (
    build_parsed_list,
    import_rows,
)

ILL_CELLS = ["ILL", "Interlibrary Loan"]
DOI_CELLS = ["DOI", "Digital Object Identifier"]


def get_latest_sheet_row_ids(project):
    """Return the ids of the data rows of the most recently imported sheet."""
    return project.sheets.get_data_row_ids(max(project.sheets.get_sheets()))


def get_latest_sheet_cells(project):
    """Return the cells of the data rows of the most recently imported sheet."""
    return [
        list(row.cells) for row in project.sheets.get_rows_by_ids(get_latest_sheet_row_ids(project)).values()
    ]


def reimport_rows(project, rows, headers):
    """Import `rows` as a new version of the project's only sheet."""
    [stored_sheet] = reimport.get_stored_sheets(project)
    plan = reimport.plan_reimport(
        project, stored_sheet, build_parsed_list(rows, headers), ImportSettings(), Progress()
    )
    reimport.apply_reimport(project, plan, Progress())


def test_reimport_merges_cells_of_locally_added_row(empty_project):
    headers = ["Desk", "Note"]
    import_rows(empty_project, [[*ILL_CELLS, "", ""]], headers)
    row_edits.add_rows(empty_project, 1, None, [[*DOI_CELLS, "Data", "Asked for twice"]])
    reimport_rows(empty_project, [[*ILL_CELLS, "", ""], [*DOI_CELLS, "Systems", ""]], headers)
    assert get_latest_sheet_cells(empty_project)[1] == [*DOI_CELLS, "Systems", "Asked for twice"]


def test_reimport_of_withdrawn_row_uses_new_cells(empty_project):
    import_rows(empty_project, [[*ILL_CELLS, ""], [*DOI_CELLS, "Data"]], ["Desk"])
    record_decision(empty_project, *DOI_CELLS, DecisionStatus.ACCEPTED)
    reimport_rows(empty_project, [[*ILL_CELLS, ""]], ["Desk"])
    reimport_rows(empty_project, [[*ILL_CELLS, ""], [*DOI_CELLS, ""]], ["Desk"])
    assert get_latest_sheet_cells(empty_project)[1] == [*DOI_CELLS, ""]


def test_replaced_pair_is_not_a_correction_for_other_files(empty_project):
    import_rows(empty_project, [DOI_CELLS])
    for column_index, text in enumerate(["TEI", "Text Encoding Initiative"]):
        row_edits.edit_cell(empty_project, get_latest_sheet_row_ids(empty_project)[0], column_index, text)
    reimport_rows(empty_project, [DOI_CELLS, ILL_CELLS], [])
    assert get_latest_sheet_cells(empty_project) == [["TEI", "Text Encoding Initiative"], ILL_CELLS]
    import_rows(empty_project, [DOI_CELLS], name="other.csv")
    assert get_latest_sheet_cells(empty_project) == [DOI_CELLS]
