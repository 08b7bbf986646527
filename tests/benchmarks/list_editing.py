"""Validating and editing a large paired list: python -m tests.benchmarks.list_editing [ROWS]

Requires a display with a window manager, or else QT_QPA_PLATFORM=offscreen. The linked project is cached.
"""

import csv
import os
import random
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import Qt
from spellchecker import SpellChecker

from tests.benchmarks.datasets import CACHE_DIRECTORY
from tests.benchmarks.misspellings import insert_typo
from tests.benchmarks.window import WindowBenchmark, print_percentiles
from tests.support.window_driver import is_list_tab_up_to_date

VOCABULARY_SIZE = 20_000
TYPO_RATE = 0.02
EDIT_COUNT = 30
SFLINK_COMMAND = sys.executable, "-m", "sflink_gui"


def ensure_linked_project(row_count):
    """Return the path of a linked project of `row_count` synthetic pairs, creating it if it is not cached."""
    path = CACHE_DIRECTORY / f"kept-{row_count}.sflink"
    if not path.exists():
        rng = random.Random(1)
        common_words = [
            word for word, _ in SpellChecker().word_frequency.dictionary.most_common(VOCABULARY_SIZE)
        ]
        words = [word.title() for word in common_words if word.isalpha() and len(word) > 4]
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["Acronym", "Meaning", "Unit", "Uses"])
            for _ in range(row_count):
                name_words = rng.sample(words, rng.randint(4, 6))
                long_form = (
                    insert_typo(" ".join(name_words), rng)
                    if rng.random() < TYPO_RATE
                    else " ".join(name_words)
                )
                writer.writerow(
                    [
                        "".join(word[0] for word in name_words),
                        long_form,
                        rng.choice(words),
                        rng.randrange(999),
                    ]
                )
        subprocess.run([*SFLINK_COMMAND, "import", path, path.with_suffix(".csv")], check=True)
        subprocess.run([*SFLINK_COMMAND, "link", path], check=True)
    return path


def wait_until(benchmark, condition):
    """Process events until `condition()` is true. There is no timeout."""
    while not condition():
        benchmark.process_events(1)


def measure_edits(benchmark, tab, label, column, transform_text):
    """Edit `column` in EDIT_COUNT random rows, and print the time from Enter until the text is painted."""
    wall_seconds = []
    cpu_seconds = []
    for row_index in random.Random(label).sample(range(tab.model.rowCount()), EDIT_COUNT):
        tab.view.select_cell(row_index, column)
        text = transform_text(tab.view.currentIndex().data())
        tab.view.edit_current_cell()
        benchmark.app.focusWidget().setText(text)
        benchmark.process_events(700)
        start_time = time.perf_counter()
        start_cpu_time = time.process_time()
        benchmark.press_key(Qt.Key.Key_Return)
        wait_until(benchmark, lambda text=text: tab.view.currentIndex().data() == text)
        tab.view.viewport().repaint()
        wall_seconds.append(time.perf_counter() - start_time)
        cpu_seconds.append(time.process_time() - start_cpu_time)
    print_percentiles(label, wall_seconds, 50)
    print_percentiles("  of which processor time", cpu_seconds, 50)


def main(row_count=100_000):
    """Print the times of `sflink check`, and of opening, sorting, filtering and editing the List tab."""
    with TemporaryDirectory() as directory:
        os.environ["SFLINK_HOME"] = directory
        path = Path(shutil.copy(ensure_linked_project(row_count), directory))
        start_time = time.perf_counter()
        check_output = subprocess.run(
            [*SFLINK_COMMAND, "check", path], check=True, capture_output=True
        ).stdout
        print(
            f"check: {time.perf_counter() - start_time:.1f} s "
            f"for {len(check_output.splitlines()) - 1} rows (target 10)"
        )
        benchmark = WindowBenchmark(path)
        benchmark.window.activateWindow()
        workspace = benchmark.window.workspace
        wait_until(benchmark, lambda: workspace.validation_job.is_idle)
        start_time = time.perf_counter()
        workspace.tab_bar.setCurrentIndex(1)
        tab = workspace.list_tab
        wait_until(benchmark, lambda: is_list_tab_up_to_date(tab))
        print(f"Opening the List tab: {time.perf_counter() - start_time:.1f} s")
        clicks = [
            partial(tab.view.horizontalHeader().sectionClicked.emit, column)
            for column in range(5)
            for _ in range(3)
        ]
        benchmark.measure_actions("Sort", clicks, 150)
        filter_texts = ["b", "ba", "ban", "bank", "ban", "ba", "b", "", "e", "e ri", ""]
        benchmark.measure_actions(
            "Filter by text", [partial(tab.filter_field.setText, text) for text in filter_texts], 150
        )
        benchmark.measure_actions(
            "Filter by status", [chip.click for chip in reversed(tab.state_chips.chips.values())], 150
        )
        measure_edits(benchmark, tab, "Edit a long form", 2, lambda text: f"{text}s")
        measure_edits(benchmark, tab, "Edit a short form", 1, lambda text: f"{text}2")
        measure_edits(benchmark, tab, "Edit another cell", 3, lambda text: f"{text} desk")
        assert len(workspace.session.project.runs.get_runs()) == 1, "an edit linked the list again"
        benchmark.window.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
