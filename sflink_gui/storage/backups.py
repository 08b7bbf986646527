"""Backups of an open project: its record, and the evidence that its decisions refer to."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sflink_gui.domain.iterables import iter_batches
from sflink_gui.domain.progress import Progress
from sflink_gui.runtime.files import replace_atomically
from sflink_gui.storage.database import (
    BUSY_TIMEOUT_SECONDS,
    JSON_VALUES_SQL,
    STEP_KEY_SQL,
    Database,
    build_database_uri,
    to_json,
    translate_database_errors,
)

COPY_BATCH_SIZE = 1000

# A backup omits the rows of these tables, except the `answers` and `results` that decisions cite (see
# `copy_evidence`). All other tables are copied completely.
_RECOMPUTABLE_TABLES = {
    *("runs", "candidates", "queue", "searches", "asked", "answers", "results"),
    *("theme_structure", "themes", "theme_values", "theme_rows", "theme_members"),
}


@contextmanager
def open_auxiliary_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Open or create a backup or journal database, and its directory. Its writes are not synced to disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(
        sqlite3.connect(
            build_database_uri(path, "rwc"), timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None, uri=True
        )
    ) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        yield connection


@contextmanager
def _attach_project(connection: sqlite3.Connection, project_path: Path) -> Iterator[None]:
    """Attach the project file read-only to `connection`, as the schema "project", for the block."""
    connection.execute("ATTACH ? AS project", [build_database_uri(project_path, "ro")])
    yield
    connection.execute("DETACH project")


def get_last_step_key(db: Database) -> str | None:
    """Return the key of the latest applied undo step, or None if there is none.

    A project and its backup have the same key until the record changes.
    """
    key: str | None = db.fetch_value(
        f"SELECT {STEP_KEY_SQL} FROM steps WHERE state = 'done' ORDER BY id DESC LIMIT 1"
    )
    return key


def write_backup(project_path: Path, target_path: Path, progress: Progress) -> None:
    """Atomically write a backup of a project: its record and decision evidence, without recomputable data."""
    with (
        replace_atomically(target_path) as temporary_path,
        translate_database_errors(target_path),
        open_auxiliary_database(temporary_path) as connection,
    ):
        # Reading the tables blocks all writes to the project, so the indexes are created afterwards.
        with _attach_project(connection, project_path), connection:
            connection.execute("BEGIN")
            schema = connection.execute(
                "SELECT type, name, sql FROM project.sqlite_master WHERE sql != ''"
            ).fetchall()
            for pragma in ("application_id", "user_version"):
                [(pragma_value,)] = connection.execute(f"PRAGMA project.{pragma}")
                connection.execute(f"PRAGMA main.{pragma} = {pragma_value:d}")
            for object_type, name, definition in schema:
                progress.raise_if_cancelled()
                if object_type == "table" and name.isidentifier() and not name.startswith("sqlite_"):
                    connection.execute(definition)
                    if name not in _RECOMPUTABLE_TABLES:
                        connection.execute(f'INSERT INTO main."{name}" SELECT * FROM project."{name}"')
        copy_evidence(connection, project_path, progress)
        for object_type, _, definition in schema:
            progress.raise_if_cancelled()
            if object_type == "index":
                connection.execute(definition)
        # Rewriting the header flushes the complete file before it replaces an older backup. `pragma_value` is
        # still the `user_version`.
        connection.executescript(f"PRAGMA synchronous = FULL; PRAGMA user_version = {pragma_value:d}")


def copy_evidence(
    connection: sqlite3.Connection, project_path: Path, progress: Progress, step_id: int | None = None
) -> None:
    """Copy into `connection` the responses and results that decisions cite: those of `step_id`, or all.

    Rows are copied in short transactions so that the project can be saved in between, and in id order, which
    touches the fewest pages.
    """

    def execute_in_batches(statement: str, ids: Iterable[int]) -> set[int]:
        """Execute `statement` on each sorted batch of `ids`, and return the values that it selects."""
        selected_ids: set[int] = set()
        for batch in iter_batches(sorted(ids), COPY_BATCH_SIZE):
            progress.raise_if_cancelled()
            selected_ids.update(value for (value,) in connection.execute(statement, [to_json(batch)]))
        return selected_ids

    with _attach_project(connection, project_path):
        step_condition = "" if step_id is None else f"WHERE step_id = {step_id:d}"
        response_ids = execute_in_batches(
            f"""SELECT json_extract(hit.value, '$[1]') AS answer_id
            FROM project.decisions d, json_each(hits) hit
            WHERE d.id IN {JSON_VALUES_SQL} AND answer_id NOT IN (SELECT id FROM main.answers)""",
            [
                decision_id
                for (decision_id,) in connection.execute(
                    f"SELECT id FROM project.decisions {step_condition}"
                ).fetchall()
            ],
        )
        result_ids = execute_in_batches(
            "SELECT result.value FROM project.answers a, json_each(result_ids) result"
            f" WHERE a.id IN {JSON_VALUES_SQL}",
            response_ids,
        )
        # Results first, so that no response lacks its results.
        for table, ids in ("results", result_ids), ("answers", response_ids):
            execute_in_batches(
                f"INSERT OR IGNORE INTO main.{table} SELECT * FROM project.{table}"
                f" WHERE id IN {JSON_VALUES_SQL}",
                ids,
            )
