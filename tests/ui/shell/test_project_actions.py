"""Tests for the actions that open a dialog."""

import pytest
from PySide6.QtWidgets import QDialog

from sflink_gui.ui.shell.actions import ActionId


@pytest.mark.parametrize(
    "action_id",
    [
        ActionId.EXPORT,
        ActionId.FIND_AND_REPLACE,
        ActionId.SHOW_DUPLICATES,
        ActionId.EDIT_SOURCES,
        ActionId.FIND_LINKS_WITH_OPTIONS,
        ActionId.EVALUATE,
        ActionId.SHOW_ABOUT,
    ],
)
def test_action_opens_modal_dialog(window_driver, action_id):
    window_driver.window.action_registry[action_id].trigger()
    assert window_driver.wait_for_dialog(QDialog).isModal()
