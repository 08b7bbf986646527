"""The dialog that displays the license of each library that sflink uses."""

from PySide6.QtCore import QCoreApplication, Slot
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QListWidget, QPlainTextEdit, QWidget

from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.widgets.controls import create_label
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import create_hbox
from sflink_gui.ui.widgets.messages import report_user_errors
from sflink_gui.workflows.licenses import collect_license_notices


def show_licenses(window: QWidget) -> None:
    """Collect the license notices in a modal job, and open a `LicensesDialog` over `window`."""
    with report_user_errors(window):
        title = QCoreApplication.translate("licenses", "Reading the licences")
        notices_by_library = run_modal_job(window, title, lambda _: collect_license_notices())
        LicensesDialog(notices_by_library, window).open()


class LicensesDialog(BaseDialog):
    """A list of libraries beside the license text of the selected one."""

    def __init__(self, notices_by_library: dict[str, str], parent: QWidget) -> None:
        """List the keys of `notices_by_library` and display the first library's license text."""
        super().__init__(parent, 1040, 660)
        self.setWindowTitle(self.tr("Licences"))
        self._notices_by_library = notices_by_library
        self.library_list = QListWidget()
        self.library_list.setAccessibleName(self.tr("Libraries"))
        self.library_list.addItems(list(notices_by_library))
        self.license_text_box = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.license_text_box.setAccessibleName(self.tr("Licence"))
        # License texts are formatted for a monospace font.
        font = self.license_text_box.font()
        font.setFamilies(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).families())
        self.license_text_box.setFont(font)
        self.close_button.setText(self.tr("Close"))
        introduction = self.tr(
            "sflink is made with Python and these libraries. Its window uses Qt for Python (PySide6) "
            "under the GNU Lesser General Public License, version 3."
        )
        self.body_layout.addWidget(create_label(introduction))
        panes = create_hbox()
        panes.addWidget(self.library_list, 1)
        panes.addWidget(self.license_text_box, 3)
        self.body_layout.addLayout(panes, 1)

        self.library_list.currentTextChanged.connect(self._show_license)
        self.library_list.setCurrentRow(0)
        self.library_list.setFocus()

    @Slot(str)
    def _show_license(self, library_name: str) -> None:
        """Display the license text of `library_name`."""
        self.license_text_box.setPlainText(self._notices_by_library[library_name])
