"""The baseline methods that Tan, Elmacioglu, Kan and Lee (2008) compare."""

__lazy_modules__ = ["numpy"]

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np

from sflink_gui.domain.candidates import Candidate, Hit, LinkTask, Pair, Ranking
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Phrase, Query, Searcher, SearchResponse, SearchResult
from sflink_gui.extraction.mentions import HitCollector
from sflink_gui.linking.queries import (
    build_backward_queries,
    build_forward_queries,
    build_two_way_queries,
    clamp_to_budget,
    search_in_rounds,
)
from sflink_gui.text.normalization import fold_text
from sflink_gui.text.spans import Span
from sflink_gui.text.stop_words import CONNECTIVE_WORDS

MAX_CANDIDATES_PER_SHORT_FORM = 20

type HitsByPair = Mapping[Pair, Sequence[Hit]]


def rank_by_score(
    task: LinkTask, scores: Mapping[Pair, float], hits: HitsByPair, progress: Progress
) -> Ranking:
    """Return each short form's MAX_CANDIDATES_PER_SHORT_FORM best pairs, with ties broken by text.

    Imported pairs are always included, with a score of 0 if `scores` lacks them.
    """
    sort_keys: dict[str, list[tuple[float, str, str]]] = {short_form: [] for short_form in task.short_forms}
    for (short_form, long_form), score in {**dict.fromkeys(task.imported_pairs, 0), **scores}.items():
        sort_keys.setdefault(short_form, []).append((-score, long_form.casefold(), long_form))
    ranking = {}
    for short_form, keys in sort_keys.items():
        progress.raise_if_cancelled()
        ranking[short_form] = [
            Candidate(
                short_form, long_form, -negated_score, hits=tuple(hits.get((short_form, long_form), ()))
            )
            for rank, (negated_score, _, long_form) in enumerate(sorted(keys))
            if rank < MAX_CANDIDATES_PER_SHORT_FORM or (short_form, long_form) in task.imported_pairs
        ]
    return ranking


def rank_by_hit_count(task: LinkTask, hits: HitsByPair, progress: Progress) -> Ranking:
    """Return the ranking in which a pair's score is its number of hits."""
    hit_counts = {pair: len(pair_hits) for pair, pair_hits in hits.items() if pair_hits}
    return rank_by_score(task, hit_counts, hits, progress)


def collect_hits(
    task: LinkTask,
    queries: Sequence[Query],
    searcher: Searcher | None,
    progress: Progress,
    *,
    as_probes: bool = False,
) -> Iterator[tuple[list[SearchResponse], HitsByPair]]:
    """Run as many `queries` as the budget allows, yielding all responses and hits so far after each round."""
    collector = HitCollector(task.short_forms, task.long_forms, progress)
    responses: list[SearchResponse] = []
    for round_responses in search_in_rounds(searcher, queries[: clamp_to_budget(task, len(queries))]):
        responses += round_responses
        collector.add_responses(round_responses, as_probes=as_probes)
        yield responses, collector.hits


# The count methods: a pair's score is the number of results for one form that contain the other.


def link_forward(task: LinkTask, searcher: Searcher | None, progress: Progress) -> Iterator[Ranking]:
    """Search for each short form, and yield a ranking by hit count after each round."""
    for _, hits in collect_hits(task, build_forward_queries(task.short_forms), searcher, progress):
        yield rank_by_hit_count(task, hits, progress)


def link_backward(task: LinkTask, searcher: Searcher | None, progress: Progress) -> Iterator[Ranking]:
    """Search for each long form, and yield a ranking by hit count after each round."""
    for _, hits in collect_hits(task, build_backward_queries(task.long_forms), searcher, progress):
        yield rank_by_hit_count(task, hits, progress)


def link_two_way(task: LinkTask, searcher: Searcher | None, progress: Progress) -> Iterator[Ranking]:
    """Search for each short form and each long form, and yield a ranking by hit count after each round."""
    queries = build_two_way_queries(task.short_forms, task.long_forms)
    for _, hits in collect_hits(task, queries, searcher, progress):
        yield rank_by_hit_count(task, hits, progress)


# Query probing, which searches for phrases that many long forms share, and its adaptive combination.

PROBE_WORD_COUNTS = (2, 3)
MIN_LONG_FORMS_PER_PROBE = 3

_WORD_PATTERN = re.compile(r"\w+")


def build_probe_queries(long_forms: Sequence[str], progress: Progress) -> list[Query]:
    """Return a query for each word n-gram in at least MIN_LONG_FORMS_PER_PROBE forms, most frequent first.

    N-grams that start or end with a connective word are omitted.
    """
    form_counts: Counter[tuple[str, ...]] = Counter()
    for long_form in long_forms:
        progress.raise_if_cancelled()
        words = _WORD_PATTERN.findall(long_form.lower())
        form_counts.update(
            {
                tuple(words[start : start + word_count])
                for word_count in PROBE_WORD_COUNTS
                for start in range(len(words) - word_count + 1)
            }
        )
    frequent_ngrams = sorted(
        (-count, ngram) for ngram, count in form_counts.items() if count >= MIN_LONG_FORMS_PER_PROBE
    )
    return build_backward_queries(
        " ".join(ngram)
        for _, ngram in frequent_ngrams
        if CONNECTIVE_WORDS.isdisjoint((fold_text(ngram[0]), fold_text(ngram[-1])))
    )


def link_by_probing(task: LinkTask, searcher: Searcher | None, progress: Progress) -> Iterator[Ranking]:
    """Search for the phrases that long forms share, and yield a ranking by hit count after each round."""
    queries = build_probe_queries(task.long_forms, progress)
    for _, hits in collect_hits(task, queries, searcher, progress, as_probes=True):
        yield rank_by_hit_count(task, hits, progress)


def link_adaptively(task: LinkTask, searcher: Searcher | None, progress: Progress) -> Iterator[Ranking]:
    """Yield rankings by probing, and then by the two-way count for the short forms that got no hits."""
    probe_ranking: Ranking = {}
    for probe_ranking in link_by_probing(task, searcher, progress):
        yield probe_ranking
    unresolved_short_forms = [
        short_form
        for short_form, candidates in probe_ranking.items()
        if not any(candidate.hits for candidate in candidates)
    ]
    if not unresolved_short_forms:
        return
    if task.budget is not None:
        task = replace(task, budget=task.budget - len(build_probe_queries(task.long_forms, progress)))
    queries = build_two_way_queries(unresolved_short_forms, task.long_forms)
    for _, hits in collect_hits(task, queries, searcher, progress):
        count_ranking = rank_by_hit_count(task, hits, progress)
        yield {**probe_ranking, **{form: count_ranking[form] for form in unresolved_short_forms}}


# Schwartz and Hearst's (2003) algorithm for "long form (short form)", applied to search results.

SHORT_FORM_LENGTH_RANGE = range(2, 11)
MAX_SHORT_FORM_WORDS = 2
_LOOKBEHIND_CHARACTERS = 400
_TOKEN_PATTERN = re.compile(r"\S+")


def link_by_schwartz_hearst(
    task: LinkTask, searcher: Searcher | None, progress: Progress
) -> Iterator[Ranking]:
    """Search for every form, and yield rankings by the number of results with "long form (short form)"."""
    queries = build_two_way_queries(task.short_forms, task.long_forms)
    for _, hits in collect_hits(task, queries, searcher, progress):
        definition_hits = {}
        for pair, pair_hits in hits.items():
            progress.raise_if_cancelled()
            hit_by_result = {hit.result: hit for hit in pair_hits if _is_bracketed_definition(hit)}
            definition_hits[pair] = list(hit_by_result.values())
        yield rank_by_hit_count(task, definition_hits, progress)


def _is_bracketed_definition(hit: Hit) -> bool:
    """Return whether Schwartz and Hearst's algorithm finds exactly the hit's long form in its result."""
    text = hit.result.text
    return any(find_preceding_long_form(text, span) in hit.long_form_spans for span in hit.short_form_spans)


def find_preceding_long_form(text: str, short_span: Span) -> Span | None:
    """Return the span of the long form before the parenthesized short form at `short_span`, or None.

    The short form's characters are matched from right to left, and the first must begin a word.
    """
    start, end = short_span
    short_form = text[start:end]
    is_parenthesized = text.endswith("(", 0, start) and text.startswith(")", end)
    if not (is_parenthesized and _is_valid_short_form(short_form)):
        return None
    words = list(_TOKEN_PATTERN.finditer(text, max(start - _LOOKBEHIND_CHARACTERS, 0), start - 1))
    max_word_count = min(len(short_form) + 5, len(short_form) * 2)
    window = words[-max_word_count:]
    if not window:
        return None
    window_start = window[0].start()
    window_end = window[-1].end()
    offset = window_end
    characters = [character.lower() for character in short_form if character.isalnum()]
    for index, character in reversed(list(enumerate(characters))):
        offset -= 1
        while offset >= window_start and (
            text[offset].lower() != character or (index == 0 and offset > 0 and text[offset - 1].isalnum())
        ):
            offset -= 1
        if offset < window_start:
            return None
    return offset, window_end


def _is_valid_short_form(short_form: str) -> bool:
    """Return whether `short_form` meets Schwartz and Hearst's conditions on length and characters."""
    return (
        len(short_form) in SHORT_FORM_LENGTH_RANGE
        and len(short_form.split()) <= MAX_SHORT_FORM_WORDS
        and short_form[0].isalnum()
        and any(map(str.isalpha, short_form))
    )


# Two methods that convert each form's results to a vector, and score a pair by cosine similarity.

MAX_TERMS_PER_RESULT = 50
_SCORE_DECIMALS = 6  # scores are rounded so that floating-point errors do not break ties

type SparseVector = Mapping[str, float]
type _Vectorizer = Callable[[Sequence[SearchResponse], Progress], list[SparseVector]]


def link_by_hosts(task: LinkTask, searcher: Searcher | None, progress: Progress) -> Iterator[Ranking]:
    """Yield rankings by the similarity of result hosts: inverse host frequency (Tan, Kan and Lee, 2006)."""
    return _link_by_cosine(_build_host_vectors, task, searcher, progress)


def link_by_terms(task: LinkTask, searcher: Searcher | None, progress: Progress) -> Iterator[Ranking]:
    """Yield rankings by the similarity of the terms in the forms' results (Sahami and Heilman, 2006)."""
    return _link_by_cosine(_build_term_vectors, task, searcher, progress)


def _link_by_cosine(
    vectorize: _Vectorizer, task: LinkTask, searcher: Searcher | None, progress: Progress
) -> Iterator[Ranking]:
    """Search for every form, and after each round yield a ranking by the cosine of the response vectors."""
    queries = build_two_way_queries(task.short_forms, task.long_forms)
    for responses, hits in collect_hits(task, queries, searcher, progress):
        phrases = [response.query.phrases[0] for response in responses]
        vectors = dict(zip(phrases, vectorize(responses, progress), strict=True))
        yield rank_by_score(task, _compute_top_cosines(task, vectors, progress), hits, progress)


def _build_host_vectors(responses: Sequence[SearchResponse], progress: Progress) -> list[SparseVector]:
    """Return for each response a unit vector of its hosts' counts, weighted by inverse host frequency.

    Raises UserError if there are results but fewer than two distinct hosts.
    """
    host_counters = []
    for response in responses:
        progress.raise_if_cancelled()
        host_counters.append(Counter(filter(None, map(_parse_host, response.results))))
    response_counts = Counter(host for host_counter in host_counters for host in host_counter)
    if len(response_counts) < 2 and any(response.results for response in responses):
        raise UserError(
            "The IHF method compares the web sites that results come from, and these all come from one "
            "host or from local files. Choose another method, or add a source that searches the whole web."
        )
    max_count = max(response_counts.values(), default=0)
    weights = {host: math.log2((max_count + 1) / (count + 1)) + 1 for host, count in response_counts.items()}
    return [
        _normalize_vector({host: count * weights[host] for host, count in host_counter.items()})
        for host_counter in host_counters
    ]


def _parse_host(result: SearchResult) -> str | None:
    """Return the host name in the result's URL, or None if it has none or is malformed."""
    try:
        return urlsplit(result.url).hostname
    except ValueError:
        return None


def _build_term_vectors(responses: Sequence[SearchResponse], progress: Progress) -> list[SparseVector]:
    """Return for each response the normalized centroid of its results' truncated TF-IDF vectors."""
    results = {result for response in responses for result in response.results}
    result_counts: Counter[str] = Counter()
    for result in results:
        progress.raise_if_cancelled()
        result_counts.update(set(_extract_terms(result)))
    idf = {term: math.log((len(results) + 1) / count) for term, count in result_counts.items()}
    vectors = []
    for response in responses:
        progress.raise_if_cancelled()
        centroid: defaultdict[str, float] = defaultdict(float)
        for result in response.results:
            term_counts = Counter(_extract_terms(result))
            ranked_terms = sorted((-count * idf[term], term) for term, count in term_counts.items())
            top_weights = {term: -negated for negated, term in ranked_terms[:MAX_TERMS_PER_RESULT]}
            for term, weight in _normalize_vector(top_weights).items():
                centroid[term] += weight
        vectors.append(_normalize_vector(centroid))
    return vectors


def _extract_terms(result: SearchResult) -> list[str]:
    """Return the folded, lowercase words of the result's text."""
    return fold_text(result.text).lower().split()


def _normalize_vector(vector: SparseVector) -> SparseVector:
    """Return `vector` scaled to a Euclidean length of 1."""
    length = math.hypot(*vector.values())
    return {key: value / length for key, value in vector.items()}


def _compute_top_cosines(
    task: LinkTask, vectors: Mapping[Phrase, SparseVector], progress: Progress
) -> dict[Pair, float]:
    """Return the cosine of each imported pair, and of each short form with its most similar long forms."""
    long_forms = sorted(task.long_forms, key=lambda long_form: (long_form.casefold(), long_form))
    postings: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
    for long_index, long_form in enumerate(long_forms):
        progress.raise_if_cancelled()
        for key, weight in vectors.get(Phrase(long_form), {}).items():
            postings[key].append((long_index, weight))
    long_indices_by_key = {}
    weights_by_key = {}
    for key, key_postings in postings.items():
        progress.raise_if_cancelled()
        long_indices, weights = zip(*key_postings, strict=True)
        long_indices_by_key[key] = np.array(long_indices)
        weights_by_key[key] = np.array(weights)

    scores = {pair: _compute_cosine(vectors, *pair) for pair in task.imported_pairs}
    for short_index, short_form in enumerate(task.short_forms):
        progress.report_stage("Comparing results", short_index, len(task.short_forms))
        vector = vectors.get(Phrase(short_form, is_short_form=True), {})
        if shared_keys := [key for key in vector if key in weights_by_key]:
            cosines = np.bincount(
                np.concatenate([long_indices_by_key[key] for key in shared_keys]),
                np.concatenate([weights_by_key[key] * vector[key] for key in shared_keys]),
            ).round(_SCORE_DECIMALS)
            (nonzero_indices,) = cosines.nonzero()
            order = np.argsort(-cosines[nonzero_indices], kind="stable")
            for long_index in nonzero_indices[order[:MAX_CANDIDATES_PER_SHORT_FORM]].tolist():
                scores[short_form, long_forms[long_index]] = float(cosines[long_index])
    return scores


def _compute_cosine(vectors: Mapping[Phrase, SparseVector], short_form: str, long_form: str) -> float:
    """Return the rounded dot product of the two forms' unit vectors, or 0 if either has none."""
    short_vector = vectors.get(Phrase(short_form, is_short_form=True), {})
    long_vector = vectors.get(Phrase(long_form), {})
    return round(
        sum(weight * long_vector.get(key, 0) for key, weight in short_vector.items()), _SCORE_DECIMALS
    )
