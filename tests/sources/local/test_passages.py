"""Splitting of text into passages."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sflink_gui.sources.local.passages import MAX_PASSAGE_CHARACTERS, split_into_passages


@given(
    st.lists(st.sampled_from([" ", " ", "\n", "\n\n", ". ", " (AB) ", "。 ", " words. The "]), max_size=400)
)
def test_split_into_passages_limits_length_and_retains_all_words(separators):
    text = "".join(f"w{number}{separator}" for number, separator in enumerate(separators))
    passages = list(split_into_passages(text))
    assert all(0 < len(passage) <= MAX_PASSAGE_CHARACTERS + 2 for passage in passages)
    assert {word for passage in passages for word in passage.split()} == set(text.split())


@pytest.mark.parametrize("filler", ["word ", "Plain words here. ", "a wrapped line\n", "some (thing) "])
@pytest.mark.parametrize(
    "definition",
    [
        "Cisco Systems, Inc. (NASDAQ: CSCO)",
        "J. Am. Chem. Soc. (Journal of the American Chemical Society)",
        "the online public\naccess catalog\n(OPAC)",
        "OPAC (online public\naccess catalog)",
    ],
)
def test_split_into_passages_never_splits_definition(filler, definition):
    for offset in range(350, 560, 3):
        text = f"{(filler * 200)[:offset].rstrip()} {definition} {filler * 60}"
        assert any(definition in passage for passage in split_into_passages(text)), offset


def test_split_into_passages_has_no_overlap_between_sentences_or_lines():
    for template in ("Rule {} applies to loans. ", "AB{} - a name\n", "a name (AB{})\n"):
        text = "".join(map(template.format, range(200)))
        assert " ".join(split_into_passages(text)).split() == text.split()


def test_split_into_passages_splits_text_without_spaces():
    assert max(map(len, split_into_passages("図" * 2000))) == MAX_PASSAGE_CHARACTERS
