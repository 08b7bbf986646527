"""The Search log tab, which imports a log, holds its queries in memory only, and fills the analysis pages."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, override

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from sflink_gui.domain.attributes import AmbiguousColumnsError, LinkPattern, LogColumns, QueryLog
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.search_log.attributes_page import AttributesPage
from sflink_gui.ui.search_log.table_pages import (
    LinkPatternsPage,
    MissingAcronymsPage,
    SearchCountsPage,
    TopQueriesPage,
)
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets import file_dialogs
from sflink_gui.ui.widgets.controls import ElidedLabel, EmptyStateWidget, create_button, create_label
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import FieldGridLayout
from sflink_gui.ui.widgets.messages import confirm_action, show_error
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows import search_log, themes
from sflink_gui.workflows.search_log import SearchedAcronym

MAX_COLUMN_LABEL_LENGTH = 30


class LogColumnsDialog(BaseDialog):
    """A dialog in which the user selects a log's query and count columns when detection is ambiguous."""

    def __init__(self, error: AmbiguousColumnsError, parent: QWidget) -> None:
        """Offer the columns in `error` as query and count choices, preselecting the likely query."""
        super().__init__(parent, 520, 1)
        self.setWindowTitle(self.tr("Columns of the log"))
        self.query_combo_box = QComboBox()
        self.count_combo_box = QComboBox()
        self.count_combo_box.addItem(self.tr("None: each row is one search"), "")
        for column_number, (header, example) in enumerate(
            zip(error.headers, error.example_cells, strict=True), 1
        ):
            label = f"{header[:MAX_COLUMN_LABEL_LENGTH]} ({example[:MAX_COLUMN_LABEL_LENGTH]}, …)"
            for combo_box in (self.query_combo_box, self.count_combo_box):
                combo_box.addItem(label, str(column_number))
        self.query_combo_box.setCurrentIndex(error.likely_query_index)
        fields = FieldGridLayout()
        fields.add_field(self.tr("What was searched for"), self.query_combo_box)
        fields.add_field(self.tr("How many times"), self.count_combo_box)
        self.body_layout.addWidget(create_label(str(error)))
        self.body_layout.addLayout(fields)
        self.add_default_button(self.tr("Import"), self.accept)

    @property
    def columns(self) -> LogColumns:
        """The selected columns as 1-based numbers in strings. The count column is "" if there is none."""
        return LogColumns(self.query_combo_box.currentData(), self.count_combo_box.currentData())


class _ImportedLog(NamedTuple):
    """The data of a log that is held in memory and never saved. The defaults mean that there is no log."""

    log: QueryLog | None = None
    searched_acronyms: Sequence[SearchedAcronym] = ()
    top_queries: Sequence[tuple[str, int]] = ()


class _TableRecords(NamedTuple):
    """The rows of the tables that depend on the project's current list and decisions."""

    search_counts: Sequence[tuple[str, int]]
    missing_acronyms: Sequence[SearchedAcronym]
    link_patterns: Sequence[LinkPattern]


class SearchLogTab(QWidget):
    """The tab with the Demand, Commonest searches, Attributes and Link patterns pages."""

    def __init__(self, session: ProjectSession) -> None:
        """Build the log buttons, pages and read and write tasks, starting with no log imported."""
        super().__init__()
        self._session = session
        self._log: QueryLog | None = None
        self._searched_acronyms: Sequence[SearchedAcronym] = ()
        self._are_search_counts_stale = False
        self.import_button = create_button(self.tr("Import log…"), self._choose_log_file)
        self.clear_log_button = create_button(self.tr("Forget log"), self._clear_log)
        self.status_label = ElidedLabel(role="muted")
        self._write_task = TaskWidget(session.job_manager, self)  # for the jobs that save to the project
        self.progress_indicator = self._write_task.progress_indicator
        self._read_task = TaskWidget(session.job_manager, self)
        self.attributes_page = AttributesPage(session, self._write_task)
        self.search_counts_page = SearchCountsPage(session)
        self.missing_acronyms_page = MissingAcronymsPage(session)
        self.top_queries_page = TopQueriesPage()
        self.link_patterns_page = LinkPatternsPage()
        self.empty_state = EmptyStateWidget(
            self.tr("What do patrons search for?"),
            self.tr(
                "Choose Import log, and give a file with one search on each line, or a sheet with a column "
                "of searches. You will see which of your acronyms are wanted most, and which your list lacks."
            ),
        )
        self.tab_bar = QTabBar(drawBase=False, expanding=False)
        self.tab_bar.setObjectName("views")
        self.tab_bar.setAccessibleName(self.tr("Pages of the search log"))
        self._build_layout()
        self.import_button.setEnabled(not session.project.is_read_only)
        session.project_changed.connect(self._on_project_changed)
        self._show_log(_ImportedLog())

    def import_log(self, path: Path, columns: LogColumns) -> None:
        """Start a job that reads the log at `path`, saves its totals and replaces the current log.

        If its columns are ambiguous, prompt for them and import again.
        """
        project = self._session.project

        def read_and_save(progress: Progress) -> _ImportedLog:
            """Read and analyze the log, save its totals in the project, and return the in-memory data."""
            log = search_log.read_query_log(path, columns, progress)
            searched_acronyms = search_log.find_searched_acronyms(project, log, progress)
            # Save last, so that Cancel leaves the previous log's data intact.
            search_log.save_imported_log(project, path, log, progress)
            return _ImportedLog(log, searched_acronyms, search_log.get_top_queries(log))

        def on_failure(error: BaseException) -> None:
            """Open the columns dialog for an AmbiguousColumnsError, and report any other error."""
            self._set_importing(False)
            if isinstance(error, AmbiguousColumnsError):
                dialog = LogColumnsDialog(error, self)
                dialog.accepted.connect(lambda: self.import_log(path, dialog.columns))
                dialog.open()
            else:
                show_error(self, error)

        self._set_importing(True)
        self._write_task.start_job(read_and_save, self._on_log_replaced, on_failure=on_failure)

    @override
    def showEvent(self, event: QShowEvent) -> None:
        """Reload the tables, unless the event comes from the window system."""
        if not event.spontaneous():
            self._reload_tables()

    def _build_layout(self) -> None:
        """Lay out the buttons and the tab bar above a stack of the four pages."""
        demand_splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        for title, table_page, margins in (
            (self.tr("In your list"), self.search_counts_page, (0, 0, 12, 0)),
            (self.tr("Not in your list"), self.missing_acronyms_page, (12, 0, 0, 0)),
        ):
            pane = QWidget()
            pane_layout = QVBoxLayout(pane)
            pane_layout.setContentsMargins(*margins)
            pane_layout.addWidget(create_label(title, "heading"))
            pane_layout.addWidget(table_page, 1)
            demand_splitter.addWidget(pane)
        demand_splitter.setSizes([4000, 6000])
        self._demand_page = QStackedWidget()
        self._demand_page.addWidget(self.empty_state)
        self._demand_page.addWidget(demand_splitter)
        pages = QStackedWidget()
        for title, page in (
            (self.tr("Demand"), self._demand_page),
            (self.tr("Commonest searches"), self.top_queries_page),
            (self.tr("Attributes"), self.attributes_page),
            (self.tr("Link patterns"), self.link_patterns_page),
        ):
            self.tab_bar.addTab(title)
            pages.addWidget(page)
        self.tab_bar.currentChanged.connect(pages.setCurrentIndex)
        button_row = QHBoxLayout()
        button_row.addWidget(self.import_button)
        button_row.addWidget(self.clear_log_button)
        button_row.addWidget(self.status_label, 1)
        tab_row = QHBoxLayout()
        tab_row.addWidget(self.tab_bar, 1)
        tab_row.addWidget(self.progress_indicator, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 12, 12, 0)
        layout.setSpacing(10)
        layout.addLayout(button_row)
        layout.addLayout(tab_row)
        layout.addWidget(pages, 1)
        self.setFocusProxy(self.import_button)

    def _choose_log_file(self) -> None:
        """Prompt for a log file, and import it with automatically detected columns."""
        title = self.tr("Import a search log")
        if path := file_dialogs.choose_file(
            self, title, self.tr("Search logs"), search_log.QUERY_LOG_SUFFIXES
        ):
            self.import_log(path, LogColumns())

    def _clear_log(self) -> None:
        """After a confirmation, delete the log's saved results from the project, and drop it from memory."""
        question = self.tr(
            "Remove this log's totals and attributes from the project? Its file is not touched."
        )
        if confirm_action(self, question, self.tr("Forget log")):
            self._write_task.start_job(
                lambda _: search_log.clear_search_log(self._session.project),
                lambda _: self._on_log_replaced(_ImportedLog()),
            )

    def _on_log_replaced(self, imported: _ImportedLog) -> None:
        """Display `imported`, refresh what depends on search counts, and focus the next control to use."""
        self._show_log(imported)
        self._on_search_counts_saved()
        should_focus_seeds = imported.log and self.attributes_page.isVisible()
        (self.attributes_page.form.seed_field if should_focus_seeds else self.import_button).setFocus()

    def _set_importing(self, is_importing: bool) -> None:
        """Disable the Attributes page during an import, which a search on the same task would cancel."""
        self.attributes_page.setEnabled(not is_importing)

    def _show_log(self, imported: _ImportedLog) -> None:
        """Store `imported`, and update the pages and the status text from it and from the saved totals."""
        project = self._session.project
        log = imported.log
        totals = search_log.get_log_totals(project)
        self._log = log
        self._searched_acronyms = imported.searched_acronyms
        self._demand_page.setCurrentIndex(1 if totals else 0)
        self.top_queries_page.show_records(imported.top_queries)
        self.missing_acronyms_page.show_records(())
        self.missing_acronyms_page.update_placeholder(log is not None)
        self._set_importing(False)
        self.attributes_page.set_log(log)
        self.clear_log_button.setVisible(totals is not None and not project.is_read_only)
        if totals is None:
            self.status_label.setText(
                self.tr("A log stays private: the project keeps totals and results, never searches.")
            )
            return
        searches = format_plural(totals.search_count, self.tr("1 search"), self.tr("{n} searches"))
        if log:
            template = self.tr(
                "{name}: {searches}. The project keeps totals and results, never the searches."
            )
        else:
            template = self.tr(
                "{name}: {searches}. Only totals and results were kept. Import it again to ask more."
            )
        self.status_label.setText(template.format(name=totals.name, searches=searches))

    def _on_project_changed(self, change: ChangeEvent) -> None:
        """Mark the search counts as stale if `change` edits the list, and reload if the tab is visible."""
        self._are_search_counts_stale |= change.changes_list
        if self.isVisible():
            self._reload_tables()

    def _reload_tables(self) -> None:
        """Start a job that reloads the tables, and another that recounts searches if the counts are stale.

        Recounting requires the log in memory, and is skipped while another job is saving.
        """
        project = self._session.project
        searched_acronyms = self._searched_acronyms
        self._read_task.start_job(
            lambda _: _TableRecords(
                search_log.get_search_counts(project),
                search_log.filter_acronyms_not_in_list(project, searched_acronyms),
                search_log.find_link_patterns(project),
            ),
            self._show_table_records,
        )
        log = self._log
        if self._are_search_counts_stale and log and not self._write_task.is_busy:
            self._are_search_counts_stale = False
            self._write_task.start_job(
                lambda progress: search_log.save_search_counts(project, log, progress),
                self._on_search_counts_saved,
            )

    def _show_table_records(self, records: _TableRecords) -> None:
        """Fill the tables with `records`, and start a job that loads the themes for the attribute form."""
        self.search_counts_page.show_records(records.search_counts)
        self.missing_acronyms_page.show_records(records.missing_acronyms)
        self.link_patterns_page.show_records(records.link_patterns)
        # Themes load last, because mining a long list for the first time is slow.
        self._read_task.start_job(
            partial(themes.find_selectable_themes, self._session.project),
            self.attributes_page.form.set_themes,
        )

    def _on_search_counts_saved(self, _: None = None) -> None:
        """Emit the session's `ranking_changed`, and reload the tables."""
        self._session.ranking_changed.emit()
        self._reload_tables()
