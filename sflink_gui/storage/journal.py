"""The journal: a second log of this computer's decisions, stored where file sync cannot overwrite it."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, override

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent, Decision, DecisionMode, DecisionStatus, Identifier
from sflink_gui.storage.backups import copy_evidence, open_auxiliary_database
from sflink_gui.storage.database import JSON_VALUES_SQL, STEP_KEY_SQL, Database, to_json
from sflink_gui.storage.decisions import DecisionRecord
from sflink_gui.storage.evidence import EvidenceSnapshot, SearchRepository, deserialize_hits
from sflink_gui.storage.queue import QueueRepository
from sflink_gui.storage.undo_log import UndoLog

# A step is deleted when it is undone, recovered or declined. The last two tables are as in a project.
_SCHEMA_SQL = """
CREATE TABLE IF NOT EXISTS steps (id INTEGER PRIMARY KEY, key TEXT UNIQUE, time TEXT, decisions TEXT);
CREATE TABLE IF NOT EXISTS answers (id INTEGER PRIMARY KEY, query, result_ids, error, last_run);
CREATE TABLE IF NOT EXISTS results (id INTEGER PRIMARY KEY, title, snippet, url, source, place);
"""
_STEP_DECISIONS_SQL = """SELECT json_group_array(json_array(
        d.id, replaces, origin, s.text, coalesce(m.text, ''), status, curator, time, note, manner,
        coalesce(uuid, ''), json((
            SELECT json_group_array(json_array(scheme, value)) FROM identifiers i
            WHERE i.meaning_id = m.id AND i.live)),
        confidence, counts, hits, failures, listed))
    FROM decisions d JOIN short_forms s ON s.id = short_id LEFT JOIN meanings m ON m.id = meaning_id
    WHERE step_id = ? AND agrees_with IS NULL"""


class JournalEntry(NamedTuple):
    """A journaled decision. Its decision ids are those of the copy of the project in which it was made."""

    record: DecisionRecord
    replaced_decision_id: int | None
    logged_timestamp: str


class Journal:
    """The journal of one project. It is optional: errors in reading or writing its steps are ignored."""

    def __init__(self, path: Path, db: Database) -> None:
        self._path = path
        self._db = db

    def sync_step(self, step_id: int, is_done: bool) -> None:
        """Schedule the step's decisions to be added to the journal on commit, or deleted if not `is_done`.

        Call this within the transaction that applies, undoes or redoes the step.
        """
        [(key, timestamp)] = self._db.fetch_rows(
            f"SELECT {STEP_KEY_SQL}, time FROM steps WHERE id = ?", step_id
        )
        if not is_done:
            self._db.register_commit_callback(partial(self.delete_steps, [key]))
        elif (decisions_json := self._db.fetch_value(_STEP_DECISIONS_SQL, step_id)) != "[]":
            self._db.register_commit_callback(
                partial(self._add_step, step_id, key, timestamp, decisions_json)
            )

    def delete_steps(self, keys: Iterable[str]) -> None:
        """Delete the steps with these `keys` from the journal, ignoring I/O errors."""
        with suppress(OSError, sqlite3.Error), self._open_database() as connection:
            connection.execute(f"DELETE FROM steps WHERE key IN {JSON_VALUES_SQL}", [to_json([*keys])])

    def get_missing_steps(self) -> dict[str, list[JournalEntry]]:
        """Return the entries of the journaled steps that the project lacks, by step key, oldest first.

        A step that the project has as undone is not missing. The result is empty if the journal is
        unreadable.
        """
        with suppress(OSError, sqlite3.Error):
            if self._path.exists():
                with self._open_database() as connection:
                    keys = {key for (key,) in connection.execute("SELECT key FROM steps")}
                    keys -= {key for (key,) in self._db.fetch_rows(f"SELECT {STEP_KEY_SQL} FROM steps")}
                    query = (
                        f"SELECT key, time, decisions FROM steps WHERE key IN {JSON_VALUES_SQL} ORDER BY id"
                    )
                    rows = connection.execute(query, [to_json([*keys])]).fetchall()
                return {
                    key: [*_parse_entries(decisions_json, timestamp)]
                    for key, timestamp, decisions_json in rows
                }
        return {}

    def restore_evidence(
        self, searches: SearchRepository, records: list[DecisionRecord]
    ) -> list[DecisionRecord]:
        """Copy the evidence of `records` from the journal into the project, and return the records.

        A record whose responses are missing is returned with an empty evidence snapshot.
        """
        serialized_hits = [
            record.evidence_snapshot.hits_json if record.evidence_snapshot else None for record in records
        ]
        with closing(Database(self._path, read_only=True)) as db:
            searches.copy_responses_from(SearchRepository(db), serialized_hits)
        response_ids = set(self._db.fetch_column("SELECT id FROM answers"))
        return [
            record
            if all(hit.response_id in response_ids for hit in deserialize_hits(hits_json))
            else record._replace(evidence_snapshot=EvidenceSnapshot())
            for record, hits_json in zip(records, serialized_hits, strict=True)
        ]

    def _add_step(self, step_id: int, key: str, timestamp: str, decisions_json: str) -> None:
        """Write a step's decisions and their evidence to the journal, ignoring I/O errors."""
        with suppress(OSError, sqlite3.Error), self._open_database() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO steps VALUES (NULL, ?, ?, ?)", [key, timestamp, decisions_json]
            )
            copy_evidence(connection, self._db.path, Progress(), step_id)

    @contextmanager
    def _open_database(self) -> Iterator[sqlite3.Connection]:
        """Open or create the journal database. If it is corrupt, delete it and raise the error.

        Writes are not synced to disk, which would double the latency of a keystroke, so a power failure can
        corrupt it.
        """
        try:
            with open_auxiliary_database(self._path) as connection:
                connection.executescript(_SCHEMA_SQL)
                yield connection
        except sqlite3.Error as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self._path.unlink()
            raise


def _parse_entries(decisions_json: str, logged_timestamp: str) -> Iterator[JournalEntry]:
    """Yield the entries of one step from the JSON that _STEP_DECISIONS_SQL produced."""
    for values in json.loads(decisions_json):
        (
            decision_id,
            replaced_decision_id,
            origin_file_name,
            short_form,
            long_form,
            status,
            curator,
            timestamp,
            note,
            decision_mode,
            meaning_uuid,
            identifiers,
            *snapshot_values,
        ) = values
        decision = Decision(
            short_form,
            long_form,
            DecisionStatus(status),
            curator,
            timestamp,
            note,
            DecisionMode(decision_mode),
            meaning_uuid,
            tuple(map(Identifier._make, identifiers)),
        )
        record = DecisionRecord(
            0, None, decision, decision_id, origin_file_name, EvidenceSnapshot(*snapshot_values)
        )
        yield JournalEntry(record, replaced_decision_id, logged_timestamp)


class JournaledUndoLog(UndoLog):
    """An undo log that mirrors the decisions of each step to the journal."""

    def __init__(self, db: Database, queue: QueueRepository, journal: Journal) -> None:
        """Create an undo log over `db` and `queue` that also writes decisions to `journal`."""
        super().__init__(db, queue)
        self._journal = journal

    @override
    def _finalize_step(self, step_id: int, is_done: bool) -> ChangeEvent:
        """Schedule the journal update for the step, then finalize it as `UndoLog` does."""
        self._journal.sync_step(step_id, is_done)
        return super()._finalize_step(step_id, is_done)
