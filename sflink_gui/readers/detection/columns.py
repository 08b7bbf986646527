"""Detection of the columns of a table that hold the forms, and of whether its rows are pairs."""

__lazy_modules__ = ["rapidfuzz.distance.LCSseq"]

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, permutations
from statistics import median
from typing import NamedTuple

from rapidfuzz.distance.LCSseq import similarity

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_list, format_quoted
from sflink_gui.domain.lists import FormColumns, ParsedTable
from sflink_gui.domain.records import FormKind
from sflink_gui.readers.detection.cell_classifiers import (
    LATEX_MARKUP_PATTERN,
    compute_match_ratio,
    has_letters_in_order,
    is_abbreviated,
    is_acronym_like,
    is_name_like,
    is_regular_case_word,
    tokenize_cell,
)
from sflink_gui.readers.detection.header_keywords import HeaderMatch, is_header_text, match_header
from sflink_gui.readers.grid import format_sheet_name
from sflink_gui.readers.sflink_exports import find_export_columns
from sflink_gui.text.cleaning import clean_text

COLUMN_SAMPLE_ROW_COUNT = 120
MAX_COMPARED_COLUMNS = 8  # every ordered pair of these is scored
MIN_PAIR_SCORE = 0.5
MIN_SCORE_MARGIN = 0.15
MIN_DISTINCT_VALUE_RATIO = 0.8  # a column with a lower ratio may be categorical
MIN_ROWS_FOR_SORT_CHECK = 8  # fewer rows may be sorted by coincidence
MAX_COLUMN_GROUP_OFFSET = 60
CONTROL_ROW_OFFSET = 3  # the long form this many rows up is the negative control for a short form

# The suffix that distinguishes a repeated header from the first: "Acronym (3)", "Acronym_2".
_DUPLICATE_SUFFIX_PATTERN = re.compile(r"(?: \(\d+\))+$|[ ._]?\d$")

type ColumnIndexPair = tuple[int | None, int | None]  # of the short form column and the long form column


class ColumnGroups(NamedTuple):
    """The side-by-side groups of columns in which one list is laid out."""

    offsets: list[int]  # of each group from the first, in columns; [0] for an ordinary table
    column_range: range  # of the first group


@dataclass(frozen=True, slots=True)
class _ColumnProfile:
    """A column's header classification and a sample of its cells."""

    index: int
    cells: Sequence[str]  # one for each sampled row
    filled_cells: Sequence[str]
    short_header_match: HeaderMatch
    long_header_match: HeaderMatch
    has_non_form_header: bool  # such as "Notes" or "Source"

    @property
    def abbreviation_ratio(self) -> float:
        """The fraction of the filled cells that look abbreviated."""
        return compute_match_ratio(is_abbreviated, self.filled_cells)

    @property
    def distinct_ratio(self) -> float:
        """The number of distinct values divided by the number of filled cells, which must not be 0."""
        return len(set(self.filled_cells)) / len(self.filled_cells)

    @property
    def median_length(self) -> float:
        """The median length of the filled cells in characters, or 0 if there are none."""
        return median(map(len, self.filled_cells)) if self.filled_cells else 0


def find_column_index(table: ParsedTable, header_or_number: str) -> int:
    """Return the 0-based index of the column with this header, ignoring case, or else this 1-based number.

    As a last resort, punctuation and accents are ignored too. Raises UserError if no column matches.
    """
    key = clean_text(header_or_number).casefold()
    for index, header in enumerate(table.headers):
        if header.casefold() == key:
            return index
    if key.isdecimal() and len(key) < 10 and 1 <= int(key) <= len(table.headers):
        return int(key) - 1
    similar_indexes = [
        index for index, header in enumerate(table.headers) if tokenize_cell(header) == tokenize_cell(key)
    ]
    if len(similar_indexes) == 1:
        return similar_indexes[0]
    raise UserError(
        f"There is no column {format_quoted(header_or_number)} in {_format_table_name(table)}. "
        f"{_describe_columns(table)}"
    )


def detect_form_columns(table: ParsedTable) -> FormColumns:
    """Return the columns of `table` that hold the short and long forms, and whether they are paired by row.

    Raises UserError if the table has no rows or the columns are ambiguous.
    """
    if export_columns := find_export_columns(table.headers):
        return FormColumns(export_columns["short_form"], export_columns["long_form"])
    if table.form_columns:
        return table.form_columns
    if not table.rows:
        raise UserError(f"There are no rows below the header of {table.file_name}.")
    indexes = _select_columns_of_first_group(table) or _select_columns(table)
    if indexes is None:
        table_name = _format_table_name(table)
        if len(table.headers) == 1:
            raise UserError(
                f"It is not clear whether {table_name} holds short forms or long forms. "
                f"{_describe_columns(table)} Choose it as the one or the other."
            )
        raise UserError(
            f"It is not clear which columns of {table_name} hold the short forms and the long forms. "
            f"{_describe_columns(table)} Choose them yourself."
        )
    short_index, long_index = indexes
    is_paired = short_index is None or long_index is None or are_rows_paired(table, short_index, long_index)
    return FormColumns(short_index, long_index, is_paired=is_paired)


def detect_column_groups(table: ParsedTable, columns: FormColumns) -> ColumnGroups:
    """Return the column groups in which the list in `columns` continues to the right.

    A further group repeats the form headers of the first. Failing that, it holds aligned pairs and, if the
    table has a header, follows an empty column. An ordinary table is one group of all its columns.
    """
    column_count = len(table.headers)
    single_group = ColumnGroups([0], range(column_count))
    short_index = columns.short_index
    long_index = columns.long_index
    if short_index is None or long_index is None or table.form_columns or not table.rows:
        return single_group
    left_index, right_index = sorted((short_index, long_index))
    base_headers = [_DUPLICATE_SUFFIX_PATTERN.sub("", header).casefold() for header in table.headers]
    sample = [table.rows[index] for index in _get_sample_indexes(table)]

    def compute_pair_ratio(offset: int) -> float:
        """Return the aligned fraction of the pairs at `offset`, or 0 if their short forms are repetitive."""
        short_forms = [row[short_index + offset] for row in sample]
        long_forms = [row[long_index + offset] for row in sample]
        filled_cells = list(filter(None, short_forms))
        if len(set(filled_cells)) < MIN_DISTINCT_VALUE_RATIO * len(filled_cells):
            return 0
        return _compute_aligned_ratio(short_forms, long_forms)

    def is_group(offset: int) -> bool:
        """Return whether the columns `offset` to the right of the form columns continue the list."""
        has_header = table.options.header_row
        if has_header and all(
            base_headers[index] == base_headers[index + offset] for index in (left_index, right_index)
        ):
            return True
        gap_index = left_index + offset - 1
        is_separated = not has_header or not any(row[gap_index].strip() for row in sample)
        return is_separated and min(compute_pair_ratio(0), compute_pair_ratio(offset)) >= 0.6

    offsets = [0]
    distance = right_index - left_index
    for offset in range(distance + 1, min(column_count - right_index, MAX_COLUMN_GROUP_OFFSET)):
        if offset > offsets[-1] + distance and is_group(offset):
            offsets.append(offset)
    start_index = next(
        (index for index in range(left_index) if any(row[index].strip() for row in sample)), left_index
    )
    # The second condition holds if `columns` is not in the first group.
    if len(offsets) == 1 or start_index + offsets[1] <= right_index:
        return single_group
    return ColumnGroups(offsets, range(start_index, start_index + offsets[1]))


def _select_columns_of_first_group(table: ParsedTable) -> ColumnIndexPair | None:
    """Return the form columns of the first of several column groups, or None if there is only one group.

    The groups would score equally, so only the leading columns are compared.
    """
    for width in range(2, min(len(table.headers) - 1, MAX_COMPARED_COLUMNS)):
        rows = [table.rows[index][:width] for index in _get_sample_indexes(table)]
        indexes = _select_columns(replace(table, headers=table.headers[:width], rows=rows))
        if indexes and len(detect_column_groups(table, FormColumns(*indexes)).offsets) > 1:
            return indexes
    return None


def _format_table_name(table: ParsedTable) -> str:
    """Return the file name of `table` for a message, with the sheet name if the workbook has several."""
    return format_sheet_name(table.file_name, table.options.sheet or "", len(table.sheet_names))


def _describe_columns(table: ParsedTable) -> str:
    """Return a sentence that lists each column by number, with its header or else an example cell."""
    descriptions = []
    for index, header in enumerate(table.headers):
        example = next(filter(None, (clean_text(row[index]) for row in table.rows[:20])), "")
        if example and header == f"Column {index + 1}":
            descriptions.append(f"{index + 1} ({format_quoted(example)}, …)")
        else:
            descriptions.append(f"{index + 1} {format_quoted(header)}")
    return f"Its column{'s are' if len(descriptions) > 1 else ' is'} {format_list(descriptions)}."


def _select_columns(table: ParsedTable) -> ColumnIndexPair | None:
    """Return the indexes of the short and long form columns, by header and content; None if ambiguous."""
    columns = _build_column_profiles(table)
    short_columns = [column for column in columns if column.short_header_match is HeaderMatch.STRONG]
    long_columns = [column for column in columns if column.long_header_match is HeaderMatch.STRONG]
    if len(short_columns) == len(long_columns) == 1:
        return short_columns[0].index, long_columns[0].index
    named_columns = short_columns + long_columns
    candidates = named_columns + [
        column for column in columns if column not in named_columns and _could_hold_forms(column)
    ]
    if len(candidates) == 1:
        return _classify_single_column(candidates[0])
    scored_pairs = _rank_column_pairs(candidates, short_columns, long_columns)
    if scored_pairs and scored_pairs[0].score >= MIN_PAIR_SCORE:
        best = scored_pairs[0]
        is_unambiguous = len(scored_pairs) == 1 or best.score - scored_pairs[1].score >= MIN_SCORE_MARGIN
        return (best.short_index, best.long_index) if is_unambiguous else None
    return _classify_single_column(named_columns[0]) if len(named_columns) == 1 else None


class _ScoredColumnPair(NamedTuple):
    """A candidate assignment of the short and long form columns."""

    score: float
    short_index: int
    long_index: int


def _rank_column_pairs(
    candidates: list[_ColumnProfile], short_columns: list[_ColumnProfile], long_columns: list[_ColumnProfile]
) -> list[_ScoredColumnPair]:
    """Score the ordered pairs of `candidates` that agree with the strong headers, and return them best first.

    `short_columns` and `long_columns` are those with a strong header. Only the MAX_COMPARED_COLUMNS
    candidates with the best header matches are compared.
    """
    candidates = sorted(
        candidates, key=lambda column: -max(column.short_header_match, column.long_header_match)
    )
    scored_pairs = [
        _ScoredColumnPair(
            _score_column_pair(short_column, long_column), short_column.index, long_column.index
        )
        for short_column, long_column in permutations(candidates[:MAX_COMPARED_COLUMNS], 2)
        if (short_column in short_columns if short_columns else short_column not in long_columns)
        and (long_column in long_columns if long_columns else long_column not in short_columns)
    ]
    return sorted(scored_pairs, reverse=True)


def are_rows_paired(table: ParsedTable, short_index: int, long_index: int) -> bool:
    """Return whether two columns are paired by row, as opposed to being independent lists side by side.

    The result is True unless there is evidence of two lists. Alignment within a row is compared with
    alignment against a nearby row, because two sorted lists often share their initials by coincidence.
    """
    row_indexes = [
        index
        for index in _get_sample_indexes(table)
        if table.rows[index][short_index].strip() and table.rows[index][long_index].strip()
    ]
    short_forms = [table.rows[index][short_index] for index in row_indexes]
    long_forms = [table.rows[index][long_index] for index in row_indexes]
    aligned_ratio = _compute_aligned_ratio(short_forms, long_forms)
    if aligned_ratio >= 0.6 or len(row_indexes) < 2:
        return True
    if compute_match_ratio(_has_common_character, zip(short_forms, long_forms, strict=True)) < 0.3:
        return True  # The columns are in different scripts, so alignment gives no evidence.
    if len(row_indexes) >= 10:
        control_forms = [table.rows[index - CONTROL_ROW_OFFSET][long_index] for index in row_indexes]
        if aligned_ratio >= _compute_aligned_ratio(short_forms, control_forms) + MIN_SCORE_MARGIN:
            return True
    if _has_significant_initial_overlap(short_forms, long_forms):
        return True

    # Arbitrary codes do not align either, but are pairs, so require positive evidence of two lists.
    any_row_aligned_ratio = compute_match_ratio(
        lambda short_form: any(has_letters_in_order(short_form, long_form) for long_form in long_forms),
        short_forms[:: len(short_forms) // 30 + 1],
    )
    if any_row_aligned_ratio >= aligned_ratio + 0.4:
        return False
    if len(row_indexes) < MIN_ROWS_FOR_SORT_CHECK:
        return not _has_blank_column(table.rows[-2:], short_index, long_index)
    has_unequal_lengths = _has_blank_column(table.rows[-3:], short_index, long_index)
    return not (
        has_unequal_lengths or (_is_sorted_by_initial(short_forms) and _is_sorted_by_initial(long_forms))
    )


def _has_significant_initial_overlap(short_forms: Sequence[str], long_forms: Sequence[str]) -> bool:
    """Return whether short forms match their own long form's initials significantly better than a control's.

    This is a sign test, at four standard deviations, on the length of the longest common subsequence.
    """
    initials = ["".join(word[0] for word in tokenize_cell(long_form)) for long_form in long_forms]
    differences = []
    for index, short_form in enumerate(short_forms):
        letters = "".join(tokenize_cell(short_form))
        control_index = (index - CONTROL_ROW_OFFSET) % len(long_forms)
        differences.append(
            similarity(letters, initials[index]) - similarity(letters, initials[control_index])
        )
    positive_count = sum(difference > 0 for difference in differences)
    negative_count = sum(difference < 0 for difference in differences)
    return bool(positive_count - negative_count > 4 * (positive_count + negative_count) ** 0.5)


def _has_blank_column(rows: Sequence[Sequence[str]], short_index: int, long_index: int) -> bool:
    """Return whether either of the two columns is blank in all of `rows`."""
    return any(not any(row[index].strip() for row in rows) for index in (short_index, long_index))


def _is_sorted_by_initial(forms: Sequence[str]) -> bool:
    """Return whether `forms` have more than three distinct initials, and 85% of neighbours are in order."""
    initials = [form.strip()[0].casefold() for form in forms]
    return (
        len(set(initials)) > 3
        and compute_match_ratio(lambda pair: pair[0] <= pair[1], pairwise(initials)) >= 0.85
    )


def _has_common_character(pair: tuple[str, str]) -> bool:
    """Return whether two forms share a letter or digit, which forms in different scripts seldom do."""
    short_characters, long_characters = (set("".join(tokenize_cell(form))) for form in pair)
    return not short_characters.isdisjoint(long_characters)


def _get_sample_indexes(table: ParsedTable) -> range:
    """Return the indexes of at most COLUMN_SAMPLE_ROW_COUNT evenly spaced rows."""
    return range(0, len(table.rows), len(table.rows) // COLUMN_SAMPLE_ROW_COUNT + 1)


def _build_column_profiles(table: ParsedTable) -> list[_ColumnProfile]:
    """Return a profile of each column of `table`."""
    profiles = []
    for index, header in enumerate(table.headers):
        cells = [table.rows[row_index][index].strip() for row_index in _get_sample_indexes(table)]
        filled_cells = list(filter(None, cells))
        if not filled_cells:  # The sample may have missed every cell of a sparse column.
            leading_cells = (row[index] for row in table.rows[: COLUMN_SAMPLE_ROW_COUNT * 10])
            filled_cells = list(islice(filter(None, leading_cells), COLUMN_SAMPLE_ROW_COUNT))
        short_match = match_header(header, FormKind.SHORT)
        long_match = match_header(header, FormKind.LONG)
        is_generic_header = header.lower().startswith(("col", "field", "text", "value"))
        has_non_form_header = is_header_text(header) and not (short_match or long_match or is_generic_header)
        profiles.append(
            _ColumnProfile(index, cells, filled_cells, short_match, long_match, has_non_form_header)
        )
    return profiles


def _could_hold_forms(column: _ColumnProfile) -> bool:
    """Return whether at least half of the filled cells are name-like and free of LaTeX markup."""
    name_ratio = compute_match_ratio(
        lambda cell: is_name_like(cell) and not LATEX_MARKUP_PATTERN.search(cell), column.filled_cells
    )
    return name_ratio >= 0.5


def _classify_single_column(column: _ColumnProfile) -> ColumnIndexPair | None:
    """Return (index, None) for a column of short forms, (None, index) for long forms, None if unclear."""
    if column.short_header_match is HeaderMatch.STRONG:
        return column.index, None
    if column.long_header_match is HeaderMatch.STRONG:
        return None, column.index
    header_bias = column.short_header_match - column.long_header_match
    if not header_bias and all(map(is_regular_case_word, column.filled_cells)):
        return None  # "radar, laser, Unesco" cannot be distinguished from "Nike, Dell, Sony".
    short_form_score = column.abbreviation_ratio + 0.15 * header_bias
    if short_form_score >= 0.55:
        return column.index, None
    return (None, column.index) if short_form_score <= 0.4 else None


def _compute_aligned_ratio(short_forms: Sequence[str], long_forms: Sequence[str]) -> float:
    """Return the fraction of the non-empty pairs in which the short form's letters are in order."""
    pairs = filter(all, zip(short_forms, long_forms, strict=True))
    return compute_match_ratio(lambda pair: has_letters_in_order(*pair), pairs)


def _score_column_pair(short_column: _ColumnProfile, long_column: _ColumnProfile) -> float:
    """Return a score for two columns as the short and long forms, from alignment, shape and headers.

    A score of at least MIN_PAIR_SCORE is plausible.
    """
    if not short_column.filled_cells or not long_column.filled_cells:
        return 0.0
    if short_column.median_length >= long_column.median_length and long_column.abbreviation_ratio > 0.5:
        return 0.0
    same_initial_ratio = compute_match_ratio(
        lambda pair: (
            has_letters_in_order(*pair) and tokenize_cell(pair[0])[0][0] == tokenize_cell(pair[1])[0][0]
        ),
        filter(all, zip(short_column.cells, long_column.cells, strict=True)),
    )
    if (
        long_column.long_header_match is not HeaderMatch.STRONG
        and same_initial_ratio < 0.3
        and (long_column.has_non_form_header or long_column.distinct_ratio < MIN_DISTINCT_VALUE_RATIO)
    ):
        return 0.0  # a category, such as a department or a status, next to a list of short forms only
    alignment_score = (_compute_aligned_ratio(short_column.cells, long_column.cells) + same_initial_ratio) / 2
    acronym_ratio = compute_match_ratio(is_acronym_like, short_column.filled_cells)
    shape_score = max(acronym_ratio, short_column.abbreviation_ratio * 0.8) * (
        1 - long_column.abbreviation_ratio
    )
    distinct_ratio = min(short_column.distinct_ratio, long_column.distinct_ratio)
    form_header_count = bool(short_column.short_header_match) + bool(long_column.long_header_match)
    non_form_header_count = short_column.has_non_form_header + long_column.has_non_form_header
    header_score = 0.2 * form_header_count - 0.6 * non_form_header_count
    return (alignment_score + 0.8 * shape_score) * min(1.0, 0.25 + 1.5 * distinct_ratio) + header_score
