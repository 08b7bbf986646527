"""The suffix lists of the format registry, and reading of documents in every registered format."""

import gzip

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.readers import registry
from sflink_gui.sources.local.index import LocalIndex
from tests.support.document_builders import (
    build_docx,
    build_docx_paragraph,
    build_docx_table,
    build_marc_record,
    build_pdf,
)


def build_docx_run(text, *properties):
    """Return the XML of a Word run, with these property elements."""
    return f"<w:r><w:rPr>{''.join(properties)}</w:rPr><w:t>{text}</w:t></w:r>"


def build_run_paragraph(*runs):
    """Return the XML of a Word paragraph that consists of `runs`."""
    return f"<w:p>{''.join(runs)}</w:p>"


SUPERSCRIPT_PROPERTY = '<w:vertAlign w:val="superscript"/>'
STYLE_PARTS = {
    "word/styles.xml": (
        f'<w:styles><w:style w:styleId="N"><w:rPr>{SUPERSCRIPT_PROPERTY}</w:rPr></w:style></w:styles>'
    )
}
MARC8_RECORD_TEMPLATE = (
    build_marc_record("@@@@@@@@odz Z@@rich", "x").as_marc().replace(b"@@@@@@@@", b"&#x0141;")
)


DOCUMENTS_AND_EXPECTED_TEXTS = {
    "marks.txt": ("a loan³ (ILL) of 4 m² and ¹⁴C", "a loan (ILL) of 4 m² and ¹⁴C"),
    "marks.html": ("a loan<sup><a>[3]</a></sup> of 4 km<sup>2</sup>, 1<sup>st</sup>", "a loan of 4 km2, 1st"),
    "marks.md": ("a loan[^note] (ILL)", "a loan (ILL)"),
    "marks.docx": (
        build_docx(
            build_run_paragraph(
                build_docx_run("loan"),
                build_docx_run("1", SUPERSCRIPT_PROPERTY),
                build_docx_run("2", SUPERSCRIPT_PROPERTY),
                build_docx_run(" (ILL)"),
            )
        ),
        "loan (ILL)",
    ),
    "style.docx": (
        build_docx(
            f"""<w:p>{build_docx_run("loan")}{build_docx_run("4", '<w:rStyle w:val="N"/>')}</w:p>""",
            parts=STYLE_PARTS,
        ),
        "loan",
    ),
    "marks.pdf": (
        build_pdf([(50, 500, 12, "loan"), (73, 504, 8, "3"), (81, 500, 12, "(ILL)")]),
        "loan (ILL)",
    ),
    "number.pdf": (build_pdf(["Shelfin2 (Shel2)"]), "Shelfin2 (Shel2)"),
    "broken.txt": ("the interli-\nbrary loan and Biblio-\nthek", "the interlibrary loan and Bibliothek"),
    "hyphens.txt": ("the demand-\ndriven DNA-\nbinding OAI-\nPMH", "the demand-driven DNA-binding OAI-PMH"),
    "own way.txt": ("an e-\nbook, and an e-book", "an e-book, and an e-book"),
    "suspended.txt": ("short-\nand long-term", "short-\nand long-term"),
    "soft.txt": ("inter\xadlibrary ﬁle", "interlibrary file"),
    "hyphen.pdf": (
        build_pdf(["the demand-", "driven interli-", "brary loan"]),
        "the demand-driven interlibrary loan",
    ),
    "accent.pdf": (
        build_pdf([(50, 500, 12, "Syst"), (75, 500, 12, r"\301"), (74, 500, 12, "eme")]),
        "Système",
    ),
    "quote.pdf": (build_pdf([r"an \301eel"]), "an `eel"),
    "symbol.docx": (
        build_docx(f"""<w:p>{build_docx_run("TNF-")}<w:r><w:sym w:font="Symbol" w:char="F061"/></w:r>
             {build_docx_run("b", '<w:rFonts w:ascii="Symbol"/>')}</w:p>"""),
        "TNF-αβ",
    ),
    "capitals.docx": (
        build_docx(
            build_run_paragraph(
                build_docx_run("opac ", "<w:caps/>"),
                build_docx_run("x", "<w:vanish/>"),
                build_docx_run("nasa", "<w:smallCaps/>"),
            )
        ),
        "OPAC NASA",
    ),
    "table.docx": (
        build_docx(build_docx_paragraph("Terms") + build_docx_table([("A", "one"), ("B", "two")])),
        "Terms\n\nA\tone\nB\ttwo",
    ),
    "marc8.mrc": (MARC8_RECORD_TEMPLATE.replace(b"@@", b"\xe8u"), "Łodz Zürich\n\nx"),
    "closed.xhtml": (
        '<?xml version="1.0"?><html><head><title/><script src="a"/></head><p>Text</p></html>',
        "Text",
    ),
    "page.xml": ('<html xmlns="http://www.w3.org/1999/xhtml"><p><![CDATA[a < b]]></p></html>', "a < b"),
    "front matter.md": ("---\nlayout: page\n---\n<div>\n\n    <p>Text</p>\n\n</div>", "Text"),
    "abbreviation.md": ("*[ILL]: interlibrary loan", "ILL\tinterlibrary loan"),
    "glossary.txt": (
        "ILL interlibrary loan\nOA open access\nBL British Library",
        "ILL\tinterlibrary loan\nOA\topen access\nBL\tBritish Library",
    ),
    "no glossary.txt": (
        "ALA met today.\nOA was late.\nBL said so.",
        "ALA met today.\nOA was late.\nBL said so.",
    ),
}


@pytest.mark.parametrize("name", DOCUMENTS_AND_EXPECTED_TEXTS)
def test_read_document_returns_displayed_text(read_sections, name):
    content, expected_text = DOCUMENTS_AND_EXPECTED_TEXTS[name]
    assert [section.text for section in read_sections(name, content)] == [expected_text]


TITLE = "Open access (OA)"


TITLED_DOCUMENTS = {
    "a.md": f"---\ntitle: {TITLE}\n---\nText",
    "toml.md": f'+++\ntitle = "{TITLE}"\n+++\nText',
    "a.html": f"<title>{TITLE}</title><p>Text",
    "heading.html": f"<h1>{TITLE}</h1>Text",
    "a.docx": build_docx(
        build_docx_paragraph("Text"), parts={"docProps/core.xml": f"<a><dc:title>{TITLE}</dc:title></a>"}
    ),
    "style.docx": build_docx(
        f'<w:p><w:pStyle w:val="Title"/>{build_docx_run(TITLE)}</w:p>{build_docx_paragraph("Text")}'
    ),
    "a.pdf": build_pdf(["Text"], title=TITLE),
}


@pytest.mark.parametrize("name", TITLED_DOCUMENTS)
def test_read_document_separates_title_from_text(read_sections, tmp_path, name):
    assert [(section.title, section.text) for section in read_sections(name, TITLED_DOCUMENTS[name])] == [
        (TITLE, "Text")
    ]
    index = LocalIndex(tmp_path / "index")
    index.update([tmp_path / name], Progress())
    assert [passage.snippet for passage in index.iter_passages()] == [TITLE, "Text"]
    index.close()


ENTITY_DECLARATIONS = '<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]>'


UNREADABLE_DOCUMENTS = {
    "image.txt": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not text"),
    "cut.jsonl.gz": (gzip.compress(b'{"text": "a"}\n' * 50)[:-12], "cut short"),
    "plain.jsonl.gz": ('{"text": "a"}', "gzip"),
    "blank.jsonl": ("\n" * 200_000, "hold no text"),
    "scan.pdf": (build_pdf([], []), "scanned"),
    "mostly.pdf": (build_pdf(["Cover"], [], []), "2 of its 3 pages"),
    "cut.pdf": (build_pdf(["Text"])[:40], "damaged"),
    "old.docx": (b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
    "entities.docx": (build_docx("&b;", ENTITY_DECLARATIONS), "entities"),
    "entities.xml": (f"{ENTITY_DECLARATIONS}<a>&b;</a>", "entities"),
    "deep.xml": ("<a>" * 5000, "nested"),
    "other.xml": ("<a>text</a>", "no MARC records"),
    "broken.xml": ("<a>\n<b></a>", "line 2"),
    "text.mrc": ("words " * 100_000, "no MARC records"),
    "old.doc": (b"", "Save it as"),
}


@pytest.mark.parametrize("name", UNREADABLE_DOCUMENTS)
def test_read_document_reports_why_file_is_unreadable(read_sections_and_error, name):
    content, expected_message = UNREADABLE_DOCUMENTS[name]
    assert expected_message in read_sections_and_error(name, content)[1]


def test_suffix_lists_have_display_order():
    spreadsheet_suffixes = ".csv .tsv .tab .txt .xlsx .xlsm .xls .ods"
    list_suffixes = f"{spreadsheet_suffixes} .json .yaml .yml .tex .ttl .nt .rdf .jsonld"
    assert " ".join(registry.SPREADSHEET_SUFFIXES) == spreadsheet_suffixes
    assert " ".join(registry.LIST_SUFFIXES) == list_suffixes
    assert " ".join(registry.IMPORTABLE_SUFFIXES) == (
        f"{list_suffixes} .docx .pdf .html .htm .xhtml .md .mrc .mrk .xml .marcxml"
    )
    assert " ".join(registry.DOCUMENT_SUFFIXES) == (
        ".docx .pdf .html .htm .xhtml .md .markdown .txt .text .jsonl .ndjson .jsonl.gz .ndjson.gz "
        ".mrc .marc .mrk .xml .marcxml"
    )
