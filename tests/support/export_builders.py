"""Builders of the data that exporters take."""

from sflink_gui.domain.exports import ExportData, ExportedLink, ExportOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionMode, DecisionStatus
from sflink_gui.exporters.registry import EXPORT_FORMATS, write_export

SAMPLE_PROJECT_ID = "0b0e4c1e-52a7-4f0c-9d55-3a4f6c1b2e77"


_DEFAULT_LINK = ExportedLink(
    short_form="",
    long_form="",
    short_form_id=0,
    meaning_uuid=0,
    status=DecisionStatus.ACCEPTED,
    curator="cataloguer",
    timestamp="2027-01-02T08:30:00Z",
    note="",
    decision_mode=DecisionMode.SINGLE,
    confidence=0.9,
    forward_hit_count=3,
    backward_hit_count=2,
    probe_hit_count=0,
    snippet="",
    url="",
    source="",
    failed_search_count=0,
    extra_cells=(),
)


def make_link(short_form, long_form, **changes):
    """Return an accepted link for the pair. `changes` override its other fields."""
    return _DEFAULT_LINK._replace(short_form=short_form, long_form=long_form, **changes)


def build_export(links, extra_headers=(), **options):
    """Return the export data for `links`, with their forms numbered in order of first occurrence."""
    ids = {}
    numbered_links = [
        link._replace(
            short_form_id=ids.setdefault(("short", link.short_form), len(ids) + 1),
            meaning_uuid=ids.setdefault(("long", link.long_form), len(ids) + 1) if link.long_form else 0,
        )
        for link in links
    ]
    return ExportData(
        "Library acronyms", SAMPLE_PROJECT_ID, extra_headers, numbered_links, ExportOptions(**options)
    )


def write_export_file(directory, format_name, export):
    """Write `export` in the named format to a file in `directory`, and return its path."""
    path = directory / f"{format_name}{EXPORT_FORMATS[format_name].suffix}"
    write_export(format_name, export, path, Progress())
    return path
