"""The benchmark datasets in ../shared/data, beside the checkout, and helpers to search and score them."""

import csv
import os
import random
import tempfile
from collections import deque
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from sflink_gui.domain.candidates import LinkTask
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import SearchLimits
from sflink_gui.linking.metrics import evaluate_ranking
from sflink_gui.sources.local.index import LocalIndex
from sflink_gui.text.cleaning import clean_text
from tests.support.fake_searchers import UncachedSourceSearcher
from tests.support.synthetic_lists import SYNTHETIC_LIST_NAMES, load_synthetic_dataset

DATA_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data"
CACHE_DIRECTORY = Path(
    os.environ.get("SFLINK_BENCHMARK_CACHE") or Path(tempfile.gettempdir()) / "sflink-benchmarks"
)
MAIN_DATASET_NAMES = ("biomed", "computing", "venues", "organisations", "journals")
ALL_DATASET_NAMES = (
    *MAIN_DATASET_NAMES,
    "us-veterans",
    "nasa-earthdata",
    "us-reporters",
    "german-laws",
    "japanese",
)
SCORE_HEADERS = ("Top-1", "Recall at 10", "Ranked precision", "Sure precision", "Sure coverage", "All rows")
# The limits of the most restricted web service: one phrase and ten results per call.
SINGLE_PHRASE_LIMITS = SearchLimits(seconds_per_call=0.02)


@dataclass(frozen=True)
class BenchmarkSet:
    """Short forms, long forms and the correct (gold) pairs among them."""

    name: str
    short_forms: list[str]
    long_forms: list[str]
    gold: set[tuple[str, str]]

    @property
    def corpus_path(self):
        """The path of the dataset's documents, or None if it has none."""
        path = DATA_DIRECTORY / self.name / "corpus.jsonl.gz"
        return path if path.exists() else None

    @property
    def quarter_budget(self):
        """A quarter of the calls that searching once for every form would take."""
        return (len(self.short_forms) + len(self.long_forms)) // 4

    def build_task(self, weights, **options):
        """Return a LinkTask for the dataset's forms, with `options` as its other fields."""
        return LinkTask(self.short_forms, self.long_forms, weights=weights, **options)

    def create_searcher(self, limits=None):
        """Return an uncached searcher of the corpus, with any given `limits`, or None without a corpus."""
        if not self.corpus_path:
            return None
        searcher = UncachedSourceSearcher(_open_index(self.name, self.corpus_path))
        searcher.limits = limits or searcher.limits
        return searcher

    def sample(self, fraction, seed):
        """Return a random `fraction` of the dataset, with the same proportion of forms that have no gold
        pair.
        """
        rng = random.Random(seed)
        short_forms = {short_form for short_form in self.short_forms if rng.random() < fraction}
        gold = {pair for pair in self.gold if pair[0] in short_forms}
        paired_long_forms = {long_form for _, long_form in self.gold}
        sampled_long_forms = {long_form for _, long_form in gold}
        long_forms = [
            long_form
            for long_form in self.long_forms
            if long_form in sampled_long_forms
            or (long_form not in paired_long_forms and rng.random() < fraction)
        ]
        return replace(self, short_forms=sorted(short_forms), long_forms=long_forms, gold=gold)

    def drop_forms(self, short_fraction, long_fraction):
        """Return the dataset with only the given fractions of its short and long forms, chosen independently.

        Fewer of the remaining forms therefore have a gold pair.
        """
        rng = random.Random(self.name)
        short_forms = [form for form in self.short_forms if rng.random() < short_fraction]
        long_forms = [form for form in self.long_forms if rng.random() < long_fraction]
        short_form_set = set(short_forms)
        long_form_set = set(long_forms)
        gold = {
            (short_form, long_form)
            for short_form, long_form in self.gold
            if short_form in short_form_set and long_form in long_form_set
        }
        return replace(self, short_forms=short_forms, long_forms=long_forms, gold=gold)

    def score(self, ranking):
        """Return the RankingMetrics of `ranking` against the gold pairs, ignoring long forms outside the
        list.
        """
        ranked_long_forms = {
            short_form: [
                (candidate.long_form, candidate.confidence)
                for candidate in candidates
                if not candidate.is_new
            ]
            for short_form, candidates in ranking.items()
        }
        return evaluate_ranking(ranked_long_forms, self.gold)


@cache
def load_dataset(name):
    """Return the shared or synthetic dataset called `name`. The result is cached."""
    if name in SYNTHETIC_LIST_NAMES:
        return BenchmarkSet(name, *load_synthetic_dataset(name))
    short_rows, long_rows, gold_rows = (
        _read_rows(DATA_DIRECTORY / name / f"{part}.csv") for part in ("short", "long", "gold")
    )
    long_forms_by_key = {long_form.casefold(): long_form for (long_form,) in long_rows}
    pairs = {(short_form, long_forms_by_key[long_form.casefold()]) for short_form, long_form in gold_rows}
    return BenchmarkSet(
        name, [short_form for (short_form,) in short_rows], list(long_forms_by_key.values()), pairs
    )


def get_final_ranking(rankings):
    """Exhaust a linker's iterator of successive rankings, and return the last."""
    return deque(rankings, maxlen=1)[0]


def print_table(headers, rows):
    """Print a Markdown table, with floats to three decimal places."""
    for row in (headers, ["---"] * len(headers), *rows):
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|")
    print()


def _read_rows(path):
    """Return the cleaned cells of the CSV file at `path`, without its header row."""
    with path.open(newline="", encoding="utf-8") as file:
        return [[clean_text(cell) for cell in row] for row in csv.reader(file)][1:]


@cache
def _open_index(name, corpus_path):
    """Return an up-to-date index of `corpus_path`, stored in CACHE_DIRECTORY under `name`."""
    index = LocalIndex(CACHE_DIRECTORY / name)
    index.update([corpus_path], Progress())
    return index
