"""Finding approximate long forms next to a short form: reordered, shortened, misspelled or translated."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from sflink_gui.domain.progress import Progress
from sflink_gui.linking.alignment.long_form_table import LongFormTable, WordRole
from sflink_gui.linking.arrays import rank_within_groups
from sflink_gui.linking.ranker.postings import PostingsIndex
from sflink_gui.text.entity_names import LEGAL_FORMS
from sflink_gui.text.name_comparison import BRACKETED_QUALIFIER_PATTERN
from sflink_gui.text.spans import Span
from sflink_gui.text.stop_words import FUNCTION_WORDS
from sflink_gui.text.transliteration import strip_accents

CONTEXT_WINDOW_CHARACTERS = 130  # on each side of the short form
MAX_CONTEXT_WORDS = 12
MAX_GAP_WORDS = 2  # unrelated words between the short form and the name, or within the name
MIN_FUZZY_SIMILARITY = 0.55
MIN_EQUIVALENT_SIMILARITY = 0.8
STEM_LENGTH = 4
STEM_WEIGHT = 0.6  # the fraction of a word's weight that goes to its stem
MAX_POSTINGS_PER_QUERY = 150
MAX_CANDIDATES_PER_SIDE = 3

_WORD_PATTERN = re.compile(r"[^\W\d_]+")

type _Context = list[list[int]]  # the key ids of each word on one side of a short form, nearest word first


class FuzzyMention(NamedTuple):
    """An approximate occurrence of a long form next to a mention of a short form."""

    mention_index: int  # into the mentions that were passed to `iter_mentions`
    long_form: str
    span: Span
    similarity: float  # the fraction of the long form's words that occur, weighted by rarity
    gap_word_count: int  # unrelated words between it and the short form, or within it

    @property
    def is_equivalent(self) -> bool:
        """Whether this is similar enough to count as the long form itself, and not as a new meaning."""
        return self.similarity >= MIN_EQUIVALENT_SIMILARITY and not self.gap_word_count


class FuzzyMentionFinder:
    """An index of long forms by their words and stems, for approximate matching."""

    def __init__(self, long_table: LongFormTable, progress: Progress) -> None:
        """Build an inverted index of the long forms' word and stem keys, weighting each by its IDF."""
        self._long_forms = long_table.forms
        self._progress = progress
        self._id_by_key: dict[str, int] = {}
        self._key_ids_by_form: list[tuple[int, ...]] = []
        for long_index, long_form in enumerate(long_table.forms):
            progress.raise_if_cancelled()
            has_main_word = any(role < WordRole.QUALIFIER for _, role in long_table.get_words(long_index))
            text = BRACKETED_QUALIFIER_PATTERN.sub(" ", long_form) if has_main_word else long_form
            keys = [
                key
                for word in _WORD_PATTERN.findall(strip_accents(text).lower())
                for key in _compute_word_keys(word)
            ]
            self._key_ids_by_form.append(
                tuple({self._id_by_key.setdefault(key, len(self._id_by_key)) for key in keys})
            )
        self._postings = PostingsIndex(
            [np.array(key_ids, np.int32) for key_ids in self._key_ids_by_form], len(self._id_by_key)
        )
        fractions = [STEM_WEIGHT if key.endswith("-") else 1 - STEM_WEIGHT for key in self._id_by_key]
        self._key_weights = (
            np.log((len(long_table.forms) + 100) / self._postings.posting_counts) ** 1.5 * fractions
        )
        self._key_weight_list = self._key_weights.tolist()
        self._total_weights = np.array([self._sum_weights(key_ids) for key_ids in self._key_ids_by_form])
        self._key_ids_by_word: dict[str, list[int] | None] = {}  # a cache; None for a word that is ignored

    def iter_mentions(self, mentions: Sequence[tuple[str, Span]]) -> Iterator[FuzzyMention]:
        """Yield the approximate long forms on either side of each (text, span of a short form in it)."""
        contexts: list[_Context] = []  # two for each mention: before and after
        for text, (start, end) in mentions:
            self._progress.raise_if_cancelled()
            words_before = _WORD_PATTERN.findall(text, max(start - CONTEXT_WINDOW_CHARACTERS, 0), start)
            words_after = _WORD_PATTERN.findall(text, end, end + CONTEXT_WINDOW_CHARACTERS)
            contexts += self._encode_context(words_before[::-1]), self._encode_context(words_after)
        queries = [list({key_id for key_ids in context for key_id in key_ids}) for context in contexts]
        for context_indices, long_indices, shared_weights in self._postings.iter_shared_key_weights(
            queries, self._key_weights, MAX_POSTINGS_PER_QUERY
        ):
            self._progress.raise_if_cancelled()
            rows = np.flatnonzero(
                shared_weights > 0.8 * MIN_FUZZY_SIMILARITY * self._total_weights[long_indices]
            )
            scores = shared_weights[rows] ** 2 / self._total_weights[long_indices[rows]]
            rows = rows[rank_within_groups(context_indices[rows], scores) < MAX_CANDIDATES_PER_SIDE]
            for context_index, long_index in zip(
                context_indices[rows].tolist(), long_indices[rows].tolist(), strict=True
            ):
                nearest, farthest, similarity, gap_count = self._match_context(
                    contexts[context_index], long_index
                )
                if similarity >= MIN_FUZZY_SIMILARITY:
                    mention_index, side = divmod(context_index, 2)
                    text, short_span = mentions[mention_index]
                    span = _locate_context_words(text, short_span, nearest, farthest, is_after=side == 1)
                    yield FuzzyMention(
                        mention_index, self._long_forms[long_index], span, similarity, gap_count
                    )

    def _encode_context(self, words: list[str]) -> _Context:
        """Return the key ids of each of `words` that is not ignored, up to MAX_CONTEXT_WORDS of them.

        Stops early after MAX_GAP_WORDS words that occur in no long form.
        """
        context: _Context = []
        unknown_count = 0
        for word in words:
            if word not in self._key_ids_by_word:
                keys = _compute_word_keys(word)
                self._key_ids_by_word[word] = (
                    [self._id_by_key[key] for key in keys if key in self._id_by_key] if keys else None
                )
            if (key_ids := self._key_ids_by_word[word]) is not None:
                unknown_count += not key_ids
                if unknown_count > MAX_GAP_WORDS or len(context) == MAX_CONTEXT_WORDS:
                    break
                context.append(key_ids)
        return context

    def _match_context(self, context: _Context, long_index: int) -> tuple[int, int, float, int]:
        """Return (nearest matching word's index, farthest one's index, similarity, gap word count)."""
        form_key_ids = {*self._key_ids_by_form[long_index]}
        matched_key_ids = set[int]()
        nearest_index = farthest_index = -1
        gap_count = unmatched_count = 0
        for index, key_ids in enumerate(context):
            if new_key_ids := form_key_ids.intersection(key_ids) - matched_key_ids:
                matched_key_ids |= new_key_ids
                if nearest_index < 0:
                    nearest_index = index
                farthest_index = index
                gap_count = unmatched_count
            else:
                unmatched_count += 1
                if unmatched_count > MAX_GAP_WORDS:
                    break
        similarity = self._sum_weights(matched_key_ids) / float(self._total_weights[long_index])
        return nearest_index, farthest_index, similarity, gap_count

    def _sum_weights(self, key_ids: Iterable[int]) -> float:
        """Return the total weight of `key_ids`, summed in sorted order so that rounding is reproducible."""
        return float(sum(self._key_weight_list[key_id] for key_id in sorted(key_ids)))


@lru_cache(maxsize=50_000)
def _compute_word_keys(word: str) -> tuple[str, ...]:
    """Return the word's stem plus "-", and it without a final "s"; nothing for function and legal words."""
    word = strip_accents(word).lower()
    if word in FUNCTION_WORDS or word in LEGAL_FORMS:
        return ()
    return f"{word[:STEM_LENGTH]}-", word.removesuffix("s")


def _locate_context_words(
    text: str, short_span: Span, nearest_index: int, farthest_index: int, *, is_after: bool
) -> Span:
    """Return the span in `text` from one context word to another, counted outward from `short_span`."""
    start, end = short_span
    window = (
        (end, end + CONTEXT_WINDOW_CHARACTERS)
        if is_after
        else (max(start - CONTEXT_WINDOW_CHARACTERS, 0), start)
    )
    matches = list(_WORD_PATTERN.finditer(text, *window))
    outward_spans = (
        match.span() for match in (matches if is_after else reversed(matches)) if _compute_word_keys(match[0])
    )
    spans = list(islice(outward_spans, farthest_index + 1))
    if is_after:
        return spans[nearest_index][0], spans[farthest_index][1]
    return spans[farthest_index][0], spans[nearest_index][1]
