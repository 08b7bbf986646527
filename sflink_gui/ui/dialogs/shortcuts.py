"""The Help and keys dialog: a short guide to reviewing, and an editor for the keyboard shortcuts."""

from PySide6.QtCore import Slot
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import (
    QHeaderView,
    QKeySequenceEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from sflink_gui.ui.shell.actions import ActionId, ActionRegistry
from sflink_gui.ui.shell.menus import build_menu_definitions
from sflink_gui.ui.widgets.controls import create_button, create_label
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import create_hbox

# These keys navigate the window and select suggestions, so they cannot be assigned to an action.
_RESERVED_SHORTCUTS = [
    QKeySequence(key)
    for key in (*"123456789", "Up", "Down", "Left", "Right", "Tab", "Space", "Return", "Enter", "Esc")
]


class ShortcutsDialog(BaseDialog):
    """A dialog that lists every action under its menu, and lets the user change its shortcut."""

    def __init__(self, action_registry: ActionRegistry, parent: QWidget) -> None:
        """Build the review guide, action tree and shortcut editor, and select the Accept action."""
        super().__init__(parent, 680, 640)
        self.setWindowTitle(self.tr("Help and keys"))
        self._action_registry = action_registry
        self.items_by_action: dict[ActionId, QTreeWidgetItem] = {}
        self.action_tree = QTreeWidget()
        self.action_tree.setRootIsDecorated(False)
        self.action_tree.setItemsExpandable(False)
        self.action_tree.setAccessibleName(self.tr("Commands and their keys"))
        self.action_tree.setHeaderLabels([self.tr("Command"), self.tr("Key")])
        self.action_tree.header().setStretchLastSection(False)
        self.action_tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.action_tree.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self._populate_action_tree()
        self.shortcut_editor = QKeySequenceEdit(maximumSequenceLength=1)
        self.shortcut_editor.setAccessibleName(self.tr("New key"))
        self.remove_button = create_button(self.tr("No key"), lambda: self._assign_shortcut(QKeySequence()))
        self.status_label = create_label(
            self.tr("To change a key, select its command and press Enter."), "muted"
        )
        self.restore_button = create_button(
            self.tr("Restore the usual keys"), action_registry.restore_default_shortcuts
        )
        self.footer_layout.addWidget(self.restore_button)
        self.close_button.setText(self.tr("Close"))
        review_guide = self.tr(
            "Each pair to decide has a line on the left. All that its short form may mean is in the middle, "
            "and the evidence on the right. A percentage is the estimated chance that the pair is right. "
            "Each decision is saved as you make it and can be undone, even after closing. Only accepted "
            "links are exported, unless you ask for more."
        )
        self.body_layout.addWidget(create_label(self.tr("Reviewing"), "heading"))
        self.body_layout.addWidget(create_label(review_guide))
        self.body_layout.addWidget(self.action_tree, 1)
        self.body_layout.addLayout(
            create_hbox(
                create_label(self.tr("New key:"), should_wrap=False), self.shortcut_editor, self.remove_button
            )
        )
        self.body_layout.addWidget(self.status_label)
        self.action_tree.setFocus()

        action_registry.shortcuts_changed.connect(self._show_shortcuts)
        self.action_tree.currentItemChanged.connect(self._update_editor_enabled)
        self.action_tree.itemActivated.connect(lambda: self.shortcut_editor.setFocus())
        self.shortcut_editor.editingFinished.connect(self._on_shortcut_entered)
        self._show_shortcuts()
        self.action_tree.setCurrentItem(self.items_by_action[ActionId.ACCEPT])

    def _populate_action_tree(self) -> None:
        """Add a group of actions to the tree for each menu, starting with the menu that contains Accept."""
        action_ids_by_menu = {
            title: [entry[0] for entry in entries if entry]
            for title, entries in build_menu_definitions().items()
        }
        for title, action_ids in sorted(
            action_ids_by_menu.items(), key=lambda menu: ActionId.ACCEPT not in menu[1]
        ):
            group = QTreeWidgetItem(self.action_tree, [title.replace("&", "")])
            font = group.font(0)
            font.setBold(True)
            group.setFont(0, font)
            for action_id in action_ids:
                self.items_by_action[action_id] = QTreeWidgetItem(
                    group, [self._action_registry.get_title(action_id)]
                )
                if action_id is ActionId.CLEAR_DECISION:
                    QTreeWidgetItem(group, [self.tr("Choose a suggestion"), self.tr("1 to 9, Up, Down")])
                    QTreeWidgetItem(group, [self.tr("Back to the suggestions"), self.tr("Esc")])
        self.action_tree.expandAll()

    def _get_selected_action_id(self) -> ActionId | None:
        """Return the action of the tree's current item, or None for a group or a reserved key's row."""
        current_item = self.action_tree.currentItem()
        return next(
            (action_id for action_id, item in self.items_by_action.items() if item is current_item), None
        )

    @Slot()
    def _show_shortcuts(self) -> None:
        """Display each action's current shortcut in the tree."""
        for action_id, item in self.items_by_action.items():
            item.setText(1, self._action_registry.format_shortcut(action_id))

    @Slot()
    def _update_editor_enabled(self) -> None:
        """Enable the shortcut editor and the "No key" button only while an action is selected."""
        for widget in (self.shortcut_editor, self.remove_button):
            widget.setEnabled(self._get_selected_action_id() is not None)

    @Slot()
    def _on_shortcut_entered(self) -> None:
        """Assign the editor's shortcut, if any, to the selected action, and clear the editor."""
        shortcut = self.shortcut_editor.keySequence()
        if not shortcut.isEmpty():
            self.shortcut_editor.clear()
            self.action_tree.setFocus()
            self._assign_shortcut(shortcut)

    def _assign_shortcut(self, shortcut: QKeySequence) -> None:
        """Save `shortcut` for the selected action, and remove it from any other action that has it.

        An empty `shortcut` unbinds the action. A reserved key is rejected with a message.
        """
        action_id = self._get_selected_action_id()
        if action_id is None:
            return
        shortcut_text = shortcut.toString(QKeySequence.SequenceFormat.NativeText)
        if shortcut in _RESERVED_SHORTCUTS:
            self.status_label.setText(
                self.tr("{key} is needed for moving about. Choose another.").format(key=shortcut_text)
            )
            return
        shortcuts_by_action = {action_id: shortcut}
        message = self.tr("Saved.")
        conflicting_id = (
            None if shortcut.isEmpty() else self._action_registry.find_action_by_shortcut(shortcut)
        )
        if conflicting_id and conflicting_id is not action_id:
            shortcuts_by_action[conflicting_id] = QKeySequence()
            message = self.tr("{key} was the key of “{command}”, which now has none.").format(
                key=shortcut_text, command=self._action_registry.get_title(conflicting_id)
            )
        self._action_registry.set_shortcuts(shortcuts_by_action)
        self.status_label.setText(message)
