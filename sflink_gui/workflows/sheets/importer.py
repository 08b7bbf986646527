"""Import of a list into a project as a new sheet. It re-exports the readers that the GUI and the CLI need."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from platformdirs import user_documents_path

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_row_numbers
from sflink_gui.domain.lists import FormColumns, ParsedList, ParsedTable, SkippedRow, TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent, ListChange
from sflink_gui.domain.reimport import ImportSettings
from sflink_gui.domain.search import UnreadableFile
from sflink_gui.readers.detection.columns import are_rows_paired, detect_form_columns, find_column_index
from sflink_gui.readers.list_parser import parse_list
from sflink_gui.readers.registry import IMPORTABLE_SUFFIXES, LIST_SUFFIXES
from sflink_gui.readers.table_reader import read_file_bytes, read_pasted_table, read_table
from sflink_gui.readers.workbooks import is_workbook, open_workbook
from sflink_gui.runtime.app_directories import get_projects_directory
from sflink_gui.storage.project_file import is_directory_writable
from sflink_gui.storage.sheet_versions import SheetVersionRow
from sflink_gui.storage.undo_log import UndoStep
from sflink_gui.workflows import overwrite_protection
from sflink_gui.workflows.documents import add_documents
from sflink_gui.workflows.project import Project, find_unused_project_path
from sflink_gui.workflows.sheets.corrections import apply_corrections, load_corrections
from sflink_gui.workflows.sheets.entity_resolution import resolve_row_meanings
from sflink_gui.workflows.sheets.lookup import create_version_repository

__all__ = [
    "IMPORTABLE_SUFFIXES",
    "LIST_SUFFIXES",
    "ImportReport",
    "are_rows_paired",
    "build_import_settings",
    "create_project_from_inputs",
    "create_project_from_list",
    "detect_form_columns",
    "import_list",
    "parse_list",
    "read_pasted_table",
    "read_table",
    "read_worksheet_names",
    "resolve_columns",
    "suggest_project_path",
]

ADD_FORMS_STAGE = "Adding forms"
MAX_PROJECT_NAME_LENGTH = 60

# (short form id, meaning id, is_pair). A plain tuple, because an import creates one for every row.
type RowFormIds = tuple[int | None, int | None, bool]
NO_FORM_IDS: RowFormIds = (None, None, False)  # of a title, header or note row


@dataclass(frozen=True, slots=True)
class ImportReport:
    """A summary of what an import or a reimport added and skipped."""

    change: ChangeEvent | None
    added_short_form_count: int
    added_long_form_count: int
    added_row_count: int
    duplicate_row_numbers: Sequence[int]  # rows whose forms repeat those of a stored row or an earlier one
    skipped_rows: Sequence[SkippedRow]
    warnings: Sequence[str]


def read_worksheet_names(path: Path, progress: Progress) -> tuple[str, ...]:
    """Return the worksheet names in the file at `path`, or () unless it is a readable workbook.

    This lets the user choose another worksheet when one cannot be read.
    """
    with suppress(UserError):
        content = read_file_bytes(path)
        if is_workbook(content):
            with closing(open_workbook(path.name, content, progress)) as workbook:
                return tuple(workbook.sheet_names)
    return ()


def resolve_columns(
    table: ParsedTable, short_column: str | None, long_column: str | None, is_unpaired: bool = False
) -> FormColumns:
    """Return the form columns of `table` that the user named, each by its header or its number.

    If neither is named, both are detected. If one is named, only that one is imported.
    """
    if short_column is None and long_column is None:
        detected = detect_form_columns(table)
        return FormColumns(detected.short_index, detected.long_index, detected.is_paired and not is_unpaired)
    short_index = None if short_column is None else find_column_index(table, short_column)
    long_index = None if long_column is None else find_column_index(table, long_column)
    return FormColumns(short_index, long_index, not is_unpaired)


def build_import_settings(
    table: ParsedTable, columns: FormColumns, user_options: TableOptions
) -> ImportSettings:
    """Return the settings to store with a sheet, so that its next version can be read in the same way."""
    return ImportSettings(user_options, table.options, columns.is_paired, table.path is not None)


def import_list(
    project: Project,
    parsed_list: ParsedList,
    progress: Progress,
    import_settings: ImportSettings | None = None,
) -> ImportReport:
    """Add `parsed_list` as a new sheet, atomically and as one undo step. No decision is changed.

    The curator's earlier corrections are applied to its rows. Raise UserError if it has no forms.
    """
    sheet = parsed_list.sheet
    if not parsed_list.parsed_rows:
        raise UserError(f"No short or long forms were found in {sheet.name}.")
    with (
        project.db.begin_write(progress),
        project.begin_step(f"Import {sheet.name}", ListChange.IMPORTED) as step,
    ):
        # A correction that filled or emptied a form is not applied to a new sheet.
        corrections = {
            old_pair: new_pair
            for old_pair, new_pair in load_corrections(project).items()
            if [*map(bool, old_pair)] == [*map(bool, new_pair)]
        }
        parsed_rows, corrected_cells = apply_corrections(parsed_list, corrections)
        form_ids_by_row, added_short_form_count, added_long_form_count = add_parsed_forms(
            project, step, replace(parsed_list, parsed_rows=parsed_rows), progress
        )
        duplicate_row_numbers = _find_duplicate_row_numbers(project, form_ids_by_row)
        version_rows = (
            SheetVersionRow(
                row_number,
                *form_ids_by_row.get(row_number, NO_FORM_IDS),
                cells,
                corrected_cells.get(row_number, cells),
            )
            for row_number, cells in sorted(parsed_list.cells_by_row.items())
        )
        create_version_repository(project).add_version(
            step, sheet, import_settings or ImportSettings(), version_rows
        )
        if parsed_list.path:
            overwrite_protection.register_imported_file(project, parsed_list.path)
        progress.report_stage(ADD_FORMS_STAGE, 3, 4)
    warnings = list(parsed_list.warnings)
    if corrected_cells:
        warnings.append(
            f"Your earlier corrections were applied to {format_row_numbers(list(corrected_cells))}."
        )
    return ImportReport(
        change=step.change_event,
        added_short_form_count=added_short_form_count,
        added_long_form_count=added_long_form_count,
        added_row_count=len(parsed_list.parsed_rows) - len(duplicate_row_numbers),
        duplicate_row_numbers=duplicate_row_numbers,
        skipped_rows=parsed_list.skipped_rows,
        warnings=warnings,
    )


def add_parsed_forms(
    project: Project, step: UndoStep, parsed_list: ParsedList, progress: Progress
) -> tuple[dict[int, RowFormIds], int, int]:
    """Add the short forms and meanings of `parsed_list` that the project lacks, but not its rows.

    Return each row's form ids by row number, the number of added short forms, and that of added meanings.
    """
    progress.report_stage(ADD_FORMS_STAGE, 0, 4)
    short_forms = [row.short_form for row in parsed_list.parsed_rows if row.short_form]
    short_form_ids, added_short_form_count = project.forms.add_short_forms(step, short_forms)
    progress.report_stage(ADD_FORMS_STAGE, 1, 4)
    meaning_ids_by_row, added_long_form_count = resolve_row_meanings(
        project, step, parsed_list, short_form_ids
    )
    progress.report_stage(ADD_FORMS_STAGE, 2, 4)
    form_ids_by_row = {
        row_number: (short_form_ids.get(short_form), meaning_ids_by_row.get(row_number), is_pair)
        for row_number, short_form, _, is_pair in parsed_list.parsed_rows
    }
    return form_ids_by_row, added_short_form_count, added_long_form_count


def create_project_from_list(
    project_path: Path,
    parsed_list: ParsedList,
    progress: Progress,
    import_settings: ImportSettings | None = None,
) -> ImportReport:
    """Create a project file that contains `parsed_list`. On failure, no file is left."""
    with Project.create_atomically(project_path) as project:
        return import_list(project, parsed_list, progress, import_settings)


def create_project_from_inputs(
    project_path: Path,
    lists: Sequence[tuple[ParsedList, ImportSettings]],
    document_paths: Sequence[Path],
    progress: Progress,
) -> tuple[list[ImportReport], Sequence[UnreadableFile]]:
    """Create a project file with `lists` and documents. Return the lists' reports and the unreadable files.

    On failure, no project file is left.
    """
    with Project.create_atomically(project_path) as project:
        reports = [import_list(project, parsed_list, progress, settings) for parsed_list, settings in lists]
        if not document_paths:
            return reports, ()
        return reports, add_documents(project, document_paths, progress).unreadable_files


def suggest_project_path(name: str) -> Path:
    """Return an unused path for a new project called `name`, in the user's documents or home directory.

    The application's projects directory is used if neither is writable, or if SFLINK_HOME is set. The list's
    own directory is not, because it may hold downloads or an e-mail client's temporary files.
    """
    directories = [] if os.environ.get("SFLINK_HOME") else [user_documents_path(), Path.home()]
    directory = next(filter(is_directory_writable, directories), None) or get_projects_directory()
    return find_unused_project_path(directory, name[:MAX_PROJECT_NAME_LENGTH].strip(". ") or "List")


def _find_duplicate_row_numbers(project: Project, form_ids_by_row: Mapping[int, RowFormIds]) -> list[int]:
    """Return the numbers of the rows that have the same two forms as a stored row or an earlier new row."""
    seen_id_pairs = project.sheets.get_row_form_ids()
    duplicate_row_numbers = []
    for row_number, (short_form_id, meaning_id, _) in form_ids_by_row.items():
        if (short_form_id, meaning_id) in seen_id_pairs:
            duplicate_row_numbers.append(row_number)
        seen_id_pairs.add((short_form_id, meaning_id))
    return duplicate_row_numbers
