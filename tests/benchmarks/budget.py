"""Accuracy of `combined` on a source limited to one phrase and ten results per call, with a call budget.

A budget is a fraction of the calls of the paper's method, which makes one for each short form and long form.
"""

from statistics import mean

from tests.benchmarks.datasets import ALL_DATASET_NAMES, SINGLE_PHRASE_LIMITS, load_dataset, print_table
from tests.benchmarks.fit_weights import rank_held_out

BUDGET_DIVISORS = {"None": None, "A tenth": 10}


def main():
    """Print the calls used and the accuracy, over all datasets, for each budget."""
    datasets = [*map(load_dataset, ALL_DATASET_NAMES)]
    rows = []
    for title, divisor in BUDGET_DIVISORS.items():
        scores = []
        call_count = 0
        for dataset in datasets:
            searcher = dataset.create_searcher(SINGLE_PHRASE_LIMITS)
            budget = divisor and (len(dataset.short_forms) + len(dataset.long_forms)) // divisor
            scores.append(dataset.score(rank_held_out(dataset, searcher, budget=budget)))
            call_count += len(searcher.received_queries) if searcher else 0
        corpus_top1_scores = [
            metrics.top1 for metrics, dataset in zip(scores, datasets, strict=True) if dataset.corpus_path
        ]
        min_precision = min(metrics.sure_precision for metrics in scores)
        mean_coverage = mean(metrics.sure_coverage for metrics in scores)
        rows.append(
            [
                title,
                f"{call_count:,}",
                mean(metrics.top1 for metrics in scores),
                mean(corpus_top1_scores),
                min_precision,
                mean_coverage,
            ]
        )
    headers = [
        "Budget",
        "Calls",
        "Mean top-1",
        "Of sets with documents",
        "Lowest sure precision",
        "Sure coverage",
    ]
    print_table(headers, rows)


if __name__ == "__main__":
    main()
