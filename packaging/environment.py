"""A virtual environment that holds this checkout, set up once and again when pyproject.toml changes."""

import hashlib
import os
import platform
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from system_packages import require_venv

CHECKOUT = Path(__file__).resolve().parent.parent
# Identifies this Python's version and processor, such as ".cp315-win_amd64.pyd".
PYTHON_ABI = sysconfig.get_config_var("EXT_SUFFIX")

SUPPORTED_PYTHONS_MESSAGE = """\
sflink's libraries are ready-made for the usual 64-bit Python 3.15, on:
  Windows 10 and 11. On an Arm computer (Windows 11), take the "64-bit" Python and not the "ARM64" one.
  macOS 14 or newer.
  Linux with glibc 2.34 or newer (on Arm, 2.39).
Install such a Python from https://www.python.org/downloads/ and run this command with it."""

_NO_WHEEL_PATTERN = re.compile(r"No matching distribution found for ([\w.-]+)|ResolutionImpossible")


def prepare_environment(directory: Path, requirement: str) -> Path:
    """Create or update the virtual environment in `directory`, and return the path of its Python.

    `requirement` is "." or, with an extra, ".[dev]".
    """
    python = directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    marker_file = directory / "sflink-installed"
    installed_fingerprints = (
        marker_file.read_text("ascii").split() if marker_file.is_file() and python.exists() else []
    )
    expected_fingerprint = _compute_fingerprint(requirement)
    if expected_fingerprint not in installed_fingerprints:
        print(f"Setting sflink up in {directory}. This takes a minute or two, once.", file=sys.stderr)
        # An environment that this script did not create is never cleared for having another ABI.
        if not _is_usable(python, should_match_abi=marker_file.exists()):
            _create_environment(directory)
            marker_file.touch()
        _install_requirement(python, requirement)
        # Extras only add libraries, so any installation also satisfies ".".
        marker_file.write_text(f"{expected_fingerprint}\n{_compute_fingerprint('.')}\n", "ascii")
    return python


def _compute_fingerprint(requirement: str) -> str:
    """Return a hash of everything whose change requires installing `requirement` again."""
    # An environment does not survive a move of the checkout, or an upgrade of the Python under it.
    inputs = (CHECKOUT, PYTHON_ABI, (CHECKOUT / "pyproject.toml").read_bytes(), requirement)
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def _is_usable(python: Path, should_match_abi: bool) -> bool:
    """Return whether `python` runs, has pip, is recent enough and, if required, has this Python's ABI.

    The ABI matters since the user may have changed Python to make the set-up work.
    """
    abi_mismatch_test = (
        f"sysconfig.get_config_var('EXT_SUFFIX') != {PYTHON_ABI!r}" if should_match_abi else "False"
    )
    script = f"import pip, sys, sysconfig; sys.exit(sys.version_info < (3, 15) or {abi_mismatch_test})"
    try:
        return subprocess.run([python, "-I", "-c", script], capture_output=True).returncode == 0
    except OSError:
        return False


def _create_environment(directory: Path) -> None:
    """Create an empty virtual environment in `directory`, or exit with a message."""
    require_venv()
    # Standard output is reserved for sflink's data.
    if subprocess.call([sys.executable, "-m", "venv", "--clear", directory], stdout=sys.stderr):
        sys.exit(f"{directory} could not be made. Check that you may write there and that the disk has room.")


def _install_requirement(python: Path, requirement: str) -> None:
    """Install the checkout in editable mode, or exit with a message that names the cause."""
    process = _run_pip(python, "install", "--editable", requirement)
    if process.returncode == 0:
        return
    if not _can_connect_to_index(python):
        cause = (
            "pip cannot reach its index. Check the connection to the internet, and run this command again."
        )
    elif missing_wheel := _NO_WHEEL_PATTERN.search(process.stdout):
        cause = (
            f"{missing_wheel[1] or 'One of them'} has no ready-made version for this Python "
            f"({platform.python_version()}, {sysconfig.get_platform()}).\n{SUPPORTED_PYTHONS_MESSAGE}"
        )
    else:
        cause = "The reason is above."
    sys.exit(f"{process.stdout}\nThe libraries that sflink needs could not be installed. {cause}")


def _can_connect_to_index(python: Path) -> bool:
    """Return whether pip can download a wheel that suits any Python.

    pip reports a missing wheel and a missing connection in the same words.
    """
    with TemporaryDirectory() as directory:
        return _run_pip(python, "download", "--retries=1", "--dest", directory, "pip").returncode == 0


def _run_pip(python: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run pip with `arguments` in the checkout, allowing only wheels, and capture its output."""
    # Without a wheel, pip would try to compile the library, which takes Rust or a C compiler.
    options = ["--only-binary=:all:", "--quiet", "--disable-pip-version-check"]
    return subprocess.run(
        [python, "-m", "pip", *arguments, *options],
        cwd=CHECKOUT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
