"""The append-only log of decisions, and queries for the current decisions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from sflink_gui.domain.candidates import Labels
from sflink_gui.domain.iterables import iter_batches
from sflink_gui.domain.records import Decision, DecisionMode, DecisionStatus, Form, HistoryEntry
from sflink_gui.domain.validation_issues import CorrectionHistoryEntry
from sflink_gui.storage.candidates import CandidateRepository
from sflink_gui.storage.database import JSON_VALUES_SQL, Database, to_json
from sflink_gui.storage.evidence import EvidenceSnapshot
from sflink_gui.storage.forms import ID_COLUMNS_BY_FORM_KIND
from sflink_gui.storage.undo_log import UndoStep
from sflink_gui.text.cleaning import clean_text, normalize_for_search

DECISION_BATCH_SIZE = 5000

_JOIN_FORMS_SQL = "JOIN short_forms s ON s.id = d.short_id LEFT JOIN meanings m ON m.id = d.meaning_id"
_DECISION_COLUMNS = "d.status, d.curator, d.time, d.note, d.manner, coalesce(m.uuid, '')"
_IS_CURRENT_SQL = "d.id IN (SELECT id FROM verdicts WHERE {})"
_IS_APPLIED_SQL = "d.step_id IN (SELECT id FROM steps WHERE state = 'done')"


class DecisionRecord(NamedTuple):
    """A decision with the ids of its forms, as it is read from or appended to the log."""

    short_form_id: int
    meaning_id: int | None
    decision: Decision
    id: int | None = None  # a new record with the id of an old one reuses that one's evidence snapshot
    origin_file_name: str | None = None  # the colleague's file that it came from
    evidence_snapshot: EvidenceSnapshot | None = None  # a colleague's; None to use the current evidence
    agreed_decision_id: int | None = None


class DecisionRepository:
    """Access to the decision log, and to the `verdicts` table of current decisions."""

    def __init__(self, db: Database, candidates: CandidateRepository) -> None:
        self._db = db
        self._candidates = candidates

    def append_decisions(self, step: UndoStep, records: Iterable[DecisionRecord]) -> None:
        """Log `records`, each with a snapshot of the evidence that its curator saw.

        They become the current decisions when `step` ends.
        """
        records = list(records)
        run_snapshots = self._build_run_snapshots(
            {
                (record.short_form_id, record.meaning_id)
                for record in records
                if not (record.id or record.evidence_snapshot)
            }
        )
        for batch in iter_batches(records, DECISION_BATCH_SIZE):
            self._insert_batch(step, batch, run_snapshots)

    def _insert_batch(
        self,
        step: UndoStep,
        records: Sequence[DecisionRecord],
        run_snapshots: Mapping[tuple[int, int | None], EvidenceSnapshot],
    ) -> None:
        """Insert `records` into the log, each linked to the current decision that it replaces."""
        current_ids_by_pair = {
            (record.short_form_id, record.meaning_id): record.id
            for record in self.get_current_for_short_forms({record.short_form_id for record in records})
        }
        stored_snapshots = self.get_evidence_snapshots(
            [*filter(None, (record.id for record in records)), *filter(None, current_ids_by_pair.values())]
        )
        rows = []
        for record in records:
            decision = record.decision
            replaced_id = current_ids_by_pair.get((record.short_form_id, record.meaning_id))
            rows.append(
                (
                    step.id,
                    record.short_form_id,
                    record.meaning_id,
                    decision.short_form,
                    decision.long_form,
                    decision.status,
                    decision.curator,
                    decision.timestamp,
                    decision.note,
                    decision.decision_mode,
                    replaced_id,
                    record.agreed_decision_id,
                    record.origin_file_name,
                    *self._select_snapshot(record, replaced_id, stored_snapshots, run_snapshots),
                )
            )
        self._db.insert_rows(
            "decisions",
            """step_id, short_id, meaning_id, short, long, status, curator, time, note, manner, replaces,
            agrees_with, origin, confidence, counts, hits, failures, listed""",
            rows,
        )

    def _select_snapshot(
        self,
        record: DecisionRecord,
        replaced_id: int | None,
        stored_snapshots: Mapping[int, EvidenceSnapshot],
        run_snapshots: Mapping[tuple[int, int | None], EvidenceSnapshot],
    ) -> EvidenceSnapshot:
        """Return the evidence to log with `record`: that of `record.id`, its own, or the latest run's.

        `stored_snapshots` is keyed by decision id, and `run_snapshots` by (short form id, meaning id).
        """
        if record.id:
            return stored_snapshots[record.id]
        snapshot = record.evidence_snapshot or run_snapshots[record.short_form_id, record.meaning_id]
        if (
            not (record.origin_file_name or snapshot.hits_json)
            and replaced_id
            and stored_snapshots[replaced_id].hits_json
        ):
            # The latest run has no hits, so the curator was shown those of the replaced decision.
            snapshot = stored_snapshots[replaced_id]
        if not (record.meaning_id or record.evidence_snapshot):
            snapshot = snapshot._replace(
                covered_long_forms_json=self._get_paired_long_forms_json(record.short_form_id)
            )
        return snapshot

    def _build_run_snapshots(
        self, pairs: Iterable[tuple[int, int | None]]
    ) -> dict[tuple[int, int | None], EvidenceSnapshot]:
        """Return the latest run's evidence for each of `pairs`.

        The pairs are read by short form id, which is the order of the candidates in the file.
        """
        return {
            pair: snapshot
            for batch in iter_batches(sorted(pairs, key=itemgetter(0)), DECISION_BATCH_SIZE)
            for pair, snapshot in zip(batch, self._candidates.build_evidence_snapshots(batch), strict=True)
        }

    def _get_paired_long_forms_json(self, short_form_id: int) -> str:
        """Return, as a JSON list, the long forms that a row or a proposal pairs with the short form."""
        query = """SELECT text FROM meanings WHERE id IN (
            SELECT meaning_id FROM rows WHERE short_id = ?1 AND live AND is_pair
            UNION SELECT meaning_id FROM proposals WHERE short_id = ?1 AND live)"""
        return to_json(self._db.fetch_column(query, short_form_id))

    def get_evidence_snapshots(self, decision_ids: Sequence[int]) -> dict[int, EvidenceSnapshot]:
        """Return the evidence snapshot that was logged with each of `decision_ids`, by id."""
        query = f"""SELECT id, confidence, counts, hits, failures, listed FROM decisions
            WHERE id IN {JSON_VALUES_SQL}"""
        return {
            decision_id: EvidenceSnapshot(*columns)
            for decision_id, *columns in self._db.fetch_rows(query, to_json(decision_ids))
        }

    def get_current_decisions(self) -> list[DecisionRecord]:
        """Return all current decisions, including UNDECIDED ones, oldest first."""
        return self._query_records(_IS_CURRENT_SQL.format("1"))

    def get_current_for_short_forms(self, short_form_ids: Iterable[int]) -> list[DecisionRecord]:
        """Return the current decisions on `short_form_ids`, oldest first."""
        return self._query_records(
            _IS_CURRENT_SQL.format(f"short_id IN {JSON_VALUES_SQL}"), to_json([*short_form_ids])
        )

    def get_current_for_form(self, form: Form) -> list[DecisionRecord]:
        """Return the current decisions that involve the short form or meaning `form`, oldest first."""
        return self._query_records(
            _IS_CURRENT_SQL.format(f"{ID_COLUMNS_BY_FORM_KIND[form.kind]} = ?"), form.id
        )

    def get_decision(self, decision_id: int) -> DecisionRecord:
        """Return the logged decision with `decision_id`, which must exist."""
        return self._query_records("d.id = ?", decision_id)[0]

    def get_known_decisions(self) -> list[DecisionRecord]:
        """Return every decision made in or merged into this project, current or not.

        Decisions from a merge that was undone are excluded.
        """
        return self._query_records(f"d.origin IS NULL OR {_IS_APPLIED_SQL}")

    def get_agreements(self, short_form_id: int) -> dict[int | None, list[Decision]]:
        """Return colleagues' decisions that agree with a short form's current decisions, by meaning id."""
        matches_current_sql = """EXISTS (SELECT 1 FROM verdicts v
            WHERE v.short_id = d.short_id AND v.meaning_id IS d.meaning_id AND v.status = d.status)"""
        agreements = defaultdict[int | None, list[Decision]](list)
        for record in self._query_records(
            f"d.short_id = ? AND agrees_with AND {matches_current_sql} AND {_IS_APPLIED_SQL}", short_form_id
        ):
            agreements[record.meaning_id].append(record.decision)
        return agreements

    def get_accepted_short_forms(self, meaning_ids: Iterable[int]) -> dict[int | None, list[str]]:
        """Return the sorted short forms that are accepted for each of `meaning_ids`, by meaning id."""
        short_forms_by_meaning_id = defaultdict[int | None, list[str]](list)
        for meaning_id, short_form in self._db.fetch_rows(
            f"""SELECT meaning_id, text FROM verdicts JOIN short_forms s ON s.id = short_id
            WHERE status = 'accepted' AND meaning_id IN {JSON_VALUES_SQL} ORDER BY text""",
            to_json([*meaning_ids]),
        ):
            short_forms_by_meaning_id[meaning_id].append(short_form)
        return short_forms_by_meaning_id

    def get_accepted_hits_json(self, max_count: int) -> list[str]:
        """Return the serialized hits of up to `max_count` accepted pairs that have any, most recent first."""
        return self._db.fetch_column(
            """SELECT coalesce(c.hits, d.hits) AS found FROM verdicts v JOIN decisions d USING (id)
            LEFT JOIN candidates c ON c.short_id = v.short_id AND c.meaning_id = v.meaning_id
            WHERE v.status = 'accepted' AND found IS NOT NULL ORDER BY d.id DESC LIMIT ?""",
            max_count,
        )

    def get_labels(self, short_form_ids: Iterable[int] | None = None) -> Labels:
        """Return the current decisions on `short_form_ids` (all if None) as labels for a linker."""
        condition = "d.status != 'undecided'"
        parameters = []
        if short_form_ids is not None:
            condition += f" AND d.short_id IN {JSON_VALUES_SQL}"
            parameters.append(to_json([*short_form_ids]))
        rows = self._db.fetch_rows(
            f"SELECT d.status, s.text, m.text FROM verdicts d {_JOIN_FORMS_SQL} WHERE {condition}",
            *parameters,
        )
        accepted_pairs = {
            (short_form, long_form)
            for status, short_form, long_form in rows
            if status == DecisionStatus.ACCEPTED
        }
        rejected_pairs = {
            (short_form, long_form)
            for status, short_form, long_form in rows
            if status == DecisionStatus.REJECTED
        }
        return Labels(
            accepted_pairs=accepted_pairs,
            rejected_pairs=rejected_pairs - accepted_pairs,
            unmatched_short_forms={
                short_form for status, short_form, _ in rows if status == DecisionStatus.NO_MATCH
            },
        )

    def query_history_ids(self, short_form_id: int | None = None, text: str = "") -> list[int]:
        """Return the ids of decisions, and the negated ids of corrections, newest first.

        `short_form_id` restricts them to one short form, and `text` to those whose forms or curator contain
        it.
        """
        union_template = "SELECT id FROM ({} UNION ALL {}) ORDER BY step_id DESC, id < 0, abs(id) DESC"
        decision_query = "SELECT d.id AS id, d.step_id AS step_id FROM decisions d"
        correction_query = "SELECT -d.id, d.step_id FROM corrections d"
        if not short_form_id and not text:
            return self._db.fetch_column(union_template.format(decision_query, correction_query))
        search_text = normalize_for_search(clean_text(text))
        curators = self._db.fetch_column("SELECT curator FROM decisions UNION SELECT curator FROM steps")
        short_form_condition = "d.short_id = ?1" if short_form_id else "?1 IS NULL"
        curator_condition = "curator IN (SELECT value FROM json_each(?3))"
        decision_query += f""" {_JOIN_FORMS_SQL} WHERE {short_form_condition}
            AND (instr(s.plain, ?2) OR instr(m.plain, ?2) OR instr(lower(d.long), ?2)
                OR {curator_condition})"""
        correction_query += f""" JOIN steps ON steps.id = step_id LEFT JOIN short_forms s ON s.id = short_id
            WHERE {short_form_condition}
            AND (instr(s.plain, ?2) OR instr(lower(old || ' ' || new), ?2) OR {curator_condition})"""
        matching_curators_json = to_json(
            [name for name in curators if search_text in normalize_for_search(name)]
        )
        return self._db.fetch_column(
            union_template.format(decision_query, correction_query),
            short_form_id,
            search_text,
            matching_curators_json,
        )

    def get_correction_entries(self, history_ids: Sequence[int]) -> list[CorrectionHistoryEntry]:
        """Return the history entries of corrections, given their negative `history_ids`."""
        rows = self._db.fetch_rows(
            f"""SELECT -c.id, short_id, coalesce(text, ''), header, old, new, curator, time, state != 'done'
            FROM corrections c JOIN steps ON steps.id = step_id LEFT JOIN short_forms s ON s.id = short_id
            WHERE c.id IN {JSON_VALUES_SQL}""",
            to_json([-history_id for history_id in history_ids]),
        )
        return [*map(CorrectionHistoryEntry._make, rows)]

    def get_history_entries(self, decision_ids: Sequence[int]) -> list[HistoryEntry]:
        """Return the history entries of `decision_ids`, newest first."""
        rows = self._db.fetch_rows(
            f"""SELECT d.id, d.short_id, label, steps.curator, steps.time, state != 'done', agrees_with,
                d.short, d.long, {_DECISION_COLUMNS}
            FROM decisions d {_JOIN_FORMS_SQL} JOIN steps ON steps.id = step_id
            WHERE d.id IN {JSON_VALUES_SQL} ORDER BY d.id DESC""",
            to_json(list(decision_ids)),
        )
        return [
            HistoryEntry(
                entry_id,
                short_form_id,
                _build_decision(*columns),
                label,
                curator,
                timestamp,
                bool(is_undone),
                bool(agreed_id),
            )
            for entry_id, short_form_id, label, curator, timestamp, is_undone, agreed_id, *columns in rows
        ]

    def _query_records(self, condition: str, *parameters: object) -> list[DecisionRecord]:
        """Return the decisions matching the SQL `condition`, oldest first, with current form texts."""
        rows = self._db.fetch_rows(
            f"""SELECT d.short_id, d.meaning_id, d.id, origin, s.text, coalesce(m.text, ''),
                {_DECISION_COLUMNS}
            FROM decisions d {_JOIN_FORMS_SQL} WHERE {condition} ORDER BY d.id""",
            *parameters,
        )
        return [
            DecisionRecord(
                short_form_id, meaning_id, _build_decision(*columns), decision_id, origin_file_name
            )
            for short_form_id, meaning_id, decision_id, origin_file_name, *columns in rows
        ]


def _build_decision(*columns: Any) -> Decision:
    """Return the Decision for the short form, the long form and the values of _DECISION_COLUMNS."""
    short_form, long_form, status, curator, timestamp, note, decision_mode, meaning_uuid = columns
    return Decision(
        short_form,
        long_form,
        DecisionStatus(status),
        curator,
        timestamp,
        note,
        DecisionMode(decision_mode),
        meaning_uuid,
    )
