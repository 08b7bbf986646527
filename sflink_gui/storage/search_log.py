"""Storage of a search log's totals and results. Queries and templates are private, and are never stored."""

import json
from collections.abc import Mapping

from sflink_gui.domain.attributes import Attribute, AttributeRanking, LogTotals, SimilarityMeasure
from sflink_gui.storage.database import Database, to_json


class SearchLogRepository:
    """Access to the totals, search counts and attribute ranking of the imported search log."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def get_totals(self) -> LogTotals | None:
        """Return the totals of the imported log, or None if there is none."""
        rows = self._db.fetch_rows("SELECT name, searches, distinct_queries FROM search_log")
        return LogTotals(*rows[0]) if rows else None

    def save_totals(self, totals: LogTotals, search_counts: Mapping[int, int]) -> None:
        """Replace the stored totals, and the `search_counts` by short form id.

        The attribute ranking is retained if the totals are unchanged, as when the same log is imported again.
        Otherwise it is deleted.
        """
        with self._db.begin_write():
            if totals != self.get_totals():
                self.clear_search_log()
            self._db.execute_statement("DELETE FROM demand")
            self._db.execute_statement(
                "INSERT OR REPLACE INTO search_log VALUES (1, ?, ?, ?)",
                totals.name,
                totals.search_count,
                totals.distinct_query_count,
            )
            self._db.execute_many("INSERT INTO demand VALUES (?, ?)", search_counts.items())

    def clear_search_log(self) -> None:
        """Delete all data derived from the search log, overwriting it in the file."""
        with self._db.begin_write() as connection:
            connection.execute("PRAGMA secure_delete = ON")
            for table in ("search_log", "demand", "attribute_class", "attributes"):
                connection.execute(f"DELETE FROM {table}")

    def get_search_counts(self) -> list[tuple[str, int]]:
        """Return (text, search count) for each active short form in the log, most frequent first."""
        return self._db.fetch_rows(
            """SELECT text, searches FROM demand JOIN short_forms ON id = short_id WHERE live
            ORDER BY searches DESC, plain"""
        )

    def get_attribute_ranking(self) -> AttributeRanking | None:
        """Return the stored attribute ranking, without occurrences, or None if there is none."""
        with self._db.begin_read():
            class_rows = self._db.fetch_rows("SELECT seeds, measure FROM attribute_class")
            attribute_rows = self._db.fetch_rows(
                "SELECT text, score, instances, searches FROM attributes ORDER BY rank"
            )
        if not class_rows:
            return None
        [(seeds_json, measure)] = class_rows
        seeds = json.loads(seeds_json)
        attributes = [
            Attribute(text, score, instance_count, search_count, is_seed=text in seeds["ranked"])
            for text, score, instance_count, search_count in attribute_rows
        ]
        return AttributeRanking(
            attributes, seeds["typed"], SimilarityMeasure(measure), seeds["missing"], seeds["class"]
        )

    def save_attribute_ranking(self, ranking: AttributeRanking) -> None:
        """Replace the stored ranking with the shareable attributes of `ranking`."""
        shareable_attributes = [attribute for attribute in ranking.attributes if attribute.is_shareable]
        seeds = {
            "class": ranking.class_name,
            "typed": ranking.seeds,
            "missing": ranking.missing_seeds,
            "ranked": [attribute.text for attribute in shareable_attributes if attribute.is_seed],
        }
        with self._db.begin_write():
            self._db.execute_statement(
                "INSERT OR REPLACE INTO attribute_class VALUES (1, ?, ?)", to_json(seeds), ranking.measure
            )
            self._db.execute_statement("DELETE FROM attributes")
            self._db.execute_many(
                "INSERT INTO attributes VALUES (NULL, ?, ?, ?, ?)",
                [
                    (attribute.text, attribute.score, attribute.instance_count, attribute.search_count)
                    for attribute in shareable_attributes
                ],
            )
