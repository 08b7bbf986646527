"""Accuracy of the top suggestion for short forms and documents, with no list of long forms.

Only short forms that occur in the same document as their gold long form are evaluated. A suggestion is
correct if it equals that long form apart from case, punctuation and a suffix such as a plural's.
"""

import gzip
import json
import re
import sys
from collections import defaultdict

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD
from tests.benchmarks.datasets import load_dataset, print_table
from tests.support.default_linker import link_forms

DEFAULT_DATASET_NAMES = ("nasa-earthdata", "us-veterans", "organisations", "computing")


def split_words(text):
    """Return the runs of letters and digits in `text`."""
    return re.findall(r"[^\W_]+", text)


def compute_comparison_key(name):
    """Return `name` case-folded, without separators and with common suffixes stripped from its words."""
    return "".join(re.sub(r"(?<=...)(?:i?es|[sey])$", "", word) for word in split_words(name.casefold()))


def find_cooccurring_pairs(dataset):
    """Return the gold pairs whose short and long forms both occur in one document."""
    with gzip.open(dataset.corpus_path, "rt", encoding="utf-8") as file:
        records = [json.loads(line) for line in file]
    texts = [
        f" {' '.join(split_words(record.get('title', '') + ' ' + record['text']))} " for record in records
    ]
    texts_by_word = defaultdict(list)
    for text in texts:
        folded_text = text.casefold()
        for word in {*text.split()}:
            texts_by_word[word].append((text, folded_text))
    pairs = set()
    for short_form, long_form in dataset.gold:
        short_words = split_words(short_form)
        short_phrase = f" {' '.join(short_words)} "
        long_phrase = f" {' '.join(split_words(long_form.casefold()))} "
        if short_words and any(
            long_phrase in folded_text and short_phrase in text
            for text, folded_text in texts_by_word[short_words[0]]
        ):
            pairs.add((short_form, long_form))
    return pairs


def iter_top_suggestions(dataset):
    """Yield (short form, top candidate or None, whether it is correct) for each evaluated short form."""
    ranking = link_forms(dataset.short_forms, [], dataset.create_searcher())
    gold_keys = {(short_form, compute_comparison_key(long_form)) for short_form, long_form in dataset.gold}
    for short_form in sorted({short_form for short_form, _ in find_cooccurring_pairs(dataset)}):
        top_candidate = next(iter(ranking[short_form]), None)
        yield (
            short_form,
            top_candidate,
            bool(top_candidate)
            and (short_form, compute_comparison_key(top_candidate.long_form)) in gold_keys,
        )


def main(names):
    """Print a table row for each dataset in `names`."""
    rows = []
    for dataset in map(load_dataset, names):
        suggestions = [*iter_top_suggestions(dataset)]
        outcomes = [is_correct for _, _, is_correct in suggestions]
        high_confidence_outcomes = [
            is_correct
            for _, top_candidate, is_correct in suggestions
            if top_candidate and top_candidate.confidence >= AUTO_ACCEPT_THRESHOLD
        ]
        no_suggestion_count = sum(top_candidate is None for _, top_candidate, _ in suggestions)
        rows.append(
            [
                dataset.name,
                len(suggestions),
                sum(outcomes) / len(suggestions),
                no_suggestion_count,
                f"{sum(high_confidence_outcomes)} of {len(high_confidence_outcomes)}",
            ]
        )
    print_table(["Set", "Short forms", "First is right", "No suggestion", "Sure and right"], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or DEFAULT_DATASET_NAMES)
