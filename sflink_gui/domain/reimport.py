"""Types for importing a new version of a sheet: the previous import settings, and the row differences."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from sflink_gui.domain.lists import TableOptions


@dataclass(frozen=True, slots=True)
class ImportSettings:
    """The settings with which a sheet's file was read. The field names are stored in projects."""

    chosen: TableOptions = field(default_factory=TableOptions)  # the options that the user specified
    used: TableOptions = field(default_factory=TableOptions)  # including the auto-detected options
    paired: bool = True
    is_file: bool = False  # False for pasted text


class ChangeType(StrEnum):
    """How a row differs between two versions of a sheet."""

    ADDED = "added"
    CHANGED = "changed"
    WITHDRAWN = "withdrawn"


class ChangedCell(NamedTuple):
    """The old and new text of a cell. The field names are published by `import --json`."""

    header: str
    before: str
    after: str


class RowDifference(NamedTuple):
    """A row that differs between two versions of a sheet."""

    change_type: ChangeType
    row_number: int  # in the new version, or in the old version for a withdrawn row
    short_form: str
    long_form: str
    changed_cells: Sequence[ChangedCell] = ()
    is_pending_review: bool = False  # its old text has a decision, so a curator must review the change
