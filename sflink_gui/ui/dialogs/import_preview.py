"""The pane for one source in the Import dialog, which reads the source in the background and previews it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import override

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QFont
from PySide6.QtWidgets import QWidget

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.lists import FormColumns, ParsedList, ParsedTable, TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.ui.dialogs.import_options import ColumnMappingForm, TableOptionsForm
from sflink_gui.ui.dialogs.import_summary import format_form_counts, format_import_warnings
from sflink_gui.ui.jobs.job_manager import JobManager
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.widgets import theme
from sflink_gui.ui.widgets.controls import create_label, create_text_box
from sflink_gui.ui.widgets.layouts import create_vbox
from sflink_gui.ui.widgets.tables import (
    DISPLAY_ROLE,
    HORIZONTAL,
    TOOLTIP_ROLE,
    ListTableModel,
    ListTableView,
    ModelIndex,
)
from sflink_gui.ui.widgets.text_formatting import format_tooltip, truncate_middle
from sflink_gui.workflows.sheets import importer

MIN_PREVIEW_HEIGHT_LINES = 8
MAX_HEADER_LENGTH = 40
WARNING_LINE_COUNT = 3

_BACKGROUND_ROLE = Qt.ItemDataRole.BackgroundRole
_FONT_ROLE = Qt.ItemDataRole.FontRole


@dataclass(frozen=True, slots=True)
class ListReadResult:
    """The results of reading a table, detecting its columns and parsing it.

    If a stage fails, its field and the later ones are empty, and `error_message` gives the reason.
    """

    table: ParsedTable | None = None
    columns: FormColumns | None = None
    parsed_list: ParsedList | None = None
    short_form_count: int = 0  # distinct forms
    long_form_count: int = 0  # distinct forms, ignoring case
    error_message: str = ""
    worksheet_names: tuple[str, ...] = ()  # set only for a workbook from which no table was read


def read_list_source(
    source: Path | str, options: TableOptions, columns: FormColumns | None, progress: Progress
) -> ListReadResult:
    """Read and parse a file or pasted text, detecting the form columns if `columns` is None.

    A UserError is returned as the result's `error_message`.
    """
    try:
        if isinstance(source, Path):
            table = importer.read_table(source, options, progress)
        else:
            table = importer.read_pasted_table(source, options, progress)
    except UserError as error:
        worksheet_names = importer.read_worksheet_names(source, progress) if isinstance(source, Path) else ()
        return ListReadResult(error_message=str(error), worksheet_names=worksheet_names)
    return parse_table_columns(table, columns, progress)


def parse_table_columns(
    table: ParsedTable, columns: FormColumns | None, progress: Progress
) -> ListReadResult:
    """Parse `table` into a list and count its forms, detecting the form columns if `columns` is None.

    A UserError is returned as the result's `error_message`.
    """
    try:
        columns = columns or importer.detect_form_columns(table)
        parsed_list = importer.parse_list(table, columns, progress)
    except UserError as error:
        return ListReadResult(table, columns, error_message=str(error))
    short_forms = {row.short_form for row in parsed_list.parsed_rows if row.short_form}
    long_forms = {row.long_form.casefold() for row in parsed_list.parsed_rows if row.long_form}
    return ListReadResult(
        table, columns, parsed_list, short_form_count=len(short_forms), long_form_count=len(long_forms)
    )


class ImportPreviewModel(ListTableModel[Sequence[str]]):
    """The cells of a parsed table, with the form columns highlighted and the skipped rows struck out."""

    def __init__(self) -> None:
        """Create an empty model whose items are rows of cell text, with no highlights or skips."""
        super().__init__((), lambda cells: cells)
        self.row_numbers: Sequence[int] = ()  # each row's number in the source
        self.skip_reasons: dict[int, str] = {}  # by row number
        self.short_form_columns: set[int] = set()
        self.long_form_columns: set[int] = set()
        self._strikeout_font = QFont()
        self._strikeout_font.setStrikeOut(True)

    @override
    def data(self, index: ModelIndex, role: int = DISPLAY_ROLE) -> object:
        """Add form column backgrounds, and a strikeout font and reason tooltip for skipped rows."""
        if not index.isValid():
            return None
        if role == _BACKGROUND_ROLE and index.column() in self.short_form_columns:
            return QColor(theme.get_colors().short_form_highlight)
        if role == _BACKGROUND_ROLE and index.column() in self.long_form_columns:
            return QColor(theme.get_colors().long_form_highlight)
        if role in (_FONT_ROLE, TOOLTIP_ROLE) and (
            reason := self.skip_reasons.get(self.row_numbers[index.row()])
        ):
            return self._strikeout_font if role == _FONT_ROLE else format_tooltip(reason)
        return super().data(index, role)

    @override
    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE) -> object:
        """Return the source row number for a vertical header, and otherwise the base header data."""
        if orientation is not HORIZONTAL and role == DISPLAY_ROLE and 0 <= section < len(self.row_numbers):
            return str(self.row_numbers[section])
        return super().headerData(section, orientation, role)


class ImportPreviewTable(ListTableView[Sequence[str]]):
    """A spreadsheet-like view of a source, whose headers state how each column will be used."""

    def __init__(self) -> None:
        """Create an empty preview grid with its own `ImportPreviewModel` and visible row numbers."""
        self._preview_model = ImportPreviewModel()
        super().__init__("", self._preview_model, stretch_columns=())
        self.setAccessibleName(self.tr("Preview of the list"))
        self.setAlternatingRowColors(False)
        self.setMinimumHeight(self.fontMetrics().height() * MIN_PREVIEW_HEIGHT_LINES)
        self.setShowGrid(True)
        self.setCornerButtonEnabled(False)
        self.verticalHeader().show()

    def show_read_result(self, result: ListReadResult) -> None:
        """Display the table of `result` with its form columns and skipped rows marked, or clear the view."""
        model = self._preview_model
        model.set_items((), ())
        table = result.table
        if table is None:
            return
        parsed_list = result.parsed_list
        columns = result.columns or FormColumns(None, None)
        block_offsets = (0, *parsed_list.extra_block_offsets) if parsed_list else (0,)
        model.row_numbers = table.row_numbers
        model.skip_reasons = {}
        # With several blocks side by side, a row that is skipped in one block may hold a pair in another.
        if parsed_list and len(block_offsets) == 1:
            model.skip_reasons = {row.row_number: row.reason for row in parsed_list.skipped_rows}
        model.short_form_columns = _expand_column_index(columns.short_index, block_offsets)
        model.long_form_columns = _expand_column_index(columns.long_index, block_offsets)
        column_roles = dict.fromkeys(model.short_form_columns, self.tr("Short forms"))
        column_roles |= dict.fromkeys(model.long_form_columns, self.tr("Long forms"))
        headers = [
            truncate_middle(header, MAX_HEADER_LENGTH)
            + "\n"
            + column_roles.get(index, self.tr("Other details"))
            for index, header in enumerate(table.headers)
        ]
        self.set_items(table.rows, headers)


def _expand_column_index(column_index: int | None, block_offsets: Iterable[int]) -> set[int]:
    """Return `column_index` plus each of `block_offsets`, or an empty set if it is None."""
    return set() if column_index is None else {column_index + offset for offset in block_offsets}


class ImportPane(QWidget):
    """The options, preview, summary and warnings of one source. Changing an option parses it again."""

    state_changed = Signal()

    def __init__(self, source: Path | str, job_manager: JobManager) -> None:
        """Build the option forms and preview, and start parsing `source`, a path or pasted text."""
        super().__init__()
        self.source = source
        self.read_result = ListReadResult()
        self.table_options_form = TableOptionsForm(source)
        self.column_mapping_form = ColumnMappingForm()
        self.preview_table = ImportPreviewTable()
        self.summary_label = create_label()
        self.warnings_text_box = create_text_box(self.tr("Warnings and skipped rows"), WARNING_LINE_COUNT)
        self.warnings_text_box.hide()
        self.task = TaskWidget(job_manager)
        layout = create_vbox(
            self.column_mapping_form,
            self.table_options_form,
            self.preview_table,
            self.summary_label,
            self.warnings_text_box,
        )
        layout.addWidget(self.task)
        layout.setStretchFactor(self.preview_table, 1)
        layout.addStretch(0)  # takes the remaining height while the preview is hidden
        layout.setSpacing(8)
        layout.setContentsMargins(0, 4, 0, 0)
        self.setLayout(layout)
        self.table_options_form.options_changed.connect(self._read_source)
        self.column_mapping_form.columns_changed.connect(self._on_columns_changed)
        self.task.busy_changed.connect(self.state_changed)
        self.task.job_cancelled.connect(self._on_read_cancelled)
        self._read_source(should_reset_columns=True)

    @property
    def is_ready(self) -> bool:
        """Whether the source has been parsed successfully, and no job is reading it again."""
        return self.read_result.parsed_list is not None and not self.task.is_busy

    def _read_source(self, should_reset_columns: bool) -> None:
        """Start a job that reads the source with the current options, redetecting columns if requested."""
        if should_reset_columns:
            self.column_mapping_form.columns = None
        options = self.table_options_form.options
        self._start_read_job(
            partial(read_list_source, self.source, options, self.column_mapping_form.columns)
        )

    def _on_columns_changed(self) -> None:
        """Parse the table with the newly selected columns, first reading the source if there is no table."""
        if self.read_result.table is None:  # a read job is in progress
            self._read_source(should_reset_columns=False)
        else:
            self._start_read_job(
                partial(parse_table_columns, self.read_result.table, self.column_mapping_form.columns)
            )

    def _start_read_job(self, read_list: Callable[[Progress], ListReadResult]) -> None:
        """Clear `read_result`, run `read_list` in the background, and then display its result."""
        self.read_result = ListReadResult()
        self.task.start_job(read_list, self._show_read_result, self.tr("Reading the list"))

    def _on_read_cancelled(self) -> None:
        """Replace the preview with a message that reading was stopped."""
        message = self.tr("Reading was stopped. Change a choice above to read it again.")
        self._show_read_result(ListReadResult(error_message=message))

    def _show_read_result(self, result: ListReadResult) -> None:
        """Store `result`, and update the options, preview, error, summary and warnings from it."""
        self.read_result = result
        if result.table:
            self.table_options_form.show_table_options(result.table)
        elif result.worksheet_names:
            self.table_options_form.set_worksheet_names(result.worksheet_names)
        self.column_mapping_form.show_columns(result.table, result.columns)
        self.preview_table.show_read_result(result)
        # An empty preview would distract from the error message.
        self.preview_table.setVisible(result.table is not None)
        self.task.error_label.set_message(result.error_message)
        self.summary_label.setText(self._format_summary())
        self.summary_label.setVisible(result.parsed_list is not None)
        warning_lines = format_import_warnings(result.parsed_list) if result.parsed_list else []
        self.warnings_text_box.setPlainText("\n".join(warning_lines))
        self.warnings_text_box.setVisible(bool(warning_lines))

    def _format_summary(self) -> str:
        """Return a sentence on the form counts and how they will be paired, or "" if parsing failed."""
        result = self.read_result
        if result.parsed_list is None or result.columns is None:
            return ""
        if not (result.short_form_count and result.long_form_count):
            template = self.tr("Found {forms}.")
        elif result.columns.is_paired:
            template = self.tr("Found {forms}. Each row's pair will be checked, and put to you for approval.")
        else:
            template = self.tr("Found {forms}, taken as two separate lists. sflink will match them up.")
        return template.format(forms=format_form_counts(result.short_form_count, result.long_form_count))
