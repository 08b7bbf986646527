"""The dialog that merges a colleague's decisions into the project, and lets the user resolve conflicts."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QCoreApplication
from PySide6.QtWidgets import QWidget

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent, Decision
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.review.labels import format_decision_summary, format_status
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets import file_dialogs
from sflink_gui.ui.widgets.controls import ElidedLabel, create_button, create_label, create_text_box
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import create_captioned_field, create_container, create_hbox, create_vbox
from sflink_gui.ui.widgets.tables import ListTableModel, ListTableView, TableWithPlaceholder
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows import decision_merge
from sflink_gui.workflows.decision_merge import ConflictResolution, MergeConflict, MergePlan
from sflink_gui.workflows.project import PROJECT_SUFFIX
from sflink_gui.workflows.sheets.importer import LIST_SUFFIXES
from sflink_gui.workflows.undo import run_cancellable_edit

translate = QCoreApplication.translate

DETAIL_LINE_COUNT = 5


def choose_merge_file(parent: QWidget) -> Path | None:
    """Prompt for a colleague's project or export, and return its path, or None if cancelled."""
    title = translate("decision_merge", "Choose a colleague's project or export")
    file_type_name = translate("decision_merge", "Projects and exports")
    return file_dialogs.choose_file(parent, title, file_type_name, [PROJECT_SUFFIX, *LIST_SUFFIXES])


class DecisionMergeDialog(BaseDialog):
    """A dialog that compares the decisions in the file at `path` with the project's, and merges them."""

    def __init__(self, session: ProjectSession, path: Path, parent: QWidget | None = None) -> None:
        """Build the conflict table and start a job that plans the merge of the file at `path`."""
        super().__init__(parent, 960, 600)
        self._session = session
        self._merge_plan: MergePlan | None = None
        self._resolutions_by_short_form: dict[str, ConflictResolution] = {}
        self._resolution_labels = {
            ConflictResolution.LOCAL: self.tr("Mine"),
            ConflictResolution.REMOTE: self.tr("Theirs"),
            ConflictResolution.BOTH: self.tr("Both meanings"),
        }
        self.setWindowTitle(self.tr("Bring in a colleague's decisions"))
        self.summary_label = create_label()
        self.task = TaskWidget(session.job_manager)
        local_header = self.tr("Mine")
        remote_header = self.tr("Theirs")
        headers = (self.tr("Short form"), local_header, remote_header, self.tr("Keep"))
        self.table = ListTableView(
            self.tr("Disagreements"),
            ListTableModel(headers, self._format_row),
            stretch_columns=(1, 2),
            is_multi_select=True,
        )
        self._table_stack = TableWithPlaceholder(self.table)
        self._table_stack.update_placeholder("", "")
        self.resolution_buttons = {
            resolution: create_button(text, partial(self._resolve_selected_conflicts, resolution))
            for resolution, text in (
                (ConflictResolution.LOCAL, self.tr("Keep &mine")),
                (ConflictResolution.REMOTE, self.tr("Take &theirs")),
                (ConflictResolution.BOTH, self.tr("Keep &both meanings")),
            )
        }
        self.local_text_box = create_text_box(local_header, DETAIL_LINE_COUNT)
        self.remote_text_box = create_text_box(remote_header, DETAIL_LINE_COUNT)
        details_row = create_hbox(
            create_captioned_field(local_header, self.local_text_box),
            create_captioned_field(remote_header, self.remote_text_box),
        )
        hint_label = create_label(
            self.tr("Select several rows to settle them at once."), "muted", should_wrap=False
        )
        button_row = create_hbox(*self.resolution_buttons.values(), hint_label, None)
        self._resolution_panel = create_container(create_vbox(details_row, button_row))
        self._resolution_panel.hide()
        self.body_layout.addWidget(ElidedLabel(path.name, "heading"))
        self.body_layout.addWidget(self.summary_label)
        self.body_layout.addWidget(self.task)
        self.body_layout.addWidget(self._table_stack, 1)
        self.body_layout.addWidget(self._resolution_panel)
        self.merge_button = self.add_default_button(self.tr("Bring in"), self._apply_merge)
        self.merge_button.setEnabled(False)
        self.table.selection_changed.connect(self._show_selected_conflict)
        self.task.job_cancelled.connect(self.reject)
        self.task.start_job(
            partial(decision_merge.plan_merge, session.project, path),
            self._show_merge_plan,
            self.tr("Comparing"),
        )

    def _show_merge_plan(self, plan: MergePlan) -> None:
        """Store `plan`, display its counts and conflicts, and enable merging if it has any content."""
        self._merge_plan = plan
        new_count = len(plan.new_decisions)
        conflict_count = len(plan.conflicts)
        sentences = [
            format_plural(
                new_count, self.tr("1 decision is new to you."), self.tr("{n} decisions are new to you.")
            ),
            format_plural(
                plan.agreed_count, self.tr("1 agrees with yours."), self.tr("{n} agree with yours.")
            ),
        ]
        if conflict_count:
            singular = self.tr("You disagree on 1 short form: yours stays unless you choose otherwise.")
            plural = self.tr("You disagree on {n} short forms: yours stay unless you choose otherwise.")
            sentences.append(format_plural(conflict_count, singular, plural))
        self.summary_label.setText(" ".join(sentences))
        self.table.set_items(plan.conflicts)
        if new_count or plan.new_agreements:
            hint = self.tr("Their decisions keep their name and date. One Undo takes them all out again.")
            self._table_stack.update_placeholder(self.tr("No disagreements"), hint)
        else:
            hint = self.tr("This project has all their decisions already.")
            self._table_stack.update_placeholder(self.tr("Nothing to bring in"), hint)
        self._resolution_panel.setVisible(bool(conflict_count))
        self.merge_button.setEnabled(bool(new_count or conflict_count or plan.new_agreements))
        self.table.select_row(0)
        (self.table if conflict_count else self.merge_button).setFocus()

    def _format_row(self, conflict: MergeConflict) -> tuple[str, str, str, str]:
        """Return the cells of `conflict`: short form, local decisions, remote decisions and resolution."""
        local_parts = [self._format_status_and_long_form(decision) for decision in conflict.local_decisions]
        local_parts += [self.tr("Deleted: {form}").format(form=form) for form in conflict.deleted_forms]
        remote_parts = [self._format_status_and_long_form(decision) for decision in conflict.remote_decisions]
        resolution = self._resolutions_by_short_form.get(conflict.short_form, ConflictResolution.LOCAL)
        return (
            conflict.short_form,
            "; ".join(local_parts),
            "; ".join(remote_parts),
            self._resolution_labels[resolution],
        )

    def _format_status_and_long_form(self, decision: Decision) -> str:
        """Return "status: long form", or only the status if `decision` has no long form."""
        status = format_status(decision.status)
        return f"{status}: {decision.long_form}" if decision.long_form else status

    def _format_decision_details(self, decisions: Sequence[Decision]) -> str:
        """Return multi-line text with each decision's long form, and its summary and note indented below."""
        lines: list[str] = []
        for decision in decisions:
            lines += filter(None, [decision.long_form, f"    {format_decision_summary(decision)}"])
            if decision.note:
                lines.append("    " + self.tr("Note: {note}").format(note=decision.note))
        return "\n".join(lines)

    def _show_selected_conflict(self) -> None:
        """Display both sides of a single selected conflict, and enable the applicable resolution buttons."""
        conflicts = self.table.get_selected_items()
        if len(conflicts) == 1:
            self.local_text_box.setPlainText(self._format_decision_details(conflicts[0].local_decisions))
            self.remote_text_box.setPlainText(self._format_decision_details(conflicts[0].remote_decisions))
        else:
            self.local_text_box.setPlainText("")
            self.remote_text_box.setPlainText("")
        for resolution, button in self.resolution_buttons.items():
            button.setEnabled(any(_can_resolve(conflict, resolution) for conflict in conflicts))

    def _resolve_selected_conflicts(self, resolution: ConflictResolution) -> None:
        """Assign `resolution` to the selected conflicts that allow it, without saving it yet.

        If exactly one row was selected, select the next.
        """
        conflicts = self.table.get_selected_items()
        self._resolutions_by_short_form |= {
            conflict.short_form: resolution for conflict in conflicts if _can_resolve(conflict, resolution)
        }
        self.table.table_model.notify_data_changed()
        self.table.resize_columns()
        self.table.setFocus()
        if len(conflicts) == 1:
            self.table.select_row(self.table.currentIndex().row() + 1)

    def _apply_merge(self) -> None:
        """Save the merge with the assigned resolutions, close the dialog and publish the change."""
        plan = self._merge_plan
        if plan is None:
            return
        project = self._session.project

        def save_merge(progress: Progress) -> ChangeEvent | None:
            """Apply the merge plan as one cancellable edit, and return the change, if any."""
            edit = partial(
                decision_merge.apply_merge, project, plan, self._resolutions_by_short_form, progress
            )
            return run_cancellable_edit(project, edit, progress)

        with self.error_label.catch_user_errors():
            change = run_modal_job(self, self.tr("Saving"), save_merge)
            self.accept()
            self._session.publish_change(change)
            message = (
                self.tr("Brought in decisions from {name}.") if change else self.tr("Nothing was changed.")
            )
            self._session.status_message.emit(message.format(name=plan.remote_file_name))


def _can_resolve(conflict: MergeConflict, resolution: ConflictResolution) -> bool:
    """Return whether `resolution` is valid for `conflict`. Only BOTH can be invalid."""
    return resolution is not ConflictResolution.BOTH or conflict.can_keep_both
