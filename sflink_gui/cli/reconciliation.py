"""The command that reconciles accepted long forms with authority records."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sflink_gui.cli.console import (
    SEARCH_FAILURE_EXIT_CODE,
    create_progress,
    open_project,
    print_csv,
    print_message,
    project_argument,
)
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_count, format_list

if TYPE_CHECKING:
    from sflink_gui.workflows.project import Project
    from sflink_gui.workflows.reconciliation import ReconciliationItem

CSV_HEADER = (
    "long_form",
    "short_forms",
    "rank",
    "identifier",
    "record",
    "origin",
    "type",
    "match",
    "description",
)
_NEXT_KEY = "n"
_QUIT_KEYS = ("q", "")  # click.getchar returns "" at the end of the input


@click.command()
@project_argument
@click.option(
    "--ask",
    "is_interactive",
    is_flag=True,
    help="Go through the names, and confirm each record with one key.",
)
@click.option(
    "--confirm",
    "confirmations",
    nargs=2,
    multiple=True,
    metavar="NAME IDENTIFIER",
    help="Confirm a record. May be repeated.",
)
@click.option(
    "--all", "should_include_identified", is_flag=True, help="Include names that have an identifier already."
)
@click.option("--budget", type=click.IntRange(0), metavar="CALLS", help="The most calls to authorities.")
def identify(
    project_path: Path,
    is_interactive: bool,
    confirmations: tuple[tuple[str, str], ...],
    should_include_identified: bool,
    budget: int | None,
) -> None:
    """Print as CSV the likely records of accepted names, from the references and authorities."""
    from sflink_gui.workflows import reconciliation

    project = open_project(project_path)
    result = reconciliation.find_authority_records(
        project,
        create_progress(),
        0 if confirmations else budget,
        should_include_identified=should_include_identified or bool(confirmations),
    )
    if not result.has_providers:
        raise UserError(
            "There is nowhere to look. Add a reference, or turn on one of wikidata, loc, gnd and ror."
        )
    if confirmations:
        # Resolve every --confirm first, so that nothing is saved if any is invalid.
        confirmed_candidates = [
            reconciliation.require_reconciliation_candidate(project, result, name, identifier)
            for name, identifier in confirmations
        ]
        for form, candidate in confirmed_candidates:
            reconciliation.confirm_authority_record(project, form, candidate)
            print_message(f"{form.text} is {candidate.identifier}.")
        return

    matched_items = [item for item in result.items if item.candidates]
    if is_interactive:
        _confirm_interactively(project, matched_items)
    else:
        print_csv(CSV_HEADER, (row for item in matched_items for row in _build_candidate_rows(item)))
    print_message(
        f"Found likely records for {len(matched_items):,} of {format_count(len(result.items), 'name')}."
    )
    for warning in result.warnings:
        print_message(warning)
    cost = result.remaining_cost
    if cost.call_count:
        print_message(
            f"The rest would take up to {format_count(cost.call_count, 'call')} "
            f"to {format_list(cost.service_names)}."
        )
    if any(item.lookup_error for item in result.items):
        click.get_current_context().exit(SEARCH_FAILURE_EXIT_CODE)


def _build_candidate_rows(item: ReconciliationItem) -> list[list[object]]:
    """Return a row with the columns of CSV_HEADER for each candidate record of `item`, ranked from 1."""
    return [
        [
            item.form.text,
            "; ".join(item.short_forms),
            rank,
            candidate.identifier,
            candidate.record.name,
            candidate.record.provider_name,
            candidate.record.metadata.type,
            candidate.match_level.name.lower(),
            candidate.record.summary,
        ]
        for rank, candidate in enumerate(item.candidates, 1)
    ]


def _confirm_interactively(project: Project, items: list[ReconciliationItem]) -> None:
    """Print the numbered candidates of each item, and save the one whose number the user presses.

    N skips an item, and Q stops.
    """
    from sflink_gui.workflows import reconciliation

    for item in items:
        print_message(f"\n{item.form.text} ({', '.join(item.short_forms)})")
        candidates_by_key = {str(rank): candidate for rank, candidate in enumerate(item.candidates, 1)}
        for key, candidate in candidates_by_key.items():
            record = candidate.record
            fields = (
                record.name,
                record.provider_name,
                record.metadata.type,
                candidate.identifier,
                record.summary,
            )
            print_message(f"  {key}  {' · '.join(str(field) for field in fields if field)}")
        print_message("Press a record's number to confirm it, N for the next name, or Q to stop.")
        key = _read_key()
        while key not in (*candidates_by_key, _NEXT_KEY, *_QUIT_KEYS):
            key = _read_key()
        if key in _QUIT_KEYS:
            return
        if key in candidates_by_key:
            candidate = candidates_by_key[key]
            reconciliation.confirm_authority_record(project, item.form, candidate)
            print_message(f"{item.form.text} is {candidate.identifier}.")


def _read_key() -> str:
    """Wait for a key press and return it in lower case. Raises UserError if there is no terminal."""
    try:
        return click.getchar().lower()
    except OSError as error:
        raise UserError("--ask needs a terminal. In a script, use --confirm NAME IDENTIFIER.") from error


COMMANDS = (identify,)
