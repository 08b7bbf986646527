"""Sample links for the tests of export formats, and helpers that export a project and parse the output."""

import io

import pymarc

from sflink_gui.domain.exports import ExportOptions
from sflink_gui.domain.marc_headings import MarcHeading, pack_headings
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind, MeaningMetadata
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.export import ExportRequest, export_project
from sflink_gui.workflows.sheets.form_edits import parse_identifier_arguments, set_meaning_metadata
from tests.support.export_builders import build_export, make_link, write_export_file
from tests.support.list_files import SAMPLE_PAIRS
from tests.support.projects import import_rows

# These have formulas, markup, control characters, an unpaired surrogate, and text that Excel would convert.
SAMPLE_SNIPPET = 'The "American Library Association" (ALA), <b>founded</b>\nin 1876 \x0b\ud83d'
SAMPLE_LINKS = [
    make_link("=SUM", "+sum, total", note="@desk", snippet="-1;=2", extra_cells=("\tx",)),
    make_link(
        *SAMPLE_PAIRS[0],
        snippet=SAMPLE_SNIPPET,
        url="https://example.org/?a=1&b=2",
        source="Wikipedia: ALA",
        extra_cells=("",),
    ),
    make_link("ALA", "alanine", extra_cells=("",)),
    make_link("A.L.A.", SAMPLE_PAIRS[0][1], extra_cells=("",)),
    make_link("SEPT2", "septin 2", extra_cells=("",)),
    make_link("NA", 'the "National" Archives #1', extra_cells=("007",)),
    make_link("Cell", "Cell", extra_cells=("",)),
]
SAMPLE_EXPORT = build_export(SAMPLE_LINKS, ["Shelf"])
SAMPLE_FORMS = [[link.short_form, link.long_form] for link in SAMPLE_LINKS]

GLOSSARY_MARKUP = '</dd><script>alert("x")</script> & <w:b/>'
GLOSSARY_LINKS = [
    make_link("ZB", "Zentralbibliothek", extra_cells=["Main desk"]),
    make_link(".NET", GLOSSARY_MARKUP, extra_cells=[""]),
    make_link("ÖNB", "Österreichische Nationalbibliothek", extra_cells=[""]),
    make_link("2FA", "two-factor authentication", extra_cells=[""]),
    make_link("ALA", "American Library Association", extra_cells=[""]),
    make_link("ALA", "alanine", extra_cells=[""]),
]
SORTED_GLOSSARY_LONG_FORMS = [GLOSSARY_LINKS[index].long_form for index in (3, 5, 4, 1, 2, 0)]


def export_marcxml_records(directory, export):
    """Write `export` as MARCXML in `directory`, and return its records as pymarc parses them."""
    with write_export_file(directory, "marcxml", export).open("rb") as stream:
        return pymarc.parse_xml_to_array(stream, strict=True)


def add_accepted_pair(
    project, short_form, long_form, meaning_type=None, identifiers=(), headings=(), **metadata_fields
):
    """Import and accept a pair, and set its meaning's metadata. `headings` are packed MARC fields."""
    import_rows(project, [(short_form, long_form)], name=f"{short_form}.csv")
    record_decision(project, short_form, long_form, DecisionStatus.ACCEPTED)
    heading = pack_headings([MarcHeading.from_packed(packed, "$") for packed in headings], meaning_type)
    metadata = MeaningMetadata(
        meaning_type, identifiers=parse_identifier_arguments(identifiers), heading=heading, **metadata_fields
    )
    set_meaning_metadata(project, project.forms.find_form(FormKind.LONG, long_form), metadata)


def export_project_bytes(project, format_name, statuses=(DecisionStatus.ACCEPTED,), **options):
    """Export `project` to out.<format_name> in its directory, and return that file's content."""
    path = project.path.with_name(f"out.{format_name}")
    request = ExportRequest(format_name, frozenset(statuses), ExportOptions(**options))
    export_project(project, path, request, Progress())
    return path.read_bytes()


def export_marc_fields(project, *tag_prefixes, format_name="marc", **options):
    """Export `project` as MARC, and return as text the fields whose tags start with any of `tag_prefixes`."""
    stream = io.BytesIO(export_project_bytes(project, format_name, **options))
    records = pymarc.MARCReader(stream) if format_name == "marc" else pymarc.parse_xml_to_array(stream)
    return [
        str(field)[1:] for record in records for field in record.fields if field.tag.startswith(tag_prefixes)
    ]
