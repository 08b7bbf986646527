"""Lookup of the user's sheets by the names that the user sees, and loading of their rows in order."""

from dataclasses import dataclass, replace
from pathlib import PurePath

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_list, format_quoted
from sflink_gui.domain.lists import Sheet
from sflink_gui.domain.reimport import ImportSettings
from sflink_gui.storage.sheet_versions import SheetVersionRepository
from sflink_gui.storage.sheets import StoredRow
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets.column_mapping import append_missing_columns, build_row_mapper


@dataclass(frozen=True, slots=True)
class StoredSheet:
    """One of the user's sheets, with its database ids and the settings that it was imported with."""

    name: str  # unique within the project, ignoring case
    sheet_ids: tuple[int, ...]  # latest first. Only format 1 has several: one per import of the file.
    sheet: Sheet
    import_settings: ImportSettings | None  # None for a sheet from format 1

    @property
    def stem(self) -> str:
        """The name of the worksheet that was imported, or else the file name without its suffix."""
        return (self.import_settings and self.import_settings.used.sheet) or PurePath(self.sheet.name).stem


def create_version_repository(project: Project) -> SheetVersionRepository:
    """Return a repository for the versions of the project's sheets."""
    return SheetVersionRepository(project.db, project.undo_log, project.sheets)


def get_stored_sheets(project: Project) -> list[StoredSheet]:
    """Return the project's sheets, oldest first. A repeated name gets a worksheet name or a number added."""
    with project.db.begin_read():
        sheets = project.sheets.get_sheets()
        settings_by_id = create_version_repository(project).get_import_settings()
    # Sheets from format 1 have no settings, and those with the same name are one sheet to the user.
    sheet_id_groups: dict[int | str, list[int]] = {}
    for sheet_id, sheet in sheets.items():
        group_key = sheet_id if sheet_id in settings_by_id else sheet.name.casefold()
        sheet_id_groups.setdefault(group_key, []).insert(0, sheet_id)
    sheets_by_name: dict[str, StoredSheet] = {}
    for sheet_ids in sheet_id_groups.values():
        sheet = sheets[sheet_ids[0]]
        settings = settings_by_id.get(sheet_ids[0])
        names = [sheet.name, f"{sheet.name} ({(settings and settings.used.sheet) or 2})"]
        names += [f"{sheet.name} ({number})" for number in range(2, len(sheets_by_name) + 3)]
        unique_name = next(name for name in names if name.casefold() not in sheets_by_name)
        sheets_by_name[unique_name.casefold()] = StoredSheet(unique_name, tuple(sheet_ids), sheet, settings)
    return list(sheets_by_name.values())


def require_stored_sheet(project: Project, name: str) -> StoredSheet:
    """Return the one sheet whose name, file path, file stem or worksheet is `name`, or raise UserError."""
    stored_sheets = get_stored_sheets(project)
    for key in name.casefold(), PurePath(name).name.casefold():
        matches = [stored for stored in stored_sheets if stored.name.casefold() == key] or [
            stored
            for stored in stored_sheets
            if key in (stored.stem.casefold(), PurePath(stored.sheet.name).stem.casefold())
        ]
        if len(matches) == 1:
            return matches[0]
    available_names = format_list([format_quoted(stored.name) for stored in stored_sheets]) or "none"
    raise UserError(f"{format_quoted(name)} names no sheet of this project. It has {available_names}.")


def load_sheet_rows(project: Project, stored_sheet: StoredSheet) -> tuple[Sheet, list[StoredRow], set[int]]:
    """Return the sheet's layout, its rows in order including those the curator deleted, and the deleted ids.

    The rows of a format 1 sheet's several imports are concatenated, under the union of their columns.
    """
    sheets = project.sheets.get_sheets()
    versions = create_version_repository(project)
    deletion_audit_info = versions.get_row_audit_info("live")
    lineages = versions.get_row_lineages(stored_sheet.sheet_ids)
    columns = stored_sheet.sheet.columns
    for sheet_id in stored_sheet.sheet_ids[1:]:
        columns = append_missing_columns(columns, sheets[sheet_id].columns)
    rows: list[StoredRow] = []
    deleted_row_ids: set[int] = set()
    for sheet_id in stored_sheet.sheet_ids:
        # In format 1, a later import also deactivated the rows that it repeated. Those have no audit info.
        deleted_rows = [
            row
            for row in project.sheets.get_deleted_rows(sheet_id)
            if lineages[row.id].first_row_id in deletion_audit_info
        ]
        deleted_row_ids.update(row.id for row in deleted_rows)
        sheet_rows = sorted(
            [*project.sheets.get_sheet_rows(sheet_id), *deleted_rows],
            key=lambda row: (row.row_number, row.id),
        )
        if sheets[sheet_id].columns == columns:
            rows += sheet_rows
        else:
            rows += map(build_row_mapper(sheets[sheet_id].columns, columns), sheet_rows)
    return replace(stored_sheet.sheet, columns=columns), rows, deleted_row_ids
