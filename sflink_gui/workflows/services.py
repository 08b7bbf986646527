"""Enabling and disabling of a project's web search services."""

from sflink_gui.domain.search import ServiceConfig
from sflink_gui.sources.web.credentials import delete_key, has_key, store_key
from sflink_gui.sources.web.factory import SERVICE_KINDS, check_service, create_service, get_settings_warning
from sflink_gui.workflows import consent
from sflink_gui.workflows.project import Project

__all__ = [
    "SERVICE_KINDS",
    "check_service",
    "create_service",
    "delete_key",
    "disable_service",
    "enable_service",
    "get_settings_warning",
    "has_key",
    "store_key",
]


def enable_service(project: Project, service: ServiceConfig) -> None:
    """Save `service` in the project, and record the user's approval of it on this computer.

    Call this only after telling the user that their forms will be sent to `service.url`.
    """
    with project.db.begin_write():
        project.settings.save_service(service)
        consent.approve_source(project, service)


def disable_service(project: Project, service: ServiceConfig) -> None:
    """Remove `service` from the project and revoke its approval. Its evidence and cached searches remain."""
    project.settings.remove_service(service)
    consent.withdraw_approval(project, service)
