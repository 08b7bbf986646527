"""SKOS concepts in Turtle, N-Triples, RDF/XML or JSON-LD. The parser is native code, so it needs a worker."""

__lazy_modules__ = ["pyoxigraph"]

import codecs
import re
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import takewhile
from typing import Any, BinaryIO, NamedTuple

from pyoxigraph import Literal, RdfFormat, parse

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.records import LOCAL_IDENTIFIER_SCHEME, Identifier, MeaningMetadata, MeaningType
from sflink_gui.readers.authority_records import AuthorityRecord, build_authority_record
from sflink_gui.readers.detection.cell_classifiers import (
    has_letters_in_order,
    is_abbreviated,
    is_acronym_like,
)
from sflink_gui.readers.identifiers import parse_identifier_uri
from sflink_gui.readers.sflink_exports import is_sflink_meaning_uri

# Subjects are buffered in case more statements follow. Nearly every file groups its statements by subject.
DEFAULT_MAX_BUFFERED_SUBJECTS = 50_000
MAX_ENTITY_LENGTH = 2_000  # RDF editors declare XML entities for namespaces, so short ones are allowed.


class _Predicate(Enum):
    """The RDF properties that are read."""

    PREFERRED_LABEL = auto()
    ALTERNATIVE_LABEL = auto()
    TYPE = auto()
    EXACT_MATCH = auto()
    LITERAL_FORM = auto()  # the text of a SKOS-XL label


_SKOS_NAMESPACE = "http://www.w3.org/2004/02/skos/core#"
_SKOS_XL_NAMESPACE = "http://www.w3.org/2008/05/skos-xl#"
_PREDICATES_BY_URI = {
    f"{_SKOS_NAMESPACE}prefLabel": _Predicate.PREFERRED_LABEL,
    f"{_SKOS_XL_NAMESPACE}prefLabel": _Predicate.PREFERRED_LABEL,
    f"{_SKOS_NAMESPACE}altLabel": _Predicate.ALTERNATIVE_LABEL,
    f"{_SKOS_XL_NAMESPACE}altLabel": _Predicate.ALTERNATIVE_LABEL,
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#type": _Predicate.TYPE,
    f"{_SKOS_NAMESPACE}exactMatch": _Predicate.EXACT_MATCH,
    "http://www.w3.org/2002/07/owl#sameAs": _Predicate.EXACT_MATCH,
    f"{_SKOS_XL_NAMESPACE}literalForm": _Predicate.LITERAL_FORM,
}
_NON_CONCEPT_CLASSES = {"ConceptScheme", "Collection", "OrderedCollection"}
# The keys are the local names of classes in FOAF, schema.org, MADS and the GND ontology.
_MEANING_TYPES_BY_CLASS = {
    **dict.fromkeys(["Person", "PersonalName", "DifferentiatedPerson"], MeaningType.PERSON),
    **dict.fromkeys(["Organization", "CorporateName", "CorporateBody"], MeaningType.BODY),
    **dict.fromkeys(["Event", "ConferenceName", "ConferenceOrEvent"], MeaningType.MEETING),
    **dict.fromkeys(["Title", "Periodical", "Work"], MeaningType.TITLE),
    **dict.fromkeys(["Place", "Geographic", "PlaceOrGeographicName"], MeaningType.PLACE),
    **dict.fromkeys(["Topic", "SubjectHeading"], MeaningType.TOPIC),
}
_TURTLE_START_PATTERN = re.compile(
    r"(?:\s*+#.*)*+\s*+(?:@prefix\s|@base\s|(?i:PREFIX)\s+\S*:\s*<|(?:<\w+:[^>\s]*>|_:\w+)\s+(?:<\w+:|a\s))"
)
_ENTITY_DECLARATION_PATTERN = re.compile(rb"""<!ENTITY\s*+(?:%\s*+)?([^\s<]++)\s++([^<]*)""")
_ENTITY_REFERENCE_PATTERN = re.compile(rb"&([^&;\s]++);")
_NON_UTF8_DECLARATION_PATTERN = re.compile(
    rb"""<\?xml[^>]*encoding=["'](?!utf-?8)([\w-]+)[^>]*>""", re.IGNORECASE
)
_PLACEHOLDER_BASE_URI = "file:///"  # for resolving relative URIs


class _RdfObject(NamedTuple):
    """The object of a statement."""

    value: str  # the text of a literal, or the URI of a resource
    language: str | None  # "" for a literal with no language tag, and None for a resource


@dataclass(slots=True)
class _Subject:
    """The statements collected about one subject. A label that is a resource is a SKOS-XL label."""

    preferred_labels: list[_RdfObject] = field(default_factory=list)
    alternative_labels: list[_RdfObject] = field(default_factory=list)
    class_uris: list[str] = field(default_factory=list)
    match_uris: list[str] = field(default_factory=list)

    def add_statement(self, predicate: _Predicate, rdf_object: _RdfObject) -> None:
        """Append `rdf_object` to the list for `predicate`, which must not be LITERAL_FORM."""
        if predicate is _Predicate.PREFERRED_LABEL:
            self.preferred_labels.append(rdf_object)
        elif predicate is _Predicate.ALTERNATIVE_LABEL:
            self.alternative_labels.append(rdf_object)
        elif predicate is _Predicate.TYPE:
            self.class_uris.append(rdf_object.value)
        else:
            self.match_uris.append(rdf_object.value)


def detect_rdf_syntax(prefix: bytes) -> str | None:
    """Return "ttl", "rdf" or "jsonld" for the RDF syntax of a file that starts with `prefix`, or None."""
    text = prefix.decode(errors="ignore").lstrip("\ufeff \r\n\t")
    if _TURTLE_START_PATTERN.match(text):
        return "ttl"
    if text.startswith("<") and re.search(r"<(?:\w+:)?RDF\b", text):
        return "rdf"
    return "jsonld" if text.startswith(("{", "[")) and _SKOS_NAMESPACE in text.replace("\\/", "/") else None


def read_skos_authority_records(
    file: BinaryIO, max_buffered_subjects: int = DEFAULT_MAX_BUFFERED_SUBJECTS
) -> Iterator[AuthorityRecord]:
    """Yield a record for every concept that has a preferred label, with or without short forms.

    At the end, raises UserError if there was none, or if a subject with alternative labels was evicted from
    the buffer of `max_buffered_subjects` before it had a preferred label.
    """
    subjects = OrderedDict[str, _Subject]()
    literal_forms: dict[str, _RdfObject] = {}  # by the URI of their SKOS-XL label
    has_records = False
    has_missed_labels = False
    for subject_uri, predicate, rdf_object in _iter_statements(file):
        if predicate is _Predicate.LITERAL_FORM:
            literal_forms[subject_uri] = rdf_object
            continue
        subject = subjects.get(subject_uri) or subjects.setdefault(subject_uri, _Subject())
        subject.add_statement(predicate, rdf_object)
        if len(subjects) > max_buffered_subjects:
            oldest_uri, oldest_subject = subjects.popitem(last=False)
            has_missed_labels |= bool(
                oldest_subject.alternative_labels and not oldest_subject.preferred_labels
            )
            if record := _to_authority_record(oldest_uri, oldest_subject, literal_forms):
                has_records = True
                yield record
    for subject_uri, subject in subjects.items():
        if record := _to_authority_record(subject_uri, subject, literal_forms):
            has_records = True
            yield record
    if has_missed_labels:
        raise UserError("Some concepts' labels lie far apart, and were missed. Sort the file by subject.")
    if not has_records:
        raise UserError("It holds no SKOS concepts with a preferred label.")


def _iter_statements(file: BinaryIO) -> Iterator[tuple[str, _Predicate, _RdfObject]]:
    """Yield (subject URI, predicate, object) for each statement whose predicate is one that is read.

    Raises UserError if the file is malformed, cannot be decoded, or needs a remote JSON-LD context.
    """
    prefix = file.read(100_000)
    file.seek(len(codecs.BOM_UTF8) if prefix.startswith(codecs.BOM_UTF8) else 0)
    syntax = RdfFormat.from_extension(detect_rdf_syntax(prefix) or "ttl")
    if syntax == RdfFormat.RDF_XML:
        _check_entity_lengths(prefix)
    try:
        source: Any = file
        if declaration := _NON_UTF8_DECLARATION_PATTERN.match(prefix):  # The parser decodes only UTF-8.
            file.seek(declaration.end())
            source = codecs.getreader(declaration[1].decode())(file)
        for quad in parse(source, syntax, base_iri=_PLACEHOLDER_BASE_URI, lenient=True):
            if predicate := _PREDICATES_BY_URI.get(quad.predicate.value):
                term = quad.object
                language = (term.language or "") if isinstance(term, Literal) else None
                rdf_object = _RdfObject(getattr(term, "value", ""), language)
                yield getattr(quad.subject, "value", ""), predicate, rdf_object
    except (LookupError, UnicodeError) as error:
        raise UserError(
            "It cannot be read in the encoding that its XML declares. Save it as UTF-8."
        ) from error
    except SyntaxError as error:
        if "remote context" in str(error):
            raise UserError(
                "Its JSON-LD context is in another file. Save it as Turtle or RDF/XML."
            ) from error
        location = f" at line {error.lineno:,}" if error.lineno else ""
        raise UserError(f"Its RDF is damaged{location}.") from error


def _check_entity_lengths(prefix: bytes) -> None:
    """Raise UserError if an XML entity declared in `prefix` expands to more than MAX_ENTITY_LENGTH.

    The parser expands each entity when it is declared, with no limit on memory.
    """
    lengths: dict[bytes, int] = {}
    for name, definition in _ENTITY_DECLARATION_PATTERN.findall(prefix):
        references = _ENTITY_REFERENCE_PATTERN.findall(definition)
        lengths[name] = len(definition.rstrip()) + sum(lengths.get(reference, 0) for reference in references)
        if lengths[name] > MAX_ENTITY_LENGTH:
            raise UserError(f"Its XML declares entities of more than {MAX_ENTITY_LENGTH:,} characters.")


def _to_authority_record(
    uri: str, subject: _Subject, literal_forms: dict[str, _RdfObject]
) -> AuthorityRecord | None:
    """Convert `subject`, or return None if it has no preferred label or is a concept scheme or collection.

    The SKOS-XL labels that it uses are removed from `literal_forms`.
    """
    preferred_labels = _resolve_labels(subject.preferred_labels, literal_forms)
    alternative_names = [label.value for label in _resolve_labels(subject.alternative_labels, literal_forms)]
    class_names = [re.split("[#/]", class_uri)[-1] for class_uri in subject.class_uris]
    if not preferred_labels or not _NON_CONCEPT_CLASSES.isdisjoint(class_names):
        return None
    heading, language = _select_heading(preferred_labels, alternative_names)
    meaning_type = next(filter(None, map(_MEANING_TYPES_BY_CLASS.get, class_names)), None)
    if is_sflink_meaning_uri(uri):  # An sflink export lists the short forms first, and then any variants.
        later_short_forms = takewhile(
            lambda name: is_abbreviated(name) or " " not in name, alternative_names[1:]
        )
        explicit_short_forms = [*alternative_names[:1], *later_short_forms]
        identifiers = _extract_identifiers(subject.match_uris)
    else:
        explicit_short_forms = []
        identifiers = _extract_identifiers([uri, *subject.match_uris])
    metadata = MeaningMetadata(meaning_type, language or None, identifiers=identifiers)
    names = alternative_names + [label.value for label in preferred_labels]
    return build_authority_record(heading, names, metadata, explicit_short_forms)


def _resolve_labels(labels: list[_RdfObject], literal_forms: dict[str, _RdfObject]) -> list[_RdfObject]:
    """Return the non-blank literals of `labels`, popping those of SKOS-XL labels from `literal_forms`."""
    literals = [literal_forms.pop(label.value, None) if label.language is None else label for label in labels]
    return [literal for literal in literals if literal and literal.value.strip()]


def _select_heading(preferred_labels: list[_RdfObject], alternative_names: list[str]) -> _RdfObject:
    """Return the preferred label that aligns with an acronym, or else the English one, or else the first."""
    if len(preferred_labels) == 1:
        return preferred_labels[0]
    acronyms = list(filter(is_acronym_like, alternative_names))
    return max(
        preferred_labels,
        key=lambda label: (
            any(has_letters_in_order(acronym, label.value) for acronym in acronyms),
            label.language == "en",
        ),
    )


def _extract_identifiers(uris: list[str]) -> tuple[Identifier, ...]:
    """Return the distinct identifiers of known schemes in `uris`.

    The first URI, if it is absolute and of no known scheme, is included as a local identifier.
    """
    identifiers = list(map(parse_identifier_uri, uris))
    if uris and not identifiers[0] and ":" in uris[0] and not uris[0].startswith(_PLACEHOLDER_BASE_URI):
        identifiers[0] = Identifier(LOCAL_IDENTIFIER_SCHEME, uris[0])
    return tuple(dict.fromkeys(filter(None, identifiers)))
