"""The List tab's operations on rows: edit, find and replace, add, paste and delete.

A function that returns a ChangeEvent makes one undo step. It returns None if nothing changed.
"""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_count, format_quoted
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.lists import Sheet
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent, FormKind, ListChange
from sflink_gui.storage.undo_log import UndoStep
from sflink_gui.text.cleaning import clean_text
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_edits, row_query
from sflink_gui.workflows.sheets.column_mapping import get_form_column_indexes
from sflink_gui.workflows.sheets.row_changes import (
    add_rows_in_step,
    delete_rows_in_step,
    replace_cell,
    require_rows,
    set_cells_in_step,
)
from sflink_gui.workflows.sheets.row_query import RowReference

MAX_PASTED_ROWS = 100_000
MANUAL_SHEET_NAME = "Typed rows"


class ReplaceOptions(NamedTuple):
    """The parameters of a find and replace. Both texts are literal, not patterns."""

    search_text: str
    replacement_text: str
    column_index: int | None = None  # None for all columns
    is_case_sensitive: bool = False
    should_match_full_words: bool = False


class CellReplacement(NamedTuple):
    """The change that a find and replace would make to one cell."""

    row_reference: RowReference
    position: int | str  # the displayed row number; "" if the file does not have the row
    column_index: int
    old_text: str
    new_text: str


def edit_cell(project: Project, reference: RowReference, column_index: int, text: str) -> ChangeEvent | None:
    """Set one cell of a row to `text`, and update the row's forms and decisions to match.

    An unassigned form is renamed or merged. Raise UserError for its other cell, or if the row was deleted.
    """
    with project.db.begin_write():
        if form := row_query.get_referenced_form(project, reference):
            if column_index != list(FormKind).index(form.kind):
                raise UserError(f"{format_quoted(form.text)} stands on no sheet. Link it in the Review tab.")
            return form_edits.correct_or_merge_form(project, form, text)
        [row] = require_rows(project, row_query.extract_row_ids([reference]))
        with project.begin_step(f"Edit row {row.row_number}", ListChange.MANUAL) as step:
            set_cells_in_step(project, step, {row.id: replace_cell(row.cells, column_index, text)})
    return step.change_event


def find_replacements(
    project: Project, references: Sequence[RowReference], options: ReplaceOptions, progress: Progress
) -> list[CellReplacement]:
    """Return the cell changes that `options` would make in the rows `references`, without applying them."""
    expression = re.escape(options.search_text)
    if options.should_match_full_words:
        expression = rf"(?<!\w){expression}(?!\w)"
    pattern = re.compile(expression, 0 if options.is_case_sensitive else re.IGNORECASE)
    replacements = []
    for batch in iter_batches_with_progress(references if options.search_text else (), "Looking", progress):
        rows = row_query.get_display_rows(project, batch)
        for row in filter(None, map(rows.get, batch)):
            for column_index, old_text in enumerate(row.cells):
                if options.column_index not in (None, column_index):
                    continue
                # A function, so that backslashes in `replacement_text` are not interpreted.
                new_text = pattern.sub(lambda _: options.replacement_text, old_text)
                if new_text != old_text:
                    replacements.append(
                        CellReplacement(row.reference, row.position or "", column_index, old_text, new_text)
                    )
    return replacements


def apply_replacements(
    project: Project, replacements: Sequence[CellReplacement], search_text: str
) -> ChangeEvent | None:
    """Apply the previewed `replacements`, skipping cells that have changed since.

    `search_text` is used only in the undo step's label.
    """
    label = f"Replace {format_quoted(search_text)} in {format_count(len(replacements), 'cell')}"
    with project.begin_step(label, ListChange.MANUAL) as step:
        row_ids = row_query.extract_row_ids(replacement.row_reference for replacement in replacements)
        cells_by_row = {row_id: row.cells for row_id, row in project.sheets.get_rows_by_ids(row_ids).items()}
        for reference, _, column_index, old_text, new_text in replacements:
            if isinstance(reference, int):
                if reference in cells_by_row and cells_by_row[reference][column_index] == old_text:
                    cells_by_row[reference] = replace_cell(cells_by_row[reference], column_index, new_text)
            elif (form := row_query.get_referenced_form(project, reference)) and form.text == old_text:
                form_edits.rename_form(project, step, form, form_edits.clean_and_validate_form(new_text))
        set_cells_in_step(project, step, cells_by_row)
    return step.change_event


def add_rows(
    project: Project, sheet_id: int, preceding_row_id: int | None, rows: Sequence[Sequence[str]]
) -> tuple[ChangeEvent | None, Sequence[int]]:
    """Insert the non-blank `rows` below `preceding_row_id`, and return the change and the new rows' ids.

    Without a `preceding_row_id`, they follow the last row that has a form. Rows for UNASSIGNED_SHEET_ID go to
    the sheet MANUAL_SHEET_NAME, which is created if necessary. Raise UserError if all rows are blank.
    """
    rows = [cells for cells in rows if any(map(str.strip, cells))]
    if not rows:
        raise UserError("There is nothing to add: every cell is empty.")
    with project.begin_step(f"Add {format_count(len(rows), 'row')}", ListChange.MANUAL) as step:
        if sheet_id == row_query.UNASSIGNED_SHEET_ID:
            sheet_id = _get_or_create_manual_sheet_id(project, step)
            preceding_row_id = None
        row_ids = add_rows_in_step(project, step, sheet_id, preceding_row_id, rows)
    return step.change_event, row_ids


def parse_pasted_rows(sheet: Sheet, text: str) -> list[list[str]]:
    """Parse tab-separated clipboard `text` into rows as wide as `sheet`, dropping a repeated header row.

    Narrower rows start at the sheet's first form column, if they fit there. Raise UserError for too many rows
    or columns.
    """
    try:
        rows = [row for row in csv.reader(io.StringIO(text, newline=""), "excel-tab", strict=True) if row]
    except csv.Error:  # A quotation mark that opens a cell and is never closed is literal text.
        rows = [line.split("\t") for line in text.splitlines()]
    if len(rows) > MAX_PASTED_ROWS:
        raise UserError(f"At most {MAX_PASTED_ROWS:,} rows can be pasted at once. Import more as a list.")
    pasted_width = max(map(len, rows), default=0)
    column_count = len(sheet.columns)
    if any(cell.strip() for row in rows for cell in row[column_count:]):
        raise UserError(
            f"The copied rows have {pasted_width:,} columns, and {sheet.name} has only {column_count:,}."
        )
    form_indexes = [index for index in get_form_column_indexes(sheet.columns) if index is not None]
    start_index = max(min(*form_indexes, column_count - pasted_width), 0)
    rows = [[*[""] * start_index, *row, *[""] * column_count][:column_count] for row in rows]
    has_header = rows and all(
        clean_text(rows[0][index]) == sheet.columns[index].header for index in form_indexes
    )
    return rows[1:] if has_header else rows


def delete_rows(project: Project, references: Sequence[RowReference]) -> ChangeEvent | None:
    """Delete the rows `references`, which are on one sheet, and the forms that are then in no row.

    Their decisions are cleared, but remain in the history. Raise UserError if a row is already deleted.
    """
    with project.db.begin_write():
        forms = list(
            filter(None, (row_query.get_referenced_form(project, reference) for reference in references))
        )
        if forms:
            return form_edits.delete_forms(project, forms)
        rows = require_rows(project, row_query.extract_row_ids(references))
        subject = f"row {rows[0].row_number}" if len(rows) == 1 else format_count(len(rows), "row")
        with project.begin_step(f"Delete {subject}", ListChange.MANUAL) as step:
            delete_rows_in_step(project, step, rows)
    return step.change_event


def _get_or_create_manual_sheet_id(project: Project, step: UndoStep) -> int:
    """Return the id of the two-column sheet MANUAL_SHEET_NAME, adding it within `step` if it is missing."""
    manual_sheet = replace(row_query.UNASSIGNED_SHEET, name=MANUAL_SHEET_NAME)
    for sheet_id, sheet in project.sheets.get_sheets().items():
        if sheet == manual_sheet:
            return sheet_id
    return project.sheets.add_sheet(step, manual_sheet)
