"""Matching of accepted meanings to authority records, for the curator to confirm."""

__lazy_modules__ = ["rapidfuzz.fuzz"]

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_count, format_quoted
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import (
    ChangeEvent,
    DecisionStatus,
    Form,
    FormKind,
    Identifier,
    ListChange,
    MeaningMetadata,
)
from sflink_gui.domain.references import (
    ReferenceMatch,
    ReferenceProvider,
    ReferenceRecord,
    ReferenceSupport,
    build_lookup_key,
)
from sflink_gui.domain.search import Phrase, SearchSource
from sflink_gui.text.cleaning import normalize_for_search
from sflink_gui.text.name_keys import compute_meaning_key
from sflink_gui.text.surface_forms import generate_long_surface_forms
from sflink_gui.workflows.linking import MAX_REPORTED_FAILURES, SearchCostEstimate
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.reference_lookup import AuthoritySourceAdapter
from sflink_gui.workflows.references import open_references
from sflink_gui.workflows.searcher import ProjectSearcher, SourceSet, open_sources
from sflink_gui.workflows.sheets import form_edits, form_query

MAX_CANDIDATES_PER_MEANING = 9  # so that each can be selected with a digit key
MIN_NAME_SIMILARITY = 85  # rapidfuzz's ratio, from 0 to 100
_QUALIFIER_PATTERN = re.compile(r"\s+\([^()]*\)$")
# Matches "United States. " in "United States. Department of State."
_PARENT_BODIES_PATTERN = re.compile(r".*[\w)]{3}\. ")

type _RecordsByPhrase = defaultdict[Phrase, list[ReferenceRecord]]


class NameMatchLevel(IntEnum):
    """How closely a record's names match a meaning's. A lower value is a closer match."""

    SAME = 0
    VARIANT = 1
    QUALIFIED = 2  # equal after removing a parenthesized qualifier or the parent bodies
    SIMILAR = 3


class ReconciliationCandidate(NamedTuple):
    """An authority record that may describe an accepted meaning."""

    record: ReferenceRecord
    match_level: NameMatchLevel
    shared_short_forms: tuple[str, ...]  # the meaning's short forms that the record also has
    flagged_identifiers: frozenset[Identifier]  # of the meaning, from a row that appears to be swapped

    @property
    def identifier(self) -> Identifier:
        """The record's primary identifier."""
        return self.record.metadata.identifiers[0]


class ReconciliationItem(NamedTuple):
    """An accepted meaning and its candidate records, best first."""

    form: Form
    short_forms: tuple[str, ...]
    metadata: MeaningMetadata
    candidates: tuple[ReconciliationCandidate, ...] = ()
    lookup_error: str = ""  # If set, an empty `candidates` does not mean that no record exists.


@dataclass(frozen=True, slots=True)
class ReconciliationResult:
    """The candidate records of all accepted meanings that were looked up."""

    items: Sequence[ReconciliationItem]
    has_providers: bool  # whether any reference or authority was available
    remaining_cost: SearchCostEstimate  # of querying the authorities for the names not yet looked up
    warnings: Sequence[str]


def find_authority_records(
    project: Project, progress: Progress, budget: int | None = 0, *, should_include_identified: bool = False
) -> ReconciliationResult:
    """Find candidate records for each accepted meaning, in references, cached lookups and web authorities.

    `budget` is the maximum number of web calls, or None for no limit. Meanings that already have an
    identifier are skipped unless `should_include_identified`.
    """
    items = [
        item
        for item in _load_accepted_meanings(project)
        if should_include_identified or not item.metadata.identifiers
    ]
    names = list(dict.fromkeys(item.form.text for item in items))
    short_forms = list(dict.fromkeys(short_form for item in items for short_form in item.short_forms))
    records_by_phrase: _RecordsByPhrase = defaultdict(list)
    with open_references(project, progress) as references, open_sources(project, False, None) as sources:
        for index in references.indexes:
            _collect_reference_records(index, names, short_forms, records_by_phrase, progress)
        authorities = list(filter(_is_authority, sources.services))
        errors_by_name, remaining_cost = _collect_authority_records(
            project, authorities, names, short_forms, budget, records_by_phrase, progress
        )
    return ReconciliationResult(
        _attach_candidates(project, items, records_by_phrase, errors_by_name, progress),
        bool(references.indexes or authorities),
        remaining_cost,
        _format_warnings(errors_by_name.values(), references.unavailable_names),
    )


def confirm_authority_record(
    project: Project, form: Form, candidate: ReconciliationCandidate
) -> ChangeEvent | None:
    """Add the record's identifiers, type, language and variants to the meaning `form`, as one undo step.

    The meaning keeps its name. A flagged identifier is replaced by the record's in the same scheme. Raise
    UserError if `form` has been renamed or deleted.
    """
    with project.begin_step(f"Identify {form.text}", ListChange.IMPORTED) as step:
        if project.forms.get_form(FormKind.LONG, form.id) != form:
            raise UserError(
                f"{format_quoted(form.text)} has been changed or deleted. Look for its record again."
            )
        metadata = form_query.get_meaning_metadata(project, form)
        support = ReferenceSupport((ReferenceMatch(candidate.record),))
        record_metadata = support.build_metadata_for_name(form.text)
        record_schemes = {identifier.scheme for identifier in record_metadata.identifiers}
        retained_identifiers = tuple(
            identifier
            for identifier in metadata.identifiers
            if not (identifier in candidate.flagged_identifiers and identifier.scheme in record_schemes)
        )
        merged_metadata = replace(metadata, identifiers=retained_identifiers).merge_metadata(record_metadata)
        project.forms.set_metadata(step, {form.id: merged_metadata})
    return step.change_event


def require_reconciliation_candidate(
    project: Project, result: ReconciliationResult, name: str, identifier_text: str
) -> tuple[Form, ReconciliationCandidate]:
    """Return the meaning `name` and its candidate in `result` with that identifier, or raise UserError."""
    form = form_query.require_meaning(project, name)
    identifier = form_edits.parse_identifier_arguments([identifier_text])[0]
    for item in result.items:
        if item.form == form:
            for candidate in item.candidates:
                if identifier in candidate.record.metadata.identifiers:
                    return form, candidate
    raise UserError(f"{identifier} is not among the records on offer for {format_quoted(form.text)}.")


def _is_authority(source: SearchSource) -> bool:
    """Return whether `source` can look up records by name, in addition to searching."""
    return isinstance(source, ReferenceProvider)


def _load_accepted_meanings(project: Project) -> list[ReconciliationItem]:
    """Return an item without candidates for each accepted meaning, with the metadata that an export has."""
    with project.db.begin_read():
        links = project.export_queries.get_links([DecisionStatus.ACCEPTED])
        meanings_by_uuid = project.forms.get_meanings_by_uuids(link.meaning_uuid for link in links)
    items_by_uuid: dict[str, ReconciliationItem] = {}
    for link in links:
        form = Form(meanings_by_uuid[link.meaning_uuid].id, FormKind.LONG, link.long_form)
        item = items_by_uuid.get(link.meaning_uuid) or ReconciliationItem(form, (), link.metadata)
        items_by_uuid[link.meaning_uuid] = item._replace(short_forms=(*item.short_forms, link.short_form))
    return list(items_by_uuid.values())


def _build_phrases(names: Iterable[str], short_forms: Iterable[str]) -> list[Phrase]:
    """Return a long-form phrase for each of `names`, then a short-form phrase for each of `short_forms`."""
    return [*map(Phrase, names), *(Phrase(short_form, is_short_form=True) for short_form in short_forms)]


def _collect_reference_records(
    index: ReferenceProvider,
    names: Sequence[str],
    short_forms: Sequence[str],
    records_by_phrase: _RecordsByPhrase,
    progress: Progress,
) -> None:
    """Add to `records_by_phrase` the records of the offline `index` for `names` and `short_forms`."""
    # A subject heading is usually plural, and `index` matches only equal spellings, so inflections are tried.
    surface_forms = [
        (name, surface_form)
        for name in names
        for surface_form in (name, *generate_long_surface_forms(name)[1:])
    ]
    results = [
        *index.find_records_by_names([surface_form for _, surface_form in surface_forms], progress),
        *index.find_records_by_short_forms(short_forms, progress),
    ]
    phrases = _build_phrases((name for name, _ in surface_forms), short_forms)
    for phrase, records_or_error in zip(phrases, results, strict=True):
        if isinstance(records_or_error, list):
            records_by_phrase[phrase] += records_or_error


def _collect_authority_records(
    project: Project,
    authorities: Sequence[SearchSource],
    names: Sequence[str],
    short_forms: Sequence[str],
    budget: int | None,
    records_by_phrase: _RecordsByPhrase,
    progress: Progress,
) -> tuple[dict[str, str], SearchCostEstimate]:
    """Query `authorities` for `names` within `budget` calls. Add all cached records to `records_by_phrase`.

    Return the error message by name for failed lookups, and the cost of the lookups that remain.
    """
    phrases = _build_phrases(names, short_forms)
    calls_per_name = sum(authority.limits.max_calls_per_search for authority in authorities)
    errors_by_name: dict[str, str] = {}
    remaining_call_count = 0
    remaining_seconds = 0.0
    pending_authority_names = []
    for authority in authorities:
        max_name_count = None if budget is None else budget // calls_per_name
        errors_by_name |= _query_authority(project, authority, names, max_name_count, progress)
        cached_records = AuthoritySourceAdapter(authority).get_cached_records(project, phrases)
        for phrase, records in cached_records.items():
            records_by_phrase[phrase] += records
        if uncached_count := sum(Phrase(name) not in cached_records for name in names):
            remaining_call_count += uncached_count * authority.limits.max_calls_per_search
            remaining_seconds += uncached_count * authority.limits.seconds_per_call
            pending_authority_names.append(authority.name)
    cost = SearchCostEstimate(remaining_call_count, remaining_seconds, tuple(pending_authority_names))
    return errors_by_name, cost


def _query_authority(
    project: Project,
    authority: SearchSource,
    names: Sequence[str],
    max_name_count: int | None,
    progress: Progress,
) -> dict[str, str]:
    """Look up and cache at most `max_name_count` of the uncached `names`. Return error messages by name."""
    source = AuthoritySourceAdapter(authority)
    queries = [source.build_query(Phrase(name)) for name in names]
    cached_results = project.searches.get_cached_results(source.cache_key, queries)
    uncached_queries = [query for query in queries if query not in cached_results]
    searcher = ProjectSearcher(
        project.searches, SourceSet(None, [source]), project.runs.get_latest_run_id(), lambda _: (), progress
    )
    return {
        response.query.phrases[0].text: response.error_message
        for response in searcher.run_queries(uncached_queries[:max_name_count])
        if response.error_message
    }


def _attach_candidates(
    project: Project,
    items: Sequence[ReconciliationItem],
    records_by_phrase: _RecordsByPhrase,
    errors_by_name: Mapping[str, str],
    progress: Progress,
) -> list[ReconciliationItem]:
    """Return `items`, each with its lookup error and the best records found for its name or short forms."""
    stored_metadata = project.forms.get_metadata(item.form.id for item in items)
    empty_metadata = MeaningMetadata()
    completed_items = []
    for batch in iter_batches_with_progress(items, "Comparing names", progress):
        for item in batch:
            phrases = _build_phrases([item.form.text], item.short_forms)
            records = (record for phrase in phrases for record in records_by_phrase.get(phrase, ()))
            candidates = _rank_candidates(item, records, stored_metadata.get(item.form.id, empty_metadata))
            completed_items.append(
                item._replace(candidates=candidates, lookup_error=errors_by_name.get(item.form.text, ""))
            )
    return completed_items


def _format_warnings(error_messages: Iterable[str], unavailable_reference_names: Iterable[str]) -> list[str]:
    """Return a warning for each of the most frequent lookup errors, and for each unavailable reference."""
    warnings = [
        f"{format_count(count, 'look-up')} failed: {message}"
        for message, count in Counter(error_messages).most_common(MAX_REPORTED_FAILURES)
    ]
    warnings += [
        f"The reference {format_quoted(name)} is not in use on this computer."
        for name in unavailable_reference_names
    ]
    return warnings


def _rank_candidates(
    item: ReconciliationItem, records: Iterable[ReferenceRecord], stored_metadata: MeaningMetadata
) -> tuple[ReconciliationCandidate, ...]:
    """Return the best of the `records` whose names match `item`, merging those that share an identifier.

    A record is excluded if it adds no identifier to `stored_metadata`, or if it conflicts with the item's.
    """
    flagged_identifiers = frozenset(stored_metadata.identifiers).difference(item.metadata.identifiers)
    candidates = []
    for record in records:
        if {*record.metadata.identifiers} <= {*stored_metadata.identifiers}:
            continue
        if item.metadata.without_local_identifiers.has_conflicting_identifiers(record.metadata):
            continue
        if (match_level := _compute_match_level(item, record)) is not None:
            record_keys = set(map(build_lookup_key, record.short_forms))
            shared_short_forms = tuple(
                short_form for short_form in item.short_forms if build_lookup_key(short_form) in record_keys
            )
            candidates.append(
                ReconciliationCandidate(record, match_level, shared_short_forms, flagged_identifiers)
            )
    candidates.sort(
        key=lambda candidate: (
            candidate.match_level is NameMatchLevel.SIMILAR,
            not candidate.shared_short_forms,
            candidate.match_level,
        )
    )
    return tuple(_deduplicate_candidates(candidates)[:MAX_CANDIDATES_PER_MEANING])


def _deduplicate_candidates(candidates: Iterable[ReconciliationCandidate]) -> list[ReconciliationCandidate]:
    """Merge each candidate into the first earlier one that shares an identifier and conflicts in none."""
    unique_candidates: list[ReconciliationCandidate] = []
    for candidate in candidates:
        record = candidate.record
        for index, earlier in enumerate(unique_candidates):
            shared_identifiers = {*earlier.record.metadata.identifiers} & {*record.metadata.identifiers}
            if shared_identifiers and not earlier.record.has_conflicting_identifiers(record):
                unique_candidates[index] = earlier._replace(record=_merge_records(earlier.record, record))
                break
        else:
            unique_candidates.append(candidate)
    return unique_candidates


def _merge_records(primary: ReferenceRecord, secondary: ReferenceRecord) -> ReferenceRecord:
    """Return `primary`, extended with the metadata (except language), summary and provider of `secondary`."""
    provider_name = primary.provider_name
    if secondary.provider_name not in (provider_name, *provider_name.split(", ")):
        provider_name = f"{provider_name}, {secondary.provider_name}"
    return replace(
        primary,
        metadata=primary.metadata.merge_metadata(replace(secondary.metadata, language=None)),
        summary=primary.summary or secondary.summary,
        provider_name=provider_name,
    )


def _compute_match_level(item: ReconciliationItem, record: ReferenceRecord) -> NameMatchLevel | None:
    """Return how closely the names of `record` match those of `item`, or None if they do not match."""
    if compute_meaning_key(item.form.text) == compute_meaning_key(record.name):
        return NameMatchLevel.SAME
    item_names = (item.form.text, *item.metadata.variants)
    record_names = (record.name, *record.metadata.variants)
    if {*map(compute_meaning_key, item_names)} & {*map(compute_meaning_key, record_names)}:
        return NameMatchLevel.VARIANT
    unqualified_name = _QUALIFIER_PATTERN.sub("", item.form.text)
    unqualified_record_names = [_QUALIFIER_PATTERN.sub("", name) for name in record_names]
    unqualified_record_names += [_PARENT_BODIES_PATTERN.sub("", name) for name in unqualified_record_names]
    if compute_meaning_key(unqualified_name) in map(compute_meaning_key, unqualified_record_names):
        return NameMatchLevel.QUALIFIED
    normalized_name = normalize_for_search(unqualified_name)
    is_similar = any(
        ratio(normalized_name, normalize_for_search(name)) >= MIN_NAME_SIMILARITY
        for name in unqualified_record_names
    )
    return NameMatchLevel.SIMILAR if is_similar else None
