"""The choice of a fix for a validation issue, and the cell values that a fix produces."""

from collections.abc import Sequence

from sflink_gui.domain.review import QueueFlags
from sflink_gui.domain.validation_issues import (
    ISSUE_NAMES,
    DuplicateRow,
    FixType,
    RowFinding,
    ValidationIssue,
)
from sflink_gui.text.cleaning import clean_text
from sflink_gui.validation.row_checks import are_equal_ignoring_case, is_swapped_pair


def choose_mismatch_fix(short_form: str, long_form: str) -> FixType:
    """Return SWAP_FORMS if the two forms appear to be in each other's columns, and else MANUAL_INPUT."""
    return FixType.SWAP_FORMS if is_swapped_pair(short_form, long_form) else FixType.MANUAL_INPUT


def suggest_spelling_fix(issue: ValidationIssue, findings: Sequence[RowFinding]) -> ValidationIssue:
    """Return `issue` as a MISSPELT issue whose fix corrects the words of all `findings` in its long form."""
    from sflink_gui.validation.misspellings import correct_misspellings

    word_corrections = tuple((finding.word, finding.correction) for finding in findings)
    return issue._replace(
        kind=QueueFlags.MISSPELT,
        fix_type=FixType.RENAME_LONG_FORM,
        suggested_text=correct_misspellings(issue.long_form, word_corrections),
        dismissal_keys=tuple(finding.dismissal_key for finding in findings),
        word_corrections=word_corrections,
    )


def suggest_duplicate_fix(issue: ValidationIssue, duplicate_row: DuplicateRow) -> ValidationIssue:
    """Return `issue` with a fix that merges the two rows or, if their short forms differ, unifies long forms.

    The suggested text is the long form of the row that a merge keeps.
    """
    has_same_short_form = are_equal_ignoring_case(issue.short_form, duplicate_row.short_form)
    return issue._replace(
        fix_type=FixType.MERGE_ROWS if has_same_short_form else FixType.UNIFY_LONG_FORMS,
        suggested_text=duplicate_row.long_form if duplicate_row.is_merge_target else issue.long_form,
        duplicate_row=duplicate_row,
    )


def build_fixed_cells(
    issue: ValidationIssue, cells: Sequence[str], short_index: int, long_index: int, column_count: int
) -> list[str]:
    """Return a row's `cells` with the forms swapped or the suggested text filled in, as `issue` specifies.

    The text becomes the long form, or the short form if the issue has none. For ADD_MEANING, the result is a
    new row of `column_count` cells, which are empty except for the forms.
    """
    fixed_cells = [""] * column_count if issue.fix_type is FixType.ADD_MEANING else list(cells)
    if issue.fix_type is FixType.SWAP_FORMS:
        fixed_cells[short_index] = cells[long_index]
        fixed_cells[long_index] = cells[short_index]
    elif issue.short_form:
        fixed_cells[short_index] = cells[short_index]
        fixed_cells[long_index] = issue.suggested_text
    else:
        fixed_cells[short_index] = issue.suggested_text
        fixed_cells[long_index] = cells[long_index]
    return fixed_cells


def parse_fixed_issue_kind(step_label: str) -> QueueFlags | None:
    """Return the kind of issue named in an undo label such as "Fix DOI (repeated)", or None.

    The label is the only record of which issue a step fixed.
    """
    if not step_label.startswith("Fix "):
        return None
    kinds_by_suffix = {f"{name})": kind for kind, name in ISSUE_NAMES.items()}
    _, _, suffix = step_label.rpartition(" (")
    return kinds_by_suffix.get(suffix.replace(" ", "-"))


def merge_cell_values(cell: str, other_cell: str) -> str:
    """Return `cell` plus the semicolon-separated values of `other_cell` that it lacks, ignoring case."""
    existing_values = {"", *(clean_text(value).casefold() for value in cell.split(";"))}
    new_values = [
        value for value in other_cell.split(";") if clean_text(value).casefold() not in existing_values
    ]
    new_text = ";".join(new_values).strip()
    return "; ".join(filter(None, [cell.strip(), new_text])) if new_text else cell
