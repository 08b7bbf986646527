"""Creation of the sample project from the bundled lists and documents."""

import shutil
from pathlib import Path

from sflink_gui.domain.lists import TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.runs import LinkOptions
from sflink_gui.runtime.app_directories import ensure_app_directory, get_data_directory
from sflink_gui.runtime.bundled_data import get_resource_path
from sflink_gui.workflows.documents import add_documents
from sflink_gui.workflows.linking import run_linker
from sflink_gui.workflows.project import Project, find_unused_project_path
from sflink_gui.workflows.sheets.importer import detect_form_columns, import_list, parse_list, read_table

SAMPLE_LIST_FILE_NAMES = ("acronyms.csv", "names.csv")


def create_sample_project(progress: Progress) -> Path:
    """Create and rank a sample project in the data directory, without network access. Return its path.

    Each call creates a new file, so that the user's work in an earlier sample is preserved.
    """
    # The documents are copied so that a snippet's URL stays valid after the application is moved or updated.
    with ensure_app_directory(get_data_directory() / "Sample documents") as documents_directory:
        for document_path in get_resource_path("sample/documents").iterdir():
            shutil.copyfile(document_path, documents_directory / document_path.name)
    project_path = find_unused_project_path(get_data_directory(), "Sample")
    with Project.create_atomically(project_path) as project:
        for file_name in SAMPLE_LIST_FILE_NAMES:
            table = read_table(get_resource_path(f"sample/{file_name}"), TableOptions(), progress)
            import_list(project, parse_list(table, detect_form_columns(table), progress), progress)
        add_documents(project, [documents_directory], progress)
        run_linker(project, LinkOptions(), progress)
    return project_path
