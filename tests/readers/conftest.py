"""Fixtures that read a document from its file name and content."""

import io

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.readers.registry import read_document
from tests.support.list_files import write_list_file


@pytest.fixture
def read_sections_and_error(tmp_path):
    """A function that writes a document, and returns its sections and the error message or ""."""

    def write_and_read(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        sections = []
        with path.open("rb") as file:
            try:
                for section in read_document(file, path):
                    sections.append(section)
            except UserError as error:
                return sections, str(error)
        return sections, ""

    return write_and_read


@pytest.fixture
def read_sections(tmp_path):
    """A function that writes a document and returns its sections."""

    def write_and_read(name, content):
        path = write_list_file(tmp_path, content, name)
        return list(read_document(io.BytesIO(path.read_bytes()), path))

    return write_and_read
