"""Read a project's state through its exports and its queue."""

import csv

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.review import QueueFlags
from sflink_gui.workflows.export import ExportRequest, export_project
from tests.support.projects import get_queue_items


def export_text(project, format_name, statuses=(DecisionStatus.ACCEPTED,)):
    """Export the links with `statuses` to the project's path with the suffix .out, and return the text."""
    path = project.path.with_suffix(".out")
    request = ExportRequest(format_name, frozenset(statuses), should_overwrite=True)
    export_project(project, path, request, Progress())
    return path.read_text(encoding="utf-8-sig")


def export_mappings(project, statuses=(DecisionStatus.ACCEPTED,)):
    """Export the links with `statuses` as CSV, through `export_text`, and return the rows as dicts."""
    return list(csv.DictReader(export_text(project, "csv", statuses).splitlines()))


def get_undecided_long_forms(project):
    """Return the long form of each queue item that has the TO_DO flag."""
    return [item.long_form for item in get_queue_items(project) if QueueFlags.TO_DO in item.flags]
