"""Commands that add, list and remove a project's reference lists."""

__lazy_modules__ = ["sflink_gui.workflows"]

from pathlib import Path

import click

from sflink_gui.cli.console import (
    PATH_TYPE,
    create_progress,
    open_project,
    print_csv,
    print_message,
    project_argument,
)
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_count
from sflink_gui.workflows import references


@click.group("reference")
def manage_references() -> None:
    """Suggest meanings from other lists, authority files and earlier projects."""


@manage_references.command("add")
@project_argument
@click.argument("file", type=PATH_TYPE)
@click.option("--name", default="", help="What to call it beside its suggestions.")
def add_reference(project_path: Path, file: Path, name: str) -> None:
    """Add a reference, or turn on by its name one that this computer remembers.

    FILE is any list that import reads, an sflink project, a MARC authority file, SKOS, ROR's data dump or
    NLM's journal list.
    """
    project = open_project(project_path)
    stored_reference = None if file.exists() else references.find_reference(project, str(file))
    if stored_reference:
        reference = references.enable_reference(project, stored_reference.key)
    else:
        reference = references.add_reference(project, file, create_progress(), name)
    record_total = format_count(reference.record_count, "entry", "entries")
    message = (
        f"“{reference.name}” is on: {record_total}, "
        f"{reference.abbreviated_record_count:,} with a short form. {reference.warning}"
    )
    print_message(message.strip())


@manage_references.command("list")
@project_argument
@click.option("--all", "should_list_all", is_flag=True, help="Also the others that this computer remembers.")
def list_references(project_path: Path, should_list_all: bool) -> None:
    """Print the project's references as CSV."""
    all_references = references.list_references(open_project(project_path))
    printed_references = [
        reference for reference in all_references if reference.is_in_project or should_list_all
    ]
    rows = (
        (
            reference.name,
            reference.path or "",
            reference.record_count,
            reference.abbreviated_record_count,
            "yes" if reference.is_enabled else "no",
        )
        for reference in printed_references
    )
    print_csv(["name", "file", "entries", "with_short_form", "on"], rows)
    omitted_names = [reference.name for reference in all_references if reference not in printed_references]
    if omitted_names:
        print_message(
            f"This computer also remembers: {', '.join(omitted_names)}. Name one to “sflink reference add”."
        )


@manage_references.command("remove")
@project_argument
@click.argument("file", type=PATH_TYPE)
@click.option(
    "--forget", "should_delete", is_flag=True, help="Also delete this computer's copy, for all projects."
)
def remove_reference(project_path: Path, file: Path, should_delete: bool) -> None:
    """Stop using a reference, given its file or its name. What was accepted from it stays."""
    project = open_project(project_path)
    reference = references.find_reference(project, str(file))
    if reference is None or not (reference.is_in_project or should_delete):
        raise UserError(f"“{file}” is not among this project's references.")
    if should_delete:
        references.delete_reference(project, reference.key)
    else:
        references.disable_reference(project, reference.key)
    print_message(f"Removed “{reference.name}”. Its suggestions go when you next find links.")


COMMANDS = (manage_references,)
