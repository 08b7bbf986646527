"""The Overview tab: four bar charts of the review's state. A bar opens the queue items that it counts."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple, override

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QStackedWidget, QVBoxLayout, QWidget

from sflink_gui.domain.review import CONFIDENCE_BAND_COUNT, QueueFilter, QueueFlags
from sflink_gui.domain.runs import LinkRun
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.review.labels import get_state_labels
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets import theme
from sflink_gui.ui.widgets.charts import BarChart, ChartBar
from sflink_gui.ui.widgets.controls import EmptyStateWidget, create_label
from sflink_gui.ui.widgets.layouts import create_scroll_area, create_vbox
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows.review import ProjectOverview, build_project_overview

GRID_COLUMN_COUNT = 2


class BarWithFilter(NamedTuple):
    """A chart bar, and the filter that selects the queue items that it counts."""

    bar: ChartBar
    queue_filter: QueueFilter


class ChartCard(QWidget):
    """A framed bar chart with a title and a caption. Clicking a bar emits `queue_requested`."""

    queue_requested = Signal(object, str)  # the bar's QueueFilter, and a title for the filtered queue

    def __init__(self, title: str, filter_title_template: str = "{name}", is_vertical: bool = False) -> None:
        """Create an empty card. `filter_title_template` formats a bar's name as the queue's title."""
        super().__init__()
        self._filter_title_template = filter_title_template
        self._bars: Sequence[BarWithFilter] = ()
        self.caption_label = create_label(role="muted")
        self.chart = BarChart(title, is_vertical)
        self.chart.bar_clicked.connect(self._request_queue)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(14, 10, 14, 10)
        layout.setSpacing(4)
        layout.addWidget(create_label(title, "heading"))
        layout.addWidget(self.caption_label)
        layout.addWidget(self.chart, 1)

    def show_bars(self, caption: str, bars: Sequence[BarWithFilter] = ()) -> None:
        """Replace the card's caption and bars."""
        self._bars = bars
        self.caption_label.setText(caption)
        self.chart.show_bars([bar for bar, _ in bars])

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        """Draw the card's rounded border."""
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.get_colors().divider))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)

    def _request_queue(self, bar_index: int) -> None:
        """Emit `queue_requested` with the filter and title of the bar at `bar_index`."""
        bar, queue_filter = self._bars[bar_index]
        self.queue_requested.emit(queue_filter, self._filter_title_template.format(name=bar.name))


class OverviewTab(QWidget):
    """The charts of progress, confidence, evidence and searches, which are recomputed only while visible."""

    def __init__(self, session: ProjectSession, parent: QWidget | None = None) -> None:
        """Build the four chart cards, deferring their computation until the tab is shown."""
        super().__init__(parent)
        self._project = session.project
        self._is_stale = True
        self.task = TaskWidget(session.job_manager)
        self.progress_card = ChartCard(self.tr("Progress"))
        self.confidence_card = ChartCard(
            self.tr("Confidence"), self.tr("Confidence {name}"), is_vertical=True
        )
        self.evidence_card = ChartCard(self.tr("Evidence by source"), self.tr("Evidence: {name}"))
        self.searches_card = ChartCard(self.tr("Searches used"))
        self._cards = self.progress_card, self.confidence_card, self.evidence_card, self.searches_card
        grid = QGridLayout()
        grid.setSpacing(12)
        for index, card in enumerate(self._cards):
            row, column = divmod(index, GRID_COLUMN_COUNT)
            grid.addWidget(card, row, column)
            grid.setColumnStretch(column, 1)
            card.queue_requested.connect(session.queue_requested)
        hint_label = create_label(
            self.tr("Every bar counts lines of the queue. Choose a bar to review them."), "muted"
        )
        charts = create_vbox(hint_label, grid)
        charts.setStretchFactor(grid, 1)
        self.empty_state = EmptyStateWidget(
            self.tr("Nothing to chart yet"), self.tr("Import a list, and then find links.")
        )
        self._pages = QStackedWidget()
        self._pages.addWidget(create_scroll_area(charts))
        self._pages.addWidget(self.empty_state)
        layout = create_vbox(self._pages, self.task)
        layout.setContentsMargins(16, 12, 10, 4)
        self.setLayout(layout)
        session.project_changed.connect(self._mark_stale)
        session.ranking_changed.connect(self._mark_stale)
        self.task.busy_changed.connect(self._refresh_if_stale)

    @override
    def showEvent(self, event: QShowEvent) -> None:
        """Start recomputing the charts if they are stale and no job of this tab is running."""
        self._refresh_if_stale()

    def _mark_stale(self) -> None:
        """Mark the charts as stale, and refresh them now if the tab is visible and idle."""
        self._is_stale = True
        self._refresh_if_stale()

    def _refresh_if_stale(self) -> None:
        """Start a job that recomputes the charts, if they are stale and visible and no job is running.

        A running job is not restarted, or the frequent updates of a link run would let none finish.
        """
        if self._is_stale and self.isVisible() and not self.task.is_busy:
            self._is_stale = False
            self.task.start_job(
                partial(build_project_overview, self._project), self._show_overview, self.tr("Counting")
            )

    def _show_overview(self, overview: ProjectOverview) -> None:
        """Update the four charts and their tab order, or display the empty state if the queue is empty."""
        self._pages.setCurrentIndex(0 if overview.counts_by_flag[None] else 1)
        self._show_progress_chart(overview)
        self._show_confidence_chart(overview)
        self._show_evidence_chart(overview)
        self._show_searches_chart(overview)
        buttons = [button for card in self._cards for button in card.chart.bar_buttons]
        for button, next_button in pairwise(buttons):
            self.setTabOrder(button, next_button)

    def _show_progress_chart(self, overview: ProjectOverview) -> None:
        """Chart the number of queue items in each review state, captioned with the reviewed percentage."""
        total_count = overview.counts_by_flag[None]
        reviewed_count = total_count - overview.counts_by_flag[QueueFlags.TO_DO]
        percent = 100 * reviewed_count // max(total_count, 1)
        template = self.tr(
            "{done:,} of {total:,} reviewed ({percent}%). The last three bars overlap the others."
        )
        self.progress_card.show_bars(
            template.format(done=reviewed_count, total=total_count, percent=percent),
            [
                _build_flag_bar(overview, QueueFlags.TO_DO, "outline"),
                _build_flag_bar(overview, QueueFlags.ACCEPTED, "success"),
                _build_flag_bar(overview, QueueFlags.REJECTED, "error"),
                _build_flag_bar(overview, QueueFlags.UNSURE, "warning"),
                _build_flag_bar(overview, QueueFlags.NO_MATCH, "error"),
                _build_flag_bar(overview, QueueFlags.CLOSE_CALL, "accent"),
                _build_flag_bar(overview, QueueFlags.MISMATCHED, "accent"),
                _build_flag_bar(overview, QueueFlags.DISPUTED, "accent"),
            ],
        )

    def _show_confidence_chart(self, overview: ProjectOverview) -> None:
        """Chart the number of queue items in each confidence band, or display a hint if all are empty."""
        if not any(overview.confidence_histogram):
            self.confidence_card.show_bars(
                self.tr("Find links with the recommended method to see how sure it is.")
            )
            return
        bars = []
        for band, count in enumerate(overview.confidence_histogram):
            low_percent = 100 * band // CONFIDENCE_BAND_COUNT
            high_percent = 100 * (band + 1) // CONFIDENCE_BAND_COUNT
            name = self.tr("{low}% to {high}%").format(low=low_percent, high=high_percent)
            bar = ChartBar(name, count, tick_label=f"{low_percent}%+")
            bars.append(BarWithFilter(bar, QueueFilter(confidence_band=band)))
        caption = self.tr("How likely each line's pair is to be right. Those on the left need you most.")
        self.confidence_card.show_bars(caption, bars)

    def _show_evidence_chart(self, overview: ProjectOverview) -> None:
        """Chart the number of queue items with evidence from each source and from none, or display a hint."""
        if not overview.item_ids_by_source:
            hint = self.tr("None yet. Add documents or a service under Evidence sources, and find links.")
            self.evidence_card.show_bars(hint)
            return
        bars = [
            _build_items_bar(source, item_ids) for source, item_ids in overview.item_ids_by_source.items()
        ]
        bars.append(_build_items_bar(self.tr("None found"), overview.item_ids_without_evidence, "outline"))
        self.evidence_card.show_bars(self.tr("Where each line's short and long form appear together."), bars)

    def _show_searches_chart(self, overview: ProjectOverview) -> None:
        """Chart the queue items searched never, once, repeatedly and unsuccessfully, or display a hint."""
        unsearched_ids, searched_once_ids, searched_again_ids = overview.item_ids_by_search_count
        if not (searched_once_ids or searched_again_ids or any(run.search_count for run in overview.runs)):
            self.searches_card.show_bars(
                self.tr("Nothing has been searched yet. Find links once you have a source.")
            )
            return
        self.searches_card.show_bars(
            self._format_searches_caption(overview.runs),
            [
                _build_items_bar(self.tr("Not searched for"), unsearched_ids, "outline"),
                _build_items_bar(self.tr("Searched for once"), searched_once_ids),
                _build_items_bar(self.tr("Searched for again"), searched_again_ids),
                _build_flag_bar(overview, QueueFlags.SEARCH_FAILED, "error"),
            ],
        )

    def _format_searches_caption(self, runs: Sequence[LinkRun]) -> str:
        """Return text on the latest run's searches and all runs' calls, or that it is unfinished."""
        if not runs or not runs[-1].duration_seconds:
            return self.tr("The latest run has not finished.")
        latest_run = runs[-1]
        singular = self.tr("The latest run used 1 search ({new:,} new). New searches in all runs: {calls:,}.")
        plural = self.tr(
            "The latest run used {n} searches ({new:,} new). New searches in all runs: {calls:,}."
        )
        # A cancelled call is counted in `call_count`, but not in `search_count`.
        search_count = max(latest_run.search_count, latest_run.call_count)
        total_call_count = sum(run.call_count for run in runs)
        return format_plural(search_count, singular, plural).format(
            new=latest_run.call_count, calls=total_call_count
        )


def _build_flag_bar(overview: ProjectOverview, flag: QueueFlags, color_name: str) -> BarWithFilter:
    """Return a bar that counts the queue items with `flag`, and the filter that selects them."""
    bar = ChartBar(get_state_labels()[flag], overview.counts_by_flag[flag], color_name)
    return BarWithFilter(bar, QueueFilter(flags=flag))


def _build_items_bar(name: str, item_ids: Sequence[int], color_name: str = "accent") -> BarWithFilter:
    """Return a bar that counts `item_ids`, and the filter that selects those queue items."""
    return BarWithFilter(ChartBar(name, len(item_ids), color_name), QueueFilter(item_ids=item_ids))
