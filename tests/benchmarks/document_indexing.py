"""Indexing a directory of PDF and Word files: python -m tests.benchmarks.document_indexing [FILES]

Each synthetic file has about four pages of text, and one extra file is corrupt. The directory is indexed on
one core (Linux only), on all cores, and once more with cancellation halfway.
"""

import os
import random
import sys
import tempfile
import textwrap
import time
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path

from sflink_gui.domain.errors import CancelledError
from sflink_gui.domain.progress import Progress
from sflink_gui.runtime.workers import get_worker_count
from sflink_gui.sources.local.index import LocalIndex
from sflink_gui.sources.local.indexer import PROGRESS_STAGE
from tests.benchmarks.formats import generate_pairs
from tests.support.document_builders import build_docx, build_docx_paragraph, build_docx_table, build_pdf

PAGE_COUNT = 4
PARAGRAPHS_PER_PAGE = 12


def write_files(directory, file_count):
    """Write `file_count` synthetic files, alternately PDF and DOCX, and one corrupt PDF."""
    rng = random.Random(1)
    pairs = list(generate_pairs(2_000))
    for index in range(file_count):
        pages = [
            [
                f"In {rng.randint(1990, 2025)} the {long_form} ({short_form}) reported to the board, which "
                f"asked {short_form} to keep its files for {rng.randint(2, 30)} years "
                "and to lend them freely."
                for short_form, long_form in rng.sample(pairs, PARAGRAPHS_PER_PAGE)
            ]
            for _ in range(PAGE_COUNT)
        ]
        if index % 2:
            body = "".join(build_docx_paragraph(text) for page in pages for text in page)
            (directory / f"{index}.docx").write_bytes(
                build_docx(body + build_docx_table(rng.sample(pairs, 10)))
            )
        else:
            lines = ([line for text in page for line in textwrap.wrap(text, 85)] for page in pages)
            (directory / f"{index}.pdf").write_bytes(build_pdf(*lines))
    (directory / "damaged.pdf").write_bytes(b"%PDF-1.4\n")


def measure_indexing(directory, index_directory, label):
    """Index `directory`, and print the elapsed time, CPU time and longest gap between progress reports."""
    report_times = [time.perf_counter()]
    start_times = os.times()
    with closing(LocalIndex(index_directory)) as index:
        report = index.update([directory], Progress(lambda _: report_times.append(time.perf_counter())))
    seconds = time.perf_counter() - report_times[0]
    end_times = os.times()
    main_cpu_seconds = end_times.user + end_times.system - start_times.user - start_times.system
    worker_cpu_seconds = (
        end_times.children_user
        + end_times.children_system
        - start_times.children_user
        - start_times.children_system
    )
    max_gap_seconds = max(later - earlier for earlier, later in pairwise(report_times))
    print(
        f"{label}: {report.file_count:,} files and {report.passage_count:,} passages in {seconds:.1f} s; "
        f"CPU {main_cpu_seconds:.1f} s here and {worker_cpu_seconds:.1f} s in workers; "
        f"{len(report.unreadable_files)} unreadable; longest gap in progress {max_gap_seconds:.2f} s"
    )


def measure_cancellation(directory, index_directory):
    """Cancel indexing halfway, and print how long it takes to stop and how many files remain."""
    request_times = []

    def cancel_halfway(report):
        if (
            report.stage == PROGRESS_STAGE
            and 2 * report.completed_count > report.total_count
            and not request_times
        ):
            request_times.append(time.perf_counter())
            progress.request_cancellation()

    progress = Progress(cancel_halfway)
    with closing(LocalIndex(index_directory)) as index:
        with suppress(CancelledError):
            index.update([directory], progress)
        latency_seconds = time.perf_counter() - request_times[0]
        resumed_report = index.update([directory], Progress())
    print(
        f"Cancel took {latency_seconds:.2f} s, and left {resumed_report.updated_file_count:,} files to read"
    )


def main(file_count):
    """Generate the files and print the three measurements."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory, "files")
        directory.mkdir()
        write_files(directory, file_count)
        if hasattr(os, "sched_setaffinity"):
            all_cores = os.sched_getaffinity(0)
            os.sched_setaffinity(0, [min(all_cores)])
            measure_indexing(directory, Path(temporary_directory, "one"), "1 core")
            os.sched_setaffinity(0, all_cores)
        measure_indexing(directory, Path(temporary_directory, "all"), f"{get_worker_count()} cores")
        measure_cancellation(directory, Path(temporary_directory, "cancelled"))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2_000)
