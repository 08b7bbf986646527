"""Tests of the dialog that scores linking methods against gold pairs."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from sflink_gui.ui.dialogs.evaluation import EvaluationDialog
from sflink_gui.workflows import services
from sflink_gui.workflows.ranking import iter_ranked_pairs
from tests.support import mock_services
from tests.support.dialog_driver import assert_accessible_layout, get_table_cells
from tests.support.loopback_server import NEVER_RESPOND
from tests.support.ui_projects import LIBRARY_PAIRS


@pytest.fixture
def open_dialog(dialog_driver, session, tmp_path):
    """A function that opens the dialog, and loads a gold sheet with `pairs`."""

    def open_dialog(pairs=LIBRARY_PAIRS):
        gold_path = tmp_path / "gold.csv"
        gold_path.write_text("Acronym,Full name\n" + "\n".join(map(",".join, pairs)), encoding="utf-8")
        dialog = dialog_driver.show_widget(EvaluationDialog(session, dialog_driver.parent_window))
        dialog_driver.expect_file_dialog(gold_path)
        dialog_driver.press_key(Qt.Key.Key_Return)
        return dialog_driver.wait_until_idle(dialog)

    return open_dialog


def test_evaluation_dialog_scores_latest_run_and_selected_methods(dialog_driver, session, open_dialog):
    initial_ranking = list(iter_ranked_pairs(session.project))
    dialog = open_dialog()
    table = dialog.results_pane.table
    assert get_table_cells(table)[0][2:5] == ["100.0%"] * 3
    assert dialog.cost_label.text() == "Nothing will leave this computer."
    dialog_driver.click_button(dialog.method_check_boxes["ihf"])
    for _ in range(2):
        dialog_driver.click_button(dialog_driver.wait_until_idle(dialog).score_button)
    assert_accessible_layout(dialog_driver.wait_until_idle(dialog))
    names = [row[1] for row in get_table_cells(table)]
    assert len(names) == 8
    assert sum("budget" in name for name in names) == 3
    assert get_table_cells(table)[names.index("Count both ways")][6] == "18"
    table.select_row(names.index("! Same web sites (IHF)"))
    assert "web" in dialog.results_pane.note_label.text()
    assert len(dialog.results_pane.chart.points) == 7
    assert list(iter_ranked_pairs(session.project)) == initial_ranking


def test_evaluation_chart_selects_rows_by_mouse_and_keyboard(dialog_driver, open_dialog):
    dialog = open_dialog()
    dialog_driver.click_button(dialog.score_button)
    dialog_driver.wait_until_idle(dialog)
    table = dialog.results_pane.table
    chart = dialog.results_pane.chart
    assert not chart.grab().isNull()
    for number, position in chart.compute_badge_positions().items():
        QTest.mouseClick(chart, Qt.MouseButton.LeftButton, pos=position.toPoint())
        assert table.get_selected_items()[0].number == number
    visited_numbers = set()
    for _ in chart.points:
        QTest.keyClick(chart, Qt.Key.Key_Right)
        visited_numbers.add(table.get_selected_items()[0].number)
        method_name = get_table_cells(table)[table.currentIndex().row()][1]
        assert chart.accessibleDescription().startswith(method_name)
    assert len(visited_numbers) == len(get_table_cells(table))


def test_evaluation_dialog_shows_cost_before_sending_requests(
    dialog_driver, session, open_dialog, start_server
):
    server = start_server(mock_services.handle_europepmc_request)
    services.enable_service(
        session.project, services.create_service("europepmc", server.url, {"rate": "1000"})
    )
    dialog = open_dialog()
    for check_box in dialog.budgets_check_box, dialog.method_check_boxes["combined"]:
        dialog_driver.click_button(check_box)
    dialog_driver.wait_until_idle(dialog)
    assert dialog.cost_label.text().startswith("Up to 18 searches will be sent to Europe PMC")
    assert not server.requests
    dialog_driver.click_button(dialog.score_button)
    dialog_driver.wait_until_idle(dialog)
    assert len(server.requests) == 18


def test_evaluation_dialog_cancel_retains_finished_scores(dialog_driver, session, open_dialog, start_server):
    server = start_server(lambda _: NEVER_RESPOND)
    services.enable_service(session.project, services.create_service("europepmc", server.url, {}))
    dialog = open_dialog()
    dialog_driver.click_button(dialog.method_check_boxes["combined"])
    dialog_driver.click_button(dialog.method_check_boxes["count"])
    dialog_driver.click_button(dialog_driver.wait_until_idle(dialog).score_button)
    dialog_driver.wait_until(
        lambda: (
            len(get_table_cells(dialog.results_pane.table)) == 2
            and dialog.task.progress_indicator.isVisible()
        )
    )
    dialog_driver.click_button(dialog.task.progress_indicator.cancel_button)
    assert dialog_driver.wait_until_idle(dialog).score_button.isEnabled()
    assert get_table_cells(dialog.results_pane.table)[1][1] == "Spelling alone"


def test_evaluation_dialog_rejects_gold_sheet_without_project_forms(open_dialog):
    dialog = open_dialog([("XYZ", "xylophone youth zone")])
    assert "None of the short forms" in dialog.task.error_label.text()
    assert dialog.choose_gold_button.isVisible()
