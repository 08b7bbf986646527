"""Format 2, which separates the curator's record from a run's output: its schema, and the migration to it.

Released files depend on this migration, so its effect on a file must not change.
"""

import json
from typing import TYPE_CHECKING, Any

from sflink_gui.domain.lists import ColumnRole
from sflink_gui.text.cleaning import normalize_for_search

if TYPE_CHECKING:
    from sqlite_utils import Database

# A column whose name ends in "?" is nullable. A type that is a table's name denotes a foreign key.
_COLUMNS_BY_TABLE: dict[str, dict[str, Any]] = {
    # The record. Its rows are never deleted, so that every edit can be undone.
    "short_forms": {"text": str, "plain": str, "live": int},
    # `text` is the preferred name. A meaning that is not `live` was removed from the list, or was only
    # rejected.
    "meanings": {
        "uuid": str,
        "text": str,
        "plain": str,
        "live": int,
        "type?": str,
        "language?": str,
        "heading?": str,
    },
    "variants": {"meaning_id": "meanings", "text": str, "plain": str, "live": int, "language?": str},
    "identifiers": {"meaning_id": "meanings", "scheme": str, "value": str, "live": int},
    # `reading` is the ImportSettings as JSON. Format 1 did not store them.
    "sheets": {"name": str, "columns": str, "header_row": int, "live": int, "reading?": str},
    # `cells` is a JSON list of the imported cells, and `edited` is the current list, if it differs. A title,
    # header or note row has neither form. An added row has the `position` of the row above it. A row is
    # `withdrawn`, pending review, if a new version removed or changed it after a decision.
    "rows": {
        "sheet_id": "sheets",
        "step_id": "steps",
        "position": int,
        "short_id?": "short_forms",
        "meaning_id?": "meanings",
        "is_pair": int,
        "cells": str,
        "edited?": str,
        "live": int,
        "withdrawn": int,
        "first_id?": int,  # the original row, in an earlier version of its sheet
    },
    # `short` and `long` are the texts at the time of the decision, and `origin` is a colleague's file.
    "decisions": {
        "step_id": "steps",
        "short_id": "short_forms",
        "meaning_id?": "meanings",
        "short": str,
        "long": str,
        "status": str,
        "curator": str,
        "time": str,
        "note": str,
        "manner": str,
        "replaces?": "decisions",
        "agrees_with?": "decisions",
        "origin?": str,
        "confidence?": float,
        "counts?": str,
        "hits?": str,
        "failures?": str,
        "listed?": str,
    },
    # Text edits, for the history. `old` is empty for an addition, and `new` for a deletion.
    "corrections": {
        "step_id": "steps",
        "short_id?": "short_forms",
        "row_id?": "rows",
        "header": str,
        "old": str,
        "new": str,
        "live": int,
    },
    # Issues that the curator has dismissed. `subject` is the text that the issue concerns.
    "dismissals": {"short_id?": "short_forms", "problem": int, "subject": str, "live": int},
    # Meanings that the documents define. The last four columns are updated outside undo steps.
    "proposals": {
        "step_id": "steps",
        "short_id": "short_forms",
        "meaning_id": "meanings",
        "name": str,
        "is_removed": int,
        "live": int,
        "uses": int,
        "documents": int,
        "confidence?": float,
        "hits?": str,
    },
    # The current decisions, with the same ids as in `decisions`.
    "verdicts": {"short_id": "short_forms", "meaning_id?": "meanings", "status": str},
    # A run's output. `found_name` is the name that the evidence defines, whether or not it is in the list.
    # `backing` is the pair's ReferenceSupport as JSON, and `alone` is its confidence without that.
    "candidates": {
        "short_id": "short_forms",
        "meaning_id?": "meanings",
        "found_name?": str,
        "found_plain?": str,
        "run_id?": "runs",
        "rank": int,
        "score": float,
        "confidence?": float,
        "doubt": int,
        "better_short": str,
        "features": bytes,
        "counts?": str,
        "hits?": str,
        "backing?": str,
        "alone?": float,
    },
    # The issues from the latest validation; see `RowFinding`.
    "findings": {
        "row_id": "rows",
        "problem": int,
        "short": str,
        "long": str,
        "subject": str,
        "word": str,
        "correction": str,
        "twin_id?": "rows",
    },
    # A form's text before its first edit since a run started, which is the text that the run scored.
    "ranked_as": {"forms": str, "form_id": int, "run_id": int, "text": str},
    # Derived from the tables above, so that sorting and filtering are fast.
    "queue": {
        "short_id": "short_forms",
        "meaning_id?": "meanings",
        "long": str,
        "short_plain": str,
        "long_plain": str,
        "position": int,
        "confidence?": float,
        "state": int,
    },
}
_COLUMN_DEFAULTS_BY_TABLE = {"rows": {"withdrawn": 0}}
_ROWS_BY_SHORT_FORM_INDEX = "INDEX rows_by_short ON rows (short_id)"
# Selects the queue items that name a meaning which is not on their rows: they are not IN_LIST (2048), or they
# have competitors or variants. Queries must use this exact text to use the partial index.
HAS_SUGGESTION_SQL = "(NOT state & 2048 OR instr(long_plain, char(10)))"
_INDEXES = (
    "INDEX short_forms_by_plain ON short_forms (plain)",
    "UNIQUE INDEX live_short_forms ON short_forms (text) WHERE live",
    "INDEX meanings_by_plain ON meanings (plain)",
    "UNIQUE INDEX meanings_by_uuid ON meanings (uuid)",
    "INDEX variants_by_meaning ON variants (meaning_id)",
    "INDEX variants_by_plain ON variants (plain)",
    "UNIQUE INDEX identifiers_by_meaning ON identifiers (meaning_id, scheme, value)",
    "INDEX rows_by_meaning ON rows (meaning_id)",
    "INDEX proposals_by_pair ON proposals (short_id, meaning_id)",
    "INDEX decisions_by_step ON decisions (step_id)",
    "INDEX decisions_by_pair ON decisions (short_id, meaning_id)",
    "UNIQUE INDEX verdicts_by_pair ON verdicts (short_id, coalesce(meaning_id, 0))",
    "INDEX verdicts_by_meaning ON verdicts (meaning_id)",
    "UNIQUE INDEX candidates_by_pair ON candidates (short_id, meaning_id)",
    "INDEX candidates_by_found_name ON candidates (found_plain) WHERE found_plain IS NOT NULL",
    "INDEX backed_candidates ON candidates (short_id) WHERE backing IS NOT NULL",
    "INDEX findings_by_row ON findings (row_id)",
    "INDEX findings_by_long ON findings (long)",
    "UNIQUE INDEX ranked_as_by_form ON ranked_as (forms, form_id, run_id)",
    "INDEX dismissals_by_subject ON dismissals (subject)",
    "INDEX dismissals_by_short ON dismissals (short_id)",
    "INDEX queue_by_short ON queue (short_id)",
    f"INDEX queue_suggesting ON queue (meaning_id, long_plain, short_id) WHERE {HAS_SUGGESTION_SQL}",
    "INDEX queue_by_state ON queue (state)",
    "INDEX failed_phrases ON asked (phrase) WHERE failed",
)
_REPLACED_TABLES = ("sheets", "decisions", "verdicts", "candidates", "queue", "asked", "demand")


def meanings_and_rows(db: Database) -> None:
    """Migrate a format 1 file to format 2, preserving its decisions, ranking and undo history.

    The function's name is stored in project files as the name of the migration.
    """
    for table in _REPLACED_TABLES:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    _create_tables(db)
    db.conn.create_function("to_plain", 1, normalize_for_search, deterministic=True)
    _migrate_forms(db)
    _migrate_sheets(db)
    db.execute(f"CREATE {_ROWS_BY_SHORT_FORM_INDEX}")
    _migrate_decisions(db)
    _migrate_run(db)
    _migrate_edits(db)
    _add_merged_names_as_variants(db)
    for table in ("entries", "columns", "forms", *(f"old_{table}" for table in _REPLACED_TABLES)):
        db.table(table).drop()
    for index in _INDEXES:
        db.execute(f"CREATE {index}")


def _create_tables(db: Database) -> None:
    """Create the tables of format 2, and add or rename the columns of the tables that remain."""
    for table, fields in _COLUMNS_BY_TABLE.items():
        columns = {name.rstrip("?"): column_type for name, column_type in fields.items()}
        foreign_keys = [
            (name, column_type, "id") for name, column_type in columns.items() if isinstance(column_type, str)
        ]
        db.table(table).create(
            {"id": int}
            | {
                name: int if isinstance(column_type, str) else column_type
                for name, column_type in columns.items()
            },
            pk="id",
            not_null={name for name in fields if name in columns},
            defaults=_COLUMN_DEFAULTS_BY_TABLE.get(table),
            foreign_keys=foreign_keys,
        )
    db.table("demand").create(
        {"short_id": int, "searches": int}, pk="short_id", foreign_keys=[("short_id", "short_forms", "id")]
    )
    # The searches of the latest run, by the form that each one named. A probe names no form.
    db.execute(
        """CREATE TABLE asked (phrase TEXT, is_short INTEGER, query TEXT, answer_id INTEGER NOT NULL,
        failed INTEGER NOT NULL, run_id INTEGER NOT NULL, PRIMARY KEY (phrase, is_short, query)) WITHOUT
        ROWID"""
    )
    db.table("runs").add_column("is_outdated", int, not_null_default=0)
    db.table("searches").add_column("is_stale", int, not_null_default=0)
    db.table("theme_rows").transform(rename={"long_id": "meaning_id"})


def _migrate_forms(db: Database) -> None:
    """Split `forms` into `short_forms` and `meanings`, and update the tables that refer to them.

    Forms retain their ids. A meaning's id also becomes its UUID, because users have exported it.
    """
    db.execute(
        "INSERT INTO short_forms SELECT id, text, to_plain(text), listed FROM forms WHERE kind = 'short'"
    )
    db.execute(
        """INSERT INTO meanings (id, uuid, text, plain, live) SELECT id, id, text, to_plain(text), listed
        FROM forms WHERE kind = 'long' AND (listed OR id IN (SELECT long_id FROM old_decisions) OR id IN (
            SELECT forms.id FROM edits, json_each(row_ids) CROSS JOIN forms
            WHERE field LIKE 'forms.%' AND forms.id >= json_extract(value, '$[0]')
                AND forms.id < json_extract(value, '$[1]')))"""
    )
    db.execute("INSERT INTO demand SELECT * FROM old_demand")
    db.execute("UPDATE theme_rows SET short_id = nullif(short_id, 0), meaning_id = nullif(meaning_id, 0)")


def _migrate_sheets(db: Database) -> None:
    """Convert `old_sheets` and `entries` to `sheets` and `rows`, and log each sheet in its import step.

    Format 1 stored a row's forms, and its other cells under one set of headers for all sheets.
    """
    headers = [header for (header,) in db.execute("SELECT header FROM columns ORDER BY id")]
    import_step_ids = [
        step_id for (step_id,) in db.execute("SELECT id FROM steps WHERE label LIKE 'Import %' ORDER BY id")
    ]
    for (sheet_id, name), step_id in zip(
        db.execute("SELECT * FROM old_sheets ORDER BY id").fetchall(), import_step_ids, strict=True
    ):
        entries = db.execute(
            """SELECT entries.id, row, s.id, l.id, coalesce(s.text, ''), coalesce(l.text, ''), extras, live
            FROM entries LEFT JOIN forms s ON s.id = short_id LEFT JOIN forms l ON l.id = long_id
            WHERE sheet_id = ?""",
            [sheet_id],
        ).fetchall()
        extra_cell_rows: list[list[str]] = [
            extras.split("\x1f") if extras else [] for *_, extras, _ in entries
        ]
        column_indexes = _find_sheet_column_indexes(db, step_id, extra_cell_rows)
        columns = [["Short form", ColumnRole.SHORT_FORM, ""], ["Long form", ColumnRole.LONG_FORM, ""]]
        columns += [[headers[index], ColumnRole.ROW_ATTRIBUTE, ""] for index in column_indexes]
        is_sheet_active = db.execute("SELECT state = 'done' FROM steps WHERE id = ?", [step_id]).fetchone()[0]
        db.table("sheets").insert(
            {
                "id": sheet_id,
                "name": name,
                "columns": json.dumps(columns),
                "header_row": 0,
                "live": is_sheet_active,
            }
        )
        db.table("edits").insert(
            {"step_id": step_id, "field": "sheets.live", "row_ids": f"[[{sheet_id},{sheet_id + 1}]]"}
            | {"old": 0, "new": 1}
        )
        rows = []
        for entry, extra_cells in zip(entries, extra_cell_rows, strict=True):
            entry_id, row_number, short_form_id, meaning_id, short_form, long_form, _, is_active = entry
            selected_cells = [
                extra_cells[index] if index < len(extra_cells) else "" for index in column_indexes
            ]
            rows.append(
                {
                    "id": entry_id,
                    "sheet_id": sheet_id,
                    "step_id": step_id,
                    "position": row_number,
                    "short_id": short_form_id,
                    "meaning_id": meaning_id,
                    "is_pair": 1,
                    "live": is_active,
                    "cells": json.dumps([short_form, long_form, *selected_cells]),
                }
            )
        db.table("rows").insert_all(rows)


def _find_sheet_column_indexes(db: Database, step_id: int, extra_cell_rows: list[list[str]]) -> list[int]:
    """Return the sorted indexes of the extra columns that a sheet has cells in, or that its import added."""
    added_column_edits = db.execute(
        "SELECT row_ids FROM edits WHERE step_id = ? AND field = 'columns.live'", [step_id]
    )
    indexes = {json.loads(id_ranges)[0][0] - 1 for (id_ranges,) in added_column_edits}
    return sorted(indexes.union(index for row in extra_cell_rows for index, cell in enumerate(row) if cell))


def _migrate_decisions(db: Database) -> None:
    """Copy the decisions and verdicts, adding the texts, failed searches and covered long forms of each."""
    # The first edit after a decision contains the text on which the decision was made.
    decided_text_sql = """coalesce((SELECT old FROM corrections WHERE form_id = {0}.id AND step_id > d.step_id
        ORDER BY step_id LIMIT 1), {0}.text, '')"""
    failure_count_sql = "(SELECT count(*) FROM old_asked WHERE form_id = {} AND failed)"
    db.execute(
        f"""WITH corrections AS MATERIALIZED (
            SELECT json_extract(row_ids, '$[0][0]') AS form_id, step_id, old FROM edits
            JOIN steps ON steps.id = step_id WHERE field = 'forms.text' AND state = 'done')
        INSERT INTO decisions SELECT d.id, step_id, s.id, l.id,
            {decided_text_sql.format("s")}, {decided_text_sql.format("l")},
            status, curator, time, note, manner, replaces, NULL, NULL, confidence, counts, hits,
            nullif(json_array({failure_count_sql.format("s.id")}, {failure_count_sql.format("l.id")}, 0),
                '[0,0,0]'),
            iif(long_id, NULL, (SELECT json_group_array(m.text) FROM rows JOIN meanings m ON m.id = meaning_id
                WHERE rows.short_id = s.id AND rows.step_id < d.step_id))
        FROM old_decisions d JOIN forms s ON s.id = short_id LEFT JOIN forms l ON l.id = long_id"""
    )
    db.execute(
        "INSERT INTO verdicts SELECT decision_id, short_id, nullif(long_id, 0), status FROM old_verdicts"
    )


def _migrate_run(db: Database) -> None:
    """Copy the candidates and the index of searches, and mark all runs as outdated.

    The ranking and its evidence remain visible, but release 0.1.0 could give an incorrect link high
    confidence.
    """
    is_discovered_sql = "(is_new OR NOT listed AND hits IS NOT NULL OR json_extract(hits, '$[0][5]'))"
    db.execute(
        f"""INSERT INTO candidates SELECT NULL, short_id, m.id, iif({is_discovered_sql}, f.text, NULL),
            iif({is_discovered_sql}, to_plain(f.text), NULL), nullif(run_id, 0),
                rank, score, confidence, is_doubted,
            better_short, features, counts, hits, NULL, NULL
        FROM old_candidates JOIN forms f ON f.id = long_id LEFT JOIN meanings m ON m.id = long_id"""
    )
    db.execute(
        """INSERT OR IGNORE INTO asked SELECT text, kind = 'short', query, answer_id, failed, run_id
        FROM old_asked JOIN forms ON forms.id = form_id"""
    )
    db.execute("UPDATE runs SET is_outdated = 1")


def _migrate_edits(db: Database) -> None:
    """Rewrite `edits` for the new tables and columns, so that format 1 steps can be undone and redone.

    Each edit refers to forms of a single kind.
    """
    form_kind_sql = "(SELECT kind FROM forms WHERE id = json_extract(row_ids, '$[0][0]'))"
    db.execute("DELETE FROM edits WHERE field = 'columns.live'")
    db.execute("UPDATE edits SET old = to_plain(old), new = to_plain(new) WHERE field = 'forms.plain'")
    db.execute("UPDATE edits SET new = nullif(new, 0) WHERE field IN ('entries.short_id', 'entries.long_id')")
    db.execute(
        f"""UPDATE edits SET field = replace(replace(replace(replace(field, 'entries.', 'rows.'),
            'long_id', 'meaning_id'), 'listed', 'live'),
            'forms.', iif({form_kind_sql} = 'short', 'short_forms.', 'meanings.'))"""
    )


def _add_merged_names_as_variants(db: Database) -> None:
    """Add each name that was merged into another as a variant of it, in the undo step of the merge."""
    merges = db.execute(
        """SELECT step_id, new, text, plain, state = 'done' FROM edits JOIN steps ON steps.id = step_id
        JOIN meanings ON meanings.id = old WHERE field = 'rows.meaning_id' AND new"""
    )
    for variant_id, (step_id, *variant) in enumerate(merges.fetchall(), 1):
        db.table("variants").insert(
            dict(zip(("id", "meaning_id", "text", "plain", "live"), (variant_id, *variant), strict=True))
        )
        edit = {"field": "variants.live", "row_ids": f"[[{variant_id},{variant_id + 1}]]", "old": 0, "new": 1}
        db.table("edits").insert({"step_id": step_id, **edit})
