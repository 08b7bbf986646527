"""Headings, totals, dividers and unknown headers: skipped if certain, or else imported with a warning."""

import pytest

from tests.support.list_files import get_parsed_pairs, parse_list_file, write_list_file
from tests.support.reader_samples import DANISH_PAIRS

DANISH_LINES = "".join(f"{short_form};{long_form}\n" for short_form, long_form in DANISH_PAIRS)
DANISH_HEADER = "Forkortelse;Betydning\n"


@pytest.mark.parametrize(
    ("text", "expected_row_numbers"),
    [
        ("Almindelige;\n" + DANISH_LINES, [1]),
        (DANISH_HEADER + "Almindelige;\n" + DANISH_LINES, [2]),
        (DANISH_HEADER + DANISH_LINES.replace("KU;", "Videregående uddannelser;\nKU;"), [4]),
        (DANISH_HEADER + DANISH_LINES + "I alt;3\n", [5]),
        (DANISH_HEADER + DANISH_LINES + "3;I alt\n", [5]),
    ],
)
def test_parse_list_skips_headings_and_totals(tmp_path, text, expected_row_numbers):
    parsed_list = parse_list_file(write_list_file(tmp_path, text))
    assert (
        get_parsed_pairs(parsed_list),
        [row.row_number for row in parsed_list.skipped_rows],
        parsed_list.warnings,
    ) == (
        DANISH_PAIRS,
        expected_row_numbers,
        [],
    )


@pytest.mark.parametrize(
    ("text", "expected_pair", "expected_warning"),
    [
        (DANISH_HEADER + "Sprog;\n" + DANISH_LINES, ("Sprog", ""), "row 2 may be a heading"),
        (
            DANISH_HEADER + DANISH_LINES.replace("KU;", "Europeana;\nKU;"),
            ("Europeana", ""),
            "row 4 may be a heading",
        ),
        ("Betydning;Forkortelse\nSprog;\nblandt andet;bl.a.\nog så videre;osv.", ("", "Sprog"), "row 2"),
        (DANISH_HEADER + DANISH_LINES + "Stykker;3\n", ("Stykker", "3"), "row 5 may be a heading or a total"),
        ("NLM;Værk\n" + DANISH_LINES, ("NLM", "Værk"), "If it is a header"),
        ("Kort\nDSB\nKU\nDTU\n", ("Kort", ""), "Row 1 (“Kort”) was imported"),
        ("Langt\nDanske Statsbaner\nAarhus Universitet\n", ("", "Langt"), "Row 1 (“Langt”) was imported"),
    ],
)
def test_parse_list_imports_uncertain_row_with_warning(tmp_path, text, expected_pair, expected_warning):
    parsed_list = parse_list_file(write_list_file(tmp_path, text))
    (actual_warning,) = parsed_list.warnings
    assert expected_pair in get_parsed_pairs(parsed_list) and expected_warning in actual_warning


def test_remove_heading_rows_does_not_warn_of_unpaired_short_forms(tmp_path):
    parsed_list = parse_list_file(
        write_list_file(tmp_path, DANISH_HEADER + "DTU;\n" + DANISH_LINES.replace("KU;", "Unesco;\nKU;"))
    )
    assert (len(parsed_list.parsed_rows), parsed_list.warnings) == (5, [])


def test_remove_divider_rows_retains_single_letter_short_forms(tmp_path):
    short_forms = ["A", "AAPL", "B/P", "BA", "C", "CSCO", "DIS", "F", "FDX"]
    assert [
        row.short_form
        for row in parse_list_file(write_list_file(tmp_path, "\n".join(short_forms))).parsed_rows
    ] == short_forms


@pytest.mark.parametrize(
    ("word", "is_imported"),
    [("UNESCO", True), ("ЮНЕСКО", True), ("ΕΛΣΤΑΤ", True), ("Sprogbrug", False), ("Прочее", False)],
)
def test_remove_heading_rows_detects_lowercase_words_in_any_script(tmp_path, word, is_imported):
    sections = [f"{heading};\n{DANISH_LINES}" for heading in ("Almindelige ord", "Videregående uddannelser")]
    text = DANISH_HEADER + "".join(sections) + f"{word};\nAU;Aarhus Universitet\n"
    parsed_list = parse_list_file(write_list_file(tmp_path, text))
    assert ((word, "") in get_parsed_pairs(parsed_list)) == is_imported
