"""Lists in marked-up documents, which must be read as they are displayed. The samples are model-written."""

import re

import pytest

from tests.support.document_builders import build_docx, build_docx_paragraph, build_docx_table
from tests.support.list_files import get_parsed_pairs, parse_list_file, write_list_file
from tests.support.reader_samples import ALA, ILL, OA, build_latex_acronyms


def build_html_table(last_long_form):
    """Return a web page with a table of ALA, ILL and OA, with `last_long_form` in the last cell."""
    return "<html><table>" + "".join(
        f"<tr><td>{short_form}<td>{long_form}" for short_form, long_form in (ALA, ILL, ("OA", last_long_form))
    )


LATEX_TABLE_ROWS = " \\\\\n".join(map(" & ".join, (ALA, ILL, OA)))


MARKED_UP_LISTS = {
    "link.tex": build_latex_acronyms(r"\href{page.html}{open access}"),
    "styles.tex": build_latex_acronyms(r"\textsf{open} \mbox{\texttt{access}}"),
    "language.tex": build_latex_acronyms(r"\foreignlanguage{english}{open} \textcolor{red}{access}"),
    "own commands.tex": "\\def\\acc{access}\n\\newcommand{\\oa}{open \\acc}\n" + build_latex_acronyms(r"\oa"),
    "switched off.tex": "\\iffalse\n\\newacronym{x}{OA}{old access}\n\\fi\n" + build_latex_acronyms(),
    "small table.tex": "{\\small\\begin{tabular}{ll}\n" + LATEX_TABLE_ROWS + "\n\\end{tabular}}",
    "sort key.html": build_html_table(
        "<span style='display: none'>access</span>open access<span hidden>edit</span>"
    ),
    "deleted.html": build_html_table("<del>online</del> open access"),
    "struck.md": "- ALA: American Library Association\n- ILL: interlibrary loan\n- OA: ~~old~~ open access",
    "front matter.md": '---\ntitle: "\\U99999999"\n---\n' + "\n".join(map(": ".join, (ALA, ILL, OA))),
    "late row.docx": build_docx(
        build_docx_table([("No.", "Acronym", "Meaning"), ("1", *ALA), ("2", *ILL), ("@", *OA)]).replace(
            "<w:tc><w:p><w:r><w:t>@</w:t></w:r></w:p></w:tc>", '<w:trPr><w:gridBefore w:val="1"/></w:trPr>'
        )
    ),
}


@pytest.mark.parametrize("name", MARKED_UP_LISTS)
def test_build_table_from_blocks_uses_displayed_text(tmp_path, name):
    assert get_parsed_pairs(parse_list_file(write_list_file(tmp_path, MARKED_UP_LISTS[name], name))) == [
        ALA,
        ILL,
        OA,
    ]


STRIKETHROUGH_LISTS = {
    "items.md": ("- ILL: interlibrary loan\n- ~~XA: extra access~~\n- OA: ~~old~~ open access", 2),
    "lines.md": ("ILL: interlibrary loan\n~~XA: extra access~~\nOA: open access", 2),
    "table.md": ("Acronym|Meaning\n-|-\nILL|interlibrary loan\n~~XA~~|~~extra access~~\nOA|open access", 4),
    "terms.html": ("<dl><dt>ILL<dd>interlibrary loan<dt><del>XA</del><dt>OA<dd>open access</dl>", 2),
    "lines.docx": (
        build_docx(
            build_docx_paragraph("ILL: interlibrary loan")
            + build_docx_paragraph("XA: extra access").replace("<w:r>", "<w:r><w:rPr><w:strike/></w:rPr>")
            + build_docx_paragraph("OA: open access")
        ),
        2,
    ),
}


@pytest.mark.parametrize("name", STRIKETHROUGH_LISTS)
def test_build_table_from_blocks_skips_strikethrough_line(tmp_path, name):
    content, expected_row_number = STRIKETHROUGH_LISTS[name]
    parsed_list = parse_list_file(write_list_file(tmp_path, content, name))
    assert get_parsed_pairs(parsed_list) == [ILL, OA]
    [skipped_row] = parsed_list.skipped_rows
    assert skipped_row.row_number == expected_row_number and re.fullmatch(
        "“XA.*” is struck out.", skipped_row.reason
    )
