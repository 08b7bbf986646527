"""Detection of rows within a list that are not entries: letter dividers, headings, totals and headers."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from sflink_gui.domain.formatting import format_list, format_quoted, format_row_numbers
from sflink_gui.domain.lists import FormColumns, ParsedList, ParsedRow, SkippedRow
from sflink_gui.readers.detection.cell_classifiers import (
    compute_match_ratio,
    has_letters_in_order,
    is_abbreviated,
    is_name_like,
    is_regular_case_word,
    tokenize_cell,
)
from sflink_gui.readers.detection.header_keywords import is_header_text
from sflink_gui.text.cleaning import normalize_for_search

SAMPLE_ROW_COUNT = 200
MAX_WORD_ACRONYM_LENGTH = 8  # Interpol, Eurostat
MAX_HEADER_WORDS = 2
MAX_DIVIDER_LENGTH = 12

# Matches "A", "Aa", "- A -", "A-C" and "X, Y, Z". Group 2 matches a divider for digits: "#" or "0-9".
_DIVIDER_PATTERN = re.compile(
    r"[-–—=*\[( ]*(?:([^\W\d_])(?:\1|(?:(?: ?[-–] ?|, )[^\W\d_])*)|(#|0 ?[-–] ?9))[-–—=*\]): ]*",
    re.IGNORECASE,
)
_FIVE_LETTERS_PATTERN = re.compile(r"[^\W\d_]{5}")


def remove_divider_rows(parsed_list: ParsedList) -> ParsedList:
    """Return `parsed_list` with the letters that head the groups of an A to Z list moved to its skipped rows.

    In a list of unpaired forms a letter may itself be a form, so there every group must have its divider.
    """
    rows = parsed_list.parsed_rows
    dividers = _find_dividers(rows)
    if not dividers:
        return parsed_list
    other_rows = [row for row in rows if row.row_number not in dividers]
    is_mostly_pairs = 2 * sum(map(_has_both_forms, other_rows)) > len(other_rows)
    if not is_mostly_pairs and not _has_divider_for_every_group(dividers.values(), other_rows):
        return parsed_list
    if len(dividers) > 1:
        for row in reversed(rows):  # The last dividers, such as Y and Z, may have no rows below them.
            if len(row.short_form + row.long_form) != 1:
                break
            dividers[row.row_number] = row.short_form or row.long_form
    reason = "It is a letter that divides the list."
    return _skip_rows(parsed_list, [SkippedRow(row_number, reason) for row_number in dividers])


def _has_both_forms(row: ParsedRow) -> bool:
    """Return whether `row` has both a short form and a long form."""
    return bool(row.short_form and row.long_form)


def _find_dividers(rows: Sequence[ParsedRow]) -> dict[int, str]:
    """Return the text of each row that looks like a divider for the row after it, by row number."""
    dividers = {}
    for row, next_row in pairwise(rows):
        text = row.short_form or row.long_form
        has_two_forms = row.short_form and row.long_form and row.short_form != row.long_form
        if not has_two_forms and len(text) <= MAX_DIVIDER_LENGTH and _is_divider(text, next_row):
            dividers[row.row_number] = text
    return dividers


def _is_divider(text: str, next_row: ParsedRow) -> bool:
    """Return whether `text` is a digit divider, or a letter or range that covers the initial of `next_row`.

    A letter is also a divider if `next_row` is another, so that its group is empty.
    """
    match = _DIVIDER_PATTERN.fullmatch(text)
    if not match or (text.isupper() and text.isalpha() and len(text) > 1):  # "AA" is an acronym.
        return False
    if match[2]:
        return True
    if not _has_both_forms(next_row) and _DIVIDER_PATTERN.fullmatch(
        next_row.short_form or next_row.long_form
    ):
        return True
    letters = [character for character in normalize_for_search(text) if character.isalpha()]
    initials = [normalize_for_search(form)[:1] for form in (next_row.short_form, next_row.long_form) if form]
    return any(letters[0] <= initial <= letters[-1] for initial in initials)


def _has_divider_for_every_group(divider_texts: Collection[str], rows: Sequence[ParsedRow]) -> bool:
    """Return whether the dividers are three or more distinct letters that cover every initial in `rows`."""
    letters = ["".join(tokenize_cell(text)) or text for text in divider_texts]
    if len(set(letters)) != len(letters) or any(len(letter) != 1 for letter in letters):
        return False
    initials = {normalize_for_search(row.short_form or row.long_form)[:1] for row in rows}
    return len(rows) >= len(letters) >= 3 and set(filter(str.isalpha, initials)) <= set(letters)


def _skip_rows(parsed_list: ParsedList, skipped_rows: Iterable[SkippedRow]) -> ParsedList:
    """Return `parsed_list` with these rows removed from `parsed_rows` and added to `skipped_rows`."""
    skipped_by_number = {row.row_number: row for row in skipped_rows}
    all_skipped_rows = [*parsed_list.skipped_rows, *skipped_by_number.values()]
    return replace(
        parsed_list,
        parsed_rows=[row for row in parsed_list.parsed_rows if row.row_number not in skipped_by_number],
        skipped_rows=sorted(all_skipped_rows, key=lambda row: row.row_number),
    )


def remove_heading_rows(parsed_list: ParsedList, columns: FormColumns) -> ParsedList:
    """Return a list of pairs with its single-cell section headings moved to the skipped rows.

    A row that may be a heading or a total, but may also be a form, is retained and named in a warning.
    """
    rows = parsed_list.parsed_rows
    sample = rows[:: len(rows) // SAMPLE_ROW_COUNT + 1]
    paired_short_forms = [row.short_form for row in sample if _has_both_forms(row)]
    if (
        columns.short_index is None
        or columns.long_index is None
        or 2 * len(paired_short_forms) <= len(sample)
    ):
        return parsed_list
    headings, uncertain_row_numbers = _find_headings(
        parsed_list,
        max_short_form_length=max(MAX_WORD_ACRONYM_LENGTH, *map(len, paired_short_forms)),
        is_long_form_first=columns.long_index < columns.short_index,
    )
    may_end_with_total = rows[-1].long_form.isdecimal() and not any(
        row.long_form.isdecimal() for row in sample[:-1]
    )
    if may_end_with_total:
        uncertain_row_numbers.append(rows[-1].row_number)
    if uncertain_row_numbers:
        warning = (
            f"What stands in {format_row_numbers(uncertain_row_numbers)} may be a heading or a total. "
            "It was imported."
        )
        parsed_list = replace(parsed_list, warnings=[*parsed_list.warnings, warning])
    skipped_rows = [
        SkippedRow(row_number, f"{format_quoted(text)} stands alone, like a heading.")
        for row_number, text in headings.items()
    ]
    return _skip_rows(parsed_list, skipped_rows)


def _find_single_cell_indexes(parsed_list: ParsedList) -> list[int]:
    """Return the indexes of the parsed rows, except the last, that have one form and no extra cells."""
    extra_indexes = [column_index for column_index, _ in parsed_list.sheet.extra_columns]
    cells_by_row = parsed_list.cells_by_row
    return [
        index
        for index, row in enumerate(parsed_list.parsed_rows[:-1])
        if not (row.short_form and row.long_form)
        and not any(cells_by_row[row.row_number][column_index].strip() for column_index in extra_indexes)
    ]


def _has_lowercase_word(text: str) -> bool:
    """Return whether `text` has five consecutive letters that are lower case or caseless, in any script."""
    masked_text = "".join(" " if character.isupper() else character for character in text)
    return bool(_FIVE_LETTERS_PATTERN.search(masked_text))


def _find_headings(
    parsed_list: ParsedList, *, max_short_form_length: int, is_long_form_first: bool
) -> tuple[dict[int, str], list[int]]:
    """Return the text of each heading by row number, and the numbers of the rows that may be headings.

    A heading is a single cell in the short form column that is longer than `max_short_form_length`, and that
    has several words or follows a gap in the row numbers.
    """
    rows = parsed_list.parsed_rows
    headings: dict[int, str] = {}
    uncertain_row_numbers = []
    word_rows: dict[int, str] = {}  # these count as headings too, if the list has enough definite ones
    for index in _find_single_cell_indexes(parsed_list):
        row_number = rows[index].row_number
        text = rows[index].short_form
        if _has_lowercase_word(text) and "." not in text:
            word_rows[row_number] = text
        if text and is_abbreviated(text):
            continue
        is_group_start = not index or rows[index - 1].row_number + 1 < row_number
        if len(text) > max_short_form_length and (is_group_start or " " in text):
            headings[row_number] = text
        elif len(text) > MAX_WORD_ACRONYM_LENGTH or (is_group_start and (text or is_long_form_first)):
            uncertain_row_numbers.append(row_number)
    if len(headings) > 1 and 3 * len(headings) >= len(word_rows):
        headings |= word_rows
    return headings, [row_number for row_number in uncertain_row_numbers if row_number not in headings]


def build_possible_header_warnings(rows: Sequence[ParsedRow]) -> list[str]:
    """Return one warning if the first of `rows` differs from the rest as a header would, and otherwise [].

    This is for a list in which no header was detected.
    """
    first_row_number = rows[0].row_number
    forms = [
        form
        for row in rows[:2]
        if row.row_number == first_row_number
        for form in (row.short_form, row.long_form)
        if form
    ]
    rows_below = [row for row in rows[:SAMPLE_ROW_COUNT] if row.row_number != first_row_number]
    if not rows_below or not all(
        is_name_like(form) and len(form.split()) <= MAX_HEADER_WORDS for form in forms
    ):
        return []
    if len(forms) == 1:
        may_be_header = is_regular_case_word(forms[0]) and not any(map(_has_both_forms, rows_below))
    else:
        aligned_ratio = compute_match_ratio(
            lambda row: has_letters_in_order(row.short_form, row.long_form), rows_below
        )
        may_be_header = not has_letters_in_order(*forms) and (
            aligned_ratio >= 0.5 or any(map(is_header_text, forms))
        )
    if not may_be_header:
        return []
    quoted_forms = format_list(list(map(format_quoted, forms)))
    return [
        f"Row {first_row_number} ({quoted_forms}) was imported. "
        "If it is a header, choose it as the header row."
    ]
