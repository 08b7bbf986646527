"""Aggregating definitions by document: the meanings that a list lacks, and the pairs that they dispute."""

from collections import defaultdict
from collections.abc import Sequence, Set
from itertools import chain, product, repeat
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from sflink_gui.domain.candidates import Hit, Pair
from sflink_gui.domain.search import SearchResult
from sflink_gui.extraction.definition_candidates import compute_sentence_hash
from sflink_gui.linking.arrays import to_logits
from sflink_gui.linking.ranker.evidence import MAX_COMPARED_SPANS, PairEvidence
from sflink_gui.linking.ranker.pair_table import PairTable, build_form_index
from sflink_gui.linking.ranker.short_form_mentions import DefinedLongForm
from sflink_gui.text.cleaning import clean_text
from sflink_gui.text.name_keys import compute_meaning_key

MAX_DISCOVERED_MEANINGS = 5
# In documents: four that agree, with no competing meaning, reach AUTO_ACCEPT_THRESHOLD.
UNSEEN_MEANING_PSEUDOCOUNT = 0.2
# If the list has long forms, only the curator knows whether a meaning from outside it is intended.
OUT_OF_LIST_FACTOR = 0.9
UNDEFINED_PROBABILITY = 0.01  # for a long form from outside the list that no document defines
# The fraction of its probability that a pair loses when one document defines its short form differently,
# and the limit for many documents. The pair may still be a second meaning, unless it is an imported pair
# whose long form differs from the defined one by only a word (a near miss).
DISPUTE_PENALTY_RANGE = (0.3, 0.5)
NEAR_MISS_PENALTY_RANGE = (0.7, 0.95)


class DiscoveredPair(NamedTuple):
    """A short form with a long form from outside the list, and the hits that define it."""

    short_form: str
    long_form: str
    probability: float = UNDEFINED_PROBABILITY
    hits: tuple[Hit, ...] = ()


class DefinitionStats:
    """The number of documents that define each short form, in total and as each long form."""

    def __init__(self, evidence: PairEvidence, imported_pairs: Set[Pair], has_no_long_forms: bool) -> None:
        """Count the defining documents per pair, and per short form in total and for imported pairs."""
        self._evidence = evidence
        self._imported_pairs = imported_pairs
        self._has_no_long_forms = has_no_long_forms
        self._pair_counts = {pair: _count_documents(hits) for pair, hits in evidence.iter_definition_hits()}
        # By short form: the documents with any definition, and those that define an imported pair.
        self._total_counts = defaultdict[str, float](float)
        self._imported_counts = defaultdict[str, float](float)
        for pair, document_count in self._pair_counts.items():
            short_form, _ = pair
            self._total_counts[short_form] += document_count
            self._imported_counts[short_form] += document_count * (pair in imported_pairs)
        for short_form, meanings in evidence.defined_long_forms.by_short_form.items():
            self._total_counts[short_form] += sum(map(_count_meaning_documents, meanings.values()))

    def find_discovered_pairs(self, decided_pairs: Sequence[Pair]) -> list[DiscoveredPair]:
        """Return each short form's MAX_DISCOVERED_MEANINGS most often defined meanings outside the list.

        A defined meaning in `decided_pairs` is always included, with the text that was decided on. Any other
        has its most frequent surface form.
        """
        discovered_pairs = []
        decided_long_forms = {
            (short_form, compute_meaning_key(long_form)): long_form for short_form, long_form in decided_pairs
        }
        # A long form has the same letter case for all short forms.
        long_form_by_casefold = {long_form.casefold(): long_form for _, long_form in decided_pairs}
        for short_form, meaning_by_key in sorted(self._evidence.defined_long_forms.by_short_form.items()):
            document_counts = {
                key: _count_meaning_documents(meaning) for key, meaning in meaning_by_key.items()
            }
            for rank, key in enumerate(
                sorted(document_counts, key=document_counts.__getitem__, reverse=True)
            ):
                if rank >= MAX_DISCOVERED_MEANINGS and (short_form, key) not in decided_long_forms:
                    continue
                meaning = meaning_by_key[key]
                [(surface_form, _)] = meaning.surface_form_counts.most_common(1)
                long_form = decided_long_forms.get((short_form, key)) or clean_text(surface_form)
                long_form = long_form_by_casefold.setdefault(long_form.casefold(), long_form)
                probability = self._compute_probability(short_form, document_counts[key])
                discovered_pairs.append(
                    DiscoveredPair(short_form, long_form, probability, tuple(meaning.hits))
                )
        return discovered_pairs

    def compute_pair_probability(self, pair: Pair) -> float:
        """Return the probability that the definitions of `pair` would give it as a discovered pair."""
        short_form, _ = pair
        return self._compute_probability(short_form, self._pair_counts.get(pair, 0))

    def compute_pair_probabilities(self) -> dict[Pair, float]:
        """Return `compute_pair_probability` for each defined pair whose short form has an imported pair.

        If the list has no long forms, all defined pairs are included. In both cases a defined meaning is
        likely even if it is another row's long form.
        """
        paired_short_forms = {short_form for short_form, _ in self._imported_pairs}
        return {
            pair: self.compute_pair_probability(pair)
            for pair in self._pair_counts
            if self._has_no_long_forms or pair[0] in paired_short_forms
        }

    def compute_dispute_penalties(self) -> dict[Pair, float]:
        """Return the fraction of its probability that each pair loses to definitions of another meaning.

        Imported pairs never dispute each other, and a pair that the evidence supports is not disputed.
        """
        penalties = {}
        for pair in self._imported_pairs:
            short_form, _ = pair
            disputing_count = self._total_counts[short_form] - self._imported_counts[short_form]
            if disputing_count > self._imported_counts[short_form]:
                penalties[pair] = _interpolate_penalty(DISPUTE_PENALTY_RANGE, disputing_count)
        for pair, results in self._evidence.near_misses.items():
            short_form, _ = pair
            # This ensures that a dispute always has a competing long form to display.
            if self._total_counts[short_form] > self._imported_counts[short_form]:
                penalty_range = (
                    NEAR_MISS_PENALTY_RANGE if pair in self._imported_pairs else DISPUTE_PENALTY_RANGE
                )
                penalties[pair] = _interpolate_penalty(
                    penalty_range, len(set(map(_get_document_key, results)))
                )
        return {pair: penalty for pair, penalty in penalties.items() if not self._evidence.is_supported(pair)}

    def _compute_probability(self, short_form: str, document_count: float) -> float:
        """Return the probability of a meaning by its fraction of the documents that define `short_form`."""
        ratio = document_count / (self._total_counts[short_form] + UNSEEN_MEANING_PSEUDOCOUNT)
        return ratio * (1 if self._has_no_long_forms else OUT_OF_LIST_FACTOR)


def _count_meaning_documents(meaning: DefinedLongForm) -> float:
    """Return the confidence-weighted number of documents that define `meaning`."""
    return _count_documents(meaning.hits, meaning.confidences)


def _count_documents(hits: Sequence[Hit], confidences: Sequence[float] = ()) -> float:
    """Return the number of documents among `hits`, each weighted by its highest confidence (default 1).

    A sentence that several documents contain counts once.
    """
    if len(hits) == 1:
        return confidences[0] if confidences else 1
    confidence_by_document: dict[object, float] = {}
    sentence_hashes = set()
    weighted_hits = zip(chain(confidences, repeat(1.0)), hits, strict=False)
    for confidence, hit in sorted(weighted_hits, key=itemgetter(0), reverse=True):
        document_key = _get_document_key(hit.result)
        if document_key in confidence_by_document:
            continue
        sentence_hash = _hash_defining_sentence(hit)
        if sentence_hash not in sentence_hashes:
            confidence_by_document[document_key] = confidence
            sentence_hashes.add(sentence_hash)
    return sum(confidence_by_document.values())


def _hash_defining_sentence(hit: Hit) -> int:
    """Return the hash of the sentence in which the hit's two forms are closest together."""
    span_pairs = product(hit.short_form_spans[:MAX_COMPARED_SPANS], hit.long_form_spans[:MAX_COMPARED_SPANS])
    (start, _), (_, end) = min(map(sorted, span_pairs), key=lambda spans: spans[1][0] - spans[0][1])
    return compute_sentence_hash(hit.result.text, start, end)


def _get_document_key(result: SearchResult) -> object:
    """Return a value that identifies the result's document: its URL and title, or without a URL itself."""
    return (result.url, result.title) if result.url else result


def _interpolate_penalty(penalty_range: tuple[float, float], document_count: float) -> float:
    """Return the low end of `penalty_range` for one document, approaching the high end for many."""
    min_penalty, max_penalty = penalty_range
    return max_penalty - (max_penalty - min_penalty) / max(document_count, 1)


def build_discovered_table(short_forms: Sequence[str], pairs: Sequence[DiscoveredPair]) -> PairTable:
    """Return a table with a row for each of `pairs`, with zero features and its probability as the prior."""
    index_by_short_form = build_form_index(short_forms)
    short_index = np.array([index_by_short_form[pair.short_form] for pair in pairs], np.int64)
    table = PairTable.from_indices(
        short_forms, [pair.long_form for pair in pairs], short_index, np.arange(len(pairs))
    )
    table.prior[:] = to_logits(np.array([pair.probability for pair in pairs]))
    return table
