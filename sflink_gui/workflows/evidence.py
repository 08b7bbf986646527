"""Retrieval of the stored search results that support a pair or a decision."""

import json
from collections.abc import Iterable

from sflink_gui.domain.candidates import Hit, SearchDirection
from sflink_gui.domain.review import EvidenceGroup, ReviewEvidence
from sflink_gui.domain.search import Phrase, SearchResponse
from sflink_gui.storage.evidence import deserialize_hits, from_stored_hit
from sflink_gui.workflows.project import Project


def get_pair_evidence(
    project: Project, short_form: str, long_form: str, meaning_uuid: str = ""
) -> ReviewEvidence:
    """Return the stored searches that have hits for a pair, then the other searches for either of its forms.

    If the latest run has no hits for the pair, the evidence saved with its decision is returned, if any. With
    an empty `long_form`, only searches for `short_form` are returned. `meaning_uuid` selects among homonyms.
    """

    def is_requested_meaning(name: str, uuid: str) -> bool:
        """Return whether `uuid` equals `meaning_uuid` or, if that is empty, `name` equals `long_form`."""
        return uuid == meaning_uuid if meaning_uuid else name == long_form

    with project.db.begin_read():
        short_form_ids = project.forms.get_short_form_ids([short_form]).values()
        candidate_ids = [
            candidate.id
            for candidates in project.candidates.get_by_short_form_ids(short_form_ids).values()
            for candidate in candidates
            if is_requested_meaning(candidate.long_form, candidate.meaning_uuid)
        ]
        hits_json = next(iter(project.candidates.get_hits_json(candidate_ids).values()), None)
        if not hits_json:
            for record in project.decisions.get_current_for_short_forms(short_form_ids):
                if is_requested_meaning(record.decision.long_form, record.decision.meaning_uuid):
                    decision_evidence = get_decision_evidence(project, record.id or 0)
                    if decision_evidence.groups:
                        return decision_evidence
        groups = _load_evidence_groups(project, hits_json)
        included_queries = {group.query for group in groups}
        phrases_by_direction = {SearchDirection.FORWARD: Phrase(short_form, is_short_form=True)}
        if long_form:
            phrases_by_direction[SearchDirection.BACKWARD] = Phrase(long_form)
        for direction, phrase in phrases_by_direction.items():
            for response in project.searches.get_responses_for_phrase(phrase):
                if response.query not in included_queries:
                    included_queries.add(response.query)
                    groups.append(_build_evidence_group(direction, response, []))
    return ReviewEvidence(groups)


def get_decision_evidence(project: Project, decision_id: int) -> ReviewEvidence:
    """Return the evidence as it was when the decision `decision_id` was made."""
    with project.db.begin_read():
        snapshot = project.decisions.get_evidence_snapshots([decision_id])[decision_id]
        return ReviewEvidence(
            _load_evidence_groups(project, snapshot.hits_json),
            is_decision_snapshot=True,
            had_failed_search=any(json.loads(snapshot.failure_counts_json or "[]")),
            origin_file_name=project.decisions.get_decision(decision_id).origin_file_name or "",
        )


def get_accepted_pair_hits(project: Project, max_pair_count: int) -> list[list[Hit]]:
    """Return one list of hits for each of the `max_pair_count` latest accepted pairs that have hits."""
    return [
        ReviewEvidence(_load_evidence_groups(project, hits_json)).hits
        for hits_json in project.decisions.get_accepted_hits_json(max_pair_count)
    ]


def _load_evidence_groups(project: Project, hits_json: str | None) -> list[EvidenceGroup]:
    """Deserialize `hits_json` into one group per search response and direction, ordered by direction."""
    stored_hits = deserialize_hits(hits_json)
    responses = project.searches.get_responses({hit.response_id for hit in stored_hits})
    directions = list(SearchDirection)
    hits_by_search: dict[tuple[str, int], list[Hit]] = {}
    for stored_hit in sorted(stored_hits, key=lambda hit: directions.index(SearchDirection(hit.direction))):
        hit = from_stored_hit(stored_hit, responses[stored_hit.response_id])
        hits_by_search.setdefault((stored_hit.direction, stored_hit.response_id), []).append(hit)
    return [
        _build_evidence_group(SearchDirection(direction), responses[response_id], hits)
        for (direction, response_id), hits in hits_by_search.items()
    ]


def _build_evidence_group(
    direction: SearchDirection, response: SearchResponse, hits: Iterable[Hit]
) -> EvidenceGroup:
    """Return a group that holds `hits` and, separately, the results of `response` that are not hits."""
    counted_hits = list(hits)
    counted_results = {hit.result for hit in counted_hits}
    other_results = [result for result in response.results if result not in counted_results]
    return EvidenceGroup(direction, response.query, counted_hits, other_results, response.error_message)
