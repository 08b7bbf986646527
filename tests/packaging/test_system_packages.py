"""Installing system packages, with stub package managers, and registering the app in the menu."""

import io
import os
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Linux only")


@pytest.fixture
def linux_system(packaging_directory, monkeypatch):
    """The system_packages module, on a computer that lacks one library for X11."""
    monkeypatch.syspath_prepend(packaging_directory)
    import system_packages

    missing_package = system_packages.Package("deb-name", "arch-name", "libnone.so.1()(64bit)")
    monkeypatch.setattr(system_packages, "X11_LIBRARIES", {"libnone.so.1": missing_package})
    monkeypatch.setattr(system_packages, "QT_LIBRARIES", {})
    monkeypatch.setattr(system_packages, "_has_font", lambda: True)
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    return system_packages


@pytest.fixture
def stub_programs(tmp_path, monkeypatch):
    """A function that leaves only stubs on the PATH, given their exit statuses, and returns their log."""
    log = tmp_path / "calls"
    log.touch()
    (tmp_path / "env").symlink_to(shutil.which("env"))
    monkeypatch.setenv("PATH", str(tmp_path))

    def create_stubs(statuses, user_id=1000):
        monkeypatch.setattr(os, "geteuid", lambda: user_id)
        for name, status in statuses.items():
            (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@" >>"{log}"\nexit {status}\n')
            (tmp_path / name).chmod(0o755)
        return log

    return create_stubs


APT_COMMAND = "apt-get install -y --no-install-recommends deb-name"


@pytest.mark.parametrize(
    ("manager", "command"),
    [
        ("apt-get", f"sudo apt-get update && sudo {APT_COMMAND}"),
        ("dnf", "sudo dnf install -y 'libnone.so.1()(64bit)'"),
        ("pacman", "sudo pacman -S --needed --noconfirm arch-name"),
    ],
)
def test_require_qt_libraries_prints_command_if_sudo_needs_password(
    linux_system, stub_programs, manager, command
):
    log = stub_programs({manager: 0, "sudo": 1})
    with pytest.raises(SystemExit) as exit_info:
        linux_system.require_qt_libraries(on_screen=True)
    assert exit_info.value.code.splitlines()[-1].strip() == command
    assert log.read_text() == "sudo -n true\n"


@pytest.mark.parametrize("user_id", [0, 1000])
def test_require_qt_libraries_installs_as_root_or_passwordless_sudo(linux_system, stub_programs, user_id):
    log = stub_programs({"apt-get": 0, "sudo": 0}, user_id)
    linux_system.require_qt_libraries(on_screen=True)
    last_call = log.read_text().splitlines()[-1]
    assert last_call.endswith(APT_COMMAND)
    assert last_call.startswith("sudo -n") == bool(user_id)


@pytest.fixture
def send_terminal_input(linux_system, monkeypatch):
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield keys.write


@pytest.mark.parametrize("user_id", [0, 1000])
def test_require_qt_libraries_installs_after_confirmation(
    linux_system, stub_programs, send_terminal_input, capsys, user_id
):
    log = stub_programs({"apt-get": 0, "sudo": 0}, user_id)
    send_terminal_input(b"Y\n")
    linux_system.require_qt_libraries(on_screen=True)
    assert f"{APT_COMMAND}\n\nRun it now? [y/N]" in capsys.readouterr().err
    last_call = log.read_text().splitlines()[-1]
    assert last_call.endswith(APT_COMMAND)
    assert last_call.startswith("sudo env") == bool(user_id)  # which may prompt for a password


@pytest.mark.parametrize("response", [b"n\n", b"\n", b"\x04"])
def test_require_qt_libraries_installs_nothing_if_declined(
    linux_system, stub_programs, send_terminal_input, response
):
    log = stub_programs({"apt-get": 0}, user_id=0)
    send_terminal_input(response)
    with pytest.raises(SystemExit, match=APT_COMMAND):
        linux_system.require_qt_libraries(on_screen=True)
    assert log.read_text() == ""


def test_require_qt_libraries_prints_command_after_failure(linux_system, stub_programs):
    stub_programs({"apt-get": 100}, user_id=0)
    with pytest.raises(SystemExit, match=APT_COMMAND):
        linux_system.require_qt_libraries(on_screen=True)


def test_require_qt_libraries_skips_x11_offscreen_and_on_wayland(linux_system, stub_programs, monkeypatch):
    log = stub_programs({"apt-get": 0}, user_id=0)
    linux_system.require_qt_libraries(on_screen=False)
    monkeypatch.delenv("QT_QPA_PLATFORM")
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
    linux_system.require_qt_libraries(on_screen=True)
    assert log.read_text() == ""


def test_register_script_adds_and_removes_menu_entry(tmp_path, packaging_directory, monkeypatch):
    app = tmp_path / "R&D apps"
    data = tmp_path / "data"
    shutil.copytree(packaging_directory / "linux", app)
    shutil.copytree(packaging_directory.parent / "resources", app / "_internal/sflink_gui/resources")
    monkeypatch.setenv("XDG_DATA_HOME", str(data))
    entry = data / "applications/sflink.desktop"
    files = [entry, data / "mime/packages/sflink.xml", data / "icons/hicolor/scalable/apps/sflink.svg"]

    subprocess.run([app / "register.sh"], check=True)
    assert all(file.is_file() for file in files)
    commands = [line for line in entry.read_text().splitlines() if line.startswith("Exec=")]
    assert commands == [f'Exec="{app}/sflink" open %f']
    if shutil.which("desktop-file-validate"):
        subprocess.run(["desktop-file-validate", entry], check=True)

    subprocess.run([app / "register.sh", "--remove"], check=True)
    assert not any(file.exists() for file in files)
