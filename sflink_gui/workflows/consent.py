"""The record of which of a project's sources the user has approved on this computer.

A project may come from anyone, and may name any server or directory. So a source's presence in the project
does not suffice for sending forms to a server, or for reading a directory into the project.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.search import ServiceConfig
from sflink_gui.runtime.app_directories import ensure_app_directory, get_settings_directory
from sflink_gui.workflows.project import Project


class _MarkerPaths(NamedTuple):
    """The empty files, in the settings directory, whose existence records consent for one source."""

    approval: Path  # keyed by project id, so it also applies to a moved or copied project
    withdrawal: Path  # also keyed by the project's path, so it applies to that file only


def approve_source(project: Project, source: ServiceConfig | Path) -> None:
    """Record on this computer that the user allows `project` to use `source`, clearing any withdrawal."""
    markers = _get_marker_paths(project, source)
    with ensure_app_directory(markers.approval.parent):
        markers.approval.touch()
        markers.withdrawal.unlink(missing_ok=True)


def withdraw_approval(project: Project, source: ServiceConfig | Path) -> None:
    """Revoke the approval of `source` for this project file, so that it stays off if someone adds it again.

    An OSError is ignored, since removing the source must succeed regardless.
    """
    with suppress(OSError):
        _get_marker_paths(project, source).withdrawal.touch()


def is_source_approved(project: Project, source: ServiceConfig | Path) -> bool:
    """Return whether `source` was approved for `project` on this computer, and has not been withdrawn."""
    markers = _get_marker_paths(project, source)
    return os.access(markers.approval, os.F_OK) and not os.access(markers.withdrawal, os.F_OK)


def require_approved_sources(project: Project, sources: Iterable[ServiceConfig | Path]) -> None:
    """Raise a UserError that names the unapproved `sources`, if there are any."""
    if unapproved := [source for source in sources if not is_source_approved(project, source)]:
        names = ", ".join(str(source) if isinstance(source, Path) else source.url for source in unapproved)
        raise UserError(
            f"This project names evidence that you have not turned on on this computer: {names}. "
            "Turn each on or remove it, under Evidence sources or with “sflink index” and “sflink source”."
        )


def find_unapproved_sources(project: Project) -> list[ServiceConfig | Path]:
    """Return the project's document paths and services that are not approved on this computer."""
    sources: list[ServiceConfig | Path] = [*get_document_paths(project), *get_services(project)]
    return [source for source in sources if not is_source_approved(project, source)]


def get_document_paths(project: Project) -> list[Path]:
    """Return the document files and directories that the project names, approved or not."""
    return project.settings.get_document_paths()


def get_services(project: Project) -> list[ServiceConfig]:
    """Return the web services that the project names, approved or not."""
    return project.settings.get_services()


def _get_marker_paths(project: Project, source: ServiceConfig | Path) -> _MarkerPaths:
    """Return the paths of the approval and withdrawal markers of `source`, which need not exist."""
    source_name = f"{source.kind} {source.url}" if isinstance(source, ServiceConfig) else str(source)
    digest = sha256(f"{project.id} {source_name}".encode(errors="replace")).hexdigest()
    approval = get_settings_directory() / "approved" / digest
    return _MarkerPaths(approval, approval.with_suffix(f".not-in-{project.path_digest}"))
