"""Markdown documents."""


def test_read_markdown_sections_strips_markup(read_sections_and_error):
    markdown = (
        "# Loans\n\n**[Interlibrary loan](https://example.org/a_(b))** (`ILL`), _R&amp;D_, C#, A* and a_b"
    )
    (section,), _ = read_sections_and_error("a.md", markdown)
    assert (section.title, section.text) == ("Loans", "Interlibrary loan (ILL), R&D, C#, A* and a_b")
    (section,), _ = read_sections_and_error("a.md", "# Only a heading\n")
    assert (section.title, section.text) == ("a", "Only a heading")


def test_read_markdown_sections_preserves_lines_of_glossaries_tables_and_code(read_sections_and_error):
    markdown = (
        "Terms\n=====\n\nILL: loan\nOA: [open access][oa]\n\n[oa]: https://example.org\n\n"
        "| DOI | identifier |\n| --- | --- |\n| `*ISBN*` | number |\n\n```\nA one\nB <two>\n```\n- item"
    )
    (section,), _ = read_sections_and_error("a.md", markdown)
    lines = ["ILL: loan\nOA: open access", "DOI\tidentifier\n*ISBN*\tnumber", "A one\nB <two>", "item"]
    assert (section.title, section.text.split("\n\n")) == ("Terms", lines)
