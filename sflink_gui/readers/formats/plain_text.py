"""Plain text, as document sections and as line blocks."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from sflink_gui.domain.search import DocumentSection
from sflink_gui.readers.blocks import Block, BlockType
from sflink_gui.readers.sections import SECTION_CHUNK_CHARACTERS, iter_sections
from sflink_gui.readers.text_streams import open_text_stream


def read_plain_text_sections(file: BinaryIO, path: Path) -> Iterator[DocumentSection]:
    """Yield the text of `file`, in its detected encoding, as sections of bounded size."""
    with open_text_stream(file) as stream:
        yield from iter_sections(iter(lambda: stream.read(SECTION_CHUNK_CHARACTERS), ""), path)


def iter_line_blocks(lines: Iterable[str]) -> Iterator[Block]:
    """Yield a numbered block for each non-blank line: a "# " heading, a paragraph start or a continuation."""
    block_type = BlockType.PARAGRAPH
    for line_number, line in enumerate(lines, 1):
        if line.strip():
            is_heading = line.startswith(("# ", "## "))
            yield Block(BlockType.HEADING if is_heading else block_type, (line.rstrip(),), line_number)
            block_type = BlockType.CONTINUATION_LINE
        else:
            block_type = BlockType.PARAGRAPH
