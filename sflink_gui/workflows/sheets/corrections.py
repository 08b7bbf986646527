"""Reapplication of the curator's earlier corrections to a file that still has the uncorrected text."""

__lazy_modules__ = ["sflink_gui.validation.pair_checks"]

from collections.abc import Mapping
from itertools import product

from sflink_gui.domain.lists import ParsedList, ParsedRow
from sflink_gui.validation.pair_checks import is_unrelated_pair
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets.column_mapping import get_form_column_indexes
from sflink_gui.workflows.sheets.lookup import create_version_repository

type PairKey = tuple[str, str]  # (short form, case-folded long form)


def build_pair_key(short_form: str, long_form: str) -> PairKey:
    """Return the key by which pairs are compared. It ignores the case of the long form only."""
    return short_form, long_form.casefold()


def load_corrections(project: Project) -> dict[PairKey, tuple[str, str]]:
    """Return the current (short form, long form) for the key of each corrected pair that no row still has.

    A pair that was overwritten with an unrelated one is not a correction, and is omitted.
    """
    versions = create_version_repository(project)
    corrections = {}
    for history in versions.iter_rename_histories():
        current_pair = history.short_form, history.long_form
        for old_pair in product(history.short_form_history, history.long_form_history):
            if not is_unrelated_pair(old_pair, current_pair):
                corrections[build_pair_key(*old_pair)] = current_pair
    if corrections:
        short_form_ids = project.forms.get_short_form_ids({short_form for short_form, _ in corrections})
        for short_form, long_form in versions.get_text_pairs_for_short_forms(short_form_ids.values()):
            corrections.pop(build_pair_key(short_form, long_form), None)
    return corrections


def apply_corrections(
    parsed_list: ParsedList, corrections: Mapping[PairKey, tuple[str, str]]
) -> tuple[list[ParsedRow], dict[int, list[str]]]:
    """Return the list's rows with `corrections` applied, and each corrected row's cells by row number."""
    if not corrections:
        return list(parsed_list.parsed_rows), {}
    short_index, long_index = get_form_column_indexes(parsed_list.sheet.columns)
    parsed_rows = []
    corrected_cells_by_row = {}
    for row in parsed_list.parsed_rows:
        if corrected_pair := corrections.get(build_pair_key(row.short_form, row.long_form)):
            short_form, long_form = corrected_pair
            cells = list(parsed_list.cells_by_row[row.row_number])
            # A row gains no form for which its sheet has no column.
            if short_index is None:
                short_form = ""
            elif short_form != row.short_form:
                cells[short_index] = short_form
            if long_index is None:
                long_form = ""
            elif long_form != row.long_form:
                cells[long_index] = long_form
            corrected_cells_by_row[row.row_number] = cells
            row = row._replace(short_form=short_form, long_form=long_form)
        parsed_rows.append(row)
    return parsed_rows, corrected_cells_by_row
