"""Tests of the Themes tab: its table, its query, its settings and its links to the queue and to export."""

import threading

import pytest
from PySide6.QtCore import Qt

from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.review import QueueOrder
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.themes_tab import ThemesTab
from sflink_gui.workflows import themes
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.project import Project
from tests.support.mining_projects import (
    LARGE_LIST_ROWS,
    LIBRARY_ROWS,
    create_mining_project,
    get_queue_short_forms,
    import_rows_with_desk_column,
)
from tests.support.projects import get_queue_items
from tests.support.tab_driver import find_unnamed_controls, get_visible_cells, show_tab, wait_for_jobs


@pytest.fixture
def session(tmp_path):
    session = ProjectSession(create_mining_project(tmp_path))
    yield session
    session.close()


@pytest.fixture
def tab(qtbot, qtmodeltester, session):
    return show_tab(qtbot, qtmodeltester, ThemesTab(session), session)


def test_themes_tab_updates_review_progress(qtbot, tab, session):
    assert get_visible_cells(tab.table) == [["Public Library", "3", "0 of 3"], ["Art Museum", "2", "0 of 2"]]
    assert "2 themes of 2 rows or more, holding 5 of 6 rows" in tab.summary_label.text()
    qtbot.keyClick(tab.table, Qt.Key.Key_Down)
    session.publish_change(record_decision(session.project, *LIBRARY_ROWS[3][:2], DecisionStatus.ACCEPTED))
    qtbot.waitUntil(lambda: get_visible_cells(tab.table)[1][2] == "1 of 2")
    wait_for_jobs(qtbot, session)
    assert get_visible_cells(tab.rows_pane.table) == [["Dent Art Museum"], ["Ely Museum of Art"]]
    assert find_unnamed_controls(tab) == []


def test_themes_tab_enter_requests_queue_for_theme(qtbot, tab, session):
    with qtbot.waitSignal(session.queue_requested) as request:
        qtbot.keyClick(tab.table, Qt.Key.Key_Down)
        qtbot.keyClick(tab.table, Qt.Key.Key_Return)
    queue_filter, title = request.args
    item_ids = session.project.queue.query_item_ids(queue_filter)
    assert get_queue_short_forms(session.project, item_ids) == ["DAM", "EAM"]
    assert title == "Theme: Art Museum"


def test_themes_tab_query_ranks_rows_and_requests_queue_in_rank_order(qtbot, tab, session):
    qtbot.keyClicks(tab.controls.query_field, "library art museum zoo")
    wait_for_jobs(qtbot, session)
    assert tab.empty_state.isVisible()
    assert "“zoo” is in no theme" in tab.summary_label.text()
    qtbot.keyClick(tab.controls.match_mode_combo_box, Qt.Key.Key_Down)
    wait_for_jobs(qtbot, session)
    assert [row[0] for row in get_visible_cells(tab.table)] == ["Art Museum", "Public Library"]
    assert get_visible_cells(tab.rows_pane.table)[1:3] == [
        ["Ely Museum of Art", "100%"],
        ["Ashby Public Library", "50%"],
    ]
    with qtbot.waitSignal(session.queue_requested) as request:
        qtbot.keyClick(tab.controls.query_field, Qt.Key.Key_Return)
    queue_filter, _ = request.args
    assert queue_filter.order is QueueOrder.EXPLICIT
    short_forms = get_queue_short_forms(session.project, queue_filter.item_ids)
    assert short_forms == ["DAM", "EAM", "APL", "BPL", "CPL"]


def test_themes_tab_saves_column_and_min_support(qtbot, qtmodeltester, tab, session):
    qtbot.keyClick(tab.controls.column_combo_box, Qt.Key.Key_Down)
    tab.controls.min_support_spin_box.setValue(4)
    wait_for_jobs(qtbot, session)
    assert "No word is in 4 or more rows" in tab.empty_state.hint_label.text()
    qtbot.keyClick(tab.controls.min_support_spin_box, Qt.Key.Key_Down)
    wait_for_jobs(qtbot, session)
    new_tab = show_tab(qtbot, qtmodeltester, ThemesTab(session), session)
    assert get_visible_cells(new_tab.table) == get_visible_cells(tab.table) == [["Rare books", "3", "0 of 3"]]
    assert new_tab.controls.column_combo_box.currentText() == "Desk"
    assert new_tab.controls.min_support_spin_box.value() == 3


def test_themes_tab_exports_only_accepted_pairs_of_theme(qtbot, tab, session, read_message_box):
    tab.rows_pane.export_button.click()
    assert "No mapping in this theme is accepted" in read_message_box()
    for short_form, long_form, _ in LIBRARY_ROWS[2:]:
        record_decision(session.project, short_form, long_form, DecisionStatus.ACCEPTED)
    with qtbot.waitSignal(session.export_requested) as request:
        tab.rows_pane.export_button.click()
    [queue_item] = get_queue_items(session.project, "CPL")
    assert queue_item.long_form == "Public Library of Crewe"
    assert request.args[0] == {(queue_item.short_form_id, queue_item.meaning_uuid)}


def test_themes_tab_shows_rows_imported_while_hidden_as_plain_text(qtbot, tab, session, read_message_box):
    tab.hide()
    import_rows_with_desk_column(session.project, [("", f"Bold <b>Hall {number}", "") for number in range(4)])
    tab.show()
    wait_for_jobs(qtbot, session)
    tab.table.selectRow(0)
    assert get_visible_cells(tab.table)[0] == ["Bold <b>Hall", "4", "No links yet"]
    assert "&lt;b&gt;" in tab.table.model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole)
    tab.rows_pane.review_button.click()
    assert "Choose Find links" in read_message_box()


def test_themes_tab_retries_after_cancelled_mining(qtbot, tab, session, monkeypatch):
    started = threading.Event()

    def block_until_cancelled(*arguments):
        started.set()
        progress = arguments[-1]
        progress.sleep_unless_cancelled(60)

    with monkeypatch.context() as patch:
        patch.setattr(themes, "extract_themes", block_until_cancelled)
        tab.controls.min_support_spin_box.setValue(3)
        qtbot.waitUntil(lambda: started.is_set() and tab.progress_indicator.isVisible())
        tab.progress_indicator.cancel_button.click()
        wait_for_jobs(qtbot, session)
    assert "was stopped" in tab.empty_state.hint_label.text()
    tab.retry_button.click()
    wait_for_jobs(qtbot, session)
    assert tab.table.isVisible()
    assert len(get_visible_cells(tab.table)) == 1


def test_themes_tab_shows_hint_for_empty_project(qtbot, qtmodeltester, empty_session):
    tab = show_tab(qtbot, qtmodeltester, ThemesTab(empty_session), empty_session)
    assert "Import a list" in tab.empty_state.hint_label.text()


def test_themes_tab_shows_stored_themes_of_read_only_project(qtbot, qtmodeltester, tab, session):
    read_only_session = ProjectSession(Project.open(session.project.path, read_only=True))
    read_only_tab = show_tab(qtbot, qtmodeltester, ThemesTab(read_only_session), read_only_session)
    read_only_session.close()
    assert get_visible_cells(read_only_tab.table) == get_visible_cells(tab.table)


def test_themes_tab_sorts_phrases_first_and_finds_low_support_phrase(qtbot, qtmodeltester, tmp_path):
    (tmp_path / "long").mkdir()
    session = ProjectSession(create_mining_project(tmp_path / "long", LARGE_LIST_ROWS))
    try:
        tab = show_tab(qtbot, qtmodeltester, ThemesTab(session), session)
        assert [row[:2] for row in get_visible_cells(tab.table)] == [
            ["Public Library", "6"],
            ["Board of Tax Appeals", "3"],
            ["Journal … Law", "7"],
            ["National", "9"],
        ]
        qtbot.keyClicks(tab.controls.query_field, "tax appeals")
        wait_for_jobs(qtbot, session)
        with qtbot.waitSignal(session.queue_requested) as request:
            qtbot.keyClick(tab.controls.query_field, Qt.Key.Key_Return)
        queue_filter, title = request.args
        assert len(queue_filter.item_ids) == 3
        assert title == "Theme: Board of Tax Appeals"
    finally:
        session.close()
