"""The dialog for near-duplicate long forms: two spellings of one name, regardless of their short forms."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from sflink_gui.domain.records import ChangeEvent, Form
from sflink_gui.ui.jobs.edit_job import save_edit
from sflink_gui.ui.jobs.task_widget import TaskWidget
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.controls import create_button, create_label
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import create_hbox
from sflink_gui.ui.widgets.tables import ListTableModel, ListTableView, TableWithPlaceholder
from sflink_gui.workflows import undo
from sflink_gui.workflows.sheets import form_edits

type DuplicateFormPair = tuple[Form, Form]

MAX_DISPLAYED_FORM_LENGTH = 300


class DuplicatesDialog(BaseDialog):
    """A dialog that lists pairs of similar long forms, each of which can be merged or marked as distinct."""

    def __init__(self, session: ProjectSession, parent: QWidget | None = None) -> None:
        """Build the pair table and its merge and undo buttons, and start the duplicate search."""
        super().__init__(parent, 900, 560)
        self._session = session
        self._project = session.project
        self._initial_undo_step_id = undo.get_latest_step_id(self._project)
        self.setWindowTitle(self.tr("Near-duplicate long forms"))
        self.close_button.setText(self.tr("Close"))
        headers = self.tr("First spelling"), self.tr("Second spelling")
        model: ListTableModel[DuplicateFormPair] = ListTableModel(
            headers, lambda pair: [form.text for form in pair]
        )
        self.table = ListTableView(self.windowTitle(), model, stretch_columns=(0, 1))
        self._table_stack = TableWithPlaceholder(self.table)
        self.task = TaskWidget(session.job_manager)
        self.full_text_label = create_label(role="banner")
        self.full_text_label.setMinimumWidth(1)
        self.keep_first_button = create_button(
            self.tr("Merge, keeping the &first"), partial(self._merge_selected_pair, 0)
        )
        self.keep_second_button = create_button(
            self.tr("Merge, keeping the &second"), partial(self._merge_selected_pair, 1)
        )
        self.mark_distinct_button = create_button(
            self.tr("These are &different"), self._mark_selected_pair_distinct
        )
        self.undo_button = create_button(self.tr("&Undo"), self._undo_last_edit)
        description = self.tr(
            "These may be one name written two ways. The spelling that you keep takes over the other's "
            "rows and decisions, and the other stays as a variant."
        )
        self.body_layout.addWidget(create_label(description))
        self.body_layout.addWidget(self._table_stack, 1)
        self.body_layout.addWidget(self.full_text_label)
        self.body_layout.addWidget(self.task)
        self.body_layout.addLayout(
            create_hbox(self.keep_first_button, self.keep_second_button, self.mark_distinct_button, None)
        )
        self.footer_layout.addWidget(self.undo_button)
        QShortcut(QKeySequence.StandardKey.Undo, self, self.undo_button.click)
        self.task.job_cancelled.connect(self.reject)
        self.table.selection_changed.connect(self._show_selected_pair)
        self._find_duplicates()

    def _find_duplicates(self) -> None:
        """Clear the table, and start a job that finds the near-duplicate pairs to fill it."""
        self.table.set_items([])
        self._table_stack.update_placeholder(self.tr("Looking…"), "")
        self.task.start_job(
            partial(form_edits.find_near_duplicate_forms, self._project),
            self._show_pairs,
            self.tr("Comparing"),
        )

    def _show_pairs(self, pairs: Sequence[DuplicateFormPair]) -> None:
        """Fill the table with `pairs`, keeping the same row index selected."""
        current_row = self.table.currentIndex().row()
        self.table.set_items(pairs)
        self.table.select_row(current_row)
        hint = self.tr("To merge two others, select their rows in the List tab.")
        self._table_stack.update_placeholder(self.tr("No long forms look alike"), hint)
        self.table.setFocus()

    def _show_selected_pair(self) -> None:
        """Display the selected pair's two texts below the table, and enable the applicable buttons."""
        selected_pairs = self.table.get_selected_items()
        texts = [form.text[:MAX_DISPLAYED_FORM_LENGTH] for pair in selected_pairs for form in pair]
        self.full_text_label.setText("\n".join(texts))
        self.full_text_label.setVisible(bool(selected_pairs))
        for button in self.keep_first_button, self.keep_second_button, self.mark_distinct_button:
            button.setEnabled(bool(selected_pairs) and not self._project.is_read_only)
        self.undo_button.setEnabled(undo.get_latest_step_id(self._project) > self._initial_undo_step_id)

    def _merge_selected_pair(self, retained_index: int) -> None:
        """Merge the selected pair into its form at `retained_index` (0 or 1)."""
        [selected_pair] = self.table.get_selected_items()
        retained_form = selected_pair[retained_index]
        removed_form = selected_pair[1 - retained_index]
        edit = partial(form_edits.merge_forms, self._project, retained_form, removed_form)
        self._apply_edit(edit, lambda pair: removed_form in pair)

    def _mark_selected_pair_distinct(self) -> None:
        """Record that the selected pair's forms are different names, and remove its row."""
        [selected_pair] = self.table.get_selected_items()
        edit = partial(form_edits.mark_forms_distinct, self._project, *selected_pair)
        self._apply_edit(edit, lambda pair: pair == selected_pair)

    def _apply_edit(
        self, edit: Callable[[], ChangeEvent | None], is_resolved: Callable[[DuplicateFormPair], bool]
    ) -> None:
        """Save `edit`, and remove the rows that satisfy `is_resolved` instead of searching again."""
        with self.error_label.catch_user_errors():
            save_edit(self, self._session, edit)
            self._show_pairs([pair for pair in self.table.table_model.items if not is_resolved(pair)])

    def _undo_last_edit(self) -> None:
        """Undo the project's latest step, and search for duplicates again."""
        with self.error_label.catch_user_errors():
            save_edit(self, self._session, partial(undo.undo_last_step, self._project))
            self._find_duplicates()
