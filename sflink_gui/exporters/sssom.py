"""An SSSOM mapping set: a TSV table after a commented block of YAML metadata."""

import json
from typing import BinaryIO

from sflink_gui.domain.exports import ExportData, ExportedLink
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.exporters.authority_uris import build_authority_uris
from sflink_gui.exporters.delimited import escape_formula_rows, write_delimited_rows
from sflink_gui.exporters.meanings import (
    EXPORT_PROGRESS_STAGE,
    build_base_uri,
    build_meaning_uri_prefix,
    validate_uri,
)
from sflink_gui.exporters.output import write_utf8

UNSPECIFIED_LICENSE_URI = "https://w3id.org/sssom/license/unspecified"
# Unlike exactMatch it is not transitive, so it does not equate the meanings of one acronym.
MAPPING_PREDICATE = "skos:closeMatch"
SSSOM_COLUMNS = (
    "subject_id",
    "subject_label",
    "predicate_id",
    "predicate_modifier",
    "object_id",
    "object_label",
    "mapping_justification",
    "author_label",
    "mapping_date",
    "comment",
)


def write_sssom(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write the YAML metadata, and then one TSV row per link, mapping its short form to its meaning."""
    base_uri = build_base_uri(export)
    curie_map = {
        "meaning": build_meaning_uri_prefix(export),
        "semapv": "https://w3id.org/semapv/vocab/",
        "short": base_uri + "short-",
        "skos": "http://www.w3.org/2004/02/skos/core#",
        "sssom": "https://w3id.org/sssom/",
    }
    if base_uri.startswith("urn:"):
        curie_map["urn"] = "urn:"  # The SSSOM toolkit parses a URN as a CURIE.
    object_ids = _build_object_ids(export, curie_map, progress)
    license_uri = validate_uri(export.options.licence.strip() or UNSPECIFIED_LICENSE_URI, "licence")
    metadata_lines = [
        "curie_map:",
        *(f"  {prefix}: {_quote_yaml(uri)}" for prefix, uri in curie_map.items()),
        f"mapping_set_id: {_quote_yaml(base_uri + 'mappings')}",
        f"mapping_set_title: {_quote_yaml(export.title)}",
        f"license: {_quote_yaml(license_uri)}",
    ]
    write_utf8(stream, "".join(f"# {line}\n" for line in metadata_lines) + "\t".join(SSSOM_COLUMNS) + "\n")
    for batch in iter_batches_with_progress(export.links, EXPORT_PROGRESS_STAGE, progress):
        write_delimited_rows(
            stream, escape_formula_rows(_build_row(link, object_ids) for link in batch), "\t"
        )


def _build_object_ids(export: ExportData, curie_map: dict[str, str], progress: Progress) -> dict[str, str]:
    """Return a CURIE for each meaning UUID: that of its first authority record, or else its own.

    Add the prefixes that the CURIEs use to `curie_map`.
    """
    object_ids: dict[str, str] = {}
    prefixes_by_namespace: dict[str, str] = {}
    for batch in iter_batches_with_progress(export.links, "Collecting identifiers", progress):
        for link in batch:
            if uris := build_authority_uris(link.metadata):
                uri = uris[0]
                unused_prefix = f"{uri.prefix}{len(curie_map)}" if uri.prefix in curie_map else uri.prefix
                prefix = prefixes_by_namespace.setdefault(uri.namespace, unused_prefix)
                curie_map[prefix] = uri.namespace
                object_ids[link.meaning_uuid] = f"{prefix}:{uri.local_name}"
            else:
                object_ids[link.meaning_uuid] = f"meaning:{link.meaning_uuid}"
    return object_ids


def _quote_yaml(text: str) -> str:
    """Return `text` as a double-quoted YAML scalar, with a space for each unprintable character."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return json.dumps(printable, ensure_ascii=False)


def _build_row(link: ExportedLink, object_ids: dict[str, str]) -> tuple[str, ...]:
    """Return the cells of `link` in the order of SSSOM_COLUMNS. A rejection negates the predicate."""
    return (
        f"short:{link.short_form_id}",
        link.short_form,
        MAPPING_PREDICATE,
        "Not" if link.status is DecisionStatus.REJECTED else "",
        "sssom:NoTermFound" if link.status is DecisionStatus.NO_MATCH else object_ids[link.meaning_uuid],
        link.long_form,
        "semapv:ManualMappingCuration",
        " ".join(link.curator.replace("|", "/").split()),  # "|" would separate two authors.
        link.timestamp[:10],
        " ".join(link.note.split()),  # SSSOM parsers read the file line by line.
    )
