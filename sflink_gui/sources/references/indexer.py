"""Conversion of a reference file to an index. The file's format is detected from its content."""

__lazy_modules__ = ["sflink_gui.sources.web.factory", "sflink_gui.sources.web.services.ror"]

import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any, BinaryIO

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.lists import ParsedList, TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import Identifier, MeaningMetadata, MeaningType
from sflink_gui.domain.references import ReferenceRecord
from sflink_gui.domain.search import ServiceConfig
from sflink_gui.readers import authority_records
from sflink_gui.readers.authority_records import AuthorityRecord
from sflink_gui.readers.detection.columns import detect_form_columns
from sflink_gui.readers.formats import marc, skos
from sflink_gui.readers.identifiers import parse_identifiers
from sflink_gui.readers.list_parser import parse_list
from sflink_gui.readers.table_reader import read_table
from sflink_gui.readers.text_streams import open_text_stream
from sflink_gui.runtime import workers
from sflink_gui.runtime.files import replace_surrogates
from sflink_gui.sources.references.index import PartialReadError, ReferenceMetadata, write_reference_index
from sflink_gui.sources.web.factory import open_service
from sflink_gui.sources.web.services.ror import RorSource
from sflink_gui.text.cleaning import clean_text

PROGRESS_STAGE = "Reading the reference"
MAX_SUMMARY_CHARACTERS = 200
_SNIFF_BYTES = 100_000
_JSON_BLOCK_CHARACTERS = 100_000
_MAX_JSON_RECORD_CHARACTERS = 5_000_000
_RECORDS_PER_PROGRESS_REPORT = 500
# Other columns, such as notes, are private to the list, and would be copied into every project that used it.
_SUMMARY_HEADERS = ("description", "definition", "summary", "scope", "scope note", "context", "country")
_NLM_PATTERN = re.compile(rb"^JrId: .*\s+^JournalTitle: ", re.MULTILINE)
_ROR_JSON_PATTERN = re.compile(rb'\W*\[\s*\{.*"id": ?"https:\\?/\\?/ror\.org', re.DOTALL)
_ROR_CSV_PATTERN = re.compile(rb".*\bnames\.types\.ror_display\b")
_ROR_MEMBER_PATTERN = re.compile(r"(?:.*/)?[^./][^/]*ror-data[^/]*\.json")
_JSON_SEPARATOR_PATTERN = re.compile(r"[\s\[,]*")

type _RecordReader = Callable[[BinaryIO], Iterator[ReferenceRecord]]


def index_reference_file(
    path: Path, index_path: Path, metadata: ReferenceMetadata, progress: Progress
) -> ReferenceMetadata:
    """Index the records of the file `path` into `index_path`, and return the completed `metadata`.

    MARC, SKOS, NLM and ROR files are streamed in a worker process, so they may exceed the size limit of a
    list. Any other file is parsed as a list. Raise UserError if the file is unusable.
    """
    try:
        with path.open("rb") as file:
            reader = _detect_streaming_reader(file)
        if reader:
            [metadata] = workers.map_in_workers(
                _index_stream, [(reader, path, index_path, metadata)], progress
            )
            return metadata
    except UserError as error:
        raise UserError(f"{replace_surrogates(path.name)} cannot be used. {error}") from error
    table = read_table(path, TableOptions(), progress)
    parsed_list = parse_list(table, detect_form_columns(table), progress)
    return write_reference_index(index_path, metadata, _iter_list_records(parsed_list, progress))


def _detect_streaming_reader(file: BinaryIO) -> _RecordReader | None:
    """Return the reader for a MARC, SKOS, NLM or ROR file, or None. Raise UserError for ROR's CSV dump."""
    head = file.read(_SNIFF_BYTES)
    if marc.detect_marc_reader(head):
        return _read_marc_records
    if skos.detect_rdf_syntax(head):
        return _read_skos_records
    if _NLM_PATTERN.search(head):
        return _read_nlm_records
    if _ROR_CSV_PATTERN.match(head):
        raise UserError("This is the CSV from ROR's dump. Add the whole zip, or the JSON file in it.")
    if head.startswith(b"PK") and zipfile.is_zipfile(file):
        return _read_zipped_ror_records if _find_ror_member(zipfile.ZipFile(file)) else None
    return _read_ror_records if _ROR_JSON_PATTERN.match(head) else None


def _index_stream(
    task: tuple[_RecordReader, Path, Path, ReferenceMetadata], progress: Progress
) -> ReferenceMetadata:
    """Stream a file into an index, in a worker. `task` is (reader, source path, index path, metadata)."""
    reader, path, index_path, metadata = task

    def iter_records(file: BinaryIO, size_bytes: int) -> Iterator[ReferenceRecord]:
        """Yield the records of `file`, reporting progress in kilobytes."""
        for index, record in enumerate(reader(file)):
            if not index % _RECORDS_PER_PROGRESS_REPORT and not file.closed:
                progress.report_stage(PROGRESS_STAGE, file.tell() // 1000, size_bytes // 1000)
            yield record

    with path.open("rb") as file:
        return write_reference_index(index_path, metadata, iter_records(file, path.stat().st_size))


def _iter_list_records(parsed_list: ParsedList, progress: Progress) -> Iterator[ReferenceRecord]:
    """Yield a record for each row that has a long form, with its descriptive columns as the summary."""
    summary_indexes = [
        index
        for index, column in parsed_list.sheet.extra_columns
        if column.header.lower() in _SUMMARY_HEADERS
    ]
    empty_metadata = MeaningMetadata()
    for batch in iter_batches_with_progress(parsed_list.parsed_rows, PROGRESS_STAGE, progress):
        for row_number, short_form, long_form, is_pair in batch:
            if long_form:
                cells = [clean_text(parsed_list.cells_by_row[row_number][index]) for index in summary_indexes]
                summary = " · ".join(filter(None, cells))[:MAX_SUMMARY_CHARACTERS]
                short_forms = (short_form,) if short_form and is_pair else ()
                metadata = parsed_list.metadata_by_row.get(row_number, empty_metadata)
                yield ReferenceRecord(long_form, short_forms, metadata, summary)


def _read_marc_records(file: BinaryIO) -> Iterator[ReferenceRecord]:
    """Yield the valid records of a MARC authority file, then raise PartialReadError if any was corrupt."""
    try:
        yield from _convert_authority_records(marc.read_marc_authority_records(file))
    except authority_records.CorruptRecordsError as error:
        raise PartialReadError(f"{error} They were left out.") from error


def _read_skos_records(file: BinaryIO) -> Iterator[ReferenceRecord]:
    """Iterate over the labelled concepts of a SKOS file, as reference records."""
    return _convert_authority_records(skos.read_skos_authority_records(file))


def _convert_authority_records(records: Iterator[AuthorityRecord]) -> Iterator[ReferenceRecord]:
    """Lazily convert `records` to reference records, skipping those that have no preferred name."""
    return (
        ReferenceRecord(record.preferred_name, record.short_forms, record.metadata)
        for record in records
        if record.preferred_name
    )


def _read_nlm_records(file: BinaryIO) -> Iterator[ReferenceRecord]:
    """Yield the journals in NLM's list, where each is a block of "Field: value" lines starting with JrId."""
    fields: dict[str, str] = {}
    with open_text_stream(file) as lines:
        for line in lines:
            name, _, value = line.partition(":")
            if name == "JrId":
                if record := _parse_nlm_journal(fields):
                    yield record
                fields = {}
            fields[name] = clean_text(value)
    if record := _parse_nlm_journal(fields):
        yield record


def _parse_nlm_journal(fields: dict[str, str]) -> ReferenceRecord | None:
    """Return the record for the fields of one NLM block, or None if it has no JournalTitle."""
    title = fields.get("JournalTitle")
    if not title:
        return None
    short_forms = dict.fromkeys(filter(None, map(fields.get, ("MedAbbr", "IsoAbbr"))))
    issns = parse_identifiers("issn", " ".join(value for name, value in fields.items() if "SSN" in name))
    nlm_id = fields.get("NlmId", "")
    identifiers = dict.fromkeys([*issns, Identifier("nlm", nlm_id)] if nlm_id else issns)
    url = f"https://www.ncbi.nlm.nih.gov/nlmcatalog/{nlm_id}" if nlm_id.isalnum() else ""
    metadata = MeaningMetadata(MeaningType.TITLE, identifiers=tuple(identifiers))
    return ReferenceRecord(title, tuple(short_forms), metadata, url=url)


def _find_ror_member(archive: zipfile.ZipFile) -> str:
    """Return the name of the ROR JSON file in `archive`, preferring schema 2, or "" if there is none."""
    # Some releases contain both schemas, and append "_schema_v2" to the second's name.
    return max(filter(_ROR_MEMBER_PATTERN.fullmatch, archive.namelist()), key=len, default="")


def _read_zipped_ror_records(file: BinaryIO) -> Iterator[ReferenceRecord]:
    """Yield the organizations in a zipped ROR dump. Raise UserError if the archive is corrupt."""
    try:
        with zipfile.ZipFile(file) as archive, archive.open(_find_ror_member(archive)) as member:
            yield from _read_ror_records(member)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError("The zip file is damaged. Download it again.") from error


def _read_ror_records(file: IO[bytes]) -> Iterator[ReferenceRecord]:
    """Yield the organizations in a ROR JSON dump. Raise UserError unless it is in schema 2."""
    # The dump has the same records as the web service, so its parser is reused. No request is sent.
    with closing(open_service(ServiceConfig(RorSource.KIND.kind, RorSource.KIND.default_url))) as source:
        assert isinstance(source, RorSource)
        for item in _iter_json_array_items(io.TextIOWrapper(file, "utf-8-sig", "replace")):
            try:
                yield from source.parse_records({"items": [item], "number_of_results": 1})
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                raise UserError(
                    "It is not in ROR's schema 2. Take a release from April 2024 or later."
                ) from error


def _iter_json_array_items(stream: IO[str]) -> Iterator[Any]:
    """Incrementally parse and yield the objects of one JSON array. Raise UserError if it is malformed.

    Loading all of ROR's array at once would take over a gigabyte.
    """
    decode = json.JSONDecoder().raw_decode
    buffer = ""
    offset = 0
    while len(buffer) - offset < _MAX_JSON_RECORD_CHARACTERS:
        block = stream.read(_JSON_BLOCK_CHARACTERS)
        if not block:
            break
        buffer = buffer[offset:] + block
        offset = 0
        with suppress(ValueError):  # the buffer ends inside an object
            while True:
                item_start = next(_JSON_SEPARATOR_PATTERN.finditer(buffer, offset)).end()
                item, offset = decode(buffer, item_start)
                yield item
    if buffer[offset:].strip() != "]":
        raise UserError("Its JSON is damaged or cut short. Download it again.")
