"""Tests of the file selection dialogs."""

from PySide6.QtWidgets import QFileDialog

from sflink_gui.ui.widgets.file_dialogs import choose_list_file


def test_choose_list_file_filter_includes_every_list_format(dialog_driver, monkeypatch):
    name_filters = []

    def record_filter_and_cancel(parent, title, directory, name_filter):
        name_filters.append(name_filter)
        return "", ""

    monkeypatch.setattr(QFileDialog, "getOpenFileName", record_filter_and_cancel)
    assert choose_list_file(dialog_driver.parent_window) is None
    assert name_filters[0].startswith("Lists (")
    assert all(f"*.{suffix} " in name_filters[0] for suffix in ("csv", "yaml", "docx", "pdf", "html", "mrc"))
