"""Fixtures for the tests of the main window."""

import pytest
from shiboken6 import delete

from tests.support.window_driver import WindowDriver


@pytest.fixture
def empty_window_driver(qtbot):
    """A driver for a window with no project."""
    driver = WindowDriver(qtbot)
    yield driver
    driver.window.close()
    delete(driver.window)


@pytest.fixture
def window_driver(empty_window_driver, library_project_path):
    """A driver for a window on the small linked project."""
    return empty_window_driver.open_project(library_project_path)
