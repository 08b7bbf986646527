"""Tests for undo and redo, including after random sequences of operations."""

from contextlib import suppress
from uuid import uuid4

from hypothesis import given, settings
from hypothesis import strategies as st

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.domain.review import QueueFlags
from sflink_gui.workflows import decision_merge, ranking
from sflink_gui.workflows.decisions import record_bulk_decision, record_decision, set_note
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_edits, row_edits
from tests.support.projects import (
    get_queue_items,
    get_statuses_by_pair,
    import_rows,
    link_project,
    snapshot_project,
    snapshot_record,
)

LOAN = "interlibrary loan"
DEFINED_LONG_FORM = "Encoded Archival Description"
short_forms = st.sampled_from(["ILL", "RDA", "EAD", "ill", "NEW"])
long_forms = st.sampled_from(
    [LOAN, LOAN.upper(), "Research Data Alliance", "reading room", DEFINED_LONG_FORM, "a new name"]
)
form_edit_arguments = st.tuples(st.just(FormKind.SHORT), short_forms, short_forms) | st.tuples(
    st.just(FormKind.LONG), long_forms, long_forms
)
issn_cells = st.sampled_from(["", "0000-0019", "0000-0027"])
decision_arguments = st.tuples(short_forms, long_forms | st.just(""), st.sampled_from(DecisionStatus))
operations = st.one_of(
    st.tuples(st.just("decide"), decision_arguments),
    st.tuples(st.just("note"), st.tuples(short_forms, long_forms, issn_cells)),
    st.tuples(st.just("bulk"), st.sampled_from(DecisionStatus)),
    st.tuples(
        st.just("import"),
        st.lists(st.tuples(short_forms, long_forms | st.just(""), issn_cells), min_size=1, max_size=4),
    ),
    st.tuples(st.sampled_from(["add", "correct", "delete", "merge"]), form_edit_arguments),
    st.tuples(st.just("link"), st.sampled_from(["combined", "spelling", "count"])),
    st.tuples(st.just("search"), st.tuples(short_forms, long_forms)),
    st.tuples(
        st.just("colleague"),
        st.tuples(
            st.lists(decision_arguments, max_size=3), st.sampled_from(decision_merge.ConflictResolution)
        ),
    ),
    st.tuples(st.sampled_from(["undo", "redo", "rerank"]), st.none()),
)
RULES = "Resource Description and Access"


def apply_operation(project, remote_path, name, argument):
    """Apply one element of `operations` to `project`. `remote_path` is a colleague's copy of it."""
    if name in ("add", "correct", "delete", "merge"):
        return apply_form_edit(project, name, *argument)
    return {
        "decide": lambda: record_decision(project, *argument),
        "note": lambda: set_note(project, *argument),
        "bulk": lambda: record_bulk_decision(project, get_queue_items(project), argument),
        "import": lambda: import_rows(project, argument, ["ISSN"], f"{uuid4()}.csv"),
        "link": lambda: link_project(project, argument),
        "search": lambda: ranking.search_pair(project, *argument, Progress()),
        "colleague": lambda: merge_remote_decisions(project, remote_path, *argument),
        "rerank": lambda: ranking.rerank_project(project, Progress()),
        "undo": project.undo_log.undo_step,
        "redo": project.undo_log.redo_step,
    }[name]()


def apply_form_edit(project, name, kind, text, other_text):
    """Add, correct, delete or merge the form `text`. An edit of a form that does not exist is skipped."""
    form = project.forms.find_form(kind, text)
    other_form = project.forms.find_form(kind, other_text)
    if name == "add":
        row_edits.add_rows(project, 0, None, [(text, "") if kind is FormKind.SHORT else ("", text)])
    elif form and name == "correct":
        form_edits.correct_form(project, form, other_text)
    elif form and name == "delete":
        form_edits.delete_forms(project, [form])
    elif form and other_form:
        form_edits.merge_forms(project, form, other_form)


def merge_remote_decisions(project, remote_path, remote_decisions, resolution):
    """Record `remote_decisions` in the project at `remote_path`, and merge it, resolving conflicts by
    `resolution`.
    """
    with Project.open(remote_path) as remote_project:
        remote_project.curator = "serials"
        for decision in remote_decisions:
            with suppress(UserError):
                record_decision(remote_project, *decision)
    plan = decision_merge.plan_merge(project, remote_path, Progress())
    decision_merge.apply_merge(
        project, plan, {conflict.short_form: resolution for conflict in plan.conflicts}, Progress()
    )


def assert_consistent(project):
    """Assert that the queue, the sheet rows and the exported links agree."""
    flags_by_pair = {(item.short_form_id, item.meaning_uuid): item.flags for item in get_queue_items(project)}
    links = project.export_queries.get_links(DecisionStatus)
    statuses_by_pair = {(link.short_form_id, link.meaning_uuid): link.status for link in links}
    assert len(statuses_by_pair) == len(links)
    for row in project.sheets.get_rows():
        if row.short_form_id and row.meaning_id and row.is_pair:
            pair = row.short_form_id, project.forms.get_meaning(row.meaning_id).uuid
            assert pair in flags_by_pair
            assert (QueueFlags.ACCEPTED in flags_by_pair[pair]) == (
                statuses_by_pair.get(pair) is DecisionStatus.ACCEPTED
            )
    assert {short_form_id for short_form_id, _ in flags_by_pair} == {
        form.id for form in project.forms.get_active_forms(FormKind.SHORT)
    }
    accepted_pairs = {pair for pair, status in statuses_by_pair.items() if status is DecisionStatus.ACCEPTED}
    assert accepted_pairs == {pair for pair, flags in flags_by_pair.items() if QueueFlags.ACCEPTED in flags}
    assert all(
        meaning.is_active
        for meaning in project.forms.get_meanings_by_uuids(uuid for _, uuid in accepted_pairs).values()
    )
    # The incrementally maintained queue equals a full rebuild.
    incremental_snapshot = snapshot_project(project)
    project.queue.refresh_items(range(project.db.get_next_id("short_forms")))
    assert snapshot_project(project) == incremental_snapshot


@settings(max_examples=50)
@given(st.lists(operations, min_size=3, max_size=12))
def test_random_operations_lose_no_row_and_can_be_undone_and_redone(ranked_project, tmp_path, sequence):
    if not ranked_project.forms.find_form(FormKind.SHORT, "EAD"):
        import_rows(ranked_project, [("EAD", ""), ("RDA", "Research Data Alliance")], name="more.csv")
        link_project(ranked_project)
    local_path = tmp_path / f"{uuid4()}.sflink"
    remote_path = tmp_path / f"{uuid4()}.sflink"
    for path in local_path, remote_path:
        ranked_project.save_copy(path, Progress())
    with Project.open(local_path) as project:
        initial_snapshot = snapshot_record(project)
        first_step_id = project.undo_log.get_latest_step_id()
        for name, argument in sequence:
            if name != "undo" or project.undo_log.get_latest_step_id() != first_step_id:
                with suppress(UserError):
                    apply_operation(project, remote_path, name, argument)
                assert_consistent(project)
        final_snapshot = snapshot_project(project)
        last_step_id = project.undo_log.get_latest_step_id()
        while project.undo_log.get_latest_step_id() != first_step_id:
            project.undo_log.undo_step()
            assert_consistent(project)
        assert snapshot_record(project) == initial_snapshot
        while project.undo_log.get_latest_step_id() != last_step_id:
            project.undo_log.redo_step()
        assert snapshot_project(project) == final_snapshot


def test_undo_and_redo_persist_across_reopening(ranked_project):
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.UNSURE)
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.ACCEPTED)
    ranked_project.close()
    with Project.open(ranked_project.path) as project:
        assert project.undo_log.undo_step().label == "Accept ILL"
        assert get_statuses_by_pair(project) == {("ILL", LOAN): "unsure"}
    with Project.open(ranked_project.path) as project:
        assert [entry.is_undone for entry in project.decisions.get_history_entries([1, 2])] == [True, False]
        project.undo_log.redo_step()
        assert get_statuses_by_pair(project) == {("ILL", LOAN): "accepted"}


def test_new_decision_clears_redo(ranked_project):
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.ACCEPTED)
    ranked_project.undo_log.undo_step()
    record_decision(ranked_project, "RDA", RULES, DecisionStatus.ACCEPTED)
    assert ranked_project.undo_log.redo_step() is None
