"""CPU time to read a list and to write each export format: python -m tests.benchmarks.formats [ROWS]"""

import csv
import random
import sys
import tempfile
import time
from pathlib import Path

from sflink_gui.exporters.registry import EXPORT_FORMATS
from tests.support.export_builders import build_export, make_link, write_export_file
from tests.support.list_files import parse_list_file, write_workbook

SYLLABLES = ["li", "bra", "ry", "na", "tio", "nal", "ar", "chi", "ves", "ré", "seau", "in", "dex", "co", "de"]


def generate_pairs(count):
    """Yield `count` reproducible synthetic (short form, long form) pairs."""
    rng = random.Random(1)
    vocabulary = ["".join(rng.choices(SYLLABLES, k=rng.randint(2, 4))).title() for _ in range(5_000)]
    for _ in range(count):
        words = rng.choices(vocabulary, k=rng.randint(3, 6))
        yield "".join(word[0] for word in words) + str(rng.randrange(100)), " ".join(words)


def print_cpu_time(label, function, *arguments):
    """Call `function` three times, and print its minimum and its first CPU time."""
    times = []
    for _ in range(3):
        start_time = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start_time)
    print(f"{label:18} {min(times):6.2f} s (first run {times[0]:.2f} s)")


def main(row_count):
    """Time reading `row_count` rows as CSV and XLSX, and writing them in each mapping format."""
    rows = [("Acronym", "Full name"), *generate_pairs(row_count)]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        with (directory / "list.csv").open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows(rows)
        print_cpu_time("read csv", parse_list_file, directory / "list.csv")
        print_cpu_time("read xlsx", parse_list_file, write_workbook(directory / "list.xlsx", List=rows))
        export = build_export(
            make_link(
                short_form,
                long_form,
                snippet=f"As the report says, the {long_form} ({short_form}) "
                "has kept these records since it began.",
                url=f"https://example.org/{short_form}",
            )
            for short_form, long_form in rows[1:]
        )
        for format_name in (
            name for name, export_format in EXPORT_FORMATS.items() if not export_format.is_sheet
        ):
            print_cpu_time(f"write {format_name}", write_export_file, directory, format_name, export)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
