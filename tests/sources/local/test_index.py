"""The local index: updates, skipped and unreadable files, cancellation, locking and corruption."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing, suppress
from itertools import count

import pytest

from sflink_gui.domain.errors import CancelledError, SourceStoppedError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Phrase, Query
from sflink_gui.sources.local import indexer, manifest
from sflink_gui.sources.local.index import LocalIndex
from tests.support.crashing_reader import read_batches_or_crash_on_pdf
from tests.support.document_builders import build_pdf
from tests.support.index_helpers import get_indexed_snippets, search_snippets, update_index, write_jsonl_texts
from tests.support.list_files import write_list_file


def test_update_processes_only_changed_files(local_index, documents_directory):
    for name in "abc":
        write_jsonl_texts(documents_directory / f"{name}.jsonl", name)
    assert update_index(local_index, documents_directory).updated_file_count == 3
    assert update_index(local_index, documents_directory).updated_file_count == 0
    write_jsonl_texts(documents_directory / "a.jsonl", "changed")
    (documents_directory / "b.jsonl").unlink()
    report = update_index(local_index, documents_directory)
    assert (
        report.file_count,
        report.passage_count,
        report.updated_file_count,
        report.removed_file_count,
    ) == (2, 2, 1, 1)
    assert (get_indexed_snippets(local_index), search_snippets(local_index, "b")) == (["changed", "c"], [])
    assert update_index(local_index, documents_directory / "c.jsonl").removed_file_count == 1
    assert update_index(local_index).file_count == 0


def test_cache_key_and_results_depend_only_on_content(local_index, documents_directory, tmp_path):
    texts = [f"ILL {number}" for number in range(40)]
    keys = [local_index.cache_key]
    for content in (texts, ["other"], texts):
        write_jsonl_texts(documents_directory / "a.jsonl", *content)
        update_index(local_index, documents_directory)
        keys.append(local_index.cache_key)
    with closing(LocalIndex(tmp_path / "fresh")) as new_index:
        update_index(new_index, documents_directory)
        assert search_snippets(new_index, "ILL") == search_snippets(local_index, "ILL")
        assert keys[1] == keys[3] == new_index.cache_key
    assert len(set(keys)) == 3


def test_update_reports_missing_directory_and_retains_its_passages(local_index, documents_directory):
    write_jsonl_texts(documents_directory / "a.jsonl", "ILL")
    update_index(local_index, documents_directory)
    renamed_directory = documents_directory.rename(documents_directory.with_name("away"))
    report = update_index(local_index, documents_directory)
    assert [file.path for file in report.unreadable_files] == [documents_directory]
    assert search_snippets(local_index, "ILL") == ["ILL"]
    renamed_directory.rename(documents_directory)
    report = update_index(local_index, documents_directory)
    assert (report.updated_file_count, report.unreadable_files) == (0, [])


def test_update_reports_unreadable_files_every_time_and_indexes_others(local_index, documents_directory):
    (documents_directory / "scan.pdf").write_bytes(build_pdf([]))
    (documents_directory / "half.jsonl").write_text('{"text": "ILL"}\nbroken')
    for name in ("empty.txt", "old.doc", "photo.jpg", "~$lock.docx", ".hidden.txt"):
        (documents_directory / name).touch()
    first_report = update_index(local_index, documents_directory)
    second_report = update_index(local_index, documents_directory)
    reasons = {file.path.name: file.reason for file in first_report.unreadable_files}
    assert list(reasons) == ["empty.txt", "half.jsonl", "old.doc", "scan.pdf"]
    assert reasons["half.jsonl"].startswith("Only part")
    assert second_report.unreadable_files == first_report.unreadable_files
    assert second_report.updated_file_count == 0
    assert search_snippets(local_index, "ILL") == ["ILL"]


def test_update_retries_file_after_permission_error(local_index, documents_directory, monkeypatch):
    def raise_permission_error(*_):
        raise PermissionError

    write_jsonl_texts(documents_directory / "a.jsonl", "ILL")
    with monkeypatch.context() as patch:
        patch.setattr(indexer, "read_document", raise_permission_error)
        assert "another program" in update_index(local_index, documents_directory).unreadable_files[0].reason
    assert update_index(local_index, documents_directory).file_count == 1


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_update_does_not_hang_on_symlink_cycle_or_fifo(local_index, documents_directory):
    write_jsonl_texts(documents_directory / "a.jsonl", "ILL")
    (documents_directory / "circle").symlink_to(documents_directory)
    os.mkfifo(documents_directory / "pipe.txt")
    assert update_index(local_index, documents_directory, documents_directory / "pipe.txt").file_count == 1


def test_cancelled_update_commits_finished_files_and_retains_old_version_of_next(
    local_index, documents_directory
):
    class SelfCancellingProgress(Progress):
        check_counter = count()

        def raise_if_cancelled(self):
            if next(self.check_counter) > 100:
                raise CancelledError

    write_jsonl_texts(documents_directory / "b.jsonl", "older")
    update_index(local_index, documents_directory)
    write_jsonl_texts(documents_directory / "a.jsonl", "finished")
    write_jsonl_texts(documents_directory / "b.jsonl", *["ILL"] * 500)
    with pytest.raises(CancelledError):
        local_index.update([documents_directory], SelfCancellingProgress())
    assert (get_indexed_snippets(local_index), search_snippets(local_index, "ILL")) == (
        ["finished", "older"],
        [],
    )
    report = update_index(local_index, documents_directory)
    assert (report.updated_file_count, report.passage_count) == (1, 501)


# Starts an update, and blocks while it holds the writer lock.
BLOCKING_UPDATE_SCRIPT = """
import sys
from pathlib import Path
from sflink_gui.domain.progress import Progress
from sflink_gui.sources.local.index import LocalIndex

class BlockingProgress(Progress):
    def report_stage(self, stage, done=0, total=0):
        if total and done:
            print("writing", flush=True)
            sys.stdin.read()

LocalIndex(Path(sys.argv[1])).update([Path(sys.argv[2])], BlockingProgress())
"""


def test_update_reports_concurrent_writer_and_recovers_after_it_is_killed(
    local_index, documents_directory, tmp_path
):
    write_jsonl_texts(documents_directory / "a.jsonl", "older")
    update_index(local_index, documents_directory)
    write_jsonl_texts(documents_directory / "a.jsonl", "the newer")
    command = [sys.executable, "-c", BLOCKING_UPDATE_SCRIPT, tmp_path / "index", documents_directory]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            with pytest.raises(UserError, match="Another window"):
                update_index(local_index, documents_directory)
        finally:
            process.kill()
    assert get_indexed_snippets(local_index) == ["older"]
    update_index(local_index, documents_directory)
    assert get_indexed_snippets(local_index) == ["the newer"]


def retry_until_unmapped(operation, *arguments):
    """Call `operation`, retrying on OSError for 10 seconds.

    tantivy's threads unmap its files shortly after it closes. Until then, Windows denies changes to them.
    """
    for _ in range(100):
        with suppress(OSError):
            return operation(*arguments)
        time.sleep(0.1)
    return operation(*arguments)


def truncate_file(path):
    os.truncate(path, 20)
    if path.stat().st_size > 20:  # On Windows, truncation can fail silently.
        raise OSError(f"{path.name} was not truncated to 20 bytes")


@pytest.mark.parametrize("pattern", ["meta.json", "*.store", "*.idx", "*.term"])
@pytest.mark.parametrize("is_searched_first", [True, False])
def test_update_rebuilds_corrupt_index(
    local_index, documents_directory, tmp_path, pattern, is_searched_first
):
    write_jsonl_texts(documents_directory / "a.jsonl", "ILL")
    update_index(local_index, documents_directory)
    local_index.close()
    for path in (tmp_path / "index").rglob(pattern):
        retry_until_unmapped(truncate_file, path)
    if is_searched_first:
        with pytest.raises(SourceStoppedError, match="damaged"):
            search_snippets(local_index, "ILL")
    assert (
        update_index(local_index, documents_directory).updated_file_count,
        search_snippets(local_index, "ILL"),
    ) == (1, ["ILL"])


def test_update_rebuilds_outdated_or_deleted_index(local_index, documents_directory, tmp_path, monkeypatch):
    write_jsonl_texts(documents_directory / "a.jsonl", "ILL")
    update_index(local_index, documents_directory)
    monkeypatch.setattr(manifest, "INDEX_FORMAT_VERSION", manifest.INDEX_FORMAT_VERSION + 1)
    assert update_index(local_index, documents_directory).updated_file_count == 1
    local_index.close()
    retry_until_unmapped(shutil.rmtree, tmp_path / "index")
    assert (
        update_index(local_index, documents_directory).updated_file_count,
        search_snippets(local_index, "ILL"),
    ) == (1, ["ILL"])


def test_parser_crash_or_timeout_affects_only_its_file_and_is_retried_on_request(
    local_index, documents_directory, monkeypatch
):
    pdf_path = documents_directory / "a.pdf"
    pdf_path.write_bytes(build_pdf(["DOI"]))
    (documents_directory / "b.html").write_text("<div>" * 500_000)
    write_jsonl_texts(documents_directory / "c.jsonl", "ILL")
    monkeypatch.setattr(indexer, "PARSER_IDLE_TIMEOUT_SECONDS", 5)
    with monkeypatch.context() as patch:
        patch.setattr(indexer, "_iter_passage_batches", read_batches_or_crash_on_pdf)
        crashed_file, timed_out_file = update_index(local_index, documents_directory).unreadable_files
    assert "crashed" in crashed_file.reason
    assert "5 seconds" in timed_out_file.reason
    assert get_indexed_snippets(local_index) == ["ILL"]
    assert not multiprocessing.active_children()
    assert update_index(local_index, documents_directory).updated_file_count == 0
    report = local_index.update([documents_directory], Progress(), retry_paths=[pdf_path])
    assert report.updated_file_count == 1
    assert get_indexed_snippets(local_index) == ["DOI", "ILL"]


def test_update_reports_skipped_files_by_suffix(tmp_path):
    directory = tmp_path / "files"
    directory.mkdir()
    for name in "a.txt", "a.JPG", "b.jpg", "a.xlsx", "README", ".hidden":
        write_list_file(directory, "Text", name)
    index = LocalIndex(tmp_path / "index")
    report = index.update([directory], Progress())
    index.close()
    assert (
        report.skipped_files_message == "Passed over 4 other files: 2 .jpg, 1 with no extension and 1 .xlsx."
    )


@pytest.mark.parametrize(
    ("name", "text", "should_match"),
    [
        ("Российская государственная библиотека", "Фонды Российской государственной библиотеки", True),
        ("Państwowa Inspekcja Pracy", "dane Państwowej Inspekcji Pracy", True),
        ("Российская государственная библиотека", "Российская государственная библиотечная сеть", False),
        ("Digital Library", "Digitale Librarie", False),
    ],
)
def test_search_batch_matches_inflected_name(tmp_path, name, text, should_match):
    index = LocalIndex(tmp_path / "index")
    index.update([write_list_file(tmp_path, text, "a.txt")], Progress())
    [results] = index.search_batch([Query((Phrase(name),))], Progress())
    index.close()
    assert bool(results) == should_match
