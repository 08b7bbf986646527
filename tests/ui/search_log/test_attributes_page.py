"""Tests of the Attributes page: ranking, seeds, instance sources, export and the saved ranking."""

from PySide6.QtCore import Qt

from sflink_gui.domain.attributes import SimilarityMeasure
from sflink_gui.ui.search_log.tab import SearchLogTab
from sflink_gui.ui.widgets import file_dialogs
from tests.support.tab_driver import (
    check_table_models,
    get_visible_cells,
    show_tab,
    wait_for_jobs,
)


def test_attributes_page_shows_templates_and_queries(qtmodeltester, tab, find_attributes):
    assert find_attributes("opening hours, fines")[:2] == ["parking", "opening hours (seed)"]
    page = tab.attributes_page
    assert "“fines” never occurs" in page.error_label.text()
    assert get_visible_cells(page.occurrences_pane.template_table) == [["[name] [parking]", "4"]]
    assert get_visible_cells(page.occurrences_pane.query_table)[:2] == [
        ["apl parking", "1"],
        ["ashby public library parking", "1"],
    ]
    check_table_models(qtmodeltester, tab)


def test_attributes_page_enter_adds_attribute_as_seed(qtbot, tab, mining_session, find_attributes):
    page = tab.attributes_page
    page.table.selectRow(find_attributes("parking").index("address"))
    initial_score = page.table.selected_item.score
    qtbot.keyClick(page.table, Qt.Key.Key_Return)
    wait_for_jobs(qtbot, mining_session)
    assert page.form.seeds == ["parking", "address"]
    assert page.table.selected_item.text == "address"
    assert page.table.selected_item.is_seed is True
    assert page.table.selected_item.score > initial_score
    assert not page.add_seed_button.isEnabled()


def test_attributes_page_loads_instances_from_theme_or_file(tab, find_attributes, choose_file):
    form = tab.attributes_page.form
    form.instance_source_combo_box.setCurrentText("Theme: Public Library")
    assert form.instance_source_combo_box.currentIndex() == 2
    assert "address" in find_attributes("parking")
    form.instance_source_combo_box.setCurrentIndex(1)
    find_attributes("parking")
    assert "Choose a file" in tab.attributes_page.error_label.text()
    choose_file(form.file_button, ["DAM"], "class.txt")
    assert find_attributes("address") == ["address (seed)"]
    find_attributes("parking")
    assert "No seed occurs" in tab.attributes_page.error_label.text()


def test_attributes_page_exports_csv(qtbot, tab, mining_session, find_attributes, monkeypatch, tmp_path):
    find_attributes("parking")
    monkeypatch.setattr(file_dialogs, "choose_output_file", lambda *_, **__: tmp_path / "out.csv")
    with qtbot.waitSignal(mining_session.status_message) as status_signal:
        tab.attributes_page.export_button.click()
    assert "Exported 3 attributes" in status_signal.args[0]
    assert (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()[1].startswith("1,parking,")


def test_attributes_page_restores_ranking_without_queries(
    qtbot, qtmodeltester, tab, mining_session, find_attributes
):
    tab.attributes_page.form.measure_combo_box.setCurrentText("Jaccard")
    find_attributes("parking")
    new_tab = show_tab(qtbot, qtmodeltester, SearchLogTab(mining_session), mining_session)
    new_tab.tab_bar.setCurrentIndex(2)
    page = new_tab.attributes_page
    assert [row[0] for row in get_visible_cells(page.table)] == ["parking (seed)", "opening hours", "address"]
    assert page.heading_label.text() == "Accepted mappings"
    assert (page.form.seeds, page.form.measure) == (["parking"], SimilarityMeasure.JACCARD)
    assert page.occurrences_pane.note_label.isVisible()
    assert get_visible_cells(page.occurrences_pane.query_table) == []
