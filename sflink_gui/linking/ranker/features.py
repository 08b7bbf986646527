"""Every feature of a pair: its name, the sign that its weight must have, and how it is computed.

The names are keys of stored weights, and their order determines the layout of stored candidates. After any
change here, fit the weights again with `python -m tests.benchmarks.fit_weights`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sflink_gui.linking.alignment.abbreviation_model import LIST_SIZE_PSEUDOCOUNT, AlignmentStats
from sflink_gui.linking.alignment.aligner import INNER_ORIGINS, LetterOrigin
from sflink_gui.linking.alignment.measurements import ORDER_EVENT_ROW
from sflink_gui.linking.arrays import Array
from sflink_gui.linking.ranker.evidence_counts import PairEvidenceStats

POSITIVE_SIGN = 1
NEGATIVE_SIGN = -1
UNCONSTRAINED_SIGN = 0


class PairFeature[Stats](NamedTuple):
    """One input of the pair network, computed for a batch of pairs from their `Stats`."""

    name: str
    sign: int  # which its weights are constrained to have
    compute_values: Callable[[Stats], Array]


_INITIAL_ORIGINS = [LetterOrigin.INITIAL, LetterOrigin.REORDERED]
_MID_WORD_ORIGINS = [*INNER_ORIGINS[1:], LetterOrigin.UNANCHORED]

ALIGNMENT_FEATURES: tuple[PairFeature[AlignmentStats], ...] = (
    PairFeature("constant", UNCONSTRAINED_SIGN, lambda stats: np.ones_like(stats.letter_count)),
    PairFeature("letters_fit", POSITIVE_SIGN, lambda stats: stats.letter_score / 5),
    PairFeature("words_fit", POSITIVE_SIGN, lambda stats: stats.word_score / 5),
    PairFeature("clear_fit", POSITIVE_SIGN, lambda stats: np.tanh(stats.log_odds / 5)),
    PairFeature("faint_fit", POSITIVE_SIGN, lambda stats: np.tanh(stats.log_odds / 5 + 1.5)),
    PairFeature("lead_over_chance", POSITIVE_SIGN, lambda stats: np.arcsinh(stats.margin_over_decoy / 4)),
    PairFeature(
        "usual_fit_by_chance",
        NEGATIVE_SIGN,
        lambda stats: np.full(len(stats.letter_count), stats.mean_decoy_log_odds / 10 + 1),
    ),
    PairFeature(
        "initials_in_any_order",
        POSITIVE_SIGN,
        lambda stats: (
            (stats.letter_counts_by_origin[:, _INITIAL_ORIGINS].sum(axis=1) == stats.letter_count)
            & (stats.skipped_word_count == 0)
        ),
    ),
    PairFeature("read_in_part", NEGATIVE_SIGN, lambda stats: stats.measurements.is_partial),
    PairFeature(
        "is_a_word_of_it",
        POSITIVE_SIGN,
        lambda stats: stats.is_single_complete_word & (stats.missing_letter_count == 0),
    ),
    PairFeature("quoted", POSITIVE_SIGN, lambda stats: stats.is_verbatim_match),
    PairFeature("distinctness", POSITIVE_SIGN, lambda stats: stats.distinctiveness / 5),
    PairFeature(
        "plain_initials", POSITIVE_SIGN, lambda stats: stats.is_initials & (stats.skipped_word_count == 0)
    ),
    PairFeature("run_of_initials", POSITIVE_SIGN, lambda stats: stats.is_initials & (stats.gap_count == 0)),
    PairFeature(
        "parts_of_compounds",
        POSITIVE_SIGN,
        lambda stats: stats.letter_counts_by_origin[:, LetterOrigin.COMPOUND_PART] > 0,
    ),
    PairFeature("first_letter_kept", POSITIVE_SIGN, lambda stats: stats.has_first_letter_match),
    PairFeature("any_letter_missing", NEGATIVE_SIGN, lambda stats: stats.missing_letter_count > 0),
    PairFeature(
        "share_of_letters_missing",
        NEGATIVE_SIGN,
        lambda stats: stats.missing_letter_count / stats.letter_count,
    ),
    PairFeature(
        "any_letter_moved",
        NEGATIVE_SIGN,
        lambda stats: stats.letter_counts_by_origin[:, LetterOrigin.REORDERED] > 0,
    ),
    PairFeature(
        "letters_inside_words",
        NEGATIVE_SIGN,
        lambda stats: np.log1p(stats.letter_counts_by_origin[:, _MID_WORD_ORIGINS].sum(axis=1)),
    ),
    PairFeature("any_word_skipped", NEGATIVE_SIGN, lambda stats: stats.skipped_word_count > 0),
    PairFeature("rare_words_clipped", POSITIVE_SIGN, lambda stats: np.log1p(stats.abbreviated_word_idf / 5)),
    PairFeature("pieces_beside_their_words", POSITIVE_SIGN, lambda stats: np.log1p(stats.lexicon_gain)),
    PairFeature(
        "pieces_without_their_words", NEGATIVE_SIGN, lambda stats: np.log1p(stats.unmatched_segment_penalty)
    ),
    PairFeature(
        "words_without_their_pieces", NEGATIVE_SIGN, lambda stats: np.log1p(stats.unmatched_word_penalty)
    ),
    PairFeature(
        "surprise_found", POSITIVE_SIGN, lambda stats: np.log1p(stats.measurements.matched_surprisal / 10)
    ),
    PairFeature(
        "surprise_lost", NEGATIVE_SIGN, lambda stats: np.log1p(stats.measurements.missing_surprisal / 3)
    ),
    PairFeature(
        "any_piece_moved",
        NEGATIVE_SIGN,
        lambda stats: stats.measurements.event_counts[:, ORDER_EVENT_ROW, 1] > 0,
    ),
    PairFeature("words_skipped", NEGATIVE_SIGN, lambda stats: np.log1p(stats.skipped_word_count)),
    PairFeature(
        "words_skipped_in_clause", NEGATIVE_SIGN, lambda stats: np.log1p(stats.clause_skipped_word_count)
    ),
    PairFeature(
        "words_skipped_first", UNCONSTRAINED_SIGN, lambda stats: np.log1p(stats.leading_skipped_word_count)
    ),
    PairFeature("share_of_rarity_used", POSITIVE_SIGN, lambda stats: stats.used_idf_ratio),
    PairFeature("remark_used", UNCONSTRAINED_SIGN, lambda stats: stats.is_qualifier_used),
    PairFeature("word_count", UNCONSTRAINED_SIGN, lambda stats: np.log1p(stats.word_count) - 1.5),
    PairFeature(
        "share_of_small_letters",
        UNCONSTRAINED_SIGN,
        lambda stats: stats.lowercase_letter_count / stats.letter_count,
    ),
    PairFeature(
        "one_word_used",
        UNCONSTRAINED_SIGN,
        lambda stats: np.bitwise_count(stats.measurements.used_word_bitmask) == 1,
    ),
    PairFeature(
        "short_length", UNCONSTRAINED_SIGN, lambda stats: np.minimum(np.log(stats.letter_count / 3), 1)
    ),
    PairFeature(
        "list_size",
        UNCONSTRAINED_SIGN,
        lambda stats: np.full(len(stats.letter_count), (stats.log_list_size - 6) / 2),
    ),
)
EVIDENCE_FEATURES: tuple[PairFeature[PairEvidenceStats], ...] = (
    PairFeature("defined", POSITIVE_SIGN, lambda stats: stats.is_defined),
    PairFeature("closeness", POSITIVE_SIGN, lambda stats: stats.proximity),
    PairFeature(
        "share_of_short_cooccurrence", POSITIVE_SIGN, lambda stats: stats.short_form_cooccurrence_ratio
    ),
    PairFeature(
        "mutual_cooccurrence",
        POSITIVE_SIGN,
        lambda stats: np.sqrt(stats.long_form_cooccurrence_ratio * stats.short_form_cooccurrence_ratio),
    ),
    PairFeature("share_of_long_results", POSITIVE_SIGN, lambda stats: stats.long_form_result_ratio),
    PairFeature("times_defined", POSITIVE_SIGN, lambda stats: np.log1p(stats.definition_count)),
    PairFeature(
        "share_of_long_cooccurrence", POSITIVE_SIGN, lambda stats: stats.long_form_cooccurrence_ratio
    ),
    PairFeature("any_cooccurrence", POSITIVE_SIGN, lambda stats: stats.long_form_cooccurrence_ratio > 0),
    PairFeature("core_defined", POSITIVE_SIGN, lambda stats: stats.is_core_defined & ~stats.is_defined),
    PairFeature("near_name", POSITIVE_SIGN, lambda stats: stats.max_fuzzy_strength * ~stats.is_defined),
    PairFeature(
        "defined_despite_spelling",
        POSITIVE_SIGN,
        lambda stats: stats.misalignment * np.maximum(stats.is_defined, stats.max_fuzzy_definition_strength),
    ),
    PairFeature(
        "together_despite_spelling",
        POSITIVE_SIGN,
        lambda stats: (
            stats.misalignment * np.sqrt(stats.long_form_result_ratio * stats.short_form_result_ratio)
        ),
    ),
    PairFeature(
        "cooccurrence_despite_spelling",
        POSITIVE_SIGN,
        lambda stats: stats.misalignment * stats.long_form_cooccurrence_ratio,
    ),
    PairFeature(
        "long_has_other_label",
        NEGATIVE_SIGN,
        lambda stats: (
            stats.other_acronym_count / (stats.other_acronym_count + 2 * stats.definition_count + 0.5)
        ),
    ),
    PairFeature(
        "short_has_other_meaning",
        NEGATIVE_SIGN,
        lambda stats: (
            stats.other_definition_count / (stats.other_definition_count + 1) * (stats.definition_count == 0)
        ),
    ),
)
PAIR_FEATURE_SIGNS = {name: sign for name, sign, _ in (*ALIGNMENT_FEATURES, *EVIDENCE_FEATURES)}
PAIR_FEATURE_NAMES = tuple(PAIR_FEATURE_SIGNS)


def decode_alignment_log_odds(feature_row: Array) -> float:
    """Return a pair's `AlignmentStats.log_odds`, reconstructed from its row of features."""
    names = "distinctness", "letters_fit", "words_fit"
    return 5 * sum(float(feature_row[PAIR_FEATURE_NAMES.index(name)]) for name in names)


def decode_list_sizes(feature_rows: Array) -> Array:
    """Return for each row of features the approximate size of the list for which it was computed."""
    values = feature_rows[:, PAIR_FEATURE_NAMES.index("list_size")].astype(float)
    list_sizes: Array = np.exp(2 * values + 6) - LIST_SIZE_PSEUDOCOUNT
    return list_sizes
