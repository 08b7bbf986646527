"""Tests of the bar and the dialog that display and edit a meaning's metadata."""

from sflink_gui.domain.records import DecisionStatus, FormKind, Identifier, MeaningMetadata, MeaningType
from sflink_gui.ui.list.metadata import MeaningMetadataDialog
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_edits, form_query
from tests.support.dialog_driver import assert_accessible_layout
from tests.support.projects import import_rows


def test_metadata_dialog_validates_and_saves_fields(dialog_driver, empty_session):
    project = empty_session.project
    import_rows(project, [("QQQ", "Quiet Quarters")])
    record_decision(project, "QQQ", "Quiet Quarters", DecisionStatus.ACCEPTED)
    form = project.forms.find_form(FormKind.LONG, "Quiet Quarters")
    dialog = dialog_driver.show_widget(
        MeaningMetadataDialog(dialog_driver.parent_window, empty_session, form)
    )
    assert_accessible_layout(dialog)
    dialog_driver.select_option(dialog.type_combo_box, "Place")
    dialog.variants_field.setPlainText("<i>Quarters</i>\n\n")
    for language, identifier, expected_error in (
        ("English", "", "language code"),
        ("en", "nonsense", "no identifier"),
    ):
        dialog_driver.set_text(dialog.language_field, language)
        dialog.identifiers_field.setPlainText(identifier)
        dialog_driver.click_button(dialog.save_button)
        assert expected_error in dialog.error_label.text()
    dialog.identifiers_field.setPlainText("https://ror.org/05dxps055")
    dialog_driver.click_button(dialog.save_button)
    expected_metadata = MeaningMetadata("place", "en", ("<i>Quarters</i>",), (("ror", "05dxps055"),))
    assert form_query.get_meaning_metadata(project, form) == expected_metadata


def test_metadata_bar_describes_all_accepted_meanings_of_unpaired_row(empty_window_driver, tmp_path):
    with Project.create(tmp_path / "Bare.sflink") as project:
        import_rows(project, [("RDA", "")])
        for name in "Rules", "Alliance":
            record_decision(project, "RDA", name, DecisionStatus.ACCEPTED)
        metadata = MeaningMetadata(MeaningType.BODY, "en", ("Union",), (Identifier("ror", "0aaaaaa11"),))
        form_edits.set_meaning_metadata(project, project.forms.find_form(FormKind.LONG, "Alliance"), metadata)
    empty_window_driver.open_project(project.path)
    empty_window_driver.press_keys("Ctrl+6")
    metadata_bar = empty_window_driver.workspace.list_tab.metadata_bar
    empty_window_driver.wait_until(metadata_bar.meaning_combo_box.isVisible)
    summaries = set()
    for index in range(metadata_bar.meaning_combo_box.count()):
        metadata_bar.meaning_combo_box.setCurrentIndex(index)
        metadata_bar.meaning_combo_box.activated.emit(index)
        summaries.add(metadata_bar.summary_label.text())
    assert summaries == {"No type · No identifier", "Organisation · en · ror:0aaaaaa11 · Also called: Union"}
