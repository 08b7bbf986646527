"""The ways in which a sync program overwrites a project file."""

import shutil
import sys

import pytest


def overwrite_by_rename(source_path, path):
    """Replace `path` by renaming a copy of `source_path` over it."""
    shutil.copy(source_path, path.with_suffix(".new")).replace(path)


requires_rename_over_open_file = pytest.mark.skipif(
    sys.platform == "win32", reason="Windows renames nothing over an open file"
)
parametrize_overwrite_methods = pytest.mark.parametrize(
    "overwrite", [pytest.param(overwrite_by_rename, marks=requires_rename_over_open_file), shutil.copyfile]
)
