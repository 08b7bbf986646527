"""Parsing of free-form lines into entries, for imported lists and for glossaries within documents.

A line can be split in several ways. The lines whose letters align determine the list's dominant style, which
resolves the others: "% = percent" is an entry if the other lines have an equals sign.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sflink_gui.domain.progress import Progress
from sflink_gui.readers.blocks import Block, BlockType
from sflink_gui.readers.detection.cell_classifiers import (
    compute_match_ratio,
    has_letters_in_order,
    is_acronym_like,
    is_name_like,
)
from sflink_gui.readers.detection.header_keywords import contains_short_form_keyword, has_both_form_headers
from sflink_gui.readers.detection.line_splits import (
    BULLET_PATTERN,
    FULL_ALIGNMENT,
    LABEL_WORDS,
    MAX_LINE_LENGTH,
    NO_ALIGNMENT,
    STRONG_SEPARATOR_PATTERN,
    LineSplit,
    LineStyle,
    SeparatorType,
    build_split,
    compute_alignment_level,
    is_definite_split,
    is_entry_in_style,
    is_plausible_split,
    is_prose_line,
    iter_oriented_split,
    iter_splits,
    strip_line_markup,
)

STYLE_SAMPLE_LINE_COUNT = 400
MIN_WRAPPED_LINE_LENGTH = 55  # a shorter line ends before the right margin, so it was not wrapped

# Punctuation or a function word that cannot end a name, so that the next line must continue it.
_INCOMPLETE_ENDING_PATTERN = re.compile(
    r"(?:[,&/-]|\b(?:of|and|for|the|on|in|to|or|an?|with|de|des|du|la|et|del|y|für|und|der|og|af))$"
)
_ACRONYM_LINE_REGEX = r"[^\w\n]{0,4}+\w{0,3}?[A-ZÀ-ÞА-Я][\w.&/-]{0,3}?[A-ZÀ-ÞА-Я\d][^\n]{0,200}+"
# Three or more lines that start like an acronym, each followed by at most two other lines.
_GLOSSARY_RUN_PATTERN = re.compile(rf"\n(?:{_ACRONYM_LINE_REGEX}\n++(?:[^\n]{{1,120}}+\n++){{0,2}}?){{3,}}")


class LineEntry(NamedTuple):
    """A parsed entry, with the indexes of the lines that it occupies."""

    line_range: range
    split: LineSplit


class LineParser:
    """A parser that detects the dominant style of a sequence of lines, and splits them into entries."""

    def __init__(self, lines: Sequence[Block]) -> None:
        """Detect `dominant_style` from an evenly spaced sample of `lines`."""
        self._lines = lines
        self._text_cache: dict[int, str] = {}
        # The step is odd, so that the sample includes both lines of two-line entries.
        self._sample_indexes = range(0, len(lines), (len(lines) // STYLE_SAMPLE_LINE_COUNT) | 1)
        self.dominant_style = self._detect_dominant_style()

    def estimate_entry_ratio(self) -> float:
        """Return the fraction of a sample of the lines that start an entry."""
        return compute_match_ratio(self._select_split, self._sample_indexes)

    def get_line_text(self, index: int) -> str:
        """Return the line at `index` without markup; "" past the last line or above MAX_LINE_LENGTH."""
        if index not in self._text_cache:
            if len(self._text_cache) > STYLE_SAMPLE_LINE_COUNT:
                self._text_cache.clear()
            text = self._lines[index].text if index < len(self._lines) else ""
            self._text_cache[index] = strip_line_markup(text) if len(text) <= MAX_LINE_LENGTH else ""
        return self._text_cache[index]

    def iter_entries(self, progress: Progress) -> Iterator[LineEntry]:
        """Yield the entries in line order. An entry may span several lines, and a line may hold several."""
        index = 0
        while index < len(self._lines):
            progress.report_stage("Finding the forms", index, len(self._lines))
            line_range = range(index, index + 1)
            if splits := _split_multi_entry_line(self.get_line_text(index)):
                yield from (LineEntry(line_range, split) for split in splits)
            elif split := self._select_split(index):
                entry = self._join_wrapped_lines(index, split)
                line_range = entry.line_range
                yield entry
            elif split := self._split_wrapped_bracket_entry(index):
                line_range = range(index, index + 2)
                yield LineEntry(line_range, split)
            index = line_range.stop

    def is_header_line(self, index: int) -> bool:
        """Return whether the line at `index` holds the headers of both forms, as "Acronym - Meaning" does."""
        text = self.get_line_text(index)
        has_separator = STRONG_SEPARATOR_PATTERN.search(text)
        cells = STRONG_SEPARATOR_PATTERN.split(text) if has_separator else text.split(" ", 1)
        return (
            len(text) < 60
            and has_both_form_headers(cells)
            and not compute_alignment_level(cells[0], cells[1])
        )

    def _detect_dominant_style(self) -> LineStyle | None:
        """Return the style that wins a vote of the sampled lines, or None if no line looks like an entry.

        A line votes once, with its first convincing split. A definite split counts double.
        """
        votes = Counter[LineStyle]()
        for index in self._sample_indexes:
            for split in self._iter_candidate_splits(index):
                if is_definite_split(split):
                    votes[split.style] += 2
                    break
                short_form = split.short_form
                is_code = split.style.separator_type is SeparatorType.STRONG and is_acronym_like(short_form)
                is_truncated_word = (
                    split.alignment_level == FULL_ALIGNMENT and short_form.islower() and len(short_form) <= 6
                )
                if is_code or is_truncated_word:
                    votes[split.style] += 1
                    break
        return max(votes, key=votes.__getitem__, default=None)

    def _iter_candidate_splits(self, index: int) -> Iterator[LineSplit]:
        """Yield the plausible splits of the line at `index`, then any that pairs it with the next line."""
        line = self.get_line_text(index)
        yield from filter(is_plausible_split, iter_splits(line))
        next_line = self.get_line_text(index + 1) if line else ""
        if not next_line or self._lines[index + 1].block_type is BlockType.HEADING:
            return
        for split in iter_oriented_split(line, next_line, SeparatorType.LINE_BREAK):
            # A single letter, such as "A" above "ALA American Library Association", is a divider.
            if (
                len(split.short_form) <= 1
                or not is_name_like(split.short_form)
                or is_acronym_like(split.long_form)
            ):
                continue
            long_form_line = next_line if split.style.is_short_form_first else line
            is_separate_entry = any(map(is_definite_split, iter_splits(long_form_line)))
            if is_plausible_split(split) and not is_separate_entry and not contains_short_form_keyword(line):
                yield split

    def _select_split(self, index: int) -> LineSplit | None:
        """Return the best split of the line at `index`, given the dominant style; None if it is no entry."""
        is_heading = self._lines[index].block_type in (BlockType.HEADING, BlockType.TITLE)
        best_split = None
        for split in self._iter_candidate_splits(index):
            separator_type = split.style.separator_type
            # A heading can be in the dominant style only as the first line of a two-line entry.
            is_in_style = is_entry_in_style(split, self.dominant_style) and (
                not is_heading or separator_type is SeparatorType.LINE_BREAK
            )
            is_definite = is_definite_split(split) and (is_in_style or self._is_allowed_outside_style(split))
            if is_definite and (
                is_in_style or separator_type in (SeparatorType.STRONG, SeparatorType.BRACKET)
            ):
                return split
            is_acceptable = is_definite or is_in_style or (not is_heading and _is_separated_acronym(split))
            if is_acceptable and (best_split is None or _get_split_rank(split) > _get_split_rank(best_split)):
                best_split = split
        if best_split and best_split.alignment_level == NO_ALIGNMENT and self.is_header_line(index):
            return None
        return best_split

    def _is_allowed_outside_style(self, split: LineSplit) -> bool:
        """Return whether `split` may be an entry although it is not in the dominant style.

        A one-line split may. A two-line split may if it and any dominant style have the short form first.
        """
        if split.style.separator_type is not SeparatorType.LINE_BREAK:
            return True
        style = self.dominant_style
        return split.style.is_short_form_first and (not style or style.is_short_form_first)

    def _split_wrapped_bracket_entry(self, index: int) -> LineSplit | None:
        """Return the split of a long form that fills the line at `index`, and ends in brackets on the next.

        Return None unless the joined lines are in the dominant style, and align better than the second does.
        """
        line = self.get_line_text(index)
        next_line = self.get_line_text(index + 1)
        if (
            len(line) < MIN_WRAPPED_LINE_LENGTH
            or not next_line.endswith(")")
            or self._lines[index + 1].block_type is not BlockType.CONTINUATION_LINE
        ):
            return None
        next_split = self._select_split(index + 1)
        next_level = next_split.alignment_level if next_split else -1
        if next_level == FULL_ALIGNMENT:
            return None
        for split in iter_splits(f"{line} {next_line}"):
            if is_entry_in_style(split, self.dominant_style) and split.alignment_level > next_level:
                return split
        return None

    def _join_wrapped_lines(self, start_index: int, split: LineSplit) -> LineEntry:
        """Return the entry for `split`, with its wrapped lines appended to the note or else the long form."""
        line_count = 2 if split.style.separator_type is SeparatorType.LINE_BREAK else 1
        end_index = start_index + line_count
        while end_index < len(self._lines) and self._is_continuation(start_index, end_index, split):
            line = self.get_line_text(end_index)
            if split.note:
                split = split._replace(note=f"{split.note} {line}")
            else:
                # `build_split` removed any comma at the end of the previous line.
                comma = "," if self.get_line_text(end_index - 1).endswith(",") else ""
                split = build_split(split.short_form, f"{split.long_form}{comma} {line}", split.style)
            end_index += 1
        return LineEntry(range(start_index, end_index), split)

    def _is_continuation(self, start_index: int, index: int, split: LineSplit) -> bool:
        """Return whether the line at `index` is wrapped text of `split`, the entry at `start_index`."""
        block = self._lines[index]
        line = self.get_line_text(index)
        if not line or not split.style.is_short_form_first:
            return False
        if block.block_type in (BlockType.HEADING, BlockType.LIST_ITEM):
            return False
        if BULLET_PATTERN.match(block.text) or self._select_split(index):
            return False
        previous_line = self.get_line_text(index - 1)
        is_same_paragraph = block.block_type is BlockType.CONTINUATION_LINE
        if _INCOMPLETE_ENDING_PATTERN.search(previous_line) and (
            is_same_paragraph or not previous_line.endswith(",")
        ):
            return True
        if not is_same_paragraph or is_acronym_like(line):
            return False
        is_indented = _measure_indent(block.text) > _measure_indent(self._lines[start_index].text)
        completes_alignment = not split.alignment_level and has_letters_in_order(
            split.short_form, f"{split.long_form} {line}"
        )
        # In a PDF, a column may be narrow, so a line of any length may have wrapped.
        may_have_wrapped = len(previous_line) >= MIN_WRAPPED_LINE_LENGTH or block.page_number > 0
        return is_indented or (
            may_have_wrapped and (completes_alignment or line[0].islower() or line[0] == "(")
        )


def _is_separated_acronym(split: LineSplit) -> bool:
    """Return whether `split` is an acronym, then a strong separator, then text that is not prose.

    An upper-case word may start a line of any list, but a strong separator after it is deliberate.
    """
    return (
        split.style.separator_type is SeparatorType.STRONG
        and split.style.is_short_form_first
        and is_acronym_like(split.short_form)
        and split.short_form.lower() not in LABEL_WORDS
        and not is_prose_line(split.long_form)
    )


def _get_split_rank(split: LineSplit) -> tuple[bool, int]:
    """Return a sort key that ranks a strong separator highest, and then a higher alignment level."""
    return split.style.separator_type is SeparatorType.STRONG, split.alignment_level


def _measure_indent(line: str) -> int:
    """Return the number of leading whitespace characters."""
    return len(line) - len(line.lstrip())


def _split_multi_entry_line(line: str) -> list[LineSplit]:
    """Return the entries of a line that holds several, or [] if it does not.

    They are separated by semicolons ("ILL, loan; OA, open access"), or laid out in side-by-side columns.
    """
    if "; " in line:
        segments = line.split("; ")
        label, _, after_label = segments[0].partition(": ")
        if contains_short_form_keyword(label):  # "Abbreviations: ILL, loan; ..."
            segments[0] = after_label
    elif line.count("\t") + line.count("  ") > 2:
        cells = re.split(r"\s*\t\s*| {2,}", line)
        segments = ["\t".join(cells[index : index + 2]) for index in range(0, len(cells), 2)]
    else:
        return []
    splits = []
    for segment in segments:
        candidates = list(filter(is_plausible_split, iter_splits(segment)))
        separated_acronyms = (
            candidate
            for candidate in candidates
            if candidate.style.separator_type is not SeparatorType.SPACE
            and is_acronym_like(candidate.short_form)
        )
        split = next(filter(is_definite_split, candidates), None) or next(separated_acronyms, None)
        if not split:
            return []
        splits.append(split)
    return splits if len(splits) > 1 and 2 * sum(map(is_definite_split, splits)) >= len(splits) else []


def normalize_glossary_lines(text: str) -> str:
    """Return a document's `text` with each entry of a glossary rewritten as a tab-separated line.

    Table rows have that form, so definition extraction trusts such a line as much as a table row.
    """
    if text.count("\n") <= 1:
        return text
    return _GLOSSARY_RUN_PATTERN.sub(_rewrite_glossary_run, f"\n{text}\n")[1:-1]


def _rewrite_glossary_run(match: re.Match[str]) -> str:
    """Return the matched lines with their entries tab-separated, or unchanged if too few are definite."""
    text = match[0]
    line_matches = list(re.finditer(r"[^\n]+", text))
    lines = []
    for line_match in line_matches:
        follows_blank_line = text[line_match.start() - 2] == "\n"
        block_type = BlockType.PARAGRAPH if follows_blank_line else BlockType.CONTINUATION_LINE
        lines.append(Block(block_type, (line_match[0],)))
    entries = list(LineParser(lines).iter_entries(Progress()))
    definite_count = sum(is_definite_split(entry.split) and len(entry.line_range) <= 2 for entry in entries)
    if definite_count < 3 or definite_count < 0.6 * len(entries):
        return text

    rows_by_range: dict[range, list[str]] = {}
    for line_range, split in entries:
        is_tab_separated = "\t" in line_matches[line_range.start][0].lstrip("•\t")
        separator_type = split.style.separator_type
        is_reliable = separator_type is SeparatorType.STRONG or (
            separator_type is not SeparatorType.BRACKET and split.alignment_level
        )
        if split.style.is_short_form_first and is_reliable and not is_tab_separated:
            row = "\t".join(filter(None, (split.short_form, split.long_form, split.note)))
            rows_by_range.setdefault(line_range, []).append(row)
    fragments = []
    offset = 0
    for line_range, rows in rows_by_range.items():
        fragments += [text[offset : line_matches[line_range[0]].start()], "\n".join(rows)]
        offset = line_matches[line_range[-1]].end()
    return "".join([*fragments, text[offset:]])
