"""Types for the stages of importing a list: a parsed table, its column roles, and its rows of forms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from sflink_gui.domain.records import MeaningMetadata


@dataclass(frozen=True, slots=True)
class TableOptions:
    """The options for reading a file. None means auto-detect. The field names are stored in projects."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None  # empty for one form per line
    header_row: int | None = None  # 1-based; 0 for no header


@dataclass(frozen=True, slots=True)
class SkippedRow:
    """A row that was not imported, and the reason to display."""

    row_number: int
    reason: str


@dataclass(frozen=True, slots=True)
class FormColumns:
    """The 0-based indexes of the columns that contain the forms. None means that there is no such column."""

    short_index: int | None
    long_index: int | None
    is_paired: bool = True  # False for two independent lists in adjacent columns


@dataclass(frozen=True, slots=True)
class ParsedTable:
    """A sheet, or a list in any other format, as rows of text, with the options used to read it."""

    file_name: str
    sheet_names: tuple[str, ...]
    options: TableOptions
    headers: tuple[str, ...]  # one for each column; "Column 2" if the sheet has no name for it
    rows: Sequence[Sequence[str]]  # below the header, each as wide as `headers`
    row_numbers: Sequence[int]  # as displayed in the user's spreadsheet
    skipped_rows: Sequence[SkippedRow] = ()  # titles above the list, and notes below it
    warnings: Sequence[str] = ()
    # By (row number, column index), the type of a cell that cannot be a form: "a date", "an error".
    non_text_cells: Mapping[tuple[int, int], str] = field(default_factory=dict)
    # By row number, the columns that a merged cell spans.
    merged_column_ranges: Mapping[int, range] = field(default_factory=dict)
    # The titles, header and notes, by row number.
    non_data_rows: Mapping[int, Sequence[str]] = field(default_factory=dict)
    path: Path | None = None  # None for pasted text
    # For a source that is not a sheet: the columns in which its reader put the forms, and its records'
    # metadata.
    form_columns: FormColumns | None = None
    metadata_by_row: Mapping[int, MeaningMetadata] = field(default_factory=dict)  # by row number


class ColumnRole(StrEnum):
    """What a column of the user's sheet contains or describes. The values are stored in the project."""

    SHORT_FORM = "short"
    LONG_FORM = "long"
    SHORT_FORM_ATTRIBUTE = "of-short"
    MEANING_ATTRIBUTE = "of-meaning"
    ROW_ATTRIBUTE = "of-row"
    NONE = "none"  # an empty column, or one that an sflink export added


class SheetColumn(NamedTuple):
    """The header and role of a column. It is stored as a JSON array, so the field order is fixed."""

    header: str
    role: ColumnRole
    identifier_scheme: str = ""  # if the column contains identifiers


@dataclass(frozen=True, slots=True)
class Sheet:
    """The name, columns and header position of a sheet, as the project stores them."""

    name: str
    columns: tuple[SheetColumn, ...]
    header_row_number: int = 0  # 0 for none

    @property
    def extra_columns(self) -> list[tuple[int, SheetColumn]]:
        """The (index, column) of each attribute column, which excludes the forms and unused columns."""
        excluded_roles = ColumnRole.SHORT_FORM, ColumnRole.LONG_FORM, ColumnRole.NONE
        return [
            (index, column) for index, column in enumerate(self.columns) if column.role not in excluded_roles
        ]


class ParsedRow(NamedTuple):
    """The cleaned forms of one row. Either may be empty, but not both."""

    row_number: int
    short_form: str
    long_form: str
    is_pair: bool = True  # False if the forms belong to independent lists


@dataclass(frozen=True, slots=True)
class ParsedList:
    """A list that is ready for import: its sheet, its original cells, and the forms of each row."""

    sheet: Sheet
    cells_by_row: Mapping[int, Sequence[str]]  # the original cells of each non-empty row, by row number
    parsed_rows: Sequence[ParsedRow]
    metadata_by_row: Mapping[int, MeaningMetadata] = field(default_factory=dict)  # by row number
    skipped_rows: Sequence[SkippedRow] = ()
    warnings: Sequence[str] = ()
    path: Path | None = None  # None for pasted text
    # Column offsets at which the list continues in adjacent blocks.
    extra_block_offsets: Sequence[int] = ()
