"""Typos injected into the long forms of each dataset: python -m tests.benchmarks.misspellings [SEED]

One long form in twenty gets one edit, anywhere in a word of five or more letters. An edit that produces
another valid word counts as a miss. The other rows contain real typos too, and those count as false
positives.
"""

import csv
import gzip
import json
import random
import re
import sys
from string import ascii_lowercase

from sflink_gui.domain.progress import Progress
from sflink_gui.text.cleaning import clean_text
from sflink_gui.validation.misspellings import correct_misspellings, find_misspellings
from tests.benchmarks.datasets import DATA_DIRECTORY, MAIN_DATASET_NAMES, load_dataset, print_table

DATASET_NAMES = (*MAIN_DATASET_NAMES, "us-veterans", "nasa-earthdata", "us-reporters", "german-laws")
TYPO_RATE = 0.05
WORD_PATTERN = re.compile(r"\b[^\W\d_][a-zß-ÿ]{4,}\b")


def insert_typo(long_form, rng):
    """Return `long_form` with a deletion, insertion, doubling, substitution or transposition in one word."""
    match = rng.choice(list(WORD_PATTERN.finditer(long_form)))
    word = misspelt_word = match[0].lower()
    while misspelt_word == word:
        index = rng.randrange(len(word))
        letter = rng.choice(ascii_lowercase)
        prefix = word[:index]
        suffix = word[index:]
        edits = (
            suffix[1:],
            letter + suffix,
            suffix[0] + suffix,
            letter + suffix[1:],
            suffix[1::-1] + suffix[2:],
        )
        misspelt_word = prefix + rng.choice(edits)
    misspelt_word = misspelt_word.capitalize() if match[0][0].isupper() else misspelt_word
    return long_form[: match.start()] + misspelt_word + long_form[match.end() :]


def load_texts(name):
    """Return the texts of the corpus of dataset `name`, or an empty list if it has none."""
    path = DATA_DIRECTORY / name / "corpus.jsonl.gz"
    if not path.exists():
        return []
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line)["text"] for line in file]


def iter_lists():
    """Yield (name, long forms, corpus texts) for kept-list and each dataset."""
    with (DATA_DIRECTORY / "kept-list" / "earlier.csv").open(encoding="utf-8", newline="") as file:
        long_forms = list(dict.fromkeys(clean_text(row["Meaning"]) for row in csv.DictReader(file)))
    yield "kept-list", long_forms, load_texts("us-veterans")
    for name in DATASET_NAMES:
        yield name, load_dataset(name).long_forms, load_texts(name)


def measure_detection(long_forms, texts, seed):
    """Inject typos, and return (their count, detection rate, correction rate, false positive rate)."""
    rng = random.Random(seed)
    originals_by_typo = {
        insert_typo(long_form, rng): long_form
        for long_form in long_forms
        if WORD_PATTERN.search(long_form) and rng.random() < TYPO_RATE
    }
    unchanged_forms = sorted({*long_forms} - {*originals_by_typo.values()} - {*originals_by_typo})
    misspellings = find_misspellings([*unchanged_forms, *originals_by_typo], texts, Progress())
    corrected_count = sum(
        correct_misspellings(typo, misspellings.get(typo, ())) == long_form
        for typo, long_form in originals_by_typo.items()
    )
    detection_rate, false_positive_rate = (
        sum(long_form in misspellings for long_form in forms) / len(forms)
        for forms in (originals_by_typo, unchanged_forms)
    )
    return (
        len(originals_by_typo),
        detection_rate,
        corrected_count / len(originals_by_typo),
        false_positive_rate,
    )


def main(seed=1):
    """Print the rates for each list, with and without its corpus."""
    rows = [
        [
            name,
            "yes" if available_texts else "no",
            len(long_forms),
            *measure_detection(long_forms, available_texts, seed),
        ]
        for name, long_forms, texts in iter_lists()
        for available_texts in ([texts, []] if texts else [[]])
    ]
    print_table(["Set", "Documents", "Long forms", "Planted", "Named", "Put right", "Others flagged"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
