"""Tests of the migration from format 1 to format 2."""

import csv
import json
import shutil

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.exports import ExportOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.workflows.export import ExportRequest, export_project
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.review import find_high_confidence_items
from tests.support.projects import (
    get_review_detail,
    link_project,
)
from tests.support.released_projects import RELEASED_PROJECTS_DIRECTORY

ILL_LONG_FORM = "interlibrary loan"


def test_migration_preserves_exports_of_every_undo_step(tmp_path):
    """The JSON file contains the exports of release 0.1.0, after each redo and then each undo."""
    expected = json.loads((RELEASED_PROJECTS_DIRECTORY / "format-1-edited.json").read_text(encoding="utf-8"))
    request = ExportRequest(
        statuses=frozenset(DecisionStatus), options=ExportOptions(with_passages=True), should_overwrite=True
    )
    with Project.open(
        shutil.copy(RELEASED_PROJECTS_DIRECTORY / "format-1-edited.sflink", tmp_path / "old.sflink")
    ) as project:
        assert len(project.decisions.query_history_ids()) == expected["history"]
        assert project.forms.get_preferred_names_by_variant() == {"inter-library loan": ILL_LONG_FORM}
        for action, label, short_forms, long_forms, rows in expected["states"]:
            assert not action or getattr(project.undo_log, f"{action}_step")().label == label
            assert [project.forms.get_active_texts(kind) for kind in FormKind] == [short_forms, long_forms]
            export_project(project, tmp_path / "out.csv", request, Progress())
            with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
                assert [[row[name] for name in expected["columns"]] for row in csv.DictReader(file)] == rows
        assert project.db.fetch_rows("PRAGMA foreign_key_check") == []


def test_migration_blocks_bulk_accept_until_next_run(tmp_path):
    with Project.open(
        shutil.copy(RELEASED_PROJECTS_DIRECTORY / "format-1.sflink", tmp_path / "old.sflink")
    ) as project:
        assert get_review_detail(project, "ISSN").queue_item.confidence > 0.95
        with pytest.raises(UserError, match="Find links again"):
            find_high_confidence_items(project, 0.95, Progress())
        link_project(project, "spelling")
        assert "ISSN" in [item.short_form for item in find_high_confidence_items(project, 0.95, Progress())]
