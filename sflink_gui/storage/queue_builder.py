"""Maintenance of the `queue` table: loading the inputs of the queue rules, and storing their output."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from sflink_gui.domain.candidates import StoredCandidate
from sflink_gui.domain.iterables import iter_batches
from sflink_gui.domain.queue_rules import (
    MIN_PLAUSIBLE_CONFIDENCE,
    CurrentDecision,
    ImportedPair,
    QueueRow,
    ShortFormContext,
    derive_queue_rows,
    flag_misspelling,
    is_similar_text,
)
from sflink_gui.domain.review import QueueFlags
from sflink_gui.domain.runs import SearchFailureCounts
from sflink_gui.storage.candidates import CandidateRepository
from sflink_gui.storage.database import JSON_VALUES_SQL, Database, to_json
from sflink_gui.storage.evidence import SearchRepository
from sflink_gui.storage.validation_issues import FindingRepository
from sflink_gui.text.cleaning import normalize_for_search

REFRESH_BATCH_SIZE = 2000

_QUEUE_COLUMNS = "short_id, meaning_id, long, short_plain, long_plain, position, confidence, state"
# A form's text when the run of candidate `c` scored it, or NULL if it has not been edited since.
_SCORED_TEXT_TEMPLATE = """(SELECT text FROM ranked_as WHERE forms = '{}' AND form_id = {}
    AND ranked_as.run_id >= c.run_id ORDER BY run_id LIMIT 1)"""
_IS_DEFINED_SQL = "found_name IS NOT NULL AND counts IS NOT NULL"
_MAX_RANK_TEMPLATE = """coalesce((SELECT max(rank) FROM {} t
    CROSS JOIN candidates c USING (short_id, meaning_id)
    WHERE t.short_id = given.value), 0)"""
# Each short form's candidates, down to the last that is plausible, discovered, imported, decided or proposed.
_LEADING_CANDIDATES_SQL = f"""WITH depths AS MATERIALIZED (SELECT given.value AS short_id, max(1,
        {", ".join(map(_MAX_RANK_TEMPLATE.format, ("rows", "verdicts", "proposals")))},
        coalesce((SELECT max(rank) FROM candidates WHERE short_id = given.value
            AND (coalesce(confidence, 1) >= {MIN_PLAUSIBLE_CONFIDENCE} OR found_name IS NOT NULL)), 0))
                AS depth
    FROM json_each(?) given)
    SELECT short_id, id, {_IS_DEFINED_SQL} FROM depths CROSS JOIN candidates USING (short_id)
    WHERE rank <= depth"""
# Each join selects those of the `given` short forms whose items depend on more than the forms of their rows.
_FAST_PATH_EXCLUSION_JOINS = (
    "CROSS JOIN queue ON short_id = given.value",
    "CROSS JOIN candidates ON short_id = given.value",
    "CROSS JOIN verdicts ON short_id = given.value",
    "LEFT JOIN short_forms s ON s.id = given.value AND live WHERE s.id IS NULL",
    """CROSS JOIN rows r ON short_id = given.value LEFT JOIN findings f ON row_id = r.id
    LEFT JOIN variants v ON v.meaning_id = r.meaning_id WHERE withdrawn OR f.id OR v.id""",
)


class _StoredItem(NamedTuple):
    """The values of _QUEUE_COLUMNS for one queue item."""

    short_form_id: int
    meaning_id: int | None
    long_form: str
    normalized_short_form: str
    normalized_names: str  # the long form, its variants and its competitors, one on each line
    position: int
    confidence: float | None
    flags: int


# The fields that identify an item's pair and make it searchable. The others can be updated in place.
_get_identity = attrgetter(
    "short_form_id", "meaning_id", "long_form", "normalized_short_form", "normalized_names"
)


class QueueBuilder:
    """The writer of the `queue` table, which applies `domain.queue_rules` to the stored data."""

    def __init__(
        self,
        db: Database,
        candidates: CandidateRepository,
        searches: SearchRepository,
        findings: FindingRepository,
    ) -> None:
        self._db = db
        self._candidates = candidates
        self._searches = searches
        self._findings = findings

    def refresh_items(self, short_form_ids: Collection[int]) -> None:
        """Derive the queue items of `short_form_ids` again, and store the changes in one transaction."""
        if not short_form_ids:
            return
        with self._db.begin_write():
            failures = self._searches.get_failure_counts()
            for batch in iter_batches(sorted(set(short_form_ids)), REFRESH_BATCH_SIZE):
                inserted_ids = () if failures else self._insert_items_for_new_short_forms(batch)
                if remaining_ids := sorted(set(batch).difference(inserted_ids)):
                    self._refresh_batch(remaining_ids, failures)

    def load_short_form_contexts(self, short_form_ids: Sequence[int]) -> dict[int, ShortFormContext]:
        """Return the inputs of the queue rules, with all candidates, for each active short form, by id."""
        contexts = self._load_record_contexts(short_form_ids)
        query = (
            f"SELECT short_id, id FROM candidates WHERE short_id IN {JSON_VALUES_SQL} AND {_IS_DEFINED_SQL}"
        )
        self._add_candidates(
            contexts,
            self._candidates.get_by_short_form_ids(contexts),
            self._db.fetch_rows(query, to_json([*contexts])),
        )
        return contexts

    def iter_renamed_candidate_ids(self, short_form_ids: Iterable[int]) -> Iterator[tuple[int, int]]:
        """Yield (short form id, candidate id) for each candidate whose score a rename has invalidated.

        The score of a candidate without flags remains valid if the rename only corrected a typo.
        """
        last_successful_run_sql = "coalesce((SELECT max(id) FROM runs WHERE finished AND NOT failed), 0)"
        if not self._db.fetch_value(f"SELECT 1 FROM ranked_as WHERE run_id >= {last_successful_run_sql}"):
            return
        rows = self._db.fetch_rows(
            f"""SELECT s.id, c.id, doubt, s.text, m.text,
                {_SCORED_TEXT_TEMPLATE.format("short_forms", "s.id")} AS old_short,
                {_SCORED_TEXT_TEMPLATE.format("meanings", "m.id")} AS old_long
            FROM candidates c CROSS JOIN short_forms s ON s.id = short_id
            LEFT JOIN meanings m ON m.id = meaning_id
            WHERE short_id IN {JSON_VALUES_SQL} AND (old_short != s.text OR old_long != m.text)""",
            to_json([*short_form_ids]),
        )
        for short_form_id, candidate_id, flags, short_form, long_form, old_short_form, old_long_form in rows:
            is_typo_correction = is_similar_text(old_short_form or short_form, short_form) and (
                not old_long_form or is_similar_text(old_long_form, long_form)
            )
            if flags or not is_typo_correction:
                yield short_form_id, candidate_id

    def _insert_items_for_new_short_forms(self, short_form_ids: Sequence[int]) -> list[int]:
        """Insert the items of those `short_form_ids` that depend only on their rows, and return those ids.

        This is a fast path in SQL for imports, whose short forms have no item, candidate or decision yet.
        """
        new_ids = list(short_form_ids)
        for join in _FAST_PATH_EXCLUSION_JOINS:
            query = f"SELECT given.value FROM json_each(?) given {join}"
            excluded_ids = set(self._db.fetch_column(query, to_json(new_ids)))
            new_ids = [short_form_id for short_form_id in new_ids if short_form_id not in excluded_ids]
            if not new_ids:
                return new_ids
        insert_sql = f"INSERT INTO queue ({_QUEUE_COLUMNS})"
        short_forms_sql = "json_each(?) given CROSS JOIN short_forms s ON s.id = given.value"
        join_rows_sql = "JOIN rows ON short_id = s.id AND rows.live"
        self._db.execute_statement(
            f"""{insert_sql} SELECT s.id, m.id, m.text, s.plain, m.plain, min(rows.id), NULL,
                {QueueFlags.TO_DO | QueueFlags.IN_LIST:d}
            FROM {short_forms_sql} CROSS {join_rows_sql} AND is_pair
                CROSS JOIN meanings m ON m.id = meaning_id
            GROUP BY s.id, m.id""",
            to_json(new_ids),
        )
        self._db.execute_statement(
            f"""{insert_sql} SELECT s.id, NULL, '', s.plain, '',
                coalesce((SELECT min(id) FROM rows WHERE short_id = s.id AND live), 0), NULL,
                {QueueFlags.TO_DO:d}
            FROM {short_forms_sql} WHERE NOT EXISTS (SELECT 1 FROM queue WHERE short_id = given.value)""",
            to_json(new_ids),
        )
        return new_ids

    def _refresh_batch(self, short_form_ids: Sequence[int], failures: SearchFailureCounts) -> None:
        """Derive the items of `short_form_ids`, and write only those that differ from the stored items."""
        stored_groups = self._get_stored_items(short_form_ids)
        derived_groups = self._derive_items(short_form_ids, failures)
        replacements: list[tuple[object, ...]] = []
        updates = []
        deleted_ids = [
            item_id
            for short_form_id in stored_groups.keys() - derived_groups.keys()
            for item_id in stored_groups[short_form_id]
        ]
        for short_form_id, items in derived_groups.items():
            stored_items = stored_groups[short_form_id]
            item_ids, unused_ids = _assign_item_ids(items, stored_items)
            deleted_ids += unused_ids
            for item_id, item in zip(item_ids, items, strict=True):
                if item_id is None or _get_identity(stored_items[item_id]) != _get_identity(item):
                    replacements.append((item_id, *item))
                elif stored_items[item_id] != item:
                    updates.append((item.position, item.confidence, item.flags, item_id))
        self._db.execute_many(
            f"INSERT OR REPLACE INTO queue (id, {_QUEUE_COLUMNS}) VALUES (?{', ?' * 8})", replacements
        )
        self._db.execute_many(
            "UPDATE queue SET position = ?, confidence = ?, state = ? WHERE id = ?", updates
        )
        self._db.execute_statement(f"DELETE FROM queue WHERE id IN {JSON_VALUES_SQL}", to_json(deleted_ids))

    def _get_stored_items(self, short_form_ids: Sequence[int]) -> defaultdict[int, dict[int, _StoredItem]]:
        """Return the stored items of `short_form_ids`, by short form id and then by item id."""
        groups = defaultdict[int, dict[int, _StoredItem]](dict)
        query = f"SELECT id, {_QUEUE_COLUMNS} FROM queue WHERE short_id IN {JSON_VALUES_SQL}"
        for item_id, *columns in self._db.fetch_rows(query, to_json(short_form_ids)):
            item = _StoredItem._make(columns)
            groups[item.short_form_id][item_id] = item
        return groups

    def _derive_items(
        self, short_form_ids: Sequence[int], failures: SearchFailureCounts
    ) -> dict[int, list[_StoredItem]]:
        """Return the items that each active short form should have, with misspellings flagged, by id."""
        contexts = self._load_record_contexts(short_form_ids)
        rows_by_short_form_id = self._derive_rows(contexts, failures)
        all_rows = list(chain.from_iterable(rows_by_short_form_id.values()))
        misspellings = self._findings.get_misspellings(row.long_form for row in all_rows)
        misspelt_long_forms = {finding.long_form for finding in misspellings}
        variants = self._get_variants(row.meaning_id for row in all_rows)
        groups = {}
        for short_form_id, rows in rows_by_short_form_id.items():
            normalized_short_form = normalize_for_search(contexts[short_form_id].text)
            items = []
            for row in rows:
                names = "\n".join((row.long_form, *variants.get(row.meaning_id, ()), *row.competitors))
                flags = flag_misspelling(row).flags if row.long_form in misspelt_long_forms else row.flags
                items.append(
                    _StoredItem(
                        short_form_id,
                        row.meaning_id,
                        row.long_form,
                        normalized_short_form,
                        normalize_for_search(names),
                        row.position,
                        row.confidence,
                        flags,
                    )
                )
            groups[short_form_id] = items
        return groups

    def _derive_rows(
        self, contexts: Mapping[int, ShortFormContext], failures: SearchFailureCounts
    ) -> dict[int, list[QueueRow]]:
        """Add candidates to `contexts`, and return the result of the queue rules for each short form id.

        Implausible candidates are read only for a short form that would otherwise have no suggestion.
        """
        leading_rows = self._db.fetch_rows(_LEADING_CANDIDATES_SQL, to_json([*contexts]))
        self._add_candidates(
            contexts,
            self._candidates.get_by_ids(candidate_id for _, candidate_id, _ in leading_rows),
            (
                (short_form_id, candidate_id)
                for short_form_id, candidate_id, is_defined in leading_rows
                if is_defined
            ),
        )
        rows_by_id = {
            short_form_id: derive_queue_rows(context, failures) for short_form_id, context in contexts.items()
        }
        ids_without_suggestion = [
            short_form_id for short_form_id, rows in rows_by_id.items() if not rows[0].long_form
        ]
        for short_form_id, candidates in self._candidates.get_by_short_form_ids(
            ids_without_suggestion
        ).items():
            contexts[short_form_id].candidates = candidates
            rows_by_id[short_form_id] = derive_queue_rows(contexts[short_form_id], failures)
        return rows_by_id

    def _load_record_contexts(self, short_form_ids: Sequence[int]) -> dict[int, ShortFormContext]:
        """Return a context for each active short form: its rows, issues and decisions, but no candidates."""
        short_form_rows = self._db.fetch_rows(
            f"SELECT id, text FROM short_forms WHERE live AND id IN {JSON_VALUES_SQL}",
            to_json(short_form_ids),
        )
        contexts = {short_form_id: ShortFormContext(text) for short_form_id, text in short_form_rows}
        self._add_sheet_rows(contexts)
        for short_form_id, issue_flag, dismissal_key in self._findings.get_dismissals([*contexts]):
            context = contexts[short_form_id]
            context.dismissals = {*context.dismissals, (issue_flag, dismissal_key)}
        for short_form_id, meaning_id, *decision_fields in self._db.fetch_rows(
            f"""SELECT v.short_id, v.meaning_id, coalesce(text, ''), v.status, listed, confidence
            FROM verdicts v JOIN decisions USING (id) LEFT JOIN meanings m ON m.id = v.meaning_id
            WHERE v.short_id IN {JSON_VALUES_SQL} AND v.status != 'undecided' ORDER BY v.id""",
            to_json([*contexts]),
        ):
            contexts[short_form_id].current_decisions[meaning_id] = CurrentDecision(*decision_fields)
        return contexts

    def _add_sheet_rows(self, contexts: Mapping[int, ShortFormContext]) -> None:
        """Set the position, imported pairs and issue flags of `contexts` from their active sheet rows."""
        owners_by_row_id: dict[int, tuple[ShortFormContext, int | None]] = {}
        for short_form_id, meaning_id, long_form, row_id, is_withdrawn in self._db.fetch_rows(
            f"""SELECT short_id, meaning_id, iif(is_pair, text, NULL), rows.id, withdrawn FROM rows
            LEFT JOIN meanings m ON m.id = meaning_id WHERE short_id IN {JSON_VALUES_SQL} AND rows.live
            ORDER BY rows.id""",
            to_json([*contexts]),
        ):
            context = contexts[short_form_id]
            context.position = context.position or row_id
            if long_form and meaning_id not in context.imported_pairs:
                context.imported_pairs[meaning_id] = ImportedPair(long_form, row_id)
            owners_by_row_id[row_id] = context, meaning_id if long_form else None
            if is_withdrawn:
                _add_issue_flag(*owners_by_row_id[row_id], QueueFlags.WITHDRAWN.value)
        for finding in self._findings.get_current_for_rows(owners_by_row_id):
            # `_derive_items` sets MISSPELT, on every item that shows the long form.
            if finding.issue_flag != QueueFlags.MISSPELT:
                _add_issue_flag(*owners_by_row_id[finding.row_id], finding.issue_flag)

    def _add_candidates(
        self,
        contexts: Mapping[int, ShortFormContext],
        candidates_by_short_form_id: Mapping[int, Sequence[StoredCandidate]],
        defined_ids: Iterable[tuple[int, int]],
    ) -> None:
        """Set the candidates of `contexts`, and record which of them are defined or renamed.

        `defined_ids` has (short form id, candidate id) for each candidate that the evidence defines.
        """
        for short_form_id, candidates in candidates_by_short_form_id.items():
            contexts[short_form_id].candidates = candidates
        for short_form_id, candidate_id in defined_ids:
            context = contexts[short_form_id]
            context.defined_candidate_ids = {*context.defined_candidate_ids, candidate_id}
        for short_form_id, candidate_id in self.iter_renamed_candidate_ids(contexts):
            context = contexts[short_form_id]
            context.renamed_candidate_ids = {*context.renamed_candidate_ids, candidate_id}

    def _get_variants(self, meaning_ids: Iterable[int | None]) -> dict[int | None, list[str]]:
        """Return the active variants of those `meaning_ids` that have any, by meaning id."""
        variants = defaultdict[int | None, list[str]](list)
        query = f"SELECT meaning_id, text FROM variants WHERE live AND meaning_id IN {JSON_VALUES_SQL}"
        for meaning_id, text in self._db.fetch_rows(query, to_json([*meaning_ids])):
            variants[meaning_id].append(text)
        return variants


def _add_issue_flag(context: ShortFormContext, meaning_id: int | None, flag: int) -> None:
    """Add `flag` to the issues of the pair with `meaning_id` or, if that is None, of the unpaired rows."""
    context.issue_flags[meaning_id] = context.issue_flags.get(meaning_id, 0) | flag


def _assign_item_ids(
    items: Sequence[_StoredItem], stored_items: Mapping[int, _StoredItem]
) -> tuple[list[int | None], list[int]]:
    """Return the stored id that each of `items` reuses (None for a new item), and the unused stored ids."""
    if len(items) == len(stored_items) == 1:
        return [*stored_items], []
    unused_items = dict(stored_items)
    item_ids: list[int | None] = [None] * len(items)
    # Match by meaning and then by name, because a discovered name gains a meaning when it is decided on.
    for get_key in (attrgetter("meaning_id"), attrgetter("long_form")):
        ids_by_key = {get_key(item): item_id for item_id, item in unused_items.items() if get_key(item)}
        for index, item in enumerate(items):
            if item_ids[index] is None and (item_id := ids_by_key.pop(get_key(item), None)):
                item_ids[index] = item_id
                del unused_items[item_id]
    unused_ids = iter(unused_items)
    return [item_id or next(unused_ids, None) for item_id in item_ids], list(unused_ids)
