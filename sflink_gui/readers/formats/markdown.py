"""Markdown, which is rendered to HTML and then parsed as a web page."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from sflink_gui.domain.search import DocumentSection
from sflink_gui.readers.blocks import Block, BlockType
from sflink_gui.readers.formats.html import SOURCE_LINE_ATTRIBUTE, extract_html_text, parse_html
from sflink_gui.readers.formats.plain_text import read_plain_text_sections
from sflink_gui.readers.sections import build_sections_from_blocks

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# The groups are the delimiter (--- for YAML, +++ for TOML) and the content.
_FRONT_MATTER_PATTERN = re.compile(
    r"\s*(---|\+\+\+) *\n((?:[ #].*\n|\n)*+[\w\"-]+ *[:=](?s:.*?)\n)(?:\1|\.\.\.) *(?:\n|$)"
)
_DISPLAYED_KEY_SUFFIXES = ("title", "heading", "description", "summary", "abstract")
# Site generators' extensions that are not displayed: footnote references, template tags and anchors.
_EXTENSION_SYNTAX_PATTERN = re.compile(
    r"\[\^[\w-]{1,40}\](?::[ ])?|\{%[^{}\n]*%\}|\{\{[<%][^{}\n]*\}\}|\{(?:#|: ?[.#])[^{}\n]*\}"
)
# The abbreviation extension: *[ILL]: interlibrary loan
_ABBREVIATION_PATTERN = re.compile(r"^\*\[([^\]\n]+)\] ?: *(.+)", re.MULTILINE)
_BLOCK_START_TAG_PATTERN = re.compile(r"<(tr|li|p|dt|h\d)\b", re.IGNORECASE)
_TABLE_DELIMITER_ROW_PATTERN = re.compile(r"^[ |:]*+-++[ :]*+\|[ :]*+-[-| :]*+$", re.MULTILINE)


def contains_markdown_table(text: str) -> bool:
    """Return whether `text` has the delimiter row that follows a Markdown table's header, such as |-|-|."""
    return bool(_TABLE_DELIMITER_ROW_PATTERN.search(text))


def read_markdown_sections(file: BinaryIO, path: Path) -> Iterator[DocumentSection]:
    """Yield the rendered text of a Markdown file, after its displayed front matter fields, as sections.

    The title is that of the front matter, or else a leading top-level heading that has text below it.
    """
    title = ""
    for index, source_section in enumerate(read_plain_text_sections(file, path)):
        fields, body = ({}, source_section.text) if index else _split_front_matter(source_section.text)
        title = title or fields.get("title", "")
        blocks = [
            Block(BlockType.PARAGRAPH, (value,)) for value in dict.fromkeys(fields.values()) if value != title
        ]
        blocks += _render_blocks(body, is_list=False)
        for section in build_sections_from_blocks(blocks, path, title):
            title = section.title
            yield section


def parse_markdown_blocks(text: str) -> list[Block]:
    """Return the blocks of a Markdown list with their line numbers. Front matter is one NON_CONTENT block."""
    _, body = _split_front_matter(text)
    front_matter_line_count = text.count("\n") - body.count("\n")
    blocks = [Block(BlockType.NON_CONTENT, ("the front matter",), 1)] if front_matter_line_count else []
    return blocks + _render_blocks("\n" * front_matter_line_count + body, is_list=True)


def _split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Return the displayed fields (title, description, ...) of any front matter, and the text after it."""
    match = _FRONT_MATTER_PATTERN.match(text)
    if not match:
        return {}, text
    import yaml

    delimiter, content = match.groups()
    fields: object = None
    with suppress(yaml.YAMLError, ValueError, OverflowError, RecursionError):
        fields = tomllib.loads(content) if delimiter == "+++" else yaml.load(content, yaml.BaseLoader)
    if not isinstance(fields, dict):  # An unquoted colon in a title often makes the YAML invalid.
        fields = dict(re.findall(r"^(\w+): *(.+)", content, re.MULTILINE))
    displayed_fields = {
        key.lower(): " ".join(extract_html_text(value).text.split())
        for key, value in fields.items()
        if isinstance(value, str) and key.lower().endswith(_DISPLAYED_KEY_SUFFIXES)
    }
    return {key: value for key, value in displayed_fields.items() if value}, text[match.end() :]


def _render_blocks(text: str, is_list: bool) -> list[Block]:
    """Render Markdown to HTML and return its blocks. With `is_list`, they have their source line numbers."""
    text = _EXTENSION_SYNTAX_PATTERN.sub("", text)
    text = _ABBREVIATION_PATTERN.sub(
        lambda match: f"<dl><dt>{escape(match[1])}</dt><dd>{escape(match[2])}</dd></dl>", text
    )
    parser = _get_parser()
    environment: dict[str, object] = {}
    tokens = parser.parse(text, environment)
    for token in tokens if is_list else ():
        if not token.map:
            continue
        first_line_number = token.map[0] + 1
        if token.type == "html_block":
            token.content = "\n".join(
                _BLOCK_START_TAG_PATTERN.sub(rf'<\1 {SOURCE_LINE_ATTRIBUTE}="{line_number}"', line)
                for line_number, line in enumerate(token.content.split("\n"), first_line_number)
            )
        else:
            token.attrSet(SOURCE_LINE_ATTRIBUTE, first_line_number)
    return parse_html(parser.renderer.render(tokens, parser.options, environment), is_list).blocks


@cache
def _get_parser() -> MarkdownIt:
    """Return the shared CommonMark parser, with tables and strikethrough enabled."""
    from markdown_it import MarkdownIt

    # Line breaks are preserved, since a glossary often has one entry on each line. Indented code is disabled,
    # since indented text is more often HTML.
    return MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"]).disable("code")
