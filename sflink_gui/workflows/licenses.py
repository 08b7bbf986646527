"""The license notices of Python and of the libraries that sflink depends on."""

import platform
import re
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path

from sflink_gui.runtime.bundled_data import get_resource_path

BUNDLED_LICENSES_DIRECTORY = "licences"  # the resource directory that the stand-alone app's build populates

type LicenseTexts = dict[str, str]  # by heading

_LICENSE_FILE_PATTERN = re.compile(
    r"(?:^|/)(?:licen[cs]es/|(?:licen[cs]e|copying|notice)[^/]*$)", re.IGNORECASE
)
# The only license file in Qt's wheels, if any, refers to the commercial license, which sflink does not use.
_QT_COMMERCIAL_LICENSE_FILE = "LicenseRef-Qt-Commercial.txt"


def collect_license_notices() -> dict[str, str]:
    """Return the license notice of Python and of each library, keyed by title in alphabetical order.

    A stand-alone app reads the notices bundled by its build. Otherwise they come from the installed packages.
    """
    bundled_directory = get_resource_path(BUNDLED_LICENSES_DIRECTORY)
    if bundled_directory.is_dir():
        notices = {path.stem: path.read_text("utf-8") for path in bundled_directory.iterdir()}
    else:
        notices = {format_python_title(): format_license_notice("PSF-2.0", read_python_license_texts())}
        for library in _find_installed_dependencies():
            notices[format_library_title(library)] = format_license_notice(
                get_declared_license(library), read_library_license_texts(library)
            )
    return {title: notices[title] for title in sorted(notices, key=str.casefold)}


def format_license_notice(license_name: str, texts: LicenseTexts) -> str:
    """Return a plain-text notice: `license_name`, if any, and each text under its underlined heading."""
    sections = [f"{heading}\n{'=' * len(heading)}\n\n{text.rstrip()}" for heading, text in texts.items()]
    header = [f"Licence: {license_name}"] if license_name else []
    return "\n\n".join(header + (sections or ["It was installed without the text of its licence."])) + "\n"


def format_python_title() -> str:
    """Return "Python" followed by the running interpreter's version."""
    return f"Python {platform.python_version()}"


def read_python_license_texts() -> LicenseTexts:
    """Return the text of the running interpreter's LICENSE*.txt files, by file name."""
    directories = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))  # the second is for Windows
    return read_license_files(
        path for directory in directories for path in sorted(directory.glob("LICENSE*.txt"))
    )


def format_library_title(library: Distribution) -> str:
    """Return the library's name and version, separated by a space."""
    return f"{library.name} {library.version}"


def get_declared_license(library: Distribution) -> str:
    """Return the license name in the library's metadata, or "" if it has none or only a multi-line text."""
    names = [*library.metadata.get_all("License-Expression", []), *library.metadata.get_all("License", [])]
    return next((name for name in names if "\n" not in name), "")


def read_library_license_texts(library: Distribution) -> LicenseTexts:
    """Return the text of the license files in the library's .dist-info directory, by path within it."""
    return {
        "/".join(file.parts[1:]): file.read_binary().decode("utf-8", "replace")
        for file in library.files or ()
        if file.parts[0].endswith(".dist-info")
        and _LICENSE_FILE_PATTERN.search(file.as_posix())
        and file.name != _QT_COMMERCIAL_LICENSE_FILE
    }


def read_license_files(paths: Iterable[Path]) -> LicenseTexts:
    """Return the text of each of `paths` by file name, skipping any that is not a file."""
    return {path.name: path.read_text("utf-8", "replace") for path in paths if path.is_file()}


def _find_installed_dependencies() -> list[Distribution]:
    """Return the installed direct and transitive dependencies of sflink, excluding optional extras."""
    libraries_by_name: dict[str, Distribution] = {}
    pending_names = ["sflink"]
    while pending_names:
        with suppress(PackageNotFoundError):  # such as a dependency that only another platform needs
            library = distribution(pending_names.pop())
            if library.name not in libraries_by_name:
                libraries_by_name[library.name] = library
                for requirement in library.requires or ():
                    if not re.search(r"\bextra\s*==", requirement):
                        pending_names.append(re.split(r"[^\w.-]", requirement)[0])
    return [library for name, library in libraries_by_name.items() if name != "sflink"]
