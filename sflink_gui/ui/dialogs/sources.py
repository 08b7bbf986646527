"""The Evidence sources dialog, with a page for documents, for references and for each web service."""

from typing import override

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialogButtonBox, QStackedWidget, QWidget

from sflink_gui.domain.search import ServiceConfig, ServiceKind
from sflink_gui.ui.dialogs.documents_page import DocumentsPage
from sflink_gui.ui.dialogs.references_page import ReferencesPage
from sflink_gui.ui.dialogs.service_page import ServicePage
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import create_button
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import create_hbox
from sflink_gui.ui.widgets.messages import confirm_action
from sflink_gui.ui.widgets.tables import ListTableModel, ListTableView
from sflink_gui.workflows import consent, references
from sflink_gui.workflows.services import SERVICE_KINDS

type SourcePage = DocumentsPage | ReferencesPage | ServicePage

SOURCE_LIST_WIDTH_LINE_HEIGHTS = 19


class SourcesDialog(BaseDialog):
    """A list of all evidence sources and their status, beside the settings page of the selected one."""

    find_links_requested = Signal()

    def __init__(self, session: ProjectSession, parent: QWidget | None = None) -> None:
        """Build the documents, references and service pages, and select the initial page."""
        super().__init__(parent, 1000, 620)
        self._session = session
        self._initial_snapshot = self._take_sources_snapshot()
        self.setWindowTitle(self.tr("Evidence sources"))
        self.close_button.setText(self.tr("Close"))
        # This is not the default button, or Enter in a service's field would leave its settings unsaved.
        self.find_links_button = create_button(self.tr("Find &links"), self._on_find_links_clicked, "primary")
        self.button_box.addButton(self.find_links_button, QDialogButtonBox.ButtonRole.ActionRole)
        self.pages: list[SourcePage] = []
        self.source_table = ListTableView(
            self.tr("Sources"), ListTableModel((self.tr("Source"), self.tr("In use")), self._format_row)
        )
        self.source_table.setFixedWidth(
            min(self.fontMetrics().height() * SOURCE_LIST_WIDTH_LINE_HEIGHTS, self.width() // 3)
        )
        self.source_table.setAlternatingRowColors(False)
        self._page_stack = QStackedWidget()
        panes = create_hbox(self.source_table, self._page_stack)
        panes.setSpacing(18)
        self.body_layout.addLayout(panes)
        self.documents_page = DocumentsPage(session)
        self._insert_page(0, self.documents_page)
        self.references_page = ReferencesPage(session)
        self._insert_page(1, self.references_page)
        saved_services = consent.get_services(session.project)
        for kind in self._list_service_kinds(saved_services):
            services: list[ServiceConfig | None] = [
                service for service in saved_services if service.kind == kind.kind
            ]
            for service in services or [None]:  # a kind without a saved service gets one blank page
                self._insert_service_page(len(self.pages), kind, service)
        self.source_table.selection_changed.connect(self._show_selected_page)
        self.source_table.set_items(self.pages)
        self.source_table.select_row(self._find_first_unapproved_page_index())
        self.source_table.setFocus()
        self.accepted.connect(self.find_links_requested)
        self._update_status()

    def show_references_page(self) -> None:
        """Select the Reference lists page."""
        self.source_table.select_row(self.pages.index(self.references_page))

    @override
    def done(self, result: int) -> None:
        """Close, unless the user declines to lose unfinished work. Emit `sources_changed` if any changed."""
        if self._confirm_close():
            super().done(result)
            if self._take_sources_snapshot() != self._initial_snapshot:
                self._session.sources_changed.emit()

    def _take_sources_snapshot(self) -> tuple[object, ...]:
        """Return the project's documents, services, references and unapproved sources, to detect changes."""
        project = self._session.project
        return (
            consent.get_document_paths(project),
            consent.get_services(project),
            references.list_references(project),
            consent.find_unapproved_sources(project),
        )

    def _on_find_links_clicked(self) -> None:
        """Accept the dialog, or select the first unapproved source and display an error if there is one."""
        if consent.find_unapproved_sources(self._session.project):
            self.source_table.select_row(self._find_first_unapproved_page_index())
            self.error_label.set_message(
                self.tr("First turn on or remove each source that came with the project.")
            )
        else:
            self.accept()

    def _confirm_close(self) -> bool:
        """Return whether the dialog may close, prompting if a file is being added or a service is unsaved."""
        if self.documents_page.is_adding:
            question = self.tr("Your documents are still being read. If you close now, they are not added.")
            return confirm_action(self, question, self.tr("Stop and close"))
        if self.references_page.task.is_busy:
            question = self.tr("A reference is still being read. If you close now, it is not added.")
            return confirm_action(self, question, self.tr("Stop and close"))
        for index, page in enumerate(self.pages):
            if isinstance(page, ServicePage) and page.has_unsaved_changes:
                self.source_table.select_row(index)
                if page.is_enabled:
                    question = self.tr("Your changes to {service} are not saved.")
                else:
                    question = self.tr("You filled in {service}, but have not turned it on.")
                return confirm_action(
                    self, question.format(service=page.service_kind.title), self.tr("Go on anyway")
                )
        return True

    def _list_service_kinds(self, saved_services: list[ServiceConfig]) -> list[ServiceKind]:
        """Return every supported service kind, then a placeholder for each unknown kind in `saved_services`.

        A project from a later release can name a kind that this one lacks. Its page lets the user remove it.
        """
        purpose_text = self.tr("This release of sflink does not know this service.")
        limits_text = self.tr("It cannot be used.")
        unknown_names = dict.fromkeys(
            service.kind for service in saved_services if service.kind not in SERVICE_KINDS
        )
        placeholders = [
            ServiceKind(name, name, purpose_text, limits_text, default_url="", settings=())
            for name in unknown_names
        ]
        return [*SERVICE_KINDS.values(), *placeholders]

    def _find_first_unapproved_page_index(self) -> int:
        """Return the page index of the first unapproved source if it is a service, else 0 (documents)."""
        if unapproved_sources := consent.find_unapproved_sources(self._session.project):
            for index, page in enumerate(self.pages):
                if isinstance(page, ServicePage) and page.saved_service == unapproved_sources[0]:
                    return index
        return 0

    def _insert_page(self, index: int, page: SourcePage) -> None:
        """Insert `page` into `pages` at `index`, and add it to the stack. The caller refreshes the table."""
        # Build a new list, because the table's model holds the old one until it is reset.
        self.pages = [*self.pages[:index], page, *self.pages[index:]]
        self._page_stack.addWidget(page)
        page.source_changed.connect(self._update_status)

    def _insert_service_page(
        self, index: int, kind: ServiceKind, saved_service: ServiceConfig | None
    ) -> None:
        """Insert at `index` a new page for a service of `kind`, blank if `saved_service` is None."""
        page = ServicePage(self._session, kind, saved_service)
        page.new_service_requested.connect(self._add_service_of_current_kind)
        self._insert_page(index, page)

    def _add_service_of_current_kind(self) -> None:
        """Insert a blank page of the current page's service kind after that page, and select it."""
        page = self._page_stack.currentWidget()
        if isinstance(page, ServicePage):
            index = self.pages.index(page) + 1
            self._insert_service_page(index, page.service_kind, None)
            self.source_table.set_items(self.pages)
            self.source_table.select_row(index)
            self.source_table.setFocus()

    def _format_row(self, page: SourcePage) -> tuple[str, str]:
        """Return the title of `page`, with a service's language if it has one, and its status."""
        if isinstance(page, DocumentsPage):
            return self.tr("Your documents"), page.format_status()
        if isinstance(page, ReferencesPage):
            return self.tr("Reference lists"), page.format_status()
        language = page.saved_service.settings.get("language") if page.saved_service else ""
        title = f"{page.service_kind.title} ({language})" if language else page.service_kind.title
        return title, page.format_status()

    def _show_selected_page(self) -> None:
        """Display the page that is selected in the source list."""
        for page in self.source_table.get_selected_items():
            self._page_stack.setCurrentWidget(page)

    def _update_status(self) -> None:
        """Clear the error, refresh the source list, and disable Find links while files are being read."""
        self.error_label.set_message("")
        self.source_table.table_model.notify_data_changed()
        self.source_table.resize_columns()
        self.find_links_button.setEnabled(
            not (self.documents_page.task.is_busy or self.references_page.task.is_busy)
        )
