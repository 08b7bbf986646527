"""Runs the linker in the background, and reports the outcome in notices."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal, Slot
from PySide6.QtWidgets import QApplication, QWidget

from sflink_gui.domain.formatting import format_duration
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent, FormKind
from sflink_gui.domain.review import QueueFilter, QueueFlags
from sflink_gui.domain.runs import LinkOptions, LinkRun
from sflink_gui.ui.jobs.job_manager import Job
from sflink_gui.ui.shell.actions import ActionId, ActionRegistry
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.messages import NoticeAction, NoticeBar, show_error, show_information
from sflink_gui.ui.widgets.text_formatting import truncate_end
from sflink_gui.workflows import consent, glossary, ranking, references, undo
from sflink_gui.workflows.sheets import form_query

NOTICE_TOPIC = "run"
SPELLING_ONLY_OPTIONS = LinkOptions(method="spelling")
RELINK_DELAY_MS = 200
# The first ranking that the curator sees keeps its order, so a short run displays only its final ranking.
PARTIAL_RESULTS_DELAY_MS = 2000
MAX_NOTICE_DETAIL_LENGTH = 240

# These actions share the list or the document index with a run, or need its complete ranking.
_ACTIONS_BLOCKED_DURING_RUN = (
    ActionId.IMPORT_FILE,
    ActionId.IMPORT_CLIPBOARD,
    ActionId.SHOW_DUPLICATES,
    ActionId.SHOW_DOCUMENT_ACRONYMS,
    ActionId.EDIT_SOURCES,
    ActionId.FIND_LINKS,
    ActionId.FIND_LINKS_WITH_OPTIONS,
    ActionId.EVALUATE,
    ActionId.SEARCH_PAIR,
    ActionId.BULK_NO_MATCH,
)


class LinkController(QObject):
    """The controller that starts and stops link runs, one at a time, on request or after an import."""

    run_started = Signal(object)  # the Job
    run_ended = Signal()

    _ranking_saved = Signal()  # emitted in the job's thread

    def __init__(
        self, session: ProjectSession, action_registry: ActionRegistry, notice_bar: NoticeBar, parent: QWidget
    ) -> None:
        """Bind the actions that start and stop link runs, and connect to the session's signals."""
        super().__init__(parent)
        self._session = session
        self._project = session.project
        self._action_registry = action_registry
        self._notice_bar = notice_bar
        self._window = parent
        self._link_job: Job | None = None
        self._approved_options: LinkOptions | None = None
        self._latest_step_id = undo.get_latest_step_id(self._project)
        self._relink_timer = QTimer(self, singleShot=True, interval=RELINK_DELAY_MS)
        self._relink_timer.timeout.connect(self._rank_after_import)
        self._partial_results_timer = QTimer(self, singleShot=True, interval=PARTIAL_RESULTS_DELAY_MS)
        self._partial_results_timer.timeout.connect(self._publish_partial_ranking)
        self._ranking_saved.connect(self._publish_partial_ranking)
        session.link_run_requested.connect(self.start_run)
        session.project_changed.connect(self._on_project_changed)
        session.sources_changed.connect(self._on_sources_changed)
        action_registry.bind_handlers(
            {
                ActionId.FIND_LINKS: self.find_links,
                ActionId.FIND_LINKS_WITH_OPTIONS: self._open_options_dialog,
                ActionId.STOP_LINKING: self._stop_run,
            }
        )
        action_registry.set_blocked_actions(NOTICE_TOPIC, [ActionId.STOP_LINKING])

    def rank_if_needed(self) -> None:
        """Start or offer a run for a newly opened project whose ranking is missing or outdated.

        If the ranking is current, report any problems of its run instead. No web service is contacted, and a
        read-only project is ignored.
        """
        if self._project.is_read_only:
            return
        if (run := ranking.get_latest_run(self._project)) and not run.is_outdated:
            self._show_run_problems(run)
        else:
            self._rank_automatically()

    def find_links(self) -> None:
        """Start a run with default options, or open the options dialog if a web service is enabled."""
        if consent.get_services(self._project):
            self._open_options_dialog()
        else:
            self.start_run(LinkOptions())

    @Slot(object)
    def start_run(self, options: LinkOptions) -> None:
        """Start a background link run with `options`, unless a run is already in progress."""
        if self._link_job is not None:
            return

        def link_project(progress: Progress) -> LinkRun:
            """Run the linker in the job's thread, and signal each ranking that it saves."""
            from sflink_gui.workflows.linking import run_linker

            return run_linker(self._project, options, progress, self._ranking_saved.emit)

        self._approved_options = options
        self._partial_results_timer.start()
        self._relink_timer.stop()
        self._notice_bar.hide_notice(NOTICE_TOPIC)
        self._link_job = self._session.job_manager.start_job(
            link_project, self._on_run_finished, self._on_run_failed, self._on_run_cancelled, owner=self
        )
        self._action_registry.set_blocked_actions(NOTICE_TOPIC, _ACTIONS_BLOCKED_DURING_RUN)
        self._session.is_linking = True
        self._session.ranking_changed.emit()
        self._session.status_message.emit(self.tr("Finding links. You can review as suggestions come in."))
        self.run_started.emit(self._link_job)

    def _open_options_dialog(self) -> None:
        """Open the Find links dialog, where the user chooses and approves a run's options."""
        from sflink_gui.ui.dialogs.find_links import FindLinksDialog

        FindLinksDialog(self._session, self._window).open()

    def _stop_run(self) -> None:
        """Request cancellation of the link run in progress, if any."""
        if self._link_job is not None:
            self._link_job.cancel()

    def _end_run(self, status_message: str) -> None:
        """Leave the linking state: unblock actions, refresh the views, and show `status_message`."""
        self._link_job = None
        self._session.is_linking = False
        self._action_registry.set_blocked_actions(NOTICE_TOPIC, [ActionId.STOP_LINKING])
        self._session.ranking_changed.emit()
        self._session.status_message.emit(status_message)
        self.run_ended.emit()

    def _on_run_finished(self, run: LinkRun) -> None:
        """End the run and show its duration, a notice if it used no evidence, and any problems."""
        self._end_run(
            self.tr("Finished finding links in {time}.").format(time=format_duration(run.duration_seconds))
        )
        if not run.search_count and not references.has_references(self._project):
            text = self.tr("Ranked by spelling alone. Evidence makes suggestions surer, and shows why.")
            has_sources = consent.get_services(self._project) or consent.get_document_paths(self._project)
            action_id = ActionId.FIND_LINKS if has_sources else ActionId.EDIT_SOURCES
            self._notice_bar.show_notice(
                NOTICE_TOPIC, text, self._action_registry.build_notice_action(action_id)
            )
        self._show_run_problems(run)

    def _on_run_failed(self, error: BaseException) -> None:
        """End the run and display `error`."""
        self._end_run(self.tr("Finding links did not finish."))
        show_error(self._window, error)

    def _on_run_cancelled(self) -> None:
        """End the run, and show a notice if the latest stored run is unfinished or has warnings."""
        self._end_run(self.tr("Stopped. The searches made so far are kept."))
        if run := ranking.get_latest_run(self._project):
            self._show_run_problems(run)

    def _show_run_problems(self, run: LinkRun) -> None:
        """Show a notice if `run` is unfinished or has warnings, offering to resume, inspect or retry it."""
        repeat_run = partial(self._repeat_run, run)
        if not run.is_finished:
            text = self.tr("Finding links did not finish. Going on repeats none of the searches made.")
            self._notice_bar.show_notice(NOTICE_TOPIC, text, (self.tr("Go on"), repeat_run))
        elif run.warnings:
            actions: list[NoticeAction] = [(self.tr("Details"), lambda: self._show_warning_details(run))]
            if run.failed_search_count:
                failed_filter = QueueFilter(flags=QueueFlags.SEARCH_FAILED)
                actions += [
                    (
                        self.tr("Show these lines"),
                        lambda: self._session.queue_requested.emit(failed_filter, ""),
                    ),
                    (self.tr("Retry the failed searches"), repeat_run),
                ]
            text = truncate_end(run.warnings[0], MAX_NOTICE_DETAIL_LENGTH)
            self._notice_bar.show_notice(NOTICE_TOPIC, text, *actions)

    def _repeat_run(self, run: LinkRun) -> None:
        """Start a run with the options of `run`, or open the options dialog if they need approval."""
        # Web services may have been enabled since a run of an earlier session, so its cost is shown again.
        if consent.get_services(self._project) and run.options != self._approved_options:
            self._open_options_dialog()
        else:
            self.start_run(run.options)

    def _show_warning_details(self, run: LinkRun) -> None:
        """Show all the warnings of `run` in a message box, and show its notice again."""
        self._show_run_problems(run)
        show_information(self._window, "\n\n".join(run.warnings))

    @Slot()
    def _publish_partial_ranking(self) -> None:
        """Emit `ranking_changed` if a run has been in progress for at least PARTIAL_RESULTS_DELAY_MS."""
        if self._session.is_linking and not self._partial_results_timer.isActive():
            self._session.ranking_changed.emit()

    @Slot()
    def _on_sources_changed(self) -> None:
        """Show a notice that offers to find links with the new sources, unless a run is in progress."""
        if self._session.is_linking:
            return
        actions = [self._action_registry.build_notice_action(ActionId.FIND_LINKS)]
        if consent.get_document_paths(self._project):
            actions.append(self._action_registry.build_notice_action(ActionId.SHOW_DOCUMENT_ACRONYMS))
        self._notice_bar.show_notice(NOTICE_TOPIC, self.tr("The evidence sources have changed."), *actions)

    @Slot(object)
    def _on_project_changed(self, change: ChangeEvent) -> None:
        """Schedule an automatic run if `change` was made in this window and imported forms."""
        previous_step_id = self._latest_step_id
        self._latest_step_id = undo.get_latest_step_id(self._project)
        # Another program's edit has no label, and that program ranks it. A manual edit needs no run.
        if (
            change.changes_list
            and change.label
            and undo.has_imported_forms_since(self._project, previous_step_id)
        ):
            self._relink_timer.start()

    @Slot()
    def _rank_after_import(self) -> None:
        """Start or offer an automatic run, or retry later while a run or a modal dialog is active."""
        if self._session.is_linking or QApplication.activeModalWidget():
            self._relink_timer.start()
        else:
            self._rank_automatically()

    def _rank_automatically(self) -> None:
        """Start a run with the sources that need no consent, or else show a notice with the next step.

        No run starts if it would be slow, or would replace a ranking that was made with more evidence.
        Nothing happens if the list has no short forms, or if all of it was proposed by the documents.
        """
        project = self._project
        if not form_query.count_forms(project, FormKind.SHORT) or glossary.is_list_fully_proposed(project):
            return
        run = ranking.get_latest_run(project)
        has_long_forms = form_query.count_forms(project, FormKind.LONG) > 0
        needs_consent = consent.get_services(project) or consent.find_unapproved_sources(project)
        if not ranking.is_quick_to_rank(project):
            text = self.tr("The list is long, so finding links may take some minutes. Start when you like.")
            self._notice_bar.show_notice(
                NOTICE_TOPIC, text, self._action_registry.build_notice_action(ActionId.FIND_LINKS)
            )
        elif not needs_consent:
            if has_long_forms or consent.get_document_paths(project) or references.has_references(project):
                self.start_run(LinkOptions())
            else:
                self._show_no_long_forms_notice()
        elif has_long_forms and not (run and (run.search_count or references.has_references(project))):
            self.start_run(SPELLING_ONLY_OPTIONS)
        else:
            text = self.tr("Find links to bring the suggestions up to date.")
            self._notice_bar.show_notice(
                NOTICE_TOPIC, text, self._action_registry.build_notice_action(ActionId.FIND_LINKS)
            )

    def _show_no_long_forms_notice(self) -> None:
        """Show a notice that the list has no long forms, offering to import some or to enable a source."""
        text = self.tr("The list has no long forms. Import some, or add a reference list or documents.")
        sources_action = self._action_registry.build_notice_action(ActionId.EDIT_SOURCES)
        if names := [reference.name for reference in references.list_references(self._project)]:
            text = self.tr("The list has no long forms. Turn on a reference under Evidence sources: {names}.")
            text = text.format(names=truncate_end(", ".join(names), MAX_NOTICE_DETAIL_LENGTH))
            title = self._action_registry.get_title(ActionId.EDIT_SOURCES)
            sources_action = (title, self._session.references_requested.emit)
        import_action = self._action_registry.build_notice_action(ActionId.IMPORT_FILE)
        self._notice_bar.show_notice(NOTICE_TOPIC, text, import_action, sources_action)
