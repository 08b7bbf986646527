"""The search cache, and the responses and hits that candidates and decisions refer to."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, partial
from hashlib import blake2b
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple

from sflink_gui.domain.candidates import Hit, SearchDirection
from sflink_gui.domain.iterables import iter_batches
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.runs import SearchFailureCounts
from sflink_gui.domain.search import PartialResults, Phrase, Query, QueryPurpose, SearchResponse, SearchResult
from sflink_gui.storage.database import JSON_VALUES_SQL, Database, to_json

ROW_BATCH_SIZE = 1000
QUERY_BATCH_SIZE = 100
MAX_CACHED_KEYS = 20_000  # a batch of searches needs each query key and result id several times

# Web searches are expensive, so they are cached permanently. Local searches are free to repeat, so they are
# deleted after this many runs without use.
LOCAL_SEARCH_RETENTION_RUNS = 5

_JSON_BOOLEANS = "false", "true"
# A stored query key has no field for the purpose. A record lookup stores this value in place of its limit.
_RECORD_LOOKUP_MARKER = 101


@lru_cache(maxsize=MAX_CACHED_KEYS)
def serialize_query(query: Query) -> str:
    """Return the JSON key under which `query` is stored.

    The JSON is formatted directly, because a long list has a million queries and the encoder has a high
    overhead per call.
    """
    phrases = ",".join(
        [f"[{to_json(phrase.text)},{_JSON_BOOLEANS[phrase.is_short_form]}]" for phrase in query.phrases]
    )
    limit = _RECORD_LOOKUP_MARKER if query.purpose is QueryPurpose.RECORD_LOOKUP else query.limit
    return f"[[{phrases}],{limit},{_JSON_BOOLEANS[query.should_match_all]}]"


def _serialize_ids(ids: Iterable[int]) -> str:
    """Return `ids` as a JSON array."""
    return f"[{','.join(map(str, ids))}]"


@lru_cache(maxsize=MAX_CACHED_KEYS)
def compute_result_id(result: SearchResult) -> int:
    """Return the id of `result`, which is a 63-bit hash of its fields."""
    return _compute_digest(*result)


def _compute_digest(*texts: str) -> int:
    """Return a 63-bit hash of `texts`, which fits an SQLite integer."""
    return int.from_bytes(blake2b("\0".join(texts).encode(errors="replace"), digest_size=8).digest()) >> 1


def _deserialize_query(key: str) -> Query:
    """Return the query that `serialize_query` encoded as `key`."""
    phrases, limit, should_match_all = json.loads(key)
    query = Query(
        tuple(Phrase(text, is_short_form) for text, is_short_form in phrases),
        should_match_all=should_match_all,
    )
    if limit == _RECORD_LOOKUP_MARKER:
        return query._replace(purpose=QueryPurpose.RECORD_LOOKUP)
    return query._replace(limit=limit)


class EvidenceSnapshot(NamedTuple):
    """The evidence that was displayed for a pair when it was decided."""

    confidence: float | None = None
    hit_counts_json: str | None = None
    hits_json: str | None = None
    failure_counts_json: str | None = None
    # For a decision on a short form only, the long forms that it covers.
    covered_long_forms_json: str | None = None


UNKNOWN_EVIDENCE_SNAPSHOT = EvidenceSnapshot(hit_counts_json="[null,null,null]")


class SearchRepository:
    """Access to cached searches, the responses that runs received, and their results."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def get_cached_results(
        self, source_key: str, queries: Sequence[Query], *, should_include_stale: bool = False
    ) -> dict[Query, list[SearchResult]]:
        """Return the cached results of those `queries` that the source `source_key` has in the cache."""
        results_by_query: dict[Query, list[SearchResult]] = {}
        for batch in iter_batches(queries, QUERY_BATCH_SIZE):
            results_by_query |= self._get_cached_batch(source_key, batch, should_include_stale)
        return results_by_query

    def filter_uncached_queries(self, source_key: str, queries: Sequence[Query]) -> list[Query]:
        """Return the `queries` that are missing or stale in the cache of `source_key`, in order."""
        cached_keys_query = (
            f"SELECT query FROM searches WHERE source_key = ? AND query IN {JSON_VALUES_SQL} AND NOT is_stale"
        )
        uncached_queries = []
        for batch in iter_batches(queries, ROW_BATCH_SIZE):
            keys = [*map(serialize_query, batch)]
            cached_keys = {*self._db.fetch_column(cached_keys_query, source_key, to_json(keys))}
            uncached_queries += [
                query for query, key in zip(batch, keys, strict=True) if key not in cached_keys
            ]
        return uncached_queries

    def _get_cached_batch(
        self, source_key: str, queries: Sequence[Query], should_include_stale: bool
    ) -> dict[Query, list[SearchResult]]:
        """Return the cached results for one batch of `queries`, read in a single transaction."""
        queries_by_key = {serialize_query(query): query for query in queries}
        with self._db.begin_read():
            rows = self._db.fetch_rows(
                f"SELECT query, result_ids FROM searches WHERE source_key = ? AND query IN {JSON_VALUES_SQL}"
                " AND (? OR NOT is_stale)",
                source_key,
                to_json(list(queries_by_key)),
                should_include_stale,
            )
            result_ids_by_query = {queries_by_key[key]: json.loads(ids_json) for key, ids_json in rows}
            results = self.get_results(chain.from_iterable(result_ids_by_query.values()))
        return {
            query: [results[result_id] for result_id in result_ids]
            for query, result_ids in result_ids_by_query.items()
        }

    def mark_queries_used(self, source_key: str, queries: Iterable[Query], run_id: int) -> None:
        """Record that run `run_id` used these cached searches, which postpones the expiry of local ones."""
        for keys in iter_batches(sorted(map(serialize_query, queries)), ROW_BATCH_SIZE):
            self._db.execute_statement(
                f"UPDATE searches SET last_run = ? WHERE source_key = ? AND query IN {JSON_VALUES_SQL}",
                run_id,
                source_key,
                to_json(keys),
            )

    def cache_results(
        self,
        source_key: str,
        results_by_query: Mapping[Query, Sequence[SearchResult]],
        is_local: bool,
        run_id: int,
    ) -> None:
        """Store each query's results, and cache it under `source_key` unless they are PartialResults."""
        results_by_id: dict[int, SearchResult] = {}
        search_rows = []
        for query, results in results_by_query.items():
            result_ids = [compute_result_id(result) for result in results]
            results_by_id.update(zip(result_ids, results, strict=True))
            if not isinstance(results, PartialResults):
                search_rows.append(
                    (source_key, serialize_query(query), _serialize_ids(result_ids), is_local, run_id)
                )
        search_rows.sort(key=itemgetter(1))
        # Bind as bytes, because a service can send an unpaired surrogate, which SQLite rejects as text.
        result_rows = (
            (result_id, *[text.encode(errors="replace") for text in results_by_id[result_id]])
            for result_id in sorted(results_by_id)
        )
        with self._begin_write_if_small(len(results_by_id) + len(search_rows)):
            self._execute_in_batches(
                f"INSERT OR IGNORE INTO results VALUES (?{', CAST(? AS TEXT)' * 5})", result_rows
            )
            self._execute_in_batches("INSERT OR REPLACE INTO searches VALUES (?, ?, ?, ?, ?, 0)", search_rows)

    def save_responses(
        self,
        run_id: int,
        responses: Sequence[SearchResponse],
        get_phrases: Callable[[SearchResponse], Iterable[Phrase]],
    ) -> list[int]:
        """Store the `responses` that run `run_id` received, and return their ids in order.

        Each response is indexed under the phrases that `get_phrases` returns for it. Its results must be
        stored separately, with `cache_results`.
        """
        response_rows = []
        phrase_rows = []
        for response in responses:
            key = serialize_query(response.query)
            result_ids_json = _serialize_ids(map(compute_result_id, response.results))
            response_id = _compute_digest(key, result_ids_json, response.error_message)
            response_rows.append((response_id, key, result_ids_json, response.error_message, run_id))
            phrase_rows += [
                (phrase.text, phrase.is_short_form, key, response_id, bool(response.error_message), run_id)
                for phrase in get_phrases(response)
            ]
        with self._begin_write_if_small(len(response_rows) + len(phrase_rows)):
            self._execute_in_batches(
                "INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?)", sorted(response_rows)
            )
            self._execute_in_batches(
                "INSERT OR REPLACE INTO asked VALUES (?, ?, ?, ?, ?, ?)", sorted(phrase_rows)
            )
        return [response_id for response_id, *_ in response_rows]

    def copy_responses_from(self, source: SearchRepository, serialized_hits: Iterable[str | None]) -> None:
        """Copy from the repository `source` the responses and results that `serialized_hits` refer to."""
        responses = list(
            source.get_responses(
                {hit.response_id for hits_json in serialized_hits for hit in deserialize_hits(hits_json)}
            ).values()
        )
        for response in responses:
            self.cache_results("", {response.query: PartialResults(response.results)}, False, 0)
        self.save_responses(self._db.fetch_value("SELECT max(id) FROM runs") or 0, responses, lambda _: ())

    def get_failure_counts(self) -> SearchFailureCounts:
        """Return the number of failed searches for each form in the latest run."""
        rows = self._db.fetch_rows("SELECT phrase, is_short, count(*) FROM asked WHERE failed GROUP BY 1, 2")
        return SearchFailureCounts(
            {(phrase, bool(is_short_form)): count for phrase, is_short_form, count in rows}
        )

    def _begin_write_if_small(self, row_count: int) -> AbstractContextManager[object]:
        """Return a write transaction if `row_count` fits one batch, or else a context that does nothing."""
        return self._db.begin_write() if row_count <= ROW_BATCH_SIZE else nullcontext()

    def _execute_in_batches(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        """Execute `statement` for each of `rows`, in short transactions.

        Callers sort `rows` by primary key, which touches the fewest pages.
        """
        remaining_rows = iter(rows)
        batches = iter(lambda: list(islice(remaining_rows, ROW_BATCH_SIZE)), [])
        self._db.write_in_batches(batches, partial(self._db.execute_many, statement))

    def get_responses(self, response_ids: Iterable[int]) -> dict[int, SearchResponse]:
        """Return the stored responses among `response_ids`, with their results, by id."""
        rows = self._db.fetch_rows(
            f"SELECT id, query, result_ids, error FROM answers WHERE id IN {JSON_VALUES_SQL}",
            to_json(list(response_ids)),
        )
        results = self.get_results(
            result_id for _, _, ids_json, _ in rows for result_id in json.loads(ids_json)
        )
        return {
            response_id: SearchResponse(
                _deserialize_query(key),
                tuple(results[result_id] for result_id in json.loads(ids_json)),
                error_message,
            )
            for response_id, key, ids_json, error_message in rows
        }

    def get_responses_for_phrase(self, phrase: Phrase) -> list[SearchResponse]:
        """Return the responses to the latest run's searches for `phrase`."""
        query = "SELECT answer_id FROM asked WHERE phrase = ? AND is_short = ?"
        return list(
            self.get_responses(self._db.fetch_column(query, phrase.text, phrase.is_short_form)).values()
        )

    def get_results(self, result_ids: Iterable[int]) -> dict[int, SearchResult]:
        """Return the stored results among `result_ids`, by id."""
        rows = self._db.fetch_rows(
            f"SELECT * FROM results WHERE id IN {JSON_VALUES_SQL}", to_json(list(set(result_ids)))
        )
        return {result_id: SearchResult(*fields) for result_id, *fields in rows}

    def sample_snippets(self, max_count: int) -> list[str]:
        """Return up to `max_count` stored snippets, as a sample of the list's vocabulary.

        Result ids are hashes, so the lowest ids form an unbiased sample.
        """
        return self._db.fetch_column("SELECT snippet FROM results ORDER BY id LIMIT ?", max_count)

    def clear_key_caches(self) -> None:
        """Clear the in-memory caches of query keys and result ids.

        Call this after a run, because their contents would slow every garbage collection in the window.
        """
        serialize_query.cache_clear()
        compute_result_id.cache_clear()

    def delete_phrase_index_of_other_runs(self, run_id: int) -> None:
        """Delete the phrase index of all runs except `run_id`, so that their failures flag no queue item."""
        self._db.execute_statement("DELETE FROM asked WHERE run_id != ?", run_id)

    def mark_web_searches_stale(self) -> None:
        """Mark all cached web searches as stale, so that the next run repeats them."""
        self._db.execute_statement("UPDATE searches SET is_stale = 1 WHERE NOT is_local")

    def prune_unreferenced_rows(self, run_id: int, progress: Progress) -> None:
        """Delete expired local searches, and the responses and results that nothing refers to.

        Call this after the complete run `run_id`. That run, the cache, proposals and decisions count as
        references.
        """
        expired_run_id = run_id - LOCAL_SEARCH_RETENTION_RUNS
        self._delete_rows(
            "searches",
            self._query_row_ids("searches", f"is_local AND last_run <= {expired_run_id:d}"),
            progress,
        )
        cited_response_ids = self._collect_referenced_ids(
            "decisions", "hits", "json_extract(value, '$[1]')", progress
        )
        cited_response_ids |= self._collect_referenced_ids(
            "proposals", "hits", "json_extract(value, '$[1]')", progress
        )
        self._delete_rows(
            "answers", self._query_row_ids("answers", f"last_run < {run_id:d}") - cited_response_ids, progress
        )
        max_search_id = self._db.fetch_value("SELECT max(rowid) FROM searches") or 0
        unused_result_ids = self._query_row_ids("results", "1")
        for table in ("searches", "answers"):
            unused_result_ids -= self._collect_referenced_ids(table, "result_ids", "value", progress)
        # A concurrent search for a single pair may have returned one of these results again.
        recent_results_query = (
            f"SELECT value FROM searches, json_each(result_ids) WHERE searches.rowid > {max_search_id:d}"
        )
        # A later run saves its results before the searches that refer to them, so delete nothing once one
        # exists.
        is_last_run_sql = f"NOT EXISTS (SELECT 1 FROM runs WHERE runs.id > {run_id:d})"
        self._delete_rows(
            "results",
            unused_result_ids,
            progress,
            f"{is_last_run_sql} AND id NOT IN ({recent_results_query})",
        )

    def _query_row_ids(self, table: str, condition: str) -> set[int]:
        """Return the rowids of `table` that match the SQL `condition`."""
        return set(self._db.fetch_column(f"SELECT rowid FROM {table} WHERE {condition}"))

    def _collect_referenced_ids(
        self, table: str, column: str, id_expression: str, progress: Progress
    ) -> set[int]:
        """Return the SQL `id_expression` for each element of the JSON arrays in `column` of `table`.

        The table is read in short transactions, so that decisions can be saved in between.
        """
        referenced_ids: set[int] = set()
        for batch in iter_batches(
            self._db.fetch_column(f"SELECT rowid FROM {table} ORDER BY rowid"), ROW_BATCH_SIZE
        ):
            progress.raise_if_cancelled()
            query = f"""SELECT {id_expression} FROM {table}, json_each({column})
                WHERE {table}.rowid BETWEEN ? AND ?"""
            referenced_ids.update(self._db.fetch_column(query, batch[0], batch[-1]))
        return referenced_ids

    def _delete_rows(self, table: str, row_ids: set[int], progress: Progress, condition: str = "1") -> None:
        """Delete the `row_ids` of `table` that match the SQL `condition`, in cancellable batches."""
        for batch in iter_batches(sorted(row_ids), ROW_BATCH_SIZE):
            progress.raise_if_cancelled()
            self._db.execute_statement(
                f"DELETE FROM {table} WHERE rowid IN {JSON_VALUES_SQL} AND {condition}", to_json(batch)
            )


# The stored form of a pair's hits: a JSON list that refers to responses and their results.


class StoredHit(NamedTuple):
    """A hit that refers to its response and result by id.

    It is stored as a JSON array that SQL indexes by position, so the field order is fixed.
    """

    direction: str
    response_id: int
    result_id: int
    short_form_spans: Sequence[Sequence[int]]
    long_form_spans: Sequence[Sequence[int]]
    is_definition: bool
    variant: str


def to_stored_hit(hit: Hit, response_ids: Mapping[Query, int]) -> StoredHit:
    """Convert `hit` to its stored form, given the id of the response to each query."""
    return StoredHit(
        hit.direction,
        response_ids[hit.query],
        compute_result_id(hit.result),
        hit.short_form_spans,
        hit.long_form_spans,
        hit.is_definition,
        hit.variant,
    )


def from_stored_hit(stored_hit: StoredHit, response: SearchResponse) -> Hit:
    """Convert `stored_hit` to a Hit, given the response that contains its result."""
    return Hit(
        SearchDirection(stored_hit.direction),
        response.query,
        next(result for result in response.results if compute_result_id(result) == stored_hit.result_id),
        tuple((start, end) for start, end in stored_hit.short_form_spans),
        tuple((start, end) for start, end in stored_hit.long_form_spans),
        stored_hit.is_definition,
        stored_hit.variant,
    )


def serialize_hits(hits: Sequence[StoredHit]) -> tuple[str | None, str | None]:
    """Return the JSON for the `counts` and `hits` columns, with definitions first, or two Nones without hits.

    Both are built together so that they are always consistent.
    """
    if not hits:
        return None, None
    definitions_first = sorted(hits, key=lambda hit: not hit.is_definition)
    return to_json(list(count_hits_by_direction(hits).values())), to_json(definitions_first)


def deserialize_hits(hits_json: str | None) -> list[StoredHit]:
    """Parse the JSON of a `hits` column. None gives an empty list."""
    return [StoredHit(*fields) for fields in json.loads(hits_json)] if hits_json else []


def count_hits_by_direction(hits: Sequence[StoredHit]) -> dict[SearchDirection, int]:
    """Return the number of `hits` in each search direction, including zeros."""
    directions = [hit.direction for hit in hits]
    return {direction: directions.count(direction) for direction in SearchDirection}
