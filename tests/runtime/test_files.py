"""File operations that Windows restricts: replacing a file that is open, and very long paths."""

import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.exporters.output import open_atomic_output
from sflink_gui.runtime import files
from sflink_gui.sources.local import manifest
from sflink_gui.sources.local.index import LocalIndex
from sflink_gui.workflows import references
from sflink_gui.workflows.project import Project
from tests.support.index_helpers import get_indexed_snippets, search_snippets, update_index, write_jsonl_texts
from tests.support.projects import add_csv_reference, import_unpaired_lists

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="other systems have no such rule")
MAX_PATH = 260


@contextmanager
def hold_open_briefly(path):
    """Keep `path` open for 0.3 seconds, as a virus scanner does."""
    with path.open("rb") as file:
        timer = threading.Timer(0.3, file.close)
        timer.start()
        yield
        timer.join()


@contextmanager
def open_in_excel(path):
    """Open `path` as Excel does: for writing, allowing others only to read it."""
    from _winapi import GENERIC_READ, GENERIC_WRITE, OPEN_EXISTING, CloseHandle, CreateFile

    handle = CreateFile(str(path), GENERIC_READ | GENERIC_WRITE, 1, 0, OPEN_EXISTING, 0, 0)
    try:
        yield
    finally:
        CloseHandle(handle)


def write_output(path, content):
    with open_atomic_output(path) as stream:
        stream.write(content)


def test_atomic_output_waits_for_virus_scanner(tmp_path):
    path = tmp_path / "links.csv"
    write_output(path, b"old")
    with hold_open_briefly(path):
        write_output(path, b"new")
    assert [file_path.read_bytes() for file_path in tmp_path.iterdir()] == [b"new"]


@windows_only
def test_atomic_output_reports_file_open_in_excel(tmp_path):
    path = tmp_path / "Prêts validés.xlsx"
    write_output(path, b"old")
    with open_in_excel(path), pytest.raises(UserError, match=r"validés\.xlsx.*another program, close it"):
        write_output(path, b"new")
    assert {file_path: file_path.read_bytes() for file_path in tmp_path.iterdir()} == {path: b"old"}
    write_output(path, b"new")
    assert path.read_bytes() == b"new"


@windows_only
def test_save_copy_refuses_open_project(empty_project, tmp_path):
    with Project.create(tmp_path / "other.sflink") as other:
        with pytest.raises(UserError, match=r"other\.sflink.*could not be saved"):
            empty_project.save_copy(other.path, Progress())
        assert not other.is_file_replaced()
    assert sorted(tmp_path.iterdir()) == [empty_project.path, other.path]


def test_project_close_releases_all_files(ranked_project, tmp_path, isolated_home_directory):
    add_csv_reference(ranked_project, "common.csv", [("UN", "United Nations")])
    ranked_project.save_copy(tmp_path / "copy.sflink", Progress())
    ranked_project.close()
    for path in [*tmp_path.rglob("*"), *isolated_home_directory.rglob("*")]:
        if path.is_file():
            files.retry_on_permission_error(path.unlink)  # tantivy closes files in a background thread
    assert not ranked_project.path.exists()


def test_replace_atomically_refuses_directory(tmp_path):
    path = tmp_path / "directory"
    path.mkdir()
    with pytest.raises(OSError), files.replace_atomically(path) as temporary_path:
        temporary_path.touch()
    assert [file_path.is_dir() for file_path in tmp_path.iterdir()] == [True]


@windows_only
@pytest.mark.parametrize("name", ["meta.json", ".managed.json"])
@pytest.mark.parametrize("passage_count", [1, 500])  # with 500, the writer thread is denied first
def test_index_update_retries_after_access_denied(
    local_index, documents_directory, tmp_path, monkeypatch, name, passage_count
):
    write_jsonl_texts(documents_directory / "a.jsonl", "older")
    update_index(local_index, documents_directory)
    write_jsonl_texts(documents_directory / "b.jsonl", *(f"ILL {n}" for n in range(passage_count)))
    with next(tmp_path.rglob(name)).open("rb") as open_file:
        monkeypatch.setattr(files, "time", SimpleNamespace(sleep=lambda _: open_file.close()))
        report = update_index(local_index, documents_directory)
        assert open_file.closed
    assert (report.updated_file_count, report.passage_count, len(get_indexed_snippets(local_index))) == (
        1,
        passage_count + 1,
        passage_count + 1,
    )


@windows_only
def test_index_update_reports_locked_index_and_retains_it(local_index, documents_directory, tmp_path):
    write_jsonl_texts(documents_directory / "a.jsonl", "older")
    update_index(local_index, documents_directory)
    write_jsonl_texts(documents_directory / "a.jsonl", "the newer")
    with next(tmp_path.rglob("meta.json")).open("rb"), pytest.raises(UserError, match="another program"):
        update_index(local_index, documents_directory)
    assert get_indexed_snippets(local_index) == ["older"]
    update_index(local_index, documents_directory)
    assert get_indexed_snippets(local_index) == ["the newer"]


def test_index_rebuilds_while_open_elsewhere(local_index, documents_directory, tmp_path, monkeypatch):
    write_jsonl_texts(documents_directory / "a.jsonl", "ILL")
    update_index(local_index, documents_directory)
    with closing(LocalIndex(tmp_path / "index")) as other:
        assert search_snippets(other, "ILL") == ["ILL"]
        for _ in range(11):
            monkeypatch.setattr(manifest, "INDEX_FORMAT_VERSION", manifest.INDEX_FORMAT_VERSION + 1)
            assert update_index(local_index, documents_directory).updated_file_count == 1
        assert search_snippets(other, "ILL") == search_snippets(local_index, "ILL") == ["ILL"]
    update_index(local_index, documents_directory)
    assert len(list((tmp_path / "index").iterdir())) == 1


def test_reference_is_replaced_and_deleted_while_open(empty_project, isolated_home_directory):
    def get_names(opened):
        [records] = opened.indexes[0].find_records_by_short_forms(["UN"], Progress())
        return [record.name for record in records]

    add_csv_reference(empty_project, "common.csv", [("UN", "United Nations")])
    with references.open_references(empty_project, Progress()) as earlier:
        key = add_csv_reference(empty_project, "common.csv", [("UN", "Université de Nantes")]).key
        with references.open_references(empty_project, Progress()) as later:
            references.delete_reference(empty_project, key)
            assert (get_names(earlier), get_names(later)) == (["United Nations"], ["Université de Nantes"])
    assert references.list_references(empty_project) == []
    assert not list(isolated_home_directory.glob("data/References/*"))


@pytest.fixture(scope="session")
def path_listeners():
    """A list of functions that receive each path that Python opens, lists, renames or removes."""
    listeners = []

    def notify_listeners(event, arguments):
        if event in ("open", "os.scandir", "os.rename", "os.remove"):
            for listener in listeners:
                listener(*(str(argument) for argument in arguments[:2]))

    sys.addaudithook(notify_listeners)
    return listeners


@pytest.fixture
def overlong_paths(path_listeners):
    """The paths that Windows would refuse by default. Wine accepts them."""
    recorded_paths = []

    def record_paths(*paths):
        recorded_paths.extend(
            file_path
            for file_path in paths
            if len(file_path) >= MAX_PATH and not file_path.startswith("\\\\?\\")
        )

    path_listeners += [record_paths] * (sys.platform == "win32")
    yield recorded_paths
    path_listeners.clear()


def create_directory_of_length(parent, length):
    """Create and return a directory under `parent` whose path has `length` characters."""
    while (remaining_length := length - len(str(parent)) - 1) > 0:
        parent /= "é" * (remaining_length if remaining_length < 60 else 40)
    Path(files.to_extended_length_path(parent)).mkdir(parents=True)
    return parent


def test_index_update_reads_deep_directories(local_index, documents_directory, overlong_paths):
    path = create_directory_of_length(documents_directory, 400) / "a.jsonl"
    write_jsonl_texts(Path(files.to_extended_length_path(path)), "ILL")
    assert update_index(local_index, documents_directory).unreadable_files == []
    assert [passage.url.partition("#")[0] for passage in local_index.iter_passages()] == [path.as_uri()]
    assert not overlong_paths


def test_saving_supports_max_path_length(tmp_path, overlong_paths):
    deep = create_directory_of_length(tmp_path, MAX_PATH - 1 - len("/a b.sflink"))
    with Project.create(deep / "a b.sflink") as project:
        import_unpaired_lists(project)
        project.save_copy(deep / "c d.sflink", Progress())
    write_output(deep / "links.csv", b"new")
    assert sorted(file_path.name for file_path in deep.iterdir()) == ["a b.sflink", "c d.sflink", "links.csv"]
    assert not overlong_paths


@windows_only
def test_to_extended_length_path_prefixes_drive_and_unc_paths():
    deep = "\\".join(["folder"] * 50)
    assert files.to_extended_length_path(r"C:\short") == r"C:\short"
    assert (
        files.to_extended_length_path(rf"C:/a/../{deep}")
        == files.to_extended_length_path(rf"\\?\C:\{deep}")
        == rf"\\?\C:\{deep}"
    )
    assert files.to_extended_length_path(rf"\\server\share\{deep}") == rf"\\?\UNC\server\share\{deep}"


@windows_only
def test_index_update_skips_hidden_directories(local_index, documents_directory):
    recycled = documents_directory / "$RECYCLE.BIN"
    recycled.mkdir()
    write_jsonl_texts(recycled / "deleted.jsonl", "DOI")
    write_jsonl_texts(documents_directory / "a.jsonl", "ILL")
    subprocess.run(["attrib", "+h", recycled], check=True)
    update_index(local_index, documents_directory)
    assert get_indexed_snippets(local_index) == ["ILL"]


@windows_only
def test_index_update_skips_junction_cycle(local_index, documents_directory):
    from _winapi import CreateJunction

    write_jsonl_texts(documents_directory / "a.jsonl", "ILL")
    try:
        CreateJunction(str(documents_directory), str(documents_directory / "circle"))
    except OSError:
        pytest.skip("this drive has no junctions, as under Wine")
    assert update_index(local_index, documents_directory).file_count == 1
