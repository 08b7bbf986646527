"""The effect of correct decisions on the undecided short forms, for several review orders.

A simulated curator accepts gold pairs in some order. Top-1 accuracy and high-confidence precision are
measured on the other short forms, before and after reranking.
"""

import random
from dataclasses import replace

from sflink_gui.domain.candidates import Labels
from sflink_gui.domain.progress import Progress
from sflink_gui.linking.ranker.reranking import rerank_candidates
from tests.benchmarks.datasets import MAIN_DATASET_NAMES, load_dataset, print_table
from tests.benchmarks.fit_weights import load_weights_without, rank_held_out

DECISION_COUNTS = (100, 400, 2000)


def build_review_orders(ranking, gold):
    """Return the gold pairs that occur in `ranking`, sorted in each review order, by the order's title."""
    confidences = {
        (candidate.short_form, candidate.long_form): candidate.confidence
        for row in ranking.values()
        for candidate in row
    }
    ranked_gold_pairs = sorted(gold & confidences.keys())
    return {
        "alphabetical": ranked_gold_pairs,
        "least sure first": sorted(ranked_gold_pairs, key=confidences.get),
        "surest first": sorted(ranked_gold_pairs, key=confidences.get, reverse=True),
        "at random": random.Random(0).sample(ranked_gold_pairs, len(ranked_gold_pairs)),
    }


def score_undecided(dataset, ranking, accepted):
    """Return the metrics of `ranking` for the short forms that have no pair in `accepted`."""
    decided_short_forms = {short_form for short_form, _ in accepted}
    undecided_dataset = replace(
        dataset, gold={pair for pair in dataset.gold if pair[0] not in decided_short_forms}
    )
    return undecided_dataset.score(
        {short_form: row for short_form, row in ranking.items() if short_form not in decided_short_forms}
    )


def load_every_fourth_pair(name):
    """Return every fourth gold pair of dataset `name`, as a dataset named "journals".

    That name selects the weights that were fitted without the journals.
    """
    dataset = load_dataset(name)
    gold = set(sorted(dataset.gold)[::4])
    short_forms, long_forms = (sorted({*forms}) for forms in zip(*gold, strict=True))
    return replace(dataset, name="journals", short_forms=short_forms, long_forms=long_forms, gold=gold)


def main():
    """Print the range of change in top-1 accuracy, and the minimum precision, for each dataset and order."""
    rows = []
    for title, dataset in [
        *((name, load_dataset(name)) for name in MAIN_DATASET_NAMES),
        ("journals-large", load_every_fourth_pair("journals-large")),
    ]:
        ranking = rank_held_out(dataset, dataset.create_searcher())
        candidates = [candidate for row in ranking.values() for candidate in row]
        for order, pairs in build_review_orders(ranking, dataset.gold).items():
            top1_changes = []
            precisions = []
            for accepted in ({*pairs[:count]} for count in DECISION_COUNTS if count < len(pairs) / 2):
                reranked = rerank_candidates(
                    candidates, set(), Labels(accepted), load_weights_without(dataset.name), Progress()
                )
                old_metrics = score_undecided(dataset, ranking, accepted)
                new_metrics = score_undecided(dataset, {**ranking, **reranked}, accepted)
                top1_changes.append(new_metrics.top1 - old_metrics.top1)
                precisions.append(new_metrics.sure_precision)
            rows.append(
                [title, order, f"{min(top1_changes):+.4f}", f"{max(top1_changes):+.4f}", min(precisions)]
            )
    print_table(["Set", "Order", "Top-1: worst change", "Best change", "Lowest sure precision"], rows)


if __name__ == "__main__":
    main()
