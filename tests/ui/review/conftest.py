"""Fixtures for the tests of the Review tab."""

import sqlite3
from contextlib import closing
from functools import partial

import pytest

from sflink_gui.storage import database
from sflink_gui.ui.dialogs.export import ExportDialog
from sflink_gui.ui.widgets import file_dialogs
from tests.support.review_scenarios import (
    create_project_with_issues,
    open_homonym_list,
    open_linked_list,
    read_csv_records,
    wait_for_validation,
)


@pytest.fixture
def open_list(empty_window_driver, tmp_path):
    """A function that links and opens a list, as `open_linked_list` does, and returns the driver."""
    return partial(open_linked_list, empty_window_driver, tmp_path)


@pytest.fixture
def homonym_driver(empty_window_driver, tmp_path):
    """A driver whose open list has two homonyms."""
    return open_homonym_list(empty_window_driver, tmp_path)


@pytest.fixture
def driver_with_issues(empty_window_driver, tmp_path):
    """A driver whose open list is ROWS_WITH_ISSUES, after validation."""
    return wait_for_validation(empty_window_driver.open_project(create_project_with_issues(tmp_path)))


@pytest.fixture
def export_records(empty_window_driver, tmp_path, monkeypatch):
    """A function that exports a fully reviewed project through the dialog, and returns the CSV records."""
    path = tmp_path / "approved.csv"
    monkeypatch.setattr(file_dialogs, "choose_output_file", lambda *_, **__: path)

    def export_and_read():
        empty_window_driver.press_keys("Ctrl+E")
        dialog = empty_window_driver.wait_for_dialog(ExportDialog)
        empty_window_driver.wait_until(dialog.export_button.isEnabled)
        assert "undecided" not in dialog.warnings_label.text()
        empty_window_driver.click_button(dialog.export_button)
        empty_window_driver.wait_until(path.exists)
        return read_csv_records(path)

    return export_and_read


@pytest.fixture
def other_connection(monkeypatch, library_project_path):
    """A second connection to the project file, as of another program.

    Request it before `window_driver`, so that the window's connections get the short busy timeout.
    """
    monkeypatch.setattr(database, "BUSY_TIMEOUT_SECONDS", 0.05)
    with closing(sqlite3.connect(library_project_path, isolation_level=None)) as connection:
        yield connection
