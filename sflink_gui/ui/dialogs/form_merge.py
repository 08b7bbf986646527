"""The dialog that merges two forms into one."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple, override

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QRadioButton, QWidget

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import Form, FormKind, Identifier, MeaningMetadata
from sflink_gui.ui.jobs.edit_job import save_edit
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.review.labels import format_with_identifiers
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import ElidedLabel, create_label
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import create_vbox
from sflink_gui.ui.widgets.tables import ListTableModel, ListTableView, TableWithPlaceholder
from sflink_gui.ui.widgets.text_formatting import (
    escape_mnemonics,
    format_plural,
    format_tooltip,
    truncate_middle,
)
from sflink_gui.workflows.sheets import form_query
from sflink_gui.workflows.sheets.form_edits import merge_forms

MAX_RADIO_BUTTON_TEXT_LENGTH = 70


class FormSearchResult(NamedTuple):
    """The forms that match a filter, and the metadata that distinguishes homonyms among them, by form id."""

    forms: Sequence[Form]
    homonym_metadata: Mapping[int, MeaningMetadata]


class FormSearchPane(QWidget):
    """A list of the project's forms of one `kind`, with a filter field."""

    def __init__(self, session: ProjectSession, kind: FormKind) -> None:
        """Build the filter field and an empty table for forms of `kind`, without loading them."""
        super().__init__()
        self._project = session.project
        self._kind = kind
        self._is_stale = False
        self._homonym_metadata: Mapping[int, MeaningMetadata] = {}
        title = self.tr("Short forms") if kind is FormKind.SHORT else self.tr("Long forms")
        self.filter_field = QLineEdit(placeholderText=self.tr("Type to filter"), clearButtonEnabled=True)
        self.filter_field.setAccessibleName(self.tr("Filter: {forms}").format(forms=title))
        self.table: ListTableView[Form] = ListTableView(title, ListTableModel([title], self._format_row))
        self._table_stack = TableWithPlaceholder(self.table)
        self.count_label = create_label(role="muted")
        self.task = TaskWidget(session.job_manager)
        layout = create_vbox(self.filter_field, self._table_stack, self.count_label, self.task)
        layout.setSpacing(4)
        layout.setStretchFactor(self._table_stack, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.filter_field)
        self.filter_field.installEventFilter(self)
        self.filter_field.textChanged.connect(self._on_filter_changed)
        self.task.busy_changed.connect(self._search_if_stale)

    def reload_forms(self) -> None:
        """Search again in the background. While there is a filter text, the same row index stays selected."""
        self._is_stale = True
        self._search_if_stale()

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Move the focus from the filter field to the table on the Down key."""
        if (
            event.type() is QEvent.Type.KeyPress
            and isinstance(event, QKeyEvent)
            and event.key() == Qt.Key.Key_Down
        ):
            self.table.setFocus()
            return True
        return False

    def _format_row(self, form: Form) -> list[str]:
        """Return the single cell of `form`: its text, with its identifiers if it has a homonym."""
        metadata = self._homonym_metadata.get(form.id, MeaningMetadata())
        return [format_with_identifiers(form.text, metadata.identifiers)]

    def _on_filter_changed(self) -> None:
        """Clear the selection, and search with the new filter text."""
        self.table.selectionModel().clear()
        self.reload_forms()

    def _search_if_stale(self) -> None:
        """Start a search job if the list is stale and none is running, so that fast typing queues no jobs."""
        if self._is_stale and not self.task.is_busy:
            self._is_stale = False
            search = partial(self._search_forms, self.filter_field.text())
            self.task.start_job(search, self._show_search_result, self.tr("Loading"))

    def _search_forms(self, filter_text: str, progress: Progress) -> FormSearchResult:
        """Return the forms that match `filter_text`, with their homonym metadata. Runs in a job's thread."""
        forms = form_query.search_forms(self._project, self._kind, filter_text)
        return FormSearchResult(forms, form_query.get_homonym_metadata(self._project, forms))

    def _show_search_result(self, result: FormSearchResult) -> None:
        """Display the forms and their count. Select a row only if there is a filter text."""
        self._homonym_metadata = result.homonym_metadata
        has_filter = bool(self.filter_field.text().strip())
        current_row = self.table.currentIndex().row()
        self.table.set_items(result.forms)
        if has_filter:  # otherwise a premature Enter would merge with an arbitrary form
            self.table.select_row(current_row)
        self.count_label.setText(format_plural(len(result.forms), self.tr("1 form"), self.tr("{n} forms")))
        if has_filter:
            self._table_stack.update_placeholder(self.tr("No form matches"), self.tr("Try fewer letters."))
        else:
            self._table_stack.update_placeholder(self.tr("None yet"), "")


class FormMergeDialog(BaseDialog):
    """A dialog that merges two forms into one. If `second_form` is None, the user searches for it."""

    def __init__(
        self, parent: QWidget, session: ProjectSession, first_form: Form, second_form: Form | None
    ) -> None:
        """Build the choice of spelling to keep, plus a search pane if `second_form` is None."""
        super().__init__(parent, 640, 1 if second_form else 520)
        self._session = session
        self._first_form = first_form
        self._second_form = second_form
        self.setWindowTitle(self.tr("Merge two forms"))
        self.search_pane = None
        if second_form is None:
            heading = self.tr("Merge “{form}” with").format(form=truncate_middle(first_form.text))
            self.search_pane = FormSearchPane(session, first_form.kind)
            self.search_pane.table.selection_changed.connect(self._on_search_selection_changed)
            self.search_pane.reload_forms()
            self.body_layout.addWidget(ElidedLabel(heading, "heading"))
            self.body_layout.addWidget(self.search_pane, 1)
        self.keep_first_radio_button = QRadioButton()
        self.keep_second_radio_button = QRadioButton()
        (self.keep_first_radio_button if second_form else self.keep_second_radio_button).setChecked(True)
        hint_label = create_label(
            self.tr("It takes over the decisions and spreadsheet rows of the other."), "muted"
        )
        self.body_layout.addWidget(create_label(self.tr("Which spelling stays?"), "heading"))
        self.body_layout.addWidget(self.keep_first_radio_button)
        self.body_layout.addWidget(self.keep_second_radio_button)
        self.body_layout.addWidget(hint_label)
        self.merge_button = self.add_default_button(self.tr("Merge"), self._merge_forms)
        (self.search_pane or self.keep_first_radio_button).setFocus()
        self._update_buttons()

    def _on_search_selection_changed(self) -> None:
        """Use the selected search result as the second form, unless it is the first form."""
        selected_forms = self.search_pane.table.get_selected_items() if self.search_pane else []
        self._second_form = next((form for form in selected_forms if form != self._first_form), None)
        self._update_buttons()

    def _update_buttons(self) -> None:
        """Label the radio buttons with the two forms, and enable Merge once there is a second form."""
        for radio_button, form in (
            (self.keep_first_radio_button, self._first_form),
            (self.keep_second_radio_button, self._second_form),
        ):
            text = form.text if form else self.tr("Choose the other form above")
            identifiers: Sequence[Identifier] = ()
            if form and form.kind is FormKind.LONG:
                identifiers = form_query.get_meaning_metadata(self._session.project, form).identifiers
            label = format_with_identifiers(
                truncate_middle(text, MAX_RADIO_BUTTON_TEXT_LENGTH), identifiers[:1]
            )
            radio_button.setText(escape_mnemonics(label))
            radio_button.setToolTip(format_tooltip(format_with_identifiers(text, identifiers)))
        self.merge_button.setEnabled(self._second_form is not None)

    def _merge_forms(self) -> None:
        """Merge the two forms into the one whose radio button is checked, and close the dialog."""
        if self._second_form is None:
            return
        if self.keep_first_radio_button.isChecked():
            retained_form = self._first_form
            removed_form = self._second_form
        else:
            retained_form = self._second_form
            removed_form = self._first_form
        with self.error_label.catch_user_errors():
            save_edit(
                self, self._session, partial(merge_forms, self._session.project, retained_form, removed_form)
            )
            self.accept()
