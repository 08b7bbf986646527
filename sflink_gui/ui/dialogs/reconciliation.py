"""The dialog that links accepted names to authority records, with one keystroke for each."""

from functools import partial
from typing import NamedTuple, override

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QCheckBox, QWidget

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.references import ReferenceMatch
from sflink_gui.ui.dialogs.find_links import format_search_cost
from sflink_gui.ui.dialogs.sources import SourcesDialog
from sflink_gui.ui.jobs.edit_job import save_edit
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.review.reference_labels import iter_record_details
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import ElidedLabel, create_button, create_label, create_text_box
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import create_container, create_hbox, create_vbox
from sflink_gui.ui.widgets.tables import ListTableModel, ListTableView, TableWithPlaceholder
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.ui.widgets.urls import open_web_page
from sflink_gui.workflows import export, reconciliation, undo
from sflink_gui.workflows.reconciliation import (
    NameMatchLevel,
    ReconciliationCandidate,
    ReconciliationItem,
    ReconciliationResult,
)

DETAIL_LINE_COUNT = 6


class _NumberedCandidate(NamedTuple):
    """A row of the records table."""

    number: int  # 1-based; the digit key that confirms it
    candidate: ReconciliationCandidate


class _Confirmation(NamedTuple):
    """A confirmation that the dialog can undo."""

    meaning_id: int
    undo_step_id: int


class _KeyForwardingTable[T](ListTableView[T]):
    """A table that passes letters, digits and a repeating Enter to the dialog, without keyboard search."""

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Propagate alphanumeric keys and auto-repeated Enter to the parent, and handle the rest."""
        if event.text().isalnum() or (event.isAutoRepeat() and event.text() == "\r"):
            event.ignore()
        else:
            super().keyPressEvent(event)


class ReconciliationDialog(BaseDialog):
    """A list of accepted names beside each one's candidate authority records, which the user confirms."""

    def __init__(self, session: ProjectSession, parent: QWidget | None = None) -> None:
        """Build the name and record tables, and start a lookup that makes no web calls."""
        super().__init__(parent, 1080, 620)
        self._session = session
        self._confirmed_by_meaning_id: dict[int, ReconciliationCandidate] = {}
        self._confirmations: list[_Confirmation] = []  # oldest first
        self._is_online_lookup = False  # whether the latest job may call web services
        self._match_level_labels = {
            NameMatchLevel.SAME: self.tr("Same name"),
            NameMatchLevel.VARIANT: self.tr("Variant name"),
            NameMatchLevel.QUALIFIED: self.tr("Name, qualified"),
            NameMatchLevel.SIMILAR: self.tr("Similar name"),
        }
        self.setWindowTitle(self.tr("Find authority records"))
        self.close_button.setText(self.tr("Close"))
        self.summary_label = create_label()
        self.warnings_label = create_label(role="error")
        self.cost_label = create_label()
        self.confirmed_count_label = create_label()
        self.task = TaskWidget(session.job_manager)
        self.lookup_button = create_button(self.tr("&Look them up"), partial(self._start_lookup, None))
        lookup_row = create_hbox(self.cost_label, self.lookup_button)
        lookup_row.setStretch(0, 1)
        self._lookup_prompt = create_container(lookup_row)
        self.include_identified_check_box = QCheckBox(self.tr("&Include names that have an identifier"))
        name_model = ListTableModel((self.tr("Accepted name"), self.tr("Record")), self._format_name_row)
        self.name_table = _KeyForwardingTable(self.tr("Accepted names"), name_model)
        headers = self.tr("Key"), self.tr("Record"), self.tr("From"), self.tr("Why")
        record_model = ListTableModel(headers, self._format_record_row)
        self.record_table = _KeyForwardingTable(self.tr("Likely records"), record_model, stretch_columns=(1,))
        self._record_table_stack = TableWithPlaceholder(self.record_table)
        self.heading_label = ElidedLabel(role="heading")
        self.details_text_box = create_text_box(self.tr("The chosen record"), DETAIL_LINE_COUNT)
        self.confirm_button = create_button(self.tr("Confirm (A)"), self._confirm_selected_record, "primary")
        self.skip_button = create_button(self.tr("None of these (N)"), self._select_next_name)
        self.undo_button = create_button(self.tr("Undo"), self._undo_last_confirmation)
        self.undo_button.setShortcut(QKeySequence.StandardKey.Undo)
        self.open_button = create_button(self.tr("&Open its page"), self._open_record_page, "link")
        self.sources_button = create_button(self.tr("&Evidence sources…"), self._open_sources_dialog)
        self._build_layout()
        self.task.job_cancelled.connect(self._on_lookup_cancelled)
        self.name_table.selection_changed.connect(self._show_selected_name)
        self.record_table.selection_changed.connect(self._show_selected_record)
        self.record_table.row_activated.connect(self._confirm_selected_record)
        self.include_identified_check_box.toggled.connect(self._start_offline_lookup)
        session.sources_changed.connect(self._start_offline_lookup)
        self._start_offline_lookup()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Confirm a record on its digit, on A, or on Enter in the names table, and skip the name on N.

        Auto-repeat is ignored, so that holding a key down does not confirm one name after another.
        """
        key = event.text().lower()
        if event.isAutoRepeat() or self.task.is_busy or event.modifiers() & Qt.KeyboardModifier.AltModifier:
            key = ""
        if key in map(str, range(1, len(self.record_table.table_model.items) + 1)):
            self.record_table.select_row(int(key) - 1)
            self.confirm_button.click()
        elif key == "a" or (key == "\r" and self.name_table.hasFocus()):
            self.confirm_button.click()
        elif key == "n":
            self.skip_button.click()
        else:
            super().keyPressEvent(event)

    def _build_layout(self) -> None:
        """Lay out the names table beside the records, between the summary and the footer."""
        button_row = create_hbox(
            self.confirm_button, self.skip_button, self.undo_button, None, self.open_button
        )
        right_pane = create_vbox(
            self.heading_label, self._record_table_stack, self.details_text_box, button_row
        )
        right_pane.setStretchFactor(self._record_table_stack, 1)
        panes = create_hbox(self.name_table, right_pane)
        panes.setStretch(0, 2)
        panes.setStretch(1, 3)
        self._panes = create_container(panes)
        for widget in self.summary_label, self._lookup_prompt, self.warnings_label, self.task:
            self.body_layout.addWidget(widget)
        self.body_layout.addWidget(self._panes, 1)
        self.body_layout.addWidget(self.confirmed_count_label)
        self._lookup_prompt.hide()
        self.warnings_label.hide()
        self.footer_layout.addWidget(self.sources_button)
        self.footer_layout.addWidget(self.include_identified_check_box)

    def _open_sources_dialog(self) -> None:
        """Open Evidence sources on the references page (documents have no records), without Find links."""
        dialog = SourcesDialog(self._session, self)
        dialog.show_references_page()
        dialog.find_links_button.hide()
        dialog.open()

    def _on_lookup_cancelled(self) -> None:
        """After an online lookup, display the results that it cached. After an offline one, close."""
        if self._is_online_lookup:
            self._start_offline_lookup()
        else:
            self.reject()

    def _start_offline_lookup(self) -> None:
        """Start a lookup that uses only the references and cached results, and makes no web calls."""
        self._start_lookup(0)

    def _start_lookup(self, budget: int | None) -> None:
        """Start a job that finds authority records with at most `budget` web calls, or no limit if None."""
        self._panes.setEnabled(False)
        self._lookup_prompt.hide()
        self._is_online_lookup = budget != 0
        find_records = partial(
            reconciliation.find_authority_records,
            self._session.project,
            budget=budget,
            should_include_identified=self.include_identified_check_box.isChecked(),
        )
        self.task.start_job(find_records, self._show_lookup_result, self.tr("Looking for records"))

    def _show_lookup_result(self, result: ReconciliationResult) -> None:
        """Display the summary, warnings, remaining cost and names of `result`, and reset confirmations."""
        matched_count = sum(bool(item.candidates) for item in result.items)
        self.summary_label.setText(self._format_summary(result, matched_count))
        self.warnings_label.setText("\n".join(result.warnings))
        self.warnings_label.setVisible(bool(result.warnings))
        cost = result.remaining_cost
        if cost.call_count:
            prefix = self.tr("Some names have not been looked up online.")
            cost_text = format_search_cost(cost.call_count, cost.duration_seconds, cost.service_names)
            self.cost_label.setText(f"{prefix} {cost_text}")
        self._lookup_prompt.setVisible(bool(cost.call_count))
        self._confirmed_by_meaning_id.clear()
        self._confirmations.clear()
        self.confirmed_count_label.clear()
        self._panes.setEnabled(True)
        self.name_table.set_items(sorted(result.items, key=lambda item: not item.candidates), selected_row=0)
        if matched_count:
            self.record_table.setFocus()
        elif cost.call_count:
            self.lookup_button.setFocus()
        else:
            self.close_button.setFocus()

    def _format_summary(self, result: ReconciliationResult, matched_count: int) -> str:
        """Return a message that `matched_count` names have candidate records, or on why there are none."""
        if not result.has_providers:
            return self.tr(
                "There is nowhere to look yet. Add a reference or an authority under Evidence sources."
            )
        if not result.items:
            if export.count_exportable_links(self._session.project, None).get(DecisionStatus.ACCEPTED):
                return self.tr("No accepted name lacks an identifier.")
            return self.tr("No name is accepted yet. Accept some on the Review tab first.")
        singular = self.tr("Likely records were found for {likely} of 1 accepted name.")
        plural = self.tr("Likely records were found for {likely} of {n} accepted names.")
        summary = format_plural(len(result.items), singular, plural).format(likely=f"{matched_count:,}")
        if not matched_count and not result.remaining_cost.call_count and not result.warnings:
            summary += " " + self.tr(
                "Only an entry with an identifier is a record. "
                "Add an authority file, or turn on an authority, under Evidence sources."
            )
        return summary

    def _format_name_row(self, item: ReconciliationItem) -> tuple[str, str]:
        """Return the name, and its confirmed identifier, its candidate count, or why it has no candidate."""
        if candidate := self._confirmed_by_meaning_id.get(item.form.id):
            return item.form.text, f"✓ {candidate.identifier}"
        if item.candidates:
            return item.form.text, self.tr("{n} likely").format(n=len(item.candidates))
        return item.form.text, self.tr("Look-up failed") if item.lookup_error else self.tr("None found")

    def _format_record_row(self, row: _NumberedCandidate) -> tuple[str, ...]:
        """Return the cells of a candidate: its digit key, record name, provider and match reason."""
        candidate = row.candidate
        reason = self._match_level_labels[candidate.match_level]
        if candidate.shared_short_forms:
            reason = self.tr("{likeness}, and has {short}").format(
                likeness=reason, short=", ".join(candidate.shared_short_forms)
            )
        return str(row.number), candidate.record.name, candidate.record.provider_name, reason

    def _show_selected_name(self) -> None:
        """Display the selected name as the heading, and fill the records table with its candidates."""
        item = self.name_table.selected_item
        self.heading_label.setText(f"{item.form.text} ({', '.join(item.short_forms)})" if item else "")
        candidates = item.candidates if item else ()
        rows = [_NumberedCandidate(number, candidate) for number, candidate in enumerate(candidates, 1)]
        self.record_table.set_items(rows, selected_row=0)
        if item and item.lookup_error:
            self._record_table_stack.update_placeholder(self.tr("The look-up failed"), item.lookup_error)
        else:
            hint = self.tr("You can type an identifier on the List tab.")
            self._record_table_stack.update_placeholder(self.tr("No likely record"), hint)

    def _show_selected_record(self) -> None:
        """Display the selected record's details, and update the Confirm, skip, Undo and open buttons."""
        item = self.name_table.selected_item
        candidate = self._get_selected_candidate()
        lines = (
            [candidate.record.name, *iter_record_details(ReferenceMatch(candidate.record))]
            if candidate
            else []
        )
        self.details_text_box.setPlainText("\n".join(filter(None, lines)))
        self.confirm_button.setEnabled(
            bool(item and candidate and item.form.id not in self._confirmed_by_meaning_id)
        )
        self.skip_button.setEnabled(item is not None)
        self.undo_button.setEnabled(bool(self._confirmations))
        self.open_button.setVisible(bool(candidate and candidate.record.url))

    def _get_selected_candidate(self) -> ReconciliationCandidate | None:
        """Return the candidate that is selected in the records table, or None."""
        row = self.record_table.selected_item
        return row.candidate if row else None

    def _confirm_selected_record(self) -> None:
        """Save the selected record as the selected name's authority record, and select the next name."""
        project = self._session.project
        item = self.name_table.selected_item
        candidate = self._get_selected_candidate()
        if item and candidate and self.confirm_button.isEnabled():
            with self.error_label.catch_user_errors():
                edit = partial(reconciliation.confirm_authority_record, project, item.form, candidate)
                save_edit(self, self._session, edit)
                self._confirmed_by_meaning_id[item.form.id] = candidate
                self._confirmations.append(_Confirmation(item.form.id, undo.get_latest_step_id(project)))
                self._select_next_name()

    def _select_next_name(self) -> None:
        """Select the next name, or stay on the last one, without confirming a record."""
        self._select_name(self.name_table.currentIndex().row() + 1)

    def _select_name(self, row: int) -> None:
        """Refresh the names table, select `row` (at most the last), and update the progress and the focus."""
        self.name_table.table_model.notify_data_changed()
        self.name_table.resize_columns()
        self.name_table.select_row(row)
        self._show_confirmed_count(row)
        self._show_selected_record()
        (self.record_table if self.record_table.table_model.items else self.name_table).setFocus()

    def _show_confirmed_count(self, current_row: int) -> None:
        """Display how many names are confirmed, and whether `current_row` is past the last matched name."""
        matched_count = sum(bool(item.candidates) for item in self.name_table.table_model.items)
        template = self.tr("{done:,} of {likely:,} confirmed and saved.")
        if current_row >= matched_count:  # names with candidates are sorted first
            template += " " + self.tr("There are no further names with a likely record.")
        text = template.format(done=len(self._confirmed_by_meaning_id), likely=matched_count)
        self.confirmed_count_label.setText(text if matched_count else "")

    def _undo_last_confirmation(self) -> None:
        """Undo the last confirmation and select its name, or show an error if another edit followed it."""
        project = self._session.project
        confirmation = self._confirmations[-1]
        with self.error_label.catch_user_errors():
            if undo.get_latest_step_id(project) != confirmation.undo_step_id:
                raise UserError(
                    self.tr(
                        "The project has changed since that record was confirmed. Use Undo in the Edit menu."
                    )
                )
            save_edit(self, self._session, partial(undo.undo_last_step, project))
            del self._confirmed_by_meaning_id[confirmation.meaning_id]
            self._confirmations.pop()
            meaning_ids = [item.form.id for item in self.name_table.table_model.items]
            self._select_name(meaning_ids.index(confirmation.meaning_id))

    def _open_record_page(self) -> None:
        """Open the selected record's URL in the browser."""
        if candidate := self._get_selected_candidate():
            with self.error_label.catch_user_errors():
                open_web_page(candidate.record.url)
