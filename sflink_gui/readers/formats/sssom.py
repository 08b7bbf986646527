"""SSSOM mapping tables, read as lists."""

import csv
import re
from collections.abc import Iterator

from sflink_gui.readers.blocks import Block, BlockType
from sflink_gui.readers.sflink_exports import unescape_formula

_HEADER_PATTERN = re.compile(
    r"^(?=.*\bsubject_label\b)(?=.*\bobject_label\b).*\tpredicate_id\t", re.MULTILINE
)


def is_sssom(prefix: str) -> bool:
    """Return whether `prefix` contains an SSSOM header line that has subject and object labels."""
    return "predicate_id" in prefix and bool(_HEADER_PATTERN.search(prefix))


def parse_sssom_blocks(text: str) -> Iterator[Block]:
    """Yield a PAIR block of (subject_label, object_label) for each mapping.

    A negated mapping gives two blocks with one form each, so that its forms are imported unpaired.
    """
    lines = text.splitlines(keepends=True)
    header_index = next(index for index, line in enumerate(lines) if _HEADER_PATTERN.match(line))
    reader = csv.DictReader(lines[header_index:], delimiter="\t", restval="")
    for row in reader:
        short_form = unescape_formula(row["subject_label"])
        long_form = unescape_formula(row["object_label"])
        is_negated = row.get("predicate_modifier") == "Not"
        pairs = [(short_form, ""), ("", long_form)] if is_negated else [(short_form, long_form)]
        for pair in pairs:
            yield Block(BlockType.PAIR, pair, header_index + reader.line_num)
