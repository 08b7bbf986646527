"""The dialog that scores the latest run, and other linking methods, against a sheet of gold pairs."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QCheckBox, QStackedWidget, QWidget

from sflink_gui.domain.candidates import Pair
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.runs import DEFAULT_METHOD, LinkOptions
from sflink_gui.ui.dialogs.find_links import format_search_cost
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.charts import ScatterChart, ScatterPoint
from sflink_gui.ui.widgets.controls import ElidedLabel, EmptyStateWidget, create_button, create_label
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.file_dialogs import choose_list_file
from sflink_gui.ui.widgets.layouts import create_container, create_hbox, create_scroll_area, create_vbox
from sflink_gui.ui.widgets.tables import ListTableModel, ListTableView
from sflink_gui.ui.widgets.text_formatting import escape_mnemonics, format_plural, format_tooltip
from sflink_gui.workflows import consent, linking, ranking
from sflink_gui.workflows.evaluation import (
    EvaluationResult,
    evaluate_latest_run,
    evaluate_methods,
    read_gold_pairs,
)
from sflink_gui.workflows.linking import LINK_METHODS
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_query

BUDGET_FORM_FRACTIONS = (0.1, 0.25, 0.5)  # the reduced budgets, in queries per form
DEFAULT_CHECKED_METHODS = (DEFAULT_METHOD, "count", "spelling")


class EvaluationRow(NamedTuple):
    """One row of the results table."""

    number: int  # 1-based, and also the number of its point in the chart
    evaluation: EvaluationResult
    is_latest_run: bool

    @property
    def is_on_budget_curve(self) -> bool:
        """Whether the row is a new evaluation of the default method. The chart joins those points."""
        return self.evaluation.options.method == DEFAULT_METHOD and not self.is_latest_run


class _LoadedGold(NamedTuple):
    """The gold pairs of a sheet, and the latest run's scores against them (None if there is no run)."""

    pairs: Sequence[Pair]
    latest_run_evaluation: EvaluationResult | None


class EvaluationResultsPane(QWidget):
    """A table of evaluation scores above a chart of top-1 accuracy against the number of searches."""

    def __init__(self) -> None:
        """Build an empty score table and scatter chart, in which a point selects its table row."""
        super().__init__()
        headers = [
            self.tr("No."),
            self.tr("Method"),
            self.tr("Right first\n(top-1)"),
            self.tr("Meanings\nfound"),
            self.tr("Ranked\nprecision"),
            self.tr("All rows\nright"),
            self.tr("Searches\n(calls)"),
        ]
        self.table = ListTableView(
            self.tr("Scores"), ListTableModel(headers, self._format_row), stretch_columns=(1,)
        )
        self.note_label = create_label(role="muted")
        legend = self.tr(
            "The first three figures count only short forms that have a right answer. Meanings found "
            "(recall) is the share of right long forms among the first ten suggestions, and ranked precision "
            "is higher the nearer the top they stand. All rows counts every short form: it is right with a "
            "right first suggestion of 50% or more, or with none that high if nothing fits."
        )
        self.chart = ScatterChart(
            self.tr("Accuracy against searches"), self.tr("Searches"), self.tr("Right first")
        )
        layout = create_vbox(self.table, self.note_label, self.chart, create_label(legend, "muted"))
        layout.setSpacing(4)
        layout.setStretchFactor(self.table, 1)
        layout.setStretchFactor(self.chart, 1)
        self.setLayout(layout)
        self.table.selection_changed.connect(self._show_selected_result)
        self.chart.point_selected.connect(lambda number: self.table.select_row(number - 1))

    def clear_results(self) -> None:
        """Remove all results from the table and the chart."""
        self._show_rows([])

    def add_result(self, evaluation: EvaluationResult, is_latest_run: bool = False) -> None:
        """Append and select a row for `evaluation`, or replace the row with the same options and flag."""
        rows = list(self.table.table_model.items)
        keys = [(row.evaluation.options, row.is_latest_run) for row in rows]
        key = (evaluation.options, is_latest_run)
        index = keys.index(key) if key in keys else len(rows)
        rows[index : index + 1] = [EvaluationRow(index + 1, evaluation, is_latest_run)]
        self._show_rows(rows)
        self.table.select_row(index)

    def _show_rows(self, rows: list[EvaluationRow]) -> None:
        """Fill the table with `rows`, and plot those that have scores."""
        self.table.set_items(rows)
        points = [
            ScatterPoint(
                row.number,
                self._format_method_name(row),
                row.evaluation.search_count,
                scores.top1,
                row.is_on_budget_curve,
            )
            for row in rows
            if (scores := row.evaluation.scores)
        ]
        self.chart.show_points(points)

    def _format_method_name(self, row: EvaluationRow) -> str:
        """Return the display name of the row's method, which mentions the latest run or a budget if any."""
        options = row.evaluation.options
        title = LINK_METHODS[options.method].title if options.method in LINK_METHODS else options.method
        if row.is_latest_run:
            return self.tr("Latest run: {method}").format(method=title)
        if options.budget is not None:
            return self.tr("Recommended, on a budget of {budget:,}").format(budget=options.budget)
        return title

    def _format_row(self, row: EvaluationRow) -> list[str]:
        """Return the cells of `row`: number, method, four percentages and search count, or "Cannot run"."""
        evaluation = row.evaluation
        scores = evaluation.scores
        error_marker = "! " if evaluation.error_message else ""
        leading_cells = [str(row.number), error_marker + self._format_method_name(row)]
        if scores is None:
            return [*leading_cells, self.tr("Cannot run"), "", "", "", ""]
        fractions = (scores.top1, scores.recall10, scores.ranked_precision, scores.all_rows)
        return [
            *leading_cells,
            *(f"{fraction:.1%}" for fraction in fractions),
            f"{evaluation.search_count:,}",
        ]

    def _show_selected_result(self) -> None:
        """Highlight the selected row's point, and display its error or a note on how it was scored."""
        self.note_label.clear()
        for row in self.table.get_selected_items():
            self.chart.highlight_point(row.number)
            if row.is_latest_run:
                note = self.tr(
                    "This ranking knew your decisions and your list's own pairs, so it may flatter."
                )
            else:
                note = self.tr("Scored without your decisions or your list's own pairs.")
            self.note_label.setText(row.evaluation.error_message or note)


class EvaluationDialog(BaseDialog):
    """A dialog in which the user selects a gold sheet and methods, sees the search cost, and scores them."""

    def __init__(self, session: ProjectSession, parent: QWidget | None = None) -> None:
        """Build the gold sheet prompt, method panel and results pane, showing the prompt first."""
        super().__init__(parent, 1120, 650)
        self._project = session.project
        self._gold_pairs: Sequence[Pair] = ()
        self._has_cost_estimate = False
        self._has_sources = bool(
            consent.get_services(self._project) or consent.get_document_paths(self._project)
        )
        self.setWindowTitle(self.tr("Compare with known answers"))
        self.close_button.setText(self.tr("Close"))
        self.gold_label = ElidedLabel(role="heading")
        self.change_gold_button = create_button(self.tr("Choose &another sheet…"), self._choose_gold_file)
        self.choose_gold_button = create_button(
            self.tr("Choose a sheet of right pairs…"), self._choose_gold_file, "primary"
        )
        self.choose_gold_button.setAutoDefault(True)
        hint = self.tr(
            "Choose a sheet with a short form and its right long form on each row. sflink scores its "
            "suggestions against it, and compares methods. Your ranking and decisions stay as they are."
        )
        self._pages = QStackedWidget()
        self._pages.addWidget(
            EmptyStateWidget(self.tr("How often is it right?"), hint, self.choose_gold_button)
        )
        self.task = TaskWidget(session.job_manager)
        self.cost_estimate_task = TaskWidget(session.job_manager)
        self.results_pane = EvaluationResultsPane()
        header_row = create_hbox(self.gold_label, self.change_gold_button)
        header_row.setStretch(0, 1)
        panes = create_hbox(self._create_method_panel(), self.results_pane)
        panes.setStretch(1, 1)
        self._pages.addWidget(create_container(create_vbox(header_row, panes)))
        self.body_layout.addWidget(self._pages, 1)
        self.body_layout.addWidget(self.task)
        self.task.busy_changed.connect(self._update_buttons)
        self.choose_gold_button.setFocus()
        self._start_cost_estimate()

    def build_selected_link_options(self) -> list[LinkOptions]:
        """Return the options of each run to score: checked methods, then reduced budgets if checked."""
        run_options = [
            LinkOptions(name) for name, check_box in self.method_check_boxes.items() if check_box.isChecked()
        ]
        if self.budgets_check_box.isChecked():
            form_count = form_query.count_forms(self._project)
            query_counts = {max(round(form_count * fraction), 1) for fraction in BUDGET_FORM_FRACTIONS}
            calls_per_query = max(len(consent.get_services(self._project)), 1)
            run_options += [LinkOptions(budget=count * calls_per_query) for count in sorted(query_counts)]
        return run_options

    def _create_method_panel(self) -> QWidget:
        """Create and return the left panel: a check box for each method, the cost, and the Score button."""
        self.method_check_boxes: dict[str, QCheckBox] = {}
        for name, method in LINK_METHODS.items():
            check_box = QCheckBox(escape_mnemonics(method.title))
            check_box.setToolTip(format_tooltip(f"{method.description} ({name})"))
            check_box.setEnabled(self._has_sources or not method.is_source_required)
            check_box.setChecked(check_box.isEnabled() and name in DEFAULT_CHECKED_METHODS)
            self.method_check_boxes[name] = check_box
        self.budgets_check_box = QCheckBox(self.tr("The recommended one at smaller budgets"))
        self.budgets_check_box.setEnabled(self._has_sources)
        self.budgets_check_box.setChecked(self._has_sources)
        check_boxes = [*self.method_check_boxes.values(), self.budgets_check_box]
        for check_box in check_boxes:
            check_box.clicked.connect(self._start_cost_estimate)
        check_box_layout = create_vbox(*check_boxes, None)
        check_box_layout.setSpacing(5)
        self.cost_label = create_label(role="banner")
        self.score_button = create_button(
            self.tr("&Score these methods"), self._score_selected_methods, "primary"
        )
        title_label = create_label(self.tr("Methods to compare"), "muted")
        scroll_area = create_scroll_area(check_box_layout)
        panel = create_container(
            create_vbox(title_label, scroll_area, self.cost_label, self.cost_estimate_task, self.score_button)
        )
        panel.setFixedWidth(min(check_box_layout.sizeHint().width() + 20, self.width() // 3))
        return panel

    def _choose_gold_file(self) -> None:
        """Prompt for a gold sheet, and start a job that reads it and scores the latest run against it."""
        if path := choose_list_file(self, self.tr("Choose a sheet of right pairs")):
            self.task.start_job(
                partial(_load_gold, self._project, path), partial(self._show_gold, path), self.tr("Scoring")
            )

    def _show_gold(self, path: Path, gold: _LoadedGold) -> None:
        """Store the gold pairs from `path`, and switch to the results page with only the latest run's row."""
        self._gold_pairs = gold.pairs
        heading = format_plural(
            len(gold.pairs), self.tr("{name}: 1 right pair"), self.tr("{name}: {n} right pairs")
        )
        self.gold_label.setText(heading.format(name=path.name))
        self.results_pane.clear_results()
        if gold.latest_run_evaluation:
            self.results_pane.add_result(gold.latest_run_evaluation, is_latest_run=True)
        self._pages.setCurrentIndex(1)
        self.results_pane.table.setFocus()

    def _start_cost_estimate(self) -> None:
        """Start a job that estimates the checked methods' search cost, and disable scoring meanwhile."""
        self._has_cost_estimate = False
        self._update_buttons()
        self.cost_label.hide()
        estimate = partial(_estimate_total_cost, self._project, self.build_selected_link_options())
        self.cost_estimate_task.start_job(estimate, self._show_cost, self.tr("Counting"))

    def _show_cost(self, cost: linking.SearchCostEstimate) -> None:
        """Display `cost`, state on the Score button whether it sends searches, and allow scoring."""
        self._has_cost_estimate = True
        if cost.call_count:
            cost_text = format_search_cost(cost.call_count, cost.duration_seconds, cost.service_names)
            hint = self.tr("Untick some methods to send fewer.")
            self.cost_label.setText(f"{cost_text} {hint}")
            self.score_button.setText(self.tr("&Send the searches and score"))
        else:
            self.cost_label.setText(self.tr("Nothing will leave this computer."))
            self.score_button.setText(self.tr("&Score these methods"))
        self.cost_label.show()
        self._update_buttons()

    def _update_buttons(self) -> None:
        """Disable the buttons during a job. Scoring also requires a cost estimate and a checked method."""
        is_idle = not self.task.is_busy
        self.score_button.setEnabled(
            self._has_cost_estimate and is_idle and bool(self.build_selected_link_options())
        )
        self.change_gold_button.setEnabled(is_idle)

    def _score_selected_methods(self) -> None:
        """Focus the results table, and start scoring the checked methods."""
        self.results_pane.table.setFocus()
        self._score_sequentially(self.build_selected_link_options())

    def _score_sequentially(self, run_options: list[LinkOptions]) -> None:
        """Evaluate each of `run_options` in a separate job, in order, adding each result to the table.

        Separate jobs let scores appear as they are computed, and let Cancel retain the finished ones.
        """
        if not run_options:
            return
        project = self._project
        gold_pairs = self._gold_pairs
        options, *remaining_options = run_options

        def evaluate_method(progress: Progress) -> EvaluationResult:
            """Run the method in `options`, and return its scores against the gold pairs."""
            [evaluation] = evaluate_methods(project, gold_pairs, [options], progress)
            return evaluation

        def on_evaluated(evaluation: EvaluationResult) -> None:
            """Add `evaluation` to the table, and continue with the remaining options."""
            self.results_pane.add_result(evaluation)
            self._score_sequentially(remaining_options)

        self.task.start_job(evaluate_method, on_evaluated, LINK_METHODS[options.method].title)


def _load_gold(project: Project, path: Path, progress: Progress) -> _LoadedGold:
    """Read the gold pairs from `path`, and score the project's latest run against them if there is one."""
    gold_pairs = read_gold_pairs(project, path, progress)
    evaluation = evaluate_latest_run(project, gold_pairs) if ranking.get_latest_run(project) else None
    return _LoadedGold(gold_pairs, evaluation)


def _estimate_total_cost(
    project: Project, run_options: Sequence[LinkOptions], progress: Progress
) -> linking.SearchCostEstimate:
    """Return the summed calls and duration of a run with each of `run_options`.

    The service names are those of the first run that uses any.
    """
    call_count = 0
    duration_seconds = 0.0
    service_names: tuple[str, ...] = ()
    for options in run_options:
        progress.raise_if_cancelled()
        cost = linking.estimate_search_cost(project, options)
        call_count += cost.call_count
        duration_seconds += cost.duration_seconds
        service_names = service_names or cost.service_names
    return linking.SearchCostEstimate(call_count, duration_seconds, service_names)
