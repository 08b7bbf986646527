"""A small model-written list and its documents, for the window's tests."""

from sflink_gui.domain.lists import TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.runs import LinkOptions
from sflink_gui.workflows import documents, linking
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import importer

LIBRARY_PAIRS = [
    ("ALA", "American Library Association"),
    ("DOI", "Digital Object Identifier"),
    ("EAD", "Encoded Archival Description"),
    ("ILL", "interlibrary loan"),
    ("OPAC", "online public access catalogue"),
    ("RDA", "Resource Description and Access"),
    ("RDA", "Research Data Alliance"),
    ("RDF", "Resource Description Framework"),
    ("TEI", "Text Encoding Initiative"),
]
LIBRARY_SHORT_FORMS = [*dict.fromkeys(short_form for short_form, _ in LIBRARY_PAIRS), "ZZQ"]
# After linking, both meanings of RDA have high confidence, and so each has a queue item.
EXPECTED_QUEUE_SHORT_FORMS = [*(short_form for short_form, _ in LIBRARY_PAIRS), "ZZQ"]


def write_library_list(directory):
    """Write a CSV file with two unpaired lists in different orders, and return its path."""
    long_forms = sorted((long_form for _, long_form in LIBRARY_PAIRS), reverse=True)
    path = directory / "acronyms.csv"
    rows = [
        f"{short_form},{long_form}\n"
        for short_form, long_form in zip(LIBRARY_SHORT_FORMS, long_forms, strict=True)
    ]
    path.write_text("Acronym,Full name\n" + "".join(rows), encoding="utf-8")
    return path


def write_library_documents(directory):
    """Write two documents for each pair and one distractor, and return their directory."""
    path = directory / "documents"
    path.mkdir(exist_ok=True)
    for index, (short_form, long_form) in enumerate(LIBRARY_PAIRS):
        (path / f"guide{index}.txt").write_text(
            f"Staff rely on {long_form} ({short_form}) daily.", encoding="utf-8"
        )
        (path / f"memo{index}.txt").write_text(
            f"Our {short_form} course covers {long_form}.", encoding="utf-8"
        )
    (path / "minutes.txt").write_text("ALA was discussed by the Audit Liaison Assembly.", encoding="utf-8")
    return path


def create_library_project(directory, should_link=True):
    """Create a project with the list and its documents, optionally link it, and return its path."""
    path = directory / "Library.sflink"
    table = importer.read_table(write_library_list(directory), TableOptions(), Progress())
    parsed_list = importer.parse_list(table, importer.resolve_columns(table, "1", "2", True), Progress())
    importer.create_project_from_list(path, parsed_list, Progress())
    with Project.open(path) as project:
        documents.add_documents(project, [write_library_documents(directory)], Progress())
        if should_link:
            linking.run_linker(project, LinkOptions(), Progress())
    return path
