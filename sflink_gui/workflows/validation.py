"""Validation of a project's list: running the checks, and reporting, fixing or dismissing their issues.

The rules themselves are in `sflink_gui.validation`. A finding is the stored result of a row check. An issue
is a finding, or a flag from the latest run, together with its suggested fix.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sflink_gui.domain.formatting import format_count
from sflink_gui.domain.iterables import iter_batches, iter_batches_with_progress
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.queue_rules import MIN_LIKELY_CONFIDENCE, ShortFormContext
from sflink_gui.domain.records import ChangeEvent, DecisionStatus, Form, FormKind, ListChange
from sflink_gui.domain.review import ISSUE_FLAGS, QueueFilter, QueueFlags, QueueItem, QueueOrder
from sflink_gui.domain.validation_issues import (
    ISSUE_NAMES,
    DuplicateRow,
    FixType,
    RowFinding,
    ValidationIssue,
)
from sflink_gui.storage.sheets import StoredRow
from sflink_gui.storage.undo_log import UndoStep
from sflink_gui.validation import row_checks
from sflink_gui.validation.fixes import (
    build_fixed_cells,
    choose_mismatch_fix,
    suggest_duplicate_fix,
    suggest_spelling_fix,
)
from sflink_gui.validation.ranking_checks import iter_ranking_issues
from sflink_gui.workflows.decisions import build_decision, record_decisions_in_step
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_edits
from sflink_gui.workflows.sheets.column_mapping import get_form_column_indexes
from sflink_gui.workflows.sheets.row_changes import (
    add_rows_in_step,
    delete_rows_in_step,
    merge_rows_in_step,
    replace_cell,
    require_rows,
    set_cells_in_step,
)

VALIDATED_STATE_SETTING = "checked"  # holds the signature of the state that the findings were computed from
FINDING_BATCH_SIZE = 200  # per transaction. Saving a decision may have to wait for one batch.
MAX_SPELLING_SNIPPETS = 20_000


class ReportedIssue(NamedTuple):
    """A validation issue with its location in the user's file."""

    sheet_name: str  # empty for a pair that is in no sheet
    row_number: int | None  # None if the imported file does not have the row
    issue: ValidationIssue


def validate_list(project: Project, progress: Progress) -> bool:
    """Rerun the row checks if the list or the latest run has changed. Return whether any finding changed.

    The findings are stored, so a read-only project is not checked.
    """
    finding_repository = project.queue.findings
    state_signature = finding_repository.get_state_signature()
    if project.is_read_only or project.settings.get_value(VALIDATED_STATE_SETTING) == state_signature:
        return False
    changes = finding_repository.diff_findings(_run_row_checks(project, progress))
    for batch in iter_batches(changes, FINDING_BATCH_SIZE):
        progress.raise_if_cancelled()
        with project.db.begin_write():
            project.queue.refresh_items(finding_repository.apply_changes(batch))
    project.settings.set_value(VALIDATED_STATE_SETTING, state_signature)
    return bool(changes)


def build_issue_report(project: Project, progress: Progress) -> list[ReportedIssue]:
    """Validate the list and return all issues in sheet order, then those of disputed pairs in no sheet."""
    with _open_writable_project(project, progress) as writable_project:
        validate_list(writable_project, progress)
        report = list(_iter_sheet_issues(writable_project, progress))
        disputed_pairs = {
            (issue.short_form_id, issue.short_form, issue.long_form)
            for _, _, issue in report
            if issue.kind == QueueFlags.DISPUTED
        }
        disputed_ids = writable_project.queue.query_item_ids(
            QueueFilter(flags=QueueFlags.DISPUTED, order=QueueOrder.SHEET_POSITION)
        )
        for item in writable_project.queue.get_items(disputed_ids).values():
            if (item.short_form_id, item.short_form, item.long_form) not in disputed_pairs:
                report += [
                    ReportedIssue("", None, issue) for issue in get_queue_item_issues(writable_project, item)
                ]
    return report


def get_row_issues(project: Project, row_ids: Sequence[int]) -> list[ValidationIssue]:
    """Return the current issues of `row_ids` in that order, with each row's sorted by priority."""
    with project.db.begin_read():
        rows = project.sheets.get_rows_by_ids(row_ids)
        flags_by_row = project.queue.get_row_flags(row_ids)
        item_ids_by_row = project.queue.get_item_ids_for_rows(row_ids)
        queue_items = project.queue.get_items(list(item_ids_by_row.values()))
        contexts = project.queue.load_short_form_contexts(
            list({row.short_form_id for row in rows.values() if row.short_form_id})
        )
        findings_by_row = defaultdict[int, list[RowFinding]](list)
        for finding in project.queue.findings.get_current_for_rows(row_ids):
            findings_by_row[finding.row_id].append(finding)
        issues: list[ValidationIssue] = []
        for row_id in row_ids:
            row = rows.get(row_id)
            if not (row and flags_by_row[row_id] & ISSUE_FLAGS.value):
                continue
            flags = QueueFlags(flags_by_row[row_id])
            queue_item = queue_items.get(item_ids_by_row.get(row_id, 0))
            context = contexts.get(row.short_form_id or 0)
            row_issues = list(
                _iter_row_check_issues(project, row, flags, findings_by_row[row_id], queue_item)
            )
            if queue_item and context:
                row_issues += _get_ranking_issues(project, queue_item, context, row.id, flags)
            issues += row_checks.sort_issues_by_priority(row_issues)
        return issues


def get_queue_item_issues(project: Project, queue_item: QueueItem) -> list[ValidationIssue]:
    """Return one issue for each issue flag of `queue_item`, sorted by priority."""
    if not queue_item.flags & ISSUE_FLAGS:
        return []
    with project.db.begin_read():
        rows = project.sheets.get_rows([queue_item.short_form_id])
        item_ids_by_row = project.queue.get_item_ids_for_rows([row.id for row in rows])
        row_ids = [
            row.id for row in rows if item_ids_by_row.get(row.id) == queue_item.id or not row.meaning_id
        ]
        row_ids += [
            finding.row_id for finding in project.queue.findings.get_misspellings([queue_item.long_form])
        ]
        issues = [
            issue
            for issue in get_row_issues(project, list(dict.fromkeys(row_ids)))
            if issue.long_form == queue_item.long_form
            or issue.kind in (QueueFlags.INCOMPLETE, QueueFlags.WITHDRAWN)
        ]
        contexts = project.queue.load_short_form_contexts([queue_item.short_form_id])
        if context := contexts.get(queue_item.short_form_id):
            issues += _get_ranking_issues(project, queue_item, context, None, queue_item.flags)
        first_issue_by_kind: dict[QueueFlags, ValidationIssue] = {}
        for issue in issues:
            if issue.kind in queue_item.flags:
                first_issue_by_kind.setdefault(issue.kind, issue)
        return row_checks.sort_issues_by_priority(list(first_issue_by_kind.values()))


def count_flagged_rows_outside_queue(project: Project) -> int:
    """Return the number of rows with an issue that no queue item displays, as they have no short form."""
    return project.queue.findings.count_flagged_rows_outside_queue()


def fix_issue(project: Project, issue: ValidationIssue) -> ChangeEvent | None:
    """Apply the suggested fix of `issue` as one undo step.

    For MANUAL_INPUT, the caller must put the curator's text in `issue.suggested_text`.
    """
    if issue.fix_type is FixType.MANUAL_INPUT:
        issue = issue._replace(suggested_text=form_edits.clean_and_validate_form(issue.suggested_text))
    with project.db.begin_write():
        if issue.fix_type is FixType.RENAME_LONG_FORM:
            [row] = require_rows(project, [issue.row_id or 0])
            form = Form(row.meaning_id or 0, FormKind.LONG, issue.long_form)
            return form_edits.correct_or_merge_form(project, form, issue.suggested_text)
        # `parse_fixed_issue_kind` reads the issue's kind back from this label.
        label = f"Fix {issue.short_form or issue.long_form} ({ISSUE_NAMES[issue.kind].replace('-', ' ')})"
        with project.begin_step(label, ListChange.MANUAL) as step:
            _apply_fix(project, step, issue)
    return step.change_event


def dismiss_issues(project: Project, issues: Sequence[ValidationIssue]) -> ChangeEvent | None:
    """Dismiss `issues` until their rows' text changes, and restore withdrawn rows, as one undo step."""
    pairs = list(dict.fromkeys((issue.short_form, issue.long_form) for issue in issues))
    if len(pairs) == 1:
        [(short_form, long_form)] = pairs
        subject = short_form or long_form
    else:
        subject = format_count(len(pairs), "row")
    withdrawn_row_ids = [issue.row_id or 0 for issue in issues if issue.kind is QueueFlags.WITHDRAWN]
    list_change = ListChange.MANUAL if withdrawn_row_ids else ListChange.NONE
    with project.db.begin_write(), project.begin_step(f"Keep {subject}", list_change) as step:
        project.sheets.restore_withdrawn_rows(step, withdrawn_row_ids)
        dismissals = [
            (issue.short_form_id, issue.kind, key) for issue in issues for key in issue.dismissal_keys
        ]
        project.undo_log.dismiss_issues(step, dismissals)
    return step.change_event


@contextmanager
def _open_writable_project(project: Project, progress: Progress) -> Iterator[Project]:
    """Yield `project` itself or, if it is read-only, a writable temporary copy."""
    if not project.is_read_only:
        yield project
        return
    with TemporaryDirectory() as directory:
        copy_path = Path(directory, project.path.name)
        project.save_copy(copy_path, progress)
        with Project.open(copy_path) as project_copy:
            yield project_copy


def _run_row_checks(project: Project, progress: Progress) -> list[RowFinding]:
    """Return the findings of all row checks on the project's current rows, without storing them."""
    rows = project.queue.findings.get_rows_to_validate()
    findings: list[RowFinding] = []
    if any(row.long_form for row in rows):
        snippets = project.searches.sample_snippets(MAX_SPELLING_SNIPPETS)
        findings += row_checks.check_spelling(rows, snippets, progress)
    pair_findings, complete_rows = row_checks.check_pairs(rows, progress)
    findings += pair_findings
    findings += row_checks.check_duplicates(complete_rows, project.forms.get_metadata, progress)
    return findings


def _iter_sheet_issues(project: Project, progress: Progress) -> Iterator[ReportedIssue]:
    """Yield the issues of every flagged row, sheet by sheet and in row order."""
    for sheet_id, sheet in project.sheets.get_sheets().items():
        flags_by_row = project.queue.get_row_flags(project.sheets.get_data_row_ids(sheet_id))
        flagged_ids = [row_id for row_id, flags in flags_by_row.items() if flags & ISSUE_FLAGS.value]
        for batch in iter_batches_with_progress(flagged_ids, "Gathering the problems", progress):
            rows = project.sheets.get_rows_by_ids(batch).values()
            row_numbers = {row.id: row.row_number for row in rows if row.original_cells}
            for issue in get_row_issues(project, batch):
                yield ReportedIssue(sheet.name, row_numbers.get(issue.row_id or 0), issue)


def _get_form_texts(project: Project, row: StoredRow) -> tuple[str, str]:
    """Return the current texts of the row's short form and long form, with "" for a missing form."""
    short_form = project.forms.get_form(FormKind.SHORT, row.short_form_id or 0)
    long_form = project.forms.get_form(FormKind.LONG, row.meaning_id or 0)
    return short_form.text if short_form else "", long_form.text if long_form else ""


def _iter_row_check_issues(
    project: Project,
    row: StoredRow,
    flags: QueueFlags,
    findings: Sequence[RowFinding],
    queue_item: QueueItem | None,
) -> Iterator[ValidationIssue]:
    """Yield the issues for the row's withdrawal and for its stored `findings`, each with a suggested fix.

    All misspellings form one issue. Any other finding is skipped unless its kind is in `flags`.
    """
    short_form, long_form = _get_form_texts(project, row)
    base_issue = ValidationIssue(
        QueueFlags.WITHDRAWN, row.short_form_id, short_form, long_form, row.id, FixType.DELETE_ROW
    )
    if QueueFlags.WITHDRAWN in flags:
        yield _attach_replacement_row(project, row, base_issue)
    if misspellings := [finding for finding in findings if finding.issue_flag == QueueFlags.MISSPELT]:
        yield suggest_spelling_fix(base_issue, misspellings)
    for finding in findings:
        issue = base_issue._replace(
            kind=QueueFlags(finding.issue_flag), dismissal_keys=(finding.dismissal_key,)
        )
        if issue.kind is QueueFlags.MISSPELT or issue.kind not in flags:
            continue
        if finding.duplicate_row_id:
            yield suggest_duplicate_fix(issue, _build_duplicate_row(project, row, finding.duplicate_row_id))
        elif issue.kind is QueueFlags.MISMATCHED:
            yield issue._replace(fix_type=choose_mismatch_fix(short_form, long_form))
        else:
            yield _suggest_completion(project, issue, queue_item)


def _attach_replacement_row(project: Project, row: StoredRow, issue: ValidationIssue) -> ValidationIssue:
    """Return `issue` with the row that replaced the withdrawn `row` in the new version, if there is one."""
    replacement = project.sheets.find_replacement_row(row)
    if not replacement:
        return issue
    short_form, long_form = _get_form_texts(project, replacement)
    duplicate_row = DuplicateRow(
        replacement.id, replacement.row_number, short_form, long_form, is_merge_target=True
    )
    return issue._replace(duplicate_row=duplicate_row, suggested_text=long_form)


def _suggest_completion(
    project: Project, issue: ValidationIssue, queue_item: QueueItem | None
) -> ValidationIssue:
    """Return the INCOMPLETE `issue` with its fix: a likely long form, deleting the row, or manual input."""
    if not issue.long_form:
        if queue_item and queue_item.long_form and (queue_item.confidence or 0) >= MIN_LIKELY_CONFIDENCE:
            return issue._replace(fix_type=FixType.EDIT_ROW_LONG_FORM, suggested_text=queue_item.long_form)
        if project.sheets.get_imported_id_pairs([issue.short_form_id or 0]):  # Another row has its meaning.
            return issue._replace(fix_type=FixType.DELETE_ROW)
    return issue._replace(fix_type=FixType.MANUAL_INPUT)


def _build_duplicate_row(project: Project, row: StoredRow, duplicate_id: int) -> DuplicateRow:
    """Return a description of the row `duplicate_id`, including whether a merge with `row` should keep it.

    A merge keeps the row that is correctly spelled, or else accepted, or else confirmed, or else older.
    """
    duplicate = project.sheets.get_rows_by_ids([duplicate_id])[duplicate_id]
    row_ids = [row.id, duplicate_id]
    flags_by_row = project.queue.get_row_flags(row_ids)
    item_ids_by_row = project.queue.get_item_ids_for_rows(row_ids)
    queue_items = project.queue.get_items(list(item_ids_by_row.values()))

    def get_priority(row_id: int) -> tuple[bool, bool, bool, int]:
        """Return a sort key that is greater for the row that a merge should keep."""
        flags = QueueFlags(flags_by_row[row_id])
        queue_item = queue_items.get(item_ids_by_row.get(row_id, 0))
        is_confirmed = bool(queue_item and queue_item.is_confirmed)
        return QueueFlags.MISSPELT not in flags, QueueFlags.ACCEPTED in flags, is_confirmed, -row_id

    short_form, long_form = _get_form_texts(project, duplicate)
    is_merge_target = get_priority(duplicate_id) > get_priority(row.id)
    return DuplicateRow(duplicate_id, duplicate.row_number, short_form, long_form, is_merge_target)


def _get_ranking_issues(
    project: Project, queue_item: QueueItem, context: ShortFormContext, row_id: int | None, flags: QueueFlags
) -> list[ValidationIssue]:
    """Return the issues that the latest run raises against the pair of `queue_item`, among `flags`."""
    meaning = project.forms.get_meanings_by_uuids([queue_item.meaning_uuid]).get(queue_item.meaning_uuid)
    return list(iter_ranking_issues(queue_item, context, meaning.id if meaning else None, row_id, flags))


def _apply_fix(project: Project, step: UndoStep, issue: ValidationIssue) -> None:
    """Apply the fix of `issue` within `step`, by editing rows or, if no row has the pair, by decisions."""
    rows = require_rows(project, [issue.row_id]) if issue.row_id else []
    if issue.fix_type is FixType.DELETE_ROW:
        delete_rows_in_step(project, step, rows)
    elif issue.duplicate_row:
        rows += require_rows(project, [issue.duplicate_row.row_id])
        target_row, other_row = reversed(rows) if issue.duplicate_row.is_merge_target else rows
        _fix_duplicate_rows(project, step, issue, target_row, other_row)
    elif rows and rows[0].is_pair and (rows[0].meaning_id or issue.kind is QueueFlags.INCOMPLETE):
        _fix_row_cells(project, step, issue, rows[0])
    else:
        _fix_decided_pair(project, step, issue)


def _fix_duplicate_rows(
    project: Project, step: UndoStep, issue: ValidationIssue, target_row: StoredRow, other_row: StoredRow
) -> None:
    """Merge `other_row` into `target_row` for MERGE_ROWS, or else give it the suggested long form."""
    if issue.fix_type is FixType.MERGE_ROWS:
        merge_rows_in_step(project, step, target_row, other_row)
        return
    _, long_index = get_form_column_indexes(project.sheets.get_sheets()[other_row.sheet_id].columns)
    assert long_index is not None  # Only rows that hold a pair are checked for duplicates.
    cells = replace_cell(other_row.cells, long_index, issue.suggested_text)
    set_cells_in_step(project, step, {other_row.id: cells})


def _fix_row_cells(project: Project, step: UndoStep, issue: ValidationIssue, row: StoredRow) -> None:
    """Edit the form cells of `row` or, for ADD_MEANING, add and accept the suggested pair below it."""
    columns = project.sheets.get_sheets()[row.sheet_id].columns
    short_index, long_index = (index for index in get_form_column_indexes(columns) if index is not None)
    cells = build_fixed_cells(issue, row.cells, short_index, long_index, len(columns))
    if issue.fix_type is FixType.ADD_MEANING:
        add_rows_in_step(project, step, row.sheet_id, row.id, [cells])
        acceptance = build_decision(project, issue.short_form, issue.suggested_text, DecisionStatus.ACCEPTED)
        record_decisions_in_step(project, step, [acceptance])
    else:
        set_cells_in_step(project, step, {row.id: cells})


def _fix_decided_pair(project: Project, step: UndoStep, issue: ValidationIssue) -> None:
    """Accept the suggested long form, and reject the issue's unless it is the same or for ADD_MEANING."""
    decisions = [build_decision(project, issue.short_form, issue.suggested_text, DecisionStatus.ACCEPTED)]
    is_same_name = issue.long_form.casefold() == issue.suggested_text.casefold()
    if issue.fix_type is not FixType.ADD_MEANING and not is_same_name:
        rejection = build_decision(project, issue.short_form, issue.long_form, DecisionStatus.REJECTED)
        decisions.append(replace(rejection, meaning_uuid=issue.meaning_uuid))
    record_decisions_in_step(project, step, decisions)
