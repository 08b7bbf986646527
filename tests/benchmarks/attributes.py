"""Accuracy and speed of attribute extraction: python -m tests.benchmarks.attributes [--speed]"""

import gzip
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from sflink_gui.domain.attributes import LogColumns, SimilarityMeasure
from sflink_gui.domain.progress import Progress
from sflink_gui.text.tokenization import tokenize_text
from sflink_gui.workflows.search_log import rank_attributes, read_query_log
from tests.benchmarks.datasets import DATA_DIRECTORY, print_table

LOG_PATH = DATA_DIRECTORY / "querylog" / "queries.txt.gz"
CLASSES = json.loads((DATA_DIRECTORY / "querylog" / "classes.json").read_text(encoding="utf-8"))
# Model-written seeds, on which the handling of sparse signatures was chosen.
OTHER_SEEDS = [
    ("Drug", "side effects, dosage, overdose, generic, withdrawal"),
    ("Drug", "dose, interactions, toxicity, uses, cost"),
    ("Country", "map, history, climate, religion, economy"),
    ("Country", "culture, government, language, prime minister, weather"),
    ("Disease", "signs, pictures, definition, cure, statistics"),
    ("Disease", "prognosis, complications, risk factors, types, stages"),
]


def compute_withheld_ranks(counts, class_name, seeds, measure):
    """Return the rank of each seed when only the other seeds are given.

    The other seeds and any ties count as ranked above it. Seeds that are missing from the log are omitted.
    """

    def rank_with_seeds(given_seeds):
        return rank_attributes(counts, CLASSES[class_name]["instances"], given_seeds, measure, Progress())

    ranks = {}
    missing_seeds = rank_with_seeds(seeds).missing_seeds
    for seed in (seed for seed in seeds if seed not in missing_seeds):
        scores = {
            attribute.text: attribute.score for attribute in rank_with_seeds(set(seeds) - {seed}).attributes
        }
        ranks[seed] = sum(score >= scores.get(seed, 0) for score in scores.values())
    return ranks


def filter_queries(counts, class_name):
    """Return the part of `counts` that could mention an instance of the class, so that ranking is faster."""
    first_tokens = {tokenize_text(instance)[0] for instance in CLASSES[class_name]["instances"]}
    return {
        query: count for query, count in counts.items() if not first_tokens.isdisjoint(tokenize_text(query))
    }


def measure_accuracy():
    """Print the ranks of withheld seeds for each class, seed set and similarity measure."""
    counts = read_query_log(LOG_PATH, LogColumns(), Progress()).counts_by_query
    logs = {class_name: filter_queries(counts, class_name) for class_name in ("Country", "Disease", "Drug")}
    seed_sets = [(class_name, CLASSES[class_name]["seeds"]) for class_name in logs]
    rows = []
    for class_name, seeds in seed_sets + [
        (class_name, seeds.split(", ")) for class_name, seeds in OTHER_SEEDS
    ]:
        ranks = [
            compute_withheld_ranks(logs[class_name], class_name, seeds, measure)
            for measure in SimilarityMeasure
        ]
        rank_summary = ", ".join(f"{seed} {seed_rank}" for seed, seed_rank in ranks[0].items())
        rows.append(
            [class_name, rank_summary, *(round(median(ranks_by_seed.values())) for ranks_by_seed in ranks)]
        )
    print_table(
        ["Class", "Rank of each withheld seed", *(f"Median, {measure}" for measure in SimilarityMeasure)],
        rows,
    )


def measure_speed():
    """Print the CPU time to read and rank the log, and a log ten times as large."""
    lines = gzip.decompress(LOG_PATH.read_bytes()).decode().splitlines()
    country = CLASSES["Country"]
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for copy_count in (1, 10):
            # Each copy gets a distinct suffix, because repeated queries cost almost nothing.
            path = Path(directory, "log.txt")
            with path.open("w", encoding="utf-8") as file:
                for copy_index in range(copy_count):
                    file.writelines(
                        f"{line} x{copy_index}\n" if copy_index else f"{line}\n" for line in lines
                    )
            start_time = time.process_time()
            counts = read_query_log(path, LogColumns(), Progress()).counts_by_query
            read_seconds = time.process_time() - start_time
            rank_attributes(
                counts, country["instances"], country["seeds"], SimilarityMeasure.JENSEN_SHANNON, Progress()
            )
            seconds = time.process_time() - start_time
            rows.append(
                [len(lines) * copy_count, read_seconds, seconds, seconds / rows[0][2] if rows else 1.0]
            )
    print_table(["Queries", "Reading, s", "Reading and ranking, s", "Times as long"], rows)


if __name__ == "__main__":
    if "--speed" in sys.argv:
        measure_speed()
    else:
        measure_accuracy()
