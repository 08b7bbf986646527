"""Detection of the form columns, of row pairing and of side-by-side column groups."""

import csv
import random

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.lists import FormColumns
from sflink_gui.domain.progress import Progress
from sflink_gui.readers.detection.columns import detect_form_columns, find_column_index
from sflink_gui.readers.list_parser import parse_list
from tests.support.list_files import (
    SAMPLE_PAIRS,
    get_parsed_pairs,
    parse_list_file,
    write_list_file,
    write_workbook,
)
from tests.support.reader_samples import GLOSSARY_HEADER, GLOSSARY_PAIRS, build_pasted_table


@pytest.mark.parametrize(
    "header",
    [
        ("Acronym", "Full name"),
        ("sf", "lf"),
        ("SF", "LF"),
        ("Sigle", "Forme développée"),
        ("ABKÜRZUNG", "BEDEUTUNG"),
        ("Forkortelse", "Betydning"),
        ("Sigla", "Nombre"),
        ("Acronym (if any)", "Name of organisation"),
        ("Ticker", "Company"),
        ("Term", "Definition"),
        ("shortForm", "longForm"),
        ("col1", "col2"),
        ("Kort", "Hosszú alak"),
    ],
)
def test_detect_form_columns_handles_any_header_in_either_order(header):
    for step, columns in ((1, FormColumns(0, 1)), (-1, FormColumns(1, 0))):
        table = build_pasted_table(*(row[::step] for row in [header, *SAMPLE_PAIRS]))
        assert (table.headers, detect_form_columns(table)) == (header[::step], columns)


def test_detect_form_columns_selects_two_of_many_by_content():
    header = ("No.", "Branch", "Eka", "Toka", "Seen")
    rows = [
        (str(number), "MAIN", long_form, short_form, "2026-01-05")
        for number, (short_form, long_form) in enumerate(SAMPLE_PAIRS)
    ]
    assert detect_form_columns(build_pasted_table(header, *rows)) == FormColumns(3, 2)


def test_detect_form_columns_ignores_notes_column():
    rows = [(short_form, f"ask about number {number}") for number, (short_form, _) in enumerate(SAMPLE_PAIRS)]
    assert detect_form_columns(build_pasted_table(("Acronym", "Notes"), *rows)) == FormColumns(0, None)


def test_detect_form_columns_lists_columns_when_ambiguous():
    rows = [(short_form, long_form, long_form.upper()) for short_form, long_form in SAMPLE_PAIRS]
    with pytest.raises(UserError, match=r"not clear .* 1 “Eka”, 2 “Toka” and 3 “Kolmas”"):
        detect_form_columns(build_pasted_table(("Eka", "Toka", "Kolmas"), *rows))


@pytest.mark.parametrize(
    ("cells", "columns"),
    [
        ([short_form for short_form, _ in SAMPLE_PAIRS], FormColumns(0, None)),
        ([long_form for _, long_form in SAMPLE_PAIRS], FormColumns(None, 0)),
        (["J. Doc.", "Libr. Q.", "Coll. Res. Libr."], FormColumns(0, None)),
        (["J Am Soc Inf Sci", "Ann Intern Med", "Br Med J"], FormColumns(0, None)),
        (["IBM, Inc.", "Apple Inc. - Common Stock", "Dell Ltd"], FormColumns(None, 0)),
        (["Oxford University Press", "Elsevier", "Wiley"], FormColumns(None, 0)),
        (["国立国会図書館", "国立情報学研究所"], FormColumns(None, 0)),
    ],
)
def test_detect_form_columns_classifies_single_column(cells, columns):
    assert detect_form_columns(build_pasted_table(*zip(cells))) == columns


def test_detect_form_columns_marks_adjacent_lists_unpaired_with_attribute_roles():
    long_forms = [long_form for _, long_form in SAMPLE_PAIRS]
    rows = [
        (short_form, "s", long_form, "l")
        for (short_form, _), long_form in zip(SAMPLE_PAIRS, long_forms[1:] + long_forms[:1], strict=True)
    ]
    table = build_pasted_table(("Acronym", "Seen in", "Full name", "Source"), *rows)
    columns = detect_form_columns(table)
    assert columns == FormColumns(0, 2, is_paired=False)
    parsed_list = parse_list(table, columns, Progress())
    assert parsed_list.parsed_rows[0] == (2, "ALA", long_forms[1], False)
    assert [column.role for column in parsed_list.sheet.columns] == [
        "short",
        "of-short",
        "long",
        "of-meaning",
    ]


def test_are_rows_paired_accepts_unaligned_codes():
    rows = [(f"KX{number}", f"reading room {number}") for number in range(40)]
    assert detect_form_columns(build_pasted_table(("Code", "Name"), *rows)).is_paired


def test_are_rows_paired_accepts_different_scripts():
    rows = [("NDL", "国立国会図書館"), ("NII", "国立情報学研究所"), ("RSL", "Российская библиотека")] * 4
    assert detect_form_columns(build_pasted_table(("Acronym", "Full name"), *rows)).is_paired


def test_are_rows_paired_rejects_lists_of_unequal_length(tmp_path):
    text = "Ticker;Company\nKO;Southwest Airlines\nLUV;Nike\n;Harley-Davidson\n;3M Company\n"
    assert not any(
        short_form and long_form
        for short_form, long_form in get_parsed_pairs(parse_list_file(write_list_file(tmp_path, text)))
    )


def test_find_column_index_accepts_header_or_number():
    table = build_pasted_table(
        ("Full name", "Acronym", "1"),
        *((long_form, short_form, "") for short_form, long_form in SAMPLE_PAIRS),
    )
    assert [find_column_index(table, text) for text in ("ACRONYM", " full_name", "2", "1")] == [1, 0, 1, 2]
    for unknown_column in ("Sigle", "0", "4", ""):
        with pytest.raises(UserError, match="1 “Full name”, 2 “Acronym” and 3 “1”"):
            find_column_index(table, unknown_column)


@pytest.mark.parametrize("name", ["biomed", "computing", "venues", "organisations", "journals"])
def test_detect_form_columns_handles_real_lists_without_headers(shared_directory, tmp_path, name):
    rows_by_kind = {}
    for kind in ("short", "long", "gold"):
        with (shared_directory / "data" / name / f"{kind}.csv").open(encoding="utf-8", newline="") as stream:
            rows_by_kind[kind] = list(csv.reader(stream))[1:]
    side_by_side = [
        short_row + long_row
        for short_row, long_row in zip(rows_by_kind["short"], rows_by_kind["long"], strict=False)
    ]
    random.Random(1).shuffle(rows_by_kind["gold"])
    for rows, columns in (
        (rows_by_kind["short"], FormColumns(0, None)),
        (rows_by_kind["long"], FormColumns(None, 0)),
        (rows_by_kind["gold"], FormColumns(0, 1)),
        (side_by_side, FormColumns(0, 1, is_paired=False)),
    ):
        path = tmp_path / "list.csv"
        with path.open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows(rows)
        assert len(get_parsed_pairs(parse_list_file(path, columns))) == len(rows) * (
            1 if columns.is_paired else 2
        )
        assert get_parsed_pairs(parse_list_file(path)) == get_parsed_pairs(parse_list_file(path, columns))


@pytest.mark.parametrize("header", ["Department", "Seen in", "Afdeling"])
def test_detect_form_columns_ignores_categorical_column(header):
    short_forms = ["ILL", "OPAC", "RDA", "DOI", "MARC", "ISSN", "EAD", "TEI", "VIAF"]
    departments = ["Public services", "Special collections", "Systems"] * 3
    assert detect_form_columns(
        build_pasted_table(("Acronym", header), *zip(short_forms, departments, strict=True))
    ) == FormColumns(0, None)


@pytest.mark.parametrize("text", ["Nike\nDell\nSony\n", "radar\nlaser\nUnesco\n"])
def test_detect_form_columns_rejects_ambiguous_single_words(tmp_path, text):
    with pytest.raises(UserError, match=r"whether list\.csv holds short forms or long forms"):
        parse_list_file(write_list_file(tmp_path, text))


@pytest.mark.parametrize("gap", [(), ("",)])
@pytest.mark.parametrize("header", [[GLOSSARY_HEADER], []])
def test_detect_column_groups_merges_adjacent_groups(tmp_path, header, gap):
    left_rows = [*header, GLOSSARY_PAIRS[0], *GLOSSARY_PAIRS[2:4]]
    right_rows = [*header, GLOSSARY_PAIRS[4], ("OA", "open access"), ("", "")]
    path = write_workbook(
        tmp_path / "a.xlsx",
        A=[(*left_row, *gap, *right_row) for left_row, right_row in zip(left_rows, right_rows, strict=True)],
    )
    parsed_list = parse_list_file(path)
    assert get_parsed_pairs(parsed_list) == [GLOSSARY_PAIRS[0], *GLOSSARY_PAIRS[2:], ("OA", "open access")]
    assert parsed_list.extra_block_offsets == [2 + len(gap)]
    assert len(parse_list_file(path, FormColumns(2 + len(gap), 3 + len(gap))).parsed_rows) == 2


def test_detect_column_groups_ignores_repetitive_parent_columns(tmp_path):
    rows = [
        (*GLOSSARY_HEADER, "Parent", "Parent's name"),
        *((*pair, "UN", "United Nations") for pair in GLOSSARY_PAIRS),
    ]
    assert (
        get_parsed_pairs(parse_list_file(write_workbook(tmp_path / "a.xlsx", A=rows), FormColumns(0, 1)))
        == GLOSSARY_PAIRS
    )
