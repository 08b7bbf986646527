"""Commands that manage the sources of evidence (documents and search services) and discover acronyms."""

__lazy_modules__ = [
    "sflink_gui.workflows",
    "sflink_gui.workflows.glossary",
    "sflink_gui.workflows.project",
    "sflink_gui.workflows.sheets",
]

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sflink_gui.cli.console import (
    PATH_TYPE,
    create_progress,
    open_project,
    print_csv,
    print_lines,
    print_message,
    project_argument,
)
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_count
from sflink_gui.workflows import consent, documents
from sflink_gui.workflows.glossary import discover_glossary, filter_new_glossary_entries, propose_meanings
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_edits

if TYPE_CHECKING:
    from sflink_gui.domain.glossary import Glossary
    from sflink_gui.domain.search import IndexReport, ServiceConfig

_url_option = click.option("--url", default="", help="The service's address.")


@click.command("index")
@project_argument
@click.argument("document_paths", metavar="PATH...", nargs=-1, type=PATH_TYPE)
@click.option("--remove", "should_remove", is_flag=True, help="Stop using these files or folders.")
def index_documents(project_path: Path, document_paths: tuple[Path, ...], should_remove: bool) -> None:
    """Add files or folders as local evidence, and index what has changed."""
    added_paths = () if should_remove else document_paths
    if added_paths and not project_path.exists() and all(path.exists() for path in added_paths):
        Project.create(project_path).close()
    project = open_project(project_path)
    if should_remove:
        for path in document_paths:
            documents.remove_documents(project, _require_document_path(project, path), create_progress())
    report = documents.add_documents(project, added_paths, create_progress())
    for path in consent.get_document_paths(project):
        if not consent.is_source_approved(project, path):
            print_message(
                f"Not read: {path}: It is off on this computer. Name it to “sflink index” to turn it on."
            )
    _print_unread_files(report)
    print_message(
        f"The index holds {format_count(report.passage_count, 'passage')} "
        f"from {format_count(report.file_count, 'file')} "
        f"({report.updated_file_count:,} read now, {report.removed_file_count:,} forgotten)."
    )


def _require_document_path(project: Project, path: Path) -> Path:
    """Return the project's document path that equals `path`, as given or resolved, or raise UserError."""
    for stored_path in consent.get_document_paths(project):
        if stored_path in (path, path.resolve()):
            return stored_path
    raise UserError(f"“{path}” is not among this project's documents.")


@click.command()
@project_argument
@click.option("--add", "should_add", is_flag=True, help="Put them in the list, each on a line to review.")
@click.option(
    "--undefined",
    "should_use_undefined",
    is_flag=True,
    help="Take those that are used and never defined instead.",
)
def discover(project_path: Path, should_add: bool, should_use_undefined: bool) -> None:
    """Print as CSV each meaning of the acronyms that the documents define and the list lacks."""
    project = open_project(project_path)
    glossary, report = discover_glossary(project, create_progress())
    new_glossary = filter_new_glossary_entries(project, glossary)
    if should_use_undefined:
        if should_add:
            short_forms = [acronym.short_form for acronym in new_glossary.undefined_acronyms]
            form_edits.add_short_forms(project, short_forms)
            print_message(f"Added {format_count(len(short_forms), 'short form')}.")
        _print_undefined_acronyms(glossary)
    else:
        if should_add:
            propose_meanings(project, glossary, create_progress())
            print_message(f"Proposed {format_count(len(new_glossary.entries), 'meaning')} for review.")
        _print_glossary_entries(new_glossary)
    _print_unread_files(report)


def _print_undefined_acronyms(glossary: Glossary) -> None:
    """Print as CSV each acronym that is used but never defined, with its counts and first example passage."""
    rows = (
        (acronym.short_form, acronym.usage_count, acronym.document_count, acronym.examples[0].snippet)
        for acronym in glossary.undefined_acronyms
    )
    print_csv(["short_form", "uses", "documents", "passage"], rows)


def _print_glossary_entries(glossary: Glossary) -> None:
    """Print as CSV the forms, counts and confidence of each entry of `glossary`."""
    rows = (
        (
            entry.short_form,
            entry.long_form,
            entry.definition_count,
            entry.document_count,
            entry.usage_count,
            round(entry.confidence, 4),
        )
        for entry in glossary.entries
    )
    print_csv(["short_form", "long_form", "definitions", "documents", "uses", "confidence"], rows)


def _print_unread_files(report: IndexReport) -> None:
    """Print to stderr each unreadable file with the reason, and a summary of the files skipped by suffix."""
    for file in report.unreadable_files:
        print_message(f"Not read: {file.path}: {file.reason}")
    if report.skipped_counts_by_suffix:
        print_message(report.skipped_files_message)


@click.group("source")
def manage_sources() -> None:
    """Turn search services on and off."""


@manage_sources.command("add")
@project_argument
@click.argument("kind")
@_url_option
@click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", help="Such as rate=2. May be repeated."
)
@click.option(
    "--ask-key",
    "should_prompt_for_key",
    is_flag=True,
    help="Ask for its key or password, and keep it in the system keyring.",
)
def add_service(
    project_path: Path, kind: str, url: str, settings: tuple[str, ...], should_prompt_for_key: bool
) -> None:
    """Turn a service on. Finding links will send your forms to it.

    KIND is wikipedia, europepmc, openalex, wikidata, loc, gnd, ror, serpapi, searxng, solr or opensearch.
    """
    from sflink_gui.workflows import services

    project = open_project(project_path)
    if not all("=" in setting for setting in settings):
        # The malformed setting is not quoted, because it may be a credential.
        raise UserError("Write each setting after --set as NAME=VALUE.")
    service = services.create_service(kind, url, dict(setting.split("=", 1) for setting in settings))
    if should_prompt_for_key:
        services.store_key(service, click.prompt("Key", hide_input=True, err=True))
    services.enable_service(project, service)
    title = services.SERVICE_KINDS[service.kind].title
    print_message(f"{title} is on. Finding links will send your forms to {service.url}.")
    if warning := services.get_settings_warning(service):
        print_message(warning)


@manage_sources.command("list")
@project_argument
def list_sources(project_path: Path) -> None:
    """Print the project's documents and services as CSV."""
    project = open_project(project_path)

    def format_approval(source: Path | ServiceConfig) -> str:
        """Return "yes" if `source` is approved on this computer, and "no" otherwise."""
        return "yes" if consent.is_source_approved(project, source) else "no"

    rows = [
        ("documents", str(path), "", format_approval(path)) for path in consent.get_document_paths(project)
    ]
    for service in consent.get_services(project):
        settings = " ".join(f"{name}={value}" for name, value in service.settings.items() if value)
        rows.append((service.kind, service.url, settings, format_approval(service)))
    print_csv(["kind", "address", "settings", "on"], rows)


@manage_sources.command("test")
@project_argument
@click.argument("kind", required=False)
@_url_option
def check_services(project_path: Path, kind: str | None, url: str) -> None:
    """Send one trial search to each service, or to one kind."""
    from sflink_gui.workflows import services

    project = open_project(project_path)
    has_failure = False
    for service in _require_matching_services(project, kind, url):
        try:
            if not consent.is_source_approved(project, service):
                raise UserError(f"{service.url} is not on for this computer. Use “sflink source add”.")
            print_lines([f"{service.kind}: {services.check_service(service, create_progress())}"])
        except UserError as error:
            print_message(f"{service.kind}: {error}")
            has_failure = True
    click.get_current_context().exit(int(has_failure))


@manage_sources.command("remove")
@project_argument
@click.argument("kind")
@_url_option
def remove_services(project_path: Path, kind: str, url: str) -> None:
    """Turn a service off. The evidence that it gave stays."""
    from sflink_gui.workflows import services

    project = open_project(project_path)
    for service in _require_matching_services(project, kind, url):
        services.disable_service(project, service)
        print_message(f"Turned off {service.url}.")


def _require_matching_services(project: Project, kind: str | None, url_prefix: str) -> list[ServiceConfig]:
    """Return the project's services of `kind` (any, if None) whose URL starts with `url_prefix`.

    Raises UserError if there are none.
    """
    matching_services = [
        service
        for service in consent.get_services(project)
        if service.kind == (kind or service.kind).lower() and service.url.startswith(url_prefix.rstrip("/"))
    ]
    if not matching_services:
        description = f"such {kind}" if kind else "search"
        raise UserError(f"This project has no {description} service turned on.")
    return matching_services


COMMANDS = (index_documents, discover, manage_sources)
