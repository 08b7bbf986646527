"""The Documents tab: the acronyms in the user's documents, defined or not, that are missing from the list."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, override

from PySide6.QtCore import QCoreApplication, Slot
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QButtonGroup, QSplitter, QWidget

from sflink_gui.domain.candidates import SearchDirection
from sflink_gui.domain.glossary import Glossary, GlossaryEntry, UndefinedAcronym
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent
from sflink_gui.domain.review import EvidenceGroup, ReviewEvidence
from sflink_gui.domain.search import IndexReport, Phrase, Query
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.review.evidence_page import EvidenceViewData
from sflink_gui.ui.review.evidence_pane import EvidencePane
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets import file_dialogs
from sflink_gui.ui.widgets.controls import create_button, create_label
from sflink_gui.ui.widgets.layouts import create_hbox, create_vbox
from sflink_gui.ui.widgets.messages import NoticeBar, show_information
from sflink_gui.ui.widgets.tables import ListTableView, TableColumnSpec, TableWithPlaceholder
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows import consent, glossary, undo
from sflink_gui.workflows.glossary import DiscoveryResult
from sflink_gui.workflows.sheets import form_edits

translate = QCoreApplication.translate

MAX_DISPLAYED_UNREADABLE_FILES = 20
CONTEXT_WORD_COUNT = 4  # before the acronym in a usage example

type DocumentAcronym = GlossaryEntry | UndefinedAcronym


class _ScanResult(NamedTuple):
    """What a scan discovered, and the change that it saved, if any."""

    discovery: DiscoveryResult
    change: ChangeEvent | None


def format_index_summary(report: IndexReport) -> str:
    """Return sentences on how many files were read, were unreadable, and were skipped as non-documents."""
    singular = translate("documents", "Read 1 file.")
    plural = translate("documents", "Read {n} files.")
    sentences = [format_plural(report.file_count, singular, plural)]
    if report.unreadable_files:
        singular = translate("documents", "1 could not be read.")
        plural = translate("documents", "{n} could not be read.")
        sentences.append(format_plural(len(report.unreadable_files), singular, plural))
    return " ".join([*sentences, report.skipped_files_message]).strip()


def _format_definition_or_usage(acronym: DocumentAcronym) -> str:
    """Return a defined acronym's long form, or else its first example, cut to start near the acronym."""
    if isinstance(acronym, GlossaryEntry):
        return acronym.long_form
    snippet = acronym.examples[0].snippet
    prefix, short_form, suffix = snippet.partition(acronym.short_form)
    prefix_words = prefix.split(" ")
    if short_form and len(prefix_words) > CONTEXT_WORD_COUNT:
        return f"… {' '.join(prefix_words[-CONTEXT_WORD_COUNT:])}{short_form}{suffix}"
    return snippet


def _build_evidence_view_data(acronym: DocumentAcronym) -> EvidenceViewData:
    """Return the evidence pane's data for `acronym`: its defining passages, or else its usage examples."""
    query = Query((Phrase(acronym.short_form, is_short_form=True),))
    if isinstance(acronym, GlossaryEntry):
        long_form = acronym.long_form
        group = EvidenceGroup(SearchDirection.FORWARD, query, glossary.build_definition_hits(acronym), (), "")
    else:
        long_form = ""
        group = EvidenceGroup(SearchDirection.FORWARD, query, (), acronym.examples, "")
    return EvidenceViewData(acronym.short_form, long_form, ReviewEvidence([group]))


class DocumentsTab(QWidget):
    """A table of the acronyms that are missing from the list, beside the selected one's passages.

    The documents are scanned when the tab is first displayed, on request, and after the sources change.
    """

    def __init__(self, session: ProjectSession) -> None:
        """Build the acronym table and evidence pane, deferring the scan until the tab is shown."""
        super().__init__()
        self._session = session
        self._project = session.project
        self._discovery: DiscoveryResult | None = None
        self._missing_acronyms = Glossary((), ())
        self._is_stale = True
        self._is_view_fixed = False  # once the user has acted, the view no longer switches automatically
        self.task = TaskWidget(session.job_manager)
        self.summary_label = create_label(role="muted")
        self.unreadable_files_button = create_button(self.tr("Which?"), self._show_unreadable_files, "link")
        self.add_directory_button = create_button(self.tr("Add a folder…"), self._choose_directory)
        self.rescan_button = create_button(self.tr("Read them again"), self.scan_documents)
        self.defined_chip = create_button("", self._on_view_selected, "chip")
        self.undefined_chip = create_button("", self._on_view_selected, "chip")
        chip_group = QButtonGroup(self)
        for chip in self.defined_chip, self.undefined_chip:
            chip.setCheckable(True)
            chip_group.addButton(chip)
        self.undefined_chip.setChecked(True)
        self.description_label = create_label(role="muted")
        self.add_button = create_button(
            "", lambda: self._add_acronyms(self.table.get_selected_items()), "primary"
        )
        self.add_all_button = create_button("", lambda: self._add_acronyms(self.table.table_model.items))
        self.table = ListTableView[DocumentAcronym].create_flat_table(
            self.tr("Acronyms that your list lacks"), self._build_columns()
        )
        self.table.setSelectionMode(self.table.SelectionMode.ExtendedSelection)
        self._table_stack = TableWithPlaceholder(self.table)
        self.evidence_pane = EvidencePane(self._project)
        self._build_layout()
        self.table.selection_changed.connect(self._update_evidence_and_buttons)
        self.table.row_activated.connect(self.add_button.click)
        self.task.busy_changed.connect(self._update_evidence_and_buttons)
        self.task.busy_changed.connect(self._refresh_if_stale)
        session.project_changed.connect(self._mark_stale)
        session.ranking_changed.connect(self._update_evidence_and_buttons)
        session.sources_changed.connect(self._clear_discovery)
        self._show_current_view()

    def scan_documents(self, new_paths: Sequence[Path] = ()) -> None:
        """Start a job that adds `new_paths`, scans all documents, and updates the proposals' evidence.

        In a glossary project, new meanings also go directly to the review queue. No proposal is saved if the
        project is read-only or a link run is in progress.
        """
        project = self._project
        session = self._session

        def scan_and_propose(progress: Progress) -> _ScanResult:
            """Discover the glossary, and save its proposals if the project can be written now."""
            discovery = glossary.discover_glossary(project, progress, new_paths)
            if project.is_read_only or session.is_linking:
                return _ScanResult(discovery, None)
            # None proposes every new meaning. An empty selection only updates the existing proposals.
            selected_entries = None if glossary.is_glossary_project(project) else ()
            change = glossary.propose_meanings(project, discovery.glossary, progress, selected_entries)
            return _ScanResult(discovery, change)

        def on_scanned(result: _ScanResult) -> None:
            """Notify the session of the changed sources and ranking, and display and publish `result`."""
            if new_paths and not glossary.is_glossary_project(project):
                session.sources_changed.emit()
            session.ranking_changed.emit()
            self._set_discovery(result.discovery)
            self._publish_change(result.change, self.tr("Nothing new went to the review queue."))

        self._is_stale = False
        self.task.start_job(scan_and_propose, on_scanned, self.tr("Reading your documents"))

    def show_initial_discovery(
        self, discovery: DiscoveryResult, notice_bar: NoticeBar, show_tab: Callable[[], object]
    ) -> None:
        """Store the `discovery` that a project was created from, and summarize it in `notice_bar`.

        `show_tab` switches to this tab. It is called now if no acronym is defined, and otherwise offered as a
        link if some are undefined.
        """
        self._set_discovery(discovery)
        meaning_count = len(discovery.glossary.entries)
        undefined_count = len(discovery.glossary.undefined_acronyms)
        if meaning_count:
            meanings_text = format_plural(
                meaning_count, self.tr("1 meaning to review."), self.tr("{n} meanings to review.")
            )
        else:
            meanings_text = self.tr("No acronym is defined.")
        path_text = self.tr("Your work is saved as you go, in {path}").format(path=self._project.path)
        link_text = format_plural(
            undefined_count, self.tr("1 acronym is never defined"), self.tr("{n} acronyms are never defined")
        )
        actions = [(link_text, show_tab)] if undefined_count and meaning_count else []
        notice_text = f"{meanings_text} {format_index_summary(discovery.index_report)} {path_text}"
        notice_bar.show_notice("documents", notice_text, *actions)
        if not meaning_count:
            show_tab()

    @override
    def showEvent(self, event: QShowEvent) -> None:
        """Start finding the acronyms missing from the list, if the tab is stale and idle."""
        self._refresh_if_stale()

    def _build_columns(self) -> list[TableColumnSpec[DocumentAcronym]]:
        """Return the table's columns: acronym, definition or usage, usage count and document count."""
        return [
            TableColumnSpec(
                self.tr("Acronym"), lambda acronym: acronym.short_form, width_digits=12, is_left_aligned=True
            ),
            TableColumnSpec(self.tr("Defined as"), _format_definition_or_usage),
            TableColumnSpec(self.tr("Uses"), lambda acronym: f"{acronym.usage_count:,}", width_digits=6),
            TableColumnSpec(
                self.tr("Documents"), lambda acronym: f"{acronym.document_count:,}", width_digits=6
            ),
        ]

    def _build_layout(self) -> None:
        """Lay out the summary and view chips above the table and evidence, with the Add buttons below."""
        summary_row = create_hbox(
            self.summary_label,
            self.unreadable_files_button,
            None,
            self.add_directory_button,
            self.rescan_button,
        )
        self.summary_label.setWordWrap(True)
        summary_row.setStretch(0, 10)
        view_row = create_hbox(self.defined_chip, self.undefined_chip, self.description_label)
        view_row.setStretch(2, 1)
        panes = QSplitter(childrenCollapsible=False)
        panes.addWidget(self._table_stack)
        panes.addWidget(self.evidence_pane)
        panes.setSizes([600, 400])
        button_row = create_hbox(self.add_button, self.add_all_button, None)
        layout = create_vbox(summary_row, self.task, view_row, panes, button_row)
        layout.setContentsMargins(14, 10, 14, 10)
        layout.setStretchFactor(panes, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.table)

    def _choose_directory(self) -> None:
        """Prompt for a directory, add it to the documents, and scan them."""
        if paths := file_dialogs.choose_document_directory(self.window()):
            self.scan_documents(paths)

    def _on_view_selected(self) -> None:
        """Display the view of the clicked chip, and stop switching views automatically."""
        self._is_view_fixed = True
        self._show_current_view()

    @Slot()
    def _clear_discovery(self) -> None:
        """Discard the scan result, so that the documents are scanned again when the tab is visible."""
        self._set_discovery(None)

    def _set_discovery(self, discovery: DiscoveryResult | None) -> None:
        """Store `discovery`, and mark the table as stale."""
        self._discovery = discovery
        self._mark_stale()

    @Slot()
    def _mark_stale(self) -> None:
        """Mark the table as stale, and refresh it now if the tab is visible and idle."""
        self._is_stale = True
        self._refresh_if_stale()

    @Slot()
    def _refresh_if_stale(self) -> None:
        """If the tab is stale, visible and idle, start a job that finds the acronyms missing from the list.

        Without a stored scan result, clear the table and scan the documents first, if there are any.
        """
        if not self._is_stale or not self.isVisible() or self.task.is_busy:
            return
        self._is_stale = False
        if discovery := self._discovery:
            self.task.start_job(
                lambda _: glossary.filter_new_glossary_entries(self._project, discovery.glossary),
                self._show_missing_acronyms,
            )
            return
        self._show_missing_acronyms(Glossary((), ()))
        if consent.get_document_paths(self._project):
            discover = partial(glossary.discover_glossary, self._project)
            self.task.start_job(discover, self._set_discovery, self.tr("Reading your documents"))

    def _show_missing_acronyms(self, missing_acronyms: Glossary) -> None:
        """Store and display `missing_acronyms`. Unless the view is fixed, prefer the defined ones if any."""
        self._missing_acronyms = missing_acronyms
        if not self._is_view_fixed:
            (self.defined_chip if missing_acronyms.entries else self.undefined_chip).setChecked(True)
        self._show_current_view(max(self.table.currentIndex().row(), 0))

    def _show_current_view(self, selected_row: int = 0) -> None:
        """Fill the table with the checked chip's acronyms (defined or undefined), and update the labels."""
        defined_acronyms = self._missing_acronyms.entries
        undefined_acronyms = self._missing_acronyms.undefined_acronyms
        self.defined_chip.setText(self.tr("Defined {n:,}").format(n=len(defined_acronyms)))
        self.undefined_chip.setText(self.tr("Never defined {n:,}").format(n=len(undefined_acronyms)))
        is_defined_view = self.defined_chip.isChecked()
        headers = [column.header for column in self.table.table_model.columns]
        if is_defined_view:
            headers[1] = self.tr("Defined as")
            description = self.tr(
                "Each meaning that you add gets a line in the review queue, with its passages."
            )
            hint = self.tr("Your list has every acronym that sflink found defined.")
        else:
            headers[1] = self.tr("Used in")
            description = self.tr("Add one to the list, and then give it a long form in the review queue.")
            hint = self.tr("Every acronym that your documents use is defined in them, or in your list.")
        self.description_label.setText(description)
        self.table.set_items(
            defined_acronyms if is_defined_view else undefined_acronyms, headers, selected_row
        )
        discovery = self._discovery
        self.summary_label.setText(format_index_summary(discovery.index_report) if discovery else "")
        self.unreadable_files_button.setVisible(bool(discovery and discovery.index_report.unreadable_files))
        if discovery:
            self._table_stack.update_placeholder(self.tr("Nothing is missing"), hint)
        elif consent.get_document_paths(self._project) or self.task.is_busy:
            self._table_stack.update_placeholder("", "")
        else:
            hint = self.tr("Add a folder, and the acronyms in it are offered here.")
            self._table_stack.update_placeholder(self.tr("No documents yet"), hint)

    @Slot()
    def _update_evidence_and_buttons(self) -> None:
        """Display the first selected acronym's passages, and update the text and state of the buttons."""
        selected_acronyms = self.table.get_selected_items()
        row_count = len(self.table.table_model.items)
        self.evidence_pane.show_evidence(
            _build_evidence_view_data(selected_acronyms[0]) if selected_acronyms else None
        )
        singular = self.tr("Add to the list")
        plural = self.tr("Add {n} to the list")
        self.add_button.setText(format_plural(len(selected_acronyms) or 1, singular, plural))
        self.add_all_button.setText(self.tr("Add all {n:,}").format(n=row_count))
        self.add_all_button.setVisible(row_count > 1)
        can_write = not self._project.is_read_only
        # A link run deletes unreferenced passages, so none may be saved while one is in progress.
        can_save_passages = can_write and not self._session.is_linking
        can_add = can_save_passages or (can_write and self.undefined_chip.isChecked())
        self.add_button.setEnabled(bool(selected_acronyms) and can_add)
        self.add_all_button.setEnabled(can_add)
        self.add_directory_button.setEnabled(can_save_passages)
        self.rescan_button.setVisible(
            not self.task.is_busy and bool(consent.get_document_paths(self._project))
        )

    def _add_acronyms(self, acronyms: Sequence[DocumentAcronym]) -> None:
        """Start a job that adds `acronyms` to the list, unless a job is already running."""
        project = self._project
        discovery = self._discovery

        def save_acronyms(progress: Progress) -> ChangeEvent | None:
            """Save defined acronyms as proposed meanings, or undefined ones as short forms alone."""
            entries = [acronym for acronym in acronyms if isinstance(acronym, GlossaryEntry)]
            if discovery and entries:
                return glossary.propose_meanings(project, discovery.glossary, progress, entries)
            edit = partial(form_edits.add_short_forms, project, [acronym.short_form for acronym in acronyms])
            return undo.run_cancellable_edit(project, edit, progress)

        if not self.task.is_busy:
            self._is_view_fixed = True
            self.task.start_job(save_acronyms, self._publish_change, self.tr("Saving"))

    def _publish_change(self, change: ChangeEvent | None, no_change_message: str = "") -> None:
        """Publish `change`, and report it in the status bar, or `no_change_message` if it is None."""
        self._session.publish_change(change)
        template = self.tr("{step}: done. The new lines are in the review queue.")
        self._session.status_message.emit(template.format(step=change.label) if change else no_change_message)

    def _show_unreadable_files(self) -> None:
        """List the first MAX_DISPLAYED_UNREADABLE_FILES unreadable files and reasons in a message box."""
        unreadable_files = self._discovery.index_report.unreadable_files if self._discovery else ()
        lines = [
            f"{file.path.name}: {file.reason}" for file in unreadable_files[:MAX_DISPLAYED_UNREADABLE_FILES]
        ]
        if omitted_count := len(unreadable_files) - len(lines):
            lines.append(self.tr("And {n:,} more. Evidence sources lists them all.").format(n=omitted_count))
        show_information(self.window(), "\n".join(lines))
