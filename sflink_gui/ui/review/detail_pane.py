"""The middle pane: one queue item's suggestions, its note, and the buttons that decide it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import override

from PySide6.QtCore import Qt, QTimer, Signal, Slot
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QStackedWidget, QVBoxLayout, QWidget

from sflink_gui.domain.records import ChangeEvent, DecisionStatus
from sflink_gui.domain.review import ISSUE_FLAGS, QueueFlags, ReviewDetail, Suggestion
from sflink_gui.ui.review import labels
from sflink_gui.ui.review.issue_bar import ValidationIssueBar
from sflink_gui.ui.review.note_field import NoteField, ReviewPairKey
from sflink_gui.ui.review.suggestion_list import SuggestionListView
from sflink_gui.ui.shell.actions import ActionButton, ActionId, ActionRegistry
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import ElidedLabel, EmptyStateWidget, create_label
from sflink_gui.ui.widgets.layouts import FlowContainer
from sflink_gui.ui.widgets.text_formatting import format_tooltip, truncate_end
from sflink_gui.workflows import review, validation

MAX_HINT_LONG_FORM_LENGTH = 80
MAX_ORIGIN_LENGTH = 220
MAX_TOOLTIP_LENGTH = 2000


class ReviewDetailPane(QWidget):
    """A view of the ReviewDetail of the current queue item, or a placeholder if there is no single item."""

    selection_updated = Signal()  # another pair is selected, or the selected pair's data may have changed

    def __init__(self, session: ProjectSession, action_registry: ActionRegistry) -> None:
        """Build the suggestion list, issue bar, note field and action buttons, with no item loaded."""
        super().__init__()
        self.detail: ReviewDetail | None = None  # None while the placeholder is displayed
        self._action_registry = action_registry
        self._session = session
        self._project = session.project
        self._is_populating = False
        self._is_stale = False
        self._has_pending_edit = False
        self.title_label = ElidedLabel(role="title")
        self.origin_label = create_label(role="muted")
        self.origin_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.hint_label = create_label(role="banner")
        self.hint_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.issue_bar = ValidationIssueBar(session, action_registry)
        self.suggestion_list = SuggestionListView()
        self.empty_state = EmptyStateWidget()
        self.empty_state.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._page_stack = QStackedWidget()
        self._page_stack.addWidget(self.suggestion_list)
        self._page_stack.addWidget(self.empty_state)
        self.refresh_button = ActionButton(
            action_registry[ActionId.REFRESH_RANKING],
            self.tr("Show the new ranking"),
            "link",
            should_show_shortcut=True,
        )
        self.selected_pair_label = ElidedLabel(role="heading")  # the pair that a shortcut would decide
        self.note_field = NoteField(session)
        self.action_buttons = {
            action_id: ActionButton(action_registry[action_id], text, role, should_show_shortcut=True)
            for action_id, text, role in (
                (ActionId.ENTER_LONG_FORM, "", "link"),
                (ActionId.SEARCH_PAIR, self.tr("Search this pair"), "link"),
                (ActionId.SHOW_PAIR_HISTORY, self.tr("History"), "link"),
                (ActionId.ACCEPT, "", "primary"),
                (ActionId.REJECT, "", ""),
                (ActionId.MARK_UNSURE, "", ""),
                (ActionId.MARK_NO_MATCH, "", ""),
            )
        }
        self._build_layout()
        self.suggestion_list.selectionModel().currentChanged.connect(self._on_suggestion_selected)
        session.project_changed.connect(self._on_project_changed)
        session.ranking_changed.connect(self._mark_stale)

    def _build_layout(self) -> None:
        """Arrange the title above the suggestions, and the issue bar, hint, note and buttons below them."""
        link_buttons = [
            button for button in self.action_buttons.values() if button.property("role") == "link"
        ]
        decision_buttons = [button for button in self.action_buttons.values() if button not in link_buttons]
        top_layout = QVBoxLayout()
        bottom_layout = QVBoxLayout()
        heading_layout = QHBoxLayout()
        heading_layout.addWidget(self.title_label, 1)
        heading_layout.addWidget(self.refresh_button)
        top_layout.addLayout(heading_layout)
        top_layout.addWidget(self.origin_label)
        top_layout.setSpacing(2)
        for widget in (
            self.issue_bar,
            self.hint_label,
            FlowContainer(*link_buttons, spacing_px=2),
            self.note_field,
            self.selected_pair_label,
            FlowContainer(*decision_buttons),
        ):
            bottom_layout.addWidget(widget)
        for section_layout in (top_layout, bottom_layout):
            section_layout.setContentsMargins(0, 0, 12, 0)  # the list's scroll bar occupies this margin
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 8, 0, 10)
        layout.addLayout(top_layout)
        layout.addWidget(self._page_stack, 1)
        layout.addLayout(bottom_layout)

    @property
    def selected_long_form(self) -> str:
        """The long form of the selected suggestion, or "" if none is selected."""
        suggestion = self.suggestion_list.get_selected_suggestion()
        return suggestion.long_form if suggestion else ""

    @property
    def selected_suggestion_key(self) -> str:
        """The `meaning_key` of the selected suggestion, or "" if none is selected."""
        suggestion = self.suggestion_list.get_selected_suggestion()
        return suggestion.meaning_key if suggestion else ""

    def get_selected_pair(self) -> ReviewPairKey:
        """Return the displayed short form and the selected suggestion, with "" for any absent part."""
        suggestion = self.suggestion_list.get_selected_suggestion()
        return ReviewPairKey(
            self.detail.queue_item.short_form if self.detail else "",
            self.selected_long_form,
            suggestion.meaning_uuid if suggestion else "",
        )

    def has_content_focus(self) -> bool:
        """Return whether the suggestion list, or the empty state that replaces it, has the focus."""
        return self.suggestion_list.hasFocus() or self.empty_state.hasFocus()

    def focus_content(self) -> None:
        """Give the focus to the suggestion list, or to the empty state if the list is hidden.

        A focus proxy is not used for this, because it would make Tab skip the queue.
        """
        (self.empty_state if self.suggestion_list.isHidden() else self.suggestion_list).setFocus()

    def get_displayed_item_id(self) -> int | None:
        """Return the id of the displayed queue item, or None if the placeholder is displayed."""
        return self.detail.queue_item.id if self.detail else None

    def get_displayed_short_form_id(self) -> int | None:
        """Return the id of the displayed short form, or None if there is none. Any thread may call this."""
        detail = self.detail
        return detail.queue_item.short_form_id if detail else None

    def show_item(self, item_id: int) -> None:
        """Save the current note, then load and display the queue item `item_id` in its latest ranking."""
        self.note_field.save_note()
        self._is_stale = False
        self._show_detail(review.build_review_detail(self._project, item_id))

    @Slot()
    def refresh_if_stale(self) -> None:
        """Reload the displayed item if it is marked stale, without reordering its suggestions.

        No suggestion moves, so a shortcut decides the pair that the user saw. If the latest ranking has
        another order, a button offers to display it.
        """
        if self.detail is None or not self._is_stale:
            return
        self._is_stale = False
        displayed_suggestions = self.detail.suggestions
        latest_detail = review.build_review_detail(self._project, self.detail.queue_item.id)
        if latest_detail is None or not displayed_suggestions:
            self._show_detail(latest_detail)
            return
        merged_suggestions = merge_in_display_order(displayed_suggestions, latest_detail.suggestions)
        likely_suggestions = [
            suggestion for suggestion in latest_detail.suggestions if not labels.is_low_confidence(suggestion)
        ]
        has_new_order = merged_suggestions[: len(likely_suggestions)] != likely_suggestions
        self.refresh_button.setVisible(has_new_order and QueueFlags.TO_DO in latest_detail.queue_item.flags)
        detail = replace(latest_detail, suggestions=merged_suggestions)
        if detail != self.detail:
            scroll_position = self.suggestion_list.verticalScrollBar().value()
            self._populate_widgets(detail, self.selected_suggestion_key)
            self.suggestion_list.doItemsLayout()
            self.suggestion_list.verticalScrollBar().setValue(scroll_position)
        else:
            self.selection_updated.emit()
        if (
            self.refresh_button.isVisibleTo(self)
            and likely_suggestions[0].long_form != merged_suggestions[0].long_form
        ):
            text = self.tr("The new ranking puts “{long}” first. {key} shows it.")
            long_form = truncate_end(likely_suggestions[0].long_form, MAX_HINT_LONG_FORM_LENGTH)
            shortcut = self._format_shortcut_or_title(ActionId.REFRESH_RANKING)
            self._show_hint(detail, text.format(long=long_form, key=shortcut))

    def show_placeholder(self, title: str, heading: str, hint: str) -> None:
        """Clear the displayed item, and display `title` above an empty state with `heading` and `hint`."""
        self.detail = None
        self.note_field.show_note(None, "")
        self.note_field.setEnabled(False)
        self.suggestion_list.suggestion_model.set_suggestions("", ())
        self.title_label.setText(title)
        self.title_label.setToolTip("")
        for widget in (self.origin_label, self.hint_label, self.refresh_button, self.selected_pair_label):
            widget.hide()
        self.issue_bar.show_issues(())
        self._show_empty_state(heading, hint)
        self.selection_updated.emit()

    def select_suggestion(self, key: str) -> None:
        """Select the first suggestion whose meaning uuid or long form matches `key`, ignoring case.

        Long forms match too, because a name that a run found gets a uuid only when it is decided. If nothing
        matches, the selection is unchanged.
        """
        for row, suggestion in enumerate(self.suggestion_list.suggestion_model.suggestions):
            if key.casefold() in (suggestion.meaning_uuid or None, suggestion.long_form.casefold()):
                self.suggestion_list.select_row(row)
                return

    def select_next_undecided_suggestion(self) -> None:
        """Select the next undecided suggestion after the current one, wrapping around, if there is any."""
        suggestions = self.suggestion_list.suggestion_model.suggestions
        current_row = self.suggestion_list.currentIndex().row()
        for row in (*range(current_row + 1, len(suggestions)), *range(current_row)):
            if suggestions[row].status is DecisionStatus.UNDECIDED:
                self.suggestion_list.select_row(row)
                return

    @Slot(object)
    def _on_project_changed(self, change: ChangeEvent) -> None:
        """Reload the item after a list edit in this window, or mark it stale after any other change."""
        # The curator expects their own edit to change the suggestions, so these may be reordered.
        if change.changes_list and change.label and self.detail:
            self._has_pending_edit = True
            if self.isVisible():  # otherwise reloading would delay the edit in the List tab
                self._show_pending_edit()
        else:
            self._mark_stale()

    @override
    def showEvent(self, event: QShowEvent) -> None:
        """Reload the displayed queue item if the list has been edited since it was loaded."""
        self._show_pending_edit()

    def _show_pending_edit(self) -> None:
        """Reload the displayed item if the list has been edited since it was loaded."""
        if self._has_pending_edit and self.detail:
            self.show_item(self.detail.queue_item.id)
        self._has_pending_edit = False

    @Slot()
    def _mark_stale(self) -> None:
        """Mark the displayed item as stale, and schedule `refresh_if_stale`."""
        self._is_stale = True
        # Deferred, because most decisions advance to another item, which makes the refresh unnecessary.
        QTimer.singleShot(0, self, self.refresh_if_stale)

    def _show_detail(self, detail: ReviewDetail | None) -> None:
        """Display `detail` with its own pair selected, or for None a message that the item was removed."""
        if detail is None:
            self.show_placeholder("", self.tr("This line has left the queue"), "")
        else:
            self.refresh_button.hide()
            self._populate_widgets(
                self.suggestion_list.reset_collapsed_suggestions(detail), detail.queue_item.meaning_key
            )

    def _populate_widgets(self, detail: ReviewDetail, selected_key: str) -> None:
        """Store `detail`, update every widget from it, and select `selected_key` or else the first row."""
        self.detail = detail
        self.title_label.setText(detail.queue_item.short_form)
        self.title_label.setToolTip(
            format_tooltip(truncate_end(detail.queue_item.short_form, MAX_TOOLTIP_LENGTH))
        )
        origin = labels.format_item_origin(detail)
        self.origin_label.setText(truncate_end(" ".join(origin.split()), MAX_ORIGIN_LENGTH))
        self.origin_label.setToolTip(format_tooltip(truncate_end(origin, MAX_TOOLTIP_LENGTH)))
        self.origin_label.show()
        self._show_hint(detail, self._format_hint(detail))
        self.issue_bar.show_issues(validation.get_queue_item_issues(self._project, detail.queue_item))
        self.note_field.setEnabled(True)
        self._is_populating = True
        self.suggestion_list.suggestion_model.set_suggestions(
            detail.queue_item.short_form, detail.suggestions
        )
        self.suggestion_list.select_row(0)
        self.select_suggestion(selected_key)
        self._is_populating = False
        if detail.suggestions:
            self._show_page(self.suggestion_list)
        elif self._session.is_linking:
            self._show_empty_state(
                self.tr("Finding links…"), self.tr("Suggestions will appear here by themselves.")
            )
        else:
            self._show_empty_state(self.tr("No long form to suggest"), self._format_next_steps())
        self._on_suggestion_selected()

    def _show_empty_state(self, heading: str, hint: str) -> None:
        """Display `heading` and `hint` in place of the suggestion list."""
        self.empty_state.set_message(heading, hint)
        self.empty_state.setAccessibleName(f"{self.title_label.text()}: {heading}")
        self._show_page(self.empty_state)

    def _show_page(self, page: QWidget) -> None:
        """Display `page`, the suggestion list or the empty state, and pass it the focus if either had it."""
        # Qt could pass the focus to the note field, where review shortcuts would be typed as text.
        had_focus = self.has_content_focus()
        self._page_stack.setCurrentWidget(page)
        if had_focus:
            page.setFocus()

    def _show_hint(self, detail: ReviewDetail, hint: str) -> None:
        """Display `hint` and the states of the short form's other items. Hide the label if both are empty."""
        item = detail.queue_item
        if item.sibling_count:
            siblings = [
                sibling
                for sibling in review.get_queue_items_for_short_forms(self._project, [item.short_form_id])
                if sibling.id != item.id
            ]
            hint = f"{hint} {labels.format_other_meanings(item.short_form, siblings)}".strip()
        self.hint_label.setText(hint)
        self.hint_label.setVisible(bool(hint))

    def _format_hint(self, detail: ReviewDetail) -> str:
        """Return the banner text for `detail`, or "" if it needs none.

        The text describes a decision on the short form, a failed search, a close call, or the lack of a
        usable suggestion.
        """
        item = detail.queue_item
        short_form_decision = detail.short_form_decision
        if short_form_decision and short_form_decision.status is not DecisionStatus.UNDECIDED:
            summary = labels.format_decision_summary(short_form_decision)
            return f"{summary}." if item.sibling_count else summary  # a sentence on the siblings follows
        if QueueFlags.TO_DO not in item.flags or not detail.suggestions:
            return ""
        if QueueFlags.SEARCH_FAILED in item.flags:
            return self.tr("A search failed, so evidence may be missing. Find links again to retry it.")
        if item.sibling_count or item.flags & ISSUE_FLAGS:
            return ""
        remaining_suggestions = [
            suggestion
            for suggestion in detail.suggestions
            if suggestion.status is not DecisionStatus.REJECTED
        ]
        if not remaining_suggestions:
            return self.tr("Every suggestion is rejected.") + " " + self._format_next_steps()
        if QueueFlags.CLOSE_CALL in item.flags:
            text = self.tr("A close call. If more than one is right, {key} accepts a meaning and stays here.")
            return text.format(key=self._format_shortcut_or_title(ActionId.ACCEPT_AND_STAY))
        if all(map(labels.is_low_confidence, remaining_suggestions)):
            text = self.tr("Nothing fits well.")
            if detail.no_match_probability is not None:
                text = self.tr("Nothing in the list fits: {chance} sure.")
                text = text.format(chance=labels.format_confidence(detail.no_match_probability))
            return text + " " + self._format_next_steps()
        return ""

    def _format_next_steps(self) -> str:
        """Return a sentence that names the shortcuts for entering a long form and for "no match"."""
        text = self.tr("Press {other} to give a long form yourself, or {none} if nothing matches.")
        return text.format(
            other=self._format_shortcut_or_title(ActionId.ENTER_LONG_FORM),
            none=self._format_shortcut_or_title(ActionId.MARK_NO_MATCH),
        )

    def _format_shortcut_or_title(self, action_id: ActionId) -> str:
        """Return the shortcut of `action_id` as text, or its quoted title if it has no shortcut."""
        return (
            self._action_registry.format_shortcut(action_id)
            or f"“{self._action_registry.get_title(action_id)}”"
        )

    @Slot()
    def _on_suggestion_selected(self) -> None:
        """Display the selected pair and its note, and emit `selection_updated`.

        The note is the short form's own if the short form is decided or no suggestion is selected.
        """
        detail = self.detail
        if self._is_populating or detail is None:
            return
        short_form = detail.queue_item.short_form
        suggestion = self.suggestion_list.get_selected_suggestion()
        long_form = (
            labels.format_with_identifiers(suggestion.long_form, suggestion.identifiers) if suggestion else ""
        )
        self.selected_pair_label.setText(f"{short_form}: {long_form}")
        self.selected_pair_label.setToolTip(
            format_tooltip(truncate_end(self.selected_pair_label.text(), MAX_TOOLTIP_LENGTH))
        )
        self.selected_pair_label.setVisible(bool(suggestion))
        decision = detail.short_form_decision
        is_short_form_decided = decision is not None and decision.status is not DecisionStatus.UNDECIDED
        if is_short_form_decided or suggestion is None:
            pair = ReviewPairKey(short_form, "", "")
        else:
            pair = ReviewPairKey(short_form, suggestion.long_form, suggestion.meaning_uuid)
            decision = suggestion.decision
        self.note_field.show_note(pair, decision.note if decision else "")
        self.selection_updated.emit()


def merge_in_display_order(displayed: Sequence[Suggestion], latest: Sequence[Suggestion]) -> list[Suggestion]:
    """Return the `latest` suggestions in the order of `displayed`, with new ones at the end.

    Suggestions are matched by meaning key, or else by long form. A displayed suggestion that is not in
    `latest` keeps its position, but loses its confidence, evidence and decision.
    """
    unmatched = {suggestion.meaning_key: suggestion for suggestion in latest}
    key_by_long_form = {suggestion.long_form.casefold(): suggestion.meaning_key for suggestion in latest}
    merged = []
    for suggestion in displayed:
        key = suggestion.meaning_key
        if key not in unmatched:
            key = key_by_long_form.get(suggestion.long_form.casefold(), "")
        merged.append(unmatched.pop(key, _clear_ranking_data(suggestion)))
    return [*merged, *unmatched.values()]


def _clear_ranking_data(suggestion: Suggestion) -> Suggestion:
    """Return a copy of `suggestion` without its confidence, evidence counts, variants or decision."""
    return replace(suggestion, confidence=None, hit_counts={}, definition_count=0, variants=(), decision=None)
