"""SKOS concepts. The samples are model-written."""

import io
import json
import socket

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.records import Identifier, MeaningMetadata, MeaningType
from sflink_gui.readers.authority_records import AuthorityRecord
from sflink_gui.readers.formats.skos import read_skos_authority_records
from tests.support.list_files import get_parsed_pairs, parse_list_file, read_table_file, write_list_file
from tests.support.reader_samples import OA, SKOS_NAMESPACE, TURTLE_PREFIXES, build_rdf_xml


def test_read_skos_authority_records_reads_labels_types_and_matches():
    turtle = f"""{TURTLE_PREFIXES}
        <urn:scheme> a s:ConceptScheme ; s:prefLabel "Our terms" .
        <https://ror.org/01f80g185> a <http://schema.org/Organization> ;
            s:prefLabel "Weltgesundheitsorganisation"@de, "World Health Organization"@en ;
            s:altLabel "W.H.O."@en ; s:broader <urn:un> ;
            s:exactMatch <http://www.wikidata.org/entity/Q7817> .
        <urn:un> x:prefLabel <urn:label> .
        <urn:label> x:literalForm "United Nations" .
    """
    identifiers = Identifier("ror", "01f80g185"), Identifier("wikidata", "Q7817")
    metadata = MeaningMetadata(MeaningType.BODY, "en", ("Weltgesundheitsorganisation",), identifiers)
    assert list(read_skos_authority_records(io.BytesIO(turtle.encode()))) == [
        AuthorityRecord("World Health Organization", ("WHO",), metadata),
        AuthorityRecord("United Nations", (), MeaningMetadata(identifiers=(Identifier("local", "urn:un"),))),
    ]


def test_read_skos_authority_records_reports_labels_beyond_buffer():
    statements = [
        f'<urn:{index}> s:{kind}Label "{kind} {index}" .' for kind in ("alt", "pref") for index in range(9)
    ]
    with pytest.raises(UserError, match="Sort the file"):
        list(
            read_skos_authority_records(
                io.BytesIO((TURTLE_PREFIXES + "\n".join(statements)).encode()), max_buffered_subjects=3
            )
        )


def test_read_skos_authority_records_uses_declared_xml_encoding():
    def read_preferred_names(declared_encoding):
        text = f"""<?xml version="1.0" encoding="{declared_encoding}"?>
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
        xmlns:s="http://www.w3.org/2004/02/skos/core#"><s:Concept rdf:about="http://example.org/1">
        <s:prefLabel>Bibliothèque nationale</s:prefLabel></s:Concept></rdf:RDF>"""
        return [
            record.preferred_name
            for record in read_skos_authority_records(io.BytesIO(text.encode("latin-1")))
        ]

    assert read_preferred_names("ISO-8859-1") == ["Bibliothèque nationale"]
    for wrong_encoding in "us-ascii", "unheard-of":
        with pytest.raises(UserError, match="encoding that its XML declares"):
            read_preferred_names(wrong_encoding)


def test_read_skos_authority_records_expands_short_entities(tmp_path):
    path = write_list_file(
        tmp_path, build_rdf_xml('<!ENTITY a "access"><!ENTITY oa "open &a;">', "&oa;"), "list.rdf"
    )
    assert get_parsed_pairs(parse_list_file(path)) == [OA]


def test_read_skos_authority_records_does_not_fetch_remote_context(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        context = f"http://127.0.0.1:{server.getsockname()[1]}/context"
        concept = {"@context": [context, {"s": SKOS_NAMESPACE}], "@id": "urn:a", "s:prefLabel": "open access"}
        with pytest.raises(UserError, match="context is in another file"):
            read_table_file(write_list_file(tmp_path, json.dumps(concept), "list.jsonld"))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
