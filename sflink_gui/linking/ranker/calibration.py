"""Calibrating the scores to one list: to how many of its forms have a match, and to how it abbreviates.

Both are estimated from the scores alone. Decisions are not used, since the pairs that a curator has decided
are a biased sample.
"""

from collections.abc import Set
from dataclasses import replace

import numpy as np

from sflink_gui.domain.candidates import Labels, ModelWeights, Pair
from sflink_gui.domain.progress import Progress
from sflink_gui.linking.arrays import Array, iter_slices, rank_within_groups, to_probabilities
from sflink_gui.linking.ranker.features import ALIGNMENT_FEATURES, PAIR_FEATURE_NAMES
from sflink_gui.linking.ranker.network import MAX_LOGIT, RankingNetwork
from sflink_gui.linking.ranker.pair_table import ROW_BATCH_SIZE, PairTable
from sflink_gui.linking.ranker.scoring import PairScores, score_pairs

# The fraction of forms that have a match in the training lists, and the weight of that prior in forms.
PRIOR_MATCHED_RATIO = 0.85
PRIOR_FORM_COUNT = 10
# Below the minimum overlap, too many of a list's likely pairs are coincidental to learn from.
MIN_ADAPTATION_OVERLAP = 0.5
FULL_ADAPTATION_OVERLAP = 1.2
BASELINE_OVERLAP = 2.3
DISCOUNT_RATE = 1.8  # above 1, because coincidental pairs inflate a low overlap
MIN_DISCOUNT_FACTOR = 0.5
MIN_TIE_PROBABILITY = 0.25  # a form's candidates above this may be ties, so their probabilities are summed
CALIBRATION_ROUNDS = 2
NEWTON_STEPS = 2
MAX_STEP_HALVINGS = 8
L2_PENALTY = 10.0
# The training target is slightly above each pair's log odds, or self-training would have no gradient. A
# larger offset would give more pairs a high confidence, and make the confidences less well calibrated.
TARGET_LOGIT_OFFSET = 0.5
MAX_TRAINING_LONG_FORMS = 10_000
MIN_TRAINING_LOGIT = -7.0  # a pair with lower log odds has no noticeable effect on training


def calibrate_table(
    table: PairTable, imported_pairs: Set[Pair], weights: ModelWeights, progress: Progress
) -> PairTable:
    """Return `table` with `prior` adapted to how the list abbreviates, and `discount` set by its overlap.

    The adaptation is self-training of offsets to the weights of the alignment features.
    """

    def apply_gains(gains: Array) -> tuple[PairTable, PairScores]:
        """Return `table` with `gains` added to its priors, and its scores without any decisions."""
        progress.raise_if_cancelled()
        # The last digits of a matrix product depend on the row's position, and equal rows must tie.
        adjusted_table = replace(table, prior=(table.prior + gains.round(6)).astype(np.float16))
        return adjusted_table, score_pairs(adjusted_table, imported_pairs, Labels(), weights)

    gains = np.zeros(len(table.short_index))
    calibrated_table, scores = apply_gains(gains)
    # Only unambiguous pairs are useful for training. The discount also counts tied candidates, since a
    # form with two likely candidates still has a match.
    unambiguous_overlap = _estimate_overlap(table, scores, should_sum_ties=False)
    adaptation_ratio = np.interp(
        unambiguous_overlap, (MIN_ADAPTATION_OVERLAP, FULL_ADAPTATION_OVERLAP), (0, 1)
    )
    base_logits = RankingNetwork.from_weights(weights, "pair", PAIR_FEATURE_NAMES).compute_pair_logits(table)
    is_training_form = np.bincount(table.long_index, scores.is_imported, len(table.long_forms)) == 0
    stride = len(table.long_forms) // MAX_TRAINING_LONG_FORMS + 1
    is_training_form &= np.arange(len(table.long_forms)) % stride == 0
    training_rows = np.flatnonzero(is_training_form[table.long_index] & (base_logits > MIN_TRAINING_LOGIT))
    long_index = table.long_index[training_rows]

    def build_features(rows: Array | slice) -> Array:
        """Return the alignment features of `rows`, with their scaled base logits as the last column."""
        return np.column_stack([table.features[rows, : len(ALIGNMENT_FEATURES)], base_logits[rows] / 5])

    offsets = np.zeros(len(ALIGNMENT_FEATURES) + 1)
    round_count = CALIBRATION_ROUNDS if adaptation_ratio and len(training_rows) else 0
    for round_number in range(1, round_count + 1):
        targets = _compute_targets(long_index, scores.logits[training_rows])
        offsets = _fit_weight_offsets(
            offsets, build_features(training_rows), base_logits[training_rows], long_index, targets
        )
        for batch in iter_slices(len(gains), ROW_BATCH_SIZE):
            gains[batch] = build_features(batch) @ offsets * ~scores.is_imported[batch]
        calibrated_table, scores = apply_gains(
            gains if round_number < round_count else adaptation_ratio * gains
        )
    return replace(
        calibrated_table, discount=np.full(len(gains), _compute_discount(table, scores), np.float16)
    )


def _compute_discount(table: PairTable, scores: PairScores) -> float:
    """Return the log odds to subtract for an overlap below BASELINE_OVERLAP or an excess of short forms."""
    shortfall = max(BASELINE_OVERLAP - _estimate_overlap(table, scores, should_sum_ties=True), 0)
    imbalance = np.sqrt(max(len(table.short_forms), 1) / max(len(table.long_forms), 1))
    # With many more long forms than short ones, the weights already allow for most coincidental matches.
    # With many more short forms than long ones, most short forms can have no match.
    return float(
        DISCOUNT_RATE * shortfall * np.clip(imbalance, MIN_DISCOUNT_FACTOR, 1) + np.log(max(imbalance, 1))
    )


def _estimate_overlap(table: PairTable, scores: PairScores, *, should_sum_ties: bool) -> float:
    """Return log(matched forms / (unmatched short forms × unmatched long forms) × list size).

    A form counts as matched by the probability of its best pair or, with `should_sum_ties`, by the sum over
    its pairs above MIN_TIE_PROBABILITY if that is larger.
    """
    probabilities = np.where(scores.is_imported, 1, to_probabilities(scores.logits))
    tie_probabilities = probabilities * (probabilities > MIN_TIE_PROBABILITY) * should_sum_ties
    matched_counts = []
    unmatched_counts = []
    for form_index, form_count in (
        (table.short_index, len(table.short_forms)),
        (table.long_index, len(table.long_forms)),
    ):
        match_probabilities = np.minimum(np.bincount(form_index, tie_probabilities, form_count), 1)
        np.maximum.at(match_probabilities, form_index, probabilities)
        matched_count = match_probabilities.sum() + PRIOR_FORM_COUNT * PRIOR_MATCHED_RATIO
        matched_counts.append(matched_count)
        unmatched_counts.append(form_count + PRIOR_FORM_COUNT - matched_count)
    list_size = max(len(table.short_forms), len(table.long_forms)) + PRIOR_FORM_COUNT
    return float(np.log(np.mean(matched_counts) / np.prod(unmatched_counts) * list_size))


def _compute_targets(long_index: Array, logits: Array) -> Array:
    """Return each row's target probability: that of `logits` + TARGET_LOGIT_OFFSET.

    A long form's rows other than its best are scaled down, so that all its targets total at most 1.
    """
    probabilities = to_probabilities(logits + TARGET_LOGIT_OFFSET)
    is_best = rank_within_groups(long_index, logits) == 0
    remaining_mass = 1 - np.bincount(long_index, probabilities * is_best)
    other_mass = np.bincount(long_index, probabilities * ~is_best)
    scale = remaining_mass / np.maximum(np.maximum(other_mass, remaining_mass), 1e-9)
    return np.where(is_best, probabilities, probabilities * scale[long_index])


def _fit_weight_offsets(
    offsets: Array, features: Array, logits: Array, long_index: Array, targets: Array
) -> Array:
    """Return `offsets` after NEWTON_STEPS on an L2-regularized softmax loss, grouped by `long_index`.

    Each long form chooses one of its rows or none, by `logits + features @ offsets`.
    """

    def compute_odds_and_loss(offsets: Array) -> tuple[Array, float]:
        """Return each row's odds under `offsets`, and the regularized loss."""
        adjusted_logits = np.minimum(logits + features @ offsets, MAX_LOGIT)
        odds = np.exp(adjusted_logits)
        loss = np.log1p(np.bincount(long_index, odds)).sum() - targets @ adjusted_logits
        return odds, loss + L2_PENALTY / 2 * offsets @ offsets

    for _ in range(NEWTON_STEPS):
        odds, loss = compute_odds_and_loss(offsets)
        probabilities = odds / (1 + np.bincount(long_index, odds)[long_index])
        weighted_features = features.T * probabilities
        group_means = np.stack([np.bincount(long_index, column) for column in weighted_features])
        hessian = (
            weighted_features @ features - group_means @ group_means.T + L2_PENALTY * np.eye(len(offsets))
        )
        gradient = (probabilities - targets) @ features + L2_PENALTY * offsets
        step = np.linalg.solve(hessian, gradient)
        # Near probabilities of 0 or 1 a full step can overshoot, so halve it until the loss does not rise.
        proposals = (offsets - step / 2**halving_count for halving_count in range(MAX_STEP_HALVINGS))
        offsets = next(
            (proposal for proposal in proposals if compute_odds_and_loss(proposal)[1] <= loss), offsets
        )
    return offsets
