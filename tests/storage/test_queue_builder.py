"""Tests of deriving and storing queue items."""

import random

from sflink_gui.domain.queue_rules import derive_queue_rows
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.runs import SearchFailureCounts
from sflink_gui.workflows.decisions import record_decision
from tests.support.projects import LONG_FORMS, SHORT_FORMS


def test_refresh_items_matches_derivation_from_all_candidates(ranked_project):
    random_generator = random.Random(0)
    db = ranked_project.db
    short_form_ids = db.fetch_column("SELECT id FROM short_forms")
    with db.begin_write():
        for _ in range(100):
            status = random_generator.choice(
                [
                    DecisionStatus.REJECTED,
                    DecisionStatus.REJECTED,
                    DecisionStatus.UNSURE,
                    *[DecisionStatus.UNDECIDED] * 3,
                ]
            )
            record_decision(
                ranked_project,
                random_generator.choice(SHORT_FORMS),
                random_generator.choice(LONG_FORMS),
                status,
            )
            db.execute_many(
                "UPDATE candidates SET rank = ?, confidence = ? WHERE id = ?",
                [
                    (
                        random_generator.randint(1, 6),
                        random_generator.choice([*[0.1] * 9, 0.4, 0.6, 0.99, None]),
                        candidate_id,
                    )
                    for candidate_id in db.fetch_column("SELECT id FROM candidates")
                ],
            )
            ranked_project.queue.refresh_items(short_form_ids)
            stored_rows = db.fetch_rows("SELECT short_id, long, confidence, state FROM queue")
            assert set(stored_rows) == {
                (short_form_id, row.long_form, row.confidence, row.flags)
                for short_form_id, context in ranked_project.queue.load_short_form_contexts(
                    short_form_ids
                ).items()
                for row in derive_queue_rows(context, SearchFailureCounts())
            }
