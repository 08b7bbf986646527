"""Tests for command output as a pipe or a Windows console receives it."""

import subprocess
import sys
from pathlib import Path

import pytest

SFLINK_COMMAND = [sys.executable, "-m", "sflink_gui"]
# Runs sys.argv[1:] in this process's console, then writes the screen buffer to stdout.
READ_SCREEN_SCRIPT = """
import ctypes, msvcrt, os, subprocess, sys
kernel32 = ctypes.windll.kernel32
kernel32.SetConsoleOutputCP(437)
screen = os.open("CONOUT$", os.O_RDWR)
subprocess.run(sys.argv[1:], stdout=screen, stderr=screen)
text, handle = ctypes.create_unicode_buffer(2000), ctypes.c_void_p(msvcrt.get_osfhandle(screen))
kernel32.ReadConsoleOutputCharacterW(handle, text, len(text) - 1, 0, ctypes.byref(ctypes.c_ulong()))
sys.stdout.buffer.write(text.value.encode())
"""


@pytest.fixture
def import_short_forms(run_cli):
    """A function that imports short forms into the project “Łódź 1.sflink”."""

    def import_forms(*short_forms):
        Path("list.csv").write_text("\n".join(["Acronym", *short_forms]), encoding="utf-8")
        run_cli("import", "Łódź 1.sflink", "list.csv")

    return import_forms


@pytest.mark.skipif(sys.platform != "win32", reason="other systems' terminals have no code pages")
def test_windows_console_displays_characters_outside_its_code_page(import_short_forms):
    def read_screen(*arguments):
        """Run sflink in a new console with code page 437, and return the text on its screen."""
        command = [sys.executable, "-c", READ_SCREEN_SCRIPT, *SFLINK_COMMAND, *arguments]
        return subprocess.check_output(command, creationflags=subprocess.CREATE_NO_WINDOW).decode()

    import_short_forms("ÖNB", "РГБ")
    assert read_screen("forms", "Łódź 1.sflink").split() == ["kind,text", "short,ÖNB", "short,РГБ"]
    assert "Łódź" in read_screen("forms", "Łódź.sflink")


@pytest.mark.parametrize("row_count", [1, 5000])
def test_closed_stdout_pipe_is_not_an_error(import_short_forms, isolated_home_directory, row_count):
    import_short_forms(*(f"AB{index}" for index in range(row_count)))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*SFLINK_COMMAND, "forms", "Łódź 1.sflink"], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert not list(isolated_home_directory.glob("logs/*"))
