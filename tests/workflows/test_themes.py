"""Tests for finding, querying and exporting a project's themes."""

import random
from statistics import mean

import pytest

from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.domain.runs import LinkOptions
from sflink_gui.domain.themes import ThemeMatchMode, ThemeSettings
from sflink_gui.mining.themes import compute_match_index
from sflink_gui.workflows import themes
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.linking import run_linker
from sflink_gui.workflows.project import Project
from tests.support.mining_projects import (
    LIBRARY_ROWS,
    compute_induced_value,
    create_mining_project,
    get_queue_short_forms,
    import_rows_with_desk_column,
)


@pytest.fixture
def project(tmp_path):
    with create_mining_project(tmp_path) as project:
        yield project


def summarize_themes(project, settings=None):
    """Return (label, support, queue item count, reviewed count) for each theme."""
    overview = themes.find_themes(project, settings, Progress())
    return [
        (theme.label, theme.support, theme.queue_item_count, theme.reviewed_count)
        for theme in overview.themes
    ]


def get_accepted_pairs(project, theme_id):
    """Return the sorted texts of the accepted pairs in a theme."""
    pairs = themes.get_accepted_theme_pairs(project, theme_id)
    meanings = project.forms.get_meanings_by_uuids(uuid for _, uuid in pairs)
    return sorted(
        (project.forms.get_form(FormKind.SHORT, short_form_id).text, meanings[uuid].text)
        for short_form_id, uuid in pairs
    )


def test_find_themes_reports_size_and_review_progress(project):
    assert summarize_themes(project) == [("Public Library", 3, 3, 0), ("Art Museum", 2, 2, 0)]
    record_decision(project, "APL", "Ashby Public Library", DecisionStatus.ACCEPTED)
    record_decision(project, "BPL", "", DecisionStatus.NO_MATCH)
    record_decision(project, "DAM", "Dent Art Museum", DecisionStatus.UNSURE)
    assert summarize_themes(project) == [("Public Library", 3, 3, 2), ("Art Museum", 2, 2, 0)]


def test_theme_of_unpaired_short_form_follows_its_suggestion_after_no_match(tmp_path):
    rows = [
        row
        for short_form, long_form, _ in LIBRARY_ROWS[:2]
        for row in ((short_form, "", ""), ("", long_form, ""))
    ]
    with create_mining_project(tmp_path, rows) as project:
        assert summarize_themes(project) == [("Public Library", 2, 0, 0)]
        run_linker(project, LinkOptions("spelling"), Progress())
        record_decision(project, "APL", "", DecisionStatus.NO_MATCH)
        assert summarize_themes(project) == [("Public Library", 2, 2, 1)]
        assert get_queue_short_forms(
            project, themes.get_queue_item_ids_for_rows(project, themes.get_theme_rows(project, 0))
        ) == ["APL", "BPL"]


def test_find_themes_reuses_stored_structure_until_list_changes(project):
    first_summary = summarize_themes(project, ThemeSettings("desk", 3))
    assert first_summary == [("Rare books", 3, 3, 0)]
    with Project.open(project.path, read_only=True) as reopened:
        assert summarize_themes(reopened) == first_summary
    import_rows_with_desk_column(project, [("GA", "Goole Archive", "Rare books")])
    assert summarize_themes(project) == [("Rare books", 4, 4, 0)]


def test_cancelled_find_themes_retains_previous_themes(project):
    before = summarize_themes(project)
    progress = Progress()
    progress.request_cancellation()
    with pytest.raises(CancelledError):
        themes.find_themes(project, ThemeSettings("Desk"), progress)
    assert summarize_themes(project) == before


def test_find_themes_rejects_unknown_column_and_accepts_empty_list(project, tmp_path_factory):
    with pytest.raises(UserError, match=r"no column “Shelf”.*“Desk”"):
        summarize_themes(project, ThemeSettings("Shelf"))
    with create_mining_project(tmp_path_factory.mktemp("empty"), []) as empty_project:
        assert summarize_themes(empty_project) == []


def test_query_themes_ranks_rows_by_match_index_of_induced_values(project):
    import_rows_with_desk_column(project, [("GL", "Goole Library", ""), ("HAL", "Hull Art Library", "")])
    summarize_themes(project)

    def query_rows(words, match_mode):
        return [
            (row.text.split()[0], row.score) for row in themes.query_themes(project, words, match_mode).rows
        ]

    assert query_rows("library of the PUBLIC", ThemeMatchMode.STRONG) == [
        ("Ashby", 1),
        ("Brill", 1),
        ("Public", 1),
    ]
    assert query_rows("library", ThemeMatchMode.STRONG)[:2] == [("Goole", 1), ("Ashby", 0.5)]
    assert (
        query_rows("art library", ThemeMatchMode.STRONG)
        == query_rows("", ThemeMatchMode.STRONG)
        == query_rows("'%", ThemeMatchMode.WEAK)
        == []
    )
    assert query_rows("art library", ThemeMatchMode.WEAK)[:3] == [("Goole", 1), ("Hull", 1), ("Ashby", 0.5)]
    result = themes.query_themes(project, "zoo art museum library", ThemeMatchMode.WEAK)
    assert (list(result.scores_by_theme_id.items()), result.unknown_words) == ([(1, 1), (0, 0.5)], ["zoo"])


@pytest.mark.parametrize("match_mode", ThemeMatchMode)
def test_stored_values_give_same_match_index_as_ap_structure(tmp_path, match_mode):
    rng = random.Random(1)
    long_forms = {" ".join(rng.sample(["art", "law", "map", "oil", "sea", "tax"], 3)) for _ in range(25)}
    long_forms |= {"art law map oil sea", "tax sea"}
    with create_mining_project(tmp_path, [("", long_form, "") for long_form in long_forms]) as project:
        overview = themes.find_themes(project, ThemeSettings(min_support=4), Progress())
        induced_values = {
            long_form: compute_induced_value(overview.themes, long_form.split()) for long_form in long_forms
        }
        match_indices = {
            long_form: mean(compute_match_index(term_set, {"art", "sea"}, match_mode) for term_set in value)
            for long_form, value in induced_values.items()
            if value
        }
        rows = themes.query_themes(project, "art sea", match_mode).rows
    assert {row.text: row.score for row in rows} == pytest.approx(
        {long_form: index for long_form, index in match_indices.items() if index}
    )
    assert rows


def test_get_accepted_theme_pairs_returns_only_pairs_of_theme(project):
    summarize_themes(project)
    with pytest.raises(UserError, match="No mapping in this theme"):
        get_accepted_pairs(project, 0)
    for short_form, long_form, _ in LIBRARY_ROWS[2:]:
        record_decision(project, short_form, long_form, DecisionStatus.ACCEPTED)
    record_decision(project, "APL", "Ashby Public Library", DecisionStatus.REJECTED)
    assert get_accepted_pairs(project, 0) == [("CPL", "Public Library of Crewe")]


def test_theme_of_other_column_selects_pairs_by_their_row(project):
    import_rows_with_desk_column(project, [("APL", "Apley Print Lab", "Rare books")])
    for pair in ("APL", "Ashby Public Library"), ("APL", "Apley Print Lab"), ("BPL", "Brill Parish Library"):
        record_decision(project, *pair, DecisionStatus.ACCEPTED)
    assert [theme[0] for theme in summarize_themes(project, ThemeSettings("Desk"))] == [
        "Rare books",
        "Lending desk",
    ]
    assert get_accepted_pairs(project, 0) == [("APL", "Apley Print Lab")]
    assert get_accepted_pairs(project, 1) == [
        ("APL", "Ashby Public Library"),
        ("BPL", "Brill Parish Library"),
    ]
