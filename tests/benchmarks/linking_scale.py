"""The default linker's speed: on `computing`, on `journals-large`, and as lists grow tenfold."""

import random
import sys
import time
from dataclasses import replace

import numpy as np
from rapidfuzz import fuzz, process

from sflink_gui.domain.progress import Progress
from sflink_gui.linking.alignment.aligner import Aligner
from sflink_gui.linking.alignment.long_form_table import LongFormTable, WordRole, tokenize_long_form
from sflink_gui.linking.alignment.measurements import select_best_interpretations
from sflink_gui.linking.alignment.scorer import AlignmentScorer
from sflink_gui.linking.alignment.short_form_table import ShortFormTable
from sflink_gui.linking.ranker.linker import MAX_CANDIDATE_DEPTH, link_combined
from tests.benchmarks.datasets import get_final_ranking, load_dataset, print_table
from tests.support.default_linker import DEFAULT_WEIGHTS

CDIST_SAMPLE_SIZE = 100


def measure_link_seconds(dataset):
    """Return the seconds that `combined` takes to rank `dataset`, excluding indexing."""
    searcher = dataset.create_searcher()
    start_time = time.perf_counter()
    get_final_ranking(link_combined(dataset.build_task(DEFAULT_WEIGHTS), searcher, Progress()))
    return time.perf_counter() - start_time


def as_acronyms(dataset):
    """Return `dataset` with the initials of its long forms (up to eight letters) as its short forms."""
    initials = (
        "".join(word.text[0] for word in tokenize_long_form(long_form) if word.role < WordRole.QUALIFIER)
        for long_form in dataset.long_forms
    )
    return replace(
        dataset, short_forms=sorted({letters[:8].upper() for letters in initials if len(letters) > 1})
    )


def estimate_cdist_seconds(dataset):
    """Return the seconds that rapidfuzz's cdist needs for all forms, extrapolated from a sample."""
    sample = random.Random(0).sample(dataset.short_forms, CDIST_SAMPLE_SIZE)
    start_time = time.perf_counter()
    process.cdist(sample, dataset.long_forms, scorer=fuzz.WRatio, dtype=np.uint8, workers=-1)
    return (time.perf_counter() - start_time) * len(dataset.short_forms) / CDIST_SAMPLE_SIZE


def measure_blocking_loss(dataset):
    """Return the fraction of gold pairs that blocking misses, and the fraction that it misses wrongly.

    A miss is wrong if fewer than MAX_CANDIDATE_DEPTH of the short form's candidates align better.
    """
    scorer = AlignmentScorer(dataset.short_forms, dataset.long_forms, {}, Progress())
    short_indices, long_indices = (
        {form: index for index, form in enumerate(forms)}
        for forms in (dataset.short_forms, dataset.long_forms)
    )
    gold = np.array(
        [
            (short_indices[short_form], long_indices[long_form])
            for short_form, long_form in sorted(dataset.gold)
        ]
    )
    missed_pairs = gold[
        ~np.isin(gold @ [len(long_indices), 1], scorer.short_index * len(long_indices) + scorer.long_index)
    ]
    competitor_pairs = np.stack([scorer.short_index, scorer.long_index], axis=1)[
        np.isin(scorer.short_index, missed_pairs[:, 0])
    ]
    aligner = Aligner(
        ShortFormTable(dataset.short_forms, Progress()), LongFormTable(dataset.long_forms, Progress())
    )

    def compute_scores(pairs):
        pair_scores = np.empty(len(pairs))
        for batch, batch_scores in aligner.iter_scores(
            select_best_interpretations(aligner, *pairs.T), pairs[:, 1]
        ):
            pair_scores[batch] = batch_scores
        return pair_scores

    competitor_scores = compute_scores(competitor_pairs)
    better_counts = [
        (competitor_scores[competitor_pairs[:, 0] == short_index] > score).sum()
        for short_index, score in zip(missed_pairs[:, 0], compute_scores(missed_pairs), strict=True)
    ]
    return len(missed_pairs) / len(gold), sum(count < MAX_CANDIDATE_DEPTH for count in better_counts) / len(
        gold
    )


def get_peak_megabytes():
    """Return this process's peak resident memory."""
    import resource  # unavailable on Windows

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main():
    """Print link times for a tenth and all of journals-large, then memory, baseline and blocking figures."""
    full_dataset = load_dataset("journals-large")
    sampled_dataset = full_dataset.sample(0.1, seed=0)
    rows = []
    seconds = {}
    for title, transform in ("journals-large", lambda dataset: dataset), ("its initials", as_acronyms):
        small_variant = transform(sampled_dataset)
        full_variant = transform(full_dataset)
        small_seconds = measure_link_seconds(small_variant)
        seconds[title] = measure_link_seconds(full_variant)
        sizes = [
            f"{len(variant.short_forms):,} by {len(variant.long_forms):,}"
            for variant in (small_variant, full_variant)
        ]
        rows.append(
            [
                title,
                sizes[0],
                small_seconds,
                sizes[1],
                seconds[title],
                f"{seconds[title] / small_seconds:.1f}",
            ]
        )
    print_table(["List", "A tenth", "Seconds", "Whole", "Seconds", "Times as long"], rows)
    megabytes = get_peak_megabytes()
    cdist_seconds = estimate_cdist_seconds(full_dataset)
    (missed_fraction, wrongly_missed_fraction) = measure_blocking_loss(full_dataset)
    print_table(
        ["Measure", "Figure"],
        [
            ["Peak memory", f"{megabytes:.0f} MB"],
            ["rapidfuzz cdist with WRatio, extrapolated", f"{cdist_seconds:.0f} s"],
            ["Times faster", f"{cdist_seconds / seconds['journals-large']:.0f}"],
            [
                "Right pairs lost that would have aligned among the first ten",
                f"{wrongly_missed_fraction:.2%}",
            ],
            ["Right pairs that are not candidates, unspellable ones included", f"{missed_fraction:.2%}"],
            [
                "`combined` on computing, without the store",
                f"{measure_link_seconds(load_dataset('computing')):.1f} s",
            ],
        ],
    )


if __name__ == "__main__":
    main()
