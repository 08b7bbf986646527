"""Converting a table of candidate pairs to probabilities, and those to the ranking that the user sees."""

from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple, override

import numpy as np

from sflink_gui.domain.candidates import (
    CANDIDATE_FLAGS_BY_VALUE,
    Candidate,
    CandidateFlags,
    Hit,
    Labels,
    ModelWeights,
    Pair,
)
from sflink_gui.linking.arrays import (
    Array,
    argsort_within_groups,
    rank_within_groups,
    to_logits,
    to_probabilities,
)
from sflink_gui.linking.ranker.features import PAIR_FEATURE_NAMES, decode_list_sizes
from sflink_gui.linking.ranker.network import (
    COMPETITION_FEATURE_SIGNS,
    MAX_LOGIT,
    RankingNetwork,
    compute_competition_features,
)
from sflink_gui.linking.ranker.pair_table import PairTable, RankedScores

ACCEPTED_PAIR_LOGIT_MARGIN = 4.0  # the log odds by which an accepted pair exceeds its best competitor
MAX_SCORE = 500.0  # log odds; a project's custom weights could otherwise make the odds overflow
# The fraction of its probability that a pair loses where alignment alone must not give a high confidence.
ALIGNMENT_ONLY_PENALTY = 0.1
SMALL_LIST_SIZE_RANGE = 20, 40  # in forms: the penalty for a small list is full up to the first, then fades
MISMATCH_THRESHOLD = 0.5  # an imported pair is flagged when it is more likely wrong than correct
# Another short form is displayed as a better match only with this probability, and this lead over the pair.
MIN_COMPETITOR_PROBABILITY = 0.5
MIN_COMPETITOR_MARGIN = 0.25
_DECISION_SORT_OFFSET = 1000  # moves accepted pairs before, and rejected pairs after, all others


class PairScores(NamedTuple):
    """The log odds of each row of a table, and whether its pair is imported, accepted or rejected."""

    logits: Array
    is_imported: Array
    is_accepted: Array
    is_rejected: Array


def score_pairs(
    table: PairTable, imported_pairs: Set[Pair], labels: Labels, weights: ModelWeights
) -> PairScores:
    """Return each row's final log odds: from both networks, the decisions, and the table's adjustments.

    A discovered pair keeps its prior, and does not compete for its long form.
    """
    is_imported = table.build_pair_mask(imported_pairs)
    is_accepted = table.build_pair_mask(labels.accepted_pairs)
    is_rejected = table.build_pair_mask(labels.rejected_pairs)
    is_unmatched_form = np.array([form in labels.unmatched_short_forms for form in table.short_forms], bool)
    is_incorrect = (is_rejected | is_unmatched_form[table.short_index]) & ~is_accepted
    is_discovered = table.is_discovered

    pair_network = RankingNetwork.from_weights(weights, "pair", PAIR_FEATURE_NAMES)
    pair_logits = pair_network.compute_pair_logits(table) + table.imported_bonus * is_imported
    max_logits = np.zeros(len(table.long_forms))
    np.maximum.at(max_logits, table.long_index, pair_logits)
    claim_logits = np.where(
        is_accepted, max_logits[table.long_index] + ACCEPTED_PAIR_LOGIT_MARGIN, pair_logits
    )
    claim_logits[is_incorrect | is_discovered] = -MAX_LOGIT
    # A long form can be accepted for a short form that never had it as a candidate.
    is_accepted_externally = table.build_long_form_mask({long_form for _, long_form in labels.accepted_pairs})
    is_accepted_externally[table.long_index[is_accepted | is_discovered]] = False
    external_odds = is_accepted_externally * np.exp(
        np.minimum(max_logits + ACCEPTED_PAIR_LOGIT_MARGIN, MAX_LOGIT)
    )
    competition_features = compute_competition_features(
        table, pair_logits, claim_logits, is_imported | is_accepted, external_odds[table.long_index]
    )

    competition_network = RankingNetwork.from_weights(weights, "rivalry", COMPETITION_FEATURE_SIGNS)
    logits = competition_network.compute_logits(competition_features)
    logits -= table.discount * ~is_imported
    logits = _penalize_alignment_only(table, logits, ~(is_discovered | is_incorrect), is_imported)
    logits = np.where(is_discovered, pair_logits, _apply_definitions(table, logits))
    return PairScores(logits, is_imported, is_accepted, is_rejected)


def _penalize_alignment_only(
    table: PairTable, logits: Array, is_competing: Array, is_imported: Array
) -> Array:
    """Return `logits` lowered by up to ALIGNMENT_ONLY_PENALTY for ambiguous pairs with no other support.

    It applies where the short form has another likely long form among the rows with `is_competing`. It also
    applies to an inexact alignment in a small list, such as NATO with National Audit Office: the rows are too
    few to show whether the two lists are related at all.
    """
    probabilities = to_probabilities(logits) * is_competing
    other_probabilities = np.clip(
        np.bincount(table.short_index, probabilities)[table.short_index] - probabilities, 0, 1
    )
    has_other_support = (
        is_imported
        | table.get_feature_column("closeness").astype(bool)
        | table.get_feature_column("near_name").astype(bool)
    )
    tie_factor = np.clip(2 * other_probabilities - 0.2, 0, 1)
    small_list_factor = np.interp(decode_list_sizes(table.features), SMALL_LIST_SIZE_RANGE, (1, 0))
    is_inexact = table.get_feature_column("initials_in_any_order") + table.get_feature_column("quoted") == 0
    penalties = (
        ALIGNMENT_ONLY_PENALTY * np.maximum(tie_factor, small_list_factor * is_inexact) * ~has_other_support
    )
    return _reduce_probabilities(logits, penalties)


def _apply_definitions(table: PairTable, logits: Array) -> Array:
    """Return `logits` lowered by the dispute penalties, and then raised to the definition probabilities.

    So a disputed pair is not auto-accepted, and a defined one is likely, whatever the networks predict.
    """
    penalized_logits = _reduce_probabilities(logits, table.dispute_penalty.astype(float))
    adjusted_logits: Array = np.maximum(penalized_logits, to_logits(table.definition_probability))
    return adjusted_logits


def _reduce_probabilities(logits: Array, fractions: Array) -> Array:
    """Return the log odds that result when each probability is multiplied by 1 - `fractions`."""
    logits = np.minimum(logits, MAX_SCORE)
    reduced_logits: Array = logits + np.log1p(-fractions) - np.log1p(fractions * np.exp(logits))
    return reduced_logits


def rank_scored_pairs(table: PairTable, scores: PairScores) -> RankedScores:
    """Return each row's displayed values. Accepted pairs rank first, rejected ones last, and ties by row."""
    confidences = to_probabilities(scores.logits).round(4)
    rounded_logits = scores.logits.round(3)
    decision_offsets = _DECISION_SORT_OFFSET * (scores.is_accepted.astype(int) - scores.is_rejected)
    ranks = rank_within_groups(table.short_index, rounded_logits + decision_offsets)
    is_mismatched = scores.is_imported & ~scores.is_accepted & (confidences < MISMATCH_THRESHOLD)
    is_disputed = table.dispute_penalty > 0
    flags = CandidateFlags.MISMATCHED.value * is_mismatched + CandidateFlags.DISPUTED.value * is_disputed
    competitors = _find_competitors(table, np.where(scores.is_accepted, 1, confidences * ~scores.is_rejected))
    return RankedScores(ranks, rounded_logits, confidences, flags, competitors)


def _find_competitors(table: PairTable, probabilities: Array) -> Array:
    """Return for each row the index of a short form that matches its long form clearly better, or -1."""
    order, rank = argsort_within_groups(table.long_index, probabilities)
    best_row_by_long_form = np.zeros(len(table.long_forms), np.int64)
    best_row_by_long_form[table.long_index[order[rank == 0]]] = order[rank == 0]
    best_rows = best_row_by_long_form[table.long_index]
    is_better = (probabilities[best_rows] >= MIN_COMPETITOR_PROBABILITY) & (
        probabilities[best_rows] >= probabilities + MIN_COMPETITOR_MARGIN
    )
    return np.where(is_better, table.short_index[best_rows], -1)


class ArrayRanking(Mapping[str, list[Candidate]]):
    """A ranking stored as arrays, which builds a short form's candidates on each access."""

    def __init__(
        self,
        table: PairTable,
        ranked_scores: RankedScores,
        hits: Mapping[Pair, tuple[Hit, ...]],
        new_long_forms: Set[str],
        included_short_indices: Array | None = None,
    ) -> None:
        """`included_short_indices` restricts the keys to those short forms; None includes all."""
        order = np.lexsort((ranked_scores.rank, table.short_index))
        columns = (
            table.long_index,
            ranked_scores.score,
            ranked_scores.confidence,
            ranked_scores.flags,
            ranked_scores.competitor_short_index,
            table.to_records(),
        )
        self._columns = [column[order] for column in columns]
        self._row_bounds = np.searchsorted(
            table.short_index[order], np.arange(len(table.short_forms) + 1)
        ).tolist()
        short_indices = (
            range(len(table.short_forms))
            if included_short_indices is None
            else included_short_indices.tolist()
        )
        self._index_by_short_form = {table.short_forms[index]: index for index in short_indices}
        self._short_forms = [*table.short_forms, ""]  # the competitor index -1 selects ""
        self._long_forms = table.long_forms
        self._hits = hits
        self._new_long_forms = new_long_forms

    @override
    def __getitem__(self, short_form: str) -> list[Candidate]:
        """Build a new list of the candidates of `short_form`; raise KeyError if it is unknown."""
        short_index = self._index_by_short_form[short_form]
        rows = slice(self._row_bounds[short_index], self._row_bounds[short_index + 1])
        return [
            Candidate(
                short_form,
                self._long_forms[long_index],
                score,
                confidence,
                self._hits.get((short_form, self._long_forms[long_index]), ()),
                self._long_forms[long_index] in self._new_long_forms,
                CANDIDATE_FLAGS_BY_VALUE[flags],
                self._short_forms[competitor_index],
                record,
            )
            for long_index, score, confidence, flags, competitor_index, record in zip(
                *(column[rows].tolist() for column in self._columns), strict=True
            )
        ]

    @override
    def __iter__(self) -> Iterator[str]:
        """Iterate over the short forms, without building their candidates."""
        return iter(self._index_by_short_form)

    @override
    def __len__(self) -> int:
        """Return the number of short forms in the ranking."""
        return len(self._index_by_short_form)
