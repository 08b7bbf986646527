"""The page of the Evidence sources dialog that manages the user's documents."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import override

from PySide6.QtCore import QCoreApplication

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import IndexReport, UnreadableFile
from sflink_gui.ui.dialogs.files_page import FileSourcePage
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets import file_dialogs
from sflink_gui.ui.widgets.controls import create_button, create_label
from sflink_gui.ui.widgets.layouts import create_hbox, create_vbox
from sflink_gui.ui.widgets.tables import ListTableModel, ListTableView
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows import consent, documents

translate = QCoreApplication.translate


class DocumentsPage(FileSourcePage[Path]):
    """A page that lists, adds, approves and removes the project's document files and directories."""

    def __init__(self, session: ProjectSession) -> None:
        """Build the document table and buttons, and start indexing if any path is approved."""
        self._approved_paths: list[Path] = []
        self._is_add_job = False  # whether the latest job was started by `add_paths`
        headers = (
            translate("sources", "File or folder"),
            translate("sources", "Where"),
            translate("sources", "In use"),
        )
        model = ListTableModel(headers, self._format_row)
        super().__init__(
            session, ListTableView(translate("sources", "Your documents"), model, stretch_columns=(1,))
        )
        self.add_directory_button = create_button(self.tr("Add a &folder…"), self._choose_directory)
        self.add_files_button = create_button(self.tr("Add f&iles…"), self._choose_files)
        self.enable_button = create_button(
            self.tr("Turn &on"), lambda: self.add_paths(self.table.get_selected_items())
        )
        self.unapproved_label = create_label(
            self.tr(
                "Some of these came with the project, and are off on this computer. If you turn one on, "
                "passages from it are saved in the project. Turn each on or remove it before finding links."
            ),
            "banner",
        )
        unreadable_title = self.tr("Could not be read")
        unreadable_model: ListTableModel[UnreadableFile] = ListTableModel(
            (unreadable_title, self.tr("Why")), lambda file: (file.path.name, file.reason)
        )
        self.unreadable_table = ListTableView(unreadable_title, unreadable_model, stretch_columns=(1,))
        self.unreadable_table.hide()
        description = self.tr(
            "The best evidence for your own acronyms: policies, reports, minutes or catalogue records, as "
            "PDF, Word, HTML, Markdown, text, JSON Lines or MARC. They are read on this computer and sent "
            "nowhere. Changes to them are picked up whenever you find links."
        )
        button_row = create_hbox(
            self.add_directory_button, self.add_files_button, None, self.enable_button, self.remove_button
        )
        layout = create_vbox(
            create_label(self.tr("Your documents"), "heading"),
            create_label(description),
            self.unapproved_label,
            button_row,
        )
        layout.addWidget(self._table_stack, 1)
        layout.addWidget(self.task)
        layout.addWidget(self.summary_label)
        layout.addWidget(self.unreadable_table, 1)
        self.setLayout(layout)
        self._reload_table()
        if self._approved_paths:
            self._start_index_job(partial(documents.add_documents, self._project, []))

    @property
    def is_adding(self) -> bool:
        """Whether a job is indexing newly added paths, as opposed to refreshing or removing old ones."""
        return self._is_add_job and self.task.is_busy

    def format_status(self) -> str:
        """Return the text of this source's "In use" cell: reading, awaiting approval, on, or empty."""
        if self.is_adding:
            return self.tr("Reading…")
        if len(self._approved_paths) < len(self.table.table_model.items):
            return self.tr("! Off: choose")
        return self.tr("✓ On") if self._approved_paths else self.tr("None yet")

    @override
    def add_paths(self, paths: Sequence[Path]) -> None:
        """Start a job that adds `paths` to the project's documents and indexes them."""
        if paths:
            self._start_index_job(partial(documents.add_documents, self._project, paths), is_adding=True)

    def _choose_directory(self) -> None:
        """Prompt for a directory, and add it to the project's documents."""
        self.add_paths(file_dialogs.choose_document_directory(self))

    def _choose_files(self) -> None:
        """Prompt for files, and add them to the project's documents."""
        self.add_paths(file_dialogs.choose_document_files(self))

    @override
    def _remove_selected(self) -> None:
        """Start a job that removes the selected path from the project's documents."""
        for path in self.table.get_selected_items():
            self._start_index_job(partial(documents.remove_documents, self._project, path))

    def _start_index_job(
        self, update_index: Callable[[Progress], IndexReport], is_adding: bool = False
    ) -> None:
        """Run `update_index` in the background, and then display its report."""
        self._is_add_job = is_adding
        self.summary_label.clear()
        self.task.start_job(update_index, self._show_index_report, self.tr("Reading your documents"))

    def _format_row(self, path: Path) -> tuple[str, str, str]:
        """Return the cells of `path`: its name, its parent directory, and whether it is on (approved)."""
        status = self.tr("✓ On") if path in self._approved_paths else self.tr("Off")
        return path.name or str(path), str(path.parent), status

    @override
    def _reload_table(self) -> None:
        """Reload the project's document paths, select the first unapproved one, and emit `source_changed`."""
        self._approved_paths = documents.get_approved_document_paths(self._project)
        paths = consent.get_document_paths(self._project)
        self.table.set_items(paths)
        unapproved_rows = (row for row, path in enumerate(paths) if path not in self._approved_paths)
        self.table.select_row(next(unapproved_rows, 0))
        if self.is_adding:
            heading = self.tr("Reading your documents…")
            hint = self.tr("Next time, only changed files are read.")
        else:
            heading = self.tr("No documents yet")
            hint = self.tr("Add a folder or some files, or drop them here.")
        self._table_stack.update_placeholder(heading, hint)
        self.unapproved_label.setVisible(len(self._approved_paths) < len(paths))
        self._update_buttons()
        self.source_changed.emit()

    @override
    def _update_buttons(self) -> None:
        """Disable the buttons during a job, and display "Turn on" only if an unapproved path is selected."""
        is_idle = not self.task.is_busy
        selected_paths = self.table.get_selected_items()
        for button in self.add_directory_button, self.add_files_button, self.enable_button:
            button.setEnabled(is_idle)
        self.remove_button.setEnabled(is_idle and bool(selected_paths))
        self.enable_button.setVisible(any(path not in self._approved_paths for path in selected_paths))

    def _show_index_report(self, report: IndexReport) -> None:
        """Display the numbers of indexed and unreadable files, and list the unreadable ones."""
        sentences = []
        if report.file_count:
            singular = self.tr("1 file is ready to search.")
            plural = self.tr("{n} files are ready to search.")
            sentences.append(format_plural(report.file_count, singular, plural))
        if report.unreadable_files:
            singular = self.tr("1 could not be read.")
            plural = self.tr("{n} could not be read.")
            sentences.append(format_plural(len(report.unreadable_files), singular, plural))
        self.summary_label.setText(" ".join(sentences))
        self.unreadable_table.set_items(report.unreadable_files)
        self.unreadable_table.setVisible(bool(report.unreadable_files))
