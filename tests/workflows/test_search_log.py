"""Tests for search counts and attribute rankings from a search log."""

import pytest

from sflink_gui.domain.attributes import LogColumns, LogTotals, SimilarityMeasure
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.review import QueueFilter, QueueOrder
from sflink_gui.workflows import search_log
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.themes import find_themes
from tests.support.mining_projects import (
    PRIVATE_QUERY,
    SEARCH_LOG_LINES,
    create_mining_project,
    get_queue_short_forms,
    write_search_log,
)


@pytest.fixture
def project(tmp_path):
    with create_mining_project(tmp_path) as project:
        yield project


def import_log(project, lines=SEARCH_LOG_LINES):
    """Write `lines` to a log file and import it into `project`."""
    return search_log.import_search_log(
        project, write_search_log(project.path.parent, lines), LogColumns(), Progress()
    )


def rank_log_attributes(project, seeds=("opening hours", "fines")):
    """Import the default log, and return the ranking of the attributes of three libraries."""
    counts = import_log(project).counts_by_query
    return search_log.rank_attributes(
        counts, ["APL", "BPL", "CPL"], seeds, SimilarityMeasure.COSINE, Progress()
    )


def test_queue_is_sortable_by_search_count(project):
    import_log(project)
    assert search_log.get_log_totals(project) == LogTotals("searches.txt", 17, 13)
    assert search_log.get_search_counts(project) == [("CPL", 8), ("APL", 4), ("BPL", 3), ("DAM", 1)]
    item_ids = project.queue.query_item_ids(QueueFilter(order=QueueOrder.SEARCH_COUNT, is_descending=True))
    assert get_queue_short_forms(project, item_ids) == ["CPL", "APL", "BPL", "DAM", "EAM", "FZ"]


def test_import_search_log_replaces_previous_log_unless_invalid(project):
    search_log.save_attribute_ranking(project, rank_log_attributes(project))
    import_log(project, ["fz tickets"])
    with pytest.raises(UserError):
        import_log(project, [])
    assert (search_log.get_search_counts(project), search_log.load_attribute_ranking(project)) == (
        [("FZ", 1)],
        None,
    )


def test_project_stores_attribute_ranking_but_no_query(project):
    ranking = rank_log_attributes(project)
    assert PRIVATE_QUERY in [attribute.text for attribute in ranking.attributes]
    search_log.save_attribute_ranking(project, ranking)
    saved_ranking = search_log.load_attribute_ranking(project)
    assert [(attribute.text, attribute.is_seed) for attribute in saved_ranking.attributes] == [
        ("opening hours", True),
        ("parking", False),
        ("address", False),
    ]
    assert (saved_ranking.seeds, saved_ranking.missing_seeds, saved_ranking.measure) == (
        ranking.seeds,
        ["fines"],
        SimilarityMeasure.COSINE,
    )
    file_content = project.path.read_bytes()
    assert [
        query for query in [*SEARCH_LOG_LINES, "quill"] if query != "cpl" and query.encode() in file_content
    ] == []


def test_clear_search_log_erases_data_from_file(project):
    search_log.save_attribute_ranking(project, rank_log_attributes(project))
    search_log.clear_search_log(project)
    assert (search_log.get_log_totals(project), search_log.get_search_counts(project)) == (None, [])
    assert b"parking" not in project.path.read_bytes()


def test_instances_come_from_accepted_mappings_or_theme(project):
    with pytest.raises(UserError, match="No mapping is accepted"):
        search_log.get_accepted_instances(project)
    record_decision(project, "DAM", "Dent Art Museum", DecisionStatus.ACCEPTED)
    record_decision(project, "EAM", "Ely Museum of Art", DecisionStatus.REJECTED)
    assert search_log.get_accepted_instances(project) == ["DAM", "Dent Art Museum"]
    museum_theme = find_themes(project, None, Progress()).themes[1]
    assert set(search_log.get_theme_instances(project, museum_theme.id)) == {
        "DAM",
        "Dent Art Museum",
        "Ely Museum of Art",
    }


def test_export_attributes_omits_singleton_phrases_and_protects_project(project, tmp_path):
    ranking = rank_log_attributes(project)
    search_log.export_attributes(project, ranking, tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    assert lines[:2] == ["rank,attribute,score,instances,searches,seed", "1,opening hours,0.5,3,3,yes"]
    assert len(lines) == 4
    with pytest.raises(UserError, match="the project itself"):
        search_log.export_attributes(project, ranking, project.path)
