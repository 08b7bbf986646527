"""Tests of the dialog that merges two forms."""

from sflink_gui.domain.records import FormKind
from sflink_gui.ui.dialogs.form_merge import FormMergeDialog
from tests.support.dialog_driver import assert_accessible_layout


def test_form_merge_dialog_merges_into_searched_form(dialog_driver, session):
    form = session.project.forms.find_form(FormKind.LONG, "American Library Association")
    dialog = dialog_driver.show_widget(FormMergeDialog(dialog_driver.parent_window, session, form, None))
    assert_accessible_layout(dialog)
    assert not dialog.merge_button.isEnabled()
    dialog_driver.set_text(dialog.search_pane.filter_field, "loan")
    dialog_driver.wait_until_idle(dialog)
    dialog_driver.click_button(dialog.merge_button)
    undo_label = session.project.undo_log.get_undo_label()
    assert undo_label == "Merge American Library Association into interlibrary loan"
