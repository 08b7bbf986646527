"""Driving the Themes and Search log tabs."""

from PySide6.QtWidgets import QComboBox, QLineEdit, QSpinBox, QTabBar, QTableView


def show_tab(qtbot, qtmodeltester, tab, session):
    """Show `tab`, wait for its jobs, check its models, and return it."""
    qtbot.addWidget(tab)
    tab.resize(1280, 620)
    tab.show()
    wait_for_jobs(qtbot, session)
    check_table_models(qtmodeltester, tab)
    return tab


def check_table_models(qtmodeltester, tab):
    """Run the model tester on each table of `tab`, and check that the tab can be painted."""
    for table in tab.findChildren(QTableView):
        qtmodeltester.check(table.model())
    assert not tab.grab().isNull()


def wait_for_jobs(qtbot, session):
    """Process events until `session` has no running job."""
    qtbot.waitUntil(lambda: not session.job_manager._running_jobs, timeout=20_000)


def get_visible_cells(table):
    """Return the text of the cells in the visible columns of `table`, by row."""
    model = table.model()
    columns = [column for column in range(model.columnCount()) if not table.isColumnHidden(column)]
    return [[model.index(row, column).data() for column in columns] for row in range(model.rowCount())]


def find_unnamed_controls(tab):
    """Return the input controls and tables of `tab` that have no accessible name."""
    controls = [
        control
        for control_class in (QComboBox, QLineEdit, QSpinBox, QTabBar, QTableView)
        for control in tab.findChildren(control_class)
    ]
    return [
        control
        for control in controls
        if not control.accessibleName() and not isinstance(control.parent(), QSpinBox)
    ]
