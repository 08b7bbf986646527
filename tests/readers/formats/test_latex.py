"""Rendering of LaTeX in names."""

from sflink_gui.readers.formats.latex import render_latex_text
from tests.support.list_files import get_parsed_pairs, parse_list_file, write_list_file
from tests.support.reader_samples import build_latex_acronyms


def test_render_latex_text_removes_math_subscript_marker():
    assert render_latex_text(r"H$_2$O and max\_size") == "H2O and max_size"


def test_parse_latex_blocks_retains_unescaped_ampersand(tmp_path):
    path = write_list_file(tmp_path, build_latex_acronyms("open & available"), "list.tex")
    assert get_parsed_pairs(parse_list_file(path))[-1] == ("OA", "open & available")
