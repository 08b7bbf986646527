"""Fixtures for the tests of background jobs."""

import pytest
from PySide6.QtWidgets import QWidget

from sflink_gui.ui.jobs.job_manager import JobManager


@pytest.fixture
def job_manager():
    """A JobManager whose jobs are cancelled and joined after the test."""
    job_manager = JobManager()
    yield job_manager
    job_manager.close()


@pytest.fixture
def parent_widget(qtbot):
    """A visible top-level widget."""
    widget = QWidget()
    qtbot.addWidget(widget)
    widget.show()
    return widget
