"""Search signatures and their similarity measures."""

from math import log2

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sflink_gui.domain.attributes import ContextTemplate, SimilarityMeasure
from sflink_gui.mining.signatures import ReferenceSignature, compute_signature

template_parts = st.sampled_from(["", "of", "the"])
signatures = st.lists(
    st.tuples(
        st.builds(ContextTemplate, template_parts, template_parts, template_parts, st.booleans()),
        st.integers(1, 9),
    ),
    min_size=1,
).map(compute_signature)


@given(signatures, signatures)
def test_compute_similarity_matches_textbook_definitions(p, q):
    weight_pairs = [(p.get(feature, 0), q.get(feature, 0)) for feature in p.keys() | q.keys()]
    divergence = sum(x * log2(2 * x / (a + b)) for a, b in weight_pairs for x in (a, b) if x) / 2
    norm_product = (sum(a * a for a, _ in weight_pairs) * sum(b * b for _, b in weight_pairs)) ** 0.5
    compute_similarity = ReferenceSignature([q]).compute_similarity
    assert compute_similarity(p, SimilarityMeasure.JENSEN_SHANNON) == pytest.approx(1 - divergence, abs=1e-9)
    assert compute_similarity(p, SimilarityMeasure.COSINE) == pytest.approx(
        sum(a * b for a, b in weight_pairs) / norm_product
    )
    assert compute_similarity(p, SimilarityMeasure.JACCARD) == pytest.approx(
        len(p.keys() & q.keys()) / len(weight_pairs)
    )


def test_reference_signature_weights_seeds_equally():
    rare = ContextTemplate("", "of", "", False)
    common = ContextTemplate("", "", "", True)
    reference = ReferenceSignature([compute_signature([(rare, 1)]), compute_signature([(common, 900)])])
    assert reference.vector[rare[:3]] == reference.vector[common[:3]]
