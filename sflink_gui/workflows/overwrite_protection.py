"""Recognition of the user's source files, so that an export never overwrites one without confirmation.

A project file may be shared, so it stores only digests. A digest of the file's name survives an edit or a
move, and a digest of its content survives a rename.
"""

import os
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_quoted
from sflink_gui.domain.progress import Progress
from sflink_gui.exporters.output import ProtectedFileError
from sflink_gui.workflows.project import Project

__all__ = ["ProtectedFileError", "check_output_path", "register_exported_file", "register_imported_file"]


def register_imported_file(project: Project, path: Path) -> None:
    """Store digests of the name and content of the file at `path`, to protect it from being overwritten."""
    keys = [_build_setting_key(project, "name", alias.name) for alias in _resolve_path_aliases(path)]
    if content_digest := _compute_content_digest(path):
        keys.append(_build_setting_key(project, "content", content_digest))
    with project.db.begin_write():
        for key in keys:
            project.settings.set_value(key, "yes")


def register_exported_file(project: Project, path: Path) -> None:
    """Allow the next export to replace the export at `path`, even if its name or location is protected."""
    if _find_protection_reason(project, path) and (content_digest := _compute_content_digest(path)):
        # The export has succeeded. If the project is read-only or busy, the next export just prompts again.
        with suppress(UserError):
            project.settings.set_value(_build_setting_key(project, "export", content_digest), "yes")


def check_output_path(
    project: Project, path: Path, progress: Progress, should_overwrite: bool = False
) -> None:
    """Raise ProtectedFileError if `path` is an imported file or a document, unless `should_overwrite`.

    Always raise UserError if `path` is the project file.
    """
    project.check_not_project_file(path)
    if should_overwrite or not path.is_file():
        return
    progress.report_stage("Checking the file that is there")
    content_digest = _compute_content_digest(path)
    if project.settings.get_value(_build_setting_key(project, "content", content_digest)):
        raise ProtectedFileError(f"{format_quoted(path.name)} was imported into this project.")
    is_previous_export = project.settings.get_value(_build_setting_key(project, "export", content_digest))
    if not is_previous_export and (reason := _find_protection_reason(project, path)):
        raise ProtectedFileError(f"{format_quoted(path.name)} {reason}.")


def _find_protection_reason(project: Project, path: Path) -> str:
    """Return a phrase that explains why the location or name of `path` protects it, or "" if neither does."""
    from sflink_gui.readers.registry import has_document_suffix

    document_paths = {str(source).casefold() for source in project.settings.get_document_paths()}
    # Release 0.1.0 stored no digests, so the sheet names are the only record of its imported files.
    sheet_names = {sheet.name.casefold() for sheet in project.sheets.get_sheets().values()}
    for alias in _resolve_path_aliases(path):
        locations = [alias, *(alias.parents if has_document_suffix(alias.name) else ())]
        if any(str(location).casefold() in document_paths for location in locations):
            return "is one of this project's documents"
        name_key = _build_setting_key(project, "name", alias.name)
        if alias.name.casefold() in sheet_names or project.settings.get_value(name_key):
            return "has the name of a file that was imported into this project"
    return ""


def _resolve_path_aliases(path: Path) -> list[Path]:
    """Return `path` with only its directory resolved, and fully resolved. The two differ for a symlink."""
    return [Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))]


def _compute_content_digest(path: Path) -> str:
    """Return the hexadecimal SHA-256 of the file's content, or "" if it is not a readable regular file."""
    with suppress(OSError):
        if path.is_file():  # A pipe cannot be read twice.
            with path.open("rb") as stream:
                return file_digest(stream, sha256).hexdigest()
    return ""


def _build_setting_key(project: Project, kind: str, text: str) -> str:
    """Return the settings key that records `text`: a case-insensitive digest, salted with the project id.

    `kind` is "name", "content" or "export".
    """
    salted_text = "\0".join([project.id, kind, text.casefold()])
    return "imported:" + sha256(salted_text.encode(errors="backslashreplace")).hexdigest()
