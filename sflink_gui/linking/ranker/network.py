"""The two ranking networks: one scores a pair in isolation, and the other against its competitors."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np

from sflink_gui.domain.candidates import ModelWeights
from sflink_gui.linking.arrays import Array, iter_slices
from sflink_gui.linking.ranker.features import NEGATIVE_SIGN, POSITIVE_SIGN, UNCONSTRAINED_SIGN
from sflink_gui.linking.ranker.pair_table import ROW_BATCH_SIZE, PairTable

# The names are keys of stored weights, in the order of the columns of `compute_competition_features`.
COMPETITION_FEATURE_SIGNS = {
    "constant": UNCONSTRAINED_SIGN,
    "odds_against_rivals": POSITIVE_SIGN,
    "own_odds": POSITIVE_SIGN,
    "long_form_taken": NEGATIVE_SIGN,
    "short_form_taken": NEGATIVE_SIGN,
    "better_long_form": NEGATIVE_SIGN,
    "share_of_short_form": POSITIVE_SIGN,
    "short_length": UNCONSTRAINED_SIGN,
    "closeness": POSITIVE_SIGN,
}
MAX_LOGIT = 25.0
MIN_UNIT_OUTPUT_WEIGHT = 0.005
NO_MATCH_ODDS = 0.2  # the odds of "no long form", against which a short form's candidates compete together
SECONDARY_SHORT_FORM_ODDS = 0.07  # the odds left to a well-aligned pair whose long form has a better match
SECONDARY_LONG_FORM_FACTOR = 0.08  # scales a short form's claim on one long form once it has another
_COMPETITION_ITERATIONS = 3


class RankingNetwork(NamedTuple):
    """A model of log odds from features: a linear term, plus one layer of tanh units for interactions.

    No output weight is negative, so the result is monotonic in a feature whose weights all have one sign.
    """

    linear_weights: Array
    hidden_weights: Array  # by feature, then by unit
    output_weights: Array

    @classmethod
    def from_weights(cls, weights: ModelWeights, name: str, feature_names: Collection[str]) -> Self:
        """Return the network stored in `weights` under `name`. A feature that it lacks gets weight 0."""
        units = [unit for key, unit in weights.items() if key.startswith(f"{name} unit")]
        matrix = np.array(
            [[column.get(feature, 0) for column in (weights[name], *units)] for feature in feature_names],
            np.float32,
        )
        return cls(matrix[:, 0], matrix[:, 1:], np.array([unit["output"] for unit in units], np.float32))

    def to_weights(self, name: str, feature_names: Collection[str]) -> ModelWeights:
        """Return the weights in their stored form, rounded, without units of negligible output weight."""

        def to_dict(column: Array, *extra_names: str) -> dict[str, float]:
            """Map the feature names, then `extra_names`, to `column`'s values rounded to 3 decimals."""
            values = (column.astype(float).round(3) + 0).tolist()  # adding 0 turns -0.0 into 0.0
            return dict(zip([*feature_names, *extra_names], values, strict=True))

        units = [
            unit
            for unit in np.vstack([self.hidden_weights, self.output_weights]).T
            if unit[-1] > MIN_UNIT_OUTPUT_WEIGHT
        ]
        return {name: to_dict(self.linear_weights)} | {
            f"{name} unit {number}": to_dict(unit, "output") for number, unit in enumerate(units, 1)
        }

    def compute_logits(self, features: Array) -> Array:
        """Return the network's output for each row of `features`, rounded to six decimals."""
        logits = np.empty(len(features))
        for batch in iter_slices(len(logits), ROW_BATCH_SIZE):
            rows = features[batch].astype(float)
            logits[batch] = (
                rows @ self.linear_weights + np.tanh(rows @ self.hidden_weights) @ self.output_weights
            )
        # The last digits of a matrix product depend on the row's position, and equal rows must tie.
        return logits.round(6)

    def compute_pair_logits(self, table: PairTable) -> Array:
        """Return for each row of `table` its prior plus the network's output for its features."""
        logits: Array = table.prior + self.compute_logits(table.features)
        return logits


def compute_competition_features(
    table: PairTable, logits: Array, claim_logits: Array, is_endorsed: Array, external_odds: Array | float = 0
) -> Array:
    """Return for each row of `table` the features in COMPETITION_FEATURE_SIGNS.

    `claim_logits` are the log odds with which each pair competes against others, and `external_odds` those of
    a claim on its long form by an accepted pair that has no row.

    A long form seldom has two short forms, so its candidates share one probability. A short form may well
    have several meanings, so its candidates only weaken each other. Pairs with `is_endorsed` (imported or
    accepted) do not compete with each other, since real lists give one long form several short forms.
    """

    def sum_competitors(groups: Array, values: Array) -> Array:
        """Return for each row the sum of `values` over the rows of its group that compete with it."""
        sums = _sum_other_members(groups, values)
        if not is_endorsed.any():
            return sums
        return np.where(is_endorsed, _sum_other_members(groups, values * ~is_endorsed), sums)

    short_index = table.short_index
    long_index = table.long_index
    logits = np.clip(logits, -MAX_LOGIT, MAX_LOGIT)
    claim_odds = np.exp(np.clip(claim_logits, -MAX_LOGIT, MAX_LOGIT))
    baseline_odds = 1 + external_odds * ~is_endorsed
    weakened_odds = claim_odds
    for _ in range(_COMPETITION_ITERATIONS):
        competitor_odds = baseline_odds + sum_competitors(long_index, weakened_odds)
        other_meaning_odds = sum_competitors(short_index, claim_odds / competitor_odds)
        weakened_odds = (
            claim_odds * (1 + SECONDARY_LONG_FORM_FACTOR * other_meaning_odds) / (1 + other_meaning_odds)
        )
    competitor_odds = baseline_odds + sum_competitors(long_index, weakened_odds)
    relative_logits = np.logaddexp(
        logits - np.log(competitor_odds), np.log(SECONDARY_SHORT_FORM_ODDS) - np.logaddexp(0, 1 - logits)
    )
    probabilities = weakened_odds / (weakened_odds + competitor_odds)
    better_long_form = np.log1p(
        sum_competitors(short_index, claim_odds * probabilities) / (np.exp(logits) + 1)
    )
    other_meaning_odds = sum_competitors(short_index, claim_odds / competitor_odds)
    short_form_logits = np.log(np.exp(logits) / competitor_odds + 1e-4) - np.log(
        other_meaning_odds + NO_MATCH_ODDS
    )
    columns = (
        np.ones(len(logits)),
        relative_logits / 3,
        logits / 5,
        np.log(competitor_odds) / 5,
        np.log1p(sum_competitors(short_index, probabilities)),
        np.log1p(better_long_form),
        short_form_logits / 5,
        table.get_feature_column("short_length"),
        table.get_feature_column("closeness"),
    )
    return np.stack(columns, axis=1, dtype=np.float32)


def _sum_other_members(groups: Array, values: Array) -> Array:
    """Return for each element the sum of `values` over the other elements of its group, at least 0."""
    sums: Array = np.maximum(np.bincount(groups, values)[groups] - values, 0)
    return sums
