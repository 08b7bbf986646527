"""Mapping of cells between sheets whose columns differ, and location of a sheet's form columns."""

from collections.abc import Callable, Iterable, Sequence

from sflink_gui.domain.lists import ColumnRole, SheetColumn
from sflink_gui.storage.sheets import StoredRow
from sflink_gui.text.cleaning import clean_text

STATUS_HEADER = "sflink status"  # of the column that an export of the list may add
FORM_ROLES = (ColumnRole.SHORT_FORM, ColumnRole.LONG_FORM)


def map_column_indexes(
    old_columns: Sequence[SheetColumn],
    new_columns: Sequence[SheetColumn],
    should_detect_renames: bool = False,
) -> list[int | None]:
    """Return the index in `old_columns` of each of `new_columns`, or None for a column without a match.

    Form columns match by role, and the others by header. With `should_detect_renames`, two unmatched
    columns at the same index also match, unless either holds forms.
    """
    old_indexes_by_key = {_get_column_key(column): index for index, column in enumerate(old_columns)}
    old_indexes = [old_indexes_by_key.get(_get_column_key(column)) for column in new_columns]
    if should_detect_renames:
        for index, (old, new) in enumerate(zip(old_columns, new_columns, strict=False)):
            is_unmatched = old_indexes[index] is None and index not in old_indexes
            if is_unmatched and {old.role, new.role}.isdisjoint(FORM_ROLES):
                old_indexes[index] = index
    return old_indexes


def append_missing_columns(
    columns: Sequence[SheetColumn], other_columns: Sequence[SheetColumn]
) -> tuple[SheetColumn, ...]:
    """Return `columns`, followed by those of `other_columns` that match none of them."""
    indexes = map_column_indexes(columns, other_columns)
    missing_columns = (column for column, index in zip(other_columns, indexes, strict=True) if index is None)
    return (*columns, *missing_columns)


def build_row_mapper(
    old_columns: Sequence[SheetColumn],
    new_columns: Sequence[SheetColumn],
    should_detect_renames: bool = False,
) -> Callable[[StoredRow], StoredRow]:
    """Return a function that rearranges a row's current and original cells into `new_columns`.

    A new column without a match in `old_columns` gets an empty cell. An empty `original_cells` stays empty.
    """
    old_indexes = map_column_indexes(old_columns, new_columns, should_detect_renames)

    def map_cells(cells: Sequence[str]) -> list[str]:
        """Return `cells` in the order of `new_columns`."""
        return [cells[index] if index is not None and index < len(cells) else "" for index in old_indexes]

    return lambda row: row._replace(
        cells=map_cells(row.cells), original_cells=row.original_cells and map_cells(row.original_cells)
    )


def get_form_column_indexes(columns: Sequence[SheetColumn]) -> tuple[int | None, int | None]:
    """Return the indexes of the short form column and the long form column, with None for a missing one."""
    indexes_by_role = {column.role: index for index, column in enumerate(columns)}
    return indexes_by_role.get(ColumnRole.SHORT_FORM), indexes_by_role.get(ColumnRole.LONG_FORM)


def extract_form_texts(cells: Sequence[str], form_indexes: Iterable[int | None]) -> tuple[str, str]:
    """Return the cleaned short form and long form at the two `form_indexes`, with "" for a missing cell."""
    short_form, long_form = (
        clean_text(cells[index]) if index is not None and index < len(cells) else "" for index in form_indexes
    )
    return short_form, long_form


def _get_column_key(column: SheetColumn) -> tuple[bool, str]:
    """Return the key by which columns match: the role of a form column, or else the case-folded header."""
    return (True, column.role.value) if column.role in FORM_ROLES else (False, column.header.casefold())
