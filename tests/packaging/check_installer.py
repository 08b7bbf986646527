"""Tests of dist/sflink-setup.exe: installing, a complete job, upgrading and uninstalling, in that order.

The default test run does not collect this file. It needs a Windows account that has never had sflink, such
as the one that `.ci/windows check` makes.
"""

import csv
import io
import os
import shutil
import subprocess
import sys
import threading
import winreg
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import keyring
import pytest
from keyring.backends.Windows import WinVaultKeyring
from platformdirs import user_data_path, user_documents_path

from sflink_gui import __version__
from sflink_gui.sources.web.credentials import delete_key, store_key
from sflink_gui.workflows.services import create_service
from tests.support.document_builders import build_pdf
from tests.support.ui_projects import LIBRARY_PAIRS, write_library_list
from tests.support.windows_desktop import activate_window, find_window, press_keys, replace_text, wait_until

CHECKOUT = Path(__file__).resolve().parents[2]
INSTALLER_PATH = CHECKOUT / "dist/sflink-setup.exe"
INSTALL_DIRECTORY = Path(os.environ["LOCALAPPDATA"], "Programs/sflink")
SHORTCUT_PATH = Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs/sflink.lnk")
DATA_DIRECTORY = user_data_path("sflink", appauthor=False)
WORK_DIRECTORY = user_documents_path() / "Bibliothèque de Łódź"
PROJECT_PATH = WORK_DIRECTORY / "Prêt entre bibliothèques.sflink"
MAIN_WINDOW_TITLE = f"{PROJECT_PATH.stem}.*sflink"
UNINSTALL_KEY = r"Software\Microsoft\Windows\CurrentVersion\Uninstall\sflink"
FILE_TYPE_KEYS = r"Software\Classes\.sflink", r"Software\Classes\sflink.project"
REFUSED_EXIT_STATUS = 2


@pytest.fixture(scope="module", autouse=True)
def installed():
    assert not any(path.exists() for path in (INSTALL_DIRECTORY, DATA_DIRECTORY, WORK_DIRECTORY)), (
        "this account has had sflink"
    )
    subprocess.run([INSTALLER_PATH, "/S"], check=True)


@pytest.fixture
def user_environment(isolated_home_directory, monkeypatch):
    """Use the account's real directories and keyring, with no Python on the PATH."""
    for name in "SFLINK_HOME", "PYTHON_KEYRING_BACKEND", "QT_QPA_PLATFORM", "WINEPATH":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(Path(os.environ["SYSTEMROOT"], "system32")))


def read_registry(key, name=""):
    """Return the value `name` of `key` under HKEY_CURRENT_USER, or None if it does not exist."""
    try:
        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, key) as handle:
            return winreg.QueryValueEx(handle, name)[0]
    except FileNotFoundError:
        return None


def run_command(*arguments):
    """Run the installed sflink-cli.exe, assert success, and return its CSV output as dicts."""
    process = subprocess.run(
        [INSTALL_DIRECTORY / "sflink-cli.exe", *arguments], capture_output=True, timeout=120
    )
    assert process.returncode == 0, process.stderr.decode()
    return list(csv.DictReader(io.StringIO(process.stdout.decode())))


def read_files(*directories):
    return {
        path: path.read_bytes()
        for directory in directories
        for path in directory.rglob("*")
        if path.is_file()
    }


@contextmanager
def start_program(command):
    with subprocess.Popen(command) as program:
        try:
            yield program
        finally:
            program.kill()


def choose_file(title, path):
    activate_window(f"<{title}>")
    replace_text(str(path))
    press_keys("enter")


def quit_sflink(app):
    activate_window(MAIN_WINDOW_TITLE)
    press_keys("ctrl+q")
    assert app.wait(120) == 0


def test_installer_is_small_and_registers_app():
    assert INSTALLER_PATH.stat().st_size < 90_000_000
    assert read_registry(UNINSTALL_KEY, "DisplayVersion") == __version__


def test_installer_includes_qt_licenses():
    texts = b"".join(read_files(INSTALL_DIRECTORY / "_internal/sflink_gui/resources/licences").values())
    assert b"GNU LESSER GENERAL PUBLIC LICENSE" in texts
    assert b"GNU GENERAL PUBLIC LICENSE" in texts


def test_installer_omits_wine_shims():
    """Windows has these DLLs, and .ci/windows adds substitutes to the Wine prefix."""
    assert not [*INSTALL_DIRECTORY.rglob("icu*.dll"), *INSTALL_DIRECTORY.rglob("mscms.dll")]


def test_command_line_passes_program_checks():
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/packaging/check_program.py"],
        cwd=CHECKOUT,
        env=os.environ | {"SFLINK_TEST_PROGRAM": str(INSTALL_DIRECTORY / "sflink-cli.exe")},
        check=True,
    )


def test_window_goes_from_list_and_pdf_to_export(user_environment):
    WORK_DIRECTORY.mkdir()
    guide_path = WORK_DIRECTORY / "Guide d’été.pdf"
    export_path = WORK_DIRECTORY / "Validé.csv"
    guide_path.write_bytes(
        build_pdf(
            [f"Staff rely on {long_form} ({short_form}) daily." for short_form, long_form in LIBRARY_PAIRS]
        )
    )
    with start_program([INSTALL_DIRECTORY / "sflink.exe", write_library_list(WORK_DIRECTORY)]) as app:
        activate_window("Start a project")
        press_keys("alt+i")
        choose_file("Add documents", guide_path)  # which only a worker process may read
        activate_window("Start a project")
        press_keys("alt+h")
        choose_file("Save the project as", PROJECT_PATH)
        activate_window("Start a project")
        press_keys("enter")
        activate_window(MAIN_WINDOW_TITLE)
        wait_until(lambda: any(int(row["count_forward"]) for row in run_command("candidates", PROJECT_PATH)))
        wait_until(lambda: run_command("history", PROJECT_PATH), on_retry=lambda: press_keys("a"))
        press_keys("ctrl+e")
        activate_window("Export")
        wait_until(lambda: find_window("<Export>"), on_retry=lambda: press_keys("enter"))
        choose_file("Export", export_path)
        wait_until(export_path.exists)
        activate_window(MAIN_WINDOW_TITLE)
        press_keys(
            *(f"ctrl+{tab}" for tab in range(2, 8))
        )  # Each tab is imported when it is first displayed.
        quit_sflink(app)
    rows = list(csv.DictReader(export_path.read_text("utf-8-sig").splitlines()))
    assert rows
    assert {(row["short_form"], row["long_form"]) for row in rows} <= set(LIBRARY_PAIRS)
    assert not list(DATA_DIRECTORY.rglob("*.log"))


def test_program_reads_password_from_credential_manager(user_environment, tmp_path, monkeypatch):
    authorization_headers = []

    class UnauthorizedHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            authorization_headers.append(self.headers["Authorization"])
            self.send_error(401)

        do_POST = do_GET

    monkeypatch.setattr(keyring.core, "_keyring_backend", WinVaultKeyring())
    project = shutil.copy(PROJECT_PATH, tmp_path)
    with HTTPServer(("127.0.0.1", 0), UnauthorizedHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        service = create_service("solr", f"http://127.0.0.1:{server.server_port}/solr/b", {"user": "reader"})
        store_key(service, "secret")
        try:
            run_command("source", "add", project, "solr", "--url", service.url, "--set", "user=reader")
            subprocess.run(
                [INSTALL_DIRECTORY / "sflink-cli.exe", "source", "test", project], capture_output=True
            )
        finally:
            delete_key(service)
            server.shutdown()
    assert authorization_headers[0] == f"Basic {b64encode(b'reader:secret').decode()}"


def test_installer_refuses_directory_of_another_program(tmp_path):
    (tmp_path / "_internal").mkdir()
    (tmp_path / "_internal/theirs.dll").touch()
    before = read_files(tmp_path)
    assert subprocess.call(f'"{INSTALLER_PATH}" /S /D={tmp_path}') == REFUSED_EXIT_STATUS
    assert read_files(tmp_path) == before


def test_start_menu_shortcut_opens_window(user_environment):
    os.startfile(SHORTCUT_PATH)
    activate_window("sflink")
    press_keys("ctrl+q")
    wait_until(lambda: not find_window("sflink"))


def test_file_type_opens_project_and_blocks_installer(user_environment):
    before = read_files(INSTALL_DIRECTORY)
    # Wine's shell ignores per-user file types, so this test reads the registry.
    command = read_registry(rf"Software\Classes\{read_registry(FILE_TYPE_KEYS[0])}\shell\open\command")
    with start_program(command.replace("%1", str(PROJECT_PATH))) as app:
        activate_window(MAIN_WINDOW_TITLE)
        assert subprocess.call([INSTALLER_PATH, "/S"]) == REFUSED_EXIT_STATUS
        # With _?= the uninstaller runs in place, and so can be waited for. It takes no quotes.
        assert (
            subprocess.call(f'"{INSTALL_DIRECTORY / "uninstall.exe"}" /S _?={INSTALL_DIRECTORY}')
            == REFUSED_EXIT_STATUS
        )
        quit_sflink(app)
    assert read_files(INSTALL_DIRECTORY) == before


def test_upgrade_removes_old_files_and_retains_user_files(user_environment):
    program = read_files(INSTALL_DIRECTORY)
    user_files = read_files(WORK_DIRECTORY, DATA_DIRECTORY)
    history = run_command("history", PROJECT_PATH)
    (INSTALL_DIRECTORY / "_internal/dropped since.pyd").touch()
    (INSTALL_DIRECTORY / "sflink-cli.exe").write_bytes(b"an older release")
    subprocess.run([INSTALLER_PATH, "/S"], check=True)
    assert read_files(INSTALL_DIRECTORY) == program
    assert user_files.keys() <= read_files(WORK_DIRECTORY, DATA_DIRECTORY).keys()
    assert run_command("history", PROJECT_PATH) == history


def test_uninstaller_retains_only_user_files(user_environment):
    project_in_install_directory = INSTALL_DIRECTORY / PROJECT_PATH.name
    project_in_install_directory.write_bytes(PROJECT_PATH.read_bytes())
    user_files = read_files(WORK_DIRECTORY, DATA_DIRECTORY)
    assert any(path.is_relative_to(DATA_DIRECTORY) for path in user_files)
    subprocess.run(read_registry(UNINSTALL_KEY, "QuietUninstallString"), check=True)
    wait_until(lambda: not read_registry(UNINSTALL_KEY, "DisplayName"))
    assert list(INSTALL_DIRECTORY.iterdir()) == [project_in_install_directory]
    assert not any([SHORTCUT_PATH.exists(), *map(read_registry, FILE_TYPE_KEYS)])
    assert read_files(WORK_DIRECTORY, DATA_DIRECTORY) == user_files
