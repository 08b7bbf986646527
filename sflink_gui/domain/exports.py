"""The input types of exporters, and the descriptions of export formats."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from sflink_gui.domain.records import DecisionMode, DecisionStatus, MeaningMetadata


class ExportedLink(NamedTuple):
    """A decided pair with its evidence.

    `short_form_id` and `meaning_uuid` are unique in the project, and do not change when spelling is
    corrected.
    """

    short_form: str
    long_form: str
    short_form_id: int
    meaning_uuid: str  # empty for a decision on the short form alone
    status: DecisionStatus
    curator: str
    timestamp: str
    note: str
    decision_mode: DecisionMode
    confidence: float | None
    forward_hit_count: int | None  # None if the search failed
    backward_hit_count: int | None
    probe_hit_count: int | None
    snippet: str
    url: str  # a web URL, never a local path
    source: str  # of the snippet: a service and a page's title, or a local file's name
    failed_search_count: int
    extra_cells: Sequence[str]  # one for each of ExportData.extra_headers
    metadata: MeaningMetadata = MeaningMetadata()  # of the meaning


class ExcludedPair(NamedTuple):
    """A pair that an exporter omitted, because including it would make the output harmful."""

    short_form: str
    long_form: str
    reason: str  # a sentence


class MarcHeadingType(StrEnum):
    """The MARC heading type for meanings that have no type."""

    AUTO = "auto"  # inferred from each meaning's identifiers and name
    BODY = "body"
    MEETING = "meeting"
    TITLE = "title"
    TOPIC = "topic"


@dataclass(frozen=True, slots=True)
class ExportOptions:
    """The user's options for an export.

    The field names are also command-line parameters and settings keys.
    """

    heading: MarcHeadingType = MarcHeadingType.AUTO
    mark_acronyms: bool = False  # MARC's $w d
    base_uri: str = ""  # of identifiers; empty to derive it from the project's id
    language: str = ""  # the language tag of the forms
    licence: str = ""  # of an SSSOM mapping set, as a URI
    with_passages: bool = False  # snippets may come from local documents
    keep: tuple[str, ...] = ()  # short forms to export as synonyms even if they broaden other searches
    with_columns: bool = False  # a glossary shows the list's other columns
    with_status: bool = False  # add a status column to the exported sheet
    sheet: str = ""  # the name of the imported sheet to export; empty for all
    organisation: str = ""  # the MARC code of the library that creates the records


@dataclass(frozen=True, slots=True)
class ExportTable:
    """A sheet to export verbatim: the user's list, or the report of its changes."""

    name: str = ""
    rows: Sequence[Sequence[str]] = ()  # from row 1, with titles and empty rows
    header_row_number: int = 0  # 0 for none
    data_row_count: int = 0  # excludes titles, the header, notes and empty rows
    separator: str = ","
    encoding: str = ""  # of the source text file
    verbatim_cells: frozenset[str] = frozenset()  # formula-like cells that the source file had


@dataclass(frozen=True, slots=True)
class ExportData:
    """The complete input of an exporter."""

    title: str
    project_id: str  # a UUID
    extra_headers: Sequence[str]
    links: Sequence[ExportedLink]  # in a stable order
    options: ExportOptions = field(default_factory=ExportOptions)
    # Replaces `links` for a format that has no statuses.
    table: ExportTable = field(default_factory=ExportTable)
    suffix: str = ""  # of the file, in lower case


@dataclass(frozen=True, slots=True)
class ExportFormatInfo:
    """The description of an export format that is displayed to the user."""

    name: str
    title: str
    description: str
    suffix: str
    statuses: frozenset[DecisionStatus]  # links with any other status are omitted
    option_names: tuple[str, ...] = ()  # the fields of ExportOptions that it uses
    alternative_suffixes: tuple[str, ...] = ()  # for the same content in other file types

    @property
    def is_sheet(self) -> bool:
        """Whether the format exports the rows of a sheet instead of decisions."""
        return not self.statuses
