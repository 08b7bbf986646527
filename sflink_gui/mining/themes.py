"""The themes of a list of short texts, and the value that each text induces in them.

The themes span an AP-structure (Marín, Martín-Bautista, Prados and Vila, 2006): all subsets of any of them.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import chain, pairwise
from operator import and_

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.themes import TermSet, Theme, ThemeMatchMode, ThemeStructure
from sflink_gui.mining.itemsets import find_maximal_itemsets
from sflink_gui.text.stop_words import STOP_WORDS
from sflink_gui.text.tokenization import TokenizedText, Tokens, extract_content_words

MAX_LABEL_SAMPLE_SIZE = 15
LABEL_GAP_MARKER = " … "
MIN_PHRASE_SUPPORT = 3


def compute_match_index(spanning_set: TermSet, query_terms: TermSet, mode: ThemeMatchMode) -> float:
    """Return the fraction of `spanning_set` that `query_terms` cover, or 0 if they do not match in `mode`.

    A strong match needs every query term, and a weak match needs one.
    """
    shared_terms = spanning_set & query_terms
    if shared_terms and (mode is ThemeMatchMode.WEAK or shared_terms == query_terms):
        return len(shared_terms) / len(spanning_set)
    return 0.0


def compute_default_support(text_count: int) -> int:
    """Return the default minimum support: 2 for a page of names, 8 for 1,000 and 59 for 55,000.

    With the square root, themes grow in both size and number.
    """
    return max(2, round(text_count**0.5 / 4))


def extract_themes(texts: Sequence[str], min_support: int | None, progress: Progress) -> ThemeStructure:
    """Return the maximal frequent itemsets of `texts` as labeled themes, and each text's induced value.

    Without `min_support`, the default is used, and phrases with half of it are added outside the structure.
    """
    should_add_phrases = not min_support
    min_support = min_support or compute_default_support(len(texts))
    words_by_row: list[Tokens] = []
    for text in texts:
        progress.report_stage("Reading the list", len(words_by_row), len(texts))
        words_by_row.append(extract_content_words(text))
    rows = list(map(frozenset, words_by_row))
    maximal = find_maximal_itemsets(rows, min_support, progress)
    inducer = _ValueInducer(maximal.itemsets)
    row_indices_by_itemset: dict[TermSet, list[int]] = {itemset: [] for itemset in maximal.itemsets}
    indices_by_value: dict[frozenset[TermSet], int] = {}
    value_index_by_row = []
    for row_index, row in enumerate(rows):
        progress.report_stage("Sorting the list into themes", row_index, len(rows))
        value = inducer.induce_value(row)
        value_index_by_row.append(indices_by_value.setdefault(value, len(indices_by_value)))
        for spanning_set in value:
            if spanning_set in row_indices_by_itemset:
                row_indices_by_itemset[spanning_set].append(row_index)
    if should_add_phrases:
        support_range = range(max(MIN_PHRASE_SUPPORT, (min_support + 1) // 2), min_support)
        for phrase, row_indices in _find_phrases(words_by_row, support_range, progress).items():
            if inducer.induce_value(phrase) != {phrase}:  # otherwise a theme has all its words
                row_indices_by_itemset[phrase] = row_indices
    themes: list[Theme] = []
    for itemset, row_indices in row_indices_by_itemset.items():
        progress.report_stage("Naming themes", len(themes), len(row_indices_by_itemset))
        themes.append(_build_theme(itemset, row_indices, texts))
    themes.sort(key=lambda theme: (-len(theme.row_indexes), theme.terms))
    return ThemeStructure(
        themes, list(indices_by_value), value_index_by_row, min_support, maximal.is_complete
    )


def _find_phrases(
    words_by_row: Sequence[Tokens], support_range: range, progress: Progress
) -> dict[TermSet, list[int]]:
    """Return the phrases that grow from a bigram with a count in `support_range`, and the rows of each.

    A bigram is extended to the right and then to the left, while enough of its rows continue alike.
    """
    bigram_counts = Counter(chain.from_iterable(map(pairwise, words_by_row)))
    starts_by_bigram: dict[Tokens, dict[int, int]] = {
        bigram: {} for bigram, count in bigram_counts.items() if count in support_range
    }
    for row_index, words in enumerate(words_by_row):
        progress.raise_if_cancelled()
        for start, bigram in enumerate(pairwise(words)):
            if bigram in starts_by_bigram:
                starts_by_bigram[bigram][row_index] = start
    row_indices_by_phrase: dict[TermSet, list[int]] = {}
    for phrase, starts_by_row in sorted(starts_by_bigram.items(), key=lambda item: (-len(item[1]), item[0])):
        progress.raise_if_cancelled()
        for offsets in (itertools.count(2), itertools.count(-1, -1)):
            for offset in offsets:
                next_words = {
                    row_index: words_by_row[row_index][start + offset]
                    for row_index, start in starts_by_row.items()
                    if 0 <= start + offset < len(words_by_row[row_index])
                }
                [(word, count)] = Counter(next_words.values()).most_common(1) or [("", 0)]
                if count < support_range.start:
                    break
                starts_by_row = {
                    index: starts_by_row[index] for index in next_words if next_words[index] == word
                }
                phrase = (*phrase, word)
        row_indices_by_phrase.setdefault(frozenset(phrase), list(starts_by_row))
    return row_indices_by_phrase


class _ValueInducer:
    """Computes the sub-structure that a set of terms induces, without visiting every theme."""

    def __init__(self, themes: Sequence[TermSet]) -> None:
        """Build for each term a bitmask of the themes that contain it."""
        self._theme_masks_by_term: dict[str, int] = defaultdict(int)  # one bit for each theme
        for theme_index, theme in enumerate(themes):
            for term in theme:
                self._theme_masks_by_term[term] |= 1 << theme_index
        self._vocabulary = frozenset(self._theme_masks_by_term)
        self._cache: dict[TermSet, frozenset[TermSet]] = {frozenset(): frozenset()}

    def induce_value(self, terms: TermSet) -> frozenset[TermSet]:
        """Return the maximal non-empty intersections of `terms` with the themes, from a cache."""
        known_terms = terms & self._vocabulary
        if known_terms not in self._cache:
            self._cache[known_terms] = self._compute_value(known_terms)
        return self._cache[known_terms]

    def _compute_value(self, terms: TermSet) -> frozenset[TermSet]:
        """Return the maximal intersections of `terms`, each of which is in some theme, with the themes."""
        if reduce(and_, (self._theme_masks_by_term[term] for term in terms)):
            return frozenset([terms])
        # Partition the themes, one term at a time, into groups that share the same terms with the text.
        groups: list[tuple[int, tuple[str, ...]]] = [(-1, ())]
        for term in terms:
            term_mask = self._theme_masks_by_term[term]
            refined_groups = []
            for group_mask, shared_terms in groups:
                matching_mask = group_mask & term_mask
                if matching_mask:
                    refined_groups.append((matching_mask, (*shared_terms, term)))
                if matching_mask != group_mask:
                    refined_groups.append((group_mask ^ matching_mask, shared_terms))
            groups = refined_groups
        intersections = {frozenset(shared_terms) for _, shared_terms in groups if shared_terms}
        maximal_sets: list[TermSet] = []
        for intersection in sorted(intersections, key=len, reverse=True):
            if not any(map(intersection.issubset, maximal_sets)):
                maximal_sets.append(intersection)
        return frozenset(maximal_sets)


def _build_theme(itemset: TermSet, row_indices: list[int], texts: Sequence[str]) -> Theme:
    """Return `itemset` as a theme, with a label that is frequent in its rows and has few gaps."""
    sample = row_indices[:: 1 + len(row_indices) // MAX_LABEL_SAMPLE_SIZE]
    counts = Counter(_extract_label(itemset, texts[row_index]) for row_index in sample)
    terms, label = max(counts, key=lambda key: counts[key] / (1 + key[1].count(LABEL_GAP_MARKER)))
    return Theme(terms, label, row_indices)


def _extract_label(itemset: TermSet, text: str) -> tuple[tuple[str, ...], str]:
    """Return the terms of `itemset` in the order of `text`, and as `text` writes them: "Journal … Law"."""
    tokenized = TokenizedText(text)
    indices = sorted(map(tokenized.tokens.index, itemset))
    runs: list[list[int]] = []
    for index in indices:
        if runs and STOP_WORDS.issuperset(tokenized.tokens[runs[-1][-1] + 1 : index]):
            runs[-1].append(index)
        else:
            runs.append([index])
    label = LABEL_GAP_MARKER.join(tokenized.get_source_text(run[0], run[-1] + 1) for run in runs)
    return tuple(tokenized.tokens[index] for index in indices), label
