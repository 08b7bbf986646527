"""Format 1: the initial schema. Its SQL is part of released files, and must not change."""

from typing import TYPE_CHECKING
from uuid import uuid4

if TYPE_CHECKING:
    from sqlite_utils import Database

APPLICATION_ID = int.from_bytes(b"sfLk")

_SCHEMA_SQL = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE services (kind TEXT, url TEXT, settings TEXT NOT NULL, PRIMARY KEY (kind, url));
CREATE TABLE documents (path TEXT PRIMARY KEY);

-- The list. Nothing here is deleted, so that every edit can be undone.
CREATE TABLE forms (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, text TEXT NOT NULL, plain TEXT NOT NULL,
    listed INTEGER NOT NULL);
CREATE INDEX forms_by_plain ON forms (plain);
CREATE TABLE sheets (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE columns (id INTEGER PRIMARY KEY, header TEXT NOT NULL, live INTEGER NOT NULL);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, sheet_id INTEGER NOT NULL REFERENCES sheets, row INTEGER NOT NULL,
    short_id INTEGER NOT NULL, long_id INTEGER NOT NULL, extras TEXT NOT NULL, live INTEGER NOT NULL);
CREATE INDEX entries_by_pair ON entries (short_id, long_id);

-- The log. An id of 0 stands for no form.
CREATE TABLE steps (
    id INTEGER PRIMARY KEY, label TEXT NOT NULL, curator TEXT NOT NULL, time TEXT NOT NULL,
    edits_list INTEGER NOT NULL, state TEXT NOT NULL);
CREATE INDEX steps_by_state ON steps (state);
CREATE TABLE edits (
    id INTEGER PRIMARY KEY, step_id INTEGER NOT NULL REFERENCES steps, field TEXT NOT NULL,
    row_ids TEXT NOT NULL, old, new);
CREATE INDEX edits_by_step ON edits (step_id);
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY, step_id INTEGER NOT NULL REFERENCES steps,
    short_id INTEGER NOT NULL REFERENCES forms, long_id INTEGER NOT NULL, status TEXT NOT NULL,
    curator TEXT NOT NULL, time TEXT NOT NULL, note TEXT NOT NULL, manner TEXT NOT NULL,
    replaces INTEGER REFERENCES decisions, confidence REAL, counts TEXT, hits TEXT);
CREATE INDEX decisions_by_step ON decisions (step_id);
CREATE INDEX decisions_by_pair ON decisions (short_id, long_id);
CREATE TABLE verdicts (
    short_id INTEGER, long_id INTEGER, status TEXT NOT NULL,
    decision_id INTEGER NOT NULL REFERENCES decisions, PRIMARY KEY (short_id, long_id)) WITHOUT ROWID;
CREATE INDEX verdicts_by_long ON verdicts (long_id);

-- Evidence. Results and answers are named by a digest of their content, so they never change.
CREATE TABLE results (
    id INTEGER PRIMARY KEY, title TEXT NOT NULL, snippet TEXT NOT NULL, url TEXT NOT NULL,
    source TEXT NOT NULL, place TEXT NOT NULL);
CREATE TABLE searches (
    source_key TEXT, query TEXT, result_ids TEXT NOT NULL, is_local INTEGER NOT NULL,
    last_run INTEGER NOT NULL, PRIMARY KEY (source_key, query));
CREATE TABLE answers (
    id INTEGER PRIMARY KEY, query TEXT NOT NULL, result_ids TEXT NOT NULL, error TEXT NOT NULL,
    last_run INTEGER NOT NULL);
CREATE TABLE asked (
    form_id INTEGER, query TEXT, answer_id INTEGER NOT NULL, failed INTEGER NOT NULL,
    run_id INTEGER NOT NULL, PRIMARY KEY (form_id, query)) WITHOUT ROWID;
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, method TEXT NOT NULL, budget INTEGER, pages INTEGER NOT NULL,
    started TEXT NOT NULL, finished INTEGER NOT NULL DEFAULT 0, searches INTEGER NOT NULL DEFAULT 0,
    calls INTEGER NOT NULL DEFAULT 0, failed INTEGER NOT NULL DEFAULT 0, seconds REAL NOT NULL DEFAULT 0,
    problems TEXT NOT NULL DEFAULT '[]');
CREATE TABLE candidates (
    short_id INTEGER, long_id INTEGER, run_id INTEGER NOT NULL, rank INTEGER NOT NULL,
    score REAL NOT NULL, confidence REAL, is_new INTEGER NOT NULL, is_doubted INTEGER NOT NULL,
    better_short TEXT NOT NULL, features BLOB NOT NULL, counts TEXT, hits TEXT,
    PRIMARY KEY (short_id, long_id)) WITHOUT ROWID;

-- Derived from all the above, so that the queue sorts and filters at once.
CREATE TABLE queue (
    short_id INTEGER PRIMARY KEY, long_id INTEGER NOT NULL, short_plain TEXT NOT NULL,
    long_plain TEXT NOT NULL, meanings INTEGER NOT NULL, confidence REAL, state INTEGER NOT NULL);
CREATE INDEX queue_by_state ON queue (state);

-- Themes, mined again when the fingerprint of their texts changes.
CREATE TABLE theme_structure (
    id INTEGER PRIMARY KEY CHECK (id = 1), header TEXT NOT NULL, min_support INTEGER NOT NULL,
    is_default INTEGER NOT NULL, is_complete INTEGER NOT NULL, fingerprint TEXT NOT NULL);
CREATE TABLE themes (
    id INTEGER PRIMARY KEY, terms TEXT NOT NULL, label TEXT NOT NULL, support INTEGER NOT NULL);
CREATE TABLE theme_values (id INTEGER PRIMARY KEY, spanning_sets TEXT NOT NULL);
CREATE TABLE theme_rows (
    id INTEGER PRIMARY KEY, text TEXT NOT NULL, short_id INTEGER, long_id INTEGER, value_id INTEGER NOT NULL);
CREATE INDEX theme_rows_by_value ON theme_rows (value_id);
CREATE TABLE theme_members (theme_id INTEGER, row_id INTEGER, PRIMARY KEY (theme_id, row_id)) WITHOUT ROWID;

-- A search log's totals and results. The log itself is private, and is never kept.
CREATE TABLE search_log (
    id INTEGER PRIMARY KEY CHECK (id = 1), name TEXT NOT NULL, searches INTEGER NOT NULL,
    distinct_queries INTEGER NOT NULL);
CREATE TABLE demand (short_id INTEGER PRIMARY KEY, searches INTEGER NOT NULL);
CREATE TABLE attribute_class (
    id INTEGER PRIMARY KEY CHECK (id = 1), seeds TEXT NOT NULL, measure TEXT NOT NULL);
CREATE TABLE attributes (
    rank INTEGER PRIMARY KEY, text TEXT NOT NULL, score REAL NOT NULL, instances INTEGER NOT NULL,
    searches INTEGER NOT NULL)
"""


def first_tables(db: Database) -> None:
    """Create the tables of format 1, and assign the project a random id.

    The function's name is stored in project files as the name of the migration.
    """
    # Execute the statements individually, because executescript would commit the migration's transaction.
    for statement in _SCHEMA_SQL.split(";\n"):
        db.execute(statement)
    db.execute("INSERT INTO settings VALUES ('project_id', ?)", [str(uuid4())])
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
