"""Replaces PyInstaller's hook, which collects every Qt plugin and, with them, GTK and more."""

from pathlib import Path

from PyInstaller.utils.hooks.qt import add_qt6_dependencies

PLUGINS = (
    "iconengines/*",
    "imageformats/*qsvg*",
    "platforminputcontexts/*compose*",  # accents by dead keys
    "platforminputcontexts/*ibus*",  # Chinese, Japanese and Korean
    "platforms/*cocoa*",
    "platforms/*wayland*",
    "platforms/*windows*",
    "platforms/*xcb*",
    "platformthemes/*xdgdesktopportal*",  # the desktop's own file dialogs and dark mode
    "wayland-decoration-client/*",
    "wayland-shell-integration/*xdg-shell*",
)

hiddenimports, binaries, datas = add_qt6_dependencies(__file__)
binaries = [
    (source, directory)
    for source, directory in binaries
    if "plugins" not in Path(directory).parts or any(Path(source).match(plugin) for plugin in PLUGINS)
]
