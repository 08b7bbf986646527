"""Word documents (DOCX): the body with its tables, followed by the footnotes and endnotes."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.search import DocumentSection
from sflink_gui.readers.blocks import Block, BlockBuilder, BlockType
from sflink_gui.readers.limits import BYTES_PER_MEGABYTE
from sflink_gui.readers.sections import build_sections_from_blocks, sanitize_metadata_title
from sflink_gui.readers.typography import decode_symbol_font
from sflink_gui.readers.xml_events import XmlEvent, XmlStartElement, iter_xml_events
from sflink_gui.readers.zip_archives import COMPOUND_FILE_MAGIC_BYTES, ZIP_MAGIC_BYTES

MAX_UNCOMPRESSED_MEGABYTES = 100

_BODY_MEMBERS = ("word/document.xml", "word/document2.xml")
_NOTE_MEMBERS = ("word/footnotes.xml", "word/endnotes.xml")
_STYLES_MEMBER = "word/styles.xml"
_PROPERTIES_MEMBER = "docProps/core.xml"

_CHARACTERS_BY_ELEMENT = {"tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
# Elements that are not displayed: a text box's copy for older programs, the source of a tracked move, the
# formatting before a tracked change, tab stops, and ruby annotations.
_IGNORED_ELEMENTS = {
    "Fallback",
    "moveFrom",
    "rPrChange",
    "pPrChange",
    "tcPrChange",
    "trPrChange",
    "tabs",
    "rt",
}
_STRIKETHROUGH_PROPERTIES = ("strike", "dstrike")
_CELL_PROPERTIES = ("gridSpan", "vMerge")
_FORMAT_PROPERTIES = {
    *_STRIKETHROUGH_PROPERTIES,
    *_CELL_PROPERTIES,
    "vertAlign",
    "position",
    "caps",
    "smallCaps",
    "vanish",
    "rFonts",
}
_BLOCK_TYPES_BY_STYLE_PREFIX = {
    "title": BlockType.TITLE,
    "heading": BlockType.HEADING,
    "toc": BlockType.NON_CONTENT,
    "list": BlockType.LIST_ITEM,
}
_FALSE_VALUES = ("0", "false", "off")

type FormatProperties = dict[str, str]  # by element name; "" means that the property is off


def is_docx(data: bytes) -> bool:
    """Return whether `data` is a zip archive that contains the body of a Word document."""
    if data.startswith((ZIP_MAGIC_BYTES, COMPOUND_FILE_MAGIC_BYTES)):
        with (
            suppress(zipfile.BadZipFile, OSError, ValueError, NotImplementedError),
            zipfile.ZipFile(io.BytesIO(data)) as archive,
        ):
            return not set(_BODY_MEMBERS).isdisjoint(archive.namelist())
    return False


def read_docx_sections(file: BinaryIO, path: Path) -> Iterator[DocumentSection]:
    """Yield the text of a Word document, including its notes, as sections of bounded size."""
    with _open_archive(file) as archive:
        yield from build_sections_from_blocks(
            _iter_blocks(archive, is_list=False), path, _read_title(archive)
        )


def read_docx_blocks(file: BinaryIO) -> Iterator[Block]:
    """Yield the blocks of a Word document that is imported as a list, without its notes.

    Struck-out text is dropped, except that an entirely struck-out line or row is a STRIKETHROUGH block.
    """
    with _open_archive(file) as archive:
        yield from _iter_blocks(archive, is_list=True)


@contextmanager
def _open_archive(file: BinaryIO) -> Iterator[zipfile.ZipFile]:
    """Yield `file` as a zip archive, after checking that it is a Word document within the size limit.

    Archive errors, including those inside the `with` block, are raised as UserError.
    """
    try:
        with zipfile.ZipFile(file) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            if sizes.keys().isdisjoint(_BODY_MEMBERS):
                raise UserError("It is not a Word document, whatever its name says.")
            used_members = (*_BODY_MEMBERS, *_NOTE_MEMBERS, _STYLES_MEMBER, _PROPERTIES_MEMBER)
            byte_count = sum(sizes.get(member_name, 0) for member_name in used_members)
            if byte_count > MAX_UNCOMPRESSED_MEGABYTES * BYTES_PER_MEGABYTE:
                raise UserError(f"Its text unpacks to more than {MAX_UNCOMPRESSED_MEGABYTES} MB.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise UserError("It is damaged, protected by a password, or in Word's older format.") from error


def _iter_member_events(archive: zipfile.ZipFile, member_name: str) -> Iterator[XmlEvent]:
    """Yield the XML events of an archive member, or nothing if it does not exist."""
    if member_name in archive.namelist():
        with archive.open(member_name) as stream:
            yield from iter_xml_events(stream)


def _read_title(archive: zipfile.ZipFile) -> str:
    """Return the title in the document's properties, or "" if it is missing or a generated placeholder."""
    fragments = []
    is_in_title = False
    for event in _iter_member_events(archive, _PROPERTIES_MEMBER):
        if not isinstance(event, str):
            is_in_title = isinstance(event, XmlStartElement) and event.name == "title"
        elif is_in_title:
            fragments.append(event)
    return sanitize_metadata_title("".join(fragments))


def _get_attribute(element: XmlStartElement, name: str = "val") -> str:
    """Return the value of the attribute `name`, with any namespace prefix, or "" if it is missing."""
    return next((value for key, value in element.attributes.items() if key.rpartition(":")[2] == name), "")


def _get_property_value(element: XmlStartElement) -> str:
    """Return the value of a formatting element: "" if it is switched off, and "on" if it has no value."""
    value = _get_attribute(element, "ascii" if element.name == "rFonts" else "val")
    return "" if value in _FALSE_VALUES else value or "on"


def _read_styles(archive: zipfile.ZipFile) -> dict[str, FormatProperties]:
    """Return each style's format properties and its lower-case "name", by style id."""
    styles: dict[str, FormatProperties] = {}
    style: FormatProperties = {}
    for event in _iter_member_events(archive, _STYLES_MEMBER):
        if isinstance(event, XmlStartElement):
            if event.name == "style":
                style = {}
                styles[_get_attribute(event, "styleId")] = style
            elif event.name == "name":
                style["name"] = _get_attribute(event).lower()
            elif event.name in _FORMAT_PROPERTIES:
                style[event.name] = _get_property_value(event)
    return styles


def _iter_blocks(archive: zipfile.ZipFile, is_list: bool) -> Iterator[Block]:
    """Yield the blocks of the body and the notes. `is_list` excludes notes and struck-out text."""
    handler = _WordEventHandler(archive, is_list)
    blocks = handler.builder.blocks
    for member_name in _BODY_MEMBERS if is_list else _BODY_MEMBERS + _NOTE_MEMBERS:
        for event in _iter_member_events(archive, member_name):
            if isinstance(event, str):
                handler.handle_text(event)
            elif isinstance(event, XmlStartElement):
                handler.handle_start(event)
            else:
                handler.handle_end(event.name)
                if blocks:
                    yield from blocks
                    blocks.clear()


class _WordEventHandler:
    """A handler of WordprocessingML events, which writes the displayed text to `builder`."""

    def __init__(self, archive: zipfile.ZipFile, is_list: bool) -> None:
        """Start an empty `builder`; with `is_list`, strikethrough text is handled separately."""
        self.builder = BlockBuilder()
        self._archive = archive
        self._is_list = is_list
        self._run_properties: FormatProperties = {}
        self._cell_properties_stack: list[FormatProperties] = []
        self._is_in_text_element = False
        self._ignored_depth = 0

    @cached_property
    def _styles(self) -> dict[str, FormatProperties]:
        """The document's styles by id, read on first use."""
        return _read_styles(self._archive)

    def handle_text(self, text: str) -> None:
        """Append character data to the current block, if it is inside a displayed text element."""
        if self._is_in_text_element:
            self._append_run_text(text)

    def handle_start(self, element: XmlStartElement) -> None:
        """Process a start tag: update the formatting, append a special character, or open a structure."""
        name = element.name
        self._ignored_depth += name in _IGNORED_ELEMENTS
        self._is_in_text_element = name == "t" and not self._ignored_depth
        if self._ignored_depth:
            return
        if name == "r":
            self._run_properties = {}
        elif name in _CELL_PROPERTIES and self._cell_properties_stack:
            self._cell_properties_stack[-1][name] = _get_property_value(element)
        elif name in _FORMAT_PROPERTIES:
            self._run_properties[name] = _get_property_value(element)
        elif name == "rStyle":
            self._run_properties = dict(self._styles.get(_get_attribute(element), {}))
        elif name in _CHARACTERS_BY_ELEMENT:
            self._append_run_text(_CHARACTERS_BY_ELEMENT[name])
        elif name == "sym":
            self._append_run_text(_decode_symbol_element(element))
        else:
            self._handle_structure_start(element)

    def handle_end(self, name: str) -> None:
        """Process an end tag, closing the paragraph, cell, row or table that it ends."""
        self._is_in_text_element = False
        if self._ignored_depth:
            self._ignored_depth -= name in _IGNORED_ELEMENTS
        elif name == "p":
            self.builder.end_block()
        elif name == "tc":
            properties = self._cell_properties_stack.pop()
            grid_span = properties.get("gridSpan", "")
            self.builder.end_cell(
                int(grid_span) if grid_span.isdecimal() else 1,
                is_merged_with_previous_row=properties.get("vMerge") in ("on", "continue"),
            )
        elif name == "tr":
            self.builder.end_row()
        elif name == "tbl":
            self.builder.end_table()

    def _append_run_text(self, text: str) -> None:
        """Append `text` as the current run formats it: hidden, struck out, Symbol, capitals or raised."""
        properties = self._run_properties
        if properties.get("vanish"):
            return
        if self._is_list and any(map(properties.get, _STRIKETHROUGH_PROPERTIES)):
            self.builder.append_strikethrough_text(text)
            return
        if properties.get("rFonts") == "Symbol":
            text = decode_symbol_font(text)
        elif properties.get("caps") or (
            properties.get("smallCaps") and text.islower() and len(text.split()) == 1
        ):
            text = text.upper()
        baseline_shift = properties.get("position", "")  # in half-points
        is_raised = baseline_shift.isdecimal() and int(baseline_shift) > 3
        self.builder.append_text(text, is_raised or properties.get("vertAlign") == "superscript")

    def _handle_structure_start(self, element: XmlStartElement) -> None:
        """Process the start tag of a paragraph, paragraph style, line break, table or cell; ignore others."""
        match element.name:
            case "p":
                self._run_properties = {}
                self.builder.end_block()
            case "pStyle":
                style_id = _get_attribute(element)
                style_name = self._styles.get(style_id, {}).get("name", style_id.lower())
                for prefix, block_type in _BLOCK_TYPES_BY_STYLE_PREFIX.items():
                    if style_name.startswith(prefix):
                        self.builder.begin_block(block_type)
                        break
            case "br" | "cr":
                self.builder.break_line()
            case "tbl":
                self.builder.begin_table()
            case "gridBefore":  # the number of empty columns before a row's first cell
                column_count = _get_property_value(element)
                if column_count.isdecimal():
                    self.builder.begin_cell()
                    self.builder.end_cell(int(column_count))
            case "tc":
                self._cell_properties_stack.append({})
                self.builder.begin_cell()


def _decode_symbol_element(element: XmlStartElement) -> str:
    """Return the Unicode character of a <w:sym> element, or "" if its code is invalid.

    A pictograph, as in Wingdings, becomes a space, so that it still separates words.
    """
    hex_code = _get_attribute(element, "char")
    if not re.fullmatch("[0-9A-Fa-f]{1,4}", hex_code):
        return ""
    character = chr(int(hex_code, 16))
    font = _get_attribute(element, "font")
    if font == "Symbol":
        return decode_symbol_font(character)
    return " " if character >= "\ud800" or "dings" in font else character
