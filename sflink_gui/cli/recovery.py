"""Commands that recover decisions and list backups, for a project that an older copy has overwritten."""

__lazy_modules__ = ["sflink_gui.workflows", "sflink_gui.workflows.project"]

from pathlib import Path

import click

from sflink_gui.cli.console import create_progress, print_lines, print_message, project_argument
from sflink_gui.domain.formatting import format_count
from sflink_gui.workflows import backups, recovery
from sflink_gui.workflows.project import Project


@click.command()
@project_argument
@click.option("--decline", "should_decline", is_flag=True, help="Leave them out for good, and warn no more.")
def recover(project_path: Path, should_decline: bool) -> None:
    """Bring back decisions made on this computer that the file lacks."""
    with Project.open(project_path) as project:
        if should_decline:
            decision_count = recovery.count_recoverable_decisions(project)
            if decision_count:
                recovery.decline_recovery(project)
        else:
            _, decision_count = recovery.recover_decisions(project, create_progress())
    if decision_count:
        verb = "Left out" if should_decline else "Brought back"
        print_message(f"{verb} {format_count(decision_count, 'decision')}.")
    else:
        print_message("There is nothing to bring back.")


@click.command("backups")
@project_argument
def list_backups(project_path: Path) -> None:
    """Print the paths of this computer's backups of the project, newest first."""
    backup_paths = backups.list_backups(project_path)
    print_lines(backup_paths)
    if not backup_paths:
        print_message(f"This computer has no backup of “{project_path.name}”.")


COMMANDS = (recover, list_backups)
