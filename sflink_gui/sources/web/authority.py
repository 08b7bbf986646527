"""The base class of services that return authority records, and not only snippets."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from textwrap import shorten
from typing import Any, ClassVar, override

from sflink_gui.domain.errors import SearchFailedError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import MeaningMetadata
from sflink_gui.domain.references import RecordsOrError, ReferenceRecord, build_lookup_key
from sflink_gui.domain.search import Phrase, Query, SearchLimits, SearchResult
from sflink_gui.readers.authority_records import build_authority_record
from sflink_gui.sources.web.base import WebSource
from sflink_gui.sources.web.snippets import is_query_match, to_single_line
from sflink_gui.sources.web.url_policy import get_origin
from sflink_gui.text.cleaning import clean_text, normalize_for_search

MAX_ENTRIES_PER_LOOKUP = 20  # for one form
_MAX_VARIANTS = 50
_MAX_NAME_CHARACTERS = 500
_MAX_SUMMARY_CHARACTERS = 200


class AuthoritySource(WebSource):
    """A web source that is also a `ReferenceProvider`.

    A search for snippets returns each record's names, written as definitions: "name (short form)".
    """

    HAS_PHRASE_SEARCH: ClassVar[bool] = False  # if False, a search finds only what `lookup_phrase` does

    @property
    def max_calls_per_lookup(self) -> int:
        """The maximum number of HTTP requests that `lookup_phrase` makes, not counting retries."""
        return 1

    @property
    @override
    def limits(self) -> SearchLimits:
        """The limits, with the cost of a search set to that of a lookup."""
        limits = super().limits
        call_count = self.max_calls_per_lookup
        return replace(
            limits, seconds_per_call=limits.seconds_per_call * call_count, max_calls_per_search=call_count
        )

    def find_records_by_short_forms(
        self, short_forms: Sequence[str], progress: Progress
    ) -> list[RecordsOrError]:
        """Return, for each short form, the records that list it, or the error if its lookup failed."""
        return [
            self._find_records(Phrase(short_form, is_short_form=True), progress) for short_form in short_forms
        ]

    def find_records_by_names(self, names: Sequence[str], progress: Progress) -> list[RecordsOrError]:
        """Return, for each name, the service's records with exact matches first, or the lookup's error."""
        return [self._find_records(Phrase(name), progress) for name in names]

    # Hooks for subclasses.

    @abstractmethod
    def parse_records(self, data: Any) -> list[ReferenceRecord]:
        """Return the records in a response's JSON. Must raise unless `data` is a well-formed success."""

    def lookup_phrase(self, phrase: Phrase, progress: Progress) -> list[ReferenceRecord]:
        """Request and return all records that the service finds for `phrase`, unfiltered and in its order."""
        return self.client.fetch_json(
            lambda: self.build_request(Query((phrase,))), self.parse_records, progress
        )

    # Helpers for subclasses.

    def build_entry(
        self,
        heading: Any,
        acronyms: Iterable[Any],
        other_names: Iterable[Any],
        metadata: MeaningMetadata,
        summary: Any,
        url: Any,
    ) -> ReferenceRecord:
        """Build a record from raw JSON values, cleaning and truncating them.

        If `heading` is itself an acronym, such as UNESCO, the full name among `other_names` replaces it.
        """
        stated_short_forms = _clean_names(acronyms)
        record = build_authority_record(
            _clean_value(heading)[:_MAX_NAME_CHARACTERS],
            [*stated_short_forms, *_clean_names(other_names)],
            metadata,
        )
        short_forms = [
            short_form
            for short_form in dict.fromkeys([*stated_short_forms, *record.short_forms])
            if short_form != record.preferred_name
        ]
        variants = [name for name in record.metadata.variants if name not in short_forms]
        url = to_single_line(url)
        return ReferenceRecord(
            record.preferred_name,
            tuple(short_forms),
            replace(record.metadata, variants=tuple(variants[:_MAX_VARIANTS])),
            shorten(_clean_value(summary), _MAX_SUMMARY_CHARACTERS, placeholder=" …"),
            self.name,
            url if get_origin(url) else "",
        )

    @override
    def parse_results(self, data: Any, query: Query) -> list[SearchResult]:
        """Convert each authority record in the response `data` to a search result, ignoring `query`."""
        return [self._to_search_result(record) for record in self.parse_records(data)]

    @override
    def fetch_results(self, query: Query, progress: Progress) -> list[SearchResult]:
        """Search normally or, without a phrase search, look up the longest phrase and filter by the query."""
        if self.HAS_PHRASE_SEARCH or len(query.phrase_groups) > 1 or not self.can_send_query(query):
            return super().fetch_results(query, progress)
        rarest_phrase = max(query.phrases, key=lambda phrase: len(phrase.text))
        results = map(self._to_search_result, self.lookup_phrase(rarest_phrase, progress))
        return [result for result in results if is_query_match(result.text, query)]

    def _to_search_result(self, record: ReferenceRecord) -> SearchResult:
        """Convert `record` to a result whose snippet lists "name (short form)" definitions, for linkers."""
        names = [record.name, *record.metadata.variants]
        definitions = [f"{name} ({short_form})" for name in names for short_form in record.short_forms]
        return self.build_result(record.name, definitions or names, record.url)

    def _find_records(self, phrase: Phrase, progress: Progress) -> RecordsOrError:
        """Look up `phrase`, and return its best MAX_ENTRIES_PER_LOOKUP records or the SearchFailedError."""
        query = self._normalize_query(Query((phrase,)))
        if not (query.phrases and self.can_send_query(query)):  # no record has so long or empty a name
            return []
        try:
            with self._redact_errors():
                records = [record for record in self.lookup_phrase(query.phrases[0], progress) if record.name]
        except SearchFailedError as error:
            return error
        if phrase.is_short_form:
            records = _filter_by_short_form(records, phrase.text)
        else:
            records = _sort_exact_names_first(records, phrase.text)
        return records[:MAX_ENTRIES_PER_LOOKUP]


def _clean_value(value: Any) -> str:
    """Return a JSON value as one line of cleaned text."""
    return clean_text(to_single_line(value))


def _clean_names(values: Iterable[Any]) -> list[str]:
    """Return JSON values as cleaned text, omitting any that is empty or exceeds _MAX_NAME_CHARACTERS."""
    return [name for name in map(_clean_value, values) if 0 < len(name) <= _MAX_NAME_CHARACTERS]


def _filter_by_short_form(records: Iterable[ReferenceRecord], short_form: str) -> list[ReferenceRecord]:
    """Return the records that list `short_form` and have a different name, with exact spellings first.

    Services also return records whose names merely begin with the short form or contain it.
    """
    key = build_lookup_key(short_form)
    matches = []
    for record in records:
        if short_form in record.metadata.variants:  # classified as a variant, for not looking like an acronym
            other_variants = tuple(variant for variant in record.metadata.variants if variant != short_form)
            record = replace(
                record,
                short_forms=(*record.short_forms, short_form),
                metadata=replace(record.metadata, variants=other_variants),
            )
        if key in map(build_lookup_key, record.short_forms) and build_lookup_key(record.name) != key:
            matches.append(record)
    return sorted(matches, key=lambda record: short_form not in record.short_forms)


def _sort_exact_names_first(records: Iterable[ReferenceRecord], name: str) -> list[ReferenceRecord]:
    """Stably sort `records` so that those with `name` as their normalized name or variant come first."""
    key = normalize_for_search(name)
    return sorted(
        records,
        key=lambda record: key not in map(normalize_for_search, (record.name, *record.metadata.variants)),
    )
