"""A dialog that prompts for one line of text, such as a form."""

from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit, QWidget

from sflink_gui.ui.widgets.controls import create_label
from sflink_gui.ui.widgets.dialog import BaseDialog


class TextInputDialog(BaseDialog):
    """A dialog with one text field, initially `text`, whose content is passed to `on_save`."""

    def __init__(
        self, parent: QWidget, title: str, hint: str, text: str, on_save: Callable[[str], None]
    ) -> None:
        """Build a focused field containing `text`, with `title` above it and `hint` below it."""
        super().__init__(parent, 560, 1)
        self._on_save = on_save
        self.setWindowTitle(title)
        self.text_field = QLineEdit(text)
        self.text_field.setAccessibleName(title)
        for widget in create_label(title, "heading"), self.text_field, create_label(hint, "muted"):
            self.body_layout.addWidget(widget)
        self.add_default_button(self.tr("Save"), self._save_text)
        self.text_field.setFocus()

    def _save_text(self) -> None:
        """Pass the text to `on_save` and close. On a UserError, display it and stay open with the text."""
        with self.error_label.catch_user_errors():
            self._on_save(self.text_field.text())
            self.accept()
