"""JSON Lines documents."""

import gzip
import json

import pytest

from tests.support.reader_samples import GERMAN_SENTENCE


@pytest.mark.parametrize(("name", "compress"), [("a.jsonl", bytes), ("a.JSONL.GZ", gzip.compress)])
def test_read_json_lines_sections_gives_section_per_record(read_sections_and_error, tmp_path, name, compress):
    records = [
        {"title": "Wien", "text": GERMAN_SENTENCE, "url": "https://example.org/1"},
        {"Title": None, "Text": ["One.", "Two."], "URL": "javascript:alert(1)"},
        {"title": "Only a title"},
        {"text": ""},
    ]
    sections, error_message = read_sections_and_error(
        name, compress("\n\n".join(map(json.dumps, records)).encode())
    )
    file_url = (tmp_path / name).as_uri()
    assert [(section.title, section.text, section.url) for section in sections] == [
        ("Wien", GERMAN_SENTENCE, "https://example.org/1"),
        ("", "One.\nTwo.", file_url),
        ("", "Only a title", file_url),
    ]
    assert (sections[1].location, error_message) == (f"{name}, line 3", "")


def test_read_json_lines_sections_continues_after_invalid_lines(read_sections_and_error):
    sections, error_message = read_sections_and_error(
        "a.jsonl", '{"text": "one"}\n{"text": \n[1]\n{"text": "two"}\n'
    )
    assert [section.text for section in sections] == ["one", "two"]
    assert error_message.startswith("Line 2 ")
    assert "1 more" in error_message
