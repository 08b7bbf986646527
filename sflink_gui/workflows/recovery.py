"""Recovery, from the journal, of decisions that were lost when another copy overwrote the project file."""

__lazy_modules__ = ["sflink_gui.workflows.decisions"]

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from sflink_gui.domain.formatting import format_count
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent, DecisionStatus, ListChange
from sflink_gui.storage.decisions import DecisionRecord
from sflink_gui.storage.journal import JournalEntry
from sflink_gui.workflows.decisions import (
    get_current_decisions_by_short_form,
    iter_cleared_decisions,
    resolve_decision_records,
)
from sflink_gui.workflows.project import Project


def count_recoverable_decisions(project: Project) -> int:
    """Return how many journaled decisions `recover_decisions` would restore. A read-only project has none.

    If the steps that the file lacks contain nothing to restore, they are deleted from the journal.
    """
    if project.is_read_only:
        return 0
    missing_steps = project.journal.get_missing_steps()
    if not missing_steps:
        return 0
    recoverable_records, _ = _plan_recovery(project, list(chain.from_iterable(missing_steps.values())))
    if not recoverable_records and not project.is_file_replaced():
        project.journal.delete_steps(missing_steps)
    return len(recoverable_records)


def decline_recovery(project: Project) -> None:
    """Permanently delete from the journal the steps that the project file lacks."""
    project.journal.delete_steps(project.journal.get_missing_steps())


def recover_decisions(project: Project, progress: Progress) -> tuple[ChangeEvent | None, int]:
    """Restore the journaled decisions that the file lacks, as one undo step.

    Return the step's change event and the number of restored decisions, or (None, 0) if there are none.
    """
    with project.db.begin_write(progress):
        missing_steps = project.journal.get_missing_steps()
        records, overruled_records = _plan_recovery(
            project, list(chain.from_iterable(missing_steps.values()))
        )
        if not records:
            return None, 0
        label = f"Bring back {format_count(len(records), 'decision')}"
        with project.begin_step(label, ListChange.IMPORTED) as step:
            project.forms.add_short_forms(step, [record.decision.short_form for record in records])
            records = project.journal.restore_evidence(project.searches, records)
            resolved_records = resolve_decision_records(
                project, step, [record.decision for record in records]
            )
            restored_records = list(map(_copy_provenance, records, resolved_records, strict=True))
            project.decisions.append_decisions(
                step, [*iter_cleared_decisions(project, overruled_records), *restored_records]
            )
    project.journal.delete_steps(missing_steps)
    return step.change_event, len(records)


def _plan_recovery(
    project: Project, missing_entries: Sequence[JournalEntry]
) -> tuple[list[DecisionRecord], list[DecisionRecord]]:
    """Return the decisions in `missing_entries` to restore, and the file's older decisions to clear for them.

    A journaled decision is not restored if it changes nothing, or if a newer decision in the file replaces,
    contradicts or competes with it.
    """
    from sflink_gui.workflows.decision_merge import have_competing_acceptances

    if not missing_entries:
        return [], []
    entries = _select_latest_entries(project, missing_entries)
    current_decisions = get_current_decisions_by_short_form(
        project, {entry.record.short_form_id for entry in entries}
    )
    imported_pairs = project.sheets.get_imported_id_pairs(current_decisions)
    recency_by_id = _get_recency_keys(project, current_decisions, missing_entries)

    recoverable_records: list[DecisionRecord] = []
    overruled_by_id: dict[int | None, DecisionRecord] = {}
    for entry in entries:
        record = entry.record
        decision = record.decision
        file_records = list(current_decisions[record.short_form_id].values())
        counterpart = _find_record(file_records, decision.meaning_key)
        newer_records = [
            file_record
            for file_record in file_records
            if recency_by_id[file_record.id or 0] > (entry.logged_timestamp, False)
        ]
        if counterpart and counterpart in newer_records:
            if decision.status is DecisionStatus.UNDECIDED or not _is_note_only(project, counterpart):
                continue
            # A newer note does not supersede the decision. The two are combined.
            newer_records.remove(counterpart)
            record = record._replace(
                decision=replace(decision, note=counterpart.decision.note or decision.note)
            )
        if (
            any(newer.decision.has_conflict_with(decision) for newer in newer_records)
            or have_competing_acceptances(newer_records, [record], imported_pairs)
            or _is_redundant(record, counterpart)
        ):
            continue
        recoverable_records.append(record)
        for file_record in file_records:
            if file_record.decision.has_conflict_with(decision):
                overruled_by_id[file_record.id] = file_record
    return recoverable_records, _exclude_replaced_records(overruled_by_id.values(), recoverable_records)


def _select_latest_entries(project: Project, entries: Sequence[JournalEntry]) -> list[JournalEntry]:
    """Return the last of `entries` for each pair, with its record mapped to the project's current forms."""
    from sflink_gui.workflows.decision_merge import get_decision_key, map_to_local_forms

    replaced_keys = {(entry.replaced_decision_id, entry.record.decision.meaning_uuid) for entry in entries}
    entries = [
        entry
        for entry in entries
        if (entry.record.id, entry.record.decision.meaning_uuid) not in replaced_keys
    ]
    mapped_records = map_to_local_forms(project, [entry.record for entry in entries])
    entries_by_key = {
        get_decision_key(record.decision): entry._replace(record=_copy_provenance(entry.record, record))
        for entry, record in zip(entries, mapped_records, strict=True)
    }
    return list(entries_by_key.values())


def _get_recency_keys(
    project: Project,
    current_decisions: Mapping[int, Mapping[int | None, DecisionRecord]],
    missing_entries: Sequence[JournalEntry],
) -> dict[int, tuple[str, bool]]:
    """Return (logged timestamp, whether logged after the copies diverged) by id, for `current_decisions`.

    Timestamps have a resolution of one second. On a tie, a decision logged after the divergence is newer.
    """
    first_diverged_id = min(entry.record.id or 0 for entry in missing_entries)
    decision_ids = [
        record.id or 0
        for records_by_meaning in current_decisions.values()
        for record in records_by_meaning.values()
    ]
    return {
        history_entry.id: (history_entry.logged_timestamp, history_entry.id >= first_diverged_id)
        for history_entry in project.decisions.get_history_entries(decision_ids)
    }


def _find_record(records: Iterable[DecisionRecord], meaning_key: str) -> DecisionRecord | None:
    """Return the first of `records` whose decision has `meaning_key`, or None."""
    return next((record for record in records if record.decision.meaning_key == meaning_key), None)


def _exclude_replaced_records(
    records: Iterable[DecisionRecord], replacements: Iterable[DecisionRecord]
) -> list[DecisionRecord]:
    """Return the `records` whose pair has no record in `replacements`."""
    replaced_pairs = {(record.short_form_id, record.decision.meaning_key) for record in replacements}
    return [
        record
        for record in records
        if (record.short_form_id, record.decision.meaning_key) not in replaced_pairs
    ]


def _copy_provenance(source: DecisionRecord, target: DecisionRecord) -> DecisionRecord:
    """Return `target` with the origin file name and the evidence snapshot of `source`."""
    return target._replace(
        origin_file_name=source.origin_file_name, evidence_snapshot=source.evidence_snapshot
    )


def _is_note_only(project: Project, record: DecisionRecord) -> bool:
    """Return whether `record` is only a note, as opposed to a cleared decision.

    Both are UNDECIDED, but a note's pair has had no other status in any step that is still applied.
    """
    if record.decision.status is not DecisionStatus.UNDECIDED:
        return False
    history = project.decisions.get_history_entries(project.decisions.query_history_ids(record.short_form_id))
    return all(
        entry.decision.status is DecisionStatus.UNDECIDED
        for entry in history
        if not entry.is_undone and entry.decision.meaning_key == record.decision.meaning_key
    )


def _is_redundant(record: DecisionRecord, counterpart: DecisionRecord | None) -> bool:
    """Return whether restoring `record` would add nothing to `counterpart`, the file's decision on the pair.

    Without a counterpart, an UNDECIDED record is redundant unless it has a note on forms that the file has.
    """
    decision = record.decision
    if counterpart:
        return (
            counterpart.decision.status == decision.status
            and counterpart.decision.note == decision.note
            and counterpart.decision.decision_mode == decision.decision_mode
        )
    has_known_forms = record.short_form_id and (record.meaning_id or not decision.long_form)
    return decision.status is DecisionStatus.UNDECIDED and not (decision.note and has_known_forms)
