"""Tests for starting the application."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import PySide6
import pytest
from PySide6.QtCore import QLocale, QTranslator
from PySide6.QtWidgets import QMessageBox
from shiboken6 import delete

from sflink_gui.ui.shell.actions import ActionId
from sflink_gui.ui.shell.app import install_translations, open_main_window
from sflink_gui.ui.shell.menus import build_action_defaults
from tests.support.ui_projects import LIBRARY_PAIRS

# Runs the real application, accepts five links, prints the status message, and waits to be killed.
ACCEPT_FIVE_SCRIPT = """
import pathlib, sys
from PySide6.QtTest import QTest
from sflink_gui.ui.shell import app
application = app.start_application()
window = app.open_main_window(pathlib.Path(sys.argv[1]), False)
for _ in range(5):
    window.activateWindow()  # a slow save shows a progress dialog, and no window manager restores the focus
    QTest.qWaitForWindowActive(window)
    QTest.keyClick(window.focusWidget(), "a")
print(window.workspace.status_bar.message_label.text(), flush=True)
application.exec()
"""


def test_decisions_survive_killed_process(empty_window_driver, library_project_path):
    with subprocess.Popen(
        [sys.executable, "-c", ACCEPT_FIVE_SCRIPT, library_project_path], stdout=subprocess.PIPE
    ) as process:
        status_message = process.stdout.readline()
        process.kill()
    assert status_message.strip() == b"Saved: Accept OPAC"
    empty_window_driver.open_project(library_project_path)
    assert empty_window_driver.get_decided_pairs() == LIBRARY_PAIRS[:5]
    assert len(empty_window_driver.project.decisions.query_history_ids()) == 5
    assert empty_window_driver.current_pair[0] == "RDA"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_start_application_reports_missing_display():
    display_variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in display_variables}
    process = subprocess.run(
        [sys.executable, "-m", "sflink_gui"], env=environment, capture_output=True, text=True
    )
    assert process.returncode == 1
    assert process.stderr.startswith("There is no display")


@pytest.mark.parametrize("sample", [False, True])
def test_open_main_window_reports_unwritable_home_directory(qtbot, unwritable_home, sample):
    window = open_main_window(None, sample)
    messages = [box.text() for box in window.findChildren(QMessageBox)]
    window.close()
    delete(window)
    assert len(messages) == 1 + sample
    assert all("cannot save its own files" in text for text in messages)


def test_install_translations_translates_action_titles(qapp, tmp_path):
    (tmp_path / "sflink_da.ts").write_text(
        '<TS version="2.1" language="da"><context><name>menus</name><message><source>&amp;Accept</source>'
        "<translation>&amp;Godkend</translation></message></context></TS>"
    )
    lrelease = shutil.which("lrelease", path=Path(PySide6.__file__).parent)
    subprocess.run([lrelease, tmp_path / "sflink_da.ts"], check=True)
    install_translations(qapp, QLocale("da_DK"), tmp_path)
    title, _ = build_action_defaults()[ActionId.ACCEPT]
    for translator in qapp.findChildren(QTranslator):
        qapp.removeTranslator(translator)
    assert title == "&Godkend"
