"""MARC authority headings, stored on import so that an export can reproduce their coding."""

from collections.abc import Iterable
from typing import NamedTuple

from sflink_gui.domain.records import MeaningType
from sflink_gui.text.cleaning import clean_text

# MARC's separator characters, which cleaned text never contains.
_SUBFIELD_DELIMITER = "\x1f"
_FIELD_TERMINATOR = "\x1e"

# By the last two digits of a 1XX or 4XX tag.
MEANING_TYPES_BY_TAG_SUFFIX = {
    "00": MeaningType.PERSON,
    "10": MeaningType.BODY,
    "11": MeaningType.MEETING,
    "30": MeaningType.TITLE,
    "50": MeaningType.TOPIC,
    "51": MeaningType.PLACE,
}
# The indicators for a forename, a name in direct order, and a title with no nonfiling characters.
_DEFAULT_INDICATORS_BY_TAG_SUFFIX = {"00": "0 ", "10": "2 ", "11": "2 ", "30": " 0"}
_SUBDIVISION_CODES = "vxyz"
_NON_NAME_CODES = "iw"  # relationship and control subfields; numeric codes are for identifiers


class MarcHeading(NamedTuple):
    """A 1XX or 4XX field of a MARC authority record."""

    tag: str
    indicators: str
    subfields: tuple[tuple[str, str], ...]  # (code, text)

    @classmethod
    def from_subfields(cls, tag: str, indicators: str, subfields: Iterable[tuple[str, str]]) -> MarcHeading:
        """Create a heading from those `subfields` that are part of the name, with their text cleaned."""
        cleaned_subfields = ((code, clean_text(text)) for code, text in subfields if code.isalpha())
        return cls(
            tag,
            f"{indicators:2.2}",
            tuple((code, text) for code, text in cleaned_subfields if text and code not in _NON_NAME_CODES),
        )

    @classmethod
    def from_packed(cls, packed: str, delimiter: str = _SUBFIELD_DELIMITER) -> MarcHeading:
        """Parse a tag, two indicators, and subfields that each start with `delimiter` and a code."""
        prefix, *subfields = packed.split(delimiter)
        return cls.from_subfields(
            prefix[:3], prefix[3:], ((subfield[:1], subfield[1:]) for subfield in subfields)
        )

    @classmethod
    def from_name(cls, tag: str, name: str) -> MarcHeading:
        """Create a heading with all of `name` in subfield $a, and the default indicators for `tag`."""
        is_inverted = tag.endswith("00") and ", " in name
        return cls(
            tag, "1 " if is_inverted else _DEFAULT_INDICATORS_BY_TAG_SUFFIX.get(tag[1:], "  "), (("a", name),)
        )

    @property
    def name(self) -> str:
        """The text of the subfields, joined with "--" before a subdivision and a space otherwise."""
        parts = (("--" if code in _SUBDIVISION_CODES else " ") + text for code, text in self.subfields)
        return "".join(parts).removeprefix("--").lstrip()

    @property
    def meaning_type(self) -> MeaningType | None:
        """The type that the tag indicates, or TITLE for a name with a title ($t), such as a country's law."""
        has_title = any(code == "t" for code, _ in self.subfields)
        return MeaningType.TITLE if has_title else MEANING_TYPES_BY_TAG_SUFFIX.get(self.tag[1:])


def pack_headings(headings: Iterable[MarcHeading], meaning_type: MeaningType | None) -> str | None:
    """Serialize a record's 1XX and 4XX headings for `MeaningMetadata.heading`, or return None if none remain.

    A heading is omitted if it is empty, or if it can be derived from `meaning_type` and its name.
    """
    packed_headings = []
    for heading in headings:
        is_derivable = (
            meaning_type
            and heading.meaning_type is meaning_type
            and heading == MarcHeading.from_name(heading.tag, heading.name)
        )
        if heading.subfields and not is_derivable:
            packed_headings.append(
                _SUBFIELD_DELIMITER.join([heading.tag + heading.indicators, *map("".join, heading.subfields)])
            )
    return _FIELD_TERMINATOR.join(packed_headings) or None


def unpack_headings(packed: str | None) -> list[MarcHeading]:
    """Parse the output of `pack_headings`. None gives an empty list."""
    return (
        [MarcHeading.from_packed(packed_heading) for packed_heading in packed.split(_FIELD_TERMINATOR)]
        if packed
        else []
    )
