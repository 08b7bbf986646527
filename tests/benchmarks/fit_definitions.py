"""Fit the definition extractor's weights, and write resources/definition-weights.json.

A positive example is a pattern match in a dataset's corpus with a long form that the gold pairs give to its
short form. The same match with another match's short form is a decoy, for which no long form is correct. A
second round adds the pairs that the first round finds in several documents. No `def-*` dataset is fitted on,
and the documents of `def-ab3p`, which `biomed` contains too, are excluded.
"""

import gzip
import json
import random
import zlib
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import SearchResult
from sflink_gui.extraction.definitions import (
    WEIGHTS_FILENAME,
    find_short_form_candidates,
    load_definition_weights,
)
from sflink_gui.extraction.glossary import extract_glossary
from sflink_gui.extraction.long_form_candidates import iter_long_form_spans
from sflink_gui.runtime.bundled_data import get_resource_path
from sflink_gui.text.name_keys import compute_meaning_key
from tests.benchmarks.datasets import DATA_DIRECTORY, load_dataset

DATASET_WEIGHTS = {"biomed": 1.5, "computing": 1, "organisations": 1, "venues": 0.3}
MAX_EXAMPLES_PER_PAIR = 2
MIN_DOCUMENTS = 2
DECOY_WEIGHT = 0.6
MIN_WEIGHT = 0.1
MIN_EXAMPLES = 20
L2_PENALTY = 3e-4
MAX_NEWTON_STEPS = 25
STEP_TOLERANCE = 1e-2
HEAD_WORDS = ("international", "national", "european", "conference", "symposium", "workshop", "congress")
# The L2 penalty is centred on these, so they prevail where the datasets have few examples, as for long forms
# that follow their short form.
PRIOR_WEIGHTS = {
    **{
        f"{outside} after {kind}": weight
        for kind in ("capital", "lower", "digit")
        for outside, weight in {
            "end": 2,
            "break": 1,
            "comma": 1,
            "line": 1,
            "slash": -1,
            "link": -2.5,
            "small": -1.5,
            "lower": -2.5,
            "capital": -2.5 if kind == "capital" else 0,
        }.items()
    },
    **{
        f"{outside} before {kind}": -3
        for outside in ("break", "comma", "line", "capital", "lower", "small", "link", "article", "sentence")
        for kind in ("small", "article", "sentence")
    },
    "end closes an equation": 3,
    "break closes an equation": 1.5,
    "comma closes an equation": 1.5,
    "spare first word": -2.5,
    "ends in a stray mark": -5,
    **dict.fromkeys(map("spare {}".format, HEAD_WORDS), 2.5),
    "joined before lower": -3,
    "joined before capital": -2,
    "is an acronym": -4,
    "joins phrases": -2,
    "opens with an acronym": -1,
    "runs into a title": -1,
    "initial": 0.5,
    "inner start": -1,
    "some missing": -2,
    "skipped word in text": -1,
    "trailing word in text": -1,
    "holds a sentence word": -3,
    "holds the short form": -3,
    "ends in a small word": -3,
    "holds a comma": -1,
    "holds a bracket": -1,
    "holds a stop": -2,
    "holds a quotation mark": -2,
}


class Example(NamedTuple):
    """The candidate long forms of one pattern match."""

    pattern_log_odds: float
    candidate_features: list  # the feature names of each candidate
    correct_index: int | None  # None for a decoy


def load_documents(name, file_stem="corpus"):
    """Return the records of `file_stem`.jsonl.gz in dataset `name`."""
    with gzip.open(DATA_DIRECTORY / name / f"{file_stem}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def load_biomed_texts(*, is_held_out):
    """Return the third of biomed's texts that is held out for evaluation, or else the other two thirds.

    Documents that are also in def-ab3p are in neither part.
    """
    ab3p_documents = load_documents("def-ab3p", "documents")
    urls, titles = ({document[field] for document in ab3p_documents} for field in ("url", "title"))
    return [
        document["text"]
        for document in load_documents("biomed")
        if document.get("url") not in urls
        and document.get("title") not in titles
        and (zlib.crc32(document["text"].encode()) % 3 == 0) == is_held_out
    ]


def collect_gold_keys(name, texts, include_extracted):
    """Return the meaning keys of each short form, and the (short form, key) of each original gold pair.

    If `include_extracted`, the former also covers pairs that the current weights find in MIN_DOCUMENTS or
    more documents.
    """
    pairs = set(load_dataset(name).gold)
    original_keys = {(short_form, compute_meaning_key(long_form)) for short_form, long_form in pairs}
    if include_extracted:
        passages = (SearchResult("", text, str(index), "") for index, text in enumerate(texts))
        entries = extract_glossary(passages, Progress()).entries
        pairs |= {
            (entry.short_form, entry.long_form) for entry in entries if entry.document_count >= MIN_DOCUMENTS
        }
    keys_by_short_form = defaultdict(set)
    for short_form, long_form in pairs:
        keys_by_short_form[short_form].add(compute_meaning_key(long_form))
    return keys_by_short_form, original_keys


def iter_examples(name, *, include_extracted):
    """Yield the positive examples from the corpus of dataset `name`, and then their decoys."""
    texts = (
        load_biomed_texts(is_held_out=False)
        if name == "biomed"
        else [document["text"] for document in load_documents(name)]
    )
    keys_by_short_form, original_keys = collect_gold_keys(name, texts, include_extracted)
    example_counts = Counter()
    positive_matches = []
    for text in texts:
        text, matches = find_short_form_candidates(text)
        for match, short_form, log_odds in matches:
            if short_form not in keys_by_short_form:
                continue
            candidates = list(iter_long_form_spans(text, match, short_form))
            keys = [compute_meaning_key(text[slice(*candidate.span)]) for candidate in candidates]
            correct_indices = [
                index for index, key in enumerate(keys) if key in keys_by_short_form[short_form]
            ]
            correct_indices = [
                index for index in correct_indices if (short_form, keys[index]) in original_keys
            ] or correct_indices
            if correct_indices:
                pair = short_form, keys[correct_indices[0]], match.pattern.is_short_form_first
                example_counts[pair] += 1
                if example_counts[pair] <= MAX_EXAMPLES_PER_PAIR:
                    positive_matches.append((text, match, short_form, log_odds))
                    yield Example(
                        log_odds, [candidate.features for candidate in candidates], correct_indices[0]
                    )
    rng = random.Random(0)
    for text, match, short_form, log_odds in positive_matches:
        _, _, decoy, _ = rng.choice(positive_matches)
        if decoy != short_form and (
            candidates := [candidate.features for candidate in iter_long_form_spans(text, match, decoy)]
        ):
            yield Example(log_odds, candidates, None)


def fit_weights(weighted_examples):
    """Return weights by feature, from a softmax regression over each example's candidates and "none".

    `weighted_examples` holds (weight, Example). Uses Newton's method, and omits weights below MIN_WEIGHT.
    """
    counts = Counter(
        feature
        for _, example in weighted_examples
        for candidate in example.candidate_features
        for feature in candidate
    )
    features = sorted(
        {feature for feature, count in counts.items() if count >= MIN_EXAMPLES} | {*PRIOR_WEIGHTS}
    )
    column_by_feature = {feature: index for index, feature in enumerate(features)}
    # One row for each candidate of each example.
    rows = [
        (example_index, example.pattern_log_odds, candidate, index == example.correct_index)
        for example_index, (_, example) in enumerate(weighted_examples)
        for index, candidate in enumerate(example.candidate_features)
    ]
    row_example_indices, row_log_odds, row_features, row_labels = zip(*rows, strict=True)
    matrix = np.zeros((len(rows), len(features)))
    for row, candidate in enumerate(row_features):
        for feature in candidate:
            if feature in column_by_feature:
                matrix[row, column_by_feature[feature]] += 1
    example_index = np.array(row_example_indices)
    log_odds = np.array(row_log_odds)
    labels = np.array(row_labels)
    starts = np.flatnonzero(np.diff(example_index, prepend=-1))
    example_weights = np.array([weight for weight, _ in weighted_examples])
    example_weights /= example_weights.sum()
    prior = np.array([PRIOR_WEIGHTS.get(feature, 0.0) for feature in features])
    weights = prior.copy()
    for _ in range(MAX_NEWTON_STEPS):
        exp_logits = np.exp(matrix @ weights + log_odds)
        probabilities = exp_logits / (1 + np.add.reduceat(exp_logits, starts))[example_index]
        gradient = matrix.T @ ((probabilities - labels) * example_weights[example_index]) + L2_PENALTY * (
            weights - prior
        )
        means = np.add.reduceat(matrix * probabilities[:, None], starts)
        hessian = (matrix.T * (probabilities * example_weights[example_index])) @ matrix - (
            means.T * example_weights
        ) @ means
        step = np.linalg.solve(hessian + L2_PENALTY * np.eye(len(features)), gradient)
        weights -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < STEP_TOLERANCE:
            break
    feature_weights = zip(features, weights.round(2).tolist(), strict=True)
    return {feature: weight for feature, weight in feature_weights if abs(weight) >= MIN_WEIGHT}


def main():
    """Fit and write the weights twice, the second time with the pairs that the first weights extract."""
    for include_extracted in (False, True):
        weighted_examples = []
        for name, dataset_weight in DATASET_WEIGHTS.items():
            dataset_examples = list(iter_examples(name, include_extracted=include_extracted))
            positive_count = sum(example.correct_index is not None for example in dataset_examples)
            print(f"{name}: {positive_count:,} definitions")
            weighted_examples += [
                (
                    dataset_weight / positive_count * (DECOY_WEIGHT if example.correct_index is None else 1),
                    example,
                )
                for example in dataset_examples
            ]
        get_resource_path(WEIGHTS_FILENAME).write_text(
            json.dumps(fit_weights(weighted_examples), indent=1) + "\n", encoding="utf-8"
        )
        load_definition_weights.cache_clear()


if __name__ == "__main__":
    main()
