"""The dialog that precedes a link run: its search cost, its budget and its method."""

from PySide6.QtCore import QCoreApplication, QLocale, Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QSlider, QSpinBox, QWidget

from sflink_gui.domain.formatting import format_duration
from sflink_gui.domain.runs import DEFAULT_METHOD, LinkOptions
from sflink_gui.ui.dialogs.sources import SourcesDialog
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import create_button, create_label
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import (
    CollapsibleSection,
    FieldGridLayout,
    create_container,
    create_hbox,
    create_scroll_area,
    create_vbox,
)
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows import consent, linking, references
from sflink_gui.workflows.linking import SearchCostEstimate
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.services import SERVICE_KINDS
from sflink_gui.workflows.sheets import form_query

translate = QCoreApplication.translate

# By default, a run of up to this duration has no budget. A longer one queries DEFAULT_BUDGET_FORM_FRACTION
# of the forms, the most uncertain first.
MAX_UNBUDGETED_RUN_SECONDS = 120
MAX_DEFAULT_RUN_SECONDS = 30 * 60
DEFAULT_BUDGET_FORM_FRACTION = 0.25
FREE_TIER_QUERY_COUNT = 100  # within the free allowance of every service
SLIDER_PAGE_COUNT = 10


def format_search_cost(call_count: int, duration_seconds: float, service_names: tuple[str, ...]) -> str:
    """Return a sentence that states how many searches will be sent, to which services, and for how long."""
    singular = translate("cost", "Up to 1 search will be sent to {services}, taking about {time}.")
    plural = translate("cost", "Up to {n} searches will be sent to {services}, taking about {time}.")
    services = QLocale().createSeparatedList(list(dict.fromkeys(service_names)))
    return format_plural(call_count, singular, plural).format(
        services=services, time=format_duration(duration_seconds)
    )


def compute_default_query_count(project: Project, full_cost: SearchCostEstimate) -> int:
    """Return the default budget in queries per service, given `full_cost`, the cost without a budget.

    If any service needs a key, the limit is FREE_TIER_QUERY_COUNT. Otherwise a short run sends every query,
    and a long one a fraction that takes at most MAX_DEFAULT_RUN_SECONDS.
    """
    max_query_count = full_cost.call_count // len(full_cost.service_names)
    if any(SERVICE_KINDS[service.kind].is_key_required for service in consent.get_services(project)):
        return min(max_query_count, FREE_TIER_QUERY_COUNT)  # further searches may cost money
    if full_cost.duration_seconds <= MAX_UNBUDGETED_RUN_SECONDS:
        return max_query_count
    target_query_count = max(
        form_query.count_forms(project) * DEFAULT_BUDGET_FORM_FRACTION,
        max_query_count * MAX_UNBUDGETED_RUN_SECONDS / full_cost.duration_seconds,
        FREE_TIER_QUERY_COUNT,
    )
    time_limited_query_count = max_query_count * MAX_DEFAULT_RUN_SECONDS / full_cost.duration_seconds
    return int(min(target_query_count, max_query_count, time_limited_query_count))


class FindLinksDialog(BaseDialog):
    """A dialog that displays what a link run will send, lets the user limit it, and requests the run."""

    def __init__(self, session: ProjectSession, parent: QWidget | None = None) -> None:
        """Build the budget and advanced options, and start estimating the run's search cost."""
        super().__init__(parent, 640, 460)
        self._session = session
        self._project = session.project
        self._full_cost: SearchCostEstimate | None = None  # without a budget; None while it is estimated
        self._requested_budget: int | None = None  # in calls; None until the user changes the default
        self.setWindowTitle(self.tr("Find links"))
        self.task = TaskWidget(session.job_manager)
        self.cost_label = create_label(role="heading")
        self.details_label = create_label(role="muted")
        self._budget_panel = self._create_budget_panel()
        self._budget_panel.hide()  # until an estimate has web calls to limit
        self.advanced_section = CollapsibleSection(
            self.tr("Advanced"), create_vbox(self._create_advanced_panel())
        )
        self.sources_button = create_button(self.tr("&Evidence sources…"), self._open_sources_dialog)
        self.footer_layout.addWidget(self.sources_button)
        content = create_vbox(
            self.cost_label, self.task, self._budget_panel, self.details_label, self.advanced_section, None
        )
        self.body_layout.addWidget(create_scroll_area(content))
        self.find_links_button = self.add_default_button(self.tr("Find links"), self._request_link_run)
        self.task.busy_changed.connect(self._show_estimate_failure)
        self.task.job_cancelled.connect(self.reject)
        session.sources_changed.connect(self._start_cost_estimate)
        self._start_cost_estimate()

    def build_options(self) -> LinkOptions:
        """Return the selected link options. The budget is None unless it is below the cost of a full run."""
        budget = None
        full_cost = self._full_cost
        if full_cost and full_cost.call_count and self.budget_spin_box.value() < full_cost.call_count:
            budget = self.budget_spin_box.value()
        should_fetch_pages = self.fetch_pages_check_box.isEnabled() and self.fetch_pages_check_box.isChecked()
        return LinkOptions(self.method_combo_box.currentData(), budget, should_fetch_pages)

    def _create_budget_panel(self) -> QWidget:
        """Create and return the panel with the synchronized slider and spin box for the search budget."""
        self.budget_slider = QSlider(Qt.Orientation.Horizontal)
        self.budget_spin_box = QSpinBox()
        self.budget_spin_box.setGroupSeparatorShown(True)
        for control in self.budget_slider, self.budget_spin_box:
            control.setAccessibleName(self.tr("The most searches to send"))
        self.budget_slider.valueChanged.connect(self.budget_spin_box.setValue)
        self.budget_spin_box.valueChanged.connect(self._on_budget_changed)
        min_label = create_label(self.tr("Quicker"), "muted", should_wrap=False)
        max_label = create_label(self.tr("Thorough"), "muted", should_wrap=False)
        hint = self.tr(
            "Every short form gets suggestions, however few the searches. You can review while it runs, stop "
            "at any time, and search more later: the searches already made are kept."
        )
        slider_row = create_hbox(min_label, self.budget_slider, max_label, self.budget_spin_box)
        return create_container(create_vbox(slider_row, create_label(hint)))

    def _create_advanced_panel(self) -> QWidget:
        """Create and return the panel with the method and the options to fetch pages and bypass the cache."""
        self.method_combo_box = QComboBox()
        for method in linking.LINK_METHODS.values():
            self.method_combo_box.addItem(method.title, method.name)
        self.method_combo_box.setCurrentIndex(self.method_combo_box.findData(DEFAULT_METHOD))
        self.method_description_label = create_label(role="muted")
        self.fetch_pages_check_box = QCheckBox(
            self.tr("Read &whole pages from the sites that results lead to (much slower)")
        )
        self.bypass_cache_check_box = QCheckBox(
            self.tr("Search the web &afresh, without the results kept from earlier runs")
        )
        self.method_combo_box.currentIndexChanged.connect(self._start_cost_estimate)
        self.fetch_pages_check_box.toggled.connect(self._start_cost_estimate)
        fields = FieldGridLayout()
        fields.add_field(self.tr("Method"), self.method_combo_box)
        return create_container(
            create_vbox(
                fields, self.method_description_label, self.fetch_pages_check_box, self.bypass_cache_check_box
            )
        )

    def _start_cost_estimate(self) -> None:
        """Update the advanced controls, and start a job that estimates the cost of a run without a budget.

        The Find links button is disabled until the estimate arrives.
        """
        self._full_cost = None
        self.find_links_button.setEnabled(False)
        method = linking.LINK_METHODS[self.method_combo_box.currentData()]
        self.method_description_label.setText(f"{method.description} ({method.name})")
        for check_box in self.fetch_pages_check_box, self.bypass_cache_check_box:
            check_box.setEnabled(bool(consent.get_services(self._project)))
        project = self._project
        options = self.build_options()
        self.task.start_job(
            lambda _: linking.estimate_search_cost(project, options), self._show_estimate, self.tr("Counting")
        )

    def _show_estimate_failure(self) -> None:
        """If the task displays an error, replace the cost and budget with "Links cannot be found yet"."""
        if self.task.error_label.text():
            self.cost_label.setText(self.tr("Links cannot be found yet"))
            self.details_label.clear()
            self._budget_panel.hide()

    def _show_estimate(self, full_cost: SearchCostEstimate) -> None:
        """Display the budget for `full_cost`, or describe a local run. Enable the run if it is valid."""
        self._budget_panel.setVisible(bool(full_cost.call_count))
        if full_cost.call_count:
            calls_per_query = len(full_cost.service_names)
            for control in self.budget_slider, self.budget_spin_box:
                control.setRange(calls_per_query, full_cost.call_count)
                control.setSingleStep(calls_per_query)
            self.budget_slider.setPageStep(max(full_cost.call_count // SLIDER_PAGE_COUNT, calls_per_query))
            self.budget_spin_box.setValue(
                self._requested_budget
                or compute_default_query_count(self._project, full_cost) * calls_per_query
            )
            kinds = dict.fromkeys(
                SERVICE_KINDS[service.kind] for service in consent.get_services(self._project)
            )
            self.details_label.setText("\n".join(f"{kind.title}: {kind.limits_text}" for kind in kinds))
        elif not self._describe_local_run():
            return
        # Assigned after the controls are set, so that `_on_budget_changed` ignores those changes.
        self._full_cost = full_cost
        self._update_cost_label()
        self.find_links_button.setEnabled(True)
        if not self.advanced_section.isAncestorOf(self.focusWidget()):
            self.find_links_button.setFocus()

    def _describe_local_run(self) -> bool:
        """Display which evidence a run without web calls would use, and return whether it can run.

        If the method requires evidence and there is none, display an error and return False.
        """
        self.cost_label.setText(self.tr("Nothing will leave this computer"))
        method = linking.LINK_METHODS[self.method_combo_box.currentData()]
        if consent.get_document_paths(self._project) and method.name != "spelling":
            self.details_label.setText(
                self.tr("Your documents will be searched. Your decisions stay as they are.")
            )
        elif references.has_references(self._project) and method.name == DEFAULT_METHOD:
            self.details_label.setText(
                self.tr("Your references will be used. Your decisions stay as they are.")
            )
        elif method.is_source_required:
            self.task.error_label.set_message(
                self.tr("This method needs evidence. Add documents or turn on a service.")
            )
            return False
        else:
            self.details_label.setText(
                self.tr("Suggestions will rest on spelling alone. Evidence makes them surer.")
            )
        return True

    def _on_budget_changed(self, call_count: int) -> None:
        """Move the slider to `call_count`. After an estimate, also store that budget and show its cost."""
        self.budget_slider.setValue(call_count)
        if self._full_cost:
            self._requested_budget = call_count
            self._update_cost_label()

    def _update_cost_label(self) -> None:
        """Display the calls and duration of the budget, rounded down to a multiple of the service count."""
        full_cost = self._full_cost
        if full_cost and full_cost.call_count:
            budget = self.budget_spin_box.value()
            call_count = budget - budget % len(full_cost.service_names)
            duration_seconds = full_cost.duration_seconds * call_count / full_cost.call_count
            self.cost_label.setText(format_search_cost(call_count, duration_seconds, full_cost.service_names))

    def _open_sources_dialog(self) -> None:
        """Open the evidence sources dialog modally over this one, without blocking."""
        SourcesDialog(self._session, self).open()

    def _request_link_run(self) -> None:
        """Expire the cached web results if requested, close the dialog, and emit `link_run_requested`."""
        with self.error_label.catch_user_errors():
            options = self.build_options()
            if self.bypass_cache_check_box.isChecked() and self._full_cost and self._full_cost.call_count:
                linking.expire_web_results(self._project)
            self.accept()
            self._session.link_run_requested.emit(options)
