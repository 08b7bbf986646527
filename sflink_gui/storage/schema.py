"""The ordered list of the project format's migrations.

Only append to it: released files depend on the existing migrations, and store their function names.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sflink_gui.storage.migrations.v1 import first_tables
from sflink_gui.storage.migrations.v2 import meanings_and_rows

if TYPE_CHECKING:
    from sqlite_utils import Database


# A file's format version is the number of these migrations that have been applied to it.
MIGRATIONS: list[Callable[[Database], None]] = [first_tables, meanings_and_rows]
