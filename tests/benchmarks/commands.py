"""Time and memory of commands, including start-up: python -m tests.benchmarks.commands [ROWS...]

The lists, documents and logs are generated from a seed, with accents, so that nothing was tuned to them.
The benchmark datasets are timed too, if they are present. Requires Linux or macOS.
"""

import csv
import json
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, override

EXPORT_FORMAT_NAMES = (
    *("csv", "csv-plain", "xlsx", "list", "changes", "glossary", "docx"),
    *("jabref", "solr", "skos", "marc", "marcxml", "sssom"),
)
DATA_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data"
SYLLABLES = [consonant + vowel for consonant in "bcdfghjklmnprstvwz" for vowel in "aeiouaeioué"] + list(
    "aeiou"
)
ATTRIBUTES = ("history", "address", "opening hours", "catalogue", "director", "jobs", "logo", "map")


class Measurement(NamedTuple):
    """The elapsed time and peak resident memory of a job."""

    seconds: float
    megabytes: float

    @override
    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def write_inputs(directory, row_count):
    """Write synthetic lists, documents and a search log to `directory`, and return the first pair."""
    from tests.support.list_files import write_workbook

    rng = random.Random(row_count)
    words = ["".join(rng.choices(SYLLABLES, k=rng.randint(2, 4))) for _ in range(8_000)]
    weights = [1 / (rank + 20) for rank in range(len(words))]
    word_stream = iter(rng.choices(words, weights, k=row_count * 12))
    pairs = {}
    while len(pairs) < row_count:
        name_words = [next(word_stream).title() for _ in range(rng.randint(3, 6))]
        pairs["".join(word[0] for word in name_words)] = " ".join(name_words)
    rows = [
        ("Acronym", "Full name", "Department"),
        *((*pair, rng.choice(words)) for pair in pairs.items()),
    ]
    # Per hundred rows, the new version removes one, changes the department of one, and adds one.
    new_version_rows = [
        (*row[:2], "Moved") if index % 100 == 1 else row for index, row in enumerate(rows) if index % 100 != 2
    ]
    new_version_rows += [
        (f"{short_form}2", f"{long_form} Two", department)
        for short_form, long_form, department in rows[3::100]
    ]
    homonym_rows = [
        ("Acronym", "Full name", "VIAF"),
        *(("CL", "City Library", index + 1) for index in range(row_count)),
    ]
    for name, table in ("list", rows), ("newer", new_version_rows), ("namesakes", homonym_rows):
        with (directory / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(table)
    write_workbook(directory / "list.xlsx", List=rows)
    with (directory / "texts.jsonl").open("w", encoding="utf-8") as file:
        for short_form, long_form in rng.sample(sorted(pairs.items()), row_count // 2):
            prefix, suffix = (" ".join(rng.sample(words, 25)) for _ in range(2))
            print(
                json.dumps({"title": prefix[:30], "text": f"{prefix} {long_form} ({short_form}) {suffix}"}),
                file=file,
            )
    instances = list(pairs)[:300]
    (directory / "instances.txt").write_text("\n".join(instances), encoding="utf-8")
    with (directory / "log.txt").open("w", encoding="utf-8") as file:
        for _ in range(row_count):
            query = " ".join(map(rng.choice, (instances, ("", "main", "new"), ATTRIBUTES)))
            print(query, " ".join(rng.sample(words, 3)), sep="\n", file=file)
    return rows[1][:2]


def accept_all(path):
    """Accept every queue item of the project at `path`."""
    from sflink_gui.domain.records import DecisionStatus
    from sflink_gui.domain.review import QueueFilter
    from sflink_gui.workflows.decisions import record_bulk_decision
    from sflink_gui.workflows.project import Project

    os.environ["SFLINK_HOME"] = str(path.parent / "home")
    with Project.open(path) as project:
        items = project.queue.get_items(project.queue.query_item_ids(QueueFilter()))
        record_bulk_decision(project, list(items.values()), DecisionStatus.ACCEPTED)


def measure_backup(path):
    """Delete the project's backups, and measure creating one.

    Start-up is excluded, because the window backs up in the background and a long command does so as it ends.
    """
    import resource  # unavailable on Windows, where tests import this module

    from sflink_gui.domain.progress import Progress
    from sflink_gui.workflows import backups
    from sflink_gui.workflows.project import Project

    os.environ["SFLINK_HOME"] = str(path.parent / "home")
    for backup_path in backups.list_backups(path):
        backup_path.unlink()
    with Project.open(path) as project:
        start_time = time.perf_counter()
        assert backups.create_backup_if_due(project, Progress())
    return build_measurement(start_time, resource.getrusage(resource.RUSAGE_SELF))


def build_measurement(start_time, usage):
    """Return the time since `start_time` (from `perf_counter`) and the peak memory in the rusage `usage`."""
    return Measurement(
        time.perf_counter() - start_time, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    )


def run_in_subprocess(function, *arguments):
    """Return `function(*arguments)`, computed in another process.

    That keeps this process small: a child's peak memory starts from its parent's.
    """
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def measure_command(directory, *arguments):
    """Run sflink with `arguments` in `directory`, assert that it succeeds, and return its Measurement."""
    start_time = time.perf_counter()
    command = [sys.executable, "-m", "sflink_gui", *map(str, arguments)]
    environment = os.environ | {"SFLINK_HOME": str(directory / "home")}
    with subprocess.Popen(
        command, cwd=directory, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        stderr = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, stderr
    return build_measurement(start_time, usage)


def measure_median(measure):
    """Return the median of `measure(0)`, `measure(1)` and `measure(2)`, to reduce noise on short jobs."""
    return sorted(map(measure, range(3)))[1]


def measure_synthetic_commands(directory, row_count):
    """Yield (label, Measurement) for each command, on a synthetic list of `row_count` rows."""
    short_form, long_form = run_in_subprocess(write_inputs, directory, row_count)
    yield "--help", measure_command(directory, "--help")
    yield (
        "import, XLSX",
        measure_median(
            lambda attempt: measure_command(directory, "import", f"x{attempt}.sflink", "list.xlsx")
        ),
    )
    yield (
        "import, CSV",
        measure_median(
            lambda attempt: measure_command(directory, "import", f"pairs{attempt}.sflink", "list.csv")
        ),
    )
    yield "import again", measure_command(directory, "import", "pairs0.sflink", "list.csv")
    yield (
        "import, a new version",
        measure_command(directory, "import", "pairs1.sflink", "newer.csv", "--updates", "list.csv"),
    )
    yield "import, all namesakes", measure_command(directory, "import", "namesakes.sflink", "namesakes.csv")
    yield "undo, of an import", measure_command(directory, "undo", "pairs2.sflink")
    yield "redo, of an import", measure_command(directory, "redo", "pairs2.sflink")
    measure_command(directory, "import", "p.sflink", "list.csv", "--unpaired")
    yield "forms", measure_command(directory, "forms", "p.sflink")
    yield "index", measure_command(directory, "index", "p.sflink", "texts.jsonl")
    yield "discover", measure_command(directory, "discover", "p.sflink")
    for method in ("spelling", "count", "combined"):
        yield f"link, {method}", measure_command(directory, "link", "p.sflink", "--method", method)
    yield "candidates", measure_command(directory, "candidates", "p.sflink")
    yield "evidence", measure_command(directory, "evidence", "p.sflink", short_form, long_form)
    yield "decide", measure_command(directory, "decide", "p.sflink", short_form, long_form, "accept")
    yield "candidates, re-ranking first", measure_command(directory, "candidates", "p.sflink")
    yield "undo", measure_command(directory, "undo", "p.sflink")
    yield "evaluate", measure_command(directory, "evaluate", "p.sflink", "list.csv")
    yield "themes", measure_command(directory, "themes", "p.sflink")
    seed_arguments = ("--seed", *ATTRIBUTES[:3])
    yield (
        "attributes",
        measure_command(directory, "attributes", "log.txt", "--instances", "instances.txt", *seed_arguments),
    )
    yield "check", measure_command(directory, "check", "p.sflink")
    yield "accept-sure, once checked", measure_command(directory, "accept-sure", "p.sflink")
    yield "undo, of accept-sure", measure_command(directory, "undo", "p.sflink")
    run_in_subprocess(accept_all, directory / "p.sflink")
    yield "a backup", run_in_subprocess(measure_backup, directory / "p.sflink")
    for format_name in EXPORT_FORMAT_NAMES:
        arguments = "export", "p.sflink", f"out.{format_name}", "--format", format_name
        yield (
            f"export, {format_name}",
            measure_median(lambda _, arguments=arguments: measure_command(directory, *arguments)),
        )
    yield "merge, CSV", measure_command(directory, "merge", "pairs0.sflink", "out.csv")
    yield "merge, a project", measure_command(directory, "merge", "pairs2.sflink", "p.sflink")
    yield "copy", measure_command(directory, "copy", "p.sflink", "copy.sflink")


def measure_dataset_commands(directory):
    """Yield (label, Measurement) for `link` on the datasets computing and journals-large."""

    def link_new_copy(name, method, _attempt=0):
        copy_path = shutil.copy(directory / f"{name}.sflink", directory / "fresh.sflink")
        return measure_command(directory, "link", copy_path, "--method", method)

    for name, kind in product(("computing", "journals-large"), ("short", "long")):
        measure_command(directory, "import", f"{name}.sflink", DATA_DIRECTORY / name / f"{kind}.csv")
    measure_command(directory, "index", "computing.sflink", DATA_DIRECTORY / "computing" / "corpus.jsonl.gz")
    for method in ("count", "combined"):
        yield f"link, {method}, on computing", measure_median(partial(link_new_copy, "computing", method))
    yield "link, combined, on journals-large", link_new_copy("journals-large", "combined")


def main(row_counts):
    """Print a table with a column for each of `row_counts`, then the measurements on real datasets."""
    columns = []
    for row_count in row_counts:
        with TemporaryDirectory() as directory:
            columns.append(dict(measure_synthetic_commands(Path(directory), row_count)))
    print("| Command |", " | ".join(f"{row_count:,} rows" for row_count in row_counts), "|")
    print("| --- " * (len(row_counts) + 1) + "|")
    for label in columns[0]:
        print(f"| `{label}` |", " | ".join(str(column[label]) for column in columns), "|", flush=True)
    if DATA_DIRECTORY.is_dir():
        with TemporaryDirectory() as directory:
            for label, measurement in measure_dataset_commands(Path(directory)):
                print(f"{label}: {measurement}", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [10_000, 100_000])
