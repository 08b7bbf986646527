"""Tests for proposing meanings from the definitions in documents."""

import pytest

from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.domain.review import QueueFilter, QueueFlags, QueueOrder
from sflink_gui.workflows import review, undo
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.glossary import (
    create_project_from_documents,
    discover_glossary,
    filter_new_glossary_entries,
    is_glossary_project,
    propose_meanings,
)
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.ranking import rerank_project
from sflink_gui.workflows.sheets import form_edits
from tests.support.glossary_documents import (
    GLOSSARY_PAIRS,
    GLOSSARY_TEXTS,
    INTERLIBRARY_LOAN,
    RESEARCH_DATA_ALLIANCE,
    RESOURCE_DESCRIPTION_AND_ACCESS,
    write_text_files,
)
from tests.support.projects import (
    get_evidence,
    get_queue_items,
    get_review_detail,
    import_rows,
    link_project,
    snapshot_project,
)


def discover_and_propose(project, *extra_paths):
    """Discover the glossary of the project's documents and `extra_paths`, and propose its new meanings."""
    result = discover_glossary(project, Progress(), extra_paths)
    return propose_meanings(project, result.glossary, Progress())


def get_queue_pairs(project, flags=None):
    """Return the pairs of the queue items that match `flags`, most used first."""
    item_ids = review.query_queue_item_ids(
        project, QueueFilter(flags=flags, order=QueueOrder.USAGE_COUNT, is_descending=True)
    )
    items_by_id = review.get_queue_items(project, item_ids)
    return [(items_by_id[item_id].short_form, items_by_id[item_id].long_form) for item_id in item_ids]


@pytest.fixture
def documents_directory(tmp_path):
    return write_text_files(tmp_path / "documents", *GLOSSARY_TEXTS)


@pytest.fixture
def glossary_project(tmp_path, documents_directory):
    """A project created from `documents_directory`, with no imported list."""
    create_project_from_documents(tmp_path / "g.sflink", [documents_directory], Progress())
    with Project.open(tmp_path / "g.sflink") as project:
        yield project


def test_every_meaning_has_queue_item_and_passages_and_confidence_needs_corroboration(
    glossary_project,
):
    assert get_queue_pairs(glossary_project) == GLOSSARY_PAIRS
    assert get_queue_pairs(glossary_project, QueueFlags.HIGH_CONFIDENCE) == [("ILL", INTERLIBRARY_LOAN)]
    hits = get_evidence(glossary_project, "ILL", INTERLIBRARY_LOAN).hits
    assert (
        len({hit.result.place for hit in hits})
        == get_review_detail(glossary_project, "ILL").suggestions[0].document_count
        == 3
    )
    for hit in hits:
        assert [
            hit.result.text[slice(*spans[0])] for spans in (hit.short_form_spans, hit.long_form_spans)
        ] == [
            "ILL",
            INTERLIBRARY_LOAN,
        ]


def test_proposed_meaning_is_not_part_of_imported_list(glossary_project):
    assert not glossary_project.sheets.get_imported_pairs()
    assert not glossary_project.sheets.has_long_forms()
    assert not glossary_project.forms.count_forms(FormKind.LONG)
    assert not get_queue_pairs(glossary_project, QueueFlags.IN_LIST)
    assert not get_review_detail(glossary_project, "ILL").suggestions[0].is_in_list


@pytest.mark.parametrize("method", ["combined", "count", "spelling"])
def test_run_preserves_proposed_items_confidence_and_passages(glossary_project, method):
    record_decision(glossary_project, "RDA", RESOURCE_DESCRIPTION_AND_ACCESS, DecisionStatus.ACCEPTED)
    before = get_queue_items(glossary_project)
    for _ in range(2):
        link_project(glossary_project, method)
    record_decision(
        glossary_project, "RDA", RESOURCE_DESCRIPTION_AND_ACCESS, DecisionStatus.ACCEPTED, "a note"
    )
    rerank_project(glossary_project, Progress())
    assert get_queue_items(glossary_project) == before
    assert (
        len(
            {
                hit.result
                for hit in get_evidence(glossary_project, "ILL", INTERLIBRARY_LOAN).hits
                if hit.is_definition
            }
        )
        == 3
    )


def test_propose_meanings_adds_only_new_meanings_from_later_documents(glossary_project, documents_directory):
    record_decision(glossary_project, "RDA", RESEARCH_DATA_ALLIANCE, DecisionStatus.REJECTED)
    record_decision(glossary_project, "RDA", RESOURCE_DESCRIPTION_AND_ACCESS, DecisionStatus.ACCEPTED)
    form_edits.correct_form(
        glossary_project,
        glossary_project.forms.find_form(FormKind.LONG, RESOURCE_DESCRIPTION_AND_ACCESS),
        "The cataloguing rules",
    )
    form_edits.correct_form(glossary_project, glossary_project.forms.find_form(FormKind.SHORT, "RDA"), "RDA2")
    form_edits.delete_forms(glossary_project, [glossary_project.forms.find_form(FormKind.SHORT, "BRU")])
    record_decision(glossary_project, "ILL", INTERLIBRARY_LOAN, DecisionStatus.ACCEPTED)
    form_edits.delete_forms(
        glossary_project, [glossary_project.forms.find_form(FormKind.LONG, INTERLIBRARY_LOAN)]
    )
    write_text_files(
        documents_directory,
        "Two research data alliances (RDAs) met the Board of Rare Units (BRU).",
        "Inter-library loans (ILL) are slow at the Institut Laue Langevin (ILL).",
    )
    assert discover_and_propose(glossary_project).label == "Propose 1 meaning"
    assert get_queue_pairs(glossary_project, QueueFlags.TO_DO) == [("ILL", "Institut Laue Langevin")]
    assert get_queue_pairs(glossary_project, QueueFlags.REJECTED) == [("RDA2", RESEARCH_DATA_ALLIANCE)]
    assert discover_and_propose(glossary_project) is None


def test_no_match_does_not_apply_to_later_proposal(glossary_project, documents_directory):
    record_decision(glossary_project, "BRU", "", DecisionStatus.NO_MATCH)
    write_text_files(documents_directory, "The Board of Rare Units (BRU) met.")
    discover_and_propose(glossary_project)
    assert {item.long_form: item.flags for item in get_queue_items(glossary_project, "BRU")} == {
        "Book Repair Unit": QueueFlags.NO_MATCH,
        "Board of Rare Units": QueueFlags.TO_DO,
    }


def test_propose_meanings_updates_confidence_from_current_documents(glossary_project, documents_directory):
    for index in range(3):
        (documents_directory / f"{index}.txt").unlink()
    write_text_files(
        documents_directory.with_name("more"),
        "Thank the Book Repair Unit (BRU).",
        "Our Book Repair Unit (BRU) moved.",
    )
    assert discover_and_propose(glossary_project, documents_directory.with_name("more")) is None
    assert get_queue_pairs(glossary_project, QueueFlags.HIGH_CONFIDENCE) == [("BRU", "Book Repair Unit")]
    assert get_review_detail(glossary_project, "ILL").suggestions[0].document_count == 0
    assert len(get_evidence(glossary_project, "ILL", INTERLIBRARY_LOAN).hits) == 3


def test_proposal_is_undone_and_redone_across_run(glossary_project, documents_directory):
    write_text_files(documents_directory, "The Institut Laue Langevin (ILL) has a Map Reading Room (MRR).")
    discover_and_propose(glossary_project)
    proposed_pairs = get_queue_pairs(glossary_project)
    undo.undo_last_step(glossary_project)
    assert get_queue_pairs(glossary_project) == GLOSSARY_PAIRS
    link_project(glossary_project)
    undo.redo_last_step(glossary_project)
    assert get_queue_pairs(glossary_project) == proposed_pairs
    assert get_evidence(glossary_project, "MRR", "Map Reading Room").hits


def test_merge_forms_retains_proposals_of_short_forms(glossary_project):
    before = snapshot_project(glossary_project)
    form_edits.merge_forms(
        glossary_project,
        *(glossary_project.forms.find_form(FormKind.SHORT, short_form) for short_form in ("ILL", "BRU")),
    )
    assert [item.long_form for item in get_queue_items(glossary_project, "ILL")] == [
        INTERLIBRARY_LOAN,
        "Book Repair Unit",
    ]
    assert get_evidence(glossary_project, "ILL", "Book Repair Unit").hits
    assert discover_and_propose(glossary_project) is None
    undo.undo_last_step(glossary_project)
    assert snapshot_project(glossary_project) == before


def test_propose_meanings_adds_only_selected_new_entries_to_imported_list(empty_project, documents_directory):
    import_rows(empty_project, [("ILL", "lending between libraries"), ("OCLC", "")])
    glossary = discover_glossary(empty_project, Progress(), [documents_directory]).glossary
    entries, undefined_acronyms = filter_new_glossary_entries(empty_project, glossary)
    assert ([entry.short_form for entry in entries], undefined_acronyms) == (["RDA", "RDA", "BRU"], [])
    propose_meanings(empty_project, glossary, Progress(), entries[2:])
    assert [item.short_form for item in get_queue_items(empty_project)] == ["BRU", "ILL", "OCLC"]
    assert not is_glossary_project(empty_project)


def test_create_project_from_documents_leaves_no_file_after_error_or_cancellation(
    tmp_path, documents_directory
):
    cancelled_progress = Progress()
    cancelled_progress.request_cancellation()
    with pytest.raises(CancelledError):
        create_project_from_documents(tmp_path / "g.sflink", [documents_directory], cancelled_progress)
    with pytest.raises(UserError, match="No text could be read"):
        create_project_from_documents(
            tmp_path / "g.sflink", [write_text_files(tmp_path / "empty")], Progress()
        )
    assert not [*tmp_path.glob("*.sflink*")]
