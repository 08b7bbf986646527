"""The dialog for selecting or typing a long form that was not suggested."""

from typing import override

from PySide6.QtCore import QEvent, QObject, Qt, Signal, SignalInstance, Slot
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QListWidget, QWidget

from sflink_gui.domain.records import Form, FormKind, MeaningMetadata
from sflink_gui.text.cleaning import clean_text
from sflink_gui.ui.review.labels import format_with_identifiers
from sflink_gui.ui.widgets.controls import ElidedLabel, create_button, create_label
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_query

MAX_COMPLETIONS = 50
_LIST_NAVIGATION_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class LongFormDialog(BaseDialog):
    """A text field with completions from the project's long forms, to accept or search for one."""

    # Both carry a long form, and its meaning's uuid or "" if it is new.
    accept_requested = Signal(str, str)
    search_requested = Signal(str, str)

    def __init__(
        self, project: Project, short_form: str, initial_text: str, can_search: bool, parent: QWidget
    ) -> None:
        """Build the field and completions for `initial_text`; `can_search` shows the search button."""
        super().__init__(parent, 620, 420)
        self.setWindowTitle(self.tr("Another long form"))
        self._project = project
        self._has_initial_text = bool(initial_text)
        self._completions: list[Form | str] = []
        self.long_form_field = QLineEdit(initial_text, placeholderText=self.tr("Type any of its words"))
        self.long_form_field.setAccessibleName(self.tr("Long form"))
        self.long_form_field.installEventFilter(self)
        self.completion_list = QListWidget()
        self.completion_list.setAccessibleName(self.tr("Matching long forms"))
        self.completion_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.accept_button = self.add_default_button(
            self.tr("Accept"), lambda: self._submit_selection(self.accept_requested)
        )
        self.search_button = create_button(
            self.tr("&Search for this pair first"), lambda: self._submit_selection(self.search_requested)
        )
        self.footer_layout.addWidget(self.search_button)
        self.search_button.setVisible(can_search)
        self.body_layout.addWidget(
            ElidedLabel(self.tr("What does {short} stand for?").format(short=short_form), "heading")
        )
        self.body_layout.addWidget(self.long_form_field)
        self.body_layout.addWidget(self.completion_list, 1)
        self.body_layout.addWidget(
            create_label(self.tr("Up and Down choose. A new long form joins your list."), "muted")
        )
        self.long_form_field.setFocus()
        self.long_form_field.selectAll()
        self.long_form_field.textChanged.connect(self._update_completions)
        self.completion_list.itemDoubleClicked.connect(self.accept_button.click)
        self._update_completions()

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Forward the text field's Up, Down, Page Up and Page Down keys to the completion list."""
        if (
            isinstance(event, QKeyEvent)
            and event.type() is QEvent.Type.KeyPress
            and event.key() in _LIST_NAVIGATION_KEYS
        ):
            return QApplication.sendEvent(self.completion_list, event)
        return False

    @Slot()
    def _update_completions(self) -> None:
        """List the long forms that match the entered text, and the text as a new form if none equals it."""
        text = clean_text(self.long_form_field.text())
        forms = form_query.search_forms(self._project, FormKind.LONG, text, MAX_COMPLETIONS) if text else []
        exact_match = form_query.find_form(self._project, FormKind.LONG, text)
        if exact_match:
            forms = list(dict.fromkeys([exact_match, *forms]))
        self._completions = [*forms]
        homonym_metadata = form_query.get_homonym_metadata(self._project, forms)
        titles = [
            format_with_identifiers(form.text, homonym_metadata.get(form.id, MeaningMetadata()).identifiers)
            for form in forms
        ]
        if text and not exact_match:
            # Text from the evidence is meant literally. Typed text is usually a search for an existing form.
            index = 0 if self._has_initial_text else 1
            self._completions.insert(index, text)
            titles.insert(index, self.tr("New long form: {long}").format(long=text))
        self.completion_list.clear()
        self.completion_list.addItems(titles)
        self.completion_list.setCurrentRow(0)
        for button in (self.accept_button, self.search_button):
            button.setEnabled(bool(titles))

    def _submit_selection(self, request_signal: SignalInstance) -> None:
        """Emit `request_signal` with the selected long form and its meaning's uuid, and close the dialog."""
        completion = self._completions[self.completion_list.currentRow()]
        self.hide()
        if isinstance(completion, Form):
            request_signal.emit(completion.text, form_query.get_meaning_uuid(self._project, completion))
        else:
            request_signal.emit(completion, "")
        self.accept()
