"""Decoding of text in legacy encodings."""

from pathlib import Path

import pytest

from sflink_gui.readers import text_streams
from tests.support.list_files import read_table_file, write_list_file
from tests.support.reader_samples import read_document_text

# These lists are model-written.
LISTS_DIRECTORY = Path(__file__).parents[1] / "support" / "lists"


ENCODINGS_BY_FILE_NAME = {
    "french.tsv": ["cp1252", "mac-roman", "cp850", "cp437"],
    "danish.tsv": ["cp1252", "mac-roman", "cp850"],
    "spanish.tsv": ["cp1252", "mac-roman", "cp850"],
    "units.tsv": ["cp1252"],
    "quotes.tsv": ["cp1252"],
    "polish.tsv": ["cp1250", "iso8859-2", "cp852", "mac-latin2"],
    "czech.tsv": ["cp1250", "iso8859-2", "cp852", "mac-latin2"],
    "russian.tsv": ["cp1251", "koi8-r", "iso8859-5", "cp866", "mac-cyrillic"],
}


@pytest.mark.parametrize(
    ("name", "encoding"),
    [(name, encoding) for name in ENCODINGS_BY_FILE_NAME for encoding in ENCODINGS_BY_FILE_NAME[name]],
)
def test_legacy_encoding_decodes_to_same_text_as_utf8(tmp_path, name, encoding):
    lines = (LISTS_DIRECTORY / name).read_text(encoding="utf-8").splitlines()
    rows = "\n".join(line for line in lines if line.encode(encoding, "replace").decode(encoding) == line)
    assert (
        read_table_file(write_list_file(tmp_path, rows.encode(encoding))).rows
        == read_table_file(write_list_file(tmp_path, rows)).rows
    )
    assert read_document_text(tmp_path / "a.txt", rows.encode(encoding)) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_open_text_stream_samples_past_ascii_prefix(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(text_streams, "_ENCODING_SAMPLE_BYTES", 20)
    text = "Plain words at first, and then a Bibliothèque."
    assert read_document_text(tmp_path / "a.txt", text.encode(encoding)) == text
