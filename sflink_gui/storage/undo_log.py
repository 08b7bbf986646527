"""The undo log, through which every change to the record is made."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sflink_gui.domain.iterables import group_consecutive_numbers
from sflink_gui.domain.records import ChangeEvent, ListChange, get_utc_timestamp
from sflink_gui.storage.database import JSON_VALUES_SQL, Database, create_database_error, to_json
from sflink_gui.storage.queue import QueueRepository

_MEANING_TEXT_FIELDS = ("meanings.text", "meanings.plain")
_LAST_DONE_STEP_SQL = "SELECT id, label FROM steps WHERE state = 'done' ORDER BY id DESC LIMIT 1"
_FIRST_UNDONE_STEP_SQL = "SELECT id, label FROM steps WHERE state = 'undone' ORDER BY id LIMIT 1"


@dataclass
class UndoStep:
    """An undo step that is being recorded, or has just ended."""

    id: int
    change_event: ChangeEvent | None = None  # set when the step ends, unless it changed nothing


class _Edit(NamedTuple):
    """A change of one column from `old_value` to `new_value`, in one or more rows."""

    field: str  # "table.column"
    row_ids: list[int]
    old_value: Any
    new_value: Any


class UndoLog:
    """The undo and redo history of the record.

    Each step consists of decisions and edits. An edit names a field as "table.column", some rows, and the old
    and new value. Applying or reverting a step also refreshes the queue.
    """

    def __init__(self, db: Database, queue: QueueRepository) -> None:
        self._db = db
        self._queue = queue

    @contextmanager
    def begin_step(
        self, label: str, curator: str, list_change: ListChange = ListChange.NONE
    ) -> Iterator[UndoStep]:
        """Open a transaction that is recorded as one undo step, and yield the step.

        A step with no decision or edit is discarded. Any other clears the redo history and sets
        `change_event`. `list_change` is stored in `steps.edits_list`.
        """
        with self._db.begin_write():
            step = UndoStep(
                self._db.execute_statement(
                    "INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, 'done')",
                    label,
                    curator,
                    get_utc_timestamp(),
                    int(list_change),
                )
            )
            yield step
            if self._db.fetch_value(
                "SELECT 1 FROM decisions WHERE step_id = ?1 UNION ALL SELECT 1 FROM edits WHERE step_id = ?1"
                " LIMIT 1",
                step.id,
            ):
                self._db.execute_statement("UPDATE steps SET state = 'dropped' WHERE state = 'undone'")
                step.change_event = self._finalize_step(step.id, is_done=True)
            else:
                self._db.execute_statement("DELETE FROM steps WHERE id = ?", step.id)

    def insert_rows(
        self, step: UndoStep, table: str, columns: str, rows: Sequence[Sequence[object]]
    ) -> range:
        """Insert active rows into a table of the record as part of `step`, and return their ids.

        Undoing the step deactivates the rows, but does not delete them.
        """
        ids = self._db.insert_rows(table, columns, rows, live=1)
        self._log_edit(step, f"{table}.live", ids, 0, 1)
        return ids

    def update_field(
        self, step: UndoStep, field: str, row_ids: Sequence[int], old_value: object, new_value: object
    ) -> None:
        """Set `field` ("table.column") of `row_ids` to `new_value` as part of `step`.

        `old_value` must be the current value in all those rows. Nothing is recorded if it equals `new_value`.
        """
        if row_ids and old_value != new_value:
            self._log_edit(step, field, row_ids, old_value, new_value)
            self._set_field(field, row_ids, new_value)

    def dismiss_issues(self, step: UndoStep, issues: Iterable[tuple[int | None, int, str]]) -> None:
        """Record a dismissal of each issue that is not yet dismissed, as part of `step`.

        Each issue is (short form id or None, QueueFlags value, dismissal key).
        """
        rows = [
            (short_form_id, int(flag), dismissal_key)
            for short_form_id, flag, dismissal_key in dict.fromkeys(issues)
        ]
        exists_query = "SELECT 1 FROM dismissals WHERE short_id IS ? AND problem = ? AND subject = ? AND live"
        if new_rows := [row for row in rows if not self._db.fetch_value(exists_query, *row)]:
            self.insert_rows(step, "dismissals", "short_id, problem, subject", new_rows)

    def has_imported_forms_since(self, step_id: int) -> bool:
        """Return whether an applied step after `step_id` is of the type ListChange.IMPORTED."""
        query = "SELECT 1 FROM steps WHERE id > ? AND state = 'done' AND edits_list = ?"
        return bool(self._db.fetch_value(query, step_id, int(ListChange.IMPORTED)))

    def has_long_form_changes_since(self, step_id: int) -> bool:
        """Return whether edits of long forms or variants were applied or undone since step `step_id`."""
        return bool(
            self._db.fetch_value(
                """SELECT 1 FROM steps s JOIN edits ON step_id = s.id
                WHERE s.id > (SELECT coalesce(max(id), 0) FROM steps WHERE id <= ?1 AND state = 'done')
                AND (s.id > ?1) = (state = 'done') AND edits_list
                AND field IN ('meanings.text', 'meanings.live', 'variants.live')""",
                step_id,
            )
        )

    def get_short_form_ids_changed_since(self, step_id: int) -> set[int]:
        """Return a superset of the short forms affected by steps applied or undone since step `step_id`."""
        step_ids = self._db.fetch_column(
            """SELECT id FROM steps WHERE (id <= ?1 OR state = 'done')
            AND id > (SELECT coalesce(max(id), 0) FROM steps WHERE id <= ?1 AND state = 'done')""",
            step_id,
        )
        decided_short_form_ids = self._db.fetch_column(
            f"SELECT short_id FROM decisions WHERE step_id IN {JSON_VALUES_SQL}", to_json(step_ids)
        )
        return set(decided_short_form_ids).union(*map(self._find_short_form_ids_affected_by_edits, step_ids))

    def get_undo_label(self) -> str:
        """Return the label of the step that undo would revert, or "" if there is none."""
        return next((label for _, label in self._db.fetch_rows(_LAST_DONE_STEP_SQL)), "")

    def get_redo_label(self) -> str:
        """Return the label of the step that redo would apply, or "" if there is none."""
        return next((label for _, label in self._db.fetch_rows(_FIRST_UNDONE_STEP_SQL)), "")

    def get_latest_step_id(self) -> int:
        """Return the id of the latest applied step, or 0.

        It changes whenever any process changes the record.
        """
        return self._db.fetch_value(_LAST_DONE_STEP_SQL) or 0

    def count_steps(self) -> int:
        """Return the number of steps ever recorded, including those that were undone."""
        return self._db.get_next_id("steps") - 1

    def undo_step(self) -> ChangeEvent | None:
        """Revert the latest applied step and return its event, or return None if there is none."""
        return self._replay_step(_LAST_DONE_STEP_SQL, is_done=False)

    def redo_step(self) -> ChangeEvent | None:
        """Apply the earliest undone step again and return its event, or return None if there is none."""
        return self._replay_step(_FIRST_UNDONE_STEP_SQL, is_done=True)

    def _replay_step(self, step_query: str, is_done: bool) -> ChangeEvent | None:
        """Redo (`is_done`) or undo the step that `step_query` selects, if any, and return its event."""
        with self._db.begin_write():
            if (step_id := self._db.fetch_value(step_query)) is None:
                return None
            edits = self._get_edits(step_id)
            for edit in edits if is_done else reversed(edits):
                self._set_field(edit.field, edit.row_ids, edit.new_value if is_done else edit.old_value)
            self._db.execute_statement(
                "UPDATE steps SET state = ? WHERE id = ?", "done" if is_done else "undone", step_id
            )
            change_event = self._finalize_step(step_id, is_done)
            list_change = self._db.fetch_value("SELECT edits_list FROM steps WHERE id = ?", step_id)
            if list_change != int(ListChange.MANUAL):
                return change_event
            return replace(change_event, edited_pair=self._find_edited_pair(edits))

    def _find_edited_pair(self, edits: Sequence[_Edit]) -> tuple[int, str] | None:
        """Return the short form id and meaning uuid of the first active row that `edits` changed, or None.

        A row that was itself edited takes precedence over one whose meaning was.
        """
        for field_prefix, column in ("rows.", "id"), ("meanings.", "meaning_id"):
            ids = [row_id for edit in edits if edit.field.startswith(field_prefix) for row_id in edit.row_ids]
            for short_form_id, meaning_uuid in self._db.fetch_rows(
                f"""SELECT short_id, (SELECT uuid FROM meanings WHERE id = meaning_id) FROM rows
                WHERE {column} IN {JSON_VALUES_SQL} AND live AND short_id ORDER BY id LIMIT 1""",
                to_json(ids),
            ):
                return short_form_id, meaning_uuid or ""
        return None

    def _finalize_step(self, step_id: int, is_done: bool) -> ChangeEvent:
        """Update the current decisions and the queue for a step, and return its change event.

        If `is_done`, the step's decisions become current. Otherwise the decisions that they replaced do.
        """
        step_decisions_sql = "FROM decisions d WHERE step_id = ? AND agrees_with IS NULL"
        self._db.execute_statement(
            f"""DELETE FROM verdicts WHERE id IN (SELECT (SELECT id FROM verdicts v
            WHERE v.short_id = d.short_id AND coalesce(v.meaning_id, 0) = coalesce(d.meaning_id, 0))
            {step_decisions_sql})""",
            step_id,
        )
        self._db.execute_statement(
            "INSERT OR REPLACE INTO verdicts SELECT id, short_id, meaning_id, status FROM decisions"
            f" WHERE id IN (SELECT {'id' if is_done else 'replaces'} {step_decisions_sql}) ORDER BY id",
            step_id,
        )
        [(label, list_change)] = self._db.fetch_rows(
            "SELECT label, edits_list FROM steps WHERE id = ?", step_id
        )
        decided_short_form_ids = self._db.fetch_column(
            "SELECT short_id FROM decisions WHERE step_id = ? ORDER BY id", step_id
        )
        short_form_ids = {*decided_short_form_ids, *self._find_short_form_ids_affected_by_edits(step_id)}
        self._queue.refresh_items(
            short_form_ids.union(self._queue.findings.get_short_form_ids_of_duplicates(short_form_ids))
        )
        meaning_uuid = self._db.fetch_value(
            f"""SELECT (SELECT uuid FROM meanings WHERE id = meaning_id) {step_decisions_sql}
                ORDER BY id LIMIT 1""",
            step_id,
        )
        return ChangeEvent(
            label,
            list(dict.fromkeys(decided_short_form_ids)),
            meaning_uuid or "",
            bool(list_change),
            len(decided_short_form_ids),
        )

    def _find_short_form_ids_affected_by_edits(self, step_id: int) -> set[int]:
        """Return the ids of the short forms whose queue items may be affected by the edits of `step_id`."""
        ids_by_table = defaultdict[str, set[int]](set)
        normalized_names = set[str]()
        is_rename_only = True
        for field, row_ids, old_value, new_value in self._get_edits(step_id):
            table, column = field.split(".")
            ids_by_table[table].update(row_ids)
            is_rename_only &= table not in ("meanings", "variants") or field in _MEANING_TEXT_FIELDS
            if column == "short_id":
                ids_by_table["short_forms"].update(filter(None, (old_value, new_value)))
            elif column == "meaning_id":
                ids_by_table["meanings"].update(filter(None, (old_value, new_value)))
            elif column == "plain":
                normalized_names.update((old_value, new_value))

        # An empty queue means that there were no other short forms.
        if not self._db.fetch_value("SELECT 1 FROM queue LIMIT 1"):
            return ids_by_table["short_forms"]

        def fetch_referenced_ids(table: str, column: str) -> list[int]:
            """Return the non-null values of `column` in the edited rows of `table`."""
            query = f"SELECT {column} FROM {table} WHERE id IN {JSON_VALUES_SQL} AND {column} IS NOT NULL"
            return (
                self._db.fetch_column(query, to_json([*ids_by_table[table]])) if ids_by_table[table] else []
            )

        meaning_ids = ids_by_table["meanings"].union(fetch_referenced_ids("variants", "meaning_id"))
        short_form_ids = ids_by_table["short_forms"].union(
            fetch_referenced_ids("rows", "short_id"), fetch_referenced_ids("proposals", "short_id")
        )
        if ids_by_table["dismissals"]:
            short_form_ids |= self._queue.findings.get_short_form_ids_for_dismissals(
                ids_by_table["dismissals"]
            )
        is_rename_only &= bool(normalized_names)
        return short_form_ids.union(
            self._queue.get_affected_short_form_ids(meaning_ids, normalized_names, is_rename_only)
            if meaning_ids
            else ()
        )

    def _get_edits(self, step_id: int) -> list[_Edit]:
        """Return the edits of `step_id`, in the order in which they were made."""
        rows = self._db.fetch_rows(
            "SELECT field, row_ids, old, new FROM edits WHERE step_id = ? ORDER BY id", step_id
        )
        return [
            _Edit(
                field,
                [row_id for id_range in json.loads(id_ranges_json) for row_id in range(*id_range)],
                old_value,
                new_value,
            )
            for field, id_ranges_json, old_value, new_value in rows
        ]

    def _log_edit(
        self, step: UndoStep, field: str, row_ids: Sequence[int], old_value: object, new_value: object
    ) -> None:
        """Record an edit in `step` without applying it. Nothing is recorded if `row_ids` is empty."""
        if row_ids:
            # Ids are stored as ranges, so that a million imported rows take a few bytes.
            id_ranges_json = to_json(group_consecutive_numbers(row_ids))
            self._db.execute_statement(
                "INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?)",
                step.id,
                field,
                id_ranges_json,
                old_value,
                new_value,
            )

    def _set_field(self, field: str, row_ids: Sequence[int], value: object) -> None:
        """Set `field` ("table.column") of `row_ids` to `value`, without recording an edit.

        Before the text of a form first changes after a run, that text is saved in `ranked_as`.
        """
        table, column = field.split(".")
        # `field` is read from an untrusted file.
        if not (table.isidentifier() and column.isidentifier()):
            raise create_database_error(self._db.path, sqlite3.SQLITE_CORRUPT)
        if field in ("short_forms.text", "meanings.text"):
            self._db.execute_statement(
                f"""INSERT OR IGNORE INTO ranked_as
                SELECT NULL, '{table}', id, (SELECT max(id) FROM runs), text
                FROM {table} WHERE id IN {JSON_VALUES_SQL}""",
                to_json([*row_ids]),
            )
        self._db.execute_statement(
            f"UPDATE {table} SET {column} = ? WHERE id IN {JSON_VALUES_SQL}", value, to_json([*row_ids])
        )
