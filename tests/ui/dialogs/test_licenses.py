"""Tests for the licenses dialog."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction

from sflink_gui.ui.dialogs.licenses import LicensesDialog
from sflink_gui.workflows import licenses


def open_licenses_dialog(driver):
    """Trigger the Help menu's licenses action, and return its dialog."""
    [action] = [action for action in driver.window.findChildren(QAction) if action.text() == "Li&cences…"]
    action.trigger()
    return driver.wait_for_dialog(LicensesDialog)


def read_license_text(dialog, library):
    """Select `library` in `dialog`, and return its license text."""
    [item] = dialog.library_list.findItems(f"{library} ", Qt.MatchFlag.MatchStartsWith)
    dialog.library_list.setCurrentItem(item)
    return dialog.license_text_box.toPlainText()


def test_licenses_dialog_lists_installed_runtime_dependencies(empty_window_driver):
    dialog = open_licenses_dialog(empty_window_driver)
    assert "PYTHON SOFTWARE FOUNDATION LICENSE" in read_license_text(dialog, "Python")
    assert "Permission is hereby granted" in read_license_text(dialog, "urllib3")  # a transitive dependency
    assert "Licence: LGPL" in read_license_text(dialog, "PySide6_Essentials")
    assert not dialog.library_list.findItems("pytest", Qt.MatchFlag.MatchStartsWith)


def test_licenses_dialog_shows_bundled_license_files_as_plain_text(
    empty_window_driver, tmp_path, monkeypatch
):
    (tmp_path / "licences").mkdir()
    (tmp_path / "licences/zlib 1.3.txt").write_text("© <b>Its authors</b>", "utf-8")
    monkeypatch.setattr(licenses, "get_resource_path", tmp_path.joinpath)
    dialog = open_licenses_dialog(empty_window_driver)
    assert dialog.library_list.count() == 1
    assert read_license_text(dialog, "zlib") == "© <b>Its authors</b>"
