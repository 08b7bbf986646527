"""The widget that displays an open project. It only assembles and connects components."""

__lazy_modules__ = ["sflink_gui.ui.documents_tab", "sflink_gui.ui.history_tab", "sflink_gui.ui.overview_tab"]

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QSignalBlocker, Slot
from PySide6.QtWidgets import QInputDialog, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.review import ISSUE_FLAGS, QueueFilter, QueueFlags
from sflink_gui.text.cleaning import clean_text
from sflink_gui.ui import preferences
from sflink_gui.ui.documents_tab import DocumentsTab
from sflink_gui.ui.history_tab import HistoryView
from sflink_gui.ui.jobs.file_monitor import ProjectFileMonitor
from sflink_gui.ui.jobs.link_controller import LinkController
from sflink_gui.ui.jobs.queue_counter import QueueCounter, QueueStateCounts
from sflink_gui.ui.jobs.rerank_job import RerankJob
from sflink_gui.ui.jobs.validation_job import ValidationJob
from sflink_gui.ui.overview_tab import OverviewTab
from sflink_gui.ui.review.tab import ReviewTab
from sflink_gui.ui.shell.actions import ActionId, ActionRegistry
from sflink_gui.ui.shell.backup_controller import BackupController
from sflink_gui.ui.shell.project_actions import ProjectActions
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.shell.status_bar import ProjectStatusBar
from sflink_gui.ui.shell.toolbar import MainToolbar
from sflink_gui.ui.shell.undo_actions import UndoActions
from sflink_gui.ui.widgets.messages import NoticeBar
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows.project import Project

if TYPE_CHECKING:
    from sflink_gui.ui.list.tab import ListTab

_ACTIONS_BLOCKED_IF_READ_ONLY = (
    ActionId.IMPORT_FILE,
    ActionId.IMPORT_CLIPBOARD,
    ActionId.MERGE_DECISIONS,
    ActionId.UNDO,
    ActionId.REDO,
    ActionId.FIND_AND_REPLACE,
    ActionId.SHOW_DUPLICATES,
    ActionId.SHOW_DOCUMENT_ACRONYMS,
    ActionId.EDIT_SOURCES,
    ActionId.FIND_LINKS,
    ActionId.FIND_LINKS_WITH_OPTIONS,
    ActionId.EVALUATE,
    ActionId.FIND_AUTHORITY_RECORDS,
    ActionId.BULK_ACCEPT,
    ActionId.ACCEPT,
    ActionId.ACCEPT_AND_STAY,
    ActionId.REJECT,
    ActionId.MARK_UNSURE,
    ActionId.MARK_NO_MATCH,
    ActionId.CLEAR_DECISION,
    ActionId.BULK_NO_MATCH,
    ActionId.ENTER_LONG_FORM,
    ActionId.SEARCH_PAIR,
    ActionId.EDIT_NOTE,
    ActionId.FIX_ISSUE,
    ActionId.DISMISS_ISSUE,
)

# A tab is identified by the action that shows it. This is the order of the tab bar.
_TAB_ACTION_IDS = (
    ActionId.SHOW_REVIEW_TAB,
    ActionId.SHOW_LIST_TAB,
    ActionId.SHOW_OVERVIEW_TAB,
    ActionId.SHOW_THEMES_TAB,
    ActionId.SHOW_SEARCH_LOG_TAB,
    ActionId.SHOW_HISTORY_TAB,
    ActionId.SHOW_DOCUMENTS_TAB,
)


def _build_tab(action_id: ActionId, session: ProjectSession, action_registry: ActionRegistry) -> QWidget:
    """Return a new tab for `action_id`, which identifies any tab except Review.

    Each tab is imported and built when it is first shown, so that a project opens quickly.
    """
    match action_id:
        case ActionId.SHOW_LIST_TAB:
            from sflink_gui.ui.list.tab import ListTab

            return ListTab(session, action_registry)
        case ActionId.SHOW_OVERVIEW_TAB:
            return OverviewTab(session)
        case ActionId.SHOW_THEMES_TAB:
            from sflink_gui.ui.themes_tab import ThemesTab

            return ThemesTab(session)
        case ActionId.SHOW_SEARCH_LOG_TAB:
            from sflink_gui.ui.search_log.tab import SearchLogTab

            return SearchLogTab(session)
        case ActionId.SHOW_HISTORY_TAB:
            return HistoryView(session)
        case _:
            return DocumentsTab(session)


class Workspace(QWidget):
    """The toolbar, notice bars, tabs and status bar of an open project, and the owner of its controllers."""

    def __init__(self, session: ProjectSession, action_registry: ActionRegistry) -> None:
        """Build the bars and Review tab, and start the project's controllers and background jobs."""
        super().__init__()
        self.session = session
        self._action_registry = action_registry
        session.project.curator = preferences.get_preference("curator", "") or session.project.curator
        self.notice_bar = NoticeBar()
        # A separate bar, so that no other notice replaces an alert about the file.
        self.file_alert_bar = NoticeBar()
        self.backup_controller = BackupController(session, self.file_alert_bar)
        self.status_bar = ProjectStatusBar(session, action_registry)
        self.review_tab = ReviewTab(session, action_registry, self.notice_bar)
        self.link_controller = LinkController(session, action_registry, self.notice_bar, self)
        self.link_controller.run_started.connect(self.status_bar.track_link_job)
        self.project_actions = ProjectActions(session, action_registry, self)
        self.issue_notice_bar = NoticeBar()
        self.validation_job = ValidationJob(
            session, action_registry, self.link_controller, self.issue_notice_bar
        )
        self.file_monitor = ProjectFileMonitor(session, self)
        UndoActions(session, action_registry, self)
        rerank_job = RerankJob(
            session, self.link_controller, self.review_tab.detail_pane.get_displayed_short_form_id
        )
        queue_counter = QueueCounter(session, self)
        queue_counter.counts_updated.connect(self.status_bar.show_counts)
        queue_counter.counts_updated.connect(rerank_job.on_counts_updated)
        queue_counter.counts_updated.connect(self._update_bulk_accept_title)
        queue_counter.counts_updated.connect(self.validation_job.on_counts_updated)

        self.tab_bar = QTabBar(drawBase=False, expanding=False)
        self.tab_bar.setObjectName("views")
        self.tab_bar.setAccessibleName(self.tr("Views"))
        for index, action_id in enumerate(_TAB_ACTION_IDS):
            self.tab_bar.addTab(action_registry.get_title(action_id))
            action_registry.bind_handlers({action_id: partial(self.tab_bar.setCurrentIndex, index)})
        self.tab_bar.currentChanged.connect(self._show_tab)
        self._built_tabs: dict[ActionId, QWidget] = {ActionId.SHOW_REVIEW_TAB: self.review_tab}
        self.page_stack = QStackedWidget()
        self.page_stack.addWidget(self.review_tab)
        self._build_layout()

        session.queue_requested.connect(self._show_queue)
        session.pair_requested.connect(self._show_pair)
        action_registry.bind_handlers(
            {
                ActionId.SET_CURATOR: self._prompt_for_curator,
                ActionId.FOCUS_FILTER: self._focus_filter,
                ActionId.EDIT_LIST: self._edit_list,
                ActionId.FIND_AND_REPLACE: self._open_replace_dialog,
                ActionId.SHOW_ISSUES: self._show_issues,
            }
        )
        if session.project.is_read_only:
            self._enter_read_only_mode()

    @property
    def list_tab(self) -> ListTab:
        """The List tab, built on first use."""
        return cast("ListTab", self._get_or_build_tab(ActionId.SHOW_LIST_TAB))

    @property
    def documents_tab(self) -> DocumentsTab:
        """The Documents tab, built on first use."""
        return cast("DocumentsTab", self._get_or_build_tab(ActionId.SHOW_DOCUMENTS_TAB))

    def save_notes_to_project(self, project: Project) -> None:
        """Save the notes that the replaced file rejected to `project`, the copy that replaced it.

        A UserError is ignored, because `ReviewTab.prepare_to_close` prompts about any note that stays
        unsaved.
        """
        session = self.session
        replaced_project = session.project
        project.curator = replaced_project.curator
        session.project = project
        try:
            with QSignalBlocker(session), suppress(UserError):
                self.review_tab.detail_pane.note_field.save_all_notes()
        finally:
            session.project = replaced_project

    def _build_layout(self) -> None:
        """Stack the toolbar, the notice bars, the current tab and the status bar vertically."""
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(MainToolbar(self._action_registry, self.tab_bar))
        layout.addWidget(self.file_alert_bar)
        layout.addWidget(self.notice_bar)
        layout.addWidget(self.issue_notice_bar)
        layout.addWidget(self.page_stack, 1)
        layout.addWidget(self.status_bar)

    def _enter_read_only_mode(self) -> None:
        """Block the actions that write to the project, and show a notice that offers to save a copy."""
        registry = self._action_registry
        registry.set_blocked_actions("read-only", _ACTIONS_BLOCKED_IF_READ_ONLY)
        text = self.tr("This project is read-only, so you can look and export but not decide.")
        self.notice_bar.show_notice("read-only", text, registry.build_notice_action(ActionId.SAVE_COPY))

    @Slot(int)
    def _show_tab(self, index: int) -> None:
        """Display the tab at `index`, and give it the focus unless the tab bar has the focus."""
        tab = self._get_or_build_tab(_TAB_ACTION_IDS[index])
        has_tab_bar_focus = self.tab_bar.hasFocus()
        self.page_stack.setCurrentWidget(tab)
        if not has_tab_bar_focus:
            tab.setFocus()

    def _get_or_build_tab(self, action_id: ActionId) -> QWidget:
        """Return the tab that `action_id` shows, building it and adding it to the page stack on first use."""
        if action_id not in self._built_tabs:
            self._built_tabs[action_id] = _build_tab(action_id, self.session, self._action_registry)
            self.page_stack.addWidget(self._built_tabs[action_id])
        return self._built_tabs[action_id]

    @Slot(object, str)
    def _show_queue(self, queue_filter: QueueFilter, scope_label: str) -> None:
        """Switch to the Review tab with `queue_filter` applied. `scope_label` describes the filter."""
        self.review_tab.queue_pane.apply_filter(queue_filter, scope_label)
        self._activate_review_tab()

    @Slot(int, str)
    def _show_pair(self, short_form_id: int, meaning_uuid: str) -> None:
        """Switch to the Review tab, and select the pair of `short_form_id` and `meaning_uuid`."""
        self.review_tab.navigate_to_pair(short_form_id, meaning_uuid)
        self._activate_review_tab()

    def _activate_review_tab(self) -> None:
        """Make Review the current tab, and give it the focus."""
        self.tab_bar.setCurrentIndex(0)
        self.review_tab.setFocus()

    def _is_list_tab_current(self) -> bool:
        """Return whether the List tab is the current tab."""
        return _TAB_ACTION_IDS[self.tab_bar.currentIndex()] is ActionId.SHOW_LIST_TAB

    def _edit_list(self) -> None:
        """In the List tab, edit the current cell. Elsewhere, go to the List row of the pair under review."""
        if self._is_list_tab_current():
            self.list_tab.view.edit_current_cell()
        else:
            pair = self.review_tab.detail_pane.get_selected_pair()
            self._action_registry[ActionId.SHOW_LIST_TAB].trigger()
            self.list_tab.navigate_to_pair(pair.short_form, pair.meaning_uuid)

    def _open_replace_dialog(self) -> None:
        """Switch to the List tab, and open its find and replace dialog."""
        self._action_registry[ActionId.SHOW_LIST_TAB].trigger()
        self.list_tab.open_replace_dialog()

    def _show_issues(self) -> None:
        """Filter the review queue to the items with validation issues.

        Filter the List tab instead if that is the current tab, or if no queue item has an issue.
        """
        self.issue_notice_bar.hide()
        # A row without a short form has no queue item, so only the List tab can display its issue.
        if self._is_list_tab_current() or not self.validation_job.flagged_item_count:
            self._action_registry[ActionId.SHOW_LIST_TAB].trigger()
            self.list_tab.update_filter(text="", flags=ISSUE_FLAGS)
        else:
            self._show_queue(QueueFilter(flags=ISSUE_FLAGS), "")

    def _focus_filter(self) -> None:
        """Focus the filter of the List or History tab if that is current, or else of the Review tab."""
        if self._is_list_tab_current():
            self.list_tab.focus_filter()
        elif _TAB_ACTION_IDS[self.tab_bar.currentIndex()] is ActionId.SHOW_HISTORY_TAB:
            self._built_tabs[ActionId.SHOW_HISTORY_TAB].setFocus()
        else:
            self.tab_bar.setCurrentIndex(0)
            self.review_tab.queue_pane.focus_filter()

    @Slot(object)
    def _update_bulk_accept_title(self, counts: QueueStateCounts) -> None:
        """Put the number of high-confidence items, unless it is 0, in the bulk accept action's title."""
        if item_count := counts[QueueFlags.HIGH_CONFIDENCE]:
            title = format_plural(
                item_count, self.tr("Accept 1 sure &link…"), self.tr("Accept {n} sure &links…")
            )
        else:
            title = self.tr("Accept sure &links…")
        self._action_registry[ActionId.BULK_ACCEPT].setText(title)

    def _prompt_for_curator(self) -> None:
        """Prompt for the curator's name and, unless it is blank, use it and save it as a preference."""
        project = self.session.project
        question = self.tr("The name to record with your decisions from now on:")
        name, is_accepted = QInputDialog.getText(
            self, self.tr("Curator’s name"), question, text=project.curator
        )
        if is_accepted and (name := clean_text(name)):
            project.curator = name
            preferences.set_preference("curator", name)
            self.status_bar.show_curator(name)
