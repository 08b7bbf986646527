"""An unsupervised model of how one list abbreviates, and the statistics of each pair under that model.

Tickers take consonants from one word, journals truncate every word, and conferences drop "International".
Expectation-maximization finds such patterns: it estimates which pairs are correct, counts their alignment
events, and repeats.
"""

import numpy as np

from sflink_gui.domain.progress import Progress
from sflink_gui.linking.alignment.aligner import (
    PRIOR_JUMP_RATE,
    PRIOR_ORIGIN_RATES,
    PRIOR_SURPRISAL,
    PRIOR_WORD_USE_RATES,
    LetterOrigin,
)
from sflink_gui.linking.alignment.lexicon import AbbreviationLexicon, FormVocabularies
from sflink_gui.linking.alignment.long_form_table import LongFormTable, WordCase, WordRole
from sflink_gui.linking.alignment.measurements import (
    AFTER_MISSING_EVENT_ROW,
    ORDER_EVENT_ROW,
    AlignmentMeasurements,
)
from sflink_gui.linking.alignment.short_form_table import LetterShape
from sflink_gui.linking.arrays import Array, expand_ranges, iter_slices, rank_within_groups, to_probabilities

EM_ITERATIONS = 3
LIST_SIZE_PSEUDOCOUNT = 5  # in forms: even the shortest list can have coincidental matches
EVENT_PSEUDOCOUNT = 25  # the number of events at which the list's counts equal the prior rates in weight
WORD_PSEUDOCOUNT = 1.0
CASE_PSEUDOCOUNT = 3.0
PAIR_BATCH_SIZE = 30_000
MIN_TRAINING_PROBABILITY = 0.01
MIN_LEXICON_PROBABILITY = 0.2
PARTIAL_INTERPRETATION_PENALTY = 4.0
MAX_LOG_ODDS = 10.0
DECOY_RANK = 2  # the 0-based rank of the long form that measures a short form's coincidental score
MIN_DECOY_LOG_ODDS = -20.0
DEFAULT_DECOY_LOG_ODDS = -8.0  # for a list too short to have decoys

# The prior rates for the event rows of `measurements`.
_PRIOR_AFTER_MISSING_RATES = [0.25, 0.02, 0.02, 0.01, 0.01, 0.01, 0.05, 0.03, 0.06, 0.55, 0.02]
_PRIOR_ENDING_RATES = [[0.03, 0.03, 0.14, 0.8], [0.9, 0.01, 0.02, 0.07], [0.35, 0.03, 0.1, 0.52]]
_PRIOR_ORDER_RATES = [1 - PRIOR_JUMP_RATE, PRIOR_JUMP_RATE, 1e-4, 1e-4]
_PRIOR_EVENT_RATES = np.vstack(
    [
        PRIOR_ORIGIN_RATES,
        _PRIOR_AFTER_MISSING_RATES,
        np.pad([*_PRIOR_ENDING_RATES, _PRIOR_ORDER_RATES], [(0, 0), (0, len(LetterOrigin) - 4)], "minimum"),
    ]
)
# A word's history is 0 if it is the first content word, 1 if no earlier word is used, 2 if the previous
# content word is used, and 3 if that one is skipped. Its context is its WordRole and its history.
_HISTORY_ODDS_FACTORS = [1.2, 0.6, 1, 0.15]
_PRIOR_USE_ODDS = np.outer(PRIOR_WORD_USE_RATES / (1 - PRIOR_WORD_USE_RATES), _HISTORY_ODDS_FACTORS).ravel()
_PRIOR_USE_RATES_BY_CONTEXT = _PRIOR_USE_ODDS / (1 + _PRIOR_USE_ODDS)


class _AlignedWords:
    """How the alignments use each long-form word, as arrays with an element for each word of each pair."""

    def __init__(self, long_table: LongFormTable, measurements: AlignmentMeasurements) -> None:
        """Expand each pair's word bitmasks into per-word flags and a role-and-history context."""
        self._pair_count = len(measurements.long_index)
        first_word_index = long_table.first_word_index[measurements.long_index]
        self.pair_index, self.word_index = expand_ranges(
            first_word_index, long_table.word_count[measurements.long_index]
        )
        position = (self.word_index - first_word_index[self.pair_index]).astype(np.uint32)
        self.role = long_table.word_role[self.word_index]
        used_bitmask = measurements.used_word_bitmask[self.pair_index]
        self.is_used = (used_bitmask >> position) & 1 == 1
        self.is_abbreviated = (measurements.abbreviated_word_bitmask[self.pair_index] >> position) & 1 == 1
        self.is_complete = (measurements.complete_word_bitmask[self.pair_index] >> position) & 1 == 1
        self.has_earlier_used_word = used_bitmask & ((1 << position) - 1) != 0
        previous_position = long_table.previous_content_word_index[self.word_index].astype(np.int64)
        is_previous_used = (used_bitmask >> np.maximum(previous_position, 0)) & 1 == 1
        history = np.where(
            previous_position < 0, 0, np.where(self.has_earlier_used_word, 3 - is_previous_used, 1)
        )
        self.is_after_gap = history == 3
        self.context = self.role * len(_HISTORY_ODDS_FACTORS) + history

    def sum_by_pair(self, values: Array) -> Array:
        """Return for each pair the sum of `values` over its words."""
        return np.bincount(self.pair_index, values, self._pair_count)


class AbbreviationModel:
    """The rates of letter origins and word use, estimated from pairs weighted by their probabilities."""

    def __init__(
        self, long_table: LongFormTable, measurements: AlignmentMeasurements, probabilities: Array
    ) -> None:
        """Fit smoothed letter and word rates to the pairs above MIN_TRAINING_PROBABILITY."""
        training_rows = np.flatnonzero(probabilities > MIN_TRAINING_PROBABILITY)
        measurements = measurements.select_rows(training_rows)
        probabilities = probabilities[training_rows]

        # Letters.
        event_counts = (
            np.einsum("p,prs->rs", probabilities, measurements.event_counts)
            + EVENT_PSEUDOCOUNT * _PRIOR_EVENT_RATES
        )
        rates = event_counts / event_counts.sum(axis=1, keepdims=True)
        self.origin_rates = rates[: len(LetterShape)]
        self.jump_rate = rates[ORDER_EVENT_ROW, 1]
        max_log_rates = np.log(rates.max(axis=1, keepdims=True))
        # A missing letter adds PRIOR_SURPRISAL to the ideal score, like any other, and then loses it again.
        missing_surprisal = np.zeros_like(rates)
        missing_surprisal[: AFTER_MISSING_EVENT_ROW + 1, LetterOrigin.MISSING] = PRIOR_SURPRISAL
        missing_surprisal[LetterShape.QUALIFIER] = 0
        self._event_scores = np.stack(
            [max_log_rates + missing_surprisal, np.log(rates) - max_log_rates - missing_surprisal]
        ).astype(np.float32)

        # Whether a word is used.
        words = _AlignedWords(long_table, measurements)
        weight = probabilities[words.pair_index]
        word_counts = np.bincount(words.context, weight, len(_PRIOR_USE_RATES_BY_CONTEXT))
        used_counts = np.bincount(words.context, weight * words.is_used, len(_PRIOR_USE_RATES_BY_CONTEXT))
        use_rates = (used_counts + EVENT_PSEUDOCOUNT * _PRIOR_USE_RATES_BY_CONTEXT) / (
            word_counts + EVENT_PSEUDOCOUNT
        )
        self._use_logits = np.log(use_rates / (1 - use_rates))
        word_counts_by_role = word_counts.reshape(len(WordRole), -1).sum(axis=1)
        used_counts_by_role = used_counts.reshape(len(WordRole), -1).sum(axis=1)
        self.word_use_rates = (used_counts_by_role + EVENT_PSEUDOCOUNT * PRIOR_WORD_USE_RATES) / (
            word_counts_by_role + EVENT_PSEUDOCOUNT
        )
        case_logits = _estimate_case_logits(long_table, words, weight, use_rates[words.context])
        expected_use = to_probabilities(self._use_logits[words.context] + case_logits[words.word_index])
        self.word_logits = case_logits + _estimate_word_logits(
            long_table, words, weight, words.is_used, expected_use
        )

        # Whether a word that contributes three letters or more is written in full.
        weight = weight * words.is_abbreviated
        complete_rate = (weight @ words.is_complete + 1) / (weight.sum() + 3)
        self._base_complete_logit = np.log(complete_rate / (1 - complete_rate))
        self._complete_logits = _estimate_word_logits(
            long_table, words, weight, words.is_complete, complete_rate
        )

    def score_letters(self, measurements: AlignmentMeasurements, log_list_size: float) -> tuple[Array, Array]:
        """Return by pair the log odds of an ideal letter match, and the actual one's offset from it."""
        ideal_score, offset = np.einsum("prs,krs->kp", measurements.event_counts, self._event_scores)
        ideal_log_odds = ideal_score + measurements.matched_surprisal - log_list_size
        offset = (
            offset - measurements.log_choice_count - PARTIAL_INTERPRETATION_PENALTY * measurements.is_partial
        )
        # A pair with no matched letters has no evidence in its favor.
        offset = np.where(measurements.matched_surprisal > 0, offset, np.minimum(offset, -MAX_LOG_ODDS))
        return ideal_log_odds, offset

    def score_words(self, words: _AlignedWords) -> Array:
        """Return by pair the log probability of using exactly these words, adjusted for their truncation.

        The adjustment rewards words that are truncated, or written in full, as they are in other forms.
        """
        use_logits = self._use_logits[words.context] + self.word_logits[words.word_index]
        scores = _compute_log_likelihoods(use_logits, words.is_used)
        abbreviated = np.flatnonzero(words.is_abbreviated)
        is_complete = words.is_complete[abbreviated]
        complete_logits = self._base_complete_logit + self._complete_logits[words.word_index[abbreviated]]
        scores[abbreviated] += _compute_log_likelihoods(complete_logits, is_complete)
        scores[abbreviated] -= _compute_log_likelihoods(self._base_complete_logit, is_complete)
        return words.sum_by_pair(scores)


def compute_log_list_size(list_size: int) -> float:
    """Return the natural log of `list_size` plus LIST_SIZE_PSEUDOCOUNT."""
    return float(np.log(list_size + LIST_SIZE_PSEUDOCOUNT))


def _cap_log_odds(log_odds: Array) -> Array:
    """Return `log_odds` with the positive values smoothly compressed to below MAX_LOG_ODDS.

    However long two names are, they may differ in only one word, so no match is ever certain.
    """
    return np.where(log_odds > 0, MAX_LOG_ODDS * np.tanh(log_odds / MAX_LOG_ODDS), log_odds)


def _compute_log_likelihoods(logits: Array, outcomes: Array) -> Array:
    """Return the log probability of each boolean outcome, given the log odds that it is true."""
    log_likelihoods: Array = -np.log1p(np.exp(np.where(outcomes, -logits, logits)))
    return log_likelihoods


def _estimate_case_logits(
    long_table: LongFormTable, words: _AlignedWords, weight: Array, expected_use: Array
) -> Array:
    """Return for each table word the log odds ratio of actual to expected use for its case and role."""
    group = long_table.word_case * len(WordRole) + long_table.word_role

    def compute_log_counts(values: Array) -> Array:
        """Return the log of the smoothed, weighted sum of `values` for each case and role."""
        counts = np.bincount(group[words.word_index], weight * values, len(WordCase) * len(WordRole))
        log_counts: Array = np.log(counts + CASE_PSEUDOCOUNT)
        return log_counts

    logits_by_group = (
        compute_log_counts(words.is_used)
        - compute_log_counts(expected_use)
        - compute_log_counts(~words.is_used)
        + compute_log_counts(1 - expected_use)
    )
    logits: Array = logits_by_group[group]
    return logits


def _estimate_word_logits(
    long_table: LongFormTable, words: _AlignedWords, weight: Array, outcomes: Array, expected_rates: Array
) -> Array:
    """Return for each word of the table the log odds ratio of `outcomes` to `expected_rates`.

    The counts are leave-one-out: they cover only the other occurrences of the same word.
    """

    def compute_log_counts(values: Array) -> Array:
        """Return the log of the smoothed, weighted sum of `values` over each word's other occurrences."""
        counts = np.bincount(words.word_index, weight * values, len(long_table.word_id))
        return np.log(np.bincount(long_table.word_id, counts)[long_table.word_id] - counts + WORD_PSEUDOCOUNT)

    logits: Array = (
        compute_log_counts(outcomes)
        - compute_log_counts(expected_rates)
        - compute_log_counts(~outcomes)
        + compute_log_counts(1 - expected_rates)
    )
    return logits


def fit_abbreviation_model(
    long_table: LongFormTable,
    measurements: AlignmentMeasurements,
    prior_logits: Array,
    log_list_size: float,
    progress: Progress,
) -> tuple[AbbreviationModel, Array, Array]:
    """Run EM_ITERATIONS of expectation-maximization; return (model, pair probabilities, pair log odds).

    `prior_logits` are each pair's log odds from everything but its alignment. They count in the returned
    probabilities and not in the returned log odds. An improbable pair is dropped from later iterations.
    """
    probabilities = np.zeros(len(prior_logits))
    log_odds = np.empty(len(prior_logits))
    active_rows = np.arange(len(prior_logits))
    active = measurements
    for _ in range(EM_ITERATIONS):
        model = AbbreviationModel(long_table, measurements, probabilities)
        scores = np.empty(len(active_rows))
        for rows in iter_slices(len(scores), PAIR_BATCH_SIZE):
            progress.raise_if_cancelled()
            batch = active.select_rows(rows)
            letter_scores = np.add(*model.score_letters(batch, log_list_size))
            scores[rows] = letter_scores + model.score_words(_AlignedWords(long_table, batch))
        log_odds[active_rows] = scores
        odds = np.exp(_cap_log_odds(scores) + prior_logits[active_rows])
        probabilities[active_rows] = odds / (1 + np.bincount(active.long_index, odds)[active.long_index])
        active_rows = active_rows[probabilities[active_rows] > MIN_TRAINING_PROBABILITY**2]
        active = measurements.select_rows(active_rows)
    return AbbreviationModel(long_table, measurements, probabilities), probabilities, log_odds


class ListModel:
    """Everything learned from a list's candidate pairs: abbreviation model, lexicon and decoy scores."""

    def __init__(
        self,
        long_table: LongFormTable,
        vocabularies: FormVocabularies,
        measurements: AlignmentMeasurements,
        prior_logits: Array,
        list_size: int,
        progress: Progress,
    ) -> None:
        """`prior_logits` are each pair's log odds from everything but its alignment."""
        self.long_form_table = long_table
        self.log_list_size = compute_log_list_size(list_size)
        self.abbreviation_model, probabilities, log_odds = fit_abbreviation_model(
            long_table, measurements, prior_logits, self.log_list_size, progress
        )
        short_index = measurements.short_index
        likely_rows = np.flatnonzero(probabilities > MIN_LEXICON_PROBABILITY)
        best_rows = likely_rows[rank_within_groups(short_index[likely_rows], probabilities[likely_rows]) == 0]
        self.lexicon = AbbreviationLexicon(
            vocabularies, short_index[best_rows], measurements.long_index[best_rows]
        )
        # A long form that is not among a short form's best shows how well that aligns by coincidence.
        self.decoy_log_odds = np.full(vocabularies.short_form_segments.form_count, DEFAULT_DECOY_LOG_ODDS)
        decoy_rows = np.flatnonzero(rank_within_groups(short_index, log_odds) == DECOY_RANK)
        self.decoy_log_odds[short_index[decoy_rows]] = np.maximum(log_odds[decoy_rows], MIN_DECOY_LOG_ODDS)


class AlignmentStats:
    """The inputs of the alignment features for a batch of pairs, as arrays with an element for each pair."""

    def __init__(self, list_model: ListModel, measurements: AlignmentMeasurements) -> None:
        """Score each measured pair under `list_model`, and count its letter origins and word uses."""
        long_table = list_model.long_form_table
        lexicon = list_model.lexicon
        words = _AlignedWords(long_table, measurements)
        self.measurements = measurements
        self.log_list_size = list_model.log_list_size

        # Scores under the model.
        ideal_log_odds, self.letter_score = list_model.abbreviation_model.score_letters(
            measurements, self.log_list_size
        )
        self.distinctiveness = _cap_log_odds(ideal_log_odds)
        self.word_score = list_model.abbreviation_model.score_words(words)
        self.log_odds = self.distinctiveness + self.letter_score + self.word_score
        decoy_log_odds = list_model.decoy_log_odds[measurements.short_index]
        self.margin_over_decoy = ideal_log_odds + self.letter_score + self.word_score - decoy_log_odds
        self.mean_decoy_log_odds = list_model.decoy_log_odds.mean()
        self.lexicon_gain, self.unmatched_segment_penalty, self.unmatched_word_penalty = lexicon.score_pairs(
            measurements.short_index, measurements.long_index
        )
        self.is_verbatim_match = lexicon.verbatim_matches.build_pair_mask(
            measurements.short_index, measurements.long_index
        )

        # The short form's letters, excluding qualifiers.
        events = measurements.event_counts
        origin_counts = (
            events[:, : AFTER_MISSING_EVENT_ROW + 1].sum(axis=1, dtype=int) - events[:, LetterShape.QUALIFIER]
        )
        self.letter_counts_by_origin = origin_counts
        self.letter_count = np.maximum(origin_counts.sum(axis=1), 1)
        self.missing_letter_count = np.where(
            origin_counts.any(axis=1), origin_counts[:, LetterOrigin.MISSING], 1
        )
        self.is_initials = origin_counts[:, LetterOrigin.INITIAL] == self.letter_count
        is_first_word_used = measurements.used_word_bitmask & 1
        self.has_first_letter_match = events[:, LetterShape.FIRST, LetterOrigin.INITIAL] * is_first_word_used
        lowercase_events = events[:, [LetterShape.LOWERCASE, LetterShape.ALL_LOWERCASE]]
        self.lowercase_letter_count = lowercase_events.sum(axis=(1, 2))

        # The long form's words. A main word is neither a qualifier nor a function word.
        is_main = words.role <= WordRole.JOINED
        is_skipped = ~words.is_used
        idf = long_table.word_idf[words.word_index]
        self.word_count = words.sum_by_pair(is_main)
        self.skipped_word_count = words.sum_by_pair(is_skipped & (words.role <= WordRole.FREQUENT))
        self.leading_skipped_word_count = words.sum_by_pair(
            is_main & is_skipped & ~words.has_earlier_used_word
        )
        is_in_used_clause = (
            long_table.clause_bitmask[words.word_index] & measurements.used_word_bitmask[words.pair_index]
            != 0
        )
        self.clause_skipped_word_count = words.sum_by_pair(
            is_skipped & is_main & is_in_used_clause & (words.role != WordRole.COMMON)
        )
        self.gap_count = words.sum_by_pair(words.is_used & words.is_after_gap)
        self.abbreviated_word_idf = words.sum_by_pair(words.is_abbreviated * idf)
        main_idf = idf * is_main
        self.used_idf_ratio = words.sum_by_pair(main_idf * words.is_used) / (
            words.sum_by_pair(main_idf) + 0.1
        )
        self.is_qualifier_used = words.sum_by_pair(words.is_used & (words.role == WordRole.QUALIFIER)) > 0
        is_continuation = np.isin(words.role, [WordRole.JOINED, WordRole.COMPOUND_PART])
        is_single_word = words.sum_by_pair(words.is_used & ~is_continuation) == 1
        self.is_single_complete_word = is_single_word & (
            measurements.complete_word_bitmask == measurements.used_word_bitmask
        )
