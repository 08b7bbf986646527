"""The Undo and Redo actions, whose titles name the step that they apply to."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Slot
from PySide6.QtWidgets import QWidget

from sflink_gui.domain.records import ChangeEvent
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.shell.actions import ActionId, ActionRegistry
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.messages import report_user_errors
from sflink_gui.ui.widgets.text_formatting import escape_mnemonics, truncate_end
from sflink_gui.workflows import undo
from sflink_gui.workflows.project import Project

MAX_UNDO_LABEL_LENGTH = 60


class UndoActions(QObject):
    """The handlers, titles and enabled states of Undo and Redo for an open project."""

    def __init__(self, session: ProjectSession, action_registry: ActionRegistry, parent: QWidget) -> None:
        """Bind Undo and Redo, and update their titles and states now and on each project change."""
        super().__init__(parent)
        self._session = session
        self._action_registry = action_registry
        self._window = parent
        action_registry.bind_handlers(
            {
                ActionId.UNDO: lambda: self._replay_step(
                    undo.undo_last_step, self.tr("Undoing"), self.tr("Undone: {step}")
                ),
                ActionId.REDO: lambda: self._replay_step(
                    undo.redo_last_step, self.tr("Redoing"), self.tr("Redone: {step}")
                ),
            }
        )
        session.project_changed.connect(self._update_actions)
        self._update_actions()

    def _replay_step(
        self, replay: Callable[[Project], ChangeEvent | None], progress_title: str, status_template: str
    ) -> None:
        """Undo or redo one step by calling `replay`, publish the change, and select its pair if it has one.

        `status_template` is the status message, with `{step}` for the step's label.
        """
        project = self._session.project
        work = partial(undo.run_cancellable_edit, project, partial(replay, project))
        with report_user_errors(self._window):
            # In a job, because the step may be an import or a bulk decision.
            if change := run_modal_job(self._window, progress_title, work):
                self._session.publish_change(change)
                if change.short_form_ids and not change.changes_list:
                    self._session.pair_requested.emit(change.short_form_ids[0], change.meaning_uuid)
                self._session.status_message.emit(status_template.format(step=change.label))

    @Slot()
    def _update_actions(self) -> None:
        """Put the next step's label in the titles of Undo and Redo, and disable either if it has no step."""
        undo_label, redo_label = undo.get_undo_redo_labels(self._session.project)
        blocked_ids = []
        for action_id, title, label in (
            (ActionId.UNDO, self.tr("&Undo {step}"), undo_label),
            (ActionId.REDO, self.tr("&Redo {step}"), redo_label),
        ):
            menu_label = escape_mnemonics(truncate_end(label, MAX_UNDO_LABEL_LENGTH))
            self._action_registry[action_id].setText(title.format(step=menu_label).strip())
            if not label:
                blocked_ids.append(action_id)
        self._action_registry.set_blocked_actions("no step", blocked_ids)
