"""Tests for source approvals across copies of a project on one computer."""

import shutil
from hashlib import sha256

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.workflows import consent, services
from sflink_gui.workflows.documents import add_documents, remove_documents
from sflink_gui.workflows.project import Project
from tests.support.projects import index_texts

WIKIPEDIA_SERVICE = services.create_service("wikipedia", "http://127.0.0.1:9/api.php", {})


@pytest.fixture
def original_project(project_with_lists):
    """A project with approved documents and an approved service."""
    index_texts(project_with_lists)
    services.enable_service(project_with_lists, WIKIPEDIA_SERVICE)
    return project_with_lists


@pytest.fixture
def copied_project(original_project, tmp_path):
    """A file copy of `original_project`, on the same computer."""
    with Project.open(shutil.copy(original_project.path, tmp_path / "copy.sflink")) as project:
        yield project


def count_reindexed_files(project):
    """Update the project's index, which must not be empty, and return the number of files read."""
    report = add_documents(project, [], Progress())
    assert report.passage_count
    return report.updated_file_count


def test_removing_sources_from_copy_does_not_affect_original(original_project, copied_project):
    assert not consent.find_unapproved_sources(copied_project)
    assert not remove_documents(
        copied_project, copied_project.settings.get_document_paths()[0], Progress()
    ).passage_count
    services.disable_service(copied_project, WIKIPEDIA_SERVICE)
    assert not consent.find_unapproved_sources(original_project)
    assert count_reindexed_files(original_project) == 0


def test_removed_service_is_unapproved_when_restored_without_consent(original_project):
    services.disable_service(original_project, WIKIPEDIA_SERVICE)
    original_project.settings.save_service(WIKIPEDIA_SERVICE)
    assert consent.find_unapproved_sources(original_project) == [WIKIPEDIA_SERVICE]
    services.enable_service(original_project, WIKIPEDIA_SERVICE)
    assert not consent.find_unapproved_sources(original_project)


def test_moved_project_retains_approvals_and_index(original_project, tmp_path):
    original_project.close()
    with Project.open(original_project.path.rename(tmp_path / "moved.sflink")) as moved_project:
        assert not consent.find_unapproved_sources(moved_project)
        assert count_reindexed_files(moved_project) == 0


def test_approval_marker_of_first_release_is_valid(empty_project, isolated_home_directory):
    empty_project.settings.save_service(WIKIPEDIA_SERVICE)
    marker_path = (
        isolated_home_directory
        / "settings"
        / "approved"
        / sha256(f"{empty_project.id} wikipedia {WIKIPEDIA_SERVICE.url}".encode()).hexdigest()
    )
    marker_path.parent.mkdir(parents=True)
    marker_path.touch()
    assert not consent.find_unapproved_sources(empty_project)
