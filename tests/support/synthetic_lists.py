"""Small model-written lists of kinds that the benchmark sets lack."""

import random
from pathlib import Path

SYNTHETIC_LIST_NAMES = ("tickers", "french", "spanish", "danish")
DROPPED_FORM_RATIO = 0.15


def load_synthetic_pairs(name):
    """Return the (short form, long form) pairs of the list `name`."""
    lines = (Path(__file__).parent / "lists" / f"{name}.tsv").read_text(encoding="utf-8").splitlines()
    return [tuple(line.split("\t")) for line in lines]


def load_synthetic_dataset(name):
    """Return short forms, long forms and gold pairs. Some forms are dropped, so not all are paired."""
    pairs = load_synthetic_pairs(name)
    rng = random.Random(name)
    short_forms, long_forms = (
        [form for form in sorted({*forms}) if rng.random() > DROPPED_FORM_RATIO]
        for forms in zip(*pairs, strict=True)
    )
    return (
        short_forms,
        long_forms,
        {
            (short_form, long_form)
            for short_form, long_form in pairs
            if short_form in short_forms and long_form in long_forms
        },
    )
