"""The history of all decisions and corrections, newest first, for the project or for one short form."""

from collections.abc import Sequence
from typing import override

from PySide6.QtCore import Signal, Slot
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QSplitter,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from sflink_gui.domain.records import HistoryEntry
from sflink_gui.domain.review import QueueItem
from sflink_gui.domain.validation_issues import CorrectionHistoryEntry
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.review import labels
from sflink_gui.ui.review.evidence_page import EvidenceViewData
from sflink_gui.ui.review.evidence_pane import EvidencePane
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import EmptyStateWidget, create_button, create_text_box
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.messages import show_information
from sflink_gui.ui.widgets.tables import LazyRowCache, ListTableModel, ListTableView
from sflink_gui.ui.widgets.text_formatting import truncate_end
from sflink_gui.workflows import review
from sflink_gui.workflows.evidence import get_decision_evidence

MAX_SIDE_COLUMN_LENGTH = 20  # in characters; the details pane displays the full text

type HistoryItem = HistoryEntry | CorrectionHistoryEntry


class HistoryView(QWidget):
    """A filterable table of history entries beside the selected entry's evidence or text change.

    If `short_form_id` is given, only that short form's entries are listed.
    """

    revisit_requested = Signal()

    def __init__(self, session: ProjectSession, short_form_id: int | None = None) -> None:
        """Build the view of one short form's history, or of all if `short_form_id` is None."""
        super().__init__()
        self._session = session
        self._short_form_id = short_form_id
        self._is_stale = True
        self.filter_field = QLineEdit(
            placeholderText=self.tr("Filter by form or curator"), clearButtonEnabled=True
        )
        self.filter_field.setAccessibleName(self.filter_field.placeholderText())
        self.revisit_button = create_button(self.tr("Revisit this decision"), self._revisit_current_entry)
        headers = (
            self.tr("When"),
            self.tr("Short form"),
            self.tr("Long form"),
            self.tr("Decision"),
            self.tr("Curator"),
            self.tr("Note"),
        )
        self.model = ListTableModel(headers, self._format_row)
        self.table = ListTableView(self.tr("Decisions, newest first"), self.model, stretch_columns=[2])
        self.evidence_pane = EvidencePane(session.project)
        self.empty_state = EmptyStateWidget()
        self.task = TaskWidget(session.job_manager, self)
        self._panes = QSplitter(childrenCollapsible=False, handleWidth=1)
        self._panes.addWidget(self.table)
        self.correction_text_box = create_text_box(self.tr("The wording before and after"))
        self._details_stack = QStackedWidget()
        self._details_stack.addWidget(self.evidence_pane)
        self._details_stack.addWidget(self.correction_text_box)
        self._panes.addWidget(self._details_stack)
        self._panes.setSizes([840, 420])
        self._pages = QStackedWidget()
        self._pages.addWidget(self._panes)
        self._pages.addWidget(self.empty_state)
        filter_row = QHBoxLayout()
        filter_row.addWidget(self.filter_field, 1)
        filter_row.addWidget(self.revisit_button)
        self.setContentsMargins(12, 12, 12, 12)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(filter_row)
        layout.addWidget(self._pages, 1)
        self.setFocusProxy(self.filter_field)

        self.filter_field.textChanged.connect(self._reload_entries)
        self.filter_field.returnPressed.connect(self.table.setFocus)
        self.table.selectionModel().currentRowChanged.connect(self._show_current_entry)
        self.table.activated.connect(self._revisit_current_entry)
        session.project_changed.connect(self._on_project_changed)

    @override
    def showEvent(self, event: QShowEvent) -> None:
        """Reload the history entries if they are stale or have not been loaded yet."""
        if self._is_stale:
            self._reload_entries()

    def _load_entries(self, entry_ids: Sequence[int]) -> dict[int, HistoryItem]:
        """Read the history entries with `entry_ids` from the project, and return them by id."""
        return {entry.id: entry for entry in review.get_history_entries(self._session.project, entry_ids)}

    def _format_row(self, entry: HistoryItem | None) -> Sequence[str]:
        """Return the cells of a decision or correction, or empty cells if `entry` could not be loaded."""
        if entry is None:
            return [""] * len(self.model.headers)
        if isinstance(entry, CorrectionHistoryEntry):
            return self._format_correction_row(entry)
        return self._format_decision_row(entry)

    def _format_decision_row(self, entry: HistoryEntry) -> Sequence[str]:
        """Return the cells of a decision: time, short form, long form, status, curator and note."""
        decision = entry.decision
        outcome = labels.format_decision_status(decision)
        if entry.is_agreement:
            outcome = self.tr("Agreed: {outcome}").format(outcome=outcome)
        if entry.is_undone:
            outcome = self.tr("Undone: {outcome}").format(outcome=outcome)
        return (
            labels.format_local_time(entry.logged_timestamp),
            truncate_end(decision.short_form, MAX_SIDE_COLUMN_LENGTH),
            decision.long_form,
            outcome,
            truncate_end(decision.curator, MAX_SIDE_COLUMN_LENGTH),
            truncate_end(decision.note, MAX_SIDE_COLUMN_LENGTH),
        )

    def _format_correction_row(self, entry: CorrectionHistoryEntry) -> Sequence[str]:
        """Return a correction's cells: time, short form, changed text, kind of edit, author and column."""
        if entry.header:
            outcome = self.tr("Corrected")
            changed_text = f"{entry.old_text} → {entry.new_text}".strip()
        else:
            outcome = self.tr("Row added") if entry.new_text else self.tr("Row deleted")
            changed_text = entry.new_text or entry.old_text
        if entry.is_undone:
            outcome = self.tr("Undone: {outcome}").format(outcome=outcome)
        return (
            labels.format_local_time(entry.logged_timestamp),
            truncate_end(entry.short_form, MAX_SIDE_COLUMN_LENGTH),
            changed_text,
            outcome,
            truncate_end(entry.logged_by, MAX_SIDE_COLUMN_LENGTH),
            truncate_end(entry.header, MAX_SIDE_COLUMN_LENGTH),
        )

    def _get_current_entry(self) -> HistoryItem | None:
        """Return the entry in the table's current row, or None if there is none."""
        row = self.table.currentIndex().row()
        return self.model.items[row] if row >= 0 else None

    @Slot()
    def _on_project_changed(self) -> None:
        """Mark the entries as stale, and reload them now if the view is visible."""
        self._is_stale = True
        if self.isVisible():
            self._reload_entries()

    @Slot()
    def _reload_entries(self) -> None:
        """Start a job that queries the ids of the entries that match the filter, and then display them."""
        self._is_stale = False
        project = self._session.project
        filter_text = self.filter_field.text()
        self.task.start_job(
            lambda _: review.query_history_ids(project, self._short_form_id, filter_text), self._show_entries
        )

    def _show_entries(self, entry_ids: list[int]) -> None:
        """Display the entries with `entry_ids`, loading them lazily, or the empty state if there are none."""
        self.table.set_items(LazyRowCache(entry_ids, self._load_entries), selected_row=0)
        if self.filter_field.text():
            self.empty_state.set_message(
                self.tr("No decision fits this filter"), self.tr("Try fewer letters.")
            )
        else:
            hint = self.tr("Each one will be listed here with its curator, time, note and evidence.")
            self.empty_state.set_message(self.tr("No decisions yet"), hint)
        self._pages.setCurrentWidget(self._panes if entry_ids else self.empty_state)
        self.revisit_button.setEnabled(bool(entry_ids))

    @Slot()
    def _show_current_entry(self) -> None:
        """Display the current entry's details: a correction's old and new text, or a decision's evidence."""
        entry = self._get_current_entry()
        if isinstance(entry, CorrectionHistoryEntry):
            self._details_stack.setCurrentWidget(self.correction_text_box)
            self.correction_text_box.setPlainText(self._format_correction_details(entry))
        else:
            self._details_stack.setCurrentWidget(self.evidence_pane)
            if entry:
                self._show_decision_evidence(entry)

    def _format_correction_details(self, entry: CorrectionHistoryEntry) -> str:
        """Return the corrected column's header, old text and new text as paragraphs, omitting empty ones."""
        paragraphs = [entry.header] if entry.header else []
        if entry.old_text:
            paragraphs.append(self.tr("Before:\n{text}").format(text=entry.old_text))
        if entry.new_text:
            paragraphs.append(self.tr("After:\n{text}").format(text=entry.new_text))
        return "\n\n".join(paragraphs)

    def _show_decision_evidence(self, entry: HistoryEntry) -> None:
        """Display the evidence saved with a decision, with its summary, its note and who entered it."""
        decision = entry.decision
        evidence = get_decision_evidence(self._session.project, entry.id)
        sentences = [f"{labels.format_decision_summary(decision)}."]
        if decision.note:
            sentences.append(self.tr("Note: {note}").format(note=decision.note))
        if entry.logged_by != decision.curator:
            sentences.append(self.tr("Entered by {name}.").format(name=entry.logged_by))
        self.evidence_pane.show_evidence(
            EvidenceViewData(decision.short_form, decision.long_form, evidence, " ".join(sentences))
        )

    @Slot()
    def _revisit_current_entry(self) -> None:
        """Request the current entry's pair in the review queue, or explain that it is not there."""
        entry = self._get_current_entry()
        if entry is None:
            return
        if isinstance(entry, CorrectionHistoryEntry):
            short_form = entry.short_form
            meaning_uuid = ""
        else:
            short_form = entry.decision.short_form
            meaning_uuid = entry.decision.meaning_uuid
        if review.find_queue_item(self._session.project, entry.short_form_id or 0) is None:
            if short_form:
                show_information(self, self.tr("{short} is no longer in the list.").format(short=short_form))
            else:
                show_information(self, self.tr("That row has no short form to review."))
            return
        self.revisit_requested.emit()
        self._session.pair_requested.emit(entry.short_form_id, meaning_uuid)


class HistoryDialog(BaseDialog):
    """A dialog with the history of the short form of `queue_item`. Revisiting an entry closes it."""

    def __init__(self, session: ProjectSession, queue_item: QueueItem, parent: QWidget) -> None:
        """Embed a `HistoryView` limited to the short form of `queue_item`, and focus its table."""
        super().__init__(parent, 1160, 520)
        short_form = truncate_end(queue_item.short_form, MAX_SIDE_COLUMN_LENGTH)
        self.setWindowTitle(self.tr("History of {short}").format(short=short_form))
        self.close_button.setText(self.tr("Close"))
        self.history_view = HistoryView(session, queue_item.short_form_id)
        self.history_view.setContentsMargins(0, 0, 0, 0)
        self.history_view.revisit_requested.connect(self.accept)
        self.body_layout.addWidget(self.history_view)
        self.history_view.table.setFocus()
