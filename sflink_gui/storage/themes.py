"""Storage of the list's AP-structure and each row's induced value, and queries from themes to queue items."""

from collections.abc import Callable, Sequence, Set
from functools import cache
from operator import attrgetter
from statistics import fmean

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.review import QueueFlags
from sflink_gui.domain.themes import (
    RankedThemeRow,
    TermSet,
    ThemeMatchMode,
    ThemeOverview,
    ThemeSettings,
    ThemeStructure,
    ThemeSummary,
    ThemeText,
)
from sflink_gui.storage.database import Database, to_json

_UNREVIEWED_FLAGS = QueueFlags.TO_DO | QueueFlags.UNSURE
_THEME_TABLES = ("theme_structure", "themes", "theme_values", "theme_rows", "theme_members")

# `partners` pairs each queue item with the meanings that it suggests, or suggested until the curator rejected
# them. `lines` maps each theme row to its queue items.
_ROW_ITEMS_CTE_SQL = f"""partners (line_id, short_id, meaning_id) AS MATERIALIZED (
    SELECT id, short_id, meaning_id FROM queue WHERE meaning_id
    UNION ALL SELECT q.id, short_id, v.meaning_id FROM verdicts v JOIN queue q USING (short_id)
        WHERE status = 'rejected' AND NOT state & {QueueFlags.IN_LIST:d}
    UNION ALL SELECT q.id, short_id, c.meaning_id FROM queue q CROSS JOIN candidates c USING (short_id)
        WHERE state & {QueueFlags.NO_MATCH | QueueFlags.IN_LIST:d} = {QueueFlags.NO_MATCH:d} AND rank = 1),
lines (row_id, line_id) AS MATERIALIZED (
    SELECT r.id, line_id FROM theme_rows r JOIN partners p USING (meaning_id)
        WHERE coalesce(r.short_id, p.short_id) = p.short_id
    UNION ALL SELECT r.id, q.id FROM theme_rows r CROSS JOIN queue q USING (short_id)
        WHERE r.meaning_id IS NULL)"""
_THEME_ROWS_SQL = "theme_members m CROSS JOIN theme_rows r ON r.id = m.row_id"
# The accepted pairs of theme ?1. A pair belongs to a theme through its own sheet row or, without one, through
# the rows of its meaning or its short form.
_ACCEPTED_PAIRS_SQL = f"""SELECT v.short_id, v.meaning_id FROM {_THEME_ROWS_SQL}
    CROSS JOIN verdicts v USING (meaning_id)
        WHERE theme_id = ?1 AND status = 'accepted' AND coalesce(r.short_id, v.short_id) = v.short_id
    UNION SELECT v.short_id, v.meaning_id FROM {_THEME_ROWS_SQL} CROSS JOIN verdicts v USING (short_id)
        WHERE theme_id = ?1 AND status = 'accepted' AND (r.meaning_id IS NULL OR NOT EXISTS
            (SELECT 1 FROM rows WHERE short_id = v.short_id AND meaning_id = v.meaning_id AND live))"""


def _serialize_value(value: frozenset[TermSet]) -> str:
    """Return an induced value as " art museum | modern ", so that SQL can match a term between spaces."""
    return "|".join(sorted(f" {' '.join(sorted(terms))} " for terms in value))


class ThemeRepository:
    """Access to the mined themes, which are stored outside the undo log."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def get_settings(self) -> ThemeSettings:
        """Return the settings with which the stored themes were mined, or the defaults if there are none."""
        rows = self._db.fetch_rows("SELECT header, iif(is_default, NULL, min_support) FROM theme_structure")
        return ThemeSettings(*rows[0]) if rows else ThemeSettings()

    def get_fingerprint(self) -> str:
        """Return the fingerprint of the input of the stored themes, or "" if there are none."""
        return self._db.fetch_value("SELECT fingerprint FROM theme_structure") or ""

    def save_structure(
        self,
        settings: ThemeSettings,
        fingerprint: str,
        texts: Sequence[ThemeText],
        structure: ThemeStructure,
        progress: Progress,
    ) -> None:
        """Replace all stored themes with `structure`, which was mined from `texts`, in one transaction."""
        themes = list(enumerate(structure.themes))
        is_default = settings.min_support is None
        rows_by_table: tuple[Sequence[Sequence[object]], ...] = (
            [(1, settings.header, structure.min_support, is_default, structure.is_complete, fingerprint)],
            [(index, " ".join(theme.terms), theme.label, len(theme.row_indexes)) for index, theme in themes],
            [(index, _serialize_value(value)) for index, value in enumerate(structure.induced_values)],
            [(index, *text, structure.value_index_by_row[index]) for index, text in enumerate(texts)],
            [(index, row_index) for index, theme in themes for row_index in theme.row_indexes],
        )
        with self._db.begin_write(progress):
            for table, table_rows in zip(_THEME_TABLES, rows_by_table, strict=True):
                self._db.execute_statement(f"DELETE FROM {table}")
                if table_rows:
                    placeholders = ", ".join("?" * len(table_rows[0]))
                    self._db.execute_many(f"INSERT INTO {table} VALUES ({placeholders})", table_rows)

    def get_overview(self) -> ThemeOverview:
        """Return the stored themes with their review progress and coverage. Themes must have been saved."""
        with self._db.begin_read():
            theme_rows = self._db.fetch_rows(
                f"""WITH {_ROW_ITEMS_CTE_SQL}, tallies AS (
                    SELECT theme_id, count(*) AS lines, sum(NOT state & {_UNREVIEWED_FLAGS:d}) AS done
                    FROM (SELECT DISTINCT theme_id, line_id, state FROM theme_members
                        JOIN lines USING (row_id) CROSS JOIN queue ON queue.id = line_id)
                    GROUP BY theme_id)
                SELECT id, terms, label, support, coalesce(lines, 0), coalesce(done, 0)
                FROM themes LEFT JOIN tallies ON theme_id = id ORDER BY id"""
            )
            [(min_support, is_complete, row_count, covered_row_count)] = self._db.fetch_rows(
                """SELECT min_support, is_complete, (SELECT count(*) FROM theme_rows),
                (SELECT count(DISTINCT row_id) FROM theme_members) FROM theme_structure"""
            )
            settings = self.get_settings()
        summaries = [
            ThemeSummary(theme_id, tuple(terms.split()), *columns) for theme_id, terms, *columns in theme_rows
        ]
        return ThemeOverview(
            settings, min_support, bool(is_complete), row_count, covered_row_count, summaries
        )

    def find_themes_with_terms(self, terms: Set[str], min_support: int) -> dict[int, TermSet]:
        """Return the terms, by id, of the themes with `min_support` and any of `terms`, largest first."""
        rows = self._db.fetch_rows(
            """SELECT id, terms FROM themes WHERE support >= ? AND EXISTS
            (SELECT 1 FROM json_each(?) WHERE instr(' ' || terms || ' ', value)) ORDER BY id""",
            min_support,
            to_json([f" {term} " for term in terms]),
        )
        return {theme_id: frozenset(theme_terms.split()) for theme_id, theme_terms in rows}

    def rank_rows(
        self, terms: Set[str], match_mode: ThemeMatchMode, compute_index: Callable[[TermSet], float]
    ) -> list[RankedThemeRow]:
        """Return the rows whose induced value has all (STRONG) or any (WEAK) of `terms`, highest score first.

        A row's score is the mean of `compute_index` over its spanning sets. Rows that score 0 are omitted.
        """
        operator = " AND " if match_mode is ThemeMatchMode.STRONG else " OR "
        condition = operator.join(["instr(spanning_sets, ?)"] * len(terms)) or "0"
        rows = self._db.fetch_rows(
            f"""SELECT r.id, text, spanning_sets FROM theme_values v
            CROSS JOIN theme_rows r ON value_id = v.id
            WHERE {condition} ORDER BY text, r.id""",
            *(f" {term} " for term in terms),
        )
        # Cache the scores, because thousands of rows share a value, and thousands of values share a spanning
        # set.
        compute_set_index = cache(lambda packed: compute_index(frozenset(packed.split())))
        values = {packed for _, _, packed in rows}
        scores = {packed: fmean(list(map(compute_set_index, packed.split("|")))) for packed in values}
        ranked_rows = [
            RankedThemeRow(row_id, text, score) for row_id, text, packed in rows if (score := scores[packed])
        ]
        return sorted(ranked_rows, key=attrgetter("score"), reverse=True)

    def get_theme_rows(self, theme_id: int) -> list[tuple[int, str]]:
        """Return the (id, text) of each mined row that belongs to the theme."""
        return self._db.fetch_rows(f"SELECT r.id, text FROM {_THEME_ROWS_SQL} WHERE theme_id = ?", theme_id)

    def get_theme_forms(self, theme_id: int) -> list[str]:
        """Return the texts of the short forms and meanings of a theme's rows and of its accepted pairs."""
        return self._db.fetch_column(
            f"""WITH pairs AS (SELECT short_id, meaning_id FROM {_THEME_ROWS_SQL} WHERE theme_id = ?1
                UNION {_ACCEPTED_PAIRS_SQL})
            SELECT text FROM short_forms WHERE id IN (SELECT short_id FROM pairs)
            UNION ALL SELECT text FROM meanings WHERE id IN (SELECT meaning_id FROM pairs)""",
            theme_id,
        )

    def get_queue_item_ids(self, row_ids: Sequence[int]) -> list[int]:
        """Return the distinct queue item ids of the theme rows `row_ids`, in the order of those rows."""
        item_ids = self._db.fetch_column(
            f"""WITH {_ROW_ITEMS_CTE_SQL} SELECT line_id FROM json_each(?) j JOIN lines ON row_id = j.value
            CROSS JOIN queue q ON q.id = line_id ORDER BY j.key, q.short_plain""",
            to_json(list(row_ids)),
        )
        return list(dict.fromkeys(item_ids))

    def get_accepted_pairs(self, theme_id: int) -> set[tuple[int, str]]:
        """Return the theme's accepted pairs, each as (short form id, meaning UUID)."""
        query = f"SELECT short_id, uuid FROM ({_ACCEPTED_PAIRS_SQL}) JOIN meanings ON id = meaning_id"
        return set(self._db.fetch_rows(query, theme_id))
