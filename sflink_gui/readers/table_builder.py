"""Assembly of a ParsedTable from individual pairs, for the formats that are not spreadsheets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_quoted, format_row_ranges
from sflink_gui.domain.lists import FormColumns, ParsedTable, SkippedRow, TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import MeaningMetadata
from sflink_gui.readers.authority_records import AuthorityRecord, CorruptRecordsError
from sflink_gui.readers.blocks import Block
from sflink_gui.readers.limits import check_table_size

SHORT_FORM_HEADER = "Short form"
LONG_FORM_HEADER = "Long form"
NOTE_HEADER = "Note"


@dataclass(slots=True)
class TableBuilder:
    """An accumulator of the rows and skipped rows of a ParsedTable. Columns are identified by header."""

    short_form_header: str = SHORT_FORM_HEADER
    long_form_header: str = LONG_FORM_HEADER
    column_indexes: dict[str, int] = field(default_factory=dict)  # by header
    rows_by_number: dict[int, tuple[str, ...]] = field(default_factory=dict)
    overflow_rows: list[tuple[str, ...]] = field(default_factory=list)  # their row numbers were already used
    skipped_rows: list[SkippedRow] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    header_row: int | None = None

    def init_columns(self, *headers: str) -> None:
        """Create a column for each of `headers`, in order, unless the table already has columns."""
        if not self.column_indexes:
            self.column_indexes = {header: index for index, header in enumerate(headers)}

    def add_row(
        self, row_number: int, short_form: str, long_form: str, extra_cells: Mapping[str, str] | None = None
    ) -> None:
        """Add a row, and a column for each new header among the keys of `extra_cells`.

        If `row_number` is already used, `build_table` numbers the row after the last one.
        """
        cells = {self.short_form_header: short_form, self.long_form_header: long_form}
        if extra_cells:
            cells = {**extra_cells, **cells}
        for header in cells:
            self.column_indexes.setdefault(header, len(self.column_indexes))
        row = tuple([cells.get(header, "") for header in self.column_indexes])
        if row_number in self.rows_by_number:
            self.overflow_rows.append(row)
        else:
            self.rows_by_number[row_number] = row

    def skip_block(self, block: Block, reason: str = "holds no short form with its long form") -> None:
        """Record `block` as a skipped row, with a message that quotes its text and ends with `reason`."""
        location = f" on page {block.page_number:,}" if block.page_number else ""
        text = format_quoted(" ".join(block.text.split()))
        self.skipped_rows.append(SkippedRow(block.line_number, f"{text}{location} {reason}."))

    def build_table(self, file_name: str) -> ParsedTable:
        """Return the table, sorted by row number, with the overflow rows last. Call this only once."""
        skipped_row_numbers = (skipped_row.row_number for skipped_row in self.skipped_rows)
        last_row_number = max([*self.rows_by_number, *skipped_row_numbers], default=0)
        if self.overflow_rows:
            self.rows_by_number.update(enumerate(self.overflow_rows, last_row_number + 1))
            self.warnings.append(
                f"Some lines hold several pairs. The further ones are numbered from {last_row_number + 1}."
            )
        headers = tuple(self.column_indexes)
        row_numbers = sorted(self.rows_by_number)
        check_table_size(file_name, len(row_numbers), len(headers))
        rows = map(self.rows_by_number.__getitem__, row_numbers)
        return ParsedTable(
            file_name=file_name,
            sheet_names=(),
            options=TableOptions(header_row=self.header_row),
            headers=headers,
            rows=[row + ("",) * (len(headers) - len(row)) for row in rows],
            row_numbers=row_numbers,
            skipped_rows=sorted(self.skipped_rows, key=lambda skipped_row: skipped_row.row_number),
            warnings=self.warnings,
            non_data_rows={self.header_row: headers} if self.header_row else {},
            form_columns=FormColumns(
                self.column_indexes[self.short_form_header], self.column_indexes[self.long_form_header]
            ),
        )


def build_table_from_authority_records(
    file_name: str, records: Iterable[AuthorityRecord], progress: Progress
) -> ParsedTable:
    """Return a table with a row for each short form of each record, or one row if a record has none.

    Corrupt records are reported in a warning. Raises UserError if there are no records.
    """
    builder = TableBuilder()
    builder.init_columns(SHORT_FORM_HEADER, LONG_FORM_HEADER)
    metadata_by_row: dict[int, MeaningMetadata] = {}
    try:
        for record in records:
            progress.report_stage(f"Reading {file_name}")
            for short_form in record.short_forms or [""]:
                row_number = len(builder.rows_by_number) + 1
                check_table_size(file_name, row_number, 1)
                builder.add_row(row_number, short_form, record.preferred_name)
                metadata_by_row[row_number] = record.metadata
    except CorruptRecordsError as error:
        builder.warnings.append(
            f"These records are damaged, and were left out: {format_row_ranges(error.record_numbers)}."
        )
    if not builder.rows_by_number:
        raise UserError("It holds no headings.")
    return replace(builder.build_table(file_name), metadata_by_row=metadata_by_row)
