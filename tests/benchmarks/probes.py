"""Planned probes against the paper's n-grams, at equal calls: python -m tests.benchmarks.probes"""

from sflink_gui.domain.progress import Progress
from sflink_gui.linking.baselines import build_probe_queries, link_backward, link_by_probing
from sflink_gui.linking.planned_probing import link_by_planned_probes
from tests.benchmarks.datasets import MAIN_DATASET_NAMES, get_final_ranking, load_dataset, print_table


def evaluate_linker(dataset, call_count, link_function):
    """Return a table cell with the count of gold pairs ranked, and top-1 accuracy, for a budget of calls."""
    searcher = dataset.create_searcher()
    ranking = get_final_ranking(
        link_function(dataset.build_task({}, budget=call_count), searcher, Progress())
    )
    if len(searcher.received_queries) < call_count:
        return "too few phrases"
    ranked_pairs = {
        (candidate.short_form, candidate.long_form) for row in ranking.values() for candidate in row
    }
    return f"{len(dataset.gold & ranked_pairs)} ({dataset.score(ranking).top1:.3f})"


def main():
    """Print the results of the three probing strategies at three budgets, for each dataset with a corpus."""
    rows = []
    link_functions = (link_by_probing, link_by_planned_probes, link_backward)
    for dataset in filter(lambda dataset: dataset.corpus_path, map(load_dataset, MAIN_DATASET_NAMES)):
        probe_count = len(build_probe_queries(dataset.long_forms, Progress()))
        for call_count in probe_count // 2, probe_count, 200:
            rows.append(
                [
                    dataset.name,
                    call_count,
                    *(
                        evaluate_linker(dataset, call_count, link_function)
                        for link_function in link_functions
                    ),
                ]
            )
    print("Right pairs with evidence (and top-1 accuracy)\n")
    print_table(["Set", "Calls", "N-gram probes", "Planned probes", "Whole long forms"], rows)


if __name__ == "__main__":
    main()
