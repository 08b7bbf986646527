"""The List tab's dialogs for adding a row and for find and replace."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from sflink_gui.domain.lists import ColumnRole, Sheet
from sflink_gui.ui.jobs.edit_job import save_edit
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import create_label
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import FieldGridLayout, create_hbox
from sflink_gui.ui.widgets.tables import ListTableModel, ListTableView
from sflink_gui.ui.widgets.text_formatting import format_plural, truncate_end
from sflink_gui.workflows.sheets import row_edits
from sflink_gui.workflows.sheets.row_edits import CellReplacement, ReplaceOptions
from sflink_gui.workflows.sheets.row_query import RowReference

MAX_HEADER_LENGTH = 30
SEARCH_DEBOUNCE_MS = 150


class AddRowDialog(BaseDialog):
    """A form with one field per used column. It stays open, with its input, if `add_row` raises UserError."""

    def __init__(self, parent: QWidget, sheet: Sheet, add_row: Callable[[list[str]], None]) -> None:
        """Build a field for each column of `sheet` with a role; `add_row` gets the cells on save."""
        super().__init__(parent, 620, 1)
        self._add_row = add_row
        self.setWindowTitle(self.tr("Add a row"))
        self.cell_fields = [QLineEdit() for _ in sheet.columns]
        field_layout = FieldGridLayout()
        visible_fields = []
        for column, field in zip(sheet.columns, self.cell_fields, strict=True):
            if column.role is not ColumnRole.NONE:
                field_layout.add_field(truncate_end(column.header, MAX_HEADER_LENGTH), field)
                visible_fields.append(field)
        self.body_layout.addLayout(field_layout)
        self.add_button = self.add_default_button(self.tr("Add"), self._save_row)
        visible_fields[0].setFocus()

    def _save_row(self) -> None:
        """Pass the fields' texts to `add_row` and close, or display the UserError that it raises."""
        with self.error_label.catch_user_errors():
            self._add_row([field.text() for field in self.cell_fields])
            self.accept()


class FindReplaceDialog(BaseDialog):
    """Find and replace in the rows that the List tab displays, with a preview of every change."""

    def __init__(
        self, parent: QWidget, session: ProjectSession, sheet: Sheet, row_references: Sequence[RowReference]
    ) -> None:
        """Build the search fields and a debounced replacement preview limited to `row_references`."""
        super().__init__(parent, 860, 560)
        self._session = session
        self._row_references = row_references
        self.setWindowTitle(self.tr("Find and replace"))
        self.search_field = QLineEdit()
        self.replacement_field = QLineEdit()
        self.column_combo_box = QComboBox()
        self.column_combo_box.addItem(self.tr("Every column"))
        self.column_combo_box.addItems(
            [truncate_end(column.header, MAX_HEADER_LENGTH) for column in sheet.columns]
        )
        self.match_case_check_box = QCheckBox(self.tr("Match &case"))
        self.full_words_check_box = QCheckBox(self.tr("&Whole words only"))
        field_layout = FieldGridLayout()
        field_layout.add_field(self.tr("Find"), self.search_field)
        field_layout.add_field(self.tr("Replace with"), self.replacement_field)
        field_layout.add_field(self.tr("In"), self.column_combo_box)
        self.summary_label = create_label(role="heading")
        preview_model: ListTableModel[CellReplacement] = ListTableModel(
            (self.tr("Row"), self.tr("Now"), self.tr("Afterwards")),
            lambda replacement: (str(replacement.position), replacement.old_text, replacement.new_text),
        )
        self.table = ListTableView(self.tr("Cells that will change"), preview_model, stretch_columns=(1, 2))
        self.task = TaskWidget(session.job_manager)
        self.body_layout.addLayout(field_layout)
        self.body_layout.addLayout(create_hbox(self.match_case_check_box, self.full_words_check_box, None))
        self.body_layout.addWidget(self.summary_label)
        self.body_layout.addWidget(self.table, 1)
        self.body_layout.addWidget(self.task)
        self.replace_button = self.add_default_button(self.tr("Replace all"), self._apply_replacements)
        self._debounce_timer = QTimer(self, singleShot=True, interval=SEARCH_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._start_search)
        for signal in (
            self.search_field.textChanged,
            self.replacement_field.textChanged,
            self.column_combo_box.currentIndexChanged,
            self.match_case_check_box.toggled,
            self.full_words_check_box.toggled,
        ):
            signal.connect(self._schedule_search)
        self._show_preview([])
        self.search_field.setFocus()

    def _read_options(self) -> ReplaceOptions:
        """Return the options that the dialog's fields currently specify."""
        selected_index = self.column_combo_box.currentIndex()  # 0 is "Every column"
        return ReplaceOptions(
            self.search_field.text(),
            self.replacement_field.text(),
            column_index=selected_index - 1 if selected_index else None,
            is_case_sensitive=self.match_case_check_box.isChecked(),
            should_match_full_words=self.full_words_check_box.isChecked(),
        )

    def _schedule_search(self) -> None:
        """Discard the running search, disable the replace button, and restart the debounce timer."""
        self.task.discard_job()
        self.replace_button.setEnabled(False)
        self._debounce_timer.start()

    def _start_search(self) -> None:
        """Find the replacements for the current options in the background, and then preview them."""
        options = self._read_options()
        search = partial(row_edits.find_replacements, self._session.project, self._row_references, options)
        self.task.start_job(search, self._show_preview, self.tr("Looking"))

    def _show_preview(self, replacements: Sequence[CellReplacement]) -> None:
        """List and count `replacements`, and enable the replace button if there are any."""
        self.table.set_items(replacements)
        scope = format_plural(
            len(self._row_references), self.tr("the 1 row shown"), self.tr("the {n} rows shown")
        )
        summary = format_plural(
            len(replacements),
            self.tr("1 cell will change, in {rows}"),
            self.tr("{n} cells will change, in {rows}"),
        )
        self.summary_label.setText(summary.format(rows=scope))
        self.replace_button.setEnabled(bool(replacements))

    def _apply_replacements(self) -> None:
        """Save the previewed replacements and close, or display the UserError that saving raises."""
        replacements = self.table.table_model.items
        edit = partial(
            row_edits.apply_replacements, self._session.project, replacements, self.search_field.text()
        )
        with self.error_label.catch_user_errors():
            save_edit(self, self._session, edit)
            self.accept()
