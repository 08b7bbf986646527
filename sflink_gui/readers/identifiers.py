"""Detection and normalization of authority identifiers, and extraction of meaning metadata from a sheet."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.lists import ColumnRole, Sheet
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import LOCAL_IDENTIFIER_SCHEME, Identifier, MeaningMetadata, MeaningType
from sflink_gui.readers.sflink_exports import find_export_columns, parse_identifiers_cell
from sflink_gui.text.cleaning import clean_text

SCHEME_SAMPLE_CELL_COUNT = 50


class _SchemeRegexes(NamedTuple):
    """The regular expressions that recognize an identifier scheme."""

    header: str  # a word of the column header
    uri_prefix: str  # the part of a URI before the value
    value: str


# Any integer is a valid VIAF id, so exclude the digits of a date and of a spreadsheet's 1.23E+20.
_INTEGER_REGEX = r"(?<!\d[-./:])(?<![Ee]\+)[1-9]\d*+(?![-./:](?!0\b)\d|,?\d*[Ee]\+)"
_REGEXES_BY_SCHEME = {
    "ror": _SchemeRegexes("ror", r"ror\.org/", r"0[a-z0-9]{6}\d\d"),
    "issn": _SchemeRegexes("[epl]?issn", r"issn\.org/resource/ISSN/", r"\d{4}-?\d{3}[\dX]"),
    "wikidata": _SchemeRegexes("wikidata|qid", r"wikidata\.org/(?:entity|wiki)/", r"Q\d+"),
    "lc": _SchemeRegexes(
        "lccn|lc|lcnaf|lcsh",
        r"id\.loc\.gov/(?:authorities/\w+|rwo/agents)/",
        r"[a-z]{1,2} *(?:\d{8,10}|(?:\d\d){1,2}-\d{1,6})",
    ),
    "gnd": _SchemeRegexes("gnd", r"d-nb\.info/gnd/", r"\d{8,9}[\dX]|[1-9]\d{0,7}-[\dX]"),
    "viaf": _SchemeRegexes("viaf", r"viaf\.org/(?:[a-z]{2}/)?viaf/", _INTEGER_REGEX),
    "isni": _SchemeRegexes("isni", r"isni\.org/(?:isni/)?", r"(?:\d{4}[ -]?){3}\d{3}[\dX]"),
}
IDENTIFIER_SCHEMES = tuple(_REGEXES_BY_SCHEME)
_VALUE_PATTERNS = {
    scheme: re.compile(rf"\b(?:{regexes.value})\b", re.IGNORECASE)
    for scheme, regexes in _REGEXES_BY_SCHEME.items()
}
# Captures the value in a group that is named after its scheme.
_URI_PATTERN = re.compile(
    "|".join(
        f"{regexes.uri_prefix}(?P<{scheme}>{regexes.value})\\b"
        for scheme, regexes in _REGEXES_BY_SCHEME.items()
    )
)
# A page's URL can continue with a name and its dates, which must not be parsed as further identifiers.
_FULL_URI_PATTERN = re.compile(rf"(?:{_URI_PATTERN.pattern})(?:[/#?](?:(?!https?:)[^\s;|])*)?")
# A plain "ID" is excluded: it usually numbers the rows, and would make each repeat of a name a new meaning.
_LOCAL_IDENTIFIER_HEADER_PATTERN = re.compile(r"identifier|authority (?:id|number|record)|control number")
LANGUAGE_TAG_PATTERN = re.compile(r"[a-z]{2,3}(?:-[A-Za-z0-9]{2,8})*")
_MEANING_TYPES_BY_VALUE = {meaning_type.value: meaning_type for meaning_type in MeaningType}


def detect_identifier_scheme(header: str, cells: Iterable[str]) -> str:
    """Return the identifier scheme of a column, from its header and a sample of its cells; "" for none."""
    header_words = re.sub(r"[\W_]+", " ", header.lower()).strip()
    sample = list(islice(filter(str.strip, cells), SCHEME_SAMPLE_CELL_COUNT))
    for scheme, regexes in _REGEXES_BY_SCHEME.items():
        header_match = re.search(rf"\b(?:{regexes.header})\b", header_words)
        if header_match:
            cell_pattern = _VALUE_PATTERNS[scheme]
        else:
            cell_pattern = re.compile(f"{regexes.uri_prefix}(?:{regexes.value})")
        if 2 * sum(bool(cell_pattern.search(cell)) for cell in sample) > len(sample):
            return scheme
        is_exact_header = header_match and header_words.removesuffix(" id") == header_match[0]
        if is_exact_header and scheme not in ("lc", "wikidata"):
            return scheme
    return LOCAL_IDENTIFIER_SCHEME if _LOCAL_IDENTIFIER_HEADER_PATTERN.fullmatch(header_words) else ""


def parse_identifiers(scheme: str, cell: str) -> list[Identifier]:
    """Return the identifiers of `scheme` that `cell` holds as values or URIs, in canonical form.

    The whole cell is one identifier if the scheme is unknown, or if it has a digit but no valid value.
    """
    if scheme not in _VALUE_PATTERNS:
        text = clean_text(cell)
        return [Identifier(scheme, text)] if text else []
    text = _FULL_URI_PATTERN.sub(lambda match: f" {match[scheme] or ''} ", cell) if "/" in cell else cell
    values = [
        _canonicalize_value(scheme, value.replace(" ", "")) for value in _VALUE_PATTERNS[scheme].findall(text)
    ]
    if not values and any(map(str.isdigit, cell)):
        values = [clean_text(cell)]
    return [Identifier(scheme, value) for value in values]


def _canonicalize_value(scheme: str, value: str) -> str:
    """Return an identifier value with the case, hyphenation and zero padding that `scheme` prescribes."""
    match scheme:
        case "issn":
            return f"{value[:4]}-{value[-4:]}".upper()
        case "isni":
            return value.replace("-", "").upper()
        case "lc" if "-" in value:  # The printed form n79-21164 becomes n79021164.
            prefix, _, serial_number = value.partition("-")
            return f"{prefix}{serial_number:0>6}".lower()
    return value.lower() if scheme in ("ror", "lc") else value.upper()


def parse_identifier_uri(uri: str) -> Identifier | None:
    """Return the identifier in `uri`, or None if it is not the URI of a known scheme."""
    match = _URI_PATTERN.search(uri)
    if not match or not match.lastgroup:
        return None
    scheme = match.lastgroup
    return next(iter(parse_identifiers(scheme, match[scheme])), None)


def extract_meaning_metadata(
    sheet: Sheet, cells_by_row: Mapping[int, Sequence[str]], progress: Progress
) -> dict[int, MeaningMetadata]:
    """Return the type, language and identifiers in each row's extra columns, by row number.

    Rows that have none of these are omitted.
    """
    columns = [
        (index, column)
        for index, column in sheet.extra_columns
        if column.role is not ColumnRole.SHORT_FORM_ATTRIBUTE
    ]
    scheme_columns = [
        (index, column.identifier_scheme) for index, column in columns if column.identifier_scheme
    ]
    indexes_by_header = {column.header.lower(): index for index, column in columns}
    type_index = indexes_by_header.get("type")
    language_index = indexes_by_header.get("language", indexes_by_header.get("lang"))
    export_index = find_export_columns([column.header for column in sheet.columns]).get("identifier")
    if not scheme_columns and export_index is None and type_index is None and language_index is None:
        return {}

    def parse_row(row: Sequence[str]) -> MeaningMetadata:
        """Return the metadata in one row. Identifiers from an sflink export's column come first."""
        type_value = "" if type_index is None else row[type_index].strip().lower()
        language = "" if language_index is None else row[language_index].strip()
        metadata = MeaningMetadata(
            type=_MEANING_TYPES_BY_VALUE.get(type_value),
            language=language if LANGUAGE_TAG_PATTERN.fullmatch(language) else None,
            identifiers=tuple(
                identifier
                for index, scheme in scheme_columns
                for identifier in parse_identifiers(scheme, row[index])
            ),
        )
        if export_index is None:
            return metadata
        return MeaningMetadata(identifiers=parse_identifiers_cell(row[export_index])).merge_metadata(metadata)

    metadata_by_row: dict[int, MeaningMetadata] = {}
    for row_numbers in iter_batches_with_progress(list(cells_by_row), "Collecting identifiers", progress):
        for row_number in row_numbers:
            metadata = parse_row(cells_by_row[row_number])
            if metadata != MeaningMetadata():
                metadata_by_row[row_number] = metadata
    return metadata_by_row
