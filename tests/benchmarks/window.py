"""Responsiveness of the window on a large list: a run, key presses, filtering, sorting and launch.

    python -m tests.benchmarks.window [--rows 100000] [--directory DIRECTORY]

With --directory, the linked project is stored there and reused, which skips the run.
Requires a display with a window manager, for keyboard focus, or else QT_QPA_PLATFORM=offscreen.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

KEY_PRESS_COUNT = 500
ROWS_PER_DOCUMENTED_PAIR = 20
ROWS_PER_SEARCH = 10
FRAME_MS = 16
KEY_INTERVAL_MS = 400

# Opens the project sys.argv[1], then prints the time, the CPU seconds and the peak megabytes.
LAUNCH_SCRIPT = """
import sys, time, resource, pathlib
from sflink_gui.ui.shell import app
application = app.start_application()
window = app.open_main_window(pathlib.Path(sys.argv[1]), False)
application.processEvents()
window.repaint()
assert window.workspace.review_tab.detail_pane.selected_long_form
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
status = pathlib.Path("/proc/self/status")
if status.exists():  # Linux counts the parent's peak in ru_maxrss
    peak = int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
print(time.time(), time.process_time(), peak)
window.close()
"""


def create_project(path, row_count):
    """Create a project with `row_count` unpaired synthetic rows, documents and an unfinished run."""
    from sflink_gui.domain.lists import TableOptions
    from sflink_gui.domain.progress import Progress
    from sflink_gui.domain.runs import LinkOptions
    from sflink_gui.workflows import documents
    from sflink_gui.workflows.project import Project
    from sflink_gui.workflows.sheets import importer

    rng = random.Random(1)
    syllables = [consonant + vowel for consonant in "bcdfghjklmnprstvwz" for vowel in "aeiou"] + list("aeiou")
    words = ["".join(rng.choices(syllables, k=rng.randint(2, 4))).title() for _ in range(8000)]
    pairs = {}
    while len(pairs) < row_count:
        name_words = rng.sample(words, rng.randint(3, 6))
        pairs["".join(word[0] for word in name_words)] = " ".join(name_words)
    lines = (
        f"{short_form}\t{long_form}"
        for short_form, long_form in zip(pairs, sorted(pairs.values()), strict=True)
    )
    table = importer.read_pasted_table("Short\tLong\n" + "\n".join(lines), TableOptions(), Progress())
    parsed_list = importer.parse_list(table, importer.resolve_columns(table, "1", "2", True), Progress())
    importer.create_project_from_list(path, parsed_list, Progress())
    corpus_path = path.with_name("corpus.jsonl")
    with corpus_path.open("w", encoding="utf-8") as file:
        for short_form in sorted(pairs)[: row_count // ROWS_PER_DOCUMENTED_PAIR]:
            for _ in range(5):
                prefix, suffix = (" ".join(rng.sample(words, 20)).lower() for _ in range(2))
                record = {
                    "title": prefix[:30],
                    "text": f"{prefix} {pairs[short_form]} ({short_form}) {suffix}",
                }
                print(json.dumps(record), file=file)
    with Project.open(path) as project:
        documents.add_documents(project, [corpus_path], Progress())
        project.runs.start_run(LinkOptions())  # an unfinished run, so that opening starts none


def print_percentiles(label, seconds, target_ms):
    """Print the median, 99th percentile and maximum of `seconds`, in milliseconds, with the target."""
    seconds = sorted(seconds)
    median, p99, maximum = (1000 * seconds[int((len(seconds) - 1) * quantile)] for quantile in (0.5, 0.99, 1))
    print(
        f"{label:32} median {median:5.0f}  p99 {p99:5.0f}  worst {maximum:5.0f} ms  (target {target_ms})",
        flush=True,
    )


class WindowBenchmark:
    """The main window, opened on a project, with methods that time its responses."""

    def __init__(self, path):
        from sflink_gui.ui.shell import app

        self.app = app.start_application()
        sys.excepthook = sys.__excepthook__
        self.window = app.open_main_window(path, False)
        self.review_tab = self.window.workspace.review_tab
        self.process_events(300)

    def process_events(self, milliseconds):
        """Run the event loop for `milliseconds`."""
        from PySide6.QtCore import QEventLoop, QTimer

        loop = QEventLoop()  # unlike QTest.qWait, it releases the GIL
        QTimer.singleShot(milliseconds, loop.quit)
        loop.exec()

    def press_key(self, key):
        """Press and release `key` in the focused widget."""
        from PySide6.QtTest import QTest

        QTest.keyClick(self.window.focusWidget(), key)

    def measure_actions(self, label, actions, target_ms, pause_ms=60):
        """Call each of `actions`, and print percentiles of the time until the resulting painting ends."""
        wall_seconds = []
        cpu_seconds = []
        for action in actions:
            start_time = time.perf_counter()
            start_cpu_time = time.thread_time()
            action()
            self.app.processEvents()
            self.app.processEvents()
            wall_seconds.append(time.perf_counter() - start_time)
            cpu_seconds.append(time.thread_time() - start_cpu_time)
            self.process_events(pause_ms)
        print_percentiles(label, wall_seconds, target_ms)
        print_percentiles("  of which processor time", cpu_seconds, target_ms)

    def measure_run(self):
        """Start a run, and print the gaps between repaints of the queue while decisions are recorded."""
        from PySide6.QtCore import QTimer

        from sflink_gui.domain.runs import LinkOptions

        session = self.window.workspace.session
        paint_times = []
        cpu_times = []
        session.link_run_requested.emit(
            LinkOptions(budget=len(self.review_tab.queue_pane.model.item_ids) // ROWS_PER_SEARCH)
        )

        def repaint_queue():
            self.review_tab.queue_pane.view.viewport().repaint()
            paint_times.append(time.perf_counter())
            cpu_times.append(time.thread_time())

        timer = QTimer(interval=FRAME_MS, timeout=repaint_queue)
        timer.start()
        while session.is_linking:
            self.process_events(KEY_INTERVAL_MS)
            self.press_key("u")
        timer.stop()
        gaps = [after - before for before, after in pairwise(paint_times)]
        print_percentiles("Between repaints during a run", gaps, 100)
        print_percentiles(
            "  of which processor time", [after - before for before, after in pairwise(cpu_times)], 100
        )
        print(f"  {sum(gap > 0.1 for gap in gaps)} of {len(gaps)} over 100 ms, in {sum(gaps):.0f} s")

    def measure_review(self):
        """Print the times to accept, filter, sort and select queue items."""
        from sflink_gui.domain.review import QueueOrder

        undo_log = self.window.workspace.session.project.undo_log
        filter_bar = self.review_tab.queue_pane.filter_bar
        initial_step_id = undo_log.get_latest_step_id()
        self.measure_actions(
            "Accept, to the next line painted", [lambda: self.press_key("a")] * KEY_PRESS_COUNT, 50
        )
        assert undo_log.get_latest_step_id() >= initial_step_id + KEY_PRESS_COUNT
        filter_texts = ["b", "ba", "bak", "bako", "bak", "ba", "b", "", "e", "e ri", ""]
        self.measure_actions(
            "Filter by text",
            [lambda text=text: filter_bar.search_field.setText(text) for text in filter_texts],
            100,
        )
        self.measure_actions(
            "Filter by state", [chip.click for chip in reversed(filter_bar.chips.values())], 100
        )
        orders = [
            (order, is_descending)
            for order in QueueOrder
            if order is not QueueOrder.EXPLICIT
            for is_descending in (True, False)
        ]
        sort_actions = [
            partial(filter_bar.update_filter, order=order, is_descending=is_descending)
            for order, is_descending in orders
        ]
        self.measure_actions("Sort", sort_actions, 200)
        self.measure_actions("Select all", [self.review_tab.queue_pane.view.selectAll], "none")
        filter_bar.update_filter(order=QueueOrder.SHORT_FORM, is_descending=False)


def measure_launch(path):
    """Launch the window on `path` three times, and print the time to first paint and the peak memory."""
    print("Targets for launch: 1 s and 250 MB")
    for _ in range(3):
        start_time = time.time()
        output = subprocess.run(
            [sys.executable, "-c", LAUNCH_SCRIPT, path], check=True, capture_output=True
        ).stdout
        ready_time, cpu_seconds, megabytes = map(float, output.split())
        print(
            f"Launch {ready_time - start_time:.2f} s ({cpu_seconds:.2f} s of processor), {megabytes:.0f} MB"
        )


def main():
    """Create or reuse the project, and print every measurement."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--directory", type=Path)
    options = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        directory = options.directory or Path(temporary_directory)
        directory.mkdir(exist_ok=True)
        os.environ["SFLINK_HOME"] = str(directory / "home")
        path = directory / f"{options.rows}.sflink"
        if not path.exists():
            create_project(path, options.rows)
        benchmark = WindowBenchmark(path)
        if not benchmark.window.workspace.session.project.runs.get_latest_run().is_finished:
            benchmark.measure_run()
        benchmark.measure_review()
        benchmark.window.close()
        measure_launch(path)


if __name__ == "__main__":
    main()
