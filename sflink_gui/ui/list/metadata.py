"""Display and editing of the current row's meaning metadata: type, language, variants and identifiers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QCoreApplication
from PySide6.QtWidgets import QComboBox, QLineEdit, QPlainTextEdit, QWidget

from sflink_gui.domain.records import Form, MeaningType
from sflink_gui.ui.jobs.edit_job import save_edit
from sflink_gui.ui.shell.actions import ActionButton, ActionId, ActionRegistry
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import ElidedLabel, create_button
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import FieldGridLayout, create_hbox
from sflink_gui.ui.widgets.tables import MAX_TOOLTIP_LENGTH
from sflink_gui.ui.widgets.text_formatting import format_tooltip, truncate_end
from sflink_gui.workflows.sheets import form_edits, form_query

translate = QCoreApplication.translate

MAX_NAME_LENGTH = 40


def get_meaning_type_labels() -> dict[MeaningType | None, str]:
    """Return the translated label of each meaning type, and of None, in display order."""
    return {
        None: translate("types", "No type"),
        MeaningType.BODY: translate("types", "Organisation"),
        MeaningType.MEETING: translate("types", "Meeting"),
        MeaningType.TITLE: translate("types", "Title"),
        MeaningType.PLACE: translate("types", "Place"),
        MeaningType.TOPIC: translate("types", "Topic"),
        MeaningType.PERSON: translate("types", "Person"),
    }


class MeaningMetadataBar(QWidget):
    """A one-line summary of a meaning's metadata, with buttons to edit it and to find authority records."""

    def __init__(self, session: ProjectSession, actions: ActionRegistry) -> None:
        """Build an empty meaning selector and summary, with the edit and authority record buttons."""
        super().__init__()
        self._session = session
        self._forms: Sequence[Form] = ()
        self.meaning_combo_box = QComboBox()  # for an unpaired short form with several accepted meanings
        self.meaning_combo_box.setAccessibleName(self.tr("Meaning"))
        self.meaning_combo_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.meaning_combo_box.activated.connect(self._update_summary)
        self.summary_label = ElidedLabel(role="muted")
        self.edit_button = create_button(self.tr("Type and identifiers…"), self._open_edit_dialog)
        authority_button = ActionButton(actions[ActionId.FIND_AUTHORITY_RECORDS], role="link")
        layout = create_hbox(self.edit_button, self.meaning_combo_box, self.summary_label, authority_button)
        self.setLayout(layout)
        layout.setStretchFactor(self.summary_label, 1)

    @property
    def selected_form(self) -> Form | None:
        """The meaning whose metadata is displayed, or None if the row has no meaning."""
        return self._forms[self.meaning_combo_box.currentIndex()] if self._forms else None

    def show_meanings(self, forms: Sequence[Form]) -> None:
        """Display the metadata of one of the meanings `forms`, with a selector if there are several."""
        if forms != self._forms:
            self._forms = forms
            self.meaning_combo_box.clear()
            self.meaning_combo_box.addItems([truncate_end(form.text, MAX_NAME_LENGTH) for form in forms])
        self.meaning_combo_box.setVisible(len(forms) > 1)
        self.edit_button.setEnabled(bool(forms) and not self._session.project.is_read_only)
        self._update_summary()

    def _update_summary(self) -> None:
        """Set the summary label and its tooltip from the selected meaning's stored metadata."""
        parts = []
        if form := self.selected_form:
            metadata = form_query.get_meaning_metadata(self._session.project, form)
            if len(self._forms) == 1:
                parts.append(truncate_end(form.text, MAX_NAME_LENGTH))
            parts.append(get_meaning_type_labels()[metadata.type])
            parts.append(metadata.language or "")
            parts.append(", ".join(map(str, metadata.identifiers)) or self.tr("No identifier"))
            if metadata.variants:
                parts.append(self.tr("Also called: {names}").format(names="; ".join(metadata.variants)))
        summary = truncate_end(" · ".join(filter(None, parts)), MAX_TOOLTIP_LENGTH)
        self.summary_label.setText(summary)
        self.summary_label.setToolTip(format_tooltip(summary))

    def _open_edit_dialog(self) -> None:
        """Open a MeaningMetadataDialog for the selected meaning, if there is one."""
        if form := self.selected_form:
            MeaningMetadataDialog(self, self._session, form).open()


class MeaningMetadataDialog(BaseDialog):
    """An editor for one meaning's type, language, identifiers and variants."""

    def __init__(self, parent: QWidget, session: ProjectSession, form: Form) -> None:
        """Build the fields and fill them with the stored metadata of the meaning of `form`."""
        super().__init__(parent, 640, 500)
        self._session = session
        self._form = form
        metadata = form_query.get_meaning_metadata(session.project, form)
        self._original_metadata = metadata
        self.setWindowTitle(self.tr("Type and identifiers"))
        self.type_combo_box = QComboBox()
        self.type_combo_box.addItems(list(get_meaning_type_labels().values()))
        self.type_combo_box.setCurrentIndex(list(get_meaning_type_labels()).index(metadata.type))
        self.language_field = QLineEdit(metadata.language or "")
        self.identifiers_field = QPlainTextEdit(
            "\n".join(map(str, metadata.identifiers)), tabChangesFocus=True
        )
        self.variants_field = QPlainTextEdit("\n".join(metadata.variants), tabChangesFocus=True)
        field_layout = FieldGridLayout()
        field_layout.add_field(
            self.tr("Type"), self.type_combo_box, self.tr("It chooses the tags of a MARC record")
        )
        field_layout.add_field(
            self.tr("Language"), self.language_field, self.tr("Of the name: a code such as en, fr or pt-BR")
        )
        hint = self.tr("One on each line: a record's web address, or written like ror:05dxps055")
        field_layout.add_field(self.tr("Identifiers"), self.identifiers_field, hint)
        field_layout.add_field(
            self.tr("Variants"), self.variants_field, self.tr("Its other names, one on each line")
        )
        self.body_layout.addWidget(ElidedLabel(form.text, "heading"))
        self.body_layout.addLayout(field_layout)
        self.save_button = self.add_default_button(self.tr("Save"), self._save_metadata)
        self.type_combo_box.setFocus()

    def _save_metadata(self) -> None:
        """Save the fields as the meaning's metadata and close, or display the UserError for invalid input."""
        with self.error_label.catch_user_errors():
            metadata = replace(
                self._original_metadata,
                type=list(get_meaning_type_labels())[self.type_combo_box.currentIndex()],
                language=self.language_field.text().strip() or None,
                variants=_read_lines(self.variants_field),
                identifiers=form_edits.parse_identifier_arguments(_read_lines(self.identifiers_field)),
            )
            edit = partial(form_edits.set_meaning_metadata, self._session.project, self._form, metadata)
            save_edit(self, self._session, edit)
            self.accept()


def _read_lines(field: QPlainTextEdit) -> tuple[str, ...]:
    """Return the non-blank lines of `field`, stripped of surrounding whitespace."""
    return tuple(line.strip() for line in field.toPlainText().splitlines() if line.strip())
