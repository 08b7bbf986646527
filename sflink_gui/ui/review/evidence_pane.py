"""The pane that displays the passages behind a pair's hit counts, with links to their sources."""

from typing import override

from PySide6.QtCore import QEvent, Qt, QUrl, Signal, Slot
from PySide6.QtGui import QAction, QContextMenuEvent, QCursor, QTextCursor, QTextOption
from PySide6.QtWidgets import QApplication, QMenu, QTextBrowser, QToolTip

from sflink_gui.domain.candidates import SearchDirection
from sflink_gui.text.cleaning import clean_text
from sflink_gui.ui.review.evidence_page import (
    EvidencePage,
    EvidenceViewData,
    build_evidence_style_sheet,
    count_hits_by_direction,
    get_default_expanded_sections,
)
from sflink_gui.ui.widgets import theme
from sflink_gui.ui.widgets.messages import report_user_errors
from sflink_gui.ui.widgets.text_formatting import format_tooltip, truncate_end
from sflink_gui.ui.widgets.urls import MAX_DISPLAYED_URL_LENGTH, format_url, open_source_url
from sflink_gui.workflows.project import Project

# A str.translate table that deletes the two bidirectional isolates, and Qt's two markers around a table.
_DELETE_LAYOUT_CHARACTERS = dict.fromkeys([0x2068, 0x2069, 0xFDD0, 0xFDD1])


def _is_cased_letter(character: str) -> bool:
    """Return whether `character` is an uppercase or lowercase letter.

    Only these extend a selection to a word boundary, because some scripts without case have no spaces either.
    """
    return character.islower() or character.isupper()


class EvidencePane(QTextBrowser):
    """A read-only view of an EvidencePage, which handles the page's links."""

    direction_filter_applied = Signal(object)  # the displayed SearchDirection, or None for all

    def __init__(self, project: Project) -> None:
        """Create an empty, keyboard-selectable text view that handles link clicks and hovers itself."""
        super().__init__()
        self._project = project
        self.view_data: EvidenceViewData | None = None
        self.page: EvidencePage | None = None
        self.selection_actions: list[QAction] = []
        self._expanded_sections: set[str] = set()
        self._direction_filter: SearchDirection | None = None
        self.setObjectName("evidence")
        self.setAccessibleName(self.tr("Evidence"))
        self.setOpenLinks(False)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTextInteractionFlags(
            self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.document().setDocumentMargin(10)
        self.anchorClicked.connect(self._on_link_clicked)
        self.highlighted.connect(self._show_link_tooltip)

    def show_evidence(self, view_data: EvidenceViewData | None) -> None:
        """Display `view_data`, or nothing if it is None.

        For the pair that is already displayed, the scroll position, expanded sections and filter are
        preserved.
        """
        previous = self.view_data
        self.view_data = view_data
        if (
            view_data
            and previous
            and (previous.short_form, previous.long_form) == (view_data.short_form, view_data.long_form)
        ):
            if view_data != previous:
                self._render_preserving_scroll()
        else:
            self._expanded_sections = (
                get_default_expanded_sections(view_data.evidence) if view_data else set()
            )
            self.set_direction_filter(None)

    @Slot(object)
    def set_direction_filter(self, direction: SearchDirection | None) -> None:
        """Display only the passages found by searches in `direction`, or all passages if it is None."""
        self._direction_filter = direction
        self._render_page()

    def get_selected_words(self) -> str:
        """Return the selected text, extended to complete words and cleaned, or "" if nothing is selected.

        The selection is extended because the mouse may have missed a letter at either end.
        """
        cursor = self.textCursor()
        get_character = self.document().characterAt
        start = cursor.selectionStart()
        end = cursor.selectionEnd()
        if start == end:
            return ""
        while _is_cased_letter(get_character(start)) and _is_cased_letter(get_character(start - 1)):
            start -= 1
        while _is_cased_letter(get_character(end - 1)) and _is_cased_letter(get_character(end)):
            end += 1
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        return clean_text(cursor.selectedText().translate(_DELETE_LAYOUT_CHARACTERS)).strip(" ,;:…")

    def toggle_all_sections(self) -> None:
        """Expand every collapsible section, or collapse them all if all are expanded."""
        section_names = set(self.page.section_names if self.page else ())
        self._expanded_sections = set() if self._expanded_sections >= section_names else section_names
        self._render_preserving_scroll()

    @override
    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        """Show a custom menu, because Qt's would copy a link's internal index instead of its URL."""
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction(self.tr("&Copy"), self.copy).setEnabled(self.textCursor().hasSelection())
        if url := self._get_source_url(QUrl(self.anchorAt(event.pos()))):
            menu.addAction(
                self.tr("Copy the &address"), lambda: QApplication.clipboard().setText(format_url(url))
            )
        if self.get_selected_words():
            menu.addActions(self.selection_actions)
        menu.popup(event.globalPos())

    @override
    def changeEvent(self, event: QEvent) -> None:
        """Render the evidence again at the same scroll position after a font or palette change."""
        super().changeEvent(event)
        if event.type() in (QEvent.Type.FontChange, QEvent.Type.PaletteChange) and self.view_data:
            self._render_preserving_scroll()

    def _render_page(self) -> None:
        """Rebuild and display the page, first clearing a direction filter that matches no hit."""
        if not self.view_data or self._direction_filter not in count_hits_by_direction(
            self.view_data.evidence
        ):
            self._direction_filter = None
        self.page = (
            EvidencePage(self.view_data, self._expanded_sections, self._direction_filter)
            if self.view_data
            else None
        )
        self.direction_filter_applied.emit(self._direction_filter)
        self.document().setDefaultStyleSheet(
            build_evidence_style_sheet(theme.get_colors(), self.font().pointSizeF())
        )
        self.setHtml(self.page.html if self.page else "")

    def _render_preserving_scroll(self) -> None:
        """Rebuild and display the page, and restore the scroll position."""
        scroll_position = self.verticalScrollBar().value()
        self._render_page()
        self.document().size()  # completes the layout, so that the scroll bar has its full range
        self.verticalScrollBar().setValue(scroll_position)

    def _get_source_url(self, link: QUrl) -> str:
        """Return the URL that a "source:N" `link` refers to, or "" for any other link."""
        return self.page.source_urls[int(link.path())] if self.page and link.scheme() == "source" else ""

    @Slot(QUrl)
    def _on_link_clicked(self, link: QUrl) -> None:
        """Open the source, apply the direction filter or toggle the section that `link` refers to."""
        if url := self._get_source_url(link):
            with report_user_errors(self.window()):
                open_source_url(self._project, url)
        elif link.scheme() == "count":
            self.set_direction_filter(SearchDirection(link.path()) if link.path() else None)
        else:
            self._expanded_sections ^= {link.path()}
            self._render_preserving_scroll()

    @Slot(QUrl)
    def _show_link_tooltip(self, link: QUrl) -> None:
        """Show the URL of a hovered source `link` in a tooltip. Any other link clears the tooltip."""
        QToolTip.showText(
            QCursor.pos(),
            format_tooltip(truncate_end(format_url(self._get_source_url(link)), MAX_DISPLAYED_URL_LENGTH)),
            self,
        )
