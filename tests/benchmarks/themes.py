"""Speed of themes, in CPU time and through a project file: python -m tests.benchmarks.themes"""

import gc
import random
import tempfile
import time
from pathlib import Path

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.themes import ThemeMatchMode, ThemeSettings
from sflink_gui.mining.themes import extract_themes
from sflink_gui.workflows import themes
from tests.benchmarks.datasets import load_dataset, print_table
from tests.support.mining_projects import create_mining_project

QUERIES = ("cancer research", "international journal", "journal", "international journal of medical science")


def measure_call(rows, label, function, *arguments):
    """Call `function`, append [`label`, CPU seconds] to `rows`, and return the call's result."""
    gc.collect()  # so that the previous call's garbage is not collected during this one
    start_time = time.process_time()
    result = function(*arguments)
    rows.append([label, time.process_time() - start_time])
    return result


def main():
    """Print the time to mine and query the themes of journals-large, and of near-identical names."""
    rows = []
    journals = load_dataset("journals-large")
    pairs = sorted((short_form, long_form, "") for short_form, long_form in journals.gold)
    with tempfile.TemporaryDirectory() as directory, create_mining_project(Path(directory), pairs) as project:
        label = f"Mine, save and summarise {len(journals.long_forms):,} titles"
        result = measure_call(rows, label, themes.find_themes, project, ThemeSettings(), Progress())
        rows[-1][0] += f" ({len(result.themes)} themes)"
        measure_call(rows, "Summarise again", themes.find_themes, project, None, Progress())
        for query in QUERIES:
            for match_mode in ThemeMatchMode:
                query_result = measure_call(
                    rows, f"Query “{query}”, {match_mode}", themes.query_themes, project, query, match_mode
                )
                rows[-1][0] += f" ({len(query_result.rows):,} rows)"
        measure_call(
            rows, "The queue for those rows", themes.get_queue_item_ids_for_rows, project, query_result.rows
        )
    rng = random.Random(0)
    for name_count, word_probability in (40, 0.97), (1_000, 0.8), (20_000, 0.8), (20_000, 1):
        names = [
            " ".join(f"w{index}" for index in range(40) if rng.random() < word_probability)
            for _ in range(name_count)
        ]
        label = f"Mine {name_count:,} names that each have {word_probability:.0%} of the same 40 words"
        result = measure_call(rows, label, extract_themes, names, None, Progress())
        rows[-1][0] += f" ({len(result.themes)} themes{'' if result.is_complete else ', cut short'})"
    print_table(["Job", "Seconds"], rows)


if __name__ == "__main__":
    main()
