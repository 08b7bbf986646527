"""The form for the format-specific options of the Export dialog."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from sflink_gui.domain.exports import ExportFormatInfo, ExportOptions, MarcHeadingType
from sflink_gui.ui import preferences
from sflink_gui.ui.widgets.controls import (
    ValueComboBox,
)
from sflink_gui.ui.widgets.layouts import FieldGridLayout


class ExportOptionsForm(QWidget):
    """The fields of `ExportOptions` and the file type, initialized from the project's saved preferences."""

    options_changed = Signal()

    def __init__(self, project_id: str, sheet_names: Sequence[str]) -> None:
        """Build the option fields and restore the preferences saved under `project_id`."""
        super().__init__()
        # Preferences are per project, because two projects with one base URI would mint the same identifiers.
        self._preference_prefix = f"export/{project_id.encode(errors='replace').hex()}/"
        layout = FieldGridLayout()
        self.setLayout(layout)
        self.heading_combo_box = ValueComboBox(
            [
                (MarcHeadingType.AUTO.value, self.tr("Told apart by identifiers and wording")),
                (MarcHeadingType.TOPIC.value, self.tr("Topics (150)")),
                (MarcHeadingType.BODY.value, self.tr("Organisations (110)")),
                (MarcHeadingType.MEETING.value, self.tr("Meetings (111)")),
                (MarcHeadingType.TITLE.value, self.tr("Titles (130)")),
            ]
        )
        self._restore_selection(self.heading_combo_box, "untyped_names")
        self.heading_combo_box.currentIndexChanged.connect(self.options_changed)
        self.mark_acronyms_check_box = QCheckBox(self.tr("Mark each short form as an acronym ($w d)"))
        self.mark_acronyms_check_box.setChecked(self._get_preference("mark_acronyms") == str(True))
        self.mark_acronyms_check_box.toggled.connect(self.options_changed)
        self.organization_field = self._create_text_field(
            "organisation", self.tr("Optional, for 003 and 040: DLC or DE-101")
        )
        self.base_uri_field = self._create_text_field(
            "base_uri", self.tr("Optional: https://library.example.org/acronyms/")
        )
        self.language_field = self._create_text_field("language", self.tr("Optional: en, fr or pt-BR"))
        self.license_field = self._create_text_field(
            "licence", self.tr("Optional: the licence's web address")
        )
        self.retained_short_forms_field = self._create_text_field(
            "keep", self.tr("Optional: short forms not to leave out, as in AI; MIT")
        )
        # This is never saved as a preference, so that the user must opt in to each export of private text.
        self.include_passages_check_box = QCheckBox(
            self.tr("Include passages from my documents, with their file names")
        )
        self.include_passages_check_box.toggled.connect(self.options_changed)
        self.include_columns_check_box = QCheckBox(self.tr("Show my list's other columns under each meaning"))
        self.include_columns_check_box.toggled.connect(self.options_changed)
        self.include_status_check_box = QCheckBox(self.tr("Add a column that says what was decided"))
        self.include_status_check_box.setChecked(self._get_preference("with_status") == str(True))
        self.include_status_check_box.toggled.connect(self.options_changed)
        self.sheet_combo_box = ValueComboBox(
            [("", self.tr("All, in one table")), *((name, name) for name in sheet_names)]
        )
        self.sheet_combo_box.currentIndexChanged.connect(self.options_changed)
        self._hidden_options = {"sheet"} if len(sheet_names) < 2 else set()
        self.file_type_combo_box = ValueComboBox(
            [(".csv", self.tr("CSV")), (".xlsx", self.tr("Excel workbook"))]
        )
        self._restore_selection(self.file_type_combo_box, "kind")
        self.file_type_combo_box.currentIndexChanged.connect(self.options_changed)
        # Except for "kind", these keys must equal the strings in `ExportFormatInfo.option_names`.
        fields_by_option: dict[str, tuple[str, QWidget]] = {
            "heading": (self.tr("Names with no type are"), self.heading_combo_box),
            "mark_acronyms": (self.tr("Acronyms"), self.mark_acronyms_check_box),
            "organisation": (self.tr("Your library's code"), self.organization_field),
            "base_uri": (self.tr("Identifiers begin with"), self.base_uri_field),
            "language": (self.tr("Language of the forms"), self.language_field),
            "licence": (self.tr("Licence"), self.license_field),
            "keep": (self.tr("Keep anyway"), self.retained_short_forms_field),
            "with_passages": (self.tr("Evidence"), self.include_passages_check_box),
            "with_columns": (self.tr("Details"), self.include_columns_check_box),
            "kind": (self.tr("Kind of file"), self.file_type_combo_box),
            "sheet": (self.tr("Sheet"), self.sheet_combo_box),
            "with_status": (self.tr("Status"), self.include_status_check_box),
        }
        self._widgets_by_option = {
            option_name: (layout.add_field(caption, field), field)
            for option_name, (caption, field) in fields_by_option.items()
        }
        for check_box in (
            self.mark_acronyms_check_box,
            self.include_passages_check_box,
            self.include_columns_check_box,
            self.include_status_check_box,
        ):
            check_box.setAccessibleName(check_box.text())

    def show_fields_for_format(self, export_format: ExportFormatInfo) -> None:
        """Display only the fields that apply to `export_format`, and hide the form if it has no options."""
        self.setVisible(bool(export_format.option_names))
        visible_options = set(export_format.option_names) - self._hidden_options
        if export_format.is_sheet:
            visible_options.add("kind")
        for option_name, widgets in self._widgets_by_option.items():
            for widget in widgets:
                widget.setVisible(option_name in visible_options)

    def build_options(self) -> ExportOptions:
        """Return the current values of all fields, including hidden ones, as `ExportOptions`."""
        return ExportOptions(
            heading=MarcHeadingType(self.heading_combo_box.currentData()),
            mark_acronyms=self.mark_acronyms_check_box.isChecked(),
            base_uri=self.base_uri_field.text().strip(),
            language=self.language_field.text().strip(),
            licence=self.license_field.text().strip(),
            with_passages=self.include_passages_check_box.isChecked(),
            keep=tuple(form.strip() for form in self.retained_short_forms_field.text().split(";")),
            with_columns=self.include_columns_check_box.isChecked(),
            with_status=self.include_status_check_box.isChecked(),
            sheet=self.sheet_combo_box.currentData(),
            organisation=self.organization_field.text().strip(),
        )

    def get_file_suffix(self, export_format: ExportFormatInfo) -> str:
        """Return the selected file type's suffix for a sheet format, otherwise the format's fixed suffix."""
        return str(self.file_type_combo_box.currentData()) if export_format.is_sheet else export_format.suffix

    def save_preferences(self) -> None:
        """Save the fields' values as this project's defaults, except for passages, columns and sheet."""
        options = self.build_options()
        values_by_key = {
            # The key is not "heading", under which release 0.1.0 saved its default without a user's choice.
            "untyped_names": options.heading,
            "mark_acronyms": options.mark_acronyms,
            "organisation": options.organisation,
            "base_uri": options.base_uri,
            "language": options.language,
            "licence": options.licence,
            "with_status": options.with_status,
            "keep": self.retained_short_forms_field.text(),
            "kind": self.file_type_combo_box.currentData(),
        }
        for key, value in values_by_key.items():
            preferences.set_preference(self._preference_prefix + key, str(value))

    def _get_preference(self, key: str) -> str:
        """Return this project's saved export preference `key`, or "" if there is none."""
        return preferences.get_preference(self._preference_prefix + key, "")

    def _restore_selection(self, combo_box: ValueComboBox, preference_key: str) -> None:
        """Select the item whose value is saved under `preference_key`, or else the first item."""
        combo_box.setCurrentIndex(max(combo_box.findData(self._get_preference(preference_key)), 0))

    def _create_text_field(self, preference_key: str, placeholder: str) -> QLineEdit:
        """Return a line edit that starts with the saved preference, and emits `options_changed` on edits."""
        field = QLineEdit(self._get_preference(preference_key), placeholderText=placeholder)
        field.textChanged.connect(self.options_changed)
        return field
