"""Extracting the themes of a list."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.themes import ThemeMatchMode, extract_terms
from sflink_gui.mining.themes import compute_match_index, extract_themes
from sflink_gui.text.tokenization import MAX_CONTENT_WORDS, PhraseFinder, tokenize_text
from tests.support.mining_projects import compute_induced_value

texts = st.lists(st.lists(st.sampled_from(["Art", "law", "MAP", "oil", "sea", "tax", "of"])).map(" ".join))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Université d’Évry et de la Région", "universite evry region"),
        ("Universite\u0301 für Musik und Kunst", "universite musik kunst"),
        ("Instituto de Ciencias del Mar y la Tierra", "instituto ciencias mar tierra"),
        ("Styrelsen for Forskning og Uddannelse", "styrelsen forskning uddannelse"),
        ("Arts & Crafts in the U.S. Navy", "arts crafts us navy"),
        ("国立国会図書館（NDL）", "国 立 会 図 書 館 ndl"),
        ("भारतीय विज्ञान संस्थान", "भारतीय विज्ञान संस्थान"),
        ("of the", ""),
    ],
)
def test_extract_terms_drops_stop_words_and_accents(text, expected):
    assert extract_terms(text) == set(expected.split())


def test_extract_terms_limits_word_count():
    assert extract_terms(" ".join(f"w{n}" for n in range(500))) == {f"w{n}" for n in range(MAX_CONTENT_WORDS)}


def test_phrase_finder_prefers_leftmost_longest_match():
    finder = PhraseFinder(map(tokenize_text, ["guinea", "new guinea", "guinea pig", "chad", ""]))
    assert finder.find_spans(tokenize_text("new guinea pig chad guinea")) == [(0, 2), (3, 4), (4, 5)]


def test_extract_themes_labels_and_sorts_by_size():
    names = ["École Normale de Lyon", "Museum of Art", "École Normale de Pise", "ecole normale", "Art Museum"]
    structure = extract_themes([*names, "Kew Gardens"], None, Progress())
    assert [(theme.label, theme.terms, theme.row_indexes) for theme in structure.themes] == [
        ("École Normale", ("ecole", "normale"), [0, 2, 3]),
        ("Museum of Art", ("museum", "art"), [1, 4]),
    ]
    assert structure.induced_values[structure.value_index_by_row[5]] == frozenset()


@pytest.mark.parametrize(
    ("names", "label"),
    [
        (["Journal of Sea Law", "Journal of Tax Law"], "Journal … Law"),
        (["大阪市立図書館", "京都府図書館"], "図書館"),
    ],
)
def test_extract_themes_marks_gaps_in_labels(names, label):
    assert [theme.label for theme in extract_themes(names, 2, Progress()).themes] == [label]


@given(st.lists(st.text(max_size=20), max_size=6))
def test_extract_themes_retains_terms_in_any_script(names):
    for theme in extract_themes(names, 1, Progress()).themes:
        assert set(theme.terms) == extract_terms(names[theme.row_indexes[0]])


@given(texts, st.integers(1, 4))
def test_extract_themes_assigns_induced_values(names, min_support):
    structure = extract_themes(names, min_support, Progress())
    for name, value in zip(names, structure.value_index_by_row, strict=True):
        assert structure.induced_values[value] == compute_induced_value(structure.themes, extract_terms(name))
    for theme in structure.themes:
        assert theme.row_indexes == [
            n for n, name in enumerate(names) if extract_terms(name).issuperset(theme.terms)
        ]


@pytest.mark.parametrize(
    ("match", "indexes"), [(ThemeMatchMode.STRONG, [2 / 3, 0, 0]), (ThemeMatchMode.WEAK, [2 / 3, 1 / 2, 0])]
)
def test_compute_match_index_is_covered_fraction(match, indexes):
    assert [
        compute_match_index(frozenset(terms), frozenset("ac"), match) for terms in ("abc", "cd", "e")
    ] == indexes
