"""A SKOS concept scheme, in Turtle."""

from json.encoder import encode_basestring as quote_literal  # Every JSON string is a valid Turtle string.
from typing import BinaryIO

from sflink_gui.domain.exports import ExportData, ExportedLink
from sflink_gui.domain.progress import Progress
from sflink_gui.exporters.authority_uris import build_authority_uris
from sflink_gui.exporters.meanings import (
    batch_links_by_meaning,
    build_base_uri,
    build_meaning_uri_prefix,
    get_distinct_variants,
    get_meaning_language,
    validate_language_tag,
)
from sflink_gui.exporters.output import write_utf8


def write_skos(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write a SKOS concept scheme in Turtle, with one concept per meaning."""
    language = validate_language_tag(export.options.language)
    language_suffix = language and f"@{language}"
    scheme_iri = f"<{build_base_uri(export)}scheme>"
    uri_prefix = build_meaning_uri_prefix(export)
    write_utf8(
        stream,
        "@prefix skos: <http://www.w3.org/2004/02/skos/core#> .\n\n"
        f"{scheme_iri} a skos:ConceptScheme ;\n"
        f"    skos:prefLabel {quote_literal(export.title)}{language_suffix} .\n",
    )
    for batch in batch_links_by_meaning(export, progress):
        write_utf8(
            stream, "".join(_format_concept(links, uri_prefix, scheme_iri, language) for links in batch)
        )


def _format_concept(
    links: list[ExportedLink], uri_prefix: str, scheme_iri: str, default_language: str
) -> str:
    """Return the Turtle for the meaning that `links` share.

    The long form is its prefLabel, short forms and variants are altLabels, and authority URIs exactMatches.
    """
    long_form = links[0].long_form
    metadata = links[0].metadata
    language = get_meaning_language(links[0], default_language)
    language_suffix = language and f"@{language}"
    # An authority record's variants are in many languages, which the record seldom states.
    variant_suffix = "" if metadata.identifiers else language_suffix
    # SKOS forbids a label to be both preferred and alternative.
    short_forms = [link.short_form for link in links if link.short_form != long_form]
    statements = [
        "a skos:Concept",
        f"skos:prefLabel {quote_literal(long_form)}{language_suffix}",
        *(f"skos:altLabel {quote_literal(short_form)}{language_suffix}" for short_form in short_forms),
        *(f"skos:altLabel {quote_literal(name)}{variant_suffix}" for name in get_distinct_variants(links)),
        *(f"skos:exactMatch <{uri}>" for uri in build_authority_uris(metadata)),
        f"skos:inScheme {scheme_iri}",
    ]
    return f"\n<{uri_prefix}{links[0].meaning_uuid}> " + " ;\n    ".join(statements) + " .\n"
