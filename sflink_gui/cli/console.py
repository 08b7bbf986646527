"""Arguments, project handling and output functions that the commands share."""

__lazy_modules__ = ["sflink_gui.workflows", "sflink_gui.workflows.project"]

import csv
import errno
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_count, format_duration
from sflink_gui.domain.progress import Progress, ProgressReport
from sflink_gui.workflows import backups, recovery
from sflink_gui.workflows.project import Project

SEARCH_FAILURE_EXIT_CODE = 3
PROGRESS_LINE_WIDTH = 78
LONG_WAIT_SECONDS = 3.0
MAX_QUICK_BACKUP_BYTES = 5_000_000
PATH_TYPE = click.Path(path_type=Path, readable=False)

project_argument = click.argument("project_path", metavar="PROJECT", type=PATH_TYPE)
output_argument = click.argument("output_path", metavar="OUT", type=PATH_TYPE)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def open_project(path: Path) -> Project:
    """Open the project at `path`, and close it when the current click command ends.

    Warns if the file lacks decisions made on this computer, and may back it up before closing it.
    """
    return click.get_current_context().with_resource(_open_project_with_backup(path))


@contextmanager
def _open_project_with_backup(path: Path) -> Iterator[Project]:
    """Open the project, warn of recoverable decisions, yield it, then create a backup if one is due.

    So as not to delay a quick command, the backup is skipped if the file has MAX_QUICK_BACKUP_BYTES or more
    and the command took at most LONG_WAIT_SECONDS. A UserError from the backup is ignored.
    """
    start_time = time.monotonic()
    with Project.open(path) as project:
        is_small_file = path.stat().st_size < MAX_QUICK_BACKUP_BYTES
        if decision_count := recovery.count_recoverable_decisions(project):
            print_message(
                f"Warning: “{path.name}” lacks {format_count(decision_count, 'decision')} "
                "made on this computer. "
                f'An older copy may have replaced it. To bring back what is lost: sflink recover "{path}"'
            )
        yield project
        if is_small_file or time.monotonic() - start_time > LONG_WAIT_SECONDS:
            with suppress(UserError):
                backups.create_backup_if_due(project, Progress())


def print_message(message: str) -> None:
    """Clear the progress line and print `message` to stderr."""
    _print_progress_line("")
    click.echo(message, err=True)


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print `header` and `rows` to stdout as CSV, with LF line endings."""
    with _guard_stdout():
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


def print_json(value: object) -> None:
    """Print `value` to stdout as indented JSON, with non-ASCII characters unescaped."""
    print_lines([json.dumps(value, ensure_ascii=False, indent=2)])


def print_lines(lines: Iterable[object]) -> None:
    """Print each element of `lines` to stdout, followed by a newline."""
    with _guard_stdout():
        for line in lines:
            click.echo(line)


@contextmanager
def _guard_stdout() -> Iterator[None]:
    """Clear the progress line before the block, flush stdout after it, and convert EINVAL to EPIPE.

    When the reader of a pipe (such as `more`) has exited, click ends quietly on BrokenPipeError. Windows
    reports that condition as EINVAL.
    """
    _print_progress_line("")
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if error.errno == errno.EINVAL:
            # Redirect stdout, so that the interpreter's flush at exit does not fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise BrokenPipeError(errno.EPIPE, error.strerror) from error
        raise


def create_progress() -> Progress:
    """Return a Progress that reports to stderr.

    On a terminal, each report overwrites the progress line. Otherwise only a wait longer than
    LONG_WAIT_SECONDS is printed, once, when it begins.
    """
    remaining_seconds_by_cause: dict[str, float] = {}  # from the latest report of each wait

    def print_report(report: ProgressReport) -> None:
        """Update the progress line or, if stderr is not a terminal, announce a new long wait."""
        line = report.stage
        if report.total_count:
            line += f": {report.completed_count:,} of {report.total_count:,}"
        if report.remaining_seconds:
            line += f", about {format_duration(report.remaining_seconds)} left"
        if wait := report.wait_status:
            notice = f"{wait.cause}. Trying again in {format_duration(wait.remaining_seconds)}."
            line = f"{notice} {line}"
            is_new_wait = wait.remaining_seconds > remaining_seconds_by_cause.get(wait.cause, 0)
            remaining_seconds_by_cause[wait.cause] = wait.remaining_seconds
            if is_new_wait and wait.remaining_seconds > LONG_WAIT_SECONDS and not _is_stderr_terminal():
                print_message(notice)
        _print_progress_line(line)

    return Progress(print_report)


def _is_stderr_terminal() -> bool:
    """Return whether stderr exists and is a terminal."""
    return bool(sys.stderr and sys.stderr.isatty())


def _print_progress_line(line: str) -> None:
    """If stderr is a terminal, overwrite its current line with `line`, fitted to PROGRESS_LINE_WIDTH."""
    if _is_stderr_terminal():
        click.echo(f"{line:{PROGRESS_LINE_WIDTH}.{PROGRESS_LINE_WIDTH}}\r", err=True, nl=False)
