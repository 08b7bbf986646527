"""Tests of the Documents tab, including projects that are created from a directory of documents."""

import pytest

from sflink_gui.ui.documents_tab import DocumentsTab
from sflink_gui.ui.shell.main_window import MainWindow
from tests.support.dialog_driver import (
    assert_accessible_layout,
    drop_files,
    get_sorted_forms,
    get_table_cells,
)
from tests.support.glossary_documents import GLOSSARY_PAIRS, GLOSSARY_TEXTS, write_text_files
from tests.support.ui_projects import LIBRARY_SHORT_FORMS


@pytest.fixture
def window(dialog_driver, qtbot):
    window = MainWindow()
    qtbot.addWidget(window)
    window.show_welcome_screen()
    return dialog_driver.show_widget(window)


def get_queue_pairs(window):
    queue_items = window.workspace.review_tab.queue_pane.model.item_cache
    return [(item.short_form, item.long_form) for item in queue_items]


def test_initial_discovery_fills_queue_and_reports_files(dialog_driver, window, tmp_path):
    directory = write_text_files(tmp_path / "Reports", *GLOSSARY_TEXTS)
    (directory / "broken.docx").write_bytes(b"no zip")
    (directory / "cover.jpg").write_bytes(b"")
    dialog_driver.expect_file_dialog(directory)
    dialog_driver.click_button(window.welcome_screen.directory_button)
    workspace = window.workspace
    assert get_queue_pairs(window) == GLOSSARY_PAIRS
    notice_text = workspace.notice_bar.message_label.text()
    assert "4 meanings to review. Read 6 files. 1 could not be read." in notice_text
    assert "Passed over 1 other file: 1 .jpg." in notice_text
    assert "Ask for an interlibrary loan" in workspace.review_tab.evidence_pane.toPlainText()


def test_documents_tab_adds_undefined_acronym_and_scans_dropped_directory(dialog_driver, window, tmp_path):
    drop_files(window.welcome_screen, write_text_files(tmp_path / "Reports", *GLOSSARY_TEXTS))
    dialog_driver.wait_until(lambda: bool(window.workspace and window.workspace.notice_bar.action_buttons))
    dialog_driver.show_widget(window)
    dialog_driver.click_button(window.workspace.notice_bar.action_buttons[0])
    tab = dialog_driver.wait_until_idle(window.workspace.documents_tab)
    assert_accessible_layout(tab)
    assert [row[0] for row in get_table_cells(tab.table)] == ["OCLC"]
    assert "OCLC runs it" in tab.evidence_pane.toPlainText()
    drop_files(
        window, write_text_files(tmp_path / "Later", "See the Map Reading Room (MRR).", GLOSSARY_TEXTS[0])
    )
    dialog_driver.wait_until(lambda: len(get_queue_pairs(window)) == len(GLOSSARY_PAIRS) + 1)
    dialog_driver.click_button(dialog_driver.wait_until_idle(tab).add_button)
    assert not get_table_cells(dialog_driver.wait_until_idle(tab).table)
    assert {"MRR", "OCLC"} < {short_form for short_form, _ in get_queue_pairs(window)}


def test_documents_tab_adds_only_selected_meanings_to_imported_list(dialog_driver, session, tmp_path):
    text = "See the Virtual International Authority File (VIAF) and the Dewey Decimal Classification (DDC)."
    (tmp_path / "documents" / "new.txt").write_text(text, encoding="utf-8")
    tab = dialog_driver.show_widget(DocumentsTab(session))
    assert [row[:2] for row in get_table_cells(tab.table)] == [
        ["DDC", "Dewey Decimal Classification"],
        ["VIAF", "Virtual International Authority File"],
    ]
    dialog_driver.click_button(tab.rescan_button)
    dialog_driver.wait_until_idle(tab).table.select_row(1)
    dialog_driver.click_button(tab.add_button)
    assert [row[0] for row in get_table_cells(dialog_driver.wait_until_idle(tab).table)] == ["DDC"]
    assert get_sorted_forms(session.project) == sorted([*LIBRARY_SHORT_FORMS, "VIAF"])
    tab.close()


def test_documents_tab_shows_hint_without_documents(dialog_driver, empty_session):
    tab = dialog_driver.show_widget(DocumentsTab(empty_session))
    assert tab._table_stack.empty_state.heading_label.text() == "No documents yet"
    assert not tab.add_button.isEnabled()
    tab.close()
