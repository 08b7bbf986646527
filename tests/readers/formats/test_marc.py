"""MARC, as authority records and as documents. The records are model-written."""

import io
from itertools import islice

import pymarc
import pytest

from sflink_gui.domain.records import Identifier, MeaningMetadata, MeaningType
from sflink_gui.readers.authority_records import AuthorityRecord
from sflink_gui.readers.formats.marc import read_marc_authority_records
from sflink_gui.readers.formats.skos import read_skos_authority_records
from tests.support.document_builders import build_marc_record
from tests.support.export_builders import build_export, make_link, write_export_file
from tests.support.list_files import get_parsed_pairs, parse_list_file, write_list_file
from tests.support.reader_samples import LIBRARY_NAME, TURTLE_PREFIXES

MNEMONIC_TEXT = """=LDR  00000nz  a2200000n  4500
=001  77
=010  \\\\$an  80000001
=024  7\\$aQ42$2wikidata
=110  2\\$aRivière Valley Library System
=410  2\\$aR.V.L.S.
=410  2\\$aRVL (Rivière Valley Library System)
=410  2\\$wnnaa$aValley Libraries
=510  2\\$wa$aOTHER

=LDR  00000nz  a2200000n  4500
=001  78
=040  \\\\$bfre
=150  \\\\$aPrêt$xHistoire

=LDR  00000dz  a2200000n  4500
=150  \\\\$aDeleted heading
"""
PYMARC_RECORDS = list(pymarc.MARCMakerReader(MNEMONIC_TEXT.replace("\\", " ")))


MARC_FILES = {
    "text": MNEMONIC_TEXT.replace("è", "{grave}e").replace("ê", "{ecirc}").replace("\n", "\r\n").encode(),
    "text with CR": MNEMONIC_TEXT.replace("\n", "\r").encode(),
    "binary": b"".join(record.as_marc() for record in PYMARC_RECORDS),
    "xml": b"<collection>%b</collection>" % b"".join(map(pymarc.record_to_xml, PYMARC_RECORDS)),
}


EXPECTED_RECORDS = [
    AuthorityRecord(
        "Rivière Valley Library System",
        ("RVLS", "RVL"),
        MeaningMetadata(
            MeaningType.BODY,
            None,
            ("Valley Libraries",),
            (Identifier("lc", "n80000001"), Identifier("wikidata", "Q42")),
        ),
    ),
    AuthorityRecord(
        "Prêt--Histoire",
        (),
        MeaningMetadata(
            MeaningType.TOPIC, "fr", (), (Identifier("local", "78"),), "150  \x1faPrêt\x1fxHistoire"
        ),
    ),
]


@pytest.mark.parametrize("serialization", MARC_FILES)
def test_read_marc_authority_records_reads_every_serialization(tmp_path, serialization):
    assert list(read_marc_authority_records(io.BytesIO(MARC_FILES[serialization]))) == EXPECTED_RECORDS
    parsed_list = parse_list_file(write_list_file(tmp_path, MARC_FILES[serialization], "names.dat"))
    name = EXPECTED_RECORDS[0].preferred_name
    assert get_parsed_pairs(parsed_list) == [("RVLS", name), ("RVL", name), ("", "Prêt--Histoire")]
    assert [parsed_list.metadata_by_row[row] for row in (2, 3)] == [
        record.metadata for record in EXPECTED_RECORDS
    ]


def test_read_table_reports_corrupt_marc_record_by_number(tmp_path):
    parsed_list = parse_list_file(
        write_list_file(tmp_path, PYMARC_RECORDS[0].as_marc() + b"nonsense\x1d" + PYMARC_RECORDS[1].as_marc())
    )
    assert (len(parsed_list.parsed_rows), parsed_list.warnings) == (
        3,
        ["These records are damaged, and were left out: 2."],
    )


@pytest.mark.parametrize(
    ("read_records", "content"),
    [
        (read_marc_authority_records, MARC_FILES["binary"] * 5_000),
        (
            read_marc_authority_records,
            b"<collection>%b</collection>" % (pymarc.record_to_xml(PYMARC_RECORDS[0]) * 3_000),
        ),
        (
            lambda file: read_skos_authority_records(file, max_buffered_subjects=10),
            (
                TURTLE_PREFIXES
                + "".join(f'<urn:{index}> s:prefLabel "Name {index}" .\n' for index in range(50_000))
            ).encode(),
        ),
    ],
    ids=["binary", "xml", "skos"],
)
def test_authority_readers_yield_records_before_end_of_file(read_records, content):
    file = io.BytesIO(content)
    assert len(list(islice(read_records(file), 3))) == 3
    assert file.tell() < len(content) / 4


@pytest.mark.parametrize("format_name", ["marc", "marcxml", "skos"])
def test_read_table_round_trips_authority_variants_and_identifiers(tmp_path, format_name):
    name, short_forms, metadata = EXPECTED_RECORDS[0]
    path = write_export_file(
        tmp_path,
        format_name,
        build_export(make_link(short_form, name, metadata=metadata) for short_form in short_forms),
    )
    parsed_list = parse_list_file(path)
    assert get_parsed_pairs(parsed_list) == [(short_form, name) for short_form in short_forms]
    imported = parsed_list.metadata_by_row[1]
    assert (imported.variants, imported.identifiers) == (metadata.variants, metadata.identifiers)


@pytest.mark.parametrize(
    ("field", "identifier"),
    [
        ("n79-21164", "lc:n79021164"),
        ("sh 85076723 ", "lc:sh85076723"),
        ("no2001012345", "lc:no2001012345"),
        ("ko2002101234", "local:77"),
        ("0000000121032683", "local:77"),
    ],
)
def test_read_marc_authority_records_requires_lc_prefix_in_010(field, identifier):
    text = f"=LDR  00000nz  a2200000n  4500\n=001  77\n=010    $a{field}\n=150    $aMaps\n"
    [record] = read_marc_authority_records(io.BytesIO(text.encode()))
    assert list(map(str, record.metadata.identifiers)) == [identifier]


def test_read_marc_authority_records_parses_024_with_only_uri():
    text = b"=001  7\n=024  7\\$1http://www.wikidata.org/entity/Q42$2wikidata\n=110  2\\$aSome Body\n"
    [record] = read_marc_authority_records(io.BytesIO(text))
    assert list(map(str, record.metadata.identifiers)) == ["wikidata:Q42"]


MARC_RECORD = build_marc_record(LIBRARY_NAME, "ÖNB")
BINARY_RECORD = MARC_RECORD.as_marc()
XML_RECORD = pymarc.record_to_xml(MARC_RECORD, namespace=True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.mrc", BINARY_RECORD * 2),
        ("lines.mrc", (BINARY_RECORD + b"\r\n") * 2),
        ("mislabelled.mrc", (BINARY_RECORD[:9] + b" " + BINARY_RECORD[10:]) * 2),
        ("a.xml", b"<collection>" + XML_RECORD * 2 + b"</collection>"),
    ],
    ids=["binary", "line breaks", "UTF-8 labelled MARC-8", "XML"],
)
def test_read_marc_sections_gives_section_per_record(read_sections_and_error, name, content):
    (_, second), error_message = read_sections_and_error(name, content)
    assert (second.title, second.text, second.location, error_message) == (
        LIBRARY_NAME,
        f"ÖNB\t{LIBRARY_NAME}",
        f"{name}, record 2",
        "",
    )


def test_read_marc_sections_continues_after_corrupt_record(read_sections_and_error):
    sections, error_message = read_sections_and_error(
        "a.mrc", BINARY_RECORD + b"nonsense\x1d" + BINARY_RECORD
    )
    assert (len(sections), error_message) == (2, "Damaged records: 1.")
