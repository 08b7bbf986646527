"""Commands that record, count, undo and merge decisions."""

__lazy_modules__ = ["sflink_gui.workflows", "sflink_gui.workflows.decisions", "sflink_gui.workflows.undo"]

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sflink_gui.cli.console import (
    PATH_TYPE,
    create_progress,
    json_option,
    open_project,
    print_csv,
    print_json,
    print_message,
    project_argument,
)
from sflink_gui.cli.curator import curator_option, open_project_as_curator, print_save_result
from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, DEFAULT_NO_MATCH_THRESHOLD
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_count
from sflink_gui.domain.records import DecisionStatus, HistoryEntry
from sflink_gui.domain.review import ISSUE_FLAGS, QueueFlags
from sflink_gui.domain.validation_issues import CorrectionHistoryEntry
from sflink_gui.workflows import consent, ranking, validation
from sflink_gui.workflows.decisions import record_bulk_decision, record_decision, resolve_meaning
from sflink_gui.workflows.undo import redo_last_step, undo_last_step

if TYPE_CHECKING:
    from sflink_gui.workflows.decision_merge import MergeConflict

STATUS_BY_VERDICT = {
    "accept": DecisionStatus.ACCEPTED,
    "reject": DecisionStatus.REJECTED,
    "unsure": DecisionStatus.UNSURE,
    "no-match": DecisionStatus.NO_MATCH,
    "clear": DecisionStatus.UNDECIDED,
}
MIN_THRESHOLD = 0.5
# The flags that `sflink status` counts.
# The states that `status` prints, by their published names.
_FLAGS_BY_STATE_NAME = {
    "to_do": QueueFlags.TO_DO,
    "accepted": QueueFlags.ACCEPTED,
    "unsure": QueueFlags.UNSURE,
    "no_match": QueueFlags.NO_MATCH,
    "rejected": QueueFlags.REJECTED,
    "search_failed": QueueFlags.SEARCH_FAILED,
    "close_call": QueueFlags.CLOSE_CALL,
    "doubted": QueueFlags.MISMATCHED,
    "disputed": QueueFlags.DISPUTED,
    "sure": QueueFlags.HIGH_CONFIDENCE,
    "misspelt": QueueFlags.MISSPELT,
    "repeated": QueueFlags.REPEATED,
    "near_duplicate": QueueFlags.NEAR_DUPLICATE,
    "incomplete": QueueFlags.INCOMPLETE,
    "withdrawn": QueueFlags.WITHDRAWN,
}


def _parse_threshold(_context: click.Context, _option: click.Parameter, threshold: float) -> float:
    """Return `threshold` as a probability, reading a value above 1 as a percentage.

    Raises click.BadParameter unless the probability is between MIN_THRESHOLD and 1.
    """
    probability = threshold / 100 if threshold > 1 else threshold
    if not MIN_THRESHOLD <= probability <= 1:
        raise click.BadParameter(f"{threshold:g} is out of range: give 0.5 to 1, or 50 to 100.")
    return probability


_threshold_option = partial(
    click.option,
    "--threshold",
    type=float,
    callback=_parse_threshold,
    metavar="N",
    help="From 0.5 to 1, or a percentage.",
)


@click.command()
@project_argument
@click.argument("short_form", metavar="SHORT")
@click.argument("long_form", metavar="LONG")
@click.argument("verdict", type=click.Choice(list(STATUS_BY_VERDICT), case_sensitive=False))
@click.option("--note", metavar="TEXT")
@curator_option
@click.option("--new", "is_new_long_form", is_flag=True, help="The long form is not in the project yet.")
@click.option("--identifier", default="", metavar="ID", help="Chooses among meanings with one name.")
def decide(
    project_path: Path,
    short_form: str,
    long_form: str,
    verdict: str,
    note: str | None,
    curator: str | None,
    is_new_long_form: bool,
    identifier: str,
) -> None:
    """Record a decision. For no-match, give "" as LONG."""
    project = open_project_as_curator(project_path, curator)
    meaning_uuid = ""
    if long_form and not is_new_long_form:
        long_form, meaning_uuid = resolve_meaning(project, short_form, long_form, identifier)
    change = record_decision(project, short_form, long_form, STATUS_BY_VERDICT[verdict], note, meaning_uuid)
    print_save_result(change)


@click.command("unmatched")
@project_argument
@_threshold_option(default=DEFAULT_NO_MATCH_THRESHOLD)
@click.option("--settle", "should_record", is_flag=True, help="Record no match for them all.")
@curator_option
def list_unmatched(project_path: Path, threshold: float, should_record: bool, curator: str | None) -> None:
    """Print the undecided short forms that nothing in the list fits, with the chance of that."""
    from sflink_gui.workflows import review

    project = open_project_as_curator(project_path, curator)
    ranking.rerank_project(project, create_progress())
    probabilities_by_item = review.find_likely_unmatched_items(project, threshold, create_progress())
    rows = (
        (item.short_form, f"{probability:.3f}", item.long_form)
        for item, probability in probabilities_by_item.items()
    )
    print_csv(["short_form", "nothing_fits", "nearest_long_form"], rows)
    if should_record:
        change = record_bulk_decision(project, list(probabilities_by_item), DecisionStatus.NO_MATCH)
        print_message(f"No match for {format_count(change.decision_count if change else 0, 'short form')}.")


@click.command("accept-sure")
@project_argument
@_threshold_option(default=AUTO_ACCEPT_THRESHOLD)
@click.option("--confirmed-only", is_flag=True, help="Leave out those for which only the letters fit.")
@curator_option
def accept_high_confidence(
    project_path: Path, threshold: float, confirmed_only: bool, curator: str | None
) -> None:
    """Accept in bulk every undecided line that is this sure and has nothing held against it."""
    from sflink_gui.workflows import review

    project = open_project_as_curator(project_path, curator)
    ranking.rerank_project(project, create_progress())
    items = review.find_high_confidence_items(project, threshold, create_progress())
    confirmed_items = [item for item in items if item.is_confirmed]
    accepted_items = confirmed_items if confirmed_only else items
    change = record_bulk_decision(project, accepted_items, DecisionStatus.ACCEPTED)
    print_message(f"Accepted {format_count(change.decision_count if change else 0, 'link')}.")
    if items:
        evidence_source = "a search" if consent.get_services(project) else "your documents"
        unconfirmed_count = len(items) - len(confirmed_items)
        suffix = ", left out" if confirmed_only else ""
        print_message(
            f"Confirmed by {evidence_source}: {len(confirmed_items):,}. "
            f"Only the letters fit: {unconfirmed_count:,}{suffix}."
        )
    if flagged_count := review.count_queue_items_by_flag(project)[ISSUE_FLAGS]:
        print_message(
            f"{format_count(flagged_count, 'line needs', 'lines need')} attention. “sflink check” says why."
        )


@click.command("status")
@project_argument
@json_option
def show_status(project_path: Path, as_json: bool) -> None:
    """Count the lines of the queue by state."""
    from sflink_gui.workflows import review

    project = open_project(project_path)
    validation.validate_list(project, create_progress())
    counts_by_flag = review.count_queue_items_by_flag(project)
    counts_by_name = {"lines": counts_by_flag[None]}
    for state_name, flag in _FLAGS_BY_STATE_NAME.items():
        counts_by_name[state_name] = counts_by_flag[flag]
    if as_json:
        print_json(counts_by_name)
    else:
        print_csv(["state", "lines"], counts_by_name.items())


@click.command()
@project_argument
def undo(project_path: Path) -> None:
    """Undo the last decision, edit or import."""
    change = undo_last_step(open_project(project_path))
    if not change:
        raise UserError(f"There is nothing to undo in “{project_path.name}”.")
    print_message(f"Undone: {change.label}.")


@click.command()
@project_argument
def redo(project_path: Path) -> None:
    """Redo what was last undone."""
    change = redo_last_step(open_project(project_path))
    if not change:
        raise UserError(f"There is nothing to redo in “{project_path.name}”.")
    print_message(f"Redone: {change.label}.")


@click.command("history")
@project_argument
def show_history(project_path: Path) -> None:
    """Print every decision and correction ever made as CSV, oldest first."""
    from sflink_gui.workflows import review

    project = open_project(project_path)
    entries = review.get_history_entries(project, review.query_history_ids(project))
    print_csv(
        ["short_form", "long_form", "status", "curator", "time", "note", "manner", "undone"],
        ((*_build_history_cells(entry), "yes" if entry.is_undone else "no") for entry in reversed(entries)),
    )


def _build_history_cells(entry: HistoryEntry | CorrectionHistoryEntry) -> tuple[str, ...]:
    """Return (short form, long form, status, curator, time, note, mode) for a row of `sflink history`.

    For a correction, the second cell is the edited text and the status is corrected, added or deleted.
    """
    if isinstance(entry, HistoryEntry):
        decision = entry.decision
        return (
            decision.short_form,
            decision.long_form,
            decision.status,
            decision.curator,
            decision.timestamp,
            decision.note,
            decision.decision_mode,
        )
    if entry.header:
        status = "corrected"
        text = entry.new_text
        note = f"{entry.header} was: {entry.old_text}"
    else:
        status = "added" if entry.new_text else "deleted"
        text = entry.new_text or entry.old_text
        note = ""
    return entry.short_form, text, status, entry.logged_by, entry.logged_timestamp, note, "single"


@click.command()
@project_argument
@click.argument("file", type=PATH_TYPE)
@click.option(
    "--take-theirs",
    "remote_short_forms",
    multiple=True,
    metavar="SHORT",
    help="Settle this disagreement their way.",
)
def merge(project_path: Path, file: Path, remote_short_forms: tuple[str, ...]) -> None:
    """Bring in decisions from a colleague's project or export.

    Disagreements keep your decision, and are printed as CSV.
    """
    from sflink_gui.workflows import decision_merge

    project = open_project(project_path)
    plan = decision_merge.plan_merge(project, file, create_progress())
    resolutions = dict.fromkeys(remote_short_forms, decision_merge.ConflictResolution.REMOTE)
    decision_merge.apply_merge(project, plan, resolutions, create_progress())
    unresolved_conflicts = [conflict for conflict in plan.conflicts if conflict.short_form not in resolutions]
    print_message(
        f"Decisions: {len(plan.new_decisions):,} new, {plan.agreed_count:,} agreed. "
        f"Disagreements: {len(unresolved_conflicts):,}."
    )
    for conflict in unresolved_conflicts:
        for form in conflict.deleted_forms:
            print_message(f"They decided on “{form}”, which was deleted from this list.")
    print_csv(
        ["short_form", "whose", "long_form", "status", "curator", "time"],
        _iter_conflict_rows(unresolved_conflicts),
    )


def _iter_conflict_rows(conflicts: Iterable[MergeConflict]) -> Iterator[tuple[str, ...]]:
    """Yield a CSV row for each local ("mine") and then each remote ("theirs") decision of each conflict."""
    for conflict in conflicts:
        for side, decisions in (("mine", conflict.local_decisions), ("theirs", conflict.remote_decisions)):
            for decision in decisions:
                yield (
                    conflict.short_form,
                    side,
                    decision.long_form,
                    decision.status,
                    decision.curator,
                    decision.timestamp,
                )


COMMANDS = (decide, accept_high_confidence, list_unmatched, show_status, undo, redo, show_history, merge)
