"""The forms in which the user overrides how a list is read: its table options and its form columns."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSpinBox, QWidget

from sflink_gui.domain.lists import FormColumns, ParsedTable, TableOptions
from sflink_gui.ui.widgets.controls import ValueComboBox
from sflink_gui.ui.widgets.layouts import create_captioned_field, create_hbox
from sflink_gui.ui.widgets.text_formatting import truncate_middle
from sflink_gui.workflows.sheets.importer import are_rows_paired

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_HEADER_ROW = 9999


class TableOptionsForm(QWidget):
    """The controls for a source's worksheet, header row, separator and encoding."""

    options_changed = Signal(bool)  # whether the change invalidates the selected form columns

    def __init__(self, source: Path | str) -> None:
        """Build the parsing controls and show those that apply to `source`, a path or pasted text."""
        super().__init__()
        self.options = TableOptions()  # only the values that the user has set; the others are detected
        self._is_file = isinstance(source, Path)
        automatic_item = (None, self.tr("Work it out"))
        self.sheet_combo_box = ValueComboBox([automatic_item])
        self.header_row_spin_box = QSpinBox(maximum=MAX_HEADER_ROW)
        self.header_row_spin_box.setKeyboardTracking(False)
        self.header_row_spin_box.setSpecialValueText(self.tr("No headings"))
        self.separator_combo_box = ValueComboBox([automatic_item, *self._get_separator_labels().items()])
        self.encoding_combo_box = ValueComboBox([automatic_item, *self._get_encoding_labels().items()])
        self._sheet_field = create_captioned_field(self.tr("Sheet"), self.sheet_combo_box)
        self._separator_field = create_captioned_field(
            self.tr("Columns are parted by"), self.separator_combo_box
        )
        self._encoding_field = create_captioned_field(self.tr("Character encoding"), self.encoding_combo_box)
        self._header_row_field = create_captioned_field(
            self.tr("Row with the headings"), self.header_row_spin_box
        )
        self.setLayout(
            create_hbox(
                self._sheet_field, self._header_row_field, self._separator_field, self._encoding_field
            )
        )
        self._update_field_visibility(isinstance(source, Path) and source.suffix.lower() in WORKBOOK_SUFFIXES)
        self.sheet_combo_box.activated.connect(self._on_sheet_selected)
        self.header_row_spin_box.valueChanged.connect(self._on_header_row_changed)
        self.separator_combo_box.activated.connect(self._on_separator_selected)
        self.encoding_combo_box.activated.connect(self._on_encoding_selected)

    def show_table_options(self, table: ParsedTable) -> None:
        """Display the options that `table` was read with, and hide those that do not apply to its format.

        This neither changes `options` nor emits `options_changed`.
        """
        self._update_field_visibility(bool(table.sheet_names))
        if table.sheet_names:
            self.sheet_combo_box.set_items((name, name) for name in table.sheet_names)
            self.sheet_combo_box.select_value(table.options.sheet)
        else:
            self.separator_combo_box.select_value(table.options.separator)
            encoding = table.options.encoding
            if encoding is None:  # formats such as Word and PDF define their own encoding and structure
                self._separator_field.hide()
                self._encoding_field.hide()
            self.encoding_combo_box.select_value("utf-8" if encoding in ("ascii", "utf-8-sig") else encoding)
        # The reader identified the form columns without a header row, and the user has not set one.
        is_header_irrelevant = (
            table.form_columns and not table.options.header_row and self.options.header_row is None
        )
        self._header_row_field.setVisible(not is_header_irrelevant)
        self.header_row_spin_box.blockSignals(True)
        self.header_row_spin_box.setValue(table.options.header_row or 0)
        self.header_row_spin_box.blockSignals(False)

    def set_worksheet_names(self, names: Iterable[str]) -> None:
        """Fill the sheet combo box with `names`, for a workbook from which no table could be read."""
        self._update_field_visibility(is_workbook=True)
        self.sheet_combo_box.set_items([(None, self.tr("Work it out")), *((name, name) for name in names)])
        self.sheet_combo_box.select_value(self.options.sheet)

    def _update_field_visibility(self, is_workbook: bool) -> None:
        """Display the sheet field for a workbook, otherwise the separator and (for a file) the encoding."""
        self._sheet_field.setVisible(is_workbook)
        self._separator_field.setVisible(not is_workbook)
        self._encoding_field.setVisible(self._is_file and not is_workbook)

    def _on_sheet_selected(self) -> None:
        """Reset `options` to only the selected worksheet, and emit `options_changed(True)`."""
        self.options = TableOptions(sheet=self.sheet_combo_box.currentData())
        self.options_changed.emit(True)

    def _on_header_row_changed(self, row_number: int) -> None:
        """Store `row_number` (0 for no header) in `options`, and emit `options_changed(False)`."""
        self.options = replace(self.options, header_row=row_number)
        self.options_changed.emit(False)

    def _on_separator_selected(self) -> None:
        """Store the selected separator in `options`, and emit `options_changed(True)`."""
        self.options = replace(self.options, separator=self.separator_combo_box.currentData())
        self.options_changed.emit(True)

    def _on_encoding_selected(self) -> None:
        """Store the selected encoding in `options`, and emit `options_changed(False)`."""
        self.options = replace(self.options, encoding=self.encoding_combo_box.currentData())
        self.options_changed.emit(False)

    def _get_separator_labels(self) -> dict[str, str]:
        """Return the translated label of each selectable column separator."""
        return {
            ",": self.tr("Commas"),
            ";": self.tr("Semicolons"),
            "\t": self.tr("Tabs"),
            "|": self.tr("Upright bars ( | )"),
            " - ": self.tr("A hyphen ( - )"),
            " – ": self.tr("A dash ( – )"),
            ": ": self.tr("A colon ( : )"),
            " = ": self.tr("An equals sign ( = )"),
            "  ": self.tr("Two spaces or more"),
            " ": self.tr("Single spaces"),
            "": self.tr("Nothing: one form a line"),
        }

    def _get_encoding_labels(self) -> dict[str, str]:
        """Return the translated label of each selectable encoding, by Python codec name."""
        return {
            "utf-8": self.tr("Unicode (UTF-8)"),
            "utf-16": self.tr("Unicode (UTF-16)"),
            "cp1252": self.tr("Western (Windows-1252)"),
            "mac-roman": self.tr("Western (Mac)"),
            "cp850": self.tr("Western (DOS)"),
            "cp437": self.tr("United States (DOS)"),
            "cp1250": self.tr("Central European (Windows-1250)"),
            "iso8859-2": self.tr("Central European (ISO 8859-2)"),
            "mac-latin2": self.tr("Central European (Mac)"),
            "cp852": self.tr("Central European (DOS)"),
            "cp1257": self.tr("Baltic (Windows-1257)"),
            "cp1251": self.tr("Cyrillic (Windows-1251)"),
            "iso8859-5": self.tr("Cyrillic (ISO 8859-5)"),
            "koi8-r": self.tr("Cyrillic (KOI8-R)"),
            "mac-cyrillic": self.tr("Cyrillic (Mac)"),
            "cp866": self.tr("Cyrillic (DOS)"),
            "cp1253": self.tr("Greek (Windows-1253)"),
            "cp1254": self.tr("Turkish (Windows-1254)"),
            "cp1255": self.tr("Hebrew (Windows-1255)"),
            "cp1256": self.tr("Arabic (Windows-1256)"),
            "cp874": self.tr("Thai (Windows-874)"),
            "cp1258": self.tr("Vietnamese (Windows-1258)"),
            "cp932": self.tr("Japanese (Shift JIS)"),
            "gb18030": self.tr("Simplified Chinese (GB 18030)"),
            "cp950": self.tr("Traditional Chinese (Big5)"),
            "cp949": self.tr("Korean (EUC-KR)"),
        }


class ColumnMappingForm(QWidget):
    """The controls that select the short form and long form columns, and whether each row is a pair."""

    columns_changed = Signal()

    def __init__(self) -> None:
        """Build the short form, long form and pairing combo boxes, with no table loaded yet."""
        super().__init__()
        self.columns: FormColumns | None = None  # None while they are detected automatically
        self._displayed_columns = FormColumns(None, None)
        self._table: ParsedTable | None = None
        self.short_form_combo_box = ValueComboBox()
        self.long_form_combo_box = ValueComboBox()
        self.pairing_combo_box = ValueComboBox(
            [(True, self.tr("A pair: the two belong together")), (False, self.tr("Two separate lists"))]
        )
        self.setLayout(
            create_hbox(
                create_captioned_field(self.tr("Short forms are in"), self.short_form_combo_box),
                create_captioned_field(self.tr("Long forms are in"), self.long_form_combo_box),
                create_captioned_field(self.tr("Each row holds"), self.pairing_combo_box),
            )
        )
        self.pairing_combo_box.setPlaceholderText(self.tr("One form"))
        self.short_form_combo_box.activated.connect(
            lambda: self._on_column_selected(self.short_form_combo_box, self.long_form_combo_box)
        )
        self.long_form_combo_box.activated.connect(
            lambda: self._on_column_selected(self.long_form_combo_box, self.short_form_combo_box)
        )
        self.pairing_combo_box.activated.connect(self._commit_columns)
        self.show_columns(None, None)

    def show_columns(self, table: ParsedTable | None, columns: FormColumns | None) -> None:
        """List the headers of `table` and select `columns`, without emitting `columns_changed`.

        If `table` is None, the column controls are disabled.
        """
        self._table = table
        columns = columns or FormColumns(None, None)
        self._displayed_columns = columns
        headers = [truncate_middle(header) for header in table.headers] if table else []
        for combo_box, column_index in (
            (self.short_form_combo_box, columns.short_index),
            (self.long_form_combo_box, columns.long_index),
        ):
            combo_box.set_items([(None, self.tr("No column")), *enumerate(headers)])
            combo_box.setCurrentIndex(
                column_index + 1 if column_index is not None and column_index < len(headers) else 0
            )
            combo_box.setEnabled(table is not None)
        self.pairing_combo_box.setEnabled(None not in (columns.short_index, columns.long_index))
        self.pairing_combo_box.setCurrentIndex(
            self.pairing_combo_box.findData(columns.is_paired) if self.pairing_combo_box.isEnabled() else -1
        )

    def _on_column_selected(self, changed_box: ValueComboBox, other_box: ValueComboBox) -> None:
        """Swap the two columns if both boxes now have the same one, detect the pairing again, and commit."""
        if changed_box.currentData() is not None and changed_box.currentData() == other_box.currentData():
            previous = self._displayed_columns
            other_box.select_value(
                previous.short_index if changed_box is self.short_form_combo_box else previous.long_index
            )
        short_index = self.short_form_combo_box.currentData()
        long_index = self.long_form_combo_box.currentData()
        is_paired = (
            not self._table
            or None in (short_index, long_index)
            or are_rows_paired(self._table, short_index, long_index)
        )
        self.pairing_combo_box.select_value(is_paired)
        self._commit_columns()

    def _commit_columns(self) -> None:
        """Store the controls' values in `columns`, and emit `columns_changed`."""
        self.columns = FormColumns(
            self.short_form_combo_box.currentData(),
            self.long_form_combo_box.currentData(),
            self.pairing_combo_box.currentData(),
        )
        self._displayed_columns = self.columns
        self.columns_changed.emit()
