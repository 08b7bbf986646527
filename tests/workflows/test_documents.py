"""Tests for indexing documents that were moved, renamed or deleted."""

import shutil

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.runtime.app_directories import get_cache_directory
from sflink_gui.workflows import documents
from sflink_gui.workflows.documents import add_documents
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.searcher import open_sources


@pytest.fixture
def directory(tmp_path):
    """A directory with two readable text files and an empty one."""
    directory = tmp_path.resolve() / "shelf" / "old"
    directory.mkdir(parents=True)
    for name, text in {"a": "interlibrary loan (ILL)", "b": "open access (OA)", "empty": ""}.items():
        (directory / f"{name}.txt").write_text(text)
    return directory


def add_paths(project, *paths):
    """Add `paths` to the project's documents, update the index and return its report."""
    return add_documents(project, paths, Progress())


def get_source_warnings(project):
    """Return the warnings that opening the project's sources for a run produces."""
    with open_sources(project, False, Progress()) as sources:
        return sources.warnings


@pytest.mark.parametrize(("name", "file_count"), [("", 2), ("a.txt", 1)])
def test_adding_renamed_path_replaces_old_path(empty_project, directory, name, file_count):
    add_paths(empty_project, directory / name)
    new_path = (directory / name).rename((directory / name).with_stem("new"))
    report = add_paths(empty_project, new_path)
    assert (report.file_count, report.removed_file_count) == (file_count, file_count)
    assert all(file.path.parent == new_path for file in report.unreadable_files)
    assert (empty_project.settings.get_document_paths(), get_source_warnings(empty_project)) == (
        [new_path],
        [],
    )


def test_directory_renamed_inside_indexed_parent_causes_no_warning(empty_project, directory):
    add_paths(empty_project, directory, directory.parent)
    directory.rename(directory.with_name("new"))
    assert get_source_warnings(empty_project) == get_source_warnings(empty_project) == []
    add_paths(empty_project)
    assert empty_project.settings.get_document_paths() == [directory.parent]


def test_missing_directory_is_retained_unless_all_its_files_are_relocated(empty_project, directory):
    add_paths(empty_project, directory)
    new_path = directory.rename(directory.with_name("new"))
    (new_path / "b.txt").unlink()
    report = add_paths(empty_project, new_path)
    assert (report.file_count, report.removed_file_count) == (2, 1)
    assert set(empty_project.settings.get_document_paths()) == {directory, new_path}
    assert "not found" in get_source_warnings(empty_project)[0]


def test_index_of_deleted_project_is_removed_after_ttl(empty_project, directory, tmp_path, monkeypatch):
    with Project.open(shutil.copy(empty_project.path, tmp_path / "gone.sflink")) as deleted_project:
        add_paths(deleted_project, directory)
    add_paths(empty_project, directory)
    indexes_directory = get_cache_directory() / "indexes"
    deleted_project.path.unlink()
    add_paths(empty_project)
    assert len([*indexes_directory.iterdir()]) == 2
    monkeypatch.setattr(documents, "ORPHANED_INDEX_TTL_SECONDS", -10)
    assert add_paths(empty_project).updated_file_count == 0
    assert len([*indexes_directory.iterdir()]) == 1
