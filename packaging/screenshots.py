"""Regenerates docs/images by running the manual's jobs. It needs no display and no network."""

import json
import os
import tempfile
from collections.abc import Callable
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QDeadlineTimer, QEventLoop, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from sflink_gui.runtime.bundled_data import get_resource_path
from sflink_gui.ui import preferences
from sflink_gui.ui.dialogs.export import ExportDialog
from sflink_gui.ui.dialogs.import_dialog import ImportDialog
from sflink_gui.ui.dialogs.reconciliation import ReconciliationDialog
from sflink_gui.ui.dialogs.sources import SourcesDialog
from sflink_gui.ui.review.bulk_dialogs import BulkAcceptDialog
from sflink_gui.ui.review.long_form_dialog import LongFormDialog
from sflink_gui.ui.shell.actions import ActionId
from sflink_gui.ui.shell.app import open_main_window, start_application
from sflink_gui.ui.shell.main_window import MainWindow
from sflink_gui.ui.shell.workspace import Workspace

DOCS_DIRECTORY = Path(__file__).resolve().parent.parent / "docs"
IMAGES_DIRECTORY = DOCS_DIRECTORY / "images"
EXAMPLES_DIRECTORY = DOCS_DIRECTORY / "examples"
SAMPLE_DIRECTORY = get_resource_path("sample")
DISPLAYED_DIRECTORY = Path("Documents")  # replaces the local paths
SCREEN = {"name": "pictures", "width": 1920, "height": 1080}
WELCOME_SIZE = (900, 490)
WINDOW_SIZE = (1360, 600)
SMALL_DIALOG_HEIGHT = 400
LARGE_DIALOG_HEIGHT = 500
EVENT_LOOP_MS = 600
TIMEOUT_MS = 60_000
REVIEW_ACTIONS = (
    *[ActionId.ACCEPT] * 3,
    ActionId.NEXT_ITEM,
    ActionId.ACCEPT,
    ActionId.MARK_UNSURE,
    *[ActionId.ACCEPT] * 3,
)


def main() -> None:
    """Run each job in an offscreen window, with a temporary home directory."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, chdir(home):
        Path("screens.json").write_text(json.dumps({"screens": [SCREEN]}), encoding="utf-8")
        os.environ.update(SFLINK_HOME=home, QT_QPA_PLATFORM="offscreen:configfile=screens.json")
        preferences.set_preference("appearance", "light")
        preferences.set_preference("curator", "Cataloguing desk")
        start_application()
        window = open_main_window(None, sample=False)
        try:
            window.resize(*WELCOME_SIZE)
            save_screenshot(window, "welcome")
            window.resize(*WINDOW_SIZE)
            for capture_job in (
                capture_list_job,
                capture_glossary_job,
                capture_expansion_job,
                capture_matching_job,
            ):
                capture_job(window)
                window.action_registry[ActionId.CLOSE_PROJECT].trigger()
        finally:
            window.close()


def capture_list_job(window: MainWindow) -> None:
    """Save the screenshots of importing, checking and updating a list."""
    staff_list = EXAMPLES_DIRECTORY / "staff-list.csv"
    dialog = start_project(window, staff_list, SAMPLE_DIRECTORY / "documents")
    save_import_screenshot(dialog, "import")
    dialog.import_button.click()
    workspace = wait_for_links(window)
    wait_until(workspace.issue_notice_bar.isVisible)
    process_events()
    window.action_registry[ActionId.SHOW_ISSUES].trigger()
    save_screenshot(window, "problem")

    rows = [row for row in staff_list.read_text(encoding="utf-8").splitlines() if not row.startswith("APC")]
    rows += ["OA,open access,Research support", "RFID,radio-frequency identification,Access services"]
    new_version = Path(staff_list.name).resolve()
    new_version.write_text("\n".join(rows).replace("TBD", "open educational resources"), encoding="utf-8")
    workspace.project_actions.open_import_dialog(new_version)
    dialog = wait_for_widget(window, ImportDialog)
    wait_until(dialog.import_button.isEnabled)
    dialog.import_button.click()
    save_screenshot(dialog, "new-version", SMALL_DIALOG_HEIGHT)
    dialog.reject()


def capture_glossary_job(window: MainWindow) -> None:
    """Save the screenshots of building a glossary from documents."""
    window.welcome_screen.start_from_documents([SAMPLE_DIRECTORY / "documents"])
    assert window.workspace
    window.workspace.notice_bar.hide()  # it names the project's path
    save_screenshot(window, "glossary")
    window.action_registry[ActionId.SHOW_DOCUMENTS_TAB].trigger()
    process_events()
    window.workspace.documents_tab.undefined_chip.click()
    save_screenshot(window, "never-defined")


def capture_expansion_job(window: MainWindow) -> None:
    """Save the screenshots of expanding acronyms from a reference list, and of identifying them."""
    start_project(window, EXAMPLES_DIRECTORY / "acronyms.csv").import_button.click()
    process_events()
    window.action_registry[ActionId.EDIT_SOURCES].trigger()
    sources_dialog = wait_for_widget(window, SourcesDialog)
    sources_dialog.source_table.select_row(sources_dialog.pages.index(sources_dialog.references_page))
    sources_dialog.references_page.add_paths([EXAMPLES_DIRECTORY / "authorities.mrk"])
    table = sources_dialog.references_page.table
    wait_until(lambda: bool(table.table_model.items))
    table.set_items([replace(item, path=DISPLAYED_DIRECTORY / item.name) for item in table.table_model.items])
    save_screenshot(sources_dialog, "sources", LARGE_DIALOG_HEIGHT)
    sources_dialog.find_links_button.click()
    wait_for_links(window)
    save_screenshot(window, "expand")

    window.action_registry[ActionId.NEXT_ITEM].trigger()
    process_events()
    window.action_registry[ActionId.ENTER_LONG_FORM].trigger()
    long_form_dialog = wait_for_widget(window, LongFormDialog)
    long_form_dialog.long_form_field.setText("interlibrary loan")
    process_events()
    long_form_dialog.accept_button.click()
    process_events()
    window.action_registry[ActionId.FIND_AUTHORITY_RECORDS].trigger()
    reconciliation_dialog = wait_for_widget(window, ReconciliationDialog)
    wait_until(reconciliation_dialog.confirm_button.isEnabled)
    save_screenshot(reconciliation_dialog, "authority-records", SMALL_DIALOG_HEIGHT)
    reconciliation_dialog.reject()


def capture_matching_job(window: MainWindow) -> None:
    """Save the screenshots of importing two lists, and of reviewing and exporting the sample."""
    dialog = start_project(window, EXAMPLES_DIRECTORY / "acronyms.csv", SAMPLE_DIRECTORY / "names.csv")
    save_import_screenshot(dialog, "two-lists")
    dialog.reject()

    window.welcome_screen.open_sample()
    detail_pane = wait_for_links(window).review_tab.detail_pane

    def trigger_and_advance(action_id: ActionId) -> None:
        item_id = detail_pane.get_displayed_item_id()
        window.action_registry[action_id].trigger()
        wait_until(lambda: detail_pane.get_displayed_item_id() != item_id)

    for action_id in REVIEW_ACTIONS:
        trigger_and_advance(action_id)
    while detail_pane.get_selected_pair()[1] != "American Library Association":
        trigger_and_advance(ActionId.PREVIOUS_ITEM)
    save_screenshot(window, "review")

    window.action_registry[ActionId.BULK_ACCEPT].trigger()
    bulk_accept_dialog = wait_for_widget(window, BulkAcceptDialog)
    save_screenshot(bulk_accept_dialog, "sure-links", SMALL_DIALOG_HEIGHT)
    bulk_accept_dialog.reject()

    window.action_registry[ActionId.EXPORT].trigger()
    export_dialog = wait_for_widget(window, ExportDialog)
    export_dialog.format_table.select_row(
        [item.name for item in export_dialog.format_table.table_model.items].index("glossary")
    )
    wait_until(export_dialog.preview_table.isVisible)
    save_screenshot(export_dialog, "export", LARGE_DIALOG_HEIGHT)
    export_dialog.reject()


def start_project(window: MainWindow, list_path: Path, *dropped_paths: Path) -> ImportDialog:
    """Return the import dialog for a new project with these files, once it is ready to import."""
    window.open_file(list_path)
    dialog = wait_for_widget(window, ImportDialog)
    dialog.add_dropped_paths(dropped_paths)
    wait_until(dialog.import_button.isEnabled)
    return dialog


def save_import_screenshot(dialog: ImportDialog, name: str) -> None:
    """Save a screenshot of `dialog` with a neutral project path."""
    form = dialog.new_project_form
    assert form
    path = form.project_path
    form.project_path = DISPLAYED_DIRECTORY / "Our acronyms.sflink"
    form.add_documents([])  # displays the new path
    save_screenshot(dialog, name, LARGE_DIALOG_HEIGHT)
    form.project_path = path


def wait_for_links(window: MainWindow) -> Workspace:
    """Return the workspace of the open project, once its linker has finished."""
    process_events()
    wait_until(window.action_registry[ActionId.FIND_LINKS].isEnabled)
    assert window.workspace
    window.activateWindow()
    process_events()
    return window.workspace


def wait_for_widget[W: QWidget](window: MainWindow, widget_class: type[W]) -> W:
    """Return the first visible child of `window` of `widget_class`, once there is one."""

    def find_visible() -> list[W]:
        return [widget for widget in window.findChildren(widget_class) if widget.isVisible()]

    wait_until(lambda: bool(find_visible()))
    return find_visible()[0]


def wait_until(condition: Callable[[], bool]) -> None:
    """Process events until `condition()` is true, or raise TimeoutError after TIMEOUT_MS."""
    deadline = QDeadlineTimer(TIMEOUT_MS)
    while not condition():
        if deadline.hasExpired():
            raise TimeoutError(f"The window did not reach the next screenshot within {TIMEOUT_MS} ms.")
        process_events()


def process_events() -> None:
    """Run the event loop for EVENT_LOOP_MS."""
    loop = QEventLoop()
    QTimer.singleShot(EVENT_LOOP_MS, loop.quit)
    loop.exec()


def to_indexed_colors(image: QImage) -> QImage:
    """Return `image` with a palette of at most 256 colors. It looks the same, in a third of the bytes."""
    image = image.convertToFormat(QImage.Format.Format_RGB32)
    colors, counts = np.unique(np.frombuffer(image.constBits(), np.uint32), return_counts=True)
    colors_by_frequency = colors[np.argsort(-counts)]
    # Of the colors that share the top 5 bits of each channel, retain only the most frequent.
    _, first_indices = np.unique(colors_by_frequency & 0xF8F8F8, return_index=True)
    return image.convertToFormat(
        QImage.Format.Format_Indexed8, colors_by_frequency[np.sort(first_indices)[:256]].tolist()
    )


def save_screenshot(widget: QWidget, name: str, height: int = 0) -> None:
    """Save `widget` as docs/images/`name`.png, after resizing it to `height` if that is given."""
    widget.resize(widget.width(), height or widget.height())
    process_events()
    IMAGES_DIRECTORY.mkdir(exist_ok=True)
    path = IMAGES_DIRECTORY / f"{name}.png"
    image = to_indexed_colors(widget.grab().toImage())
    if not image.save(str(path), quality=0):  # for PNG, 0 is the smallest file
        raise OSError(f"{path} could not be written.")
    print(f"{path.name}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
