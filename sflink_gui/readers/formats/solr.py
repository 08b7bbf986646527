"""Solr synonym files, read as lists."""

import re
from collections.abc import Iterator

from sflink_gui.readers.blocks import Block, BlockType
from sflink_gui.readers.detection.cell_classifiers import has_letters_in_order, is_abbreviated
from sflink_gui.readers.detection.header_keywords import has_both_form_headers

_TERM_PATTERN = re.compile(r"((?:[^,\\=]|\\.|=(?!>))++)")


def is_solr_synonyms(file_name: str, prefix: str) -> bool:
    """Return whether a file that starts with `prefix` is a Solr synonym file.

    Lines of two terms are also valid CSV, so this needs "synonym" in `file_name`, a backslash escape, or
    lines that have several short forms before their long form.
    """
    lines = [line for line in prefix.splitlines()[:200] if line.strip() and not line.startswith("#")]
    if not lines or not all((", " in line or " => " in line) and "\t" not in line for line in lines):
        return False
    if "synonym" in file_name.lower() or any("\\," in line or line.startswith("\\#") for line in lines):
        return not has_both_form_headers(_split_terms(lines[0]))
    term_groups = [terms for terms in map(_split_terms, lines) if len(terms) > 2]
    return bool(term_groups) and all(map(_is_synonym_group, term_groups))


def parse_solr_synonym_blocks(text: str) -> Iterator[Block]:
    """Yield a PAIR block for each short form on each line, and NON_CONTENT for comments and single terms.

    The long form of a line is its last term that is not abbreviated, or else its last term.
    """
    for line_number, line in enumerate(text.splitlines(), 1):
        terms = [] if line.startswith("#") else _split_terms(line)
        if len(terms) > 1:
            long_form = max(reversed(terms), key=lambda term: not is_abbreviated(term))
            for term in terms:
                if term != long_form:
                    yield Block(BlockType.PAIR, (term, long_form), line_number)
        elif line.strip():
            yield Block(BlockType.NON_CONTENT, (line,), line_number)


def _split_terms(line: str) -> list[str]:
    """Return the non-empty terms of `line`, split at unescaped commas and "=>", with escapes removed."""
    escaped_terms = _TERM_PATTERN.findall(line.replace(" => ", ","))
    return list(filter(None, (re.sub(r"\\(.)", r"\1", term.strip()) for term in escaped_terms)))


def _is_synonym_group(terms: list[str]) -> bool:
    """Return whether the last term is the longest and unabbreviated, and the others may abbreviate it."""
    *short_forms, long_form = terms
    if is_abbreviated(long_form) or len(long_form) < max(map(len, terms)):
        return False
    return all(
        is_abbreviated(short_form) or has_letters_in_order(short_form, long_form)
        for short_form in short_forms
    )
