"""The field that edits the note on the selected pair."""

from typing import NamedTuple

from PySide6.QtCore import Slot
from PySide6.QtWidgets import QLineEdit

from sflink_gui.domain.errors import UserError
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.messages import show_error
from sflink_gui.workflows.decisions import set_note


class ReviewPairKey(NamedTuple):
    """The pair that a note or decision applies to."""

    short_form: str
    long_form: str  # empty for the short form by itself
    meaning_uuid: str  # empty if the long form has no stored meaning


class NoteField(QLineEdit):
    """A line edit that saves its text as a pair's note before it displays any other note."""

    def __init__(self, session: ProjectSession) -> None:
        """Create a field that saves when editing finishes, and is read-only if the project is."""
        super().__init__()
        self._session = session
        self._pair: ReviewPairKey | None = None
        self._unsaved_notes: dict[ReviewPairKey, str] = {}  # notes whose write failed, retained for a retry
        self.setPlaceholderText(self.tr("Note"))
        self.setAccessibleName(self.tr("Note on this pair"))
        self.setReadOnly(session.project.is_read_only)
        self.editingFinished.connect(self.save_note)

    def get_unsaved_text(self) -> str | None:
        """Return the field's text if it is modified or failed to save, or else None."""
        return self.text() if self.isModified() or self._pair in self._unsaved_notes else None

    def show_note(self, pair: ReviewPairKey | None, note: str) -> None:
        """Save the current text, then display `note` as the note of `pair`, or nothing if `pair` is None.

        Any unsaved text for `pair` is displayed instead of `note`.
        """
        if pair == self._pair and self.get_unsaved_text() is not None:
            return
        self.save_note()
        self._pair = pair
        text = self._unsaved_notes.get(pair, note) if pair else ""
        if text != self.text():
            self.setText(text)
            self.setCursorPosition(0)

    def mark_saved(self) -> None:
        """Mark the current text as saved without writing it, because it was saved with a decision."""
        self.setModified(False)
        if self._pair:
            self._unsaved_notes.pop(self._pair, None)

    @Slot()
    def save_note(self) -> None:
        """Save the text if it is modified. On a UserError, show it and retain the text for a retry."""
        if self._pair and self.isModified():
            self.setModified(False)
            self._unsaved_notes[self._pair] = self.text()
            try:
                self._write_note(self._pair)
            except UserError as error:
                self._session.status_message.emit(self.tr("The note was not saved."))
                show_error(self.window(), error)

    def save_all_notes(self) -> None:
        """Save the current text and every note that failed to save. Raises UserError if a write fails."""
        if self._pair and self.isModified():
            self.setModified(False)
            self._unsaved_notes[self._pair] = self.text()
        for pair in list(self._unsaved_notes):
            self._write_note(pair)

    def _write_note(self, pair: ReviewPairKey) -> None:
        """Write the unsaved note of `pair` to the project, mark it as saved, and publish the change."""
        note = self._unsaved_notes[pair].strip()
        change = set_note(self._session.project, pair.short_form, pair.long_form, note, pair.meaning_uuid)
        del self._unsaved_notes[pair]
        self._session.publish_change(change)
