"""The dialog that previews an export and writes it to a file."""

import csv
import io
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QCheckBox, QPlainTextEdit, QStackedWidget, QWidget

from sflink_gui.domain.exports import ExcludedPair, ExportFormatInfo
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.ui import preferences
from sflink_gui.ui.dialogs.export_options import ExportOptionsForm
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.review.labels import format_status
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets import file_dialogs
from sflink_gui.ui.widgets.controls import (
    ElidedLabel,
    EmptyStateWidget,
    create_label,
    create_text_box,
)
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import create_container, create_hbox, create_vbox
from sflink_gui.ui.widgets.messages import confirm_action
from sflink_gui.ui.widgets.tables import ListTableModel, ListTableView
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows import export
from sflink_gui.workflows.overwrite_protection import ProtectedFileError

# The formats that are previewed as a table, with the delimiter of their preview text.
PREVIEW_DELIMITERS = {"csv": ","} | dict.fromkeys(("xlsx", "list", "changes", "glossary", "docx"), "\t")
FORMAT_LIST_WIDTH_LINE_HEIGHTS = 13


class ExportDialog(BaseDialog):
    """A list of export formats beside the selected format's options and a live preview."""

    def __init__(
        self,
        session: ProjectSession,
        parent: QWidget | None = None,
        pairs: Set[tuple[int, str]] | None = None,
        subset_title: str = "",
    ) -> None:
        """Create the dialog, and start counting the exportable links.

        `pairs` limits the export to these (short form id, meaning uuid) pairs, which `subset_title` names.
        """
        super().__init__(parent, 980, 580)
        self._session = session
        self._link_filter = (
            None if pairs is None else lambda link: (link.short_form_id, link.meaning_uuid) in pairs
        )
        self._counts_by_status: Mapping[DecisionStatus, int] | None = None  # None until they are counted
        self._sheet_row_count = 0  # from the preview; used only for sheet formats
        self.setWindowTitle(self.tr("Export"))
        self.format_table: ListTableView[ExportFormatInfo] = ListTableView(
            self.tr("Format"), ListTableModel([""], lambda export_format: [export_format.title])
        )
        self.format_table.setAlternatingRowColors(False)
        self.format_table.setFixedWidth(
            min(self.fontMetrics().height() * FORMAT_LIST_WIDTH_LINE_HEIGHTS, self.width() // 4)
        )
        formats = [
            export_format
            for export_format in export.EXPORT_FORMATS.values()
            if pairs is None or not export_format.is_sheet
        ]
        self.format_table.set_items(formats)
        self.status_check_boxes = {
            status: QCheckBox(format_status(status))
            for status in DecisionStatus
            if status is not DecisionStatus.UNDECIDED
        }
        self.status_check_boxes[DecisionStatus.ACCEPTED].setChecked(True)
        self.options_form = ExportOptionsForm(
            session.project.id, export.get_stored_sheet_names(session.project)
        )
        self.task = TaskWidget(session.job_manager)
        if pairs is not None:
            self.body_layout.addWidget(
                ElidedLabel(self.tr("Limited to {part}").format(part=subset_title), "banner")
            )
        self.warnings_label = create_label(role="banner")
        self.body_layout.addWidget(self.warnings_label)
        self._build_layout()
        self.export_button = self.add_default_button("", self._export_to_file)
        format_names = [export_format.name for export_format in formats]
        last_format_name = preferences.get_preference("export/format", "")
        self.format_table.select_row(
            format_names.index(last_format_name) if last_format_name in format_names else 0
        )
        self.format_table.selection_changed.connect(self._refresh_preview)
        self.options_form.options_changed.connect(self._refresh_preview)
        for check_box in self.status_check_boxes.values():
            check_box.clicked.connect(self._refresh_preview)
        self.task.busy_changed.connect(self._update_export_button)
        self.task.job_cancelled.connect(self.reject)
        self.format_table.setFocus()
        self._refresh_preview()
        self.task.start_job(
            lambda _: export.count_exportable_links(session.project, self._link_filter),
            self._show_status_counts,
            self.tr("Counting"),
        )

    @property
    def selected_format(self) -> ExportFormatInfo:
        """The format in the current row of the format list."""
        return self.format_table.table_model.items[self.format_table.currentIndex().row()]

    def build_request(self) -> export.ExportRequest:
        """Return a request for the selected format and options, with the checked statuses it supports."""
        checked_statuses = frozenset(
            status for status, check_box in self.status_check_boxes.items() if check_box.isChecked()
        )
        statuses = checked_statuses & self.selected_format.statuses
        return export.ExportRequest(
            self.selected_format.name, statuses, self.options_form.build_options(), self._link_filter
        )

    def _build_layout(self) -> None:
        """Create the preview widgets, and lay them out with the options beside the format list."""
        self.heading_label = create_label(role="heading")
        self.description_label = create_label()
        self.preview_text_box = create_text_box(self.tr("Preview"))
        self.preview_text_box.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(self.font().pointSizeF())
        self.preview_text_box.setFont(font)
        self.preview_table: ListTableView[Sequence[str]] = ListTableView(
            self.tr("Preview"), ListTableModel((), lambda cells: cells), stretch_columns=()
        )
        self.empty_state = EmptyStateWidget()
        self._preview_stack = QStackedWidget()
        for preview in self.empty_state, self.preview_text_box, self.preview_table:
            self._preview_stack.addWidget(preview)
        include_label = create_label(self.tr("Include"), should_wrap=False)
        self._status_row = create_container(
            create_hbox(include_label, *self.status_check_boxes.values(), None)
        )
        self._preview_caption = create_label(self.tr("How the file will begin"), "muted")
        right_pane = create_vbox(
            self.heading_label,
            self.description_label,
            self._status_row,
            self.options_form,
            self.task,
            self._preview_caption,
        )
        right_pane.addWidget(self._preview_stack, 1)
        self._excluded_caption = create_label(role="muted")
        headers = [self.tr("Short form"), self.tr("Long form"), self.tr("Why")]
        self.excluded_table: ListTableView[ExcludedPair] = ListTableView(
            self.tr("Left out"), ListTableModel(headers, list), stretch_columns=(2,)
        )
        right_pane.addWidget(self._excluded_caption)
        right_pane.addWidget(self.excluded_table, 1)
        panes = create_hbox(self.format_table, right_pane)
        panes.setSpacing(18)
        self.body_layout.addLayout(panes, 1)

    def _show_status_counts(self, counts_by_status: Mapping[DecisionStatus, int]) -> None:
        """Store the link counts, display each on its status check box, and refresh the preview."""
        self._counts_by_status = counts_by_status
        for status, check_box in self.status_check_boxes.items():
            check_box.setText(f"{format_status(status)} ({counts_by_status.get(status, 0):,})")
        self._refresh_preview()

    def _count_links(self, statuses: Set[DecisionStatus]) -> int:
        """Return the number of exportable links with any of `statuses`, or 0 until they have been counted."""
        counts_by_status = self._counts_by_status or {}
        return sum(counts_by_status.get(status, 0) for status in statuses)

    def _count_records_to_export(self) -> int:
        """Return the number of rows (for a sheet format) or decisions that the export would write."""
        if self.selected_format.is_sheet:
            return self._sheet_row_count
        return self._count_links(self.build_request().statuses) - len(self.excluded_table.table_model.items)

    def _refresh_preview(self) -> None:
        """Update the heading and controls for the selected format, and start a job that builds its preview.

        No job starts until the links are counted, or if the format needs a status and none is checked.
        """
        export_format = self.selected_format
        self.heading_label.setText(
            f"{export_format.title} ({self.options_form.get_file_suffix(export_format)})"
        )
        self.description_label.setText(export_format.description)
        self.options_form.show_fields_for_format(export_format)
        self._show_excluded_pairs([])
        self._sheet_row_count = 0
        self.warnings_label.hide()
        self._status_row.setVisible(not export_format.is_sheet)
        for status, check_box in self.status_check_boxes.items():
            check_box.setVisible(status in export_format.statuses)
        if self._counts_by_status is None:
            return
        request = self.build_request()
        if export_format.is_sheet or request.statuses:
            build_preview = partial(export.preview_project_export, self._session.project, request)
            self.task.start_job(build_preview, self._show_preview, self.tr("Preparing"))
        else:
            self.task.discard_job()
            self._show_empty_state()

    def _show_empty_state(self) -> None:
        """Replace the preview with a hint on why the selected format has nothing to export."""
        export_format = self.selected_format
        self._preview_caption.hide()
        if export_format.name == "changes":
            hint = self.tr("Your list is just as it was imported.")
        elif export_format.is_sheet:
            hint = self.tr("Import a list, and then come back.")
        elif self._count_links(export_format.statuses):
            hint = self.tr("Tick a kind of decision above that has some.")
        else:
            hint = self.tr("Accept some links on the Review tab, and then come back.")
        self.empty_state.set_message(self.tr("Nothing to export yet"), hint)
        self._preview_stack.setCurrentWidget(self.empty_state)
        self._update_export_button()

    def _show_excluded_pairs(self, pairs: list[ExcludedPair]) -> None:
        """List the `pairs` that the format omits, or hide that table if there are none."""
        self.excluded_table.set_items(pairs)
        self._excluded_caption.setText(
            self.tr("Left out, to keep other searches right: {n}").format(n=f"{len(pairs):,}")
        )
        for widget in self._excluded_caption, self.excluded_table:
            widget.setVisible(bool(pairs))

    def _show_preview(self, result: export.ExportResult) -> None:
        """Display the warnings and excluded pairs of `result`, and its preview as a table or as text."""
        self._show_excluded_pairs(result.excluded_pairs)
        self._sheet_row_count = result.written_count
        self.warnings_label.setText(" ".join(result.warnings))
        self.warnings_label.setVisible(bool(result.warnings))
        if not (result.written_count or result.excluded_pairs):
            self._show_empty_state()
            return
        self._preview_caption.show()
        if delimiter := PREVIEW_DELIMITERS.get(self.selected_format.name):
            records = list(csv.reader(io.StringIO(result.preview_text), delimiter=delimiter))
            column_count = max(map(len, records))
            headers, *rows = (record + [""] * (column_count - len(record)) for record in records)
            self.preview_table.set_items(rows, headers)
            self._preview_stack.setCurrentWidget(self.preview_table)
        else:
            self.preview_text_box.setPlainText(result.preview_text)
            self._preview_stack.setCurrentWidget(self.preview_text_box)

    def _update_export_button(self) -> None:
        """Put the record count on the Export button, and disable it if that is 0 or the preview failed."""
        record_count = self._count_records_to_export()
        if not record_count:
            text = self.tr("Export…")
        elif self.selected_format.is_sheet:
            text = format_plural(record_count, self.tr("Export 1 row…"), self.tr("Export {n} rows…"))
        else:
            text = format_plural(
                record_count, self.tr("Export 1 decision…"), self.tr("Export {n} decisions…")
            )
        self.export_button.setText(text)
        self.export_button.setEnabled(bool(record_count) and not self.task.error_label.text())

    def _suggest_output_path(self, export_format: ExportFormatInfo) -> Path:
        """Return the default output path: beside the project file, and named after it and the format."""
        project_path = self._session.project.path
        # Always add a word, because the project often has the same name as the user's spreadsheet.
        templates = {"list": self.tr("{project} checked"), "changes": self.tr("{project} changes")}
        templates |= dict.fromkeys(("glossary", "docx"), self.tr("{project} glossary"))
        stem = templates.get(export_format.name, self.tr("{project} links")).format(project=project_path.stem)
        # Drop a repeated last word: a project created from a directory is already named "... glossary".
        stem = re.sub(r"\b(\w+) \1$", r"\1", stem)
        return project_path.with_name(stem + self.options_form.get_file_suffix(export_format))

    def _export_to_file(self) -> None:
        """Prompt for a path and write the export. On success, save the preferences and close the dialog."""
        export_format = self.selected_format
        default_path = self._suggest_output_path(export_format)
        path = file_dialogs.choose_output_file(
            self, self.tr("Export"), export_format.title, default_path, True
        )
        if path is None:
            return
        with self.error_label.catch_user_errors():
            written_count = self._write_export(path)
            if written_count is None:
                return
            preferences.set_preference("export/format", export_format.name)
            self.options_form.save_preferences()
            if export_format.is_sheet:
                singular = self.tr("Exported 1 row to {path}")
                plural = self.tr("Exported {n} rows to {path}")
            else:
                singular = self.tr("Exported 1 decision to {path}")
                plural = self.tr("Exported {n} decisions to {path}")
            self.accept()
            self._session.status_message.emit(
                format_plural(written_count, singular, plural).format(path=path)
            )

    def _write_export(self, path: Path) -> int | None:
        """Write the export to `path` in a modal job, and return the number of records written.

        If `path` is a protected file, request confirmation first, and return None if the user declines.
        """
        write_file = partial(export.export_project, self._session.project, path)
        request = self.build_request()
        try:
            return run_modal_job(self, self.tr("Exporting"), partial(write_file, request)).written_count
        except ProtectedFileError as error:
            question = self.tr("{reason} If the export replaces it, what it holds now is lost.")
            if not confirm_action(self, question.format(reason=error.reason), self.tr("Replace my file")):
                return None
        overwrite_request = replace(request, should_overwrite=True)
        return run_modal_job(self, self.tr("Exporting"), partial(write_file, overwrite_request)).written_count
