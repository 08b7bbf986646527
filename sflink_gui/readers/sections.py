"""Conversion of blocks and text to DocumentSections of bounded size, shared by the document readers."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from sflink_gui.domain.search import DocumentSection
from sflink_gui.readers.blocks import Block, BlockType

SECTION_CHUNK_CHARACTERS = 200_000

_GENERATED_TITLE_PATTERN = re.compile(
    r"^(?:microsoft \w+ - |untitled|(?:word )?document ?\d*$|powerpoint |slide 1$|title$)|\.[a-z]{3,4}$|\\",
    re.IGNORECASE,
)
_SINGLE_SPACED_BLOCK_TYPES = (BlockType.TABLE_ROW, BlockType.LIST_ITEM)


def iter_text_fragments(blocks: Iterable[Block]) -> Iterator[str]:
    """Yield the text of each block, and the separators between them.

    Consecutive rows, list items and lines of a paragraph are separated by one newline, other blocks by two.
    """
    previous_type = None
    for block in blocks:
        is_continuation = block.block_type is BlockType.CONTINUATION_LINE
        if previous_type:
            is_same_list = block.block_type is previous_type and previous_type in _SINGLE_SPACED_BLOCK_TYPES
            yield "\n" if is_continuation or is_same_list else "\n\n"
        yield block.text
        if not (previous_type and is_continuation):
            previous_type = block.block_type


def sanitize_metadata_title(title: str) -> str:
    """Return a file's title property with whitespace collapsed, or "" if it is a generated placeholder."""
    title = " ".join(title.split())
    return "" if _GENERATED_TITLE_PATTERN.search(title) else title


def build_sections_from_blocks(
    blocks: Iterable[Block], path: Path, title: str = ""
) -> Iterator[DocumentSection]:
    """Return the text of `blocks` as sections of bounded size.

    If `title` is empty, a leading one-line TITLE block with text after it becomes the title. If there are no
    blocks, the title is also the text.
    """
    block_iterator = iter(blocks)
    first_blocks = list(islice(block_iterator, 2))
    if (
        not title
        and len(first_blocks) == 2
        and first_blocks[0].block_type is BlockType.TITLE
        and first_blocks[1].block_type is not BlockType.CONTINUATION_LINE
    ):
        title = first_blocks.pop(0).text
    if title and not first_blocks:
        return iter_sections([title], path, title)
    return iter_sections(iter_text_fragments(chain(first_blocks, block_iterator)), path, title)


def iter_sections(fragments: Iterable[str], path: Path, title: str = "") -> Iterator[DocumentSection]:
    """Concatenate `fragments`, and yield a section whenever the text exceeds SECTION_CHUNK_CHARACTERS.

    A section ends at a paragraph break if possible, or else at a line, sentence or word break. The remaining
    text is always yielded as a last section. `title` defaults to the stem of `path`.
    """
    title = title or path.stem
    url = path.as_uri()
    buffer: list[str] = []
    buffered_length = 0
    for fragment in fragments:
        buffer.append(fragment)
        buffered_length += len(fragment)
        if buffered_length > SECTION_CHUNK_CHARACTERS:
            text = "".join(buffer)
            search_start = len(text) - SECTION_CHUNK_CHARACTERS // 2
            break_offsets = (text.rfind(separator, search_start) for separator in ("\n\n", "\n", ". ", " "))
            end = next((offset + 1 for offset in break_offsets if offset >= 0), len(text))
            yield DocumentSection(title, text[:end], url, path.name)
            buffer = [text[end:]]
            buffered_length = len(text) - end
    yield DocumentSection(title, "".join(buffer), url, path.name)
