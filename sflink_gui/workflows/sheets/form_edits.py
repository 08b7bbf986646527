"""Edits of the forms in the list: add, rename, describe, merge and delete.

A function that returns a ChangeEvent makes one undo step. It returns None if nothing changed.
"""

__lazy_modules__ = ["sflink_gui.validation.duplicates"]

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_count
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import (
    ChangeEvent,
    DecisionStatus,
    Form,
    FormKind,
    Identifier,
    ListChange,
    MeaningMetadata,
)
from sflink_gui.domain.review import QueueFlags
from sflink_gui.readers.identifiers import LANGUAGE_TAG_PATTERN, detect_identifier_scheme, parse_identifiers
from sflink_gui.readers.limits import check_form_length
from sflink_gui.storage.decisions import DecisionRecord
from sflink_gui.storage.undo_log import UndoStep
from sflink_gui.text.cleaning import clean_text
from sflink_gui.validation.duplicates import find_near_duplicates
from sflink_gui.validation.row_checks import build_duplicate_key
from sflink_gui.workflows.decisions import iter_cleared_decisions
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets.form_query import get_meaning_metadata


def add_short_forms(project: Project, texts: Sequence[str]) -> ChangeEvent | None:
    """Add `texts` to the list as short forms without rows, skipping those that it already has."""
    with project.begin_step(f"Add {format_count(len(texts), 'short form')}", ListChange.IMPORTED) as step:
        project.forms.add_short_forms(step, [clean_and_validate_form(text) for text in texts])
    return step.change_event


def correct_form(project: Project, form: Form, new_text: str) -> ChangeEvent | None:
    """Rename `form`, keeping its decisions, candidates and identifiers. Raise UserError for a duplicate."""
    new_text = clean_and_validate_form(new_text)
    with project.begin_step(f"Correct {form.text}", ListChange.MANUAL) as step:
        rename_form(project, step, _reload_form(project, form), new_text)
    return step.change_event


def rename_form(project: Project, step: UndoStep, form: Form, new_text: str) -> None:
    """Rename `form` and update its rows' cells within `step`.

    Raise UserError if another form has `new_text`, unless the two are meanings with conflicting identifiers.
    """
    if duplicate := _find_duplicate_form(project, form, new_text):
        raise UserError(f"“{duplicate.text}” is in the list already. Merge the two instead.")
    project.forms.rename_form(step, form, new_text)
    project.sheets.update_form_cells(step, form, new_text)
    if form.kind is FormKind.LONG:
        transfer_decisions_by_name(project, step, replace(form, text=new_text))


def correct_or_merge_form(project: Project, form: Form, new_text: str) -> ChangeEvent | None:
    """Rename `form` or, if another form has `new_text`, merge it into that one without keeping a variant."""
    with project.db.begin_write():
        if duplicate := _find_duplicate_form(project, form, clean_and_validate_form(new_text)):
            return merge_forms(project, duplicate, form, is_typo=True)
        return correct_form(project, form, new_text)


def set_meaning_metadata(project: Project, form: Form, metadata: MeaningMetadata) -> ChangeEvent | None:
    """Replace the type, language, variants and identifiers of the meaning `form`.

    Variants that repeat each other or the name are dropped. Raise UserError for an invalid language tag.
    """
    if metadata.language and not LANGUAGE_TAG_PATTERN.fullmatch(metadata.language):
        raise UserError(f"“{metadata.language}” is not a language code. Use one such as en, fr or pt-BR.")
    variants_by_key = {
        clean_and_validate_form(text).casefold(): clean_text(text) for text in metadata.variants
    }
    variants_by_key.pop(form.text.casefold(), None)
    with project.begin_step(f"Describe {form.text}", ListChange.MANUAL) as step:
        cleaned_metadata = replace(metadata, variants=tuple(variants_by_key.values()))
        project.forms.set_metadata(step, {_reload_form(project, form).id: cleaned_metadata})
    return step.change_event


def parse_identifier_arguments(arguments: Iterable[str]) -> tuple[Identifier, ...]:
    """Parse each of `arguments` as a record's URL or as "scheme:value". Raise UserError if one is neither."""
    identifiers: list[Identifier] = []
    for argument in arguments:
        prefix, _, value = argument.partition(":")
        is_url = value.startswith("//")
        scheme = detect_identifier_scheme("", [argument]) or ("" if is_url else prefix.strip().lower())
        parsed_identifiers = parse_identifiers(scheme, value) if scheme else ()
        if not parsed_identifiers:
            raise UserError(
                f"“{argument}” is no identifier. Write it like ror:05dxps055, or give the record's address."
            )
        identifiers += parsed_identifiers
    return tuple(identifiers)


def delete_forms(project: Project, forms: Sequence[Form]) -> ChangeEvent | None:
    """Delete `forms` and empty their cells. Their decisions are cleared, but remain in the history."""
    subject = forms[0].text if len(forms) == 1 else format_count(len(forms), "form")
    with project.begin_step(f"Delete {subject}", ListChange.MANUAL) as step:
        for form in dict.fromkeys(forms):
            _remove_form(project, step, _reload_form(project, form), replacement=None)
    return step.change_event


def merge_forms(project: Project, target: Form, source: Form, is_typo: bool = False) -> ChangeEvent | None:
    """Move the rows, decisions and metadata of `source` to `target`, and delete `source`.

    A merged long form's name becomes a variant of `target`, unless `is_typo`. Raise UserError if the forms
    are the same or of different kinds, or if their decisions conflict.
    """
    label = f"Correct {source.text}" if is_typo else f"Merge {source.text} into {target.text}"
    if target.kind is not source.kind or target.id == source.id:
        raise UserError(
            f"“{source.text}” cannot be merged into “{target.text}”. "
            "Choose two different short forms, or two different long forms."
        )
    with project.begin_step(label, ListChange.MANUAL) as step:
        target = _reload_form(project, target)
        source = _reload_form(project, source)
        _copy_decisions(project, step, target, source)
        if target.kind is FormKind.LONG:
            is_variant = not is_typo and source.text.casefold() != target.text.casefold()
            merged_metadata = (
                get_meaning_metadata(project, target)
                .merge_metadata(MeaningMetadata(variants=(source.text,) if is_variant else ()))
                .merge_metadata(get_meaning_metadata(project, source))
            )
            project.forms.set_metadata(step, {target.id: merged_metadata})
        _remove_form(project, step, source, target)
    return step.change_event


def find_near_duplicate_forms(project: Project, progress: Progress) -> list[tuple[Form, Form]]:
    """Return the pairs of long forms that may be two spellings of one name, most similar first.

    Pairs with conflicting identifiers, and those that the curator marked as distinct, are excluded.
    """
    forms_by_text = {form.text: form for form in project.forms.get_active_forms(FormKind.LONG)}
    form_pairs = [
        (forms_by_text[left], forms_by_text[right])
        for left, right in find_near_duplicates(list(forms_by_text), progress)
    ]
    metadata_by_id = project.forms.get_metadata(form.id for form_pair in form_pairs for form in form_pair)
    # A dismissal key has two lines, each with a short form, a tab and a long form.
    distinct_names = {
        frozenset(line.partition("\t")[2] for line in key.split("\n"))
        for key in project.queue.findings.get_dismissal_keys(QueueFlags.NEAR_DUPLICATE)
    }
    return [
        (left, right)
        for left, right in form_pairs
        if not metadata_by_id.get(left.id, MeaningMetadata()).has_conflicting_identifiers(
            metadata_by_id.get(right.id, MeaningMetadata())
        )
        and {left.text, right.text} not in distinct_names
    ]


def mark_forms_distinct(project: Project, left: Form, right: Form) -> ChangeEvent | None:
    """Record that two long forms name different things, so that they are not reported as near duplicates."""
    with project.begin_step(f"Keep {left.text} and {right.text} apart") as step:
        dismissal_key = build_duplicate_key(("", left.text), ("", right.text))
        project.undo_log.dismiss_issues(step, [(None, QueueFlags.NEAR_DUPLICATE, dismissal_key)])
    return step.change_event


def clean_and_validate_form(text: str) -> str:
    """Return `text` after `clean_text`. Raise UserError if it is then empty or exceeds the length limit."""
    cleaned_text = clean_text(text)
    if not cleaned_text:
        raise UserError("A short or long form cannot be empty.")
    check_form_length(cleaned_text)
    return cleaned_text


def transfer_decisions_by_name(project: Project, step: UndoStep, form: Form) -> None:
    """Move to the just-renamed meaning `form` the decisions on inactive meanings that have its new name.

    A short form that already has a row or a decision with `form` keeps that, and its other decision is just
    cleared. The new name is also removed from the meaning's variants.
    """
    metadata = get_meaning_metadata(project, form)
    variants = tuple(variant for variant in metadata.variants if variant.casefold() != form.text.casefold())
    project.forms.set_metadata(step, {form.id: replace(metadata, variants=variants)})
    linked_short_form_ids = {record.short_form_id for record in project.decisions.get_current_for_form(form)}
    linked_short_form_ids |= {
        row.short_form_id
        for row in project.sheets.get_rows((), [form.id])
        if row.short_form_id and row.is_pair
    }
    for homonym in project.forms.get_meanings_with_name(form.text):
        if not homonym.is_active:
            records = _get_decided_records(project, Form(homonym.id, FormKind.LONG, homonym.text))
            moved_records = [
                _reassign_record(record, form)
                for record in records
                if record.short_form_id not in linked_short_form_ids
            ]
            project.decisions.append_decisions(
                step, [*moved_records, *iter_cleared_decisions(project, records)]
            )


def _reload_form(project: Project, form: Form) -> Form:
    """Return `form` with its currently stored text. Raise UserError if it has been deleted."""
    if current_form := project.forms.get_form(form.kind, form.id):
        return current_form
    raise UserError(f"“{form.text}” is no longer in the list.")


def _find_duplicate_form(project: Project, form: Form, text: str) -> Form | None:
    """Return the other form that `form` would duplicate if renamed to `text`, or None.

    A meaning whose identifiers conflict with those of `form` is a homonym, not a duplicate.
    """
    other_form = project.forms.find_form(form.kind, text)
    if not other_form or other_form.id == form.id:
        return None
    if form.kind is FormKind.LONG:
        metadata = get_meaning_metadata(project, form)
        if metadata.has_conflicting_identifiers(get_meaning_metadata(project, other_form)):
            return None
    return other_form


def _get_decided_records(project: Project, form: Form) -> list[DecisionRecord]:
    """Return the current decisions that involve `form`, except the UNDECIDED ones."""
    records = project.decisions.get_current_for_form(form)
    return [record for record in records if record.decision.status is not DecisionStatus.UNDECIDED]


def _copy_decisions(project: Project, step: UndoStep, target: Form, source: Form) -> None:
    """Log each decision of `source` for `target`, unless already decided. Raise UserError on a conflict."""
    target_records = _get_decided_records(project, target)
    decided_pairs = {(record.short_form_id, record.meaning_id) for record in target_records}
    for source_record in project.decisions.get_current_for_form(source):
        moved_record = _reassign_record(source_record, target)
        if any(_have_conflict(record, moved_record) for record in target_records):
            decision = source_record.decision
            long_form = decision.long_form if target.kind is FormKind.SHORT else ""
            raise UserError(
                f"“{target.text}” and “{source.text}” have decisions that disagree, about "
                f"“{long_form or decision.short_form}”. Settle that first."
            )
        if (moved_record.short_form_id, moved_record.meaning_id) not in decided_pairs:
            project.decisions.append_decisions(step, [moved_record])


def _reassign_record(record: DecisionRecord, form: Form) -> DecisionRecord:
    """Return `record` with the id of `form` as its short form id or its meaning id, by the form's kind."""
    if form.kind is FormKind.SHORT:
        return record._replace(short_form_id=form.id)
    return record._replace(meaning_id=form.id)


def _have_conflict(left: DecisionRecord, right: DecisionRecord) -> bool:
    """Return whether two records contradict each other, comparing their forms by id and not by text."""
    if left.short_form_id != right.short_form_id:
        return False
    left_decision = replace(left.decision, meaning_uuid=str(left.meaning_id))
    right_decision = replace(right.decision, meaning_uuid=str(right.meaning_id))
    return left_decision.has_conflict_with(right_decision)


def _remove_form(project: Project, step: UndoStep, form: Form, replacement: Form | None) -> None:
    """Deactivate `form`, clear its decisions, and move its rows and proposals to `replacement` or to none."""
    records = project.decisions.get_current_for_form(form)
    project.decisions.append_decisions(step, iter_cleared_decisions(project, records))
    project.sheets.update_form_cells(step, form, replacement.text if replacement else "")
    project.sheets.reassign_rows(step, form, replacement.id if replacement else None)
    project.proposals.reassign_proposals(step, form, replacement)
    project.forms.remove_form(step, form)
