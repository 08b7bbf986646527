"""Fixtures for the tests of sheet workflows."""

import pytest

from tests.support.projects import import_rows, index_texts, link_project
from tests.support.sample_sheet import ROWS


@pytest.fixture
def linked_project(empty_project):
    """A project with ROWS as its only sheet, linked against the default documents."""
    import_rows(empty_project, ROWS, ["Uses"])
    index_texts(empty_project)
    link_project(empty_project)
    return empty_project
