"""Splitting compound words into parts that occur elsewhere in the same list: Klima-schutz-gesetz."""

from collections.abc import Mapping
from math import log

MIN_PART_LENGTH = 4
MIN_COMPOUND_LENGTH = 9
MAX_COMPOUND_LENGTH = 70
STEM_LENGTH = 5
LINKING_MORPHEMES = ("s", "n", "e", "en", "es", "er")  # these join one part to the next, or inflect the last
KNOWN_PART_COST = 6.0
UNKNOWN_PART_COST = 8.0


class CompoundSplitter:
    """A splitter of compound words that uses a list's vocabulary as its dictionary."""

    def __init__(self, document_frequencies: Mapping[str, int]) -> None:
        """`document_frequencies` gives the number of forms that contain each word."""
        self._stems = {word[:STEM_LENGTH] for word in document_frequencies if len(word) >= STEM_LENGTH}
        self._part_costs: dict[str, float] = {}
        for word, form_count in document_frequencies.items():
            if len(word) >= MIN_PART_LENGTH:
                extended = [word + morpheme for morpheme in LINKING_MORPHEMES]
                stripped = [
                    word.removesuffix(suffix) for suffix in LINKING_MORPHEMES if word.endswith(suffix)
                ]
                cost = KNOWN_PART_COST - log(form_count) / 2
                for part in (word, *extended, *stripped):
                    self._part_costs[part] = min(self._part_costs.get(part, KNOWN_PART_COST), cost)

    def split_word(self, word: str) -> list[str]:
        """Return the parts of a lowercase ASCII compound, or `[word]` if it cannot be split.

        The cheapest split whose tail is a known word is preferred. Otherwise the head must be a known word
        and the tail must begin like one. Both sides are split recursively.
        """
        if not (MIN_COMPOUND_LENGTH <= len(word) <= MAX_COMPOUND_LENGTH and word.isascii()):
            return [word]
        offsets = range(MIN_PART_LENGTH, len(word) - MIN_PART_LENGTH + 1)
        if known_tail_offsets := [offset for offset in offsets if word[offset:] in self._part_costs]:
            offset = min(
                known_tail_offsets,
                key=lambda offset: self._part_costs[word[offset:]] + self._get_part_cost(word[:offset]),
            )
            if len(word) - offset > MIN_PART_LENGTH or word[:offset] in self._part_costs:
                return [*self.split_word(word[:offset]), *self.split_word(word[offset:])]
        for offset in reversed(offsets):
            if word[:offset] in self._part_costs and word[offset : offset + STEM_LENGTH] in self._stems:
                return [*self.split_word(word[:offset]), *self.split_word(word[offset:])]
        return [word]

    def _get_part_cost(self, part: str) -> float:
        """Return the cost of a known `part`, or for an unknown one a higher cost that grows with length."""
        return self._part_costs.get(part, UNKNOWN_PART_COST + len(part) / 4)
