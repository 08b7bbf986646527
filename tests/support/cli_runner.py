"""Running a command on an open project, and parsing its output."""

import csv
import io

from click.testing import CliRunner

from sflink_gui.cli.main import sflink


def parse_csv_output(text):
    """Return the rows of CSV `text` as dicts keyed by its header."""
    return list(csv.DictReader(io.StringIO(text)))


def invoke_project_command(project, command, *arguments):
    """Run `sflink COMMAND PROJECT ARGUMENTS...`, assert that it succeeds, and return click's result."""
    result = CliRunner().invoke(
        sflink, [command, str(project.path), *map(str, arguments)], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result
