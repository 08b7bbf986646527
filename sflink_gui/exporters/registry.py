"""The registry of export formats, and the functions that write or preview any of them."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.exports import ExcludedPair, ExportData, ExportFormatInfo
from sflink_gui.domain.formatting import format_list, format_quoted
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.exporters.delimited import write_excel_csv, write_plain_csv
from sflink_gui.exporters.docx import write_docx_glossary
from sflink_gui.exporters.glossary import write_glossary_preview
from sflink_gui.exporters.html import write_html_glossary
from sflink_gui.exporters.jabref import write_jabref
from sflink_gui.exporters.marc import (
    build_inferred_type_warnings,
    write_binary_marc,
    write_marc_preview,
    write_marcxml,
)
from sflink_gui.exporters.output import ProtectedFileError, open_atomic_output
from sflink_gui.exporters.sheet import write_sheet, write_sheet_preview
from sflink_gui.exporters.skos import write_skos
from sflink_gui.exporters.solr import exclude_unsafe_synonyms, write_solr_synonyms
from sflink_gui.exporters.sssom import write_sssom
from sflink_gui.exporters.xlsx import write_xlsx, write_xlsx_preview

__all__ = [
    "EXPORT_FORMATS",
    "ExportResult",
    "get_export_format",
    "preview_export",
    "write_export",
]

MAX_PREVIEW_LINKS = 8

type ExportWriter = Callable[[ExportData, BinaryIO, Progress], None]
type ExportFilter = Callable[[ExportData, Progress], tuple[ExportData, list[ExcludedPair]]]
type WarningBuilder = Callable[[ExportData], list[str]]


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportFormat(ExportFormatInfo):
    """An export format's description, with the functions that implement it."""

    is_decision_table: bool = False  # such a table always includes the list's extra columns
    writer: ExportWriter
    preview_writer: ExportWriter | None = None  # for a format whose output is not readable as text
    link_filter: ExportFilter | None = None  # for a format in which some links would be harmful
    warning_builder: WarningBuilder | None = None  # for a format that infers values, which may be wrong


@dataclass(frozen=True, slots=True)
class ExportResult:
    """The outcome of writing an export, or the predicted outcome in a preview."""

    written_count: int  # links, or the data rows of a sheet
    excluded_pairs: list[ExcludedPair]
    preview_text: str = ""  # the start of the file; only in a preview
    warnings: Sequence[str] = ()  # sentences about what the file includes or omits


_ALL_STATUSES = frozenset(DecisionStatus)
_ACCEPTED_ONLY = frozenset({DecisionStatus.ACCEPTED})

EXPORT_FORMATS = {
    export_format.name: export_format
    for export_format in (
        ExportFormat(
            "csv",
            "CSV for Excel",
            "A table with who decided, when and on what evidence. Opens in any spreadsheet program.",
            ".csv",
            _ALL_STATUSES,
            ("with_passages",),
            is_decision_table=True,
            writer=write_excel_csv,
        ),
        ExportFormat(
            "csv-plain",
            "Plain CSV",
            "The same table for scripts and databases, with nothing added for Excel's sake.",
            ".csv",
            _ALL_STATUSES,
            ("with_passages",),
            is_decision_table=True,
            writer=write_plain_csv,
        ),
        ExportFormat(
            "xlsx",
            "Excel workbook",
            "The same table with every form as text, so that Excel leaves SEPT2 and 007 alone.",
            ".xlsx",
            _ALL_STATUSES,
            ("with_passages",),
            is_decision_table=True,
            writer=write_xlsx,
            preview_writer=write_xlsx_preview,
        ),
        ExportFormat(
            "list",
            "My own list",
            "Your sheet with its own headers, columns and order, and undecided rows too. Corrections are "
            "applied, rejected and deleted rows are gone, and new meanings are added.",
            ".csv",
            frozenset(),
            ("sheet", "with_status"),
            (".xlsx",),
            writer=write_sheet,
            preview_writer=write_sheet_preview,
        ),
        ExportFormat(
            "changes",
            "Report of changes",
            "For the list's owner: how your list differs from their latest file, who decided, and why.",
            ".csv",
            frozenset(),
            ("sheet",),
            (".xlsx",),
            writer=write_sheet,
            preview_writer=write_sheet_preview,
        ),
        ExportFormat(
            "glossary",
            "Glossary web page",
            "For staff: one page from A to Z, with a search box. It needs no other file, and prints well.",
            ".html",
            _ACCEPTED_ONLY,
            ("language", "with_columns"),
            (".htm",),
            writer=write_html_glossary,
            preview_writer=write_glossary_preview,
        ),
        ExportFormat(
            "docx",
            "Glossary for Word",
            "The same glossary as a table in a Word document.",
            ".docx",
            _ACCEPTED_ONLY,
            ("language", "with_columns"),
            writer=write_docx_glossary,
            preview_writer=write_glossary_preview,
        ),
        ExportFormat(
            "jabref",
            "JabRef journal list",
            "For a reference manager: each full title with its abbreviation.",
            ".csv",
            _ACCEPTED_ONLY,
            writer=write_jabref,
        ),
        ExportFormat(
            "solr",
            "Search synonyms",
            "For Solr, Elasticsearch and OpenSearch: a search for either form finds the other. "
            "In Solr, give the synonym filter your field's tokenizerFactory, "
            "or forms with punctuation will find nothing.",
            ".txt",
            _ACCEPTED_ONLY,
            ("language", "keep"),
            writer=write_solr_synonyms,
            link_filter=exclude_unsafe_synonyms,
        ),
        ExportFormat(
            "skos",
            "SKOS vocabulary",
            "For thesaurus and linked-data tools: a concept for each meaning, in Turtle.",
            ".ttl",
            _ACCEPTED_ONLY,
            ("base_uri", "language"),
            writer=write_skos,
        ),
        ExportFormat(
            "marc",
            "MARC 21 authority records",
            "For a catalogue to load: long forms as headings and short forms as see-from references.",
            ".mrc",
            _ACCEPTED_ONLY,
            ("heading", "mark_acronyms", "organisation", "base_uri", "with_passages"),
            writer=write_binary_marc,
            preview_writer=write_marc_preview,
            warning_builder=build_inferred_type_warnings,
        ),
        ExportFormat(
            "marcxml",
            "MARCXML authority records",
            "The same records as XML.",
            ".xml",
            _ACCEPTED_ONLY,
            ("heading", "mark_acronyms", "organisation", "base_uri", "with_passages"),
            writer=write_marcxml,
            warning_builder=build_inferred_type_warnings,
        ),
        ExportFormat(
            "sssom",
            "SSSOM mapping set",
            "For sharing mappings with their author and date. It can record rejections too.",
            ".tsv",
            frozenset({DecisionStatus.ACCEPTED, DecisionStatus.REJECTED, DecisionStatus.NO_MATCH}),
            ("base_uri", "licence"),
            writer=write_sssom,
        ),
    )
}


def get_export_format(format_name: str) -> ExportFormat:
    """Return the format called `format_name`, or raise a UserError that lists the valid names."""
    if format_name not in EXPORT_FORMATS:
        raise UserError(
            f"There is no export format {format_quoted(format_name)}. "
            f"The formats are {format_list(list(EXPORT_FORMATS))}."
        )
    return EXPORT_FORMATS[format_name]


def write_export(
    format_name: str, export: ExportData, path: Path, progress: Progress, allow_empty_overwrite: bool = False
) -> ExportResult:
    """Atomically write to `path` the part of `export` that the format `format_name` can represent.

    If that part is empty and `path` has other content, raise ProtectedFileError, unless
    `allow_empty_overwrite` is set.
    """
    export_format = get_export_format(format_name)
    export = replace(export, suffix=path.suffix.lower())
    export, excluded_pairs = _filter_links(export_format, export, progress)
    item_count = _count_items(export)
    with open_atomic_output(path) as stream:
        if not item_count and not allow_empty_overwrite and path.exists() and path.stat().st_size:
            empty_output = io.BytesIO()
            export_format.writer(export, empty_output, progress)
            if path.stat().st_size != empty_output.tell() or path.read_bytes() != empty_output.getvalue():
                raise ProtectedFileError(
                    f"There is nothing to export, and {format_quoted(path.name)} is not empty."
                )
        export_format.writer(export, stream, progress)
        progress.raise_if_cancelled()
    return ExportResult(item_count, excluded_pairs, "", _build_warnings(export_format, export))


def preview_export(format_name: str, export: ExportData, progress: Progress) -> ExportResult:
    """Return the result that `write_export` would give, with the text of the first links. Write no file."""
    export_format = get_export_format(format_name)
    export, excluded_pairs = _filter_links(export_format, export, progress)
    write_preview = export_format.preview_writer or export_format.writer
    stream = io.BytesIO()
    write_preview(replace(export, links=export.links[:MAX_PREVIEW_LINKS]), stream, progress)
    text = stream.getvalue().decode("utf-8-sig").replace("\r\n", "\n")
    return ExportResult(_count_items(export), excluded_pairs, text, _build_warnings(export_format, export))


def _count_items(export: ExportData) -> int:
    """Return the number of links plus the number of the sheet's data rows."""
    return len(export.links) + export.table.data_row_count


def _build_warnings(export_format: ExportFormat, export: ExportData) -> Sequence[str]:
    """Return the format's warnings about `export`, or none if it has no `warning_builder`."""
    return export_format.warning_builder(export) if export_format.warning_builder else ()


def _filter_links(
    export_format: ExportFormat, export: ExportData, progress: Progress
) -> tuple[ExportData, list[ExcludedPair]]:
    """Return `export` with only the links that the format accepts, and the pairs that `link_filter` removed.

    Links whose status the format cannot express are dropped without being reported.
    """
    export = replace(export, links=[link for link in export.links if link.status in export_format.statuses])
    return export_format.link_filter(export, progress) if export_format.link_filter else (export, [])
