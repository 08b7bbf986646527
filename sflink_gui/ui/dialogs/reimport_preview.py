"""Importing a new version of a stored sheet: selecting that sheet, and previewing the differences."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, override

from PySide6.QtCore import QCoreApplication
from PySide6.QtWidgets import QButtonGroup, QRadioButton, QVBoxLayout, QWidget

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_list, format_quoted
from sflink_gui.domain.lists import TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.reimport import ChangeType, ImportSettings, RowDifference
from sflink_gui.ui.dialogs.import_preview import (
    ImportPane,
    ListReadResult,
    parse_table_columns,
    read_list_source,
)
from sflink_gui.ui.jobs.job_manager import JobManager
from sflink_gui.ui.widgets.controls import ElidedLabel, ValueComboBox, create_label, create_text_box
from sflink_gui.ui.widgets.layouts import create_hbox, create_vbox
from sflink_gui.ui.widgets.tables import ListTableModel, ListTableView, TableWithPlaceholder
from sflink_gui.ui.widgets.text_formatting import format_plural, truncate_middle
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import importer, reimport
from sflink_gui.workflows.sheets.reimport import ReimportPlan, StoredSheet

translate = QCoreApplication.translate

DETAIL_LINE_COUNT = 4
# Rows that need the user's attention sort first, and rows that are merely added sort last.
_CHANGE_TYPE_ORDER = (ChangeType.WITHDRAWN, ChangeType.CHANGED, ChangeType.ADDED)


class _VersionReadResult(NamedTuple):
    """A read result, the stored sheet that the source updates (if any), and the table options to retain."""

    read_result: ListReadResult
    target_sheet: StoredSheet | None
    options: TableOptions


class VersionedImportPane(ImportPane):
    """An import pane whose source can be a new version of a stored sheet, the `target_sheet`."""

    def __init__(self, source: Path | str, job_manager: JobManager, project: Project | None) -> None:
        """Start parsing `source`, and preselect the sheet of `project` that matches its file name."""
        self._project = project
        self._stored_sheets = reimport.get_stored_sheets(project) if project else []
        self.target_sheet = (
            reimport.find_sheet_by_file_name(project, source)
            if project and isinstance(source, Path)
            else None
        )
        # True once the user has selected the target, or if there is none to select. It stops the detection.
        self._is_target_fixed = not self._stored_sheets
        self._should_use_stored_settings = True  # applies to the next read only
        super().__init__(source, job_manager)
        template = self.tr("A new version of {name}")
        self.target_sheet_combo_box = ValueComboBox(
            [(None, self.tr("A separate list, to add to the project"))]
        )
        for sheet in self._stored_sheets:
            self.target_sheet_combo_box.addItem(template.format(name=truncate_middle(sheet.name)), sheet.name)
        self.target_sheet_combo_box.activated.connect(self._on_target_sheet_selected)
        layout = self.layout()
        if self._stored_sheets and isinstance(layout, QVBoxLayout):
            self.target_sheet_combo_box.setAccessibleName(self.tr("This is"))
            target_row = create_hbox(
                create_label(self.tr("This is"), "muted", should_wrap=False), self.target_sheet_combo_box
            )
            target_row.setStretch(1, 1)
            layout.insertLayout(0, target_row)
        self._show_target_sheet()

    @property
    def import_settings(self) -> ImportSettings:
        """The table options and columns to store with the sheet, or the defaults if there are none yet."""
        table = self.read_result.table
        columns = self.read_result.columns
        if table and columns:
            return importer.build_import_settings(table, columns, self.table_options_form.options)
        return ImportSettings()

    def _show_target_sheet(self) -> None:
        """Select `target_sheet` in the combo box, or "A separate list" if it is None."""
        self.target_sheet_combo_box.select_value(self.target_sheet and self.target_sheet.name)

    def _on_target_sheet_selected(self) -> None:
        """Fix `target_sheet` to the user's selection, and reread with its settings if no columns are set."""
        sheet_name = self.target_sheet_combo_box.currentData()
        self.target_sheet = next((sheet for sheet in self._stored_sheets if sheet.name == sheet_name), None)
        self._is_target_fixed = True
        if self.target_sheet and self.column_mapping_form.columns is None:
            self._should_use_stored_settings = True
            self._read_source(should_reset_columns=False)
        self.state_changed.emit()

    @override
    def _read_source(self, should_reset_columns: bool) -> None:
        """Start a read job, which uses the stored settings if `_should_use_stored_settings` is set."""
        if not self._should_use_stored_settings:
            super()._read_source(should_reset_columns)
            return
        self._should_use_stored_settings = False
        self.read_result = ListReadResult()
        read_list = partial(
            self._read_with_stored_settings,
            self.target_sheet,
            self.table_options_form.options,
            self._is_target_fixed,
        )
        self.task.start_job(read_list, self._show_version_read_result, self.tr("Reading the list"))

    def _read_with_stored_settings(
        self, sheet: StoredSheet | None, options: TableOptions, is_target_fixed: bool, progress: Progress
    ) -> _VersionReadResult:
        """Read the source with the settings of `sheet`, or with `options` if that fails. Runs in a job.

        If `sheet` is None and the target is not fixed, search for a sheet with similar rows, to detect a
        renamed file. Pasted text is never matched in this way, because it may be only part of a sheet.
        """
        if sheet is None:
            result = read_list_source(self.source, options, None, progress)
            if self._project and result.parsed_list and isinstance(self.source, Path) and not is_target_fixed:
                sheet = reimport.find_similar_sheet(self._project, result.parsed_list)
            return _VersionReadResult(result, sheet, options)
        try:
            table, options, columns = reimport.read_with_previous_settings(
                sheet, self.source, options, progress
            )
        except UserError:
            return _VersionReadResult(read_list_source(self.source, options, None, progress), sheet, options)
        return _VersionReadResult(parse_table_columns(table, columns, progress), sheet, options)

    def _show_version_read_result(self, result: _VersionReadResult) -> None:
        """Adopt the target sheet, options and (if there is a target) columns of `result`, and display it."""
        self.target_sheet = result.target_sheet
        self.table_options_form.options = result.options
        if self.target_sheet:
            self.column_mapping_form.columns = result.read_result.columns
        self._show_target_sheet()
        super()._show_read_result(result.read_result)

    @override
    def _show_read_result(self, result: ListReadResult) -> None:
        """Detect `target_sheet` again, unless it is fixed, and then display `result`.

        Another worksheet or column of the same workbook is a separate list unless the user selects a target.
        """
        if self._project and result.table and result.parsed_list and not self._is_target_fixed:
            sheet = self.target_sheet
            if isinstance(self.source, Path) and reimport.find_sheet_by_file_name(self._project, self.source):
                sheet = reimport.find_sheet_by_file_name(
                    self._project, self.source, result.table.options.sheet
                )
            self.target_sheet = (
                sheet if sheet and reimport.could_be_new_version(sheet, result.parsed_list) else None
            )
            self._show_target_sheet()
        super()._show_read_result(result)


class ReimportPreview(QWidget):
    """A filterable table of the rows that a reimport would add, change or withdraw."""

    def __init__(self) -> None:
        """Build an empty differences table with change type filter buttons and a details box."""
        super().__init__()
        self._differences: Sequence[RowDifference] = ()
        self._change_type_labels = {
            ChangeType.ADDED: self.tr("Added"),
            ChangeType.CHANGED: self.tr("Changed"),
            ChangeType.WITHDRAWN: self.tr("Withdrawn"),
        }
        self.heading_label = ElidedLabel(role="heading")
        self.summary_label = create_label()
        self.pending_review_label = create_label(role="banner")
        # The key None is the button for all rows.
        self.filter_buttons: dict[ChangeType | None, QRadioButton] = {
            change_type: QRadioButton() for change_type in (None, *ChangeType)
        }
        button_group = QButtonGroup(self)
        for button in self.filter_buttons.values():
            button_group.addButton(button)
            button.clicked.connect(self._apply_filter)
        headers = self.tr("What"), self.tr("Row"), self.tr("Short form"), self.tr("Long form"), self.tr("How")
        self.table = ListTableView(
            self.tr("Differences"), ListTableModel(headers, self._format_row), stretch_columns=(3, 4)
        )
        self._table_stack = TableWithPlaceholder(self.table)
        self.details_text_box = create_text_box(self.tr("The chosen row in full"), DETAIL_LINE_COUNT)
        self.table.selection_changed.connect(self._show_selected_difference)
        filter_row = create_hbox(*self.filter_buttons.values(), None)
        layout = create_vbox(
            self.heading_label,
            self.summary_label,
            self.pending_review_label,
            filter_row,
            self._table_stack,
            self.details_text_box,
        )
        layout.setStretchFactor(self._table_stack, 1)
        self.setLayout(layout)

    def show_reimport_plans(self, plans: Sequence[ReimportPlan]) -> None:
        """Display the summary and row differences of `plans`, those pending review first, with no filter."""
        sheet_names = format_list([plan.stored_sheet.name for plan in plans])
        self.heading_label.setText(self.tr("What the new version does to {name}").format(name=sheet_names))
        self._differences = sorted(
            (difference for plan in plans for difference in plan.differences),
            key=lambda difference: (
                not difference.is_pending_review,
                _CHANGE_TYPE_ORDER.index(difference.change_type),
            ),
        )
        for change_type, button in self.filter_buttons.items():
            label = self._change_type_labels[change_type] if change_type else self.tr("All")
            button.setText(f"{label} ({len(self._filter_differences(change_type)):,})")
        self.summary_label.setText(
            " ".join(sentence for plan in plans for sentence in self._format_plan_notes(plan))
        )
        pending_message = format_pending_review_message(sum(plan.pending_review_count for plan in plans))
        self.pending_review_label.setText(pending_message)
        self.pending_review_label.setVisible(bool(pending_message))
        self.filter_buttons[None].setChecked(True)
        self._apply_filter()

    def _format_plan_notes(self, plan: ReimportPlan) -> list[str]:
        """Return sentences on the plan's unchanged, corrected and deleted rows, and its removed columns."""
        counted_messages = (
            (plan.unchanged_count, self.tr("1 row is unchanged."), self.tr("{n} rows are unchanged.")),
            (
                len(plan.corrected_row_numbers),
                self.tr("1 row keeps your correction."),
                self.tr("{n} rows keep your corrections."),
            ),
            (
                len(plan.deleted_row_numbers),
                self.tr("1 row that you deleted stays deleted."),
                self.tr("{n} rows that you deleted stay deleted."),
            ),
        )
        sentences = [
            format_plural(count, singular, plural) for count, singular, plural in counted_messages if count
        ]
        template = self.tr("The new version has no column {name}.")
        return sentences + [template.format(name=format_quoted(header)) for header in plan.removed_headers]

    def _filter_differences(self, change_type: ChangeType | None) -> list[RowDifference]:
        """Return the differences of `change_type`, or all of them if it is None."""
        return [
            difference for difference in self._differences if change_type in (None, difference.change_type)
        ]

    def _apply_filter(self) -> None:
        """Fill the table with the differences that match the checked filter button."""
        change_type = next(key for key, button in self.filter_buttons.items() if button.isChecked())
        self.table.set_items(self._filter_differences(change_type), selected_row=0)
        self._table_stack.update_placeholder(
            self.tr("No such rows") if change_type else self.tr("Nothing has changed"), ""
        )

    def _format_row(self, difference: RowDifference) -> list[str]:
        """Return the cells of `difference`: change type, row number, both forms, and the new cell values."""
        details = [self.tr("Has a decision")] if difference.is_pending_review else []
        details += [f"{cell.header}: {cell.after or self.tr('(empty)')}" for cell in difference.changed_cells]
        return [
            self._change_type_labels[difference.change_type],
            str(difference.row_number),
            difference.short_form,
            difference.long_form,
            " · ".join(details),
        ]

    def _show_selected_difference(self) -> None:
        """Display the selected row's pair, and the old and new value of each changed cell."""
        lines = []
        if difference := self.table.selected_item:
            template = self.tr("{column} was “{before}”, and is now “{after}”.")
            lines.append(f"{difference.short_form}: {difference.long_form}")
            lines += [
                template.format(column=cell.header, before=cell.before, after=cell.after)
                for cell in difference.changed_cells
            ]
        self.details_text_box.setPlainText("\n".join(lines))


def format_pending_review_message(row_count: int) -> str:
    """Return a message that `row_count` dropped or renamed rows have decisions to review, or "" for 0."""
    singular = translate(
        "update", "1 dropped or reworded row has a decision. It waits for you to keep or drop it."
    )
    plural = translate(
        "update", "{n} dropped or reworded rows have decisions. They wait for you to keep or drop them."
    )
    return format_plural(row_count, singular, plural) if row_count else ""


def format_reimport_summary(plan: ReimportPlan) -> str:
    """Return the status bar text for `plan`: its added, changed, withdrawn and pending-review row counts."""
    template = translate(
        "update", "Updated {name}: {added} added, {changed} changed and {withdrawn} withdrawn."
    )
    counts = {change_type.value: f"{plan.count_differences(change_type):,}" for change_type in ChangeType}
    sentence = template.format(name=plan.stored_sheet.name, **counts)
    return f"{sentence} {format_pending_review_message(plan.pending_review_count)}".strip()
