"""Settings and fixtures for every test. Further fixtures are in tests/support."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from sflink_gui.workflows.project import Project
from tests.support import projects

pytest_plugins = [
    f"tests.support.{area}_fixtures" for area in ("cli", "dialog", "index", "ui", "web", "window")
]

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if sys.platform == "win32":  # where Qt finds no font off screen
    os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["SYSTEMROOT"], "Fonts")))

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Identify file content by the parameter's name: a zip's bytes vary, and Windows limits the length."""
    return argname if isinstance(val, bytes) or (isinstance(val, str) and len(val) > 200) else None


@pytest.fixture(autouse=True)
def isolated_home_directory(tmp_path_factory, monkeypatch):
    """Redirect settings, caches and the keyring, so that no test uses the real ones."""
    home_directory = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("SFLINK_HOME", str(home_directory))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    return home_directory


@pytest.fixture(scope="session")
def shared_directory():
    """The directory of benchmark sets beside the checkout. The test is skipped without it."""
    directory = Path(__file__).resolve().parents[2] / "shared"
    if not directory.is_dir():
        pytest.skip("the benchmark sets and recorded replies are not beside this checkout")
    return directory


@pytest.fixture
def empty_project(tmp_path):
    """An empty project."""
    with Project.create(tmp_path / "blank.sflink") as project:
        yield project


@pytest.fixture
def project_with_lists(empty_project):
    """A project with a few short and long forms, as two separate lists."""
    projects.import_unpaired_lists(empty_project)
    return empty_project


@pytest.fixture
def ranked_project(project_with_lists):
    """That project with documents, after a run of the default linker."""
    projects.index_texts(project_with_lists)
    projects.link_project(project_with_lists)
    return project_with_lists
