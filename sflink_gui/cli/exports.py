"""The command that exports decisions, or the imported list with its edits, to a file."""

__lazy_modules__ = ["sflink_gui.workflows.overwrite_protection"]

from pathlib import Path
from typing import Any

import click

from sflink_gui.cli.console import (
    create_progress,
    open_project,
    output_argument,
    print_message,
    project_argument,
)
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.exports import ExportOptions, MarcHeadingType
from sflink_gui.domain.formatting import format_count
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.workflows.overwrite_protection import ProtectedFileError

_DECIDED_STATUSES = [status for status in DecisionStatus if status is not DecisionStatus.UNDECIDED]


@click.command()
@project_argument
@output_argument
@click.option(
    "--format",
    "format_name",
    metavar="NAME",
    help="csv, csv-plain, xlsx, list, changes, glossary, docx, jabref, solr, skos, marc, marcxml or sssom.",
)
@click.option(
    "--status",
    "statuses",
    multiple=True,
    default=[DecisionStatus.ACCEPTED.value],
    type=click.Choice([*(status.value for status in _DECIDED_STATUSES), "all"], case_sensitive=False),
    help="Which decisions to write, if not the accepted ones. Repeatable.",
)
@click.option(
    "--heading",
    type=click.Choice([heading_type.value for heading_type in MarcHeadingType]),
    default=MarcHeadingType.AUTO.value,
    help="For MARC: the type of meanings that have none. auto goes by each one's identifiers and wording.",
)
@click.option("--mark-acronyms", is_flag=True, help="For MARC: add $w d.")
@click.option(
    "--organisation", default="", metavar="CODE", help="For MARC: your library's code, for 003 and 040."
)
@click.option("--base-uri", default="", metavar="URI", help="For identifiers in SKOS, MARC and SSSOM.")
@click.option(
    "--language",
    default="",
    metavar="TAG",
    help="For SKOS labels, glossaries, and the ordinary words of synonyms.",
)
@click.option("--licence", default="", metavar="URI", help="For SSSOM.")
@click.option("--with-passages", is_flag=True, help="Quote local documents too, with their file names.")
@click.option("--keep", multiple=True, metavar="SHORT", help="For synonyms: do not leave it out. Repeatable.")
@click.option("--with-columns", is_flag=True, help="For glossaries: show the list's other columns.")
@click.option("--with-status", is_flag=True, help="For list: add a column with each row's status.")
@click.option("--sheet", default="", metavar="NAME", help="For list and changes: only this imported sheet.")
@click.option(
    "--replace",
    "should_overwrite",
    is_flag=True,
    help="Allow writing over a protected file, such as your list.",
)
def export(
    project_path: Path,
    output_path: Path,
    format_name: str | None,
    statuses: tuple[str, ...],
    heading: str,
    should_overwrite: bool,
    **options: Any,  # named as the fields of ExportOptions
) -> None:
    """Write the accepted mappings, or your own list. Without --format, OUT's ending decides."""
    from sflink_gui.workflows.export import ExportRequest, export_project, guess_export_format

    request = ExportRequest(
        format_name or guess_export_format(output_path),
        frozenset(_DECIDED_STATUSES if "all" in statuses else map(DecisionStatus, statuses)),
        ExportOptions(MarcHeadingType(heading), **options),
        should_overwrite=should_overwrite,
    )
    project = open_project(project_path)
    try:
        result = export_project(project, output_path, request, create_progress())
    except ProtectedFileError as error:
        raise UserError(f"{error} To write over it, add --replace.") from error
    noun = {"list": "row", "changes": "change"}.get(request.format_name, "mapping")
    print_message(f"Wrote {format_count(result.written_count, noun)} to {output_path}.")
    for warning in result.warnings:
        print_message(warning)
    for pair in result.excluded_pairs:
        print_message(f"Left out {pair.short_form}, {pair.long_form}: {pair.reason}")


COMMANDS = (export,)
