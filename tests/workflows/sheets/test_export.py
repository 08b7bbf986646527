"""Tests for exporting the imported list with its edits and decisions."""

import shutil
from pathlib import Path

import pytest

from sflink_gui.domain.exports import ExportOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.sheets.export import SheetExporter
from tests.support.csv_sheets import (
    HEADER_ROW,
    ILL_ROW,
    OPAC_ROW,
    RDA_ROW,
    read_csv_rows,
    write_csv_rows,
)
from tests.support.list_driver import CORRECTED_ILL_ROW, ListDriver
from tests.support.list_files import read_workbook_rows
from tests.support.projects import (
    import_rows,
)

IRREGULAR_ROWS = [
    ["Our abbreviations"],
    [],
    ["Acronym", "Meaning ", "", "Note"],
    [" ILL", " interlibrary  loan", "007", 'two\nlines, "quoted"'],
    ["C++", "<b>a language</b>", "=1+1", "-"],
    [],
    ["RDA", "", "", "<r>x & y</r>"],
    ["", "", "", "only a note"],
    [" ILL", " interlibrary  loan", "", "é"],
    ["Source: the desk"],
]
ILL_CELLS = ["ILL", "Interlibrary Loan"]
DOI_CELLS = ["DOI", "Digital Object Identifier"]


@pytest.fixture
def driver(run_cli):
    """A ListDriver with no project yet."""
    return ListDriver(run_cli)


@pytest.fixture
def imported_list(driver):
    """A ListDriver whose project has ILL_ROW, OPAC_ROW and RDA_ROW, imported from list.csv."""
    assert driver.import_rows([ILL_ROW, OPAC_ROW, RDA_ROW]) == (3, 0, 0)
    return driver


def join_cells(rows):
    """Return each row as one string without trailing empty cells, to compare rows of unequal length."""
    return ["\0".join(row).rstrip("\0") for row in rows]


@pytest.mark.parametrize("separator", [",", ";"])
def test_list_export_reproduces_unedited_list_cell_for_cell(driver, separator):
    driver.import_file(write_csv_rows(IRREGULAR_ROWS, separator=separator))
    for name in "out.csv", "out.xlsx":
        driver.run_command("export", name, "--format", "list")
    assert join_cells(read_csv_rows("out.csv", separator)) == join_cells(IRREGULAR_ROWS)
    assert join_cells(read_workbook_rows(Path("out.xlsx"))) == join_cells(IRREGULAR_ROWS)
    assert driver.export_changes("change") == []
    assert "End its name" in driver.run_command("export", "out.ods", "--format", "list", status=1).err


def test_list_export_escapes_formula_that_was_not_imported(imported_list):
    imported_list.record_decision(["RDA", "=cmd()"], "accept", "--new")
    assert imported_list.export_rows()[-1] == ["RDA", "'=cmd()", ""]


def test_list_export_applies_decisions(imported_list):
    imported_list.correct_form()
    imported_list.record_decision(CORRECTED_ILL_ROW)
    imported_list.record_decision(["ILL", "Institut Laue-Langevin"], "accept", "--new", "--note", "physics")
    imported_list.record_decision(["OPAC", ""], "no-match")
    imported_list.record_decision(RDA_ROW, "reject")
    expected = [
        [*CORRECTED_ILL_ROW, "accepted"],
        ["ILL", "Institut Laue-Langevin", "", "accepted"],
        ["OPAC", "", "", "no-match"],
    ]
    assert imported_list.export_rows("list", "--with-status") == [[*HEADER_ROW, "sflink status"], *expected]
    shutil.copy("out.csv", "back.csv")
    assert imported_list.export_changes("change", "short_form", "curator") == [
        ["corrected", "ILL", "editor"],
        ["no-match", "OPAC", "desk"],
        ["rejected", "RDA", "desk"],
        ["added", "ILL", "desk"],
    ]
    imported_list.import_file("back.csv", "--updates", "list.csv")
    assert not any(row["has_decision"] for row in imported_list.row_differences)
    assert imported_list.export_rows("list", "--with-status") == [[*HEADER_ROW, "sflink status"], *expected]
    assert imported_list.export_changes("change") == []


def test_list_export_of_unpaired_lists_adds_long_form_column(driver):
    driver.import_rows([["ILL", RDA_ROW[1], ""], ["RDA", CORRECTED_ILL_ROW[1], ""]], "--unpaired")
    driver.record_decision(CORRECTED_ILL_ROW)
    assert driver.export_rows() == [
        [*HEADER_ROW, "Stands for"],
        ["ILL", RDA_ROW[1], "", CORRECTED_ILL_ROW[1]],
        ["RDA", CORRECTED_ILL_ROW[1], "", ""],
    ]
    driver.import_rows([["DOI", CORRECTED_ILL_ROW[1], ""], ["ILL", RDA_ROW[1], ""], ["RDA", "", ""]])
    assert len(driver.export_rows("csv")) == 2


def test_list_export_requires_replace_for_every_overwrite_of_imported_file(imported_list):
    imported_list.correct_form()
    for _ in range(2):
        assert (
            "--replace" in imported_list.run_command("export", "list.csv", "--format", "list", status=1).err
        )
        imported_list.run_command("export", "list.csv", "--format", "list", "--replace")
    assert read_csv_rows("list.csv") == [HEADER_ROW, CORRECTED_ILL_ROW, OPAC_ROW, RDA_ROW]


def test_list_export_joins_long_form_row_to_accepting_short_form_row(empty_project):
    long_form_rows = [["", ILL_CELLS[1], "Loans"], ["", DOI_CELLS[1], "IT"], ["", "Reading Room", "Hall"]]
    import_rows(empty_project, long_form_rows, ["Desk"], "long.csv")
    import_rows(empty_project, [["ILL", "", ""], ["DOI", "", "Web"]], ["Desk"], "short.csv")
    for pair in ILL_CELLS, DOI_CELLS:
        record_decision(empty_project, *pair, DecisionStatus.ACCEPTED)
    _, *rows = SheetExporter(empty_project, ExportOptions(), Progress()).build_list_table().rows
    assert rows == [*long_form_rows[1:], [*ILL_CELLS, "Loans"], [*DOI_CELLS, "Web"]]
