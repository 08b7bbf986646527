"""Tests for displaying and opening the URL of a source."""

import os

import pytest
from PySide6.QtGui import QDesktopServices

from sflink_gui.domain.errors import UserError
from sflink_gui.ui.widgets.urls import format_url, open_source_url


@pytest.fixture
def opened_urls(monkeypatch):
    """The list of URLs passed to QDesktopServices.openUrl, which is patched to open nothing."""
    urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: urls.append(url) or True)
    return urls


def test_open_source_url_rejects_executables_and_unsupported_urls(session, opened_urls, tmp_path):
    programs = [tmp_path / name for name in ("run.exe", "run.desktop", "run.txt.bat", "documents/run.sh")]
    for program in programs:
        program.write_text("")
    if os.name == "posix":
        (tmp_path / "link.txt").symlink_to(programs[0])
        (tmp_path / "script.txt").touch(0o755)
        programs += [tmp_path / "link.txt", tmp_path / "script.txt"]
    unsupported_urls = [
        "javascript:void(0)",
        "ms-word:x",
        "file://example.invalid/share/a.txt",
        "notes.txt",
        "http:",
    ]
    for url in (*(path.as_uri() for path in (*programs, tmp_path, tmp_path / "gone.txt")), *unsupported_urls):
        with pytest.raises(UserError):
            open_source_url(session.project, url)
    assert not opened_urls


def test_format_url_returns_path_for_file_url(tmp_path):
    path = tmp_path / "Zoë's reports" / "50% #1.pdf"
    assert format_url(path.as_uri()) == str(path)
