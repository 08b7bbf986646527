"""Changes to stored rows within an open undo step, propagated to their forms, identifiers and decisions."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.lists import Sheet
from sflink_gui.domain.queue_rules import MIN_PLAUSIBLE_CONFIDENCE, is_similar_text
from sflink_gui.domain.records import (
    KEY_FUNCTIONS_BY_FORM_KIND,
    DecisionStatus,
    Form,
    FormKind,
    Identifier,
    MeaningMetadata,
)
from sflink_gui.readers.identifiers import parse_identifiers
from sflink_gui.readers.limits import MAX_CELL_LENGTH, check_form_length
from sflink_gui.storage.decisions import DecisionRecord
from sflink_gui.storage.forms import ID_COLUMNS_BY_FORM_KIND
from sflink_gui.storage.sheets import CorrectionRecord, IdPair, StoredRow
from sflink_gui.storage.undo_log import UndoStep
from sflink_gui.text.cleaning import clean_text
from sflink_gui.validation.fixes import merge_cell_values
from sflink_gui.validation.pair_checks import is_unrelated_pair
from sflink_gui.workflows.decisions import (
    build_decision,
    get_current_decisions_by_short_form,
    iter_cleared_decisions,
)
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets.column_mapping import extract_form_texts, get_form_column_indexes
from sflink_gui.workflows.sheets.form_edits import transfer_decisions_by_name

# A decision with one of these statuses moves with its row, and keeps its forms in the list.
_RETAINED_STATUSES = (DecisionStatus.ACCEPTED, DecisionStatus.UNSURE)


def require_rows(project: Project, row_ids: Sequence[int]) -> list[StoredRow]:
    """Return the rows with `row_ids`. Raise UserError if `row_ids` is empty or any of them was deleted."""
    rows_by_id = project.sheets.get_rows_by_ids(row_ids)
    if not rows_by_id or len(rows_by_id) < len(set(row_ids)):
        raise UserError("That row is no longer in the list.")
    return list(rows_by_id.values())


def replace_cell(cells: Sequence[str], column_index: int, text: str) -> list[str]:
    """Return a copy of `cells` with `text` at `column_index`, padding a short row such as a title or note."""
    padding = [""] * (column_index - len(cells))
    return [*cells[:column_index], *padding, text, *cells[column_index + 1 :]]


def add_rows_in_step(
    project: Project,
    step: UndoStep,
    sheet_id: int,
    preceding_row_id: int | None,
    rows: Sequence[Sequence[str]],
) -> range:
    """Insert `rows` and their forms below `preceding_row_id`, or else the last data row. Return their ids."""
    sheet = project.sheets.get_sheets().get(sheet_id)
    if sheet is None:
        raise UserError("That sheet is no longer in the project.")
    row_ids = project.sheets.add_blank_rows(step, sheet_id, preceding_row_id, len(rows), len(sheet.columns))
    set_cells_in_step(project, step, dict(zip(row_ids, rows, strict=True)), should_log=False)
    added_rows = project.sheets.get_rows_by_ids(row_ids).values()
    project.sheets.log_corrections(
        step, [CorrectionRecord(row.short_form_id, row.id, "", "", _format_row(row)) for row in added_rows]
    )
    return row_ids


def delete_rows_in_step(
    project: Project, step: UndoStep, rows: Sequence[StoredRow], replacement_row: StoredRow | None = None
) -> None:
    """Delete `rows` and their orphaned forms. Their decisions move to `replacement_row`, or are cleared."""
    project.sheets.log_corrections(
        step, [CorrectionRecord(row.short_form_id, row.id, "", _format_row(row), "") for row in rows]
    )
    project.sheets.delete_rows(step, [row.id for row in rows])
    propagate_row_changes(project, step, [(row, replacement_row) for row in rows])


def merge_rows_in_step(
    project: Project, step: UndoStep, target_row: StoredRow, source_row: StoredRow
) -> None:
    """Add the values in the non-form columns of `source_row` to `target_row`, and delete `source_row`."""
    cells = list(target_row.cells)
    for index, _ in project.sheets.get_sheets()[target_row.sheet_id].extra_columns:
        cells[index] = merge_cell_values(cells[index], source_row.cells[index])
    set_cells_in_step(project, step, {target_row.id: cells})
    delete_rows_in_step(project, step, [source_row], target_row)


def set_cells_in_step(
    project: Project, step: UndoStep, cells_by_row: Mapping[int, Sequence[str]], should_log: bool = True
) -> None:
    """Store new cells for each row id, and update those rows' forms, identifiers and decisions to match.

    With `should_log`, each changed cell is added to the history. Raise UserError for an overlong text.
    """
    sheets = project.sheets.get_sheets()
    old_rows = project.sheets.get_rows_by_ids(list(cells_by_row))
    if any(len(cell) > MAX_CELL_LENGTH for cells in cells_by_row.values() for cell in cells):
        raise UserError(f"A cell holds at most {MAX_CELL_LENGTH:,} characters.")
    new_texts = _find_changed_forms(sheets, old_rows.values(), cells_by_row)
    project.sheets.update_cells(step, cells_by_row)
    renamed_row_ids: set[int] = set()
    for kind in FormKind:
        renamed_row_ids |= _rename_shared_forms(project, step, kind, new_texts[kind], old_rows)
        _assign_forms(project, step, kind, new_texts[kind], old_rows)
    changed_rows = [old_rows[row_id] for row_id in {*new_texts[FormKind.SHORT], *new_texts[FormKind.LONG]}]
    _mark_rows_as_pairs(project, step, changed_rows)
    new_rows = project.sheets.get_rows_by_ids(list(cells_by_row))
    for old_row in old_rows.values():
        _sync_identifiers(project, step, sheets, old_row, new_rows[old_row.id])
    overwritten_row_ids = {
        row.id
        for row in changed_rows
        if _is_pair_overwritten(sheets[row.sheet_id], row, cells_by_row[row.id])
    }
    moves = [(row, new_rows[row.id]) for row in changed_rows]
    propagate_row_changes(project, step, moves, renamed_row_ids, overwritten_row_ids)
    if should_log:
        corrections = [
            CorrectionRecord(
                new_rows[row.id].short_form_id or row.short_form_id, row.id, column.header, old, new
            )
            for row in old_rows.values()
            for column, old, new in zip(
                sheets[row.sheet_id].columns, row.cells, cells_by_row[row.id], strict=False
            )
            if old != new
        ]
        project.sheets.log_corrections(step, corrections)


def propagate_row_changes(
    project: Project,
    step: UndoStep,
    moves: Sequence[tuple[StoredRow, StoredRow | None]],
    renamed_row_ids: Collection[int] = (),
    overwritten_row_ids: Collection[int] = (),
) -> None:
    """Move decisions to their rows' new pairs, and delete the forms that are left in no row.

    Each move is a row's old state, and its new state, its replacement or None. `renamed_row_ids` are rows
    with a form that kept its id but got a dissimilar text. `overwritten_row_ids` are rows that now hold an
    unrelated pair, to which their decision does not move.
    """
    new_records, removed_pairs = _plan_decision_moves(project, moves, renamed_row_ids, overwritten_row_ids)
    orphaned_forms = _find_orphaned_forms(project, [old_row for old_row, _ in moves], new_records)
    for form in orphaned_forms:
        new_records |= _build_cleared_records(project, project.decisions.get_current_for_form(form))
        project.proposals.reassign_proposals(step, form, None)
    for kind in FormKind:
        project.forms.remove_forms(step, kind, [form.id for form in orphaned_forms if form.kind is kind])
    new_records |= _build_rejections(project, removed_pairs)
    project.decisions.append_decisions(step, new_records.values())


def _get_form_id(row: StoredRow, kind: FormKind) -> int | None:
    """Return the row's short form id or meaning id, according to `kind`."""
    return row.short_form_id if kind is FormKind.SHORT else row.meaning_id


def _get_id_pair(row: StoredRow | None) -> tuple[int, int] | None:
    """Return (short form id, meaning id) if `row` holds a complete pair, and otherwise None."""
    if row and row.is_pair and row.short_form_id and row.meaning_id:
        return row.short_form_id, row.meaning_id
    return None


def _format_row(row: StoredRow) -> str:
    """Return the row's non-empty cells, cleaned and joined by " | ", for the history."""
    return " | ".join(filter(None, map(clean_text, row.cells)))


def _find_changed_forms(
    sheets: Mapping[int, Sheet], rows: Iterable[StoredRow], cells_by_row: Mapping[int, Sequence[str]]
) -> dict[FormKind, dict[int, str]]:
    """Return the new form texts in `cells_by_row`, by kind and row id. Raise UserError for an overlong one.

    A heading or a note gets no forms until all of its form columns are filled.
    """
    indexes_by_sheet = {
        sheet_id: get_form_column_indexes(sheet.columns) for sheet_id, sheet in sheets.items()
    }
    changed_texts: dict[FormKind, dict[int, str]] = {kind: {} for kind in FormKind}
    for row in rows:
        form_indexes = indexes_by_sheet[row.sheet_id]
        old_texts = extract_form_texts(row.cells, form_indexes)
        new_texts = extract_form_texts(cells_by_row[row.id], form_indexes)
        is_non_data_row = not (row.short_form_id or row.meaning_id) and any(old_texts)
        is_complete = all(
            text for text, index in zip(new_texts, form_indexes, strict=True) if index is not None
        )
        if old_texts != new_texts and (is_complete or not is_non_data_row):
            for kind, old_text, new_text in zip(FormKind, old_texts, new_texts, strict=True):
                if new_text != old_text or (is_non_data_row and new_text):
                    check_form_length(new_text)
                    changed_texts[kind][row.id] = new_text
    return changed_texts


def _rename_shared_forms(
    project: Project,
    step: UndoStep,
    kind: FormKind,
    texts_by_row: Mapping[int, str],
    rows: Mapping[int, StoredRow],
) -> set[int]:
    """Rename each form whose rows all get the same new text, so that it keeps its id and its decisions.

    Return the ids of the rows whose form was renamed to a dissimilar text.
    """
    compute_key = KEY_FUNCTIONS_BY_FORM_KIND[kind]
    form_ids = {_get_form_id(rows[row_id], kind) or 0 for row_id in texts_by_row}
    form_rows = (
        project.sheets.get_rows(form_ids) if kind is FormKind.SHORT else project.sheets.get_rows((), form_ids)
    )
    texts_by_form = defaultdict[int, set[str | None]](set)  # None represents a row that is not changed
    for row in form_rows:
        texts_by_form[_get_form_id(row, kind) or 0].add(texts_by_row.get(row.id))
    key_counts = Counter(
        compute_key(text) for texts in texts_by_form.values() for text in filter(None, texts)
    )
    dissimilar_form_ids = set()
    for form_id, (text, *other_texts) in texts_by_form.items():
        if not text or other_texts or key_counts[compute_key(text)] > 1:
            continue
        form = project.forms.get_form(kind, form_id)
        if form and _can_rename_form(project, form, text):
            project.forms.rename_form(step, form, text)
            if kind is FormKind.LONG:
                transfer_decisions_by_name(project, step, replace(form, text=text))
            if not is_similar_text(form.text, text):
                dissimilar_form_ids.add(form_id)
    return {row_id for row_id in texts_by_row if _get_form_id(rows[row_id], kind) in dissimilar_form_ids}


def _can_rename_form(project: Project, form: Form, text: str) -> bool:
    """Return whether `form` may be renamed to `text`, as opposed to its rows moving to another form.

    It may not if another form has `text`. Unless only the case changes, it may not if a run discovered
    `text`, whose evidence attaches only to a meaning of its own. Nor may a meaning that is in a pair get a
    dissimilar name while a short form outside its rows has an accepted or unsure decision on it.
    """
    other_form = project.forms.find_form(form.kind, text)
    if other_form and other_form.id != form.id:
        return False
    if form.kind is FormKind.SHORT or is_similar_text(form.text, text):
        return not project.queue.has_discovered_long_form(text) or text.casefold() == form.text.casefold()
    paired_short_form_ids = {
        row.short_form_id
        for row in project.sheets.get_rows((), [form.id])
        if row.is_pair and row.short_form_id
    }
    decided_short_form_ids = {
        record.short_form_id
        for record in project.decisions.get_current_for_form(form)
        if record.decision.status in _RETAINED_STATUSES
    }
    if paired_short_form_ids and decided_short_form_ids - paired_short_form_ids:
        return False
    return not project.queue.has_discovered_long_form(text)


def _assign_forms(
    project: Project,
    step: UndoStep,
    kind: FormKind,
    texts_by_row: Mapping[int, str],
    rows: Mapping[int, StoredRow],
) -> None:
    """Point each row at the form of `kind` with its new text, creating it if needed, or at none if empty."""
    compute_key = KEY_FUNCTIONS_BY_FORM_KIND[kind]
    form_ids_by_key = _get_or_create_form_ids(project, step, kind, set(filter(None, texts_by_row.values())))
    row_ids_by_change = defaultdict[tuple[int | None, int | None], list[int]](list)
    for row_id, text in texts_by_row.items():
        old_id = _get_form_id(rows[row_id], kind)
        matching_ids = form_ids_by_key.get(compute_key(text), [])
        new_id = old_id if old_id in matching_ids else next(iter(matching_ids), None)
        row_ids_by_change[old_id, new_id].append(row_id)
    for (old_id, new_id), row_ids in row_ids_by_change.items():
        project.undo_log.update_field(step, f"rows.{ID_COLUMNS_BY_FORM_KIND[kind]}", row_ids, old_id, new_id)


def _get_or_create_form_ids(
    project: Project, step: UndoStep, kind: FormKind, texts: Collection[str]
) -> dict[str, list[int]]:
    """Return the ids of the active forms that match `texts`, by form key, adding those that are missing."""
    if kind is FormKind.SHORT:
        short_form_ids, _ = project.forms.add_short_forms(step, sorted(texts))
        return {text: [short_form_id] for text, short_form_id in short_form_ids.items()}
    return project.forms.get_or_create_meaning_ids(step, sorted(texts))


def _mark_rows_as_pairs(project: Project, step: UndoStep, rows: Sequence[StoredRow]) -> None:
    """Set `is_pair` on those `rows` that lack it, except in a sheet that holds two independent lists."""
    unpaired_rows = [row for row in rows if not row.is_pair]
    paired_sheet_ids = set(filter(project.sheets.is_paired, {row.sheet_id for row in unpaired_rows}))
    row_ids = [row.id for row in unpaired_rows if row.sheet_id in paired_sheet_ids]
    project.undo_log.update_field(step, "rows.is_pair", row_ids, 0, 1)


def _is_pair_overwritten(sheet: Sheet, row: StoredRow, new_cells: Sequence[str]) -> bool:
    """Return whether `new_cells` give `row` an unrelated pair.

    That takes either one edit, or several of which this one replaces the row's last imported form.
    """
    form_indexes = get_form_column_indexes(sheet.columns)
    imported_pair = extract_form_texts(row.original_cells, form_indexes)
    old_pair = extract_form_texts(row.cells, form_indexes)
    new_pair = extract_form_texts(new_cells, form_indexes)
    return is_unrelated_pair(old_pair, new_pair) or (
        is_unrelated_pair(imported_pair, new_pair) and not is_unrelated_pair(imported_pair, old_pair)
    )


def _parse_row_identifiers(sheets: Mapping[int, Sheet], row: StoredRow) -> tuple[Identifier, ...]:
    """Return the identifiers in the row's cells, from the columns that have an identifier scheme."""
    return tuple(
        identifier
        for column, cell in zip(sheets[row.sheet_id].columns, row.cells, strict=False)
        if column.identifier_scheme
        for identifier in parse_identifiers(column.identifier_scheme, cell)
    )


def _sync_identifiers(
    project: Project, step: UndoStep, sheets: Mapping[int, Sheet], old_row: StoredRow, new_row: StoredRow
) -> None:
    """Add the identifiers of `new_row` to its meaning, and remove those of `old_row` that its rows lack."""
    meaning_id = new_row.meaning_id
    if not meaning_id:
        return
    old_identifiers = _parse_row_identifiers(sheets, old_row)
    new_identifiers = _parse_row_identifiers(sheets, new_row)
    if (old_row.meaning_id, old_identifiers) == (meaning_id, new_identifiers):
        return
    identifiers_in_rows = {
        identifier
        for row in project.sheets.get_rows((), [meaning_id])
        for identifier in _parse_row_identifiers(sheets, row)
    }
    if identifiers_in_rows or old_identifiers:
        metadata = project.forms.get_metadata([meaning_id]).get(meaning_id, MeaningMetadata())
        retained_identifiers = tuple(
            identifier
            for identifier in metadata.identifiers
            if identifier in identifiers_in_rows or identifier not in old_identifiers
        )
        metadata = replace(metadata, identifiers=retained_identifiers)
        metadata = metadata.merge_metadata(MeaningMetadata(identifiers=new_identifiers))
        project.forms.set_metadata(step, {meaning_id: metadata})


def _plan_decision_moves(
    project: Project,
    moves: Sequence[tuple[StoredRow, StoredRow | None]],
    renamed_row_ids: Collection[int],
    overwritten_row_ids: Collection[int],
) -> tuple[dict[IdPair, DecisionRecord], list[tuple[int, int]]]:
    """Return the moved and cleared decisions to log for `moves`, by pair, and the pairs that no row has now.

    The parameters are those of `propagate_row_changes`. Nothing is written.
    """
    short_form_ids = _collect_short_form_ids(moves)
    current_decisions = get_current_decisions_by_short_form(project, short_form_ids)
    imported_pairs = project.sheets.get_imported_id_pairs(short_form_ids)

    def find_decided_record(short_form_id: int, meaning_id: int) -> DecisionRecord | None:
        """Return the pair's current decision, or None if it has none or it is UNDECIDED."""
        record = current_decisions[short_form_id].get(meaning_id)
        return record if record and record.decision.status is not DecisionStatus.UNDECIDED else None

    new_records: dict[IdPair, DecisionRecord] = {}
    removed_pairs = []
    for old_row, new_row in moves:
        old_pair = _get_id_pair(old_row)
        new_pair = _get_id_pair(new_row)
        old_record = find_decided_record(*old_pair) if old_pair else None
        is_overwritten = old_row.id in overwritten_row_ids
        if new_pair and (new_pair != old_pair or old_row.id in renamed_row_ids or is_overwritten):
            target_record = find_decided_record(*new_pair)
            # Such a rejection was made on another text, or while the pair was not in the list.
            is_rejected = target_record and target_record.decision.status is DecisionStatus.REJECTED
            can_move = not is_overwritten and (is_rejected or not target_record)
            if can_move and old_record and old_record.decision.status in _RETAINED_STATUSES:
                short_form_id, meaning_id = new_pair
                new_records[new_pair] = old_record._replace(
                    short_form_id=short_form_id, meaning_id=meaning_id
                )
            elif is_rejected or (is_overwritten and new_pair == old_pair):
                new_records |= _build_cleared_records(project, [target_record])
        if old_pair and old_pair not in imported_pairs:
            removed_pairs.append(old_pair)
            new_records |= _build_cleared_records(project, [old_record])
    return new_records, removed_pairs


def _collect_short_form_ids(moves: Sequence[tuple[StoredRow, StoredRow | None]]) -> set[int]:
    """Return the short form ids of all old and new rows in `moves`."""
    return {row.short_form_id for move in moves for row in move if row and row.short_form_id}


def _build_cleared_records(
    project: Project, records: Iterable[DecisionRecord | None]
) -> dict[IdPair, DecisionRecord]:
    """Return, by pair, an UNDECIDED copy of each decided record in `records`. None values are skipped."""
    cleared_records = iter_cleared_decisions(project, filter(None, records))
    return {(record.short_form_id, record.meaning_id): record for record in cleared_records}


def _find_orphaned_forms(
    project: Project, old_rows: Sequence[StoredRow], changed_pairs: Collection[IdPair]
) -> list[Form]:
    """Return the forms of `old_rows` that are now in no row and should be deleted.

    A form that was in a pair is retained if it has an accepted or unsure decision outside `changed_pairs`.
    """
    orphaned_forms = []
    for kind in FormKind:
        form_ids = {_get_form_id(row, kind) or 0 for row in old_rows}
        paired_form_ids = {_get_form_id(row, kind) for row in old_rows if _get_id_pair(row)}
        for form in project.sheets.get_unassigned_forms(kind, form_ids):
            is_retained = form.id in paired_form_ids and any(
                record.decision.status in _RETAINED_STATUSES
                for record in project.decisions.get_current_for_form(form)
                if (record.short_form_id, record.meaning_id) not in changed_pairs
            )
            if not is_retained:
                orphaned_forms.append(form)
    return orphaned_forms


def _build_rejections(
    project: Project, removed_pairs: Sequence[tuple[int, int]]
) -> dict[IdPair, DecisionRecord]:
    """Return a REJECTED decision for each of `removed_pairs` ranked at MIN_PLAUSIBLE_CONFIDENCE or more.

    Otherwise the queue would suggest the removed pair again. Pairs of a deleted short form are skipped.
    """
    candidates_by_id = project.candidates.get_by_short_form_ids(
        {short_form_id for short_form_id, _ in removed_pairs}
    )
    rejections: dict[IdPair, DecisionRecord] = {}
    for short_form_id, meaning_id in removed_pairs:
        for candidate in candidates_by_id.get(short_form_id, ()):
            if candidate.meaning_id != meaning_id or (candidate.confidence or 0) < MIN_PLAUSIBLE_CONFIDENCE:
                continue
            if form := project.forms.get_form(FormKind.SHORT, short_form_id):
                decision = build_decision(project, form.text, candidate.long_form, DecisionStatus.REJECTED)
                rejections[short_form_id, meaning_id] = DecisionRecord(short_form_id, meaning_id, decision)
    return rejections
