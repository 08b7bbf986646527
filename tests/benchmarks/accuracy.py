"""Accuracy of each method on each dataset, and calibration of confidence.

Each dataset is ranked with weights fitted on the other datasets only. Method names given as arguments limit
the run to those methods, `combined` and `spelling`.
"""

import sys
from bisect import bisect
from dataclasses import astuple
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, compute_no_match_probability
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.linking.registry import LINK_METHODS
from tests.benchmarks.datasets import (
    ALL_DATASET_NAMES,
    MAIN_DATASET_NAMES,
    SCORE_HEADERS,
    get_final_ranking,
    load_dataset,
    print_table,
)
from tests.benchmarks.fit_weights import load_weights_without, rank_held_out
from tests.support.synthetic_lists import SYNTHETIC_LIST_NAMES

# Each pair is the fraction of short forms and of long forms to retain.
RETAINED_FRACTIONS = (1, 1), (0.2, 1), (1, 0.2), (0.4, 0.4), (0.15, 0.15)
CONFIDENCE_BOUNDS = (0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1.01)


class RankingResult(NamedTuple):
    """A method's final ranking, and the number of queries that it sent."""

    ranking: dict
    call_count: int


def rank_dataset(name, method):
    """Return (ranking, call count) for `method` on dataset `name`, or None if the method cannot run on it."""
    dataset = load_dataset(name)
    searcher = dataset.create_searcher()
    try:
        ranking = get_final_ranking(
            method.link(dataset.build_task(load_weights_without(name)), searcher, Progress())
        )
    except UserError:
        return None
    return RankingResult(ranking, len(searcher.received_queries) if searcher else 0)


def print_scores(method_name, rankings):
    """Print the metrics of each ranking in `rankings`, which is keyed by dataset name, and their mean."""
    rows = [astuple(load_dataset(name).score(ranking)) for name, ranking in rankings.items()]
    rows.append([*map(mean, zip(*rows, strict=True))])
    labels = (*rankings, "mean")
    print_table(
        [f"`{method_name}`", *SCORE_HEADERS], [[name, *row] for name, row in zip(labels, rows, strict=True)]
    )


def print_reliability(rankings):
    """Print predicted against observed accuracy by confidence band, for top candidates and for "no match"."""
    # For each band, a list of (predicted probability, whether the prediction was correct).
    top_predictions = [[] for _ in CONFIDENCE_BOUNDS[1:]]
    no_match_predictions = [[] for _ in CONFIDENCE_BOUNDS[1:]]
    for name, ranking in rankings.items():
        gold = load_dataset(name).gold
        paired_short_forms = {short_form for short_form, _ in gold}
        for short_form, candidates in ranking.items():
            if list_candidates := [candidate for candidate in candidates if not candidate.is_new]:
                probability = list_candidates[0].confidence
                top_predictions[bisect(CONFIDENCE_BOUNDS, probability) - 1].append(
                    (probability, (short_form, list_candidates[0].long_form) in gold)
                )
                probability = compute_no_match_probability(candidate.confidence for candidate in candidates)
                no_match_predictions[bisect(CONFIDENCE_BOUNDS, probability) - 1].append(
                    (probability, short_form not in paired_short_forms)
                )

    def build_cells(predictions):
        """Return the count, mean probability and accuracy of (probability, is_correct) `predictions`."""
        return (
            [f"{len(predictions):,}", *(float(mean(column)) for column in zip(*predictions, strict=True))]
            if predictions
            else "0--"
        )

    print_table(
        ["Confidence", "First candidates", "Said", "Right", "Nothing fits", "Said", "Right"],
        [
            [
                f"{lower_bound} to {min(upper_bound, 1)}",
                *build_cells(top),
                *(build_cells(no_match) if lower_bound >= 0.5 else "---"),
            ]
            for (lower_bound, upper_bound), top, no_match in zip(
                pairwise(CONFIDENCE_BOUNDS), top_predictions, no_match_predictions, strict=True
            )
        ],
    )


def print_overlaps():
    """Print accuracy by spelling alone as forms are dropped from both lists, pooled over all datasets."""
    rows = []
    for fractions in RETAINED_FRACTIONS:
        scores = []
        top_predictions = []
        for name in ALL_DATASET_NAMES:
            dataset = load_dataset(name).drop_forms(*fractions)
            ranking = rank_held_out(dataset, None)
            scores.append(dataset.score(ranking))
            top_predictions += [
                (candidates[0].confidence, (short_form, candidates[0].long_form) in dataset.gold)
                for short_form, candidates in ranking.items()
            ]
        mean_confidence, accuracy = (float(mean(column)) for column in zip(*top_predictions, strict=True))
        high_confidence_outcomes = [
            is_correct for confidence, is_correct in top_predictions if confidence >= AUTO_ACCEPT_THRESHOLD
        ]
        top1 = mean(metrics.top1 for metrics in scores)
        coverage = mean(metrics.sure_coverage for metrics in scores)
        rows.append(
            [
                *map("{:.0%}".format, fractions),
                top1,
                mean_confidence,
                accuracy,
                f"{sum(high_confidence_outcomes):,} of {len(high_confidence_outcomes):,}",
                coverage,
            ]
        )
    print_table(
        ["Short forms kept", "Long forms kept", "Top-1", "Said", "Right", "Sure and right", "Sure coverage"],
        rows,
    )


def main(method_names):
    """Run `combined`, `spelling` and `method_names`, and print every table."""
    results_by_method = {}
    rows = []
    for method_name in dict.fromkeys(["combined", "spelling", *method_names]):
        names = ALL_DATASET_NAMES if method_name in ("combined", "spelling") else MAIN_DATASET_NAMES
        results = {name: rank_dataset(name, LINK_METHODS[method_name]) for name in names}
        results_by_method[method_name] = results
        top1_cells = (
            f"{load_dataset(name).score(results[name].ranking).top1:.3f} ({results[name].call_count:,})"
            if results[name]
            else "-"
            for name in MAIN_DATASET_NAMES
        )
        rows.append([f"`{method_name}`", *top1_cells])
    print("Top-1 (calls)\n")
    print_table(["Method", *MAIN_DATASET_NAMES], rows)
    rankings = {
        method_name: {name: result.ranking for name, result in results_by_method[method_name].items()}
        for method_name in ("combined", "spelling")
    }
    for method_name, rankings_by_dataset in rankings.items():
        print_scores(method_name, rankings_by_dataset)
    print_scores(
        "spelling",
        {name: rank_dataset(name, LINK_METHODS["spelling"]).ranking for name in SYNTHETIC_LIST_NAMES},
    )
    print_reliability(rankings["combined"])
    print_overlaps()


if __name__ == "__main__":
    main(sys.argv[1:] or LINK_METHODS)
