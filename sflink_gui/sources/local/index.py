"""A user's documents as a search source. The index directory is a cache, and can always be rebuilt."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import tantivy

from sflink_gui.domain.errors import SearchFailedError, SourceStoppedError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import IndexReport, Query, SearchLimits, SearchResult, UnreadableFile
from sflink_gui.runtime.files import retry_on_permission_error
from sflink_gui.sources.local.indexer import RETRY_HINT, IndexUpdater
from sflink_gui.sources.local.manifest import Manifest, compute_content_key, find_moved_paths, load_manifest
from sflink_gui.sources.local.scanner import DirectoryScan, FileSignature, filter_paths_under, scan_paths
from sflink_gui.sources.local.schema import LOCAL_SOURCE_NAME, build_schema
from sflink_gui.sources.local.searcher import MAX_RESULTS, PassageSearcher, iter_file_passages

WRITER_HEAP_BYTES = 64_000_000
# A finished writer may merge segments for seconds. That wait runs here, so that Cancel need not block on it.
_MERGE_EXECUTOR = ThreadPoolExecutor(max_workers=1)
# tantivy's messages when Windows denies it a file that is open elsewhere. A killed writer gives no cause.
_ACCESS_DENIED_PATTERN = re.compile(r"(code:|os error) (5|32|33|1224)\b|writer was killed|FileAlreadyExists")


class _Snapshot(NamedTuple):
    """The index as of one commit. A search retains its snapshot while an update is in progress."""

    engine: tantivy.Index
    searcher: tantivy.Searcher
    manifest: Manifest


class _CorruptIndexError(Exception):
    """The index is corrupt or has another format version, and must be rebuilt."""


class LocalIndex:
    """A `SearchSource` over the passages of a user's documents, stored in one directory."""

    name = LOCAL_SOURCE_NAME
    limits = SearchLimits(
        max_results=MAX_RESULTS, max_phrases=20, max_characters=4000, seconds_per_call=0.001
    )
    batch_size = 200

    def __init__(self, directory: Path) -> None:
        """Build the schema, without opening or creating the index in `directory`."""
        self._directory = directory
        self._schema = build_schema()
        self._snapshot: _Snapshot | None = None

    def __reduce__(self) -> tuple[type[LocalIndex], tuple[Path]]:
        """Pickle only the directory, so that a worker process opens the index for itself."""
        return LocalIndex, (self._directory,)

    @property
    def cache_key(self) -> str:
        """A digest of the indexed passages and their paths."""
        with self._open_for_reading() as snapshot:
            return compute_content_key(snapshot.manifest)

    def search_batch(
        self, queries: Sequence[Query], progress: Progress
    ) -> list[list[SearchResult] | SearchFailedError]:
        """Return the matching passages per query. Raise SourceStoppedError if the index is unreadable."""
        with self._open_for_reading() as snapshot:
            searcher = PassageSearcher(self._schema, snapshot.searcher, progress)
            return [searcher.find_passages(query) for query in queries]

    def iter_passages(self) -> Iterator[SearchResult]:
        """Yield every passage, file by file in path order.

        A title is yielded as an extra passage, unless it is the file's name or its first passage contains it.
        """
        with self._open_for_reading() as snapshot:
            for _, entry in sorted(snapshot.manifest.items()):
                title = ""
                for passage in iter_file_passages(self._schema, snapshot.searcher, entry):
                    is_new_title = passage.title != title
                    title = passage.title
                    is_file_name = passage.place.startswith(f"{title}.")
                    if is_new_title and not is_file_name and title not in passage.snippet:
                        yield passage._replace(snippet=title)
                    yield passage

    def update(
        self, paths: Sequence[Path], progress: Progress, retry_paths: Sequence[Path] = ()
    ) -> IndexReport:
        """Make the index match the files and directories `paths`, rebuilding it if it is corrupt.

        A missing path stays indexed and is reported as unreadable, unless all of its files now exist
        elsewhere. A file that hung or crashed its parser is read again only if it has changed or is under
        `retry_paths`. Raise UserError if the index cannot be written.
        """
        scan = scan_paths(paths, progress)
        self.close()
        try:
            with suppress(_CorruptIndexError):
                return self._update_current_build(scan, retry_paths, progress)
            self.close()
            build_number = int(self._list_build_directories()[-1].suffix[1:] or 0) + 1
            (self._directory / f"passages.{build_number}").mkdir(exist_ok=True)
            return self._update_current_build(scan, retry_paths, progress)
        except PermissionError as error:
            raise UserError(self._format_access_denied_message()) from error
        except (OSError, ValueError, _CorruptIndexError) as error:
            if "LockBusy" in str(error):
                raise UserError(
                    "Another window is indexing these documents. Try again when it has finished."
                ) from error
            raise UserError(f"The index in {self._directory} could not be written: {error}") from error

    def close(self) -> None:
        """Release the cached snapshot. The next use reopens the index at its latest commit."""
        self._snapshot = None

    def _format_access_denied_message(self) -> str:
        """Return the message that tells the user that the index directory could not be accessed."""
        return (
            f"Access to the index in {self._directory} was denied. "
            "If another program holds it, such as a virus scanner, try again in a moment."
        )

    def _list_build_directories(self) -> list[Path]:
        """Return the directory of each build of the index, oldest first, or the first build's if none exists.

        Each rebuild gets a new directory, since Windows cannot delete a memory-mapped file.
        """
        builds = [*self._directory.glob("passages"), *self._directory.glob("passages.[1-9]*")]
        builds.sort(key=lambda build: (len(build.name), build.name))
        return builds or [self._directory / "passages"]

    def _update_current_build(
        self, scan: DirectoryScan, retry_paths: Sequence[Path], progress: Progress
    ) -> IndexReport:
        """Delete the older builds, make the newest one match `scan`, and report the result."""
        for obsolete_build in self._list_build_directories()[:-1]:
            shutil.rmtree(obsolete_build, ignore_errors=True)
        initial_manifest = self._get_snapshot().manifest
        changed_files, removed_paths = _diff_manifest(scan, initial_manifest, retry_paths)
        # A PermissionError kills the writer. A new one resumes from the last commit, while commits advance.
        manifest = initial_manifest
        while changed_files or removed_paths:
            try:
                retry_on_permission_error(lambda: self._write_changes(scan, retry_paths, progress))
                break
            except PermissionError:
                if manifest == self._get_snapshot().manifest:
                    raise
                manifest = self._get_snapshot().manifest
        return _build_report(scan, initial_manifest, self._get_snapshot().manifest, len(changed_files))

    def _write_changes(self, scan: DirectoryScan, retry_paths: Sequence[Path], progress: Progress) -> None:
        """Take the writer lock, commit the differences between `scan` and the index, and wait for merges."""
        _wait_for_merge(_MERGE_EXECUTOR.submit(lambda: None), progress)  # of any earlier writer
        with _translate_access_denied_errors():
            writer = self._get_snapshot().engine.writer(WRITER_HEAP_BYTES, num_threads=1)
            try:
                writer.garbage_collect_files()  # A failed commit leaves files whose names will be reused.
                # Reload the manifest, now that no other process can write.
                self.close()
                manifest = self._get_snapshot().manifest
                changed_files, removed_paths = _diff_manifest(scan, manifest, retry_paths)
                updater = IndexUpdater(writer, manifest, progress)
                updater.apply_changes(changed_files, removed_paths, scan.file_signatures)
            finally:
                self.close()
                merge = _MERGE_EXECUTOR.submit(writer.wait_merging_threads)
            _wait_for_merge(merge, progress)

    def _get_snapshot(self) -> _Snapshot:
        """Return the cached snapshot, loading one first if there is none."""
        # Another thread may call `close`, so the local variable is what is returned.
        snapshot = self._snapshot or retry_on_permission_error(self._load_snapshot)
        self._snapshot = snapshot
        return snapshot

    def _load_snapshot(self) -> _Snapshot:
        """Open the newest build at its latest commit, creating an empty index if there is none."""
        build_directory = self._list_build_directories()[-1]
        build_directory.mkdir(parents=True, exist_ok=True)
        with _translate_corruption_errors(), _translate_access_denied_errors():
            engine = tantivy.Index(self._schema, str(build_directory))
            engine.config_reader("manual")
            searcher = engine.searcher()
            return _Snapshot(engine, searcher, load_manifest(self._schema, searcher))

    @contextmanager
    def _open_for_reading(self) -> Iterator[_Snapshot]:
        """Yield the snapshot, converting read errors to SourceStoppedError.

        Unless access was merely denied, an error also marks the index for rebuilding.
        """
        try:
            with _translate_corruption_errors():
                yield self._get_snapshot()
        except PermissionError as error:
            raise SourceStoppedError(self._format_access_denied_message()) from error
        except (_CorruptIndexError, OSError) as error:
            self.close()
            # An empty meta.json prevents the index from opening until `update` has rebuilt it.
            with suppress(OSError):
                (self._list_build_directories()[-1] / "meta.json").write_bytes(b"")
            raise SourceStoppedError(
                "The index of your documents is damaged or out of date. Index them again to rebuild it."
            ) from error


def _diff_manifest(
    scan: DirectoryScan, manifest: Manifest, retry_paths: Sequence[Path]
) -> tuple[dict[str, FileSignature], list[str]]:
    """Return the signatures of the files to index, by path, and the paths to remove from the index.

    A file is indexed if it is new or changed, or if its parser failed and it is under `retry_paths`.
    """
    failed_paths = [path for path, entry in manifest.items() if entry.error_message.endswith(RETRY_HINT)]
    paths_to_retry = set(filter_paths_under(failed_paths, retry_paths))
    indexed_signatures = {
        path: FileSignature(entry.size_bytes, entry.mtime_ns)
        for path, entry in manifest.items()
        if path not in paths_to_retry
    }
    changed_files = {
        path: signature
        for path, signature in scan.file_signatures.items()
        if indexed_signatures.get(path) != signature
    }
    return changed_files, scan.find_removed_paths(manifest)


def _build_report(
    scan: DirectoryScan, old_manifest: Manifest, new_manifest: Manifest, updated_file_count: int
) -> IndexReport:
    """Return the totals of `new_manifest`, with the files that were removed, unreadable or skipped."""
    current_paths = {path for path, entry in new_manifest.items() if not entry.is_moved}
    skipped_paths = scan.unsupported_paths - scan.file_signatures.keys()
    return IndexReport(
        file_count=sum(entry.passage_count > 0 for entry in new_manifest.values()),
        passage_count=sum(entry.passage_count for entry in new_manifest.values()),
        updated_file_count=updated_file_count,
        removed_file_count=sum(
            not entry.is_moved and path not in current_paths for path, entry in old_manifest.items()
        ),
        unreadable_files=sorted(_iter_unreadable_files(scan, new_manifest), key=lambda file: file.path),
        skipped_counts_by_suffix=Counter(Path(path).suffix.lower() for path in skipped_paths),
    )


def _iter_unreadable_files(scan: DirectoryScan, manifest: Manifest) -> Iterator[UnreadableFile]:
    """Yield the inaccessible paths, except those whose files have all moved, and the files with errors."""
    moved_paths = set(find_moved_paths(manifest, scan.file_signatures))
    for inaccessible in scan.inaccessible_paths:
        paths_with_text = {
            path for path in filter_paths_under(manifest, [inaccessible.path]) if manifest[path].text_digest
        }
        if not paths_with_text or not paths_with_text <= moved_paths:
            yield inaccessible
    for path in scan.file_signatures:
        if path in manifest and manifest[path].error_message:
            yield UnreadableFile(Path(path), manifest[path].error_message)


def _wait_for_merge(merge: Future[None], progress: Progress) -> None:
    """Block until `merge` finishes, reporting progress so that the wait can be cancelled."""
    while wait([merge], timeout=0.1).not_done:
        progress.report_stage("Tidying the index")
    merge.result()


@contextmanager
def _translate_access_denied_errors() -> Iterator[None]:
    """Re-raise a tantivy ValueError as PermissionError if its message indicates denied file access."""
    try:
        yield
    except ValueError as error:
        if _ACCESS_DENIED_PATTERN.search(str(error)):
            raise PermissionError(str(error)) from error
        raise


@contextmanager
def _translate_corruption_errors() -> Iterator[None]:
    """Re-raise a ValueError or a Rust panic as _CorruptIndexError."""
    try:
        yield
    except BaseException as error:
        # tantivy reports some corruption by a panic, whose exception class cannot be imported.
        if isinstance(error, ValueError) or type(error).__name__ == "PanicException":
            # The traceback would keep the corrupt files mapped, and so prevent Windows from deleting them.
            raise _CorruptIndexError(str(error)) from error.with_traceback(None)
        raise
