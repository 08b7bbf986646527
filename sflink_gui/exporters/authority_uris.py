"""Linked-data URIs for the records of authority files."""

import re
from typing import NamedTuple

from sflink_gui.domain.records import Identifier, MeaningMetadata
from sflink_gui.readers.identifiers import parse_identifier_uri

_NAMESPACES_BY_SCHEME = {
    "ror": "https://ror.org/",
    "wikidata": "http://www.wikidata.org/entity/",
    "gnd": "https://d-nb.info/gnd/",
    "viaf": "http://viaf.org/viaf/",
    "isni": "https://isni.org/isni/",
    "issn": "https://issn.org/resource/ISSN/",
}
# The Library of Congress's files, as (CURIE prefix, URL path), by the letters that begin a control number.
_LC_FILES_BY_NUMBER_PREFIX = {
    "n": ("lcnaf", "names"),
    "sh": ("lcsh", "subjects"),
    "sj": ("lcshac", "childrensSubjects"),
    "gf": ("lcgft", "genreForms"),
}
_HTTP_URI_PATTERN = re.compile(r"(https?://[^\x00-\x20\x7f<>\"{}|^`\\]+[/#=])([\w.-]+)")


class AuthorityUri(NamedTuple):
    """A record's URI, split so that it can also be written as the CURIE `prefix:local_name`."""

    prefix: str  # an abbreviation of `namespace`
    namespace: str
    local_name: str

    def __str__(self) -> str:
        """Return the full URI, which is the namespace followed by the local name."""
        return self.namespace + self.local_name


def build_authority_uri(identifier: Identifier) -> AuthorityUri | None:
    """Return the URI of the record that `identifier` names.

    Return None if the scheme has no URIs (a local number), or if the value is malformed for its scheme.
    """
    scheme, value = identifier
    if match := _HTTP_URI_PATTERN.fullmatch(value):  # already a URI, such as a SKOS concept's
        return AuthorityUri("record", match[1], match[2])
    prefix = scheme
    namespace = _NAMESPACES_BY_SCHEME.get(scheme, "")
    if scheme == "lc":
        for number_prefix, (curie_prefix, url_path) in _LC_FILES_BY_NUMBER_PREFIX.items():
            if value.startswith(number_prefix):
                prefix = curie_prefix
                namespace = f"http://id.loc.gov/authorities/{url_path}/"
                break
    is_valid = namespace and parse_identifier_uri(namespace + value) == identifier
    return AuthorityUri(prefix, namespace, value) if is_valid else None


def build_authority_uris(metadata: MeaningMetadata) -> list[AuthorityUri]:
    """Return the URIs of `metadata.identifiers` in order, skipping the identifiers that have none."""
    return [uri for uri in map(build_authority_uri, metadata.identifiers) if uri]
