"""Streaming XML parsing in constant memory."""

from collections.abc import Iterator
from typing import IO, NamedTuple, NoReturn
from xml.parsers import expat

from sflink_gui.domain.errors import UserError

_CHUNK_BYTES = 65_536
MAX_XML_DEPTH = 1000


class XmlStartElement(NamedTuple):
    """A start tag."""

    name: str  # without its namespace prefix
    attributes: dict[str, str]


class XmlEndElement(NamedTuple):
    """An end tag."""

    name: str  # without its namespace prefix


type XmlEvent = XmlStartElement | XmlEndElement | str  # a str is character data


def iter_xml_events(file: IO[bytes]) -> Iterator[XmlEvent]:
    """Yield the start tags, end tags and character data of `file`, in document order.

    Raises UserError if the XML is malformed, declares entities or is nested deeper than MAX_XML_DEPTH.
    """
    events: list[XmlEvent] = []
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = lambda name, attributes: events.append(
        XmlStartElement(name.rpartition(":")[2], attributes)
    )
    parser.EndElementHandler = lambda name: events.append(XmlEndElement(name.rpartition(":")[2]))
    parser.CharacterDataHandler = events.append
    parser.EntityDeclHandler = _reject_entity_declaration
    depth = 0
    is_final = False
    while not is_final:
        chunk = file.read(_CHUNK_BYTES)
        is_final = not chunk
        try:
            parser.Parse(chunk, is_final)
        except (expat.ExpatError, LookupError, ValueError) as error:
            yield from events
            raise UserError(f"Its XML is damaged at line {parser.ErrorLineNumber:,}.") from error
        event_types = list(map(type, events))
        depth += event_types.count(XmlStartElement) - event_types.count(XmlEndElement)
        if depth > MAX_XML_DEPTH:
            raise UserError(f"Its XML is nested more than {MAX_XML_DEPTH:,} deep.")
        yield from events
        events.clear()


def _reject_entity_declaration(*_: object) -> NoReturn:
    """Raise UserError, to prevent unbounded entity expansion."""
    raise UserError("Its XML declares entities, which can unpack without limit.")
