"""Tests for importing new versions of a sheet, driven through the command line."""

import csv
import random
import shutil
from pathlib import Path

import pytest
import xlsxwriter

from sflink_gui.domain.records import FormKind
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_edits
from tests.support.csv_sheets import (
    HEADER_ROW,
    ILL_ROW,
    OPAC_ROW,
    RDA_ROW,
    VERSIONED_LIST_DIRECTORY,
    read_csv_rows,
    write_csv_rows,
)
from tests.support.list_driver import CORRECTED_ILL_ROW, ListDriver
from tests.support.released_projects import RELEASED_PROJECTS_DIRECTORY


@pytest.fixture
def driver(run_cli):
    """A ListDriver with no project yet."""
    return ListDriver(run_cli)


@pytest.fixture
def imported_list(driver):
    """A ListDriver whose project has ILL_ROW, OPAC_ROW and RDA_ROW, imported from list.csv."""
    assert driver.import_rows([ILL_ROW, OPAC_ROW, RDA_ROW]) == (3, 0, 0)
    return driver


def test_reimport_of_same_file_name_is_new_version_and_single_undo_step(imported_list):
    before = imported_list.snapshot_record()
    rows = [[*OPAC_ROW[:2], "Systems"], ["DOI", "Digital Object Identifier", ""], ILL_ROW]
    assert imported_list.import_rows(rows, "--dry-run") == (1, 1, 1)
    assert imported_list.snapshot_record() == before
    assert imported_list.import_rows(rows) == (1, 1, 1)
    assert imported_list.row_differences[0]["cells"] == [{"header": "Desk", "before": "", "after": "Systems"}]
    assert imported_list.export_rows() == [HEADER_ROW, *rows]
    assert "RDA" not in imported_list.run_command("forms").out
    after = imported_list.snapshot_record()
    imported_list.run_command("undo")
    assert imported_list.snapshot_record() == before
    imported_list.run_command("redo")
    assert imported_list.snapshot_record() == after


def test_other_file_name_is_separate_sheet_unless_updates_is_given(imported_list):
    write_csv_rows([HEADER_ROW, ILL_ROW, OPAC_ROW], "new.csv")
    assert "--updates" in imported_list.run_command("import", "new.csv").err
    assert imported_list.export_rows() == [HEADER_ROW, ILL_ROW, OPAC_ROW, RDA_ROW]
    assert "joins 2 sheets" in imported_list.export_stderr
    assert imported_list.export_rows("list", "--sheet", "new") == [HEADER_ROW, ILL_ROW, OPAC_ROW]
    imported_list.run_command("undo")
    assert (
        "It has “list.csv”"
        in imported_list.run_command("import", "new.csv", "--updates", "old", status=1).err
    )
    assert imported_list.import_file("new.csv", "--updates", "list.csv") == (0, 0, 1)
    assert imported_list.import_rows([RDA_ROW], "--separate", name="new.csv") == (1, 0, 0)
    assert imported_list.export_rows() == [HEADER_ROW, ILL_ROW, OPAC_ROW, RDA_ROW]


def test_reimport_preserves_corrected_typo(imported_list):
    imported_list.correct_form()
    imported_list.record_decision(CORRECTED_ILL_ROW)
    changed_desk_row = [*ILL_ROW[:2], "Front desk"]
    for rows, expected_counts in (
        ([ILL_ROW], (0, 0, 2)),
        ([CORRECTED_ILL_ROW], (0, 1, 0)),
        ([changed_desk_row], (0, 1, 0)),
    ):
        assert imported_list.import_rows(rows) == expected_counts
        assert imported_list.export_rows() == [HEADER_ROW, [*CORRECTED_ILL_ROW[:2], rows[0][2]]]
        assert [row[:2] for row in imported_list.export_rows("csv")[1:]] == [CORRECTED_ILL_ROW[:2]]
    assert imported_list.export_changes("row", "change", "before", "after", "curator") == [
        ["2", "corrected", ILL_ROW[1], CORRECTED_ILL_ROW[1], "editor"]
    ]
    imported_list.import_rows([ILL_ROW, OPAC_ROW], name="other.csv")
    assert ILL_ROW[1] not in imported_list.run_command("forms").out


def test_reimport_preserves_corrected_short_form_when_long_form_changes(imported_list):
    imported_list.correct_form("RDA", "R.D.A.", FormKind.SHORT)
    assert imported_list.import_rows([["RDA", "Research Data Alliance Europe", "Data"]]) == (0, 1, 2)
    assert imported_list.export_rows()[1] == ["R.D.A.", "Research Data Alliance Europe", "Data"]


def test_reimport_does_not_restore_deleted_or_rejected_rows(imported_list):
    imported_list.update_row_field(3, "rows.live", 1, 0)
    imported_list.record_decision(RDA_ROW, "reject", "--note", "not ours")
    assert imported_list.import_rows([ILL_ROW, OPAC_ROW, RDA_ROW]) == (0, 0, 0)
    assert imported_list.export_rows() == [HEADER_ROW, ILL_ROW]
    assert imported_list.export_changes("row", "change", "why") == [
        ["3", "deleted", "Deleted from the list."],
        ["4", "rejected", "not ours"],
    ]
    assert imported_list.import_rows([ILL_ROW]) == (0, 0, 2)
    assert not any(row["has_decision"] for row in imported_list.row_differences)
    assert imported_list.export_changes("change") == []
    imported_list.import_rows([ILL_ROW, OPAC_ROW, RDA_ROW])
    assert imported_list.export_rows() == [HEADER_ROW, ILL_ROW]


@pytest.mark.parametrize("replacement_rows", [[], [["RDA", "Research Data Association", "Data"]]])
def test_removed_or_renamed_row_with_decision_is_pending_review(imported_list, replacement_rows):
    imported_list.record_decision(RDA_ROW)
    imported_list.record_decision(OPAC_ROW)
    for _ in range(2):
        imported_list.import_rows([ILL_ROW, OPAC_ROW, *replacement_rows])
        assert [row[0] for row in imported_list.export_rows("csv")[1:]] == ["OPAC"]
        assert "Left out: 1 decision withdrawn" in imported_list.export_stderr
        assert imported_list.export_rows() == [HEADER_ROW, ILL_ROW, OPAC_ROW, *replacement_rows]
        assert "Left out: 1 row withdrawn" in imported_list.export_stderr
    imported_list.update_row_field(3 + len(replacement_rows), "rows.withdrawn", 1, 0)
    assert imported_list.import_rows([ILL_ROW, OPAC_ROW, *replacement_rows]) == (0, 0, 0)
    assert imported_list.export_rows() == [HEADER_ROW, ILL_ROW, OPAC_ROW, *replacement_rows, RDA_ROW]
    assert [row[3] for row in imported_list.export_rows("csv")[1:]] == ["desk", "desk"]
    assert imported_list.export_changes("change", "short_form") == [["kept", "RDA"]]


def test_restored_withdrawn_row_is_no_longer_pending_review(imported_list):
    imported_list.record_decision(RDA_ROW)
    imported_list.import_rows([ILL_ROW])
    assert [row["has_decision"] for row in imported_list.row_differences] == [False, True]
    assert imported_list.import_rows([RDA_ROW, ILL_ROW]) == (1, 0, 0)
    assert imported_list.export_rows() == [HEADER_ROW, RDA_ROW, ILL_ROW]
    assert len(imported_list.export_rows("csv")) == 2


def test_removing_one_of_two_duplicate_rows_needs_no_review(driver):
    driver.import_rows([RDA_ROW, OPAC_ROW, RDA_ROW])
    driver.record_decision(RDA_ROW)
    assert driver.import_rows([RDA_ROW, OPAC_ROW]) == (0, 0, 1)
    assert len(driver.export_rows("csv")) == 2


def test_deleted_duplicate_does_not_delete_corrected_row(driver):
    driver.import_rows([ILL_ROW, OPAC_ROW, CORRECTED_ILL_ROW])
    driver.update_row_field(4, "rows.live", 1, 0)
    with Project.open(Path("p.sflink")) as project:
        form_edits.merge_forms(
            project, *(project.forms.find_form(FormKind.LONG, row[1]) for row in (CORRECTED_ILL_ROW, ILL_ROW))
        )
    for rows in [ILL_ROW, OPAC_ROW, CORRECTED_ILL_ROW], [CORRECTED_ILL_ROW, OPAC_ROW]:
        driver.import_rows(rows)
        assert driver.export_rows() == [HEADER_ROW, CORRECTED_ILL_ROW, OPAC_ROW]


def test_reimport_preserves_edited_footer_row(driver):
    rows = [HEADER_ROW, ILL_ROW, OPAC_ROW, ["Source: teh desk"]]
    driver.import_file(write_csv_rows(rows))
    driver.update_row_field(4, "rows.edited", None, '["Source: the desk"]')
    assert driver.import_file(write_csv_rows([*rows[:2], RDA_ROW, *rows[2:]])) == (1, 0, 0)
    assert driver.export_rows()[-1] == ["Source: the desk", "", ""]


def test_reimport_restores_withdrawn_row_that_was_deleted(imported_list):
    imported_list.record_decision(RDA_ROW)
    imported_list.import_rows([ILL_ROW, OPAC_ROW])
    imported_list.update_row_field(3, "rows.live", 1, 0)
    assert imported_list.import_rows([ILL_ROW, OPAC_ROW, RDA_ROW]) == (1, 0, 0)
    assert imported_list.export_rows() == [HEADER_ROW, ILL_ROW, OPAC_ROW, RDA_ROW]


def test_withdrawn_short_form_excludes_its_accepted_meanings_from_export(driver):
    driver.import_file(write_csv_rows([["Acronym"], ["ILL"], ["RDA"]]))
    for row in CORRECTED_ILL_ROW, RDA_ROW, ["RDA", "Resource Description and Access"]:
        driver.record_decision(row, "accept", "--new")
    assert driver.export_rows() == [
        ["Acronym", "Long form"],
        CORRECTED_ILL_ROW[:2],
        RDA_ROW[:2],
        ["RDA", "Resource Description and Access"],
    ]
    assert driver.import_file(write_csv_rows([["Acronym"], ["ILL"], ["DOI"]])) == (1, 0, 1)
    assert [row[0] for row in driver.export_rows("csv")[1:]] == ["ILL"]
    assert driver.export_rows() == [["Acronym", "Long form"], CORRECTED_ILL_ROW[:2], ["DOI", ""]]


def test_homonyms_with_different_identifiers_are_different_rows(driver):
    header = ["Acronym", "Name", "ROR"]
    old_ror_id = "05dxps055"
    new_ror_id = "02mhbdp94"
    driver.import_file(write_csv_rows([header, ["NU", "National University", old_ror_id]]))
    driver.record_decision(["NU", "National University"])
    assert driver.import_file(write_csv_rows([header, ["NU", "National University", new_ror_id]])) == (
        0,
        1,
        0,
    )
    assert driver.row_differences[0]["has_decision"]


def test_reimport_applies_new_letter_case_and_retains_decision(imported_list):
    imported_list.record_decision(OPAC_ROW)
    assert imported_list.import_rows([ILL_ROW, ["OPAC", OPAC_ROW[1].title(), ""], RDA_ROW]) == (0, 1, 0)
    assert imported_list.export_rows("csv")[1][:3] == ["OPAC", OPAC_ROW[1].title(), "accepted"]


def test_reimport_reuses_import_settings_while_they_are_valid(driver):
    rows = [["A", "B", "C"], ["x1", "ÖNB", "Österreichische Nationalbibliothek"]]
    options = "--short", "A", "--long", "C", "--encoding", "cp850", "--header-row", "2"
    driver.import_file(write_csv_rows([["Ours"], *rows], encoding="cp850"), *options)
    reversed_rows = [row[::-1] for row in rows]
    assert driver.import_file(write_csv_rows([["Ours"], *reversed_rows], encoding="cp850")) == (0, 0, 0)
    assert driver.import_file(write_csv_rows([["Ours"], *reversed_rows], separator=";")) == (0, 0, 0)
    assert "short,x1" in driver.run_command("forms").out


def test_reimport_tracks_every_worksheet_separately(driver):
    def write_workbook(**sheets):
        with xlsxwriter.Workbook("book.xlsx") as workbook:
            for name, rows in sheets.items():
                sheet = workbook.add_worksheet(name)
                for row_index, row in enumerate([HEADER_ROW, *rows]):
                    sheet.write_row(row_index, 0, row)
        return "book.xlsx"

    driver.import_file(write_workbook(A=[ILL_ROW, OPAC_ROW], B=[RDA_ROW]), "--sheet", "B")
    assert driver.import_file(write_workbook(A=[ILL_ROW, OPAC_ROW], B=[RDA_ROW, CORRECTED_ILL_ROW])) == (
        1,
        0,
        0,
    )
    assert driver.import_file("book.xlsx", "--sheet", "A") == (2, 0, 0)
    assert driver.export_rows("list", "--sheet", "B") == [HEADER_ROW, RDA_ROW, CORRECTED_ILL_ROW]


def test_format_1_project_exports_and_reimports_its_list(driver):
    shutil.copy(RELEASED_PROJECTS_DIRECTORY / "format-1.sflink", "p.sflink")
    header, *rows = driver.export_rows()
    assert header[:2] == ["Short form", "Long form"]
    assert len({tuple(row) for row in rows}) == len(rows)
    accepted = driver.export_rows("csv")
    assert {tuple(row[:2]) for row in accepted[1:]} <= {tuple(row[:2]) for row in rows}
    driver.import_file(write_csv_rows([header, *rows], "back.csv"), "--updates", "list.csv")
    assert driver.export_rows() == [header, *rows]
    assert driver.export_rows("csv") == accepted


@pytest.mark.parametrize("seed", range(8))
def test_random_versions_round_trip_and_lose_no_decision(driver, seed):
    rng = random.Random(seed)
    accepted_pairs = set()
    row_pool = [
        [short_form, f"{short_form} name {number}", desk]
        for short_form in ("AB", "CD", "EF")
        for number in "123"
        for desk in "xy"
    ]
    previous_row_count = 0
    for _ in range(5):
        rows = rng.choices(row_pool, k=rng.randint(2, 10))
        added_count, _, withdrawn_count = driver.import_rows(rows, "--short", "1", "--long", "2")
        assert previous_row_count + added_count - withdrawn_count == len(rows)
        previous_row_count = len(rows)
        assert driver.export_rows() == [HEADER_ROW, *rows]
        driver.record_decision(rows[0])
        accepted_pairs.add(tuple(rows[0][:2]))
        expected_pairs = accepted_pairs & {tuple(row[:2]) for row in rows}
        assert {tuple(row[:2]) for row in driver.export_rows("csv")[1:]} == expected_pairs
        assert (f"Left out: {len(accepted_pairs - expected_pairs)} decision" in driver.export_stderr) == (
            accepted_pairs != expected_pairs
        )


@pytest.mark.skipif(not VERSIONED_LIST_DIRECTORY.is_dir(), reason="needs the shared data")
def test_real_list_round_trips_through_two_versions(driver):
    assert driver.import_file(VERSIONED_LIST_DIRECTORY / "earlier.csv") == (5698, 0, 0)
    assert driver.export_rows() == read_csv_rows(VERSIONED_LIST_DIRECTORY / "earlier.csv")
    added_count, _, withdrawn_count = driver.import_file(
        VERSIONED_LIST_DIRECTORY / "later.csv", "--updates", "earlier.csv"
    )
    assert 5698 + added_count - withdrawn_count == 5793
    assert driver.export_rows() == read_csv_rows(VERSIONED_LIST_DIRECTORY / "later.csv")


def test_reimport_splits_homonyms_merged_by_format_1_and_retains_decisions(driver):
    rows = [
        ["NU", "Northeastern University", "https://ror.org/04t5xt781"],
        ["NEU", "Northeastern University", "https://ror.org/03awzbc87"],
        ["NL", "National Library", "https://ror.org/05dxps055"],
        ["NLB", "National Library", "https://ror.org/042nb2s44"],
    ]
    # Version 0.1.0 saved this project from `rows`.
    shutil.copy(RELEASED_PROJECTS_DIRECTORY / "format-1-namesakes.sflink", "p.sflink")

    def export_decisions(*columns):
        """Return the short form and the given columns of every exported decision."""
        header, *data_rows = driver.export_rows("csv", "--status", "all")
        return [[row[header.index(column)] for column in ("short_form", *columns)] for row in data_rows]

    before = export_decisions("status", "curator", "time", "note")
    merged_meanings = export_decisions("meaning_id", "identifier")
    assert len({row[1] for row in merged_meanings}) == 2
    for _ in range(2):
        assert driver.import_file(write_csv_rows([["Code", "Name", "ROR"], *rows])) == (0, 0, 0)
        assert export_decisions("status", "curator", "time", "note") == before
        assert export_decisions("identifier") == [
            ["NEU", "ror:03awzbc87"],
            ["NLB", "ror:042nb2s44"],
            ["NU", "ror:04t5xt781"],
        ]
        assert len({row[1] for row in export_decisions("meaning_id")}) == 3
        assert driver.export_rows()[1:] == rows[:3]
    driver.run_command("undo")
    driver.run_command("undo")
    assert export_decisions("meaning_id", "identifier") == merged_meanings


def test_check_reports_new_text_and_no_row_number_for_withdrawn_row(driver):
    unchanged_row = ["RDA", "Reading Desk Area", ""]
    renamed_row = ["RDA", "Research Data Association", "Data"]
    driver.import_rows([CORRECTED_ILL_ROW, RDA_ROW, unchanged_row, OPAC_ROW])
    driver.record_decision(RDA_ROW)
    driver.record_decision(OPAC_ROW)
    driver.import_rows([CORRECTED_ILL_ROW, renamed_row, unchanged_row])
    assert list(csv.reader(driver.run_command("check").out.splitlines()))[1:] == [
        ["list.csv", "", *RDA_ROW[:2], "withdrawn", renamed_row[1]],
        ["list.csv", "", *OPAC_ROW[:2], "withdrawn", ""],
    ]
