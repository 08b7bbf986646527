"""Detection of the separator of a delimited text file."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence

from sflink_gui.readers.detection.cell_classifiers import (
    compute_match_ratio,
    has_letters_in_order,
    is_abbreviated,
    is_acronym_like,
)
from sflink_gui.readers.detection.header import MAX_HEADER_SEARCH_COLUMNS, MAX_HEADER_SEARCH_ROWS
from sflink_gui.readers.detection.header_keywords import has_both_form_headers, is_form_header, is_header_text

type CellRows = Sequence[Sequence[str]]

COLUMN_SEPARATORS = ("\t", ";", "|", ",")
# These split a glossary line only once: "ALA - American Library Association".
GLOSSARY_SEPARATORS = (" = ", " – ", " — ", " - ", ": ", "  ")
MAX_SAMPLE_LINE_LENGTH = 2_000

_QUOTED_CELL_PATTERN = re.compile(r'"[^"]*"')
# Prose has a space after a comma, and generated CSV has not. A comma between digits is in a name: 2,4-D.
_UNSPACED_SEPARATOR_PATTERNS = {
    ",": re.compile(r"(?<!\d),(?! )|,(?![ \d])"),
    ";": re.compile(";(?! )"),
    "|": re.compile(r"\|"),
}


def _split_lines(lines: Sequence[str], separator: str) -> list[list[str]]:
    """Return the non-blank rows of `lines`, parsed as CSV or, if that fails, split at every `separator`."""
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        rows = [line.split(separator) for line in lines]
    return [row for row in rows if "".join(row).strip()]


def _is_used_as_delimiter(lines: Sequence[str], separator: str) -> bool:
    """Return whether most `lines` have `separator` with no space after it, or 30% if it is a tab."""
    if separator == "\t":
        return compute_match_ratio(lambda line: "\t" in line.strip(" "), lines) >= 0.3
    return compute_match_ratio(_UNSPACED_SEPARATOR_PATTERNS[separator].search, lines) > 0.5


def _has_form_header_row(rows: CellRows) -> bool:
    """Return whether one of the first rows has headers for both short forms and long forms."""
    return any(
        has_both_form_headers(row[:MAX_HEADER_SEARCH_COLUMNS])
        for row in rows[:MAX_HEADER_SEARCH_ROWS]
        if len(row) > 1
    )


def has_delimited_header(lines: Sequence[str]) -> bool:
    """Return whether one of the first five lines has both form headers, split at commas, semicolons or tabs.

    Such a file was saved by a spreadsheet, even if its cells contain markup.
    """
    first_lines = [line[:MAX_SAMPLE_LINE_LENGTH] for line in lines[:5]]
    return any(_has_form_header_row(_split_lines(first_lines, separator)) for separator in ",;\t")


def _is_first_row_header(rows: CellRows) -> bool:
    """Return whether the first row has several cells, all of which consist of header keywords."""
    return bool(rows) and len(rows[0]) > 1 and all(map(is_header_text, rows[0]))


def _compute_pair_row_ratio(rows: CellRows) -> float:
    """Return the fraction of `rows` that are pairs of forms; 0 if under half of the split rows are."""
    split_rows = [row for row in rows if len(row) > 1]
    pair_ratio = compute_match_ratio(_is_pair_row, split_rows)
    return pair_ratio * len(split_rows) / len(rows) if pair_ratio >= 0.5 else 0.0


def _is_pair_row(row: Sequence[str]) -> bool:
    """Return whether the first or last cell of `row` looks like a short form of the other cells, joined."""
    first_cell = row[0].strip()
    last_cell = row[-1].strip()
    after_first = " ".join(row[1:]).strip()
    before_last = " ".join(row[:-1])
    if has_letters_in_order(first_cell, after_first) and (
        is_acronym_like(first_cell) or first_cell[0].casefold() == after_first[0].casefold()
    ):
        return True
    # The LLC after a company's name may align by coincidence, but seldom has the same initial.
    if (
        is_acronym_like(last_cell)
        and has_letters_in_order(last_cell, before_last)
        and len(before_last.split()) > 1
    ):
        return last_cell[0].casefold() == before_last[0].casefold()
    return is_acronym_like(first_cell) and len(after_first.split()) > 1 and not is_abbreviated(after_first)


def _compute_width_consistency(rows: CellRows) -> float:
    """Return the fraction of `rows` that have the most common cell count above 1."""
    counts_by_width = Counter(len(row) for row in rows if len(row) > 1)
    return max(counts_by_width.values(), default=0) / max(len(rows), 1)


def _has_single_column_header(lines: Sequence[str]) -> bool:
    """Return whether the first line is a form header that contains no column separator."""
    if not lines:
        return False
    return is_form_header(lines[0]) and not any(separator in lines[0] for separator in COLUMN_SEPARATORS)


def detect_separator(
    lines: Sequence[str],
    has_header: Callable[[CellRows], bool] = _has_form_header_row,
    compute_record_ratio: Callable[[CellRows], float] = _compute_pair_row_ratio,
) -> str:
    """Return the separator of the columns in a file's first `lines`, or "" if each line is one cell.

    General CSV sniffers split a list of names such as "Cisco Systems, Inc." into two columns. Here a
    separator needs evidence: it yields a header (`has_header`), it is used without a following space, or it
    splits enough rows into valid records (`compute_record_ratio`).
    """
    lines = [line[:MAX_SAMPLE_LINE_LENGTH] for line in lines]
    rows_by_separator = {separator: _split_lines(lines, separator) for separator in COLUMN_SEPARATORS}
    for separator, rows in rows_by_separator.items():
        if has_header(rows):
            return separator

    # Quoted cells are masked, so that the separators inside them are not counted.
    masked_lines = [
        line for line in _QUOTED_CELL_PATTERN.sub("q", "".join(lines)).splitlines() if line.strip()
    ]
    # Below a single-column header, only valid records are evidence of several columns.
    has_single_header = _has_single_column_header(masked_lines)
    delimiters = [
        separator
        for separator, rows in rows_by_separator.items()
        if _is_used_as_delimiter(masked_lines, separator) or _is_first_row_header(rows)
    ]
    if delimiters and not has_single_header:
        return max(
            delimiters,
            key=lambda separator: round(_compute_width_consistency(rows_by_separator[separator]), 1),
        )

    for separator in GLOSSARY_SEPARATORS:
        rows_by_separator[separator] = [line.strip().split(separator, 1) for line in lines]
    ratios = {separator: compute_record_ratio(rows) for separator, rows in rows_by_separator.items()}
    best_separator = max(ratios, key=ratios.__getitem__)
    min_ratio = 0.15 if best_separator in COLUMN_SEPARATORS and not has_single_header else 0.4
    return best_separator if ratios[best_separator] >= min_ratio else ""
