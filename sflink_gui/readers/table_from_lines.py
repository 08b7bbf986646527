"""Conversion of free-form lines to table rows. Each line is either imported or reported as skipped."""

import re
from collections.abc import Sequence
from itertools import pairwise

from sflink_gui.domain.lists import ParsedTable
from sflink_gui.domain.progress import Progress
from sflink_gui.readers.blocks import NON_BODY_BLOCK_TYPES, Block, BlockType
from sflink_gui.readers.detection.cell_classifiers import (
    compute_match_ratio,
    has_letters_in_order,
    has_same_initial,
    is_acronym_like,
    is_name_like,
    is_regular_case_word,
)
from sflink_gui.readers.detection.columns import COLUMN_SAMPLE_ROW_COUNT
from sflink_gui.readers.detection.header import MAX_HEADER_SEARCH_ROWS
from sflink_gui.readers.detection.header_keywords import contains_short_form_keyword, is_header_text
from sflink_gui.readers.detection.line_parser import LineEntry, LineParser
from sflink_gui.readers.detection.line_splits import FULL_ALIGNMENT, is_prose_line, strip_line_markup
from sflink_gui.readers.table_builder import LONG_FORM_HEADER, NOTE_HEADER, SHORT_FORM_HEADER, TableBuilder

MIN_ENTRY_LINE_RATIO = 0.5  # the fraction of lines that must belong to entries, for a text to be a list
MIN_PROSE_LINE_RATIO = 0.3  # the fraction of lines that must end a sentence, for a text to be prose
# These two delimit a glossary within a longer document.
MIN_GLOSSARY_ENTRIES = 3
MAX_GLOSSARY_GAP_LINES = 3
MAX_NAME_WORDS = 15

_ATTENDANCE_PATTERN = re.compile(
    r"(?:(?:members )?present|attendees|in attendance|apologies|présente?s|anwesend|asistentes|aanwezig)\s*:",
    re.IGNORECASE,
)
_KEY_VALUE_PATTERN = re.compile(r"(\w{4,})(?::| =) +(.+)")


def build_table_from_lines(file_name: str, lines: Sequence[Block], progress: Progress) -> ParsedTable | None:
    """Return a table of the pairs in plain lines or single-column cells.

    Return None if the lines are not a list of pairs, for example if each is a single form.
    """
    builder = TableBuilder()
    is_document = is_prose_document(lines) or is_minutes_or_settings(lines)
    add_line_entries(builder, lines, progress, is_document=is_document)
    return builder.build_table(file_name) if builder.rows_by_number else None


def is_minutes_or_settings(lines: Sequence[Block]) -> bool:
    """Return whether `lines` open with an attendance line or are mostly key-value lines.

    Minutes and settings have lines such as "Chair: Ann Lee", which would otherwise be split into pairs.
    """
    texts = [
        strip_line_markup(line.text[:200])
        for line in lines[:COLUMN_SAMPLE_ROW_COUNT]
        if line.block_type not in NON_BODY_BLOCK_TYPES
    ]
    return (
        any(map(_ATTENDANCE_PATTERN.match, texts[:MAX_HEADER_SEARCH_ROWS]))
        or compute_match_ratio(_is_key_value_line, texts) >= MIN_ENTRY_LINE_RATIO
    )


def _is_key_value_line(line: str) -> bool:
    """Return whether `line` is an ordinary word that labels a value, as in "Subject: new shelves".

    It is not if either side may abbreviate the other, as in "Laser: light amplification…" and "Iron: Fe".
    """
    match = _KEY_VALUE_PATTERN.fullmatch(line)
    if not match:
        return False
    key, value = match.groups()
    if not is_regular_case_word(key):
        return False
    is_key_short_form = has_letters_in_order(key, value) and has_same_initial(key, value)
    is_value_short_form = is_name_like(value) and (is_acronym_like(value) or len(value) <= 4)
    return not is_key_short_form and not is_value_short_form


def is_prose_document(lines: Sequence[Block]) -> bool:
    """Return whether at least MIN_PROSE_LINE_RATIO of a sample of `lines` are prose."""
    sample = lines[:: len(lines) // 400 + 1]
    return compute_match_ratio(lambda line: is_prose_line(line.text), sample) >= MIN_PROSE_LINE_RATIO


def add_line_entries(
    builder: TableBuilder, blocks: Sequence[Block], progress: Progress, *, is_document: bool
) -> None:
    """Add the pairs in `blocks` to `builder`, and record the other blocks as skipped.

    With `is_document`, the list may be a glossary within other text. Without it, `builder` is left
    unchanged unless the lines are mostly entries.
    """
    lines = [block for block in blocks if block.block_type not in (BlockType.NON_CONTENT, BlockType.PAIR)]
    parser = LineParser(lines)
    entries = _select_entries(parser, lines, progress, is_document=is_document)
    if not (entries or is_document):
        return
    style = parser.dominant_style
    is_long_form_first = bool(entries and style and not style.is_short_form_first)
    if is_long_form_first:
        builder.init_columns(LONG_FORM_HEADER, SHORT_FORM_HEADER)
    else:
        builder.init_columns(SHORT_FORM_HEADER, LONG_FORM_HEADER)
    for block in blocks:
        if block.block_type is BlockType.PAIR:
            short_form, long_form, *notes = block.cells
            extra_cells = {NOTE_HEADER: notes[0]} if any(notes) else None
            builder.add_row(block.line_number, short_form, long_form, extra_cells)
        elif block.block_type is BlockType.NON_CONTENT:
            builder.skip_block(block, "is no part of the list")
    for line_range, split in entries:
        extra_cells = {NOTE_HEADER: split.note} if split.note else None
        builder.add_row(lines[line_range.start].line_number, split.short_form, split.long_form, extra_cells)
    _add_remaining_lines(builder, parser, lines, entries, is_long_form_first=is_long_form_first)


def _add_remaining_lines(
    builder: TableBuilder,
    parser: LineParser,
    lines: Sequence[Block],
    entries: Sequence[LineEntry],
    *,
    is_long_form_first: bool,
) -> None:
    """Record each line outside `entries` as skipped, or add it if it is an unpaired form next to an entry."""
    entry_indexes = {index for entry in entries for index in entry.line_range}
    for index, line in enumerate(lines):
        if index in entry_indexes:
            continue
        is_adjacent = not entry_indexes.isdisjoint((index - 1, index + 1))
        if is_adjacent and index > entries[0].line_range.start:
            short_form, long_form = _parse_unpaired_form(
                line, parser.get_line_text(index), is_long_form_first=is_long_form_first
            )
            if short_form or long_form:
                builder.add_row(line.line_number, short_form, long_form)
                continue
        if (
            line.block_type in NON_BODY_BLOCK_TYPES
            or parser.is_header_line(index)
            or is_header_text(line.text)
        ):
            builder.skip_block(line, "is a heading")
        else:
            builder.skip_block(line)


def _select_entries(
    parser: LineParser, lines: Sequence[Block], progress: Progress, *, is_document: bool
) -> list[LineEntry]:
    """Return all entries if they cover most of `lines`; otherwise those in a document's glossaries, or []."""
    if not (is_document or parser.estimate_entry_ratio() >= MIN_ENTRY_LINE_RATIO / 3):
        return []
    entries = list(parser.iter_entries(progress))
    entry_line_count = sum(map(len, {entry.line_range for entry in entries}))
    body_line_count = sum(
        line.block_type not in NON_BODY_BLOCK_TYPES and len(line.text) > 1 for line in lines
    )
    has_evidence = any(entry.split.alignment_level for entry in entries) or len(entries) > 1
    is_mostly_entries = entry_line_count >= MIN_ENTRY_LINE_RATIO * body_line_count
    if has_evidence and is_mostly_entries and not is_minutes_or_settings(lines):
        return entries
    return _select_glossary_entries(entries) if is_document else []


def _select_glossary_entries(entries: list[LineEntry]) -> list[LineEntry]:
    """Return the entries that lie in a glossary: a run of nearby entries, at least half fully aligned.

    A run needs MIN_GLOSSARY_ENTRIES fully aligned entries, and ends at a gap over MAX_GLOSSARY_GAP_LINES.
    """
    runs = [entries[:1]]
    for previous_entry, entry in pairwise(entries):
        if entry.line_range.start - previous_entry.line_range.stop > MAX_GLOSSARY_GAP_LINES:
            runs.append([])
        runs[-1].append(entry)
    glossary_entries = []
    for run in runs:
        aligned_count = sum(entry.split.alignment_level == FULL_ALIGNMENT for entry in run)
        if aligned_count >= MIN_GLOSSARY_ENTRIES and 2 * aligned_count >= len(run):
            glossary_entries += run
    return glossary_entries


def _parse_unpaired_form(line: Block, line_text: str, *, is_long_form_first: bool) -> tuple[str, str]:
    """Return (short_form, "") or ("", long_form) if `line` holds a single form, and otherwise ("", "").

    `line_text` is the line without markup. A long form is recognized only if `is_long_form_first`.
    """
    text = line_text.rstrip(" :=-–—?")
    if (
        line.block_type in NON_BODY_BLOCK_TYPES
        or len(text) < 2
        or contains_short_form_keyword(text)
        or is_header_text(text)
    ):
        return "", ""
    if is_acronym_like(text) and text[0].isalnum() and not (text.isalpha() and len(text) > 6):
        return text, ""
    is_long_form = is_long_form_first and 1 <= text.count(" ") < MAX_NAME_WORDS and not is_prose_line(text)
    return ("", text) if is_long_form and text == line_text else ("", "")
