"""Splitting of text into passages and sentences."""

import re
from collections.abc import Iterator

MIN_PASSAGE_CHARACTERS = 150
MAX_PASSAGE_CHARACTERS = 500
OVERLAP_CHARACTERS = 150
_SPACE_SEARCH_CHARACTERS = 50

_BLANK_LINES_PATTERN = re.compile(r"\n\n\n+")
# A full stop does not end a sentence after a short capitalized word, as in "Cisco Systems, Inc. (CSCO)", or
# before another abbreviated word, as in "J. Pharmacol. Exp. Ther."
_SENTENCE_END = r"""[.!?\n。] (?: (?<=\n\n) | (?<=。) | (?<=\)\.)(?=\s)
    | (?<=[a-zà-ÿ)\d].) (?=\s[A-ZÀ-Þ"“¿]) (?!\s\w+\.)
      (?<![A-Z].{2}) (?<![A-Z].{3}) (?<![A-Z].{4}) (?<![A-Z].{5}) )"""
_LINE_END_OUTSIDE_BRACKETS = r"\n (?: (?<=[)\]]\n) | (?!.{0,120}[()\[\]]) )"
_BRACKET_END = r"[)\]）] (?=[\s,;]) (?!\s\() [,;]?"
# Passage boundaries in order of preference. Each pattern matches up to the last boundary within the limits.
_BOUNDARY_PATTERNS = tuple(
    re.compile(rf".{{{MIN_PASSAGE_CHARACTERS},{MAX_PASSAGE_CHARACTERS}}}{boundary}", re.DOTALL | re.VERBOSE)
    for boundary in (_SENTENCE_END, _LINE_END_OUTSIDE_BRACKETS, _BRACKET_END)
)
# Matches a line too short to have been wrapped, or else text up to the end of a sentence or paragraph.
_SENTENCE_PATTERN = re.compile(
    rf"""\s*+ [^\n]{{1,50}} \n (?=[A-ZÀ-Þ])
    | (?: [^.!?\n。]*+ [.!?\n。] )*? [^.!?\n。]*+ (?: {_SENTENCE_END} | \Z )""",
    re.VERBOSE,
)


def split_sentences(passage: str) -> list[str]:
    """Split `passage` into sentences, retaining whitespace. A short line such as a heading counts as one."""
    return _SENTENCE_PATTERN.findall(passage)


def split_into_passages(text: str) -> Iterator[str]:
    """Yield `text` as passages of up to about MAX_PASSAGE_CHARACTERS, with whitespace normalized.

    The boundaries avoid separating a name from its bracketed acronym.
    """
    text = _normalize_whitespace(text)
    start = 0
    while len(text) - start > MAX_PASSAGE_CHARACTERS:
        end, next_start = _find_boundary(text, start)
        yield text[start:end].strip()
        start = next_start
    if remainder := text[start:].strip():
        yield remainder


def _normalize_whitespace(text: str) -> str:
    """Strip each line of `text`, and collapse each run of spaces, tabs or blank lines to one."""
    # Line breaks and tabs are retained, since glossaries, tables and records are unreadable without them.
    lines = [
        line.strip()
        if line.isprintable() and "  " not in line
        else "\t".join(filter(None, [" ".join(cell.split()) for cell in line.split("\t")]))
        for line in text.splitlines()
    ]
    return _BLANK_LINES_PATTERN.sub("\n\n", "\n".join(lines)).strip()


def _find_boundary(text: str, start: int) -> tuple[int, int]:
    """Return the end offset of the passage that begins at `start`, and the start offset of the next.

    If no sentence, line or bracket ends within the length limits, the two overlap by OVERLAP_CHARACTERS.
    """
    for pattern in _BOUNDARY_PATTERNS:
        if match := pattern.match(text, start):
            return match.end(), match.end()
    end = _find_preceding_space(text, start + MAX_PASSAGE_CHARACTERS)
    return end, _find_preceding_space(text, end - OVERLAP_CHARACTERS)


def _find_preceding_space(text: str, offset: int) -> int:
    """Return the offset of the last space within _SPACE_SEARCH_CHARACTERS before `offset`, else `offset`."""
    space_offset = text.rfind(" ", offset - _SPACE_SEARCH_CHARACTERS, offset)
    return offset if space_offset < 0 else space_offset
