"""Definition extraction against pyab3p and abbreviations: python -m tests.benchmarks.definitions [--speed]

The two baselines are omitted unless they can be imported; install them in a separate environment. Pairs are
compared by `score_definitions.py --lenient`. The extractor was developed on its errors in half of each
dataset (the "read half").
"""

import csv
import gc
import importlib.util
import os
import re
import runpy
import sys
import zlib
from collections import defaultdict
from pathlib import Path

from sflink_gui.cli.main import GC_ALLOCATION_THRESHOLD
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import SearchResult
from sflink_gui.extraction.glossary import extract_glossary
from sflink_gui.runtime import workers
from sflink_gui.sources.local.passages import split_into_passages
from tests.benchmarks.datasets import DATA_DIRECTORY, load_dataset, print_table
from tests.benchmarks.fit_definitions import load_biomed_texts, load_documents

MARKUP_PATTERN = re.compile(r"\{(.*?)\|(.*?)\}")


def build_passages(texts):
    """Split `texts` into passages, each with the index of its text as URL."""
    return [
        SearchResult("", passage, str(index), "")
        for index, text in enumerate(texts)
        for passage in split_into_passages(text)
    ]


def extract_with_sflink(texts):
    """Return the (short form, long form) pairs that sflink finds in `texts`."""
    return [
        (entry.short_form, entry.long_form)
        for entry in extract_glossary(build_passages(texts), Progress()).entries
    ]


def extract_with_pyab3p(texts):
    """Return the (short form, long form) pairs that pyab3p finds in `texts`."""
    from pyab3p import Ab3p

    ab3p = Ab3p()
    return [
        (abbreviation.short_form, abbreviation.long_form)
        for text in texts
        for abbreviation in ab3p.get_abbrs(text)
    ]


def extract_with_abbreviations(texts):
    """Return the (short form, long form) pairs that the abbreviations package finds in `texts`."""
    from abbreviations.schwartz_hearst import extract_abbreviation_definition_pairs as extract

    return [pair for text in texts for pair in extract(doc_text=text).items()]


_BASELINES = {"pyab3p": extract_with_pyab3p, "abbreviations": extract_with_abbreviations}  # by module name
EXTRACTORS = {"sflink": extract_with_sflink} | {
    name: extract for name, extract in _BASELINES.items() if importlib.util.find_spec(name)
}


def iter_annotated_datasets():
    """Yield (title, texts, gold pairs) for each def-* dataset, complete and split in half by URL hash."""
    for name in ("def-ab3p", "def-sdu-legal", "def-sdu-scientific"):
        with (DATA_DIRECTORY / name / "gold.csv").open(newline="", encoding="utf-8") as file:
            gold = list(csv.DictReader(file))
        for part_name, halves in {"whole": (0, 1), "read half": (0,), "unread half": (1,)}.items():
            part_documents, rows = (
                [record for record in records if zlib.crc32(record["url"].encode()) % 2 in halves]
                for records in (load_documents(name, "documents"), gold)
            )
            pairs = [(build_row["short_form"], build_row["long_form"]) for build_row in rows]
            yield f"{name}, {part_name}", [document["text"] for document in part_documents], pairs


def iter_language_datasets():
    """Yield (title, texts, gold pairs) for each language in definitions_in_other_languages.txt."""
    text = Path(__file__).with_name("definitions_in_other_languages.txt").read_text(encoding="utf-8")
    for language, lines in re.findall(r"^\[(\w+)\]\n([^\[]+)", text, re.MULTILINE):
        pairs = [(short_form, long_form) for long_form, short_form in MARKUP_PATTERN.findall(lines)]
        yield f"{language}, model-written", MARKUP_PATTERN.sub(r"\1", lines).splitlines(), pairs


def iter_biomed_definitions():
    """Yield (pair, sentence) for each gold pair that held-out biomed text defines as “long (short)”."""
    long_forms_by_short_form = defaultdict(list)
    for short_form, long_form in load_dataset("biomed").gold:
        long_forms_by_short_form[short_form].append(long_form.lower())
    for text in load_biomed_texts(is_held_out=True):
        for match in re.finditer(r" \((\w+)[),;]", text):
            preceding_text = text[max(match.start() - 150, 0) : match.start()]
            if long_form := next(
                (
                    candidate
                    for candidate in long_forms_by_short_form[match[1]]
                    if preceding_text.lower().endswith(f" {candidate}")
                ),
                None,
            ):
                yield (match[1], long_form), f"{preceding_text.rpartition('. ')[2]} ({match[1]})."


def measure_accuracy():
    """Print F1, precision and recall for each extractor and dataset."""
    scorer = runpy.run_path(str(DATA_DIRECTORY.parent / "score_definitions.py"))

    def compute_keys(pairs):
        return {
            scorer["key"]({"short_form": short_form, "long_form": long_form}, False, True)
            for short_form, long_form in pairs
        }

    def build_row(name, extracted_keys, gold):
        scores = [scorer["score"](key_set, gold) for key_set in extracted_keys]
        return name, *("{f1:.3f} ({precision:.3f}, {recall:.3f})".format(**score) for score in scores)

    rows = [
        build_row(name, [compute_keys(extract(texts)) for extract in EXTRACTORS.values()], compute_keys(gold))
        for name, texts, gold in (*iter_annotated_datasets(), *iter_language_datasets())
    ]
    sentences_by_pair = dict(iter_biomed_definitions())
    gold = compute_keys(sentences_by_pair)
    short_form_keys = {key[1] for key in gold}
    extracted_keys = [
        {key for key in compute_keys(extract([*sentences_by_pair.values()])) if key[1] in short_form_keys}
        for extract in EXTRACTORS.values()
    ]
    rows.append(build_row(f"biomed, {len(gold)} listed pairs", extracted_keys, gold))
    print_table(["F1 (precision, recall)", *EXTRACTORS], rows)


def measure_speed():
    """Print the time that sflink and pyab3p take on the biomed corpus."""
    texts = [document["text"] for document in load_documents("biomed")]
    biomed_passages = build_passages(texts)
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    jobs = {
        f"sflink, {workers.get_worker_count()} cores": lambda: extract_glossary(biomed_passages, Progress())
    }
    if "pyab3p" in EXTRACTORS:
        jobs["pyab3p"] = lambda: extract_with_pyab3p(texts)
    rows = []
    for name, job in jobs.items():
        start_times = os.times()
        job()
        *cpu_times, wall_seconds = (end - start for end, start in zip(os.times(), start_times, strict=True))
        rows.append((name, wall_seconds, sum(cpu_times)))
    print_table(["All of biomed", "Seconds", "Processor seconds"], rows)


if __name__ == "__main__":
    if "--speed" in sys.argv:
        measure_speed()
    else:
        measure_accuracy()
