"""The Themes tab: the list's themes with their row counts and review progress, and a search over them."""

from collections.abc import Iterable, Sequence
from typing import override

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QSpinBox,
    QSplitter,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.review import QueueFilter, QueueOrder
from sflink_gui.domain.themes import (
    RankedThemeRow,
    ThemeMatchMode,
    ThemeOverview,
    ThemeQueryResult,
    ThemeSettings,
    ThemeSummary,
)
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import (
    MIN_FIELD_WIDTH_PX,
    ElidedLabel,
    EmptyStateWidget,
    ValueComboBox,
    create_button,
    create_label,
)
from sflink_gui.ui.widgets.messages import show_error, show_information
from sflink_gui.ui.widgets.tables import ListTableView, TableColumnSpec
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows import themes

MAX_SUPPORT = 1_000_000
MAX_QUERY_LENGTH = 500
REFRESH_DELAY_MS = 400

_AUTOMATIC_SUPPORT = 1  # the spin box's minimum, which it displays as "Automatic"
_MATCH_COLUMN_INDEX = 1


class ThemeControls(QWidget):
    """The query field and match mode, and the mining settings: the column and the minimum support."""

    settings_changed = Signal()
    query_changed = Signal()

    def __init__(self) -> None:
        """Build the inputs and connect them to `query_changed` and `settings_changed`."""
        super().__init__()
        self.query_field = QLineEdit(
            placeholderText=self.tr("Find themes and rows by their words"), maxLength=MAX_QUERY_LENGTH
        )
        self.query_field.setClearButtonEnabled(True)
        self.query_field.setAccessibleName(self.tr("Words to find"))
        self.match_mode_combo_box = QComboBox()
        self.match_mode_combo_box.setAccessibleName(self.tr("How the words must match"))
        self.match_mode_combo_box.addItem(self.tr("All words (strong)"), ThemeMatchMode.STRONG.value)
        self.match_mode_combo_box.addItem(self.tr("Any word (weak)"), ThemeMatchMode.WEAK.value)
        self.column_combo_box = ValueComboBox(min_width_chars=14)
        self.min_support_spin_box = QSpinBox(minimum=_AUTOMATIC_SUPPORT, maximum=MAX_SUPPORT)
        self.min_support_spin_box.setKeyboardTracking(False)
        self.min_support_spin_box.setSpecialValueText(self.tr("Automatic"))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.query_field, 1)
        layout.addWidget(self.match_mode_combo_box)
        for caption, field in (
            (self.tr("Themes of"), self.column_combo_box),
            (self.tr("Fewest rows in a theme"), self.min_support_spin_box),
        ):
            field.setAccessibleName(caption)
            layout.addSpacing(16)
            layout.addWidget(ElidedLabel(caption))
            layout.addWidget(field)
        for input_widget in (self.query_field, self.match_mode_combo_box, self.column_combo_box):
            input_widget.setMinimumWidth(MIN_FIELD_WIDTH_PX)
        self.query_field.textChanged.connect(self.query_changed)
        self.match_mode_combo_box.currentIndexChanged.connect(self.query_changed)
        self.column_combo_box.currentIndexChanged.connect(self.settings_changed)
        self.min_support_spin_box.valueChanged.connect(self.settings_changed)

    @property
    def settings(self) -> ThemeSettings:
        """The selected column header ("" for long forms) and minimum support (None for automatic)."""
        min_support = self.min_support_spin_box.value()
        header = self.column_combo_box.currentData() or ""
        return ThemeSettings(header, None if min_support == _AUTOMATIC_SUPPORT else min_support)

    @property
    def match_mode(self) -> ThemeMatchMode:
        """Whether the query must match all of its words (STRONG) or any (WEAK)."""
        return ThemeMatchMode(self.match_mode_combo_box.currentData())

    def show_settings(self, settings: ThemeSettings, headers: Iterable[str]) -> None:
        """List the long forms and `headers` as columns, and display `settings`, without emitting signals."""
        combo_box = self.column_combo_box
        new_headers = ["", *headers]
        current_headers = [combo_box.itemData(index) for index in range(combo_box.count())]
        with QSignalBlocker(self):
            if new_headers != current_headers:
                combo_box.set_items((header, header or self.tr("Long forms")) for header in new_headers)
            combo_box.setCurrentIndex(combo_box.findData(settings.header))
            # Leave an unchanged value alone, because the user may be typing in the spin box.
            if settings.min_support != self.settings.min_support:
                self.min_support_spin_box.setValue(settings.min_support or _AUTOMATIC_SUPPORT)


class ThemeRowsPane(QWidget):
    """The rows of one theme, or the rows that match a query, with buttons to review or export them."""

    def __init__(self, session: ProjectSession) -> None:
        """Build an empty table of rows and match scores, below the review and export buttons."""
        super().__init__()
        self._session = session
        self._theme: ThemeSummary | None = None  # None while query matches are displayed
        self._load_task = TaskWidget(session.job_manager, self)
        self.heading_label = ElidedLabel(role="heading")
        self.review_button = create_button(self.tr("Review these"), self.review_rows, role="primary")
        self.export_button = create_button(self.tr("Export accepted…"), self._export_accepted_pairs)
        self.table = ListTableView[RankedThemeRow].create_flat_table(
            self.tr("Rows"),
            [
                TableColumnSpec(self.tr("Row"), lambda row: row.text),
                TableColumnSpec(self.tr("Match"), lambda row: f"{row.score:.0%}", width_digits=5),
            ],
        )
        self.table.row_activated.connect(self.review_rows)
        header_row = QHBoxLayout()
        header_row.addWidget(self.heading_label, 1)
        header_row.addWidget(self.review_button)
        header_row.addWidget(self.export_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 0, 0, 0)
        layout.addLayout(header_row)
        layout.addWidget(self.table)

    def show_theme(self, theme: ThemeSummary) -> None:
        """Display the label of `theme`, and load its rows in the background."""
        project = self._session.project
        self._set_subject(theme.label, theme)
        self._load_task.start_job(lambda _: themes.get_theme_rows(project, theme.id), self._show_rows)

    def show_matches(self, title: str, rows: Sequence[RankedThemeRow]) -> None:
        """Display `rows`, the matches of a query, with their scores under `title`."""
        self._set_subject(title, None)
        # Use the task even though `rows` are ready, so that this supersedes a pending load of a theme's rows.
        self._load_task.start_job(lambda _: rows, self._show_rows)

    def review_rows(self) -> None:
        """Request the review queue for the current rows, in order, or explain that they have no items."""
        project = self._session.project
        theme = self._theme
        displayed_rows = self.table.table_model.items
        title = self.tr("Theme: {name}").format(name=theme.label) if theme else self.heading_label.text()

        def find_queue_item_ids(_: Progress) -> list[int]:
            """Return the ids of the rows' queue items."""
            # Read a theme's rows again, because the table may still be loading them.
            rows = themes.get_theme_rows(project, theme.id) if theme else displayed_rows
            return themes.get_queue_item_ids_for_rows(project, rows)

        def request_queue(item_ids: list[int]) -> None:
            """Emit `queue_requested` for `item_ids`, or show a hint if there are none."""
            if item_ids:
                self._session.queue_requested.emit(
                    QueueFilter(item_ids=item_ids, order=QueueOrder.EXPLICIT), title
                )
            else:
                hint = self.tr(
                    "No line of the queue goes with these rows yet. Choose Find links to get suggestions."
                )
                show_information(self, hint)

        self._session.job_manager.start_job(find_queue_item_ids, request_queue, owner=self)

    def _export_accepted_pairs(self) -> None:
        """Load the current theme's accepted pairs in a job, and emit `export_requested` with them."""
        if theme := self._theme:
            title = self.tr("Theme: {name}").format(name=theme.label)
            self._session.job_manager.start_job(
                lambda _: themes.get_accepted_theme_pairs(self._session.project, theme.id),
                lambda pairs: self._session.export_requested.emit(pairs, title),
                owner=self,
            )

    def _set_subject(self, title: str, theme: ThemeSummary | None) -> None:
        """Store `theme` (None for query matches), display `title`, and show Export only for a theme."""
        self._theme = theme
        self.heading_label.setText(title)
        self.export_button.setVisible(theme is not None)

    def _show_rows(self, rows: Sequence[RankedThemeRow]) -> None:
        """Display `rows`, hiding the Match column for a theme, and enable Review if there are any."""
        self.table.setColumnHidden(_MATCH_COLUMN_INDEX, self._theme is not None)
        self.review_button.setEnabled(bool(rows))
        if rows != self.table.table_model.items:
            self.table.set_items(rows)


class ThemesTab(QWidget):
    """A table of themes beside the rows of the selected theme. Themes are mined while the tab is visible."""

    def __init__(self, session: ProjectSession) -> None:
        """Build the controls, theme table and rows pane, and schedule refreshes on project changes."""
        super().__init__()
        self._session = session
        self._overview: ThemeOverview | None = None
        self._query_result: ThemeQueryResult | None = None  # None while the query is empty
        self._max_support = 1
        self.controls = ThemeControls()
        self.summary_label = create_label(role="muted")
        self._mining_task = TaskWidget(session.job_manager, self)
        self.progress_indicator = self._mining_task.progress_indicator
        self.table = ListTableView[ThemeSummary].create_flat_table(
            self.tr("Themes"),
            [
                TableColumnSpec(self.tr("Theme"), lambda theme: theme.label),
                TableColumnSpec(
                    self.tr("Rows"),
                    lambda theme: f"{theme.support:,}",
                    compute_bar_fractions=self._compute_bar_fractions,
                ),
                TableColumnSpec(self.tr("Lines reviewed"), self._format_review_progress, width_digits=11),
            ],
        )
        self.rows_pane = ThemeRowsPane(session)
        self.retry_button = create_button(self.tr("Find themes"), self._apply_settings, role="primary")
        self.empty_state = EmptyStateWidget("", "", self.retry_button)
        self._build_layout()
        self._query_task = TaskWidget(session.job_manager, self)
        self._refresh_timer = QTimer(self, singleShot=True, interval=REFRESH_DELAY_MS)
        self._refresh_timer.timeout.connect(self._refresh_themes)
        session.project_changed.connect(self._schedule_refresh)
        session.ranking_changed.connect(self._schedule_refresh)
        self.controls.settings_changed.connect(self._apply_settings)
        self.controls.query_changed.connect(self._run_query)
        self.controls.query_field.returnPressed.connect(self.rows_pane.review_button.click)
        self.table.selection_changed.connect(self._update_rows_pane)
        self.table.row_activated.connect(self.rows_pane.review_rows)
        self._show_empty_state(self.tr("Finding themes…"), "")

    @override
    def showEvent(self, event: QShowEvent) -> None:
        """Refresh the themes, unless the event comes from the window system."""
        if not event.spontaneous():
            self._refresh_themes()

    def _build_layout(self) -> None:
        """Lay out the controls and summary above a stack of the empty state and the split view."""
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        self._splitter.addWidget(self.table)
        self._splitter.addWidget(self.rows_pane)
        self._splitter.setSizes([6000, 5000])
        self._pages = QStackedWidget()
        self._pages.addWidget(self.empty_state)
        self._pages.addWidget(self._splitter)
        status_row = QHBoxLayout()
        status_row.addWidget(self.summary_label, 1)
        status_row.addWidget(self.progress_indicator, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 12, 12, 0)
        layout.setSpacing(10)
        layout.addWidget(self.controls)
        layout.addLayout(status_row)
        layout.addWidget(self._pages, 1)
        self.setFocusProxy(self.table)

    def _schedule_refresh(self) -> None:
        """Schedule a refresh in REFRESH_DELAY_MS, unless the tab is hidden or one is already scheduled."""
        if self.isVisible() and not self._refresh_timer.isActive():
            self._refresh_timer.start()

    def _refresh_themes(self) -> None:
        """Find the themes with the saved settings, or schedule that for later if a mining job is running."""
        if self._mining_task.is_busy:
            self._schedule_refresh()
        else:
            self._find_themes(None)

    def _apply_settings(self) -> None:
        """Find the themes with the controls' settings, or with the saved ones before the first result."""
        self._find_themes(self.controls.settings if self._overview else None)

    def _find_themes(self, settings: ThemeSettings | None) -> None:
        """Start a job that finds the themes with `settings`, or with the project's saved settings if None."""
        project = self._session.project
        self._mining_task.start_job(
            lambda progress: themes.find_themes(project, settings, progress),
            self._on_mining_finished,
            on_failure=self._on_mining_failed,
        )

    def _on_mining_finished(self, overview: ThemeOverview) -> None:
        """Display the overview's settings. If it is new or the table is hidden, store it and requery."""
        self.controls.show_settings(overview.settings, themes.get_mineable_headers(self._session.project))
        if overview != self._overview or self._pages.currentWidget() is self.empty_state:
            self._overview = overview
            self._max_support = max((theme.support for theme in overview.themes), default=1)
            self._run_query()

    def _on_mining_failed(self, error: BaseException) -> None:
        """Display the failure in the empty state with a retry button, and report an unexpected error too."""
        if not isinstance(error, UserError | CancelledError):
            show_error(self, error)
        cause = str(error) if isinstance(error, UserError) else self.tr("The search for themes was stopped.")
        self.summary_label.clear()
        self._show_empty_state(self.tr("Themes were not found"), cause, can_retry=True)

    def _run_query(self) -> None:
        """Match the query text against the themes in a job, then display the matches (all if no text)."""
        project = self._session.project
        query_text = self.controls.query_field.text().strip()
        match_mode = self.controls.match_mode
        self._query_task.start_job(
            lambda _: themes.query_themes(project, query_text, match_mode) if query_text else None,
            self._show_themes,
        )

    def _show_themes(self, query_result: ThemeQueryResult | None) -> None:
        """Fill the table with the themes in `query_result`, or all themes if None, and update the summary.

        The selection survives if the result is unchanged. Otherwise the first theme is selected, or none if
        the query matched rows, so that the rows pane displays those.
        """
        overview = self._overview
        if overview is None:
            return
        previous_theme = self.table.selected_item if query_result == self._query_result else None
        self._query_result = query_result
        displayed_themes: Sequence[ThemeSummary]
        if query_result:
            themes_by_id = {theme.id: theme for theme in overview.themes}
            displayed_themes = [
                themes_by_id[theme_id]
                for theme_id in query_result.scores_by_theme_id
                if theme_id in themes_by_id
            ]
        else:
            displayed_themes = themes.sort_themes_phrases_first(overview.themes)
        if not overview.themes:
            self.summary_label.setText("")
        elif query_result:
            self.summary_label.setText(self._format_query_summary(query_result))
        else:
            self.summary_label.setText(self._format_overview_summary(overview))
        matching_rows = (
            row
            for row, theme in enumerate(displayed_themes)
            if previous_theme and theme.terms == previous_theme.terms
        )
        default_row = None if query_result and query_result.rows else 0
        self.table.set_items(displayed_themes, selected_row=next(matching_rows, default_row))
        if displayed_themes:
            self._pages.setCurrentWidget(self._splitter)
        else:
            self._explain_empty_result(overview)

    def _update_rows_pane(self) -> None:
        """Display the selected theme's rows, or the rows that match the query if no theme is selected."""
        if theme := self.table.selected_item:
            self.rows_pane.show_theme(theme)
        else:
            title = self.tr("Rows that match “{words}”").format(
                words=self.controls.query_field.text().strip()
            )
            self.rows_pane.show_matches(title, self._query_result.rows if self._query_result else [])

    def _format_theme_count(self, count: int) -> str:
        """Return `count` with the translated singular or plural noun, such as 1 theme or 3 themes."""
        return format_plural(count, self.tr("1 theme"), self.tr("{n} themes"))

    def _format_query_summary(self, result: ThemeQueryResult) -> str:
        """Return sentences on how many themes and rows match the query, and which words are in no theme."""
        themes_text = self._format_theme_count(len(result.scores_by_theme_id))
        rows_text = format_plural(len(result.rows), self.tr("1 row"), self.tr("{n} rows"))
        # A phrase below the minimum support matches as a theme, but ranks no rows.
        has_only_themes = result.scores_by_theme_id and not result.rows
        template = self.tr("{themes} found.") if has_only_themes else self.tr("{themes} and {rows} match.")
        sentences = [template.format(themes=themes_text, rows=rows_text)]
        sentences += [self.tr("“{word}” is in no theme.").format(word=word) for word in result.unknown_words]
        return " ".join(sentences)

    def _format_overview_summary(self, overview: ThemeOverview) -> str:
        """Return sentences on the number of themes, their minimum support and the rows that they cover."""
        min_support = min(overview.min_support, *(theme.support for theme in overview.themes))
        template = self.tr(
            "{themes} of {least:,} rows or more, holding {held:,} of {rows:,} rows. Phrases come first. "
            "A bar fills as its lines are reviewed. Press Enter on a theme to review it."
        )
        text = template.format(
            themes=self._format_theme_count(len(overview.themes)),
            least=min_support,
            held=overview.covered_row_count,
            rows=overview.row_count,
        )
        if not overview.is_complete:
            text += " " + self.tr("Some rows are so alike that not all of their themes could be listed.")
        return text

    def _explain_empty_result(self, overview: ThemeOverview) -> None:
        """Display the empty state with its cause: no rows, no themes, or no theme that matches the query."""
        if not overview.row_count:
            heading = self.tr("Nothing to summarise yet")
            hint = self.tr("Import a list that has long forms, or choose another column above.")
        elif not overview.themes:
            heading = self.tr("No themes")
            template = self.tr(
                "No word is in {n:,} or more rows. Try fewer rows in a theme, or another column."
            )
            hint = template.format(n=overview.min_support)
        elif self.controls.match_mode is ThemeMatchMode.STRONG:
            heading = self.tr("No theme has all of these words")
            hint = self.tr("Try fewer words, or choose Any word.")
        else:
            heading = self.tr("No theme has any of these words")
            hint = self.tr(
                "Try other words, or fewer rows in a theme. The Review tab's filter finds rare words too."
            )
        self._show_empty_state(heading, hint)

    def _show_empty_state(self, heading: str, hint: str, can_retry: bool = False) -> None:
        """Replace the tables with `heading` and `hint`, and the Find themes button if `can_retry`."""
        self.empty_state.set_message(heading, hint)
        self.retry_button.setVisible(can_retry)
        self._pages.setCurrentWidget(self.empty_state)

    def _compute_bar_fractions(self, theme: ThemeSummary) -> tuple[float, float]:
        """Return the theme's support relative to the largest, and its queue items' reviewed fraction."""
        return theme.support / self._max_support, theme.reviewed_count / max(theme.queue_item_count, 1)

    def _format_review_progress(self, theme: ThemeSummary) -> str:
        """Return "reviewed of total" for the theme's queue items, or "No links yet" if it has none."""
        if not theme.queue_item_count:
            return self.tr("No links yet")
        return self.tr("{done:,} of {all:,}").format(done=theme.reviewed_count, all=theme.queue_item_count)
