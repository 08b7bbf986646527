"""Training the default linker's weights on lists whose correct pairs are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sflink_gui.domain.candidates import LinkTask, ModelWeights, Pair
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Searcher
from sflink_gui.linking.arrays import Array, compute_offsets, expand_ranges
from sflink_gui.linking.ranker.features import PAIR_FEATURE_SIGNS
from sflink_gui.linking.ranker.linker import CombinedLinker
from sflink_gui.linking.ranker.network import (
    COMPETITION_FEATURE_SIGNS,
    RankingNetwork,
    compute_competition_features,
)
from sflink_gui.linking.ranker.pair_table import PairTable

PROGRESS_STAGE = "Fitting weights"
PAIR_HIDDEN_UNITS = 16
COMPETITION_HIDDEN_UNITS = 6
TRAINING_ITERATIONS = 1500
TRAINING_BATCH_ROWS = 4000
LEARNING_RATE = 0.03
L2_PENALTY = 3.0
REFIT_L2_PENALTY = 20.0  # toward the initial weights, which were trained on many more pairs
_WARMUP_ITERATIONS = 50


@dataclass(frozen=True)
class TrainingExample:
    """The candidate pairs of one list, with whether each is correct."""

    table: PairTable
    labels: Array
    sample_weight: float = 1.0


class _TrainingBatch(NamedTuple):
    """The rows for one iteration, which are complete softmax groups."""

    features: Array
    group_index: Array  # from 0 within the batch
    targets: Array  # 1 divided among the correct rows of each group
    sample_weights: Array


def build_training_examples(
    task: LinkTask, searcher: Searcher | None, gold: Sequence[Pair], progress: Progress
) -> list[TrainingExample]:
    """Return the list's labeled candidates by alignment alone and, with a `searcher`, after searching."""
    linker = CombinedLinker(task, progress)
    tables = [linker.table]
    if searcher:
        for _ in linker.iter_search_rounds(searcher, task.budget):
            progress.raise_if_cancelled()
        tables.append(linker.table)
    return [TrainingExample(table, table.build_pair_mask(gold), 1 / len(tables)) for table in tables]


def train_weights(
    examples: Sequence[TrainingExample], progress: Progress, initial_weights: ModelWeights | None = None
) -> ModelWeights:
    """Train the pair network, then the competition network on its output, and return the weights of both.

    Given `initial_weights`, training starts from them and is regularized toward them.
    """
    labels = np.concatenate([example.labels for example in examples])
    sample_weights = np.concatenate(
        [np.full(len(example.labels), example.sample_weight) for example in examples]
    )
    offsets = compute_offsets(np.array([len(example.table.long_forms) for example in examples]))
    long_index = np.concatenate(
        [offset + example.table.long_index for offset, example in zip(offsets, examples, strict=True)]
    )

    def train_network(
        name: str, sign_by_feature: dict[str, int], unit_count: int, features: Array, group_index: Array
    ) -> RankingNetwork:
        """Return the network called `name`, trained so that each group chooses its correct rows or none."""
        signs = np.array([*sign_by_feature.values()])
        if initial_weights:
            network = RankingNetwork.from_weights(initial_weights, name, sign_by_feature)
            prior = RankingNetwork.from_weights(initial_weights, name, sign_by_feature)
        else:
            network = _create_random_network(signs, unit_count)
            prior = RankingNetwork(*map(np.zeros_like, network))
        batches = _build_batches(features, group_index, labels, sample_weights)
        l2_penalty = (REFIT_L2_PENALTY if initial_weights else L2_PENALTY) / sample_weights.sum()
        _run_adam(network, prior, l2_penalty, signs, batches, progress)
        return network

    pair_network = train_network(
        "pair",
        PAIR_FEATURE_SIGNS,
        PAIR_HIDDEN_UNITS,
        np.concatenate([example.table.features for example in examples]),
        long_index,
    )
    competition_features = []
    for example in examples:
        logits = pair_network.compute_pair_logits(example.table)
        is_endorsed = np.zeros(len(logits), bool)
        competition_features.append(compute_competition_features(example.table, logits, logits, is_endorsed))
    competition_network = train_network(
        "rivalry",
        COMPETITION_FEATURE_SIGNS,
        COMPETITION_HIDDEN_UNITS,
        np.concatenate(competition_features),
        np.arange(len(long_index)),
    )
    return {
        **pair_network.to_weights("pair", PAIR_FEATURE_SIGNS),
        **competition_network.to_weights("rivalry", COMPETITION_FEATURE_SIGNS),
    }


def _create_random_network(signs: Array, unit_count: int) -> RankingNetwork:
    """Return a network with zero linear weights, and seeded random hidden weights that obey `signs`."""
    hidden_weights = np.random.default_rng(0).normal(0, 0.15, (len(signs), unit_count))
    hidden_weights = np.where(signs[:, None], abs(hidden_weights) * signs[:, None], 2 * hidden_weights)
    return RankingNetwork(
        np.zeros(len(signs), np.float32),
        hidden_weights.astype(np.float32),
        np.full(unit_count, 0.3, np.float32),
    )


def _build_batches(
    features: Array, group_index: Array, labels: Array, sample_weights: Array
) -> list[_TrainingBatch]:
    """Return the rows in batches of about TRAINING_BATCH_ROWS, as complete groups in shuffled order."""
    group_sizes = np.bincount(group_index)
    shuffled_groups = np.random.default_rng(0).permutation(np.flatnonzero(group_sizes))
    rows_by_group = np.argsort(group_index, kind="stable")
    group_index, sorted_index = expand_ranges(
        compute_offsets(group_sizes)[shuffled_groups], group_sizes[shuffled_groups]
    )
    order = rows_by_group[sorted_index]
    features = features[order].astype(np.float32)
    labels = labels[order]
    sample_weights = sample_weights[order]
    targets = labels / np.maximum(np.bincount(group_index, labels), 1)[group_index]
    bounds = [*np.unique(np.searchsorted(group_index, group_index[::TRAINING_BATCH_ROWS])), len(group_index)]
    batch_slices = [slice(start, stop) for start, stop in pairwise(bounds)]
    sample_weights = sample_weights * len(batch_slices) / sample_weights.sum()
    return [
        _TrainingBatch(
            features[rows], group_index[rows] - group_index[rows.start], targets[rows], sample_weights[rows]
        )
        for rows in batch_slices
    ]


def _run_adam(
    network: RankingNetwork,
    prior: RankingNetwork,
    l2_penalty: float,
    signs: Array,
    batches: Sequence[_TrainingBatch],
    progress: Progress,
) -> None:
    """Update `network` in place by TRAINING_ITERATIONS of Adam, with an L2 penalty toward `prior`.

    The loss is that of a softmax in which each group chooses one of its rows or none. A weight that
    violates its feature's sign in `signs`, or a negative output weight, is set to 0.
    """
    first_moments = [np.zeros_like(weights) for weights in network]
    second_moments = [np.zeros_like(weights) for weights in network]
    layer_signs = signs, signs[:, None], 1
    for iteration in range(TRAINING_ITERATIONS):
        progress.report_stage(PROGRESS_STAGE, iteration, TRAINING_ITERATIONS)
        features, group_index, targets, sample_weights = batches[iteration % len(batches)]
        activations = np.tanh(features @ network.hidden_weights)
        odds = np.exp(
            np.minimum(features @ network.linear_weights + activations @ network.output_weights, 60)
        )
        probabilities = odds / (1 + np.bincount(group_index, odds))[group_index]
        errors = (sample_weights * (probabilities - targets)).astype(np.float32)
        hidden_errors = (1 - activations * activations) * errors[:, None]
        gradients = (
            errors @ features,
            features.T @ hidden_errors * network.output_weights,
            errors @ activations,
        )
        learning_rate = LEARNING_RATE * min(
            1, (iteration + 1) / _WARMUP_ITERATIONS, 1.5 * (1 - iteration / TRAINING_ITERATIONS)
        )
        layers = zip(network, prior, gradients, first_moments, second_moments, layer_signs, strict=True)
        for weights, prior_weights, gradient, first_moment, second_moment, sign in layers:
            gradient += l2_penalty * (weights - prior_weights)
            first_moment += 0.1 * (gradient - first_moment)
            second_moment += max(0.01, 1 / (iteration + 1)) * (gradient * gradient - second_moment)
            weights -= learning_rate * first_moment / (np.sqrt(second_moment) + 1e-9)
            weights[weights * sign < 0] = 0
