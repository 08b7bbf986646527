"""The --curator option, and helpers for the commands that record decisions or edits."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sflink_gui.cli.console import open_project, print_message
from sflink_gui.domain.records import ChangeEvent

if TYPE_CHECKING:
    from sflink_gui.workflows.project import Project

curator_option = click.option("--curator", metavar="NAME", help="Your login name, unless given.")


def open_project_as_curator(path: Path, curator: str | None) -> Project:
    """Open the project for the current command, and attribute its changes to `curator` if one is given."""
    project = open_project(path)
    project.curator = curator or project.curator
    return project


def print_save_result(change: ChangeEvent | None) -> None:
    """Print the label of the saved `change` to stderr or, if it is None, that nothing needed changing."""
    print_message(f"Saved: {change.label}." if change else "That was so already.")
