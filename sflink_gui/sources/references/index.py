"""The index file of one reference list, in which records are looked up without loading them all.

The file has one line of JSON per record, then a sorted key table of 64-bit integers, and then one line of
metadata. Each integer has a key's hash in its high bits, and the offset of a record's line in its low bits.
"""

import json
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple
from zlib import crc32

import numpy as np

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.references import RecordsOrError, ReferenceRecord, build_lookup_key
from sflink_gui.runtime.files import open_with_shared_delete
from sflink_gui.text.cleaning import normalize_for_search
from sflink_gui.text.stop_words import CONNECTIVE_WORDS

PROGRESS_STAGE = "Looking in the references"
MAX_ENTRIES_PER_KEY = 100  # for one short form or name
# Up to this many records without a short form are all aligned. Above it, only those with matching initials.
MAX_EXHAUSTIVE_ALIGNMENT_ENTRIES = 60_000
MAX_ABBREVIATED_TITLE_CANDIDATES = 300  # the names that are compared with one abbreviated title

_OFFSET_BITS = 36
_OFFSET_MASK = (1 << _OFFSET_BITS) - 1
_HASH_MASK = 2**28 - 1
_KEY_TABLE_ITEM_BYTES = 8
_MAX_METADATA_BYTES = 20_000
_WORD_PATTERN = re.compile(r"[^\W_]+")
# A key's first character gives its type.
_SHORT_FORM_PREFIX = "="
_NAME_PREFIX = ":"
_INITIALS_PREFIX = "^"
_UNABBREVIATED_KEY = "*"  # shared by all records that have no short form
_encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class ReferenceMetadata(NamedTuple):
    """The last line of an index file. It is stored as a JSON array, so the field order is fixed."""

    name: str  # displayed beside the reference's suggestions
    path: str  # of the source file
    file_signature: str  # changes when the source file does
    entry_count: int = 0
    abbreviated_entry_count: int = 0  # the records that have a short form
    warning: str = ""  # set if part of the source file was unreadable
    key_table_offset: int = 0
    key_count: int = 0


class ReferenceLookupResult(NamedTuple):
    """The records that have one short form."""

    records: list[ReferenceRecord]
    total_count: int  # includes the records beyond the requested limit


class PartialReadError(UserError):
    """An error raised after the last valid record of a file that also has corrupt ones."""


def write_reference_index(
    index_path: Path, metadata: ReferenceMetadata, records: Iterable[ReferenceRecord]
) -> ReferenceMetadata:
    """Write `records` as an index file, and return `metadata` with its counts and offset filled in.

    If `records` raises PartialReadError, the index is completed, with the message as its `warning`.
    """
    key_items = array("Q")
    offset = 0
    record_count = 0
    abbreviated_count = 0
    with index_path.open("wb") as file:
        try:
            for record in records:
                record_count += 1
                abbreviated_count += bool(record.short_forms)
                key_items.extend([_hash_key(key) | offset for key in _build_record_keys(record)])
                offset += file.write(f"{_encode_json(record.to_json_values())}\n".encode(errors="replace"))
        except PartialReadError as error:
            metadata = metadata._replace(warning=str(error))
        key_table = np.frombuffer(key_items, np.uint64)
        key_table.sort()
        file.write(key_table.data)
        metadata = metadata._replace(
            entry_count=record_count,
            abbreviated_entry_count=abbreviated_count,
            key_table_offset=offset,
            key_count=len(key_table),
        )
        file.write(f"\n{json.dumps(metadata)}".encode())
    return metadata


def read_reference_metadata(index_path: Path) -> ReferenceMetadata | None:
    """Return the metadata of an index file, or None if the file is missing or corrupt."""
    try:
        with open_with_shared_delete(index_path) as file:
            return _read_metadata_line(file)
    except OSError, ValueError, TypeError:
        return None


def _read_metadata_line(file: BinaryIO) -> ReferenceMetadata:
    """Parse the last line of an open index file."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(max(file_size - _MAX_METADATA_BYTES, 0))
    return ReferenceMetadata(*json.loads(file.read().rpartition(b"\n")[2]))


class ReferenceIndex:
    """An open index file, with its key table in memory. It implements `ReferenceProvider`."""

    def __init__(self, path: Path) -> None:
        """Open the index file at `path`, and read its metadata and key table into memory."""
        self._file = open_with_shared_delete(path)
        self.metadata = _read_metadata_line(self._file)
        self.name = self.metadata.name
        self._file.seek(self.metadata.key_table_offset)
        table_bytes = self._file.read(_KEY_TABLE_ITEM_BYTES * self.metadata.key_count)
        self._key_table = np.frombuffer(table_bytes, np.uint64)

    def find_records_by_short_forms(
        self, short_forms: Sequence[str], progress: Progress
    ) -> list[RecordsOrError]:
        """Return, for each short form, up to MAX_ENTRIES_PER_KEY records that list it."""
        results = self.lookup_short_forms(short_forms, MAX_ENTRIES_PER_KEY, progress)
        return [result.records for result in results]

    def find_records_by_names(self, names: Sequence[str], progress: Progress) -> list[RecordsOrError]:
        """Return, for each name, the records with that preferred name, and then those with that variant."""
        records_per_name: list[RecordsOrError] = []
        for batch in iter_batches_with_progress(names, PROGRESS_STAGE, progress):
            for key in map(_build_name_key, batch):
                records = self._read_records(self._find_offsets(key)[:MAX_ENTRIES_PER_KEY])
                matches = [record for record in records if key in _build_name_keys(record)]
                matches.sort(key=lambda record: _build_name_key(record.name) != key)
                records_per_name.append(matches)
        return records_per_name

    def lookup_short_forms(
        self, short_forms: Sequence[str], limit: int, progress: Progress
    ) -> list[ReferenceLookupResult]:
        """Return, for each short form, the first `limit` records that list it, and their total count."""
        results = []
        for index, key in enumerate(map(build_lookup_key, short_forms)):
            progress.report_stage(PROGRESS_STAGE, index, len(short_forms))
            offsets = self._find_offsets(_SHORT_FORM_PREFIX + key) if key else []
            matches = [
                record
                for record in self._read_records(offsets[:limit])
                if key in map(build_lookup_key, record.short_forms)
            ]
            total_count = len(matches) + len(offsets[limit:]) if matches else 0
            results.append(ReferenceLookupResult(matches, total_count))
        return results

    def check_short_form_membership(self, short_forms: Iterable[str]) -> dict[str, bool]:
        """Return, by short form, whether any record lists it.

        Only hashes are compared, which is fast but gives up to 1% false positives.
        """
        return {
            short_form: bool(self._find_offsets(_SHORT_FORM_PREFIX + build_lookup_key(short_form)))
            for short_form in short_forms
        }

    def find_unabbreviated_records(
        self, short_forms: Sequence[str], limit: int, progress: Progress
    ) -> tuple[list[ReferenceRecord], dict[str, int]]:
        """Return the records with no short form whose names should be aligned with `short_forms`.

        Up to MAX_EXHAUSTIVE_ALIGNMENT_ENTRIES, these are all such records. Above it, they are up to `limit`
        per short form, selected by initials. The second value gives the number of competing records for each
        short form that has more than `limit`.
        """
        unabbreviated_count = self.metadata.entry_count - self.metadata.abbreviated_entry_count
        if unabbreviated_count <= MAX_EXHAUSTIVE_ALIGNMENT_ENTRIES:
            records = self._read_records(self._find_offsets(_UNABBREVIATED_KEY) if short_forms else ())
            return [record for record in records if not record.short_forms], {}
        candidates: list[ReferenceRecord] = []
        competitor_counts = {}
        for index, short_form in enumerate(short_forms):
            progress.report_stage(PROGRESS_STAGE, index, len(short_forms))
            matches, competitor_count = self._find_records_by_initials(short_form, limit)
            candidates += matches
            if competitor_count:
                competitor_counts[short_form] = competitor_count
        return candidates, competitor_counts

    def close(self) -> None:
        """Close the index file."""
        self._file.close()

    def _find_records_by_initials(self, short_form: str, limit: int) -> tuple[list[ReferenceRecord], int]:
        """Return up to `limit` unabbreviated records that `short_form` may abbreviate, shortest name first.

        The second value is the number of competing records if it exceeds `limit`, and otherwise 0.
        """
        words = _split_words(short_form)
        is_abbreviated_title = len(words) > 1 and max(map(len, words)) > 1
        read_limit = MAX_ABBREVIATED_TITLE_CANDIDATES if is_abbreviated_title else limit
        competitor_count = 0
        for key in _build_initials_query_keys(short_form):
            offsets = self._find_offsets(key)
            matches = [
                record
                for record in self._read_records(offsets[:read_limit])
                if not record.short_forms and _is_letter_subsequence(words, record.name)
            ]
            match_count = len(matches if is_abbreviated_title else offsets)
            if match_count > limit:
                competitor_count = match_count
            if matches:
                return sorted(matches, key=lambda record: len(record.name))[:limit], competitor_count
        return [], competitor_count

    def _find_offsets(self, key: str) -> list[int]:
        """Return the file offsets of the records that have `key`, or a key whose hash collides with it."""
        key_hash = _hash_key(key)
        start, stop = self._key_table.searchsorted(np.array([key_hash, key_hash | _OFFSET_MASK], np.uint64))
        offsets: list[int] = (self._key_table[start:stop] - np.uint64(key_hash)).tolist()
        return offsets

    def _read_records(self, offsets: Iterable[int]) -> Iterator[ReferenceRecord]:
        """Yield the record at each file offset. Raise UserError if one is corrupt."""
        for offset in offsets:
            self._file.seek(offset)
            try:
                yield ReferenceRecord.from_json_values(json.loads(self._file.readline().decode()), self.name)
            except (ValueError, TypeError) as error:
                raise UserError(
                    f"The copy of the reference “{self.name}” is damaged. Add it again."
                ) from error


def _hash_key(key: str) -> int:
    """Return the 28-bit hash of `key`, shifted to the high bits of a key table item."""
    return (crc32(key.encode(errors="replace")) & _HASH_MASK) << _OFFSET_BITS


def _split_words(text: str) -> list[str]:
    """Return the runs of letters and digits in `text`, normalized for search."""
    return _WORD_PATTERN.findall(normalize_for_search(text))


def _build_record_keys(record: ReferenceRecord) -> set[str]:
    """Return all index keys of `record`: its names, and its short forms or, if it has none, its initials."""
    keys = _build_name_keys(record)
    if record.short_forms:
        keys.update([_SHORT_FORM_PREFIX + build_lookup_key(short_form) for short_form in record.short_forms])
        return keys
    words = _split_words(record.name)
    content_words = [word for word in words if word not in CONNECTIVE_WORDS] or words
    keys.add(_UNABBREVIATED_KEY)
    keys.update(_build_initials_keys(content_words), _build_initials_keys(words)[-1:])
    return keys


def _build_name_key(name: str) -> str:
    """Return the index key of `name`, which ignores case, accents, spacing and punctuation."""
    return _NAME_PREFIX + "".join(_split_words(name))


def _build_name_keys(record: ReferenceRecord) -> set[str]:
    """Return the keys of the record's name, of its variants, and of its name without a "(qualifier)"."""
    keys = {_build_name_key(record.name), *map(_build_name_key, record.metadata.variants)}
    if record.name.endswith(")") and (unqualified_name := record.name.rpartition(" (")[0]):
        keys.add(_build_name_key(unqualified_name))
    return keys


def _build_initials_keys(words: Sequence[str]) -> list[str]:
    """Return two keys, or none for no words: the initials with the last word's start, and the initials."""
    initials_key = _INITIALS_PREFIX + "".join([word[0] for word in words])
    return [f"{initials_key} {words[-1][:3]}", initials_key] if words else []


def _build_initials_query_keys(short_form: str) -> list[str]:
    """Return the initials keys of the names that `short_form` may abbreviate, in the order to try them.

    JACS and J. Am. Chem. Soc. both give the initials of Journal of the American Chemical Society.
    """
    words = _split_words(short_form)
    if len(words) == 1:
        acronym_key = _INITIALS_PREFIX + words[0]
        # Unless it is in capitals, it may also be the start of a one-word name.
        return [acronym_key] if short_form.isupper() else [acronym_key, _build_initials_keys(words)[0]]
    return _build_initials_keys([word for word in words if word not in CONNECTIVE_WORDS or len(word) == 1])


def _is_letter_subsequence(words: Sequence[str], name: str) -> bool:
    """Return whether all characters of `words` occur, in order, in the normalized `name`."""
    remaining_characters = iter(normalize_for_search(name))
    return all(character in remaining_characters for character in "".join(words))
