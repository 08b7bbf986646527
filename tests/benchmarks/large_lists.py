"""Commands on large lists, against their targets: python -m tests.benchmarks.large_lists [PART...]

The parts are `synthetic`, `similar`, `journals` and `huge`; by default all but the last are run. Total memory
is that of the command and its workers, sampled five times a second. Requires Linux or macOS.
"""

import csv
import random
import shutil
import subprocess
import sys
import threading
from functools import partial
from os import getpid
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.commands import (
    DATA_DIRECTORY,
    SYLLABLES,
    accept_all,
    measure_command,
    measure_median,
    run_in_subprocess,
    write_inputs,
)

ROW_COUNT = 100_000
HUGE_ROW_COUNT = 500_000
SIMILAR_ROW_COUNT = 20_000
SAMPLE_INTERVAL_SECONDS = 0.2


def measure_descendant_megabytes():
    """Return the total resident memory of this process's children and grandchildren."""
    ps_result = subprocess.run(
        ["ps", "-A", "-o", "pid=,ppid=,rss="], capture_output=True, text=True, check=True
    )
    processes = [tuple(map(int, line.split())) for line in ps_result.stdout.splitlines()]
    child_pids = {pid for pid, parent_pid, _ in processes if parent_pid == getpid()}
    return (
        sum(
            kilobytes
            for pid, parent_pid, kilobytes in processes
            if pid in child_pids or parent_pid in child_pids
        )
        / 1e3
    )


def measure_link(directory, project_name):
    """Run `link`, and return its Measurement and the peak megabytes of all its processes together."""
    samples = [0]
    stop_event = threading.Event()

    def sample_memory():
        while not stop_event.wait(SAMPLE_INTERVAL_SECONDS):
            samples.append(measure_descendant_megabytes())

    threading.Thread(target=sample_memory, daemon=True).start()
    try:
        measurement = measure_command(directory, "link", project_name)
    finally:
        stop_event.set()
    return measurement, max(*samples, measurement.megabytes)


def link_synthetic_list(directory, row_count, target):
    """Import, index and link a synthetic list, print the measurement of `link`, and return one pair."""
    short_form, long_form = run_in_subprocess(write_inputs, directory, row_count)
    measure_command(directory, "import", "p.sflink", "list.csv", "--unpaired")
    measure_command(directory, "index", "p.sflink", "texts.jsonl")
    measurement, total_megabytes = measure_link(directory, "p.sflink")
    print_row(
        f"link, {row_count:,} rows with documents", f"{measurement}; {total_megabytes:.0f} MB in all", target
    )
    return short_form, long_form


def benchmark_synthetic_list(directory):
    """Print measurements of linking, reranking, accepting, importing and exporting ROW_COUNT rows."""
    short_form, long_form = link_synthetic_list(directory, ROW_COUNT, "45 s, 1,000 MB in all")
    print_row("candidates", measure_command(directory, "candidates", "p.sflink"))
    measure_command(directory, "decide", "p.sflink", short_form, long_form, "accept")
    print_row(
        "One decision, then candidates", measure_command(directory, "candidates", "p.sflink"), "No slower"
    )
    shutil.copy(directory / "p.sflink", directory / "sure.sflink")
    print_row("accept-sure", measure_command(directory, "accept-sure", "sure.sflink"))
    print_row(
        "import, CSV",
        measure_median(
            lambda attempt: measure_command(directory, "import", f"pairs{attempt}.sflink", "list.csv")
        ),
        "1.0 s",
    )
    run_in_subprocess(accept_all, directory / "pairs0.sflink")
    print_row(
        "export, CSV",
        measure_median(
            lambda attempt: measure_command(directory, "export", "pairs0.sflink", f"out{attempt}.csv")
        ),
        "0.5 s",
    )


def benchmark_similar_names(directory):
    """Print the measurement of `link` on long forms that all begin "International Journal of"."""
    rng = random.Random(0)
    words = ["".join(rng.choices(SYLLABLES, k=rng.randint(2, 4))).title() for _ in range(8_000)]
    names = [["International", "Journal", *rng.sample(words, 4)] for _ in range(SIMILAR_ROW_COUNT)]
    rows = [("".join(word[0] for word in name), " ".join([*name[:2], "of", *name[2:]])) for name in names]
    with (directory / "alike.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("Acronym", "Full name"), *rows])
    measure_command(directory, "import", "alike.sflink", "alike.csv", "--unpaired")
    print_row(
        f"link, {SIMILAR_ROW_COUNT:,} long forms that begin alike",
        measure_command(directory, "link", "alike.sflink"),
        "10 s",
    )


def benchmark_journals(directory):
    """Print the measurement of `link` on journals-large against rapidfuzz, if the dataset is present."""
    if not DATA_DIRECTORY.is_dir():
        return
    for kind in "short", "long":
        measure_command(
            directory, "import", "journals.sflink", DATA_DIRECTORY / "journals-large" / f"{kind}.csv"
        )
    measurement = measure_command(directory, "link", "journals.sflink")
    baseline_seconds = run_in_subprocess(measure_cdist_on_journals)
    summary = (
        f"{measurement}; {baseline_seconds / measurement.seconds:.0f} times as fast as cdist with WRatio"
    )
    print_row("link, journals-large", summary, "250 times, 500 MB")


def measure_cdist_on_journals():
    """Return the estimated seconds that rapidfuzz needs to compare all forms of journals-large."""
    from tests.benchmarks.datasets import load_dataset
    from tests.benchmarks.linking_scale import estimate_cdist_seconds

    return estimate_cdist_seconds(load_dataset("journals-large"))


def print_row(label, measurement, target=""):
    """Print one row of the Markdown table."""
    print(f"| {label} | {measurement} | {target} |", flush=True)


PARTS = {
    "synthetic": benchmark_synthetic_list,
    "similar": benchmark_similar_names,
    "journals": benchmark_journals,
    "huge": partial(
        link_synthetic_list,
        row_count=HUGE_ROW_COUNT,
        target=f"2,500 MB, in 7 times the time of {ROW_COUNT:,}",
    ),
}

if __name__ == "__main__":
    print("| Command | Figure | Target |\n| --- | --- | --- |")
    for part in sys.argv[1:] or [*PARTS][:-1]:
        with TemporaryDirectory() as directory:
            PARTS[part](Path(directory))
