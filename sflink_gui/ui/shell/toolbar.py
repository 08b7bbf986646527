"""The toolbar of main actions and tabs. Widgets that do not fit wrap to another row, so none is hidden."""

from typing import override

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QFrame, QTabBar, QVBoxLayout

from sflink_gui.ui.shell.actions import ActionButton, ActionId, ActionRegistry
from sflink_gui.ui.widgets.layouts import FlowContainer

TOOLBAR_ACTION_IDS = (
    ActionId.IMPORT_FILE,
    ActionId.EDIT_SOURCES,
    ActionId.FIND_LINKS,
    ActionId.BULK_ACCEPT,
    ActionId.EXPORT,
)


class _ToolbarFlowContainer(FlowContainer):
    """A flow of action buttons followed by the tab bar."""

    def __init__(self, buttons: list[ActionButton], tab_bar: QTabBar) -> None:
        """Add `buttons` and then `tab_bar` to a flow container with no spacing."""
        super().__init__(*buttons, tab_bar, spacing_px=0)
        self._buttons = buttons
        self._tab_bar = tab_bar

    @override
    def arrange_widgets(self) -> None:
        """If the tab bar shares a row with buttons, right-align it and center them vertically on it."""
        super().arrange_widgets()
        tab_bar_rect = self._tab_bar.geometry()
        if tab_bar_rect.left():
            tab_bar_rect.moveRight(self.width() - 1)
            for button in self._buttons:
                if button.y() == tab_bar_rect.top():
                    button.move(button.x(), tab_bar_rect.center().y() - button.height() // 2)
        self._tab_bar.setGeometry(tab_bar_rect & QRect(0, 0, self.width(), self.height()))


class MainToolbar(QFrame):
    """A button for each of TOOLBAR_ACTION_IDS, and the workspace's tab bar."""

    def __init__(self, action_registry: ActionRegistry, tab_bar: QTabBar) -> None:
        """Lay out the action buttons, with Find links styled as primary, followed by `tab_bar`."""
        super().__init__()
        self.setObjectName("toolbar")
        self.setAccessibleName(self.tr("Main steps"))
        self.action_buttons = [
            ActionButton(
                action_registry[action_id], role="primary" if action_id is ActionId.FIND_LINKS else ""
            )
            for action_id in TOOLBAR_ACTION_IDS
        ]
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 4, 8, 2)
        layout.addWidget(_ToolbarFlowContainer(self.action_buttons, tab_bar))
