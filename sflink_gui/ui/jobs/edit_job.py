"""Saves one edit in a modal job."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QCoreApplication
from PySide6.QtWidgets import QWidget

from sflink_gui.domain.records import ChangeEvent
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.workflows.undo import run_cancellable_edit

translate = QCoreApplication.translate


def save_edit(
    parent: QWidget, session: ProjectSession, edit: Callable[[], ChangeEvent | None]
) -> ChangeEvent | None:
    """Run `edit` in a modal job, publish its change event to the views, and return the event.

    Raises UserError or CancelledError, in which case the project is unchanged.
    """
    change = run_modal_job(
        parent, translate("edit", "Saving"), partial(run_cancellable_edit, session.project, edit)
    )
    session.publish_change(change)
    return change
