"""Tests of ranking a whole list by alignment."""

from functools import cache

import pytest

from sflink_gui.linking.alignment import scorer
from sflink_gui.linking.alignment.explanation import explain_alignments
from tests.support.alignment_cases import MARKED_LONG_FORMS, strip_marks
from tests.support.default_linker import link_forms
from tests.support.synthetic_lists import load_synthetic_dataset


@cache
def rank_marked_forms():
    """Return the default linker's ranking of all forms in MARKED_LONG_FORMS."""
    return link_forms(
        list(MARKED_LONG_FORMS), [strip_marks(long_form) for long_form in MARKED_LONG_FORMS.values()]
    )


def test_scorer_gives_same_ranking_in_workers(monkeypatch):
    short_forms, long_forms, _ = load_synthetic_dataset("french")
    monkeypatch.setattr(scorer, "SHORT_FORM_BATCH_SIZE", 20)
    monkeypatch.setattr(scorer, "PAIR_BATCH_SIZE", 300)
    inline_ranking = link_forms(short_forms, long_forms)
    monkeypatch.setattr(scorer, "MIN_FORMS_FOR_WORKERS", 0)
    monkeypatch.setattr(scorer, "MIN_PAIRS_FOR_WORKERS", 500)
    assert link_forms(short_forms, long_forms) == inline_ranking


@pytest.mark.parametrize("short_form", MARKED_LONG_FORMS)
def test_scorer_ranks_correct_long_form_first_for_all_abbreviation_styles(short_form):
    assert rank_marked_forms()[short_form][0].long_form == strip_marks(MARKED_LONG_FORMS[short_form])


def test_scorer_aligns_characters_beyond_sixteen_bits():
    assert link_forms(["𠀀𠀂"], ["𠀀𠀁𠀂", "Reading Room"])["𠀀𠀂"][0].long_form == "𠀀𠀁𠀂"
    assert explain_alignments("𠀀𠀂", ["𠀀𠀁𠀂"])[0].letter_spans
