"""The attributes of a class, ranked by their signatures in a search log (Paşca, 2007)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from sflink_gui.domain.attributes import (
    MIN_SHAREABLE_INSTANCE_COUNT,
    Attribute,
    AttributeOccurrence,
    AttributeRanking,
    ContextTemplate,
    SimilarityMeasure,
)
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.mining.signatures import ReferenceSignature, SignatureVector, compute_signature
from sflink_gui.text.spans import Span
from sflink_gui.text.stop_words import QUERY_STOP_WORDS
from sflink_gui.text.tokenization import PhraseFinder, TokenizedText, Tokens, tokenize_text

MAX_QUERY_WORDS = 32  # a longer query is pasted text
MAX_ATTRIBUTE_WORDS = 5


class _InstanceMention(NamedTuple):
    """An instance of the class in a query, as `tokens[start:end]`."""

    tokens: Tokens
    start: int
    end: int
    query: str
    search_count: int


def rank_attributes(
    query_counts: Mapping[str, int],
    instances: Iterable[str],
    seeds: Iterable[str],
    measure: SimilarityMeasure,
    progress: Progress,
) -> AttributeRanking:
    """Rank the phrases that are searched for with `instances`, by their contexts' similarity to the seeds'.

    Raises UserError if there is no seed, or if no query has an instance together with a seed.
    """
    seeds_by_tokens = {tokenize_text(seed): seed.strip() for seed in seeds if tokenize_text(seed)}
    if not seeds_by_tokens:
        raise UserError("Give at least one seed: something that people ask about, such as “address”.")
    # An instance such as IT or WHO would match half the log.
    instance_phrases = {
        phrase for phrase in map(tokenize_text, instances) if not QUERY_STOP_WORDS.issuperset(phrase)
    }
    mentions = _find_instance_mentions(query_counts, PhraseFinder(instance_phrases), progress)
    if not mentions:
        raise UserError("No search in the log names any of these instances. Try another class or log.")
    candidate_pool = (set(map(_extract_remainder, mentions)) - instance_phrases - {()}) | set(seeds_by_tokens)
    occurrences_by_phrase = _collect_occurrences(mentions, candidate_pool, progress)
    missing_seeds = [seed for tokens, seed in seeds_by_tokens.items() if tokens not in occurrences_by_phrase]
    if len(missing_seeds) == len(seeds_by_tokens):
        seed_list = ", ".join(f"“{seed}”" for seed in missing_seeds)
        raise UserError(
            f"No seed occurs in a search together with an instance: {seed_list}. Try other seeds."
        )
    reference = ReferenceSignature(
        _compute_phrase_signature(occurrences_by_phrase[tokens])
        for tokens in seeds_by_tokens
        if tokens in occurrences_by_phrase
    )
    attributes = []
    for index, (phrase, occurrences) in enumerate(occurrences_by_phrase.items()):
        progress.report_stage("Ranking attributes", index, len(occurrences_by_phrase))
        similarity = reference.compute_similarity(_compute_phrase_signature(occurrences), measure)
        attributes.append(
            _build_attribute(phrase, occurrences, similarity, is_seed=phrase in seeds_by_tokens)
        )
    attributes.sort(key=lambda attribute: (-attribute.score, -attribute.instance_count, attribute.text))
    return AttributeRanking(attributes, list(seeds_by_tokens.values()), measure, missing_seeds)


def _find_instance_mentions(
    query_counts: Mapping[str, int], instance_finder: PhraseFinder, progress: Progress
) -> list[_InstanceMention]:
    """Return each occurrence of an instance in a query of up to MAX_QUERY_WORDS words."""
    mentions = []
    for index, (query, search_count) in enumerate(query_counts.items()):
        if not index % 1000:
            progress.report_stage("Finding the class in the log", index, len(query_counts))
        tokens = tokenize_text(query)
        if len(tokens) <= MAX_QUERY_WORDS:
            for start, end in instance_finder.find_spans(tokens):
                mentions.append(_InstanceMention(tokens, start, end, query, search_count))
    return mentions


def _extract_remainder(mention: _InstanceMention) -> Tokens:
    """Return the rest of a query that begins or ends with the instance, without stop words at its ends.

    The result is empty for any other query, or if it would exceed MAX_ATTRIBUTE_WORDS.
    """
    if mention.start == 0:
        remainder = mention.tokens[mention.end :]
    elif mention.end == len(mention.tokens):
        remainder = mention.tokens[: mention.start]
    else:
        return ()
    content_indices = [index for index, word in enumerate(remainder) if word not in QUERY_STOP_WORDS]
    if not content_indices or content_indices[-1] - content_indices[0] >= MAX_ATTRIBUTE_WORDS:
        return ()
    return remainder[content_indices[0] : content_indices[-1] + 1]


def _collect_occurrences(
    mentions: Sequence[_InstanceMention], candidate_pool: Set[Tokens], progress: Progress
) -> dict[Tokens, list[AttributeOccurrence]]:
    """Return, for each phrase of `candidate_pool`, the template of each query that has it and an instance."""
    max_length = max(map(len, candidate_pool))
    occurrences_by_phrase = defaultdict(list)
    for index, (tokens, start, end, query, search_count) in enumerate(mentions):
        progress.report_stage("Collecting templates", index, len(mentions))
        instance = " ".join(tokens[start:end])
        spans = (*_iter_subspans(0, start, max_length), *_iter_subspans(end, len(tokens), max_length))
        for phrase_start, phrase_end in spans:
            phrase = tokens[phrase_start:phrase_end]
            if phrase in candidate_pool:
                template = _build_template(tokens, (start, end), (phrase_start, phrase_end))
                occurrences_by_phrase[phrase].append(
                    AttributeOccurrence(template, instance, query, search_count)
                )
    return dict(occurrences_by_phrase)


def _iter_subspans(start: int, end: int, max_length: int) -> Iterator[Span]:
    """Yield every non-empty span of at most `max_length` within [start, end)."""
    for span_start in range(start, end):
        for span_end in range(span_start + 1, min(span_start + max_length, end) + 1):
            yield span_start, span_end


def _build_template(tokens: Tokens, instance_span: Span, phrase_span: Span) -> ContextTemplate:
    """Return the words of `tokens` before, between and after the two spans, and which span comes first."""
    (first_start, first_end), (second_start, second_end) = sorted([instance_span, phrase_span])
    return ContextTemplate(
        " ".join(tokens[:first_start]),
        " ".join(tokens[first_end:second_start]),
        " ".join(tokens[second_end:]),
        instance_span < phrase_span,
    )


def _compute_phrase_signature(occurrences: Iterable[AttributeOccurrence]) -> SignatureVector:
    """Return the signature of the occurrences' templates, weighted by their search counts."""
    return compute_signature((occurrence.template, occurrence.search_count) for occurrence in occurrences)


def _build_attribute(
    phrase: Tokens, occurrences: Sequence[AttributeOccurrence], similarity: float, *, is_seed: bool
) -> Attribute:
    """Return `phrase` as an attribute, whose score is `similarity` discounted if it has few instances.

    A phrase that occurs with one instance can match the most frequent template by coincidence.
    """
    instance_count = len({occurrence.instance for occurrence in occurrences})
    shrinkage = instance_count / (instance_count + MIN_SHAREABLE_INSTANCE_COUNT)
    search_count = sum({occurrence.query: occurrence.search_count for occurrence in occurrences}.values())
    text = _format_phrase(phrase, occurrences)
    return Attribute(text, similarity * shrinkage, instance_count, search_count, is_seed, occurrences)


def _format_phrase(phrase: Tokens, occurrences: Iterable[AttributeOccurrence]) -> str:
    """Return the folded `phrase` as display text, with its accents and spacing restored from a query."""
    for occurrence in occurrences:
        if not occurrence.query.isascii():
            surface_form = TokenizedText(occurrence.query).find_surface_form(phrase)
            if not surface_form.isascii():
                return surface_form.lower()
    return " ".join(phrase)
