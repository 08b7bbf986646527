"""Checks on the text of a list's rows: misspelled, incomplete, mismatched and duplicate rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations

from sflink_gui.domain.iterables import iter_batches, iter_batches_with_progress
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.queue_rules import build_pair_key
from sflink_gui.domain.records import MeaningMetadata
from sflink_gui.domain.review import QueueFlags
from sflink_gui.domain.validation_issues import ISSUE_NAMES, RowFinding, ValidationIssue, ValidationRow
from sflink_gui.validation.duplicates import find_near_duplicates, is_near_duplicate
from sflink_gui.validation.pair_checks import is_plausible_abbreviation, normalize_short_form

PLACEHOLDER_WORDS = frozenset({"tbd", "tba", "tbc", "na", "none", "unknown", "todo", "null", "xxx"})
MAX_PLACEHOLDER_LENGTH = 12  # in characters, including punctuation
MAX_PAIRWISE_COMPARED_ROWS = 50  # Up to this many rows of one short form are compared in all combinations.
GROUP_BATCH_SIZE = 500  # groups of rows compared between checks for cancellation

type _RowPair = tuple[ValidationRow, ValidationRow]


def check_spelling(
    rows: Sequence[ValidationRow], passages: Iterable[str], progress: Progress
) -> list[RowFinding]:
    """Return a MISSPELT finding for each misspelled word in a row's long form. `passages` add known words."""
    from sflink_gui.validation.misspellings import find_misspellings

    long_forms = list(dict.fromkeys(row.long_form for row in rows if row.long_form))
    misspellings_by_long_form = find_misspellings(long_forms, passages, progress)
    return [
        _build_finding(row, QueueFlags.MISSPELT, word.casefold(), word, correction)
        for row in rows
        for word, correction in misspellings_by_long_form.get(row.long_form, ())
    ]


def check_pairs(
    rows: Sequence[ValidationRow], progress: Progress
) -> tuple[list[RowFinding], list[ValidationRow]]:
    """Return the findings for incomplete and mismatched pairs, and the checked rows that are complete.

    A sheet is checked only if most of its rows have both forms. Any other is a list to be linked, in which
    a missing form is expected.
    """
    row_counts = Counter(row.sheet_id for row in rows)
    pair_counts = Counter(row.sheet_id for row in rows if row.is_pair and row.short_form and row.long_form)
    paired_rows = [
        row for row in rows if row.is_pair and 2 * pair_counts[row.sheet_id] > row_counts[row.sheet_id]
    ]
    findings = []
    complete_rows = []
    for batch in iter_batches_with_progress(paired_rows, "Checking the rows", progress):
        for row in batch:
            if _is_incomplete(row):
                key = build_pair_key(row.short_form, row.long_form)
                findings.append(_build_finding(row, QueueFlags.INCOMPLETE, key))
                continue
            complete_rows.append(row)
            if is_swapped_pair(row.short_form, row.long_form) or not (
                row.is_scored or is_plausible_abbreviation(row.short_form, row.long_form)
            ):
                key = build_pair_key(row.short_form, row.long_form)
                findings.append(_build_finding(row, QueueFlags.MISMATCHED, key))
    return findings, complete_rows


def check_duplicates(
    rows: Sequence[ValidationRow],
    get_metadata: Callable[[Iterable[int]], Mapping[int, MeaningMetadata]],
    progress: Progress,
) -> list[RowFinding]:
    """Return the REPEATED and NEAR_DUPLICATE findings within each sheet. Different sheets may overlap.

    `get_metadata` maps meaning ids to metadata. Meanings with conflicting identifiers are not duplicates.
    """
    findings = []
    groups = defaultdict[tuple[int, str], dict[tuple[str, int | None], ValidationRow]](dict)
    for row in rows:
        group = groups[row.sheet_id, normalize_short_form(row.short_form)]
        first_row = group.setdefault((row.short_form, row.meaning_id), row)
        if first_row is not row:
            key = build_pair_key(row.short_form, row.long_form)
            findings.append(_build_duplicate_finding(row, QueueFlags.REPEATED, key, first_row))
    row_pairs = _find_near_duplicate_rows(
        [list(group.values()) for group in groups.values() if len(group) > 1], progress
    )
    metadata_by_id = get_metadata(row.meaning_id or 0 for row_pair in row_pairs for row in row_pair)
    for left, right in row_pairs:
        left_metadata = metadata_by_id.get(left.meaning_id or 0, MeaningMetadata())
        right_metadata = metadata_by_id.get(right.meaning_id or 0, MeaningMetadata())
        # OIT and OI&T, with the same meaning, are two spellings of a short form and not duplicates.
        are_variants = left.meaning_id == right.meaning_id and not are_equal_ignoring_case(
            left.short_form, right.short_form
        )
        if not (are_variants or left_metadata.has_conflicting_identifiers(right_metadata)):
            key = build_duplicate_key((left.short_form, left.long_form), (right.short_form, right.long_form))
            findings.append(_build_duplicate_finding(left, QueueFlags.NEAR_DUPLICATE, key, right))
            findings.append(_build_duplicate_finding(right, QueueFlags.NEAR_DUPLICATE, key, left))
    return findings


def build_duplicate_key(left: tuple[str, str], right: tuple[str, str]) -> str:
    """Return the stored dismissal key that marks two pairs of forms, in either order, as distinct."""
    return "\n".join(sorted(build_pair_key(*pair) for pair in (left, right)))


def sort_issues_by_priority(issues: Sequence[ValidationIssue]) -> list[ValidationIssue]:
    """Return `issues` in the order of their kinds in ISSUE_NAMES, which has the most urgent first."""
    kinds = list(ISSUE_NAMES)
    return sorted(issues, key=lambda issue: kinds.index(issue.kind))


def is_abbreviation_of_word(short_form: str, word: str) -> bool:
    """Return whether `short_form` starts like the lowercase `word` and is a subsequence of it.

    For "unknown", UNK is and URL is not.
    """
    remaining_letters = iter(word)
    return short_form[0].lower() == word[0] and all(
        character in remaining_letters for character in short_form.lower() if character.isalnum()
    )


def are_equal_ignoring_case(left: str, right: str) -> bool:
    """Return whether the two texts are equal after case folding."""
    return left.casefold() == right.casefold()


def is_swapped_pair(short_form: str, long_form: str) -> bool:
    """Return whether `long_form` is under half as long as `short_form`, and plausibly abbreviates it."""
    return 2 * len(long_form) < len(short_form) and is_plausible_abbreviation(long_form, short_form)


def _is_incomplete(row: ValidationRow) -> bool:
    """Return whether a form is missing, the two are equal, or the long form is a placeholder such as TBD."""
    if not (row.short_form and row.long_form) or row.short_form == row.long_form:
        return True
    if len(row.long_form) > MAX_PLACEHOLDER_LENGTH:
        return False
    letters = "".join(filter(str.isalnum, row.long_form)).lower()
    return not letters or (
        letters in PLACEHOLDER_WORDS and not is_abbreviation_of_word(row.short_form, letters)
    )


def _find_near_duplicate_rows(
    groups: Sequence[Sequence[ValidationRow]], progress: Progress
) -> list[_RowPair]:
    """Return the pairs of rows, within each of `groups`, whose long forms are near duplicates."""
    row_pairs: list[_RowPair] = []
    for batch in iter_batches(groups, GROUP_BATCH_SIZE):
        progress.raise_if_cancelled()
        for group in batch:
            if len(group) <= MAX_PAIRWISE_COMPARED_ROWS:
                row_pairs += [
                    (left, right)
                    for left, right in combinations(group, 2)
                    if is_near_duplicate(left.long_form, right.long_form)
                ]
            else:
                rows_by_long_form = {row.long_form: row for row in group}
                row_pairs += [
                    (rows_by_long_form[left], rows_by_long_form[right])
                    for left, right in find_near_duplicates(list(rows_by_long_form), progress)
                ]
    return row_pairs


def _build_finding(
    row: ValidationRow, kind: QueueFlags, dismissal_key: str, word: str = "", correction: str = ""
) -> RowFinding:
    """Return a finding of `kind` on `row`. `word` and `correction` describe a misspelling."""
    return RowFinding(row.id, kind.value, row.short_form, row.long_form, dismissal_key, word, correction)


def _build_duplicate_finding(
    row: ValidationRow, kind: QueueFlags, dismissal_key: str, duplicate: ValidationRow
) -> RowFinding:
    """Return a finding of `kind` that `row` duplicates `duplicate`, whose long form it stores as `word`."""
    return _build_finding(row, kind, dismissal_key, duplicate.long_form)._replace(
        duplicate_row_id=duplicate.id
    )
