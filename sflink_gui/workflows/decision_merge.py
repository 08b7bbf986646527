"""Merging of a colleague's decisions, from a project file or an export, into the open project.

"Local" refers to the open project, and "remote" to the colleague's file. A decision is identified by its
pair, status, curator and timestamp, because an export contains no decision ids.
"""

__lazy_modules__ = [
    "sflink_gui.readers.detection.columns",
    "sflink_gui.readers.list_parser",
    "sflink_gui.readers.sflink_exports",
    "sflink_gui.readers.table_reader",
]

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

from sflink_gui.domain.lists import TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import (
    ChangeEvent,
    Decision,
    DecisionStatus,
    FormKind,
    ListChange,
    MeaningMetadata,
)
from sflink_gui.domain.review import QueueFlags
from sflink_gui.readers.detection.columns import detect_form_columns
from sflink_gui.readers.list_parser import parse_list
from sflink_gui.readers.sflink_exports import parse_exported_decisions
from sflink_gui.readers.table_reader import read_table
from sflink_gui.runtime.files import replace_surrogates
from sflink_gui.storage.decisions import DecisionRecord
from sflink_gui.storage.evidence import UNKNOWN_EVIDENCE_SNAPSHOT, EvidenceSnapshot
from sflink_gui.storage.forms import UUID_HEX_LENGTH
from sflink_gui.storage.undo_log import UndoStep
from sflink_gui.workflows import overwrite_protection
from sflink_gui.workflows.decisions import (
    filter_homonyms_by_identifiers,
    get_current_decisions_by_short_form,
    iter_cleared_decisions,
    resolve_decision_records,
    validate_new_forms,
)
from sflink_gui.workflows.project import PROJECT_SUFFIX, Project

type DecisionKey = tuple[str, str]  # (short_form, meaning_key)
type _DecisionIdentity = tuple[int, str, DecisionStatus, str, str]


class ConflictResolution(StrEnum):
    """The side whose decisions a merge conflict is resolved with."""

    LOCAL = "mine"
    REMOTE = "theirs"
    BOTH = "both"


@dataclass(frozen=True, slots=True)
class MergeConflict:
    """The local and remote decisions on a short form that needs a resolution, including those that agree."""

    short_form: str
    local_decisions: tuple[Decision, ...]
    remote_decisions: tuple[Decision, ...]
    deleted_forms: tuple[str, ...] = ()  # forms that have a remote decision but were deleted locally

    @property
    def can_keep_both(self) -> bool:
        """Whether both sides' decisions can coexist, as when each side accepted a different meaning."""
        return not self.deleted_forms and not any(
            local.has_conflict_with(remote)
            or (local.meaning_key == remote.meaning_key and local.status is not remote.status)
            for local in self.local_decisions
            for remote in self.remote_decisions
        )


@dataclass(frozen=True, slots=True)
class MergePlan:
    """The result of comparing a colleague's decisions with the local ones."""

    remote_path: Path
    new_decisions: Sequence[Decision]  # remote decisions that merge without a conflict
    agreed_count: int  # remote decisions that have the same status as the local decision on the pair
    new_agreements: Sequence[Decision]  # the agreeing decisions whose curator or note is not yet recorded
    conflicts: Sequence[MergeConflict]
    remote_decision_ids: Mapping[DecisionKey, int] = field(default_factory=dict)
    state_signature: object = field(default=None, compare=False)  # of both files, when they were compared

    @property
    def remote_file_name(self) -> str:
        """The name of the colleague's file, for display."""
        return replace_surrogates(self.remote_path.name)


def plan_merge(project: Project, remote_path: Path, progress: Progress) -> MergePlan:
    """Compare the decisions in the project file or export at `remote_path` with the local ones.

    Neither file is modified.
    """
    state_signature = _compute_state_signature(project, remote_path)
    with _open_remote_project(remote_path) as remote_project:
        if remote_project:
            remote_records = _read_project_decisions(remote_project)
        else:
            remote_records = _read_exported_decisions(remote_path, progress)
    plan = _compare_decisions(project, remote_path, map_to_local_forms(project, remote_records))
    return replace(plan, state_signature=state_signature)


def apply_merge(
    project: Project, plan: MergePlan, resolutions: Mapping[str, ConflictResolution], progress: Progress
) -> ChangeEvent | None:
    """Record the remote decisions of `plan` as one undo step, resolving its conflicts by `resolutions`.

    `resolutions` is keyed by short form. A conflict without a resolution keeps the local decisions.
    """
    with _open_remote_project(plan.remote_path) as remote_project, project.db.begin_write():
        # A stale plan is recomputed, so that no decision made since the user reviewed it is overwritten.
        is_current = plan.state_signature == _compute_state_signature(project, plan.remote_path)
        current_plan = plan if is_current else plan_merge(project, plan.remote_path, progress)
        reviewed_conflicts = set(plan.conflicts)
        merged_decisions = list(current_plan.new_decisions)
        overruled_decisions: list[Decision] = []
        for conflict in current_plan.conflicts:
            if conflict not in reviewed_conflicts:
                continue
            resolution = resolutions.get(conflict.short_form, ConflictResolution.LOCAL)
            if resolution is ConflictResolution.REMOTE or (
                resolution is ConflictResolution.BOTH and conflict.can_keep_both
            ):
                merged_decisions += _exclude_decisions(conflict.remote_decisions, conflict.local_decisions)
            if resolution is ConflictResolution.REMOTE:
                overruled_decisions += _find_overruled_decisions(project, conflict)
        label = f"Bring in decisions from {plan.remote_file_name}"
        with project.begin_step(label, ListChange.IMPORTED) as step:
            agreements = current_plan.new_agreements
            snapshots = _copy_remote_evidence(
                project, remote_project, current_plan.remote_decision_ids, [*merged_decisions, *agreements]
            )
            _record_merge(
                project,
                step,
                plan.remote_file_name,
                merged_decisions,
                overruled_decisions,
                agreements,
                snapshots,
            )
            overwrite_protection.register_imported_file(project, plan.remote_path)
    return step.change_event


def map_to_local_forms(project: Project, remote_records: Sequence[DecisionRecord]) -> list[DecisionRecord]:
    """Return `remote_records` with this project's form ids and spellings, following its renames and merges.

    An unknown short form gets the `short_form_id` 0, and an unknown long form the `meaning_id` None. A
    decision applies to the text that was judged, so a name that this project has never had is a new meaning.
    """
    decisions = [record.decision for record in remote_records]
    validate_new_forms(project, decisions)
    forms = project.forms
    short_form_ids = forms.get_short_form_ids(decision.short_form for decision in decisions)
    former_short_forms = forms.get_former_texts(FormKind.SHORT)
    meanings_by_name = forms.get_meanings_by_names({decision.long_form for decision in decisions})
    meanings_by_uuid = forms.get_meanings_by_uuids(decision.meaning_uuid for decision in decisions)
    for former_name, (meaning_id, _) in forms.get_former_texts(FormKind.LONG).items():
        meanings_by_name.setdefault(former_name, []).append(forms.get_meaning(meaning_id))
    metadata_by_id = forms.get_metadata(
        meaning.id for homonyms in meanings_by_name.values() for meaning in homonyms
    )
    imported_pairs = project.sheets.get_imported_id_pairs(short_form_ids.values())

    mapped_records = []
    for record in remote_records:
        decision = record.decision
        short_form_id = short_form_ids.get(decision.short_form, 0)
        if not short_form_id and decision.short_form in former_short_forms:
            short_form_id, _ = former_short_forms[decision.short_form]
            if renamed_form := forms.get_form(FormKind.SHORT, short_form_id):
                decision = replace(decision, short_form=renamed_form.text)
        homonyms = filter_homonyms_by_identifiers(
            meanings_by_name.get(decision.long_form.casefold(), []), decision.identifiers, metadata_by_id
        )
        uuid = decision.meaning_uuid
        preferences = {
            homonym: (
                homonym.is_active,
                homonym.uuid == uuid,
                (short_form_id, homonym.id) in imported_pairs,
                -homonym.id,
            )
            for homonym in homonyms
        }
        meaning = max(preferences, key=preferences.__getitem__, default=None)
        if meaning:
            if (decision.long_form, uuid) != (meaning.text, meaning.uuid):
                decision = replace(decision, long_form=meaning.text, meaning_uuid=meaning.uuid)
        elif uuid and (uuid in meanings_by_uuid or len(uuid) != UUID_HEX_LENGTH):
            # Copies of a format 1 project assigned the same number to different new meanings.
            decision = replace(
                decision, meaning_uuid=uuid5(NAMESPACE_URL, f"{uuid} {decision.long_form}").hex
            )
        mapped_records.append(
            DecisionRecord(short_form_id, meaning.id if meaning else None, decision, record.id)
        )
    return mapped_records


def have_competing_acceptances(
    left_records: Iterable[DecisionRecord],
    right_records: Iterable[DecisionRecord],
    imported_pairs: set[tuple[int, int | None]],
) -> bool:
    """Return whether both sides accept a meaning, and some accepted pair is not in `imported_pairs`.

    The two sides are decisions on different meanings of one short form.
    """
    acceptances_by_side = [
        [record for record in records if record.decision.status is DecisionStatus.ACCEPTED]
        for records in (left_records, right_records)
    ]
    return all(acceptances_by_side) and not all(
        (record.short_form_id, record.meaning_id) in imported_pairs
        for acceptances in acceptances_by_side
        for record in acceptances
    )


def get_decision_key(decision: Decision) -> DecisionKey:
    """Return (short_form, meaning_key), which identifies the decision's pair across copies of a project."""
    return decision.short_form, decision.meaning_key


def _compute_state_signature(project: Project, remote_path: Path) -> object:
    """Return a value that changes whenever the project's undo log or the file at `remote_path` does."""
    try:
        file_status = remote_path.stat()
    except OSError:  # Reading the file reports the error. This value equals no other signature.
        return object()
    return (
        project.undo_log.get_latest_step_id(),
        project.undo_log.count_steps(),
        file_status.st_ino,
        file_status.st_size,
        file_status.st_mtime_ns,
    )


def _open_remote_project(path: Path) -> AbstractContextManager[Project | None]:
    """Open `path` as a read-only project. The context yields None if `path` lacks the project suffix."""
    return Project.open(path, read_only=True) if path.suffix.lower() == PROJECT_SUFFIX else nullcontext()


def _read_project_decisions(remote_project: Project) -> list[DecisionRecord]:
    """Return the current decisions of `remote_project`, each with its meaning's identifiers."""
    records = remote_project.decisions.get_current_decisions()
    metadata_by_id = remote_project.forms.get_metadata(record.meaning_id or 0 for record in records)
    return [_attach_identifiers(record, metadata_by_id.get(record.meaning_id or 0)) for record in records]


def _read_exported_decisions(path: Path, progress: Progress) -> list[DecisionRecord]:
    """Return the decisions in the export at `path`, with their rows' identifiers and without form ids."""
    table = read_table(path, TableOptions(), progress)
    decisions_by_row = parse_exported_decisions(table)
    if not decisions_by_row:
        return []
    metadata_by_row = parse_list(table, detect_form_columns(table), progress).metadata_by_row
    return [
        _attach_identifiers(DecisionRecord(0, None, decision), metadata_by_row.get(row_number))
        for row_number, decision in decisions_by_row.items()
    ]


def _attach_identifiers(record: DecisionRecord, metadata: MeaningMetadata | None) -> DecisionRecord:
    """Return `record` with the identifiers of `metadata` on its decision, or unchanged without metadata."""
    if not metadata:
        return record
    return record._replace(decision=replace(record.decision, identifiers=metadata.identifiers))


def _compare_decisions(
    project: Project, remote_path: Path, remote_records: Sequence[DecisionRecord]
) -> MergePlan:
    """Classify `remote_records`, which have local form ids, as new, agreeing or conflicting."""
    known_notes = _load_known_notes(project)
    remote_by_short_form = _group_by_short_form(remote_records)
    current_decisions = get_current_decisions_by_short_form(
        project, {record.short_form_id for record in remote_records}
    )
    imported_pairs = project.sheets.get_imported_id_pairs(current_decisions)
    deleted_short_form_ids = _get_deleted_form_ids(project, FormKind.SHORT)
    deleted_meaning_ids = _get_deleted_form_ids(project, FormKind.LONG)

    new_decisions: list[Decision] = []
    agreed_count = 0
    new_agreements: list[Decision] = []
    conflicts: list[MergeConflict] = []
    for short_form, all_remote_by_key in remote_by_short_form.items():
        short_form_id = next(iter(all_remote_by_key.values())).short_form_id
        local_records, remote_by_key = _filter_effective_decisions(
            current_decisions[short_form_id].values(), all_remote_by_key
        )
        agreeing_records, differing_records = _partition_by_agreement(remote_by_key.values(), local_records)
        # A differing decision that this project once had was changed or cleared here deliberately.
        new_records = [record for record in differing_records if _get_identity(record) not in known_notes]
        agreed_count += len(agreeing_records)
        new_agreements += [
            record.decision
            for record in agreeing_records
            if record.decision.note not in known_notes.get(_get_identity(record), ())
        ]
        if not new_records:
            continue
        deleted_forms = [short_form] if short_form_id in deleted_short_form_ids else []
        deleted_forms += [
            record.decision.long_form for record in new_records if record.meaning_id in deleted_meaning_ids
        ]
        conflict = MergeConflict(
            short_form,
            _extract_decisions(local_records),
            _extract_decisions([*agreeing_records, *new_records]),
            tuple(deleted_forms),
        )
        local_only = [record for record in local_records if record.decision.meaning_key not in remote_by_key]
        if have_competing_acceptances(local_only, new_records, imported_pairs) or not conflict.can_keep_both:
            conflicts.append(conflict)
        else:
            new_decisions += _extract_decisions(new_records)
    remote_ids = {get_decision_key(record.decision): record.id for record in remote_records if record.id}
    return MergePlan(remote_path, new_decisions, agreed_count, new_agreements, conflicts, remote_ids)


def _load_known_notes(project: Project) -> dict[_DecisionIdentity, set[str]]:
    """Return every note that each current or superseded decision has had in `project`, by its identity."""
    notes_by_identity = defaultdict[_DecisionIdentity, set[str]](set)
    for record in project.decisions.get_known_decisions():
        notes_by_identity[_get_identity(record)].add(record.decision.note)
    return notes_by_identity


def _group_by_short_form(records: Iterable[DecisionRecord]) -> dict[str, dict[str, DecisionRecord]]:
    """Return `records` by short form text and then by meaning key. The last record for a pair wins."""
    groups = defaultdict[str, dict[str, DecisionRecord]](dict)
    for record in records:
        groups[record.decision.short_form][record.decision.meaning_key] = record
    return groups


def _get_deleted_form_ids(project: Project, kind: FormKind) -> set[int]:
    """Return the ids of the forms of `kind` that were deleted, excluding those merged into another form."""
    former_forms = project.forms.get_former_texts(kind).values()
    return {form_id for form_id, is_active in former_forms if not is_active}


def _filter_effective_decisions(
    local_records: Iterable[DecisionRecord], remote_by_key: Mapping[str, DecisionRecord]
) -> tuple[list[DecisionRecord], dict[str, DecisionRecord]]:
    """Return both sides without their cleared decisions, except those that supersede the other side's.

    A cleared (UNDECIDED) decision supersedes a decision on the same meaning that is not newer than it.
    """
    local_by_key = {record.decision.meaning_key: record for record in local_records}

    def is_effective(record: DecisionRecord, counterpart: DecisionRecord | None) -> bool:
        """Return whether `record` is decided, or clears a decided `counterpart` that is not newer."""
        if record.decision.status is not DecisionStatus.UNDECIDED:
            return True
        return (
            counterpart is not None
            and counterpart.decision.status is not DecisionStatus.UNDECIDED
            and counterpart.decision.timestamp <= record.decision.timestamp
        )

    return (
        [record for key, record in local_by_key.items() if is_effective(record, remote_by_key.get(key))],
        {key: record for key, record in remote_by_key.items() if is_effective(record, local_by_key.get(key))},
    )


def _partition_by_agreement(
    remote_records: Iterable[DecisionRecord], local_records: Iterable[DecisionRecord]
) -> tuple[list[DecisionRecord], list[DecisionRecord]]:
    """Split `remote_records` into those whose meaning and status match a local record's, and the others."""
    local_statuses = {(record.decision.meaning_key, record.decision.status) for record in local_records}
    agreeing_records = []
    differing_records = []
    for record in remote_records:
        if (record.decision.meaning_key, record.decision.status) in local_statuses:
            agreeing_records.append(record)
        else:
            differing_records.append(record)
    return agreeing_records, differing_records


def _get_identity(record: DecisionRecord) -> _DecisionIdentity:
    """Return the pair, status, curator and timestamp, which identify a decision across files."""
    decision = record.decision
    return record.short_form_id, decision.meaning_key, decision.status, decision.curator, decision.timestamp


def _extract_decisions(records: Iterable[DecisionRecord]) -> tuple[Decision, ...]:
    """Return the `decision` field of each record."""
    return tuple(record.decision for record in records)


def _exclude_decisions(decisions: Iterable[Decision], excluded: Iterable[Decision]) -> list[Decision]:
    """Return the `decisions` for which `excluded` has no decision with the same meaning and status."""
    excluded_statuses = {(decision.meaning_key, decision.status) for decision in excluded}
    return [
        decision for decision in decisions if (decision.meaning_key, decision.status) not in excluded_statuses
    ]


def _find_overruled_decisions(project: Project, conflict: MergeConflict) -> list[Decision]:
    """Return the local decisions to clear when `conflict` is resolved with the remote ones.

    A remote acceptance does not overrule a local acceptance of another meaning if the list has both pairs:
    the colleague may not have reviewed the other pair yet.
    """
    short_form_ids = project.forms.get_short_form_ids([conflict.short_form]).values()
    imported_meaning_keys = {
        queue_item.meaning_key
        for queue_item in project.queue.get_items_for_short_forms(short_form_ids)
        if QueueFlags.IN_LIST in queue_item.flags
    }
    remote_only = _exclude_decisions(conflict.remote_decisions, conflict.local_decisions)
    remote_acceptances = [decision for decision in remote_only if decision.status is DecisionStatus.ACCEPTED]
    return [
        local
        for local in _exclude_decisions(conflict.local_decisions, conflict.remote_decisions)
        if any(local.has_conflict_with(remote) for remote in remote_only)
        or (
            local.status is DecisionStatus.ACCEPTED
            and any(
                {local.meaning_key, remote.meaning_key} - imported_meaning_keys
                for remote in remote_acceptances
            )
        )
    ]


def _copy_remote_evidence(
    project: Project,
    remote_project: Project | None,
    remote_decision_ids: Mapping[DecisionKey, int],
    decisions: Sequence[Decision],
) -> dict[DecisionKey, EvidenceSnapshot]:
    """Copy the search responses behind the remote `decisions` into `project`, and return their snapshots.

    `remote_project` is None for an export, which has too little evidence to copy. The result is then empty.
    """
    if remote_project is None:
        return {}
    decision_ids = {key: remote_decision_ids[key] for key in map(get_decision_key, decisions)}
    snapshots = remote_project.decisions.get_evidence_snapshots(list(decision_ids.values()))
    project.searches.copy_responses_from(
        remote_project.searches, (snapshot.hits_json for snapshot in snapshots.values())
    )
    return {key: snapshots[decision_id] for key, decision_id in decision_ids.items()}


def _record_merge(
    project: Project,
    step: UndoStep,
    origin_file_name: str,
    merged_decisions: Sequence[Decision],
    overruled_decisions: Sequence[Decision],
    agreements: Sequence[Decision],
    snapshots: Mapping[DecisionKey, EvidenceSnapshot],
) -> None:
    """Log the remote `merged_decisions` and `agreements`, and clear the local `overruled_decisions`.

    Missing forms are added to the project. An agreement refers to the local decision that it repeats.
    """
    short_form_ids, _ = project.forms.add_short_forms(
        step, [decision.short_form for decision in (*merged_decisions, *overruled_decisions, *agreements)]
    )
    current_decisions = get_current_decisions_by_short_form(project, short_form_ids.values())
    remote_decisions = [*merged_decisions, *agreements]
    resolved_records = resolve_decision_records(project, step, remote_decisions)
    new_records = []
    for index, (decision, record) in enumerate(zip(remote_decisions, resolved_records, strict=True)):
        is_agreement = index >= len(merged_decisions)
        agreed_id = current_decisions[record.short_form_id][record.meaning_id].id if is_agreement else None
        new_records.append(
            record._replace(
                origin_file_name=origin_file_name,
                evidence_snapshot=snapshots.get(get_decision_key(decision), UNKNOWN_EVIDENCE_SNAPSHOT),
                agreed_decision_id=agreed_id,
            )
        )
    cleared_keys = {*map(get_decision_key, overruled_decisions)} - {*map(get_decision_key, merged_decisions)}
    overruled_records = (
        record
        for records_by_meaning in current_decisions.values()
        for record in records_by_meaning.values()
        if get_decision_key(record.decision) in cleared_keys
    )
    project.decisions.append_decisions(
        step, [*iter_cleared_decisions(project, overruled_records), *new_records]
    )
