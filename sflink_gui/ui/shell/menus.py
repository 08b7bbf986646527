"""The menu bar: each action's position, title and default shortcut."""

__lazy_modules__ = ["sflink_gui.ui.dialogs.licenses"]

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QCoreApplication
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QMenuBar

from sflink_gui.ui import preferences
from sflink_gui.ui.dialogs.licenses import show_licenses
from sflink_gui.ui.shell.actions import ActionDefaults, ActionId, ActionRegistry
from sflink_gui.ui.widgets import theme
from sflink_gui.ui.widgets.text_formatting import escape_mnemonics

translate = QCoreApplication.translate

type MenuEntry = tuple[ActionId, str, str]  # an action, its title, and its default shortcut or ""


def build_menu_definitions() -> dict[str, list[MenuEntry | None]]:
    """Return each menu's entries in display order, by translated menu title. A None entry is a separator."""
    return {
        translate("menus", "&File"): [
            (ActionId.NEW_FROM_FILE, translate("menus", "&New project from a spreadsheet…"), "Ctrl+N"),
            (ActionId.NEW_FROM_CLIPBOARD, translate("menus", "New project from copied cells…"), ""),
            (ActionId.NEW_FROM_DOCUMENTS, translate("menus", "New project from &documents…"), ""),
            (ActionId.OPEN_PROJECT, translate("menus", "&Open project…"), "Ctrl+O"),
            (ActionId.OPEN_SAMPLE, translate("menus", "Open the sample"), ""),
            None,
            (ActionId.IMPORT_FILE, translate("menus", "&Import list…"), "Ctrl+I"),
            (ActionId.IMPORT_CLIPBOARD, translate("menus", "Import copied cells…"), "Ctrl+Shift+V"),
            (ActionId.MERGE_DECISIONS, translate("menus", "&Bring in a colleague’s decisions…"), ""),
            (ActionId.EXPORT, translate("menus", "&Export…"), "Ctrl+E"),
            (ActionId.SAVE_COPY, translate("menus", "&Save a copy…"), "Ctrl+Shift+S"),
            (ActionId.OPEN_BACKUP, translate("menus", "Open a bac&kup…"), ""),
            None,
            (ActionId.CLOSE_PROJECT, translate("menus", "&Close project"), "Ctrl+W"),
            (ActionId.QUIT, translate("menus", "&Quit"), "Ctrl+Q"),
        ],
        translate("menus", "&Edit"): [
            (ActionId.UNDO, translate("menus", "&Undo"), "Ctrl+Z"),
            (ActionId.REDO, translate("menus", "&Redo"), "Ctrl+Shift+Z"),
            None,
            (ActionId.EDIT_LIST, translate("menus", "&Edit the list"), "F2"),
            (ActionId.FIND_AND_REPLACE, translate("menus", "&Find and replace…"), "Ctrl+R"),
            (ActionId.SHOW_DUPLICATES, translate("menus", "&Near-duplicate long forms…"), ""),
            (ActionId.SHOW_DOCUMENT_ACRONYMS, translate("menus", "&Acronyms in your documents…"), ""),
            None,
            (ActionId.SET_CURATOR, translate("menus", "&Curator’s name…"), ""),
        ],
        translate("menus", "&Link"): [
            (ActionId.EDIT_SOURCES, translate("menus", "&Evidence sources…"), "Ctrl+D"),
            (ActionId.FIND_LINKS, translate("menus", "&Find links"), "Ctrl+L"),
            (
                ActionId.FIND_LINKS_WITH_OPTIONS,
                translate("menus", "Find links with &options…"),
                "Ctrl+Shift+L",
            ),
            (ActionId.STOP_LINKING, translate("menus", "&Stop finding links"), "Ctrl+."),
            None,
            (ActionId.FIND_AUTHORITY_RECORDS, translate("menus", "Find &authority records…"), ""),
            (ActionId.EVALUATE, translate("menus", "&Compare with known answers…"), ""),
        ],
        translate("menus", "&Review"): [
            (ActionId.ACCEPT, translate("menus", "&Accept"), "A"),
            (
                ActionId.ACCEPT_AND_STAY,
                translate("menus", "Accept and stay, for a second &meaning"),
                "Shift+A",
            ),
            (ActionId.REJECT, translate("menus", "&Reject"), "R"),
            (ActionId.MARK_UNSURE, translate("menus", "&Unsure"), "U"),
            (ActionId.MARK_NO_MATCH, translate("menus", "&No match"), "N"),
            (ActionId.CLEAR_DECISION, translate("menus", "&Clear the decision"), "C"),
            None,
            (ActionId.SHOW_ISSUES, translate("menus", "Show &what needs attention"), "W"),
            (ActionId.FIX_ISSUE, translate("menus", "&Fix the problem"), "F"),
            (ActionId.DISMISS_ISSUE, translate("menus", "&It is right as it is"), "I"),
            None,
            (ActionId.ENTER_LONG_FORM, translate("menus", "An&other long form…"), "O"),
            (ActionId.SEARCH_PAIR, translate("menus", "&Search for this pair"), "S"),
            (ActionId.EDIT_NOTE, translate("menus", "Write a no&te"), "T"),
            (ActionId.SHOW_PAIR_HISTORY, translate("menus", "&History of this short form…"), "H"),
            None,
            (ActionId.NEXT_ITEM, translate("menus", "Next line"), "J"),
            (ActionId.PREVIOUS_ITEM, translate("menus", "Previous line"), "K"),
            (ActionId.NEXT_UNDECIDED_ITEM, translate("menus", "Next undecided line"), "L"),
            (ActionId.EXTEND_SELECTION_DOWN, translate("menus", "Select the next line too"), "Shift+J"),
            (ActionId.EXTEND_SELECTION_UP, translate("menus", "Select the previous line too"), "Shift+K"),
            None,
            (ActionId.BULK_ACCEPT, translate("menus", "Accept sure &links…"), "Ctrl+Shift+A"),
            (ActionId.BULK_NO_MATCH, translate("menus", "S&ettle lines that nothing fits…"), ""),
            (ActionId.SPOT_CHECK, translate("menus", "S&pot-check links accepted in bulk"), ""),
        ],
        translate("menus", "&View"): [
            (ActionId.SHOW_REVIEW_TAB, translate("menus", "&Review"), "Ctrl+1"),
            (ActionId.SHOW_LIST_TAB, translate("menus", "L&ist"), "Ctrl+6"),
            (ActionId.SHOW_OVERVIEW_TAB, translate("menus", "&Overview"), "Ctrl+2"),
            (ActionId.SHOW_THEMES_TAB, translate("menus", "&Themes"), "Ctrl+3"),
            (ActionId.SHOW_SEARCH_LOG_TAB, translate("menus", "Search &log"), "Ctrl+4"),
            (ActionId.SHOW_HISTORY_TAB, translate("menus", "&History"), "Ctrl+5"),
            (ActionId.SHOW_DOCUMENTS_TAB, translate("menus", "&Documents"), "Ctrl+7"),
            None,
            (ActionId.FOCUS_FILTER, translate("menus", "&Filter"), "Ctrl+F"),
            (ActionId.SHOW_SORT_MENU, translate("menus", "&Sort…"), ""),
            (ActionId.SORT_BY_CONFIDENCE, translate("menus", "Least s&ure first"), ""),
            (ActionId.REFRESH_RANKING, translate("menus", "Show the latest ran&king"), "F5"),
            (ActionId.TOGGLE_EVIDENCE_SECTIONS, translate("menus", "Unfold or fold all &evidence"), "E"),
            None,
            (ActionId.ZOOM_IN, translate("menus", "Lar&ger text"), "Ctrl++"),
            (ActionId.ZOOM_OUT, translate("menus", "S&maller text"), "Ctrl+-"),
            (ActionId.ZOOM_RESET, translate("menus", "Usual text si&ze"), "Ctrl+0"),
        ],
        translate("menus", "&Help"): [
            (ActionId.SHOW_SHORTCUTS, translate("menus", "Help and &keys…"), "F1"),
            (ActionId.OPEN_LOG_DIRECTORY, translate("menus", "Show the &log’s folder"), ""),
            (ActionId.SHOW_ABOUT, translate("menus", "&About sflink"), ""),
        ],
    }


def build_action_defaults() -> dict[ActionId, ActionDefaults]:
    """Return the default title and shortcut of every action in the menus."""
    return {
        action_id: ActionDefaults(title, shortcut)
        for entries in build_menu_definitions().values()
        for action_id, title, shortcut in filter(None, entries)
    }


def populate_menu_bar(
    menu_bar: QMenuBar, action_registry: ActionRegistry, open_project: Callable[[Path], object]
) -> None:
    """Add every menu to `menu_bar`. `open_project` is called with the path selected under "Open recent"."""
    for title, entries in build_menu_definitions().items():
        menu = menu_bar.addMenu(title)
        for entry in entries:
            if entry is None:
                menu.addSeparator()
                continue
            action_id, _, _ = entry
            menu.addAction(action_registry[action_id])
            if action_id is ActionId.OPEN_PROJECT:
                recent_menu = menu.addMenu(translate("menus", "Open &recent"))
                menu.aboutToShow.connect(partial(_populate_recent_menu, recent_menu, open_project))
            elif action_id is ActionId.ZOOM_RESET:
                _populate_appearance_menu(menu.addMenu(translate("menus", "&Appearance")))
            elif action_id is ActionId.OPEN_LOG_DIRECTORY:
                menu.addAction(translate("menus", "Li&cences…"), partial(_show_licenses, menu_bar))
    action_registry[ActionId.QUIT].setMenuRole(QAction.MenuRole.QuitRole)
    action_registry[ActionId.SHOW_ABOUT].setMenuRole(QAction.MenuRole.AboutRole)


def _show_licenses(menu_bar: QMenuBar) -> None:
    """Show the licenses dialog over the window that contains `menu_bar`."""
    show_licenses(menu_bar.window())


def _populate_recent_menu(menu: QMenu, open_project: Callable[[Path], object]) -> None:
    """Replace the entries of `menu` with the recent projects, and disable it if there are none."""
    menu.clear()
    for path in preferences.get_recent_projects():
        menu.addAction(escape_mnemonics(f"{path.stem} ({path.parent})"), partial(open_project, path))
    menu.setEnabled(not menu.isEmpty())


def _populate_appearance_menu(menu: QMenu) -> None:
    """Add the exclusive system, light and dark choices to `menu`, with the saved preference checked."""
    group = QActionGroup(menu)
    for appearance, title in (
        ("system", translate("menus", "As the &system")),
        ("light", translate("menus", "&Light")),
        ("dark", translate("menus", "&Dark")),
    ):
        action = group.addAction(menu.addAction(title, partial(_set_appearance, appearance)))
        action.setCheckable(True)
        action.setChecked(preferences.get_preference("appearance", "system") == appearance)


def _set_appearance(appearance: str) -> None:
    """Save `appearance` ("system", "light" or "dark") as the user's preference, and apply the theme."""
    preferences.set_preference("appearance", appearance)
    theme.apply_theme()
