"""Tests for reranking, candidate pruning on large lists, and the list size limit."""

import random
import shutil
from uuid import uuid4

import pytest

from sflink_gui.domain.candidates import SearchDirection
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.linking.ranker import linker
from sflink_gui.workflows import linking, ranking
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.ranking import iter_ranked_pairs, rerank_project, search_pair
from sflink_gui.workflows.sheets import form_edits, form_query
from sflink_gui.workflows.sheets.form_edits import delete_forms
from sflink_gui.workflows.sheets.form_query import find_form
from sflink_gui.workflows.undo import undo_last_step
from tests.support.projects import (
    get_review_detail,
    get_short_form_id,
    import_unpaired_lists,
    index_texts,
    link_project,
)

GROUP_COUNT = 150
CHANGES = {
    "accept": lambda project, short_form, long_form: record_decision(
        project, short_form, long_form, DecisionStatus.ACCEPTED
    ),
    "reject": lambda project, short_form, long_form: record_decision(
        project, short_form, long_form, DecisionStatus.REJECTED
    ),
    "accept, never offered": lambda project, _, long_form: record_decision(
        project, "ZZZ", long_form, DecisionStatus.ACCEPTED
    ),
    "remove": lambda project, short_form, _: delete_forms(
        project, [find_form(project, FormKind.SHORT, short_form)]
    ),
}
LOAN = "interlibrary loan"


@pytest.fixture
def large_list(empty_project, monkeypatch):
    """(project, short forms, long forms) for a linked list that exceeds the candidate budget.

    It consists of groups of two short forms that both match the same two long forms.
    """
    monkeypatch.setattr(linker, "TOTAL_CANDIDATE_BUDGET", 0)
    rng = random.Random(0)
    short_forms = []
    long_forms = []
    for _ in range(GROUP_COUNT):
        initials = rng.sample("BCDFGHJKLMNPRSTVWZ", 7)
        short_forms += "".join(initials), "".join(initials[:-1])
        long_forms += (" ".join(letter + ending for letter in initials) for ending in ("aeo", "iua"))
    import_unpaired_lists(empty_project, [*short_forms, "ZZZ"], long_forms)
    link_project(empty_project, "spelling")
    return empty_project, short_forms, long_forms


def get_confidences(project):
    """Return the confidence of each ranked pair, by (short form, long form)."""
    return {(pair.short_form, pair.long_form): pair.confidence for pair in ranking.iter_ranked_pairs(project)}


def rerank_full_copy(project, directory):
    """Return the confidences after reranking every short form in a copy of `project`."""
    with Project.open(shutil.copy(project.path, directory / f"{uuid4()}.sflink")) as copy:
        copy.settings.set_value(ranking.LAST_RANKED_STEP_SETTING, "")
        ranking.rerank_project(copy, Progress())
        return get_confidences(copy)


def test_large_list_retains_only_plausible_candidates(large_list):
    project, short_forms, long_forms = large_list
    confidences = get_confidences(project)
    assert len(confidences) < 4 * len(short_forms)
    assert all(
        (short_forms[index], long_forms[index ^ offset]) in confidences
        for index in range(len(short_forms))
        for offset in (0, 1)
    )


@pytest.mark.parametrize("change_name", CHANGES)
def test_partial_rerank_agrees_with_full_rerank(large_list, change_name, tmp_path, monkeypatch):
    project, short_forms, long_forms = large_list
    monkeypatch.setattr(ranking, "MIN_LIST_TO_SUBSET_RATIO", 1)
    before = get_confidences(project)
    competitor_id = get_short_form_id(project, short_forms[1])
    CHANGES[change_name](project, short_forms[0], long_forms[0])
    expected = rerank_full_copy(project, tmp_path)
    monkeypatch.setattr(ranking, "_rescore_with_references", None)  # only a full rerank calls it
    assert ranking.rerank_project(project, Progress(), get_pinned_short_form_id=lambda: competitor_id) == []
    assert competitor_id in ranking.rerank_project(project, Progress())
    assert get_confidences(project) == pytest.approx(expected, abs=0.02)
    undo_last_step(project)
    assert competitor_id in ranking.rerank_project(project, Progress())
    assert get_confidences(project) == pytest.approx(before, abs=0.02)


@pytest.mark.parametrize("operation", ["run", "rerank"])
def test_decision_made_while_ranking_starts_is_applied_once(large_list, operation, monkeypatch):
    project, short_forms, long_forms = large_list
    monkeypatch.setattr(ranking, "MIN_LIST_TO_SUBSET_RATIO", 1)
    module, function_name = (
        (linking, "open_method_sources") if operation == "run" else (ranking, "_rerank_nearby")
    )
    original_function = getattr(module, function_name)

    def call_then_decide(*arguments):
        monkeypatch.setattr(module, function_name, original_function)
        result = original_function(*arguments)
        record_decision(project, short_forms[0], long_forms[0], DecisionStatus.ACCEPTED)
        return result

    monkeypatch.setattr(module, function_name, call_then_decide)
    if operation == "run":
        link_project(project, "spelling")
    else:
        project.settings.set_value(ranking.LAST_RANKED_STEP_SETTING, "")
        ranking.rerank_project(project, Progress())
    expected = get_confidences(project)
    ranking.rerank_project(project, Progress())
    assert get_confidences(project) == pytest.approx(expected, abs=0.01)


def test_pruned_pair_is_restored_when_documents_define_it(large_list):
    project, short_forms, long_forms = large_list
    before = get_confidences(project)
    index_texts(
        project, [f"In {year}, the {long_forms[-1]} ({short_forms[0]}) met." for year in range(2001, 2006)]
    )
    link_project(project)
    pairs_by_forms = {(pair.short_form, pair.long_form): pair for pair in ranking.iter_ranked_pairs(project)}
    assert pairs_by_forms[short_forms[0], long_forms[-1]].count_backward == 5
    assert pairs_by_forms[short_forms[2], long_forms[2]].confidence == pytest.approx(
        before[short_forms[2], long_forms[2]], abs=0.1
    )


def test_large_list_does_not_predict_no_match_for_two_good_candidates(large_list):
    project, short_forms, long_forms = large_list
    confidences = get_confidences(project)
    assert all(
        confidences[short_form, long_forms[index]] + confidences[short_form, long_forms[index + 1]] > 0.6
        for index, short_form in [*enumerate(short_forms)][::2]
    )


def test_list_above_max_rankable_forms_is_rejected_before_run(empty_project, monkeypatch):
    monkeypatch.setattr(ranking, "MAX_RANKABLE_FORMS", 2)
    import_unpaired_lists(empty_project, ["AB", "CD", "EF"], ["alpha beta"])
    with pytest.raises(UserError, match=r"3 short forms.*At most 2 .*memory"):
        link_project(empty_project, "spelling")
    assert ranking.get_latest_run(empty_project) is None


def test_deleted_short_form_is_no_longer_a_competitor(large_list, monkeypatch):
    project, short_forms, long_forms = large_list
    monkeypatch.setattr(ranking, "MIN_LIST_TO_SUBSET_RATIO", 1)

    def get_competitors():
        [candidates] = project.candidates.get_by_short_form_ids(
            [get_short_form_id(project, short_forms[1])]
        ).values()
        return {candidate.competitor_short_form for candidate in candidates}

    record_decision(project, short_forms[0], long_forms[0], DecisionStatus.ACCEPTED)
    ranking.rerank_project(project, Progress())
    assert short_forms[0] in get_competitors()
    CHANGES["remove"](project, short_forms[0], "")
    ranking.rerank_project(project, Progress())
    assert short_forms[0] not in get_competitors()


def test_search_pair_adds_only_uncounted_results(project_with_lists):
    index_texts(project_with_lists)
    link_project(project_with_lists, "spelling")
    assert search_pair(project_with_lists, "ILL", LOAN, Progress()) == 2
    search_pair(project_with_lists, "ILL", LOAN, Progress())
    assert get_review_detail(project_with_lists, "ILL").suggestions[0].hit_counts[SearchDirection.PROBE] == 2


def test_rerank_updates_undecided_items_except_pinned_short_form(empty_project):
    import_unpaired_lists(
        empty_project, ["AB", "ABC", "ABX"], ["alpha beta centre", "alpha book", "another big exchange"]
    )
    link_project(empty_project, "spelling")
    before = {
        short_form: get_review_detail(empty_project, short_form).suggestions
        for short_form in ("AB", "ABC", "ABX")
    }
    record_decision(empty_project, "AB", "alpha beta centre", DecisionStatus.ACCEPTED)
    changed_ids = rerank_project(
        empty_project, Progress(), get_pinned_short_form_id=lambda: get_short_form_id(empty_project, "ABX")
    )
    assert get_short_form_id(empty_project, "ABC") in changed_ids
    assert get_review_detail(empty_project, "ABC").suggestions[0].confidence < before["ABC"][0].confidence
    assert [suggestion.confidence for suggestion in get_review_detail(empty_project, "ABX").suggestions] == [
        suggestion.confidence for suggestion in before["ABX"]
    ]
    assert rerank_project(empty_project, Progress()) == [get_short_form_id(empty_project, "ABX")]
    assert rerank_project(empty_project, Progress()) == []


def test_renamed_pair_has_no_confidence_until_next_run(empty_project):
    import_unpaired_lists(empty_project, ["ILL"], ["interlibrary loan"])
    link_project(empty_project, "spelling")
    form_edits.correct_form(
        empty_project,
        form_query.find_form(empty_project, FormKind.LONG, "interlibrary loan"),
        "Book Repair Unit",
    )
    assert [(pair.long_form, pair.confidence) for pair in iter_ranked_pairs(empty_project)] == [
        ("Book Repair Unit", None)
    ]


def test_search_pair_rescores_pair(empty_project):
    import_unpaired_lists(empty_project, ["KB", "DOI"], ["Royal Library", "Digital Object Identifier"])
    link_project(empty_project, "spelling")
    assert get_review_detail(empty_project, "KB").queue_item.confidence < 0.2
    index_texts(
        empty_project, ["The Royal Library (KB) keeps a copy.", "Send it to the Royal Library (KB) by May."]
    )
    assert search_pair(empty_project, "KB", "Royal Library", Progress()) == 2
    item = get_review_detail(empty_project, "KB").queue_item
    assert (item.long_form, item.confidence > 0.5) == ("Royal Library", True)
