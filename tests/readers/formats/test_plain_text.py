"""Plain text documents."""

import pytest

from sflink_gui.readers.sections import SECTION_CHUNK_CHARACTERS
from tests.support.reader_samples import GERMAN_SENTENCE


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("ascii_line_count", [0, 30_000])
def test_read_plain_text_sections_detects_encoding(read_sections_and_error, encoding, ascii_line_count):
    text = "Plain words.\n" * ascii_line_count + GERMAN_SENTENCE
    sections, error_message = read_sections_and_error(
        "Notes.TXT", text.replace("\n", "\r\n").encode(encoding)
    )
    assert ("".join(section.text for section in sections), error_message) == (text, "")
    assert (sections[0].title, sections[0].location) == ("Notes", "Notes.TXT")


def test_read_plain_text_sections_splits_long_text_between_paragraphs(read_sections_and_error):
    sections, _ = read_sections_and_error("long.txt", "A name\n(AN) here.\n\n" * 60_000)
    assert len(sections) > 2
    assert all(
        len(section.text) < 3 * SECTION_CHUNK_CHARACTERS and section.text.strip().endswith("here.")
        for section in sections
    )
