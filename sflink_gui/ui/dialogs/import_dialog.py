"""The dialog that imports files or pasted cells into the open project, or into a new one."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import override

from PySide6.QtCore import Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QGridLayout, QTabWidget, QWidget

from sflink_gui.domain.lists import ParsedList
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import FormKind
from sflink_gui.domain.reimport import ImportSettings
from sflink_gui.domain.search import UnreadableFile
from sflink_gui.ui.dialogs.import_summary import format_import_summary
from sflink_gui.ui.dialogs.reimport_preview import (
    ReimportPreview,
    VersionedImportPane,
    format_reimport_summary,
)
from sflink_gui.ui.jobs.job_manager import JobManager
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets import file_dialogs
from sflink_gui.ui.widgets.controls import ElidedLabel, create_button, create_label, create_text_box
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import create_container, create_hbox, create_vbox
from sflink_gui.ui.widgets.text_formatting import escape_mnemonics, format_tooltip, truncate_middle
from sflink_gui.workflows.project import PROJECT_SUFFIX
from sflink_gui.workflows.sheets import form_query, importer, reimport
from sflink_gui.workflows.sheets.importer import suggest_project_path

MAX_TOOLTIP_PATH_COUNT = 30
MAX_TAB_TITLE_LENGTH = 40

type ListWithSettings = tuple[ParsedList, ImportSettings]


class NewProjectForm(QWidget):
    """The fields for a new project: its optional documents, and the path of its file."""

    def __init__(self, project_name: str) -> None:
        """Build the fields with no documents and a file path suggested from `project_name`."""
        super().__init__()
        self.document_paths: list[Path] = []
        self.project_path = suggest_project_path(project_name)
        self.documents_label = ElidedLabel()
        self.add_directory_button = create_button(self.tr("Add a &folder…"), self._choose_directory)
        self.add_files_button = create_button(self.tr("Add f&iles…"), self._choose_files)
        self.clear_button = create_button(self.tr("Remove"), self._clear_documents, "link")
        self.clear_button.setAccessibleName(self.tr("Remove the documents"))
        self.path_label = ElidedLabel()
        self.path_button = create_button(self.tr("C&hange…"), self._choose_project_path)
        self.path_button.setAccessibleName(self.tr("Change where the project is saved"))
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnStretch(1, 1)
        grid.addWidget(create_label(self.tr("Your documents"), "muted", should_wrap=False), 0, 0)
        grid.addWidget(self.documents_label, 0, 1)
        grid.addLayout(create_hbox(self.clear_button, self.add_directory_button, self.add_files_button), 0, 2)
        grid.addWidget(create_label(self.tr("Save the project as"), "muted", should_wrap=False), 1, 0)
        grid.addWidget(self.path_label, 1, 1)
        grid.addLayout(create_hbox(None, self.path_button), 1, 2)
        self._update_labels()

    def add_documents(self, paths: Sequence[Path]) -> None:
        """Append `paths` to `document_paths`, skipping duplicates."""
        self.document_paths = list(dict.fromkeys([*self.document_paths, *paths]))
        self._update_labels()

    def _choose_directory(self) -> None:
        """Prompt for a directory, and add it to `document_paths`."""
        self.add_documents(file_dialogs.choose_document_directory(self))

    def _choose_files(self) -> None:
        """Prompt for files, and add them to `document_paths`."""
        self.add_documents(file_dialogs.choose_document_files(self))

    def _clear_documents(self) -> None:
        """Empty `document_paths`, and move the focus off the Remove button, which is then hidden."""
        self.document_paths = []
        self.add_directory_button.setFocus()
        self._update_labels()

    def _choose_project_path(self) -> None:
        """Prompt for a new `project_path`, and append PROJECT_SUFFIX if it has another suffix."""
        title = self.tr("Save the project as")
        file_type_name = self.tr("sflink projects")
        path = file_dialogs.choose_output_file(
            self, title, file_type_name, self.project_path, should_confirm_overwrite=False
        )
        if path:
            has_project_suffix = path.suffix.lower() == PROJECT_SUFFIX
            self.project_path = path if has_project_suffix else path.with_name(path.name + PROJECT_SUFFIX)
            self._update_labels()

    def _update_labels(self) -> None:
        """Display the current document paths and project path, and hide Remove if there are no documents."""
        hint = self.tr("Optional: reports or policies that use these forms. They stay on this computer.")
        document_names = ", ".join(path.name or str(path) for path in self.document_paths)
        tooltip_text = "\n".join(map(str, self.document_paths[:MAX_TOOLTIP_PATH_COUNT]))
        self.documents_label.setText(document_names or hint)
        self.documents_label.setToolTip(format_tooltip(tooltip_text or hint))
        self.clear_button.setVisible(bool(self.document_paths))
        location = self.tr("{name}, in {folder}").format(
            name=self.project_path.name, folder=self.project_path.parent
        )
        self.path_label.setText(location)
        self.path_label.setToolTip(format_tooltip(str(self.project_path)))


class ImportDialog(BaseDialog):
    """A dialog that previews one or more lists and imports them. If `session` is None, it creates a project.

    A source is a file's path or pasted text. The dialog has up to three pages: the sources, the differences
    from the stored sheets that they update, and the documents that could not be read.
    """

    project_created = Signal(object, str)  # the project's path, and a summary of the import

    def __init__(
        self, source: Path | str, session: ProjectSession | None, parent: QWidget | None = None
    ) -> None:
        """Build the import pages and add `source`, a file path or pasted text, as the first list."""
        super().__init__(parent, 960, 650)
        self._session = session
        self._job_manager = session.job_manager if session else JobManager(self)
        self._import_summary = ""  # empty until the import has been saved
        self.import_panes: list[VersionedImportPane] = []
        self._compared_requests: list[reimport.ImportRequest] = []  # empty except on the differences page
        self.setWindowTitle(self.tr("Import a list") if session else self.tr("Start a project"))
        self.setAcceptDrops(True)
        self.heading_label = ElidedLabel(role="heading")
        self.tab_widget = QTabWidget(documentMode=True, tabBarAutoHide=True)
        self.tab_widget.tabBar().setAccessibleName(self.tr("Files to import"))
        self.missing_forms_label = create_label(role="banner")
        self.add_button = create_button(self.tr("&Add another list…"), self._choose_list_file, "link")
        self.remove_button = create_button(self.tr("Leave this list out"), self._remove_current_list, "link")
        header_row = create_hbox(self.heading_label, self.remove_button, self.add_button)
        header_row.setStretch(0, 1)
        self.other_file_button = create_button(self.tr("Add the &other file…"), self._choose_list_file)
        missing_forms_row = create_hbox(self.missing_forms_label, self.other_file_button)
        missing_forms_row.setStretch(0, 1)
        sources_layout = create_vbox(header_row, self.tab_widget, missing_forms_row)
        sources_layout.setStretchFactor(self.tab_widget, 1)
        self.new_project_form = None
        if session is None:
            self.new_project_form = NewProjectForm(
                source.stem if isinstance(source, Path) else self.tr("Acronyms")
            )
            sources_layout.addWidget(self.new_project_form)
        self._sources_page = create_container(sources_layout)
        self.unreadable_text_box = create_text_box(self.tr("Documents that could not be read"))
        self.unreadable_text_box.hide()
        self._unreadable_heading = create_label(
            self.tr("Imported, but these documents could not be read"), "heading"
        )
        self._unreadable_heading.hide()
        self.reimport_preview = ReimportPreview()
        self.reimport_preview.hide()
        self.back_button = create_button(self.tr("&Back"), self._return_to_sources_page)
        self.footer_layout.addWidget(self.back_button)
        self.back_button.hide()
        for widget in (
            self._sources_page,
            self.reimport_preview,
            self._unreadable_heading,
            self.unreadable_text_box,
        ):
            self.body_layout.addWidget(widget)
        self.import_button = self.add_default_button("", self._on_import_clicked)
        self.close_button.setFocus()
        self.add_list_source(source)

    def add_list_source(self, source: Path | str) -> None:
        """Add and select a tab that reads and previews `source`, a file's path or pasted text."""
        pane = VersionedImportPane(
            source, self._job_manager, self._session.project if self._session else None
        )
        pane.state_changed.connect(self._update_controls)
        self.import_panes.append(pane)
        title = escape_mnemonics(truncate_middle(self._format_source_name(source), MAX_TAB_TITLE_LENGTH))
        self.tab_widget.setCurrentIndex(self.tab_widget.addTab(pane, title))
        self._update_controls()

    def add_dropped_paths(self, paths: Sequence[Path]) -> None:
        """Add each of `paths` as a further list or, in a new project, as a document if it is no spreadsheet.

        A .txt file that accompanies a list is assumed to be prose, and so a document.
        """
        spreadsheet_suffixes = set(importer.LIST_SUFFIXES) - {".txt"}
        for path in paths:
            if self.new_project_form and path.suffix.lower() not in spreadsheet_suffixes:
                self.new_project_form.add_documents([path])
            else:
                self.add_list_source(path)

    @override
    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """Accept the drag only if it contains local paths and the sources page is visible."""
        event.setAccepted(
            self._sources_page.isVisible() and bool(file_dialogs.get_dropped_paths(event.mimeData()))
        )

    @override
    def dropEvent(self, event: QDropEvent) -> None:
        """Add the dropped paths as lists or, in a new project, non-spreadsheets as documents."""
        self.add_dropped_paths(file_dialogs.get_dropped_paths(event.mimeData()))

    @override
    def done(self, result: int) -> None:
        """Close. After a saved import, always accept, and emit `project_created` for a new project."""
        if self._session is None:
            self._job_manager.close()
        super().done(self.DialogCode.Accepted if self._import_summary else result)
        if self._import_summary and self.new_project_form:
            self.project_created.emit(self.new_project_form.project_path, self._import_summary)

    @property
    def _is_reimport(self) -> bool:
        """Whether any of the lists is a new version of a stored sheet."""
        return any(pane.target_sheet for pane in self.import_panes)

    def _format_source_name(self, source: Path | str) -> str:
        """Return the file name of a path, or "Pasted cells" for text."""
        return source.name if isinstance(source, Path) else self.tr("Pasted cells")

    def _choose_list_file(self) -> None:
        """Prompt for another list file, and add a tab for it."""
        if path := file_dialogs.choose_list_file(self):
            self.close_button.setFocus()  # `_update_controls` moves it to Import once that is enabled
            self.add_list_source(path)

    def _remove_current_list(self) -> None:
        """Remove the current tab, so that its list is not imported."""
        self.add_button.setFocus()
        index = self.tab_widget.currentIndex()
        pane = self.import_panes.pop(index)
        self.tab_widget.removeTab(index)
        pane.deleteLater()
        self._update_controls()

    def _update_controls(self) -> None:
        """Update the heading, the buttons and the missing-forms banner from the state of the import panes."""
        self.heading_label.setText(
            ", ".join(self._format_source_name(pane.source) for pane in self.import_panes)
        )
        self.remove_button.setVisible(len(self.import_panes) > 1)
        is_ready = all(pane.is_ready for pane in self.import_panes)
        missing_kind = self._find_missing_form_kind() if is_ready else None
        self.import_button.setEnabled(is_ready)
        if self._is_reimport:
            self.import_button.setText(self.tr("Show what changes"))
        else:
            self.import_button.setText(
                self.tr("Import") if self._session else self.tr("Import and find links")
            )
        if missing_kind is FormKind.SHORT:
            message = self.tr("There are no short forms here. Are they in another file?")
        else:
            message = self.tr(
                "There are no long forms here. Add their file, or let sflink find them in your documents."
            )
        self.missing_forms_label.setText(message)
        self.missing_forms_label.setVisible(missing_kind is not None)
        self.other_file_button.setVisible(missing_kind is not None)
        if is_ready and self.focusWidget() is self.close_button:
            self.import_button.setFocus()

    def _find_missing_form_kind(self) -> FormKind | None:
        """Return the first kind of form that neither the lists nor the project has, or None if both exist."""
        results = [pane.read_result for pane in self.import_panes]
        for kind in FormKind:
            counts = (
                result.short_form_count if kind is FormKind.SHORT else result.long_form_count
                for result in results
            )
            if not any(counts) and not (
                self._session and form_query.count_forms(self._session.project, kind)
            ):
                return kind
        return None

    def _on_import_clicked(self) -> None:
        """Advance one step: display a reimport's differences, save the import, or close the final report."""
        if self._import_summary:
            self.accept()
            return
        lists = [
            (pane.read_result.parsed_list, pane.import_settings)
            for pane in self.import_panes
            if pane.read_result.parsed_list
        ]
        with self.error_label.catch_user_errors():
            if self.new_project_form:
                self._create_project(self.new_project_form, lists)
            elif self._session:
                if self._is_reimport and not self._compared_requests:
                    self._show_differences(self._session, lists)
                else:
                    self._import_into_project(self._session, lists)

    def _create_project(self, form: NewProjectForm, lists: Sequence[ListWithSettings]) -> None:
        """Create a project from `lists` and the documents in `form` in a modal job, and report the result."""
        create_project = partial(
            importer.create_project_from_inputs, form.project_path, lists, form.document_paths
        )
        reports, unreadable_files = run_modal_job(self, self.tr("Importing"), create_project)
        self._finish_import(reports, unreadable_files)

    def _import_into_project(self, session: ProjectSession, lists: Sequence[ListWithSettings]) -> None:
        """Save the compared requests, or else `lists` as new sheets, in a modal job, and report that."""
        requests = self._compared_requests or [
            reimport.ImportRequest(parsed_list, settings) for parsed_list, settings in lists
        ]
        apply_requests = partial(reimport.apply_import_requests, session.project, requests)
        self._finish_import(run_modal_job(self, self.tr("Importing"), apply_requests), ())

    def _show_differences(self, session: ProjectSession, lists: Sequence[ListWithSettings]) -> None:
        """Compare `lists` with their target sheets in a modal job, and switch to the differences page."""
        target_sheets = [pane.target_sheet for pane in self.import_panes]

        def build_requests(progress: Progress) -> list[reimport.ImportRequest]:
            """Return a request for each list, with a reimport plan if the list has a target sheet."""
            requests = []
            for (parsed_list, settings), sheet in zip(lists, target_sheets, strict=True):
                plan = None
                if sheet:
                    plan = reimport.plan_reimport(session.project, sheet, parsed_list, settings, progress)
                requests.append(reimport.ImportRequest(parsed_list, settings, plan))
            return requests

        self._compared_requests = run_modal_job(self, self.tr("Comparing"), build_requests)
        self.reimport_preview.show_reimport_plans(
            [request.reimport_plan for request in self._compared_requests if request.reimport_plan]
        )
        self._sources_page.hide()
        self.reimport_preview.show()
        self.back_button.show()
        self.import_button.setText(self.tr("Update the list"))
        self.import_button.setFocus()

    def _return_to_sources_page(self) -> None:
        """Discard the comparison, and switch from the differences page back to the sources."""
        self._compared_requests = []
        self.error_label.set_message("")
        self.import_button.setFocus()
        self.reimport_preview.hide()
        self.back_button.hide()
        self._sources_page.show()
        self._update_controls()

    def _format_summary(self, reports: Sequence[importer.ImportReport]) -> str:
        """Return a summary of each report, followed by the warnings that the preview has not displayed."""
        reimport_summaries = {
            index: format_reimport_summary(request.reimport_plan)
            for index, request in enumerate(self._compared_requests)
            if request.reimport_plan
        }
        previewed_warnings = {
            warning
            for pane in self.import_panes
            if (parsed_list := pane.read_result.parsed_list)
            for warning in parsed_list.warnings
        }
        sentences = [
            reimport_summaries.get(index) or format_import_summary(report)
            for index, report in enumerate(reports)
        ]
        sentences += [
            warning for report in reports for warning in report.warnings if warning not in previewed_warnings
        ]
        return " ".join(sentences)

    def _finish_import(
        self, reports: Sequence[importer.ImportReport], unreadable_files: Sequence[UnreadableFile]
    ) -> None:
        """Publish the changes and their summary, then close, or list `unreadable_files` if there are any.

        Skipped rows and warnings do not keep the dialog open, because the preview has displayed them.
        """
        self._import_summary = self._format_summary(reports)
        if self._session:
            for report in reports:
                self._session.publish_change(report.change)
            self._session.status_message.emit(self._import_summary)
        if not unreadable_files:
            self.accept()
            return
        self.unreadable_text_box.setPlainText(
            "\n".join(f"{file.path}: {file.reason}" for file in unreadable_files)
        )
        for widget in self._sources_page, self.reimport_preview, self.back_button, self.close_button:
            widget.hide()
        self._unreadable_heading.show()
        self.unreadable_text_box.show()
        self.import_button.setText(self.tr("Continue"))
        self.import_button.setFocus()
