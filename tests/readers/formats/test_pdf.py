"""PDF files, as documents and as lists."""

import pytest

from sflink_gui.readers.formats.pdf import _extract_spanning_sentence, read_pdf_blocks, read_pdf_sections
from tests.support.document_builders import build_pdf


def test_read_pdf_sections_numbers_pages_and_rejoins_hyphenated_words(read_sections_and_error, tmp_path):
    sections, error_message = read_sections_and_error(
        "my policy.pdf", build_pdf(["Cover"], ["An interli-", "brary loan (ILL)."])
    )
    assert (sections[1].text, error_message) == ("An interlibrary loan (ILL).", "")
    assert sections[1].location == "my policy.pdf, page 2"
    assert sections[1].url == f"{tmp_path.as_uri()}/my%20policy.pdf#page=2"


def test_read_pdf_sections_stops_on_oversized_page(read_sections_and_error):
    sections, error_message = read_sections_and_error(
        "a.pdf", build_pdf(["Cover"], [f"{number} {'word ' * 2_000}" for number in range(101)])
    )
    assert (len(sections), error_message) == (1, "Page 2 has more than 1,000,000 characters.")


def test_read_pdf_sections_joins_sentence_across_page_margins_and_footnotes(read_sections):
    def build_page(number, *lines):
        return [(50, 770, 10, "Annual report"), *lines, (300, 30, 10, f"Page {number}")]

    first_page = build_page(
        1,
        (50, 214, 12, "We grew."),
        (50, 200, 12, "We joined the Digital Preservation"),
        (50, 150, 8, "A note"),
    )
    second_page = build_page(2, (50, 650, 12, "Coalition (DPC) in May. It was warm."))
    assert [
        (section.location, section.text)
        for section in read_sections("a.pdf", build_pdf(first_page, second_page))
    ] == [
        ("a.pdf, page 1", "Annual report\n\nWe grew.\n\nA note"),
        ("a.pdf, pages 1–2", "We joined the Digital Preservation\nCoalition (DPC) in May."),
        ("a.pdf, page 2", "It was warm."),
    ]


@pytest.mark.parametrize("initial", ["E", "É", "Э"])
def test_extract_spanning_sentence_does_not_split_at_initial(initial):
    assert _extract_spanning_sentence(
        f"We grew. The {initial}. Zola Society is", f"named for {initial}. Zola (EZS). It was warm."
    ) == ("We grew.", f"The {initial}. Zola Society is\nnamed for {initial}. Zola (EZS).", "It was warm.")


def test_read_pdf_sections_separates_notes_column_of_glossary(tmp_path):
    rows = [
        ("ILL", "Interlibrary loan", "Ask us"),
        ("OA", "Open access", "Free"),
        ("FY", "Fiscal year", "May"),
    ]
    page = [
        (x, 600 - 14 * index, 12, cell)
        for index, row in enumerate(rows)
        for x, cell in zip((60, 120, 300), row, strict=True)
    ]
    path = tmp_path / "glossary.pdf"
    path.write_bytes(build_pdf(page))
    (section,) = read_pdf_sections(None, path)
    assert [tuple(line.split("\t")) for line in section.text.splitlines()] == rows


def test_read_pdf_blocks_joins_wrapped_short_form():
    page = [
        (60, 700, 12, "ILL"),
        (120, 700, 12, "Interlibrary loan"),
        (60, 683, 12, "MARC"),
        (60, 670, 12, "XML"),
        (120, 676, 12, "Catalogue records in XML"),
        (60, 652, 12, "OA"),
        (120, 652, 12, "Open access"),
    ]
    assert [block.text for block in read_pdf_blocks(build_pdf(page))] == [
        "ILL\tInterlibrary loan",
        "MARC XML\tCatalogue records in XML",
        "OA\tOpen access",
    ]
