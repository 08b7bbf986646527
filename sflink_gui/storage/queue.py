"""Queries on the review queue, a derived table that is updated in the transaction that changes its inputs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from sflink_gui.domain.iterables import iter_batches
from sflink_gui.domain.queue_rules import (
    BULK_EXCLUSION_MASK,
    CONFIRMED_BIT,
    ShortFormContext,
)
from sflink_gui.domain.review import (
    CONFIDENCE_BAND_COUNT,
    ISSUE_FLAGS,
    QueueFilter,
    QueueFlags,
    QueueItem,
    QueueOrder,
)
from sflink_gui.domain.validation_issues import RowFinding
from sflink_gui.storage.candidates import CandidateRepository
from sflink_gui.storage.database import JSON_VALUES_SQL, Database, to_json
from sflink_gui.storage.evidence import SearchRepository
from sflink_gui.storage.migrations.v2 import HAS_SUGGESTION_SQL
from sflink_gui.storage.queue_builder import QueueBuilder
from sflink_gui.storage.validation_issues import FindingRepository
from sflink_gui.text.cleaning import clean_text, normalize_for_search

READ_BATCH_SIZE = 5000

_IGNORED_SORT_FLAGS = QueueFlags.HIGH_CONFIDENCE | QueueFlags.OUTDATED | QueueFlags.IN_LIST
_CONFIDENCE_BAND_SQL = (
    f"min(CAST(confidence * {CONFIDENCE_BAND_COUNT} AS INTEGER), {CONFIDENCE_BAND_COUNT - 1})"
)
_SEARCH_COUNT_SQL = "coalesce((SELECT searches FROM demand WHERE demand.short_id = queue.short_id), 0)"
_SORT_KEY_SQL_BY_ORDER = {
    QueueOrder.SHORT_FORM: "short_plain",
    QueueOrder.LONG_FORM: "long_plain",
    QueueOrder.STATE: f"state & ~{_IGNORED_SORT_FLAGS:d} & ~{CONFIRMED_BIT}",
    QueueOrder.CONFIDENCE: "confidence",
    QueueOrder.SEARCH_COUNT: _SEARCH_COUNT_SQL,
    QueueOrder.USAGE_COUNT: (
        "(SELECT max(uses) FROM proposals WHERE proposals.short_id = queue.short_id AND live)"
    ),
    QueueOrder.SHEET_POSITION: "position",
    QueueOrder.EXPLICIT: "position",
}

# Selects the queue item of sheet row `r`: that of its pair or, for an unpaired row, that of its short form.
_FROM_ITEM_OF_ROW_SQL = f"""FROM queue q WHERE q.short_id = r.short_id AND iif(r.is_pair AND r.meaning_id,
    q.meaning_id = r.meaning_id, NOT state & {QueueFlags.IN_LIST:d}) ORDER BY id LIMIT 1"""
_STATUS_FLAGS = (
    QueueFlags.TO_DO | QueueFlags.ACCEPTED | QueueFlags.REJECTED | QueueFlags.UNSURE | QueueFlags.NO_MATCH
)


class QueueRepository:
    """Access to the `queue` table and, through `findings`, to the validation findings."""

    def __init__(self, db: Database, candidates: CandidateRepository, searches: SearchRepository) -> None:
        """Create the findings repository, and a queue builder over it, `candidates` and `searches`."""
        self._db = db
        self.findings = FindingRepository(db)
        self._builder = QueueBuilder(db, candidates, searches, self.findings)

    def query_item_ids(self, queue_filter: QueueFilter) -> list[int]:
        """Return the ids of the queue items that match `queue_filter`, in its order."""
        condition, parameters = _build_filter_condition(queue_filter)
        tie_breakers = (
            "short_id, position, id"
            if queue_filter.order is QueueOrder.SHORT_FORM
            else "short_plain, position, id"
        )
        direction = "DESC" if queue_filter.is_descending else ""
        order = f"{_SORT_KEY_SQL_BY_ORDER[queue_filter.order]} {direction}, {tie_breakers}"
        item_ids = self._db.fetch_column(
            f"SELECT id FROM queue WHERE {condition} ORDER BY {order}", *parameters
        )
        if queue_filter.order is QueueOrder.EXPLICIT and queue_filter.item_ids is not None:
            matching_ids = set(item_ids)
            return [item_id for item_id in dict.fromkeys(queue_filter.item_ids) if item_id in matching_ids]
        return item_ids

    def get_items(self, item_ids: Sequence[int]) -> dict[int, QueueItem]:
        """Return the existing queue items among `item_ids`, by id."""
        return {
            item.id: item
            for item in self._query_items(f"queue.id IN {JSON_VALUES_SQL}", to_json(list(item_ids)))
        }

    def get_items_for_short_forms(self, short_form_ids: Iterable[int]) -> list[QueueItem]:
        """Return the queue items of `short_form_ids`, in sheet order."""
        return self._query_items(
            f"short_id IN {JSON_VALUES_SQL} ORDER BY position, queue.id", to_json(list(short_form_ids))
        )

    def get_count_and_max_id(self) -> tuple[int, int]:
        """Return the number of queue items and the highest item id."""
        return self._db.fetch_value("SELECT count(*) FROM queue"), self._db.get_next_id("queue") - 1

    def count_items_by_flag(self, queue_filter: QueueFilter | None = None) -> dict[QueueFlags | None, int]:
        """Return the number of items that match `queue_filter` and have each flag.

        The key None has the total, and the key ISSUE_FLAGS has the number of items with any issue.
        """
        condition, parameters = _build_filter_condition(queue_filter or QueueFilter())
        groups = self._db.fetch_rows(
            f"SELECT state, count(*) FROM queue WHERE {condition} GROUP BY state", *parameters
        )
        counts: dict[QueueFlags | None, int] = {None: sum(count for _, count in groups)}
        for flag in (*QueueFlags, ISSUE_FLAGS):
            counts[flag] = sum(count for flags, count in groups if flags & flag.value)
        return counts

    def count_undecided_rows(self) -> int:
        """Count the undecided imported pairs, plus the short forms that have only undecided suggestions."""
        pending_pair_flags = QueueFlags.TO_DO | QueueFlags.IN_LIST
        resolved_flags = QueueFlags.IN_LIST | QueueFlags.ACCEPTED | QueueFlags.UNSURE | QueueFlags.NO_MATCH
        return int(
            self._db.fetch_value(
                f"""SELECT total(listed + (NOT settled)) FROM (
                SELECT sum(state & {pending_pair_flags:d} = {pending_pair_flags:d}) AS listed,
                    max(state & {resolved_flags:d}) AS settled
                FROM queue GROUP BY short_id HAVING max(state & {QueueFlags.TO_DO:d}))"""
            )
        )

    def get_item_ids_for_rows(self, row_ids: Sequence[int]) -> dict[int, int]:
        """Return the id of the queue item of each sheet row in `row_ids` that has one, by row id."""
        query = f"SELECT id, (SELECT id {_FROM_ITEM_OF_ROW_SQL}) FROM rows r WHERE id IN {JSON_VALUES_SQL}"
        return {
            row_id: item_id for row_id, item_id in self._db.fetch_rows(query, to_json([*row_ids])) if item_id
        }

    def get_row_flags(self, row_ids: Sequence[int]) -> dict[int, int]:
        """Return a QueueFlags value for each of `row_ids`, in order: its item's status and its issues."""
        flags_by_row_id = dict.fromkeys(row_ids, 0)
        query = f"""SELECT id, coalesce((SELECT state {_FROM_ITEM_OF_ROW_SQL}), 0)
            & {_STATUS_FLAGS | QueueFlags.DISPUTED | QueueFlags.MISMATCHED:d}
                | withdrawn * {QueueFlags.WITHDRAWN:d}
            FROM rows r WHERE id IN {JSON_VALUES_SQL} AND live"""
        for batch in iter_batches(row_ids, READ_BATCH_SIZE):
            with self._db.begin_read():
                flags_by_row_id.update(self._db.fetch_rows(query, to_json([*batch])))
                for finding in self.findings.get_current_for_rows(batch):
                    if not _is_resolved_by_decision(finding, flags_by_row_id[finding.row_id]):
                        flags_by_row_id[finding.row_id] |= finding.issue_flag
        return flags_by_row_id

    def has_discovered_long_form(self, name: str) -> bool:
        """Return whether a candidate has `name` as its discovered name, ignoring case and accents."""
        return bool(
            self._db.fetch_value("SELECT 1 FROM candidates WHERE found_plain = ?", normalize_for_search(name))
        )

    def find_next_pending_item_id(
        self, item_ids: Sequence[int], flags: QueueFlags = QueueFlags.TO_DO
    ) -> int | None:
        """Return the first of `item_ids` that has any of `flags` (by default, is undecided), or None."""
        item_id: int | None = self._db.fetch_value(
            f"""SELECT queue.id FROM json_each(?) CROSS JOIN queue ON queue.id = value
            WHERE state & {flags:d} LIMIT 1""",
            to_json(list(item_ids)),
        )
        return item_id

    def get_confidence_histogram(self) -> list[int]:
        """Return the number of queue items in each confidence band, lowest first."""
        query = f"SELECT {_CONFIDENCE_BAND_SQL}, count(*) FROM queue WHERE confidence IS NOT NULL GROUP BY 1"
        counts = dict(self._db.fetch_rows(query))
        return [counts.get(band, 0) for band in range(CONFIDENCE_BAND_COUNT)]

    def get_high_confidence_item_ids(self, threshold: float) -> list[int]:
        """Return the ids of undecided items with confidence >= `threshold`, lowest first.

        Items with a flag in BULK_EXCLUSION_MASK are excluded.
        """
        return self._db.fetch_column(
            f"""SELECT id FROM queue
            WHERE state & {QueueFlags.TO_DO | BULK_EXCLUSION_MASK:d} = {QueueFlags.TO_DO:d}
            AND confidence >= ? ORDER BY confidence, short_plain""",
            threshold,
        )

    def get_low_confidence_item_ids(self) -> list[int]:
        """Return the ids of undecided, issue-free items that show only a suggestion with confidence < 0.5."""
        return self._db.fetch_column(
            f"SELECT id FROM queue WHERE state & ~{QueueFlags.CLOSE_CALL:d} = {QueueFlags.TO_DO:d}"
            " AND confidence < 0.5"
        )

    def has_meanings_after(self, meaning_id: int) -> bool:
        """Return whether an active row has a meaning with an id above `meaning_id` and no accepted pair."""
        return bool(
            self._db.fetch_value(
                """SELECT 1 FROM rows WHERE meaning_id > ? AND live AND NOT EXISTS
                (SELECT 1 FROM verdicts v WHERE v.meaning_id = rows.meaning_id AND status = 'accepted')""",
                meaning_id,
            )
        )

    def sample_spot_check_item_ids(self, sample_size: int) -> list[int]:
        """Return up to `sample_size` random items that were accepted in bulk and not confirmed since."""
        return self._db.fetch_column(
            """SELECT queue.id FROM verdicts v JOIN decisions USING (id)
            JOIN queue ON queue.short_id = v.short_id AND queue.meaning_id = v.meaning_id
            WHERE v.status = 'accepted' AND manner = 'bulk' ORDER BY random() LIMIT ?""",
            sample_size,
        )

    def count_searches_by_item(self) -> dict[int, int]:
        """Return, by item id, the number of the latest run's searches for the item's short form."""
        return dict(
            self._db.fetch_rows(
                """SELECT queue.id, (SELECT count(*) FROM asked WHERE phrase = text AND is_short)
                FROM queue JOIN short_forms ON short_forms.id = short_id ORDER BY position"""
            )
        )

    def get_item_ids_by_source(self) -> dict[str, list[int]]:
        """Return, by source, the ids of the items whose pair has hits from it, largest group first."""
        item_ids_by_source = defaultdict[str, list[int]](list)
        # CROSS JOIN fixes the join order. Otherwise SQLite scans all results of a source for each item.
        for source, item_id in self._db.fetch_rows(
            """SELECT DISTINCT source, queue.id FROM queue
            CROSS JOIN candidates c ON c.short_id = queue.short_id
                AND (c.meaning_id = queue.meaning_id OR found_name = long)
            CROSS JOIN json_each(hits) CROSS JOIN results ON results.id = json_extract(value, '$[2]')"""
        ):
            item_ids_by_source[source].append(item_id)
        return dict(sorted(item_ids_by_source.items(), key=lambda item: (-len(item[1]), item[0])))

    def get_affected_short_form_ids(
        self, meaning_ids: Collection[int], normalized_names: Collection[str], is_rename_only: bool
    ) -> list[int]:
        """Return the ids of the short forms whose items could show `meaning_ids` or one of their names.

        `normalized_names` are the old and new names of renamed forms. `is_rename_only` means that the
        meanings changed in no other way.
        """
        in_meaning_ids_sql = "IN (SELECT value FROM json_each(?1))"
        suggestion_source_sql = (
            f"candidates INDEXED BY candidates_by_pair WHERE meaning_id {in_meaning_ids_sql}"
        )
        # Renaming one meaning changes only the items that display it, which are fewer than its candidates.
        if is_rename_only and len(meaning_ids) == 1:
            names_competitor_sql = "EXISTS (SELECT 1 FROM json_each(?2) WHERE instr(long_plain, value))"
            suggestion_source_sql = f"""queue WHERE {HAS_SUGGESTION_SQL}
                AND (meaning_id {in_meaning_ids_sql} OR {names_competitor_sql})"""
        return self._db.fetch_column(
            f"""SELECT short_id FROM rows WHERE meaning_id {in_meaning_ids_sql} AND short_id
            UNION SELECT short_id FROM verdicts WHERE meaning_id {in_meaning_ids_sql}
            UNION SELECT short_id FROM {suggestion_source_sql}
            UNION SELECT short_id FROM candidates WHERE found_plain IN (SELECT value FROM json_each(?2)
                UNION SELECT plain FROM meanings WHERE id {in_meaning_ids_sql}
                UNION SELECT plain FROM variants WHERE meaning_id {in_meaning_ids_sql})""",
            to_json([*meaning_ids]),
            to_json([*normalized_names]),
        )

    def build_if_missing(self) -> None:
        """Derive all queue items if the queue is empty, as it is after a migration or in a backup."""
        if not self._db.fetch_value("SELECT 1 FROM queue LIMIT 1"):
            if self._db.fetch_value("SELECT 1 FROM ranked_as WHERE run_id NOT IN (SELECT id FROM runs)"):
                # A backup contains no runs, so its run ids start again from 1.
                self._db.execute_statement("DELETE FROM ranked_as")
            self.refresh_items(self._db.fetch_column("SELECT id FROM short_forms WHERE live"))

    def refresh_items(self, short_form_ids: Collection[int]) -> None:
        """Derive the queue items of `short_form_ids` again, and store the changes.

        An item retains its id while its pair has an item, so that the curator's selection does not move.
        """
        self._builder.refresh_items(short_form_ids)

    def load_short_form_contexts(self, short_form_ids: Sequence[int]) -> dict[int, ShortFormContext]:
        """Return the inputs of the queue rules, with all candidates, for each active short form, by id."""
        return self._builder.load_short_form_contexts(short_form_ids)

    def iter_renamed_candidate_ids(self, short_form_ids: Iterable[int]) -> Iterator[tuple[int, int]]:
        """Yield (short form id, candidate id) for each candidate whose score a rename has invalidated."""
        return self._builder.iter_renamed_candidate_ids(short_form_ids)

    def _query_items(self, condition: str, *parameters: object) -> list[QueueItem]:
        """Return the queue items that match the SQL `condition`, which may end in an ORDER BY clause."""
        rows = self._db.fetch_rows(
            f"""SELECT queue.id, short_id, s.text, long, coalesce(uuid, ''), confidence, state,
                {_SEARCH_COUNT_SQL}
            FROM queue JOIN short_forms s ON s.id = short_id LEFT JOIN meanings m ON m.id = meaning_id
            WHERE {condition}""",
            *parameters,
        )
        query = f"SELECT short_id, count(*) - 1 FROM queue WHERE short_id IN {JSON_VALUES_SQL} GROUP BY 1"
        short_form_ids = {short_form_id for _, short_form_id, *_ in rows}
        sibling_counts = dict(self._db.fetch_rows(query, to_json([*short_form_ids])))
        items = []
        for *fields, flags, search_count in rows:
            item_id, short_form_id, short_form, long_form, meaning_uuid, confidence = fields
            items.append(
                QueueItem(
                    item_id,
                    short_form_id,
                    short_form,
                    long_form,
                    meaning_uuid,
                    confidence,
                    QueueFlags(flags & ~CONFIRMED_BIT),
                    search_count,
                    sibling_counts.get(short_form_id, 0),
                    is_confirmed=flags >= CONFIRMED_BIT,
                )
            )
        return items


def _is_resolved_by_decision(finding: RowFinding, flags: int) -> bool:
    """Return whether the decision in `flags`, on the row's queue item, makes `finding` irrelevant.

    A rejection resolves every finding. ACCEPTED and NO_MATCH resolve a mismatch and a missing long form.
    """
    if flags & QueueFlags.REJECTED:
        return True
    lacks_long_form = finding.issue_flag == QueueFlags.INCOMPLETE and not finding.long_form
    return bool(flags & (QueueFlags.ACCEPTED | QueueFlags.NO_MATCH)) and (
        finding.issue_flag == QueueFlags.MISMATCHED or lacks_long_form
    )


def _build_filter_condition(queue_filter: QueueFilter) -> tuple[str, list[object]]:
    """Return the SQL condition for `queue_filter`, and its parameters."""
    conditions = ["1"]
    parameters = list[object]()
    for word in normalize_for_search(clean_text(queue_filter.text)).split():
        conditions.append("(instr(short_plain, ?) OR instr(long_plain, ?))")
        parameters += [word, word]
    if queue_filter.flags is not None:
        conditions.append(f"state & {queue_filter.flags:d}")
    if queue_filter.confidence_band is not None:
        conditions.append(f"{_CONFIDENCE_BAND_SQL} = {queue_filter.confidence_band:d}")
    if queue_filter.item_ids is not None:
        conditions.append(f"id IN {JSON_VALUES_SQL}")
        parameters.append(to_json(list(queue_filter.item_ids)))
    return " AND ".join(conditions), parameters
