"""Decision latency during `sflink link` and a backup: python -m tests.benchmarks.decision_latency [ROWS]"""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.workflows import backups
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.project import Project
from tests.benchmarks.commands import write_inputs

SFLINK_COMMAND = [sys.executable, "-m", "sflink_gui"]


def create_large_project(directory, row_count):
    """Create a synthetic project with documents, and return its path and one of its pairs."""
    pair = write_inputs(directory, row_count)
    for command in (["import", "p.sflink", "list.csv", "--unpaired"], ["index", "p.sflink", "texts.jsonl"]):
        subprocess.run([*SFLINK_COMMAND, *command], cwd=directory, check=True, capture_output=True)
    return directory / "p.sflink", pair


def decide_while(project, pair, is_busy):
    """Record decisions on `pair` while `is_busy()`, at least once, and return the seconds that each took.

    The note of each decision is its index, from 0.
    """
    latencies = []
    while is_busy() or not latencies:
        start_time = time.perf_counter()
        record_decision(project, *pair, DecisionStatus.UNSURE, str(len(latencies)))
        latencies.append(time.perf_counter() - start_time)
        time.sleep(0.05)
    return latencies


def main(row_count):
    """Print decision latencies during a run and during a backup, and the sizes of the two files."""

    def print_latencies(title, latencies):
        print(
            f"{title}: {len(latencies)} decisions, median {median(latencies):.3f} s, "
            f"longest {max(latencies):.3f} s"
        )

    with TemporaryDirectory() as directory:
        os.environ["SFLINK_HOME"] = directory
        path, pair = create_large_project(Path(directory), row_count)
        with Project.open(path) as project, ThreadPoolExecutor() as pool:
            with subprocess.Popen([*SFLINK_COMMAND, "link", path]) as link_process:
                print_latencies(
                    "Beside link", decide_while(project, pair, lambda: link_process.poll() is None)
                )
            for file_path in backups.list_backups(path):
                file_path.unlink()
            backup_future = pool.submit(backups.create_backup_if_due, project, Progress())
            print_latencies("Beside a backup", decide_while(project, pair, lambda: not backup_future.done()))
            print(
                *(
                    f"{file_path.name}: {file_path.stat().st_size / 1e6:.0f} MB"
                    for file_path in (path, backup_future.result())
                )
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
