"""A driver that imports versions of a list and exports it again, through the command line."""

import json
from pathlib import Path

from sflink_gui.domain.records import FormKind
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_edits
from tests.support.csv_sheets import HEADER_ROW, ILL_ROW, read_csv_rows, write_csv_rows
from tests.support.projects import snapshot_record

CORRECTED_ILL_ROW = ["ILL", "interlibrary loan", "Loans"]


class ListDriver:
    """Operations on the project p.sflink in the working directory."""

    def __init__(self, run_cli):
        self.run_cli = run_cli
        self.row_differences = []  # from the JSON output of the latest import
        self.export_stderr = ""  # of the latest `export_rows`

    def run_command(self, command, *arguments, status=0):
        """Run `command` on the project, assert that it exits with `status`, and return its output."""
        return self.run_cli(command, "p.sflink", *arguments, status=status)

    def import_rows(self, rows, *options, name="list.csv"):
        """Write HEADER_ROW and `rows` to the file `name`, and import it as `import_file` does."""
        return self.import_file(write_csv_rows([HEADER_ROW, *rows], name), *options)

    def import_file(self, path, *options):
        """Import the file at `path`, and return the counts of (added, changed, withdrawn) rows."""
        report = json.loads(self.run_command("import", str(path), "--json", *options).out)
        self.row_differences = report["rows"]
        return report["added"], report["changed"], report["withdrawn"]

    def record_decision(self, row, verdict="accept", *options):
        """Record `verdict` for the pair in the first two cells of `row`, as the curator "desk"."""
        self.run_command("decide", *row[:2], verdict, "--curator", "desk", *options)

    def export_rows(self, format_name="list", *options):
        """Export to out.csv, and return its rows, including the header."""
        output = self.run_command("export", "out.csv", "--format", format_name, "--replace", *options)
        self.export_stderr = output.err
        return read_csv_rows("out.csv")

    def export_changes(self, *columns):
        """Export the change report, and return the cells of `columns` for each data row."""
        header, *rows = self.export_rows("changes")
        return [[row[header.index(column)] for column in columns] for row in rows]

    def correct_form(self, old_text=ILL_ROW[1], new_text=CORRECTED_ILL_ROW[1], kind=FormKind.LONG):
        """Correct the form `old_text` to `new_text`, as the curator "editor"."""
        with Project.open(Path("p.sflink")) as project:
            project.curator = "editor"
            form_edits.correct_form(project, project.forms.find_form(kind, old_text), new_text)

    def update_row_field(self, row_number, field, old_value, new_value):
        """Set the undo log's `field` of the last stored row with `row_number`, in one undo step."""
        with Project.open(Path("p.sflink")) as project, project.begin_step("Edit") as step:
            rows = [row for row in project.sheets.get_rows() if row.row_number == row_number]
            project.undo_log.update_field(step, field, [rows[-1].id], old_value, new_value)

    def snapshot_record(self):
        """Return the project's list and decisions, for comparison."""
        with Project.open(Path("p.sflink")) as project:
            return snapshot_record(project)
