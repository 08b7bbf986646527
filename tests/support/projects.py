"""Small projects for tests, built the way a user builds them."""

import csv
import json
from dataclasses import replace

from sflink_gui.domain.lists import FormColumns, ParsedTable, TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import FormKind
from sflink_gui.domain.review import QueueFilter
from sflink_gui.domain.runs import LinkOptions
from sflink_gui.workflows import evidence, references, review
from sflink_gui.workflows.documents import add_documents
from sflink_gui.workflows.linking import run_linker
from sflink_gui.workflows.sheets.importer import import_list, parse_list

ILL_LONG_FORM = "interlibrary loan"
SHORT_FORMS = ["ILL", "OPAC", "RDA", "DOI", "MARC", "ISSN", "ZZQ"]
LONG_FORMS = [
    "interlibrary loan",
    "online public access catalog",
    "Resource Description and Access",
    "Research Data Alliance",
    "Digital Object Identifier",
    "Machine-Readable Cataloging",
    "International Standard Serial Number",
    "reading room",
]
DOCUMENT_TEXTS = [
    "Ask at the desk for an interlibrary loan (ILL).",
    "ILL requests close at five, since the interlibrary loan van leaves then.",
    "ILL is free for students.",
    "The online public access catalog (OPAC) is down on Sundays.",
    "New records follow Resource Description and Access (RDA).",
    "RDA, or Resource Description and Access, replaced the older rules.",
    "The Research Data Alliance (RDA) meets twice a year.",
    "Cite the Digital Object Identifier (DOI) where there is one.",
    "Finding aids use Encoded Archival Description (EAD).",
]


def build_parsed_list(rows, headers=(), name="list.csv"):
    """Return `rows` of (short form, long form, further cells) as a parsed list with these extra `headers`."""
    table = ParsedTable(
        name, (), TableOptions(header_row=1), ("Short", "Long", *headers), rows, range(2, len(rows) + 2)
    )
    return parse_list(table, FormColumns(0, 1), Progress())


def import_rows(project, rows, headers=(), name="list.csv"):
    """Import `rows` of (short form, long form, further cells) as the sheet `name`."""
    return import_list(project, build_parsed_list(rows, headers, name), Progress())


def import_unpaired_lists(project, short_forms=SHORT_FORMS, long_forms=LONG_FORMS):
    """Import the forms with one on each row, so that no pairs are given."""
    return import_rows(
        project,
        [(short_form, "") for short_form in short_forms] + [("", long_form) for long_form in long_forms],
    )


def write_jsonl_documents(path, texts=DOCUMENT_TEXTS):
    """Write `texts` to `path` as JSON Lines documents, each with its own URL, and return the path."""
    lines = [
        {"title": "", "text": text, "url": f"https://example.org/{index}"} for index, text in enumerate(texts)
    ]
    path.write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
    return path


def index_texts(project, texts=DOCUMENT_TEXTS):
    """Add `texts` to the project as local documents."""
    return add_documents(
        project, [write_jsonl_documents(project.path.with_name("texts.jsonl"), texts)], Progress()
    )


def link_project(project, method="combined", **options):
    """Run the linker `method` on the project. `options` are fields of LinkOptions."""
    return run_linker(project, LinkOptions(method, **options), Progress())


def get_short_form_id(project, short_form):
    """Return the id of the short form with this text."""
    return project.forms.find_form(FormKind.SHORT, short_form).id


def get_queue_items(project, short_form=None):
    """Return the queue's items in order: all of them, or those of `short_form`."""
    item_ids = project.queue.query_item_ids(QueueFilter())
    items = project.queue.get_items(item_ids)
    return [items[item_id] for item_id in item_ids if short_form in (None, items[item_id].short_form)]


def get_queue_item_id(project, short_form):
    """Return the id of the first queue item of `short_form`."""
    return review.find_queue_item(project, get_short_form_id(project, short_form)).id


def get_review_detail(project, short_form):
    """Return the review detail of the first queue item of `short_form`."""
    return review.build_review_detail(project, get_queue_item_id(project, short_form))


def get_evidence(project, short_form, long_form):
    """Return the evidence that the review screen displays for the pair."""
    return evidence.get_pair_evidence(project, short_form, long_form)


def get_statuses_by_pair(project):
    """Return the status of each decided (short form, long form) pair."""
    return {
        (decision.short_form, decision.long_form): decision.status
        for decision in (current.decision for current in project.decisions.get_current_decisions())
        if decision.status != "undecided"
    }


def snapshot_record(project):
    """Return the project's forms, sheets and decisions, for comparison."""
    return (
        [project.forms.get_active_forms(kind) for kind in FormKind],
        project.forms.get_metadata(form.id for form in project.forms.get_active_forms(FormKind.LONG)),
        project.sheets.get_sheets(),
        project.sheets.get_rows(),
        {current.decision for current in project.decisions.get_current_decisions()},
    )


def snapshot_project(project):
    """Return `snapshot_record` and everything that the review screen displays, for comparison."""
    details = [review.build_review_detail(project, item.id) for item in get_queue_items(project)]
    return (
        snapshot_record(project),
        # The ids of queue items, and of names that were only rejected, are not part of the record.
        {
            (
                detail.queue_item.short_form,
                detail.queue_item.long_form,
                detail.queue_item.confidence,
                detail.queue_item.flags,
            ): (
                detail.sheet_rows,
                [
                    replace(suggestion, queue_item_id=None, meaning_uuid="")
                    for suggestion in detail.suggestions
                ],
            )
            for detail in details
        },
    )


def get_effective_decisions(project):
    """Return the set of current decisions, without those that were cleared."""
    return {
        current.decision
        for current in project.decisions.get_current_decisions()
        if current.decision.status != "undecided"
    }


def add_csv_reference(project, name, rows, header=("Acronym", "Full name")):
    """Write `rows` to the CSV file `name` beside the project, and add it as a reference list."""
    path = project.path.with_name(name)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return references.add_reference(project, path, Progress())
