"""The process that the kill tests terminate."""

import os
from itertools import count

from sflink_gui.domain.records import DecisionStatus
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.project import Project
from tests.support.projects import import_rows, link_project

ROWS_PER_IMPORT = 300


def write_until_killed(path, home_directory, activity, name, acknowledgements):
    """Record decisions for ever, and send each long form to `acknowledgements` once it is saved.

    Between decisions it also imports rows or runs a linker, if `activity` is "imports" or "runs".
    """
    os.environ["SFLINK_HOME"] = str(home_directory)
    with Project.open(path) as project:
        for number in count():
            long_form = f"meaning {name} {number}"
            record_decision(project, "ILL", long_form, DecisionStatus.ACCEPTED)
            acknowledgements.send(long_form)
            if activity == "imports":
                import_rows(project, [(f"S{name}-{number}-{row}", "") for row in range(ROWS_PER_IMPORT)])
            elif activity == "runs":
                project.db.execute_statement("DELETE FROM searches")
                link_project(project, "count")
