"""Paired lists with injected errors: how many wrong pairs are flagged, and how many correct ones."""

import random
from dataclasses import replace

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, CandidateFlags
from tests.benchmarks.datasets import MAIN_DATASET_NAMES, load_dataset, print_table
from tests.benchmarks.fit_weights import rank_held_out


def rotate_long_forms(gold, *, is_subtle):
    """Return `gold` with the long forms of a random tenth of its pairs rotated among those pairs.

    If `is_subtle`, each of them gets the long form of the next in alphabetical order, rather than a random
    one.
    """
    rng = random.Random(0)
    rows = rng.sample(sorted(gold), len(gold) // 10)
    rows = sorted(rows) if is_subtle else rows
    wrong_pairs = {
        (short_form, long_form)
        for (short_form, _), (_, long_form) in zip(rows, rows[1:] + rows[:1], strict=True)
    }
    return gold - {*rows} | wrong_pairs


def list_gold_words(gold):
    """Return the alphabetic words of five or more letters in the long forms of `gold`."""
    return [
        word
        for _, long_form in sorted(gold)
        for word in long_form.split()
        if len(word) > 4 and word.isalpha()
    ]


def replace_word(pairs, gold, *, same_initial):
    """Map each of `pairs` to a copy with one word of its long form replaced by a word from `gold`.

    If `same_initial`, the new word starts with the same letter where possible.
    """
    rng = random.Random(0)
    words = list_gold_words(gold)
    replacements = {}
    for short_form, long_form in pairs:
        name_words = long_form.split()
        index = rng.choice([index for index, word in enumerate(name_words) if len(word) > 3] or [0])
        unused_words = [word for word in words if word.lower() not in long_form.lower()]
        same_initial_words = [
            word for word in unused_words if word[0].lower() == name_words[index][0].lower()
        ]
        name_words[index] = rng.choice(
            same_initial_words if same_initial and same_initial_words else unused_words
        )
        replacements[short_form, long_form] = short_form, " ".join(name_words)
    return replacements


def insert_word(pairs, gold):
    """Map each of `pairs` to a copy with a word from `gold` inserted at random in its long form."""
    rng = random.Random(0)
    words = list_gold_words(gold)
    replacements = {}
    for short_form, long_form in pairs:
        name_words = long_form.split()
        unused_words = [word for word in words if word.lower() not in long_form.lower()]
        name_words.insert(rng.randint(0, len(name_words)), rng.choice(unused_words))
        replacements[short_form, long_form] = short_form, " ".join(name_words)
    return replacements


def remove_word(pairs):
    """Map each of `pairs` to a copy without one inner word of five or more letters, if it has one."""
    rng = random.Random(0)
    replacements = {}
    for short_form, long_form in pairs:
        name_words = long_form.split()
        if indices := [index for index, word in enumerate(name_words[1:-1], 1) if len(word) > 4]:
            del name_words[rng.choice(indices)]
            replacements[short_form, long_form] = short_form, " ".join(name_words)
    return replacements


def rank_imported_pairs(dataset, imported_pairs):
    """Rank the forms of `imported_pairs` as a paired list, and return the candidate of each pair."""
    short_forms, long_forms = (sorted({*forms}) for forms in zip(*imported_pairs, strict=True))
    ranking = rank_held_out(
        replace(dataset, short_forms=short_forms, long_forms=long_forms),
        dataset.create_searcher(),
        imported_pairs=imported_pairs,
    )
    return {
        (candidate.short_form, candidate.long_form): candidate
        for candidates in ranking.values()
        for candidate in candidates
        if (candidate.short_form, candidate.long_form) in imported_pairs
    }


def format_match_count(candidates_by_pair, pairs, predicate):
    """Return "N of M", where N of the M `pairs` have a candidate that satisfies `predicate`."""
    return f"{sum(bool(predicate(candidates_by_pair[pair])) for pair in pairs)} of {len(pairs):,}"


def has_high_confidence(candidate):
    """Return whether the candidate's confidence reaches AUTO_ACCEPT_THRESHOLD."""
    return candidate.confidence >= AUTO_ACCEPT_THRESHOLD


def print_flag_rates():
    """Print how many wrong and correct pairs are flagged after long forms are rotated."""
    rows = []
    for dataset in map(load_dataset, MAIN_DATASET_NAMES):
        row = [dataset.name]
        for is_subtle in False, True:
            imported_pairs = rotate_long_forms(dataset.gold, is_subtle=is_subtle)
            candidates_by_pair = rank_imported_pairs(dataset, imported_pairs)
            row += [
                format_match_count(
                    candidates_by_pair, pairs, lambda candidate: CandidateFlags.MISMATCHED in candidate.flags
                )
                for pairs in (imported_pairs - dataset.gold, imported_pairs & dataset.gold)
            ]
        rows.append(
            [
                *row,
                format_match_count(
                    candidates_by_pair,
                    imported_pairs & dataset.gold,
                    lambda candidate: CandidateFlags.DISPUTED in candidate.flags,
                ),
            ]
        )
    headers = [
        "Wrong, doubted",
        "Right, doubted",
        "Subtly wrong, doubted",
        "Right, doubted",
        "Right, documents disagree",
    ]
    print_table(["Set", *headers], rows)


def print_corruption_rates():
    """Print how many defined pairs retain high confidence after one word is removed, inserted or replaced."""
    rows = []
    for dataset in map(load_dataset, ("organisations", "biomed", "computing")):
        candidates_by_pair = rank_imported_pairs(dataset, dataset.gold)
        defined_pairs = [
            pair
            for pair, candidate in sorted(candidates_by_pair.items())
            if " " in candidate.long_form
            and any(hit.is_definition and not hit.variant for hit in candidate.hits)
        ]
        row = [dataset.name]
        sampled_pairs = random.Random(0).sample(defined_pairs, 100)
        word_replacements = [
            replace_word(sampled_pairs, dataset.gold, same_initial=same_initial)
            for same_initial in (False, True)
        ]
        for replacements in (
            remove_word(sampled_pairs),
            insert_word(sampled_pairs, dataset.gold),
            *word_replacements,
        ):
            candidates_by_pair = rank_imported_pairs(
                dataset, dataset.gold - replacements.keys() | {*replacements.values()}
            )
            row.append(format_match_count(candidates_by_pair, replacements.values(), has_high_confidence))
        rows.append(
            [
                *row,
                format_match_count(
                    candidates_by_pair, {*defined_pairs} - replacements.keys(), has_high_confidence
                ),
            ]
        )
    print_table(
        [
            "Sure",
            "A word dropped",
            "A word added",
            "Any word swapped in",
            "One with the same initial",
            "The other defined pairs",
        ],
        rows,
    )


if __name__ == "__main__":
    print_flag_rates()
    print_corruption_rates()
