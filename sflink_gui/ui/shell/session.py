"""The shared state and signals of an open project."""

from PySide6.QtCore import QObject, Signal

from sflink_gui.domain.records import ChangeEvent
from sflink_gui.ui.jobs.job_manager import JobManager
from sflink_gui.workflows.project import Project


class ProjectSession(QObject):
    """An open project and its jobs. Views refresh from its signals, and never call each other."""

    # Notifications.
    project_changed = Signal(object)  # the ChangeEvent of an edit, undo or redo; see `publish_change`
    ranking_changed = Signal()  # by a run, a rerank or another program; or the search counts changed
    sources_changed = Signal()  # documents or services were added or removed
    status_message = Signal(str)  # a sentence for the status bar

    # Requests from a view to the workspace.
    queue_requested = Signal(object, str)  # a QueueFilter, and a label for `item_ids` or `confidence_band`
    pair_requested = Signal(int, str)  # a short form's id, and a meaning's uuid or ""
    link_run_requested = Signal(object)  # LinkOptions that the user has approved
    references_requested = Signal()  # open the evidence sources dialog at its reference lists page
    export_requested = Signal(object, str)  # a set of (short form id, meaning uuid), and a label for it

    def __init__(self, project: Project, parent: QObject | None = None) -> None:
        """Wrap the open `project` with a new job manager and no link run in progress."""
        super().__init__(parent)
        self.project = project
        self.job_manager = JobManager(self)
        self.is_linking = False  # `ranking_changed` is emitted when a run starts and ends

    def publish_change(self, change: ChangeEvent | None) -> None:
        """Emit `project_changed` for the `change` that a workflow returned, unless it is None."""
        if change is not None:
            self.project_changed.emit(change)

    def close(self) -> None:
        """Block the session's signals, cancel and wait for all its jobs, and close the project."""
        self.blockSignals(True)
        self.job_manager.close()
        self.project.close()
