"""Recording of a curator's decisions.

A function that returns a ChangeEvent makes one undo step, which is committed when it returns. It returns
None if nothing changed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from sflink_gui.domain.candidates import CandidateFlags
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_count, format_list, format_quoted
from sflink_gui.domain.queue_rules import (
    OVERRULED_DISPUTE_FLAGS,
    build_dispute_key,
    find_competing_definitions,
)
from sflink_gui.domain.records import (
    ChangeEvent,
    Decision,
    DecisionMode,
    DecisionStatus,
    Form,
    FormKind,
    Identifier,
    MeaningMetadata,
    get_utc_timestamp,
)
from sflink_gui.domain.review import ISSUE_FLAGS, QueueFlags, QueueItem
from sflink_gui.readers.limits import MAX_FORM_LENGTH, check_form_length
from sflink_gui.storage.decisions import DecisionRecord
from sflink_gui.storage.forms import UUID_HEX_LENGTH
from sflink_gui.storage.meaning_lookup import Meaning
from sflink_gui.storage.undo_log import UndoStep
from sflink_gui.text.cleaning import clean_text
from sflink_gui.workflows.project import Project

_STEP_LABEL_PREFIXES = {
    DecisionStatus.ACCEPTED: "Accept",
    DecisionStatus.REJECTED: "Reject",
    DecisionStatus.UNSURE: "Unsure about",
    DecisionStatus.NO_MATCH: "No match for",
    DecisionStatus.UNDECIDED: "Clear",
}


def record_decision(
    project: Project,
    short_form: str,
    long_form: str,
    status: DecisionStatus,
    note: str | None = None,
    meaning_uuid: str = "",
) -> ChangeEvent | None:
    """Record one decision on a pair, or on `short_form` itself if `long_form` is empty.

    Accepting a long form that is not in the list adds it. `meaning_uuid` is needed only to choose among
    homonyms. A `note` of None keeps the existing note. Return None if the decision was already recorded.
    """
    decision = Decision(
        clean_text(short_form),
        clean_text(long_form),
        status,
        project.curator,
        get_utc_timestamp(),
        note or "",
        meaning_uuid=meaning_uuid,
    )
    with project.begin_step(_format_step_label(status, [decision])) as step:
        record_decisions_in_step(project, step, [decision], should_keep_note=note is None)
    return step.change_event


def record_bulk_decision(
    project: Project, queue_items: Sequence[QueueItem], status: DecisionStatus
) -> ChangeEvent | None:
    """Record `status` for the pair that each of `queue_items` displayed, as one undo step.

    UNDECIDED clears the items' decisions. Any other status skips the items that are already decided, and
    ACCEPTED also skips those that have a validation issue.
    """
    timestamp = get_utc_timestamp()
    with project.db.begin_write():
        if status is DecisionStatus.UNDECIDED:
            cleared_records = iter_cleared_decisions(project, _get_queue_item_decisions(project, queue_items))
            decisions = [record.decision for record in cleared_records]
        else:
            current_items = project.queue.get_items([queue_item.id for queue_item in queue_items])
            decisions = [
                _build_bulk_decision(queue_item, status, project.curator, timestamp)
                for queue_item in queue_items
                if queue_item.id in current_items
                and is_eligible_for_bulk_decision(
                    queue_item.long_form, current_items[queue_item.id].flags, status
                )
            ]
        with project.begin_step(_format_step_label(status, decisions)) as step:
            record_decisions_in_step(project, step, decisions)
    return step.change_event


def is_eligible_for_bulk_decision(long_form: str, flags: QueueFlags, status: DecisionStatus) -> bool:
    """Return whether a bulk decision of `status` applies to a queue item with this `long_form` and `flags`.

    The item must be undecided. Accepting or rejecting needs a long form, and accepting needs no open issue.
    """
    return (
        QueueFlags.TO_DO in flags
        and not (status is DecisionStatus.ACCEPTED and flags & ISSUE_FLAGS)
        and bool(long_form or status in (DecisionStatus.NO_MATCH, DecisionStatus.UNSURE))
    )


def resolve_status_for_queue_item(queue_item: QueueItem, status: DecisionStatus) -> DecisionStatus:
    """Return `status`, or REJECTED in place of NO_MATCH if the short form has other queue items.

    NO_MATCH would decide all of the short form's items, and one key press must decide only one.
    """
    if status is DecisionStatus.NO_MATCH and queue_item.sibling_count:
        return DecisionStatus.REJECTED
    return status


def set_note(
    project: Project, short_form: str, long_form: str, note: str, meaning_uuid: str = ""
) -> ChangeEvent | None:
    """Set the note on a pair's decision, keeping its status, curator and timestamp.

    A pair without a decision gets an UNDECIDED one that holds the note.
    """
    undecided = replace(
        build_decision(project, short_form, long_form, DecisionStatus.UNDECIDED), meaning_uuid=meaning_uuid
    )
    with project.begin_step(f"Note on {short_form}") as step:
        [undecided_record] = resolve_decision_records(project, step, [undecided])
        short_form_id = undecided_record.short_form_id
        records_by_meaning = get_current_decisions_by_short_form(project, [short_form_id])[short_form_id]
        record = records_by_meaning.get(undecided_record.meaning_id, undecided_record)
        if record.decision.note != note:
            updated_record = record._replace(decision=replace(record.decision, note=note))
            project.decisions.append_decisions(step, [updated_record])
    return step.change_event


def build_decision(project: Project, short_form: str, long_form: str, status: DecisionStatus) -> Decision:
    """Return a decision by the project's curator with the current time, without recording it."""
    return Decision(short_form, long_form, status, project.curator, get_utc_timestamp())


def require_form(project: Project, kind: FormKind, text: str) -> Form:
    """Return the project's form of `kind` that matches `text`. Raise UserError if there is none."""
    if form := project.forms.find_form(kind, text):
        return form
    raise UserError(f"“{text}” is not one of this project's {kind} forms.")


def resolve_meaning(
    project: Project, short_form: str, long_form: str, identifier: str = ""
) -> tuple[str, str]:
    """Return the (name, uuid) of the meaning, or else the candidate of `short_form`, named `long_form`.

    A candidate that only a run has found has an empty uuid until it is decided on. `identifier` selects
    among homonyms. Raise UserError if `long_form` is unknown or ambiguous.
    """
    short_form_id = require_form(project, FormKind.SHORT, short_form).id
    name = clean_text(long_form)
    homonyms = project.forms.get_meanings_with_name(name)
    if identifier:
        metadata_by_id = project.forms.get_metadata(meaning.id for meaning in homonyms)
        matching_ids = {
            meaning_id
            for meaning_id, metadata in metadata_by_id.items()
            if any(identifier in (str(stored), stored.value) for stored in metadata.identifiers)
        }
        homonyms = [meaning for meaning in homonyms if meaning.id in matching_ids]
    if homonyms:
        meaning = _disambiguate_homonyms(project, short_form_id, homonyms)
        return meaning.text, meaning.uuid
    if not identifier:
        for candidate in project.candidates.get_by_short_form_ids([short_form_id]).get(short_form_id, ()):
            if candidate.long_form.casefold() == name.casefold():
                return candidate.long_form, ""
    qualifier = f" with the identifier {identifier}" if identifier else ""
    raise UserError(f"“{long_form}” is not one of this project's long forms{qualifier}.")


def resolve_decision_records(
    project: Project, step: UndoStep, decisions: Sequence[Decision]
) -> list[DecisionRecord]:
    """Return a record for each of `decisions`, with the ids of its short form and meaning. None is logged.

    A long form without a meaning gets a new one. Accepted meanings are added or restored to the list, as part
    of `step`. Raise UserError for an unknown short form or an ambiguous long form.
    """
    short_form_ids = project.forms.get_short_form_ids(decision.short_form for decision in decisions)
    existing_meanings = _find_existing_meanings(project, decisions, short_form_ids)
    decisions_on_new_meanings: dict[str, Decision] = {}
    accepted_inactive_meanings: dict[Meaning, str] = {}
    for decision, meaning in zip(decisions, existing_meanings, strict=True):
        is_accepted = decision.status is DecisionStatus.ACCEPTED
        if meaning:
            if is_accepted and not meaning.is_active:
                accepted_inactive_meanings[meaning] = decision.long_form
        elif decision.long_form and (is_accepted or decision.meaning_key not in decisions_on_new_meanings):
            decisions_on_new_meanings[decision.meaning_key] = decision
    added_meanings = _add_meanings(project, step, list(decisions_on_new_meanings.values()))
    project.forms.restore_meanings(step, accepted_inactive_meanings)

    records = []
    for decision, existing_meaning in zip(decisions, existing_meanings, strict=True):
        meaning = existing_meaning or added_meanings.get(decision.meaning_key)
        if meaning and (meaning.uuid, meaning.text) != (decision.meaning_uuid, decision.long_form):
            long_form = meaning.text if meaning.is_active else decision.long_form
            decision = replace(decision, long_form=long_form, meaning_uuid=meaning.uuid)
        meaning_id = meaning.id if meaning else None
        records.append(DecisionRecord(short_form_ids[decision.short_form], meaning_id, decision))
    return records


def record_decisions_in_step(
    project: Project, step: UndoStep, decisions: Sequence[Decision], *, should_keep_note: bool = True
) -> None:
    """Validate and log `decisions` within the open `step`, and clear the decisions that they contradict.

    A decision that repeats the current one is skipped, unless it individually confirms a bulk decision. With
    `should_keep_note`, a pair's existing note replaces the new decision's.
    """
    for decision in decisions:
        _validate_status(decision)
    validate_new_forms(project, decisions)
    records = resolve_decision_records(project, step, decisions)
    current_decisions = get_current_decisions_by_short_form(
        project, {record.short_form_id for record in records}
    )
    new_records: list[DecisionRecord] = []
    for record in records:
        records_by_meaning = current_decisions[record.short_form_id]
        decision = record.decision
        if previous_record := records_by_meaning.pop(record.meaning_id, None):
            previous = previous_record.decision
        else:
            previous = Decision(decision.short_form, decision.long_form, DecisionStatus.UNDECIDED)
        if should_keep_note and previous.note:
            decision = replace(decision, note=previous.note)
        if _is_decision_changed(previous, decision):
            new_record = record._replace(decision=decision)
            new_records.append(new_record)
            if conflicting_records := _pop_conflicting_records(records_by_meaning, new_record):
                new_records += iter_cleared_decisions(project, conflicting_records)
    project.decisions.append_decisions(step, new_records)
    _merge_reference_metadata(
        project, step, [record for record in new_records if record.decision.status is DecisionStatus.ACCEPTED]
    )
    for record in records:
        decision = record.decision
        if decision.status is DecisionStatus.ACCEPTED and decision.decision_mode is DecisionMode.SINGLE:
            _dismiss_current_disputes(project, step, record)


def filter_homonyms_by_identifiers(
    homonyms: Sequence[Meaning],
    identifiers: tuple[Identifier, ...],
    metadata_by_id: Mapping[int, MeaningMetadata],
) -> Sequence[Meaning]:
    """Return the `homonyms` that have any of `identifiers` or, if none does, those without a conflicting one.

    With no `identifiers`, return all of them.
    """
    if not identifiers:
        return homonyms
    expected_metadata = MeaningMetadata(identifiers=identifiers)
    empty_metadata = MeaningMetadata()
    matching_homonyms = [
        meaning
        for meaning in homonyms
        if {*identifiers} & {*metadata_by_id.get(meaning.id, empty_metadata).identifiers}
    ]
    return matching_homonyms or [
        meaning
        for meaning in homonyms
        if not expected_metadata.has_conflicting_identifiers(metadata_by_id.get(meaning.id, empty_metadata))
    ]


def validate_new_forms(project: Project, decisions: Iterable[Decision]) -> None:
    """Raise UserError if a decision names a form longer than MAX_FORM_LENGTH that the project lacks.

    An overlong form that the project already has is allowed, because it must remain possible to decide on it.
    """
    for decision in decisions:
        for kind, text in (FormKind.SHORT, decision.short_form), (FormKind.LONG, decision.long_form):
            if len(text) > MAX_FORM_LENGTH and not project.forms.find_form(kind, text):
                check_form_length(text)


def iter_cleared_decisions(project: Project, records: Iterable[DecisionRecord]) -> Iterator[DecisionRecord]:
    """Yield an UNDECIDED copy of each decided record, by the current curator, for the caller to log."""
    timestamp = get_utc_timestamp()
    for record in records:
        if record.decision.status is not DecisionStatus.UNDECIDED:
            cleared_decision = replace(
                record.decision, status=DecisionStatus.UNDECIDED, curator=project.curator, timestamp=timestamp
            )
            yield record._replace(decision=cleared_decision, origin_file_name=None)


def get_current_decisions_by_short_form(
    project: Project, short_form_ids: Iterable[int]
) -> dict[int, dict[int | None, DecisionRecord]]:
    """Return the current decisions on `short_form_ids`, by short form id and then by meaning id.

    The meaning id None holds the decision on the short form itself. The result is a defaultdict.
    """
    current_decisions = defaultdict[int, dict[int | None, DecisionRecord]](dict)
    for record in project.decisions.get_current_for_short_forms(short_form_ids):
        current_decisions[record.short_form_id][record.meaning_id] = record
    return current_decisions


def _build_bulk_decision(
    queue_item: QueueItem, requested_status: DecisionStatus, curator: str, timestamp: str
) -> Decision:
    """Return a BULK decision on the pair of `queue_item`, or on its short form for the status NO_MATCH."""
    status = resolve_status_for_queue_item(queue_item, requested_status)
    is_on_pair = status is not DecisionStatus.NO_MATCH
    return Decision(
        queue_item.short_form,
        queue_item.long_form if is_on_pair else "",
        status,
        curator,
        timestamp,
        decision_mode=DecisionMode.BULK,
        meaning_uuid=queue_item.meaning_uuid if is_on_pair else "",
    )


def _get_queue_item_decisions(project: Project, queue_items: Sequence[QueueItem]) -> list[DecisionRecord]:
    """Return the current decisions on the pairs of `queue_items` and on their short forms themselves.

    If `queue_items` includes all the items of a short form, all of that short form's decisions are returned.
    """
    pair_keys = {(queue_item.short_form_id, queue_item.meaning_key) for queue_item in queue_items}
    item_counts = Counter(queue_item.short_form_id for queue_item in queue_items)
    fully_selected_ids = {
        queue_item.short_form_id
        for queue_item in queue_items
        if item_counts[queue_item.short_form_id] > queue_item.sibling_count
    }
    return [
        record
        for record in project.decisions.get_current_for_short_forms(item_counts)
        if record.short_form_id in fully_selected_ids
        or not record.meaning_id
        or (record.short_form_id, record.decision.meaning_key) in pair_keys
    ]


def _find_existing_meanings(
    project: Project, decisions: Sequence[Decision], short_form_ids: Mapping[str, int]
) -> list[Meaning | None]:
    """Return the stored meaning that each decision refers to, by uuid or by name, or None if there is none.

    The uuid takes precedence, unless its meaning is inactive and an active meaning has the name. Raise
    UserError for an unknown short form or an ambiguous name.
    """
    meanings_by_uuid = project.forms.get_meanings_by_uuids(decision.meaning_uuid for decision in decisions)
    active_uuids = {uuid for uuid, meaning in meanings_by_uuid.items() if meaning.is_active}
    meanings_by_name = project.forms.get_meanings_by_names(
        {
            decision.long_form
            for decision in decisions
            if decision.long_form and decision.meaning_uuid not in active_uuids
        }
    )
    metadata_by_id = project.forms.get_metadata(
        meaning.id for homonyms in meanings_by_name.values() for meaning in homonyms
    )
    meanings: list[Meaning | None] = []
    for decision in decisions:
        short_form_id = (
            short_form_ids.get(decision.short_form)
            or require_form(project, FormKind.SHORT, decision.short_form).id
        )
        meaning = meanings_by_uuid.get(decision.meaning_uuid)
        homonyms = filter_homonyms_by_identifiers(
            meanings_by_name.get(decision.long_form.casefold(), []), decision.identifiers, metadata_by_id
        )
        if homonyms and (not meaning or (not meaning.is_active and homonyms[0].is_active)):
            meaning = _disambiguate_homonyms(project, short_form_id, homonyms)
        meanings.append(meaning)
    return meanings


def _disambiguate_homonyms(project: Project, short_form_id: int, homonyms: Sequence[Meaning]) -> Meaning:
    """Return the active homonym that the short form's rows, or else its decisions, refer to.

    With fewer than two active `homonyms`, return the first. Raise UserError if the choice is ambiguous.
    """
    active_meanings = [meaning for meaning in homonyms if meaning.is_active]
    if len(active_meanings) < 2:
        return homonyms[0]
    linked_ids = {meaning_id for _, meaning_id in project.sheets.get_imported_id_pairs([short_form_id])}
    if not linked_ids:
        records = project.decisions.get_current_for_short_forms([short_form_id])
        linked_ids = {record.meaning_id for record in records}
    linked_meanings = [meaning for meaning in active_meanings if meaning.id in linked_ids]
    if len(linked_meanings) == 1:
        return linked_meanings[0]
    metadata_by_id = project.forms.get_metadata(meaning.id for meaning in linked_meanings or active_meanings)
    identifiers = sorted(
        str(identifier) for metadata in metadata_by_id.values() for identifier in metadata.identifiers
    )
    raise UserError(
        f"Several meanings are called {format_quoted(active_meanings[0].text)}. "
        f"Say which by its identifier: {format_list(identifiers)}."
    )


def _add_meanings(project: Project, step: UndoStep, decisions: Sequence[Decision]) -> dict[str, Meaning]:
    """Create a meaning for each decision's long form, and return the meanings by `meaning_key`.

    Only the accepted meanings are active. A colleague's meaning keeps its identifiers and its uuid, unless
    the uuid is just a number from the colleague's project.
    """
    meanings_by_key: dict[str, Meaning] = {}
    for is_active in (True, False):
        batch = [
            decision for decision in decisions if (decision.status is DecisionStatus.ACCEPTED) is is_active
        ]
        names = [decision.long_form for decision in batch]
        uuids = [
            decision.meaning_uuid if len(decision.meaning_uuid) == UUID_HEX_LENGTH else ""
            for decision in batch
        ]
        meanings = project.forms.add_meanings(step if is_active else None, names, uuids)
        meanings_by_key.update(zip((decision.meaning_key for decision in batch), meanings, strict=True))
    metadata_by_id = {
        meanings_by_key[decision.meaning_key].id: MeaningMetadata(identifiers=decision.identifiers)
        for decision in decisions
        if decision.identifiers
    }
    if metadata_by_id:
        project.forms.set_metadata(step, metadata_by_id)
    return meanings_by_key


def _is_decision_changed(previous: Decision, decision: Decision) -> bool:
    """Return whether `decision` changes the status or note, or individually confirms a bulk `previous`."""
    is_confirmation = (
        previous.decision_mode is DecisionMode.BULK
        and decision.decision_mode is DecisionMode.SINGLE
        and decision.status is not DecisionStatus.UNDECIDED
    )
    return is_confirmation or (previous.status, previous.note) != (decision.status, decision.note)


def _pop_conflicting_records(
    records_by_meaning: dict[int | None, DecisionRecord], new_record: DecisionRecord
) -> list[DecisionRecord]:
    """Remove from one short form's `records_by_meaning`, and return, those that contradict `new_record`.

    A decision on a pair is compared only with the decision on the short form itself, whose key is None.
    """
    compared_ids = [None] if new_record.meaning_id else list(records_by_meaning)
    return [
        records_by_meaning.pop(meaning_id)
        for meaning_id in compared_ids
        if meaning_id in records_by_meaning
        and records_by_meaning[meaning_id].decision.has_conflict_with(new_record.decision)
    ]


def _dismiss_current_disputes(project: Project, step: UndoStep, accepted_record: DecisionRecord) -> None:
    """Dismiss the documents' current competing definitions for the pair of `accepted_record`.

    The curator saw those definitions when accepting the pair, so only later ones may dispute it.
    """
    short_form_id = accepted_record.short_form_id
    long_form = accepted_record.decision.long_form
    context = project.queue.load_short_form_contexts([short_form_id])[short_form_id]
    candidate = next(
        (stored for stored in context.candidates if stored.meaning_id == accepted_record.meaning_id), None
    )
    is_disputed = candidate is not None and bool(candidate.flags & CandidateFlags.DISPUTED)
    has_current_evidence = (
        candidate and candidate.hit_counts_json and candidate.id not in context.renamed_candidate_ids
    )
    if is_disputed or not has_current_evidence:
        competing_names = find_competing_definitions(context, long_form) or ([""] if is_disputed else [])
        dismissals = [
            (short_form_id, OVERRULED_DISPUTE_FLAGS, build_dispute_key(long_form, name))
            for name in competing_names
        ]
        project.undo_log.dismiss_issues(step, dismissals)


def _merge_reference_metadata(
    project: Project, step: UndoStep, accepted_records: Sequence[DecisionRecord]
) -> None:
    """Merge the metadata of each accepted pair's supporting reference records into its meaning.

    A meaning whose identifiers conflict with the reference's is a different entity, and is not changed.
    """
    names_by_pair = {
        (record.short_form_id, record.meaning_id): record.decision.long_form for record in accepted_records
    }
    support_by_pair = project.candidates.get_reference_support_for_pairs(names_by_pair)
    if not support_by_pair:
        return
    metadata_by_id = project.forms.get_metadata(meaning_id or 0 for _, meaning_id in support_by_pair)
    for (short_form_id, meaning_id), support in support_by_pair.items():
        metadata = metadata_by_id.get(meaning_id or 0, MeaningMetadata())
        reference_metadata = support.build_metadata_for_name(names_by_pair[short_form_id, meaning_id])
        if not metadata.has_conflicting_identifiers(reference_metadata):
            metadata = metadata.merge_metadata(reference_metadata)
        metadata_by_id[meaning_id or 0] = metadata
    project.forms.set_metadata(step, metadata_by_id)


def _validate_status(decision: Decision) -> None:
    """Raise UserError if an ACCEPTED or REJECTED decision lacks a long form, or a NO_MATCH has one."""
    if decision.status in (DecisionStatus.ACCEPTED, DecisionStatus.REJECTED) and not decision.long_form:
        raise UserError(f"Choose a long form for {decision.short_form} first.")
    if decision.status is DecisionStatus.NO_MATCH and decision.long_form:
        raise UserError(
            "“No match” is said of a short form alone, without a long form. "
            f"Leave out {format_quoted(decision.long_form)}."
        )


def _format_step_label(status: DecisionStatus, decisions: Sequence[Decision]) -> str:
    """Return the undo step's label for `decisions`, such as "Accept DOI" or "Reject 3 links"."""
    noun = "short form" if status is DecisionStatus.NO_MATCH else "link"
    subject = decisions[0].short_form if len(decisions) == 1 else format_count(len(decisions), noun)
    return f"{_STEP_LABEL_PREFIXES[status]} {subject}"
