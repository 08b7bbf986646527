"""Extraction of a PDF page's lines, with footnote marks removed, accents combined and column gaps marked.

Coordinates are in points, and y increases upwards.
"""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from ctypes import c_double
from itertools import chain
from math import hypot
from typing import Any, NamedTuple

from sflink_gui.readers.typography import is_footnote_mark

PAGE_MARGIN_RATIO = 0.14  # of the page height, at the top and at the bottom
LINE_HEIGHT_RATIO = 1.15  # line height divided by font size
MAX_TEXT_RUN_LENGTH = 120  # characters in a line
MIN_GLOSSARY_ROWS = 3

_DELETED = "\0"  # replaces a deleted character, so that the offsets of the others stay valid
# PDFium replaces a hyphen at the end of a line, together with the line break, by \x02 or \ufffe.
_LINE_PATTERN = re.compile(r"[^\r\n\x02\ufffe]+[\x02\ufffe]?")
CELL_PATTERN = re.compile(r"[^\s\0][^\t]*")
_INNER_SPACE_PATTERN = re.compile(r"(?<=\S) +(?=\S)")
_GLOSSARY_ROW_PATTERN = re.compile(r"^\w?[A-ZÀ-ÞА-Я]\w?[A-ZÀ-ÞА-Я\d]\S{0,10} [^\r\n]+", re.MULTILINE)
_POSSIBLE_FOOTNOTE_MARK_PATTERN = re.compile(r"[\d*†‡](?<!\d.)\d{0,2}(?:[,–-]\d{1,3})*+(?!\w)")
_COMBINING_BY_SPACING_ACCENT = dict(
    zip(
        "`´ˆ^˜~¨¯˘˙˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0308\u0304\u0306\u0307\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_SPACING_ACCENT_PATTERN = re.compile(f"[{re.escape(''.join(_COMBINING_BY_SPACING_ACCENT))}]")
_ASTRAL_CHARACTER_PATTERN = re.compile("[\U00010000-\U0010ffff]")

type _Edit = tuple[int, str]  # an offset in the page text, and the character that replaces the one there


class CharacterBox(NamedTuple):
    """The position of a character. PDFium's box height is not used, since it varies with the glyph."""

    left: float
    right: float
    baseline: float
    height: float  # the line height for the character's font size


class PdfLine(NamedTuple):
    """A line of text on a page."""

    text: str
    baseline: float
    height: float
    is_in_margin: bool  # the top or bottom margin
    cell_starts: list[CharacterBox]  # the first character of each cell; empty without `has_columns`


class _PageText:
    """The text of a page, with access to the position of each character."""

    def __init__(self, text_page: Any) -> None:
        """Extract the text of a PDFium text page, and prepare to map offsets to character indexes."""
        from pypdfium2 import raw

        self.text: str = text_page.get_text_range()
        self._pdfium = raw
        self._handle = text_page.raw
        # Output parameters, which are reused for every character.
        self._rectangle = raw.FS_RECTF()
        self._matrix = raw.FS_MATRIX()
        self._origin_x = c_double()
        self._origin_y = c_double()
        self._astral_offsets = [match.start() for match in _ASTRAL_CHARACTER_PATTERN.finditer(self.text)]
        self._is_offset_index = not self._astral_offsets and len(self.text) == text_page.count_chars()

    def get_box(self, offset: int) -> CharacterBox:
        """Return the position of the character at `offset` in `text`, or all zeros if PDFium has none."""
        pdfium = self._pdfium
        handle = self._handle
        rectangle = self._rectangle
        matrix = self._matrix
        index = offset
        if not self._is_offset_index:  # PDFium counts UTF-16 units, and omits some characters from the text.
            utf16_offset = offset + bisect_left(self._astral_offsets, offset)
            index = pdfium.FPDFText_GetCharIndexFromTextIndex(handle, utf16_offset)
        if not (
            pdfium.FPDFText_GetLooseCharBox(handle, index, rectangle)
            and pdfium.FPDFText_GetMatrix(handle, index, matrix)
        ):
            return CharacterBox(0, 0, 0, 0)
        pdfium.FPDFText_GetCharOrigin(handle, index, self._origin_x, self._origin_y)
        font_size = abs(pdfium.FPDFText_GetFontSize(handle, index)) * hypot(matrix.c, matrix.d)
        return CharacterBox(
            rectangle.left, rectangle.right, self._origin_y.value, LINE_HEIGHT_RATIO * font_size
        )

    def find_non_space(self, start: int, step: int) -> int:
        """Return the offset of the first non-space among four characters from `start` by `step`, or -1."""
        for offset in range(start, start + 4 * step, step):
            if 0 <= offset < len(self.text) and not self.text[offset].isspace():
                return offset
        return -1


def extract_page_lines(
    text_page: Any, page_bottom: float, page_top: float, has_columns: bool
) -> list[PdfLine]:
    """Return the non-blank lines of a pypdfium2 text page, with footnote marks removed and accents combined.

    With `has_columns`, every column gap becomes a tab and `cell_starts` is filled. Without it, only the gaps
    in the rows of a glossary become tabs.
    """
    page = _PageText(text_page)
    if has_columns:
        gap_edits = _iter_column_gap_edits(page, [(0, len(page.text))])
    else:
        gap_edits = _iter_glossary_gap_edits(page)
    text = _apply_edits(
        page.text, chain(gap_edits, _iter_accent_edits(page), _iter_footnote_mark_edits(page))
    )
    margin_height = (page_top - page_bottom) * PAGE_MARGIN_RATIO
    lines = []
    for match in _LINE_PATTERN.finditer(text):
        line_text = match[0].replace(_DELETED, "").strip()
        if not line_text:
            continue
        if line_text[-1] in "\x02\ufffe":
            line_text = line_text[:-1] + "-"
        start, end = match.span()
        middle = max(page.find_non_space((start + end) // 2, -1), start)
        # Use the taller of two characters, since either may be a footnote mark or a subscript.
        box = max(map(page.get_box, {start, middle}), key=lambda candidate: candidate.height)
        is_in_margin = not page_bottom + margin_height < box.baseline < page_top - margin_height
        cell_matches = CELL_PATTERN.finditer(text, start, end) if has_columns else ()
        cell_starts = [page.get_box(cell_match.start()) for cell_match in cell_matches]
        line_text = unicodedata.normalize("NFC", line_text)
        lines.append(PdfLine(line_text, box.baseline, box.height, is_in_margin, cell_starts))
    return lines


def _apply_edits(text: str, edits: Iterable[_Edit]) -> str:
    """Return `text` with the character at each edit's offset replaced. The last edit at an offset wins."""
    replacements = dict(edits)
    if not replacements:
        return text
    characters = list(text)
    for offset, character in replacements.items():
        characters[offset] = character
    return "".join(characters)


def _iter_footnote_mark_edits(page: _PageText) -> Iterator[_Edit]:
    """Yield edits that delete footnote marks, and the line breaks that PDFium puts around any superscript."""
    text = page.text
    for match in _POSSIBLE_FOOTNOTE_MARK_PATTERN.finditer(text):
        start, end = match.span()
        base_offset = page.find_non_space(start - 1, -1)
        if base_offset < 0:
            continue
        base_box = page.get_box(base_offset)
        mark_box = page.get_box(start)
        height = base_box.height
        is_raised = 0.15 * height < mark_box.baseline - base_box.baseline < 0.7 * height
        is_adjacent = abs(mark_box.left - base_box.right) < height / 2
        if not (is_raised and is_adjacent and mark_box.height <= height):
            continue
        is_footnote = is_footnote_mark(text[max(base_offset - 7, 0) : base_offset + 1], match[0])
        for offset in range(base_offset + 1, end if is_footnote else start):
            yield offset, _DELETED
        next_offset = page.find_non_space(end, 1)
        if next_offset < 0:
            continue
        next_box = page.get_box(next_offset)
        if abs(next_box.baseline - base_box.baseline) < 0.2 * height:  # The line continues after the mark.
            has_gap = next_box.left - page.get_box(end - 1).right > 0.1 * height
            for offset in range(end, next_offset):
                yield offset, " " if offset == end and has_gap else _DELETED


def _iter_accent_edits(page: _PageText) -> Iterator[_Edit]:
    """Yield edits that combine each separate accent glyph, as in TeX output, with the letter it overlaps."""
    text = page.text
    for match in _SPACING_ACCENT_PATTERN.finditer(text):
        accent_offset = match.start()
        accent_box = page.get_box(accent_offset)
        accent_centre = (accent_box.left + accent_box.right) / 2
        combining_mark = _COMBINING_BY_SPACING_ACCENT[match[0]]
        adjacent_offsets = [
            page.find_non_space(accent_offset + 1, 1),
            page.find_non_space(accent_offset - 1, -1),
        ]
        candidate_offsets = list(adjacent_offsets)
        # An accent that was drawn by a separate operation comes after the entire text run of its letter.
        if text[accent_offset - 1 : accent_offset].isspace():
            candidate_offsets += range(accent_offset - 2, max(accent_offset - MAX_TEXT_RUN_LENGTH, -1), -1)
        for letter_offset in candidate_offsets:
            letter = text[letter_offset] if letter_offset >= 0 else ""
            accented_letter = unicodedata.normalize("NFC", letter.replace("ı", "i") + combining_mark)
            if not (letter.isalpha() and len(accented_letter) == 1):
                continue
            letter_box = page.get_box(letter_offset)
            is_same_line = abs(letter_box.baseline - accent_box.baseline) < 0.6 * letter_box.height
            if is_same_line and letter_box.left < accent_centre < letter_box.right:
                yield letter_offset, accented_letter
                yield accent_offset, _DELETED
                if letter_offset in adjacent_offsets:  # Delete any spaces between the accent and its letter.
                    first_offset, last_offset = sorted((accent_offset, letter_offset))
                    yield from ((offset, _DELETED) for offset in range(first_offset + 1, last_offset))
                break


def _iter_glossary_gap_edits(page: _PageText) -> Iterator[_Edit]:
    """Yield edits that put tabs in glossary rows that have a third column, such as one of notes."""
    row_spans = [match.span() for match in _GLOSSARY_ROW_PATTERN.finditer(page.text)]
    if len(row_spans) < MIN_GLOSSARY_ROWS:
        return
    gap_offsets = {offset for offset, _ in _iter_column_gap_edits(page, row_spans)}
    for start, end in row_spans:
        row_gap_offsets = [offset for offset in range(start, end) if offset in gap_offsets]
        # In a two-column row the long form may wrap, and LineParser rejoins it only if it has no tab.
        if len(row_gap_offsets) > 1:
            yield from ((offset, "\t") for offset in row_gap_offsets)


def _iter_column_gap_edits(page: _PageText, spans: Iterable[tuple[int, int]]) -> Iterator[_Edit]:
    """Yield edits that put a tab in each wide gap in `spans`, and each narrower one that ends at a column.

    A column starts at an x coordinate where at least three wide gaps end.
    """
    gaps = []  # (offset, width in line heights, x coordinate of the end)
    for start, end in spans:
        for match in _INNER_SPACE_PATTERN.finditer(page.text, start, end):
            left_box = page.get_box(match.start() - 1)
            right_box = page.get_box(match.end())
            width = (right_box.left - left_box.right) / (max(left_box.height, right_box.height) or 1)
            gaps.append((match.start(), width, round(right_box.left)))
    wide_gap_counts = Counter(end_x for _, width, end_x in gaps if width > 0.9)
    for offset, width, end_x in gaps:
        if width > (0.3 if wide_gap_counts[end_x] > 2 else 0.9):
            yield offset, "\t"
