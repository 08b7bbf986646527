"""Tests for protecting imported files from being overwritten by an export."""

import shutil
import sys

import pytest

from sflink_gui.domain.attributes import LogColumns
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.workflows import search_log
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.documents import add_documents
from sflink_gui.workflows.export import ExportRequest, export_project
from sflink_gui.workflows.overwrite_protection import ProtectedFileError
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets.importer import create_project_from_list
from tests.support.list_files import parse_list_file, write_list_file
from tests.support.projects import index_texts

LIST_CSV = "Acronym,Full name\nOPAC,online public access catalog\n"
EDITED_LIST_CSV = LIST_CSV + "DOI,Digital Object Identifier\n"


@pytest.fixture
def directory(tmp_path):
    """A directory with terms.csv, and p.sflink, which was imported from it and has one accepted pair."""
    directory = tmp_path / "private-folder"
    directory.mkdir()
    create_project_from_list(
        directory / "p.sflink", parse_list_file(write_list_file(directory, LIST_CSV, "terms.csv")), Progress()
    )
    with Project.open(directory / "p.sflink") as project:
        record_decision(project, "OPAC", "online public access catalog", DecisionStatus.ACCEPTED)
    return directory


def is_protected(directory, target_path):
    """Export the project in `directory` to `target_path`, and return whether that was refused with the file
    intact.
    """
    before = target_path.read_bytes()
    with Project.open(directory / "p.sflink") as project:
        try:
            export_project(project, target_path, ExportRequest(), Progress())
        except ProtectedFileError:
            return target_path.read_bytes() == before
    return False


def test_project_does_not_store_path_of_imported_file(directory):
    assert is_protected(directory, directory / "terms.csv")
    assert b"private-folder" not in (directory / "p.sflink").read_bytes()


def test_imported_file_is_protected_after_rewrite_and_move_of_project_or_directory(directory, tmp_path):
    write_list_file(directory, "anything", "terms.csv")
    shutil.copy(directory / "p.sflink", tmp_path)
    assert is_protected(tmp_path, directory / "terms.csv")
    moved_directory = directory.rename(tmp_path / "moved")
    assert is_protected(moved_directory, moved_directory / "terms.csv")


def test_imported_file_is_protected_after_rename_or_move_and_edit(directory, tmp_path):
    assert is_protected(directory, (directory / "terms.csv").rename(tmp_path / "renamed.csv"))
    assert is_protected(directory, write_list_file(tmp_path, EDITED_LIST_CSV, "terms.csv"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_imported_file_is_protected_through_symlink(directory, tmp_path):
    (tmp_path / "link.csv").symlink_to(write_list_file(directory, "anything", "terms.csv"))
    assert is_protected(directory, tmp_path / "link.csv")


def test_export_with_name_of_imported_file_is_unprotected_until_edited(directory, tmp_path):
    with Project.open(directory / "p.sflink") as project:
        export_project(project, tmp_path / "terms.csv", ExportRequest("skos"), Progress())
    assert [is_protected(directory, tmp_path / "terms.csv") for _ in range(2)] == [False, False]
    assert is_protected(directory, write_list_file(tmp_path, EDITED_LIST_CSV, "terms.csv"))


def test_documents_are_protected_but_export_in_their_directory_is_not(directory):
    subdirectory = directory / "papers" / "2026"
    subdirectory.mkdir(parents=True)
    document_path = write_list_file(
        subdirectory, "The online public access catalog (OPAC) will close.", "minutes.txt"
    )
    with Project.open(directory / "p.sflink") as project:
        add_documents(project, [directory / "papers"], Progress())
        export_project(project, subdirectory / "synonyms.txt", ExportRequest("solr"), Progress())
    assert is_protected(directory, document_path)
    assert not is_protected(directory, subdirectory / "synonyms.txt")
    assert not is_protected(directory, write_list_file(directory, "anything", "papers.txt"))


def test_project_of_first_release_protects_list_by_file_name(directory):
    with Project.open(directory / "p.sflink") as project:
        project.db.execute_statement("DELETE FROM settings WHERE name LIKE 'imported:%'")
    assert is_protected(directory, write_list_file(directory, "anything", "terms.csv"))
    assert not is_protected(directory, write_list_file(directory, "anything", "approved.csv"))


def test_logs_and_documents_are_protected_and_export_attributes_checks_protection(directory):
    log_path = write_list_file(directory, "opac hours\n", "log.txt")
    with Project.open(directory / "p.sflink") as project:
        search_log.import_search_log(project, log_path, LogColumns(), Progress())
        index_texts(project)
        with pytest.raises(ProtectedFileError):
            search_log.export_attributes(project, None, directory / "terms.csv")
    assert is_protected(directory, log_path)
    assert is_protected(directory, directory / "texts.jsonl")
