"""Addition and removal of files in the index, such that no commit contains an unfinished file."""

import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

import tantivy

from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.readers.registry import must_read_in_worker, read_document
from sflink_gui.runtime import workers
from sflink_gui.runtime.files import to_extended_length_path
from sflink_gui.sources.local.manifest import Manifest, ManifestEntry, commit_manifest, find_moved_paths
from sflink_gui.sources.local.scanner import FileSignature, format_os_error
from sflink_gui.sources.local.schema import (
    LOCATION_HASH_BITS,
    OWNER_FIELD,
    PassageFields,
    iter_passage_fields,
    to_index_document,
)

PROGRESS_STAGE = "Reading documents"
COMMIT_INTERVAL_SECONDS = 20
PARSER_IDLE_TIMEOUT_SECONDS = 60  # for one page, record or section of a file
MAX_INLINE_BYTES = 100_000  # this much, with no PDF, takes less time to read than a worker takes to start
RETRY_HINT = "To try again, add it again."  # stored in the manifest, where it marks a file as retryable
_PASSAGES_PER_BATCH = 200
_MAX_BATCH_INTERVAL_SECONDS = 0.1
_REINDEX_SIZE = -1  # a `size_bytes` that matches no file, so that the next update reads the file again

type _PassageBatch = tuple[int, list[PassageFields]]  # the file's bytes read so far, and the new passages


class IndexUpdater:
    """One update of the index, which keeps its copy of the manifest consistent with the writer."""

    def __init__(self, writer: tantivy.IndexWriter, manifest: Manifest, progress: Progress) -> None:
        """Copy `manifest`, so that updates through `writer` leave the caller's unchanged."""
        self._writer = writer
        self._manifest = dict(manifest)
        self._progress = progress
        self._completed_bytes = 0
        self._total_bytes = 0

    def apply_changes(
        self,
        changed_files: Mapping[str, FileSignature],
        removed_paths: Iterable[str],
        present_paths: Collection[str],
    ) -> None:
        """Remove `removed_paths`, index `changed_files`, and commit.

        A file outside `present_paths` loses its passages if a present file has the same text. On
        cancellation, the files that were finished are committed.
        """
        for path in removed_paths:
            self._remove_file(path)
        self._index_files(changed_files)
        for path in find_moved_paths(self._manifest, present_paths):
            entry = self._manifest[path]
            self._writer.delete_documents_by_term(OWNER_FIELD, entry.owner_id)
            self._manifest[path] = entry._replace(size_bytes=_REINDEX_SIZE, passage_count=0, error_message="")
        commit_manifest(self._writer, self._manifest)

    def _index_files(self, signatures: Mapping[str, FileSignature]) -> None:
        """Parse each file and replace its passages, committing periodically and on cancellation."""
        self._total_bytes = sum(signature.size_bytes for signature in signatures.values())
        paths = sorted(signatures)
        last_commit_time = time.monotonic()
        unfinished_owner_id = ""
        is_inline = self._total_bytes <= MAX_INLINE_BYTES and not any(map(must_read_in_worker, paths))
        try:
            with workers.stream_from_workers(
                _iter_passage_batches,
                paths,
                self._progress,
                inline=is_inline,
                timeout=PARSER_IDLE_TIMEOUT_SECONDS,
            ) as batches_per_file:
                for path, batches in zip(paths, batches_per_file, strict=True):
                    unfinished_owner_id = uuid.uuid4().hex
                    entry = self._add_passages(batches, signatures[path], unfinished_owner_id)
                    self._remove_file(path)
                    self._manifest[path] = entry
                    unfinished_owner_id = ""
                    self._completed_bytes += signatures[path].size_bytes
                    if time.monotonic() - last_commit_time > COMMIT_INTERVAL_SECONDS:
                        commit_manifest(self._writer, self._manifest)
                        last_commit_time = time.monotonic()
        except CancelledError:
            self._writer.delete_documents_by_term(OWNER_FIELD, unfinished_owner_id)
            commit_manifest(self._writer, self._manifest)
            raise

    def _remove_file(self, path: str) -> None:
        """Delete the manifest entry and the passages of `path`, if it is indexed."""
        if entry := self._manifest.pop(path, None):
            self._writer.delete_documents_by_term(OWNER_FIELD, entry.owner_id)

    def _add_passages(
        self, batches: Iterator[_PassageBatch], signature: FileSignature, owner_id: str
    ) -> ManifestEntry:
        """Write one file's passages under `owner_id`, and return its manifest entry.

        A read error is recorded in the entry instead of being raised, and the passages before it remain.
        """
        size_bytes = signature.size_bytes
        passage_count = 0
        digest = 0
        text_digest = 0
        self._progress.report_stage(PROGRESS_STAGE, self._completed_bytes, self._total_bytes)
        try:
            for file_offset, batch in batches:
                completed_bytes = min(self._completed_bytes + file_offset, self._total_bytes - 1)
                self._progress.report_stage(PROGRESS_STAGE, completed_bytes, self._total_bytes)
                for fields in batch:
                    self._progress.raise_if_cancelled()
                    self._writer.add_document(to_index_document(fields, owner_id, passage_count))
                    passage_count += 1
                    digest += fields.order_key
                    text_digest += fields.order_key >> LOCATION_HASH_BITS
            message = "" if passage_count else "It holds no text."
        except workers.WorkerCrashError as error:
            cause = (
                f"made no progress for {PARSER_IDLE_TIMEOUT_SECONDS} seconds"
                if error.is_timeout
                else "crashed"
            )
            message = f"Reading it {cause}. It may be damaged. {RETRY_HINT}"
        except UserError as error:
            message = str(error)
        except OSError as error:
            message = format_os_error(error)
            size_bytes = _REINDEX_SIZE
        if message and passage_count:
            message = f"Only part of it was read. {message}"
        return ManifestEntry(
            owner_id, size_bytes, signature.mtime_ns, passage_count, digest, text_digest, message
        )


def _iter_passage_batches(path: str, _progress: Progress) -> Iterator[_PassageBatch]:
    """Parse the document `path`, and yield its passages in batches. This usually runs in a worker process.

    On an error, first yield the passages read so far, and then raise a UserError or an OSError.
    """
    batch: list[PassageFields] = []
    file_offset = 0
    last_yield_time = time.monotonic()
    try:
        with Path(to_extended_length_path(path)).open("rb") as file:
            for section in read_document(file, Path(path)):
                batch += iter_passage_fields(section)
                file_offset = max(file_offset, file.tell())
                is_overdue = time.monotonic() - last_yield_time > _MAX_BATCH_INTERVAL_SECONDS
                if len(batch) >= _PASSAGES_PER_BATCH or is_overdue:
                    yield file_offset, batch
                    batch = []
                    last_yield_time = time.monotonic()
    except Exception as error:
        yield file_offset, batch
        if isinstance(error, UserError | OSError):
            raise
        raise UserError(f"Reading it failed ({error!r}). It may be damaged. {RETRY_HINT}") from error
    yield file_offset, batch
