"""The candidate splits of a single line into a short form and a long form, and tests of their plausibility.

`line_parser` selects among them, using the other lines of the list as context.
"""

import re
from collections.abc import Iterator
from enum import StrEnum, auto
from html import unescape
from typing import NamedTuple

from sflink_gui.readers.detection.cell_classifiers import (
    has_letters_in_order,
    has_same_initial,
    is_abbreviated,
    is_acronym_like,
    is_name_like,
)
from sflink_gui.readers.detection.header_keywords import is_header_text

MAX_LINE_LENGTH = 2_500
MAX_SHORT_FORM_LENGTH = 100  # an abbreviated journal title can be this long
MAX_UNALIGNED_SHORT_FORM_LENGTH = 15
MAX_LONG_FORM_WORDS = 40

# Alignment levels.
NO_ALIGNMENT = 0
PARTIAL_ALIGNMENT = 1  # the short form's letters occur in order in the long form
FULL_ALIGNMENT = 2  # and both forms have the same initial

BULLET_PATTERN = re.compile(
    r"\s*(?:[•·▪▫◦‣⁃●○■□►▶➢➤✓✔❖◆\uf020-\uf0ff](?![,;])\s*|[-–—*+>:;]\s+|[o§Øü]\t"
    r"|\(?(?:\d{1,4}(?:\.\d{1,3})*|[a-z]|[ivx]{2,5})\)\s+|\d{1,4}(?:\.\d{1,3})*\.(?:\s+|(?=[A-Z]{2}))"
    r"|\[\d{1,4}\]\s+|[a-z]\.\t|\d{1,4}\s+(?=[A-Z]{2}\S*(?:\t|:| [-–—=] )))"
)
STRONG_SEPARATOR_PATTERN = re.compile(
    r"(?<!\s)(?:\s*+(?:(?:\. ?){3,}+\.?|…++\.*|[=-]?=>|--?>|→|⇒|=++|::?(?!//)|：|\|++|—|--++)\s*+"
    r"|\s++[-–‐−]\s*+|[-–‐−]\s++|\s*\t\s*+|\s{2,}+)"
)
# Words that label a line of other information, as in "Tel: 555".
LABEL_WORDS = {"see", "nb", "tel", "fax", "email", "e-mail", "page", "table", "figure", "author", "updated"}

_EMPHASIS_PATTERN = re.compile(
    r"\*\*(?=\S)(.+?)\*\*|__(?=\S)(.+?)__|'''(.+?)'''|`([^`]+)`|^\*\[(.+?)\]|^[*_](\w\S*?)[*_]"
)
_LINK_OR_TAG_PATTERN = re.compile(
    r"\[\[(?:[^\[\]|]*\|)?([^\[\]|]+)\]\]|\[([^\[\]]+)\]\([^\s()]*[/.#][^\s()]*\)|\[https?://\S+ ([^\[\]]+)\]"
    r"|</?(?:[abipu]|em|strong|span|code|li|br|abbr|su[bp])(?:\s[^<>]*|/)?>"
)
_HTML_ENTITY_PATTERN = re.compile(r"&(?:[a-z]{2,8}|#x?\w{2,6});")
_FOOTNOTE_REFERENCE_PATTERN = re.compile(r"(?<=\S)\[\^\w+\]|(?<=[a-z]{4}) ?\[\d{1,3}\](?=\.?\s*$)")
_MARKUP_SYNTAX_PATTERN = re.compile(r"^\.\. |^[{}]|[{}]$|::$|^[=~^#*-]{3}")
_WEAK_SEPARATOR_PATTERN = re.compile(r"[,;] ?|[-–]| / | (?:stands for|means|is short for) ")
# The groups are the text before the brackets, the text inside them, and a note after them.
_BRACKETED_PAIR_PATTERN = re.compile(
    r"(.+?) ?[(\[（]((?:[^()\[\]（）]|\([^()]*\))+)[)\]）][.,;]?(?:(?:\s*[-–—:\t]|\.)\s*(.*))?"
)
_NOTE_SEPARATOR_PATTERN = re.compile(r"\s*\t\s*|\s+\|\s+|\s[-–—]+\s|—|[:;]\s|(?<=[a-z)]{3})\.\s(?=[A-Z])")
# A final full stop that is not part of an initial, an abbreviation or an ellipsis.
_FINAL_FULL_STOP_PATTERN = re.compile(
    r"(?<!\b\w)(?<!\b(?:Co|Jr|Sr|St|al))(?<!\b(?:Inc|Ltd|etc))(?<!Corp|Dept|\.\.\.\.)\.$"
)
_SENTENCE_END_PATTERN = re.compile(r"[a-zà-ÿа-я)]{3}[.!?](?:\s+[A-ZÀ-ÞА-Я]|$)|。")


class SeparatorType(StrEnum):
    """What separates the two forms of an entry."""

    STRONG = auto()  # a colon, a spaced dash, an equals sign, a tab or the like
    WEAK = auto()  # a comma, an unspaced hyphen, a slash or a phrase such as "stands for"
    BRACKET = auto()
    SPACE = auto()
    LINE_BREAK = auto()


class LineStyle(NamedTuple):
    """The layout of an entry: its separator and the order of its forms."""

    separator_type: SeparatorType
    is_short_form_first: bool


class LineSplit(NamedTuple):
    """One interpretation of a line as a short form, a long form and an optional note."""

    short_form: str
    long_form: str
    note: str
    style: LineStyle
    alignment_level: int  # NO_ALIGNMENT, PARTIAL_ALIGNMENT or FULL_ALIGNMENT


def strip_line_markup(line: str) -> str:
    """Return `line` without its bullet or number, emphasis, links, tags, footnote references and outer pipes.

    HTML entities are decoded.
    """
    if bullet := BULLET_PATTERN.match(line):
        line = line[bullet.end() :]
    if "[" in line or "<" in line:
        line = _LINK_OR_TAG_PATTERN.sub(lambda match: match[match.lastindex] if match.lastindex else "", line)
        line = _FOOTNOTE_REFERENCE_PATTERN.sub("", line)
    if "&" in line:
        line = _HTML_ENTITY_PATTERN.sub(lambda match: unescape(match[0]), line)
    line = _EMPHASIS_PATTERN.sub(lambda match: match[match.lastindex or 0], line.strip())
    return line.strip("| ") if line.startswith("|") else line


def is_prose_line(line: str) -> bool:
    """Return whether `line` contains a sentence end, and has at least seven words or a CJK full stop."""
    has_sentence_end = bool(_SENTENCE_END_PATTERN.search(line[:MAX_LINE_LENGTH]))
    return has_sentence_end and (line.count(" ") >= 6 or "。" in line)


def compute_alignment_level(short_form: str, long_form: str) -> int:
    """Return 0 if the short form's letters are not in order, 1 if they are, 2 if the initials agree too."""
    if not has_letters_in_order(_strip_plural_suffix(short_form), long_form):
        return NO_ALIGNMENT
    return FULL_ALIGNMENT if has_same_initial(short_form, long_form) else PARTIAL_ALIGNMENT


def _strip_plural_suffix(short_form: str) -> str:
    """Return an upper-case acronym without its plural "s" ("DOIs" gives "DOI"), and other text unchanged."""
    is_plural = short_form.endswith("s") and short_form[:-1].isupper() and len(short_form) > 2
    return short_form[:-1] if is_plural else short_form


def split_trailing_note(short_form: str, text: str) -> tuple[str, str]:
    """Split `text` into the long form of `short_form` and the explanation after it, which may be ""."""
    for match in _NOTE_SEPARATOR_PATTERN.finditer(text):
        separator = match[0]
        long_form = text[: match.start()]
        note = text[match.end() :]
        if "\t" in separator or "|" in separator:
            return long_form, note
        is_explanation = " " in note and (note[:1].islower() or note.count(" ") >= 4 or separator[0] == ".")
        if is_explanation and has_letters_in_order(_strip_plural_suffix(short_form), long_form):
            return long_form, note
    return text, ""


def build_split(short_form: str, long_text: str, style: LineStyle, note: str = "") -> LineSplit:
    """Return a LineSplit with trailing punctuation removed from both forms, and its alignment level.

    If `note` is empty, any explanation at the end of `long_text` becomes the note.
    """
    short_form = short_form.strip().rstrip(":")
    long_form = long_text
    if not note:
        long_form, note = split_trailing_note(short_form, long_text.strip())
    long_form = long_form.strip().rstrip(",;")
    if long_form.endswith("."):
        long_form = _FINAL_FULL_STOP_PATTERN.sub("", long_form)
    if style.is_short_form_first:
        long_form = long_form.removesuffix(f" ({short_form})")
    return LineSplit(short_form, long_form, note, style, compute_alignment_level(short_form, long_form))


def iter_oriented_split(
    left: str, right: str, separator_type: SeparatorType, note: str = ""
) -> Iterator[LineSplit]:
    """Yield at most one split of two texts: `left` is the short form if it is acronym-like or not longer.

    Otherwise `right` is. Nothing is yielded if the short form would exceed MAX_SHORT_FORM_LENGTH.
    """
    if len(left) <= MAX_SHORT_FORM_LENGTH and (len(left) <= len(right) or is_acronym_like(left)):
        yield build_split(left, right, LineStyle(separator_type, True), note)
    elif len(right) <= MAX_SHORT_FORM_LENGTH:
        yield build_split(right, left, LineStyle(separator_type, False), note)


def iter_splits(line: str) -> Iterator[LineSplit]:
    """Yield the candidate splits of `line`: at strong separators, brackets, a weak separator, then spaces."""
    yield from _iter_strong_separator_splits(line)
    has_bracket = "(" in line or "[" in line or "（" in line
    if has_bracket and (match := _BRACKETED_PAIR_PATTERN.fullmatch(line)):
        yield from iter_oriented_split(match[1], match[2], SeparatorType.BRACKET, match[3] or "")
    if match := _WEAK_SEPARATOR_PATTERN.search(line):
        left = line[: match.start()]
        if left and is_abbreviated(left) and " " not in left:
            yield build_split(left, line[match.end() :], LineStyle(SeparatorType.WEAK, True))
    yield from _iter_space_splits(line)


def _iter_strong_separator_splits(line: str) -> Iterator[LineSplit]:
    """Yield the splits of `line` at its first and its last strong separator."""
    matches = [
        match
        for match in STRONG_SEPARATOR_PATTERN.finditer(line)
        if match.start() and match.end() < len(line)
    ]
    # An unspaced colon, as in "1:1 - one to one", is a separator only if there is no other.
    matches = [match for match in matches if match[0] != ":"] or matches
    for match in matches[:1] + matches[1:][-1:]:
        right = line[match.end() :]
        if "\t" in match[0] or "  " in match[0]:  # The line has columns, so a later wide gap is one too.
            right = re.sub(r" {3,}", "\t", right)
        yield from iter_oriented_split(line[: match.start()], right, SeparatorType.STRONG)


def _iter_space_splits(line: str) -> Iterator[LineSplit]:
    """Yield the splits whose short form is the first word, or an acronym at the start or the end."""
    words = line.split(" ")
    for word_count in range(1, min(len(words), 4)):
        short_form = " ".join(words[:word_count])
        if word_count == 1 or is_acronym_like(short_form):
            yield build_split(short_form, " ".join(words[word_count:]), LineStyle(SeparatorType.SPACE, True))
    if len(words) > 2 and words[-1].isalnum() and is_acronym_like(words[-1]):
        yield build_split(words[-1], " ".join(words[:-1]), LineStyle(SeparatorType.SPACE, False))


def is_plausible_split(split: LineSplit) -> bool:
    """Return whether both parts of `split` could be forms, and are not markup or a label such as "See"."""
    short_form = split.short_form
    long_form = split.long_form
    if not short_form or "\t" in short_form:
        return False
    if not is_name_like(long_form) or long_form.count(" ") >= MAX_LONG_FORM_WORDS:
        return False
    if _MARKUP_SYNTAX_PATTERN.search(short_form) or _MARKUP_SYNTAX_PATTERN.search(long_form):
        return False
    if split.style.separator_type is SeparatorType.SPACE and long_form[0] in "([":
        return False
    is_label = short_form.lower() in LABEL_WORDS or (
        short_form[1:].islower() and short_form.isalpha() and is_header_text(short_form)
    )
    return not is_label or split.alignment_level == FULL_ALIGNMENT or short_form.isupper()


def is_definite_split(split: LineSplit) -> bool:
    """Return whether `split` is aligned well enough to be an entry regardless of the surrounding lines."""
    short_form = split.short_form
    separator_type = split.style.separator_type
    if split.alignment_level == NO_ALIGNMENT:
        return False
    is_fully_aligned = split.alignment_level == FULL_ALIGNMENT
    if separator_type is SeparatorType.STRONG:
        return is_abbreviated(short_form) or (is_fully_aligned and " " not in short_form)
    if separator_type is SeparatorType.BRACKET:
        return is_abbreviated(short_form)
    word_count = split.long_form.count(" ") + 1
    is_abbreviation = short_form.endswith(".") and word_count <= 2 * short_form.count(".") + 1
    is_short_form = is_abbreviation or (is_acronym_like(short_form) and word_count <= 2 * len(short_form) + 3)
    return is_fully_aligned and is_short_form and len(short_form) > 1 and not is_prose_line(split.long_form)


def is_entry_in_style(split: LineSplit, style: LineStyle | None) -> bool:
    """Return whether `split` has `style`, and passes the weaker test for a list known to use that style."""
    if split.style != style:
        return False
    short_form = split.short_form
    if not split.alignment_level and is_prose_line(split.long_form) and not is_acronym_like(short_form):
        return False
    is_within_length = len(short_form) <= MAX_UNALIGNED_SHORT_FORM_LENGTH
    if style.separator_type is SeparatorType.STRONG:
        return bool(split.alignment_level) or is_within_length or is_abbreviated(short_form)
    if style.separator_type is SeparatorType.BRACKET:
        return is_acronym_like(short_form) or split.alignment_level == FULL_ALIGNMENT
    if split.alignment_level == FULL_ALIGNMENT:
        return is_within_length or is_abbreviated(short_form)
    is_symbol = len(short_form) <= 3 and not any(map(str.isalnum, short_form)) and short_form not in "#-&"
    return is_symbol or (
        is_acronym_like(short_form) and len(short_form) > 1 and not split.long_form.isupper()
    )


def parse_pair_cell(text: str) -> LineSplit | None:
    """Return the first definite split of a cell that holds both forms, such as "ILL - loan", or None."""
    splits = filter(is_plausible_split, iter_splits(strip_line_markup(text[:MAX_LINE_LENGTH])))
    return next(filter(is_definite_split, splits), None)
