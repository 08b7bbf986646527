"""Queries for decided pairs, with the evidence, cells and metadata that exports include."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from sflink_gui.domain.exports import ExportedLink
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionMode, DecisionStatus, MeaningMetadata
from sflink_gui.domain.runs import mask_failed_counts
from sflink_gui.readers.identifiers import extract_meaning_metadata
from sflink_gui.storage.database import JSON_VALUES_SQL, Database, to_json
from sflink_gui.storage.evidence import SearchRepository
from sflink_gui.storage.forms import FormRepository
from sflink_gui.storage.sheets import IdPair, SheetRepository

# A local decision that was made without evidence uses the latest run's evidence instead of its snapshot.
_USES_SNAPSHOT_SQL = "(d.hits IS NOT NULL OR origin IS NOT NULL)"
_JOIN_LATEST_RUN_SQL = (
    f"LEFT JOIN candidates c ON NOT {_USES_SNAPSHOT_SQL} AND c.short_id = s.id AND c.meaning_id = m.id"
)
_NO_EVIDENCE_COLUMNS = "NULL, NULL, 1, NULL"
_EVIDENCE_COLUMNS = (
    f"coalesce(d.confidence, c.confidence), coalesce(d.counts, c.counts), {_USES_SNAPSHOT_SQL}, failures"
)
# Only a passage of a local document has a `place`. It is private even if it also has a web URL.
_IS_PUBLIC_RESULT_SQL = "found.place = '' AND found.url NOT LIKE 'file:%'"
_JOIN_FIRST_HIT_SQL = """LEFT JOIN results r ON r.id = (SELECT found.id
    FROM json_each(coalesce(d.hits, c.hits)) hit
    CROSS JOIN results found ON found.id = json_extract(hit.value, '$[2]') WHERE {} LIMIT 1)"""
_NO_QUOTATION_COLUMNS = "'', '', ''"
_HAS_WEB_URL_SQL = "(url LIKE 'http://%' OR url LIKE 'https://%')"
# The snippet, its URL and its source. The title of a result without a web URL is omitted, because it can be a
# path.
_QUOTATION_COLUMNS = f"""coalesce(snippet, ''), iif({_HAS_WEB_URL_SQL}, url, ''),
    CASE WHEN place != '' THEN place
    WHEN title != '' AND {_HAS_WEB_URL_SQL} THEN source || ': ' || title ELSE coalesce(source, '') END"""

# A decision is pending review while all rows with its pair, its short form or its meaning are withdrawn. The
# template takes the id column, and conditions on the withdrawn row `w` and on any other row `r`.
_WITHDRAWN_DECISIONS_TEMPLATE = """SELECT v.id FROM rows w CROSS JOIN verdicts v ON v.{0} = w.{0}
    WHERE w.withdrawn AND w.live AND {1} AND v.status NOT IN ('rejected', 'undecided')
    AND NOT EXISTS (SELECT 1 FROM rows r WHERE r.{0} = w.{0} AND r.live AND NOT r.withdrawn AND {2})"""
_PENDING_DECISION_IDS_SQL = " UNION ".join(
    _WITHDRAWN_DECISIONS_TEMPLATE.format(*parts)
    for parts in (
        (
            "short_id",
            "w.is_pair AND v.meaning_id = w.meaning_id",
            "r.is_pair AND +r.meaning_id = w.meaning_id",
        ),
        ("short_id", "1", "1"),
        ("meaning_id", "NOT (w.is_pair AND w.short_id IS NOT NULL)", "1"),
    )
)

_STATUSES_BY_VALUE = {status.value: status for status in DecisionStatus}
_DECISION_MODES_BY_VALUE = {mode.value: mode for mode in DecisionMode}
_EMPTY_METADATA = MeaningMetadata()


class _LinkRow(NamedTuple):
    """A row of the query for exported links."""

    short_form: str
    long_form: str
    short_form_id: int
    meaning_uuid: str
    status: str
    curator: str
    timestamp: str
    note: str
    decision_mode: str
    confidence: float | None
    hit_counts_json: str | None
    uses_snapshot: bool  # False if the evidence comes from the latest run
    failure_counts_json: str | None  # at the time of the decision
    meaning_id: int | None
    snippet: str
    url: str
    source: str


class ExportQueries:
    """Read-only queries that assemble the decided pairs for exporters."""

    def __init__(
        self, db: Database, forms: FormRepository, sheets: SheetRepository, searches: SearchRepository
    ) -> None:
        self._db = db
        self._forms = forms
        self._sheets = sheets
        self._searches = searches

    def count_links_by_status(self) -> dict[DecisionStatus, int]:
        """Count the current decisions by status, excluding UNDECIDED and those pending review."""
        query = f"""SELECT status, count(*) FROM verdicts
            WHERE id NOT IN ({_PENDING_DECISION_IDS_SQL}) GROUP BY status"""
        counts = dict(self._db.fetch_rows(query))
        return {
            status: counts.get(status, 0)
            for status in DecisionStatus
            if status is not DecisionStatus.UNDECIDED
        }

    def count_links_pending_review(self, statuses: Collection[DecisionStatus]) -> int:
        """Count the decisions with `statuses` that exports omit until their withdrawn rows are reviewed."""
        query = f"""SELECT count(*) FROM verdicts
            WHERE id IN ({_PENDING_DECISION_IDS_SQL}) AND status IN {JSON_VALUES_SQL}"""
        return int(self._db.fetch_value(query, to_json(list(statuses))))

    def get_links(
        self,
        statuses: Collection[DecisionStatus],
        limit: int | None = None,
        *,
        should_include_evidence: bool = True,
        should_include_passages: bool = False,
        should_include_columns: bool = True,
        should_include_pending: bool = False,
    ) -> list[ExportedLink]:
        """Return up to `limit` current decisions with one of `statuses`, in alphabetical order.

        Data that is not requested is left blank, which saves most of the time. The snippet is the best from a
        service or, with `should_include_passages`, the best from any source. `should_include_pending` adds
        the decisions whose rows are withdrawn.
        """
        with self._db.begin_read():
            query = self._build_link_query(
                limit, should_include_evidence, should_include_passages, should_include_pending
            )
            rows = list(map(_LinkRow._make, self._db.fetch_rows(query, to_json(list(statuses)))))
            pairs = [(row.short_form_id, row.meaning_id) for row in rows]
            extra_cell_rows: Sequence[Sequence[str]] = (
                self._sheets.get_extra_cells(pairs) if should_include_columns else [()] * len(pairs)
            )
            metadata_by_id = self._get_exportable_metadata(pairs)
            run_failures = self._searches.get_failure_counts()
        parse_counts = cache(lambda counts_json: json.loads(counts_json) if counts_json else (0, 0, 0))
        links = []
        for row, extra_cells in zip(rows, extra_cell_rows, strict=True):
            if row.uses_snapshot:
                failure_counts = parse_counts(row.failure_counts_json)
            else:
                failure_counts = run_failures.get_pair_counts(row.short_form, row.long_form)
            hit_counts = parse_counts(row.hit_counts_json)
            if any(failure_counts):
                hit_counts = mask_failed_counts(hit_counts, failure_counts)
            forward_hit_count, backward_hit_count, probe_hit_count = hit_counts
            links.append(
                ExportedLink(
                    row.short_form,
                    row.long_form,
                    row.short_form_id,
                    row.meaning_uuid,
                    _STATUSES_BY_VALUE[row.status],
                    row.curator,
                    row.timestamp,
                    row.note,
                    _DECISION_MODES_BY_VALUE[row.decision_mode],
                    row.confidence,
                    forward_hit_count,
                    backward_hit_count,
                    probe_hit_count,
                    row.snippet,
                    row.url,
                    row.source,
                    sum(failure_counts),
                    extra_cells,
                    metadata_by_id.get(row.meaning_id or 0, _EMPTY_METADATA),
                )
            )
        return links

    def _build_link_query(
        self,
        limit: int | None,
        should_include_evidence: bool,
        should_include_passages: bool,
        should_include_pending: bool,
    ) -> str:
        """Return the SQL that selects `_LinkRow` values. Its parameter is a JSON list of statuses."""
        quotable_condition = "1" if should_include_passages else _IS_PUBLIC_RESULT_SQL
        has_quotations = should_include_evidence and self._db.fetch_value(
            f"SELECT 1 FROM results found WHERE {quotable_condition} LIMIT 1"
        )
        evidence_columns = _EVIDENCE_COLUMNS if should_include_evidence else _NO_EVIDENCE_COLUMNS
        evidence_join = _JOIN_LATEST_RUN_SQL if should_include_evidence else ""
        quotation_columns = _QUOTATION_COLUMNS if has_quotations else _NO_QUOTATION_COLUMNS
        quotation_join = _JOIN_FIRST_HIT_SQL.format(quotable_condition) if has_quotations else ""
        pending_condition = "" if should_include_pending else f"AND v.id NOT IN ({_PENDING_DECISION_IDS_SQL})"
        # Any LIMIT clause, even -1, makes SQLite sort more slowly.
        limit_clause = f"LIMIT {limit:d}" if limit else ""
        return f"""SELECT s.text, coalesce(m.text, ''), s.id, coalesce(uuid, ''), v.status,
                curator, time, note, manner, {evidence_columns}, m.id, {quotation_columns}
            FROM verdicts v JOIN decisions d USING (id) JOIN short_forms s ON s.id = v.short_id
            LEFT JOIN meanings m ON m.id = v.meaning_id {evidence_join} {quotation_join}
            WHERE v.status IN {JSON_VALUES_SQL} {pending_condition}
            ORDER BY s.plain, s.text, m.plain, m.text {limit_clause}"""

    def _get_exportable_metadata(self, pairs: Sequence[IdPair]) -> dict[int, MeaningMetadata]:
        """Return the metadata of the meanings in `pairs`, by id, without identifiers from swapped rows.

        An identifier in a row that appears to be swapped may belong to the row's short form instead.
        """
        metadata_by_id = self._forms.get_metadata({meaning_id for _, meaning_id in pairs if meaning_id})
        identified_ids = {
            meaning_id for meaning_id, metadata in metadata_by_id.items() if metadata.identifiers
        }
        if not identified_ids:
            return metadata_by_id
        swapped_ids = identified_ids & {
            meaning_id for _, meaning_id in self._sheets.find_swapped_pairs(pairs)
        }
        if not swapped_ids:
            return metadata_by_id
        sheets = self._sheets.get_sheets()
        for row in self._sheets.get_rows((), swapped_ids):
            cell_versions = dict(enumerate(filter(None, [row.cells, row.original_cells])))
            row_metadata = extract_meaning_metadata(sheets[row.sheet_id], cell_versions, Progress()).values()
            row_identifiers = {identifier for metadata in row_metadata for identifier in metadata.identifiers}
            meaning_id = row.meaning_id or 0
            metadata = metadata_by_id[meaning_id]
            identifiers = tuple(
                identifier for identifier in metadata.identifiers if identifier not in row_identifiers
            )
            metadata_by_id[meaning_id] = replace(metadata, identifiers=identifiers)
        return metadata_by_id
