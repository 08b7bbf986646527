"""Fit the default linker's weights on every dataset, and write resources/weights.json.

Each dataset is sampled in several ways, so that confidence is calibrated for small lists, and for few or no
searches.
"""

import hashlib
import json
from functools import cache
from pathlib import Path

from sflink_gui import linking
from sflink_gui.domain.progress import Progress
from sflink_gui.linking.ranker.linker import CombinedLinker, link_combined
from sflink_gui.linking.ranker.training import TrainingExample, train_weights
from sflink_gui.runtime.bundled_data import get_resource_path
from tests.benchmarks.datasets import (
    ALL_DATASET_NAMES,
    CACHE_DIRECTORY,
    SINGLE_PHRASE_LIMITS,
    get_final_ranking,
    load_dataset,
)
from tests.support.synthetic_lists import SYNTHETIC_LIST_NAMES

# These plan the searches while examples are collected, so that no fitted weight leaks between datasets.
INITIAL_WEIGHTS = {
    "pair": {
        "constant": 2,
        "distinctness": 3,
        "letters_fit": 3,
        "words_fit": 3,
        "defined": 5,
        "mutual_cooccurrence": 3,
    },
    "rivalry": {"odds_against_rivals": 3, "short_form_taken": -2},
}
EXCLUDED_CORPORA = ("german-laws",)  # corpora whose licence may forbid commercial use
FULL_WEIGHT_MAX_SIZE = 1000  # short forms; a larger list has less weight per row


def iter_samples(dataset):
    """Yield (dataset or subset, searcher or None, budget or None, sample weight) for each training run."""
    uses_corpus = dataset.corpus_path and dataset.name not in EXCLUDED_CORPORA
    size_factor = min((FULL_WEIGHT_MAX_SIZE / len(dataset.short_forms)) ** 0.5, 1)
    yield (
        dataset,
        None,
        None,
        size_factor * (0.5 if uses_corpus or dataset.name in SYNTHETIC_LIST_NAMES else 1.5),
    )
    sizes = [size for size in (200, 200, *[50] * 4, *[15] * 6) if size < len(dataset.short_forms) / 1.5]
    subsets = [dataset.sample(size / len(dataset.short_forms), seed) for seed, size in enumerate(sizes)]
    yield from (
        (subset, subset.create_searcher() if uses_corpus and index % 2 else None, None, 0.5)
        for index, subset in enumerate(subsets)
    )
    if uses_corpus:
        yield dataset, dataset.create_searcher(), None, size_factor
        yield dataset, dataset.create_searcher(SINGLE_PHRASE_LIMITS), dataset.quarter_budget, size_factor / 2


@cache
def build_examples(name):
    """Return a TrainingExample for each sample of dataset `name`. The result is cached."""
    training_examples = []
    for dataset, searcher, budget, sample_weight in iter_samples(load_dataset(name)):
        linker = CombinedLinker(dataset.build_task(INITIAL_WEIGHTS), Progress())
        if searcher:
            for _ in linker.iter_search_rounds(searcher, budget):
                pass
        training_examples.append(
            TrainingExample(linker.table, linker.table.build_pair_mask(dataset.gold), sample_weight)
        )
    return training_examples


@cache
def load_weights_without(excluded_name):
    """Return weights fitted on every dataset except `excluded_name` (on all, if it is None).

    They are cached on disk under a digest of the code that fits them.
    """
    source_paths = [
        *Path(linking.__file__).parent.rglob("*.py"),
        Path(__file__),
        Path(__file__).with_name("datasets.py"),
    ]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(source_paths))).hexdigest()[:16]
    path = CACHE_DIRECTORY / f"weights-{digest}-{excluded_name}.json"
    if not path.exists():
        names = [name for name in (*ALL_DATASET_NAMES, *SYNTHETIC_LIST_NAMES) if name != excluded_name]
        weights = train_weights([example for name in names for example in build_examples(name)], Progress())
        path.write_text(json.dumps(weights), encoding="utf-8")
    return json.loads(path.read_text(encoding="utf-8"))


def rank_held_out(dataset, searcher, **options):
    """Return the final ranking of `combined`, with weights that were fitted without `dataset`."""
    return get_final_ranking(
        link_combined(dataset.build_task(load_weights_without(dataset.name), **options), searcher, Progress())
    )


if __name__ == "__main__":
    text = json.dumps(load_weights_without(None), indent=1)
    get_resource_path("weights.json").write_text(text + "\n", encoding="utf-8")
