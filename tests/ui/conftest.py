"""What every test of the window needs."""

import pytest


@pytest.fixture(autouse=True)
def qt_environment(main_thread_gc):
    """Give each test the application object, and garbage collection in the main thread only."""
