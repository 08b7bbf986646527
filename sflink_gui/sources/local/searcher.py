"""Evaluation of queries against the index.

Passages in which a phrase is prominent come first, since that is where names are defined. The rest come in
the order of their hashes: an unbiased sample that does not depend on how the index was built or on the files'
paths. Duplicates of a passage are returned once, even where the text around them differs.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import tantivy
from tantivy import Occur

from sflink_gui.domain.iterables import iter_round_robin
from sflink_gui.domain.phrase_matching import contains_phrase, get_surface_forms
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Phrase, Query, SearchResult
from sflink_gui.sources.local.manifest import ManifestEntry, build_owner_query
from sflink_gui.sources.local.passages import split_sentences
from sflink_gui.sources.local.schema import (
    CASED_FIELD,
    LOCATION_HASH_BITS,
    NUMBER_FIELD,
    ORDER_FIELD,
    PROMINENT_FIELD,
    WORDS_FIELD,
    to_search_result,
)
from sflink_gui.text.normalization import FoldedText, fold_text

MAX_RESULTS = 100
# The index has no punctuation, so "I O" is a hit for I/O. At most this many hits are verified per phrase.
MAX_VERIFIED_HITS = 2000
FETCH_GROWTH_FACTOR = 8
_PAGE_SIZE = 20_000

# Letters that indicate a Slavic or Baltic language, which inflects names for case.
_INFLECTED_LANGUAGE_PATTERN = re.compile("[а-яąćčďęěėįłńňřśšťůųźżžāēīūļņ]", re.IGNORECASE)
# In folded text: the vowels that are removed to give a stem, and the case endings that may follow the stem.
_FINAL_VOWELS_PATTERN = re.compile("[aeiouyаеиоуыэюяьіє]{1,2}$")
_CASE_ENDING_REGEX = "([aeiouyаеиоуыэюяьіє]{1,2}(j|m|mi|mu|ch|go|ho|s|w|м|ми|му|х|го|в)?)?"
MIN_STEM_CHARACTERS = 4

type _Hit = tuple[int, tantivy.DocAddress]  # a passage's order key and its address in the index


class PassageSearcher:
    """A query evaluator for one snapshot of the index."""

    def __init__(self, schema: tantivy.Schema, searcher: tantivy.Searcher, progress: Progress) -> None:
        self._schema = schema
        self._searcher = searcher
        self._progress = progress

    def find_passages(self, query: Query) -> list[SearchResult]:
        """Return distinct passages that match `query`, up to its limit and at most MAX_RESULTS."""
        limit = min(query.limit, MAX_RESULTS)
        seen_keys: set[int | str] = set()  # text hashes, and keys from `_build_duplicate_key`
        passages_per_group = [
            self._iter_verified_passages(group, limit, seen_keys) for group in query.phrase_groups if group
        ]
        # Round robin, so that a frequent phrase cannot displace a rare one.
        return list(islice(iter_round_robin(passages_per_group), limit))

    def _iter_verified_passages(
        self, phrases: Sequence[Phrase], limit: int, seen_keys: set[int | str]
    ) -> Iterator[SearchResult]:
        """Yield the passages that mention all `phrases`, skipping duplicates by means of `seen_keys`.

        `seen_keys` is updated. `limit` only sizes the fetches; the caller stops the iteration.
        """
        for order_key, address in islice(self._iter_hits(phrases, limit), MAX_VERIFIED_HITS):
            text_hash = order_key >> LOCATION_HASH_BITS
            if text_hash in seen_keys:
                continue
            self._progress.raise_if_cancelled()
            passage = to_search_result(self._searcher.doc(address))
            if all(_has_mention(passage.text, phrase) for phrase in phrases):
                seen_keys.add(text_hash)
                duplicate_key = _build_duplicate_key(passage.snippet, phrases)
                if duplicate_key not in seen_keys:
                    seen_keys.add(duplicate_key)
                    yield passage

    def _iter_hits(self, phrases: Sequence[Phrase], limit: int) -> Iterator[_Hit]:
        """Yield the unverified hits that contain all `phrases`.

        If there are more than `limit`, those with a prominent phrase come first, and recur among the rest.
        """
        query = _combine_queries(Occur.Must, map(self._build_phrase_query, phrases))
        hits = self._iter_distinct_hits(query, limit + 1)
        first_hits = list(islice(hits, limit + 1))
        if len(first_hits) > limit:
            prominence_query = _combine_queries(Occur.Should, map(self._build_prominence_query, phrases))
            yield from self._iter_distinct_hits(
                _combine_queries(Occur.Must, [query, prominence_query]), limit + 1
            )
        yield from chain(first_hits, hits)

    def _iter_distinct_hits(self, query: tantivy.Query, fetch_count: int) -> Iterator[_Hit]:
        """Yield one hit per distinct passage text, fetching `fetch_count` at first and more on demand."""
        text_hashes: set[int] = set()
        while len(text_hashes) < MAX_VERIFIED_HITS // 2:
            hits = self._searcher.search(query, fetch_count, count=False, order_by_field=ORDER_FIELD).hits
            for order_key, address in hits:
                text_hash = order_key >> LOCATION_HASH_BITS
                if text_hash not in text_hashes:
                    text_hashes.add(text_hash)
                    yield order_key, address
            if len(hits) < fetch_count:
                return
            fetch_count *= FETCH_GROWTH_FACTOR

    def _build_phrase_query(self, phrase: Phrase) -> tantivy.Query:
        """Return a query that matches any surface form or inflection of `phrase`."""
        alternatives = list(map(self._build_surface_form_query, get_surface_forms(phrase)))
        if patterns := _build_inflection_patterns(phrase):
            alternatives.append(tantivy.Query.regex_phrase_query(self._schema, WORDS_FIELD, [*patterns]))
        return _combine_queries(Occur.Should, alternatives)

    def _build_surface_form_query(self, surface_form: str) -> tantivy.Query:
        """Return a query for the words of `surface_form` in order. Words with capitals must match in case."""
        words = surface_form.split()
        cased_queries = [self._build_term_query(CASED_FIELD, word) for word in words if word != word.lower()]
        if len(words) == 1:
            return cased_queries[0] if cased_queries else self._build_term_query(WORDS_FIELD, surface_form)
        phrase_query = tantivy.Query.phrase_query(self._schema, WORDS_FIELD, [*surface_form.lower().split()])
        return _combine_queries(Occur.Must, [*cased_queries, phrase_query])

    def _build_prominence_query(self, phrase: Phrase) -> tantivy.Query:
        """Return a query for passages with the last word of `phrase` in the title or near brackets."""
        last_words = {surface_form.rpartition(" ")[2] for surface_form in get_surface_forms(phrase)}
        return _combine_queries(
            Occur.Should, [self._build_term_query(PROMINENT_FIELD, word) for word in last_words]
        )

    def _build_term_query(self, field: str, word: str) -> tantivy.Query:
        """Return a query for the exact token `word` in `field`."""
        return tantivy.Query.term_query(self._schema, field, word, index_option="basic")


def _has_mention(text: str, phrase: Phrase) -> bool:
    """Return whether `text` mentions `phrase`, in any surface form or inflection."""
    # Folding is slow, so the words around the first literal occurrence are tried before the full text.
    offset = text.find(phrase.text) if phrase.is_short_form else text.lower().find(phrase.text.lower())
    if offset >= 0:
        start = text.rfind(" ", 0, offset) + 1
        end = text.find(" ", offset + len(phrase.text))
        if contains_phrase(FoldedText(text[start:] if end < 0 else text[start:end]), phrase):
            return True
    folded = FoldedText(text)
    if contains_phrase(folded, phrase):
        return True
    patterns = _build_inflection_patterns(phrase)
    return bool(patterns and re.search(f" {' '.join(patterns)} ", folded.folded_text.lower()))


def _build_inflection_patterns(phrase: Phrase) -> list[str]:
    """Return one regex per folded word of a Slavic or Baltic name, matching the word with any case ending.

    The list is empty for a short form, a single word, or a name in another language.
    """
    if phrase.is_short_form or phrase.text.isascii() or not _INFLECTED_LANGUAGE_PATTERN.search(phrase.text):
        return []
    words = fold_text(phrase.text).lower().split()
    if len(words) < 2 or not all(map(str.isalnum, words)):
        return []
    stems = [_FINAL_VOWELS_PATTERN.sub("", word) for word in words]
    return [
        stem + _CASE_ENDING_REGEX if len(stem) >= MIN_STEM_CHARACTERS else word
        for stem, word in zip(stems, words, strict=True)
    ]


def _build_duplicate_key(passage: str, phrases: Sequence[Phrase]) -> str:
    """Return a key that near-duplicate passages share: the folded sentences that contain `phrases`.

    Sentences with brackets are preferred. If the sentences hold nothing but the phrases, as a heading does,
    the key is the entire folded passage, since that is what gives them their meaning.
    """
    sentences = split_sentences(passage)
    key_sentences: list[str] = []
    for phrase in phrases:
        lowercase_phrase = phrase.text.lower()
        matching = [
            sentence
            for sentence in sentences
            if phrase.text in sentence or (not phrase.is_short_form and lowercase_phrase in sentence.lower())
        ]
        if not matching:
            matching = [sentence for sentence in sentences if contains_phrase(FoldedText(sentence), phrase)]
        key_sentences += [sentence for sentence in matching if "(" in sentence] or matching or [passage]
    key = fold_text(" ".join(key_sentences)).lower()
    if key == fold_text(" ".join([phrase.text for phrase in phrases])).lower():
        return fold_text(passage).lower()
    return key


def _combine_queries(occur: Occur, queries: Iterable[tantivy.Query]) -> tantivy.Query:
    """Return the conjunction (Occur.Must) or disjunction (Occur.Should) of `queries`."""
    clauses = [(occur, query) for query in queries]
    return clauses[0][1] if len(clauses) == 1 else tantivy.Query.boolean_query(clauses)


def iter_file_passages(
    schema: tantivy.Schema, searcher: tantivy.Searcher, entry: ManifestEntry
) -> Iterator[SearchResult]:
    """Yield all passages of the file that `entry` describes, in document order."""
    fetch_count = min(_PAGE_SIZE, entry.passage_count)
    for page_start in range(0, entry.passage_count, _PAGE_SIZE):
        page_query = tantivy.Query.range_query(
            schema, NUMBER_FIELD, tantivy.FieldType.Unsigned, page_start, page_start + _PAGE_SIZE - 1
        )
        query = _combine_queries(Occur.Must, [build_owner_query(schema, entry.owner_id), page_query])
        hits = searcher.search(query, fetch_count, order_by_field=NUMBER_FIELD, order=tantivy.Order.Asc).hits
        for _, address in hits:
            yield to_search_result(searcher.doc(address))
