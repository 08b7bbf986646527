"""Finding a list's forms in a text, and from that, the search results that count for each pair."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from sflink_gui.domain.candidates import Hit, Pair, SearchDirection
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Query, SearchResponse, SearchResult
from sflink_gui.extraction.definitions import has_credible_definition
from sflink_gui.runtime.incremental_dealloc import IncrementalDeallocDict
from sflink_gui.text.mention_boundaries import confirm_long_form_mention, confirm_short_form_mention
from sflink_gui.text.normalization import FoldedText, fold_text
from sflink_gui.text.spans import Span
from sflink_gui.text.surface_forms import generate_long_surface_forms, generate_short_surface_forms

type SpansByForm = dict[str, tuple[Span, ...]]  # each form's spans are in text order
type _FormIndex = dict[str, tuple[str, ...]]  # the forms that each surface form stands for
type _Mention = tuple[Span, str, str]  # its span, its surface form, and the form that it stands for
type _Cooccurrence = tuple[SearchDirection, str, str]  # direction, short form, long form or variant

MIN_MIXED_CASE_ACRONYM_LENGTH = 3
MAX_LOWERCASE_VARIANT_LENGTH = 4

_NO_SPANS = frozenset[Span]()  # shared, since an empty set for each result would take megabytes
_BRACKETED_TEXT_PATTERN = re.compile(r"\((\w(?:[^()]{0,40}\w)?)\)")


class TextMentions(NamedTuple):
    """The forms of a list that one text mentions."""

    short_form_spans: SpansByForm
    long_form_spans: SpansByForm
    nested_long_spans: Set[Span]  # the spans of long forms that are inside a longer one of the list
    nested_short_forms: tuple[str, ...] = ()  # those inside a longer one of the list, as OAI is in OAI-PMH


class MentionFinder:
    """Finds a list's forms in a text in one pass, however long the list is."""

    def __init__(
        self, short_forms: Iterable[str], long_forms: Iterable[str], progress: Progress | None = None
    ) -> None:
        """Build one phrase matcher for the short forms' surface forms and one for the long forms'."""
        progress = progress or Progress()
        short_form_index = _index_forms(short_forms, generate_short_surface_forms, progress)
        self._short_form_matcher = _PhraseMatcher(short_form_index, progress)
        long_form_index = _index_forms(long_forms, generate_long_surface_forms, progress)
        self._long_form_matcher = _PhraseMatcher(long_form_index, progress)

    def find_mentions(self, text: str, title_length: int = -1) -> TextMentions:
        """Return every mention of the list's forms in `text`.

        If `text` begins with a title of `title_length` characters, no mention crosses the end of that title.
        """
        folded = FoldedText(text)
        short_mentions = [
            (span, surface_form, form)
            for match_span, surface_form, form in self._short_form_matcher.iter_matches(
                folded.folded_text, folded
            )
            if (span := confirm_short_form_mention(form, text, match_span))
            and not span[0] < title_length < span[1]
        ]
        if mixed_case_mentions := list(self._iter_mixed_case_mentions(text)):
            short_mentions = sorted(short_mentions + mixed_case_mentions, key=itemgetter(0))
        lowercase_text = folded.folded_text.lower()
        long_mentions = [
            (span, surface_form, form)
            for match_span, surface_form, form in self._long_form_matcher.iter_matches(lowercase_text, folded)
            if (span := confirm_long_form_mention(form, text, match_span))
            and not span[0] < title_length < span[1]
        ]
        nested_short_spans = _find_nested_spans(short_mentions)
        nested_long_spans = _find_nested_spans(long_mentions)
        return TextMentions(
            _group_spans_by_form(
                (span, form) for span, _, form in short_mentions if span not in nested_short_spans
            ),
            # Inside another name only the list's exact spelling counts: the American Library Association
            # does not mention American Libraries.
            _group_spans_by_form(
                (span, form)
                for span, surface_form, form in long_mentions
                if span not in nested_long_spans or surface_form == fold_text(form).lower()
            ),
            nested_long_spans or _NO_SPANS,
            tuple(form for span, _, form in short_mentions if span in nested_short_spans),
        )

    def _iter_mixed_case_mentions(self, text: str) -> Iterator[_Mention]:
        """Yield the bracketed mentions of uppercase acronyms that are written like Unesco or BnF.

        Outside brackets they do not count, since Smart seldom means SMART.
        """
        form_index = self._short_form_matcher.form_index
        for match in _BRACKETED_TEXT_PATTERN.finditer(text):
            surface_form = fold_text(match[1])
            acronym = surface_form.upper()
            if (
                surface_form in form_index
                or len(surface_form) < MIN_MIXED_CASE_ACRONYM_LENGTH
                or acronym not in form_index
            ):
                continue
            if surface_form in (acronym.title(), *generate_inner_lowercase_variants(acronym)):
                span = match.span(1)
                for form in form_index[acronym]:
                    if confirm_short_form_mention(form, text, span) == span:
                        yield span, surface_form, form


class _PhraseMatcher:
    """Finds surface forms by their first two words. Building an Aho-Corasick automaton would hold the GIL."""

    def __init__(self, form_index: _FormIndex, progress: Progress) -> None:
        """Index the character lengths of the multiword surface forms by their first two words."""
        self.form_index = form_index
        self._lengths_by_bigram: dict[str, tuple[int, ...]] = {}  # in characters, ascending
        for surface_form in form_index:
            progress.raise_if_cancelled()
            if " " in surface_form:
                bigram = " ".join(surface_form.split(" ", 2)[:2])
                lengths = self._lengths_by_bigram.get(bigram, ())
                if len(surface_form) not in lengths:
                    self._lengths_by_bigram[bigram] = tuple(sorted((*lengths, len(surface_form))))
        self._first_words = {bigram.partition(" ")[0] for bigram in self._lengths_by_bigram}

    def iter_matches(self, words: str, folded: FoldedText) -> Iterator[_Mention]:
        """Yield each surface form in `words`, which is the text of `folded`, with its span in the source."""
        form_index = self.form_index
        first_words = self._first_words
        start = 0
        for word, next_word in pairwise(words.split(" ")):
            if word in form_index:
                span = folded.get_source_span(start, start + len(word))
                yield from ((span, word, form) for form in form_index[word])
            if word in first_words:
                for length in self._lengths_by_bigram.get(f"{word} {next_word}", ()):
                    end = start + length
                    if not words.startswith(" ", end):
                        continue
                    surface_form = words[start:end]
                    if forms := form_index.get(surface_form):
                        span = folded.get_source_span(start, end)
                        yield from ((span, surface_form, form) for form in forms)
            start += len(word) + 1


def _index_forms(
    forms: Iterable[str], generate_surface_forms: Callable[[str], list[str]], progress: Progress
) -> _FormIndex:
    """Return `forms` by surface form. A form's exact spelling overrides another form's variant."""
    exact_index: _FormIndex = {}
    variant_index: _FormIndex = {}
    for form in dict.fromkeys(forms):
        progress.raise_if_cancelled()
        singleton = (form,)  # shared by all its surface forms, to save memory
        for position, surface_form in enumerate(generate_surface_forms(form)):
            index = variant_index if position else exact_index
            index[surface_form] = index[surface_form] + singleton if surface_form in index else singleton
    variant_index.update(exact_index)
    return variant_index


def generate_inner_lowercase_variants(acronym: str) -> list[str]:
    """Return a short `acronym` with each inner letter in turn in lower case, as in DoD and BnF."""
    if len(acronym) > MAX_LOWERCASE_VARIANT_LENGTH or not acronym.isalpha():
        return []
    return [
        acronym[:index] + acronym[index].lower() + acronym[index + 1 :]
        for index in range(1, len(acronym) - 1)
    ]


def _find_nested_spans(mentions: list[_Mention]) -> set[Span]:
    """Return the spans of `mentions` that are inside another, longer span."""
    nested_spans: set[Span] = set()
    if len(mentions) > 1:
        max_end = 0
        for start, negative_end in sorted({(start, -end) for (start, end), _, _ in mentions}):
            end = -negative_end
            if end <= max_end:
                nested_spans.add((start, end))
            else:
                max_end = end
    return nested_spans


def _group_spans_by_form(mentions: Iterable[tuple[Span, str]]) -> SpansByForm:
    """Return the spans of each form, without any that overlaps the form's previous span."""
    spans_by_form: dict[str, list[Span]] = {}
    for span, form in mentions:
        spans = spans_by_form.setdefault(form, [])
        # A form's mentions can overlap, as those of "ha ha" do in "ha ha ha".
        if not spans or spans[-1][1] <= span[0]:
            spans.append(span)
    return {form: tuple(spans) for form, spans in spans_by_form.items()}


class HitCollector:
    """Accumulates `hits` over any number of search rounds. A result counts once for a pair in each direction.

    `variants` maps other names, such as "Cisco", to the long forms of the list that they stand for.
    `pair_variants` overrides that for a (short form, name) pair.
    """

    def __init__(
        self,
        short_forms: Iterable[str],
        long_forms: Iterable[str],
        progress: Progress,
        variants: Mapping[str, str] | None = None,
        pair_variants: Mapping[Pair, str] | None = None,
    ) -> None:
        """Index the forms; `variants` maps names to long forms, `pair_variants` per short form."""
        self.hits: dict[Pair, list[Hit]] = IncrementalDeallocDict()
        self._short_forms = dict.fromkeys(short_forms)
        self._long_forms = dict.fromkeys(long_forms)
        self._variants = {
            name: long_form for name, long_form in (variants or {}).items() if name not in self._long_forms
        }
        self._pair_variants = pair_variants or {}
        self._progress = progress
        self._finder = MentionFinder(self._short_forms, [*self._long_forms, *self._variants], progress)
        self._scans: dict[SearchResult, tuple[TextMentions, set[_Cooccurrence]]] = IncrementalDeallocDict()

    def get_mentions(self, result: SearchResult) -> TextMentions:
        """Return the forms in `result`, which is scanned only once. Variants are among the long forms."""
        mentions, _ = self._scan_result(result)
        return mentions

    def resolve_long_form(self, short_form: str, name: str) -> str:
        """Return the long form of the list that `name` stands for beside `short_form`, or else `name`."""
        return self._pair_variants.get((short_form, name)) or self._variants.get(name, name)

    def add_responses(self, responses: Iterable[SearchResponse], *, as_probes: bool = False) -> None:
        """Add a hit for each pair that a result of `responses` mentions, unless it has been counted.

        A query for forms of the list, singly or ORed, gives forward and backward hits. Any other query, or
        every query with `as_probes`, gives probe hits.
        """
        for response in responses:
            for result in response.results:
                self._progress.raise_if_cancelled()
                mentions, counted = self._scan_result(result)
                for direction, short_form, name in self._iter_cooccurrences(
                    response.query, mentions, as_probes
                ):
                    long_form = self.resolve_long_form(short_form, name)
                    if (direction, short_form, long_form) in counted:
                        continue
                    counted.add((direction, short_form, long_form))
                    name = long_form if long_form in mentions.long_form_spans else name
                    hit = _build_hit(direction, response.query, result, mentions, short_form, name, long_form)
                    self.hits.setdefault((short_form, long_form), []).append(hit)

    def _scan_result(self, result: SearchResult) -> tuple[TextMentions, set[_Cooccurrence]]:
        """Return the cached mentions in `result`, and the co-occurrences that it has already counted for."""
        scan = self._scans.get(result)
        if scan is None:
            scan = self._finder.find_mentions(result.text, len(result.title)), set()
            self._scans[result] = scan
        return scan

    def _iter_cooccurrences(
        self, query: Query, mentions: TextMentions, as_probe: bool
    ) -> Iterator[_Cooccurrence]:
        """Yield each pair, with its direction, that a result of `query` with these `mentions` counts for."""
        # A service may have matched a part of the page that its snippet omits. That is trusted for a single
        # phrase, but with several phrases it is unknown which one matched.
        is_single_phrase = len(query.phrases) == 1
        is_probe = as_probe or (query.should_match_all and not is_single_phrase)
        short_forms = mentions.short_form_spans
        names = mentions.long_form_spans
        for phrase in () if is_probe else query.phrases:
            text = phrase.text
            if phrase.is_short_form and text in self._short_forms:
                if text in short_forms or (is_single_phrase and text not in mentions.nested_short_forms):
                    yield from ((SearchDirection.FORWARD, text, name) for name in names)
            elif text in self._long_forms or text in self._variants:
                if is_single_phrase or text in names:
                    yield from ((SearchDirection.BACKWARD, short_form, text) for short_form in short_forms)
            else:
                is_probe = True
        if is_probe:
            yield from (
                (SearchDirection.PROBE, short_form, name) for short_form in short_forms for name in names
            )


def _build_hit(
    direction: SearchDirection,
    query: Query,
    result: SearchResult,
    mentions: TextMentions,
    short_form: str,
    name: str,
    long_form: str,
) -> Hit:
    """Return the hit of `result` for a pair. `name` is `long_form`, or the variant that the result uses."""
    short_spans = mentions.short_form_spans.get(short_form, ())
    long_spans = mentions.long_form_spans.get(name, ())
    nested_spans = mentions.nested_long_spans
    outer_spans = [span for span in long_spans if span not in nested_spans] if nested_spans else long_spans
    is_definition = has_credible_definition(result.text, short_spans, outer_spans)
    variant = "" if name == long_form else name
    return Hit(direction, query, result, short_spans, long_spans, is_definition, variant)
