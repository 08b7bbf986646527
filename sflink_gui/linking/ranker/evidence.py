"""Reading search results: the hits that count for each pair, and each short form's other definitions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import cached_property

from sflink_gui.domain.candidates import Hit, Pair, SearchDirection
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Query, SearchResponse, SearchResult
from sflink_gui.extraction.definitions import (
    MIN_DEFINITION_CONFIDENCE,
    find_short_form_candidates,
    has_credible_definition,
    is_credible_definition,
)
from sflink_gui.extraction.mentions import HitCollector, TextMentions
from sflink_gui.extraction.similar_names import find_similar_defined_name
from sflink_gui.linking.alignment.long_form_table import LongFormTable, WordRole
from sflink_gui.linking.ranker.aliases import LongFormAliases
from sflink_gui.linking.ranker.fuzzy_mentions import (
    MIN_EQUIVALENT_SIMILARITY,
    FuzzyMention,
    FuzzyMentionFinder,
)
from sflink_gui.linking.ranker.short_form_mentions import (
    DefinedLongFormIndex,
    ShortFormMention,
    find_definitions_cached,
)
from sflink_gui.runtime.incremental_dealloc import IncrementalDeallocDict
from sflink_gui.text.name_comparison import expand_name_span, is_different_name
from sflink_gui.text.name_keys import compute_meaning_key
from sflink_gui.text.spans import Span

MAX_ADJACENT_GAP_CHARACTERS = 6  # the distance up to which two forms are side by side
DEFAULT_GAP_CHARACTERS = 150  # the assumed distance where a snippet omits one of the forms
MAX_COMPARED_SPANS = 20
MAX_MENTIONS_PER_RESULT = 2  # of one short form

_BRACKETED_ACRONYM_PATTERN = re.compile(r"""[\s.,"”']*[(\[]\s*(?:[A-Z][\w ]{1,15}:\s*)?[A-Z]\w*[A-Z]""")


class PairEvidence:
    """The search results that count for each pair. A failed or omitted search counts neither way."""

    def __init__(
        self,
        short_forms: Sequence[str],
        long_table: LongFormTable,
        imported_pairs: Set[Pair],
        aliases: LongFormAliases,
        progress: Progress,
    ) -> None:
        """Build the exact and fuzzy mention finders for the forms, and start with no hits or counts."""
        self.aliases = aliases
        self._long_table = long_table
        self._progress = progress
        self._collector = HitCollector(
            short_forms,
            aliases.core_names,
            progress,
            aliases.long_form_by_alias,
            aliases.long_form_by_unqualified_pair,
        )
        self._fuzzy_finder = FuzzyMentionFinder(long_table, progress)
        # For each result, the short forms whose context in it has been analyzed.
        self._processed_short_forms: dict[SearchResult, set[str]] = IncrementalDeallocDict()
        self._is_different_cache: dict[tuple[Pair, str], bool] = {}
        self._imported_long_forms: dict[str, list[str]] = {}  # by short form
        for short_form, long_form in sorted(imported_pairs):
            self._imported_long_forms.setdefault(short_form, []).append(long_form)
        self.hits = self._collector.hits  # exact matches of long forms and their aliases
        self.fuzzy_hits: dict[Pair, list[tuple[Hit, FuzzyMention]]] = defaultdict(list)
        # Results that define the short form as a name that resembles the long form but is a different one.
        self.near_misses: dict[Pair, set[SearchResult]] = defaultdict(set)
        self.defined_long_forms = DefinedLongFormIndex()
        # The number of results that contain each form.
        self.short_form_result_counts: Counter[str] = Counter()
        self.long_form_result_counts: Counter[str] = Counter()
        # The number of results with any acronym in brackets after each long form.
        self.bracketed_acronym_counts: Counter[str] = Counter()

    def add_responses(self, responses: Sequence[SearchResponse]) -> None:
        """Record the exact hits, fuzzy hits, near misses and out-of-list definitions in `responses`."""
        self._collector.add_responses(responses)
        mentions: list[ShortFormMention] = []
        for response in responses:
            for result in response.results:
                self._progress.raise_if_cancelled()
                if result not in self._processed_short_forms:
                    self._processed_short_forms[result] = set()
                    self._update_form_counts(result)
                mentions += self._process_new_mentions(response.query, result)
        mentions = [mention for mention in mentions if not self._match_imported_long_form(mention)]
        for mention in self._match_fuzzy_long_forms(mentions):
            self._progress.raise_if_cancelled()
            self._record_definition(mention, mention.long_form_span)

    def get_counted_hits(self, pair: Pair) -> tuple[list[Hit], list[tuple[Hit, FuzzyMention]]]:
        """Return the pair's exact hits (one per result, none of another name) and its fuzzy hits."""
        distinct_hits = {hit.result: hit for hit in self.hits.get(pair, ())}.values()
        return [hit for hit in distinct_hits if self._is_valid_hit(pair, hit)], self.fuzzy_hits.get(pair, [])

    def iter_definition_hits(self) -> Iterator[tuple[Pair, list[Hit]]]:
        """Yield each pair of the list that is defined, exactly or by an equivalent name, with those hits."""
        for pair in {**self.hits, **self.fuzzy_hits}:
            self._progress.raise_if_cancelled()
            if hits := self._get_definition_hits(pair):
                yield pair, hits

    def is_supported(self, pair: Pair) -> bool:
        """Return whether some result defines the pair or has its forms side by side.

        Core names and fuzzy matches suffice only if they outnumber the pair's near misses.
        """
        exact_hits, fuzzy_hits = self.get_counted_hits(pair)
        hits = [
            hit
            for hit in exact_hits
            if hit.is_definition or compute_min_gap(hit) <= MAX_ADJACENT_GAP_CHARACTERS
        ]
        support_count = len(hits) + sum(hit.is_definition for hit, _ in fuzzy_hits)
        has_full_name_hit = any(self.aliases.is_full_name(hit.variant) for hit in hits)
        return has_full_name_hit or support_count > len(self.near_misses.get(pair, ()))

    def get_display_hits(self, pair: Pair) -> tuple[Hit, ...]:
        """Return the pair's hits in display order: definitions first, and the long form before variants."""
        hits = [
            hit
            for hit in self.hits.get(pair, ())
            if self._is_valid_hit(pair, hit, may_be_nested=not hit.variant)
        ]
        # A search can match a surface form, such as an inflected one, for which only a fuzzy hit has a span.
        highlighted_results = {hit.result for hit in hits if hit.long_form_spans}
        hit_keys = {(hit.result, hit.direction) for hit in hits}
        hits += [
            hit
            for hit, _ in self.fuzzy_hits.get(pair, ())
            if hit.result not in highlighted_results and (hit.result, hit.direction) not in hit_keys
        ]
        return tuple(sorted(hits, key=lambda hit: (not hit.is_definition, bool(hit.variant))))

    def _get_definition_hits(self, pair: Pair) -> list[Hit]:
        """Return the pair's counted hits that are definitions, either exact or by an equivalent name."""
        if pair not in self.fuzzy_hits and not any(hit.is_definition for hit in self.hits[pair]):
            return []
        exact_hits, fuzzy_hits = self.get_counted_hits(pair)
        equivalent_hits = [hit for hit, mention in fuzzy_hits if mention.is_equivalent]
        return [hit for hit in (*exact_hits, *equivalent_hits) if hit.is_definition]

    def _is_valid_hit(self, pair: Pair, hit: Hit, *, may_be_nested: bool = False) -> bool:
        """Return whether `hit` refers to the pair's long form, not to a longer name or an ordinary word.

        With `may_be_nested`, an occurrence inside a longer long form of the list is accepted.
        """
        short_form, long_form = pair
        text = hit.result.text
        spans = hit.long_form_spans
        if defined_span := self.defined_long_forms.spans.get((short_form, hit.result)):
            extended_spans = {_merge_if_overlapping(span, defined_span) for span in spans} - {*spans}
            if any(self._is_different_name(pair, text[slice(*span)]) for span in extended_spans):
                return False
        if spans and not self.aliases.is_full_name(hit.variant):
            extended_spans = {expand_name_span(long_form, text, span) for span in spans}
            if all(self._is_different_name(pair, text[slice(*span)]) for span in extended_spans):
                return False
        text_mentions = self._collector.get_mentions(hit.result)
        return (
            may_be_nested
            or not spans
            or bool(self._filter_name_spans(hit.result, text_mentions, hit.variant, spans))
        )

    def _is_different_name(self, pair: Pair, text: str) -> bool:
        """Return whether `text` is a different name from the pair's long form and from all of its variants.

        The list's common words may differ, except for an imported pair.
        """
        short_form, long_form = pair
        is_imported = long_form in self._imported_long_forms.get(short_form, ())

        def is_common(word: str) -> bool:
            """Return whether `word` has the COMMON role in the list; always False for an imported pair."""
            return not is_imported and self._long_table.get_word_role(word) == WordRole.COMMON

        key = pair, text
        if key not in self._is_different_cache:
            names = long_form, *self.aliases.variants.get(long_form, ())
            self._is_different_cache[key] = all(
                is_different_name(short_form, name, text, is_common) for name in names
            )
        return self._is_different_cache[key]

    def _filter_name_spans(
        self, result: SearchResult, text_mentions: TextMentions, name: str, spans: Sequence[Span]
    ) -> list[Span]:
        """Return the `spans` of `name` that are neither nested nor a company alias in lowercase."""
        outer_spans = [span for span in spans if span not in text_mentions.nested_long_spans]
        if name[:1].isupper() and self.aliases.long_form_by_alias.get(name) in self.aliases.company_names:
            return [span for span in outer_spans if result.text[span[0]].isupper()]
        return outer_spans

    def _update_form_counts(self, result: SearchResult) -> None:
        """Count `result` for each form in it, and each long form followed by a bracketed acronym."""
        text_mentions = self._collector.get_mentions(result)
        text = result.text
        self.short_form_result_counts.update(text_mentions.short_form_spans.keys())
        long_forms = set()
        long_forms_with_acronym = set()
        for name, spans in text_mentions.long_form_spans.items():
            long_form = self.aliases.long_form_by_alias.get(name, name)
            if self.aliases.is_full_name(name):
                for _, end in self._filter_name_spans(result, text_mentions, name, spans):
                    long_forms.add(long_form)
                    if _BRACKETED_ACRONYM_PATTERN.match(text, end):
                        long_forms_with_acronym.add(long_form)
        self.long_form_result_counts.update(long_forms)
        self.bracketed_acronym_counts.update(long_forms_with_acronym)

    def _process_new_mentions(self, query: Query, result: SearchResult) -> list[ShortFormMention]:
        """Record exact definitions of unprocessed short forms in `result`; return the other mentions."""
        unresolved_mentions = []
        for mentions in self._iter_new_mentions(query, result):
            mention = mentions[0]
            defined_names = self._record_exact_definitions(mention)
            if not defined_names:
                unresolved_mentions += mentions
            elif not self._match_imported_long_form(mention) and not any(
                name[0].lower() == mention.short_form[0].lower() for name in defined_names
            ):
                # The name may be the end of a longer one, as "symptoms" is in "urinary tract symptoms (UTS)".
                self._record_definition(mention, mention.long_form_span)
        return unresolved_mentions

    def _iter_new_mentions(self, query: Query, result: SearchResult) -> Iterator[list[ShortFormMention]]:
        """Yield the mentions of each unprocessed short form in `result`, and mark that short form processed.

        Only short forms that are in `query` or in a definition pattern are included, each with at most
        MAX_MENTIONS_PER_RESULT mentions.
        """
        text = result.text
        processed = self._processed_short_forms[result]
        spans_by_short_form = {
            short_form: spans
            for short_form, spans in self._collector.get_mentions(result).short_form_spans.items()
            if short_form not in processed
        }
        if not spans_by_short_form:
            return
        queried_short_forms = [phrase.text for phrase in query.phrases if phrase.is_short_form]
        _, short_form_candidates = find_short_form_candidates(text)
        pattern_spans = [pattern_match.short_span for pattern_match, _, _ in short_form_candidates]
        for short_form, spans in spans_by_short_form.items():
            is_queried = short_form in queried_short_forms
            defining_spans = _select_defining_spans(text, spans, pattern_spans)
            if not (defining_spans or is_queried):
                continue
            processed.add(short_form)
            is_forward = is_queried and not query.should_match_all
            direction = SearchDirection.FORWARD if is_forward else SearchDirection.PROBE
            yield [
                ShortFormMention(short_form, span, result, query, direction)
                for span in (defining_spans or spans)[:MAX_MENTIONS_PER_RESULT]
            ]

    def _record_exact_definitions(self, mention: ShortFormMention) -> list[str]:
        """Return the list's full names that the mention's short form is defined as, and add their hits.

        They count even if neither form was searched for.
        """
        result = mention.result
        text = result.text
        text_mentions = self._collector.get_mentions(result)
        short_spans = text_mentions.short_form_spans[mention.short_form]
        defined_names = []
        for name, long_spans in text_mentions.long_form_spans.items():
            long_form = self._collector.resolve_long_form(mention.short_form, name)
            if not self.aliases.is_full_name(name):
                continue
            if has_credible_definition(
                text, short_spans, self._filter_name_spans(result, text_mentions, name, long_spans)
            ):
                defined_names.append(name)
                hits = self.hits.setdefault((mention.short_form, long_form), [])
                if all(hit.result != result for hit in hits):
                    variant = "" if name == long_form else name
                    hits.append(
                        Hit(
                            SearchDirection.PROBE,
                            mention.query,
                            result,
                            short_spans,
                            long_spans,
                            True,
                            variant,
                        )
                    )
        return defined_names

    def _match_imported_long_form(self, mention: ShortFormMention) -> bool:
        """Return whether `mention` is defined as an imported long form of its short form, even inexactly.

        If so, that definition is recorded. Otherwise similar but different names become near misses.
        """
        text = mention.result.text
        near_miss_spans = {}
        for long_form in self._imported_long_forms.get(mention.short_form, ()):
            self._progress.raise_if_cancelled()
            pair = mention.short_form, long_form
            for name in long_form, *self.aliases.variants.get(long_form, ()):
                if not (similar_span := find_similar_defined_name(name, text, mention.span)):
                    continue
                span = _merge_if_overlapping(similar_span, mention.long_form_span)
                if self._is_different_name(pair, text[slice(*span)]):
                    near_miss_spans[pair] = mention.long_form_span or span
                    continue
                self._record_equivalent_definition(mention, long_form, span)
                return True
        for pair, span in near_miss_spans.items():
            self._record_near_miss(pair, mention, span)
        return False

    @cached_property
    def _names_by_meaning_key(self) -> dict[str, tuple[str, ...]]:
        """The list's long forms and variants, grouped by their meaning key."""
        names_by_key: dict[str, tuple[str, ...]] = {}
        for name in self._long_table.forms:
            self._progress.raise_if_cancelled()
            key = compute_meaning_key(name)
            names_by_key[key] = *names_by_key.get(key, ()), name
        return names_by_key

    def _record_definition(self, mention: ShortFormMention, long_span: Span | None) -> None:
        """Record the text at `long_span` as a definition: of an equivalent in-list long form, or a new one.

        Does nothing if `long_span` is None, or the result already has a new definition for the short form.
        """
        if not long_span or (mention.short_form, mention.result) in self.defined_long_forms.spans:
            return
        definition = mention.definition
        if definition and definition.long_span == long_span:
            defined_name = definition.long_form
            confidence = definition.confidence
        else:
            defined_name = mention.result.text[slice(*long_span)]
            confidence = MIN_DEFINITION_CONFIDENCE
        # An equal key shows only similarity: "police" and "policy" have the same one.
        for name in self._names_by_meaning_key.get(compute_meaning_key(defined_name), ()):
            long_form = self._collector.resolve_long_form(mention.short_form, name)
            if not self._is_different_name((mention.short_form, long_form), defined_name):
                self._record_equivalent_definition(mention, long_form, long_span)
                return
        self.defined_long_forms.add_definition(mention, long_span, defined_name, confidence)

    def _record_equivalent_definition(
        self, mention: ShortFormMention, long_form: str, long_span: Span
    ) -> None:
        """Add a fuzzy definition hit for `long_form`, unless the result already defines the pair."""
        pair = mention.short_form, long_form
        existing_hits = *self.hits.get(pair, ()), *(hit for hit, _ in self.fuzzy_hits.get(pair, ()))
        if not any(hit.result == mention.result and hit.is_definition for hit in existing_hits):
            hit = mention.to_hit(long_span, is_definition=True, is_variant=True)
            self.fuzzy_hits[pair].append(
                (hit, FuzzyMention(0, long_form, long_span, MIN_EQUIVALENT_SIMILARITY, 0))
            )

    def _record_near_miss(self, pair: Pair, mention: ShortFormMention, long_span: Span) -> None:
        """Record the mention's result as a near miss of `pair`, and `long_span` as its definition."""
        self.near_misses[pair].add(mention.result)
        self._record_definition(mention, long_span)

    def _match_fuzzy_long_forms(self, mentions: list[ShortFormMention]) -> list[ShortFormMention]:
        """Record fuzzy hits and near misses around `mentions`; return those with no in-list definition."""
        resolved_indices = set()
        processed_keys = set()
        near_misses = []
        fuzzy_mentions = self._fuzzy_finder.iter_mentions(
            [(mention.result.text, mention.span) for mention in mentions]
        )
        for fuzzy in sorted(fuzzy_mentions, key=lambda fuzzy: (fuzzy.gap_word_count, -fuzzy.similarity)):
            self._progress.raise_if_cancelled()
            mention = mentions[fuzzy.mention_index]
            long_form = self.aliases.long_form_by_alias.get(fuzzy.long_form, fuzzy.long_form)
            text = mention.result.text
            pair = mention.short_form, long_form
            exact_spans = self._collector.get_mentions(mention.result).long_form_spans
            if (pair, mention.result) in processed_keys or any(
                name in exact_spans for name in self.aliases.get_full_names(long_form)
            ):
                continue
            processed_keys.add((pair, mention.result))
            span = _merge_if_overlapping(
                expand_name_span(fuzzy.long_form, text, fuzzy.span), mention.long_form_span
            )
            if not self._is_different_name(pair, text[slice(*span)]):
                is_definition = is_credible_definition(text, mention.span, fuzzy.span)
                hit = mention.to_hit(fuzzy.span, is_definition=is_definition, is_variant=True)
                self.fuzzy_hits[pair].append((hit, fuzzy))
                if is_definition and fuzzy.is_equivalent:
                    resolved_indices.add(fuzzy.mention_index)
            elif is_credible_definition(text, mention.span, span):
                near_misses.append((fuzzy.mention_index, pair, mention.long_form_span or span))
        for index, pair, span in near_misses:
            if index not in resolved_indices:
                self._record_near_miss(pair, mentions[index], span)
        return [mention for index, mention in enumerate(mentions) if index not in resolved_indices]


def compute_min_gap(hit: Hit) -> int:
    """Return the minimum number of characters between the hit's two forms, or DEFAULT_GAP_CHARACTERS."""
    short_spans = hit.short_form_spans[:MAX_COMPARED_SPANS]
    long_spans = hit.long_form_spans[:MAX_COMPARED_SPANS]
    gaps = [
        max(short_start - long_end, long_start - short_end, 0)
        for short_start, short_end in short_spans
        for long_start, long_end in long_spans
    ]
    return min(gaps, default=DEFAULT_GAP_CHARACTERS)


def _select_defining_spans(text: str, spans: Sequence[Span], pattern_spans: Sequence[Span]) -> list[Span]:
    """Return the `spans` that start inside one of `pattern_spans`, those that `text` defines first."""
    defining_spans = [span for span in spans if any(start <= span[0] < end for start, end in pattern_spans)]
    if len(defining_spans) > 1:
        defined_starts = {definition.short_span[0] for definition in find_definitions_cached(text)}
        defining_spans.sort(key=lambda span: span[0] not in defined_starts)
    return defining_spans


def _merge_if_overlapping(span: Span, other: Span | None) -> Span:
    """Return the union of the two spans if they overlap, or else `span`."""
    if other and other[0] < span[1] and span[0] < other[1]:
        return min(span[0], other[0]), max(span[1], other[1])
    return span
