"""Conversion between candidates and the columns of the `candidates` table."""

import json
from collections.abc import Mapping
from typing import Any

from sflink_gui.domain.candidates import (
    Candidate,
)
from sflink_gui.domain.references import (
    NameUsage,
    ProviderOverlap,
    ReferenceMatch,
    ReferenceRecord,
    ReferenceSupport,
)
from sflink_gui.domain.search import Query
from sflink_gui.storage import evidence
from sflink_gui.storage.database import to_json
from sflink_gui.text.cleaning import normalize_for_search


def _serialize_reference_support(support: ReferenceSupport) -> str:
    """Return `support` as JSON for the `backing` column, without its `base_confidence`."""
    matches = (
        [match.record.to_json_values(), match.meaning_count, match.overlap, match.alignment_score]
        for match in support.matches
    )
    return to_json([support.usage, *matches])


def deserialize_reference_support(support_json: str, base_confidence: float) -> ReferenceSupport:
    """Return the reference support that the `backing` and `alone` columns contain."""
    usage_values, *match_values = json.loads(support_json)
    usage = NameUsage._make(usage_values)
    matches = tuple(
        ReferenceMatch(
            ReferenceRecord.from_json_values(record_values),
            meaning_count,
            ProviderOverlap(*overlap),
            alignment_score,
        )
        for record_values, meaning_count, overlap, alignment_score in match_values
    )
    return ReferenceSupport(
        matches, usage._replace(context_words=tuple(usage.context_words)), base_confidence
    )


def build_candidate_columns(
    candidate: Candidate,
    run_id: int,
    rank: int,
    confidence: float | None,
    is_in_list: bool,
    response_ids: Mapping[Query, int],
) -> tuple[Any, ...]:
    """Return the values of the `candidates` table for `candidate`, from `found_name` to the last column."""
    support = candidate.reference_support
    is_defined = any(hit.is_definition and not hit.variant for hit in candidate.hits)
    is_discovered = not is_in_list or is_defined or support
    return (
        candidate.long_form if is_discovered else None,
        normalize_for_search(candidate.long_form) if is_discovered else None,
        run_id,
        rank,
        candidate.score,
        confidence,
        candidate.flags,
        candidate.competitor_short_form,
        candidate.features,
        *evidence.serialize_hits([evidence.to_stored_hit(hit, response_ids) for hit in candidate.hits]),
        _serialize_reference_support(support) if support else None,
        support.base_confidence if support else None,
    )
