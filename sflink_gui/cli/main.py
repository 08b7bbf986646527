"""The `sflink` command and its entry point. Each command imports its workflows, to keep --help fast."""

__lazy_modules__ = ["sflink_gui.runtime.app_directories"]

import gc
import io
import os
import sys
from pathlib import Path
from typing import override

import click

from sflink_gui import __version__
from sflink_gui.cli import (
    decisions,
    exports,
    lists,
    mining,
    ranking,
    reconciliation,
    recovery,
    references,
    sources,
    validation,
)
from sflink_gui.cli.console import print_message
from sflink_gui.domain.errors import UserError
from sflink_gui.runtime.app_directories import get_log_path
from sflink_gui.runtime.files import create_invalid_unicode_error, replace_surrogates

INTERNAL_ERROR_EXIT_CODE = 70
GC_ALLOCATION_THRESHOLD = 200_000


class DefaultCommandGroup(click.Group):
    """A command group that runs `open` when it is given no arguments, a file or --sample."""

    @override
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse `args`, prepending "open" if they are empty or start with --sample or a file name.

        A word with no suffix that names no file is left for click to report as a mistyped command.
        """
        first_argument = args[0] if args else "--sample"
        path = Path(first_argument)
        is_open_argument = first_argument == "--sample" or bool(path.suffix) or path.is_file()
        if is_open_argument and first_argument not in self.commands:
            args = ["open", *args]
        return super().parse_args(ctx, args)


@click.group(cls=DefaultCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sflink")
def sflink() -> None:
    """Link short forms to long forms, see the evidence, and export what you approve.

    With no command, `sflink [PROJECT]` opens the window, and `sflink --sample` opens it on the sample.
    """


@sflink.command("open")
@click.argument("project", type=click.Path(path_type=Path), required=False)
@click.option("--sample", is_flag=True, help="Open a fresh copy of the sample.")
def open_window(project: Path | None, sample: bool) -> None:
    """Open the window, on a project or a spreadsheet if one is named."""
    try:
        from sflink_gui.ui.shell.app import run_application
    except ImportError as error:
        if "cannot open shared object file" not in str(error):
            raise
        raise UserError(
            f"The window needs a system library that this computer lacks ({error}). "
            "The manual's page on installing lists the packages."
        ) from error

    sys.exit(run_application(project, sample))


class UnicodeStringParamType(click.types.StringParamType):
    """A string parameter that rejects lone surrogates.

    Python decodes argument bytes that are not UTF-8 to lone surrogates. They are valid in a path, but
    not in text.
    """

    @override
    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> str:
        """Return `value` as a string, raising an error if it contains a lone surrogate."""
        text: str = super().convert(value, param, ctx)
        if replace_surrogates(text) != text:
            raise create_invalid_unicode_error(text)
        return text


def _install_unicode_validation(command: click.Command) -> None:
    """Give each string parameter of `command` and of its subcommands the type UnicodeStringParamType."""
    for parameter in command.params:
        if parameter.type is click.STRING:
            parameter.type = UnicodeStringParamType()
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _install_unicode_validation(subcommand)


_COMMAND_MODULES = (
    lists,
    validation,
    sources,
    references,
    ranking,
    decisions,
    exports,
    reconciliation,
    recovery,
    mining,
)
for module in _COMMAND_MODULES:
    for command in module.COMMANDS:
        sflink.add_command(command)
_install_unicode_validation(sflink)


def main(args: list[str] | None = None) -> None:
    """Run the command line on `args` (sys.argv by default) with UTF-8 output, and exit the process.

    A UserError is printed and exits with 1. Any other exception is logged and exits with
    INTERNAL_ERROR_EXIT_CODE.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    # A list is millions of small acyclic objects, which the default GC threshold would scan repeatedly.
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    try:
        # Disable glob expansion on Windows: an argument such as "A*" is a short form.
        sflink.main(args, prog_name="sflink", windows_expand_args=False)
    except UserError as error:
        print_message(str(error))
        sys.exit(1)
    except Exception as error:
        from sflink_gui.runtime.error_log import log_unexpected_error

        details = log_unexpected_error(error)
        log_path = get_log_path()
        if os.access(log_path, os.W_OK):
            details_message = f"The details are in {log_path}."
        else:
            details_message = f"The details:\n{details}"
        print_message(f"sflink met an unexpected error ({error!r}). {details_message}")
        sys.exit(INTERNAL_ERROR_EXIT_CODE)
