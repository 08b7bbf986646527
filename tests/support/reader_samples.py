"""Model-written sample data and helpers that several tests of the readers share."""

import csv
import io

from sflink_gui.domain.lists import TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.readers.registry import read_document
from sflink_gui.readers.table_reader import read_pasted_table
from tests.support.list_files import SAMPLE_PAIRS

SAMPLE_HEADER = ("Acronym", "Full name")


def format_csv(rows, **dialect):
    """Return `rows` as CSV text, with LF line endings unless `dialect` sets others."""
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


SAMPLE_CSV = format_csv([SAMPLE_HEADER, *SAMPLE_PAIRS])


def build_pasted_table(*rows):
    """Return the table that pasting `rows` as tab-separated text gives."""
    return read_pasted_table("\n".join("\t".join(row) for row in rows), TableOptions(), Progress())


GLOSSARY_PAIRS = [
    ("ALA", "American Library Association"),
    ("DKFZ", "German Cancer Research Center"),
    ("ILL", "interlibrary loan"),
    ("NO", "nitric oxide"),
    ("OPAC", "online public access catalog"),
]
GLOSSARY_HEADER = ("Acronym", "Meaning")
DANISH_PAIRS = [("bl.a.", "blandt andet"), ("DSB", "Danske Statsbaner"), ("KU", "Københavns Universitet")]
ALA = ("ALA", "American Library Association")
ILL = ("ILL", "interlibrary loan")
OA = ("OA", "open access")


def build_latex_acronyms(last_long_form="open access"):
    """Return LaTeX definitions of ALA, ILL and OA, with `last_long_form` as the markup of the last."""
    return "".join(
        f"\\newacronym{{x}}{{{short_form}}}{{{long_form}}}\n"
        for short_form, long_form in (ALA, ILL, ("OA", last_long_form))
    )


SKOS_NAMESPACE = "http://www.w3.org/2004/02/skos/core#"


def build_rdf_xml(entities, label):
    """Return RDF/XML that declares `entities`, and has a concept OA whose preferred label is `label`."""
    return (
        f'<!DOCTYPE r [<!ENTITY skos "{SKOS_NAMESPACE}">{entities}]>'
        '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:s="&skos;">'
        f'<s:Concept r:about="urn:a"><s:prefLabel>{label}</s:prefLabel><s:altLabel>OA</s:altLabel>'
        "</s:Concept></r:RDF>"
    )


LIBRARY_NAME = "Österreichische Nationalbibliothek"
GERMAN_SENTENCE = f"Die {LIBRARY_NAME} (ÖNB) hält Bücher für alle Bürger bereit."


TURTLE_PREFIXES = (
    "@prefix s: <http://www.w3.org/2004/02/skos/core#> . @prefix x: <http://www.w3.org/2008/05/skos-xl#> .\n"
)


def read_document_text(path, data):
    """Return the text of all sections of a document with this path and content."""
    return "".join(section.text for section in read_document(io.BytesIO(data), path))
