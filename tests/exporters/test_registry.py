"""Behaviour that all export formats share."""

import errno
import os
import sys
from dataclasses import replace

import pytest

from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.exporters.registry import EXPORT_FORMATS, preview_export, write_export
from tests.support.export_builders import SAMPLE_PROJECT_ID, build_export, make_link, write_export_file
from tests.support.list_files import SAMPLE_PAIRS, write_list_file

EXPORT = build_export(make_link(*pair) for pair in SAMPLE_PAIRS)
all_link_formats = pytest.mark.parametrize(
    "format_name", [name for name, export_format in EXPORT_FORMATS.items() if not export_format.is_sheet]
)


def read_directory(directory):
    """Return the content of each file in `directory`, by name."""
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@all_link_formats
def test_write_export_is_deterministic(tmp_path, format_name):
    assert (
        write_export_file(tmp_path, format_name, EXPORT).read_bytes()
        == write_export_file(tmp_path, format_name, EXPORT).read_bytes()
    )


@all_link_formats
def test_write_export_creates_file_without_links(tmp_path, format_name):
    assert (
        write_export(format_name, build_export([], ["Shelf"]), tmp_path / "out", Progress()).written_count
        == 0
    )
    assert list(read_directory(tmp_path)) == ["out"]


@pytest.mark.parametrize("format_name", ["solr", "skos", "marcxml"])
def test_format_without_statuses_includes_only_accepted_links(tmp_path, format_name):
    export = build_export(
        make_link("ALA", f"meaning that is {status}", status=status) for status in DecisionStatus
    )
    assert write_export(format_name, export, tmp_path / "out", Progress()).written_count == 1
    for text in (
        (tmp_path / "out").read_text(encoding="utf-8"),
        preview_export(format_name, export, Progress()).preview_text,
    ):
        assert [status for status in DecisionStatus if f"that is {status}" in text] == [
            DecisionStatus.ACCEPTED
        ]


@pytest.mark.parametrize("format_name", ["csv", "xlsx", "skos", "marcxml"])
def test_meaning_uri_is_stable_across_deletions_and_renames(format_name):
    edited_export = replace(EXPORT, links=[EXPORT.links[1]._replace(long_form="Corrected")])
    uri = f"urn:uuid:{SAMPLE_PROJECT_ID}#meaning-4"
    assert uri in preview_export(format_name, EXPORT, Progress()).preview_text
    assert uri in preview_export(format_name, edited_export, Progress()).preview_text


@all_link_formats
def test_preview_export_includes_only_first_links(format_name):
    text = preview_export(
        format_name,
        build_export(make_link(f"É{number}", f"entry {number}") for number in range(100)),
        Progress(),
    ).preview_text
    assert "É0" in text
    assert "entry 50" not in text


@all_link_formats
def test_write_export_preserves_existing_file_when_disk_is_full(tmp_path, monkeypatch, format_name):
    def raise_no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = write_list_file(tmp_path, "older", "out")
    monkeypatch.setattr(os, "fsync", raise_no_space)
    with pytest.raises(UserError, match="out was not written: No space left"):
        write_export(format_name, EXPORT, path, Progress())
    assert read_directory(tmp_path) == {"out": b"older"}


@all_link_formats
def test_write_export_preserves_existing_file_when_cancelled(tmp_path, format_name):
    progress = Progress(lambda report: progress.request_cancellation())
    export = build_export(make_link(f"N{number}", f"number {number}") for number in range(2_500))
    with pytest.raises(CancelledError):
        write_export(format_name, export, write_list_file(tmp_path, "older", "out"), progress)
    assert read_directory(tmp_path) == {"out": b"older"}


@pytest.mark.parametrize(
    ("format_name", "options", "message"),
    [
        ("skos", {"base_uri": "our terms> ."}, "base address"),
        ("skos", {"language": "en ; a"}, "not a language code"),
        ("sssom", {"licence": "CC BY"}, "licence"),
        ("pdf", {}, "The formats are csv, csv-plain"),
    ],
)
def test_write_export_rejects_invalid_option_without_writing(tmp_path, format_name, options, message):
    with pytest.raises(UserError, match=message):
        write_export(format_name, build_export(EXPORT.links, **options), tmp_path / "out", Progress())
    assert read_directory(tmp_path) == {}


@all_link_formats
def test_empty_export_overwrites_nonempty_export_only_if_allowed(tmp_path, format_name):
    path = write_list_file(tmp_path, "", "out")
    empty_export = build_export([])
    for export in empty_export, empty_export, EXPORT:
        write_export(format_name, export, path, Progress())
    original_files = read_directory(tmp_path)
    with pytest.raises(UserError, match="nothing to export"):
        write_export(format_name, empty_export, path, Progress())
    assert read_directory(tmp_path) == original_files
    write_export(format_name, empty_export, path, Progress(), allow_empty_overwrite=True)
    assert read_directory(tmp_path) != original_files


def test_write_export_refuses_to_overwrite_project(tmp_path):
    project_path = write_list_file(tmp_path, b"SQLite format 3\0...", "list.sflink")
    with pytest.raises(UserError, match="is a project"):
        write_export("csv", EXPORT, project_path, Progress())
    assert read_directory(tmp_path) == {"list.sflink": b"SQLite format 3\0..."}


def test_write_export_rejects_directory_and_missing_parent(tmp_path):
    with pytest.raises(UserError, match="is a folder"):
        write_export("csv", EXPORT, tmp_path, Progress())
    with pytest.raises(UserError, match="There is no folder"):
        write_export("csv", EXPORT, tmp_path / "gone" / "out.csv", Progress())


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and permission bits")
def test_write_export_preserves_permissions_and_symlink(tmp_path):
    target = write_list_file(tmp_path, "older", "target.txt")
    target.chmod(0o640)
    (tmp_path / "link.txt").symlink_to(target)
    write_export("solr", EXPORT, tmp_path / "link.txt", Progress())
    assert target.read_bytes().startswith(b"ALA, ")
    assert target.stat().st_mode & 0o777 == 0o640
