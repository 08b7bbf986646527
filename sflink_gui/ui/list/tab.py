"""The List tab. Its rows keep their order until the curator sorts or filters, or the set of rows changes."""

import csv
import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, override

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Slot
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit, QStackedWidget, QWidget

from sflink_gui.domain.lists import ColumnRole, Sheet
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent, FormKind
from sflink_gui.domain.review import ISSUE_FLAGS, QueueFlags
from sflink_gui.ui.dialogs.form_merge import FormMergeDialog
from sflink_gui.ui.jobs.edit_job import save_edit
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.list.dialogs import AddRowDialog, FindReplaceDialog
from sflink_gui.ui.list.metadata import MeaningMetadataBar
from sflink_gui.ui.list.table import STATUS_COLUMN, SheetTableModel, SheetTableView
from sflink_gui.ui.review.filter_bar import StateFilterChips
from sflink_gui.ui.review.issue_bar import ValidationIssueBar
from sflink_gui.ui.shell.actions import ActionButton, ActionId, ActionRegistry
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import EmptyStateWidget, create_button, create_label
from sflink_gui.ui.widgets.layouts import FlowContainer, create_hbox, create_vbox
from sflink_gui.ui.widgets.messages import confirm_action, report_user_errors
from sflink_gui.ui.widgets.text_formatting import format_plural, truncate_end
from sflink_gui.workflows import validation
from sflink_gui.workflows.sheets import row_edits, row_query
from sflink_gui.workflows.sheets.row_query import (
    STATUS_SORT_COLUMN,
    UNASSIGNED_SHEET_ID,
    RowFilter,
    RowReference,
    SheetIndex,
)

MAX_SHEET_NAME_LENGTH = 40
RELOAD_DELAY_MS = 60  # so that an edit is painted before the rest of the sheet is reloaded


class ListTab(QWidget):
    """A filterable, editable table of one sheet, with the current row's issues and metadata below it."""

    def __init__(self, session: ProjectSession, actions: ActionRegistry) -> None:
        """Build the filters, sheet table and row controls, without loading any sheet yet."""
        super().__init__()
        self._session = session
        self._project = session.project
        self._actions = actions
        self.row_filter = RowFilter()
        self._sheet_index: SheetIndex | None = None
        self._sheets: dict[int, Sheet] = {}
        self._sheet_id: int | None = None
        self._row_to_select: RowReference | None = None  # once it has been loaded
        self._is_stale = True
        self._is_replace_dialog_pending = False
        self.sheet_combo_box = QComboBox()
        self.sheet_combo_box.setAccessibleName(self.tr("Sheet"))
        self.sheet_combo_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.filter_field = QLineEdit(placeholderText=self.tr("Filter by any cell"), clearButtonEnabled=True)
        self.filter_field.setAccessibleName(self.filter_field.placeholderText())
        self.state_chips = StateFilterChips(lambda flags: self.update_filter(flags=flags))
        self.model = SheetTableModel(
            partial(row_query.get_display_rows, self._project), not self._project.is_read_only
        )
        self.view = SheetTableView(self.model)
        self.empty_state = EmptyStateWidget()
        self.issue_bar = ValidationIssueBar(session, actions)
        self.metadata_bar = MeaningMetadataBar(session, actions)
        self.row_count_label = create_label(role="muted", should_wrap=False)
        self.task = TaskWidget(session.job_manager, self)
        self.add_button = create_button(self.tr("Add a row…"), self._open_add_row_dialog)
        self.paste_button = create_button(self.tr("Paste rows"), self._paste_rows)
        self.delete_button = create_button(self.tr("Delete"), self._delete_selected_rows)
        self.merge_button = create_button(self.tr("Merge…"), self._open_merge_dialog)
        self.review_button = create_button(self.tr("Show in Review"), self._show_in_review, "link")
        self._reload_timer = QTimer(self, singleShot=True, interval=RELOAD_DELAY_MS)
        self._build_layout()
        self._connect_signals()
        self._update_row_controls()

    def navigate_to_pair(self, short_form: str, meaning_uuid: str) -> None:
        """Open the sheet that has this pair, or else the short form, and select that row's long form cell."""
        if location := row_query.find_row_location(self._project, short_form, meaning_uuid):
            sheet_id, self._row_to_select = location
            self._open_sheet(sheet_id)

    def update_filter(self, **fields: Any) -> None:
        """Set the given RowFilter `fields` and refill the table. Sorting selects the first row."""
        is_sorting = "sort_column" in fields
        self.row_filter = self.row_filter._replace(**fields)
        self._fill_table(should_keep_position=False, should_keep_row=not is_sorting)

    def focus_filter(self) -> None:
        """Move the keyboard focus to the filter field, and select its text."""
        self.filter_field.setFocus()
        self.filter_field.selectAll()

    def open_replace_dialog(self) -> None:
        """Open find and replace for the displayed rows, now or as soon as the sheet has been loaded."""
        self._is_replace_dialog_pending = self._sheet_index is None
        if self._sheet_index:
            FindReplaceDialog(self, self._session, self.model.sheet, self.model.row_references).open()

    @override
    def showEvent(self, event: QShowEvent) -> None:
        """Reload the sheet if the project changed while the tab was hidden."""
        if self._is_stale:
            self._start_reload()

    def _build_layout(self) -> None:
        """Arrange the filters, the table, the issue and metadata bars, and the buttons, top to bottom."""
        self._table_stack = QStackedWidget()
        self._table_stack.addWidget(self.view)
        self._table_stack.addWidget(self.empty_state)
        buttons = FlowContainer(
            self.add_button,
            self.paste_button,
            self.delete_button,
            ActionButton(self._actions[ActionId.FIND_AND_REPLACE]),
            self.merge_button,
            ActionButton(self._actions[ActionId.SHOW_DUPLICATES], role="link"),
            self.review_button,
        )
        top_row = create_hbox(self.sheet_combo_box, self.filter_field)
        bottom_row = create_hbox(buttons, self.row_count_label)
        top_row.setStretchFactor(self.filter_field, 1)
        bottom_row.setStretchFactor(buttons, 1)
        layout = create_vbox(
            top_row, self.state_chips, self._table_stack, self.issue_bar, self.metadata_bar, bottom_row
        )
        layout.setStretchFactor(self._table_stack, 1)
        self.setContentsMargins(12, 12, 12, 10)
        self.setLayout(layout)
        self.setFocusProxy(self.view)

    def _connect_signals(self) -> None:
        """Connect the signals of the child widgets and the session to this tab's slots."""
        self._reload_timer.timeout.connect(self._start_reload)
        self.sheet_combo_box.activated.connect(lambda: self._open_sheet(self.sheet_combo_box.currentData()))
        self.filter_field.textChanged.connect(lambda text: self.update_filter(text=text))
        self.filter_field.returnPressed.connect(self.view.setFocus)
        # Queued, so that the cell editor closes before the save blocks on its job.
        self.model.cell_edited.connect(self._save_cell, Qt.ConnectionType.QueuedConnection)
        self.view.horizontalHeader().sectionClicked.connect(self._cycle_sort_order)
        self.view.selectionModel().selectionChanged.connect(self._update_row_controls)
        self.view.delete_requested.connect(self.delete_button.click)
        self.view.copy_requested.connect(self._copy_selection)
        self.view.paste_requested.connect(self._paste_clipboard)
        self.issue_bar.issue_resolved.connect(self._select_next_flagged_row)
        self._session.project_changed.connect(self._on_project_changed)
        self._session.ranking_changed.connect(self._on_project_changed)

    @Slot()
    def _on_project_changed(self) -> None:
        """Mark the sheet stale and repaint its rows. If the tab is visible, schedule a reload."""
        self._is_stale = True
        self.view.invalidate_rows()
        if self.isVisible():
            self._update_row_controls()
            self._reload_timer.start()

    def _open_sheet(self, sheet_id: int) -> None:
        """Load the sheet `sheet_id` in the background, and then display it."""
        self._sheet_id = sheet_id
        self._start_reload()

    @Slot()
    def _start_reload(self) -> None:
        """Start a job that indexes a newly added sheet, or else the requested one, or else the newest."""
        project = self._project
        requested_id = self._sheet_id
        previous_index = self._sheet_index
        previous_sheets = self._sheets

        def load_sheets(progress: Progress) -> tuple[dict[int, Sheet], SheetIndex]:
            """Return all sheets by id, and the index of the one to display. Runs in a worker thread."""
            sheets = row_query.get_display_sheets(project)
            new_ids = [
                sheet_id
                for sheet_id in sheets
                if previous_sheets and sheet_id not in previous_sheets and sheet_id != UNASSIGNED_SHEET_ID
            ]
            if requested_id is not None and requested_id in sheets and not new_ids:
                displayed_id = requested_id
            else:
                displayed_id = next(iter(new_ids or sheets))
            return sheets, row_query.build_sheet_index(project, displayed_id, progress, previous_index)

        self._is_stale = False
        self._reload_timer.stop()
        self.task.start_job(load_sheets, self._on_sheets_loaded)

    def _on_sheets_loaded(self, result: tuple[dict[int, Sheet], SheetIndex]) -> None:
        """Display the loaded sheets and index, refilling the table only if its sheet or rows changed."""
        if self.view.is_editing:  # Filling the table would close the editor, so the reload is repeated later.
            self._is_stale = True
            self._reload_timer.start()
            return
        previous_index = self._sheet_index
        self._sheets, self._sheet_index = result
        self._sheet_id = self._sheet_index.sheet_id
        self.sheet_combo_box.clear()
        for sheet_id, sheet in self._sheets.items():
            label = truncate_end(sheet.name, MAX_SHEET_NAME_LENGTH) or self.tr("Forms on no sheet")
            self.sheet_combo_box.addItem(label, sheet_id)
        self.sheet_combo_box.setCurrentIndex(self.sheet_combo_box.findData(self._sheet_id))
        self.state_chips.show_counts(self._sheet_index.count_rows_by_flag())
        if previous_index is None or previous_index.sheet_id != self._sheet_id:
            self.row_filter = self.row_filter._replace(sort_column=None, is_descending=False)
            self._fill_table(should_keep_position=False)
            self.view.resize_to_contents()
        elif (
            self._row_to_select
            or previous_index.search_texts.keys() != self._sheet_index.search_texts.keys()
            or not self.model.row_references
        ):
            self._fill_table(should_keep_position=True)
        else:
            self._update_row_controls()
        if self._is_replace_dialog_pending:
            self.open_replace_dialog()

    def _fill_table(self, should_keep_position: bool, should_keep_row: bool = True) -> None:
        """Fill the table with the rows that match the filter, and restore the selection.

        `should_keep_row` reselects the current row if it is still displayed. `should_keep_position` keeps
        the scroll position, and also the row index if no row is reselected. `_row_to_select` replaces the
        current row, and clears a filter that would hide it.
        """
        sheet_index = self._sheet_index
        if sheet_index is None:
            return
        sheet = self._sheets[sheet_index.sheet_id]
        references = sheet_index.query_row_references(self.row_filter)
        row_index = self.view.currentIndex().row()
        model_column = self.view.currentIndex().column()
        scroll_position = self.view.verticalScrollBar().value()
        current_reference = self.model.row_references[row_index] if row_index >= 0 else None
        if self._row_to_select in sheet_index.search_texts:
            current_reference = self._row_to_select
            self._row_to_select = None
            roles = [column.role for column in sheet.columns]
            model_column = roles.index(ColumnRole.LONG_FORM) + 1 if ColumnRole.LONG_FORM in roles else 1
            if current_reference not in references:
                self.row_filter = self.row_filter._replace(text="", flags=None)
                references = sheet_index.query_row_references(self.row_filter)
        self.view.scrollToTop()  # Otherwise Qt iterates backwards over every removed row.
        self.model.set_sheet(sheet, references)
        if should_keep_position:
            self.view.doItemsLayout()
            self.view.verticalScrollBar().setValue(scroll_position)
        if should_keep_row and current_reference is not None and current_reference in references:
            row_index = references.index(current_reference)
        elif not should_keep_position:
            row_index = 0
        self.view.select_cell(row_index, max(model_column, 1))
        self._update_filter_controls()
        self._update_row_count()
        self._update_row_controls()

    def _update_filter_controls(self) -> None:
        """Make the filter field, the state chips and the sort indicator reflect `row_filter`."""
        row_filter = self.row_filter
        with QSignalBlocker(self.filter_field):
            if self.filter_field.text() != row_filter.text:
                self.filter_field.setText(row_filter.text)
        self.state_chips.select_state(row_filter.flags)
        header = self.view.horizontalHeader()
        header.setSortIndicatorShown(row_filter.sort_column is not None)
        order = Qt.SortOrder.DescendingOrder if row_filter.is_descending else Qt.SortOrder.AscendingOrder
        header.setSortIndicator(-1 if row_filter.sort_column is None else row_filter.sort_column + 1, order)

    def _update_row_count(self) -> None:
        """Update the row count label, and replace the table with a message if no row is displayed."""
        displayed_count = self.model.rowCount()
        total_count = len(self._sheet_index.search_texts) if self._sheet_index else 0
        count_text = format_plural(total_count, self.tr("1 row"), self.tr("{n} rows"))
        if displayed_count != total_count:
            count_text = self.tr("{n:,} of {rows}").format(n=displayed_count, rows=count_text)
        self.row_count_label.setText(count_text)
        if total_count:
            self.empty_state.set_message(
                self.tr("No row fits this filter"), self.tr("Try fewer letters, or choose All.")
            )
        else:
            self.empty_state.set_message(
                self.tr("There are no rows yet"), self.tr("Add one here, or import a list.")
            )
        had_focus = self.view.hasFocus()
        self._table_stack.setCurrentWidget(self.view if displayed_count else self.empty_state)
        if had_focus and not displayed_count:
            self.filter_field.setFocus()

    @Slot(int)
    def _cycle_sort_order(self, model_column: int) -> None:
        """Sort by the clicked column: ascending, then descending, and on a third click in sheet order."""
        sort_column = STATUS_SORT_COLUMN if model_column == STATUS_COLUMN else model_column - 1
        if sort_column != self.row_filter.sort_column:
            self.update_filter(sort_column=sort_column, is_descending=False)
        elif self.row_filter.is_descending:
            self.update_filter(sort_column=None, is_descending=False)
        else:
            self.update_filter(sort_column=sort_column, is_descending=True)

    @Slot()
    def _update_row_controls(self) -> None:
        """Display the current row's issues and metadata, and enable the buttons that apply to it."""
        row = self.view.get_current_row()
        can_edit = not self._project.is_read_only
        if row and row.flags & ISSUE_FLAGS and isinstance(row.reference, int):
            self.issue_bar.show_issues(validation.get_row_issues(self._project, [row.reference]))
        else:
            self.issue_bar.show_issues(())
        self.metadata_bar.show_meanings(row_query.get_row_meanings(self._project, row) if row else [])
        for button in self.add_button, self.paste_button:
            button.setEnabled(can_edit and self._sheet_index is not None)
        self.delete_button.setEnabled(can_edit and row is not None)
        self.merge_button.setEnabled(can_edit and bool(row and (row.short_form_id or row.meaning_id)))
        self.review_button.setEnabled(bool(row and row.short_form_id))

    @Slot()
    def _select_next_flagged_row(self) -> None:
        """Select the next row with an issue, if the filter is for issues and the current row has no more."""
        if (self.row_filter.flags or QueueFlags(0)) & ISSUE_FLAGS and not self.issue_bar.issues:
            for row_index in range(self.view.currentIndex().row() + 1, self.model.rowCount()):
                row = self.model.get_row(row_index)
                if row and row.flags & ISSUE_FLAGS:
                    self.view.select_cell(row_index)
                    return

    def _save_edit(self, edit: Callable[[], ChangeEvent | None]) -> None:
        """Run `edit` as a job and wait for it, reporting a UserError in a message box."""
        with report_user_errors(self.window()):
            save_edit(self.window(), self._session, edit)

    @Slot(object, int, str)
    def _save_cell(self, reference: RowReference, column_index: int, text: str) -> None:
        """Save `text` in one cell of the row `reference`."""
        self._save_edit(partial(row_edits.edit_cell, self._project, reference, column_index, text))

    def _add_rows(self, rows: Sequence[Sequence[str]]) -> None:
        """Insert `rows` below the current row, or at the end if the table is sorted. May raise UserError."""
        current_row = self.view.get_current_row()
        preceding_row_id = None
        if current_row and isinstance(current_row.reference, int) and self.row_filter.sort_column is None:
            preceding_row_id = current_row.reference
        added_row_ids: Sequence[int] = ()

        def add_rows() -> ChangeEvent | None:
            """Add the rows to the project, and store their ids in `added_row_ids`."""
            nonlocal added_row_ids
            sheet_id = self._sheet_id or UNASSIGNED_SHEET_ID
            change_event, added_row_ids = row_edits.add_rows(self._project, sheet_id, preceding_row_id, rows)
            return change_event

        save_edit(self.window(), self._session, add_rows)
        self._row_to_select = next(iter(added_row_ids), None)
        self.view.setFocus()

    def _open_add_row_dialog(self) -> None:
        """Open a dialog that adds one row to the displayed sheet."""
        AddRowDialog(self, self.model.sheet, lambda cells: self._add_rows([cells])).open()

    def _paste_rows(self) -> None:
        """Add the clipboard's tab-separated text to the displayed sheet as new rows."""
        with report_user_errors(self.window()):
            self._add_rows(row_edits.parse_pasted_rows(self.model.sheet, QApplication.clipboard().text()))

    @Slot()
    def _paste_clipboard(self) -> None:
        """Paste a single copied cell into the current cell, or several cells as new rows."""
        text = QApplication.clipboard().text().rstrip("\r\n")
        current_index = self.view.currentIndex()
        if "\t" in text or "\n" in text or not current_index.isValid():
            self.paste_button.click()
        elif text and current_index.flags() & Qt.ItemFlag.ItemIsEditable:
            self.model.setData(current_index, text)

    @Slot()
    def _copy_selection(self) -> None:
        """Copy the selected cells to the clipboard as tab-separated text, or a single cell verbatim."""
        references = self.view.get_selected_row_references()
        column_indexes = self.view.get_selected_column_indexes()
        with report_user_errors(self.window()):
            rows = run_modal_job(
                self.window(),
                self.tr("Copying"),
                lambda _: row_query.get_display_rows(self._project, references),
            )
            selected_cells = [
                [cell for index, cell in enumerate(rows[reference].cells) if index in column_indexes]
                for reference in references
                if reference in rows
            ]
            buffer = io.StringIO()
            csv.writer(buffer, "excel-tab", lineterminator="\n").writerows(selected_cells)
            is_single_cell = len(selected_cells) == len(column_indexes) == 1
            QApplication.clipboard().setText(
                "".join(selected_cells[0]) if is_single_cell else buffer.getvalue()
            )

    def _delete_selected_rows(self) -> None:
        """Delete the selected rows, after a confirmation if there are several."""
        references = self.view.get_selected_row_references()
        question = self.tr("Delete {count:,} rows, and clear their decisions? You can undo this.")
        if len(references) == 1 or (
            references and confirm_action(self, question.format(count=len(references)), self.tr("Delete"))
        ):
            self._save_edit(partial(row_edits.delete_rows, self._project, references))
            self.view.setFocus()

    def _open_merge_dialog(self) -> None:
        """Open the merge dialog for the forms of the first two selected rows.

        Short forms are preferred if the current cell is in their column, and long forms otherwise.
        """
        column_index = self.view.currentIndex().column() - 1
        kinds = [FormKind.LONG, FormKind.SHORT]
        if column_index >= 0 and self.model.sheet.columns[column_index].role is ColumnRole.SHORT_FORM:
            kinds.reverse()
        rows = row_query.get_display_rows(self._project, self.view.get_selected_row_references()[:2]).values()
        for kind in kinds:
            row_forms = (row_query.get_row_form(self._project, row, kind) for row in rows)
            if forms := list(dict.fromkeys(filter(None, row_forms))):
                FormMergeDialog(self, self._session, forms[0], forms[1] if len(forms) > 1 else None).open()
                return

    def _show_in_review(self) -> None:
        """Request that the Review tab display the current row's pair."""
        row = self.view.get_current_row()
        if row and row.short_form_id:
            self._session.pair_requested.emit(
                row.short_form_id, row_query.get_row_meaning_uuid(self._project, row)
            )
