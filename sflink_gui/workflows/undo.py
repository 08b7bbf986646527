"""Undo and redo, and queries on the undo log."""

from collections.abc import Callable

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent
from sflink_gui.workflows.project import Project


def has_imported_forms_since(project: Project, step_id: int) -> bool:
    """Return whether an undo step after `step_id` imported forms. Manual edits do not count."""
    return project.undo_log.has_imported_forms_since(step_id)


def undo_last_step(project: Project) -> ChangeEvent | None:
    """Undo the latest step and return what changed, or None if there is nothing to undo."""
    return project.undo_log.undo_step()


def redo_last_step(project: Project) -> ChangeEvent | None:
    """Redo the most recently undone step and return what changed, or None if there is nothing to redo."""
    return project.undo_log.redo_step()


def get_undo_redo_labels(project: Project) -> tuple[str, str]:
    """Return the labels of the next step to undo and the next to redo. A label is empty if there is none."""
    return project.undo_log.get_undo_label(), project.undo_log.get_redo_label()


def get_latest_step_id(project: Project) -> int:
    """Return the id of the latest undo step. It changes with every edit, undo or redo, by any process."""
    return project.undo_log.get_latest_step_id()


def run_cancellable_edit(
    project: Project, edit: Callable[[], ChangeEvent | None], progress: Progress
) -> ChangeEvent | None:
    """Return the result of `edit`, run in a transaction that is rolled back if `progress` is cancelled."""
    with project.db.begin_write(progress):
        change_event = edit()
        progress.raise_if_cancelled()
    return change_event
