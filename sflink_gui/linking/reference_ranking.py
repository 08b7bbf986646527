"""Ranking the meanings that references give, together with the linker's candidates.

A reference shows that a short form can have a meaning, not that it does in this list. So the meanings of one
short form compete with each other and with "none of these". Each one's log odds combine its provider's
precision on the list with its use in the user's documents. The precision is learned from the short forms
whose meaning is known otherwise: from decisions, imported pairs and definitions.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import exp, log, log1p
from operator import itemgetter, mul
from typing import NamedTuple

import numpy as np

from sflink_gui.domain.candidates import Candidate, CandidateFlags, Labels, Pair, Ranking, compute_log_odds
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.references import (
    ProviderPrecision,
    ProviderPrecisions,
    ReferenceMatch,
    ReferenceRecord,
    ReferenceSupport,
    build_precision_key,
)
from sflink_gui.linking.reference_meanings import (
    MeaningsByShortForm,
    compute_name_key,
    get_length_bucket,
    index_words_by_stem,
)

MAX_ADDED_MEANINGS = 10  # the number that references may add for one short form
MIN_LABEL_CONFIDENCE = 0.75  # the linker's confidence from which a pair is used to test the providers
MAX_UNVALIDATED_PROBABILITY = 0.9  # the limit for a meaning until one of its providers has proved reliable
SECONDARY_MEANING_FACTOR = 0.02  # the minimum factor for a meaning whose short form has a likely other one
PROVIDER_OFFSET_PRIOR_STDDEV = 2.0  # of the offset to a provider's log odds
SUBJECT_PSEUDOCOUNT = 2  # the weight, in names, of the prior that a word is uninformative

# Log odds from `python -m tests.benchmarks.references --fit`, with three exceptions. Its data sets have no
# information on "spelling" and "listed". Their corpora were chosen to define the short forms, which real
# documents often do not, so "unused" has a quarter of its fitted weight.
MATCH_WEIGHTS = {
    "constant": -3.2,
    "length": 0.55,
    "other_case": -1.0,
    "lift": 0.8,
    "excess": 16.0,
    "among": -1.0,
    "spelling": 1.0,
}
MEANING_WEIGHTS = {
    "agreement": 2.0,
    "listed": 3.0,
    "used": 1.0,
    "together": 1.7,
    "unused": -0.9,
    "context": 1.35,
    "subject": 2.7,
}
ALIGNMENT_MATCH_LOG_ODDS = 1.5  # replaces the length and overlap terms for a name matched by alignment

_MAX_PROVIDER_OFFSET = 15.0
_BISECTION_STEPS = 20

type _PrecisionKey = tuple[str, bool]  # from `build_precision_key`


class ReferenceRanking(NamedTuple):
    """A ranking that includes reference meanings, and each provider's precision as measured for it."""

    ranking: dict[str, list[Candidate]]
    provider_precisions: ProviderPrecisions


class _ProviderOutcome(NamedTuple):
    """One provider's prediction for one short form, and whether it included a correct meaning."""

    log_odds: float
    is_correct: bool


def attach_reference_meanings(
    ranking: Ranking, meanings: MeaningsByShortForm, progress: Progress
) -> dict[str, list[Candidate]]:
    """Return the candidates of each short form in `meanings`, with those meanings attached.

    A meaning becomes the reference support of the linker's candidate with an equivalent name, or is appended
    as a new candidate with confidence 0.
    """
    candidates_by_short_form = {}
    for short_form, reference_meanings in meanings.items():
        progress.raise_if_cancelled()
        candidates = list(ranking.get(short_form, ()))
        index_by_name_key: dict[str, int] = {}
        for candidate_index, candidate in enumerate(candidates):
            index_by_name_key.setdefault(compute_name_key(candidate.long_form), candidate_index)
        index_by_casefold = {
            candidate.long_form.casefold(): index for index, candidate in enumerate(candidates)
        }
        reserved_indices = {index_by_casefold.get(meaning.name.casefold()) for meaning in reference_meanings}
        for name, support, hits in reference_meanings:
            index = index_by_casefold.get(name.casefold())
            if index is None and index_by_name_key:
                indices = (
                    index_by_name_key.get(compute_name_key(alias))
                    for alias in _iter_meaning_names(name, support)
                )
                index = next(
                    (index for index in indices if index is not None and index not in reserved_indices), None
                )
            if index is None:
                is_new = not support.usage.is_in_list
                candidates.append(Candidate(short_form, name, 0, 0, hits, is_new, reference_support=support))
            else:
                reserved_indices.add(index)
                candidate = candidates[index]
                usage = support.usage._replace(is_in_list=not candidate.is_new)
                support = ReferenceSupport(support.matches, usage, candidate.confidence or 0)
                candidates[index] = replace(candidate, hits=candidate.hits or hits, reference_support=support)
        candidates_by_short_form[short_form] = candidates
    return candidates_by_short_form


def _iter_meaning_names(name: str, support: ReferenceSupport) -> Iterator[str]:
    """Yield `name`, and the name and variants of each supporting record unless `name` is that one qualified.

    A qualified name belongs to one of several homonyms, which the unqualified name does not identify.
    """
    yield name
    for match in support.matches:
        if not name.startswith(f"{match.record.name} ("):
            yield match.record.name
            yield from match.record.metadata.variants


def rank_with_references(
    candidates_by_short_form: Mapping[str, Sequence[Candidate]], labels: Labels, progress: Progress
) -> ReferenceRanking:
    """Measure each provider's precision, then rescore and sort the candidates that have reference support.

    The linker's part of such a candidate's confidence is its `reference_support.base_confidence`.
    """
    accepted_keys = defaultdict[str, set[str]](set)
    for short_form, long_form in labels.accepted_pairs:
        if short_form in candidates_by_short_form:
            accepted_keys[short_form].add(compute_name_key(long_form))
    rejected_pairs = {(short_form, long_form.casefold()) for short_form, long_form in labels.rejected_pairs}
    outcomes_by_provider = defaultdict[_PrecisionKey, list[_ProviderOutcome]](list)
    for short_form, candidates in candidates_by_short_form.items():
        progress.raise_if_cancelled()
        is_unmatched = short_form in labels.unmatched_short_forms
        for key, outcome in _iter_provider_outcomes(
            candidates, accepted_keys.get(short_form), rejected_pairs, is_unmatched
        ):
            outcomes_by_provider[key].append(outcome)
    precisions = {
        key: ProviderPrecision(sum(outcome.is_correct for outcome in outcomes), len(outcomes))
        for key, outcomes in outcomes_by_provider.items()
    }
    offsets = {key: _fit_provider_offset(outcomes) for key, outcomes in outcomes_by_provider.items()}
    reliable_providers = {key for key, precision in precisions.items() if precision.is_reliable}
    ranking = {}
    for short_form, candidates in candidates_by_short_form.items():
        progress.raise_if_cancelled()
        ranking[short_form] = _rank_candidates(
            candidates, offsets, reliable_providers, accepted_keys.get(short_form, ()), rejected_pairs
        )
    return ReferenceRanking(ranking, precisions)


def _iter_provider_outcomes(
    candidates: Sequence[Candidate],
    accepted_keys: Collection[str] | None,
    rejected_pairs: Collection[Pair],
    is_unmatched: bool,
) -> Iterator[tuple[_PrecisionKey, _ProviderOutcome]]:
    """Yield the outcome for each provider whose meanings of one short form can all be labeled.

    `accepted_keys` are the name keys of its accepted long forms. Without any, an unrejected candidate
    counts as correct from a linker confidence of MIN_LABEL_CONFIDENCE.
    """
    rejections = [_is_rejected(candidate, rejected_pairs) for candidate in candidates]
    if accepted_keys:
        labels = [compute_name_key(candidate.long_form) in accepted_keys for candidate in candidates]
    else:
        labels = [
            _get_base_confidence(candidate) >= MIN_LABEL_CONFIDENCE and not is_rejected
            for candidate, is_rejected in zip(candidates, rejections, strict=True)
        ]
    is_resolved = bool(accepted_keys) or is_unmatched or any(labels)
    if not is_resolved and not any(rejections):
        return
    odds_by_provider = defaultdict[_PrecisionKey, float](float)
    correct_providers = set()
    undecided_providers = set()
    for candidate, is_correct, is_rejected in zip(candidates, labels, rejections, strict=True):
        if not (support := candidate.reference_support):
            continue
        # Being correct where other providers agree is little evidence about a provider's other entries.
        agreement_logit = MEANING_WEIGHTS["agreement"] * _compute_agreement(support)
        for match in support.matches:
            key = build_precision_key(match)
            odds_by_provider[key] += exp(_compute_match_logit(candidate.short_form, match) + agreement_logit)
            if is_correct and not is_unmatched:
                correct_providers.add(key)
            elif not (is_resolved or is_rejected):
                undecided_providers.add(key)
    for key, odds in odds_by_provider.items():
        if key not in undecided_providers:
            yield key, _ProviderOutcome(log(odds), key in correct_providers)


def _fit_provider_offset(outcomes: Sequence[_ProviderOutcome]) -> float:
    """Return the maximum a posteriori offset to a provider's log odds given `outcomes`, by bisection."""
    logits, labels = np.array(outcomes).T
    low = -_MAX_PROVIDER_OFFSET
    high = _MAX_PROVIDER_OFFSET
    for _ in range(_BISECTION_STEPS):
        offset = (low + high) / 2
        gradient = (
            labels - 1 / (1 + np.exp(-logits - offset))
        ).sum() - offset / PROVIDER_OFFSET_PRIOR_STDDEV**2
        if gradient > 0:
            low = offset
        else:
            high = offset
    return offset


def _rank_candidates(
    candidates: Sequence[Candidate],
    offsets: Mapping[_PrecisionKey, float],
    reliable_providers: Collection[_PrecisionKey],
    accepted_keys: Collection[str],
    rejected_pairs: Collection[Pair],
) -> list[Candidate]:
    """Return one short form's candidates rescored by their reference support, and sorted best first.

    Accepted pairs come first and rejected ones last. References never lower the linker's confidence.
    """
    decisions = [_get_decision_sign(candidate, accepted_keys, rejected_pairs) for candidate in candidates]
    all_odds = [_compute_reference_odds(candidate, offsets) for candidate in candidates]
    total_odds = 1 + sum(odds for odds, decision in zip(all_odds, decisions, strict=True) if decision >= 0)
    # The probability of each candidate without references: 1 if accepted, and 0 if rejected.
    base_probabilities = [
        max(decision, 0) if decision else _get_base_confidence(candidate)
        for candidate, decision in zip(candidates, decisions, strict=True)
    ]
    best, second_best = [*sorted(base_probabilities, reverse=True), 0][:2]
    keyed_candidates = []
    for candidate, odds, decision, base_probability in zip(
        candidates, all_odds, decisions, base_probabilities, strict=True
    ):
        if support := candidate.reference_support:
            probability = odds / (total_odds + odds * (decision < 0))
            if not any(build_precision_key(match) in reliable_providers for match in support.matches):
                probability = min(probability, MAX_UNVALIDATED_PROBABILITY)
            if decision <= 0:
                best_other = second_best if base_probability == best else best
                competitor_probability = 1 if accepted_keys else best_other
                is_undisputed = CandidateFlags.DISPUTED not in candidate.flags
                probability *= max(1 - competitor_probability, SECONDARY_MEANING_FACTOR) * is_undisputed
            candidate = _replace_confidence(candidate, 1 - (1 - support.base_confidence) * (1 - probability))
        keyed_candidates.append(((-decision, -(candidate.confidence or 0), -candidate.score), candidate))
    return [candidate for _, candidate in sorted(keyed_candidates, key=itemgetter(0))]


def _is_rejected(candidate: Candidate, rejected_pairs: Collection[Pair]) -> bool:
    """Return whether the candidate's pair is in `rejected_pairs`, whose long forms are casefolded."""
    return (candidate.short_form, candidate.long_form.casefold()) in rejected_pairs


def _get_decision_sign(
    candidate: Candidate, accepted_keys: Collection[str], rejected_pairs: Collection[Pair]
) -> int:
    """Return -1 if the candidate is rejected, 1 if its name key is in `accepted_keys`, and otherwise 0."""
    if _is_rejected(candidate, rejected_pairs):
        return -1
    return 1 if accepted_keys and compute_name_key(candidate.long_form) in accepted_keys else 0


def _get_base_confidence(candidate: Candidate) -> float:
    """Return the linker's confidence in `candidate` without any reference support, or 0 if it has none."""
    support = candidate.reference_support
    return support.base_confidence if support else candidate.confidence or 0


def _replace_confidence(candidate: Candidate, confidence: float) -> Candidate:
    """Return `candidate` with this confidence and the matching score, and from 0.5 without MISMATCHED."""
    flags = candidate.flags
    if flags and confidence >= 0.5:
        flags &= ~CandidateFlags.MISMATCHED
    return replace(
        candidate, score=compute_log_odds(confidence), confidence=round(confidence, 4), flags=flags
    )


def _compute_reference_odds(candidate: Candidate, offsets: Mapping[_PrecisionKey, float]) -> float:
    """Return the odds from the candidate's best reference match and meaning features, or 0 without any."""
    if not (support := candidate.reference_support):
        return 0
    best_logit = max(
        _compute_match_logit(candidate.short_form, match) + offsets.get(build_precision_key(match), 0)
        for match in support.matches
    )
    return exp(best_logit + _compute_weighted_sum(MEANING_WEIGHTS, compute_meaning_features(support)))


def _compute_match_logit(short_form: str, match: ReferenceMatch) -> float:
    """Return the log odds of one reference match by MATCH_WEIGHTS, before its provider's offset."""
    return _compute_weighted_sum(MATCH_WEIGHTS, compute_match_features(short_form, match))


def _compute_weighted_sum(weights: Mapping[str, float], features: Iterable[float]) -> float:
    """Return the dot product of `features` with the values of `weights`, in order."""
    return float(sum(map(mul, weights.values(), features, strict=True)))


def compute_match_features(short_form: str, match: ReferenceMatch) -> list[float]:
    """Return the features of one reference match, in the order of MATCH_WEIGHTS."""
    if (probability := match.alignment_score) is not None:
        alignment_logit = ALIGNMENT_MATCH_LOG_ODDS + log((probability + 0.01) / (1.01 - probability))
        return [1, 0, 0, 0, 0, log(match.meaning_count), alignment_logit]
    return [
        1,
        get_length_bucket(short_form) - 3,
        short_form not in match.record.short_forms and _has_different_case(short_form, match.record),
        log(max(match.overlap.lift, 1)),
        match.overlap.excess_fraction,
        log(match.meaning_count),
        0,
    ]


def _has_different_case(short_form: str, record: ReferenceRecord) -> bool:
    """Return whether no short form of `record` starts with the same alphanumerics in the same letter case."""
    characters = [*filter(str.isalnum, short_form)]
    return not any(
        [*filter(str.isalnum, form)][: len(characters)] == characters for form in record.short_forms
    )


def compute_meaning_features(support: ReferenceSupport) -> list[float]:
    """Return the features of one meaning, in the order of MEANING_WEIGHTS."""
    usage = support.usage
    # The documents use the short form, but not this name.
    is_unused = usage.context_overlap is not None and not usage.passage_count
    return [
        _compute_agreement(support),
        usage.is_in_list,
        log1p(usage.passage_count),
        bool(usage.cooccurrence_count),
        is_unused,
        (usage.context_overlap or 0) * is_unused,
        usage.subject_score,
    ]


def _compute_agreement(support: ReferenceSupport) -> float:
    """Return the log of the number of distinct providers that give the meaning."""
    return log(len(support.provider_names)) if len(support.matches) > 1 else 0


def add_subject_scores(ranking: Ranking, progress: Progress) -> dict[str, list[Candidate]]:
    """Return `ranking` with a subject score on each candidate that has reference support.

    The score measures how far the name's words recur in the likely meanings of other short forms. In a list
    that turns out to be medical, it favors "myocardial infarction" over its competitors.
    """
    stems_by_name = {}
    confidence_sums = defaultdict[str, float](float)
    stem_counts = Counter[str]()
    for candidates in ranking.values():
        progress.raise_if_cancelled()
        for candidate in candidates:
            if candidate.reference_support:
                stems = tuple(index_words_by_stem(candidate.long_form))
                stems_by_name[candidate.long_form] = stems
                stem_counts.update(stems)
                for stem in stems:
                    confidence_sums[stem] += candidate.confidence or 0
    mean_confidence = sum(confidence_sums.values()) / (stem_counts.total() or 1) + 1e-6

    scored_ranking = {}
    for short_form, candidates in ranking.items():
        progress.raise_if_cancelled()
        # The short form's own candidates are excluded from the totals.
        excluded_sums = defaultdict[str, float](float)
        excluded_counts = defaultdict[str, int](int)
        for candidate in candidates:
            for stem in stems_by_name[candidate.long_form] if candidate.reference_support else ():
                excluded_sums[stem] += candidate.confidence or 0
                excluded_counts[stem] += 1
        log_lifts = {
            stem: log(
                (max(confidence_sums[stem] - excluded_sums[stem], 0) / mean_confidence + SUBJECT_PSEUDOCOUNT)
                / (stem_counts[stem] - excluded_count + SUBJECT_PSEUDOCOUNT)
            )
            for stem, excluded_count in excluded_counts.items()
        }
        scored_ranking[short_form] = [
            _replace_subject_score(
                candidate, [log_lifts[stem] for stem in stems_by_name[candidate.long_form]]
            )
            if candidate.reference_support
            else candidate
            for candidate in candidates
        ]
    return scored_ranking


def _replace_subject_score(candidate: Candidate, log_lifts: Sequence[float]) -> Candidate:
    """Return `candidate` with the mean of `log_lifts` as its subject score, or unchanged if it is empty."""
    support = candidate.reference_support
    if not (support and log_lifts):
        return candidate
    usage = support.usage._replace(subject_score=round(sum(log_lifts) / len(log_lifts), 2))
    return replace(candidate, reference_support=support._replace(usage=usage))


def trim_reference_candidates(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return ranked `candidates` with only the first MAX_ADDED_MEANINGS that only references give."""
    added_indices = [
        index
        for index, candidate in enumerate(candidates)
        if candidate.reference_support and not candidate.features
    ]
    dropped_indices = set(added_indices[MAX_ADDED_MEANINGS:])
    return [candidate for index, candidate in enumerate(candidates) if index not in dropped_indices]
