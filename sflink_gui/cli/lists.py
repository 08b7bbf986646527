"""Commands that import a list, show its forms and meanings, and copy the project."""

__lazy_modules__ = ["sflink_gui.workflows.sheets", "sflink_gui.workflows.sheets.form_query"]

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sflink_gui.cli.console import (
    PATH_TYPE,
    create_progress,
    json_option,
    open_project,
    output_argument,
    print_csv,
    print_json,
    print_message,
    project_argument,
)
from sflink_gui.domain.formatting import format_count, format_quoted, format_row_numbers, format_row_ranges
from sflink_gui.domain.lists import ParsedList, TableOptions
from sflink_gui.domain.records import FormKind, MeaningMetadata, MeaningType
from sflink_gui.domain.reimport import ChangeType, ImportSettings, RowDifference
from sflink_gui.workflows.sheets import form_edits, form_query
from sflink_gui.workflows.sheets.form_query import get_active_forms

if TYPE_CHECKING:
    from sflink_gui.workflows.project import Project
    from sflink_gui.workflows.sheets.importer import ImportReport
    from sflink_gui.workflows.sheets.reimport import ReimportPlan, StoredSheet

MAX_PRINTED_SKIPPED_ROWS = 50
MAX_PRINTED_DIFFERENCES = 20  # per change type


@click.command("import")
@project_argument
@click.argument("file", type=PATH_TYPE)
@click.option(
    "--short",
    "short_form_column",
    metavar="COLUMN",
    help="The short forms' column: a header, or a number from 1.",
)
@click.option("--long", "long_form_column", metavar="COLUMN", help="The long forms' column.")
@click.option("--sheet", "sheet_name", metavar="NAME", help="The sheet of a workbook.")
@click.option("--unpaired", is_flag=True, help="The two columns are independent lists.")
@click.option("--encoding", metavar="NAME", help="Such as utf-8 or cp1252.")
@click.option("--separator", metavar="CHARACTER", help="Between cells. Empty for one form a line.")
@click.option("--header-row", type=click.IntRange(0), metavar="N", help="0 if there is none.")
@click.option(
    "--updates",
    "updated_sheet_name",
    metavar="SHEET",
    help="FILE is a new version of this. So is a file of the same name.",
)
@click.option(
    "--separate", is_flag=True, help="FILE is another list, although it has the name of an earlier one."
)
@click.option(
    "--dry-run", is_flag=True, help="Say what would be added, changed and withdrawn, and save nothing."
)
@json_option
def import_list(
    project_path: Path,
    file: Path,
    short_form_column: str | None,
    long_form_column: str | None,
    sheet_name: str | None,
    unpaired: bool,
    encoding: str | None,
    separator: str | None,
    header_row: int | None,
    updated_sheet_name: str | None,
    separate: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Add a spreadsheet, or a new version of one, creating the project if need be."""
    from sflink_gui.workflows.sheets import reimport

    is_explicit_update = updated_sheet_name is not None
    if is_explicit_update and separate:
        raise click.UsageError("Give --updates or --separate, not both.")
    project = open_project(project_path) if project_path.exists() or is_explicit_update else None
    stored_sheet = None
    if project and not separate:
        stored_sheet = _find_previous_version(project, file, sheet_name, updated_sheet_name)
    options = TableOptions(sheet_name, encoding, separator, header_row)
    parsed_list, settings = _read_list(
        file, stored_sheet, options, short_form_column, long_form_column, unpaired
    )

    plan = None
    if (
        project
        and stored_sheet
        and (is_explicit_update or reimport.could_be_new_version(stored_sheet, parsed_list))
    ):
        plan = reimport.plan_reimport(project, stored_sheet, parsed_list, settings, create_progress())
        _print_reimport_plan(plan)
    elif project and not separate:
        _warn_of_similar_sheet(project, parsed_list, dry_run)

    report = None if dry_run else _save_list(project_path, project, parsed_list, settings, plan)
    _print_import_report(parsed_list, report)
    if as_json:
        _print_differences_json(plan.differences if plan else _build_added_differences(parsed_list))


def _find_previous_version(
    project: Project, file: Path, sheet_name: str | None, updated_sheet_name: str | None
) -> StoredSheet | None:
    """Return the stored sheet that `file` may be a new version of, or None.

    That is the sheet named `updated_sheet_name`, which must exist if it is given, or else a sheet that was
    imported under the same file name.
    """
    from sflink_gui.workflows.sheets import reimport

    if updated_sheet_name is not None:
        return reimport.require_stored_sheet(project, updated_sheet_name)
    return reimport.find_sheet_by_file_name(project, file, sheet_name)


def _read_list(
    file: Path,
    stored_sheet: StoredSheet | None,
    options: TableOptions,
    short_form_column: str | None,
    long_form_column: str | None,
    is_unpaired: bool,
) -> tuple[ParsedList, ImportSettings]:
    """Parse `file`, and return the list and the settings that were used. Prints which columns were chosen.

    Options and columns that are not given are those of the previous import of `stored_sheet`, or else are
    detected.
    """
    from sflink_gui.workflows.sheets import importer, reimport

    if stored_sheet:
        table, options, columns = reimport.read_with_previous_settings(
            stored_sheet, file, options, create_progress()
        )
    else:
        table = importer.read_table(file, options, create_progress())
        columns = None
    has_explicit_columns = short_form_column is not None or long_form_column is not None
    if columns and not has_explicit_columns:
        columns = replace(columns, is_paired=columns.is_paired and not is_unpaired)
    else:
        columns = importer.resolve_columns(table, short_form_column, long_form_column, is_unpaired)
        if not columns.is_paired and not is_unpaired:
            print_message("The rows do not look like pairs, so the columns were taken as two separate lists.")
    parsed_list = importer.parse_list(table, columns, create_progress())
    if not has_explicit_columns and len(table.headers) > 1:
        for kind, column_index in ("Short", columns.short_index), ("Long", columns.long_index):
            if column_index is not None:
                print_message(f"{kind} forms were taken from “{table.headers[column_index]}”.")
    return parsed_list, importer.build_import_settings(table, columns, options)


def _warn_of_similar_sheet(project: Project, parsed_list: ParsedList, is_dry_run: bool) -> None:
    """Print a message that suggests --updates, if the project has a sheet similar to `parsed_list`."""
    from sflink_gui.workflows.sheets import reimport

    if similar_sheet := reimport.find_similar_sheet(project, parsed_list):
        hint = "give --updates" if is_dry_run else "undo this and give --updates"
        print_message(f"This is added beside {similar_sheet.name}. If it is a new version of that, {hint}.")


def _save_list(
    project_path: Path,
    project: Project | None,
    parsed_list: ParsedList,
    settings: ImportSettings,
    plan: ReimportPlan | None,
) -> ImportReport:
    """Apply `plan` if there is one, or else import `parsed_list` as a new sheet, and return the report.

    If `project` is None, a project is created at `project_path`.
    """
    from sflink_gui.workflows.sheets import importer, reimport

    progress = create_progress()
    if project is None:
        return importer.create_project_from_list(
            project_path, parsed_list, progress, import_settings=settings
        )
    if plan:
        return reimport.apply_reimport(project, plan, progress)
    return importer.import_list(project, parsed_list, progress, import_settings=settings)


def _build_added_differences(parsed_list: ParsedList) -> list[RowDifference]:
    """Return an ADDED difference for each row of `parsed_list`."""
    return [
        RowDifference(ChangeType.ADDED, row.row_number, row.short_form, row.long_form)
        for row in parsed_list.parsed_rows
    ]


def _print_differences_json(differences: Sequence[RowDifference]) -> None:
    """Print a JSON object with the count of each change type and, under "rows", every difference."""
    counts = {
        change_type.value: sum(difference.change_type is change_type for difference in differences)
        for change_type in ChangeType
    }
    rows = [
        {
            "change": difference.change_type,
            "row": difference.row_number,
            "short_form": difference.short_form,
            "long_form": difference.long_form,
            "cells": [cell._asdict() for cell in difference.changed_cells],
            "has_decision": difference.is_pending_review,
        }
        for difference in differences
    ]
    print_json(counts | {"rows": rows})


def _print_import_report(parsed_list: ParsedList, report: ImportReport | None) -> None:
    """Print the counts of added forms, the duplicate and skipped rows, and the warnings to stderr.

    `report` is None after a dry run, for which the number of rows read is printed instead of the counts.
    """
    if report:
        short_form_total = format_count(report.added_short_form_count, "short form")
        long_form_total = format_count(report.added_long_form_count, "long form")
        print_message(f"Added {short_form_total} and {long_form_total}.")
        if report.duplicate_row_numbers:
            print_message(
                f"Merged, as already in the list: rows {format_row_ranges(report.duplicate_row_numbers)}."
            )
    else:
        print_message(f"Read {format_count(len(parsed_list.parsed_rows), 'row')}. Nothing was saved.")
    for row in parsed_list.skipped_rows[:MAX_PRINTED_SKIPPED_ROWS]:
        print_message(f"Skipped row {row.row_number}: {row.reason}")
    if remaining_rows := parsed_list.skipped_rows[MAX_PRINTED_SKIPPED_ROWS:]:
        print_message(f"Also skipped: rows {format_row_ranges({row.row_number for row in remaining_rows})}.")
    for warning in (report or parsed_list).warnings:
        print_message(f"Warning: {warning}")


def _print_reimport_plan(plan: ReimportPlan) -> None:
    """Print to stderr how the new version differs from the stored sheet, and which edits are retained."""
    counts = ", ".join(f"{plan.count_differences(change_type):,} {change_type}" for change_type in ChangeType)
    print_message(
        f"A new version of {plan.stored_sheet.name}. Rows: {counts}, {plan.unchanged_count:,} unchanged."
    )
    for change_type in ChangeType:
        _print_differences(plan, change_type)
    if plan.corrected_row_numbers:
        print_message(f"Your corrections stay in {format_row_numbers(plan.corrected_row_numbers)}.")
    if plan.deleted_row_numbers:
        print_message(f"What you deleted stays deleted: {format_row_numbers(plan.deleted_row_numbers)}.")
    for header in plan.removed_headers:
        print_message(f"The new version has no column {format_quoted(header)}.")
    if plan.pending_review_count:
        subject = format_count(plan.pending_review_count, "row with a decision is", "rows with decisions are")
        print_message(
            f"{subject} withdrawn, and left out of exports until kept or dropped. See sflink check."
        )


def _print_differences(plan: ReimportPlan, change_type: ChangeType) -> None:
    """Print up to MAX_PRINTED_DIFFERENCES rows of `change_type` to stderr, and a count of the remainder.

    Rows that are pending review come first.
    """
    differences = [difference for difference in plan.differences if difference.change_type is change_type]
    differences.sort(key=lambda difference: not difference.is_pending_review)
    for difference in differences[:MAX_PRINTED_DIFFERENCES]:
        old_values = "".join(
            f"; {cell.header} was {format_quoted(cell.before)}" for cell in difference.changed_cells
        )
        suffix = " (has a decision)" if difference.is_pending_review else ""
        print_message(
            f"{change_type.capitalize()}, row {difference.row_number}: "
            f"{difference.short_form}, {format_quoted(difference.long_form)}{old_values}{suffix}"
        )
    if remaining_differences := differences[MAX_PRINTED_DIFFERENCES:]:
        print_message(f"{len(remaining_differences):,} more {change_type}. --json lists them all.")


@click.command("forms")
@project_argument
def list_forms(project_path: Path) -> None:
    """Print the short and long forms as CSV."""
    project = open_project(project_path)
    rows = ((kind, form.text) for kind in FormKind for form in get_active_forms(project, kind))
    print_csv(["kind", "text"], rows)


@click.command("meaning")
@project_argument
@click.argument("name")
@click.option(
    "--type",
    "type_name",
    type=click.Choice([meaning_type.value for meaning_type in MeaningType], case_sensitive=False),
)
@click.option("--language", metavar="TAG", help="Of the preferred name.")
@click.option("--variant", "variants", multiple=True, metavar="NAME", help="Add another name. Repeatable.")
@click.option(
    "--identifier", "identifiers", multiple=True, metavar="SCHEME:VALUE", help="Add one. Repeatable."
)
def describe_meaning(
    project_path: Path,
    name: str,
    type_name: str | None,
    language: str | None,
    variants: tuple[str, ...],
    identifiers: tuple[str, ...],
) -> None:
    """Print as JSON what is known of a meaning, after adding what is given.

    NAME may be an identifier, which tells apart meanings that have one name.
    """
    project = open_project(project_path)
    form = form_query.require_meaning(project, name)
    # The order of the merges matters: a given type or language overrides the stored one, and given variants
    # follow the stored ones.
    overrides = MeaningMetadata(
        type=MeaningType(type_name) if type_name else None,
        language=language,
        identifiers=form_edits.parse_identifier_arguments(identifiers),
    )
    merged_metadata = overrides.merge_metadata(form_query.get_meaning_metadata(project, form))
    merged_metadata = merged_metadata.merge_metadata(MeaningMetadata(variants=variants))
    form_edits.set_meaning_metadata(project, form, merged_metadata)

    metadata = form_query.get_meaning_metadata(project, form)
    fields = {field_name: value for field_name, value in asdict(metadata).items() if field_name != "heading"}
    print_json({"name": form.text, **fields, "identifiers": list(map(str, metadata.identifiers))})


@click.command("copy")
@project_argument
@output_argument
def copy_project(project_path: Path, output_path: Path) -> None:
    """Save a copy of the project, even while it is open elsewhere."""
    if output_path.exists():
        raise click.ClickException(f"“{output_path.name}” exists already. Choose another name.")
    open_project(project_path).save_copy(output_path, create_progress())


COMMANDS = (import_list, list_forms, describe_meaning, copy_project)
