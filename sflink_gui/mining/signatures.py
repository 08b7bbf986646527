"""Search signatures, which are weighted context templates, and their similarity to a reference signature."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from math import fsum, hypot, log2

from sflink_gui.domain.attributes import ContextTemplate, SimilarityMeasure

type SignatureVector = Mapping[Hashable, float]  # its weights sum to 1, unless it is empty


def compute_signature(weighted_templates: Iterable[tuple[ContextTemplate, float]]) -> SignatureVector:
    """Return the normalized feature vector of (template, weight) pairs.

    Paşca (2007) counts complete templates, which seldom recur in a small sample. So the prefix, infix and
    postfix are features too, and these distinguish "Chad flag" from "flag Chad".
    """
    weights: dict[Hashable, float] = defaultdict(float)
    for template, weight in weighted_templates:
        *parts, is_name_first = template
        weights[tuple(parts)] += weight
        for part_index, part in enumerate(parts):
            weights[part_index, part, is_name_first] += weight
    return _normalize_weights(weights)


def _normalize_weights(weights: SignatureVector) -> SignatureVector:
    """Return a copy of `weights` that is scaled to sum to 1."""
    total = fsum(weights.values())
    return {feature: weight / total for feature, weight in weights.items()}


class ReferenceSignature:
    """The signatures of the seeds, merged with equal weight."""

    def __init__(self, signatures: Iterable[SignatureVector]) -> None:
        """Sum `signatures` into a vector that is scaled to total 1, and store its Euclidean norm."""
        merged_weights: dict[Hashable, float] = defaultdict(float)
        for signature in signatures:
            for feature, weight in signature.items():
                merged_weights[feature] += weight
        self.vector = _normalize_weights(merged_weights)
        self._norm = hypot(*self.vector.values())

    def compute_similarity(
        self, signature: SignatureVector, measure: SimilarityMeasure = SimilarityMeasure.JENSEN_SHANNON
    ) -> float:
        """Return the similarity of `signature` to the reference, from 0 (no shared feature) to 1.

        The time depends on the size of `signature`, and not on that of the reference.
        """
        shared_weights = [
            (weight, self.vector[feature]) for feature, weight in signature.items() if feature in self.vector
        ]
        if not shared_weights:
            return 0.0
        if measure is SimilarityMeasure.JACCARD:
            return len(shared_weights) / (len(signature) + len(self.vector) - len(shared_weights))
        if measure is SimilarityMeasure.COSINE:
            return fsum(p * q for p, q in shared_weights) / (hypot(*signature.values()) * self._norm)
        # One minus the Jensen-Shannon divergence in bits, in which the unshared features cancel out.
        return fsum(p * log2(1 + q / p) + q * log2(1 + p / q) for p, q in shared_weights) / 2
