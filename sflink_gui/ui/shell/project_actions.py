"""The handlers of the actions that open a dialog for the entire project."""

__lazy_modules__ = ["sflink_gui.ui.dialogs.duplicates", "sflink_gui.workflows.overwrite_protection"]

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Slot
from PySide6.QtWidgets import QApplication, QWidget

from sflink_gui.ui.dialogs.duplicates import DuplicatesDialog
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.shell.actions import ActionId, ActionRegistry
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.file_dialogs import choose_list_file, choose_output_file
from sflink_gui.ui.widgets.messages import report_user_errors, show_information
from sflink_gui.workflows.overwrite_protection import check_output_path
from sflink_gui.workflows.project import find_unused_project_path


class ProjectActions(QObject):
    """The handlers for importing, merging, exporting, copying and evaluating an open project."""

    def __init__(self, session: ProjectSession, action_registry: ActionRegistry, parent: QWidget) -> None:
        """Bind the project action handlers, and handle the session's export and reference requests."""
        super().__init__(parent)
        self._session = session
        self._action_registry = action_registry
        self._window = parent
        session.export_requested.connect(self._open_export_dialog)
        session.references_requested.connect(lambda: self._open_sources_dialog(should_show_references=True))
        action_registry.bind_handlers(
            {
                ActionId.IMPORT_FILE: self._import_file,
                ActionId.IMPORT_CLIPBOARD: self._import_clipboard,
                ActionId.MERGE_DECISIONS: self._open_merge_dialog,
                ActionId.EXPORT: lambda: self._open_export_dialog(None, ""),
                ActionId.SAVE_COPY: self._save_copy,
                ActionId.SHOW_DUPLICATES: self._open_duplicates_dialog,
                ActionId.SHOW_DOCUMENT_ACRONYMS: action_registry[ActionId.SHOW_DOCUMENTS_TAB].trigger,
                ActionId.EDIT_SOURCES: self._open_sources_dialog,
                ActionId.EVALUATE: self._open_evaluation_dialog,
                ActionId.FIND_AUTHORITY_RECORDS: self._open_reconciliation_dialog,
            }
        )

    def open_import_dialog(self, source: Path | str) -> None:
        """Open the dialog that imports `source`, a file's path or pasted text, into the project."""
        from sflink_gui.ui.dialogs.import_dialog import ImportDialog

        ImportDialog(source, self._session, self._window).open()

    def _import_file(self) -> None:
        """Prompt for a list file, and open the import dialog for it."""
        if path := choose_list_file(self._window):
            self.open_import_dialog(path)

    def _import_clipboard(self) -> None:
        """Open the import dialog for the clipboard's text, or show a message if that is blank."""
        if (text := QApplication.clipboard().text()).strip():
            self.open_import_dialog(text)
        else:
            show_information(
                self._window, self.tr("Nothing has been copied. Copy some cells of a spreadsheet first.")
            )

    def _open_merge_dialog(self) -> None:
        """Prompt for a colleague's file, and open the dialog that merges its decisions."""
        from sflink_gui.ui.dialogs.decision_merge import DecisionMergeDialog, choose_merge_file

        if path := choose_merge_file(self._window):
            DecisionMergeDialog(self._session, path, self._window).open()

    @Slot(object, str)
    def _open_export_dialog(self, pairs: set[tuple[int, str]] | None, label: str) -> None:
        """Open the export dialog for `pairs`, which `label` describes, or for the entire project if None.

        Each pair is a short form's id and a meaning's uuid.
        """
        from sflink_gui.ui.dialogs.export import ExportDialog

        ExportDialog(self._session, self._window, pairs, label).open()

    def _open_duplicates_dialog(self) -> None:
        """Open the dialog that lists near-duplicate long forms."""
        DuplicatesDialog(self._session, self._window).open()

    def _open_sources_dialog(self, should_show_references: bool = False) -> None:
        """Open the evidence sources dialog, at its reference lists page if `should_show_references`."""
        from sflink_gui.ui.dialogs.sources import SourcesDialog

        dialog = SourcesDialog(self._session, self._window)
        dialog.find_links_requested.connect(self._action_registry[ActionId.FIND_LINKS].trigger)
        if should_show_references:
            dialog.show_references_page()
        dialog.open()

    def _open_evaluation_dialog(self) -> None:
        """Open the dialog that compares the suggestions with known correct pairs."""
        from sflink_gui.ui.dialogs.evaluation import EvaluationDialog

        EvaluationDialog(self._session, self._window).open()

    def _open_reconciliation_dialog(self) -> None:
        """Open the dialog that finds authority records for the project's meanings."""
        from sflink_gui.ui.dialogs.reconciliation import ReconciliationDialog

        ReconciliationDialog(self._session, self._window).open()

    def _save_copy(self) -> None:
        """Prompt for an output path, check that it may be overwritten, and save a project copy there."""
        project = self._session.project
        title = self.tr("Save a copy")
        default_name = self.tr("{name} copy").format(name=project.path.stem)
        default_path = find_unused_project_path(project.path.parent, default_name)
        output_path = choose_output_file(
            self._window, title, self.tr("sflink projects"), default_path, should_confirm_overwrite=True
        )
        if output_path:
            with report_user_errors(self._window):
                run_modal_job(self._window, title, partial(check_output_path, project, output_path))
                run_modal_job(self._window, title, partial(project.save_copy, output_path))
                self._session.status_message.emit(self.tr("Saved a copy as {path}").format(path=output_path))
