"""Extraction of a list from a document's blocks: its tables of pairs, and its lines that hold pairs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.lists import FormColumns, ParsedTable, SkippedRow, TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import FormKind
from sflink_gui.readers.blocks import NON_BODY_BLOCK_TYPES, Block, BlockType
from sflink_gui.readers.detection.cell_classifiers import (
    compute_match_ratio,
    has_letters_in_order,
    has_same_initial,
    is_abbreviated,
    is_acronym_like,
    is_name_like,
)
from sflink_gui.readers.detection.columns import (
    COLUMN_SAMPLE_ROW_COUNT,
    detect_column_groups,
    detect_form_columns,
)
from sflink_gui.readers.detection.header_keywords import (
    HeaderMatch,
    is_form_header,
    is_header_text,
    match_header,
)
from sflink_gui.readers.detection.line_splits import is_prose_line, strip_line_markup
from sflink_gui.readers.grid import Grid
from sflink_gui.readers.limits import check_table_size
from sflink_gui.readers.table_builder import LONG_FORM_HEADER, NOTE_HEADER, SHORT_FORM_HEADER, TableBuilder
from sflink_gui.readers.table_from_grid import build_table_from_grid
from sflink_gui.readers.table_from_lines import (
    MAX_NAME_WORDS,
    add_line_entries,
    is_minutes_or_settings,
    is_prose_document,
)
from sflink_gui.readers.typography import normalize_typography


def build_table_from_blocks(
    file_name: str, blocks: Iterable[Block], header_row: int | None, progress: Progress
) -> ParsedTable:
    """Return one table of all the pairs in a document, with the other blocks as skipped rows.

    If there are no pairs, fall back to a dominant table with form headers, and then to a list with one form
    on each line. Raises UserError if there is neither.
    """
    builder = TableBuilder()
    rows_by_table, lines = _partition_blocks(file_name, blocks, progress)
    for line in lines:
        if line.block_type is BlockType.STRIKETHROUGH:
            builder.skip_block(line, "is struck out")
    strikethrough_rows = list(builder.skipped_rows)
    lines = [line for line in lines if line.block_type is not BlockType.STRIKETHROUGH]

    tables = [_parse_table_rows(file_name, rows, header_row, progress) for rows in rows_by_table.values()]
    for table, rows in zip(tables, rows_by_table.values(), strict=True):
        if columns := _detect_pair_columns(table):
            _add_table_rows(builder, table, columns)
            continue
        for row in rows:
            if row.block_type is BlockType.TABLE_ROW:
                builder.skip_block(row, "stands in a table that holds no short and long forms")
    add_line_entries(builder, lines, progress, is_document=True)
    if builder.rows_by_number:
        return builder.build_table(file_name)

    if tables and (list_table := _find_dominant_list_table(tables, lines)):
        return _append_skipped_rows(list_table, builder.skipped_rows)
    if not tables and (list_table := _build_single_column_table(file_name, lines, header_row, progress)):
        return _append_skipped_rows(list_table, strikethrough_rows)
    raise build_no_list_error(file_name)


def build_no_list_error(file_name: str) -> UserError:
    """Return the error for a readable file that holds no list."""
    return UserError(
        f"No list of short and long forms was found in {file_name}. "
        "To find the acronyms that its text defines, add it as a document."
    )


def _partition_blocks(
    file_name: str, blocks: Iterable[Block], progress: Progress
) -> tuple[dict[int, list[Block]], list[Block]]:
    """Return the table rows by table number, and the other blocks, with their typography normalized.

    A block with no line number is numbered by its position. The rows of a single-column table become list
    items among the other blocks.
    """
    rows_by_table = defaultdict[int, list[Block]](list)
    lines: list[Block] = []
    line_number = 0
    for block_count, block in enumerate(blocks):
        progress.report_stage(f"Reading {file_name}")
        check_table_size(file_name, block_count, 1)
        if block.block_type is not BlockType.HEADER_ROW:
            is_pair_on_same_line = block.block_type is BlockType.PAIR and block.line_number == line_number
            if not is_pair_on_same_line:
                line_number = max(line_number + 1, block.line_number)
            cells = tuple(map(normalize_typography, block.cells))
            block = block._replace(line_number=line_number, cells=cells)
        if block.table_number:
            rows_by_table[block.table_number].append(block)
        else:
            lines.append(block)
    for table_number, rows in list(rows_by_table.items()):
        if all(sum(map(bool, row.cells)) <= 1 for row in rows):
            del rows_by_table[table_number]
            lines += [
                Block(BlockType.LIST_ITEM, (row.text,), row.line_number)
                for row in rows
                if row.block_type is BlockType.TABLE_ROW
            ]
    return rows_by_table, sorted(lines, key=lambda block: block.line_number)


def _parse_table_rows(
    file_name: str, rows: Sequence[Block], header_row: int | None, progress: Progress
) -> ParsedTable:
    """Return the rows of one of a document's tables as a ParsedTable.

    `header_row` applies only if it is 0 or a row of this table, and the format marks no header itself.
    """
    grid = Grid(file_name)
    for row in rows:
        grid.append_rows(row.line_number, [row.cells])
    if rows[0].block_type is BlockType.HEADER_ROW:
        return build_table_from_grid(file_name, grid, TableOptions(), progress, has_explicit_header=True)
    if header_row != 0 and header_row not in grid.row_numbers:
        header_row = None
    return build_table_from_grid(file_name, grid, TableOptions(header_row=header_row), progress)


def _detect_pair_columns(table: ParsedTable) -> FormColumns | None:
    """Return the form columns of `table` if its header or its content shows that it holds pairs, or None."""
    with suppress(UserError):
        columns = detect_form_columns(table)
        if columns.short_index is None or columns.long_index is None or not columns.is_paired:
            return None
        sample = table.rows[:: len(table.rows) // COLUMN_SAMPLE_ROW_COUNT + 1]
        pairs = [
            (row[columns.short_index], row[columns.long_index]) for row in sample if row[columns.long_index]
        ]
        header_match = match_header(table.headers[columns.short_index], FormKind.SHORT)
        abbreviation_ratio = compute_match_ratio(
            lambda pair: has_letters_in_order(*pair) and is_abbreviated(pair[0]), pairs
        )
        aligned_ratio = compute_match_ratio(
            lambda pair: has_letters_in_order(*pair) and has_same_initial(*pair), pairs
        )
        # A name with an underscore, such as DB_HOST, is a setting and not a code.
        code_ratio = compute_match_ratio(
            lambda pair: is_acronym_like(pair[0]) and "_" not in pair[0] and is_name_like(pair[1]), pairs
        )
        if (
            header_match is HeaderMatch.STRONG
            or abbreviation_ratio >= 0.3
            or aligned_ratio >= 0.6
            or code_ratio >= 0.7
        ):
            return columns
    return None


def _find_dominant_list_table(tables: Sequence[ParsedTable], lines: Sequence[Block]) -> ParsedTable | None:
    """Return the largest of `tables` if it has form headers and half or more of all rows and body lines."""
    body_line_count = sum(line.block_type not in NON_BODY_BLOCK_TYPES for line in lines)
    total_count = body_line_count + sum(len(table.rows) for table in tables)
    largest_table = max(tables, key=lambda table: len(table.rows))
    if 2 * len(largest_table.rows) >= total_count and _has_form_headers(largest_table):
        return largest_table
    return None


def _has_form_headers(table: ParsedTable) -> bool:
    """Return whether the headers mark `table` as a list of forms, whose columns the user can then select."""
    if any(match_header(header, kind) is HeaderMatch.STRONG for header in table.headers for kind in FormKind):
        return True
    has_weak_headers = (
        any(map(is_form_header, table.headers)) and compute_match_ratio(is_header_text, table.headers) > 0.5
    )
    return has_weak_headers and len(table.rows) > 1  # A single record with a "name" key is a settings file.


def _add_table_rows(builder: TableBuilder, table: ParsedTable, columns: FormColumns) -> None:
    """Add the rows of each column group of `table` to `builder`, with a row for each long form in a cell.

    The first table that is added determines the headers of the form columns.
    """
    short_index = columns.short_index
    long_index = columns.long_index
    assert short_index is not None and long_index is not None
    offsets, column_range = detect_column_groups(table, columns)
    headers = {index: table.headers[index] for index in column_range}
    for index, default_header in (short_index, SHORT_FORM_HEADER), (long_index, LONG_FORM_HEADER):
        if headers[index] == f"Column {index + 1}":
            headers[index] = default_header
    if not builder.column_indexes:
        builder.short_form_header = headers[short_index]
        builder.long_form_header = headers[long_index]
        builder.header_row = table.options.header_row or None
        builder.init_columns(*headers.values())
    builder.skipped_rows += table.skipped_rows
    builder.warnings += table.warnings
    for offset in offsets:
        for row_number, row in zip(table.row_numbers, table.rows, strict=True):
            # The last column group may be narrower than the first, so a slice avoids IndexError.
            cells = {index: "".join(row[index + offset : index + offset + 1]) for index in column_range}
            short_form = cells.pop(short_index)
            long_form_cell = cells.pop(long_index)
            extra_cells = {headers[index]: text for index, text in cells.items() if text}
            long_forms, note = _split_long_form_cell(short_form, long_form_cell)
            if note:
                extra_cells[NOTE_HEADER] = f"{extra_cells.get(NOTE_HEADER, '')} {note}".strip()
            if short_form or long_form_cell or extra_cells:
                for long_form in long_forms:
                    builder.add_row(row_number, " ".join(short_form.split()), long_form, extra_cells)


def _split_long_form_cell(short_form: str, cell: str) -> tuple[list[str], str]:
    """Return the lines of `cell` that are long forms of `short_form`, and the other lines joined as a note.

    The cell is one wrapped long form if its first line does not align, or if only its second line starts in
    lower case.
    """
    if "\n" not in cell:
        return [cell], ""
    lines = list(map(strip_line_markup, cell.split("\n")))
    is_wrapped = lines[1][:1].islower() and not lines[0][:1].islower()
    if not has_letters_in_order(short_form, lines[0]) or is_wrapped:
        return [" ".join(lines)], ""
    long_forms = [lines[0]]
    long_forms += [
        line
        for line in lines[1:]
        if has_letters_in_order(short_form, line)
        and has_same_initial(short_form, line)
        and not is_prose_line(line)
        and short_form not in line
    ]
    return long_forms, " ".join(line for line in lines if line not in long_forms)


def _append_skipped_rows(table: ParsedTable, skipped_rows: Iterable[SkippedRow]) -> ParsedTable:
    """Return `table` with those of `skipped_rows` appended whose row numbers it does not contain."""
    table_row_numbers = {*table.row_numbers, *table.non_data_rows}
    outside_rows = [row for row in skipped_rows if row.row_number not in table_row_numbers]
    return replace(table, skipped_rows=[*table.skipped_rows, *outside_rows])


def _build_single_column_table(
    file_name: str, lines: Sequence[Block], header_row: int | None, progress: Progress
) -> ParsedTable | None:
    """Return a table with one form for each line, or None if the lines do not look like forms.

    Only the list items are used if they are at least half of the body lines, and otherwise all body lines.
    """
    body_lines = [line for line in lines if line.block_type not in NON_BODY_BLOCK_TYPES]
    list_items = [line for line in body_lines if line.block_type is BlockType.LIST_ITEM]
    form_lines = list_items if 2 * len(list_items) >= len(body_lines) else body_lines
    form_ratio = compute_match_ratio(
        lambda line: line.text.count(" ") < MAX_NAME_WORDS and not is_prose_line(line.text), form_lines
    )
    if len(form_lines) < 2 or form_ratio < 0.9:
        return None
    if is_prose_document(body_lines) or is_minutes_or_settings(body_lines):
        return None
    grid = Grid(file_name)
    builder = TableBuilder()
    form_line_set = set(form_lines)
    for line in lines:
        if line in form_line_set:
            grid.append_rows(line.line_number, [[strip_line_markup(line.text)]])
        else:
            builder.skip_block(line, "is no part of the list")
    table = build_table_from_grid(file_name, grid, TableOptions(header_row=header_row), progress)
    return _append_skipped_rows(table, builder.skipped_rows)
