"""Whether planned probes or link patterns would improve `combined`, on the sets that have documents."""

from statistics import mean

import numpy as np
from scipy.optimize import minimize_scalar

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD
from sflink_gui.domain.search import Phrase, Query
from sflink_gui.linking.arrays import to_probabilities
from sflink_gui.linking.metrics import evaluate_ranking
from sflink_gui.mining.link_patterns import induce_link_patterns, iter_templates
from sflink_gui.mining.probes import plan_probes
from sflink_gui.mining.signatures import ReferenceSignature, compute_signature
from tests.benchmarks.datasets import MAIN_DATASET_NAMES, SINGLE_PHRASE_LIMITS, load_dataset, print_table
from tests.benchmarks.fit_weights import rank_held_out


class ProbingSearcher:
    """A searcher that adds a query for each of `phrases` to its first round of queries."""

    def __init__(self, searcher, phrases):
        self._searcher = searcher
        self.limits = searcher.limits
        self._pending_probes = [Query((Phrase(phrase),)) for phrase in phrases]

    def run_queries(self, queries):
        """Run `queries` and, on the first call only, the probes."""
        probes = self._pending_probes
        self._pending_probes = []
        return self._searcher.run_queries([*queries, *probes])


def evaluate_with_probes(dataset, probe_fraction):
    """Return the metrics for a quarter budget on a single-phrase source, `probe_fraction` of it on probes.

    The probes are planned for the long forms that spelling alone leaves uncertain.
    """
    uncertainties = dict.fromkeys(dataset.long_forms, 1.0)
    for candidates in rank_held_out(dataset, None).values():
        for candidate in candidates:
            uncertainties[candidate.long_form] = min(
                uncertainties[candidate.long_form], 1 - candidate.confidence
            )
    phrases = plan_probes(uncertainties, int(probe_fraction * dataset.quarter_budget))
    searcher = ProbingSearcher(dataset.create_searcher(SINGLE_PHRASE_LIMITS), phrases)
    return dataset.score(rank_held_out(dataset, searcher, budget=dataset.quarter_budget - len(phrases)))


def compute_pattern_features(dataset):
    """Return the candidates, whether each is gold, and its similarity to high-confidence link patterns."""
    candidates = [
        candidate
        for row in rank_held_out(dataset, dataset.create_searcher()).values()
        for candidate in row
        if not candidate.is_new
    ]
    patterns = induce_link_patterns(
        candidate.hits for candidate in candidates if candidate.confidence >= AUTO_ACCEPT_THRESHOLD
    )
    labels = np.array(
        [(candidate.short_form, candidate.long_form) in dataset.gold for candidate in candidates]
    )
    reference = ReferenceSignature(
        [compute_signature((pattern.template, pattern.weight_fraction) for pattern in patterns)]
    )
    signatures = (
        compute_signature((template, 1) for template, _ in iter_templates(candidate.hits))
        for candidate in candidates
    )
    return (
        candidates,
        labels,
        np.array([[reference.compute_similarity(signature)] for signature in signatures]),
    )


def evaluate_with_patterns(dataset, features_by_dataset):
    """Return the metrics after adding pattern similarity to each score.

    Its weight is fitted on the other datasets.
    """
    candidates, labels, similarities = zip(
        *(features for name, features in features_by_dataset.items() if name != dataset.name), strict=True
    )
    offsets = np.array([candidate.score for group in candidates for candidate in group])
    similarities = np.concatenate(similarities)[:, 0]
    labels = np.concatenate(labels)

    def compute_loss(weight):
        logits = offsets + weight * similarities
        return (np.logaddexp(0, logits) - labels * logits).sum() + weight**2 / 2

    weight = np.array([minimize_scalar(compute_loss).x])
    candidates, _, similarities = features_by_dataset[dataset.name]
    probabilities = to_probabilities(
        np.array([candidate.score for candidate in candidates]) + similarities @ weight
    )
    ranked_long_forms = {}
    for index in np.argsort(-probabilities, kind="stable"):
        ranked_long_forms.setdefault(candidates[index].short_form, []).append(
            (candidates[index].long_form, probabilities[index])
        )
    return evaluate_ranking(ranked_long_forms, dataset.gold)


def main():
    """Print top-1 accuracy with and without probes and link patterns."""
    datasets = [dataset for dataset in map(load_dataset, MAIN_DATASET_NAMES) if dataset.corpus_path]
    features_by_dataset = {dataset.name: compute_pattern_features(dataset) for dataset in datasets}
    experiments = {
        "Quarter budget, no probes": lambda dataset: evaluate_with_probes(dataset, 0),
        "A tenth of it on probes": lambda dataset: evaluate_with_probes(dataset, 0.1),
        "A third of it on probes": lambda dataset: evaluate_with_probes(dataset, 1 / 3),
        "No budget, no patterns": lambda dataset: dataset.score(
            rank_held_out(dataset, dataset.create_searcher())
        ),
        "With link patterns": lambda dataset: evaluate_with_patterns(dataset, features_by_dataset),
    }
    table = []
    for title, experiment in experiments.items():
        scores = [experiment(dataset) for dataset in datasets]
        top1_scores = [metrics.top1 for metrics in scores]
        table.append(
            [title, *top1_scores, mean(top1_scores), mean(metrics.sure_coverage for metrics in scores)]
        )
    print_table(["Top-1", *(dataset.name for dataset in datasets), "Mean", "Sure coverage"], table)


if __name__ == "__main__":
    main()
