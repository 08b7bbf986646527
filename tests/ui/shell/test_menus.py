"""Tests for the menu definitions and their default shortcuts."""

import re

from sflink_gui.ui.shell.actions import ActionId
from sflink_gui.ui.shell.menus import build_action_defaults, build_menu_definitions


def test_menus_contain_every_action_with_unique_shortcuts_and_mnemonics(empty_window_driver):
    assert set(build_action_defaults()) == set(ActionId)
    shortcuts = [shortcut for _, shortcut in build_action_defaults().values() if shortcut]
    assert len(shortcuts) == len(set(shortcuts))
    for entries in build_menu_definitions().values():
        mnemonics = re.findall("&(.)", " ".join(title for _, title, _ in filter(None, entries)).lower())
        assert len(mnemonics) == len(set(mnemonics))


def test_default_shortcuts_are_all_documented(request):
    page = (request.config.rootpath / "docs" / "keys.md").read_text(encoding="utf-8")
    assert not [
        shortcut
        for _, shortcut in build_action_defaults().values()
        if shortcut and f"`{shortcut}`" not in page
    ]
