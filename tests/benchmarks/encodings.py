"""How often a small list is decoded exactly, in each encoding: python -m tests.benchmarks.encodings

A list samples a larger one. A sparse list has 2, 3, 10 or 40 rows, of which at least one is not ASCII.
An ordinary list has 10 or 40 rows, of which at least 4 or 8 are not. The lists of units, of Word's quotes and
dashes, and in Polish, Czech and Russian are model-written and have 16 to 34 rows each, since the datasets
contain almost no such text.
"""

import random
from functools import cache
from itertools import product
from pathlib import Path

import chardet

from sflink_gui.runtime.encoding_detection import detect_encoding
from tests.benchmarks.datasets import DATA_DIRECTORY, print_table

LISTS_DIRECTORY = Path(__file__).parents[1] / "support" / "lists"
WESTERN_PATHS = [
    *(
        DATA_DIRECTORY / name / "gold.csv"
        for name in ("organisations", "journals", "journals-large", "german-laws")
    ),
    *(DATA_DIRECTORY / name / "gold.csv" for name in ("biomed", "us-veterans")),
    DATA_DIRECTORY / "kept-list" / "later.csv",
    *(LISTS_DIRECTORY / f"{name}.tsv" for name in ("danish", "french", "spanish")),
]
CENTRAL_EUROPEAN_PATHS = [LISTS_DIRECTORY / f"{name}.tsv" for name in ("polish", "czech")]
RUSSIAN_PATHS = [LISTS_DIRECTORY / "russian.tsv"]
AUTOCORRECTED = "cp1252, autocorrected"  # with apostrophes and dashes replaced as by Word
# Each case is an encoding, optionally followed by a comma and a description.
PATHS_BY_CASE = {
    AUTOCORRECTED: WESTERN_PATHS,
    "cp1252, quotes": [LISTS_DIRECTORY / "quotes.tsv"],
    "cp1252, units": [LISTS_DIRECTORY / "units.tsv"],
    "utf-8, units": [LISTS_DIRECTORY / "units.tsv"],
    **dict.fromkeys(["utf-8", "cp1252", "mac-roman", "cp850", "cp437"], WESTERN_PATHS),
    **dict.fromkeys(["cp1250", "iso8859-2", "cp852", "mac-latin2"], CENTRAL_EUROPEAN_PATHS),
    **dict.fromkeys(["cp1251", "koi8-r", "iso8859-5", "cp866", "mac-cyrillic"], RUSSIAN_PATHS),
    "cp932": [DATA_DIRECTORY / "japanese" / "gold.csv"],
}
SAMPLE_COUNT = 50
# Each size is (row count, minimum count of non-ASCII rows).
SIZES = {"sparse": [(2, 1), (3, 1), (10, 1), (40, 1)], "ordinary": [(10, 4), (40, 8)]}


def create_chardet_detector(encoding_era):
    """Return a function that gives the encoding that chardet detects in bytes, within `encoding_era`."""
    return lambda data: chardet.detect(data, encoding_era=encoding_era, prefer_superset=True)["encoding"]


DETECTORS = {
    "sflink": detect_encoding,
    "MODERN_WEB": create_chardet_detector(chardet.EncodingEra.MODERN_WEB),
    "ALL": create_chardet_detector(chardet.EncodingEra.ALL),
}


@cache
def read_rows(path):
    """Return the lines of the file at `path`, with tabs replaced by commas. The result is cached."""
    return path.read_text(encoding="utf-8-sig").replace("\t", ",").splitlines()


def iter_encoded_samples(case, encoding, sizes):
    """Yield SAMPLE_COUNT encoded lists per size, from each file of `case` that has non-ASCII rows."""
    rng = random.Random(2)
    for path in PATHS_BY_CASE[case]:
        rows = [row for row in read_rows(path) if row.encode(encoding, "replace").decode(encoding) == row]
        if case == AUTOCORRECTED:
            rows = [row.replace("'", "’").replace(" - ", " – ") for row in rows if row.isascii()]
        non_ascii_rows = [row for row in rows if not row.isascii()]
        for row_count, min_non_ascii_count in sizes * SAMPLE_COUNT if non_ascii_rows else ():
            sampled_rows = rng.sample(rows, min(row_count - min_non_ascii_count, len(rows)))
            sampled_rows += rng.sample(non_ascii_rows, min(min_non_ascii_count, len(non_ascii_rows)))
            yield "\r\n".join(sampled_rows).encode(encoding)


def main():
    """Print how many samples each detector decodes exactly, for each case and size."""
    table = []
    for case, size in product(PATHS_BY_CASE, SIZES):
        encoding = case.partition(",")[0]
        samples = list(iter_encoded_samples(case, encoding, SIZES[size]))
        correct_counts = [
            sum(data.decode(detect(data) or "ascii", "replace") == data.decode(encoding) for data in samples)
            for detect in DETECTORS.values()
        ]
        table.append([case, size, len(samples), *correct_counts])
    print_table(["Encoding", "Size", "Lists", *DETECTORS], table)


if __name__ == "__main__":
    main()
