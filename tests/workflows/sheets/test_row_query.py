"""Tests for sorting and filtering sheet rows."""

from sflink_gui.domain.progress import Progress
from sflink_gui.workflows import undo
from sflink_gui.workflows.sheets import row_edits, row_query
from sflink_gui.workflows.sheets.row_query import RowFilter
from tests.support.sample_sheet import SHEET_ID, get_row_ids


def test_row_query_ignores_accents_and_sorts_numbers_numerically(linked_project):
    def query_short_forms(**filter_fields):
        row_ids = index.query_row_references(RowFilter(**filter_fields))
        rows_by_id = row_query.get_display_rows(linked_project, row_ids)
        return [rows_by_id[row_id].cells[0] for row_id in row_ids]

    index = row_query.build_sheet_index(linked_project, SHEET_ID, Progress())
    assert query_short_forms(sort_column=0) == ["DOI", "IL", "ILL", "ÖNB", "RDA", "RDA"]
    assert query_short_forms(sort_column=2, is_descending=True)[:3] == ["ÖNB", "DOI", "ILL"]
    assert query_short_forms(text="oster 100") == ["ÖNB"]
    row_edits.edit_cell(linked_project, get_row_ids(linked_project)[0], 2, "50%")
    index = row_query.build_sheet_index(linked_project, SHEET_ID, Progress(), index)
    assert query_short_forms(text="%") == ["DOI"]
    undo.undo_last_step(linked_project)
    index = row_query.build_sheet_index(linked_project, SHEET_ID, Progress(), index)
    assert not query_short_forms(text="%")
