"""Word documents."""

from tests.support.document_builders import build_docx


def test_read_docx_sections_joins_runs_and_skips_deleted_text(read_sections_and_error):
    body = (
        "<w:p><w:r><w:t>OAI</w:t><w:noBreakHyphen/><w:t>P</w:t></w:r><w:r><w:t>MH</w:t></w:r>"
        "<w:del><w:delText>gone</w:delText></w:del><w:instrText>PAGE</w:instrText></w:p>"
        "<w:p><w:t>ÖNB</w:t><w:tab/><w:t>Wien</w:t></w:p>"
    )
    (section,), _ = read_sections_and_error("a.docx", build_docx(body))
    assert section.text == "OAI-PMH\n\nÖNB\tWien"
