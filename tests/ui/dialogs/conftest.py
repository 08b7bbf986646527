"""Fixtures that several dialogs' tests share."""

import pytest

from sflink_gui.ui.dialogs.sources import SourcesDialog


@pytest.fixture
def open_sources_dialog(dialog_driver, empty_session):
    """A function that opens the Evidence sources dialog on `empty_session`."""
    return lambda: dialog_driver.show_widget(SourcesDialog(empty_session, dialog_driver.parent_window))
