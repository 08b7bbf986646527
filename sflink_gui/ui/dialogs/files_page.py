"""The base class of the documents page and the references page."""

from collections.abc import Sequence
from pathlib import Path
from typing import override

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import create_button, create_label
from sflink_gui.ui.widgets.file_dialogs import get_dropped_paths
from sflink_gui.ui.widgets.tables import ListTableView, TableWithPlaceholder


class FileSourcePage[T](QWidget):
    """A page with a table of files, which accepts dropped files and reads them in the background.

    Subclasses create the layout, and implement the methods that raise NotImplementedError.
    """

    source_changed = Signal()

    def __init__(self, session: ProjectSession, table: ListTableView[T]) -> None:
        """Enable drops and create the shared controls for `table`, which a subclass lays out."""
        super().__init__()
        self._project = session.project
        self.setAcceptDrops(True)
        self.table = table
        self._table_stack = TableWithPlaceholder(table)
        self.remove_button = create_button(self.tr("&Remove"), self._remove_selected)
        self.task = TaskWidget(session.job_manager)
        self.summary_label = create_label()
        delete_shortcut = QShortcut(QKeySequence.StandardKey.Delete, table, self.remove_button.click)
        delete_shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
        table.selection_changed.connect(self._update_buttons)
        self.task.busy_changed.connect(self._reload_table)
        self.task.job_cancelled.connect(lambda: self.summary_label.setText(self.tr("Reading was stopped.")))

    @override
    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """Accept the drag only if it contains local paths and no job of this page is running."""
        event.setAccepted(not self.task.is_busy and bool(get_dropped_paths(event.mimeData())))

    @override
    def dropEvent(self, event: QDropEvent) -> None:
        """Pass the dropped local paths to `add_paths`, to add them as sources."""
        self.add_paths(get_dropped_paths(event.mimeData()))

    def add_paths(self, paths: Sequence[Path]) -> None:
        """Start a job that reads `paths` and adds them to this source."""
        raise NotImplementedError

    def _remove_selected(self) -> None:
        """Remove the table's selected item from this source."""
        raise NotImplementedError

    def _reload_table(self) -> None:
        """Reload the table from the project, and emit `source_changed`."""
        raise NotImplementedError

    def _update_buttons(self) -> None:
        """Enable or hide the buttons according to the selection and to whether a job is running."""
        raise NotImplementedError
