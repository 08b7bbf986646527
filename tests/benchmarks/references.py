"""Reference lists: python -m tests.benchmarks.references [SET...] [--fit] [--scale [NAMES]]

A dataset's short forms and corpus are linked against the gold files of other datasets, in a real project.
A long form is correct if it equals the gold one apart from case, hyphens, stop words and suffixes.
"""

import argparse
import csv
import os
import random
import string
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import FormKind
from sflink_gui.linking import reference_ranking
from sflink_gui.linking.reference_meanings import compute_name_key
from sflink_gui.workflows import documents, ranking, references
from sflink_gui.workflows.project import Project
from tests.benchmarks.datasets import DATA_DIRECTORY, load_dataset, print_table
from tests.support.projects import import_unpaired_lists, link_project

REFERENCE_DATASET_NAMES = ("biomed", "computing", "venues", "organisations", "nasa-earthdata", "us-veterans")
TRAINING_DATASET_NAMES = ("biomed", "computing", "organisations")


def create_linked_project(name, directory, with_corpus=True):
    """Return an open, linked project of the dataset's short forms, with the other datasets as references."""
    project = Project.create(directory / f"{name}-{with_corpus}.sflink")
    import_unpaired_lists(project, load_dataset(name).short_forms, [])
    if with_corpus:
        documents.add_documents(project, [load_dataset(name).corpus_path], Progress())
    for other_name in REFERENCE_DATASET_NAMES:
        if other_name != name:
            references.add_reference(
                project, DATA_DIRECTORY / other_name / "gold.csv", Progress(), other_name
            )
    link_project(project)
    return project


def load_meaning_keys(name):
    """Return the name keys of the gold long forms of each short form in dataset `name`."""
    keys_by_short_form = defaultdict(set)
    for short_form, long_form in load_dataset(name).gold:
        keys_by_short_form[short_form].add(compute_name_key(long_form))
    return keys_by_short_form


def score_project(name, project):
    """Return the cells of the accuracy table for `project`, ignoring short forms with no gold meaning."""
    gold = load_meaning_keys(name)
    reference_keys = defaultdict(set)
    for other_name in REFERENCE_DATASET_NAMES:
        if other_name != name:
            for short_form, keys in load_meaning_keys(other_name).items():
                reference_keys[short_form] |= keys
    covered_short_forms = [short_form for short_form in gold if gold[short_form] & reference_keys[short_form]]
    pairs = [pair for pair in ranking.iter_ranked_pairs(project) if pair.short_form in gold]
    is_correct = {pair: compute_name_key(pair.long_form) in gold[pair.short_form] for pair in pairs}
    is_top_correct = {pair.short_form: is_correct[pair] for pair in pairs if pair.rank == 1}
    high_confidence_pairs = [pair for pair in pairs if pair.confidence >= AUTO_ACCEPT_THRESHOLD]
    supported_pairs = [
        pair
        for pair in high_confidence_pairs
        if compute_name_key(pair.long_form) in reference_keys[pair.short_form]
    ]
    return [
        len(covered_short_forms),
        np.mean(
            [
                len(gold[short_form] & reference_keys[short_form]) / len(reference_keys[short_form])
                for short_form in covered_short_forms
            ]
        ),
        np.mean([is_top_correct.get(short_form, False) for short_form in covered_short_forms]),
        *(
            f"{sum(map(is_correct.get, subset))} of {len(subset)}"
            for subset in (high_confidence_pairs, supported_pairs)
        ),
    ]


def measure_accuracy(names, directory):
    """Print the accuracy on each dataset in `names`, with and without its corpus."""
    rows = []
    for name in names:
        for with_corpus in True, False:
            with create_linked_project(name, directory, with_corpus) as project:
                rows.append([name, "yes" if with_corpus else "no", *score_project(name, project)])
    headers = "Meaning in a reference", "At random", "First right", "Sure right", "Of those, in a reference"
    print_table(["Set", "Corpus", *headers], rows)


def compute_features(short_form, support):
    """Return the features of the reference match with the highest lift, then the meaning's features."""
    lift_index = list(reference_ranking.MATCH_WEIGHTS).index("lift")
    match_features = (
        reference_ranking.compute_match_features(short_form, match) for match in support.matches
    )
    best_features = max(match_features, key=lambda features: features[lift_index])
    return [*best_features, *reference_ranking.compute_meaning_features(support)]


def iter_examples(name, project):
    """Yield (features, labels) for the reference meanings of each short form that has a gold meaning."""
    gold = load_meaning_keys(name)
    candidates_by_short_form = defaultdict(list)
    for candidate in project.candidates.iter_with_reference_support(
        {form.id: form.text for form in project.forms.get_active_forms(FormKind.SHORT)}
    ):
        candidates_by_short_form[candidate.short_form].append(candidate)
    for short_form, candidates in candidates_by_short_form.items():
        supported_candidates = [candidate for candidate in candidates if candidate.reference_support]
        if short_form in gold:
            features = [
                compute_features(short_form, candidate.reference_support)
                for candidate in supported_candidates
            ]
            yield (
                np.array(features, float),
                np.array(
                    [
                        compute_name_key(candidate.long_form) in gold[short_form]
                        for candidate in supported_candidates
                    ]
                ),
            )


def collect_examples(directory):
    """Return the examples of each training dataset: with and without its corpus, and with its own pairs."""
    example_sets = []
    for name in TRAINING_DATASET_NAMES:
        for with_corpus in True, False:
            with create_linked_project(name, directory, with_corpus) as project:
                example_sets.append(list(iter_examples(name, project)))
                if not with_corpus:  # add a matching reference: a sample of the dataset's gold pairs
                    fraction = random.Random(name).uniform(0.1, 0.6)
                    reference_path = directory / f"{name}.csv"
                    with reference_path.open("w", newline="") as file:
                        pairs = sorted(load_dataset(name).sample(fraction, 1).gold)
                        csv.writer(file).writerows([("Acronym", "Full name"), *pairs])
                    references.add_reference(project, reference_path, Progress())
                    link_project(project)
                    example_sets.append(list(iter_examples(name, project)))
    return [example for example_set in example_sets for example in example_set]


def fit_weights(directory):
    """Fit and print the weights of a softmax over a short form's meanings and "none", by Newton's method.

    A weight with no data retains its initial value.
    """
    training_examples = collect_examples(directory)
    initial_weights = reference_ranking.MATCH_WEIGHTS | reference_ranking.MEANING_WEIGHTS
    weights = np.array([*initial_weights.values()])
    for _ in range(30):
        gradient = np.zeros(len(weights))
        hessian = np.eye(len(weights)) / 100
        for features, is_correct in training_examples:
            odds = np.exp(features @ weights)
            probabilities = odds / (1 + odds.sum())
            targets = odds * is_correct / (odds @ is_correct or 1)
            mean = probabilities @ features
            gradient += targets @ features - mean
            hessian += (features.T * probabilities) @ features - np.outer(mean, mean)
        weights += np.linalg.solve(hessian, gradient) / 2
    print(dict(zip(initial_weights, weights.round(2).tolist(), strict=True)))


def measure_scale(entry_count, directory):
    """Print the time and memory to add and link synthetic references of `entry_count` entries.

    Memory is that of the largest process.
    """
    rng = random.Random(1)
    words = [
        "".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 10))).title() for _ in range(30_000)
    ]
    short_forms = {}
    rows = []
    with (directory / "pairs.csv").open("w") as pairs_file, (directory / "names.csv").open("w") as names_file:
        pairs_file.write("Acronym,Full name\n")
        names_file.write("Full name\n")
        for _ in range(entry_count):
            name_words = rng.choices(words, k=rng.choice([3, 3, 4, 4, 5, 6]))
            short_form = "".join(word[0] for word in name_words)
            pairs_file.write(f"{short_form},{' '.join(name_words)}\n")
            names_file.write(f"{' '.join(name_words)}\n")
            if len(short_forms) < 5000:
                short_forms[short_form] = None
    (directory / "bare.csv").write_text("\n".join(["Acronym", *short_forms]))

    def measure_command(*arguments):
        start_time = time.monotonic()
        process = subprocess.Popen([sys.executable, "-m", "sflink_gui", *map(str, arguments)])
        _, status, usage = os.wait4(process.pid, 0)
        assert not status
        seconds = time.monotonic() - start_time, usage.ru_utime + usage.ru_stime
        return *(f"{duration:.1f}" for duration in seconds), usage.ru_maxrss // 1000

    for file_name in "pairs.csv", "names.csv":
        project_path = directory / f"{file_name}.sflink"
        measure_command("import", project_path, directory / "bare.csv")
        rows.append(
            [file_name, "add", *measure_command("reference", "add", project_path, directory / file_name)]
        )
        rows.append([file_name, "link", *measure_command("link", project_path)])
    print_table(["Reference", "Step", "Seconds", "Processor seconds", "MB"], rows)


def main():
    """Run the measurement that the command-line arguments select."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["us-veterans", "nasa-earthdata"])
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--scale", type=int, nargs="?", const=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        os.environ["SFLINK_HOME"] = directory
        if arguments.scale:
            measure_scale(arguments.scale, Path(directory))
        elif arguments.fit:
            fit_weights(Path(directory))
        else:
            measure_accuracy(arguments.sets, Path(directory))


if __name__ == "__main__":
    main()
