"""The `combined` and `spelling` methods: ranking by alignment, and then by rounds of searching."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from math import log

import numpy as np

from sflink_gui.domain.candidates import Hit, LinkTask, Pair, Ranking
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Searcher, SearchResponse
from sflink_gui.linking.alignment.scorer import AlignmentScorer
from sflink_gui.linking.arrays import Array, iter_slices, rank_within_groups, to_probabilities
from sflink_gui.linking.ranker.aliases import LongFormAliases
from sflink_gui.linking.ranker.calibration import calibrate_table
from sflink_gui.linking.ranker.definition_stats import (
    UNDEFINED_PROBABILITY,
    DefinitionStats,
    DiscoveredPair,
    build_discovered_table,
)
from sflink_gui.linking.ranker.evidence import PairEvidence
from sflink_gui.linking.ranker.evidence_counts import (
    EvidenceCountCache,
    EvidenceCounts,
    FormEvidenceTotals,
    PairEvidenceStats,
)
from sflink_gui.linking.ranker.features import (
    ALIGNMENT_FEATURES,
    EVIDENCE_FEATURES,
    decode_alignment_log_odds,
)
from sflink_gui.linking.ranker.pair_table import (
    ROW_BATCH_SIZE,
    PairTable,
    build_form_index,
    sort_unique_forms,
)
from sflink_gui.linking.ranker.query_planner import QueryPlanner
from sflink_gui.linking.ranker.scoring import ArrayRanking, PairScores, rank_scored_pairs, score_pairs
from sflink_gui.runtime.incremental_dealloc import IncrementalDeallocDict

MAX_CANDIDATE_DEPTH = 10  # the number of candidates retained for each short form
MIN_RETAINED_LOGIT = -4.0  # a candidate with higher log odds is retained at any rank
# A large list retains fewer candidates by rank, and instead all that have a non-negligible probability.
TOTAL_CANDIDATE_BUDGET = 100_000
MIN_CANDIDATE_DEPTH = 2
LARGE_LIST_MIN_RETAINED_LOGIT = -6.0
# Freezing retains more, since evidence may yet raise a pair by ruling out its competitors.
FROZEN_EXTRA_DEPTH = 2
MIN_FROZEN_LOGIT = -8.0
# The prior log odds of a defined, imported or accepted pair when fitting the ListModel.
KNOWN_PAIR_LOGIT = 6.0
IMPORTED_PAIR_LOGIT_BONUS = 2.0  # in addition to the log odds of picking one long form from the list
LONG_FORM_PSEUDOCOUNT = 3  # reduces that bonus among few long forms, where any pair is already likely
MIN_RANKING_INTERVAL_SECONDS = 5.0


class CombinedLinker:
    """The state of one run: its candidate pairs and their scores, updated after each round of searches."""

    def __init__(self, task: LinkTask, progress: Progress, list_size: int = 0) -> None:
        """Score the list by alignment. If `task` is part of a list, `list_size` is the full list's size."""
        self._task = task
        self._progress = progress
        self._short_forms = sort_unique_forms(task.short_forms)
        self._index_by_short_form = build_form_index(self._short_forms)
        self._imported_pairs = [pair for pair in task.imported_pairs if pair[0] in self._index_by_short_form]
        self._long_forms = sort_unique_forms(
            [*task.long_forms, *(long_form for _, long_form in self._imported_pairs)]
        )
        self._index_by_long_form = build_form_index(self._long_forms)
        self._list_size = list_size or max(len(self._short_forms), len(self._long_forms), 1)
        self._long_form_count = list_size or len(self._long_forms)
        self._variants, self._labeled_long_forms = self._resolve_long_forms()
        decided_pairs = self._normalize_decided_pairs()
        # A long form from outside the list is a candidate only for the short form that it was decided for.
        self._out_of_list_pairs = sorted(
            pair for pair in decided_pairs if pair[1] not in self._index_by_long_form
        )
        self._required_pairs = {*self._imported_pairs, *decided_pairs} - {*self._out_of_list_pairs}

        variant_indices = {
            name: self._index_by_long_form[long_form] for name, long_form in self._variants.items()
        }
        self._scorer = AlignmentScorer(self._short_forms, self._long_forms, variant_indices, progress)
        self._scorer.add_pairs(*self._to_indices([*self._required_pairs]))
        affordable_depth = TOTAL_CANDIDATE_BUDGET // max(len(self._short_forms), 1)
        self._depth = min(max(affordable_depth, MIN_CANDIDATE_DEPTH), MAX_CANDIDATE_DEPTH)
        self._count_cache: EvidenceCountCache | None = None  # created with the evidence, on first use
        self._definition_stats: DefinitionStats | None = None
        self.table: PairTable
        self._scores: PairScores
        self._frozen_features: Array
        self._frozen_log_odds: Array
        self._rescore()

    def _resolve_long_forms(self) -> tuple[dict[str, str], dict[str, str]]:
        """Return the task's usable variants, and the imported or decided in-list long forms by casefold.

        A variant is usable if its long form is in the list and the variant itself is not.
        """
        labels = self._task.labels
        long_form_by_casefold = {long_form.casefold(): long_form for long_form in self._long_forms}
        variants = {
            name: long_form
            for name, long_form in sorted(self._task.variants.items())
            if long_form in self._index_by_long_form and name.casefold() not in long_form_by_casefold
        }
        labeled_pairs = *self._imported_pairs, *labels.accepted_pairs, *labels.rejected_pairs
        labeled_keys = {long_form.casefold() for _, long_form in labeled_pairs}
        return variants, {
            key: long_form_by_casefold[key] for key in labeled_keys & long_form_by_casefold.keys()
        }

    def _normalize_decided_pairs(self) -> set[Pair]:
        """Return the decided pairs of the task's short forms, with one letter case per long form."""
        labels = self._task.labels
        long_form_by_casefold = dict(self._labeled_long_forms)
        return {
            (short_form, long_form_by_casefold.setdefault(long_form.casefold(), long_form))
            for short_form, long_form in sorted({*labels.accepted_pairs, *labels.rejected_pairs})
            if short_form in self._index_by_short_form
        }

    def iter_search_rounds(self, searcher: Searcher, budget: int | None) -> Iterator[None]:
        """Search and rescore in rounds, yielding after each. Earlier evidence is retained."""
        evidence = self._ensure_evidence()
        planner = QueryPlanner(replace(self._task, budget=budget), searcher.limits, evidence.aliases)
        while queries := planner.plan_next_round(
            self.table, to_probabilities(self._scores.logits), self._scores.is_imported
        ):
            responses = searcher.run_queries(queries)
            planner.record_responses(responses)
            evidence.add_responses(responses)
            self._rescore()
            yield

    def build_ranking(self, *, should_calibrate: bool = True) -> Ranking:
        """Return the current ranking: each short form's best candidates and discovered meanings."""
        task = self._task
        min_logit = (
            MIN_RETAINED_LOGIT if self._depth == MAX_CANDIDATE_DEPTH else LARGE_LIST_MIN_RETAINED_LOGIT
        )
        table = self.table.select_rows(np.flatnonzero(self._build_retention_mask(self._depth, min_logit)))
        if should_calibrate and not task.has_no_long_forms:
            table = calibrate_table(table, task.imported_pairs, task.weights, self._progress)
        hits = IncrementalDeallocDict[Pair, tuple[Hit, ...]]()
        discoveries = {pair: DiscoveredPair(*pair) for pair in self._out_of_list_pairs}
        if self._definition_stats:
            evidence = self._ensure_evidence()
            for pair in table.iter_pairs():
                if pair in evidence.hits or pair in evidence.fuzzy_hits:
                    self._progress.raise_if_cancelled()
                    hits[pair] = evidence.get_display_hits(pair)
            for discovery in self._definition_stats.find_discovered_pairs(self._out_of_list_pairs):
                discoveries[discovery.short_form, discovery.long_form] = discovery
        hits |= {pair: discovery.hits for pair, discovery in discoveries.items()}
        table = table.merge_table(build_discovered_table(table.short_forms, [*discoveries.values()]))
        ranked_scores = rank_scored_pairs(
            table, score_pairs(table, task.imported_pairs, task.labels, task.weights)
        )
        return ArrayRanking(table, ranked_scores, hits, {*table.long_forms}.difference(task.long_forms))

    def score_pair(
        self, pair: Pair, responses: Sequence[SearchResponse], stored_features: Array | None
    ) -> tuple[PairTable, DiscoveredPair]:
        """Add `responses` to the evidence, and return `pair` as a one-row table and as a discovered pair.

        `stored_features` is its row from a run on the whole list, if any; its alignment features are reused.
        """
        evidence = self._ensure_evidence()
        evidence.add_responses(responses)
        self._required_pairs.add(pair)
        self._scorer.add_pairs(*self._to_indices([pair]))
        self._rescore({} if stored_features is None else {pair: stored_features})
        probability = self._definition_stats.compute_pair_probability(pair) if self._definition_stats else 0
        row = self.table.select_rows(np.flatnonzero(self.table.build_pair_mask([pair])))
        return row, DiscoveredPair(
            *pair, probability or UNDEFINED_PROBABILITY, evidence.get_display_hits(pair)
        )

    def _ensure_evidence(self) -> PairEvidence:
        """Return the run's evidence, creating it and its count cache on the first call."""
        if self._count_cache is None:
            long_table = self._scorer.long_form_table
            imported_pairs = self._task.imported_pairs
            aliases = LongFormAliases(long_table, self._variants, imported_pairs, self._progress)
            evidence = PairEvidence(self._short_forms, long_table, imported_pairs, aliases, self._progress)
            self._count_cache = EvidenceCountCache(evidence, self._progress)
        return self._count_cache.evidence

    def _rescore(self, stored_features: dict[Pair, Array] | None = None) -> None:
        """Rebuild `table` and its scores from the current evidence, adding any pairs that have gained some.

        `stored_features` gives rows whose alignment features replace the computed ones.
        """
        task = self._task
        cache = self._count_cache
        counts_by_pair = cache.update_counts() if cache else {}
        evidence_pairs = self._to_indices([*counts_by_pair])
        flat_counts = np.fromiter(chain.from_iterable(counts_by_pair.values()), np.float32)
        count_matrix = flat_counts.reshape(-1, len(EvidenceCounts._fields))
        if cache:
            self._definition_stats = DefinitionStats(
                cache.evidence, task.imported_pairs, task.has_no_long_forms
            )
        self._scorer.add_pairs(*evidence_pairs)
        evidence_rows = self._scorer.find_row_indices(*evidence_pairs)

        table = PairTable.from_indices(
            self._short_forms, self._long_forms, self._scorer.short_index, self._scorer.long_index
        )
        defined_rows = evidence_rows[count_matrix[:, EvidenceCounts._fields.index("definition_count")] > 0]
        log_odds = self._fill_alignment_features(table, defined_rows, stored_features or {})
        if cache:
            totals = FormEvidenceTotals(
                cache.evidence, (self._short_forms, self._long_forms), evidence_pairs, count_matrix
            )
            _fill_evidence_features(table, totals, evidence_rows, count_matrix, log_odds)
        self._fill_adjustments(table)
        if task.has_no_long_forms:
            # The long forms were discovered for other short forms, so alignment alone is no evidence.
            is_supported = table.build_pair_mask(self._required_pairs) | (table.definition_probability > 0)
            table = table.select_rows(np.flatnonzero(is_supported))
        self.table = table
        self._scores = score_pairs(table, task.imported_pairs, task.labels, task.weights)
        # A large list already determines its ListModel, and fitting that again in each round would be slow.
        if not cache and not task.has_no_long_forms and self._depth < MAX_CANDIDATE_DEPTH:
            self._freeze_alignment(log_odds)

    def _fill_alignment_features(
        self, table: PairTable, defined_rows: Array, stored_features: dict[Pair, Array]
    ) -> Array:
        """Write the alignment features into `table`, and return each row's alignment log odds.

        The ListModel is fitted again first, with `defined_rows` as known pairs, unless pairs are frozen.
        """
        log_odds = np.empty(len(table.short_index))
        if frozen_count := self._scorer.frozen_pair_count:
            table.features[:frozen_count] = self._frozen_features
            log_odds[:frozen_count] = self._frozen_log_odds
        else:
            self._scorer.fit_model(self._compute_prior_logits(defined_rows), self._list_size)
        features = table.features[:, : len(ALIGNMENT_FEATURES)]
        self._scorer.fill_features(
            features, log_odds, [feature.compute_values for feature in ALIGNMENT_FEATURES]
        )
        for pair, feature_row in stored_features.items():
            row = self._find_rows([pair])
            features[row] = feature_row[: len(ALIGNMENT_FEATURES)]
            log_odds[row] = decode_alignment_log_odds(feature_row)
        return log_odds

    def _fill_adjustments(self, table: PairTable) -> None:
        """Write the imported bonuses, dispute penalties and definition probabilities into `table`."""
        count = self._long_form_count
        table.imported_bonus[self._find_rows(self._imported_pairs)] = (
            IMPORTED_PAIR_LOGIT_BONUS * count / (count + LONG_FORM_PSEUDOCOUNT) + log(count + 1) / 2
        )
        if self._definition_stats:
            penalties = self._definition_stats.compute_dispute_penalties()
            probabilities = self._definition_stats.compute_pair_probabilities()
            table.dispute_penalty[self._find_rows([*penalties])] = [*penalties.values()]
            table.definition_probability[self._find_rows([*probabilities])] = [*probabilities.values()]

    def _freeze_alignment(self, log_odds: Array) -> None:
        """Drop the improbable rows, and store the features and `log_odds` of the others for later rounds."""
        is_retained = self._build_retention_mask(self._depth + FROZEN_EXTRA_DEPTH, MIN_FROZEN_LOGIT)
        self._scorer.freeze_pairs(is_retained)
        rows = np.flatnonzero(is_retained)
        self.table = self.table.select_rows(rows)
        self._scores = PairScores._make(column[rows] for column in self._scores)
        self._frozen_features = self.table.features
        self._frozen_log_odds = log_odds[rows]

    def _compute_prior_logits(self, defined_rows: Array) -> Array:
        """Return each row's prior log odds: high if defined, imported or accepted, and low if rejected."""
        labels = self._task.labels
        prior_logits = np.zeros(len(self._scorer.short_index), np.float32)
        prior_logits[defined_rows] = KNOWN_PAIR_LOGIT
        for pairs, logit in (
            (self._imported_pairs, KNOWN_PAIR_LOGIT),
            (labels.accepted_pairs, KNOWN_PAIR_LOGIT),
            (labels.rejected_pairs, -2 * KNOWN_PAIR_LOGIT),
        ):
            normalized_pairs = [
                (short_form, self._labeled_long_forms.get(long_form.casefold(), ""))
                for short_form, long_form in pairs
            ]
            prior_logits[
                self._find_rows([pair for pair in normalized_pairs if pair in self._required_pairs])
            ] = logit
        return prior_logits

    def _build_retention_mask(self, depth: int, min_logit: float) -> Array:
        """Return whether each row ranks within `depth`, exceeds `min_logit`, or is labeled or defined."""
        table = self.table
        scores = self._scores
        is_retained: Array = rank_within_groups(table.short_index, scores.logits) < depth
        is_retained |= scores.logits > min_logit
        is_retained |= scores.is_imported | scores.is_accepted | scores.is_rejected
        is_retained |= (table.get_feature_column("defined") > 0) | (table.definition_probability > 0)
        return is_retained

    def _find_rows(self, pairs: Sequence[Pair]) -> Array:
        """Return the row of each of `pairs` among the scorer's candidates, which must include them."""
        return self._scorer.find_row_indices(*self._to_indices(pairs))

    def _to_indices(self, pairs: Sequence[Pair]) -> tuple[Array, Array]:
        """Return `pairs` as parallel arrays of short indices and long indices."""
        short_index = np.array([self._index_by_short_form[short_form] for short_form, _ in pairs], np.int64)
        long_index = np.array([self._index_by_long_form[long_form] for _, long_form in pairs], np.int64)
        return short_index, long_index


def _fill_evidence_features(
    table: PairTable,
    totals: FormEvidenceTotals,
    evidence_rows: Array,
    count_matrix: Array,
    alignment_log_odds: Array,
) -> None:
    """Write the evidence features into every row of `table`.

    `count_matrix` has the EvidenceCounts of `evidence_rows`; those of the other rows are zero.
    """
    count_index = np.full(len(table.short_index), -1, np.int32)  # -1 selects the appended row of zeros
    count_index[evidence_rows] = np.arange(len(count_matrix))
    count_matrix = np.pad(count_matrix, ((0, 1), (0, 0)))
    for batch in iter_slices(len(count_index), ROW_BATCH_SIZE):
        pairs = table.short_index[batch], table.long_index[batch]
        stats = PairEvidenceStats(totals, pairs, count_matrix[count_index[batch]], alignment_log_odds[batch])
        table.features[batch, len(ALIGNMENT_FEATURES) :] = np.stack(
            [feature.compute_values(stats) for feature in EVIDENCE_FEATURES], axis=1
        )


def link_combined(task: LinkTask, searcher: Searcher | None, progress: Progress) -> Iterator[Ranking]:
    """Yield the ranking by alignment, and then rankings with search evidence, ending with the final one.

    Intermediate rankings are at least MIN_RANKING_INTERVAL_SECONDS apart.
    """
    linker = CombinedLinker(task, progress)
    yield linker.build_ranking()
    last_yield_time = time.monotonic()
    is_ranking_stale = False
    for _ in _iter_all_rounds(linker, task, searcher):
        is_ranking_stale = time.monotonic() - last_yield_time < MIN_RANKING_INTERVAL_SECONDS
        if not is_ranking_stale:
            yield linker.build_ranking()
            last_yield_time = time.monotonic()
    if is_ranking_stale:
        yield linker.build_ranking()


def link_combined_final_only(
    task: LinkTask, searcher: Searcher | None, progress: Progress
) -> Iterator[Ranking]:
    """Yield only the final ranking of `link_combined`, which saves building the intermediate ones."""
    linker = CombinedLinker(task, progress)
    for _ in _iter_all_rounds(linker, task, searcher):
        progress.raise_if_cancelled()
    yield linker.build_ranking()


def link_by_alignment(task: LinkTask, _searcher: Searcher | None, progress: Progress) -> Iterator[Ranking]:
    """Yield the rankings of `link_combined` without a searcher, which rank by alignment alone."""
    return link_combined(task, None, progress)


def _iter_all_rounds(linker: CombinedLinker, task: LinkTask, searcher: Searcher | None) -> Iterator[None]:
    """Run the search rounds of the task's unbudgeted searcher and then of `searcher`, yielding after each."""
    # Searching documents is free, so the budget is spent on the uncertainty that remains afterwards.
    if task.unbudgeted_searcher is not None:
        yield from linker.iter_search_rounds(task.unbudgeted_searcher, None)
    if searcher is not None:
        yield from linker.iter_search_rounds(searcher, task.budget)
