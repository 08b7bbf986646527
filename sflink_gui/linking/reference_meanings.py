"""Grouping the entries of references into meanings, and measuring how a list and its documents use them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from math import log, sqrt
from typing import NamedTuple

from sflink_gui.domain.candidates import Hit
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import LOCAL_IDENTIFIER_SCHEME, MeaningMetadata
from sflink_gui.domain.references import (
    NameUsage,
    ProviderOverlap,
    ReferenceMatch,
    ReferenceRecord,
    ReferenceSupport,
    build_lookup_key,
)
from sflink_gui.domain.search import Phrase, Query, Searcher
from sflink_gui.extraction.mentions import HitCollector
from sflink_gui.text.name_keys import compute_meaning_key
from sflink_gui.text.stop_words import CONNECTIVE_WORDS

PROGRESS_STAGE = "Weighing the references"
MAX_LIFT = 50.0
MAX_EXCESS = 0.3
MAX_LENGTH_BUCKET = 5  # in characters: a short form this long seldom matches by coincidence
# No linker uses these result limits, so its responses are never confused with the ones requested here.
SHORT_FORM_PASSAGE_LIMIT = 21
LONG_FORM_PASSAGE_LIMIT = 3
MAX_DISPLAYED_CONTEXT_WORDS = 3

_DOUBLED_LETTER_PATTERN = re.compile(r"([a-hj-z])(?=\1)")
_WORD_PATTERN = re.compile(r"[^\W\d_]{3,}")


class ReferenceMeaning(NamedTuple):
    """One meaning of a short form, with the reference entries that give it."""

    name: str
    reference_support: ReferenceSupport
    hits: tuple[Hit, ...] = ()


type MeaningsByShortForm = dict[str, list[ReferenceMeaning]]


@lru_cache(maxsize=100_000)
def compute_name_key(name: str) -> str:
    """Return the meaning key of `name` without doubled letters, so post-traumatic equals posttraumatic."""
    return _DOUBLED_LETTER_PATTERN.sub("", compute_meaning_key(name))


def index_words_by_stem(text: str) -> dict[str, str]:
    """Return the lowercase words of `text` by meaning key, except connectives and 1- or 2-letter words."""
    return {
        compute_meaning_key(word): word
        for word in _WORD_PATTERN.findall(text.lower())
        if word not in CONNECTIVE_WORDS
    }


@lru_cache(maxsize=1000)
def get_length_bucket(short_form: str) -> int:
    """Return the length of the short form's lookup key, limited to MAX_LENGTH_BUCKET."""
    return min(len(build_lookup_key(short_form)), MAX_LENGTH_BUCKET)


def generate_decoys(short_forms: Iterable[str]) -> list[str]:
    """Return the short forms' lookup keys with the first two characters swapped, except real keys.

    Such a decoy matches a reference only by coincidence.
    """
    keys = dict.fromkeys(map(build_lookup_key, short_forms))
    swapped_keys = (key[1:2] + key[:1] + key[2:] for key in keys)
    return [decoy for decoy in swapped_keys if decoy not in keys]


def estimate_overlaps(
    is_matched_by_short_form: Mapping[str, bool], is_matched_by_decoy: Mapping[str, bool] | None
) -> dict[int, ProviderOverlap]:
    """Return for each length bucket how much more often a provider matches short forms than decoys.

    A web service is not queried for decoys, so `is_matched_by_decoy` is None. The coincidental rate is then
    estimated from the longest short forms, which seldom match by coincidence.
    """
    match_rates = _compute_match_rates(is_matched_by_short_form)
    if is_matched_by_decoy is None:
        decoy_rates = [max(rate - match_rates[-1] / 4, rate / 2) for rate in match_rates]
    else:
        decoy_rates = _compute_match_rates(is_matched_by_decoy)
    bucket_sizes = Counter(map(get_length_bucket, is_matched_by_short_form))
    overlaps = {}
    for bucket, (match_rate, decoy_rate) in enumerate(zip(match_rates, decoy_rates, strict=True)):
        variance = match_rate * (1 - match_rate) + decoy_rate * (1 - decoy_rate)
        standard_error = sqrt(variance / (bucket_sizes[bucket] + 1))  # large in a short list
        excess = min(max(match_rate - decoy_rate - standard_error, 0), MAX_EXCESS)
        overlaps[bucket] = ProviderOverlap(round(min(match_rate / decoy_rate, MAX_LIFT), 2), round(excess, 3))
    return overlaps


def _compute_match_rates(is_matched_by_form: Mapping[str, bool]) -> list[float]:
    """Return the fraction of forms that match in each length bucket, smoothed toward the overall fraction."""
    counts = Counter((get_length_bucket(form), is_matched) for form, is_matched in is_matched_by_form.items())
    overall_rate = (sum(is_matched_by_form.values()) + 0.1) / (len(is_matched_by_form) + 1)
    return [
        (counts[bucket, True] + overall_rate) / (counts[bucket, True] + counts[bucket, False] + 1)
        for bucket in range(MAX_LENGTH_BUCKET + 1)
    ]


def group_matches_by_meaning(
    matches: Mapping[str, Sequence[ReferenceMatch]],
    list_metadata: Mapping[str, MeaningMetadata],
    progress: Progress,
) -> MeaningsByShortForm:
    """Group each short form's reference matches into meanings, by shared identifier or equivalent name.

    `list_metadata` has the project's long forms. A record that shares an identifier with one takes its name.
    """
    list_name_by_identifier = {
        identifier: name
        for name, metadata in list_metadata.items()
        for identifier in metadata.identifiers
        if identifier.scheme != LOCAL_IDENTIFIER_SCHEME
    }
    name_by_casefold = {name.casefold(): name for name in list_metadata}
    homonym_names = _qualify_homonyms(matches, list_metadata)

    def resolve_name(record: ReferenceRecord) -> str:
        """Return the record's in-list, qualified or original name, in a consistent letter case."""
        name = record.name
        if identifiers := record.metadata.identifiers:
            list_names = filter(None, map(list_name_by_identifier.get, identifiers))
            name = next(list_names, homonym_names.get(record, name))
        return name_by_casefold.setdefault(name.casefold(), name)

    meanings: MeaningsByShortForm = {}
    for short_forms in iter_batches_with_progress(list(matches), PROGRESS_STAGE, progress):
        for short_form in short_forms:
            progress.raise_if_cancelled()
            meanings[short_form] = [
                ReferenceMeaning(name, ReferenceSupport(tuple(group), NameUsage(name in list_metadata)))
                for name, group in _group_matches(matches[short_form], resolve_name, homonym_names).items()
            ]
    return meanings


def _group_matches(
    matches: Sequence[ReferenceMatch],
    resolve_name: Callable[[ReferenceRecord], str],
    homonyms: Collection[ReferenceRecord],
) -> dict[str, list[ReferenceMatch]]:
    """Return one short form's `matches` grouped by identifier or name key, under each group's first name.

    A match does not join a group of another name if their identifiers conflict.
    """
    group_by_key: dict[str, tuple[str, list[ReferenceMatch]]] = {}
    for match in matches:
        record = match.record
        name = resolve_name(record)
        identifier_keys = [
            str(identifier)
            for identifier in record.metadata.identifiers
            if identifier.scheme != LOCAL_IDENTIFIER_SCHEME
        ]
        name_key = name if record in homonyms else compute_name_key(name)
        group_name, members = next(
            filter(None, map(group_by_key.get, [*identifier_keys, name_key])), (name, [])
        )
        if group_name != name and any(
            record.has_conflicting_identifiers(member.record) for member in members
        ):
            group_name = name_key = name
            members = []
        members.append(match)
        group_by_key.update(dict.fromkeys([*identifier_keys, name_key], (group_name, members)))
    return dict(group_by_key.values())


def _qualify_homonyms(
    matches: Mapping[str, Sequence[ReferenceMatch]], list_metadata: Mapping[str, MeaningMetadata]
) -> dict[ReferenceRecord, str]:
    """Return a qualified name for each record whose name several entities share: "Ministry of Health (Peru)".

    Entities differ if their identifiers conflict. The qualifier is the record's summary if that is unique,
    or else its first identifier.
    """
    records_by_name = defaultdict[str, dict[ReferenceRecord, None]](dict)
    for match in chain.from_iterable(matches.values()):
        if match.record.metadata.identifiers:
            records_by_name[match.record.name.casefold()][match.record] = None
    list_record_by_name = {
        name.casefold(): ReferenceRecord(name, metadata=metadata)
        for name, metadata in list_metadata.items()
        if metadata.identifiers
    }
    qualified_names = {}
    for name, records in records_by_name.items():
        homonyms = [*records, *filter(None, [list_record_by_name.get(name)])]
        if len(homonyms) > 1 and any(
            record.has_conflicting_identifiers(homonym) for record in records for homonym in homonyms
        ):
            summary_counts = Counter(record.summary for record in records)
            for record in records:
                is_summary_unique = record.summary and summary_counts[record.summary] == 1
                qualifier = record.summary if is_summary_unique else record.metadata.identifiers[0]
                qualified_names[record] = f"{record.name} ({qualifier})"
    return qualified_names


def add_document_usage(
    meanings: MeaningsByShortForm, documents: Searcher, progress: Progress
) -> MeaningsByShortForm:
    """Return `meanings` with their hits and NameUsage, by searching `documents` for all their forms."""
    short_form_responses = documents.run_queries(
        [
            Query((Phrase(short_form, is_short_form=True),), SHORT_FORM_PASSAGE_LIMIT)
            for short_form in meanings
        ]
    )
    # A meaning's name may be qualified, so its first record's name is searched for.
    record_names = {
        meaning.name: meaning.reference_support.matches[0].record.name
        for meaning in chain.from_iterable(meanings.values())
    }
    names = list(dict.fromkeys(record_names.values()))
    name_responses = documents.run_queries(
        [Query((Phrase(name),), LONG_FORM_PASSAGE_LIMIT) for name in names]
    )
    passage_counts = {
        name: len(response.results) for name, response in zip(names, name_responses, strict=True)
    }
    collector = HitCollector(meanings, [name for name in names if passage_counts[name]], progress)
    collector.add_responses([*short_form_responses, *name_responses])
    context_stems = {}
    for short_form, response in zip(meanings, short_form_responses, strict=True):
        progress.raise_if_cancelled()
        stems = {stem for result in response.results for stem in index_words_by_stem(result.text)}
        context_stems[short_form] = stems - {*index_words_by_stem(short_form)}
    context_frequencies = Counter(chain.from_iterable(context_stems.values()))
    context_count = sum(map(bool, context_stems.values()))

    def add_usage(short_form: str, meaning: ReferenceMeaning) -> ReferenceMeaning:
        """Return `meaning` with its hits, passage counts, and overlap with the context of `short_form`."""
        progress.raise_if_cancelled()
        name = record_names[meaning.name]
        hits = tuple(collector.hits.get((short_form, name), ()))
        word_by_stem = index_words_by_stem(name)
        # A word in the context of every short form, such as "page", is no evidence about this one.
        idf = {stem: log((context_count + 2) / (context_frequencies[stem] + 1)) for stem in word_by_stem}
        shared_stems = sorted(
            word_by_stem.keys() & context_stems[short_form], key=lambda stem: (-idf[stem], stem)
        )
        context_overlap = sum(map(idf.__getitem__, shared_stems)) / (sum(idf.values()) or 1)
        usage = NameUsage(
            is_in_list=meaning.reference_support.usage.is_in_list,
            passage_count=passage_counts[name],
            cooccurrence_count=len({hit.result for hit in hits}),
            context_overlap=round(context_overlap, 2) if context_stems[short_form] else None,
            context_words=tuple(
                word_by_stem[stem] for stem in shared_stems[:MAX_DISPLAYED_CONTEXT_WORDS] if len(stem) > 3
            ),
        )
        return ReferenceMeaning(meaning.name, meaning.reference_support._replace(usage=usage), hits)

    return {
        short_form: [add_usage(short_form, meaning) for meaning in short_form_meanings]
        for short_form, short_form_meanings in meanings.items()
    }
