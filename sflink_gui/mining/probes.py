"""Probe phrases, planned from the themes of the long forms that are still unresolved.

A source takes phrases, not sets of terms. So the candidates are the frequent itemsets, at a support of two,
that the forms write as consecutive words. They are selected greedily, each for the uncertainty that remains
after the earlier ones, so that two calls are not spent on the same forms.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set

from sflink_gui.domain.progress import Progress
from sflink_gui.text.stop_words import STOP_WORDS
from sflink_gui.text.tokenization import TokenizedText, Tokens, tokenize_text

MAX_PROBE_TERMS = 6
# The probability that a probe resolves a form that contains it, before its results are divided among forms.
PHRASE_SUCCESS_PROBABILITY = 0.9
WORD_SUCCESS_PROBABILITY = 0.18  # a single word mostly finds unrelated texts


def plan_probes(
    uncertainty_by_long_form: Mapping[str, float],
    max_probe_count: int,
    previous_probes: Set[str] = frozenset(),
    progress: Progress | None = None,
) -> list[str]:
    """Return up to `max_probe_count` new phrases that several uncertain long forms share, best first."""
    progress = progress or Progress()
    long_forms_by_phrase: dict[Tokens, list[str]] = defaultdict(list)
    for long_form in sorted(uncertainty_by_long_form):
        progress.raise_if_cancelled()
        for phrase in set(_iter_phrases(tokenize_text(long_form))):
            long_forms_by_phrase[phrase].append(long_form)
    uncertainty = dict(uncertainty_by_long_form)
    previous_phrases = set(map(tokenize_text, previous_probes))

    def estimate_success_probability(phrase: Tokens) -> float:
        """Return the word or phrase prior, divided by the square root of its long form count."""
        probability = PHRASE_SUCCESS_PROBABILITY if len(phrase) > 1 else WORD_SUCCESS_PROBABILITY
        return float(probability / len(long_forms_by_phrase[phrase]) ** 0.5)

    def build_heap_entry(phrase: Tokens) -> tuple[float, int, Tokens]:
        """Return (negative expected gain, length, phrase), so that the best phrase sorts first."""
        total_uncertainty = sum(uncertainty[long_form] for long_form in long_forms_by_phrase[phrase])
        return -estimate_success_probability(phrase) * total_uncertainty, len(phrase), phrase

    heap = sorted(
        build_heap_entry(phrase)
        for phrase, long_forms in long_forms_by_phrase.items()
        if len(long_forms) > 1 and phrase not in previous_phrases
    )
    probes: list[str] = []
    while heap and len(probes) < max_probe_count:
        progress.raise_if_cancelled()
        # Gains only decrease, so a phrase that still leads after its gain is recomputed is the best.
        _, _, phrase = heapq.heappop(heap)
        entry = build_heap_entry(phrase)
        negative_gain, _, _ = entry
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
        elif negative_gain < 0:
            long_forms = long_forms_by_phrase[phrase]
            probes.append(TokenizedText(long_forms[0]).find_surface_form(phrase))
            for long_form in long_forms:
                uncertainty[long_form] *= 1 - estimate_success_probability(phrase)
    return probes


def _iter_phrases(tokens: Tokens) -> Iterator[Tokens]:
    """Yield each slice of `tokens` from a content word to a content word, of up to MAX_PROBE_TERMS."""
    content_indices = [index for index, word in enumerate(tokens) if word not in STOP_WORDS]
    for position, first_index in enumerate(content_indices):
        for last_index in content_indices[position : position + MAX_PROBE_TERMS]:
            yield tokens[first_index : last_index + 1]
