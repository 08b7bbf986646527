"""packaging/start.py, in a checkout that has a stub in place of sflink and so needs no downloads."""

import platform
import shutil
import subprocess
import sys

import pytest

PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """
import os, zipfile

def write_wheel(directory, name, metadata=""):
    file = f"{name}-1-py3-none-any.whl"
    info = f"{name}-1.dist-info"
    with zipfile.ZipFile(os.path.join(directory, file), "w") as wheel:
        wheel.writestr("demo.pth", os.getcwd())
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 1\\n{metadata}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return file

def build_editable(directory, config_settings=None, metadata_directory=None):
    return write_wheel(directory, "demo", os.environ.get("DEMO_METADATA", ""))

if __name__ == "__main__":
    write_wheel(".", "pip")
"""
PROGRAM = "import os, sys; print(__file__, os.getcwd(), *sys.argv[1:], sep='|'); sys.exit(3)"


requires_supported_python = pytest.mark.skipif(
    sys.version_info < (3, 15), reason="start.py refuses the Python that the Windows installer is built with"
)


@pytest.fixture
def checkout(tmp_path, packaging_directory, monkeypatch):
    """A checkout with the stub. pip's only index is the directory `index` beside it."""
    checkout = tmp_path / "my checkout"
    shutil.copytree(packaging_directory, checkout / "packaging")
    files = {"pyproject.toml": PYPROJECT, "backend.py": BACKEND, "sflink_gui.py": PROGRAM}
    for name, text in (files | {"pytest.py": PROGRAM}).items():
        (checkout / name).write_text(text)
    (tmp_path / "index").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", (tmp_path / "index").as_uri())
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return checkout


def run_start_script(checkout, *arguments):
    command = [sys.executable, checkout / "packaging/start.py", *arguments]
    process = subprocess.run(
        command, cwd=checkout.parent, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    return process.returncode, process.stdout.strip().split("|"), process.stderr


@requires_supported_python
def test_start_installs_only_after_change_or_move(checkout, tmp_path):
    status, output, stderr = run_start_script(checkout, "--test", "-k", "a b")
    assert (status, output) == (3, [str(checkout / "pytest.py"), str(checkout), "-k", "a b"])
    assert "Setting sflink up" in stderr

    # Paths stay relative to the working directory, and no module there shadows sflink.
    (tmp_path / "sflink_gui.py").write_text("")
    output = [str(checkout / "sflink_gui.py"), str(tmp_path), "forms", "a b.sflink"]
    assert run_start_script(checkout, "forms", "a b.sflink") == (3, output, "")

    (checkout / "pyproject.toml").write_text("not TOML")
    for _ in range(2):
        status, _, stderr = run_start_script(checkout, "forms")
        assert status == 1
        assert "could not be installed" in stderr

    (checkout / "pyproject.toml").write_text(PYPROJECT)
    moved = checkout.rename(tmp_path / "moved")
    assert run_start_script(moved, "forms")[:2] == (3, [str(moved / "sflink_gui.py"), str(tmp_path), "forms"])


@requires_supported_python
def test_start_distinguishes_missing_wheel_from_missing_connection(checkout, monkeypatch):
    monkeypatch.setenv("DEMO_METADATA", "Requires-Dist: rusty\n")
    assert "Check the connection" in run_start_script(checkout, "forms")[2]

    index = checkout.parent / "index"
    subprocess.run([sys.executable, checkout / "backend.py"], cwd=index, check=True)
    (index / "rusty-1.tar.gz").write_text("Its source, which pip would fail to unpack")
    status, _, stderr = run_start_script(checkout, "forms")
    assert status == 1
    assert f"rusty has no ready-made version for this Python ({platform.python_version()}" in stderr
    assert "connection" not in stderr


def test_start_rejects_old_python(packaging_directory):
    script = (
        "import runpy, sys; sys.version_info = (3, 14, 0); runpy.run_path(sys.argv[1], run_name='__main__')"
    )
    process = subprocess.run(
        [sys.executable, "-c", script, packaging_directory / "start.py"], capture_output=True, text=True
    )
    assert process.returncode == 1
    assert process.stderr.startswith("sflink needs Python 3.15 or newer")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [([], True), (["--sample"], True), (["open"], True), (["my.sflink"], True), (["link", "p"], False)],
)
def test_is_window_command_excludes_other_commands(packaging_directory, monkeypatch, arguments, expected):
    monkeypatch.syspath_prepend(packaging_directory)
    from start import is_window_command

    assert is_window_command(arguments) is expected
