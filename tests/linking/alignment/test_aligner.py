"""Tests of the vectorized aligner against a reference implementation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sflink_gui.domain.progress import Progress
from sflink_gui.linking.alignment.aligner import Aligner
from sflink_gui.linking.alignment.long_form_table import LongFormTable
from sflink_gui.linking.alignment.short_form_table import ShortFormTable
from tests.support.alignment_cases import MARKED_LONG_FORMS, strip_marks
from tests.support.reference_aligner import compute_best_score
from tests.support.synthetic_lists import load_synthetic_dataset


def assert_matches_reference_aligner(short_forms, long_forms):
    """Assert that every pair gets the reference aligner's score, and matches no letter twice."""
    aligner = Aligner(ShortFormTable(short_forms, Progress()), LongFormTable(long_forms, Progress()))
    interpretation_index, long_index = np.divmod(
        np.arange(len(aligner.short_form_table.interpretations) * len(long_forms)), len(long_forms)
    )
    for batch in aligner.iter_alignments(interpretation_index, long_index):
        expected_scores = [
            compute_best_score(
                aligner.short_form_table,
                interpretation_index[pair_index],
                aligner.long_form_table,
                long_index[pair_index],
            )
            for pair_index in batch.pair_indices
        ]
        assert batch.scores == pytest.approx(expected_scores)
        for letter_indices in batch.long_letter_indices.T.tolist():
            matched_indices = [index for index in letter_indices if index >= 0]
            assert len({*matched_indices}) == len(matched_indices)


def test_aligner_score_is_independent_of_batch():
    short_forms, long_forms, _ = load_synthetic_dataset("danish")
    aligner = Aligner(ShortFormTable(short_forms, Progress()), LongFormTable(long_forms, Progress()))
    interpretation_index, long_index = np.divmod(
        np.arange(len(short_forms) * len(long_forms)), len(long_forms)
    )
    batched_scores = np.empty(len(interpretation_index))
    for pair_indices, scores in aligner.iter_scores(interpretation_index, long_index):
        batched_scores[pair_indices] = scores
    for pair_index in range(0, len(interpretation_index), 97):
        [(_, single_scores)] = aligner.iter_scores(
            interpretation_index[[pair_index]], long_index[[pair_index]]
        )
        assert single_scores[0] == batched_scores[pair_index]


def test_aligner_matches_reference_on_real_forms():
    short_forms, long_forms, _ = load_synthetic_dataset("danish")
    assert_matches_reference_aligner(
        [*MARKED_LONG_FORMS, *short_forms[:20]],
        [*map(strip_marks, MARKED_LONG_FORMS.values()), *long_forms[:30]],
    )


@given(
    st.lists(st.text("abAB .(2", max_size=8), min_size=1, max_size=3),
    st.lists(st.text("aboB -(", max_size=24), min_size=1, max_size=3),
)
def test_aligner_matches_reference_on_arbitrary_text(short_forms, long_forms):
    assert_matches_reference_aligner(short_forms, long_forms)
