"""Fixtures for the tests of dialogs."""

import pytest
from shiboken6 import delete

from tests.support.dialog_driver import DialogDriver


@pytest.fixture
def dialog_driver(qtbot, expect_dialog):
    """A DialogDriver, whose parent window is deleted after the test."""
    driver = DialogDriver(qtbot, expect_dialog)
    yield driver
    delete(driver.parent_window)
