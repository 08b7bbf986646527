"""Text extraction from web pages."""

import pytest

from sflink_gui.readers.formats.html import extract_html_text
from tests.support.reader_samples import GERMAN_SENTENCE, read_document_text


def test_extract_html_text_returns_visible_text():
    page = extract_html_text(
        "<title>Our\n catalogue</title><style>p {}</style><script>hidden()</script><!-- no -->"
        "<h1>The <b>O</b>PAC</h1><p>R&amp;D\nand <abbr title='interlibrary loan'>ILL</abbr><br>next"
        "<table><tr><td>DOI<td>identifier</table>"
    )
    assert page == ("Our catalogue", "The OPAC\n\nR&D and ILL (interlibrary loan)\nnext\n\nDOI\tidentifier")


def test_extract_html_text_handles_many_unclosed_cdata_sections():
    assert extract_html_text("<?xml version='1.0'?><p>Loans</p>" + "<![CDATA[ x" * 100_000).text == "Loans"


def test_read_html_sections_decodes_latin1_and_defaults_title(read_sections_and_error):
    (section,), _ = read_sections_and_error(
        "a.HTM", f'<meta charset="iso-8859-1"><p>{GERMAN_SENTENCE}'.encode("latin-1")
    )
    assert (section.title, section.text) == ("a", GERMAN_SENTENCE)


@pytest.mark.parametrize(
    ("declared_charset", "encoding", "text"),
    [
        ("iso-8859-2", "iso8859-2", "Śląsk"),
        ("iso-8859-4", "iso8859-4", "Rīga"),
        ("iso-8859-5", "iso8859-5", "РГБ"),
        ("iso-8859-15", "iso8859-15", "œuvre, 5 €"),
        ("macintosh", "mac-roman", "prêt"),
        ("ibm866", "cp866", "РАН"),
        ("iso-8859-1", "cp1252", "l’été"),  # Browsers decode this charset as cp1252.
    ],
)
def test_read_html_sections_uses_declared_charset(tmp_path, declared_charset, encoding, text):
    for meta in (
        f'charset="{declared_charset}"',
        f'http-equiv="Content-Type" content="text/html; charset={declared_charset}"',
    ):
        assert read_document_text(tmp_path / "a.html", f"<meta {meta}><p>{text}".encode(encoding)) == text
