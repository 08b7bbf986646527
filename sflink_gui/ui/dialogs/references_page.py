"""The page of the Evidence sources dialog that manages reference lists."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, override

from PySide6.QtCore import QCoreApplication
from PySide6.QtWidgets import QInputDialog

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.ui.dialogs.files_page import FileSourcePage
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets import file_dialogs
from sflink_gui.ui.widgets.controls import create_button, create_label
from sflink_gui.ui.widgets.layouts import create_hbox, create_vbox
from sflink_gui.ui.widgets.messages import confirm_action
from sflink_gui.ui.widgets.tables import ListTableModel, ListTableView
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.ui.widgets.urls import open_web_page
from sflink_gui.workflows import references
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.references import RegisteredReference

translate = QCoreApplication.translate


class _AddReferencesResult(NamedTuple):
    """The references that were added, and a message for each file that failed."""

    added_references: list[RegisteredReference]
    error_messages: list[str]


class ReferencesPage(FileSourcePage[RegisteredReference]):
    """A page that lists, adds, enables, renames and removes reference lists, with links to public ones."""

    def __init__(self, session: ProjectSession) -> None:
        """Build and load the reference table, with edit buttons and links to public lists."""
        headers = (
            translate("sources", "Reference"),
            translate("sources", "Where"),
            translate("sources", "Entries"),
            translate("sources", "In use"),
        )
        model = ListTableModel(headers, self._format_row)
        super().__init__(
            session, ListTableView(translate("sources", "Reference lists"), model, stretch_columns=(1,))
        )
        self.add_button = create_button(self.tr("&Add a reference…"), self._choose_file)
        self.enable_button = create_button(
            self.tr("Turn &on"), lambda: self._apply_to_selected(references.enable_reference)
        )
        self.disable_button = create_button(
            self.tr("Turn o&ff"), lambda: self._apply_to_selected(references.disable_reference)
        )
        self.rename_button = create_button(self.tr("Re&name…"), self._rename_selected)
        description = self.tr(
            "Lists that say what acronyms can mean: another spreadsheet, an earlier sflink project, a MARC "
            "authority file or SKOS. Their entries become suggestions, and never rows of your list. They are "
            "read on this computer, which remembers them for your next project."
        )
        button_row = create_hbox(
            self.add_button,
            None,
            self.enable_button,
            self.disable_button,
            self.rename_button,
            self.remove_button,
        )
        layout = create_vbox(
            create_label(self.tr("Reference lists"), "heading"), create_label(description), button_row
        )
        layout.addWidget(self._table_stack, 1)
        layout.addWidget(self.task)
        layout.addWidget(self.summary_label)
        layout.addWidget(create_label(self.tr("Open lists that you can download, and then add here:")))
        self.download_buttons = []
        for public_list in references.PUBLIC_REFERENCE_LISTS:
            button = create_button(public_list.title, partial(self._open_url, public_list.url), "link")
            content_label = create_label(public_list.content_summary, "muted", should_wrap=False)
            layout.addLayout(create_hbox(button, content_label, None))
            self.download_buttons.append(button)
        self.setLayout(layout)
        self._reload_table()

    def format_status(self) -> str:
        """Return the text of this source's "In use" cell: reading, on, the number available, or empty."""
        registered = self.table.table_model.items
        if self.task.is_busy:
            return self.tr("Reading…")
        if any(reference.is_enabled for reference in registered):
            return self.tr("✓ On")
        return self.tr("{n} to choose").format(n=len(registered)) if registered else self.tr("None yet")

    @override
    def add_paths(self, paths: Sequence[Path], name: str = "") -> None:
        """Start a job that adds `paths` as references, named `name` if given. A bad file does not stop it."""
        project = self._project

        def add_references(progress: Progress) -> _AddReferencesResult:
            """Add each path as a reference, collecting the message of each UserError."""
            result = _AddReferencesResult([], [])
            for path in paths:
                try:
                    result.added_references.append(references.add_reference(project, path, progress, name))
                except UserError as error:
                    result.error_messages.append(str(error))
            return result

        if paths:
            self.summary_label.clear()
            self.task.start_job(add_references, self._show_add_result, self.tr("Reading the reference"))

    def _open_url(self, url: str) -> None:
        """Open `url` in the browser, and display a failure on the page."""
        with self.task.error_label.catch_user_errors():
            open_web_page(url)

    def _choose_file(self) -> None:
        """Prompt for a file, and add it as a reference."""
        title = self.tr("Add a reference")
        file_type_name = self.tr("Reference lists")
        if path := file_dialogs.choose_file(self, title, file_type_name, references.get_reference_suffixes()):
            self.add_paths([path])

    def _apply_to_selected(self, operation: Callable[[Project, str], object]) -> None:
        """Call `operation` with the project and the selected reference's key, and reload the table."""
        self.summary_label.clear()
        with self.task.error_label.catch_user_errors():
            for reference in self.table.get_selected_items():
                operation(self._project, reference.key)
        self._reload_table()

    def _rename_selected(self) -> None:
        """Prompt for a new name for the selected reference, and add its file again under that name."""
        reference = self.table.selected_item
        if reference and reference.path:
            prompt = self.tr("What to call it beside its suggestions, when you next find links:")
            name, is_accepted = QInputDialog.getText(self, self.tr("Rename"), prompt, text=reference.name)
            if is_accepted and name.strip():
                self.add_paths([reference.path], name)

    @override
    def _remove_selected(self) -> None:
        """Delete the selected reference, after a confirmation if its file is registered on this computer."""
        reference = self.table.selected_item
        if reference is None:
            return
        question = self.tr(
            "Remove “{name}”? Other projects on this computer will lose it too. Your own file stays as it is."
        )
        if not reference.path or confirm_action(
            self, question.format(name=reference.name), self.tr("Remove")
        ):
            self._apply_to_selected(references.delete_reference)

    def _format_row(self, reference: RegisteredReference) -> tuple[str, str, str, str]:
        """Return the cells of `reference`: its name, directory, record count, and whether it is on."""
        if reference.path is None:
            return reference.name, self.tr("Not on this computer: add its file"), "", self.tr("Off")
        status = self.tr("✓ On") if reference.is_enabled else self.tr("Off")
        return reference.name, str(reference.path.parent), f"{reference.record_count:,}", status

    @override
    def _reload_table(self, references_to_select: Sequence[RegisteredReference] = ()) -> None:
        """Reload the references, sorted by name, and emit `source_changed`.

        Select the first row among `references_to_select`, or keep the selection if that is empty.
        """
        selected_keys = [
            reference.key for reference in references_to_select or self.table.get_selected_items()
        ]
        registered = references.list_references(self._project)
        registered.sort(key=lambda reference: reference.name.casefold())
        self.table.set_items(registered)
        selected_rows = (row for row, reference in enumerate(registered) if reference.key in selected_keys)
        self.table.select_row(next(selected_rows, 0))
        self._table_stack.update_placeholder(
            self.tr("No references yet"), self.tr("Add a file, or drop one here.")
        )
        self._update_buttons()
        self.source_changed.emit()

    @override
    def _update_buttons(self) -> None:
        """Disable the buttons during a job, and display only those that apply to the selected reference."""
        is_idle = not self.task.is_busy
        selection = self.table.get_selected_items()
        for button in self.enable_button, self.disable_button, self.rename_button, self.remove_button:
            button.setEnabled(is_idle and bool(selection))
        self.add_button.setEnabled(is_idle)
        self.enable_button.setVisible(
            any(reference.path and not reference.is_enabled for reference in selection)
        )
        is_selection_enabled = any(reference.is_enabled for reference in selection)
        self.disable_button.setVisible(is_selection_enabled)
        self.rename_button.setVisible(is_selection_enabled)

    def _show_add_result(self, result: _AddReferencesResult) -> None:
        """Reload the table, and display the errors and each added reference's record count and warnings."""
        self._reload_table(result.added_references)
        self.task.error_label.set_message(" ".join(result.error_messages))
        singular = self.tr("“{name}” has 1 entry.")
        plural = self.tr("“{name}” has {n} entries.")
        sentences = []
        for reference in result.added_references:
            sentences.append(
                format_plural(reference.record_count, singular, plural).format(name=reference.name)
            )
            sentences.append(reference.warning)
            if not reference.abbreviated_record_count:
                sentences.append(self.tr("It gives no short forms, so its names are matched by spelling."))
        self.summary_label.setText(" ".join(filter(None, sentences)))
