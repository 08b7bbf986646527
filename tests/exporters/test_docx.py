"""The DOCX glossary, checked with an XML parser and LibreOffice."""

import zipfile
from xml.etree import ElementTree

from tests.support.export_builders import build_export, write_export_file
from tests.support.export_samples import GLOSSARY_LINKS, GLOSSARY_MARKUP, SORTED_GLOSSARY_LONG_FORMS
from tests.support.list_files import convert_with_libreoffice


def test_docx_glossary_is_alphabetical(tmp_path):
    path = write_export_file(tmp_path, "docx", build_export(GLOSSARY_LINKS, ["Desk"]))
    document = ElementTree.fromstring(zipfile.Path(path, "word/document.xml").read_bytes())
    rows = [
        ["".join(cell.itertext()) for cell in row.findall("{*}tc")] for row in document.findall(".//{*}tr")
    ]
    assert [long_form for _, long_form in rows[1:]] == SORTED_GLOSSARY_LONG_FORMS


def test_docx_glossary_opens_in_libreoffice(tmp_path):
    path = write_export_file(tmp_path, "docx", build_export(GLOSSARY_LINKS, ["Desk"]))
    [text_path] = convert_with_libreoffice([path], "txt:Text (encoded):UTF8", tmp_path / "opened")
    assert GLOSSARY_MARKUP in text_path.read_text("utf-8")
