"""Storage of the latest ranking.

A name that a run discovered is stored only here, and enters the record when it is decided on.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from sflink_gui.domain.candidates import (
    CANDIDATE_FLAGS_BY_VALUE,
    Candidate,
    StoredCandidate,
    compute_log_odds,
)
from sflink_gui.domain.references import (
    ProviderPrecision,
    ProviderPrecisions,
    ReferenceSupport,
)
from sflink_gui.domain.search import Query
from sflink_gui.storage import evidence
from sflink_gui.storage.candidate_columns import build_candidate_columns, deserialize_reference_support
from sflink_gui.storage.database import JSON_VALUES_SQL, Database, to_json
from sflink_gui.storage.evidence import EvidenceSnapshot, SearchRepository
from sflink_gui.storage.meaning_lookup import Meaning, query_meanings_by_names
from sflink_gui.text.cleaning import normalize_for_search

# The meaning ids under which a name that is not in the list is stored.
_NO_MEANING: list[int | None] = [None]
_PROVIDER_PRECISIONS_SETTING = "reference_fits"


def _resolve_candidate(
    candidate: StoredCandidate, discovered_name: str, meanings_by_name: Mapping[str, Sequence[Meaning]]
) -> StoredCandidate:
    """Return `candidate` with the first meaning named `discovered_name`, or else with only that name."""
    if meanings := meanings_by_name.get(discovered_name.casefold()):
        meaning = meanings[0]
        return candidate._replace(
            meaning_id=meaning.id,
            meaning_uuid=meaning.uuid,
            long_form=meaning.text,
            is_in_list=meaning.is_active,
        )
    return candidate._replace(meaning_id=None, meaning_uuid="", long_form=discovered_name, is_in_list=False)


def _deduplicate_by_name(candidates: Iterable[StoredCandidate]) -> Iterable[StoredCandidate]:
    """Return the last of the `candidates` for each case-folded long form, in order of first occurrence."""
    return {candidate.long_form.casefold(): candidate for candidate in candidates}.values()


class CandidateRepository:
    """Access to the `candidates` table."""

    def __init__(self, db: Database, searches: SearchRepository) -> None:
        self._db = db
        self._searches = searches

    def get_by_short_form_ids(self, short_form_ids: Iterable[int]) -> dict[int, list[StoredCandidate]]:
        """Return the candidates of each of `short_form_ids` that has any, best first.

        A discovered name is resolved to a meaning only when it is read, so undo need not update candidates.
        """
        return self._query_candidates(f"c.short_id IN {JSON_VALUES_SQL}", to_json([*short_form_ids]))

    def get_by_ids(self, candidate_ids: Iterable[int]) -> dict[int, list[StoredCandidate]]:
        """Return the candidates with `candidate_ids`, grouped by short form id, best first."""
        return self._query_candidates(f"c.id IN {JSON_VALUES_SQL}", to_json([*candidate_ids]))

    def _query_candidates(self, condition: str, *parameters: object) -> dict[int, list[StoredCandidate]]:
        """Return the candidates matching the SQL `condition`, by short form id: proposals, then by rank.

        A candidate without an active meaning is resolved by its discovered name, or omitted if it has none.
        Only the first candidate for each meaning is returned.
        """
        with self._db.begin_read():
            rows = self._db.fetch_rows(
                f"""SELECT c.id, c.short_id, c.meaning_id, uuid, text, m.live, score,
                    iif(p.id, p.confidence, c.confidence), doubt, better_short, counts,
                    run_id IN (SELECT id FROM runs WHERE is_outdated), p.step_id, p.documents,
                    iif(p.id, text, found_name) AS found
                FROM candidates c LEFT JOIN meanings m ON m.id = c.meaning_id
                LEFT JOIN proposals p ON p.short_id = c.short_id AND p.meaning_id = m.id
                    AND p.live AND NOT is_removed
                WHERE {condition} AND (m.live OR found IS NOT NULL)
                ORDER BY c.short_id, p.id NULLS LAST, rank, c.meaning_id""",
                *parameters,
            )
            # Each row has the fields of StoredCandidate, followed by the discovered name.
            named_candidates = [(StoredCandidate._make(row[:-1]), row[-1]) for row in rows]
            meanings_by_name = query_meanings_by_names(
                self._db, {name for candidate, name in named_candidates if not candidate.is_in_list}
            )
        groups = defaultdict[int, dict[object, StoredCandidate]](dict)
        for candidate, name in named_candidates:
            if not candidate.is_in_list:
                candidate = _resolve_candidate(candidate, name, meanings_by_name)
            groups[candidate.short_form_id].setdefault(candidate.meaning_id or candidate.long_form, candidate)
        return {short_form_id: list(group.values()) for short_form_id, group in groups.items()}

    def get_hits_json(self, candidate_ids: Iterable[int]) -> dict[int, str]:
        """Return the serialized hits of those `candidate_ids` that have any, by id."""
        query = f"SELECT id, hits FROM candidates WHERE id IN {JSON_VALUES_SQL} AND hits IS NOT NULL"
        return dict(self._db.fetch_rows(query, to_json([*candidate_ids])))

    def get_reference_support(self, candidate_ids: Iterable[int]) -> dict[int, ReferenceSupport]:
        """Return the reference support of those `candidate_ids` that have any, by id."""
        query = (
            f"SELECT id, backing, alone FROM candidates WHERE id IN {JSON_VALUES_SQL} AND backing IS NOT NULL"
        )
        return {
            candidate_id: deserialize_reference_support(support_json, base_confidence)
            for candidate_id, support_json, base_confidence in self._db.fetch_rows(
                query, to_json([*candidate_ids])
            )
        }

    def get_reference_support_for_pairs(
        self, pairs: Collection[tuple[int, int | None]]
    ) -> dict[tuple[int, int | None], ReferenceSupport]:
        """Return the reference support of those (short form id, meaning id) `pairs` that have any."""
        supported_ids = self.get_supported_short_form_ids(short_form_id for short_form_id, _ in pairs)
        pairs_by_candidate_id = {
            candidate.id: pair
            for candidates in self.get_by_short_form_ids(supported_ids).values()
            for candidate in candidates
            if (pair := (candidate.short_form_id, candidate.meaning_id)) in pairs
        }
        supports = self.get_reference_support(pairs_by_candidate_id)
        return {pairs_by_candidate_id[candidate_id]: support for candidate_id, support in supports.items()}

    def has_reference_support(self) -> bool:
        """Return whether any stored candidate has reference support."""
        return bool(self._db.fetch_value("SELECT 1 FROM candidates WHERE backing IS NOT NULL LIMIT 1"))

    def get_supported_short_form_ids(self, short_form_ids: Iterable[int]) -> list[int]:
        """Return those `short_form_ids` that have a candidate with reference support."""
        query = f"""SELECT DISTINCT short_id FROM candidates
            WHERE short_id IN {JSON_VALUES_SQL} AND backing IS NOT NULL"""
        return self._db.fetch_column(query, to_json([*short_form_ids]))

    def iter_with_reference_support(self, short_forms_by_id: Mapping[int, str]) -> Iterator[Candidate]:
        """Yield all candidates of those short forms that have reference support, without hits or features."""
        with self._db.begin_read():
            candidates_by_short_form_id = self.get_by_short_form_ids(
                self.get_supported_short_form_ids(short_forms_by_id)
            )
            supports = self.get_reference_support(
                candidate.id
                for candidates in candidates_by_short_form_id.values()
                for candidate in candidates
            )
        for short_form_id, candidates in candidates_by_short_form_id.items():
            for candidate in _deduplicate_by_name(candidates):
                support = supports.get(candidate.id)
                if support and candidate.proposal_step_id:
                    support = support._replace(base_confidence=candidate.confidence or 0)
                yield Candidate(
                    short_form=short_forms_by_id[short_form_id],
                    long_form=candidate.long_form,
                    score=candidate.score,
                    confidence=candidate.confidence,
                    is_new=not candidate.is_in_list,
                    flags=CANDIDATE_FLAGS_BY_VALUE[candidate.flags],
                    competitor_short_form=candidate.competitor_short_form,
                    reference_support=support,
                )

    def get_provider_precisions(self) -> ProviderPrecisions:
        """Return the precision of each provider, as measured when the candidates were last ranked."""
        precisions_json = (
            self._db.fetch_value("SELECT value FROM settings WHERE name = ?", _PROVIDER_PRECISIONS_SETTING)
            or "[]"
        )
        return {
            (provider_name, is_by_alignment): ProviderPrecision(*counts)
            for provider_name, is_by_alignment, *counts in json.loads(precisions_json)
        }

    def save_provider_precisions(self, precisions: ProviderPrecisions) -> None:
        """Store `precisions`, unless they equal the stored ones."""
        if precisions != self.get_provider_precisions():
            precisions_json = to_json([(*key, *precision) for key, precision in precisions.items()])
            self._db.execute_statement(
                "INSERT OR REPLACE INTO settings VALUES (?, ?)", _PROVIDER_PRECISIONS_SETTING, precisions_json
            )

    def get_definition_sources(self, candidate_ids: Iterable[int]) -> dict[int, str]:
        """Return the source name of the defining result, for those `candidate_ids` that have one.

        The name is "" for the user's documents.
        """
        return dict(
            self._db.fetch_rows(
                f"""SELECT c.id, iif(place != '' OR url LIKE 'file:%', '', source) FROM candidates c
                CROSS JOIN results ON results.id = json_extract(hits, '$[0][2]')
                WHERE c.id IN {JSON_VALUES_SQL} AND json_extract(hits, '$[0][5]')""",
                to_json([*candidate_ids]),
            )
        )

    def build_evidence_snapshots(self, pairs: Sequence[tuple[int, int | None]]) -> list[EvidenceSnapshot]:
        """Return a snapshot of the latest run's evidence for each (short form id, meaning id), in order."""
        short_form_ids_json = to_json([*{short_form_id for short_form_id, _ in pairs}])
        condition = f"""c.short_id IN {JSON_VALUES_SQL}
            AND (+c.meaning_id IN {JSON_VALUES_SQL} OR found_name IS NOT NULL OR p.id)"""
        meaning_ids_json = to_json([meaning_id for _, meaning_id in pairs])
        candidates_by_pair: dict[tuple[int, int | None], StoredCandidate] = {
            (candidate.short_form_id, candidate.meaning_id): candidate
            for candidates in self._query_candidates(
                condition, short_form_ids_json, meaning_ids_json
            ).values()
            for candidate in candidates
            if candidate.meaning_id
        }
        pair_candidates = [candidates_by_pair.get(pair) for pair in pairs]
        hits_json_by_id = self.get_hits_json(
            candidate.id for candidate in pair_candidates if candidate and candidate.hit_counts_json
        )
        failures = self._searches.get_failure_counts()
        short_forms_by_id = dict(
            self._db.fetch_rows(
                f"SELECT id, text FROM short_forms WHERE id IN {JSON_VALUES_SQL}", short_form_ids_json
            )
        )
        snapshots = []
        for (short_form_id, _), candidate in zip(pairs, pair_candidates, strict=True):
            failure_counts = failures.get_pair_counts(
                short_forms_by_id[short_form_id], candidate.long_form if candidate else ""
            )
            failure_counts_json = to_json(failure_counts) if any(failure_counts) else None
            if candidate:
                snapshots.append(
                    EvidenceSnapshot(
                        candidate.confidence,
                        candidate.hit_counts_json,
                        hits_json_by_id.get(candidate.id),
                        failure_counts_json,
                    )
                )
            else:
                snapshots.append(EvidenceSnapshot(failure_counts_json=failure_counts_json))
        return snapshots

    def iter_for_reranking(self, short_forms_by_id: Mapping[int, str]) -> Iterator[Candidate]:
        """Yield the short forms' candidates that have features, without hits or reference support."""
        query = f"""SELECT id, features, alone FROM candidates
            WHERE short_id IN {JSON_VALUES_SQL} AND features != x''"""
        with self._db.begin_read():
            rows = self._db.fetch_rows(query, to_json([*short_forms_by_id]))
            candidates_by_short_form_id = self.get_by_short_form_ids(short_forms_by_id) if rows else {}
        features_by_id = {candidate_id: feature_bytes for candidate_id, feature_bytes, _ in rows}
        base_confidences = {
            candidate_id: confidence for candidate_id, _, confidence in rows if confidence is not None
        }
        for short_form_id, candidates in candidates_by_short_form_id.items():
            for candidate in _deduplicate_by_name(
                candidate for candidate in candidates if candidate.id in features_by_id
            ):
                score = candidate.score
                confidence = candidate.confidence
                if candidate.id in base_confidences:  # use the linker's values, without reference support
                    score = compute_log_odds(base_confidences[candidate.id])
                    confidence = base_confidences[candidate.id]
                yield Candidate(
                    short_form=short_forms_by_id[short_form_id],
                    long_form=candidate.long_form,
                    score=score,
                    confidence=confidence,
                    is_new=not candidate.is_in_list,
                    flags=CANDIDATE_FLAGS_BY_VALUE[candidate.flags],
                    competitor_short_form=candidate.competitor_short_form,
                    features=features_by_id[candidate.id],
                )

    def replace_candidates(
        self,
        run_id: int,
        ranking: Mapping[int, Sequence[Candidate]],
        meaning_ids_by_name: Mapping[str, Sequence[int]],
        response_ids: Mapping[Query, int],
    ) -> None:
        """Replace the candidates of each short form id in `ranking`, which lists them best first.

        `meaning_ids_by_name` has the meanings of each ranked long form that is in the list.
        """
        has_homonyms = any(
            len(meaning_ids_by_name.get(candidate.long_form, ())) > 1
            for candidates in ranking.values()
            for candidate in candidates
        )
        confirmed_pairs = self._get_imported_or_accepted_pairs(ranking) if has_homonyms else set()
        rows = []
        for short_form_id, candidates in ranking.items():
            for rank, candidate in enumerate(candidates, 1):
                meaning_ids = meaning_ids_by_name.get(candidate.long_form, ())
                # Among homonyms, select those already paired with the short form. If there are none, they all
                # share the confidence equally.
                paired_ids = [
                    meaning_id for meaning_id in meaning_ids if (short_form_id, meaning_id) in confirmed_pairs
                ]
                homonym_count = 1 if paired_ids else len(meaning_ids) or 1
                confidence = candidate.confidence and candidate.confidence / homonym_count
                columns = build_candidate_columns(
                    candidate, run_id, rank, confidence, bool(meaning_ids), response_ids
                )
                rows += [
                    (short_form_id, meaning_id, *columns)
                    for meaning_id in paired_ids or meaning_ids or _NO_MEANING
                ]
        self._db.execute_statement(
            f"DELETE FROM candidates WHERE short_id IN {JSON_VALUES_SQL}", to_json([*ranking])
        )
        self._db.execute_many(f"INSERT OR IGNORE INTO candidates VALUES (NULL{', ?' * 15})", rows)

    def update_ranking(self, ranking: Mapping[int, Sequence[Candidate]]) -> None:
        """Update the rank, score, confidence and flags of stored candidates, retaining their hits."""
        updates = []
        for short_form_id, stored_candidates in self.get_by_short_form_ids(ranking).items():
            ranked_by_name = {
                candidate.long_form.casefold(): (rank, candidate)
                for rank, candidate in enumerate(ranking[short_form_id], 1)
            }
            homonym_counts = Counter(stored.long_form.casefold() for stored in stored_candidates)
            confirmed_pairs = (
                self._get_imported_or_accepted_pairs([short_form_id])
                if len(homonym_counts) < len(stored_candidates)
                else set()
            )
            for stored in stored_candidates:
                if (key := stored.long_form.casefold()) in ranked_by_name:
                    rank, candidate = ranked_by_name[key]
                    homonym_count = (
                        1 if (short_form_id, stored.meaning_id) in confirmed_pairs else homonym_counts[key]
                    )
                    confidence = candidate.confidence and candidate.confidence / homonym_count
                    base_confidence = (
                        candidate.reference_support.base_confidence
                        if candidate.reference_support
                        else candidate.confidence or 0
                    )
                    updates.append(
                        (
                            rank,
                            candidate.score,
                            confidence,
                            candidate.flags,
                            candidate.competitor_short_form,
                            base_confidence,
                            stored.id,
                        )
                    )
        self._db.execute_many(
            """UPDATE candidates SET (rank, score, confidence, doubt, better_short) = (?, ?, ?, ?, ?),
            alone = iif(backing IS NULL, NULL, ?) WHERE id = ?""",
            updates,
        )

    def add_evidence(
        self, short_form_id: int, candidate: Candidate, response_ids: Mapping[Query, int]
    ) -> None:
        """Add the hits and features of `candidate` to its stored candidate, creating that if necessary."""
        stored_candidates = self.get_by_short_form_ids([short_form_id]).get(short_form_id, [])
        key = candidate.long_form.casefold()
        candidate_ids = [stored.id for stored in stored_candidates if stored.long_form.casefold() == key]
        if not candidate_ids:
            candidate_ids = self._insert_unscored_candidates(
                short_form_id, candidate.long_form, rank=len(stored_candidates) + 1
            )
        stored_hits = evidence.deserialize_hits(self.get_hits_json(candidate_ids).get(candidate_ids[0]))
        stored_result_ids = {hit.result_id for hit in stored_hits}
        new_hits = [evidence.to_stored_hit(hit, response_ids) for hit in candidate.hits]
        self._db.execute_statement(
            f"""UPDATE candidates SET counts = ?, hits = ?, features = coalesce(nullif(?, x''), features)
            WHERE id IN {JSON_VALUES_SQL}""",
            *evidence.serialize_hits(
                stored_hits + [hit for hit in new_hits if hit.result_id not in stored_result_ids]
            ),
            candidate.features,
            to_json(candidate_ids),
        )

    def _insert_unscored_candidates(self, short_form_id: int, long_form: str, rank: int) -> list[int]:
        """Insert candidates with score 0 for the active meanings named `long_form`, and return their ids.

        If there is no such meaning, insert one candidate with `long_form` as its discovered name.
        """
        meanings = query_meanings_by_names(self._db, [long_form]).get(long_form.casefold(), ())
        meaning_ids = [meaning.id for meaning in meanings if meaning.is_active]
        name_columns = (None, None) if meaning_ids else (long_form, normalize_for_search(long_form))
        columns = "short_id, meaning_id, found_name, found_plain, rank, score, doubt, better_short, features"
        rows = [
            (short_form_id, meaning_id, *name_columns, rank, 0, 0, "", b"")
            for meaning_id in meaning_ids or _NO_MEANING
        ]
        return list(self._db.insert_rows("candidates", columns, rows))

    def get_related_long_forms(self, short_form_ids: Collection[int], min_score: float) -> dict[int, str]:
        """Return the active meanings that are candidates of the short forms or were ever decided for them.

        The result maps ids to texts. A candidate counts only if its score exceeds `min_score`.
        """
        query = """WITH shorts AS (SELECT value FROM json_each(?))
            SELECT id, text FROM meanings WHERE live AND id IN (
            SELECT meaning_id FROM candidates WHERE short_id IN shorts AND score > ?
            UNION SELECT meaning_id FROM decisions WHERE short_id IN shorts)"""
        return dict(self._db.fetch_rows(query, to_json([*short_form_ids]), min_score))

    def get_related_short_forms(
        self, meaning_ids: Collection[int], extra_short_form_ids: Collection[int]
    ) -> dict[int, str]:
        """Return the active short forms that have a candidate or current decision among `meaning_ids`.

        The result maps ids to texts, and also includes the active `extra_short_form_ids`.
        """
        query = """WITH longs AS (SELECT value FROM json_each(?))
            SELECT id, text FROM short_forms WHERE live AND id IN (
            SELECT short_id FROM candidates INDEXED BY candidates_by_pair WHERE meaning_id IN longs
            UNION SELECT short_id FROM verdicts WHERE meaning_id IN longs
            UNION SELECT value FROM json_each(?))"""
        return dict(self._db.fetch_rows(query, to_json([*meaning_ids]), to_json([*extra_short_form_ids])))

    def delete_for_inactive_short_forms(self) -> None:
        """Delete the candidates of inactive short forms without proposals, whose evidence will be pruned."""
        inactive_ids = self._db.fetch_column(
            "SELECT id FROM short_forms WHERE NOT live EXCEPT SELECT short_id FROM proposals"
        )
        self._db.execute_statement(
            f"DELETE FROM candidates WHERE short_id IN {JSON_VALUES_SQL}", to_json(inactive_ids)
        )

    def count_hits_by_short_form(self) -> dict[int, int]:
        """Return the total number of hits of all candidates, by short form id."""
        query = (
            "SELECT short_id, sum(json_array_length(hits)) FROM candidates WHERE hits IS NOT NULL GROUP BY 1"
        )
        return dict(self._db.fetch_rows(query))

    def get_searched_short_form_ids(self) -> set[int]:
        """Return the ids of the short forms ranked by a finished run that made searches.

        A preliminary ranking should not replace their candidates.
        """
        run_query = "SELECT id FROM runs WHERE finished AND searches"
        return set(
            self._db.fetch_column(
                f"SELECT short_id FROM candidates WHERE rank = 1 AND run_id IN ({run_query})"
            )
        )

    def _get_imported_or_accepted_pairs(self, short_form_ids: Collection[int]) -> set[tuple[int, int]]:
        """Return (short form id, meaning id) of the short forms' pairs that are on a row or accepted."""
        return set(
            self._db.fetch_rows(
                """SELECT short_id, meaning_id FROM rows
                    WHERE short_id IN (SELECT value FROM json_each(?1)) AND live AND is_pair
                UNION SELECT short_id, meaning_id FROM verdicts
                    WHERE short_id IN (SELECT value FROM json_each(?1)) AND status = 'accepted'""",
                to_json([*short_form_ids]),
            )
        )
