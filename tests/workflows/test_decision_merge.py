"""Tests for merging decisions from a colleague's project or export."""

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.domain.review import QueueFlags
from sflink_gui.workflows import evidence, undo
from sflink_gui.workflows.decision_merge import ConflictResolution, apply_merge, plan_merge
from sflink_gui.workflows.decisions import record_bulk_decision, record_decision, set_note
from sflink_gui.workflows.export import ExportRequest, export_project
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_edits
from tests.support.project_views import export_mappings, get_undecided_long_forms
from tests.support.projects import (
    SHORT_FORMS,
    get_evidence,
    get_queue_items,
    get_review_detail,
    get_statuses_by_pair,
    import_rows,
    import_unpaired_lists,
    index_texts,
    link_project,
    snapshot_project,
)

LOAN = "interlibrary loan"
DOI = "Digital Object Identifier"
RULES = "Resource Description and Access"
ALLIANCE = "Research Data Alliance"
LOCAL_STATUSES = {
    ("ILL", LOAN): "accepted",
    ("DOI", DOI): "accepted",
    ("RDA", RULES): "accepted",
    ("ZZQ", ""): "no-match",
}
REMOTE_STATUSES = {
    ("ILL", LOAN): "accepted",
    ("DOI", DOI): "rejected",
    ("RDA", ALLIANCE): "accepted",
    ("ZZQ", "reading room"): "accepted",
    ("EAD", "Encoded Archival Description"): "accepted",
}
NEW_STATUSES = {("EAD", "Encoded Archival Description"): "accepted"}
ROOM_PAIR = ("RR", "Reading Room")
RESERVE_PAIR = ("RR", "Rapid Reserve")
HOMONYM = "Northeastern University"


def record_decisions(project, statuses_by_pair):
    """Record each status, with a note that names the project's curator."""
    for (short_form, long_form), status in statuses_by_pair.items():
        record_decision(project, short_form, long_form, DecisionStatus(status), f"by {project.curator}")


@pytest.fixture(params=["project", "csv", "xlsx"])
def remote_path(request, tmp_path, project_with_lists):
    """The path of a project or export with REMOTE_STATUSES. `project_with_lists` is given LOCAL_STATUSES."""
    project_with_lists.curator = "me"
    record_decisions(project_with_lists, LOCAL_STATUSES)
    with Project.create(tmp_path / "theirs.sflink") as remote_project:
        remote_project.curator = "serials"
        import_unpaired_lists(remote_project, [*SHORT_FORMS, "EAD"])
        record_decisions(remote_project, REMOTE_STATUSES)
        remote_project.db.execute_statement("UPDATE decisions SET time = '2026-05-04T10:00:00Z'")
        if request.param == "project":
            return remote_project.path
        path = tmp_path / f"theirs.{request.param}"
        export_project(
            remote_project,
            path,
            ExportRequest(request.param, frozenset(DecisionStatus) - {DecisionStatus.UNDECIDED}),
            Progress(),
        )
        return path


def open_copy(project, curator="serials"):
    """Save a copy of `project`, and open it as `curator`."""
    path = project.path.with_name("copy.sflink")
    project.save_copy(path, Progress())
    copy = Project.open(path)
    copy.curator = curator
    return copy


@pytest.fixture(params=["project", "csv"])
def share_copy(request):
    """A function that returns the file a colleague sends back: the project copy itself, or its CSV export."""

    def get_shared_path(copy):
        if request.param == "project":
            return copy.path
        export_mappings(copy, statuses=set(DecisionStatus) - {DecisionStatus.UNDECIDED})
        return copy.path.with_suffix(".out").rename(copy.path.with_suffix(".csv"))

    return get_shared_path


def test_merge_adds_new_decisions_with_curator_and_time_and_leaves_conflicts(project_with_lists, remote_path):
    before = snapshot_project(project_with_lists)
    remote_content = remote_path.read_bytes()
    plan = plan_merge(project_with_lists, remote_path, Progress())
    assert plan.agreed_count == 1
    assert {conflict.short_form: conflict.can_keep_both for conflict in plan.conflicts} == {
        "DOI": False,
        "RDA": True,
        "ZZQ": False,
    }
    apply_merge(project_with_lists, plan, {}, Progress())
    assert get_statuses_by_pair(project_with_lists) == LOCAL_STATUSES | NEW_STATUSES
    latest_decision = project_with_lists.decisions.get_current_decisions()[-1].decision
    assert (latest_decision.curator, latest_decision.timestamp, latest_decision.note) == (
        "serials",
        "2026-05-04T10:00:00Z",
        "by serials",
    )
    assert remote_path.read_bytes() == remote_content
    project_with_lists.undo_log.undo_step()
    assert snapshot_project(project_with_lists) == before


def test_remote_resolution_replaces_local_decisions(project_with_lists, remote_path):
    apply_merge(
        project_with_lists,
        plan_merge(project_with_lists, remote_path, Progress()),
        dict.fromkeys(SHORT_FORMS, ConflictResolution.REMOTE),
        Progress(),
    )
    assert get_statuses_by_pair(project_with_lists) == REMOTE_STATUSES


def test_both_resolution_applies_only_to_compatible_decisions(project_with_lists, remote_path):
    apply_merge(
        project_with_lists,
        plan_merge(project_with_lists, remote_path, Progress()),
        dict.fromkeys(SHORT_FORMS, ConflictResolution.BOTH),
        Progress(),
    )
    assert get_statuses_by_pair(project_with_lists) == LOCAL_STATUSES | NEW_STATUSES | {
        ("RDA", ALLIANCE): "accepted"
    }


def test_apply_merge_does_not_overwrite_decision_made_after_plan(project_with_lists, remote_path):
    plan = plan_merge(project_with_lists, remote_path, Progress())
    record_decision(project_with_lists, "DOI", DOI, DecisionStatus.UNSURE)
    apply_merge(project_with_lists, plan, {"DOI": ConflictResolution.REMOTE}, Progress())
    assert get_statuses_by_pair(project_with_lists)["DOI", DOI] == "unsure"


def test_apply_merge_rereads_file_changed_after_plan(project_with_lists, tmp_path):
    with Project.create(tmp_path / "theirs.sflink") as remote_project:
        import_unpaired_lists(remote_project)
        record_decision(remote_project, "ILL", LOAN, DecisionStatus.ACCEPTED)
        plan = plan_merge(project_with_lists, remote_project.path, Progress())
        record_decision(remote_project, "ILL", LOAN, DecisionStatus.REJECTED)
    apply_merge(project_with_lists, plan, {}, Progress())
    assert get_statuses_by_pair(project_with_lists) == {("ILL", LOAN): "rejected"}


def test_merge_retains_distinct_meaning_ids_created_in_two_copies(project_with_lists):
    with open_copy(project_with_lists) as copy:
        record_decision(project_with_lists, "ZZQ", "Zoo Zone Quarterly", DecisionStatus.ACCEPTED)
        record_decision(copy, "ILL", "Institut Laue-Langevin", DecisionStatus.ACCEPTED)
        meaning_ids = [export_mappings(project)[0]["meaning_id"] for project in (copy, project_with_lists)]
    apply_merge(project_with_lists, plan_merge(project_with_lists, copy.path, Progress()), {}, Progress())
    assert meaning_ids[0] != meaning_ids[1]
    assert [row["meaning_id"] for row in export_mappings(project_with_lists)] == meaning_ids


@pytest.mark.parametrize(
    "retract",
    [
        lambda project: record_decision(project, "ILL", LOAN, DecisionStatus.UNDECIDED),
        lambda project: record_decision(project, "ILL", LOAN, DecisionStatus.REJECTED),
        lambda project: form_edits.delete_forms(project, [project.forms.find_form(FormKind.SHORT, "ILL")]),
        lambda project: form_edits.delete_forms(project, [project.forms.find_form(FormKind.LONG, LOAN)]),
        lambda project: form_edits.correct_form(
            project, project.forms.find_form(FormKind.SHORT, "ILL"), "IL"
        ),
        undo.undo_last_step,
    ],
)
def test_merge_does_not_restore_decision_retracted_after_copy(project_with_lists, share_copy, retract):
    record_decision(project_with_lists, "ILL", LOAN, DecisionStatus.ACCEPTED)
    with open_copy(project_with_lists) as copy:
        returned_path = share_copy(copy)
    retract(project_with_lists)
    before = snapshot_project(project_with_lists)
    plan = plan_merge(project_with_lists, returned_path, Progress())
    assert (plan.new_decisions, plan.conflicts) == ([], [])
    apply_merge(project_with_lists, plan, {}, Progress())
    assert snapshot_project(project_with_lists) == before


def test_remote_decision_on_locally_deleted_form_is_conflict(project_with_lists, share_copy):
    with open_copy(project_with_lists) as copy:
        record_decision(copy, "ILL", LOAN, DecisionStatus.ACCEPTED)
        returned_path = share_copy(copy)
    form_edits.delete_forms(project_with_lists, [project_with_lists.forms.find_form(FormKind.LONG, LOAN)])
    plan = plan_merge(project_with_lists, returned_path, Progress())
    assert (plan.new_decisions, [conflict.deleted_forms for conflict in plan.conflicts]) == (
        [],
        [(LOAN,)],
    )
    apply_merge(project_with_lists, plan, {"ILL": ConflictResolution.REMOTE}, Progress())
    assert get_statuses_by_pair(project_with_lists) == {("ILL", LOAN): "accepted"}


def test_merge_combines_decisions_on_different_meanings_of_short_form(empty_project, share_copy):
    import_rows(empty_project, [ROOM_PAIR, RESERVE_PAIR])
    with open_copy(empty_project) as copy:
        record_decision(copy, *RESERVE_PAIR, DecisionStatus.ACCEPTED)
        returned_path = share_copy(copy)
    record_decision(empty_project, *ROOM_PAIR, DecisionStatus.ACCEPTED)
    form_edits.correct_form(
        empty_project, empty_project.forms.find_form(FormKind.LONG, RESERVE_PAIR[1]), "Rapid Reservation"
    )
    apply_merge(empty_project, plan_merge(empty_project, returned_path, Progress()), {}, Progress())
    assert get_statuses_by_pair(empty_project) == {
        ROOM_PAIR: "accepted",
        ("RR", "Rapid Reservation"): "accepted",
    }
    undo.undo_last_step(empty_project)
    assert len(plan_merge(empty_project, returned_path, Progress()).new_decisions) == 1


def test_merged_decision_retains_remote_evidence(project_with_lists, share_copy):
    remote_text = "At the branch, an interlibrary loan (ILL) takes a week."
    with open_copy(project_with_lists) as copy:
        index_texts(copy, [remote_text])
        link_project(copy)
        record_decision(copy, "ILL", LOAN, DecisionStatus.ACCEPTED)
        returned_path = share_copy(copy)
    index_texts(project_with_lists)
    link_project(project_with_lists)
    apply_merge(project_with_lists, plan_merge(project_with_lists, returned_path, Progress()), {}, Progress())
    link_project(project_with_lists)
    snippets = {hit.result.snippet for hit in evidence.get_decision_evidence(project_with_lists, 1).hits}
    assert snippets == ({remote_text} if returned_path.suffix == ".sflink" else set())
    assert export_mappings(project_with_lists)[0]["count_forward"] == ("1" if snippets else "")
    assert len(get_evidence(project_with_lists, "ILL", LOAN).hits) == 4


def test_merge_records_curator_and_note_of_agreeing_decision(project_with_lists, share_copy):
    with open_copy(project_with_lists) as copy:
        record_decision(copy, "ILL", LOAN, DecisionStatus.ACCEPTED, "as on our forms")
        returned_path = share_copy(copy)
    project_with_lists.curator = "me"
    record_decision(project_with_lists, "ILL", LOAN, DecisionStatus.ACCEPTED)
    for _ in range(2):
        apply_merge(
            project_with_lists, plan_merge(project_with_lists, returned_path, Progress()), {}, Progress()
        )
    [suggestion] = get_review_detail(project_with_lists, "ILL").suggestions
    assert suggestion.decision.curator == "me"
    assert [(agreement.curator, agreement.note) for agreement in suggestion.agreements] == [
        ("serials", "as on our forms")
    ]
    undo.undo_last_step(project_with_lists)
    assert get_review_detail(project_with_lists, "ILL").suggestions[0].agreements == ()


def test_merge_distinguishes_remote_homonym_from_local_meaning(empty_project, share_copy):
    import_rows(empty_project, [("NLA", "National Library", "0aaaaaa11")], ["ROR"])
    with open_copy(empty_project) as copy:
        import_rows(copy, [("NLB", "National Library", "0bbbbbb22")], ["ROR"], "more.csv")
        record_decision(copy, "NLB", "National Library", DecisionStatus.ACCEPTED)
        returned_path = share_copy(copy)
    apply_merge(empty_project, plan_merge(empty_project, returned_path, Progress()), {}, Progress())
    metadata_by_id = empty_project.forms.get_metadata(
        form.id for form in empty_project.forms.get_active_forms(FormKind.LONG)
    )
    assert sorted(str(metadata.identifiers[0]) for metadata in metadata_by_id.values()) == [
        "ror:0aaaaaa11",
        "ror:0bbbbbb22",
    ]
    assert [(row["short_form"], row["ROR"]) for row in export_mappings(empty_project)] == [("NLB", "")]


def test_merge_matches_homonyms_of_independent_project_by_identifier(empty_project, tmp_path, share_copy):
    rows = [("NU", HOMONYM, "0aaaaaa11"), ("NU", HOMONYM, "0bbbbbb22")]
    import_rows(empty_project, rows, ["ROR"])
    with Project.create(tmp_path / "theirs.sflink") as remote_project:
        import_rows(remote_project, rows, ["ROR"])
        for item, status in zip(
            get_queue_items(remote_project), (DecisionStatus.ACCEPTED, DecisionStatus.REJECTED), strict=True
        ):
            record_bulk_decision(remote_project, [item], status)
        returned_path = share_copy(remote_project)
    apply_merge(empty_project, plan_merge(empty_project, returned_path, Progress()), {}, Progress())
    assert [item.flags & ~QueueFlags.IN_LIST for item in get_queue_items(empty_project)] == [
        QueueFlags.ACCEPTED,
        QueueFlags.REJECTED,
    ]


def test_merge_does_not_move_decision_to_text_its_curator_did_not_see(empty_project, share_copy):
    import_rows(empty_project, [("ILL", "interlibrary lone")])
    with open_copy(empty_project) as copy:
        form_edits.correct_form(copy, copy.forms.find_form(FormKind.LONG, "interlibrary lone"), LOAN)
        record_decision(copy, "ILL", LOAN, DecisionStatus.ACCEPTED)
        returned_path = share_copy(copy)
    apply_merge(empty_project, plan_merge(empty_project, returned_path, Progress()), {}, Progress())
    assert (get_statuses_by_pair(empty_project), get_undecided_long_forms(empty_project)) == (
        {("ILL", LOAN): "accepted"},
        ["interlibrary lone"],
    )


def test_remote_decision_applies_to_locally_merged_short_form(empty_project, share_copy):
    import_rows(empty_project, [("R.R.", ROOM_PAIR[1]), RESERVE_PAIR])
    with open_copy(empty_project) as copy:
        record_decision(copy, "R.R.", ROOM_PAIR[1], DecisionStatus.ACCEPTED)
        returned_path = share_copy(copy)
    form_edits.merge_forms(
        empty_project,
        empty_project.forms.find_form(FormKind.SHORT, "RR"),
        empty_project.forms.find_form(FormKind.SHORT, "R.R."),
    )
    apply_merge(empty_project, plan_merge(empty_project, returned_path, Progress()), {}, Progress())
    assert get_statuses_by_pair(empty_project) == {ROOM_PAIR: "accepted"}


def test_no_match_does_not_extend_to_rows_its_curator_did_not_see(empty_project, share_copy):
    import_unpaired_lists(empty_project, ["RR", "R.R."], [])
    with open_copy(empty_project) as copy:
        record_decision(copy, "RR", "", DecisionStatus.NO_MATCH)
        returned_path = share_copy(copy)
    record_decision(empty_project, "R.R.", "", DecisionStatus.NO_MATCH)
    import_rows(empty_project, [RESERVE_PAIR], name="more.csv")
    apply_merge(empty_project, plan_merge(empty_project, returned_path, Progress()), {}, Progress())
    assert get_undecided_long_forms(empty_project) == [RESERVE_PAIR[1]]
    set_note(empty_project, "RR", "", "asked the desk")
    form_edits.merge_forms(
        empty_project,
        empty_project.forms.find_form(FormKind.SHORT, "RR"),
        empty_project.forms.find_form(FormKind.SHORT, "R.R."),
    )
    assert get_undecided_long_forms(empty_project) == [RESERVE_PAIR[1]]


def test_cleared_decision_conflicts_with_earlier_remote_decision(project_with_lists):
    with open_copy(project_with_lists) as copy:
        for project in copy, project_with_lists:
            record_decision(project, "ILL", LOAN, DecisionStatus.ACCEPTED)
        record_decision(project_with_lists, "ILL", LOAN, DecisionStatus.UNDECIDED)
        for project, other_project in (project_with_lists, copy), (copy, project_with_lists):
            plan = plan_merge(project, other_project.path, Progress())
            assert (plan.new_decisions, [conflict.can_keep_both for conflict in plan.conflicts]) == (
                [],
                [False],
            )
        apply_merge(copy, plan, {"ILL": ConflictResolution.REMOTE}, Progress())
        assert get_statuses_by_pair(copy) == {}
