"""The Attributes page: the phrases that patrons search for together with the instances of a class."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QSplitter,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from sflink_gui.domain.attributes import (
    Attribute,
    AttributeOccurrence,
    AttributeRanking,
    ContextTemplate,
    QueryLog,
    SimilarityMeasure,
)
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.themes import ThemeSummary
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets import file_dialogs
from sflink_gui.ui.widgets.controls import (
    MIN_FIELD_WIDTH_PX,
    ElidedLabel,
    EmptyStateWidget,
    ValueComboBox,
    create_button,
    create_label,
)
from sflink_gui.ui.widgets.file_dialogs import choose_list_file
from sflink_gui.ui.widgets.messages import ErrorLabel, report_user_errors, show_error
from sflink_gui.ui.widgets.tables import ListTableView, TableColumnSpec
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows import search_log
from sflink_gui.workflows.project import Project

MAX_DISPLAYED_THEMES = 1_000
SEED_SEPARATOR_PATTERN = re.compile("[,;，、،\n]")

# Item indexes in the instance source combo box.
_ACCEPTED_SOURCE_INDEX = 0
_FILE_SOURCE_INDEX = 1
_FIRST_THEME_INDEX = 2


class TemplateCount(NamedTuple):
    """A query template, and the number of searches in which an attribute occurs with it."""

    template: ContextTemplate
    search_count: int


class AttributeSearchForm(QWidget):
    """The inputs of an attribute search: the instance source, the seeds and the similarity measure."""

    search_requested = Signal()

    def __init__(self, project: Project) -> None:
        """Build the instance source, seed and measure inputs, and the button that requests a search."""
        super().__init__()
        self._project = project
        self._instances_path: Path | None = None
        self._themes: Sequence[ThemeSummary] = ()
        self.instance_source_combo_box = ValueComboBox(min_width_chars=26)
        self.instance_source_combo_box.setMaxVisibleItems(20)
        self.instance_source_combo_box.addItems([self.tr("Accepted mappings"), self.tr("Names in a file")])
        self.file_button = create_button(self.tr("Choose file…"), self._choose_instances_file)
        self.seed_field = QLineEdit(
            placeholderText=self.tr("A few, with commas between: address, opening hours")
        )
        self.measure_combo_box = QComboBox()
        measure_labels = self.tr("Usual (Jensen-Shannon)"), self.tr("Cosine"), self.tr("Jaccard")
        for label, measure in zip(measure_labels, SimilarityMeasure, strict=True):
            self.measure_combo_box.addItem(label, measure.value)
        self.find_button = create_button(
            self.tr("Find attributes"), self.search_requested.emit, role="primary"
        )
        self.seed_field.returnPressed.connect(self.find_button.click)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(2)
        layout.setColumnStretch(2, 1)
        captioned_fields = (
            (self.tr("Things that people ask about"), self.instance_source_combo_box),
            ("", self.file_button),
            (self.tr("Seeds: attributes that you know of"), self.seed_field),
            (self.tr("Similarity"), self.measure_combo_box),
            ("", self.find_button),
        )
        for column, (caption, field) in enumerate(captioned_fields):
            if caption:
                field.setAccessibleName(caption)
                field.setMinimumWidth(MIN_FIELD_WIDTH_PX)
                layout.addWidget(ElidedLabel(caption, "muted"), 0, column)
            layout.addWidget(field, 1, column)

    @property
    def seeds(self) -> list[str]:
        """The non-empty, stripped phrases in the seed field, split at commas, semicolons and newlines."""
        return [
            seed for part in SEED_SEPARATOR_PATTERN.split(self.seed_field.text()) if (seed := part.strip())
        ]

    @property
    def measure(self) -> SimilarityMeasure:
        """The selected similarity measure."""
        return SimilarityMeasure(self.measure_combo_box.currentData())

    def set_search_parameters(self, seeds: Sequence[str], measure: SimilarityMeasure) -> None:
        """Fill the seed field with `seeds` and select `measure`, without starting a search."""
        self.seed_field.setText(", ".join(seeds))
        self.measure_combo_box.setCurrentIndex(self.measure_combo_box.findData(measure.value))

    def set_themes(self, themes: Sequence[ThemeSummary]) -> None:
        """List up to MAX_DISPLAYED_THEMES `themes` as instance sources, retaining the selection if listed."""
        combo_box = self.instance_source_combo_box
        selected_index = combo_box.currentIndex()
        selected_text = combo_box.currentText()
        self._themes = themes[:MAX_DISPLAYED_THEMES]
        combo_box.model().removeRows(_FIRST_THEME_INDEX, combo_box.count() - _FIRST_THEME_INDEX)
        combo_box.addItems([self.tr("Theme: {name}").format(name=theme.label) for theme in self._themes])
        if selected_index >= _FIRST_THEME_INDEX:
            selected_index = max(combo_box.findText(selected_text), 0)
        combo_box.setCurrentIndex(selected_index)

    def build_instance_loader(self) -> Callable[[Progress], list[str]]:
        """Return a function, callable from any thread, that loads the selected source's instances."""
        project = self._project
        source_index = self.instance_source_combo_box.currentIndex()
        path = self._instances_path
        if source_index == _ACCEPTED_SOURCE_INDEX:
            return lambda _: search_log.get_accepted_instances(project)
        if source_index >= _FIRST_THEME_INDEX:
            theme = self._themes[source_index - _FIRST_THEME_INDEX]
            return lambda _: search_log.get_theme_instances(project, theme.id)

        def read_instances(progress: Progress) -> list[str]:
            """Return the names in the selected file. Raises UserError if no file has been selected."""
            if path is None:
                raise UserError(self.tr("Choose a file with one name on each line."))
            return search_log.read_instances(path, progress)

        return read_instances

    def _choose_instances_file(self) -> None:
        """Prompt for a file of names, and select it as the instance source."""
        if path := choose_list_file(self, self.tr("Choose a file with one name on each line")):
            self._instances_path = path
            self.instance_source_combo_box.setItemText(
                _FILE_SOURCE_INDEX, self.tr("Names in {file}").format(file=path.name)
            )
            self.instance_source_combo_box.setCurrentIndex(_FILE_SOURCE_INDEX)


class AttributeOccurrencesPane(QWidget):
    """The query templates in which one attribute occurs, above the queries of the selected template."""

    def __init__(self) -> None:
        """Build empty template and query tables, in which selecting a template lists its queries."""
        super().__init__()
        self._attribute: Attribute | None = None
        self.heading_label = ElidedLabel(role="heading")
        self.note_label = create_label(
            self.tr("The project keeps no searches. Import the log and find attributes again to see them."),
            "muted",
        )
        self.template_table = ListTableView[TemplateCount].create_flat_table(
            self.tr("Templates"),
            [
                TableColumnSpec(self.tr("Template"), lambda row: self._format_template(row.template)),
                TableColumnSpec(self.tr("Searches"), lambda row: f"{row.search_count:,}", width_digits=7),
            ],
        )
        self.query_table = ListTableView[AttributeOccurrence].create_flat_table(
            self.tr("Queries"),
            [
                TableColumnSpec(self.tr("Queries with that template"), lambda occurrence: occurrence.query),
                TableColumnSpec(
                    self.tr("Searches"), lambda occurrence: f"{occurrence.search_count:,}", width_digits=7
                ),
            ],
        )
        self.template_table.selection_changed.connect(self._show_template_queries)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 0, 0, 0)
        layout.addWidget(self.heading_label)
        layout.addWidget(self.note_label)
        layout.addWidget(self.template_table, 1)
        layout.addWidget(self.query_table, 1)

    def show_attribute(self, attribute: Attribute | None) -> None:
        """Display the templates of `attribute`, the most searched first, or clear the pane if it is None."""
        self._attribute = attribute
        self.heading_label.setText(
            self.tr("How people ask for “{text}”").format(text=attribute.text) if attribute else ""
        )
        self.note_label.setVisible(attribute is not None and not attribute.occurrences)
        search_counts: Counter[ContextTemplate] = Counter()
        for occurrence in attribute.occurrences if attribute else ():
            search_counts[occurrence.template] += occurrence.search_count
        rows = [TemplateCount(template, count) for template, count in search_counts.most_common()]
        self.template_table.set_items(rows, selected_row=0)

    def _show_template_queries(self) -> None:
        """Fill the query table with the occurrences of the selected template, the most searched first."""
        row = self.template_table.selected_item
        occurrences = []
        if self._attribute and row:
            occurrences = [
                occurrence
                for occurrence in self._attribute.occurrences
                if occurrence.template == row.template
            ]
        occurrences.sort(key=lambda occurrence: (-occurrence.search_count, occurrence.query))
        self.query_table.set_items(occurrences)

    def _format_template(self, template: ContextTemplate) -> str:
        """Return `template` as text, with "[name]" and the bracketed attribute in its two slots."""
        return template.format_text(self.tr("[name]"), f"[{self._attribute.text}]" if self._attribute else "")


class AttributesPage(QWidget):
    """The search form above the ranked attributes and their occurrences. Searches run on the tab's `task`."""

    def __init__(self, session: ProjectSession, task: TaskWidget) -> None:
        """Build the search form, attribute table and occurrences pane; searches will run on `task`."""
        super().__init__()
        self._session = session
        self._task = task
        self._log: QueryLog | None = None
        self._ranking: AttributeRanking | None = None
        self.form = AttributeSearchForm(session.project)
        self.error_label = ErrorLabel()
        self.empty_state = EmptyStateWidget()
        self.heading_label = ElidedLabel(role="heading")
        self.table = ListTableView[Attribute].create_flat_table(
            self.tr("Attributes"),
            [
                TableColumnSpec(self.tr("Attribute"), self._format_attribute_name),
                TableColumnSpec(
                    self.tr("Score"),
                    lambda attribute: f"{attribute.score:.2f}",
                    width_digits=18,
                    compute_bar_fractions=lambda attribute: (attribute.score, 1),
                ),
                TableColumnSpec(
                    self.tr("Names"), lambda attribute: f"{attribute.instance_count:,}", width_digits=5
                ),
                TableColumnSpec(
                    self.tr("Searches"), lambda attribute: f"{attribute.search_count:,}", width_digits=7
                ),
            ],
        )
        self.add_seed_button = create_button(self.tr("Make it a seed"), self._add_selected_as_seed)
        self.export_button = create_button(self.tr("Export to CSV…"), self._export_attributes)
        self.occurrences_pane = AttributeOccurrencesPane()
        self._build_layout()
        self.form.search_requested.connect(self._find_attributes)
        self.table.selection_changed.connect(self._show_selected_attribute)
        self.table.row_activated.connect(self.add_seed_button.click)

    def set_log(self, log: QueryLog | None) -> None:
        """Set the log to search, and display the project's saved ranking. None disables searching."""
        self._log = log
        self.form.find_button.setEnabled(log is not None)
        saved_ranking = search_log.load_attribute_ranking(self._session.project)
        if saved_ranking and not self.form.seeds:
            self.form.set_search_parameters(saved_ranking.seeds, saved_ranking.measure)
        self._show_ranking(saved_ranking)

    def _build_layout(self) -> None:
        """Lay out the form above a stack of the empty state and the split view of the results."""
        ranking_pane = QWidget()
        button_row = QHBoxLayout()
        button_row.addWidget(self.add_seed_button)
        button_row.addWidget(self.export_button)
        button_row.addStretch()
        ranking_layout = QVBoxLayout(ranking_pane)
        ranking_layout.setContentsMargins(0, 0, 0, 8)
        ranking_layout.addWidget(self.heading_label)
        ranking_layout.addWidget(self.table)
        ranking_layout.addLayout(button_row)
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        self._splitter.addWidget(ranking_pane)
        self._splitter.addWidget(self.occurrences_pane)
        self._splitter.setSizes([5000, 5000])
        self._pages = QStackedWidget()
        self._pages.addWidget(self.empty_state)
        self._pages.addWidget(self._splitter)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(10)
        layout.addWidget(self.form)
        layout.addWidget(self.error_label)
        layout.addWidget(self._pages, 1)

    def _find_attributes(self) -> None:
        """Start a job that ranks attributes with the form's inputs and saves the ranking, then display it."""
        project = self._session.project
        log = self._log
        seeds = self.form.seeds
        measure = self.form.measure
        load_instances = self.form.build_instance_loader()
        class_name = self.form.instance_source_combo_box.currentText()

        def rank_and_save(progress: Progress) -> AttributeRanking:
            """Rank the attributes in the log, save the ranking in the project, and return it."""
            assert log is not None  # the buttons are disabled without a log
            ranking = search_log.rank_attributes(
                log.counts_by_query, load_instances(progress), seeds, measure, progress
            )
            ranking = replace(ranking, class_name=class_name)
            search_log.save_attribute_ranking(project, ranking)
            return ranking

        self._task.start_job(rank_and_save, self._show_ranking, on_failure=self._show_search_error)

    def _show_search_error(self, error: BaseException) -> None:
        """Display a UserError below the form, and pass any other error to `show_error`."""
        if isinstance(error, UserError):
            self.error_label.set_message(str(error))
        else:
            show_error(self, error)

    def _show_ranking(self, ranking: AttributeRanking | None) -> None:
        """Display `ranking` and a warning on its unused seeds, or the empty state if it is None.

        The selected attribute stays selected if the new ranking has it.
        """
        previous = self.table.selected_item
        self._ranking = ranking
        attributes = ranking.attributes if ranking else ()
        missing_seeds = ranking.missing_seeds if ranking else ()
        matching_rows = (
            row for row, attribute in enumerate(attributes) if previous and attribute.text == previous.text
        )
        self.table.set_items(attributes, selected_row=next(matching_rows, 0))
        self._pages.setCurrentWidget(self._splitter if ranking else self.empty_state)
        self.heading_label.setText(ranking.class_name if ranking else "")
        self._update_empty_state()
        singular = self.tr(
            "The seed {seeds} never occurs in a search with one of these names, so it was not used."
        )
        plural = self.tr(
            "The seeds {seeds} never occur in a search with one of these names, so they were not used."
        )
        quoted_seeds = ", ".join(f"“{seed}”" for seed in missing_seeds)
        warning = format_plural(len(missing_seeds), singular, plural).format(seeds=quoted_seeds)
        self.error_label.set_message(warning if missing_seeds else "")

    def _update_empty_state(self) -> None:
        """Set the empty state's text to the next step: importing a log, or else entering seeds."""
        if self._log is None:
            heading = self.tr("What do patrons ask about the things in your list?")
            hint = self.tr(
                "Choose Import log, and give a file with one search on each line, "
                "or a sheet with a column of searches and perhaps one of counts."
            )
        else:
            heading = self.tr("Now type a few seeds")
            hint = self.tr(
                "A seed is something that people ask about these things, such as “address” for libraries. "
                "Find attributes then ranks other phrases that are searched for in the same ways."
            )
        self.empty_state.set_message(heading, hint)

    def _show_selected_attribute(self) -> None:
        """Display the selected attribute's occurrences, and enable "Make it a seed" if that is possible."""
        attribute = self.table.selected_item
        self.add_seed_button.setEnabled(bool(self._log and attribute and not attribute.is_seed))
        self.occurrences_pane.show_attribute(attribute)

    def _add_selected_as_seed(self) -> None:
        """Append the selected attribute to the seeds, and search again."""
        if attribute := self.table.selected_item:
            seeds = list(dict.fromkeys([*self.form.seeds, attribute.text]))
            self.form.set_search_parameters(seeds, self.form.measure)
            self.table.setFocus()
            self._find_attributes()

    def _export_attributes(self) -> None:
        """Prompt for a CSV path, write the current ranking to it, and report the count in the status bar."""
        project = self._session.project
        ranking = self._ranking
        default_path = project.path.with_name(f"{project.path.stem} attributes.csv")
        path = file_dialogs.choose_output_file(
            self, self.tr("Export attributes"), "CSV", default_path, should_confirm_overwrite=True
        )
        if path and ranking:
            with report_user_errors(self):
                exported_count = run_modal_job(
                    self, self.tr("Exporting"), lambda _: search_log.export_attributes(project, ranking, path)
                )
                count_text = format_plural(exported_count, self.tr("1 attribute"), self.tr("{n} attributes"))
                template = self.tr(
                    "Exported {what} to {file}. Phrases asked of only one or two names are kept private."
                )
                self._session.status_message.emit(template.format(what=count_text, file=path.name))

    def _format_attribute_name(self, attribute: Attribute) -> str:
        """Return the attribute's text, followed by "(seed)" if it is one."""
        return self.tr("{text} (seed)").format(text=attribute.text) if attribute.is_seed else attribute.text
