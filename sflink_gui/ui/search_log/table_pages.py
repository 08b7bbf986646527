"""The Search log tab's table pages: search counts, missing acronyms, top queries and link patterns."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QPushButton,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from sflink_gui.domain.attributes import LinkPattern
from sflink_gui.domain.review import QueueFilter, QueueOrder
from sflink_gui.ui.jobs.edit_job import save_edit
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import EmptyStateWidget, create_button, create_label
from sflink_gui.ui.widgets.messages import report_user_errors
from sflink_gui.ui.widgets.tables import ListTableView, TableColumnSpec
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows.search_log import SearchedAcronym
from sflink_gui.workflows.sheets import form_edits

type TextCount = tuple[str, int]


class _TablePage[T](QStackedWidget):
    """A table below an explanation, which is replaced by an empty state while it has no rows."""

    def _build_layout(
        self, empty_state: EmptyStateWidget, explanation: str, table: ListTableView[T], *buttons: QPushButton
    ) -> None:
        """Store and stack `empty_state` and `table`, with `explanation` and `buttons` around the table."""
        self.empty_state = empty_state
        self.table = table
        page = QWidget()
        layout = QVBoxLayout(page)
        layout.setContentsMargins(0, 0, 0, 8)
        layout.addWidget(create_label(explanation, "muted"))
        layout.addWidget(table, 1)
        for button in buttons:
            layout.addWidget(button, alignment=Qt.AlignmentFlag.AlignLeft)
        self.addWidget(empty_state)
        self.addWidget(page)

    def show_records(self, records: Sequence[T]) -> None:
        """Display `records` with the same row index selected, or the empty state if there are none."""
        if records != self.table.table_model.items:
            current_row = max(self.table.currentIndex().row(), 0)
            self.table.set_items(records, selected_row=current_row)
        self.setCurrentIndex(1 if records else 0)


class _CountsPage(_TablePage[TextCount]):
    """A table page of (text, count) rows, which must be in descending order of count."""

    def _create_count_column(self, header: str) -> TableColumnSpec[TextCount]:
        """Return a column that displays each count beside a bar."""
        return TableColumnSpec(
            header, lambda row: f"{row[1]:,}", compute_bar_fractions=self._compute_bar_fractions
        )

    def _compute_bar_fractions(self, row: TextCount) -> tuple[float, float]:
        """Return the row's count as a fraction of the largest count, and 1 for a fully filled bar."""
        _, count = row
        _, max_count = self.table.table_model.items[0]
        return count / max_count, 1


class SearchCountsPage(_CountsPage):
    """The list's short forms, with the number of searches that contain each."""

    def __init__(self, session: ProjectSession) -> None:
        """Build the table of searches per short form, and a button to review in order of that count."""
        super().__init__()
        self._session = session
        self.review_button = create_button(
            self.tr("Review the most wanted first"), self._review_by_search_count, role="primary"
        )
        columns = [
            TableColumnSpec[TextCount](
                self.tr("Short form"), lambda row: row[0], width_digits=14, is_left_aligned=True
            ),
            self._create_count_column(self.tr("Searches")),
        ]
        self._build_layout(
            EmptyStateWidget(
                self.tr("No searches for your short forms"),
                self.tr("No search in this log holds a short form of your list."),
            ),
            self.tr("Searches that hold each short form. One that also spells a word may be overcounted."),
            ListTableView.create_flat_table(self.tr("Searches for each short form"), columns),
            self.review_button,
        )

    def _review_by_search_count(self) -> None:
        """Request the review queue, sorted by descending search count."""
        self._session.queue_requested.emit(QueueFilter(order=QueueOrder.SEARCH_COUNT, is_descending=True), "")


class MissingAcronymsPage(_TablePage[SearchedAcronym]):
    """The acronyms in the log that are not in the list, with a button that adds the selected ones."""

    def __init__(self, session: ProjectSession) -> None:
        """Build a multi-select acronym table with counts and example queries, and its add button."""
        super().__init__()
        self._session = session
        self.add_button = create_button("", self._add_selected_acronyms, role="primary")
        columns: list[TableColumnSpec[SearchedAcronym]] = [
            TableColumnSpec(
                self.tr("Acronym"), lambda acronym: acronym.short_form, width_digits=9, is_left_aligned=True
            ),
            TableColumnSpec(self.tr("Searches"), lambda acronym: f"{acronym.search_count:,}", width_digits=7),
            TableColumnSpec(self.tr("For example"), lambda acronym: " · ".join(acronym.example_queries)),
        ]
        self._build_layout(
            EmptyStateWidget(),
            self.tr("These look like acronyms, though some may be names. Only those that you add are saved."),
            ListTableView.create_flat_table(self.tr("Acronyms that your list lacks"), columns),
            self.add_button,
        )
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.table.selection_changed.connect(self._update_add_button)
        self.table.row_activated.connect(self.add_button.click)
        self._update_add_button()

    def update_placeholder(self, has_log: bool) -> None:
        """Set the empty state's text: nothing is missing if `has_log`, otherwise the log must be imported."""
        if has_log:
            self.empty_state.set_message(
                self.tr("Nothing is missing"),
                self.tr("Your list has every acronym that was found in this log."),
            )
        else:
            self.empty_state.set_message(
                self.tr("Import the log again to see these"),
                self.tr("They come from patrons' own words, which the project does not keep."),
            )

    def _update_add_button(self) -> None:
        """Put the number of selected acronyms on the Add button, and disable it if there are none."""
        selected_count = len(self.table.get_selected_items())
        singular = self.tr("Add to the list")
        plural = self.tr("Add these {n} to the list")
        self.add_button.setText(format_plural(selected_count or 1, singular, plural))
        self.add_button.setEnabled(bool(selected_count))

    def _add_selected_acronyms(self) -> None:
        """Add the selected acronyms to the list as short forms, and report that in the status bar."""
        short_forms = [acronym.short_form for acronym in self.table.get_selected_items()]
        with report_user_errors(self):
            save_edit(
                self, self._session, partial(form_edits.add_short_forms, self._session.project, short_forms)
            )
            singular = self.tr("Added {short}. Choose Find links to get its long form.")
            plural = self.tr("Added {n} short forms. Choose Find links to get their long forms.")
            message = format_plural(len(short_forms), singular, plural).format(short=short_forms[0])
            self._session.status_message.emit(message)
            self.table.setFocus()


class TopQueriesPage(_CountsPage):
    """The log's most frequent queries, which are never saved."""

    def __init__(self) -> None:
        """Build the table of queries and their counts, with a placeholder that asks for a log."""
        super().__init__()
        columns = [
            TableColumnSpec[TextCount](self.tr("Search"), lambda row: row[0]),
            self._create_count_column(self.tr("Times")),
        ]
        self._build_layout(
            EmptyStateWidget(
                self.tr("Import a log to see its commonest searches"),
                self.tr("They are shown until you close the project, and never saved."),
            ),
            self.tr("The commonest searches, as patrons typed them. They are never saved."),
            ListTableView.create_flat_table(self.tr("Commonest searches"), columns),
        )


class LinkPatternsPage(_TablePage[LinkPattern]):
    """The text patterns in which the evidence joins the short and long forms of accepted pairs."""

    def __init__(self) -> None:
        """Build the table of patterns with their weight fraction, pair count and example."""
        super().__init__()
        columns: list[TableColumnSpec[LinkPattern]] = [
            TableColumnSpec(self.tr("Pattern"), self._format_pattern),
            TableColumnSpec(
                self.tr("Share"),
                lambda pattern: f"{pattern.weight_fraction:.1%}",
                width_digits=24,
                compute_bar_fractions=lambda pattern: (pattern.weight_fraction, 1),
            ),
            TableColumnSpec(self.tr("Pairs"), lambda pattern: f"{pattern.pair_count:,}", width_digits=5),
            TableColumnSpec(self.tr("Example"), lambda pattern: pattern.example),
        ]
        self._build_layout(
            EmptyStateWidget(
                self.tr("No link patterns yet"),
                self.tr(
                    "Accept some links whose two forms stand together in the evidence. No log is needed."
                ),
            ),
            self.tr("How your sources write the pairs that you have accepted. Numbers show as 0."),
            ListTableView.create_flat_table(self.tr("Link patterns"), columns),
        )

    def _format_pattern(self, pattern: LinkPattern) -> str:
        """Return the pattern's template as text, with "long form" and "SHORT" in its two slots."""
        return pattern.template.format_text(self.tr("long form"), self.tr("SHORT"))
