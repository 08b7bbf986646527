"""Export of a project's decisions, or of its list, to a file for another system."""

__lazy_modules__ = ["sflink_gui.workflows.sheets.export"]

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.exports import ExportData, ExportedLink, ExportFormatInfo, ExportOptions
from sflink_gui.domain.formatting import format_count
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.review import QueueFlags
from sflink_gui.exporters import registry
from sflink_gui.workflows.overwrite_protection import check_output_path, register_exported_file
from sflink_gui.workflows.project import PROJECT_SUFFIX, Project
from sflink_gui.workflows.sheets.export import SheetExporter
from sflink_gui.workflows.sheets.lookup import get_stored_sheets

# Re-exported for the GUI and the CLI, which may not import the exporters.
EXPORT_FORMATS: Mapping[str, ExportFormatInfo] = registry.EXPORT_FORMATS
ExportResult = registry.ExportResult


@dataclass(frozen=True, slots=True)
class ExportRequest:
    """The format, decision statuses and options of one export."""

    format_name: str = "csv"
    statuses: frozenset[DecisionStatus] = frozenset({DecisionStatus.ACCEPTED})
    options: ExportOptions = field(default_factory=ExportOptions)
    link_filter: Callable[[ExportedLink], bool] | None = None  # for example, membership of one theme
    should_overwrite: bool = False  # allows replacing a protected file, such as an imported one


def guess_export_format(path: Path) -> str:
    """Return the name of the first format that uses the suffix of `path`.

    Return "csv" for an unknown suffix, and for ".txt": one format uses it, but any text file may have it.
    """
    suffix = path.suffix.lower()
    if suffix != ".txt":
        for name, export_format in EXPORT_FORMATS.items():
            if suffix in (export_format.suffix, *export_format.alternative_suffixes):
                return name
    return "csv"


def export_project(project: Project, path: Path, request: ExportRequest, progress: Progress) -> ExportResult:
    """Write the export that `request` describes to `path`. On failure, an existing file is unchanged."""
    check_output_path(project, path, progress, request.should_overwrite)
    if path.suffix.lower() == PROJECT_SUFFIX:
        raise UserError(f"“{path.name}” is a name for a project, not an export. Choose another name.")
    progress.report_stage("Gathering decisions")
    export_data, warnings = _collect_export_data(project, request, progress)
    result = registry.write_export(request.format_name, export_data, path, progress, request.should_overwrite)
    # A "list" export that replaces the imported file needs the same overwrite protection as that file.
    if request.format_name != "list":
        register_exported_file(project, path)
    return replace(result, warnings=[*warnings, *result.warnings])


def preview_project_export(project: Project, request: ExportRequest, progress: Progress) -> ExportResult:
    """Return a preview of the export that `request` describes, with its warnings. No file is written."""
    export_format = registry.get_export_format(request.format_name)
    needs_all_links = request.link_filter or export_format.link_filter or export_format.warning_builder
    max_link_count = None if needs_all_links else registry.MAX_PREVIEW_LINKS
    export_data, warnings = _collect_export_data(project, request, progress, max_link_count)
    result = registry.preview_export(request.format_name, export_data, progress)
    return replace(result, warnings=[*warnings, *result.warnings])


def get_stored_sheet_names(project: Project) -> list[str]:
    """Return the unique display names of the project's sheets, oldest first."""
    return [stored_sheet.name for stored_sheet in get_stored_sheets(project)]


def count_exportable_links(
    project: Project, link_filter: Callable[[ExportedLink], bool] | None
) -> Mapping[DecisionStatus, int]:
    """Return the number of exportable links for each status, counting only those that pass `link_filter`."""
    counts_by_status = project.export_queries.count_links_by_status()
    if not link_filter:
        return counts_by_status
    links = project.export_queries.get_links(
        counts_by_status, should_include_evidence=False, should_include_columns=False
    )
    return Counter(link.status for link in filter(link_filter, links))


def _collect_export_data(
    project: Project, request: ExportRequest, progress: Progress, max_link_count: int | None = None
) -> tuple[ExportData, list[str]]:
    """Return the data to write for `request`, and warnings about what it omits.

    Raise UserError if the format can express none of the requested statuses.
    """
    export_format = registry.get_export_format(request.format_name)
    if export_format.is_sheet:
        return _collect_sheet_data(project, request, progress)
    statuses = request.statuses & export_format.statuses
    if not statuses:
        requested_statuses = " or ".join(sorted(request.statuses)) or "no"
        raise UserError(f"{export_format.title} cannot hold {requested_statuses} decisions.")
    # The formats that report evidence are exactly those that can quote passages.
    should_include_evidence = "with_passages" in export_format.option_names
    should_include_columns = export_format.is_decision_table or (
        "with_columns" in export_format.option_names and request.options.with_columns
    )
    with project.db.begin_read():
        extra_headers = project.sheets.get_extra_headers() if should_include_columns else []
        links = project.export_queries.get_links(
            statuses,
            max_link_count,
            should_include_evidence=should_include_evidence,
            should_include_passages=request.options.with_passages,
            should_include_columns=should_include_columns,
        )
        pending_count = project.export_queries.count_links_pending_review(statuses)
        warnings = _format_pending_review_warnings(pending_count, "decision")
        if not request.link_filter:
            warnings += _build_undecided_warnings(project, statuses)
    if request.link_filter:
        links = list(filter(request.link_filter, links))
    return ExportData(project.path.stem, project.id, extra_headers, links, request.options), warnings


def _collect_sheet_data(
    project: Project, request: ExportRequest, progress: Progress
) -> tuple[ExportData, list[str]]:
    """Return the export data and warnings for the change report ("changes") or the user's list."""
    exporter = SheetExporter(project, request.options, progress)
    warnings: list[str] = []
    if request.format_name == "changes":
        table = exporter.build_change_report()
    else:
        table = exporter.build_list_table()
        warnings += exporter.format_warnings()
        warnings += _format_pending_review_warnings(exporter.withdrawn_row_count, "row")
    return ExportData(project.path.stem, project.id, (), (), request.options, table), warnings


def _build_undecided_warnings(project: Project, statuses: frozenset[DecisionStatus]) -> list[str]:
    """Return warnings that count the undecided and unsure items that an export of `statuses` omits."""
    undecided_row_count = project.queue.count_undecided_rows()
    suggestion_count = project.queue.count_items_by_flag()[QueueFlags.TO_DO] - undecided_row_count
    unsure_count = 0
    if DecisionStatus.UNSURE not in statuses:
        unsure_count = project.export_queries.count_links_by_status()[DecisionStatus.UNSURE]
    return [
        f"{format_count(count, f'{noun} is', f'{noun}s are')} {state}, and left out."
        for count, noun, state in (
            (undecided_row_count, "row", "undecided"),
            (unsure_count, "row", "marked unsure"),
            (suggestion_count, "further suggestion", "undecided"),
        )
        if count
    ]


def _format_pending_review_warnings(count: int, noun: str) -> list[str]:
    """Return one warning that `count` items withdrawn by a reimport are omitted, or none if `count` is 0."""
    if not count:
        return []
    return [
        f"Left out: {format_count(count, noun)} withdrawn or reworded by a new version of the list. "
        f"Keep or drop {'it' if count == 1 else 'them'} first."
    ]
