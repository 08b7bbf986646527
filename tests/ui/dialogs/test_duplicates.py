"""Tests of the dialog for near-duplicate long forms."""

import pytest

from sflink_gui.domain.records import FormKind
from sflink_gui.ui.dialogs.duplicates import DuplicatesDialog
from tests.support.dialog_driver import assert_accessible_layout, get_sorted_forms, get_table_cells
from tests.support.projects import import_rows


@pytest.fixture
def open_dialog(dialog_driver, session):
    """A function that opens the dialog on a project with one pair of near-duplicates."""
    import_rows(session.project, [("", "online public access catalog")])
    return lambda: dialog_driver.show_widget(DuplicatesDialog(session, dialog_driver.parent_window))


def test_duplicates_dialog_merges_pair_and_undoes_merge(dialog_driver, session, open_dialog):
    dialog = open_dialog()
    assert_accessible_layout(dialog)
    assert not dialog.undo_button.isEnabled()
    dialog_driver.click_button(dialog.keep_second_button)
    assert "online public access catalogue" not in get_sorted_forms(session.project, FormKind.LONG)
    assert not get_table_cells(dialog.table)
    dialog_driver.click_button(dialog.undo_button)
    assert len(get_table_cells(dialog_driver.wait_until_idle(dialog).table)) == 1


def test_duplicates_dialog_omits_pair_marked_distinct(dialog_driver, open_dialog):
    dialog = open_dialog()
    dialog_driver.click_button(dialog.mark_distinct_button)
    dialog.reject()
    assert not get_table_cells(open_dialog().table)
