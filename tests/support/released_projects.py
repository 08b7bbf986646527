"""Saves a small project in the current format: python -m tests.support.released_projects

Every later release must open each of these files completely, so a released one is never regenerated.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.themes import ThemeSettings
from sflink_gui.storage.schema import MIGRATIONS
from sflink_gui.workflows import services
from sflink_gui.workflows.decisions import record_bulk_decision, record_decision
from sflink_gui.workflows.documents import remove_documents
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.themes import find_themes
from tests.support import projects

RELEASED_PROJECTS_DIRECTORY = Path(__file__).with_name("released")


def populate_project(project):
    """Fill `project` with lists, documents, a run, themes, decisions of every status and an undone step."""
    project.curator = "cataloguing"
    projects.import_unpaired_lists(project)
    projects.import_rows(project, [("ÖNB", "Österreichische Nationalbibliothek", "Exchange")], ["Department"])
    projects.index_texts(project)
    projects.link_project(project)
    remove_documents(project, project.settings.get_document_paths()[0], Progress())
    services.enable_service(project, services.create_service("wikipedia", "", {}))
    find_themes(project, ThemeSettings(min_support=2), Progress())
    record_decision(project, "ILL", "interlibrary loan", DecisionStatus.ACCEPTED, "as on the request form")
    record_decision(project, "RDA", "Research Data Alliance", DecisionStatus.REJECTED)
    record_decision(project, "MARC", "Machine-Readable Cataloging", DecisionStatus.UNSURE)
    record_decision(project, "ZZQ", "", DecisionStatus.NO_MATCH)
    record_bulk_decision(
        project, [projects.get_review_detail(project, "OPAC").queue_item], DecisionStatus.ACCEPTED
    )
    record_decision(project, "DOI", "Digital Object Identifier", DecisionStatus.ACCEPTED)
    project.undo_log.undo_step()


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        os.environ["SFLINK_HOME"] = temporary_directory
        target = RELEASED_PROJECTS_DIRECTORY / f"format-{len(MIGRATIONS)}.sflink"
        if target.exists():
            raise SystemExit(f"{target.name} exists already.")
        with Project.create(Path(temporary_directory, "new.sflink")) as project:
            populate_project(project)
        # Vacuumed, so that no deleted row leaves a local path behind.
        with closing(sqlite3.connect(project.path)) as connection:
            connection.execute("VACUUM INTO ?", [str(target)])
