"""Commands that validate the list and correct its forms."""

__lazy_modules__ = ["sflink_gui.workflows", "sflink_gui.workflows.sheets"]

from pathlib import Path

import click

from sflink_gui.cli.console import create_progress, open_project, print_csv, print_message, project_argument
from sflink_gui.cli.curator import curator_option, open_project_as_curator, print_save_result
from sflink_gui.domain.formatting import format_count
from sflink_gui.domain.records import FormKind
from sflink_gui.domain.validation_issues import ISSUE_NAMES
from sflink_gui.workflows import ranking, validation
from sflink_gui.workflows.sheets import form_edits, form_query


@click.command()
@project_argument
def check(project_path: Path) -> None:
    """Print what needs attention as CSV, a line for each problem."""
    project = open_project(project_path)
    reported_issues = validation.build_issue_report(project, create_progress())
    print_csv(
        ["sheet", "row", "short_form", "long_form", "problem", "suggestion"],
        (
            (
                sheet_name,
                row_number,
                issue.short_form,
                issue.long_form,
                ISSUE_NAMES[issue.kind],
                issue.suggested_text,
            )
            for sheet_name, row_number, issue in reported_issues
        ),
    )
    print_message(
        f"Found {format_count(len(reported_issues), 'problem')}." if reported_issues else "Found no problems."
    )
    if not ranking.get_latest_run(project):
        print_message(
            "The list has not been linked, so no documents were consulted. Run “sflink link” first for that."
        )


@click.command()
@project_argument
@click.argument("old_text", metavar="OLD")
@click.argument("new_text", metavar="NEW")
@click.option("--short", "is_short_form", is_flag=True, help="OLD is a short form.")
@curator_option
def correct(
    project_path: Path, old_text: str, new_text: str, is_short_form: bool, curator: str | None
) -> None:
    """Correct a long form wherever it stands. If the list has NEW already, the two become one."""
    project = open_project_as_curator(project_path, curator)
    kind = FormKind.SHORT if is_short_form else FormKind.LONG
    form = form_query.require_form_by_exact_name(project, kind, old_text)
    change = form_edits.correct_or_merge_form(project, form, new_text)
    print_save_result(change)


COMMANDS = (check, correct)
