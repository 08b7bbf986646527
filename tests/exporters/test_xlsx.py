"""The XLSX decision table, checked with an independent parser."""

import tempfile

import pytest

from sflink_gui.domain.errors import UserError
from tests.support.export_builders import build_export, make_link, write_export_file
from tests.support.export_samples import SAMPLE_EXPORT, SAMPLE_FORMS, SAMPLE_LINKS
from tests.support.list_files import read_workbook_rows


def test_xlsx_stores_forms_as_text_and_counts_as_numbers(tmp_path):
    header, *rows = read_workbook_rows(write_export_file(tmp_path, "xlsx", SAMPLE_EXPORT))
    assert [row[:2] for row in rows] == SAMPLE_FORMS
    assert rows[0][header.index("confidence") : header.index("snippet")] == [0.9, 3, 2, 0]
    assert rows[5][-4:] == ["007", "", 0, ""]


@pytest.mark.parametrize("text", ["<r>a</r>", "{=1+1}", "https://example.org/", "a_x000D_b", "1e3", "a\x01b"])
def test_xlsx_preserves_text_resembling_markup_formula_or_number(tmp_path, text):
    path = write_export_file(tmp_path, "xlsx", build_export([make_link("A", text)]))
    assert read_workbook_rows(path)[1][1] == text


def test_xlsx_rejects_oversized_cell_and_deletes_temporary_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    oversized_link = make_link("A", "a", note="😀" * 20_000, extra_cells=("",))
    with pytest.raises(UserError, match="longer than Excel's"):
        write_export_file(tmp_path, "xlsx", build_export([*SAMPLE_LINKS[:2], oversized_link], ["Shelf"]))
    assert list(tmp_path.iterdir()) == []
