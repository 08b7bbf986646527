"""Detects changes that another window, a command or a sync program makes to the project file."""

from collections.abc import Callable
from typing import NamedTuple, override

from PySide6.QtCore import QObject, Signal, Slot

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent
from sflink_gui.domain.runs import LinkRun
from sflink_gui.ui.jobs.debounced_job import DebouncedJob
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.workflows import ranking, undo

POLL_INTERVAL_MS = 2000


class ProjectRevision(NamedTuple):
    """The latest undo step and the latest link run in a project file."""

    undo_step_id: int
    link_run: LinkRun | None


class ProjectFileMonitor(DebouncedJob[ProjectRevision | None]):
    """A poller that publishes external changes to the project file through the session's signals.

    It polls in a job, because the other program may hold a lock on the file.
    """

    file_replaced = Signal()  # emitted at every poll once another copy has replaced the file

    def __init__(self, session: ProjectSession, parent: QObject) -> None:
        """Record the project file's current revision and schedule the first poll."""
        super().__init__(session.job_manager, parent)
        self._session = session
        self._known_step_id, self._known_run = self._read_revision()
        self._has_local_change_since_poll = False
        self.schedule_run(POLL_INTERVAL_MS)
        session.project_changed.connect(self._record_local_change)

    @override
    def _create_work(self) -> Callable[[Progress], ProjectRevision | None]:
        """Return a function that reads the file's revision, or returns None if the file was replaced."""
        self._has_local_change_since_poll = False
        project = self._session.project
        return lambda _: None if project.is_file_replaced() else self._read_revision()

    @override
    def _on_result(self, result: ProjectRevision | None) -> None:
        """Emit `file_replaced` for None, else publish changes unless a local edit raced the poll."""
        if result is None:
            self.file_replaced.emit()
        elif not self._has_local_change_since_poll:  # otherwise `result` may predate the local change
            self._publish_external_changes(result)

    @override
    def _on_run_ended(self) -> None:
        """Schedule the next poll of the project file after `POLL_INTERVAL_MS`."""
        self.reschedule_run(POLL_INTERVAL_MS)

    def _read_revision(self) -> ProjectRevision:
        """Read the latest undo step id and link run from the project file."""
        project = self._session.project
        return ProjectRevision(undo.get_latest_step_id(project), ranking.get_latest_run(project))

    def _publish_external_changes(self, revision: ProjectRevision) -> None:
        """Publish an unlabelled change if the undo step is new, and `ranking_changed` if the link run is."""
        if revision.undo_step_id != self._known_step_id:
            self._session.publish_change(ChangeEvent("", [], changes_list=True))
        if revision.link_run != self._known_run:
            self._known_run = revision.link_run
            self._session.ranking_changed.emit()

    @Slot()
    def _record_local_change(self) -> None:
        """Record the latest undo step as known, so that no poll reports it as an external change."""
        self._has_local_change_since_poll = True
        self._known_step_id = undo.get_latest_step_id(self._session.project)
