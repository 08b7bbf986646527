"""Choosing the next searches: those that reduce uncertainty most, several to a call on a tight budget."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import LCSseq

from sflink_gui.domain.candidates import LinkTask
from sflink_gui.domain.search import (
    DEFAULT_RESULT_LIMIT,
    PHRASE_OVERHEAD_CHARACTERS,
    Phrase,
    Query,
    SearchLimits,
    SearchResponse,
)
from sflink_gui.extraction.mentions import generate_inner_lowercase_variants
from sflink_gui.linking.arrays import Array, rank_within_groups
from sflink_gui.linking.queries import clamp_to_budget
from sflink_gui.linking.ranker.aliases import LongFormAliases
from sflink_gui.linking.ranker.pair_table import PairTable

FOLLOW_UP_QUERIES_PER_FORM = 0.5  # in addition to each form's first query, as far as the budget allows
MIN_FOLLOW_UP_UNCERTAINTY = 0.04  # a lower uncertainty does not justify a second search
UNCONFIRMED_PAIR_UNCERTAINTY = 1.1 * MIN_FOLLOW_UP_UNCERTAINTY
FOLLOW_UP_RESULT_LIMIT = 40
PAIR_RESULT_LIMIT = 5
MAX_PAIR_QUERIES_PER_SHORT_FORM = 3
# Where calls are free, the cost is in reading the results. So in a large list, a form with a low
# uncertainty gets only REDUCED_RESULT_LIMIT results.
MAX_FREE_CALL_SECONDS = 0.01
LARGE_LIST_FORM_COUNT = 500
REDUCED_RESULT_LIMIT = 3
SINGLE_ROUND_FORM_COUNT = 20_000  # above this, rescoring the list costs more than a round of free searches
MIN_ROUNDS = 4
MAX_ROUNDS = 40
TARGET_ROUND_SECONDS = 20


class _PlannedQuery(NamedTuple):
    """A proposed query. Those with the highest priority are sent first."""

    priority: float
    query: Query


def estimate_combined_query_count(task: LinkTask, limits: SearchLimits) -> int:
    """Return the maximum number of queries that the `combined` method sends for `task`."""
    form_count = len(task.short_forms) + len(task.long_forms) + len(task.variants) if task.short_forms else 0
    can_follow_up = task.long_forms or limits.max_results > DEFAULT_RESULT_LIMIT
    follow_up_count = ceil(FOLLOW_UP_QUERIES_PER_FORM * form_count) if can_follow_up else 0
    return clamp_to_budget(task, form_count + follow_up_count)


def _generate_case_variants(short_form: str, long_form: str) -> list[str]:
    """Return the mixed-case variants of an uppercase short form that match the long form's initials.

    An example is BnF for BNF, given Bibliothèque nationale de France.
    """
    initials = "".join(word[0] for word in long_form.split())
    variants = generate_inner_lowercase_variants(short_form) if short_form.isupper() else []
    return [variant for variant in variants if LCSseq.similarity(variant, initials) == len(variant)]


class QueryPlanner:
    """The scheduler of one searcher's queries, which divides the budget into rounds."""

    def __init__(self, task: LinkTask, limits: SearchLimits, aliases: LongFormAliases) -> None:
        """Derive the query budget and the round count from the task's size and the time per call."""
        self._limits = limits
        self._aliases = aliases
        self._total_query_count = estimate_combined_query_count(task, limits)
        self._remaining_query_count = self._total_query_count
        self._form_count = len(task.short_forms) + len(task.long_forms) + len(task.variants)
        self._is_budget_tight = self._total_query_count < self._form_count
        are_calls_free = limits.seconds_per_call < MAX_FREE_CALL_SECONDS
        self._should_reduce_results = are_calls_free and self._form_count > LARGE_LIST_FORM_COUNT
        self._is_single_round = (
            are_calls_free and self._form_count > SINGLE_ROUND_FORM_COUNT and not self._is_budget_tight
        )
        # Each round rescores the whole list, so only slow calls justify many rounds.
        total_seconds = 0 if are_calls_free else self._total_query_count * limits.seconds_per_call
        round_count = int(np.clip(total_seconds / TARGET_ROUND_SECONDS, MIN_ROUNDS, MAX_ROUNDS))
        self._remaining_round_count = 1 if self._is_single_round else round_count
        self._requested_limits: dict[Phrase, int] = {}  # the number of results requested for each phrase
        self._queried_pairs: set[tuple[Phrase, ...]] = set()
        self._exhausted_phrases: set[Phrase] = set()  # all of their results have been retrieved
        self._failed_phrases: set[Phrase] = set()

    def plan_next_round(self, table: PairTable, probabilities: Array, is_imported: Array) -> list[Query]:
        """Return the next round's queries and deduct them from the budget. An empty list means finished."""
        # One extra round, at a remaining count of 0, follows up on the results of the last.
        if self._remaining_round_count >= 0:
            call_count = ceil(self._remaining_query_count / max(self._remaining_round_count, 1))
        else:
            call_count = 0
        if self._is_single_round:
            call_count = min(call_count, self._form_count)
        self._remaining_round_count -= 1
        proposals = list(self._propose_queries(table, probabilities, is_imported)) if call_count else []
        order = np.argsort([-proposal.priority for proposal in proposals], kind="stable")
        queries = self._pack_queries(
            [*dict.fromkeys(proposals[index].query for index in order.tolist())], call_count
        )
        self._remaining_query_count -= len(queries)
        return queries

    def record_responses(self, responses: Sequence[SearchResponse]) -> None:
        """Mark the phrases whose search failed or was exhaustive, so that they get no follow-up."""
        for response in responses:
            query = response.query
            if response.error_message:
                self._failed_phrases.update(query.phrases)
            elif len(response.results) < query.limit and not query.should_match_all:
                self._exhausted_phrases.update(query.phrases)

    def _propose_queries(
        self, table: PairTable, probabilities: Array, is_imported: Array
    ) -> Iterator[_PlannedQuery]:
        """Yield every useful query for a form or a pair, with a priority based on its uncertainty."""
        best_probabilities = np.zeros(len(table.short_forms))
        np.maximum.at(best_probabilities, table.short_index, probabilities)
        # A pair matters to the extent that it could become, or cease to be, its short form's best.
        relevance = np.sqrt((probabilities + 0.01) / (best_probabilities[table.short_index] + 0.01))
        pair_uncertainties = probabilities * (1 - probabilities) * relevance
        short_uncertainties = np.bincount(
            table.short_index, pair_uncertainties, len(table.short_forms)
        ) + 0.1 * (1 - best_probabilities)
        # However well an imported pair aligns, the evidence may define its short form differently.
        unconfirmed = table.select_rows(
            np.flatnonzero(is_imported & (table.get_feature_column("defined") == 0))
        )
        short_uncertainties[unconfirmed.short_index] = np.maximum(
            short_uncertainties[unconfirmed.short_index], UNCONFIRMED_PAIR_UNCERTAINTY
        )
        unmatched_probabilities = np.maximum(
            1 - np.bincount(table.long_index, probabilities, len(table.long_forms)), 0
        )
        long_uncertainties = (
            np.bincount(table.long_index, pair_uncertainties, len(table.long_forms))
            + 0.1 * unmatched_probabilities
        )

        case_variants = {
            variant for pair in unconfirmed.iter_pairs() for variant in _generate_case_variants(*pair)
        }
        for variant in sorted(case_variants):
            yield from self._propose_phrase_query(
                Phrase(variant, is_short_form=True), UNCONFIRMED_PAIR_UNCERTAINTY, is_primary=False
            )
        for short_form, uncertainty in zip(table.short_forms, short_uncertainties.tolist(), strict=True):
            yield from self._propose_phrase_query(
                Phrase(short_form, is_short_form=True), uncertainty, is_primary=True
            )
        for long_form, uncertainty in zip(table.long_forms, long_uncertainties.tolist(), strict=True):
            phrase, is_primary = self._select_search_phrase(long_form)
            yield from self._propose_phrase_query(phrase, uncertainty, is_primary=is_primary)
            for variant in self._aliases.variants.get(long_form, ()):
                yield from self._propose_phrase_query(Phrase(variant), uncertainty, is_primary=True)
        if self._limits.max_phrases > 1:
            uncertain_rows = np.flatnonzero(
                (pair_uncertainties > MIN_FOLLOW_UP_UNCERTAINTY / 4)
                & (rank_within_groups(table.short_index, probabilities) < MAX_PAIR_QUERIES_PER_SHORT_FORM)
            )
            for row in uncertain_rows.tolist():
                short_phrase = Phrase(table.short_forms[table.short_index[row]], is_short_form=True)
                long_phrase, _ = self._select_search_phrase(table.long_forms[table.long_index[row]])
                yield from self._propose_pair_query((short_phrase, long_phrase), pair_uncertainties[row])

    def _select_search_phrase(self, long_form: str) -> tuple[Phrase, bool]:
        """Return the most complete unexhausted name of `long_form`, and whether it is the first choice.

        A company is searched for by its core names only. If all names are exhausted, the last is returned.
        """
        core_names = self._aliases.core_names[long_form]
        names = (
            core_names
            if core_names and long_form in self._aliases.company_names
            else [long_form, *core_names]
        )
        name = next((name for name in names if Phrase(name) not in self._exhausted_phrases), names[-1])
        return Phrase(name), name == names[0]

    def _propose_phrase_query(
        self, phrase: Phrase, uncertainty: float, *, is_primary: bool
    ) -> Iterator[_PlannedQuery]:
        """Yield at most one query for `phrase`: its first search, or a follow-up for more results.

        Only the first search for a primary phrase is proposed regardless of `uncertainty`.
        """
        requested_limit = self._requested_limits.get(phrase, 0)
        should_reduce = self._should_reduce_results and uncertainty < MIN_FOLLOW_UP_UNCERTAINTY
        first_limit = min(
            REDUCED_RESULT_LIMIT if should_reduce else DEFAULT_RESULT_LIMIT, self._limits.max_results
        )
        if not requested_limit and is_primary:
            # If the budget allows, every form is searched for once, so that the curator has snippets to read.
            yield _PlannedQuery(uncertainty + (not self._is_budget_tight), Query((phrase,), first_limit))
        elif uncertainty > MIN_FOLLOW_UP_UNCERTAINTY:
            follow_up_limit = min(FOLLOW_UP_RESULT_LIMIT, self._limits.max_results)
            if not requested_limit:
                yield _PlannedQuery(uncertainty / 2, Query((phrase,), first_limit))
            elif requested_limit < follow_up_limit and self._may_have_more_results(phrase):
                yield _PlannedQuery(uncertainty / 3, Query((phrase,), follow_up_limit))

    def _propose_pair_query(self, phrases: tuple[Phrase, ...], uncertainty: float) -> Iterator[_PlannedQuery]:
        """Yield a query for all `phrases` together, if it is new and each one's search was incomplete."""
        may_find_more = all(
            phrase in self._requested_limits and self._may_have_more_results(phrase) for phrase in phrases
        )
        if may_find_more and phrases not in self._queried_pairs and self._is_within_limits(phrases):
            limit = min(PAIR_RESULT_LIMIT, self._limits.max_results)
            yield _PlannedQuery(uncertainty, Query(phrases, limit, should_match_all=True))

    def _may_have_more_results(self, phrase: Phrase) -> bool:
        """Return whether no search for `phrase` has failed or exhausted its results."""
        return phrase not in self._exhausted_phrases and phrase not in self._failed_phrases

    def _is_within_limits(self, phrases: Sequence[Phrase]) -> bool:
        """Return whether one query for `phrases` respects the source's limits on phrases and characters."""
        character_count = sum(len(phrase.text) + PHRASE_OVERHEAD_CHARACTERS for phrase in phrases)
        return len(phrases) <= self._limits.max_phrases and character_count <= self._limits.max_characters

    def _pack_queries(self, ranked_queries: list[Query], call_count: int) -> list[Query]:
        """Return at most `call_count` queries from `ranked_queries`, best first, and record them as sent.

        With a tight budget, first searches for forms of one kind are merged into OR queries.
        """
        max_phrases_per_call = min(
            self._limits.max_results // DEFAULT_RESULT_LIMIT,
            ceil(2 * self._form_count / max(self._total_query_count, 1)),
        )
        queries: list[Query] = []
        open_query_indices: dict[bool, int] = {}  # by `is_short_form`: the query that phrases are merged into
        for query in ranked_queries:
            phrase = query.phrases[0]
            can_merge = self._is_budget_tight and phrase not in self._requested_limits
            index = open_query_indices.get(phrase.is_short_form) if can_merge else None
            phrases = () if index is None else (*queries[index].phrases, phrase)
            if index is not None and len(phrases) <= max_phrases_per_call and self._is_within_limits(phrases):
                queries[index] = Query(phrases, queries[index].limit + query.limit)
            elif len(queries) < call_count:
                if can_merge:
                    open_query_indices[phrase.is_short_form] = len(queries)
                queries.append(query)
            else:
                continue
            if query.should_match_all:
                self._queried_pairs.add(query.phrases)
            else:
                self._requested_limits[phrase] = query.limit
        return queries
