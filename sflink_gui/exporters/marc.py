"""MARC 21 authority records, in MARCXML and in binary (ISO 2709)."""

__lazy_modules__ = ["pymarc"]

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from html import escape
from itertools import chain
from operator import itemgetter
from typing import BinaryIO, NamedTuple

from pymarc import Field, Indicators, Record, Subfield

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.exports import ExportData, ExportedLink, MarcHeadingType
from sflink_gui.domain.formatting import format_count, format_list, format_quoted
from sflink_gui.domain.marc_headings import MEANING_TYPES_BY_TAG_SUFFIX, MarcHeading, unpack_headings
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import Identifier, MeaningType
from sflink_gui.exporters.authority_uris import build_authority_uri
from sflink_gui.exporters.meanings import (
    batch_links_by_meaning,
    build_meaning_uri_prefix,
    get_distinct_variants,
)
from sflink_gui.exporters.output import sanitize_xml_text, write_utf8
from sflink_gui.exporters.type_inference import infer_meaning_type

# By leader position: new record (05), authority (06), Unicode (09), incomplete (17).
LEADER = "00000nz  a2200000o  4500"
MARCXML_NAMESPACE = "http://www.loc.gov/MARC21/slim"
MAX_QUOTED_CHARACTERS = 1_000  # of a snippet, source or curator, so that its field fits MAX_FIELD_BYTES
# Binary MARC stores a field's length in four digits, and a record's in five.
MAX_FIELD_BYTES = 9_999
MAX_RECORD_BYTES = 99_999
_DIRECTORY_ENTRY_BYTES = 12
_TERMINATOR_BYTES = 2  # one after the directory, and one after the record
_NOTE_TAGS = ("667", "670")

_TAG_SUFFIXES_BY_TYPE = {meaning_type: suffix for suffix, meaning_type in MEANING_TYPES_BY_TAG_SUFFIX.items()}
_ORGANIZATION_CODE_PATTERN = re.compile(r"[\w:/-]{1,16}")  # a MARC organization code or an ISIL
# By identifier scheme: the source code for $2 of field 024, and the subfield for the URI.
# That is $0 for the URI of a record, and $1 for the URI of the entity itself.
_SOURCE_CODES = {
    "lc": ("lccn", "0"),
    "gnd": ("gnd", "0"),
    **{scheme: (scheme, "1") for scheme in ("ror", "wikidata", "viaf", "isni")},
}

type _DataField = tuple[str, str, Iterable[tuple[str, str]]]  # tag, indicators, and subfields as (code, text)


class _MarcRecord(NamedTuple):
    """An authority record, independent of its serialization."""

    control_fields: list[tuple[str, str]]  # (tag, data)
    data_fields: list[_DataField]


def write_marcxml(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write an indented MARCXML collection with one authority record per meaning."""
    # pymarc's XMLWriter takes three times as long, and its single line of output is unreadable in a preview.
    write_utf8(stream, f'<?xml version="1.0" encoding="UTF-8"?>\n<collection xmlns="{MARCXML_NAMESPACE}">\n')
    escape_attribute = cache(escape)
    for record in _iter_records(export, progress):
        lines = ['  <record type="Authority">', f"    <leader>{LEADER}</leader>"]
        for tag, data in record.control_fields:
            lines.append(f'    <controlfield tag="{tag}">{escape(data, False)}</controlfield>')
        for tag, indicators, subfields in record.data_fields:
            first, second = map(escape_attribute, indicators)
            lines.append(f'    <datafield ind1="{first}" ind2="{second}" tag="{escape_attribute(tag)}">')
            for code, text in subfields:
                lines.append(
                    f'      <subfield code="{escape_attribute(code)}">{escape(text, False)}</subfield>'
                )
            lines.append("    </datafield>")
        write_utf8(stream, "\n".join([*lines, "  </record>\n"]))
    write_utf8(stream, "</collection>\n")


def write_binary_marc(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write one ISO 2709 authority record per meaning."""
    for record in _iter_pymarc_records(export, progress):
        stream.write(record.as_marc())


def write_marc_preview(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write the binary format's records as text with one field per line, as a MARC editor shows them."""
    for record in _iter_pymarc_records(export, progress):
        write_utf8(stream, f"{record}\n")


def _iter_records(export: ExportData, progress: Progress) -> Iterator[_MarcRecord]:
    """Yield one record per meaning. Raise UserError if the organization code or base URI is malformed."""
    uri_prefix = build_meaning_uri_prefix(export)
    organization_code = export.options.organisation.strip()
    if organization_code and not _ORGANIZATION_CODE_PATTERN.fullmatch(organization_code):
        raise UserError(
            f"{format_quoted(organization_code)} is not a library's MARC code. Use one such as DLC or DE-101."
        )
    for links in chain.from_iterable(batch_links_by_meaning(export, progress)):
        earliest_timestamp = min((link.timestamp for link in links if link.timestamp), default="")
        date_entered = earliest_timestamp[2:10].replace("-", "") or "000101"  # yymmdd; it cannot be blank
        heading = _build_heading(links[0], export.options.heading)
        control_fields = [
            ("001", sanitize_xml_text(f"sfl-{export.project_id[:8]}-{links[0].meaning_uuid}")),
            *([("003", organization_code)] if organization_code else []),
            ("008", date_entered + _build_fixed_length_data(heading)),
        ]
        # The characters that XML forbids include the three delimiters of binary MARC.
        data_fields: list[_DataField] = [
            (tag, indicators, [(code, sanitize_xml_text(text)) for code, text in subfields if text])
            for tag, indicators, subfields in _iter_data_fields(export, links, heading, uri_prefix)
        ]
        yield _MarcRecord(control_fields, data_fields)


def _iter_pymarc_records(export: ExportData, progress: Progress) -> Iterator[Record]:
    """Yield one pymarc record per meaning, reduced to the size limits of binary MARC."""
    for control_fields, data_fields in _iter_records(export, progress):
        fields = [Field(tag, data=data) for tag, data in control_fields] + [
            Field(tag, Indicators(*indicators), [*map(Subfield._make, subfields)])
            for tag, indicators, subfields in data_fields
        ]
        yield _drop_oversized_notes(Record(leader=LEADER, fields=fields))


def _drop_oversized_notes(record: Record) -> Record:
    """Remove each note field that would exceed MAX_FIELD_BYTES or MAX_RECORD_BYTES, and return `record`.

    Earlier fields have priority. Raise UserError if a field other than a note does not fit.
    """
    remaining_bytes = MAX_RECORD_BYTES - len(LEADER) - _TERMINATOR_BYTES
    retained_fields = []
    for field in record.fields:
        size_bytes = len(field.as_marc("utf-8"))
        if size_bytes <= min(MAX_FIELD_BYTES, remaining_bytes - _DIRECTORY_ENTRY_BYTES):
            remaining_bytes -= size_bytes + _DIRECTORY_ENTRY_BYTES
            retained_fields.append(field)
        elif field.tag not in _NOTE_TAGS:
            heading = next(candidate.value() for candidate in record.fields if candidate.tag.startswith("1"))
            raise UserError(
                f"The record for {format_quoted(heading)} is too long for binary MARC. Export MARCXML."
            )
    record.fields = retained_fields
    return record


def build_inferred_type_warnings(export: ExportData) -> list[str]:
    """Return a warning that counts, by heading tag, the meanings whose type was inferred and may be wrong.

    The list is empty if no type was inferred.
    """
    if export.options.heading is not MarcHeadingType.AUTO:
        return []
    untyped_links = {link.meaning_uuid: link for link in reversed(export.links) if not link.metadata.type}
    counts_by_tag = Counter(
        _build_heading(link, MarcHeadingType.AUTO).tag
        for link in untyped_links.values()
        if not _find_imported_heading(link)
    )
    if not counts_by_tag:
        return []
    breakdown = format_list(
        [
            f"{count:,} as {MEANING_TYPES_BY_TAG_SUFFIX[tag[1:]]} ({tag})"
            for tag, count in counts_by_tag.most_common()
        ]
    )
    subject = format_count(counts_by_tag.total(), "name has", "names have")
    return [f"{subject} no type, and went by identifiers and wording: {breakdown}. Check these."]


def _build_heading(link: ExportedLink, default_type: MarcHeadingType) -> MarcHeading:
    """Return the 1XX heading of the link's meaning: the imported one, or else one built from its long form.

    `default_type` applies to a meaning that has no type. AUTO infers the type.
    """
    if imported_heading := _find_imported_heading(link):
        return imported_heading
    meaning_type = link.metadata.type or (
        infer_meaning_type(link) if default_type is MarcHeadingType.AUTO else MeaningType(default_type)
    )
    return MarcHeading.from_name(f"1{_TAG_SUFFIXES_BY_TYPE[meaning_type]}", link.long_form)


def _find_imported_heading(link: ExportedLink) -> MarcHeading | None:
    """Return, as a 1XX field, the authority record's heading that has the meaning's current name and type.

    Return None if no heading was imported, or if the name or type has been changed since.
    """
    for heading in unpack_headings(link.metadata.heading):
        if heading.name == link.long_form and heading.meaning_type is link.metadata.type:
            return heading._replace(tag=f"1{heading.tag[1:]}")
    return None


def _build_identifier_field(identifier: Identifier) -> _DataField:
    """Return a 022 field for a valid ISSN, and a 024 field for any other identifier."""
    # Never 010 or 035: a catalogue matches on those, and would overlay its full record with this brief one.
    uri = build_authority_uri(identifier)
    if uri is None:
        qualifier = "" if identifier.scheme == "local" else identifier.scheme
        return "024", "8 ", [("a", identifier.value), ("q", qualifier)]
    if identifier.scheme == "issn":
        return "022", "  ", [("a", identifier.value), ("0", str(uri))]
    if identifier.scheme not in _SOURCE_CODES:
        return "024", "7 ", [("a", str(uri)), ("2", "uri")]
    source_code, uri_subfield_code = _SOURCE_CODES[identifier.scheme]
    return "024", "7 ", [("a", identifier.value), ("2", source_code), (uri_subfield_code, str(uri))]


def _iter_data_fields(
    export: ExportData, links: list[ExportedLink], heading: MarcHeading, uri_prefix: str
) -> Iterator[_DataField]:
    """Yield one meaning's identifiers, cataloguing source, heading, see-from references and notes.

    Subfields may be empty; the caller omits those.
    """
    meaning_uri_field: _DataField = (
        "024",
        "7 ",
        [("a", f"{uri_prefix}{links[0].meaning_uuid}"), ("2", "uri")],
    )
    identifier_fields = map(_build_identifier_field, links[0].metadata.identifiers)
    yield from sorted([meaning_uri_field, *identifier_fields], key=itemgetter(0))
    if organization_code := export.options.organisation.strip():
        yield "040", "  ", [("a", organization_code), ("c", organization_code)]
    yield heading
    yield from _iter_see_from_fields(links, heading, export.options.mark_acronyms)
    yield from _iter_note_fields(links, export.title)


def _iter_see_from_fields(
    links: list[ExportedLink], heading: MarcHeading, should_mark_acronyms: bool
) -> Iterator[_DataField]:
    """Yield a 4XX field for each short form of one meaning, and then for each of its variant names."""
    # The tag follows the meaning's type: a law is entered under its country (110), its short title as 430.
    see_from_tag = (
        f"4{_TAG_SUFFIXES_BY_TYPE[heading.meaning_type] if heading.meaning_type else heading.tag[1:]}"
    )
    for link in links:
        if link.short_form != link.long_form:
            tag, indicators, subfields = MarcHeading.from_name(see_from_tag, link.short_form)
            yield tag, indicators, [("w", "d" if should_mark_acronyms else ""), *subfields]
    imported_fields_by_name = {
        imported.name: imported._replace(tag=f"4{imported.tag[1:]}")
        for imported in unpack_headings(links[0].metadata.heading)
    }
    for variant in get_distinct_variants(links):
        yield imported_fields_by_name.get(variant) or MarcHeading.from_name(see_from_tag, variant)


def _iter_note_fields(links: list[ExportedLink], list_title: str) -> Iterator[_DataField]:
    """Yield a 667 note per link with its curator and date, and then a 670 note per link with its evidence."""
    for link in links:
        curator_text = f" by {link.curator[:MAX_QUOTED_CHARACTERS]}" if link.curator else ""
        date_text = f", {link.timestamp[:10]}" if link.timestamp else ""
        yield "667", "  ", [("a", f"{link.short_form} accepted{curator_text}{date_text}.")]
    for link in links:
        # A link with no snippet cites the list itself.
        citation = (link.source or list_title)[:MAX_QUOTED_CHARACTERS]
        quotation = " ".join(link.snippet[:MAX_QUOTED_CHARACTERS].split()) or link.short_form
        yield "670", "  ", [("a", citation), ("b", f"({quotation})"), ("u", link.url)]


def _build_fixed_length_data(heading: MarcHeading) -> str:
    """Return positions 06-39 of field 008 for a record with `heading`. "|" means "no attempt to code"."""
    is_topic = heading.meaning_type in (MeaningType.TOPIC, None)
    return "".join(
        [
            "|||",  # 06-08: geographic subdivision, romanization, language of the catalogue
            "a",  # 09: an established heading
            "n|" if is_topic else "||",  # 10-11: descriptive rules, subject system
            "nn",  # 12-13: not a series
            "bab" if is_topic else "aab",  # 14-16: use as a main entry, a subject, a series
            "n" + " " * 10,  # 17: not a subdivision; 18-27: undefined
            "|| ",  # 28-30: government agency, evaluation of references, undefined
            # 31-33: record can be used, differentiation of a personal name, fully established
            "a|a" if heading.tag == "100" else "ana",
            " " * 5 + "d",  # 34-37: undefined; 38: not modified; 39: catalogued by another source
        ]
    )
