"""The SKOS export, checked with rdflib and a SHACL validator."""

import pyshacl
import rdflib
from hypothesis import given
from hypothesis import strategies as st
from rdflib.namespace import RDF, SKOS

from tests.support.export_builders import build_export, make_link, write_export_file
from tests.support.export_samples import (
    SAMPLE_LINKS,
    add_accepted_pair,
    export_marcxml_records,
    export_project_bytes,
)
from tests.support.list_files import SAMPLE_PAIRS

LABEL_SHAPES = """
@prefix sh: <http://www.w3.org/ns/shacl#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
[] a sh:NodeShape ; sh:targetClass skos:Concept ;
    sh:property [ sh:path skos:prefLabel ; sh:minCount 1 ; sh:maxCount 1 ; sh:disjoint skos:altLabel ] ,
        [ sh:path skos:altLabel ; sh:nodeKind sh:Literal ] ,
        [ sh:path skos:inScheme ; sh:minCount 1 ; sh:class skos:ConceptScheme ] .
"""


def export_skos_graph(directory, export):
    return rdflib.Graph().parse(
        data=write_export_file(directory, "skos", export).read_bytes(), format="turtle"
    )


def test_skos_has_concept_per_meaning_and_satisfies_label_shapes(tmp_path):
    graph = export_skos_graph(
        tmp_path, build_export(SAMPLE_LINKS, base_uri="https://example.org/terms", language="en")
    )
    assert len(set(graph.subjects(RDF.type, SKOS.Concept))) == 6
    concept = rdflib.URIRef("https://example.org/terms/meaning-4")
    assert graph.value(concept, SKOS.prefLabel) == rdflib.Literal(SAMPLE_PAIRS[0][1], lang="en")
    assert sorted(map(str, graph.objects(concept, SKOS.altLabel))) == ["A.L.A.", "ALA"]
    conforms, _, report = pyshacl.validate(graph, shacl_graph=rdflib.Graph().parse(data=LABEL_SHAPES))
    assert conforms, report


@given(st.text(min_size=1))
def test_arbitrary_text_is_valid_skos_label_and_marc_heading(tmp_path, text):
    export = build_export([make_link("X", text, snippet=text, curator=text, url=text)])
    assert rdflib.Literal(text) in set(export_skos_graph(tmp_path, export).objects(None, SKOS.prefLabel))
    (record,) = export_marcxml_records(tmp_path, export)
    assert not text.isprintable() or record["150"]["a"] == text


def test_skos_includes_exact_matches_variants_and_language_per_meaning(empty_project):
    add_accepted_pair(
        empty_project,
        "UB",
        "Bücherei",
        None,
        ["gnd:2031351-2", "local:7"],
        language="de",
        variants=("Library",),
    )
    add_accepted_pair(empty_project, "ILL", "loan", variants=("lending",))
    turtle = export_project_bytes(empty_project, "skos", language="en")
    graph = rdflib.Graph().parse(data=turtle, format="turtle")
    assert list(map(str, graph.objects(None, SKOS.exactMatch))) == ["https://d-nb.info/gnd/2031351-2"]
    preferred_labels = set(graph.objects(None, SKOS.prefLabel))
    assert {rdflib.Literal("Bücherei", "de"), rdflib.Literal("loan", "en")} < preferred_labels
    assert set(graph.objects(None, SKOS.altLabel)) == {
        rdflib.Literal("UB", "de"),
        rdflib.Literal("Library"),
        rdflib.Literal("ILL", "en"),
        rdflib.Literal("lending", "en"),
    }
