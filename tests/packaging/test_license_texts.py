"""Collecting the licenses of the files in a stand-alone app."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import numpy
import pyoxigraph
import pytest
from PySide6 import QtCore


@pytest.fixture
def collect_notices(packaging_directory, tmp_path, monkeypatch):
    """A function that returns files' notices by title. The module is reloaded, to clear its caches."""
    monkeypatch.syspath_prepend(packaging_directory)
    module = importlib.reload(importlib.import_module("license_texts"))

    def read_notices(*files):
        paths = module.write_license_notices(map(Path, files), tmp_path / "licences")
        return {path.stem.split()[0].lower(): path.read_text("utf-8") for path in paths}

    return read_notices


@pytest.fixture
def install_library(tmp_path, monkeypatch):
    """A function that installs a library with no license text, and returns its only file."""

    def create_distribution(license_field):
        info = tmp_path / "site-packages/bare-1.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: bare\nVersion: 1\n{license_field}")
        (info / "RECORD").write_text("bare.py,,\n")
        (info.parent / "bare.py").touch()
        monkeypatch.syspath_prepend(info.parent)
        return info.parent / "bare.py"

    return create_distribution


def test_write_license_notices_covers_exactly_the_owners(collect_notices):
    notices = collect_notices(QtCore.__file__, numpy.__file__, pyoxigraph.__file__, json.__file__)
    assert notices.keys() == {"pyside6_essentials", "numpy", "pyoxigraph", "python"}
    assert "GNU LESSER GENERAL PUBLIC LICENSE\nVersion 3" in notices["pyside6_essentials"]
    assert "GNU GENERAL PUBLIC LICENSE\nVersion 3" in notices["pyside6_essentials"]
    assert "NumPy Developers" in notices["numpy"]
    assert "Apache License" in notices["pyoxigraph"]
    assert "PYTHON SOFTWARE FOUNDATION LICENSE" in notices["python"]


def test_write_license_notices_falls_back_to_spdx_text(collect_notices, install_library):
    assert (
        "Permission is hereby granted" in collect_notices(install_library("License-Expression: MIT"))["bare"]
    )


@pytest.mark.parametrize(
    ("license_field", "message"),
    [("", "bare 1 has no licence text"), ("License: Homemade", "licence Homemade")],
)
def test_write_license_notices_exits_on_missing_text(
    collect_notices, install_library, license_field, message
):
    with pytest.raises(SystemExit, match=message):
        collect_notices(install_library(license_field))


def test_write_license_notices_exits_on_unknown_file(collect_notices, tmp_path):
    with pytest.raises(SystemExit, match="No known package holds stray"):
        collect_notices(tmp_path / "stray.dll")


def test_write_license_notices_reads_conda_package_text(collect_notices, tmp_path, monkeypatch):
    (tmp_path / "conda-meta").mkdir()
    (tmp_path / "unpacked/info/licenses").mkdir(parents=True)
    (tmp_path / "unpacked/info/licenses/COPYING").write_text("Free to all readers")
    record = {"name": "zip", "version": "1", "files": ["zip.dll"]}
    record["extracted_package_dir"] = str(tmp_path / "unpacked")
    (tmp_path / "conda-meta/zip.json").write_text(json.dumps(record))
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path))
    assert "Free to all readers" in collect_notices(tmp_path / "zip.dll")["zip"]


@pytest.mark.skipif(
    not (shutil.which("dpkg-query") and Path("/usr/share/doc/dpkg/copyright").is_file()),
    reason="this needs Debian's notices",
)
def test_write_license_notices_includes_debian_common_licenses(collect_notices):
    assert "GNU GENERAL PUBLIC LICENSE" in collect_notices(shutil.which("dpkg-query"))["dpkg"]
