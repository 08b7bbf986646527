"""Linux packages that pip cannot provide: installing them, after a prompt at a terminal, or naming them."""

import ctypes
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple


class Package(NamedTuple):
    """A system package, under its name in each family of distributions."""

    debian: str
    arch: str
    rpm: str


def _index_libraries(*rows: tuple[str, str, str]) -> dict[str, Package]:
    """Return the package of each shared library, from rows of (file name, Debian name, Arch name)."""
    # RPM finds the package from the library's file name.
    return {filename: Package(debian, arch, f"{filename}()(64bit)") for filename, debian, arch in rows}


# From `readelf -d` on Qt's files, without the libraries that these depend on.
QT_LIBRARIES = _index_libraries(
    ("libEGL.so.1", "libegl1", "libglvnd"),
    ("libGL.so.1", "libgl1", "libglvnd"),
    ("libdbus-1.so.3", "libdbus-1-3", "dbus"),
    ("libfontconfig.so.1", "libfontconfig1", "fontconfig"),
    ("libgthread-2.0.so.0", "libglib2.0-0", "glib2"),
    ("libxkbcommon.so.0", "libxkbcommon0", "libxkbcommon"),
)
X11_LIBRARIES = _index_libraries(
    ("libxkbcommon-x11.so.0", "libxkbcommon-x11-0", "libxkbcommon-x11"),
    ("libX11-xcb.so.1", "libx11-xcb1", "libx11"),
    ("libxcb-cursor.so.0", "libxcb-cursor0", "xcb-util-cursor"),
    ("libxcb-icccm.so.4", "libxcb-icccm4", "xcb-util-wm"),
    ("libxcb-keysyms.so.1", "libxcb-keysyms1", "xcb-util-keysyms"),
    ("libxcb-randr.so.0", "libxcb-randr0", "libxcb"),
    ("libxcb-shape.so.0", "libxcb-shape0", "libxcb"),
    ("libxcb-sync.so.1", "libxcb-sync1", "libxcb"),
    ("libxcb-xfixes.so.0", "libxcb-xfixes0", "libxcb"),
)
FONT = Package("fonts-dejavu-core", "ttf-dejavu", "font(:lang=en)")
FONT_DIRECTORIES = ("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts")


def require_qt_libraries(on_screen: bool) -> None:
    """On Linux, install any missing font or library that Qt needs, or exit with the command to run.

    The X11 libraries are required only with `on_screen`.
    """
    if sys.platform != "linux":
        return
    missing = _find_missing_libraries(QT_LIBRARIES) + ([] if _has_font() else [FONT])
    if on_screen and _is_x11_session():
        missing += _find_missing_libraries(X11_LIBRARIES)
    # Where no package manager is known, as on NixOS, the files may be in directories that only Qt knows.
    # A missing venv module is installed by the same command, so that an administrator is asked only once.
    if missing and (commands := _build_install_commands(missing + _find_missing_venv_package())):
        _install_or_exit(commands, "sflink's window needs system libraries that this computer lacks.")


def require_venv() -> None:
    """Install Python's venv module if it is missing, or exit with instructions."""
    reason = "This Python has no venv or ensurepip module, which sflink needs to set itself up."
    if missing := _find_missing_venv_package():
        _install_or_exit(_build_install_commands(missing), reason)
    elif not _has_venv():
        sys.exit(f"{reason} Install a complete Python from https://www.python.org/downloads/.")


def _has_venv() -> bool:
    return bool(find_spec("venv") and find_spec("ensurepip"))


def _find_missing_venv_package() -> list[Package]:
    """Return the venv package if it is missing. Only Debian and Ubuntu ship it separately from Python."""
    if _has_venv() or sys.base_prefix != "/usr" or not shutil.which("apt-get"):
        return []
    return [Package(f"python3.{sys.version_info.minor}-venv", arch="", rpm="")]


def _build_install_commands(packages: Sequence[Package]) -> list[list[str]]:
    """Return the commands that install `packages`, or [] if no known package manager is present."""
    if shutil.which("apt-get"):
        names = [package.debian for package in packages]
        return [["apt-get", "update"], ["apt-get", "install", "-y", "--no-install-recommends", *names]]
    for manager in ("dnf", "zypper"):
        if shutil.which(manager):
            return [[manager, "install", "-y", *(package.rpm for package in packages)]]
    if shutil.which("pacman"):
        return [["pacman", "-S", "--needed", "--noconfirm", *sorted({package.arch for package in packages})]]
    return []


def _find_missing_libraries(libraries: dict[str, Package]) -> list[Package]:
    """Return the packages of those `libraries` that cannot be loaded."""
    missing = []
    for filename, package in libraries.items():
        try:
            ctypes.CDLL(filename)
        except OSError:
            missing.append(package)
    return missing


def _has_font() -> bool:
    return any(any(Path(directory).expanduser().rglob("*.[ot]t[fc]")) for directory in FONT_DIRECTORIES)


def _is_x11_session() -> bool:
    platform = os.environ.get("QT_QPA_PLATFORM")
    return platform.startswith("xcb") if platform else not os.environ.get("WAYLAND_DISPLAY")


def _install_or_exit(commands: list[list[str]], reason: str) -> None:
    """Print `reason` and run `commands` as root. If declined or failed, exit with the commands."""
    print(reason, file=sys.stderr)
    is_interactive = sys.stdin is not None and sys.stdin.isatty()
    root_prefix = _get_root_prefix(can_prompt=is_interactive)
    if root_prefix is not None and (not is_interactive or _confirm_install(commands)):
        print(f"Running: {shlex.join(commands[-1])}", file=sys.stderr)
        for command in commands:
            # Only the last command must succeed. An unreachable repository fails the update, but seldom
            # the install.
            exit_status = subprocess.call(
                [*root_prefix, "env", "DEBIAN_FRONTEND=noninteractive", *command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
            )
        if not exit_status:
            return
    sys.exit(
        f"Run this, or ask an administrator to, and then start again:\n\n    {_format_commands(commands)}\n"
    )


def _confirm_install(commands: list[list[str]]) -> bool:
    """Print `commands` with a yes/no prompt, and return whether the user typed yes."""
    question = (
        f"This command installs what is missing:\n\n    {_format_commands(commands)}\n\nRun it now? [y/N] "
    )
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _format_commands(commands: list[list[str]]) -> str:
    """Return `commands` as one shell line with sudo."""
    return " && ".join(shlex.join(["sudo", *command]) for command in commands)


def _get_root_prefix(can_prompt: bool) -> list[str] | None:
    """Return the arguments that run a command as root, or None if that is impossible.

    sudo may prompt for a password only with `can_prompt`.
    """
    if os.geteuid() == 0:
        return []
    if not shutil.which("sudo"):
        return None
    if can_prompt:
        return ["sudo"]
    needs_password = subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode
    return None if needs_password else ["sudo", "-n"]
