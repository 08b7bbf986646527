"""MARC 21 in binary, XML or MarcEdit's mnemonic text. Records are streamed, in constant memory."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from html import unescape
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.marc_headings import MarcHeading, pack_headings
from sflink_gui.domain.records import LOCAL_IDENTIFIER_SCHEME, Identifier, MeaningMetadata, MeaningType
from sflink_gui.domain.search import DocumentSection
from sflink_gui.readers.authority_records import (
    AuthorityRecord,
    CorruptRecordsError,
    build_authority_record,
    normalize_acronym,
)
from sflink_gui.readers.detection.cell_classifiers import is_acronym_like
from sflink_gui.readers.identifiers import IDENTIFIER_SCHEMES, parse_identifier_uri, parse_identifiers
from sflink_gui.readers.sflink_exports import is_sflink_meaning_uri
from sflink_gui.readers.text_streams import open_text_stream
from sflink_gui.readers.xml_events import XmlEndElement, XmlStartElement, iter_xml_events
from sflink_gui.text.cleaning import clean_text

type MarcSubfields = list[tuple[str, str]]  # (code, value); a control field has one, whose code is ""
# (tag, indicators, subfields). A plain tuple is used because a file can have many millions of fields.
type MarcField = tuple[str, str, MarcSubfields]
type NumberedMarcRecords = Iterator[tuple[int, MarcRecord]]  # with the 1-based position in the file

_RECORD_TERMINATOR = b"\x1d"
_MAX_RECORD_LENGTH = 100_000  # an upper bound, since the leader states the length in five digits
_BINARY_START_PATTERN = re.compile(rb"\s*[\d ]{5}[a-z ][a-z ].{5}\d{5}.{7}\d{12}")
_MNEMONIC_START_PATTERN = re.compile(r"\s*=(?:LDR|\d{3})  [^\r\n]*[\r\n]+=\d{3}  ")
_MARCXML_PATTERN = re.compile(r"<(?:\w+:)?(?:datafield|controlfield|leader)\b|MARC21/slim")

# A character that MARC-8 lacks is written as a reference such as &#x0141;.
_CHARACTER_REFERENCE_PATTERN = re.compile(r"&#x[0-9A-Fa-f]{2,6};")
# MarcEdit writes "é" as {eacute}, or as {acute}e with the combining mark first.
_MNEMONIC_PATTERN = re.compile(r"\{(\w+|U\+\w+)\}")
_SYMBOL_MNEMONICS = {"dollar": "$", "bsol": "\\", "lcub": "{", "rcub": "}", "softsign": "ʹ", "hardsign": "ʺ"}
_COMBINING_MNEMONICS = dict(
    zip(
        [
            "grave",
            "acute",
            "circ",
            "tilde",
            "macr",
            "breve",
            "dot",
            "uml",
            "ring",
            "dblac",
            "caron",
            "dotb",
            "cedil",
            "ogon",
            "llig",
            "rlig",
        ],
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0328\ufe20\ufe21",
        strict=True,
    )
)
_COMBINING_SEQUENCE_PATTERN = re.compile(rf"((?:\{{(?:{'|'.join(_COMBINING_MNEMONICS)})\}})+)(.)")


class MarcRecord(NamedTuple):
    """A parsed MARC record."""

    leader: str
    fields: list[MarcField]

    @property
    def is_authority(self) -> bool:
        """Whether it is an authority record: by its leader, or else by having a 1XX field and no 245."""
        record_type = self.leader[6:7]
        if record_type.isalpha():
            return record_type == "z"
        tags = {tag for tag, _, _ in self.fields}
        return "245" not in tags and any(tag.startswith("1") for tag in tags)

    def get_subfield_values(self, tag: str, code: str = "a") -> list[str]:
        """Return the value of every subfield `code` in every field `tag`. A control field has code ""."""
        return [
            value
            for field_tag, _, subfields in self.fields
            if field_tag == tag
            for subfield_code, value in subfields
            if subfield_code == code
        ]


def detect_marc_reader(prefix: bytes) -> Callable[[BinaryIO], NumberedMarcRecords] | None:
    """Return the record iterator function for a file that starts with `prefix`, or None if it is not MARC."""
    if _BINARY_START_PATTERN.match(prefix):
        return iter_binary_records
    text = prefix.replace(b"\0", b"").decode(errors="ignore").lstrip("\ufeff")
    if _MNEMONIC_START_PATTERN.match(text):
        return iter_mnemonic_records
    return iter_xml_records if text.lstrip().startswith("<") and _MARCXML_PATTERN.search(text) else None


def iter_binary_records(file: BinaryIO) -> NumberedMarcRecords:
    """Yield (record number, record) for each valid record of an ISO 2709 file, in UTF-8 or MARC-8.

    At the end, raises CorruptRecordsError if some records were invalid, and UserError if none was valid.
    """
    import pymarc

    record_number = 0
    corrupt_record_numbers = []
    for record_number, data in enumerate(_iter_record_bytes(file), 1):
        try:
            # Exports often have UTF-8 data with a MARC-8 leader, or the reverse, so leader/09 is overwritten.
            coding_scheme = b"a" if _is_utf8(data) else b" "
            record = pymarc.Record(
                data[:9] + coding_scheme + data[10:], hide_utf8_warnings=True, utf8_handling="replace"
            )
        except pymarc.PymarcException, ValueError, IndexError:
            corrupt_record_numbers.append(record_number)
            continue
        fields: list[MarcField] = [
            (field.tag, "", [("", field.data or "")])
            if field.control_field
            else (field.tag, "".join(field.indicators or ()), list(field.subfields))
            for field in record.fields
        ]
        if b"&#x" in data:
            fields = [
                (tag, indicators, [(code, _decode_character_references(value)) for code, value in subfields])
                for tag, indicators, subfields in fields
            ]
        yield record_number, MarcRecord(str(record.leader), fields)
    _check_corrupt_records(record_number, corrupt_record_numbers)


def _check_corrupt_records(record_count: int, corrupt_record_numbers: list[int]) -> None:
    """Raise UserError if no record was valid, or CorruptRecordsError if only some were corrupt."""
    if len(corrupt_record_numbers) == record_count:
        raise UserError("It holds no MARC records.")
    if corrupt_record_numbers:
        raise CorruptRecordsError(corrupt_record_numbers)


def _is_utf8(data: bytes) -> bool:
    """Return whether a record's bytes are more likely to be UTF-8 than MARC-8."""
    if data.isascii():
        return b"\x1b" not in data  # An escape sequence selects another MARC-8 character set.
    text = data.decode(errors="replace")
    return len(data) - len(text) > text.count("\ufffd")  # more continuation bytes than decoding errors


def _decode_character_references(text: str) -> str:
    """Return `text` in NFC, with hexadecimal character references such as &#x0141; decoded."""
    return unicodedata.normalize(
        "NFC", _CHARACTER_REFERENCE_PATTERN.sub(lambda match: unescape(match[0]), text)
    )


def _iter_record_bytes(file: BinaryIO) -> Iterator[bytes]:
    """Yield the bytes of each binary record, split at the record terminators.

    pymarc's reader is not used, because it stops permanently at a record whose stated length is wrong.
    """
    remainder = b""
    while len(remainder) < _MAX_RECORD_LENGTH and (chunk := file.read(_MAX_RECORD_LENGTH)):
        *records, remainder = (remainder + chunk).split(_RECORD_TERMINATOR)
        yield from (record.lstrip() + _RECORD_TERMINATOR for record in records)
    if remainder.strip(b"\r\n \x1a\0"):
        yield remainder


def iter_xml_records(file: BinaryIO) -> NumberedMarcRecords:
    """Yield (record number, record) for each record of a MARCXML file. Raises UserError if there is none."""
    record_number = 0
    leader = ""
    fields: list[MarcField] = []
    subfields: MarcSubfields = []  # of the last field
    code = ""
    fragments: list[str] = []
    for event in iter_xml_events(file):
        match event:
            case str():
                fragments.append(event)
            case XmlStartElement(name, attributes):
                code = attributes.get("code", "")
                fragments = []
                if name in ("datafield", "controlfield"):
                    indicators = attributes.get("ind1", " ") + attributes.get("ind2", " ")
                    subfields = []
                    fields.append((attributes.get("tag", ""), indicators, subfields))
            case XmlEndElement("subfield" | "controlfield") if fields:
                value = "".join(fragments)
                subfields.append((code, _decode_character_references(value) if "&#x" in value else value))
            case XmlEndElement("leader"):
                leader = "".join(fragments)
            case XmlEndElement("record") if fields:
                record_number += 1
                yield record_number, MarcRecord(leader, fields)
                leader = ""
                fields = []
    if not record_number:
        raise UserError("It holds no MARC records, and other XML is not read.")


def iter_mnemonic_records(file: BinaryIO) -> NumberedMarcRecords:
    """Yield (record number, record) for each valid record of a MarcEdit text file (.mrk).

    At the end, raises CorruptRecordsError if some records were invalid, and UserError if none was valid.
    pymarc's reader is not used, because it loads the entire file and fails on a wrapped line.
    """
    record_number = 0
    corrupt_record_numbers = []
    with open_text_stream(file) as stream:
        for record_number, lines in enumerate(_iter_record_lines(stream), 1):
            if not all(line.startswith("=") and line[4:6].isspace() for line in lines):
                corrupt_record_numbers.append(record_number)
                continue
            leader = lines[0][6:] if lines[0].startswith(("=LDR", "=000")) else ""
            field_lines = lines[1:] if leader else lines
            yield record_number, MarcRecord(leader, list(map(_parse_mnemonic_field, field_lines)))
    _check_corrupt_records(record_number, corrupt_record_numbers)


def _iter_record_lines(lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield the lines of each mnemonic record, joining wrapped lines. A blank line or =LDR ends one."""
    record_lines: list[str] = []
    for line in map(str.rstrip, lines):
        if record_lines and (not line or line.startswith("=LDR") or len(record_lines) > _MAX_RECORD_LENGTH):
            yield record_lines
            record_lines = []
        if record_lines and line[0] != "=":
            record_lines[-1] += f" {line.strip()}"
        elif line:
            record_lines.append(line.ljust(6))
    if record_lines:
        yield record_lines


def _parse_mnemonic_field(line: str) -> MarcField:
    """Parse a line such as "=110  2#$aName" into (tag, indicators, subfields), decoding its mnemonics."""
    tag = line[1:4]
    content = line[6:]
    if tag < "010":  # a control field, in which a backslash is a space
        return tag, "", [("", content.replace("\\", " "))]
    indicators, *texts = content.split("$")
    has_escapes = "{" in line or "&#x" in line
    subfields = [(text[:1], _decode_mnemonics(text[1:]) if has_escapes else text[1:]) for text in texts]
    return tag, indicators.replace("\\", " ").replace("#", " "), subfields


def _decode_mnemonics(text: str) -> str:
    """Return `text` in NFC, with MarcEdit mnemonics such as {eacute} and character references decoded."""

    def decode_match(match: re.Match[str]) -> str:
        """Return the character for one matched mnemonic, or the mnemonic unchanged if it is unknown."""
        name = match[1]
        entity = f"&#x{name[2:]};" if name.startswith("U+") else f"&{name};"
        character = _SYMBOL_MNEMONICS.get(name) or _COMBINING_MNEMONICS.get(name) or unescape(entity)
        return character if len(character) == 1 else match[0]

    text = _COMBINING_SEQUENCE_PATTERN.sub(r"\2\1", text)  # In Unicode, a combining mark follows its letter.
    return _decode_character_references(_MNEMONIC_PATTERN.sub(decode_match, text))


# Authority records.

_DELETED_STATUSES = ("d", "s", "x")  # at leader/05
_LANGUAGE_CODES_TEXT = (
    "eng:en fre:fr ger:de spa:es ita:it por:pt dut:nl dan:da swe:sv nor:no fin:fi pol:pl cze:cs"
)
_LANGUAGE_TAGS_BY_MARC_CODE = dict(pair.split(":") for pair in _LANGUAGE_CODES_TEXT.split())
# Other agencies put their own numbers in field 010 too, so this requires a prefix of LC's authority files.
_LCCN_PATTERN = re.compile(
    r"\s*(?:n[bors]?|s[hjp]|gf|dg|mp) *(?:\d{8}|\d{10}|(?:\d\d){1,2}-\d{1,6})\b", re.IGNORECASE
)
# The 667 note in which an sflink export records an accepted short form.
_ACCEPTANCE_NOTE_PATTERN = re.compile(r"(.+?) accepted(?: by .*|, [\d-]+)?\.", re.DOTALL)


def read_marc_authority_records(file: BinaryIO) -> Iterator[AuthorityRecord]:
    """Yield every undeleted authority record of a binary, XML or mnemonic file, with or without short forms.

    Raises CorruptRecordsError after the last valid record if some are corrupt, and UserError if there are no
    authority records.
    """
    iter_records = detect_marc_reader(file.read(_MAX_RECORD_LENGTH)) or iter_binary_records
    file.seek(0)
    has_authority_records = False
    for _, record in iter_records(file):
        if record.is_authority:
            has_authority_records = True
            if authority_record := _to_authority_record(record):
                yield authority_record
    if not has_authority_records:
        raise UserError("It holds MARC records of books or other items, and no authority records.")


def _to_authority_record(record: MarcRecord) -> AuthorityRecord | None:
    """Convert a MARC authority record, or return None if it is deleted or has no 1XX heading.

    Its 4XX fields are alternative names of the heading. Its 5XX fields name other entities, and are ignored.
    """
    heading = next(
        (
            MarcHeading.from_subfields(tag, indicators, subfields)
            for tag, indicators, subfields in record.fields
            if tag.startswith("1")
        ),
        None,
    )
    if not heading or not heading.subfields or record.leader[5:6] in _DELETED_STATUSES:
        return None
    is_sflink_export = any(map(is_sflink_meaning_uri, record.get_subfield_values("024")))
    headings_by_name, explicit_short_forms = _collect_names(record, heading, is_sflink_export)
    meaning_type = heading.meaning_type
    # A topic is in the language of cataloguing (040 $b), but a proper name may be in any language.
    language = None
    if meaning_type is MeaningType.TOPIC:
        language = _LANGUAGE_TAGS_BY_MARC_CODE.get("".join(record.get_subfield_values("040", "b")))
    metadata = MeaningMetadata(
        meaning_type, language, identifiers=_extract_identifiers(record, is_sflink_export)
    )
    authority_record = build_authority_record(heading.name, headings_by_name, metadata, explicit_short_forms)
    names = (authority_record.preferred_name, *authority_record.metadata.variants)
    headings = [headings_by_name[name] for name in names if name in headings_by_name]
    if packed_headings := pack_headings(headings, meaning_type):
        return authority_record._replace(metadata=replace(authority_record.metadata, heading=packed_headings))
    return authority_record


def _collect_names(
    record: MarcRecord, heading: MarcHeading, is_sflink_export: bool
) -> tuple[dict[str, MarcHeading], list[str]]:
    """Return `heading` and the record's 4XX references by name, and the names that it marks as short forms.

    An sflink export marks short forms in 667 notes, and other records with "$w d" in a 4XX field.
    """
    explicit_short_forms = []
    if is_sflink_export:
        matches = map(_ACCEPTANCE_NOTE_PATTERN.fullmatch, record.get_subfield_values("667"))
        explicit_short_forms = [match[1] for match in matches if match]
    headings_by_name = {heading.name: heading}
    for tag, indicators, subfields in record.fields:
        if not tag.startswith("4"):
            continue
        reference = MarcHeading.from_subfields(tag, indicators, subfields)
        if not reference.subfields:
            continue
        name = reference.name
        last_code, last_value = reference.subfields[-1]
        if not is_sflink_export and any(code == "w" and value.startswith("d") for code, value in subfields):
            name = normalize_acronym(name)
            explicit_short_forms.append(name)
        elif last_code in "bt" and last_value.isupper() and is_acronym_like(normalize_acronym(last_value)):
            name = last_value  # United States. $t TILA
        headings_by_name.setdefault(name, reference)
    return headings_by_name, explicit_short_forms


def _extract_identifiers(record: MarcRecord, is_sflink_export: bool) -> tuple[Identifier, ...]:
    """Return the identifiers in fields 010, 022, 024 and 035, or else the control number as a local one.

    The control number of an sflink export is generated, so it is never used.
    """
    identifiers: list[Identifier] = []
    for tag, _, subfields in record.fields:
        if tag in ("010", "022", "024", "035"):
            identifiers += _parse_identifier_field(tag, dict(subfields), is_sflink_export)
    if identifiers or is_sflink_export:
        return tuple(dict.fromkeys(identifiers))
    number = clean_text("".join(record.get_subfield_values("001", "") or record.get_subfield_values("010")))
    if not number:
        return ()
    agency = clean_text("".join(record.get_subfield_values("003", "")))
    return (Identifier(LOCAL_IDENTIFIER_SCHEME, f"({agency}){number}" if agency else number),)


def _parse_identifier_field(
    tag: str, values_by_code: dict[str, str], is_sflink_export: bool
) -> list[Identifier]:
    """Return the identifiers in one field: the $a value if its scheme is known, or else recognized URIs.

    In an sflink export, any other $a except the meaning's URI is an identifier of the scheme in $q.
    """
    value = values_by_code.get("a", "")
    scheme = values_by_code.get("2", "").lower()
    if value.startswith("(DE-588)"):
        scheme = "gnd"
        value = value.removeprefix("(DE-588)")
    elif scheme == "lccn" or (tag == "010" and _LCCN_PATTERN.match(value)):
        scheme = "lc"
    elif tag == "022":
        scheme = "issn"
    if scheme in IDENTIFIER_SCHEMES and value:  # A 024 may have a URI and no $a.
        return parse_identifiers(scheme, value)
    if not is_sflink_export:
        return list(filter(None, [parse_identifier_uri(values_by_code.get(code, "")) for code in "a01"]))
    if value and not is_sflink_meaning_uri(value):
        return [Identifier(values_by_code.get("q", LOCAL_IDENTIFIER_SCHEME), value)]
    return []


# Records as documents.

_TITLE_TAGS = ("245", "100", "110", "111", "130", "150", "151")
_FIRST_TEXT_TAG = "100"  # Lower tags hold numbers and codes.
_URL_TAG = "856"


def read_binary_marc_sections(file: BinaryIO, path: Path) -> Iterator[DocumentSection]:
    """Return a section for each record of a binary MARC file."""
    return _iter_record_sections(iter_binary_records(file), path)


def read_marcxml_sections(file: BinaryIO, path: Path) -> Iterator[DocumentSection]:
    """Return a section for each record of a MARCXML file."""
    return _iter_record_sections(iter_xml_records(file), path)


def read_mnemonic_marc_sections(file: BinaryIO, path: Path) -> Iterator[DocumentSection]:
    """Return a section for each record of a MarcEdit text file."""
    return _iter_record_sections(iter_mnemonic_records(file), path)


def _iter_record_sections(records: NumberedMarcRecords, path: Path) -> Iterator[DocumentSection]:
    """Yield a section for each record, with a paragraph for each text field.

    An authority record with short forms instead has a tab-separated row for each of them and its heading,
    followed by its variants and its fields from 500 on.
    """
    url = path.as_uri()
    for record_number, record in records:
        # Subfields with numeric codes, and $w, hold identifiers and control codes.
        field_texts = [
            (tag, " ".join(value for code, value in subfields if code.isalpha() and code != "w"))
            for tag, _, subfields in record.fields
            if tag >= _FIRST_TEXT_TAG and tag != _URL_TAG
        ]
        texts_by_tag = dict(field_texts)
        title = next((texts_by_tag[tag] for tag in _TITLE_TAGS if tag in texts_by_tag), "")
        authority_record = _to_authority_record(record) if record.is_authority else None
        if authority_record and authority_record.short_forms:
            name = authority_record.preferred_name
            rows = "\n".join(f"{short_form}\t{name}" for short_form in authority_record.short_forms)
            later_texts = [text for tag, text in field_texts if tag >= "500"]
            paragraphs = [rows, *authority_record.metadata.variants, *later_texts]
        else:
            paragraphs = [text for _, text in field_texts]
        yield DocumentSection(title, "\n\n".join(paragraphs), url, f"{path.name}, record {record_number}")
