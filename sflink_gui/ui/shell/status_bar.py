"""The status bar: review progress, the last saved change, a link run's progress and the curator's name."""

from PySide6.QtCore import Qt, Slot
from PySide6.QtWidgets import QStatusBar

from sflink_gui.domain.records import ChangeEvent
from sflink_gui.domain.review import QueueFlags
from sflink_gui.ui.jobs.job_manager import Job
from sflink_gui.ui.jobs.progress import ProgressIndicator
from sflink_gui.ui.jobs.queue_counter import QueueStateCounts
from sflink_gui.ui.shell.actions import ActionId, ActionRegistry
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import ElidedLabel, create_button, create_label
from sflink_gui.ui.widgets.text_formatting import escape_mnemonics, format_tooltip, truncate_end

MAX_CURATOR_NAME_LENGTH = 30


class ProjectStatusBar(QStatusBar):
    """The status bar of an open project."""

    def __init__(self, session: ProjectSession, action_registry: ActionRegistry) -> None:
        """Build the reviewed count, session message, progress indicator and curator button."""
        super().__init__(sizeGripEnabled=False)
        self.setContentsMargins(10, 1, 6, 0)
        self.reviewed_count_label = create_label(role="muted", should_wrap=False)
        self.reviewed_count_label.setContentsMargins(0, 0, 12, 0)
        initial_message = (
            self.tr("Read-only") if session.project.is_read_only else self.tr("All decisions saved")
        )
        self.message_label = ElidedLabel(initial_message, "muted")
        self.progress_indicator = ProgressIndicator(self)
        self.progress_indicator.stage_label.setAlignment(
            Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        )
        self.progress_indicator.cancel_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.curator_button = create_button("", action_registry[ActionId.SET_CURATOR].trigger, "link")
        self.curator_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.addPermanentWidget(self.reviewed_count_label)
        self.addPermanentWidget(self.message_label, 2)
        self.addPermanentWidget(self.progress_indicator, 3)
        self.addPermanentWidget(self.curator_button)
        self.show_curator(session.project.curator)
        session.status_message.connect(self._set_message)
        session.project_changed.connect(self._show_change)

    def show_curator(self, name: str) -> None:
        """Display `name`, truncated to MAX_CURATOR_NAME_LENGTH, on the curator button."""
        self.curator_button.setText(
            escape_mnemonics(
                self.tr("Curator: {name}").format(name=truncate_end(name, MAX_CURATOR_NAME_LENGTH))
            )
        )

    @Slot(object)
    def track_link_job(self, job: Job) -> None:
        """Display the progress of the link run `job`."""
        self.progress_indicator.track_job(job, self.tr("Finding links"))

    @Slot(object)
    def show_counts(self, counts: QueueStateCounts) -> None:
        """Display how many queue items have been reviewed, out of the total."""
        reviewed_count = counts[None] - counts[QueueFlags.TO_DO]
        self.reviewed_count_label.setText(
            self.tr("{done:,} of {total:,} reviewed").format(done=reviewed_count, total=counts[None])
        )

    @Slot(str)
    def _set_message(self, text: str) -> None:
        """Display `text` as the status message, and as its tooltip."""
        self.message_label.setText(text)
        self.message_label.setToolTip(format_tooltip(text))

    @Slot(object)
    def _show_change(self, change: ChangeEvent) -> None:
        """Display "Saved" with the label of `change`, or if it has none, that the change was external."""
        self._set_message(
            self.tr("Saved: {step}").format(step=change.label)
            if change.label
            else self.tr("Showing changes made in another window or by a command.")
        )
