"""Tests for the planned-probing method."""

import pytest

from sflink_gui.domain.candidates import Labels, LinkTask, SearchDirection
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.linking.registry import PLANNED_PROBING_METHOD
from tests.support.fake_searchers import InMemorySearcher
from tests.support.mining_projects import LIBRARY_ROWS

PAIRS = [row[:2] for row in LIBRARY_ROWS]
SHORT_FORMS, LONG_FORMS = map(list, zip(*PAIRS, strict=True))


def run_planned_probing(**options):
    """Link PAIRS, and return the labels of the queries sent and the top candidate of each short form."""
    task = LinkTask(SHORT_FORMS, LONG_FORMS, **options)
    searcher = InMemorySearcher([f"At {long_form} ({short_form})" for short_form, long_form in PAIRS])
    *_, ranking = PLANNED_PROBING_METHOD.link(task, searcher, Progress())
    assert len(searcher.received_queries) <= PLANNED_PROBING_METHOD.estimate_query_count(
        task, searcher.limits
    )
    return [query.label for query in searcher.received_queries], {
        short_form: candidates[0] for short_form, candidates in ranking.items() if candidates
    }


def test_planned_probing_resolves_five_forms_with_two_queries():
    query_labels, top_candidates = run_planned_probing()
    assert query_labels == ["Public Library", "Art"]
    assert [(short_form, candidate.long_form) for short_form, candidate in top_candidates.items()] == PAIRS[
        :5
    ]
    assert [hit.direction for hit in top_candidates["APL"].hits] == [SearchDirection.PROBE]


def test_planned_probing_spends_budget_on_unaccepted_forms():
    assert run_planned_probing(budget=1, labels=Labels(accepted_pairs=set(PAIRS[:3])))[0] == ["Art"]
    assert run_planned_probing(budget=0) == ([], {})


def test_planned_probing_requires_a_source():
    with pytest.raises(UserError, match="somewhere to search"):
        list(PLANNED_PROBING_METHOD.link(LinkTask(SHORT_FORMS, LONG_FORMS), None, Progress()))
