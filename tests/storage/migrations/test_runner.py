"""Tests of applying migrations, to released project files and with a simulated next format."""

import shutil

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.storage.schema import MIGRATIONS
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.export import ExportRequest, export_project
from sflink_gui.workflows.project import Project
from tests.support.projects import (
    LONG_FORMS,
    SHORT_FORMS,
    get_evidence,
    get_review_detail,
    get_statuses_by_pair,
    link_project,
)
from tests.support.released_projects import RELEASED_PROJECTS_DIRECTORY
from tests.support.sqlite_files import execute_sql

ILL_LONG_FORM = "interlibrary loan"
SCHEMA_QUERY = "SELECT name, sql FROM sqlite_master ORDER BY name"


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def released_project(request, tmp_path):
    """A migrated copy of the released project file of each format."""
    with Project.open(
        shutil.copy(RELEASED_PROJECTS_DIRECTORY / f"format-{request.param}.sflink", tmp_path / "old.sflink")
    ) as project:
        yield project


def test_released_project_opens_with_all_data(released_project):
    assert list(released_project.forms.get_active_texts(FormKind.SHORT)) == [*SHORT_FORMS, "ÖNB"]
    assert list(released_project.forms.get_active_texts(FormKind.LONG)) == [
        *LONG_FORMS,
        "Österreichische Nationalbibliothek",
    ]
    assert get_statuses_by_pair(released_project) == {
        ("ILL", ILL_LONG_FORM): "accepted",
        ("OPAC", "online public access catalog"): "accepted",
        ("RDA", "Research Data Alliance"): "rejected",
        ("MARC", "Machine-Readable Cataloging"): "unsure",
        ("ZZQ", ""): "no-match",
    }
    decision = get_review_detail(released_project, "ILL").suggestions[0].decision
    assert (decision.curator, decision.note) == ("cataloguing", "as on the request form")
    assert len(get_evidence(released_project, "ILL", ILL_LONG_FORM).hits) == 4
    assert get_review_detail(released_project, "ÖNB").sheet_rows[0].extra_cells == {"Department": "Exchange"}
    assert get_review_detail(released_project, "ÖNB").suggestions[0].is_in_list
    assert [service.kind for service in released_project.settings.get_services()] == ["wikipedia"]
    assert len(released_project.queue.sample_spot_check_item_ids(5)) == 1


def test_released_project_supports_redo_linking_export_and_undo(released_project, tmp_path):
    assert released_project.undo_log.redo_step().label == "Accept DOI"
    link_project(released_project, "spelling")
    assert (
        export_project(released_project, tmp_path / "out.csv", ExportRequest(), Progress()).written_count == 3
    )
    while released_project.undo_log.undo_step():
        pass
    assert released_project.forms.count_forms(FormKind.SHORT) == 0


def test_released_project_has_schema_of_new_project(released_project, empty_project):
    assert released_project.db.fetch_rows(SCHEMA_QUERY) == empty_project.db.fetch_rows(SCHEMA_QUERY)


@pytest.fixture
def next_format_version(project_with_lists):
    """Register an extra migration that adds a table, and yield the resulting format version."""

    def add_table(db):
        db.execute("CREATE TABLE later (id)")
        if project_with_lists.settings.get_value("fail_migration"):
            raise RuntimeError("half-way")

    record_decision(project_with_lists, "ILL", ILL_LONG_FORM, DecisionStatus.ACCEPTED)
    MIGRATIONS.append(add_table)
    yield len(MIGRATIONS)
    MIGRATIONS.pop()


def test_migration_creates_backup_first(project_with_lists, next_format_version):
    with Project.open(project_with_lists.path) as project:
        assert get_statuses_by_pair(project) == {("ILL", ILL_LONG_FORM): "accepted"}
    backup = project_with_lists.path.with_name(f"blank (backup of format {next_format_version - 1}).sflink")
    assert execute_sql(project_with_lists.path, "PRAGMA user_version") == [(next_format_version,)]
    assert execute_sql(backup, "PRAGMA user_version") == [(next_format_version - 1,)]
    assert execute_sql(backup, "SELECT status FROM verdicts") == [("accepted",)]


def test_failed_migration_rolls_back(project_with_lists, next_format_version):
    project_with_lists.settings.set_value("fail_migration", "yes")
    with pytest.raises(RuntimeError):
        Project.open(project_with_lists.path)
    assert execute_sql(project_with_lists.path, "PRAGMA user_version") == [(next_format_version - 1,)]
    assert execute_sql(project_with_lists.path, "SELECT * FROM sqlite_master WHERE name = 'later'") == []


def test_read_only_open_does_not_migrate_original_file(project_with_lists, next_format_version):
    original_bytes = project_with_lists.path.read_bytes()
    with Project.open(project_with_lists.path, read_only=True) as project:
        assert project.db.fetch_rows("SELECT * FROM later") == []
    assert project_with_lists.path.read_bytes() == original_bytes
