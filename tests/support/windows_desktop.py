"""Finding another program's windows on Windows, and typing in them as a user does."""

import ctypes
import re
import time
from ctypes import wintypes

user32 = ctypes.WinDLL("user32")
VIRTUAL_KEY_CODES = {"alt": 0x12, "ctrl": 0x11, "delete": 0x2E, "enter": 0x0D}
KEYEVENTF_KEYUP = 2
KEYEVENTF_UNICODE = 4
SYSTEM_DIALOG_CLASS = "#32770"


class KeyInput(ctypes.Structure):
    """The 64-bit INPUT structure of Windows, for a keyboard event."""

    _fields_ = (
        ("kind", ctypes.c_uint64),
        ("key", wintypes.WORD),
        ("character", wintypes.WORD),
        ("flags", wintypes.DWORD),
        ("unused", ctypes.c_uint64 * 3),
    )


def list_windows():
    """Return the visible windows by title. The titles of system dialogs are in angle brackets."""
    windows_by_title = {}

    @ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)
    def record_window(window, _):
        window = wintypes.HWND(window)
        title = ctypes.create_unicode_buffer(500)
        class_name = ctypes.create_unicode_buffer(500)
        if user32.IsWindowVisible(window) and user32.GetWindowTextW(window, title, len(title)):
            user32.GetClassNameW(window, class_name, len(class_name))
            windows_by_title.setdefault(
                f"<{title.value}>" if class_name.value == SYSTEM_DIALOG_CLASS else title.value, window
            )
        return True

    user32.EnumWindows(record_window, 0)
    return windows_by_title


def wait_until(condition, on_retry=lambda: None):
    """Return `condition()` once it is true, calling `on_retry` each second. Fail after three minutes."""
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline, f"These windows are open: {list(list_windows())}"
        on_retry()
        time.sleep(1)
    return value


def find_window(title):
    """Return the window whose title matches the regex `title`, unless a modal dialog blocks it."""
    matching = (window for text, window in list_windows().items() if re.fullmatch(title, text))
    return next(filter(user32.IsWindowEnabled, matching), None)


def activate_window(title):
    """Wait for the window whose title matches the regex `title`, and bring it to the foreground."""
    user32.SetForegroundWindow(wait_until(lambda: find_window(title)))
    time.sleep(1)


def press_keys(*chords):
    """Press each of `chords`, such as "ctrl+q", in the foreground window."""
    for chord in chords:
        _send_chord(chord)
        time.sleep(0.5)


def replace_text(text):
    """Type `text` in place of the name that a file dialog suggests, which Wine does not select."""
    for _ in range(80):
        _send_chord("delete")
    for letter in text:
        _send_input(
            KeyInput(1, 0, ord(letter), KEYEVENTF_UNICODE),
            KeyInput(1, 0, ord(letter), KEYEVENTF_UNICODE | KEYEVENTF_KEYUP),
        )
    time.sleep(0.5)


def _send_chord(chord):
    keys = [VIRTUAL_KEY_CODES.get(name) or ord(name.upper()) for name in chord.split("+")]
    _send_input(
        *(KeyInput(1, key) for key in keys), *(KeyInput(1, key, 0, KEYEVENTF_KEYUP) for key in keys[::-1])
    )


def _send_input(*events):
    sent_count = user32.SendInput(len(events), (KeyInput * len(events))(*events), ctypes.sizeof(KeyInput))
    assert sent_count == len(events)
