"""Fixtures for the tests of the local index."""

from contextlib import closing

import pytest

from sflink_gui.sources.local.index import LocalIndex


@pytest.fixture
def documents_directory(tmp_path):
    """An empty directory for documents."""
    (tmp_path / "documents").mkdir()
    return tmp_path.resolve() / "documents"


@pytest.fixture
def local_index(tmp_path):
    """An empty local index, which is closed after the test."""
    with closing(LocalIndex(tmp_path / "index")) as index:
        yield index
