"""Describing an alignment to the user in a sentence, with the letters to highlight."""

from collections.abc import Sequence

import numpy as np

from sflink_gui.domain.candidates import AlignmentExplanation
from sflink_gui.domain.progress import Progress
from sflink_gui.linking.alignment.aligner import Aligner, LetterOrigin
from sflink_gui.linking.alignment.long_form_table import (
    LongFormTable,
    LongFormWord,
    WordRole,
    tokenize_long_form,
)
from sflink_gui.linking.alignment.measurements import select_best_interpretations
from sflink_gui.linking.alignment.short_form_table import ShortFormTable
from sflink_gui.text.spans import Span
from sflink_gui.text.transliteration import UNSPACED_SCRIPT_RANGE

MAX_DISPLAYED_SKIPPED_WORDS = 3
NO_ALIGNMENT = AlignmentExplanation((), "The letters do not line up.")
# An alignment is displayed only if some letter has one of these origins.
_ANCHORING_ORIGINS = {
    LetterOrigin.INITIAL,
    LetterOrigin.REORDERED,
    LetterOrigin.COMPOUND_TAIL,
    LetterOrigin.ADJACENT,
}


def explain_alignments(short_form: str, long_forms: Sequence[str]) -> list[AlignmentExplanation]:
    """Return for each of `long_forms` a description of how `short_form` aligns with it, or NO_ALIGNMENT."""
    aligner = Aligner(ShortFormTable([short_form], Progress()), LongFormTable(long_forms, Progress()))
    long_indices = np.arange(len(long_forms))
    interpretation_indices = select_best_interpretations(aligner, np.zeros_like(long_indices), long_indices)
    explanations = [NO_ALIGNMENT] * len(long_forms)
    for batch in aligner.iter_alignments(interpretation_indices, long_indices):
        for column, long_index in enumerate(batch.pair_indices.tolist()):
            tokens = aligner.short_form_table.get_tokens(interpretation_indices[long_index])
            letter_count = sum(map(len, tokens))
            first_letter_index = aligner.long_form_table.first_letter_index[long_index]
            letter_indices = (batch.long_letter_indices[:letter_count, column] - first_letter_index).tolist()
            origins = batch.origins[:letter_count, column].tolist()
            explanations[long_index] = _explain_alignment(
                tokens, long_forms[long_index], letter_indices, origins
            )
    return explanations


def _explain_alignment(
    tokens: list[str], long_form: str, letter_indices: list[int], origins: list[int]
) -> AlignmentExplanation:
    """Return the explanation of one alignment; NO_ALIGNMENT if most letters are missing or none anchors it.

    For each letter of the short form's `tokens`, `letter_indices` has its index among the letters of
    `long_form` (negative if it is missing), and `origins` has its LetterOrigin.
    """
    if 2 * origins.count(LetterOrigin.MISSING) > len(origins) or not _ANCHORING_ORIGINS & {*origins}:
        return NO_ALIGNMENT
    words = tokenize_long_form(long_form)
    letter_offsets = [word.start + position for word in words for position in range(len(word.text))]
    matched_offsets = [letter_offsets[index] for index in letter_indices if index >= 0]
    is_unspaced = tokens[0] >= UNSPACED_SCRIPT_RANGE
    reason = _describe_match(matched_offsets, {word.start for word in words}, is_unspaced)
    if LetterOrigin.MISSING in origins:
        reason += f", but nothing stands for {_format_quoted_list(_find_missing_letters(tokens, origins))}"
    reason += "."
    skipped_words = _find_skipped_words(long_form, words, {*matched_offsets})
    if len(skipped_words) > MAX_DISPLAYED_SKIPPED_WORDS:
        reason += f" {len(skipped_words)} words are left out."
    elif skipped_words:
        reason += (
            f" {_format_quoted_list(skipped_words)} {'is' if len(skipped_words) == 1 else 'are'} left out."
        )
    return AlignmentExplanation(_merge_offsets_into_spans(sorted({*matched_offsets})), reason)


def _find_missing_letters(tokens: list[str], origins: list[int]) -> list[str]:
    """Return in uppercase the letters whose origin is MISSING, as one string for each token that has any."""
    origin_iterator = iter(origins)
    missing_by_token = [
        "".join([letter for letter in token if next(origin_iterator) == LetterOrigin.MISSING])
        for token in tokens
    ]
    return [letters.upper() for letters in missing_by_token if letters]


def _find_skipped_words(long_form: str, words: list[LongFormWord], matched_offsets: set[int]) -> list[str]:
    """Return the words with no matched letter, except function words and those of unspaced scripts."""
    return [
        long_form[word.start : word.start + len(word.text)]
        for word in words
        # The aligner treats each Chinese character as a word, and a reader does not.
        if word.role != WordRole.FUNCTION
        and word.text < UNSPACED_SCRIPT_RANGE
        and matched_offsets.isdisjoint(range(word.start, word.start + len(word.text)))
    ]


def _describe_match(matched_offsets: list[int], word_starts: set[int], is_unspaced: bool) -> str:
    """Return a clause that states which kind of letters match, and whether their order differs."""
    inner_offsets = {*matched_offsets} - word_starts
    if is_unspaced:
        clause = "The characters match"
    elif any(offset - 1 not in matched_offsets for offset in inner_offsets):
        clause = "The letters match, some from inside words"
    elif inner_offsets:
        clause = "The beginnings of the words match"
    else:
        clause = "The initials match"
    return f"{clause} in another order" if matched_offsets != sorted(matched_offsets) else clause


def _format_quoted_list(texts: list[str]) -> str:
    """Return the non-empty list `texts` in the form “a”, “b” and “c”."""
    *leading, last = (f"“{text}”" for text in texts)
    return f"{', '.join(leading)} and {last}" if leading else last


def _merge_offsets_into_spans(offsets: list[int]) -> tuple[Span, ...]:
    """Return the half-open span of each run of consecutive values in the sorted `offsets`."""
    spans: list[Span] = []
    for offset in offsets:
        start = spans.pop()[0] if spans and spans[-1][1] == offset else offset
        spans.append((start, offset + 1))
    return tuple(spans)
