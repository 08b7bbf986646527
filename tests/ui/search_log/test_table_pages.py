"""Tests of the Search log tab's tables: search counts, missing acronyms, top queries and link patterns."""

from PySide6.QtCore import Qt

from sflink_gui.domain.records import DecisionStatus
from sflink_gui.ui.search_log.tab import SearchLogTab
from sflink_gui.workflows import undo
from sflink_gui.workflows.decisions import record_decision
from tests.support.mining_projects import (
    SEARCH_LOG_LINES,
    get_queue_short_forms,
    import_rows_with_desk_column,
)
from tests.support.tab_driver import (
    check_table_models,
    get_visible_cells,
    show_tab,
    wait_for_jobs,
)

MISSING_ACRONYM_LOG = ["gwr timetable", "gwr timetable", "gwr fares", "NHS dentist", "a.p.l. parking", "apl"]


def test_search_counts_page_sorts_queue_by_search_count(qtbot, tab, mining_session, choose_file):
    project = mining_session.project
    with qtbot.waitSignal(mining_session.ranking_changed):
        choose_file(tab.import_button, SEARCH_LOG_LINES)
    assert get_visible_cells(tab.search_counts_page.table)[:2] == [["CPL", "8"], ["APL", "4"]]
    with qtbot.waitSignal(mining_session.queue_requested) as request:
        tab.search_counts_page.review_button.click()
    item_ids = project.queue.query_item_ids(request.args[0])
    assert get_queue_short_forms(project, item_ids)[:3] == ["CPL", "APL", "BPL"]


def test_search_counts_page_counts_short_forms_added_after_import(qtbot, tab, mining_session, choose_file):
    choose_file(tab.import_button, ["gwr timetable"])
    report = import_rows_with_desk_column(mining_session.project, [("GWR", "", "")])
    mining_session.publish_change(report.change)
    wait_for_jobs(qtbot, mining_session)
    assert get_visible_cells(tab.search_counts_page.table) == [["GWR", "1"]]


def test_missing_acronyms_page_adds_on_enter_and_restores_on_undo(qtbot, tab, mining_session, choose_file):
    choose_file(tab.import_button, MISSING_ACRONYM_LOG)
    table = tab.missing_acronyms_page.table
    expected_rows = [["GWR", "3", "gwr timetable · gwr fares"], ["NHS", "1", "NHS dentist"]]
    assert table.isVisible()
    assert get_visible_cells(table) == expected_rows
    assert get_visible_cells(tab.top_queries_page.table)[0] == ["gwr timetable", "2"]
    qtbot.keyClick(table, Qt.Key.Key_Return)
    wait_for_jobs(qtbot, mining_session)
    assert get_visible_cells(tab.search_counts_page.table) == [["GWR", "3"], ["APL", "2"]]
    assert get_visible_cells(table) == expected_rows[1:]
    project_bytes = mining_session.project.path.read_bytes().lower()
    assert [word for word in (b"timetable", b"dentist", b"nhs") if word in project_bytes] == []
    mining_session.publish_change(undo.undo_last_step(mining_session.project))
    wait_for_jobs(qtbot, mining_session)
    assert get_visible_cells(table) == expected_rows


def test_missing_acronyms_page_adds_selection_as_single_undo_step(qtbot, tab, mining_session, choose_file):
    choose_file(tab.import_button, MISSING_ACRONYM_LOG)
    tab.missing_acronyms_page.table.selectAll()
    tab.missing_acronyms_page.add_button.click()
    wait_for_jobs(qtbot, mining_session)
    assert undo.get_undo_redo_labels(mining_session.project)[0] == "Add 2 short forms"
    assert tab.missing_acronyms_page.empty_state.heading_label.text() == "Nothing is missing"


def test_table_pages_restore_search_counts_without_query_text(
    qtbot, qtmodeltester, tab, mining_session, choose_file
):
    choose_file(tab.import_button, MISSING_ACRONYM_LOG)
    new_tab = show_tab(qtbot, qtmodeltester, SearchLogTab(mining_session), mining_session)
    assert new_tab.search_counts_page.table.isVisible()
    assert get_visible_cells(new_tab.search_counts_page.table) == [["APL", "2"]]
    assert get_visible_cells(new_tab.missing_acronyms_page.table) == []
    assert get_visible_cells(new_tab.top_queries_page.table) == []
    assert "Import the log again" in new_tab.missing_acronyms_page.empty_state.heading_label.text()


def test_link_patterns_page_lists_patterns_of_accepted_pairs(qtbot, qtmodeltester, session):
    tab = show_tab(qtbot, qtmodeltester, SearchLogTab(session), session)
    tab.tab_bar.setCurrentIndex(3)
    assert tab.link_patterns_page.empty_state.isVisible()
    session.publish_change(
        record_decision(session.project, "DOI", "Digital Object Identifier", DecisionStatus.ACCEPTED)
    )
    wait_for_jobs(qtbot, session)
    expected_row = ["long form ( SHORT )", "50.0%", "1", "Digital Object Identifier (DOI)"]
    assert expected_row in get_visible_cells(tab.link_patterns_page.table)
    check_table_models(qtmodeltester, tab)
