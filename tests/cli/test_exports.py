"""Tests for the `export` command."""

from pathlib import Path

import pytest

from tests.support.csv_sheets import (
    ILL_ROW,
    OPAC_ROW,
    RDA_ROW,
)
from tests.support.list_driver import ListDriver
from tests.support.projects import ILL_LONG_FORM


@pytest.fixture
def driver(run_cli):
    """A ListDriver with no project yet."""
    return ListDriver(run_cli)


@pytest.fixture
def imported_list(driver):
    """A ListDriver whose project has ILL_ROW, OPAC_ROW and RDA_ROW, imported from list.csv."""
    assert driver.import_rows([ILL_ROW, OPAC_ROW, RDA_ROW]) == (3, 0, 0)
    return driver


def test_export_overwrites_imported_list_only_with_replace(run_cli, cli_project):
    before = Path("list.csv").read_bytes()
    assert "--replace" in run_cli("export", "p.sflink", "list.csv", status=1).err
    assert Path("list.csv").read_bytes() == before
    run_cli("export", "p.sflink", "list.csv", "--replace")
    assert b"short_form" in Path("list.csv").read_bytes()


def test_export_reports_excluded_synonyms(run_cli, cli_project):
    run_cli("decide", "p.sflink", "ILL", ILL_LONG_FORM, "accept")
    export_arguments = "export", "p.sflink", "synonyms.txt", "--format", "solr"
    assert f"Left out ILL, {ILL_LONG_FORM}: It would widen ordinary" in run_cli(*export_arguments).err
    assert "Left out" not in run_cli(*export_arguments, "--keep", "ILL").err
    assert Path("synonyms.txt").read_text() == f"ILL, {ILL_LONG_FORM}\n"


def test_export_reports_undecided_and_unsure_row_counts(imported_list):
    imported_list.record_decision(OPAC_ROW)
    imported_list.record_decision(RDA_ROW, "unsure")
    imported_list.export_rows("csv")
    assert (
        "1 row is undecided, and left out.\n1 row is marked unsure, and left out."
        in imported_list.export_stderr
    )
    imported_list.export_rows("csv", "--status", "all")
    assert "unsure" not in imported_list.export_stderr
