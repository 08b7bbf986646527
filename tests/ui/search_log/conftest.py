"""Fixtures that drive the Search log tab."""

import pytest
from PySide6.QtCore import Qt

from sflink_gui.domain.records import DecisionStatus
from sflink_gui.ui.search_log.tab import SearchLogTab
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets import file_dialogs
from sflink_gui.workflows.decisions import record_decision
from tests.support.mining_projects import (
    LIBRARY_ROWS,
    SEARCH_LOG_LINES,
    create_mining_project,
    write_search_log,
)
from tests.support.tab_driver import (
    get_visible_cells,
    show_tab,
    wait_for_jobs,
)


@pytest.fixture
def mining_session(tmp_path):
    """A session on the mining project, with its first three pairs accepted."""
    session = ProjectSession(create_mining_project(tmp_path))
    for short_form, long_form, _ in LIBRARY_ROWS[:3]:
        record_decision(session.project, short_form, long_form, DecisionStatus.ACCEPTED)
    yield session
    session.close()


@pytest.fixture
def tab(qtbot, qtmodeltester, mining_session):
    """A visible Search log tab on `mining_session`."""
    return show_tab(qtbot, qtmodeltester, SearchLogTab(mining_session), mining_session)


@pytest.fixture
def choose_file(qtbot, mining_session, monkeypatch, tmp_path):
    """A function that clicks a `button` that prompts for a file, and supplies a file with `lines`."""

    def choose_file(button, lines, file_name="searches.txt"):
        monkeypatch.setattr(
            file_dialogs, "choose_file", lambda *_: write_search_log(tmp_path, lines, file_name)
        )
        button.click()
        wait_for_jobs(qtbot, mining_session)

    return choose_file


@pytest.fixture
def find_attributes(qtbot, tab, mining_session, choose_file):
    """A function that searches the imported SEARCH_LOG_LINES with `seeds`, and returns the attributes."""
    tab.tab_bar.setCurrentIndex(2)
    choose_file(tab.import_button, SEARCH_LOG_LINES)

    def find_attributes(seeds):
        tab.attributes_page.form.seed_field.setText(seeds)
        qtbot.keyClick(tab.attributes_page.form.seed_field, Qt.Key.Key_Return)
        wait_for_jobs(qtbot, mining_session)
        return [row[0] for row in get_visible_cells(tab.attributes_page.table)]

    return find_attributes
