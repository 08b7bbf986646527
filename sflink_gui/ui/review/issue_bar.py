"""The bar that describes a row's or queue item's validation issue, with actions to fix or dismiss it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import override

from PySide6.QtCore import QCoreApplication, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QVBoxLayout

from sflink_gui.domain.records import ChangeEvent
from sflink_gui.domain.review import QueueFlags
from sflink_gui.domain.validation_issues import FixType, ValidationIssue
from sflink_gui.ui.dialogs.text_input import TextInputDialog
from sflink_gui.ui.jobs.edit_job import save_edit
from sflink_gui.ui.review.labels import get_state_labels
from sflink_gui.ui.shell.actions import ActionButton, ActionId, ActionRegistry
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import create_label
from sflink_gui.ui.widgets.layouts import FlowContainer
from sflink_gui.ui.widgets.messages import report_user_errors
from sflink_gui.ui.widgets.text_formatting import truncate_end
from sflink_gui.workflows import validation

translate = QCoreApplication.translate

MAX_NAME_LENGTH = 90
NO_ISSUE_BLOCK_REASON = "no problem"


def format_issue_description(issue: ValidationIssue) -> str:
    """Return a plain-language description of `issue`, with the forms and any duplicate row concerned."""
    if issue.kind is QueueFlags.MISSPELT:
        template = translate("problems", "“{word}” may be a slip for “{right}”.")
        return " ".join(
            template.format(word=word, right=correction) for word, correction in issue.word_corrections
        )
    duplicate = issue.duplicate_row
    return _get_description_template(issue).format(
        short=_truncate_name(issue.short_form),
        other=_truncate_name(issue.suggested_text),
        row=duplicate and duplicate.row_number,
        twin_short=_truncate_name(duplicate.short_form) if duplicate else "",
        twin_long=_truncate_name(duplicate.long_form) if duplicate else "",
    )


def _get_description_template(issue: ValidationIssue) -> str:
    """Return the translated, unformatted sentence that describes `issue`, for any kind except MISSPELT."""
    if issue.kind is QueueFlags.WITHDRAWN:
        return _get_withdrawn_template(issue)
    if issue.kind is QueueFlags.INCOMPLETE:
        return _get_incomplete_template(issue)
    if issue.kind is QueueFlags.REPEATED:
        return translate("problems", "This pair is on row {row} too.")
    if issue.duplicate_row:
        return translate("problems", "Row {row} is nearly the same: {twin_short}, “{twin_long}”.")
    if issue.kind is QueueFlags.DISPUTED and issue.suggested_text:
        return translate("problems", "Your documents define {short} as “{other}”, not in these words.")
    if issue.kind is QueueFlags.DISPUTED:
        return translate("problems", "Your documents define {short} in other words than these.")
    if issue.fix_type is FixType.SWAP_FORMS:
        return translate("problems", "The two forms seem to be in each other's columns.")
    if issue.suggested_text:
        return translate("problems", "This long form does not fit {short}. “{other}” does.")
    return translate("problems", "This long form does not fit the letters of {short}.")


def _get_withdrawn_template(issue: ValidationIssue) -> str:
    """Return the unformatted sentence for a row that the sheet's latest version removed or changed."""
    if issue.duplicate_row:
        return translate("problems", "The latest version has reworded this row: {twin_short}, “{twin_long}”.")
    return translate("problems", "The latest version of the sheet has dropped or reworded this row.")


def _get_incomplete_template(issue: ValidationIssue) -> str:
    """Return the unformatted sentence for a row that lacks a short form or a usable long form."""
    if not issue.short_form:
        return translate("problems", "This row has no short form.")
    if issue.long_form:
        return translate("problems", "This row's long form does not say what {short} stands for.")
    if issue.suggested_text:
        return translate("problems", "This row has no long form. “{other}” is likely.")
    if issue.fix_type is FixType.DELETE_ROW:
        return translate("problems", "A row for {short} has no long form, and another row gives one.")
    return translate("problems", "This row has no long form.")


def format_fix_title(issue: ValidationIssue) -> str:
    """Return the text of the button that applies the fix for `issue`."""
    if issue.duplicate_row and issue.kind is QueueFlags.NEAR_DUPLICATE:
        return {
            (FixType.MERGE_ROWS, True): translate("problems", "Merge into row {row}"),
            (FixType.MERGE_ROWS, False): translate("problems", "Merge row {row} into this"),
            (FixType.UNIFY_LONG_FORMS, True): translate("problems", "Word it as row {row} does"),
            (FixType.UNIFY_LONG_FORMS, False): translate("problems", "Word row {row} like this"),
        }[issue.fix_type, issue.duplicate_row.is_merge_target].format(row=issue.duplicate_row.row_number)
    if issue.fix_type is FixType.MANUAL_INPUT and not issue.short_form:
        return translate("problems", "Type the short form…")
    if issue.fix_type is FixType.DELETE_ROW and issue.kind is QueueFlags.INCOMPLETE:
        return translate("problems", "Delete the empty row")
    return {
        FixType.RENAME_LONG_FORM: translate("problems", "Correct it"),
        FixType.EDIT_ROW_LONG_FORM: translate("problems", "Use that wording"),
        FixType.ADD_MEANING: translate("problems", "Add that meaning too"),
        FixType.SWAP_FORMS: translate("problems", "Swap them"),
        FixType.MERGE_ROWS: translate("problems", "Merge the two rows"),
        FixType.DELETE_ROW: translate("problems", "Drop the row"),
        FixType.MANUAL_INPUT: translate("problems", "Type the long form…"),
    }[issue.fix_type]


def format_dismiss_title(issue: ValidationIssue) -> str:
    """Return the text of the button that dismisses `issue`."""
    return {
        QueueFlags.NEAR_DUPLICATE: translate("problems", "These are different"),
        QueueFlags.REPEATED: translate("problems", "Keep both"),
        QueueFlags.MISSPELT: translate("problems", "It is spelt right"),
        QueueFlags.WITHDRAWN: translate("problems", "Keep the row"),
    }.get(issue.kind, translate("problems", "Keep it as it is"))


def _truncate_name(name: str) -> str:
    """Return `name` truncated to MAX_NAME_LENGTH characters."""
    return truncate_end(name, MAX_NAME_LENGTH)


class ValidationIssueBar(QFrame):
    """A banner for the first of a list of issues. It handles the fix and dismiss actions while visible."""

    issue_resolved = Signal()  # an issue was fixed or dismissed

    def __init__(self, session: ProjectSession, action_registry: ActionRegistry) -> None:
        """Build a hidden banner with a description label and the fix and dismiss action buttons."""
        super().__init__()
        self._session = session
        self._action_registry = action_registry
        self.issues: Sequence[ValidationIssue] = ()
        self._owns_actions = False
        self.setProperty("role", "banner")
        self.description_label = create_label()
        self.description_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.fix_button = ActionButton(action_registry[ActionId.FIX_ISSUE], should_show_shortcut=True)
        self.dismiss_button = ActionButton(action_registry[ActionId.DISMISS_ISSUE], should_show_shortcut=True)
        self._buttons = FlowContainer(self.fix_button, self.dismiss_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 2, 2, 2)
        layout.addWidget(self.description_label)
        layout.addWidget(self._buttons)
        self.hide()

    def show_issues(self, issues: Sequence[ValidationIssue]) -> None:
        """Describe the first of `issues` and name the kinds of the others, or hide the bar if it is empty."""
        self.issues = issues
        if issues:
            first_issue, *other_issues = issues
            state_labels = get_state_labels()
            other_kinds = ", ".join(dict.fromkeys(state_labels[issue.kind].lower() for issue in other_issues))
            suffix = self.tr("Also: {problems}.").format(problems=other_kinds) if other_kinds else ""
            self.description_label.setText(f"{format_issue_description(first_issue)} {suffix}".strip())
            self.fix_button.set_title(format_fix_title(first_issue))
            self.dismiss_button.set_title(format_dismiss_title(first_issue))
            self._buttons.arrange_widgets()
        self.setVisible(bool(issues))

    @override
    def showEvent(self, event: QShowEvent) -> None:
        """Bind the fix and dismiss actions to this bar, and unblock them."""
        self._owns_actions = True
        self._action_registry.bind_handlers(
            {ActionId.FIX_ISSUE: self._fix_first_issue, ActionId.DISMISS_ISSUE: self._dismiss_first_issue}
        )
        self._action_registry.set_blocked_actions(NO_ISSUE_BLOCK_REASON, ())

    @override
    def hideEvent(self, event: QHideEvent) -> None:
        """Block the fix and dismiss actions if this bar owns them, unless the window system hid it."""
        # The bar of a background tab also receives hide events, and must not block another bar's actions.
        if self._owns_actions and not event.spontaneous():
            self._owns_actions = False
            self._action_registry.set_blocked_actions(
                NO_ISSUE_BLOCK_REASON, (ActionId.FIX_ISSUE, ActionId.DISMISS_ISSUE)
            )

    def _fix_first_issue(self) -> None:
        """Apply the fix for the first issue, prompting for the missing form if the fix needs manual input."""
        project = self._session.project
        issue = self.issues[0]
        if issue.fix_type is not FixType.MANUAL_INPUT:
            with report_user_errors(self.window()):
                self._save_resolution(partial(validation.fix_issue, project, issue))
            return
        if issue.short_form:
            title = self.tr("What does {short} stand for?").format(short=_truncate_name(issue.short_form))
            initial_text = issue.long_form
        else:
            title = self.tr("What is the short form of “{long}”?").format(
                long=_truncate_name(issue.long_form)
            )
            initial_text = ""

        def apply_text(text: str) -> None:
            """Fix the issue with the `text` that the user entered."""
            self._save_resolution(partial(validation.fix_issue, project, issue._replace(suggested_text=text)))

        TextInputDialog(
            self.window(), title, format_issue_description(issue), initial_text, apply_text
        ).open()

    def _dismiss_first_issue(self) -> None:
        """Record the first issue as dismissed, leaving its row unchanged."""
        with report_user_errors(self.window()):
            self._save_resolution(partial(validation.dismiss_issues, self._session.project, self.issues[:1]))

    def _save_resolution(self, edit: Callable[[], ChangeEvent | None]) -> None:
        """Run `edit` in a modal job, publish its change, and emit `issue_resolved`."""
        save_edit(self.window(), self._session, edit)
        self.issue_resolved.emit()
