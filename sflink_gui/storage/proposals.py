"""Storage of proposals: meanings that the documents define, which have queue items but are not user input.

A proposal's meaning remains inactive until it is accepted. It is displayed through a candidate that runs
preserve, so that the rest of the storage layer needs only one type of suggestion.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from sflink_gui.domain.candidates import Hit
from sflink_gui.domain.records import Form
from sflink_gui.domain.search import Query
from sflink_gui.storage import evidence
from sflink_gui.storage.database import JSON_VALUES_SQL, Database, to_json
from sflink_gui.storage.forms import ID_COLUMNS_BY_FORM_KIND
from sflink_gui.storage.undo_log import UndoLog, UndoStep
from sflink_gui.text.cleaning import normalize_for_search

_PROPOSAL_COLUMNS = "step_id, short_id, meaning_id, name, is_removed, uses, documents, confidence, hits"


class Proposal(NamedTuple):
    """A meaning that the documents define for a short form."""

    id: int
    short_form_id: int
    name: str  # as it was discovered, even if its meaning has since been renamed


class ProposalEvidence(NamedTuple):
    """The current evidence for a proposal in the documents."""

    usage_count: int  # of its short form
    document_count: int
    confidence: float
    hits: Sequence[Hit]


class _CandidateRow(NamedTuple):
    """The columns of a stored candidate that determine whether a proposal replaces it."""

    id: int
    meaning_id: int | None
    discovered_name: str | None
    hits_json: str | None


class ProposalRepository:
    """Access to the `proposals` table, and to the candidates that represent proposals."""

    def __init__(self, db: Database, undo_log: UndoLog) -> None:
        self._db = db
        self._undo_log = undo_log

    def get_proposals(self) -> list[Proposal]:
        """Return all proposals that are not undone, including removed ones, which must not recur."""
        return list(
            map(Proposal._make, self._db.fetch_rows("SELECT id, short_id, name FROM proposals WHERE live"))
        )

    def is_list_fully_proposed(self) -> bool:
        """Return whether the project has no rows, has short forms, and has a proposal for each of them."""
        query = """SELECT min(id IN (SELECT short_id FROM proposals WHERE live)) FROM short_forms
            WHERE live AND NOT EXISTS (SELECT 1 FROM rows WHERE live)"""
        return bool(self._db.fetch_value(query))

    def add_proposals(self, step: UndoStep, pairs: Sequence[tuple[int, int, str]]) -> range:
        """Insert a proposal for each (short form id, meaning id, name), and return their ids.

        They have no evidence until `update_evidence` is called.
        """
        rows = [(step.id, *pair, 0, 0, 0, None, None) for pair in pairs]
        return self._undo_log.insert_rows(step, "proposals", _PROPOSAL_COLUMNS, rows)

    def update_evidence(
        self, evidence_by_proposal_id: Mapping[int, ProposalEvidence], response_ids: Mapping[Query, int]
    ) -> None:
        """Store the evidence of the given proposals, outside the undo log.

        Every other active proposal is no longer defined: it retains its hits, but its confidence and document
        count are cleared.
        """
        self._db.execute_statement("UPDATE proposals SET documents = 0, confidence = NULL WHERE live")
        self._db.execute_many(
            "UPDATE proposals SET (uses, documents, confidence, hits) = (?, ?, ?, ?) WHERE id = ?",
            [
                (
                    proposal_evidence.usage_count,
                    proposal_evidence.document_count,
                    proposal_evidence.confidence,
                    to_json([evidence.to_stored_hit(hit, response_ids) for hit in proposal_evidence.hits]),
                    proposal_id,
                )
                for proposal_id, proposal_evidence in evidence_by_proposal_id.items()
            ],
        )

    def reassign_proposals(self, step: UndoStep, form: Form, target_form: Form | None) -> None:
        """Remove the proposals of `form`, and recreate them for `target_form` unless that is None."""
        column = ID_COLUMNS_BY_FORM_KIND[form.kind]
        query = (
            f"SELECT id, {_PROPOSAL_COLUMNS} FROM proposals WHERE {column} = ? AND live AND NOT is_removed"
        )
        rows = self._db.fetch_rows(query, form.id)
        self._undo_log.update_field(
            step, "proposals.is_removed", [proposal_id for proposal_id, *_ in rows], 0, 1
        )
        if target_form and rows:
            column_names = _PROPOSAL_COLUMNS.split(", ")
            copies = [
                dict(zip(column_names, values, strict=True)) | {column: target_form.id} for _, *values in rows
            ]
            self._undo_log.insert_rows(
                step, "proposals", _PROPOSAL_COLUMNS, [tuple(copy.values()) for copy in copies]
            )
            self.sync_candidates({copy["short_id"] for copy in copies}, normalize_for_search)

    def sync_candidates(self, short_form_ids: Collection[int], name_key: Callable[[str], str]) -> None:
        """Create or update the candidate that represents each proposal of `short_form_ids`.

        It replaces a run's candidates whose names have the same `name_key`, and takes over their hits and
        reference support. An undone or removed proposal has a hidden candidate, so that undo and redo need
        not update candidates.
        """
        proposals = self._db.fetch_rows(
            f"""SELECT short_id, meaning_id, name, text, p.live, hits FROM proposals p
            JOIN meanings m ON m.id = meaning_id WHERE short_id IN {JSON_VALUES_SQL}
            ORDER BY p.live DESC, p.id""",
            to_json([*short_form_ids]),
        )
        candidates_by_short_form_id = self._get_candidate_rows(
            {short_form_id for short_form_id, *_ in proposals}
        )
        seen_pairs = set[tuple[int, int]]()
        replaced_candidates = []
        candidate_rows = []
        for short_form_id, meaning_id, proposed_name, current_name, is_active, hits_json in proposals:
            if (short_form_id, meaning_id) in seen_pairs:
                continue
            seen_pairs.add((short_form_id, meaning_id))
            hits = evidence.deserialize_hits(hits_json if is_active else None)
            name_keys = {name_key(proposed_name), name_key(current_name)}
            for candidate in candidates_by_short_form_id[short_form_id]:
                is_same_name = (
                    is_active
                    and not candidate.meaning_id
                    and name_key(candidate.discovered_name or "") in name_keys
                )
                if is_same_name:
                    replaced_candidates.append((candidate.id, short_form_id, meaning_id))
                if is_same_name or candidate.meaning_id == meaning_id:
                    hits = _merge_hits(hits, evidence.deserialize_hits(candidate.hits_json))
            hit_columns = evidence.serialize_hits(hits or evidence.deserialize_hits(hits_json))
            candidate_rows.append(
                (short_form_id, meaning_id, normalize_for_search(current_name), *hit_columns)
            )
        self._db.execute_many(
            """INSERT INTO candidates
                (short_id, meaning_id, found_plain, counts, hits, rank, score, doubt, better_short, features)
            VALUES (?, ?, ?, ?4, ?5, 0, 0, 0, '', x'') ON CONFLICT DO UPDATE SET counts = ?4, hits = ?5""",
            candidate_rows,
        )
        self._db.execute_many(
            """UPDATE candidates SET (backing, alone) = (SELECT backing, alone FROM candidates WHERE id = ?)
            WHERE short_id = ? AND meaning_id = ? AND backing IS NULL""",
            replaced_candidates,
        )
        self._db.execute_statement(
            f"DELETE FROM candidates WHERE id IN {JSON_VALUES_SQL}",
            to_json([candidate_id for candidate_id, _, _ in replaced_candidates]),
        )

    def _get_candidate_rows(self, short_form_ids: Collection[int]) -> defaultdict[int, list[_CandidateRow]]:
        """Return all stored candidates of `short_form_ids`, including hidden ones, by short form id."""
        candidates = defaultdict[int, list[_CandidateRow]](list)
        for short_form_id, *columns in self._db.fetch_rows(
            "SELECT short_id, id, meaning_id, found_name, hits FROM candidates"
            f" WHERE short_id IN {JSON_VALUES_SQL}",
            to_json([*short_form_ids]),
        ):
            candidates[short_form_id].append(_CandidateRow._make(columns))
        return candidates


def _merge_hits(
    hits: list[evidence.StoredHit], other_hits: list[evidence.StoredHit]
) -> list[evidence.StoredHit]:
    """Return `hits`, followed by the `other_hits` whose (direction, result) is not among them."""
    seen_keys = {(hit.direction, hit.result_id) for hit in hits}
    return hits + [hit for hit in other_hits if (hit.direction, hit.result_id) not in seen_keys]
