"""Fixtures for the tests of packaging/."""

from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def packaging_directory():
    """The checkout's packaging/ directory."""
    return Path(__file__).resolve().parents[2] / "packaging"
