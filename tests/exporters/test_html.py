"""The HTML glossary, checked with an independent parser."""

from selectolax.lexbor import LexborHTMLParser

from tests.support.export_builders import build_export, write_export_file
from tests.support.export_samples import GLOSSARY_LINKS, SORTED_GLOSSARY_LONG_FORMS


def test_html_glossary_is_alphabetical_escaped_and_self_contained(tmp_path):
    page = LexborHTMLParser(
        write_export_file(tmp_path, "glossary", build_export(GLOSSARY_LINKS, ["Desk"])).read_text("utf-8")
    )
    assert [node.text() for node in page.css("h2")] == ["#", "A", "N", "O", "Z"]
    assert [node.text() for node in page.css("dd")] == SORTED_GLOSSARY_LONG_FORMS
    assert len(page.css("dt")) == 5
    assert len(page.css("script")) == 1
    assert not page.css("[src], link, a:not([href^='#'])")


def test_html_glossary_includes_extra_columns_on_request(tmp_path):
    path = write_export_file(tmp_path, "glossary", build_export(GLOSSARY_LINKS, ["Desk"], with_columns=True))
    page = LexborHTMLParser(path.read_text("utf-8"))
    assert [node.text() for node in page.css("small")] == ["Desk: Main desk"]
