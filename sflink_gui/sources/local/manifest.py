"""The record of the indexed files. It is a document in the index, so one commit changes both."""

import json
from collections.abc import Collection, Mapping
from hashlib import blake2b
from typing import NamedTuple

import tantivy

from sflink_gui.sources.local.schema import INDEX_FORMAT_VERSION, OWNER_FIELD, STORED_FIELD

_MANIFEST_OWNER_ID = "manifest"


class ManifestEntry(NamedTuple):
    """The result of indexing one file. It is stored as a JSON array, so the field order is fixed."""

    owner_id: str  # the OWNER_FIELD value of the file's passages
    size_bytes: int  # -1 makes the next update read the file again
    mtime_ns: int
    passage_count: int
    digest: int  # the sum of the passages' order keys
    text_digest: int  # the sum of their text hashes, which does not depend on the file's name
    error_message: str

    @property
    def is_moved(self) -> bool:
        """Whether the file's passages were deleted because its text was indexed under another path."""
        return bool(self.text_digest) and not self.passage_count


type Manifest = Mapping[str, ManifestEntry]  # by path


def load_manifest(schema: tantivy.Schema, searcher: tantivy.Searcher) -> Manifest:
    """Return the manifest stored in the index. Raise ValueError if it has another format version."""
    if not searcher.num_docs:
        return {}
    ((_, address),) = searcher.search(build_owner_query(schema, _MANIFEST_OWNER_ID), 1).hits
    version, values_by_path = json.loads(searcher.doc(address)[STORED_FIELD][0])
    if version != INDEX_FORMAT_VERSION:
        raise ValueError(f"the index has format {version}, not {INDEX_FORMAT_VERSION}")
    return {path: ManifestEntry(*values) for path, values in values_by_path.items()}


def commit_manifest(writer: tantivy.IndexWriter, manifest: Manifest) -> None:
    """Replace the stored manifest with `manifest`, and commit it with all of the writer's pending changes."""
    document = tantivy.Document()
    document.add_text(OWNER_FIELD, _MANIFEST_OWNER_ID)
    document.add_bytes(STORED_FIELD, json.dumps([INDEX_FORMAT_VERSION, manifest]).encode())
    writer.delete_documents_by_term(OWNER_FIELD, _MANIFEST_OWNER_ID)
    writer.add_document(document)
    writer.commit()


def build_owner_query(schema: tantivy.Schema, owner_id: str) -> tantivy.Query:
    """Return a query for the index documents whose OWNER_FIELD is `owner_id`, such as one file's passages."""
    return tantivy.Query.term_query(schema, OWNER_FIELD, owner_id, index_option="basic")


def compute_content_key(manifest: Manifest) -> str:
    """Return a cache key that changes with the indexed passages, their paths and the format version."""
    digests = sorted((path, entry.digest) for path, entry in manifest.items() if entry.passage_count)
    content_hash = blake2b(json.dumps(digests).encode(), digest_size=12).hexdigest()
    return f"local:{INDEX_FORMAT_VERSION}:{content_hash}"


def find_moved_paths(manifest: Manifest, present_paths: Collection[str]) -> list[str]:
    """Return the indexed paths outside `present_paths` whose text equals that of a present file."""
    present_digests = {
        entry.text_digest for path, entry in manifest.items() if entry.passage_count and path in present_paths
    }
    return [
        path
        for path, entry in manifest.items()
        if path not in present_paths and entry.text_digest in present_digests
    ]
