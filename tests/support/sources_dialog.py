"""Helpers that drive the Evidence sources dialog."""

from tests.support.dialog_driver import get_table_cells


def select_source_page(dialog, title):
    """Select the source named `title` in the dialog's source list, and return its page."""
    titles = [source_title for source_title, _ in get_table_cells(dialog.source_table)]
    index = titles.index(title)
    dialog.source_table.select_row(index)
    return dialog.pages[index]
