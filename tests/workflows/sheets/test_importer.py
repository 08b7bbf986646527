"""Tests for importing a parsed list into a project."""

import csv

import pytest

from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.domain.lists import ParsedList, Sheet, TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.sheets import importer
from sflink_gui.workflows.sheets.importer import create_project_from_list, import_list, suggest_project_path
from tests.support.projects import (
    build_parsed_list,
    get_review_detail,
    get_short_form_id,
    get_statuses_by_pair,
    import_rows,
    snapshot_project,
)

LOAN = "interlibrary loan"


def test_import_is_case_sensitive_for_short_forms_only(empty_project):
    report = import_rows(
        empty_project, [("DOS", "Disk System"), ("DoS", "disk system"), ("C++", ""), ("C#", "")]
    )
    assert (report.added_short_form_count, report.added_long_form_count) == (4, 1)
    assert list(empty_project.forms.get_active_texts(FormKind.LONG)) == ["Disk System"]


def test_imported_pair_is_suggested_but_undecided(empty_project):
    import_rows(empty_project, [("ILL", "interlibrary loan", "Desk")], ["Department"])
    detail = get_review_detail(empty_project, "ILL")
    assert [
        (suggestion.long_form, suggestion.is_in_list, suggestion.status) for suggestion in detail.suggestions
    ] == [("interlibrary loan", True, "undecided")]
    assert [(row.file_name, row.row_number, row.extra_cells) for row in detail.sheet_rows] == [
        ("list.csv", 2, {"Department": "Desk"})
    ]


def test_import_of_extended_list_retains_decisions_and_adds_only_new_rows(empty_project):
    import_rows(empty_project, [("ILL", "interlibrary loan", "Desk"), ("DOI", "", "Web")], ["Department"])
    record_decision(empty_project, "ILL", "interlibrary loan", DecisionStatus.ACCEPTED)
    extended_rows = [
        ("DOI", "", "2", ""),
        ("EAD", "", "3", "Archive"),
        ("ILL", "interlibrary loan", "1", "Loans"),
    ]
    report = import_rows(empty_project, extended_rows, ["Floor", "department"])
    assert (report.added_short_form_count, report.added_long_form_count, report.added_row_count) == (1, 0, 1)
    assert report.duplicate_row_numbers == [2, 4]
    assert get_statuses_by_pair(empty_project) == {("ILL", "interlibrary loan"): "accepted"}
    assert [row.extra_cells for row in get_review_detail(empty_project, "ILL").sheet_rows] == [
        {"department": "Loans", "Floor": "1"}
    ]
    assert empty_project.sheets.get_extra_cells([(get_short_form_id(empty_project, "DOI"), None)]) == [
        ["Web", "2"]
    ]


def test_import_retains_cells_of_duplicate_rows(empty_project):
    report = import_rows(
        empty_project, [("ILL", "", "a\x1fb", "x"), ("ILL", "", "c", "y")], ["Note", "Note (2)"]
    )
    assert report.duplicate_row_numbers == [3]
    assert [row.extra_cells for row in get_review_detail(empty_project, "ILL").sheet_rows] == [
        {"Note": "a\x1fb", "Note (2)": "x"},
        {"Note": "c", "Note (2)": "y"},
    ]


def test_import_after_undo_uses_new_letter_case(empty_project):
    import_rows(empty_project, [("ILL", "INTERLIBRARY LOAN")])
    empty_project.undo_log.undo_step()
    assert empty_project.forms.count_forms(FormKind.SHORT) == 0
    assert import_rows(empty_project, [("ILL", "interlibrary loan")]).added_long_form_count == 1
    assert list(empty_project.forms.get_active_texts(FormKind.LONG)) == ["interlibrary loan"]


@pytest.mark.parametrize("stage", range(4))
def test_cancelled_import_changes_nothing(project_with_lists, stage):
    before = snapshot_project(project_with_lists)
    progress = Progress(
        lambda report: report.completed_count == stage and progress.request_cancellation(),
        clock=iter(range(99)).__next__,
    )
    parsed_list = build_parsed_list([(f"S{index}", f"long {index}") for index in range(5000)])
    with pytest.raises(CancelledError):
        import_list(project_with_lists, parsed_list, progress)
    assert snapshot_project(project_with_lists) == before


def test_create_project_from_list_leaves_no_file_after_error(tmp_path):
    with pytest.raises(UserError, match="No short or long forms"):
        create_project_from_list(
            tmp_path / "new.sflink", ParsedList(Sheet("empty.csv", ()), {}, []), Progress()
        )
    assert list(tmp_path.iterdir()) == []


def test_import_stores_original_cells(empty_project, tmp_path):
    original_rows = [
        ["Desk terms"],
        ["Note", " acronym", "Full name"],
        [" see 2 ", "RR ", "reading  room"],
        ["", "ILL", LOAN],
    ]
    path = tmp_path / "terms.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(original_rows)
    table = importer.read_table(path, TableOptions(), Progress())
    importer.import_list(
        empty_project, importer.parse_list(table, importer.detect_form_columns(table), Progress()), Progress()
    )
    assert [row.cells for row in empty_project.sheets.get_rows()] == original_rows


def test_suggest_project_path_returns_unused_name_in_documents_directory(monkeypatch, tmp_path):
    monkeypatch.delenv("SFLINK_HOME")
    monkeypatch.setattr("sflink_gui.workflows.sheets.importer.user_documents_path", lambda: tmp_path)
    (tmp_path / "list.sflink").touch()
    assert suggest_project_path("list") == tmp_path / "list 2.sflink"
