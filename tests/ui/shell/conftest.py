"""Fixtures for the tests of the application shell."""

import shutil

import pytest


@pytest.fixture
def unwritable_home(library_project_path, tmp_path, monkeypatch):
    """Set SFLINK_HOME to a regular file, so that no directory can be created in it."""
    (tmp_path / "a file").write_text("")
    monkeypatch.setenv("SFLINK_HOME", str(tmp_path / "a file"))


@pytest.fixture
def older_copy(library_project_path):
    """The path of a copy of the project file. Request it before `window_driver`, which opens the file."""
    return shutil.copy(library_project_path, library_project_path.with_stem("older"))
