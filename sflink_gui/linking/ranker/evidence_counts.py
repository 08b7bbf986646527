"""The search evidence for and against each pair, as counts and ratios."""

from collections import Counter
from collections.abc import Sequence
from itertools import repeat
from math import inf
from typing import NamedTuple

import numpy as np

from sflink_gui.domain.candidates import Hit, Pair
from sflink_gui.domain.progress import Progress
from sflink_gui.linking.arrays import Array
from sflink_gui.linking.ranker.evidence import MAX_ADJACENT_GAP_CHARACTERS, PairEvidence, compute_min_gap
from sflink_gui.linking.ranker.fuzzy_mentions import MIN_FUZZY_SIMILARITY
from sflink_gui.runtime.incremental_dealloc import IncrementalDeallocDict

HALF_PROXIMITY_GAP_CHARACTERS = 15  # the distance between two forms at which `proximity` is 0.5
DEFINITION_WEIGHT = 2  # the number of extra co-occurrences that a definition counts as


class EvidenceCounts(NamedTuple):
    """One pair's counts of distinct results, and the strength of its fuzzy mentions.

    `definition_count` and `cooccurrence_count` count full names, and the `core_` fields partial core names.
    `adjacent_count` and `proximity` cover both.
    """

    definition_count: float
    adjacent_count: float  # the forms are side by side, but not in a definition
    cooccurrence_count: float
    core_definition_count: float
    core_cooccurrence_count: float
    max_fuzzy_strength: float
    max_fuzzy_definition_strength: float
    weighted_fuzzy_count: float
    proximity: float  # from 0 to 1 by the smallest gap between the forms; 1 if there is a definition
    equivalent_definition_count: float  # of fuzzy mentions that are equivalent to the long form


class EvidenceCountCache:
    """A cache of each pair's EvidenceCounts between rounds of searching."""

    def __init__(self, evidence: PairEvidence, progress: Progress) -> None:
        """Start an empty cache of the counts that are derived from the hits in `evidence`."""
        self.evidence = evidence
        self._progress = progress
        # Each pair's number of hits when it was last counted, and those counts.
        self._entries: dict[Pair, tuple[int, EvidenceCounts]] = IncrementalDeallocDict()

    def update_counts(self) -> dict[Pair, EvidenceCounts]:
        """Recount the pairs whose number of hits has changed, and return the counts of all with evidence."""
        hits = self.evidence.hits
        fuzzy_hits = self.evidence.fuzzy_hits
        for pair in {**hits, **fuzzy_hits, **self.evidence.near_misses}:
            hit_count = len(hits.get(pair, ())) + len(fuzzy_hits.get(pair, ()))
            if pair not in self._entries or self._entries[pair][0] != hit_count:
                self._progress.raise_if_cancelled()
                self._entries[pair] = hit_count, self._count_evidence(pair)
        return {pair: counts for pair, (_, counts) in self._entries.items()}

    def _count_evidence(self, pair: Pair) -> EvidenceCounts:
        """Return the counts for `pair`, ignoring hits whose short form occurs only inside the long form."""
        exact_hits, fuzzy_hits = self.evidence.get_counted_hits(pair)
        hits = [hit for hit in exact_hits if not _is_short_form_inside_long_form(hit)]
        core_hits = [hit for hit in hits if not self.evidence.aliases.is_full_name(hit.variant)]
        full_name_hits = [hit for hit in hits if self.evidence.aliases.is_full_name(hit.variant)]
        max_strength = max_definition_strength = weighted_fuzzy_count = equivalent_definition_count = 0.0
        for hit, mention in fuzzy_hits:
            scaled_similarity = (mention.similarity - MIN_FUZZY_SIMILARITY / 2) / (
                1 - MIN_FUZZY_SIMILARITY / 2
            )
            strength = scaled_similarity / (1 + mention.gap_word_count / 2)
            max_strength = max(max_strength, strength)
            max_definition_strength = max(max_definition_strength, strength * hit.is_definition)
            weighted_fuzzy_count += strength**2
            equivalent_definition_count += hit.is_definition and mention.is_equivalent
        definition_count = sum([hit.is_definition for hit in full_name_hits])
        core_definition_count = sum([hit.is_definition for hit in core_hits])
        gaps = [compute_min_gap(hit) for hit in hits if not hit.is_definition]
        min_gap = 0 if definition_count or core_definition_count else min(gaps, default=inf)
        return EvidenceCounts(
            definition_count=definition_count,
            adjacent_count=sum([gap <= MAX_ADJACENT_GAP_CHARACTERS for gap in gaps]),
            cooccurrence_count=len(full_name_hits),
            core_definition_count=core_definition_count,
            core_cooccurrence_count=len(core_hits),
            max_fuzzy_strength=max_strength,
            max_fuzzy_definition_strength=max_definition_strength,
            weighted_fuzzy_count=weighted_fuzzy_count,
            proximity=1 / (1 + min_gap / HALF_PROXIMITY_GAP_CHARACTERS),
            equivalent_definition_count=equivalent_definition_count,
        )


class FormEvidenceTotals:
    """Each form's evidence summed over all of its pairs, as arrays by short index or by long index."""

    def __init__(
        self,
        evidence: PairEvidence,
        forms: tuple[Sequence[str], Sequence[str]],
        pairs: tuple[Array, Array],
        count_matrix: Array,
    ) -> None:
        """`count_matrix` has a row of EvidenceCounts for each of `pairs`, which are all with evidence."""
        short_forms, long_forms = forms
        short_index, long_index = pairs
        counts = EvidenceCounts(*count_matrix.T)
        defined_long_forms = evidence.defined_long_forms
        out_of_list_counts = Counter(
            {form: defined_long_forms.count_definitions(form) for form in defined_long_forms.by_short_form}
        )
        in_list_counts = np.bincount(short_index, _sum_definitions(counts), len(short_forms))
        self.short_form_definition_counts = in_list_counts + _to_count_array(out_of_list_counts, short_forms)
        self.bracketed_acronym_counts = _to_count_array(evidence.bracketed_acronym_counts, long_forms)
        self.short_form_result_counts = _to_count_array(evidence.short_form_result_counts, short_forms)
        self.long_form_result_counts = _to_count_array(evidence.long_form_result_counts, long_forms)
        cooccurrences = _sum_cooccurrences(counts)
        self.short_form_cooccurrence_counts = np.bincount(short_index, cooccurrences, len(short_forms))
        self.long_form_cooccurrence_counts = np.bincount(long_index, cooccurrences, len(long_forms))


class PairEvidenceStats:
    """The inputs of the evidence features for a batch of pairs, as arrays with an element for each pair."""

    def __init__(
        self,
        totals: FormEvidenceTotals,
        pairs: tuple[Array, Array],
        count_matrix: Array,
        alignment_log_odds: Array,
    ) -> None:
        """`count_matrix` has a row of EvidenceCounts for each of `pairs`."""
        short_index, long_index = pairs
        counts = EvidenceCounts(*count_matrix.T)
        self.is_defined = np.asarray(counts.definition_count) > 0
        self.is_core_defined = np.asarray(counts.core_definition_count) > 0
        self.proximity = np.asarray(counts.proximity)
        self.max_fuzzy_strength = np.asarray(counts.max_fuzzy_strength)
        self.max_fuzzy_definition_strength = np.asarray(counts.max_fuzzy_definition_strength)
        self.definition_count = _sum_definitions(counts)
        # The results that define the short form differently, and that give the long form another acronym.
        self.other_definition_count = totals.short_form_definition_counts[short_index] - self.definition_count
        self.other_acronym_count = np.maximum(
            totals.bracketed_acronym_counts[long_index]
            - self.definition_count
            - counts.adjacent_count
            - counts.core_definition_count,
            0,
        )
        # The fraction of each form's results that contain the other form.
        self.short_form_result_ratio = np.minimum(
            (counts.cooccurrence_count + counts.core_cooccurrence_count)
            / (totals.short_form_result_counts[short_index] + 2),
            1,
        )
        self.long_form_result_ratio = np.minimum(
            counts.cooccurrence_count / (totals.long_form_result_counts[long_index] + 1), 1
        )
        # The pair's fraction of each form's co-occurrences with any form of the list.
        cooccurrences = _sum_cooccurrences(counts)
        self.short_form_cooccurrence_ratio = cooccurrences / (
            totals.short_form_cooccurrence_counts[short_index] + 1
        )
        self.long_form_cooccurrence_ratio = cooccurrences / (
            totals.long_form_cooccurrence_counts[long_index] + 1
        )
        self.misalignment = np.clip(-alignment_log_odds, 0, 12) / 10


def _to_count_array(counter: Counter[str], forms: Sequence[str]) -> Array:
    """Return the count of each of `forms` in `counter`, as floats."""
    return np.fromiter(map(counter.get, forms, repeat(0)), float, len(forms))


def _sum_definitions(counts: EvidenceCounts) -> Array:
    """Return the number of definitions under a full name or an equivalent fuzzy one."""
    return np.asarray(counts.definition_count + counts.equivalent_definition_count)


def _sum_cooccurrences(counts: EvidenceCounts) -> Array:
    """Return the total of full, core and fuzzy co-occurrences, plus DEFINITION_WEIGHT for each definition."""
    return (
        counts.cooccurrence_count
        + counts.core_cooccurrence_count
        + counts.weighted_fuzzy_count
        + DEFINITION_WEIGHT * (_sum_definitions(counts) + counts.core_definition_count)
    )


def _is_short_form_inside_long_form(hit: Hit) -> bool:
    """Return whether the short form occurs in the hit, and every occurrence starts inside the long form."""
    return bool(hit.short_form_spans) and all(
        any(long_start <= short_start < long_end for long_start, long_end in hit.long_form_spans)
        for short_start, _ in hit.short_form_spans
    )
