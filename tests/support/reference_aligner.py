"""A simple, slow implementation of the aligner's rules, against which the vectorized one is tested."""

from functools import cache
from math import inf, log

from sflink_gui.linking.alignment import aligner
from sflink_gui.linking.alignment.aligner import (
    LOG_CHOICE_COUNTS,
    PRIOR_JUMP_RATE,
    PRIOR_ORIGIN_RATES,
    PRIOR_WORD_USE_RATES,
    LetterOrigin,
)
from sflink_gui.linking.alignment.long_form_table import LetterPosition, WordRole
from sflink_gui.linking.alignment.short_form_table import LetterShape

MOVABLE_SHAPES = (
    LetterShape.FIRST,
    LetterShape.TOKEN_START,
    LetterShape.UPPERCASE,
    LetterShape.SEGMENT_START,
)


def quantize_score(score):
    """Round `score` to a sixteenth, as the aligner does."""
    return round(score * 16) / 16


def compute_usage_log_odds(role):
    """Return the prior log odds that a word with `role` supplies a letter."""
    return log(PRIOR_WORD_USE_RATES[role] / (1 - PRIOR_WORD_USE_RATES[role]))


def compute_letter_score(shape, origin):
    """Return the prior score of a short form letter with `shape` that comes from `origin`."""
    score = log(PRIOR_ORIGIN_RATES[shape, origin]) - LOG_CHOICE_COUNTS[origin]
    score += aligner.PRIOR_SURPRISAL if origin != LetterOrigin.MISSING else 0
    return quantize_score(
        score
        + (
            max(compute_usage_log_odds(WordRole.COMMON), aligner.MIN_REORDERED_USE_LOGIT)
            if origin == LetterOrigin.REORDERED
            else 0
        )
    )


def compute_best_score(short_table, reading_index, long_table, long_index):
    """Return the best alignment score of one short form reading with one long form, at the prior rates."""
    letters = range(
        short_table.first_letter_index[reading_index],
        short_table.first_letter_index[reading_index] + short_table.letter_count[reading_index],
    )
    targets = range(
        long_table.first_letter_index[long_index],
        long_table.first_letter_index[long_index] + long_table.letter_count[long_index],
    )
    words = range(
        long_table.first_word_index[long_index],
        long_table.first_word_index[long_index] + long_table.word_count[long_index],
    )
    initials = [
        long_table.letter_code[long_table.word_start[word]]
        for word in words
        if long_table.word_role[word] != WordRole.FUNCTION
    ]
    movable = [
        short_table.letter_code[letter]
        for letter in letters
        if short_table.letter_shape[letter] in MOVABLE_SHAPES
    ]

    def score_unmatched_letter(letter):
        """Return the score of a letter that is missing or, if enough words start with it, reordered."""
        shape = short_table.letter_shape[letter]
        code = short_table.letter_code[letter]
        is_moved = shape in MOVABLE_SHAPES and initials.count(code) >= movable.count(code)
        return compute_letter_score(shape, LetterOrigin.REORDERED if is_moved else LetterOrigin.MISSING)

    def score_matched_letter(letter, previous_target, target):
        """Return the score of taking `letter` from `target`, after a letter from `previous_target`."""
        shape = short_table.letter_shape[letter]
        position = long_table.letter_position[target]
        word = long_table.word_index_by_letter[target]
        usage_score = quantize_score(compute_usage_log_odds(long_table.word_role[word]))
        is_ahead = previous_target is None or previous_target < target
        is_adjacent = previous_target == target - 1
        order_score = (
            0
            if is_ahead
            else quantize_score(log(PRIOR_JUMP_RATE))
            if short_table.can_jump_backward[letter]
            else -inf
        )
        adjacent_score = compute_letter_score(shape, LetterOrigin.ADJACENT) if is_adjacent else -inf
        if position == LetterPosition.START:
            return usage_score + max(
                order_score + compute_letter_score(shape, LetterOrigin.INITIAL),
                adjacent_score if long_table.is_compound_part[word] else -inf,
            )
        unanchored_score = (
            compute_letter_score(shape, LetterOrigin.COMPOUND_TAIL) + usage_score
            if position == LetterPosition.COMPOUND_PART
            else compute_letter_score(shape, LetterOrigin.UNANCHORED)
        )
        is_in_word = (
            previous_target is not None
            and is_ahead
            and long_table.word_index_by_letter[previous_target] == word
        )
        choice_bonus = quantize_score(LOG_CHOICE_COUNTS[position] - long_table.log_choice_count[target])
        return max(
            order_score + unanchored_score,
            adjacent_score,
            compute_letter_score(shape, position) + choice_bonus if is_in_word else -inf,
        )

    @cache
    def score_suffix(letter, previous_target):
        """Return the best score of the short form from `letter` on."""
        if letter == letters.stop:
            return 0
        scores = [
            score_matched_letter(letter, previous_target, target) + score_suffix(letter + 1, target)
            for target in targets
            if long_table.letter_code[target] == short_table.letter_code[letter]
            or long_table.substitute_code[target] == short_table.phonetic_code[letter]
        ]
        return max([score_unmatched_letter(letter) + score_suffix(letter + 1, previous_target), *scores])

    skip_score = sum(log(1 - PRIOR_WORD_USE_RATES[long_table.word_role[word]]) for word in words)
    threshold = aligner.SKIP_SCORE_THRESHOLD
    return score_suffix(letters.start, None) + max(
        skip_score, threshold + (skip_score - threshold) * aligner.EXCESS_SKIP_FACTOR
    )
