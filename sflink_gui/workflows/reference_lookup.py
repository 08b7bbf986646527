"""The single path by which records from offline references and online authorities enter a ranking."""

import json
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from sflink_gui.domain.candidates import Candidate, LinkTask, Ranking
from sflink_gui.domain.errors import SearchFailedError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import FormKind, MeaningMetadata
from sflink_gui.domain.references import (
    ProviderPrecisions,
    RecordsOrError,
    ReferenceMatch,
    ReferenceProvider,
    ReferenceRecord,
)
from sflink_gui.domain.search import Phrase, Query, QueryPurpose, SearchResponse, SearchResult, SearchSource
from sflink_gui.linking import reference_meanings, reference_ranking
from sflink_gui.linking.ranker.linker import CombinedLinker
from sflink_gui.readers.detection.cell_classifiers import has_letters_in_order
from sflink_gui.sources.references.index import MAX_ENTRIES_PER_KEY, ReferenceIndex, ReferenceLookupResult
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.references import open_references
from sflink_gui.workflows.searcher import ProjectSearcher, SourceSet

# For records without a short form, which are matched by letter alignment.
MAX_ALIGNED_MATCHES = 3  # names retained per short form
ALIGNMENT_POOL_SIZE = 4  # names tried per short form, from a large reference
# Without calibration, the linker expects most short forms to have a match, so among few names it is too
# confident of poor ones. A name that lacks the short form's letters in order needs the higher threshold.
MIN_ALIGNMENT_CONFIDENCE = 0.05
MIN_CONFIDENCE_WITHOUT_LETTER_MATCH = 0.9

type MatchesByShortForm = dict[str, list[ReferenceMatch]]


class ReferenceSuggester:
    """Merges the records of a project's references and authorities into the rankings of one linker run."""

    def __init__(
        self, project: Project, authorities: Sequence[SearchSource], document_source: SearchSource | None
    ) -> None:
        self.provider_precisions: ProviderPrecisions = {}
        self.warnings: list[str] = []
        self.searchers: list[ProjectSearcher] = []  # one per queried authority
        self._project = project
        self._authorities = authorities
        self._document_source = document_source

    def iter_merged_rankings(
        self,
        task: LinkTask,
        rankings: Iterable[Ranking],
        max_lookup_count: int,
        searcher: ProjectSearcher | None,
        run_id: int,
        should_flag_failures: bool,
        progress: Progress,
    ) -> Iterator[Ranking]:
        """Yield each of `rankings` with the references' records, then the last with the authorities' too.

        Each authority is queried for at most `max_lookup_count` short forms, least confident first. With
        `should_flag_failures`, a failed lookup flags the short form's queue item.
        """
        matches = self._find_offline_matches(task, progress)
        document_searcher = None
        if self._document_source and searcher:
            document_searcher = ProjectSearcher(
                self._project.searches, SourceSet(self._document_source), run_id, lambda _: (), progress
            )
            document_searcher.response_ids = searcher.response_ids
        meanings = self._build_meanings(matches, document_searcher, progress)
        ranking: Ranking = {}
        merged_ranking = ranking
        for ranking in rankings:
            merged_ranking = self._merge_into_ranking(task, ranking, meanings, progress)
            yield merged_ranking
        if self._authorities:
            queried_short_forms = _sort_by_lookup_priority(task, merged_ranking)[:max_lookup_count]
            for authority in self._authorities:
                online_matches = self._find_online_matches(
                    authority, task.short_forms, queried_short_forms, run_id, should_flag_failures, progress
                )
                _extend_matches(matches, online_matches)
            meanings = self._build_meanings(matches, document_searcher, progress)
            yield self._merge_into_ranking(task, ranking, meanings, progress)

    def _find_offline_matches(self, task: LinkTask, progress: Progress) -> MatchesByShortForm:
        """Return the matches of the task's short forms in the project's references, and collect warnings.

        A short form that a reference lacks is aligned with its records that have no short form. For a
        reference that is unavailable on this computer, the matches stored by an earlier run are used.
        """
        # Without documents or the list's own long forms, nothing could choose among more than are displayed.
        can_disambiguate = self._document_source or not task.has_no_long_forms
        max_record_count = MAX_ENTRIES_PER_KEY if can_disambiguate else reference_ranking.MAX_ADDED_MEANINGS
        matches: MatchesByShortForm = {}
        with open_references(self._project, progress) as references:
            self.warnings += references.warnings
            for index in references.indexes:
                lookup_results = index.lookup_short_forms(task.short_forms, max_record_count, progress)
                results_by_short_form = dict(zip(task.short_forms, lookup_results, strict=True))
                decoy_membership = index.check_short_form_membership(
                    reference_meanings.generate_decoys(task.short_forms)
                )
                direct_matches = _build_matches(results_by_short_form, decoy_membership)
                _extend_matches(matches, direct_matches)
                unmatched = [text for text in task.short_forms if text not in direct_matches]
                _extend_matches(matches, _find_aligned_matches(index, unmatched, task, progress))
            if references.unavailable_names:
                _extend_matches(matches, self._load_stored_matches(references.unavailable_names))
        return matches

    def _load_stored_matches(self, provider_names: Sequence[str]) -> MatchesByShortForm:
        """Return the matches from `provider_names` that are stored with the project's candidates."""
        texts_by_id = {form.id: form.text for form in self._project.forms.get_active_forms(FormKind.SHORT)}
        matches = defaultdict[str, list[ReferenceMatch]](list)
        for candidate in self._project.candidates.iter_with_reference_support(texts_by_id):
            for match in candidate.reference_support.matches if candidate.reference_support else ():
                if match.record.provider_name in provider_names:
                    matches[candidate.short_form].append(match)
        return matches

    def _find_online_matches(
        self,
        authority: SearchSource,
        short_forms: Sequence[str],
        queried_short_forms: Sequence[str],
        run_id: int,
        should_flag_failures: bool,
        progress: Progress,
    ) -> MatchesByShortForm:
        """Query `authority` for `queried_short_forms`, and return its cached matches for all `short_forms`.

        Earlier lookups are always included, so that a small budget removes no suggestion.
        """

        def get_failed_phrases(response: SearchResponse) -> Sequence[Phrase]:
            """Return the phrases to flag for `response`: those of its query if it failed, or else none."""
            return response.query.phrases if response.error_message and should_flag_failures else ()

        source = AuthoritySourceAdapter(authority)
        searcher = ProjectSearcher(
            self._project.searches, SourceSet(None, [source]), run_id, get_failed_phrases, progress
        )
        self.searchers.append(searcher)
        searcher.run_queries(
            [source.build_query(Phrase(short_form, is_short_form=True)) for short_form in queried_short_forms]
        )
        cached_records = source.get_cached_records(
            self._project, [Phrase(short_form, is_short_form=True) for short_form in short_forms]
        )
        return _build_matches(
            {
                phrase.text: ReferenceLookupResult(records, len(records))
                for phrase, records in cached_records.items()
            }
        )

    def _build_meanings(
        self, matches: MatchesByShortForm, document_searcher: ProjectSearcher | None, progress: Progress
    ) -> reference_meanings.MeaningsByShortForm:
        """Group `matches` by meaning, and add each one's usage in the documents if there is a searcher."""
        if not matches:
            return {}
        long_forms = self._project.forms.get_active_forms(FormKind.LONG)
        metadata_by_id = self._project.forms.get_metadata(form.id for form in long_forms)
        empty_metadata = MeaningMetadata()
        metadata_by_name = {
            form.text: metadata_by_id.get(form.id, empty_metadata) for form in reversed(long_forms)
        }
        meanings = reference_meanings.group_matches_by_meaning(matches, metadata_by_name, progress)
        if document_searcher:
            return reference_meanings.add_document_usage(meanings, document_searcher, progress)
        return meanings

    def _merge_into_ranking(
        self,
        task: LinkTask,
        ranking: Ranking,
        meanings: reference_meanings.MeaningsByShortForm,
        progress: Progress,
    ) -> Ranking:
        """Return `ranking` with `meanings` added as candidates and rescored. Update `provider_precisions`."""
        if not meanings:
            return ranking
        extended_ranking = reference_ranking.attach_reference_meanings(ranking, meanings, progress)
        first_pass = reference_ranking.rank_with_references(extended_ranking, task.labels, progress)
        ranking_with_subjects = reference_ranking.add_subject_scores(first_pass.ranking, progress)
        final_ranking, self.provider_precisions = reference_ranking.rank_with_references(
            ranking_with_subjects, task.labels, progress
        )
        trimmed_ranking = {
            short_form: reference_ranking.trim_reference_candidates(candidates)
            for short_form, candidates in final_ranking.items()
        }
        return ChainMap(trimmed_ranking, ranking)  # type: ignore[arg-type]


class AuthoritySourceAdapter:
    """A SearchSource whose results are an authority's serialized records.

    It lets record lookups be cached and counted in the same way as searches.
    """

    batch_size = 1

    def __init__(self, authority: SearchSource) -> None:
        """Wrap `authority`, a ReferenceProvider, with its name and limits but a distinct cache key."""
        assert isinstance(authority, ReferenceProvider)
        self._provider: ReferenceProvider = authority
        self.name = authority.name
        self.limits = authority.limits
        self.cache_key = f"entries {authority.cache_key}"

    def build_query(self, phrase: Phrase) -> Query:
        """Return the query that looks up the records of `phrase`."""
        return Query((phrase,), purpose=QueryPurpose.RECORD_LOOKUP)

    def get_cached_records(
        self, project: Project, phrases: Iterable[Phrase]
    ) -> dict[Phrase, list[ReferenceRecord]]:
        """Return the records of those `phrases` that `project` has looked up before, even if stale."""
        cached_results = project.searches.get_cached_results(
            self.cache_key, [*map(self.build_query, phrases)], should_include_stale=True
        )
        return {
            query.phrases[0]: [
                ReferenceRecord.from_json_values(json.loads(result.snippet)) for result in results
            ]
            for query, results in cached_results.items()
        }

    def search_batch(
        self, queries: Sequence[Query], progress: Progress
    ) -> list[list[SearchResult] | SearchFailedError]:
        """Look up the single phrase of each query, and return its records as search results, or the error."""
        outcomes: list[RecordsOrError] = []
        for query in queries:
            [phrase] = query.phrases
            if phrase.is_short_form:
                outcomes += self._provider.find_records_by_short_forms([phrase.text], progress)
            else:
                outcomes += self._provider.find_records_by_names([phrase.text], progress)
        return [
            outcome if isinstance(outcome, SearchFailedError) else [*map(self._to_search_result, outcome)]
            for outcome in outcomes
        ]

    def close(self) -> None:
        """Do nothing. The authority is closed with the project's other sources."""

    def _to_search_result(self, record: ReferenceRecord) -> SearchResult:
        """Return a search result whose snippet is `record` as JSON, with this authority as its provider."""
        record_json = json.dumps(replace(record, provider_name=self.name).to_json_values())
        return SearchResult(record.name, record_json, "", self.name)


def _build_matches(
    results_by_short_form: Mapping[str, ReferenceLookupResult],
    decoy_membership: Mapping[str, bool] | None = None,
) -> MatchesByShortForm:
    """Convert one provider's lookup results to deduplicated matches, each with the provider's overlap.

    `results_by_short_form` must include the empty results, which count in the estimate of the overlap.
    """
    overlaps = reference_meanings.estimate_overlaps(
        {short_form: bool(result.records) for short_form, result in results_by_short_form.items()},
        decoy_membership,
    )
    matches = {}
    for short_form, (records, total_count) in results_by_short_form.items():
        if records:
            unique_records = {
                (record.name.casefold(), record.metadata.identifiers): record for record in records
            }
            meaning_count = total_count - len(records) + len(unique_records)
            overlap = overlaps[reference_meanings.get_length_bucket(short_form)]
            matches[short_form] = [
                ReferenceMatch(record, meaning_count, overlap) for record in unique_records.values()
            ]
    return matches


def _find_aligned_matches(
    index: ReferenceIndex, short_forms: Sequence[str], task: LinkTask, progress: Progress
) -> MatchesByShortForm:
    """Match `short_forms` to the records of `index` that have no short form, by ranking their names."""
    records, competitor_counts = index.find_unabbreviated_records(short_forms, ALIGNMENT_POOL_SIZE, progress)
    records_by_name = defaultdict[str, dict[ReferenceRecord, None]](dict)  # each value is an ordered set
    for record in records:
        records_by_name[record.name.casefold()][record] = None
    if not records_by_name:
        return {}
    long_forms = [next(iter(homonyms)).name for homonyms in records_by_name.values()]
    linker = CombinedLinker(LinkTask(short_forms, long_forms, weights=task.weights), progress)
    # The reference's overlap with the list is applied later. Calibration would count it twice.
    ranking = linker.build_ranking(should_calibrate=False)
    matches = {}
    for short_form, candidates in ranking.items():
        aligned_matches = [
            ReferenceMatch(record, competitor_counts.get(short_form, 1), alignment_score=candidate.confidence)
            for candidate in candidates[:MAX_ALIGNED_MATCHES]
            if _is_confident_alignment(short_form, candidate)
            for record in records_by_name[candidate.long_form.casefold()]
        ]
        if aligned_matches:
            matches[short_form] = aligned_matches
    return matches


def _is_confident_alignment(short_form: str, candidate: Candidate) -> bool:
    """Return whether `candidate` reaches its threshold, which is higher if it lacks the letters in order."""
    has_letters = has_letters_in_order(short_form, candidate.long_form)
    min_confidence = MIN_ALIGNMENT_CONFIDENCE if has_letters else MIN_CONFIDENCE_WITHOUT_LETTER_MATCH
    return (candidate.confidence or 0) >= min_confidence


def _extend_matches(matches: MatchesByShortForm, new_matches: MatchesByShortForm) -> None:
    """Append each list in `new_matches` to the same short form's list in `matches`."""
    for short_form, short_form_matches in new_matches.items():
        matches.setdefault(short_form, []).extend(short_form_matches)


def _sort_by_lookup_priority(task: LinkTask, ranking: Ranking) -> list[str]:
    """Return the task's short forms by ascending top confidence in `ranking`, with the decided ones last."""
    decided_short_forms = {short_form for short_form, _ in task.labels.accepted_pairs}
    decided_short_forms.update(task.labels.unmatched_short_forms)
    top_confidences = {
        short_form: max((candidate.confidence or 0 for candidate in ranking.get(short_form, ())), default=0)
        for short_form in task.short_forms
    }
    return sorted(task.short_forms, key=lambda text: (text in decided_short_forms, top_confidences[text]))
