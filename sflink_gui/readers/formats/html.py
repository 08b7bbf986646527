"""Web pages in HTML or XHTML."""

__lazy_modules__ = ["w3lib.encoding"]

import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from w3lib.encoding import html_to_unicode

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.search import DocumentSection
from sflink_gui.readers.blocks import Block, BlockBuilder, BlockType
from sflink_gui.readers.limits import BYTES_PER_MEGABYTE
from sflink_gui.readers.sections import build_sections_from_blocks, iter_text_fragments

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MAX_HTML_MEGABYTES = 40
SOURCE_LINE_ATTRIBUTE = "data-line"  # holds the number of the Markdown line that an element was rendered from

_INVISIBLE_TAGS = ["head", "title", "script", "style", "template", "noscript", "svg", "iframe", "select"]
_NAVIGATION_TAGS = ["nav", "footer", "button"]
_STRIKETHROUGH_TAGS = ("del", "s", "strike")
_PARAGRAPH_TAGS_TEXT = (
    "address article aside blockquote caption details div dl figcaption figure footer form header hr "
    "main nav ol p pre section summary ul"
)
_BLOCK_TYPES_BY_TAG = {
    **dict.fromkeys(_PARAGRAPH_TAGS_TEXT.split(), BlockType.PARAGRAPH),
    "h1": BlockType.TITLE,
    **dict.fromkeys(["h2", "h3", "h4", "h5", "h6"], BlockType.HEADING),
    "li": BlockType.LIST_ITEM,
}
_DOCUMENT_START_PATTERN = re.compile(
    r"\ufeff?\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype html|html|head|body)\b",
    re.IGNORECASE | re.DOTALL,
)
_FRAGMENT_START_PATTERN = re.compile(
    r"\s*<(?:table|[uod]l|div|p|h\d|tr|li|meta|section)(?:\s[^<>]*)?>", re.IGNORECASE
)
# In XHTML any element may be self-closing. An HTML parser would read the rest of the page as the content of a
# <script/> or a <title/>.
_SELF_CLOSING_TAG_PATTERN = re.compile(r"<(?!br\b)([a-z]\w*+)((?:\s[^<>]*)?)/>")
# The groups are the content and the terminator, which is optional so that matching takes linear time.
_CDATA_PATTERN = re.compile(r"<!\[CDATA\[([^\]]*+(?:\](?!\]>)[^\]]*+)*+)(\]\]>)?")
_DISPLAY_NONE_PATTERN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_TAB_TO_SPACE = str.maketrans("\t", " ")


class HtmlText(NamedTuple):
    """The title and the visible text of a web page."""

    title: str
    text: str


class HtmlBlocks(NamedTuple):
    """The title and the visible blocks of a web page."""

    title: str
    blocks: list[Block]


def is_html_document(prefix: str) -> bool:
    """Return whether `prefix` starts with an HTML doctype, or an html, head or body tag."""
    return bool(_DOCUMENT_START_PATTERN.match(prefix))


def is_html_fragment(prefix: str) -> bool:
    """Return whether `prefix` starts with a block-level HTML tag, such as <table> or <p>, or <meta>."""
    return bool(_FRAGMENT_START_PATTERN.match(prefix))


def read_html_sections(file: BinaryIO, path: Path) -> Iterator[DocumentSection]:
    """Yield the visible text of a web page as sections. Raises UserError above MAX_HTML_MEGABYTES."""
    max_bytes = MAX_HTML_MEGABYTES * BYTES_PER_MEGABYTE
    data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise UserError(f"It is larger than {MAX_HTML_MEGABYTES} MB, the most for one web page.")
    title, blocks = parse_html(decode_html(data))
    yield from build_sections_from_blocks(blocks, path, title)


def decode_html(data: bytes, content_type: str | None = None) -> str:
    """Decode a page as a browser does: by byte order mark, `content_type` or <meta>, or else a default."""
    _, text = html_to_unicode(content_type, data)
    return text


def extract_html_text(markup: str) -> HtmlText:
    """Return the title and the visible plain text of `markup`, with blank lines between paragraphs."""
    title, blocks = parse_html(markup)
    return HtmlText(title, "".join(iter_text_fragments(blocks)))


def parse_html(markup: str, is_list: bool = False) -> HtmlBlocks:
    """Return the title and the visible blocks of `markup`. An <abbr>'s title is appended in brackets.

    With `is_list`, navigation and struck-out text are not content. Parsing time is quadratic in the nesting
    depth, so parse a large page in a worker process.
    """
    from selectolax.lexbor import LexborHTMLParser

    is_xhtml = "/1999/xhtml" in markup[:2_000] or markup.lstrip().startswith("<?xml")
    if is_xhtml:
        markup = _CDATA_PATTERN.sub(lambda match: escape(match[1]) if match[2] else match[0], markup)
        markup = _SELF_CLOSING_TAG_PATTERN.sub(r"<\1\2></\1>", markup)
    tree = LexborHTMLParser(markup)
    tree.strip_tags(["svg"])  # An SVG's <title> is not the page's.
    title_node = tree.css_first("title")
    title = " ".join(title_node.text().split()) if title_node else ""
    tree.strip_tags(_INVISIBLE_TAGS + (_NAVIGATION_TAGS if is_list else ["del"]))
    visitor = _HtmlVisitor(is_list)
    visitor.visit_tree(tree.root)
    return HtmlBlocks(title, visitor.builder.blocks)


class _HtmlVisitor:
    """A visitor of an HTML tree, which writes the visible text to `builder`."""

    def __init__(self, is_list: bool) -> None:
        """Start an empty `builder`; `is_list` tracks strikethrough and omits inline <abbr> titles."""
        self.builder = BlockBuilder()
        self._is_list = is_list
        self._superscript_depth = 0
        self._preformatted_depth = 0
        self._strikethrough_depth = 0  # counted only in a list
        self._terms: list[Block] = []  # the lines of the last <dt>, for the <dd> elements that follow it
        self._has_description = False  # whether a <dd> has followed `_terms`

    def visit_tree(self, node: LexborNode | None) -> None:
        """Visit `node` and its descendants in document order, without recursion."""
        ancestors: list[tuple[LexborNode, str]] = []
        while node is not None or ancestors:
            if node is None:
                parent, tag = ancestors.pop()
                self._leave_element(parent, tag)
                node = parent.next
                continue
            tag = node.tag or ""
            if tag == "-text":
                self._append_text(node.text_content or "")
                node = node.next
            # Only a hidden <span> is skipped. A hidden block is usually a tab panel that a click reveals.
            elif tag == "span" and _is_hidden(node):
                node = node.next
            else:
                self._enter_element(node, tag)
                ancestors.append((node, tag))
                node = node.first_child
        self.builder.end_block()

    def _append_text(self, text: str) -> None:
        """Append a text node to the builder. In <pre>, newlines end lines and runs of spaces become tabs."""
        if self._strikethrough_depth:
            self.builder.append_strikethrough_text(text)
            return
        if not self._preformatted_depth:
            text = text.translate(_TAB_TO_SPACE) if "\t" in text else text
            self.builder.append_text(text, self._superscript_depth > 0)
            return
        for index, line in enumerate(text.split("\n")):
            if index:
                self.builder.break_line()
            self.builder.append_text(re.sub(" {2,}", "\t", line))

    def _enter_element(self, node: LexborNode, tag: str) -> None:
        """Open the cell, block, line, table or text style that a start tag begins."""
        if tag in ("td", "th", "dt", "dd"):
            self.builder.begin_cell()
        elif block_type := _BLOCK_TYPES_BY_TAG.get(tag):
            self.builder.begin_block(block_type, _get_integer_attribute(node, SOURCE_LINE_ATTRIBUTE))
            self._preformatted_depth += tag == "pre"
        elif tag == "br":
            self.builder.break_line()
        elif tag == "sup":
            self._superscript_depth += 1
        elif tag in _STRIKETHROUGH_TAGS:
            self._strikethrough_depth += self._is_list
        elif tag == "table":
            self.builder.begin_table()

    def _leave_element(self, node: LexborNode, tag: str) -> None:
        """Close the cell, row, block, table or text style of an end tag, or append an <abbr>'s title."""
        if tag in ("dt", "dd", "dl"):
            self._leave_description_list_element(tag, _get_integer_attribute(node, SOURCE_LINE_ATTRIBUTE))
        elif tag in _BLOCK_TYPES_BY_TAG:
            self.builder.end_block()
            self._preformatted_depth -= tag == "pre"
        elif tag == "sup":
            self._superscript_depth -= 1
        elif tag in _STRIKETHROUGH_TAGS:
            self._strikethrough_depth -= self._is_list
        elif tag == "table":
            self.builder.end_table()
        elif tag in ("td", "th"):
            self.builder.end_cell(
                _get_integer_attribute(node, "colspan"), _get_integer_attribute(node, "rowspan")
            )
        elif tag == "tr":
            self.builder.end_row(_get_integer_attribute(node, SOURCE_LINE_ATTRIBUTE))
        # In a list, other text on the line is usually the long form, which the title would duplicate.
        elif tag in ("abbr", "acronym") and (not self._is_list or _is_entire_parent_text(node)):
            title = node.attributes.get("title")
            self._append_text(f" ({title})" if title else "")

    def _leave_description_list_element(self, tag: str, line_number: int) -> None:
        """Close a <dt>, <dd> or <dl>, joining each term and the first line of its description with a tab.

        A term that has no description is emitted unchanged.
        """
        blocks = [] if tag == "dl" else self.builder.pop_cell()
        self.builder.append_blocks([block for block in blocks if block.block_type is BlockType.STRIKETHROUGH])
        blocks = [block for block in blocks if block.block_type is not BlockType.STRIKETHROUGH]
        if tag != "dd":
            self.builder.append_blocks([] if self._has_description else self._terms)
            self._terms = [block._replace(line_number=line_number) for block in blocks]
            self._has_description = False
            return
        if blocks and self._terms:
            first_line, *later_lines = blocks
            entries = [
                Block(BlockType.LIST_ITEM, (f"{term.text}\t{first_line.text}",), term.line_number)
                for term in self._terms
            ]
            blocks = entries + later_lines
            self._has_description = True
        self.builder.append_blocks(blocks)


def _is_hidden(node: LexborNode) -> bool:
    """Return whether `node` has the `hidden` attribute or the inline style `display: none`."""
    attributes = node.attributes
    return "hidden" in attributes or bool(_DISPLAY_NONE_PATTERN.search(attributes.get("style") or ""))


def _is_entire_parent_text(node: LexborNode) -> bool:
    """Return whether the parent of `node` is an <li> or a <p> that has no other text."""
    parent = node.parent
    return bool(parent and parent.tag in ("li", "p") and parent.text().strip() == node.text().strip())


def _get_integer_attribute(node: LexborNode, name: str) -> int:
    """Return an attribute's value as an integer, or 0 unless it consists of one to nine digits."""
    value = (node.attributes.get(name) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 10 else 0
