"""Tests of creating, validating and copying project files."""

import shutil

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.storage.schema import MIGRATIONS
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.project import Project
from tests.support.projects import get_evidence, get_statuses_by_pair, snapshot_project
from tests.support.sqlite_files import execute_sql

ILL_LONG_FORM = "interlibrary loan"


def set_newer_version(path):
    execute_sql(path, f"PRAGMA user_version = {len(MIGRATIONS) + 1}")


def replace_with_other_database(path):
    path.unlink()
    execute_sql(path, "CREATE TABLE loans (id)")


def corrupt_pages(path):
    data = path.read_bytes()
    path.write_bytes(data[:8192] + b"\xff" * 16384 + data[8192 + 16384 :])


@pytest.mark.parametrize(
    ("invalidate_file", "expected_message"),
    [
        (set_newer_version, "newer release"),
        (replace_with_other_database, "not an sflink project"),
        (lambda path: path.write_text("short,long\n" * 99), "not an sflink project"),
        (lambda path: path.write_bytes(b""), "not an sflink project"),
        (lambda path: path.write_bytes(path.read_bytes()[:20000]), "damaged"),
        (corrupt_pages, "damaged"),
    ],
)
def test_open_rejects_invalid_file_by_name_without_modifying_it(
    project_with_lists, invalidate_file, expected_message
):
    project_with_lists.close()
    invalidate_file(project_with_lists.path)
    original_bytes = project_with_lists.path.read_bytes()
    with pytest.raises(UserError, match=f"“blank.sflink”.*{expected_message}"):
        Project.open(project_with_lists.path)
    assert project_with_lists.path.read_bytes() == original_bytes
    assert list(project_with_lists.path.parent.iterdir()) == [project_with_lists.path]


def test_open_and_create_reject_invalid_paths_without_writing(project_with_lists, tmp_path):
    with pytest.raises(UserError, match="no project file"):
        Project.open(tmp_path / "mistyped.sflink")
    with pytest.raises(UserError, match="exists already"):
        Project.create(project_with_lists.path)
    with pytest.raises(UserError, match="no folder"):
        Project.create(tmp_path / "nowhere" / "new.sflink")
    assert list(tmp_path.iterdir()) == [project_with_lists.path]


def test_create_accepts_special_characters_in_file_name(tmp_path):
    with Project.create(tmp_path / "50% #1 ÖNB 目録.sflink") as project:
        assert project.id
    assert [path.name for path in tmp_path.iterdir()] == ["50% #1 ÖNB 目録.sflink"]


@pytest.mark.parametrize("copy_file", [shutil.copy, None])
def test_copy_of_open_project_contains_every_decision(ranked_project, tmp_path, copy_file):
    record_decision(ranked_project, "ILL", ILL_LONG_FORM, DecisionStatus.ACCEPTED)
    copy_path = tmp_path / "copy.sflink"
    if copy_file:
        copy_file(ranked_project.path, copy_path)
    else:
        ranked_project.save_copy(copy_path, Progress())
    with Project.open(copy_path) as project:
        assert snapshot_project(project) == snapshot_project(ranked_project)


def test_read_only_file_allows_reads_and_rejects_writes(ranked_project):
    ranked_project.path.chmod(0o444)
    with Project.open(ranked_project.path) as project:
        assert project.is_read_only
        assert get_evidence(project, "ILL", ILL_LONG_FORM).hits
        with pytest.raises(UserError, match="read-only"):
            record_decision(project, "ILL", ILL_LONG_FORM, DecisionStatus.ACCEPTED)
        assert get_statuses_by_pair(project) == {}
