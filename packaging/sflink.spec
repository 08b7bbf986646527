# The PyInstaller spec of the stand-alone app, on all three systems. build_app.py runs it.
# ruff: noqa: F821  (PyInstaller supplies Analysis, EXE, SPECPATH and the like)
import re
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

import sflink_gui
from sflink_gui.workflows.licenses import BUNDLED_LICENSES_DIRECTORY

sys.path.insert(0, SPECPATH)
from license_texts import write_license_notices

PACKAGING_DIRECTORY = Path(SPECPATH)
RESOURCES_DIRECTORY = PACKAGING_DIRECTORY.parent / "resources"
IS_WINDOWS = sys.platform == "win32"
IS_MACOS = sys.platform == "darwin"
PROJECT_TYPE = "app.sflink.project"
# The window draws without Qt's 20 MB software OpenGL renderer, and Windows uses its own C runtime.
UNUSED_DLL_PATTERN = re.compile(r"(opengl32sw|ucrtbase|api-ms-win-.*)\.dll")


def render_icon(suffix, size_pixels):
    """Write the icon as a square image in the format of `suffix`, and return its path."""
    reader = QImageReader(str(RESOURCES_DIRECTORY / "icon.svg"))
    reader.setScaledSize(QSize(size_pixels, size_pixels))
    path = str(Path(workpath) / f"sflink.{suffix}")
    if not reader.read().save(path):
        sys.exit(f"Qt could not write {path}.")
    return path


def list_third_party_files(analysis):
    """Return the files that `analysis` bundles from outside this project."""
    project_directories = [
        Path(directory).resolve()
        for directory in (PACKAGING_DIRECTORY, RESOURCES_DIRECTORY, workpath, *sflink_gui.__path__)
    ]
    entries = [*analysis.scripts, *analysis.pure, *analysis.binaries, *analysis.datas]
    # A namespace package has "-" for its file.
    files = [Path(source) for _, source, kind in entries if kind != "SYMLINK" and source not in (None, "-")]
    return [file for file in files if not any(map(file.resolve().is_relative_to, project_directories))]


analysis = Analysis(
    [str(PACKAGING_DIRECTORY / "launcher.py")],
    datas=[
        (str(RESOURCES_DIRECTORY), "sflink_gui/resources"),
        *collect_data_files("anyascii"),
        *collect_data_files("spellchecker"),
        *collect_data_files("symspellpy", includes=["frequency_dictionary_en_*"]),
    ],
    hiddenimports=[*collect_submodules("sflink_gui"), "anyascii._data", "symspellpy"],
    hookspath=[str(PACKAGING_DIRECTORY / "hooks")],
    excludes=["PySide6.QtNetwork", "pip", "pkg_resources", "readline", "setuptools", "tkinter"],
)
analysis.binaries = [
    entry for entry in analysis.binaries if not UNUSED_DLL_PATTERN.fullmatch(Path(entry[0]).name)
]
analysis.datas += [
    (f"sflink_gui/resources/{BUNDLED_LICENSES_DIRECTORY}/{path.name}", str(path), "DATA")
    for path in write_license_notices(
        list_third_party_files(analysis), Path(workpath) / BUNDLED_LICENSES_DIRECTORY
    )
]
modules = PYZ(analysis.pure)
icon = render_icon("ico", 256) if IS_WINDOWS else render_icon("icns", 1024) if IS_MACOS else None


def build_executable(name, console):
    """Return the PyInstaller executable `name`, with or without a console."""
    return EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)


# A Windows program either has a console or has none, so the command line is a second program there.
executables = [build_executable("sflink", console=False)] + (
    [build_executable("sflink-cli", console=True)] if IS_WINDOWS else []
)
collection = COLLECT(*executables, analysis.binaries, analysis.datas, name="sflink")

if IS_MACOS:
    # Qt receives the Finder's file-open events itself, so PyInstaller's argv emulation stays off.
    BUNDLE(
        collection,
        name="sflink.app",
        icon=icon,
        version=sflink_gui.__version__,
        bundle_identifier="app.sflink",
        info_plist={
            "NSPrincipalClass": "NSApplication",
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": "sflink project",
                    "CFBundleTypeRole": "Editor",
                    "CFBundleTypeIconFile": "sflink.icns",
                    "LSHandlerRank": "Owner",
                    "LSItemContentTypes": [PROJECT_TYPE],
                }
            ],
            "UTExportedTypeDeclarations": [
                {
                    "UTTypeIdentifier": PROJECT_TYPE,
                    "UTTypeDescription": "sflink project",
                    "UTTypeConformsTo": ["public.data"],
                    "UTTypeTagSpecification": {"public.filename-extension": ["sflink"]},
                }
            ],
        },
    )
elif not IS_WINDOWS:
    shutil.copytree(PACKAGING_DIRECTORY / "linux", collection.name, dirs_exist_ok=True)
